-- A prune is many short transactions, and each leaves a store that reads and verifies. The client
-- calls these functions in this order, each until it returns no place to go on from:
--
--   for each stream   prune_runs_v1, prune_calls_v1, prune_turns_v1, prune_texts_v1
--   for each stream   plan_cut_v1 once, and then prune_events_v1
--   for the tenant    prune_links_v1, prune_commits_v1, prune_leases_v1, prune_streams_v1
--
-- Each finds its rows without a lock, and then locks them in the usual order. It waits for less
-- than deadlock_timeout, so where it meets a writer or an erasure, it is the one to give way.
-- With p_dry it only counts.

CREATE FUNCTION eventstore.open_turns(p_tenant text)
RETURNS TABLE (o_stream text, o_since timestamptz) LANGUAGE plpgsql AS $$
DECLARE
    v_run eventstore.runs;
BEGIN
    RETURN QUERY
    SELECT split_part(stream, E'\x1f', 1) COLLATE "default", held_since FROM eventstore.leases
    WHERE tenant = p_tenant AND holder IS NOT NULL AND expires_at > statement_timestamp();
    FOR o_stream, o_since IN
        SELECT split_part(stream, E'\x1f', 1), joined_at FROM eventstore.waiters
        WHERE tenant = p_tenant AND shared AND eventstore.is_waiting(p_tenant, poller, joined_at)
    LOOP
        RETURN NEXT;
    END LOOP;
    FOR v_run IN
        SELECT * FROM eventstore.runs
        WHERE tenant = p_tenant AND status = 'running' AND origin <> 'own'
          AND submitted_at > '-infinity'
    LOOP
        CONTINUE WHEN eventstore.status_now(p_tenant, v_run) <> 'running';
        o_stream := v_run.stream;
        o_since := v_run.started_at;
        RETURN NEXT;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.open_turns IS
    'The turns that hold a lease or whose run is alive, each with a time before it read anything.';

CREATE FUNCTION eventstore.begin_prune_v1(
    p_tenant text, p_before timestamptz, p_dry boolean, p_timeout_ms integer,
    OUT o_before timestamptz, OUT o_open_stream text
)
LANGUAGE plpgsql
SET lock_timeout = 0
SET jit = off
AS $$
BEGIN
    SELECT o_since, o_stream INTO o_before, o_open_stream FROM eventstore.open_turns(p_tenant)
    WHERE o_since < p_before ORDER BY o_since LIMIT 1;
    o_before := least(o_before, p_before);
    IF NOT p_dry THEN
        -- A role that may not prune is refused here, before it has changed anything.
        DELETE FROM eventstore.events WHERE tenant = p_tenant AND false;
        PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
        -- An erased tenant leaves its name nowhere but in its feed's row.
        IF EXISTS (SELECT FROM eventstore.feeds WHERE tenant = p_tenant) THEN
            INSERT INTO eventstore.prunes AS old VALUES (p_tenant, o_before, 0)
            ON CONFLICT (tenant) DO UPDATE SET pruned_before = greatest(old.pruned_before, o_before);
        END IF;
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.begin_prune_v1 IS
    'Returns the cutoff: p_before, or when the oldest open turn began, since that turn may have '
    'read any stream as it was then.';

CREATE FUNCTION eventstore.next_streams(p_tenant text, p_after text, p_prefix text, p_limit integer)
RETURNS TABLE (o_stream text, o_version bigint, o_updated_at timestamptz)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_rows eventstore.streams[] := ARRAY(
        SELECT s FROM eventstore.streams AS s
        WHERE tenant = p_tenant AND name > p_after AND name >= p_prefix ORDER BY name LIMIT p_limit
    );
    v_at   integer := 1;
    -- The next name in each of the other tables, which is sought only once it has been passed.
    v_turn text COLLATE "C" := p_after;
    v_call text COLLATE "C" := p_after;
    v_run  text COLLATE "C" := p_after;
BEGIN
    o_stream := p_after;
    FOR i IN 1 .. p_limit LOOP
        IF v_turn = o_stream THEN
            SELECT stream INTO v_turn FROM eventstore.turns
            WHERE tenant = p_tenant AND stream > o_stream AND stream >= p_prefix
            ORDER BY stream LIMIT 1;
        END IF;
        IF v_call = o_stream THEN
            SELECT stream INTO v_call FROM eventstore.calls
            WHERE tenant = p_tenant AND stream > o_stream AND stream >= p_prefix
            ORDER BY stream LIMIT 1;
        END IF;
        IF v_run = o_stream THEN
            SELECT stream INTO v_run FROM eventstore.runs
            WHERE tenant = p_tenant AND stream > o_stream AND stream >= p_prefix
            ORDER BY stream LIMIT 1;
        END IF;
        o_stream := least((v_rows[v_at]).name, v_turn, v_call, v_run);
        EXIT WHEN starts_with(o_stream, p_prefix) IS NOT TRUE;
        o_version := 0;
        o_updated_at := NULL;
        IF o_stream = (v_rows[v_at]).name THEN
            o_version := (v_rows[v_at]).version;
            o_updated_at := (v_rows[v_at]).updated_at;
            v_at := v_at + 1;
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.next_streams IS
    'The next p_limit streams under a prefix that have a row, a turn, a call or a run.';

CREATE FUNCTION eventstore.old_streams_v1(
    p_tenant text, p_after text, p_prefix text, p_before timestamptz, p_limit integer
)
RETURNS TABLE (o_stream text, o_version bigint, o_records boolean, o_events boolean)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    FOR o_stream, o_version IN
        SELECT * FROM eventstore.next_streams(p_tenant, p_after, p_prefix, p_limit)
    LOOP
        -- An erased stream is done with once only its erase event is left.
        o_events := o_version > coalesce((
            SELECT pruned_events + 1 FROM eventstore.cuts
            WHERE tenant = p_tenant AND stream = o_stream AND version = o_version
        ), 0);
        o_records := least(
            (SELECT recorded_at FROM eventstore.turns
             WHERE tenant = p_tenant AND stream = o_stream ORDER BY recorded_at LIMIT 1),
            (SELECT recorded_at FROM eventstore.calls
             WHERE tenant = p_tenant AND stream = o_stream ORDER BY recorded_at LIMIT 1),
            (SELECT submitted_at FROM eventstore.runs
             WHERE tenant = p_tenant AND stream = o_stream ORDER BY submitted_at LIMIT 1),
            p_before
        ) < p_before;
        RETURN NEXT;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.old_streams_v1 IS
    'Of the next p_limit streams, whether each has old records, and events that might go.';

CREATE FUNCTION eventstore.may_be_open(p_tenant text, p_turn uuid, p_at timestamptz)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN p_turn IS NOT NULL AND p_at > statement_timestamp() - interval '1 d' AND NOT EXISTS (
        SELECT FROM eventstore.turns WHERE tenant = p_tenant AND id = p_turn AND outcome <> 'saved'
    );
END
$$;

COMMENT ON FUNCTION eventstore.may_be_open IS
    'No run tells whether a turn is alive if it has no key, or if its run was stopped. One that was '
    'there at p_at and has not ended counts as open for a day.';

CREATE FUNCTION eventstore.hold_on_key(p_tenant text, p_key text, p_before timestamptz)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_own  boolean := eventstore.key_origin(p_key) = 'own';
    v_run  eventstore.runs;
    v_call record;
BEGIN
    SELECT * INTO v_run FROM eventstore.runs WHERE tenant = p_tenant AND key = p_key;
    IF FOUND AND NOT v_own AND v_run.ended_at IS NULL THEN
        RETURN 'run ' || to_json(p_key) || ' has not ended';
    ELSIF v_run.worker_until > statement_timestamp()
        OR (v_own OR v_run.status IN ('cancelled', 'interrupted')) AND eventstore.may_be_open(
            p_tenant, v_run.turn_id, coalesce(v_run.ended_at, v_run.submitted_at)
        )
    THEN
        RETURN 'an attempt at ' || to_json(p_key) || ' may still be open';
    ELSIF v_run.ended_at >= p_before OR EXISTS (
        SELECT FROM eventstore.commits
        WHERE tenant = p_tenant AND key = p_key AND recorded_at >= p_before
    ) OR EXISTS (
        SELECT FROM eventstore.turns
        WHERE tenant = p_tenant AND key = p_key AND outcome = 'saved' AND recorded_at >= p_before
    ) THEN
        RETURN 'key ' || to_json(p_key) || ' was used again later';
    END IF;
    FOR v_call IN
        SELECT turn_id, max(recorded_at) AS at FROM eventstore.calls
        WHERE tenant = p_tenant AND key = p_key GROUP BY turn_id
    LOOP
        IF v_own AND eventstore.may_be_open(p_tenant, v_call.turn_id, v_call.at) THEN
            RETURN 'turn ' || v_call.turn_id || ' may still be open';
        ELSIF v_call.at >= p_before OR EXISTS (
            SELECT FROM eventstore.turns
            WHERE tenant = p_tenant AND id = v_call.turn_id AND recorded_at >= p_before
        ) THEN
            RETURN 'key ' || to_json(p_key) || ' was used again later';
        END IF;
    END LOOP;
    RETURN NULL;
END
$$;

COMMENT ON FUNCTION eventstore.hold_on_key IS
    'Why the work under a key must stay, or NULL. All of its attempts stay or go together, since '
    'a retry relies on the saves and calls of each.';

CREATE FUNCTION eventstore.hold_on_turn(p_tenant text, p_turn uuid, p_before timestamptz)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_key text;
    v_at  timestamptz;
BEGIN
    SELECT max(key), max(recorded_at) INTO v_key, v_at FROM eventstore.turns
    WHERE tenant = p_tenant AND id = p_turn;
    RETURN CASE
        WHEN v_at >= p_before THEN 'turn ' || p_turn || ' is too recent'
        WHEN v_key IS NULL THEN NULL
        WHEN eventstore.key_origin(v_key) = 'own' AND eventstore.may_be_open(p_tenant, p_turn, v_at)
            THEN 'turn ' || p_turn || ' may still be open'
        ELSE eventstore.hold_on_key(p_tenant, v_key, p_before)
    END;
END
$$;

COMMENT ON FUNCTION eventstore.hold_on_turn IS 'Why a turn''s record must stay, or NULL.';

CREATE FUNCTION eventstore.prune_runs_v1(
    p_tenant text, p_stream text, p_before timestamptz, p_after timestamptz, p_limit integer,
    p_dry boolean, p_timeout_ms integer,
    OUT o_after timestamptz, OUT o_count bigint, OUT o_held text
)
LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_key  text;
    v_at   timestamptz;
    v_held text;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    o_count := 0;
    FOR v_key, v_at IN
        SELECT * FROM (
            SELECT key, submitted_at FROM eventstore.runs
            WHERE tenant = p_tenant AND stream = p_stream
              AND submitted_at > p_after AND submitted_at < p_before
            ORDER BY submitted_at FETCH FIRST (p_limit) ROWS WITH TIES
        ) AS page
        ORDER BY key
    LOOP
        o_after := greatest(o_after, v_at);
        v_held := eventstore.hold_on_key(p_tenant, v_key, p_before);
        IF v_held IS NULL AND NOT p_dry THEN  -- An attempt may just have taken it up.
            PERFORM FROM eventstore.runs WHERE tenant = p_tenant AND key = v_key FOR UPDATE;
            CONTINUE WHEN NOT FOUND;
            v_held := eventstore.hold_on_key(p_tenant, v_key, p_before);
        END IF;
        o_held := coalesce(o_held, v_held);
        CONTINUE WHEN v_held IS NOT NULL;
        IF NOT p_dry THEN
            PERFORM eventstore.destroy_run_output(p_tenant, v_key);
            DELETE FROM eventstore.outputs WHERE tenant = p_tenant AND key = v_key;
            DELETE FROM eventstore.runs WHERE tenant = p_tenant AND key = v_key;
        END IF;
        o_count := o_count + (eventstore.key_origin(v_key) <> 'own')::integer;
    END LOOP;

    -- Whoever submits a run holds its stream's queue until it commits.
    IF o_count > 0 AND NOT p_dry THEN
        PERFORM FROM eventstore.queues
        WHERE tenant = p_tenant AND stream = p_stream FOR UPDATE SKIP LOCKED;
        IF FOUND AND NOT EXISTS (
            SELECT FROM eventstore.runs WHERE tenant = p_tenant AND stream = p_stream
        ) THEN
            DELETE FROM eventstore.queues WHERE tenant = p_tenant AND stream = p_stream;
        END IF;
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.prune_runs_v1 IS
    'Deletes a stream''s runs that have ended. They go first, since a row counts its run''s saves.';

CREATE FUNCTION eventstore.prune_calls_v1(
    p_tenant text, p_stream text, p_before timestamptz, p_after timestamptz, p_limit integer,
    p_dry boolean, p_timeout_ms integer,
    OUT o_after timestamptz, OUT o_count bigint, OUT o_held text
)
LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_key   text;
    v_at    timestamptz;
    v_count bigint;
    v_held  text;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    o_count := 0;
    FOR v_key, v_at, v_count IN
        SELECT key, max(recorded_at), count(*) FROM (
            SELECT key, recorded_at FROM eventstore.calls
            WHERE tenant = p_tenant AND stream = p_stream
              AND recorded_at > p_after AND recorded_at < p_before
            ORDER BY recorded_at FETCH FIRST (p_limit) ROWS WITH TIES
        ) AS page
        GROUP BY key ORDER BY key
    LOOP
        o_after := greatest(o_after, v_at);
        v_held := eventstore.hold_on_key(p_tenant, v_key, p_before);
        o_held := coalesce(o_held, v_held);
        CONTINUE WHEN v_held IS NOT NULL;
        IF NOT p_dry THEN
            PERFORM FROM eventstore.calls WHERE tenant = p_tenant AND key = v_key
            ORDER BY fingerprint, stage FOR UPDATE;
            -- The collation rules out the index by stream.
            DELETE FROM eventstore.calls
            WHERE tenant = p_tenant AND key = v_key AND stream = p_stream COLLATE "default"
              AND recorded_at < p_before;
            GET DIAGNOSTICS v_count = ROW_COUNT;
        END IF;
        o_count := o_count + v_count;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.prune_calls_v1 IS 'Deletes a stream''s old calls, by whole keys.';

CREATE FUNCTION eventstore.keep_only_texts(p_tenant text, p_part eventstore.turns, p_texts bytea[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_facts text := p_part.facts;
    v_id    uuid := p_part.id;
    v_part  integer := p_part.part;
    v_salt  uuid := gen_random_uuid();
    v_seal  bytea := eventstore.turn_seal(
        v_id, -1, p_part.stream, p_part.opened_at, p_part.recorded_at, 'pruned', p_part.mode,
        NULL, NULL, v_facts, eventstore.turn_digest(v_salt, p_texts, NULL)
    );
BEGIN
    DELETE FROM eventstore.turns
    WHERE tenant = p_tenant AND id = v_id AND (part <> v_part OR p_texts = '{}');
    -- An erasure that waits for this row goes on with what it becomes; it would miss a new one.
    UPDATE eventstore.turns
    SET part = -1, outcome = 'pruned', actor = NULL, key = NULL, facts = v_facts, body = NULL,
        salt = v_salt, texts = p_texts, seal = v_seal
    WHERE tenant = p_tenant AND id = v_id;
END
$$;

COMMENT ON FUNCTION eventstore.keep_only_texts IS
    'Deletes the locked record whose first part is p_part. Later turns may show texts that only it '
    'lists, and an erasure finds a text by that list. So for p_texts, it leaves a part -1 that '
    'lists them, with the facts of p_part, and holds nothing else.';

CREATE FUNCTION eventstore.prune_turns_v1(
    p_tenant text, p_stream text, p_before timestamptz, p_after timestamptz, p_limit integer,
    p_dry boolean, p_timeout_ms integer,
    OUT o_after timestamptz, OUT o_count bigint, OUT o_held text
)
LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_id     uuid;
    v_ids    uuid[] := '{}';
    v_at     timestamptz;
    v_number integer;
    v_held   text;
    v_part   eventstore.turns;
    v_first  eventstore.turns;
    v_shared boolean;
    v_kept   boolean;
    v_texts  bytea[];
    v_unused bytea[] := '{}';
    v_keys   text[] := '{}';
    v_key    text;
BEGIN
    FOR v_id, v_number, v_at IN
        SELECT id, part, recorded_at FROM eventstore.turns
        WHERE tenant = p_tenant AND stream = p_stream
          AND recorded_at > p_after AND recorded_at < p_before
        ORDER BY recorded_at FETCH FIRST (p_limit) ROWS WITH TIES
    LOOP
        o_after := v_at;
        PERFORM FROM eventstore.turns WHERE tenant = p_tenant AND id = v_id AND part > v_number;
        CONTINUE WHEN FOUND OR v_number < 0;  -- Each turn comes up once, by its last part.
        v_held := eventstore.hold_on_turn(p_tenant, v_id, p_before);
        o_held := coalesce(o_held, v_held);
        IF v_held IS NULL THEN
            v_ids := v_ids || v_id;
        END IF;
    END LOOP;
    o_count := cardinality(v_ids);
    IF p_dry OR o_count = 0 THEN
        RETURN;
    END IF;

    -- The stream's horizon must account for the missing records. That is a transaction of its
    -- own, so that writers do not wait for this one.
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    o_count := 0;
    PERFORM FROM eventstore.streams
    WHERE tenant = p_tenant AND name = p_stream AND version > 0 FOR KEY SHARE;
    IF FOUND AND ((
        SELECT pruned_before FROM eventstore.cuts
        WHERE tenant = p_tenant AND stream = p_stream ORDER BY version DESC LIMIT 1
    ) >= p_before) IS NOT TRUE THEN
        PERFORM eventstore.note_pruning(p_tenant, p_stream, NULL, 0, p_before, NULL);
        o_after := p_after;
        RETURN;
    END IF;

    FOR v_id IN SELECT unnest(v_ids) ORDER BY 1 LOOP
        v_first := NULL;
        v_shared := false;
        v_kept := false;
        v_texts := '{}';
        FOR v_part IN
            SELECT * FROM eventstore.turns WHERE tenant = p_tenant AND id = v_id
            ORDER BY part FOR UPDATE
        LOOP
            IF v_first.id IS NULL THEN
                v_first := v_part;
            END IF;
            v_texts := v_texts || v_part.texts;
            -- Later turns build on recorded requests, and on background that was kept.
            v_kept := v_kept OR (strpos(v_part.body, '"kept":') > 0) IS TRUE;
            v_shared := v_shared OR v_kept OR v_part.part < 0
                OR starts_with(v_part.body, '{"touched":') IS TRUE;
        END LOOP;
        CONTINUE WHEN v_first.id IS NULL;
        o_count := o_count + 1;
        v_keys := v_keys || v_first.key;
        IF v_shared AND v_first.salt IS NOT NULL THEN
            v_texts := ARRAY(SELECT DISTINCT unnest(v_texts) ORDER BY 1);
            v_first.facts := CASE WHEN v_kept THEN '{"reads":{},"kept":true}' ELSE '{"reads":{}}' END;
            PERFORM eventstore.keep_only_texts(p_tenant, v_first, v_texts);
        ELSE
            DELETE FROM eventstore.turns WHERE tenant = p_tenant AND id = v_id;
            v_unused := v_unused || v_texts;
        END IF;
    END LOOP;
    -- A run on another stream may stay, and only these records led an erasure to its result.
    FOR v_key IN SELECT DISTINCT unnest(array_remove(v_keys, NULL)) COLLATE "C" ORDER BY 1 LOOP
        UPDATE eventstore.runs SET result = NULL, error_message = NULL
        WHERE tenant = p_tenant AND key = v_key AND (result IS NOT NULL OR error_message IS NOT NULL);
    END LOOP;
    PERFORM eventstore.delete_texts(p_tenant, p_stream, v_unused, p_timeout_ms);
END
$$;

COMMENT ON FUNCTION eventstore.prune_turns_v1 IS
    'Deletes the records of a stream''s old turns, and their texts unless others may need them.';

CREATE FUNCTION eventstore.delete_texts(
    p_tenant text, p_stream text, p_digests bytea[], p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_in_use bytea[];
BEGIN
    IF p_digests = '{}' THEN
        RETURN;
    END IF;
    -- Writers would wait for the texts that they use, which are mostly those of the last turn.
    -- The lock makes an erasure of that turn see that its texts have no other user left.
    SELECT texts INTO v_in_use FROM eventstore.turns WHERE tenant = p_tenant AND stream = p_stream
    ORDER BY recorded_at DESC LIMIT 1 FOR SHARE SKIP LOCKED;
    p_digests := ARRAY(SELECT unnest(p_digests) EXCEPT SELECT unnest(v_in_use));
    PERFORM eventstore.destroy_texts_v1(
        p_tenant, array_fill(p_stream, ARRAY[cardinality(p_digests)]), p_digests, p_timeout_ms
    );
END
$$;

COMMENT ON FUNCTION eventstore.delete_texts IS
    'Deletes those of a stream''s texts p_digests that no record lists any more.';

CREATE FUNCTION eventstore.digests_in(document text)
RETURNS SETOF bytea LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT decode(found[1], 'hex') FROM regexp_matches(document, '"([0-9a-f]{64})"', 'g') AS found
$$;

CREATE FUNCTION eventstore.borrowed_texts(p_tenant text, p_stream text)
RETURNS bytea[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_found bytea[] := '{}';
    v_new   bytea[];
BEGIN
    v_new := ARRAY(
        WITH listed AS (
            SELECT id, unnest(texts) AS digest FROM eventstore.turns
            WHERE tenant = p_tenant AND stream = p_stream AND part >= 0
        )
        SELECT DISTINCT digest FROM (
            SELECT id, eventstore.digests_in(body) AS digest FROM eventstore.turns
            WHERE tenant = p_tenant AND stream = p_stream
            UNION ALL
            SELECT unnest(ids), named
            FROM (SELECT digest AS wanted, array_agg(id) AS ids FROM listed GROUP BY 1) AS own,
                LATERAL (
                    SELECT body FROM eventstore.texts
                    WHERE tenant = p_tenant AND stream = p_stream AND digest = wanted
                      AND left(body, 1) = '[' LIMIT 1
                ) AS list,
                eventstore.digests_in(list.body) AS named
            EXCEPT
            TABLE listed
        ) AS unlisted
    );
    WHILE v_new <> '{}' LOOP
        v_found := v_found || v_new;
        v_new := ARRAY(
            SELECT eventstore.digests_in(body) FROM unnest(v_new) AS wanted, LATERAL (
                SELECT body FROM eventstore.texts
                WHERE tenant = p_tenant AND stream = p_stream AND digest = wanted LIMIT 1
            ) AS found
            WHERE left(body, 1) = '['
            EXCEPT
            SELECT unnest(v_found)
        );
    END LOOP;
    RETURN v_found;
END
$$;

COMMENT ON FUNCTION eventstore.borrowed_texts IS
    'All that a record of the stream may refer to, directly or through texts that are lists, and '
    'does not list itself.';

CREATE FUNCTION eventstore.prune_texts_v1(
    p_tenant text, p_stream text, p_before timestamptz, p_after timestamptz, p_limit integer,
    p_dry boolean, p_timeout_ms integer,
    OUT o_after timestamptz, OUT o_count bigint, OUT o_held text
)
LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_ids    uuid[];
    v_id     uuid;
    v_part   eventstore.turns;
    v_parts  bigint;
    v_unused bytea[];
BEGIN
    SELECT array_agg(id ORDER BY id), max(recorded_at) INTO v_ids, o_after FROM (
        SELECT id, recorded_at FROM eventstore.turns
        WHERE tenant = p_tenant AND stream = p_stream AND part < 0
          AND recorded_at > p_after AND recorded_at < p_before
        ORDER BY recorded_at FETCH FIRST (p_limit) ROWS WITH TIES
    ) AS page;
    o_count := 0;
    IF p_dry OR v_ids IS NULL THEN
        RETURN;
    END IF;
    SELECT count(*) INTO v_parts FROM eventstore.turns
    WHERE tenant = p_tenant AND stream = p_stream;
    v_unused := ARRAY(
        SELECT unnest(texts) FROM unnest(v_ids) AS wanted, LATERAL (
            SELECT texts FROM eventstore.turns
            WHERE tenant = p_tenant AND id = wanted AND part < 0 LIMIT 1
        ) AS found
        EXCEPT
        SELECT unnest(eventstore.borrowed_texts(p_tenant, p_stream))
    );

    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    FOREACH v_id IN ARRAY v_ids LOOP
        SELECT * INTO v_part FROM eventstore.turns
        WHERE tenant = p_tenant AND id = v_id AND part < 0 FOR UPDATE;
        -- An import has brought the record back if it has other parts.
        CONTINUE WHEN NOT FOUND OR NOT (v_part.texts && v_unused OR v_part.salt IS NULL) OR EXISTS (
            SELECT FROM eventstore.turns WHERE tenant = p_tenant AND id = v_id AND part >= 0
        );
        v_part.texts := ARRAY(
            SELECT unnest(v_part.texts) EXCEPT SELECT unnest(v_unused) ORDER BY 1
        );
        PERFORM eventstore.keep_only_texts(p_tenant, v_part, v_part.texts);
        v_parts := v_parts - (v_part.texts = '{}')::integer;
    END LOOP;
    PERFORM eventstore.delete_texts(p_tenant, p_stream, v_unused, p_timeout_ms);

    -- A turn that is open, or has just ended, may build on these texts without listing them. One
    -- that opens from now on waits for its lease, and finds them gone. One without a lease holds the
    -- stream while it stores its record; waiting for that here would be out of order.
    PERFORM FROM eventstore.streams
    WHERE tenant = p_tenant AND name = p_stream AND v_unused <> '{}' FOR UPDATE NOWAIT;
    PERFORM FROM eventstore.leases WHERE tenant = p_tenant AND stream = p_stream FOR UPDATE;
    IF v_unused <> '{}' AND (eventstore.has_open_turn(p_tenant, p_stream) OR v_parts <> (
        SELECT count(*) FROM eventstore.turns WHERE tenant = p_tenant AND stream = p_stream
    )) THEN
        RAISE lock_not_available;
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.prune_texts_v1 IS
    'Deletes the texts that keep_only_texts has kept, once no remaining turn borrows them.';

CREATE FUNCTION eventstore.has_open_turn(p_tenant text, p_stream text)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_stream
          AND holder IS NOT NULL AND expires_at > statement_timestamp()
    ) OR EXISTS (
        SELECT FROM eventstore.runs
        WHERE tenant = p_tenant AND stream = p_stream AND origin <> 'own'
          AND status = 'running' AND greatest(deadline, worker_until) > statement_timestamp()
    );
END
$$;
