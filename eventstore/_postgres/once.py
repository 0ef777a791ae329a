"""The SQL functions that record and find the calls of `turn.once`."""

from datetime import datetime
from operator import itemgetter
from typing import Literal, NamedTuple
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
    """The row that counts, if `turn_id` is set; and why the turn should start no further call."""

    turn_id: UUID | None
    number: int
    stage: Stage
    body: str | None
    refusal: str | None


class EarlierRow(NamedTuple):
    kind: Literal["call", "saved", "ended", "versions"]
    turn_id: UUID
    recorded_at: datetime
    number: int
    name: str
    stage: Stage
    fingerprint: bytes
    body: str


class WorkRow(NamedTuple):
    key: str
    stream: str
    active_at: datetime
    unfinished: bool


RECORD_CALL = Function("record_call_v2", "text call_v1 claim_v1[] text[] int4", StoredCall._make)
EARLIER_ATTEMPTS = Function("earlier_attempts_v1", "text text text", EarlierRow._make)
CHECK_ATTEMPT: Function[str | None] = Function(
    "check_attempt_v1", "text text uuid bool", itemgetter(0)
)
UNFINISHED = Function("unfinished_v1", "text text int4", WorkRow._make)
