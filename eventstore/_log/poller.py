"""Waiting, with one statement for all of a store's waiters of a kind.

`NOTIFY` would take a global lock in every commit, and `LISTEN` does not pass a pooler. So a store
polls: for its streams, its feed, its queues and the leases that it holds. Leases have a lane of
their own, and their statements go ahead of all who wait for a connection.
"""

import logging
import math
import threading
import time
from abc import abstractmethod
from bisect import insort
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from operator import attrgetter
from typing import ClassVar, Generic, Protocol, TypeVar
from uuid import UUID

from eventstore._model.errors import EventStoreError
from eventstore._postgres import leases
from eventstore._postgres.database import Database
from eventstore._postgres.functions import AcrossTenants
from eventstore._postgres.link import R, Statement
from eventstore._runtime.effects import Op
from eventstore._runtime.scheduler import Job, Lane, Scheduler, Wakeup

logger = logging.getLogger("eventstore")

_SHORTEST_WATCH, _LONGEST_WATCH = 0.002, 0.15
_HEARTBEAT = 0.5  # The database gives a silent waiter two seconds.
_INTERRUPT_CHECK = 0.25
_SHORT_TURN = 0.4  # It ends before anyone asks whether it was interrupted; its commit would tell.
_RETRY = 0.1
_LONGEST_OUTAGE = 5
_TENANTS_A_STATEMENT = 1_000
_NEWEST_MEMBERS = 50
_RENEWING = ("leases", "subscriptions")
_REST, _LONGEST_REST = 4, 2.0  # A sweep rests four times as long as its statement took.


@dataclass(eq=False, slots=True)
class Lease:
    """A lease that a turn holds or queues for. `ends` is when it is no longer to be renewed."""

    name: str
    turn_id: UUID
    shared: bool
    on_interrupt: Callable[[], None] | None
    key: str | None = None  # Of its run, whose stop interrupts it too.
    ticket: int = 0
    place: int = 0  # In its queue; 0 means that it is time to ask again.
    wakeup: Wakeup | None = None
    asleep: bool = False  # Otherwise it is about to ask for itself, and needs no poll.
    granted_at: float = 0
    renewed_at: float = 0
    ends: float = math.inf

    def wake(self, place: int = 0) -> None:
        self.place, self.asleep = place, False
        if self.wakeup is not None:
            self.wakeup.set()


@dataclass(eq=False, slots=True)
class _Watcher:
    tenant: str
    stream: str | None
    seen: bytes | int | None
    wakeup: Wakeup
    since: float


class Member(Protocol):
    @property
    def tenant(self) -> str: ...


P = TypeVar("P", bound="Poll")
M = TypeVar("M", bound=Member)


@dataclass(slots=True)
class Poller:
    """One tenant's way into its store's background jobs."""

    lanes: Mapping[Lane, Scheduler]
    db: Database
    tenant: str
    lease_ttl: float
    is_async: bool

    @property
    def scheduler(self) -> Scheduler:
        """The lane of the leases."""
        return self.lanes["leases"]

    def join(self, kind: type[P], member: object, delay: float) -> P:
        """Add a member to the store's one job of this kind, which serves all tenants."""
        return self.lanes[kind.lane].join(kind, lambda: kind(self), member, delay)

    def leave(self, kind: "type[Poll]", member: object) -> None:
        self.lanes[kind.lane].leave(kind, member)

    def stream_moved(
        self, stream: str, head: bytes | None, timeout: float, since: float | None = None
    ) -> Op[bool]:
        """Wait until the stream may have another head. False if `timeout` came first.

        Polls slow down as a wait gets older; `since` is when it began, by `time.monotonic`.
        """
        wakeup, since = Wakeup(self.is_async), since or time.monotonic()
        return self._watch(_Streams, _Watcher(self.tenant, stream, head, wakeup, since), timeout)

    def feed_moved(
        self,
        position: int,
        timeout: float,
        since: float | None = None,
        wakeup: Wakeup | None = None,
    ) -> Op[bool]:
        """The same for events after `position`. Setting `wakeup` also ends the wait."""
        wakeup, since = wakeup or Wakeup(self.is_async), since or time.monotonic()
        return self._watch(_Feed, _Watcher(self.tenant, None, position, wakeup, since), timeout)

    def _watch(self, kind: "type[_Watch]", watcher: _Watcher, timeout: float) -> Op[bool]:
        try:
            self.join(kind, watcher, _watch_interval(watcher.since))
            return (yield from watcher.wakeup.wait(timeout))
        finally:
            self.leave(kind, watcher)

    def queue(self, lease: Lease, ticket: int, seconds: float) -> None:
        """Keep a waiter in its place, and wake it when it should ask again."""
        delay = min(seconds, _HEARTBEAT) if lease.asleep else _HEARTBEAT
        self._join(_Queues, lease, delay).add(lease, ticket)

    def is_alone(self, lease: Lease) -> bool:
        """Whether a poll would serve no other queue, and no turn here will hand the lease on."""
        queues = self.scheduler.find((_Queues, self.tenant))
        return queues is None or queues.serves_only(lease.name)

    def hold(self, lease: Lease) -> None:
        """Keep a granted lease alive, and report its interruption."""
        lease.granted_at = lease.renewed_at = time.monotonic()
        if lease.shared:
            self._join(_Queues, lease, _HEARTBEAT).granted(lease)
            return
        self._join(_Holders, lease, min(self.lease_ttl / 3, _INTERRUPT_CHECK))
        if lease.ticket and (queues := self.scheduler.find((_Queues, self.tenant))):
            queues.granted(lease)

    def drop(self, lease: Lease, *, released: bool = False) -> None:
        """Stop keeping a lease or a place alive. Once it is `released`, wake the next waiter."""
        if holders := self.scheduler.find((_Holders, self.tenant)):
            holders.members.pop(lease, None)
        if queues := self.scheduler.find((_Queues, self.tenant)):
            queues.remove(lease)
            if released:
                queues.wake_first(lease.name)

    def _join(self, kind: type[P], member: object, delay: float) -> P:
        return self.scheduler.join((kind, self.tenant), lambda: kind(self), member, delay)


def _watch_interval(since: float) -> float:
    return min(max((time.monotonic() - since) / 10, _SHORTEST_WATCH), _LONGEST_WATCH)


class Poll(Job):
    """A job that asks the database. It rides out a short outage, and then wakes its waiters."""

    lane: ClassVar[Lane] = "leases"

    def __init__(self, poller: Poller) -> None:
        super().__init__()
        self.poller = poller
        self._answered_at = time.monotonic()
        self._failing = False

    def run(self) -> Op[float]:
        try:
            delay = yield from self.poll()
        except EventStoreError as error:
            if not self._failing:
                logger.warning("Cannot poll or renew leases; trying again: %s", error)
            self._failing = True
            if time.monotonic() - self._answered_at > min(self.poller.db.timeout, _LONGEST_OUTAGE):
                self._answered_at = time.monotonic()
                self.wake_members()  # Their own statements raise the error.
            return min(_RETRY, self.poller.lease_ttl / 3)
        self._answered_at, self._failing = time.monotonic(), False
        return delay

    def ask(self, statement: Statement[R]) -> Op[list[R]]:
        """One job's silent connection must not cost another's leases."""
        db, timeout = self.poller.db, self.poller.lease_ttl / 3
        return db.execute(statement, timeout=timeout, urgent=self.lane in _RENEWING)

    @abstractmethod
    def poll(self) -> Op[float]: ...


class Sweep(Poll, Generic[M]):
    """A poll that goes round the members of all tenants, a slice of the tenants at a time.

    It is busy for at most a fifth of the time, so more tenants make a round longer, not dearer.
    """

    lane: ClassVar[Lane] = "polls"
    shortest_rest: ClassVar[float] = 0
    members: dict[M, None]

    def __init__(self, poller: Poller) -> None:
        super().__init__(poller)
        self._slices: list[list[M]] = []  # What is left of this round.
        self._slices_a_round = 1
        self._round_began = time.monotonic()
        self.round_seconds = 0.0  # How long the last round of several slices took.

    def poll(self) -> Op[float]:
        started = time.monotonic()
        if not (members := self._next_slice()):
            return 0
        yield from self.visit(members)
        now = time.monotonic()
        # One slow reply must not hold up a store that has few tenants.
        longest = _LONGEST_REST if self._slices_a_round > 1 else _LONGEST_WATCH
        self.not_before = now + max(self.shortest_rest, min(_REST * (now - started), longest))
        return self.interval(members) / self._slices_a_round

    def _next_slice(self) -> list[M]:
        everyone = list(self.members)
        if not self._slices:
            now = time.monotonic()
            self.round_seconds = now - self._round_began if self._slices_a_round > 1 else 0
            self._round_began = now
            numbers: dict[str, int] = {}
            slices: dict[int, list[M]] = {}
            for member in everyone:
                number = numbers.setdefault(member.tenant, len(numbers))
                slices.setdefault(number // _TENANTS_A_STATEMENT, []).append(member)
            self._slices = list(reversed(slices.values())) or [[]]
            self._slices_a_round = len(self._slices)
        # Those who joined last are the busy ones, and need not wait for their turn in a long round.
        chosen = dict.fromkeys([*self._slices.pop(), *islice(reversed(everyone), _NEWEST_MEMBERS)])
        return [member for member in chosen if member in self.members]

    @abstractmethod
    def visit(self, members: list[M]) -> Op[None]: ...

    @abstractmethod
    def interval(self, members: list[M]) -> float:
        """How long a round is to take, if the database is quick enough."""


class _Watch(Sweep[_Watcher]):
    def interval(self, members: list[_Watcher]) -> float:
        return _watch_interval(max(each.since for each in members))

    def wake_members(self) -> None:
        for watcher in list(self.members):
            watcher.wakeup.set()


class _Streams(_Watch):
    def visit(self, members: list[_Watcher]) -> Op[None]:
        rows = yield from self.ask(_POLL_STREAMS({(each.tenant, each.stream) for each in members}))
        heads: dict[object, bytes | None] = {(tenant, row.stream): row.head for tenant, row in rows}
        for watcher in members:
            if heads.get((watcher.tenant, watcher.stream)) != watcher.seen:
                watcher.wakeup.set()


class _Feed(_Watch):
    def visit(self, members: list[_Watcher]) -> Op[None]:
        ends = dict((yield from self.ask(_POLL_FEED({(each.tenant,) for each in members}))))
        for watcher in members:
            end = ends[watcher.tenant]
            if end.unnumbered or end.position != watcher.seen:
                watcher.wakeup.set()


class _Holders(Poll):
    members: dict[Lease, None]

    def poll(self) -> Op[float]:
        now, ttl = time.monotonic(), self.poller.lease_ttl
        interval = min(ttl / 3, _INTERRUPT_CHECK)
        ttls: dict[Lease, timedelta | None] = {}
        for lease in list(self.members):
            if now >= lease.ends:
                self.members.pop(lease, None)
            elif now + interval - lease.renewed_at >= ttl / 3:
                ttls[lease] = timedelta(seconds=min(ttl, lease.ends - now))
            elif lease.on_interrupt and now - lease.granted_at >= _SHORT_TURN:
                ttls[lease] = None
        if not ttls:
            return interval
        names, turns = [lease.name for lease in ttls], [lease.turn_id for lease in ttls]
        keys = [lease.key for lease in ttls]
        renewal = leases.RENEW(self.poller.tenant, names, turns, list(ttls.values()), keys)
        interrupted = set((yield from self.ask(renewal)))
        for lease, renewed in ttls.items():
            if renewed is not None:
                lease.renewed_at = now
            if lease.turn_id in interrupted and (interrupt := lease.on_interrupt):
                interrupt()
        return interval


class _Queues(Poll):
    """Its members wait or hold a shared lease. Only the first waiter of each queue is polled."""

    members: dict[Lease, None]

    def __init__(self, poller: Poller) -> None:
        super().__init__(poller)
        self._lock = threading.RLock()
        self._queues: dict[str, list[Lease]] = {}
        self._held_here: dict[str, Lease] = {}
        self._heartbeat_due = time.monotonic() + _HEARTBEAT

    def add(self, lease: Lease, ticket: int) -> None:
        with self._lock:
            self._leave_queue(lease)
            lease.ticket = ticket
            insort(self._queues.setdefault(lease.name, []), lease, key=attrgetter("ticket"))

    def granted(self, lease: Lease) -> None:
        with self._lock:
            self._leave_queue(lease)
            queue = self._queues.get(lease.name)
            if not lease.shared:
                self.members.pop(lease, None)
                self._held_here[lease.name] = lease
            elif queue and queue[0].shared:
                queue[0].wake()

    def remove(self, lease: Lease) -> None:
        with self._lock:
            self.members.pop(lease, None)
            self._leave_queue(lease)
            if self._held_here.get(lease.name) is lease:
                del self._held_here[lease.name]

    def serves_only(self, name: str) -> bool:
        with self._lock:
            return self._queues.keys() <= {name} and name not in self._held_here

    def wake_first(self, name: str) -> None:
        with self._lock:
            if queue := self._queues.get(name):
                queue[0].wake()

    def wake_members(self) -> None:
        for name in list(self._queues):
            self.wake_first(name)  # As each leaves, it wakes the next.

    def _leave_queue(self, lease: Lease) -> None:
        queue = self._queues.get(lease.name, [])
        if lease.ticket and lease in queue:
            queue.remove(lease)
            if not queue:
                del self._queues[lease.name]

    def poll(self) -> Op[float]:
        tenant, poller_id, now = self.poller.tenant, self.poller.scheduler.id, time.monotonic()
        if now >= self._heartbeat_due:
            turns = [lease.turn_id for lease in list(self.members) if now < lease.ends]
            yield from self.ask(leases.HEARTBEAT(tenant, poller_id, turns))
            self._heartbeat_due = now + _HEARTBEAT
        with self._lock:
            firsts = [queue[0] for queue in self._queues.values() if queue[0].asleep]
        delay = self._heartbeat_due - now
        if not firsts:
            return delay
        columns = ([getattr(lease, name) for lease in firsts] for name in _POLLED)
        rows = yield from self.ask(leases.POLL_QUEUES(tenant, poller_id, *columns))
        for lease, row in zip(firsts, rows, strict=True):
            if row.place == 0 or row.place == 1 < lease.place:
                lease.wake(row.place)
            # A lease that is held here is handed on here.
            delay = min(
                delay, _RETRY if lease.name in self._held_here else row.sleep.total_seconds()
            )
        return delay


_POLL_STREAMS, _POLL_FEED = AcrossTenants(leases.POLL_STREAMS), AcrossTenants(leases.POLL_FEED)
_POLLED = ("name", "ticket", "shared")
