"""The statements of the feed, erasure, forks, blame and statistics. `$1` is the tenant."""

from eventstore._postgres.listing_queries import EVENT_COLUMNS

NUMBER_FEED = "SELECT * FROM eventstore.number_feed_v1($1, $2, $3)"
ERASE = "SELECT eventstore.erase_v1($1, $2, $3, $4, $5, $6, $7)"
REDACT = "SELECT eventstore.redact_v1($1, $2, $3, $4, $5, $6)"
ERASE_TENANT = "SELECT eventstore.erase_tenant_v1($1, $2)"
IDLE_STREAMS = "SELECT * FROM eventstore.idle_streams_v1($1, $2, $3, $4, $5)"
FORK = "SELECT eventstore.fork_v1($1, $2, $3, $4, $5, $6, $7, $8)"
NOW = "SELECT clock_timestamp()"

# Of the streams $2, or of all if that is NULL.
EVENT_COUNT = """
    SELECT coalesce(sum(version), 0)::bigint FROM eventstore.streams
    WHERE tenant = $1 AND ($2::text[] IS NULL OR name = ANY ($2))
"""

FEED_COMMITS = """
    SELECT position, recorded_at, streams, versions, sizes FROM eventstore.commits
    WHERE tenant = $1 AND position > $2 AND position <= $3
    ORDER BY position LIMIT $4
"""

# The events of the spans $2 to $6, with their positions, until the bytes before one pass $7. The
# time tells an event from its namesake after the tenant was erased.
FEED_EVENTS = f"""
    SELECT {EVENT_COLUMNS}, e.position
    FROM (
        SELECT e.*, span.shift + e.version AS position,
            sum(coalesce(octet_length(body), 0) + coalesce(octet_length(metadata), 0)) OVER (
                ORDER BY span.shift + e.version ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            ) AS bytes
        FROM unnest($2::text[], $3::bigint[], $4::bigint[], $5::bigint[], $6::timestamptz[])
            AS span (stream, first, last, shift, recorded_at),
        LATERAL (
            SELECT * FROM eventstore.events
            WHERE tenant = $1 AND stream = span.stream AND version BETWEEN span.first AND span.last
              AND recorded_at = span.recorded_at
            OFFSET 0  -- One index range for each span, whatever the statistics say.
        ) AS e
    ) AS e
    WHERE coalesce(bytes, 0) < $7
    ORDER BY e.position
"""

# Up to $5 events on the value or counter $3 after version $4, until the bytes before one pass $6.
BLAME = f"""
    SELECT {EVENT_COLUMNS}
    FROM (
        SELECT *, sum(coalesce(octet_length(body), 0) + coalesce(octet_length(metadata), 0))
            OVER (ORDER BY version ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes
        FROM eventstore.events
        WHERE tenant = $1 AND stream = $2 AND name = $3 AND version > $4
          AND kind IN ('put', 'unset', 'adjust')
        ORDER BY version LIMIT $5
    ) AS e
    WHERE coalesce(bytes, 0) < $6
    ORDER BY e.version
"""

# Names from $2 up to $3, or to the end if that is NULL.
_UNDER = "tenant = $1 AND stream >= $2 AND ($3::text IS NULL OR stream < $3)"
SIZES = f"""
    SELECT count(*) FILTER (WHERE version = 1), count(*),
           (coalesce(sum(octet_length(body)), 0) + coalesce(sum(octet_length(metadata)), 0))::bigint
    FROM eventstore.events WHERE {_UNDER}
"""
OUTCOMES = f"""
    SELECT outcome, count(*) FROM eventstore.audit_turns WHERE {_UNDER}
    GROUP BY outcome ORDER BY outcome
"""
MOST_CONFLICTED = f"""
    SELECT stream, count(*) FROM eventstore.audit_conflicts WHERE {_UNDER}
    GROUP BY stream ORDER BY count(*) DESC, stream LIMIT $4
"""
