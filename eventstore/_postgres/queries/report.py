"""All that the HTML report reads about a list of streams."""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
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
from eventstore._postgres.queries.stored import HORIZON, STREAMS, is_chosen, rows_of, with_cuts
from eventstore._postgres.query import Query
from eventstore._postgres.tables import calls, events, streams, texts, turn_streams, turns

_chosen = any_(STREAMS)
_ids = any_(cast(cast(bindparam("ids"), ARRAY(Text)), ARRAY(Uuid)))
_c, _e, _t, _v = calls.c, events.c, turns.c, turn_streams.c

KNOWN = Query(
    union(
        rows_of(streams, streams.c.name).where(streams.c.version > 0, streams.c.name == _chosen),
        rows_of(turns, _t.stream).where(_t.stream == _chosen),
        rows_of(turn_streams, _v.stream).where(_v.stream == _chosen),
    )
)
HORIZONS = Query(
    rows_of(streams, streams.c.name, HORIZON.horizon)
    .select_from(with_cuts(streams))
    .where(streams.c.name == _chosen, HORIZON.horizon > 0)
)


def _since(column: Any) -> Any:
    return case((_e.recorded_at >= bindparam("since"), column)).label(column.name)


# Of the events before `since`, only what the fold needs, and no content.
EVENTS = Query(
    rows_of(
        events,
        *(_e.stream, _e.version, _e.kind, _e.section, _e.name, _e.origin, _since(utf8(_e.body))),
        *(_since(_e.actor), _since(_e.recorded_at), _since(utf8(_e.metadata))),
        *(_since(cast(_e[name], Text).label(name)) for name in ("commit_id", "turn_id")),
        _e.salt.is_(None).label("erased"),
        _e.body.is_not(None).label("has_body"),
    )
    .where(_e.stream == _chosen, _e.recorded_at <= bindparam("until"))
    .order_by(_e.stream, _e.version)
)

SOME_EVENTS = Query(
    EVENTS.statement.where(_e.version == any_(cast(bindparam("versions"), ARRAY(BigInteger))))
)

_visitors = rows_of(turn_streams, _v.turn_id).where(_v.stream == _chosen)
_parts = union(
    rows_of(turns, _t.id, _t.recorded_at).where(_t.stream == _chosen, _t.part >= 0),
    rows_of(turns, _t.id, _t.recorded_at).where(_t.id.in_(_visitors), _t.part >= 0),
).subquery()
_ended = func.max(_parts.c.recorded_at)

# Of the turns on the streams and those that read or wrote them, the `last` that ended in a stretch.
TURN_IDS = Query(
    select(cast(_parts.c.id, Text).label("turn_id"))
    .group_by(_parts.c.id)
    .having(_ended.between(bindparam("since"), bindparam("until")))
    .order_by(_ended.desc())
    .limit(cast(bindparam("last"), BigInteger))
)

# A turn on another stream brings its body only for the bound that refused it.
TURN_PARTS = Query(
    rows_of(
        turns,
        cast(_t.id, Text).label("turn_id"),
        *(_t.stream, _t.actor, _t.mode, _t.key, _t.opened_at, _t.outcome, _t.recorded_at),
        *(_t.salt.is_(None).label("erased"), utf8(_t.facts)),
        case((is_chosen(_t.stream) | (_t.outcome == "refused"), utf8(_t.body))).label("body"),
    )
    .where(_t.id == _ids, _t.part >= 0)  # A part -1 is what a prune has left.
    .order_by(_t.opened_at, _t.id, _t.part)
)

# What the turns `ids` stored of their calls, and what other attempts at their `works` did.
CALLS = Query(
    rows_of(
        calls,
        *(cast(_c.turn_id, Text), _c.number, _c.stream, _c.recorded_at, _c.key, _c.name, _c.stage),
        *(_c.fingerprint, utf8(_c.body)),
    )
    .where((_c.turn_id == _ids) | (_c.key == any_(cast(bindparam("works"), ARRAY(Text)))))
    .where(is_chosen(_c.stream), _c.body.is_not(None))
    .order_by(_c.recorded_at, _c.number)
)

TEXTS = Query(rows_of(texts, texts.c.digest, utf8(texts.c.body)).where(texts.c.stream == _chosen))
SOME_TEXTS = Query(TEXTS.statement.where(texts.c.digest == any_(bindparam("digests"))))
