"""Calls of the schema's SQL functions, with their arguments in binary.

Binary needs no escaping, so a message is copied once on its way in. psycopg's adapters dump every
value. Only the frames around arrays and composites are written here: psycopg's general ones are in
Python, are slower, and need each type's id.
"""

from collections.abc import Callable, Collection, Sequence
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
        self.name, self.types = name, types.split()
        self.row = row
        self._dumps = [_dump_for(each) for each in types.split()]

    def __call__(self, *arguments: Any) -> Statement[R]:
        dumps = self._dumps
        values = [None if value is None else dumps[at](value) for at, value in enumerate(arguments)]
        return Statement(self.sql, values, True, self.row)


class AcrossTenants(Generic[R]):
    """Calls a function for each of several tenants, in one statement and in their names' order.

    The function takes the tenant, then arrays that run in step, then plain values. Call this with
    tuples of a tenant and one element of each array, and with the plain values. Each row of the
    result comes with its tenant. Under Citus, a call for several tenants runs on the coordinator,
    so the function may take no advisory lock.
    """

    def __init__(self, function: Function[R]) -> None:
        arrays = [each for each in function.types if each.endswith("[]")]
        plain = function.types[1 + len(arrays) :]
        columns = [f"a{number}" for number in range(len(arrays))]
        grouped = ", ".join(["tenant", *(f"array_agg({each}) AS {each}" for each in columns)])
        # In a select list, where an array of composites stays one column.
        inputs = ", ".join(
            f"unnest(${number}::{'eventstore.' if '_v' in each else ''}{each})"
            for number, each in enumerate(["text[]", *arrays], 1)
        )
        values = [f"${number}" for number in range(len(arrays) + 2, len(function.types) + 1)]
        self._sql = f"""
            SELECT given.tenant, result.* FROM (
                SELECT {grouped} FROM (SELECT {inputs})
                    AS each ({", ".join(["tenant", *columns])})
                GROUP BY tenant ORDER BY tenant
            ) AS given,
            eventstore.{function.name}({", ".join(["given.tenant", *columns, *values])}) AS result
        """
        self._function = function
        self._dumps = [_dump_for(each) for each in ("text[]", *arrays, *plain)]

    def __call__(self, rows: Collection[Sequence[Any]], *plain: Any) -> Statement[tuple[str, R]]:
        tenants, *arrays = zip(*rows, strict=True)
        make = self._function.row
        if len(set(tenants)) == 1:
            sql, values, *_ = self._function(tenants[0], *arrays, *plain)
            return Statement(sql, values, True, lambda row: (tenants[0], make(row)))
        arguments = zip(self._dumps, (tenants, *arrays, *plain), strict=True)
        values = [None if value is None else dump(value) for dump, value in arguments]
        return Statement(self._sql, values, True, lambda row: (row[0], make(row[1:])))


def milliseconds(seconds: float) -> int:
    """A timeout as PostgreSQL's settings take it, where 0 would mean none."""
    return max(1, int(min(seconds * 1000, 2**31 - 1)))
