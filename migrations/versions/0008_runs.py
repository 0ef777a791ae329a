"""Runs: a row for the work under each key, and one gate for all that is stored."""

from eventstore._postgres.migrate import Target

revision = "0008"
down_revision = "0007"


def upgrade(target: Target) -> None:
    target.run_files(revision)
    target.record_served(oldest="0007", newest=revision)


def downgrade(target: Target) -> None:
    target.record_served(oldest="0007", newest=down_revision)
