"""Reads what a stream's earlier turns left in their records for later ones.

These run within turns, which must not need SQLAlchemy.
"""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple
from uuid import UUID

from eventstore._model import codec
from eventstore._postgres.link import Statement
from eventstore._runtime.effects import Op

# A body is not cast to json, which refuses the escape of half a surrogate pair. Inside a JSON
# string a quote is escaped, so only a member's name matches these patterns.
_NOTES = """
    SELECT convert_to(body, 'UTF8') FROM eventstore.turns
    WHERE tenant = $1 AND stream = $2 AND outcome IN ('saved', 'committed')
      AND recorded_at >= (
          SELECT recorded_at FROM eventstore.events
          WHERE tenant = $1 AND stream = $2 AND version = $3
      )
      AND body LIKE '%"notes":%'
    ORDER BY recorded_at, part
"""

# Only a committed turn will touch no more streams, and is spared by a later redaction. Its
# body starts with the hashes of those streams' names, in one string.
_LAST_RECORDED = """
    SELECT parts.id, convert_to(parts.body, 'UTF8')
    FROM (
        SELECT id FROM (
            SELECT id, recorded_at, outcome, body FROM eventstore.turns
            WHERE tenant = $1 AND stream = $2 ORDER BY recorded_at DESC LIMIT 200
        ) AS recent
        WHERE outcome = 'committed' AND body LIKE '{"touched":%'
          AND string_to_array(split_part(body, '"', 4), ' ') <@ $3::text[]
        ORDER BY recorded_at DESC LIMIT 1
    ) AS chosen
    JOIN eventstore.turns AS parts ON parts.tenant = $1 AND parts.id = chosen.id
    WHERE parts.body IS NOT NULL
    ORDER BY parts.part
"""

_TEXTS = """
    SELECT digest, convert_to(body, 'UTF8') FROM eventstore.texts
    WHERE tenant = $1 AND stream = $2 AND digest = ANY ($3)
"""

_BODIES = """
    SELECT wanted.name, wanted.digest, found.body
    FROM unnest($4::text[], $5::bytea[]) AS wanted (name, digest), LATERAL (
        SELECT convert_to(body, 'UTF8') AS body FROM eventstore.events
        WHERE tenant = $1 AND stream = $2 AND name = wanted.name AND version > $3
          AND sha256(convert_to(body, 'UTF8')) = wanted.digest
        ORDER BY version LIMIT 1
    ) AS found
"""


class EarlierTurns(NamedTuple):
    """The records of one stream, as assembly asks for them. `execute` runs a statement."""

    execute: Callable[[Statement[Any]], Op[list[Any]]]
    tenant: str
    stream: str

    def notes(self, version: int) -> Op[list[dict[str, Any]]]:
        rows = yield from self._query(_NOTES, version)
        return [note for (body,) in rows for note in codec.decode(body).get("notes", ())]

    def last_recorded(
        self, streams: Collection[str]
    ) -> Op[tuple[UUID | None, list[dict[str, Any]]]]:
        rows = yield from self._query(_LAST_RECORDED, list(streams))
        return rows[0][0] if rows else None, [codec.decode(body) for _, body in rows]

    def texts(self, digests: Collection[bytes]) -> Op[dict[bytes, bytes]]:
        return dict((yield from self._query(_TEXTS, list(digests))))

    def bodies(
        self, wanted: Collection[tuple[str, bytes]], after: int
    ) -> Op[dict[tuple[str, bytes], bytes]]:
        """The bodies of the events after a version that have these names and SHA-256 digests."""
        rows = yield from self._query(_BODIES, after, *map(list, zip(*wanted, strict=True)))
        return {(name, digest): body for name, digest, body in rows}

    def _query(self, sql: str, *values: object) -> Op[list[Any]]:
        return self.execute(Statement(sql, (self.tenant, self.stream, *values)))
