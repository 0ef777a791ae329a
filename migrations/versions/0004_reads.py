"""Reading a part of a stream."""

from eventstore._postgres.migrate import Target

revision = "0004"
down_revision = "0003"

_FUNCTIONS = """
    read_v2 outline_at store_outline_v1 excerpt_v1 live_fragments edited_fragments section_cuts
    fragment_at value_at stream_row bundle ranges_to_scan is_live prefix_lock hold_history
"""


def upgrade(target: Target) -> None:
    target.run_files(revision)


def downgrade(target: Target) -> None:
    target.drop("FUNCTION", _FUNCTIONS)
    target.drop("TABLE", "outlines")
    target.drop("TYPE", "excerpt_row_v1 read_row_v2")
    target.restore_functions("0001", "store_snapshot_v1")
