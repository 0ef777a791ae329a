"""Retention: deleting what is old and no longer counts. `migrations/sql/0012` has the steps."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from eventstore._log import feed, timeouts
from eventstore._log.listing import PAGE_ROWS, check_prefix, prefix_end
from eventstore._log.scope import Scope
from eventstore._model.errors import InvalidInput
from eventstore._model.names import FILES, Prefix
from eventstore._postgres import queries
from eventstore._postgres.link import Row, Statement
from eventstore._postgres.refusals import LockTimeout
from eventstore._runtime.effects import Call, Op, Sleep

STEP_ROWS = 1_000  # The most rows that one transaction looks at.
MAX_HELD = 1_000

_LOCK_WAIT_MS = 250  # Writers queue behind a step that waits.
_PAUSES = 0.05, 0.2  # Before the later tries of a step that met a lock.
_SLOWEST_STEP_SECONDS = 60.0
_IN_USE = "it was in use"
_LONG_AGO = datetime(1000, 1, 1, tzinfo=UTC)
_START = datetime(1, 1, 2, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Pruning:
    """What `prune` deleted or, in a dry run, would delete.

    `before` is the cutoff that applied, and `keys` counts idempotency keys. `held` says for each
    stream, up to 1,000, why something older than `older_than` had to stay.
    """

    before: datetime
    events: int = 0
    turns: int = 0
    calls: int = 0
    runs: int = 0
    keys: int = 0
    held: dict[str, str] = field(default_factory=dict)


def prune(
    scope: Scope,
    older_than: timedelta,
    prefix: str | Prefix | None,
    originals: bool,
    dry_run: bool,
    progress: Callable[[int, int], object] | None,
) -> Op[Pruning]:
    scope.refuse_in_callers_transaction("prune")
    if not isinstance(older_than, timedelta) or older_than < timedelta(0):
        raise InvalidInput("older_than must be a timedelta that is not negative")
    for name, flag in ("originals", originals), ("dry_run", dry_run):
        if not isinstance(flag, bool):
            raise InvalidInput(f"{name} must be a bool, not {type(flag).__name__}")
    if progress is not None and not callable(progress):
        raise InvalidInput(f"progress must be a function, not {type(progress).__name__}")
    pruner = _Pruner(scope, check_prefix(scope, prefix), originals, dry_run, progress)
    yield from queries.load()
    return (yield from pruner.run(older_than))


class _Pruner:
    def __init__(
        self,
        scope: Scope,
        prefix: str,
        originals: bool,
        dry: bool,
        progress: Callable[[int, int], object] | None,
    ) -> None:
        self._scope = scope
        self._dry = dry
        self._progress = progress
        self._done = self._total = 0
        self._counts: Counter[str] = Counter()
        self._prefixes = [prefix, FILES + prefix] if prefix else [""]  # Files go with their owner.
        self._held: dict[str, str] = {}
        # The parameters that the steps share.
        self._terms: dict[str, Any] = {
            "tenant": scope.tenant,
            "prefix": prefix,
            "prefixes": self._prefixes,
            "end": prefix_end(prefix),
            "originals": originals,
            "dry": dry,
            "limit": STEP_ROWS,
            "wait_ms": _LOCK_WAIT_MS,
        }

    def run(self, older_than: timedelta) -> Op[Pruning]:
        yield from self._begin(older_than)
        # A turn holds back the events of every stream that it read, so all records go first.
        yield from self._each_stream(self._records)
        yield from self._each_stream(self._events)
        yield from self._commits(0)
        if self._dry:
            yield from self._commits(None)
        else:
            yield from self._links()
            for query in queries.prune.LEASES, queries.prune.STREAMS:
                after = ""
                while after is not None:
                    ((after,),) = yield from self._ask(query, after=after)
        yield from self._advance(self._total)
        return Pruning(self._terms["before"], **self._counts, held=self._held)

    def _begin(self, older_than: timedelta) -> Op[None]:
        (clock,) = yield from self._ask(queries.erasure.NOW)
        before = clock.now - min(older_than, clock.now - _LONG_AGO)
        # Commits need their positions before they go, so that a follower can tell what it missed.
        feed_end = None if self._dry else (yield from feed.feed_end(self._scope))
        wait_ms = self._scope.db.lock_wait_ms
        (begun,) = yield from self._ask(queries.prune.BEGIN, before=before, wait_ms=wait_ms)
        self._terms |= {"before": begun.before, "feed_end": feed_end}
        if begun.open_stream is not None:
            self._hold(begun.open_stream, "a turn is open on it, and all since it began stays")
        if self._progress is not None:
            ((self._total,),) = yield from self._ask(queries.prune.AMOUNT)

    def _each_stream(self, work: Callable[[Row], Op[None]]) -> Op[None]:
        for prefix in self._prefixes:
            terms = {"prefix": prefix, "after": "", "limit": PAGE_ROWS}
            while page := (yield from self._ask(queries.prune.OLD, **terms)):
                terms["after"] = page[-1].name
                for stream in page:
                    try:
                        yield from work(stream)
                    except LockTimeout:
                        self._hold(stream.name, _IN_USE)

    def _records(self, stream: Row) -> Op[None]:
        for what, query in queries.prune.RECORDS.items() if stream.records else ():
            after = _START
            while after is not None:
                (step,) = yield from self._ask(query, stream=stream.name, after=after)
                self._note(stream.name, what, step)
                after = step.after
                yield from self._advance(0)
        yield from self._advance(1 if stream.version else 0)

    def _events(self, stream: Row) -> Op[None]:
        reached = 0
        if stream.events:
            rows = yield from timeouts.count_rows(self._scope, self._scope.db, [stream.name])
            timeout = timeouts.seconds_for(self._scope, rows)
            (plan,) = yield from self._ask(queries.prune.PLAN_CUT, timeout, stream=stream.name)
            self._hold(stream.name, plan.held)
            terms, begun = plan._asdict() | {"stream": stream.name}, False
            while plan.head is not None:
                (step,) = yield from self._ask(
                    queries.prune.EVENTS, **terms, begun=begun, after=reached
                )
                self._note(stream.name, "events", step)
                if step.after is None or step.after == plan.horizon - 1:
                    break
                yield from self._advance(step.after - reached)
                reached, begun = step.after, begun or step.deleted > 0
        yield from self._advance(max(stream.version - reached, 0))

    def _commits(self, position: int | None) -> Op[None]:
        time = _START
        while time is not None:
            (step,) = yield from self._ask(queries.prune.COMMITS, position=position, time=time)
            self._counts["keys"] += step.keys
            position, time = step.position, step.time
            yield from self._advance(step.seen)

    def _links(self) -> Op[None]:
        stream, turn = "", UUID(int=0)
        while stream is not None:
            ((stream, turn, in_use),) = yield from self._ask(
                queries.prune.LINKS, stream=stream, turn=turn
            )
            self._hold(stream, _IN_USE if in_use else None)

    def _ask(
        self, query: Callable[..., Statement], timeout: float = 0, /, **values: Any
    ) -> Op[list[Row]]:
        db, statement = self._scope.db, query(**self._terms | values)
        timeout = max(timeout, db.timeout, _SLOWEST_STEP_SECONDS)
        for pause in _PAUSES:
            try:
                return (yield from db.execute(statement, timeout=timeout))
            except LockTimeout:
                yield Sleep(pause)
        return (yield from db.execute(statement, timeout=timeout))

    def _note(self, stream: str, what: str, step: Row) -> None:
        if step.deleted:
            self._counts[what] += step.deleted
        self._hold(stream, step.held)

    def _hold(self, stream: str, reason: str | None) -> None:
        if reason is not None and len(self._held) < MAX_HELD:
            self._held.setdefault(stream, reason)

    def _advance(self, amount: int) -> Op[None]:
        self._done = min(self._done + amount, self._total)
        if self._progress is not None:
            yield Call(self._progress, self._done, self._total, in_thread=False)
