"""Calls of the schema's SQL functions, with their arguments in binary.

Binary needs no escaping, so a message is copied once on its way in. psycopg's adapters dump every
value. Only the frames around arrays and composites are written here: psycopg's general ones, which
are in Python, take over a tenth of a turn.
"""

from collections.abc import Callable, Sequence
from struct import Struct
from typing import Any, Generic, TypeVar

from psycopg import postgres
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import Format

from eventstore._postgres.link import R, Statement

T = TypeVar("T")
Frame = Callable[[Any], bytes]

# The ids of a schema's own types differ between databases. Since version 14 the server compares
# only built-in ones, so any id outside that range will do for any field or element.
_ANY_TYPE = 2**31 - 1
_int4, _field, _array_header = Struct("!i").pack, Struct("!ii").pack, Struct("!5i").pack
_NULL_FIELD, _NULL_ELEMENT = _field(_ANY_TYPE, -1), _int4(-1)

# `utf8` is for bytes that go into a `text` as they are.
_SENT_AS = {"utf8": "bytea"}
_composites: dict[str, Frame] = {}


def _frame(type_name: str) -> Frame | None:
    """What turns a list or a named tuple into bytes; None for a type that psycopg dumps."""
    if not type_name.endswith("[]"):
        return _composites.get(type_name)
    element = type_name[:-2]
    dump: Callable[[Any], Any] = _composites.get(element) or _value_dumper(element)

    def array(values: Sequence[Any]) -> bytes:
        parts = [_array_header(1, 1, _ANY_TYPE, len(values), 1)]
        for value in values:
            parts += (_NULL_ELEMENT,) if value is None else (_int4(len(data := dump(value))), data)
        return b"".join(parts)

    return array


def _value_dumper(type_name: str) -> Callable[[Any], Any]:
    oid = postgres.types.get_oid(_SENT_AS.get(type_name, type_name))
    return postgres.adapters.get_dumper_by_oid(oid, Format.BINARY)(object).dump


def _row_dumper(types: str) -> Callable[[Sequence[Any]], Sequence[Any]]:
    """What dumps one value of each of these types."""
    names = types.split()
    frames = {at: frame for at, name in enumerate(names) if (frame := _frame(name))}
    sent = ("bytea" if at in frames else _SENT_AS.get(n, n) for at, n in enumerate(names))
    transformer = Transformer()  # With its dumpers fixed, threads can share it.
    transformer.set_dumper_types([postgres.types.get_oid(name) for name in sent], Format.BINARY)
    formats = [PyFormat.BINARY] * len(names)

    def row(values: Sequence[Any]) -> Sequence[Any]:
        values = list(values)
        for at, frame in frames.items():
            if values[at] is not None:
                values[at] = frame(values[at])
        return transformer.dump_sequence(values, formats)

    return row


def composite(name: str, types: str) -> Callable[[type[T]], type[T]]:
    """A decorator that makes a named tuple the SQL type `name`, whose fields have these types."""
    dump, count = _row_dumper(types), _int4(len(types.split()))

    def record(fields: Sequence[Any]) -> bytes:
        parts = [count]
        for data in dump(fields):
            parts += (_NULL_FIELD,) if data is None else (_field(_ANY_TYPE, len(data)), data)
        return b"".join(parts)

    _composites[name] = record
    return lambda cls: cls


class Function(Generic[R]):
    """A SQL function: its name, its parameters' types, and what makes each of its rows.

    Call it with the arguments to get a statement.
    """

    def __init__(self, name: str, types: str, row: Callable[[Sequence[Any]], R]) -> None:
        placeholders = ", ".join(f"${number + 1}" for number in range(len(types.split())))
        self.sql = f"SELECT * FROM eventstore.{name}({placeholders})"
        self._row = row
        self._dump = _row_dumper(types)

    def __call__(self, *arguments: Any) -> Statement[R]:
        return Statement(self.sql, self._dump(arguments), True, self._row)


def milliseconds(seconds: float) -> int:
    """A timeout as PostgreSQL's settings take it, where 0 would mean none."""
    return max(1, int(min(seconds * 1000, 2**31 - 1)))
