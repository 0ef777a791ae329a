"""Which thread or task holds which stream, so that waiting for oneself is an error at once."""

import asyncio
import threading
from collections.abc import Iterable

from eventstore._model.errors import InvalidInput
from eventstore._model.names import with_prefixes
from eventstore._runtime import after_fork

Hold = tuple[object, str, str]  # Owner, tenant, stream.


class Holds:
    def __init__(self, is_async: bool) -> None:
        self.owner = asyncio.current_task if is_async else threading.get_ident
        self.after_fork()
        after_fork.watch(self)

    def after_fork(self) -> None:
        self._locked: dict[Hold, bool] = {}  # True for a row lock, False for a lease.

    def held(self, tenant: str, streams: Iterable[str]) -> set[str]:
        owner = self.owner()
        return {stream for stream in streams if (owner, tenant, stream) in self._locked}

    def refuse_held(
        self, tenant: str, streams: Iterable[str], *, locks_only: bool, owner: object = None
    ) -> None:
        if not self._locked:
            return
        owner = owner or self.owner()
        for stream in streams:
            leased = not locks_only and (owner, tenant, stream) in self._locked
            if leased or any(self._locked.get((owner, tenant, n)) for n in with_prefixes(stream)):
                raise InvalidInput(
                    f"this thread or task already holds stream {stream!r} in an open turn; "
                    "use that turn"
                )

    def take(self, tenant: str, streams: Iterable[str], *, locked: bool) -> list[Hold]:
        owner = self.owner()
        holds: list[Hold] = [(owner, tenant, stream) for stream in streams]
        for hold in holds:
            self._locked[hold] = locked
        return holds

    def drop(self, holds: Iterable[Hold]) -> None:
        for hold in holds:
            self._locked.pop(hold, None)
