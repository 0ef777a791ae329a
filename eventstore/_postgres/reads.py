"""Calls of the functions that read streams. `migrations/sql/0004` has their contracts."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from psycopg.types.multirange import Int8Multirange
from psycopg.types.numeric import Int8
from psycopg.types.range import Int8Range

from eventstore._model.changes import Kind
from eventstore._model.fold import Fold
from eventstore._postgres.functions import Function
from eventstore._postgres.link import Statement


class ReadRow(NamedTuple):
    """A `read_row_v2`: an event, a bundle of events, or a stream's last row."""

    version: int
    kind: Kind
    section: str | None
    name: str | None
    origin: int | None
    body: bytes | None
    bundle: bytes | None
    stream: str | None
    stream_version: int
    head: bytes | None
    base: int
    reached: int | None
    erased: int | None
    history_length: int | None
    listed: int | None
    summaries: list[int] | None

    @property
    def horizon(self) -> int:
        """In a last row: the oldest version of the stream that can be read."""
        return self.version or 0

    @property
    def pruned_events(self) -> int:
        """In a last row: how many of the stream's events have been pruned."""
        return self.origin or 0


class ReadArguments(NamedTuple):
    """What `read_v2` always gets after the tenant."""

    streams: list[str]
    versions: list[int]
    heads: list[bytes | None]
    prefixes: list[str] | None
    window_bytes: int | None
    window_fragments: int | None


class ExcerptRow(NamedTuple):
    """An `excerpt_row_v1`."""

    part: Literal["stream", "value", "id", "version", "run"]
    version: int
    section: str
    name: str | None
    origin: int
    body: bytes
    bundle: bytes | None
    stream_version: int
    head: bytes | None
    erased: int | None


class Run(NamedTuple):
    """The last, or the first, `length` live fragments with an origin between the bounds."""

    sections: list[str]
    originals: bool
    after: int
    before: int | None
    backwards: bool
    length: int


NO_RUN = Run([], False, 0, 0, True, 0)
_READ = Function(
    "read_v2",
    "text text[] int8[] bytea[] text[] int8 int8 bool int8[] int8[] timestamptz bool",
    ReadRow._make,
)
_EXCERPT = Function(
    "excerpt_v1",
    "text text int8 bytea text[] text[] int8[] text[] bool int8 int8 bool int8",
    ExcerptRow._make,
)
_STORE_SNAPSHOT = Function("store_snapshot_v1", "text text int8 bytea int8 int8multirange", tuple)
_STORE_OUTLINE = Function(
    "store_outline_v1", "text text int8 bytea int8 int8 int8multirange int8[]", tuple
)
READ, EXCERPT = _READ.sql, _EXCERPT.sql


def read(
    tenant: str,
    arguments: ReadArguments,
    *,
    window_all: bool = False,
    upto: list[int | None] | None = None,
    listed: list[int | None] | None = None,
    at: datetime | None = None,
    values: bool = True,
) -> Statement[ReadRow]:
    return _READ(tenant, *arguments, window_all, upto, listed, at, values)


def excerpt(
    tenant: str,
    stream: str,
    upto: int | None,
    *,
    cached: bytes | None = None,
    values: list[str] | None = None,
    ids: list[str] | None = None,
    added: list[int] | None = None,
    run: Run = NO_RUN,
) -> Statement[ExcerptRow]:
    return _EXCERPT(tenant, stream, upto, cached, values, ids, added, *run)


def store_snapshot(tenant: str, fold: Fold) -> Statement:
    live = sorted(fold.live_versions())
    return _STORE_SNAPSHOT(tenant, fold.stream, fold.version, fold.head, len(live), _ranges(live))


def store_outline(tenant: str, fold: Fold) -> Statement:
    length, start, others, summaries = fold.outline()
    return _STORE_OUTLINE(
        tenant, fold.stream, fold.version, fold.head, length, start, _ranges(others), summaries
    )


def _ranges(versions: Sequence[int]) -> Int8Multirange:
    """Sorted versions as runs."""
    starts = [v for i, v in enumerate(versions) if i == 0 or versions[i - 1] != v - 1]
    ends = [v + 1 for i, v in enumerate(versions, 1) if i == len(versions) or versions[i] != v + 1]
    # psycopg 3.2 would dump a small bound as a narrower type.
    return Int8Multirange(map(Int8Range, map(Int8, starts), map(Int8, ends)))
