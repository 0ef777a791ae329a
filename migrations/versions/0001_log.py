"""The log, turns and leases."""

from eventstore._postgres.migrate import Target

revision = "0001"
down_revision = None

_TABLES = "streams events counters commits turns turn_streams texts snapshots leases"
_TYPES = "cursor_v1 claim_v1 change_v1 turn_v1 entry_v1"
_FUNCTIONS = """
    event_digest event_hash turn_digest turn_seal assigned_id assigned_version prefix_end
    limit_lock_wait lock_prefixes absent_streams give_row lock_claims lock_v1
    queue_for_lease renew_v1 release_v1
    version_at read_v1 open_v1 store_snapshot_v1 raise_conflict live_fragment adjust_counter
    check_compaction resolve_change record_turn abandon_v1 find_commit check_prefixes
    check_reservations commit_v1
"""


def upgrade(target: Target) -> None:
    target.run_files(revision)


def downgrade(target: Target) -> None:
    target.drop("FUNCTION", _FUNCTIONS)
    target.drop("TYPE", _TYPES)
    target.drop("TABLE", _TABLES)
