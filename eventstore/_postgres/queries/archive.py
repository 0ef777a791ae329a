"""The statements of export and import. docs/formats.md has the records."""

from functools import cache
from typing import Any

from sqlalchemy import (
    CTE,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    DateTime,
    Select,
    Text,
    Uuid,
    all_,
    and_,
    any_,
    bindparam,
    case,
    cast,
    column,
    false,
    func,
    literal,
    null,
    or_,
    select,
    true,
    tuple_,
    union_all,
    update,
)
from sqlalchemy.dialects.postgresql import ARRAY, BYTEA, JSON, JSONB, aggregate_order_by, insert

from eventstore._postgres.queries.audit import call
from eventstore._postgres.queries.stored import (
    CUT,
    HORIZON,
    STREAMS,
    TENANT,
    Selection,
    columns_of,
    rows_of,
    with_cuts,
)
from eventstore._postgres.query import Query
from eventstore._postgres.tables import (
    calls,
    closed_prefixes,
    commits,
    cuts,
    events,
    feeds,
    prunes,
    runs,
    streams,
    subscriptions,
    texts,
    turn_streams,
    turns,
)

# The table of each type of record, in the order of the file.
TABLES = {
    "stream": streams,
    "commit": commits,
    "event": events,
    "run": runs,
    "turn": turns,
    "call": calls,
    "link": turn_streams,
    "text": texts,
    "subscription": subscriptions,
    "closed": closed_prefixes,
}
# A stream's time is that of its last event, and no consumer or worker comes along.
_LEFT_OUT = {
    "stream": ("updated_at",),
    "run": (
        *("saves", "deadline", "displaced", "worker", "worker_until"),
        *("cancel_id", "retry_id", "retry_at", "last_chunk"),
    ),
    "link": ("seen",),
    "subscription": ("attempts", "batch_end", "holder", "expires_at"),
}
# In an export of some streams, a link also names the event that its turn read of the stream.
_READ_VERSION, _READ_HASH = Column("version", BigInteger), Column("hash", BYTEA)
_OF_CUTS: dict[str, list[Any]] = {"stream": list(HORIZON), "event": CUT}


def _columns(kind: str) -> list[Column[Any]]:
    return [each for each in columns_of(TABLES[kind]) if each.name not in _LEFT_OUT.get(kind, ())]


def members(kind: str) -> list[Column[Any]]:
    """What a record may hold."""
    of_cuts = [Column(each.name, each.type) for each in _OF_CUTS.get(kind, ())]
    return [*_columns(kind), *of_cuts, *((_READ_VERSION, _READ_HASH) if kind == "link" else ())]


def _unnest(**arrays: Any) -> Any:
    """Arrays side by side as rows, numbered by `place`."""
    rows = func.unnest(*arrays.values()).table_valued(*arrays, with_ordinality="place")
    return rows.render_derived()


def _each(convert: Any, digests: ColumnElement[Any]) -> ColumnElement[Any]:
    """An array with each item converted to or from hex."""
    each = _unnest(digest=digests)
    items = aggregate_order_by(convert(each.c.digest, "hex"), each.c.place)
    return select(func.array_agg(items)).scalar_subquery()


def _as_json(member: Column[Any], whole: bool) -> ColumnElement[Any]:
    if isinstance(member.type, BYTEA):
        return func.encode(member, "hex")
    if isinstance(member.type, DateTime):
        return func.to_char(func.timezone("UTC", member), 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
    if member is turns.c.texts:
        return _each(func.encode, member)
    if isinstance(member.type, ARRAY) and not whole:  # Of a commit, only the chosen streams' part.
        each = _unnest(stream=commits.c.streams, item=member)
        items = func.array_agg(aggregate_order_by(each.c.item, each.c.place))
        return select(items).where(each.c.stream == any_(STREAMS)).scalar_subquery()
    return member


def _event_read() -> list[Any]:
    link = turn_streams.c
    read = cast(cast(turns.c.facts, JSONB).op("->")("reads").op("->")(link.stream), BigInteger)
    of_turn = rows_of(turns, read).where(turns.c.id == link.turn_id).correlate_except(turns)
    version = of_turn.order_by(turns.c.part).limit(1).scalar_subquery()
    hash_ = _stored(events.c.hash, stream=link.stream, version=version)
    return [version.label(_READ_VERSION.name), func.encode(hash_, "hex").label(_READ_HASH.name)]


@cache
def lines(kind: str, whole: bool) -> Selection:
    """Each row's `line`, and whether it `counts` as a stream, an event or a turn."""
    columns = [*_columns(kind), *_OF_CUTS.get(kind, ())]
    fields = [_as_json(member, whole).label(member.name) for member in columns]
    if kind == "link" and not whole:
        fields += _event_read()
    record = select(literal(kind).label("type"), *fields).correlate_except(None).subquery()
    line = select(cast(func.row_to_json(record.table_valued()), Text)).scalar_subquery()
    counts = {"stream": streams.c.version > 0, "turn": turns.c.part == 0}.get(kind, true())
    return Selection(
        TABLES[kind], func.convert_to(line, "UTF8").label("line"), counts.label("counts")
    )


_wanted = _unnest(name=STREAMS).c.name
ABSENT = Query(
    select(_wanted)
    .where(
        ~rows_of(streams).where(streams.c.name == _wanted, streams.c.version > 0).exists(),
        ~rows_of(calls).where(calls.c.stream == _wanted).exists(),
        ~rows_of(turns).where(turns.c.stream == _wanted).exists(),
        ~rows_of(runs).where(runs.c.stream == _wanted).exists(),
    )
    .limit(1)
)
FEED_END = Query(
    rows_of(
        feeds,
        func.coalesce(func.max(feeds.c.position), 0).label("position"),
        rows_of(prunes, prunes.c.pruned_before).scalar_subquery().label("pruned_before"),
    )
)

# The tables grow within an import, far past what their statistics say.
FIX_PLANS = Query(
    select(*(func.set_config(s, "off", True).label(s) for s in ("enable_seqscan", "jit")))
)
LOCK = call("lock_imports_v1", "streams many wait_ms", "locked")
ADOPT_FEED = call("adopt_feed_v1", "position", "adopted")
SETTLE = call("settle_imports_v2", "streams wait_ms", "grown")
ERASE = call("erase_imports_v1", "turns streams known wait_ms", "done")
ADD_RUNS = call("import_runs_v1", "batch known wait_ms", "done")

CUTOFFS = Query(
    rows_of(streams, streams.c.name, streams.c.version, HORIZON.pruned_before)
    .select_from(with_cuts(streams))
    .where(streams.c.name == any_(STREAMS), HORIZON.pruned_before.is_not(None))
)


def _call_with_members(function: str, kind: str, *names: str) -> tuple[Query[Any], tuple[str, ...]]:
    """A call that takes an array for each of these members of some records."""
    types = {m.name: Text if isinstance(m.type, Text) else m.type for m in members(kind)}
    arrays = (cast(bindparam(name), ARRAY(types[name])) for name in names)
    return Query(select(getattr(func.eventstore, function)(TENANT, *arrays).label("clash"))), names


TAKE_HORIZONS = _call_with_members(
    "import_horizons_v1", "stream", "name", "version", *HORIZON.keys()[:-1]
)
TAKE_CUTS = _call_with_members(
    "import_cuts_v1", "event", "stream", "version", *(each.name for each in CUT)
)
_cutoff = bindparam("before", type_=DateTime(timezone=True))
NOTE_CUTOFF = Query(
    insert(prunes)
    .values(tenant=TENANT, steps=0, pruned_before=_cutoff)
    .on_conflict_do_update(
        index_elements=["tenant"],
        set_={"pruned_before": func.greatest(prunes.c.pruned_before, _cutoff)},
    )
    .returning(prunes.c.steps)
)
_is_new = rows_of(streams).where(streams.c.name == cuts.c.stream, streams.c.version == 0).exists()
_dropped = (
    update(cuts)
    .where(cuts.c.tenant == TENANT, cuts.c.pruned_position.is_not(None), _is_new)
    .values(pruned_position=null())
    .returning(cuts.c.stream)
)
DROP_PRUNED_POSITIONS = Query(select(func.count().label("rows")).select_from(_dropped.cte()))


def _from_json(value: ColumnElement[Any], member: Column[Any]) -> ColumnElement[Any]:
    if isinstance(member.type, BYTEA):
        return func.decode(value, "hex")
    if member is turns.c.texts:
        return _each(func.decode, value)
    return cast(value, member.type) if isinstance(member.type, ARRAY) else value


def _incoming(kind: str) -> CTE:
    """The parameter `batch`, which is a JSON array of records, each with its `line`."""
    spelt: dict[type, Any] = {BYTEA: Text(), ARRAY: ARRAY(Text)}
    columns = [column(each.name, spelt.get(type(each.type), each.type)) for each in members(kind)]
    records = func.json_to_recordset(cast(bindparam("batch"), JSON))
    typed = records.table_valued(*columns, column("line", BigInteger))
    rows = typed.render_derived(with_types=True).c
    fields = (_from_json(rows[each.name], each).label(each.name) for each in members(kind))
    return select(*fields, rows.line).cte("incoming")


def _stored(found: Column[Any], **key: Any) -> ColumnElement[Any]:
    """A column of the row with this key. It is one index lookup, whatever the statistics say."""
    table = found.table
    lookup = rows_of(table, found).where(*(table.c[name] == value for name, value in key.items()))
    return lookup.correlate_except(table).scalar_subquery()


def _new(kind: str, rows: CTE, **instead: Any) -> Select[Any]:
    return select(TENANT, *(instead.get(each.name, rows.c[each.name]) for each in _columns(kind)))


def _add(
    kind: str, rows: CTE, new: Any, clash: Any = None, counts: Any = True, *also: CTE
) -> Query[Any]:
    """Gives the number of new `rows`, how many count as `added`, and the first clashing `line`."""
    table = TABLES[kind]
    adding = insert(table).from_select([table.c.tenant, *_columns(kind)], new)
    if kind != "commit":  # A key that another transaction has just taken must fail.
        adding = adding.on_conflict_do_nothing()
    added = adding.returning(cast(counts, Boolean).label("counts")).cte("added")
    count = select(func.count()).where(added.c.counts).scalar_subquery()
    line = null() if clash is None else select(func.min(rows.c.line)).where(clash).scalar_subquery()
    inserted = select(func.count()).select_from(added).scalar_subquery()
    result = select(inserted.label("rows"), count.label("added"), line.label("line"))
    return Query(result.add_cte(*also))


def _add_commits() -> Query[Any]:
    """Streams are settled last, so their rows still tell what the database had before.

    If a commit came earlier with some of its streams, the others enter the feed under a derived
    id. So an unknown id may bring events that are in the feed already; those are left out. The
    first row gets the other streams with a size of 0, so that prunes and exports keep it for them.
    """
    rows = _incoming("commit")
    is_known = _stored(commits.c.id, id=rows.c.id).is_not(None)
    key_owner = _stored(commits.c.id, key=rows.c.key)
    part = _unnest(stream=rows.c.streams, version=rows.c.versions, size=rows.c.sizes)
    had = _stored(streams.c.version, name=part.c.stream)

    is_new = part.c.version > func.coalesce(had, 0)
    has_news = select(part).where(part.c.size > 0, is_new).exists()
    new_sizes = aggregate_order_by(case((is_new, part.c.size), else_=0), part.c.place)
    sizes = func.coalesce(select(func.array_agg(new_sizes)).scalar_subquery(), rows.c.sizes)
    is_empty = literal(0) == all_(rows.c.sizes)
    whole = _new("commit", rows, position=case((is_empty, 0), else_=rows.c.position), sizes=sizes)
    whole = whole.where(~is_known, key_owner.is_(None), or_(is_empty, has_news))

    digest = func.sha256(func.convert_to(func.concat(rows.c.id, func.min(part.c.stream)), "UTF8"))
    arrays = {
        f"{name}s": func.array_agg(aggregate_order_by(part.c[name], part.c.place))
        for name in ("stream", "version", "size")
    }
    derived_id = cast(func.encode(func.substr(digest, 17), "hex"), Uuid)
    unset = dict.fromkeys(("position", "key", "fingerprint"), null())
    rest = (
        _new("commit", rows, id=derived_id, **unset, **arrays)
        .join_from(rows, part, true())
        .where(is_known, part.c.size > 0, part.c.version > had)
        .group_by(rows.c.id, rows.c.recorded_at, rows.c.turn_id)
    )
    arrays["sizes"] = func.array_agg(part.c.size - part.c.size)
    later = rest.with_only_columns(rows.c.id, *(v.label(k) for k, v in arrays.items())).subquery()
    extended = (
        update(commits)
        .where(commits.c.tenant == TENANT, commits.c.id == later.c.id)
        .values({name: commits.c[name].concat(later.c[name]) for name in arrays})
        .cte("extended")
    )
    return _add("commit", rows, union_all(whole, rest), key_owner != rows.c.id, True, extended)


def _add_rows(kind: str, seal: str | None = None, counts: Any = True) -> Query[Any]:
    """With a `seal`, a row must equal the one that the database has under its key."""
    rows, table = _incoming(kind), TABLES[kind]
    key = {each.name: rows.c[each.name] for each in table.primary_key if each.name != "tenant"}
    differs = _stored(table.c[seal], **key) != rows.c[seal] if seal else false()
    new = _new(kind, rows)
    if kind == "turn":  # Each prune seals what is left of a record anew.
        differs = and_(differs, rows.c.part >= 0)
    if kind == "event":  # One that the stream lacks before its version was pruned.
        new = new.where(rows.c.version > _stored(streams.c.version, name=rows.c.stream))
    return _add(kind, rows, new, differs, counts)


def _add_links() -> Query[Any]:
    """A version after an erasure here is no proof that the turn read it after that erasure."""
    rows = _incoming("link")
    is_other = _stored(events.c.hash, stream=rows.c.stream, version=rows.c.version) != rows.c.hash
    erasures = rows_of(events).where(
        events.c.stream == rows.c.stream, events.c.version <= rows.c.version
    )
    is_erased = erasures.where(events.c.kind.in_(["erase", "redact"])).exists()
    return _add("link", rows, _new("link", rows), is_other & is_erased)


def _add_texts() -> Query[Any]:
    """Only those that a record refers to: an old file must not bring back what was erased since."""
    rows = _incoming("text")
    needed = rows_of(turns, turns.c.stream, func.unnest(turns.c.texts))
    needed = needed.where(turns.c.stream == any_(STREAMS))
    return _add(
        "text", rows, _new("text", rows).where(tuple_(rows.c.stream, rows.c.digest).in_(needed))
    )


def _lock_texts() -> Query[Any]:
    """As a turn does. An erasure that would delete one has then ended, or sees the import."""
    rows = _incoming("text")
    is_listed = tuple_(texts.c.stream, texts.c.digest).in_(select(rows.c.stream, rows.c.digest))
    found = rows_of(texts, texts.c.digest).where(texts.c.stream == any_(STREAMS), is_listed)
    found = found.order_by(texts.c.stream, texts.c.digest)
    locked = found.with_for_update(read=True, key_share=True, of=texts).subquery()
    return Query(select(func.count().label("locked")).select_from(locked))


LOCK_TEXTS = _lock_texts()

# Each adds what is new of a batch.
ADD = {
    "commit": _add_commits(),
    "event": _add_rows("event", "hash"),
    "turn": _add_rows("turn", "seal", counts=turns.c.part == 0),
    "call": _add_rows("call", "seal"),
    "link": _add_links(),
    "text": _add_texts(),
    "subscription": _add_rows("subscription"),
}
