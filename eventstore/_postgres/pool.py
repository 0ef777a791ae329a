"""The connections of a store that was given a URL.

The pool is one queue of loans, of which the first `size` may hold a connection. Each change to it
is one operation on a list, and a release can be repeated. So there is no lock to leave held and no
count to go wrong, wherever Ctrl-C strikes. It runs no thread and belongs to no event loop.
"""

import asyncio
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Protocol
from weakref import WeakSet

import psycopg

from eventstore._model.errors import InvalidInput, Unavailable
from eventstore._postgres.address import Address
from eventstore._postgres.link import Link
from eventstore._postgres.refusals import one_line
from eventstore._runtime import after_fork
from eventstore._runtime.effects import Effect, Op


class Loan:
    """A claim on a connection. The borrower makes it first, and so can always release it."""

    link: Link | None = None
    wake: Callable[[], object] | None = None  # Set while it waits.
    checkout: Any = None  # What to give back to a caller's engine.


class Links(Protocol):
    """Where a database gets its connections."""

    owned: bool  # No one else uses them, so they may keep prepared statements.

    def acquire(self, loan: Loan, deadline: float) -> Op[Link]: ...

    def release(self, loan: Loan) -> Op[None]:
        """End a loan, however far it got. A connection that is not idle is closed."""

    def drop_idle(self) -> None: ...

    def close(self) -> None: ...


class Pool:
    """Up to `size` connections, opened as needed and lent in order of arrival."""

    owned = True

    def __init__(self, address: Address, size: int) -> None:
        self._address = address
        self._size = size
        self._closed = False
        self._open: WeakSet[Link] = WeakSet()
        self._idle: list[Link] = []
        self._loans: list[Loan] = []
        after_fork.watch(self)

    def after_fork(self) -> None:
        for link in self._open:
            _disown(link)
        self._open, self._idle, self._loans = WeakSet(), [], []

    def acquire(self, loan: Loan, deadline: float) -> Op[Link]:
        self._loans.append(loan)
        while not self._admits(loan):
            if time.monotonic() > deadline:
                raise Unavailable(
                    f"all {self._size} connections stayed busy; raise pool_size or timeout"
                )
            yield _Wait(loan, partial(self._admits, loan), deadline)
        if self._closed:
            raise InvalidInput("the store is closed")
        while link := self._take_idle():
            if not link.hung_up():
                break
            self._discard(link)
        else:
            link = yield _Connect(self._address, deadline)
            self._open.add(link)
        loan.link = link
        return link

    def release(self, loan: Loan) -> Op[None]:
        if link := loan.link:
            if link.idle and link.checked:
                loan.link = None
                self._idle.append(link)
            else:
                self._discard(link)
                loan.link = None
        if self._closed:
            self.drop_idle()
        loan.wake = None
        if loan in self._loans:
            self._loans.remove(loan)
        for admitted in self._loans[: self._size]:
            if wake := admitted.wake:
                wake()
        yield from ()

    def drop_idle(self) -> None:
        while link := self._take_idle():
            self._discard(link)

    def close(self) -> None:
        self._closed = True
        self.drop_idle()

    def _admits(self, loan: Loan) -> bool:
        return loan in self._loans[: self._size]

    def _take_idle(self) -> Link | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _discard(self, link: Link) -> None:
        link.close()
        self._open.discard(link)


def _disown(link: Link) -> None:
    """In a forked child: close the copy of a connection without a word to the server."""
    if not link.connection.closed:
        with open(os.devnull, "rb+") as nowhere:
            os.dup2(nowhere.fileno(), link.pgconn.socket)
        link.close()


def check_event_loop() -> None:
    if sys.platform == "win32" and isinstance(
        asyncio.get_running_loop(), asyncio.ProactorEventLoop
    ):
        raise InvalidInput(
            "AsyncStore cannot use Windows' Proactor event loop; run under "
            "asyncio.Runner(loop_factory=asyncio.SelectorEventLoop)"
        )


class _Wait(Effect):
    """Wait until a release wakes the loan or the time is up, unless it is `ready` already."""

    def __init__(self, loan: Loan, ready: Callable[[], bool], deadline: float) -> None:
        self._loan = loan
        self._ready = ready
        self._seconds = max(0, deadline - time.monotonic())

    def run(self) -> None:
        woken: SimpleQueue[None] = SimpleQueue()
        self._loan.wake = partial(woken.put, None)
        if not self._ready():
            with suppress(Empty):
                woken.get(timeout=self._seconds)
        self._loan.wake = None

    async def arun(self) -> None:
        woken, loop = asyncio.Event(), asyncio.get_running_loop()

        def wake() -> None:
            with suppress(RuntimeError):  # The loop was closed under its task.
                loop.call_soon_threadsafe(woken.set)

        self._loan.wake = wake
        if not self._ready():
            timer = loop.call_later(self._seconds, woken.set)
            try:
                await woken.wait()
            finally:
                timer.cancel()
        self._loan.wake = None


class _Connect(Effect):
    """Open a connection."""

    def __init__(self, address: Address, deadline: float) -> None:
        self._address = address
        self._options = address.connect_options(min(deadline - time.monotonic(), 3_600))

    def run(self) -> Link:
        try:
            return Link(psycopg.connect(**self._options, autocommit=True))
        except (psycopg.Error, UnicodeError) as error:
            raise self._failure(error) from None

    async def arun(self) -> Link:
        check_event_loop()
        try:
            return Link(await psycopg.AsyncConnection.connect(**self._options, autocommit=True))
        except (psycopg.Error, UnicodeError) as error:
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> Unavailable:
        return Unavailable(f"cannot connect to {self._address}: {one_line(error)}")
