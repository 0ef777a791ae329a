"""Real processes for tests, forked from a server that has done the slow imports once."""

import gc
import multiprocessing
import os
import signal
import traceback
from contextlib import ExitStack, contextmanager, suppress

import psutil

context = multiprocessing.get_context("forkserver")
context.set_forkserver_preload(["eventstore", "pytest", "sqlalchemy", "alembic.script"])

PATIENCE = 100  # Seconds. Only a test that has already failed waits this long.


class Child:
    """Runs `function(*arguments)`, which must be importable, in another process."""

    def __init__(self, function, *arguments):
        self._answers, sender = context.Pipe(duplex=False)
        self.process = context.Process(target=_answer, args=(sender, function, arguments))
        self.process.start()
        sender.close()
        self._identity = None
        with suppress(psutil.NoSuchProcess):
            self._identity = psutil.Process(self.process.pid)

    def send_signal(self, number):
        """Signal it, unless it has ended: the fork server reaps it, which frees its id."""
        if self._identity is not None and self.process.is_alive():
            with suppress(psutil.NoSuchProcess):
                self._identity.send_signal(number)  # It compares the time of creation.

    def result(self):
        """What the function returned. If it raised, the test fails with its traceback."""
        assert self._answers.poll(PATIENCE), "the child process never answered"
        failure, result = self._answers.recv()
        assert failure is None, f"the child process failed:\n{failure}"
        return result

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.send_signal(signal.SIGKILL)
        self.process.join()
        self._answers.close()


def together(count, function, *arguments):
    """The results of `function(index, meet, *arguments)` in `count` processes.

    They start at one instant, and `meet()` is a barrier for all of them.
    """
    barrier = context.Barrier(count, timeout=PATIENCE)
    with ExitStack() as stack:
        children = [
            stack.enter_context(Child(_member, barrier, index, function, arguments))
            for index in range(count)
        ]
        results, failures = [], []
        for child in children:
            try:
                results.append(child.result())
            except AssertionError as failure:
                failures.append(failure)
    if failures:  # The one who broke the barrier has the cause.
        raise min(failures, key=lambda failure: "BrokenBarrierError" in str(failure))
    return results


@contextmanager
def _breaking(barrier):
    try:
        yield
    except BaseException:
        barrier.abort()
        raise


def _member(barrier, index, function, arguments):
    with _breaking(barrier):
        barrier.wait()
        return function(index, barrier.wait, *arguments)


def _answer(sender, function, arguments):
    # Tests may stop a child. The kernel hangs up on an orphaned process group that has a stopped
    # member, so the child must not share one with whatever started the tests.
    os.setsid()
    gc.freeze()  # A collection would copy each page that it shares with the fork server.
    try:
        sender.send((None, function(*arguments)))
    except BaseException:
        sender.send((traceback.format_exc(), None))
