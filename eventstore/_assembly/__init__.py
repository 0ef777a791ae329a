"""From a fold and its sources to a context, and from a recorded plan back to the same context."""

from eventstore._assembly.assembler import Assembler, Source
from eventstore._assembly.assembly import Assembly, first_window, prepare
from eventstore._assembly.context import Context, rebuild, reload_files
from eventstore._assembly.pending import ToolCall, mark_pending, unanswered_calls
from eventstore._assembly.plan import missing_texts
from eventstore._assembly.provenance import Part, Repair
from eventstore._assembly.replies import (
    added_messages,
    additions,
    as_message,
    as_summary,
    read_reply,
)
from eventstore._assembly.window import older_part

__all__ = [
    "Assembler",
    "Assembly",
    "Context",
    "Part",
    "Repair",
    "Source",
    "ToolCall",
    "added_messages",
    "additions",
    "as_message",
    "as_summary",
    "first_window",
    "mark_pending",
    "missing_texts",
    "older_part",
    "prepare",
    "read_reply",
    "rebuild",
    "reload_files",
    "unanswered_calls",
]
