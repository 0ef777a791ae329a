-- What the log now says of those of these events that hold a fragment's content. The status is
--
--   live        if the stream's state has it,
--   compacted   if it is a message that a summary stands for,
--   dead        if it was replaced, removed or cleared, or is a summary that was summarised.
CREATE FUNCTION eventstore.fragment_statuses(p_tenant text, p_stream text, p_versions bigint[])
RETURNS TABLE (
    o_version bigint, o_id text, o_recorded_at timestamptz, o_commit_id uuid, o_status text
)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_suffix  text := substr(eventstore.assigned_id(p_stream, 0), 2);
    v_oldest  bigint := (SELECT min(version) FROM unnest(p_versions) AS version);
    v_clears  jsonb;   -- The version of each section's last one.
    v_through bigint;  -- No compaction reaches further.
BEGIN
    SELECT jsonb_object_agg(section, version ORDER BY version) FILTER (WHERE kind = 'clear'),
           coalesce(max(origin) FILTER (WHERE kind = 'compact'), -1)
    INTO v_clears, v_through FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version > v_oldest
      AND kind IN ('clear', 'compact');

    RETURN QUERY
    SELECT e.version, e.id COLLATE "default", e.recorded_at, e.commit_id, CASE
        WHEN e.version < (v_clears -> e.section)::bigint THEN 'dead'
        WHEN (
            SELECT kind IN ('replace', 'remove') AND origin = e.place FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND name BETWEEN e.id AND e.id
              AND version > e.version AND section IS NOT NULL
            ORDER BY name, version LIMIT 1
        ) THEN 'dead'
        WHEN e.place > v_through THEN 'live'
        ELSE coalesce((
            SELECT CASE WHEN e.version >= (
                -- What was written in a place after its first compaction is a summary.
                SELECT version FROM eventstore.events
                WHERE tenant = p_tenant AND stream = p_stream AND version >= e.place
                  AND kind = 'compact' AND section = e.section AND origin >= e.place
                ORDER BY version LIMIT 1
            ) THEN 'dead' ELSE 'compacted' END
            FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND version > e.version
              AND kind = 'compact' AND section = e.section AND origin >= e.place
            ORDER BY version LIMIT 1
        ), 'live')
    END
    FROM unnest(p_versions) AS wanted, LATERAL (
        SELECT version, section, recorded_at, commit_id, coalesce(origin, version) AS place,
               coalesce(name, version::text || v_suffix) AS id
        FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = wanted
          AND kind IN ('add', 'replace', 'compact') AND body IS NOT NULL
        LIMIT 1
    ) AS e;
END
$$;

-- What the index must learn from these spans of events: their cuts, and which of them to read,
-- which are those with an o_size. In place of content that is dead comes the newest under its id,
-- even from beyond the spans, so that a fragment is never missing while it is being rewritten.
-- The library's own sections are left out.
CREATE FUNCTION eventstore.events_to_index_v1(
    p_tenant text, p_streams text[], p_firsts bigint[], p_lasts bigint[]
)
RETURNS TABLE (
    o_stream text, o_section text, o_place bigint, o_version bigint, o_recorded_at timestamptz,
    o_cuts_from bigint, o_size integer, o_compacted boolean
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_stream    text;
    v_firsts    bigint[];
    v_lasts     bigint[];
    v_versions  bigint[];
    v_newest    bigint[];
    v_dead_ids  text[];
    v_live      bigint[];
    v_compacted bigint[];
BEGIN
    FOR v_stream, v_firsts, v_lasts IN
        SELECT stream, array_agg(first), array_agg(last)
        FROM unnest(p_streams, p_firsts, p_lasts) AS span (stream, first, last) GROUP BY stream
    LOOP
        v_versions := ARRAY(
            SELECT e.version FROM unnest(v_firsts, v_lasts) AS span (first, last), LATERAL (
                SELECT version FROM eventstore.events
                WHERE tenant = p_tenant AND stream = v_stream AND version BETWEEN first AND last
                  AND NOT starts_with(section, 'eventstore.')
                OFFSET 0
            ) AS e
        );
        CONTINUE WHEN v_versions = '{}';
        LOOP  -- A second time if there are successors.
            SELECT array_agg(s.o_version) FILTER (WHERE o_status = 'live'),
                   array_agg(s.o_version) FILTER (WHERE o_status = 'compacted'),
                   array_agg(DISTINCT o_id) FILTER (WHERE o_status = 'dead')
            INTO v_live, v_compacted, v_dead_ids
            FROM eventstore.fragment_statuses(p_tenant, v_stream, v_versions) AS s;
            EXIT WHEN v_dead_ids IS NULL;
            v_newest := ARRAY(
                SELECT e.version FROM unnest(v_dead_ids) AS id, LATERAL (
                    SELECT version, kind, section FROM eventstore.events
                    WHERE tenant = p_tenant AND stream = v_stream AND name BETWEEN id AND id
                      AND section IS NOT NULL
                    ORDER BY name DESC, version DESC LIMIT 1
                ) AS e
                WHERE e.kind <> 'remove' AND NOT starts_with(e.section, 'eventstore.')
                EXCEPT SELECT unnest(v_versions)
            );
            EXIT WHEN v_newest = '{}';
            v_versions := v_versions || v_newest;
        END LOOP;

        RETURN QUERY
        SELECT * FROM (
            SELECT v_stream, section COLLATE "default", place, version, recorded_at,
                   CASE WHEN kind IN ('compact', 'clear') THEN 0
                        WHEN kind IN ('replace', 'remove') THEN place END AS cuts_from,
                   CASE WHEN version IN (SELECT unnest(v_live || v_compacted))
                        THEN bytes END AS size,
                   version IN (SELECT unnest(v_compacted))
            FROM unnest(v_versions) AS wanted, LATERAL (
                SELECT section, coalesce(origin, version) AS place, version, recorded_at, kind,
                       octet_length(body) AS bytes
                FROM eventstore.events
                WHERE tenant = p_tenant AND stream = v_stream AND version = wanted
                LIMIT 1
            ) AS e
        ) AS learnt
        WHERE cuts_from IS NOT NULL OR size IS NOT NULL;
    END LOOP;
END
$$;

-- The entries that these changes' cuts have ended, or have made `compacted`. A cut only says where
-- to look, and the log decides, so cuts may come twice or out of order.
CREATE FUNCTION eventstore.cut_entries(p_tenant text, p_changes eventstore.search_change_v1[])
RETURNS SETOF eventstore.search_change_v1 LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_cut      record;
    v_entry    eventstore.search_change_v1;
    v_places   bigint[];
    v_versions bigint[];
BEGIN
    FOR v_cut IN
        SELECT stream, section, cuts_from, place, max(version) AS version,
               cuts_from = 0 AND bool_and(place < version) AS compacts  -- A clear's are equal.
        FROM unnest(p_changes) WHERE cuts_from IS NOT NULL
        GROUP BY stream, section, cuts_from, place
    LOOP
        SELECT array_agg(place), array_agg(version) INTO v_places, v_versions
        FROM eventstore.search_entries
        WHERE tenant = p_tenant AND stream = v_cut.stream AND section = v_cut.section
          AND place BETWEEN v_cut.cuts_from AND v_cut.place AND version < v_cut.version
          AND part = 0 AND NOT (compacted AND v_cut.compacts);
        CONTINUE WHEN v_versions IS NULL;
        v_entry.stream := v_cut.stream;
        v_entry.section := v_cut.section;
        FOR v_entry.place, v_entry.version, v_entry.compacted IN
            SELECT place, version, o_status IS NOT DISTINCT FROM 'compacted'
            FROM unnest(v_places, v_versions) AS entry (place, version)
            FULL JOIN eventstore.fragment_statuses(p_tenant, v_entry.stream, v_versions)
                ON o_version = version  -- FULL rules out a nested loop.
            WHERE o_status IS DISTINCT FROM 'live'
        LOOP
            RETURN NEXT v_entry;
        END LOOP;
    END LOOP;
END
$$;
