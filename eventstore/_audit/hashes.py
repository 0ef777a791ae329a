"""The hashes of docs/formats.md, computed without the database's help.

A row has its table's columns as attributes, each a Python value or in PostgreSQL's binary form.
"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from operator import attrgetter
from struct import Struct
from typing import Any

from eventstore._postgres.link import Row

_int4, _header = Struct("!i").pack, Struct("!Ii").pack
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)


def _array(items: list[bytes]) -> bytes:
    header = map(_int4, (1, 0, _BYTEA[0], len(items), 1))
    return b"".join([*header, *(_int4(len(item)) + item for item in items)])


# A type's OID, and how to write a value of it.
_Type = tuple[int, Callable[[Any], bytes]]
_BYTEA: _Type = 17, bytes
_BIGINT: _Type = 20, Struct("!q").pack
_INTEGER: _Type = 23, _int4
_TEXT: _Type = 25, str.encode
_BYTEAS: _Type = 1001, _array
_TIME: _Type = 1184, lambda time: _BIGINT[1]((time - _EPOCH) // timedelta(microseconds=1))
_UUID: _Type = 2950, lambda uuid: uuid.bytes


class _Seal:
    """The hash of some columns and a digest. The digest is that of the `content` columns."""

    def __init__(self, content: dict[str, _Type], **columns: _Type) -> None:
        self._content, self._content_types = attrgetter(*content), tuple(content.values())
        self._columns, self._types = attrgetter(*columns), (*columns.values(), _BYTEA)

    def of(self, row: Row, *first: bytes | None) -> bytes | None:
        """None if a row has content beside a stored digest, which would not protect it."""
        content, digest = self._content(row), row.digest
        if digest is None:
            digest = _hash(self._content_types, content)
        elif content.count(None) < len(content):
            return None
        return _hash((_BYTEA,) * len(first) + self._types, (*first, *self._columns(row), digest))


def _hash(types: tuple[_Type, ...], values: tuple[Any, ...]) -> bytes:
    parts = [_int4(len(types))]
    for (oid, encode), value in zip(types, values, strict=True):
        if value is None:
            parts.append(_header(oid, -1))
        else:
            data = value if type(value) is bytes else encode(value)
            parts += _header(oid, len(data)), data
    return sha256(b"".join(parts)).digest()


# fmt: off
_EVENT = _Seal(
    {"salt": _UUID, "name": _TEXT, "metadata": _TEXT, "body": _TEXT},
    stream=_TEXT, version=_BIGINT, recorded_at=_TIME, commit_id=_UUID, turn_id=_UUID,
    turn_seal=_BYTEA, actor=_TEXT, kind=_TEXT, section=_TEXT, origin=_BIGINT,
)
_TURN = _Seal(
    {"salt": _UUID, "texts": _BYTEAS, "body": _TEXT},
    id=_UUID, part=_INTEGER, stream=_TEXT, opened_at=_TIME, recorded_at=_TIME, outcome=_TEXT,
    mode=_TEXT, actor=_TEXT, key=_TEXT, facts=_TEXT,
)
_CALL = _Seal(
    {"salt": _UUID, "fingerprint": _BYTEA, "body": _TEXT},
    turn_id=_UUID, number=_INTEGER, stream=_TEXT, recorded_at=_TIME, key=_TEXT, name=_TEXT,
    stage=_TEXT,
)
# fmt: on


def event_matches(event: Row, previous: bytes | None) -> bool:
    """Whether an event has the hash that it should, after the one with the hash `previous`."""
    return bool(_EVENT.of(event, previous) == event.hash)


def cut_matches(event: Row, remaining: bytes | None) -> bool:
    """Whether a prune has sealed what is missing before or in an event, if anything is.

    `remaining` is the hash of the nearest earlier event that is still there.
    """
    if event.cut_seal is None:
        return event.previous_hash is None and event.replaced_by is None
    values = remaining, event.previous_hash, event.hash, event.replaced_by
    return bool(_hash((_BYTEA, _BYTEA, _BYTEA, _BIGINT), values) == event.cut_seal)


def pruning_matches(stream: Row) -> bool:
    """Whether a prune has sealed what a stream's row says is pruned, if anything is."""
    values = stream.horizon, stream.pruned_events, stream.pruned_before
    if stream.prune_seal is None:
        return values == (None, None, None)
    types = _TEXT, _BIGINT, _BIGINT, _TIME
    return bool(_hash(types, (stream.name, *values)) == stream.prune_seal)


def turn_matches(turn: Row) -> bool:
    """Whether a part of a turn's record has the seal that it should."""
    is_flat = all(type(digest) is bytes for digest in turn.texts or ())
    return is_flat and _TURN.of(turn) == turn.seal


def call_matches(call: Row) -> bool:
    """Whether a recorded call has the seal that it should."""
    return bool(_CALL.of(call) == call.seal)
