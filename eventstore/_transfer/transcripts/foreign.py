"""Names what a file holds, if that is not conversations."""

import csv
import reprlib
from typing import Any

from eventstore._transfer.archive_format import FORMAT
from eventstore._transfer.transcripts.messages import has_speaker, kind_of
from eventstore._transfer.transcripts.tables import DELIMITERS

_SIGNATURES = {
    "<": "HTML or XML",
    "%PDF": "a PDF",
    "{\\rtf": "rich text",
    "SQLite format": "a SQLite database",
    "PAR1": "a Parquet file",
    "ARROW1": "an Arrow file",
    "PGDMP": "a dump of a database",
}
_READ = "import reads JSON, JSON Lines and CSV"
_DEEPEST = 3


def describe_text(start: str) -> str:
    """For a file that is not JSON, given its first line."""
    start = start.strip()
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return f"the file is {kind}; {_READ}"
    if not start.replace("\t", "").isprintable():
        return f"the file is binary data, or text in another encoding; {_READ}"
    names = max((next(csv.reader([start], delimiter=d)) for d in DELIMITERS), key=len)
    if len(names) > 1 and all(len(name.split()) <= 3 for name in names):
        return (
            f"the file is a table with the columns {_listed(names)}; "
            "it needs a message on each row, in columns named 'role' and 'text'"
        )
    return f"the file is text that starts with {reprlib.repr(start)}; {_READ}"


def describe_json(first: Any) -> str:
    """For a file of JSON values that have no messages, given the first."""
    if not isinstance(first, dict):
        return f"the file is JSON that starts with {kind_of(first)}, not with a conversation"
    if first.get("format") == FORMAT:
        return (
            "the file is an export that was saved again as a JSON array or as indented JSON; "
            "import the file that `eventstore export` wrote, which has one object on each line"
        )
    return f"the file is JSON objects with the fields {_listed(list(first))}; {advice_on(first)}"


def advice_on(record: dict[str, Any]) -> str:
    """What to do about a record that has no messages in the expected place."""
    if field := _field_of_messages(record, _DEEPEST):
        return f"its messages seem to be in {reprlib.repr(field)}: name that with --messages-field"
    return "no field holds an array of messages"


def _field_of_messages(record: dict[str, Any], depth: int) -> str | None:
    for key, value in record.items():
        if isinstance(value, list) and any(map(has_speaker, value[:3])):
            return key
        if depth and isinstance(value, dict) and (inner := _field_of_messages(value, depth - 1)):
            return f"{key}.{inner}"
    return None


def _listed(names: list[str]) -> str:
    return f"{names!r:.200}"
