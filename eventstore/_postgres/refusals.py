"""The server's errors as this library's."""

import json
import re
from typing import TYPE_CHECKING

from psycopg.pq import DiagnosticField
from psycopg.pq.abc import PGresult

from eventstore._model.errors import (
    BoundExceeded,
    Conflict,
    Erased,
    EventStoreError,
    Hindrance,
    Interrupted,
    InvalidInput,
    NotFound,
    SchemaMismatch,
    Unavailable,
)

if TYPE_CHECKING:
    from eventstore._postgres.schema import Schema


class ReplyLost(Hindrance):
    """The statement was sent, and whether it took effect is unknown."""


class RetryableRace(Hindrance):
    """The statement lost to a concurrent one and was rolled back; another try can succeed."""


class Outdated(RetryableRace):
    """The schema was restored under this connection, whose prepared statements name the old one."""


class LockTimeout(Hindrance):
    """Another transaction held a lock for too long."""


class ConnectionRefused(Hindrance):
    """A running server would not take another connection, as at `max_connections`."""


_MISSING_OBJECT = {"3F000", "42P01", "42704", "42883"}
_LOST_A_RACE = {"23505", "40001", "40P01"}
_DENIED = re.compile(r"permission denied for (schema|function|table|view) (.+)")
# What an application's role needs besides SELECT, as in docs/sql.md.
_WRITE_GRANTS = {
    "INSERT": "events cuts turns turn_streams calls",
    "INSERT, UPDATE": "streams counters snapshots outlines leases feeds",
    "INSERT, UPDATE, DELETE": (
        "runs queues outputs chunks "
        "waiters pollers subscriptions search_positions search_entries search_vectors"
    ),
    "INSERT, UPDATE (position)": "commits",
    "INSERT, UPDATE (digest)": "texts",
}


def one_line(error: object) -> str:
    """A driver's message without its line breaks."""
    return " ".join(str(error).split())


def connection_failure(error: object, preface: str = "") -> Unavailable:
    """The exception for a failed attempt to connect."""
    # libpq gives no SQLSTATE here. In every language, it sets a server's words off by ":  ".
    kind = ConnectionRefused if ":  " in str(error) else Unavailable
    return kind(preface + one_line(error))


def refusal(result: PGresult, schema: "Schema") -> EventStoreError:
    """The exception for a failed result."""

    def field(name: DiagnosticField) -> str:
        return (result.error_field(name) or b"").decode(errors="replace")

    state = field(DiagnosticField.SQLSTATE)
    message = field(DiagnosticField.MESSAGE_PRIMARY) or "the connection was lost"
    match state:
        case "ES001":
            return Conflict(**json.loads(field(DiagnosticField.MESSAGE_DETAIL)))
        case "ES002":
            return BoundExceeded(**json.loads(field(DiagnosticField.MESSAGE_DETAIL)))
        case "ES003":
            return InvalidInput(message)
        case "ES004":
            return NotFound(message)
        case "ES005":
            return Interrupted(**json.loads(field(DiagnosticField.MESSAGE_DETAIL)))
        case "ES006":
            return Erased(message)
        case "42501":
            return Unavailable(f"{message}; a retry will not help. {_grant_for(message, schema)}")
        case "57014":
            return Unavailable(
                f"{message} (SQLSTATE {state}); the server's statement_timeout also ends a wait "
                "for a lock, so keep it above `timeout` and a lock-mode turn's `wait_timeout`"
            )
        case "55P03":
            return LockTimeout("another transaction held a stream's lock for too long")
    if state in _MISSING_OBJECT:
        return SchemaMismatch(f"{schema.mismatch(None)} ({message})")
    if state == "XX000" and message.startswith("cache lookup failed"):
        return Outdated(message)
    if state in _LOST_A_RACE:
        return RetryableRace(message)
    # Only a plain ERROR proves a rollback. A session can be ended just after it has committed,
    # and class 08 is a pooler or a coordinator that has lost the server behind it.
    if field(DiagnosticField.SEVERITY_NONLOCALIZED) != "ERROR" or state.startswith(("08", "57P")):
        return ReplyLost(message)
    return Unavailable(f"{message} (SQLSTATE {state})")


def _grant_for(message: str, schema: "Schema") -> str:
    """Advice on a refusal that names an object, but never the privilege."""
    denied = _DENIED.fullmatch(message)
    if denied is None:
        return "The role lacks a grant or a row-level policy; see the roles in docs/sql.md"
    kind, name = denied.groups()
    if kind == "schema":
        return f"The role needs GRANT USAGE ON SCHEMA {schema.quoted}"
    if kind == "function":
        return f"The role needs GRANT EXECUTE ON FUNCTION {schema.quoted}.{name}"
    writes = [grant for grant, tables in _WRITE_GRANTS.items() if name in tables.split()]
    privileges = ", ".join(["SELECT", *writes])
    return (
        f"An application's role needs GRANT {privileges} ON {schema.quoted}.{name}; "
        "erasure, pruning and imports need the schema's owner"
    )
