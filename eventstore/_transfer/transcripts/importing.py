"""Writes each conversation to its stream in one commit, unless the log already has it.

The log itself says what was imported. A key would not do: it cannot tell a conversation that has
grown from one that has changed.
"""

import reprlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from hashlib import sha256
from itertools import chain, islice
from typing import Literal, NamedTuple

from eventstore._log import listing, writing
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.changes import HISTORY, Add, Change, Destroyed, Erasure, Put
from eventstore._model.errors import Conflict, InvalidInput
from eventstore._model.limits import Limits
from eventstore._model.names import check_name
from eventstore._runtime.effects import run
from eventstore._transfer.transcripts import foreign
from eventstore._transfer.transcripts.conversations import Conversation, Layout, NoConversation
from eventstore._transfer.transcripts.messages import check
from eventstore._transfer.transcripts.records import read
from eventstore._transfer.transcripts.scanning import Value, unreadable

MOST_MESSAGES = 100_000  # More than an ordinary commit may hold: two could import half.
MOST_UNUSABLE = 100  # In a row. The file is then not what the user took it for.
_ATTEMPTS = 5

Outcome = Literal["imported", "extended", "unchanged", "erased", "empty", "rejected"]


class Result(NamedTuple):
    """What became of one record. `messages` counts those that were written."""

    line: int
    stream: str | None
    outcome: Outcome
    messages: int = 0
    reason: str | None = None


class _Refused(InvalidInput):
    """The record is sound, but its stream cannot take it."""


def import_transcripts(
    scope: Scope, text: Iterator[str], layout: Layout, actor: str
) -> Iterator[Result]:
    """Import as the results are taken. `InvalidInput` if the file cannot be read any further."""
    limits = scope.limits.model_copy(update={"commit_changes": MOST_MESSAGES})
    scope = replace(scope, limits=limits, actor=check_name(actor, "the actor", limits))
    listing.check_prefix(scope, layout.prefix)
    number = unusable = 0
    with closing(_FirstLines()) as first_lines:
        for record in _records(text, layout, limits):
            number += not record.is_debris
            stream = None
            try:
                if record.flaw:
                    raise InvalidInput(record.flaw)
                readings = layout.readings_of(record.data)
                stream = scope.stream_name(layout.stream_of(readings[0], number))
                if (earlier := first_lines.claim(stream, record.line)) is not None:
                    raise _Refused(f"the record on line {earlier} has the same id")
                result = _import_any(scope, record, stream, readings)
                unusable = unusable + 1 if result.outcome == "empty" else 0
            except InvalidInput as error:
                result = Result(record.line, stream, "rejected", reason=str(error))
                unusable = 0 if isinstance(error, _Refused) else unusable + 1
            yield result
            if unusable == MOST_UNUSABLE:
                raise unreadable(record.line, f"{unusable} records in a row were of no use")


def _records(text: Iterator[str], layout: Layout, limits: Limits) -> Iterator[Value]:
    """The file's records; or, if it is of another kind, one error in place of one for each."""
    head = list(islice(text, 1))
    while head and head[-1].isspace() and len(head) < MOST_UNUSABLE:
        head.append(next(text, ""))
    found = read(chain(filter(None, head), text), layout, limits)
    strangers: list[Value] = []
    for record in islice(found, MOST_UNUSABLE):
        if not _is_stranger(record, layout):
            yield from chain(strangers, [record], found)
            return
        strangers.append(record)
    if len(strangers) < 2:
        yield from strangers
        return
    first = strangers[0]
    described = foreign.describe_text(head[-1]) if first.flaw else foreign.describe_json(first.data)
    count = len(strangers)
    raise InvalidInput(f"{described}. {count} records in a row were of no use; none was imported")


def _is_stranger(record: Value, layout: Layout) -> bool:
    if record.flaw:
        return record.is_debris
    try:
        layout.readings_of(record.data)
    except InvalidInput as error:
        return isinstance(error, NoConversation)
    return False


def _import_any(scope: Scope, record: Value, stream: str, readings: list[Conversation]) -> Result:
    """Import the first reading, unless the stream already holds another."""
    try:
        return _import(scope, record, stream, readings[0])
    except _Refused:
        for reading in readings[1:]:
            with suppress(_Refused):
                return _import(scope, record, stream, reading)
        raise


def _import(scope: Scope, record: Value, stream: str, conversation: Conversation) -> Result:
    if not conversation.messages:
        return Result(record.line, stream, "empty", reason="it has no messages")
    limits = scope.limits
    if len(conversation.messages) > limits.commit_changes:
        raise InvalidInput(f"the conversation has more than {limits.commit_changes:,} messages")
    messages = [
        codec.encode(message, limits, f"message {number:,}")
        for number, message in enumerate(conversation.messages, 1)
    ]
    fields = {
        check_name(name, "a field's name", limits): codec.encode(value, limits, reprlib.repr(name))
        for name, value in conversation.fields.items()
    }
    for _ in range(_ATTEMPTS):
        if (stored := _compare(scope, stream, messages, fields)) is None:
            return Result(record.line, stream, "erased", reason="content was erased from it")
        if not (new := conversation.messages[stored.messages :]):
            if stored.new_fields:
                field = reprlib.repr(stored.new_fields[0])
                raise _Refused(f"the stream has these messages, but not this {field}")
            return Result(record.line, stream, "unchanged")
        for number, message in enumerate(new, stored.messages + 1):
            check(message, number)
        changes: list[Change] = [Put(name, conversation.fields[name]) for name in stored.new_fields]
        try:
            run(writing.append(scope, stream, [*changes, *map(Add, new)], stored.version))
        except Conflict:
            continue  # Most likely another import of the same file.
        return Result(record.line, stream, "extended" if stored.version else "imported", len(new))
    raise _Refused("others keep writing to the stream")


class _Stored(NamedTuple):
    version: int
    messages: int
    new_fields: list[str]


def _compare(
    scope: Scope, stream: str, messages: list[bytes], fields: dict[str, bytes]
) -> _Stored | None:
    """How much of a conversation the stream's log starts with. None if some was erased."""
    version = matched = 0
    values: dict[str, bytes] = {}
    for event in listing.Events(scope, stream, 0, None, False).each():
        follows_gap, version = event.version > version + 1, event.version
        match event.change:
            case Destroyed() | Erasure():
                return None
            case _ if follows_gap:
                raise _Refused(f"the stream exists, and was pruned before version {version}")
            case Put(name, value):
                if name in fields:
                    values[name] = codec.dump(value)
            case Add(content, section) if section == HISTORY:
                if codec.dump(content) != messages[matched]:
                    raise _Refused(f"the stream exists, and its message {matched + 1:,} differs")
                matched += 1
                if matched == len(messages):
                    break
            case _:
                raise _Refused(f"the stream exists, and has gone another way at version {version}")
    if version and not matched:
        raise _Refused("the stream exists, and holds something else")
    return _Stored(version, matched, [name for name in fields if values.get(name) != fields[name]])


class _FirstLines:
    """The line that first named each stream. SQLite moves them to disk once they are many."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE seen (name BLOB PRIMARY KEY, line INTEGER) WITHOUT ROWID")

    def claim(self, stream: str, line: int) -> int | None:
        name = sha256(stream.encode()).digest()[:16]
        for (earlier,) in self._db.execute("SELECT line FROM seen WHERE name = ?", (name,)):
            return int(earlier)
        self._db.execute("INSERT INTO seen VALUES (?, ?)", (name, line))
        return None

    def close(self) -> None:
        self._db.close()
