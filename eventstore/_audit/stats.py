"""How much a tenant holds, and where its turns collide."""

from dataclasses import dataclass

from eventstore._audit import patience
from eventstore._model.effects import Op
from eventstore._model.names import Prefix
from eventstore._operations.listing import check_prefix, prefix_end
from eventstore._operations.scope import Scope
from eventstore._postgres import audit_queries as queries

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
    timeout = patience.seconds_for(
        scope, (yield from patience.count_events(db, scope.tenant, None))
    )
    ((streams, events, size),) = yield from db.query(queries.SIZES, *under, timeout=timeout)
    turns = yield from db.query(queries.OUTCOMES, *under, timeout=timeout)
    conflicts = yield from db.query(
        queries.MOST_CONFLICTED, *under, _MOST_CONFLICTED, timeout=timeout
    )
    return Stats(streams, events, size, dict(turns), dict(conflicts))
