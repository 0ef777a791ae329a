-- Streams that are copied in: from another stream, or from an export.

-- Sets a locked stream's row and counters from its events.
CREATE FUNCTION eventstore.settle_stream(p_tenant text, p_stream text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_last    record;
    v_counter record;
BEGIN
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

-- Copies a stream, up to a version or a time, as one commit. Returns the copy's version.
--
-- The source is read in one statement, so it needs no lock. An event that was destroyed is copied
-- as one that never had content: the copy may end before the erasure that accounts for it.
CREATE FUNCTION eventstore.fork_v1(
    p_tenant text, p_id uuid, p_source text, p_target text, p_upto bigint, p_at timestamptz,
    p_actor text, p_timeout_ms integer
)
RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_version bigint;
    v_event   eventstore.events;
    v_head    bytea;
    v_at      timestamptz;
BEGIN
    PERFORM eventstore.lock_v1(p_tenant, ARRAY[p_target], NULL, p_timeout_ms);
    SELECT versions[1] INTO v_version FROM eventstore.commits WHERE tenant = p_tenant AND id = p_id;
    IF FOUND THEN
        RETURN v_version;
    END IF;

    SELECT version INTO v_version FROM eventstore.streams
    WHERE tenant = p_tenant AND name = p_target;
    IF v_version > 0 THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_target, 0, v_version, 'it exists, and a fork needs a new stream'
        );
    END IF;

    SELECT version, greatest(clock_timestamp(), updated_at + interval '1 us')
    INTO v_version, v_at
    FROM eventstore.streams WHERE tenant = p_tenant AND name = p_source AND version > 0;
    IF NOT FOUND THEN
        RAISE EXCEPTION USING ERRCODE = 'ES004',
            MESSAGE = 'there is no stream ' || to_json(p_source);
    ELSIF p_upto > v_version THEN
        RAISE EXCEPTION USING ERRCODE = 'ES004', MESSAGE = 'stream ' || to_json(p_source)
            || ' has no version ' || p_upto || '; it is at ' || v_version;
    ELSIF p_at IS NOT NULL THEN
        p_upto := eventstore.version_at(p_tenant, p_source, p_at);
    END IF;
    v_version := coalesce(p_upto, v_version);
    IF v_version = 0 THEN
        RETURN 0;
    END IF;

    FOR v_event IN
        SELECT * FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_source AND version <= v_version ORDER BY version
    LOOP
        IF v_event.kind IN ('add', 'compact') AND v_event.body IS NOT NULL THEN
            v_event.name := coalesce(
                v_event.name, eventstore.assigned_id(p_source, v_event.version)
            );
        END IF;
        v_event.actor := coalesce(p_actor, v_event.actor);
        v_event.salt := gen_random_uuid();
        v_head := eventstore.event_hash(
            v_head, p_target, v_event.version, v_at, p_id, NULL, NULL, v_event.actor,
            v_event.kind, v_event.section, v_event.origin,
            eventstore.event_digest(v_event.salt, v_event.name, v_event.metadata, v_event.body)
        );
        INSERT INTO eventstore.events (
            tenant, stream, version, recorded_at, origin, commit_id, salt,
            kind, section, name, actor, hash, metadata, body
        ) VALUES (
            p_tenant, p_target, v_event.version, v_at, v_event.origin, p_id, v_event.salt,
            v_event.kind, v_event.section, v_event.name, v_event.actor, v_head, v_event.metadata,
            v_event.body
        );
    END LOOP;

    PERFORM eventstore.settle_stream(p_tenant, p_target);
    INSERT INTO eventstore.commits (tenant, id, recorded_at, streams, versions, sizes)
    VALUES (p_tenant, p_id, v_at, ARRAY[p_target], ARRAY[v_version], ARRAY[v_version]);
    RETURN v_version;
END
$$;

-- An import is one transaction. It locks its streams, inserts their rows, and settles them.

-- Locks one batch of streams, in name order. An import with more than one batch cannot take its
-- prefixes first, so it takes the root.
CREATE FUNCTION eventstore.lock_imports_v1(
    p_tenant text, p_streams text[], p_many boolean, p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    IF NOT p_many THEN
        PERFORM eventstore.lock_v1(p_tenant, p_streams, NULL, p_timeout_ms);
        RETURN;
    END IF;
    PERFORM eventstore.lock_tenant(p_tenant);
    INSERT INTO eventstore.streams (tenant, name, version)
    SELECT p_tenant, unnest(p_streams), 0 ON CONFLICT DO NOTHING;
    PERFORM FROM eventstore.streams
    WHERE tenant = p_tenant AND name = ANY (p_streams) ORDER BY name FOR UPDATE;
END
$$;

-- Says whether an import may keep its positions, which end at p_end. It may if the feed is empty.
CREATE FUNCTION eventstore.adopt_feed_v1(p_tenant text, p_end bigint)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF p_end = 0 OR EXISTS (SELECT FROM eventstore.commits WHERE tenant = p_tenant) THEN
        RETURN false;
    END IF;
    PERFORM eventstore.lock_feed(p_tenant);
    UPDATE eventstore.feeds SET position = p_end WHERE tenant = p_tenant AND position = 0;
    RETURN FOUND;
END
$$;

-- Settles streams whose events are all inserted. An erasure among the new events reaches what the
-- database had before, as it did where it was made. Returns how many streams have grown.
CREATE FUNCTION eventstore.settle_imports_v1(p_tenant text, p_streams text[])
RETURNS integer LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_stream   text;
    v_had      bigint;
    v_cut      record;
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
            SELECT kind, body, recorded_at FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND version > v_had
              AND (kind = 'erase' OR kind = 'redact' AND body IS NOT NULL)
              AND kind IN ('compact', 'clear', 'erase', 'redact')  -- For the index.
        LOOP
            v_versions := int8multirange(int8range(1, v_had + 1));  -- The rest came destroyed.
            IF v_cut.kind = 'redact' THEN
                v_versions := v_versions
                    * eventstore.as_ranges(translate(v_cut.body, '[]', '{}')::bigint[]);
            END IF;
            PERFORM eventstore.destroy(
                p_tenant, v_stream, v_versions, v_cut.kind = 'redact', v_cut.recorded_at
            );
        END LOOP;
        PERFORM eventstore.settle_stream(p_tenant, v_stream);
        v_grown := v_grown + 1;
    END LOOP;
    RETURN v_grown;
END
$$;
