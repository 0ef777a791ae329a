CREATE FUNCTION eventstore.link_turn(
    p_tenant text, p_turn uuid, p_stream text, p_claims eventstore.claim_v1[],
    p_rows eventstore.streams[]
)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_erased boolean := false;
    v_claim  eventstore.claim_v1;
BEGIN
    FOR i IN 1 .. cardinality(p_claims) LOOP
        v_claim := p_claims[i];
        IF v_claim.stream <> p_stream THEN
            INSERT INTO eventstore.turn_streams VALUES (p_tenant, v_claim.stream, p_turn)
            ON CONFLICT DO NOTHING;
        END IF;

        IF v_claim.head IS DISTINCT FROM (p_rows[i]).head AND v_claim.version IS NOT NULL THEN
            v_erased := v_erased OR EXISTS (
                SELECT FROM eventstore.events
                WHERE tenant = p_tenant AND stream = v_claim.stream AND version > v_claim.version
                  AND kind IN ('erase', 'redact')
            ) OR v_claim.version > 0 AND NOT EXISTS (
                SELECT FROM eventstore.events
                WHERE tenant = p_tenant AND stream = v_claim.stream AND version = v_claim.version
                  AND hash = v_claim.head
            );
        END IF;
    END LOOP;
    RETURN v_erased;
END
$$;

COMMENT ON FUNCTION eventstore.link_turn IS
    'Links a turn to the streams that it claims, so that their erasure finds it. Says whether one '
    'was erased since the turn read it: then that content must not come back in what it stores. '
    'p_rows are the claims'' locked rows.';

CREATE FUNCTION eventstore.record_turn(
    p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_at timestamptz,
    p_claims eventstore.claim_v1[], p_rows eventstore.streams[]
)
RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE
    v_salt   uuid := gen_random_uuid();
    v_digest bytea := eventstore.turn_digest(v_salt, p_turn.text_digests, p_turn.body);
    v_seal   bytea := eventstore.turn_seal(
        p_turn.id, p_turn.part, p_turn.stream, p_turn.opened_at, p_at,
        p_turn.outcome, p_turn.mode, p_actor, p_turn.key, p_turn.facts, v_digest
    );
    v_erased boolean;
    v_stream text;
    v_text   text;
BEGIN
    -- Most turns have one part, claim only their own stream, and find it as they read it.
    IF p_turn.part > 0 OR cardinality(p_claims) > 1
        OR (p_claims[1]).head IS DISTINCT FROM (p_rows[1]).head
    THEN
        v_erased := eventstore.link_turn(p_tenant, p_turn.id, p_turn.stream, p_claims, p_rows);
        -- A stream that the turn only wrote to has no version to compare; its last part tells.
        IF p_turn.part > 0 AND NOT v_erased THEN
            SELECT salt IS NULL INTO v_erased FROM eventstore.turns
            WHERE tenant = p_tenant AND id = p_turn.id AND part = p_turn.part - 1;
        END IF;
        IF v_erased THEN
            v_salt := NULL;
            p_turn.text_digests := NULL;
            p_turn.body := NULL;
        END IF;
    END IF;

    INSERT INTO eventstore.turns (
        tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode,
        actor, key, facts, seal, digest, texts, body
    ) VALUES (
        p_tenant, p_turn.id, p_turn.part, p_turn.opened_at, p_at, v_salt, p_turn.stream,
        p_turn.outcome, p_turn.mode, p_actor, p_turn.key, p_turn.facts, v_seal,
        CASE WHEN v_erased THEN v_digest END, p_turn.text_digests, p_turn.body
    );

    IF p_turn.text_digests IS NOT NULL THEN
        v_stream := p_turn.stream;
        -- Citus would copy a whole array into the plan of each statement that names it.
        FOR v_digest, v_text IN SELECT * FROM unnest(p_turn.text_digests, p_turn.text_bodies) LOOP
            LOOP
                -- The lock keeps an erasure from deleting a text that this record now needs.
                PERFORM FROM eventstore.texts
                WHERE tenant = p_tenant AND stream = v_stream AND digest = v_digest FOR KEY SHARE;
                EXIT WHEN FOUND;
                INSERT INTO eventstore.texts VALUES (p_tenant, v_stream, v_digest, v_text)
                ON CONFLICT DO NOTHING;
                EXIT WHEN FOUND;
            END LOOP;
        END LOOP;
    END IF;
    RETURN v_seal;
END
$$;

COMMENT ON FUNCTION eventstore.record_turn IS
    'Stores one part of a turn''s record, and returns its seal.';

CREATE FUNCTION eventstore.abandon_v2(
    p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_claims eventstore.claim_v1[],
    p_timeout_ms integer
)
RETURNS boolean LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_rows eventstore.streams[] := eventstore.lock_claims(p_tenant, p_claims, NULL, p_timeout_ms);
    v_at   timestamptz;
BEGIN
    SELECT greatest(clock_timestamp(), max(updated_at)) INTO v_at FROM unnest(v_rows);
    -- The client may not know whether its last commit landed. That commit would store the same
    -- part, so the primary key lets only one of the two in, and the record tells the truth.
    LOOP
        BEGIN
            PERFORM eventstore.record_turn(p_tenant, p_turn, p_actor, v_at, p_claims, v_rows);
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
    IF p_turn.generation IS NOT NULL THEN
        PERFORM eventstore.check_lease(
            p_tenant, p_turn.stream, p_turn.id, p_turn.generation, false
        );
    END IF;
    PERFORM FROM eventstore.leases
    WHERE tenant = p_tenant AND stream = p_turn.stream AND p_turn.id = ANY (interrupted);
    RETURN FOUND;
END
$$;

COMMENT ON FUNCTION eventstore.abandon_v2 IS
    'Records a turn that ended without a commit, and frees its leases. Says whether it had been '
    'interrupted, as then it must not be tried again.';

CREATE FUNCTION eventstore.erased_namesake(p_tenant text, p_call eventstore.call_v1)
RETURNS SETOF eventstore.calls LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM eventstore.calls
    WHERE tenant = p_tenant AND key = p_call.key AND fingerprint IS NULL AND name = p_call.name
    LIMIT 1;
END
$$;

COMMENT ON FUNCTION eventstore.erased_namesake IS
    'An erased call of the same work and name, which may have been this very one.';

CREATE FUNCTION eventstore.record_call_v1(
    p_tenant text, p_call eventstore.call_v1, p_claims eventstore.claim_v1[], p_timeout_ms integer
)
RETURNS TABLE (o_turn uuid, o_number integer, o_stage text, o_body text) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_rows   eventstore.streams[] := '{}';
    v_row    eventstore.streams;
    v_at     timestamptz;
    v_salt   uuid := gen_random_uuid();
    v_digest bytea := eventstore.call_digest(v_salt, p_call.fingerprint, p_call.body);
    v_call   eventstore.calls;
BEGIN
    IF p_call.mode = 'lock' THEN  -- The turn holds its streams, on another connection.
        FOR i IN 1 .. cardinality(p_claims) LOOP
            SELECT * INTO v_row FROM eventstore.streams
            WHERE tenant = p_tenant AND name = (p_claims[i]).stream;
            v_rows := v_rows || v_row;
        END LOOP;
    ELSE
        v_rows := eventstore.lock_claims(p_tenant, p_claims, NULL, p_timeout_ms);
    END IF;
    SELECT greatest(clock_timestamp(), max(updated_at)) INTO v_at FROM unnest(v_rows);

    v_call := ROW(
        p_tenant, p_call.turn_id, p_call.number, v_at, v_salt, p_call.stream, p_call.key,
        p_call.name, p_call.stage, p_call.fingerprint,
        eventstore.call_seal(
            p_call.turn_id, p_call.number, p_call.stream, v_at, p_call.key, p_call.name,
            p_call.stage, v_digest
        ),
        NULL, p_call.body
    );
    IF eventstore.link_turn(p_tenant, p_call.turn_id, p_call.stream, p_claims, v_rows) OR EXISTS (
        SELECT FROM eventstore.turns
        WHERE tenant = p_tenant AND id = p_call.turn_id AND salt IS NULL
    ) THEN
        IF p_call.stage = 'began' THEN  -- Without its fingerprint, it would keep no rival out.
            PERFORM eventstore.raise_conflict(
                p_tenant, p_call.stream, 0, 0, 'what the turn has read was erased'
            );
        END IF;
        v_call.salt := NULL;
        v_call.fingerprint := NULL;
        v_call.body := NULL;
        v_call.digest := v_digest;
    END IF;

    IF p_call.stage = 'began' THEN
        RETURN QUERY
        SELECT turn_id, number, 'began', NULL FROM eventstore.erased_namesake(p_tenant, p_call);
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;

    INSERT INTO eventstore.calls VALUES (
        p_tenant, v_call.turn_id, v_call.number, v_at, v_call.salt, v_call.stream, v_call.key,
        v_call.name, v_call.stage, v_call.fingerprint, v_call.seal, v_call.digest, v_call.body
    ) ON CONFLICT DO NOTHING;
    IF NOT FOUND OR p_call.stage = 'began' THEN
        RETURN QUERY
        SELECT turn_id, number, stage::text COLLATE "default", body FROM eventstore.calls
        WHERE tenant = p_tenant AND key = p_call.key AND fingerprint = p_call.fingerprint
        ORDER BY stage DESC LIMIT 1;
    END IF;
    -- The insert may have waited for an erasure to take its rival out of the way.
    IF p_call.stage = 'began' THEN
        PERFORM FROM eventstore.erased_namesake(p_tenant, p_call);
        IF FOUND THEN
            RAISE serialization_failure USING MESSAGE = 'a call was erased meanwhile';
        END IF;
    END IF;

    -- An interrupted turn still records what has happened, but begins nothing more.
    IF p_call.generation IS NOT NULL THEN
        PERFORM eventstore.check_lease(
            p_tenant, p_call.stream, p_call.turn_id, p_call.generation,
            p_call.mode = 'queue' AND p_call.stage = 'began'
        );
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.record_call_v1 IS
    'Stores a call''s result, or that it begins, unless an attempt at the same work has. Returns '
    'the row that counts, a result before a beginning; or none, if that is the result given.';

CREATE FUNCTION eventstore.earlier_calls_v1(p_tenant text, p_key text)
RETURNS TABLE (
    o_turn uuid, o_number integer, o_name text, o_stage text, o_fingerprint bytea, o_body text,
    o_usage jsonb
) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    FOR o_turn, o_number, o_name, o_stage, o_fingerprint, o_body IN
        SELECT turn_id, number, name, stage, fingerprint, body FROM eventstore.calls
        WHERE tenant = p_tenant AND key = p_key AND fingerprint IS NOT NULL
        ORDER BY recorded_at, number
    LOOP
        SELECT facts::jsonb -> 'usage' INTO o_usage FROM eventstore.turns
        WHERE tenant = p_tenant AND id = o_turn ORDER BY part DESC LIMIT 1;
        RETURN NEXT;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.earlier_calls_v1 IS
    'The calls of all attempts at one work, oldest first, each with the usage that its turn has '
    'recorded.';

CREATE FUNCTION eventstore.unfinished_v1(p_tenant text, p_after text, p_limit integer)
RETURNS TABLE (o_key text, o_stream text, o_active_at timestamptz, o_unfinished boolean)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    o_key := p_after;
    FOR i IN 1 .. p_limit LOOP
        o_key := least(
            (SELECT min(key) FROM eventstore.calls WHERE tenant = p_tenant AND key > o_key),
            (SELECT min(key) FROM eventstore.turns
             WHERE tenant = p_tenant AND key > o_key AND outcome = 'saved')
        );
        EXIT WHEN o_key IS NULL;
        -- The store's own keys are of work that the caller gave none.
        o_unfinished := o_key !~ '^(turn|commit):[0-9a-f-]{36}$'
            AND NOT EXISTS (SELECT FROM eventstore.commits WHERE tenant = p_tenant AND key = o_key);
        IF o_unfinished THEN
            SELECT stream, recorded_at INTO o_stream, o_active_at
            FROM (
                SELECT stream, recorded_at FROM eventstore.calls
                WHERE tenant = p_tenant AND key = o_key
                UNION ALL
                SELECT stream, recorded_at FROM eventstore.turns
                WHERE tenant = p_tenant AND key = o_key AND outcome = 'saved'
            ) AS done
            ORDER BY recorded_at DESC LIMIT 1;
            o_unfinished := NOT EXISTS (
                SELECT FROM eventstore.events
                WHERE tenant = p_tenant AND stream = o_stream AND kind = 'erase'
                  AND recorded_at >= o_active_at
            ) AND NOT EXISTS (
                SELECT FROM eventstore.leases
                WHERE tenant = p_tenant AND stream = o_stream AND key = o_key
                  AND holder IS NOT NULL AND expires_at > statement_timestamp()
            );
        END IF;
        IF o_unfinished OR i = p_limit THEN
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.unfinished_v1 IS
    'Of the next p_limit keys that saved or called, those that have not committed, hold no '
    'lease and were not erased; and the last one looked at, if more may follow.';
