"""Files in and out: archives, transcripts and datasets."""
