-- An import brings erasures to records that the database has, and records to its erasures.

DROP FUNCTION eventstore.settle_imports_v1;

-- Carries out an erase or redact event on those of some turns that may have seen what it destroyed.
-- A turn is spared only if it opened later and, if it read the stream, read this history with the
-- event in it. Of a killed turn neither is known, nor what it read after its last save.
CREATE FUNCTION eventstore.repeat_erasure(
    p_tenant text, p_cut eventstore.events, p_ids uuid[], p_timeout_ms integer
)
RETURNS int8multirange LANGUAGE plpgsql AS $$
DECLARE
    v_stream   text := p_cut.stream;
    v_versions int8multirange := int8multirange(int8range(1, p_cut.version));
    v_since    timestamptz;
    v_id       uuid;
    v_turn     record;
    v_ids      uuid[] := '{}';
BEGIN
    IF p_cut.kind = 'redact' THEN
        v_versions := eventstore.as_ranges(translate(p_cut.body, '[]', '{}')::bigint[]);
        IF v_versions IS NULL THEN  -- It was a repeat, or has itself been erased since.
            RETURN '{}';
        END IF;
        SELECT recorded_at INTO v_since FROM eventstore.events
        WHERE tenant = p_tenant AND stream = v_stream AND version = lower(v_versions);
    END IF;

    FOREACH v_id IN ARRAY p_ids LOOP
        SELECT opened_at, outcome, (facts::jsonb -> 'reads' -> v_stream)::bigint AS read INTO v_turn
        FROM eventstore.turns WHERE tenant = p_tenant AND id = v_id ORDER BY part DESC LIMIT 1;
        IF v_turn.opened_at >= p_cut.recorded_at THEN
            CONTINUE WHEN v_turn.read IS NULL AND v_turn.outcome <> 'saved';
            PERFORM FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND version = v_turn.read
              AND version >= p_cut.version AND recorded_at <= v_turn.opened_at;
            CONTINUE WHEN FOUND;
        END IF;
        v_ids := v_ids || v_id;
    END LOOP;
    PERFORM eventstore.destroy_records(p_tenant, v_ids, v_since, p_timeout_ms);
    RETURN v_versions;
END
$$;

-- Settles streams whose events are all inserted. An erasure among the new events reaches what the
-- database had before, as it did where it was made. Returns how many streams have grown.
CREATE FUNCTION eventstore.settle_imports_v2(p_tenant text, p_streams text[], p_timeout_ms integer)
RETURNS integer LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_stream   text;
    v_had      bigint;
    v_cut      eventstore.events;
    v_versions int8multirange;
    v_grown    integer := 0;
BEGIN
    FOREACH v_stream IN ARRAY p_streams LOOP
        SELECT version INTO v_had FROM eventstore.streams
        WHERE tenant = p_tenant AND name = v_stream;
        CONTINUE WHEN NOT EXISTS (
            SELECT FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND version = v_had + 1
        );
        FOR v_cut IN
            SELECT * FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND version > v_had
              AND kind IN ('erase', 'redact')
        LOOP
            v_versions := eventstore.repeat_erasure(
                p_tenant, v_cut, eventstore.touching_turns(p_tenant, v_stream, NULL), p_timeout_ms
            ) * int8multirange(int8range(1, v_had + 1));  -- The rest came destroyed.
            PERFORM eventstore.destroy_events_v1(p_tenant, v_stream, v_versions, p_timeout_ms);
            PERFORM eventstore.delete_derived(p_tenant, v_stream, v_versions, v_cut.kind = 'erase');
        END LOOP;
        PERFORM eventstore.settle_stream(p_tenant, v_stream);
        v_grown := v_grown + 1;
    END LOOP;
    RETURN v_grown;
END
$$;

-- Carries out this database's erasures on turns that were just imported. The arrays run in step: a
-- turn, a stream that it touched, and the last erasure of that stream which the export has itself.
CREATE FUNCTION eventstore.erase_imports_v1(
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
    END LOOP;
END
$$;
