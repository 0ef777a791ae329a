"""Periodic background jobs: on threads for sync callers, and on their loop for async ones."""

import asyncio
import contextvars
import logging
import math
import threading
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import Any, Literal, TypeVar, get_args

from eventstore._runtime import after_fork
from eventstore._runtime.effects import Call, Effect, Op, arun, run

logger = logging.getLogger("eventstore")

_SECONDS_AFTER_A_BUG = 0.1
_LONGEST_WAIT = 86_400

# Each lane has a scheduler of its own, so that no job waits for one of another lane.
Lane = Literal["leases", "subscriptions", "polls", "chunks"]


class Job(ABC):
    """Work that is repeated for as long as it has members."""

    def __init__(self) -> None:
        self.members: dict[Any, None] = {}
        self.due = math.inf
        self.not_before = 0.0  # A new member cannot bring the next run forward past this.

    @abstractmethod
    def run(self) -> Op[float]:
        """Do the work once, and return the seconds until the next time."""

    def wake_members(self) -> None:  # noqa: B027
        """Wake those who wait for this job, since it will not run again."""


J = TypeVar("J", bound=Job)


class Scheduler(ABC):
    """Runs jobs when they are due, one at a time. `id` names it to the database."""

    def __init__(self) -> None:
        self.id = uuid.uuid4()
        self._jobs: dict[Hashable, Any] = {}
        self._lock = threading.RLock()  # A finalizer may end a turn at any point.
        self._due = math.inf

    def join(self, key: Hashable, new_job: Callable[[], J], member: object, delay: float) -> J:
        """Add a member to the job that has this key, and have it run within `delay`."""
        due = time.monotonic() + delay
        with self._lock:
            job: J | None = self._jobs.get(key)
            if job is None:
                job = self._jobs[key] = new_job()
            job.members[member] = None
            job.due = min(job.due, max(due, job.not_before))
            self._wake_by(job.due)
        return job

    def find(self, key: Hashable) -> Any:
        return self._jobs.get(key)

    def leave(self, key: Hashable, member: object) -> None:
        if job := self._jobs.get(key):
            job.members.pop(member, None)

    def settle(self) -> Op[None]:
        """Wait for a run that no member needs any more, so that a turn leaves no task behind."""
        yield from ()

    def call_soon(self, function: Callable[[], object]) -> None:
        """From any thread, have a function called where this scheduler's members live."""
        function()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _wake_by(self, due: float) -> None:
        """See that `_run_due_jobs` is called by then. The caller holds the lock."""

    def _drop_jobs(self) -> None:
        while self._jobs:
            self._jobs.popitem()[1].wake_members()

    def _next_due(self) -> float:
        return min((job.due for job in list(self._jobs.values())), default=math.inf)

    def _run_due_jobs(self) -> Op[None]:
        for key, job in list(self._jobs.items()):
            with self._lock:
                if job.due > time.monotonic():
                    continue
                if not job.members:
                    self._jobs.pop(key, None)
                    continue
                job.due = math.inf
            delay = _SECONDS_AFTER_A_BUG
            try:
                delay = yield from job.run()
            except Exception:
                logger.exception("A background job failed, and will run again")
            finally:
                with self._lock:
                    job.due = max(min(job.due, time.monotonic() + delay), job.not_before)


class ThreadScheduler(Scheduler):
    """A scheduler whose thread ends when it has no job, so that an idle store has none."""

    def __init__(self) -> None:
        super().__init__()
        self._changed = threading.Event()
        self._closed = False
        self._thread: threading.Thread | None = None

    def close(self) -> None:
        self._closed = True
        self._changed.set()
        if (thread := self._thread) is not None and thread is not threading.current_thread():
            thread.join()
        self._drop_jobs()

    def _wake_by(self, due: float) -> None:
        if self._thread is None:
            thread = threading.Thread(target=self._work, name="eventstore-poller", daemon=True)
            thread.start()
            self._thread = thread
        elif due < self._due:
            self._changed.set()

    def _work(self) -> None:
        while not self._closed:
            with self._lock:
                self._due = self._next_due()
                if not self._jobs or self._thread is not threading.current_thread():
                    break  # Or Ctrl-C struck before this thread was noted.
                self._changed.clear()
            if not self._closed and not self._changed.wait(self._due - time.monotonic()):
                run(self._run_due_jobs())
        with self._lock:
            if self._thread is threading.current_thread():
                self._thread = None
                if self._jobs and not self._closed:
                    self._wake_by(0)


class LoopScheduler(Scheduler):
    """A scheduler with a timer on an event loop. It has a task only while a job runs."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__()
        self._loop = loop
        self._timer: asyncio.TimerHandle | None = None
        self._task: asyncio.Task[None] | None = None

    def settle(self) -> Op[None]:
        task = self._task
        if task is not None and not any(job.members for job in self._jobs.values()):
            task.cancel()
            yield Call(asyncio.wait, [task])

    def call_soon(self, function: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # Its loop has closed.
            self._loop.call_soon_threadsafe(function)

    def close(self) -> None:
        self.call_soon(self._drop_jobs)
        if self._task is not None:
            self.call_soon(self._task.cancel)

    def _wake_by(self, due: float) -> None:
        if due < self._due and self._task is None:
            if self._timer is not None:
                self._timer.cancel()
            self._due = due
            self._timer = self._loop.call_later(
                due - time.monotonic(), self._start, context=contextvars.Context()
            )

    def _start(self) -> None:
        self._timer, self._due = None, math.inf
        if any(job.members for job in self._jobs.values()):
            self._task = self._loop.create_task(self._work(), name="eventstore-poller")
            self._task.add_done_callback(self._ended)
        else:
            self._jobs.clear()

    async def _work(self) -> None:
        await arun(self._run_due_jobs())

    def _ended(self, _: object) -> None:
        self._task = None
        self._wake_by(self._next_due())


class Schedulers:
    """A store's schedulers. Each lane has one for sync callers, and one for each event loop."""

    def __init__(self) -> None:
        self.after_fork()
        after_fork.watch(self)

    def after_fork(self) -> None:
        self._threads = {lane: ThreadScheduler() for lane in get_args(Lane)}
        self._loops: dict[asyncio.AbstractEventLoop, dict[Lane, LoopScheduler]] = {}

    def get(self, is_async: bool) -> Mapping[Lane, Scheduler]:
        if not is_async:
            return self._threads
        loop = asyncio.get_running_loop()
        if (lanes := self._loops.get(loop)) is None:
            for closed in [other for other in list(self._loops) if other.is_closed()]:
                self._loops.pop(closed, None)
            lanes = self._loops[loop] = {lane: LoopScheduler(loop) for lane in get_args(Lane)}
        return lanes

    def close(self) -> None:
        every: list[Mapping[Lane, Scheduler]] = [self._threads, *self._loops.values()]
        for lanes in every:
            for scheduler in lanes.values():
                scheduler.close()


class Wakeup:
    """An event that a job sets and one member waits for."""

    def __init__(self, is_async: bool) -> None:
        self._event: Any = asyncio.Event() if is_async else threading.Event()

    def set(self) -> None:
        self._event.set()

    def wait(self, seconds: float) -> Op[bool]:
        """Wait until it is set, and clear it. False if the time was up first."""
        yield _Wait(self._event, min(seconds, _LONGEST_WAIT))
        if was_set := bool(self._event.is_set()):
            self._event.clear()
        return was_set


class _Wait(Effect):
    def __init__(self, event: Any, seconds: float) -> None:
        self._event = event
        self._seconds = seconds

    def run(self) -> None:
        self._event.wait(self._seconds)

    async def arun(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._seconds):
                await self._event.wait()
