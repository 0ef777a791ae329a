"""The oldest library that the schema serves, and grants for later tables."""

from eventstore._postgres.migrate import Target

revision = "0003"
down_revision = "0002"


def upgrade(target: Target) -> None:
    target.run_files(revision)


def downgrade(target: Target) -> None:
    pass
