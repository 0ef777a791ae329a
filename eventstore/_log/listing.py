"""Events, streams and turn records, a page at a time."""

import sys
from collections.abc import Iterable
from dataclasses import fields
from datetime import UTC, datetime
from typing import Any, Literal, TypeVar
from uuid import UUID

from eventstore._log.excerpts import check_names
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import InvalidInput
from eventstore._model.fold import Entry
from eventstore._model.limits import MIB
from eventstore._model.names import Prefix, check_name, check_optional_name, check_version
from eventstore._model.records import Event, StreamInfo, TurnRecord, Usage, change_of
from eventstore._postgres import queries
from eventstore._postgres.link import Row
from eventstore._runtime.effects import Op, Pages

T = TypeVar("T")

PAGE_ROWS = 1_000
PAGE_BYTES = 8 * MIB


def event_of(row: Row, position: int | None = None) -> Event:
    """The event in a row that starts with `queries.listing.event_columns`."""
    entry = Entry._make(row[:6])
    stream, actor, recorded_at, turn_id, metadata, commit_id = row[6:12]
    metadata = None if metadata is None else codec.decode(metadata)
    fields = stream, entry.version, change_of(entry), actor, recorded_at, turn_id, metadata
    return Event(*fields, commit_id, position)


def check_prefix(scope: Scope, prefix: object) -> str:
    """A `Prefix`, or any start of a name; the empty one for all streams."""
    if isinstance(prefix, Prefix):
        prefix = prefix.path
    return "" if prefix is None or prefix == "" else check_name(prefix, "prefix", scope.limits)


class Events(Pages[Event]):
    """The events that a stream has when the first page is read."""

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
        yield from queries.load()
        db, listing = self._scope.db, queries.listing
        stream = {"tenant": self._scope.tenant, "stream": self._stream}
        if self._versions is None:
            rows = yield from db.execute(listing.STREAM_VERSION(**stream))
            versions = range(self._after + 1, (rows[0].version if rows else 0) + 1)
            self._versions = versions[:: -1 if self._backwards else 1][: self._limit]
        if not (page := self._versions[:PAGE_ROWS]):
            return None
        query = listing.EVENTS_BACKWARDS if self._backwards else listing.EVENTS_FORWARDS
        first, last = sorted((page[0], page[-1]))
        rows = yield from db.execute(query(**stream, first=first, last=last, room=PAGE_BYTES))
        reached = rows[-1].version if rows else page[-1]
        self._versions = self._versions[page.index(reached) + 1 :]
        return map(event_of, rows)


class Streams(Pages[StreamInfo]):
    """The written streams under a prefix, by name or newest first."""

    def __init__(
        self,
        scope: Scope,
        prefix: str | Prefix | None,
        *,
        order: Literal["name", "recent"] = "name",
        limit: int | None = None,
        after: StreamInfo | str | None = None,
        values: Iterable[str] = (),
        names: Iterable[str] | None = None,
        fragment: str | None = None,
    ) -> None:
        if order not in ("name", "recent"):
            raise InvalidInput(f"order must be 'name' or 'recent', not {order!r:.40}")
        if isinstance(after, str) and order == "name":  # There, the name is all that counts.
            after = StreamInfo(scope.stream_name(after), 0, datetime.min)
        if not isinstance(after, StreamInfo | None):
            raise InvalidInput(f"after must be an item of `streams`, not {type(after).__name__}")
        self._scope = scope
        self._prefix = check_prefix(scope, prefix)
        self._recent = order == "recent"
        self._left = sys.maxsize if limit is None else check_version(limit, "limit")
        self._after = after
        self._values = check_names(scope, values, "values")
        self._names = None if names is None else check_names(scope, names, "names")
        self._fragment = check_optional_name(fragment, "fragment", scope.limits)

    def next_page(self) -> Op[Iterable[StreamInfo] | None]:
        if not self._left:
            return None
        yield from queries.load()
        after, limit = self._after, min(self._left, PAGE_ROWS)
        query = queries.listing.streams_page(
            recent=self._recent,
            by_names=self._names is not None,
            by_fragment=self._fragment is not None,
            resumed=after is not None,
        )
        statement = query(
            tenant=self._scope.tenant,
            start=self._prefix,
            end=prefix_end(self._prefix),
            names=self._names,
            fragment=self._fragment,
            after_name=after and after.name,
            after_time=after and after.updated_at,
            value_names=self._values,
            limit=limit,
        )
        page = list(map(self._info, (yield from self._scope.db.execute(statement))))
        if len(page) < limit:
            self._left = 0
        else:
            self._left, self._after = self._left - limit, page[-1]
        return page

    def _info(self, row: Row) -> StreamInfo:
        bodies = zip(self._values, row.bodies, strict=True)
        values = {name: codec.decode(body) for name, body in bodies if body is not None}
        return StreamInfo(row.name, row.version, row.updated_at, values, bool(row.erased))


def tenants(scope: Scope) -> Op[list[str]]:
    yield from queries.load()
    return [row.tenant for row in (yield from scope.db.execute(queries.listing.TENANTS()))]


def prefix_end(prefix: str) -> str | None:
    """The first name after all that start with `prefix`; None if there is none."""
    if not (prefix := prefix.rstrip(chr(sys.maxunicode))):
        return None
    following = ord(prefix[-1]) + 1
    return prefix[:-1] + chr(0xE000 if following == 0xD800 else following)  # Skip surrogates.


class Turns(Pages[TurnRecord]):
    """The records of a stream's turns, in the order in which they ended."""

    def __init__(self, scope: Scope, stream: str) -> None:
        self._scope = scope
        self._stream = scope.stream_name(stream)
        self._last: tuple[datetime, str] | None = datetime(1, 1, 2, tzinfo=UTC), str(UUID(int=0))

    def next_page(self) -> Op[Iterable[TurnRecord] | None]:
        if self._last is None:
            return None
        yield from queries.load()
        time, turn_id = self._last
        statement = queries.listing.TURNS(
            tenant=self._scope.tenant,
            stream=self._stream,
            after_time=time,
            after_id=turn_id,
            limit=PAGE_ROWS,
        )
        records = list(map(_turn_record_of, (yield from self._scope.db.execute(statement))))
        full = len(records) == PAGE_ROWS
        self._last = (records[-1].recorded_at, records[-1].id) if full else None
        return records


def _turn_record_of(row: Row) -> TurnRecord:
    facts: dict[str, Any] = codec.decode(row.facts)
    replies = facts.get("usage", ())
    return TurnRecord(
        id=row.turn_id,
        stream=row.stream,
        actor=row.actor,
        outcome=row.outcome,
        mode=row.mode,
        key=row.key,
        opened_at=row.opened_at,
        recorded_at=row.recorded_at,
        reads=facts["reads"],
        steps=facts["steps"],
        error=facts.get("error"),
        conflict=facts.get("conflict"),
        erased=row.erased,
        usage=Usage(*(sum(reply.get(n.name) or 0 for reply in replies) for n in fields(Usage))),
        calls=facts.get("calls", []),
    )


def collect(pages: Pages[T]) -> Op[list[T]]:
    """All that the pages hold."""
    items: list[T] = []
    while (page := (yield from pages.next_page())) is not None:
        items += page
    return items
