"""What the console reads besides the store's own listings."""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Text,
    Uuid,
    any_,
    bindparam,
    cast,
    func,
    or_,
    union_all,
)

from eventstore._postgres.queries.listing import utf8
from eventstore._postgres.queries.stored import STREAMS, rows_of
from eventstore._postgres.query import Query
from eventstore._postgres.tables import events, runs, streams, turns

_e, _t = events.c, turns.c
_STREAM = bindparam("stream", type_=Text)
SECTIONS = "history", "messages"  # The first that has any fragment holds the conversation.
_PREVIEW_DEPTH = 20  # Events, so that a stream without messages is not read to its start.
_LONGEST_PREVIEW = 20_000  # Bytes.


def _version(name: str) -> Any:
    return cast(bindparam(name), BigInteger)


def _of_stream(*columns: Any) -> Any:
    return rows_of(events, *columns).where(_e.stream == _STREAM)


def _previews() -> Query[Any]:
    """The body of the last event in each stream's history, if it is recent and short."""
    s = streams.c
    last = (
        rows_of(events, func.textsend(_e.body))
        .where(_e.stream == s.name, _e.version > s.version - _PREVIEW_DEPTH)
        .where(_e.section.in_(list(SECTIONS)), _e.kind != "compact")
        .where(func.coalesce(func.octet_length(_e.body), 0) < _LONGEST_PREVIEW)
        .order_by(_e.version.desc())
        .limit(1)
        .scalar_subquery()
    )
    return Query(rows_of(streams, s.name, last.label("body")).where(s.name == any_(STREAMS)))


PREVIEWS = _previews()

_writes = _of_stream(
    *(_e.version, _e.kind, _e.origin, _e.recorded_at, _e.actor, cast(_e.turn_id, Text)),
    _e.salt.is_(None).label("erased"),
).where(_e.section == bindparam("section"), _e.kind.in_(["add", "replace"]))

# Who wrote a section from `first` up to `before`, and who replaced the fragments `ids` later.
WRITES = Query(
    union_all(
        _writes.where(_e.version >= _version("first"), _e.version < _version("before")),
        _writes.where(
            _e.name == any_(cast(bindparam("ids"), ARRAY(Text))), _e.version >= _version("before")
        ),
    ).order_by("version")
)

LAST_ERASURE = Query(
    _of_stream(_e.version, _e.recorded_at)
    .where(_e.kind == "erase")
    .order_by(_e.version.desc())
    .limit(1)
)

# When the stream's next event from `version` on was written.
TIME_AT = Query(
    _of_stream(_e.recorded_at)
    .where(_e.version >= _version("version"))
    .order_by(_e.version)
    .limit(1)
)

ANY_RUN = Query(rows_of(runs, runs.c.key).where(runs.c.stream == _STREAM).limit(1))

PLACE_OF = Query(
    _of_stream(_e.version)
    .where(_e.name == bindparam("id"), _e.kind.in_(["add", "compact"]))
    .order_by(_e.version.desc())
    .limit(1)
)

# A turn's own events on its stream, after the version that it read and up to `version`.
OWN_EVENTS = Query(
    _of_stream(_e.version, utf8(_e.body))
    .where(_e.version > _version("read"), _e.version <= _version("version"))
    .where(_e.turn_id == cast(bindparam("turn_id"), Uuid))
    .order_by(_e.version)
)

EVENT_AT = Query(_of_stream(_e.recorded_at, utf8(_e.body)).where(_e.version == _version("version")))

# Attempts share a key. Without one, the work is named after the first, and the others say so.
_work = bindparam("work", type_=Text)
ATTEMPTS = Query(
    rows_of(turns, cast(_t.id, Text).label("turn_id"))
    .distinct()
    .where(_t.stream == _STREAM)
    .where(
        or_(
            _t.key == _work,
            "turn:" + cast(_t.id, Text) == _work,
            func.strpos(_t.facts, '"work":"' + _work + '"') > 0,
        )
    )
)
