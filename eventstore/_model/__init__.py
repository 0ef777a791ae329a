"""Changes, their fold, the codec, limits and errors. Nothing here touches the database."""
