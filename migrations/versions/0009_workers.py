"""Submitted runs, their workers, and the chunks that watchers read."""

from eventstore._postgres.migrate import Target

revision = "0009"
down_revision = "0008"


def upgrade(target: Target) -> None:
    target.run_files(revision)
    target.record_served(oldest="0007", newest=revision)


def downgrade(target: Target) -> None:
    target.drop("FUNCTION", "poll_subscriptions_v1")
    target.execute("ALTER TABLE eventstore.subscriptions DROP delivery_id, DROP skip_id")
    target.record_served(oldest="0007", newest=down_revision)
