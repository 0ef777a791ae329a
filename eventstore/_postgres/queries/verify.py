"""What verification asks besides the stored rows. None of it uses the schema's functions."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    DateTime,
    FromClause,
    Table,
    Text,
    and_,
    any_,
    bindparam,
    cast,
    except_,
    func,
    or_,
    select,
    true,
    union,
)
from sqlalchemy.dialects.postgresql import JSONB

from eventstore._postgres.queries.stored import (
    CUT,
    HORIZON,
    STREAMS,
    Selection,
    columns_of,
    is_chosen,
    rows_of,
    with_cuts,
)
from eventstore._postgres.query import Query
from eventstore._postgres.tables import (
    calls,
    commits,
    counters,
    cuts,
    events,
    feeds,
    outlines,
    prunes,
    search_entries,
    search_vectors,
    snapshots,
    streams,
    subscriptions,
    texts,
    turn_streams,
    turns,
)

_LIMIT = bindparam("limit", type_=BigInteger)
_IS_ERASURE = events.c.kind.in_(["erase", "redact"])
_recorded_at = events.c.recorded_at


def _as_hashed(table: Table) -> list[Any]:
    """Bodies and times come as bytes: that is quicker, and even an edited time can be read."""
    return [
        func.timestamptz_send(column).label(column.name)
        if isinstance(column.type, DateTime)
        else func.convert_to(column, "UTF8").label("body")
        if column.name == "body"
        else column
        for column in columns_of(table)
    ]


def _has(table: FromClause, *conditions: ColumnElement[bool]) -> ColumnElement[Any]:
    """True or NULL. Unlike `EXISTS`, it is one index lookup whatever the statistics say."""
    lookup = rows_of(table, true()).where(*conditions).correlate_except(table)
    return lookup.limit(1).scalar_subquery()


_needed = func.unnest(turns.c.texts).table_valued("digest").render_derived()
_text_count = func.count(
    _has(texts, texts.c.stream == turns.c.stream, texts.c.digest == _needed.c.digest)
)
_is_sealed = _has(turns, turns.c.id == events.c.turn_id, turns.c.seal == events.c.turn_seal)
_last_cutoff = rows_of(prunes, prunes.c.pruned_before).scalar_subquery()
_later = cuts.alias("later")
_own_cutoff = (
    rows_of(_later, _later.c.pruned_before)
    .where(_later.c.stream == events.c.stream)
    .order_by(_later.c.version.desc())
    .limit(1)
    .correlate(events)
    .scalar_subquery()
)
# A prune deletes a record first, and then moves its link to another stream to that one's horizon.
_is_pruned = and_(
    _has(turns, turns.c.id == events.c.turn_id, turns.c.part >= 0).is_(None),
    or_(
        _own_cutoff > _recorded_at,
        and_(
            _last_cutoff > _recorded_at,
            _has(
                turn_streams,
                turn_streams.c.stream == events.c.stream,
                turn_streams.c.turn_id == events.c.turn_id,
            ),
        ),
    ),
)
# A turn that opened before a cutoff may store a last part after its first ones were pruned.
_other = turns.alias("other")
_outlived_prune = and_(
    turns.c.part > 0,
    turns.c.opened_at < _last_cutoff,
    _has(_other, _other.c.id == turns.c.id, _other.c.part.between(0, turns.c.part - 1)).is_(None),
)

SELECTIONS = {
    "events": Selection(
        events,
        *_as_hashed(events),
        *CUT,
        _has(commits, commits.c.id == events.c.commit_id).label("has_commit"),
        or_(events.c.turn_id.is_(None), _is_sealed, _is_pruned).label("has_turn"),
    ),
    "turns": Selection(
        turns,
        *_as_hashed(turns),
        select(_text_count).select_from(_needed).scalar_subquery().label("texts_found"),
        _outlived_prune.label("outlived_prune"),
    ),
    "calls": Selection(calls, *_as_hashed(calls)),
    "texts": Selection(texts, *_as_hashed(texts)),
}

HEADS = Query(
    rows_of(streams, *_as_hashed(streams), *HORIZON)
    .select_from(with_cuts(streams))
    .where(streams.c.name == any_(STREAMS))
)
COUNTERS = Query(rows_of(counters, counters).where(counters.c.stream == any_(STREAMS)))
OUTLINES = Query(rows_of(outlines, outlines).where(outlines.c.stream == any_(STREAMS)))
SNAPSHOTS = Query(rows_of(snapshots, snapshots).where(snapshots.c.stream == any_(STREAMS)))

TURN_WITH_TEXT = Query(
    rows_of(turns, turns.c.id)
    .where(turns.c.stream == bindparam("stream"), bindparam("digest") == any_(turns.c.texts))
    .order_by(turns.c.recorded_at)
    .limit(1)
)


def _emptied() -> Query[Any]:
    """Streams with a version or a counter, but no event."""
    known = union(
        rows_of(streams, streams.c.name.label("stream")).where(streams.c.version > 0),
        rows_of(counters, counters.c.stream),
    ).subquery()
    stream = known.c.stream
    lost = select(stream).where(
        is_chosen(stream), _has(events, events.c.stream == stream).is_(None)
    )
    return Query(lost.order_by(stream).limit(_LIMIT))


def _rewound() -> Query[Any]:
    """Streams that a commit has taken further than their own row says."""
    parts = func.unnest(commits.c.streams, commits.c.versions).table_valued("stream", "version")
    written = parts.render_derived()
    reach = (
        rows_of(commits, written.c.stream, func.max(written.c.version).label("reached"))
        .join_from(commits, written, true())
        .where(is_chosen(written.c.stream))
        .group_by(written.c.stream)
        .subquery()
    )
    stored = rows_of(streams, streams.c.version).where(streams.c.name == reach.c.stream)
    version = func.coalesce(stored.scalar_subquery(), 0)
    rewound = select(reach, version.label("version")).where(reach.c.reached > version)
    return Query(rewound.order_by(reach.c.stream).limit(_LIMIT))


def _unaccounted_turns() -> Query[Any]:
    """Destroyed records that nothing accounts for.

    A record is rightly destroyed if one of its streams had an erasure after the turn read it, or
    if a history that it read is gone, as after a restore.
    """
    reads = cast(turns.c.facts, JSONB).op("->")("reads")
    seen = func.jsonb_each(reads).table_valued("key", "value")
    version = cast(seen.c.value, BigInteger)
    is_there = _has(
        events,
        events.c.stream == seen.c.key,
        events.c.version == version,
        events.c.recorded_at <= turns.c.opened_at,
    )
    read_what_is_gone = select(seen.c.key).where(version > 0, is_there.is_(None)).exists()
    destroyed = rows_of(turns, turns.c.id).where(
        turns.c.salt.is_(None), turns.c.part >= 0, is_chosen(turns.c.stream), ~read_what_is_gone
    )

    erasures = (
        rows_of(events, events.c.stream, func.max(events.c.version).label("version"))
        .where(_IS_ERASURE)
        .group_by(events.c.stream)
        .cte("erasures")
    )
    touched = union(
        rows_of(turns, turns.c.id, erasures).where(turns.c.stream == erasures.c.stream),
        rows_of(turn_streams, turn_streams.c.turn_id, erasures).where(
            turn_streams.c.stream == erasures.c.stream
        ),
    ).cte("touched")
    # A turn may have saved to a stream, and read it only after its erasure.
    read = func.min(func.coalesce(cast(reads.op("->")(touched.c.stream), BigInteger), 0))
    read_by = rows_of(turns, func.coalesce(read, 0)).where(
        turns.c.id == touched.c.id, is_chosen(turns.c.stream)
    )
    erased = select(touched.c.id).where(touched.c.version > read_by.scalar_subquery())

    left = except_(destroyed, erased).subquery()
    own = rows_of(turns, func.min(turns.c.stream)).where(turns.c.id == left.c.id)
    found = select(own.scalar_subquery().label("stream"), cast(left.c.id, Text).label("id"))
    return Query(found.order_by("stream", "id").limit(_LIMIT))


def _unaccounted_calls() -> Query[Any]:
    """Destroyed calls that nothing accounts for.

    They go with the records of the attempts under their key, which are checked themselves. A
    killed attempt has no record, so one of its streams must have had an erasure, or be absent.
    """
    erasures = rows_of(events, events.c.stream).where(_IS_ERASURE)
    is_absent = _has(streams, streams.c.name == turn_streams.c.stream).is_(None)
    erased_turns = union(
        rows_of(turns, turns.c.id).where(turns.c.salt.is_(None)),
        rows_of(turn_streams, turn_streams.c.turn_id).where(
            or_(turn_streams.c.stream.in_(erasures), is_absent)
        ),
    )
    keys = union(
        rows_of(turns, turns.c.key).where(turns.c.salt.is_(None)),
        rows_of(calls, calls.c.key).where(calls.c.stream.in_(erasures)),
        rows_of(calls, calls.c.key).where(calls.c.turn_id.in_(erased_turns)),
    )
    destroyed = calls.c.salt.is_(None), is_chosen(calls.c.stream)
    left = except_(rows_of(calls, calls.c.key).where(*destroyed), keys).subquery()
    found = rows_of(calls, calls.c.stream, calls.c.turn_id).where(
        calls.c.key == left.c.key, *destroyed
    )
    return Query(found.distinct().order_by("stream", "turn_id").limit(_LIMIT))


def _stray_index_rows(index: Table) -> Any:
    is_live = _has(
        events,
        events.c.stream == index.c.stream,
        events.c.version == index.c.version,
        events.c.body.is_not(None),
    )
    strays = rows_of(index, index.c.stream, index.c.version)
    return strays.where(is_chosen(index.c.stream), is_live.is_(None))


EMPTIED, REWOUND = _emptied(), _rewound()
UNACCOUNTED_TURNS, UNACCOUNTED_CALLS = _unaccounted_turns(), _unaccounted_calls()
_strays = union(*map(_stray_index_rows, (search_entries, search_vectors)))
STRAY_INDEX_ROWS = Query(_strays.order_by("stream", "version").limit(_LIMIT))
_feed_end = func.coalesce(rows_of(feeds, feeds.c.position).scalar_subquery(), 0)
SUBSCRIPTIONS_AHEAD = Query(
    rows_of(subscriptions, subscriptions.c.name, subscriptions.c.prefix)
    .where(subscriptions.c.position > _feed_end, STREAMS.is_(None))
    .limit(_LIMIT)
)
