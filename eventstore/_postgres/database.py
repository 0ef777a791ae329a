"""Runs statements: deadlines, retries after a lost connection, and transactions."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from psycopg import pq
from psycopg.pq.abc import PGresult

from eventstore._model.errors import EventStoreError, SchemaMismatch, Unavailable
from eventstore._postgres import commits, leases, once, reads
from eventstore._postgres.functions import milliseconds
from eventstore._postgres.link import Link, R, Statement
from eventstore._postgres.pool import Links, Loan
from eventstore._postgres.refusals import LockTimeout, Outdated, ReplyLost, RetryableRace, refusal
from eventstore._postgres.schema import VERSION_ROW, Schema
from eventstore._runtime.effects import Op, Sleep, run
from eventstore._runtime.telemetry import database_attributes, logger

# Each connection prepares these.
_HOT_STATEMENTS = (
    reads.READ,
    reads.EXCERPT,
    leases.OPEN.sql,
    commits.COMMIT.sql,
    once.RECORD_CALL.sql,
)
_BEGIN = Statement("BEGIN ISOLATION LEVEL READ COMMITTED")
_BEGIN_SNAPSHOT = Statement("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
_COMMIT = Statement("COMMIT")
_ROLLBACK = Statement("ROLLBACK")
_FAILED = pq.ExecStatus.FATAL_ERROR
_IN_TRANSACTION = (pq.TransactionStatus.INTRANS, pq.TransactionStatus.INERROR)

# The server gives up on a lock after `timeout`; its refusal needs a moment to arrive.
_MARGIN_SECONDS = 1.0
_RETRY_SECONDS = 5.0


class SessionRow(NamedTuple):
    version: dict[str, Any] | None
    read_committed: bool
    backend_pid: int


SESSION_CHECK = Statement(
    f"""SELECT {VERSION_ROW},
               current_setting('transaction_isolation') LIKE 'read %committed', pg_backend_pid()""",
    row=SessionRow._make,
)


class Executor(ABC):
    """Something that runs statements: a database, or a transaction in one."""

    @abstractmethod
    def execute(self, statement: Statement[R], *, timeout: float | None = None) -> Op[list[R]]: ...

    def query(self, sql: str, *values: Any, timeout: float | None = None) -> Op[list[Any]]:
        return self.execute(Statement(sql, values), timeout=timeout)


class Transaction(Executor):
    """Holds one connection from `begin` until `commit` or `rollback`. It repeats nothing."""

    @abstractmethod
    def begin(
        self, *first: Statement, snapshot: bool = False, timeout: float | None = None
    ) -> Op[list[Any]]:
        """Start, run `first` in the same round trip, and return the last one's rows.

        A `snapshot` is read-only and sees one instant throughout.
        """

    @abstractmethod
    def commit(self, last: Statement | None = None) -> Op[list[Any]]:
        """End the transaction, after one `last` statement in the same round trip."""

    @abstractmethod
    def rollback(self) -> Op[None]:
        """End the transaction if it is open. Never raises a database's error."""


class Database(Executor):
    """Runs each statement as a transaction of its own; it must be safe to run twice."""

    in_callers_transaction = False

    def __init__(self, schema: Schema, timeout: float, server: Mapping[str, Any]) -> None:
        self.schema = schema
        self.timeout = timeout
        # So that the server refuses before the client gives up. One row can take two waits: for
        # its place in the queue, and for its holder.
        self.lock_wait_ms = milliseconds(timeout / 2)
        self.span_attributes = database_attributes(server, schema.name)
        self._encode = lru_cache(maxsize=512)(lambda sql: schema.qualify(sql).encode())

    @abstractmethod
    def execute(
        self,
        statement: Statement[R],
        *,
        timeout: float | None = None,
        unanswered_attempts: list[ReplyLost] | None = None,
        urgent: bool = False,
    ) -> Op[list[R]]:
        """With `unanswered_attempts`, it is a commit; each try that may have landed is added.

        An `urgent` statement goes ahead of all who wait for one of the store's own connections.
        """

    @abstractmethod
    def transaction(self) -> Transaction:
        """A transaction that has not begun, so that its owner can guard it before it does."""

    def begin(
        self, *first: Statement, snapshot: bool = False, timeout: float | None = None
    ) -> Op[tuple[Transaction, list[Any]]]:
        """A new transaction, and the result of its `begin`."""
        transaction = self.transaction()
        try:
            rows = yield from transaction.begin(*first, snapshot=snapshot, timeout=timeout)
            return transaction, rows
        except BaseException:
            yield from transaction.rollback()
            raise

    def deadline(self, timeout: float | None) -> float:
        return time.monotonic() + (self.timeout if timeout is None else timeout) + _MARGIN_SECONDS

    def exchange(
        self, link: Link, statements: Sequence[Statement], timeout: float | None
    ) -> Op[list[PGresult]]:
        """One round trip. Raises the first error among the results."""
        results = yield from link.exchange(statements, self._encode, self.deadline(timeout))
        for result in results:
            if result.status == _FAILED:
                refused = refusal(result, self.schema)
                if isinstance(refused, Outdated) and link.prepared:
                    link.close()
                raise refused
        return results

    def check_session(self, link: Link, timeout: float | None, *first: Statement) -> Op[SessionRow]:
        """Run `first`, and refuse a session whose schema does not suit the library."""
        results = yield from self.exchange(link, (*first, SESSION_CHECK), timeout)
        (session,) = link.rows(results[-1], SESSION_CHECK)
        self.schema.check(session.version)
        return session


class _Backoff(NamedTuple):
    give_up: float
    delay: float


class PooledDatabase(Database):
    """Borrows a connection for each statement or transaction, and retries on another."""

    def __init__(self, links: Links, schema: Schema, timeout: float) -> None:
        super().__init__(schema, timeout, links.server)
        self.links = links

    def transaction(self) -> Transaction:
        return _PooledTransaction(self)

    def execute(
        self,
        statement: Statement[R],
        *,
        timeout: float | None = None,
        unanswered_attempts: list[ReplyLost] | None = None,
        urgent: bool = False,
    ) -> Op[list[R]]:
        loan, backoff = Loan(), None
        loan.urgent = urgent
        while True:
            link = None
            try:
                try:
                    link = yield from self.acquire(loan, timeout)
                    batch = (statement,) if link.read_committed else (_BEGIN, statement, _COMMIT)
                    results = yield from self.exchange(link, batch, timeout)
                    rows = link.rows(results[0 if link.read_committed else 1], statement)
                except BaseException as error:
                    if link and _spoils_connection(error):
                        link.close()
                    yield from self.release(loan)
                    raise
                yield from self.links.release(loan)
                return rows
            except BaseException as error:
                yield from self.links.release(loan)  # Ctrl-C may have cut the first one short.
                reconnecting = backoff and not link and isinstance(error, Unavailable)
                if not (reconnecting or isinstance(error, ReplyLost | RetryableRace)):
                    raise
                if link and unanswered_attempts is not None:
                    statement = commits.resent(statement)
                    if isinstance(error, ReplyLost):
                        unanswered_attempts.append(error)
                backoff = yield from self._pause(backoff, error)

    def acquire(self, loan: Loan, timeout: float | None) -> Op[Link]:
        """Get the loan a checked connection. The caller releases it, also after an error."""
        seconds = self.timeout if timeout is None else min(timeout, self.timeout)
        link = yield from self.links.acquire(loan, time.monotonic() + seconds)
        if not link.checked:
            link.check_encoding()
            session = yield from self.check_session(link, seconds)
            link.read_committed = session.read_committed
            # A pooler announces a made-up process id. Behind one, the next statement may reach
            # another session, so nothing can be prepared.
            if self.links.owned and session.backend_pid == link.pgconn.backend_pid:
                yield from link.prepare(_HOT_STATEMENTS, self._encode, self.deadline(seconds))
            link.checked = True
        return link

    def release(self, loan: Loan) -> Op[None]:
        try:
            if loan.link and loan.link.pgconn.transaction_status in _IN_TRANSACTION:
                yield from self.exchange(loan.link, (_ROLLBACK,), 0)
        except EventStoreError:
            pass  # The pool closes it instead, which rolls back too.
        finally:
            yield from self.links.release(loan)

    def _pause(self, backoff: _Backoff | None, error: BaseException) -> Op[_Backoff]:
        """Wait before another try, or raise if it has been too long since the first failure."""
        now = time.monotonic()
        give_up, delay = backoff or (now + min(self.timeout, _RETRY_SECONDS), 0.0)
        if now + delay > give_up:
            raise Unavailable(f"the database did not complete the call: {error}") from None
        if backoff is None and isinstance(error, ReplyLost):
            logger.warning("lost a connection to the database, and will try again: %s", error)
        else:
            logger.info("trying a statement again in %.2f s: %s", delay, error)
        if isinstance(error, ReplyLost | Outdated):
            self.links.drop_idle()  # Whatever broke one connection has likely broken them all.
        yield Sleep(delay)
        return _Backoff(give_up, min(0.5, 2 * delay or 0.01))


def _spoils_connection(error: BaseException) -> bool:
    """Whether the connection may lead to a demoted primary, or hold outdated plans."""
    passing = isinstance(error, LockTimeout | RetryableRace)
    return isinstance(error, Unavailable | SchemaMismatch) and not passing


class _PooledTransaction(Transaction):
    def __init__(self, database: PooledDatabase) -> None:
        self._database = database
        self._loan = Loan()

    def __del__(self) -> None:
        """Ctrl-C can strike before an owner has it. An engine reclaims its own connections."""
        if hasattr(self, "_loan") and self._loan.link and self._database.links.owned:
            run(self._database.links.release(self._loan))

    def begin(
        self, *first: Statement, snapshot: bool = False, timeout: float | None = None
    ) -> Op[list[Any]]:
        database, backoff = self._database, None
        statements = (_BEGIN_SNAPSHOT if snapshot else _BEGIN, *first)
        while True:
            try:
                link = yield from database.acquire(self._loan, None)
                results = yield from database.exchange(link, statements, timeout)
                return link.rows(results[-1], statements[-1])
            except BaseException as error:
                yield from self.rollback()
                if not isinstance(error, ReplyLost | RetryableRace):
                    raise
                backoff = yield from database._pause(backoff, error)

    def execute(self, statement: Statement[R], *, timeout: float | None = None) -> Op[list[R]]:
        return self._run((statement,), timeout)

    def commit(self, last: Statement | None = None) -> Op[list[Any]]:
        try:
            return (yield from self._run((_COMMIT,) if last is None else (last, _COMMIT), None))
        finally:
            yield from self.rollback()

    def rollback(self) -> Op[None]:
        try:
            yield from self._database.release(self._loan)
        except BaseException:
            yield from self._database.links.release(self._loan)  # Ctrl-C cut the first one short.
            raise

    def _run(self, statements: Sequence[Statement], timeout: float | None) -> Op[list[Any]]:
        link = self._loan.link
        if link is None or link.pgconn.transaction_status != pq.TransactionStatus.INTRANS:
            raise ReplyLost("the transaction has ended or failed")
        results = yield from self._database.exchange(link, statements, timeout)
        return link.rows(results[0], statements[0])
