"""One connection, and one round trip on it.

The round trip goes through psycopg's libpq layer instead of a cursor. That gives each one a
deadline, which a silent network would otherwise defeat, and it costs less.
"""

import asyncio
import select
import time
from collections.abc import Callable, Generator, Sequence
from typing import Any, Generic, NamedTuple, TypeAlias

from psycopg import AsyncConnection, Connection, OperationalError, abc, pq
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq.abc import PGresult
from typing_extensions import TypeVar

from eventstore._model.errors import InvalidInput
from eventstore._postgres.refusals import ReplyLost, one_line
from eventstore._runtime.effects import Effect, Op, Shielded

Row: TypeAlias = Any
R = TypeVar("R", default=Any)

_BINARY = 1
_IDLE, _PIPELINE_SYNC = pq.TransactionStatus.IDLE, pq.ExecStatus.PIPELINE_SYNC
_READ, _WRITE = 1, 4  # POLLIN and POLLOUT, which Windows lacks.
# After a cancellation or Ctrl-C a reply is awaited this much longer. Usually it comes, so the
# connection survives, and a clean-up cannot overtake the statement that it is to undo.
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
    """A psycopg connection, with what the store knows about its session."""

    def __init__(self, connection: Connection[Any] | AsyncConnection[Any]) -> None:
        self.connection = connection
        self.pgconn = connection.pgconn
        self.checked = False  # Its session has passed SESSION_CHECK.
        self.idle_since = 0.0
        self.read_committed = True  # Its transactions default to READ COMMITTED.
        self.prepared: dict[str, bytes] = {}  # The names of its prepared statements, by SQL.
        self._loaders: dict[str, abc.Transformer] = {}  # Set for the columns of each SQL function.
        self._poller = select.poll() if hasattr(select, "poll") else None
        self._polled = 0  # The events that it is registered for.

    @property
    def idle(self) -> bool:
        """Whether it is outside any statement and transaction, and so fit for the next user."""
        return self.pgconn.transaction_status == _IDLE and not self.pgconn.pipeline_status

    def check_encoding(self) -> None:
        if self.pgconn.parameter_status(b"client_encoding") != b"UTF8":
            raise InvalidInput("the store needs connections with client_encoding=UTF8")

    def hung_up(self) -> bool:
        """Whether the server has spoken, which on an idle connection it does only to end it."""
        try:
            return self.ready(_READ, 0)
        except OperationalError:
            return True

    def ready(self, events: int, seconds: float) -> bool:
        socket = self.pgconn.socket  # Raises once the connection is closed.
        if self._poller is None:
            return any(select.select([socket], [socket] if events & _WRITE else [], [], seconds))
        if events != self._polled:
            self._poller.register(socket, events)
            self._polled = events
        return bool(self._poller.poll(min(seconds, 86_400) * 1000))

    def close(self) -> None:
        self.pgconn.finish()

    def rows(self, result: PGresult, statement: Statement[R]) -> list[R]:
        known = self._loaders.get(statement.sql)
        loader = known or Transformer()  # Not the connection's: its adapters are the caller's.
        loader.set_pgresult(result, set_loaders=known is None)
        rows = loader.load_rows(0, result.ntuples, statement.row)
        if statement.packed:
            loader.set_pgresult(None, set_loaders=False)  # Or it would keep the reply.
            self._loaders[statement.sql] = loader
        return rows

    def exchange(
        self,
        statements: Sequence[Statement],
        encode: Callable[[str], bytes],
        deadline: float,
        send: Callable[[Statement, bytes], None] | None = None,
    ) -> Op[list[PGresult]]:
        """Run statements in one round trip, or `send` them otherwise. `encode` gives their SQL."""
        try:
            if pipelined := len(statements) > 1:
                self.pgconn.enter_pipeline_mode()
            for statement in statements:
                (send or self._send)(statement, encode(statement.sql))
            if pipelined:
                self.pgconn.pipeline_sync()
            results: list[PGresult] = yield _Reply(self, deadline)
            return results
        except OperationalError as error:
            self.close()
            raise ReplyLost(one_line(error)) from None
        except (asyncio.CancelledError, KeyboardInterrupt, SystemExit):
            yield Shielded(self._drain(min(deadline, time.monotonic() + _GRACE_SECONDS)))
            raise

    def prepare(
        self, texts: Sequence[str], encode: Callable[[str], bytes], deadline: float
    ) -> Op[None]:
        """Prepare statements. If the server refuses one, none is used."""
        names = {sql: b"eventstore%d" % number for number, sql in enumerate(texts)}

        def send(statement: Statement, sql: bytes) -> None:
            self.pgconn.send_prepare(names[statement.sql], sql)

        results = yield from self.exchange(
            [Statement(sql) for sql in names], encode, deadline, send
        )
        if all(result.status == pq.ExecStatus.COMMAND_OK for result in results):
            self.prepared = names

    def _send(self, statement: Statement, sql: bytes) -> None:
        values = list(statement.values)  # psycopg 3.2 takes no other sequence.
        if not statement.packed:
            adapter = Transformer()
            dumped = adapter.dump_sequence(values, [_format(value) for value in values])
            self.pgconn.send_query_params(sql, dumped, adapter.types, adapter.formats, _BINARY)
        elif name := self.prepared.get(statement.sql):
            self.pgconn.send_query_prepared(name, values, [_BINARY] * len(values), _BINARY)
        else:
            self.pgconn.send_query_params(sql, values, None, [_BINARY] * len(values), _BINARY)

    def _drain(self, deadline: float) -> Op[None]:
        try:
            yield _Reply(self, deadline)
        except OperationalError:
            self.close()


def _format(value: object) -> PyFormat:
    """Without a connection, psycopg doubles the quotes when it writes `bytea[]` as text."""
    of_bytes = isinstance(value, list) and any(isinstance(member, bytes) for member in value)
    return PyFormat.BINARY if of_bytes else PyFormat.AUTO


class _Reply(Effect):
    """Wait for the results of what was sent. Raises `OperationalError` if they do not come."""

    __slots__ = ("_deadline", "_link", "_results")

    def __init__(self, link: Link, deadline: float) -> None:
        self._link = link
        self._deadline = deadline
        self._results: list[PGresult] = []

    def run(self) -> list[PGresult]:
        for events in self._receive():
            while not self._link.ready(events, self._seconds_left()):
                pass
        return self._results

    async def arun(self) -> list[PGresult]:
        for events in self._receive():
            await _readiness(self._link.pgconn.socket, events, self._seconds_left())
        return self._results

    def _receive(self) -> Generator[int, None, None]:
        """Collect the results, and yield what to wait for whenever the socket is not ready."""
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
                if pgconn.transaction_status != pq.TransactionStatus.ACTIVE:
                    raise OperationalError("the connection was lost")
            elif result.status == _PIPELINE_SYNC:
                pgconn.exit_pipeline_mode()
                return
            else:
                self._results.append(result)

    def _seconds_left(self) -> float:
        seconds = self._deadline - time.monotonic()
        if seconds > 0:
            return seconds
        if self._link.ready(_READ, 0):  # It was this process that stalled.
            return 0
        raise OperationalError("the server did not answer in time")


async def _readiness(socket: int, events: int, seconds: float) -> None:
    """Return when the socket is ready or the time is up."""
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
