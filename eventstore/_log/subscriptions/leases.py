"""The leases of a store's subscribers, renewed and watched with one statement for all."""

import threading
import time
from contextlib import suppress

from eventstore._log.scope import Scope
from eventstore._model.errors import EventStoreError
from eventstore._postgres import queries
from eventstore._runtime import after_fork
from eventstore._runtime.effects import Op

WATCH_SECONDS = 0.5


class SubscriberLeases:
    """Shared by all of a store's consumers in one tenant."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.after_fork()
        after_fork.watch(self)

    @classmethod
    def of(cls, scope: Scope) -> "SubscriberLeases":
        leases: SubscriberLeases = scope.subscribers.setdefault(scope.tenant, cls(scope))
        return leases

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._held: dict[str, str] = {}  # Subscriptions' names, by holder.
        self._holders: dict[str, str] = {}
        self._watched_at = float("-inf")

    def hold(self, name: str, holder: str) -> None:
        """Keep a lease that was just claimed from expiring."""
        with self._lock:
            if not self._held:
                self._scope.ticker.start(self._renew)
            self._held[holder] = name
            self._holders[name] = holder

    def release(self, holder: str) -> Op[None]:
        scope = self._scope
        with self._lock:
            if (name := self._held.pop(holder, None)) is None:
                return
            renewal_ended = None if self._held else scope.ticker.stop(self._renew)
        if renewal_ended is not None:
            yield renewal_ended
        with suppress(EventStoreError):  # Then it expires.
            release = queries.subscriptions.renew(scope.tenant, {holder: name}, None)
            yield from scope.db.execute(release, timeout=scope.lease_ttl / 3)

    def holder(self, name: str) -> Op[str | None]:
        """Who had the lease a moment ago. Whoever finds that outdated asks for everybody."""
        if (now := time.monotonic()) > self._watched_at + WATCH_SECONDS:
            self._watched_at = now
            statement = queries.subscriptions.HOLDERS(of=self._scope.tenant)
            self._holders = dict((yield from self._scope.db.execute(statement)))
        return self._holders.get(name)

    def _renew(self) -> Op[bool]:
        scope = self._scope
        renewal = queries.subscriptions.renew(scope.tenant, self._held.copy(), scope.lease_ttl)
        with suppress(EventStoreError):  # The leases may outlast the trouble; if not, they fence.
            yield from scope.db.execute(renewal, timeout=scope.lease_ttl / 3)
        return True
