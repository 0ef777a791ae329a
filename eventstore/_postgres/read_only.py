"""A database on which the server itself refuses every write, whatever the role may do."""

from typing import Any

from eventstore._postgres.database import PooledDatabase, Transaction
from eventstore._postgres.link import R, Statement
from eventstore._postgres.refusals import ReplyLost
from eventstore._runtime.effects import Op

_NO_JIT = Statement("SET LOCAL jit = off")  # Compiling takes a second, and somebody is waiting.


class ReadOnlyDatabase(PooledDatabase):
    """Runs each statement in a READ ONLY transaction, so readers behave as on a standby."""

    def begin(
        self, *first: Statement, snapshot: bool = False, timeout: float | None = None
    ) -> Op[tuple[Transaction, list[Any]]]:
        return super().begin(_NO_JIT, *first, snapshot=True, timeout=timeout)

    def execute(
        self,
        statement: Statement[R],
        *,
        timeout: float | None = None,
        unanswered_attempts: list[ReplyLost] | None = None,
        urgent: bool = False,
    ) -> Op[list[R]]:
        transaction, rows = yield from self.begin(statement, timeout=timeout)
        yield from transaction.rollback()
        return rows
