"""Pages of events, streams and turn records, and the parts of one record."""

from collections.abc import Callable
from functools import cache
from operator import gt, lt
from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    ColumnElement,
    DateTime,
    FromClause,
    Text,
    Uuid,
    any_,
    bindparam,
    case,
    cast,
    exists,
    func,
    or_,
    select,
    tuple_,
    union,
)
from sqlalchemy.dialects.postgresql import aggregate_order_by

from eventstore._model.names import FILES
from eventstore._postgres.query import Query
from eventstore._postgres.tables import events, streams, texts, turns

_TENANT, _STREAM = bindparam("tenant", type_=Text), bindparam("stream", type_=Text)
_TIME = DateTime(timezone=True)
_AFTER_TIME = cast(bindparam("after_time"), _TIME)
_LIMIT = cast(bindparam("limit"), BigInteger)


def utf8(column: ColumnElement[Any]) -> ColumnElement[bytes]:
    """A column of JSON text as bytes, which is what the codec reads."""
    return func.textsend(column).label(column.name)


def event_columns(table: FromClause) -> list[ColumnElement[Any]]:
    """What `event_of` needs of `events`, or of a subquery of it: an `Entry`, then the rest."""
    c = table.c
    return [
        *(c.version, c.kind, c.section, c.name, c.origin, utf8(c.body)),
        *(c.stream, c.actor, c.recorded_at, cast(c.turn_id, Text), utf8(c.metadata)),
        cast(c.commit_id, Text),
    ]


def _events(backwards: bool) -> Query[Any]:
    """Up to `limit` events in a range of versions, and none after those that fill `room` bytes.

    A toasted value's length is stored beside it, so what is cut off is never read.
    """
    c = events.c
    body, metadata = (func.coalesce(func.octet_length(text), 0) for text in (c.body, c.metadata))
    size = body + metadata
    order = c.version.desc() if backwards else c.version
    page = (
        select(events, func.sum(size).over(order_by=order, rows=(None, -1)).label("before"))
        .where(c.tenant == _TENANT, c.stream == _STREAM)
        .where(c.version.between(bindparam("first"), bindparam("last")))
        .order_by(order)
        .limit(_LIMIT)
        .subquery()
    )
    return Query(
        select(*event_columns(page))
        .where(func.coalesce(page.c.before, 0) < bindparam("room"))
        .order_by(page.c.version.desc() if backwards else page.c.version)
    )


EVENTS_FORWARDS, EVENTS_BACKWARDS = _events(False), _events(True)

STREAM_VERSION = Query(
    select(streams.c.version).where(streams.c.tenant == _TENANT, streams.c.name == _STREAM)
)

TENANTS = Query(
    select(streams.c.tenant).where(streams.c.version > 0).distinct().order_by(streams.c.tenant)
)


def _newest(column: ColumnElement[Any], stream: Any, name: Any, *kinds: str) -> ColumnElement[Any]:
    """A column of a name's newest event. `migrations/sql/0004` says why it is sought so."""
    c = events.c
    return (
        select(column)
        .where(c.tenant == _TENANT, c.stream == stream, c.name.between(name, name))
        .where(c.kind.in_(kinds))
        .order_by(c.name.desc(), c.version.desc())
        .limit(1)
        .correlate_except(events)
        .scalar_subquery()
    )


@cache
def streams_page(*, recent: bool, by_names: bool, by_fragment: bool, resumed: bool) -> Query[Any]:
    """Streams from `start` to `end`, with the bodies of the values `value_names`.

    The options add the parameters `names`, `fragment`, and `after_name` and `after_time`.
    """
    c = streams.c
    end = cast(bindparam("end"), Text)
    found = select(c.name, c.version, c.updated_at).where(c.tenant == _TENANT, c.version > 0)
    found = found.where(c.name >= bindparam("start"), or_(end.is_(None), c.name < end))
    of_files = func.starts_with(
        cast(bindparam("start"), Text), FILES, type_=Boolean
    )  # As `is_listed` has it.
    found = found.where(or_(of_files, ~func.starts_with(c.name, FILES, type_=Boolean)))
    if by_names:
        found = found.where(c.name == any_(cast(bindparam("names"), ARRAY(Text))))
    if by_fragment:
        added = _newest(
            events.c.version, c.name, bindparam("fragment"), "add", "replace", "compact"
        )
        found = found.where(added.is_not(None))
    if resumed and recent:
        found = found.where(c.updated_at <= _AFTER_TIME)
        found = found.where(or_(c.updated_at < _AFTER_TIME, c.name > bindparam("after_name")))
    elif resumed:
        found = found.where(c.name > bindparam("after_name"))

    def order(table: FromClause) -> list[ColumnElement[Any]]:
        return [table.c.updated_at.desc(), table.c.name] if recent else [table.c.name]

    # The lookups stand outside the limit, so that only the streams of the page pay for them.
    page = found.order_by(*order(streams)).limit(_LIMIT).subquery()
    last_kind = select(events.c.kind).where(
        events.c.tenant == _TENANT,
        events.c.stream == page.c.name,
        events.c.version == page.c.version,
    )
    names = func.unnest(cast(bindparam("value_names"), ARRAY(Text))).table_valued("name")
    names = names.render_derived("wanted")
    body = _newest(utf8(events.c.body), page.c.name, names.c.name, "put", "unset")
    return Query(
        select(
            page,
            func.array(select(body).select_from(names).scalar_subquery()).label("bodies"),
            (last_kind.scalar_subquery() == "erase").label("erased"),
        ).order_by(*order(page))
    )


def if_given(name: str, type_: Any, condition: Callable[[Any], Any]) -> ColumnElement[bool]:
    """A condition on a parameter that may be NULL. The planner sees which, and drops the rest."""
    value = cast(bindparam(name), type_)
    return or_(value.is_(None), condition(value))


def in_stretch(time: ColumnElement[Any]) -> list[ColumnElement[bool]]:
    """From the parameter `since` up to, but not including, `until`."""
    return [
        if_given("since", _TIME, lambda since: time >= since),
        if_given("until", _TIME, lambda until: time < until),
    ]


def _in_streams(stream: ColumnElement[Any]) -> list[ColumnElement[bool]]:
    return [
        if_given("stream", Text, lambda name: stream == name),
        if_given("start", Text, lambda start: stream >= start),
        if_given("end", Text, lambda end: stream < end),
    ]


def _turns(backwards: bool) -> Query[Any]:
    """The last part of each turn that passes the filters, beyond a time and an id."""
    c, later = turns.c, turns.alias("later").c
    place, beyond = (c.recorded_at, c.id), lt if backwards else gt
    after_id, earlier = cast(bindparam("after_id"), Uuid), turns.alias("earlier").c
    earlier_facts = (
        select(func.array_agg(aggregate_order_by(func.textsend(earlier.facts), earlier.part)))
        .where(earlier.tenant == _TENANT, earlier.id == c.id, earlier.part < c.part)
        .scalar_subquery()
    )
    is_incremental = func.strpos(c.facts, '"incremental":true') > 0
    body_end = func.textsend(func.right(c.body, 12_100))  # Room for the longest error message.
    return Query(
        select(
            *(cast(c.id, Text).label("turn_id"), c.stream, c.actor, c.outcome, c.mode, c.key),
            *(c.opened_at, c.recorded_at, utf8(c.facts), c.salt.is_(None).label("erased")),
            case((is_incremental, earlier_facts)).label("earlier_facts"),
            case((c.outcome.not_in(["saved", "committed"]), body_end)).label("body_end"),
        )
        .where(c.tenant == _TENANT, *_in_streams(c.stream), *in_stretch(c.recorded_at))
        .where(
            c.part >= 0,  # A part -1 is what a prune has left.
            if_given("actor", Text, lambda actor: c.actor == actor),
            if_given("key", Text, lambda key: c.key == key),
            if_given("outcomes", ARRAY(Text), lambda outcomes: c.outcome == any_(outcomes)),
            if_given("ids", ARRAY(Text), lambda ids: c.id == any_(cast(ids, ARRAY(Uuid)))),
            if_given("after_time", _TIME, lambda at: beyond(tuple_(*place), tuple_(at, after_id))),
        )
        .where(
            ~exists().where(
                later.tenant == _TENANT,
                later.tenant == c.tenant,
                later.id == c.id,
                later.part > c.part,
            )
        )
        .order_by(*(column.desc() if backwards else column for column in place))
        .limit(_LIMIT)
    )


TURNS_FORWARDS, TURNS_BACKWARDS = _turns(False), _turns(True)


def _writers() -> Query[Any]:
    """The turns that wrote the fragment `fragment`. If its id was assigned, it names `version`."""
    c, fragment = events.c, bindparam("fragment", type_=Text)
    writes = (
        select(cast(c.turn_id, Text))
        .where(c.tenant == _TENANT, *_in_streams(c.stream), c.turn_id.is_not(None))
        .where(c.kind.in_(["add", "replace", "compact"]))
    )
    by_assigned_id = writes.where(
        c.version == cast(bindparam("version"), BigInteger),
        func.eventstore.assigned_id(c.stream, c.version) == fragment,
    )
    return Query(union(writes.where(c.name == fragment), by_assigned_id))


WRITERS = _writers()

TURN_PARTS = Query(
    select(turns.c.stream, turns.c.part, turns.c.salt.is_(None).label("erased"), utf8(turns.c.body))
    .where(turns.c.part >= 0)
    .where(turns.c.tenant == _TENANT, turns.c.id == cast(bindparam("turn_id"), Uuid))
    .order_by(turns.c.part)
)

TEXTS = Query(
    select(texts.c.digest, utf8(texts.c.body))
    .where(texts.c.tenant == _TENANT, texts.c.stream == _STREAM)
    .where(texts.c.digest == any_(bindparam("digests")))
)
