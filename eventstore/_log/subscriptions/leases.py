"""The leases of a store's subscribers, renewed and watched with one statement for many."""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from eventstore._log.poller import Poller, Sweep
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
        self.tenant = poller.tenant
        self.name = name
        self.token = new_id()
        self.held = self.changed = False
        self.wakeup = Wakeup(poller.is_async)

    def watch(self, *, held: bool) -> None:
        """Have it renewed if it is `held`, and watched either way."""
        self.held, self.changed = held, False
        poller = self._poller
        poller.join(_Holders, self, _watch_interval(poller))
        if held:
            poller.join(_Renewals, self, poller.lease_ttl / 3)
        else:
            poller.leave(_Renewals, self)

    def wake(self) -> None:
        self.changed = True
        self.wakeup.set()

    def release(self) -> Op[None]:
        poller = self._poller
        poller.leave(_Holders, self)
        poller.leave(_Renewals, self)
        if self.held:
            self.held = False
            with suppress(EventStoreError):  # Then it expires.
                release = queries.subscriptions.release(self.tenant, self.name, self.token)
                yield from poller.db.execute(release, timeout=poller.lease_ttl / 3)


class _Renewals(Sweep[SubscriberLease]):
    lane = "subscriptions"

    def visit(self, members: list[SubscriberLease]) -> Op[None]:
        # With so many tenants that a round is slow, a lease must last for longer.
        ttl = timedelta(seconds=max(self.poller.lease_ttl, 3 * self.round_seconds))
        held = [(lease.tenant, lease.name, UUID(lease.token)) for lease in members]
        yield from self.ask(queries.subscriptions.RENEW(held, ttl))

    def interval(self, members: list[SubscriberLease]) -> float:
        return self.poller.lease_ttl / 3


class _Holders(Sweep[SubscriberLease]):
    def visit(self, members: list[SubscriberLease]) -> Op[None]:
        held = {lease for lease in members if lease.held}
        names = {(lease.tenant, lease.name) for lease in members}
        rows = yield from self.ask(queries.subscriptions.HOLDERS(names))
        holders = {(tenant, row.name): row for tenant, row in rows}
        for lease in members:
            row = holders.get((lease.tenant, lease.name))
            ours = row is not None and row.holder == lease.token
            lost = lease in held and not ours
            if lost or (not lease.held and (ours or row is None or not row.leased)):
                lease.wake()

    def interval(self, members: list[SubscriberLease]) -> float:
        return _watch_interval(self.poller)

    def wake_members(self) -> None:
        for lease in list(self.members):
            lease.wake()


def _watch_interval(poller: Poller) -> float:
    return min(_WATCH_SECONDS, poller.lease_ttl / 3)
