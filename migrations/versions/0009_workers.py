"""Submitted runs, their workers, and the chunks that watchers read."""

from eventstore._postgres.migrate import Target

revision = "0009"
down_revision = "0008"

_FUNCTIONS = """
    poll_subscriptions_v1 describe_run enqueue gate_for_run submit_v1 retry_run_v1 wake_queue_v1
    retry_pause next_run claim_runs_v1 settle_output
    import_runs_v1 renew_claims_v1 release_run_v1 chunk_lifetime saved_position
    expire_chunks_v1 begin_output store_batch store_chunks_v1 read_chunks_v1 saved_position_v1
"""


def upgrade(target: Target) -> None:
    target.run_files(revision)
    target.record_served(oldest="0007", newest=revision)


def downgrade(target: Target) -> None:
    target.drop("FUNCTION", _FUNCTIONS)
    target.drop("TYPE", "run_v1 chunk_batch_v1")
    target.drop("TABLE", "queues outputs chunks")
    target.drop("INDEX", "runs_waiting")
    target.restore_functions("0008", "destroy_run_output exposed_outputs delete_tenants_runs")
    target.execute("ALTER TABLE eventstore.subscriptions DROP delivery_id, DROP skip_id")
    target.record_served(oldest="0007", newest=down_revision)
