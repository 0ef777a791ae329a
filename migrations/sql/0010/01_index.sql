-- The index also keeps compacted messages, and knows what it was built with.
--
-- Clients of 0.2.0 share it. They move `position`, and split words in an older way. Later clients
-- move `position_v2`, so they go over the same events again, and take `position` along.

ALTER TABLE eventstore.search_positions
    ADD COLUMN position_v2 bigint,
    ADD COLUMN next_stream text COLLATE "C",
    ADD COLUMN next_version bigint,
    ADD COLUMN languages text[],
    ADD COLUMN built_with text,
    ADD COLUMN token uuid;

COMMENT ON COLUMN eventstore.search_positions.next_stream IS
    'With next_version, the event at which a build goes on through the log; NULL once it is done.';
COMMENT ON COLUMN eventstore.search_positions.languages IS
    'Those whose stems the entries have, besides English.';
COMMENT ON COLUMN eventstore.search_positions.token IS
    'Changes at each step, so that an indexer notices that another has overtaken it.';

ALTER TABLE eventstore.search_entries
    ADD COLUMN compacted boolean NOT NULL DEFAULT false;
ALTER TABLE eventstore.search_vectors
    ADD COLUMN compacted boolean NOT NULL DEFAULT false;

-- `spellings` has the words with their accents, which the stemmers of most languages need.
ALTER TYPE eventstore.search_change_v1
    ADD ATTRIBUTE spellings text,
    ADD ATTRIBUTE compacted boolean;

-- Stemmers change between major versions of PostgreSQL, and a dump does not stem again.
CREATE FUNCTION eventstore.search_format()
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT 'format 2, PostgreSQL ' || current_setting('server_version_num')::integer / 10000 $$;

-- How far the index is. It is `outdated` if it has to be built for this server and language, and
-- `behind` if it lacks anything.
CREATE FUNCTION eventstore.search_progress_v1(
    p_tenant text, p_language text,
    OUT o_position bigint, OUT o_position_v2 bigint, OUT o_next_stream text,
    OUT o_next_version bigint, OUT o_languages text[], OUT o_token text,
    OUT o_outdated boolean, OUT o_behind boolean
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
AS $$
DECLARE
    v_index eventstore.search_positions;
    v_known text[];
BEGIN
    SELECT * INTO v_index FROM eventstore.search_positions WHERE tenant = p_tenant;
    o_position := coalesce(v_index.position, 0);
    o_position_v2 := coalesce(v_index.position_v2, 0);
    o_next_stream := v_index.next_stream;
    o_next_version := v_index.next_version;
    o_languages := coalesce(v_index.languages, '{}');
    o_token := v_index.token;
    o_outdated := v_index.built_with IS DISTINCT FROM eventstore.search_format();

    IF p_language <> ALL (o_languages || 'english'::text) THEN
        v_known := ARRAY(
            SELECT left(dictname, -5) FROM pg_ts_dict
            WHERE dictnamespace = 'pg_catalog'::regnamespace AND dictname ~ '_stem$' ORDER BY 1
        );
        IF p_language <> ALL (v_known) THEN
            RAISE EXCEPTION USING ERRCODE = 'ES003', MESSAGE =
                'the server has no stemmer for the language ' || to_json(p_language) || '; it has '
                || array_to_string(v_known, ', ');
        END IF;
        o_languages := o_languages || p_language;
        o_outdated := true;
    END IF;

    IF o_outdated THEN
        PERFORM FROM eventstore.streams WHERE tenant = p_tenant ORDER BY name LIMIT 1;
        o_behind := FOUND;
    ELSE
        -- Under a row-level policy, Citus finds the tenant only in a statement on one table.
        PERFORM FROM eventstore.feeds WHERE tenant = p_tenant AND position > o_position_v2;
        o_behind := FOUND OR o_next_stream IS NOT NULL;
        PERFORM FROM eventstore.commits WHERE tenant = p_tenant AND position IS NULL
        ORDER BY position, recorded_at LIMIT 1;
        o_behind := FOUND OR o_behind;
    END IF;
END
$$;
