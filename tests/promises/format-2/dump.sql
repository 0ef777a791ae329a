--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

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

COMMENT ON TYPE eventstore.open_row_v2 IS 'The first row has a status: wait, with a ticket, a place and a time to sleep; committed, if the key is used up; opened; or resumed, if an earlier attempt has saved. The other rows are read_v2''s, in the columns from version on.';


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

COMMENT ON TYPE eventstore.turn_v2 IS 'One part of a turn''s record. releases are the leases to give up, by name. The commit fails if another run has reserved one of defers_to.';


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
    PERFORM FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_claim.stream AND version = p_claim.version
      AND hash = p_claim.head;
    IF NOT FOUND AND p_claim.version > 0 THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_claim.stream, p_claim.version, p_version, 'its history was replaced'
        );
    END IF;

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
        SELECT c.versions, ends.heads, ends.count, c.id, c.turn_id, c.fingerprint, c.streams
        INTO o_versions, o_heads, o_count,
             o_earlier_id, o_earlier_turn, o_earlier_fingerprint, o_earlier_streams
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
    v_taken integer := coalesce(nullif(current_setting('event_store.prefix_locks', true), ''), '0');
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

    -- A caller's transaction keeps the locks of all its calls, so the limit is on their sum.
    v_taken := v_taken + cardinality(v_paths);
    PERFORM set_config('event_store.prefix_locks', v_taken::text, true);
    IF v_taken > c_most AND p_prefixes IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock(eventstore.prefix_lock(p_tenant, ''));
        RETURN;
    ELSIF v_taken > c_most THEN
        PERFORM pg_advisory_xact_lock_shared(eventstore.prefix_lock(p_tenant, ''));
        PERFORM pg_advisory_xact_lock(eventstore.prefix_lock(p_tenant, c_bulk));
        RETURN;
    END IF;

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
        v_created := eventstore.create_leases(
            p_tenant, array_remove(ARRAY[p_own, p_lease.stream], NULL), p_timeout_ms
        );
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
        SELECT turn_id INTO v_row.earlier_turn
        FROM eventstore.find_commit(p_tenant, p_commit, p_key);
        IF FOUND THEN
            v_row.status := 'committed';
        ELSIF EXISTS (
            SELECT FROM eventstore.turns
            WHERE tenant = p_tenant AND key = p_key AND outcome = 'saved'
        ) THEN
            v_row.status := 'resumed';
        END IF;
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
           NULL::uuid, NULL::boolean, NULL::bigint, NULL::bytea, *
    FROM eventstore.read_v2(
        p_tenant, p_streams, p_versions, p_heads, p_prefixes, p_window_bytes, p_window_fragments
    );
END
$$;


--
-- Name: FUNCTION open_v2(p_tenant text, p_turn uuid, p_key text, p_commit uuid, p_work text, p_own text, p_lease eventstore.lease_v1, p_timeout_ms integer, p_streams text[], p_versions bigint[], p_heads bytea[], p_prefixes text[], p_window_bytes bigint, p_window_fragments bigint); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.open_v2(p_tenant text, p_turn uuid, p_key text, p_commit uuid, p_work text, p_own text, p_lease eventstore.lease_v1, p_timeout_ms integer, p_streams text[], p_versions bigint[], p_heads bytea[], p_prefixes text[], p_window_bytes bigint, p_window_fragments bigint) IS 'Opens a turn: takes a lease if one is asked for, looks up the key and the calls of p_work, and reads. It returns the generation of the lease on p_own, the turn''s stream, and that stream''s version if it is not among those to read.';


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
        -- An erased call of this name may have been this very one.
        RETURN QUERY
        SELECT turn_id, number, 'began', NULL FROM eventstore.calls
        WHERE tenant = p_tenant AND key = p_call.key AND fingerprint IS NULL AND name = p_call.name
        LIMIT 1;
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
        SELECT opened_at, (facts::jsonb -> 'reads' -> v_stream)::bigint AS read INTO v_turn
        FROM eventstore.turns WHERE tenant = p_tenant AND id = v_id ORDER BY part LIMIT 1;
        IF v_turn.opened_at >= p_cut.recorded_at THEN
            CONTINUE WHEN v_turn.read IS NULL;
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
    PERFORM FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version = p_version AND hash = p_head;
    IF FOUND THEN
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

INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ae60-ea09-7c29-842b-ddf4d20b69c5', 0, '2026-12-25 18:05:16.685622+00', 'dad6403b-c3ed-4fd2-8703-a3fe57fde9e7', 'requests', 'request-0', 'model', 'returned', '\x1215d76e4f54801c67abdcb6b0619fe7', '\x47be5a56369e62a09e1206d04c4476a21c773455ec753df1ea941966f4c7b7da', NULL, '{"sources":{"results":[["weather","\"rain\"",null]],"claims":[["requests",0,null]],"uses":[["requests","value",null,null,null],["requests","counter",null,null,null],["requests","fragment",null,null,null]],"drafts":"e68d31b7d5b6ba253899223e8722e3e9"},"inputs":[{"context":"dd86bd091fa323148d111131b1831204aaec7d1a5f9ad39448ae63c2551c8d9b","request":"96a2c36a7f2eb5f4ac2249afac757481e016fddf1b0088841067cec66c97f320"}],"result":"Trail shoes. \u0000"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ae60-ea11-7ecd-ad28-7a4c1e831407', 0, '2026-12-25 18:05:16.691815+00', 'c0aa5635-6821-4e22-91df-fd14e4f571bf', 'requests', 'request-1', 'model', 'returned', '\xe1d7ba3b4f1cd03a4675c7b67a2de6ec', '\x25e0460063899c2571e9e394bdea4da044b69c64124171301e2240d71900b8a9', NULL, '{"sources":{"results":[["weather","\"rain\"",null]],"claims":[["requests",2,"909658b7bd21fe4438a4eb8d143ae7b3981c18e12aa217889acb472847afc025"]],"uses":[["requests","value",null,null,null],["requests","counter",null,null,null],["requests","fragment",null,null,null]],"drafts":"f760a0602c3046731ee72efe7979f262"},"inputs":[{"context":"c4734bfc4c2a866e1d44cc29078c82fe904ae75c6068d2d8f4ad364c21a16ef9","request":"96a2c36a7f2eb5f4ac2249afac757481e016fddf1b0088841067cec66c97f320"}],"result":"Trail shoes. \u0000"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ae60-ea15-7145-badc-aec14d64ecc5', 0, '2026-12-25 18:05:16.696198+00', '962d9cbd-875b-4952-9206-caf25e04b656', 'requests', 'request-2', 'model', 'returned', '\x37519d3b8af5eef3b69363efdc8676d0', '\x4a12147a1952446252e81bae68e40a71115f36cf3a7c6d48975ac8adb9a7f73d', NULL, '{"sources":{"results":[["weather","\"sun\"",null]],"claims":[["requests",4,"078d9c035d9dcff2af438f3fb8cc3411c16439baf1f907d40990d8c46ad9c33e"]],"uses":[["requests","value",null,null,null],["requests","counter",null,null,null],["requests","fragment",null,null,null]],"drafts":"8ff6a0937d09a8c347cdd8160d0771a6"},"inputs":[{"context":"1750afc730c765e22171e670cec501fc67c89b8718aafc1fe5efdd344bbeacaa","request":"96a2c36a7f2eb5f4ac2249afac757481e016fddf1b0088841067cec66c97f320"}],"result":"Trail shoes. \u0000"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ae60-ea21-7dc7-87ea-cdbd6dcb739c', 0, '2026-12-25 18:05:16.707498+00', '413e952b-e83e-4162-9f99-f7005f2a6013', 'unfinished', 'unfinished', 'charge', 'returned', '\xaf0903da034b596ea27fd5de83a6457f', '\xe5ffc4651ec5c1009d02aa0ba3ae5d10211fc34c4f199aa2559fedbf7ffe7898', NULL, '{"inputs":[{"cents":950}],"result":{"paid":950}}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ae60-ea21-7dc7-87ea-cdbd6dcb739c', 1, '2026-12-25 18:05:16.708287+00', '07646d7c-431c-46e8-9fd6-a04707cc7e4a', 'unfinished', 'unfinished', 'email', 'began', '\x6e757f182515100df897b5d97c71df28', '\x0a1bf1425568718dc9684097d13c6039298d4c2f24dd352a30b0f39f69d8627c', NULL, '{"inputs":["ann@example.com"]}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ae60-ea26-7e3a-8530-e04351d4f974', 0, '2026-12-25 18:05:16.711613+00', NULL, 'erased-calls', 'erased-calls', 'charge', 'returned', NULL, '\x29a61e22f69688f81841382be15ba512b11411a9fdaa6d31c4ef6968f425cc65', '\x80b0e6a1f9bdc583c135723a025caa1446b8fde95f083a64c6ca06b23c16bc11', NULL);
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ae60-ea26-7e3a-8530-e04351d4f974', 1, '2026-12-25 18:05:16.712316+00', NULL, 'erased-calls', 'erased-calls', 'email', 'began', NULL, '\xf0a59cbd437f4ce1b6ed9c8a86971ae995c5efd710438807d2e45067d3ff8b97', '\x0c02d907d40dca9f0e8ce9848a33a372f5f90e33edd721a2e2d1d17ab91116cd', NULL);


--
-- Data for Name: commits; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-ea19-7faf-887a-07f27c0cfc36', '2026-12-25 18:05:16.702026+00', 0, '01a2ae60-ea19-7faf-887a-07f27c0cfc36', NULL, NULL, '{}', '{}', '{}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-ea1e-7c63-9871-bb92e5c5e0aa', '2026-12-25 18:05:16.705254+00', 0, '01a2ae60-ea1e-7c63-9871-bb92e5c5e0aa', NULL, NULL, '{}', '{}', '{}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e922-7dba-8012-a3283242000f', '2026-12-25 18:05:16.464004+00', 1, NULL, 'keyed', '\x4268486f0c4e3fa91c142e8a60a0b697', '{user/7}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e933-7795-a937-93024a59a436', '2026-12-25 18:05:16.468094+00', 4, NULL, NULL, '\x72405093233e8137689f81d2f3efa3de', '{notes}', '{3}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e936-756d-859b-00c09238f78c', '2026-12-25 18:05:16.470745+00', 8, NULL, NULL, '\xe8f62381b0fe60308e39a9f3d8363e21', '{notes}', '{7}', '{4}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e938-7b5d-a1b6-7731461a84a8', '2026-12-25 18:05:16.472253+00', 11, NULL, NULL, '\xfa00f09cdcbb7cf024869b2b09cdcabc', '{notes}', '{10}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e939-7784-9605-71f600c2d5c7', '2026-12-25 18:05:16.474212+00', 13, NULL, NULL, '\x588b21e96365935ba57e1d180d503f17', '{sku/1,sku/2}', '{1,1}', '{1,1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e94c-7caf-bc2f-13fb037711db', '2026-12-25 18:05:16.49396+00', 15, '01a2ae60-e941-738d-8fac-cd45b6f807a8', NULL, NULL, '{chat}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e941-738d-8fac-cd45b6f807a8', '2026-12-25 18:05:16.499298+00', 18, '01a2ae60-e941-738d-8fac-cd45b6f807a8', 'run', NULL, '{chat}', '{5}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e957-748d-95ec-8d6461298502', '2026-12-25 18:05:16.504125+00', 20, '01a2ae60-e954-72e6-a6a5-6b105a2872e6', NULL, NULL, '{chat}', '{7}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e954-72e6-a6a5-6b105a2872e6', '2026-12-25 18:05:16.50656+00', 23, '01a2ae60-e954-72e6-a6a5-6b105a2872e6', NULL, NULL, '{chat}', '{10}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e95e-7567-b7e6-1568bfc53e67', '2026-12-25 18:05:16.511064+00', 24, NULL, NULL, '\x1eb3bab3149c258fdcb7d7c5a1c219d0', '{chat}', '{11}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e9a6-75a3-a5c7-9261f6397977', '2026-12-25 18:05:16.583925+00', 28, NULL, NULL, NULL, '{notes-fork}', '{4}', '{4}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e9a9-7fae-8ece-1029458a0998', '2026-12-25 18:05:16.586224+00', 30, NULL, NULL, NULL, '{private}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e9ab-728f-b241-b52dcdf1d5f2', '2026-12-25 18:05:16.592406+00', 31, NULL, NULL, NULL, '{private}', '{3}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e9b1-7c9f-b03d-110475942f67', '2026-12-25 18:05:16.594973+00', 32, '01a2ae60-e9b1-7c9f-b03d-110475942f67', NULL, NULL, '{gone}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e9b4-7817-865d-7e25c79531f4', '2026-12-25 18:05:16.597424+00', 33, NULL, NULL, NULL, '{gone}', '{2}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e9bd-718a-88e5-2ff86591b84b', '2026-12-25 18:05:16.606037+00', 35, NULL, NULL, '\x070db1facaeda69d82bf53639c7577ab', '{langgraph/1}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e9c0-72ae-8e7c-eb06fcabaa1c', '2026-12-25 18:05:16.608671+00', 39, NULL, NULL, '\xb1fc51a78591f75ed77e1a1dda58b5ed', '{langgraph/1}', '{6}', '{4}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e9c1-74ae-b8c1-3e9e9ec82ef4', '2026-12-25 18:05:16.609726+00', 40, NULL, NULL, '\x7d2cdf8847317874e969d3518915b8a8', '{langgraph/1}', '{7}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e9c2-761d-a35a-11eaf3d941ce', '2026-12-25 18:05:16.611305+00', 42, NULL, NULL, '\xa1ac90bd323a01f44b4e94b7b73ede9e', '{openai-agents/1}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-e9c5-7c86-bcf6-7e60805b22be', '2026-12-25 18:05:16.614044+00', 43, NULL, NULL, '\x07a692bfcc33ea3d384c51ddb3f6ea50', '{openai-agents/1}', '{3}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-ea06-789c-8f4f-d154314e7085', '2026-12-25 18:05:16.679678+00', 47, NULL, NULL, '\x54d9ac882a48da6b7e6ced4e6af78a4d', '{pydantic-ai/conversations/1}', '{4}', '{4}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-ea09-7c29-842b-ddf4d20b69c5', '2026-12-25 18:05:16.688303+00', 49, '01a2ae60-ea09-7c29-842b-ddf4d20b69c5', 'request-0', NULL, '{requests}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-ea11-7ecd-ad28-7a4c1e831407', '2026-12-25 18:05:16.692718+00', 51, '01a2ae60-ea11-7ecd-ad28-7a4c1e831407', 'request-1', NULL, '{requests}', '{4}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-ea15-7145-badc-aec14d64ecc5', '2026-12-25 18:05:16.697055+00', 53, '01a2ae60-ea15-7145-badc-aec14d64ecc5', 'request-2', NULL, '{requests}', '{6}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-ea2a-7dcd-835f-2ed0b229b1d3', '2026-12-25 18:05:16.715866+00', 54, NULL, NULL, NULL, '{erased-calls}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-ea2d-7a67-a13f-7bc90aed9400', '2026-12-25 18:05:16.717931+00', 55, NULL, NULL, '\xca5c742e8a7d637972a65240748b4604', '{memory/users/7/items}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-ea2f-73b3-92f2-6957e88ed6aa', '2026-12-25 18:05:16.720201+00', 58, NULL, NULL, '\xe80f4f34d2932fa17cc34f5e37b490cd', '{google-adk/shop/app,google-adk/shop/sessions/7/1}', '{1,2}', '{1,2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ae60-ea35-7a91-9ef5-4899642881ca', '2026-12-25 18:05:16.726301+00', 60, NULL, NULL, '\xbbf496c715008072567fd663ef9c3d42', '{google-adk/shop/sessions/7/1,google-adk/shop/users/7}', '{3,1}', '{1,1}');


--
-- Data for Name: counters; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.counters (tenant, stream, name, count) VALUES ('default', 'sku/1', 'stock', 300);
INSERT INTO eventstore.counters (tenant, stream, name, count) VALUES ('default', 'sku/2', 'stock', 5);


--
-- Data for Name: events; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'user/7', 1, '2026-12-25 18:05:16.464004+00', NULL, '01a2ae60-e922-7dba-8012-a3283242000f', NULL, '70c2b010-1e45-414b-b1fe-6bd613da2702', 'put', NULL, 'zeta', 'app', '\x24f869137952bbc266774b58440f9edb543e82654abe8022a3c99aa9daec4b7c', NULL, NULL, '{"note":"\u0000"}', '{"zeta":1e+22,"alpha":18446744073709551616,"odd":"\u0000 \ud83d\ude00 \ud800 é😀"} ');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 1, '2026-12-25 18:05:16.468094+00', NULL, '01a2ae60-e933-7795-a937-93024a59a436', NULL, '5fca4f97-0675-466c-90da-a03dddc8cc4a', 'add', 'facts', 'a', NULL, '\x9ca93a4ff64652395dd162a7450cc7647645cba2cf90fdfa3a74350d838ba098', NULL, NULL, NULL, '"a"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 2, '2026-12-25 18:05:16.468094+00', NULL, '01a2ae60-e933-7795-a937-93024a59a436', NULL, '88f9a218-3a13-433d-b1c5-db69f7187189', 'add', 'facts', NULL, NULL, '\x00af10eee4ca90fc5abd7922d4682336c1963f64e0110b955ad91b7ce1baf578', NULL, NULL, NULL, '"b"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 3, '2026-12-25 18:05:16.468094+00', NULL, '01a2ae60-e933-7795-a937-93024a59a436', NULL, '5aaa7f8c-8cba-4e6a-9c20-98599896bcc7', 'add', 'scratch', NULL, NULL, '\x565b891ead199b1accfb895378529c24ab73f52d45f164e47ff764d78f8da872', NULL, NULL, NULL, '"c"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 4, '2026-12-25 18:05:16.470745+00', 1, '01a2ae60-e936-756d-859b-00c09238f78c', NULL, '53885e76-d624-4c0b-beca-a96ffacb9d27', 'replace', 'facts', 'a', NULL, '\xe1fa912e80ee95958cec25d9dfa1e43848163c88ad0359fceccfae318e83c237', NULL, NULL, NULL, '"A"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 5, '2026-12-25 18:05:16.470745+00', NULL, '01a2ae60-e936-756d-859b-00c09238f78c', NULL, '306a3bab-e1d7-4f56-867e-d15c36a11517', 'clear', 'scratch', NULL, NULL, '\xbf8346fb6170974c98fb13491a4723e280d2e623f639ad29932e947b126d2f12', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 6, '2026-12-25 18:05:16.470745+00', NULL, '01a2ae60-e936-756d-859b-00c09238f78c', NULL, '639dbd17-0941-479f-bddb-086cb99e4952', 'put', NULL, 'x', NULL, '\x71f8aee34b26ce36ae66e7d27e0572255c6c6f8610724e073df94b1fb4656c79', NULL, NULL, NULL, '1');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 7, '2026-12-25 18:05:16.470745+00', NULL, '01a2ae60-e936-756d-859b-00c09238f78c', NULL, '9b0773ef-a9c0-4e5a-9510-c32514d42c05', 'unset', NULL, 'x', NULL, '\xdc597c8feca146558d0f97c5628889eb1d81322bdf9701e7c3edcddf4bab9f41', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 8, '2026-12-25 18:05:16.472253+00', NULL, '01a2ae60-e938-7b5d-a1b6-7731461a84a8', NULL, '557ed683-b9de-42d9-b349-c37bd1929f67', 'add', 'facts', 'd', NULL, '\x7a28d9429a1acda3024e0d8734ac05b2135ea3330c3084a9523bcf3dea0a81c1', NULL, NULL, NULL, '"d"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 9, '2026-12-25 18:05:16.472253+00', 8, '01a2ae60-e938-7b5d-a1b6-7731461a84a8', NULL, '0c14e573-678a-4b86-b434-7f27bfbf3259', 'remove', 'facts', 'd', NULL, '\xf54148b97ba13d970095c34929bada8f2a31aad149a3da49fb00848bf1843dc8', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 10, '2026-12-25 18:05:16.472253+00', 2, '01a2ae60-e938-7b5d-a1b6-7731461a84a8', NULL, '75b8d97b-0f0c-429c-9732-7182cab9225a', 'compact', 'facts', NULL, NULL, '\x900f8fd495637ed20a245626e7fde7e3a345cb37f1549c7cec4d3549efaaf1cc', NULL, NULL, NULL, '"ab"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'sku/1', 1, '2026-12-25 18:05:16.474212+00', NULL, '01a2ae60-e939-7784-9605-71f600c2d5c7', NULL, '92cc905a-669b-4778-9cfc-86c1cefe2ffe', 'adjust', NULL, 'stock', NULL, '\xf572a477eb9f46febd6abf692d768fba0f54b9dc1c945d175d59b2ac767ac8c5', NULL, NULL, NULL, '{"by":300,"count":300}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'sku/2', 1, '2026-12-25 18:05:16.474212+00', NULL, '01a2ae60-e939-7784-9605-71f600c2d5c7', NULL, '85d2172b-704f-4e3f-93b3-36901c7e514d', 'adjust', NULL, 'stock', NULL, '\x1e968d547c64532521326b2a86c3036af587e9857ff15997a62c540a0992acd8', NULL, NULL, NULL, '{"by":5,"minimum":0,"maximum":9,"count":5}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 1, '2026-12-25 18:05:16.49396+00', NULL, '01a2ae60-e94c-7caf-bc2f-13fb037711db', '01a2ae60-e941-738d-8fac-cd45b6f807a8', '22b54418-deca-427a-b7be-222575b33e71', 'add', 'history', NULL, 'agent', '\xc529eecf9660e50d8de62aa87597b88686dfbf4301f119ced49b00416822c5c5', '\xe0d7feb6e6b2cafa9bc797129ee035844a6bade8871a583dc466f9fcde1c405f', NULL, NULL, '{"role":"user","content":"Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? "}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 2, '2026-12-25 18:05:16.49396+00', NULL, '01a2ae60-e94c-7caf-bc2f-13fb037711db', '01a2ae60-e941-738d-8fac-cd45b6f807a8', '88fb4ef2-f8e9-4537-bccb-5429ef3602f5', 'add', 'history', NULL, 'agent', '\x887d9d8ab3e1e75fa3f676321d466b19720978921429e7755a1938641c8809df', '\xe0d7feb6e6b2cafa9bc797129ee035844a6bade8871a583dc466f9fcde1c405f', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 3, '2026-12-25 18:05:16.499298+00', NULL, '01a2ae60-e941-738d-8fac-cd45b6f807a8', '01a2ae60-e941-738d-8fac-cd45b6f807a8', 'dbc602c8-d0c2-40fb-bbc9-2835a3a50ce7', 'add', 'history', NULL, 'agent', '\xdafbd52f799a8f6fd1fe3a0011674e904d98222f51ad86ad6fca09847487fb2f', '\x0f95b83256f39b8bbcd4cbba6e833415cfcef0c80a7d9d5135bfcc827e1df928', NULL, NULL, '{"role":"tool","content":"Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. ","tool_call_id":"1"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 4, '2026-12-25 18:05:16.499298+00', NULL, '01a2ae60-e941-738d-8fac-cd45b6f807a8', '01a2ae60-e941-738d-8fac-cd45b6f807a8', '368ad999-bbca-4458-8bc4-4ceb541954d2', 'add', 'facts', NULL, 'agent', '\x4c117449e45d7e47d9b2852636d0c5de8232506d727f07e687bf59df62b02ff7', '\x0f95b83256f39b8bbcd4cbba6e833415cfcef0c80a7d9d5135bfcc827e1df928', NULL, NULL, '"Likes trails."');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 5, '2026-12-25 18:05:16.499298+00', NULL, '01a2ae60-e941-738d-8fac-cd45b6f807a8', '01a2ae60-e941-738d-8fac-cd45b6f807a8', '609666e7-35b4-4662-a400-152dd2b8d9cd', 'add', 'history', NULL, 'agent', '\xbb53accfa5e75791fbbd01e023a06918808c94c35c0eda8bf685a56a1e5e759e', '\x0f95b83256f39b8bbcd4cbba6e833415cfcef0c80a7d9d5135bfcc827e1df928', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 6, '2026-12-25 18:05:16.504125+00', NULL, '01a2ae60-e957-748d-95ec-8d6461298502', '01a2ae60-e954-72e6-a6a5-6b105a2872e6', 'f4a50089-9307-4646-ba79-35fec7f72ae1', 'add', 'history', '01a2ae60-e955-76f8-a50f-1e7d3bd894e1', 'agent', '\x1d9bd93cfe14b560ea01e8ada25a557d840fb8b350684c23279553710da13772', '\x53cf52ad56724107768126f9b0f7663b9988e39ff5a30a8b2b810d7b7e153ecb', NULL, NULL, '{"role":"user","content":"Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? "}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 7, '2026-12-25 18:05:16.504125+00', NULL, '01a2ae60-e957-748d-95ec-8d6461298502', '01a2ae60-e954-72e6-a6a5-6b105a2872e6', '9dc066b6-357a-48d3-bf91-8c5b8ffc6a98', 'add', 'history', '01a2ae60-e957-73c1-9e61-6f106d835f13', 'agent', '\x9f161fa05ba1439d145aa6f089261665f3359757151820f7c6dc034e19d812e4', '\x53cf52ad56724107768126f9b0f7663b9988e39ff5a30a8b2b810d7b7e153ecb', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 8, '2026-12-25 18:05:16.50656+00', NULL, '01a2ae60-e954-72e6-a6a5-6b105a2872e6', '01a2ae60-e954-72e6-a6a5-6b105a2872e6', '4347e394-b81a-4c9c-bcfe-86ed3e8ce17b', 'add', 'history', '01a2ae60-e959-7e7b-9e20-25e02010a98a', 'agent', '\x2684666f5a0051ed53f637728d326ae3b198bfc76120b77fad0a85f7c7ed8d99', '\xfae1f4144d847314b2cda80c837a1b0538755147693a955b2baf7b76da2b39cb', NULL, NULL, '{"role":"tool","content":"Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. ","tool_call_id":"1"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 9, '2026-12-25 18:05:16.50656+00', NULL, '01a2ae60-e954-72e6-a6a5-6b105a2872e6', '01a2ae60-e954-72e6-a6a5-6b105a2872e6', '0fa06b37-3e4f-41e8-8222-fbaf8840603b', 'add', 'facts', '01a2ae60-e959-7810-822f-7644ff79fa23', 'agent', '\xce675a410ffdaa4630f89fee69fbc9abe8ed7d81f09df50f16d34f9571d2c942', '\xfae1f4144d847314b2cda80c837a1b0538755147693a955b2baf7b76da2b39cb', NULL, NULL, '"Likes trails."');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 10, '2026-12-25 18:05:16.50656+00', NULL, '01a2ae60-e954-72e6-a6a5-6b105a2872e6', '01a2ae60-e954-72e6-a6a5-6b105a2872e6', '87155bdf-7bc8-4280-8cff-ca4adba1ddff', 'add', 'history', '01a2ae60-e959-7d89-9f5a-509c51eeca02', 'agent', '\xdd7a0c1fc5ef7d523c7022056ab9ccc7a2d2cd3323f6495af1986416be443db5', '\xfae1f4144d847314b2cda80c837a1b0538755147693a955b2baf7b76da2b39cb', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 11, '2026-12-25 18:05:16.511064+00', NULL, '01a2ae60-e95e-7567-b7e6-1568bfc53e67', NULL, '08599c58-7ce5-414c-ad14-c09f7f09047c', 'add', 'history', NULL, 'rival', '\xcf68c353db4ff8e78340747cc100b19b4b853167978909db1eeea01ff4af15f2', NULL, NULL, NULL, '{"role":"user","content":"Won."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 1, '2026-12-25 18:05:16.583925+00', NULL, '01a2ae60-e9a6-75a3-a5c7-9261f6397977', NULL, '14d7271f-8e4c-40b8-a544-19206fc126a3', 'add', 'facts', 'a', NULL, '\x579be0f2cd338c40b836153fec18feb22121b206bfa1a3b4cb3d3c8ff2a95c0d', NULL, NULL, NULL, '"a"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 2, '2026-12-25 18:05:16.583925+00', NULL, '01a2ae60-e9a6-75a3-a5c7-9261f6397977', NULL, 'cd9fe71c-012d-430a-9f1b-0434aef00501', 'add', 'facts', '2@ab5aa970', NULL, '\xdac1b44a9b7f1bbbfb10d3052600f909ab24bf851e80920f03ac7700ec585d97', NULL, NULL, NULL, '"b"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 3, '2026-12-25 18:05:16.583925+00', NULL, '01a2ae60-e9a6-75a3-a5c7-9261f6397977', NULL, 'ce93a9b6-4328-48f9-aecb-1dd176e1056e', 'add', 'scratch', '3@ab5aa970', NULL, '\xb96c0fbdf1eea7d8d6738230673074f5194cd42d7808456623ed07ce367612d0', NULL, NULL, NULL, '"c"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 4, '2026-12-25 18:05:16.583925+00', 1, '01a2ae60-e9a6-75a3-a5c7-9261f6397977', NULL, 'b90e97ec-3978-4212-b231-d07f9a5cb379', 'replace', 'facts', 'a', NULL, '\xb02d386b21ad2519340dfa1a0e0a0761cdb0c3a99fb9f91344b2d74d6dee0d0d', NULL, NULL, NULL, '"A"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'private', 2, '2026-12-25 18:05:16.586224+00', NULL, '01a2ae60-e9a9-7fae-8ece-1029458a0998', NULL, 'ce06896d-0bc5-4b0d-9ed6-54600e0a4555', 'add', 'history', NULL, NULL, '\x32c92198a3cfb0dd14e863cf896d9c0fb7cc382d71bdbe566e6bf45e85e1e358', NULL, NULL, NULL, '{"role":"user","content":"Kept."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'private', 1, '2026-12-25 18:05:16.586224+00', NULL, '01a2ae60-e9a9-7fae-8ece-1029458a0998', NULL, NULL, 'add', 'history', NULL, NULL, '\x48eb2270b60ba4c27c36755957de25ffc1696fcd87e01c52c5a3b78e7d5fde71', NULL, '\xfff6958aa3a35a14762dc8fbcce706ebfee8a515247dcc4b5cdb5a878f1c3e6b', NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'private', 3, '2026-12-25 18:05:16.592406+00', 1, '01a2ae60-e9ab-728f-b241-b52dcdf1d5f2', NULL, '725c9228-98bb-491a-9f81-cf4df17b8072', 'redact', 'history', 'secret', NULL, '\xe2d41a2404800fc3d316f37902b63f1f379302b72fb593065161a265cb9601d0', NULL, NULL, NULL, '[1]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'gone', 1, '2026-12-25 18:05:16.594973+00', NULL, '01a2ae60-e9b1-7c9f-b03d-110475942f67', '01a2ae60-e9b1-7c9f-b03d-110475942f67', NULL, 'add', 'history', NULL, NULL, '\x7653cbd9476136abe404e1d4c9ef9b644bd9e12a04c0cf169ed500bdf8a08fc1', '\x3a560fe63fed411a0c7263c090194269c608db1a74473625f708e4f09374862c', '\x8b60d533cba6ab4dd7abd3c3287dc4ccdfa24e53f06b0a2a4142e6408a23cce6', NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'gone', 2, '2026-12-25 18:05:16.597424+00', NULL, '01a2ae60-e9b4-7817-865d-7e25c79531f4', NULL, 'd9612204-6db1-46c9-b9db-ac8b8014ea85', 'erase', NULL, NULL, NULL, '\x780f25a7c0535a046f8e4526b3288e24dd24334abc6b8399d99c93eb2f0c67d3', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 1, '2026-12-25 18:05:16.606037+00', NULL, '01a2ae60-e9bd-718a-88e5-2ff86591b84b', NULL, '4959bfdd-d3f3-46cf-bc41-fdcfb37a77f4', 'add', 'messages', NULL, NULL, '\x0ca88307bb76684df287e657be37b7ea75cbacf5a42d59b674b103a250b4869f', NULL, NULL, NULL, '{"content":"Hello.","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"91f0a4a0-03ca-4870-a281-95fcccfe936d"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 2, '2026-12-25 18:05:16.606037+00', NULL, '01a2ae60-e9bd-718a-88e5-2ff86591b84b', NULL, '83a50ffe-0604-483b-9f2a-9bcdd1985f9a', 'add', 'checkpoints', NULL, NULL, '\xb6ae3e32e2ffbda6a117e2b855aa2ef287ac1a880e3a31b7b2b0d3e7a1fa139c', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f2008db-d2b9-6e38-bfff-496d5079e5b0","run":null,"since":2,"parent":null,"metadata":{"source":"input","step":-1,"parents":{}},"header":{"v":4,"ts":"2026-12-25T18:05:16.604763+00:00","channel_versions":{"__start__":1},"versions_seen":{"__input__":{}},"updated_channels":["__start__"]},"values":[["__start__",{"messages":[{"@":1}]}]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 3, '2026-12-25 18:05:16.608671+00', NULL, '01a2ae60-e9c0-72ae-8e7c-eb06fcabaa1c', NULL, '0505bb99-3826-4566-8748-a4411470ab3a', 'add', 'writes', NULL, NULL, '\x038a11af2f6e19df795800bdab64f1c92969f58746b618faeb3a41db5860b294', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f2008db-d2b9-6e38-bfff-496d5079e5b0","run":null,"since":2,"task":"bbec20bb-3edb-c517-2484-6b5bfe180bd0","path":"~__pregel_pull, __start__","writes":[[0,"messages",[{"@":1}]],[1,"branch:to:model",null]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 4, '2026-12-25 18:05:16.608671+00', NULL, '01a2ae60-e9c0-72ae-8e7c-eb06fcabaa1c', NULL, '5be0ed90-b9f9-4137-a281-7cef93db66c9', 'add', 'checkpoints', NULL, NULL, '\x55ddf4033d4c9ecdb7d95807d102a5e01a899d38cdb5b83acb281f61a36a5d5f', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f2008db-d2bf-6f39-8000-8cce6eb4b391","run":null,"since":4,"parent":"1f2008db-d2b9-6e38-bfff-496d5079e5b0","metadata":{"source":"loop","step":0,"parents":{}},"header":{"v":4,"ts":"2026-12-25T18:05:16.607246+00:00","channel_versions":{"__start__":2,"messages":2,"branch:to:model":2},"versions_seen":{"__input__":{},"__start__":{"__start__":1}},"updated_channels":["branch:to:model","messages"]},"values":[["messages",[{"@":1}]],["branch:to:model",null]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 5, '2026-12-25 18:05:16.608671+00', NULL, '01a2ae60-e9c0-72ae-8e7c-eb06fcabaa1c', NULL, '5f12cecc-dc02-485f-913a-180a5af749cb', 'add', 'messages', NULL, NULL, '\x6655ae05bfea6aca19502f61c5e9e173dc95ea8ace5ca8ac5f88095c295c2e39', NULL, NULL, NULL, '{"content":"Hi.","additional_kwargs":{},"response_metadata":{},"type":"ai","name":null,"id":"ac7ec26d-4981-46d3-af2c-c558c5e8de90","tool_calls":[],"invalid_tool_calls":[],"usage_metadata":null}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 6, '2026-12-25 18:05:16.608671+00', NULL, '01a2ae60-e9c0-72ae-8e7c-eb06fcabaa1c', NULL, '5df144fc-697c-46e7-9d0d-d2d8702134de', 'add', 'writes', NULL, NULL, '\xce37af0886551bca9bc01d6b8b34ec79959b8ef5dfe2953cac41512ff732d970', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f2008db-d2bf-6f39-8000-8cce6eb4b391","run":null,"since":4,"task":"fb7745bf-8037-5bed-f6ef-a6c686cbfa45","path":"~__pregel_pull, model","writes":[[0,"messages",[{"@":5}]]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 7, '2026-12-25 18:05:16.609726+00', NULL, '01a2ae60-e9c1-74ae-b8c1-3e9e9ec82ef4', NULL, '553e9108-4baf-4e42-92a6-e1ae19a55b98', 'add', 'checkpoints', NULL, NULL, '\xac0834c234a6ad8ecc4290c25dc0420694ba86849dbc5296b101d95325e21fb4', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f2008db-d2c3-69a7-8001-a3d0ed18d832","run":null,"since":7,"parent":"1f2008db-d2bf-6f39-8000-8cce6eb4b391","metadata":{"source":"loop","step":1,"parents":{}},"header":{"v":4,"ts":"2026-12-25T18:05:16.608748+00:00","channel_versions":{"__start__":2,"messages":3,"branch:to:model":3},"versions_seen":{"__input__":{},"__start__":{"__start__":1},"model":{"branch:to:model":2}},"updated_channels":["messages"]},"values":[["messages",[{"@":1},{"@":5}]]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'openai-agents/1', 1, '2026-12-25 18:05:16.611305+00', NULL, '01a2ae60-e9c2-761d-a35a-11eaf3d941ce', NULL, '9ea5d2e5-7455-44d8-85c7-a767e76615e9', 'add', 'history', NULL, NULL, '\xd8f91425df43d2bb46a346c4a856fc3d61510fa10abb9476e79e8a4298db3498', NULL, NULL, NULL, '{"role":"user","content":"One."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'openai-agents/1', 2, '2026-12-25 18:05:16.611305+00', NULL, '01a2ae60-e9c2-761d-a35a-11eaf3d941ce', NULL, '7cd3e3ee-f1f4-4bb4-9944-f1f2fb67f91c', 'add', 'history', NULL, NULL, '\xd57bcff480340867b9c70ce21af017d00040689deaacde33d7a2db2dad36c37e', NULL, NULL, NULL, '{"role":"user","content":"Two."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'openai-agents/1', 3, '2026-12-25 18:05:16.614044+00', 2, '01a2ae60-e9c5-7c86-bcf6-7e60805b22be', NULL, 'e96bbdb1-fa81-41ea-be99-4bc531facadd', 'remove', 'history', '2@5bca6cc0', NULL, '\xc2835230956e9f90fe86548ef3726eb7a9c99ad07f236de230c71ca809866b26', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 1, '2026-12-25 18:05:16.679678+00', NULL, '01a2ae60-ea06-789c-8f4f-d154314e7085', NULL, '30c96edb-37f4-4c0d-a116-91652b1a828c', 'add', 'history', '01a2ae60-e9c6-7033-a9a4-54cb19124f1f', NULL, '\x9267eaeb7a327f9aac662849c5b98deaf0f6e2d0ba4608603c5890197bcc22cd', NULL, NULL, NULL, '{"parts":[{"content":"Hello.","timestamp":"2026-12-25T18:05:16.614618Z","part_kind":"user-prompt"}],"timestamp":null,"instructions":null,"kind":"request","run_id":null,"conversation_id":null,"metadata":null,"state":"complete"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 2, '2026-12-25 18:05:16.679678+00', NULL, '01a2ae60-ea06-789c-8f4f-d154314e7085', NULL, '65b50209-71d4-4922-93e0-96122ed313bb', 'add', 'chains', NULL, NULL, '\x11d62eb1b065f7682e48e69eecf1bd2aaf4b4b1fe53943482fcf34e58f40eb12', NULL, NULL, NULL, '[null,"01a2ae60-e9c6-7033-a9a4-54cb19124f1f"]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 3, '2026-12-25 18:05:16.679678+00', NULL, '01a2ae60-ea06-789c-8f4f-d154314e7085', NULL, '79d5384f-89cc-4f80-8519-839feb8ff074', 'put', NULL, 'record', NULL, '\x88cf5a70c0e54b32b0270458d4447bc69812a9426927017296ce4f17905406a1', NULL, NULL, NULL, '{"updated_at":"2026-12-25T18:05:16.615024+00:00","conversation_id":"1","head_id":"01a2ae60-e9c6-7033-a9a4-54cb19124f1f","usage":{"input_tokens":0,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":0,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null,"requests":0,"tool_calls":0},"deferred_tool_requests":null,"scope":null,"forked_from":null,"forked_at":null,"branches":[],"revision":"01a2ae60-e9c7-7234-8bf0-648d9023cd18","format_version":1}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 4, '2026-12-25 18:05:16.679678+00', NULL, '01a2ae60-ea06-789c-8f4f-d154314e7085', NULL, 'b1357cb4-3ec4-407e-bc07-88766c8376e8', 'put', NULL, 'details', NULL, '\xf1af60700c63d015b24ec2d48641eadae2c27288699810ed9226c8d2b4dab104', NULL, NULL, NULL, '{"title":null,"metadata":null}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 1, '2026-12-25 18:05:16.688303+00', NULL, '01a2ae60-ea09-7c29-842b-ddf4d20b69c5', '01a2ae60-ea09-7c29-842b-ddf4d20b69c5', '4105e4ed-7770-405a-a3d5-9117a5222e0b', 'add', 'history', NULL, NULL, '\xae0264456261f47e51069eacf0449563804185b5717ca59c0d6e3eee2d9878bf', '\x6db500648b5174a3de205b6c951d1d00992544c8ac74729fbdaf6eeb85d1ca1a', NULL, NULL, '{"role":"user","content":"Question 0"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 2, '2026-12-25 18:05:16.688303+00', NULL, '01a2ae60-ea09-7c29-842b-ddf4d20b69c5', '01a2ae60-ea09-7c29-842b-ddf4d20b69c5', '2e9554e3-82a3-404d-b983-5db0c1440c11', 'add', 'history', NULL, NULL, '\x909658b7bd21fe4438a4eb8d143ae7b3981c18e12aa217889acb472847afc025', '\x6db500648b5174a3de205b6c951d1d00992544c8ac74729fbdaf6eeb85d1ca1a', NULL, NULL, '{"role":"assistant","content":"Trail shoes. \u0000"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 3, '2026-12-25 18:05:16.692718+00', NULL, '01a2ae60-ea11-7ecd-ad28-7a4c1e831407', '01a2ae60-ea11-7ecd-ad28-7a4c1e831407', '9da1b010-ca53-47a9-8e75-a92026a4075b', 'add', 'history', NULL, NULL, '\x076e92c7cf9c52e97a2f4e5b687b1b4a5e9cacd896fc4430b70ba7615656e3fd', '\x84fbfc050a72d44586f046f2154fca8c1ea5ed369427d4fde23918056600ca6d', NULL, NULL, '{"role":"user","content":"Question 1"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 4, '2026-12-25 18:05:16.692718+00', NULL, '01a2ae60-ea11-7ecd-ad28-7a4c1e831407', '01a2ae60-ea11-7ecd-ad28-7a4c1e831407', '5e0646b5-2609-4975-8708-f98457cfee7e', 'add', 'history', NULL, NULL, '\x078d9c035d9dcff2af438f3fb8cc3411c16439baf1f907d40990d8c46ad9c33e', '\x84fbfc050a72d44586f046f2154fca8c1ea5ed369427d4fde23918056600ca6d', NULL, NULL, '{"role":"assistant","content":"Trail shoes. \u0000"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 5, '2026-12-25 18:05:16.697055+00', NULL, '01a2ae60-ea15-7145-badc-aec14d64ecc5', '01a2ae60-ea15-7145-badc-aec14d64ecc5', '1de32f29-824c-4fd6-8d9f-d055e32b56f1', 'add', 'history', NULL, NULL, '\x8b12db2793745c5610af4b5d8b473699dac2dc7b64ba4aa357e0881d07720a4a', '\xeb5c865f7fbd3172d1eab736df873729ca63b03921bf9a549d45784db16c6bb6', NULL, NULL, '{"role":"user","content":"Question 2"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 6, '2026-12-25 18:05:16.697055+00', NULL, '01a2ae60-ea15-7145-badc-aec14d64ecc5', '01a2ae60-ea15-7145-badc-aec14d64ecc5', '68cb25e0-804c-4990-9a6e-1abaefdaad5d', 'add', 'history', NULL, NULL, '\x35da75a3bfbe24fc98bcbacc02e29d20398f89186ba71cee787321ec16acaacc', '\xeb5c865f7fbd3172d1eab736df873729ca63b03921bf9a549d45784db16c6bb6', NULL, NULL, '{"role":"assistant","content":"Trail shoes. \u0000"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'erased-calls', 1, '2026-12-25 18:05:16.715866+00', NULL, '01a2ae60-ea2a-7dcd-835f-2ed0b229b1d3', NULL, '9b9891ce-882f-403a-85c5-6a000393176e', 'erase', NULL, NULL, NULL, '\x37e3927fd12bcc5ef7b8ae9e63cb595c9c56757d621565f8d58d7e52dd0dfa36', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'memory/users/7/items', 1, '2026-12-25 18:05:16.717931+00', NULL, '01a2ae60-ea2d-7a67-a13f-7bc90aed9400', NULL, '8645331f-5808-4608-939c-4cfa1cc7fc4e', 'add', 'memories', 'key:size', NULL, '\xb23e8156876d15f6c24c28e4d2005595e4c6b1e43f32561c89623b2bd83a4062', NULL, NULL, NULL, '{"created":1798221916.717379,"updated":1798221916.717379,"ttl":null,"index":null,"texts":1,"@search":{"eu":42,"note":"Wide feet."}}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/app', 1, '2026-12-25 18:05:16.720201+00', NULL, '01a2ae60-ea2f-73b3-92f2-6957e88ed6aa', NULL, '1b1669b6-50a2-4806-8510-9c7836ae699b', 'put', NULL, 'state/app:open', NULL, '\x74952a472a45265047ff69ef57ac1a87fbc0e2cc5177a64ec534015559bd2731', NULL, NULL, NULL, 'true');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/sessions/7/1', 1, '2026-12-25 18:05:16.720201+00', NULL, '01a2ae60-ea2f-73b3-92f2-6957e88ed6aa', NULL, '3eb48bb3-a379-4982-924e-c50fa1f87bfe', 'put', NULL, 'state/cart', NULL, '\xf298c89bce0389dd9106191ce0f29be6a43da61cc2ee346fbd1ff0ca4807f1ba', NULL, NULL, NULL, '[]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/sessions/7/1', 2, '2026-12-25 18:05:16.720201+00', NULL, '01a2ae60-ea2f-73b3-92f2-6957e88ed6aa', NULL, '64c8ce90-c5f7-44f8-ae9b-b48d37bf2e59', 'put', NULL, 'session', NULL, '\xc7c2aa4e72c11326adc15b1e176e65b5cedfbef6fec22e46d1587f170a2cf652', NULL, NULL, NULL, '{"user_id":"7","id":"1","created_at":1798221916.7190456}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/sessions/7/1', 3, '2026-12-25 18:05:16.726301+00', NULL, '01a2ae60-ea35-7a91-9ef5-4899642881ca', NULL, 'abaf3164-c4ba-42e7-85b3-c1e4dc34f560', 'add', 'history', NULL, NULL, '\x6bd16cc38932207034c1550b391565dcc6f2bdaefde273f40c0a217be6d736d2', NULL, NULL, NULL, '{"content":{"parts":[{"text":"Hello."}],"role":"user"},"id":"06b45484-04e7-4724-8a87-3da41023077b","invocation_id":"","author":"user","actions":{"state_delta":{"user:visits":1},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798221916.7254663}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/users/7', 1, '2026-12-25 18:05:16.726301+00', NULL, '01a2ae60-ea35-7a91-9ef5-4899642881ca', NULL, '774f6002-3177-4d89-b151-1d873eeaf3b7', 'put', NULL, 'state/user:visits', NULL, '\xc7a4869fea6069c07bad9c6e78737db67334089e85ad9ce547fb3800003e4bd9', NULL, NULL, NULL, '1');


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

INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'chat', NULL, '2026-12-25 18:05:16.50656+00', '2026-12-25 18:05:26.501395+00', '00:00:00.006398', false, 2, 1, 'ff4be985-8a1e-435f-9161-9672cf091535', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'gone', NULL, '2026-12-25 18:05:16.594973+00', '2026-12-25 18:05:26.593813+00', '00:00:00.00058', false, 2, 1, '57976047-8602-4d3d-aca4-2a333c891e5a', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'requests', NULL, '2026-12-25 18:05:16.697055+00', '2026-12-25 18:05:26.694199+00', '00:00:00.003003', false, 2, 1, '6e8cc5b9-6410-49cb-8917-82f6c5232302', true, '{}', NULL, 'request-2');
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'recorded', NULL, '2026-12-25 18:05:16.705254+00', '2026-12-25 18:05:26.703065+00', '00:00:00.002056', false, 2, 1, '008ba1da-4b80-4761-84a0-c32ddc052875', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'unfinished', NULL, '2026-12-25 18:05:16.709587+00', '2026-12-25 18:05:26.706273+00', '00:00:00.001657', false, 2, 1, '63fc2a8f-f843-431c-982c-dac1ecf51943', true, '{}', NULL, 'unfinished');
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'erased-calls', NULL, '2026-12-25 18:05:16.713278+00', '2026-12-25 18:05:26.710554+00', '00:00:00.001362', false, 2, 1, '80281f85-3401-4b54-8e6d-fd238efe4c32', true, '{}', NULL, 'erased-calls');


--
-- Data for Name: outlines; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Data for Name: pollers; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Data for Name: search_entries; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'notes', 'facts', 2, 10, 0, '2026-12-25 18:05:16.472253+00', '''/9ba669bf310987d7'' ''ab'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 1, 1, 0, '2026-12-25 18:05:16.49396+00', '''/9ba669bf310987d7'' ''pair'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60 ''which'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 2, 2, 0, '2026-12-25 18:05:16.49396+00', '''/9ba669bf310987d7'' ''1'':3 ''a'':2 ''find'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 3, 3, 0, '2026-12-25 18:05:16.499298+00', '''/9ba669bf310987d7'' ''shoe'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60,62,64,66,68,70,72,74,76,78,80 ''trail'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59,61,63,65,67,69,71,73,75,77,79');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'facts', 4, 4, 0, '2026-12-25 18:05:16.499298+00', '''/9ba669bf310987d7'' ''like'':1 ''trail'':2');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 5, 5, 0, '2026-12-25 18:05:16.499298+00', '''/9ba669bf310987d7'' ''1'':3 ''a'':2 ''find'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 6, 6, 0, '2026-12-25 18:05:16.504125+00', '''/9ba669bf310987d7'' ''pair'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60 ''which'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 7, 7, 0, '2026-12-25 18:05:16.504125+00', '''/9ba669bf310987d7'' ''1'':3 ''a'':2 ''find'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 8, 8, 0, '2026-12-25 18:05:16.50656+00', '''/9ba669bf310987d7'' ''shoe'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60,62,64,66,68,70,72,74,76,78,80 ''trail'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59,61,63,65,67,69,71,73,75,77,79');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'facts', 9, 9, 0, '2026-12-25 18:05:16.50656+00', '''/9ba669bf310987d7'' ''like'':1 ''trail'':2');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 10, 10, 0, '2026-12-25 18:05:16.50656+00', '''/9ba669bf310987d7'' ''1'':3 ''a'':2 ''find'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'chat', 'history', 11, 11, 0, '2026-12-25 18:05:16.511064+00', '''/9ba669bf310987d7'' ''won'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'notes-fork', 'facts', 2, 2, 0, '2026-12-25 18:05:16.583925+00', '''/9ba669bf310987d7'' ''b'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'notes-fork', 'scratch', 3, 3, 0, '2026-12-25 18:05:16.583925+00', '''/9ba669bf310987d7'' ''c'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'notes-fork', 'facts', 1, 4, 0, '2026-12-25 18:05:16.583925+00', '''/9ba669bf310987d7'' ''a'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'private', 'history', 2, 2, 0, '2026-12-25 18:05:16.586224+00', '''/9ba669bf310987d7'' ''kept'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'langgraph/1', 'messages', 1, 1, 0, '2026-12-25 18:05:16.606037+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''hello'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'langgraph/1', 'checkpoints', 2, 2, 0, '2026-12-25 18:05:16.606037+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''00'':17,18 ''05'':14 ''1'':1,9,19,22 ''12'':12 ''16'':15 ''1f2008db'':2 ''2'':7 ''2026'':11 ''25t18'':13 ''4'':10 ''496d5079e5b0'':6 ''604763'':16 ''6e38'':4 ''bfff'':5 ''d2b9'':3 ''input'':8 ''start'':20,21');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'langgraph/1', 'writes', 3, 3, 0, '2026-12-25 18:05:16.608671+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''0'':16 ''1'':1,18,19 ''1f2008db'':2 ''2'':7 ''2484'':11 ''3edb'':9 ''496d5079e5b0'':6 ''6b5bfe180bd0'':12 ''6e38'':4 ''bbec20bb'':8 ''bfff'':5 ''branch'':20 ''c517'':10 ''d2b9'':3 ''messag'':17 ''model'':22 ''pregel'':13 ''pull'':14 ''start'':15 ''to'':21');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'langgraph/1', 'checkpoints', 4, 4, 0, '2026-12-25 18:05:16.608671+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''0'':14 ''00'':22,23 ''05'':19 ''1'':1,27,33 ''12'':17 ''16'':20 ''1f2008db'':2,8 ''2'':24,25,26 ''2026'':16 ''25t18'':18 ''4'':7,15 ''496d5079e5b0'':12 ''607246'':21 ''6e38'':10 ''6f39'':4 ''8000'':5 ''8cce6eb4b391'':6 ''bfff'':11 ''branch'':28,34 ''d2b9'':9 ''d2bf'':3 ''loop'':13 ''messag'':31,32 ''model'':30,36 ''to'':29,35');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'langgraph/1', 'messages', 5, 5, 0, '2026-12-25 18:05:16.608671+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''hi'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'langgraph/1', 'writes', 6, 6, 0, '2026-12-25 18:05:16.608671+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''0'':16 ''1'':1 ''1f2008db'':2 ''4'':7 ''5'':18 ''5bed'':10 ''6f39'':4 ''8000'':5 ''8037'':9 ''8cce6eb4b391'':6 ''a6c686cbfa45'':12 ''d2bf'':3 ''f6ef'':11 ''fb7745bf'':8 ''messag'':17 ''model'':15 ''pregel'':13 ''pull'':14');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'langgraph/1', 'checkpoints', 7, 7, 0, '2026-12-25 18:05:16.609726+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''00'':22,23 ''05'':19 ''1'':1,14,27,31 ''12'':17 ''16'':20 ''1f2008db'':2,8 ''2'':24,28 ''2026'':16 ''25t18'':18 ''3'':25,26 ''4'':15 ''5'':32 ''608748'':21 ''69a7'':4 ''6f39'':10 ''7'':7 ''8000'':11 ''8001'':5 ''8cce6eb4b391'':12 ''a3d0ed18d832'':6 ''d2bf'':9 ''d2c3'':3 ''loop'':13 ''messag'':29,30');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'openai-agents/1', 'history', 1, 1, 0, '2026-12-25 18:05:16.611305+00', '''/9ba669bf310987d7'' ''/f9cecfaa9fed0834'' ''one'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'pydantic-ai/conversations/1', 'history', 1, 1, 0, '2026-12-25 18:05:16.679678+00', '''/5c04b25c87689ffe'' ''/9ba669bf310987d7'' ''/df532fd393649b7a'' ''hello'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'pydantic-ai/conversations/1', 'chains', 2, 2, 0, '2026-12-25 18:05:16.679678+00', '''/5c04b25c87689ffe'' ''/9ba669bf310987d7'' ''/df532fd393649b7a'' ''01a2ae60'':1 ''54cb19124f1f'':5 ''7033'':3 ''a9a4'':4 ''e9c6'':2');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'requests', 'history', 1, 1, 0, '2026-12-25 18:05:16.688303+00', '''/9ba669bf310987d7'' ''0'':2 ''question'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'requests', 'history', 2, 2, 0, '2026-12-25 18:05:16.688303+00', '''/9ba669bf310987d7'' ''shoe'':2 ''trail'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'requests', 'history', 3, 3, 0, '2026-12-25 18:05:16.692718+00', '''/9ba669bf310987d7'' ''1'':2 ''question'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'requests', 'history', 4, 4, 0, '2026-12-25 18:05:16.692718+00', '''/9ba669bf310987d7'' ''shoe'':2 ''trail'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'requests', 'history', 5, 5, 0, '2026-12-25 18:05:16.697055+00', '''/9ba669bf310987d7'' ''2'':2 ''question'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'requests', 'history', 6, 6, 0, '2026-12-25 18:05:16.697055+00', '''/9ba669bf310987d7'' ''shoe'':2 ''trail'':1');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'memory/users/7/items', 'memories', 1, 1, 0, '2026-12-25 18:05:16.717931+00', '''/2ac492e1b02c72eb'' ''/83d3c1df8f630eb9'' ''/90ebf276392a7b66'' ''/9ba669bf310987d7'' ''42'':1 ''feet'':3 ''wide'':2');
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words) VALUES ('default', 'google-adk/shop/sessions/7/1', 'history', 3, 3, 0, '2026-12-25 18:05:16.726301+00', '''/3c0998ea66c474a0'' ''/70bab90de18220c1'' ''/98aadfb9785ff974'' ''/9ba669bf310987d7'' ''/f3137a5fd024337e'' ''04e7'':3 ''06b45484'':2 ''1'':8 ''1798221916'':9 ''3da41023077b'':6 ''4724'':4 ''7254663'':10 ''8a87'':5 ''hello'':1 ''user'':7');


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

INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'user/7', 1, '\x24f869137952bbc266774b58440f9edb543e82654abe8022a3c99aa9daec4b7c', '2026-12-25 18:05:16.464004+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'notes', 10, '\x900f8fd495637ed20a245626e7fde7e3a345cb37f1549c7cec4d3549efaaf1cc', '2026-12-25 18:05:16.472253+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'sku/1', 1, '\xf572a477eb9f46febd6abf692d768fba0f54b9dc1c945d175d59b2ac767ac8c5', '2026-12-25 18:05:16.474212+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'sku/2', 1, '\x1e968d547c64532521326b2a86c3036af587e9857ff15997a62c540a0992acd8', '2026-12-25 18:05:16.474212+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'chat', 11, '\xcf68c353db4ff8e78340747cc100b19b4b853167978909db1eeea01ff4af15f2', '2026-12-25 18:05:16.511064+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'notes-fork', 4, '\xb02d386b21ad2519340dfa1a0e0a0761cdb0c3a99fb9f91344b2d74d6dee0d0d', '2026-12-25 18:05:16.583925+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'private', 3, '\xe2d41a2404800fc3d316f37902b63f1f379302b72fb593065161a265cb9601d0', '2026-12-25 18:05:16.592406+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'gone', 2, '\x780f25a7c0535a046f8e4526b3288e24dd24334abc6b8399d99c93eb2f0c67d3', '2026-12-25 18:05:16.597424+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'langgraph/1', 7, '\xac0834c234a6ad8ecc4290c25dc0420694ba86849dbc5296b101d95325e21fb4', '2026-12-25 18:05:16.609726+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'openai-agents/1', 3, '\xc2835230956e9f90fe86548ef3726eb7a9c99ad07f236de230c71ca809866b26', '2026-12-25 18:05:16.614044+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'pydantic-ai/conversations/1', 4, '\xf1af60700c63d015b24ec2d48641eadae2c27288699810ed9226c8d2b4dab104', '2026-12-25 18:05:16.679678+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'requests', 6, '\x35da75a3bfbe24fc98bcbacc02e29d20398f89186ba71cee787321ec16acaacc', '2026-12-25 18:05:16.697055+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'recorded', 0, NULL, NULL);
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'unfinished', 0, NULL, NULL);
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'erased-calls', 1, '\x37e3927fd12bcc5ef7b8ae9e63cb595c9c56757d621565f8d58d7e52dd0dfa36', '2026-12-25 18:05:16.715866+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'memory/users/7/items', 1, '\xb23e8156876d15f6c24c28e4d2005595e4c6b1e43f32561c89623b2bd83a4062', '2026-12-25 18:05:16.717931+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'google-adk/shop/app', 1, '\x74952a472a45265047ff69ef57ac1a87fbc0e2cc5177a64ec534015559bd2731', '2026-12-25 18:05:16.720201+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'google-adk/shop/sessions/7/1', 3, '\x6bd16cc38932207034c1550b391565dcc6f2bdaefde273f40c0a217be6d736d2', '2026-12-25 18:05:16.726301+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'google-adk/shop/users/7', 1, '\xc7a4869fea6069c07bad9c6e78737db67334089e85ad9ce547fb3800003e4bd9', '2026-12-25 18:05:16.726301+00');


--
-- Data for Name: subscriptions; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.subscriptions (tenant, name, prefix, "position", batch_end, attempts, holder, expires_at) VALUES ('default', 'projection', 'requests', 60, NULL, 0, '01a2ae60-ea37-7a41-82a9-b0e522413dae', NULL);


--
-- Data for Name: texts; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9', '["nothing"]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46', '{"zeta":{"zeta":1e+22,"alpha":18446744073709551616,"odd":"\u0000 \ud83d\ude00 \ud800 é😀"}} ');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802', '"You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. "');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x1ba13be6c8371877ab654e003420091d1b6a60e398ad29d1e945ad70a49d3278', '[[7,8],{"close":7,"id":"1","form":"tool"},{"background":true},[8,9]]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xaa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6', '"rain"');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xca297deffa12a84a3fa6db1d474b4096a8520d6acde8424c504b746e5f0e1b18', '{"salt":"85426851da85536088659e6cff1764d2","shown":[["source","weather",["rain"]]]}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979', '[{"type":"function","function":{"name":"find","description":"Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. "}}]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0', '"Be brief."');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\x171c20b1e64ef03bab36d3578222225dd4980d229efafd6f2c827f07b89b0ba7', '{"salt":"393d02c9cdb63d1ba332e28d6538e56e","shown":[["source","weather",["sun"]]]}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xcdcd049da0733f89f53cccb12ce5cba8eb0444ad2f1c8efc7712254b9b8c576a', '"sun"');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\x3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b', '{"role":"user","content":"Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. "}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\x5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73', '{"role":"assistant","content":"Noted."}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979', '[{"type":"function","function":{"name":"find","description":"Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. "}}]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\x33a69f5c50f0673ee9b11320834f620b10337a5f6a41473c022f8926f698f730', '{"role":"user","content":"Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. "}');


--
-- Data for Name: turn_streams; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/1', '01a2ae60-e941-738d-8fac-cd45b6f807a8');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/2', '01a2ae60-e941-738d-8fac-cd45b6f807a8');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'user/7', '01a2ae60-e941-738d-8fac-cd45b6f807a8');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/1', '01a2ae60-e954-72e6-a6a5-6b105a2872e6');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/2', '01a2ae60-e954-72e6-a6a5-6b105a2872e6');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'user/7', '01a2ae60-e954-72e6-a6a5-6b105a2872e6');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/1', '01a2ae60-e95c-7648-8e67-3ad54aad9724');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'sku/2', '01a2ae60-e95c-7648-8e67-3ad54aad9724');
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id) VALUES ('default', 'user/7', '01a2ae60-e95c-7648-8e67-3ad54aad9724');


--
-- Data for Name: turns; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ae60-e941-738d-8fac-cd45b6f807a8', 0, '2026-12-25 18:05:16.486018+00', '2026-12-25 18:05:16.49396+00', '055ec6e9-acc3-4a14-9447-47a75f8d27ae', 'chat', 'saved', 'queue', 'agent', 'run', '{"reads":{"chat":0,"user/7":1,"sku/1":1,"sku/2":1},"steps":1}', '\xe0d7feb6e6b2cafa9bc797129ee035844a6bade8871a583dc466f9fcde1c405f', NULL, '{"\\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","\\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46","\\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802"}', '{"steps":[{"version":1,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"messages":[{"background":true},[0,1]],"tokens":[68,73,97]}]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ae60-e941-738d-8fac-cd45b6f807a8', 1, '2026-12-25 18:05:16.486018+00', '2026-12-25 18:05:16.499298+00', '8a6f3188-284c-4d82-88de-4171644b5a17', 'chat', 'committed', 'queue', 'agent', 'run', '{"reads":{"chat":0,"user/7":1,"sku/1":1,"sku/2":1},"steps":2}', '\x0f95b83256f39b8bbcd4cbba6e833415cfcef0c80a7d9d5135bfcc827e1df928', NULL, NULL, '{"steps":[{"version":4,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"messages":[{"background":true},[0,2],{"shorten":[2,3],"to":74}],"tokens":[68,86,97,35,40]}],"first":1,"result":{"sold":1}}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ae60-e954-72e6-a6a5-6b105a2872e6', 0, '2026-12-25 18:05:16.501481+00', '2026-12-25 18:05:16.504125+00', '59a712cb-cd1a-4e45-a5a6-e864c25ce041', 'chat', 'saved', 'queue', 'agent', 'turn:01a2ae60-e954-72e6-a6a5-6b105a2872e6', '{"reads":{"chat":5,"user/7":1,"sku/1":1,"sku/2":1},"steps":1}', '\x53cf52ad56724107768126f9b0f7663b9988e39ff5a30a8b2b810d7b7e153ecb', NULL, '{"\\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","\\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46","\\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802"}', '{"steps":[{"version":6,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"dropped":[[0,4]],"messages":[{"background":true},[4,5]],"tokens":[68,86,97]}],"unstored":[[6,"add","history","01a2ae60-e955-76f8-a50f-1e7d3bd894e1",null,"{\"role\":\"user\",\"content\":\"Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? \"}"]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ae60-e954-72e6-a6a5-6b105a2872e6', 1, '2026-12-25 18:05:16.501481+00', '2026-12-25 18:05:16.50656+00', '1ff90cd4-45e0-4e20-baf2-621d2cd52cd4', 'chat', 'committed', 'queue', 'agent', NULL, '{"reads":{"chat":5,"user/7":1,"sku/1":1,"sku/2":1},"stale_ok":["chat"],"steps":2}', '\xfae1f4144d847314b2cda80c837a1b0538755147693a955b2baf7b76da2b39cb', NULL, NULL, '{"steps":[{"version":9,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"dropped":[[0,4]],"messages":[{"background":true},[4,6],{"shorten":[6,7],"to":74}],"tokens":[68,90,97,35,40]}],"first":1,"unstored":[[7,"add","history","01a2ae60-e957-73c1-9e61-6f106d835f13",null,"{\"role\":\"assistant\",\"content\":null,\"tool_calls\":[{\"id\":\"1\",\"type\":\"function\",\"function\":{\"name\":\"find\",\"arguments\":\"{ \\\"a\\\":1}\"}}]}"],[8,"add","history","01a2ae60-e959-7e7b-9e20-25e02010a98a",null,"{\"role\":\"tool\",\"content\":\"Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. \",\"tool_call_id\":\"1\"}"],[9,"add","facts","01a2ae60-e959-7810-822f-7644ff79fa23",null,"\"Likes trails.\""]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ae60-e95c-7648-8e67-3ad54aad9724', 0, '2026-12-25 18:05:16.508501+00', '2026-12-25 18:05:16.513657+00', '2d42b795-9110-432b-b551-97036e8f36fb', 'chat', 'conflict', 'optimistic', 'agent', NULL, '{"reads":{"chat":10,"user/7":1,"sku/1":1,"sku/2":1},"steps":1,"error":"Conflict","conflict":{"stream":"chat","expected":10,"actual":11,"actor":"rival","turn_id":null}}', '\xa7f03d05d819940095a21d1be848e7ef2d77918708cbc9891fe12a68b31aeb0d', NULL, '{"\\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","\\x1ba13be6c8371877ab654e003420091d1b6a60e398ad29d1e945ad70a49d3278","\\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46","\\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802"}', '{"steps":[{"version":11,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"dropped":[[0,4]],"messages":[[4,6],{"shorten":[6,7],"to":74},"1ba13be6c8371877ab654e003420091d1b6a60e398ad29d1e945ad70a49d3278"],"tokens":[68,97,35,40,35,34,90,9]}],"unstored":[[11,"add","history",null,null,"{\"role\":\"user\",\"content\":\"Lost.\"}"]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ae60-e962-7965-b50c-5cabb295432c', 0, '2026-12-25 18:05:16.515843+00', '2026-12-25 18:05:16.517824+00', '49ac0d52-9d97-4a81-bfd9-127581f88128', 'sku/1', 'refused', 'lock', NULL, NULL, '{"reads":{"sku/1":1},"steps":0,"error":"BoundExceeded"}', '\x29e5d780be4e75a6ea185613f89110d78cbbcafcf82ce588dd799154b4526551', NULL, NULL, '{"bound":{"stream":"sku/1","name":"stock","count":300,"by":-400,"minimum":0,"maximum":null}}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ae60-e9b1-7c9f-b03d-110475942f67', 0, '2026-12-25 18:05:16.593891+00', '2026-12-25 18:05:16.594973+00', NULL, 'gone', 'committed', 'queue', NULL, NULL, '{"reads":{"gone":0},"steps":1}', '\x3a560fe63fed411a0c7263c090194269c608db1a74473625f708e4f09374862c', '\xa0c8d3d0f9dc3c168caabe6608a1964624ead6cf6d0e0c0c94966c2fae9158f9', NULL, NULL);
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ae60-ea09-7c29-842b-ddf4d20b69c5', 0, '2026-12-25 18:05:16.682133+00', '2026-12-25 18:05:16.688303+00', '9331c3ff-4d45-4d7c-a050-4038d426f6fa', 'requests', 'committed', 'queue', NULL, 'request-0', '{"reads":{"requests":0},"calls":[{"name":"model","reused":false}],"steps":1,"usage":[{"step":0,"model":"small","input_tokens":70,"output_tokens":4,"finish_reason":"stop"}]}', '\x6db500648b5174a3de205b6c951d1d00992544c8ac74729fbdaf6eeb85d1ca1a', NULL, '{"\\xaa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6","\\xca297deffa12a84a3fa6db1d474b4096a8520d6acde8424c504b746e5f0e1b18","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","\\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0"}', '{"steps":[{"version":1,"instructions":"fecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0","sources":[["weather","aa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6"]],"request":{"model":["small"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","temperature":[0.5]},"request_tokens":145,"messages":[{"kept":"ca297deffa12a84a3fa6db1d474b4096a8520d6acde8424c504b746e5f0e1b18"},[0,1]]}],"notes":[{"kept":"ca297deffa12a84a3fa6db1d474b4096a8520d6acde8424c504b746e5f0e1b18","before":"1@ec72420d"}]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ae60-ea11-7ecd-ad28-7a4c1e831407', 0, '2026-12-25 18:05:16.689717+00', '2026-12-25 18:05:16.692718+00', 'b309b0bd-a563-4ac2-9055-c265332725de', 'requests', 'committed', 'queue', NULL, 'request-1', '{"reads":{"requests":2},"calls":[{"name":"model","reused":false}],"steps":1,"usage":[{"step":0,"model":"small","input_tokens":70,"output_tokens":4,"finish_reason":"stop"}]}', '\x84fbfc050a72d44586f046f2154fca8c1ea5ed369427d4fde23918056600ca6d', NULL, '{"\\xaa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","\\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0"}', '{"steps":[{"version":3,"instructions":"fecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0","sources":[["weather","aa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6"]],"request":{"model":["small"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","temperature":[0.5]},"request_tokens":145,"messages":[{"kept":"ca297deffa12a84a3fa6db1d474b4096a8520d6acde8424c504b746e5f0e1b18"},[0,3]]}]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ae60-ea15-7145-badc-aec14d64ecc5', 0, '2026-12-25 18:05:16.694311+00', '2026-12-25 18:05:16.697055+00', '74f6106c-bb9e-46bb-a61f-8ce4b81282ec', 'requests', 'committed', 'queue', NULL, 'request-2', '{"reads":{"requests":4},"calls":[{"name":"model","reused":false}],"steps":1,"usage":[{"step":0,"model":"small","input_tokens":70,"output_tokens":4,"finish_reason":"stop"}]}', '\xeb5c865f7fbd3172d1eab736df873729ca63b03921bf9a549d45784db16c6bb6', NULL, '{"\\x171c20b1e64ef03bab36d3578222225dd4980d229efafd6f2c827f07b89b0ba7","\\xcdcd049da0733f89f53cccb12ce5cba8eb0444ad2f1c8efc7712254b9b8c576a","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","\\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0"}', '{"steps":[{"version":5,"instructions":"fecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0","sources":[["weather","cdcd049da0733f89f53cccb12ce5cba8eb0444ad2f1c8efc7712254b9b8c576a"]],"request":{"model":["small"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","temperature":[0.5]},"request_tokens":145,"messages":[{"kept":"ca297deffa12a84a3fa6db1d474b4096a8520d6acde8424c504b746e5f0e1b18"},[0,4],{"kept":"171c20b1e64ef03bab36d3578222225dd4980d229efafd6f2c827f07b89b0ba7"},[4,5]]}],"notes":[{"kept":"171c20b1e64ef03bab36d3578222225dd4980d229efafd6f2c827f07b89b0ba7","before":"5@ec72420d"}]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ae60-ea19-7faf-887a-07f27c0cfc36', 0, '2026-12-25 18:05:16.698281+00', '2026-12-25 18:05:16.702026+00', 'f9e651ad-311b-4848-9c8b-dbd54f24e8b1', 'recorded', 'committed', 'queue', 'framework', NULL, '{"reads":{"recorded":0},"steps":1,"usage":[{"step":0,"model":"large","input_tokens":9,"output_tokens":0,"finish_reason":null}]}', '\x9153c011216f8d9c387ffa930c9f2521bf6c3a0c2a0857ceac9319095d8c6837', NULL, '{"\\x3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b","\\x5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"}', '{"touched":"94f9937fd10353a3","steps":[{"version":0,"recorded":true,"messages":[{"text":"3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b"}],"request":{"model":["large"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"},"request_tokens":138}],"replies":[[0,["5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73"]]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ae60-ea1e-7c63-9871-bb92e5c5e0aa', 0, '2026-12-25 18:05:16.703121+00', '2026-12-25 18:05:16.705254+00', 'b047ff15-d28b-42fd-a806-0470cef3c99e', 'recorded', 'committed', 'queue', 'framework', NULL, '{"reads":{"recorded":0},"steps":1,"usage":[{"step":0,"model":"large","input_tokens":9,"output_tokens":0,"finish_reason":null}]}', '\xe98acb2683b91c66d0e00cc64404d6527e99d7be3628b80e3206662ca4301844', NULL, '{"\\x33a69f5c50f0673ee9b11320834f620b10337a5f6a41473c022f8926f698f730","\\x5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"}', '{"touched":"94f9937fd10353a3","steps":[{"version":0,"recorded":true,"messages":[{"text":"3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b"},{"text":"33a69f5c50f0673ee9b11320834f620b10337a5f6a41473c022f8926f698f730"}],"request":{"model":["large"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"},"request_tokens":138}],"replies":[[0,["5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73"]]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ae60-ea21-7dc7-87ea-cdbd6dcb739c', 0, '2026-12-25 18:05:16.706426+00', '2026-12-25 18:05:16.709373+00', 'c913e928-d956-49ec-99d7-129b9acca4dd', 'unfinished', 'failed', 'queue', NULL, 'unfinished', '{"reads":{"unfinished":0},"calls":[{"name":"charge","reused":false}],"steps":0,"error":"ZeroDivisionError"}', '\xd6b42d7c05f705bc6be4620810093e5fcb4ed7e6641de39610b5b61a7e16b2c0', NULL, NULL, NULL);
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ae60-ea26-7e3a-8530-e04351d4f974', 0, '2026-12-25 18:05:16.710703+00', '2026-12-25 18:05:16.713184+00', NULL, 'erased-calls', 'failed', 'queue', NULL, 'erased-calls', '{"reads":{"erased-calls":0},"calls":[{"name":"charge","reused":false}],"steps":0,"error":"ZeroDivisionError"}', '\x156aef06b5336594e1183df7a9ce75759e31fae71c3b9f8e73f132abe7cdce32', '\xb32173d0f4ea04fdcbfc2b522d5b8cb1e8e925e29d94d93b3410ce0a104c76ca', NULL, NULL);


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


