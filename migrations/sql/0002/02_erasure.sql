-- Erasure holds its stream FOR UPDATE. A turn in flight that has touched the stream has therefore
-- stored its record already, or will find the erasure and store the record destroyed.

-- Destroys all parts of these turns' records, and the texts that only they referred to.
CREATE FUNCTION eventstore.destroy_turns(p_tenant text, p_ids uuid[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_stream  text;
    v_digests bytea[];
    v_ids     uuid[];
BEGIN
    -- An erasure of another stream may want the same turns. The later one finds them destroyed.
    PERFORM FROM eventstore.turns
    WHERE tenant = p_tenant AND id = ANY (p_ids) AND salt IS NOT NULL
    ORDER BY id, part FOR NO KEY UPDATE;

    FOR v_stream, v_digests, v_ids IN
        SELECT stream, array_agg(DISTINCT used.digest), array_agg(DISTINCT id)
        FROM eventstore.turns, unnest(texts) AS used (digest)
        WHERE tenant = p_tenant AND id = ANY (p_ids)
        GROUP BY stream ORDER BY stream
    LOOP
        -- Writers hold a text FOR KEY SHARE, so the next statement sees every reference to it.
        PERFORM FROM eventstore.texts
        WHERE tenant = p_tenant AND stream = v_stream AND digest = ANY (v_digests)
        ORDER BY digest FOR UPDATE;
        v_digests := ARRAY(
            SELECT unnest(v_digests)
            EXCEPT
            SELECT unnest(texts) FROM eventstore.turns
            WHERE tenant = p_tenant AND stream = v_stream AND id NOT IN (SELECT unnest(v_ids))
        );
        DELETE FROM eventstore.texts
        WHERE tenant = p_tenant AND stream = v_stream AND digest = ANY (v_digests);
    END LOOP;

    -- Citus lets an UPDATE pass columns to a stable function only within a subquery.
    UPDATE eventstore.turns
    SET digest = (SELECT eventstore.turn_digest(salt, texts, body)),
        salt = NULL, texts = NULL, body = NULL
    WHERE tenant = p_tenant AND id = ANY (p_ids) AND salt IS NOT NULL;
END
$$;

-- Destroys the content of a locked stream's events, and all that was derived from it. A redaction
-- spares the turns that committed before its first event; an erasure spares none. An import
-- that repeats either also spares the turns that opened after its time, p_at.
CREATE FUNCTION eventstore.destroy(
    p_tenant text, p_stream text, p_versions int8multirange, p_redaction boolean,
    p_at timestamptz DEFAULT 'infinity'
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_span    int8range;
    v_commits uuid[] := '{}';
    v_since   timestamptz;
    v_turns   uuid[];
BEGIN
    FOR v_span IN SELECT unnest(p_versions) LOOP
        WITH destroyed AS (
            UPDATE eventstore.events
            SET digest = (SELECT eventstore.event_digest(salt, name, metadata, body)),
                salt = NULL, name = NULL, metadata = NULL, body = NULL
            WHERE tenant = p_tenant AND stream = p_stream
              AND version >= lower(v_span) AND version < upper(v_span) AND salt IS NOT NULL
            RETURNING commit_id, recorded_at
        )
        SELECT v_commits || array_agg(DISTINCT commit_id), least(v_since, min(recorded_at))
        INTO v_commits, v_since FROM destroyed;
    END LOOP;

    v_turns := ARRAY(
        SELECT id FROM eventstore.turns WHERE tenant = p_tenant AND stream = p_stream
        UNION
        SELECT turn_id FROM eventstore.turn_streams WHERE tenant = p_tenant AND stream = p_stream
    );
    -- A turn that did not commit may hold the same content, though the log never got it.
    v_turns := ARRAY(
        SELECT id FROM eventstore.turns
        WHERE tenant = p_tenant AND id = ANY (v_turns) AND opened_at < p_at
        GROUP BY id
        HAVING NOT p_redaction OR max(recorded_at) >= v_since OR every(outcome <> 'committed')
    );
    PERFORM eventstore.destroy_turns(p_tenant, v_turns);

    -- A fingerprint has no salt, so it would confirm a guess at the content.
    PERFORM FROM eventstore.commits
    WHERE tenant = p_tenant AND id = ANY (v_commits) AND fingerprint IS NOT NULL
    ORDER BY recorded_at, id FOR NO KEY UPDATE;
    UPDATE eventstore.commits SET fingerprint = NULL
    WHERE tenant = p_tenant AND id = ANY (v_commits) AND fingerprint IS NOT NULL;

    DELETE FROM eventstore.snapshots WHERE tenant = p_tenant AND stream = p_stream;
    IF NOT p_redaction THEN
        DELETE FROM eventstore.counters WHERE tenant = p_tenant AND stream = p_stream;
    END IF;
END
$$;

-- Commits the event that accounts for a destruction, and returns its version.
CREATE FUNCTION eventstore.record_erasure(
    p_tenant text, p_id uuid, p_stream text, p_change eventstore.change_v1, p_actor text,
    p_timeout_ms integer
)
RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN (eventstore.commit_v1(
        p_tenant, p_id, false, NULL, NULL, p_actor, NULL,
        ARRAY[(p_stream, NULL, NULL, false, 1)::eventstore.claim_v1], NULL, ARRAY[p_change], NULL,
        p_timeout_ms
    )).o_versions[1];
END
$$;

-- Whether the stream holds anything to erase, and has had no write or turn since a time.
CREATE FUNCTION eventstore.is_idle(p_tenant text, p_stream text, p_since timestamptz)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_last record;
BEGIN
    SELECT kind, recorded_at INTO v_last FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream ORDER BY version DESC LIMIT 1;
    IF v_last.recorded_at >= p_since OR EXISTS (
        SELECT FROM eventstore.turns
        WHERE tenant = p_tenant AND stream = p_stream AND recorded_at >= p_since
    ) OR EXISTS (
        SELECT FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_stream
          AND holder IS NOT NULL AND expires_at > statement_timestamp()
    ) THEN
        RETURN false;
    END IF;
    -- A turn that failed leaves what it would have written in its record alone.
    RETURN (v_last.kind <> 'erase') IS TRUE OR EXISTS (
        SELECT FROM eventstore.turns
        WHERE tenant = p_tenant AND stream = p_stream AND salt IS NOT NULL
    );
END
$$;

-- Of the next p_limit streams after p_after, each with its version and whether it is idle.
CREATE FUNCTION eventstore.idle_streams_v1(
    p_tenant text, p_after text, p_prefix text, p_since timestamptz, p_limit integer
)
RETURNS TABLE (o_stream text, o_version bigint, o_idle boolean) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    o_stream := p_after;
    FOR i IN 1 .. p_limit LOOP
        o_stream := least(
            (SELECT min(name) FROM eventstore.streams
             WHERE tenant = p_tenant AND name > o_stream AND name >= p_prefix),
            (SELECT min(stream) FROM eventstore.turns
             WHERE tenant = p_tenant AND stream > o_stream AND stream >= p_prefix)
        );
        EXIT WHEN starts_with(o_stream, p_prefix) IS NOT TRUE;
        SELECT coalesce(max(version), 0) INTO o_version FROM eventstore.streams
        WHERE tenant = p_tenant AND name = o_stream;
        o_idle := eventstore.is_idle(p_tenant, o_stream, p_since);
        RETURN NEXT;
    END LOOP;
END
$$;

-- Returns the version of the erase event. With p_idle_since, it returns NULL and erases nothing
-- unless the stream is still idle and at p_idle_version.
CREATE FUNCTION eventstore.erase_v1(
    p_tenant text, p_id uuid, p_stream text, p_actor text, p_idle_since timestamptz,
    p_idle_version bigint, p_timeout_ms integer
)
RETURNS bigint LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_version bigint;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    PERFORM eventstore.lock_v1(p_tenant, ARRAY[p_stream], NULL, p_timeout_ms);
    SELECT versions[1] INTO v_version FROM eventstore.commits WHERE tenant = p_tenant AND id = p_id;
    IF FOUND THEN
        RETURN v_version;
    END IF;

    SELECT version INTO v_version FROM eventstore.streams
    WHERE tenant = p_tenant AND name = p_stream;
    IF p_idle_since IS NOT NULL THEN
        IF v_version <> p_idle_version OR NOT eventstore.is_idle(p_tenant, p_stream, p_idle_since)
        THEN
            RETURN NULL;
        END IF;
    ELSIF v_version = 0
        AND NOT EXISTS (SELECT FROM eventstore.turns WHERE tenant = p_tenant AND stream = p_stream)
    THEN
        RAISE EXCEPTION USING ERRCODE = 'ES004',
            MESSAGE = 'there is no stream ' || to_json(p_stream);
    END IF;

    PERFORM eventstore.destroy(
        p_tenant, p_stream, int8multirange(int8range(1, v_version + 1)), false
    );
    RETURN eventstore.record_erasure(
        p_tenant, p_id, p_stream, ('erase', NULL, NULL, NULL, NULL, NULL), p_actor, p_timeout_ms
    );
END
$$;

-- Destroys every event that ever held a fragment with this id. Returns the version of the redact
-- event, which lists them.
CREATE FUNCTION eventstore.redact_v1(
    p_tenant text, p_id uuid, p_stream text, p_fragment text, p_actor text, p_timeout_ms integer
)
RETURNS bigint LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_assigned bigint := eventstore.assigned_version(p_stream, p_fragment);
    v_version  bigint;
    v_versions bigint[];
    v_live     eventstore.events;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    PERFORM eventstore.lock_v1(p_tenant, ARRAY[p_stream], NULL, p_timeout_ms);
    SELECT versions[1] INTO v_version FROM eventstore.commits WHERE tenant = p_tenant AND id = p_id;
    IF FOUND THEN
        RETURN v_version;
    END IF;

    v_versions := ARRAY(
        SELECT version FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND name = p_fragment
          AND kind IN ('add', 'replace', 'compact')
        UNION ALL
        SELECT version FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_assigned
          AND kind IN ('add', 'compact') AND name IS NULL AND body IS NOT NULL
        ORDER BY 1
    );
    -- A repeat is no mistake: its caller may not have learnt how the first one ended.
    IF v_versions = '{}' AND NOT EXISTS (
        SELECT FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND name = p_fragment AND kind = 'redact'
    ) THEN
        RAISE EXCEPTION USING ERRCODE = 'ES004',
            MESSAGE = 'stream ' || to_json(p_stream) || ' has no fragment ' || to_json(p_fragment);
    END IF;

    v_live := eventstore.live_fragment(p_tenant, p_stream, p_fragment);
    IF v_versions <> '{}' THEN
        PERFORM eventstore.destroy(p_tenant, p_stream, eventstore.as_ranges(v_versions), true);
    END IF;
    RETURN eventstore.record_erasure(
        p_tenant, p_id, p_stream,
        ('redact', v_live.section, p_fragment, to_json(v_versions)::text, v_live.origin, NULL),
        p_actor, p_timeout_ms
    );
END
$$;

CREATE FUNCTION eventstore.as_ranges(versions bigint[])
RETURNS int8multirange LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT range_agg(int8range(version, version + 1)) FROM unnest(versions) AS version $$;

-- Takes the root of lock_prefixes exclusively, so that nobody creates a stream.
CREATE FUNCTION eventstore.lock_tenant(p_tenant text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(
        '', hashtextextended(p_tenant, 'eventstore.streams'::regclass::oid::bigint)
    ));
END
$$;

-- Deletes all that a tenant has but its feed's last position. Returns how many streams it had.
CREATE FUNCTION eventstore.erase_tenant_v1(p_tenant text, p_timeout_ms integer)
RETURNS bigint LANGUAGE plpgsql
SET lock_timeout = 0
SET jit = off
AS $$
DECLARE
    v_count bigint;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    PERFORM eventstore.lock_tenant(p_tenant);
    SELECT count(*) FILTER (WHERE version > 0) INTO v_count FROM (
        SELECT version FROM eventstore.streams WHERE tenant = p_tenant ORDER BY name FOR UPDATE
    ) AS locked;
    PERFORM eventstore.lock_feed(p_tenant);
    PERFORM FROM eventstore.texts WHERE tenant = p_tenant ORDER BY stream, digest FOR UPDATE;
    PERFORM FROM eventstore.leases WHERE tenant = p_tenant ORDER BY stream FOR UPDATE;

    -- One statement, since a turn that has no stream to lock may be storing its record.
    WITH turns AS (DELETE FROM eventstore.turns WHERE tenant = p_tenant),
         links AS (DELETE FROM eventstore.turn_streams WHERE tenant = p_tenant),
         texts AS (DELETE FROM eventstore.texts WHERE tenant = p_tenant)
    DELETE FROM eventstore.commits WHERE tenant = p_tenant;
    DELETE FROM eventstore.events WHERE tenant = p_tenant;
    DELETE FROM eventstore.counters WHERE tenant = p_tenant;
    DELETE FROM eventstore.snapshots WHERE tenant = p_tenant;
    DELETE FROM eventstore.streams WHERE tenant = p_tenant;
    DELETE FROM eventstore.leases WHERE tenant = p_tenant;
    DELETE FROM eventstore.feeds WHERE tenant = p_tenant AND position = 0;
    RETURN v_count;
END
$$;
