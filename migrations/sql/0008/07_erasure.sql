-- A stream's runs are locked in the order of `key || ''`, which no index has. For the order of `key`,
-- the planner might walk all of the tenant's runs.

-- Destroys what a locked run has put out.
CREATE FUNCTION eventstore.destroy_run_output(p_tenant text, p_key text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE eventstore.runs SET result = NULL, error_message = NULL
    WHERE tenant = p_tenant AND key = p_key AND (result IS NOT NULL OR error_message IS NOT NULL);
END
$$;

-- The turns that wrote these versions of a stream, each with its key; and the keys of plain writes.
CREATE FUNCTION eventstore.authors(p_tenant text, p_stream text, p_versions int8multirange)
RETURNS TABLE (o_turn uuid, o_key text) LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_span   int8range;
    v_commit uuid;
BEGIN
    FOR v_span IN SELECT unnest(p_versions) LOOP
        FOR o_turn, v_commit IN
            SELECT DISTINCT turn_id, CASE WHEN turn_id IS NULL THEN commit_id END
            FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream
              AND version >= lower(v_span) AND version < upper(v_span)
        LOOP
            IF o_turn IS NULL THEN
                SELECT key INTO o_key FROM eventstore.commits
                WHERE tenant = p_tenant AND id = v_commit;
                CONTINUE WHEN o_key IS NULL;
            ELSE
                SELECT key INTO o_key FROM eventstore.turns
                WHERE tenant = p_tenant AND id = o_turn ORDER BY part DESC LIMIT 1;
            END IF;
            RETURN NEXT;
        END LOOP;
    END LOOP;
END
$$;

-- The keys of the runs whose chunks may tell of a stream. The next revision brings chunks.
CREATE FUNCTION eventstore.exposed_outputs(p_tenant text, p_stream text, p_from_version bigint)
RETURNS text[] LANGUAGE sql STABLE
AS $$ SELECT '{}'::text[] $$;

-- The turns that may hold what a stream had or, with p_redacted, what those versions of it had. A
-- redaction spares a turn that had only read the stream, and before the fragment was there.
CREATE FUNCTION eventstore.exposed_turns_v1(p_tenant text, p_stream text, p_redacted int8multirange)
RETURNS SETOF uuid LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_authors uuid[];
    v_keys    text[];
    v_id      uuid;
    v_seen    bigint;
BEGIN
    RETURN QUERY
    SELECT id FROM eventstore.turns WHERE tenant = p_tenant AND stream = p_stream
    UNION
    SELECT turn_id FROM eventstore.calls WHERE tenant = p_tenant AND stream = p_stream;

    SELECT array_agg(o_turn), array_agg(o_key) INTO v_authors, v_keys
    FROM eventstore.authors(p_tenant, p_stream, p_redacted);
    FOR v_id, v_seen IN
        SELECT turn_id, seen FROM eventstore.turn_streams
        WHERE tenant = p_tenant AND stream = p_stream
    LOOP
        -- It may have gone on to write there, or have been an attempt at the work that did.
        CONTINUE WHEN v_seen < lower(p_redacted) AND (v_id = ANY (v_authors)) IS NOT TRUE
            AND NOT EXISTS (
                SELECT FROM eventstore.calls
                WHERE tenant = p_tenant AND turn_id = v_id AND key = ANY (v_keys)
            ) AND NOT EXISTS (
                SELECT FROM eventstore.turns
                WHERE tenant = p_tenant AND id = v_id AND (
                    key = ANY (v_keys) OR strpos(body, '"recorded":true') > 0
                    OR eventstore.audit_json(facts) -> 'unwritten' ? p_stream
                    OR outcome = 'pruned'  -- What it saw may have been pruned too.
                )
            );
        RETURN NEXT v_id;
    END LOOP;
END
$$;

-- Stops the runs that a locked stream had by p_before, and destroys their input and output. A
-- redaction does that only to the submitted runs that wrote the fragment, which may be their input.
-- Other runs lose their output if an attempt that has emitted could see what is destroyed.
CREATE FUNCTION eventstore.erase_runs(
    p_tenant text, p_stream text, p_redacted int8multirange, p_before timestamptz
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_now   timestamptz := clock_timestamp();
    v_first bigint := lower(p_redacted);
    v_since timestamptz;
    v_own   text[];
    v_key   text;
    v_stops boolean;
    v_run   record;
BEGIN
    IF p_redacted IS NULL THEN
        v_own := ARRAY(
            SELECT key FROM eventstore.runs
            WHERE tenant = p_tenant AND stream = p_stream AND submitted_at <= p_before
              AND (origin = 'submit' OR origin = 'key' AND status <> 'done')
        );
    ELSE
        v_own := ARRAY(SELECT o_key FROM eventstore.authors(p_tenant, p_stream, p_redacted));
        SELECT recorded_at INTO v_since FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_first;
    END IF;

    FOR v_key, v_stops IN
        SELECT key COLLATE "C", bool_or(is_own) FROM (
            SELECT unnest(v_own), true
            UNION ALL
            SELECT unnest(eventstore.exposed_outputs(p_tenant, p_stream, v_first)), false
        ) AS found (key, is_own)
        GROUP BY 1 ORDER BY 1
    LOOP
        SELECT origin, status, submitted_at, ended_at INTO v_run FROM eventstore.runs
        WHERE tenant = p_tenant AND key = v_key FOR NO KEY UPDATE;
        CONTINUE WHEN NOT FOUND OR v_run.submitted_at > p_before
            OR NOT v_stops AND v_run.status = 'done' AND v_run.ended_at < v_since;
        IF v_stops AND (p_redacted IS NULL OR v_run.origin = 'submit') THEN
            UPDATE eventstore.runs
            SET input = NULL, ended_at = coalesce(ended_at, v_now),
                status = CASE WHEN status IN ('done', 'cancelled') THEN status ELSE 'interrupted' END
            WHERE tenant = p_tenant AND key = v_key;
        END IF;
        PERFORM eventstore.destroy_run_output(p_tenant, v_key);
    END LOOP;
END
$$;

-- Refuses all later writes under a prefix, and cancels the runs there. Whoever may create a stream
-- shares the prefix's lock, so the erasures that follow find every stream that there will ever be.
CREATE FUNCTION eventstore.close_prefix_v1(p_tenant text, p_prefix text, p_timeout_ms integer)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = 0
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_end text := eventstore.prefix_end(p_prefix);
    v_now timestamptz := clock_timestamp();
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    PERFORM eventstore.lock_prefixes(p_tenant, '{}', ARRAY[p_prefix]);
    IF NOT eventstore.is_closed(p_tenant, p_prefix) THEN
        DELETE FROM eventstore.closed_prefixes
        WHERE tenant = p_tenant AND prefix >= p_prefix AND prefix < v_end;
        INSERT INTO eventstore.closed_prefixes VALUES (p_tenant, p_prefix, v_now);
    END IF;
    PERFORM eventstore.cancel_runs_v1(p_tenant, p_prefix, p_timeout_ms);
END
$$;

-- Cancels the open runs under a prefix.
CREATE FUNCTION eventstore.cancel_runs_v1(p_tenant text, p_prefix text, p_timeout_ms integer)
RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_end text := eventstore.prefix_end(p_prefix);
    v_key text;
BEGIN
    FOR v_key IN
        SELECT key FROM eventstore.runs
        WHERE tenant = p_tenant AND stream >= p_prefix AND stream < v_end
          AND status NOT IN ('done', 'cancelled')
        ORDER BY key || ''
    LOOP
        PERFORM eventstore.cancel_run_v1(p_tenant, v_key, NULL, p_timeout_ms);
    END LOOP;
END
$$;

-- Destroys what these keys' runs have put out, and the calls of all their attempts, since each may
-- reuse another's results.
CREATE OR REPLACE FUNCTION eventstore.destroy_calls_v1(p_tenant text, p_keys text[], p_timeout_ms integer)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_key text;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    FOR v_key IN SELECT DISTINCT unnest(p_keys) COLLATE "C" ORDER BY 1 LOOP
        PERFORM FROM eventstore.runs WHERE tenant = p_tenant AND key = v_key FOR NO KEY UPDATE;
        IF FOUND THEN
            PERFORM eventstore.destroy_run_output(p_tenant, v_key);
        END IF;
        PERFORM FROM eventstore.calls
        WHERE tenant = p_tenant AND key = v_key AND salt IS NOT NULL
        ORDER BY fingerprint, stage FOR UPDATE;
        CONTINUE WHEN NOT FOUND;
        UPDATE eventstore.calls
        SET digest = (SELECT eventstore.call_digest(salt, fingerprint, body)),
            salt = NULL, fingerprint = NULL, body = NULL
        WHERE tenant = p_tenant AND key = v_key AND salt IS NOT NULL;
    END LOOP;
END
$$;

-- Erases a stream or, with p_fragment, redacts that. o_version is that of the erase or redact
-- event. With p_idle_since it is NULL, and nothing is done, unless the stream is still idle and at
-- p_idle_version.
--
-- If there are more than p_step events or turns to destroy, it leaves them to the caller's
-- transaction: the events o_versions, and the turns that had not committed by o_since.
CREATE OR REPLACE FUNCTION eventstore.erase_v2(
    p_tenant text, p_id uuid, p_stream text, p_fragment text, p_actor text,
    p_idle_since timestamptz, p_idle_version bigint, p_step integer, p_timeout_ms integer,
    OUT o_version bigint, OUT o_versions int8multirange, OUT o_since timestamptz
)
LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_count    bigint;
    v_listed   bigint[];
    v_redacted int8multirange;
    v_turns    uuid[];
    v_live     eventstore.events;
    v_change   eventstore.change_v1;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    PERFORM eventstore.lock_v1(p_tenant, ARRAY[p_stream], NULL, p_timeout_ms);
    SELECT versions[1] INTO o_version FROM eventstore.commits WHERE tenant = p_tenant AND id = p_id;
    IF FOUND THEN
        RETURN;
    END IF;

    IF p_fragment IS NULL THEN
        SELECT version INTO v_count FROM eventstore.streams
        WHERE tenant = p_tenant AND name = p_stream;
        IF p_idle_since IS NOT NULL THEN
            IF v_count <> p_idle_version OR NOT eventstore.is_idle(p_tenant, p_stream, p_idle_since)
            THEN
                RETURN;
            END IF;
        ELSIF v_count = 0 AND NOT EXISTS (
            SELECT FROM eventstore.turns WHERE tenant = p_tenant AND stream = p_stream
        ) AND NOT EXISTS (
            SELECT FROM eventstore.calls WHERE tenant = p_tenant AND stream = p_stream
        ) AND NOT EXISTS (
            SELECT FROM eventstore.runs WHERE tenant = p_tenant AND stream = p_stream
        ) THEN
            RAISE EXCEPTION USING ERRCODE = 'ES004',
                MESSAGE = 'there is no stream ' || to_json(p_stream);
        END IF;
        o_versions := int8multirange(int8range(1, v_count + 1));
        v_change.kind := 'erase';
    ELSE
        v_listed := eventstore.fragment_versions(p_tenant, p_stream, p_fragment);
        -- A repeat is no mistake: its caller may not have learnt how the first one ended.
        IF v_listed = '{}' AND NOT EXISTS (
            SELECT FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND name = p_fragment AND kind = 'redact'
        ) THEN
            RAISE EXCEPTION USING ERRCODE = 'ES004', MESSAGE =
                'stream ' || to_json(p_stream) || ' has no fragment ' || to_json(p_fragment);
        END IF;
        v_count := cardinality(v_listed);
        v_redacted := eventstore.as_ranges(v_listed);
        o_versions := v_redacted;
        SELECT recorded_at INTO o_since FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_listed[1];
        v_live := eventstore.live_fragment(p_tenant, p_stream, p_fragment);
        v_change := ('redact', v_live.section, p_fragment, to_json(v_listed), v_live.origin, NULL);
    END IF;

    IF o_versions IS NOT NULL THEN
        PERFORM eventstore.delete_derived(p_tenant, p_stream, o_versions, p_fragment IS NULL);
        v_turns := eventstore.touching_turns(p_tenant, p_stream, p_step + 1);
        IF greatest(v_count, cardinality(v_turns)) <= p_step THEN
            v_turns := ARRAY(
                SELECT * FROM eventstore.exposed_turns_v1(p_tenant, p_stream, v_redacted)
            );
            PERFORM eventstore.destroy_records(p_tenant, v_turns, o_since, p_timeout_ms);
            PERFORM eventstore.destroy_events_v1(p_tenant, p_stream, o_versions, p_timeout_ms);
            o_versions := NULL;
        END IF;
        PERFORM eventstore.erase_runs(p_tenant, p_stream, v_redacted, 'infinity');
    END IF;
    o_version := eventstore.record_erasure(
        p_tenant, p_id, p_stream, v_change, p_actor, p_timeout_ms
    );
END
$$;

-- Deletes the rows that sum up a tenant's events.
CREATE FUNCTION eventstore.delete_tenants_summaries(p_tenant text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM eventstore.counters WHERE tenant = p_tenant;
    DELETE FROM eventstore.snapshots WHERE tenant = p_tenant;
    DELETE FROM eventstore.outlines WHERE tenant = p_tenant;
END
$$;

-- Deletes a tenant's runs, which are locked.
CREATE FUNCTION eventstore.delete_tenants_runs(p_tenant text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM eventstore.runs WHERE tenant = p_tenant;
END
$$;

-- Deletes all that a tenant has but its feed's last position. Returns how many streams it had.
CREATE OR REPLACE FUNCTION eventstore.erase_tenant_v1(p_tenant text, p_timeout_ms integer)
RETURNS bigint LANGUAGE plpgsql
SET lock_timeout = 0
SET jit = off
AS $$
DECLARE
    v_count bigint;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    -- First, since a consumer that has acknowledged in its own transaction may go on to write.
    DELETE FROM eventstore.subscriptions WHERE tenant = p_tenant;
    PERFORM eventstore.lock_tenant(p_tenant);
    SELECT count(*) FILTER (WHERE version > 0) INTO v_count FROM (
        SELECT version FROM eventstore.streams WHERE tenant = p_tenant ORDER BY name FOR UPDATE
    ) AS locked;
    PERFORM eventstore.lock_feed(p_tenant);
    PERFORM FROM eventstore.runs WHERE tenant = p_tenant ORDER BY key FOR UPDATE;
    PERFORM FROM eventstore.texts WHERE tenant = p_tenant ORDER BY stream, digest FOR UPDATE;
    DELETE FROM eventstore.pollers WHERE tenant = p_tenant;
    -- A turn that has no stream to lock stores nothing without its lease's row.
    PERFORM FROM eventstore.leases WHERE tenant = p_tenant ORDER BY stream FOR UPDATE;

    WITH turns AS (DELETE FROM eventstore.turns WHERE tenant = p_tenant),
         calls AS (DELETE FROM eventstore.calls WHERE tenant = p_tenant),
         links AS (DELETE FROM eventstore.turn_streams WHERE tenant = p_tenant),
         texts AS (DELETE FROM eventstore.texts WHERE tenant = p_tenant)
    DELETE FROM eventstore.commits WHERE tenant = p_tenant;
    PERFORM eventstore.delete_tenants_runs(p_tenant);
    DELETE FROM eventstore.closed_prefixes WHERE tenant = p_tenant;
    DELETE FROM eventstore.events WHERE tenant = p_tenant;
    PERFORM eventstore.clear_search_v1(p_tenant);
    PERFORM eventstore.delete_tenants_summaries(p_tenant);
    DELETE FROM eventstore.streams WHERE tenant = p_tenant;
    DELETE FROM eventstore.leases WHERE tenant = p_tenant;
    DELETE FROM eventstore.waiters WHERE tenant = p_tenant;
    DELETE FROM eventstore.feeds WHERE tenant = p_tenant AND position = 0;
    RETURN v_count;
END
$$;
