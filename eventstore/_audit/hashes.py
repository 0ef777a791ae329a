"""The hashes of docs/formats.md, computed without the database's help.

A row has its table's columns as attributes, each a Python value or in PostgreSQL's binary form.
"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from hashlib import sha256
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

_EVENT_CONTENT = {"salt": _UUID, "name": _TEXT, "metadata": _TEXT, "body": _TEXT}
_EVENT = {
    **{"stream": _TEXT, "version": _BIGINT, "recorded_at": _TIME, "commit_id": _UUID},
    **{"turn_id": _UUID, "turn_seal": _BYTEA, "actor": _TEXT},
    **{"kind": _TEXT, "section": _TEXT, "origin": _BIGINT},
}
_TURN_CONTENT = {"salt": _UUID, "texts": _BYTEAS, "body": _TEXT}
_TURN = {
    **{"id": _UUID, "part": _INTEGER, "stream": _TEXT, "opened_at": _TIME, "recorded_at": _TIME},
    **dict.fromkeys(("outcome", "mode", "actor", "key", "facts"), _TEXT),
}
_CALL_CONTENT = {"salt": _UUID, "fingerprint": _BYTEA, "body": _TEXT}
_CALL = {
    **{"turn_id": _UUID, "number": _INTEGER, "stream": _TEXT, "recorded_at": _TIME},
    **dict.fromkeys(("key", "name", "stage"), _TEXT),
}


def event_matches(event: Row, previous: bytes | None) -> bool:
    """Whether an event has the hash that it should, after the one with the hash `previous`."""
    return _matches(event, event.hash, _EVENT_CONTENT, _EVENT, _field(_BYTEA, previous))


def turn_matches(turn: Row) -> bool:
    """Whether a part of a turn's record has the seal that it should."""
    is_flat = all(type(digest) is bytes for digest in turn.texts or ())
    return is_flat and _matches(turn, turn.seal, _TURN_CONTENT, _TURN)


def call_matches(call: Row) -> bool:
    """Whether a recorded call has the seal that it should."""
    return _matches(call, call.seal, _CALL_CONTENT, _CALL)


def _matches(
    row: Row, expected: bytes, content: dict[str, _Type], rest: dict[str, _Type], *first: bytes
) -> bool:
    if (digest := row.digest) is None:
        digest = _hash(_fields(row, content))
    elif any(getattr(row, name) is not None for name in content):
        return False  # A stored digest would not protect content beside it.
    return _hash([*first, *_fields(row, rest), _field(_BYTEA, digest)]) == expected


def _fields(row: Row, types: dict[str, _Type]) -> list[bytes]:
    return [_field(type_, getattr(row, name)) for name, type_ in types.items()]


def _field(type_: _Type, value: Any) -> bytes:
    oid, encode = type_
    if value is None:
        return _header(oid, -1)
    data = value if type(value) is bytes else encode(value)
    return _header(oid, len(data)) + data


def _hash(fields: list[bytes]) -> bytes:
    return sha256(b"".join([_int4(len(fields)), *fields])).digest()
