"""SQLAlchemy Core statements, compiled once to run on the store's own connections."""

from collections import namedtuple
from functools import cached_property
from typing import Any, Generic, TypeVar, overload

from sqlalchemy import ClauseElement
from sqlalchemy.dialects.postgresql.base import PGDialect

from eventstore._postgres.link import Statement

R = TypeVar("R")

_DIALECT = PGDialect(paramstyle="numeric_dollar")  # type: ignore[no-untyped-call]


class Query(Generic[R]):
    """A Core statement and the type of its rows. Call it with the values of its `bindparam`s.

    Without `row`, rows are named tuples of the statement's columns.
    """

    @overload
    def __init__(self, statement: ClauseElement, row: type[R]) -> None: ...

    @overload
    def __init__(self: "Query[Any]", statement: ClauseElement) -> None: ...

    def __init__(self, statement: Any, row: Any = None) -> None:
        columns = tuple(statement.exported_columns.keys())
        if row is not None and row._fields != columns:
            raise TypeError(f"{row.__name__} has fields {row._fields}, but the query {columns}")
        self.statement = statement
        self._row: Any = row or namedtuple("Row", columns, rename=True)

    @cached_property
    def _compiled(self) -> tuple[str, list[str], dict[str, Any]]:
        compiled = self.statement.compile(dialect=_DIALECT)
        constants = {n: b.effective_value for b, n in compiled.bind_names.items() if not b.required}
        expanded = compiled.construct_expanded_state(
            dict.fromkeys(compiled.bind_names.values()) | constants
        )
        required = compiled.bind_names.values() - constants.keys()
        constants = {n: v for n, v in expanded.parameters.items() if n not in required}
        return expanded.statement, list(expanded.positiontup), constants

    def __call__(self, **values: Any) -> Statement[R]:
        sql, order, constants = self._compiled
        values = constants | values
        return Statement(sql, [values[name] for name in order], row=self._row._make)
