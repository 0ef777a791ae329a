"""The feed, erasure, forks, imports and the audit views."""

from eventstore._postgres.migrate import Target

revision = "0002"
down_revision = "0001"

_VIEWS = """
    audit_conflicts audit_reads audit_turns audit_fragments audit_events visible_turns
    visible_events
"""
_FUNCTIONS = """
    lock_feed number_feed_v1 destroy_turns destroy record_erasure is_idle idle_streams_v1 erase_v1
    redact_v1 as_ranges lock_tenant erase_tenant_v1 settle_stream fork_v1 lock_imports_v1
    adopt_feed_v1 settle_imports_v1 audit_json
"""


def upgrade(target: Target) -> None:
    target.run_files(revision)


def downgrade(target: Target) -> None:
    target.drop("VIEW", _VIEWS)
    target.drop("FUNCTION IF EXISTS", "callers_events callers_turns")  # Only on PostgreSQL 14.
    target.drop("FUNCTION", _FUNCTIONS)
    target.drop("TABLE", "feeds")
