"""The tenant's events in one stable order. `migrations/sql/0002` explains the numbering."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from eventstore._log.listing import PAGE_BYTES, PAGE_ROWS, check_prefix, event_of
from eventstore._log.scope import Scope
from eventstore._log.timeouts import lock_wait_ms
from eventstore._model.errors import InvalidInput, NotFound
from eventstore._model.names import Prefix, check_version
from eventstore._model.records import Event
from eventstore._postgres import audit_queries as queries
from eventstore._postgres.link import Row
from eventstore._postgres.refusals import LockTimeout
from eventstore._runtime.effects import Op, Pages, Sleep

_COMMITS_NUMBERED_AT_ONCE = 5_000
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 0.2


class _Span(NamedTuple):
    """One commit's events in one stream. A version plus `shift` is a position."""

    stream: str
    first: int
    last: int
    shift: int
    recorded_at: datetime


def _number(scope: Scope) -> Op[tuple[int, bool]]:
    ((end, more),) = yield from scope.db.query(
        queries.NUMBER_FEED, scope.tenant, _COMMITS_NUMBERED_AT_ONCE, lock_wait_ms(scope)
    )
    return end, more


def feed_end(scope: Scope) -> Op[int]:
    """The position after which only events that commit from now on will come."""
    scope.refuse_in_callers_transaction("follow")
    more = True
    while more:
        end, more = yield from _number(scope)
    return end


class Feed(Pages[Event]):
    def __init__(self, scope: Scope, after: int, prefix: str | Prefix | None, wait: bool) -> None:
        scope.refuse_in_callers_transaction("follow")
        if not isinstance(wait, bool):
            raise InvalidInput(f"wait must be a bool, not {type(wait).__name__}")
        self._scope = scope
        self._after = check_version(after, "after")
        self._prefix = check_prefix(scope, prefix)
        self._wait = wait
        self._end = 0  # All up to here is numbered.
        self._more = True
        self._pause = _SHORTEST_PAUSE

    def next_page(self) -> Op[Iterable[Event] | None]:
        while self._after >= self._end:
            if not self._more:
                if self._after > self._end:  # To wait for it would skip all events up to it.
                    raise NotFound(
                        f"the feed has no position {self._after}; it ends at {self._end}"
                    )
                if not self._wait:
                    return None
                yield Sleep(self._pause)
                self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            try:
                self._end, self._more = yield from _number(self._scope)
            except LockTimeout:  # An import or an erasure has the feed.
                if not self._wait:
                    raise
        self._pause = _SHORTEST_PAUSE
        return (yield from self._read())

    def _read(self) -> Op[Iterable[Event]]:
        db, tenant = self._scope.db, self._scope.tenant
        commits = yield from db.query(
            queries.FEED_COMMITS, tenant, self._after, self._end, PAGE_ROWS
        )
        reached = commits[-1][0] if len(commits) == PAGE_ROWS else self._end
        spans, room = [], PAGE_ROWS
        for span in self._spans(commits):
            spans.append(span := span._replace(last=min(span.last, span.first + room - 1)))
            if not (room := room - (span.last - span.first + 1)):
                reached = span.last + span.shift
                break
        rows: list[Row] = []
        if spans:
            arrays = map(list, zip(*spans, strict=True))
            rows = yield from db.query(queries.FEED_EVENTS, tenant, *arrays, PAGE_BYTES)
        cut_short = rows and rows[-1][-1] < spans[-1].last + spans[-1].shift
        self._after = rows[-1][-1] if cut_short else reached
        return (event_of(row, row[-1]) for row in rows)

    def _spans(self, commits: list[Row]) -> Iterator[_Span]:
        for end, recorded_at, streams, versions, sizes in commits:
            position = end - sum(sizes)
            for stream, version, size in zip(streams, versions, sizes, strict=True):
                position += size
                if size and position > self._after and stream.startswith(self._prefix):
                    first = version + 1 - min(size, position - self._after)
                    yield _Span(stream, first, version, position - version, recorded_at)
