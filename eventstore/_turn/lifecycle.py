"""A turn's life: opening, reading, and ending in a commit or a failure."""

import os
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Annotated, Any

from pydantic import Field, InstanceOf

from eventstore._assembly import Assembler, Assembly, Context, prepare
from eventstore._log import writing
from eventstore._log.reading import Read, read_folds, split_streams
from eventstore._log.scope import Scope
from eventstore._model.errors import (
    Conflict,
    InvalidInput,
    WaitTimeout,
)
from eventstore._model.fold import Fold
from eventstore._model.names import Prefix, check_optional_name, new_id
from eventstore._model.options import Options, Seconds
from eventstore._model.records import Mode
from eventstore._model.state import Snapshot
from eventstore._postgres import calls
from eventstore._postgres import listing_queries as queries
from eventstore._postgres.database import Transaction
from eventstore._postgres.link import Row
from eventstore._postgres.refusals import LockTimeout
from eventstore._runtime import telemetry
from eventstore._runtime.effects import Op, Shielded, Sleep
from eventstore._runtime.self_wait import Hold
from eventstore._turn.committer import Committer, Opened, key_error
from eventstore._turn.leases import Leases
from eventstore._turn.pending import Pending
from eventstore._turn.read_set import ReadSet

Streams = Iterable[str | Prefix]


class TurnOptions(Options):
    reads: Any = ()
    stale_ok: Any = ()
    mode: Mode = "queue"
    assembler: InstanceOf[Assembler] | None = None
    key: Any = None
    actor: Any = None
    wait_timeout: Seconds = 120
    max_duration: Annotated[float, Field(gt=0)] = 900


def turn_options(given: Mapping[str, Any]) -> TurnOptions:
    return TurnOptions(**given) if given else _default_options()


@cache
def _default_options() -> TurnOptions:
    return TurnOptions()


def as_streams(streams: object, what: str) -> Sequence[object]:
    if isinstance(streams, str | Prefix):
        return (streams,)
    if not isinstance(streams, Iterable):
        raise InvalidInput(f"{what} is a list of names and prefixes, not {type(streams).__name__}")
    return tuple(streams)


def _declared(scope: Scope, streams: object, what: str) -> tuple[Sequence[str], Sequence[str]]:
    return ((), ()) if streams == () else split_streams(scope, as_streams(streams, what))


class TurnCore:
    """`queue_on` and `defers` are for `run`: the leases to take, and whether to lose to a run
    that has taken some."""

    pending: Pending
    _committer: Committer

    def __init__(
        self,
        scope: Scope,
        stream: str,
        options: TurnOptions,
        *,
        queue_on: Collection[str] = (),
        defers: bool = False,
    ) -> None:
        self.scope = scope
        self.id = new_id()
        self.stream = stream = scope.stream_name(stream)
        self.options = options
        self.key = check_optional_name(options.key, "key", scope.limits)
        self.actor = scope.acting(options.actor)
        self.resumed = False
        names, prefixes = _declared(scope, options.reads, "reads")
        stale = _declared(scope, options.stale_ok, "stale_ok")
        self.footprint = ReadSet((stream, *names), prefixes, *stale)
        if options.mode == "queue":
            scope.refuse_in_callers_transaction("queue mode, the default,")
        self.found_late: Collection[str] = ()  # What a `read` that met a conflict had asked for.
        self._queue_on = queue_on
        self._defers = defers
        self._leases = Leases(scope, self.id, options.max_duration)
        self._holds: list[Hold] = []
        self._transaction: Transaction | None = None
        self._assembly = Assembly(options.assembler, scope.limits)
        self._span: telemetry.Span | None = None
        self._gate = threading.Lock()  # Saves and reads of one turn take turns.
        self._phase = "new"

    def require_open(self) -> None:
        if self._phase != "open":
            problem = "is not open; use `with`" if self._phase == "new" else "has finished"
            raise InvalidInput(f"the turn on {self.stream!r} {problem}")

    def require_opened(self) -> None:
        if not self.footprint.folds:
            self.require_open()

    def open(self) -> Op[None]:
        if self._phase != "new":
            raise InvalidInput(f"the turn on {self.stream!r} was already used; open a new one")
        self._phase = "opening"
        self._process = os.getpid()
        scope, footprint, mode = self.scope, self.footprint, self.options.mode
        leased = sorted({self.stream, *self._queue_on} if mode == "queue" else self._queue_on)
        wanted = footprint.names if mode == "lock" else (self.stream, *leased)
        scope.holds.refuse_held(scope.tenant, wanted, locks_only=False)
        self._span = telemetry.turn_started(self.stream, self.id, mode)
        try:
            read, rows = yield from (self._lock() if mode == "lock" else self._queue(leased))
            _, status, _, earlier_turn, _, opened_at = rows[0]
            if status == "committed":
                raise key_error(self.key, earlier_turn)
            footprint.add((yield from read.folds(rows)))
        except BaseException as error:
            try:
                yield Shielded(self._back_out())
            finally:
                self._finish(error)
            raise
        self.resumed = status == "resumed"
        self.pending = Pending(footprint.folds[self.stream], footprint, scope.limits)
        self._committer = Committer(
            scope,
            Opened(self.id, self.stream, mode, self.key, self.actor, opened_at, self._defers),
            footprint,
            self.pending,
            self._assembly,
            self._leases,
            self._transaction,
        )
        held = (*footprint.names, *footprint.prefixes) if mode == "lock" else leased
        self._holds = scope.holds.take(scope.tenant, held, locked=mode == "lock")
        self._phase = "open"

    def _new_read(self) -> Read:
        return Read(self.scope, self.footprint.names, self.footprint.prefixes)

    def _queue(self, leased: Sequence[str]) -> Op[tuple[Read, list[Row]]]:
        return self._leases.open(
            leased,
            self._new_read,
            key=self.key,
            commit_id=writing.retried_id(self.key),
            reserve=bool(self._queue_on),
            wait_timeout=self.options.wait_timeout,
        )

    def _lock(self) -> Op[tuple[Read, list[Row]]]:
        db, tenant, options = self.scope.db, self.scope.tenant, self.options
        read = self._new_read()
        statements = [
            calls.lock(tenant, self.footprint.names, read.prefixes, options.wait_timeout),
            calls.open_turn(
                tenant,
                read.cursors,
                read.prefixes,
                self.id,
                key=self.key,
                commit_id=writing.retried_id(self.key),
            ),
        ]
        if not db.in_callers_transaction:
            statements.insert(0, calls.limit_idleness(options.max_duration))
        try:
            transaction, rows = yield from db.begin(
                *statements, timeout=options.wait_timeout + db.timeout
            )
        except LockTimeout:
            raise WaitTimeout(
                f"the streams of the turn on {self.stream!r} stayed locked for more than "
                f"{options.wait_timeout:g} s"
            ) from None
        if db.in_callers_transaction:
            yield from transaction.commit()  # Only a savepoint: the caller keeps the locks.
        else:
            self._transaction = transaction
        return read, rows

    @property
    def has_saved(self) -> bool:
        return bool(self.footprint.folds) and self._committer.has_saved

    def snapshot(self) -> Snapshot:
        self.require_opened()
        return Snapshot(self.footprint.folds, self.footprint.prefixes)

    def own(self) -> Fold:
        self.require_opened()
        return self.pending.own()

    def write(self, stream: str, changes: Iterable[object]) -> None:
        self.require_open()
        if stream is not self.stream:
            stream = self.scope.stream_name(stream)
            self._refuse_undeclared([stream])
        self.pending.write(stream, changes)

    def _refuse_undeclared(self, streams: Iterable[str]) -> None:
        if self.options.mode == "lock":
            for stream in streams:
                if not self.footprint.is_read(stream):
                    raise InvalidInput(
                        f"a turn in lock mode touches only what it has locked; name {stream!r} "
                        "in `reads`"
                    )

    def assemble(self, view: Callable[[], object]) -> Op[Context]:
        self.require_open()
        if not self.footprint.is_checked(self.stream):
            prepare(self.footprint.folds[self.stream])  # The cache keeps this, not the prediction.
        return self._assembly.assemble(self.pending.own(), view)

    def read(self, streams: Streams) -> Op[Snapshot]:
        self.require_open()
        names, prefixes = split_streams(self.scope, streams)
        self._refuse_undeclared((*names, *prefixes))
        if self.options.mode != "lock":
            yield from self._alone(self._read_more(names, prefixes))
        return self.snapshot()

    def _read_more(self, names: Sequence[str], prefixes: Sequence[str]) -> Op[None]:
        scope, footprint = self.scope, self.footprint
        # A stale read stays stale: it may be older than the rest of the snapshot.
        names = [name for name in names if name not in footprint.folds]
        prefixes = [prefix for prefix in prefixes if prefix not in footprint.prefixes]
        if not names and not prefixes:
            return
        earlier_prefixes = footprint.checked_prefixes
        checked = [name for name in footprint.folds if footprint.is_checked(name)]
        now = yield from read_folds(
            scope, [*checked, *names], (*earlier_prefixes, *prefixes), footprint.folds
        )
        if (moved := footprint.moved(now, earlier_prefixes)) is not None:
            self.found_late = {*names, *prefixes}
            expected = footprint.folds.get(moved.stream, Fold(moved.stream)).version
            winner = yield from scope.db.query(
                queries.WRITER, scope.tenant, moved.stream, expected + 1
            )
            telemetry.conflict()
            raise Conflict(moved.stream, expected, moved.version, *(winner[0] if winner else ()))
        footprint.declare(names, prefixes)
        footprint.add(now)

    def _alone(self, op: Op[None]) -> Op[None]:
        while not self._gate.acquire(blocking=False):
            yield Sleep(0.001)
        try:
            yield from op
        finally:
            self._gate.release()

    def save(self) -> Op[None]:
        self.require_open()
        if self.options.mode == "lock":
            raise InvalidInput("a turn in lock mode commits once, at its end, and cannot save")
        self._refuse_if_forked()
        return self._alone(self._committer.commit(last=False))

    def _refuse_if_forked(self) -> None:
        if os.getpid() != self._process:
            raise InvalidInput("the turn was opened before a fork, and belongs to the parent")

    def close(self, error: BaseException | None, result: bytes | None = None) -> Op[None]:
        """Commit, or record `error`, which is the caller's to raise."""
        self._phase = "finished"
        if error is not None and os.getpid() != self._process:
            return  # A forked child is on its way out; the turn goes on in the parent.
        self._refuse_if_forked()
        try:
            if error is None:
                try:
                    yield from self._alone(self._committer.commit(last=True, result=result))
                except BaseException as failure:
                    error = failure
                    yield Shielded(self._abandon(failure))
                    raise
                yield from self._leases.stop_renewing()
            else:
                yield Shielded(self._abandon(error))
        finally:
            self._committer.unburden_cache()
            self._finish(error)

    def _abandon(self, error: BaseException) -> Op[None]:
        yield from self._leases.stop_renewing()
        if self._transaction is not None:
            yield from self._transaction.rollback()
        yield from self._alone(self._committer.record_failure(error))

    def _back_out(self) -> Op[None]:
        yield from self._leases.stop_renewing()
        yield from self._leases.release()
        if self._transaction is not None:
            yield from self._transaction.rollback()

    def _finish(self, error: BaseException | None) -> None:
        self._phase = "finished"
        self.scope.holds.drop(self._holds)
        if self._span is not None:
            self._span.ended("committed" if error is None else writing.outcome_of(error), error)
