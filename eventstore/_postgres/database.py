"""Runs statements: deadlines, a second try on a lost connection, and transactions."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from psycopg import OperationalError, pq
from psycopg.pq.abc import PGresult

from eventstore._model.errors import EventStoreError, InvalidInput, SchemaMismatch, Unavailable
from eventstore._postgres.calls import HOT_STATEMENTS, resent
from eventstore._postgres.link import Link, R, Reply, Statement
from eventstore._postgres.pool import Links
from eventstore._postgres.refusals import LockTimeout, Outdated, ReplyLost, RetryableRace, refusal
from eventstore._postgres.schema import VERSION_TABLE, Schema
from eventstore._runtime.effects import Op, Sleep

_FAILED = pq.ExecStatus.FATAL_ERROR
_BEGIN = Statement("BEGIN ISOLATION LEVEL READ COMMITTED")
_BEGIN_SNAPSHOT = Statement("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
_COMMIT = Statement("COMMIT")
_ROLLBACK = Statement("ROLLBACK")
SESSION_CHECK = Statement(f"""
    SELECT (SELECT version_num FROM eventstore.{VERSION_TABLE}),
           current_setting('transaction_isolation') LIKE 'read %committed', pg_backend_pid()
""")

# The server gives up on a lock after `timeout`; its refusal needs a moment to arrive.
_MARGIN_SECONDS = 1.0
_RETRY_SECONDS = 5.0


class Executor(ABC):
    """Something that runs statements: a database, or a transaction in one."""

    @abstractmethod
    def execute(self, statement: Statement[R], *, timeout: float | None = None) -> Op[list[R]]: ...

    def query(self, sql: str, *values: Any, timeout: float | None = None) -> Op[list[Any]]:
        return self.execute(Statement(sql, values), timeout=timeout)


class Transaction(Executor):
    """Holds one connection until `commit` or `rollback`. It repeats nothing."""

    @abstractmethod
    def commit(self, last: Statement | None = None) -> Op[list[Any]]:
        """End the transaction, after one `last` statement in the same round trip."""

    @abstractmethod
    def rollback(self) -> Op[None]:
        """Never raises a database's error, and does nothing if the transaction has ended."""


class Database(Executor):
    """Each statement is a transaction of its own, and must be safe to run twice."""

    in_callers_transaction = False

    def __init__(self, schema: Schema, timeout: float) -> None:
        self.schema = schema
        self.timeout = timeout
        self._qualified: dict[str, bytes] = {}

    @abstractmethod
    def execute(
        self,
        statement: Statement[R],
        *,
        timeout: float | None = None,
        unanswered_attempts: list[ReplyLost] | None = None,
    ) -> Op[list[R]]:
        """With `unanswered_attempts`, it is a commit; each try that may have landed is added."""

    @abstractmethod
    def begin(
        self, *first: Statement, snapshot: bool = False, timeout: float | None = None
    ) -> Op[tuple[Transaction, list[Any]]]:
        """Start a transaction, run `first` in the same round trip, and return the last one's rows.

        A `snapshot` is read-only and sees one instant throughout.
        """

    def deadline(self, timeout: float | None) -> float:
        return time.monotonic() + (self.timeout if timeout is None else timeout) + _MARGIN_SECONDS

    def exchange(
        self, link: Link, statements: Sequence[Statement], deadline: float
    ) -> Op[list[PGresult]]:
        """One round trip. Raises the first error among the results."""
        try:
            if len(statements) == 1:
                link.send(statements[0], self._sql(statements[0].sql))
            else:
                link.pgconn.enter_pipeline_mode()
                for statement in statements:
                    link.send(statement, self._sql(statement.sql))
                link.pgconn.pipeline_sync()
            results: list[PGresult] = yield Reply(link, deadline)
        except OperationalError as error:
            link.close()
            raise ReplyLost(" ".join(str(error).split())) from None
        for result in results:
            if result.status == _FAILED:
                refused = refusal(result, self.schema)
                if isinstance(refused, Outdated) and link.prepared:
                    link.close()
                raise refused
        return results

    def _sql(self, sql: str) -> bytes:
        if (qualified := self._qualified.get(sql)) is None:
            qualified = self._qualified[sql] = self.schema.qualify(sql).encode()
        return qualified


class PooledDatabase(Database):
    def __init__(self, links: Links, schema: Schema, timeout: float) -> None:
        super().__init__(schema, timeout)
        self.links = links

    def execute(
        self,
        statement: Statement[R],
        *,
        timeout: float | None = None,
        unanswered_attempts: list[ReplyLost] | None = None,
    ) -> Op[list[R]]:
        retry = None
        while True:
            try:
                link = yield from self._acquire(timeout)
            except Unavailable as error:
                if retry is None and not isinstance(error, ReplyLost):
                    raise
                retry = yield from self._pause(retry, error)
                continue
            try:
                deadline = self.deadline(timeout)
                if link.strict_default:
                    results = yield from self.exchange(link, (_BEGIN, statement, _COMMIT), deadline)
                    return link.rows(results[1], statement)
                results = yield from self.exchange(link, (statement,), deadline)
                return link.rows(results[0], statement)
            except (ReplyLost, RetryableRace) as error:
                failure: Unavailable = error
            except (Unavailable, SchemaMismatch) as error:
                if not isinstance(error, LockTimeout):
                    link.close()  # It may lead to a demoted primary, or hold outdated plans.
                raise
            finally:
                yield from self.release(link)
            if unanswered_attempts is not None:
                statement = resent(statement)
                if isinstance(failure, ReplyLost):
                    unanswered_attempts.append(failure)
            retry = yield from self._pause(retry, failure)

    def begin(
        self, *first: Statement, snapshot: bool = False, timeout: float | None = None
    ) -> Op[tuple[Transaction, list[Any]]]:
        statements = (_BEGIN_SNAPSHOT if snapshot else _BEGIN, *first)
        retry = None
        while True:
            try:
                link = yield from self._acquire(None)
                try:
                    results = yield from self.exchange(link, statements, self.deadline(timeout))
                    return _PooledTransaction(self, link), link.rows(results[-1], statements[-1])
                except BaseException:
                    yield from self.release(link)
                    raise
            except (ReplyLost, RetryableRace) as error:
                retry = yield from self._pause(retry, error)

    def release(self, link: Link) -> Op[None]:
        try:
            if link.pgconn.transaction_status in _IN_TRANSACTION:
                yield from self.exchange(link, (_ROLLBACK,), self.deadline(0))
        except EventStoreError:
            pass  # The pool closes it instead, which rolls back too.
        finally:
            yield from self.links.release(link)

    def _acquire(self, timeout: float | None) -> Op[Link]:
        seconds = self.timeout if timeout is None else min(timeout, self.timeout)
        link = yield from self.links.acquire(time.monotonic() + seconds)
        if not link.greeted:
            try:
                yield from self._greet(link, self.deadline(seconds))
            except BaseException:
                if self.links.owned:
                    link.close()
                yield from self.links.release(link)
                raise
        return link

    def _greet(self, link: Link, deadline: float) -> Op[None]:
        check_encoding(link)
        (result,) = yield from self.exchange(link, (SESSION_CHECK,), deadline)
        ((revision, read_committed, backend),) = link.rows(result, SESSION_CHECK)
        self.schema.check(revision)
        link.strict_default = not read_committed
        # A pooler announces a made-up process id. Behind one, the next statement may reach
        # another session, so nothing can be prepared.
        if self.links.owned and backend == link.pgconn.backend_pid:
            names = {sql: f"eventstore{n}".encode() for n, sql in enumerate(HOT_STATEMENTS)}
            try:
                link.pgconn.enter_pipeline_mode()
                for sql, name in names.items():
                    link.pgconn.send_prepare(name, self._sql(sql))
                link.pgconn.pipeline_sync()
                results = yield Reply(link, deadline)
            except OperationalError as error:
                raise ReplyLost(" ".join(str(error).split())) from None
            if all(result.status != _FAILED for result in results):
                link.prepared = names
        link.greeted = True

    def _pause(self, retry: "_Retry | None", error: Unavailable) -> Op["_Retry"]:
        """Wait before another try, or raise if it has been too long since the first failure."""
        now = time.monotonic()
        give_up, delay = retry or (now + min(self.timeout, _RETRY_SECONDS), 0.0)
        if now + delay > give_up:
            raise Unavailable(f"the database did not complete the call: {error}") from None
        if isinstance(error, ReplyLost | Outdated):
            self.links.drop_idle()  # Whatever broke one connection has likely broken them all.
        yield Sleep(delay)
        return give_up, min(0.5, 2 * delay or 0.01)


_Retry = tuple[float, float]  # When to give up, and the next delay.
_IN_TRANSACTION = (pq.TransactionStatus.INTRANS, pq.TransactionStatus.INERROR)


class _PooledTransaction(Transaction):
    def __init__(self, database: PooledDatabase, link: Link) -> None:
        self._database = database
        self._link: Link | None = link

    def execute(self, statement: Statement[R], *, timeout: float | None = None) -> Op[list[R]]:
        return self._run((statement,), timeout)

    def commit(self, last: Statement | None = None) -> Op[list[Any]]:
        try:
            return (yield from self._run((_COMMIT,) if last is None else (last, _COMMIT), None))
        finally:
            yield from self.rollback()

    def rollback(self) -> Op[None]:
        link, self._link = self._link, None
        if link is not None:
            yield from self._database.release(link)

    def _run(self, statements: Sequence[Statement], timeout: float | None) -> Op[list[Any]]:
        database, link = self._database, self._link
        if link is None or link.pgconn.transaction_status != pq.TransactionStatus.INTRANS:
            raise ReplyLost("the transaction has ended or failed")
        results = yield from database.exchange(link, statements, database.deadline(timeout))
        return link.rows(results[0], statements[0])


def check_encoding(link: Link) -> None:
    if link.pgconn.parameter_status(b"client_encoding") != b"UTF8":
        raise InvalidInput("the store needs connections with client_encoding=UTF8")
