"""Removes a memory's expired items at intervals, in a thread or in a task."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future

from eventstore.adapters.langgraph._operations import Op, Runner

_NAME = "eventstore-sweeper"
_logger = logging.getLogger("eventstore")


class Sweeper:
    """One sweeper at a time. Cancelling the future or the task that `start` gives stops it too."""

    def __init__(self, runner: Runner, sweep: Callable[[], Op[int]]) -> None:
        self._runner = runner
        self._sweep = sweep
        self._stopping = threading.Event()
        self._ended: Future[None] = Future()
        self._ended.set_result(None)
        self._thread: threading.Thread | None = None
        self._task: asyncio.Task[None] | None = None

    def start(self, seconds: float | None) -> Future[None]:
        """Sweep in a thread. Without `seconds`, the future is done at once."""
        if seconds is None or self._is_sweeping():
            return self._ended
        stopping, ended = self._stopping, self._ended = threading.Event(), Future[None]()
        ended.add_done_callback(lambda _: stopping.set())

        def sweep_until_stopped() -> None:
            while not stopping.wait(seconds):
                try:
                    self._runner.run(self._sweep())
                except Exception:
                    _logger.exception("sweeping expired items failed, and will be tried again")
            if ended.set_running_or_notify_cancel():
                ended.set_result(None)

        self._thread = threading.Thread(target=sweep_until_stopped, name=_NAME, daemon=True)
        self._thread.start()
        return ended

    async def astart(self, seconds: float | None) -> asyncio.Task[None]:
        async def sweep_until_cancelled() -> None:
            while seconds is not None:
                await asyncio.sleep(seconds)
                try:
                    await self._runner.arun(self._sweep())
                except Exception:
                    _logger.exception("sweeping expired items failed, and will be tried again")

        if self._task is None or self._task.done():
            self._task = asyncio.create_task(sweep_until_cancelled(), name=_NAME)
        return self._task

    def stop(self, timeout: float | None) -> bool:
        """Whether the thread has ended within `timeout`. A task is only told to end."""
        if self._task is not None and not self._task.get_loop().is_closed():
            self._task.get_loop().call_soon_threadsafe(self._task.cancel)
        self._stopping.set()
        if self._thread is not None:
            self._thread.join(timeout)
        return not self._is_sweeping()

    async def astop(self, timeout: float | None) -> bool:
        has_ended = await asyncio.to_thread(self.stop, timeout)
        if self._task is None or self._task.get_loop() is not asyncio.get_running_loop():
            return has_ended
        _, running = await asyncio.wait([self._task], timeout=timeout)
        return has_ended and not running

    def _is_sweeping(self) -> bool:
        return self._thread is not None and self._thread.is_alive()  # A fork leaves no thread.
