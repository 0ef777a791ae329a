"""Statements whose work grows with the log."""

from collections.abc import Callable

from eventstore._log.scope import Scope
from eventstore._model.errors import EventStoreError, OutcomeUnknown
from eventstore._model.names import new_id
from eventstore._postgres import calls, queries
from eventstore._postgres.database import Executor
from eventstore._postgres.link import Row, Statement
from eventstore._postgres.refusals import ReplyLost
from eventstore._runtime.effects import Op

_EVENTS_PER_TIMEOUT = 10_000
_TRIES = 3


def count_events(db: Executor, tenant: str, streams: list[str] | None) -> Op[int]:
    """How many events these streams have, or all of the tenant's."""
    yield from queries.load()
    (count,) = yield from db.execute(queries.audit.EVENT_COUNT(tenant=tenant, streams=streams))
    return int(count.events)


def seconds_for(scope: Scope, events: int) -> float:
    """How long to wait for a reply to a statement over so many events."""
    return scope.db.timeout * (1 + events / _EVENTS_PER_TIMEOUT)


def lock_wait_ms(scope: Scope) -> int:
    """Half of the timeout, since a row's lock is two waits."""
    return max(1, int(scope.db.timeout * 500))


def write(scope: Scope, query: Callable[..., Statement], events: int, **values: object) -> Op[Row]:
    """Run a write that is safe to repeat, and return its row.

    It gets a transaction of its own, so that only the short COMMIT can be left in doubt.
    """
    db, commit_id = scope.db, new_id()
    statement = query(tenant=scope.tenant, id=commit_id, wait_ms=lock_wait_ms(scope), **values)
    first = () if db.in_callers_transaction else (calls.limit_idleness(db.timeout),)
    doubt = None
    for _ in range(_TRIES):
        try:
            transaction, (row,) = yield from db.begin(
                *first, statement, timeout=seconds_for(scope, events)
            )
            yield from transaction.commit()
            return row
        except ReplyLost as error:
            doubt = error
        except EventStoreError:
            if doubt is None:
                raise
            break
    raise in_doubt(f"commit:{commit_id}", doubt) from doubt


def in_doubt(key: str, doubt: Exception | None) -> OutcomeUnknown:
    """These calls take no key, so the usual advice to repeat them under one is left out."""
    unknown = OutcomeUnknown(key, str(doubt))
    unknown.args = (f"the call may have taken effect ({doubt}); it is safe to repeat",)
    return unknown
