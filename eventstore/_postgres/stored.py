"""Rows exactly as they are stored, for verification and export, and a cursor over them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from eventstore._model.limits import MIB
from eventstore._postgres.database import Transaction
from eventstore._postgres.link import Row
from eventstore._runtime.effects import Op

BATCH_ROWS = 2_000
BATCH_BYTES = 4 * MIB

_IN_BINARY = {
    "text": "convert_to({}, 'UTF8')",
    "uuid": "uuid_send({})",
    "timestamptz": "timestamptz_send({})",
}


class Table(NamedTuple):
    """`chosen` picks the rows that go with the streams $2; `large` are the unbounded columns."""

    name: str
    columns: Mapping[str, str]
    order: str
    chosen: str
    large: Sequence[str] = ()

    def in_binary(self) -> str:
        """The columns, with texts, ids and times as the bytes that hashes are made of."""
        return ", ".join(_IN_BINARY.get(t, "{}").format(f"r.{c}") for c, t in self.columns.items())


def columns(declaration: str) -> dict[str, str]:
    return dict(column.split() for column in declaration.split(","))


# A stream's events cannot be verified without the turns that wrote them, whichever stream those
# belong to.
_TURN_IDS = """
    SELECT id FROM eventstore.turns WHERE tenant = $1 AND stream = ANY ($2)
    UNION
    SELECT turn_id FROM eventstore.events WHERE tenant = $1 AND stream = ANY ($2)
"""

EVENTS = Table(
    "events",
    columns("""
        stream text, version bigint, recorded_at timestamptz, commit_id uuid, turn_id uuid,
        turn_seal bytea, actor text, kind text, section text, origin bigint,
        salt uuid, name text, metadata text, body text, digest bytea, hash bytea
    """),
    order="stream, version",
    chosen="stream = ANY ($2)",
    large=("metadata", "body"),
)
TURNS = Table(
    "turns",
    columns("""
        id uuid, part integer, stream text, opened_at timestamptz, recorded_at timestamptz,
        outcome text, mode text, actor text, key text, facts text,
        salt uuid, texts bytea[], body text, digest bytea, seal bytea
    """),
    order="id, part",
    chosen=f"id IN ({_TURN_IDS})",
    large=("facts", "body"),
)
LINKS = Table(
    "turn_streams",
    columns("stream text, turn_id uuid"),
    order="stream, turn_id",
    chosen=f"turn_id IN ({_TURN_IDS})",
)
TEXTS = Table(
    "texts",
    columns("stream text, digest bytea, body text"),
    order="stream, digest",
    chosen=f"""(stream, digest) IN (
        SELECT stream, unnest(texts) FROM eventstore.turns WHERE tenant = $1 AND {TURNS.chosen}
    )""",
    large=("body",),
)


class Scan:
    """A table's rows in batches of bounded bytes, inside a snapshot transaction.

    A cursor cannot be asked for so many bytes. So a second one runs ahead with the rows' sizes,
    which are stored beside toasted values, and tells how many rows to ask for.
    """

    def __init__(
        self,
        transaction: Transaction,
        tenant: str,
        streams: list[str] | None,
        timeout: float,
        table: Table,
        output: str,
    ) -> None:
        self._transaction = transaction
        self._timeout = timeout
        self._values = (tenant, streams)
        chosen = "IS NULL" if streams is None else f"IS NOT NULL AND {table.chosen}"
        source = f"""
            FROM eventstore.{table.name} AS r WHERE tenant = $1 AND $2::text[] {chosen}
            ORDER BY r.{table.order.replace(", ", ", r.")}
        """
        size = " + ".join(f"coalesce(octet_length({column}), 0)" for column in table.large)
        self._rows, self._sizes = f"{table.name}_rows", f"{table.name}_sizes" if size else None
        self._undeclared = {self._rows: f"SELECT {output} {source}"}
        if self._sizes:
            self._undeclared[self._sizes] = f"SELECT {size} {source}"
        self._ahead: list[Row] = []

    def next_batch(self) -> Op[list[Row]]:
        """Empty at the end."""
        query, timeout = self._transaction.query, self._timeout
        while self._undeclared:
            name, select = self._undeclared.popitem()
            yield from query(f"DECLARE {name} NO SCROLL CURSOR FOR {select}", *self._values)
        wanted = BATCH_ROWS
        if self._sizes:
            if not self._ahead:
                self._ahead = yield from query(f"FETCH {wanted} {self._sizes}", timeout=timeout)
            if not (wanted := _fitting(self._ahead)):
                return []
            del self._ahead[:wanted]
        return (yield from query(f"FETCH {wanted} {self._rows}", timeout=timeout))


def _fitting(sizes: list[Row]) -> int:
    room = BATCH_BYTES
    for index, (size,) in enumerate(sizes):
        if (room := room - size) < 0:
            return index or 1
    return len(sizes)
