-- What each kind of change makes of a stream. The caller holds the stream's lock.
--
-- A refusal is an error, so that nothing of the commit remains. Its SQLSTATE is ES001 for a
-- conflict, ES002 for a bound and ES003 for bad input; its detail is JSON for the client.

CREATE FUNCTION eventstore.raise_conflict(
    p_tenant text, p_stream text, p_expected bigint, p_actual bigint,
    p_reason text DEFAULT NULL, p_winning_version bigint DEFAULT NULL
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_winner record;
BEGIN
    SELECT actor, turn_id INTO v_winner FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream
      AND version = coalesce(p_winning_version, p_expected + 1);
    RAISE EXCEPTION USING ERRCODE = 'ES001', MESSAGE = 'conflict', DETAIL = json_build_object(
        'stream', p_stream, 'expected', p_expected, 'actual', p_actual,
        'actor', v_winner.actor, 'turn_id', v_winner.turn_id, 'reason', p_reason
    );
END
$$;

-- The event that holds a fragment's present content, with `origin` filled in; else NULL.
CREATE FUNCTION eventstore.live_fragment(p_tenant text, p_stream text, p_id text)
RETURNS eventstore.events LANGUAGE plpgsql AS $$
DECLARE
    v_event eventstore.events;
BEGIN
    -- With `name = p_id`, the primary key would give this order too, and on poor statistics the
    -- planner would walk the whole stream backwards.
    SELECT * INTO v_event FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND name BETWEEN p_id AND p_id
      AND section IS NOT NULL
    ORDER BY name DESC, version DESC LIMIT 1;
    IF NOT FOUND THEN
        v_event.version := eventstore.assigned_version(p_stream, p_id);
        SELECT * INTO v_event FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_event.version
          AND name IS NULL;
    END IF;
    IF v_event.body IS NULL OR v_event.kind NOT IN ('add', 'replace', 'compact') THEN
        RETURN NULL;
    END IF;

    v_event.origin := coalesce(v_event.origin, v_event.version);
    PERFORM FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version > v_event.version
      AND kind IN ('compact', 'clear') AND section = v_event.section
      AND (kind = 'clear' OR origin >= v_event.origin)
    LIMIT 1;
    RETURN CASE WHEN NOT FOUND THEN v_event END;
END
$$;

-- Moves a counter and returns its new count. The bounds are part of the UPDATE's condition.
CREATE FUNCTION eventstore.adjust_counter(p_tenant text, p_stream text, p_name text, p_terms jsonb)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_by      numeric := p_terms -> 'by';
    v_minimum numeric := coalesce((p_terms -> 'minimum')::numeric, -9223372036854775808);
    v_maximum numeric := coalesce((p_terms -> 'maximum')::numeric, 9223372036854775807);
    v_count   bigint;
BEGIN
    LOOP
        UPDATE eventstore.counters SET count = count + v_by
        WHERE tenant = p_tenant AND stream = p_stream AND name = p_name
          AND count + v_by BETWEEN v_minimum AND v_maximum
        RETURNING count INTO v_count;
        IF FOUND THEN
            RETURN v_count;
        END IF;
        INSERT INTO eventstore.counters VALUES (p_tenant, p_stream, p_name, 0)
        ON CONFLICT DO NOTHING;
        EXIT WHEN NOT FOUND;
    END LOOP;

    SELECT count INTO v_count FROM eventstore.counters
    WHERE tenant = p_tenant AND stream = p_stream AND name = p_name;
    IF NOT p_terms ? (CASE WHEN v_count + v_by < v_minimum THEN 'minimum' ELSE 'maximum' END) THEN
        RAISE EXCEPTION USING ERRCODE = 'ES003',
            MESSAGE = 'counter ' || to_json(p_name) || ' would overflow 64 bits';
    END IF;
    RAISE EXCEPTION USING ERRCODE = 'ES002', MESSAGE = 'bound exceeded', DETAIL =
        p_terms || jsonb_build_object('stream', p_stream, 'name', p_name, 'count', v_count);
END
$$;

-- Refuses a summary of fragments that have changed since its author saw them. p_before is the
-- stream's version before this commit, and p_version its version so far.
CREATE FUNCTION eventstore.check_compaction(
    p_tenant text, p_stream text, p_change eventstore.change_v1, p_before bigint, p_version bigint
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_seen    bigint := coalesce(p_change.seen, p_change.origin);
    v_changed bigint;
BEGIN
    IF greatest(p_change.origin, v_seen) > p_version THEN
        RAISE EXCEPTION USING ERRCODE = 'ES003', MESSAGE =
            'Compact names version ' || greatest(p_change.origin, v_seen) || ', but stream '
            || to_json(p_stream) || ' is at version ' || p_version;
    END IF;

    SELECT version INTO v_changed FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version > v_seen AND version <= p_before
      AND (kind = 'erase' OR section = p_change.section AND (
          kind IN ('compact', 'clear') OR origin <= p_change.origin
      ))
    ORDER BY version LIMIT 1;
    IF FOUND THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_stream, v_seen, p_before,
            'what the summary covers was changed at version ' || v_changed, v_changed
        );
    END IF;
END
$$;

-- The change as it is to be stored, or NULL if it changes nothing.
CREATE FUNCTION eventstore.resolve_change(
    p_tenant text, p_stream text, p_change eventstore.change_v1, p_before bigint, p_version bigint
)
RETURNS eventstore.change_v1 LANGUAGE plpgsql AS $$
DECLARE
    v_live eventstore.events;
BEGIN
    CASE p_change.kind
    WHEN 'add', 'remove' THEN
        v_live := eventstore.live_fragment(p_tenant, p_stream, p_change.name);
        IF v_live.body = p_change.body THEN
            RETURN NULL;
        ELSIF v_live.section = 'history' AND starts_with(p_change.body, '[') THEN
            RAISE EXCEPTION USING ERRCODE = 'ES003', MESSAGE =
                'a list cannot replace the history fragment ' || to_json(p_change.name);
        ELSIF v_live.version IS NOT NULL THEN
            p_change.kind := CASE p_change.kind WHEN 'add' THEN 'replace' ELSE 'remove' END;
            p_change.section := v_live.section;
            p_change.origin := v_live.origin;
        ELSIF p_change.kind = 'remove' THEN
            RETURN NULL;
        ELSIF eventstore.assigned_version(p_stream, p_change.name) > p_version + 1 THEN
            RAISE EXCEPTION USING ERRCODE = 'ES003', MESSAGE =
                'the id ' || p_change.name || ' is one that this stream has yet to assign';
        END IF;
    WHEN 'adjust' THEN
        p_change.body := left(p_change.body, -1) || ',"count":'
            || eventstore.adjust_counter(p_tenant, p_stream, p_change.name, p_change.body::jsonb)
            || '}';
    WHEN 'compact' THEN
        PERFORM eventstore.check_compaction(p_tenant, p_stream, p_change, p_before, p_version);
    ELSE
        NULL;
    END CASE;
    RETURN p_change;
END
$$;
