"""All that the HTML report reads about a list of streams."""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Text,
    Uuid,
    any_,
    bindparam,
    case,
    cast,
    func,
    select,
    union,
)

from eventstore._postgres.queries.listing import utf8
from eventstore._postgres.query import Query
from eventstore._postgres.tables import calls, events, streams, texts, turn_streams, turns

_tenant, _start, _end = (bindparam(name, type_=Text) for name in ("tenant", "start", "end"))
_chosen = any_(cast(bindparam("streams"), ARRAY(Text)))
_e, _t, _v = events.c, turns.c, turn_streams.c

# A stream whose only turn lost has no events, but it has a story.
MEMBERS = Query(
    union(
        select(streams.c.name)
        .where(streams.c.tenant == _tenant, streams.c.version > 0)
        .where(streams.c.name >= _start, streams.c.name < _end),
        select(_t.stream).where(_t.tenant == _tenant, _t.stream >= _start, _t.stream < _end),
    ).order_by("name")
)

KNOWN = Query(
    union(
        select(streams.c.name).where(
            streams.c.tenant == _tenant, streams.c.version > 0, streams.c.name == _chosen
        ),
        select(_t.stream).where(_t.tenant == _tenant, _t.stream == _chosen),
        select(_v.stream).where(_v.tenant == _tenant, _v.stream == _chosen),
    )
)


def _since(column: ColumnElement[Any]) -> ColumnElement[Any]:
    return case((_e.recorded_at >= bindparam("since"), column)).label(column.name)


# Of the events before `since`, only what the fold needs, and no content.
EVENTS = Query(
    select(
        *(_e.stream, _e.version, _e.kind, _e.section, _e.name, _e.origin, _since(utf8(_e.body))),
        *(_since(_e.actor), _since(_e.recorded_at), _since(utf8(_e.metadata))),
        *(_since(cast(_e[name], Text).label(name)) for name in ("commit_id", "turn_id")),
        _e.salt.is_(None).label("erased"),
        _e.body.is_not(None).label("has_body"),
    )
    .where(_e.tenant == _tenant, _e.stream == _chosen, _e.recorded_at <= bindparam("until"))
    .order_by(_e.stream, _e.version)
)

SOME_EVENTS = Query(
    EVENTS.statement.where(_e.version == any_(cast(bindparam("versions"), ARRAY(BigInteger))))
)

VISITS = Query(
    select(cast(_v.turn_id, Text), _v.stream).where(_v.tenant == _tenant, _v.stream == _chosen)
)

_visitors = any_(cast(cast(bindparam("visitors"), ARRAY(Text)), ARRAY(Uuid)))
_ended = func.max(_t.recorded_at)

# Of the turns on the streams and those that visited them, the `last` that ended in a stretch.
TURN_IDS = Query(
    select(cast(_t.id, Text).label("turn_id"))
    .where(_t.tenant == _tenant, (_t.stream == _chosen) | (_t.id == _visitors))
    .group_by(_t.id)
    .having(_ended.between(bindparam("since"), bindparam("until")))
    .order_by(_ended.desc())
    .limit(cast(bindparam("last"), BigInteger))
)

_ids = any_(cast(cast(bindparam("ids"), ARRAY(Text)), ARRAY(Uuid)))

# A visitor brings its body only for the bound that refused it.
TURN_PARTS = Query(
    select(
        cast(_t.id, Text).label("turn_id"),
        *(_t.stream, _t.actor, _t.mode, _t.key, _t.opened_at, _t.outcome, _t.recorded_at),
        *(_t.salt.is_(None).label("erased"), utf8(_t.facts)),
        case(((_t.stream == _chosen) | (_t.outcome == "refused"), utf8(_t.body))).label("body"),
    )
    .where(_t.tenant == _tenant, _t.id == _ids)
    .order_by(_t.opened_at, _t.id, _t.part)
)

CALLS = Query(
    select(cast(calls.c.turn_id, Text), calls.c.name, utf8(calls.c.body))
    .where(calls.c.tenant == _tenant, calls.c.turn_id == _ids, calls.c.stream == _chosen)
    .where(calls.c.stage == "returned", calls.c.body.is_not(None))
    .order_by(calls.c.turn_id, calls.c.number)
)

TEXTS = Query(
    select(texts.c.digest, utf8(texts.c.body)).where(
        texts.c.tenant == _tenant, texts.c.stream == _chosen
    )
)
SOME_TEXTS = Query(TEXTS.statement.where(texts.c.digest == any_(bindparam("digests"))))
