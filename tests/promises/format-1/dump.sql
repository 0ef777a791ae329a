--
-- PostgreSQL database dump
--


-- Dumped from database version 15.20 (Debian 15.20-0+deb12u1)
-- Dumped by pg_dump version 15.20 (Debian 15.20-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: eventstore; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA eventstore;


--
-- Name: change_v1; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.change_v1 AS (
	kind text,
	section text,
	name text,
	body text,
	origin bigint,
	seen bigint
);


--
-- Name: claim_v1; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.claim_v1 AS (
	stream text,
	version bigint,
	head bytea,
	checked boolean,
	changes integer
);


--
-- Name: cursor_v1; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.cursor_v1 AS (
	stream text,
	version bigint,
	head bytea,
	upto bigint
);


--
-- Name: entry_v1; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.entry_v1 AS (
	version bigint,
	kind text,
	section text,
	name text,
	origin bigint,
	body bytea
);


--
-- Name: turn_v1; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.turn_v1 AS (
	id uuid,
	part integer,
	stream text,
	outcome text,
	mode text,
	key text,
	opened_at timestamp with time zone,
	facts text,
	body text,
	text_digests bytea[],
	text_bodies text[],
	releases text[],
	defers_to text[]
);


--
-- Name: abandon_v1(text, eventstore.turn_v1, text, eventstore.claim_v1[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.abandon_v1(p_tenant text, p_turn eventstore.turn_v1, p_actor text, p_claims eventstore.claim_v1[], p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_rows eventstore.streams[] := eventstore.lock_claims(p_tenant, p_claims, NULL, p_timeout_ms);
    v_at   timestamptz;
BEGIN
    SELECT greatest(clock_timestamp(), max(updated_at)) INTO v_at FROM unnest(v_rows);
    LOOP
        BEGIN
            PERFORM eventstore.record_turn(p_tenant, p_turn, p_actor, v_at, p_claims, v_rows);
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
        PERFORM eventstore.release_v1(p_tenant, p_turn.releases, p_turn.id);
    END IF;
END
$$;


--
-- Name: absent_streams(text, text[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.absent_streams(p_tenant text, p_names text[]) RETURNS text[]
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN ARRAY(
        SELECT unnest(p_names)
        EXCEPT
        SELECT name FROM eventstore.streams
        WHERE tenant = p_tenant AND name = ANY (p_names) AND version > 0
    );
END
$$;


--
-- Name: adjust_counter(text, text, text, jsonb); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.adjust_counter(p_tenant text, p_stream text, p_name text, p_terms jsonb) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: adopt_feed_v1(text, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.adopt_feed_v1(p_tenant text, p_end bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF p_end = 0 OR EXISTS (SELECT FROM eventstore.commits WHERE tenant = p_tenant) THEN
        RETURN false;
    END IF;
    PERFORM eventstore.lock_feed(p_tenant);
    UPDATE eventstore.feeds SET position = p_end WHERE tenant = p_tenant AND position = 0;
    RETURN FOUND;
END
$$;


--
-- Name: as_ranges(bigint[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.as_ranges(versions bigint[]) RETURNS int8multirange
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT range_agg(int8range(version, version + 1)) FROM unnest(versions) AS version $$;


--
-- Name: assigned_id(text, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.assigned_id(stream text, version bigint) RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$ SELECT version::text || '@' || left(encode(sha256(convert_to(stream, 'UTF8')), 'hex'), 8) $$;


--
-- Name: assigned_version(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.assigned_version(stream text, id text) RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $_$
    SELECT CASE WHEN id ~ '^[0-9]{1,18}@[0-9a-f]{8}$' THEN
        CASE WHEN id = eventstore.assigned_id(stream, left(id, -9)::bigint)
            THEN left(id, -9)::bigint
        END
    END
$_$;


--
-- Name: audit_json(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.audit_json(body text) RETURNS jsonb
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
    SELECT regexp_replace(
        replace(body, E'\\\\', E'\\u005c'), E'\\\\u(0000|d[89a-f]..)', E'\\\\ufffd', 'g'
    )::jsonb
$$;


--
-- Name: check_compaction(text, text, eventstore.change_v1, bigint, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.check_compaction(p_tenant text, p_stream text, p_change eventstore.change_v1, p_before bigint, p_version bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
    END IF;
END
$$;


--
-- Name: check_prefixes(text, text[], eventstore.claim_v1[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.check_prefixes(p_tenant text, p_prefixes text[], p_claims eventstore.claim_v1[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: check_reservations(text, text[], uuid); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.check_reservations(p_tenant text, p_streams text[], p_turn uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_stream  text;
    v_version bigint;
BEGIN
    SELECT stream INTO v_stream FROM eventstore.leases
    WHERE tenant = p_tenant AND stream = ANY (p_streams) AND reserved AND CASE
        WHEN holder IS NULL THEN statement_timestamp() < ANY (waiters_until)
        ELSE holder <> p_turn AND statement_timestamp() < expires_at
    END
    LIMIT 1;
    IF FOUND THEN
        SELECT coalesce(max(version), 0) INTO v_version FROM eventstore.streams
        WHERE tenant = p_tenant AND name = v_stream;
        PERFORM eventstore.raise_conflict(
            p_tenant, v_stream, v_version, v_version, 'other runs are queued for it'
        );
    END IF;
END
$$;


--
-- Name: commit_v1(text, uuid, boolean, text, bytea, text, text, eventstore.claim_v1[], text[], eventstore.change_v1[], eventstore.turn_v1, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.commit_v1(p_tenant text, p_id uuid, p_resent boolean, p_key text, p_fingerprint bytea, p_actor text, p_metadata text, p_claims eventstore.claim_v1[], p_prefixes text[], p_changes eventstore.change_v1[], p_turn eventstore.turn_v1, p_timeout_ms integer, OUT o_versions bigint[], OUT o_heads bytea[], OUT o_count bigint, OUT o_prior jsonb) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET lock_timeout TO '0'
    AS $$
DECLARE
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
    -- 1. Lock. One existing stream that nobody holds needs neither an order nor a timeout.
    IF cardinality(p_claims) = 1 AND p_prefixes IS NULL THEN
        SELECT ARRAY[s] INTO v_rows FROM eventstore.streams AS s
        WHERE tenant = p_tenant AND name = (p_claims[1]).stream AND version > 0
        FOR NO KEY UPDATE SKIP LOCKED;
    END IF;
    IF v_rows IS NULL THEN
        v_rows := eventstore.lock_claims(p_tenant, p_claims, p_prefixes, p_timeout_ms);
    END IF;

    -- 2. A repeat gets its first answer, whatever has happened since. The locks have made it
    -- wait for an original still in flight; one on other streams meets it in step 5.
    IF p_resent OR p_key IS NOT NULL THEN
        SELECT to_jsonb(c), c.versions, ends.heads, ends.count
        INTO o_prior, o_versions, o_heads, o_count
        FROM eventstore.find_commit(p_tenant, p_id, p_key) AS c, LATERAL (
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

    -- 3. Check that all that was read still holds.
    v_at := clock_timestamp();
    FOR i IN 1 .. cardinality(p_claims) LOOP
        v_claim := p_claims[i];
        v_row := v_rows[i];
        IF v_claim.checked AND (v_claim.version <> v_row.version OR v_claim.head <> v_row.head) THEN
            PERFORM eventstore.raise_conflict(
                p_tenant, v_claim.stream, v_claim.version, v_row.version,
                CASE WHEN v_claim.version = v_row.version THEN 'its history was replaced' END
            );
        END IF;
        -- Later than all that it builds on, even if the clock was set back.
        v_at := greatest(v_at, v_row.updated_at + interval '1 us');
    END LOOP;
    IF p_prefixes IS NOT NULL THEN
        PERFORM eventstore.check_prefixes(p_tenant, p_prefixes, p_claims);
    END IF;

    IF p_turn.id IS NOT NULL THEN
        IF p_turn.defers_to IS NOT NULL THEN
            PERFORM eventstore.check_reservations(p_tenant, p_turn.defers_to, p_turn.id);
        END IF;
        v_seal := eventstore.record_turn(p_tenant, p_turn, p_actor, v_at, p_claims, v_rows);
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
            IF v_change.kind <> 'add' OR v_change.name IS NOT NULL THEN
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

    IF p_turn.releases IS NOT NULL THEN
        -- An assignment, since PERFORM would start an executor for the call.
        v_unused := eventstore.release_v1(p_tenant, p_turn.releases, p_turn.id);
    END IF;
END
$$;


--
-- Name: destroy(text, text, int8multirange, boolean, timestamp with time zone); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.destroy(p_tenant text, p_stream text, p_versions int8multirange, p_redaction boolean, p_at timestamp with time zone DEFAULT 'infinity'::timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_span    int8range;
    v_commits uuid[] := '{}';
    v_since   timestamptz;
    v_turns   uuid[];
BEGIN
    FOR v_span IN SELECT unnest(p_versions) LOOP
        WITH destroyed AS (
            UPDATE eventstore.events
            SET digest = (SELECT eventstore.event_digest(salt, name, metadata, body)),
                salt = NULL, name = NULL, metadata = NULL, body = NULL
            WHERE tenant = p_tenant AND stream = p_stream
              AND version >= lower(v_span) AND version < upper(v_span) AND salt IS NOT NULL
            RETURNING commit_id, recorded_at
        )
        SELECT v_commits || array_agg(DISTINCT commit_id), least(v_since, min(recorded_at))
        INTO v_commits, v_since FROM destroyed;
    END LOOP;

    v_turns := ARRAY(
        SELECT id FROM eventstore.turns WHERE tenant = p_tenant AND stream = p_stream
        UNION
        SELECT turn_id FROM eventstore.turn_streams WHERE tenant = p_tenant AND stream = p_stream
    );
    -- A turn that did not commit may hold the same content, though the log never got it.
    v_turns := ARRAY(
        SELECT id FROM eventstore.turns
        WHERE tenant = p_tenant AND id = ANY (v_turns) AND opened_at < p_at
        GROUP BY id
        HAVING NOT p_redaction OR max(recorded_at) >= v_since OR every(outcome <> 'committed')
    );
    PERFORM eventstore.destroy_turns(p_tenant, v_turns);

    -- A fingerprint has no salt, so it would confirm a guess at the content.
    PERFORM FROM eventstore.commits
    WHERE tenant = p_tenant AND id = ANY (v_commits) AND fingerprint IS NOT NULL
    ORDER BY recorded_at, id FOR NO KEY UPDATE;
    UPDATE eventstore.commits SET fingerprint = NULL
    WHERE tenant = p_tenant AND id = ANY (v_commits) AND fingerprint IS NOT NULL;

    DELETE FROM eventstore.snapshots WHERE tenant = p_tenant AND stream = p_stream;
    IF NOT p_redaction THEN
        DELETE FROM eventstore.counters WHERE tenant = p_tenant AND stream = p_stream;
    END IF;
END
$$;


--
-- Name: destroy_turns(text, uuid[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.destroy_turns(p_tenant text, p_ids uuid[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_stream  text;
    v_digests bytea[];
    v_ids     uuid[];
BEGIN
    -- An erasure of another stream may want the same turns. The later one finds them destroyed.
    PERFORM FROM eventstore.turns
    WHERE tenant = p_tenant AND id = ANY (p_ids) AND salt IS NOT NULL
    ORDER BY id, part FOR NO KEY UPDATE;

    FOR v_stream, v_digests, v_ids IN
        SELECT stream, array_agg(DISTINCT used.digest), array_agg(DISTINCT id)
        FROM eventstore.turns, unnest(texts) AS used (digest)
        WHERE tenant = p_tenant AND id = ANY (p_ids)
        GROUP BY stream ORDER BY stream
    LOOP
        -- Writers hold a text FOR KEY SHARE, so the next statement sees every reference to it.
        PERFORM FROM eventstore.texts
        WHERE tenant = p_tenant AND stream = v_stream AND digest = ANY (v_digests)
        ORDER BY digest FOR UPDATE;
        v_digests := ARRAY(
            SELECT unnest(v_digests)
            EXCEPT
            SELECT unnest(texts) FROM eventstore.turns
            WHERE tenant = p_tenant AND stream = v_stream AND id NOT IN (SELECT unnest(v_ids))
        );
        DELETE FROM eventstore.texts
        WHERE tenant = p_tenant AND stream = v_stream AND digest = ANY (v_digests);
    END LOOP;

    -- Citus lets an UPDATE pass columns to a stable function only within a subquery.
    UPDATE eventstore.turns
    SET digest = (SELECT eventstore.turn_digest(salt, texts, body)),
        salt = NULL, texts = NULL, body = NULL
    WHERE tenant = p_tenant AND id = ANY (p_ids) AND salt IS NOT NULL;
END
$$;


--
-- Name: erase_tenant_v1(text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.erase_tenant_v1(p_tenant text, p_timeout_ms integer) RETURNS bigint
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET jit TO 'off'
    AS $$
DECLARE
    v_count bigint;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    PERFORM eventstore.lock_tenant(p_tenant);
    SELECT count(*) FILTER (WHERE version > 0) INTO v_count FROM (
        SELECT version FROM eventstore.streams WHERE tenant = p_tenant ORDER BY name FOR UPDATE
    ) AS locked;
    PERFORM eventstore.lock_feed(p_tenant);
    PERFORM FROM eventstore.texts WHERE tenant = p_tenant ORDER BY stream, digest FOR UPDATE;
    PERFORM FROM eventstore.leases WHERE tenant = p_tenant ORDER BY stream FOR UPDATE;

    -- One statement, since a turn that has no stream to lock may be storing its record.
    WITH turns AS (DELETE FROM eventstore.turns WHERE tenant = p_tenant),
         links AS (DELETE FROM eventstore.turn_streams WHERE tenant = p_tenant),
         texts AS (DELETE FROM eventstore.texts WHERE tenant = p_tenant)
    DELETE FROM eventstore.commits WHERE tenant = p_tenant;
    DELETE FROM eventstore.events WHERE tenant = p_tenant;
    DELETE FROM eventstore.counters WHERE tenant = p_tenant;
    DELETE FROM eventstore.snapshots WHERE tenant = p_tenant;
    DELETE FROM eventstore.streams WHERE tenant = p_tenant;
    DELETE FROM eventstore.leases WHERE tenant = p_tenant;
    DELETE FROM eventstore.feeds WHERE tenant = p_tenant AND position = 0;
    RETURN v_count;
END
$$;


--
-- Name: erase_v1(text, uuid, text, text, timestamp with time zone, bigint, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.erase_v1(p_tenant text, p_id uuid, p_stream text, p_actor text, p_idle_since timestamp with time zone, p_idle_version bigint, p_timeout_ms integer) RETURNS bigint
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_version bigint;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    PERFORM eventstore.lock_v1(p_tenant, ARRAY[p_stream], NULL, p_timeout_ms);
    SELECT versions[1] INTO v_version FROM eventstore.commits WHERE tenant = p_tenant AND id = p_id;
    IF FOUND THEN
        RETURN v_version;
    END IF;

    SELECT version INTO v_version FROM eventstore.streams
    WHERE tenant = p_tenant AND name = p_stream;
    IF p_idle_since IS NOT NULL THEN
        IF v_version <> p_idle_version OR NOT eventstore.is_idle(p_tenant, p_stream, p_idle_since)
        THEN
            RETURN NULL;
        END IF;
    ELSIF v_version = 0
        AND NOT EXISTS (SELECT FROM eventstore.turns WHERE tenant = p_tenant AND stream = p_stream)
    THEN
        RAISE EXCEPTION USING ERRCODE = 'ES004',
            MESSAGE = 'there is no stream ' || to_json(p_stream);
    END IF;

    PERFORM eventstore.destroy(
        p_tenant, p_stream, int8multirange(int8range(1, v_version + 1)), false
    );
    RETURN eventstore.record_erasure(
        p_tenant, p_id, p_stream, ('erase', NULL, NULL, NULL, NULL, NULL), p_actor, p_timeout_ms
    );
END
$$;


--
-- Name: event_digest(uuid, text, text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.event_digest(salt uuid, name text, metadata text, body text) RETURNS bytea
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$ SELECT sha256(record_send(ROW(salt, name, metadata, body))) $$;


--
-- Name: event_hash(bytea, text, bigint, timestamp with time zone, uuid, uuid, bytea, text, text, text, bigint, bytea); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.event_hash(previous bytea, stream text, version bigint, recorded_at timestamp with time zone, commit_id uuid, turn_id uuid, turn_seal bytea, actor text, kind text, section text, origin bigint, digest bytea) RETURNS bytea
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$
    SELECT sha256(record_send(ROW(
        previous, stream, version, recorded_at, commit_id,
        turn_id, turn_seal, actor, kind, section, origin, digest
    )))
$$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: commits; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.commits (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id uuid NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    "position" bigint,
    turn_id uuid,
    key text COLLATE pg_catalog."C",
    fingerprint bytea,
    streams text[] NOT NULL,
    versions bigint[] NOT NULL,
    sizes integer[] NOT NULL
);


--
-- Name: find_commit(text, uuid, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.find_commit(p_tenant text, p_id uuid, p_key text) RETURNS SETOF eventstore.commits
    LANGUAGE plpgsql STABLE ROWS 1
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM eventstore.commits WHERE tenant = p_tenant AND id = p_id;
    IF NOT FOUND THEN
        RETURN QUERY SELECT * FROM eventstore.commits WHERE tenant = p_tenant AND key = p_key;
    END IF;
END
$$;


--
-- Name: fork_v1(text, uuid, text, text, bigint, timestamp with time zone, text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.fork_v1(p_tenant text, p_id uuid, p_source text, p_target text, p_upto bigint, p_at timestamp with time zone, p_actor text, p_timeout_ms integer) RETURNS bigint
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: give_row(text, text, text[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.give_row(p_tenant text, p_stream text, p_absent text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    -- It was there a moment ago, so its prefixes were not locked. The client tries again.
    IF p_stream <> ALL (p_absent) THEN
        RAISE serialization_failure USING MESSAGE = 'the tenant was erased meanwhile';
    END IF;
    INSERT INTO eventstore.streams (tenant, name, version) VALUES (p_tenant, p_stream, 0)
    ON CONFLICT DO NOTHING;
END
$$;


--
-- Name: idle_streams_v1(text, text, text, timestamp with time zone, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.idle_streams_v1(p_tenant text, p_after text, p_prefix text, p_since timestamp with time zone, p_limit integer) RETURNS TABLE(o_stream text, o_version bigint, o_idle boolean)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    o_stream := p_after;
    FOR i IN 1 .. p_limit LOOP
        o_stream := least(
            (SELECT min(name) FROM eventstore.streams
             WHERE tenant = p_tenant AND name > o_stream AND name >= p_prefix),
            (SELECT min(stream) FROM eventstore.turns
             WHERE tenant = p_tenant AND stream > o_stream AND stream >= p_prefix)
        );
        EXIT WHEN starts_with(o_stream, p_prefix) IS NOT TRUE;
        SELECT coalesce(max(version), 0) INTO o_version FROM eventstore.streams
        WHERE tenant = p_tenant AND name = o_stream;
        o_idle := eventstore.is_idle(p_tenant, o_stream, p_since);
        RETURN NEXT;
    END LOOP;
END
$$;


--
-- Name: is_idle(text, text, timestamp with time zone); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.is_idle(p_tenant text, p_stream text, p_since timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    v_last record;
BEGIN
    SELECT kind, recorded_at INTO v_last FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream ORDER BY version DESC LIMIT 1;
    IF v_last.recorded_at >= p_since OR EXISTS (
        SELECT FROM eventstore.turns
        WHERE tenant = p_tenant AND stream = p_stream AND recorded_at >= p_since
    ) OR EXISTS (
        SELECT FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_stream
          AND holder IS NOT NULL AND expires_at > statement_timestamp()
    ) THEN
        RETURN false;
    END IF;
    -- A turn that failed leaves what it would have written in its record alone.
    RETURN (v_last.kind <> 'erase') IS TRUE OR EXISTS (
        SELECT FROM eventstore.turns
        WHERE tenant = p_tenant AND stream = p_stream AND salt IS NOT NULL
    );
END
$$;


--
-- Name: limit_lock_wait(integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.limit_lock_wait(p_timeout_ms integer) RETURNS text
    LANGUAGE sql
    AS $$
    SELECT set_config('lock_timeout', greatest(
        1, p_timeout_ms - 1000 * date_part('epoch', clock_timestamp() - statement_timestamp())
    )::integer::text, true)
$$;


--
-- Name: events; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.events (
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    origin bigint,
    commit_id uuid NOT NULL,
    turn_id uuid,
    salt uuid,
    kind text NOT NULL COLLATE pg_catalog."C",
    section text COLLATE pg_catalog."C",
    name text COLLATE pg_catalog."C",
    actor text,
    hash bytea NOT NULL,
    turn_seal bytea,
    digest bytea,
    metadata text,
    body text
);


--
-- Name: live_fragment(text, text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.live_fragment(p_tenant text, p_stream text, p_id text) RETURNS eventstore.events
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: streams; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.streams (
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    head bytea,
    updated_at timestamp with time zone
)
WITH (fillfactor='70');


--
-- Name: lock_claims(text, eventstore.claim_v1[], text[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.lock_claims(p_tenant text, p_claims eventstore.claim_v1[], p_prefixes text[], p_timeout_ms integer) RETURNS eventstore.streams[]
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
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


--
-- Name: lock_feed(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.lock_feed(p_tenant text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: lock_imports_v1(text, text[], boolean, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.lock_imports_v1(p_tenant text, p_streams text[], p_many boolean, p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: lock_prefixes(text, text[], text[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.lock_prefixes(p_tenant text, p_absent text[], p_prefixes text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: lock_tenant(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.lock_tenant(p_tenant text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(
        '', hashtextextended(p_tenant, 'eventstore.streams'::regclass::oid::bigint)
    ));
END
$$;


--
-- Name: lock_v1(text, text[], text[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.lock_v1(p_tenant text, p_streams text[], p_prefixes text[], p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: number_feed_v1(text, integer, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.number_feed_v1(p_tenant text, p_limit integer, p_timeout_ms integer, OUT o_end bigint, OUT o_more boolean) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: open_v1(text, eventstore.cursor_v1[], text[], uuid, text, uuid, text, interval, boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.open_v1(p_tenant text, p_cursors eventstore.cursor_v1[], p_prefixes text[], p_turn uuid, p_key text, p_commit uuid, p_lease text, p_ttl interval, p_reserve boolean) RETURNS SETOF eventstore.entry_v1
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: prefix_end(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.prefix_end(prefix text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT left(prefix, -1) || '0' $$;


--
-- Name: queue_for_lease(text, text, uuid, interval, boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.queue_for_lease(p_tenant text, p_stream text, p_turn uuid, p_ttl interval, p_reserve boolean, OUT o_place integer, OUT o_sleep interval) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    c_patience constant interval := '2 s';  -- How long a silent waiter keeps its place.
    v_now   timestamptz := clock_timestamp();
    v_lease eventstore.leases;
    v_held  interval;
BEGIN
    SELECT * INTO v_lease FROM eventstore.leases WHERE tenant = p_tenant AND stream = p_stream;
    o_place := array_position(v_lease.waiters, p_turn);

    -- Most calls come from waiters for whom nothing has changed; they write nothing.
    IF (v_lease.waiters_until[o_place] > v_now + c_patience * 0.75
        AND v_lease.waiters_until[1] > v_now
        AND (o_place > 1 OR (v_lease.holder IS NOT NULL AND v_lease.expires_at > v_now))
    ) IS NOT TRUE THEN
        IF NOT FOUND THEN
            INSERT INTO eventstore.leases
            VALUES (p_tenant, p_stream, NULL, v_now, v_now, '0', false, '{}', '{}')
            ON CONFLICT DO NOTHING;
        END IF;
        SELECT * INTO v_lease FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_stream FOR UPDATE;
        v_now := clock_timestamp();

        SELECT coalesce(array_agg(id ORDER BY place), '{}'),
               coalesce(array_agg(until ORDER BY place), '{}')
        INTO v_lease.waiters, v_lease.waiters_until
        FROM unnest(v_lease.waiters, v_lease.waiters_until) WITH ORDINALITY AS w (id, until, place)
        WHERE until > v_now OR id = p_turn;
        o_place := coalesce(
            array_position(v_lease.waiters, p_turn), cardinality(v_lease.waiters) + 1
        );

        IF v_lease.holder = p_turn AND v_lease.expires_at > v_now THEN
            RETURN;
        ELSIF o_place = 1 AND (v_lease.holder IS NULL OR v_lease.expires_at <= v_now) THEN
            -- Not in the UPDATE itself: a Citus worker crashes on a variable's slice there.
            v_lease.waiters := v_lease.waiters[2:];
            v_lease.waiters_until := v_lease.waiters_until[2:];
            UPDATE eventstore.leases
            SET holder = p_turn, held_since = v_now, expires_at = v_now + p_ttl,
                reserved = p_reserve,
                waiters = v_lease.waiters, waiters_until = v_lease.waiters_until
            WHERE tenant = p_tenant AND stream = p_stream;
            RETURN;
        END IF;

        v_lease.waiters[o_place] := p_turn;
        v_lease.waiters_until[o_place] := v_now + c_patience;
        UPDATE eventstore.leases
        SET waiters = v_lease.waiters, waiters_until = v_lease.waiters_until
        WHERE tenant = p_tenant AND stream = p_stream;
    END IF;

    -- Sleep through half of the time that the turns ahead are expected to take. Once the holder
    -- is overdue, ask often enough to add only 4 percent to its time.
    v_held := CASE WHEN v_lease.holder IS NOT NULL THEN v_now - v_lease.held_since END;
    o_sleep := least(interval '250 ms', greatest(
        interval '500 us' * o_place,
        v_held / 25,
        (v_lease.pace * (o_place - 1) + greatest(v_lease.pace - v_held, '0')) / 2
    ));
END
$$;


--
-- Name: raise_conflict(text, text, bigint, bigint, text, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.raise_conflict(p_tenant text, p_stream text, p_expected bigint, p_actual bigint, p_reason text DEFAULT NULL::text, p_winning_version bigint DEFAULT NULL::bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: read_v1(text, eventstore.cursor_v1[], text[], timestamp with time zone); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.read_v1(p_tenant text, p_cursors eventstore.cursor_v1[], p_prefixes text[], p_at timestamp with time zone) RETURNS SETOF eventstore.entry_v1
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: record_erasure(text, uuid, text, eventstore.change_v1, text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.record_erasure(p_tenant text, p_id uuid, p_stream text, p_change eventstore.change_v1, p_actor text, p_timeout_ms integer) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN (eventstore.commit_v1(
        p_tenant, p_id, false, NULL, NULL, p_actor, NULL,
        ARRAY[(p_stream, NULL, NULL, false, 1)::eventstore.claim_v1], NULL, ARRAY[p_change], NULL,
        p_timeout_ms
    )).o_versions[1];
END
$$;


--
-- Name: record_turn(text, eventstore.turn_v1, text, timestamp with time zone, eventstore.claim_v1[], eventstore.streams[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.record_turn(p_tenant text, p_turn eventstore.turn_v1, p_actor text, p_at timestamp with time zone, p_claims eventstore.claim_v1[], p_rows eventstore.streams[]) RETURNS bytea
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_salt   uuid := gen_random_uuid();
    v_digest bytea := eventstore.turn_digest(v_salt, p_turn.text_digests, p_turn.body);
    v_seal   bytea := eventstore.turn_seal(
        p_turn.id, p_turn.part, p_turn.stream, p_turn.opened_at, p_at,
        p_turn.outcome, p_turn.mode, p_actor, p_turn.key, p_turn.facts, v_digest
    );
    v_erased boolean := false;
    v_claim  eventstore.claim_v1;
BEGIN
    FOR i IN 1 .. cardinality(p_claims) LOOP
        v_claim := p_claims[i];
        IF v_claim.stream <> p_turn.stream THEN
            INSERT INTO eventstore.turn_streams VALUES (p_tenant, v_claim.stream, p_turn.id)
            ON CONFLICT DO NOTHING;
        END IF;

        -- What was erased while the turn ran must not come back in its record.
        IF v_claim.head IS DISTINCT FROM (p_rows[i]).head AND v_claim.version IS NOT NULL THEN
            v_erased := v_erased OR EXISTS (
                SELECT FROM eventstore.events
                WHERE tenant = p_tenant AND stream = v_claim.stream AND version > v_claim.version
                  AND kind IN ('erase', 'redact')
            ) OR v_claim.version > 0 AND NOT EXISTS (
                SELECT FROM eventstore.events
                WHERE tenant = p_tenant AND stream = v_claim.stream AND version = v_claim.version
                  AND hash = v_claim.head
            );
        END IF;
    END LOOP;

    -- A stream that the turn only wrote to has no version to compare; its last part tells.
    IF p_turn.part > 0 AND NOT v_erased THEN
        SELECT salt IS NULL INTO v_erased FROM eventstore.turns
        WHERE tenant = p_tenant AND id = p_turn.id AND part = p_turn.part - 1;
    END IF;

    IF v_erased THEN
        v_salt := NULL;
        p_turn.text_digests := NULL;
        p_turn.body := NULL;
    ELSE
        v_digest := NULL;
    END IF;

    INSERT INTO eventstore.turns (
        tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode,
        actor, key, facts, seal, digest, texts, body
    ) VALUES (
        p_tenant, p_turn.id, p_turn.part, p_turn.opened_at, p_at, v_salt, p_turn.stream,
        p_turn.outcome, p_turn.mode, p_actor, p_turn.key, p_turn.facts, v_seal, v_digest,
        p_turn.text_digests, p_turn.body
    );

    IF p_turn.text_digests IS NOT NULL THEN
        FOR i IN 1 .. cardinality(p_turn.text_digests) LOOP
            LOOP
                -- The lock keeps an erasure from deleting a text that this record now needs.
                PERFORM FROM eventstore.texts
                WHERE tenant = p_tenant AND stream = p_turn.stream
                  AND digest = p_turn.text_digests[i]
                FOR KEY SHARE;
                EXIT WHEN FOUND;
                INSERT INTO eventstore.texts
                VALUES (p_tenant, p_turn.stream, p_turn.text_digests[i], p_turn.text_bodies[i])
                ON CONFLICT DO NOTHING;
                EXIT WHEN FOUND;
            END LOOP;
        END LOOP;
    END IF;
    RETURN v_seal;
END
$$;


--
-- Name: redact_v1(text, uuid, text, text, text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.redact_v1(p_tenant text, p_id uuid, p_stream text, p_fragment text, p_actor text, p_timeout_ms integer) RETURNS bigint
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_assigned bigint := eventstore.assigned_version(p_stream, p_fragment);
    v_version  bigint;
    v_versions bigint[];
    v_live     eventstore.events;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    PERFORM eventstore.lock_v1(p_tenant, ARRAY[p_stream], NULL, p_timeout_ms);
    SELECT versions[1] INTO v_version FROM eventstore.commits WHERE tenant = p_tenant AND id = p_id;
    IF FOUND THEN
        RETURN v_version;
    END IF;

    v_versions := ARRAY(
        SELECT version FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND name = p_fragment
          AND kind IN ('add', 'replace', 'compact')
        UNION ALL
        SELECT version FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_assigned
          AND kind IN ('add', 'compact') AND name IS NULL AND body IS NOT NULL
        ORDER BY 1
    );
    -- A repeat is no mistake: its caller may not have learnt how the first one ended.
    IF v_versions = '{}' AND NOT EXISTS (
        SELECT FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND name = p_fragment AND kind = 'redact'
    ) THEN
        RAISE EXCEPTION USING ERRCODE = 'ES004',
            MESSAGE = 'stream ' || to_json(p_stream) || ' has no fragment ' || to_json(p_fragment);
    END IF;

    v_live := eventstore.live_fragment(p_tenant, p_stream, p_fragment);
    IF v_versions <> '{}' THEN
        PERFORM eventstore.destroy(p_tenant, p_stream, eventstore.as_ranges(v_versions), true);
    END IF;
    RETURN eventstore.record_erasure(
        p_tenant, p_id, p_stream,
        ('redact', v_live.section, p_fragment, to_json(v_versions)::text, v_live.origin, NULL),
        p_actor, p_timeout_ms
    );
END
$$;


--
-- Name: release_v1(text, text[], uuid); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.release_v1(p_tenant text, p_streams text[], p_turn uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_stream text;
    v_now    timestamptz := clock_timestamp();
BEGIN
    FOREACH v_stream IN ARRAY p_streams LOOP
        UPDATE eventstore.leases
        SET holder = NULL, pace = (pace + (v_now - held_since)) / 2
        WHERE tenant = p_tenant AND stream = v_stream AND holder = p_turn;
        CONTINUE WHEN FOUND;

        UPDATE eventstore.leases
        SET waiters = array_remove(waiters, p_turn),
            waiters_until = waiters_until[:array_position(waiters, p_turn) - 1]
                         || waiters_until[array_position(waiters, p_turn) + 1:]
        WHERE tenant = p_tenant AND stream = v_stream AND p_turn = ANY (waiters);
    END LOOP;
END
$$;


--
-- Name: renew_v1(text, text[], uuid, interval); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.renew_v1(p_tenant text, p_streams text[], p_turn uuid, p_ttl interval) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_stream text;
    v_held   boolean := false;
    v_until  timestamptz := clock_timestamp() + p_ttl;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    FOREACH v_stream IN ARRAY p_streams LOOP
        UPDATE eventstore.leases SET expires_at = v_until
        WHERE tenant = p_tenant AND stream = v_stream AND holder = p_turn;
        v_held := v_held OR FOUND;
    END LOOP;
    RETURN v_held;
END
$$;


--
-- Name: resolve_change(text, text, eventstore.change_v1, bigint, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.resolve_change(p_tenant text, p_stream text, p_change eventstore.change_v1, p_before bigint, p_version bigint) RETURNS eventstore.change_v1
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: settle_imports_v1(text, text[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.settle_imports_v1(p_tenant text, p_streams text[]) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: settle_stream(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.settle_stream(p_tenant text, p_stream text) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: store_snapshot_v1(text, text, bigint, bytea, bigint, int8multirange); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.store_snapshot_v1(p_tenant text, p_stream text, p_version bigint, p_head bytea, p_size bigint, p_live int8multirange) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '100ms'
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


--
-- Name: turn_digest(uuid, bytea[], text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.turn_digest(salt uuid, texts bytea[], body text) RETURNS bytea
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$ SELECT sha256(record_send(ROW(salt, texts, body))) $$;


--
-- Name: turn_seal(uuid, integer, text, timestamp with time zone, timestamp with time zone, text, text, text, text, text, bytea); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.turn_seal(id uuid, part integer, stream text, opened_at timestamp with time zone, recorded_at timestamp with time zone, outcome text, mode text, actor text, key text, facts text, digest bytea) RETURNS bytea
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$
    SELECT sha256(record_send(ROW(
        id, part, stream, opened_at, recorded_at, outcome, mode, actor, key, facts, digest
    )))
$$;


--
-- Name: version_at(text, text, timestamp with time zone); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.version_at(p_tenant text, p_stream text, p_at timestamp with time zone) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: turns; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.turns (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id uuid NOT NULL,
    part integer NOT NULL,
    opened_at timestamp with time zone NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    salt uuid,
    stream text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C",
    mode text NOT NULL,
    actor text,
    key text COLLATE pg_catalog."C",
    facts text NOT NULL,
    seal bytea NOT NULL,
    digest bytea,
    texts bytea[],
    body text
);


--
-- Name: visible_turns; Type: VIEW; Schema: eventstore; Owner: -
--

CREATE VIEW eventstore.visible_turns WITH (security_invoker='true') AS
 SELECT turns.tenant,
    turns.id,
    turns.part,
    turns.opened_at,
    turns.recorded_at,
    turns.salt,
    turns.stream,
    turns.outcome,
    turns.mode,
    turns.actor,
    turns.key,
    turns.facts,
    turns.seal,
    turns.digest,
    turns.texts,
    turns.body
   FROM eventstore.turns;


--
-- Name: audit_turns; Type: VIEW; Schema: eventstore; Owner: -
--

CREATE VIEW eventstore.audit_turns AS
 SELECT t.tenant,
    t.id,
    t.stream,
    t.actor,
    t.outcome,
    t.mode,
    t.key,
    t.opened_at,
    t.recorded_at,
    (parsed.known -> 'reads'::text) AS reads,
    ((parsed.known -> 'steps'::text))::integer AS steps,
    (parsed.known ->> 'error'::text) AS error,
    (t.salt IS NULL) AS erased,
    (parsed.known -> 'conflict'::text) AS conflict
   FROM eventstore.visible_turns t,
    LATERAL ( SELECT (t.facts)::jsonb AS known) parsed
  WHERE (NOT (EXISTS ( SELECT
           FROM eventstore.visible_turns later
          WHERE ((later.tenant = t.tenant) AND (later.id = t.id) AND (later.part > t.part)))));


--
-- Name: audit_conflicts; Type: VIEW; Schema: eventstore; Owner: -
--

CREATE VIEW eventstore.audit_conflicts AS
 SELECT audit_turns.tenant,
    ((audit_turns.conflict ->> 'stream'::text) COLLATE "C") AS stream,
    audit_turns.recorded_at,
    ((audit_turns.conflict -> 'expected'::text))::bigint AS expected,
    ((audit_turns.conflict -> 'actual'::text))::bigint AS actual,
    audit_turns.id AS turn_id,
    audit_turns.stream AS turn_stream,
    audit_turns.actor,
    ((audit_turns.conflict ->> 'turn_id'::text))::uuid AS winner_turn_id,
    (audit_turns.conflict ->> 'actor'::text) AS winner_actor
   FROM eventstore.audit_turns
  WHERE (audit_turns.outcome = 'conflict'::text);


--
-- Name: visible_events; Type: VIEW; Schema: eventstore; Owner: -
--

CREATE VIEW eventstore.visible_events WITH (security_invoker='true') AS
 SELECT events.tenant,
    events.stream,
    events.version,
    events.recorded_at,
    events.origin,
    events.commit_id,
    events.turn_id,
    events.salt,
    events.kind,
    events.section,
    events.name,
    events.actor,
    events.hash,
    events.turn_seal,
    events.digest,
    events.metadata,
    events.body
   FROM eventstore.events;


--
-- Name: audit_events; Type: VIEW; Schema: eventstore; Owner: -
--

CREATE VIEW eventstore.audit_events AS
 SELECT visible_events.tenant,
    visible_events.stream,
    visible_events.version,
    visible_events.recorded_at,
    visible_events.kind,
    visible_events.section,
        CASE
            WHEN ((visible_events.name IS NULL) AND (visible_events.body IS NOT NULL)) THEN eventstore.assigned_id(visible_events.stream, visible_events.version)
            ELSE visible_events.name
        END AS name,
    eventstore.audit_json(visible_events.body) AS content,
    visible_events.body AS content_text,
    eventstore.audit_json(visible_events.metadata) AS metadata,
    visible_events.actor,
    visible_events.turn_id,
    visible_events.commit_id,
    (visible_events.salt IS NULL) AS destroyed,
    visible_events.hash
   FROM eventstore.visible_events;


--
-- Name: audit_fragments; Type: VIEW; Schema: eventstore; Owner: -
--

CREATE VIEW eventstore.audit_fragments AS
 SELECT e.tenant,
    e.stream,
    e.section,
    e.id,
    e.place,
    e.version,
    LEAST(( SELECT min(later.version) AS min
           FROM eventstore.visible_events later
          WHERE ((later.tenant = e.tenant) AND (later.stream = e.stream) AND (later.version > e.version) AND (later.name = e.id) AND (later.section IS NOT NULL))), ( SELECT min(cut.version) AS min
           FROM eventstore.visible_events cut
          WHERE ((cut.tenant = e.tenant) AND (cut.stream = e.stream) AND (cut.version > e.version) AND (cut.section = e.section) AND (cut.kind = ANY (ARRAY['compact'::text, 'clear'::text])) AND ((cut.kind = 'clear'::text) OR (cut.origin >= e.place))))) AS until_version,
    eventstore.audit_json(e.body) AS content,
    e.body AS content_text,
    e.recorded_at,
    e.actor,
    e.turn_id
   FROM ( SELECT visible_events.tenant,
            visible_events.stream,
            visible_events.version,
            visible_events.recorded_at,
            visible_events.origin,
            visible_events.commit_id,
            visible_events.turn_id,
            visible_events.salt,
            visible_events.kind,
            visible_events.section,
            visible_events.name,
            visible_events.actor,
            visible_events.hash,
            visible_events.turn_seal,
            visible_events.digest,
            visible_events.metadata,
            visible_events.body,
            COALESCE(visible_events.name, eventstore.assigned_id(visible_events.stream, visible_events.version)) AS id,
            COALESCE(visible_events.origin, visible_events.version) AS place
           FROM eventstore.visible_events
          WHERE ((visible_events.kind = ANY (ARRAY['add'::text, 'replace'::text, 'compact'::text])) AND (visible_events.body IS NOT NULL))) e;


--
-- Name: audit_reads; Type: VIEW; Schema: eventstore; Owner: -
--

CREATE VIEW eventstore.audit_reads AS
 SELECT audit_turns.tenant,
    audit_turns.id AS turn_id,
    (seen.key COLLATE "C") AS stream,
    (seen.value)::bigint AS version
   FROM eventstore.audit_turns,
    LATERAL jsonb_each(audit_turns.reads) seen(key, value);


--
-- Name: counters; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.counters (
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    count bigint NOT NULL
)
WITH (fillfactor='70');


--
-- Name: eventstore_version; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.eventstore_version (
    version_num character varying(32) NOT NULL
);


--
-- Name: feeds; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.feeds (
    tenant text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL
)
WITH (fillfactor='50');


--
-- Name: leases; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.leases (
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    holder uuid,
    held_since timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    pace interval NOT NULL,
    reserved boolean NOT NULL,
    waiters uuid[] NOT NULL,
    waiters_until timestamp with time zone[] NOT NULL
)
WITH (fillfactor='50');


--
-- Name: snapshots; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.snapshots (
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    head bytea NOT NULL,
    size bigint NOT NULL,
    live int8multirange NOT NULL
);


--
-- Name: texts; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.texts (
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    body text NOT NULL
);


--
-- Name: turn_streams; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.turn_streams (
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    turn_id uuid NOT NULL
);


--
-- Data for Name: commits; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-48c1-7f23-a3d7-00de5bebabfe', '2026-12-25 07:46:22.032059+00', 1, NULL, 'keyed', '\x4268486f0c4e3fa91c142e8a60a0b697', '{user/7}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-48d3-759b-abad-372147cf7aed', '2026-12-25 07:46:22.036623+00', 4, NULL, NULL, '\x72405093233e8137689f81d2f3efa3de', '{notes}', '{3}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-48d6-7da8-a04a-5825323cf104', '2026-12-25 07:46:22.039078+00', 8, NULL, NULL, '\xe8f62381b0fe60308e39a9f3d8363e21', '{notes}', '{7}', '{4}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-48d8-7c7c-a0c6-7947225ac620', '2026-12-25 07:46:22.040747+00', 11, NULL, NULL, '\xfa00f09cdcbb7cf024869b2b09cdcabc', '{notes}', '{10}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-48da-7f10-aaf2-55fc6c1d27c7', '2026-12-25 07:46:22.042921+00', 13, NULL, NULL, '\x588b21e96365935ba57e1d180d503f17', '{sku/1,sku/2}', '{1,1}', '{1,1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-48e7-7771-a27b-081050a45176', '2026-12-25 07:46:22.05689+00', 15, '01a2ac2a-48e1-7384-aef3-aa395b17e881', NULL, NULL, '{chat}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-48ed-7212-a2e4-c0607fac2f5f', '2026-12-25 07:46:22.062097+00', 18, '01a2ac2a-48e1-7384-aef3-aa395b17e881', 'run', NULL, '{chat}', '{5}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-48f1-7d0e-a461-6342202cb62e', '2026-12-25 07:46:22.06645+00', 20, '01a2ac2a-48ef-7a8b-a251-fd6aeb139886', NULL, NULL, '{chat}', '{7}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-48f4-7d4e-aa5e-addc820f7ce1', '2026-12-25 07:46:22.069088+00', 23, '01a2ac2a-48ef-7a8b-a251-fd6aeb139886', NULL, NULL, '{chat}', '{10}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-48f9-7e51-a442-966fefcb32de', '2026-12-25 07:46:22.073238+00', 24, NULL, NULL, '\x1eb3bab3149c258fdcb7d7c5a1c219d0', '{chat}', '{11}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-4900-7df3-a1d0-3cbb40f258b5', '2026-12-25 07:46:22.082016+00', 28, NULL, NULL, NULL, '{notes-fork}', '{4}', '{4}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-4903-7402-a3bc-91e5ae7b10e9', '2026-12-25 07:46:22.08439+00', 30, NULL, NULL, NULL, '{private}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-4905-7d5d-ab4d-540e20ee69cc', '2026-12-25 07:46:22.08914+00', 31, NULL, NULL, NULL, '{private}', '{3}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-490a-70cc-a047-d88bc64afeaa', '2026-12-25 07:46:22.091236+00', 32, '01a2ac2a-4909-7715-a1ae-358de7b7ddae', NULL, NULL, '{gone}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-490c-7956-a026-1db3557ea0d3', '2026-12-25 07:46:22.093612+00', 33, NULL, NULL, NULL, '{gone}', '{2}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-491b-7607-a21d-7842a00137a1', '2026-12-25 07:46:22.107619+00', 35, NULL, NULL, NULL, '{langgraph/1}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-491d-74ad-af75-73bd594c3006', '2026-12-25 07:46:22.10934+00', 36, NULL, NULL, NULL, '{langgraph/1}', '{3}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-491e-7141-a55e-36c7b4c63800', '2026-12-25 07:46:22.110672+00', 38, NULL, NULL, NULL, '{langgraph/1}', '{5}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-491f-798a-ac24-098aa2783cfc', '2026-12-25 07:46:22.111952+00', 39, NULL, NULL, NULL, '{langgraph/1}', '{6}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-4920-79f8-a736-68b8553f8b24', '2026-12-25 07:46:22.11319+00', 40, NULL, NULL, NULL, '{langgraph/1}', '{7}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-4922-7232-af02-4821de7f02f9', '2026-12-25 07:46:22.115148+00', 42, NULL, NULL, '\xa1ac90bd323a01f44b4e94b7b73ede9e', '{openai-agents/1}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-4924-7368-a469-ce7fbec3d65d', '2026-12-25 07:46:22.116368+00', 43, NULL, NULL, '\x07a692bfcc33ea3d384c51ddb3f6ea50', '{openai-agents/1}', '{3}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ac2a-496f-72d7-a847-34845f3048f9', '2026-12-25 07:46:22.191751+00', 47, NULL, NULL, '\xccbff83f4c64cb96e0597a2932cabc5e', '{pydantic-ai/conversations/1}', '{4}', '{4}');


--
-- Data for Name: counters; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.counters (tenant, stream, name, count) VALUES ('default', 'sku/1', 'stock', 300);
INSERT INTO eventstore.counters (tenant, stream, name, count) VALUES ('default', 'sku/2', 'stock', 5);


--
-- Data for Name: events; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'user/7', 1, '2026-12-25 07:46:22.032059+00', NULL, '01a2ac2a-48c1-7f23-a3d7-00de5bebabfe', NULL, 'ea758297-8d96-4b91-96a2-b080f46fd066', 'put', NULL, 'zeta', 'app', '\x9a4f08e3a4b5dc21c76186badcf479ae149401824982b177754948861f4383db', NULL, NULL, '{"note":"\u0000"}', '{"zeta":1e+22,"alpha":18446744073709551616,"odd":"\u0000 \ud83d\ude00 \ud800 é😀"} ');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 1, '2026-12-25 07:46:22.036623+00', NULL, '01a2ac2a-48d3-759b-abad-372147cf7aed', NULL, '9801a024-c33e-434f-9637-856abdbeeed6', 'add', 'facts', 'a', NULL, '\xe9d40a06de69e38d86535c2feb0d77ad7f416d64c629cdcd1ac5ff9765767277', NULL, NULL, NULL, '"a"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 2, '2026-12-25 07:46:22.036623+00', NULL, '01a2ac2a-48d3-759b-abad-372147cf7aed', NULL, 'b91b0ecf-6853-4b45-b51b-7ac7223b8f08', 'add', 'facts', NULL, NULL, '\x9b26f6a4848bb3b0de89ed850e700a491608d127e7474a98c89dce35868105c8', NULL, NULL, NULL, '"b"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 3, '2026-12-25 07:46:22.036623+00', NULL, '01a2ac2a-48d3-759b-abad-372147cf7aed', NULL, '655b55e6-cafe-4021-ae83-c634fbf502b3', 'add', 'scratch', NULL, NULL, '\x7b23867052fffb7e1b1dfd6332ba8b03b1b8ac01249faa977a1e40298308db02', NULL, NULL, NULL, '"c"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 4, '2026-12-25 07:46:22.039078+00', 1, '01a2ac2a-48d6-7da8-a04a-5825323cf104', NULL, 'aa9a8fd3-d298-4af1-a3cd-2dcb671393b5', 'replace', 'facts', 'a', NULL, '\xb1ab7a5746dd16ee3820562b2bb3d86a85b1aaf112d460c05a86d824e3ab4338', NULL, NULL, NULL, '"A"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 5, '2026-12-25 07:46:22.039078+00', NULL, '01a2ac2a-48d6-7da8-a04a-5825323cf104', NULL, 'c6658b8a-9419-4294-b650-ba2db5df380e', 'clear', 'scratch', NULL, NULL, '\xe498eaf7a5b6270b443927f96894de2cfa740bf7ec6da570e1c3c6387afc2206', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 6, '2026-12-25 07:46:22.039078+00', NULL, '01a2ac2a-48d6-7da8-a04a-5825323cf104', NULL, '14f13eb0-6b22-4fad-bc54-8dad80912bfe', 'put', NULL, 'x', NULL, '\x860803c9b798d6cdfb883821eeaf7c567b36129d063e348f682c39458ea7a6c6', NULL, NULL, NULL, '1');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 7, '2026-12-25 07:46:22.039078+00', NULL, '01a2ac2a-48d6-7da8-a04a-5825323cf104', NULL, 'ff509ad3-07ed-49c3-acaa-8755eb28dbe7', 'unset', NULL, 'x', NULL, '\x66bca6c43d1e6d60a286fd459018d06332bfbe51567c078f6c03a4886fc97b4e', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 8, '2026-12-25 07:46:22.040747+00', NULL, '01a2ac2a-48d8-7c7c-a0c6-7947225ac620', NULL, 'f74e8c72-8a96-4b4e-9194-2dfc915d8488', 'add', 'facts', 'd', NULL, '\x5343c182678b241a8c94ee194a932ea7b3b9ce63a70dba282b641c39f88fb349', NULL, NULL, NULL, '"d"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 9, '2026-12-25 07:46:22.040747+00', 8, '01a2ac2a-48d8-7c7c-a0c6-7947225ac620', NULL, '5a3dfc29-7bde-47b5-a26a-be700c21efd0', 'remove', 'facts', 'd', NULL, '\xbac019694ee53e88652e1d14c9f305c1b01d1c19ae150f94d77651fece6926cc', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 10, '2026-12-25 07:46:22.040747+00', 2, '01a2ac2a-48d8-7c7c-a0c6-7947225ac620', NULL, '4cf00a80-d3db-4395-b03f-07df1f39208f', 'compact', 'facts', NULL, NULL, '\x9d4bb9d68477d7848f9488da62486094c4a6e26b8d51bb3bf55214aa5c098c6f', NULL, NULL, NULL, '"ab"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'sku/1', 1, '2026-12-25 07:46:22.042921+00', NULL, '01a2ac2a-48da-7f10-aaf2-55fc6c1d27c7', NULL, 'cde7cceb-0ea9-46fe-ac50-07ef674ddbd0', 'adjust', NULL, 'stock', NULL, '\x2bdd4dc26662bf46abf3bc641bbe0d5926345973750a41ccf670084ea7786fc8', NULL, NULL, NULL, '{"by":300,"count":300}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'sku/2', 1, '2026-12-25 07:46:22.042921+00', NULL, '01a2ac2a-48da-7f10-aaf2-55fc6c1d27c7', NULL, '1e8ea515-61e2-431a-bea3-c3dd1a3afe34', 'adjust', NULL, 'stock', NULL, '\xa09e985d03df221913b2d5c7bd783cd464539dbaab7423b313a0688140a19e7a', NULL, NULL, NULL, '{"by":5,"minimum":0,"maximum":9,"count":5}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 1, '2026-12-25 07:46:22.05689+00', NULL, '01a2ac2a-48e7-7771-a27b-081050a45176', '01a2ac2a-48e1-7384-aef3-aa395b17e881', 'b0d5b5fa-d3de-474c-9d13-4a200d3244b6', 'add', 'history', NULL, 'agent', '\x2c375219fc9a44087430cd51c40ca82672b07f7c03b26207d0a46cf0a57d5d32', '\x89f03018bbe74c8f99f66a015efab5380d7cf7fc4b7282681639371cfa666c1b', NULL, NULL, '{"role":"user","content":"Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? "}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 2, '2026-12-25 07:46:22.05689+00', NULL, '01a2ac2a-48e7-7771-a27b-081050a45176', '01a2ac2a-48e1-7384-aef3-aa395b17e881', '1c87e334-4349-4938-a7cc-bdc2c272ba7c', 'add', 'history', NULL, 'agent', '\x64db3d09f39e80cac6549b9b042d65b544984aa87eb24afe74164eb694156a1c', '\x89f03018bbe74c8f99f66a015efab5380d7cf7fc4b7282681639371cfa666c1b', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 3, '2026-12-25 07:46:22.062097+00', NULL, '01a2ac2a-48ed-7212-a2e4-c0607fac2f5f', '01a2ac2a-48e1-7384-aef3-aa395b17e881', '5f49f3ab-fcd1-4640-850e-f1e859edc065', 'add', 'history', NULL, 'agent', '\x9104c4f4f30ed9f2fc55aff886440010a4fa9e74f8c600d7e8aa439c87306c8d', '\x716f698504aa51d22efca3bfc4b776a7ea8113806629ca10623b61772a2d31da', NULL, NULL, '{"role":"tool","content":"Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. ","tool_call_id":"1"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 4, '2026-12-25 07:46:22.062097+00', NULL, '01a2ac2a-48ed-7212-a2e4-c0607fac2f5f', '01a2ac2a-48e1-7384-aef3-aa395b17e881', 'eee5be58-58fc-421e-8222-aec4bc7a7560', 'add', 'facts', NULL, 'agent', '\x678cc2c5c8c0da7d1d7339c74fd6904308b1ea2adbf1c27ab63eef047c51d0b5', '\x716f698504aa51d22efca3bfc4b776a7ea8113806629ca10623b61772a2d31da', NULL, NULL, '"Likes trails."');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 5, '2026-12-25 07:46:22.062097+00', NULL, '01a2ac2a-48ed-7212-a2e4-c0607fac2f5f', '01a2ac2a-48e1-7384-aef3-aa395b17e881', 'efb11d01-17c2-47be-9529-3a902bb39bf7', 'add', 'history', NULL, 'agent', '\xce8d1e036b175ba461d679a8f044b35b028e1152edcaf9514bfa5d978a2790c3', '\x716f698504aa51d22efca3bfc4b776a7ea8113806629ca10623b61772a2d31da', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 6, '2026-12-25 07:46:22.06645+00', NULL, '01a2ac2a-48f1-7d0e-a461-6342202cb62e', '01a2ac2a-48ef-7a8b-a251-fd6aeb139886', '835ea463-fd32-47c3-bb4c-397fcd08a2fa', 'add', 'history', '01a2ac2a-48f0-7140-a583-9725fe8ab912', 'agent', '\x69c7a41e3120dce8c8730682452e7f5f4cc1e500fef944abb722771838a23689', '\x4e1241f782b65a321b5f1f4c7c1017556b131b1dfeb6a98f3c5e2911b213cf52', NULL, NULL, '{"role":"user","content":"Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? "}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 7, '2026-12-25 07:46:22.06645+00', NULL, '01a2ac2a-48f1-7d0e-a461-6342202cb62e', '01a2ac2a-48ef-7a8b-a251-fd6aeb139886', 'e3cf038e-fb81-41d1-bc29-421bd7d4509e', 'add', 'history', '01a2ac2a-48f1-7ee6-a2e3-925c3f33bdff', 'agent', '\x0deaf71630ec16df2a9dd1f7c144bb45f27fa0ff18576d45c75e0835f031d9d0', '\x4e1241f782b65a321b5f1f4c7c1017556b131b1dfeb6a98f3c5e2911b213cf52', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 8, '2026-12-25 07:46:22.069088+00', NULL, '01a2ac2a-48f4-7d4e-aa5e-addc820f7ce1', '01a2ac2a-48ef-7a8b-a251-fd6aeb139886', 'c85bc67a-37a8-46a4-b5cd-2b7ad807c23d', 'add', 'history', '01a2ac2a-48f3-739b-a642-25c3528b8e2d', 'agent', '\x1e50d229d15330ed38ef16c555f97cfcdc7abd8aef1db465ea2367dcc0ec2322', '\xcc488cded8b4025ff180ad31080cf19c39e9889e7a968b32f0d3eff94d9d61f8', NULL, NULL, '{"role":"tool","content":"Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. ","tool_call_id":"1"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 9, '2026-12-25 07:46:22.069088+00', NULL, '01a2ac2a-48f4-7d4e-aa5e-addc820f7ce1', '01a2ac2a-48ef-7a8b-a251-fd6aeb139886', '55c42e59-c880-4047-9f51-c0aa2a6b9215', 'add', 'facts', '01a2ac2a-48f3-7d56-a00c-1e38839da9ff', 'agent', '\x9eb40669aaf64fdf6a94ece034a95dc25a0ba41a85c773170bde5cfddd9b5770', '\xcc488cded8b4025ff180ad31080cf19c39e9889e7a968b32f0d3eff94d9d61f8', NULL, NULL, '"Likes trails."');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 10, '2026-12-25 07:46:22.069088+00', NULL, '01a2ac2a-48f4-7d4e-aa5e-addc820f7ce1', '01a2ac2a-48ef-7a8b-a251-fd6aeb139886', '17ecca60-7c79-4dfa-bb53-964dd1d368ef', 'add', 'history', '01a2ac2a-48f4-755b-afb0-8723dc5fba5f', 'agent', '\x76eb20eafba9855680f5f09b8c9ac42827e76dbbc37d9ad14628ef283fb549b3', '\xcc488cded8b4025ff180ad31080cf19c39e9889e7a968b32f0d3eff94d9d61f8', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 11, '2026-12-25 07:46:22.073238+00', NULL, '01a2ac2a-48f9-7e51-a442-966fefcb32de', NULL, 'c13ae710-8faa-4c7a-ac28-8259cca06c6e', 'add', 'history', NULL, 'rival', '\xa2e0ad3da96bc8098ac8b575f62456ef2b9b9250ff97cfbd1fc86573c15ac980', NULL, NULL, NULL, '{"role":"user","content":"Won."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 1, '2026-12-25 07:46:22.082016+00', NULL, '01a2ac2a-4900-7df3-a1d0-3cbb40f258b5', NULL, 'f2a3f7c0-8249-49c0-b178-1ddb1efd01d1', 'add', 'facts', 'a', NULL, '\xc404b9b94b713c1e8961a3812a907849c09d2cdd0cfc7fe3dcfa52f9513a4cd3', NULL, NULL, NULL, '"a"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 2, '2026-12-25 07:46:22.082016+00', NULL, '01a2ac2a-4900-7df3-a1d0-3cbb40f258b5', NULL, '706f8e35-9a01-4c5d-b5c8-35a6ef485960', 'add', 'facts', '2@ab5aa970', NULL, '\x3e7c748e498b535b29f1e2f1d6c6ff00d5def5c9e79023bdef87307206b577ca', NULL, NULL, NULL, '"b"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 3, '2026-12-25 07:46:22.082016+00', NULL, '01a2ac2a-4900-7df3-a1d0-3cbb40f258b5', NULL, '047eab7e-5b01-4315-ab53-fe296118857a', 'add', 'scratch', '3@ab5aa970', NULL, '\xec95829fea5b72159347d7b5a98c3536a88b89cf068a0d23a8206257694a23e2', NULL, NULL, NULL, '"c"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 4, '2026-12-25 07:46:22.082016+00', 1, '01a2ac2a-4900-7df3-a1d0-3cbb40f258b5', NULL, '229b8c04-78da-4db1-9996-3b3cd8530455', 'replace', 'facts', 'a', NULL, '\x68c72d6ce4aca3f4ca48df2f9567ab7740a86267e659be92c722f327a73fddc8', NULL, NULL, NULL, '"A"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'private', 2, '2026-12-25 07:46:22.08439+00', NULL, '01a2ac2a-4903-7402-a3bc-91e5ae7b10e9', NULL, 'bda91a62-dc74-40d6-b283-d1a1c891e4c9', 'add', 'history', NULL, NULL, '\x19b36cb9b152846795601cc3e45952f9b3f1bf638159871b1d0db997af0defeb', NULL, NULL, NULL, '{"role":"user","content":"Kept."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'private', 1, '2026-12-25 07:46:22.08439+00', NULL, '01a2ac2a-4903-7402-a3bc-91e5ae7b10e9', NULL, NULL, 'add', 'history', NULL, NULL, '\x4c8cf865f148856b63cdc2026ab849d37c2975543cd618bc4910c4f3345dbf83', NULL, '\x569e00ef9c98b4e5750f30474518372c09744a600485265f0aad1a90e05e38e7', NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'private', 3, '2026-12-25 07:46:22.08914+00', 1, '01a2ac2a-4905-7d5d-ab4d-540e20ee69cc', NULL, '7e41c4ac-73d9-4429-9227-f7b70e990346', 'redact', 'history', 'secret', NULL, '\x514dc30cd68f6db4bb9e54ebd0ee5e4272eb19cfe16c2963e46180ddfa6a12d4', NULL, NULL, NULL, '[1]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'gone', 1, '2026-12-25 07:46:22.091236+00', NULL, '01a2ac2a-490a-70cc-a047-d88bc64afeaa', '01a2ac2a-4909-7715-a1ae-358de7b7ddae', NULL, 'add', 'history', NULL, NULL, '\xce7632fde2bd7bedd342921f5e0a5a18cea8039aaed3ba243dc6d8dcbeb97bdf', '\x5a7e606c8a15021605a782000fc3b96396f3899a00f9aa376da85cd718821331', '\x445d21de4bb5c1ef2e4891c465ebf8c68c4479122a1eb5c5a382510c0acbb339', NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'gone', 2, '2026-12-25 07:46:22.093612+00', NULL, '01a2ac2a-490c-7956-a026-1db3557ea0d3', NULL, 'dde8dd75-166c-434d-b3f2-5e7f176b825d', 'erase', NULL, NULL, NULL, '\x42cf07a0a1f2fbe83dbf3c941dab9bbb0e630153839741099b0e15556290504f', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 1, '2026-12-25 07:46:22.107619+00', NULL, '01a2ac2a-491b-7607-a21d-7842a00137a1', NULL, 'eaf1cb65-144b-48f2-aaf8-1f97c5d68601', 'add', 'messages', NULL, NULL, '\x2df0500c4636c59564a94fad783ec7c058a51c2f4a9fcbd93e1f32e679bf050b', NULL, NULL, NULL, '{"content":"Hello.","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"4cc4530e-da82-472f-9407-1fbe6642b351"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 2, '2026-12-25 07:46:22.107619+00', NULL, '01a2ac2a-491b-7607-a21d-7842a00137a1', NULL, '24b1aa81-7edc-4176-ac94-2ed83117edbd', 'add', 'checkpoints', NULL, NULL, '\xf3684d89627d723ecce5cba8e7526f48575437e1015fcd7dbfb3b30f9e14c87e', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f200374-7489-6c86-bfff-c138700b2757","run":null,"parent":null,"metadata":{"source":"input","step":-1,"parents":{}},"header":{"v":4,"ts":"2026-12-25T07:46:22.104857+00:00","channel_versions":{"__start__":1},"versions_seen":{"__input__":{}},"updated_channels":["__start__"]},"values":[["__start__",{"messages":[{"@":1}]}]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 3, '2026-12-25 07:46:22.10934+00', NULL, '01a2ac2a-491d-74ad-af75-73bd594c3006', NULL, '3622e2a2-6f21-472c-9b36-2e3d32dc5990', 'add', 'writes', NULL, NULL, '\x7f3012ebc02cc3cdd24494757afdec74b1b068f29e83b58af2680bda0cbe1265', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f200374-7489-6c86-bfff-c138700b2757","run":null,"task":"eec0effa-6846-aaa5-9eb0-505b488f8939","path":"~__pregel_pull, __start__","writes":[[0,"messages",[{"@":1}]],[1,"branch:to:model",null]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 4, '2026-12-25 07:46:22.110672+00', NULL, '01a2ac2a-491e-7141-a55e-36c7b4c63800', NULL, '8c3071fa-27b8-4dfb-8a02-f10b9568d2b5', 'add', 'messages', NULL, NULL, '\xb00c1aeaad2fa1729e15316a1ae21fd78c34261dd550be14bedae534923a3424', NULL, NULL, NULL, '{"content":"Hi.","additional_kwargs":{},"response_metadata":{},"type":"ai","name":null,"id":"9ef9d160-fffe-4604-8363-814db4301c36","tool_calls":[],"invalid_tool_calls":[],"usage_metadata":null}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 5, '2026-12-25 07:46:22.110672+00', NULL, '01a2ac2a-491e-7141-a55e-36c7b4c63800', NULL, '1fd34a98-f58b-4625-8979-c90399a56b26', 'add', 'writes', NULL, NULL, '\x98867883ae2759281c09248a7d63d08a68ae7ddee27fc381b5a9c698c95ca882', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f200374-748f-6bda-8000-f74a791741ac","run":null,"task":"4d88d313-3499-a2e1-41d2-3cd526b7da73","path":"~__pregel_pull, model","writes":[[0,"messages",[{"@":4}]]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 6, '2026-12-25 07:46:22.111952+00', NULL, '01a2ac2a-491f-798a-ac24-098aa2783cfc', NULL, 'fe89763d-0aaa-41ba-a983-7ec730952766', 'add', 'checkpoints', NULL, NULL, '\x8c8dd956eea2185a5756789e4c7437ecad5c28f547f6bf6a52ff2735fc562c06', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f200374-748f-6bda-8000-f74a791741ac","run":null,"parent":"1f200374-7489-6c86-bfff-c138700b2757","metadata":{"source":"loop","step":0,"parents":{}},"header":{"v":4,"ts":"2026-12-25T07:46:22.107307+00:00","channel_versions":{"__start__":2,"messages":2,"branch:to:model":2},"versions_seen":{"__input__":{},"__start__":{"__start__":1}},"updated_channels":["branch:to:model","messages"]},"values":[["messages",[{"@":1}]],["branch:to:model",null]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 7, '2026-12-25 07:46:22.11319+00', NULL, '01a2ac2a-4920-79f8-a736-68b8553f8b24', NULL, 'ed9de88e-6241-4afc-b1ff-9bd520988c99', 'add', 'checkpoints', NULL, NULL, '\x4b465030c25dcb220becbdf8746658015b4ad1edf4ad9cd474373ba269d5c998', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f200374-7495-64ee-8001-75f9bb950edd","run":null,"parent":"1f200374-748f-6bda-8000-f74a791741ac","metadata":{"source":"loop","step":1,"parents":{}},"header":{"v":4,"ts":"2026-12-25T07:46:22.109591+00:00","channel_versions":{"__start__":2,"messages":3,"branch:to:model":3},"versions_seen":{"__input__":{},"__start__":{"__start__":1},"model":{"branch:to:model":2}},"updated_channels":["messages"]},"values":[["messages",[{"@":1},{"@":4}]]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'openai-agents/1', 1, '2026-12-25 07:46:22.115148+00', NULL, '01a2ac2a-4922-7232-af02-4821de7f02f9', NULL, '5cabc14a-cd39-4b08-899f-0516a9201ccf', 'add', 'history', NULL, NULL, '\xd8c4abadd7ba7ccd96bf80f77b965a5abe8955f348e6129180052c4fc6b57962', NULL, NULL, NULL, '{"role":"user","content":"One."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'openai-agents/1', 2, '2026-12-25 07:46:22.115148+00', NULL, '01a2ac2a-4922-7232-af02-4821de7f02f9', NULL, '5c50a3d6-1e08-4276-b231-9456e00301af', 'add', 'history', NULL, NULL, '\x13e08677779318af67ed0f24ea9d127ae7907c944345b31cbe5ab37b2072cd06', NULL, NULL, NULL, '{"role":"user","content":"Two."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'openai-agents/1', 3, '2026-12-25 07:46:22.116368+00', 2, '01a2ac2a-4924-7368-a469-ce7fbec3d65d', NULL, '80af029f-4dec-49ac-ab47-6b76ed2e8cdc', 'remove', 'history', '2@5bca6cc0', NULL, '\x5e4722d985f8929d60266969c38536d1010ee4de32adc1b3611a788aebb5f1db', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 1, '2026-12-25 07:46:22.191751+00', NULL, '01a2ac2a-496f-72d7-a847-34845f3048f9', NULL, '41ad2249-4774-4f13-a742-fb301544af50', 'add', 'history', '01a2ac2a-4925-72f2-ad09-29eed88d1703', NULL, '\xb0b81ceb148eb8605b1efd9abf3b8cc4864b971ed5db006abd684f66d9de0c4c', NULL, NULL, NULL, '{"parts":[{"content":"Hello.","timestamp":"2026-12-25T07:46:22.116952Z","part_kind":"user-prompt"}],"timestamp":null,"instructions":null,"kind":"request","run_id":null,"conversation_id":null,"metadata":null,"state":"complete"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 2, '2026-12-25 07:46:22.191751+00', NULL, '01a2ac2a-496f-72d7-a847-34845f3048f9', NULL, 'aa1df921-a38c-44a6-a1a1-f83e9dcf4a05', 'add', 'chains', NULL, NULL, '\x5a082309ebc136d1f12af0fbac577b449dde27d99c9348053777969c6db2bb35', NULL, NULL, NULL, '[null,"01a2ac2a-4925-72f2-ad09-29eed88d1703"]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 3, '2026-12-25 07:46:22.191751+00', NULL, '01a2ac2a-496f-72d7-a847-34845f3048f9', NULL, '9e0b354f-4fd9-4de3-9b2c-2dd2e5d753da', 'put', NULL, 'record', NULL, '\x89678721023ec7fb72b314fa6b5b0f75abbc1f857b976db08fbf55746ffff46e', NULL, NULL, NULL, '{"updated_at":"2026-12-25T07:46:22.117392+00:00","conversation_id":"1","head_id":"01a2ac2a-4925-72f2-ad09-29eed88d1703","usage":{"input_tokens":0,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":0,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null,"requests":0,"tool_calls":0},"deferred_tool_requests":null,"scope":null,"forked_from":null,"forked_at":null,"branches":[],"revision":"01a2ac2a-4925-72f2-ad09-29ef3670c3d6","format_version":1}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 4, '2026-12-25 07:46:22.191751+00', NULL, '01a2ac2a-496f-72d7-a847-34845f3048f9', NULL, 'c528d84f-d3ac-452d-84dc-fa5794dbf5ff', 'put', NULL, 'details', NULL, '\x7fb2436c90a4b7be5edeaa41e475d58dfdc702226fcced7cbd5c0ab99889f13e', NULL, NULL, NULL, '{"title":null,"metadata":null}');


--
-- Data for Name: eventstore_version; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.eventstore_version (version_num) VALUES ('0002');


--
-- Data for Name: feeds; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.feeds (tenant, "position") VALUES ('default', 47);


--
-- Data for Name: leases; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, waiters, waiters_until) VALUES ('default', 'chat', NULL, '2026-12-25 07:46:22.064022+00', '2026-12-25 07:46:32.064022+00', '00:00:00.005936', false, '{}', '{}');
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, waiters, waiters_until) VALUES ('default', 'gone', NULL, '2026-12-25 07:46:22.09035+00', '2026-12-25 07:46:32.09035+00', '00:00:00.000702', false, '{}', '{}');


--
-- Data for Name: snapshots; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Data for Name: streams; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'user/7', 1, '\x9a4f08e3a4b5dc21c76186badcf479ae149401824982b177754948861f4383db', '2026-12-25 07:46:22.032059+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'notes', 10, '\x9d4bb9d68477d7848f9488da62486094c4a6e26b8d51bb3bf55214aa5c098c6f', '2026-12-25 07:46:22.040747+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'sku/1', 1, '\x2bdd4dc26662bf46abf3bc641bbe0d5926345973750a41ccf670084ea7786fc8', '2026-12-25 07:46:22.042921+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'sku/2', 1, '\xa09e985d03df221913b2d5c7bd783cd464539dbaab7423b313a0688140a19e7a', '2026-12-25 07:46:22.042921+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'chat', 11, '\xa2e0ad3da96bc8098ac8b575f62456ef2b9b9250ff97cfbd1fc86573c15ac980', '2026-12-25 07:46:22.073238+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'notes-fork', 4, '\x68c72d6ce4aca3f4ca48df2f9567ab7740a86267e659be92c722f327a73fddc8', '2026-12-25 07:46:22.082016+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'private', 3, '\x514dc30cd68f6db4bb9e54ebd0ee5e4272eb19cfe16c2963e46180ddfa6a12d4', '2026-12-25 07:46:22.08914+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'gone', 2, '\x42cf07a0a1f2fbe83dbf3c941dab9bbb0e630153839741099b0e15556290504f', '2026-12-25 07:46:22.093612+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'langgraph/1', 7, '\x4b465030c25dcb220becbdf8746658015b4ad1edf4ad9cd474373ba269d5c998', '2026-12-25 07:46:22.11319+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'openai-agents/1', 3, '\x5e4722d985f8929d60266969c38536d1010ee4de32adc1b3611a788aebb5f1db', '2026-12-25 07:46:22.116368+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'pydantic-ai/conversations/1', 4, '\x7fb2436c90a4b7be5edeaa41e475d58dfdc702226fcced7cbd5c0ab99889f13e', '2026-12-25 07:46:22.191751+00');


--
-- Data for Name: texts; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9', '["nothing"]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46', '{"zeta":{"zeta":1e+22,"alpha":18446744073709551616,"odd":"\u0000 \ud83d\ude00 \ud800 é😀"}} ');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802', '"You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. "');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\xb0a12a5cb0ca2d0fe56ec7eecdff18fac047216713f70e7f09ac867d0d8e1f67', '[[3,4],{"close":3,"id":"1","form":"tool"},{"background":true},[4,5]]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x1ba13be6c8371877ab654e003420091d1b6a60e398ad29d1e945ad70a49d3278', '[[7,8],{"close":7,"id":"1","form":"tool"},{"background":true},[8,9]]');


--
-- Data for Name: turn_streams; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/1', '01a2ac2a-48e1-7384-aef3-aa395b17e881');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/2', '01a2ac2a-48e1-7384-aef3-aa395b17e881');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'user/7', '01a2ac2a-48e1-7384-aef3-aa395b17e881');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/1', '01a2ac2a-48ef-7a8b-a251-fd6aeb139886');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/2', '01a2ac2a-48ef-7a8b-a251-fd6aeb139886');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'user/7', '01a2ac2a-48ef-7a8b-a251-fd6aeb139886');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/1', '01a2ac2a-48f6-7349-a071-a68a3fd80c78');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/2', '01a2ac2a-48f6-7349-a071-a68a3fd80c78');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'user/7', '01a2ac2a-48f6-7349-a071-a68a3fd80c78');


--
-- Data for Name: turns; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ac2a-48e1-7384-aef3-aa395b17e881', 0, '2026-12-25 07:46:22.052241+00', '2026-12-25 07:46:22.05689+00', 'abeaaa9a-6ee7-4ead-ae49-0f64648a4062', 'chat', 'saved', 'queue', 'agent', 'run', '{"reads":{"chat":0,"user/7":1,"sku/1":1,"sku/2":1},"steps":1}', '\x89f03018bbe74c8f99f66a015efab5380d7cf7fc4b7282681639371cfa666c1b', NULL, '{"\\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","\\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46","\\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802"}', '{"steps":[{"version":1,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"messages":[{"background":true},[0,1]],"tokens":[68,73,97]}]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ac2a-48e1-7384-aef3-aa395b17e881', 1, '2026-12-25 07:46:22.052241+00', '2026-12-25 07:46:22.062097+00', '01e315d5-dde6-49eb-893c-4f7ce12c968d', 'chat', 'committed', 'queue', 'agent', 'run', '{"reads":{"chat":0,"user/7":1,"sku/1":1,"sku/2":1},"steps":2}', '\x716f698504aa51d22efca3bfc4b776a7ea8113806629ca10623b61772a2d31da', NULL, NULL, '{"steps":[{"version":4,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"messages":[{"background":true},[0,2],{"shorten":[2,3],"to":74}],"tokens":[68,86,97,35,40]}],"first":1,"result":{"sold":1}}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ac2a-48ef-7a8b-a251-fd6aeb139886', 0, '2026-12-25 07:46:22.064068+00', '2026-12-25 07:46:22.06645+00', '4f5142a3-9528-4871-a582-1b4e955da5a5', 'chat', 'saved', 'queue', 'agent', 'turn:01a2ac2a-48ef-7a8b-a251-fd6aeb139886', '{"reads":{"chat":5,"user/7":1,"sku/1":1,"sku/2":1},"steps":1}', '\x4e1241f782b65a321b5f1f4c7c1017556b131b1dfeb6a98f3c5e2911b213cf52', NULL, '{"\\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","\\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46","\\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","\\xb0a12a5cb0ca2d0fe56ec7eecdff18fac047216713f70e7f09ac867d0d8e1f67"}', '{"steps":[{"version":6,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"dropped":[[0,1]],"messages":[[1,2],{"shorten":[2,3],"to":74},"b0a12a5cb0ca2d0fe56ec7eecdff18fac047216713f70e7f09ac867d0d8e1f67"],"tokens":[68,35,40,35,34,86,97]}],"unstored":[[6,"add","history","01a2ac2a-48f0-7140-a583-9725fe8ab912",null,"{\"role\":\"user\",\"content\":\"Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? \"}"]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ac2a-48ef-7a8b-a251-fd6aeb139886', 1, '2026-12-25 07:46:22.064068+00', '2026-12-25 07:46:22.069088+00', '36f07f9c-7c83-4595-9614-37c6ec015d71', 'chat', 'committed', 'queue', 'agent', NULL, '{"reads":{"chat":5,"user/7":1,"sku/1":1,"sku/2":1},"steps":2}', '\xcc488cded8b4025ff180ad31080cf19c39e9889e7a968b32f0d3eff94d9d61f8', NULL, NULL, '{"steps":[{"version":9,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"dropped":[[0,3]],"messages":[[3,4],{"close":3,"id":"1","form":"tool"},{"background":true},[4,6],{"shorten":[6,7],"to":74}],"tokens":[68,35,34,90,97,35,40]}],"first":1,"unstored":[[7,"add","history","01a2ac2a-48f1-7ee6-a2e3-925c3f33bdff",null,"{\"role\":\"assistant\",\"content\":null,\"tool_calls\":[{\"id\":\"1\",\"type\":\"function\",\"function\":{\"name\":\"find\",\"arguments\":\"{ \\\"a\\\":1}\"}}]}"],[8,"add","history","01a2ac2a-48f3-739b-a642-25c3528b8e2d",null,"{\"role\":\"tool\",\"content\":\"Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. \",\"tool_call_id\":\"1\"}"],[9,"add","facts","01a2ac2a-48f3-7d56-a00c-1e38839da9ff",null,"\"Likes trails.\""]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ac2a-48f6-7349-a071-a68a3fd80c78', 0, '2026-12-25 07:46:22.071107+00', '2026-12-25 07:46:22.07593+00', '21a36d52-b5a5-42db-a679-b0088c313de4', 'chat', 'conflict', 'optimistic', 'agent', NULL, '{"reads":{"chat":10,"user/7":1,"sku/1":1,"sku/2":1},"steps":1,"error":"Conflict","conflict":{"stream":"chat","expected":10,"actual":11,"actor":"rival","turn_id":null}}', '\x8b67d2eadd48b41b58f1b158f736a9d60fa85f3d562e610f95677b6fd57aeb42', NULL, '{"\\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","\\x1ba13be6c8371877ab654e003420091d1b6a60e398ad29d1e945ad70a49d3278","\\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46","\\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802"}', '{"steps":[{"version":11,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"dropped":[[0,4]],"messages":[[4,6],{"shorten":[6,7],"to":74},"1ba13be6c8371877ab654e003420091d1b6a60e398ad29d1e945ad70a49d3278"],"tokens":[68,97,35,40,35,34,90,9]}],"unstored":[[11,"add","history",null,null,"{\"role\":\"user\",\"content\":\"Lost.\"}"]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ac2a-48fc-7b04-a798-c970f0780a23', 0, '2026-12-25 07:46:22.077575+00', '2026-12-25 07:46:22.079501+00', '2c44ea66-806d-4710-81c2-fdd05f97d510', 'sku/1', 'refused', 'lock', NULL, NULL, '{"reads":{"sku/1":1},"steps":0,"error":"BoundExceeded"}', '\xf1934db5636ed3f4d371e5c0bf0339110fe361d002f37bdd07d8c3cbd29e1289', NULL, NULL, NULL);
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ac2a-4909-7715-a1ae-358de7b7ddae', 0, '2026-12-25 07:46:22.090424+00', '2026-12-25 07:46:22.091236+00', NULL, 'gone', 'committed', 'queue', NULL, NULL, '{"reads":{"gone":0},"steps":1}', '\x5a7e606c8a15021605a782000fc3b96396f3899a00f9aa376da85cd718821331', '\xf8e43bcbd0365f9f6a8ffdb8e8f2f933e79e79ff1d376fa75b5826695573e678', NULL, NULL);


--
-- Name: commits commits_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.commits
    ADD CONSTRAINT commits_pkey PRIMARY KEY (tenant, id);


--
-- Name: counters counters_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.counters
    ADD CONSTRAINT counters_pkey PRIMARY KEY (tenant, stream, name);


--
-- Name: events events_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (tenant, stream, version);


--
-- Name: eventstore_version eventstore_version_pkc; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.eventstore_version
    ADD CONSTRAINT eventstore_version_pkc PRIMARY KEY (version_num);


--
-- Name: feeds feeds_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.feeds
    ADD CONSTRAINT feeds_pkey PRIMARY KEY (tenant);


--
-- Name: leases leases_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (tenant, stream);


--
-- Name: snapshots snapshots_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.snapshots
    ADD CONSTRAINT snapshots_pkey PRIMARY KEY (tenant, stream);


--
-- Name: streams streams_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (tenant, name);


--
-- Name: texts texts_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.texts
    ADD CONSTRAINT texts_pkey PRIMARY KEY (tenant, stream, digest);


--
-- Name: turn_streams turn_streams_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.turn_streams
    ADD CONSTRAINT turn_streams_pkey PRIMARY KEY (tenant, stream, turn_id);


--
-- Name: turns turns_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.turns
    ADD CONSTRAINT turns_pkey PRIMARY KEY (tenant, id, part);


--
-- Name: commits_feed; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX commits_feed ON eventstore.commits USING btree (tenant, "position", recorded_at);


--
-- Name: commits_keys; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE UNIQUE INDEX commits_keys ON eventstore.commits USING btree (tenant, key) WHERE (key IS NOT NULL);


--
-- Name: events_cuts; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX events_cuts ON eventstore.events USING btree (tenant, stream, version) WHERE (kind = ANY (ARRAY['compact'::text, 'clear'::text, 'erase'::text, 'redact'::text]));


--
-- Name: events_named; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX events_named ON eventstore.events USING btree (tenant, stream, name, version) WHERE (name IS NOT NULL);


--
-- Name: turns_by_stream; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX turns_by_stream ON eventstore.turns USING btree (tenant, stream, recorded_at);


--
-- Name: turns_saved; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX turns_saved ON eventstore.turns USING btree (tenant, key) WHERE ((outcome = 'saved'::text) AND (key IS NOT NULL));


--
-- PostgreSQL database dump complete
--


