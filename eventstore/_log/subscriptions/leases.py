"""The leases of a store's subscribers, renewed and watched with one statement for all."""

import time
from contextlib import suppress

from eventstore._log.poller import Poll, Poller
from eventstore._model.errors import EventStoreError
from eventstore._model.names import new_id
from eventstore._postgres import queries
from eventstore._runtime.effects import Op
from eventstore._runtime.scheduler import Wakeup

_WATCH_SECONDS = 0.5


class SubscriberLease:
    """A consumer's lease on a subscription, which it holds or stands by for.

    `wakeup` is set, with `changed`, when it seems to have lost the lease, or could take it.
    """

    def __init__(self, poller: Poller, name: str) -> None:
        self._poller = poller
        self._key = _Subscribers, poller.tenant
        self.name = name
        self.token = new_id()
        self.held = self.changed = False
        self.wakeup = Wakeup(poller.is_async)

    def watch(self, *, held: bool) -> None:
        """Have it renewed if it is `held`, and watched either way."""
        self.held, self.changed = held, False
        poller = self._poller
        poller.scheduler.join(self._key, lambda: _Subscribers(poller), self, _interval(poller))

    def wake(self) -> None:
        self.changed = True
        self.wakeup.set()

    def release(self) -> Op[None]:
        poller = self._poller
        if job := poller.scheduler.find(self._key):
            job.members.pop(self, None)
        if self.held:
            self.held = False
            with suppress(EventStoreError):  # Then it expires.
                release = queries.subscriptions.release(poller.tenant, self.name, self.token)
                yield from poller.db.execute(release, timeout=poller.lease_ttl / 3)


class _Subscribers(Poll):
    members: dict[SubscriberLease, None]

    def __init__(self, poller: Poller) -> None:
        super().__init__(poller)
        self._renewed_at = time.monotonic()

    def poll(self) -> Op[float]:
        tenant, ttl, now = self.poller.tenant, self.poller.lease_ttl, time.monotonic()
        interval, leases = _interval(self.poller), list(self.members)
        held = {lease.token: lease.name for lease in leases if lease.held}
        if held and now + interval - self._renewed_at >= ttl / 3:
            yield from self.ask(queries.subscriptions.renew(tenant, held, ttl))
            self._renewed_at = now
        names = list({lease.name for lease in leases})
        holders = dict((yield from self.ask(queries.subscriptions.HOLDERS(of=tenant, names=names))))
        for lease in leases:
            holder = holders.get(lease.name)
            lost = lease.token in held and holder != lease.token
            if lost or (not lease.held and holder in (None, lease.token)):
                lease.wake()
        return interval

    def wake_members(self) -> None:
        for lease in list(self.members):
            lease.wake()


def _interval(poller: Poller) -> float:
    return min(_WATCH_SECONDS, poller.lease_ttl / 3)
