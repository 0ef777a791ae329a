"""The audit views as SQLAlchemy tables, to query and to join with your own.

    select(views.events).where(views.events.c.tenant == store.tenant)

They are in the schema `eventstore`; `in_schema` gives them for another. Their `MetaData` is not
yours, so `create_all` and Alembic's autogenerate leave them alone.
"""

from functools import cache
from typing import NamedTuple

from sqlalchemy import MetaData, Table

from eventstore._postgres import audit_views
from eventstore._postgres.audit_views import (
    calls,
    conflicts,
    events,
    fragments,
    reads,
    requests,
    runs,
    turns,
    usage,
)
from eventstore._postgres.schema import Schema

__all__ = [
    "Views",
    "calls",
    "conflicts",
    "events",
    "fragments",
    "in_schema",
    "reads",
    "requests",
    "runs",
    "turns",
    "usage",
]


class Views(NamedTuple):
    """The audit views of one schema. Read them by name: later versions may add more."""

    events: Table
    fragments: Table
    turns: Table
    reads: Table
    conflicts: Table
    calls: Table
    requests: Table
    usage: Table
    runs: Table


@cache
def in_schema(schema: str) -> Views:
    """The views of a store that was opened with `schema=`."""
    metadata = MetaData(schema=Schema(schema).name)
    declared = (getattr(audit_views, name) for name in Views._fields)
    return Views._make(view.to_metadata(metadata, schema=schema) for view in declared)
