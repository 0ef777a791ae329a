"""Waiting, with one statement for all of a store's waiters of a kind.

`NOTIFY` would take a global lock in every commit, and `LISTEN` does not pass a pooler. So a store
polls: for its streams, its feed, its queues and the leases that it holds.
"""

import logging
import math
import threading
import time
from abc import abstractmethod
from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from operator import attrgetter
from typing import TypeVar
from uuid import UUID

from eventstore._model.errors import EventStoreError
from eventstore._postgres import leases
from eventstore._postgres.database import Database
from eventstore._postgres.link import R, Statement
from eventstore._runtime.effects import Op
from eventstore._runtime.scheduler import Job, Scheduler, Wakeup

logger = logging.getLogger("eventstore")

_SHORTEST_WATCH, _LONGEST_WATCH = 0.002, 0.15
_HEARTBEAT = 0.5  # The database gives a silent waiter two seconds.
_INTERRUPT_CHECK = 0.25
_SHORT_TURN = 0.4  # It ends before anyone asks whether it was interrupted; its commit would tell.
_RETRY = 0.1
_LONGEST_OUTAGE = 5


@dataclass(eq=False, slots=True)
class Lease:
    """A lease that a turn holds or queues for. `ends` is when it is no longer to be renewed."""

    name: str
    turn_id: UUID
    shared: bool
    on_interrupt: Callable[[], None] | None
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
    stream: str | None
    seen: bytes | int | None
    wakeup: Wakeup
    since: float


P = TypeVar("P", bound="Poll")


@dataclass(slots=True)
class Poller:
    """One tenant's way into its store's background jobs."""

    scheduler: Scheduler
    db: Database
    tenant: str
    lease_ttl: float
    is_async: bool

    def stream_moved(
        self, stream: str, head: bytes | None, timeout: float, since: float | None = None
    ) -> Op[bool]:
        """Wait until the stream may have another head. False if `timeout` came first.

        Polls slow down as a wait gets older; `since` is when it began, by `time.monotonic`.
        """
        watcher = _Watcher(stream, head, Wakeup(self.is_async), since or time.monotonic())
        return self._watch(_Streams, watcher, timeout)

    def feed_moved(
        self,
        position: int,
        timeout: float,
        since: float | None = None,
        wakeup: Wakeup | None = None,
    ) -> Op[bool]:
        """The same for events after `position`. Setting `wakeup` also ends the wait."""
        wakeup = wakeup or Wakeup(self.is_async)
        return self._watch(
            _Feed, _Watcher(None, position, wakeup, since or time.monotonic()), timeout
        )

    def _watch(self, kind: "type[_Watch]", watcher: _Watcher, timeout: float) -> Op[bool]:
        try:
            self._join(kind, watcher, _watch_interval(watcher.since))
            return (yield from watcher.wakeup.wait(timeout))
        finally:
            if job := self.scheduler.find((kind, self.tenant)):
                job.members.pop(watcher, None)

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
        return self.poller.db.execute(statement, timeout=self.poller.lease_ttl / 3)

    @abstractmethod
    def poll(self) -> Op[float]: ...


class _Watch(Poll):
    members: dict[_Watcher, None]

    def poll(self) -> Op[float]:
        watchers, started = list(self.members), time.monotonic()
        for watcher in (yield from self.moved(watchers)):
            watcher.wakeup.set()
        interval = _watch_interval(max((each.since for each in watchers), default=0))
        return max(interval, min(4 * (time.monotonic() - started), _LONGEST_WATCH))

    def wake_members(self) -> None:
        for watcher in list(self.members):
            watcher.wakeup.set()

    @abstractmethod
    def moved(self, watchers: list[_Watcher]) -> Op[list[_Watcher]]: ...


class _Streams(_Watch):
    def moved(self, watchers: list[_Watcher]) -> Op[list[_Watcher]]:
        streams = list({watcher.stream for watcher in watchers})
        rows = yield from self.ask(leases.POLL_STREAMS(self.poller.tenant, streams))
        heads: dict[str | None, bytes | None] = {row.stream: row.head for row in rows}
        return [watcher for watcher in watchers if heads.get(watcher.stream) != watcher.seen]


class _Feed(_Watch):
    def moved(self, watchers: list[_Watcher]) -> Op[list[_Watcher]]:
        (end,) = yield from self.ask(leases.POLL_FEED(self.poller.tenant))
        return [watcher for watcher in watchers if end.unnumbered or end.position != watcher.seen]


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
        renewal = leases.RENEW(self.poller.tenant, names, turns, list(ttls.values()))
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


_POLLED = ("name", "ticket", "shared")
