"""Everything that talks to PostgreSQL: connections, statements and migrations."""
