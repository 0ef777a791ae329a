"""Lets the gets and puts that tasks make at the same moment share one batch.

LangGraph's `AsyncBatchedBaseStore` does so too, but it must be made inside an event loop, serves
only that loop, and fails every call of a batch when one of them is invalid.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from langgraph.store.base import Op, Result

from eventstore import OutcomeUnknown, Unavailable


class _Call(NamedTuple):
    op: Op
    reply: asyncio.Future[list[Result] | None]  # None tells the caller to run its op by itself.


class Batcher:
    """Collects the calls of one pass of an event loop. No call waits for an earlier batch."""

    def __init__(self, run: Callable[[Sequence[Op]], Awaitable[list[Result]]]) -> None:
        self._run = run
        self._waiting: dict[asyncio.AbstractEventLoop, list[_Call]] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # A loop holds its tasks only weakly.

    async def submit(self, op: Op) -> list[Result]:
        loop = asyncio.get_running_loop()
        if loop not in self._waiting:
            self._waiting[loop] = []
            loop.call_soon(self._flush, loop)
        self._waiting[loop].append(call := _Call(op, loop.create_future()))
        return await call.reply or await self._run([op])

    def _flush(self, loop: asyncio.AbstractEventLoop) -> None:
        calls = [call for call in self._waiting.pop(loop) if not call.reply.cancelled()]
        if len(calls) == 1:
            calls[0].reply.set_result(None)
        elif calls:
            self._tasks.add(task := loop.create_task(self._share(calls)))
            task.add_done_callback(self._tasks.discard)

    async def _share(self, calls: list[_Call]) -> None:
        try:
            results = await self._run([call.op for call in calls])
            for call, result in zip(calls, results, strict=True):
                if not call.reply.done():
                    call.reply.set_result([result])
        except (Unavailable, OutcomeUnknown) as error:
            for call in calls:
                if not call.reply.done():
                    call.reply.set_exception(error)
        except Exception:  # One op may be the cause, and only its caller should hear of it.
            for call in calls:
                if not call.reply.done():
                    call.reply.set_result(None)
        finally:
            for call in calls:
                call.reply.cancel()  # Does nothing unless this task was cancelled.
