"""Brings the search index up to date.

An index is built by a walk through the log in the order of its key, and from then on it follows the
feed. It is built again, in place, if it is outdated or the commits that it needs have been pruned.
"""

import time
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from eventstore._log import feed
from eventstore._log.listing import PAGE_ROWS, prefix_end
from eventstore._log.scope import Scope
from eventstore._log.search import changes
from eventstore._log.search.changes import Content, IndexChange
from eventstore._log.timeouts import seconds_for
from eventstore._model.errors import Unavailable
from eventstore._model.names import new_id
from eventstore._postgres import queries
from eventstore._postgres.refusals import LockTimeout
from eventstore._runtime.effects import Call, Op, Sleep

if TYPE_CHECKING:
    from eventstore._postgres.queries.feed import Commit
    from eventstore._postgres.queries.search import Progress, Stretch, Unindexed

_LONGEST_BACKLOG = 20_000  # Events.
_PAUSE_SECONDS = 0.1
_FEED_WAIT_MS = 200


class Within(NamedTuple):
    """The fragments that a search considers."""

    prefix: str
    section: str | None
    originals: bool


class Backlog(NamedTuple):
    """The position up to which the feed is indexed, and what the index lacks."""

    indexed: int
    cuts: list[IndexChange]
    contents: list[Content]


def catch_up(scope: Scope, within: Within) -> Op[Backlog]:
    """Index all that is committed; or, if this store cannot now, read what the index lacks."""
    give_up: dict[str | None, float] = {}  # By token: only an index that stands still is stuck.
    while True:
        progress = yield from _read_progress(scope)
        if not progress.behind:
            return Backlog(progress.position, [], [])
        writable = yield from may_write(scope)
        if writable and (reached := (yield from _index(scope, progress))) is not None:
            return Backlog(reached, [], [])
        if (stretches := (yield from _unindexed(scope, within.prefix, progress))) is not None:
            return (yield from _read_backlog(scope, within, progress.position, stretches))
        now = time.monotonic()
        if not writable or now > give_up.setdefault(progress.token, now + scope.db.timeout):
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


def _read_progress(scope: Scope) -> "Op[Progress]":
    rows: list[Progress] = yield from scope.db.execute(
        queries.search.progress(scope.tenant, scope.language)
    )
    return rows[0]


def _index(scope: Scope, progress: "Progress") -> Op[int | None]:
    """Returns the position reached, or None if an erasure or an import is in the way."""
    try:
        end = yield from feed.feed_end(scope, _FEED_WAIT_MS)
    except LockTimeout:
        return None
    while progress.outdated or progress.next_stream is not None or progress.position_v2 < end:
        if progress.outdated:  # A build has all that is in the feed so far, since it comes later.
            start = max(end, progress.position_v2)
            progress = progress._replace(
                position_v2=start, next_stream="", next_version=0, outdated=False
            )
        stretches, then = yield from (
            _follow(scope, progress, end)
            if progress.next_stream is None
            else _walk(scope, progress)
        )
        if not then.outdated:
            then = then._replace(token=new_id())
            if (stored := (yield from _store(scope, stretches, progress, then))) is None:
                return None
            if not stored:  # Another indexer was quicker.
                then = yield from _read_progress(scope)
                if not then.behind:
                    return then.position
        progress = then
    return progress.position_v2


def _walk(scope: Scope, progress: "Progress") -> "Op[tuple[list[Stretch], Progress]]":
    """A build's next page of the log, and the progress that it makes."""
    stretches: list[Stretch] = yield from scope.db.execute(
        queries.search.STRETCHES(
            tenant=scope.tenant,
            stream=progress.next_stream,
            version=progress.next_version,
            prefix_end=None,
            limit=PAGE_ROWS,
        )
    )
    if _count(stretches) < PAGE_ROWS:
        return stretches, progress._replace(next_stream=None, next_version=None)
    stream, _, last, _ = stretches[-1]
    return stretches, progress._replace(next_stream=stream, next_version=last + 1)


def _follow(scope: Scope, progress: "Progress", end: int) -> "Op[tuple[list[Stretch], Progress]]":
    """The feed's next page, and the progress that it makes. A hole in it outdates the index."""
    position = progress.position_v2
    end = min(end, position + PAGE_ROWS)
    commits = yield from scope.db.execute(
        queries.feed.COMMITS(tenant=scope.tenant, after=position, limit=end - position)
    )
    stretches = []
    for commit in commits:
        for before, stretch in _stretches_of(commit):
            skipped, wanted = position - before, min(stretch.events, end - before)
            if 0 <= skipped < wanted:
                first, last = stretch.first + skipped, stretch.first + wanted - 1
                stretches.append(stretch._replace(first=first, last=last, events=wanted - skipped))
                position = before + wanted
    if position < end:
        return [], progress._replace(outdated=True)
    return stretches, progress._replace(position_v2=end)


def _stretches_of(commit: "Commit") -> "Iterator[tuple[int, Stretch]]":
    """A commit's events in each stream, each with the feed's position before them."""
    position = (commit.position or 0) - sum(commit.sizes)
    for stream, version, size in zip(commit.streams, commit.versions, commit.sizes, strict=True):
        yield position, queries.search.Stretch(stream, version - size + 1, version, size)
        position += size


def _count(stretches: "list[Stretch]") -> int:
    return sum(stretch.events for stretch in stretches)


def _store(
    scope: Scope, stretches: "list[Stretch]", progress: "Progress", then: "Progress"
) -> Op[bool | None]:
    """Index these stretches. The result is that of `index_words_v2`."""
    events = yield from changes.read_events(scope, stretches)
    pages, token = changes.in_pages(events), progress.token
    for page in pages:
        contents = yield from changes.read_contents(scope, page)
        entries = changes.entries_of(contents, spelt=bool(progress.languages))
        if page is pages[-1]:  # The cuts come last, so that nothing goes before its successor.
            entries, made = chain(entries, changes.cuts_of(events)), then
        else:
            made = progress._replace(token=new_id())
        text = yield Call(changes.as_json, entries)
        statement = queries.search.index_words(scope.tenant, token, text, made)
        seconds = changes.seconds_to_stem(scope, text) + seconds_for(scope, _most_cut(events))
        ((stored,),) = yield from scope.db.execute(statement, timeout=seconds)
        if not stored:
            return None if stored is None else False
        token = made.token
    return True


def _most_cut(events: "list[Unindexed]") -> int:
    """A bound on the entries that the widest of these events' cuts reaches."""
    return max((e.place - e.cuts_from for e in events if e.cuts_from is not None), default=0)


def _unindexed(scope: Scope, prefix: str, progress: "Progress") -> "Op[list[Stretch] | None]":
    """The events under a prefix that the index may lack; None if they are too many to read."""
    if not progress.outdated and progress.next_stream is None:
        stretches = yield from _in_feed(scope, prefix, progress.position_v2)
        if stretches is not None:
            return stretches
    stretches = yield from scope.db.execute(
        queries.search.STRETCHES(
            tenant=scope.tenant,
            stream=prefix,
            version=0,
            prefix_end=prefix_end(prefix),
            limit=_LONGEST_BACKLOG + 1,
        )
    )
    if _count(stretches) <= _LONGEST_BACKLOG:
        return stretches
    if progress.position:  # What an earlier release or server has indexed is better than nothing.
        return (yield from _in_feed(scope, prefix, progress.position))
    return None


def _in_feed(scope: Scope, prefix: str, after: int) -> "Op[list[Stretch] | None]":
    """The events under a prefix after a position; None if they are too many, or some are pruned."""
    commits = yield from scope.db.execute(
        queries.search.BACKLOG(
            tenant=scope.tenant, prefix=prefix, after=after, limit=_LONGEST_BACKLOG + 1
        )
    )
    each = (stretch for commit in commits for _, stretch in _stretches_of(commit))
    stretches = [stretch for stretch in each if stretch.stream.startswith(prefix)]
    if max(len(commits), _count(stretches)) > _LONGEST_BACKLOG:
        return None
    pruned = yield from scope.db.execute(queries.search.PRUNED(tenant=scope.tenant, after=after))
    return None if pruned else stretches


def _read_backlog(
    scope: Scope, within: Within, indexed: int, stretches: "list[Stretch]"
) -> Op[Backlog]:
    events = yield from changes.read_events(scope, stretches)
    events = [event for event in events if within.section in (None, event.section)]
    contents = []
    for page in changes.in_pages(e for e in events if within.originals or not e.compacted):
        contents += yield from changes.read_contents(scope, page)
    return Backlog(indexed, list(changes.cuts_of(events)), contents)
