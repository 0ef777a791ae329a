"""The server's errors as this library's."""

import json
from typing import TYPE_CHECKING

from psycopg.pq import DiagnosticField
from psycopg.pq.abc import PGresult

from eventstore._model.errors import (
    BoundExceeded,
    Conflict,
    EventStoreError,
    InvalidInput,
    NotFound,
    SchemaMismatch,
    Unavailable,
)

if TYPE_CHECKING:
    from eventstore._postgres.schema import Schema


class ReplyLost(Unavailable):
    """The statement was sent, and whether it took effect is unknown."""


class RetryableRace(Unavailable):
    """The statement lost to a concurrent one and was rolled back; another try can succeed."""


class Outdated(RetryableRace):
    """The schema was restored under this connection, whose prepared statements name the old one."""


class LockTimeout(Unavailable):
    """Another transaction held a lock for too long."""


_MISSING_OBJECT = {"3F000", "42P01", "42704", "42883"}
_LOST_A_RACE = {"23505", "40001", "40P01"}


def one_line(error: object) -> str:
    """A driver's message without its line breaks."""
    return " ".join(str(error).split())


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
