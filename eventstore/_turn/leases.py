"""A turn's leases: queueing for them, renewing them and giving them up."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from eventstore._log.reading import Read
from eventstore._log.scope import Scope
from eventstore._model.errors import EventStoreError, WaitTimeout
from eventstore._postgres import calls
from eventstore._postgres.link import Row
from eventstore._runtime import telemetry
from eventstore._runtime.effects import Op, Sleep


class Leases:
    __slots__ = ("_ends", "_max_duration", "_scope", "_turn_id", "streams")

    def __init__(self, scope: Scope, turn_id: str, max_duration: float) -> None:
        self._scope = scope
        self._turn_id = turn_id
        self._max_duration = max_duration
        self._ends = float("inf")
        self.streams: list[str] = []  # Held or queued for.

    def open(
        self,
        streams: Sequence[str],
        new_read: Callable[[], Read],
        *,
        key: str | None,
        commit_id: str | None,
        reserve: bool,
        wait_timeout: float,
    ) -> Op[tuple[Read, list[Row]]]:
        """Take `streams` in order, and read in the round trip that takes the last of them."""
        scope = self._scope
        started = time.monotonic()
        caught_up = False
        last = streams[-1] if streams else None
        for stream in (*streams[:-1], last):
            if stream is not None:
                self.streams.append(stream)
            while True:
                # Made anew each time: the turns ahead of this one advance the cache.
                read = new_read() if stream is last else Read(scope, (), ())
                statement = calls.open_turn(
                    scope.tenant,
                    read.cursors,
                    read.prefixes,
                    self._turn_id,
                    key=key if stream is last else None,
                    commit_id=commit_id,
                    lease=stream,
                    ttl=min(scope.lease_ttl, self._max_duration),
                    reserve=reserve,
                )
                rows = yield from scope.db.execute(statement)
                place, status, _, _, microseconds, _ = rows[0]
                if status != "wait":
                    break
                left = started + wait_timeout - time.monotonic()
                if left <= 0:
                    telemetry.lease_waited(time.monotonic() - started)
                    raise WaitTimeout(
                        f"other turns held stream {stream!r} for more than {wait_timeout:g} s"
                    )
                if place == 1 and stream is last and not caught_up:
                    # Read what the queue has written so far while nobody waits for that.
                    caught_up = True
                    yield from read.fetch()
                else:
                    yield Sleep(min(microseconds / 1e6, left))
            if len(self.streams) == 1:
                scope.ticker.start(self._renew)
        if streams:
            now = time.monotonic()
            self._ends = now + self._max_duration
            telemetry.lease_waited(now - started)
        return read, rows

    def _renew(self) -> Op[bool]:
        scope = self._scope
        ttl = min(scope.lease_ttl, self._ends - time.monotonic())
        if ttl <= 0:
            return False
        renewal = calls.renew(scope.tenant, self.streams, self._turn_id, ttl)
        try:
            ((held,),) = yield from scope.db.execute(renewal, timeout=scope.lease_ttl / 3)
        except EventStoreError:
            return True  # The lease may outlast the trouble; if not, versions guard the commit.
        return bool(held)

    def stop_renewing(self) -> Op[None]:
        if self.streams and (ended := self._scope.ticker.stop(self._renew)) is not None:
            yield ended

    def release(self) -> Op[None]:
        """For a turn that stores no record; otherwise that statement releases them."""
        if self.streams:
            scope = self._scope
            with suppress(EventStoreError):  # Then they expire.
                yield from scope.db.execute(
                    calls.release(scope.tenant, self.streams, self._turn_id), timeout=5
                )
