-- What replicas of 0.2.0 call. They pass the same gate, and keep the same rows of runs.

-- It does not say how long a turn without a lease may take, so that counts as stalled throughout.
CREATE OR REPLACE FUNCTION eventstore.open_v2(
    p_tenant text, p_turn uuid, p_key text, p_commit uuid, p_work text, p_own text,
    p_lease eventstore.lease_v1, p_timeout_ms integer,
    p_streams text[], p_versions bigint[], p_heads bytea[], p_prefixes text[],
    p_window_bytes bigint, p_window_fragments bigint
)
RETURNS SETOF eventstore.open_row_v2 LANGUAGE plpgsql AS $$
DECLARE
    v_attempt eventstore.attempt_v1;
BEGIN
    IF p_key IS NOT NULL AND p_timeout_ms IS NOT NULL THEN
        v_attempt.stream := p_own;
        v_attempt.wait := '2 min';
        v_attempt.duration := CASE WHEN p_lease.stream IS NULL THEN interval '0' END;
    END IF;
    RETURN QUERY SELECT * FROM eventstore.open_v3(
        p_tenant, p_turn, p_key, p_commit, p_work, p_own, p_lease, v_attempt, p_timeout_ms,
        p_streams, p_versions, p_heads, p_prefixes, p_window_bytes, p_window_fragments
    );
END
$$;

COMMENT ON FUNCTION eventstore.open_v2 IS NULL;

CREATE OR REPLACE FUNCTION eventstore.commit_v2(
    p_tenant text, p_id uuid, p_resent boolean, p_key text, p_fingerprint bytea, p_actor text,
    p_metadata text, p_claims eventstore.claim_v1[], p_prefixes text[], p_uses eventstore.use_v1[],
    p_changes eventstore.change_v1[], p_turn eventstore.turn_v2, p_timeout_ms integer,
    OUT o_versions bigint[], OUT o_heads bytea[], OUT o_count bigint, OUT o_earlier_id text,
    OUT o_earlier_turn text, OUT o_earlier_fingerprint bytea, OUT o_earlier_streams text[]
)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT * INTO o_versions, o_heads, o_count,
                  o_earlier_id, o_earlier_turn, o_earlier_fingerprint, o_earlier_streams
    FROM eventstore.commit_v3(
        p_tenant, p_id, p_resent, p_key, p_fingerprint, p_actor, p_metadata, p_claims, p_prefixes,
        p_uses, p_changes, p_turn, NULL, NULL, false, p_timeout_ms
    );
END
$$;

COMMENT ON FUNCTION eventstore.commit_v2 IS NULL;

CREATE OR REPLACE FUNCTION eventstore.abandon_v2(
    p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_claims eventstore.claim_v1[],
    p_timeout_ms integer
)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN eventstore.abandon_v3(
        p_tenant, p_turn, p_actor, p_claims, NULL, NULL, NULL, false, p_timeout_ms
    );
END
$$;

COMMENT ON FUNCTION eventstore.abandon_v2 IS NULL;

CREATE OR REPLACE FUNCTION eventstore.record_call_v1(
    p_tenant text, p_call eventstore.call_v1, p_claims eventstore.claim_v1[], p_timeout_ms integer
)
RETURNS TABLE (o_turn uuid, o_number integer, o_stage text, o_body text) LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    SELECT c.o_turn, c.o_number, c.o_stage, c.o_body
    FROM eventstore.record_call_v2(p_tenant, p_call, p_claims, NULL, p_timeout_ms) AS c
    WHERE c.o_turn IS NOT NULL;
END
$$;

COMMENT ON FUNCTION eventstore.record_call_v1 IS NULL;

-- This, check_lease and erased_namesake serve only statements that began before the upgrade.
CREATE OR REPLACE FUNCTION eventstore.record_turn(
    p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_at timestamptz,
    p_claims eventstore.claim_v1[], p_rows eventstore.streams[]
)
RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE
    v_gate record := eventstore.gate(
        p_tenant, (p_turn.id, p_turn.stream, NULL, 'held', NULL, true, NULL)::eventstore.writer,
        p_claims, NULL, NULL
    );
BEGIN
    RETURN eventstore.store_turn(p_tenant, p_turn, p_actor, p_at, v_gate.o_erased);
END
$$;

COMMENT ON FUNCTION eventstore.record_turn IS NULL;

DROP FUNCTION eventstore.read_v1;
DROP TYPE eventstore.cursor_v1, eventstore.entry_v1;
