"""The oldest library that the schema serves."""

from eventstore._postgres.migrate import Target

revision = "0003"
down_revision = "0002"


def upgrade(target: Target) -> None:
    target.run_files(revision)


def downgrade(target: Target) -> None:
    target.execute(
        "ALTER TABLE eventstore.eventstore_version DROP oldest_served, DROP newest_served"
    )
