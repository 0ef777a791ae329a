"""Reading a part of a stream."""

from eventstore._postgres.migrate import Target

revision = "0004"
down_revision = "0003"


def upgrade(target: Target) -> None:
    target.run_files(revision)


def downgrade(target: Target) -> None:
    pass
