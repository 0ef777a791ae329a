"""Conflicts by use, recorded calls, the queue of waiters and interrupts."""

from eventstore._postgres.migrate import Target

revision = "0005"
down_revision = "0004"


def upgrade(target: Target) -> None:
    target.run_files(revision)


def downgrade(target: Target) -> None:
    pass
