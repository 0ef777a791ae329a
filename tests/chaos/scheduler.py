"""Runs threads one at a time, in an order that a seed decides."""

import threading
import time
from concurrent.futures import Future

PATIENCE = 60


class Scheduler:
    """A thread runs until it pauses, ends or waits for a lock in the database.

    `count_blocked()` says how many wait so. They go on as soon as they get their lock. One that
    polls for a lock cannot be counted, so after `longest_step` seconds it is taken to wait.
    """

    def __init__(self, random, count_blocked, longest_step=PATIENCE):
        self.trace = []  # Who was let go, in order.
        self._random, self._count_blocked = random, count_blocked
        self._longest_step = longest_step
        self._changed = threading.Condition()
        self._running = 0
        self._paused = {}  # By name, the event that it waits for.
        self._speeds = {}

    def start(self, name, function):
        """A future of `function()`, which begins paused."""
        future, go = Future(), threading.Event()

        def run():
            go.wait()
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)
            with self._changed:
                self._running -= 1
                self._changed.notify()

        with self._changed:
            self._paused[name] = go
        threading.Thread(target=run, name=name, daemon=True).start()
        return future

    def pause(self, name):
        with self._changed:
            self._paused[name] = go = threading.Event()
            self._running -= 1
            self._changed.notify()
        go.wait()

    def run(self):
        """Until all have ended."""
        while names := self._settle():
            for name in names:  # Unequal speeds put one thread's whole life into another's pause.
                self._speeds.setdefault(name, 4 ** self._random.randrange(3))
            (name,) = self._random.choices(names, [self._speeds[name] for name in names])
            self.trace.append(name)
            with self._changed:
                self._running += 1
                self._paused.pop(name).set()

    def _settle(self):
        """Wait until nothing moves, and return the names of the paused threads."""
        start = time.monotonic()
        with self._changed:
            while not self._changed.wait_for(lambda: not self._running, 0.004):
                waited = time.monotonic() - start
                assert waited < PATIENCE, f"a thread hangs after {self.trace}"
                is_stuck = waited > self._longest_step
                if self._paused and (is_stuck or self._count_blocked() >= self._running):
                    break
            return sorted(self._paused)
