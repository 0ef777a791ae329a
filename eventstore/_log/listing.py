"""Events, streams and turn records, a page at a time."""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any, Literal, TypeVar, get_args

from eventstore._log.excerpts import check_names
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import InvalidInput
from eventstore._model.fold import Entry
from eventstore._model.limits import MIB
from eventstore._model.names import Prefix, check_name, check_optional_name, check_version
from eventstore._model.records import (
    CallRecord,
    Event,
    Outcome,
    StreamInfo,
    TurnRecord,
    Usage,
    change_of,
)
from eventstore._postgres import queries
from eventstore._postgres.link import Row
from eventstore._runtime.effects import Op, Pages

T = TypeVar("T")

PAGE_ROWS = 1_000
_ERROR_MESSAGE = re.compile(rb'"error_message":("(?:[^"\\]|\\.)*+")} ?$')
PAGE_BYTES = 8 * MIB
_MOST_TURNS_IN_A_PAGE = 64_000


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
        self._left = sys.maxsize if limit is None else check_version(limit, "limit")
        self._backwards = backwards
        self._versions: range | None = None  # Those still to come.

    def next_page(self) -> Op[Iterable[Event] | None]:
        yield from queries.load()
        db, listing = self._scope.db, queries.listing
        stream = {"tenant": self._scope.tenant, "stream": self._stream}
        if self._versions is None:
            rows = yield from db.execute(listing.STREAM_VERSION(**stream))
            versions = range(self._after + 1, (rows[0].version if rows else 0) + 1)
            self._versions = versions[:: -1 if self._backwards else 1]
        if not (self._versions and self._left):
            return None
        query = listing.EVENTS_BACKWARDS if self._backwards else listing.EVENTS_FORWARDS
        first, last = sorted((self._versions[0], self._versions[-1]))
        size = {"limit": min(self._left, PAGE_ROWS), "room": PAGE_BYTES}
        if not (rows := (yield from db.execute(query(**stream, first=first, last=last, **size)))):
            return None
        self._versions = self._versions[self._versions.index(rows[-1].version) + 1 :]
        self._left -= len(rows)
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


def check_time(time: object, what: str) -> datetime | None:
    if time is None or (isinstance(time, datetime) and time.utcoffset() is not None):
        return time
    raise InvalidInput(f"{what} must be a datetime with a time zone, not {time!r:.60}")


class Turns(Pages[TurnRecord]):
    """The records of the turns that pass every filter, in the order in which they ended.

    With `fragment`, `stream` and `prefix` say where the fragment is: its writer may be a turn on
    another stream. `after` is the end and the id of the last turn of an earlier listing.
    """

    def __init__(
        self,
        scope: Scope,
        stream: str | None = None,
        *,
        prefix: str | Prefix | None = None,
        actor: str | None = None,
        outcome: Outcome | Sequence[Outcome] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        fragment: str | None = None,
        key: str | None = None,
        ids: list[str] | None = None,
        limit: int | None = None,
        backwards: bool = False,
        after: tuple[datetime, str] | None = None,
    ) -> None:
        prefix = check_prefix(scope, prefix)
        self._scope = scope
        self._filters: dict[str, Any] = {
            "tenant": scope.tenant,
            "stream": None if stream is None else scope.stream_name(stream),
            "start": prefix or None,
            "end": prefix_end(prefix),
            "actor": check_optional_name(actor, "actor", scope.limits),
            "outcomes": _check_outcomes(outcome),
            "since": check_time(since, "since"),
            "until": check_time(until, "until"),
            "key": check_optional_name(key, "key", scope.limits),
            "ids": ids,
        }
        self._fragment = check_optional_name(fragment, "fragment", scope.limits)
        self._left = sys.maxsize if limit is None else check_version(limit, "limit")
        self._backwards = backwards
        self._after = after
        self._page_rows = PAGE_ROWS

    def next_page(self) -> Op[Iterable[TurnRecord] | None]:
        if not self._left:
            return None
        yield from queries.load()
        if self._fragment is not None:
            yield from self._narrow_to_writers(self._fragment)
        listing, limit = queries.listing, min(self._left, self._page_rows)
        query = listing.TURNS_BACKWARDS if self._backwards else listing.TURNS_FORWARDS
        time, turn_id = self._after or (None, None)
        statement = query(**self._filters, after_time=time, after_id=turn_id, limit=limit)
        page = list(map(_turn_record_of, (yield from self._scope.db.execute(statement))))
        if len(page) < limit:
            self._left = 0
        else:
            self._left, self._after = self._left - limit, (page[-1].recorded_at, page[-1].id)
        if self._filters["stream"] is None:  # No index has this order, so each page is a scan.
            self._page_rows = min(4 * self._page_rows, _MOST_TURNS_IN_A_PAGE)
        return page

    def _narrow_to_writers(self, fragment: str) -> Op[None]:
        assigned = re.fullmatch(r"([0-9]{1,18})@[0-9a-f]{8}", fragment)
        statement = queries.listing.WRITERS(
            **self._filters, fragment=fragment, version=assigned and int(assigned[1])
        )
        ids = {turn_id for (turn_id,) in (yield from self._scope.db.execute(statement))}
        if self._filters["ids"] is not None:
            ids &= set(self._filters["ids"])
        self._filters |= {"ids": list(ids), "stream": None, "start": None, "end": None}
        self._fragment = None


def _check_outcomes(outcome: object) -> list[str] | None:
    if outcome is None:
        return None
    outcomes: list[Any] = list(outcome) if isinstance(outcome, list | tuple) else [outcome]
    if unknown := [each for each in outcomes if each not in get_args(Outcome)]:
        known = ", ".join(get_args(Outcome))
        raise InvalidInput(f"outcome must be one of {known}, not {unknown[0]!r:.40}")
    return outcomes


def turns(
    scope: Scope, stream: str | None, limit: int | None, **filters: Any
) -> Op[list[TurnRecord]]:
    """All the turns that pass the filters, or the last `limit` of them, oldest first."""
    found = yield from collect(Turns(scope, stream, **filters, limit=limit, backwards=True))
    return found[::-1]


def _turn_record_of(row: Row) -> TurnRecord:
    facts: dict[str, Any] = codec.decode(row.facts)
    # A turn that has only saved so far lists in each part what is new.
    parts = [*map(codec.decode, row.earlier_facts or ()), facts]
    replies = [reply for part in parts for reply in part.get("usage", ())]
    message = row.body_end and _ERROR_MESSAGE.search(row.body_end)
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
        calls=[_call_record_of(call) for part in parts for call in part.get("calls", ())],
        error_message=codec.decode(message[1]) if message else None,
    )


def _call_record_of(call: dict[str, Any]) -> CallRecord:
    seconds = call["ms"] / 1000 if "ms" in call else None
    return CallRecord(call["name"], call["reused"], call.get("error"), seconds)


def collect(pages: Pages[T]) -> Op[list[T]]:
    """All that the pages hold."""
    items: list[T] = []
    while (page := (yield from pages.next_page())) is not None:
        items += page
    return items
