"""Runs a turn's sources, each once, and waits until every one has a result or has failed.

Plain functions run in daemon threads of their own. A pool would not do: a source that hangs
would use up a worker for good, and hold up the interpreter's exit.
"""

import asyncio
import contextvars
import inspect
import threading
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from typing import Any, NamedTuple

from eventstore._assembly.assembler import Source
from eventstore._assembly.plan import Text
from eventstore._model import codec
from eventstore._model.errors import AssemblyError, InvalidInput
from eventstore._model.limits import Limits
from eventstore._runtime import telemetry
from eventstore._runtime.effects import Effect, Op


class Result(NamedTuple):
    """What a source gave. `degraded` says why `text` is the fallback."""

    name: str
    text: Text
    degraded: str | None


class _SourceTimeout(TimeoutError):
    """A source has passed its deadline; unlike a `TimeoutError` that it raised itself."""


class _NeedsAsyncStore(InvalidInput):
    """An async source met a sync store. No fallback hides that."""


class _Fetch(Effect):
    """One run of a source; as an effect, its start. Whoever settles it first decides."""

    def __init__(self, source: Source, view: object, limits: Limits) -> None:
        self.source = source
        self.deadline = time.monotonic() + source.timeout
        self.outcome: futures.Future[Text | BaseException] = futures.Future()
        self._decided = threading.Lock()  # Taken once, and never released.
        self._view = view
        self._limits = limits
        self._task: asyncio.Task[None] | None = None
        # The source's span is current only in the context in which the source runs.
        self._context = contextvars.copy_context()
        self._span = self._context.run(telemetry.source_started, source.name)

    def run(self) -> None:
        self._in_thread(self._returned)

    async def arun(self) -> None:
        self._task = asyncio.create_task(self._fetch(), context=self._context.copy())

    def give_up(self, why: BaseException) -> None:
        if self._settle(why) and self._task is not None:
            self._task.cancel()

    def result(self) -> Result:
        source, outcome = self.source, self.outcome.result()
        if isinstance(outcome, Text):
            return Result(source.name, outcome, None)
        if isinstance(outcome, _NeedsAsyncStore):
            raise InvalidInput(*outcome.args)
        if source._fallback is not None:
            return Result(source.name, Text.of(source._fallback), _reason(outcome))
        if isinstance(outcome, _SourceTimeout):
            problem = f"took more than {source.timeout:g} s"
        else:
            problem = f"failed: {type(outcome).__name__}: {outcome}"
        raise AssemblyError(f"source {source.name!r} {problem}", source.name) from outcome

    def _in_thread(self, deliver: Callable[[Any], None]) -> None:
        def work() -> None:
            try:
                deliver(self.source.fetch(self._view))
            except BaseException as error:
                self._finish(error)
                deliver(None)

        name = f"eventstore source {self.source.name}"
        threading.Thread(target=self._context.run, args=(work,), name=name, daemon=True).start()

    async def _fetch(self) -> None:
        try:
            if inspect.iscoroutinefunction(self.source.fetch):
                value = self.source.fetch(self._view)
            else:
                value = await self._from_thread()
            self._returned(await value if inspect.isawaitable(value) else value)
        except (Exception, asyncio.CancelledError) as error:
            self._finish(error)

    def _from_thread(self) -> asyncio.Future[Any]:
        returned: futures.Future[Any] = futures.Future()

        def deliver(value: Any) -> None:
            try:
                returned.set_result(value)  # It may be a coroutine, as from a lambda.
            except futures.InvalidStateError:
                if inspect.iscoroutine(value):
                    value.close()

        self._in_thread(deliver)
        return asyncio.wrap_future(returned)

    def _returned(self, value: Any) -> None:
        if inspect.iscoroutine(value):
            value.close()
            self._settle(_NeedsAsyncStore(f"source {self.source.name!r} is async; use AsyncStore"))
        elif not self.outcome.done():
            self._finish(Text.of(codec.encode(value, self._limits, "its result")))

    def _finish(self, outcome: Text | BaseException) -> None:
        self._settle(outcome if time.monotonic() <= self.deadline else _SourceTimeout())

    def _settle(self, outcome: Text | BaseException) -> bool:
        if not self._decided.acquire(blocking=False):
            return False
        try:
            self._report(None if isinstance(outcome, Text) else outcome)
        finally:
            self.outcome.set_result(outcome)
        return True

    def _report(self, error: BaseException | None) -> None:
        if error is not None and not isinstance(error, asyncio.CancelledError):
            telemetry.source_failed(self.source.name, _reason(error))
        if self._span is not None:
            late = isinstance(error, _SourceTimeout)
            state = "ok" if error is None else "timeout" if late else "failed"
            self._span.ended(state, TimeoutError() if late else error)


def _reason(error: BaseException) -> str:
    return "timeout" if isinstance(error, _SourceTimeout) else type(error).__name__


class _FirstOf(Effect):
    """Wait until one of the runs is settled, or due."""

    def __init__(self, runs: list[_Fetch]) -> None:
        self._outcomes = [run.outcome for run in runs]
        due = min(run.deadline for run in runs) - time.monotonic()
        self._timeout = min(max(due, 0), threading.TIMEOUT_MAX)

    def run(self) -> None:
        futures.wait(self._outcomes, self._timeout, futures.FIRST_COMPLETED)

    async def arun(self) -> None:
        waits = [asyncio.wrap_future(outcome) for outcome in self._outcomes]
        await asyncio.wait(waits, timeout=self._timeout, return_when=asyncio.FIRST_COMPLETED)


class Barrier:
    """The sources of one turn. Any number of callers may `gather`, at once or in turn."""

    def __init__(self, sources: Sequence[Source], sequential: bool, limits: Limits) -> None:
        self._batches = [[source] for source in sources] if sequential else [list(sources)]
        self._limits = limits
        self._runs: dict[str, _Fetch] = {}
        self._failed: _Fetch | None = None
        self._callers = 0
        self._lock = threading.Lock()

    def gather(self, view: Callable[[], object]) -> Op[list[Result]]:
        """Every source's result, in order. It starts those that have not run yet."""
        with self._lock:
            self._callers += 1
        try:
            if self._failed is not None:
                self._failed.result()
            for batch in self._batches:
                yield from self._start(batch, view)
                yield from self._await([self._runs[source.name] for source in batch])
            return [run.result() for run in self._runs.values()]
        finally:
            with self._lock:
                self._callers -= 1
                abandoned = [] if self._callers else list(self._runs.values())
            for run in abandoned:
                if not run.outcome.done():
                    run.give_up(asyncio.CancelledError("the assembly that started it has ended"))

    def _start(self, batch: list[Source], view: Callable[[], object]) -> Op[None]:
        with self._lock:
            if batch[0].name in self._runs:
                return
            turn = view()
            runs = [_Fetch(source, turn, self._limits) for source in batch]
            self._runs.update((run.source.name, run) for run in runs)
        yield from runs

    def _await(self, runs: list[_Fetch]) -> Op[None]:
        while True:
            waiting = []
            for run in runs:
                if time.monotonic() >= run.deadline:
                    run.give_up(_SourceTimeout())
                if not run.outcome.done():
                    waiting.append(run)
                    continue
                try:
                    run.result()
                except (AssemblyError, InvalidInput):
                    self._failed = run
                    raise
            if not (runs := waiting):
                return
            yield _FirstOf(runs)
