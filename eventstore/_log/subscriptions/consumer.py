"""One pass over a subscription: take its lease, hand out batches, and move its position.

The lease only keeps replicas from working twice. What makes a batch count once is that each move
of the position names the holder and the position that it starts from.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from eventstore._log import feed
from eventstore._log.scope import Scope
from eventstore._log.subscriptions.leases import SubscriberLease
from eventstore._log.subscriptions.upkeep import callers_transaction
from eventstore._model.errors import Conflict, InvalidInput, NotFound, Unavailable
from eventstore._model.names import new_id
from eventstore._model.records import FeedEvent
from eventstore._postgres import queries
from eventstore._postgres.refusals import LockTimeout, RetryableRace
from eventstore._runtime.effects import Op, Sleep

# Before it gives up on a lease: a renewal may lock the row, or its holder be about to leave.
_PAUSES = (0.005, 0.02, 0.075, 0.2, 0.4)
_UNSTORED_POSITIONS = 10_000


class Terms(NamedTuple):
    """The arguments of `store.subscription`, checked."""

    name: str
    prefix: str
    wait: bool
    batch_size: int


@dataclass(slots=True)
class Delivery:
    """A batch that was handed out: the events after `start`, up to `end`."""

    events: list[FeedEvent]
    start: int
    end: int
    attempt: int
    acked_in: Any = None  # The caller's connection or session.


class Consumer:
    def __init__(self, scope: Scope, terms: Terms) -> None:
        self._scope = scope
        self._terms = terms
        self._lease = SubscriberLease(scope.poller, terms.name)
        self._position: int | None = None  # None unless it has the lease, for all it knows.
        self._read_to = 0  # Its prefix has no events between the position and here.
        self._failed_end: int | None = None  # Where the batch ends that a predecessor left undone.
        self._feed_end = 0
        self._feed_grew = True
        self._stopped = False

    def next_batch(self, last: Delivery | None) -> Op[Delivery | None]:
        """Count `last` as done, and return the next. None ends a pass that does not wait."""
        yield from queries.load()
        if last is not None and last.acked_in is None:
            yield from self._advance(last.start, last.end)
        elif last is not None:
            self._position = None  # Only the database knows whether the caller has committed.
        while not self._stopped:
            if self._position is None:
                if not (yield from self._take_lease(last)):
                    return None
            elif self._read_to < (self._failed_end or self._feed_end):
                if delivery := (yield from self._deliver(self._position)):
                    return delivery
            elif self._feed_grew:
                yield from self._number_feed(feed.number(self._scope))
            elif self._terms.wait:
                yield from self._idle()
            else:
                break
        return None

    def ack(self, delivery: Delivery, connection: object) -> Op[None]:
        db = callers_transaction(self._scope, connection)
        delivery.acked_in = connection
        # A replica that froze before its COMMIT would hold the row, and so its successor, for good.
        limit = queries.subscriptions.LIMIT_IDLENESS(
            milliseconds=f"{max(1, db.timeout * 1000):.0f}"
        )
        move = queries.subscriptions.ADVANCE(**self._fence(delivery.start, delivery.end))
        try:
            savepoint, moved = yield from db.begin(limit, move)
        except RetryableRace as deadlock:
            raise Unavailable(
                f"the batch of subscription {self._terms.name!r} was not acknowledged: {deadlock}; "
                "roll the transaction back, and call ack before any write"
            ) from None
        yield from savepoint.commit()
        if not moved:
            refusal = Conflict(self._terms.name, delivery.start, delivery.end)
            refusal.args = (
                f"subscription {self._terms.name!r} has moved on: this batch is done already, "
                "another consumer has taken over, or it was reset; roll the transaction back",
            )
            raise refusal

    def stop(self) -> None:
        """Make a `next_batch` that is waiting return None."""
        self._stopped = True
        self._lease.wake()

    def leave(self) -> Op[None]:
        """Let a successor start at once. A batch that is out stays undone."""
        return self._lease.release()

    def _take_lease(self, last: Delivery | None) -> Op[bool]:
        scope, terms = self._scope, self._terms
        pauses = iter(_PAUSES)
        while not self._stopped:
            (claim,) = yield from scope.db.execute(
                queries.subscriptions.claim(
                    scope.tenant, terms.name, terms.prefix, self._lease.token, scope.lease_ttl
                )
            )
            if claim.claimed:
                self._lease.watch(held=True)
                self._position = self._read_to = claim.position
                self._failed_end = claim.batch_end
                if last is None or claim.position != last.end:  # A failover may have cut the feed.
                    self._feed_end, self._feed_grew = 0, True
                return True
            if claim.prefix not in (None, terms.prefix):
                raise InvalidInput(
                    f"subscription {terms.name!r} has the prefix {claim.prefix!r}, not "
                    f"{terms.prefix!r}; reset() it to start again with the new one"
                )
            ours = claim.holder == self._lease.token
            if (ours or not terms.wait) and (pause := next(pauses, None)):
                yield Sleep(pause)
            elif ours and last is not None and _in_transaction(last.acked_in):
                raise InvalidInput("end the transaction of batch.ack() before the next batch")
            elif terms.wait:
                self._lease.watch(held=False)
                yield from self._lease.wakeup.wait(math.inf)
            else:
                break
        return False

    def _idle(self) -> Op[None]:
        """Wait for new events, or for the loss of the lease, as by a reset."""
        lease = self._lease
        yield from self._scope.poller.feed_moved(self._read_to, math.inf, wakeup=lease.wakeup)
        if lease.changed:
            self._position, self._feed_grew = None, True
        else:
            yield from self._number_feed(feed.number_after_waking(self._scope, self._read_to))

    def _number_feed(self, numbering: Op[tuple[int, bool]]) -> Op[None]:
        known_end = self._feed_end
        try:
            self._feed_end, self._feed_grew = yield from numbering
        except LockTimeout:  # An import or an erasure has the feed.
            if not self._terms.wait:
                raise
            return
        if self._feed_end < known_end:  # Positions that it has passed will be used again.
            self._position = None
        elif self._feed_end < self._read_to:
            raise NotFound(
                f"subscription {self._terms.name!r} is at position {self._read_to}, but the feed "
                f"ends at {self._feed_end}; reset() it"
            )

    def _deliver(self, start: int) -> Op[Delivery | None]:
        scope, terms = self._scope, self._terms
        end = self._failed_end or self._feed_end  # A failed batch comes again as it was.
        rows, end, _ = yield from feed.read_page(
            scope, self._read_to, end, queries.feed.EVENTS, terms.prefix, terms.batch_size
        )
        if not rows:
            self._read_to = end
            # Storing each such move would make every commit cost every idle subscriber a write.
            worth_storing = not terms.wait or end - start >= _UNSTORED_POSITIONS
            if end == self._failed_end or (self._failed_end is None and worth_storing):
                yield from self._advance(start, end)
            return None
        # The position moves up to where this page began, so that a retry reads the same page.
        counted = yield from scope.db.execute(
            queries.subscriptions.DELIVER(
                **self._fence(start, end), after=self._read_to, id=new_id()
            )
        )
        if not counted:
            self._position = None
            return None
        self._position = self._read_to
        return Delivery(list(map(feed.feed_event, rows)), self._read_to, end, counted[0].attempts)

    def _advance(self, start: int, end: int) -> Op[None]:
        statement = queries.subscriptions.ADVANCE(**self._fence(start, end))
        moved = yield from self._scope.db.execute(statement)
        self._position = end if moved else None
        self._read_to, self._failed_end = end, None

    def _fence(self, start: int, end: int) -> dict[str, object]:
        names = {"of": self._scope.tenant, "called": self._terms.name}
        return {**names, "token": self._lease.token, "start": start, "end": end}


def _in_transaction(connection: Any) -> bool:
    """A `scoped_session` does not say, so it counts as being in one."""
    return connection is not None and getattr(connection, "in_transaction", lambda: True)()
