"""Runs: a row for the work under each key, and one gate for all that is stored."""

from eventstore._postgres.migrate import Target

revision = "0008"
down_revision = "0007"

_FUNCTIONS = """
    delete_tenants_summaries is_alive keep_lease check_lender exposed_outputs
    key_origin run_status status_now infer_run adopt_run lock_run fail_attempt release_v3
    cancel_run_v1 renew_v3 is_closed refuse link_turn gate lock_v2 begin_attempt open_v3
    is_interrupted store_turn advance_run commit_v3 abandon_v3 erased_call_with_same_name
    record_call_v2 check_attempt_v1 earlier_attempts_v1 destroy_run_output authors
    exposed_turns_v1 erase_runs close_prefix_v1 cancel_runs_v1 gate_refusal
    adopt_unfinished_work delete_tenants_runs
"""
_REPLACED_OF_0005 = """
    interrupt_v1 unfinished_v1 link_turn record_turn abandon_v2 record_call_v1 commit_v2
    record_erasure open_v2
"""
_TYPES_OF_READ_V1 = """
    CREATE TYPE eventstore.cursor_v1 AS (stream text, version bigint, head bytea, upto bigint);
    CREATE TYPE eventstore.entry_v1 AS (
        version bigint, kind text, section text, name text, origin bigint, body bytea
    )
"""


def upgrade(target: Target) -> None:
    target.run_files(revision)
    target.record_served(oldest="0007", newest=revision)


def downgrade(target: Target) -> None:
    target.drop("VIEW", "audit_runs visible_runs visible_leases")
    target.drop("FUNCTION IF EXISTS", "callers_runs callers_leases")  # Only on PostgreSQL 14.
    target.drop("FUNCTION", _FUNCTIONS)
    target.drop("TYPE", "writer attempt_v1")
    target.drop("TABLE", "runs closed_prefixes")
    target.execute("ALTER TABLE eventstore.turn_streams DROP seen")
    target.execute(_TYPES_OF_READ_V1)
    target.restore_functions("0001", "lock_v1 read_v1")
    target.restore_functions("0002", "settle_stream")
    target.restore_functions("0005", _REPLACED_OF_0005)
    target.restore_functions("0007", "destroy_calls_v1 erase_v2 erase_tenant_v1 erase_imports_v1")
    target.record_served(oldest="0007", newest=down_revision)
