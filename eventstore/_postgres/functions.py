"""Calls of the schema's SQL functions, with their arguments in binary.

Binary needs no escaping, so a message is copied once on its way in. psycopg's adapters dump every
value. Only the frames around arrays and composites are written here: psycopg's general ones are in
Python, are slower, and need each type's id.
"""

from collections.abc import Callable, Sequence
from struct import Struct
from typing import Any, Generic, TypeVar

from psycopg import postgres
from psycopg.pq import Format

from eventstore._postgres.link import R, Statement

T = TypeVar("T")
Dump = Callable[[Any], Any]

# The ids of a schema's own types differ between databases. Since version 14 the server compares
# only built-in ones, so any id outside that range will do for any field or element.
_ANY_TYPE = 2**31 - 1
_int4, _field, _array_header = Struct("!i").pack, Struct("!ii").pack, Struct("!5i").pack
_NULL_FIELD, _NULL_ELEMENT = _field(_ANY_TYPE, -1), _int4(-1)

# `utf8` is for bytes that go into a `text` as they are.
_dumps: dict[str, Dump] = {"bytea": bytes, "utf8": bytes}


def _dump_for(type_name: str) -> Dump:
    if type_name in _dumps:
        return _dumps[type_name]
    if not type_name.endswith("[]"):
        oid = postgres.types.get_oid(type_name)
        return postgres.adapters.get_dumper_by_oid(oid, Format.BINARY)(object).dump
    dump = _dump_for(type_name[:-2])

    def array(values: Sequence[Any]) -> bytes:
        parts = [_array_header(1, 1, _ANY_TYPE, len(values), 1)]
        for value in values:
            parts += (_NULL_ELEMENT,) if value is None else (_int4(len(data := dump(value))), data)
        return b"".join(parts)

    return array


def composite(name: str, types: str) -> Callable[[type[T]], type[T]]:
    """A decorator that makes a named tuple the SQL type `name`, whose fields have these types."""
    dumps = [_dump_for(each) for each in types.split()]
    count = _int4(len(dumps))

    def record(values: Sequence[Any]) -> bytes:
        parts = [count]
        for at, value in enumerate(values):
            if value is None:
                parts.append(_NULL_FIELD)
            else:
                parts += (_field(_ANY_TYPE, len(data := dumps[at](value))), data)
        return b"".join(parts)

    _dumps[name] = record
    return lambda cls: cls


class Function(Generic[R]):
    """A SQL function: its name, its parameters' types, and what makes each of its rows.

    Call it with the arguments to get a statement.
    """

    def __init__(self, name: str, types: str, row: Callable[[Sequence[Any]], R]) -> None:
        placeholders = ", ".join(f"${number + 1}" for number in range(len(types.split())))
        self.sql = f"SELECT * FROM eventstore.{name}({placeholders})"
        self._row = row
        self._dumps = [_dump_for(each) for each in types.split()]

    def __call__(self, *arguments: Any) -> Statement[R]:
        dumps = self._dumps
        values = [None if value is None else dumps[at](value) for at, value in enumerate(arguments)]
        return Statement(self.sql, values, True, self._row)


def milliseconds(seconds: float) -> int:
    """A timeout as PostgreSQL's settings take it, where 0 would mean none."""
    return max(1, int(min(seconds * 1000, 2**31 - 1)))
