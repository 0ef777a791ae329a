"""The feed: numbering commits, and reading them in that order."""

from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    DateTime,
    Select,
    Text,
    bindparam,
    cast,
    func,
    or_,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import ARRAY

from eventstore._postgres.link import Statement
from eventstore._postgres.queries.listing import event_columns
from eventstore._postgres.query import Query
from eventstore._postgres.tables import commits, cuts, events, prunes


class Numbered(NamedTuple):
    end: int
    more: bool


class Commit(NamedTuple):
    position: int
    recorded_at: datetime
    streams: list[str]
    versions: list[int]
    sizes: list[int]


def number(tenant: str, limit: int, lock_wait_ms: int) -> Statement[Numbered]:
    sql = "SELECT * FROM eventstore.number_feed_v1($1, $2, $3)"
    return Statement(sql, (tenant, limit, lock_wait_ms), row=Numbered._make)


COMMITS = Query(
    select(*commits.c[Commit._fields])
    .where(commits.c.tenant == bindparam("tenant"), commits.c.position > bindparam("after"))
    .order_by(commits.c.position)
    .limit(bindparam("limit")),
    Commit,
)

PRUNINGS = Query(select(prunes.c.steps).where(prunes.c.tenant == bindparam("tenant")))
_end = cast(bindparam("end"), Text)
PRUNED_AFTER = Query(
    select(cuts.c.stream)
    .where(cuts.c.tenant == bindparam("tenant"), cuts.c.pruned_position > bindparam("after"))
    .where(cuts.c.stream >= bindparam("prefix"), or_(_end.is_(None), cuts.c.stream < _end))
    .limit(1)
)


def _events_of_spans(*conditions: ColumnElement[bool]) -> Select[Any]:
    """Takes an array for each field of the spans. Stops once it has passed `bytes`."""
    fields: dict[str, Any] = {
        "stream": Text,
        **dict.fromkeys(("first", "last", "shift"), BigInteger),
        "recorded_at": DateTime(timezone=True),
    }
    arrays = (cast(bindparam(name), ARRAY(type_)) for name, type_ in fields.items())
    span = func.unnest(*arrays).table_valued(*fields).render_derived("span")
    found = (
        select(events)
        .where(
            events.c.tenant == bindparam("tenant"),
            events.c.stream == span.c.stream,
            events.c.version.between(span.c.first, span.c.last),
            events.c.recorded_at == span.c.recorded_at,  # No namesake after `erase_tenant`.
            *conditions,
        )
        .offset(0)  # One index range for each span, whatever the statistics say.
        .lateral()
    )
    position = span.c.shift + found.c.version
    body, metadata = (func.coalesce(func.octet_length(c), 0) for c in found.c["body", "metadata"])
    size = body + metadata
    before = func.sum(size).over(order_by=position, rows=(None, 0)) - size
    page = (
        select(found, position.label("position"), before.label("before"))
        .join_from(span, found, true())
        .subquery()
    )
    return (
        select(*event_columns(page), page.c.position)
        .where(page.c.before < bindparam("bytes"))
        .order_by(page.c.position)
    )


EVENTS = Query(_events_of_spans())
FRAGMENT_EVENTS = Query(_events_of_spans(events.c.section.is_not(None)))
