"""`store.runs`, blocking and async."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from eventstore._log.scope import Scope
from eventstore._model.names import Prefix
from eventstore._runs import lookup, submitting
from eventstore._runs.records import Run, RunStatus
from eventstore._runs.watching import Chunk, Watch, unsaved_text
from eventstore._runs.worker import Worker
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

    def submit(
        self,
        stream: str,
        input: Any,
        *,
        key: str | None = None,
        actor: str | None = None,
        at: datetime | None = None,
    ) -> Run:
        """Store a run for a worker to take up, no earlier than `at`. `input` is any JSON.

        The same key and input again give the same run, whatever its status. Other input raises
        `KeyReused`. Without a `key`, the run gets a random one.
        """
        return run(submitting.submit(self._scope, stream, input, key, actor, at))

    def serve(
        self,
        handler: Callable[[Run], object],
        *,
        prefix: str | Prefix | None = None,
        concurrency: int = 10,
        attempts: int = 3,
        all_tenants: bool = False,
        wait: bool = True,
    ) -> None:
        """Call `handler(run)` in a thread for each submitted run whose stream starts with `prefix`.

        A stream's runs go one at a time, in order, and at most `concurrency` run at once. A run
        fails once `attempts` calls have raised or died. With `all_tenants`, the handler must use
        `store.for_tenant(run.tenant)`. With `wait=False`, this returns once all that was due has
        ended. Otherwise Ctrl-C or closing the store stops it, and it hands its runs back.
        """
        worker = Worker(self._scope, handler, prefix, concurrency, attempts, all_tenants, wait)
        run(worker.serve())

    def retry(self, key: str) -> bool:
        """Queue a submitted run again if it failed or was interrupted; otherwise return False."""
        return run(submitting.retry(self._scope, key))

    def watch(self, key: str, after: int = 0) -> Iterator[Chunk]:
        """A run's chunks as they come, from any process. The last has the kind `end`.

        To reconnect, pass the last chunk's `position` as `after`. If no run has the key, the first
        step raises `NotFound`.
        """
        return Watch(self._scope, key, after).each()

    def unsaved_text(self, key: str) -> str:
        """The text that a run's watchers were given and that it has not saved, as after a stop."""
        return run(unsaved_text(self._scope, key))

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

    async def submit(
        self,
        stream: str,
        input: Any,
        *,
        key: str | None = None,
        actor: str | None = None,
        at: datetime | None = None,
    ) -> Run:
        """Store a run for a worker to take up. The same key and input give the same run."""
        return await arun(submitting.submit(self._scope, stream, input, key, actor, at))

    async def serve(
        self,
        handler: Callable[[Run], object],
        *,
        prefix: str | Prefix | None = None,
        concurrency: int = 10,
        attempts: int = 3,
        all_tenants: bool = False,
        wait: bool = True,
    ) -> None:
        """Await `handler(run)` in a task for each submitted run. A plain one runs in a thread.

        The arguments are those of `Runs.serve`. Cancel this to stop it: it cancels its
        handlers, and hands their runs back.
        """
        worker = Worker(self._scope, handler, prefix, concurrency, attempts, all_tenants, wait)
        await arun(worker.serve())

    async def retry(self, key: str) -> bool:
        """Queue a submitted run again if it failed or was interrupted; otherwise return False."""
        return await arun(submitting.retry(self._scope, key))

    def watch(self, key: str, after: int = 0) -> AsyncIterator[Chunk]:
        """A run's chunks after a position, as they come. The last has the kind `end`."""
        return Watch(self._scope, key, after).aeach()

    async def unsaved_text(self, key: str) -> str:
        """The text that a run's watchers were given and that it has not saved, as after a stop."""
        return await arun(unsaved_text(self._scope, key))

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
