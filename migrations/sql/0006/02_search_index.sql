-- The search index. Searches build it from the feed, so writers pay nothing for it. It is derived
-- from the log, and may be deleted at any time, all three tables together.

CREATE TABLE eventstore.search_positions (
    tenant   text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL                -- The feed is indexed up to here.
) WITH (fillfactor = 50);

-- The words of each live fragment. A tsvector holds a megabyte, so a long text has several parts.
CREATE TABLE eventstore.search_entries (
    tenant      text COLLATE "C" NOT NULL,
    stream      text COLLATE "C" NOT NULL,
    section     text COLLATE "C" NOT NULL,
    place       bigint NOT NULL,            -- Where the fragment stands in its section.
    version     bigint NOT NULL,            -- Of the event that holds its content.
    part        integer NOT NULL,
    recorded_at timestamptz NOT NULL,       -- Tells that event from a namesake after erase_tenant.
    words       tsvector NOT NULL,
    PRIMARY KEY (tenant, stream, section, place, version, part)
);

-- Without an extension, GIN cannot lead with the tenant: see search_scopes. Every search reads
-- the whole pending list, so it is kept short.
CREATE INDEX search_words ON eventstore.search_entries USING gin (words)
    WITH (gin_pending_list_limit = 256);

-- Unit vectors, as arrays, so that the schema does not depend on pgvector.
CREATE TABLE eventstore.search_vectors (
    tenant      text COLLATE "C" NOT NULL,
    stream      text COLLATE "C" NOT NULL,
    section     text COLLATE "C" NOT NULL,
    place       bigint NOT NULL,
    version     bigint NOT NULL,
    recorded_at timestamptz NOT NULL,
    embedding   real[] NOT NULL,
    PRIMARY KEY (tenant, stream, section, place, version)
);

-- ANALYZE would keep samples of these, which no erasure reaches. No plan depends on them.
ALTER TABLE eventstore.search_entries ALTER COLUMN words SET STATISTICS 0;
ALTER TABLE eventstore.search_vectors ALTER COLUMN embedding SET STATISTICS 0;

CREATE FUNCTION eventstore.indexed_position(p_tenant text)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_position bigint;
BEGIN
    SELECT position INTO v_position FROM eventstore.search_positions WHERE tenant = p_tenant;
    RETURN coalesce(v_position, 0);
END
$$;

-- The advisory lock that keeps erasure and indexing apart. Erasures share it. Indexing only tries
-- for it, and waits for nothing once it has it, so it fits anywhere in the order of locks.
CREATE FUNCTION eventstore.search_lock(tenant text)
RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT hashtextextended(tenant, 'eventstore.search_entries'::regclass::oid::bigint) $$;

-- For the transaction that destroys these events. Indexing that comes later finds them destroyed.
CREATE FUNCTION eventstore.erase_from_search(
    p_tenant text, p_stream text, p_versions int8multirange
)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(eventstore.search_lock(p_tenant));
    DELETE FROM eventstore.search_entries
    WHERE tenant = p_tenant AND stream = p_stream AND version <@ p_versions;
    DELETE FROM eventstore.search_vectors
    WHERE tenant = p_tenant AND stream = p_stream AND version <@ p_versions;
END
$$;

-- Deletes a tenant's whole index. The next search builds it again from what the log then holds.
-- It keeps erasures out too, since they delete the same rows in another order.
CREATE FUNCTION eventstore.clear_search_v1(p_tenant text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(eventstore.search_lock(p_tenant));
    DELETE FROM eventstore.search_positions WHERE tenant = p_tenant;
    DELETE FROM eventstore.search_entries WHERE tenant = p_tenant;
    DELETE FROM eventstore.search_vectors WHERE tenant = p_tenant;
END
$$;
