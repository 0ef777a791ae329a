"""Erasure, imports and views that cover calls, requests and the search index."""

from eventstore._postgres.migrate import Target

revision = "0007"
down_revision = "0006"


def upgrade(target: Target) -> None:
    target.run_files(revision)
    target.record_served(oldest=revision, newest=revision)


def downgrade(target: Target) -> None:
    pass
