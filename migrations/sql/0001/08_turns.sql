-- Stores one part of a turn's record and returns its seal. p_rows are the claims' locked rows.
CREATE FUNCTION eventstore.record_turn(
    p_tenant text, p_turn eventstore.turn_v1, p_actor text, p_at timestamptz,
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
    v_erased boolean := false;
    v_claim  eventstore.claim_v1;
BEGIN
    FOR i IN 1 .. cardinality(p_claims) LOOP
        v_claim := p_claims[i];
        IF v_claim.stream <> p_turn.stream THEN
            INSERT INTO eventstore.turn_streams VALUES (p_tenant, v_claim.stream, p_turn.id)
            ON CONFLICT DO NOTHING;
        END IF;

        -- What was erased while the turn ran must not come back in its record.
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

    -- A stream that the turn only wrote to has no version to compare; its last part tells.
    IF p_turn.part > 0 AND NOT v_erased THEN
        SELECT salt IS NULL INTO v_erased FROM eventstore.turns
        WHERE tenant = p_tenant AND id = p_turn.id AND part = p_turn.part - 1;
    END IF;

    IF v_erased THEN
        v_salt := NULL;
        p_turn.text_digests := NULL;
        p_turn.body := NULL;
    ELSE
        v_digest := NULL;
    END IF;

    INSERT INTO eventstore.turns (
        tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode,
        actor, key, facts, seal, digest, texts, body
    ) VALUES (
        p_tenant, p_turn.id, p_turn.part, p_turn.opened_at, p_at, v_salt, p_turn.stream,
        p_turn.outcome, p_turn.mode, p_actor, p_turn.key, p_turn.facts, v_seal, v_digest,
        p_turn.text_digests, p_turn.body
    );

    IF p_turn.text_digests IS NOT NULL THEN
        FOR i IN 1 .. cardinality(p_turn.text_digests) LOOP
            LOOP
                -- The lock keeps an erasure from deleting a text that this record now needs.
                PERFORM FROM eventstore.texts
                WHERE tenant = p_tenant AND stream = p_turn.stream
                  AND digest = p_turn.text_digests[i]
                FOR KEY SHARE;
                EXIT WHEN FOUND;
                INSERT INTO eventstore.texts
                VALUES (p_tenant, p_turn.stream, p_turn.text_digests[i], p_turn.text_bodies[i])
                ON CONFLICT DO NOTHING;
                EXIT WHEN FOUND;
            END LOOP;
        END LOOP;
    END IF;
    RETURN v_seal;
END
$$;

-- Records a turn that ended without a commit, and frees its leases.
--
-- The client may not know whether its last commit landed. That commit would store the same part,
-- so the primary key lets only one of the two in, and the record always tells the truth.
CREATE FUNCTION eventstore.abandon_v1(
    p_tenant text, p_turn eventstore.turn_v1, p_actor text, p_claims eventstore.claim_v1[],
    p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_rows eventstore.streams[] := eventstore.lock_claims(p_tenant, p_claims, NULL, p_timeout_ms);
    v_at   timestamptz;
BEGIN
    SELECT greatest(clock_timestamp(), max(updated_at)) INTO v_at FROM unnest(v_rows);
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
        PERFORM eventstore.release_v1(p_tenant, p_turn.releases, p_turn.id);
    END IF;
END
$$;
