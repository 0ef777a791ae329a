"""The tenant's events in one stable order. `migrations/sql/0002` explains the numbering."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from eventstore._log.listing import PAGE_BYTES, PAGE_ROWS, check_prefix, event_of
from eventstore._log.scope import Scope
from eventstore._log.timeouts import lock_wait_ms
from eventstore._model.errors import InvalidInput, NotFound
from eventstore._model.names import Prefix, check_version
from eventstore._model.records import Event
from eventstore._postgres import queries
from eventstore._postgres.refusals import LockTimeout
from eventstore._runtime.effects import Op, Pages, Sleep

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
    """The rows of all wanted events up to the position `end`."""

    rows: list[Any]
    end: int


def number(scope: Scope) -> "Op[Numbered]":
    """Give positions to some of the commits that have none."""
    yield from queries.load()
    statement = queries.feed.number(scope.tenant, _COMMITS_NUMBERED_AT_ONCE, lock_wait_ms(scope))
    numbered: list[Numbered] = yield from scope.db.execute(statement)
    return numbered[0]


def feed_end(scope: Scope) -> Op[int]:
    """The position after which only events that commit from now on will come."""
    scope.refuse_in_callers_transaction("follow")
    while (numbered := (yield from number(scope))).more:
        pass
    return numbered.end


def check_wait(wait: object) -> bool:
    if not isinstance(wait, bool):
        raise InvalidInput(f"wait must be a bool, not {type(wait).__name__}")
    return wait


class Feed(Pages[Event]):
    """The events after a position, as `follow` gives them."""

    def __init__(self, scope: Scope, after: int, prefix: str | Prefix | None, wait: bool) -> None:
        scope.refuse_in_callers_transaction("follow")
        self._scope = scope
        self._wait = check_wait(wait)
        self._after = check_version(after, "after")
        self._prefix = check_prefix(scope, prefix)
        self._end = 0  # All up to here is numbered.
        self._more = True

    def next_page(self) -> Op[Iterable[Event] | None]:
        while self._after >= self._end:
            if not self._more:
                if self._after > self._end:  # To wait for it would skip all events up to it.
                    raise NotFound(
                        f"the feed has no position {self._after}; it ends at {self._end}"
                    )
                if not self._wait:
                    return None
                yield Sleep(0.05)
            try:
                self._end, self._more = yield from number(self._scope)
            except LockTimeout:  # An import or an erasure has the feed.
                if not self._wait:
                    raise
        rows, self._after = yield from read_page(
            self._scope, self._after, self._end, queries.feed.EVENTS, self._prefix
        )
        return (event_of(row, row.position) for row in rows)


def read_page(
    scope: Scope,
    after: int,
    end: int,
    query: "Query[Any]",
    prefix: str = "",
    size: int | None = None,
) -> Op[Page]:
    """Up to `size` of the events after a position, and none past `end`, which is numbered."""
    commits = yield from scope.db.execute(
        queries.feed.COMMITS(tenant=scope.tenant, after=after, end=end, limit=PAGE_ROWS)
    )
    page = yield from read_commits(scope, commits, after, query, prefix, size)
    read_all = len(commits) < PAGE_ROWS and (not commits or page.end == commits[-1].position)
    return page._replace(end=end) if read_all else page


def read_commits(
    scope: Scope,
    commits: "list[Commit]",
    after: int,
    query: "Query[Any]",
    prefix: str = "",
    size: int | None = None,
) -> Op[Page]:
    """The first page of these commits' events. It parts a commit only if that is too large."""
    spans: list[Span] = []
    room, reached = size or PAGE_ROWS, after
    for commit in commits:
        wanted = list(_spans(commit, after, prefix))
        if spans and sum(span.last - span.first + 1 for span in wanted) > room:
            break
        reached = max(reached, commit.position)
        for span in wanted:
            last = min(span.last, span.first + room - 1)
            spans.append(span._replace(last=last))
            room -= last - span.first + 1
            if not room and (last < span.last or span is not wanted[-1]):
                reached = last + span.shift
                break
        if not room:
            break
    rows = yield from read_spans(scope, spans, query, PAGE_BYTES)
    taken = sum(len(row.body or b"") + len(row.metadata or b"") for row in rows)
    return Page(rows, rows[-1].position if taken >= PAGE_BYTES else reached)


def read_spans(scope: Scope, spans: list[Span], query: "Query[Any]", bytes_: int) -> Op[list[Any]]:
    if not spans:
        return []
    arrays = dict(zip(Span._fields, map(list, zip(*spans, strict=True)), strict=True))
    return (yield from scope.db.execute(query(tenant=scope.tenant, bytes=bytes_, **arrays)))


def _spans(commit: "Commit", after: int, prefix: str) -> Iterator[Span]:
    position = commit.position - sum(commit.sizes)
    for stream, version, size in zip(commit.streams, commit.versions, commit.sizes, strict=True):
        position += size
        if size and position > after and stream.startswith(prefix):
            first = version + 1 - min(size, position - after)
            yield Span(stream, first, version, position - version, commit.recorded_at)
