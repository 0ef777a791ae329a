"""An independent copy of a stream."""

from datetime import datetime

from eventstore._log import timeouts
from eventstore._log.reading import check_instant
from eventstore._log.scope import Scope
from eventstore._model.names import check_optional_name, check_version, new_id
from eventstore._model.records import Receipt
from eventstore._postgres import audit_queries as queries
from eventstore._postgres.link import Statement
from eventstore._runtime.effects import Op


def fork(
    scope: Scope, source: str, target: str, at: int | datetime | None, actor: str | None = None
) -> Op[Receipt]:
    source, target = scope.stream_name(source), scope.stream_name(target)
    actor = check_optional_name(actor, "actor", scope.limits)
    upto = instant = None
    if isinstance(at, datetime):
        instant = check_instant(at, "at")
    elif at is not None:
        upto = check_version(at, "at (a version or a datetime)")
    scope.holds.refuse_held(scope.tenant, [target], locks_only=True)
    events = yield from timeouts.count_events(scope.db, scope.tenant, [source])
    commit_id, wait = new_id(), timeouts.lock_wait_ms(scope)
    values = (scope.tenant, commit_id, source, target, upto, instant, actor, wait)
    statement = Statement(queries.FORK, values)
    (version,) = yield from timeouts.write(scope, statement, events, commit_id)
    return Receipt({target: version})
