"""The SQL functions that record and find the calls of `turn.once`."""

from datetime import datetime
from typing import Any, Literal, NamedTuple
from uuid import UUID

from eventstore._postgres import commits  # noqa: F401  It declares claim_v1.
from eventstore._postgres.functions import Function, composite

Stage = Literal["began", "returned"]


@composite("call_v1", "uuid int4 text text uuid text text text bytea utf8")
class NewCall(NamedTuple):
    turn_id: UUID
    number: int
    stream: str
    mode: str
    generation: UUID | None
    key: str
    name: str
    stage: Stage
    fingerprint: bytes
    body: bytes


class StoredCall(NamedTuple):
    turn_id: UUID
    number: int
    stage: Stage
    body: str | None


class EarlierCall(NamedTuple):
    turn_id: UUID
    number: int
    name: str
    stage: Stage
    fingerprint: bytes
    body: str
    usage: list[dict[str, Any]] | None  # Of all the replies that its turn has recorded.


class WorkRow(NamedTuple):
    key: str
    stream: str
    active_at: datetime
    unfinished: bool


RECORD_CALL = Function("record_call_v1", "text call_v1 claim_v1[] int4", StoredCall._make)
EARLIER_CALLS = Function("earlier_calls_v1", "text text", EarlierCall._make)
UNFINISHED = Function("unfinished_v1", "text text int4", WorkRow._make)
