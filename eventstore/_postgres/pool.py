"""The connections of a store that was given a URL.

Taking an idle connection is a `pop` for sync and async callers alike. Waiters are served in
order, the pool runs no thread, and it belongs to no event loop.
"""

import asyncio
import os
import sys
import threading
import time
from collections import deque
from concurrent.futures import Future
from typing import Protocol

import psycopg

from eventstore._model.errors import InvalidInput, Unavailable
from eventstore._postgres.address import Address
from eventstore._postgres.link import Link
from eventstore._runtime import after_fork
from eventstore._runtime.effects import Effect, Op


class Links(Protocol):
    """Where a database gets its connections."""

    owned: bool  # No one else uses them, so they may keep prepared statements.

    def acquire(self, deadline: float) -> Op[Link]: ...

    def release(self, link: Link) -> Op[None]: ...

    def drop_idle(self) -> None: ...

    def close(self) -> None: ...


class Pool:
    owned = True

    def __init__(self, address: Address, size: int) -> None:
        self._address = address
        self._size = size
        self._closed = False
        self._links: set[Link] = set()
        self.after_fork()
        after_fork.watch(self)

    def after_fork(self) -> None:
        for link in self._links:
            disown(link)
        self._links = set()
        self._lock = threading.Lock()
        # A slot is an idle connection, or None: the right to open one.
        self._slots: deque[Link | None] = deque([None] * self._size)
        self._waiters: deque[Future[Link | None]] = deque()

    def acquire(self, deadline: float) -> Op[Link]:
        waiter: Future[Link | None] | None = None
        with self._lock:
            if self._closed:
                raise InvalidInput("the store is closed")
            if self._slots:
                link = self._slots.pop()
            else:
                self._waiters.append(waiter := Future())
        if waiter is not None:
            link = yield from self._wait(waiter, deadline)
        if link is not None:
            if not link.hung_up():
                return link
            self._discard(link)
        try:
            opened: Link = yield _Connect(self._address, deadline)
        except BaseException:
            self._give_back(None)
            raise
        self._links.add(opened)
        return opened

    def _wait(self, waiter: Future[Link | None], deadline: float) -> Op[Link | None]:
        try:
            yield _Granted(waiter, deadline)
        except BaseException as error:
            with self._lock:
                waiter.cancel()
            if not waiter.cancelled():
                self._give_back(waiter.result())
            if isinstance(error, TimeoutError):
                raise Unavailable(
                    f"all {self._size} connections stayed busy; raise pool_size or timeout"
                ) from None
            raise
        return waiter.result()

    def release(self, link: Link) -> Op[None]:
        if link.idle and not self._closed and link in self._links:
            self._give_back(link)
        elif link in self._links:  # Else it came from before a fork.
            self._discard(link)
            self._give_back(None)
        yield from ()

    def drop_idle(self) -> None:
        with self._lock:
            idle = [link for link in self._slots if link is not None]
            self._slots = deque([None] * len(self._slots))
        for link in idle:
            self._discard(link)

    def close(self) -> None:
        self._closed = True
        self.drop_idle()

    def _discard(self, link: Link) -> None:
        self._links.discard(link)
        link.close()

    def _give_back(self, slot: Link | None) -> None:
        with self._lock:
            while self._waiters:
                waiter = self._waiters.popleft()
                if waiter.set_running_or_notify_cancel():
                    waiter.set_result(slot)
                    return
            if slot is None:
                self._slots.appendleft(None)
            else:
                self._slots.append(slot)


def disown(link: Link) -> None:
    """In a forked child: close the copy of a connection without a word to the server."""
    if not link.connection.closed:
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, link.pgconn.socket)
        os.close(nowhere)
        link.close()


def check_event_loop() -> None:
    if sys.platform == "win32" and isinstance(
        asyncio.get_running_loop(), asyncio.ProactorEventLoop
    ):
        raise InvalidInput(
            "AsyncStore cannot use Windows' Proactor event loop; run under "
            "asyncio.Runner(loop_factory=asyncio.SelectorEventLoop)"
        )


class _Granted(Effect):
    def __init__(self, waiter: Future[Link | None], deadline: float) -> None:
        self._waiter = waiter
        self._seconds = min(deadline - time.monotonic(), threading.TIMEOUT_MAX)

    def run(self) -> None:
        self._waiter.result(self._seconds)

    async def arun(self) -> None:
        async with asyncio.timeout(self._seconds):
            await asyncio.wrap_future(self._waiter)


class _Connect(Effect):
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
        return Unavailable(f"cannot connect to {self._address}: {' '.join(str(error).split())}")
