-- What is left once records and events are deleted. No index leads from those to these rows, so
-- each function walks its table.

CREATE FUNCTION eventstore.is_recorded(p_tenant text, p_turn uuid)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM eventstore.turns WHERE tenant = p_tenant AND id = p_turn)
        OR EXISTS (SELECT FROM eventstore.calls WHERE tenant = p_tenant AND turn_id = p_turn);
END
$$;

CREATE FUNCTION eventstore.prune_links_v1(
    p_tenant text, p_after_stream text, p_after_turn uuid, p_limit integer, p_timeout_ms integer,
    OUT o_stream text, OUT o_turn uuid, OUT o_held boolean
)
LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_link    record;
    v_turns   uuid[] := '{}';
    v_turn    uuid;
    v_version bigint;
    v_before  timestamptz;
BEGIN
    FOR v_link IN
        SELECT stream, turn_id FROM eventstore.turn_streams
        WHERE tenant = p_tenant AND (stream, turn_id) > (p_after_stream, p_after_turn)
        ORDER BY stream, turn_id LIMIT p_limit
    LOOP
        EXIT WHEN v_link.stream <> o_stream AND v_turns <> '{}';  -- It locks only one stream.
        o_stream := v_link.stream;
        o_turn := v_link.turn_id;
        IF NOT eventstore.is_recorded(p_tenant, o_turn) THEN
            v_turns := v_turns || o_turn;
        END IF;
    END LOOP;
    o_held := false;
    IF v_turns = '{}' THEN
        RETURN;
    END IF;

    -- A turn that is storing a record counts on the link that it finds, and holds the stream.
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    SELECT version INTO v_version FROM eventstore.streams
    WHERE tenant = p_tenant AND name = o_stream FOR UPDATE;
    FOREACH v_turn IN ARRAY v_turns LOOP
        CONTINUE WHEN eventstore.is_recorded(p_tenant, v_turn);
        DELETE FROM eventstore.turn_streams
        WHERE tenant = p_tenant AND stream = o_stream AND turn_id = v_turn;
    END LOOP;
    IF v_version > 0 THEN
        SELECT pruned_before INTO v_before FROM eventstore.prunes WHERE tenant = p_tenant;
        PERFORM eventstore.note_pruning(p_tenant, o_stream, NULL, 0, v_before, NULL);
    END IF;
EXCEPTION WHEN lock_not_available THEN
    o_held := true;
END
$$;

COMMENT ON FUNCTION eventstore.prune_links_v1 IS
    'Deletes the links of pruned turns. Until then, a link accounts for the events that its turn '
    'wrote to that stream; afterwards its horizon does. o_held says that it was in use.';

CREATE FUNCTION eventstore.has_events(p_tenant text, p_commit eventstore.commits)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_stream text;
    v_last   bigint;
    v_size   integer;
    v_event  record;
BEGIN
    FOR v_stream, v_last, v_size IN
        SELECT * FROM unnest(p_commit.streams, p_commit.versions, p_commit.sizes)
    LOOP
        SELECT kind, version, commit_id INTO v_event FROM eventstore.events
        WHERE tenant = p_tenant AND stream = v_stream AND version <= v_last
        ORDER BY version DESC LIMIT 1;
        -- If a commit was imported in parts, a later part is in the feed under another id.
        CONTINUE WHEN NOT FOUND
            OR v_event.version <= v_last - v_size AND v_event.commit_id <> p_commit.id;
        CONTINUE WHEN v_event.kind = 'erase' AND v_size = 1
            AND eventstore.horizon(p_tenant, v_stream) >= v_last AND NOT EXISTS (
                SELECT FROM eventstore.events
                WHERE tenant = p_tenant AND stream = v_stream AND version < v_last
            );
        RETURN true;
    END LOOP;
    RETURN false;
END
$$;

COMMENT ON FUNCTION eventstore.has_events IS
    'Whether events still need a commit. An erasure of events that are all deleted needs none.';

CREATE FUNCTION eventstore.prune_commits_v1(
    p_tenant text, p_prefixes text[], p_before timestamptz, p_after_position bigint,
    p_after_time timestamptz, p_limit integer, p_dry boolean,
    OUT o_position bigint, OUT o_time timestamptz, OUT o_seen bigint, OUT o_keys bigint
)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
AS $$
DECLARE
    v_page   eventstore.commits[];
    v_commit eventstore.commits;
    v_id     uuid;
    v_key    text;
    v_stream text;
    v_stays  boolean;
BEGIN
    IF p_after_position IS NOT NULL THEN
        v_page := ARRAY(
            SELECT c FROM eventstore.commits AS c
            WHERE tenant = p_tenant AND (position, recorded_at) > (p_after_position, p_after_time)
              AND recorded_at < p_before
            ORDER BY position, recorded_at FETCH FIRST (p_limit) ROWS WITH TIES
        );
    ELSE
        v_page := ARRAY(
            SELECT c FROM eventstore.commits AS c
            WHERE tenant = p_tenant AND position IS NULL
              AND recorded_at > p_after_time AND recorded_at < p_before
            ORDER BY position, recorded_at FETCH FIRST (p_limit) ROWS WITH TIES
        );
    END IF;
    o_seen := cardinality(v_page);
    o_keys := 0;

    FOREACH v_commit IN ARRAY v_page LOOP
        o_position := v_commit.position;
        o_time := v_commit.recorded_at;
        v_id := v_commit.id;
        v_key := v_commit.key;
        IF v_commit.turn_id IS NOT NULL THEN  -- It goes with its turn's record.
            SELECT stream INTO v_stream FROM eventstore.turns
            WHERE tenant = p_tenant AND id = v_commit.turn_id AND part >= 0 LIMIT 1;
            CONTINUE WHEN FOUND AND NOT (p_dry AND v_stream ^@ ANY (p_prefixes)
                AND eventstore.hold_on_turn(p_tenant, v_commit.turn_id, p_before) IS NULL);
        ELSIF p_prefixes <> ARRAY[''] THEN
            CONTINUE WHEN v_commit.streams = '{}' OR EXISTS (
                SELECT FROM unnest(v_commit.streams) AS name WHERE NOT name ^@ ANY (p_prefixes)
            );
        END IF;
        CONTINUE WHEN v_key IS NOT NULL
            AND eventstore.hold_on_key(p_tenant, v_key, p_before) IS NOT NULL;

        IF NOT p_dry THEN
            v_stays := eventstore.has_events(p_tenant, v_commit);
            CONTINUE WHEN v_stays AND v_key IS NULL;
            -- An erasure locks commits in another order, so this waits for none.
            PERFORM FROM eventstore.commits WHERE tenant = p_tenant AND id = v_id
            FOR UPDATE SKIP LOCKED;
            CONTINUE WHEN NOT FOUND;
            IF v_stays THEN
                UPDATE eventstore.commits SET key = NULL, fingerprint = NULL
                WHERE tenant = p_tenant AND id = v_id;
            ELSE
                DELETE FROM eventstore.commits WHERE tenant = p_tenant AND id = v_id;
            END IF;
        END IF;
        o_keys := o_keys + (v_key IS NOT NULL)::integer;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.prune_commits_v1 IS
    'Deletes old commits. One that still has events stays in the feed, and loses only its key. '
    'Without p_after_position it counts those that have no position, as a dry run must.';

CREATE FUNCTION eventstore.is_vacant(p_tenant text, p_stream text)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((
        SELECT kind = 'erase' FROM eventstore.events WHERE tenant = p_tenant AND stream = p_stream
        ORDER BY version DESC LIMIT 1
    ), true)
    AND NOT EXISTS (SELECT FROM eventstore.turns WHERE tenant = p_tenant AND stream = p_stream)
    AND NOT EXISTS (SELECT FROM eventstore.calls WHERE tenant = p_tenant AND stream = p_stream)
    AND NOT EXISTS (SELECT FROM eventstore.runs WHERE tenant = p_tenant AND stream = p_stream);
END
$$;

COMMENT ON FUNCTION eventstore.is_vacant IS
    'Whether a stream was erased or never written, and has no record, call or run.';

CREATE FUNCTION eventstore.prune_leases_v1(
    p_tenant text, p_prefix text, p_before timestamptz, p_after text, p_limit integer
)
RETURNS text LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_stream text;
    v_last   text;
BEGIN
    FOR v_stream IN
        SELECT stream FROM eventstore.leases
        WHERE tenant = p_tenant AND stream > p_after AND stream >= p_prefix
        ORDER BY stream LIMIT p_limit
    LOOP
        EXIT WHEN NOT starts_with(v_stream, p_prefix);
        v_last := v_stream;
        CONTINUE WHEN NOT eventstore.is_vacant(p_tenant, v_stream);
        PERFORM FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = v_stream AND held_since < p_before
          AND (holder IS NULL OR expires_at < p_before)
          -- One that no turn has held was made for an optimistic turn, which may still be open.
          AND (pace > '0' OR holder IS NOT NULL OR held_since < now() - interval '1 d')
        FOR UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND OR EXISTS (
            SELECT FROM eventstore.waiters WHERE tenant = p_tenant AND stream = v_stream
              AND eventstore.is_waiting(p_tenant, poller, joined_at)
        );
        DELETE FROM eventstore.leases WHERE tenant = p_tenant AND stream = v_stream;
        DELETE FROM eventstore.waiters WHERE tenant = p_tenant AND stream = v_stream;
    END LOOP;
    RETURN v_last;
END
$$;

COMMENT ON FUNCTION eventstore.prune_leases_v1 IS
    'Deletes the idle leases of vacant streams. A stream in use keeps its lease, whose generation '
    'an open optimistic turn would miss. Returns the last one looked at.';

CREATE FUNCTION eventstore.prune_streams_v1(
    p_tenant text, p_prefix text, p_before timestamptz, p_after text, p_limit integer
)
RETURNS text LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_stream  text;
    v_version bigint;
    v_last    text;
BEGIN
    FOR v_stream, v_version IN
        SELECT name, version FROM eventstore.streams
        WHERE tenant = p_tenant AND name > p_after AND name >= p_prefix ORDER BY name LIMIT p_limit
    LOOP
        EXIT WHEN NOT starts_with(v_stream, p_prefix);
        v_last := v_stream;
        CONTINUE WHEN v_version > 0 OR NOT eventstore.is_vacant(p_tenant, v_stream);
        PERFORM FROM eventstore.streams WHERE tenant = p_tenant AND name = v_stream AND version = 0
        FOR UPDATE SKIP LOCKED;
        IF FOUND THEN
            DELETE FROM eventstore.streams WHERE tenant = p_tenant AND name = v_stream;
        END IF;
    END LOOP;
    RETURN v_last;
END
$$;

COMMENT ON FUNCTION eventstore.prune_streams_v1 IS
    'Deletes the rows of streams that were locked and never written; give_row makes one again. '
    'Returns the last one looked at.';
