"""The hashes of docs/formats.md, computed without the database's help."""

from hashlib import sha256
from struct import Struct
from typing import NamedTuple

from eventstore._postgres import wire
from eventstore._postgres.wire import BYTEA, TEXT, TIMESTAMPTZ, UUID

_header = Struct("!Ii").pack


class StoredEvent(NamedTuple):
    """The columns of `stored.EVENTS`, in PostgreSQL's binary form."""

    stream: bytes
    version: int
    recorded_at: bytes
    commit_id: bytes
    turn_id: bytes | None
    turn_seal: bytes | None
    actor: bytes | None
    kind: bytes
    section: bytes | None
    origin: int | None
    salt: bytes | None
    name: bytes | None
    metadata: bytes | None
    body: bytes | None
    digest: bytes | None
    hash: bytes

    def matches_hash(self, previous: bytes | None) -> bool:
        content = (self.salt, self.name, self.metadata, self.body)
        digest = _content_digest((UUID, TEXT, TEXT, TEXT), content, self.digest)
        origin = None if self.origin is None else wire.int8(self.origin)
        fields = (previous, self.stream, wire.int8(self.version), *self[2:9], origin, digest)
        return digest is not None and _hash(_EVENT_TYPES, fields) == self.hash


class StoredTurn(NamedTuple):
    """The columns of `stored.TURNS`, in PostgreSQL's binary form."""

    id: bytes
    part: int
    stream: bytes
    opened_at: bytes
    recorded_at: bytes
    outcome: bytes
    mode: bytes
    actor: bytes | None
    key: bytes | None
    facts: bytes
    salt: bytes | None
    texts: list[bytes] | None
    body: bytes | None
    digest: bytes | None
    seal: bytes

    def matches_seal(self) -> bool:
        if self.texts is not None and not all(type(text) is bytes for text in self.texts):
            return False
        texts = None if self.texts is None else wire.array(BYTEA, self.texts)
        content = (self.salt, texts, self.body)
        digest = _content_digest((UUID, wire.BYTEA_ARRAY, TEXT), content, self.digest)
        fields = (self.id, wire.int4(self.part), *self[2:10], digest)
        return digest is not None and _hash(_TURN_TYPES, fields) == self.seal


_EVENT_TYPES = (
    *(BYTEA, TEXT, wire.INT8, TIMESTAMPTZ, UUID, UUID),
    *(BYTEA, TEXT, TEXT, TEXT, wire.INT8, BYTEA),
)
_TURN_TYPES = (UUID, wire.INT4, TEXT, TIMESTAMPTZ, TIMESTAMPTZ, *[TEXT] * 5, BYTEA)


def _content_digest(
    types: tuple[int, ...], content: tuple[bytes | None, ...], stored: bytes | None
) -> bytes | None:
    """None if a row has both a stored digest and content, which that digest would not protect."""
    if stored is None:
        return _hash(types, content)
    return stored if content.count(None) == len(content) else None


def _hash(types: tuple[int, ...], fields: tuple[bytes | None, ...]) -> bytes:
    parts = [wire.int4(len(types))]
    for type_, value in zip(types, fields, strict=True):
        if value is None:
            parts.append(_header(type_, -1))
        else:
            parts += _header(type_, len(value)), value
    return sha256(b"".join(parts)).digest()
