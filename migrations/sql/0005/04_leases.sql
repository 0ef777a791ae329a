-- Leases only decide whose turn it is; safety rests on versions. So taking or renewing one does
-- not wait for a disk flush, and no commit ever waits for a turn that holds one.

CREATE FUNCTION eventstore.create_leases(p_tenant text, p_streams text[], p_timeout_ms integer)
RETURNS boolean LANGUAGE plpgsql
SET lock_timeout = 0
AS $$
DECLARE
    v_stream text;
BEGIN
    FOR v_stream IN
        SELECT unnest(p_streams) COLLATE "C"
        EXCEPT
        SELECT stream FROM eventstore.leases WHERE tenant = p_tenant AND stream = ANY (p_streams)
        ORDER BY 1
    LOOP
        -- An erasure of the tenant that is under way would miss the row, so wait for its end.
        PERFORM eventstore.limit_lock_wait(p_timeout_ms);
        PERFORM pg_advisory_xact_lock_shared(eventstore.prefix_lock(p_tenant, ''));
        INSERT INTO eventstore.leases (
            tenant, stream, generation, held_since, expires_at, pace, reserved
        ) VALUES (p_tenant, v_stream, gen_random_uuid(), now(), now(), '0', false)
        ON CONFLICT DO NOTHING;
    END LOOP;
    RETURN FOUND;
END
$$;

COMMENT ON FUNCTION eventstore.create_leases IS
    'Gives each stream a row in leases, with no holder. Says whether one was missing.';

CREATE FUNCTION eventstore.is_waiting(p_tenant text, p_poller uuid, p_joined_at timestamptz)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_since timestamptz := clock_timestamp() - interval '2 s';
BEGIN
    IF p_joined_at > v_since THEN
        RETURN true;
    END IF;
    PERFORM FROM eventstore.pollers WHERE tenant = p_tenant AND id = p_poller AND seen_at > v_since;
    RETURN FOUND;
END
$$;

COMMENT ON FUNCTION eventstore.is_waiting IS
    'Whether a waiter is alive. One whose store is silent for two seconds loses its place.';

CREATE FUNCTION eventstore.must_wait(
    p_tenant text, p_lease eventstore.leases, p_ticket bigint, p_shared boolean, p_poller uuid
)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_ahead record;
BEGIN
    IF p_lease.holder IS NOT NULL AND p_lease.expires_at > clock_timestamp() THEN
        RETURN true;
    END IF;
    FOR v_ahead IN
        SELECT poller, joined_at FROM eventstore.waiters
        WHERE tenant = p_tenant AND stream = p_lease.stream
          AND ticket >= p_lease.first_ticket AND ticket < p_ticket AND NOT (shared AND p_shared)
        ORDER BY ticket
    LOOP
        IF v_ahead.poller = p_poller
            OR eventstore.is_waiting(p_tenant, v_ahead.poller, v_ahead.joined_at)
        THEN
            RETURN true;
        END IF;
    END LOOP;
    RETURN false;
END
$$;

COMMENT ON FUNCTION eventstore.must_wait IS
    'Whether the holder or a live waiter is ahead of a ticket. Readers do not wait for readers.';

CREATE FUNCTION eventstore.poll_interval(p_lease eventstore.leases, p_place bigint)
RETURNS interval LANGUAGE plpgsql AS $$
DECLARE
    v_held interval := clock_timestamp() - p_lease.held_since;
BEGIN
    RETURN least(
        CASE WHEN p_place = 1 THEN interval '100 ms' ELSE '200 ms' END,
        greatest(
            interval '500 us' * p_place,
            (p_lease.pace * (p_place - 1) + CASE WHEN p_lease.holder IS NULL THEN '0'
                ELSE greatest(p_lease.pace - v_held, '0') END) / 2,
            v_held / 25,
            v_held / 10 - interval '15 ms'
        )
    );
END
$$;

COMMENT ON FUNCTION eventstore.poll_interval IS
    'How long a waiter may sleep: half of the time that the turns ahead are expected to take. Once '
    'the holder is overdue, the interval grows with the time that it has taken.';

CREATE FUNCTION eventstore.queue_for_lease(
    p_tenant text, p_request eventstore.lease_v1, p_turn uuid, p_key text,
    OUT o_ticket bigint, OUT o_place bigint, OUT o_sleep interval
)
LANGUAGE plpgsql AS $$
DECLARE
    v_lease  eventstore.leases;
    v_now    timestamptz;
    v_joined boolean;
    v_waits  boolean;
BEGIN
    SELECT * INTO v_lease FROM eventstore.leases
    WHERE tenant = p_tenant AND stream = p_request.stream FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE serialization_failure USING MESSAGE = 'the tenant was erased meanwhile';
    END IF;
    v_now := clock_timestamp();
    IF v_lease.holder = p_turn AND v_lease.expires_at > v_now THEN
        RETURN;
    END IF;

    SELECT ticket INTO o_ticket FROM eventstore.waiters
    WHERE tenant = p_tenant AND poller = p_request.poller AND turn_id = p_turn
      AND stream = p_request.stream;
    v_joined := FOUND;
    o_ticket := coalesce(o_ticket, v_lease.last_ticket + 1);
    v_waits := eventstore.must_wait(
        p_tenant, v_lease, o_ticket, p_request.shared, p_request.poller
    );

    IF NOT v_waits AND NOT p_request.shared THEN
        -- Its own row goes, and those of the dead ahead of it.
        DELETE FROM eventstore.waiters
        WHERE tenant = p_tenant AND stream = p_request.stream
          AND ticket BETWEEN v_lease.first_ticket AND o_ticket;
        UPDATE eventstore.leases
        SET holder = p_turn, held_since = v_now, expires_at = v_now + p_request.ttl, key = p_key,
            reserved = p_request.reserved, interruptible = p_request.interruptible,
            first_ticket = o_ticket + 1, last_ticket = greatest(last_ticket, o_ticket)
        WHERE tenant = p_tenant AND stream = p_request.stream;
    ELSIF NOT v_joined THEN
        INSERT INTO eventstore.waiters VALUES (
            p_tenant, p_request.stream, o_ticket, v_now, p_request.poller, p_turn,
            p_request.shared, p_request.reserved
        );
        UPDATE eventstore.leases SET last_ticket = o_ticket
        WHERE tenant = p_tenant AND stream = p_request.stream;
    END IF;

    IF v_waits THEN
        o_place := o_ticket - v_lease.first_ticket + 1;
        o_sleep := eventstore.poll_interval(v_lease, o_place);
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.queue_for_lease IS
    'Takes a lease, or else joins its queue and returns a place there. Asking is idempotent.';

CREATE FUNCTION eventstore.release_v2(p_tenant text, p_streams text[], p_turn uuid, p_poller uuid)
RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
AS $$
DECLARE
    v_stream text;
    v_now    timestamptz := clock_timestamp();
BEGIN
    FOREACH v_stream IN ARRAY p_streams LOOP
        UPDATE eventstore.leases
        SET holder = NULL, held_since = v_now, pace = (pace + (v_now - held_since)) / 2
        WHERE tenant = p_tenant AND stream = v_stream AND holder = p_turn;
        IF NOT FOUND THEN
            DELETE FROM eventstore.waiters
            WHERE tenant = p_tenant AND poller = p_poller AND turn_id = p_turn
              AND stream = v_stream;
        END IF;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.release_v2 IS
    'Gives up a turn''s leases, or its places in their queues. p_streams is sorted.';

CREATE FUNCTION eventstore.interrupt_v1(p_tenant text, p_stream text, p_id uuid)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
BEGIN
    UPDATE eventstore.leases
    SET interrupted = holder || trim_array(interrupted, greatest(cardinality(interrupted) - 15, 0)),
        interrupt_id = p_id
    WHERE tenant = p_tenant AND stream = p_stream AND interrupt_id IS DISTINCT FROM p_id
      AND holder IS NOT NULL AND interruptible AND expires_at > v_now;
    IF NOT FOUND THEN
        PERFORM FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_stream AND interrupt_id = p_id;
    END IF;
    RETURN FOUND;
END
$$;

COMMENT ON FUNCTION eventstore.interrupt_v1 IS
    'Marks the queued turn that holds a stream, so that its commits are refused. Says whether '
    'there was one. A request that is sent twice spares the next holder.';

CREATE FUNCTION eventstore.check_lease(
    p_tenant text, p_stream text, p_turn uuid, p_generation uuid, p_interruptible boolean
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_lease eventstore.leases;
BEGIN
    IF p_interruptible THEN
        SELECT * INTO v_lease FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_stream FOR SHARE;
    ELSE
        SELECT * INTO v_lease FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_stream FOR KEY SHARE;
    END IF;
    IF v_lease.generation IS DISTINCT FROM p_generation THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_stream, 0, 0, 'its tenant was erased, or its history replaced'
        );
    ELSIF p_interruptible AND p_turn = ANY (v_lease.interrupted) THEN
        RAISE EXCEPTION USING ERRCODE = 'ES005', MESSAGE = 'interrupted',
            DETAIL = json_build_object('stream', p_stream);
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.check_lease IS
    'Refuses a turn that has outlived its tenant or was interrupted. The lock makes either wait '
    'for this transaction instead.';

CREATE FUNCTION eventstore.check_reservations(p_tenant text, p_streams text[], p_turn uuid)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_lease    eventstore.leases;
    v_waiter   eventstore.waiters;
    v_reserved boolean;
    v_version  bigint;
    v_stream   text;
BEGIN
    FOR v_lease IN
        SELECT * FROM eventstore.leases WHERE tenant = p_tenant AND stream = ANY (p_streams)
    LOOP
        IF v_lease.holder IS NOT NULL AND v_lease.expires_at > clock_timestamp() THEN
            v_reserved := v_lease.reserved AND v_lease.holder <> p_turn;
        ELSE
            FOR v_waiter IN
                SELECT * FROM eventstore.waiters
                WHERE tenant = p_tenant AND stream = v_lease.stream
                  AND ticket >= v_lease.first_ticket AND reserved AND turn_id <> p_turn
            LOOP
                v_reserved := eventstore.is_waiting(p_tenant, v_waiter.poller, v_waiter.joined_at);
                EXIT WHEN v_reserved;
            END LOOP;
        END IF;

        IF v_reserved THEN
            v_stream := split_part(v_lease.stream, E'\x1f', 1);  -- It may be for one name there.
            SELECT coalesce(max(version), 0) INTO v_version FROM eventstore.streams
            WHERE tenant = p_tenant AND name = v_stream;
            PERFORM eventstore.raise_conflict(
                p_tenant, v_stream, v_version, v_version, 'other runs are queued for it'
            );
        END IF;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.check_reservations IS
    'A run that has lost a race reserves what it relies on. Other runs then lose to it, once, and '
    'join the queue; otherwise they could beat it until it ran out of attempts.';
