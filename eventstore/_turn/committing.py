"""A turn's saves and its last commit."""

from collections.abc import Sequence
from typing import Any

from eventstore._log import writing
from eventstore._log.reading import remember
from eventstore._model.errors import (
    AlreadyCommitted,
    Conflict,
    EventStoreError,
    Interrupted,
    InvalidInput,
    KeyReused,
    OutcomeUnknown,
)
from eventstore._model.section import NotLoaded
from eventstore._postgres import commits
from eventstore._postgres.commits import Claim, CommitRow
from eventstore._runtime.effects import Op
from eventstore._turn.pending import TakenChanges
from eventstore._turn.phase import Phase
from eventstore._turn.record import CallEntry, Ending, Stored
from eventstore._turn.reservations import defers_to
from eventstore._turn.viewing import Viewing

_MENDS = 3


class Committing(Viewing):
    """Sends what is pending, with a part of the turn's record, and folds in what has landed."""

    def save(self) -> Op[None]:
        self.require_open()
        if self.options.mode == "lock":
            raise InvalidInput("a turn in lock mode commits once, at its end, and cannot save")
        self._refuse_if_forked()
        return self._line.serialized(self._commit(Ending(last=False)))

    def _commit(self, ending: Ending) -> Op[None]:
        for _ in range(_MENDS):
            try:
                return (yield from self._try_to_commit(ending))
            except Conflict as conflict:
                if not self._mend(conflict):
                    raise
                self._connection.transaction = None  # Its locks are gone, but not its checks.
        yield from self._try_to_commit(ending)

    def _mend(self, conflict: Conflict) -> bool:
        """Put right what a part was refused for, if that is not about what the turn has read."""
        assert self._recorder is not None
        if conflict.reason == commits.LENDER_PRUNED:
            self._recorder.stop_borrowing()
        elif conflict.reason == commits.OUTPUT_DISPLACED and self.output is not None:
            self.output.start_over()
        else:
            return False
        return True

    def _try_to_commit(self, ending: Ending) -> Op[None]:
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
                lender=self.assembly.lender,
                has_output=output is not None and not output.is_refused,
            )
            row = yield from writing.submit(
                self.scope, commit, self._connection.transaction, traced=self._span is not None
            )
            if row.earlier_id is not None:
                raise key_error(key, row.earlier_turn)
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

    def _advance(self, batch: TakenChanges, claims: Sequence[Claim], row: CommitRow) -> Op[None]:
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


def key_error(key: str | None, earlier_turn: str | None) -> EventStoreError:
    return AlreadyCommitted(key or "", earlier_turn) if earlier_turn else KeyReused(key or "")
