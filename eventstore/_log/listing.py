"""Events, streams and turn records, a page at a time."""

import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import InvalidInput
from eventstore._model.limits import MIB
from eventstore._model.names import Prefix, check_name, check_version
from eventstore._model.records import Event, StreamInfo, TurnRecord, change_of
from eventstore._postgres import listing_queries as queries
from eventstore._postgres.link import Row
from eventstore._runtime.effects import Op, Pages

PAGE_ROWS = 1_000
PAGE_BYTES = 8 * MIB


def event_of(row: Row, position: int | None = None) -> Event:
    """From a row that starts with `queries.EVENT_COLUMNS`."""
    stream, actor, recorded_at, turn_id, metadata, commit_id = row[6:12]
    metadata = None if metadata is None else codec.decode(metadata)
    change = change_of(row[:6])
    return Event(stream, row[0], change, actor, recorded_at, turn_id, metadata, commit_id, position)


def check_prefix(scope: Scope, prefix: object) -> str:
    """A `Prefix`, or any start of a name; the empty one for all streams."""
    if isinstance(prefix, Prefix):
        prefix = prefix.path
    return "" if prefix is None or prefix == "" else check_name(prefix, "prefix", scope.limits)


class Events(Pages[Event]):
    """Those that the stream has when the first page is read."""

    def __init__(
        self, scope: Scope, stream: str, after: int, limit: int | None, backwards: bool
    ) -> None:
        if not isinstance(backwards, bool):
            raise InvalidInput(f"backwards must be a bool, not {type(backwards).__name__}")
        self._scope = scope
        self._stream = scope.stream_name(stream)
        self._after = check_version(after, "after")
        self._limit = None if limit is None else check_version(limit, "limit")
        self._backwards = backwards
        self._versions: range | None = None  # Those still to come.

    def next_page(self) -> Op[Iterable[Event] | None]:
        db, tenant = self._scope.db, self._scope.tenant
        if self._versions is None:
            rows = yield from db.query(queries.STREAM_VERSION, tenant, self._stream)
            versions = range(self._after + 1, (rows[0][0] if rows else 0) + 1)
            self._versions = versions[:: -1 if self._backwards else 1][: self._limit]
        if not (page := self._versions[:PAGE_ROWS]):
            return None
        sql = queries.EVENTS_BACKWARDS if self._backwards else queries.EVENTS_FORWARDS
        first, last = sorted((page[0], page[-1]))
        rows = yield from db.query(sql, tenant, self._stream, first, last, PAGE_BYTES)
        reached = rows[-1][0] if rows else page[-1]
        self._versions = self._versions[page.index(reached) + 1 :]
        return map(event_of, rows)


class Streams(Pages[StreamInfo]):
    def __init__(self, scope: Scope, prefix: str | Prefix | None) -> None:
        self._scope = scope
        self._prefix = check_prefix(scope, prefix)
        self._last: str | None = ""

    def next_page(self) -> Op[Iterable[StreamInfo] | None]:
        if self._last is None:
            return None
        scope, prefix = self._scope, self._prefix
        rows = yield from scope.db.query(
            queries.STREAMS, scope.tenant, self._last, prefix, prefix_end(prefix), PAGE_ROWS
        )
        self._last = rows[-1][0] if len(rows) == PAGE_ROWS else None
        return [StreamInfo(*row) for row in rows]


def prefix_end(prefix: str) -> str | None:
    """The first name after all that start with `prefix`; None if there is none."""
    if not (prefix := prefix.rstrip(chr(sys.maxunicode))):
        return None
    following = ord(prefix[-1]) + 1
    return prefix[:-1] + chr(0xE000 if following == 0xD800 else following)  # Skip surrogates.


class Turns(Pages[TurnRecord]):
    """In the order in which they ended."""

    def __init__(self, scope: Scope, stream: str) -> None:
        self._scope = scope
        self._stream = scope.stream_name(stream)
        self._last: tuple[datetime, str] | None = datetime(1, 1, 2, tzinfo=UTC), str(UUID(int=0))

    def next_page(self) -> Op[Iterable[TurnRecord] | None]:
        if self._last is None:
            return None
        scope = self._scope
        rows = yield from scope.db.query(
            queries.TURNS, scope.tenant, self._stream, *self._last, PAGE_ROWS
        )
        records = [turn_record_of(row) for row in rows]
        full = len(records) == PAGE_ROWS
        self._last = (records[-1].recorded_at, records[-1].id) if full else None
        return records


def turn_record_of(row: Row) -> TurnRecord:
    *columns, facts, erased = row
    known: dict[str, Any] = {"error": None, "conflict": None, "erased": erased}
    return TurnRecord(*columns, **known | codec.decode(facts))


def collect(pages: Pages[TurnRecord]) -> Op[list[TurnRecord]]:
    records: list[TurnRecord] = []
    while (page := (yield from pages.next_page())) is not None:
        records += page
    return records
