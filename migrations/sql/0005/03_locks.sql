-- Every transaction takes its locks in one order, each lock once, so none can deadlock:
--
--   1. prefixes (advisory), by name    3. texts, by digest           5. leases, by name, each
--   2. streams, by name                4. the commit's key, or call     before its waiters

CREATE OR REPLACE FUNCTION eventstore.lock_prefixes(
    p_tenant text, p_absent text[], p_prefixes text[]
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c_most  constant integer := 128;    -- The server's lock table is small.
    c_bulk  constant text := 'bulk';    -- No path, as it does not end in a slash.
    v_held  bigint[] := nullif(current_setting('event_store.prefix_locks', true), '');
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

    -- A caller's transaction keeps the locks of all its calls, so the limit is on their union.
    v_held := ARRAY(
        SELECT unnest(v_held)
        UNION
        SELECT eventstore.prefix_lock(p_tenant, path) FROM unnest(v_paths) AS path
    );
    IF cardinality(v_held) > c_most AND p_prefixes IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock(eventstore.prefix_lock(p_tenant, ''));
        RETURN;
    ELSIF cardinality(v_held) > c_most THEN
        PERFORM pg_advisory_xact_lock_shared(eventstore.prefix_lock(p_tenant, ''));
        PERFORM pg_advisory_xact_lock(eventstore.prefix_lock(p_tenant, c_bulk));
        RETURN;
    END IF;

    PERFORM set_config('event_store.prefix_locks', v_held::text, true);
    FOREACH v_path IN ARRAY v_paths LOOP
        IF v_path = ANY (p_prefixes) THEN
            PERFORM pg_advisory_xact_lock(eventstore.prefix_lock(p_tenant, v_path));
        ELSE
            PERFORM pg_advisory_xact_lock_shared(eventstore.prefix_lock(p_tenant, v_path));
        END IF;
    END LOOP;
    IF p_prefixes IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock_shared(eventstore.prefix_lock(p_tenant, c_bulk));
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.lock_prefixes IS
    'Advisory locks stand in for prefixes, which have no row. Whoever relies on the streams under '
    'a prefix holds it exclusively, and whoever may create one shares all prefixes above it. One '
    'who creates very many takes a single lock instead, which excludes all who rely on a prefix.';
