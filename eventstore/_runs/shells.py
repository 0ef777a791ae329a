"""`store.runs`, blocking and async."""

from collections.abc import Iterable
from datetime import datetime

from eventstore._log.scope import Scope
from eventstore._model.names import Prefix
from eventstore._runs import lookup
from eventstore._runs.records import Run, RunStatus
from eventstore._runtime.effects import arun, run


class _BaseRuns:
    __slots__ = ("_scope",)

    def __init__(self, scope: Scope) -> None:
        self._scope = scope


class Runs(_BaseRuns):
    """A tenant's runs. A run is the work under one key, and a turn is one attempt at it."""

    __slots__ = ()

    def get(self, key: str, *, wait: float = 0) -> Run:
        """The run, after waiting up to `wait` seconds for its end. `NotFound` if there is none."""
        return run(lookup.get(self._scope, key, wait))

    def cancel(self, key: str) -> bool:
        """End a run for good, and say whether it was open: neither done nor cancelled.

        Once this has returned True, nothing more commits under the key.
        """
        return run(lookup.cancel(self._scope, key))

    def list(
        self,
        prefix: str | Prefix | None = None,
        *,
        status: RunStatus | Iterable[RunStatus] | None = None,
        actor: str | None = None,
        since: datetime | None = None,
        limit: int | None = None,
        after: Run | None = None,
    ) -> list[Run]:
        """The runs whose streams start with `prefix`, newest first.

        `status` is one or several. `since` is the earliest `submitted_at`, and `after` is the last
        run of the page before.
        """
        return run(lookup.find(self._scope, prefix, status, actor, since, limit, after))


class AsyncRuns(_BaseRuns):
    """`Runs` for an `AsyncStore`."""

    __slots__ = ()

    async def get(self, key: str, *, wait: float = 0) -> Run:
        """The run, after waiting up to `wait` seconds for its end. `NotFound` if there is none."""
        return await arun(lookup.get(self._scope, key, wait))

    async def cancel(self, key: str) -> bool:
        """End a run for good, and say whether it was open: neither done nor cancelled."""
        return await arun(lookup.cancel(self._scope, key))

    async def list(
        self,
        prefix: str | Prefix | None = None,
        *,
        status: RunStatus | Iterable[RunStatus] | None = None,
        actor: str | None = None,
        since: datetime | None = None,
        limit: int | None = None,
        after: Run | None = None,
    ) -> list[Run]:
        """The runs whose streams start with `prefix`, newest first."""
        return await arun(lookup.find(self._scope, prefix, status, actor, since, limit, after))
