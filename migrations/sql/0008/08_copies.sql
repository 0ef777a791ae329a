-- Forks and imports lock their streams themselves, and then pass the gate.

CREATE FUNCTION eventstore.gate_refusal(p_tenant text, p_stream text)
RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (eventstore.gate(
        p_tenant, (NULL, p_stream, NULL, 'held', NULL, false, NULL)::eventstore.writer,
        ARRAY[(p_stream, NULL, NULL, false, NULL)::eventstore.claim_v1], NULL, NULL
    )).o_refusal;
END
$$;

-- Sets a locked stream's row and counters from its events.
CREATE OR REPLACE FUNCTION eventstore.settle_stream(p_tenant text, p_stream text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_last    record;
    v_counter record;
BEGIN
    IF eventstore.gate_refusal(p_tenant, p_stream) = 'closed' AND EXISTS (
        SELECT FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND salt IS NOT NULL AND kind <> 'erase'
    ) THEN
        PERFORM eventstore.refuse(p_tenant, 'closed', p_stream);
    END IF;

    SELECT version, hash, recorded_at INTO STRICT v_last FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream ORDER BY version DESC LIMIT 1;
    UPDATE eventstore.streams
    SET version = v_last.version, head = v_last.hash, updated_at = v_last.recorded_at
    WHERE tenant = p_tenant AND name = p_stream;

    -- A loop, since Citus cannot tell that INSERT ... SELECT from a table stays with one tenant.
    FOR v_counter IN
        SELECT DISTINCT ON (name) name, (body::jsonb -> 'count')::bigint AS count
        FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND name IS NOT NULL AND kind = 'adjust'
        ORDER BY name DESC, version DESC
    LOOP
        INSERT INTO eventstore.counters (tenant, stream, name, count)
        VALUES (p_tenant, p_stream, v_counter.name, v_counter.count)
        ON CONFLICT (tenant, stream, name) DO UPDATE SET count = excluded.count;
    END LOOP;
END
$$;

-- Carries out this database's erasures on turns that were just imported, and brings their runs up
-- to date. The arrays run in step: a turn, a stream that it touched, and the last erasure of that
-- stream which the export has itself.
CREATE OR REPLACE FUNCTION eventstore.erase_imports_v1(
    p_tenant text, p_turns uuid[], p_streams text[], p_known bigint[], p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_stream text;
    v_known  bigint;
    v_ids    uuid[];
    v_cut    eventstore.events;
    v_key    text;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    FOR v_stream, v_known, v_ids IN
        SELECT stream COLLATE "C", max(known), array_agg(DISTINCT id)
        FROM unnest(p_turns, p_streams, p_known) AS touched (id, stream, known)
        GROUP BY 1 ORDER BY 1
    LOOP
        -- As for a turn's own record: an erasure has ended by now, or will find these rows. The
        -- stream may not be among the import's, so this alone is out of the order of locks.
        PERFORM FROM eventstore.streams WHERE tenant = p_tenant AND name = v_stream FOR KEY SHARE;
        FOR v_cut IN
            SELECT * FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND version > v_known
              AND kind IN ('erase', 'redact')
        LOOP
            PERFORM eventstore.repeat_erasure(p_tenant, v_cut, v_ids, p_timeout_ms);
        END LOOP;
        IF eventstore.gate_refusal(p_tenant, v_stream) = 'closed' AND EXISTS (
            SELECT FROM eventstore.turns
            WHERE tenant = p_tenant AND stream = v_stream AND salt IS NOT NULL
            UNION ALL
            SELECT FROM eventstore.calls
            WHERE tenant = p_tenant AND stream = v_stream AND salt IS NOT NULL
        ) THEN
            PERFORM eventstore.refuse(p_tenant, 'closed', v_stream);
        END IF;
    END LOOP;

    FOR v_key IN
        SELECT DISTINCT used.key FROM unnest(p_turns) AS imported (id), LATERAL (
            (SELECT key FROM eventstore.turns
             WHERE tenant = p_tenant AND id = imported.id ORDER BY part DESC LIMIT 1)
            UNION ALL
            (SELECT key FROM eventstore.calls
             WHERE tenant = p_tenant AND turn_id = imported.id ORDER BY number LIMIT 1)
        ) AS used
        WHERE used.key IS NOT NULL ORDER BY 1
    LOOP
        UPDATE eventstore.runs SET saves = NULL WHERE tenant = p_tenant AND key = v_key;
        IF NOT FOUND THEN  -- An export of 0.2.0 has no runs.
            CONTINUE WHEN eventstore.key_origin(v_key) = 'own'
                OR EXISTS (SELECT FROM eventstore.commits WHERE tenant = p_tenant AND key = v_key);
            PERFORM eventstore.adopt_run(p_tenant, v_key, NULL, NULL);
        END IF;
        PERFORM eventstore.lock_run(p_tenant, v_key, p_timeout_ms);
    END LOOP;
END
$$;
