"""The caller's own SQLAlchemy engine, or the caller's open transaction."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy import AssertionPool, Connection, Engine, QueuePool, SingletonThreadPool, StaticPool
from sqlalchemy.exc import DBAPIError, SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, AsyncSession
from sqlalchemy.orm import Session, scoped_session
from sqlalchemy.util import greenlet_spawn

from eventstore._model.errors import EventStoreError, InvalidInput, Unavailable
from eventstore._postgres.database import Database, Transaction
from eventstore._postgres.link import Link, R, Statement
from eventstore._postgres.pool import Loan, check_event_loop
from eventstore._postgres.refusals import ConnectionRefused, ReplyLost, connection_failure
from eventstore._postgres.schema import Schema
from eventstore._runtime import after_fork
from eventstore._runtime.effects import Effect, Op, Shielded, Sleep

_SAVEPOINT = Statement("SAVEPOINT eventstore")
_RELEASE = Statement("RELEASE SAVEPOINT eventstore")
_UNDO = (Statement("ROLLBACK TO SAVEPOINT eventstore"), _RELEASE)
_RETRY_SECONDS = 0.05


class SQLAlchemyCall(Effect):
    """Call SQLAlchemy's blocking API; for an async caller, the way its async API does."""

    def __init__(self, function: Any, *arguments: Any, deadline: float | None = None) -> None:
        self._function = function
        self._arguments = arguments
        self._deadline = deadline

    def run(self) -> Any:
        try:
            return self._function(*self._arguments)
        except (SQLAlchemyError, psycopg.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise connection_failure(cause) from None

    async def arun(self) -> Any:
        check_event_loop()
        seconds = None if self._deadline is None else self._deadline - time.monotonic()
        try:
            async with asyncio.timeout(seconds):
                return await greenlet_spawn(self.run)
        except TimeoutError:
            raise Unavailable("the engine gave no connection in time") from None


def sync_engine(engine: object, is_async: bool) -> Engine:
    if not isinstance(engine, Engine | AsyncEngine):
        raise InvalidInput(f"expected a URL or a SQLAlchemy engine, not {type(engine).__name__}")
    if engine.dialect.is_async != is_async:
        store = "AsyncStore" if engine.dialect.is_async else "Store"
        raise InvalidInput(f"a {type(engine).__name__} goes with {store}")
    if engine.dialect.driver != "psycopg":
        raise InvalidInput(
            f"the engine uses {engine.url.drivername}; create it with postgresql+psycopg://"
        )
    return engine.sync_engine if isinstance(engine, AsyncEngine) else engine


class EngineLinks:
    """Borrows connections from the caller's pool, and leaves no state on them."""

    owned = False

    def __init__(self, engine: Engine) -> None:
        if isinstance(engine.pool, StaticPool | SingletonThreadPool | AssertionPool):
            raise InvalidInput(
                f"{type(engine.pool).__name__} hands one connection to several users at once; "
                "create the engine with QueuePool or NullPool"
            )
        url = engine.url
        self.server: Mapping[str, Any] = {
            "host": url.host,
            "port": url.port,
            "dbname": url.database,
        }
        self._engine = engine
        self._closed = False
        self._tag = object()  # Stores for other schemas may share the engine.
        after_fork.watch(self)

    def after_fork(self) -> None:
        self._engine.dispose(close=False)

    def acquire(self, loan: Loan, deadline: float) -> Op[Link]:
        while True:
            if self._closed:
                raise InvalidInput("the store is closed")
            try:
                yield SQLAlchemyCall(self._check_out, loan, deadline=deadline)
            except ConnectionRefused:
                # As at max_connections: wait for one of those that the engine has.
                pool = self._engine.pool
                has_some = isinstance(pool, QueuePool) and pool.checkedin() + pool.checkedout()
                if not has_some or time.monotonic() + _RETRY_SECONDS > deadline:
                    raise
                yield Sleep(_RETRY_SECONDS)
                continue
            link: Link
            tag, link = loan.checkout.info.get("eventstore", (None, None))
            if fresh := tag is not self._tag:
                link = Link(loan.checkout.driver_connection)
                loan.checkout.info["eventstore"] = self._tag, link
            loan.link = link
            if link.pgconn.transaction_status == TransactionStatus.INTRANS:
                link.close()
                raise InvalidInput(
                    "the engine's pool gave a connection that is inside a transaction; "
                    "its event listeners must commit what they run"
                )
            if link.idle and (fresh or not link.hung_up()):
                return link
            link.close()
            yield from self.release(loan)

    def _check_out(self, loan: Loan) -> None:
        loan.checkout = self._engine.raw_connection()  # Here, where Ctrl-C cannot come between.

    def release(self, loan: Loan) -> Op[None]:
        if loan.link and not loan.link.idle:
            loan.link.close()
        loan.link = None
        if (checkout := loan.checkout) and checkout.is_valid:
            broken = checkout.driver_connection.closed
            yield Shielded(_call(checkout.invalidate if broken else checkout.close))
        loan.checkout = None

    def drop_idle(self) -> None:
        """Each is found dead when it is next borrowed."""

    def close(self) -> None:
        self._closed = True


def _call(function: Any) -> Op[None]:
    yield SQLAlchemyCall(function)


class CallersTransaction(Database):
    """Each statement runs in a savepoint, so a refusal leaves the caller's work intact."""

    in_callers_transaction = True

    def __init__(self, bind: object, is_async: bool, schema: Schema, timeout: float) -> None:
        super().__init__(schema, timeout, {})
        if isinstance(bind, AsyncConnection | AsyncSession) != is_async or not isinstance(
            bind, Connection | Session | scoped_session | AsyncConnection | AsyncSession
        ):
            expected = (
                "an AsyncConnection or AsyncSession" if is_async else "a Connection or Session"
            )
            raise InvalidInput(f"expected {expected} of SQLAlchemy, not {type(bind).__name__}")
        self._bind = bind

    def execute(
        self,
        statement: Statement[R],
        *,
        timeout: float | None = None,
        unanswered_attempts: list[ReplyLost] | None = None,
        urgent: bool = False,
    ) -> Op[list[R]]:
        savepoint, rows = yield from self.begin(statement, timeout=timeout)
        yield from savepoint.commit()
        return rows

    def transaction(self) -> Transaction:
        return _Savepoint(self)

    def driver_connection(self) -> Any:
        """The caller's psycopg connection, with its transaction begun."""
        bind: Any = self._bind
        if isinstance(bind, AsyncSession):
            bind = bind.sync_session
        elif isinstance(bind, AsyncConnection):
            bind = bind.sync_connection
        connection: Connection = bind if isinstance(bind, Connection) else bind.connection()
        if connection.dialect.driver != "psycopg":
            raise InvalidInput("the connection's engine must be made with postgresql+psycopg://")
        driver: Any = connection.connection.driver_connection
        if driver.pgconn.transaction_status == TransactionStatus.IDLE:
            if driver.autocommit:
                raise InvalidInput("the call needs a transaction, but the connection autocommits")
            connection.exec_driver_sql("SELECT")  # The driver sends BEGIN only with a statement.
        if driver.pgconn.transaction_status != TransactionStatus.INTRANS:
            raise Unavailable("the caller's transaction has failed, or is running a statement")
        return driver


class _Savepoint(Transaction):
    def __init__(self, database: CallersTransaction) -> None:
        self._database = database
        self._link: Link | None = None  # Set while the savepoint may exist.

    def begin(
        self, *first: Statement, snapshot: bool = False, timeout: float | None = None
    ) -> Op[list[Any]]:
        if snapshot:
            raise InvalidInput("this call needs a snapshot of its own; make it outside `using`")
        link = Link((yield SQLAlchemyCall(self._database.driver_connection)))
        link.check_encoding()
        try:
            self._link = link
            session = yield from _or_lost(
                link, self._database.check_session(link, None, _SAVEPOINT)
            )
            if not session.read_committed:
                raise InvalidInput("the connection's transaction must be READ COMMITTED")
            return (yield from self._run(link, first, timeout)) if first else []
        except BaseException:
            yield from self.rollback()
            raise

    def execute(self, statement: Statement[R], *, timeout: float | None = None) -> Op[list[R]]:
        if self._link is None:
            raise Unavailable("the savepoint has ended")
        return self._run(self._link, (statement,), timeout)

    def commit(self, last: Statement | None = None) -> Op[list[Any]]:
        try:
            rows = [] if last is None else (yield from self.execute(last))
            release, self._link = self.execute(_RELEASE), None
            yield from release
            return rows
        finally:
            yield from self.rollback()

    def rollback(self) -> Op[None]:
        link, self._link = self._link, None
        if link is not None:
            try:
                yield from self._run(link, _UNDO, None)
            except EventStoreError:
                link.close()  # The caller must not be able to commit half a call.

    def _run(
        self, link: Link, statements: Sequence[Statement], timeout: float | None
    ) -> Op[list[Any]]:
        results = yield from _or_lost(link, self._database.exchange(link, statements, timeout))
        return link.rows(results[-1], statements[-1])


def _or_lost(link: Link, op: Op[R]) -> Op[R]:
    """A lost reply leaves no doubt here: the caller's transaction is lost with it."""
    try:
        return (yield from op)
    except ReplyLost as error:
        link.close()
        raise Unavailable(f"the caller's transaction is lost: {error}") from None
