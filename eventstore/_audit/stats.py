"""How much a tenant holds, and where its turns collide."""

from dataclasses import dataclass

from eventstore._log import timeouts
from eventstore._log.listing import check_prefix, prefix_end
from eventstore._log.scope import Scope
from eventstore._model.names import Prefix
from eventstore._postgres import audit_queries as queries
from eventstore._runtime.effects import Op

_MOST_CONFLICTED = 10


@dataclass(frozen=True, slots=True)
class Stats:
    streams: int
    events: int
    bytes: int  # Of content and metadata, before compression.
    turns: dict[str, int]  # By outcome.
    conflicts: dict[str, int]  # By the stream that they were on, most first.


def stats(scope: Scope, prefix: str | Prefix | None = None) -> Op[Stats]:
    db, prefix = scope.db, check_prefix(scope, prefix)
    under = (scope.tenant, prefix, prefix_end(prefix))
    timeout = timeouts.seconds_for(
        scope, (yield from timeouts.count_events(db, scope.tenant, None))
    )
    ((streams, events, size),) = yield from db.query(queries.SIZES, *under, timeout=timeout)
    turns = yield from db.query(queries.OUTCOMES, *under, timeout=timeout)
    conflicts = yield from db.query(
        queries.MOST_CONFLICTED, *under, _MOST_CONFLICTED, timeout=timeout
    )
    return Stats(streams, events, size, dict(turns), dict(conflicts))
