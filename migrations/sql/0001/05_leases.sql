-- Leases only decide whose turn it is; safety rests on versions. So taking or renewing one does
-- not wait for a disk flush, and no commit ever waits for one.

-- Takes the lease, or else keeps the turn's place in the queue and says how long to sleep before
-- asking again. Asking is idempotent.
CREATE FUNCTION eventstore.queue_for_lease(
    p_tenant text, p_stream text, p_turn uuid, p_ttl interval, p_reserve boolean,
    OUT o_place integer, OUT o_sleep interval
)
LANGUAGE plpgsql AS $$
DECLARE
    c_patience constant interval := '2 s';  -- How long a silent waiter keeps its place.
    v_now   timestamptz := clock_timestamp();
    v_lease eventstore.leases;
    v_held  interval;
BEGIN
    SELECT * INTO v_lease FROM eventstore.leases WHERE tenant = p_tenant AND stream = p_stream;
    o_place := array_position(v_lease.waiters, p_turn);

    -- Most calls come from waiters for whom nothing has changed; they write nothing.
    IF (v_lease.waiters_until[o_place] > v_now + c_patience * 0.75
        AND v_lease.waiters_until[1] > v_now
        AND (o_place > 1 OR (v_lease.holder IS NOT NULL AND v_lease.expires_at > v_now))
    ) IS NOT TRUE THEN
        IF NOT FOUND THEN
            INSERT INTO eventstore.leases
            VALUES (p_tenant, p_stream, NULL, v_now, v_now, '0', false, '{}', '{}')
            ON CONFLICT DO NOTHING;
        END IF;
        SELECT * INTO v_lease FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_stream FOR UPDATE;
        v_now := clock_timestamp();

        SELECT coalesce(array_agg(id ORDER BY place), '{}'),
               coalesce(array_agg(until ORDER BY place), '{}')
        INTO v_lease.waiters, v_lease.waiters_until
        FROM unnest(v_lease.waiters, v_lease.waiters_until) WITH ORDINALITY AS w (id, until, place)
        WHERE until > v_now OR id = p_turn;
        o_place := coalesce(
            array_position(v_lease.waiters, p_turn), cardinality(v_lease.waiters) + 1
        );

        IF v_lease.holder = p_turn AND v_lease.expires_at > v_now THEN
            RETURN;
        ELSIF o_place = 1 AND (v_lease.holder IS NULL OR v_lease.expires_at <= v_now) THEN
            -- Not in the UPDATE itself: a Citus worker crashes on a variable's slice there.
            v_lease.waiters := v_lease.waiters[2:];
            v_lease.waiters_until := v_lease.waiters_until[2:];
            UPDATE eventstore.leases
            SET holder = p_turn, held_since = v_now, expires_at = v_now + p_ttl,
                reserved = p_reserve,
                waiters = v_lease.waiters, waiters_until = v_lease.waiters_until
            WHERE tenant = p_tenant AND stream = p_stream;
            RETURN;
        END IF;

        v_lease.waiters[o_place] := p_turn;
        v_lease.waiters_until[o_place] := v_now + c_patience;
        UPDATE eventstore.leases
        SET waiters = v_lease.waiters, waiters_until = v_lease.waiters_until
        WHERE tenant = p_tenant AND stream = p_stream;
    END IF;

    -- Sleep through half of the time that the turns ahead are expected to take. Once the holder
    -- is overdue, ask often enough to add only 4 percent to its time.
    v_held := CASE WHEN v_lease.holder IS NOT NULL THEN v_now - v_lease.held_since END;
    o_sleep := least(interval '250 ms', greatest(
        interval '500 us' * o_place,
        v_held / 25,
        (v_lease.pace * (o_place - 1) + greatest(v_lease.pace - v_held, '0')) / 2
    ));
END
$$;

-- Says whether the turn still holds any of the leases.
CREATE FUNCTION eventstore.renew_v1(p_tenant text, p_streams text[], p_turn uuid, p_ttl interval)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_stream text;
    v_held   boolean := false;
    v_until  timestamptz := clock_timestamp() + p_ttl;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    FOREACH v_stream IN ARRAY p_streams LOOP
        UPDATE eventstore.leases SET expires_at = v_until
        WHERE tenant = p_tenant AND stream = v_stream AND holder = p_turn;
        v_held := v_held OR FOUND;
    END LOOP;
    RETURN v_held;
END
$$;

-- Gives up the leases, or the turn's places in their queues.
CREATE FUNCTION eventstore.release_v1(p_tenant text, p_streams text[], p_turn uuid)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_stream text;
    v_now    timestamptz := clock_timestamp();
BEGIN
    FOREACH v_stream IN ARRAY p_streams LOOP
        UPDATE eventstore.leases
        SET holder = NULL, pace = (pace + (v_now - held_since)) / 2
        WHERE tenant = p_tenant AND stream = v_stream AND holder = p_turn;
        CONTINUE WHEN FOUND;

        UPDATE eventstore.leases
        SET waiters = array_remove(waiters, p_turn),
            waiters_until = waiters_until[:array_position(waiters, p_turn) - 1]
                         || waiters_until[array_position(waiters, p_turn) + 1:]
        WHERE tenant = p_tenant AND stream = v_stream AND p_turn = ANY (waiters);
    END LOOP;
END
$$;
