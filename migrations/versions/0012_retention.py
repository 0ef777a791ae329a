"""Retention: pruning the log."""

from eventstore._postgres.migrate import Target

revision = "0012"
down_revision = "0011"

_FUNCTIONS = """
    cut_seal prune_seal horizon note_pruning note_cut is_pruned_after check_horizon replacement_id
    adds_fragment import_horizons_v1 import_cuts_v1 open_turns begin_prune_v1 next_streams
    old_streams_v1 may_be_open hold_on_key hold_on_turn prune_runs_v1 prune_calls_v1
    keep_only_texts prune_turns_v1 delete_texts digests_in borrowed_texts prune_texts_v1
    has_open_turn slowest_subscription last_version_before plan_cut_v1 find_dead_events seal_cut
    prune_events_v1 is_recorded prune_links_v1 has_events prune_commits_v1 is_vacant prune_leases_v1
    prune_streams_v1 was_read_v1
"""
_REPLACED = {
    "0001": "version_at check_compaction",
    "0002": "fork_v1",
    "0004": "stream_row edited_fragments outline_at read_v2",
    "0005": "check_history",
    "0007": "is_idle idle_streams_v1 settle_imports_v2",
    "0008": "delete_tenants_summaries",
}
_VISIBLE_TURNS = """
    DO $do$
    BEGIN
        IF current_setting('server_version_num')::integer >= 150000 THEN
            CREATE OR REPLACE VIEW eventstore.visible_turns WITH (security_invoker)
            AS TABLE eventstore.turns;
        ELSE
            CREATE OR REPLACE FUNCTION eventstore.callers_turns() RETURNS SETOF eventstore.turns
            LANGUAGE sql STABLE PARALLEL SAFE AS 'TABLE eventstore.turns';
        END IF;
    END
    $do$
"""


def upgrade(target: Target) -> None:
    target.run_files(revision)
    target.record_served(oldest="0007", newest=revision)


def downgrade(target: Target) -> None:
    for earlier, names in _REPLACED.items():
        target.restore_functions(earlier, names)
    target.drop("FUNCTION", _FUNCTIONS)
    target.execute(_VISIBLE_TURNS)
    target.drop("TABLE", "cuts prunes")  # A stream that was pruned no longer verifies.
    target.record_served(oldest="0007", newest=down_revision)
