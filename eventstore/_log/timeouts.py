"""Statements whose work grows with the log."""

from eventstore._log.scope import Scope
from eventstore._model.errors import EventStoreError, OutcomeUnknown
from eventstore._postgres import audit_queries, calls
from eventstore._postgres.database import Executor
from eventstore._postgres.link import Row, Statement
from eventstore._postgres.refusals import ReplyLost
from eventstore._runtime.effects import Op

_EVENTS_PER_TIMEOUT = 10_000
_TRIES = 3


def count_events(db: Executor, tenant: str, streams: list[str] | None) -> Op[int]:
    ((events,),) = yield from db.query(audit_queries.EVENT_COUNT, tenant, streams)
    return int(events)


def seconds_for(scope: Scope, events: int) -> float:
    """How long to wait for a reply to a statement over so many events."""
    return scope.db.timeout * (1 + events / _EVENTS_PER_TIMEOUT)


def lock_wait_ms(scope: Scope) -> int:
    """Half of the timeout, since a row's lock is two waits."""
    return max(1, int(scope.db.timeout * 500))


def write(scope: Scope, statement: Statement, events: int, commit_id: str) -> Op[Row]:
    """Run a write that is safe to repeat, and return its row.

    It gets a transaction of its own, so that only the short COMMIT can be left in doubt.
    """
    db = scope.db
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
