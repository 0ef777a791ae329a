"""The SQL functions that lock, check and commit; `migrations/schema.sql` has their contracts."""

from collections.abc import Sequence
from datetime import datetime
from operator import itemgetter
from typing import NamedTuple
from uuid import UUID

from eventstore._model.drafts import Draft
from eventstore._model.uses import TargetKind
from eventstore._postgres.functions import Function, composite, milliseconds
from eventstore._postgres.link import R, Statement

composite("change_v1", "text text text utf8 int8 int8")(Draft)


@composite("claim_v1", "text int8 bytea bool int4")
class Claim(NamedTuple):
    """A stream that a commit reads or writes, as it was read, and how many changes it gets."""

    stream: str
    version: int | None = None
    head: bytes | None = None
    checked: bool = False
    changes: int | None = None


@composite("use_v1", "text text text text int8")
class Use(NamedTuple):
    """What a turn has used of a stream; without a `name`, all of that kind."""

    stream: str
    kind: TargetKind
    name: str | None
    section: str | None = None
    origin: int | None = None


@composite(
    "turn_v2",
    "uuid int4 text text text text timestamptz uuid int8 utf8 utf8 bytea[] utf8[] uuid "
    "text[] text[]",
)
class TurnPart(NamedTuple):
    """One row of a turn's record, with its texts and the leases that it gives up."""

    id: UUID
    part: int
    stream: str
    outcome: str
    mode: str
    key: str | None
    opened_at: datetime
    generation: UUID | None
    saves_seen: int
    facts: bytes
    body: bytes | None
    text_digests: list[bytes] | None
    text_bodies: list[bytes] | None
    poller: UUID | None
    releases: list[str] | None
    defers_to: list[str] | None


class CommitRow(NamedTuple):
    """`versions` and `heads` go with the written streams. The `earlier_` fields are of a repeat."""

    versions: list[int]
    heads: list[bytes | None] | None
    last_count: int | None
    earlier_id: str | None
    earlier_turn: str | None
    earlier_fingerprint: bytes | None
    earlier_streams: list[str] | None


COMMIT = Function(
    "commit_v3",
    "text uuid bool text bytea text utf8 claim_v1[] text[] use_v1[] change_v1[] "
    "turn_v2 text[] uuid bool int4",
    CommitRow._make,
)
ABANDON: Function[bool] = Function(
    "abandon_v3", "text turn_v2 text claim_v1[] text[] uuid text bool int4", itemgetter(0)
)
# The reasons of two conflicts that a turn can mend by itself.
LENDER_PRUNED = "the turn whose texts it shares was pruned"
OUTPUT_DISPLACED = "another attempt writes its output"
CHECK_READS = Function("check_reads_v1", "text claim_v1[] text[] use_v1[] uuid[]", tuple)
PING = Statement("SELECT")
CHAIN = Statement("COMMIT AND CHAIN")
LOCK = Function("lock_v2", "text text[] text[] bool int4", tuple)


def resent(commit: Statement[R]) -> Statement[R]:
    """The same commit, told to look first whether its id has landed. Others always look."""
    if commit.sql != COMMIT.sql:
        return commit
    tenant, commit_id, _, *rest = commit.values
    return commit._replace(values=[tenant, commit_id, b"\1", *rest])


def limit_idleness(seconds: float) -> Statement:
    """Have the server end this transaction, and free its locks, if the client falls silent."""
    sql = "SELECT set_config('idle_in_transaction_session_timeout', $1, true)"
    return Statement(sql, (str(milliseconds(seconds)),))


def or_null(values: Sequence[str]) -> list[str] | None:
    """An array argument, where the functions take NULL for none."""
    return list(values) if values else None
