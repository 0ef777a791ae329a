"""Commits: one round trip, safe to send again."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from uuid import UUID, uuid5

from eventstore._log.scope import Scope
from eventstore._model.changes import Adjust, Change
from eventstore._model.drafts import CommitBudget, Draft, encode_metadata, fingerprint
from eventstore._model.errors import (
    BoundExceeded,
    Conflict,
    Erased,
    EventStoreError,
    Interrupted,
    InvalidInput,
    KeyReused,
    OutcomeUnknown,
    Unavailable,
)
from eventstore._model.names import check_optional_name, check_version, new_uuid
from eventstore._model.records import Outcome, Receipt
from eventstore._postgres import commits
from eventstore._postgres.commits import Claim, CommitRow, TurnPart, Use
from eventstore._postgres.database import Transaction
from eventstore._postgres.link import Statement
from eventstore._postgres.refusals import LockTimeout, ReplyLost, RetryableRace
from eventstore._runtime import telemetry
from eventstore._runtime.effects import Op
from eventstore._runtime.self_wait import refuse_held

# The key that `OutcomeUnknown` gives for a commit that had none: it names the commit's id.
_RETRY_KEY = re.compile(r"commit:([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_HEAD = re.compile(r"[0-9a-f]{64}")
_VOID = b"void"  # The fingerprint of an empty commit that only uses up an id.


class Commit(NamedTuple):
    """What to check and to write. `claims` are sorted by name, and `changes` follow their order.

    With `uses`, a checked stream that has moved is judged by them.
    """

    claims: list[Claim]
    changes: list[Draft]
    key: str | None = None
    actor: str | None = None
    metadata: bytes | None = None
    fingerprint: bytes | None = None
    prefixes: Sequence[str] = ()
    uses: list[Use] | None = None
    turn: TurnPart | None = None
    only_read: list[str] | None = None
    lender: UUID | None = None
    has_output: bool = False

    def statement(self, scope: Scope, commit_id: UUID) -> Statement[CommitRow]:
        return commits.COMMIT(
            scope.tenant,
            commit_id,
            False,
            self.key,
            self.fingerprint,
            self.actor,
            self.metadata,
            self.claims,
            commits.or_null(self.prefixes),
            self.uses,
            self.changes,
            self.turn,
            self.only_read,
            self.lender,
            self.has_output,
            scope.db.lock_wait_ms,
        )


def retried_id(key: str | None) -> UUID | None:
    match = None if key is None else _RETRY_KEY.fullmatch(key)
    return None if match is None else UUID(match[1])


def submit(
    scope: Scope, commit: Commit, transaction: Transaction | None = None, *, traced: bool = True
) -> Op[CommitRow]:
    """Send a commit. The result has an `earlier_id` only if another call had made the commit."""
    key, turn = commit.key, commit.turn
    if turn and turn.outcome == "saved" and not turn.part and (original := retried_id(turn.key)):
        # The original has no key by which it and this save would meet.
        row = yield from _send(scope, _use_up(scope, original), original, turn.key, None)
        if row.earlier_id is not None and row.earlier_fingerprint != _VOID:
            return row
    if retried := retried_id(key):
        commit = commit._replace(key=None)
    # A turn ends only once, so its id serves for that commit.
    commit_id = retried or (turn.id if turn and turn.outcome == "committed" else new_uuid())
    span = None
    if traced:
        sizes = len(commit.claims), len(commit.changes)
        span = telemetry.commit_started(*sizes, scope.db.span_attributes)
    try:
        while True:
            statement = commit.statement(scope, commit_id)
            if retried:
                statement = commits.resent(statement)
            row = yield from _send(
                scope, statement, commit_id, (turn and turn.key) or key, transaction
            )
            if row.earlier_fingerprint != _VOID:
                break
            # The first call had been fenced off. Every retry of it derives the same next id,
            # and a turn that opens finds that commit by the key.
            commit_id, transaction = uuid5(commit_id, ""), None
            commit = commit._replace(key=key if turn else None)
    except BaseException as error:
        if isinstance(error, Conflict):
            telemetry.conflict()
        if span is not None:
            span.ended(outcome_of(error), error)
        raise
    if span is not None:
        span.ended("committed", None)
    if row.earlier_id is not None and (
        row.earlier_turn == str(turn.id)
        if turn
        else not retried and row.earlier_id == str(commit_id)
    ):
        return row._replace(earlier_id=None)  # It was this call's own first try.
    return row


def _use_up(scope: Scope, commit_id: UUID) -> Statement[CommitRow]:
    return commits.resent(Commit([], [], fingerprint=_VOID).statement(scope, commit_id))


def _send(
    scope: Scope,
    statement: Statement[CommitRow],
    commit_id: UUID,
    key: str | None,
    transaction: Transaction | None,
) -> Op[CommitRow]:
    unanswered: list[ReplyLost] = []
    if transaction is not None:
        try:
            rows: list[CommitRow] = yield from transaction.commit(statement)
            return rows[0]
        except (ReplyLost, RetryableRace) as error:
            # The locks are gone, but the versions that were read still guard the commit.
            statement = commits.resent(statement)
            if isinstance(error, ReplyLost):
                unanswered.append(error)
    try:
        try:
            (row,) = yield from scope.db.execute(statement, unanswered_attempts=unanswered)
            return row
        except (Conflict, BoundExceeded, Erased, Interrupted, InvalidInput) as error:
            if not unanswered:
                raise
            refusal: EventStoreError = error
        # The unanswered try may still be on its way, and find room later. Use up its id.
        void = _use_up(scope, commit_id)
        (row,) = yield from scope.db.execute(void, unanswered_attempts=unanswered)
    except EventStoreError as error:
        if unanswered:
            raise OutcomeUnknown(key or f"commit:{commit_id}", str(unanswered[0])) from error
        if isinstance(error, LockTimeout | RetryableRace):  # Those classes are private.
            raise Unavailable(str(error)) from None
        raise
    if row.earlier_id is None or row.earlier_fingerprint == _VOID:
        raise refusal
    return row


def outcome_of(error: BaseException) -> Outcome:
    if isinstance(error, Conflict):
        return "conflict"
    return "refused" if isinstance(error, BoundExceeded) else "failed"


def _commit(
    scope: Scope,
    writes: object,
    expect: object,
    key: str | None,
    actor: object,
    metadata: object,
    head: bytes | None = None,
) -> Op[tuple[Receipt, int | None]]:
    if not isinstance(writes, Mapping):
        raise InvalidInput(f"commit takes {{stream: [changes]}}, not a {type(writes).__name__}")
    if expect is not None and not isinstance(expect, Mapping):
        raise InvalidInput(f"expect is {{stream: version}}, not a {type(expect).__name__}")
    key = check_optional_name(key, "key", scope.limits)
    metadata = encode_metadata(metadata, scope.limits)
    budget = CommitBudget(scope.limits, metadata)
    drafts = {
        scope.stream_name(name): budget.take(each if isinstance(each, Iterable) else (each,))
        for name, each in writes.items()
    }
    versions = {
        scope.stream_name(name): check_version(version, "an expected version")
        for name, version in (expect or {}).items()
    }
    names, written = sorted(drafts.keys() | versions.keys()), sorted(drafts)
    refuse_held(scope.enclosing(), names, locks_only=True)
    claims = [
        Claim(n, versions.get(n), head, n in versions, len(drafts[n]) if n in drafts else None)
        for n in names
    ]
    changes = [draft for name in written for draft in drafts[name]]
    submitted = fingerprint(drafts)
    commit = Commit(claims, changes, key, scope.acting(actor), metadata, submitted)
    row = yield from submit(scope, commit)
    if row.earlier_id is not None:
        # Erasure drops a fingerprint, since it says something of the content.
        same = row.earlier_fingerprint in (None, submitted) and row.earlier_streams == written
        if not same or row.earlier_turn is not None:
            raise KeyReused(key or "")
    after = dict(zip(written, row.versions, strict=True))
    heads = {name: end.hex() for name, end in zip(written, row.heads or (), strict=False) if end}
    receipt = Receipt({name: after[name] for name in drafts}, row.earlier_id is not None, heads)
    return receipt, row.last_count


def commit(
    scope: Scope,
    writes: Mapping[str, Iterable[Change]],
    expect: Mapping[str, int] | None = None,
    key: str | None = None,
    actor: str | None = None,
    metadata: object = None,
) -> Op[Receipt]:
    receipt, _ = yield from _commit(scope, writes, expect, key, actor, metadata)
    return receipt


def append(
    scope: Scope,
    stream: str,
    changes: Sequence[Change],
    expected_version: int | None = None,
    key: str | None = None,
    actor: str | None = None,
    metadata: object = None,
    expected_head: str | None = None,
) -> Op[Receipt]:
    stream, head = scope.stream_name(stream), None
    if expected_head is not None:
        if not isinstance(expected_head, str) or not _HEAD.fullmatch(expected_head):
            raise InvalidInput("expected_head is a hash of 64 hex digits, such as a receipt's head")
        if expected_version is None:
            raise InvalidInput("expected_head needs the expected_version that it goes with")
        head = bytes.fromhex(expected_head)
    expect = None if expected_version is None else {stream: expected_version}
    receipt, _ = yield from _commit(scope, {stream: changes}, expect, key, actor, metadata, head)
    return receipt


def adjust(
    scope: Scope,
    stream: str,
    change: Adjust,
    expected_version: int | None = None,
    key: str | None = None,
    actor: str | None = None,
    metadata: object = None,
) -> Op[int]:
    stream = scope.stream_name(stream)
    expect = None if expected_version is None else {stream: expected_version}
    _, count = yield from _commit(scope, {stream: [change]}, expect, key, actor, metadata)
    if count is None:
        raise Erased(f"the adjustment was made earlier, and stream {stream!r} was erased since")
    return count
