"""Finding turns across streams, and the kinds of tokens that they used."""

from eventstore._postgres.migrate import Target

revision = "0011"
down_revision = "0010"


def upgrade(target: Target) -> None:
    target.run_files(revision)
    target.record_served(oldest="0007", newest=revision)


def downgrade(target: Target) -> None:
    target.record_served(oldest="0007", newest=down_revision)
