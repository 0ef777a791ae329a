"""The guard that makes waiting for one's own turn an error at once.

A turn encloses the code that runs on its thread or task, and in its context. The thread alone
would not do: a server runs each step of many generators on one pool, each in its own context.
"""

import asyncio
import os
import threading
from collections.abc import Collection, Iterable
from contextvars import ContextVar
from dataclasses import dataclass

from eventstore._model.errors import InvalidInput
from eventstore._model.names import with_prefixes


@dataclass(eq=False, slots=True)
class Hold:
    """The leases, or with `locked` the row locks, of an open turn."""

    guard: "SelfWaitGuard"
    owner: object
    tenant: str
    names: Collection[str]
    locked: bool

    def take(self) -> None:
        _holds.set((*[other for other in _holds.get() if other.names], self))

    def release(self) -> None:
        self.names, self.owner = (), None


_holds: ContextVar[tuple[Hold, ...]] = ContextVar("eventstore_holds", default=())


class SelfWaitGuard:
    """Knows what the sync turns, or the async turns, of one store hold."""

    def __init__(self, is_async: bool) -> None:
        self._owner = asyncio.current_task if is_async else _thread

    def enclosing(self, tenant: str) -> list[Hold]:
        """The holds of the open turns that the caller is inside."""
        return [
            hold
            for hold in _holds.get()
            if hold.names and (hold.guard, hold.tenant, hold.owner) == (self, tenant, self._owner())
        ]

    def refuse_held(self, tenant: str, streams: Collection[str], *, locks_only: bool) -> None:
        refuse_held(self.enclosing(tenant), streams, locks_only=locks_only)

    def new_hold(self, tenant: str, names: Collection[str], *, locked: bool) -> Hold:
        return Hold(self, self._owner(), tenant, names, locked)


def _thread() -> object:
    return os.getpid(), threading.get_ident()


def refuse_held(enclosing: Iterable[Hold], streams: Collection[str], *, locks_only: bool) -> None:
    """Raise if one of the streams is locked by an enclosing turn, or else leased by one."""
    for hold in enclosing:
        if hold.locked or not locks_only:
            for stream in streams:
                names = with_prefixes(stream) if hold.locked else (stream,)
                if any(name in hold.names for name in names):
                    raise InvalidInput(
                        f"this thread or task already holds stream {stream!r} in an open turn; "
                        "use that turn"
                    )
