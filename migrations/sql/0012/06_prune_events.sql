-- Events are deleted from the oldest on. Whatever ends an event comes later in the stream, so it
-- outlasts what it ended, and the stream folds to the same state after each step.

CREATE FUNCTION eventstore.slowest_subscription(
    p_tenant text, p_stream text, OUT o_name text, OUT o_position bigint
)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT name, position INTO o_name, o_position FROM eventstore.subscriptions
    WHERE tenant = p_tenant AND starts_with(p_stream, prefix) ORDER BY position, name LIMIT 1;
END
$$;

CREATE FUNCTION eventstore.last_version_before(
    p_tenant text, p_stream text, p_low bigint, p_high bigint, p_before timestamptz,
    p_position bigint
)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_middle bigint;
    v_commit uuid;
BEGIN
    WHILE p_low < p_high LOOP
        v_middle := (p_low + p_high + 1) / 2;
        SELECT commit_id INTO v_commit FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_middle
          AND recorded_at < p_before;
        IF FOUND AND (p_position IS NULL OR EXISTS (
            SELECT FROM eventstore.commits
            WHERE tenant = p_tenant AND id = v_commit AND position <= p_position
        )) THEN
            p_low := v_middle;
        ELSE
            p_high := v_middle - 1;
        END IF;
    END LOOP;
    RETURN p_low;
END
$$;

COMMENT ON FUNCTION eventstore.last_version_before IS
    'The last version from p_low to p_high that is older than a time, and not past a position in '
    'the feed. Both rise along a stream.';

CREATE FUNCTION eventstore.plan_cut_v1(
    p_tenant text, p_stream text, p_prefix text, p_before timestamptz, p_feed_end bigint,
    p_dry boolean,
    OUT o_horizon bigint, OUT o_head bytea, OUT o_floors text, OUT o_held text
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_low     bigint := eventstore.horizon(p_tenant, p_stream);
    v_slowest record := eventstore.slowest_subscription(p_tenant, p_stream);
    v_run     record;
    v_id      uuid;
    v_turn    record;
    v_needed  bigint;
BEGIN
    SELECT version INTO o_horizon FROM eventstore.streams
    WHERE tenant = p_tenant AND name = p_stream;
    o_horizon := eventstore.last_version_before(
        p_tenant, p_stream, v_low, o_horizon, p_before, p_feed_end
    );
    IF v_slowest.o_name IS NOT NULL THEN
        v_needed := eventstore.last_version_before(
            p_tenant, p_stream, v_low, o_horizon, p_before, v_slowest.o_position
        );
        IF v_needed < o_horizon THEN
            o_horizon := v_needed;
            o_held := 'subscription ' || to_json(v_slowest.o_name) || ' has yet to read it';
        END IF;
    END IF;

    SELECT key, submitted_at INTO v_run FROM eventstore.runs
    WHERE tenant = p_tenant AND stream = p_stream AND submitted_at < p_before
      AND ended_at IS NULL AND origin <> 'own'
    ORDER BY submitted_at LIMIT 1;
    IF FOUND THEN
        o_horizon := eventstore.last_version_before(
            p_tenant, p_stream, v_low, o_horizon, v_run.submitted_at, NULL
        );
        o_held := coalesce(o_held, 'run ' || to_json(v_run.key) || ' has not ended');
    END IF;

    -- A turn that remains must replay, and a redaction must find all that the turn saw. It must also
    -- find what a pruned turn saw, while later ones show the background that it kept.
    FOR v_id IN
        SELECT DISTINCT unnest(eventstore.touching_turns(p_tenant, p_stream, NULL))
        WHERE o_horizon > v_low
    LOOP
        EXIT WHEN o_horizon = v_low;
        SELECT stream, min(opened_at) AS at,
               bool_and(salt IS NULL OR part < 0 AND NOT facts::jsonb ? 'kept') AS emptied,
               min((facts::jsonb -> 'reads' -> p_stream)::bigint) AS read
        INTO v_turn
        FROM eventstore.turns WHERE tenant = p_tenant AND id = v_id GROUP BY stream;
        IF FOUND THEN
            CONTINUE WHEN v_turn.emptied OR v_turn.read >= o_horizon;
            CONTINUE WHEN p_dry AND starts_with(v_turn.stream, p_prefix)
                AND eventstore.hold_on_turn(p_tenant, v_id, p_before) IS NULL;
        ELSE
            SELECT stream, key COLLATE "default", recorded_at AS at, NULL::bigint AS read
            INTO v_turn
            FROM eventstore.calls WHERE tenant = p_tenant AND turn_id = v_id AND salt IS NOT NULL
            ORDER BY number LIMIT 1;
            CONTINUE WHEN NOT FOUND;
            CONTINUE WHEN p_dry AND starts_with(v_turn.stream, p_prefix)
                AND eventstore.hold_on_key(p_tenant, v_turn.key, p_before) IS NULL;
        END IF;
        CONTINUE WHEN v_turn.read IS NULL AND v_turn.at >= p_before;
        v_needed := greatest(v_low, coalesce(v_turn.read, eventstore.last_version_before(
            p_tenant, p_stream, v_low, o_horizon, v_turn.at, NULL
        )));
        IF v_needed < o_horizon THEN
            o_horizon := v_needed;
            o_held := 'turn ' || v_id || ' remains, and saw version ' || v_needed;
        END IF;
    END LOOP;

    SELECT hash INTO o_head FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version = o_horizon;
    SELECT coalesce(json_object_agg(kind || ' ' || coalesce(section, ''), floor), '{}')
    INTO o_floors
    FROM (
        SELECT kind, section, max(CASE kind WHEN 'compact' THEN origin ELSE version END) AS floor
        FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version <= o_horizon
          AND kind IN ('compact', 'clear', 'erase')
        GROUP BY kind, section
    ) AS floors;
END
$$;

COMMENT ON FUNCTION eventstore.plan_cut_v1 IS
    'The horizon up to which a stream can be pruned, the hash there, and what keeps it from being '
    'later. o_floors is a JSON object that says how far "erase ", "clear SECTION" and '
    '"compact SECTION" reach.';

CREATE FUNCTION eventstore.find_dead_events(
    p_tenant text, p_stream text, p_horizon bigint, p_floors jsonb, p_originals boolean,
    p_after bigint, p_limit integer,
    OUT o_after bigint, OUT o_dead bigint[], OUT o_replaced bigint[], OUT o_replacements bigint[]
)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_room   bigint := 8000 * p_limit;  -- Large bodies take longer to delete.
    v_erased bigint := coalesce((p_floors -> 'erase ')::bigint, 0);
    v_suffix text := substr(eventstore.assigned_id(p_stream, 0), 2);
    v_event  record;
    v_id     text;
    v_edit   record;
    v_dead   boolean;
BEGIN
    o_dead := '{}';
    o_replaced := '{}';
    o_replacements := '{}';
    FOR v_event IN
        SELECT version, kind, section, name, coalesce(origin, version) AS place,
               octet_length(body) AS size
        FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version > p_after AND version < p_horizon
        ORDER BY version LIMIT p_limit
    LOOP
        o_after := v_event.version;
        v_id := v_event.name;
        IF v_event.version < v_erased OR v_event.kind IN ('remove', 'unset', 'clear') THEN
            v_dead := true;
        ELSIF v_event.kind IN ('erase', 'redact') THEN
            v_dead := false;  -- It keeps an import, or a turn in flight, from undoing it.
        ELSIF v_event.section IS NULL THEN
            PERFORM FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND name BETWEEN v_id AND v_id
              AND version > o_after AND version <= p_horizon AND section IS NULL
              AND kind <> 'redact' AND (kind = 'adjust') = (v_event.kind = 'adjust')
            ORDER BY name DESC, version DESC LIMIT 1;
            v_dead := FOUND OR v_id IS NULL;
        ELSE
            v_dead := (v_event.version < (p_floors -> ('clear ' || v_event.section))::bigint)
                IS TRUE;
            IF p_originals AND NOT v_dead
                AND v_event.place <= (p_floors -> ('compact ' || v_event.section))::bigint
            THEN
                v_dead := v_event.kind = 'add' OR EXISTS (
                    SELECT FROM eventstore.events
                    WHERE tenant = p_tenant AND stream = p_stream AND kind = 'compact'
                      AND version > o_after AND version <= p_horizon
                      AND section = v_event.section AND origin >= v_event.place
                );
            END IF;

            IF NOT v_dead THEN
                v_id := CASE WHEN v_event.size IS NOT NULL THEN coalesce(v_id, o_after || v_suffix)
                    ELSE eventstore.replacement_id(p_tenant, p_stream, o_after) END;
                SELECT version, kind INTO v_edit FROM eventstore.events
                WHERE tenant = p_tenant AND stream = p_stream AND name BETWEEN v_id AND v_id
                  AND version > o_after AND version <= p_horizon AND kind IN ('replace', 'remove')
                  AND section = v_event.section AND origin = v_event.place
                ORDER BY name DESC, version DESC LIMIT 1;
                -- An addition marks its fragment's place, and a summary also ends what it covers.
                v_dead := CASE v_event.kind
                    WHEN 'replace' THEN FOUND OR v_id IS NULL
                    WHEN 'add' THEN v_edit.kind IS NOT DISTINCT FROM 'remove' OR v_id IS NULL
                    ELSE false
                END;
                IF NOT v_dead AND v_edit.version IS NOT NULL AND NOT EXISTS (
                    SELECT FROM eventstore.cuts
                    WHERE tenant = p_tenant AND stream = p_stream AND version = o_after
                      AND replaced_by >= v_edit.version
                ) THEN
                    o_replaced := o_replaced || o_after;
                    o_replacements := o_replacements || v_edit.version;
                    v_room := v_room - coalesce(v_event.size, 0);
                END IF;
            END IF;
        END IF;
        IF v_dead THEN
            o_dead := o_dead || o_after;
            v_room := v_room - coalesce(v_event.size, 0);
        END IF;
        EXIT WHEN v_room < 0;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.find_dead_events IS
    'Of the next events before a horizon, those that no longer count there. Those in o_replaced '
    'lose only their content, to the events o_replacements. What is dead stays dead, so the answer '
    'needs no lock.';

CREATE FUNCTION eventstore.seal_cut(
    p_tenant text, p_stream text, p_version bigint, p_previous bytea, p_replaced_by bigint
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_remaining bytea;
    v_hash      bytea;
    v_cut       eventstore.cuts;
BEGIN
    SELECT hash INTO v_remaining FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version < p_version
    ORDER BY version DESC LIMIT 1;
    SELECT version, hash INTO p_version, v_hash FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version >= p_version ORDER BY version LIMIT 1;
    SELECT * INTO v_cut FROM eventstore.cuts
    WHERE tenant = p_tenant AND stream = p_stream AND version = p_version;
    p_previous := coalesce(v_cut.previous_hash, p_previous);
    p_replaced_by := greatest(v_cut.replaced_by, p_replaced_by);
    PERFORM eventstore.note_cut(
        p_tenant, p_stream, p_version, p_previous, p_replaced_by,
        eventstore.cut_seal(v_remaining, p_previous, v_hash, p_replaced_by)
    );
END
$$;

COMMENT ON FUNCTION eventstore.seal_cut IS
    'Seals the first remaining event from p_version on, with what is now missing before or in it.';

CREATE FUNCTION eventstore.prune_events_v1(
    p_tenant text, p_stream text, p_horizon bigint, p_head bytea, p_floors text,
    p_originals boolean, p_begun boolean, p_after bigint, p_limit integer, p_dry boolean,
    p_timeout_ms integer,
    OUT o_after bigint, OUT o_count bigint, OUT o_held text
)
LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
AS $$
DECLARE
    v_found    record := eventstore.find_dead_events(
        p_tenant, p_stream, p_horizon, p_floors::jsonb, p_originals, p_after, p_limit
    );
    v_dead     int8multirange := eventstore.as_ranges(v_found.o_dead);
    v_commit   uuid;
    v_commits  uuid[] := '{}';
    v_position bigint;
    v_slowest  record;
    v_span     int8range;
    v_gone     record;
    v_version  bigint;
BEGIN
    o_after := v_found.o_after;
    o_count := cardinality(v_found.o_dead);
    -- A stream that was erased while it had no event has only the erasure's commit to lose.
    IF p_dry OR o_count = 0 AND v_found.o_replaced = '{}'
        AND NOT (p_horizon = 1 AND p_floors::jsonb ? 'erase ')
    THEN
        RETURN;
    END IF;

    -- The lock keeps out writers, checkers, erasures and other prunes, but no reader.
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    o_count := 0;
    PERFORM FROM eventstore.streams WHERE tenant = p_tenant AND name = p_stream FOR NO KEY UPDATE;
    SELECT commit_id INTO v_commit FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version = p_horizon AND hash = p_head;
    -- Another prune has gone further, or this is no longer the history whose start was pruned.
    IF NOT FOUND OR p_begun AND eventstore.horizon(p_tenant, p_stream) < p_horizon THEN
        o_after := NULL;
        RETURN;
    END IF;
    SELECT position INTO v_position FROM eventstore.commits
    WHERE tenant = p_tenant AND id = v_commit;
    v_slowest := eventstore.slowest_subscription(p_tenant, p_stream);
    IF v_slowest.o_position < v_position THEN  -- It is new, or was reset.
        o_after := NULL;
        o_held := 'subscription ' || to_json(v_slowest.o_name) || ' has yet to read it';
        RETURN;
    END IF;

    PERFORM eventstore.note_pruning(p_tenant, p_stream, p_horizon, 0, NULL, v_position);
    FOR v_span IN SELECT unnest(v_dead) LOOP
        DELETE FROM eventstore.cuts
        WHERE tenant = p_tenant AND stream = p_stream
          AND version >= lower(v_span) AND version < upper(v_span);
        WITH gone AS (
            DELETE FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream
              AND version >= lower(v_span) AND version < upper(v_span)
            RETURNING version, hash, commit_id
        )
        SELECT count(*) AS events, array_agg(DISTINCT commit_id) AS commits,
               (array_agg(hash) FILTER (WHERE version = upper(v_span) - 1))[1] AS last_hash
        INTO v_gone FROM gone;
        o_count := o_count + v_gone.events;
        v_commits := v_commits || v_gone.commits;
        PERFORM eventstore.seal_cut(p_tenant, p_stream, upper(v_span), v_gone.last_hash, NULL);
    END LOOP;
    FOR i IN 1 .. cardinality(v_found.o_replaced) LOOP
        v_version := v_found.o_replaced[i];
        UPDATE eventstore.events
        SET digest = coalesce(digest, (SELECT eventstore.event_digest(salt, name, metadata, body))),
            salt = NULL, name = NULL, metadata = NULL, body = NULL
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_version
        RETURNING commit_id INTO v_commit;
        CONTINUE WHEN NOT FOUND;
        v_commits := v_commits || v_commit;
        PERFORM eventstore.seal_cut(p_tenant, p_stream, v_version, NULL, v_found.o_replacements[i]);
    END LOOP;
    PERFORM eventstore.note_pruning(p_tenant, p_stream, NULL, o_count, NULL, NULL);

    PERFORM eventstore.erase_from_search(
        p_tenant, p_stream, eventstore.as_ranges(v_found.o_dead || v_found.o_replaced)
    );
    -- A later snapshot lists a dead event only if it raced with the erasure that destroyed that.
    DELETE FROM eventstore.snapshots
    WHERE tenant = p_tenant AND stream = p_stream AND (version < p_horizon OR live && v_dead);
    DELETE FROM eventstore.outlines
    WHERE tenant = p_tenant AND stream = p_stream AND version < p_horizon;
    INSERT INTO eventstore.prunes AS old VALUES (p_tenant, NULL, 1)
    ON CONFLICT (tenant) DO UPDATE SET steps = old.steps + 1;
    -- A fingerprint would confirm a guess at the content, and no erasure could find it any more.
    FOREACH v_commit IN ARRAY v_commits LOOP
        UPDATE eventstore.commits SET fingerprint = NULL
        WHERE tenant = p_tenant AND id = v_commit AND fingerprint IS NOT NULL;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.prune_events_v1 IS
    'Deletes the dead ones among a stream''s next events, as plan_cut_v1 has planned. p_begun says '
    'that an earlier step of this plan has deleted some.';
