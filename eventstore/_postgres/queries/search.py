"""The search index. `migrations/sql/0006` and `0010` explain its functions."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Boolean,
    Text,
    and_,
    bindparam,
    cast,
    exists,
    func,
    literal_column,
    or_,
    select,
    tuple_,
)

from eventstore._postgres.link import Statement
from eventstore._postgres.queries.feed import Commit
from eventstore._postgres.query import Query
from eventstore._postgres.tables import commits, events, feeds, search_positions
from eventstore._postgres.tables import search_entries as entries
from eventstore._postgres.tables import search_vectors as vectors


class Progress(NamedTuple):
    """How far a tenant's index is: its row of `search_positions`, and what follows from that."""

    position: int
    position_v2: int
    next_stream: str | None
    next_version: int | None
    languages: list[str]
    token: str | None
    outdated: bool
    behind: bool


class Stretch(NamedTuple):
    """A range of one stream's versions, and how many events it has."""

    stream: str
    first: int
    last: int
    events: int


class Unindexed(NamedTuple):
    """An event that cuts entries from the index, or has `size` bytes of content for it, or both."""

    stream: str
    section: str
    place: int
    version: int
    recorded_at: datetime
    cuts_from: int | None
    size: int | None
    compacted: bool


class Ranked(NamedTuple):
    """A match. One whose fields are all None says that the index was cleared meanwhile."""

    stream: str
    version: int
    recorded_at: datetime
    score: float


class Unembedded(NamedTuple):
    stream: str
    section: str
    place: int
    version: int
    recorded_at: datetime
    body: bytes | None


_tenant = bindparam("tenant", type_=Text)
_end, _section = (cast(bindparam(name), Text) for name in ("prefix_end", "only_section"))

# It reads no table, so that under Citus too it is answered by the client's own session.
MAY_WRITE = Query(
    select(
        and_(
            func.current_setting("transaction_read_only") == "off",
            *(
                func.has_table_privilege(literal_column(f"'{table.fullname}'"), "INSERT")
                for table in (entries, search_positions)
            ),
        ).label("allowed")
    )
)

_walked = (
    select(events.c.stream, events.c.version)
    .where(
        events.c.tenant == _tenant,
        tuple_(events.c.stream, events.c.version)
        >= tuple_(bindparam("stream"), bindparam("version")),
        or_(_end.is_(None), events.c.stream < _end),
    )
    .order_by(events.c.stream, events.c.version)
    .limit(bindparam("limit"))
    .subquery()
)

# The log's next events from a stream and a version on, in the order of its key.
STRETCHES = Query(
    select(
        _walked.c.stream,
        func.min(_walked.c.version).label("first"),
        func.max(_walked.c.version).label("last"),
        func.count().label("events"),
    )
    .group_by(_walked.c.stream)
    .order_by(_walked.c.stream),
    Stretch,
)

_after = cast(bindparam("after"), BigInteger)
_written = func.unnest(commits.c.streams).column_valued("name")

# The commits under a prefix after a position or without one, in no order.
BACKLOG = Query(
    select(*commits.c[Commit._fields])
    .where(
        commits.c.tenant == _tenant,
        or_(commits.c.position > _after, commits.c.position.is_(None)),
        exists().where(func.starts_with(_written, bindparam("prefix"))).correlate(commits),
    )
    .limit(bindparam("limit")),
    Commit,
)

_sizes = (
    select(func.unnest(commits.c.sizes).label("size"))
    .where(commits.c.tenant == _tenant, commits.c.position > _after)
    .subquery()
)
_kept = select(func.coalesce(func.sum(_sizes.c.size), 0)).scalar_subquery()

# A row if commits after a position have been deleted.
PRUNED = Query(
    select(feeds.c.position).where(feeds.c.tenant == _tenant, feeds.c.position > _after + _kept)
)

_KEY = "stream", "section", "place", "version"

# The indexed fragments after a key that have no vector of so many dimensions.
UNEMBEDDED = Query(
    select(
        *entries.c[(*_KEY, "recorded_at")],
        select(func.convert_to(events.c.body, "UTF8"))
        .where(events.c.tenant == _tenant, events.c.tenant == entries.c.tenant)
        .where(events.c.stream == entries.c.stream, events.c.version == entries.c.version)
        .label("body"),
    )
    .where(
        entries.c.tenant == _tenant,
        tuple_(*entries.c[_KEY]) > tuple_(*map(bindparam, _KEY)),
        or_(_end.is_(None), entries.c.stream < _end),
        or_(_section.is_(None), entries.c.section == _section),
        or_(cast(bindparam("originals"), Boolean), ~entries.c.compacted),
        entries.c.part == 0,
        select(func.cardinality(vectors.c.embedding))  # One lookup each, whatever the statistics.
        .where(vectors.c.tenant == _tenant, vectors.c.tenant == entries.c.tenant)
        .where(*(vectors.c[name] == entries.c[name] for name in _KEY))
        .scalar_subquery()
        .is_distinct_from(bindparam("dimensions")),
    )
    .order_by(*entries.c[_KEY])
    .limit(bindparam("limit")),
    Unembedded,
)


def progress(tenant: str, language: str) -> Statement[Progress]:
    sql = "SELECT * FROM eventstore.search_progress_v1($1, $2)"
    return Statement(sql, (tenant, language), row=Progress._make)


def events_to_index(tenant: str, stretches: list[Stretch]) -> Statement[Unindexed]:
    streams, firsts, lasts, _ = map(list, zip(*stretches, strict=True))
    sql = "SELECT * FROM eventstore.events_to_index_v1($1, $2, $3, $4)"
    return Statement(sql, (tenant, streams, firsts, lasts), row=Unindexed._make)


def index_words(
    tenant: str, token: str | None, changes: str, then: Progress
) -> Statement[tuple[bool | None]]:
    sql = "SELECT eventstore.index_words_v2($1, $2, $3, $4, $5, $6, $7, $8)"
    made = then.position_v2, then.next_stream, then.next_version, then.languages, then.token
    return Statement(sql, (tenant, token, changes, *made))


def index_vectors(tenant: str, changes: str) -> Statement[tuple[bool]]:
    return Statement("SELECT eventstore.index_vectors_v1($1, $2)", (tenant, changes))


def clear(tenant: str) -> Statement:
    return Statement("SELECT eventstore.clear_search_v1($1)", (tenant,))


def rank(
    tenant: str,
    *,
    prefix: str,
    prefix_end: str | None,
    section: str | None,
    originals: bool,
    terms: list[str] | None,
    spellings: list[str] | None,
    language: str,
    vector: list[float] | None,
    neighbours: bool,
    indexed: int,
    backlog: str,
    limit: int,
) -> Statement[Ranked]:
    sql = "SELECT * FROM eventstore.rank_v2($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)"
    within = prefix, prefix_end, section, originals
    sought = terms, spellings, language, vector, neighbours
    return Statement(sql, (tenant, *within, *sought, indexed, backlog, limit), row=Ranked._make)
