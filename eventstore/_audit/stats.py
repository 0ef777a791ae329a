"""How much a tenant holds, and where its turns collide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from typing import Literal, TypeAlias, get_args

from eventstore._log import timeouts
from eventstore._log.listing import check_prefix, check_time, prefix_end
from eventstore._log.scope import Scope
from eventstore._model.errors import InvalidInput
from eventstore._model.names import Prefix, is_listed
from eventstore._postgres import queries
from eventstore._postgres.link import Row, Statement
from eventstore._runtime.effects import Op

Grouping: TypeAlias = Literal["stream", "actor", "model", "day"]

_MOST_CONFLICTED = 10


@dataclass(frozen=True, slots=True)
class Stats:
    """How much some streams hold, and how their turns ended."""

    streams: int
    events: int
    bytes: int  # Of content and metadata, before compression.
    turns: dict[str, int]  # By outcome.
    conflicts: dict[str, int]  # The ten streams with the most, most first.
    calls: int  # The results that `turn.once` has recorded.


@dataclass(frozen=True, slots=True)
class UsageTotal:
    """The tokens of some replies. What they were not grouped by is None.

    Cached tokens are a part of `input_tokens`, and reasoning ones of `output_tokens`.
    """

    replies: int
    input_tokens: int
    output_tokens: int
    stream: str | None = None
    actor: str | None = None
    model: str | None = None
    day: date | None = None  # In UTC.
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0


def stats(scope: Scope, prefix: str | Prefix | None = None) -> Op[Stats]:
    """Count the streams whose names start with `prefix`."""
    db, under = scope.db, _under(scope, prefix)
    timeout = timeouts.seconds_for(scope, (yield from timeouts.count_rows(scope, db, None)))
    (sizes,) = yield from db.execute(queries.audit.SIZES(**under), timeout=timeout)
    turns = yield from db.execute(queries.audit.OUTCOMES(**under), timeout=timeout)
    most = queries.audit.MOST_CONFLICTED(**under, limit=_MOST_CONFLICTED)
    conflicts = yield from db.execute(most, timeout=timeout)
    (calls,) = yield from db.execute(queries.audit.CALLS(**under), timeout=timeout)
    return Stats(
        sizes.streams, sizes.number, sizes.bytes, dict(turns), dict(conflicts), calls.number
    )


def usage(
    scope: Scope,
    by: Grouping | Sequence[Grouping] = "model",
    prefix: str | Prefix | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Op[list[UsageTotal]]:
    """Sum the usage of the turns under `prefix`: by day if that is asked for, then most first."""
    columns = tuple(by) if isinstance(by, list | tuple) else (by,)
    if not all(column in get_args(Grouping) for column in columns):
        known = ", ".join(map(repr, get_args(Grouping)))
        raise InvalidInput(f"by must be {known} or a list of them, not {by!r}")
    stretch = {"since": check_time(since, "since"), "until": check_time(until, "until")}
    yield from queries.load()
    query = partial(queries.audit.usage(tuple(dict.fromkeys(columns))), **stretch)
    totals = yield from _over_turns(scope, query, prefix)
    return [UsageTotal(**total._asdict()) for total in totals]


def active_streams(scope: Scope, prefix: str | None) -> Op[list[str]]:
    """The names under `prefix` that have an event or a turn. `streams` lists only the former."""
    yield from queries.load()
    rows = yield from _over_turns(scope, queries.audit.ACTIVE_STREAMS, prefix)
    return [row.name for row in rows if is_listed(row.name, prefix or "")]


def _over_turns(
    scope: Scope, query: Callable[..., Statement], prefix: str | Prefix | None
) -> Op[list[Row]]:
    """Run a query with time enough to go through the turns under `prefix`."""
    under = _under(scope, prefix)
    turns = yield from timeouts.count(scope, scope.db, queries.audit.TURN_COUNT(**under))
    return (yield from scope.db.execute(query(**under), timeout=timeouts.seconds_for(scope, turns)))


def _under(scope: Scope, prefix: str | Prefix | None) -> dict[str, str | None]:
    prefix = check_prefix(scope, prefix)
    return {"tenant": scope.tenant, "prefix": prefix, "end": prefix_end(prefix)}
