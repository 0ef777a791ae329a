-- The functions that clients call fix their plans. Every statement in them is a lookup by key,
-- so planning again or compiling is waste, and a sequential scan that was chosen on a table's
-- first day would outlive it.

-- The stream's version at a time, by bisection: recorded_at never falls within a stream.
CREATE FUNCTION eventstore.version_at(p_tenant text, p_stream text, p_at timestamptz)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_low    bigint := 0;
    v_high   bigint;
    v_middle bigint;
BEGIN
    SELECT version INTO v_high FROM eventstore.streams WHERE tenant = p_tenant AND name = p_stream;
    WHILE v_low < v_high LOOP
        v_middle := (v_low + v_high + 1) / 2;
        PERFORM FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_middle
          AND recorded_at <= p_at;
        IF FOUND THEN
            v_low := v_middle;
        ELSE
            v_high := v_middle - 1;
        END IF;
    END LOOP;
    RETURN v_low;
END
$$;

-- One snapshot of many streams: the function is STABLE, so all its statements see one instant.
-- For each stream it returns a header, then the events that the client lacks:
--
--   kind       version         origin                                body
--   'stream'   the version     the one to fold from: the client's,   the hash at `version`
--              that was read   or 0
--   'bundle'   its last        the one before its first              a message on each line
--   any other  as in the table `events`
CREATE FUNCTION eventstore.read_v1(
    p_tenant text, p_cursors eventstore.cursor_v1[], p_prefixes text[], p_at timestamptz
)
RETURNS SETOF eventstore.entry_v1 LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_prefix   text;
    v_cursor   eventstore.cursor_v1;
    v_version  bigint;
    v_head     bytea;
    v_last     bigint;
    v_snapshot eventstore.snapshots;
BEGIN
    IF p_prefixes IS NOT NULL THEN
        FOREACH v_prefix IN ARRAY p_prefixes LOOP
            p_cursors := p_cursors || ARRAY(
                SELECT (name, 0, NULL, NULL)::eventstore.cursor_v1
                FROM (
                    SELECT name FROM eventstore.streams
                    WHERE tenant = p_tenant AND version > 0
                      AND name >= v_prefix AND name < eventstore.prefix_end(v_prefix)
                    EXCEPT
                    SELECT stream FROM unnest(p_cursors)
                ) AS unlisted
            );
        END LOOP;
    END IF;

    FOREACH v_cursor IN ARRAY p_cursors LOOP
        SELECT version, head INTO v_version, v_head FROM eventstore.streams
        WHERE tenant = p_tenant AND name = v_cursor.stream;
        v_version := coalesce(v_version, 0);

        IF p_at IS NOT NULL THEN
            v_cursor.upto := eventstore.version_at(p_tenant, v_cursor.stream, p_at);
        END IF;
        IF v_cursor.upto < v_version THEN
            v_version := v_cursor.upto;
            SELECT hash INTO v_head FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_cursor.stream AND version = v_version;
        END IF;

        IF v_version = 0 OR v_cursor.head = v_head THEN
            RETURN NEXT (v_version, 'stream'::text, NULL::text, v_cursor.stream, v_version, v_head);
            CONTINUE;
        END IF;

        -- A restore or a failover may have removed the history that the client has cached.
        IF v_cursor.version > 0 THEN
            PERFORM FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_cursor.stream AND version = v_cursor.version
              AND hash = v_cursor.head AND version <= v_version;
            IF NOT FOUND THEN
                v_cursor.version := 0;
            END IF;
        END IF;

        v_snapshot := NULL;
        IF v_version - v_cursor.version > 100 THEN
            SELECT * INTO v_snapshot FROM eventstore.snapshots AS s
            WHERE tenant = p_tenant AND stream = v_cursor.stream
              AND version <= v_version AND size < version - v_cursor.version
              AND head = (
                  SELECT hash FROM eventstore.events AS e
                  WHERE e.tenant = p_tenant AND e.stream = s.stream AND e.version = s.version
              );
            IF FOUND THEN
                v_cursor.version := 0;
            END IF;
        END IF;

        RETURN NEXT (
            v_version, 'stream'::text, NULL::text, v_cursor.stream, v_cursor.version, v_head
        );
        IF v_snapshot.version IS NOT NULL THEN
            RETURN QUERY
            SELECT e.* FROM unnest(v_snapshot.live) AS span, LATERAL (
                SELECT version, kind, section, name, origin, textsend(body)
                FROM eventstore.events
                WHERE tenant = p_tenant AND stream = v_cursor.stream
                  AND version >= lower(span) AND version < upper(span)
                OFFSET 0  -- One index range for each span, whatever the statistics say.
            ) AS e
            ORDER BY e.version;
            v_cursor.version := v_snapshot.version;
        END IF;

        -- A row costs more than the message in it, so plain messages travel in bundles.
        WHILE v_version - v_cursor.version > 30 LOOP
            v_last := least(v_cursor.version + 200, v_version);
            RETURN QUERY
            SELECT v_last, 'bundle', 'history', NULL, v_cursor.version,
                   textsend(string_agg(body, E'\n'))
            FROM (
                SELECT body FROM eventstore.events
                WHERE tenant = p_tenant AND stream = v_cursor.stream
                  AND version > v_cursor.version AND version <= v_last
                  AND kind = 'add' AND section = 'history' AND name IS NULL
                  AND octet_length(body) < 100000
                ORDER BY version
            ) AS plain
            HAVING count(*) = v_last - v_cursor.version;
            EXIT WHEN NOT FOUND;
            v_cursor.version := v_last;
        END LOOP;

        RETURN QUERY
        SELECT version, kind, section, name, origin, textsend(body) FROM eventstore.events
        WHERE tenant = p_tenant AND stream = v_cursor.stream
          AND version > v_cursor.version AND version <= v_version
        ORDER BY version;
    END LOOP;
END
$$;

-- Opens a turn: takes the lease if there is one to take, looks up the key, and reads. The first
-- row says how it went:
--
--   'wait'       version is the place in the queue, and origin the microseconds to sleep
--   'committed'  the key is used up; name is the turn that used it, if a turn did
--   'opened'     body is the time, and read_v1's rows follow
--   'resumed'    the same, and an earlier turn under this key has saved
CREATE FUNCTION eventstore.open_v1(
    p_tenant text, p_cursors eventstore.cursor_v1[], p_prefixes text[], p_turn uuid,
    p_key text, p_commit uuid, p_lease text, p_ttl interval, p_reserve boolean
)
RETURNS SETOF eventstore.entry_v1 LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_status eventstore.entry_v1;
    v_now    timestamptz := clock_timestamp();
    v_queued record;
    v_unused text;
BEGIN
    IF p_lease IS NOT NULL THEN
        v_unused := set_config('synchronous_commit', 'off', true);
        UPDATE eventstore.leases
        SET holder = p_turn, held_since = v_now, expires_at = v_now + p_ttl, reserved = p_reserve
        WHERE tenant = p_tenant AND stream = p_lease AND holder IS NULL AND waiters = '{}';
        IF NOT FOUND THEN
            v_queued := eventstore.queue_for_lease(p_tenant, p_lease, p_turn, p_ttl, p_reserve);
            IF v_queued.o_sleep IS NOT NULL THEN
                v_status.kind := 'wait';
                v_status.version := v_queued.o_place;
                v_status.origin := date_part('microseconds', v_queued.o_sleep);
                RETURN NEXT v_status;
                RETURN;
            END IF;
        END IF;
    END IF;

    v_status.kind := 'opened';
    IF p_key IS NOT NULL THEN
        SELECT turn_id INTO v_status.name FROM eventstore.find_commit(p_tenant, p_commit, p_key);
        IF FOUND THEN
            v_status.kind := 'committed';
            RETURN NEXT v_status;
            RETURN;
        END IF;
        PERFORM FROM eventstore.turns
        WHERE tenant = p_tenant AND key = p_key AND outcome = 'saved' LIMIT 1;
        IF FOUND THEN
            v_status.kind := 'resumed';
        END IF;
    END IF;
    v_status.body := timestamptz_send(clock_timestamp());
    RETURN NEXT v_status;

    -- These are new statements, so they see all that the lease's last holder committed. The first
    -- answers the commonest read, of one stream that the client has whole, at half the cost.
    IF cardinality(p_cursors) = 1 AND p_prefixes IS NULL THEN
        RETURN QUERY
        SELECT version, 'stream', NULL, name, version, head FROM eventstore.streams
        WHERE tenant = p_tenant AND name = (p_cursors[1]).stream AND head = (p_cursors[1]).head;
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;
    RETURN QUERY SELECT * FROM eventstore.read_v1(p_tenant, p_cursors, p_prefixes, NULL);
END
$$;

-- Stores which events are live, unless that history is gone or a newer snapshot is there.
CREATE FUNCTION eventstore.store_snapshot_v1(
    p_tenant text, p_stream text, p_version bigint, p_head bytea, p_size bigint,
    p_live int8multirange
)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = '100ms'
AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    PERFORM FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version = p_version AND hash = p_head;
    IF FOUND THEN
        INSERT INTO eventstore.snapshots AS old
        VALUES (p_tenant, p_stream, p_version, p_head, p_size, p_live)
        ON CONFLICT (tenant, stream) DO UPDATE
        SET version = p_version, head = p_head, size = p_size, live = p_live
        WHERE old.version < p_version;
    END IF;
END
$$;
