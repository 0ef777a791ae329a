"""The statements of export and import. `$1` is the tenant; docs/formats.md has the records."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from eventstore._postgres import stored, wire
from eventstore._postgres.link import Statement
from eventstore._postgres.stored import Table, columns

STREAMS = Table(
    "streams", columns("name text, version bigint, head bytea"), "name", "name = ANY ($2)"
)
COMMITS = Table(
    "commits",
    columns("""
        id uuid, recorded_at timestamptz, position bigint, turn_id uuid, key text,
        fingerprint bytea, streams text[], versions bigint[], sizes integer[]
    """),
    order="id",
    chosen="streams && $2",
    large=("streams::text",),
)

# Each type of record, in the order of the file.
TABLES = {
    "stream": STREAMS,
    "commit": COMMITS,
    "event": stored.EVENTS,
    "turn": stored.TURNS,
    "link": stored.LINKS,
    "text": stored.TEXTS,
}

_AS_JSON = {
    "bytea": "encode({}, 'hex')",
    "bytea[]": "(SELECT array_agg(encode(each, 'hex') ORDER BY n)"
    " FROM unnest({}) WITH ORDINALITY AS a (each, n))",
    "timestamptz": """to_char({} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')""",
}
# Of a commit, only what it wrote to the chosen streams.
_CHOSEN_PART = """ARRAY(
    SELECT each FROM unnest(r.streams, {}) WITH ORDINALITY AS a (name, each, n)
    WHERE name = ANY ($2) ORDER BY n
)"""


def line_of(kind: str, whole: bool) -> str:
    """The output of a scan: a row's line, and whether it counts as a stream, event or turn."""
    table = TABLES[kind]
    forms = _AS_JSON
    if table is COMMITS and not whole:
        forms = forms | dict.fromkeys(("text[]", "bigint[]", "integer[]"), _CHOSEN_PART)
    fields = ", ".join(
        f"{forms.get(type_, '{}').format(f'r.{column}')} AS {column}"
        for column, type_ in table.columns.items()
    )
    line = f"(SELECT row_to_json(line) FROM (SELECT '{kind}' AS type, {fields}) AS line)"
    return f"convert_to({line}::text, 'UTF8'), " + {
        "stream": "r.version > 0",
        "turn": "r.part = 0",
    }.get(kind, "true")


ABSENT = """
    SELECT wanted FROM unnest($2::text[]) AS wanted
    WHERE NOT EXISTS (
        SELECT FROM eventstore.streams WHERE tenant = $1 AND name = wanted AND version > 0
    ) AND NOT EXISTS (SELECT FROM eventstore.turns WHERE tenant = $1 AND stream = wanted)
    LIMIT 1
"""
# The tables grow within an import, far past what their statistics say.
FIX_PLANS = "SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)"
FEED_END = "SELECT coalesce(max(position), 0) FROM eventstore.feeds WHERE tenant = $1"
LOCK = "SELECT eventstore.lock_imports_v1($1, $2, $3, $4)"
ADOPT_FEED = "SELECT eventstore.adopt_feed_v1($1, $2)"
SETTLE = "SELECT eventstore.settle_imports_v1($1, $2)"

_OIDS = {
    "text": wire.TEXT,
    "bigint": wire.INT8,
    "integer": wire.INT4,
    "bytea": wire.BYTEA,
    "uuid": wire.UUID,
    "timestamptz": wire.TIMESTAMPTZ,
}
_NULL = wire.int4(-1)


def _incoming(table: Table) -> str:
    """A batch as the relation `incoming`, where `n` counts from 1. It comes as an array a column.

    Arrays do not nest, so a column of arrays comes as their literals.
    """
    types = table.columns
    arrays = ", ".join(
        f"${number}::{type_ if type_ in _OIDS else 'text'}[]"
        for number, type_ in enumerate(types.values(), 2)
    )
    casts = ", ".join(f"{column}::{type_}" for column, type_ in types.items())
    return f"""incoming AS (
        SELECT {casts}, n FROM unnest({arrays}) WITH ORDINALITY AS a ({", ".join(types)}, n)
    )"""


def _insert(table: Table, where: str) -> str:
    names = ", ".join(table.columns)
    return f"""
        INSERT INTO eventstore.{table.name} (tenant, {names})
        SELECT $1, {names} FROM incoming AS i WHERE {where}
    """


# Each of these adds what is new of a batch. It returns the `n` of the first row that contradicts
# the database, or NULL, and how many events, turns or other rows it added. Streams are settled
# last, so until then their rows tell what the database had before.

_HAD = "(SELECT version FROM eventstore.streams WHERE tenant = $1 AND name = {})"

_ADD_EVENTS = f"""
    WITH {_incoming(stored.EVENTS)}, compared AS MATERIALIZED (
        SELECT n, hash, (
            SELECT hash FROM eventstore.events
            WHERE tenant = $1 AND stream = i.stream AND version = i.version
        ) AS stored
        FROM incoming AS i
    ), added AS (
        {_insert(stored.EVENTS, "n IN (SELECT n FROM compared WHERE stored IS NULL)")}
        RETURNING true
    )
    SELECT (SELECT min(n) FROM compared WHERE stored <> hash), (SELECT count(*) FROM added)
"""

# If a commit came earlier with some of its streams, the others enter the feed under a derived id.
# So an unknown id may bring only events that are in the feed already; it is left out.
_ADD_COMMITS = f"""
    WITH {_incoming(COMMITS)}, compared AS MATERIALIZED (
        SELECT *,
            (SELECT true FROM eventstore.commits WHERE tenant = $1 AND id = i.id) AS is_known,
            (SELECT id FROM eventstore.commits WHERE tenant = $1 AND key = i.key) AS key_owner
        FROM incoming AS i
    ), added AS (
        INSERT INTO eventstore.commits (tenant, {", ".join(COMMITS.columns)})
        SELECT $1, id, recorded_at, CASE WHEN 0 < ANY (sizes) THEN position ELSE 0 END, turn_id,
               key, fingerprint, streams, versions, sizes
        FROM compared WHERE is_known IS NULL AND key_owner IS NULL AND (0 = ALL (sizes) OR EXISTS (
            SELECT FROM unnest(streams, versions, sizes) AS part (stream, version, size)
            WHERE size > 0 AND part.version > coalesce({_HAD.format("part.stream")}, 0)
        ))
        UNION ALL
        SELECT $1, encode(substr(sha256(convert_to(id || min(stream), 'UTF8')), 17), 'hex')::uuid,
               recorded_at, NULL, turn_id, NULL, NULL, array_agg(stream ORDER BY place),
               array_agg(version ORDER BY place), array_agg(size ORDER BY place)
        FROM compared,
            unnest(streams, versions, sizes) WITH ORDINALITY AS part (stream, version, size, place)
        WHERE is_known AND size > 0 AND part.version > {_HAD.format("part.stream")}
        GROUP BY id, recorded_at, turn_id
        RETURNING true
    )
    SELECT (SELECT min(n) FROM compared WHERE key_owner <> id), (SELECT count(*) FROM added)
"""

_STORED_SEAL = """(
    SELECT seal FROM eventstore.turns WHERE tenant = $1 AND id = i.id AND part = i.part
)"""
_ADD_TURNS = f"""
    WITH {_incoming(stored.TURNS)}, added AS (
        {_insert(stored.TURNS, "true")} ON CONFLICT DO NOTHING RETURNING id, part
    )
    SELECT (SELECT min(n) FROM incoming AS i WHERE seal <> {_STORED_SEAL}),
           (SELECT count(*) FROM added WHERE part = 0)
"""

_ADD_LINKS = f"""
    WITH {_incoming(stored.LINKS)}, added AS (
        {_insert(stored.LINKS, "true")} ON CONFLICT DO NOTHING RETURNING true
    )
    SELECT NULL::bigint, count(*) FROM added
"""

# Only those that a record refers to: an old file must not bring back what was erased since.
_NEEDED = """(stream, digest) IN (
    SELECT stream, unnest(texts) FROM eventstore.turns
    WHERE tenant = $1 AND stream = ANY ($2)
)"""
_ADD_TEXTS = f"""
    WITH {_incoming(stored.TEXTS)}, added AS (
        {_insert(stored.TEXTS, _NEEDED)} ON CONFLICT DO NOTHING RETURNING true
    )
    SELECT NULL::bigint, count(*) FROM added
"""

_ADD = {
    "commit": _ADD_COMMITS,
    "event": _ADD_EVENTS,
    "turn": _ADD_TURNS,
    "link": _ADD_LINKS,
    "text": _ADD_TEXTS,
}


def add(tenant: str, kind: str, rows: Sequence[Sequence[Any]]) -> Statement:
    """`rows` hold the table's columns: integers, lists, and all else in binary form."""
    types: Mapping[str, str] = TABLES[kind].columns
    arrays = map(_array, types.values(), zip(*rows, strict=True))
    return Statement(_ADD[kind], (tenant.encode(), *arrays), True)


_PACKERS: dict[str, Callable[[Any], bytes]] = {"bigint": wire.int8, "integer": wire.int4}


def _array(type_: str, values: Sequence[Any]) -> bytes:
    if type_ in ("bigint", "integer") or type_ not in _OIDS:
        pack = _PACKERS.get(type_, _literal)
        values = [None if value is None else pack(value) for value in values]
    parts = [wire.int4(number) for number in (1, 1, _OIDS.get(type_, wire.TEXT), len(values), 1)]
    for value in values:
        if value is None:
            parts.append(_NULL)
        else:
            parts += wire.int4(len(value)), value
    return b"".join(parts)


def _literal(members: Any) -> bytes:
    texts = (f"\\x{each.hex()}" if isinstance(each, bytes) else str(each) for each in members)
    quoted = (text.replace("\\", "\\\\").replace('"', '\\"') for text in texts)
    return ("{" + ",".join(f'"{text}"' for text in quoted) + "}").encode()
