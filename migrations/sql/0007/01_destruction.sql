-- What an erasure destroys, in the order in which it locks it:
--
--   turns by id, calls by key, texts by stream and digest, commits by recorded_at and id
--
-- A small erasure does all four in one statement. For a large one, the client calls the same
-- functions with a batch at a time, in one transaction.

DROP FUNCTION eventstore.destroy_turns, eventstore.destroy;

-- The turns that read or wrote a stream, some more than once. One that was killed has only calls.
CREATE FUNCTION eventstore.touching_turns(p_tenant text, p_stream text, p_limit integer)
RETURNS uuid[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT id FROM eventstore.turns WHERE tenant = p_tenant AND stream = p_stream
        UNION ALL
        SELECT turn_id FROM eventstore.calls WHERE tenant = p_tenant AND stream = p_stream
        UNION ALL
        SELECT turn_id FROM eventstore.turn_streams WHERE tenant = p_tenant AND stream = p_stream
        LIMIT p_limit
    );
END
$$;

-- Destroys these turns' records, and returns the keys of their calls and the texts that they
-- referred to. A turn that committed before p_since is spared, unless it recorded a framework's
-- request. Like a turn that did not commit, it may hold the content before the log does.
CREATE FUNCTION eventstore.destroy_turns_v1(
    p_tenant text, p_ids uuid[], p_since timestamptz, p_timeout_ms integer,
    OUT o_keys text[], OUT o_streams text[], OUT o_digests bytea[]
)
LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_id    uuid;
    v_turn  record;
    v_key   text;
    v_keys  text[] := '{}';
    v_texts eventstore.texts[] := '{}';
    v_text  eventstore.texts;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    -- A turn at a time, by its key: with `id = ANY`, poor statistics make each step read them all.
    FOR v_id IN SELECT DISTINCT unnest(p_ids) ORDER BY 1 LOOP
        IF p_since IS NOT NULL THEN
            PERFORM FROM eventstore.turns
            WHERE tenant = p_tenant AND id = v_id AND outcome = 'committed'
              AND recorded_at < p_since;
            CONTINUE WHEN FOUND AND NOT EXISTS (
                SELECT FROM eventstore.turns
                WHERE tenant = p_tenant AND id = v_id AND strpos(body, '"recorded":true') > 0
            );
        END IF;

        SELECT key INTO v_key FROM eventstore.calls
        WHERE tenant = p_tenant AND turn_id = v_id ORDER BY number LIMIT 1;
        -- An erasure of another stream may want the same turn. The later one finds it destroyed.
        FOR v_turn IN
            SELECT stream, key, texts FROM eventstore.turns
            WHERE tenant = p_tenant AND id = v_id AND salt IS NOT NULL
            ORDER BY part FOR NO KEY UPDATE
        LOOP
            v_key := coalesce(v_key, v_turn.key);
            v_text.stream := v_turn.stream;
            FOR i IN 1 .. coalesce(cardinality(v_turn.texts), 0) LOOP
                v_text.digest := v_turn.texts[i];
                v_texts := v_texts || v_text;
            END LOOP;
        END LOOP;
        IF FOUND THEN
            -- Citus lets an UPDATE pass columns to a stable function only within a subquery.
            UPDATE eventstore.turns
            SET digest = (SELECT eventstore.turn_digest(salt, texts, body)),
                salt = NULL, texts = NULL, body = NULL
            WHERE tenant = p_tenant AND id = v_id AND salt IS NOT NULL;
        END IF;
        IF v_key IS NOT NULL THEN
            v_keys := v_keys || v_key;
        END IF;
    END LOOP;

    o_keys := v_keys;
    SELECT coalesce(array_agg(stream), '{}'), coalesce(array_agg(digest), '{}')
    INTO o_streams, o_digests
    FROM (SELECT DISTINCT stream, digest FROM unnest(v_texts)) AS used;
END
$$;

-- Destroys the calls of all attempts under these keys, since each may reuse another's results.
CREATE FUNCTION eventstore.destroy_calls_v1(p_tenant text, p_keys text[], p_timeout_ms integer)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_key text;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    FOR v_key IN SELECT DISTINCT unnest(p_keys) COLLATE "C" ORDER BY 1 LOOP
        PERFORM FROM eventstore.calls
        WHERE tenant = p_tenant AND key = v_key AND salt IS NOT NULL
        ORDER BY fingerprint, stage FOR UPDATE;
        CONTINUE WHEN NOT FOUND;
        UPDATE eventstore.calls
        SET digest = (SELECT eventstore.call_digest(salt, fingerprint, body)),
            salt = NULL, fingerprint = NULL, body = NULL
        WHERE tenant = p_tenant AND key = v_key AND salt IS NOT NULL;
    END LOOP;
END
$$;

-- Deletes those of these texts that no record refers to any more. The arrays run in step.
CREATE FUNCTION eventstore.destroy_texts_v1(
    p_tenant text, p_streams text[], p_digests bytea[], p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_stream  text;
    v_digests bytea[];
    v_digest  bytea;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    FOR v_stream, v_digests IN
        SELECT stream COLLATE "C", array_agg(digest ORDER BY digest)
        FROM unnest(p_streams, p_digests) AS used (stream, digest) GROUP BY 1 ORDER BY 1
    LOOP
        -- Writers hold a text FOR KEY SHARE, so the statement after sees every reference to it.
        FOREACH v_digest IN ARRAY v_digests LOOP
            PERFORM FROM eventstore.texts
            WHERE tenant = p_tenant AND stream = v_stream AND digest = v_digest FOR UPDATE;
        END LOOP;
        FOR v_digest IN
            SELECT unnest(v_digests)
            EXCEPT
            SELECT unnest(texts) FROM eventstore.turns WHERE tenant = p_tenant AND stream = v_stream
        LOOP
            DELETE FROM eventstore.texts
            WHERE tenant = p_tenant AND stream = v_stream AND digest = v_digest;
        END LOOP;
    END LOOP;
END
$$;

-- Destroys the content of a locked stream's events.
CREATE FUNCTION eventstore.destroy_events_v1(
    p_tenant text, p_stream text, p_versions int8multirange, p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_span   int8range;
    v_commit uuid;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    FOR v_span IN SELECT unnest(p_versions) LOOP
        FOR v_commit IN
            WITH destroyed AS (
                UPDATE eventstore.events
                SET digest = (SELECT eventstore.event_digest(salt, name, metadata, body)),
                    salt = NULL, name = NULL, metadata = NULL, body = NULL
                WHERE tenant = p_tenant AND stream = p_stream
                  AND version >= lower(v_span) AND version < upper(v_span) AND salt IS NOT NULL
                RETURNING commit_id, recorded_at
            )
            SELECT commit_id FROM destroyed GROUP BY recorded_at, commit_id
            ORDER BY recorded_at, commit_id
        LOOP
            -- A fingerprint has no salt, so it would confirm a guess at the content.
            UPDATE eventstore.commits SET fingerprint = NULL
            WHERE tenant = p_tenant AND id = v_commit AND fingerprint IS NOT NULL;
        END LOOP;
    END LOOP;
END
$$;

-- The first three of those steps, in one statement.
CREATE FUNCTION eventstore.destroy_records(
    p_tenant text, p_ids uuid[], p_since timestamptz, p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_left record;
BEGIN
    v_left := eventstore.destroy_turns_v1(p_tenant, p_ids, p_since, p_timeout_ms);
    PERFORM eventstore.destroy_calls_v1(p_tenant, v_left.o_keys, p_timeout_ms);
    PERFORM eventstore.destroy_texts_v1(p_tenant, v_left.o_streams, v_left.o_digests, p_timeout_ms);
END
$$;

-- Deletes what was derived from events that this transaction destroys.
CREATE FUNCTION eventstore.delete_derived(
    p_tenant text, p_stream text, p_versions int8multirange, p_counters boolean
)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM eventstore.erase_from_search(p_tenant, p_stream, p_versions);
    DELETE FROM eventstore.snapshots WHERE tenant = p_tenant AND stream = p_stream;
    DELETE FROM eventstore.outlines WHERE tenant = p_tenant AND stream = p_stream;
    IF p_counters THEN
        DELETE FROM eventstore.counters WHERE tenant = p_tenant AND stream = p_stream;
    END IF;
END
$$;
