-- Both rankings take p_backlog: the changes that the client has read and could not store, as on
-- a standby. They count as if they were in the index. p_indexed is how far the client saw the
-- feed indexed. If the index has been cleared since and is not back there, the one row is all NULL.

-- The fragments that have any of the terms, best first. A term is one or more words, all needed.
--
-- Each term that a fragment has adds a weight, which is the greater the fewer fragments have it.
-- ts_rank adds up to a tenth, for a term that is frequent in a short text. To bound the work, a
-- very common term nominates only some of its fragments; those with all terms nominate themselves.
CREATE FUNCTION eventstore.rank_by_words_v1(
    p_tenant text, p_prefix text, p_section text, p_terms text[], p_indexed bigint, p_backlog text,
    p_limit bigint
)
RETURNS TABLE (o_stream text, o_version bigint, o_recorded_at timestamptz, o_score float8)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_scopes   text[] := eventstore.search_scopes(p_tenant, p_prefix);
    v_scope    tsquery := v_scopes[cardinality(v_scopes)];
    v_terms    tsquery[];
    v_searches tsquery[];
BEGIN
    IF eventstore.indexed_position(p_tenant) < p_indexed THEN
        RETURN NEXT;
        RETURN;
    END IF;
    SELECT array_agg(DISTINCT stems::tsquery) INTO v_terms
    FROM unnest(p_terms) AS term, LATERAL (
        SELECT string_agg(eventstore.search_stem(word), ' & ') AS stems
        FROM string_to_table(term, ' ') AS word
    ) AS stemmed;
    v_searches := v_terms;
    IF cardinality(v_terms) > 1 THEN
        v_searches := v_searches || array_to_string(v_terms, ' & ')::tsquery;
    END IF;

    RETURN QUERY
    WITH backlog AS MATERIALIZED (
        SELECT * FROM eventstore.search_changes(p_backlog)
    ), candidates AS (
        SELECT DISTINCT ON (stream, version, part) *
        FROM (
            SELECT found.* FROM unnest(v_searches) AS search, LATERAL (
                SELECT stream, section, place, version, part, recorded_at, words
                FROM eventstore.search_entries
                -- The collation rules out the primary key, by which a planner with poor
                -- statistics would read all of the tenant's entries.
                WHERE tenant = p_tenant COLLATE "default" AND words @@ (v_scope && search)
                  AND starts_with(stream, p_prefix) AND (p_section IS NULL OR section = p_section)
                LIMIT greatest(p_limit, 5000 / cardinality(v_searches))
            ) AS found
            UNION ALL
            SELECT stream, section, place, version, part, recorded_at,
                   eventstore.search_lexemes(words)
            FROM backlog WHERE words IS NOT NULL
        ) AS c
        WHERE NOT EXISTS (
            SELECT FROM backlog AS cut
            WHERE cut.stream = c.stream AND cut.section = c.section AND cut.version > c.version
              AND c.place BETWEEN cut.cuts_from AND cut.place
        )
    ), matches AS (
        SELECT stream, version, recorded_at, max(ts_rank(words, term, 1)) AS rank,
               count(*) OVER (PARTITION BY number) AS fragments
        FROM candidates, unnest(v_terms) WITH ORDINALITY AS terms (term, number)
        WHERE words @@ term
        GROUP BY stream, version, recorded_at, number
    )
    SELECT stream COLLATE "default", version, recorded_at,
           sum(ln(1 + 10000::float8 / fragments) * (1 + least(rank, 0.1))) AS score
    FROM matches GROUP BY stream, version, recorded_at
    ORDER BY score DESC, recorded_at DESC, stream, version DESC LIMIT p_limit;
END
$$;

-- The fragments nearest to a unit vector, with their cosine similarity. It compares with every
-- vector under the prefix, so it is exact. pgvector does the arithmetic if it is installed.
CREATE FUNCTION eventstore.rank_by_meaning_v1(
    p_tenant text, p_prefix text, p_prefix_end text, p_section text, p_vector float8[],
    p_indexed bigint, p_backlog text, p_limit bigint
)
RETURNS TABLE (o_stream text, o_version bigint, o_recorded_at timestamptz, o_score float8)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_product text;
BEGIN
    IF eventstore.indexed_position(p_tenant) < p_indexed THEN
        RETURN NEXT;
        RETURN;
    END IF;
    SELECT format(
        '%1$s.inner_product(embedding::%1$s.vector, $5::%1$s.vector)', extnamespace::regnamespace
    ) INTO v_product FROM pg_extension
    WHERE extname = 'vector' AND has_schema_privilege(extnamespace, 'USAGE');

    RETURN QUERY EXECUTE format($sql$
        WITH backlog AS MATERIALIZED (SELECT * FROM eventstore.search_changes($6))
        SELECT stream COLLATE "default", version, recorded_at, max(%s) AS score
        FROM (
            SELECT stream, section, place, version, recorded_at, embedding
            FROM eventstore.search_vectors
            WHERE tenant = $1 AND stream >= $2 AND ($3 IS NULL OR stream < $3)
              AND ($4 IS NULL OR section = $4)
            UNION ALL
            SELECT stream, section, place, version, recorded_at, embedding FROM backlog
        ) AS c
        WHERE cardinality(embedding) = cardinality($5) AND NOT EXISTS (
            SELECT FROM backlog AS cut
            WHERE cut.stream = c.stream AND cut.section = c.section AND cut.version > c.version
              AND c.place BETWEEN cut.cuts_from AND cut.place
        )
        GROUP BY stream, version, recorded_at
        ORDER BY score DESC, recorded_at DESC, stream, version DESC LIMIT $7
    $sql$, coalesce(v_product, '(SELECT sum(a * b) FROM unnest(embedding, $5) AS pair (a, b))'))
    USING p_tenant, p_prefix, p_prefix_end, p_section, p_vector, p_backlog, p_limit;
END
$$;
