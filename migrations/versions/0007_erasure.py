"""Erasure in steps; erasure, imports and views that cover calls, requests and the search index."""

from eventstore._postgres.migrate import Target

revision = "0007"
down_revision = "0006"

_FUNCTIONS = """
    touching_turns destroy_turns_v1 destroy_calls_v1 destroy_texts_v1 destroy_events_v1
    destroy_records delete_derived fragment_versions erase_v2 repeat_erasure settle_imports_v2
    erase_imports_v1
"""
_REPLACED = """
    destroy_turns destroy is_idle idle_streams_v1 erase_v1 redact_v1 erase_tenant_v1
    settle_imports_v1
"""


def upgrade(target: Target) -> None:
    target.run_files(revision)
    target.record_served(oldest=revision, newest=revision)


def downgrade(target: Target) -> None:
    target.drop("VIEW", "audit_usage audit_requests audit_calls visible_texts visible_calls")
    target.drop("FUNCTION IF EXISTS", "callers_calls callers_texts")  # Only on PostgreSQL 14.
    target.drop("FUNCTION", _FUNCTIONS)
    target.restore_functions("0002", _REPLACED)
