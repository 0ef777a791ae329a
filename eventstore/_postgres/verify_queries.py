"""What verification asks besides the stored rows. None of it uses the schema's functions.

`$1` is the tenant. Where there is a `$2` of streams, NULL means all, and `$3` limits the rows.
"""

from eventstore._postgres.stored import EVENTS, TURNS

EVENT_OUTPUT = f"""
    {EVENTS.in_binary()},
    (SELECT true FROM eventstore.commits WHERE tenant = $1 AND id = r.commit_id),
    r.turn_id IS NULL OR (
        SELECT true FROM eventstore.turns
        WHERE tenant = $1 AND id = r.turn_id AND seal = r.turn_seal LIMIT 1
    )
"""
TURN_OUTPUT = f"""
    {TURNS.in_binary()},
    (SELECT count(( -- One lookup for each text, whatever the statistics say.
        SELECT true FROM eventstore.texts
        WHERE tenant = $1 AND stream = r.stream AND digest = needed.digest
    )) FROM unnest(r.texts) AS needed (digest))
"""

HEADS = """
    SELECT name, version, head, timestamptz_send(updated_at) FROM eventstore.streams
    WHERE tenant = $1 AND name = ANY ($2)
"""
COUNTERS = """
    SELECT stream, convert_to(name, 'UTF8'), count FROM eventstore.counters
    WHERE tenant = $1 AND stream = ANY ($2)
"""
SNAPSHOTS = """
    SELECT stream, version, head, live::text FROM eventstore.snapshots
    WHERE tenant = $1 AND stream = ANY ($2)
"""

_CHOSEN = "($2::text[] IS NULL OR stream = ANY ($2))"

# Streams with a version or a counter, but no event.
EMPTIED = f"""
    SELECT stream FROM (
        SELECT name AS stream FROM eventstore.streams WHERE tenant = $1 AND version > 0
        UNION
        SELECT stream FROM eventstore.counters WHERE tenant = $1
    ) AS known
    WHERE {_CHOSEN}
      AND NOT EXISTS (SELECT FROM eventstore.events WHERE tenant = $1 AND stream = known.stream)
    ORDER BY stream LIMIT $3
"""

# Streams that a commit has taken further than their own row says.
REWOUND = f"""
    SELECT stream, coalesce(s.version, 0), reached.version
    FROM (
        SELECT stream, max(version) AS version
        FROM eventstore.commits, unnest(streams, versions) AS written (stream, version)
        WHERE tenant = $1 AND {_CHOSEN} GROUP BY stream
    ) AS reached
    LEFT JOIN eventstore.streams AS s ON s.tenant = $1 AND s.name = reached.stream
    WHERE reached.version > coalesce(s.version, 0)
    ORDER BY stream LIMIT $3
"""

# A turn's record is rightly destroyed if one of its streams had an erasure after the turn read
# it, or if a history that it read is gone, as after its tenant's erasure.
UNACCOUNTED_TURNS = f"""
    WITH cuts AS (
        SELECT stream, max(version) AS version FROM eventstore.events
        WHERE tenant = $1 AND kind IN ('erase', 'redact') GROUP BY stream
    ), touched AS (
        SELECT t.id, cuts.* FROM eventstore.turns AS t JOIN cuts USING (stream) WHERE tenant = $1
        UNION
        SELECT turn_id, cuts.* FROM eventstore.turn_streams JOIN cuts USING (stream)
        WHERE tenant = $1
    ), unaccounted AS (
        SELECT id FROM eventstore.turns AS t
        WHERE tenant = $1 AND salt IS NULL AND {_CHOSEN} AND NOT EXISTS (
            SELECT FROM jsonb_each(facts::jsonb -> 'reads') AS seen
            WHERE seen.value::bigint > 0 AND (
                SELECT recorded_at <= t.opened_at FROM eventstore.events
                WHERE tenant = $1 AND stream = seen.key AND version = seen.value::bigint
            ) IS NOT TRUE
        )
        EXCEPT
        SELECT id FROM touched WHERE version > (
            SELECT coalesce(max((facts::jsonb -> 'reads' -> touched.stream)::bigint), 0)
            FROM eventstore.turns WHERE tenant = $1 AND id = touched.id AND {_CHOSEN}
        )
    )
    SELECT (SELECT min(stream) FROM eventstore.turns WHERE tenant = $1 AND id = u.id), id::text
    FROM unaccounted AS u ORDER BY 1, 2 LIMIT $3
"""

TURN_WITH_TEXT = """
    SELECT id::text FROM eventstore.turns WHERE tenant = $1 AND stream = $2 AND $3 = ANY (texts)
    ORDER BY recorded_at LIMIT 1
"""
