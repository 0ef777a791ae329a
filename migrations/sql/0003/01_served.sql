-- Which libraries the schema serves, each named by the newest revision that it knows. The range
-- counts only while it ends at version_num, so a revision that states none serves only its own.
ALTER TABLE eventstore.eventstore_version
    ADD COLUMN oldest_served text,
    ADD COLUMN newest_served text;
