"""An independent copy of a stream."""

from datetime import datetime
from functools import partial

from eventstore._log import timeouts
from eventstore._log.reading import check_instant
from eventstore._log.scope import Scope
from eventstore._model.names import check_optional_name, check_version
from eventstore._model.records import Receipt
from eventstore._postgres import queries
from eventstore._runtime.effects import Op


def fork(
    scope: Scope, source: str, target: str, at: int | datetime | None, actor: str | None = None
) -> Op[Receipt]:
    """Copy `source` to the new stream `target`, up to a version or a time."""
    source, target = scope.stream_name(source), scope.stream_name(target)
    actor = check_optional_name(actor, "actor", scope.limits)
    upto = instant = None
    if isinstance(at, datetime):
        instant = check_instant(at, "at")
    elif at is not None:
        upto = check_version(at, "at (a version or a datetime)")
    scope.holds.refuse_held(scope.tenant, [target], locks_only=True)
    events = yield from timeouts.count_events(scope.db, scope.tenant, [source])
    values = {"source": source, "target": target, "upto": upto, "at": instant, "actor": actor}
    copy = yield from timeouts.write(scope, partial(queries.audit.FORK, **values), events)
    return Receipt({target: copy.version})
