"""Statements whose work grows with the log."""

from collections.abc import Callable

from eventstore._log.scope import Scope
from eventstore._model.errors import EventStoreError, OutcomeUnknown, Unavailable
from eventstore._model.names import new_id
from eventstore._postgres import commits, queries
from eventstore._postgres.database import Executor, Transaction
from eventstore._postgres.link import Row, Statement
from eventstore._postgres.refusals import ReplyLost, RetryableRace
from eventstore._runtime.effects import Op

_ROWS_PER_TIMEOUT = 10_000
_COUNTING_SECONDS = 60.0
_TRIES = 3


def count_events(db: Executor, tenant: str, streams: list[str] | None) -> Op[int]:
    """How many events these streams have, or all of the tenant's."""
    yield from queries.load()
    (counted,) = yield from db.execute(queries.audit.EVENT_COUNT(tenant=tenant, streams=streams))
    return int(counted.events)


def count_rows(scope: Scope, db: Executor, streams: list[str] | None) -> Op[int]:
    """How many events, turn records and calls go with these streams, or with the tenant."""
    yield from queries.load()
    return (
        yield from count(scope, db, queries.audit.ROW_COUNT(tenant=scope.tenant, streams=streams))
    )


def count(scope: Scope, db: Executor, statement: Statement) -> Op[int]:
    """Run the count that a timeout is to be scaled by, which cannot be scaled itself."""
    (counted,) = yield from db.execute(statement, timeout=max(scope.db.timeout, _COUNTING_SECONDS))
    return int(counted.rows)


def seconds_for(scope: Scope, rows: int) -> float:
    """How long to wait for a reply to a statement over so many rows."""
    return scope.db.timeout * (1 + rows / _ROWS_PER_TIMEOUT)


def write(
    scope: Scope,
    query: Callable[..., Statement],
    rows: int,
    then: Callable[[Transaction, Row], Op[None]] | None = None,
) -> Op[Row]:
    """Run a write that is safe to repeat, and return its row. `then` may add statements.

    It gets a transaction of its own, so that only the short COMMIT can be left in doubt.
    """
    db, commit_id = scope.db, new_id()
    statement = query(tenant=scope.tenant, id=commit_id, wait_ms=db.lock_wait_ms)
    first = () if db.in_callers_transaction else (commits.limit_idleness(db.timeout),)
    doubt = failure = None
    for _ in range(_TRIES):
        transaction, committing = None, False
        try:
            transaction, (row,) = yield from db.begin(
                *first, statement, timeout=seconds_for(scope, rows)
            )
            if then is not None:
                yield from then(transaction, row)
            committing = True
            yield from transaction.commit()
            return row
        except (ReplyLost, RetryableRace) as error:
            failure = error
            if committing:
                doubt = error
        except EventStoreError:
            if doubt is None:
                raise
            break
        finally:
            if transaction is not None:
                yield from transaction.rollback()
    if doubt is None:
        raise Unavailable(f"the database did not complete the call: {failure}")
    raise in_doubt(f"commit:{commit_id}", doubt) from doubt


def in_doubt(key: str, doubt: Exception | None) -> OutcomeUnknown:
    """These calls take no key, so the usual advice to repeat them under one is left out."""
    unknown = OutcomeUnknown(key, str(doubt))
    unknown.args = (f"the call may have taken effect ({doubt}); it is safe to repeat",)
    return unknown
