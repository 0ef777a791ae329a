"""Subscriptions and search."""

from eventstore._postgres.migrate import Target

revision = "0006"
down_revision = "0005"

_FUNCTIONS = "search_lock erase_from_search clear_search_v1"


def upgrade(target: Target) -> None:
    target.run_files(revision)


def downgrade(target: Target) -> None:
    target.drop("FUNCTION", _FUNCTIONS)
    target.drop("TABLE", "subscriptions search_positions search_entries search_vectors")
