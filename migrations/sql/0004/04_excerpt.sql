-- A row of an excerpt. The first is the 'stream', which alone has the last three columns.
CREATE TYPE eventstore.excerpt_row_v1 AS (
    part           text,    -- stream, value, id, version or run: what was asked for.
    version        bigint,  -- These five are the event that holds the content.
    section        text,
    name           text,
    origin         bigint,
    body           bytea,
    bundle         bytea,   -- These four are as in read_row_v2.
    stream_version bigint,
    head           bytea,
    erased         bigint
);

-- Parts of one stream at one instant: values, fragments by id or by the version that added them,
-- and a run of fragments from some sections, as live_fragments gives it. A run from several may
-- be too long, and is in no order. If the stream's head is p_cached, the client has it all, and
-- gets only the first row.
--
-- Without bitmap scans and sorts, ORDER BY with LIMIT reads only the end of an index, whatever
-- the statistics say.
CREATE FUNCTION eventstore.excerpt_v1(
    p_tenant text, p_stream text, p_upto bigint, p_cached bytea,
    p_values text[], p_ids text[], p_added bigint[],
    p_sections text[], p_originals boolean, p_after bigint, p_before bigint, p_backwards boolean,
    p_count bigint
)
RETURNS SETOF eventstore.excerpt_row_v1 LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off
SET enable_sort = off
SET jit = off
AS $$
DECLARE
    v_stream eventstore.read_row_v2 := eventstore.stream_row(p_tenant, p_stream, p_upto);
    v_first  eventstore.excerpt_row_v1;
    v_width  bigint;
    v_found  bigint;
BEGIN
    v_first.part := 'stream';
    v_first.stream_version := v_stream.stream_version;
    v_first.head := v_stream.head;
    v_first.erased := v_stream.erased;
    RETURN NEXT v_first;
    IF v_stream.stream_version = 0 OR v_stream.head = p_cached THEN
        RETURN;
    END IF;
    p_upto := v_stream.stream_version;

    IF p_values <> '{}' THEN
        RETURN QUERY
        SELECT 'value', version, NULL, wanted, version, textsend(body),
               NULL::bytea, NULL::bigint, NULL::bytea, NULL::bigint
        FROM unnest(p_values) AS wanted, eventstore.value_at(p_tenant, p_stream, wanted, p_upto)
        WHERE body IS NOT NULL;
    END IF;
    IF p_ids <> '{}' THEN
        RETURN QUERY
        SELECT 'id', version, section, name, origin, textsend(body),
               NULL::bytea, NULL::bigint, NULL::bytea, NULL::bigint
        FROM unnest(p_ids) AS wanted, eventstore.fragment_at(p_tenant, p_stream, wanted, p_upto)
        WHERE body IS NOT NULL;
    END IF;
    IF p_added <> '{}' THEN
        RETURN QUERY
        WITH found AS (
            SELECT * FROM eventstore.edited_fragments(p_tenant, p_stream, p_added, p_upto)
        ), floors AS MATERIALIZED (
            SELECT section, o_floor FROM (SELECT DISTINCT section FROM found) AS sections,
                eventstore.section_cuts(p_tenant, p_stream, section, p_upto, false)
        )
        SELECT 'version', version, section, name, origin, body,
               NULL::bytea, NULL::bigint, NULL::bytea, NULL::bigint
        FROM found JOIN floors USING (section) WHERE origin > o_floor;
    END IF;

    -- Several sections are walked back together, in growing stretches, so that a sparse one does
    -- not lead through the whole stream.
    p_before := least(p_before, p_upto + 1);
    v_width := CASE
        WHEN cardinality(p_sections) > 1 THEN 4 * least(p_count, p_upto) ELSE p_upto + 2
    END;
    WHILE p_count > 0 AND p_before - 1 > p_after LOOP
        RETURN QUERY
        SELECT 'run', version, section, name, origin, body, bundle,
               NULL::bigint, NULL::bytea, NULL::bigint
        FROM unnest(p_sections) AS wanted, eventstore.live_fragments(
            p_tenant, p_stream, wanted, p_upto, p_originals,
            greatest(p_after, p_before - v_width - 1), p_before, p_backwards, p_count, 0
        );
        GET DIAGNOSTICS v_found = ROW_COUNT;
        p_count := p_count - v_found;
        p_before := p_before - v_width;
        v_width := 4 * v_width;
    END LOOP;
END
$$;
