-- Adds the runs of an export, and ends those that the export knows to have ended. p_runs is a JSON
-- array by key. p_known has, for each, the last erasure of its stream that the export has itself.
CREATE FUNCTION eventstore.import_runs_v1(
    p_tenant text, p_runs json, p_known bigint[], p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_new    eventstore.runs;
    v_old    eventstore.runs;
    v_key    text;
    v_stream text;
    v_known  bigint;
    v_cut    record;
    v_erased boolean;
    v_place  integer := 0;
BEGIN
    FOR v_new IN SELECT * FROM json_populate_recordset(NULL::eventstore.runs, p_runs) LOOP
        v_place := v_place + 1;
        v_known := p_known[v_place];
        v_key := v_new.key;
        v_stream := v_new.stream;
        v_erased := eventstore.gate_for_run(p_tenant, v_stream, v_key, p_timeout_ms) = 'closed';
        IF v_erased AND v_new.status <> 'done' THEN
            v_new.status := 'cancelled';
        END IF;

        -- What was erased here stays erased, though the export's source has not erased it.
        FOR v_cut IN
            SELECT kind, body, recorded_at FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND version > v_known
              AND kind IN ('erase', 'redact')
        LOOP
            v_erased := v_erased OR CASE v_cut.kind
                WHEN 'erase' THEN v_new.submitted_at <= v_cut.recorded_at
                ELSE v_key IN (
                    SELECT o_key FROM eventstore.authors(
                        p_tenant, v_stream,
                        eventstore.as_ranges(translate(v_cut.body, '[]', '{}')::bigint[])
                    )
                )
            END;
        END LOOP;
        IF v_erased THEN
            v_new.input := NULL;
            IF v_new.status NOT IN ('done', 'cancelled') THEN
                v_new.status := 'interrupted';
            END IF;
            v_new.ended_at := coalesce(v_new.ended_at, clock_timestamp());
        END IF;
        PERFORM FROM eventstore.turns WHERE tenant = p_tenant AND id = v_new.turn_id AND salt IS NULL;
        IF FOUND OR v_erased THEN
            v_new.result := NULL;
            v_new.error_message := NULL;
        END IF;

        SELECT * INTO v_old FROM eventstore.runs WHERE tenant = p_tenant AND key = v_key;
        IF NOT FOUND THEN
            v_new.last_chunk := CASE v_new.origin WHEN 'submit' THEN 0 END;
            INSERT INTO eventstore.runs (
                tenant, key, stream, origin, status, attempts, earlier_attempts, last_chunk,
                submitted_at, started_at, ended_at, due_at, turn_id, actor, error, error_message,
                input, result
            ) VALUES (
                p_tenant, v_key, v_stream, v_new.origin, v_new.status, v_new.attempts,
                v_new.earlier_attempts, v_new.last_chunk, v_new.submitted_at, v_new.started_at,
                v_new.ended_at, v_new.due_at, v_new.turn_id, v_new.actor, v_new.error,
                v_new.error_message, v_new.input, v_new.result
            );
            IF v_new.origin = 'submit' AND v_new.ended_at IS NULL THEN
                PERFORM eventstore.enqueue(p_tenant, v_stream, v_new.due_at, p_timeout_ms);
            END IF;
        ELSIF v_old.stream <> v_stream OR v_old.status = 'cancelled' THEN
            NULL;
        ELSIF v_old.status = 'done' THEN  -- The gate may just have found its commit.
            UPDATE eventstore.runs
            SET attempts = greatest(attempts, v_new.attempts), result = coalesce(result, v_new.result),
                started_at = coalesce(started_at, v_new.started_at)
            WHERE tenant = p_tenant AND key = v_key AND turn_id = v_new.turn_id;
        ELSIF v_new.status IN ('done', 'cancelled')
            -- Unless somebody has taken it up here since.
            OR v_new.status = 'interrupted' AND v_new.attempts >= v_old.attempts
                AND v_new.ended_at > coalesce(v_old.due_at, v_old.submitted_at)
        THEN
            UPDATE eventstore.runs
            SET status = v_new.status, attempts = greatest(attempts, v_new.attempts),
                started_at = coalesce(started_at, v_new.started_at), ended_at = v_new.ended_at,
                turn_id = v_new.turn_id, error = v_new.error, error_message = v_new.error_message,
                result = v_new.result
            WHERE tenant = p_tenant AND key = v_key;
        END IF;
    END LOOP;
END
$$;
