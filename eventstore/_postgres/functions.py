"""Calls of the schema's SQL functions, with their arguments dumped by psycopg's adapters.

Arguments travel in binary, which needs no escaping: a message is copied once on its way in.
"""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, Generic, TypeVar

import psycopg
from psycopg.adapt import AdaptersMap, Dumper, PyFormat, Transformer
from psycopg.pq import Format
from psycopg.types import TypeInfo
from psycopg.types.composite import CompositeInfo, register_composite

from eventstore._postgres.link import R, Statement

T = TypeVar("T")

_adapters = AdaptersMap(psycopg.postgres.adapters)
# The ids of a schema's own types differ between databases. Since version 14 the server compares
# only built-in ones, so any id outside that range will do.
_ids = count(2**31 - 1, -1)


class _Utf8Dumper(Dumper):
    """Dumps the type `utf8`: bytes that go into a `text` as they are."""

    format = Format.BINARY
    oid = next(_ids)

    def dump(self, obj: bytes) -> bytes:
        return obj


_adapters.register_dumper(None, _Utf8Dumper)
TypeInfo("utf8", _Utf8Dumper.oid, next(_ids)).register(_adapters)


def _type_ids(types: str) -> list[int]:
    return [_adapters.types.get_oid(name) for name in types.split()]


def composite(name: str, types: str) -> Callable[[type[T]], type[T]]:
    """A decorator that makes a named tuple the SQL type `name`, whose fields have these types."""

    def register(cls: Any) -> Any:
        fields = dict(zip(cls._fields, _type_ids(types), strict=True))
        ids = next(_ids), next(_ids)
        info = CompositeInfo(name, *ids, field_names=[*fields], field_types=[*fields.values()])
        register_composite(info, _adapters, factory=cls)
        return cls

    return register


class Function(Generic[R]):
    """A SQL function: its name, its parameters' types, and what makes each of its rows.

    Call it with the arguments, arrays as lists, to get a statement.
    """

    def __init__(self, name: str, types: str, row: Callable[[Sequence[Any]], R]) -> None:
        ids = _type_ids(types)
        placeholders = ", ".join(f"${number}" for number in range(1, len(ids) + 1))
        self.sql = f"SELECT * FROM eventstore.{name}({placeholders})"
        self._row = row
        self._formats = [PyFormat.BINARY] * len(ids)
        self._transformer = Transformer(_adapters)  # With its dumpers fixed, threads can share it.
        self._transformer.set_dumper_types(ids, Format.BINARY)

    def __call__(self, *arguments: Any) -> Statement[R]:
        values = self._transformer.dump_sequence(arguments, self._formats)
        return Statement(self.sql, values, True, self._row)


def milliseconds(seconds: float) -> int:
    """A timeout as PostgreSQL's settings take it, where 0 would mean none."""
    return max(1, int(min(seconds * 1000, 2**31 - 1)))
