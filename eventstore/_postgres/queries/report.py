"""All that the HTML report reads about a list of streams."""

from sqlalchemy import ARRAY, Text, Uuid, any_, bindparam, case, cast, select, union

from eventstore._postgres.queries.listing import utf8
from eventstore._postgres.query import Query
from eventstore._postgres.tables import events, streams, texts, turn_streams, turns

_tenant, _start, _end = bindparam("tenant"), bindparam("start"), bindparam("end")
_chosen = any_(cast(bindparam("streams"), ARRAY(Text)))
_e, _t = events.c, turns.c

# A stream whose only turn lost has no events, but it has a story.
MEMBERS = Query(
    union(
        select(streams.c.name)
        .where(streams.c.tenant == _tenant, streams.c.version > 0)
        .where(streams.c.name >= _start, streams.c.name < _end),
        select(_t.stream).where(_t.tenant == _tenant, _t.stream >= _start, _t.stream < _end),
    ).order_by("name")
)

EVENTS = Query(
    select(
        *(_e.stream, _e.version, _e.kind, _e.section, _e.name, _e.origin, utf8(_e.body)),
        *(_e.actor, _e.recorded_at, cast(_e.commit_id, Text), cast(_e.turn_id, Text)),
        *(utf8(_e.metadata), _e.salt.is_(None).label("erased")),
    )
    .where(_e.tenant == _tenant, _e.stream == _chosen)
    .order_by(_e.stream, _e.version)
)

VISITS = Query(
    select(cast(turn_streams.c.turn_id, Text), turn_streams.c.stream).where(
        turn_streams.c.tenant == _tenant, turn_streams.c.stream == _chosen
    )
)

_visitors = any_(cast(cast(bindparam("visitors"), ARRAY(Text)), ARRAY(Uuid)))

# The turns on the streams, and those that visited them. Only the former bring their contexts.
TURN_PARTS = Query(
    select(
        cast(_t.id, Text).label("turn_id"),
        *(_t.stream, _t.actor, _t.mode, _t.key, _t.opened_at, _t.outcome, _t.recorded_at),
        *(_t.salt.is_(None).label("erased"), utf8(_t.facts)),
        case((_t.stream == _chosen, utf8(_t.body))).label("body"),
    )
    .where(_t.tenant == _tenant, (_t.stream == _chosen) | (_t.id == _visitors))
    .order_by(_t.opened_at, _t.id, _t.part)
)

TEXTS = Query(
    select(texts.c.digest, utf8(texts.c.body)).where(
        texts.c.tenant == _tenant, texts.c.stream == _chosen
    )
)
