"""The tenant's events in one stable order. `migrations/sql/0002` explains the numbering."""

import math
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from eventstore._log.listing import PAGE_BYTES, PAGE_ROWS, check_prefix, event_of, prefix_end
from eventstore._log.scope import Scope
from eventstore._log.single_flight import single_flight
from eventstore._model.errors import InvalidInput, NotFound
from eventstore._model.names import Prefix, check_version, is_listed
from eventstore._model.records import FeedEvent
from eventstore._postgres import queries
from eventstore._postgres.refusals import LockTimeout
from eventstore._runtime.effects import Op, Pages

if TYPE_CHECKING:
    from eventstore._postgres.queries.feed import Commit, Numbered
    from eventstore._postgres.query import Query

_COMMITS_NUMBERED_AT_ONCE = 5_000


class Span(NamedTuple):
    """One commit's events in one stream. A version plus `shift` is a position."""

    stream: str
    first: int
    last: int
    shift: int
    recorded_at: datetime


class Page(NamedTuple):
    """The rows of all wanted events up to the position `end`. `has_gaps` if some may be gone."""

    rows: list[Any]
    end: int
    has_gaps: bool


def number(scope: Scope, wait_ms: int | None = None) -> "Op[Numbered]":
    """Give positions to some of the commits that have none."""
    yield from queries.load()
    wait_ms = wait_ms or scope.db.lock_wait_ms
    statement = queries.feed.number(scope.tenant, _COMMITS_NUMBERED_AT_ONCE, wait_ms)
    numbered: list[Numbered] = yield from scope.db.execute(statement)
    return numbered[0]


def number_after_waking(scope: Scope, position: int) -> "Op[Numbered]":
    """`number`, once for all who were woken at this position. The poller reports what it misses."""
    return single_flight(scope, ("number", position), number(scope))


def feed_end(scope: Scope, wait_ms: int | None = None) -> Op[int]:
    """The position after which only events that commit from now on will come."""
    scope.refuse_in_callers_transaction("follow")
    while (numbered := (yield from number(scope, wait_ms))).more:
        pass
    return numbered.end


def feed_event(row: Any) -> FeedEvent:
    return cast(FeedEvent, event_of(row, row.position))


def check_wait(wait: object) -> bool:
    if not isinstance(wait, bool):
        raise InvalidInput(f"wait must be a bool, not {type(wait).__name__}")
    return wait


class Feed(Pages[FeedEvent]):
    """The events after a position, as `follow` gives them."""

    def __init__(self, scope: Scope, after: int, prefix: str | Prefix | None, wait: bool) -> None:
        scope.refuse_in_callers_transaction("follow")
        self._scope = scope
        self._wait = check_wait(wait)
        self._after = check_version(after, "after")
        self._prefix = check_prefix(scope, prefix)
        self._end = 0  # All up to here is numbered.
        self._more = True
        self._prunings: int | None = None  # While the tenant's count is this, nothing was missed.

    def next_page(self) -> Op[Iterable[FeedEvent] | None]:
        if not self._after:  # What remains of a pruned stream is whole from the start.
            self._prunings = yield from self._count_prunings()
        woken = False
        while self._after >= self._end:
            if woken := not self._more:
                if self._after > self._end:  # To wait for it would skip all events up to it.
                    raise NotFound(
                        f"the feed has no position {self._after}; it ends at {self._end}"
                    )
                if not self._wait:
                    return None
                yield from self._scope.poller.feed_moved(self._after, math.inf)
            try:
                self._end, self._more = yield from (
                    number_after_waking(self._scope, self._after) if woken else number(self._scope)
                )
            except LockTimeout:  # An import or an erasure has the feed.
                if not self._wait:
                    raise
        page = yield from read_page(
            self._scope, self._after, self._end, queries.feed.EVENTS, self._prefix, woken=woken
        )
        if page.has_gaps and self._after:
            yield from self._refuse_if_pruned()
        self._after = page.end
        return map(feed_event, page.rows)

    def _count_prunings(self) -> Op[int]:
        yield from queries.load()
        rows = yield from self._scope.db.execute(queries.feed.PRUNINGS(tenant=self._scope.tenant))
        return int(rows[0].steps) if rows else 0

    def _refuse_if_pruned(self) -> Op[None]:
        """The follower may have seen an event, and would never see the one that ended it."""
        if (prunings := (yield from self._count_prunings())) == self._prunings:
            return
        statement = queries.feed.PRUNED_AFTER(
            tenant=self._scope.tenant,
            prefix=self._prefix,
            end=prefix_end(self._prefix),
            after=self._after,
        )
        for cut in (yield from self._scope.db.execute(statement)):
            raise NotFound(
                f"events of stream {cut.stream!r} after position {self._after} were pruned; "
                "follow from 0 again, or use a subscription, which a prune waits for"
            )
        self._prunings = prunings


def read_page(
    scope: Scope,
    after: int,
    end: int,
    query: "Query[Any]",
    prefix: str = "",
    size: int | None = None,
    *,
    woken: bool = False,
) -> Op[Page]:
    """Up to `size` of the events after a position, and none past `end`, which is numbered.

    Callers that were `woken` together share their reads of events. No other caller does: a read
    that began before its call might hold what has been erased since.
    """
    size = size or PAGE_ROWS
    limit = PAGE_ROWS if prefix else min(size, PAGE_ROWS, end - after)
    read = scope.db.execute(queries.feed.COMMITS(tenant=scope.tenant, after=after, limit=limit))
    # With `end` in the key, a shared read began after all commits up to there had their positions.
    commits = yield from single_flight(scope, ("commits", after, end, limit), read)
    if len(commits) == limit:
        end = min(end, commits[-1].position)
    positions = range(after + 1, end + 1)
    page = yield from read_commits(scope, commits, positions, query, prefix, size, woken)
    starts = [commit.position - sum(commit.sizes) for commit in commits]
    ends = [after, *(commit.position for commit in commits)]
    lacks_commit = any(a < min(b, page.end) for a, b in zip(ends, [*starts, end], strict=True))
    return page._replace(has_gaps=page.has_gaps or lacks_commit)


def read_commits(
    scope: Scope,
    commits: "list[Commit]",
    positions: range,
    query: "Query[Any]",
    prefix: str,
    size: int,
    shared: bool = False,
) -> Op[Page]:
    """The first page of these commits' events. It parts a commit only if that is too large."""
    spans: list[Span] = []
    for commit in commits:
        wanted = list(_spans(commit, positions, prefix))
        count = sum(span.last - span.first + 1 for span in wanted)
        if count > size:  # The page ends before this commit, or within it if it is the first.
            positions = range(positions.start, _nth_position(wanted, 0 if spans else size))
            spans += _spans(commit, positions, prefix)
            break
        spans += wanted
        size -= count
    read = read_spans(scope, spans, query, PAGE_BYTES)
    rows = yield from (single_flight(scope, (query, *spans), read) if shared else read)
    taken = sum(len(row.body or b"") + len(row.metadata or b"") for row in rows)
    end = rows[-1].position if taken >= PAGE_BYTES else positions.stop - 1
    expected = sum(len(range(s.first, min(s.last, end - s.shift) + 1)) for s in spans)
    return Page(rows, end, len(rows) < expected)


def read_spans(scope: Scope, spans: list[Span], query: "Query[Any]", bytes_: int) -> Op[list[Any]]:
    if not spans:
        return []
    arrays = dict(zip(Span._fields, map(list, zip(*spans, strict=True)), strict=True))
    return (yield from scope.db.execute(query(tenant=scope.tenant, bytes=bytes_, **arrays)))


def _spans(commit: "Commit", positions: range, prefix: str) -> Iterator[Span]:
    position = commit.position - sum(commit.sizes)
    for stream, version, size in zip(commit.streams, commit.versions, commit.sizes, strict=True):
        first, position = max(position + 1, positions.start), position + size
        last, shift = min(position, positions.stop - 1), position - version
        if first <= last and is_listed(stream, prefix):
            yield Span(stream, first - shift, last - shift, shift, commit.recorded_at)


def _nth_position(spans: list[Span], n: int) -> int:
    positions = (range(span.first + span.shift, span.last + span.shift + 1) for span in spans)
    return next(islice(chain.from_iterable(positions), n, None))
