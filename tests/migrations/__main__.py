"""`python -m tests.migrations` rewrites migrations/schema.sql."""

from tests.migrations.present_schema import FILE, generate

FILE.write_text(generate(), "utf-8")
