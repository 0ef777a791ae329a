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
-- Name: call_v1; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.call_v1 AS (
	turn_id uuid,
	number integer,
	stream text,
	mode text,
	generation uuid,
	key text,
	name text,
	stage text,
	fingerprint bytea,
	body text
);


--
-- Name: TYPE call_v1; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON TYPE eventstore.call_v1 IS 'A row for the table calls, and the turn that it is from.';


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
-- Name: excerpt_row_v1; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.excerpt_row_v1 AS (
	part text,
	version bigint,
	section text,
	name text,
	origin bigint,
	body bytea,
	bundle bytea,
	stream_version bigint,
	head bytea,
	erased bigint
);


--
-- Name: lease_v1; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.lease_v1 AS (
	stream text,
	shared boolean,
	reserved boolean,
	interruptible boolean,
	ttl interval,
	poller uuid
);


--
-- Name: TYPE lease_v1; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON TYPE eventstore.lease_v1 IS 'A request for a lease.';


--
-- Name: open_row_v2; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.open_row_v2 AS (
	status text,
	ticket bigint,
	place bigint,
	sleep interval,
	earlier_turn text,
	opened_at timestamp with time zone,
	generation uuid,
	saves bigint,
	has_calls boolean,
	own_version bigint,
	own_head bytea,
	version bigint,
	kind text,
	section text,
	name text,
	origin bigint,
	body bytea,
	bundle bytea,
	stream text,
	stream_version bigint,
	head bytea,
	base bigint,
	reached bigint,
	erased bigint,
	history_length bigint,
	listed bigint,
	summaries bigint[]
);


--
-- Name: TYPE open_row_v2; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON TYPE eventstore.open_row_v2 IS 'The first row has a status: wait, with a ticket, a place and a time to sleep; committed, if the key is used up; or opened, with the number of earlier attempts'' saves. The other rows are read_v2''s, in the columns from version on.';


--
-- Name: read_row_v2; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.read_row_v2 AS (
	version bigint,
	kind text,
	section text,
	name text,
	origin bigint,
	body bytea,
	bundle bytea,
	stream text,
	stream_version bigint,
	head bytea,
	base bigint,
	reached bigint,
	erased bigint,
	history_length bigint,
	listed bigint,
	summaries bigint[]
);


--
-- Name: search_change_v1; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.search_change_v1 AS (
	stream text,
	section text,
	place bigint,
	version bigint,
	recorded_at timestamp with time zone,
	cuts_from bigint,
	part integer,
	words text,
	embedding real[]
);


--
-- Name: turn_v2; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.turn_v2 AS (
	id uuid,
	part integer,
	stream text,
	outcome text,
	mode text,
	key text,
	opened_at timestamp with time zone,
	generation uuid,
	saves_seen bigint,
	facts text,
	body text,
	text_digests bytea[],
	text_bodies text[],
	poller uuid,
	releases text[],
	defers_to text[]
);


--
-- Name: TYPE turn_v2; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON TYPE eventstore.turn_v2 IS 'One part of a turn''s record. releases are the leases to give up, by name. The commit fails if another run has reserved one of defers_to, or if other attempts have made more than saves_seen saves under its key.';


--
-- Name: use_v1; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.use_v1 AS (
	stream text,
	kind text,
	name text,
	section text,
	origin bigint
);


--
-- Name: TYPE use_v1; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON TYPE eventstore.use_v1 IS 'A value, counter, fragment or section that a turn has used; without a name, all of that kind. A live fragment also has its section and origin, since a clear or a summary does not name it.';


--
-- Name: abandon_v2(text, eventstore.turn_v2, text, eventstore.claim_v1[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.abandon_v2(p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_claims eventstore.claim_v1[], p_timeout_ms integer) RETURNS boolean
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
    -- The client may not know whether its last commit landed. That commit would store the same
    -- part, so the primary key lets only one of the two in, and the record tells the truth.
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
        PERFORM eventstore.release_v2(p_tenant, p_turn.releases, p_turn.id, p_turn.poller);
    END IF;
    IF p_turn.generation IS NOT NULL THEN
        PERFORM eventstore.check_lease(
            p_tenant, p_turn.stream, p_turn.id, p_turn.generation, false
        );
    END IF;
    PERFORM FROM eventstore.leases
    WHERE tenant = p_tenant AND stream = p_turn.stream AND p_turn.id = ANY (interrupted);
    RETURN FOUND;
END
$$;


--
-- Name: FUNCTION abandon_v2(p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_claims eventstore.claim_v1[], p_timeout_ms integer); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.abandon_v2(p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_claims eventstore.claim_v1[], p_timeout_ms integer) IS 'Records a turn that ended without a commit, and frees its leases. Says whether it had been interrupted, as then it must not be tried again.';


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
-- Name: begin_indexing(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.begin_indexing(p_tenant text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);  -- What a crash loses is indexed again.
    PERFORM pg_advisory_xact_lock(~eventstore.search_lock(p_tenant));
    RETURN pg_try_advisory_xact_lock(eventstore.search_lock(p_tenant));
END
$$;


--
-- Name: bundle(text, text, bigint, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.bundle(p_tenant text, p_stream text, p_first bigint, p_last bigint) RETURNS bytea
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: call_digest(uuid, bytea, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.call_digest(salt uuid, fingerprint bytea, body text) RETURNS bytea
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$ SELECT sha256(record_send(ROW(salt, fingerprint, body))) $$;


--
-- Name: call_seal(uuid, integer, text, timestamp with time zone, text, text, text, bytea); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.call_seal(turn_id uuid, number integer, stream text, recorded_at timestamp with time zone, key text, name text, stage text, digest bytea) RETURNS bytea
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$
    SELECT sha256(record_send(ROW(turn_id, number, stream, recorded_at, key, name, stage, digest)))
$$;


--
-- Name: check_claim(text, eventstore.claim_v1, bigint, eventstore.use_v1[], uuid[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.check_claim(p_tenant text, p_claim eventstore.claim_v1, p_version bigint, p_uses eventstore.use_v1[], p_own uuid[]) RETURNS void
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: FUNCTION check_claim(p_tenant text, p_claim eventstore.claim_v1, p_version bigint, p_uses eventstore.use_v1[], p_own uuid[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.check_claim(p_tenant text, p_claim eventstore.claim_v1, p_version bigint, p_uses eventstore.use_v1[], p_own uuid[]) IS 'Judges a checked stream that has moved: by what was used of it, or without p_uses, as a whole.';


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
-- Name: check_history(text, eventstore.claim_v1, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.check_history(p_tenant text, p_claim eventstore.claim_v1, p_version bigint) RETURNS void
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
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


--
-- Name: FUNCTION check_history(p_tenant text, p_claim eventstore.claim_v1, p_version bigint); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.check_history(p_tenant text, p_claim eventstore.claim_v1, p_version bigint) IS 'Refuses a claim whose head the stream, now at p_version, no longer builds on.';


--
-- Name: check_lease(text, text, uuid, uuid, boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.check_lease(p_tenant text, p_stream text, p_turn uuid, p_generation uuid, p_interruptible boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: FUNCTION check_lease(p_tenant text, p_stream text, p_turn uuid, p_generation uuid, p_interruptible boolean); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.check_lease(p_tenant text, p_stream text, p_turn uuid, p_generation uuid, p_interruptible boolean) IS 'Refuses a turn that has outlived its tenant or was interrupted. The lock makes either wait for this transaction instead.';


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
-- Name: check_reads_v1(text, eventstore.claim_v1[], text[], eventstore.use_v1[], uuid[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.check_reads_v1(p_tenant text, p_claims eventstore.claim_v1[], p_prefixes text[], p_uses eventstore.use_v1[], p_own uuid[]) RETURNS void
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION check_reads_v1(p_tenant text, p_claims eventstore.claim_v1[], p_prefixes text[], p_uses eventstore.use_v1[], p_own uuid[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.check_reads_v1(p_tenant text, p_claims eventstore.claim_v1[], p_prefixes text[], p_uses eventstore.use_v1[], p_own uuid[]) IS 'Raises the conflict that a commit would meet now. It takes no lock.';


--
-- Name: check_reservations(text, text[], uuid); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.check_reservations(p_tenant text, p_streams text[], p_turn uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: FUNCTION check_reservations(p_tenant text, p_streams text[], p_turn uuid); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.check_reservations(p_tenant text, p_streams text[], p_turn uuid) IS 'A run that has lost a race reserves what it relies on. Other runs then lose to it, once, and join the queue; otherwise they could beat it until it ran out of attempts.';


--
-- Name: check_uses(text, eventstore.claim_v1, bigint, eventstore.use_v1[], uuid[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.check_uses(p_tenant text, p_claim eventstore.claim_v1, p_version bigint, p_uses eventstore.use_v1[], p_own uuid[]) RETURNS void
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: FUNCTION check_uses(p_tenant text, p_claim eventstore.claim_v1, p_version bigint, p_uses eventstore.use_v1[], p_own uuid[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.check_uses(p_tenant text, p_claim eventstore.claim_v1, p_version bigint, p_uses eventstore.use_v1[], p_own uuid[]) IS 'Refuses a turn if an event since it read a stream has changed what it used there. p_version is the stream''s version now. Events of the turns p_own, its own saves, do not count.';


--
-- Name: claim_subscription_v1(text, text, text, uuid, interval); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.claim_subscription_v1(p_tenant text, p_name text, p_prefix text, p_holder uuid, p_ttl interval, OUT o_claimed boolean, OUT o_holder text, OUT o_prefix text, OUT o_position bigint, OUT o_batch_end bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: clear_search_v1(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.clear_search_v1(p_tenant text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(eventstore.search_lock(p_tenant));
    DELETE FROM eventstore.search_positions WHERE tenant = p_tenant;
    DELETE FROM eventstore.search_entries WHERE tenant = p_tenant;
    DELETE FROM eventstore.search_vectors WHERE tenant = p_tenant;
END
$$;


--
-- Name: commit_v2(text, uuid, boolean, text, bytea, text, text, eventstore.claim_v1[], text[], eventstore.use_v1[], eventstore.change_v1[], eventstore.turn_v2, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.commit_v2(p_tenant text, p_id uuid, p_resent boolean, p_key text, p_fingerprint bytea, p_actor text, p_metadata text, p_claims eventstore.claim_v1[], p_prefixes text[], p_uses eventstore.use_v1[], p_changes eventstore.change_v1[], p_turn eventstore.turn_v2, p_timeout_ms integer, OUT o_versions bigint[], OUT o_heads bytea[], OUT o_count bigint, OUT o_earlier_id text, OUT o_earlier_turn text, OUT o_earlier_fingerprint bytea, OUT o_earlier_streams text[]) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET lock_timeout TO '0'
    AS $$
DECLARE
    v_key     text := coalesce(p_key, p_turn.key);  -- A save has a key, but does not use it up.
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
    IF p_resent OR v_key IS NOT NULL THEN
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

    -- 3. Check that all that was read still holds.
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
        -- It would repeat what a save has done that it does not know of. Two that write the same
        -- stream have met at its lock.
        IF v_key IS NOT NULL THEN
            PERFORM FROM eventstore.turns
            WHERE tenant = p_tenant AND key = v_key AND outcome = 'saved'
            OFFSET p_turn.saves_seen + p_turn.part LIMIT 1;
            IF FOUND THEN
                PERFORM eventstore.raise_conflict(
                    p_tenant, p_turn.stream, 0, 0, 'another attempt under its key has saved', 0
                );
            END IF;
        END IF;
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

    -- 6. Free the leases, and see that the turn was not stopped. For most, one UPDATE does both.
    IF p_turn.releases = ARRAY[p_turn.stream] THEN
        UPDATE eventstore.leases
        SET holder = NULL, held_since = v_at, pace = (pace + (v_at - held_since)) / 2
        WHERE tenant = p_tenant AND stream = p_turn.stream AND holder = p_turn.id
          AND generation = p_turn.generation AND p_turn.id <> ALL (interrupted);
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;
    IF p_turn.releases IS NOT NULL THEN
        PERFORM eventstore.release_v2(p_tenant, p_turn.releases, p_turn.id, p_turn.poller);
    END IF;
    IF p_turn.generation IS NOT NULL THEN
        PERFORM eventstore.check_lease(
            p_tenant, p_turn.stream, p_turn.id, p_turn.generation, p_turn.mode = 'queue'
        );
    END IF;
END
$$;


--
-- Name: FUNCTION commit_v2(p_tenant text, p_id uuid, p_resent boolean, p_key text, p_fingerprint bytea, p_actor text, p_metadata text, p_claims eventstore.claim_v1[], p_prefixes text[], p_uses eventstore.use_v1[], p_changes eventstore.change_v1[], p_turn eventstore.turn_v2, p_timeout_ms integer, OUT o_versions bigint[], OUT o_heads bytea[], OUT o_count bigint, OUT o_earlier_id text, OUT o_earlier_turn text, OUT o_earlier_fingerprint bytea, OUT o_earlier_streams text[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.commit_v2(p_tenant text, p_id uuid, p_resent boolean, p_key text, p_fingerprint bytea, p_actor text, p_metadata text, p_claims eventstore.claim_v1[], p_prefixes text[], p_uses eventstore.use_v1[], p_changes eventstore.change_v1[], p_turn eventstore.turn_v2, p_timeout_ms integer, OUT o_versions bigint[], OUT o_heads bytea[], OUT o_count bigint, OUT o_earlier_id text, OUT o_earlier_turn text, OUT o_earlier_fingerprint bytea, OUT o_earlier_streams text[]) IS 'The one way to write. It needs READ COMMITTED: each statement must see what committed while the one before it waited for a lock. p_claims is sorted by name, and p_changes is in their order. p_resent says that this id may have been sent before. Returns the version and head of each written stream and, for a lone adjustment, its count. If the id or key has committed before, it writes nothing and returns those of the earlier commit, which it describes.';


--
-- Name: create_leases(text, text[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.create_leases(p_tenant text, p_streams text[], p_timeout_ms integer) RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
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


--
-- Name: FUNCTION create_leases(p_tenant text, p_streams text[], p_timeout_ms integer); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.create_leases(p_tenant text, p_streams text[], p_timeout_ms integer) IS 'Gives each stream a row in leases, with no holder. Says whether one was missing.';


--
-- Name: delete_derived(text, text, int8multirange, boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.delete_derived(p_tenant text, p_stream text, p_versions int8multirange, p_counters boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM eventstore.erase_from_search(p_tenant, p_stream, p_versions);
    DELETE FROM eventstore.snapshots WHERE tenant = p_tenant AND stream = p_stream;
    DELETE FROM eventstore.outlines WHERE tenant = p_tenant AND stream = p_stream;
    IF p_counters THEN
        DELETE FROM eventstore.counters WHERE tenant = p_tenant AND stream = p_stream;
    END IF;
END
$$;


--
-- Name: describe_subscriptions_v1(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.describe_subscriptions_v1(p_tenant text, p_name text) RETURNS TABLE(o_name text, o_prefix text, o_position bigint, o_lag bigint, o_attempts integer, o_active boolean)
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: destroy_calls_v1(text, text[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.destroy_calls_v1(p_tenant text, p_keys text[], p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_key text;
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    FOR v_key IN SELECT DISTINCT unnest(p_keys) COLLATE "C" ORDER BY 1 LOOP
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


--
-- Name: destroy_events_v1(text, text, int8multirange, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.destroy_events_v1(p_tenant text, p_stream text, p_versions int8multirange, p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: destroy_records(text, uuid[], timestamp with time zone, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.destroy_records(p_tenant text, p_ids uuid[], p_since timestamp with time zone, p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_left record;
BEGIN
    v_left := eventstore.destroy_turns_v1(p_tenant, p_ids, p_since, p_timeout_ms);
    PERFORM eventstore.destroy_calls_v1(p_tenant, v_left.o_keys, p_timeout_ms);
    PERFORM eventstore.destroy_texts_v1(p_tenant, v_left.o_streams, v_left.o_digests, p_timeout_ms);
END
$$;


--
-- Name: destroy_texts_v1(text, text[], bytea[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.destroy_texts_v1(p_tenant text, p_streams text[], p_digests bytea[], p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: destroy_turns_v1(text, uuid[], timestamp with time zone, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.destroy_turns_v1(p_tenant text, p_ids uuid[], p_since timestamp with time zone, p_timeout_ms integer, OUT o_keys text[], OUT o_streams text[], OUT o_digests bytea[]) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: earlier_calls_v1(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.earlier_calls_v1(p_tenant text, p_key text) RETURNS TABLE(o_turn uuid, o_number integer, o_name text, o_stage text, o_fingerprint bytea, o_body text, o_usage jsonb)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION earlier_calls_v1(p_tenant text, p_key text); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.earlier_calls_v1(p_tenant text, p_key text) IS 'The calls of all attempts at one work, oldest first, each with the usage that its turn has recorded.';


--
-- Name: edited_fragments(text, text, bigint[], bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.edited_fragments(p_tenant text, p_stream text, p_added bigint[], p_upto bigint) RETURNS SETOF eventstore.read_row_v2
    LANGUAGE plpgsql STABLE
    AS $$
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
                   coalesce(name, version::text || v_suffix) AS id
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
          AND added.body IS NOT NULL AND edit.kind IS DISTINCT FROM 'remove'
        ORDER BY wanted.place
    LOOP
        RETURN NEXT v_row;
    END LOOP;
END
$$;


--
-- Name: erase_from_search(text, text, int8multirange); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.erase_from_search(p_tenant text, p_stream text, p_versions int8multirange) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(eventstore.search_lock(p_tenant));
    DELETE FROM eventstore.search_entries
    WHERE tenant = p_tenant AND stream = p_stream AND version <@ p_versions;
    DELETE FROM eventstore.search_vectors
    WHERE tenant = p_tenant AND stream = p_stream AND version <@ p_versions;
END
$$;


--
-- Name: erase_imports_v1(text, uuid[], text[], bigint[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.erase_imports_v1(p_tenant text, p_turns uuid[], p_streams text[], p_known bigint[], p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_stream text;
    v_known  bigint;
    v_ids    uuid[];
    v_cut    eventstore.events;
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
    END LOOP;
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
    -- First, since a consumer that has acknowledged in its own transaction may go on to write.
    DELETE FROM eventstore.subscriptions WHERE tenant = p_tenant;
    PERFORM eventstore.lock_tenant(p_tenant);
    SELECT count(*) FILTER (WHERE version > 0) INTO v_count FROM (
        SELECT version FROM eventstore.streams WHERE tenant = p_tenant ORDER BY name FOR UPDATE
    ) AS locked;
    PERFORM eventstore.lock_feed(p_tenant);
    PERFORM FROM eventstore.texts WHERE tenant = p_tenant ORDER BY stream, digest FOR UPDATE;
    DELETE FROM eventstore.pollers WHERE tenant = p_tenant;
    -- A turn that has no stream to lock stores nothing without its lease's row.
    PERFORM FROM eventstore.leases WHERE tenant = p_tenant ORDER BY stream FOR UPDATE;

    WITH turns AS (DELETE FROM eventstore.turns WHERE tenant = p_tenant),
         calls AS (DELETE FROM eventstore.calls WHERE tenant = p_tenant),
         links AS (DELETE FROM eventstore.turn_streams WHERE tenant = p_tenant),
         texts AS (DELETE FROM eventstore.texts WHERE tenant = p_tenant)
    DELETE FROM eventstore.commits WHERE tenant = p_tenant;
    DELETE FROM eventstore.events WHERE tenant = p_tenant;
    PERFORM eventstore.clear_search_v1(p_tenant);
    DELETE FROM eventstore.counters WHERE tenant = p_tenant;
    DELETE FROM eventstore.snapshots WHERE tenant = p_tenant;
    DELETE FROM eventstore.outlines WHERE tenant = p_tenant;
    DELETE FROM eventstore.streams WHERE tenant = p_tenant;
    DELETE FROM eventstore.leases WHERE tenant = p_tenant;
    DELETE FROM eventstore.waiters WHERE tenant = p_tenant;
    DELETE FROM eventstore.feeds WHERE tenant = p_tenant AND position = 0;
    RETURN v_count;
END
$$;


--
-- Name: erase_v2(text, uuid, text, text, text, timestamp with time zone, bigint, integer, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.erase_v2(p_tenant text, p_id uuid, p_stream text, p_fragment text, p_actor text, p_idle_since timestamp with time zone, p_idle_version bigint, p_step integer, p_timeout_ms integer, OUT o_version bigint, OUT o_versions int8multirange, OUT o_since timestamp with time zone) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_count  bigint;
    v_listed bigint[];
    v_turns  uuid[];
    v_live   eventstore.events;
    v_change eventstore.change_v1;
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
        o_versions := eventstore.as_ranges(v_listed);
        SELECT recorded_at INTO o_since FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_listed[1];
        v_live := eventstore.live_fragment(p_tenant, p_stream, p_fragment);
        v_change := ('redact', v_live.section, p_fragment, to_json(v_listed), v_live.origin, NULL);
    END IF;

    IF o_versions IS NOT NULL THEN
        PERFORM eventstore.delete_derived(p_tenant, p_stream, o_versions, p_fragment IS NULL);
        v_turns := eventstore.touching_turns(p_tenant, p_stream, p_step + 1);
        IF greatest(v_count, cardinality(v_turns)) <= p_step THEN
            PERFORM eventstore.destroy_records(p_tenant, v_turns, o_since, p_timeout_ms);
            PERFORM eventstore.destroy_events_v1(p_tenant, p_stream, o_versions, p_timeout_ms);
            o_versions := NULL;
        END IF;
    END IF;
    o_version := eventstore.record_erasure(
        p_tenant, p_id, p_stream, v_change, p_actor, p_timeout_ms
    );
END
$$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: calls; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.calls (
    tenant text NOT NULL COLLATE pg_catalog."C",
    turn_id uuid NOT NULL,
    number integer NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    salt uuid,
    stream text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    stage text NOT NULL COLLATE pg_catalog."C",
    fingerprint bytea,
    seal bytea NOT NULL,
    digest bytea,
    body text
);


--
-- Name: TABLE calls; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON TABLE eventstore.calls IS 'What turn.once recorded. Erasure nulls salt, fingerprint and body, and leaves their digest.';


--
-- Name: COLUMN calls.turn_id; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.calls.turn_id IS 'The attempt that made the call. If it was killed, turns has no row for it.';


--
-- Name: COLUMN calls.number; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.calls.number IS 'Rises within the turn, and may have gaps.';


--
-- Name: COLUMN calls.key; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.calls.key IS 'The work that all attempts share: their key, or turn: and the id of the first.';


--
-- Name: COLUMN calls.stage; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.calls.stage IS 'returned; or began, for a call made at most once.';


--
-- Name: COLUMN calls.fingerprint; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.calls.fingerprint IS 'Of its name, its inputs, and its place among equal calls.';


--
-- Name: COLUMN calls.body; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.calls.body IS 'JSON: result, inputs, and the sources behind them.';


--
-- Name: erased_namesake(text, eventstore.call_v1); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.erased_namesake(p_tenant text, p_call eventstore.call_v1) RETURNS SETOF eventstore.calls
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM eventstore.calls
    WHERE tenant = p_tenant AND key = p_call.key AND fingerprint IS NULL AND name = p_call.name
    LIMIT 1;
END
$$;


--
-- Name: FUNCTION erased_namesake(p_tenant text, p_call eventstore.call_v1); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.erased_namesake(p_tenant text, p_call eventstore.call_v1) IS 'An erased call of the same work and name, which may have been this very one.';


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


--
-- Name: excerpt_v1(text, text, bigint, bytea, text[], text[], bigint[], text[], boolean, bigint, bigint, boolean, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.excerpt_v1(p_tenant text, p_stream text, p_upto bigint, p_cached bytea, p_values text[], p_ids text[], p_added bigint[], p_sections text[], p_originals boolean, p_after bigint, p_before bigint, p_backwards boolean, p_count bigint) RETURNS SETOF eventstore.excerpt_row_v1
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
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
-- Name: fragment_at(text, text, text, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.fragment_at(p_tenant text, p_stream text, p_id text, p_upto bigint) RETURNS eventstore.events
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: fragment_versions(text, text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.fragment_versions(p_tenant text, p_stream text, p_fragment text) RETURNS bigint[]
    LANGUAGE plpgsql STABLE
    AS $$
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
-- Name: heartbeat_v1(text, uuid, uuid[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.heartbeat_v1(p_tenant text, p_poller uuid, p_turns uuid[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION heartbeat_v1(p_tenant text, p_poller uuid, p_turns uuid[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.heartbeat_v1(p_tenant text, p_poller uuid, p_turns uuid[]) IS 'Keeps these turns of a store in their queues.';


--
-- Name: hold_history(text, text, bigint, bytea); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.hold_history(p_tenant text, p_stream text, p_version bigint, p_head bytea) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF NOT pg_try_advisory_xact_lock_shared(eventstore.prefix_lock(p_tenant, '')) THEN
        RETURN false;
    END IF;
    PERFORM FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version = p_version AND hash = p_head;
    RETURN FOUND;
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
             WHERE tenant = p_tenant AND stream > o_stream AND stream >= p_prefix),
            (SELECT min(stream) FROM eventstore.calls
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
-- Name: index_vectors_v1(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.index_vectors_v1(p_tenant text, p_changes text) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_new eventstore.search_change_v1;
BEGIN
    IF NOT eventstore.begin_indexing(p_tenant) THEN
        RETURN false;
    END IF;
    FOR v_new IN SELECT * FROM eventstore.search_changes(p_changes) LOOP
        PERFORM FROM eventstore.search_entries
        WHERE tenant = p_tenant AND stream = v_new.stream AND section = v_new.section
          AND place = v_new.place AND version = v_new.version AND recorded_at = v_new.recorded_at;
        CONTINUE WHEN NOT FOUND;
        INSERT INTO eventstore.search_vectors VALUES (
            p_tenant, v_new.stream, v_new.section, v_new.place, v_new.version, v_new.recorded_at,
            v_new.embedding
        )
        ON CONFLICT (tenant, stream, section, place, version)
        DO UPDATE SET embedding = excluded.embedding;
    END LOOP;
    RETURN true;
END
$$;


--
-- Name: index_words_v1(text, bigint, bigint, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.index_words_v1(p_tenant text, p_from bigint, p_to bigint, p_changes text) RETURNS bigint
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_position bigint;
    v_entries  eventstore.search_change_v1[];
    v_cut      record;
BEGIN
    IF NOT eventstore.begin_indexing(p_tenant) THEN
        RETURN NULL;
    END IF;
    v_position := eventstore.indexed_position(p_tenant);
    IF v_position <> p_from THEN
        RETURN v_position;
    END IF;

    -- The client read these before it had the lock, so they may have been erased since.
    v_entries := ARRAY(
        SELECT c FROM eventstore.search_changes(p_changes) AS c
        WHERE c.words IS NOT NULL AND (
            SELECT e.body IS NOT NULL AND e.recorded_at = c.recorded_at FROM eventstore.events AS e
            WHERE e.tenant = p_tenant AND e.stream = c.stream AND e.version = c.version
        )
    );
    INSERT INTO eventstore.search_entries
    SELECT p_tenant, stream, section, place, version, part, recorded_at,
           eventstore.search_lexemes(words)
               || array_to_tsvector(eventstore.search_scopes(p_tenant, stream))
    FROM unnest(v_entries)
    ON CONFLICT DO NOTHING;

    FOR v_cut IN
        SELECT stream, section, cuts_from, place, max(version) AS version
        FROM eventstore.search_changes(p_changes) WHERE cuts_from IS NOT NULL
        GROUP BY stream, section, cuts_from, place
    LOOP
        DELETE FROM eventstore.search_entries
        WHERE tenant = p_tenant AND stream = v_cut.stream AND section = v_cut.section
          AND place BETWEEN v_cut.cuts_from AND v_cut.place AND version < v_cut.version;
        DELETE FROM eventstore.search_vectors
        WHERE tenant = p_tenant AND stream = v_cut.stream AND section = v_cut.section
          AND place BETWEEN v_cut.cuts_from AND v_cut.place AND version < v_cut.version;
    END LOOP;

    INSERT INTO eventstore.search_positions VALUES (p_tenant, p_to)
    ON CONFLICT (tenant) DO UPDATE SET position = p_to;
    RETURN p_to;
END
$$;


--
-- Name: indexed_position(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.indexed_position(p_tenant text) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    v_position bigint;
BEGIN
    SELECT position INTO v_position FROM eventstore.search_positions WHERE tenant = p_tenant;
    RETURN coalesce(v_position, 0);
END
$$;


--
-- Name: interrupt_v1(text, text, uuid); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.interrupt_v1(p_tenant text, p_stream text, p_id uuid) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
BEGIN
    UPDATE eventstore.leases
    SET interrupted = holder || trim_array(interrupted, greatest(cardinality(interrupted) - 15, 0)),
        interrupt_id = p_id
    WHERE tenant = p_tenant AND stream = p_stream AND interrupt_id IS DISTINCT FROM p_id
      AND holder IS NOT NULL AND interruptible AND expires_at > v_now;
    IF NOT FOUND THEN
        PERFORM FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_stream AND interrupt_id = p_id;
    END IF;
    RETURN FOUND;
END
$$;


--
-- Name: FUNCTION interrupt_v1(p_tenant text, p_stream text, p_id uuid); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.interrupt_v1(p_tenant text, p_stream text, p_id uuid) IS 'Marks the queued turn that holds a stream, so that its commits are refused. Says whether there was one. A request that is sent twice spares the next holder.';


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
        SELECT FROM eventstore.calls
        WHERE tenant = p_tenant AND stream = p_stream AND recorded_at >= p_since
    ) OR EXISTS (
        SELECT FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_stream
          AND holder IS NOT NULL AND expires_at > statement_timestamp()
    ) THEN
        RETURN false;
    END IF;
    -- A turn that failed or was killed leaves content in its record and calls alone.
    RETURN (v_last.kind <> 'erase') IS TRUE OR EXISTS (
        SELECT FROM eventstore.turns
        WHERE tenant = p_tenant AND stream = p_stream AND salt IS NOT NULL
    ) OR EXISTS (
        SELECT FROM eventstore.calls
        WHERE tenant = p_tenant AND stream = p_stream AND salt IS NOT NULL
    );
END
$$;


--
-- Name: is_live(text, text, eventstore.read_row_v2, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.is_live(p_tenant text, p_stream text, p_event eventstore.read_row_v2, p_upto bigint) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: is_waiting(text, uuid, timestamp with time zone); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.is_waiting(p_tenant text, p_poller uuid, p_joined_at timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: FUNCTION is_waiting(p_tenant text, p_poller uuid, p_joined_at timestamp with time zone); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.is_waiting(p_tenant text, p_poller uuid, p_joined_at timestamp with time zone) IS 'Whether a waiter is alive. One whose store is silent for two seconds loses its place.';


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
-- Name: link_turn(text, uuid, text, eventstore.claim_v1[], eventstore.streams[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.link_turn(p_tenant text, p_turn uuid, p_stream text, p_claims eventstore.claim_v1[], p_rows eventstore.streams[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_erased boolean := false;
    v_claim  eventstore.claim_v1;
BEGIN
    FOR i IN 1 .. cardinality(p_claims) LOOP
        v_claim := p_claims[i];
        IF v_claim.stream <> p_stream THEN
            INSERT INTO eventstore.turn_streams VALUES (p_tenant, v_claim.stream, p_turn)
            ON CONFLICT DO NOTHING;
        END IF;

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
    RETURN v_erased;
END
$$;


--
-- Name: FUNCTION link_turn(p_tenant text, p_turn uuid, p_stream text, p_claims eventstore.claim_v1[], p_rows eventstore.streams[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.link_turn(p_tenant text, p_turn uuid, p_stream text, p_claims eventstore.claim_v1[], p_rows eventstore.streams[]) IS 'Links a turn to the streams that it claims, so that their erasure finds it. Says whether one was erased since the turn read it: then that content must not come back in what it stores. p_rows are the claims'' locked rows.';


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
-- Name: live_fragments(text, text, text, bigint, boolean, bigint, bigint, boolean, bigint, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.live_fragments(p_tenant text, p_stream text, p_section text, p_upto bigint, p_originals boolean, p_after bigint, p_before bigint, p_backwards boolean, p_count bigint, p_bytes bigint) RETURNS SETOF eventstore.read_row_v2
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: FUNCTION lock_prefixes(p_tenant text, p_absent text[], p_prefixes text[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.lock_prefixes(p_tenant text, p_absent text[], p_prefixes text[]) IS 'Advisory locks stand in for prefixes, which have no row. Whoever relies on the streams under a prefix holds it exclusively, and whoever may create one shares all prefixes above it. One who creates very many takes a single lock instead, which excludes all who rely on a prefix.';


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
    first_ticket bigint DEFAULT 1 NOT NULL,
    last_ticket bigint DEFAULT 0 NOT NULL,
    generation uuid DEFAULT '00000000-0000-0000-0000-000000000000'::uuid NOT NULL,
    interruptible boolean DEFAULT false NOT NULL,
    interrupted uuid[] DEFAULT '{}'::uuid[] NOT NULL,
    interrupt_id uuid,
    key text COLLATE pg_catalog."C"
)
WITH (fillfactor='50');


--
-- Name: TABLE leases; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON TABLE eventstore.leases IS 'Whose turn it is on a stream. Leases only order turns; safety rests on versions.';


--
-- Name: COLUMN leases.held_since; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.leases.held_since IS 'When it was last taken or given up.';


--
-- Name: COLUMN leases.first_ticket; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.leases.first_ticket IS 'No waiter has a lower ticket, so a search starts past the dead rows of those served.';


--
-- Name: COLUMN leases.last_ticket; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.leases.last_ticket IS 'The last ticket handed out.';


--
-- Name: COLUMN leases.generation; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.leases.generation IS 'Only erase_tenant deletes the row. A turn that finds another generation has outlived it.';


--
-- Name: COLUMN leases.interruptible; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.leases.interruptible IS 'The holder is a queued turn on this stream.';


--
-- Name: COLUMN leases.interrupted; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.leases.interrupted IS 'The last turns that were interrupted: one may outlast its lease and its successor.';


--
-- Name: COLUMN leases.interrupt_id; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.leases.interrupt_id IS 'The last such request, which may be resent.';


--
-- Name: COLUMN leases.key; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.leases.key IS 'The holder''s idempotency key.';


--
-- Name: must_wait(text, eventstore.leases, bigint, boolean, uuid); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.must_wait(p_tenant text, p_lease eventstore.leases, p_ticket bigint, p_shared boolean, p_poller uuid) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: FUNCTION must_wait(p_tenant text, p_lease eventstore.leases, p_ticket bigint, p_shared boolean, p_poller uuid); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.must_wait(p_tenant text, p_lease eventstore.leases, p_ticket bigint, p_shared boolean, p_poller uuid) IS 'Whether the holder or a live waiter is ahead of a ticket. Readers do not wait for readers.';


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
-- Name: open_v2(text, uuid, text, uuid, text, text, eventstore.lease_v1, integer, text[], bigint[], bytea[], text[], bigint, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.open_v2(p_tenant text, p_turn uuid, p_key text, p_commit uuid, p_work text, p_own text, p_lease eventstore.lease_v1, p_timeout_ms integer, p_streams text[], p_versions bigint[], p_heads bytea[], p_prefixes text[], p_window_bytes bigint, p_window_fragments bigint) RETURNS SETOF eventstore.open_row_v2
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_row     eventstore.open_row_v2;
    v_now     timestamptz := clock_timestamp();
    v_created boolean := false;
    v_void    boolean;
    v_unused  text;
BEGIN
    -- Most turns find their own stream free.
    IF p_lease.stream = p_own AND NOT p_lease.shared THEN
        UPDATE eventstore.leases
        SET holder = p_turn, held_since = v_now, expires_at = v_now + p_lease.ttl, key = p_key,
            reserved = p_lease.reserved, interruptible = p_lease.interruptible
        WHERE tenant = p_tenant AND stream = p_own AND holder IS NULL AND first_ticket > last_ticket
        RETURNING generation INTO v_row.generation;
    END IF;

    IF v_row.generation IS NULL THEN
        IF p_timeout_ms IS NOT NULL THEN
            v_created := eventstore.create_leases(
                p_tenant, array_remove(ARRAY[p_own, p_lease.stream], NULL), p_timeout_ms
            );
        END IF;
        SELECT generation INTO v_row.generation FROM eventstore.leases
        WHERE tenant = p_tenant AND stream = p_own;
        IF NOT FOUND AND p_own IS NOT NULL THEN
            RAISE serialization_failure USING MESSAGE = 'the tenant was erased meanwhile';
        END IF;
        IF p_lease.stream IS NOT NULL THEN
            SELECT * INTO v_row.ticket, v_row.place, v_row.sleep
            FROM eventstore.queue_for_lease(p_tenant, p_lease, p_turn, p_key);
        END IF;
    END IF;
    -- A crash may take back a lease, but not a generation: the turn would be refused.
    IF p_lease.stream IS NOT NULL AND NOT v_created THEN
        v_unused := set_config('synchronous_commit', 'off', true);
    END IF;

    v_row.status := CASE WHEN v_row.place IS NULL THEN 'opened' ELSE 'wait' END;
    IF p_work IS NOT NULL AND v_row.status = 'opened' THEN
        SELECT turn_id, fingerprint = 'void' INTO v_row.earlier_turn, v_void
        FROM eventstore.find_commit(p_tenant, p_commit, p_key);
        IF v_void THEN  -- That id was only used up. A repeat has committed under the key, if at all.
            SELECT turn_id INTO v_row.earlier_turn
            FROM eventstore.find_commit(p_tenant, NULL, p_key);
        END IF;
        IF FOUND THEN
            v_row.status := 'committed';
        END IF;
        SELECT count(*) INTO v_row.saves FROM eventstore.turns
        WHERE tenant = p_tenant AND key = p_key AND outcome = 'saved';
        v_row.has_calls := EXISTS (
            SELECT FROM eventstore.calls WHERE tenant = p_tenant AND key = p_work
        );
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


--
-- Name: FUNCTION open_v2(p_tenant text, p_turn uuid, p_key text, p_commit uuid, p_work text, p_own text, p_lease eventstore.lease_v1, p_timeout_ms integer, p_streams text[], p_versions bigint[], p_heads bytea[], p_prefixes text[], p_window_bytes bigint, p_window_fragments bigint); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.open_v2(p_tenant text, p_turn uuid, p_key text, p_commit uuid, p_work text, p_own text, p_lease eventstore.lease_v1, p_timeout_ms integer, p_streams text[], p_versions bigint[], p_heads bytea[], p_prefixes text[], p_window_bytes bigint, p_window_fragments bigint) IS 'Opens a turn: takes a lease if one is asked for, looks up the key and the calls of p_work, and reads. It returns the generation of the lease on p_own, the turn''s stream, and that stream''s version if it is not among those to read. Without p_timeout_ms it creates no row for a lease, since it follows lock_v1 in a transaction that stays open.';


--
-- Name: outlines; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.outlines (
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    head bytea NOT NULL,
    history_length bigint NOT NULL,
    history_start bigint NOT NULL,
    others int8multirange NOT NULL,
    summaries bigint[] NOT NULL
);


--
-- Name: outline_at(text, text, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.outline_at(p_tenant text, p_stream text, p_upto bigint) RETURNS eventstore.outlines
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    v_outline eventstore.outlines;
    v_from    bigint;
    v_since   record;
BEGIN
    SELECT * INTO v_outline FROM eventstore.outlines AS o
    WHERE tenant = p_tenant AND stream = p_stream AND version <= p_upto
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

    IF (v_since.removed OR v_since.cut) IS NOT TRUE THEN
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
        WHEN kind = 'add' THEN (body IS NOT NULL)::integer
        WHEN origin <= v_from THEN -(v_outline.version > 0)::integer
        ELSE -(
            SELECT (body IS NOT NULL)::integer FROM eventstore.events AS added
            WHERE added.tenant = p_tenant AND added.stream = p_stream AND added.version = e.origin
        )
    END), 0)
    INTO v_outline.history_length
    FROM eventstore.events AS e
    WHERE tenant = p_tenant AND stream = p_stream AND version > v_from AND version <= p_upto
      AND kind IN ('add', 'remove') AND section = 'history';
    RETURN v_outline;
END
$$;


--
-- Name: poll_feed_v1(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.poll_feed_v1(p_tenant text, OUT o_end bigint, OUT o_more boolean) RETURNS record
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    SELECT coalesce(max(position), 0) INTO o_end FROM eventstore.feeds WHERE tenant = p_tenant;
    PERFORM FROM eventstore.commits WHERE tenant = p_tenant AND position IS NULL
    ORDER BY position, recorded_at LIMIT 1;
    o_more := FOUND;
END
$$;


--
-- Name: FUNCTION poll_feed_v1(p_tenant text, OUT o_end bigint, OUT o_more boolean); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.poll_feed_v1(p_tenant text, OUT o_end bigint, OUT o_more boolean) IS 'The feed''s last position, and whether commits are waiting for theirs.';


--
-- Name: poll_interval(eventstore.leases, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.poll_interval(p_lease eventstore.leases, p_place bigint) RETURNS interval
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: FUNCTION poll_interval(p_lease eventstore.leases, p_place bigint); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.poll_interval(p_lease eventstore.leases, p_place bigint) IS 'How long a waiter may sleep: half of the time that the turns ahead are expected to take. Once the holder is overdue, the interval grows with the time that it has taken.';


--
-- Name: poll_queues_v1(text, uuid, text[], bigint[], boolean[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.poll_queues_v1(p_tenant text, p_poller uuid, p_streams text[], p_tickets bigint[], p_shared boolean[]) RETURNS TABLE(o_place bigint, o_sleep interval)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION poll_queues_v1(p_tenant text, p_poller uuid, p_streams text[], p_tickets bigint[], p_shared boolean[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.poll_queues_v1(p_tenant text, p_poller uuid, p_streams text[], p_tickets bigint[], p_shared boolean[]) IS 'The place of each waiter; 0 if it should ask for its lease, or has lost its place.';


--
-- Name: poll_streams_v1(text, text[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.poll_streams_v1(p_tenant text, p_streams text[]) RETURNS TABLE(o_stream text, o_version bigint, o_head bytea)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY
    SELECT name, version, head FROM eventstore.streams
    WHERE tenant = p_tenant AND name = ANY (p_streams);
END
$$;


--
-- Name: FUNCTION poll_streams_v1(p_tenant text, p_streams text[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.poll_streams_v1(p_tenant text, p_streams text[]) IS 'The heads of those of the streams that exist.';


--
-- Name: prefix_end(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.prefix_end(prefix text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT left(prefix, -1) || '0' $$;


--
-- Name: prefix_lock(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.prefix_lock(p_tenant text, p_path text) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT hashtextextended(
        p_path, hashtextextended(p_tenant, 'eventstore.streams'::regclass::oid::bigint)
    )
$$;


--
-- Name: FUNCTION prefix_lock(p_tenant text, p_path text); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.prefix_lock(p_tenant text, p_path text) IS 'The key of a prefix''s advisory lock. The empty path is the tenant''s root.';


--
-- Name: queue_for_lease(text, eventstore.lease_v1, uuid, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.queue_for_lease(p_tenant text, p_request eventstore.lease_v1, p_turn uuid, p_key text, OUT o_ticket bigint, OUT o_place bigint, OUT o_sleep interval) RETURNS record
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: FUNCTION queue_for_lease(p_tenant text, p_request eventstore.lease_v1, p_turn uuid, p_key text, OUT o_ticket bigint, OUT o_place bigint, OUT o_sleep interval); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.queue_for_lease(p_tenant text, p_request eventstore.lease_v1, p_turn uuid, p_key text, OUT o_ticket bigint, OUT o_place bigint, OUT o_sleep interval) IS 'Takes a lease, or else joins its queue and returns a place there. Asking is idempotent.';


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
-- Name: ranges_to_scan(int8multirange); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.ranges_to_scan(p_versions int8multirange) RETURNS int8range[]
    LANGUAGE plpgsql IMMUTABLE
    AS $$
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


--
-- Name: rank_by_meaning_v1(text, text, text, text, double precision[], bigint, text, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.rank_by_meaning_v1(p_tenant text, p_prefix text, p_prefix_end text, p_section text, p_vector double precision[], p_indexed bigint, p_backlog text, p_limit bigint) RETURNS TABLE(o_stream text, o_version bigint, o_recorded_at timestamp with time zone, o_score double precision)
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $_$
DECLARE
    v_product text;
BEGIN
    IF eventstore.indexed_position(p_tenant) < p_indexed THEN
        RETURN NEXT;
        RETURN;
    END IF;
    SELECT format(
        '%1$s.inner_product(embedding::%1$s.vector, $5::%1$s.vector)', extnamespace::regnamespace
    ) INTO v_product FROM pg_extension
    WHERE extname = 'vector' AND has_schema_privilege(extnamespace, 'USAGE');

    RETURN QUERY EXECUTE format($sql$
        WITH backlog AS MATERIALIZED (SELECT * FROM eventstore.search_changes($6))
        SELECT stream COLLATE "default", version, recorded_at, max(%s) AS score
        FROM (
            SELECT stream, section, place, version, recorded_at, embedding
            FROM eventstore.search_vectors
            WHERE tenant = $1 AND stream >= $2 AND ($3 IS NULL OR stream < $3)
              AND ($4 IS NULL OR section = $4)
            UNION ALL
            SELECT stream, section, place, version, recorded_at, embedding FROM backlog
        ) AS c
        WHERE cardinality(embedding) = cardinality($5) AND NOT EXISTS (
            SELECT FROM backlog AS cut
            WHERE cut.stream = c.stream AND cut.section = c.section AND cut.version > c.version
              AND c.place BETWEEN cut.cuts_from AND cut.place
        )
        GROUP BY stream, version, recorded_at
        ORDER BY score DESC, recorded_at DESC, stream, version DESC LIMIT $7
    $sql$, coalesce(v_product, '(SELECT sum(a * b) FROM unnest(embedding, $5) AS pair (a, b))'))
    USING p_tenant, p_prefix, p_prefix_end, p_section, p_vector, p_backlog, p_limit;
END
$_$;


--
-- Name: rank_by_words_v1(text, text, text, text[], bigint, text, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.rank_by_words_v1(p_tenant text, p_prefix text, p_section text, p_terms text[], p_indexed bigint, p_backlog text, p_limit bigint) RETURNS TABLE(o_stream text, o_version bigint, o_recorded_at timestamp with time zone, o_score double precision)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_scopes   text[] := eventstore.search_scopes(p_tenant, p_prefix);
    v_scope    tsquery := v_scopes[cardinality(v_scopes)];
    v_terms    tsquery[];
    v_searches tsquery[];
BEGIN
    IF eventstore.indexed_position(p_tenant) < p_indexed THEN
        RETURN NEXT;
        RETURN;
    END IF;
    SELECT array_agg(DISTINCT stems::tsquery) INTO v_terms
    FROM unnest(p_terms) AS term, LATERAL (
        SELECT string_agg(eventstore.search_stem(word), ' & ') AS stems
        FROM string_to_table(term, ' ') AS word
    ) AS stemmed;
    v_searches := v_terms;
    IF cardinality(v_terms) > 1 THEN
        v_searches := v_searches || array_to_string(v_terms, ' & ')::tsquery;
    END IF;

    RETURN QUERY
    WITH backlog AS MATERIALIZED (
        SELECT * FROM eventstore.search_changes(p_backlog)
    ), candidates AS (
        SELECT DISTINCT ON (stream, version, part) *
        FROM (
            SELECT found.* FROM unnest(v_searches) AS search, LATERAL (
                SELECT stream, section, place, version, part, recorded_at, words
                FROM eventstore.search_entries
                -- The collation rules out the primary key, by which a planner with poor
                -- statistics would read all of the tenant's entries.
                WHERE tenant = p_tenant COLLATE "default" AND words @@ (v_scope && search)
                  AND starts_with(stream, p_prefix) AND (p_section IS NULL OR section = p_section)
                LIMIT greatest(p_limit, 5000 / cardinality(v_searches))
            ) AS found
            UNION ALL
            SELECT stream, section, place, version, part, recorded_at,
                   eventstore.search_lexemes(words)
            FROM backlog WHERE words IS NOT NULL
        ) AS c
        WHERE NOT EXISTS (
            SELECT FROM backlog AS cut
            WHERE cut.stream = c.stream AND cut.section = c.section AND cut.version > c.version
              AND c.place BETWEEN cut.cuts_from AND cut.place
        )
    ), matches AS (
        SELECT stream, version, recorded_at, max(ts_rank(words, term, 1)) AS rank,
               count(*) OVER (PARTITION BY number) AS fragments
        FROM candidates, unnest(v_terms) WITH ORDINALITY AS terms (term, number)
        WHERE words @@ term
        GROUP BY stream, version, recorded_at, number
    )
    SELECT stream COLLATE "default", version, recorded_at,
           sum(ln(1 + 10000::float8 / fragments) * (1 + least(rank, 0.1))) AS score
    FROM matches GROUP BY stream, version, recorded_at
    ORDER BY score DESC, recorded_at DESC, stream, version DESC LIMIT p_limit;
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
-- Name: read_v2(text, text[], bigint[], bytea[], text[], bigint, bigint, boolean, bigint[], bigint[], timestamp with time zone, boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.read_v2(p_tenant text, p_streams text[], p_versions bigint[], p_heads bytea[], p_prefixes text[], p_window_bytes bigint, p_window_fragments bigint, p_window_all boolean DEFAULT false, p_upto bigint[] DEFAULT NULL::bigint[], p_listed bigint[] DEFAULT NULL::bigint[], p_at timestamp with time zone DEFAULT NULL::timestamp with time zone, p_values boolean DEFAULT true) RETURNS SETOF eventstore.read_row_v2
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    c_row_bytes constant integer := 400;    -- What a row costs the client, beside its body.
    v_room      bigint := 4000000;
    v_named     integer := cardinality(p_streams);
    v_prefix    text;
    v_stream    text;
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

        -- A restore or a failover may have removed the history that the client has cached.
        v_last.base := coalesce(p_versions[i], 0);
        IF p_heads[i] IS NOT NULL THEN
            PERFORM FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND version = v_last.base
              AND hash = p_heads[i] AND v_last.base <= v_last.stream_version;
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
            WHERE tenant = p_tenant AND stream = v_stream AND version <= v_last.stream_version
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


--
-- Name: record_call_v1(text, eventstore.call_v1, eventstore.claim_v1[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.record_call_v1(p_tenant text, p_call eventstore.call_v1, p_claims eventstore.claim_v1[], p_timeout_ms integer) RETURNS TABLE(o_turn uuid, o_number integer, o_stage text, o_body text)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_rows   eventstore.streams[] := '{}';
    v_row    eventstore.streams;
    v_at     timestamptz;
    v_salt   uuid := gen_random_uuid();
    v_digest bytea := eventstore.call_digest(v_salt, p_call.fingerprint, p_call.body);
    v_call   eventstore.calls;
BEGIN
    IF p_call.mode = 'lock' THEN  -- The turn holds its streams, on another connection.
        FOR i IN 1 .. cardinality(p_claims) LOOP
            SELECT * INTO v_row FROM eventstore.streams
            WHERE tenant = p_tenant AND name = (p_claims[i]).stream;
            v_rows := v_rows || v_row;
        END LOOP;
    ELSE
        v_rows := eventstore.lock_claims(p_tenant, p_claims, NULL, p_timeout_ms);
    END IF;
    SELECT greatest(clock_timestamp(), max(updated_at)) INTO v_at FROM unnest(v_rows);

    v_call := ROW(
        p_tenant, p_call.turn_id, p_call.number, v_at, v_salt, p_call.stream, p_call.key,
        p_call.name, p_call.stage, p_call.fingerprint,
        eventstore.call_seal(
            p_call.turn_id, p_call.number, p_call.stream, v_at, p_call.key, p_call.name,
            p_call.stage, v_digest
        ),
        NULL, p_call.body
    );
    IF eventstore.link_turn(p_tenant, p_call.turn_id, p_call.stream, p_claims, v_rows) OR EXISTS (
        SELECT FROM eventstore.turns
        WHERE tenant = p_tenant AND id = p_call.turn_id AND salt IS NULL
    ) THEN
        IF p_call.stage = 'began' THEN  -- Without its fingerprint, it would keep no rival out.
            PERFORM eventstore.raise_conflict(
                p_tenant, p_call.stream, 0, 0, 'what the turn has read was erased'
            );
        END IF;
        v_call.salt := NULL;
        v_call.fingerprint := NULL;
        v_call.body := NULL;
        v_call.digest := v_digest;
    END IF;

    IF p_call.stage = 'began' THEN
        RETURN QUERY
        SELECT turn_id, number, 'began', NULL FROM eventstore.erased_namesake(p_tenant, p_call);
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;

    INSERT INTO eventstore.calls VALUES (
        p_tenant, v_call.turn_id, v_call.number, v_at, v_call.salt, v_call.stream, v_call.key,
        v_call.name, v_call.stage, v_call.fingerprint, v_call.seal, v_call.digest, v_call.body
    ) ON CONFLICT DO NOTHING;
    IF NOT FOUND OR p_call.stage = 'began' THEN
        RETURN QUERY
        SELECT turn_id, number, stage::text COLLATE "default", body FROM eventstore.calls
        WHERE tenant = p_tenant AND key = p_call.key AND fingerprint = p_call.fingerprint
        ORDER BY stage DESC LIMIT 1;
    END IF;
    -- The insert may have waited for an erasure to take its rival out of the way.
    IF p_call.stage = 'began' THEN
        PERFORM FROM eventstore.erased_namesake(p_tenant, p_call);
        IF FOUND THEN
            RAISE serialization_failure USING MESSAGE = 'a call was erased meanwhile';
        END IF;
    END IF;

    -- An interrupted turn still records what has happened, but begins nothing more.
    IF p_call.generation IS NOT NULL THEN
        PERFORM eventstore.check_lease(
            p_tenant, p_call.stream, p_call.turn_id, p_call.generation,
            p_call.mode = 'queue' AND p_call.stage = 'began'
        );
    END IF;
END
$$;


--
-- Name: FUNCTION record_call_v1(p_tenant text, p_call eventstore.call_v1, p_claims eventstore.claim_v1[], p_timeout_ms integer); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.record_call_v1(p_tenant text, p_call eventstore.call_v1, p_claims eventstore.claim_v1[], p_timeout_ms integer) IS 'Stores a call''s result, or that it begins, unless an attempt at the same work has. Returns the row that counts, a result before a beginning; or none, if that is the result given.';


--
-- Name: record_erasure(text, uuid, text, eventstore.change_v1, text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.record_erasure(p_tenant text, p_id uuid, p_stream text, p_change eventstore.change_v1, p_actor text, p_timeout_ms integer) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN (eventstore.commit_v2(
        p_tenant, p_id, false, NULL, NULL, p_actor, NULL,
        ARRAY[(p_stream, NULL, NULL, false, 1)::eventstore.claim_v1], NULL, NULL, ARRAY[p_change],
        NULL, p_timeout_ms
    )).o_versions[1];
END
$$;


--
-- Name: FUNCTION record_erasure(p_tenant text, p_id uuid, p_stream text, p_change eventstore.change_v1, p_actor text, p_timeout_ms integer); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.record_erasure(p_tenant text, p_id uuid, p_stream text, p_change eventstore.change_v1, p_actor text, p_timeout_ms integer) IS 'Commits the event that accounts for a destruction, and returns its version.';


--
-- Name: record_turn(text, eventstore.turn_v2, text, timestamp with time zone, eventstore.claim_v1[], eventstore.streams[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.record_turn(p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_at timestamp with time zone, p_claims eventstore.claim_v1[], p_rows eventstore.streams[]) RETURNS bytea
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_salt   uuid := gen_random_uuid();
    v_digest bytea := eventstore.turn_digest(v_salt, p_turn.text_digests, p_turn.body);
    v_seal   bytea := eventstore.turn_seal(
        p_turn.id, p_turn.part, p_turn.stream, p_turn.opened_at, p_at,
        p_turn.outcome, p_turn.mode, p_actor, p_turn.key, p_turn.facts, v_digest
    );
    v_erased boolean;
    v_stream text;
    v_text   text;
BEGIN
    -- Most turns have one part, claim only their own stream, and find it as they read it.
    IF p_turn.part > 0 OR cardinality(p_claims) > 1
        OR (p_claims[1]).head IS DISTINCT FROM (p_rows[1]).head
    THEN
        v_erased := eventstore.link_turn(p_tenant, p_turn.id, p_turn.stream, p_claims, p_rows);
        -- A stream that the turn only wrote to has no version to compare; its last part tells.
        IF p_turn.part > 0 AND NOT v_erased THEN
            SELECT salt IS NULL INTO v_erased FROM eventstore.turns
            WHERE tenant = p_tenant AND id = p_turn.id AND part = p_turn.part - 1;
        END IF;
        IF v_erased THEN
            v_salt := NULL;
            p_turn.text_digests := NULL;
            p_turn.body := NULL;
        END IF;
    END IF;

    INSERT INTO eventstore.turns (
        tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode,
        actor, key, facts, seal, digest, texts, body
    ) VALUES (
        p_tenant, p_turn.id, p_turn.part, p_turn.opened_at, p_at, v_salt, p_turn.stream,
        p_turn.outcome, p_turn.mode, p_actor, p_turn.key, p_turn.facts, v_seal,
        CASE WHEN v_erased THEN v_digest END, p_turn.text_digests, p_turn.body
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


--
-- Name: FUNCTION record_turn(p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_at timestamp with time zone, p_claims eventstore.claim_v1[], p_rows eventstore.streams[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.record_turn(p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_at timestamp with time zone, p_claims eventstore.claim_v1[], p_rows eventstore.streams[]) IS 'Stores one part of a turn''s record, and returns its seal.';


--
-- Name: release_subscription_v1(text, text, uuid); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.release_subscription_v1(p_tenant text, p_name text, p_holder uuid) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '500ms'
    AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    UPDATE eventstore.subscriptions SET expires_at = NULL
    WHERE tenant = p_tenant AND name = p_name AND holder = p_holder;
END
$$;


--
-- Name: release_v2(text, text[], uuid, uuid); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.release_v2(p_tenant text, p_streams text[], p_turn uuid, p_poller uuid) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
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


--
-- Name: FUNCTION release_v2(p_tenant text, p_streams text[], p_turn uuid, p_poller uuid); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.release_v2(p_tenant text, p_streams text[], p_turn uuid, p_poller uuid) IS 'Gives up a turn''s leases, or its places in their queues. p_streams is sorted.';


--
-- Name: renew_subscriptions_v1(text, text[], uuid[], interval); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.renew_subscriptions_v1(p_tenant text, p_names text[], p_holders uuid[], p_ttl interval) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: renew_v2(text, text[], uuid[], interval[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.renew_v2(p_tenant text, p_streams text[], p_turns uuid[], p_ttls interval[]) RETURNS TABLE(o_turn uuid)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION renew_v2(p_tenant text, p_streams text[], p_turns uuid[], p_ttls interval[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.renew_v2(p_tenant text, p_streams text[], p_turns uuid[], p_ttls interval[]) IS 'Extends the leases that come with a ttl, and returns the turns that were interrupted.';


--
-- Name: repeat_erasure(text, eventstore.events, uuid[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.repeat_erasure(p_tenant text, p_cut eventstore.events, p_ids uuid[], p_timeout_ms integer) RETURNS int8multirange
    LANGUAGE plpgsql
    AS $$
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
-- Name: search_changes(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.search_changes(changes text) RETURNS SETOF eventstore.search_change_v1
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$ SELECT * FROM json_populate_recordset(NULL::eventstore.search_change_v1, changes::json) $$;


--
-- Name: search_lexemes(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.search_lexemes(p_words text) RETURNS tsvector
    LANGUAGE plpgsql STABLE PARALLEL SAFE
    AS $$
BEGIN
    RETURN (
        SELECT string_agg(eventstore.search_stem(word) || ':' || number, ' ')::tsvector
        FROM string_to_table(p_words, ' ') WITH ORDINALITY AS words (word, number)
    );
END
$$;


--
-- Name: search_lock(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.search_lock(tenant text) RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$ SELECT hashtextextended(tenant, 'eventstore.search_entries'::regclass::oid::bigint) $$;


--
-- Name: search_scopes(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.search_scopes(p_tenant text, p_name text) RETURNS text[]
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
    AS $$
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


--
-- Name: search_stem(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.search_stem(word text) RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$ SELECT coalesce((ts_lexize('pg_catalog.english_stem', word))[1], word) $$;


--
-- Name: section_cuts(text, text, text, bigint, boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.section_cuts(p_tenant text, p_stream text, p_section text, p_upto bigint, p_originals boolean, OUT o_floor bigint, OUT o_summaries bigint[]) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: settle_imports_v2(text, text[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.settle_imports_v2(p_tenant text, p_streams text[], p_timeout_ms integer) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_stream   text;
    v_had      bigint;
    v_cut      eventstore.events;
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
            SELECT * FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND version > v_had
              AND kind IN ('erase', 'redact')
        LOOP
            v_versions := eventstore.repeat_erasure(
                p_tenant, v_cut, eventstore.touching_turns(p_tenant, v_stream, NULL), p_timeout_ms
            ) * int8multirange(int8range(1, v_had + 1));  -- The rest came destroyed.
            PERFORM eventstore.destroy_events_v1(p_tenant, v_stream, v_versions, p_timeout_ms);
            PERFORM eventstore.delete_derived(p_tenant, v_stream, v_versions, v_cut.kind = 'erase');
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
-- Name: store_outline_v1(text, text, bigint, bytea, bigint, bigint, int8multirange, bigint[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.store_outline_v1(p_tenant text, p_stream text, p_version bigint, p_head bytea, p_length bigint, p_start bigint, p_others int8multirange, p_summaries bigint[]) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '100ms'
    SET enable_seqscan TO 'off'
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


--
-- Name: store_snapshot_v1(text, text, bigint, bytea, bigint, int8multirange); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.store_snapshot_v1(p_tenant text, p_stream text, p_version bigint, p_head bytea, p_size bigint, p_live int8multirange) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '100ms'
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


--
-- Name: stream_row(text, text, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.stream_row(p_tenant text, p_stream text, p_upto bigint) RETURNS eventstore.read_row_v2
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    v_row eventstore.read_row_v2;
BEGIN
    SELECT version, head INTO v_row.stream_version, v_row.head FROM eventstore.streams
    WHERE tenant = p_tenant AND name = p_stream;
    v_row.stream := p_stream;
    v_row.stream_version := coalesce(v_row.stream_version, 0);
    IF p_upto < v_row.stream_version THEN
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


--
-- Name: touching_turns(text, text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.touching_turns(p_tenant text, p_stream text, p_limit integer) RETURNS uuid[]
    LANGUAGE plpgsql STABLE
    AS $$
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
-- Name: unfinished_v1(text, text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.unfinished_v1(p_tenant text, p_after text, p_limit integer) RETURNS TABLE(o_key text, o_stream text, o_active_at timestamp with time zone, o_unfinished boolean)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $_$
BEGIN
    o_key := p_after;
    FOR i IN 1 .. p_limit LOOP
        o_key := least(
            (SELECT min(key) FROM eventstore.calls WHERE tenant = p_tenant AND key > o_key),
            (SELECT min(key) FROM eventstore.turns
             WHERE tenant = p_tenant AND key > o_key AND outcome = 'saved')
        );
        EXIT WHEN o_key IS NULL;
        -- The store's own keys are of work that the caller gave none.
        o_unfinished := o_key !~ '^(turn|commit):[0-9a-f-]{36}$'
            AND NOT EXISTS (SELECT FROM eventstore.commits WHERE tenant = p_tenant AND key = o_key);
        IF o_unfinished THEN
            SELECT stream, recorded_at INTO o_stream, o_active_at
            FROM (
                SELECT stream, recorded_at FROM eventstore.calls
                WHERE tenant = p_tenant AND key = o_key
                UNION ALL
                SELECT stream, recorded_at FROM eventstore.turns
                WHERE tenant = p_tenant AND key = o_key AND outcome = 'saved'
            ) AS done
            ORDER BY recorded_at DESC LIMIT 1;
            o_unfinished := NOT EXISTS (
                SELECT FROM eventstore.events
                WHERE tenant = p_tenant AND stream = o_stream AND kind = 'erase'
                  AND recorded_at >= o_active_at
            ) AND NOT EXISTS (
                SELECT FROM eventstore.leases
                WHERE tenant = p_tenant AND stream = o_stream AND key = o_key
                  AND holder IS NOT NULL AND expires_at > statement_timestamp()
            );
        END IF;
        IF o_unfinished OR i = p_limit THEN
            RETURN NEXT;
        END IF;
    END LOOP;
END
$_$;


--
-- Name: FUNCTION unfinished_v1(p_tenant text, p_after text, p_limit integer); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.unfinished_v1(p_tenant text, p_after text, p_limit integer) IS 'Of the next p_limit keys that saved or called, those that have not committed, hold no lease and were not erased; and the last one looked at, if more may follow.';


--
-- Name: value_at(text, text, text, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.value_at(p_tenant text, p_stream text, p_name text, p_upto bigint) RETURNS eventstore.events
    LANGUAGE plpgsql STABLE
    AS $$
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
-- Name: visible_calls; Type: VIEW; Schema: eventstore; Owner: -
--

CREATE VIEW eventstore.visible_calls WITH (security_invoker='true') AS
 SELECT calls.tenant,
    calls.turn_id,
    calls.number,
    calls.recorded_at,
    calls.salt,
    calls.stream,
    calls.key,
    calls.name,
    calls.stage,
    calls.fingerprint,
    calls.seal,
    calls.digest,
    calls.body
   FROM eventstore.calls;


--
-- Name: audit_calls; Type: VIEW; Schema: eventstore; Owner: -
--

CREATE VIEW eventstore.audit_calls AS
 SELECT visible_calls.tenant,
    visible_calls.turn_id,
    visible_calls.number,
    visible_calls.stream,
    visible_calls.key,
    visible_calls.name,
    visible_calls.stage,
    visible_calls.recorded_at,
    (eventstore.audit_json(visible_calls.body) -> 'inputs'::text) AS inputs,
    (eventstore.audit_json(visible_calls.body) -> 'result'::text) AS result,
    (visible_calls.salt IS NULL) AS erased
   FROM eventstore.visible_calls;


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
-- Name: texts; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.texts (
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    body text NOT NULL
);


--
-- Name: visible_texts; Type: VIEW; Schema: eventstore; Owner: -
--

CREATE VIEW eventstore.visible_texts WITH (security_invoker='true') AS
 SELECT texts.tenant,
    texts.stream,
    texts.digest,
    texts.body
   FROM eventstore.texts;


--
-- Name: audit_requests; Type: VIEW; Schema: eventstore; Owner: -
--

CREATE VIEW eventstore.audit_requests AS
 SELECT steps.tenant,
    steps.id AS turn_id,
    steps.step,
    steps.stream,
    steps.actor,
    steps.recorded_at,
    (requests.request ->> 'model'::text) AS model,
    requests.request,
    steps.erased
   FROM (( SELECT audit_turns.tenant,
            audit_turns.id,
            audit_turns.stream,
            audit_turns.actor,
            audit_turns.outcome,
            audit_turns.mode,
            audit_turns.key,
            audit_turns.opened_at,
            audit_turns.recorded_at,
            audit_turns.reads,
            audit_turns.steps,
            audit_turns.error,
            audit_turns.erased,
            audit_turns.conflict,
            generate_series(0, (audit_turns.steps - 1)) AS step
           FROM eventstore.audit_turns) steps
     LEFT JOIN ( SELECT p.tenant,
            p.id,
            p.stream,
            ((COALESCE(((parsed.parsed -> 'first'::text))::integer, 0) + (plans.number)::integer) - 1) AS step,
            COALESCE(jsonb_object_agg(member.key, COALESCE(eventstore.audit_json(x.body), (member.value -> 0))) FILTER (WHERE (member.key IS NOT NULL)), '{}'::jsonb) AS request
           FROM ((((eventstore.visible_turns p
             CROSS JOIN LATERAL eventstore.audit_json(p.body) parsed(parsed))
             CROSS JOIN LATERAL jsonb_array_elements((parsed.parsed -> 'steps'::text)) WITH ORDINALITY plans(plan, number))
             LEFT JOIN LATERAL jsonb_each((plans.plan -> 'request'::text)) member(key, value) ON (true))
             LEFT JOIN eventstore.visible_texts x ON (((x.tenant = p.tenant) AND (x.stream = p.stream) AND (x.digest =
                CASE
                    WHEN (jsonb_typeof(member.value) = 'string'::text) THEN decode((member.value #>> '{}'::text[]), 'hex'::text)
                    ELSE NULL::bytea
                END))))
          GROUP BY p.tenant, p.id, p.stream, ((COALESCE(((parsed.parsed -> 'first'::text))::integer, 0) + (plans.number)::integer) - 1)) requests USING (tenant, id, stream, step));


--
-- Name: audit_usage; Type: VIEW; Schema: eventstore; Owner: -
--

CREATE VIEW eventstore.audit_usage AS
 SELECT t.tenant,
    t.id AS turn_id,
    ((reply.value ->> 'step'::text))::integer AS step,
    t.stream,
    t.actor,
    t.outcome,
    t.recorded_at,
    (reply.value ->> 'model'::text) AS model,
    ((reply.value ->> 'input_tokens'::text))::bigint AS input_tokens,
    ((reply.value ->> 'output_tokens'::text))::bigint AS output_tokens,
    (reply.value ->> 'finish_reason'::text) AS finish_reason
   FROM eventstore.visible_turns t,
    LATERAL jsonb_array_elements((eventstore.audit_json(t.facts) -> 'usage'::text)) reply(value)
  WHERE (NOT (EXISTS ( SELECT
           FROM eventstore.visible_turns later
          WHERE ((later.tenant = t.tenant) AND (later.id = t.id) AND (later.part > t.part)))));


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
    version_num character varying(32) NOT NULL,
    oldest_served text,
    newest_served text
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
-- Name: pollers; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.pollers (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id uuid NOT NULL,
    seen_at timestamp with time zone NOT NULL
)
WITH (fillfactor='50');


--
-- Name: TABLE pollers; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON TABLE eventstore.pollers IS 'The heartbeat of each store that has waiters. One row keeps all of them in their places.';


--
-- Name: search_entries; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.search_entries (
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    section text NOT NULL COLLATE pg_catalog."C",
    place bigint NOT NULL,
    version bigint NOT NULL,
    part integer NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    words tsvector NOT NULL
);
ALTER TABLE ONLY eventstore.search_entries ALTER COLUMN words SET STATISTICS 0;


--
-- Name: search_positions; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.search_positions (
    tenant text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL
)
WITH (fillfactor='50');


--
-- Name: search_vectors; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.search_vectors (
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    section text NOT NULL COLLATE pg_catalog."C",
    place bigint NOT NULL,
    version bigint NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    embedding real[] NOT NULL
);
ALTER TABLE ONLY eventstore.search_vectors ALTER COLUMN embedding SET STATISTICS 0;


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
-- Name: subscriptions; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.subscriptions (
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    prefix text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    batch_end bigint,
    attempts integer DEFAULT 0 NOT NULL,
    holder uuid,
    expires_at timestamp with time zone
)
WITH (fillfactor='50');


--
-- Name: turn_streams; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.turn_streams (
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    turn_id uuid NOT NULL
);


--
-- Name: waiters; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.waiters (
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    ticket bigint NOT NULL,
    joined_at timestamp with time zone NOT NULL,
    poller uuid NOT NULL,
    turn_id uuid NOT NULL,
    shared boolean NOT NULL,
    reserved boolean NOT NULL
);


--
-- Name: TABLE waiters; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON TABLE eventstore.waiters IS 'The queues for leases, first come, first served. A row is never updated.';


--
-- Name: COLUMN waiters.shared; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.waiters.shared IS 'A reader. It runs once only readers are ahead, and its row holds off writers until it ends.';


--
-- Name: COLUMN waiters.reserved; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.waiters.reserved IS 'A run that has lost a race.';


--
-- Data for Name: calls; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2aebd-7728-7bdd-9840-47de7d49d419', 0, '2026-12-25 19:46:22.130137+00', 'b8cee578-9310-47bd-ad98-0570a2c6a962', 'requests', 'request-0', 'model', 'returned', '\x1215d76e4f54801c67abdcb6b0619fe7', '\x944df23303d796fb2b563230b779d7042f4797b88453c4b9c896dff0dbb945a5', NULL, '{"sources":{"results":[["weather","\"rain\"",null]],"claims":[["requests",0,null]],"stale":[],"uses":[["requests","value",null,null,null],["requests","counter",null,null,null],["requests","fragment",null,null,null]],"drafts":"e68d31b7d5b6ba253899223e8722e3e9"},"inputs":[{"context":"dd86bd091fa323148d111131b1831204aaec7d1a5f9ad39448ae63c2551c8d9b","request":"96a2c36a7f2eb5f4ac2249afac757481e016fddf1b0088841067cec66c97f320"}],"result":"Trail shoes. \u0000"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2aebd-7739-7f3a-b696-7a38aac99330', 0, '2026-12-25 19:46:22.144186+00', '6ce4a5e2-74cc-4b0a-aa16-a65fff80f431', 'requests', 'request-1', 'model', 'returned', '\xe1d7ba3b4f1cd03a4675c7b67a2de6ec', '\x3c533d7f9f586190acb8ed032aaf56a7e50ca9c0b453d9715ea1d8d8a6d0d188', NULL, '{"sources":{"results":[["weather","\"rain\"",null]],"claims":[["requests",2,"9c4584f00d7a77f653b4dae60d41697522f7acb613725251b3fa9488a7005cd0"]],"stale":[],"uses":[["requests","value",null,null,null],["requests","counter",null,null,null],["requests","fragment",null,null,null]],"drafts":"f760a0602c3046731ee72efe7979f262"},"inputs":[{"context":"c4734bfc4c2a866e1d44cc29078c82fe904ae75c6068d2d8f4ad364c21a16ef9","request":"96a2c36a7f2eb5f4ac2249afac757481e016fddf1b0088841067cec66c97f320"}],"result":"Trail shoes. \u0000"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2aebd-7744-7bec-9641-1c9007035c89', 0, '2026-12-25 19:46:22.154401+00', '2e2e6a67-e9a0-4e87-b6a4-fd53e4c3a6e4', 'requests', 'request-2', 'model', 'returned', '\x37519d3b8af5eef3b69363efdc8676d0', '\xab94755d3f1f36a70f0f347183266543532b5bbf63fe2aecdc4615cc2a660bfb', NULL, '{"sources":{"results":[["weather","\"sun\"",null]],"claims":[["requests",4,"718bed499e0785559505eb387393291da93dc2d16279d2bb724e5ee24612a516"]],"stale":[],"uses":[["requests","value",null,null,null],["requests","counter",null,null,null],["requests","fragment",null,null,null]],"drafts":"8ff6a0937d09a8c347cdd8160d0771a6"},"inputs":[{"context":"1750afc730c765e22171e670cec501fc67c89b8718aafc1fe5efdd344bbeacaa","request":"96a2c36a7f2eb5f4ac2249afac757481e016fddf1b0088841067cec66c97f320"}],"result":"Trail shoes. \u0000"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2aebd-7758-7a8c-b466-7cca7f08855c', 0, '2026-12-25 19:46:22.170956+00', '08b06428-93f0-41a3-ade1-f2db641b8cfd', 'unfinished', 'unfinished', 'charge', 'returned', '\xaf0903da034b596ea27fd5de83a6457f', '\x3918097822cb68e13e9f062286030e9d9a1c447d4739a11d497e0e04fee1a6ea', NULL, '{"inputs":[{"cents":950}],"result":{"paid":950}}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2aebd-7758-7a8c-b466-7cca7f08855c', 1, '2026-12-25 19:46:22.172786+00', 'bd043f7d-7f96-4c4c-b681-bc47f5b7bf1a', 'unfinished', 'unfinished', 'email', 'began', '\x6e757f182515100df897b5d97c71df28', '\x1dfe54d6040828b26c7005f569e3e602b5763ff1e471844bd8f8d27ec25d6c35', NULL, '{"inputs":["ann@example.com"]}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2aebd-775f-7744-92bc-cd4c0f018345', 0, '2026-12-25 19:46:22.178475+00', NULL, 'erased-calls', 'erased-calls', 'charge', 'returned', NULL, '\xf637d2af30ae671b7be377a86ff3afe33a70dfe58657174eb85122d7ca485147', '\x60a452c04392a25880a5c7907497f2f5d34b5f404174122973f762fc1a136f9c', NULL);
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2aebd-775f-7744-92bc-cd4c0f018345', 1, '2026-12-25 19:46:22.17949+00', NULL, 'erased-calls', 'erased-calls', 'email', 'began', NULL, '\x2c4346b8545f638eb7723711b90d7482d3f51c978872bda12d3a007d06265d0c', '\x6718c6257a91ced2049ea85f74615d67f3802b1ccf58cce0828cecfb1aa61fc8', NULL);


--
-- Data for Name: commits; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-774f-773f-9ae3-8776aff57663', '2026-12-25 19:46:22.163459+00', 0, '01a2aebd-774f-773f-9ae3-8776aff57663', NULL, NULL, '{}', '{}', '{}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7754-7b29-971d-dec40aaa90fe', '2026-12-25 19:46:22.167307+00', 0, '01a2aebd-7754-7b29-971d-dec40aaa90fe', NULL, NULL, '{}', '{}', '{}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-75e6-72db-9928-9d60bc3dcad2', '2026-12-25 19:46:21.823199+00', 1, NULL, 'keyed', '\x4268486f0c4e3fa91c142e8a60a0b697', '{user/7}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7604-7663-b3f9-24086f7a2b8c', '2026-12-25 19:46:21.829305+00', 4, NULL, NULL, '\x72405093233e8137689f81d2f3efa3de', '{notes}', '{3}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7609-7b26-9827-e28d586efb2c', '2026-12-25 19:46:21.833786+00', 8, NULL, NULL, '\xe8f62381b0fe60308e39a9f3d8363e21', '{notes}', '{7}', '{4}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-760c-7c1e-8f10-5232b0c29332', '2026-12-25 19:46:21.836593+00', 11, NULL, NULL, '\xfa00f09cdcbb7cf024869b2b09cdcabc', '{notes}', '{10}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-760e-79c7-9e43-0957803a8ebd', '2026-12-25 19:46:21.839747+00', 13, NULL, NULL, '\x588b21e96365935ba57e1d180d503f17', '{sku/1,sku/2}', '{1,1}', '{1,1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7624-7f24-bca7-09cea0e19aae', '2026-12-25 19:46:21.861731+00', 15, '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9', NULL, NULL, '{chat}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9', '2026-12-25 19:46:21.867032+00', 18, '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9', 'run', NULL, '{chat}', '{5}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7631-7d85-b5be-c4a7668c7cc2', '2026-12-25 19:46:21.87546+00', 20, '01a2aebd-762d-7fa2-ae79-07fd50a3e921', NULL, NULL, '{chat}', '{7}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-762d-7fa2-ae79-07fd50a3e921', '2026-12-25 19:46:21.880335+00', 23, '01a2aebd-762d-7fa2-ae79-07fd50a3e921', 'turn:01a2aebd-762d-7fa2-ae79-07fd50a3e921', NULL, '{chat}', '{10}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7640-7c19-804d-a19700f6d6df', '2026-12-25 19:46:21.888643+00', 24, NULL, NULL, '\x1eb3bab3149c258fdcb7d7c5a1c219d0', '{chat}', '{11}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7689-791d-a118-9830ade0832c', '2026-12-25 19:46:21.963559+00', 28, NULL, NULL, NULL, '{notes-fork}', '{4}', '{4}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-768e-706f-89fc-486cc01cfb21', '2026-12-25 19:46:21.967484+00', 30, NULL, NULL, NULL, '{private}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7691-7e2a-8b3a-e8436c1d9a88', '2026-12-25 19:46:21.979545+00', 31, NULL, NULL, NULL, '{private}', '{3}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-769d-7d9a-be90-4dda5dc9764b', '2026-12-25 19:46:21.984506+00', 32, '01a2aebd-769d-7d9a-be90-4dda5dc9764b', NULL, NULL, '{gone}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-76a3-7cd0-bf59-9e245be7f286', '2026-12-25 19:46:21.990184+00', 33, NULL, NULL, NULL, '{gone}', '{2}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-76b7-7191-a96f-19563e542065', '2026-12-25 19:46:22.008735+00', 35, NULL, NULL, '\x30424f9d2977f0e3818743a17a486f02', '{langgraph/1}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-76bd-778a-8aff-e9bed96420e1', '2026-12-25 19:46:22.013528+00', 37, NULL, NULL, '\xa6e01eea324be28f807cf0a786e0ac60', '{langgraph/1}', '{4}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-76bf-7f92-91af-3baeb700982e', '2026-12-25 19:46:22.016222+00', 40, NULL, NULL, '\xf7aa7d9da025c3ae475f977218d115d1', '{langgraph/1}', '{7}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-76c6-7330-83e2-e6c098de64b5', '2026-12-25 19:46:22.02332+00', 42, NULL, NULL, '\xa1ac90bd323a01f44b4e94b7b73ede9e', '{openai-agents/1}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-76cc-7f70-83ea-8127a3d94b27', '2026-12-25 19:46:22.029005+00', 43, NULL, NULL, '\x07a692bfcc33ea3d384c51ddb3f6ea50', '{openai-agents/1}', '{3}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7724-7799-854d-aa3ee2d82f01', '2026-12-25 19:46:22.117978+00', 47, NULL, NULL, '\x34b86b48c8ed671d831cc13b296a2e4c', '{pydantic-ai/conversations/1}', '{4}', '{4}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7728-7bdd-9840-47de7d49d419', '2026-12-25 19:46:22.135109+00', 49, '01a2aebd-7728-7bdd-9840-47de7d49d419', 'request-0', NULL, '{requests}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7739-7f3a-b696-7a38aac99330', '2026-12-25 19:46:22.146209+00', 51, '01a2aebd-7739-7f3a-b696-7a38aac99330', 'request-1', NULL, '{requests}', '{4}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7744-7bec-9641-1c9007035c89', '2026-12-25 19:46:22.156498+00', 53, '01a2aebd-7744-7bec-9641-1c9007035c89', 'request-2', NULL, '{requests}', '{6}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7765-7751-84b7-f2def56e724a', '2026-12-25 19:46:22.183691+00', 54, NULL, NULL, NULL, '{erased-calls}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7769-78a9-bc2b-46a170dfcf7c', '2026-12-25 19:46:22.186003+00', 55, NULL, NULL, '\xda4b6c4fc328f40ae7fae42abf6da43f', '{memory/users/7/items}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-776c-7bca-a6e2-66f739277b70', '2026-12-25 19:46:22.188753+00', 58, NULL, NULL, '\x9107e75785603759f2981de936ecfe2d', '{google-adk/shop/app,google-adk/shop/sessions/7/1}', '{1,2}', '{1,2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2aebd-7773-7c1a-8420-bed1fc864e26', '2026-12-25 19:46:22.196104+00', 60, NULL, NULL, '\x9a588ba39576fcdf4f651adee9db1386', '{google-adk/shop/sessions/7/1,google-adk/shop/users/7}', '{3,1}', '{1,1}');


--
-- Data for Name: counters; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.counters (tenant, stream, name, count) VALUES ('default', 'sku/1', 'stock', 300);
INSERT INTO eventstore.counters (tenant, stream, name, count) VALUES ('default', 'sku/2', 'stock', 5);


--
-- Data for Name: events; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'user/7', 1, '2026-12-25 19:46:21.823199+00', NULL, '01a2aebd-75e6-72db-9928-9d60bc3dcad2', NULL, '07002d37-cc72-4344-91be-3a6a9df93ec3', 'put', NULL, 'zeta', 'app', '\x45e793feb4603cdd4077134367cc3e6a861f0e5672735f418b90fba76821e75d', NULL, NULL, '{"note":"\u0000"}', '{"zeta":1e+22,"alpha":18446744073709551616,"odd":"\u0000 \ud83d\ude00 \ud800 é😀"} ');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 1, '2026-12-25 19:46:21.829305+00', NULL, '01a2aebd-7604-7663-b3f9-24086f7a2b8c', NULL, 'ab15e602-2eb7-4820-9a1b-41faf48d6efc', 'add', 'facts', 'a', NULL, '\x782ff8ff0d2722b8971885e7c5a333af7f2fad435a34ed902161040d0751b7b5', NULL, NULL, NULL, '"a"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 2, '2026-12-25 19:46:21.829305+00', NULL, '01a2aebd-7604-7663-b3f9-24086f7a2b8c', NULL, 'edc51757-5876-4943-841d-6aa80f46cd8c', 'add', 'facts', NULL, NULL, '\x90541f374d8ed5ba90bf4c978675b5b89c2f91cb57eae720467b08c8243aff9b', NULL, NULL, NULL, '"b"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 3, '2026-12-25 19:46:21.829305+00', NULL, '01a2aebd-7604-7663-b3f9-24086f7a2b8c', NULL, '467d0d62-1889-42e3-8579-76d450dcb6fe', 'add', 'scratch', NULL, NULL, '\x5a0feba487b5ffcc27bdcaa8a4303fc9728e0f2488f129642247d05233aa1c61', NULL, NULL, NULL, '"c"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 4, '2026-12-25 19:46:21.833786+00', 1, '01a2aebd-7609-7b26-9827-e28d586efb2c', NULL, 'eb6f33ba-b66e-4a35-bc17-b40106bdadac', 'replace', 'facts', 'a', NULL, '\x76672910fcc70f127b7ab4895718a63d18d99e2ec35e3751acc9ccfd66ace1c7', NULL, NULL, NULL, '"A"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 5, '2026-12-25 19:46:21.833786+00', NULL, '01a2aebd-7609-7b26-9827-e28d586efb2c', NULL, '2cd74ad2-4713-48cc-b730-a2c03a29a9d6', 'clear', 'scratch', NULL, NULL, '\xb104a9894ee9e4a66d80c6a676d912f468a4ddb92282586e5a6153abcea0871c', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 6, '2026-12-25 19:46:21.833786+00', NULL, '01a2aebd-7609-7b26-9827-e28d586efb2c', NULL, 'c6038d79-8212-4bd8-a990-87a7a73ca427', 'put', NULL, 'x', NULL, '\xef54b678bbee78ed2ad3f7cfb6d2d821728bcbe5b83c1f9e790b780df177f35b', NULL, NULL, NULL, '1');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 7, '2026-12-25 19:46:21.833786+00', NULL, '01a2aebd-7609-7b26-9827-e28d586efb2c', NULL, 'f1de0723-21a4-434e-8e2b-e16988bde2e0', 'unset', NULL, 'x', NULL, '\xad0f0d36046dcb331ea2b026bda6382dfea82810e9d2ce5eed222cdb1735cbb9', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 8, '2026-12-25 19:46:21.836593+00', NULL, '01a2aebd-760c-7c1e-8f10-5232b0c29332', NULL, '51fb57a9-63f8-49d3-8eff-debfaef06b48', 'add', 'facts', 'd', NULL, '\xdb05c38c2e4f3dc6c5d42e0a939ead92913e640dbd095421678116bb8f6227c5', NULL, NULL, NULL, '"d"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 9, '2026-12-25 19:46:21.836593+00', 8, '01a2aebd-760c-7c1e-8f10-5232b0c29332', NULL, 'f6f7ad77-d397-41a4-834c-da7c98368478', 'remove', 'facts', 'd', NULL, '\xb17cb6babe9dbc9c136443a89cec2b618fe6c8983670440f41c5c95b1e3de7c0', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 10, '2026-12-25 19:46:21.836593+00', 2, '01a2aebd-760c-7c1e-8f10-5232b0c29332', NULL, '6ea9a1df-13ec-483c-98e3-8aa831d777b8', 'compact', 'facts', NULL, NULL, '\xa7e59dec472b7bb1e5e7b6ad423b32aee22ec5dc2707119b980e4fa2c371da77', NULL, NULL, NULL, '"ab"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'sku/1', 1, '2026-12-25 19:46:21.839747+00', NULL, '01a2aebd-760e-79c7-9e43-0957803a8ebd', NULL, 'fc728d48-a064-49f6-bc07-91caae2f23af', 'adjust', NULL, 'stock', NULL, '\x3161b472240193c81c73e123c5afe64659c3c7cc063fa6b04009e306a4608471', NULL, NULL, NULL, '{"by":300,"count":300}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'sku/2', 1, '2026-12-25 19:46:21.839747+00', NULL, '01a2aebd-760e-79c7-9e43-0957803a8ebd', NULL, '99227afd-284d-4d14-8da0-75fc25997793', 'adjust', NULL, 'stock', NULL, '\x9bf9c9948775d8cfefe0377df6adde6330bca681afa6df2e7921b902ce1dbc48', NULL, NULL, NULL, '{"by":5,"minimum":0,"maximum":9,"count":5}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 1, '2026-12-25 19:46:21.861731+00', NULL, '01a2aebd-7624-7f24-bca7-09cea0e19aae', '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9', '330a27b8-38c9-4670-ac9a-08387cec775c', 'add', 'history', NULL, 'agent', '\xbedfc3efcbe755bd3ddfbd868e9e6200aa97ce8f26bb4af7361d487fea3a5eb8', '\x31016bf45e92409f6180d1ee6e495237ed4b913537fd6fa5290e781e80c6da69', NULL, NULL, '{"role":"user","content":"Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? "}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 2, '2026-12-25 19:46:21.861731+00', NULL, '01a2aebd-7624-7f24-bca7-09cea0e19aae', '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9', '8e56bca1-a673-4bc9-9e4a-90e96eb55e77', 'add', 'history', NULL, 'agent', '\x71b5b635029228a79966c194424d539d725a3261b005b5c6d1fcb72957725248', '\x31016bf45e92409f6180d1ee6e495237ed4b913537fd6fa5290e781e80c6da69', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 3, '2026-12-25 19:46:21.867032+00', NULL, '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9', '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9', '83f5de16-483c-4a34-b081-bf417317734d', 'add', 'history', NULL, 'agent', '\xc9a05b321c3a01704d2a392b51109da0a7a44063c77b485ee92b2ed9100e4808', '\xedffc5157197881e528ae6b724b4a859ca33ad9a93bfc9f135dad6ecdb9c2987', NULL, NULL, '{"role":"tool","content":"Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. ","tool_call_id":"1"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 4, '2026-12-25 19:46:21.867032+00', NULL, '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9', '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9', '9d8b9312-6e62-40ac-ba20-ad8b29dc44e6', 'add', 'facts', NULL, 'agent', '\xf76972e68bc6cf58946c543a36dee04b7ff6a2f30ef0784a710aad026104773b', '\xedffc5157197881e528ae6b724b4a859ca33ad9a93bfc9f135dad6ecdb9c2987', NULL, NULL, '"Likes trails."');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 5, '2026-12-25 19:46:21.867032+00', NULL, '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9', '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9', '075f6df8-8164-4859-afcd-89b65459e035', 'add', 'history', NULL, 'agent', '\x875a36ed28c77d796413fa7492931831bddf01fdb13622944c36d96ae4099bab', '\xedffc5157197881e528ae6b724b4a859ca33ad9a93bfc9f135dad6ecdb9c2987', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 6, '2026-12-25 19:46:21.87546+00', NULL, '01a2aebd-7631-7d85-b5be-c4a7668c7cc2', '01a2aebd-762d-7fa2-ae79-07fd50a3e921', 'af326c99-8b37-452e-8211-8fb1b4653eca', 'add', 'history', '01a2aebd-762e-7fad-8340-161939d939d7', 'agent', '\x75cecee351e97554137a49215b20d11564514737a3b6a178f4ad28ae8ce80eb2', '\xb3e9a88ce3f9b39d93a3f3ec3966c191554939a7198672c470ab84913973451c', NULL, NULL, '{"role":"user","content":"Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? "}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 7, '2026-12-25 19:46:21.87546+00', NULL, '01a2aebd-7631-7d85-b5be-c4a7668c7cc2', '01a2aebd-762d-7fa2-ae79-07fd50a3e921', '06283f5b-bc07-4c3c-bae3-c84e18bbd29c', 'add', 'history', '01a2aebd-7631-7f9b-a350-9599e639b413', 'agent', '\x810907cb843d128c9a5b357e19d86cc8eccae9bf74d7f560846bcac4b6ff74a1', '\xb3e9a88ce3f9b39d93a3f3ec3966c191554939a7198672c470ab84913973451c', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 8, '2026-12-25 19:46:21.880335+00', NULL, '01a2aebd-762d-7fa2-ae79-07fd50a3e921', '01a2aebd-762d-7fa2-ae79-07fd50a3e921', 'a01649a1-874e-402b-8163-1b933c77d662', 'add', 'history', '01a2aebd-7635-73da-be3e-24246001fc14', 'agent', '\xd664bdab485091f6744536c601a0a8d94fa026dc564b1560fc721c4f9433a621', '\x0fc23a5c00bf644894974c7b0bbc29b151e56b1171cc2a4b7b273dfe57cc7b5f', NULL, NULL, '{"role":"tool","content":"Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. ","tool_call_id":"1"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 9, '2026-12-25 19:46:21.880335+00', NULL, '01a2aebd-762d-7fa2-ae79-07fd50a3e921', '01a2aebd-762d-7fa2-ae79-07fd50a3e921', '0420c54b-60b5-4f9e-9167-b5fa8ea1a84c', 'add', 'facts', '01a2aebd-7635-7027-87b0-5deaca73baa5', 'agent', '\x7964f03694b2c7d702e1c8a177dcc7bd200632632a11472092d285ecbc33ce22', '\x0fc23a5c00bf644894974c7b0bbc29b151e56b1171cc2a4b7b273dfe57cc7b5f', NULL, NULL, '"Likes trails."');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 10, '2026-12-25 19:46:21.880335+00', NULL, '01a2aebd-762d-7fa2-ae79-07fd50a3e921', '01a2aebd-762d-7fa2-ae79-07fd50a3e921', '48b0d76a-7116-40b7-993a-fe0a8f45f794', 'add', 'history', '01a2aebd-7636-73c8-b60f-31d33cfe720f', 'agent', '\x61af3ada76e0586d1232a0c076046fbc9c0dc4f5ee395e9f9da6e3946ce97052', '\x0fc23a5c00bf644894974c7b0bbc29b151e56b1171cc2a4b7b273dfe57cc7b5f', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 11, '2026-12-25 19:46:21.888643+00', NULL, '01a2aebd-7640-7c19-804d-a19700f6d6df', NULL, '0fbe1458-8faf-4361-bbdd-061779601af2', 'add', 'history', NULL, 'rival', '\x1fb6091108af591cc9db3c8adaff1bb27eaa73b32de951b71140b68021219e86', NULL, NULL, NULL, '{"role":"user","content":"Won."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 1, '2026-12-25 19:46:21.963559+00', NULL, '01a2aebd-7689-791d-a118-9830ade0832c', NULL, '048071e8-61f0-46f2-a572-2efd938c4bb7', 'add', 'facts', 'a', NULL, '\x894ae30ae5ecc127b8e7fa9fd34af58d5336c4b10546b8fa1ea47bce2f3ff00a', NULL, NULL, NULL, '"a"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 2, '2026-12-25 19:46:21.963559+00', NULL, '01a2aebd-7689-791d-a118-9830ade0832c', NULL, '3d687914-a1b0-42d4-9e44-0031bd0af44b', 'add', 'facts', '2@ab5aa970', NULL, '\xfe6a0264157b473890aac1b8ed93738c59d7873e256cd0a47c1469f2288b4940', NULL, NULL, NULL, '"b"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 3, '2026-12-25 19:46:21.963559+00', NULL, '01a2aebd-7689-791d-a118-9830ade0832c', NULL, 'bc5f3561-560b-404b-b730-c899d14342d3', 'add', 'scratch', '3@ab5aa970', NULL, '\xfadf8393fc54ff2a31fa4ea6e0feb844016278f497ecfdcc37acdc60163a2fdc', NULL, NULL, NULL, '"c"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 4, '2026-12-25 19:46:21.963559+00', 1, '01a2aebd-7689-791d-a118-9830ade0832c', NULL, '27a9782d-8513-4437-9735-4ab7ec9df38b', 'replace', 'facts', 'a', NULL, '\xe244e20e4c10c45ba21a3db39051d4d02792d4b9958a7a527db0021c9264d006', NULL, NULL, NULL, '"A"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'private', 2, '2026-12-25 19:46:21.967484+00', NULL, '01a2aebd-768e-706f-89fc-486cc01cfb21', NULL, 'f3957278-0ac2-42e7-81e7-ed3d41b01ed6', 'add', 'history', NULL, NULL, '\x5f6e1b12b8fd4605a500a9d991cb60461433c0c50d301335873274ce7b132d5c', NULL, NULL, NULL, '{"role":"user","content":"Kept."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'private', 1, '2026-12-25 19:46:21.967484+00', NULL, '01a2aebd-768e-706f-89fc-486cc01cfb21', NULL, NULL, 'add', 'history', NULL, NULL, '\x37b8f37cc7c86f88876a992d78dbb4155e95d1a4230931d86cd024742bb4d1f1', NULL, '\xed6a6f1fa93fe10ddeb5af3bc1f20ee03d53c719a7abf29a1932d2c89cc3c421', NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'private', 3, '2026-12-25 19:46:21.979545+00', 1, '01a2aebd-7691-7e2a-8b3a-e8436c1d9a88', NULL, '23585d21-1b47-436c-a197-010b0f73c44b', 'redact', 'history', 'secret', NULL, '\x24fc91f1b36aec58cbc2a0625154c19428146983d3fded8406f764f8145a43d7', NULL, NULL, NULL, '[1]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'gone', 1, '2026-12-25 19:46:21.984506+00', NULL, '01a2aebd-769d-7d9a-be90-4dda5dc9764b', '01a2aebd-769d-7d9a-be90-4dda5dc9764b', NULL, 'add', 'history', NULL, NULL, '\x5909adcac0cf0923430df489697ebb8f618ff5b87b4ee6fcb94c2d6136ca1727', '\xe9dfae04b02a19b90755d0dfc94dd2de9340dae59ef47df6830be5fb2cd8e7bc', '\x97ab33c421f91ea9215da5311671c795bd7f7108b5f73fd4850463b7384e2461', NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'gone', 2, '2026-12-25 19:46:21.990184+00', NULL, '01a2aebd-76a3-7cd0-bf59-9e245be7f286', NULL, '871e1b51-ff2c-48e8-aaff-1e4501fa92fa', 'erase', NULL, NULL, NULL, '\xc98ff8a33b420f6bc1183d93c886c92523616a04e10e09af44b73fb6d76b6653', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 1, '2026-12-25 19:46:22.008735+00', NULL, '01a2aebd-76b7-7191-a96f-19563e542065', NULL, '86ec0b4a-25db-4662-a191-99eced377409', 'add', 'messages', NULL, NULL, '\x1feaab1a90a5fd34c10dc0e31012b350b4164f32550495cab77c001a13a33b14', NULL, NULL, NULL, '{"content":"Hello.","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"160e6457-0f59-42ea-984a-0b6090ab35fd"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 2, '2026-12-25 19:46:22.008735+00', NULL, '01a2aebd-76b7-7191-a96f-19563e542065', NULL, 'faae0ffa-4f53-48e1-a156-3c3af884a4d3', 'add', 'checkpoints', NULL, NULL, '\xa67279a3f079bb174b034cdfc5ef1a696e24982966e01edcad4cd8fefbed257a', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f2009bd-c6e6-69b6-bfff-e040ba6e3225","run":null,"since":2,"parent":null,"metadata":{"source":"input","step":-1,"parents":{}},"header":{"v":4,"ts":"2026-12-25T19:46:22.006041+00:00","channel_versions":{"__start__":1},"versions_seen":{"__input__":{}},"updated_channels":["__start__"]},"values":[["__start__",{"messages":[{"@":1}]}]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 3, '2026-12-25 19:46:22.013528+00', NULL, '01a2aebd-76bd-778a-8aff-e9bed96420e1', NULL, 'e5e7408f-debe-4db1-9c12-64eb4ac7ebd4', 'add', 'writes', NULL, NULL, '\x5295e87ca99ee5da846a4486ca18750335b64cac75d40f80b3951b20f7bc8793', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f2009bd-c6e6-69b6-bfff-e040ba6e3225","run":null,"since":2,"task":"a6f67e42-ace5-5a5b-2095-6ecc0be23daf","path":"~__pregel_pull, __start__","writes":[[0,"messages",[{"@":1}]],[1,"branch:to:model",null]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 4, '2026-12-25 19:46:22.013528+00', NULL, '01a2aebd-76bd-778a-8aff-e9bed96420e1', NULL, '04c7fa02-7344-4ba1-8211-52143b8cc33c', 'add', 'checkpoints', NULL, NULL, '\x4fe70d2845c637e9cf6dc99311c88a7b0d7e499cee292e1d371afa5da1def8f2', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f2009bd-c6f0-626c-8000-ee57560ad6e4","run":null,"since":4,"parent":"1f2009bd-c6e6-69b6-bfff-e040ba6e3225","metadata":{"source":"loop","step":0,"parents":{}},"header":{"v":4,"ts":"2026-12-25T19:46:22.009983+00:00","channel_versions":{"__start__":2,"messages":2,"branch:to:model":2},"versions_seen":{"__input__":{},"__start__":{"__start__":1}},"updated_channels":["branch:to:model","messages"]},"values":[["messages",[{"@":1}]],["branch:to:model",null]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 5, '2026-12-25 19:46:22.016222+00', NULL, '01a2aebd-76bf-7f92-91af-3baeb700982e', NULL, '032aadc8-e68c-4189-9311-a28e01d5071f', 'add', 'messages', NULL, NULL, '\xe403296092a4ae88fd9a55c688aa2490c4d59da38b4c3c0f8b1b1569b660bd27', NULL, NULL, NULL, '{"content":"Hi.","additional_kwargs":{},"response_metadata":{},"type":"ai","name":null,"id":"149893ec-e047-434f-9979-987db71cc991","tool_calls":[],"invalid_tool_calls":[],"usage_metadata":null}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 6, '2026-12-25 19:46:22.016222+00', NULL, '01a2aebd-76bf-7f92-91af-3baeb700982e', NULL, '4bd831cc-aff5-4526-b798-e98d6a69e7cb', 'add', 'writes', NULL, NULL, '\xfe53aebf7ec7f69d87c68b13019030eda0dac2bca4ec98c3730f51747dab1441', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f2009bd-c6f0-626c-8000-ee57560ad6e4","run":null,"since":4,"task":"54541d7b-3fac-c0a2-1395-20273b81876b","path":"~__pregel_pull, model","writes":[[0,"messages",[{"@":5}]]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 7, '2026-12-25 19:46:22.016222+00', NULL, '01a2aebd-76bf-7f92-91af-3baeb700982e', NULL, 'b1cf60c2-e6f9-4634-b872-20180e5a2160', 'add', 'checkpoints', NULL, NULL, '\x96f74c4fffae55b0f95ea5bf46aff2bd5d19305a97b5dbc48fe09a7af8680f7c', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f2009bd-c6f5-66f1-8001-f0e72e05c1ad","run":null,"since":7,"parent":"1f2009bd-c6f0-626c-8000-ee57560ad6e4","metadata":{"source":"loop","step":1,"parents":{}},"header":{"v":4,"ts":"2026-12-25T19:46:22.012159+00:00","channel_versions":{"__start__":2,"messages":3,"branch:to:model":3},"versions_seen":{"__input__":{},"__start__":{"__start__":1},"model":{"branch:to:model":2}},"updated_channels":["messages"]},"values":[["messages",[{"@":1},{"@":5}]]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'openai-agents/1', 1, '2026-12-25 19:46:22.02332+00', NULL, '01a2aebd-76c6-7330-83e2-e6c098de64b5', NULL, '5b4bbd6c-2b2c-4893-a0ec-0f4c34d1d884', 'add', 'history', NULL, NULL, '\xdd19a134e6baf9c56049f4a2ce20d438c43ab5749c4422179026469c1f050100', NULL, NULL, NULL, '{"role":"user","content":"One."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'openai-agents/1', 2, '2026-12-25 19:46:22.02332+00', NULL, '01a2aebd-76c6-7330-83e2-e6c098de64b5', NULL, '7e5ef5f1-9855-431a-861a-15b9f25b5bab', 'add', 'history', NULL, NULL, '\x32de881d189fb17f4f04419df98e4ade5e56e2c014454124df5b85f30868fcb4', NULL, NULL, NULL, '{"role":"user","content":"Two."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'openai-agents/1', 3, '2026-12-25 19:46:22.029005+00', 2, '01a2aebd-76cc-7f70-83ea-8127a3d94b27', NULL, 'b67f4fbf-2fe8-4927-86b8-a925fe709fd0', 'remove', 'history', '2@5bca6cc0', NULL, '\x814a80dd70aded4e41eadede5f4c99ecb6bdcc8cc2b8cb5352da842d045d8bf1', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 1, '2026-12-25 19:46:22.117978+00', NULL, '01a2aebd-7724-7799-854d-aa3ee2d82f01', NULL, '77c41fcb-67bb-4b7b-895a-9fffc38f8ea2', 'add', 'history', '01a2aebd-76cf-76ad-8560-8e9967f9c4d7', NULL, '\x6c5bf31bdfdc9d00fd1bcb430081e5c7426339c71e32011fd45ffb468d5b960b', NULL, NULL, NULL, '{"parts":[{"content":"Hello.","timestamp":"2026-12-25T19:46:22.030237Z","part_kind":"user-prompt"}],"timestamp":null,"instructions":null,"kind":"request","run_id":null,"conversation_id":null,"metadata":null,"state":"complete"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 2, '2026-12-25 19:46:22.117978+00', NULL, '01a2aebd-7724-7799-854d-aa3ee2d82f01', NULL, 'be110b3a-5602-4eb9-be04-d67ba0ef1d7f', 'add', 'chains', NULL, NULL, '\xa66b7bf71c100a694ff1978bac85c580e47503d7bf96efc4866a6c11e867e568', NULL, NULL, NULL, '[null,"01a2aebd-76cf-76ad-8560-8e9967f9c4d7"]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 3, '2026-12-25 19:46:22.117978+00', NULL, '01a2aebd-7724-7799-854d-aa3ee2d82f01', NULL, 'd72cd3bd-6822-45bc-a970-a2e497c3d398', 'put', NULL, 'record', NULL, '\xf4764e3b1a96f3e761d6f622277a7b2f0b355f41509882c8292865a7aa6af939', NULL, NULL, NULL, '{"updated_at":"2026-12-25T19:46:22.031154+00:00","conversation_id":"1","head_id":"01a2aebd-76cf-76ad-8560-8e9967f9c4d7","usage":{"input_tokens":0,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":0,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null,"requests":0,"tool_calls":0},"deferred_tool_requests":null,"scope":null,"forked_from":null,"forked_at":null,"branches":[],"revision":"01a2aebd-76cf-76ad-8560-8e9ab19ea2b1","format_version":1}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 4, '2026-12-25 19:46:22.117978+00', NULL, '01a2aebd-7724-7799-854d-aa3ee2d82f01', NULL, '5fa74d52-9c5c-482c-81e0-0ce37ce0264f', 'put', NULL, 'details', NULL, '\x5b4de497f5c147f3b0658f3f5316f11371df9e8a19ffca96a0063df61225158e', NULL, NULL, NULL, '{"title":null,"metadata":null}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 1, '2026-12-25 19:46:22.135109+00', NULL, '01a2aebd-7728-7bdd-9840-47de7d49d419', '01a2aebd-7728-7bdd-9840-47de7d49d419', '3820728e-f681-40e1-a60b-c224b5b9b541', 'add', 'history', NULL, NULL, '\x06876b266df5f1f32bf0452d40ecd95ef93e15053e9bcdf8bc02ba1d9d12cac7', '\x79779fc15ecff76faab770e2a513709d18e55d5e3dad952071f7426e346d1557', NULL, NULL, '{"role":"user","content":"Question 0"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 2, '2026-12-25 19:46:22.135109+00', NULL, '01a2aebd-7728-7bdd-9840-47de7d49d419', '01a2aebd-7728-7bdd-9840-47de7d49d419', '9311d1d9-a805-4cdf-a4db-9977e9e166da', 'add', 'history', NULL, NULL, '\x9c4584f00d7a77f653b4dae60d41697522f7acb613725251b3fa9488a7005cd0', '\x79779fc15ecff76faab770e2a513709d18e55d5e3dad952071f7426e346d1557', NULL, NULL, '{"role":"assistant","content":"Trail shoes. \u0000"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 3, '2026-12-25 19:46:22.146209+00', NULL, '01a2aebd-7739-7f3a-b696-7a38aac99330', '01a2aebd-7739-7f3a-b696-7a38aac99330', '297b634b-a29b-4797-9ce8-afbe5c454195', 'add', 'history', NULL, NULL, '\x5de2dc54ca81a919a43a4b76154a2e96fe00ab6c58f8416228fce99e0dcdd45f', '\x9db14853b17cc13658ab2ef7851bbacc4f79504a98ff9b1c155518369bae3b48', NULL, NULL, '{"role":"user","content":"Question 1"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 4, '2026-12-25 19:46:22.146209+00', NULL, '01a2aebd-7739-7f3a-b696-7a38aac99330', '01a2aebd-7739-7f3a-b696-7a38aac99330', '46b0cf55-4197-479d-8b1d-abfd468f1e07', 'add', 'history', NULL, NULL, '\x718bed499e0785559505eb387393291da93dc2d16279d2bb724e5ee24612a516', '\x9db14853b17cc13658ab2ef7851bbacc4f79504a98ff9b1c155518369bae3b48', NULL, NULL, '{"role":"assistant","content":"Trail shoes. \u0000"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 5, '2026-12-25 19:46:22.156498+00', NULL, '01a2aebd-7744-7bec-9641-1c9007035c89', '01a2aebd-7744-7bec-9641-1c9007035c89', '23081899-8d10-4177-bb41-8898652625b9', 'add', 'history', NULL, NULL, '\x202b14ebff44a40261926bbd5c211ec0f50ae0e9e723a6b0c18de3fc5c265c46', '\xa31e6f13974a7edac757de0e24c49c3a75941b17167d4f01d9df5df5d3b7b79b', NULL, NULL, '{"role":"user","content":"Question 2"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 6, '2026-12-25 19:46:22.156498+00', NULL, '01a2aebd-7744-7bec-9641-1c9007035c89', '01a2aebd-7744-7bec-9641-1c9007035c89', 'f1f86c95-8c87-4676-9879-5fdfb4cfcc75', 'add', 'history', NULL, NULL, '\x5a789c353da4f69476e26b247b0bd5120401d0e03813e0c91998bade2568e720', '\xa31e6f13974a7edac757de0e24c49c3a75941b17167d4f01d9df5df5d3b7b79b', NULL, NULL, '{"role":"assistant","content":"Trail shoes. \u0000"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'erased-calls', 1, '2026-12-25 19:46:22.183691+00', NULL, '01a2aebd-7765-7751-84b7-f2def56e724a', NULL, 'a73fd429-8219-4d23-ac89-5b7d76541afc', 'erase', NULL, NULL, NULL, '\x8960e56c7b99fea7ebff04acc400147c3b0bc5b6d779216e2683f2d215afaf8f', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'memory/users/7/items', 1, '2026-12-25 19:46:22.186003+00', NULL, '01a2aebd-7769-78a9-bc2b-46a170dfcf7c', NULL, '5a178321-2f0a-456c-aa74-aba3cea16dbe', 'add', 'memories', 'key:size', NULL, '\x9c28340b5cd375cd31faa152a5afcd74b96e6c6d2bcdaa65899d459fa40b15a0', NULL, NULL, NULL, '{"created":1798227982.1853843,"updated":1798227982.1853843,"ttl":null,"index":null,"texts":1,"@search":{"eu":42,"note":"Wide feet."}}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/app', 1, '2026-12-25 19:46:22.188753+00', NULL, '01a2aebd-776c-7bca-a6e2-66f739277b70', NULL, 'f5b6b30c-5684-4aa0-a7e1-8826b4125c25', 'put', NULL, 'state/app:open', NULL, '\xcedaeeddab1c350d62155b0df820a07a4c42cd26b1f981d9c86bd449a67ad297', NULL, NULL, NULL, 'true');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/sessions/7/1', 1, '2026-12-25 19:46:22.188753+00', NULL, '01a2aebd-776c-7bca-a6e2-66f739277b70', NULL, '9bd6a942-86ac-4b20-911d-ec13ba3d408e', 'put', NULL, 'state/cart', NULL, '\xd1942e0c4fba16284d2a891dc9e7c8b27dd89badb72a364a893fae40f2bccc7e', NULL, NULL, NULL, '[]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/sessions/7/1', 2, '2026-12-25 19:46:22.188753+00', NULL, '01a2aebd-776c-7bca-a6e2-66f739277b70', NULL, '132dd820-e5a0-4d3a-870a-26b43402e796', 'put', NULL, 'session', NULL, '\x3f4fa798601ff4900e466a744119b65d8f1c00f4c102591e3d7ef98e8c0c55c9', NULL, NULL, NULL, '{"user_id":"7","id":"1","created_at":1798227982.1874058}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/sessions/7/1', 3, '2026-12-25 19:46:22.196104+00', NULL, '01a2aebd-7773-7c1a-8420-bed1fc864e26', NULL, '92738144-6558-48e3-a538-fdcfbeba3b07', 'add', 'history', NULL, NULL, '\x765ec8265e593bd0a8c52bdc522c1586ef56864e2c9457c6765d06bfc89d77da', NULL, NULL, NULL, '{"content":{"parts":[{"text":"Hello."}],"role":"user"},"id":"12876523-a561-4feb-9868-bb9512254a9a","invocation_id":"","author":"user","actions":{"state_delta":{"user:visits":1},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798227982.1947477}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/users/7', 1, '2026-12-25 19:46:22.196104+00', NULL, '01a2aebd-7773-7c1a-8420-bed1fc864e26', NULL, 'dfdde41d-5e18-4eda-8a4e-67db75f91947', 'put', NULL, 'state/user:visits', NULL, '\x774a334145648e5f2c5fa98d35830a6c7b5a774b643066aa9b218eec9ec1fead', NULL, NULL, NULL, '1');


--
-- Data for Name: eventstore_version; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.eventstore_version (version_num, oldest_served, newest_served) VALUES ('0007', '0007', '0007');


--
-- Data for Name: feeds; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.feeds (tenant, "position") VALUES ('default', 60);


--
-- Data for Name: leases; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'chat', NULL, '2026-12-25 19:46:21.880335+00', '2026-12-25 19:46:31.869989+00', '00:00:00.009335', false, 2, 1, '9b5ebab6-4c32-4666-b55f-c9a9901b1d78', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'sku/1', NULL, '2026-12-25 19:46:21.898551+00', '2026-12-25 19:46:21.898551+00', '00:00:00', false, 1, 0, '55f5c502-c15d-4f82-858d-8d3dc7832e5e', false, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'gone', NULL, '2026-12-25 19:46:21.984506+00', '2026-12-25 19:46:31.982201+00', '00:00:00.001152', false, 2, 1, 'ba190dfa-c997-4337-9f94-ecf141d28725', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'requests', NULL, '2026-12-25 19:46:22.156498+00', '2026-12-25 19:46:32.149528+00', '00:00:00.007078', false, 2, 1, 'a4423873-6ce3-4cae-85ee-281ec1fb7782', true, '{}', NULL, 'request-2');
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'recorded', NULL, '2026-12-25 19:46:22.167307+00', '2026-12-25 19:46:32.164746+00', '00:00:00.002128', false, 2, 1, '5841280b-df93-41c3-9eb0-8b76bb4280fc', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'unfinished', NULL, '2026-12-25 19:46:22.174901+00', '2026-12-25 19:46:32.169077+00', '00:00:00.002912', false, 2, 1, '8050da90-d18a-4556-a823-b0c0057b4ca3', true, '{}', NULL, 'unfinished');
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'erased-calls', NULL, '2026-12-25 19:46:22.180735+00', '2026-12-25 19:46:32.176366+00', '00:00:00.002184', false, 2, 1, 'de0e38bf-d56c-46d2-ba28-f1b256b6531d', true, '{}', NULL, 'erased-calls');


--
-- Data for Name: outlines; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Data for Name: pollers; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Data for Name: search_entries; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'notes', 'facts', 2, 10, 0, '2026-12-25 19:46:21.836593+00', '''/9ba669bf310987d7'' ''ab'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 1, 1, 0, '2026-12-25 19:46:21.861731+00', '''/9ba669bf310987d7'' ''pair'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60 ''which'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 2, 2, 0, '2026-12-25 19:46:21.861731+00', '''/9ba669bf310987d7'' ''1'':3 ''a'':2 ''find'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 3, 3, 0, '2026-12-25 19:46:21.867032+00', '''/9ba669bf310987d7'' ''shoe'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60,62,64,66,68,70,72,74,76,78,80 ''trail'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59,61,63,65,67,69,71,73,75,77,79');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'facts', 4, 4, 0, '2026-12-25 19:46:21.867032+00', '''/9ba669bf310987d7'' ''like'':1 ''trail'':2');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 5, 5, 0, '2026-12-25 19:46:21.867032+00', '''/9ba669bf310987d7'' ''1'':3 ''a'':2 ''find'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 6, 6, 0, '2026-12-25 19:46:21.87546+00', '''/9ba669bf310987d7'' ''pair'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60 ''which'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 7, 7, 0, '2026-12-25 19:46:21.87546+00', '''/9ba669bf310987d7'' ''1'':3 ''a'':2 ''find'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 8, 8, 0, '2026-12-25 19:46:21.880335+00', '''/9ba669bf310987d7'' ''shoe'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60,62,64,66,68,70,72,74,76,78,80 ''trail'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59,61,63,65,67,69,71,73,75,77,79');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'facts', 9, 9, 0, '2026-12-25 19:46:21.880335+00', '''/9ba669bf310987d7'' ''like'':1 ''trail'':2');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 10, 10, 0, '2026-12-25 19:46:21.880335+00', '''/9ba669bf310987d7'' ''1'':3 ''a'':2 ''find'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 11, 11, 0, '2026-12-25 19:46:21.888643+00', '''/9ba669bf310987d7'' ''won'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'notes-fork', 'facts', 2, 2, 0, '2026-12-25 19:46:21.963559+00', '''/9ba669bf310987d7'' ''b'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'notes-fork', 'scratch', 3, 3, 0, '2026-12-25 19:46:21.963559+00', '''/9ba669bf310987d7'' ''c'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'notes-fork', 'facts', 1, 4, 0, '2026-12-25 19:46:21.963559+00', '''/9ba669bf310987d7'' ''a'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'private', 'history', 2, 2, 0, '2026-12-25 19:46:21.967484+00', '''/9ba669bf310987d7'' ''kept'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'langgraph/1', 'messages', 1, 1, 0, '2026-12-25 19:46:22.008735+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''hello'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'langgraph/1', 'checkpoints', 2, 2, 0, '2026-12-25 19:46:22.008735+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''00'':17,18 ''006041'':16 ''1'':1,9,19,22 ''12'':12 ''1f2009bd'':2 ''2'':7 ''2026'':11 ''22'':15 ''25t19'':13 ''4'':10 ''46'':14 ''69b6'':4 ''bfff'':5 ''c6e6'':3 ''e040ba6e3225'':6 ''input'':8 ''start'':20,21');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'langgraph/1', 'writes', 3, 3, 0, '2026-12-25 19:46:22.013528+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''0'':16 ''1'':1,18,19 ''1f2009bd'':2 ''2'':7 ''2095'':11 ''5a5b'':10 ''69b6'':4 ''6ecc0be23daf'':12 ''a6f67e42'':8 ''ace5'':9 ''bfff'':5 ''branch'':20 ''c6e6'':3 ''e040ba6e3225'':6 ''messag'':17 ''model'':22 ''pregel'':13 ''pull'':14 ''start'':15 ''to'':21');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'langgraph/1', 'checkpoints', 4, 4, 0, '2026-12-25 19:46:22.013528+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''0'':14 ''00'':22,23 ''009983'':21 ''1'':1,27,33 ''12'':17 ''1f2009bd'':2,8 ''2'':24,25,26 ''2026'':16 ''22'':20 ''25t19'':18 ''4'':7,15 ''46'':19 ''626c'':4 ''69b6'':10 ''8000'':5 ''bfff'':11 ''branch'':28,34 ''c6e6'':9 ''c6f0'':3 ''e040ba6e3225'':12 ''ee57560ad6e4'':6 ''loop'':13 ''messag'':31,32 ''model'':30,36 ''to'':29,35');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'langgraph/1', 'messages', 5, 5, 0, '2026-12-25 19:46:22.016222+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''hi'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'langgraph/1', 'writes', 6, 6, 0, '2026-12-25 19:46:22.016222+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''0'':16 ''1'':1 ''1395'':11 ''1f2009bd'':2 ''20273b81876b'':12 ''3fac'':9 ''4'':7 ''5'':18 ''54541d7b'':8 ''626c'':4 ''8000'':5 ''c0a2'':10 ''c6f0'':3 ''ee57560ad6e4'':6 ''messag'':17 ''model'':15 ''pregel'':13 ''pull'':14');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'langgraph/1', 'checkpoints', 7, 7, 0, '2026-12-25 19:46:22.016222+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''00'':22,23 ''012159'':21 ''1'':1,14,27,31 ''12'':17 ''1f2009bd'':2,8 ''2'':24,28 ''2026'':16 ''22'':20 ''25t19'':18 ''3'':25,26 ''4'':15 ''46'':19 ''5'':32 ''626c'':10 ''66f1'':4 ''7'':7 ''8000'':11 ''8001'':5 ''c6f0'':9 ''c6f5'':3 ''ee57560ad6e4'':12 ''f0e72e05c1ad'':6 ''loop'':13 ''messag'':29,30');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'openai-agents/1', 'history', 1, 1, 0, '2026-12-25 19:46:22.02332+00', '''/9ba669bf310987d7'' ''/f9cecfaa9fed0834'' ''one'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'pydantic-ai/conversations/1', 'history', 1, 1, 0, '2026-12-25 19:46:22.117978+00', '''/5c04b25c87689ffe'' ''/9ba669bf310987d7'' ''/df532fd393649b7a'' ''hello'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'pydantic-ai/conversations/1', 'chains', 2, 2, 0, '2026-12-25 19:46:22.117978+00', '''/5c04b25c87689ffe'' ''/9ba669bf310987d7'' ''/df532fd393649b7a'' ''01a2aebd'':1 ''76ad'':3 ''76cf'':2 ''8560'':4 ''8e9967f9c4d7'':5');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'requests', 'history', 1, 1, 0, '2026-12-25 19:46:22.135109+00', '''/9ba669bf310987d7'' ''0'':2 ''question'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'requests', 'history', 2, 2, 0, '2026-12-25 19:46:22.135109+00', '''/9ba669bf310987d7'' ''shoe'':2 ''trail'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'requests', 'history', 3, 3, 0, '2026-12-25 19:46:22.146209+00', '''/9ba669bf310987d7'' ''1'':2 ''question'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'requests', 'history', 4, 4, 0, '2026-12-25 19:46:22.146209+00', '''/9ba669bf310987d7'' ''shoe'':2 ''trail'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'requests', 'history', 5, 5, 0, '2026-12-25 19:46:22.156498+00', '''/9ba669bf310987d7'' ''2'':2 ''question'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'requests', 'history', 6, 6, 0, '2026-12-25 19:46:22.156498+00', '''/9ba669bf310987d7'' ''shoe'':2 ''trail'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'memory/users/7/items', 'memories', 1, 1, 0, '2026-12-25 19:46:22.186003+00', '''/2ac492e1b02c72eb'' ''/83d3c1df8f630eb9'' ''/90ebf276392a7b66'' ''/9ba669bf310987d7'' ''42'':1 ''feet'':3 ''wide'':2');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'google-adk/shop/sessions/7/1', 'history', 3, 3, 0, '2026-12-25 19:46:22.196104+00', '''/3c0998ea66c474a0'' ''/70bab90de18220c1'' ''/98aadfb9785ff974'' ''/9ba669bf310987d7'' ''/f3137a5fd024337e'' ''1'':8 ''12876523'':2 ''1798227982'':9 ''1947477'':10 ''4feb'':4 ''9868'':5 ''a561'':3 ''bb9512254a9a'':6 ''hello'':1 ''user'':7');


--
-- Data for Name: search_positions; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.search_positions (tenant, "position") VALUES ('default', 60);


--
-- Data for Name: search_vectors; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Data for Name: snapshots; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Data for Name: streams; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'user/7', 1, '\x45e793feb4603cdd4077134367cc3e6a861f0e5672735f418b90fba76821e75d', '2026-12-25 19:46:21.823199+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'notes', 10, '\xa7e59dec472b7bb1e5e7b6ad423b32aee22ec5dc2707119b980e4fa2c371da77', '2026-12-25 19:46:21.836593+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'sku/1', 1, '\x3161b472240193c81c73e123c5afe64659c3c7cc063fa6b04009e306a4608471', '2026-12-25 19:46:21.839747+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'sku/2', 1, '\x9bf9c9948775d8cfefe0377df6adde6330bca681afa6df2e7921b902ce1dbc48', '2026-12-25 19:46:21.839747+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'chat', 11, '\x1fb6091108af591cc9db3c8adaff1bb27eaa73b32de951b71140b68021219e86', '2026-12-25 19:46:21.888643+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'notes-fork', 4, '\xe244e20e4c10c45ba21a3db39051d4d02792d4b9958a7a527db0021c9264d006', '2026-12-25 19:46:21.963559+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'private', 3, '\x24fc91f1b36aec58cbc2a0625154c19428146983d3fded8406f764f8145a43d7', '2026-12-25 19:46:21.979545+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'gone', 2, '\xc98ff8a33b420f6bc1183d93c886c92523616a04e10e09af44b73fb6d76b6653', '2026-12-25 19:46:21.990184+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'langgraph/1', 7, '\x96f74c4fffae55b0f95ea5bf46aff2bd5d19305a97b5dbc48fe09a7af8680f7c', '2026-12-25 19:46:22.016222+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'openai-agents/1', 3, '\x814a80dd70aded4e41eadede5f4c99ecb6bdcc8cc2b8cb5352da842d045d8bf1', '2026-12-25 19:46:22.029005+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'pydantic-ai/conversations/1', 4, '\x5b4de497f5c147f3b0658f3f5316f11371df9e8a19ffca96a0063df61225158e', '2026-12-25 19:46:22.117978+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'requests', 6, '\x5a789c353da4f69476e26b247b0bd5120401d0e03813e0c91998bade2568e720', '2026-12-25 19:46:22.156498+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'recorded', 0, NULL, NULL);
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'unfinished', 0, NULL, NULL);
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'erased-calls', 1, '\x8960e56c7b99fea7ebff04acc400147c3b0bc5b6d779216e2683f2d215afaf8f', '2026-12-25 19:46:22.183691+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'memory/users/7/items', 1, '\x9c28340b5cd375cd31faa152a5afcd74b96e6c6d2bcdaa65899d459fa40b15a0', '2026-12-25 19:46:22.186003+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'google-adk/shop/app', 1, '\xcedaeeddab1c350d62155b0df820a07a4c42cd26b1f981d9c86bd449a67ad297', '2026-12-25 19:46:22.188753+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'google-adk/shop/sessions/7/1', 3, '\x765ec8265e593bd0a8c52bdc522c1586ef56864e2c9457c6765d06bfc89d77da', '2026-12-25 19:46:22.196104+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'google-adk/shop/users/7', 1, '\x774a334145648e5f2c5fa98d35830a6c7b5a774b643066aa9b218eec9ec1fead', '2026-12-25 19:46:22.196104+00');


--
-- Data for Name: subscriptions; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.subscriptions (tenant, name, prefix, "position", batch_end, attempts, holder, expires_at) VALUES ('default', 'projection', 'requests', 60, NULL, 0, '01a2aebd-7775-707d-8774-3bb1ad0cc1a0', NULL);


--
-- Data for Name: texts; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9', '["nothing"]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46', '{"zeta":{"zeta":1e+22,"alpha":18446744073709551616,"odd":"\u0000 \ud83d\ude00 \ud800 é😀"}} ');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802', '"You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. "');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x1ba13be6c8371877ab654e003420091d1b6a60e398ad29d1e945ad70a49d3278', '[[7,8],{"close":7,"id":"1","form":"tool"},{"background":true},[8,9]]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\x7cc0f7e504859010a18903df99280cc06325f04bf3ad92045db96c20728d204e', '{"salt":"b1476c86a62d93a5d463adc79d74f609","shown":[["source","weather",["rain"]]]}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xaa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6', '"rain"');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979', '[{"type":"function","function":{"name":"find","description":"Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. "}}]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0', '"Be brief."');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\x9164fb6cc26deb91204e03089a3ddd1fd4ee075420d39598e38541a8df0291f1', '{"salt":"f8eb881289945fe391769942c76b1ea8","shown":[["source","weather",["sun"]]]}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xcdcd049da0733f89f53cccb12ce5cba8eb0444ad2f1c8efc7712254b9b8c576a', '"sun"');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\x3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b', '{"role":"user","content":"Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. "}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\x5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73', '{"role":"assistant","content":"Noted."}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979', '[{"type":"function","function":{"name":"find","description":"Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. "}}]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\x33a69f5c50f0673ee9b11320834f620b10337a5f6a41473c022f8926f698f730', '{"role":"user","content":"Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. "}');


--
-- Data for Name: turn_streams; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/1', '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/2', '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'user/7', '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/1', '01a2aebd-762d-7fa2-ae79-07fd50a3e921');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/2', '01a2aebd-762d-7fa2-ae79-07fd50a3e921');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'user/7', '01a2aebd-762d-7fa2-ae79-07fd50a3e921');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/1', '01a2aebd-763a-7a7b-83e2-26682d5941f7');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/2', '01a2aebd-763a-7a7b-83e2-26682d5941f7');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'user/7', '01a2aebd-763a-7a7b-83e2-26682d5941f7');


--
-- Data for Name: turns; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9', 0, '2026-12-25 19:46:21.852304+00', '2026-12-25 19:46:21.861731+00', '8076568e-89ee-4f16-9e45-30066b924b74', 'chat', 'saved', 'queue', 'agent', 'run', '{"reads":{"chat":0,"user/7":1,"sku/1":1,"sku/2":1},"steps":1}', '\x31016bf45e92409f6180d1ee6e495237ed4b913537fd6fa5290e781e80c6da69', NULL, '{"\\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","\\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46","\\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802"}', '{"steps":[{"version":1,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"messages":[{"background":true},[0,1]],"tokens":[68,73,97]}]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2aebd-7617-7ded-90d8-4ffbc2b66cb9', 1, '2026-12-25 19:46:21.852304+00', '2026-12-25 19:46:21.867032+00', 'd5575c8f-7268-4afa-a915-f4c3593b4545', 'chat', 'committed', 'queue', 'agent', 'run', '{"reads":{"chat":0,"user/7":1,"sku/1":1,"sku/2":1},"steps":2}', '\xedffc5157197881e528ae6b724b4a859ca33ad9a93bfc9f135dad6ecdb9c2987', NULL, NULL, '{"steps":[{"version":4,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"messages":[{"background":true},[0,2],{"shorten":[2,3],"to":74}],"tokens":[68,86,97,35,40]}],"first":1,"result":{"sold":1}}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2aebd-762d-7fa2-ae79-07fd50a3e921', 0, '2026-12-25 19:46:21.870089+00', '2026-12-25 19:46:21.87546+00', '60e343a6-e8f6-4b19-9201-bbaa60803cc8', 'chat', 'saved', 'queue', 'agent', 'turn:01a2aebd-762d-7fa2-ae79-07fd50a3e921', '{"reads":{"chat":5,"user/7":1,"sku/1":1,"sku/2":1},"steps":1}', '\xb3e9a88ce3f9b39d93a3f3ec3966c191554939a7198672c470ab84913973451c', NULL, '{"\\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","\\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46","\\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802"}', '{"steps":[{"version":6,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"dropped":[[0,4]],"messages":[{"background":true},[4,5]],"tokens":[68,86,97]}],"unstored":[[6,"add","history","01a2aebd-762e-7fad-8340-161939d939d7",null,"{\"role\":\"user\",\"content\":\"Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? \"}"]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2aebd-762d-7fa2-ae79-07fd50a3e921', 1, '2026-12-25 19:46:21.870089+00', '2026-12-25 19:46:21.880335+00', '23fa0d92-fc71-42df-8472-b1a9691d489d', 'chat', 'committed', 'queue', 'agent', NULL, '{"reads":{"chat":5,"user/7":1,"sku/1":1,"sku/2":1},"stale_ok":["chat"],"steps":2}', '\x0fc23a5c00bf644894974c7b0bbc29b151e56b1171cc2a4b7b273dfe57cc7b5f', NULL, NULL, '{"steps":[{"version":9,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"dropped":[[0,4]],"messages":[{"background":true},[4,6],{"shorten":[6,7],"to":74}],"tokens":[68,90,97,35,40]}],"first":1,"unstored":[[7,"add","history","01a2aebd-7631-7f9b-a350-9599e639b413",null,"{\"role\":\"assistant\",\"content\":null,\"tool_calls\":[{\"id\":\"1\",\"type\":\"function\",\"function\":{\"name\":\"find\",\"arguments\":\"{ \\\"a\\\":1}\"}}]}"],[8,"add","history","01a2aebd-7635-73da-be3e-24246001fc14",null,"{\"role\":\"tool\",\"content\":\"Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. \",\"tool_call_id\":\"1\"}"],[9,"add","facts","01a2aebd-7635-7027-87b0-5deaca73baa5",null,"\"Likes trails.\""]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2aebd-763a-7a7b-83e2-26682d5941f7', 0, '2026-12-25 19:46:21.884158+00', '2026-12-25 19:46:21.893979+00', '3fd73697-2f8f-4ee0-b2f3-8ba09e9674b0', 'chat', 'conflict', 'optimistic', 'agent', NULL, '{"reads":{"chat":10,"user/7":1,"sku/1":1,"sku/2":1},"steps":1,"error":"Conflict","conflict":{"stream":"chat","expected":10,"actual":11,"actor":"rival","turn_id":null}}', '\x2e74134d4372e4f1b2d04615eeb689a4da3de4184e819fe905d3b0a14e0a98ef', NULL, '{"\\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","\\x1ba13be6c8371877ab654e003420091d1b6a60e398ad29d1e945ad70a49d3278","\\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46","\\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802"}', '{"steps":[{"version":11,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"dropped":[[0,4]],"messages":[[4,6],{"shorten":[6,7],"to":74},"1ba13be6c8371877ab654e003420091d1b6a60e398ad29d1e945ad70a49d3278"],"tokens":[68,97,35,40,35,34,90,9]}],"unstored":[[11,"add","history",null,null,"{\"role\":\"user\",\"content\":\"Lost.\"}"]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2aebd-7649-71bd-9c3e-a731239322af', 0, '2026-12-25 19:46:21.901278+00', '2026-12-25 19:46:21.904592+00', 'a8503afc-eca9-4e2b-b8ff-f7f5e645994c', 'sku/1', 'refused', 'lock', NULL, NULL, '{"reads":{"sku/1":1},"steps":0,"error":"BoundExceeded"}', '\x87257bdaa6884de90d957012f1fb774ddbab8ef09c9fe24845adfe694da53546', NULL, NULL, '{"bound":{"stream":"sku/1","name":"stock","count":300,"by":-400,"minimum":0,"maximum":null}}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2aebd-769d-7d9a-be90-4dda5dc9764b', 0, '2026-12-25 19:46:21.982328+00', '2026-12-25 19:46:21.984506+00', NULL, 'gone', 'committed', 'queue', NULL, NULL, '{"reads":{"gone":0},"steps":1}', '\xe9dfae04b02a19b90755d0dfc94dd2de9340dae59ef47df6830be5fb2cd8e7bc', '\xd979c9ff9c1f5db0cade699f9162d0cc056630baae280f4a7108f1d11530b3d8', NULL, NULL);
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2aebd-7728-7bdd-9840-47de7d49d419', 0, '2026-12-25 19:46:22.122463+00', '2026-12-25 19:46:22.135109+00', 'c1ba3957-a4e5-48bf-b52e-6cbe6351ead7', 'requests', 'committed', 'queue', NULL, 'request-0', '{"reads":{"requests":0},"calls":[{"name":"model","reused":false}],"steps":1,"usage":[{"step":0,"model":"small","input_tokens":70,"output_tokens":4,"finish_reason":"stop"}]}', '\x79779fc15ecff76faab770e2a513709d18e55d5e3dad952071f7426e346d1557', NULL, '{"\\x7cc0f7e504859010a18903df99280cc06325f04bf3ad92045db96c20728d204e","\\xaa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","\\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0"}', '{"steps":[{"version":1,"instructions":"fecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0","sources":[["weather","aa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6"]],"request":{"model":["small"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","temperature":[0.5]},"request_tokens":145,"messages":[{"kept":"7cc0f7e504859010a18903df99280cc06325f04bf3ad92045db96c20728d204e"},[0,1]]}],"notes":[{"kept":"7cc0f7e504859010a18903df99280cc06325f04bf3ad92045db96c20728d204e","before":"1@ec72420d"}]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2aebd-7739-7f3a-b696-7a38aac99330', 0, '2026-12-25 19:46:22.138615+00', '2026-12-25 19:46:22.146209+00', 'ee3819cb-c15a-42af-bc2e-9b91998312f4', 'requests', 'committed', 'queue', NULL, 'request-1', '{"reads":{"requests":2},"calls":[{"name":"model","reused":false}],"steps":1,"usage":[{"step":0,"model":"small","input_tokens":70,"output_tokens":4,"finish_reason":"stop"}]}', '\x9db14853b17cc13658ab2ef7851bbacc4f79504a98ff9b1c155518369bae3b48', NULL, '{"\\xaa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","\\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0"}', '{"steps":[{"version":3,"instructions":"fecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0","sources":[["weather","aa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6"]],"request":{"model":["small"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","temperature":[0.5]},"request_tokens":145,"messages":[{"kept":"7cc0f7e504859010a18903df99280cc06325f04bf3ad92045db96c20728d204e"},[0,3]]}]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2aebd-7744-7bec-9641-1c9007035c89', 0, '2026-12-25 19:46:22.149724+00', '2026-12-25 19:46:22.156498+00', '2986f852-bfc2-4b42-b094-f47cfcebb40f', 'requests', 'committed', 'queue', NULL, 'request-2', '{"reads":{"requests":4},"calls":[{"name":"model","reused":false}],"steps":1,"usage":[{"step":0,"model":"small","input_tokens":70,"output_tokens":4,"finish_reason":"stop"}]}', '\xa31e6f13974a7edac757de0e24c49c3a75941b17167d4f01d9df5df5d3b7b79b', NULL, '{"\\x9164fb6cc26deb91204e03089a3ddd1fd4ee075420d39598e38541a8df0291f1","\\xcdcd049da0733f89f53cccb12ce5cba8eb0444ad2f1c8efc7712254b9b8c576a","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","\\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0"}', '{"steps":[{"version":5,"instructions":"fecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0","sources":[["weather","cdcd049da0733f89f53cccb12ce5cba8eb0444ad2f1c8efc7712254b9b8c576a"]],"request":{"model":["small"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","temperature":[0.5]},"request_tokens":145,"messages":[{"kept":"7cc0f7e504859010a18903df99280cc06325f04bf3ad92045db96c20728d204e"},[0,4],{"kept":"9164fb6cc26deb91204e03089a3ddd1fd4ee075420d39598e38541a8df0291f1"},[4,5]]}],"notes":[{"kept":"9164fb6cc26deb91204e03089a3ddd1fd4ee075420d39598e38541a8df0291f1","before":"5@ec72420d"}]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2aebd-774f-773f-9ae3-8776aff57663', 0, '2026-12-25 19:46:22.160187+00', '2026-12-25 19:46:22.163459+00', '035458b3-e5ca-4c8e-bfc8-01b335436185', 'recorded', 'committed', 'queue', 'framework', NULL, '{"reads":{"recorded":0},"steps":1,"usage":[{"step":0,"model":"large","input_tokens":9,"output_tokens":0,"finish_reason":null}]}', '\xa49290412f62252dfe6745d522c7949c3b791e3880421f28111f55b4a7b04963', NULL, '{"\\x3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b","\\x5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"}', '{"touched":"94f9937fd10353a3","steps":[{"version":0,"recorded":true,"messages":[{"text":"3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b"}],"request":{"model":["large"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"},"request_tokens":138}],"replies":[[0,["5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73"]]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2aebd-7754-7b29-971d-dec40aaa90fe', 0, '2026-12-25 19:46:22.16482+00', '2026-12-25 19:46:22.167307+00', '78c336ec-9ead-4914-b9ad-48ca231724cd', 'recorded', 'committed', 'queue', 'framework', NULL, '{"reads":{"recorded":0},"steps":1,"usage":[{"step":0,"model":"large","input_tokens":9,"output_tokens":0,"finish_reason":null}]}', '\xbdd0b82c14dffac627ae6161e515bbf31a64adc2100fbd265ff50c529bbaf19e', NULL, '{"\\x33a69f5c50f0673ee9b11320834f620b10337a5f6a41473c022f8926f698f730","\\x5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"}', '{"touched":"94f9937fd10353a3","steps":[{"version":0,"recorded":true,"messages":[{"text":"3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b"},{"text":"33a69f5c50f0673ee9b11320834f620b10337a5f6a41473c022f8926f698f730"}],"request":{"model":["large"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"},"request_tokens":138}],"replies":[[0,["5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73"]]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2aebd-7758-7a8c-b466-7cca7f08855c', 0, '2026-12-25 19:46:22.169514+00', '2026-12-25 19:46:22.174656+00', '04a4353a-5b02-49c1-b44f-276bb6592ae7', 'unfinished', 'failed', 'queue', NULL, 'unfinished', '{"reads":{"unfinished":0},"calls":[{"name":"charge","reused":false}],"steps":0,"error":"ZeroDivisionError"}', '\x400bce777d4706caaac1047508c133703e8a8d4b1e294ef07ed9e32a4052feaf', NULL, NULL, NULL);
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2aebd-775f-7744-92bc-cd4c0f018345', 0, '2026-12-25 19:46:22.176551+00', '2026-12-25 19:46:22.180611+00', NULL, 'erased-calls', 'failed', 'queue', NULL, 'erased-calls', '{"reads":{"erased-calls":0},"calls":[{"name":"charge","reused":false}],"steps":0,"error":"ZeroDivisionError"}', '\xd8f0ea25f26758062f0783e2fa548c31c5cc0adb904881b0f692b2e5132787c3', '\x045a5b961c5a45e472dc0c1476cf9323e4fcadb63e1a566c6acb2024e505caba', NULL, NULL);


--
-- Data for Name: waiters; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Name: calls calls_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (tenant, turn_id, number);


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
-- Name: outlines outlines_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.outlines
    ADD CONSTRAINT outlines_pkey PRIMARY KEY (tenant, stream);


--
-- Name: pollers pollers_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.pollers
    ADD CONSTRAINT pollers_pkey PRIMARY KEY (tenant, id);


--
-- Name: search_entries search_entries_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.search_entries
    ADD CONSTRAINT search_entries_pkey PRIMARY KEY (tenant, stream, section, place, version, part);


--
-- Name: search_positions search_positions_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.search_positions
    ADD CONSTRAINT search_positions_pkey PRIMARY KEY (tenant);


--
-- Name: search_vectors search_vectors_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.search_vectors
    ADD CONSTRAINT search_vectors_pkey PRIMARY KEY (tenant, stream, section, place, version);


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
-- Name: subscriptions subscriptions_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.subscriptions
    ADD CONSTRAINT subscriptions_pkey PRIMARY KEY (tenant, name);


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
-- Name: waiters waiters_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.waiters
    ADD CONSTRAINT waiters_pkey PRIMARY KEY (tenant, stream, ticket);


--
-- Name: calls_by_stream; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX calls_by_stream ON eventstore.calls USING btree (tenant, stream, recorded_at);


--
-- Name: calls_once; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE UNIQUE INDEX calls_once ON eventstore.calls USING btree (tenant, key, fingerprint, stage);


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
-- Name: search_words; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX search_words ON eventstore.search_entries USING gin (words) WITH (gin_pending_list_limit='256');


--
-- Name: turns_by_stream; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX turns_by_stream ON eventstore.turns USING btree (tenant, stream, recorded_at);


--
-- Name: turns_saved; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX turns_saved ON eventstore.turns USING btree (tenant, key) WHERE ((outcome = 'saved'::text) AND (key IS NOT NULL));


--
-- Name: waiters_by_poller; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE UNIQUE INDEX waiters_by_poller ON eventstore.waiters USING btree (tenant, poller, turn_id, stream);


--
-- PostgreSQL database dump complete
--


