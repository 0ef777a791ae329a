"""A turn's lifecycle, which owns all of its state."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from typing import Any

from eventstore._assembly import Assembly, Context, ToolCall, prepare
from eventstore._assembly.tool_results import result_message
from eventstore._log import writing
from eventstore._log.files import Loader
from eventstore._log.reading import read_folds, remember, split_streams
from eventstore._log.scope import Scope
from eventstore._log.window import widen
from eventstore._model.changes import HISTORY, Add
from eventstore._model.drafts import Draft
from eventstore._model.errors import (
    AlreadyCommitted,
    Conflict,
    EventStoreError,
    Interrupted,
    InvalidInput,
    KeyReused,
    OutcomeUnknown,
)
from eventstore._model.fold import Fold
from eventstore._model.names import check_optional_name, check_version, new_uuid
from eventstore._model.section import NotLoaded
from eventstore._model.uses import ANY_FRAGMENT, Target
from eventstore._postgres import commits, once, workers
from eventstore._postgres.commits import Claim, CommitRow
from eventstore._postgres.earlier_turns import EarlierTurns
from eventstore._runtime import telemetry
from eventstore._runtime.effects import Op, Shielded
from eventstore._runtime.line import Line
from eventstore._runtime.self_wait import Hold, refuse_held
from eventstore._turn.calls import CallOptions, Calls
from eventstore._turn.control import Body
from eventstore._turn.earlier import EarlierAttempts
from eventstore._turn.leases import Leases, Opening
from eventstore._turn.opening import (
    TurnConnection,
    first_read,
    lock_and_open,
    new_attempt,
    wanted_leases,
)
from eventstore._turn.options import Streams, TurnOptions
from eventstore._turn.output import Output, Writer
from eventstore._turn.pending import Batch, PendingChanges
from eventstore._turn.phase import AFTER_REFUSAL, ENDED, Phase
from eventstore._turn.read_set import ReadSet
from eventstore._turn.record import CallEntry, Ending, Identity, Recorder, Stored, message_of
from eventstore._turn.reservations import Attempt, defers_to
from eventstore._turn.run_claims import RunClaim, claim_on
from eventstore._turn.tools import TOOL_CALL_SECTIONS, RunsCalls

_ONLY_ATTEMPT = Attempt()
_DOOMED = (Phase.IN_DOUBT, Phase.ALREADY_DONE, Phase.SUPERSEDED)


class Lifecycle:
    """Opens a turn, buffers its writes, and commits or abandons it.

    Tools that run in parallel share their turn. A lock guards the buffer, and the steps that go to
    the database take turns; each looks at the phase once it is its turn.
    """

    _pending: PendingChanges
    _identity: Identity
    _recorder: Recorder | None = None  # Set once the turn has opened.
    _leases: Leases | None = None
    _hold: Hold | None = None
    _span: telemetry.Span | None = None
    _body: Body | None = None
    _drafts_seen: list[Draft] | None = None  # The own stream's, as its sources first saw them.
    _overdue_at = 0.0  # When `max_duration` is up, by `time.monotonic`.
    _earlier = EarlierAttempts()
    calls: Calls | None = None  # Made at the first call, unless earlier attempts have made some.
    output: Output | None = None  # Made at the first `emit`, unless the run has output already.
    _claim: RunClaim | None = None  # That of the worker whose handler has opened the turn.
    phase = Phase.NEW
    resumed = False
    late_reads: Collection[str] = ()  # What a `read` that met a conflict had asked for.

    def __init__(
        self, scope: Scope, stream: str, options: TurnOptions, attempt: Attempt = _ONLY_ATTEMPT
    ) -> None:
        self.scope = scope
        self.options = options
        self._attempt = attempt
        self.id = new_uuid()
        self.stream = stream = scope.stream_name(stream)
        self.key = check_optional_name(options.key, "key", scope.limits)
        self.actor = scope.acting(options.actor)
        by_use = (options.check or scope.check) == "used"
        self.read_set = ReadSet([stream] if options.load else [], by_use)
        if options.stale_ok:
            self.read_set.declare_stale(*split_streams(scope, options.stale_ok))
        if options.reads:
            self.read_set.declare(*split_streams(scope, options.reads))
        if not options.load and stream not in self.read_set.names:
            self._refuse_own_stream((), self.read_set.checked_prefixes)
        if options.mode == "queue" or options.queue_on:
            scope.refuse_in_callers_transaction("queue mode, the default,")
        if not options.load:
            scope.refuse_in_callers_transaction("load=False")
        if options.mode == "lock" and (options.queue_on or not options.load):
            raise InvalidInput("a turn in lock mode takes neither `queue_on` nor load=False")
        self._connection = TurnConnection(scope)
        earlier = EarlierTurns(self._connection.execute, scope.tenant, stream)
        files = Loader(self._connection.execute, scope.tenant, self.read_set.touch)
        self.assembly = Assembly(options.assembler, scope.limits, earlier, files)
        self._lock = threading.RLock()
        self._line = Line(scope.is_async)
        self._process = os.getpid()

    @property
    def interrupted(self) -> bool:
        return self.phase in (Phase.INTERRUPTED, Phase.STOPPED)

    def _advance_to(self, phase: Phase) -> None:
        with self._lock:
            if self.phase < phase and self.phase not in ENDED:
                self.phase = phase

    def require_open(self) -> None:
        if self.phase is not Phase.OPEN:
            raise self._not_open()

    def _not_open(self) -> EventStoreError:
        match self.phase:
            case Phase.INTERRUPTED | Phase.STOPPED:
                return Interrupted(self.stream)
            case Phase.SUPERSEDED | Phase.ALREADY_DONE:
                return Conflict(self.stream, 0, 0, reason="another attempt has taken up its key")
            case Phase.IN_DOUBT:
                return OutcomeUnknown(self.work, "a save was cut off")
        problem = "is not open; use `with`" if self.phase is Phase.NEW else "has finished"
        return InvalidInput(f"the turn on {self.stream!r} {problem}")

    def require_opened(self) -> None:
        if self._recorder is None:
            self.require_open()

    @property
    def work(self) -> str:
        """What all attempts at the same work share, and record their calls under."""
        return self.key or self._attempt.work or f"turn:{self.id}"

    @property
    def has_saved(self) -> bool:
        return self._recorder is not None and self._recorder.stored.content.parts > 0

    @property
    def writes(self) -> Mapping[str, Sequence[Draft]]:
        """What has not been committed."""
        return {} if self._recorder is None else self._pending.writes

    # Opening

    def open(self) -> Op[None]:
        if self.phase is not Phase.NEW:
            raise InvalidInput(f"the turn on {self.stream!r} was already used; open a new one")
        scope, read_set, options = self.scope, self.read_set, self.options
        locks = options.mode == "lock"
        wanted = wanted_leases(scope, self.stream, options, self._attempt.reserves, self._interrupt)
        self._enclosing = scope.enclosing()
        if self._enclosing:
            # A turn that neither queues nor checks cannot wait for a lease, or lose to its holder.
            names = read_set.names if locks else [self.stream, *wanted]
            refuse_held(self._enclosing, names, locks_only=not (wanted or options.load))
        try:
            self.phase = Phase.OPENING
            self._span = telemetry.turn_started(self.stream, self.id, options.mode)
            measuring = self.assembly.measuring
            self._leases = Leases(scope, self.id, options.max_duration, measuring, self._interrupt)
            self._join_handler()
            opening = self._opening()
            admission, read, rows, last_chunk = yield from (
                lock_and_open(scope, self._connection, self.id, opening, read_set.names, options)
                if locks
                else self._leases.open(wanted, opening, options.wait_timeout)
            )
            if admission.status == "committed":
                raise _key_error(self.key, admission.earlier_turn)
            self._overdue_at = time.monotonic() + options.max_duration
            self.resumed = bool(admission.saves)
            read_set.add((yield from read.folds(rows, self._connection.transaction)))
            if self.stream not in read_set.folds:
                read_set.touch(self.stream, admission.own_version or 0, admission.own_head)
                read_set.first_read[self.stream] = admission.own_version or 0
            self._pending = PendingChanges(read_set.base(self.stream), read_set, scope.limits)
            poller, patience = self._leases.poller_id, options.wait_timeout
            self._identity = Identity(
                self.id, self.stream, options.mode, admission, poller, patience
            )
            if admission.has_calls or self.resumed:
                yield from self._load_earlier_attempts()
            if last_chunk is not None and not scope.db.in_callers_transaction:
                yield from self._resume_output(last_chunk)
            if held := {*read_set.names, *read_set.prefixes} if locks else wanted:
                self._hold = scope.holds.new_hold(scope.tenant, held, locked=locks)
                self._hold.take()
            self._recorder = Recorder(self._identity, self.assembly)
            self._advance_to(Phase.OPEN)
            self.require_open()  # It may have been interrupted while it read.
            if options.mode != "queue":
                self._leases.watch_run(opening)
            if scope.is_async and (options.mode == "queue" or opening.attempt):
                self._body = Body()
        except GeneratorExit:
            raise
        except BaseException as error:
            yield from self.abandon(error)
            raise

    def _join_handler(self) -> None:
        if claim := claim_on(self.scope, self.key):
            self._claim = claim
            claim.turns[self.id] = partial(self.scope.poller.scheduler.call_soon, self._interrupt)
            if claim.is_stopped:
                self._interrupt()
                raise Interrupted(self.stream)

    def _opening(self) -> Opening:
        new_read = partial(first_read, self.scope, self.read_set, self.options)
        work = self.key or self._attempt.work
        if self.scope.db.in_callers_transaction:  # That keeps the tenant from being erased.
            return Opening(new_read, None, self.key, work)
        is_retry = self._attempt.work is not None
        attempt = new_attempt(self.stream, self.actor, self.options, is_retry) if self.key else None
        if attempt and self._claim:
            attempt = attempt._replace(is_retry=True, worker=self._claim.token)
        return Opening(new_read, self.stream, self.key, work, attempt)

    def _load_earlier_attempts(self) -> Op[None]:
        statement = once.EARLIER_ATTEMPTS(self.scope.tenant, self.work, self.stream)
        self._earlier = EarlierAttempts((yield from self._connection.execute(statement)))
        if self._earlier.calls:
            self._calls()
        # A window takes in all that the run has saved, so that its tool calls can be listed.
        while self._earlier.versions and (
            unloaded := self._pending.own().section(HISTORY).unloaded
        ):
            if unloaded.before <= self._earlier.versions[0].start:
                break
            yield from self._widen(NotLoaded())

    def _interrupt(self) -> None:
        if self.phase in (Phase.OPENING, Phase.OPEN, *_DOOMED):
            self._advance_to(Phase.INTERRUPTED)
            if self._body is not None:
                self._body.cancel()
            elif self._leases is not None:
                self._leases.stop_waiting()

    # The body

    def own(self) -> Fold:
        """The turn's stream with its pending changes; empty if it was not loaded."""
        self.require_opened()
        with self._lock:
            return self._pending.own()

    def loaded(self) -> Fold:
        self.require_opened()
        if self.stream not in self.read_set.folds:
            raise InvalidInput(f"the turn has load=False, so it has not read {self.stream!r}")
        return self.own()

    def write(self, stream: str, changes: Iterable[object]) -> None:
        self.require_open()
        if stream is not self.stream:
            stream = self.scope.stream_name(stream)
            self._refuse_undeclared([stream])
        if not isinstance(changes, tuple):  # A generator may use the turn, so not under the lock.
            changes = list(islice(changes, self.scope.limits.commit_changes + 1))
        with self._lock:
            self.require_open()
            if self.output is None or stream != self.stream:
                self._pending.write(stream, changes)
            else:
                before = self._pending.own_end()
                self.output.add_replies(self._pending.write(stream, changes), before)

    def _refuse_undeclared(self, streams: Iterable[str]) -> None:
        for stream in streams if self.options.mode == "lock" else ():
            if not self.read_set.is_read(stream):
                raise InvalidInput(
                    f"a turn in lock mode touches only what it has locked; name {stream!r} "
                    "in `reads`"
                )

    def assemble(self, view: Callable[[], object], request: Mapping[str, Any]) -> Op[Context]:
        self.require_open()
        if self._drafts_seen is None:
            self._drafts_seen = self._pending.own_drafts.copy()
        if self.calls is not None:
            yield from self.calls.reuse_sources(self.resumed)
        if self.read_set.used is not None:
            names = self.assembly.sections
            shown = [ANY_FRAGMENT] if names is None else [Target("section", n) for n in names]
            self.read_set.use(self.stream, shown)
        while True:
            try:
                if not self._pending.is_exclusive:
                    prepare(self.read_set.base(self.stream))  # The cache may keep only this one.
                context = yield from self.assembly.assemble(self.loaded(), view, request)
            except NotLoaded as missing:
                yield from self._line.serialized(self._widen(missing))
            else:
                self.require_open()
                return context

    def load(self, count: int | None) -> Op[None]:
        self.require_open()
        count = None if count is None else check_version(count, "n")
        while True:
            try:
                history = self.loaded().section(HISTORY)
                history.items(0 if count is None else max(0, len(history) - count))
                return
            except NotLoaded as missing:
                yield from self._line.serialized(self._widen(missing))

    def _widen(self, missing: NotLoaded) -> Op[None]:
        base = self.read_set.base(self.stream)
        base = yield from widen(self.scope, base, missing, self._connection.transaction)
        with self._lock:
            self._pending.widen(base)

    def read(self, streams: Streams) -> Op[None]:
        self.require_open()
        names, prefixes = split_streams(self.scope, streams)
        self._refuse_undeclared((*names, *prefixes))
        if self.options.mode != "lock":
            yield from self._line.serialized(self._read_more(names, prefixes))

    def _read_more(self, names: Sequence[str], prefixes: Sequence[str]) -> Op[None]:
        self.require_open()
        scope, read_set = self.scope, self.read_set
        # A stale read stays stale: it may be older than the rest of the snapshot.
        names = [name for name in names if name not in read_set.folds]
        prefixes = [prefix for prefix in prefixes if prefix not in read_set.prefixes]
        if not names and not prefixes:
            return
        if self.stream not in read_set.folds:
            self._refuse_own_stream(names, prefixes)
        folds = yield from read_folds(scope, names, prefixes)
        # What has not moved by now had not moved when those were read.
        claims, checked_prefixes = read_set.claims({}), commits.or_null(read_set.checked_prefixes)
        uses = read_set.uses(claims)
        try:
            yield from scope.db.execute(
                commits.CHECK_READS(scope.tenant, claims, checked_prefixes, uses, [self.id])
            )
        except Conflict:
            self.late_reads = {*names, *prefixes}
            telemetry.conflict()
            raise
        with self._lock:
            read_set.declare(names, prefixes)
            read_set.add(folds)
            self._pending.name_additions()

    def _refuse_own_stream(self, names: Sequence[str], prefixes: Sequence[str]) -> None:
        if self.stream in names or self.stream.startswith(tuple(prefixes)):
            raise InvalidInput(f"the turn has load=False, so it cannot read {self.stream!r}")

    # Live output

    def emit(self, data: object, kind: str | None) -> None:
        with self._lock:
            self.require_open()
            if self.output is None:
                if self.key is None:
                    raise InvalidInput("emit needs a key on its turn, by which watchers find it")
                self.scope.refuse_in_callers_transaction("emit")
                self._refuse_if_forked()
            (self.output or self._begin_output(None, catch_up=True)).emit(data, kind)

    def emit_approval(self, call_id: str) -> None:
        with self._lock:
            if self.output is not None:
                self.output.add_approval(self._pending.own_end(), call_id)

    def _resume_output(self, last_chunk: int) -> Op[None]:
        """If the chunks of what the run has saved are gone, they are sent again."""
        kept = True
        if self.resumed:
            statement = workers.SAVED_POSITION(self.scope.tenant, self.key)
            (kept,) = map(bool, (yield from self._connection.execute(statement)))
        self._begin_output(last_chunk, catch_up=not kept)

    def _begin_output(self, last_chunk: int | None, *, catch_up: bool) -> Output:
        assert self.key is not None
        assert self._leases is not None
        saves = self._identity.admission.saves or 0
        saves += self._recorder.stored.content.parts if self._recorder else 0
        writer = Writer(self._leases.poller, self.key, self.id, self.stream, self.erasure_claims)
        self.output = output = Output(self.scope, writer, saves, last_chunk)
        if catch_up and (saved := self.read_set.folds.get(self.stream)):
            output.catch_up(self._pending.own_end(), self._runs_calls, saved.version)
        return output

    # Calls

    def once(self, name: str, inputs: Sequence[Any], options: CallOptions) -> Op[Any]:
        self._require_callable()
        return self._calls().once(name, inputs, options)

    def run_tool(self, call: ToolCall, options: CallOptions) -> Op[Any]:
        self._require_callable()
        if not isinstance(call, ToolCall):
            raise InvalidInput(f"call is one of `unanswered_calls()`, not a {type(call).__name__}")
        self.read_set.use(self.stream, TOOL_CALL_SECTIONS)
        while True:
            try:
                with self._lock:
                    found, kind, answered = self._runs_calls.find(self.loaded(), call)
                break
            except NotLoaded as missing:
                yield from self._line.serialized(self._widen(missing))
        calls, name = self._calls(), call.name or found.link.form
        if self.output is not None:
            self.output.add_call(call)
        result, _, entry = yield from calls.tool(name, call, kind, answered, options)
        with self._lock:  # A save takes both, or neither.
            calls.entries.append(entry)
            self.write(self.stream, (Add(result_message(found.item.data, found.link, result)),))
            if self.output is not None:
                self.output.add_result(call, result)
        if self.options.mode != "lock":
            yield from self.save()
        return result

    def runs_unanswered_calls(self) -> list[ToolCall]:
        self.require_opened()
        with self._lock:
            fold = self._pending.own_end() if self.stream in self.read_set.folds else self.loaded()
            return self._runs_calls.unanswered(fold)

    @cached_property
    def _runs_calls(self) -> RunsCalls:
        return RunsCalls(self.read_set.first_read[self.stream], self._earlier.versions)

    def _calls(self) -> Calls:
        with self._lock:
            if self.calls is None:
                self.calls = Calls(self.scope, self._identity, self.work, self, self._earlier)
            return self.calls

    def _require_callable(self) -> None:
        self.require_open()
        self.scope.refuse_in_callers_transaction("once, whose record must outlast a rollback,")
        self._refuse_if_forked()
        self._refuse_enclosing_locks(self.read_set.touched)

    def may_call(self) -> Op[None]:
        """A call's record tells the turn of a stop. Where none can have, it asks."""
        calls, overdue = self._calls(), time.monotonic() >= self._overdue_at
        if self.key is not None and (overdue or calls.last_raised):
            calls.last_raised = False
            check = once.CHECK_ATTEMPT(self.scope.tenant, self.key, self.id, overdue)
            db = self.scope.spare if self.options.mode == "lock" else self.scope.db
            self.refused((yield from db.execute(check))[0])
        self.require_open()

    def refused(self, refusal: str | None) -> None:
        if refusal is not None:
            if (phase := AFTER_REFUSAL[refusal]) is Phase.INTERRUPTED:
                self._interrupt()
            self._advance_to(phase)

    def erasure_claims(self) -> tuple[list[Claim], list[str] | None]:
        with self._lock:
            return self.read_set.claims({}, check=False), self._only_read()

    def _only_read(self) -> list[str] | None:
        # A source may have fetched something newer than the snapshot.
        if len(self.read_set.folds) < 2 or (
            self.options.assembler and self.options.assembler.sources
        ):
            return None
        return [name for name in self.read_set.only_read() if name != self.stream]

    def drafts_seen(self) -> Sequence[Draft]:
        return self._drafts_seen or ()

    def holds_locks(self) -> Op[bool]:
        return self._connection.holds_locks()

    # Committing

    def save(self) -> Op[None]:
        self.require_open()
        if self.options.mode == "lock":
            raise InvalidInput("a turn in lock mode commits once, at its end, and cannot save")
        self._refuse_if_forked()
        return self._line.serialized(self._commit(Ending(last=False)))

    def _refuse_if_forked(self) -> None:
        if os.getpid() != self._process:
            raise InvalidInput("the turn was opened before a fork, and belongs to the parent")

    def _refuse_enclosing_locks(self, streams: Iterable[str]) -> None:
        """The statement would wait for a lock-mode turn that this one is nested in."""
        if self._enclosing and self.options.mode != "lock":
            refuse_held(self._enclosing, list(streams), locks_only=True)

    def _commit(self, ending: Ending) -> Op[None]:
        # If another attempt has finished the run, the answer to the commit says which.
        if self.phase not in (
            (Phase.CLOSING, Phase.ALREADY_DONE) if ending.last else (Phase.OPEN,)
        ):
            raise self._not_open()
        assert self._recorder is not None
        read_set, defers = self.read_set, self._attempt.defers
        if self.assembly.steps:
            yield from self._settle()
        with self._lock:
            # Counted first: a context built later may hold changes that the batch does not.
            steps, batch = len(self.assembly.steps), self._pending.take()
            calls = self.calls.entries.copy() if self.calls else []
            claims, only_read = read_set.claims(batch.writes), self._only_read()
            output = self.output
            covered = output.prepare_save(last=ending.last) if output else 0
        try:
            self._refuse_enclosing_locks(read_set.touched)
            if output is not None:  # Or a crash could leave a reply stored, and its chunks not.
                locks = self.options.mode == "lock"
                yield from output.flush(covered, self.scope.spare if locks else None)
            rivals: Sequence[str] = ()
            if defers != "never" and ending.last and not self.has_saved:
                rivals = defers_to(read_set, claims, batch.writes, defers)
            part, stored = self._next_part(ending, steps, calls, rivals)
            key = self.work if self.has_saved else part.key  # So a repeat resumes, or is known.
            commit = writing.Commit(
                claims,
                [draft for claim in claims for draft in batch.writes.get(claim.stream, ())],
                key=key if ending.last else None,
                actor=self.actor,
                prefixes=read_set.checked_prefixes,
                uses=read_set.uses(claims),
                turn=part,
                only_read=only_read,
            )
            row = yield from writing.submit(
                self.scope, commit, self._connection.transaction, traced=self._span is not None
            )
            if row.earlier_id is not None:
                raise _key_error(key, row.earlier_turn)
        except BaseException as error:
            if isinstance(error, OutcomeUnknown) or not isinstance(error, EventStoreError):
                self._advance_to(Phase.IN_DOUBT)
            elif isinstance(error, Interrupted):
                self._advance_to(Phase.INTERRUPTED)
            with self._lock:
                self._pending.restore(batch)
            raise
        with self._lock:
            self._recorder.stored = stored
            if self.output is not None and not ending.last:
                self.output.saved(covered)
        if ending.last:
            self._advance_to(Phase.COMMITTED)
        yield from self._advance(batch, claims, row)

    def _settle(self) -> Op[None]:
        """Let the assembly see what has followed its last context, and what the turn touched."""
        while True:
            try:
                return (yield from self.assembly.settle(self.own(), self._touched))
            except NotLoaded as missing:
                yield from self._widen(missing)

    def _touched(self) -> list[str]:
        return list(self.read_set.touched)

    def _next_part(
        self, ending: Ending, steps: int, calls: Sequence[CallEntry], rivals: Sequence[str] = ()
    ) -> tuple[commits.TurnPart, Stored]:
        assert self._recorder is not None
        assert self._leases is not None
        read_set = self.read_set
        facts: dict[str, Any] = {"reads": read_set.first_read}
        if read_set.used is not None or self.has_saved or not self.options.load:
            facts["stale_ok"] = read_set.stale  # Other streams may move too.
        if self._attempt.work and not self.key:
            facts["work"] = self._attempt.work
        if ending.error is not None and (unwritten := self.writes.keys() - {self.stream}):
            facts["unwritten"] = sorted(unwritten)  # Its record may hold what it meant to write.
        # A repeat after `OutcomeUnknown` finds a turn's saves and calls by their key.
        key = self.work if self.key or self.calls or not ending.last else None
        unstored = self._pending.own_entries
        if self._pending.is_exclusive:  # Its events land as predicted, if at all.
            unstored = [] if ending.error is None else self._pending.uncommitted_entries()
        names = self._leases.names
        return self._recorder.next_part(ending, key, facts, steps, calls, unstored, names, rivals)

    def _advance(self, batch: Batch, claims: Sequence[Claim], row: CommitRow) -> Op[None]:
        """Fold what was committed into the checked streams, without reading it back."""
        written = [claim for claim in claims if claim.changes is not None]
        committed = []
        for claim, version, head in zip(written, row.versions, row.heads or (), strict=True):
            while True:
                try:
                    with self._lock:
                        committed.append(self._pending.advance(batch, claim, version, head))
                    break
                except NotLoaded as missing:
                    if self.phase is Phase.COMMITTED:
                        break  # Only the cache would gain.
                    yield from self._widen(missing)
        for fold in filter(None, committed):
            yield from remember(self.scope, fold)

    # Ending

    def close(self, error: BaseException | None, result: bytes | None = None) -> Op[None]:
        """Commit, or record `error`, which is the caller's to raise."""
        if error is not None and os.getpid() != self._process:
            return  # A forked child is on its way out; the turn goes on in the parent.
        self._refuse_if_forked()
        try:
            self._advance_to(Phase.CLOSING)
            body, self._body = self._body, None
            if body is not None and body.ended_by_us(error):
                raise Interrupted(self.stream) from error
            if error is None:
                yield from self._line.serialized(self._commit(Ending(True, result)))
                yield from self._let_go()
                self._end_span(None)
                return
        except GeneratorExit:
            raise
        except BaseException as failure:
            yield from self.abandon(failure)
            raise
        yield from self.abandon(error)

    def abandon(self, error: BaseException) -> Op[None]:
        """End the turn without a commit. It may be cut short and called again."""
        if self.phase in (Phase.NEW, *ENDED - {Phase.COMMITTED}) or os.getpid() != self._process:
            return
        self._advance_to(Phase.CLOSING)
        try:
            yield Shielded(self._back_out(error))
        finally:
            self._end_span(error)

    def _back_out(self, error: BaseException) -> Op[None]:
        if self._leases is not None:
            self._leases.stop_renewing()
        if self._connection.transaction is not None:
            yield from self._connection.transaction.rollback()
            self._connection.transaction = None
        retrying = self._is_retried(error)
        if self.output is not None and isinstance(error, Exception) and not self.interrupted:
            with suppress(EventStoreError):
                yield from self._line.serialized(self.output.flush(None, self.scope.db))
        # After its commit it may have been cancelled, while it stored a snapshot.
        if self.phase is not Phase.COMMITTED and self._leases is not None:
            record = self._record_failure(error, retrying)
            if self._recorder is None or not (yield from self._line.serialized(record)):
                yield from self._leases.release(self.key, error)
        yield from self._let_go()
        if self.interrupted:
            self._advance_to(Phase.STOPPED)
        self._advance_to(Phase.RETRIED if retrying and not self.has_saved else Phase.FAILED)

    def _is_retried(self, error: BaseException) -> bool:
        # Without a lease to wait for, the retry would run beside the attempt that took over.
        overtaken = self.phase is Phase.SUPERSEDED and self.options.mode != "queue"
        hopeless = self.has_saved or overtaken or self.phase is Phase.IN_DOUBT
        return isinstance(error, Conflict) and not (hopeless or self._attempt.is_last)

    def _record_failure(self, error: BaseException, retrying: bool) -> Op[bool]:
        scope = self.scope
        try:
            with suppress(EventStoreError):
                yield from self._settle()
            self._refuse_enclosing_locks(self.read_set.touched)
            steps, calls = len(self.assembly.steps), self.calls.entries.copy() if self.calls else []
            part, _ = self._next_part(Ending(True, None, error), steps, calls)
            message = message_of(error) if self.key else None
            abandon = commits.ABANDON(
                scope.tenant,
                part,
                self.actor,
                *self.erasure_claims(),
                message,
                retrying,
                scope.db.lock_wait_ms,
            )
            if (yield from scope.db.execute(abandon))[0]:
                self._advance_to(Phase.INTERRUPTED)
        except EventStoreError as failure:
            error.add_note(f"eventstore could not record the end of turn {self.id}: {failure}")
            return False
        return True

    def _let_go(self) -> Op[None]:
        """Give up what the turn holds in this process. It can be repeated."""
        if self._hold is not None:
            self._hold.release()
        if self.output is not None:
            self.output.close()
        if self._claim is not None:
            self._claim.was_cut_short |= self.interrupted
            self._claim.turns.pop(self.id, None)
        if self._recorder is not None and self._pending.burdens_cache():
            self.scope.cache.forget(self.scope.tenant, self.stream)
        if self._leases is not None:
            yield from self._leases.hand_on()
        self._body = None

    def _end_span(self, error: BaseException | None) -> None:
        span, self._span = self._span, None
        if span is not None:
            span.model_calls(self.stream, self.assembly.last_request, self.assembly.usage)
            span.ended("committed" if error is None else writing.outcome_of(error), error)


def _key_error(key: str | None, earlier_turn: str | None) -> EventStoreError:
    return AlreadyCommitted(key or "", earlier_turn) if earlier_turn else KeyReused(key or "")
