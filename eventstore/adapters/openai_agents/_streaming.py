"""A streamed run works in a task of its own, which must end before its turn does."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

from agents import RunResultStreaming, StreamEvent
from agents.memory import await_session_mutation


class StreamedRun:
    """Watches the caller's iterators over `result.stream_events()`.

    The run waits for any iterator that is left open, and raises its error only through one.
    """

    def __init__(self, result: RunResultStreaming) -> None:
        self.result = result
        self.raised: Exception | None = None  # The run's error, once the caller has had it.
        self._events: Any = result.stream_events
        self._iterators: list[Any] = []
        result.stream_events = self._iterate  # type: ignore[method-assign]

    def _iterate(self) -> AsyncGenerator[StreamEvent, None]:
        self._iterators.append(iterator := self._watched_events())
        return iterator

    async def _watched_events(self) -> AsyncGenerator[StreamEvent, None]:
        try:
            async with aclosing(self._events()) as events:
                async for event in events:
                    yield event
        except Exception as error:
            self.raised = error
            raise

    async def finish(self) -> BaseException | None:
        """Let the run end. Raises an error that is new to the caller; returns what else cut the
        run short, if anything did."""
        await self._close_iterators()
        if self.raised is not None:
            return self.raised
        task = self.result.run_loop_task
        assert task is not None
        await asyncio.wait([task])
        if not self._readers():  # Else one of them is about to get the error.
            async for _ in self._events():
                pass
        if task.cancelled() or task.cancelling():
            return asyncio.CancelledError()
        return self.raised or task.exception()

    async def stop(self) -> None:
        """Cancel the run if it is still going, and wait until it can write no more."""
        task = self.result.run_loop_task
        if task is not None and not task.done():
            self.result.cancel()
            await await_session_mutation(asyncio.wait([task]))
        with suppress(Exception):  # The turn is already ending with an error.
            await self._close_iterators()
        del self.result.stream_events

    def _readers(self) -> list[Any]:
        """The iterators that other tasks are waiting on."""
        return [iterator for iterator in self._iterators if iterator.ag_running]

    async def _close_iterators(self) -> None:
        for iterator in self._iterators:
            if not iterator.ag_running:
                await iterator.aclose()
