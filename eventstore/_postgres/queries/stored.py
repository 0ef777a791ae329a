"""Which stored rows go with some streams, and the terms that the audit's queries share."""

from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Select,
    Table,
    Text,
    and_,
    any_,
    bindparam,
    cast,
    false,
    func,
    literal,
    or_,
    select,
    true,
    tuple_,
    union,
)
from sqlalchemy.dialects.postgresql import ARRAY

from eventstore._postgres.database import Transaction
from eventstore._postgres.query import Query
from eventstore._postgres.stored import Scan
from eventstore._postgres.tables import (
    calls,
    closed_prefixes,
    commits,
    cuts,
    events,
    runs,
    streams,
    subscriptions,
    texts,
    turn_streams,
    turns,
)

TENANT = bindparam("tenant", type_=Text)
STREAMS = cast(bindparam("streams"), ARRAY(Text))


def rows_of(table: FromClause, *columns: Any) -> Select[Any]:
    """A `SELECT` of one tenant's rows. Citus needs that condition on every table."""
    return select(*columns).where(table.c.tenant == TENANT)


def is_chosen(stream: ColumnElement[Any]) -> ColumnElement[bool]:
    """Whether a stream is among the parameter `streams`, where NULL means all."""
    return or_(STREAMS.is_(None), stream == any_(STREAMS))


def columns_of(table: Table) -> list[Any]:
    """All but the tenant, which is in no hash and in no export."""
    return [column for column in table.c if column.name != "tenant"]


# What a prune has left for an event, and for a stream. `with_cuts` joins them to those tables.
CUT = list(cuts.c["previous_hash", "replaced_by", "cut_seal"])
_last_cut = (
    rows_of(cuts, cuts.c.version.label("horizon"))
    .add_columns(*cuts.c["pruned_events", "pruned_before", "pruned_position", "prune_seal"])
    .where(cuts.c.stream == streams.c.name)
    .order_by(cuts.c.version.desc())
    .limit(1)
    .correlate(streams)
    .lateral("last_cut")
)
HORIZON = _last_cut.c


def with_cuts(table: Table) -> FromClause:
    """`events` with the columns `CUT`, or `streams` with those of `HORIZON`; else the table."""
    if table is events:
        is_at = (cuts.c[name] == events.c[name] for name in ("tenant", "stream", "version"))
        return events.outerjoin(cuts, and_(cuts.c.tenant == TENANT, *is_at))
    return streams.outerjoin(_last_cut, true()) if table is streams else table


# A stream's events cannot be verified without the turns that wrote them, whichever stream those
# belong to.
_TURN_IDS = union(
    rows_of(turns, turns.c.id).where(turns.c.stream == any_(STREAMS)).correlate(None),
    rows_of(calls, calls.c.turn_id).where(calls.c.stream == any_(STREAMS)).correlate(None),
    rows_of(events, events.c.turn_id).where(events.c.stream == any_(STREAMS)),
)
_CHOSEN = {
    streams: streams.c.name == any_(STREAMS),
    commits: commits.c.streams.overlap(STREAMS),
    events: events.c.stream == any_(STREAMS),
    turns: turns.c.id.in_(_TURN_IDS),
    calls: calls.c.turn_id.in_(_TURN_IDS),
    runs: runs.c.stream == any_(STREAMS),
    closed_prefixes: false(),
    subscriptions: false(),
    turn_streams: turn_streams.c.turn_id.in_(_TURN_IDS),
    texts: tuple_(texts.c.stream, texts.c.digest).in_(
        rows_of(turns, turns.c.stream, func.unnest(turns.c.texts)).where(turns.c.id.in_(_TURN_IDS))
    ),
}
_UNBOUNDED = ("metadata", "body", "facts", "streams", "input", "result")


class Selection:
    """Columns of a table's rows, in the order of its key."""

    def __init__(self, table: Table, *columns: Any) -> None:
        self._table = table
        lengths = (func.octet_length(cast(c, Text)) for c in table.c if c.name in _UNBOUNDED)
        size = sum((func.coalesce(length, 0) for length in lengths), literal(0)).label("size")
        both = [rows_of(table, *each).order_by(*table.primary_key) for each in (columns, [size])]
        both[0] = both[0].select_from(with_cuts(table))
        self._all = [Query(rows) for rows in both]
        self._chosen = [Query(rows.where(_CHOSEN[table])) for rows in both]

    def scan(
        self, transaction: Transaction, timeout: float, tenant: str, streams: list[str] | None
    ) -> Scan:
        """The rows that go with these streams, or all of the tenant's."""
        queries = self._all if streams is None else self._chosen
        rows, sizes = (query(tenant=tenant, streams=streams) for query in queries)
        return Scan(transaction, timeout, self._table.name, rows, sizes)
