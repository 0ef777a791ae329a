"""Names of streams, sections, values and keys, and the ids that the store assigns."""

import os
import reprlib
import time
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from itertools import accumulate
from uuid import UUID

from eventstore._model.errors import InvalidInput
from eventstore._model.limits import INT64, Limits

FILES = "eventstore.files/"  # With an owner's name after it, the stream that holds its files.


@dataclass(frozen=True, slots=True)
class Prefix:
    """Every stream whose name starts with `path`, which is literal and ends in a slash."""

    path: str

    def __post_init__(self) -> None:
        if not isinstance(self.path, str) or not self.path.endswith("/"):
            raise InvalidInput(f"a Prefix is text that ends in '/', not {reprlib.repr(self.path)}")


def is_listed(stream: str, prefix: str) -> bool:
    """Whether a listing under `prefix` has a stream. One of files has to be asked for."""
    return stream.startswith(prefix) and stream.startswith(FILES) == prefix.startswith(FILES)


def with_prefixes(stream: str) -> list[str]:
    """The name, and the path of every prefix that it is under."""
    paths = accumulate(f"{part}/" for part in stream.split("/")[:-1])
    return [stream, *paths]


def check_name(name: object, what: str, limits: Limits) -> str:
    return limits.check_name(name, what)


def is_storable(name: str) -> bool:
    """Whether PostgreSQL can take this text."""
    return "\0" not in name and (name.isascii() or not any("\ud800" <= c <= "\udfff" for c in name))


def check_optional_name(name: object, what: str, limits: Limits) -> str | None:
    return None if name is None else check_name(name, what, limits)


def check_integer(number: object, what: str) -> int:
    if not isinstance(number, int) or isinstance(number, bool):
        raise InvalidInput(f"{what} must be an int, not {type(number).__name__}")
    number = int(number)
    if number not in INT64:
        raise InvalidInput(f"{what} does not fit in 64 bits")
    return number


def check_version(version: object, what: str) -> int:
    number = check_integer(version, what)
    if number < 0:
        raise InvalidInput(f"{what} must not be negative")
    return number


class FreshId(str):
    """A fragment's id that was just generated, so that no fold need be searched for it."""

    __slots__ = ()


def assigned_id(stream: str, version: int) -> str:
    """The id of a fragment that was added without one.

    It costs no storage, as it points at its event. The stream's tag keeps it from naming an
    unrelated fragment when it is copied to another stream.
    """
    return f"{version}@{_tag(stream)}"


@lru_cache(maxsize=256)
def _tag(stream: str) -> str:
    return sha256(stream.encode()).hexdigest()[:8]


def assigned_version(stream: str, fragment_id: str) -> int | None:
    """The inverse of `assigned_id`; None for any other id."""
    digits = fragment_id[:-9]
    if digits.isascii() and digits.isdigit() and len(digits) <= 18:
        return int(digits) if assigned_id(stream, int(digits)) == fragment_id else None
    return None


def new_uuid() -> UUID:
    """A version 7 UUID. Its clock only keeps index inserts close together; it orders nothing."""
    random = int.from_bytes(os.urandom(10)) & ~(0xF << 76 | 0x3 << 62)
    return UUID(int=time.time_ns() // 1_000_000 << 80 | 0x7 << 76 | 0x2 << 62 | random)


def new_id() -> str:
    return str(new_uuid())
