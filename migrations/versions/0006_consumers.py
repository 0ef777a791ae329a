"""Subscriptions and search."""

from eventstore._postgres.migrate import Target

revision = "0006"
down_revision = "0005"


def upgrade(target: Target) -> None:
    target.run_files(revision)


def downgrade(target: Target) -> None:
    pass
