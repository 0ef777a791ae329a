-- A search scores fragments by words, by meaning or by both, and may then add their neighbours.
--
-- Its backlog is the changes that the client has read and could not store, as on a standby. They
-- count as if they were in the index.

-- The fragments that a search considers.
CREATE TYPE eventstore.search_within AS (
    prefix     text,
    prefix_end text,                            -- The first name past the prefix, if there is one.
    section    text,
    originals  boolean,
    backlog    eventstore.search_change_v1[],   -- Without its cuts.
    hidden     eventstore.search_change_v1[]    -- The entries that those cuts would take away.
);

CREATE TYPE eventstore.search_match AS (
    stream      text,
    section     text,
    place       bigint,
    version     bigint,
    recorded_at timestamptz,
    score       float8
);

-- A term is the text of a tsquery with spaces around its operators, each of which is its own stem.
-- In another language, the stems of the term's spelling match too, and a term that has only stop
-- words of that language counts only if all do.
CREATE FUNCTION eventstore.search_terms(p_terms text[], p_spellings text[], p_language text)
RETURNS tsquery[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_terms tsquery[];
BEGIN
    SELECT coalesce(array_agg(DISTINCT query) FILTER (WHERE telling), array_agg(DISTINCT query))
    INTO v_terms
    FROM unnest(p_terms, p_spellings) AS each (term, spelling), LATERAL (
        SELECT string_agg(eventstore.search_stem(word), ' ' ORDER BY number) AS english
        FROM string_to_table(term, ' ') WITH ORDINALITY AS words (word, number)
    ) AS stemmed, LATERAL (
        SELECT string_agg(eventstore.stem_in(p_language, word), ' & ') AS other
        FROM string_to_table(spelling, ' ') AS word
    ) AS spelt, LATERAL (
        SELECT concat_ws(' | ', english, other)::tsquery AS query,
               other IS NOT NULL OR coalesce(spelling, '') = '' AS telling
    ) AS built;
    RETURN v_terms;
END
$$;

-- The best of the fragments that have any of the terms.
--
-- Each term that a fragment has adds a weight, which is the greater the fewer fragments have it.
-- ts_rank adds up to a tenth, for a term that is frequent in a short text. To bound the work, a
-- common term nominates only its newest fragments; those with all terms nominate themselves.
CREATE FUNCTION eventstore.match_words(
    p_tenant text, p_within eventstore.search_within, p_terms tsquery[], p_language text,
    p_position bigint, p_limit bigint, p_all boolean
)
RETURNS eventstore.search_match[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_prefix    text := p_within.prefix;
    v_section   text := p_within.section;
    v_originals boolean := p_within.originals;
    v_backlog   eventstore.search_change_v1[] := p_within.backlog;
    v_hidden    eventstore.search_change_v1[] := p_within.hidden;
    v_scopes    text[] := eventstore.search_scopes(p_tenant, v_prefix);
    v_scope     tsquery := v_scopes[cardinality(v_scopes)];
    v_searches  tsquery[] := p_terms;
    v_segment   bigint := eventstore.search_segment(p_position);
    v_share     bigint;  -- How many fragments a term may nominate.
    v_many      bigint;  -- With so many matches, to go by segments is less work than to sort them.
BEGIN
    IF cardinality(p_terms) > 1 THEN
        v_searches := p_terms || ('(' || array_to_string(p_terms, ') & (') || ')')::tsquery;
    END IF;
    v_share := greatest(p_limit, 5000 / cardinality(v_searches));
    v_many := greatest(v_share, 50 * v_segment);

    RETURN ARRAY(
        WITH candidates AS (
            SELECT *
            FROM (
                SELECT found.* FROM unnest(v_searches) AS search, LATERAL (
                    WITH entries AS NOT MATERIALIZED (
                        SELECT stream, section, place, version, recorded_at, words
                        FROM eventstore.search_entries
                        -- The collation rules out the primary key, by which a planner with poor
                        -- statistics would read all of the tenant's entries.
                        WHERE tenant = p_tenant COLLATE "default" AND starts_with(stream, v_prefix)
                          AND (v_section IS NULL OR section = v_section)
                          AND (v_originals OR NOT compacted)
                    ), unordered AS MATERIALIZED (
                        SELECT * FROM entries WHERE words @@ (v_scope && search) LIMIT v_many
                    )
                    SELECT newest.* FROM generate_series(v_segment, 0, -1) AS segment, LATERAL (
                        SELECT * FROM entries
                        WHERE words @@ (v_scope && search && ('/@' || segment)::tsquery)
                        ORDER BY recorded_at DESC, version DESC LIMIT v_share
                    ) AS newest
                    WHERE (SELECT count(*) FROM unordered) = v_many
                    UNION ALL
                    (SELECT * FROM unordered ORDER BY recorded_at DESC, version DESC)
                    LIMIT v_share
                ) AS found
                UNION ALL
                SELECT stream, section, place, version, recorded_at,
                       eventstore.entry_lexemes(words, spellings, ARRAY[p_language])
                           -- As an entry has them, since ts_rank counts them in its length.
                           || array_to_tsvector(eventstore.search_scopes('', stream) || '/@'::text)
                FROM unnest(v_backlog) WHERE words IS NOT NULL
            ) AS c
            WHERE (stream, version) NOT IN (SELECT stream, version FROM unnest(v_hidden))
        ), matches AS MATERIALIZED (
            SELECT stream, version, number, min(section) AS section, min(place) AS place,
                   min(recorded_at) AS recorded_at, max(rank) AS rank
            FROM (
                SELECT stream, version, number, section, place, recorded_at,
                       ts_rank(words, term, 1) AS rank
                FROM candidates, unnest(p_terms) WITH ORDINALITY AS terms (term, number)
                WHERE words @@ term
                OFFSET 0  -- So that the words need not be sorted along.
            ) AS ranked
            GROUP BY stream, version, number
        ), weights AS (
            SELECT number, ln(1 + 1000::float8 / count(*)) AS weight FROM matches GROUP BY number
        )
        SELECT (stream, section, place, version, recorded_at, score)::eventstore.search_match
        FROM (
            SELECT stream, version, min(section) AS section, min(place) AS place,
                   min(recorded_at) AS recorded_at, sum(weight * (1 + least(rank, 0.1))) AS score
            FROM matches JOIN weights USING (number) GROUP BY stream, version
            ORDER BY score DESC, recorded_at DESC, stream, version DESC
            LIMIT CASE WHEN NOT p_all THEN p_limit END
        ) AS best
    );
END
$$;

-- The fragments nearest to a unit vector, by cosine similarity. It compares with every vector
-- under the prefix, so it is exact. pgvector does the arithmetic if it is installed.
--
-- With p_by_words, the score is the sum of both scores, each in its standard deviations over all
-- these fragments. So a ranking counts for much only where it singles a few fragments out.
CREATE FUNCTION eventstore.match_meaning(
    p_tenant text, p_within eventstore.search_within, p_vector float8[],
    p_by_words eventstore.search_match[], p_limit bigint
)
RETURNS eventstore.search_match[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_product text;
    v_matches eventstore.search_match[];
BEGIN
    SELECT replace(
        '@.inner_product(embedding::@.vector, $6::@.vector)', '@', extnamespace::regnamespace::text
    ) INTO v_product FROM pg_extension
    WHERE extname = 'vector' AND has_schema_privilege(extnamespace, 'USAGE');
    v_product := coalesce(v_product, '(SELECT sum(a * b) FROM unnest(embedding, $6) AS p (a, b))');

    EXECUTE replace($sql$
        WITH scores AS (
            SELECT stream, version, section, place, recorded_at,
                   max(cosine) AS cosine, coalesce(max(by_words), 0) AS by_words
            FROM (
                SELECT stream, section, place, version, recorded_at,
                       <product> AS cosine, NULL::float8 AS by_words
                FROM (
                    SELECT stream, section, place, version, recorded_at, embedding
                    FROM eventstore.search_vectors
                    WHERE tenant = $1 AND stream >= $2 AND ($3 IS NULL OR stream < $3)
                      AND ($4 IS NULL OR section = $4) AND ($5 OR NOT compacted)
                    UNION ALL
                    SELECT stream, section, place, version, recorded_at, embedding FROM unnest($7)
                ) AS c
                WHERE cardinality(embedding) = cardinality($6)
                  AND (stream, version) NOT IN (SELECT stream, version FROM unnest($8))
                UNION ALL
                SELECT stream, section, place, version, recorded_at, NULL, score FROM unnest($9)
            ) AS either
            GROUP BY stream, version, section, place, recorded_at
        ), spread AS (
            -- The floors keep differences that mean nothing from being blown up.
            SELECT avg(cosine) AS usual, min(cosine) AS lowest,
                   greatest(stddev_pop(cosine), 0.01) AS of_cosine,
                   greatest(stddev_pop(by_words), avg(by_words) / 10, 1e-9) AS of_words
            FROM scores
        )
        SELECT ARRAY(
            SELECT (stream, section, place, version, recorded_at, score)::eventstore.search_match
            FROM scores, spread, LATERAL (
                SELECT CASE WHEN $9 IS NULL THEN cosine ELSE by_words / of_words
                    + coalesce(coalesce(cosine, usual) - lowest, 0) / of_cosine END AS score
            ) AS summed
            ORDER BY score DESC, recorded_at DESC, stream, version DESC LIMIT $10
        )
    $sql$, '<product>', v_product)
    INTO v_matches
    USING p_tenant, p_within.prefix, p_within.prefix_end, p_within.section, p_within.originals,
          p_vector, p_within.backlog, p_within.hidden, p_by_words, p_limit;
    RETURN v_matches;
END
$$;

-- Each of these matches passes a half of its score to the fragment after it, a quarter to the one
-- before, and a fifth to each of the next two. With p_others, the fragments that are not
-- listed have scores too, so only the lead over those counts, for which the last match stands.
CREATE FUNCTION eventstore.add_neighbours(
    p_tenant text, p_within eventstore.search_within, p_matches eventstore.search_match[],
    p_others boolean
)
RETURNS eventstore.search_match[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_originals boolean := p_within.originals;
    v_backlog   eventstore.search_change_v1[] := p_within.backlog;
    v_hidden    eventstore.search_change_v1[] := p_within.hidden;
    v_floor     float8 := 0.95 * p_others::integer * (p_matches[cardinality(p_matches)]).score;
BEGIN
    RETURN ARRAY(
        WITH entries AS NOT MATERIALIZED (
            SELECT stream, section, place, version, recorded_at FROM eventstore.search_entries
            WHERE tenant = p_tenant AND part = 0 AND (v_originals OR NOT compacted)
              AND (stream, version) NOT IN (SELECT stream, version FROM unnest(v_hidden))
        )
        SELECT (
            m.stream, m.section, near.place, near.version, near.recorded_at,
            sum(near.share * greatest(m.score - v_floor, 0))
        )::eventstore.search_match
        FROM unnest(p_matches) AS m, LATERAL (
            SELECT place, version, recorded_at, (ARRAY[0.2, 0.25, 1, 0.5, 0.2]::float8[])[
                3 + row_number() OVER in_order
                - count(*) FILTER (WHERE (place, version) <= (m.place, m.version)) OVER ()
            ] AS share
            FROM (
                (SELECT place, version, recorded_at FROM entries
                 WHERE stream = m.stream AND section = m.section
                   AND (place, version) < (m.place, m.version)
                 ORDER BY place DESC, version DESC LIMIT 2)
                UNION
                (SELECT place, version, recorded_at FROM entries
                 WHERE stream = m.stream AND section = m.section
                   AND (place, version) > (m.place, m.version)
                 ORDER BY place, version LIMIT 2)
                UNION
                SELECT place, version, recorded_at FROM unnest(v_backlog)
                WHERE stream = m.stream AND section = m.section
                UNION
                SELECT m.place, m.version, m.recorded_at
            ) AS around
            WINDOW in_order AS (ORDER BY place, version)
        ) AS near
        WHERE near.share IS NOT NULL
        GROUP BY m.stream, m.section, near.place, near.version, near.recorded_at
    );
END
$$;

-- A search, best first: by words if p_terms is not NULL, and by meaning if p_vector is not.
-- p_indexed is how far the client saw the feed indexed. If the index has been cleared since and is
-- not back there, the one row is all NULL.
CREATE FUNCTION eventstore.rank_v2(
    p_tenant text, p_prefix text, p_prefix_end text, p_section text, p_originals boolean,
    p_terms text[], p_spellings text[], p_language text, p_vector float8[], p_neighbours boolean,
    p_indexed bigint, p_backlog text, p_limit bigint
)
RETURNS TABLE (o_stream text, o_version bigint, o_recorded_at timestamptz, o_score float8)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_position bigint := eventstore.indexed_position(p_tenant);
    v_depth    bigint := CASE WHEN p_neighbours THEN greatest(p_limit, 50) ELSE p_limit END;
    v_within   eventstore.search_within;
    v_changes  eventstore.search_change_v1[];
    v_matches  eventstore.search_match[];
BEGIN
    IF v_position < p_indexed THEN
        RETURN NEXT;
        RETURN;
    END IF;
    v_within := (p_prefix, p_prefix_end, p_section, p_originals, NULL, NULL);
    IF p_backlog <> '[]' THEN
        v_changes := ARRAY(SELECT eventstore.search_changes(p_backlog));
        v_within.backlog := ARRAY(SELECT c FROM unnest(v_changes) AS c WHERE cuts_from IS NULL);
        v_within.hidden := ARRAY(
            SELECT c FROM eventstore.cut_entries(p_tenant, v_changes) AS c
            WHERE NOT (compacted AND p_originals)
        );
    END IF;

    IF cardinality(p_terms) > 0 THEN
        v_matches := eventstore.match_words(
            p_tenant, v_within, eventstore.search_terms(p_terms, p_spellings, p_language),
            p_language, v_position, v_depth, p_vector IS NOT NULL
        );
    ELSIF p_terms IS NOT NULL THEN
        v_matches := '{}';
    END IF;
    IF p_vector IS NOT NULL THEN
        v_matches := eventstore.match_meaning(p_tenant, v_within, p_vector, v_matches, v_depth);
    END IF;
    IF p_neighbours THEN
        v_matches := eventstore.add_neighbours(
            p_tenant, v_within, v_matches, p_vector IS NOT NULL OR cardinality(v_matches) = v_depth
        );
    END IF;
    RETURN QUERY
    SELECT stream, version, recorded_at, score FROM unnest(v_matches)
    ORDER BY score DESC, recorded_at DESC, stream COLLATE "C", version DESC LIMIT p_limit;
END
$$;
