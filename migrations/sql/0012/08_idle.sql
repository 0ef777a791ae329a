-- Whether the stream holds anything to erase, and has had no write, turn, call or run since a time.
CREATE OR REPLACE FUNCTION eventstore.is_idle(p_tenant text, p_stream text, p_since timestamptz)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_last record;
    v_from timestamptz := '-infinity';
    v_run  eventstore.runs;
BEGIN
    SELECT kind, recorded_at INTO v_last FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream ORDER BY version DESC LIMIT 1;
    IF v_last.recorded_at >= p_since THEN
        RETURN false;
    END IF;

    -- Without events, only a turn that failed or was killed, or a run, can have left content. An
    -- erasure has destroyed all that came before it.
    IF v_last.kind = 'erase' THEN
        v_from := v_last.recorded_at;
    END IF;
    IF (v_last.kind <> 'erase') IS NOT TRUE AND NOT EXISTS (
        SELECT FROM eventstore.turns
        WHERE tenant = p_tenant AND stream = p_stream AND recorded_at >= v_from AND salt IS NOT NULL
    ) AND NOT EXISTS (
        SELECT FROM eventstore.calls
        WHERE tenant = p_tenant AND stream = p_stream AND recorded_at >= v_from AND salt IS NOT NULL
    ) AND NOT EXISTS (
        SELECT FROM eventstore.runs
        WHERE tenant = p_tenant AND stream = p_stream AND submitted_at >= v_from
          AND coalesce(input, result, error_message) IS NOT NULL
    ) THEN
        RETURN false;
    END IF;

    FOR v_run IN
        SELECT * FROM eventstore.runs
        WHERE tenant = p_tenant AND stream = p_stream AND origin <> 'own'
          AND (ended_at IS NULL OR ended_at >= p_since)
    LOOP
        IF greatest(v_run.submitted_at, v_run.ended_at) >= p_since
            OR eventstore.status_now(p_tenant, v_run) <> 'stalled'
        THEN
            RETURN false;
        END IF;
    END LOOP;
    RETURN NOT EXISTS (
        SELECT FROM eventstore.turns
        WHERE tenant = p_tenant AND stream = p_stream AND recorded_at >= p_since
    ) AND NOT EXISTS (
        SELECT FROM eventstore.calls
        WHERE tenant = p_tenant AND stream = p_stream AND recorded_at >= p_since
    ) AND NOT eventstore.has_open_turn(p_tenant, p_stream);
END
$$;

-- Of the next p_limit streams after p_after, each with its version and whether it is idle.
CREATE OR REPLACE FUNCTION eventstore.idle_streams_v1(
    p_tenant text, p_after text, p_prefix text, p_since timestamptz, p_limit integer
)
RETURNS TABLE (o_stream text, o_version bigint, o_idle boolean) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
AS $$
DECLARE
    v_page record;
BEGIN
    FOR v_page IN SELECT * FROM eventstore.next_streams(p_tenant, p_after, p_prefix, p_limit) LOOP
        o_stream := v_page.o_stream;
        o_version := v_page.o_version;
        o_idle := (v_page.o_updated_at >= p_since) IS NOT TRUE
            AND eventstore.is_idle(p_tenant, o_stream, p_since);
        RETURN NEXT;
    END LOOP;
END
$$;

CREATE FUNCTION eventstore.was_read_v1(p_tenant text, p_stream text, p_since timestamptz)
RETURNS boolean LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_id uuid;
BEGIN
    FOR v_id IN
        SELECT turn_id FROM eventstore.turn_streams WHERE tenant = p_tenant AND stream = p_stream
    LOOP
        IF EXISTS (
            SELECT FROM eventstore.turns
            WHERE tenant = p_tenant AND id = v_id AND recorded_at >= p_since
        ) OR EXISTS (
            SELECT FROM eventstore.calls
            WHERE tenant = p_tenant AND turn_id = v_id AND recorded_at >= p_since
        ) THEN
            RETURN true;
        END IF;
    END LOOP;
    RETURN false;
END
$$;

COMMENT ON FUNCTION eventstore.was_read_v1 IS
    'Whether a turn on another stream has read this one, and stored a record or a call since a time.';
