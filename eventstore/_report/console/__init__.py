"""The console: the report's front end on a live database. Each view's data is one operation."""
