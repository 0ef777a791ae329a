"""One connection, and one round trip on it.

The round trip goes through psycopg's libpq layer instead of a cursor. That gives each one a
deadline, which a silent network would otherwise defeat, and it costs less.
"""

import asyncio
import select
import time
from collections.abc import Callable, Generator, Sequence
from typing import Any, Generic, NamedTuple, TypeAlias

from psycopg import AsyncConnection, Connection, OperationalError, pq
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq.abc import PGresult
from typing_extensions import TypeVar

from eventstore._runtime.effects import Effect

Row: TypeAlias = Any
R = TypeVar("R", default=Any)

_BINARY = 1
_IDLE = pq.TransactionStatus.IDLE
_READ, _WRITE = 1, 4  # POLLIN and POLLOUT, which Windows lacks.
# After a cancellation a reply is awaited this much longer. Usually it comes, so the connection
# survives, and a clean-up cannot overtake the statement that it is to undo.
_GRACE_SECONDS = 0.25


class Statement(NamedTuple, Generic[R]):
    """SQL with `$1` placeholders, against the schema `eventstore`.

    The values are Python's, unless `packed` says that they are in binary format already. `row`
    makes each row of the result, as a named tuple's `_make` does.
    """

    sql: str
    values: Sequence[Any] = ()
    packed: bool = False
    row: Callable[[Sequence[Any]], R] = tuple  # type: ignore[assignment]


class Link:
    __slots__ = (
        "_poller",
        "_transformer",
        "connection",
        "greeted",
        "loan",
        "pgconn",
        "prepared",
        "strict_default",
    )

    def __init__(self, connection: Connection[Any] | AsyncConnection[Any]) -> None:
        self.connection = connection
        self.pgconn = connection.pgconn
        self.greeted = False
        self.strict_default = False  # Its transactions default to more than READ COMMITTED.
        self.prepared: dict[str, bytes] = {}  # The names of its prepared statements, by SQL.
        self.loan: Any = None  # What to give back to a caller's pool.
        self._transformer = Transformer()  # Not the connection's: its adapters are the caller's.
        self._poller = select.poll() if hasattr(select, "poll") else None

    @property
    def idle(self) -> bool:
        """Whether it is outside any statement and transaction, and so fit for the next user."""
        return self.pgconn.transaction_status == _IDLE and not self.pgconn.pipeline_status

    def hung_up(self) -> bool:
        """The server says nothing on an idle connection, unless it is ending it."""
        try:
            return self.ready(_READ, 0)
        except OperationalError:
            return True

    def ready(self, events: int, seconds: float) -> bool:
        socket = self.pgconn.socket
        if self._poller is None:
            return any(select.select([socket], [socket] if events & _WRITE else [], [], seconds))
        self._poller.register(socket, events)
        return bool(self._poller.poll(min(seconds, 86_400) * 1000))

    def close(self) -> None:
        self.pgconn.finish()

    def rows(self, result: PGresult, statement: Statement[R]) -> list[R]:
        self._transformer.set_pgresult(result)
        rows = self._transformer.load_rows(0, result.ntuples, statement.row)
        self._transformer.set_pgresult(None)  # Or an idle connection would keep its last reply.
        return rows

    def send(self, statement: Statement, sql: bytes) -> None:
        _, values, packed, _ = statement
        if not packed:
            transformer = Transformer()
            values = transformer.dump_sequence(values, [_format(value) for value in values])
            types, formats = transformer.types, transformer.formats
            self.pgconn.send_query_params(sql, values, types, formats, _BINARY)
        elif name := self.prepared.get(statement.sql):
            self.pgconn.send_query_prepared(name, values, [_BINARY] * len(values), _BINARY)
        else:
            self.pgconn.send_query_params(sql, values, None, [_BINARY] * len(values), _BINARY)


def _format(value: object) -> PyFormat:
    """Without a connection, psycopg doubles the quotes when it writes `bytea[]` as text."""
    of_bytes = isinstance(value, list) and any(isinstance(member, bytes) for member in value)
    return PyFormat.BINARY if of_bytes else PyFormat.AUTO


class Reply(Effect):
    """Wait for the results of what was sent. Raises `OperationalError` if they do not come."""

    __slots__ = ("_deadline", "_link")

    def __init__(self, link: Link, deadline: float) -> None:
        self._link = link
        self._deadline = deadline

    def _results(self, results: list[PGresult]) -> Generator[int, None, None]:
        """Fills `results`, and yields what to wait for whenever the socket is not ready."""
        pgconn = self._link.pgconn
        while pgconn.flush():
            yield _READ | _WRITE
            pgconn.consume_input()
        while True:
            while pgconn.is_busy():
                yield _READ
                pgconn.consume_input()
            result = pgconn.get_result()
            if result is None:
                if not pgconn.pipeline_status:
                    return
                if pgconn.status != pq.ConnStatus.OK:
                    raise OperationalError("the connection was lost")
            elif result.status == pq.ExecStatus.PIPELINE_SYNC:
                pgconn.exit_pipeline_mode()
                return
            else:
                results.append(result)

    def run(self) -> list[PGresult]:
        results: list[PGresult] = []
        for events in self._results(results):
            while not self._link.ready(events, self._seconds_left()):
                pass
        return results

    async def arun(self) -> list[PGresult]:
        results: list[PGresult] = []
        cancelled = None
        try:
            for events in self._results(results):
                try:
                    await _readiness(self._link.pgconn.socket, events, self._seconds_left())
                except asyncio.CancelledError as error:
                    cancelled = error
                    self._deadline = min(self._deadline, time.monotonic() + _GRACE_SECONDS)
        except OperationalError:
            if cancelled is None:
                raise
        if cancelled is not None:
            raise cancelled
        return results

    def _seconds_left(self) -> float:
        seconds = self._deadline - time.monotonic()
        if seconds > 0:
            return seconds
        if self._link.ready(_READ, 0):  # It was this process that stalled.
            return 0
        raise OperationalError("the server did not answer in time")


async def _readiness(socket: int, events: int, seconds: float) -> None:
    """Returns when the socket is ready or the time is up."""
    loop = asyncio.get_running_loop()
    future = loop.create_future()
    timer = loop.call_later(min(seconds, 86_400), _wake, future)
    loop.add_reader(socket, _wake, future)
    if events & _WRITE:
        loop.add_writer(socket, _wake, future)
    try:
        await future
    finally:
        timer.cancel()
        loop.remove_reader(socket)
        if events & _WRITE:
            loop.remove_writer(socket)


def _wake(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)
