"""The SQL functions that open turns, keep their leases and poll for a store's waiters."""

from datetime import datetime, timedelta
from operator import itemgetter
from typing import Literal, NamedTuple
from uuid import UUID

from eventstore._postgres.functions import Function, composite


@composite("lease_v1", "text bool bool bool interval uuid")
class LeaseRequest(NamedTuple):
    stream: str
    shared: bool
    reserved: bool
    interruptible: bool
    ttl: timedelta
    poller: UUID


@composite("attempt_v1", "text text interval interval bool uuid uuid")
class NewAttempt(NamedTuple):
    """What a keyed turn tells its run as it opens."""

    stream: str
    actor: str | None
    wait: timedelta
    duration: timedelta | None
    is_retry: bool
    worker: UUID | None = None
    generation: UUID | None = None


class Admission(NamedTuple):
    """The leading columns of `open_v3`'s first row."""

    status: Literal["wait", "committed", "opened"]
    ticket: int
    place: int
    sleep: timedelta
    earlier_turn: str | None
    opened_at: datetime
    generation: UUID | None
    saves: int | None
    has_calls: bool | None
    own_version: int | None
    own_head: bytes | None


class QueuePlace(NamedTuple):
    place: int  # 0 if the waiter should ask for its lease.
    sleep: timedelta


class StreamHead(NamedTuple):
    stream: str
    version: int
    head: bytes | None


class FeedEnd(NamedTuple):
    position: int
    unnumbered: bool


OPEN = Function(
    "open_v3",
    "text uuid text uuid text text lease_v1 attempt_v1 int4 text[] int8[] bytea[] text[] int8 int8",
    tuple,
)
RELEASE = Function("release_v3", "text text[] uuid uuid text text", tuple)
INTERRUPT: Function[bool] = Function("interrupt_v1", "text text uuid", itemgetter(0))
RENEW: Function[UUID] = Function("renew_v3", "text text[] uuid[] interval[] text[]", itemgetter(0))
HEARTBEAT = Function("heartbeat_v1", "text uuid uuid[]", tuple)
POLL_QUEUES = Function("poll_queues_v1", "text uuid text[] int8[] bool[]", QueuePlace._make)
POLL_STREAMS = Function("poll_streams_v1", "text text[]", StreamHead._make)
POLL_FEED = Function("poll_feed_v1", "text", FeedEnd._make)
