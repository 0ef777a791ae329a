"""The caller's own SQLAlchemy engine, or the caller's open transaction."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy import AssertionPool, Connection, Engine, SingletonThreadPool, StaticPool
from sqlalchemy.exc import DBAPIError, SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, AsyncSession
from sqlalchemy.orm import Session, scoped_session
from sqlalchemy.util import greenlet_spawn

from eventstore._model.errors import EventStoreError, InvalidInput, Unavailable
from eventstore._postgres.database import SESSION_CHECK, Database, Transaction, check_encoding
from eventstore._postgres.link import Link, R, Statement
from eventstore._postgres.pool import check_event_loop
from eventstore._postgres.refusals import ReplyLost
from eventstore._postgres.schema import Schema
from eventstore._runtime import after_fork
from eventstore._runtime.effects import Effect, Op, Shielded

_SAVEPOINT = Statement("SAVEPOINT eventstore")
_RELEASE = Statement("RELEASE SAVEPOINT eventstore")
_UNDO = (Statement("ROLLBACK TO SAVEPOINT eventstore"), _RELEASE)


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
            raise Unavailable(" ".join(str(cause).split())) from None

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
        self._engine = engine
        self._closed = False
        self._tag = object()  # Stores for other schemas may share the engine.
        after_fork.watch(self)

    def after_fork(self) -> None:
        self._engine.dispose(close=False)

    def acquire(self, deadline: float) -> Op[Link]:
        while True:
            if self._closed:
                raise InvalidInput("the store is closed")
            loan = yield SQLAlchemyCall(self._engine.raw_connection, deadline=deadline)
            tag, link = loan.info.get("eventstore", (None, None))
            fresh = link is None or tag is not self._tag
            if fresh:
                link = Link(loan.driver_connection)
                loan.info["eventstore"] = self._tag, link
            link.loan = loan
            if link.pgconn.transaction_status == TransactionStatus.INTRANS:
                yield from self.release(link)
                raise InvalidInput(
                    "the engine's pool gave a connection that is inside a transaction; "
                    "its event listeners must commit what they run"
                )
            if link.idle and (fresh or not link.hung_up()):
                return link  # type: ignore[no-any-return]
            link.close()
            yield from self.release(link)

    def release(self, link: Link) -> Op[None]:
        loan, link.loan = link.loan, None
        yield Shielded(_call(loan.close if link.idle else loan.invalidate))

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
        super().__init__(schema, timeout)
        if isinstance(bind, AsyncConnection | AsyncSession) != is_async or not isinstance(
            bind, Connection | Session | scoped_session | AsyncConnection | AsyncSession
        ):
            expected = (
                "an AsyncConnection or AsyncSession" if is_async else "a Connection or Session"
            )
            raise InvalidInput(f"`using` takes {expected} of SQLAlchemy, not {type(bind).__name__}")
        self._bind = bind

    def execute(
        self,
        statement: Statement[R],
        *,
        timeout: float | None = None,
        unanswered_attempts: list[ReplyLost] | None = None,
    ) -> Op[list[R]]:
        savepoint, rows = yield from self.begin(statement, timeout=timeout)
        yield from savepoint.commit()
        return rows

    def begin(
        self, *first: Statement, snapshot: bool = False, timeout: float | None = None
    ) -> Op[tuple[Transaction, list[Any]]]:
        if snapshot:
            raise InvalidInput("this call needs a snapshot of its own; make it outside `using`")
        savepoint = _Savepoint(self, Link((yield SQLAlchemyCall(self._driver_connection))))
        try:
            ((revision, read_committed, _),) = yield from savepoint.run(
                (_SAVEPOINT, SESSION_CHECK), -1
            )
            self.schema.check(revision)
            if not read_committed:
                raise InvalidInput("`using` needs a READ COMMITTED transaction")
            return savepoint, (yield from savepoint.run(first, -1, timeout)) if first else []
        except BaseException:
            yield from savepoint.rollback()
            raise

    def _driver_connection(self) -> Any:
        bind: Any = self._bind
        if isinstance(bind, AsyncSession):
            bind = bind.sync_session
        elif isinstance(bind, AsyncConnection):
            bind = bind.sync_connection
        connection: Connection = bind if isinstance(bind, Connection) else bind.connection()
        if connection.dialect.driver != "psycopg":
            raise InvalidInput("`using` needs an engine made with postgresql+psycopg://")
        driver: Any = connection.connection.driver_connection
        if driver.pgconn.transaction_status == TransactionStatus.IDLE:
            if driver.autocommit:
                raise InvalidInput("`using` needs a transaction, but the connection autocommits")
            connection.exec_driver_sql("SELECT")  # The driver sends BEGIN only with a statement.
        if driver.pgconn.transaction_status != TransactionStatus.INTRANS:
            raise Unavailable("the caller's transaction has failed, or is running a statement")
        return driver


class _Savepoint(Transaction):
    def __init__(self, database: Database, link: Link) -> None:
        check_encoding(link)
        self._database = database
        self._link = link
        self._open = True

    def execute(self, statement: Statement[R], *, timeout: float | None = None) -> Op[list[R]]:
        return self.run((statement,), 0, timeout)

    def commit(self, last: Statement | None = None) -> Op[list[Any]]:
        try:
            rows = [] if last is None else (yield from self.execute(last))
            self._open = False
            yield from self.run((_RELEASE,), 0)
            return rows
        finally:
            yield from self.rollback()

    def rollback(self) -> Op[None]:
        if self._open:
            self._open = False
            try:
                yield from self.run(_UNDO, 0)
            except EventStoreError:
                self._link.close()  # The caller must not be able to commit half a call.

    def run(
        self, statements: Sequence[Statement], wanted: int, timeout: float | None = None
    ) -> Op[list[Any]]:
        deadline = self._database.deadline(timeout)
        try:
            results = yield from self._database.exchange(self._link, statements, deadline)
        except ReplyLost as error:
            self._link.close()
            raise Unavailable(f"the caller's transaction is lost: {error}") from None
        return self._link.rows(results[wanted], statements[wanted])
