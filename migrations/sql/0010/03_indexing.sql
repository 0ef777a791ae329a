-- A word's stem in a language, without accents. NULL for one of that language's stop words.
CREATE FUNCTION eventstore.stem_in(language text, word text)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT nullif(regexp_replace(
        normalize((ts_lexize(('pg_catalog.' || language || '_stem')::regdictionary, word))[1], NFD),
        '[\u0300-\u036f]', '', 'g'
    ), '')
$$;

CREATE FUNCTION eventstore.entry_lexemes(p_words text, p_spellings text, p_languages text[])
RETURNS tsvector LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF p_spellings IS NULL THEN
        RETURN eventstore.search_lexemes(p_words);
    END IF;
    RETURN eventstore.search_lexemes(p_words) || array_to_tsvector(array_remove(ARRAY(
        SELECT eventstore.stem_in(language, word)
        FROM unnest(p_languages) AS language, string_to_table(p_spellings, ' ') AS word
    ), NULL));
END
$$;

-- GIN gives its matches in no order. So an entry has a lexeme for its segment, a stretch of the
-- feed, by which a search finds the newest matches of a common word without reading the others.
CREATE FUNCTION eventstore.search_segment(feed_position bigint)
RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT feed_position / 4096 $$;

-- Applies changes under the lock of begin_indexing. The client read them before it had that lock,
-- so what has been erased since is left out. What has died since is stored, and its cut follows,
-- unless a client of another release has overtaken this one, and so may have passed that cut.
CREATE FUNCTION eventstore.apply_search_changes(
    p_tenant text, p_changes text, p_position bigint, p_languages text[], p_overtaken boolean,
    p_overwrite boolean
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_changes  eventstore.search_change_v1[] := ARRAY(SELECT eventstore.search_changes(p_changes));
    v_entries  eventstore.search_change_v1[];
    v_versions bigint[];
    v_stream   text;
    v_scopes   text[];
    v_entry    record;
    v_commit   uuid;
    v_position bigint;
    v_words    tsvector;
BEGIN
    FOR v_stream, v_entries, v_versions IN
        SELECT stream, array_agg(c), array_agg(DISTINCT version) FROM unnest(v_changes) AS c
        WHERE words IS NOT NULL GROUP BY stream
    LOOP
        v_scopes := eventstore.search_scopes(p_tenant, v_stream);
        FOR v_entry IN
            SELECT * FROM unnest(v_entries)
            FULL JOIN eventstore.fragment_statuses(p_tenant, v_stream, v_versions)
                ON o_version = version AND o_recorded_at = recorded_at
        LOOP
            CONTINUE WHEN v_entry.version IS NULL OR v_entry.o_status IS NULL
                OR v_entry.o_status = 'dead' AND p_overtaken;
            IF v_commit IS DISTINCT FROM v_entry.o_commit_id THEN
                v_commit := v_entry.o_commit_id;
                SELECT least(position, p_position) INTO v_position FROM eventstore.commits
                WHERE tenant = p_tenant AND id = v_commit;
                v_position := coalesce(v_position, 0);  -- The commit was pruned, so it is old.
            END IF;
            v_words := eventstore.entry_lexemes(v_entry.words, v_entry.spellings, p_languages)
                || array_to_tsvector(v_scopes || ('/@' || eventstore.search_segment(v_position)));
            INSERT INTO eventstore.search_entries AS old VALUES (
                p_tenant, v_stream, v_entry.section, v_entry.place, v_entry.version, v_entry.part,
                v_entry.recorded_at, v_words, v_entry.o_status = 'compacted'
            )
            ON CONFLICT (tenant, stream, section, place, version, part)
            DO UPDATE SET words = excluded.words WHERE p_overwrite AND old.words <> excluded.words;
        END LOOP;
    END LOOP;

    FOR v_entry IN SELECT * FROM eventstore.cut_entries(p_tenant, v_changes) LOOP
        IF v_entry.compacted THEN
            UPDATE eventstore.search_entries SET compacted = true
            WHERE tenant = p_tenant AND stream = v_entry.stream AND section = v_entry.section
              AND place = v_entry.place AND version = v_entry.version AND NOT compacted;
            UPDATE eventstore.search_vectors SET compacted = true
            WHERE tenant = p_tenant AND stream = v_entry.stream AND section = v_entry.section
              AND place = v_entry.place AND version = v_entry.version AND NOT compacted;
        ELSE
            DELETE FROM eventstore.search_entries
            WHERE tenant = p_tenant AND stream = v_entry.stream AND section = v_entry.section
              AND place = v_entry.place AND version = v_entry.version;
            DELETE FROM eventstore.search_vectors
            WHERE tenant = p_tenant AND stream = v_entry.stream AND section = v_entry.section
              AND place = v_entry.place AND version = v_entry.version;
        END IF;
    END LOOP;
END
$$;

-- One step of indexing: it applies the changes, and records the progress that they make. Returns
-- false if the index no longer has p_token, and NULL while an erasure is under way.
CREATE FUNCTION eventstore.index_words_v2(
    p_tenant text, p_token text, p_changes text, p_position bigint, p_next_stream text,
    p_next_version bigint, p_languages text[], p_next_token text
)
RETURNS boolean LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_index eventstore.search_positions;
BEGIN
    IF NOT eventstore.begin_indexing(p_tenant) THEN
        RETURN NULL;
    END IF;
    SELECT * INTO v_index FROM eventstore.search_positions WHERE tenant = p_tenant;
    IF v_index.token IS DISTINCT FROM p_token::uuid THEN
        RETURN false;
    END IF;
    v_index.position := coalesce(v_index.position, 0);
    PERFORM eventstore.apply_search_changes(
        p_tenant, p_changes, p_position, p_languages, v_index.position > p_position, true
    );
    IF p_next_stream IS NULL THEN
        v_index.position := greatest(v_index.position, p_position);
    END IF;
    v_index.built_with := eventstore.search_format();
    v_index.token := p_next_token;
    INSERT INTO eventstore.search_positions VALUES (
        p_tenant, v_index.position, p_position, p_next_stream, p_next_version, p_languages,
        v_index.built_with, v_index.token
    )
    ON CONFLICT (tenant) DO UPDATE SET
        position = excluded.position, position_v2 = excluded.position_v2,
        next_stream = excluded.next_stream, next_version = excluded.next_version,
        languages = excluded.languages, built_with = excluded.built_with, token = excluded.token;
    RETURN true;
END
$$;

-- For 0.2.0. Indexes the feed from p_from to p_to, unless another client has moved it meanwhile.
-- Returns its position, or NULL while an erasure is under way.
CREATE OR REPLACE FUNCTION eventstore.index_words_v1(
    p_tenant text, p_from bigint, p_to bigint, p_changes text
)
RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_index eventstore.search_positions;
BEGIN
    IF NOT eventstore.begin_indexing(p_tenant) THEN
        RETURN NULL;
    END IF;
    SELECT * INTO v_index FROM eventstore.search_positions WHERE tenant = p_tenant;
    IF coalesce(v_index.position, 0) <> p_from THEN
        RETURN coalesce(v_index.position, 0);
    END IF;
    PERFORM eventstore.apply_search_changes(
        p_tenant, p_changes, p_to, NULL, coalesce(v_index.position_v2, 0) > p_from, false
    );
    INSERT INTO eventstore.search_positions VALUES (p_tenant, p_to)
    ON CONFLICT (tenant) DO UPDATE SET position = p_to;
    RETURN p_to;
END
$$;

-- Stores the vectors of those fragments that are still in the index. Returns false, and stores
-- none, while an erasure is under way.
CREATE OR REPLACE FUNCTION eventstore.index_vectors_v1(p_tenant text, p_changes text)
RETURNS boolean LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_new eventstore.search_change_v1;
BEGIN
    IF NOT eventstore.begin_indexing(p_tenant) THEN
        RETURN false;
    END IF;
    FOR v_new IN SELECT * FROM eventstore.search_changes(p_changes) LOOP
        SELECT compacted INTO v_new.compacted FROM eventstore.search_entries
        WHERE tenant = p_tenant AND stream = v_new.stream AND section = v_new.section
          AND place = v_new.place AND version = v_new.version AND recorded_at = v_new.recorded_at;
        CONTINUE WHEN NOT FOUND;
        INSERT INTO eventstore.search_vectors VALUES (
            p_tenant, v_new.stream, v_new.section, v_new.place, v_new.version, v_new.recorded_at,
            v_new.embedding, v_new.compacted
        )
        ON CONFLICT (tenant, stream, section, place, version)
        DO UPDATE SET embedding = excluded.embedding;
    END LOOP;
    RETURN true;
END
$$;
