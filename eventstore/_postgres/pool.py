"""The connections of a store that was given a URL.

The pool is one queue of loans, of which the first `size` may hold a connection. Each change to it
is one operation on a list, and a release can be repeated. So there is no lock to leave held and no
count to go wrong, wherever Ctrl-C strikes. It runs no thread and belongs to no event loop.
"""

import asyncio
import os
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Protocol
from weakref import WeakSet

import psycopg

from eventstore._model.errors import InvalidInput, Unavailable
from eventstore._postgres.address import Address
from eventstore._postgres.link import Link
from eventstore._postgres.refusals import ConnectionRefused, connection_failure
from eventstore._runtime import after_fork
from eventstore._runtime.effects import Call, Effect, Op
from eventstore._runtime.telemetry import logger

# A proxy that counts only data drops a quiet connection despite keepalives, some after a minute.
_MAX_IDLE_SECONDS = 50.0
# After the server has refused a connection, the pool makes do with those it has for this long.
_MAKE_DO_SECONDS = 1.0


class Loan:
    """A claim on a connection. The borrower makes it first, and so can always release it."""

    link: Link | None = None
    connecting = False
    urgent = False  # It goes ahead of those who wait.
    wake: Callable[[], object] | None = None  # Set while it waits.
    checkout: Any = None  # What to give back to a caller's engine.


class Links(Protocol):
    """Where a database gets its connections."""

    owned: bool  # No one else uses them, so they may keep prepared statements.
    server: Mapping[str, Any]  # libpq's `host`, `port` and `dbname`, where they are known.

    def acquire(self, loan: Loan, deadline: float) -> Op[Link]: ...

    def release(self, loan: Loan) -> Op[None]:
        """End a loan, however far it got. A connection that is not idle is closed."""

    def drop_idle(self) -> None: ...

    def close(self) -> None: ...


class Pool:
    """Up to `size` connections, opened as needed and lent in order of arrival."""

    owned = True

    def __init__(self, address: Address, size: int) -> None:
        self.server: Mapping[str, Any] = address.parameters
        self._address = address
        self._size = size
        self._closed = False
        self._make_do_until = 0.0
        self._open: WeakSet[Link] = WeakSet()
        self._idle: list[Link] = []
        self._loans: list[Loan] = []
        after_fork.watch(self)

    def after_fork(self) -> None:
        for link in self._open:
            _disown(link)
        self._open, self._idle, self._loans = WeakSet(), [], []

    def acquire(self, loan: Loan, deadline: float) -> Op[Link]:
        self._loans.insert(self._size if loan.urgent else sys.maxsize, loan)
        refused = None
        while True:
            if self._closed:
                raise InvalidInput("the store is closed")
            if self._admits(loan):
                if link := self._take_sound():
                    loan.link = link
                    return link
                if refused and not self._has_connections():
                    raise refused
                if not self._making_do():
                    try:
                        return (yield from self._connect(loan, deadline))
                    except ConnectionRefused as error:
                        refused = error  # As at max_connections, where another loan's will do.
                        continue
            now = time.monotonic()
            if now > deadline:
                raise refused or Unavailable(
                    f"all {self._size} connections stayed busy; raise pool_size or timeout"
                )
            until = self._make_do_until if self._make_do_until > now else deadline
            yield _Wait(loan, partial(self._admits, loan), min(until, deadline))

    def release(self, loan: Loan) -> Op[None]:
        if link := loan.link:
            if link.idle and link.checked:
                loan.link = None
                link.idle_since = time.monotonic()
                self._idle.append(link)
            else:
                self._discard(link)
                loan.link = None
        if self._closed:
            self.drop_idle()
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
        """Whether it is this loan's turn. While the pool makes do, that takes an idle link."""
        first = self._loans[: self._size]
        if self._make_do_until and self._making_do():
            first = [other for other in first if other.link is None][: len(self._idle)]
        return loan in first

    def _making_do(self) -> bool:
        return time.monotonic() < self._make_do_until and self._has_connections()

    def _has_connections(self) -> bool:
        return any(loan.connecting for loan in self._loans[: self._size]) or bool(self._open)

    def _connect(self, loan: Loan, deadline: float) -> Op[Link]:
        loan.connecting = True
        try:
            seconds = min(deadline - time.monotonic(), 3_600)
            in_thread = self._address.password is not None
            options = yield Call(self._address.connect_options, seconds, in_thread=in_thread)
            link: Link = yield _Connect(self._address, options)
            loan.link = link
            self._open.add(link)
            return link
        except ConnectionRefused as error:
            logger.warning("%s", error)
            self._make_do_until = time.monotonic() + _MAKE_DO_SECONDS
            raise
        finally:
            loan.connecting = False

    def _take_sound(self) -> Link | None:
        """The most recently used idle connection that can be trusted; others are closed."""
        while link := self._take_idle():
            if link.hung_up():
                logger.info("the server closed an idle connection to %s", self._address)
            elif time.monotonic() - link.idle_since < _MAX_IDLE_SECONDS:
                return link
            self._discard(link)
        return None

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

    def __init__(self, address: Address, options: dict[str, Any]) -> None:
        self._address = address
        self._options = options

    def run(self) -> Link:
        try:
            return Link(psycopg.connect(**self._options, autocommit=True))
        except (psycopg.Error, UnicodeError) as error:
            raise connection_failure(error, f"cannot connect to {self._address}: ") from None

    async def arun(self) -> Link:
        check_event_loop()
        try:
            return Link(await psycopg.AsyncConnection.connect(**self._options, autocommit=True))
        except (psycopg.Error, UnicodeError) as error:
            raise connection_failure(error, f"cannot connect to {self._address}: ") from None
