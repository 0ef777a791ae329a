"""Brings the search index up to date from the feed."""

import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import accumulate
from typing import Any, NamedTuple, Required, TypedDict

from pydantic_core import to_json

from eventstore._log import feed
from eventstore._log.scope import Scope
from eventstore._log.search.text import text_of
from eventstore._log.search.words import words_of
from eventstore._log.timeouts import seconds_for
from eventstore._model import codec
from eventstore._model.errors import Unavailable
from eventstore._postgres import queries
from eventstore._postgres.refusals import LockTimeout
from eventstore._runtime.effects import Call, Op, Sleep

_WORDS_IN_A_PART = 3_000  # At 256 bytes each, they fit a tsvector.
_LONGEST_BACKLOG = 20_000  # Events.
_CHARACTERS_IN_A_ROW = 50  # Stemming so many is about as much work as one row elsewhere.
_PAUSE_SECONDS = 0.1
_FEED_WAIT_MS = 200


class IndexChange(TypedDict, total=False):
    """What an event does to the index: the SQL type `search_change_v1`."""

    stream: Required[str]
    section: Required[str]
    place: Required[int]
    version: Required[int]
    recorded_at: Required[datetime]
    cuts_from: int
    part: int
    words: str
    embedding: list[float]


class Within(NamedTuple):
    """The fragments that a search considers."""

    prefix: str
    section: str | None


class Backlog(NamedTuple):
    """The position up to which the feed is indexed, and the events that the index lacks."""

    indexed: int
    events: list[Any]


def catch_up(scope: Scope, within: Within) -> Op[Backlog]:
    """Index all that is committed; or, if this store cannot now, read what the index lacks."""
    give_up: dict[int, float] = {}  # By position, since only an index that stands still is stuck.
    while True:
        (progress,) = yield from scope.db.execute(queries.search.PROGRESS(tenant=scope.tenant))
        if not progress.behind:
            return Backlog(progress.position, [])
        writable = yield from may_write(scope)
        if writable and (reached := (yield from _index(scope, progress.position))) is not None:
            return Backlog(reached, [])
        if (events := (yield from _read_backlog(scope, within, progress.position))) is not None:
            return Backlog(progress.position, events)
        now = time.monotonic()
        if not writable or now > give_up.setdefault(progress.position, now + scope.db.timeout):
            cause = (
                "an erasure or an import holds it up"
                if writable
                else "this store cannot write to it"
            )
            raise Unavailable(
                f"the search index is more than {_LONGEST_BACKLOG:,} events behind, and {cause}; "
                "call update_search_index() on a store that can"
            )
        yield Sleep(_PAUSE_SECONDS)


def may_write(scope: Scope) -> Op[bool]:
    """Whether this store may write the index: not under a read-only role, nor on a standby.

    In the caller's transaction it is left alone, since the locks would last until that ends.
    """
    if scope.db.in_callers_transaction:
        return False
    (answer,) = yield from scope.db.execute(queries.search.MAY_WRITE())
    return bool(answer.allowed)


def seconds_to_stem(scope: Scope, changes: str) -> float:
    """How long to wait for a statement that is sent these changes."""
    return seconds_for(scope, len(changes) // _CHARACTERS_IN_A_ROW)


def _index(scope: Scope, position: int) -> Op[int | None]:
    """Returns the position reached, or None if an erasure or an import is in the way."""
    try:
        end = yield from feed.feed_end(scope, _FEED_WAIT_MS)
    except LockTimeout:
        return None
    while position < end:
        page = yield from feed.read_page(scope, position, end, queries.feed.FRAGMENT_EVENTS)
        changes = yield Call(lambda rows: as_json(changes_of(rows)), page.rows)
        statement = queries.search.index_words(scope.tenant, position, page.end, changes)
        ((reached,),) = yield from scope.db.execute(
            statement, timeout=seconds_to_stem(scope, changes)
        )
        if reached is None:
            return None
        position = reached
    return position


def _read_backlog(scope: Scope, within: Within, after: int) -> Op[list[Any] | None]:
    """None if it is too long to go through at every search."""
    commits = yield from scope.db.execute(
        queries.search.BACKLOG(
            tenant=scope.tenant, prefix=within.prefix, after=after, limit=_LONGEST_BACKLOG + 1
        )
    )
    # Some have no position yet. Any order will do, as versions say which change is the later.
    ends = list(accumulate(sum(commit.sizes) for commit in commits))
    commits = [commit._replace(position=end) for commit, end in zip(commits, ends, strict=True)]
    position, end = 0, max(ends, default=0)
    events: list[Any] = []
    if end > _LONGEST_BACKLOG:
        return None
    while position < end:
        positions, query = range(position + 1, end + 1), queries.feed.FRAGMENT_EVENTS
        page = yield from feed.read_commits(scope, commits, positions, query, within.prefix, end)
        events += (event for event in page.rows if within.section in (None, event.section))
        position = page.end
    return events


def key_of(event: Any) -> IndexChange:
    return IndexChange(
        stream=event.stream,
        section=event.section,
        place=event.version if event.origin is None else event.origin,
        version=event.version,
        recorded_at=event.recorded_at,
    )


def text_in(event: Any) -> str:
    """The text of the fragment that an event holds, if it holds one."""
    holds_one = event.body is not None and event.kind in ("add", "replace", "compact")
    is_ours = event.section.startswith("eventstore.")  # Such as the marks of pending calls.
    return text_of(codec.decode(event.body)) if holds_one and not is_ours else ""


def cuts_of(events: Iterable[Any]) -> Iterator[IndexChange]:
    for event in events:
        if event.kind != "add":
            cut = key_of(event)
            cut["cuts_from"] = 0 if event.kind in ("compact", "clear") else cut["place"]
            yield cut


def changes_of(events: list[Any]) -> Iterator[IndexChange]:
    yield from cuts_of(events)
    for event in events:
        words = words_of(text_in(event))
        for part, start in enumerate(range(0, len(words), _WORDS_IN_A_PART)):
            entry = key_of(event)
            entry["part"] = part
            entry["words"] = " ".join(words[start : start + _WORDS_IN_A_PART])
            yield entry


def as_json(changes: Iterable[IndexChange]) -> str:
    return to_json(list(changes)).decode()
