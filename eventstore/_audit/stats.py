"""How much a tenant holds, and where its turns collide."""

from dataclasses import dataclass

from eventstore._log import timeouts
from eventstore._log.listing import check_prefix, prefix_end
from eventstore._log.scope import Scope
from eventstore._model.names import Prefix
from eventstore._postgres import queries
from eventstore._runtime.effects import Op

_MOST_CONFLICTED = 10


@dataclass(frozen=True, slots=True)
class Stats:
    """How much some streams hold, and how their turns ended."""

    streams: int
    events: int
    bytes: int  # Of content and metadata, before compression.
    turns: dict[str, int]  # By outcome.
    conflicts: dict[str, int]  # The ten streams with the most, most first.


def stats(scope: Scope, prefix: str | Prefix | None = None) -> Op[Stats]:
    """Count the streams whose names start with `prefix`."""
    db, prefix = scope.db, check_prefix(scope, prefix)
    under = {"tenant": scope.tenant, "prefix": prefix, "end": prefix_end(prefix)}
    events = yield from timeouts.count_events(db, scope.tenant, None)
    timeout = timeouts.seconds_for(scope, events)
    (sizes,) = yield from db.execute(queries.audit.SIZES(**under), timeout=timeout)
    turns = yield from db.execute(queries.audit.OUTCOMES(**under), timeout=timeout)
    most = queries.audit.MOST_CONFLICTED(**under, limit=_MOST_CONFLICTED)
    conflicts = yield from db.execute(most, timeout=timeout)
    return Stats(sizes.streams, sizes.number, sizes.bytes, dict(turns), dict(conflicts))
