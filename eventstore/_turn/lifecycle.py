"""How a turn opens and ends."""

import os
import time
from contextlib import suppress
from functools import partial

from eventstore._log import writing
from eventstore._model.changes import HISTORY
from eventstore._model.errors import (
    Conflict,
    EventStoreError,
    Interrupted,
    InvalidInput,
)
from eventstore._model.section import NotLoaded
from eventstore._postgres import commits, once
from eventstore._runtime import telemetry
from eventstore._runtime.effects import Op, Shielded
from eventstore._runtime.self_wait import refuse_held
from eventstore._turn.calling import Calling
from eventstore._turn.committing import key_error
from eventstore._turn.control import Body
from eventstore._turn.earlier import EarlierAttempts
from eventstore._turn.leases import Leases, Opening
from eventstore._turn.opening import (
    first_read,
    lock_and_open,
    new_attempt,
    wanted_leases,
)
from eventstore._turn.pending import PendingChanges
from eventstore._turn.phase import ENDED, Phase
from eventstore._turn.record import Ending, Identity, Recorder, message_of
from eventstore._turn.run_claims import claim_on


class Lifecycle(Calling):
    """Opens a turn, and commits or abandons it. `Phase` lists the states that it passes."""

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
                raise key_error(self.key, admission.earlier_turn)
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
            if self._claim is not None:
                self._claim.opened.append(self.id)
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
            self._claim, self.actor = claim, self.actor or claim.actor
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
        if attempt and is_retry:
            attempt = attempt._replace(generation=self._attempt.generation)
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
        try:
            with suppress(EventStoreError):
                yield from self._settle()
            self._refuse_enclosing_locks(self.read_set.touched)
            try:
                yield from self._store_failure(error, retrying)
            except Conflict as conflict:
                if not self._mend(conflict):
                    raise
                yield from self._store_failure(error, retrying)
        except EventStoreError as failure:
            error.add_note(f"eventstore could not record the end of turn {self.id}: {failure}")
            return False
        return True

    def _store_failure(self, error: BaseException, retrying: bool) -> Op[None]:
        steps, calls = len(self.assembly.steps), self.calls.entries.copy() if self.calls else []
        part, _ = self._next_part(Ending(True, None, error), steps, calls)
        abandon = commits.ABANDON(
            self.scope.tenant,
            part,
            self.actor,
            *self.erasure_claims(),
            self.assembly.lender,
            message_of(error) if self.key else None,
            retrying,
            self.scope.db.lock_wait_ms,
        )
        if (yield from self.scope.db.execute(abandon))[0]:
            self._advance_to(Phase.INTERRUPTED)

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
