-- Lookups on a stream that may be pruned. They refuse a version before its horizon.

CREATE FUNCTION eventstore.check_horizon(p_stream text, p_version bigint, p_horizon bigint)
RETURNS void LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF p_version > 0 AND p_version < p_horizon THEN
        RAISE EXCEPTION USING ERRCODE = 'ES004', MESSAGE = 'that version of stream '
            || to_json(p_stream) || ' was pruned; the oldest that remains is ' || p_horizon;
    END IF;
END
$$;

-- The stream's version at a time, by bisection: recorded_at never falls within a stream. For a time
-- before the horizon it is 1, which is pruned, unless the first event remains and is later.
CREATE OR REPLACE FUNCTION eventstore.version_at(p_tenant text, p_stream text, p_at timestamptz)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_low    bigint := greatest(eventstore.horizon(p_tenant, p_stream) - 1, 0);
    v_high   bigint;
    v_middle bigint;
BEGIN
    SELECT version INTO v_high FROM eventstore.streams WHERE tenant = p_tenant AND name = p_stream;
    IF v_low > 0 AND NOT EXISTS (
        SELECT FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_low + 1
          AND recorded_at <= p_at
    ) THEN
        PERFORM FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = 1 AND recorded_at > p_at;
        RETURN CASE WHEN FOUND THEN 0 ELSE 1 END;
    END IF;
    WHILE v_low < v_high LOOP
        v_middle := (v_low + v_high + 1) / 2;
        PERFORM FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_middle
          AND recorded_at <= p_at;
        IF FOUND THEN
            v_low := v_middle;
        ELSE
            v_high := v_middle - 1;
        END IF;
    END LOOP;
    RETURN v_low;
END
$$;

-- A stream's last row, with its version and head as of p_upto, or of now. In that row,
-- `version` is the stream's horizon, and `origin` counts its pruned events.
CREATE OR REPLACE FUNCTION eventstore.stream_row(p_tenant text, p_stream text, p_upto bigint)
RETURNS eventstore.read_row_v2 LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_row eventstore.read_row_v2;
BEGIN
    SELECT version, head INTO v_row.stream_version, v_row.head FROM eventstore.streams
    WHERE tenant = p_tenant AND name = p_stream;
    SELECT version, pruned_events INTO v_row.version, v_row.origin FROM eventstore.cuts
    WHERE tenant = p_tenant AND stream = p_stream ORDER BY version DESC LIMIT 1;
    v_row.stream := p_stream;
    v_row.stream_version := coalesce(v_row.stream_version, 0);
    IF p_upto < v_row.stream_version THEN
        PERFORM eventstore.check_horizon(p_stream, p_upto, v_row.version);
        v_row.stream_version := p_upto;
        SELECT hash INTO v_row.head FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = p_upto;
        SELECT max(version) INTO v_row.erased FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version > p_upto
          AND kind IN ('erase', 'redact');
    END IF;
    RETURN v_row;
END
$$;

CREATE FUNCTION eventstore.replacement_id(p_tenant text, p_stream text, p_version bigint)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT replaced_by INTO p_version FROM eventstore.cuts
    WHERE tenant = p_tenant AND stream = p_stream AND version = p_version;
    RETURN (
        SELECT name FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = p_version AND kind = 'replace'
    );
END
$$;

COMMENT ON FUNCTION eventstore.replacement_id IS
    'The id of the fragment that an event added, if its content was pruned and its replacement has '
    'been neither removed nor destroyed.';

-- The fragments that the events p_added made, in that order, as replacements and removals up to
-- p_upto have left them. Each row is the event that holds the content, with `origin` filled in.
CREATE OR REPLACE FUNCTION eventstore.edited_fragments(
    p_tenant text, p_stream text, p_added bigint[], p_upto bigint
)
RETURNS SETOF eventstore.read_row_v2 LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_suffix text := substr(eventstore.assigned_id(p_stream, 0), 2);
    v_row    eventstore.read_row_v2;
BEGIN
    FOR v_row.version, v_row.kind, v_row.section, v_row.name, v_row.origin, v_row.body IN
        SELECT coalesce(edit.version, added.version), coalesce(edit.kind, added.kind),
               added.section, coalesce(edit.name, added.name), added.origin,
               textsend(coalesce(edit.body, added.body))
        FROM unnest(p_added) WITH ORDINALITY AS wanted (version, place)
        CROSS JOIN LATERAL (
            SELECT version, kind, section, name, body, coalesce(origin, version) AS origin,
                   CASE WHEN body IS NOT NULL THEN coalesce(name, version::text || v_suffix)
                        ELSE eventstore.replacement_id(p_tenant, p_stream, version) END AS id
            FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND version = wanted.version
            LIMIT 1
        ) AS added
        LEFT JOIN LATERAL (
            SELECT version, kind, name, body FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND name BETWEEN added.id AND added.id
              AND version > added.version AND version <= p_upto
              AND kind IN ('replace', 'remove') AND origin = added.origin
              AND section = added.section
            ORDER BY name DESC, version DESC LIMIT 1
        ) AS edit ON true
        WHERE added.kind IN ('add', 'compact') AND added.version <= p_upto
          AND coalesce(edit.body, added.body) IS NOT NULL AND edit.kind IS DISTINCT FROM 'remove'
        ORDER BY wanted.place
    LOOP
        RETURN NEXT v_row;
    END LOOP;
END
$$;

CREATE FUNCTION eventstore.adds_fragment(tenant text, stream text, version bigint, has_body boolean)
RETURNS boolean LANGUAGE sql STABLE
AS $$ SELECT has_body OR eventstore.replacement_id(tenant, stream, version) IS NOT NULL $$;

COMMENT ON FUNCTION eventstore.adds_fragment IS
    'Whether an addition counts: it has its content, or a replacement of it has.';

-- The stored outline, brought up to p_upto from the events after it. Its `others` and `summaries`
-- may now list what is dead, and its `history_start` be too low. Its `version` is that of the
-- stored one, or 0 if the history had to be counted afresh.
CREATE OR REPLACE FUNCTION eventstore.outline_at(p_tenant text, p_stream text, p_upto bigint)
RETURNS eventstore.outlines LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_outline eventstore.outlines;
    v_from    bigint;
    v_since   record;
    v_horizon bigint := eventstore.horizon(p_tenant, p_stream);
BEGIN
    SELECT * INTO v_outline FROM eventstore.outlines AS o
    WHERE tenant = p_tenant AND stream = p_stream AND version <= p_upto
      AND version >= v_horizon
      AND head = (
          SELECT hash FROM eventstore.events AS e
          WHERE e.tenant = p_tenant AND e.stream = o.stream AND e.version = o.version
      );
    v_from := coalesce(v_outline.version, 0);

    SELECT range_agg(int8range(version, version + 1))
               FILTER (WHERE section IS DISTINCT FROM 'history') AS others,
           -- Larger bodies are media, and looking into them would fetch them all.
           array_agg(coalesce(origin, version)) FILTER (WHERE CASE
               WHEN section = 'history' AND octet_length(body) < 1000000
               THEN strpos(body COLLATE "C", '"type":"compaction"') > 0
           END) AS summaries,
           count(body) FILTER (WHERE section = 'history' AND kind = 'add') AS added,
           bool_or(section = 'history' AND kind = 'add' AND body IS NULL) AS emptied,
           bool_or(section = 'history' AND kind = 'remove') AS removed,
           bool_or(kind IN ('erase', 'redact')
               OR section = 'history' AND kind IN ('compact', 'clear')) AS cut
    INTO v_since
    FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version > v_from AND version <= p_upto;
    v_outline.others := coalesce(v_outline.others, '{}') + coalesce(v_since.others, '{}');
    v_outline.summaries := v_outline.summaries || v_since.summaries;
    v_outline.version := v_from;
    v_outline.history_start := coalesce(v_outline.history_start, 0);
    v_outline.history_length := coalesce(v_outline.history_length, 0);

    IF (v_since.removed OR v_since.cut OR v_since.emptied) IS NOT TRUE THEN
        v_outline.history_length := v_outline.history_length + v_since.added;
        RETURN v_outline;
    ELSIF v_since.cut THEN
        v_from := (eventstore.section_cuts(p_tenant, p_stream, 'history', p_upto, false)).o_floor;
        v_outline.version := 0;
        v_outline.history_start := 0;
        SELECT count(*) INTO v_outline.history_length FROM eventstore.live_fragments(
            p_tenant, p_stream, 'history', p_upto, false, -1, v_from + 1, false, p_upto, 0
        );
    END IF;

    -- Each addition counts, unless it was destroyed; each removal, if what it removed was counted.
    SELECT v_outline.history_length + coalesce(sum(CASE
        WHEN kind = 'add'
        THEN eventstore.adds_fragment(p_tenant, p_stream, version, body IS NOT NULL)::integer
        WHEN origin <= v_from THEN -(v_outline.version > 0)::integer
        ELSE -(
            SELECT eventstore.adds_fragment(p_tenant, p_stream, version, body IS NOT NULL)
            FROM eventstore.events AS added
            WHERE added.tenant = p_tenant AND added.stream = p_stream AND added.version = e.origin
        )::integer
    END), 0)
    INTO v_outline.history_length
    FROM eventstore.events AS e
    WHERE tenant = p_tenant AND stream = p_stream AND version > v_from AND version <= p_upto
      AND kind IN ('add', 'remove') AND section = 'history';
    RETURN v_outline;
END
$$;

CREATE OR REPLACE FUNCTION eventstore.check_history(
    p_tenant text, p_claim eventstore.claim_v1, p_version bigint
)
RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF eventstore.is_pruned_after(p_tenant, p_claim.stream, p_claim.version) THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_claim.stream, p_claim.version, p_version, 'it has changed, and was pruned'
        );
    END IF;
    PERFORM FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_claim.stream AND version = p_claim.version
      AND hash = p_claim.head;
    IF NOT FOUND AND p_claim.version > 0 THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_claim.stream, p_claim.version, p_version, 'its history was replaced'
        );
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.check_history IS
    'Refuses a claim whose head the stream, now at p_version, no longer builds on, or whose '
    'later events cannot all be checked.';

-- Refuses a summary of fragments that have changed since its author saw them. p_before is the
-- stream's version before this commit, and p_version its version so far.
CREATE OR REPLACE FUNCTION eventstore.check_compaction(
    p_tenant text, p_stream text, p_change eventstore.change_v1, p_before bigint, p_version bigint
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_seen    bigint := coalesce(p_change.seen, p_change.origin);
    v_changed bigint;
BEGIN
    IF greatest(p_change.origin, v_seen) > p_version THEN
        RAISE EXCEPTION USING ERRCODE = 'ES003', MESSAGE =
            'Compact names version ' || greatest(p_change.origin, v_seen) || ', but stream '
            || to_json(p_stream) || ' is at version ' || p_version;
    END IF;

    SELECT version INTO v_changed FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version > v_seen AND version <= p_before
      AND (kind = 'erase' OR section = p_change.section AND (
          kind IN ('compact', 'clear') OR origin <= p_change.origin
      ))
    ORDER BY version LIMIT 1;
    IF FOUND THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_stream, v_seen, p_before,
            'what the summary covers was changed at version ' || v_changed, v_changed
        );
    ELSIF eventstore.is_pruned_after(p_tenant, p_stream, v_seen) THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_stream, v_seen, p_before,
            'events after version ' || v_seen || ' were pruned; pass the version read as `seen`', 0
        );
    END IF;
END
$$;
