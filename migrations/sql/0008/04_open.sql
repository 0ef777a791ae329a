-- What a keyed turn tells its run as it opens.
CREATE TYPE eventstore.attempt_v1 AS (
    stream     text,
    actor      text,
    wait       interval, -- How much longer it may wait for a lease.
    duration   interval, -- How long it then counts as alive; NULL if its lease tells.
    is_retry   boolean,  -- Nobody has asked anew, so it does not take up an interrupted run.
    worker     uuid,     -- The claim of the handler that opens it, which must still stand.
    generation uuid      -- What the attempt before it found, which an erasure of the tenant ends.
);

-- Notes that an attempt waits or, with p_opens, begins. p_run is the locked row, if there is one.
CREATE FUNCTION eventstore.begin_attempt(
    p_tenant text, p_key text, p_turn uuid, p_attempt eventstore.attempt_v1, p_run eventstore.runs,
    p_opens boolean, p_saves bigint, p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = 0
AS $$
DECLARE
    v_now      timestamptz := clock_timestamp();
    v_status   text := CASE WHEN p_opens THEN 'running' ELSE 'queued' END;
    v_deadline timestamptz := v_now + CASE WHEN p_opens THEN p_attempt.duration
                                           ELSE p_attempt.wait END;
    v_started  timestamptz := CASE WHEN p_opens THEN v_now END;
    v_origin   text := eventstore.key_origin(p_key);
    v_stream   text := p_run.stream;
    v_others   jsonb := p_run.displaced;
    v_unused   text := eventstore.limit_lock_wait(p_timeout_ms);
BEGIN
    IF p_run.key IS NULL THEN
        -- Unless the turn has just taken a lease, nothing else holds off an erasure of the tenant.
        IF p_attempt.duration IS NOT NULL OR NOT p_opens THEN
            PERFORM FROM eventstore.leases
            WHERE tenant = p_tenant AND stream = p_attempt.stream FOR KEY SHARE;
        END IF;
        INSERT INTO eventstore.runs (
            tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at,
            turn_id, deadline, actor
        ) VALUES (
            p_tenant, p_key, p_attempt.stream, v_origin, v_status, p_opens::integer, p_saves, v_now,
            v_started, p_turn, v_deadline, p_attempt.actor
        ) ON CONFLICT DO NOTHING;
        IF NOT FOUND THEN  -- Locking it now would be out of order.
            RAISE serialization_failure USING MESSAGE = 'the run was created meanwhile';
        END IF;
    ELSIF (p_run.worker_until > v_now OR p_run.worker = p_attempt.worker)
        AND p_run.status = 'running'
    THEN
        -- Its worker counts the attempts.
        UPDATE eventstore.runs SET turn_id = p_turn, deadline = NULL
        WHERE tenant = p_tenant AND key = p_key AND p_opens;
    ELSIF p_opens AND (p_run.turn_id, p_run.status) IS DISTINCT FROM (p_turn, 'running')
        OR NOT p_opens AND eventstore.status_now(p_tenant, p_run) NOT IN ('running', 'queued')
    THEN
        IF p_run.status <> 'running' OR NOT p_opens OR p_run.turn_id IS NULL THEN
            v_others := NULL;
        ELSIF eventstore.is_alive(p_tenant, v_stream, p_run.turn_id, p_run.deadline) THEN
            v_others := coalesce(v_others, '{}')
                || jsonb_build_object(p_run.turn_id, p_run.deadline);
        END IF;
        UPDATE eventstore.runs
        SET status = v_status, attempts = attempts + p_opens::integer, turn_id = p_turn,
            deadline = v_deadline, started_at = coalesce(started_at, v_started), ended_at = NULL,
            worker = NULL, worker_until = NULL, displaced = v_others,
            stream = CASE WHEN origin = 'submit' THEN stream ELSE p_attempt.stream END
        WHERE tenant = p_tenant AND key = p_key;
    END IF;
END
$$;

-- A turn that does not hold its stream's lease still needs that row's generation. A prune deletes
-- the idle lease of a stream without content, so this makes it look new. NULL if it is gone.
CREATE FUNCTION eventstore.keep_lease(p_tenant text, p_stream text, p_generation uuid)
RETURNS uuid LANGUAGE plpgsql AS $$
DECLARE
    v_now  timestamptz := clock_timestamp();
    v_kind text;
BEGIN
    SELECT kind INTO v_kind FROM eventstore.events WHERE tenant = p_tenant AND stream = p_stream
    ORDER BY version DESC LIMIT 1;
    IF v_kind <> 'erase' THEN
        RETURN p_generation;
    END IF;
    UPDATE eventstore.leases SET held_since = v_now, pace = '0'
    WHERE tenant = p_tenant AND stream = p_stream AND (holder IS NULL OR expires_at < v_now);
    RETURN (SELECT generation FROM eventstore.leases WHERE tenant = p_tenant AND stream = p_stream);
END
$$;

-- Opens a turn: takes a lease if one is asked for, looks up the key and the calls of p_work, notes
-- the attempt in its run, and reads. It returns the generation of the lease on p_own, the turn's
-- stream, and that stream's version if it is not among those to read.
--
-- The first row's `version` is the run's last_chunk.
--
-- Without p_work, the turn has more leases to take before it opens. Without p_timeout_ms and
-- p_attempt it writes nothing, since it is in a transaction that stays open.
CREATE FUNCTION eventstore.open_v3(
    p_tenant text, p_turn uuid, p_key text, p_commit uuid, p_work text, p_own text,
    p_lease eventstore.lease_v1, p_attempt eventstore.attempt_v1, p_timeout_ms integer,
    p_streams text[], p_versions bigint[], p_heads bytea[], p_prefixes text[],
    p_window_bytes bigint, p_window_fragments bigint
)
RETURNS SETOF eventstore.open_row_v2 LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_row     eventstore.open_row_v2;
    v_now     timestamptz := clock_timestamp();
    v_created boolean := false;
    v_run     eventstore.runs;
    v_opens   boolean;
    v_void    boolean;
    v_is_old  boolean;
    v_queue   text;
    v_unused  text;
BEGIN
    -- A run is locked before a lease, and after the lock under which a lease's row is made.
    IF p_key IS NOT NULL THEN
        SELECT * INTO v_run FROM eventstore.runs WHERE tenant = p_tenant AND key = p_key;
        IF FOUND AND p_attempt.stream IS NOT NULL THEN
            v_created := eventstore.create_leases(
                p_tenant, array_remove(ARRAY[p_attempt.stream, p_lease.stream], NULL), p_timeout_ms
            );
            v_run := eventstore.lock_run(p_tenant, p_key, p_timeout_ms);
        END IF;
        IF v_run.status = 'cancelled'
            OR v_run.status = 'interrupted' AND (p_attempt.is_retry OR v_run.turn_id = p_turn)
        THEN
            PERFORM eventstore.refuse(
                p_tenant,
                CASE WHEN eventstore.is_closed(p_tenant, p_own) THEN 'closed' ELSE v_run.status END,
                coalesce(p_attempt.stream, p_own, p_streams[1])
            );
        ELSIF p_attempt.worker IS NOT NULL
            AND (p_attempt.worker IS DISTINCT FROM v_run.worker OR v_run.status = 'queued')
        THEN
            PERFORM eventstore.refuse(p_tenant, 'interrupted', p_attempt.stream);
        ELSIF p_attempt.generation IS NOT NULL THEN
            PERFORM FROM eventstore.leases
            WHERE tenant = p_tenant AND stream = p_attempt.stream
              AND generation = p_attempt.generation;
            IF NOT FOUND THEN
                PERFORM eventstore.refuse(p_tenant, 'interrupted', p_attempt.stream);
            END IF;
        END IF;
        -- If this attempt dies, a worker must find the run again.
        IF v_run.origin = 'submit' AND v_run.status IN ('failed', 'interrupted')
            AND p_attempt.stream IS NOT NULL
        THEN
            v_queue := v_run.stream;
            PERFORM eventstore.enqueue(p_tenant, v_queue, v_now, p_timeout_ms);
        END IF;
    END IF;

    -- Most turns find their own stream free.
    IF p_lease.stream = p_own AND NOT p_lease.shared THEN
        UPDATE eventstore.leases
        SET holder = p_turn, held_since = v_now, expires_at = v_now + p_lease.ttl, key = p_key,
            reserved = p_lease.reserved, interruptible = p_lease.interruptible
        WHERE tenant = p_tenant AND stream = p_own AND holder IS NULL AND first_ticket > last_ticket
          AND starts_with(p_own, (  -- is_closed, without the cost of a statement.
              SELECT prefix FROM eventstore.closed_prefixes
              WHERE tenant = p_tenant AND prefix <= p_own ORDER BY prefix DESC LIMIT 1
          )) IS NOT TRUE
        RETURNING generation INTO v_row.generation;
    END IF;

    IF v_row.generation IS NULL THEN
        IF eventstore.is_closed(p_tenant, p_own) THEN
            PERFORM eventstore.refuse(p_tenant, 'closed', p_own);
        END IF;
        IF p_timeout_ms IS NOT NULL THEN
            v_created := eventstore.create_leases(
                p_tenant, array_remove(ARRAY[p_own, p_lease.stream], NULL), p_timeout_ms
            ) OR v_created;
        END IF;
        SELECT generation, pace > '0' OR holder IS NOT NULL OR held_since < v_now - interval '1 h'
        INTO v_row.generation, v_is_old FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_own;
        IF v_is_old AND p_timeout_ms IS NOT NULL AND p_own IS DISTINCT FROM p_lease.stream THEN
            v_row.generation := eventstore.keep_lease(p_tenant, p_own, v_row.generation);
        END IF;
        IF v_row.generation IS NULL AND p_own IS NOT NULL THEN
            RAISE serialization_failure USING MESSAGE = 'the tenant was erased meanwhile';
        END IF;
        IF p_lease.stream IS NOT NULL THEN
            SELECT * INTO v_row.ticket, v_row.place, v_row.sleep
            FROM eventstore.queue_for_lease(p_tenant, p_lease, p_turn, p_key);
        END IF;
    END IF;
    -- A crash may take back a lease or an attempt, but not a generation: the turn would be refused.
    IF (p_lease.stream IS NOT NULL OR p_attempt.stream IS NOT NULL) AND NOT v_created THEN
        v_unused := set_config('synchronous_commit', 'off', true);
    END IF;

    v_row.status := CASE WHEN v_row.place IS NULL THEN 'opened' ELSE 'wait' END;
    v_opens := v_row.status = 'opened' AND p_work IS NOT NULL;
    IF p_key IS NOT NULL OR p_work IS NOT NULL THEN
        SELECT turn_id, fingerprint = 'void' INTO v_row.earlier_turn, v_void
        FROM eventstore.find_commit(p_tenant, p_commit, p_key);
        IF v_void THEN  -- That id was only used up. A repeat has committed under the key, if at all.
            SELECT turn_id INTO v_row.earlier_turn
            FROM eventstore.find_commit(p_tenant, NULL, p_key);
        END IF;
        IF FOUND OR v_run.status = 'done' THEN  -- A handler may return without a commit.
            v_row.status := CASE WHEN v_opens THEN 'committed' ELSE v_row.status END;
        ELSE
            SELECT EXISTS (SELECT FROM eventstore.calls WHERE tenant = p_tenant AND key = p_work),
                   coalesce(v_run.saves, (
                       SELECT count(*) FROM eventstore.turns
                       WHERE tenant = p_tenant AND key = p_key AND outcome = 'saved'
                   ))
            INTO v_row.has_calls, v_row.saves;
            v_row.version := v_run.last_chunk;
            IF p_attempt.stream IS NOT NULL THEN
                PERFORM eventstore.begin_attempt(
                    p_tenant, p_key, p_turn, p_attempt, v_run, v_opens, v_row.saves, p_timeout_ms
                );
            END IF;
        END IF;
    END IF;
    IF p_own <> ALL (p_streams) THEN
        SELECT version, head INTO v_row.own_version, v_row.own_head FROM eventstore.streams
        WHERE tenant = p_tenant AND name = p_own;
    END IF;
    v_row.opened_at := clock_timestamp();
    RETURN NEXT v_row;
    IF v_row.status IN ('wait', 'committed') THEN
        RETURN;
    END IF;

    -- These are new statements, so they see all that the lease's last holder committed. The first
    -- answers the commonest read, of one stream that the client has, with no row.
    IF cardinality(p_streams) = 1 AND coalesce(p_prefixes, '{}') = '{}' THEN
        PERFORM FROM eventstore.streams
        WHERE tenant = p_tenant AND name = p_streams[1] AND head = p_heads[1];
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;
    RETURN QUERY
    SELECT NULL::text, NULL::bigint, NULL::bigint, NULL::interval, NULL::text, NULL::timestamptz,
           NULL::uuid, NULL::bigint, NULL::boolean, NULL::bigint, NULL::bytea, *
    FROM eventstore.read_v2(
        p_tenant, p_streams, p_versions, p_heads, p_prefixes, p_window_bytes, p_window_fragments
    );
END
$$;
