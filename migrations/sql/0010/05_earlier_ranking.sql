-- The rankings that 0.2.0 calls. It knows nothing of compacted entries, and must not get them.

-- Its backlog also has content that a later change has ended.
CREATE FUNCTION eventstore.live_backlog(p_tenant text, p_backlog text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_stream   text;
    v_versions bigint[];
    v_changes  eventstore.search_change_v1[];
    v_live     eventstore.search_change_v1[] := '{}';
BEGIN
    FOR v_stream, v_changes, v_versions IN
        SELECT stream, array_agg(c), array_agg(DISTINCT version)
        FROM eventstore.search_changes(p_backlog) AS c GROUP BY stream
    LOOP
        v_live := v_live || ARRAY(
            SELECT c FROM unnest(v_changes) AS c
            WHERE cuts_from IS NOT NULL OR version IN (
                SELECT o_version FROM eventstore.fragment_statuses(p_tenant, v_stream, v_versions)
                WHERE o_status = 'live'
            )
        );
    END LOOP;
    RETURN to_json(v_live);
END
$$;

CREATE OR REPLACE FUNCTION eventstore.rank_by_words_v1(
    p_tenant text, p_prefix text, p_section text, p_terms text[], p_indexed bigint, p_backlog text,
    p_limit bigint
)
RETURNS TABLE (o_stream text, o_version bigint, o_recorded_at timestamptz, o_score float8)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    p_terms := ARRAY(SELECT replace(term, ' ', ' & ') FROM unnest(p_terms) AS term);
    p_backlog := eventstore.live_backlog(p_tenant, p_backlog);
    RETURN QUERY SELECT * FROM eventstore.rank_v2(
        p_tenant, p_prefix, NULL, p_section, false, p_terms, NULL, 'english', NULL, false,
        p_indexed, p_backlog, p_limit
    );
END
$$;

CREATE OR REPLACE FUNCTION eventstore.rank_by_meaning_v1(
    p_tenant text, p_prefix text, p_prefix_end text, p_section text, p_vector float8[],
    p_indexed bigint, p_backlog text, p_limit bigint
)
RETURNS TABLE (o_stream text, o_version bigint, o_recorded_at timestamptz, o_score float8)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    p_backlog := eventstore.live_backlog(p_tenant, p_backlog);
    RETURN QUERY SELECT * FROM eventstore.rank_v2(
        p_tenant, p_prefix, p_prefix_end, p_section, false, NULL, NULL, 'english', p_vector, false,
        p_indexed, p_backlog, p_limit
    );
END
$$;
