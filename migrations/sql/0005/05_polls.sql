-- A store asks once for all of its turns and waiters. The arrays of each function run in step.

CREATE FUNCTION eventstore.renew_v2(
    p_tenant text, p_streams text[], p_turns uuid[], p_ttls interval[]
)
RETURNS TABLE (o_turn uuid) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_held  record;
    v_until timestamptz;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    FOR v_held IN
        SELECT * FROM unnest(p_streams, p_turns, p_ttls) AS held (stream, turn_id, ttl)
        WHERE ttl IS NOT NULL ORDER BY stream COLLATE "C"
    LOOP
        v_until := clock_timestamp() + v_held.ttl;
        UPDATE eventstore.leases SET expires_at = v_until
        WHERE tenant = p_tenant AND stream = v_held.stream AND holder = v_held.turn_id;
    END LOOP;
    RETURN QUERY
    SELECT unnest(interrupted) FROM eventstore.leases
    WHERE tenant = p_tenant AND stream = ANY (p_streams) AND interrupted && p_turns;
END
$$;

COMMENT ON FUNCTION eventstore.renew_v2 IS
    'Extends the leases that come with a ttl, and returns the turns that were interrupted.';

CREATE FUNCTION eventstore.heartbeat_v1(p_tenant text, p_poller uuid, p_turns uuid[])
RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    v_row record;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    UPDATE eventstore.pollers SET seen_at = v_now WHERE tenant = p_tenant AND id = p_poller;
    IF NOT FOUND THEN
        INSERT INTO eventstore.pollers VALUES (p_tenant, p_poller, v_now) ON CONFLICT DO NOTHING;
        FOR v_row IN
            SELECT id FROM eventstore.pollers
            WHERE tenant = p_tenant AND seen_at < v_now - interval '1 min' FOR UPDATE SKIP LOCKED
        LOOP
            DELETE FROM eventstore.pollers WHERE tenant = p_tenant AND id = v_row.id;
        END LOOP;
    END IF;

    -- A turn that could not leave its queue must not live on through this heartbeat.
    FOR v_row IN
        SELECT stream, ticket FROM eventstore.waiters
        WHERE tenant = p_tenant AND poller = p_poller AND joined_at < v_now - interval '2 s'
          AND turn_id NOT IN (SELECT unnest(p_turns))
        FOR UPDATE SKIP LOCKED
    LOOP
        DELETE FROM eventstore.waiters
        WHERE tenant = p_tenant AND stream = v_row.stream AND ticket = v_row.ticket;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.heartbeat_v1 IS 'Keeps these turns of a store in their queues.';

CREATE FUNCTION eventstore.poll_queues_v1(
    p_tenant text, p_poller uuid, p_streams text[], p_tickets bigint[], p_shared boolean[]
)
RETURNS TABLE (o_place bigint, o_sleep interval) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_waiter record;
    v_lease  eventstore.leases;
BEGIN
    FOR v_waiter IN
        SELECT * FROM unnest(p_streams, p_tickets, p_shared) AS waiter (stream, ticket, shared)
    LOOP
        SELECT * INTO v_lease FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = v_waiter.stream;
        o_place := 0;
        IF v_waiter.ticket BETWEEN v_lease.first_ticket AND v_lease.last_ticket
            AND eventstore.must_wait(p_tenant, v_lease, v_waiter.ticket, v_waiter.shared, p_poller)
        THEN
            o_place := v_waiter.ticket - v_lease.first_ticket + 1;
        END IF;
        o_sleep := eventstore.poll_interval(v_lease, greatest(o_place, 1));
        RETURN NEXT;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.poll_queues_v1 IS
    'The place of each waiter; 0 if it should ask for its lease, or has lost its place.';

CREATE FUNCTION eventstore.poll_streams_v1(p_tenant text, p_streams text[])
RETURNS TABLE (o_stream text, o_version bigint, o_head bytea) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT name, version, head FROM eventstore.streams
    WHERE tenant = p_tenant AND name = ANY (p_streams);
END
$$;

COMMENT ON FUNCTION eventstore.poll_streams_v1 IS 'The heads of those of the streams that exist.';

CREATE FUNCTION eventstore.poll_feed_v1(p_tenant text, OUT o_end bigint, OUT o_more boolean)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off  -- Only a plain scan marks the entries of numbered commits as dead.
SET jit = off
AS $$
BEGIN
    SELECT coalesce(max(position), 0) INTO o_end FROM eventstore.feeds WHERE tenant = p_tenant;
    PERFORM FROM eventstore.commits WHERE tenant = p_tenant AND position IS NULL
    ORDER BY position, recorded_at LIMIT 1;
    o_more := FOUND;
END
$$;

COMMENT ON FUNCTION eventstore.poll_feed_v1 IS
    'The feed''s last position, and whether commits are waiting for theirs.';
