"""Subscriptions and search."""

from eventstore._postgres.migrate import Target

revision = "0006"
down_revision = "0005"

_FUNCTIONS = """
    claim_subscription_v1 renew_subscriptions_v1 release_subscription_v1 describe_subscriptions_v1
    search_lock erase_from_search clear_search_v1 search_changes search_stem search_lexemes
    search_scopes index_words_v1 index_vectors_v1 begin_indexing indexed_position rank_by_words_v1
    rank_by_meaning_v1
"""


def upgrade(target: Target) -> None:
    target.run_files(revision)


def downgrade(target: Target) -> None:
    target.drop("FUNCTION", _FUNCTIONS)
    target.drop("TYPE", "search_change_v1")
    target.drop("TABLE", "subscriptions search_positions search_entries search_vectors")
