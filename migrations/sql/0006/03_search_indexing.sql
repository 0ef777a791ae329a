-- Clients split text into words, since the server's parser depends on its locale and finds no
-- words in scripts without spaces. The server stems them.

-- What an event does to the index. Clients send a JSON array of these.
CREATE TYPE eventstore.search_change_v1 AS (
    stream      text,
    section     text,
    place       bigint,
    version     bigint,
    recorded_at timestamptz,
    cuts_from   bigint,     -- It ends the older fragments from this place up to its own.
    part        integer,
    words       text,       -- Letters and digits in lower case, with a space between words.
    embedding   real[]
);

CREATE FUNCTION eventstore.search_changes(changes text)
RETURNS SETOF eventstore.search_change_v1 LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT * FROM json_populate_recordset(NULL::eventstore.search_change_v1, changes::json) $$;

-- The dictionary has no stem for a stop word. That is kept, since it may be all of a query.
CREATE FUNCTION eventstore.search_stem(word text)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT coalesce((ts_lexize('pg_catalog.english_stem', word))[1], word) $$;

CREATE FUNCTION eventstore.search_lexemes(p_words text)
RETURNS tsvector LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN (
        SELECT string_agg(eventstore.search_stem(word) || ':' || number, ' ')::tsvector
        FROM string_to_table(p_words, ' ') WITH ORDINALITY AS words (word, number)
    );
END
$$;

-- A lexeme for the tenant, and one for each of the first eight prefixes above a name, shortest
-- first. An entry has them beside its words, so that GIN narrows a search to a prefix by itself.
CREATE FUNCTION eventstore.search_scopes(p_tenant text, p_name text)
RETURNS text[] LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    v_parts  text[] := string_to_array(p_name, '/');
    v_hash   bigint := hashtextextended(p_tenant, 0);
    v_scopes text[] := ARRAY['/' || to_hex(v_hash)];
BEGIN
    FOR i IN 1 .. least(cardinality(v_parts) - 1, 8) LOOP
        v_hash := hashtextextended(v_parts[i], v_hash);
        v_scopes := v_scopes || ('/' || to_hex(v_hash));
    END LOOP;
    RETURN v_scopes;
END
$$;

-- Indexes the feed from p_from to p_to, unless another client has moved it meanwhile. Returns its
-- position, or NULL while an erasure is under way.
CREATE FUNCTION eventstore.index_words_v1(p_tenant text, p_from bigint, p_to bigint, p_changes text)
RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_position bigint;
    v_entries  eventstore.search_change_v1[];
    v_cut      record;
BEGIN
    IF NOT eventstore.begin_indexing(p_tenant) THEN
        RETURN NULL;
    END IF;
    v_position := eventstore.indexed_position(p_tenant);
    IF v_position <> p_from THEN
        RETURN v_position;
    END IF;

    -- The client read these before it had the lock, so they may have been erased since.
    v_entries := ARRAY(
        SELECT c FROM eventstore.search_changes(p_changes) AS c
        WHERE c.words IS NOT NULL AND (
            SELECT e.body IS NOT NULL AND e.recorded_at = c.recorded_at FROM eventstore.events AS e
            WHERE e.tenant = p_tenant AND e.stream = c.stream AND e.version = c.version
        )
    );
    INSERT INTO eventstore.search_entries
    SELECT p_tenant, stream, section, place, version, part, recorded_at,
           eventstore.search_lexemes(words)
               || array_to_tsvector(eventstore.search_scopes(p_tenant, stream))
    FROM unnest(v_entries)
    ON CONFLICT DO NOTHING;

    FOR v_cut IN
        SELECT stream, section, cuts_from, place, max(version) AS version
        FROM eventstore.search_changes(p_changes) WHERE cuts_from IS NOT NULL
        GROUP BY stream, section, cuts_from, place
    LOOP
        DELETE FROM eventstore.search_entries
        WHERE tenant = p_tenant AND stream = v_cut.stream AND section = v_cut.section
          AND place BETWEEN v_cut.cuts_from AND v_cut.place AND version < v_cut.version;
        DELETE FROM eventstore.search_vectors
        WHERE tenant = p_tenant AND stream = v_cut.stream AND section = v_cut.section
          AND place BETWEEN v_cut.cuts_from AND v_cut.place AND version < v_cut.version;
    END LOOP;

    INSERT INTO eventstore.search_positions VALUES (p_tenant, p_to)
    ON CONFLICT (tenant) DO UPDATE SET position = p_to;
    RETURN p_to;
END
$$;

-- Stores the vectors of those fragments that are still in the index. Returns false, and stores
-- none, while an erasure is under way.
CREATE FUNCTION eventstore.index_vectors_v1(p_tenant text, p_changes text)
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
        PERFORM FROM eventstore.search_entries
        WHERE tenant = p_tenant AND stream = v_new.stream AND section = v_new.section
          AND place = v_new.place AND version = v_new.version AND recorded_at = v_new.recorded_at;
        CONTINUE WHEN NOT FOUND;
        INSERT INTO eventstore.search_vectors VALUES (
            p_tenant, v_new.stream, v_new.section, v_new.place, v_new.version, v_new.recorded_at,
            v_new.embedding
        )
        ON CONFLICT (tenant, stream, section, place, version)
        DO UPDATE SET embedding = excluded.embedding;
    END LOOP;
    RETURN true;
END
$$;

-- Waits for the tenant's other indexers, and says whether no erasure is under way.
CREATE FUNCTION eventstore.begin_indexing(p_tenant text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);  -- What a crash loses is indexed again.
    PERFORM pg_advisory_xact_lock(~eventstore.search_lock(p_tenant));
    RETURN pg_try_advisory_xact_lock(eventstore.search_lock(p_tenant));
END
$$;
