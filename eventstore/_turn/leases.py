"""A turn's leases: queueing for them, reading as the last is granted, and giving them up."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from eventstore._log.poller import Lease
from eventstore._log.reading import Read
from eventstore._log.scope import Scope
from eventstore._log.writing import retried_id
from eventstore._model.errors import EventStoreError, Interrupted, Unavailable, WaitTimeout
from eventstore._postgres import leases
from eventstore._postgres.leases import Admission, LeaseRequest, NewAttempt
from eventstore._postgres.link import Statement
from eventstore._postgres.reads import ReadRow
from eventstore._postgres.refusals import LockTimeout
from eventstore._runtime import telemetry
from eventstore._runtime.effects import Op
from eventstore._runtime.scheduler import Wakeup

_ADMISSION = len(Admission._fields)


class Want(NamedTuple):
    """How a lease is wanted: beside other readers or alone, and whether other runs give way."""

    shared: bool = False
    reserved: bool = False
    on_interrupt: Callable[[], None] | None = None


class Opening(NamedTuple):
    """What the statement that opens a turn looks up and reads."""

    new_read: Callable[[], Read]
    stream: str | None = None
    key: str | None = None
    work: str | None = None
    attempt: NewAttempt | None = None


class Opened(NamedTuple):
    """That statement's answer. `read.folds(rows)` gives the streams."""

    admission: Admission
    read: Read
    rows: list[ReadRow]
    last_chunk: int | None  # Of its run; None if that has no live output.

    @classmethod
    def of(cls, read: Read, rows: list[tuple[Any, ...]]) -> "Opened":
        read_rows = [ReadRow._make(row[_ADMISSION:]) for row in rows[1:]]
        return cls(Admission._make(rows[0][:_ADMISSION]), read, read_rows, rows[0][_ADMISSION])


def open_statement(
    scope: Scope,
    turn_id: UUID,
    opening: Opening,
    read: Read,
    wait_ms: int | None,
    lease: LeaseRequest | None = None,
) -> Statement:
    _, stream, key, work, attempt = opening
    return leases.OPEN(
        scope.tenant,
        turn_id,
        key,
        retried_id(key),
        work,
        stream,
        lease,
        attempt,
        wait_ms,
        *read.arguments,
    )


class Leases:
    """The leases that one turn holds or queues for."""

    _stopped = _has_asked = False
    _watch: Lease | None = None

    def __init__(
        self,
        scope: Scope,
        turn_id: UUID,
        max_duration: float,
        measuring: bool = True,
        on_interrupt: Callable[[], None] | None = None,
    ) -> None:
        self._on_interrupt = on_interrupt
        self._scope = scope
        self._measuring = measuring
        self.poller = scope.poller
        self._turn_id = turn_id
        self._max_duration = max_duration
        self._leases: list[Lease] = []
        self.names: list[str] = []
        self.poller_id = self.poller.scheduler.id

    def open(self, wanted: Mapping[str, Want], opening: Opening, timeout: float) -> Op[Opened]:
        """Take the leases by name, and open the turn in the round trip that takes the last."""
        if not wanted:
            return (yield from self._ask(opening, None))
        started = time.monotonic()
        *earlier, last = sorted(wanted)
        nothing = partial(Read, self._scope, (), ())
        try:
            for name in earlier:
                only_lease = opening._replace(new_read=nothing, stream=None, work=None)
                yield from self._acquire(name, wanted[name], only_lease, started, timeout)
            opened = yield from self._acquire(last, wanted[last], opening, started, timeout)
        except WaitTimeout:
            telemetry.lease_waited(time.monotonic() - started)
            raise
        finally:
            self._stop_watching()
        now = time.monotonic()
        for lease in self._leases:
            lease.ends = now + self._max_duration
        if self._measuring:
            telemetry.lease_waited(now - started)
        return opened

    def _acquire(
        self, name: str, want: Want, opening: Opening, started: float, timeout: float
    ) -> Op[Opened]:
        lease = Lease(name, self._turn_id, want.shared, want.on_interrupt, opening.key)
        self._leases.append(lease)
        self.names.append(name)
        ttl = timedelta(0, min(self._scope.lease_ttl, self._max_duration))
        interruptible = want.on_interrupt is not None
        request = LeaseRequest(name, want.shared, want.reserved, interruptible, ttl, self.poller_id)
        while (opened := (yield from self._ask(opening, request))).admission.status == "wait":
            if time.monotonic() >= started + timeout:
                stream = name.partition("\x1f")[0]
                raise WaitTimeout(f"other turns held stream {stream!r} for more than {timeout:g} s")
            self.watch_run(opening)
            yield from self._wait(lease, opened.admission, opening, started + timeout)
            if self._stopped:
                polled = (self._watch, *self._leases)
                raise Interrupted(next(each.name for each in polled if each and each.on_interrupt))
        self.poller.hold(lease)
        return opened

    def _wait(self, lease: Lease, admission: Admission, opening: Opening, until: float) -> Op[None]:
        behind = lease.wakeup is None and opening.stream is not None
        wakeup = lease.wakeup = lease.wakeup or Wakeup(self._scope.is_async)
        lease.place = admission.place
        pause = admission.sleep.total_seconds()
        while lease.place and not self._stopped and (left := until - time.monotonic()) > 0:
            is_next = lease.place == 1
            # A poll would only tell it to ask, and that costs the whole queue a round trip.
            asks_itself = is_next and self.poller.is_alone(lease)
            catches_up = is_next and behind
            lease.asleep = not (asks_itself or catches_up)
            self.poller.queue(lease, admission.ticket, pause)
            if catches_up:  # Read what the queue has written so far, while nobody waits for that.
                behind = False
                yield from opening.new_read().fetch()
            elif asks_itself:
                yield from wakeup.wait(min(left, pause))
                return
            else:
                yield from wakeup.wait(left)
            pause = 0

    def _ask(self, opening: Opening, request: LeaseRequest | None) -> Op[Opened]:
        read = opening.new_read()  # Made anew each time: the turns ahead advance the cache.
        wait_ms = self._scope.db.lock_wait_ms
        if self._has_asked and opening.attempt:  # A stop since its first request is meant for it.
            opening = opening._replace(attempt=opening.attempt._replace(is_retry=True))
        self._has_asked = True
        statement = open_statement(self._scope, self._turn_id, opening, read, wait_ms, request)
        try:
            return Opened.of(read, (yield from self._scope.db.execute(statement)))
        except LockTimeout as error:
            raise Unavailable(str(error)) from None

    def watch_run(self, opening: Opening) -> None:
        """Hear of a stop of the turn's run, while no lease on its stream would bring the news."""
        if self._watch is None and opening.attempt is not None:
            stream = opening.attempt.stream
            self._watch = Lease(stream, self._turn_id, False, self._on_interrupt, opening.key)
            self.poller.hold(self._watch)

    def _stop_watching(self) -> None:
        if (watch := self._watch) is not None:
            self.poller.drop(watch)
            self._watch = None

    def stop_waiting(self) -> None:
        """For a turn that was interrupted while it queued for a lease."""
        self._stopped = True
        if self._leases:
            self._leases[-1].wake()

    def stop_renewing(self) -> None:
        for lease in self._leases:
            self.poller.drop(lease)

    def release(self, key: str | None = None, error: BaseException | None = None) -> Op[None]:
        """End the attempt of a turn that stores no record; otherwise that statement does."""
        if self.names or key is not None:
            release = leases.RELEASE(
                self._scope.tenant,
                self.names,
                self._turn_id,
                self.poller_id,
                key,
                error and type(error).__name__,
            )
            with suppress(EventStoreError):  # Then they expire.
                yield from self._scope.db.execute(release, timeout=5)

    def hand_on(self) -> Op[None]:
        """Once they are released: wake this store's next waiters."""
        self._stop_watching()
        self._on_interrupt = None
        for lease in self._leases:
            self.poller.drop(lease, released=True)
            lease.on_interrupt = None  # Or the turn, and its fold, would wait for the collector.
        yield from self.poller.scheduler.settle()
