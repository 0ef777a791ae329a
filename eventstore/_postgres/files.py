"""The statements of files, which may run within turns and so must not need SQLAlchemy."""

from eventstore._postgres.link import Statement

# A body's length is known without reading it, and `substr` reads only its start.
_FIND = """
    SELECT name FROM eventstore.events
    WHERE tenant = $1 AND stream = $2 AND octet_length(body) = $3::int8
      AND substr(body, 1, length($4::text)) = $4::text
    LIMIT 1
"""

_ERASURE = """
    SELECT version FROM eventstore.events
    WHERE tenant = $1 AND stream = $2 AND (kind = 'erase' OR kind = 'redact' AND name = $3)
    LIMIT 1
"""


def lock(tenant: str, stream: str, start: str) -> Statement:
    """Puts of the same bytes take turns, so that the second finds the first. Others do not meet."""
    sql = "SELECT pg_advisory_xact_lock(hashtextextended($1::text, 0))"
    return Statement(sql, (f"{tenant}/{stream}/{start}",))


def find(tenant: str, stream: str, start: str, length: int) -> Statement:
    """The name of a fragment whose body has this start and length."""
    return Statement(_FIND, (tenant, stream, length, start))


def erasure(tenant: str, stream: str, id: str) -> Statement:
    """A row if the stream was erased, or this fragment redacted."""
    return Statement(_ERASURE, (tenant, stream, id))
