"""PostgreSQL's binary formats for the few types that the hot statements send.

Binary needs no escaping, so a message is copied once on its way into the table. A `field` is a
value as it stands in a record: its type, its length and its bytes.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from struct import Struct

BOOL, BYTEA, INT8, INT4, TEXT, TIMESTAMPTZ, UUID = 16, 17, 20, 23, 25, 1184, 2950
BYTEA_ARRAY, TEXT_ARRAY = 1001, 1009
# The ids of a schema's own types differ between databases. Since version 14 the server does not
# compare them, so any id outside the built-in range will do.
COMPOSITE = 0xFFFFFFFF

int4 = Struct("!i").pack
int8 = Struct("!q").pack
_header = Struct("!Ii").pack
_int4_field = Struct("!Iii").pack
_int8_field = Struct("!Iiq").pack
_array_header = Struct("!iiIii").pack
_interval = Struct("!qii").pack

_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

TRUE, FALSE = b"\1", b"\0"
_NULL_TEXT, _NULL_INT4, _NULL_INT8 = _header(TEXT, -1), _header(INT4, -1), _header(INT8, -1)


def text(value: str | None) -> bytes | None:
    return None if value is None else value.encode()


def uuid(value: str) -> bytes:
    return bytes.fromhex(value.replace("-", ""))


def timestamp(time: datetime) -> bytes:
    return int8((time - _EPOCH) // _MICROSECOND)


def interval(seconds: float) -> bytes:
    return _interval(round(seconds * 1_000_000), 0, 0)


def milliseconds(seconds: float) -> bytes:
    """A timeout as PostgreSQL's settings take it, where 0 would mean none."""
    return int4(max(1, int(min(seconds * 1000, 2**31 - 1))))


def array(element_type: int, elements: Sequence[bytes]) -> bytes:
    parts = [_array_header(1, 0, element_type, len(elements), 1)]
    for element in elements:
        parts += int4(len(element)), element
    return b"".join(parts)


def names(values: Sequence[str]) -> bytes | None:
    """An array of text, or NULL for none."""
    return array(TEXT, [value.encode() for value in values]) if values else None


def record(*fields: bytes) -> bytes:
    return int4(len(fields)) + b"".join(fields)


def field(type_: int, value: bytes | None) -> bytes:
    return _header(type_, -1) if value is None else _header(type_, len(value)) + value


@lru_cache(maxsize=1024)  # Kinds, sections and streams recur, and a hit is no Python call.
def text_field(value: str | None) -> bytes:
    if value is None:
        return _NULL_TEXT
    encoded = value.encode()
    return _header(TEXT, len(encoded)) + encoded


def int4_field(value: int | None) -> bytes:
    return _NULL_INT4 if value is None else _int4_field(INT4, 4, value)


def int8_field(value: int | None) -> bytes:
    return _NULL_INT8 if value is None else _int8_field(INT8, 8, value)
