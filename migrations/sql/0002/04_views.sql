-- The audit_ views are a permanent interface: a revision may add columns at the end, and nothing
-- else. docs/sql.md describes them.

-- Stored JSON as jsonb, which refuses NUL and lone surrogates: each becomes U+FFFD. Escaped
-- backslashes are respelt first, so that every backslash left starts an escape. The store never
-- writes a whole character as a pair of surrogate escapes.
CREATE FUNCTION eventstore.audit_json(body text)
RETURNS jsonb LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$
    SELECT regexp_replace(
        replace(body, E'\\\\', E'\\u005c'), E'\\\\u(0000|d[89a-f]..)', E'\\\\ufffd', 'g'
    )::jsonb
$$;

-- A view reads with its owner's rights, past row-level security. The public views therefore read
-- these two, which read with the caller's. Version 14 has no option for that, but there a function
-- does the same, and the planner inlines it.
DO $do$
BEGIN
    IF current_setting('server_version_num')::integer >= 150000 THEN
        CREATE VIEW eventstore.visible_events WITH (security_invoker) AS TABLE eventstore.events;
        CREATE VIEW eventstore.visible_turns WITH (security_invoker) AS TABLE eventstore.turns;
    ELSE
        CREATE FUNCTION eventstore.callers_events() RETURNS SETOF eventstore.events
        LANGUAGE sql STABLE PARALLEL SAFE AS 'TABLE eventstore.events';
        CREATE FUNCTION eventstore.callers_turns() RETURNS SETOF eventstore.turns
        LANGUAGE sql STABLE PARALLEL SAFE AS 'TABLE eventstore.turns';
        CREATE VIEW eventstore.visible_events AS SELECT * FROM eventstore.callers_events();
        CREATE VIEW eventstore.visible_turns AS SELECT * FROM eventstore.callers_turns();
    END IF;
END
$do$;

CREATE VIEW eventstore.audit_events AS
SELECT tenant, stream, version, recorded_at, kind, section,
       CASE WHEN name IS NULL AND body IS NOT NULL THEN eventstore.assigned_id(stream, version)
            ELSE name END AS name,
       eventstore.audit_json(body) AS content, body AS content_text,
       eventstore.audit_json(metadata) AS metadata,
       actor, turn_id, commit_id, salt IS NULL AS destroyed, hash
FROM eventstore.visible_events;

-- One row for each content that a fragment has had. It was in the state from `version` up to,
-- but not including, `until_version`.
CREATE VIEW eventstore.audit_fragments AS
SELECT tenant, stream, section, id, place, version,
       least(
           (SELECT min(later.version) FROM eventstore.visible_events AS later
            WHERE later.tenant = e.tenant AND later.stream = e.stream AND later.version > e.version
              AND later.name = e.id AND later.section IS NOT NULL),
           (SELECT min(cut.version) FROM eventstore.visible_events AS cut
            WHERE cut.tenant = e.tenant AND cut.stream = e.stream AND cut.version > e.version
              AND cut.section = e.section AND cut.kind IN ('compact', 'clear')
              AND (cut.kind = 'clear' OR cut.origin >= e.place))
       ) AS until_version,
       eventstore.audit_json(body) AS content, body AS content_text, recorded_at, actor, turn_id
FROM (
    SELECT *, coalesce(name, eventstore.assigned_id(stream, version)) AS id,
           coalesce(origin, version) AS place
    FROM eventstore.visible_events
    WHERE kind IN ('add', 'replace', 'compact') AND body IS NOT NULL
) AS e;

-- A turn's last part tells how it ended.
CREATE VIEW eventstore.audit_turns AS
SELECT tenant, id, stream, actor, outcome, mode, key, opened_at, recorded_at,
       known -> 'reads' AS reads, (known -> 'steps')::integer AS steps,
       known ->> 'error' AS error, salt IS NULL AS erased, known -> 'conflict' AS conflict
FROM eventstore.visible_turns AS t, LATERAL (SELECT facts::jsonb AS known) AS parsed
WHERE NOT EXISTS (
    SELECT FROM eventstore.visible_turns AS later
    WHERE later.tenant = t.tenant AND later.id = t.id AND later.part > t.part
);

CREATE VIEW eventstore.audit_reads AS
SELECT tenant, id AS turn_id, seen.key COLLATE "C" AS stream, seen.value::bigint AS version
FROM eventstore.audit_turns, jsonb_each(reads) AS seen;

CREATE VIEW eventstore.audit_conflicts AS
SELECT tenant, (conflict ->> 'stream') COLLATE "C" AS stream, recorded_at,
       (conflict -> 'expected')::bigint AS expected, (conflict -> 'actual')::bigint AS actual,
       id AS turn_id, stream AS turn_stream, actor,
       (conflict ->> 'turn_id')::uuid AS winner_turn_id, conflict ->> 'actor' AS winner_actor
FROM eventstore.audit_turns
WHERE outcome = 'conflict';
