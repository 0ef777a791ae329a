"""Cursors over stored rows, for verification, export and erasure."""

from collections import deque
from typing import Any

from eventstore._model.limits import MIB
from eventstore._postgres.database import Database, Transaction
from eventstore._postgres.link import Row, Statement
from eventstore._runtime.effects import Op

BATCH_ROWS = 2_000
BATCH_BYTES = 4 * MIB


def begin_snapshot(db: Database) -> Op[Transaction]:
    """A read-only transaction that sees one instant."""
    transaction, _ = yield from db.begin(Statement("SET LOCAL jit = off"), snapshot=True)
    return transaction


def fetch_all(transaction: Transaction, query: Statement) -> Op[list[Row]]:
    """All of a query's rows, through a cursor, so that no statement takes long."""
    yield from transaction.execute(query._replace(sql=f"DECLARE eventstore CURSOR FOR {query.sql}"))
    fetch, rows = Statement(f"FETCH {10 * BATCH_ROWS} eventstore", row=query.row), []
    while batch := (yield from transaction.execute(fetch)):
        rows += batch
    yield from transaction.execute(Statement("CLOSE eventstore"))
    return rows


class Scan:
    """A query's rows in batches of bounded bytes, inside a snapshot transaction.

    A cursor cannot be asked for so many bytes. So a second one runs ahead with the rows' `sizes`,
    which are stored beside toasted values, and tells how many rows to ask for.
    """

    def __init__(
        self, transaction: Transaction, timeout: float, name: str, rows: Statement, sizes: Statement
    ) -> None:
        self._transaction = transaction
        self._timeout = timeout
        self._name = name
        self._cursors = {"rows": rows, "sizes": sizes}
        self._declared = False
        self._sizes: deque[int] = deque()

    def next_batch(self) -> Op[list[Row]]:
        """Empty at the end."""
        if not self._declared:
            self._declared = True
            for cursor, query in self._cursors.items():
                sql = f"DECLARE {self._name}_{cursor} NO SCROLL CURSOR FOR {query.sql}"
                yield from self._transaction.execute(query._replace(sql=sql))
        if not self._sizes:
            self._sizes.extend(row.size for row in (yield from self._fetch("sizes", BATCH_ROWS)))
        count, room = 0, BATCH_BYTES
        while self._sizes and (count == 0 or self._sizes[0] <= room):
            count, room = count + 1, room - self._sizes.popleft()
        return (yield from self._fetch("rows", count)) if count else []

    def _fetch(self, cursor: str, count: int) -> Op[list[Any]]:
        fetch = Statement(f"FETCH {count} {self._name}_{cursor}", row=self._cursors[cursor].row)
        return self._transaction.execute(fetch, timeout=self._timeout)
