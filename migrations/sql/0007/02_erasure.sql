-- An erasure holds its stream FOR UPDATE from its first statement to its commit. A turn in flight
-- that has touched the stream has therefore stored its record or call already, or will find the
-- erasure and store it destroyed.

DROP FUNCTION eventstore.erase_v1, eventstore.redact_v1;

-- Whether the stream holds anything to erase, and has had no write, turn or call since a time.
CREATE OR REPLACE FUNCTION eventstore.is_idle(p_tenant text, p_stream text, p_since timestamptz)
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
        SELECT FROM eventstore.calls
        WHERE tenant = p_tenant AND stream = p_stream AND recorded_at >= p_since
    ) OR EXISTS (
        SELECT FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_stream
          AND holder IS NOT NULL AND expires_at > statement_timestamp()
    ) THEN
        RETURN false;
    END IF;
    -- A turn that failed or was killed leaves content in its record and calls alone.
    RETURN (v_last.kind <> 'erase') IS TRUE OR EXISTS (
        SELECT FROM eventstore.turns
        WHERE tenant = p_tenant AND stream = p_stream AND salt IS NOT NULL
    ) OR EXISTS (
        SELECT FROM eventstore.calls
        WHERE tenant = p_tenant AND stream = p_stream AND salt IS NOT NULL
    );
END
$$;

-- Of the next p_limit streams after p_after, each with its version and whether it is idle.
CREATE OR REPLACE FUNCTION eventstore.idle_streams_v1(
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
             WHERE tenant = p_tenant AND stream > o_stream AND stream >= p_prefix),
            (SELECT min(stream) FROM eventstore.calls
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

-- Every event that ever held a fragment with this id, and still does.
CREATE FUNCTION eventstore.fragment_versions(p_tenant text, p_stream text, p_fragment text)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_assigned bigint := eventstore.assigned_version(p_stream, p_fragment);
BEGIN
    RETURN ARRAY(
        SELECT version FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND name = p_fragment
          AND kind IN ('add', 'replace', 'compact')
        UNION ALL
        SELECT version FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_assigned
          AND kind IN ('add', 'compact') AND name IS NULL AND body IS NOT NULL
        ORDER BY 1
    );
END
$$;

-- Erases a stream or, with p_fragment, redacts that. o_version is that of the erase or redact
-- event. With p_idle_since it is NULL, and nothing is done, unless the stream is still idle and at
-- p_idle_version.
--
-- If there are more than p_step events or turns to destroy, it leaves them to the caller's
-- transaction: the events o_versions, and the turns that had not committed by o_since.
CREATE FUNCTION eventstore.erase_v2(
    p_tenant text, p_id uuid, p_stream text, p_fragment text, p_actor text,
    p_idle_since timestamptz, p_idle_version bigint, p_step integer, p_timeout_ms integer,
    OUT o_version bigint, OUT o_versions int8multirange, OUT o_since timestamptz
)
LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_count  bigint;
    v_listed bigint[];
    v_turns  uuid[];
    v_live   eventstore.events;
    v_change eventstore.change_v1;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    PERFORM eventstore.lock_v1(p_tenant, ARRAY[p_stream], NULL, p_timeout_ms);
    SELECT versions[1] INTO o_version FROM eventstore.commits WHERE tenant = p_tenant AND id = p_id;
    IF FOUND THEN
        RETURN;
    END IF;

    IF p_fragment IS NULL THEN
        SELECT version INTO v_count FROM eventstore.streams
        WHERE tenant = p_tenant AND name = p_stream;
        IF p_idle_since IS NOT NULL THEN
            IF v_count <> p_idle_version OR NOT eventstore.is_idle(p_tenant, p_stream, p_idle_since)
            THEN
                RETURN;
            END IF;
        ELSIF v_count = 0 AND NOT EXISTS (
            SELECT FROM eventstore.turns WHERE tenant = p_tenant AND stream = p_stream
        ) AND NOT EXISTS (
            SELECT FROM eventstore.calls WHERE tenant = p_tenant AND stream = p_stream
        ) THEN
            RAISE EXCEPTION USING ERRCODE = 'ES004',
                MESSAGE = 'there is no stream ' || to_json(p_stream);
        END IF;
        o_versions := int8multirange(int8range(1, v_count + 1));
        v_change.kind := 'erase';
    ELSE
        v_listed := eventstore.fragment_versions(p_tenant, p_stream, p_fragment);
        -- A repeat is no mistake: its caller may not have learnt how the first one ended.
        IF v_listed = '{}' AND NOT EXISTS (
            SELECT FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND name = p_fragment AND kind = 'redact'
        ) THEN
            RAISE EXCEPTION USING ERRCODE = 'ES004', MESSAGE =
                'stream ' || to_json(p_stream) || ' has no fragment ' || to_json(p_fragment);
        END IF;
        v_count := cardinality(v_listed);
        o_versions := eventstore.as_ranges(v_listed);
        SELECT recorded_at INTO o_since FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_listed[1];
        v_live := eventstore.live_fragment(p_tenant, p_stream, p_fragment);
        v_change := ('redact', v_live.section, p_fragment, to_json(v_listed), v_live.origin, NULL);
    END IF;

    IF o_versions IS NOT NULL THEN
        PERFORM eventstore.delete_derived(p_tenant, p_stream, o_versions, p_fragment IS NULL);
        v_turns := eventstore.touching_turns(p_tenant, p_stream, p_step + 1);
        IF greatest(v_count, cardinality(v_turns)) <= p_step THEN
            PERFORM eventstore.destroy_records(p_tenant, v_turns, o_since, p_timeout_ms);
            PERFORM eventstore.destroy_events_v1(p_tenant, p_stream, o_versions, p_timeout_ms);
            o_versions := NULL;
        END IF;
    END IF;
    o_version := eventstore.record_erasure(
        p_tenant, p_id, p_stream, v_change, p_actor, p_timeout_ms
    );
END
$$;

-- Deletes all that a tenant has but its feed's last position. Returns how many streams it had.
CREATE OR REPLACE FUNCTION eventstore.erase_tenant_v1(p_tenant text, p_timeout_ms integer)
RETURNS bigint LANGUAGE plpgsql
SET lock_timeout = 0
SET jit = off
AS $$
DECLARE
    v_count bigint;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    -- First, since a consumer that has acknowledged in its own transaction may go on to write.
    DELETE FROM eventstore.subscriptions WHERE tenant = p_tenant;
    PERFORM eventstore.lock_tenant(p_tenant);
    SELECT count(*) FILTER (WHERE version > 0) INTO v_count FROM (
        SELECT version FROM eventstore.streams WHERE tenant = p_tenant ORDER BY name FOR UPDATE
    ) AS locked;
    PERFORM eventstore.lock_feed(p_tenant);
    PERFORM FROM eventstore.texts WHERE tenant = p_tenant ORDER BY stream, digest FOR UPDATE;
    DELETE FROM eventstore.pollers WHERE tenant = p_tenant;
    -- A turn that has no stream to lock stores nothing without its lease's row.
    PERFORM FROM eventstore.leases WHERE tenant = p_tenant ORDER BY stream FOR UPDATE;

    WITH turns AS (DELETE FROM eventstore.turns WHERE tenant = p_tenant),
         calls AS (DELETE FROM eventstore.calls WHERE tenant = p_tenant),
         links AS (DELETE FROM eventstore.turn_streams WHERE tenant = p_tenant),
         texts AS (DELETE FROM eventstore.texts WHERE tenant = p_tenant)
    DELETE FROM eventstore.commits WHERE tenant = p_tenant;
    DELETE FROM eventstore.events WHERE tenant = p_tenant;
    PERFORM eventstore.clear_search_v1(p_tenant);
    DELETE FROM eventstore.counters WHERE tenant = p_tenant;
    DELETE FROM eventstore.snapshots WHERE tenant = p_tenant;
    DELETE FROM eventstore.outlines WHERE tenant = p_tenant;
    DELETE FROM eventstore.streams WHERE tenant = p_tenant;
    DELETE FROM eventstore.leases WHERE tenant = p_tenant;
    DELETE FROM eventstore.waiters WHERE tenant = p_tenant;
    DELETE FROM eventstore.feeds WHERE tenant = p_tenant AND position = 0;
    RETURN v_count;
END
$$;
