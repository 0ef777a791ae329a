"""Statistics, blame, and the calls of the schema's functions."""

from functools import cache
from typing import Any

from sqlalchemy import (
    BigInteger,
    Date,
    FromClause,
    Select,
    Text,
    bindparam,
    cast,
    func,
    literal_column,
    or_,
    select,
)

from eventstore._postgres import audit_views as views
from eventstore._postgres.queries.listing import event_columns, in_stretch
from eventstore._postgres.queries.stored import HORIZON, is_chosen, rows_of, with_cuts
from eventstore._postgres.query import Query
from eventstore._postgres.tables import calls, events, streams, turn_streams, turns


def _function(name: str, parameters: str) -> Any:
    return getattr(func.eventstore, name)(*map(bindparam, ["tenant", *parameters.split()]))


def call(name: str, parameters: str, result: str) -> Query[Any]:
    """A call of one of the schema's functions, which all take the tenant first."""
    return Query(select(_function(name, parameters).label(result)))


def call_for_rows(name: str, parameters: str, columns: str) -> Query[Any]:
    """The same, for a function that returns rows."""
    rows = _function(name, parameters).table_valued(*columns.split())
    return Query(select(rows.render_derived()))


FORK = call("fork_v1", "id source target upto at actor wait_ms", "version")


def _total(term: Any) -> Any:
    return cast(func.coalesce(func.sum(term), 0), BigInteger)


_remaining = streams.c.version - func.coalesce(HORIZON.pruned_events, 0)
_events = (
    rows_of(streams, _total(_remaining).label("events"))
    .select_from(with_cuts(streams))
    .where(is_chosen(streams.c.name))
)
_records = (
    rows_of(table, func.count()).where(is_chosen(table.c.stream)).scalar_subquery()
    for table in (turns, turn_streams, calls)
)
EVENT_COUNT = Query(_events)
ROW_COUNT = Query(select(sum(_records, _events.scalar_subquery()).label("rows")))


def _under(table: FromClause, *columns: Any) -> Select[Any]:
    """Rows of the streams from `prefix` up to `end`, or to the last if that is NULL."""
    end, stream = cast(bindparam("end"), Text), table.c["name" if table is streams else "stream"]
    bounds = stream >= bindparam("prefix"), or_(end.is_(None), stream < end)
    return rows_of(table, *columns).where(*bounds)


_count = func.count().label("number")
_bytes = _total(func.octet_length(events.c.body)) + _total(func.octet_length(events.c.metadata))
_written = _under(streams, func.count()).where(streams.c.version > 0)
SIZES = Query(
    _under(
        events,
        _written.scalar_subquery().label("streams"),
        _count,
        _bytes.label("bytes"),
    )
)
OUTCOMES = Query(
    _under(views.turns, views.turns.c.outcome, _count).group_by("outcome").order_by("outcome")
)
MOST_CONFLICTED = Query(
    _under(views.conflicts, views.conflicts.c.stream, _count)
    .group_by("stream")
    .order_by(_count.desc(), "stream")
    .limit(bindparam("limit"))
)

# A stream whose turns have only lost, or only recorded requests, has no event.
ACTIVE_STREAMS = Query(
    _under(streams, streams.c.name)
    .where(streams.c.version > 0)
    .union(_under(turns, turns.c.stream))
    .order_by("name")
)
TURN_COUNT = Query(_under(turns, func.count().label("rows")))
CALLS = Query(_under(calls, _count).where(calls.c.stage == "returned"))


_KINDS_OF_TOKENS = [each.name for each in views.usage.c if each.name.endswith("_tokens")]


@cache
def usage(by: tuple[str, ...]) -> Query[Any]:
    """Token usage for each combination of these columns: by day, and then most tokens first."""
    c = views.usage.c
    day = cast(func.timezone(literal_column("'UTC'"), c.recorded_at), Date).label("day")
    groups = [day if name == "day" else c[name] for name in by]
    sums = {name: _total(c[name]) for name in _KINDS_OF_TOKENS}
    totals = _under(
        views.usage, *groups, func.count().label("replies"), *(s.label(n) for n, s in sums.items())
    )
    most_first = (sums["input_tokens"] + sums["output_tokens"]).desc()
    order = [day, most_first] if "day" in by else [most_first]
    return Query(
        totals.where(*in_stretch(c.recorded_at)).group_by(*groups).order_by(*order, *groups)
    )


def _blame() -> Query[Any]:
    """Changes to one name after a version, cut short where the bytes before one pass `room`."""
    c = events.c
    size = func.coalesce(func.octet_length(c.body), 0) + func.coalesce(
        func.octet_length(c.metadata), 0
    )
    page = (
        rows_of(
            events, events, func.sum(size).over(order_by=c.version, rows=(None, -1)).label("before")
        )
        .where(c.stream == bindparam("stream"), c.name == bindparam("name"))
        .where(c.version > bindparam("after"), c.kind.in_(["put", "unset", "adjust"]))
        .order_by(c.version)
        .limit(bindparam("limit"))
        .subquery()
    )
    fitting = select(*event_columns(page)).where(
        func.coalesce(page.c.before, 0) < bindparam("room")
    )
    return Query(fitting.order_by(page.c.version))


BLAME = _blame()
