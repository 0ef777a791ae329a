"""The search index. `migrations/sql/0006` explains its functions."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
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
from eventstore._postgres.tables import commits, events, search_positions
from eventstore._postgres.tables import search_entries as entries
from eventstore._postgres.tables import search_vectors as vectors


class Progress(NamedTuple):
    position: int
    behind: bool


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
_indexed = func.coalesce(
    select(search_positions.c.position)
    .where(search_positions.c.tenant == _tenant)
    .scalar_subquery(),
    0,
)


def _after(position: ColumnElement[int]) -> list[ColumnElement[bool]]:
    return [commits.c.position > position, commits.c.position.is_(None)]


def _any_commit(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """Unlike EXISTS, an order keeps the planner on the feed's index."""
    first = select(commits.c.id).where(commits.c.tenant == _tenant, condition)
    return first.order_by(commits.c.position).limit(1).scalar_subquery().is_not(None)


PROGRESS = Query(
    select(_indexed.label("position"), or_(*map(_any_commit, _after(_indexed))).label("behind")),
    Progress,
)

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

_written = func.unnest(commits.c.streams).column_valued("name")

# The commits under a prefix after a position or without one, in no order.
BACKLOG = Query(
    select(*commits.c[Commit._fields])
    .where(
        commits.c.tenant == _tenant,
        or_(*_after(bindparam("after"))),
        exists().where(func.starts_with(_written, bindparam("prefix"))).correlate(commits),
    )
    .limit(bindparam("limit")),
    Commit,
)

_KEY = "stream", "section", "place", "version"
_end, _section = (cast(bindparam(name), Text) for name in ("prefix_end", "only_section"))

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


def index_words(tenant: str, start: int, end: int, changes: str) -> Statement[tuple[int | None]]:
    sql = "SELECT eventstore.index_words_v1($1, $2, $3, $4)"
    return Statement(sql, (tenant, start, end, changes))


def index_vectors(tenant: str, changes: str) -> Statement[tuple[bool]]:
    return Statement("SELECT eventstore.index_vectors_v1($1, $2)", (tenant, changes))


def clear(tenant: str) -> Statement:
    return Statement("SELECT eventstore.clear_search_v1($1)", (tenant,))


def rank_by_words(
    tenant: str,
    prefix: str,
    section: str | None,
    terms: list[str],
    indexed: int,
    backlog: str,
    limit: int,
) -> Statement[Ranked]:
    sql = "SELECT * FROM eventstore.rank_by_words_v1($1, $2, $3, $4, $5, $6, $7)"
    values = tenant, prefix, section, terms, indexed, backlog, limit
    return Statement(sql, values, row=Ranked._make)


def rank_by_meaning(
    tenant: str,
    names: tuple[str, str | None],
    section: str | None,
    vector: list[float],
    indexed: int,
    backlog: str,
    limit: int,
) -> Statement[Ranked]:
    """`names` is the range of the streams: the first, and the first that is left out."""
    sql = "SELECT * FROM eventstore.rank_by_meaning_v1($1, $2, $3, $4, $5, $6, $7, $8)"
    values = tenant, *names, section, vector, indexed, backlog, limit
    return Statement(sql, values, row=Ranked._make)
