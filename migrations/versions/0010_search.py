"""Search: compacted messages, neighbours, identifiers and languages."""

from eventstore._postgres.migrate import Target

revision = "0010"
down_revision = "0009"


def upgrade(target: Target) -> None:
    target.run_files(revision)
    target.record_served(oldest="0007", newest=revision)


def downgrade(target: Target) -> None:
    target.record_served(oldest="0007", newest=down_revision)
