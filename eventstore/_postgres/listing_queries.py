"""Plain reads of the log. The first parameter of each is the tenant."""

# An `Entry`, then the rest of an `Event`.
EVENT_COLUMNS = """
    e.version, e.kind, e.section, e.name, e.origin, convert_to(e.body, 'UTF8'),
    e.stream, e.actor, e.recorded_at, e.turn_id::text, convert_to(e.metadata, 'UTF8'),
    e.commit_id::text
"""

STREAM_VERSION = "SELECT version FROM eventstore.streams WHERE tenant = $1 AND name = $2"

WRITER = """
    SELECT actor, turn_id::text FROM eventstore.events
    WHERE tenant = $1 AND stream = $2 AND version = $3
"""
