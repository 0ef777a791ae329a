"""Repeats an operation in the background while a turn's body runs."""

import asyncio
import threading
from collections.abc import Callable
from typing import Protocol

from eventstore._runtime import after_fork
from eventstore._runtime.effects import Effect, Op, arun, run

Job = Callable[[], Op[bool]]  # Returns whether to go on, and raises no error of the store.


class Ticker(Protocol):
    def start(self, job: Job) -> None: ...

    def stop(self, job: Job) -> Effect | None:
        """Returns an effect to yield if a run of the job must be waited for."""

    def close(self) -> None: ...


class ThreadTicker:
    """One thread for all jobs. It ends when it finds none, so an idle store has no thread."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self.after_fork()
        after_fork.watch(self)

    def after_fork(self) -> None:
        self._jobs: set[Job] = set()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, job: Job) -> None:
        with self._lock:
            self._jobs.add(job)
            if self._thread is None:
                self._thread = threading.Thread(
                    target=self._tick, name="eventstore-leases", daemon=True
                )
                self._thread.start()

    def stop(self, job: Job) -> None:
        self._jobs.discard(job)

    def close(self) -> None:
        self._closed.set()
        if (thread := self._thread) is not None:
            thread.join()

    def _tick(self) -> None:
        while not self._closed.wait(self._interval):
            with self._lock:
                if not self._jobs:
                    self._thread = None
                    return
            for job in self._jobs.copy():
                if job in self._jobs and not self._closed.is_set() and not run(job()):
                    self._jobs.discard(job)


class LoopTicker:
    """A timer for each job. A turn that ends within the interval never starts a task."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._jobs: dict[Job, asyncio.TimerHandle | asyncio.Task[None]] = {}

    def start(self, job: Job) -> None:
        self._jobs[job] = asyncio.get_running_loop().call_later(self._interval, self._spawn, job)

    def stop(self, job: Job) -> Effect | None:
        pending = self._jobs.pop(job, None)
        if pending is not None:
            pending.cancel()
        return _Ended(pending) if isinstance(pending, asyncio.Task) else None

    def close(self) -> None:
        for job in list(self._jobs):
            self.stop(job)

    def _spawn(self, job: Job) -> None:
        self._jobs[job] = asyncio.create_task(self._tick(job), name="eventstore-lease")

    async def _tick(self, job: Job) -> None:
        go_on = await arun(job())
        if self._jobs.pop(job, None) is not None and go_on:
            self.start(job)


class _Ended(Effect):
    def __init__(self, task: asyncio.Task[None]) -> None:
        self._task = task

    def run(self) -> None:
        raise AssertionError("only async stores have tasks")

    async def arun(self) -> None:
        await asyncio.wait([self._task])
