"""The PostgreSQL schema that holds a store, and the revision that this library needs."""

import re
from typing import Any

from eventstore._model.errors import InvalidInput, SchemaMismatch

REVISIONS = tuple(f"{number:04}" for number in range(1, 13))
VERSION_TABLE = "eventstore_version"
# The version table's row, for `Schema.check`. As JSON, since older revisions have fewer columns.
VERSION_ROW = f"(SELECT to_jsonb(v) FROM eventstore.{VERSION_TABLE} AS v)"

# The name is written into function bodies, where quoting alone would not make any text safe.
_VALID_NAME = re.compile(r"(?!pg_)[\w -]+")
_QUALIFIER = re.compile(r"\beventstore\.(?=\w)")


class Schema:
    """All SQL is written against the schema `eventstore`; `qualify` points it at this one."""

    def __init__(self, name: str) -> None:
        if not (isinstance(name, str) and _VALID_NAME.fullmatch(name) and len(name.encode()) < 64):
            raise InvalidInput(
                f"schema {name!r} must be 1 to 63 bytes of letters, digits, '_', '-' and spaces, "
                "and not start with 'pg_'"
            )
        self.name = name
        self.quoted = f'"{name}"'

    def qualify(self, sql: str) -> str:
        return sql if self.name == "eventstore" else _QUALIFIER.sub(f"{self.quoted}.", sql)

    def check(self, version: dict[str, Any] | None) -> None:
        """Refuse a schema, given its `VERSION_ROW`, unless it serves this library."""
        if version is None:
            raise self.mismatch(None)
        revision = oldest = version["version_num"]
        if version.get("newest_served") == revision:
            oldest = version["oldest_served"]
        if not oldest <= REVISIONS[-1] <= revision:
            raise self.mismatch(revision)

    def mismatch(self, revision: str | None) -> SchemaMismatch:
        """The error for a schema at this revision, which says what to do."""
        if revision is not None and revision not in REVISIONS:
            return SchemaMismatch(
                f"schema {self.name!r} is at revision {revision}, which no longer serves this "
                f"library's {REVISIONS[-1]}; upgrade context-eventstore"
            )
        state = "is not migrated" if revision is None else f"is at the old revision {revision}"
        return SchemaMismatch(
            f"schema {self.name!r} {state}; call store.migrate() or run `eventstore migrate`"
        )
