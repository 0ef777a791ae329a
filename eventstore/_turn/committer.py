"""What an open turn writes: its saves, its last commit, or the record of its failure."""

from collections.abc import Sequence
from typing import NamedTuple

from eventstore._assembly import Assembly, record
from eventstore._log import writing
from eventstore._log.reading import remember
from eventstore._log.scope import Scope
from eventstore._model.errors import (
    AlreadyCommitted,
    EventStoreError,
    InvalidInput,
    KeyReused,
    OutcomeUnknown,
)
from eventstore._model.fold import Fold
from eventstore._model.names import with_prefixes
from eventstore._postgres import calls
from eventstore._postgres.calls import Claim, TurnPart
from eventstore._postgres.database import Transaction
from eventstore._runtime.effects import Op
from eventstore._turn.leases import Leases
from eventstore._turn.pending import Batch, Pending
from eventstore._turn.read_set import ReadSet
from eventstore._turn.record import facts

_NOTHING_STORED = record.Progress()


class Opened(NamedTuple):
    id: str
    stream: str
    mode: str
    key: str | None
    actor: str | None
    at: bytes
    defers: bool  # It loses to a `run` that has reserved one of its streams.


def key_error(key: str | None, earlier_turn: str | None) -> EventStoreError:
    return AlreadyCommitted(key or "", earlier_turn) if earlier_turn else KeyReused(key or "")


class Committer:
    def __init__(
        self,
        scope: Scope,
        turn: Opened,
        footprint: ReadSet,
        pending: Pending,
        assembly: Assembly,
        leases: Leases,
        transaction: Transaction | None,
    ) -> None:
        self._scope = scope
        self._turn = turn
        self._footprint = footprint
        self._pending = pending
        self._assembly = assembly
        self._leases = leases
        self._transaction = transaction
        self._owner = scope.holds.owner()
        self._progress = _NOTHING_STORED
        self._committed = False
        self._in_doubt: BaseException | None = None  # What cut off a save that may have landed.

    @property
    def has_saved(self) -> bool:
        return self._progress.parts > 0 or self._in_doubt is not None

    def commit(self, *, last: bool, result: bytes | None = None) -> Op[None]:
        if self._in_doubt is not None:
            raise InvalidInput(
                "the turn cannot go on after a save that may or may not have landed"
            ) from self._in_doubt
        scope, turn, footprint = self._scope, self._turn, self._footprint
        # Counted first: a context built after `take` may hold changes that the batch does not.
        steps = len(self._assembly.steps)
        batch = self._pending.take(last=last)
        claims = footprint.claims(batch.writes)
        # The events of a checked stream land exactly as predicted, so the log will have them.
        unstored = () if footprint.is_checked(turn.stream) else self._pending.own_entries
        content = record.next_content(self._progress, self._assembly, steps, unstored, result)
        defers_to = _contested(claims) if turn.defers and last and not self.has_saved else ()
        try:
            self._refuse_own_locks(claims)
            landed = yield from writing.submit(
                scope,
                claims,
                key=turn.key if last else None,
                actor=turn.actor,
                prefixes=footprint.checked_prefixes,
                turn=self._part("committed" if last else "saved", content, None, defers_to),
                transaction=self._transaction,
            )
            if landed.earlier is not None:
                raise key_error(turn.key, landed.earlier["turn_id"])
        except BaseException as error:
            if isinstance(error, OutcomeUnknown) or not isinstance(error, EventStoreError):
                self._in_doubt = error
            self._pending.restore(batch)
            raise
        self._progress, self._committed = content.progress, last
        footprint.saved_to.update(batch.writes)
        for fold in self._advance(batch, claims, landed):
            yield from remember(scope, fold)

    def record_failure(self, error: BaseException) -> Op[None]:
        if self._committed:  # It was cancelled afterwards, while it stored a snapshot.
            return
        scope, turn, footprint = self._scope, self._turn, self._footprint
        steps = len(self._assembly.steps)
        claims = [
            claim._replace(checked=False, changes=None)
            for claim in footprint.claims(self._pending.take(last=True).writes)
        ]
        stored = footprint.folds[turn.stream].version
        unstored = [entry for entry in self._pending.own_entries if entry[0] > stored]
        content = record.next_content(self._progress, self._assembly, steps, unstored, None)
        part = self._part(writing.outcome_of(error), content, error, ())
        try:
            self._refuse_own_locks(claims)
            yield from scope.db.execute(
                calls.abandon(scope.tenant, part, turn.actor, claims, scope.db.timeout)
            )
        except EventStoreError as failure:
            error.add_note(f"eventstore could not record the end of turn {turn.id}: {failure}")
            yield from self._leases.release()

    def unburden_cache(self) -> None:
        """Predicted items share a list with the cached fold, whose weight does not count them."""
        stream = self._turn.stream
        read, predicted = self._footprint.folds[stream], self._pending.own()
        if predicted.weight > 1.25 * read.weight and read.version:
            self._scope.cache.forget(self._scope.tenant, stream)

    def _refuse_own_locks(self, claims: Sequence[Claim]) -> None:
        """The statement would wait for a lock-mode turn that this one is nested in."""
        if self._turn.mode != "lock":
            scope, names = self._scope, (claim.stream for claim in claims)
            scope.holds.refuse_held(scope.tenant, names, locks_only=True, owner=self._owner)

    def _advance(
        self, batch: Batch, claims: Sequence[Claim], landed: writing.CommitResult
    ) -> list[Fold]:
        """Fold what was committed into the checked streams, without reading it back."""
        footprint = self._footprint
        advanced: dict[str, Fold] = {}
        written = [claim for claim in claims if claim.changes is not None]
        for claim, version, head in zip(written, landed.versions, landed.heads, strict=True):
            if claim.checked and version != claim.version:
                if claim.stream == self._turn.stream:
                    fold = batch.own
                else:
                    before = footprint.folds.get(claim.stream) or Fold(claim.stream)
                    fold, _ = before.predict(claim.changes or ())
                fold.head = head
                advanced[claim.stream] = fold
        footprint.folds = footprint.folds | advanced
        return list(advanced.values())

    def _part(
        self,
        outcome: str,
        content: record.Content,
        error: BaseException | None,
        defers_to: Sequence[str],
    ) -> TurnPart:
        turn, saving = self._turn, outcome == "saved"
        return TurnPart(
            turn.id,
            self._progress.parts,
            turn.stream,
            outcome,
            turn.mode,
            # Every save has a key, so that a repeat after `OutcomeUnknown` can find it `resumed`.
            turn.key or (f"turn:{turn.id}" if saving else None),
            turn.at,
            facts(self._footprint.first_read, content.progress.steps, error),
            content.body,
            content.texts,
            () if saving else self._leases.streams,
            defers_to,
        )


def _contested(claims: Sequence[Claim]) -> list[str]:
    """The streams that are both checked and written, and the prefixes above them."""
    streams = (claim.stream for claim in claims if claim.checked and claim.changes)
    return list({name for stream in streams for name in with_prefixes(stream)})
