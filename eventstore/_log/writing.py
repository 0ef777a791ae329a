"""Commits: one round trip, safe to send again."""

import re
import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from eventstore._log.scope import Scope
from eventstore._model.changes import Adjust, Change
from eventstore._model.drafts import CommitBudget, encode_metadata, fingerprint
from eventstore._model.errors import (
    BoundExceeded,
    Conflict,
    Erased,
    EventStoreError,
    InvalidInput,
    KeyReused,
    OutcomeUnknown,
    Unavailable,
)
from eventstore._model.names import check_optional_name, check_version, new_id
from eventstore._model.records import Receipt
from eventstore._postgres import calls
from eventstore._postgres.calls import Claim, TurnPart
from eventstore._postgres.database import Transaction
from eventstore._postgres.link import Row, Statement
from eventstore._postgres.refusals import LockTimeout, ReplyLost, RetryableRace
from eventstore._runtime import telemetry
from eventstore._runtime.effects import Op

# The key that `OutcomeUnknown` gives for a commit that had none: it names the commit's id.
_RETRY_KEY = re.compile(r"commit:([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_VOID = b"void"  # The fingerprint of an empty commit that only uses up an id.


class CommitResult(NamedTuple):
    """`versions` and `heads` go with the written streams, in name order."""

    versions: Sequence[int]
    heads: Sequence[bytes | None]
    last_count: int | None
    earlier: dict[str, Any] | None  # The commit's row, if another call made it.


def retried_id(key: str | None) -> str | None:
    match = None if key is None else _RETRY_KEY.fullmatch(key)
    return None if match is None else match[1]


def submit(
    scope: Scope,
    claims: Sequence[Claim],
    *,
    key: str | None,
    actor: str | None,
    metadata: bytes | None = None,
    submitted: bytes | None = None,
    prefixes: Sequence[str] = (),
    turn: TurnPart | None = None,
    transaction: Transaction | None = None,
) -> Op[CommitResult]:
    """Commit `claims`, which are sorted by name. `submitted` is their fingerprint."""
    retried = retried_id(key)
    commit_id = retried or new_id()
    span = telemetry.commit_started(len(claims), sum(len(claim.changes or ()) for claim in claims))
    try:
        while True:
            statement = calls.commit(
                scope.tenant,
                commit_id,
                claims,
                scope.db.timeout,
                key=None if retried else key,
                fingerprint=submitted,
                actor=actor,
                metadata=metadata,
                prefixes=prefixes,
                turn=turn,
            )
            if retried:
                statement = calls.resent(statement)
            retry_key = (turn and turn.key) or key or f"commit:{commit_id}"
            row = yield from _send(scope, statement, commit_id, retry_key, transaction)
            versions, heads, count, prior = row
            if not _is_void(prior):
                break
            # The first call had been fenced off. Every retry of it derives the same next id.
            commit_id, transaction = str(uuid.uuid5(uuid.UUID(commit_id), "")), None
    except BaseException as error:
        if isinstance(error, Conflict):
            telemetry.conflict()
        if span is not None:
            span.ended(outcome_of(error), error)
        raise
    if span is not None:
        span.ended("committed", None)
    if prior is not None:
        ours = prior["turn_id"] == turn.id if turn else not retried and prior["id"] == commit_id
        prior = None if ours else prior
    return CommitResult(versions, heads or (), count, prior)


def _send(
    scope: Scope,
    statement: Statement,
    commit_id: str,
    retry_key: str,
    transaction: Transaction | None,
) -> Op[Row]:
    unanswered_attempts: list[ReplyLost] = []
    if transaction is not None:
        try:
            return (yield from transaction.commit(statement))[0]
        except (ReplyLost, RetryableRace) as error:
            # The locks are gone, but the versions that were read still guard the commit.
            statement = calls.resent(statement)
            if isinstance(error, ReplyLost):
                unanswered_attempts.append(error)
    try:
        try:
            return (
                yield from scope.db.execute(statement, unanswered_attempts=unanswered_attempts)
            )[0]
        except (Conflict, BoundExceeded, InvalidInput) as error:
            if not unanswered_attempts:
                raise
            refusal: EventStoreError = error
        # The unanswered try may still be on its way, and find room later. Use up its id.
        void = calls.commit(scope.tenant, commit_id, (), scope.db.timeout, fingerprint=_VOID)
        (row,) = yield from scope.db.execute(
            calls.resent(void), unanswered_attempts=unanswered_attempts
        )
    except EventStoreError as error:
        if unanswered_attempts:
            raise OutcomeUnknown(retry_key, str(unanswered_attempts[0])) from error
        if isinstance(error, LockTimeout | RetryableRace):  # Those classes are private.
            raise Unavailable(str(error)) from None
        raise
    if row[3] is None or _is_void(row[3]):
        raise refusal
    return row


def _is_void(prior: dict[str, Any] | None) -> bool:
    return prior is not None and prior["fingerprint"] == f"\\x{_VOID.hex()}"


def outcome_of(error: BaseException) -> str:
    if isinstance(error, Conflict):
        return "conflict"
    return "refused" if isinstance(error, BoundExceeded) else "failed"


def _commit(
    scope: Scope, writes: object, expect: object, key: str | None, actor: object, metadata: object
) -> Op[tuple[Receipt, int | None]]:
    if not isinstance(writes, Mapping):
        raise InvalidInput(f"commit takes {{stream: [changes]}}, not a {type(writes).__name__}")
    if expect is not None and not isinstance(expect, Mapping):
        raise InvalidInput(f"expect is {{stream: version}}, not a {type(expect).__name__}")
    limits = scope.limits
    key = check_optional_name(key, "key", limits)
    metadata = encode_metadata(metadata, limits)
    allowance = CommitBudget(limits, metadata)
    drafts = {
        scope.stream_name(name): allowance.take(each if isinstance(each, Iterable) else (each,))
        for name, each in writes.items()
    }
    versions = {
        scope.stream_name(name): check_version(version, "an expected version")
        for name, version in (expect or {}).items()
    }
    names = sorted(drafts.keys() | versions.keys())
    scope.holds.refuse_held(scope.tenant, names, locks_only=True)
    claims = [Claim(n, versions.get(n), None, n in versions, drafts.get(n)) for n in names]

    submitted = fingerprint(drafts)
    landed = yield from submit(
        scope, claims, key=key, actor=scope.acting(actor), metadata=metadata, submitted=submitted
    )
    written = sorted(drafts)
    if (earlier := landed.earlier) is not None:
        # Erasure drops a fingerprint, since it says something of the content.
        same = earlier["fingerprint"] in (None, f"\\x{submitted.hex()}")
        if not same or earlier["turn_id"] is not None or earlier["streams"] != written:
            raise KeyReused(key or "")
    after = dict(zip(written, landed.versions, strict=True))
    return Receipt({name: after[name] for name in drafts}, earlier is not None), landed.last_count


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
) -> Op[Receipt]:
    stream = scope.stream_name(stream)
    expect = None if expected_version is None else {stream: expected_version}
    return commit(scope, {stream: changes}, expect, key, actor, metadata)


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
