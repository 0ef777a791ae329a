"""Groups rows of messages into conversations, by an id that each row has."""

import json
import re
import reprlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from eventstore._model.errors import InvalidInput
from eventstore._model.limits import Limits
from eventstore._transfer.transcripts.conversations import Conversation, id_text, take
from eventstore._transfer.transcripts.scanning import Value
from eventstore._transfer.transcripts.tables import as_message, column_named

_GROUPS = "SELECT id, min(line), count(*), sum(size) FROM rows GROUP BY id ORDER BY min(rowid)"
# What spreadsheets and databases write for a missing or a long id. As ids, these would join the
# rows of different people into one conversation.
_NO_VALUE = re.compile(r"#?N/A|#[A-Z/0]+[!?]|NULL|NaN|\\N", re.IGNORECASE)
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)


def grouped(rows: Iterator[Value], id_field: str | None, limits: Limits) -> Iterator[Value]:
    """A `Conversation` for each id, with its rows in the file's order, wherever they stand.

    They wait in SQLite, which moves them to a temporary file once they are many.
    """
    with closing(sqlite3.connect("")) as db:
        db.execute("CREATE TABLE rows (id TEXT, line INTEGER, size INTEGER, message TEXT)")
        db.executemany("INSERT INTO rows VALUES (?, ?, ?, ?)", (_keyed(r, id_field) for r in rows))
        if not db.total_changes:
            raise InvalidInput("the table has no rows")
        db.execute("CREATE INDEX by_id ON rows (id)")
        for name, line, count, size in db.execute(_GROUPS):
            if count > limits.commit_changes or size > limits.commit_bytes:
                yield Value(line, 0, None, too_long(limits))
                continue
            found = db.execute("SELECT message FROM rows WHERE id = ? ORDER BY rowid", (name,))
            messages = [json.loads(message) for (message,) in found]
            yield Value(line, size, Conversation(json.loads(name), messages, {}))


def too_long(limits: Limits) -> str:
    return (
        f"the conversation has more than {limits.commit_changes:,} messages "
        f"or {limits.commit_bytes:,} bytes"
    )


def _keyed(row: Value, id_field: str | None) -> tuple[str, int, int, str]:
    """A row that cannot be placed might leave a hole in any conversation, so it stops them all."""
    try:
        if row.flaw or not isinstance(row.data, dict):
            raise InvalidInput(row.flaw or "expected a message")
        name, message = (None, row.data) if id_field is None else _without_id(row.data, id_field)
        return json.dumps(name), row.line, row.size, json.dumps(as_message(message))
    except RecursionError:
        reason: object = "the message is nested too deeply"
    except InvalidInput as error:
        reason = error
    raise InvalidInput(f"line {row.line}: {reason}; none of these rows was imported")


def _without_id(row: dict[str, Any], id_field: str) -> tuple[str, dict[str, Any]]:
    name, message = take(row, column_named(list(row), id_field) or id_field)
    if not (text := "" if name is None else id_text(name).strip()):
        raise InvalidInput(f"the row has no {id_field!r}, which each message needs")
    if _NO_VALUE.fullmatch(text):
        raise InvalidInput(f"the row has {text!r} in place of its {id_field!r}")
    if _ROUNDED.fullmatch(text):
        raise InvalidInput(
            f"the id {reprlib.repr(text)} looks rounded by a spreadsheet; "
            f"export the table again with {id_field!r} as text"
        )
    return text, message
