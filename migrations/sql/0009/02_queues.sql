-- Submitted runs wait in `runs`. A worker finds them through `queues`, which has a row for a stream
-- and not for a run, so that a long queue on one stream costs the others nothing.
--
-- A queue's row is locked after its runs'. Only what opens or reopens a run waits for one.

-- Each stream's open runs, in the order in which they go.
CREATE INDEX runs_waiting ON eventstore.runs (tenant, stream, due_at, submitted_at)
    WHERE origin = 'submit' AND status IN ('queued', 'running');

CREATE TABLE eventstore.queues (
    tenant     text COLLATE "C" NOT NULL,
    stream     text COLLATE "C" NOT NULL,
    look_at    timestamptz NOT NULL,        -- When a worker should look next. It may be too early,
                                            -- so whatever ends a run need not know of this table.
    unfinished boolean NOT NULL,            -- A run that is due was open at the last look.
    key        text COLLATE "C",            -- The run that was claimed last.
    PRIMARY KEY (tenant, stream)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);

CREATE INDEX queues_due ON eventstore.queues (tenant, look_at);

-- A run as `submit` and a worker get it.
CREATE TYPE eventstore.run_v1 AS (
    key           text,
    stream        text,
    actor         text,
    input         text,
    status        text,
    attempts      integer,
    error         text,
    error_message text,
    turn_id       uuid,
    submitted_at  timestamptz,
    started_at    timestamptz,
    ended_at      timestamptz
);

CREATE FUNCTION eventstore.describe_run(run eventstore.runs)
RETURNS eventstore.run_v1 LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$
    SELECT run.key, run.stream, run.actor, run.input, run.status, run.attempts, run.error,
           run.error_message, run.turn_id, run.submitted_at, run.started_at, run.ended_at
$$;

-- Has a worker look at a stream by p_at, and holds the queue until the transaction ends.
CREATE FUNCTION eventstore.enqueue(
    p_tenant text, p_stream text, p_at timestamptz, p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = 0
AS $$
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    INSERT INTO eventstore.queues AS queue VALUES (p_tenant, p_stream, p_at, false, NULL)
    ON CONFLICT (tenant, stream) DO UPDATE SET look_at = least(queue.look_at, excluded.look_at);
END
$$;

-- The gate, for content that belongs to a run and to no turn. Returns its refusal.
CREATE FUNCTION eventstore.gate_for_run(
    p_tenant text, p_stream text, p_key text, p_timeout_ms integer
)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    v_writer eventstore.writer;
    v_claim  eventstore.claim_v1;
    v_gate   record;
BEGIN
    v_writer.stream := p_stream;
    v_writer.key := p_key;
    v_claim.stream := p_stream;
    v_claim.checked := false;
    v_gate := eventstore.gate(p_tenant, v_writer, ARRAY[v_claim], NULL, p_timeout_ms);
    RETURN v_gate.o_refusal;
END
$$;

-- Stores a queued run, unless the key has one. Returns the key's run for the client to compare, or
-- no row if work that has no run has used the key.
CREATE FUNCTION eventstore.submit_v1(
    p_tenant text, p_key text, p_stream text, p_input text, p_actor text, p_at timestamptz,
    p_timeout_ms integer
)
RETURNS SETOF eventstore.run_v1 LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_run eventstore.runs;
    v_now timestamptz;
BEGIN
    IF eventstore.gate_for_run(p_tenant, p_stream, p_key, p_timeout_ms) = 'closed' THEN
        PERFORM eventstore.refuse(p_tenant, 'closed', p_stream);
    END IF;
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);

    PERFORM FROM eventstore.runs WHERE tenant = p_tenant AND key = p_key;
    IF NOT FOUND AND (eventstore.infer_run(p_tenant, p_key)).key IS NULL
        AND NOT EXISTS (SELECT FROM eventstore.commits WHERE tenant = p_tenant AND key = p_key)
    THEN
        PERFORM eventstore.enqueue(
            p_tenant, p_stream, greatest(p_at, clock_timestamp()), p_timeout_ms
        );
        v_now := clock_timestamp();  -- Under the queue's lock, so in the order of the commits.
        INSERT INTO eventstore.runs (
            tenant, key, stream, origin, status, attempts, saves, last_chunk, submitted_at, due_at,
            actor, input
        ) VALUES (
            p_tenant, p_key, p_stream, 'submit', 'queued', 0, 0, 0, v_now,
            greatest(p_at, v_now), p_actor, p_input
        ) ON CONFLICT DO NOTHING;
    END IF;

    SELECT * INTO v_run FROM eventstore.runs
    WHERE tenant = p_tenant AND key = p_key AND origin = 'submit';
    IF FOUND THEN
        RETURN NEXT eventstore.describe_run(v_run);
    END IF;
END
$$;

-- Queues a run that failed or was interrupted again, behind its stream's other runs. Returns
-- `retried`, or what stands in the way: missing, not submitted, erased, or the run's status.
-- A handler that has yet to leave still holds the stream, but no longer speaks for the run.
CREATE FUNCTION eventstore.retry_run_v1(p_tenant text, p_key text, p_id uuid, p_timeout_ms integer)
RETURNS text LANGUAGE plpgsql
SET lock_timeout = 0
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_run    eventstore.runs := eventstore.lock_run(p_tenant, p_key, p_timeout_ms);
    v_stream text := v_run.stream;
    v_now    timestamptz := clock_timestamp();
BEGIN
    IF v_run.key IS NULL OR v_run.origin = 'own' THEN
        RETURN 'missing';
    ELSIF v_run.origin <> 'submit' THEN
        RETURN 'not submitted';
    ELSIF v_run.retry_id = p_id THEN
        RETURN 'retried';
    ELSIF v_run.status NOT IN ('failed', 'interrupted') THEN
        RETURN v_run.status;
    ELSIF v_run.input IS NULL THEN
        RETURN 'erased';
    END IF;
    PERFORM eventstore.enqueue(p_tenant, v_stream, v_now, p_timeout_ms);
    UPDATE eventstore.runs
    SET status = 'queued', due_at = v_now, retry_at = NULL, retry_id = p_id, ended_at = NULL,
        earlier_attempts = attempts, turn_id = NULL, deadline = NULL
    WHERE tenant = p_tenant AND key = p_key;
    RETURN 'retried';
END
$$;

-- Has a worker look at a run's stream, which the run may have been holding up. It waits for no
-- lock, and says whether it got through: the queue's holder may leave it as it was.
CREATE FUNCTION eventstore.wake_queue_v1(p_tenant text, p_key text)
RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off
AS $$
DECLARE
    v_now    timestamptz := clock_timestamp();
    v_stream text;
BEGIN
    SELECT stream INTO v_stream FROM eventstore.runs WHERE tenant = p_tenant AND key = p_key;
    PERFORM FROM eventstore.queues
    WHERE tenant = p_tenant AND stream = v_stream FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        PERFORM FROM eventstore.queues WHERE tenant = p_tenant AND stream = v_stream;
        RETURN NOT FOUND;
    END IF;
    UPDATE eventstore.queues SET look_at = least(look_at, v_now)
    WHERE tenant = p_tenant AND stream = v_stream;
    RETURN true;
END
$$;

-- How long a run waits after its attempts have failed: half a second, doubled each time.
CREATE FUNCTION eventstore.retry_pause(failures integer)
RETURNS interval LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT least(interval '0.25 s' * 2 ^ least(failures, 16), interval '5 min') $$;

-- The run that is next on a stream, or a row of NULLs.
CREATE FUNCTION eventstore.next_run(p_tenant text, p_stream text)
RETURNS eventstore.runs LANGUAGE plpgsql
SET enable_bitmapscan = off  -- Only a plain scan marks the entries of ended runs as dead.
SET enable_sort = off
AS $$
DECLARE
    v_run eventstore.runs;
BEGIN
    SELECT * INTO v_run FROM eventstore.runs
    WHERE tenant = p_tenant AND stream = p_stream AND origin = 'submit'
      AND status IN ('queued', 'running')
    ORDER BY due_at, submitted_at LIMIT 1;
    RETURN v_run;
END
$$;

-- Gives the worker p_worker the next run of each of these streams, where that may start now, and
-- otherwise notes when to look again. It waits for no lock. Sent twice, it gives the same runs.
CREATE FUNCTION eventstore.claim_runs_v1(
    p_tenant text, p_streams text[], p_worker uuid, p_ttl interval, p_attempts integer
)
RETURNS SETOF eventstore.run_v1 LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_now    timestamptz := clock_timestamp();
    v_soon   timestamptz := v_now + interval '0.1 s';
    v_stream text;
    v_last   text;
    v_key    text;
    v_run    eventstore.runs;
    v_failed integer;
    v_at     timestamptz;
BEGIN
    -- An attempt that a crash of the server forgets here has not saved or called either.
    PERFORM set_config('synchronous_commit', 'off', true);
    FOREACH v_stream IN ARRAY p_streams LOOP
        SELECT key, look_at INTO v_last, v_at FROM eventstore.queues
        WHERE tenant = p_tenant AND stream = v_stream FOR UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;

        -- A handler holds its stream until it returns, also after its run has ended.
        SELECT * INTO v_run FROM eventstore.runs
        WHERE tenant = p_tenant AND key = v_last AND worker_until > v_now;
        IF v_run.worker = p_worker THEN
            RETURN NEXT eventstore.describe_run(v_run);
            CONTINUE;
        ELSIF v_at > v_now THEN  -- Another worker was quicker.
            CONTINUE;
        ELSIF NOT FOUND THEN
            v_run := eventstore.next_run(p_tenant, v_stream);
        END IF;
        IF v_run.key IS NULL THEN
            DELETE FROM eventstore.queues WHERE tenant = p_tenant AND stream = v_stream;
            CONTINUE;
        END IF;

        v_key := v_run.key;
        SELECT * INTO v_run FROM eventstore.runs
        WHERE tenant = p_tenant AND key = v_key FOR NO KEY UPDATE SKIP LOCKED;
        v_failed := v_run.attempts - v_run.earlier_attempts;
        v_at := CASE
            WHEN NOT FOUND THEN v_soon
            WHEN v_run.worker_until > v_now THEN v_run.worker_until
            WHEN v_run.status NOT IN ('queued', 'running') THEN v_soon
            WHEN v_run.due_at > v_now THEN v_run.due_at
            -- A turn that no worker began has taken it up.
            WHEN v_run.deadline > v_now OR eventstore.status_now(p_tenant, v_run) = 'running'
                THEN v_soon
        END;
        IF v_at IS NULL AND v_run.input IS NULL THEN  -- That turn has died, after an erasure.
            UPDATE eventstore.runs SET status = 'interrupted', ended_at = v_now
            WHERE tenant = p_tenant AND key = v_key;
            v_at := v_now;
        ELSIF v_at IS NULL AND v_run.status = 'running' AND v_failed >= p_attempts THEN
            UPDATE eventstore.runs
            SET status = 'failed', ended_at = v_now, error = 'Stalled', worker = NULL,
                error_message = 'its worker died or fell silent', worker_until = NULL
            WHERE tenant = p_tenant AND key = v_key;
            v_at := v_now;
        ELSIF v_at IS NULL THEN
            v_at := greatest(v_run.retry_at, v_run.worker_until + eventstore.retry_pause(v_failed));
            IF (v_at > v_now) IS NOT TRUE THEN
                v_at := v_now + p_ttl;
                v_last := v_key;
                UPDATE eventstore.runs
                SET status = 'running', attempts = attempts + 1, worker = p_worker,
                    worker_until = v_at, started_at = coalesce(started_at, v_now), retry_at = NULL
                WHERE tenant = p_tenant AND key = v_key RETURNING * INTO v_run;
                RETURN NEXT eventstore.describe_run(v_run);
            END IF;
            v_at := least(v_at, v_now + p_ttl);  -- A `cancel` in a long pause may not get through.
        END IF;
        UPDATE eventstore.queues
        SET look_at = v_at, key = v_last, unfinished = (v_run.due_at > v_now) IS NOT TRUE
        WHERE tenant = p_tenant AND stream = v_stream;
    END LOOP;
END
$$;

-- Extends the claims that come with a ttl. Returns `renewed` for those, and `lost` for each claim
-- whose run was stopped or has another worker. A run that is locked is left for the next time:
-- nobody can take it over meanwhile. The arrays run in step.
CREATE FUNCTION eventstore.renew_claims_v1(
    p_tenant text, p_keys text[], p_workers uuid[], p_ttls interval[]
)
RETURNS TABLE (o_key text, o_worker uuid, o_outcome text) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_ttl   interval;
    v_until timestamptz;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    FOR o_key, o_worker, v_ttl IN SELECT * FROM unnest(p_keys, p_workers, p_ttls) LOOP
        PERFORM FROM eventstore.runs
        WHERE tenant = p_tenant AND key = o_key AND worker = o_worker
          AND status IN ('running', 'done');
        IF NOT FOUND THEN
            o_outcome := 'lost';
            RETURN NEXT;
        ELSIF v_ttl IS NOT NULL THEN
            PERFORM FROM eventstore.runs
            WHERE tenant = p_tenant AND key = o_key AND worker = o_worker
            FOR NO KEY UPDATE SKIP LOCKED;
            CONTINUE WHEN NOT FOUND;
            v_until := clock_timestamp() + v_ttl;
            UPDATE eventstore.runs SET worker_until = v_until
            WHERE tenant = p_tenant AND key = o_key;
            o_outcome := 'renewed';
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;

-- Lets go of a run whose handler has `returned`, `raised`, been `interrupted` in a turn, or been
-- `stopped` with its worker. A run that has ended, or was queued again, stays as it is.
--
-- p_content is the result or the error's message, and p_turns are the handler's turns under the key.
-- Returns false if the stream's queue was locked, and needs wake_queue_v1.
CREATE FUNCTION eventstore.release_run_v1(
    p_tenant text, p_key text, p_stream text, p_worker uuid, p_outcome text, p_error text,
    p_content text, p_turns uuid[], p_attempts integer, p_timeout_ms integer
)
RETURNS boolean LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_run    eventstore.runs;
    v_next   eventstore.runs;
    v_turn   uuid;
    v_failed integer;
    v_now    timestamptz;
BEGIN
    -- Looked up first, since the gate would give a stream's row back to a tenant that was erased.
    PERFORM FROM eventstore.runs WHERE tenant = p_tenant AND key = p_key AND worker = p_worker;
    IF NOT FOUND THEN
        RETURN eventstore.wake_queue_v1(p_tenant, p_key);  -- This may be a repeat.
    ELSIF p_content IS NOT NULL THEN
        IF eventstore.gate_for_run(p_tenant, p_stream, p_key, p_timeout_ms) IS NOT NULL THEN
            p_content := NULL;
        END IF;
    END IF;
    v_run := eventstore.lock_run(p_tenant, p_key, p_timeout_ms);
    IF v_run.worker IS DISTINCT FROM p_worker THEN
        RETURN true;
    ELSIF v_run.input IS NULL THEN  -- An erasure has been here since the claim.
        p_content := NULL;
    END IF;
    -- The content may tell of all that those turns read. A later erasure finds it by their records.
    FOREACH v_turn IN ARRAY p_turns LOOP
        EXIT WHEN p_content IS NULL;
        IF (
            SELECT salt IS NOT NULL AND outcome <> 'saved' FROM eventstore.turns
            WHERE tenant = p_tenant AND id = v_turn ORDER BY part DESC LIMIT 1
        ) IS NOT TRUE THEN
            p_content := NULL;
        END IF;
    END LOOP;
    -- The worker does not know of a turn that its handler has opened in a thread of its own.
    IF p_content IS NOT NULL AND v_run.turn_id <> ALL (p_turns) THEN
        v_turn := v_run.turn_id;
        PERFORM FROM eventstore.turns WHERE tenant = p_tenant AND id = v_turn AND salt IS NULL;
        p_content := CASE WHEN NOT FOUND THEN p_content END;
    END IF;

    v_now := clock_timestamp();
    v_failed := v_run.attempts - v_run.earlier_attempts;
    IF v_run.status = 'done' THEN
        v_run.result := CASE p_outcome WHEN 'returned' THEN p_content END;
    ELSIF v_run.status <> 'running' THEN
        NULL;
    ELSIF p_outcome = 'interrupted' THEN
        v_run.status := 'interrupted';
        v_run.ended_at := v_now;
    ELSIF p_outcome = 'returned' THEN
        v_run.status := 'done';
        v_run.ended_at := v_now;
        v_run.result := p_content;
        v_run.error := NULL;
        v_run.error_message := NULL;
    ELSE
        v_run.status := 'queued';
        v_run.turn_id := NULL;  -- A turn that is still winding down no longer speaks for the run.
        IF p_outcome = 'stopped' THEN
            v_run.attempts := v_run.attempts - 1;
            v_run.error := NULL;
            v_run.error_message := NULL;
        ELSE
            v_run.error := p_error;
            v_run.error_message := p_content;
            IF v_failed < p_attempts THEN
                v_run.retry_at := v_now + eventstore.retry_pause(v_failed);
            ELSE
                v_run.status := 'failed';
                v_run.ended_at := v_now;
            END IF;
        END IF;
    END IF;
    UPDATE eventstore.runs
    SET status = v_run.status, attempts = v_run.attempts, ended_at = v_run.ended_at,
        retry_at = v_run.retry_at, turn_id = v_run.turn_id, result = v_run.result,
        error = v_run.error, error_message = v_run.error_message, deadline = NULL, worker = NULL,
        worker_until = NULL
    WHERE tenant = p_tenant AND key = p_key;

    PERFORM FROM eventstore.queues
    WHERE tenant = p_tenant AND stream = p_stream FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    v_next := eventstore.next_run(p_tenant, p_stream);
    IF v_next.key IS NULL THEN
        DELETE FROM eventstore.queues WHERE tenant = p_tenant AND stream = p_stream;
    ELSE
        UPDATE eventstore.queues SET look_at = v_now WHERE tenant = p_tenant AND stream = p_stream;
    END IF;
    RETURN true;
END
$$;
