-- The present schema, to read. `make schema` generates it from sql/, and a test compares both. To
-- create a store, migrate: this file records no revision.
--
-- The tables. Every key starts with the tenant.
--
--   The log         streams (the version column), events, commits (receipts and the feed), counters
--   Work            runs (one for each key), turns (each attempt's record), calls, texts,
--                   turn_streams (which turns an erasure must find)
--   Taking turns    leases, waiters, pollers
--   Workers         queues (which streams have submitted runs), outputs, chunks
--   Consumers       feeds, subscriptions, search_positions, search_entries, search_vectors
--   Caches          snapshots, outlines
--   Forgetting      closed_prefixes, cuts, prunes
--
-- A turn's path. Clients call the functions whose names end in a version.
--
--   open_v3           queue_for_lease, begin_attempt, read_v2
--   renew_v3          in the background, while the body runs
--   record_call_v2    for each call: gate, and a row in calls
--   commit_v3         for each save and for the end: gate, check_claim, advance_run, store_turn,
--                     resolve_change and event_hash for each event, release_v2
--   abandon_v3        instead, if the body raises: gate, fail_attempt, store_turn, release_v2
--
-- A submitted run passes submit_v1, claim_runs_v1, that path and release_run_v1. The comment above
-- the type `writer` has the order of locks. Imports insert rows directly, between lock_imports_v1
-- and settle_imports_v2.

SET check_function_bodies = off;
CREATE SCHEMA eventstore;

-- The revision that the schema is at, and the range of libraries that it serves.
CREATE TABLE eventstore.eventstore_version (
    version_num varchar(32) NOT NULL,
    oldest_served text,
    newest_served text,
    CONSTRAINT eventstore_version_pkc PRIMARY KEY (version_num)
);

-- ------------------------------------ sql/0001/01_tables.sql -------------------------------------

-- The tenant leads every key, so all that one commit touches can live on one shard. Names are
-- compared as bytes: a prefix is then an index range, and clients sort as the database does.
-- There are no foreign keys or CHECK constraints: each would be paid for on every commit, and
-- only the library writes rows: through these functions, or directly in an import.

-- The version column, and the row that writers lock. Version 0 is a stream that was locked but
-- never written.
CREATE TABLE eventstore.streams (
    tenant     text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    version    bigint NOT NULL,
    head       bytea,                       -- The hash of the newest event.
    updated_at timestamptz,                 -- The recorded_at of the newest event.
    PRIMARY KEY (tenant, name)
) WITH (fillfactor = 70);

-- The log. Erasure nulls salt, name, metadata and body, and leaves their digest instead.
CREATE TABLE eventstore.events (
    tenant      text COLLATE "C" NOT NULL,
    stream      text COLLATE "C" NOT NULL,
    version     bigint NOT NULL,
    recorded_at timestamptz NOT NULL,       -- Never falls within a stream.
    origin      bigint,                     -- The affected fragment's place, or `through`.
    commit_id   uuid NOT NULL,
    turn_id     uuid,
    salt        uuid,
    kind        text COLLATE "C" NOT NULL,  -- add, replace, remove, compact, clear, put, unset,
                                            -- adjust, erase or redact
    section     text COLLATE "C",           -- Set on exactly the events that act on fragments.
    name        text COLLATE "C",           -- A fragment's id, or a value's or counter's name.
    actor       text,
    hash        bytea NOT NULL,
    turn_seal   bytea,                      -- Ties the turn's record into the chain.
    digest      bytea,
    metadata    text,
    body        text,                       -- JSON as text: jsonb reorders keys and refuses NUL.
    PRIMARY KEY (tenant, stream, version)
);

-- A plain message is in neither of these.
CREATE INDEX events_named ON eventstore.events (tenant, stream, name, version)
    WHERE name IS NOT NULL;

CREATE INDEX events_cuts ON eventstore.events (tenant, stream, version)
    WHERE kind IN ('compact', 'clear', 'erase', 'redact');

-- What the conditional UPDATE works on. Always equal to the fold of the adjust events.
CREATE TABLE eventstore.counters (
    tenant text COLLATE "C" NOT NULL,
    stream text COLLATE "C" NOT NULL,
    name   text COLLATE "C" NOT NULL,
    count  bigint NOT NULL,
    PRIMARY KEY (tenant, stream, name)
) WITH (fillfactor = 70);

-- Receipts, and the feed. The three arrays run in step, by stream name.
CREATE TABLE eventstore.commits (
    tenant      text COLLATE "C" NOT NULL,
    id          uuid NOT NULL,
    recorded_at timestamptz NOT NULL,       -- Rises within a stream, so it can order the feed.
    position    bigint,                     -- Of its last event; NULL until a follower numbers
                                            -- it, and 0 if it has no events.
    turn_id     uuid,
    key         text COLLATE "C",
    fingerprint bytea,                      -- Of the changes as submitted.
    streams     text[] NOT NULL,
    versions    bigint[] NOT NULL,          -- Each stream's version afterwards.
    sizes       integer[] NOT NULL,         -- How many events each stream got.
    PRIMARY KEY (tenant, id)
);

CREATE UNIQUE INDEX commits_keys ON eventstore.commits (tenant, key) WHERE key IS NOT NULL;

CREATE INDEX commits_feed ON eventstore.commits (tenant, position, recorded_at);

-- One row for each save of a turn and one for its end, so that none is ever updated. Erasure
-- nulls salt, texts and body, and leaves their digest instead.
CREATE TABLE eventstore.turns (
    tenant      text COLLATE "C" NOT NULL,
    id          uuid NOT NULL,
    part        integer NOT NULL,
    opened_at   timestamptz NOT NULL,
    recorded_at timestamptz NOT NULL,
    salt        uuid,
    stream      text COLLATE "C" NOT NULL,
    outcome     text COLLATE "C" NOT NULL,  -- saved, committed, conflict, refused or failed
    mode        text NOT NULL,
    actor       text,
    key         text COLLATE "C",
    facts       text NOT NULL,              -- JSON without content: versions read, who won.
    seal        bytea NOT NULL,
    digest      bytea,
    texts       bytea[],                    -- The digests of the texts that body refers to.
    body        text,                       -- JSON: what each context was made of.
    PRIMARY KEY (tenant, id, part)
);

CREATE INDEX turns_by_stream ON eventstore.turns (tenant, stream, recorded_at);

CREATE INDEX turns_saved ON eventstore.turns (tenant, key)
    WHERE outcome = 'saved' AND key IS NOT NULL;

-- The streams besides its own that a turn read or wrote, so that erasure finds the turn.
CREATE TABLE eventstore.turn_streams (
    tenant  text COLLATE "C" NOT NULL,
    stream  text COLLATE "C" NOT NULL,
    turn_id uuid NOT NULL,
    seen          bigint,
    PRIMARY KEY (tenant, stream, turn_id)
);

-- Instructions and source results, stored once for all turns of a stream.
CREATE TABLE eventstore.texts (
    tenant text COLLATE "C" NOT NULL,
    stream text COLLATE "C" NOT NULL,
    digest bytea NOT NULL,                  -- SHA-256 of body.
    body   text NOT NULL,
    PRIMARY KEY (tenant, stream, digest)
);

-- Which events still mattered at a version. It holds no content, and may be deleted at any time.
CREATE TABLE eventstore.snapshots (
    tenant  text COLLATE "C" NOT NULL,
    stream  text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    head    bytea NOT NULL,
    size    bigint NOT NULL,                -- How many versions `live` holds.
    live    int8multirange NOT NULL,
    PRIMARY KEY (tenant, stream)
);

CREATE TABLE eventstore.leases (
    tenant        text COLLATE "C" NOT NULL,
    stream        text COLLATE "C" NOT NULL,
    holder        uuid,
    held_since    timestamptz NOT NULL,
    expires_at    timestamptz NOT NULL,
    pace          interval NOT NULL,        -- A moving average of how long it is held.
    reserved      boolean NOT NULL,         -- Taken by a `run` that has lost a race.
    first_ticket  bigint NOT NULL DEFAULT 1,
    last_ticket   bigint NOT NULL DEFAULT 0,
    generation    uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000',
    interruptible boolean NOT NULL DEFAULT false,
    interrupted   uuid[] NOT NULL DEFAULT '{}',
    interrupt_id  uuid,
    key           text COLLATE "C",
    PRIMARY KEY (tenant, stream)
) WITH (fillfactor = 50);

-- ------------------------------------- sql/0001/02_types.sql -------------------------------------

-- The arguments of the functions that clients call. Clients send them in binary, so a change
-- to one needs a new type and a new version of its functions.

-- A stream that a commit reads or writes.
CREATE TYPE eventstore.claim_v1 AS (
    stream  text,
    version bigint,     -- As it was read; NULL if it was not.
    head    bytea,      -- Tells a version from its namesake after a restore or failover.
    checked boolean,    -- The commit fails unless the stream is still as it was read.
    changes integer     -- How many of the commit's changes it gets; NULL if it is only read.
);

CREATE TYPE eventstore.change_v1 AS (
    kind    text,
    section text,
    name    text,
    body    text,
    origin  bigint,     -- A compaction's `through`.
    seen    bigint
);

-- ------------------------------------ sql/0001/03_hashes.sql -------------------------------------

-- What can be erased enters a hash only through a salted digest. Erasure keeps the digest and
-- drops the salt, so the chain stays whole and the content cannot be guessed.
--
-- record_send is COPY BINARY's encoding: each field has a type and a length, so no two rows
-- share one. The planner inlines all of these functions.

CREATE FUNCTION eventstore.event_digest(salt uuid, name text, metadata text, body text)
RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT sha256(record_send(ROW(salt, name, metadata, body))) $$;

CREATE FUNCTION eventstore.event_hash(
    previous bytea, stream text, version bigint, recorded_at timestamptz, commit_id uuid,
    turn_id uuid, turn_seal bytea, actor text, kind text, section text, origin bigint, digest bytea
)
RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
AS $$
    SELECT sha256(record_send(ROW(
        previous, stream, version, recorded_at, commit_id,
        turn_id, turn_seal, actor, kind, section, origin, digest
    )))
$$;

CREATE FUNCTION eventstore.turn_digest(salt uuid, texts bytea[], body text)
RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT sha256(record_send(ROW(salt, texts, body))) $$;

CREATE FUNCTION eventstore.turn_seal(
    id uuid, part integer, stream text, opened_at timestamptz, recorded_at timestamptz,
    outcome text, mode text, actor text, key text, facts text, digest bytea
)
RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
AS $$
    SELECT sha256(record_send(ROW(
        id, part, stream, opened_at, recorded_at, outcome, mode, actor, key, facts, digest
    )))
$$;

-- The id of a fragment that was added without one.
CREATE FUNCTION eventstore.assigned_id(stream text, version bigint)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT version::text || '@' || left(encode(sha256(convert_to(stream, 'UTF8')), 'hex'), 8) $$;

-- The inverse of assigned_id; NULL for any other id.
CREATE FUNCTION eventstore.assigned_version(stream text, id text)
RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
AS $$
    SELECT CASE WHEN id ~ '^[0-9]{1,18}@[0-9a-f]{8}$' THEN
        CASE WHEN id = eventstore.assigned_id(stream, left(id, -9)::bigint)
            THEN left(id, -9)::bigint
        END
    END
$$;

-- The first name after all those under a prefix: '0' follows '/'.
CREATE FUNCTION eventstore.prefix_end(prefix text)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT left(prefix, -1) || '0' $$;

-- ------------------------------------- sql/0001/04_locks.sql -------------------------------------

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

-- ------------------------------------ sql/0001/07_changes.sql ------------------------------------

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

-- ------------------------------------ sql/0001/09_commit.sql -------------------------------------

-- The commit with this id, or else with this key.
CREATE FUNCTION eventstore.find_commit(p_tenant text, p_id uuid, p_key text)
RETURNS SETOF eventstore.commits LANGUAGE plpgsql STABLE ROWS 1 AS $$
BEGIN
    RETURN QUERY SELECT * FROM eventstore.commits WHERE tenant = p_tenant AND id = p_id;
    IF NOT FOUND THEN
        RETURN QUERY SELECT * FROM eventstore.commits WHERE tenant = p_tenant AND key = p_key;
    END IF;
END
$$;

-- Refuses a commit if a stream that it does not know of has appeared under one of its prefixes.
CREATE FUNCTION eventstore.check_prefixes(
    p_tenant text, p_prefixes text[], p_claims eventstore.claim_v1[]
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_prefix  text;
    v_phantom text;
    v_version bigint;
BEGIN
    FOREACH v_prefix IN ARRAY p_prefixes LOOP
        SELECT name, version INTO v_phantom, v_version FROM eventstore.streams
        WHERE tenant = p_tenant AND version > 0
          AND name >= v_prefix AND name < eventstore.prefix_end(v_prefix)
          AND name NOT IN (SELECT stream FROM unnest(p_claims))
        LIMIT 1;
        IF FOUND THEN
            PERFORM eventstore.raise_conflict(p_tenant, v_phantom, 0, v_version);
        END IF;
    END LOOP;
END
$$;

-- ------------------------------------- sql/0002/01_feed.sql --------------------------------------

-- The feed is numbered after commit, by its followers, so writers pay nothing for it and a slow
-- commit simply gets a later position.
--
-- This revision's locks extend the global order:
--
--   prefixes, streams, the feed, turns by id, texts by stream and digest,
--   commits by recorded_at and id, leases

-- The last position handed out, and the row that numbering locks. It outlives the erasure of its
-- tenant: a position that was used twice would make a follower skip events.
CREATE TABLE eventstore.feeds (
    tenant   text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL
) WITH (fillfactor = 50);

-- Returns the last position.
CREATE FUNCTION eventstore.lock_feed(p_tenant text)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_end bigint;
BEGIN
    LOOP
        SELECT position INTO v_end FROM eventstore.feeds WHERE tenant = p_tenant FOR UPDATE;
        IF FOUND THEN
            RETURN v_end;
        END IF;
        INSERT INTO eventstore.feeds VALUES (p_tenant, 0) ON CONFLICT DO NOTHING;
    END LOOP;
END
$$;

-- Numbers up to p_limit commits. Returns the last position, and whether more may be waiting.
--
-- Whoever sees a commit sees all earlier ones of its streams, and recorded_at rises along each
-- stream. So any leading run in that order keeps every stream's order.
CREATE FUNCTION eventstore.number_feed_v1(
    p_tenant text, p_limit integer, p_timeout_ms integer, OUT o_end bigint, OUT o_more boolean
)
LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off  -- Only a plain scan marks the entries of numbered commits as dead.
SET jit = off
AS $$
DECLARE
    v_commit record;
    v_count  integer := 0;
BEGIN
    -- A follower that is up to date writes and locks nothing.
    SELECT coalesce((SELECT position FROM eventstore.feeds WHERE tenant = p_tenant), 0),
           (SELECT true FROM eventstore.commits WHERE tenant = p_tenant AND position IS NULL
            ORDER BY position, recorded_at LIMIT 1) IS NOT NULL
    INTO o_end, o_more;
    IF NOT o_more THEN
        RETURN;
    END IF;

    -- A crash must not take back a position that a follower has saved.
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    o_end := eventstore.lock_feed(p_tenant);

    FOR v_commit IN
        SELECT id, (SELECT sum(size) FROM unnest(sizes) AS size) AS size
        FROM eventstore.commits WHERE tenant = p_tenant AND position IS NULL
        ORDER BY position, recorded_at, id LIMIT p_limit
        FOR NO KEY UPDATE
    LOOP
        o_end := o_end + v_commit.size;
        v_count := v_count + 1;
        UPDATE eventstore.commits SET position = o_end
        WHERE tenant = p_tenant AND id = v_commit.id;
    END LOOP;
    UPDATE eventstore.feeds SET position = o_end WHERE tenant = p_tenant;
    o_more := v_count = p_limit;
END
$$;

-- ------------------------------------ sql/0002/02_erasure.sql ------------------------------------

-- Erasure holds its stream FOR UPDATE. A turn in flight that has touched the stream has therefore
-- stored its record already, or will find the erasure and store the record destroyed.

CREATE FUNCTION eventstore.as_ranges(versions bigint[])
RETURNS int8multirange LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT range_agg(int8range(version, version + 1)) FROM unnest(versions) AS version $$;

-- Takes the root of lock_prefixes exclusively, so that nobody creates a stream.
CREATE FUNCTION eventstore.lock_tenant(p_tenant text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(
        '', hashtextextended(p_tenant, 'eventstore.streams'::regclass::oid::bigint)
    ));
END
$$;

-- ------------------------------------ sql/0002/03_copies.sql -------------------------------------

-- Streams that are copied in: from another stream, or from an export.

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

-- ------------------------------------- sql/0002/04_views.sql -------------------------------------

-- The audit_ views are a permanent interface: a revision may add columns at the end, and nothing
-- else. docs/sql.md describes them.

-- Stored JSON as jsonb, which refuses NUL and lone surrogates: each becomes U+FFFD. Escaped
-- backslashes are respelt first, so that every backslash left starts an escape. The store never
-- writes a whole character as a pair of surrogate escapes.
CREATE FUNCTION eventstore.audit_json(body text)
RETURNS jsonb LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$
    SELECT regexp_replace(
        replace(body, E'\\\\', E'\\u005c'), E'\\\\u(0000|d[89a-f]..)', E'\\\\ufffd', 'g'
    )::jsonb
$$;

-- A view reads with its owner's rights, past row-level security. The public views therefore read
-- these two, which read with the caller's. Version 14 has no option for that, but there a function
-- does the same, and the planner inlines it.
DO $do$
BEGIN
    IF current_setting('server_version_num')::integer >= 150000 THEN
        CREATE VIEW eventstore.visible_events WITH (security_invoker) AS TABLE eventstore.events;
        CREATE VIEW eventstore.visible_turns WITH (security_invoker) AS TABLE eventstore.turns;
    ELSE
        CREATE FUNCTION eventstore.callers_events() RETURNS SETOF eventstore.events
        LANGUAGE sql STABLE PARALLEL SAFE AS 'TABLE eventstore.events';
        CREATE FUNCTION eventstore.callers_turns() RETURNS SETOF eventstore.turns
        LANGUAGE sql STABLE PARALLEL SAFE AS 'TABLE eventstore.turns';
        CREATE VIEW eventstore.visible_events AS SELECT * FROM eventstore.callers_events();
        CREATE VIEW eventstore.visible_turns AS SELECT * FROM eventstore.callers_turns();
    END IF;
END
$do$;

CREATE VIEW eventstore.audit_events AS
SELECT tenant, stream, version, recorded_at, kind, section,
       CASE WHEN name IS NULL AND body IS NOT NULL THEN eventstore.assigned_id(stream, version)
            ELSE name END AS name,
       eventstore.audit_json(body) AS content, body AS content_text,
       eventstore.audit_json(metadata) AS metadata,
       actor, turn_id, commit_id, salt IS NULL AS destroyed, hash
FROM eventstore.visible_events;

-- One row for each content that a fragment has had. It was in the state from `version` up to,
-- but not including, `until_version`.
CREATE VIEW eventstore.audit_fragments AS
SELECT tenant, stream, section, id, place, version,
       least(
           (SELECT min(later.version) FROM eventstore.visible_events AS later
            WHERE later.tenant = e.tenant AND later.stream = e.stream AND later.version > e.version
              AND later.name = e.id AND later.section IS NOT NULL),
           (SELECT min(cut.version) FROM eventstore.visible_events AS cut
            WHERE cut.tenant = e.tenant AND cut.stream = e.stream AND cut.version > e.version
              AND cut.section = e.section AND cut.kind IN ('compact', 'clear')
              AND (cut.kind = 'clear' OR cut.origin >= e.place))
       ) AS until_version,
       eventstore.audit_json(body) AS content, body AS content_text, recorded_at, actor, turn_id
FROM (
    SELECT *, coalesce(name, eventstore.assigned_id(stream, version)) AS id,
           coalesce(origin, version) AS place
    FROM eventstore.visible_events
    WHERE kind IN ('add', 'replace', 'compact') AND body IS NOT NULL
) AS e;

-- A turn's last part tells how it ended. Its error's message is content, so that is in the body.
CREATE VIEW eventstore.audit_turns AS
SELECT tenant, id, stream, actor, outcome, mode, key, opened_at, recorded_at,
       known -> 'reads' AS reads, (known -> 'steps')::integer AS steps,
       known ->> 'error' AS error, salt IS NULL AS erased, known -> 'conflict' AS conflict,
       CASE WHEN outcome NOT IN ('committed', 'saved')
            THEN eventstore.audit_json(body) ->> 'error_message' END AS error_message,
       coalesce(known -> 'calls', '[]') AS calls
FROM eventstore.visible_turns AS t, LATERAL (SELECT facts::jsonb AS known) AS parsed
WHERE NOT EXISTS (
    SELECT FROM eventstore.visible_turns AS later
    WHERE later.tenant = t.tenant AND later.id = t.id AND later.part > t.part
);

CREATE VIEW eventstore.audit_reads AS
SELECT tenant, id AS turn_id, seen.key COLLATE "C" AS stream, seen.value::bigint AS version
FROM eventstore.audit_turns, jsonb_each(reads) AS seen;

CREATE VIEW eventstore.audit_conflicts AS
SELECT tenant, (conflict ->> 'stream') COLLATE "C" AS stream, recorded_at,
       (conflict -> 'expected')::bigint AS expected, (conflict -> 'actual')::bigint AS actual,
       id AS turn_id, stream AS turn_stream, actor,
       (conflict ->> 'turn_id')::uuid AS winner_turn_id, conflict ->> 'actor' AS winner_actor
FROM eventstore.audit_turns
WHERE outcome = 'conflict';

-- ------------------------------------ sql/0004/01_lookups.sql ------------------------------------

-- What is live at a version, found by index instead of by folding the stream.
--
-- A name's newest event is sought with `name BETWEEN x AND x ORDER BY name DESC, version DESC`.
-- With `name = x` the primary key would give that order too, and on poor statistics the planner
-- would walk the whole stream backwards.

-- A row of a read: an event, a bundle of them, or the end of a stream's rows.
CREATE TYPE eventstore.read_row_v2 AS (
    version        bigint,  -- These six are an event, as in the table `events`.
    kind           text,
    section        text,
    name           text,
    origin         bigint,
    body           bytea,
    bundle         bytea,   -- Plain additions to the history from `version` on, one on each line.
    stream         text,    -- Set on the last row of each stream, with the columns below.
    stream_version bigint,  -- The version that was read.
    head           bytea,   -- The hash at that version.
    base           bigint,  -- The version to fold the events onto: the client's, or 0.
    reached        bigint,  -- The version up to which events were sent; NULL if not begun.
    erased         bigint,  -- The newest erasure or redaction after `stream_version`.
    history_length bigint,  -- Set if only the history's first and last fragments were sent.
    listed         bigint,  -- The version of the snapshot or outline that listed the events.
    summaries      bigint[] -- With `history_length`, as in the table `outlines`.
);

-- The last put or unset of a value up to a version; NULL if there is none.
CREATE FUNCTION eventstore.value_at(p_tenant text, p_stream text, p_name text, p_upto bigint)
RETURNS eventstore.events LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_event eventstore.events;
BEGIN
    SELECT * INTO v_event FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND name BETWEEN p_name AND p_name
      AND version <= p_upto AND kind IN ('put', 'unset')
    ORDER BY name DESC, version DESC LIMIT 1;
    RETURN v_event;
END
$$;

-- The event that holds a fragment's content at a version, with `origin` filled in; else NULL.
CREATE FUNCTION eventstore.fragment_at(p_tenant text, p_stream text, p_id text, p_upto bigint)
RETURNS eventstore.events LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_event    eventstore.events;
    v_assigned bigint;
BEGIN
    SELECT * INTO v_event FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND name BETWEEN p_id AND p_id
      AND version <= p_upto AND section IS NOT NULL
    ORDER BY name DESC, version DESC LIMIT 1;
    IF NOT FOUND THEN
        v_assigned := eventstore.assigned_version(p_stream, p_id);
        SELECT * INTO v_event FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_assigned
          AND v_assigned <= p_upto AND name IS NULL;
    END IF;
    IF v_event.body IS NULL OR v_event.kind NOT IN ('add', 'replace', 'compact') THEN
        RETURN NULL;
    END IF;

    v_event.origin := coalesce(v_event.origin, v_event.version);
    PERFORM FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream
      AND version > v_event.version AND version <= p_upto
      AND kind IN ('compact', 'clear') AND section = v_event.section
      AND (kind = 'clear' OR origin >= v_event.origin)
    LIMIT 1;
    IF FOUND THEN
        RETURN NULL;
    END IF;
    RETURN v_event;
END
$$;

-- What compacting, clearing and erasing have left of a section: the additions after o_floor, and
-- before them the compactions o_summaries, in the section's order.
CREATE FUNCTION eventstore.section_cuts(
    p_tenant text, p_stream text, p_section text, p_upto bigint, p_originals boolean,
    OUT o_floor bigint, OUT o_summaries bigint[]
)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_cut record;
BEGIN
    o_floor := -1;
    o_summaries := '{}';
    FOR v_cut IN
        SELECT version, kind, origin FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version <= p_upto
          AND kind IN ('compact', 'clear', 'erase')
          AND (kind = 'erase' OR section = p_section) AND NOT (kind = 'compact' AND p_originals)
        ORDER BY version DESC
    LOOP
        EXIT WHEN v_cut.version <= o_floor;  -- A cut covers nothing later than itself.
        IF v_cut.kind <> 'compact' THEN
            o_floor := v_cut.version;
        ELSIF v_cut.origin > o_floor THEN
            o_floor := v_cut.origin;
            o_summaries := o_summaries || v_cut.version;
        END IF;
    END LOOP;
END
$$;

-- The events from p_first to p_last as a bundle, if all are small, plain additions to the history;
-- else NULL. A row costs more than the message in it.
CREATE FUNCTION eventstore.bundle(p_tenant text, p_stream text, p_first bigint, p_last bigint)
RETURNS bytea LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT textsend(string_agg(body, E'\n'))
        FROM (
            SELECT body FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND version BETWEEN p_first AND p_last
              AND kind = 'add' AND section = 'history' AND name IS NULL
              AND octet_length(body) < 20000
            ORDER BY version
        ) AS plain
        HAVING count(*) = p_last - p_first + 1
    );
END
$$;

-- A section's live fragments with an origin between p_after and p_before, from the first or from
-- the last, until there are p_count of them and they have p_bytes. With p_originals, they
-- are what the section would hold had it never been compacted. The last may come in bundles, and
-- then have more than p_bytes.
CREATE FUNCTION eventstore.live_fragments(
    p_tenant text, p_stream text, p_section text, p_upto bigint, p_originals boolean,
    p_after bigint, p_before bigint, p_backwards boolean, p_count bigint, p_bytes bigint
)
RETURNS SETOF eventstore.read_row_v2 LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_cuts   record := eventstore.section_cuts(p_tenant, p_stream, p_section, p_upto, p_originals);
    v_low    bigint := greatest(p_after, v_cuts.o_floor);
    v_high   bigint := least(p_before, p_upto + 1);
    v_at_end boolean;
    v_size   bigint;
    v_batch  bigint[];  -- The versions of the events that first added the next fragments.
    v_row    eventstore.read_row_v2;
    v_body   text;
    v_bundle eventstore.read_row_v2;
BEGIN
    -- An edit follows what it edits, so the additions after the newest edit need no lookup.
    v_at_end := p_backwards AND v_high > p_upto;
    v_size := greatest(p_count, least(p_bytes, 10));
    WHILE v_at_end AND p_section = 'history' AND v_size > 0 LOOP
        v_size := least(v_size, 200, v_high - greatest(v_low, 0) - 1);
        v_bundle.version := v_high - v_size;
        v_bundle.bundle := eventstore.bundle(p_tenant, p_stream, v_bundle.version, v_high - 1);
        EXIT WHEN v_bundle.bundle IS NULL;
        RETURN NEXT v_bundle;
        v_high := v_bundle.version;
        p_count := p_count - v_size;
        p_bytes := p_bytes - octet_length(v_bundle.bundle);
        v_size := greatest(p_count, ceil(1.0 * p_bytes * v_size / octet_length(v_bundle.bundle)));
    END LOOP;
    v_size := NULL;

    IF v_at_end AND (p_count > 0 OR p_bytes > 0) THEN
        FOR v_row.version, v_row.kind, v_row.section, v_row.name, v_row.origin, v_body IN
            SELECT version, kind, section, name, version, body FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND version > v_low AND version < v_high
              AND kind IN ('add', 'replace', 'remove') AND section = p_section
            ORDER BY version DESC LIMIT CASE WHEN p_bytes > 0 THEN 1000 ELSE p_count END
        LOOP
            EXIT WHEN v_row.kind <> 'add' OR v_body IS NULL;
            v_row.body := textsend(v_body);
            RETURN NEXT v_row;
            v_high := v_row.version;
            p_count := p_count - 1;
            p_bytes := p_bytes - octet_length(v_body);
            EXIT WHEN p_count <= 0 AND p_bytes <= 0;
        END LOOP;
    END IF;

    WHILE p_count > 0 OR p_bytes > 0 LOOP
        -- As many as are missing if they are like the last, and more after each shortfall.
        v_size := least(1000, greatest(
            1, p_count, p_bytes / octet_length(v_row.body) + 1, 2 * v_size
        ));
        IF p_backwards THEN
            v_batch := ARRAY(
                SELECT version FROM eventstore.events
                WHERE tenant = p_tenant AND stream = p_stream
                  AND version > v_low AND version < v_high AND kind = 'add' AND section = p_section
                ORDER BY version DESC LIMIT v_size
            );
            v_high := coalesce(v_batch[v_size], v_low);
            IF v_batch = '{}' THEN
                v_batch := ARRAY(SELECT unnest(v_cuts.o_summaries) ORDER BY 1);  -- Reversed.
                v_cuts.o_summaries := '{}';
            END IF;
        ELSIF v_cuts.o_summaries <> '{}' THEN
            v_batch := v_cuts.o_summaries;
            v_cuts.o_summaries := '{}';
        ELSE
            v_batch := ARRAY(
                SELECT version FROM eventstore.events
                WHERE tenant = p_tenant AND stream = p_stream
                  AND version > v_low AND version < v_high AND kind = 'add' AND section = p_section
                ORDER BY version LIMIT v_size
            );
            v_low := coalesce(v_batch[v_size], v_high);
        END IF;
        EXIT WHEN v_batch = '{}';

        FOR v_row IN
            SELECT * FROM eventstore.edited_fragments(p_tenant, p_stream, v_batch, p_upto)
            WHERE origin > p_after AND origin < p_before
        LOOP
            RETURN NEXT v_row;
            p_count := p_count - 1;
            p_bytes := p_bytes - octet_length(v_row.body);
            EXIT WHEN p_count <= 0 AND p_bytes <= 0;
        END LOOP;
    END LOOP;
END
$$;

-- ------------------------------------ sql/0004/02_windows.sql ------------------------------------

-- A window is a stream without the middle of its history. No index finds a stream's other
-- sections or counts its history, so clients keep that in an outline.

-- What a window needs to know of the events up to a version. Like a snapshot, it holds no
-- content, and may be deleted at any time.
CREATE TABLE eventstore.outlines (
    tenant         text COLLATE "C" NOT NULL,
    stream         text COLLATE "C" NOT NULL,
    version        bigint NOT NULL,
    head           bytea NOT NULL,
    history_length bigint NOT NULL,         -- How many live fragments the history has.
    history_start  bigint NOT NULL,         -- The origin of the first; 0 if there is none.
    others         int8multirange NOT NULL, -- The live events outside the history.
    summaries      bigint[] NOT NULL,       -- Origins where a provider's compaction may be.
    PRIMARY KEY (tenant, stream)
);

CREATE FUNCTION eventstore.prefix_lock(p_tenant text, p_path text)
RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT hashtextextended(
        p_path, hashtextextended(p_tenant, 'eventstore.streams'::regclass::oid::bigint)
    )
$$;

COMMENT ON FUNCTION eventstore.prefix_lock IS
    'The key of a prefix''s advisory lock. The empty path is the tenant''s root.';

-- Whether a history is there, and no erasure of its tenant can miss a row that describes it.
CREATE FUNCTION eventstore.hold_history(
    p_tenant text, p_stream text, p_version bigint, p_head bytea
)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF NOT pg_try_advisory_xact_lock_shared(eventstore.prefix_lock(p_tenant, '')) THEN
        RETURN false;
    END IF;
    PERFORM FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version = p_version AND hash = p_head;
    RETURN FOUND;
END
$$;

-- Stores a snapshot, unless that history is gone.
CREATE FUNCTION eventstore.store_snapshot_v1(
    p_tenant text, p_stream text, p_version bigint, p_head bytea, p_size bigint,
    p_live int8multirange
)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = '100ms'
AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    IF eventstore.hold_history(p_tenant, p_stream, p_version, p_head) THEN
        INSERT INTO eventstore.snapshots AS old
        VALUES (p_tenant, p_stream, p_version, p_head, p_size, p_live)
        ON CONFLICT (tenant, stream) DO UPDATE
        SET version = p_version, head = p_head, size = p_size, live = p_live
        WHERE old.version < p_version;
    END IF;
END
$$;

-- Stores an outline, unless that history is gone.
CREATE FUNCTION eventstore.store_outline_v1(
    p_tenant text, p_stream text, p_version bigint, p_head bytea, p_length bigint, p_start bigint,
    p_others int8multirange, p_summaries bigint[]
)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = '100ms'
SET enable_seqscan = off
AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    IF eventstore.hold_history(p_tenant, p_stream, p_version, p_head) THEN
        INSERT INTO eventstore.outlines
        VALUES (p_tenant, p_stream, p_version, p_head, p_length, p_start, p_others, p_summaries)
        ON CONFLICT (tenant, stream) DO UPDATE
        SET version = p_version, head = p_head, history_length = p_length,
            history_start = p_start, others = p_others, summaries = p_summaries;
    END IF;
END
$$;

-- ------------------------------------- sql/0004/03_read.sql --------------------------------------

-- Ranges that cover these versions. Scanning a short gap is cheaper than another statement.
CREATE FUNCTION eventstore.ranges_to_scan(p_versions int8multirange)
RETURNS int8range[] LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF range_merge(p_versions) <@ p_versions THEN
        RETURN ARRAY[range_merge(p_versions)];
    END IF;
    RETURN ARRAY(
        SELECT int8range(lower(merged), upper(merged) - 32) FROM unnest((
            SELECT range_agg(int8range(lower(span), upper(span) + 32))
            FROM unnest(p_versions) AS span
        )) AS merged
    );
END
$$;

-- Whether an event still holds the content of its value or fragment at version p_upto.
CREATE FUNCTION eventstore.is_live(
    p_tenant text, p_stream text, p_event eventstore.read_row_v2, p_upto bigint
)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN p_event.version = (CASE p_event.kind
        WHEN 'put' THEN eventstore.value_at(p_tenant, p_stream, p_event.name, p_upto)
        ELSE eventstore.fragment_at(
            p_tenant, p_stream,
            coalesce(p_event.name, eventstore.assigned_id(p_stream, p_event.version)), p_upto
        )
    END).version;
END
$$;

-- ------------------------------------ sql/0004/04_excerpt.sql ------------------------------------

-- A row of an excerpt. The first is the 'stream', which alone has the last three columns.
CREATE TYPE eventstore.excerpt_row_v1 AS (
    part           text,    -- stream, value, id, version or run: what was asked for.
    version        bigint,  -- These five are the event that holds the content.
    section        text,
    name           text,
    origin         bigint,
    body           bytea,
    bundle         bytea,   -- These four are as in read_row_v2.
    stream_version bigint,
    head           bytea,
    erased         bigint
);

-- Parts of one stream at one instant: values, fragments by id or by the version that added them,
-- and a run of fragments from some sections, as live_fragments gives it. A run from several may
-- be too long, and is in no order. If the stream's head is p_cached, the client has it all, and
-- gets only the first row.
--
-- Without bitmap scans and sorts, ORDER BY with LIMIT reads only the end of an index, whatever
-- the statistics say.
CREATE FUNCTION eventstore.excerpt_v1(
    p_tenant text, p_stream text, p_upto bigint, p_cached bytea,
    p_values text[], p_ids text[], p_added bigint[],
    p_sections text[], p_originals boolean, p_after bigint, p_before bigint, p_backwards boolean,
    p_count bigint
)
RETURNS SETOF eventstore.excerpt_row_v1 LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off
SET enable_sort = off
SET jit = off
AS $$
DECLARE
    v_stream eventstore.read_row_v2 := eventstore.stream_row(p_tenant, p_stream, p_upto);
    v_first  eventstore.excerpt_row_v1;
    v_width  bigint;
    v_found  bigint;
BEGIN
    v_first.part := 'stream';
    v_first.stream_version := v_stream.stream_version;
    v_first.head := v_stream.head;
    v_first.erased := v_stream.erased;
    RETURN NEXT v_first;
    IF v_stream.stream_version = 0 OR v_stream.head = p_cached THEN
        RETURN;
    END IF;
    p_upto := v_stream.stream_version;

    IF p_values <> '{}' THEN
        RETURN QUERY
        SELECT 'value', version, NULL, wanted, version, textsend(body),
               NULL::bytea, NULL::bigint, NULL::bytea, NULL::bigint
        FROM unnest(p_values) AS wanted, eventstore.value_at(p_tenant, p_stream, wanted, p_upto)
        WHERE body IS NOT NULL;
    END IF;
    IF p_ids <> '{}' THEN
        RETURN QUERY
        SELECT 'id', version, section, name, origin, textsend(body),
               NULL::bytea, NULL::bigint, NULL::bytea, NULL::bigint
        FROM unnest(p_ids) AS wanted, eventstore.fragment_at(p_tenant, p_stream, wanted, p_upto)
        WHERE body IS NOT NULL;
    END IF;
    IF p_added <> '{}' THEN
        RETURN QUERY
        WITH found AS (
            SELECT * FROM eventstore.edited_fragments(p_tenant, p_stream, p_added, p_upto)
        ), floors AS MATERIALIZED (
            SELECT section, o_floor FROM (SELECT DISTINCT section FROM found) AS sections,
                eventstore.section_cuts(p_tenant, p_stream, section, p_upto, false)
        )
        SELECT 'version', version, section, name, origin, body,
               NULL::bytea, NULL::bigint, NULL::bytea, NULL::bigint
        FROM found JOIN floors USING (section) WHERE origin > o_floor;
    END IF;

    -- Several sections are walked back together, in growing stretches, so that a sparse one does
    -- not lead through the whole stream.
    p_before := least(p_before, p_upto + 1);
    v_width := CASE
        WHEN cardinality(p_sections) > 1 THEN 4 * least(p_count, p_upto) ELSE p_upto + 2
    END;
    WHILE p_count > 0 AND p_before - 1 > p_after LOOP
        RETURN QUERY
        SELECT 'run', version, section, name, origin, body, bundle,
               NULL::bigint, NULL::bytea, NULL::bigint
        FROM unnest(p_sections) AS wanted, eventstore.live_fragments(
            p_tenant, p_stream, wanted, p_upto, p_originals,
            greatest(p_after, p_before - v_width - 1), p_before, p_backwards, p_count, 0
        );
        GET DIAGNOSTICS v_found = ROW_COUNT;
        p_count := p_count - v_found;
        p_before := p_before - v_width;
        v_width := 4 * v_width;
    END LOOP;
END
$$;

-- ------------------------------------ sql/0005/01_tables.sql -------------------------------------

COMMENT ON TABLE eventstore.leases IS
    'Whose turn it is on a stream. Leases only order turns; safety rests on versions.';

COMMENT ON COLUMN eventstore.leases.held_since IS 'When it was last taken or given up.';

COMMENT ON COLUMN eventstore.leases.first_ticket IS
    'No waiter has a lower ticket, so a search starts past the dead rows of those served.';

COMMENT ON COLUMN eventstore.leases.last_ticket IS 'The last ticket handed out.';

COMMENT ON COLUMN eventstore.leases.generation IS
    'Only erase_tenant deletes the row. A turn that finds another generation has outlived it.';

COMMENT ON COLUMN eventstore.leases.interruptible IS 'The holder is a queued turn on this stream.';

COMMENT ON COLUMN eventstore.leases.interrupted IS
    'The last turns that were interrupted: one may outlast its lease and its successor.';

COMMENT ON COLUMN eventstore.leases.interrupt_id IS 'The last such request, which may be resent.';

COMMENT ON COLUMN eventstore.leases.key IS 'The holder''s idempotency key.';

CREATE TABLE eventstore.waiters (
    tenant    text COLLATE "C" NOT NULL,
    stream    text COLLATE "C" NOT NULL,
    ticket    bigint NOT NULL,
    joined_at timestamptz NOT NULL,
    poller    uuid NOT NULL,
    turn_id   uuid NOT NULL,
    shared    boolean NOT NULL,
    reserved  boolean NOT NULL,
    PRIMARY KEY (tenant, stream, ticket)
);

CREATE UNIQUE INDEX waiters_by_poller ON eventstore.waiters (tenant, poller, turn_id, stream);

COMMENT ON TABLE eventstore.waiters IS
    'The queues for leases, first come, first served. A row is never updated.';

COMMENT ON COLUMN eventstore.waiters.shared IS
    'A reader. It runs once only readers are ahead, and its row holds off writers until it ends.';

COMMENT ON COLUMN eventstore.waiters.reserved IS 'A run that has lost a race.';

CREATE TABLE eventstore.pollers (
    tenant  text COLLATE "C" NOT NULL,
    id      uuid NOT NULL,
    seen_at timestamptz NOT NULL,
    PRIMARY KEY (tenant, id)
) WITH (fillfactor = 50);

COMMENT ON TABLE eventstore.pollers IS
    'The heartbeat of each store that has waiters. One row keeps all of them in their places.';

CREATE TABLE eventstore.calls (
    tenant      text COLLATE "C" NOT NULL,
    turn_id     uuid NOT NULL,
    number      integer NOT NULL,
    recorded_at timestamptz NOT NULL,
    salt        uuid,
    stream      text COLLATE "C" NOT NULL,
    key         text COLLATE "C" NOT NULL,
    name        text COLLATE "C" NOT NULL,
    stage       text COLLATE "C" NOT NULL,
    fingerprint bytea,
    seal        bytea NOT NULL,
    digest      bytea,
    body        text,
    PRIMARY KEY (tenant, turn_id, number)
);

CREATE UNIQUE INDEX calls_once ON eventstore.calls (tenant, key, fingerprint, stage);

CREATE INDEX calls_by_stream ON eventstore.calls (tenant, stream, recorded_at);

COMMENT ON TABLE eventstore.calls IS
    'What turn.once recorded. Erasure nulls salt, fingerprint and body, and leaves their digest.';

COMMENT ON COLUMN eventstore.calls.turn_id IS
    'The attempt that made the call. If it was killed, turns has no row for it.';

COMMENT ON COLUMN eventstore.calls.number IS 'Rises within the turn, and may have gaps.';

COMMENT ON COLUMN eventstore.calls.key IS
    'The work that all attempts share: their key, or turn: and the id of the first.';

COMMENT ON COLUMN eventstore.calls.stage IS 'returned; or began, for a call made at most once.';

COMMENT ON COLUMN eventstore.calls.fingerprint IS
    'Of its name, its inputs, and its place among equal calls.';

COMMENT ON COLUMN eventstore.calls.body IS 'JSON: result, inputs, and the sources behind them.';

CREATE FUNCTION eventstore.call_digest(salt uuid, fingerprint bytea, body text)
RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT sha256(record_send(ROW(salt, fingerprint, body))) $$;

CREATE FUNCTION eventstore.call_seal(
    turn_id uuid, number integer, stream text, recorded_at timestamptz, key text, name text,
    stage text, digest bytea
)
RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
AS $$
    SELECT sha256(record_send(ROW(turn_id, number, stream, recorded_at, key, name, stage, digest)))
$$;

-- ------------------------------------- sql/0005/02_types.sql -------------------------------------

CREATE TYPE eventstore.use_v1 AS (stream text, kind text, name text, section text, origin bigint);

COMMENT ON TYPE eventstore.use_v1 IS
    'A value, counter, fragment or section that a turn has used; without a name, all of that kind. '
    'A live fragment also has its section and origin, since a clear or a summary does not name it.';

CREATE TYPE eventstore.lease_v1 AS (
    stream        text,
    shared        boolean,
    reserved      boolean,
    interruptible boolean,
    ttl           interval,
    poller        uuid
);

COMMENT ON TYPE eventstore.lease_v1 IS 'A request for a lease.';

CREATE TYPE eventstore.turn_v2 AS (
    id           uuid,
    part         integer,
    stream       text,
    outcome      text,
    mode         text,
    key          text,
    opened_at    timestamptz,
    generation   uuid,
    saves_seen   bigint,
    facts        text,
    body         text,
    text_digests bytea[],
    text_bodies  text[],
    poller       uuid,
    releases     text[],
    defers_to    text[]
);

COMMENT ON TYPE eventstore.turn_v2 IS
    'One part of a turn''s record. releases are the leases to give up, by name. The commit fails '
    'if another run has reserved one of defers_to, or if other attempts have made more than '
    'saves_seen saves under its key.';

CREATE TYPE eventstore.call_v1 AS (
    turn_id     uuid,
    number      integer,
    stream      text,
    mode        text,
    generation  uuid,
    key         text,
    name        text,
    stage       text,
    fingerprint bytea,
    body        text
);

COMMENT ON TYPE eventstore.call_v1 IS 'A row for the table calls, and the turn that it is from.';

-- ------------------------------------- sql/0005/03_locks.sql -------------------------------------

-- Every transaction takes its locks in one order, each lock once, so none can deadlock:
--
--   1. prefixes (advisory), by name    3. texts, by digest           5. leases, by name, each
--   2. streams, by name                4. the commit's key, or call     before its waiters

CREATE FUNCTION eventstore.lock_prefixes(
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

-- ------------------------------------ sql/0005/04_leases.sql -------------------------------------

-- Leases only decide whose turn it is; safety rests on versions. So taking or renewing one does
-- not wait for a disk flush, and no commit ever waits for a turn that holds one.

CREATE FUNCTION eventstore.create_leases(p_tenant text, p_streams text[], p_timeout_ms integer)
RETURNS boolean LANGUAGE plpgsql
SET lock_timeout = 0
AS $$
DECLARE
    v_stream text;
BEGIN
    FOR v_stream IN
        SELECT unnest(p_streams) COLLATE "C"
        EXCEPT
        SELECT stream FROM eventstore.leases WHERE tenant = p_tenant AND stream = ANY (p_streams)
        ORDER BY 1
    LOOP
        -- An erasure of the tenant that is under way would miss the row, so wait for its end.
        PERFORM eventstore.limit_lock_wait(p_timeout_ms);
        PERFORM pg_advisory_xact_lock_shared(eventstore.prefix_lock(p_tenant, ''));
        INSERT INTO eventstore.leases (
            tenant, stream, generation, held_since, expires_at, pace, reserved
        ) VALUES (p_tenant, v_stream, gen_random_uuid(), now(), now(), '0', false)
        ON CONFLICT DO NOTHING;
    END LOOP;
    RETURN FOUND;
END
$$;

COMMENT ON FUNCTION eventstore.create_leases IS
    'Gives each stream a row in leases, with no holder. Says whether one was missing.';

CREATE FUNCTION eventstore.is_waiting(p_tenant text, p_poller uuid, p_joined_at timestamptz)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_since timestamptz := clock_timestamp() - interval '2 s';
BEGIN
    IF p_joined_at > v_since THEN
        RETURN true;
    END IF;
    PERFORM FROM eventstore.pollers WHERE tenant = p_tenant AND id = p_poller AND seen_at > v_since;
    RETURN FOUND;
END
$$;

COMMENT ON FUNCTION eventstore.is_waiting IS
    'Whether a waiter is alive. One whose store is silent for two seconds loses its place.';

CREATE FUNCTION eventstore.must_wait(
    p_tenant text, p_lease eventstore.leases, p_ticket bigint, p_shared boolean, p_poller uuid
)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_ahead record;
BEGIN
    IF p_lease.holder IS NOT NULL AND p_lease.expires_at > clock_timestamp() THEN
        RETURN true;
    END IF;
    FOR v_ahead IN
        SELECT poller, joined_at FROM eventstore.waiters
        WHERE tenant = p_tenant AND stream = p_lease.stream
          AND ticket >= p_lease.first_ticket AND ticket < p_ticket AND NOT (shared AND p_shared)
        ORDER BY ticket
    LOOP
        IF v_ahead.poller = p_poller
            OR eventstore.is_waiting(p_tenant, v_ahead.poller, v_ahead.joined_at)
        THEN
            RETURN true;
        END IF;
    END LOOP;
    RETURN false;
END
$$;

COMMENT ON FUNCTION eventstore.must_wait IS
    'Whether the holder or a live waiter is ahead of a ticket. Readers do not wait for readers.';

CREATE FUNCTION eventstore.poll_interval(p_lease eventstore.leases, p_place bigint)
RETURNS interval LANGUAGE plpgsql AS $$
DECLARE
    v_held interval := clock_timestamp() - p_lease.held_since;
BEGIN
    RETURN least(
        CASE WHEN p_place = 1 THEN interval '100 ms' ELSE '200 ms' END,
        greatest(
            interval '500 us' * p_place,
            (p_lease.pace * (p_place - 1) + CASE WHEN p_lease.holder IS NULL THEN '0'
                ELSE greatest(p_lease.pace - v_held, '0') END) / 2,
            v_held / 25,
            v_held / 10 - interval '15 ms'
        )
    );
END
$$;

COMMENT ON FUNCTION eventstore.poll_interval IS
    'How long a waiter may sleep: half of the time that the turns ahead are expected to take. Once '
    'the holder is overdue, the interval grows with the time that it has taken.';

CREATE FUNCTION eventstore.queue_for_lease(
    p_tenant text, p_request eventstore.lease_v1, p_turn uuid, p_key text,
    OUT o_ticket bigint, OUT o_place bigint, OUT o_sleep interval
)
LANGUAGE plpgsql AS $$
DECLARE
    v_lease  eventstore.leases;
    v_now    timestamptz;
    v_joined boolean;
    v_waits  boolean;
BEGIN
    SELECT * INTO v_lease FROM eventstore.leases
    WHERE tenant = p_tenant AND stream = p_request.stream FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE serialization_failure USING MESSAGE = 'the tenant was erased meanwhile';
    END IF;
    v_now := clock_timestamp();
    IF v_lease.holder = p_turn AND v_lease.expires_at > v_now THEN
        RETURN;
    END IF;

    SELECT ticket INTO o_ticket FROM eventstore.waiters
    WHERE tenant = p_tenant AND poller = p_request.poller AND turn_id = p_turn
      AND stream = p_request.stream;
    v_joined := FOUND;
    o_ticket := coalesce(o_ticket, v_lease.last_ticket + 1);
    v_waits := eventstore.must_wait(
        p_tenant, v_lease, o_ticket, p_request.shared, p_request.poller
    );

    IF NOT v_waits AND NOT p_request.shared THEN
        -- Its own row goes, and those of the dead ahead of it.
        DELETE FROM eventstore.waiters
        WHERE tenant = p_tenant AND stream = p_request.stream
          AND ticket BETWEEN v_lease.first_ticket AND o_ticket;
        UPDATE eventstore.leases
        SET holder = p_turn, held_since = v_now, expires_at = v_now + p_request.ttl, key = p_key,
            reserved = p_request.reserved, interruptible = p_request.interruptible,
            first_ticket = o_ticket + 1, last_ticket = greatest(last_ticket, o_ticket)
        WHERE tenant = p_tenant AND stream = p_request.stream;
    ELSIF NOT v_joined THEN
        INSERT INTO eventstore.waiters VALUES (
            p_tenant, p_request.stream, o_ticket, v_now, p_request.poller, p_turn,
            p_request.shared, p_request.reserved
        );
        UPDATE eventstore.leases SET last_ticket = o_ticket
        WHERE tenant = p_tenant AND stream = p_request.stream;
    END IF;

    IF v_waits THEN
        o_place := o_ticket - v_lease.first_ticket + 1;
        o_sleep := eventstore.poll_interval(v_lease, o_place);
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.queue_for_lease IS
    'Takes a lease, or else joins its queue and returns a place there. Asking is idempotent.';

CREATE FUNCTION eventstore.release_v2(p_tenant text, p_streams text[], p_turn uuid, p_poller uuid)
RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
AS $$
DECLARE
    v_stream text;
    v_now    timestamptz := clock_timestamp();
BEGIN
    FOREACH v_stream IN ARRAY p_streams LOOP
        UPDATE eventstore.leases
        SET holder = NULL, held_since = v_now, pace = (pace + (v_now - held_since)) / 2
        WHERE tenant = p_tenant AND stream = v_stream AND holder = p_turn;
        IF NOT FOUND THEN
            DELETE FROM eventstore.waiters
            WHERE tenant = p_tenant AND poller = p_poller AND turn_id = p_turn
              AND stream = v_stream;
        END IF;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.release_v2 IS
    'Gives up a turn''s leases, or its places in their queues. p_streams is sorted.';

CREATE FUNCTION eventstore.check_lease(
    p_tenant text, p_stream text, p_turn uuid, p_generation uuid, p_interruptible boolean
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_lease eventstore.leases;
BEGIN
    IF p_interruptible THEN
        SELECT * INTO v_lease FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_stream FOR SHARE;
    ELSE
        SELECT * INTO v_lease FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_stream FOR KEY SHARE;
    END IF;
    IF v_lease.generation IS DISTINCT FROM p_generation THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_stream, 0, 0, 'its tenant was erased, or its history replaced'
        );
    ELSIF p_interruptible AND p_turn = ANY (v_lease.interrupted) THEN
        RAISE EXCEPTION USING ERRCODE = 'ES005', MESSAGE = 'interrupted',
            DETAIL = json_build_object('stream', p_stream);
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.check_lease IS
    'Refuses a turn that has outlived its tenant or was interrupted. The lock makes either wait '
    'for this transaction instead.';

CREATE FUNCTION eventstore.check_reservations(p_tenant text, p_streams text[], p_turn uuid)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_lease    eventstore.leases;
    v_waiter   eventstore.waiters;
    v_reserved boolean;
    v_version  bigint;
    v_stream   text;
BEGIN
    FOR v_lease IN
        SELECT * FROM eventstore.leases WHERE tenant = p_tenant AND stream = ANY (p_streams)
    LOOP
        IF v_lease.holder IS NOT NULL AND v_lease.expires_at > clock_timestamp() THEN
            v_reserved := v_lease.reserved AND v_lease.holder <> p_turn;
        ELSE
            FOR v_waiter IN
                SELECT * FROM eventstore.waiters
                WHERE tenant = p_tenant AND stream = v_lease.stream
                  AND ticket >= v_lease.first_ticket AND reserved AND turn_id <> p_turn
            LOOP
                v_reserved := eventstore.is_waiting(p_tenant, v_waiter.poller, v_waiter.joined_at);
                EXIT WHEN v_reserved;
            END LOOP;
        END IF;

        IF v_reserved THEN
            v_stream := split_part(v_lease.stream, E'\x1f', 1);  -- It may be for one name there.
            SELECT coalesce(max(version), 0) INTO v_version FROM eventstore.streams
            WHERE tenant = p_tenant AND name = v_stream;
            PERFORM eventstore.raise_conflict(
                p_tenant, v_stream, v_version, v_version, 'other runs are queued for it'
            );
        END IF;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.check_reservations IS
    'A run that has lost a race reserves what it relies on. Other runs then lose to it, once, and '
    'join the queue; otherwise they could beat it until it ran out of attempts.';

-- ------------------------------------- sql/0005/05_polls.sql -------------------------------------

-- A store asks once for all of its turns and waiters. The arrays of each function run in step.

CREATE FUNCTION eventstore.renew_v2(
    p_tenant text, p_streams text[], p_turns uuid[], p_ttls interval[]
)
RETURNS TABLE (o_turn uuid) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_held  record;
    v_until timestamptz;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    FOR v_held IN
        SELECT * FROM unnest(p_streams, p_turns, p_ttls) AS held (stream, turn_id, ttl)
        WHERE ttl IS NOT NULL ORDER BY stream COLLATE "C"
    LOOP
        v_until := clock_timestamp() + v_held.ttl;
        UPDATE eventstore.leases SET expires_at = v_until
        WHERE tenant = p_tenant AND stream = v_held.stream AND holder = v_held.turn_id;
    END LOOP;
    RETURN QUERY
    SELECT unnest(interrupted) FROM eventstore.leases
    WHERE tenant = p_tenant AND stream = ANY (p_streams) AND interrupted && p_turns;
END
$$;

COMMENT ON FUNCTION eventstore.renew_v2 IS
    'Extends the leases that come with a ttl, and returns the turns that were interrupted.';

CREATE FUNCTION eventstore.heartbeat_v1(p_tenant text, p_poller uuid, p_turns uuid[])
RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    v_row record;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    UPDATE eventstore.pollers SET seen_at = v_now WHERE tenant = p_tenant AND id = p_poller;
    IF NOT FOUND THEN
        INSERT INTO eventstore.pollers VALUES (p_tenant, p_poller, v_now) ON CONFLICT DO NOTHING;
        FOR v_row IN
            SELECT id FROM eventstore.pollers
            WHERE tenant = p_tenant AND seen_at < v_now - interval '1 min' FOR UPDATE SKIP LOCKED
        LOOP
            DELETE FROM eventstore.pollers WHERE tenant = p_tenant AND id = v_row.id;
        END LOOP;
    END IF;

    -- A turn that could not leave its queue must not live on through this heartbeat.
    FOR v_row IN
        SELECT stream, ticket FROM eventstore.waiters
        WHERE tenant = p_tenant AND poller = p_poller AND joined_at < v_now - interval '2 s'
          AND turn_id NOT IN (SELECT unnest(p_turns))
        FOR UPDATE SKIP LOCKED
    LOOP
        DELETE FROM eventstore.waiters
        WHERE tenant = p_tenant AND stream = v_row.stream AND ticket = v_row.ticket;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.heartbeat_v1 IS 'Keeps these turns of a store in their queues.';

CREATE FUNCTION eventstore.poll_queues_v1(
    p_tenant text, p_poller uuid, p_streams text[], p_tickets bigint[], p_shared boolean[]
)
RETURNS TABLE (o_place bigint, o_sleep interval) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_waiter record;
    v_lease  eventstore.leases;
BEGIN
    FOR v_waiter IN
        SELECT * FROM unnest(p_streams, p_tickets, p_shared) AS waiter (stream, ticket, shared)
    LOOP
        SELECT * INTO v_lease FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = v_waiter.stream;
        o_place := 0;
        IF v_waiter.ticket BETWEEN v_lease.first_ticket AND v_lease.last_ticket
            AND eventstore.must_wait(p_tenant, v_lease, v_waiter.ticket, v_waiter.shared, p_poller)
        THEN
            o_place := v_waiter.ticket - v_lease.first_ticket + 1;
        END IF;
        o_sleep := eventstore.poll_interval(v_lease, greatest(o_place, 1));
        RETURN NEXT;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.poll_queues_v1 IS
    'The place of each waiter; 0 if it should ask for its lease, or has lost its place.';

CREATE FUNCTION eventstore.poll_streams_v1(p_tenant text, p_streams text[])
RETURNS TABLE (o_stream text, o_version bigint, o_head bytea) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT name, version, head FROM eventstore.streams
    WHERE tenant = p_tenant AND name = ANY (p_streams);
END
$$;

COMMENT ON FUNCTION eventstore.poll_streams_v1 IS 'The heads of those of the streams that exist.';

CREATE FUNCTION eventstore.poll_feed_v1(p_tenant text, OUT o_end bigint, OUT o_more boolean)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off  -- Only a plain scan marks the entries of numbered commits as dead.
SET jit = off
AS $$
BEGIN
    SELECT coalesce(max(position), 0) INTO o_end FROM eventstore.feeds WHERE tenant = p_tenant;
    PERFORM FROM eventstore.commits WHERE tenant = p_tenant AND position IS NULL
    ORDER BY position, recorded_at LIMIT 1;
    o_more := FOUND;
END
$$;

COMMENT ON FUNCTION eventstore.poll_feed_v1 IS
    'The feed''s last position, and whether commits are waiting for theirs.';

-- ------------------------------------ sql/0005/06_checks.sql -------------------------------------

CREATE FUNCTION eventstore.check_uses(
    p_tenant text, p_claim eventstore.claim_v1, p_version bigint, p_uses eventstore.use_v1[],
    p_own uuid[]
)
RETURNS void LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_event record;
BEGIN
    PERFORM eventstore.check_history(p_tenant, p_claim, p_version);
    p_uses := ARRAY(SELECT used FROM unnest(p_uses) AS used WHERE stream = p_claim.stream);
    SELECT * INTO v_event
    FROM (
        SELECT version, kind, section, origin, name IS NULL AS unnamed,
               coalesce(name, eventstore.assigned_id(p_claim.stream, version)) AS id,
               CASE WHEN section IS NOT NULL THEN 'fragment'
                    WHEN kind = 'adjust' THEN 'counter' ELSE 'value' END AS target
        FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_claim.stream AND version > p_claim.version
          AND (turn_id = ANY (p_own)) IS NOT TRUE
    ) AS e
    WHERE kind IN ('erase', 'redact')
       OR (target, id) IN (SELECT u.kind, u.name FROM unnest(p_uses) AS u WHERE u.name IS NOT NULL)
       OR target IN (SELECT u.kind FROM unnest(p_uses) AS u WHERE u.name IS NULL)
       OR section IN (SELECT u.name FROM unnest(p_uses) AS u WHERE u.kind = 'section')
       OR kind IN ('compact', 'clear') AND EXISTS (
           SELECT FROM unnest(p_uses) AS u
           WHERE u.section = e.section AND (e.kind = 'clear' OR u.origin <= e.origin)
       )
    ORDER BY version LIMIT 1;

    IF FOUND THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_claim.stream, p_claim.version, p_version,
            CASE WHEN v_event.kind = 'erase' THEN 'it was erased'
                 WHEN v_event.kind = 'redact' THEN 'a fragment was redacted'
                 WHEN v_event.section IS NULL
                     THEN v_event.target || ' ' || to_json(v_event.id) || ' was changed'
                 WHEN v_event.unnamed THEN 'section ' || to_json(v_event.section) || ' was changed'
                 ELSE 'fragment ' || to_json(v_event.id) || ' of section '
                     || to_json(v_event.section) || ' was changed'
            END || ' at version ' || v_event.version,
            v_event.version
        );
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.check_uses IS
    'Refuses a turn if an event since it read a stream has changed what it used there. p_version '
    'is the stream''s version now. Events of the turns p_own, its own saves, do not count.';

CREATE FUNCTION eventstore.check_claim(
    p_tenant text, p_claim eventstore.claim_v1, p_version bigint, p_uses eventstore.use_v1[],
    p_own uuid[]
)
RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF p_uses IS NULL THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_claim.stream, p_claim.version, p_version,
            CASE WHEN p_claim.version = p_version THEN 'its history was replaced' END
        );
    END IF;
    PERFORM eventstore.check_uses(p_tenant, p_claim, p_version, p_uses, p_own);
END
$$;

COMMENT ON FUNCTION eventstore.check_claim IS
    'Judges a checked stream that has moved: by what was used of it, or without p_uses, as a whole.';

CREATE FUNCTION eventstore.check_reads_v1(
    p_tenant text, p_claims eventstore.claim_v1[], p_prefixes text[], p_uses eventstore.use_v1[],
    p_own uuid[]
)
RETURNS void LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_claim eventstore.claim_v1;
    v_row   eventstore.streams;
BEGIN
    FOREACH v_claim IN ARRAY p_claims LOOP
        SELECT * INTO v_row FROM eventstore.streams
        WHERE tenant = p_tenant AND name = v_claim.stream;
        IF v_claim.checked AND v_claim.head IS DISTINCT FROM v_row.head THEN
            PERFORM eventstore.check_claim(
                p_tenant, v_claim, coalesce(v_row.version, 0), p_uses, p_own
            );
        END IF;
    END LOOP;
    IF p_prefixes IS NOT NULL THEN
        PERFORM eventstore.check_prefixes(p_tenant, p_prefixes, p_claims);
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.check_reads_v1 IS
    'Raises the conflict that a commit would meet now. It takes no lock.';

-- ------------------------------------ sql/0005/07_records.sql ------------------------------------

CREATE FUNCTION eventstore.erased_namesake(p_tenant text, p_call eventstore.call_v1)
RETURNS SETOF eventstore.calls LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM eventstore.calls
    WHERE tenant = p_tenant AND key = p_call.key AND fingerprint IS NULL AND name = p_call.name
    LIMIT 1;
END
$$;

COMMENT ON FUNCTION eventstore.erased_namesake IS
    'An erased call of the same work and name, which may have been this very one.';

CREATE FUNCTION eventstore.earlier_calls_v1(p_tenant text, p_key text)
RETURNS TABLE (
    o_turn uuid, o_number integer, o_name text, o_stage text, o_fingerprint bytea, o_body text,
    o_usage jsonb
) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    FOR o_turn, o_number, o_name, o_stage, o_fingerprint, o_body IN
        SELECT turn_id, number, name, stage, fingerprint, body FROM eventstore.calls
        WHERE tenant = p_tenant AND key = p_key AND fingerprint IS NOT NULL
        ORDER BY recorded_at, number
    LOOP
        SELECT facts::jsonb -> 'usage' INTO o_usage FROM eventstore.turns
        WHERE tenant = p_tenant AND id = o_turn ORDER BY part DESC LIMIT 1;
        RETURN NEXT;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.earlier_calls_v1 IS
    'The calls of all attempts at one work, oldest first, each with the usage that its turn has '
    'recorded.';

-- ------------------------------------- sql/0005/09_open.sql --------------------------------------

CREATE TYPE eventstore.open_row_v2 AS (
    status       text,
    ticket       bigint,
    place        bigint,
    sleep        interval,
    earlier_turn text,
    opened_at    timestamptz,
    generation   uuid,
    saves        bigint,
    has_calls    boolean,
    own_version  bigint,
    own_head     bytea,
    version        bigint,
    kind           text,
    section        text,
    name           text,
    origin         bigint,
    body           bytea,
    bundle         bytea,
    stream         text,
    stream_version bigint,
    head           bytea,
    base           bigint,
    reached        bigint,
    erased         bigint,
    history_length bigint,
    listed         bigint,
    summaries      bigint[]
);

COMMENT ON TYPE eventstore.open_row_v2 IS
    'The first row has a status: wait, with a ticket, a place and a time to sleep; committed, if '
    'the key is used up; or opened, with the number of earlier attempts'' saves. The other rows are '
    'read_v2''s, in the columns from version on.';

-- --------------------------------- sql/0006/01_subscriptions.sql ---------------------------------

-- Durable positions in the feed. Whoever locks one of these rows takes no lock of the log after
-- it, except in a transaction of the caller's.

CREATE TABLE eventstore.subscriptions (
    tenant     text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    prefix     text COLLATE "C" NOT NULL,   -- '' for all streams.
    position   bigint NOT NULL,             -- Every event up to here is done.
    batch_end  bigint,                      -- Where the batch ends that is out and not done.
    attempts   integer NOT NULL DEFAULT 0,  -- How often that batch has been handed out.
    holder     uuid,                        -- The fencing token of the last consumer.
    expires_at timestamptz,                 -- When its lease ends; NULL once it has left.
    delivery_id   uuid,
    skip_id       uuid,
    PRIMARY KEY (tenant, name)
) WITH (fillfactor = 50);

-- Takes or keeps the lease if it can, and returns the subscription, which it creates if need be.
-- It never waits: a row that is locked is being acknowledged, reset or renewed.
CREATE FUNCTION eventstore.claim_subscription_v1(
    p_tenant text, p_name text, p_prefix text, p_holder uuid, p_ttl interval,
    OUT o_claimed boolean, OUT o_holder text, OUT o_prefix text, OUT o_position bigint,
    OUT o_batch_end bigint
)
LANGUAGE plpgsql AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
BEGIN
    PERFORM FROM eventstore.subscriptions WHERE tenant = p_tenant AND name = p_name;
    IF NOT FOUND THEN
        INSERT INTO eventstore.subscriptions (tenant, name, prefix, position)
        VALUES (p_tenant, p_name, p_prefix, 0) ON CONFLICT DO NOTHING;
    END IF;

    PERFORM FROM eventstore.subscriptions
    WHERE tenant = p_tenant AND name = p_name AND prefix = p_prefix
      AND (holder = p_holder OR (expires_at > v_now) IS NOT TRUE)
    FOR NO KEY UPDATE SKIP LOCKED;
    o_claimed := FOUND;
    IF o_claimed THEN
        UPDATE eventstore.subscriptions SET holder = p_holder, expires_at = v_now + p_ttl
        WHERE tenant = p_tenant AND name = p_name;
    END IF;

    SELECT holder, prefix, position, batch_end
    INTO o_holder, o_prefix, o_position, o_batch_end
    FROM eventstore.subscriptions WHERE tenant = p_tenant AND name = p_name;
END
$$;

-- Renews these holders' leases. A locked row is left out: nobody can take it over meanwhile, and
-- to wait for it would hold up the others.
CREATE FUNCTION eventstore.renew_subscriptions_v1(
    p_tenant text, p_names text[], p_holders uuid[], p_ttl interval
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_until timestamptz := clock_timestamp() + p_ttl;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    UPDATE eventstore.subscriptions SET expires_at = v_until
    WHERE tenant = p_tenant AND name IN (
        SELECT name FROM eventstore.subscriptions
        WHERE tenant = p_tenant AND name = ANY (p_names) AND holder = ANY (p_holders)
          AND expires_at IS NOT NULL
        FOR NO KEY UPDATE SKIP LOCKED
    );
END
$$;

-- Gives up a lease. It waits for a renewal, but not for long: the row may be locked by the
-- holder's own open transaction, and then the lease is left to expire.
CREATE FUNCTION eventstore.release_subscription_v1(p_tenant text, p_name text, p_holder uuid)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = '500ms'
AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    UPDATE eventstore.subscriptions SET expires_at = NULL
    WHERE tenant = p_tenant AND name = p_name AND holder = p_holder;
END
$$;

-- One subscription, or all, each with its lag: how many events under its prefix are not yet done.
-- It counts commits that have no position too, so that it need not write.
CREATE FUNCTION eventstore.describe_subscriptions_v1(p_tenant text, p_name text)
RETURNS TABLE (
    o_name text, o_prefix text, o_position bigint, o_lag bigint, o_attempts integer,
    o_active boolean
)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    FOR o_name, o_prefix, o_position, o_attempts, o_active IN
        SELECT name, prefix, position, attempts, (expires_at > statement_timestamp()) IS TRUE
        FROM eventstore.subscriptions
        WHERE tenant = p_tenant AND (p_name IS NULL OR name = p_name) ORDER BY name
    LOOP
        SELECT coalesce(sum(greatest(0, least(size, c.position - later - o_position))), 0)
        INTO o_lag
        FROM eventstore.commits AS c, LATERAL (
            SELECT stream, size, sum(size) OVER (ORDER BY number DESC) - size AS later
            FROM unnest(c.streams, c.sizes) WITH ORDINALITY AS spans (stream, size, number)
        ) AS span
        WHERE c.tenant = p_tenant AND (c.position > o_position OR c.position IS NULL)
          AND starts_with(stream, o_prefix);
        RETURN NEXT;
    END LOOP;
END
$$;

-- --------------------------------- sql/0006/02_search_index.sql ----------------------------------

-- The search index. Searches build it from the feed, so writers pay nothing for it. It is derived
-- from the log, and may be deleted at any time, all three tables together.

CREATE TABLE eventstore.search_positions (
    tenant   text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL,                -- The feed is indexed up to here.
    position_v2   bigint,
    next_stream   text COLLATE "C",
    next_version  bigint,
    languages     text[],
    built_with    text,
    token         uuid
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
    compacted     boolean NOT NULL DEFAULT false,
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
    compacted     boolean NOT NULL DEFAULT false,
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

-- -------------------------------- sql/0006/03_search_indexing.sql --------------------------------

-- Clients split text into words, since the server's parser depends on its locale and finds no
-- words in scripts without spaces. The server stems them.

-- What an event does to the index. Clients send a JSON array of these.
CREATE TYPE eventstore.search_change_v1 AS (
    stream      text,
    section     text,
    place       bigint,
    version     bigint,
    recorded_at timestamptz,
    cuts_from   bigint,     -- It ends the older fragments from this place up to its own.
    part        integer,
    words       text,       -- Letters and digits in lower case, with a space between words.
    embedding   real[]
);

CREATE FUNCTION eventstore.search_changes(changes text)
RETURNS SETOF eventstore.search_change_v1 LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT * FROM json_populate_recordset(NULL::eventstore.search_change_v1, changes::json) $$;

-- The dictionary has no stem for a stop word. That is kept, since it may be all of a query.
CREATE FUNCTION eventstore.search_stem(word text)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT coalesce((ts_lexize('pg_catalog.english_stem', word))[1], word) $$;

CREATE FUNCTION eventstore.search_lexemes(p_words text)
RETURNS tsvector LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN (
        SELECT string_agg(eventstore.search_stem(word) || ':' || number, ' ')::tsvector
        FROM string_to_table(p_words, ' ') WITH ORDINALITY AS words (word, number)
    );
END
$$;

-- A lexeme for the tenant, and one for each of the first eight prefixes above a name, shortest
-- first. An entry has them beside its words, so that GIN narrows a search to a prefix by itself.
CREATE FUNCTION eventstore.search_scopes(p_tenant text, p_name text)
RETURNS text[] LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    v_parts  text[] := string_to_array(p_name, '/');
    v_hash   bigint := hashtextextended(p_tenant, 0);
    v_scopes text[] := ARRAY['/' || to_hex(v_hash)];
BEGIN
    FOR i IN 1 .. least(cardinality(v_parts) - 1, 8) LOOP
        v_hash := hashtextextended(v_parts[i], v_hash);
        v_scopes := v_scopes || ('/' || to_hex(v_hash));
    END LOOP;
    RETURN v_scopes;
END
$$;

-- Waits for the tenant's other indexers, and says whether no erasure is under way.
CREATE FUNCTION eventstore.begin_indexing(p_tenant text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);  -- What a crash loses is indexed again.
    PERFORM pg_advisory_xact_lock(~eventstore.search_lock(p_tenant));
    RETURN pg_try_advisory_xact_lock(eventstore.search_lock(p_tenant));
END
$$;

-- ---------------------------------- sql/0007/01_destruction.sql ----------------------------------

-- What an erasure destroys, in the order in which it locks it:
--
--   turns by id, calls by key, texts by stream and digest, commits by recorded_at and id
--
-- A small erasure does all four in one statement. For a large one, the client calls the same
-- functions with a batch at a time, in one transaction.

-- The turns that read or wrote a stream, some more than once. One that was killed has only calls.
CREATE FUNCTION eventstore.touching_turns(p_tenant text, p_stream text, p_limit integer)
RETURNS uuid[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT id FROM eventstore.turns WHERE tenant = p_tenant AND stream = p_stream
        UNION ALL
        SELECT turn_id FROM eventstore.calls WHERE tenant = p_tenant AND stream = p_stream
        UNION ALL
        SELECT turn_id FROM eventstore.turn_streams WHERE tenant = p_tenant AND stream = p_stream
        LIMIT p_limit
    );
END
$$;

-- Destroys these turns' records, and returns the keys of their calls and the texts that they
-- referred to. A turn that committed before p_since is spared, unless it recorded a framework's
-- request. Like a turn that did not commit, it may hold the content before the log does.
CREATE FUNCTION eventstore.destroy_turns_v1(
    p_tenant text, p_ids uuid[], p_since timestamptz, p_timeout_ms integer,
    OUT o_keys text[], OUT o_streams text[], OUT o_digests bytea[]
)
LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_id    uuid;
    v_turn  record;
    v_key   text;
    v_keys  text[] := '{}';
    v_texts eventstore.texts[] := '{}';
    v_text  eventstore.texts;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    -- A turn at a time, by its key: with `id = ANY`, poor statistics make each step read them all.
    FOR v_id IN SELECT DISTINCT unnest(p_ids) ORDER BY 1 LOOP
        IF p_since IS NOT NULL THEN
            PERFORM FROM eventstore.turns
            WHERE tenant = p_tenant AND id = v_id AND outcome = 'committed'
              AND recorded_at < p_since;
            CONTINUE WHEN FOUND AND NOT EXISTS (
                SELECT FROM eventstore.turns
                WHERE tenant = p_tenant AND id = v_id AND strpos(body, '"recorded":true') > 0
            );
        END IF;

        SELECT key INTO v_key FROM eventstore.calls
        WHERE tenant = p_tenant AND turn_id = v_id ORDER BY number LIMIT 1;
        -- An erasure of another stream may want the same turn. The later one finds it destroyed.
        FOR v_turn IN
            SELECT stream, key, texts FROM eventstore.turns
            WHERE tenant = p_tenant AND id = v_id AND salt IS NOT NULL
            ORDER BY part FOR NO KEY UPDATE
        LOOP
            v_key := coalesce(v_key, v_turn.key);
            v_text.stream := v_turn.stream;
            FOR i IN 1 .. coalesce(cardinality(v_turn.texts), 0) LOOP
                v_text.digest := v_turn.texts[i];
                v_texts := v_texts || v_text;
            END LOOP;
        END LOOP;
        IF FOUND THEN
            -- Citus lets an UPDATE pass columns to a stable function only within a subquery.
            UPDATE eventstore.turns
            SET digest = (SELECT eventstore.turn_digest(salt, texts, body)),
                salt = NULL, texts = NULL, body = NULL
            WHERE tenant = p_tenant AND id = v_id AND salt IS NOT NULL;
        END IF;
        IF v_key IS NOT NULL THEN
            v_keys := v_keys || v_key;
        END IF;
    END LOOP;

    o_keys := v_keys;
    SELECT coalesce(array_agg(stream), '{}'), coalesce(array_agg(digest), '{}')
    INTO o_streams, o_digests
    FROM (SELECT DISTINCT stream, digest FROM unnest(v_texts)) AS used;
END
$$;

-- Deletes those of these texts that no record refers to any more. The arrays run in step.
CREATE FUNCTION eventstore.destroy_texts_v1(
    p_tenant text, p_streams text[], p_digests bytea[], p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_stream  text;
    v_digests bytea[];
    v_digest  bytea;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    FOR v_stream, v_digests IN
        SELECT stream COLLATE "C", array_agg(digest ORDER BY digest)
        FROM unnest(p_streams, p_digests) AS used (stream, digest) GROUP BY 1 ORDER BY 1
    LOOP
        -- Writers hold a text FOR KEY SHARE, so the statement after sees every reference to it.
        FOREACH v_digest IN ARRAY v_digests LOOP
            PERFORM FROM eventstore.texts
            WHERE tenant = p_tenant AND stream = v_stream AND digest = v_digest FOR UPDATE;
        END LOOP;
        FOR v_digest IN
            SELECT unnest(v_digests)
            EXCEPT
            SELECT unnest(texts) FROM eventstore.turns WHERE tenant = p_tenant AND stream = v_stream
        LOOP
            DELETE FROM eventstore.texts
            WHERE tenant = p_tenant AND stream = v_stream AND digest = v_digest;
        END LOOP;
    END LOOP;
END
$$;

-- Destroys the content of a locked stream's events.
CREATE FUNCTION eventstore.destroy_events_v1(
    p_tenant text, p_stream text, p_versions int8multirange, p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_span   int8range;
    v_commit uuid;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    FOR v_span IN SELECT unnest(p_versions) LOOP
        FOR v_commit IN
            WITH destroyed AS (
                UPDATE eventstore.events
                SET digest = (SELECT eventstore.event_digest(salt, name, metadata, body)),
                    salt = NULL, name = NULL, metadata = NULL, body = NULL
                WHERE tenant = p_tenant AND stream = p_stream
                  AND version >= lower(v_span) AND version < upper(v_span) AND salt IS NOT NULL
                RETURNING commit_id, recorded_at
            )
            SELECT commit_id FROM destroyed GROUP BY recorded_at, commit_id
            ORDER BY recorded_at, commit_id
        LOOP
            -- A fingerprint has no salt, so it would confirm a guess at the content.
            UPDATE eventstore.commits SET fingerprint = NULL
            WHERE tenant = p_tenant AND id = v_commit AND fingerprint IS NOT NULL;
        END LOOP;
    END LOOP;
END
$$;

-- The first three of those steps, in one statement.
CREATE FUNCTION eventstore.destroy_records(
    p_tenant text, p_ids uuid[], p_since timestamptz, p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_left record;
BEGIN
    v_left := eventstore.destroy_turns_v1(p_tenant, p_ids, p_since, p_timeout_ms);
    PERFORM eventstore.destroy_calls_v1(p_tenant, v_left.o_keys, p_timeout_ms);
    PERFORM eventstore.destroy_texts_v1(p_tenant, v_left.o_streams, v_left.o_digests, p_timeout_ms);
END
$$;

-- Deletes what was derived from events that this transaction destroys.
CREATE FUNCTION eventstore.delete_derived(
    p_tenant text, p_stream text, p_versions int8multirange, p_counters boolean
)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM eventstore.erase_from_search(p_tenant, p_stream, p_versions);
    DELETE FROM eventstore.snapshots WHERE tenant = p_tenant AND stream = p_stream;
    DELETE FROM eventstore.outlines WHERE tenant = p_tenant AND stream = p_stream;
    IF p_counters THEN
        DELETE FROM eventstore.counters WHERE tenant = p_tenant AND stream = p_stream;
    END IF;
END
$$;

-- ------------------------------------ sql/0007/02_erasure.sql ------------------------------------

-- An erasure holds its stream FOR UPDATE from its first statement to its commit. A turn in flight
-- that has touched the stream has therefore stored its record or call already, or will find the
-- erasure and store it destroyed.

-- Every event that ever held a fragment with this id, and still does.
CREATE FUNCTION eventstore.fragment_versions(p_tenant text, p_stream text, p_fragment text)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_assigned bigint := eventstore.assigned_version(p_stream, p_fragment);
BEGIN
    RETURN ARRAY(
        SELECT version FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND name = p_fragment
          AND kind IN ('add', 'replace', 'compact')
        UNION ALL
        SELECT version FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_assigned
          AND kind IN ('add', 'compact') AND name IS NULL AND body IS NOT NULL
        ORDER BY 1
    );
END
$$;

-- ------------------------------------ sql/0007/03_imports.sql ------------------------------------

-- An import brings erasures to records that the database has, and records to its erasures.

-- Carries out an erase or redact event on those of some turns that may have seen what it destroyed.
-- A turn is spared only if it opened later and, if it read the stream, read this history with the
-- event in it. Of a killed turn neither is known, nor what it read after its last save.
CREATE FUNCTION eventstore.repeat_erasure(
    p_tenant text, p_cut eventstore.events, p_ids uuid[], p_timeout_ms integer
)
RETURNS int8multirange LANGUAGE plpgsql AS $$
DECLARE
    v_stream   text := p_cut.stream;
    v_versions int8multirange := int8multirange(int8range(1, p_cut.version));
    v_since    timestamptz;
    v_id       uuid;
    v_turn     record;
    v_ids      uuid[] := '{}';
BEGIN
    IF p_cut.kind = 'redact' THEN
        v_versions := eventstore.as_ranges(translate(p_cut.body, '[]', '{}')::bigint[]);
        IF v_versions IS NULL THEN  -- It was a repeat, or has itself been erased since.
            RETURN '{}';
        END IF;
        SELECT recorded_at INTO v_since FROM eventstore.events
        WHERE tenant = p_tenant AND stream = v_stream AND version = lower(v_versions);
    END IF;

    FOREACH v_id IN ARRAY p_ids LOOP
        SELECT opened_at, outcome, (facts::jsonb -> 'reads' -> v_stream)::bigint AS read INTO v_turn
        FROM eventstore.turns WHERE tenant = p_tenant AND id = v_id ORDER BY part DESC LIMIT 1;
        IF v_turn.opened_at >= p_cut.recorded_at THEN
            CONTINUE WHEN v_turn.read IS NULL AND v_turn.outcome <> 'saved';
            PERFORM FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND version = v_turn.read
              AND version >= p_cut.version AND recorded_at <= v_turn.opened_at;
            CONTINUE WHEN FOUND;
        END IF;
        v_ids := v_ids || v_id;
    END LOOP;
    PERFORM eventstore.destroy_records(p_tenant, v_ids, v_since, p_timeout_ms);
    RETURN v_versions;
END
$$;

-- ------------------------------------- sql/0007/04_views.sql -------------------------------------

-- Like visible_events, these read with the caller's rights.
DO $do$
BEGIN
    IF current_setting('server_version_num')::integer >= 150000 THEN
        CREATE VIEW eventstore.visible_calls WITH (security_invoker) AS TABLE eventstore.calls;
        CREATE VIEW eventstore.visible_texts WITH (security_invoker) AS TABLE eventstore.texts;
    ELSE
        CREATE FUNCTION eventstore.callers_calls() RETURNS SETOF eventstore.calls
        LANGUAGE sql STABLE PARALLEL SAFE AS 'TABLE eventstore.calls';
        CREATE FUNCTION eventstore.callers_texts() RETURNS SETOF eventstore.texts
        LANGUAGE sql STABLE PARALLEL SAFE AS 'TABLE eventstore.texts';
        CREATE VIEW eventstore.visible_calls AS SELECT * FROM eventstore.callers_calls();
        CREATE VIEW eventstore.visible_texts AS SELECT * FROM eventstore.callers_texts();
    END IF;
END
$do$;

CREATE VIEW eventstore.audit_calls AS
SELECT tenant, turn_id, number, stream, key, name, stage, recorded_at,
       eventstore.audit_json(body) -> 'inputs' AS inputs,
       eventstore.audit_json(body) -> 'result' AS result, salt IS NULL AS erased
FROM eventstore.visible_calls;

-- One row for each step of a turn. A plan holds a short member of its request as [value], and a
-- long one as the digest of a text.
CREATE VIEW eventstore.audit_requests AS
SELECT tenant, id AS turn_id, step, stream, actor, recorded_at, request ->> 'model' AS model,
       request, erased
FROM (
    SELECT tenant, id, stream, actor, outcome, mode, key, opened_at, recorded_at, reads,
           steps, error, erased, conflict, generate_series(0, steps - 1) AS step
    FROM eventstore.audit_turns
) AS steps
LEFT JOIN (
    SELECT p.tenant, p.id, p.stream,
           coalesce((parsed -> 'first')::integer, 0) + number::integer - 1 AS step,
           coalesce(jsonb_object_agg(
               member.key, coalesce(eventstore.audit_json(x.body), member.value -> 0)
           ) FILTER (WHERE member.key IS NOT NULL), '{}') AS request
    FROM eventstore.visible_turns AS p
    CROSS JOIN eventstore.audit_json(p.body) AS parsed
    CROSS JOIN jsonb_array_elements(parsed -> 'steps') WITH ORDINALITY AS plans (plan, number)
    LEFT JOIN jsonb_each(plan -> 'request') AS member ON true
    LEFT JOIN eventstore.visible_texts AS x ON x.tenant = p.tenant AND x.stream = p.stream
        AND x.digest = CASE WHEN jsonb_typeof(member.value) = 'string'
            THEN decode(member.value #>> '{}', 'hex')
        END
    GROUP BY 1, 2, 3, 4
) AS requests USING (tenant, id, stream, step);

-- ------------------------------------- sql/0008/01_runs.sql --------------------------------------

-- A run is the work under one key, and a turn is one attempt at it. The row holds what has become
-- of the work, so that nobody has to infer that from commits, turns and calls.

-- Erasure nulls input, result and error_message.
CREATE TABLE eventstore.runs (
    tenant        text COLLATE "C" NOT NULL,
    key           text COLLATE "C" NOT NULL,
    stream        text COLLATE "C" NOT NULL,
    origin        text NOT NULL,            -- submit; key, for a keyed turn; or own, for a key that
                                            -- the store made up. Users never see the last kind.
    status        text NOT NULL,            -- queued, running, failed, interrupted, cancelled or
                                            -- done. run_status adds stalled.
    attempts      integer NOT NULL,
    saves         bigint,                   -- What saves and commits compare and set. NULL until
                                            -- lock_run has counted those from before the row.
    submitted_at  timestamptz NOT NULL,
    started_at    timestamptz,              -- Of the first attempt.
    ended_at      timestamptz,              -- NULL while it is queued or running.
    due_at        timestamptz,              -- No worker starts it earlier.
    turn_id       uuid,                     -- The latest attempt.
    deadline      timestamptz,              -- That attempt counts as alive until then. Without
                                            -- one, it does while it holds its stream's lease.
    displaced     jsonb,                    -- The deadline of each earlier attempt that was alive
                                            -- when a later one opened, by its id.
    worker        uuid,                     -- The worker whose handler has it,
    worker_until  timestamptz,              -- and until when that counts as alive.
    last_chunk    bigint,                   -- NULL unless it has live output, as a submitted run
                                            -- does. Then a position that its chunks have reached.
    cancel_id     uuid,                     -- The request that cancelled it, which may be resent.
    actor         text,
    error         text,                     -- The class of what its last failed attempt raised.
    error_message text,
    input         text,                     -- JSON. NULL unless it was submitted.
    result        text,                     -- JSON, from a handler. A turn's is in its record.
    retry_at      timestamptz,              -- When the pause after a failed attempt ends. The run
                                            -- keeps its place in its stream meanwhile.
    retry_id      uuid,                     -- The last `retry`, which may be resent.
    earlier_attempts integer NOT NULL       -- Those before that retry, which do not count against
                  DEFAULT 0,                -- a worker's limit.
    PRIMARY KEY (tenant, key)
) WITH (fillfactor = 80);

-- Without statistics, the planner takes any index that starts with the tenant for a lookup by key.
-- The conditions on stream and submitted_at hold for every row, and only keep such lookups out: the
-- first follows from any condition on the stream, and a listing states the second.
CREATE INDEX runs_by_stream ON eventstore.runs (tenant, stream, submitted_at)
    WHERE stream IS NOT NULL;

CREATE INDEX runs_by_time ON eventstore.runs (tenant, submitted_at)
    WHERE submitted_at > '-infinity';

CREATE INDEX runs_not_done ON eventstore.runs (tenant, status, submitted_at)
    WHERE submitted_at > '-infinity' AND status <> 'done';

-- Where a closing erasure has ended all writing. No prefix here lies under another.
CREATE TABLE eventstore.closed_prefixes (
    tenant    text COLLATE "C" NOT NULL,
    prefix    text COLLATE "C" NOT NULL,
    closed_at timestamptz NOT NULL,
    PRIMARY KEY (tenant, prefix)
);

-- `own` for the keys that OutcomeUnknown gives to work that had none; else `key`.
CREATE FUNCTION eventstore.key_origin(key text)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT CASE WHEN key ~ '^(turn|commit):[0-9a-f-]{36}$' THEN 'own' ELSE 'key' END $$;

-- A run's status as users see it, given the holder and the expiry of its stream's lease. Nobody is
-- there to write `stalled` when a process dies, so it is derived.
CREATE FUNCTION eventstore.run_status(
    status text, origin text, turn_id uuid, deadline timestamptz, worker_until timestamptz,
    holder uuid, expires_at timestamptz, at timestamptz
)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$
    SELECT CASE
        WHEN status NOT IN ('queued', 'running') THEN status
        WHEN worker_until > at THEN 'running'
        WHEN deadline > at OR status = 'queued' AND origin = 'submit' THEN status
        WHEN holder = turn_id AND expires_at > at THEN status
        ELSE 'stalled'
    END
$$;

-- The present status of a run's row.
CREATE FUNCTION eventstore.status_now(p_tenant text, p_run eventstore.runs)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    v_stream text := p_run.stream;
    v_lease  record;
BEGIN
    SELECT holder, expires_at INTO v_lease FROM eventstore.leases
    WHERE tenant = p_tenant AND stream = v_stream;
    RETURN eventstore.run_status(
        p_run.status, p_run.origin, p_run.turn_id, p_run.deadline, p_run.worker_until,
        v_lease.holder, v_lease.expires_at, clock_timestamp()
    );
END
$$;

-- The row for work that has none, as the log tells it: work from 0.2.0, from an import, or from a
-- turn without a key. It has no key if nothing was saved or called under p_key.
CREATE FUNCTION eventstore.infer_run(p_tenant text, p_key text)
RETURNS eventstore.runs LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_run    eventstore.runs;
    v_stream text;
    v_turn   uuid;
    v_at     timestamptz;
    v_last   record;
BEGIN
    SELECT (array_agg(stream ORDER BY recorded_at DESC))[1],
           (array_agg(id ORDER BY recorded_at DESC))[1],
           max(recorded_at), min(recorded_at), count(DISTINCT id), count(*) FILTER (WHERE saved)
    INTO v_stream, v_turn, v_at, v_run.started_at, v_run.attempts, v_run.saves
    FROM (
        SELECT stream, turn_id AS id, recorded_at, false AS saved FROM eventstore.calls
        WHERE tenant = p_tenant AND key = p_key
        UNION ALL
        SELECT stream, id, recorded_at, true FROM eventstore.turns
        WHERE tenant = p_tenant AND key = p_key AND outcome = 'saved'
    ) AS done;
    IF v_turn IS NULL THEN
        RETURN v_run;
    END IF;
    v_run.key := p_key;
    v_run.stream := v_stream;
    v_run.turn_id := v_turn;

    SELECT outcome, recorded_at, actor, eventstore.audit_json(facts) ->> 'error' AS error
    INTO v_last FROM eventstore.turns
    WHERE tenant = p_tenant AND id = v_turn ORDER BY part DESC LIMIT 1;
    v_run.actor := v_last.actor;
    v_run.error := v_last.error;
    v_run.status := CASE
        WHEN v_last.error = 'Interrupted' OR EXISTS (
            SELECT FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND kind = 'erase' AND recorded_at >= v_at
        ) OR EXISTS (
            SELECT FROM eventstore.leases
            WHERE tenant = p_tenant AND stream = v_stream AND v_turn = ANY (interrupted)
        ) THEN 'interrupted'
        WHEN v_last.error IS NOT NULL THEN 'failed'
        ELSE 'running'
    END;
    IF v_run.status <> 'running' THEN
        v_run.ended_at := coalesce(v_last.recorded_at, v_at);
    END IF;
    RETURN v_run;
END
$$;

-- Gives p_key a row if work was done under it; or, with p_stream, in any case.
CREATE FUNCTION eventstore.adopt_run(p_tenant text, p_key text, p_stream text, p_turn uuid)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_run eventstore.runs := eventstore.infer_run(p_tenant, p_key);
    v_at  timestamptz := coalesce(v_run.started_at, clock_timestamp());
BEGIN
    IF v_run.key IS NULL AND p_stream IS NULL THEN
        RETURN false;
    ELSIF v_run.key IS NULL THEN
        v_run.stream := p_stream;
        v_run.status := 'running';
        v_run.attempts := 1;
        v_run.turn_id := p_turn;
    END IF;
    v_run.origin := eventstore.key_origin(p_key);
    INSERT INTO eventstore.runs (
        tenant, key, stream, origin, status, attempts, submitted_at, started_at, ended_at, turn_id,
        actor, error
    ) VALUES (
        p_tenant, p_key, v_run.stream, v_run.origin, v_run.status, v_run.attempts, v_at, v_at,
        v_run.ended_at, v_run.turn_id, v_run.actor, v_run.error
    ) ON CONFLICT DO NOTHING;
    RETURN true;
END
$$;

-- Locks a run and returns it; a row of NULLs if there is none.
CREATE FUNCTION eventstore.lock_run(p_tenant text, p_key text, p_timeout_ms integer)
RETURNS eventstore.runs LANGUAGE plpgsql
SET lock_timeout = 0
AS $$
DECLARE
    v_run    eventstore.runs;
    v_commit record;
    v_unused text := eventstore.limit_lock_wait(p_timeout_ms);
BEGIN
    SELECT * INTO v_run FROM eventstore.runs
    WHERE tenant = p_tenant AND key = p_key FOR NO KEY UPDATE;
    IF FOUND AND v_run.saves IS NULL THEN
        -- Its work may have gone on, or ended, where the row could not be seen.
        SELECT count(*) INTO v_run.saves FROM eventstore.turns
        WHERE tenant = p_tenant AND key = p_key AND outcome = 'saved';
        SELECT turn_id, recorded_at INTO v_commit FROM eventstore.commits
        WHERE tenant = p_tenant AND key = p_key AND turn_id IS NOT NULL;
        IF FOUND THEN
            UPDATE eventstore.runs
            SET status = 'done', turn_id = v_commit.turn_id, ended_at = v_commit.recorded_at,
                error = NULL, error_message = NULL
            WHERE tenant = p_tenant AND key = p_key AND status <> 'done';
        END IF;
        UPDATE eventstore.runs SET saves = v_run.saves WHERE tenant = p_tenant AND key = p_key
        RETURNING * INTO v_run;
    END IF;
    RETURN v_run;
END
$$;

-- Whether an attempt has not ended, and has its deadline ahead or holds its stream's lease.
CREATE FUNCTION eventstore.is_alive(
    p_tenant text, p_stream text, p_turn uuid, p_deadline timestamptz
)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
BEGIN
    PERFORM FROM eventstore.turns WHERE tenant = p_tenant AND id = p_turn AND outcome <> 'saved';
    IF FOUND OR p_deadline > v_now THEN
        RETURN NOT FOUND;
    END IF;
    PERFORM FROM eventstore.leases
    WHERE tenant = p_tenant AND stream = p_stream AND holder = p_turn AND expires_at > v_now;
    RETURN FOUND;
END
$$;

-- Notes that an attempt has raised. The run does not end if a later attempt has it, if an earlier
-- one is still alive, or if its caller or its worker is going to try again.
CREATE FUNCTION eventstore.fail_attempt(
    p_tenant text, p_key text, p_turn uuid, p_error text, p_message text, p_retrying boolean
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_now      timestamptz := clock_timestamp();
    v_until    timestamptz := v_now + interval '10 s';
    v_id       text := p_turn;
    v_run      record;
    v_stream   text;
    v_other    uuid;
    v_deadline timestamptz;
BEGIN
    UPDATE eventstore.runs SET displaced = displaced - v_id
    WHERE tenant = p_tenant AND key = p_key AND displaced IS NOT NULL
    RETURNING stream, status, turn_id, worker, displaced INTO v_run;
    IF v_run.turn_id = p_turn AND v_run.status = 'running' AND v_run.worker IS NULL
        AND NOT p_retrying
    THEN
        v_stream := v_run.stream;
        FOR v_other, v_deadline IN SELECT * FROM jsonb_each_text(v_run.displaced) LOOP
            CONTINUE WHEN NOT eventstore.is_alive(p_tenant, v_stream, v_other, v_deadline);
            UPDATE eventstore.runs
            SET turn_id = v_other, deadline = v_deadline, error = p_error, error_message = p_message
            WHERE tenant = p_tenant AND key = p_key;
            RETURN;
        END LOOP;
    END IF;
    UPDATE eventstore.runs
    SET error = p_error, error_message = p_message,
        status = CASE WHEN worker IS NULL AND NOT p_retrying THEN 'failed' ELSE status END,
        ended_at = CASE WHEN worker IS NULL AND NOT p_retrying THEN v_now END,
        deadline = CASE WHEN worker IS NULL AND p_retrying THEN v_until END
    WHERE tenant = p_tenant AND key = p_key AND turn_id = p_turn
      AND status IN ('queued', 'running');
END
$$;

-- Gives up the leases of a turn that leaves no record, and ends its attempt.
CREATE FUNCTION eventstore.release_v3(
    p_tenant text, p_streams text[], p_turn uuid, p_poller uuid, p_key text, p_error text
)
RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off
AS $$
BEGIN
    PERFORM eventstore.fail_attempt(p_tenant, p_key, p_turn, p_error, NULL, false);
    PERFORM eventstore.release_v2(p_tenant, p_streams, p_turn, p_poller);
END
$$;

-- Ends a run for good, and says whether it was open. A commit holds the row from before its checks,
-- so it has either landed by now or will be refused.
CREATE FUNCTION eventstore.cancel_run_v1(p_tenant text, p_key text, p_id uuid, p_timeout_ms integer)
RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_run eventstore.runs := eventstore.lock_run(p_tenant, p_key, p_timeout_ms);
    v_now timestamptz := clock_timestamp();
BEGIN
    IF v_run.key IS NULL OR v_run.origin = 'own' OR v_run.status IN ('done', 'cancelled') THEN
        RETURN (v_run.cancel_id = p_id) IS TRUE;
    END IF;
    UPDATE eventstore.runs SET status = 'cancelled', ended_at = v_now, cancel_id = p_id
    WHERE tenant = p_tenant AND key = p_key;
    RETURN true;
END
$$;

-- Marks the queued turn that holds a stream, and its run, so that its commits are refused. Says
-- whether there was one. A request that is sent twice spares the next holder.
CREATE FUNCTION eventstore.interrupt_v1(p_tenant text, p_stream text, p_id uuid)
RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off
AS $$
DECLARE
    v_now   timestamptz := clock_timestamp();
    v_lease eventstore.leases;
    v_key   text;
BEGIN
    SELECT * INTO v_lease FROM eventstore.leases WHERE tenant = p_tenant AND stream = p_stream;
    IF v_lease.interrupt_id = p_id THEN
        RETURN true;
    ELSIF (v_lease.holder IS NOT NULL AND v_lease.interruptible AND v_lease.expires_at > v_now)
        IS NOT TRUE
    THEN
        RETURN false;
    END IF;

    v_key := v_lease.key;
    PERFORM FROM eventstore.runs WHERE tenant = p_tenant AND key = v_key FOR NO KEY UPDATE;
    UPDATE eventstore.leases
    SET interrupted = holder || trim_array(interrupted, greatest(cardinality(interrupted) - 15, 0)),
        interrupt_id = p_id
    WHERE tenant = p_tenant AND stream = p_stream AND holder = v_lease.holder;
    IF NOT FOUND THEN  -- That turn has just ended, and the stream was free for an instant.
        RETURN false;
    END IF;
    UPDATE eventstore.runs SET status = 'interrupted', ended_at = v_now
    WHERE tenant = p_tenant AND key = v_key AND origin <> 'own'
      AND status IN ('queued', 'running', 'failed');
    RETURN true;
END
$$;

-- Extends the leases that come with a ttl, and returns the turns that were stopped: by `interrupt`,
-- or through their run. The arrays run in step.
CREATE FUNCTION eventstore.renew_v3(
    p_tenant text, p_streams text[], p_turns uuid[], p_ttls interval[], p_keys text[]
)
RETURNS TABLE (o_turn uuid) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_key text;
BEGIN
    RETURN QUERY SELECT * FROM eventstore.renew_v2(p_tenant, p_streams, p_turns, p_ttls);
    FOR o_turn, v_key IN
        SELECT * FROM unnest(p_turns, p_keys) AS held (turn_id, key) WHERE key IS NOT NULL
    LOOP
        PERFORM FROM eventstore.runs
        WHERE tenant = p_tenant AND key = v_key
          AND (status = 'cancelled' OR status = 'interrupted' AND turn_id = o_turn);
        IF FOUND THEN
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;

-- The next p_limit runs that a recovery loop should take up: those that have saved or called, and
-- have then failed or stalled.
CREATE FUNCTION eventstore.unfinished_v1(p_tenant text, p_after text, p_limit integer)
RETURNS TABLE (o_key text, o_stream text, o_active_at timestamptz, o_unfinished boolean)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off  -- Only a plain scan marks the entries of ended runs as dead.
SET jit = off
AS $$
DECLARE
    v_run eventstore.runs;
BEGIN
    o_unfinished := true;
    FOR v_run IN
        SELECT found.* FROM unnest('{queued,running,failed}'::text[]) AS wanted, LATERAL (
            SELECT * FROM eventstore.runs
            WHERE tenant = p_tenant AND status = wanted AND status <> 'done'
              AND submitted_at > '-infinity'
            OFFSET 0  -- One index range for each status, whatever the statistics say.
        ) AS found
        WHERE origin = 'key' AND key > p_after ORDER BY key
    LOOP
        o_key := v_run.key;
        CONTINUE WHEN eventstore.status_now(p_tenant, v_run) NOT IN ('failed', 'stalled')
            OR EXISTS (SELECT FROM eventstore.commits WHERE tenant = p_tenant AND key = o_key);
        o_active_at := greatest(
            (SELECT max(recorded_at) FROM eventstore.calls WHERE tenant = p_tenant AND key = o_key),
            (SELECT max(recorded_at) FROM eventstore.turns
             WHERE tenant = p_tenant AND key = o_key AND outcome = 'saved')
        );
        CONTINUE WHEN o_active_at IS NULL;
        o_stream := v_run.stream;
        RETURN NEXT;
        p_limit := p_limit - 1;
        EXIT WHEN p_limit = 0;
    END LOOP;
END
$$;

-- -------------------------------- sql/0008/02_unfinished_work.sql --------------------------------

-- Gives a row to the work that 0.2.0 has left unfinished. It only reads the log, and can be repeated.
CREATE FUNCTION eventstore.adopt_unfinished_work()
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_tenant text;
    v_key    text;
BEGIN
    FOR v_tenant, v_key IN
        SELECT tenant, key FROM eventstore.calls
        UNION
        SELECT tenant, key FROM eventstore.turns WHERE outcome = 'saved' AND key IS NOT NULL
        EXCEPT
        SELECT tenant, key FROM eventstore.commits WHERE key IS NOT NULL
    LOOP
        IF eventstore.key_origin(v_key) = 'key' THEN
            PERFORM eventstore.adopt_run(v_tenant, v_key, NULL, NULL);
        END IF;
    END LOOP;
END
$$;

-- Before all that takes a lock which writers would wait for.
DO $$ BEGIN PERFORM eventstore.adopt_unfinished_work(); END $$;

-- ------------------------------------- sql/0008/03_gate.sql --------------------------------------

-- Whatever stores content passes the gate first. With runs, the order of locks is:
--
--   1. prefixes (advisory), by name    4. runs, by key, each before its calls
--   2. streams, by name                5. texts, by digest, and the commit's key
--   3. turns' records, by id           6. leases, by name, each before its waiters

-- Who is about to store content. A plain write has at most a key.
CREATE TYPE eventstore.writer AS (
    turn_id    uuid,
    stream     text,     -- The stream that a record, a call or an input belongs to.
    key        text,
    mode       text,     -- `held` if the turn has its locks on another connection.
    generation uuid,     -- Of that stream's lease, when the turn opened.
    has_saved  boolean,
    only_read  text[]    -- The streams that it has read, and knows in no other way.
);

-- Whether a closing erasure covers a stream.
CREATE FUNCTION eventstore.is_closed(p_tenant text, p_stream text)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_prefix text;
BEGIN
    SELECT prefix INTO v_prefix FROM eventstore.closed_prefixes
    WHERE tenant = p_tenant AND prefix <= p_stream ORDER BY prefix DESC LIMIT 1;
    RETURN FOUND AND starts_with(p_stream, v_prefix);
END
$$;

-- Raises the error for one of the gate's refusals.
CREATE FUNCTION eventstore.refuse(p_tenant text, p_refusal text, p_stream text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    CASE p_refusal
    WHEN 'closed' THEN
        RAISE EXCEPTION USING ERRCODE = 'ES006', MESSAGE =
            'stream ' || to_json(p_stream) || ' lies under a prefix that was erased and closed';
    WHEN 'superseded', 'done' THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_stream, 0, 0, 'another attempt has taken up its key', 0
        );
    ELSE
        RAISE EXCEPTION USING ERRCODE = 'ES005', MESSAGE = p_refusal,
            DETAIL = json_build_object('stream', p_stream);
    END CASE;
END
$$;

-- Links a turn to the streams that it claims, so that their erasure finds it. Says whether one was
-- erased since the turn read it. p_rows are the claims' locked rows.
CREATE FUNCTION eventstore.link_turn(
    p_tenant text, p_turn uuid, p_stream text, p_claims eventstore.claim_v1[],
    p_rows eventstore.streams[], p_only_read text[] DEFAULT NULL
)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_erased boolean := false;
    v_claim  eventstore.claim_v1;
    v_seen   bigint;
    v_only jsonb := coalesce(
        (SELECT jsonb_object_agg(name, true) FROM unnest(p_only_read) AS name), '{}'
    );
BEGIN
    FOR i IN 1 .. cardinality(p_claims) LOOP
        v_claim := p_claims[i];
        v_seen := CASE WHEN v_only ? v_claim.stream THEN v_claim.version END;
        IF v_claim.stream <> p_stream THEN
            INSERT INTO eventstore.turn_streams VALUES (p_tenant, v_claim.stream, p_turn, v_seen)
            ON CONFLICT DO NOTHING;
        END IF;

        IF v_claim.head IS DISTINCT FROM (p_rows[i]).head AND v_claim.version IS NOT NULL THEN
            -- A redaction's body lists the versions that it destroyed, oldest first.
            v_erased := v_erased OR EXISTS (
                SELECT FROM eventstore.events
                WHERE tenant = p_tenant AND stream = v_claim.stream AND version > v_claim.version
                  AND kind IN ('erase', 'redact')
                  AND (kind = 'erase' OR v_seen IS NULL OR (body::jsonb ->> 0)::bigint <= v_seen)
            ) OR v_claim.version > 0 AND NOT EXISTS (
                SELECT FROM eventstore.events
                WHERE tenant = p_tenant AND stream = v_claim.stream AND version = v_claim.version
                  AND hash = v_claim.head
            );
        END IF;
    END LOOP;
    RETURN v_erased;
END
$$;

-- Locks a writer's streams and its run until the transaction ends, so that no erasure and no stop
-- can come between this answer and what the writer stores. p_claims is sorted by name, and has
-- every stream that the writer has touched.
--
--   o_rows     each claim's row
--   o_erased   what it read has been erased, so whatever it derived must be stored without content
--   o_refusal  why it may commit and begin nothing more: closed, cancelled, interrupted, done or
--              superseded. Unless it is closed, it may still record what has happened.
--   o_stream   the stream to name in that refusal
--   o_saves    how many saves its run has; NULL if there is no run
--
-- A turn that has outlived its tenant may store nothing at all, so that is an error.
CREATE FUNCTION eventstore.gate(
    p_tenant text, p_writer eventstore.writer, p_claims eventstore.claim_v1[], p_prefixes text[],
    p_timeout_ms integer,
    OUT o_rows eventstore.streams[], OUT o_erased boolean, OUT o_refusal text, OUT o_stream text,
    OUT o_saves bigint
)
LANGUAGE plpgsql AS $$
DECLARE
    v_claim eventstore.claim_v1 := p_claims[1];
    v_locks eventstore.claim_v1[];
    v_row   eventstore.streams;
    v_own   integer;
    v_run   eventstore.runs;
    v_same  boolean;  -- Every stream is as the writer read it.
BEGIN
    -- 1. The streams. One that exists and that nobody holds needs neither an order nor a timeout.
    IF cardinality(p_claims) = 1 AND p_prefixes IS NULL
        AND (v_claim.checked OR v_claim.changes IS NOT NULL)
        AND p_writer.mode IS DISTINCT FROM 'held'
    THEN
        -- Most turns touch one stream and find it as they read it, so no erasure has come since. A
        -- closing one may have come while they opened.
        SELECT ARRAY[s], false,
               head = v_claim.head AND p_writer.generation IS NOT NULL AND starts_with(name, (
                   SELECT prefix FROM eventstore.closed_prefixes
                   WHERE tenant = p_tenant AND prefix <= v_claim.stream ORDER BY prefix DESC LIMIT 1
               )) IS NOT TRUE
        INTO o_rows, o_erased, v_same FROM eventstore.streams AS s
        WHERE tenant = p_tenant AND name = v_claim.stream AND version > 0
        FOR NO KEY UPDATE SKIP LOCKED;
        IF v_same AND p_writer.key IS NULL AND NOT p_writer.has_saved THEN
            RETURN;
        END IF;
    END IF;
    IF p_writer.mode = 'held' THEN
        FOREACH v_claim IN ARRAY p_claims LOOP
            SELECT * INTO v_row FROM eventstore.streams
            WHERE tenant = p_tenant AND name = v_claim.stream;
            o_rows := o_rows || v_row;
        END LOOP;
    ELSIF o_rows IS NULL THEN
        v_locks := p_claims;
        -- The writer's own stream needs a row on which to meet its erasure. A check gives it one.
        FOR i IN 1 .. cardinality(p_claims) LOOP
            v_claim := p_claims[i];
            CONTINUE WHEN v_claim.stream IS DISTINCT FROM p_writer.stream;
            v_own := i;
            IF NOT v_claim.checked AND coalesce(v_claim.version, 0) = 0 THEN
                PERFORM FROM eventstore.streams WHERE tenant = p_tenant AND name = v_claim.stream;
                v_claim.checked := NOT FOUND;
                v_locks[i] := v_claim;
            END IF;
        END LOOP;
        o_rows := eventstore.lock_claims(p_tenant, v_locks, p_prefixes, p_timeout_ms);
        IF (o_rows[v_own]).name IS NULL AND coalesce((p_claims[v_own]).version, 0) = 0
            AND v_own IS NOT NULL
        THEN
            RAISE serialization_failure USING MESSAGE = 'the stream''s row was deleted meanwhile';
        END IF;
    END IF;

    -- 2. The run.
    o_stream := p_writer.stream;
    IF p_writer.key IS NOT NULL THEN
        v_run := eventstore.lock_run(p_tenant, p_writer.key, p_timeout_ms);
        o_saves := v_run.saves;
        o_stream := coalesce(o_stream, v_run.stream);
        IF v_run.status = 'cancelled' OR v_run.status = 'interrupted' AND p_writer.stream IS NOT NULL
        THEN
            o_refusal := v_run.status;
        ELSIF v_run.status = 'done' AND p_writer.turn_id IS NOT NULL THEN
            o_refusal := 'done';
        ELSIF (v_run.status, v_run.error, v_run.turn_id) = ('failed', 'Stalled', p_writer.turn_id) THEN
            o_refusal := 'superseded';  -- Its stream's next run may have started.
        ELSIF p_writer.mode = 'queue' AND v_run.turn_id <> p_writer.turn_id THEN
            PERFORM FROM eventstore.leases
            WHERE tenant = p_tenant AND stream = p_writer.stream AND holder = p_writer.turn_id;
            o_refusal := CASE WHEN NOT FOUND THEN 'superseded' END;
        END IF;
    END IF;

    IF v_same AND NOT p_writer.has_saved THEN
        RETURN;
    END IF;

    -- 3. Closed prefixes.
    o_erased := false;
    v_same := true;
    FOR i IN 1 .. cardinality(p_claims) LOOP
        v_claim := p_claims[i];
        v_same := v_same AND (v_claim.head = (o_rows[i]).head) IS TRUE;
        IF (v_claim.changes IS NOT NULL OR v_claim.stream = p_writer.stream)
            AND eventstore.is_closed(p_tenant, v_claim.stream)
        THEN
            o_erased := true;
            o_refusal := 'closed';
            o_stream := v_claim.stream;
        END IF;
    END LOOP;
    IF p_writer.turn_id IS NULL OR o_refusal = 'closed' THEN
        RETURN;
    END IF;

    -- 4. The tenant. Locked streams that are as the turn read them prove that it is the same.
    IF p_writer.generation IS NOT NULL AND (NOT v_same OR p_writer.mode = 'held') THEN
        PERFORM FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_writer.stream AND generation = p_writer.generation
        FOR KEY SHARE;
        IF NOT FOUND THEN
            PERFORM eventstore.raise_conflict(
                p_tenant, p_writer.stream, 0, 0, 'its tenant was erased, or its history replaced'
            );
        END IF;
    END IF;

    -- 5. Erasures.
    IF NOT v_same OR cardinality(p_claims) > 1 THEN
        o_erased := eventstore.link_turn(
            p_tenant, p_writer.turn_id, p_writer.stream, p_claims, o_rows, p_writer.only_read
        ) OR o_erased;
    END IF;
    -- A stream that the turn only wrote to has no version to compare; its last part tells.
    IF p_writer.has_saved AND NOT o_erased THEN
        SELECT salt IS NULL INTO o_erased FROM eventstore.turns
        WHERE tenant = p_tenant AND id = p_writer.turn_id ORDER BY part DESC LIMIT 1;
        o_erased := o_erased IS TRUE;
    END IF;
END
$$;

-- Holds streams and prefixes until the caller's transaction ends. Read in a later statement: one
-- that waited for a row sees the new row, but the old events.
--
-- Erasures, forks and imports need p_exclusive. A turn in lock mode does without, so that other
-- turns can still record their calls and their failures.
CREATE FUNCTION eventstore.lock_v2(
    p_tenant text, p_streams text[], p_prefixes text[], p_exclusive boolean, p_timeout_ms integer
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
            IF p_exclusive THEN
                PERFORM FROM eventstore.streams
                WHERE tenant = p_tenant AND name = v_name FOR UPDATE;
            ELSE
                PERFORM FROM eventstore.streams
                WHERE tenant = p_tenant AND name = v_name FOR NO KEY UPDATE;
            END IF;
            EXIT WHEN FOUND;
            PERFORM eventstore.give_row(p_tenant, v_name, v_absent);
        END LOOP;
    END LOOP;
END
$$;

-- lock_v2, exclusively.
CREATE FUNCTION eventstore.lock_v1(
    p_tenant text, p_streams text[], p_prefixes text[], p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM eventstore.lock_v2(p_tenant, p_streams, p_prefixes, true, p_timeout_ms);
END
$$;

-- ------------------------------------- sql/0008/04_open.sql --------------------------------------

-- What a keyed turn tells its run as it opens.
CREATE TYPE eventstore.attempt_v1 AS (
    stream     text,
    actor      text,
    wait       interval, -- How much longer it may wait for a lease.
    duration   interval, -- How long it then counts as alive; NULL if its lease tells.
    is_retry   boolean,  -- Nobody has asked anew, so it does not take up an interrupted run.
    worker     uuid,     -- The claim of the handler that opens it, which must still stand.
    generation uuid      -- What the attempt before it found, which an erasure of the tenant ends.
);

-- Notes that an attempt waits or, with p_opens, begins. p_run is the locked row, if there is one.
CREATE FUNCTION eventstore.begin_attempt(
    p_tenant text, p_key text, p_turn uuid, p_attempt eventstore.attempt_v1, p_run eventstore.runs,
    p_opens boolean, p_saves bigint, p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = 0
AS $$
DECLARE
    v_now      timestamptz := clock_timestamp();
    v_status   text := CASE WHEN p_opens THEN 'running' ELSE 'queued' END;
    v_deadline timestamptz := v_now + CASE WHEN p_opens THEN p_attempt.duration
                                           ELSE p_attempt.wait END;
    v_started  timestamptz := CASE WHEN p_opens THEN v_now END;
    v_origin   text := eventstore.key_origin(p_key);
    v_stream   text := p_run.stream;
    v_others   jsonb := p_run.displaced;
    v_unused   text := eventstore.limit_lock_wait(p_timeout_ms);
BEGIN
    IF p_run.key IS NULL THEN
        -- Unless the turn has just taken a lease, nothing else holds off an erasure of the tenant.
        IF p_attempt.duration IS NOT NULL OR NOT p_opens THEN
            PERFORM FROM eventstore.leases
            WHERE tenant = p_tenant AND stream = p_attempt.stream FOR KEY SHARE;
        END IF;
        INSERT INTO eventstore.runs (
            tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at,
            turn_id, deadline, actor
        ) VALUES (
            p_tenant, p_key, p_attempt.stream, v_origin, v_status, p_opens::integer, p_saves, v_now,
            v_started, p_turn, v_deadline, p_attempt.actor
        ) ON CONFLICT DO NOTHING;
        IF NOT FOUND THEN  -- Locking it now would be out of order.
            RAISE serialization_failure USING MESSAGE = 'the run was created meanwhile';
        END IF;
    ELSIF (p_run.worker_until > v_now OR p_run.worker = p_attempt.worker)
        AND p_run.status = 'running'
    THEN
        -- Its worker counts the attempts.
        UPDATE eventstore.runs SET turn_id = p_turn, deadline = NULL
        WHERE tenant = p_tenant AND key = p_key AND p_opens;
    ELSIF p_opens AND (p_run.turn_id, p_run.status) IS DISTINCT FROM (p_turn, 'running')
        OR NOT p_opens AND eventstore.status_now(p_tenant, p_run) NOT IN ('running', 'queued')
    THEN
        IF p_run.status <> 'running' OR NOT p_opens OR p_run.turn_id IS NULL THEN
            v_others := NULL;
        ELSIF eventstore.is_alive(p_tenant, v_stream, p_run.turn_id, p_run.deadline) THEN
            v_others := coalesce(v_others, '{}')
                || jsonb_build_object(p_run.turn_id, p_run.deadline);
        END IF;
        UPDATE eventstore.runs
        SET status = v_status, attempts = attempts + p_opens::integer, turn_id = p_turn,
            deadline = v_deadline, started_at = coalesce(started_at, v_started), ended_at = NULL,
            worker = NULL, worker_until = NULL, displaced = v_others,
            stream = CASE WHEN origin = 'submit' THEN stream ELSE p_attempt.stream END
        WHERE tenant = p_tenant AND key = p_key;
    END IF;
END
$$;

-- A turn that does not hold its stream's lease still needs that row's generation. A prune deletes
-- the idle lease of a stream without content, so this makes it look new. NULL if it is gone.
CREATE FUNCTION eventstore.keep_lease(p_tenant text, p_stream text, p_generation uuid)
RETURNS uuid LANGUAGE plpgsql AS $$
DECLARE
    v_now  timestamptz := clock_timestamp();
    v_kind text;
BEGIN
    SELECT kind INTO v_kind FROM eventstore.events WHERE tenant = p_tenant AND stream = p_stream
    ORDER BY version DESC LIMIT 1;
    IF v_kind <> 'erase' THEN
        RETURN p_generation;
    END IF;
    UPDATE eventstore.leases SET held_since = v_now, pace = '0'
    WHERE tenant = p_tenant AND stream = p_stream AND (holder IS NULL OR expires_at < v_now);
    RETURN (SELECT generation FROM eventstore.leases WHERE tenant = p_tenant AND stream = p_stream);
END
$$;

-- Opens a turn: takes a lease if one is asked for, looks up the key and the calls of p_work, notes
-- the attempt in its run, and reads. It returns the generation of the lease on p_own, the turn's
-- stream, and that stream's version if it is not among those to read.
--
-- The first row's `version` is the run's last_chunk.
--
-- Without p_work, the turn has more leases to take before it opens. Without p_timeout_ms and
-- p_attempt it writes nothing, since it is in a transaction that stays open.
CREATE FUNCTION eventstore.open_v3(
    p_tenant text, p_turn uuid, p_key text, p_commit uuid, p_work text, p_own text,
    p_lease eventstore.lease_v1, p_attempt eventstore.attempt_v1, p_timeout_ms integer,
    p_streams text[], p_versions bigint[], p_heads bytea[], p_prefixes text[],
    p_window_bytes bigint, p_window_fragments bigint
)
RETURNS SETOF eventstore.open_row_v2 LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_row     eventstore.open_row_v2;
    v_now     timestamptz := clock_timestamp();
    v_created boolean := false;
    v_run     eventstore.runs;
    v_opens   boolean;
    v_void    boolean;
    v_is_old  boolean;
    v_queue   text;
    v_unused  text;
BEGIN
    -- A run is locked before a lease, and after the lock under which a lease's row is made.
    IF p_key IS NOT NULL THEN
        SELECT * INTO v_run FROM eventstore.runs WHERE tenant = p_tenant AND key = p_key;
        IF FOUND AND p_attempt.stream IS NOT NULL THEN
            v_created := eventstore.create_leases(
                p_tenant, array_remove(ARRAY[p_attempt.stream, p_lease.stream], NULL), p_timeout_ms
            );
            v_run := eventstore.lock_run(p_tenant, p_key, p_timeout_ms);
        END IF;
        IF v_run.status = 'cancelled'
            OR v_run.status = 'interrupted' AND (p_attempt.is_retry OR v_run.turn_id = p_turn)
        THEN
            PERFORM eventstore.refuse(
                p_tenant,
                CASE WHEN eventstore.is_closed(p_tenant, p_own) THEN 'closed' ELSE v_run.status END,
                coalesce(p_attempt.stream, p_own, p_streams[1])
            );
        ELSIF p_attempt.worker IS NOT NULL
            AND (p_attempt.worker IS DISTINCT FROM v_run.worker OR v_run.status = 'queued')
        THEN
            PERFORM eventstore.refuse(p_tenant, 'interrupted', p_attempt.stream);
        ELSIF p_attempt.generation IS NOT NULL THEN
            PERFORM FROM eventstore.leases
            WHERE tenant = p_tenant AND stream = p_attempt.stream
              AND generation = p_attempt.generation;
            IF NOT FOUND THEN
                PERFORM eventstore.refuse(p_tenant, 'interrupted', p_attempt.stream);
            END IF;
        END IF;
        -- If this attempt dies, a worker must find the run again.
        IF v_run.origin = 'submit' AND v_run.status IN ('failed', 'interrupted')
            AND p_attempt.stream IS NOT NULL
        THEN
            v_queue := v_run.stream;
            PERFORM eventstore.enqueue(p_tenant, v_queue, v_now, p_timeout_ms);
        END IF;
    END IF;

    -- Most turns find their own stream free.
    IF p_lease.stream = p_own AND NOT p_lease.shared THEN
        UPDATE eventstore.leases
        SET holder = p_turn, held_since = v_now, expires_at = v_now + p_lease.ttl, key = p_key,
            reserved = p_lease.reserved, interruptible = p_lease.interruptible
        WHERE tenant = p_tenant AND stream = p_own AND holder IS NULL AND first_ticket > last_ticket
          AND starts_with(p_own, (  -- is_closed, without the cost of a statement.
              SELECT prefix FROM eventstore.closed_prefixes
              WHERE tenant = p_tenant AND prefix <= p_own ORDER BY prefix DESC LIMIT 1
          )) IS NOT TRUE
        RETURNING generation INTO v_row.generation;
    END IF;

    IF v_row.generation IS NULL THEN
        IF eventstore.is_closed(p_tenant, p_own) THEN
            PERFORM eventstore.refuse(p_tenant, 'closed', p_own);
        END IF;
        IF p_timeout_ms IS NOT NULL THEN
            v_created := eventstore.create_leases(
                p_tenant, array_remove(ARRAY[p_own, p_lease.stream], NULL), p_timeout_ms
            ) OR v_created;
        END IF;
        SELECT generation, pace > '0' OR holder IS NOT NULL OR held_since < v_now - interval '1 h'
        INTO v_row.generation, v_is_old FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_own;
        IF v_is_old AND p_timeout_ms IS NOT NULL AND p_own IS DISTINCT FROM p_lease.stream THEN
            v_row.generation := eventstore.keep_lease(p_tenant, p_own, v_row.generation);
        END IF;
        IF v_row.generation IS NULL AND p_own IS NOT NULL THEN
            RAISE serialization_failure USING MESSAGE = 'the tenant was erased meanwhile';
        END IF;
        IF p_lease.stream IS NOT NULL THEN
            SELECT * INTO v_row.ticket, v_row.place, v_row.sleep
            FROM eventstore.queue_for_lease(p_tenant, p_lease, p_turn, p_key);
        END IF;
    END IF;
    -- A crash may take back a lease or an attempt, but not a generation: the turn would be refused.
    IF (p_lease.stream IS NOT NULL OR p_attempt.stream IS NOT NULL) AND NOT v_created THEN
        v_unused := set_config('synchronous_commit', 'off', true);
    END IF;

    v_row.status := CASE WHEN v_row.place IS NULL THEN 'opened' ELSE 'wait' END;
    v_opens := v_row.status = 'opened' AND p_work IS NOT NULL;
    IF p_key IS NOT NULL OR p_work IS NOT NULL THEN
        SELECT turn_id, fingerprint = 'void' INTO v_row.earlier_turn, v_void
        FROM eventstore.find_commit(p_tenant, p_commit, p_key);
        IF v_void THEN  -- That id was only used up. A repeat has committed under the key, if at all.
            SELECT turn_id INTO v_row.earlier_turn
            FROM eventstore.find_commit(p_tenant, NULL, p_key);
        END IF;
        IF FOUND OR v_run.status = 'done' THEN  -- A handler may return without a commit.
            v_row.status := CASE WHEN v_opens THEN 'committed' ELSE v_row.status END;
        ELSE
            SELECT EXISTS (SELECT FROM eventstore.calls WHERE tenant = p_tenant AND key = p_work),
                   coalesce(v_run.saves, (
                       SELECT count(*) FROM eventstore.turns
                       WHERE tenant = p_tenant AND key = p_key AND outcome = 'saved'
                   ))
            INTO v_row.has_calls, v_row.saves;
            v_row.version := v_run.last_chunk;
            IF p_attempt.stream IS NOT NULL THEN
                PERFORM eventstore.begin_attempt(
                    p_tenant, p_key, p_turn, p_attempt, v_run, v_opens, v_row.saves, p_timeout_ms
                );
            END IF;
        END IF;
    END IF;
    IF p_own <> ALL (p_streams) THEN
        SELECT version, head INTO v_row.own_version, v_row.own_head FROM eventstore.streams
        WHERE tenant = p_tenant AND name = p_own;
    END IF;
    v_row.opened_at := clock_timestamp();
    RETURN NEXT v_row;
    IF v_row.status IN ('wait', 'committed') THEN
        RETURN;
    END IF;

    -- These are new statements, so they see all that the lease's last holder committed. The first
    -- answers the commonest read, of one stream that the client has, with no row.
    IF cardinality(p_streams) = 1 AND coalesce(p_prefixes, '{}') = '{}' THEN
        PERFORM FROM eventstore.streams
        WHERE tenant = p_tenant AND name = p_streams[1] AND head = p_heads[1];
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;
    RETURN QUERY
    SELECT NULL::text, NULL::bigint, NULL::bigint, NULL::interval, NULL::text, NULL::timestamptz,
           NULL::uuid, NULL::bigint, NULL::boolean, NULL::bigint, NULL::bytea, *
    FROM eventstore.read_v2(
        p_tenant, p_streams, p_versions, p_heads, p_prefixes, p_window_bytes, p_window_fragments
    );
END
$$;

-- ------------------------------------ sql/0008/05_commit.sql -------------------------------------

-- Whether `interrupt` has stopped a turn. One that comes later waits for this transaction.
CREATE FUNCTION eventstore.is_interrupted(p_tenant text, p_stream text, p_turn uuid)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_turns uuid[];
BEGIN
    SELECT interrupted INTO v_turns FROM eventstore.leases
    WHERE tenant = p_tenant AND stream = p_stream FOR SHARE;
    RETURN (p_turn = ANY (v_turns)) IS TRUE;
END
$$;

-- Stores one part of a turn's record, without its content if p_erased, and returns its seal.
CREATE FUNCTION eventstore.store_turn(
    p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_at timestamptz, p_erased boolean
)
RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE
    v_salt   uuid := gen_random_uuid();
    v_digest bytea := eventstore.turn_digest(v_salt, p_turn.text_digests, p_turn.body);
    v_seal   bytea := eventstore.turn_seal(
        p_turn.id, p_turn.part, p_turn.stream, p_turn.opened_at, p_at,
        p_turn.outcome, p_turn.mode, p_actor, p_turn.key, p_turn.facts, v_digest
    );
    v_stream text;
    v_text   text;
BEGIN
    IF p_erased THEN
        v_salt := NULL;
        p_turn.text_digests := NULL;
        p_turn.body := NULL;
    END IF;
    INSERT INTO eventstore.turns (
        tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode,
        actor, key, facts, seal, digest, texts, body
    ) VALUES (
        p_tenant, p_turn.id, p_turn.part, p_turn.opened_at, p_at, v_salt, p_turn.stream,
        p_turn.outcome, p_turn.mode, p_actor, p_turn.key, p_turn.facts, v_seal,
        CASE WHEN p_erased THEN v_digest END, p_turn.text_digests, p_turn.body
    );

    IF p_turn.text_digests IS NOT NULL THEN
        v_stream := p_turn.stream;
        -- Citus would copy a whole array into the plan of each statement that names it.
        FOR v_digest, v_text IN SELECT * FROM unnest(p_turn.text_digests, p_turn.text_bodies) LOOP
            LOOP
                -- The lock keeps an erasure from deleting a text that this record now needs.
                PERFORM FROM eventstore.texts
                WHERE tenant = p_tenant AND stream = v_stream AND digest = v_digest FOR KEY SHARE;
                EXIT WHEN FOUND;
                INSERT INTO eventstore.texts VALUES (p_tenant, v_stream, v_digest, v_text)
                ON CONFLICT DO NOTHING;
                EXIT WHEN FOUND;
            END LOOP;
        END LOOP;
    END IF;
    RETURN v_seal;
END
$$;

-- Refuses a part that leaves texts to an earlier turn whose record is gone. The gate's lock on the
-- stream keeps a prune from those texts until this part is there to borrow them.
CREATE FUNCTION eventstore.check_lender(p_tenant text, p_stream text, p_lender uuid)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM eventstore.turns WHERE tenant = p_tenant AND id = p_lender AND part = 0;
    IF NOT FOUND THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_stream, 0, 0, 'the turn whose texts it shares was pruned', 0
        );
    END IF;
END
$$;

-- Compares and sets a locked run, for a save or for its last commit. p_saves is the gate's count.
CREATE FUNCTION eventstore.advance_run(
    p_tenant text, p_turn eventstore.turn_v2, p_key text, p_saves bigint, p_at timestamptz,
    p_has_output boolean, p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_known      bigint := p_turn.saves_seen + p_turn.part;
    v_run        eventstore.runs;
    v_last_chunk bigint;
BEGIN
    IF p_saves IS NULL THEN
        -- Work without a key needs a row only once it saves, for a repeat to meet it on.
        IF p_turn.outcome <> 'saved' AND eventstore.key_origin(p_key) = 'own' THEN
            RETURN;
        END IF;
        PERFORM eventstore.adopt_run(p_tenant, p_key, p_turn.stream, p_turn.id);
        v_run := eventstore.lock_run(p_tenant, p_key, p_timeout_ms);
        IF v_run.status IN ('cancelled', 'done') THEN
            RAISE serialization_failure USING MESSAGE = 'the run has ended meanwhile';
        END IF;
        p_saves := v_run.saves;
    END IF;
    -- Refuse if another attempt under this key has saved since this turn opened.
    IF p_saves > v_known THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_turn.stream, 0, 0, 'another attempt under its key has saved', 0
        );
    END IF;

    IF p_turn.outcome = 'saved' THEN
        -- If an attempt beside this one has failed, the run goes on in this one.
        UPDATE eventstore.runs
        SET saves = p_saves + 1, ended_at = NULL,
            turn_id = CASE WHEN status = 'failed' THEN p_turn.id ELSE turn_id END,
            status = CASE WHEN status = 'failed' THEN 'running' ELSE status END
        WHERE tenant = p_tenant AND key = p_key RETURNING last_chunk INTO v_last_chunk;
    ELSE
        UPDATE eventstore.runs
        SET status = 'done', ended_at = p_at, turn_id = p_turn.id,
            error = NULL, error_message = NULL
        WHERE tenant = p_tenant AND key = p_key RETURNING last_chunk INTO v_last_chunk;
    END IF;
    IF v_last_chunk > 0 THEN
        PERFORM eventstore.settle_output(p_tenant, p_key, p_turn, p_saves, p_has_output);
    END IF;
END
$$;

-- The one way to write events. It needs READ COMMITTED: each statement must see what committed
-- while the one before it waited for a lock.
--
-- p_claims is sorted by name, and p_changes is in their order. p_resent says that this id may have
-- been sent before. Returns the version and head of each written stream and, for a lone adjustment,
-- its count. If the id or key has committed before, it writes nothing and returns those of the
-- earlier commit, which it describes.
--
-- p_lender is for check_lender, and p_has_output for settle_output.
CREATE FUNCTION eventstore.commit_v3(
    p_tenant      text,
    p_id          uuid,
    p_resent      boolean,
    p_key         text,
    p_fingerprint bytea,
    p_actor       text,
    p_metadata    text,
    p_claims      eventstore.claim_v1[],
    p_prefixes    text[],
    p_uses        eventstore.use_v1[],
    p_changes     eventstore.change_v1[],
    p_turn        eventstore.turn_v2,
    p_only_read   text[],
    p_lender      uuid,
    p_has_output  boolean,
    p_timeout_ms  integer,
    OUT o_versions bigint[],
    OUT o_heads    bytea[],
    OUT o_count    bigint,
    OUT o_earlier_id          text,
    OUT o_earlier_turn        text,
    OUT o_earlier_fingerprint bytea,
    OUT o_earlier_streams     text[]
)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
SET lock_timeout = 0
AS $$
DECLARE
    v_key     text := coalesce(p_key, p_turn.key);  -- A save has a key, but does not use it up.
    v_gate    record;
    v_look    boolean;
    v_rows    eventstore.streams[];
    v_row     eventstore.streams;
    v_claim   eventstore.claim_v1;
    v_change  eventstore.change_v1;
    v_at      timestamptz;
    v_seal    bytea;
    v_salt    uuid;
    v_version bigint;
    v_head    bytea;
    v_unused  text;
    v_taken   integer := 0;
    v_streams text[] := '{}';
    v_sizes   integer[] := '{}';
BEGIN
    -- 1. Lock.
    v_gate := eventstore.gate(
        p_tenant,
        (p_turn.id, p_turn.stream, v_key, p_turn.mode, p_turn.generation, p_turn.part > 0,
         p_only_read)::eventstore.writer,
        p_claims, p_prefixes, p_timeout_ms
    );
    v_rows := v_gate.o_rows;

    -- 2. A repeat gets its first answer, whatever has happened since. The locks have made it
    -- wait for an original still in flight; one on other streams meets it in step 5. So does the
    -- end of an open run whose key a plain write has taken, unless a check could refuse it first.
    v_look := p_resent OR v_key IS NOT NULL AND (
        p_key IS NULL OR p_turn.generation IS NULL
        OR v_gate.o_saves IS NULL OR v_gate.o_refusal IS NOT NULL
        OR cardinality(p_claims) > 1 OR p_prefixes IS NOT NULL
        OR (p_claims[1]).version IS DISTINCT FROM (v_rows[1]).version
    );
    IF v_key IS NOT NULL AND NOT v_look THEN
        FOREACH v_change IN ARRAY p_changes LOOP
            v_look := v_look OR v_change.kind = 'adjust';
        END LOOP;
    END IF;
    IF v_look THEN
        SELECT c.versions, ends.heads, ends.count, c.id, c.turn_id, c.fingerprint, c.streams
        INTO o_versions, o_heads, o_count,
             o_earlier_id, o_earlier_turn, o_earlier_fingerprint, o_earlier_streams
        FROM eventstore.find_commit(p_tenant, p_id, v_key) AS c, LATERAL (
            SELECT array_agg(e.hash ORDER BY i) AS heads,
                   max((e.body::jsonb -> 'count')::bigint) FILTER (WHERE e.kind = 'adjust') AS count
            FROM generate_subscripts(c.streams, 1) AS i
            LEFT JOIN LATERAL (
                SELECT hash, kind, body FROM eventstore.events
                WHERE tenant = p_tenant AND stream = c.streams[i] AND version = c.versions[i]
                LIMIT 1
            ) AS e ON true
        ) AS ends;
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;

    -- 3. Check that the writer may go on, and that all that it read still holds.
    IF v_gate.o_refusal IS NOT NULL AND ((p_changes[1]).kind IN ('erase', 'redact')) IS NOT TRUE THEN
        PERFORM eventstore.refuse(p_tenant, v_gate.o_refusal, v_gate.o_stream);
    END IF;
    v_at := clock_timestamp();
    FOR i IN 1 .. cardinality(p_claims) LOOP
        v_claim := p_claims[i];
        v_row := v_rows[i];
        IF v_claim.checked AND (v_claim.version <> v_row.version OR v_claim.head <> v_row.head) THEN
            PERFORM eventstore.check_claim(
                p_tenant, v_claim, v_row.version, p_uses, ARRAY[p_turn.id]
            );
        END IF;
        -- Later than all that it builds on, even if the clock was set back.
        v_at := greatest(v_at, v_row.updated_at + interval '1 us');
    END LOOP;
    IF p_prefixes IS NOT NULL THEN
        PERFORM eventstore.check_prefixes(p_tenant, p_prefixes, p_claims);
    END IF;

    IF p_turn.id IS NOT NULL THEN
        IF v_key IS NOT NULL THEN
            PERFORM eventstore.advance_run(
                p_tenant, p_turn, v_key, v_gate.o_saves, v_at, p_has_output, p_timeout_ms
            );
        END IF;
        IF p_turn.defers_to IS NOT NULL THEN
            PERFORM eventstore.check_reservations(p_tenant, p_turn.defers_to, p_turn.id);
        END IF;
        IF p_lender IS NOT NULL THEN
            PERFORM eventstore.check_lender(p_tenant, p_turn.stream, p_lender);
        END IF;
        v_seal := eventstore.store_turn(p_tenant, p_turn, p_actor, v_at, v_gate.o_erased);
    END IF;

    -- 4. Append.
    o_versions := '{}';
    FOR i IN 1 .. cardinality(p_claims) LOOP
        v_claim := p_claims[i];
        CONTINUE WHEN v_claim.changes IS NULL;
        v_row := v_rows[i];
        v_version := v_row.version;
        v_head := v_row.head;

        FOR j IN v_taken + 1 .. v_taken + v_claim.changes LOOP
            v_change := p_changes[j];
            IF v_change.kind NOT IN ('add', 'put', 'unset')
                OR v_change.kind = 'add' AND v_change.name IS NOT NULL
            THEN
                -- After erase_tenant or a restore, the versions that it covers are of other events.
                IF v_change.kind = 'compact' AND v_claim.head IS NOT NULL THEN
                    PERFORM eventstore.check_history(p_tenant, v_claim, v_row.version);
                END IF;
                -- A summary's section is a use, so only the turn's own saves can lie in between.
                IF p_uses IS NOT NULL AND v_claim.checked AND v_change.seen = v_claim.version THEN
                    v_change.seen := v_row.version;
                END IF;
                v_change := eventstore.resolve_change(
                    p_tenant, v_claim.stream, v_change, v_row.version, v_version
                );
                CONTINUE WHEN v_change.kind IS NULL;
                IF v_change.kind = 'adjust' THEN
                    o_count := v_change.body::jsonb -> 'count';
                END IF;
            END IF;

            v_version := v_version + 1;
            v_salt := gen_random_uuid();
            v_head := eventstore.event_hash(
                v_head, v_claim.stream, v_version, v_at, p_id, p_turn.id, v_seal, p_actor,
                v_change.kind, v_change.section, v_change.origin,
                eventstore.event_digest(v_salt, v_change.name, p_metadata, v_change.body)
            );
            INSERT INTO eventstore.events (
                tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt,
                kind, section, name, actor, hash, turn_seal, metadata, body
            ) VALUES (
                p_tenant, v_claim.stream, v_version, v_at, v_change.origin, p_id, p_turn.id,
                v_salt, v_change.kind, v_change.section, v_change.name, p_actor, v_head, v_seal,
                p_metadata, v_change.body
            );
        END LOOP;

        IF v_version > v_row.version THEN
            UPDATE eventstore.streams SET version = v_version, head = v_head, updated_at = v_at
            WHERE tenant = p_tenant AND name = v_claim.stream;
        END IF;
        v_taken := v_taken + v_claim.changes;
        v_streams := v_streams || v_claim.stream;
        v_sizes := v_sizes || (v_version - v_row.version)::integer;
        o_versions := o_versions || v_version;
        o_heads := o_heads || v_head;
    END LOOP;

    -- 5. Use up the id and the key, which an open transaction may hold.
    IF p_key IS NOT NULL THEN
        v_unused := eventstore.limit_lock_wait(p_timeout_ms);
    ELSIF 0 = ANY (v_sizes) THEN
        p_fingerprint := NULL;  -- No event would lead an erasure of that stream here.
    END IF;
    INSERT INTO eventstore.commits (
        tenant, id, recorded_at, position, turn_id, key, fingerprint, streams, versions, sizes
    ) VALUES (
        p_tenant, p_id, v_at, CASE WHEN 0 < ANY (v_sizes) THEN NULL ELSE 0 END, p_turn.id, p_key,
        p_fingerprint, v_streams, o_versions, v_sizes
    );

    -- 6. Free the leases, and see that the turn was not interrupted. For most, one UPDATE does both.
    IF p_turn.releases = ARRAY[p_turn.stream] THEN
        UPDATE eventstore.leases
        SET holder = NULL, held_since = v_at, pace = (pace + (v_at - held_since)) / 2
        WHERE tenant = p_tenant AND stream = p_turn.stream AND holder = p_turn.id
          AND p_turn.id <> ALL (interrupted);
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;
    IF p_turn.releases IS NOT NULL THEN
        PERFORM eventstore.release_v2(p_tenant, p_turn.releases, p_turn.id, p_turn.poller);
    END IF;
    IF p_turn.mode = 'queue' AND eventstore.is_interrupted(p_tenant, p_turn.stream, p_turn.id) THEN
        PERFORM eventstore.refuse(p_tenant, 'interrupted', p_turn.stream);
    END IF;
END
$$;

-- Commits the event that accounts for a destruction, and returns its version.
CREATE FUNCTION eventstore.record_erasure(
    p_tenant text, p_id uuid, p_stream text, p_change eventstore.change_v1, p_actor text,
    p_timeout_ms integer
)
RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN (eventstore.commit_v3(
        p_tenant, p_id, false, NULL, NULL, p_actor, NULL,
        ARRAY[(p_stream, NULL, NULL, false, 1)::eventstore.claim_v1], NULL, NULL, ARRAY[p_change],
        NULL, NULL, NULL, false, p_timeout_ms
    )).o_versions[1];
END
$$;

-- ------------------------------------ sql/0008/06_records.sql ------------------------------------

-- Records a turn that ended without a commit, ends its attempt, and frees its leases. Says whether
-- it had been stopped, as then it must not be tried again.
CREATE FUNCTION eventstore.abandon_v3(
    p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_claims eventstore.claim_v1[],
    p_only_read text[], p_lender uuid, p_message text, p_retrying boolean, p_timeout_ms integer
)
RETURNS boolean LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_gate record;
    v_at   timestamptz;
BEGIN
    v_gate := eventstore.gate(
        p_tenant,
        (p_turn.id, p_turn.stream, p_turn.key, p_turn.mode, p_turn.generation, true,
         p_only_read)::eventstore.writer,
        p_claims, NULL, p_timeout_ms
    );
    SELECT greatest(clock_timestamp(), max(updated_at)) INTO v_at FROM unnest(v_gate.o_rows);

    IF p_turn.key IS NOT NULL THEN
        PERFORM eventstore.fail_attempt(
            p_tenant, p_turn.key, p_turn.id, eventstore.audit_json(p_turn.facts) ->> 'error',
            CASE WHEN NOT v_gate.o_erased THEN p_message END, p_retrying
        );
        -- It had opened just as its prefix was closed.
        IF v_gate.o_refusal = 'closed' THEN
            PERFORM eventstore.cancel_run_v1(p_tenant, p_turn.key, NULL, p_timeout_ms);
        END IF;
    END IF;

    IF p_lender IS NOT NULL THEN
        PERFORM eventstore.check_lender(p_tenant, p_turn.stream, p_lender);
    END IF;
    -- The client may not know whether its last commit landed. That commit would store the same
    -- part, so the primary key lets only one of the two in, and the record tells the truth.
    WHILE v_gate.o_refusal IS DISTINCT FROM 'closed' LOOP
        BEGIN
            PERFORM eventstore.store_turn(p_tenant, p_turn, p_actor, v_at, v_gate.o_erased);
            EXIT;
        EXCEPTION WHEN unique_violation THEN
            PERFORM FROM eventstore.turns
            WHERE tenant = p_tenant AND id = p_turn.id AND part = p_turn.part
              AND outcome = 'saved';
            EXIT WHEN NOT FOUND;
            p_turn.part := p_turn.part + 1;
        END;
    END LOOP;
    IF p_turn.releases IS NOT NULL THEN
        PERFORM eventstore.release_v2(p_tenant, p_turn.releases, p_turn.id, p_turn.poller);
    END IF;
    RETURN (v_gate.o_refusal IN ('cancelled', 'interrupted')) IS TRUE
        OR p_turn.mode = 'queue' AND eventstore.is_interrupted(p_tenant, p_turn.stream, p_turn.id);
END
$$;

-- An erased call of the same work and name, which may have been this very one.
CREATE FUNCTION eventstore.erased_call_with_same_name(p_tenant text, p_call eventstore.call_v1)
RETURNS SETOF eventstore.calls LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM eventstore.calls
    WHERE tenant = p_tenant AND key = p_call.key AND fingerprint IS NULL AND name = p_call.name
    LIMIT 1;
END
$$;

-- Stores a call's result, or that it begins, unless an attempt at the same work has. Returns the
-- row that counts, a result before a beginning, if that is not the result given. A stopped turn
-- still records what has happened, and o_refusal tells it to begin nothing more.
CREATE FUNCTION eventstore.record_call_v2(
    p_tenant text, p_call eventstore.call_v1, p_claims eventstore.claim_v1[], p_only_read text[],
    p_timeout_ms integer,
    OUT o_turn uuid, OUT o_number integer, OUT o_stage text, OUT o_body text, OUT o_refusal text
)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_gate   record;
    v_at     timestamptz;
    v_salt   uuid := gen_random_uuid();
    v_digest bytea := eventstore.call_digest(v_salt, p_call.fingerprint, p_call.body);
    v_seal   bytea;
BEGIN
    v_gate := eventstore.gate(
        p_tenant,
        (p_call.turn_id, p_call.stream, p_call.key, replace(p_call.mode, 'lock', 'held'),
         p_call.generation, true, p_only_read)::eventstore.writer,
        p_claims, NULL, p_timeout_ms
    );
    o_refusal := v_gate.o_refusal;
    IF o_refusal = 'closed' AND p_call.stage = 'returned' THEN  -- No attempt will ever need it.
        RETURN;
    ELSIF v_gate.o_saves IS NULL AND eventstore.key_origin(p_call.key) = 'key' THEN
        PERFORM eventstore.adopt_run(p_tenant, p_call.key, p_call.stream, p_call.turn_id);
    END IF;

    IF p_call.stage = 'began' THEN
        IF o_refusal IS NOT NULL THEN
            PERFORM eventstore.refuse(p_tenant, o_refusal, v_gate.o_stream);
        ELSIF v_gate.o_erased THEN  -- Without its fingerprint, it would keep no rival out.
            PERFORM eventstore.raise_conflict(
                p_tenant, p_call.stream, 0, 0, 'what the turn has read was erased'
            );
        END IF;
        SELECT turn_id, number, 'began' INTO o_turn, o_number, o_stage
        FROM eventstore.erased_call_with_same_name(p_tenant, p_call);
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;

    SELECT greatest(clock_timestamp(), max(updated_at)) INTO v_at FROM unnest(v_gate.o_rows);
    v_seal := eventstore.call_seal(
        p_call.turn_id, p_call.number, p_call.stream, v_at, p_call.key, p_call.name, p_call.stage,
        v_digest
    );
    IF v_gate.o_erased THEN
        v_salt := NULL;
        p_call.fingerprint := NULL;
        p_call.body := NULL;
    ELSE
        v_digest := NULL;
    END IF;
    INSERT INTO eventstore.calls VALUES (
        p_tenant, p_call.turn_id, p_call.number, v_at, v_salt, p_call.stream, p_call.key,
        p_call.name, p_call.stage, p_call.fingerprint, v_seal, v_digest, p_call.body
    ) ON CONFLICT DO NOTHING;
    IF NOT FOUND OR p_call.stage = 'began' THEN
        SELECT turn_id, number, stage, body INTO o_turn, o_number, o_stage, o_body
        FROM eventstore.calls
        WHERE tenant = p_tenant AND key = p_call.key AND fingerprint = p_call.fingerprint
        ORDER BY stage DESC LIMIT 1;
    END IF;

    IF p_call.stage = 'began' THEN
        -- The insert may have waited for an erasure to take its rival out of the way.
        PERFORM FROM eventstore.erased_call_with_same_name(p_tenant, p_call);
        IF FOUND THEN
            RAISE serialization_failure USING MESSAGE = 'a call was erased meanwhile';
        END IF;
        IF p_call.mode = 'queue'
            AND eventstore.is_interrupted(p_tenant, p_call.stream, p_call.turn_id)
        THEN
            PERFORM eventstore.refuse(p_tenant, 'interrupted', p_call.stream);
        END IF;
    END IF;
END
$$;

-- Why an attempt should start no further call, in the gate's words; NULL if it may. One that is
-- p_overdue no longer counts as alive, so any later attempt has taken its place.
CREATE FUNCTION eventstore.check_attempt_v1(
    p_tenant text, p_key text, p_turn uuid, p_overdue boolean
)
RETURNS text LANGUAGE plpgsql STABLE
SET enable_seqscan = off
AS $$
BEGIN
    RETURN (
        SELECT CASE WHEN status IN ('cancelled', 'interrupted', 'done') THEN status
                    WHEN p_overdue AND turn_id <> p_turn THEN 'superseded' END
        FROM eventstore.runs WHERE tenant = p_tenant AND key = p_key
    );
END
$$;

-- What earlier attempts at one work have left, by kind:
--
--   call      each call, oldest first
--   saved     the facts of a save, and
--   ended     of a turn's end, for each turn that saved or called
--   versions  in o_body, the events of p_stream that those saves wrote, as a multirange
CREATE FUNCTION eventstore.earlier_attempts_v1(p_tenant text, p_key text, p_stream text)
RETURNS TABLE (
    o_kind text, o_turn uuid, o_at timestamptz, o_number integer, o_name text, o_stage text,
    o_fingerprint bytea, o_body text
) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_saves  boolean;
    v_savers uuid[] := '{}';
    v_after  bigint;
    v_first  bigint;
    v_whole  boolean;
BEGIN
    o_kind := 'call';
    FOR o_turn, o_at, o_number, o_name, o_stage, o_fingerprint, o_body IN
        SELECT turn_id, recorded_at, number, name, stage, fingerprint, body FROM eventstore.calls
        WHERE tenant = p_tenant AND key = p_key AND fingerprint IS NOT NULL
        ORDER BY recorded_at, number
    LOOP
        RETURN NEXT;
    END LOOP;
    SELECT NULL, NULL, NULL, NULL INTO o_number, o_name, o_stage, o_fingerprint;

    FOR o_turn, v_saves IN
        SELECT id, bool_or(saved) FROM (
            SELECT turn_id AS id, false AS saved FROM eventstore.calls
            WHERE tenant = p_tenant AND key = p_key
            UNION ALL
            SELECT id, true FROM eventstore.turns
            WHERE tenant = p_tenant AND key = p_key AND outcome = 'saved'
        ) AS attempts GROUP BY id
    LOOP
        FOR o_kind, o_at, o_body, v_whole IN
            SELECT CASE outcome WHEN 'saved' THEN 'saved' ELSE 'ended' END, recorded_at, facts,
                   strpos(facts, '"incremental":true') = 0
            FROM eventstore.turns WHERE tenant = p_tenant AND id = o_turn ORDER BY part DESC
        LOOP
            RETURN NEXT;
            EXIT WHEN o_kind = 'saved' AND v_whole;  -- A save of 0.2.0 repeats the earlier ones.
        END LOOP;
        IF v_saves THEN
            v_savers := v_savers || o_turn;
            v_first := eventstore.audit_json(o_body) -> 'reads' -> p_stream;
            v_after := least(v_after, coalesce(v_first, 0));
        END IF;
    END LOOP;

    IF v_savers <> '{}' THEN
        SELECT 'versions', NULL, NULL, range_agg(int8range(version, version + 1))
        INTO o_kind, o_turn, o_at, o_body FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version > v_after
          AND turn_id = ANY (v_savers);
        RETURN NEXT;
    END IF;
END
$$;

-- ------------------------------------ sql/0008/07_erasure.sql ------------------------------------

-- A stream's runs are locked in the order of `key || ''`, which no index has. For the order of `key`,
-- the planner might walk all of the tenant's runs.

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
CREATE FUNCTION eventstore.destroy_calls_v1(p_tenant text, p_keys text[], p_timeout_ms integer)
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
CREATE FUNCTION eventstore.erase_v2(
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

-- Deletes all that a tenant has but its feed's last position. Returns how many streams it had.
CREATE FUNCTION eventstore.erase_tenant_v1(p_tenant text, p_timeout_ms integer)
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

-- ------------------------------------ sql/0008/08_copies.sql -------------------------------------

-- Forks and imports lock their streams themselves, and then pass the gate.

CREATE FUNCTION eventstore.gate_refusal(p_tenant text, p_stream text)
RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (eventstore.gate(
        p_tenant, (NULL, p_stream, NULL, 'held', NULL, false, NULL)::eventstore.writer,
        ARRAY[(p_stream, NULL, NULL, false, NULL)::eventstore.claim_v1], NULL, NULL
    )).o_refusal;
END
$$;

-- Sets a locked stream's row and counters from its events.
CREATE FUNCTION eventstore.settle_stream(p_tenant text, p_stream text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_last    record;
    v_counter record;
BEGIN
    IF eventstore.gate_refusal(p_tenant, p_stream) = 'closed' AND EXISTS (
        SELECT FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND salt IS NOT NULL AND kind <> 'erase'
    ) THEN
        PERFORM eventstore.refuse(p_tenant, 'closed', p_stream);
    END IF;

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

-- Carries out this database's erasures on turns that were just imported, and brings their runs up
-- to date. The arrays run in step: a turn, a stream that it touched, and the last erasure of that
-- stream which the export has itself.
CREATE FUNCTION eventstore.erase_imports_v1(
    p_tenant text, p_turns uuid[], p_streams text[], p_known bigint[], p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_stream text;
    v_known  bigint;
    v_ids    uuid[];
    v_cut    eventstore.events;
    v_key    text;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    FOR v_stream, v_known, v_ids IN
        SELECT stream COLLATE "C", max(known), array_agg(DISTINCT id)
        FROM unnest(p_turns, p_streams, p_known) AS touched (id, stream, known)
        GROUP BY 1 ORDER BY 1
    LOOP
        -- As for a turn's own record: an erasure has ended by now, or will find these rows. The
        -- stream may not be among the import's, so this alone is out of the order of locks.
        PERFORM FROM eventstore.streams WHERE tenant = p_tenant AND name = v_stream FOR KEY SHARE;
        FOR v_cut IN
            SELECT * FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND version > v_known
              AND kind IN ('erase', 'redact')
        LOOP
            PERFORM eventstore.repeat_erasure(p_tenant, v_cut, v_ids, p_timeout_ms);
        END LOOP;
        IF eventstore.gate_refusal(p_tenant, v_stream) = 'closed' AND EXISTS (
            SELECT FROM eventstore.turns
            WHERE tenant = p_tenant AND stream = v_stream AND salt IS NOT NULL
            UNION ALL
            SELECT FROM eventstore.calls
            WHERE tenant = p_tenant AND stream = v_stream AND salt IS NOT NULL
        ) THEN
            PERFORM eventstore.refuse(p_tenant, 'closed', v_stream);
        END IF;
    END LOOP;

    FOR v_key IN
        SELECT DISTINCT used.key FROM unnest(p_turns) AS imported (id), LATERAL (
            (SELECT key FROM eventstore.turns
             WHERE tenant = p_tenant AND id = imported.id ORDER BY part DESC LIMIT 1)
            UNION ALL
            (SELECT key FROM eventstore.calls
             WHERE tenant = p_tenant AND turn_id = imported.id ORDER BY number LIMIT 1)
        ) AS used
        WHERE used.key IS NOT NULL ORDER BY 1
    LOOP
        UPDATE eventstore.runs SET saves = NULL WHERE tenant = p_tenant AND key = v_key;
        IF NOT FOUND THEN  -- An export of 0.2.0 has no runs.
            CONTINUE WHEN eventstore.key_origin(v_key) = 'own'
                OR EXISTS (SELECT FROM eventstore.commits WHERE tenant = p_tenant AND key = v_key);
            PERFORM eventstore.adopt_run(p_tenant, v_key, NULL, NULL);
        END IF;
        PERFORM eventstore.lock_run(p_tenant, v_key, p_timeout_ms);
    END LOOP;
END
$$;

-- ---------------------------------- sql/0008/09_release_0_2.sql ----------------------------------

-- What replicas of 0.2.0 call. They pass the same gate, and keep the same rows of runs.

-- It does not say how long a turn without a lease may take, so that counts as stalled throughout.
CREATE FUNCTION eventstore.open_v2(
    p_tenant text, p_turn uuid, p_key text, p_commit uuid, p_work text, p_own text,
    p_lease eventstore.lease_v1, p_timeout_ms integer,
    p_streams text[], p_versions bigint[], p_heads bytea[], p_prefixes text[],
    p_window_bytes bigint, p_window_fragments bigint
)
RETURNS SETOF eventstore.open_row_v2 LANGUAGE plpgsql AS $$
DECLARE
    v_attempt eventstore.attempt_v1;
BEGIN
    IF p_key IS NOT NULL AND p_timeout_ms IS NOT NULL THEN
        v_attempt.stream := p_own;
        v_attempt.wait := '2 min';
        v_attempt.duration := CASE WHEN p_lease.stream IS NULL THEN interval '0' END;
    END IF;
    RETURN QUERY SELECT * FROM eventstore.open_v3(
        p_tenant, p_turn, p_key, p_commit, p_work, p_own, p_lease, v_attempt, p_timeout_ms,
        p_streams, p_versions, p_heads, p_prefixes, p_window_bytes, p_window_fragments
    );
END
$$;

CREATE FUNCTION eventstore.commit_v2(
    p_tenant text, p_id uuid, p_resent boolean, p_key text, p_fingerprint bytea, p_actor text,
    p_metadata text, p_claims eventstore.claim_v1[], p_prefixes text[], p_uses eventstore.use_v1[],
    p_changes eventstore.change_v1[], p_turn eventstore.turn_v2, p_timeout_ms integer,
    OUT o_versions bigint[], OUT o_heads bytea[], OUT o_count bigint, OUT o_earlier_id text,
    OUT o_earlier_turn text, OUT o_earlier_fingerprint bytea, OUT o_earlier_streams text[]
)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT * INTO o_versions, o_heads, o_count,
                  o_earlier_id, o_earlier_turn, o_earlier_fingerprint, o_earlier_streams
    FROM eventstore.commit_v3(
        p_tenant, p_id, p_resent, p_key, p_fingerprint, p_actor, p_metadata, p_claims, p_prefixes,
        p_uses, p_changes, p_turn, NULL, NULL, false, p_timeout_ms
    );
END
$$;

CREATE FUNCTION eventstore.abandon_v2(
    p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_claims eventstore.claim_v1[],
    p_timeout_ms integer
)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN eventstore.abandon_v3(
        p_tenant, p_turn, p_actor, p_claims, NULL, NULL, NULL, false, p_timeout_ms
    );
END
$$;

CREATE FUNCTION eventstore.record_call_v1(
    p_tenant text, p_call eventstore.call_v1, p_claims eventstore.claim_v1[], p_timeout_ms integer
)
RETURNS TABLE (o_turn uuid, o_number integer, o_stage text, o_body text) LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    SELECT c.o_turn, c.o_number, c.o_stage, c.o_body
    FROM eventstore.record_call_v2(p_tenant, p_call, p_claims, NULL, p_timeout_ms) AS c
    WHERE c.o_turn IS NOT NULL;
END
$$;

-- This, check_lease and erased_namesake serve only statements that began before the upgrade.
CREATE FUNCTION eventstore.record_turn(
    p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_at timestamptz,
    p_claims eventstore.claim_v1[], p_rows eventstore.streams[]
)
RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE
    v_gate record := eventstore.gate(
        p_tenant, (p_turn.id, p_turn.stream, NULL, 'held', NULL, true, NULL)::eventstore.writer,
        p_claims, NULL, NULL
    );
BEGIN
    RETURN eventstore.store_turn(p_tenant, p_turn, p_actor, p_at, v_gate.o_erased);
END
$$;

-- ------------------------------------- sql/0008/10_views.sql -------------------------------------

-- Like visible_events, these read with the caller's rights.
DO $do$
BEGIN
    IF current_setting('server_version_num')::integer >= 150000 THEN
        CREATE VIEW eventstore.visible_runs WITH (security_invoker) AS TABLE eventstore.runs;
        CREATE VIEW eventstore.visible_leases WITH (security_invoker) AS TABLE eventstore.leases;
    ELSE
        CREATE FUNCTION eventstore.callers_runs() RETURNS SETOF eventstore.runs
        LANGUAGE sql STABLE PARALLEL SAFE AS 'TABLE eventstore.runs';
        CREATE FUNCTION eventstore.callers_leases() RETURNS SETOF eventstore.leases
        LANGUAGE sql STABLE PARALLEL SAFE AS 'TABLE eventstore.leases';
        CREATE VIEW eventstore.visible_runs AS SELECT * FROM eventstore.callers_runs();
        CREATE VIEW eventstore.visible_leases AS SELECT * FROM eventstore.callers_leases();
    END IF;
END
$do$;

CREATE VIEW eventstore.audit_runs AS
SELECT r.tenant, r.key, r.stream, r.actor,
       eventstore.run_status(
           r.status, r.origin, r.turn_id, r.deadline, r.worker_until, l.holder, l.expires_at,
           statement_timestamp()
       ) AS status,
       r.origin = 'submit' AS submitted, r.attempts, r.turn_id, r.error, r.error_message,
       eventstore.audit_json(r.input) AS input,
       coalesce(eventstore.audit_json(r.result), eventstore.audit_json(t.body) -> 'result') AS result,
       r.submitted_at, r.started_at, r.ended_at
FROM eventstore.visible_runs AS r
LEFT JOIN eventstore.visible_leases AS l ON l.tenant = r.tenant AND l.stream = r.stream
LEFT JOIN eventstore.visible_turns AS t ON t.tenant = r.tenant AND t.id = r.turn_id
    AND t.outcome = 'committed'
WHERE r.origin <> 'own';

-- --------------------------------- sql/0009/01_subscriptions.sql ---------------------------------

COMMENT ON COLUMN eventstore.subscriptions.delivery_id IS
    'The last request to count an attempt, which may be resent.';

COMMENT ON COLUMN eventstore.subscriptions.skip_id IS 'The last request that skipped a batch.';

CREATE FUNCTION eventstore.poll_subscriptions_v1(p_tenant text, p_names text[])
RETURNS TABLE (o_name text, o_holder text, o_leased boolean) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT name, holder::text, (expires_at > statement_timestamp()) IS TRUE
    FROM eventstore.subscriptions WHERE tenant = p_tenant AND name = ANY (p_names);
END
$$;

COMMENT ON FUNCTION eventstore.poll_subscriptions_v1 IS
    'The last consumer of each of these subscriptions, and whether its lease still runs.';

-- ------------------------------------ sql/0009/02_queues.sql -------------------------------------

-- Submitted runs wait in `runs`. A worker finds them through `queues`, which has a row for a stream
-- and not for a run, so that a long queue on one stream costs the others nothing.
--
-- A queue's row is locked after its runs'. Only what opens or reopens a run waits for one.

-- Each stream's open runs, in the order in which they go.
CREATE INDEX runs_waiting ON eventstore.runs (tenant, stream, due_at, submitted_at)
    WHERE origin = 'submit' AND status IN ('queued', 'running');

CREATE TABLE eventstore.queues (
    tenant     text COLLATE "C" NOT NULL,
    stream     text COLLATE "C" NOT NULL,
    look_at    timestamptz NOT NULL,        -- When a worker should look next. It may be too early,
                                            -- so whatever ends a run need not know of this table.
    unfinished boolean NOT NULL,            -- A run that is due was open at the last look.
    key        text COLLATE "C",            -- The run that was claimed last.
    PRIMARY KEY (tenant, stream)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);

CREATE INDEX queues_due ON eventstore.queues (tenant, look_at);

-- A run as `submit` and a worker get it.
CREATE TYPE eventstore.run_v1 AS (
    key           text,
    stream        text,
    actor         text,
    input         text,
    status        text,
    attempts      integer,
    error         text,
    error_message text,
    turn_id       uuid,
    submitted_at  timestamptz,
    started_at    timestamptz,
    ended_at      timestamptz
);

CREATE FUNCTION eventstore.describe_run(run eventstore.runs)
RETURNS eventstore.run_v1 LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$
    SELECT run.key, run.stream, run.actor, run.input, run.status, run.attempts, run.error,
           run.error_message, run.turn_id, run.submitted_at, run.started_at, run.ended_at
$$;

-- Has a worker look at a stream by p_at, and holds the queue until the transaction ends.
CREATE FUNCTION eventstore.enqueue(
    p_tenant text, p_stream text, p_at timestamptz, p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = 0
AS $$
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    INSERT INTO eventstore.queues AS queue VALUES (p_tenant, p_stream, p_at, false, NULL)
    ON CONFLICT (tenant, stream) DO UPDATE SET look_at = least(queue.look_at, excluded.look_at);
END
$$;

-- The gate, for content that belongs to a run and to no turn. Returns its refusal.
CREATE FUNCTION eventstore.gate_for_run(
    p_tenant text, p_stream text, p_key text, p_timeout_ms integer
)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    v_writer eventstore.writer;
    v_claim  eventstore.claim_v1;
    v_gate   record;
BEGIN
    v_writer.stream := p_stream;
    v_writer.key := p_key;
    v_claim.stream := p_stream;
    v_claim.checked := false;
    v_gate := eventstore.gate(p_tenant, v_writer, ARRAY[v_claim], NULL, p_timeout_ms);
    RETURN v_gate.o_refusal;
END
$$;

-- Stores a queued run, unless the key has one. Returns the key's run for the client to compare, or
-- no row if work that has no run has used the key.
CREATE FUNCTION eventstore.submit_v1(
    p_tenant text, p_key text, p_stream text, p_input text, p_actor text, p_at timestamptz,
    p_timeout_ms integer
)
RETURNS SETOF eventstore.run_v1 LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_run eventstore.runs;
    v_now timestamptz;
BEGIN
    IF eventstore.gate_for_run(p_tenant, p_stream, p_key, p_timeout_ms) = 'closed' THEN
        PERFORM eventstore.refuse(p_tenant, 'closed', p_stream);
    END IF;
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);

    PERFORM FROM eventstore.runs WHERE tenant = p_tenant AND key = p_key;
    IF NOT FOUND AND (eventstore.infer_run(p_tenant, p_key)).key IS NULL
        AND NOT EXISTS (SELECT FROM eventstore.commits WHERE tenant = p_tenant AND key = p_key)
    THEN
        PERFORM eventstore.enqueue(
            p_tenant, p_stream, greatest(p_at, clock_timestamp()), p_timeout_ms
        );
        v_now := clock_timestamp();  -- Under the queue's lock, so in the order of the commits.
        INSERT INTO eventstore.runs (
            tenant, key, stream, origin, status, attempts, saves, last_chunk, submitted_at, due_at,
            actor, input
        ) VALUES (
            p_tenant, p_key, p_stream, 'submit', 'queued', 0, 0, 0, v_now,
            greatest(p_at, v_now), p_actor, p_input
        ) ON CONFLICT DO NOTHING;
    END IF;

    SELECT * INTO v_run FROM eventstore.runs
    WHERE tenant = p_tenant AND key = p_key AND origin = 'submit';
    IF FOUND THEN
        RETURN NEXT eventstore.describe_run(v_run);
    END IF;
END
$$;

-- Queues a run that failed or was interrupted again, behind its stream's other runs. Returns
-- `retried`, or what stands in the way: missing, not submitted, erased, or the run's status.
-- A handler that has yet to leave still holds the stream, but no longer speaks for the run.
CREATE FUNCTION eventstore.retry_run_v1(p_tenant text, p_key text, p_id uuid, p_timeout_ms integer)
RETURNS text LANGUAGE plpgsql
SET lock_timeout = 0
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_run    eventstore.runs := eventstore.lock_run(p_tenant, p_key, p_timeout_ms);
    v_stream text := v_run.stream;
    v_now    timestamptz := clock_timestamp();
BEGIN
    IF v_run.key IS NULL OR v_run.origin = 'own' THEN
        RETURN 'missing';
    ELSIF v_run.origin <> 'submit' THEN
        RETURN 'not submitted';
    ELSIF v_run.retry_id = p_id THEN
        RETURN 'retried';
    ELSIF v_run.status NOT IN ('failed', 'interrupted') THEN
        RETURN v_run.status;
    ELSIF v_run.input IS NULL THEN
        RETURN 'erased';
    END IF;
    PERFORM eventstore.enqueue(p_tenant, v_stream, v_now, p_timeout_ms);
    UPDATE eventstore.runs
    SET status = 'queued', due_at = v_now, retry_at = NULL, retry_id = p_id, ended_at = NULL,
        earlier_attempts = attempts, turn_id = NULL, deadline = NULL
    WHERE tenant = p_tenant AND key = p_key;
    RETURN 'retried';
END
$$;

-- Has a worker look at a run's stream, which the run may have been holding up. It waits for no
-- lock, and says whether it got through: the queue's holder may leave it as it was.
CREATE FUNCTION eventstore.wake_queue_v1(p_tenant text, p_key text)
RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off
AS $$
DECLARE
    v_now    timestamptz := clock_timestamp();
    v_stream text;
BEGIN
    SELECT stream INTO v_stream FROM eventstore.runs WHERE tenant = p_tenant AND key = p_key;
    PERFORM FROM eventstore.queues
    WHERE tenant = p_tenant AND stream = v_stream FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        PERFORM FROM eventstore.queues WHERE tenant = p_tenant AND stream = v_stream;
        RETURN NOT FOUND;
    END IF;
    UPDATE eventstore.queues SET look_at = least(look_at, v_now)
    WHERE tenant = p_tenant AND stream = v_stream;
    RETURN true;
END
$$;

-- How long a run waits after its attempts have failed: half a second, doubled each time.
CREATE FUNCTION eventstore.retry_pause(failures integer)
RETURNS interval LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT least(interval '0.25 s' * 2 ^ least(failures, 16), interval '5 min') $$;

-- The run that is next on a stream, or a row of NULLs.
CREATE FUNCTION eventstore.next_run(p_tenant text, p_stream text)
RETURNS eventstore.runs LANGUAGE plpgsql
SET enable_bitmapscan = off  -- Only a plain scan marks the entries of ended runs as dead.
SET enable_sort = off
AS $$
DECLARE
    v_run eventstore.runs;
BEGIN
    SELECT * INTO v_run FROM eventstore.runs
    WHERE tenant = p_tenant AND stream = p_stream AND origin = 'submit'
      AND status IN ('queued', 'running')
    ORDER BY due_at, submitted_at LIMIT 1;
    RETURN v_run;
END
$$;

-- Gives the worker p_worker the next run of each of these streams, where that may start now, and
-- otherwise notes when to look again. It waits for no lock. Sent twice, it gives the same runs.
CREATE FUNCTION eventstore.claim_runs_v1(
    p_tenant text, p_streams text[], p_worker uuid, p_ttl interval, p_attempts integer
)
RETURNS SETOF eventstore.run_v1 LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_now    timestamptz := clock_timestamp();
    v_soon   timestamptz := v_now + interval '0.1 s';
    v_stream text;
    v_last   text;
    v_key    text;
    v_run    eventstore.runs;
    v_failed integer;
    v_at     timestamptz;
BEGIN
    -- An attempt that a crash of the server forgets here has not saved or called either.
    PERFORM set_config('synchronous_commit', 'off', true);
    FOREACH v_stream IN ARRAY p_streams LOOP
        SELECT key, look_at INTO v_last, v_at FROM eventstore.queues
        WHERE tenant = p_tenant AND stream = v_stream FOR UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;

        -- A handler holds its stream until it returns, also after its run has ended.
        SELECT * INTO v_run FROM eventstore.runs
        WHERE tenant = p_tenant AND key = v_last AND worker_until > v_now;
        IF v_run.worker = p_worker THEN
            RETURN NEXT eventstore.describe_run(v_run);
            CONTINUE;
        ELSIF v_at > v_now THEN  -- Another worker was quicker.
            CONTINUE;
        ELSIF NOT FOUND THEN
            v_run := eventstore.next_run(p_tenant, v_stream);
        END IF;
        IF v_run.key IS NULL THEN
            DELETE FROM eventstore.queues WHERE tenant = p_tenant AND stream = v_stream;
            CONTINUE;
        END IF;

        v_key := v_run.key;
        SELECT * INTO v_run FROM eventstore.runs
        WHERE tenant = p_tenant AND key = v_key FOR NO KEY UPDATE SKIP LOCKED;
        v_failed := v_run.attempts - v_run.earlier_attempts;
        v_at := CASE
            WHEN NOT FOUND THEN v_soon
            WHEN v_run.worker_until > v_now THEN v_run.worker_until
            WHEN v_run.status NOT IN ('queued', 'running') THEN v_soon
            WHEN v_run.due_at > v_now THEN v_run.due_at
            -- A turn that no worker began has taken it up.
            WHEN v_run.deadline > v_now OR eventstore.status_now(p_tenant, v_run) = 'running'
                THEN v_soon
        END;
        IF v_at IS NULL AND v_run.input IS NULL THEN  -- That turn has died, after an erasure.
            UPDATE eventstore.runs SET status = 'interrupted', ended_at = v_now
            WHERE tenant = p_tenant AND key = v_key;
            v_at := v_now;
        ELSIF v_at IS NULL AND v_run.status = 'running' AND v_failed >= p_attempts THEN
            UPDATE eventstore.runs
            SET status = 'failed', ended_at = v_now, error = 'Stalled', worker = NULL,
                error_message = 'its worker died or fell silent', worker_until = NULL
            WHERE tenant = p_tenant AND key = v_key;
            v_at := v_now;
        ELSIF v_at IS NULL THEN
            v_at := greatest(v_run.retry_at, v_run.worker_until + eventstore.retry_pause(v_failed));
            IF (v_at > v_now) IS NOT TRUE THEN
                v_at := v_now + p_ttl;
                v_last := v_key;
                UPDATE eventstore.runs
                SET status = 'running', attempts = attempts + 1, worker = p_worker,
                    worker_until = v_at, started_at = coalesce(started_at, v_now), retry_at = NULL
                WHERE tenant = p_tenant AND key = v_key RETURNING * INTO v_run;
                RETURN NEXT eventstore.describe_run(v_run);
            END IF;
            v_at := least(v_at, v_now + p_ttl);  -- A `cancel` in a long pause may not get through.
        END IF;
        UPDATE eventstore.queues
        SET look_at = v_at, key = v_last, unfinished = (v_run.due_at > v_now) IS NOT TRUE
        WHERE tenant = p_tenant AND stream = v_stream;
    END LOOP;
END
$$;

-- Extends the claims that come with a ttl. Returns `renewed` for those, and `lost` for each claim
-- whose run was stopped or has another worker. A run that is locked is left for the next time:
-- nobody can take it over meanwhile. The arrays run in step.
CREATE FUNCTION eventstore.renew_claims_v1(
    p_tenant text, p_keys text[], p_workers uuid[], p_ttls interval[]
)
RETURNS TABLE (o_key text, o_worker uuid, o_outcome text) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_ttl   interval;
    v_until timestamptz;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    FOR o_key, o_worker, v_ttl IN SELECT * FROM unnest(p_keys, p_workers, p_ttls) LOOP
        PERFORM FROM eventstore.runs
        WHERE tenant = p_tenant AND key = o_key AND worker = o_worker
          AND status IN ('running', 'done');
        IF NOT FOUND THEN
            o_outcome := 'lost';
            RETURN NEXT;
        ELSIF v_ttl IS NOT NULL THEN
            PERFORM FROM eventstore.runs
            WHERE tenant = p_tenant AND key = o_key AND worker = o_worker
            FOR NO KEY UPDATE SKIP LOCKED;
            CONTINUE WHEN NOT FOUND;
            v_until := clock_timestamp() + v_ttl;
            UPDATE eventstore.runs SET worker_until = v_until
            WHERE tenant = p_tenant AND key = o_key;
            o_outcome := 'renewed';
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;

-- Lets go of a run whose handler has `returned`, `raised`, been `interrupted` in a turn, or been
-- `stopped` with its worker. A run that has ended, or was queued again, stays as it is.
--
-- p_content is the result or the error's message, and p_turns are the handler's turns under the key.
-- Returns false if the stream's queue was locked, and needs wake_queue_v1.
CREATE FUNCTION eventstore.release_run_v1(
    p_tenant text, p_key text, p_stream text, p_worker uuid, p_outcome text, p_error text,
    p_content text, p_turns uuid[], p_attempts integer, p_timeout_ms integer
)
RETURNS boolean LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_run    eventstore.runs;
    v_next   eventstore.runs;
    v_turn   uuid;
    v_failed integer;
    v_now    timestamptz;
BEGIN
    -- Looked up first, since the gate would give a stream's row back to a tenant that was erased.
    PERFORM FROM eventstore.runs WHERE tenant = p_tenant AND key = p_key AND worker = p_worker;
    IF NOT FOUND THEN
        RETURN eventstore.wake_queue_v1(p_tenant, p_key);  -- This may be a repeat.
    ELSIF p_content IS NOT NULL THEN
        IF eventstore.gate_for_run(p_tenant, p_stream, p_key, p_timeout_ms) IS NOT NULL THEN
            p_content := NULL;
        END IF;
    END IF;
    v_run := eventstore.lock_run(p_tenant, p_key, p_timeout_ms);
    IF v_run.worker IS DISTINCT FROM p_worker THEN
        RETURN true;
    ELSIF v_run.input IS NULL THEN  -- An erasure has been here since the claim.
        p_content := NULL;
    END IF;
    -- The content may tell of all that those turns read. A later erasure finds it by their records.
    FOREACH v_turn IN ARRAY p_turns LOOP
        EXIT WHEN p_content IS NULL;
        IF (
            SELECT salt IS NOT NULL AND outcome <> 'saved' FROM eventstore.turns
            WHERE tenant = p_tenant AND id = v_turn ORDER BY part DESC LIMIT 1
        ) IS NOT TRUE THEN
            p_content := NULL;
        END IF;
    END LOOP;
    -- The worker does not know of a turn that its handler has opened in a thread of its own.
    IF p_content IS NOT NULL AND v_run.turn_id <> ALL (p_turns) THEN
        v_turn := v_run.turn_id;
        PERFORM FROM eventstore.turns WHERE tenant = p_tenant AND id = v_turn AND salt IS NULL;
        p_content := CASE WHEN NOT FOUND THEN p_content END;
    END IF;

    v_now := clock_timestamp();
    v_failed := v_run.attempts - v_run.earlier_attempts;
    IF v_run.status = 'done' THEN
        v_run.result := CASE p_outcome WHEN 'returned' THEN p_content END;
    ELSIF v_run.status <> 'running' THEN
        NULL;
    ELSIF p_outcome = 'interrupted' THEN
        v_run.status := 'interrupted';
        v_run.ended_at := v_now;
    ELSIF p_outcome = 'returned' THEN
        v_run.status := 'done';
        v_run.ended_at := v_now;
        v_run.result := p_content;
        v_run.error := NULL;
        v_run.error_message := NULL;
    ELSE
        v_run.status := 'queued';
        v_run.turn_id := NULL;  -- A turn that is still winding down no longer speaks for the run.
        IF p_outcome = 'stopped' THEN
            v_run.attempts := v_run.attempts - 1;
            v_run.error := NULL;
            v_run.error_message := NULL;
        ELSE
            v_run.error := p_error;
            v_run.error_message := p_content;
            IF v_failed < p_attempts THEN
                v_run.retry_at := v_now + eventstore.retry_pause(v_failed);
            ELSE
                v_run.status := 'failed';
                v_run.ended_at := v_now;
            END IF;
        END IF;
    END IF;
    UPDATE eventstore.runs
    SET status = v_run.status, attempts = v_run.attempts, ended_at = v_run.ended_at,
        retry_at = v_run.retry_at, turn_id = v_run.turn_id, result = v_run.result,
        error = v_run.error, error_message = v_run.error_message, deadline = NULL, worker = NULL,
        worker_until = NULL
    WHERE tenant = p_tenant AND key = p_key;

    PERFORM FROM eventstore.queues
    WHERE tenant = p_tenant AND stream = p_stream FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    v_next := eventstore.next_run(p_tenant, p_stream);
    IF v_next.key IS NULL THEN
        DELETE FROM eventstore.queues WHERE tenant = p_tenant AND stream = p_stream;
    ELSE
        UPDATE eventstore.queues SET look_at = v_now WHERE tenant = p_tenant AND stream = p_stream;
    END IF;
    RETURN true;
END
$$;

-- ------------------------------------ sql/0009/03_chunks.sql -------------------------------------

-- A run's live output. Chunks are no events: they are outside the hashes, the feed and search, and
-- go ten minutes after their run has ended. Whoever changes a run's output holds the run's row.

CREATE TABLE eventstore.outputs (
    tenant    text COLLATE "C" NOT NULL,
    key       text COLLATE "C" NOT NULL,
    turn_id   uuid NOT NULL,                -- The attempt that writes it now.
    base      bigint NOT NULL,              -- That attempt's chunk n has the position base + n.
    last      bigint NOT NULL,
    saved     bigint NOT NULL,              -- The chunks up to here tell of what was saved,
    saving    bigint NOT NULL,              -- and those up to here too,
    saving_as bigint NOT NULL,              -- once the run has this many saves.
    destroyed boolean NOT NULL,             -- By an erasure; the attempt may add nothing more.
    look_at   timestamptz NOT NULL,         -- It cannot expire earlier.
    touched   jsonb NOT NULL,               -- For each stream that the chunks may tell of, the
                                            -- last version that they may tell of.
    PRIMARY KEY (tenant, key)
) WITH (fillfactor = 50);

CREATE INDEX outputs_expiring ON eventstore.outputs (tenant, look_at);

CREATE TABLE eventstore.chunks (
    tenant   text COLLATE "C" NOT NULL,
    key      text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    kind     text NOT NULL,
    data     text NOT NULL,                 -- JSON
    PRIMARY KEY (tenant, key, position)
);

-- What one attempt sends. It numbers its own chunks from 1, and so does the data of its `restart`.
CREATE TYPE eventstore.chunk_batch_v1 AS (
    key       text,
    turn_id   uuid,
    stream    text,
    saves     bigint,                 -- How many the run has, as far as the attempt knows.
    first     bigint,                 -- The number of kinds[1].
    is_whole  boolean,                -- It starts at the attempt's first chunk that is not saved.
    for_save  boolean,                -- A save or a commit waits for it.
    saving    bigint,                 -- That save covers the chunks up to this number.
    resent    bigint,                 -- Those up to this number repeat replies that are saved.
    claims    eventstore.claim_v1[],  -- What it has touched; empty if an earlier batch said so.
    only_read text[],
    kinds     text[],
    data      text[]
);

CREATE FUNCTION eventstore.chunk_lifetime()
RETURNS interval LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT interval '10 min' $$;

-- The position after which a run's chunks are void if its attempt ends now.
CREATE FUNCTION eventstore.saved_position(output eventstore.outputs, saves bigint)
RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT CASE WHEN saves >= output.saving_as THEN output.saving ELSE output.saved END $$;

-- Destroys what a locked run has put out.
CREATE FUNCTION eventstore.destroy_run_output(p_tenant text, p_key text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE eventstore.runs SET result = NULL, error_message = NULL
    WHERE tenant = p_tenant AND key = p_key AND (result IS NOT NULL OR error_message IS NOT NULL);
    UPDATE eventstore.outputs SET destroyed = true, saved = 0, saving = 0, touched = '{}'
    WHERE tenant = p_tenant AND key = p_key;
    IF FOUND THEN
        DELETE FROM eventstore.chunks WHERE tenant = p_tenant AND key = p_key;
    END IF;
END
$$;

-- The keys of the runs whose chunks may tell of a stream, or of its versions from p_from_version on.
-- An attempt may have no record by which to find it. Only open and recent runs have an output.
CREATE FUNCTION eventstore.exposed_outputs(
    p_tenant text, p_stream text, p_from_version bigint
)
RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT key FROM eventstore.outputs
        WHERE tenant = p_tenant AND (touched -> p_stream)::bigint >= coalesce(p_from_version, 0)
    );
END
$$;

-- Deletes a tenant's runs, which are locked, with their queues and their output.
CREATE FUNCTION eventstore.delete_tenants_runs(p_tenant text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM eventstore.runs WHERE tenant = p_tenant;
    DELETE FROM eventstore.queues WHERE tenant = p_tenant;
    DELETE FROM eventstore.outputs WHERE tenant = p_tenant;
    DELETE FROM eventstore.chunks WHERE tenant = p_tenant;
END
$$;

-- Looks at up to p_limit outputs, and deletes those that have expired. Returns how many it saw.
CREATE FUNCTION eventstore.expire_chunks_v1(p_tenant text, p_limit integer)
RETURNS integer LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
AS $$
DECLARE
    v_now   timestamptz := clock_timestamp();
    v_count integer := 0;
    v_key   text;
    v_ended timestamptz;
    v_at    timestamptz;
    v_last  bigint;
BEGIN
    FOR v_key IN
        SELECT key FROM eventstore.outputs WHERE tenant = p_tenant AND look_at <= v_now
        ORDER BY look_at LIMIT p_limit
    LOOP
        SELECT ended_at INTO v_ended FROM eventstore.runs
        WHERE tenant = p_tenant AND key = v_key FOR NO KEY UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND
            AND EXISTS (SELECT FROM eventstore.runs WHERE tenant = p_tenant AND key = v_key);
        v_count := v_count + 1;
        v_at := coalesce(v_ended, v_now) + eventstore.chunk_lifetime();
        IF FOUND AND v_at > v_now THEN
            UPDATE eventstore.outputs SET look_at = v_at WHERE tenant = p_tenant AND key = v_key;
        ELSE
            DELETE FROM eventstore.chunks WHERE tenant = p_tenant AND key = v_key;
            DELETE FROM eventstore.outputs WHERE tenant = p_tenant AND key = v_key
            RETURNING last INTO v_last;
            UPDATE eventstore.runs SET last_chunk = greatest(last_chunk, v_last)
            WHERE tenant = p_tenant AND key = v_key;
        END IF;
    END LOOP;
    RETURN v_count;
END
$$;

-- Makes an attempt the writer of its run's output. A later attempt begins with `restart`.
CREATE FUNCTION eventstore.begin_output(
    p_tenant text, p_run eventstore.runs, p_output eventstore.outputs,
    p_batch eventstore.chunk_batch_v1
)
RETURNS eventstore.outputs LANGUAGE plpgsql AS $$
DECLARE
    v_key text := p_batch.key;
BEGIN
    p_output.saved := coalesce(eventstore.saved_position(p_output, p_run.saves), 0);
    p_output.saving := p_output.saved;
    p_output.saving_as := 0;
    p_output.turn_id := p_batch.turn_id;
    p_output.destroyed := false;
    p_output.last := coalesce(p_output.last, p_run.last_chunk, 0);
    IF p_run.last_chunk > 0 OR p_run.attempts > 1 THEN
        -- If the run had ended, its watchers were given the next two positions.
        p_output.last := p_output.last + 3;
        INSERT INTO eventstore.chunks
        VALUES (p_tenant, v_key, p_output.last, 'restart', p_output.saved::text);
    END IF;
    p_output.base := p_output.last - p_batch.first + 1;

    IF p_output.key IS NULL THEN
        UPDATE eventstore.runs SET last_chunk = greatest(p_output.last, 1)
        WHERE tenant = p_tenant AND key = v_key;
        p_output.look_at := clock_timestamp() + eventstore.chunk_lifetime();
        INSERT INTO eventstore.outputs
        VALUES (p_tenant, v_key, p_batch.turn_id, 0, 0, 0, 0, 0, false, p_output.look_at, '{}');
        -- Each new output clears away old ones, for stores that run no worker.
        PERFORM eventstore.expire_chunks_v1(p_tenant, 2);
    END IF;
    RETURN p_output;
END
$$;

-- For a save or a commit of a locked run that had p_saves: the chunks must not end in another
-- attempt's. An attempt that has output of its own is told to send that again.
CREATE FUNCTION eventstore.settle_output(
    p_tenant text, p_key text, p_turn eventstore.turn_v2, p_saves bigint, p_has_output boolean
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_turn   uuid := p_turn.id;
    v_nobody uuid := gen_random_uuid();  -- Whoever emits next begins anew.
    v_output eventstore.outputs;
    v_saved  bigint;
BEGIN
    SELECT * INTO v_output FROM eventstore.outputs
    WHERE tenant = p_tenant AND key = p_key AND turn_id <> v_turn AND NOT destroyed;
    IF NOT FOUND THEN
        RETURN;
    ELSIF p_has_output THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_turn.stream, 0, 0, 'another attempt writes its output', 0
        );
    END IF;
    v_saved := eventstore.saved_position(v_output, p_saves);
    IF v_saved < v_output.last THEN
        v_output.last := v_output.last + 3;  -- As in begin_output.
        INSERT INTO eventstore.chunks
        VALUES (p_tenant, p_key, v_output.last, 'restart', v_saved::text);
        v_saved := v_output.last;
    END IF;
    UPDATE eventstore.outputs
    SET turn_id = v_nobody, last = v_output.last, saved = v_saved, saving = v_saved
    WHERE tenant = p_tenant AND key = p_key;
END
$$;

-- Stores one attempt's batch, without waiting for any lock. Returns:
--
--   stored     also if it was stored before
--   busy       a row is locked; send it again
--   displaced  another attempt writes the output; only a whole batch for a save can take it back
--   refused    the run has ended or was erased, so the attempt has no more to say
CREATE FUNCTION eventstore.store_batch(p_tenant text, p_batch eventstore.chunk_batch_v1)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    c_any      constant bigint := 9223372036854775807;
    v_key      text := p_batch.key;
    v_touched  jsonb;
    v_stream   text;
    v_run      eventstore.runs;
    v_writer   eventstore.writer;
    v_gate     record;
    v_output   eventstore.outputs;
    v_begins   boolean;
    v_position bigint;
    v_kind     text;
    v_data     text;
BEGIN
    -- These are the gate's locks. It would wait for them, and hold up all other attempts' chunks.
    FOR v_stream IN SELECT stream FROM unnest(p_batch.claims) LOOP
        PERFORM FROM eventstore.streams
        WHERE tenant = p_tenant AND name = v_stream FOR KEY SHARE SKIP LOCKED;
        IF NOT FOUND
            AND EXISTS (SELECT FROM eventstore.streams WHERE tenant = p_tenant AND name = v_stream)
        THEN
            RETURN 'busy';
        END IF;
    END LOOP;
    SELECT * INTO v_run FROM eventstore.runs
    WHERE tenant = p_tenant AND key = v_key FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        PERFORM FROM eventstore.runs WHERE tenant = p_tenant AND key = v_key;
        RETURN CASE WHEN FOUND THEN 'busy' ELSE 'refused' END;
    END IF;

    SELECT * INTO v_output FROM eventstore.outputs WHERE tenant = p_tenant AND key = v_key;
    v_begins := v_output.turn_id IS DISTINCT FROM p_batch.turn_id;
    IF v_run.status IN ('done', 'cancelled', 'interrupted') OR v_output.destroyed AND NOT v_begins
    THEN
        RETURN 'refused';
    ELSIF v_begins AND (p_batch.is_whole AND v_run.saves = p_batch.saves AND (
        v_run.turn_id = p_batch.turn_id OR p_batch.for_save
    )) IS NOT TRUE THEN
        RETURN 'displaced';
    END IF;

    v_writer.turn_id := p_batch.turn_id;
    v_writer.stream := p_batch.stream;
    v_writer.key := v_key;
    v_writer.mode := 'held';
    v_writer.only_read := p_batch.only_read;
    v_gate := eventstore.gate(p_tenant, v_writer, p_batch.claims, NULL, 1);
    IF v_gate.o_erased OR v_gate.o_refusal IS NOT NULL THEN
        RETURN 'refused';
    END IF;

    IF v_begins THEN
        v_output := eventstore.begin_output(p_tenant, v_run, v_output, p_batch);
    END IF;
    IF p_batch.claims <> '{}' THEN
        SELECT jsonb_object_agg(name, last) INTO v_touched FROM (
            SELECT name, max(last) AS last FROM (
                SELECT key, value::bigint FROM jsonb_each_text(v_output.touched)
                UNION ALL
                SELECT stream, CASE WHEN seen IS NULL THEN c_any ELSE coalesce(version, c_any) END
                FROM unnest(p_batch.claims)
                LEFT JOIN unnest(p_batch.only_read) AS seen ON seen = stream
            ) AS found (name, last)
            GROUP BY name
        ) AS merged;
        IF v_touched IS DISTINCT FROM v_output.touched THEN
            UPDATE eventstore.outputs SET touched = v_touched
            WHERE tenant = p_tenant AND key = v_key;
        END IF;
    END IF;
    v_position := v_output.base + p_batch.first - 1;
    FOR v_kind, v_data IN SELECT * FROM unnest(p_batch.kinds, p_batch.data) LOOP
        v_position := v_position + 1;
        CONTINUE WHEN v_position <= v_output.last;
        IF v_kind = 'restart' THEN
            v_data := v_output.base + v_data::bigint;
        END IF;
        INSERT INTO eventstore.chunks VALUES (p_tenant, v_key, v_position, v_kind, v_data);
        v_output.last := v_position;
    END LOOP;
    IF v_output.base + p_batch.resent <= v_output.last THEN
        v_output.saved := greatest(v_output.saved, v_output.base + p_batch.resent);
        v_output.saving := greatest(v_output.saving, v_output.saved);
    END IF;
    IF p_batch.saving IS NOT NULL AND p_batch.saves = v_run.saves THEN
        v_output.saved := eventstore.saved_position(v_output, v_run.saves);
        v_output.saving := v_output.base + p_batch.saving;
        v_output.saving_as := v_run.saves + 1;
    END IF;
    UPDATE eventstore.outputs
    SET turn_id = v_output.turn_id, base = v_output.base, last = v_output.last,
        saved = v_output.saved, saving = v_output.saving, saving_as = v_output.saving_as,
        destroyed = false
    WHERE tenant = p_tenant AND key = v_key;
    RETURN 'stored';
END
$$;

-- store_batch, for all of a store's attempts in one tenant.
CREATE FUNCTION eventstore.store_chunks_v1(p_tenant text, p_batches eventstore.chunk_batch_v1[])
RETURNS TABLE (o_turn uuid, o_outcome text) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_batch eventstore.chunk_batch_v1;
BEGIN
    FOREACH v_batch IN ARRAY p_batches LOOP
        o_turn := v_batch.turn_id;
        o_outcome := eventstore.store_batch(p_tenant, v_batch);
        RETURN NEXT;
    END LOOP;
END
$$;

-- For each key, the chunks after a position, up to about p_bytes; then, if those were all and the
-- run has ended, `end`. A key that has no run gets the kind `missing`. A NULL position asks only
-- for `end`, and gets it once the handler's result is stored too. The arrays run in step.
CREATE FUNCTION eventstore.read_chunks_v1(
    p_tenant text, p_keys text[], p_afters bigint[], p_bytes integer
)
RETURNS TABLE (o_key text, o_after bigint, o_position bigint, o_kind text, o_data text)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
AS $$
DECLARE
    v_now    timestamptz := statement_timestamp();
    v_run    record;
    v_output eventstore.outputs;
    v_kept   boolean;
    v_last   bigint;
    v_room   bigint;
BEGIN
    <<keys>>
    FOR o_key, o_after IN SELECT * FROM unnest(p_keys, p_afters) LOOP
        SELECT status, ended_at, saves, last_chunk, worker_until INTO v_run FROM eventstore.runs
        WHERE tenant = p_tenant AND key = o_key AND origin <> 'own';
        IF NOT FOUND THEN
            o_position := 0;
            o_kind := 'missing';
            o_data := 'null';
            RETURN NEXT;
            CONTINUE;
        END IF;

        v_kept := o_after IS NOT NULL
            AND (v_run.ended_at < v_now - eventstore.chunk_lifetime()) IS NOT TRUE;
        v_room := p_bytes;
        FOR o_position, o_kind, o_data IN
            SELECT position, kind, data FROM eventstore.chunks
            WHERE v_kept AND tenant = p_tenant AND key = o_key AND position > o_after
            ORDER BY position LIMIT p_bytes / 100 + 1
        LOOP
            RETURN NEXT;
            v_room := v_room - octet_length(o_data) - 100;
            CONTINUE keys WHEN v_room <= 0;
        END LOOP;
        CONTINUE WHEN v_run.status IN ('queued', 'running')
            OR o_after IS NULL AND v_run.status = 'done' AND v_run.worker_until > v_now;

        SELECT * INTO v_output FROM eventstore.outputs WHERE tenant = p_tenant AND key = o_key;
        v_last := coalesce(v_output.last, v_run.last_chunk, 0);
        o_position := v_last + 1;
        -- No later attempt will void what a run did not save if it has failed, or if its handler
        -- has returned without a commit.
        IF v_run.status IN ('failed', 'done')
            AND eventstore.saved_position(v_output, v_run.saves) < v_last
            AND NOT EXISTS (SELECT FROM eventstore.commits WHERE tenant = p_tenant AND key = o_key)
        THEN
            o_kind := 'restart';
            o_data := eventstore.saved_position(v_output, v_run.saves);
            IF v_kept AND o_position > o_after THEN
                RETURN NEXT;
            END IF;
            o_position := v_last + 2;
        END IF;
        o_kind := 'end';
        o_data := to_json(v_run.status);
        RETURN NEXT;
    END LOOP;
END
$$;

-- The position after which a run's chunks tell of nothing that it has saved or committed.
CREATE FUNCTION eventstore.saved_position_v1(p_tenant text, p_key text)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_run    record;
    v_output eventstore.outputs;
BEGIN
    SELECT status, saves INTO v_run FROM eventstore.runs WHERE tenant = p_tenant AND key = p_key;
    SELECT * INTO v_output FROM eventstore.outputs WHERE tenant = p_tenant AND key = p_key;
    RETURN coalesce(CASE v_run.status
        WHEN 'done' THEN v_output.last ELSE eventstore.saved_position(v_output, v_run.saves)
    END, 0);
END
$$;

-- ------------------------------------ sql/0009/04_imports.sql ------------------------------------

-- Adds the runs of an export, and ends those that the export knows to have ended. p_runs is a JSON
-- array by key. p_known has, for each, the last erasure of its stream that the export has itself.
CREATE FUNCTION eventstore.import_runs_v1(
    p_tenant text, p_runs json, p_known bigint[], p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_new    eventstore.runs;
    v_old    eventstore.runs;
    v_key    text;
    v_stream text;
    v_known  bigint;
    v_cut    record;
    v_erased boolean;
    v_place  integer := 0;
BEGIN
    FOR v_new IN SELECT * FROM json_populate_recordset(NULL::eventstore.runs, p_runs) LOOP
        v_place := v_place + 1;
        v_known := p_known[v_place];
        v_key := v_new.key;
        v_stream := v_new.stream;
        v_erased := eventstore.gate_for_run(p_tenant, v_stream, v_key, p_timeout_ms) = 'closed';
        IF v_erased AND v_new.status <> 'done' THEN
            v_new.status := 'cancelled';
        END IF;

        -- What was erased here stays erased, though the export's source has not erased it.
        FOR v_cut IN
            SELECT kind, body, recorded_at FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND version > v_known
              AND kind IN ('erase', 'redact')
        LOOP
            v_erased := v_erased OR CASE v_cut.kind
                WHEN 'erase' THEN v_new.submitted_at <= v_cut.recorded_at
                ELSE v_key IN (
                    SELECT o_key FROM eventstore.authors(
                        p_tenant, v_stream,
                        eventstore.as_ranges(translate(v_cut.body, '[]', '{}')::bigint[])
                    )
                )
            END;
        END LOOP;
        IF v_erased THEN
            v_new.input := NULL;
            IF v_new.status NOT IN ('done', 'cancelled') THEN
                v_new.status := 'interrupted';
            END IF;
            v_new.ended_at := coalesce(v_new.ended_at, clock_timestamp());
        END IF;
        PERFORM FROM eventstore.turns WHERE tenant = p_tenant AND id = v_new.turn_id AND salt IS NULL;
        IF FOUND OR v_erased THEN
            v_new.result := NULL;
            v_new.error_message := NULL;
        END IF;

        SELECT * INTO v_old FROM eventstore.runs WHERE tenant = p_tenant AND key = v_key;
        IF NOT FOUND THEN
            v_new.last_chunk := CASE v_new.origin WHEN 'submit' THEN 0 END;
            INSERT INTO eventstore.runs (
                tenant, key, stream, origin, status, attempts, earlier_attempts, last_chunk,
                submitted_at, started_at, ended_at, due_at, turn_id, actor, error, error_message,
                input, result
            ) VALUES (
                p_tenant, v_key, v_stream, v_new.origin, v_new.status, v_new.attempts,
                v_new.earlier_attempts, v_new.last_chunk, v_new.submitted_at, v_new.started_at,
                v_new.ended_at, v_new.due_at, v_new.turn_id, v_new.actor, v_new.error,
                v_new.error_message, v_new.input, v_new.result
            );
            IF v_new.origin = 'submit' AND v_new.ended_at IS NULL THEN
                PERFORM eventstore.enqueue(p_tenant, v_stream, v_new.due_at, p_timeout_ms);
            END IF;
        ELSIF v_old.stream <> v_stream OR v_old.status = 'cancelled' THEN
            NULL;
        ELSIF v_old.status = 'done' THEN  -- The gate may just have found its commit.
            UPDATE eventstore.runs
            SET attempts = greatest(attempts, v_new.attempts), result = coalesce(result, v_new.result),
                started_at = coalesce(started_at, v_new.started_at)
            WHERE tenant = p_tenant AND key = v_key AND turn_id = v_new.turn_id;
        ELSIF v_new.status IN ('done', 'cancelled')
            -- Unless somebody has taken it up here since.
            OR v_new.status = 'interrupted' AND v_new.attempts >= v_old.attempts
                AND v_new.ended_at > coalesce(v_old.due_at, v_old.submitted_at)
        THEN
            UPDATE eventstore.runs
            SET status = v_new.status, attempts = greatest(attempts, v_new.attempts),
                started_at = coalesce(started_at, v_new.started_at), ended_at = v_new.ended_at,
                turn_id = v_new.turn_id, error = v_new.error, error_message = v_new.error_message,
                result = v_new.result
            WHERE tenant = p_tenant AND key = v_key;
        END IF;
    END LOOP;
END
$$;

-- ------------------------------------- sql/0010/01_index.sql -------------------------------------

-- The index also keeps compacted messages, and knows what it was built with.
--
-- Clients of 0.2.0 share it. They move `position`, and split words in an older way. Later clients
-- move `position_v2`, so they go over the same events again, and take `position` along.

COMMENT ON COLUMN eventstore.search_positions.next_stream IS
    'With next_version, the event at which a build goes on through the log; NULL once it is done.';

COMMENT ON COLUMN eventstore.search_positions.languages IS
    'Those whose stems the entries have, besides English.';

COMMENT ON COLUMN eventstore.search_positions.token IS
    'Changes at each step, so that an indexer notices that another has overtaken it.';

-- `spellings` has the words with their accents, which the stemmers of most languages need.
ALTER TYPE eventstore.search_change_v1
    ADD ATTRIBUTE spellings text,
    ADD ATTRIBUTE compacted boolean;

-- Stemmers change between major versions of PostgreSQL, and a dump does not stem again.
CREATE FUNCTION eventstore.search_format()
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT 'format 2, PostgreSQL ' || current_setting('server_version_num')::integer / 10000 $$;

-- How far the index is. It is `outdated` if it has to be built for this server and language, and
-- `behind` if it lacks anything.
CREATE FUNCTION eventstore.search_progress_v1(
    p_tenant text, p_language text,
    OUT o_position bigint, OUT o_position_v2 bigint, OUT o_next_stream text,
    OUT o_next_version bigint, OUT o_languages text[], OUT o_token text,
    OUT o_outdated boolean, OUT o_behind boolean
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
AS $$
DECLARE
    v_index eventstore.search_positions;
    v_known text[];
BEGIN
    SELECT * INTO v_index FROM eventstore.search_positions WHERE tenant = p_tenant;
    o_position := coalesce(v_index.position, 0);
    o_position_v2 := coalesce(v_index.position_v2, 0);
    o_next_stream := v_index.next_stream;
    o_next_version := v_index.next_version;
    o_languages := coalesce(v_index.languages, '{}');
    o_token := v_index.token;
    o_outdated := v_index.built_with IS DISTINCT FROM eventstore.search_format();

    IF p_language <> ALL (o_languages || 'english'::text) THEN
        v_known := ARRAY(
            SELECT left(dictname, -5) FROM pg_ts_dict
            WHERE dictnamespace = 'pg_catalog'::regnamespace AND dictname ~ '_stem$' ORDER BY 1
        );
        IF p_language <> ALL (v_known) THEN
            RAISE EXCEPTION USING ERRCODE = 'ES003', MESSAGE =
                'the server has no stemmer for the language ' || to_json(p_language) || '; it has '
                || array_to_string(v_known, ', ');
        END IF;
        o_languages := o_languages || p_language;
        o_outdated := true;
    END IF;

    IF o_outdated THEN
        PERFORM FROM eventstore.streams WHERE tenant = p_tenant ORDER BY name LIMIT 1;
        o_behind := FOUND;
    ELSE
        -- Under a row-level policy, Citus finds the tenant only in a statement on one table.
        PERFORM FROM eventstore.feeds WHERE tenant = p_tenant AND position > o_position_v2;
        o_behind := FOUND OR o_next_stream IS NOT NULL;
        PERFORM FROM eventstore.commits WHERE tenant = p_tenant AND position IS NULL
        ORDER BY position, recorded_at LIMIT 1;
        o_behind := FOUND OR o_behind;
    END IF;
END
$$;

-- ----------------------------------- sql/0010/02_statuses.sql ------------------------------------

-- What the log now says of those of these events that hold a fragment's content. The status is
--
--   live        if the stream's state has it,
--   compacted   if it is a message that a summary stands for,
--   dead        if it was replaced, removed or cleared, or is a summary that was summarised.
CREATE FUNCTION eventstore.fragment_statuses(p_tenant text, p_stream text, p_versions bigint[])
RETURNS TABLE (
    o_version bigint, o_id text, o_recorded_at timestamptz, o_commit_id uuid, o_status text
)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_suffix  text := substr(eventstore.assigned_id(p_stream, 0), 2);
    v_oldest  bigint := (SELECT min(version) FROM unnest(p_versions) AS version);
    v_clears  jsonb;   -- The version of each section's last one.
    v_through bigint;  -- No compaction reaches further.
BEGIN
    SELECT jsonb_object_agg(section, version ORDER BY version) FILTER (WHERE kind = 'clear'),
           coalesce(max(origin) FILTER (WHERE kind = 'compact'), -1)
    INTO v_clears, v_through FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version > v_oldest
      AND kind IN ('clear', 'compact');

    RETURN QUERY
    SELECT e.version, e.id COLLATE "default", e.recorded_at, e.commit_id, CASE
        WHEN e.version < (v_clears -> e.section)::bigint THEN 'dead'
        WHEN (
            SELECT kind IN ('replace', 'remove') AND origin = e.place FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND name BETWEEN e.id AND e.id
              AND version > e.version AND section IS NOT NULL
            ORDER BY name, version LIMIT 1
        ) THEN 'dead'
        WHEN e.place > v_through THEN 'live'
        ELSE coalesce((
            SELECT CASE WHEN e.version >= (
                -- What was written in a place after its first compaction is a summary.
                SELECT version FROM eventstore.events
                WHERE tenant = p_tenant AND stream = p_stream AND version >= e.place
                  AND kind = 'compact' AND section = e.section AND origin >= e.place
                ORDER BY version LIMIT 1
            ) THEN 'dead' ELSE 'compacted' END
            FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND version > e.version
              AND kind = 'compact' AND section = e.section AND origin >= e.place
            ORDER BY version LIMIT 1
        ), 'live')
    END
    FROM unnest(p_versions) AS wanted, LATERAL (
        SELECT version, section, recorded_at, commit_id, coalesce(origin, version) AS place,
               coalesce(name, version::text || v_suffix) AS id
        FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = wanted
          AND kind IN ('add', 'replace', 'compact') AND body IS NOT NULL
        LIMIT 1
    ) AS e;
END
$$;

-- What the index must learn from these spans of events: their cuts, and which of them to read,
-- which are those with an o_size. In place of content that is dead comes the newest under its id,
-- even from beyond the spans, so that a fragment is never missing while it is being rewritten.
-- The library's own sections are left out.
CREATE FUNCTION eventstore.events_to_index_v1(
    p_tenant text, p_streams text[], p_firsts bigint[], p_lasts bigint[]
)
RETURNS TABLE (
    o_stream text, o_section text, o_place bigint, o_version bigint, o_recorded_at timestamptz,
    o_cuts_from bigint, o_size integer, o_compacted boolean
)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_stream    text;
    v_firsts    bigint[];
    v_lasts     bigint[];
    v_versions  bigint[];
    v_newest    bigint[];
    v_dead_ids  text[];
    v_live      bigint[];
    v_compacted bigint[];
BEGIN
    FOR v_stream, v_firsts, v_lasts IN
        SELECT stream, array_agg(first), array_agg(last)
        FROM unnest(p_streams, p_firsts, p_lasts) AS span (stream, first, last) GROUP BY stream
    LOOP
        v_versions := ARRAY(
            SELECT e.version FROM unnest(v_firsts, v_lasts) AS span (first, last), LATERAL (
                SELECT version FROM eventstore.events
                WHERE tenant = p_tenant AND stream = v_stream AND version BETWEEN first AND last
                  AND NOT starts_with(section, 'eventstore.')
                OFFSET 0
            ) AS e
        );
        CONTINUE WHEN v_versions = '{}';
        LOOP  -- A second time if there are successors.
            SELECT array_agg(s.o_version) FILTER (WHERE o_status = 'live'),
                   array_agg(s.o_version) FILTER (WHERE o_status = 'compacted'),
                   array_agg(DISTINCT o_id) FILTER (WHERE o_status = 'dead')
            INTO v_live, v_compacted, v_dead_ids
            FROM eventstore.fragment_statuses(p_tenant, v_stream, v_versions) AS s;
            EXIT WHEN v_dead_ids IS NULL;
            v_newest := ARRAY(
                SELECT e.version FROM unnest(v_dead_ids) AS id, LATERAL (
                    SELECT version, kind, section FROM eventstore.events
                    WHERE tenant = p_tenant AND stream = v_stream AND name BETWEEN id AND id
                      AND section IS NOT NULL
                    ORDER BY name DESC, version DESC LIMIT 1
                ) AS e
                WHERE e.kind <> 'remove' AND NOT starts_with(e.section, 'eventstore.')
                EXCEPT SELECT unnest(v_versions)
            );
            EXIT WHEN v_newest = '{}';
            v_versions := v_versions || v_newest;
        END LOOP;

        RETURN QUERY
        SELECT * FROM (
            SELECT v_stream, section COLLATE "default", place, version, recorded_at,
                   CASE WHEN kind IN ('compact', 'clear') THEN 0
                        WHEN kind IN ('replace', 'remove') THEN place END AS cuts_from,
                   CASE WHEN version IN (SELECT unnest(v_live || v_compacted))
                        THEN bytes END AS size,
                   version IN (SELECT unnest(v_compacted))
            FROM unnest(v_versions) AS wanted, LATERAL (
                SELECT section, coalesce(origin, version) AS place, version, recorded_at, kind,
                       octet_length(body) AS bytes
                FROM eventstore.events
                WHERE tenant = p_tenant AND stream = v_stream AND version = wanted
                LIMIT 1
            ) AS e
        ) AS learnt
        WHERE cuts_from IS NOT NULL OR size IS NOT NULL;
    END LOOP;
END
$$;

-- The entries that these changes' cuts have ended, or have made `compacted`. A cut only says where
-- to look, and the log decides, so cuts may come twice or out of order.
CREATE FUNCTION eventstore.cut_entries(p_tenant text, p_changes eventstore.search_change_v1[])
RETURNS SETOF eventstore.search_change_v1 LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_cut      record;
    v_entry    eventstore.search_change_v1;
    v_places   bigint[];
    v_versions bigint[];
BEGIN
    FOR v_cut IN
        SELECT stream, section, cuts_from, place, max(version) AS version,
               cuts_from = 0 AND bool_and(place < version) AS compacts  -- A clear's are equal.
        FROM unnest(p_changes) WHERE cuts_from IS NOT NULL
        GROUP BY stream, section, cuts_from, place
    LOOP
        SELECT array_agg(place), array_agg(version) INTO v_places, v_versions
        FROM eventstore.search_entries
        WHERE tenant = p_tenant AND stream = v_cut.stream AND section = v_cut.section
          AND place BETWEEN v_cut.cuts_from AND v_cut.place AND version < v_cut.version
          AND part = 0 AND NOT (compacted AND v_cut.compacts);
        CONTINUE WHEN v_versions IS NULL;
        v_entry.stream := v_cut.stream;
        v_entry.section := v_cut.section;
        FOR v_entry.place, v_entry.version, v_entry.compacted IN
            SELECT place, version, o_status IS NOT DISTINCT FROM 'compacted'
            FROM unnest(v_places, v_versions) AS entry (place, version)
            FULL JOIN eventstore.fragment_statuses(p_tenant, v_entry.stream, v_versions)
                ON o_version = version  -- FULL rules out a nested loop.
            WHERE o_status IS DISTINCT FROM 'live'
        LOOP
            RETURN NEXT v_entry;
        END LOOP;
    END LOOP;
END
$$;

-- ----------------------------------- sql/0010/03_indexing.sql ------------------------------------

-- A word's stem in a language, without accents. NULL for one of that language's stop words.
CREATE FUNCTION eventstore.stem_in(language text, word text)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT nullif(regexp_replace(
        normalize((ts_lexize(('pg_catalog.' || language || '_stem')::regdictionary, word))[1], NFD),
        '[\u0300-\u036f]', '', 'g'
    ), '')
$$;

CREATE FUNCTION eventstore.entry_lexemes(p_words text, p_spellings text, p_languages text[])
RETURNS tsvector LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF p_spellings IS NULL THEN
        RETURN eventstore.search_lexemes(p_words);
    END IF;
    RETURN eventstore.search_lexemes(p_words) || array_to_tsvector(array_remove(ARRAY(
        SELECT eventstore.stem_in(language, word)
        FROM unnest(p_languages) AS language, string_to_table(p_spellings, ' ') AS word
    ), NULL));
END
$$;

-- GIN gives its matches in no order. So an entry has a lexeme for its segment, a stretch of the
-- feed, by which a search finds the newest matches of a common word without reading the others.
CREATE FUNCTION eventstore.search_segment(feed_position bigint)
RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT feed_position / 4096 $$;

-- Applies changes under the lock of begin_indexing. The client read them before it had that lock,
-- so what has been erased since is left out. What has died since is stored, and its cut follows,
-- unless a client of another release has overtaken this one, and so may have passed that cut.
CREATE FUNCTION eventstore.apply_search_changes(
    p_tenant text, p_changes text, p_position bigint, p_languages text[], p_overtaken boolean,
    p_overwrite boolean
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_changes  eventstore.search_change_v1[] := ARRAY(SELECT eventstore.search_changes(p_changes));
    v_entries  eventstore.search_change_v1[];
    v_versions bigint[];
    v_stream   text;
    v_scopes   text[];
    v_entry    record;
    v_commit   uuid;
    v_position bigint;
    v_words    tsvector;
BEGIN
    FOR v_stream, v_entries, v_versions IN
        SELECT stream, array_agg(c), array_agg(DISTINCT version) FROM unnest(v_changes) AS c
        WHERE words IS NOT NULL GROUP BY stream
    LOOP
        v_scopes := eventstore.search_scopes(p_tenant, v_stream);
        FOR v_entry IN
            SELECT * FROM unnest(v_entries)
            FULL JOIN eventstore.fragment_statuses(p_tenant, v_stream, v_versions)
                ON o_version = version AND o_recorded_at = recorded_at
        LOOP
            CONTINUE WHEN v_entry.version IS NULL OR v_entry.o_status IS NULL
                OR v_entry.o_status = 'dead' AND p_overtaken;
            IF v_commit IS DISTINCT FROM v_entry.o_commit_id THEN
                v_commit := v_entry.o_commit_id;
                SELECT least(position, p_position) INTO v_position FROM eventstore.commits
                WHERE tenant = p_tenant AND id = v_commit;
                v_position := coalesce(v_position, 0);  -- The commit was pruned, so it is old.
            END IF;
            v_words := eventstore.entry_lexemes(v_entry.words, v_entry.spellings, p_languages)
                || array_to_tsvector(v_scopes || ('/@' || eventstore.search_segment(v_position)));
            INSERT INTO eventstore.search_entries AS old VALUES (
                p_tenant, v_stream, v_entry.section, v_entry.place, v_entry.version, v_entry.part,
                v_entry.recorded_at, v_words, v_entry.o_status = 'compacted'
            )
            ON CONFLICT (tenant, stream, section, place, version, part)
            DO UPDATE SET words = excluded.words WHERE p_overwrite AND old.words <> excluded.words;
        END LOOP;
    END LOOP;

    FOR v_entry IN SELECT * FROM eventstore.cut_entries(p_tenant, v_changes) LOOP
        IF v_entry.compacted THEN
            UPDATE eventstore.search_entries SET compacted = true
            WHERE tenant = p_tenant AND stream = v_entry.stream AND section = v_entry.section
              AND place = v_entry.place AND version = v_entry.version AND NOT compacted;
            UPDATE eventstore.search_vectors SET compacted = true
            WHERE tenant = p_tenant AND stream = v_entry.stream AND section = v_entry.section
              AND place = v_entry.place AND version = v_entry.version AND NOT compacted;
        ELSE
            DELETE FROM eventstore.search_entries
            WHERE tenant = p_tenant AND stream = v_entry.stream AND section = v_entry.section
              AND place = v_entry.place AND version = v_entry.version;
            DELETE FROM eventstore.search_vectors
            WHERE tenant = p_tenant AND stream = v_entry.stream AND section = v_entry.section
              AND place = v_entry.place AND version = v_entry.version;
        END IF;
    END LOOP;
END
$$;

-- One step of indexing: it applies the changes, and records the progress that they make. Returns
-- false if the index no longer has p_token, and NULL while an erasure is under way.
CREATE FUNCTION eventstore.index_words_v2(
    p_tenant text, p_token text, p_changes text, p_position bigint, p_next_stream text,
    p_next_version bigint, p_languages text[], p_next_token text
)
RETURNS boolean LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_index eventstore.search_positions;
BEGIN
    IF NOT eventstore.begin_indexing(p_tenant) THEN
        RETURN NULL;
    END IF;
    SELECT * INTO v_index FROM eventstore.search_positions WHERE tenant = p_tenant;
    IF v_index.token IS DISTINCT FROM p_token::uuid THEN
        RETURN false;
    END IF;
    v_index.position := coalesce(v_index.position, 0);
    PERFORM eventstore.apply_search_changes(
        p_tenant, p_changes, p_position, p_languages, v_index.position > p_position, true
    );
    IF p_next_stream IS NULL THEN
        v_index.position := greatest(v_index.position, p_position);
    END IF;
    v_index.built_with := eventstore.search_format();
    v_index.token := p_next_token;
    INSERT INTO eventstore.search_positions VALUES (
        p_tenant, v_index.position, p_position, p_next_stream, p_next_version, p_languages,
        v_index.built_with, v_index.token
    )
    ON CONFLICT (tenant) DO UPDATE SET
        position = excluded.position, position_v2 = excluded.position_v2,
        next_stream = excluded.next_stream, next_version = excluded.next_version,
        languages = excluded.languages, built_with = excluded.built_with, token = excluded.token;
    RETURN true;
END
$$;

-- For 0.2.0. Indexes the feed from p_from to p_to, unless another client has moved it meanwhile.
-- Returns its position, or NULL while an erasure is under way.
CREATE FUNCTION eventstore.index_words_v1(
    p_tenant text, p_from bigint, p_to bigint, p_changes text
)
RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_index eventstore.search_positions;
BEGIN
    IF NOT eventstore.begin_indexing(p_tenant) THEN
        RETURN NULL;
    END IF;
    SELECT * INTO v_index FROM eventstore.search_positions WHERE tenant = p_tenant;
    IF coalesce(v_index.position, 0) <> p_from THEN
        RETURN coalesce(v_index.position, 0);
    END IF;
    PERFORM eventstore.apply_search_changes(
        p_tenant, p_changes, p_to, NULL, coalesce(v_index.position_v2, 0) > p_from, false
    );
    INSERT INTO eventstore.search_positions VALUES (p_tenant, p_to)
    ON CONFLICT (tenant) DO UPDATE SET position = p_to;
    RETURN p_to;
END
$$;

-- Stores the vectors of those fragments that are still in the index. Returns false, and stores
-- none, while an erasure is under way.
CREATE FUNCTION eventstore.index_vectors_v1(p_tenant text, p_changes text)
RETURNS boolean LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_new eventstore.search_change_v1;
BEGIN
    IF NOT eventstore.begin_indexing(p_tenant) THEN
        RETURN false;
    END IF;
    FOR v_new IN SELECT * FROM eventstore.search_changes(p_changes) LOOP
        SELECT compacted INTO v_new.compacted FROM eventstore.search_entries
        WHERE tenant = p_tenant AND stream = v_new.stream AND section = v_new.section
          AND place = v_new.place AND version = v_new.version AND recorded_at = v_new.recorded_at;
        CONTINUE WHEN NOT FOUND;
        INSERT INTO eventstore.search_vectors VALUES (
            p_tenant, v_new.stream, v_new.section, v_new.place, v_new.version, v_new.recorded_at,
            v_new.embedding, v_new.compacted
        )
        ON CONFLICT (tenant, stream, section, place, version)
        DO UPDATE SET embedding = excluded.embedding;
    END LOOP;
    RETURN true;
END
$$;

-- ------------------------------------ sql/0010/04_ranking.sql ------------------------------------

-- A search scores fragments by words, by meaning or by both, and may then add their neighbours.
--
-- Its backlog is the changes that the client has read and could not store, as on a standby. They
-- count as if they were in the index.

-- The fragments that a search considers.
CREATE TYPE eventstore.search_within AS (
    prefix     text,
    prefix_end text,                            -- The first name past the prefix, if there is one.
    section    text,
    originals  boolean,
    backlog    eventstore.search_change_v1[],   -- Without its cuts.
    hidden     eventstore.search_change_v1[]    -- The entries that those cuts would take away.
);

CREATE TYPE eventstore.search_match AS (
    stream      text,
    section     text,
    place       bigint,
    version     bigint,
    recorded_at timestamptz,
    score       float8
);

-- A term is the text of a tsquery with spaces around its operators, each of which is its own stem.
-- In another language, the stems of the term's spelling match too, and a term that has only stop
-- words of that language counts only if all do.
CREATE FUNCTION eventstore.search_terms(p_terms text[], p_spellings text[], p_language text)
RETURNS tsquery[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_terms tsquery[];
BEGIN
    SELECT coalesce(array_agg(DISTINCT query) FILTER (WHERE telling), array_agg(DISTINCT query))
    INTO v_terms
    FROM unnest(p_terms, p_spellings) AS each (term, spelling), LATERAL (
        SELECT string_agg(eventstore.search_stem(word), ' ' ORDER BY number) AS english
        FROM string_to_table(term, ' ') WITH ORDINALITY AS words (word, number)
    ) AS stemmed, LATERAL (
        SELECT string_agg(eventstore.stem_in(p_language, word), ' & ') AS other
        FROM string_to_table(spelling, ' ') AS word
    ) AS spelt, LATERAL (
        SELECT concat_ws(' | ', english, other)::tsquery AS query,
               other IS NOT NULL OR coalesce(spelling, '') = '' AS telling
    ) AS built;
    RETURN v_terms;
END
$$;

-- The best of the fragments that have any of the terms.
--
-- Each term that a fragment has adds a weight, which is the greater the fewer fragments have it.
-- ts_rank adds up to a tenth, for a term that is frequent in a short text. To bound the work, a
-- common term nominates only its newest fragments; those with all terms nominate themselves.
CREATE FUNCTION eventstore.match_words(
    p_tenant text, p_within eventstore.search_within, p_terms tsquery[], p_language text,
    p_position bigint, p_limit bigint, p_all boolean
)
RETURNS eventstore.search_match[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_prefix    text := p_within.prefix;
    v_section   text := p_within.section;
    v_originals boolean := p_within.originals;
    v_backlog   eventstore.search_change_v1[] := p_within.backlog;
    v_hidden    eventstore.search_change_v1[] := p_within.hidden;
    v_scopes    text[] := eventstore.search_scopes(p_tenant, v_prefix);
    v_scope     tsquery := v_scopes[cardinality(v_scopes)];
    v_searches  tsquery[] := p_terms;
    v_segment   bigint := eventstore.search_segment(p_position);
    v_share     bigint;  -- How many fragments a term may nominate.
    v_many      bigint;  -- With so many matches, to go by segments is less work than to sort them.
BEGIN
    IF cardinality(p_terms) > 1 THEN
        v_searches := p_terms || ('(' || array_to_string(p_terms, ') & (') || ')')::tsquery;
    END IF;
    v_share := greatest(p_limit, 5000 / cardinality(v_searches));
    v_many := greatest(v_share, 50 * v_segment);

    RETURN ARRAY(
        WITH candidates AS (
            SELECT *
            FROM (
                SELECT found.* FROM unnest(v_searches) AS search, LATERAL (
                    WITH entries AS NOT MATERIALIZED (
                        SELECT stream, section, place, version, recorded_at, words
                        FROM eventstore.search_entries
                        -- The collation rules out the primary key, by which a planner with poor
                        -- statistics would read all of the tenant's entries.
                        WHERE tenant = p_tenant COLLATE "default" AND starts_with(stream, v_prefix)
                          AND (v_section IS NULL OR section = v_section)
                          AND (v_originals OR NOT compacted)
                    ), unordered AS MATERIALIZED (
                        SELECT * FROM entries WHERE words @@ (v_scope && search) LIMIT v_many
                    )
                    SELECT newest.* FROM generate_series(v_segment, 0, -1) AS segment, LATERAL (
                        SELECT * FROM entries
                        WHERE words @@ (v_scope && search && ('/@' || segment)::tsquery)
                        ORDER BY recorded_at DESC, version DESC LIMIT v_share
                    ) AS newest
                    WHERE (SELECT count(*) FROM unordered) = v_many
                    UNION ALL
                    (SELECT * FROM unordered ORDER BY recorded_at DESC, version DESC)
                    LIMIT v_share
                ) AS found
                UNION ALL
                SELECT stream, section, place, version, recorded_at,
                       eventstore.entry_lexemes(words, spellings, ARRAY[p_language])
                           -- As an entry has them, since ts_rank counts them in its length.
                           || array_to_tsvector(eventstore.search_scopes('', stream) || '/@'::text)
                FROM unnest(v_backlog) WHERE words IS NOT NULL
            ) AS c
            WHERE (stream, version) NOT IN (SELECT stream, version FROM unnest(v_hidden))
        ), matches AS MATERIALIZED (
            SELECT stream, version, number, min(section) AS section, min(place) AS place,
                   min(recorded_at) AS recorded_at, max(rank) AS rank
            FROM (
                SELECT stream, version, number, section, place, recorded_at,
                       ts_rank(words, term, 1) AS rank
                FROM candidates, unnest(p_terms) WITH ORDINALITY AS terms (term, number)
                WHERE words @@ term
                OFFSET 0  -- So that the words need not be sorted along.
            ) AS ranked
            GROUP BY stream, version, number
        ), weights AS (
            SELECT number, ln(1 + 1000::float8 / count(*)) AS weight FROM matches GROUP BY number
        )
        SELECT (stream, section, place, version, recorded_at, score)::eventstore.search_match
        FROM (
            SELECT stream, version, min(section) AS section, min(place) AS place,
                   min(recorded_at) AS recorded_at, sum(weight * (1 + least(rank, 0.1))) AS score
            FROM matches JOIN weights USING (number) GROUP BY stream, version
            ORDER BY score DESC, recorded_at DESC, stream, version DESC
            LIMIT CASE WHEN NOT p_all THEN p_limit END
        ) AS best
    );
END
$$;

-- The fragments nearest to a unit vector, by cosine similarity. It compares with every vector
-- under the prefix, so it is exact. pgvector does the arithmetic if it is installed.
--
-- With p_by_words, the score is the sum of both scores, each in its standard deviations over all
-- these fragments. So a ranking counts for much only where it singles a few fragments out.
CREATE FUNCTION eventstore.match_meaning(
    p_tenant text, p_within eventstore.search_within, p_vector float8[],
    p_by_words eventstore.search_match[], p_limit bigint
)
RETURNS eventstore.search_match[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_product text;
    v_matches eventstore.search_match[];
BEGIN
    SELECT replace(
        '@.inner_product(embedding::@.vector, $6::@.vector)', '@', extnamespace::regnamespace::text
    ) INTO v_product FROM pg_extension
    WHERE extname = 'vector' AND has_schema_privilege(extnamespace, 'USAGE');
    v_product := coalesce(v_product, '(SELECT sum(a * b) FROM unnest(embedding, $6) AS p (a, b))');

    EXECUTE replace($sql$
        WITH scores AS (
            SELECT stream, version, section, place, recorded_at,
                   max(cosine) AS cosine, coalesce(max(by_words), 0) AS by_words
            FROM (
                SELECT stream, section, place, version, recorded_at,
                       <product> AS cosine, NULL::float8 AS by_words
                FROM (
                    SELECT stream, section, place, version, recorded_at, embedding
                    FROM eventstore.search_vectors
                    WHERE tenant = $1 AND stream >= $2 AND ($3 IS NULL OR stream < $3)
                      AND ($4 IS NULL OR section = $4) AND ($5 OR NOT compacted)
                    UNION ALL
                    SELECT stream, section, place, version, recorded_at, embedding FROM unnest($7)
                ) AS c
                WHERE cardinality(embedding) = cardinality($6)
                  AND (stream, version) NOT IN (SELECT stream, version FROM unnest($8))
                UNION ALL
                SELECT stream, section, place, version, recorded_at, NULL, score FROM unnest($9)
            ) AS either
            GROUP BY stream, version, section, place, recorded_at
        ), spread AS (
            -- The floors keep differences that mean nothing from being blown up.
            SELECT avg(cosine) AS usual, min(cosine) AS lowest,
                   greatest(stddev_pop(cosine), 0.01) AS of_cosine,
                   greatest(stddev_pop(by_words), avg(by_words) / 10, 1e-9) AS of_words
            FROM scores
        )
        SELECT ARRAY(
            SELECT (stream, section, place, version, recorded_at, score)::eventstore.search_match
            FROM scores, spread, LATERAL (
                SELECT CASE WHEN $9 IS NULL THEN cosine ELSE by_words / of_words
                    + coalesce(coalesce(cosine, usual) - lowest, 0) / of_cosine END AS score
            ) AS summed
            ORDER BY score DESC, recorded_at DESC, stream, version DESC LIMIT $10
        )
    $sql$, '<product>', v_product)
    INTO v_matches
    USING p_tenant, p_within.prefix, p_within.prefix_end, p_within.section, p_within.originals,
          p_vector, p_within.backlog, p_within.hidden, p_by_words, p_limit;
    RETURN v_matches;
END
$$;

-- Each of these matches passes a half of its score to the fragment after it, a quarter to the one
-- before, and a fifth to each of the next two. With p_others, the fragments that are not
-- listed have scores too, so only the lead over those counts, for which the last match stands.
CREATE FUNCTION eventstore.add_neighbours(
    p_tenant text, p_within eventstore.search_within, p_matches eventstore.search_match[],
    p_others boolean
)
RETURNS eventstore.search_match[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_originals boolean := p_within.originals;
    v_backlog   eventstore.search_change_v1[] := p_within.backlog;
    v_hidden    eventstore.search_change_v1[] := p_within.hidden;
    v_floor     float8 := 0.95 * p_others::integer * (p_matches[cardinality(p_matches)]).score;
BEGIN
    RETURN ARRAY(
        WITH entries AS NOT MATERIALIZED (
            SELECT stream, section, place, version, recorded_at FROM eventstore.search_entries
            WHERE tenant = p_tenant AND part = 0 AND (v_originals OR NOT compacted)
              AND (stream, version) NOT IN (SELECT stream, version FROM unnest(v_hidden))
        )
        SELECT (
            m.stream, m.section, near.place, near.version, near.recorded_at,
            sum(near.share * greatest(m.score - v_floor, 0))
        )::eventstore.search_match
        FROM unnest(p_matches) AS m, LATERAL (
            SELECT place, version, recorded_at, (ARRAY[0.2, 0.25, 1, 0.5, 0.2]::float8[])[
                3 + row_number() OVER in_order
                - count(*) FILTER (WHERE (place, version) <= (m.place, m.version)) OVER ()
            ] AS share
            FROM (
                (SELECT place, version, recorded_at FROM entries
                 WHERE stream = m.stream AND section = m.section
                   AND (place, version) < (m.place, m.version)
                 ORDER BY place DESC, version DESC LIMIT 2)
                UNION
                (SELECT place, version, recorded_at FROM entries
                 WHERE stream = m.stream AND section = m.section
                   AND (place, version) > (m.place, m.version)
                 ORDER BY place, version LIMIT 2)
                UNION
                SELECT place, version, recorded_at FROM unnest(v_backlog)
                WHERE stream = m.stream AND section = m.section
                UNION
                SELECT m.place, m.version, m.recorded_at
            ) AS around
            WINDOW in_order AS (ORDER BY place, version)
        ) AS near
        WHERE near.share IS NOT NULL
        GROUP BY m.stream, m.section, near.place, near.version, near.recorded_at
    );
END
$$;

-- A search, best first: by words if p_terms is not NULL, and by meaning if p_vector is not.
-- p_indexed is how far the client saw the feed indexed. If the index has been cleared since and is
-- not back there, the one row is all NULL.
CREATE FUNCTION eventstore.rank_v2(
    p_tenant text, p_prefix text, p_prefix_end text, p_section text, p_originals boolean,
    p_terms text[], p_spellings text[], p_language text, p_vector float8[], p_neighbours boolean,
    p_indexed bigint, p_backlog text, p_limit bigint
)
RETURNS TABLE (o_stream text, o_version bigint, o_recorded_at timestamptz, o_score float8)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_position bigint := eventstore.indexed_position(p_tenant);
    v_depth    bigint := CASE WHEN p_neighbours THEN greatest(p_limit, 50) ELSE p_limit END;
    v_within   eventstore.search_within;
    v_changes  eventstore.search_change_v1[];
    v_matches  eventstore.search_match[];
BEGIN
    IF v_position < p_indexed THEN
        RETURN NEXT;
        RETURN;
    END IF;
    v_within := (p_prefix, p_prefix_end, p_section, p_originals, NULL, NULL);
    IF p_backlog <> '[]' THEN
        v_changes := ARRAY(SELECT eventstore.search_changes(p_backlog));
        v_within.backlog := ARRAY(SELECT c FROM unnest(v_changes) AS c WHERE cuts_from IS NULL);
        v_within.hidden := ARRAY(
            SELECT c FROM eventstore.cut_entries(p_tenant, v_changes) AS c
            WHERE NOT (compacted AND p_originals)
        );
    END IF;

    IF cardinality(p_terms) > 0 THEN
        v_matches := eventstore.match_words(
            p_tenant, v_within, eventstore.search_terms(p_terms, p_spellings, p_language),
            p_language, v_position, v_depth, p_vector IS NOT NULL
        );
    ELSIF p_terms IS NOT NULL THEN
        v_matches := '{}';
    END IF;
    IF p_vector IS NOT NULL THEN
        v_matches := eventstore.match_meaning(p_tenant, v_within, p_vector, v_matches, v_depth);
    END IF;
    IF p_neighbours THEN
        v_matches := eventstore.add_neighbours(
            p_tenant, v_within, v_matches, p_vector IS NOT NULL OR cardinality(v_matches) = v_depth
        );
    END IF;
    RETURN QUERY
    SELECT stream, version, recorded_at, score FROM unnest(v_matches)
    ORDER BY score DESC, recorded_at DESC, stream COLLATE "C", version DESC LIMIT p_limit;
END
$$;

-- -------------------------------- sql/0010/05_earlier_ranking.sql --------------------------------

-- The rankings that 0.2.0 calls. It knows nothing of compacted entries, and must not get them.

-- Its backlog also has content that a later change has ended.
CREATE FUNCTION eventstore.live_backlog(p_tenant text, p_backlog text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_stream   text;
    v_versions bigint[];
    v_changes  eventstore.search_change_v1[];
    v_live     eventstore.search_change_v1[] := '{}';
BEGIN
    FOR v_stream, v_changes, v_versions IN
        SELECT stream, array_agg(c), array_agg(DISTINCT version)
        FROM eventstore.search_changes(p_backlog) AS c GROUP BY stream
    LOOP
        v_live := v_live || ARRAY(
            SELECT c FROM unnest(v_changes) AS c
            WHERE cuts_from IS NOT NULL OR version IN (
                SELECT o_version FROM eventstore.fragment_statuses(p_tenant, v_stream, v_versions)
                WHERE o_status = 'live'
            )
        );
    END LOOP;
    RETURN to_json(v_live);
END
$$;

CREATE FUNCTION eventstore.rank_by_words_v1(
    p_tenant text, p_prefix text, p_section text, p_terms text[], p_indexed bigint, p_backlog text,
    p_limit bigint
)
RETURNS TABLE (o_stream text, o_version bigint, o_recorded_at timestamptz, o_score float8)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    p_terms := ARRAY(SELECT replace(term, ' ', ' & ') FROM unnest(p_terms) AS term);
    p_backlog := eventstore.live_backlog(p_tenant, p_backlog);
    RETURN QUERY SELECT * FROM eventstore.rank_v2(
        p_tenant, p_prefix, NULL, p_section, false, p_terms, NULL, 'english', NULL, false,
        p_indexed, p_backlog, p_limit
    );
END
$$;

CREATE FUNCTION eventstore.rank_by_meaning_v1(
    p_tenant text, p_prefix text, p_prefix_end text, p_section text, p_vector float8[],
    p_indexed bigint, p_backlog text, p_limit bigint
)
RETURNS TABLE (o_stream text, o_version bigint, o_recorded_at timestamptz, o_score float8)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    p_backlog := eventstore.live_backlog(p_tenant, p_backlog);
    RETURN QUERY SELECT * FROM eventstore.rank_v2(
        p_tenant, p_prefix, p_prefix_end, p_section, false, NULL, NULL, 'english', p_vector, false,
        p_indexed, p_backlog, p_limit
    );
END
$$;

-- ------------------------------------- sql/0011/01_views.sql -------------------------------------

-- One row for each reply of a model. It outlives erasure. A turn's end lists all of its replies,
-- and an incremental save only those since the save before. Release 0.2 did not tell cached and
-- reasoning tokens apart, so its replies have 0 of each.
CREATE VIEW eventstore.audit_usage AS
SELECT tenant, id AS turn_id, (reply ->> 'step')::integer AS step, stream, actor, outcome,
       recorded_at, reply ->> 'model' AS model,
       (reply ->> 'input_tokens')::bigint AS input_tokens,
       (reply ->> 'output_tokens')::bigint AS output_tokens,
       reply ->> 'finish_reason' AS finish_reason,
       coalesce((reply ->> 'cache_read_tokens')::bigint, 0) AS cache_read_tokens,
       coalesce((reply ->> 'cache_write_tokens')::bigint, 0) AS cache_write_tokens,
       coalesce((reply ->> 'reasoning_tokens')::bigint, 0) AS reasoning_tokens
FROM eventstore.visible_turns AS t,
     jsonb_array_elements(eventstore.audit_json(facts) -> 'usage') AS reply
WHERE NOT EXISTS (
    SELECT FROM eventstore.visible_turns AS later
    WHERE later.tenant = t.tenant AND later.id = t.id AND later.part > t.part
      AND strpos(later.facts, '"incremental":true') = 0
);

-- ------------------------------------- sql/0012/01_cuts.sql --------------------------------------

-- A prune deletes the events that no longer counted at some version of their stream, its horizon.
-- Every state from the horizon on is as it was, and no earlier one can be read. The event at the
-- horizon always stays, so each stretch of deleted events has an event after it.

-- A row for each remaining event before or in which something was pruned. A stream's last row is
-- at its horizon, and alone has the last four columns; version 0 says that only records are gone.
CREATE TABLE eventstore.cuts (
    tenant          text COLLATE "C" NOT NULL,
    stream          text COLLATE "C" NOT NULL,
    version         bigint NOT NULL,
    previous_hash   bytea,          -- Of the deleted event on whose hash this one's builds.
    replaced_by     bigint,         -- The event that replaced or removed this one's fragment. Its
                                    -- content is gone, but it marks a place in its section.
    cut_seal        bytea,          -- Ties those two to this event and to the remaining one before.
    pruned_events   bigint,         -- How many of the stream's events are deleted.
    pruned_before   timestamptz,    -- The records of turns that touched it before then may be gone.
    pruned_position bigint,         -- A follower of the feed that is not this far may have missed
                                    -- a deleted event.
    prune_seal      bytea,          -- Of the version, pruned_events and pruned_before.
    PRIMARY KEY (tenant, stream, version)
);

CREATE INDEX cuts_in_feed ON eventstore.cuts (tenant, pruned_position)
    WHERE pruned_position IS NOT NULL;

-- A row for each tenant that has been pruned.
CREATE TABLE eventstore.prunes (
    tenant        text COLLATE "C" PRIMARY KEY,
    pruned_before timestamptz,          -- The latest cutoff.
    steps         bigint NOT NULL       -- Rises whenever events are deleted.
) WITH (fillfactor = 50);

CREATE FUNCTION eventstore.cut_seal(
    remaining_hash bytea, previous_hash bytea, hash bytea, replaced_by bigint
)
RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT sha256(record_send(ROW(remaining_hash, previous_hash, hash, replaced_by))) $$;

CREATE FUNCTION eventstore.prune_seal(
    stream text, horizon bigint, pruned_events bigint, pruned_before timestamptz
)
RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
AS $$ SELECT sha256(record_send(ROW(stream, horizon, pruned_events, pruned_before))) $$;

CREATE FUNCTION eventstore.horizon(p_tenant text, p_stream text)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_horizon bigint;
BEGIN
    SELECT version INTO v_horizon FROM eventstore.cuts
    WHERE tenant = p_tenant AND stream = p_stream ORDER BY version DESC LIMIT 1;
    RETURN coalesce(v_horizon, 0);
END
$$;

COMMENT ON FUNCTION eventstore.horizon IS
    'The oldest version of a stream that can be read; 0 if none of its events was pruned.';

CREATE FUNCTION eventstore.note_pruning(
    p_tenant text, p_stream text, p_horizon bigint, p_events bigint, p_before timestamptz,
    p_position bigint
)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_last eventstore.cuts;
    v_seal bytea;
BEGIN
    PERFORM FROM eventstore.streams WHERE tenant = p_tenant AND name = p_stream FOR NO KEY UPDATE;
    SELECT * INTO v_last FROM eventstore.cuts
    WHERE tenant = p_tenant AND stream = p_stream ORDER BY version DESC LIMIT 1;
    p_horizon := greatest(v_last.version, p_horizon, 0);
    p_events := coalesce(v_last.pruned_events, 0) + p_events;
    p_before := greatest(v_last.pruned_before, p_before);
    p_position := greatest(v_last.pruned_position, p_position);
    v_seal := eventstore.prune_seal(p_stream, p_horizon, p_events, p_before);

    IF v_last.version < p_horizon AND v_last.cut_seal IS NULL THEN
        DELETE FROM eventstore.cuts
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_last.version;
    ELSIF v_last.version < p_horizon THEN
        UPDATE eventstore.cuts
        SET pruned_events = NULL, pruned_before = NULL, pruned_position = NULL, prune_seal = NULL
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_last.version;
    END IF;
    INSERT INTO eventstore.cuts VALUES (
        p_tenant, p_stream, p_horizon, NULL, NULL, NULL, p_events, p_before, p_position, v_seal
    )
    ON CONFLICT (tenant, stream, version) DO UPDATE
    SET pruned_events = p_events, pruned_before = p_before, pruned_position = p_position,
        prune_seal = v_seal;
END
$$;

COMMENT ON FUNCTION eventstore.note_pruning IS
    'Locks a stream, and records at its horizon that p_events more are deleted. The horizon, the '
    'time and the position only rise, so NULL leaves one as it is.';

CREATE FUNCTION eventstore.note_cut(
    p_tenant text, p_stream text, p_version bigint, p_previous bytea, p_replaced_by bigint,
    p_seal bytea
)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO eventstore.cuts
    VALUES (p_tenant, p_stream, p_version, p_previous, p_replaced_by, p_seal)
    ON CONFLICT (tenant, stream, version) DO UPDATE
    SET previous_hash = p_previous, replaced_by = p_replaced_by, cut_seal = p_seal;
END
$$;

CREATE FUNCTION eventstore.is_pruned_after(p_tenant text, p_stream text, p_version bigint)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM eventstore.cuts
        WHERE tenant = p_tenant AND stream = p_stream AND version > p_version + 1
          AND previous_hash IS NOT NULL
    );
END
$$;

COMMENT ON FUNCTION eventstore.is_pruned_after IS
    'Whether an event after this version is deleted, so that the log cannot tell what has changed.';

-- Deletes the rows that sum up a tenant's events.
CREATE FUNCTION eventstore.delete_tenants_summaries(p_tenant text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM eventstore.counters WHERE tenant = p_tenant;
    DELETE FROM eventstore.snapshots WHERE tenant = p_tenant;
    DELETE FROM eventstore.outlines WHERE tenant = p_tenant;
    DELETE FROM eventstore.cuts WHERE tenant = p_tenant;
    DELETE FROM eventstore.prunes WHERE tenant = p_tenant;
END
$$;

-- The public views leave out what prune_turns_v1 keeps of a record.
DO $do$
BEGIN
    IF current_setting('server_version_num')::integer >= 150000 THEN
        CREATE OR REPLACE VIEW eventstore.visible_turns WITH (security_invoker)
        AS SELECT * FROM eventstore.turns WHERE part >= 0;
    ELSE
        CREATE OR REPLACE FUNCTION eventstore.callers_turns() RETURNS SETOF eventstore.turns
        LANGUAGE sql STABLE PARALLEL SAFE AS 'SELECT * FROM eventstore.turns WHERE part >= 0';
    END IF;
END
$do$;

-- ------------------------------------ sql/0012/02_lookups.sql ------------------------------------

-- Lookups on a stream that may be pruned. They refuse a version before its horizon.

CREATE FUNCTION eventstore.check_horizon(p_stream text, p_version bigint, p_horizon bigint)
RETURNS void LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF p_version > 0 AND p_version < p_horizon THEN
        RAISE EXCEPTION USING ERRCODE = 'ES004', MESSAGE = 'that version of stream '
            || to_json(p_stream) || ' was pruned; the oldest that remains is ' || p_horizon;
    END IF;
END
$$;

-- The stream's version at a time, by bisection: recorded_at never falls within a stream. For a time
-- before the horizon it is 1, which is pruned, unless the first event remains and is later.
CREATE FUNCTION eventstore.version_at(p_tenant text, p_stream text, p_at timestamptz)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_low    bigint := greatest(eventstore.horizon(p_tenant, p_stream) - 1, 0);
    v_high   bigint;
    v_middle bigint;
BEGIN
    SELECT version INTO v_high FROM eventstore.streams WHERE tenant = p_tenant AND name = p_stream;
    IF v_low > 0 AND NOT EXISTS (
        SELECT FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_low + 1
          AND recorded_at <= p_at
    ) THEN
        PERFORM FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = 1 AND recorded_at > p_at;
        RETURN CASE WHEN FOUND THEN 0 ELSE 1 END;
    END IF;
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

-- A stream's last row, with its version and head as of p_upto, or of now. In that row,
-- `version` is the stream's horizon, and `origin` counts its pruned events.
CREATE FUNCTION eventstore.stream_row(p_tenant text, p_stream text, p_upto bigint)
RETURNS eventstore.read_row_v2 LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_row eventstore.read_row_v2;
BEGIN
    SELECT version, head INTO v_row.stream_version, v_row.head FROM eventstore.streams
    WHERE tenant = p_tenant AND name = p_stream;
    SELECT version, pruned_events INTO v_row.version, v_row.origin FROM eventstore.cuts
    WHERE tenant = p_tenant AND stream = p_stream ORDER BY version DESC LIMIT 1;
    v_row.stream := p_stream;
    v_row.stream_version := coalesce(v_row.stream_version, 0);
    IF p_upto < v_row.stream_version THEN
        PERFORM eventstore.check_horizon(p_stream, p_upto, v_row.version);
        v_row.stream_version := p_upto;
        SELECT hash INTO v_row.head FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = p_upto;
        SELECT max(version) INTO v_row.erased FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version > p_upto
          AND kind IN ('erase', 'redact');
    END IF;
    RETURN v_row;
END
$$;

CREATE FUNCTION eventstore.replacement_id(p_tenant text, p_stream text, p_version bigint)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT replaced_by INTO p_version FROM eventstore.cuts
    WHERE tenant = p_tenant AND stream = p_stream AND version = p_version;
    RETURN (
        SELECT name FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = p_version AND kind = 'replace'
    );
END
$$;

COMMENT ON FUNCTION eventstore.replacement_id IS
    'The id of the fragment that an event added, if its content was pruned and its replacement has '
    'been neither removed nor destroyed.';

-- The fragments that the events p_added made, in that order, as replacements and removals up to
-- p_upto have left them. Each row is the event that holds the content, with `origin` filled in.
CREATE FUNCTION eventstore.edited_fragments(
    p_tenant text, p_stream text, p_added bigint[], p_upto bigint
)
RETURNS SETOF eventstore.read_row_v2 LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_suffix text := substr(eventstore.assigned_id(p_stream, 0), 2);
    v_row    eventstore.read_row_v2;
BEGIN
    FOR v_row.version, v_row.kind, v_row.section, v_row.name, v_row.origin, v_row.body IN
        SELECT coalesce(edit.version, added.version), coalesce(edit.kind, added.kind),
               added.section, coalesce(edit.name, added.name), added.origin,
               textsend(coalesce(edit.body, added.body))
        FROM unnest(p_added) WITH ORDINALITY AS wanted (version, place)
        CROSS JOIN LATERAL (
            SELECT version, kind, section, name, body, coalesce(origin, version) AS origin,
                   CASE WHEN body IS NOT NULL THEN coalesce(name, version::text || v_suffix)
                        ELSE eventstore.replacement_id(p_tenant, p_stream, version) END AS id
            FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND version = wanted.version
            LIMIT 1
        ) AS added
        LEFT JOIN LATERAL (
            SELECT version, kind, name, body FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND name BETWEEN added.id AND added.id
              AND version > added.version AND version <= p_upto
              AND kind IN ('replace', 'remove') AND origin = added.origin
              AND section = added.section
            ORDER BY name DESC, version DESC LIMIT 1
        ) AS edit ON true
        WHERE added.kind IN ('add', 'compact') AND added.version <= p_upto
          AND coalesce(edit.body, added.body) IS NOT NULL AND edit.kind IS DISTINCT FROM 'remove'
        ORDER BY wanted.place
    LOOP
        RETURN NEXT v_row;
    END LOOP;
END
$$;

CREATE FUNCTION eventstore.adds_fragment(tenant text, stream text, version bigint, has_body boolean)
RETURNS boolean LANGUAGE sql STABLE
AS $$ SELECT has_body OR eventstore.replacement_id(tenant, stream, version) IS NOT NULL $$;

COMMENT ON FUNCTION eventstore.adds_fragment IS
    'Whether an addition counts: it has its content, or a replacement of it has.';

-- The stored outline, brought up to p_upto from the events after it. Its `others` and `summaries`
-- may now list what is dead, and its `history_start` be too low. Its `version` is that of the
-- stored one, or 0 if the history had to be counted afresh.
CREATE FUNCTION eventstore.outline_at(p_tenant text, p_stream text, p_upto bigint)
RETURNS eventstore.outlines LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_outline eventstore.outlines;
    v_from    bigint;
    v_since   record;
    v_horizon bigint := eventstore.horizon(p_tenant, p_stream);
BEGIN
    SELECT * INTO v_outline FROM eventstore.outlines AS o
    WHERE tenant = p_tenant AND stream = p_stream AND version <= p_upto
      AND version >= v_horizon
      AND head = (
          SELECT hash FROM eventstore.events AS e
          WHERE e.tenant = p_tenant AND e.stream = o.stream AND e.version = o.version
      );
    v_from := coalesce(v_outline.version, 0);

    SELECT range_agg(int8range(version, version + 1))
               FILTER (WHERE section IS DISTINCT FROM 'history') AS others,
           -- Larger bodies are media, and looking into them would fetch them all.
           array_agg(coalesce(origin, version)) FILTER (WHERE CASE
               WHEN section = 'history' AND octet_length(body) < 1000000
               THEN strpos(body COLLATE "C", '"type":"compaction"') > 0
           END) AS summaries,
           count(body) FILTER (WHERE section = 'history' AND kind = 'add') AS added,
           bool_or(section = 'history' AND kind = 'add' AND body IS NULL) AS emptied,
           bool_or(section = 'history' AND kind = 'remove') AS removed,
           bool_or(kind IN ('erase', 'redact')
               OR section = 'history' AND kind IN ('compact', 'clear')) AS cut
    INTO v_since
    FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version > v_from AND version <= p_upto;
    v_outline.others := coalesce(v_outline.others, '{}') + coalesce(v_since.others, '{}');
    v_outline.summaries := v_outline.summaries || v_since.summaries;
    v_outline.version := v_from;
    v_outline.history_start := coalesce(v_outline.history_start, 0);
    v_outline.history_length := coalesce(v_outline.history_length, 0);

    IF (v_since.removed OR v_since.cut OR v_since.emptied) IS NOT TRUE THEN
        v_outline.history_length := v_outline.history_length + v_since.added;
        RETURN v_outline;
    ELSIF v_since.cut THEN
        v_from := (eventstore.section_cuts(p_tenant, p_stream, 'history', p_upto, false)).o_floor;
        v_outline.version := 0;
        v_outline.history_start := 0;
        SELECT count(*) INTO v_outline.history_length FROM eventstore.live_fragments(
            p_tenant, p_stream, 'history', p_upto, false, -1, v_from + 1, false, p_upto, 0
        );
    END IF;

    -- Each addition counts, unless it was destroyed; each removal, if what it removed was counted.
    SELECT v_outline.history_length + coalesce(sum(CASE
        WHEN kind = 'add'
        THEN eventstore.adds_fragment(p_tenant, p_stream, version, body IS NOT NULL)::integer
        WHEN origin <= v_from THEN -(v_outline.version > 0)::integer
        ELSE -(
            SELECT eventstore.adds_fragment(p_tenant, p_stream, version, body IS NOT NULL)
            FROM eventstore.events AS added
            WHERE added.tenant = p_tenant AND added.stream = p_stream AND added.version = e.origin
        )::integer
    END), 0)
    INTO v_outline.history_length
    FROM eventstore.events AS e
    WHERE tenant = p_tenant AND stream = p_stream AND version > v_from AND version <= p_upto
      AND kind IN ('add', 'remove') AND section = 'history';
    RETURN v_outline;
END
$$;

CREATE FUNCTION eventstore.check_history(
    p_tenant text, p_claim eventstore.claim_v1, p_version bigint
)
RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF eventstore.is_pruned_after(p_tenant, p_claim.stream, p_claim.version) THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_claim.stream, p_claim.version, p_version, 'it has changed, and was pruned'
        );
    END IF;
    PERFORM FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_claim.stream AND version = p_claim.version
      AND hash = p_claim.head;
    IF NOT FOUND AND p_claim.version > 0 THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_claim.stream, p_claim.version, p_version, 'its history was replaced'
        );
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.check_history IS
    'Refuses a claim whose head the stream, now at p_version, no longer builds on, or whose '
    'later events cannot all be checked.';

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
    ELSIF eventstore.is_pruned_after(p_tenant, p_stream, v_seen) THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_stream, v_seen, p_before,
            'events after version ' || v_seen || ' were pruned; pass the version read as `seen`', 0
        );
    END IF;
END
$$;

-- ------------------------------------- sql/0012/03_read.sql --------------------------------------

-- Reads many streams at one instant: the function is STABLE, so all its statements share a
-- snapshot. For each stream it returns the events that the client lacks, and then its last row.
--
-- p_streams, p_versions, p_heads, p_upto and p_listed run in step:
--
--   p_versions, p_heads  What the client has folded. A version without a head goes on with a read.
--   p_upto, p_at         Read the stream as it was at this version, or all at this time.
--   p_listed             The `listed` of the piece that this read goes on from.
--   p_window_*           Of the history, send only the first two fragments, and so many of the
--                        last. That holds for the first stream, or with p_window_all for each.
--   p_values             Whether to send values and counters.
--
-- Once about 4 MB are sent, the other streams get only their last row. That pins their versions,
-- and the client asks for the rest at those.
CREATE FUNCTION eventstore.read_v2(
    p_tenant text, p_streams text[], p_versions bigint[], p_heads bytea[], p_prefixes text[],
    p_window_bytes bigint, p_window_fragments bigint, p_window_all boolean DEFAULT false,
    p_upto bigint[] DEFAULT NULL, p_listed bigint[] DEFAULT NULL, p_at timestamptz DEFAULT NULL,
    p_values boolean DEFAULT true
)
RETURNS SETOF eventstore.read_row_v2 LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off
SET enable_sort = off
SET jit = off
AS $$
DECLARE
    c_row_bytes constant integer := 400;    -- What a row costs the client, beside its body.
    v_room      bigint := 4000000;
    v_named     integer := cardinality(p_streams);
    v_prefix    text;
    v_stream    text;
    v_horizon   bigint;
    v_last      eventstore.read_row_v2;
    v_row       eventstore.read_row_v2;
    v_bundle    eventstore.read_row_v2;
    v_snapshot  eventstore.snapshots;
    v_outline   eventstore.outlines;
    v_windowed  boolean;
    v_unsent    int8multirange;
    v_chunk     int8multirange;
    v_span      int8range;
    v_misses    integer;
    v_after     bigint;
    v_event     record;
BEGIN
    FOREACH v_prefix IN ARRAY coalesce(p_prefixes, '{}') LOOP
        p_streams := p_streams || ARRAY(
            SELECT name FROM eventstore.streams
            WHERE tenant = p_tenant AND version > 0
              AND name >= v_prefix AND name < eventstore.prefix_end(v_prefix)
            EXCEPT
            SELECT unnest(p_streams)
        );
    END LOOP;

    FOR i IN 1 .. cardinality(p_streams) LOOP
        v_stream := p_streams[i];
        v_last := eventstore.stream_row(p_tenant, v_stream, CASE
            WHEN p_at IS NULL THEN p_upto[i] ELSE eventstore.version_at(p_tenant, v_stream, p_at)
        END);
        IF v_last.stream_version = 0 OR v_last.head = p_heads[i] THEN
            v_last.base := v_last.stream_version;
            v_last.reached := v_last.stream_version;
        END IF;
        -- The client does not say what it has of a large prefix; it compares the heads itself.
        IF v_last.reached IS NOT NULL OR v_room <= 0
            OR i > v_named AND cardinality(p_streams) - v_named > 1000
        THEN
            RETURN NEXT v_last;
            CONTINUE;
        END IF;

        -- A restore or a failover may have removed the history that the client has cached, and a
        -- prune the events that ended some of it.
        v_horizon := coalesce(v_last.version, 0);
        v_last.base := coalesce(p_versions[i], 0);
        IF p_heads[i] IS NOT NULL THEN
            PERFORM FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND version = v_last.base
              AND hash = p_heads[i] AND v_last.base BETWEEN v_horizon AND v_last.stream_version;
            IF NOT FOUND THEN
                v_last.base := 0;
            END IF;
        END IF;
        v_unsent := int8multirange(int8range(v_last.base + 1, v_last.stream_version + 1));

        v_windowed := p_window_bytes IS NOT NULL AND (i = 1 OR p_window_all)
            AND (v_last.base = 0 OR v_last.stream_version - v_last.base > 200);
        IF v_windowed THEN
            v_outline := eventstore.outline_at(p_tenant, v_stream, v_last.stream_version);
            v_last.base := 0;
            v_last.listed := v_outline.version;
            v_last.history_length := v_outline.history_length;
            v_last.summaries := v_outline.summaries;
            v_unsent := v_outline.others;
        ELSIF v_last.stream_version - v_last.base > 100 THEN
            SELECT * INTO v_snapshot FROM eventstore.snapshots AS s
            WHERE tenant = p_tenant AND stream = v_stream
              AND version BETWEEN v_horizon AND v_last.stream_version
              AND coalesce(version = p_listed[i], size < version - v_last.base)
              AND head = (
                  SELECT hash FROM eventstore.events AS e
                  WHERE e.tenant = p_tenant AND e.stream = s.stream AND e.version = s.version
              );
            IF FOUND THEN
                v_last.base := CASE WHEN p_listed[i] IS NULL THEN 0 ELSE v_last.base END;
                v_last.listed := v_snapshot.version;
                v_unsent := (v_snapshot.live + int8multirange(
                    int8range(v_snapshot.version + 1, v_last.stream_version + 1)
                )) * int8multirange(int8range(v_last.base + 1, NULL));
            END IF;
        END IF;

        -- Plain messages travel in bundles, until two stretches in a row hold anything else.
        v_misses := CASE
            WHEN v_windowed OR upper(v_unsent) - lower(v_unsent) <= 30 THEN 2 ELSE 0
        END;
        WHILE NOT isempty(v_unsent) AND (v_room > 0 OR v_windowed) LOOP
            v_chunk := v_unsent;
            IF v_misses < 2 THEN
                v_bundle.version := lower(v_unsent);
                v_chunk := v_unsent
                    * int8multirange(int8range(v_bundle.version, v_bundle.version + 200));
                v_bundle.bundle := CASE WHEN range_merge(v_chunk) <@ v_chunk THEN
                    eventstore.bundle(p_tenant, v_stream, lower(v_chunk), upper(v_chunk) - 1)
                END;
                IF v_bundle.bundle IS NOT NULL THEN
                    RETURN NEXT v_bundle;
                    v_room := v_room - octet_length(v_bundle.bundle) - 200 * c_row_bytes / 4;
                    v_unsent := v_unsent - v_chunk;
                    v_misses := 0;
                    CONTINUE;
                END IF;
                v_misses := v_misses + 1;
            END IF;

            <<spans>>
            FOREACH v_span IN ARRAY eventstore.ranges_to_scan(v_chunk) LOOP
                FOR v_event IN
                    SELECT version, kind, section, name, origin, body FROM eventstore.events
                    WHERE tenant = p_tenant AND stream = v_stream
                      AND version >= lower(v_span) AND version < upper(v_span)
                      AND version <@ v_chunk
                      AND (p_values OR kind NOT IN ('put', 'unset', 'adjust'))
                    ORDER BY version
                LOOP
                    v_row.version := v_event.version;
                    v_row.kind := v_event.kind;
                    v_row.section := v_event.section;
                    v_row.name := v_event.name;
                    v_row.origin := v_event.origin;
                    -- A large body is worth a lookup, and is left out if it is dead.
                    v_row.body := CASE
                        WHEN octet_length(v_event.body) < 8000 THEN textsend(v_event.body)
                        WHEN v_event.body IS NOT NULL AND eventstore.is_live(
                            p_tenant, v_stream, v_row, v_last.stream_version
                        ) THEN textsend(v_event.body)
                    END;
                    RETURN NEXT v_row;
                    v_room := v_room - coalesce(octet_length(v_row.body), 0) - c_row_bytes;
                    IF v_room <= 0 AND NOT v_windowed THEN
                        v_chunk := int8multirange(int8range(NULL, v_row.version + 1));
                        EXIT spans;
                    END IF;
                END LOOP;
            END LOOP;
            v_unsent := v_unsent - v_chunk;
        END LOOP;

        IF v_last.history_length > 0 THEN
            FOR v_row IN SELECT * FROM eventstore.live_fragments(
                p_tenant, v_stream, 'history', v_last.stream_version, false,
                v_outline.history_start - 1, v_last.stream_version + 1, false, 2, 0
            ) LOOP
                RETURN NEXT v_row;
                v_after := v_row.origin;
            END LOOP;
            IF v_last.history_length > 2 THEN
                RETURN QUERY SELECT * FROM eventstore.live_fragments(
                    p_tenant, v_stream, 'history', v_last.stream_version, false,
                    v_after, v_last.stream_version + 1, true, p_window_fragments, p_window_bytes
                );
            END IF;
            v_room := v_room - p_window_bytes
                - (least(p_window_fragments, v_last.history_length) + 2) * 2 * c_row_bytes;
        END IF;
        v_last.reached := coalesce(lower(v_unsent) - 1, v_last.stream_version);
        RETURN NEXT v_last;
    END LOOP;
END
$$;

-- ------------------------------------ sql/0012/04_copies.sql -------------------------------------

-- Copies a stream, up to a version or a time, as one commit. Returns the copy's version.
--
-- The source is read in one statement, so it needs no lock. An event that was destroyed is copied
-- as one that never had content: the copy may end before the erasure that accounts for it. The
-- copy of a pruned stream has the same cuts.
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
    v_event   record;
    v_head    bytea;
    v_at      timestamptz;
    v_before  bytea;
    v_copied  bigint := 0;
    v_cut     eventstore.cuts;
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
        SELECT e.*, c.previous_hash, c.replaced_by, c.cut_seal, c.prune_seal
        FROM eventstore.events AS e LEFT JOIN eventstore.cuts AS c USING (tenant, stream, version)
        WHERE tenant = p_tenant AND stream = p_source AND version <= v_version ORDER BY version
    LOOP
        IF v_event.kind IN ('add', 'compact') AND v_event.body IS NOT NULL THEN
            v_event.name := coalesce(
                v_event.name, eventstore.assigned_id(p_source, v_event.version)
            );
        END IF;
        v_event.actor := coalesce(p_actor, v_event.actor);
        v_event.salt := gen_random_uuid();
        v_before := v_head;
        v_head := eventstore.event_hash(
            coalesce(v_event.previous_hash, v_before), p_target, v_event.version, v_at, p_id,
            NULL, NULL, v_event.actor, v_event.kind, v_event.section, v_event.origin,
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

        v_copied := v_copied + 1;
        CONTINUE WHEN v_event.cut_seal IS NULL AND v_event.prune_seal IS NULL;
        v_cut.cut_seal := CASE WHEN v_event.cut_seal IS NOT NULL
            THEN eventstore.cut_seal(v_before, v_event.previous_hash, v_head, v_event.replaced_by)
        END;
        IF v_event.prune_seal IS NOT NULL THEN
            v_cut.pruned_events := v_event.version - v_copied;
            v_cut.prune_seal := eventstore.prune_seal(
                p_target, v_event.version, v_cut.pruned_events, NULL
            );
        END IF;
        INSERT INTO eventstore.cuts VALUES (
            p_tenant, p_target, v_event.version, v_event.previous_hash, v_event.replaced_by,
            v_cut.cut_seal, v_cut.pruned_events, NULL, NULL, v_cut.prune_seal
        );
    END LOOP;
    IF v_cut.prune_seal IS NULL THEN  -- The copy has not reached the source's horizon, if any.
        PERFORM eventstore.check_horizon(
            p_source, v_version, eventstore.horizon(p_tenant, p_source)
        );
    END IF;

    PERFORM eventstore.settle_stream(p_tenant, p_target);
    INSERT INTO eventstore.commits (tenant, id, recorded_at, streams, versions, sizes)
    VALUES (p_tenant, p_id, v_at, ARRAY[p_target], ARRAY[v_version], ARRAY[v_version]);
    RETURN v_version;
END
$$;

-- Settles streams whose events are all inserted. An erasure among the new events reaches what the
-- database had before, as it did where it was made. Returns how many streams have grown.
CREATE FUNCTION eventstore.settle_imports_v2(p_tenant text, p_streams text[], p_timeout_ms integer)
RETURNS integer LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_stream   text;
    v_had      bigint;
    v_cut      eventstore.events;
    v_name     text;
    v_versions int8multirange;
    v_grown    integer := 0;
BEGIN
    FOREACH v_stream IN ARRAY p_streams LOOP
        SELECT version INTO v_had FROM eventstore.streams
        WHERE tenant = p_tenant AND name = v_stream;
        CONTINUE WHEN NOT EXISTS (
            SELECT FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND version > v_had
        );
        FOR v_cut IN
            SELECT * FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND version > v_had
              AND kind IN ('erase', 'redact')
        LOOP
            v_versions := eventstore.repeat_erasure(
                p_tenant, v_cut, eventstore.touching_turns(p_tenant, v_stream, NULL), p_timeout_ms
            );
            PERFORM eventstore.erase_runs(
                p_tenant, v_stream, CASE v_cut.kind WHEN 'redact' THEN v_versions END,
                v_cut.recorded_at
            );
            -- The rest came destroyed.
            v_versions := v_versions * int8multirange(int8range(1, v_had + 1));
            PERFORM eventstore.destroy_events_v1(p_tenant, v_stream, v_versions, p_timeout_ms);
            PERFORM eventstore.delete_derived(p_tenant, v_stream, v_versions, v_cut.kind = 'erase');
            -- A redaction lists only the revisions that its own database still had.
            v_name := v_cut.name;
            IF (eventstore.fragment_versions(p_tenant, v_stream, v_name))[1] < v_cut.version THEN
                RAISE EXCEPTION USING ERRCODE = 'ES003', MESSAGE = 'the export redacts fragment '
                    || to_json(v_cut.name) || ' of stream ' || to_json(v_stream) || ', but not the '
                    || 'revisions that its source had pruned; prune this tenant as far, and import again';
            END IF;
        END LOOP;
        PERFORM eventstore.settle_stream(p_tenant, v_stream);
        v_grown := v_grown + 1;
    END LOOP;
    RETURN v_grown;
END
$$;

CREATE FUNCTION eventstore.import_horizons_v1(
    p_tenant text, p_streams text[], p_versions bigint[], p_horizons bigint[], p_events bigint[],
    p_befores timestamptz[], p_positions bigint[]
)
RETURNS text LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_new record;
    v_had bigint;
BEGIN
    FOR v_new IN
        SELECT * FROM unnest(p_streams, p_versions, p_horizons, p_events, p_befores, p_positions)
            AS pruned (stream, version, horizon, events, before, position)
    LOOP
        SELECT version INTO v_had FROM eventstore.streams
        WHERE tenant = p_tenant AND name = v_new.stream;
        IF v_had = 0 THEN
            PERFORM eventstore.note_pruning(
                p_tenant, v_new.stream, v_new.horizon, v_new.events, v_new.before, v_new.position
            );
        ELSIF v_had < v_new.horizon THEN
            RETURN v_new.stream;
        ELSIF v_had < v_new.version THEN
            PERFORM eventstore.note_pruning(p_tenant, v_new.stream, NULL, 0, v_new.before, NULL);
        END IF;
    END LOOP;
    RETURN NULL;
END
$$;

COMMENT ON FUNCTION eventstore.import_horizons_v1 IS
    'Takes over what an export says is pruned of its locked streams. Returns a stream that cannot '
    'be imported: the tenant has its start, and the export lacks events that follow it.';

CREATE FUNCTION eventstore.import_cuts_v1(
    p_tenant text, p_streams text[], p_versions bigint[], p_previous bytea[],
    p_replaced_by bigint[], p_seals bytea[]
)
RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_cut record;
BEGIN
    FOR v_cut IN
        SELECT * FROM unnest(p_streams, p_versions, p_previous, p_replaced_by, p_seals)
            AS cut (stream, version, previous, replaced_by, seal)
    LOOP
        PERFORM FROM eventstore.streams
        WHERE tenant = p_tenant AND name = v_cut.stream AND version = 0;
        IF FOUND THEN
            PERFORM eventstore.note_cut(
                p_tenant, v_cut.stream, v_cut.version, v_cut.previous, v_cut.replaced_by, v_cut.seal
            );
        END IF;
    END LOOP;
END
$$;

COMMENT ON FUNCTION eventstore.import_cuts_v1 IS
    'Stores the cuts of those imported streams that are new to the tenant, and not yet settled.';

-- --------------------------------- sql/0012/05_prune_records.sql ---------------------------------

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

-- --------------------------------- sql/0012/06_prune_events.sql ----------------------------------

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

-- ---------------------------------- sql/0012/07_prune_rest.sql -----------------------------------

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

-- ------------------------------------- sql/0012/08_idle.sql --------------------------------------

-- Whether the stream holds anything to erase, and has had no write, turn, call or run since a time.
CREATE FUNCTION eventstore.is_idle(p_tenant text, p_stream text, p_since timestamptz)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_last record;
    v_from timestamptz := '-infinity';
    v_run  eventstore.runs;
BEGIN
    SELECT kind, recorded_at INTO v_last FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream ORDER BY version DESC LIMIT 1;
    IF v_last.recorded_at >= p_since THEN
        RETURN false;
    END IF;

    -- Without events, only a turn that failed or was killed, or a run, can have left content. An
    -- erasure has destroyed all that came before it.
    IF v_last.kind = 'erase' THEN
        v_from := v_last.recorded_at;
    END IF;
    IF (v_last.kind <> 'erase') IS NOT TRUE AND NOT EXISTS (
        SELECT FROM eventstore.turns
        WHERE tenant = p_tenant AND stream = p_stream AND recorded_at >= v_from AND salt IS NOT NULL
    ) AND NOT EXISTS (
        SELECT FROM eventstore.calls
        WHERE tenant = p_tenant AND stream = p_stream AND recorded_at >= v_from AND salt IS NOT NULL
    ) AND NOT EXISTS (
        SELECT FROM eventstore.runs
        WHERE tenant = p_tenant AND stream = p_stream AND submitted_at >= v_from
          AND coalesce(input, result, error_message) IS NOT NULL
    ) THEN
        RETURN false;
    END IF;

    FOR v_run IN
        SELECT * FROM eventstore.runs
        WHERE tenant = p_tenant AND stream = p_stream AND origin <> 'own'
          AND (ended_at IS NULL OR ended_at >= p_since)
    LOOP
        IF greatest(v_run.submitted_at, v_run.ended_at) >= p_since
            OR eventstore.status_now(p_tenant, v_run) <> 'stalled'
        THEN
            RETURN false;
        END IF;
    END LOOP;
    RETURN NOT EXISTS (
        SELECT FROM eventstore.turns
        WHERE tenant = p_tenant AND stream = p_stream AND recorded_at >= p_since
    ) AND NOT EXISTS (
        SELECT FROM eventstore.calls
        WHERE tenant = p_tenant AND stream = p_stream AND recorded_at >= p_since
    ) AND NOT eventstore.has_open_turn(p_tenant, p_stream);
END
$$;

-- Of the next p_limit streams after p_after, each with its version and whether it is idle.
CREATE FUNCTION eventstore.idle_streams_v1(
    p_tenant text, p_after text, p_prefix text, p_since timestamptz, p_limit integer
)
RETURNS TABLE (o_stream text, o_version bigint, o_idle boolean) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off
SET jit = off
AS $$
DECLARE
    v_page record;
BEGIN
    FOR v_page IN SELECT * FROM eventstore.next_streams(p_tenant, p_after, p_prefix, p_limit) LOOP
        o_stream := v_page.o_stream;
        o_version := v_page.o_version;
        o_idle := (v_page.o_updated_at >= p_since) IS NOT TRUE
            AND eventstore.is_idle(p_tenant, o_stream, p_since);
        RETURN NEXT;
    END LOOP;
END
$$;

CREATE FUNCTION eventstore.was_read_v1(p_tenant text, p_stream text, p_since timestamptz)
RETURNS boolean LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_id uuid;
BEGIN
    FOR v_id IN
        SELECT turn_id FROM eventstore.turn_streams WHERE tenant = p_tenant AND stream = p_stream
    LOOP
        IF EXISTS (
            SELECT FROM eventstore.turns
            WHERE tenant = p_tenant AND id = v_id AND recorded_at >= p_since
        ) OR EXISTS (
            SELECT FROM eventstore.calls
            WHERE tenant = p_tenant AND turn_id = v_id AND recorded_at >= p_since
        ) THEN
            RETURN true;
        END IF;
    END LOOP;
    RETURN false;
END
$$;

COMMENT ON FUNCTION eventstore.was_read_v1 IS
    'Whether a turn on another stream has read this one, and stored a record or a call since a time.';
