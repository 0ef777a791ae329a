-- Records a turn that ended without a commit, ends its attempt, and frees its leases. Says whether
-- it had been stopped, as then it must not be tried again.
CREATE FUNCTION eventstore.abandon_v3(
    p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_claims eventstore.claim_v1[],
    p_only_read text[], p_lender uuid, p_message text, p_retrying boolean, p_timeout_ms integer
)
RETURNS boolean LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_gate record;
    v_at   timestamptz;
BEGIN
    v_gate := eventstore.gate(
        p_tenant,
        (p_turn.id, p_turn.stream, p_turn.key, p_turn.mode, p_turn.generation, true,
         p_only_read)::eventstore.writer,
        p_claims, NULL, p_timeout_ms
    );
    SELECT greatest(clock_timestamp(), max(updated_at)) INTO v_at FROM unnest(v_gate.o_rows);

    IF p_turn.key IS NOT NULL THEN
        PERFORM eventstore.fail_attempt(
            p_tenant, p_turn.key, p_turn.id, eventstore.audit_json(p_turn.facts) ->> 'error',
            CASE WHEN NOT v_gate.o_erased THEN p_message END, p_retrying
        );
        -- It had opened just as its prefix was closed.
        IF v_gate.o_refusal = 'closed' THEN
            PERFORM eventstore.cancel_run_v1(p_tenant, p_turn.key, NULL, p_timeout_ms);
        END IF;
    END IF;

    IF p_lender IS NOT NULL THEN
        PERFORM eventstore.check_lender(p_tenant, p_turn.stream, p_lender);
    END IF;
    -- The client may not know whether its last commit landed. That commit would store the same
    -- part, so the primary key lets only one of the two in, and the record tells the truth.
    WHILE v_gate.o_refusal IS DISTINCT FROM 'closed' LOOP
        BEGIN
            PERFORM eventstore.store_turn(p_tenant, p_turn, p_actor, v_at, v_gate.o_erased);
            EXIT;
        EXCEPTION WHEN unique_violation THEN
            PERFORM FROM eventstore.turns
            WHERE tenant = p_tenant AND id = p_turn.id AND part = p_turn.part
              AND outcome = 'saved';
            EXIT WHEN NOT FOUND;
            p_turn.part := p_turn.part + 1;
        END;
    END LOOP;
    IF p_turn.releases IS NOT NULL THEN
        PERFORM eventstore.release_v2(p_tenant, p_turn.releases, p_turn.id, p_turn.poller);
    END IF;
    RETURN (v_gate.o_refusal IN ('cancelled', 'interrupted')) IS TRUE
        OR p_turn.mode = 'queue' AND eventstore.is_interrupted(p_tenant, p_turn.stream, p_turn.id);
END
$$;

-- An erased call of the same work and name, which may have been this very one.
CREATE FUNCTION eventstore.erased_call_with_same_name(p_tenant text, p_call eventstore.call_v1)
RETURNS SETOF eventstore.calls LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM eventstore.calls
    WHERE tenant = p_tenant AND key = p_call.key AND fingerprint IS NULL AND name = p_call.name
    LIMIT 1;
END
$$;

-- Stores a call's result, or that it begins, unless an attempt at the same work has. Returns the
-- row that counts, a result before a beginning, if that is not the result given. A stopped turn
-- still records what has happened, and o_refusal tells it to begin nothing more.
CREATE FUNCTION eventstore.record_call_v2(
    p_tenant text, p_call eventstore.call_v1, p_claims eventstore.claim_v1[], p_only_read text[],
    p_timeout_ms integer,
    OUT o_turn uuid, OUT o_number integer, OUT o_stage text, OUT o_body text, OUT o_refusal text
)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_gate   record;
    v_at     timestamptz;
    v_salt   uuid := gen_random_uuid();
    v_digest bytea := eventstore.call_digest(v_salt, p_call.fingerprint, p_call.body);
    v_seal   bytea;
BEGIN
    v_gate := eventstore.gate(
        p_tenant,
        (p_call.turn_id, p_call.stream, p_call.key, replace(p_call.mode, 'lock', 'held'),
         p_call.generation, true, p_only_read)::eventstore.writer,
        p_claims, NULL, p_timeout_ms
    );
    o_refusal := v_gate.o_refusal;
    IF o_refusal = 'closed' AND p_call.stage = 'returned' THEN  -- No attempt will ever need it.
        RETURN;
    ELSIF v_gate.o_saves IS NULL AND eventstore.key_origin(p_call.key) = 'key' THEN
        PERFORM eventstore.adopt_run(p_tenant, p_call.key, p_call.stream, p_call.turn_id);
    END IF;

    IF p_call.stage = 'began' THEN
        IF o_refusal IS NOT NULL THEN
            PERFORM eventstore.refuse(p_tenant, o_refusal, v_gate.o_stream);
        ELSIF v_gate.o_erased THEN  -- Without its fingerprint, it would keep no rival out.
            PERFORM eventstore.raise_conflict(
                p_tenant, p_call.stream, 0, 0, 'what the turn has read was erased'
            );
        END IF;
        SELECT turn_id, number, 'began' INTO o_turn, o_number, o_stage
        FROM eventstore.erased_call_with_same_name(p_tenant, p_call);
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;

    SELECT greatest(clock_timestamp(), max(updated_at)) INTO v_at FROM unnest(v_gate.o_rows);
    v_seal := eventstore.call_seal(
        p_call.turn_id, p_call.number, p_call.stream, v_at, p_call.key, p_call.name, p_call.stage,
        v_digest
    );
    IF v_gate.o_erased THEN
        v_salt := NULL;
        p_call.fingerprint := NULL;
        p_call.body := NULL;
    ELSE
        v_digest := NULL;
    END IF;
    INSERT INTO eventstore.calls VALUES (
        p_tenant, p_call.turn_id, p_call.number, v_at, v_salt, p_call.stream, p_call.key,
        p_call.name, p_call.stage, p_call.fingerprint, v_seal, v_digest, p_call.body
    ) ON CONFLICT DO NOTHING;
    IF NOT FOUND OR p_call.stage = 'began' THEN
        SELECT turn_id, number, stage, body INTO o_turn, o_number, o_stage, o_body
        FROM eventstore.calls
        WHERE tenant = p_tenant AND key = p_call.key AND fingerprint = p_call.fingerprint
        ORDER BY stage DESC LIMIT 1;
    END IF;

    IF p_call.stage = 'began' THEN
        -- The insert may have waited for an erasure to take its rival out of the way.
        PERFORM FROM eventstore.erased_call_with_same_name(p_tenant, p_call);
        IF FOUND THEN
            RAISE serialization_failure USING MESSAGE = 'a call was erased meanwhile';
        END IF;
        IF p_call.mode = 'queue'
            AND eventstore.is_interrupted(p_tenant, p_call.stream, p_call.turn_id)
        THEN
            PERFORM eventstore.refuse(p_tenant, 'interrupted', p_call.stream);
        END IF;
    END IF;
END
$$;

-- Why an attempt should start no further call, in the gate's words; NULL if it may. One that is
-- p_overdue no longer counts as alive, so any later attempt has taken its place.
CREATE FUNCTION eventstore.check_attempt_v1(
    p_tenant text, p_key text, p_turn uuid, p_overdue boolean
)
RETURNS text LANGUAGE plpgsql STABLE
SET enable_seqscan = off
AS $$
BEGIN
    RETURN (
        SELECT CASE WHEN status IN ('cancelled', 'interrupted', 'done') THEN status
                    WHEN p_overdue AND turn_id <> p_turn THEN 'superseded' END
        FROM eventstore.runs WHERE tenant = p_tenant AND key = p_key
    );
END
$$;

-- What earlier attempts at one work have left, by kind:
--
--   call      each call, oldest first
--   saved     the facts of a save, and
--   ended     of a turn's end, for each turn that saved or called
--   versions  in o_body, the events of p_stream that those saves wrote, as a multirange
CREATE FUNCTION eventstore.earlier_attempts_v1(p_tenant text, p_key text, p_stream text)
RETURNS TABLE (
    o_kind text, o_turn uuid, o_at timestamptz, o_number integer, o_name text, o_stage text,
    o_fingerprint bytea, o_body text
) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_saves  boolean;
    v_savers uuid[] := '{}';
    v_after  bigint;
    v_first  bigint;
    v_whole  boolean;
BEGIN
    o_kind := 'call';
    FOR o_turn, o_at, o_number, o_name, o_stage, o_fingerprint, o_body IN
        SELECT turn_id, recorded_at, number, name, stage, fingerprint, body FROM eventstore.calls
        WHERE tenant = p_tenant AND key = p_key AND fingerprint IS NOT NULL
        ORDER BY recorded_at, number
    LOOP
        RETURN NEXT;
    END LOOP;
    SELECT NULL, NULL, NULL, NULL INTO o_number, o_name, o_stage, o_fingerprint;

    FOR o_turn, v_saves IN
        SELECT id, bool_or(saved) FROM (
            SELECT turn_id AS id, false AS saved FROM eventstore.calls
            WHERE tenant = p_tenant AND key = p_key
            UNION ALL
            SELECT id, true FROM eventstore.turns
            WHERE tenant = p_tenant AND key = p_key AND outcome = 'saved'
        ) AS attempts GROUP BY id
    LOOP
        FOR o_kind, o_at, o_body, v_whole IN
            SELECT CASE outcome WHEN 'saved' THEN 'saved' ELSE 'ended' END, recorded_at, facts,
                   strpos(facts, '"incremental":true') = 0
            FROM eventstore.turns WHERE tenant = p_tenant AND id = o_turn ORDER BY part DESC
        LOOP
            RETURN NEXT;
            EXIT WHEN o_kind = 'saved' AND v_whole;  -- A save of 0.2.0 repeats the earlier ones.
        END LOOP;
        IF v_saves THEN
            v_savers := v_savers || o_turn;
            v_first := eventstore.audit_json(o_body) -> 'reads' -> p_stream;
            v_after := least(v_after, coalesce(v_first, 0));
        END IF;
    END LOOP;

    IF v_savers <> '{}' THEN
        SELECT 'versions', NULL, NULL, range_agg(int8range(version, version + 1))
        INTO o_kind, o_turn, o_at, o_body FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version > v_after
          AND turn_id = ANY (v_savers);
        RETURN NEXT;
    END IF;
END
$$;
