"""Calls of the functions that read streams; `migrations/sql` has their contracts."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from eventstore._postgres import wire
from eventstore._postgres.link import Statement
from eventstore._postgres.wire import field, int8_field, record, text_field

READ = "SELECT * FROM eventstore.read_v1($1, $2, $3, $4)"


class Cursor(NamedTuple):
    stream: str
    version: int = 0
    head: bytes | None = None
    upto: int | None = None


def read(
    tenant: str, cursors: Iterable[Cursor], prefixes: Sequence[str], at: datetime | None = None
) -> Statement:
    time = None if at is None else wire.timestamp(at)
    return Statement(
        READ, (tenant.encode(), pack_cursors(cursors), wire.names(prefixes), time), True
    )


def store_snapshot(
    tenant: str, stream: str, version: int, head: bytes, live: Sequence[int]
) -> Statement:
    """`live` is sorted."""
    starts = [v for i, v in enumerate(live) if i == 0 or live[i - 1] != v - 1]
    ends = [v for i, v in enumerate(live, 1) if i == len(live) or live[i] != v + 1]
    ranges = ",".join(f"[{start},{end}]" for start, end in zip(starts, ends, strict=True))
    sql = "SELECT eventstore.store_snapshot_v1($1, $2, $3, $4, $5, $6)"
    return Statement(sql, (tenant, stream, version, head, len(live), f"{{{ranges}}}"))


def pack_cursors(cursors: Iterable[Cursor]) -> bytes:
    records = [
        record(text_field(stream), int8_field(version), field(wire.BYTEA, head), int8_field(upto))
        for stream, version, head, upto in cursors
    ]
    return wire.array(wire.COMPOSITE, records)
