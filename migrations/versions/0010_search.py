"""Search: compacted messages, neighbours, identifiers and languages."""

from eventstore._postgres.migrate import Target

revision = "0010"
down_revision = "0009"

_FUNCTIONS = """
    search_format search_progress_v1 fragment_statuses events_to_index_v1 cut_entries stem_in
    entry_lexemes search_segment apply_search_changes index_words_v2 search_terms match_words
    match_meaning add_neighbours rank_v2 live_backlog
"""
_REPLACED = "index_words_v1 index_vectors_v1 rank_by_words_v1 rank_by_meaning_v1"
_COLUMNS = """
    DELETE FROM eventstore.search_entries WHERE compacted;
    DELETE FROM eventstore.search_vectors WHERE compacted;
    ALTER TABLE eventstore.search_entries DROP compacted;
    ALTER TABLE eventstore.search_vectors DROP compacted;
    ALTER TABLE eventstore.search_positions
        DROP position_v2, DROP next_stream, DROP next_version, DROP languages, DROP built_with,
        DROP token;
    ALTER TYPE eventstore.search_change_v1 DROP ATTRIBUTE spellings, DROP ATTRIBUTE compacted
"""


def upgrade(target: Target) -> None:
    target.run_files(revision)
    target.record_served(oldest="0007", newest=revision)


def downgrade(target: Target) -> None:
    target.drop("FUNCTION", _FUNCTIONS)
    target.drop("TYPE", "search_within search_match")
    target.execute(_COLUMNS)
    target.restore_functions("0006", _REPLACED)
    target.record_served(oldest="0007", newest=down_revision)
