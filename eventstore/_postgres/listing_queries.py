"""Plain reads of the log. The first parameter of each is the tenant."""

# An `Entry`, then the rest of an `Event`.
EVENT_COLUMNS = """
    e.version, e.kind, e.section, e.name, e.origin, convert_to(e.body, 'UTF8'),
    e.stream, e.actor, e.recorded_at, e.turn_id::text, convert_to(e.metadata, 'UTF8'),
    e.commit_id::text
"""

# A page is a range of versions, cut short where the bytes before an event pass $5. A toasted
# value's length is stored beside it, so what is cut off is never read.
_EVENTS = f"""
    SELECT {EVENT_COLUMNS}
    FROM (
        SELECT *, sum(coalesce(octet_length(body), 0) + coalesce(octet_length(metadata), 0))
            OVER (ORDER BY version {{0}} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes
        FROM eventstore.events
        WHERE tenant = $1 AND stream = $2 AND version BETWEEN $3 AND $4
    ) AS e
    WHERE coalesce(bytes, 0) < $5
    ORDER BY e.version {{0}}
"""
EVENTS_FORWARDS = _EVENTS.format("ASC")
EVENTS_BACKWARDS = _EVENTS.format("DESC")

STREAM_VERSION = "SELECT version FROM eventstore.streams WHERE tenant = $1 AND name = $2"

# $2 is the last name of the page before, and $3 the prefix. $4 bounds the index range.
STREAMS = """
    SELECT name, version, updated_at FROM eventstore.streams
    WHERE tenant = $1 AND name > $2 AND name >= $3 AND ($4::text IS NULL OR name < $4)
      AND version > 0
    ORDER BY name LIMIT $5
"""

WRITER = """
    SELECT actor, turn_id::text FROM eventstore.events
    WHERE tenant = $1 AND stream = $2 AND version = $3
"""

# The last part of each of a stream's turns, after the time $3 and the id $4.
TURNS = """
    SELECT id::text, stream, actor, outcome, mode, key, opened_at, recorded_at,
           convert_to(facts, 'UTF8'), salt IS NULL
    FROM eventstore.turns AS t
    WHERE tenant = $1 AND stream = $2 AND recorded_at >= $3 AND (recorded_at, id) > ($3, $4::uuid)
      AND NOT EXISTS (
          SELECT FROM eventstore.turns AS later
          WHERE later.tenant = $1 AND later.tenant = t.tenant AND later.id = t.id
            AND later.part > t.part
      )
    ORDER BY recorded_at, id LIMIT $5
"""

TURN_PARTS = """
    SELECT stream, salt IS NULL, convert_to(body, 'UTF8'), texts FROM eventstore.turns
    WHERE tenant = $1 AND id = $2::uuid
    ORDER BY part
"""

TEXTS = """
    SELECT digest, convert_to(body, 'UTF8') FROM eventstore.texts
    WHERE tenant = $1 AND stream = $2 AND digest = ANY ($3)
"""
