-- A run is the work under one key, and a turn is one attempt at it. The row holds what has become
-- of the work, so that nobody has to infer that from commits, turns and calls.

-- Erasure nulls input, result and error_message.
CREATE TABLE eventstore.runs (
    tenant        text COLLATE "C" NOT NULL,
    key           text COLLATE "C" NOT NULL,
    stream        text COLLATE "C" NOT NULL,
    origin        text NOT NULL,            -- submit; key, for a keyed turn; or own, for a key that
                                            -- the store made up. Users never see the last kind.
    status        text NOT NULL,            -- queued, running, failed, interrupted, cancelled or
                                            -- done. run_status adds stalled.
    attempts      integer NOT NULL,
    saves         bigint,                   -- What saves and commits compare and set. NULL until
                                            -- lock_run has counted those from before the row.
    submitted_at  timestamptz NOT NULL,
    started_at    timestamptz,              -- Of the first attempt.
    ended_at      timestamptz,              -- NULL while it is queued or running.
    due_at        timestamptz,              -- No worker starts it earlier.
    turn_id       uuid,                     -- The latest attempt.
    deadline      timestamptz,              -- That attempt counts as alive until then. Without
                                            -- one, it does while it holds its stream's lease.
    displaced     jsonb,                    -- The deadline of each earlier attempt that was alive
                                            -- when a later one opened, by its id.
    worker        uuid,                     -- The worker whose handler has it,
    worker_until  timestamptz,              -- and until when that counts as alive.
    last_chunk    bigint,                   -- NULL unless it has live output, as a submitted run
                                            -- does. Then a position that its chunks have reached.
    cancel_id     uuid,                     -- The request that cancelled it, which may be resent.
    actor         text,
    error         text,                     -- The class of what its last failed attempt raised.
    error_message text,
    input         text,                     -- JSON. NULL unless it was submitted.
    result        text,                     -- JSON, from a handler. A turn's is in its record.
    retry_at      timestamptz,              -- When the pause after a failed attempt ends. The run
                                            -- keeps its place in its stream meanwhile.
    retry_id      uuid,                     -- The last `retry`, which may be resent.
    earlier_attempts integer NOT NULL       -- Those before that retry, which do not count against
                  DEFAULT 0,                -- a worker's limit.
    PRIMARY KEY (tenant, key)
) WITH (fillfactor = 80);

-- Without statistics, the planner takes any index that starts with the tenant for a lookup by key.
-- The conditions on stream and submitted_at hold for every row, and only keep such lookups out: the
-- first follows from any condition on the stream, and a listing states the second.
CREATE INDEX runs_by_stream ON eventstore.runs (tenant, stream, submitted_at)
    WHERE stream IS NOT NULL;

CREATE INDEX runs_by_time ON eventstore.runs (tenant, submitted_at)
    WHERE submitted_at > '-infinity';

CREATE INDEX runs_not_done ON eventstore.runs (tenant, status, submitted_at)
    WHERE submitted_at > '-infinity' AND status <> 'done';

-- Where a closing erasure has ended all writing. No prefix here lies under another.
CREATE TABLE eventstore.closed_prefixes (
    tenant    text COLLATE "C" NOT NULL,
    prefix    text COLLATE "C" NOT NULL,
    closed_at timestamptz NOT NULL,
    PRIMARY KEY (tenant, prefix)
);

-- `own` for the keys that OutcomeUnknown gives to work that had none; else `key`.
CREATE FUNCTION eventstore.key_origin(key text)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT CASE WHEN key ~ '^(turn|commit):[0-9a-f-]{36}$' THEN 'own' ELSE 'key' END $$;

-- A run's status as users see it, given the holder and the expiry of its stream's lease. Nobody is
-- there to write `stalled` when a process dies, so it is derived.
CREATE FUNCTION eventstore.run_status(
    status text, origin text, turn_id uuid, deadline timestamptz, worker_until timestamptz,
    holder uuid, expires_at timestamptz, at timestamptz
)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$
    SELECT CASE
        WHEN status NOT IN ('queued', 'running') THEN status
        WHEN worker_until > at THEN 'running'
        WHEN deadline > at OR status = 'queued' AND origin = 'submit' THEN status
        WHEN holder = turn_id AND expires_at > at THEN status
        ELSE 'stalled'
    END
$$;

-- The present status of a run's row.
CREATE FUNCTION eventstore.status_now(p_tenant text, p_run eventstore.runs)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    v_stream text := p_run.stream;
    v_lease  record;
BEGIN
    SELECT holder, expires_at INTO v_lease FROM eventstore.leases
    WHERE tenant = p_tenant AND stream = v_stream;
    RETURN eventstore.run_status(
        p_run.status, p_run.origin, p_run.turn_id, p_run.deadline, p_run.worker_until,
        v_lease.holder, v_lease.expires_at, clock_timestamp()
    );
END
$$;

-- The row for work that has none, as the log tells it: work from 0.2.0, from an import, or from a
-- turn without a key. It has no key if nothing was saved or called under p_key.
CREATE FUNCTION eventstore.infer_run(p_tenant text, p_key text)
RETURNS eventstore.runs LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_run    eventstore.runs;
    v_stream text;
    v_turn   uuid;
    v_at     timestamptz;
    v_last   record;
BEGIN
    SELECT (array_agg(stream ORDER BY recorded_at DESC))[1],
           (array_agg(id ORDER BY recorded_at DESC))[1],
           max(recorded_at), min(recorded_at), count(DISTINCT id), count(*) FILTER (WHERE saved)
    INTO v_stream, v_turn, v_at, v_run.started_at, v_run.attempts, v_run.saves
    FROM (
        SELECT stream, turn_id AS id, recorded_at, false AS saved FROM eventstore.calls
        WHERE tenant = p_tenant AND key = p_key
        UNION ALL
        SELECT stream, id, recorded_at, true FROM eventstore.turns
        WHERE tenant = p_tenant AND key = p_key AND outcome = 'saved'
    ) AS done;
    IF v_turn IS NULL THEN
        RETURN v_run;
    END IF;
    v_run.key := p_key;
    v_run.stream := v_stream;
    v_run.turn_id := v_turn;

    SELECT outcome, recorded_at, actor, eventstore.audit_json(facts) ->> 'error' AS error
    INTO v_last FROM eventstore.turns
    WHERE tenant = p_tenant AND id = v_turn ORDER BY part DESC LIMIT 1;
    v_run.actor := v_last.actor;
    v_run.error := v_last.error;
    v_run.status := CASE
        WHEN v_last.error = 'Interrupted' OR EXISTS (
            SELECT FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND kind = 'erase' AND recorded_at >= v_at
        ) OR EXISTS (
            SELECT FROM eventstore.leases
            WHERE tenant = p_tenant AND stream = v_stream AND v_turn = ANY (interrupted)
        ) THEN 'interrupted'
        WHEN v_last.error IS NOT NULL THEN 'failed'
        ELSE 'running'
    END;
    IF v_run.status <> 'running' THEN
        v_run.ended_at := coalesce(v_last.recorded_at, v_at);
    END IF;
    RETURN v_run;
END
$$;

-- Gives p_key a row if work was done under it; or, with p_stream, in any case.
CREATE FUNCTION eventstore.adopt_run(p_tenant text, p_key text, p_stream text, p_turn uuid)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_run eventstore.runs := eventstore.infer_run(p_tenant, p_key);
    v_at  timestamptz := coalesce(v_run.started_at, clock_timestamp());
BEGIN
    IF v_run.key IS NULL AND p_stream IS NULL THEN
        RETURN false;
    ELSIF v_run.key IS NULL THEN
        v_run.stream := p_stream;
        v_run.status := 'running';
        v_run.attempts := 1;
        v_run.turn_id := p_turn;
    END IF;
    v_run.origin := eventstore.key_origin(p_key);
    INSERT INTO eventstore.runs (
        tenant, key, stream, origin, status, attempts, submitted_at, started_at, ended_at, turn_id,
        actor, error
    ) VALUES (
        p_tenant, p_key, v_run.stream, v_run.origin, v_run.status, v_run.attempts, v_at, v_at,
        v_run.ended_at, v_run.turn_id, v_run.actor, v_run.error
    ) ON CONFLICT DO NOTHING;
    RETURN true;
END
$$;

-- Locks a run and returns it; a row of NULLs if there is none.
CREATE FUNCTION eventstore.lock_run(p_tenant text, p_key text, p_timeout_ms integer)
RETURNS eventstore.runs LANGUAGE plpgsql
SET lock_timeout = 0
AS $$
DECLARE
    v_run    eventstore.runs;
    v_commit record;
    v_unused text := eventstore.limit_lock_wait(p_timeout_ms);
BEGIN
    SELECT * INTO v_run FROM eventstore.runs
    WHERE tenant = p_tenant AND key = p_key FOR NO KEY UPDATE;
    IF FOUND AND v_run.saves IS NULL THEN
        -- Its work may have gone on, or ended, where the row could not be seen.
        SELECT count(*) INTO v_run.saves FROM eventstore.turns
        WHERE tenant = p_tenant AND key = p_key AND outcome = 'saved';
        SELECT turn_id, recorded_at INTO v_commit FROM eventstore.commits
        WHERE tenant = p_tenant AND key = p_key AND turn_id IS NOT NULL;
        IF FOUND THEN
            UPDATE eventstore.runs
            SET status = 'done', turn_id = v_commit.turn_id, ended_at = v_commit.recorded_at,
                error = NULL, error_message = NULL
            WHERE tenant = p_tenant AND key = p_key AND status <> 'done';
        END IF;
        UPDATE eventstore.runs SET saves = v_run.saves WHERE tenant = p_tenant AND key = p_key
        RETURNING * INTO v_run;
    END IF;
    RETURN v_run;
END
$$;

-- Whether an attempt has not ended, and has its deadline ahead or holds its stream's lease.
CREATE FUNCTION eventstore.is_alive(
    p_tenant text, p_stream text, p_turn uuid, p_deadline timestamptz
)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
BEGIN
    PERFORM FROM eventstore.turns WHERE tenant = p_tenant AND id = p_turn AND outcome <> 'saved';
    IF FOUND OR p_deadline > v_now THEN
        RETURN NOT FOUND;
    END IF;
    PERFORM FROM eventstore.leases
    WHERE tenant = p_tenant AND stream = p_stream AND holder = p_turn AND expires_at > v_now;
    RETURN FOUND;
END
$$;

-- Notes that an attempt has raised. The run does not end if a later attempt has it, if an earlier
-- one is still alive, or if its caller or its worker is going to try again.
CREATE FUNCTION eventstore.fail_attempt(
    p_tenant text, p_key text, p_turn uuid, p_error text, p_message text, p_retrying boolean
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_now      timestamptz := clock_timestamp();
    v_until    timestamptz := v_now + interval '10 s';
    v_id       text := p_turn;
    v_run      record;
    v_stream   text;
    v_other    uuid;
    v_deadline timestamptz;
BEGIN
    UPDATE eventstore.runs SET displaced = displaced - v_id
    WHERE tenant = p_tenant AND key = p_key AND displaced IS NOT NULL
    RETURNING stream, status, turn_id, worker, displaced INTO v_run;
    IF v_run.turn_id = p_turn AND v_run.status = 'running' AND v_run.worker IS NULL
        AND NOT p_retrying
    THEN
        v_stream := v_run.stream;
        FOR v_other, v_deadline IN SELECT * FROM jsonb_each_text(v_run.displaced) LOOP
            CONTINUE WHEN NOT eventstore.is_alive(p_tenant, v_stream, v_other, v_deadline);
            UPDATE eventstore.runs
            SET turn_id = v_other, deadline = v_deadline, error = p_error, error_message = p_message
            WHERE tenant = p_tenant AND key = p_key;
            RETURN;
        END LOOP;
    END IF;
    UPDATE eventstore.runs
    SET error = p_error, error_message = p_message,
        status = CASE WHEN worker IS NULL AND NOT p_retrying THEN 'failed' ELSE status END,
        ended_at = CASE WHEN worker IS NULL AND NOT p_retrying THEN v_now END,
        deadline = CASE WHEN worker IS NULL AND p_retrying THEN v_until END
    WHERE tenant = p_tenant AND key = p_key AND turn_id = p_turn
      AND status IN ('queued', 'running');
END
$$;

-- Gives up the leases of a turn that leaves no record, and ends its attempt.
CREATE FUNCTION eventstore.release_v3(
    p_tenant text, p_streams text[], p_turn uuid, p_poller uuid, p_key text, p_error text
)
RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off
AS $$
BEGIN
    PERFORM eventstore.fail_attempt(p_tenant, p_key, p_turn, p_error, NULL, false);
    PERFORM eventstore.release_v2(p_tenant, p_streams, p_turn, p_poller);
END
$$;

-- Ends a run for good, and says whether it was open. A commit holds the row from before its checks,
-- so it has either landed by now or will be refused.
CREATE FUNCTION eventstore.cancel_run_v1(p_tenant text, p_key text, p_id uuid, p_timeout_ms integer)
RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_run eventstore.runs := eventstore.lock_run(p_tenant, p_key, p_timeout_ms);
    v_now timestamptz := clock_timestamp();
BEGIN
    IF v_run.key IS NULL OR v_run.origin = 'own' OR v_run.status IN ('done', 'cancelled') THEN
        RETURN (v_run.cancel_id = p_id) IS TRUE;
    END IF;
    UPDATE eventstore.runs SET status = 'cancelled', ended_at = v_now, cancel_id = p_id
    WHERE tenant = p_tenant AND key = p_key;
    RETURN true;
END
$$;

-- Marks the queued turn that holds a stream, and its run, so that its commits are refused. Says
-- whether there was one. A request that is sent twice spares the next holder.
CREATE OR REPLACE FUNCTION eventstore.interrupt_v1(p_tenant text, p_stream text, p_id uuid)
RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off
AS $$
DECLARE
    v_now   timestamptz := clock_timestamp();
    v_lease eventstore.leases;
    v_key   text;
BEGIN
    SELECT * INTO v_lease FROM eventstore.leases WHERE tenant = p_tenant AND stream = p_stream;
    IF v_lease.interrupt_id = p_id THEN
        RETURN true;
    ELSIF (v_lease.holder IS NOT NULL AND v_lease.interruptible AND v_lease.expires_at > v_now)
        IS NOT TRUE
    THEN
        RETURN false;
    END IF;

    v_key := v_lease.key;
    PERFORM FROM eventstore.runs WHERE tenant = p_tenant AND key = v_key FOR NO KEY UPDATE;
    UPDATE eventstore.leases
    SET interrupted = holder || trim_array(interrupted, greatest(cardinality(interrupted) - 15, 0)),
        interrupt_id = p_id
    WHERE tenant = p_tenant AND stream = p_stream AND holder = v_lease.holder;
    IF NOT FOUND THEN  -- That turn has just ended, and the stream was free for an instant.
        RETURN false;
    END IF;
    UPDATE eventstore.runs SET status = 'interrupted', ended_at = v_now
    WHERE tenant = p_tenant AND key = v_key AND origin <> 'own'
      AND status IN ('queued', 'running', 'failed');
    RETURN true;
END
$$;

COMMENT ON FUNCTION eventstore.interrupt_v1 IS NULL;

-- Extends the leases that come with a ttl, and returns the turns that were stopped: by `interrupt`,
-- or through their run. The arrays run in step.
CREATE FUNCTION eventstore.renew_v3(
    p_tenant text, p_streams text[], p_turns uuid[], p_ttls interval[], p_keys text[]
)
RETURNS TABLE (o_turn uuid) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_key text;
BEGIN
    RETURN QUERY SELECT * FROM eventstore.renew_v2(p_tenant, p_streams, p_turns, p_ttls);
    FOR o_turn, v_key IN
        SELECT * FROM unnest(p_turns, p_keys) AS held (turn_id, key) WHERE key IS NOT NULL
    LOOP
        PERFORM FROM eventstore.runs
        WHERE tenant = p_tenant AND key = v_key
          AND (status = 'cancelled' OR status = 'interrupted' AND turn_id = o_turn);
        IF FOUND THEN
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;

-- The next p_limit runs that a recovery loop should take up: those that have saved or called, and
-- have then failed or stalled.
CREATE OR REPLACE FUNCTION eventstore.unfinished_v1(p_tenant text, p_after text, p_limit integer)
RETURNS TABLE (o_key text, o_stream text, o_active_at timestamptz, o_unfinished boolean)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off  -- Only a plain scan marks the entries of ended runs as dead.
SET jit = off
AS $$
DECLARE
    v_run eventstore.runs;
BEGIN
    o_unfinished := true;
    FOR v_run IN
        SELECT found.* FROM unnest('{queued,running,failed}'::text[]) AS wanted, LATERAL (
            SELECT * FROM eventstore.runs
            WHERE tenant = p_tenant AND status = wanted AND status <> 'done'
              AND submitted_at > '-infinity'
            OFFSET 0  -- One index range for each status, whatever the statistics say.
        ) AS found
        WHERE origin = 'key' AND key > p_after ORDER BY key
    LOOP
        o_key := v_run.key;
        CONTINUE WHEN eventstore.status_now(p_tenant, v_run) NOT IN ('failed', 'stalled')
            OR EXISTS (SELECT FROM eventstore.commits WHERE tenant = p_tenant AND key = o_key);
        o_active_at := greatest(
            (SELECT max(recorded_at) FROM eventstore.calls WHERE tenant = p_tenant AND key = o_key),
            (SELECT max(recorded_at) FROM eventstore.turns
             WHERE tenant = p_tenant AND key = o_key AND outcome = 'saved')
        );
        CONTINUE WHEN o_active_at IS NULL;
        o_stream := v_run.stream;
        RETURN NEXT;
        p_limit := p_limit - 1;
        EXIT WHEN p_limit = 0;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.unfinished_v1 IS NULL;
