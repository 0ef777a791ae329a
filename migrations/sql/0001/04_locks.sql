-- Every transaction takes its locks in one order, each lock once, so none can deadlock:
--
--   1. prefixes (advisory), by name    3. texts, by digest    5. leases, by name
--   2. streams, by name                4. the commit's key

-- lock_timeout starts anew for each lock. Called before each, this makes it one limit for all.
-- The caller's SET clause restores the setting when it returns.
CREATE FUNCTION eventstore.limit_lock_wait(p_timeout_ms integer)
RETURNS text LANGUAGE sql AS $$
    SELECT set_config('lock_timeout', greatest(
        1, p_timeout_ms - 1000 * date_part('epoch', clock_timestamp() - statement_timestamp())
    )::integer::text, true)
$$;

-- A prefix has no row to lock, so advisory locks stand in. Whoever relies on the set of streams
-- under a prefix holds it exclusively. Whoever may create a stream shares all prefixes above it,
-- from the tenant's root, '', down.
CREATE FUNCTION eventstore.lock_prefixes(p_tenant text, p_absent text[], p_prefixes text[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_seed  bigint := hashtextextended(p_tenant, 'eventstore.streams'::regclass::oid::bigint);
    v_paths text[];
    v_path  text;
BEGIN
    v_paths := ARRAY(
        SELECT path
        FROM (
            SELECT DISTINCT array_to_string(parts[:depth] || ''::text, '/') AS path
            FROM unnest(p_absent || p_prefixes) AS name,
                 string_to_array(name, '/') AS parts,
                 generate_series(0, cardinality(parts) - 1) AS depth
        ) AS above
        WHERE NOT EXISTS (  -- What lies under an exclusive prefix is covered by it.
            SELECT FROM unnest(p_prefixes) AS prefix
            WHERE starts_with(path, prefix) AND path <> prefix
        )
        ORDER BY path COLLATE "C"
    );

    -- The server's lock table is small. The root covers everything.
    IF cardinality(v_paths) > 128 THEN
        PERFORM pg_advisory_xact_lock(hashtextextended('', v_seed));
        RETURN;
    END IF;

    FOREACH v_path IN ARRAY v_paths LOOP
        IF v_path = ANY (p_prefixes) THEN
            PERFORM pg_advisory_xact_lock(hashtextextended(v_path, v_seed));
        ELSE
            PERFORM pg_advisory_xact_lock_shared(hashtextextended(v_path, v_seed));
        END IF;
    END LOOP;
END
$$;

-- Those of the names that were never written. Versions only rise, so this needs no lock.
CREATE FUNCTION eventstore.absent_streams(p_tenant text, p_names text[])
RETURNS text[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        SELECT unnest(p_names)
        EXCEPT
        SELECT name FROM eventstore.streams
        WHERE tenant = p_tenant AND name = ANY (p_names) AND version > 0
    );
END
$$;

-- Without a row to meet on, two turns that each saw the other's stream absent would both commit.
CREATE FUNCTION eventstore.give_row(p_tenant text, p_stream text, p_absent text[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- It was there a moment ago, so its prefixes were not locked. The client tries again.
    IF p_stream <> ALL (p_absent) THEN
        RAISE serialization_failure USING MESSAGE = 'the tenant was erased meanwhile';
    END IF;
    INSERT INTO eventstore.streams (tenant, name, version) VALUES (p_tenant, p_stream, 0)
    ON CONFLICT DO NOTHING;
END
$$;

-- Locks what a commit claims, which must be sorted by name, and returns each claim's row.
--
--   written            FOR NO KEY UPDATE   excludes other writers and checkers
--   only checked       FOR SHARE           many turns can rely on one stream at once
--   read, not checked  FOR KEY SHARE       excludes only erasure and lock mode
CREATE FUNCTION eventstore.lock_claims(
    p_tenant text, p_claims eventstore.claim_v1[], p_prefixes text[], p_timeout_ms integer
)
RETURNS eventstore.streams[] LANGUAGE plpgsql
SET lock_timeout = 0
AS $$
DECLARE
    v_absent text[];
    v_claim  eventstore.claim_v1;
    v_row    eventstore.streams;
    v_rows   eventstore.streams[] := '{}';
BEGIN
    v_absent := eventstore.absent_streams(p_tenant, ARRAY(
        SELECT stream FROM unnest(p_claims) WHERE checked OR changes IS NOT NULL
    ));
    IF v_absent <> '{}' OR p_prefixes IS NOT NULL THEN
        PERFORM eventstore.limit_lock_wait(p_timeout_ms);
        PERFORM eventstore.lock_prefixes(p_tenant, v_absent, p_prefixes);
    END IF;

    FOREACH v_claim IN ARRAY p_claims LOOP
        PERFORM eventstore.limit_lock_wait(p_timeout_ms);
        LOOP
            IF v_claim.changes IS NOT NULL THEN
                SELECT * INTO v_row FROM eventstore.streams
                WHERE tenant = p_tenant AND name = v_claim.stream FOR NO KEY UPDATE;
            ELSIF v_claim.checked THEN
                SELECT * INTO v_row FROM eventstore.streams
                WHERE tenant = p_tenant AND name = v_claim.stream FOR SHARE;
            ELSE
                SELECT * INTO v_row FROM eventstore.streams
                WHERE tenant = p_tenant AND name = v_claim.stream FOR KEY SHARE;
                EXIT;
            END IF;
            EXIT WHEN FOUND;
            PERFORM eventstore.give_row(p_tenant, v_claim.stream, v_absent);
        END LOOP;
        v_rows := v_rows || v_row;
    END LOOP;
    RETURN v_rows;
END
$$;

-- Lock mode: holds the streams and prefixes until the caller's transaction ends. Read in a
-- later statement: one that waited for a row sees the new row, but the old events.
CREATE FUNCTION eventstore.lock_v1(
    p_tenant text, p_streams text[], p_prefixes text[], p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = 0
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_absent text[] := eventstore.absent_streams(p_tenant, p_streams);
    v_name   text;
BEGIN
    IF v_absent <> '{}' OR p_prefixes IS NOT NULL THEN
        PERFORM eventstore.limit_lock_wait(p_timeout_ms);
        PERFORM eventstore.lock_prefixes(p_tenant, v_absent, p_prefixes);
    END IF;
    FOREACH v_name IN ARRAY coalesce(p_prefixes, '{}') LOOP
        p_streams := p_streams || ARRAY(
            SELECT name FROM eventstore.streams
            WHERE tenant = p_tenant AND name >= v_name AND name < eventstore.prefix_end(v_name)
        );
    END LOOP;

    FOR v_name IN SELECT DISTINCT unnest(p_streams) COLLATE "C" ORDER BY 1 LOOP
        PERFORM eventstore.limit_lock_wait(p_timeout_ms);
        LOOP
            PERFORM FROM eventstore.streams WHERE tenant = p_tenant AND name = v_name FOR UPDATE;
            EXIT WHEN FOUND;
            PERFORM eventstore.give_row(p_tenant, v_name, v_absent);
        END LOOP;
    END LOOP;
END
$$;
