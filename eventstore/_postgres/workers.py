"""The SQL functions of submitted runs and of chunks. `migrations/sql/0009` explains them."""

from collections.abc import Sequence
from datetime import datetime
from operator import itemgetter
from typing import Any, Literal, NamedTuple
from uuid import UUID

from eventstore._postgres.commits import Claim
from eventstore._postgres.functions import AcrossTenants, Function, composite
from eventstore._postgres.link import Statement

Stored = Literal["stored", "busy", "displaced", "refused"]


@composite(
    "chunk_batch_v1", "text uuid text int8 int8 bool bool int8 int8 claim_v1[] text[] text[] utf8[]"
)
class ChunkBatch(NamedTuple):
    key: str
    turn_id: UUID
    stream: str
    saves: int
    first: int
    is_whole: bool
    for_save: bool
    saving: int | None
    resent: int | None
    claims: list[Claim]
    only_read: list[str] | None
    kinds: list[str]
    data: list[bytes]


class RunRow(NamedTuple):
    key: str
    stream: str
    actor: str | None
    input: str | None
    status: str
    attempts: int
    error: str | None
    error_message: str | None
    turn_id: UUID | None
    submitted_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    result: None = None  # An open run has neither a result, nor a turn's record with one.
    record: None = None


def _run_row(row: Sequence[Any]) -> RunRow:
    return RunRow(*row)


class ChunkRow(NamedTuple):
    key: str
    after: int | None
    position: int
    kind: str
    data: str


SUBMIT = Function("submit_v1", "text text text utf8 text timestamptz int4", _run_row)
RETRY: Function[str] = Function("retry_run_v1", "text text uuid int4", itemgetter(0))
WAKE_QUEUE: Function[bool] = Function("wake_queue_v1", "text text", itemgetter(0))
CLAIM = AcrossTenants(Function("claim_runs_v1", "text text[] uuid interval int4", _run_row))
RENEW_CLAIMS = AcrossTenants(Function("renew_claims_v1", "text text[] uuid[] interval[]", tuple))
RELEASE: Function[bool] = Function(
    "release_run_v1", "text text text uuid text text utf8 uuid[] int4 int4", itemgetter(0)
)

STORE_CHUNKS = AcrossTenants(Function("store_chunks_v1", "text chunk_batch_v1[]", tuple))
READ_CHUNKS = AcrossTenants(Function("read_chunks_v1", "text text[] int8[] int4", ChunkRow._make))
SAVED_POSITION: Function[int] = Function("saved_position_v1", "text text", itemgetter(0))
EXPIRE_CHUNKS: AcrossTenants[int] = AcrossTenants(
    Function("expire_chunks_v1", "text int4", itemgetter(0))
)

_DUE = "look_at <= statement_timestamp()"


def due_streams(tenant: str | None, prefix: str, limit: int) -> Statement[tuple[str, str]]:
    """The tenant and the stream of each queue to look at, the longest overdue first."""
    sql = f"SELECT tenant, stream FROM eventstore.queues WHERE {_DUE} AND starts_with(stream, $1)"
    return _for_tenant(tenant, sql, f"ORDER BY look_at LIMIT {limit:d}", prefix)


def unfinished_queue(tenant: str | None, prefix: str) -> Statement[tuple[str, str]]:
    """A queue, if there is one, in which a run that is due may not have ended."""
    sql = "SELECT tenant, stream FROM eventstore.queues"
    where = f"WHERE (unfinished OR {_DUE}) AND starts_with(stream, $1)"
    return _for_tenant(tenant, f"{sql} {where}", "LIMIT 1", prefix)


def tenants_with_old_chunks(tenant: str | None, limit: int) -> Statement[tuple[str]]:
    sql = f"SELECT DISTINCT tenant FROM eventstore.outputs WHERE {_DUE}"
    return _for_tenant(tenant, sql, f"LIMIT {limit:d}")


def _for_tenant(tenant: str | None, start: str, end: str, *values: object) -> Statement:
    """Without a tenant it reads all of a table, which has rows only for open and recent runs."""
    if tenant is None:
        return Statement(f"{start} {end}", values)
    return Statement(f"{start} AND tenant = ${len(values) + 1} {end}", (*values, tenant))
