"""Destroying content: of a fragment, a stream, idle streams or a tenant."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from psycopg.types.multirange import Multirange
from psycopg.types.range import Range

from eventstore._log import files, timeouts
from eventstore._log.excerpts import excerpt
from eventstore._log.listing import PAGE_ROWS, Streams, check_prefix, collect
from eventstore._log.scope import Scope
from eventstore._model.errors import InvalidInput, NotFound
from eventstore._model.names import FILES, Prefix, check_name
from eventstore._model.records import Receipt
from eventstore._postgres import queries
from eventstore._postgres.database import Executor, Transaction
from eventstore._postgres.link import Row, Statement
from eventstore._postgres.refusals import LockTimeout
from eventstore._runtime.effects import Op, Pages

STEP_ROWS = 2_000  # The most turns, keys, texts or events that one statement destroys.
_ROWS_A_SECOND = 250  # Under a short `timeout`, steps shrink to what a busy server surely does.

_LONG_AGO = datetime(1000, 1, 1, tzinfo=UTC)


def erase(
    scope: Scope, stream: str | Prefix, actor: str | None = None, close: bool = False
) -> Op[Receipt]:
    """Destroy a stream's content, and the records and calls of the turns that touched it."""
    actor = scope.acting(actor)
    if not isinstance(close, bool) or (close and not isinstance(stream, Prefix)):
        raise InvalidInput("close is True or False, and True needs a Prefix, such as 'user/7/'")
    if not isinstance(stream, Prefix):
        return (yield from _destroy_with_files(scope, scope.stream_name(stream), actor))
    versions: dict[str, int] = {}
    path = scope.stream_name(stream.path)
    yield from queries.load()
    for each in (path, FILES + path) if close else ():
        yield from timeouts.write(scope, partial(queries.erasure.CLOSE_PREFIX, prefix=each), 0)
    for each in path, FILES + path:
        pages = _StreamsUnder(scope, each, _LONG_AGO)
        while members := (yield from pages.next_page()):
            for member in members:
                with suppress(NotFound):  # Its row only marks that a turn found it absent.
                    version = yield from _destroy(scope, member.name, actor)
                    owner = member.name.removeprefix(FILES) if each != path else member.name
                    versions.setdefault(owner, version if each == path else 0)
    if close:  # Of turns that opened in the instant of the closing, and have stored nothing.
        yield from timeouts.write(scope, partial(queries.erasure.CANCEL_RUNS, prefix=path), 0)
    return Receipt(versions)


def redact(scope: Scope, stream: str, fragment_id: str, actor: str | None = None) -> Op[Receipt]:
    """Destroy one fragment's content, and the records and calls of turns that could see it."""
    stream = scope.stream_name(stream)
    fragment = check_name(fragment_id, "a fragment's id", scope.limits)
    return (yield from _destroy_with_files(scope, stream, scope.acting(actor), fragment))


def _destroy_with_files(
    scope: Scope, stream: str, actor: str | None, fragment: str | None = None
) -> Op[Receipt]:
    """`_destroy` in a stream, and then among its files. It is enough if one has what is sought."""
    may_be_files = fragment is None or files.is_file_id(fragment)
    holders = (yield from files.holders(scope, [stream])) if may_be_files else []
    try:
        version = yield from _destroy(scope, stream, actor, fragment)
    except NotFound:
        if not holders:
            raise
        yield from _destroy(scope, holders[0], actor, fragment)
        return Receipt({stream: (yield from excerpt(scope, stream)).version})
    for holder in holders:
        with suppress(NotFound):
            yield from _destroy(scope, holder, actor, fragment)
    return Receipt({stream: version})


def _destroy(
    scope: Scope,
    stream: str,
    actor: str | None,
    fragment: str | None = None,
    idle_since: datetime | None = None,
    idle_version: int | None = None,
    unread: bool = False,
) -> Op[int]:
    """The stream's version afterwards; 0 if it was spared."""
    scope.holds.refuse_held(scope.tenant, [stream], locks_only=True)
    events = yield from timeouts.count_events(scope.db, scope.tenant, [stream])
    idle = {"idle_since": idle_since, "idle_version": idle_version}
    size = min(STEP_ROWS, math.ceil(scope.db.timeout * _ROWS_A_SECOND))
    query = partial(
        queries.erasure.ERASE, stream=stream, fragment=fragment, actor=actor, step=size, **idle
    )

    def finish(transaction: Transaction, begun: Row) -> Op[None]:
        # The stream is locked now, so no turn that has read it can store anything unseen.
        if unread and (yield from _was_read(scope, transaction, stream, idle_since)):
            raise _Spared
        yield from _finish(scope, stream, fragment, events, size, transaction, begun)

    try:
        if unread and (yield from _was_read(scope, scope.db, stream, idle_since)):
            return 0
        begun = yield from timeouts.write(scope, query, events, finish)
    except _Spared:
        return 0
    finally:
        scope.cache.forget(scope.tenant, stream)
    return begun.version or 0


class _Spared(Exception):
    """Rolls an erasure back."""


def _was_read(scope: Scope, db: Executor, stream: str, since: datetime | None) -> Op[bool]:
    timeout = timeouts.seconds_for(scope, (yield from timeouts.count_rows(scope, db, [stream])))
    statement = queries.erasure.WAS_READ(tenant=scope.tenant, stream=stream, since=since)
    return bool((yield from db.execute(statement, timeout=timeout))[0].was_read)


def _finish(
    scope: Scope,
    stream: str,
    fragment: str | None,
    events: int,
    size: int,
    transaction: Transaction,
    begun: Row,
) -> Op[None]:
    """Destroy, in steps, what was too much for the first statement.

    All steps are in its transaction, which holds the stream. So a crash leaves no half of an
    erasure, and no turn stores a record in between. They follow the order of locks.
    """
    if begun.versions is None:
        return
    erasure, redacted = queries.erasure, None if fragment is None else begun.versions
    exposed = erasure.EXPOSED_TURNS(tenant=scope.tenant, stream=stream, redacted=redacted)
    rows = yield from timeouts.count_rows(scope, transaction, [stream])
    found = yield from transaction.execute(exposed, timeout=timeouts.seconds_for(scope, rows))
    timeout = timeouts.seconds_for(scope, events + len(found))

    def step(query: Callable[..., Statement], **values: object) -> Op[list[Row]]:
        statement = query(tenant=scope.tenant, wait_ms=scope.db.lock_wait_ms, **values)
        return transaction.execute(statement, timeout=timeout)

    keys: set[str] = set()
    texts: set[tuple[str, bytes]] = set()
    for ids in _batches({str(turn.id) for turn in found}, size):
        (left,) = yield from step(erasure.DESTROY_TURNS, ids=ids, since=begun.since)
        keys.update(left.keys)
        texts.update(zip(left.streams, left.digests, strict=True))
    for batch in _batches(keys, size):
        yield from step(erasure.DESTROY_CALLS, keys=batch)
    for batch in _batches(texts, size):
        streams, digests = map(list, zip(*batch, strict=True))
        yield from step(erasure.DESTROY_TEXTS, streams=streams, digests=digests)
    for span in begun.versions:
        for start in range(span.lower, span.upper, size):
            versions = Multirange([Range(start, min(start + size, span.upper))])
            yield from step(erasure.DESTROY_EVENTS, stream=stream, versions=versions)


def _batches(items: set[Any], size: int) -> Iterator[list[Any]]:
    ordered = sorted(items)
    return (ordered[start : start + size] for start in range(0, len(ordered), size))


def erase_tenant(scope: Scope) -> Op[int]:
    """Delete every row of the tenant, and return how many streams it had."""
    rows = yield from timeouts.count_rows(scope, scope.db, None)
    try:
        erased = yield from timeouts.write(scope, queries.erasure.ERASE_TENANT, rows)
    finally:
        scope.cache.forget(scope.tenant)
    return int(erased.streams)


def erase_idle(
    scope: Scope,
    older_than: timedelta,
    prefix: str | Prefix | None,
    actor: str | None = None,
    unread: bool = False,
) -> Op[list[str]]:
    """Erase each stream that has had no write, turn or call for so long; with `unread`, no read."""
    scope.refuse_in_callers_transaction("erase_idle")
    if not isinstance(older_than, timedelta) or older_than < timedelta(0):
        raise InvalidInput("older_than must be a timedelta that is not negative")
    if not isinstance(unread, bool):
        raise InvalidInput(f"unread must be a bool, not {type(unread).__name__}")
    prefix, actor = check_prefix(scope, prefix), scope.acting(actor)
    yield from queries.load()
    (clock,) = yield from scope.db.execute(queries.erasure.NOW())
    since = clock.now - min(older_than, clock.now - _LONG_AGO)
    erased: dict[str, None] = {}
    for of_files in False, True:
        pages = _StreamsUnder(scope, FILES + prefix if of_files else prefix, since)
        while streams := (yield from pages.next_page()):
            idle = [s for s in streams if s.idle and s.name.startswith(FILES) == of_files]
            for stream in (yield from _ownerless(scope, idle)) if of_files else idle:
                with suppress(LockTimeout):  # It is in use.
                    name, version = stream.name, stream.version
                    if (yield from _destroy(scope, name, actor, None, since, version, unread)):
                        erased[name.removeprefix(FILES)] = None
    return list(erased)


def _ownerless(scope: Scope, holders: list[Row]) -> Op[list[Row]]:
    """Those streams of files whose owner is erased, or has no events."""
    names = [holder.name.removeprefix(FILES) for holder in holders]
    owners = yield from collect(Streams(scope, None, names=names))
    in_use = {FILES + owner.name for owner in owners if not owner.erased}
    return [holder for holder in holders if holder.name not in in_use]


class _StreamsUnder(Pages[Row]):
    """The streams that have an event, a turn or a call, each with whether it is `idle`."""

    def __init__(self, scope: Scope, prefix: str, idle_since: datetime) -> None:
        self._db = scope.db
        self._terms = {"tenant": scope.tenant, "prefix": prefix, "since": idle_since}
        self._last = ""

    def next_page(self) -> Op[list[Row] | None]:
        yield from queries.load()
        page = queries.erasure.IDLE_STREAMS(**self._terms, after=self._last, limit=PAGE_ROWS)
        if rows := (yield from self._db.execute(page)):
            self._last = rows[-1].name
        return rows or None
