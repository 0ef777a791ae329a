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
-- Name: attempt_v1; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.attempt_v1 AS (
	stream text,
	actor text,
	wait interval,
	duration interval,
	is_retry boolean,
	worker uuid,
	generation uuid
);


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
-- Name: chunk_batch_v1; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.chunk_batch_v1 AS (
	key text,
	turn_id uuid,
	stream text,
	saves bigint,
	first bigint,
	is_whole boolean,
	for_save boolean,
	saving bigint,
	resent bigint,
	claims eventstore.claim_v1[],
	only_read text[],
	kinds text[],
	data text[]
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
-- Name: run_v1; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.run_v1 AS (
	key text,
	stream text,
	actor text,
	input text,
	status text,
	attempts integer,
	error text,
	error_message text,
	turn_id uuid,
	submitted_at timestamp with time zone,
	started_at timestamp with time zone,
	ended_at timestamp with time zone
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
	embedding real[],
	spellings text,
	compacted boolean
);


--
-- Name: search_match; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.search_match AS (
	stream text,
	section text,
	place bigint,
	version bigint,
	recorded_at timestamp with time zone,
	score double precision
);


--
-- Name: search_within; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.search_within AS (
	prefix text,
	prefix_end text,
	section text,
	originals boolean,
	backlog eventstore.search_change_v1[],
	hidden eventstore.search_change_v1[]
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
-- Name: writer; Type: TYPE; Schema: eventstore; Owner: -
--

CREATE TYPE eventstore.writer AS (
	turn_id uuid,
	stream text,
	key text,
	mode text,
	generation uuid,
	has_saved boolean,
	only_read text[]
);


--
-- Name: abandon_v2(text, eventstore.turn_v2, text, eventstore.claim_v1[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.abandon_v2(p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_claims eventstore.claim_v1[], p_timeout_ms integer) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN eventstore.abandon_v3(
        p_tenant, p_turn, p_actor, p_claims, NULL, NULL, NULL, false, p_timeout_ms
    );
END
$$;


--
-- Name: abandon_v3(text, eventstore.turn_v2, text, eventstore.claim_v1[], text[], uuid, text, boolean, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.abandon_v3(p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_claims eventstore.claim_v1[], p_only_read text[], p_lender uuid, p_message text, p_retrying boolean, p_timeout_ms integer) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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
-- Name: add_neighbours(text, eventstore.search_within, eventstore.search_match[], boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.add_neighbours(p_tenant text, p_within eventstore.search_within, p_matches eventstore.search_match[], p_others boolean) RETURNS eventstore.search_match[]
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: adds_fragment(text, text, bigint, boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.adds_fragment(tenant text, stream text, version bigint, has_body boolean) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$ SELECT has_body OR eventstore.replacement_id(tenant, stream, version) IS NOT NULL $$;


--
-- Name: FUNCTION adds_fragment(tenant text, stream text, version bigint, has_body boolean); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.adds_fragment(tenant text, stream text, version bigint, has_body boolean) IS 'Whether an addition counts: it has its content, or a replacement of it has.';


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
-- Name: adopt_run(text, text, text, uuid); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.adopt_run(p_tenant text, p_key text, p_stream text, p_turn uuid) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: adopt_unfinished_work(); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.adopt_unfinished_work() RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: advance_run(text, eventstore.turn_v2, text, bigint, timestamp with time zone, boolean, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.advance_run(p_tenant text, p_turn eventstore.turn_v2, p_key text, p_saves bigint, p_at timestamp with time zone, p_has_output boolean, p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: apply_search_changes(text, text, bigint, text[], boolean, boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.apply_search_changes(p_tenant text, p_changes text, p_position bigint, p_languages text[], p_overtaken boolean, p_overwrite boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
-- Name: authors(text, text, int8multirange); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.authors(p_tenant text, p_stream text, p_versions int8multirange) RETURNS TABLE(o_turn uuid, o_key text)
    LANGUAGE plpgsql STABLE
    AS $$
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


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: runs; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.runs (
    tenant text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    origin text NOT NULL,
    status text NOT NULL,
    attempts integer NOT NULL,
    saves bigint,
    submitted_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone,
    ended_at timestamp with time zone,
    due_at timestamp with time zone,
    turn_id uuid,
    deadline timestamp with time zone,
    displaced jsonb,
    worker uuid,
    worker_until timestamp with time zone,
    last_chunk bigint,
    cancel_id uuid,
    actor text,
    error text,
    error_message text,
    input text,
    result text,
    retry_at timestamp with time zone,
    retry_id uuid,
    earlier_attempts integer DEFAULT 0 NOT NULL
)
WITH (fillfactor='80');


--
-- Name: begin_attempt(text, text, uuid, eventstore.attempt_v1, eventstore.runs, boolean, bigint, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.begin_attempt(p_tenant text, p_key text, p_turn uuid, p_attempt eventstore.attempt_v1, p_run eventstore.runs, p_opens boolean, p_saves bigint, p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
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
-- Name: outputs; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.outputs (
    tenant text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    turn_id uuid NOT NULL,
    base bigint NOT NULL,
    last bigint NOT NULL,
    saved bigint NOT NULL,
    saving bigint NOT NULL,
    saving_as bigint NOT NULL,
    destroyed boolean NOT NULL,
    look_at timestamp with time zone NOT NULL,
    touched jsonb NOT NULL
)
WITH (fillfactor='50');


--
-- Name: begin_output(text, eventstore.runs, eventstore.outputs, eventstore.chunk_batch_v1); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.begin_output(p_tenant text, p_run eventstore.runs, p_output eventstore.outputs, p_batch eventstore.chunk_batch_v1) RETURNS eventstore.outputs
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: begin_prune_v1(text, timestamp with time zone, boolean, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.begin_prune_v1(p_tenant text, p_before timestamp with time zone, p_dry boolean, p_timeout_ms integer, OUT o_before timestamp with time zone, OUT o_open_stream text) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET jit TO 'off'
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


--
-- Name: FUNCTION begin_prune_v1(p_tenant text, p_before timestamp with time zone, p_dry boolean, p_timeout_ms integer, OUT o_before timestamp with time zone, OUT o_open_stream text); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.begin_prune_v1(p_tenant text, p_before timestamp with time zone, p_dry boolean, p_timeout_ms integer, OUT o_before timestamp with time zone, OUT o_open_stream text) IS 'Returns the cutoff: p_before, or when the oldest open turn began, since that turn may have read any stream as it was then.';


--
-- Name: borrowed_texts(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.borrowed_texts(p_tenant text, p_stream text) RETURNS bytea[]
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: FUNCTION borrowed_texts(p_tenant text, p_stream text); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.borrowed_texts(p_tenant text, p_stream text) IS 'All that a record of the stream may refer to, directly or through texts that are lists, and does not list itself.';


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
-- Name: cancel_run_v1(text, text, uuid, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.cancel_run_v1(p_tenant text, p_key text, p_id uuid, p_timeout_ms integer) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: cancel_runs_v1(text, text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.cancel_runs_v1(p_tenant text, p_prefix text, p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: check_attempt_v1(text, text, uuid, boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.check_attempt_v1(p_tenant text, p_key text, p_turn uuid, p_overdue boolean) RETURNS text
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    RETURN (
        SELECT CASE WHEN status IN ('cancelled', 'interrupted', 'done') THEN status
                    WHEN p_overdue AND turn_id <> p_turn THEN 'superseded' END
        FROM eventstore.runs WHERE tenant = p_tenant AND key = p_key
    );
END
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
    ELSIF eventstore.is_pruned_after(p_tenant, p_stream, v_seen) THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_stream, v_seen, p_before,
            'events after version ' || v_seen || ' were pruned; pass the version read as `seen`', 0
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


--
-- Name: FUNCTION check_history(p_tenant text, p_claim eventstore.claim_v1, p_version bigint); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.check_history(p_tenant text, p_claim eventstore.claim_v1, p_version bigint) IS 'Refuses a claim whose head the stream, now at p_version, no longer builds on, or whose later events cannot all be checked.';


--
-- Name: check_horizon(text, bigint, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.check_horizon(p_stream text, p_version bigint, p_horizon bigint) RETURNS void
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
    IF p_version > 0 AND p_version < p_horizon THEN
        RAISE EXCEPTION USING ERRCODE = 'ES004', MESSAGE = 'that version of stream '
            || to_json(p_stream) || ' was pruned; the oldest that remains is ' || p_horizon;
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
-- Name: check_lender(text, text, uuid); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.check_lender(p_tenant text, p_stream text, p_lender uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM FROM eventstore.turns WHERE tenant = p_tenant AND id = p_lender AND part = 0;
    IF NOT FOUND THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_stream, 0, 0, 'the turn whose texts it shares was pruned', 0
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
-- Name: chunk_lifetime(); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.chunk_lifetime() RETURNS interval
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT interval '10 min' $$;


--
-- Name: claim_runs_v1(text, text[], uuid, interval, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.claim_runs_v1(p_tenant text, p_streams text[], p_worker uuid, p_ttl interval, p_attempts integer) RETURNS SETOF eventstore.run_v1
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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
-- Name: close_prefix_v1(text, text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.close_prefix_v1(p_tenant text, p_prefix text, p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: commit_v2(text, uuid, boolean, text, bytea, text, text, eventstore.claim_v1[], text[], eventstore.use_v1[], eventstore.change_v1[], eventstore.turn_v2, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.commit_v2(p_tenant text, p_id uuid, p_resent boolean, p_key text, p_fingerprint bytea, p_actor text, p_metadata text, p_claims eventstore.claim_v1[], p_prefixes text[], p_uses eventstore.use_v1[], p_changes eventstore.change_v1[], p_turn eventstore.turn_v2, p_timeout_ms integer, OUT o_versions bigint[], OUT o_heads bytea[], OUT o_count bigint, OUT o_earlier_id text, OUT o_earlier_turn text, OUT o_earlier_fingerprint bytea, OUT o_earlier_streams text[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
BEGIN
    SELECT * INTO o_versions, o_heads, o_count,
                  o_earlier_id, o_earlier_turn, o_earlier_fingerprint, o_earlier_streams
    FROM eventstore.commit_v3(
        p_tenant, p_id, p_resent, p_key, p_fingerprint, p_actor, p_metadata, p_claims, p_prefixes,
        p_uses, p_changes, p_turn, NULL, NULL, false, p_timeout_ms
    );
END
$$;


--
-- Name: commit_v3(text, uuid, boolean, text, bytea, text, text, eventstore.claim_v1[], text[], eventstore.use_v1[], eventstore.change_v1[], eventstore.turn_v2, text[], uuid, boolean, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.commit_v3(p_tenant text, p_id uuid, p_resent boolean, p_key text, p_fingerprint bytea, p_actor text, p_metadata text, p_claims eventstore.claim_v1[], p_prefixes text[], p_uses eventstore.use_v1[], p_changes eventstore.change_v1[], p_turn eventstore.turn_v2, p_only_read text[], p_lender uuid, p_has_output boolean, p_timeout_ms integer, OUT o_versions bigint[], OUT o_heads bytea[], OUT o_count bigint, OUT o_earlier_id text, OUT o_earlier_turn text, OUT o_earlier_fingerprint bytea, OUT o_earlier_streams text[]) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET lock_timeout TO '0'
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
-- Name: cut_entries(text, eventstore.search_change_v1[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.cut_entries(p_tenant text, p_changes eventstore.search_change_v1[]) RETURNS SETOF eventstore.search_change_v1
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: cut_seal(bytea, bytea, bytea, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.cut_seal(remaining_hash bytea, previous_hash bytea, hash bytea, replaced_by bigint) RETURNS bytea
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$ SELECT sha256(record_send(ROW(remaining_hash, previous_hash, hash, replaced_by))) $$;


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
-- Name: delete_tenants_runs(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.delete_tenants_runs(p_tenant text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM eventstore.runs WHERE tenant = p_tenant;
    DELETE FROM eventstore.queues WHERE tenant = p_tenant;
    DELETE FROM eventstore.outputs WHERE tenant = p_tenant;
    DELETE FROM eventstore.chunks WHERE tenant = p_tenant;
END
$$;


--
-- Name: delete_tenants_summaries(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.delete_tenants_summaries(p_tenant text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM eventstore.counters WHERE tenant = p_tenant;
    DELETE FROM eventstore.snapshots WHERE tenant = p_tenant;
    DELETE FROM eventstore.outlines WHERE tenant = p_tenant;
    DELETE FROM eventstore.cuts WHERE tenant = p_tenant;
    DELETE FROM eventstore.prunes WHERE tenant = p_tenant;
END
$$;


--
-- Name: delete_texts(text, text, bytea[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.delete_texts(p_tenant text, p_stream text, p_digests bytea[], p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: FUNCTION delete_texts(p_tenant text, p_stream text, p_digests bytea[], p_timeout_ms integer); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.delete_texts(p_tenant text, p_stream text, p_digests bytea[], p_timeout_ms integer) IS 'Deletes those of a stream''s texts p_digests that no record lists any more.';


--
-- Name: describe_run(eventstore.runs); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.describe_run(run eventstore.runs) RETURNS eventstore.run_v1
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
    SELECT run.key, run.stream, run.actor, run.input, run.status, run.attempts, run.error,
           run.error_message, run.turn_id, run.submitted_at, run.started_at, run.ended_at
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
-- Name: destroy_run_output(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.destroy_run_output(p_tenant text, p_key text) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
-- Name: digests_in(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.digests_in(document text) RETURNS SETOF bytea
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
    SELECT decode(found[1], 'hex') FROM regexp_matches(document, '"([0-9a-f]{64})"', 'g') AS found
$$;


--
-- Name: earlier_attempts_v1(text, text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.earlier_attempts_v1(p_tenant text, p_key text, p_stream text) RETURNS TABLE(o_kind text, o_turn uuid, o_at timestamp with time zone, o_number integer, o_name text, o_stage text, o_fingerprint bytea, o_body text)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: enqueue(text, text, timestamp with time zone, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.enqueue(p_tenant text, p_stream text, p_at timestamp with time zone, p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    AS $$
BEGIN
    PERFORM set_config('lock_timeout', p_timeout_ms::text, true);
    INSERT INTO eventstore.queues AS queue VALUES (p_tenant, p_stream, p_at, false, NULL)
    ON CONFLICT (tenant, stream) DO UPDATE SET look_at = least(queue.look_at, excluded.look_at);
END
$$;


--
-- Name: entry_lexemes(text, text, text[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.entry_lexemes(p_words text, p_spellings text, p_languages text[]) RETURNS tsvector
    LANGUAGE plpgsql STABLE PARALLEL SAFE
    AS $$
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


--
-- Name: erase_runs(text, text, int8multirange, timestamp with time zone); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.erase_runs(p_tenant text, p_stream text, p_redacted int8multirange, p_before timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
-- Name: erased_call_with_same_name(text, eventstore.call_v1); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.erased_call_with_same_name(p_tenant text, p_call eventstore.call_v1) RETURNS SETOF eventstore.calls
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
-- Name: events_to_index_v1(text, text[], bigint[], bigint[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.events_to_index_v1(p_tenant text, p_streams text[], p_firsts bigint[], p_lasts bigint[]) RETURNS TABLE(o_stream text, o_section text, o_place bigint, o_version bigint, o_recorded_at timestamp with time zone, o_cuts_from bigint, o_size integer, o_compacted boolean)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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
-- Name: expire_chunks_v1(text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.expire_chunks_v1(p_tenant text, p_limit integer) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: exposed_outputs(text, text, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.exposed_outputs(p_tenant text, p_stream text, p_from_version bigint) RETURNS text[]
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN ARRAY(
        SELECT key FROM eventstore.outputs
        WHERE tenant = p_tenant AND (touched -> p_stream)::bigint >= coalesce(p_from_version, 0)
    );
END
$$;


--
-- Name: exposed_turns_v1(text, text, int8multirange); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.exposed_turns_v1(p_tenant text, p_stream text, p_redacted int8multirange) RETURNS SETOF uuid
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: fail_attempt(text, text, uuid, text, text, boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.fail_attempt(p_tenant text, p_key text, p_turn uuid, p_error text, p_message text, p_retrying boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
-- Name: find_dead_events(text, text, bigint, jsonb, boolean, bigint, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.find_dead_events(p_tenant text, p_stream text, p_horizon bigint, p_floors jsonb, p_originals boolean, p_after bigint, p_limit integer, OUT o_after bigint, OUT o_dead bigint[], OUT o_replaced bigint[], OUT o_replacements bigint[]) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: FUNCTION find_dead_events(p_tenant text, p_stream text, p_horizon bigint, p_floors jsonb, p_originals boolean, p_after bigint, p_limit integer, OUT o_after bigint, OUT o_dead bigint[], OUT o_replaced bigint[], OUT o_replacements bigint[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.find_dead_events(p_tenant text, p_stream text, p_horizon bigint, p_floors jsonb, p_originals boolean, p_after bigint, p_limit integer, OUT o_after bigint, OUT o_dead bigint[], OUT o_replaced bigint[], OUT o_replacements bigint[]) IS 'Of the next events before a horizon, those that no longer count there. Those in o_replaced lose only their content, to the events o_replacements. What is dead stays dead, so the answer needs no lock.';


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
-- Name: fragment_statuses(text, text, bigint[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.fragment_statuses(p_tenant text, p_stream text, p_versions bigint[]) RETURNS TABLE(o_version bigint, o_id text, o_recorded_at timestamp with time zone, o_commit_id uuid, o_status text)
    LANGUAGE plpgsql STABLE
    AS $$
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
-- Name: gate(text, eventstore.writer, eventstore.claim_v1[], text[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.gate(p_tenant text, p_writer eventstore.writer, p_claims eventstore.claim_v1[], p_prefixes text[], p_timeout_ms integer, OUT o_rows eventstore.streams[], OUT o_erased boolean, OUT o_refusal text, OUT o_stream text, OUT o_saves bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: gate_for_run(text, text, text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.gate_for_run(p_tenant text, p_stream text, p_key text, p_timeout_ms integer) RETURNS text
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: gate_refusal(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.gate_refusal(p_tenant text, p_stream text) RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN (eventstore.gate(
        p_tenant, (NULL, p_stream, NULL, 'held', NULL, false, NULL)::eventstore.writer,
        ARRAY[(p_stream, NULL, NULL, false, NULL)::eventstore.claim_v1], NULL, NULL
    )).o_refusal;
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
-- Name: has_events(text, eventstore.commits); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.has_events(p_tenant text, p_commit eventstore.commits) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: FUNCTION has_events(p_tenant text, p_commit eventstore.commits); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.has_events(p_tenant text, p_commit eventstore.commits) IS 'Whether events still need a commit. An erasure of events that are all deleted needs none.';


--
-- Name: has_open_turn(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.has_open_turn(p_tenant text, p_stream text) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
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
-- Name: hold_on_key(text, text, timestamp with time zone); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.hold_on_key(p_tenant text, p_key text, p_before timestamp with time zone) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: FUNCTION hold_on_key(p_tenant text, p_key text, p_before timestamp with time zone); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.hold_on_key(p_tenant text, p_key text, p_before timestamp with time zone) IS 'Why the work under a key must stay, or NULL. All of its attempts stay or go together, since a retry relies on the saves and calls of each.';


--
-- Name: hold_on_turn(text, uuid, timestamp with time zone); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.hold_on_turn(p_tenant text, p_turn uuid, p_before timestamp with time zone) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: FUNCTION hold_on_turn(p_tenant text, p_turn uuid, p_before timestamp with time zone); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.hold_on_turn(p_tenant text, p_turn uuid, p_before timestamp with time zone) IS 'Why a turn''s record must stay, or NULL.';


--
-- Name: horizon(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.horizon(p_tenant text, p_stream text) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    v_horizon bigint;
BEGIN
    SELECT version INTO v_horizon FROM eventstore.cuts
    WHERE tenant = p_tenant AND stream = p_stream ORDER BY version DESC LIMIT 1;
    RETURN coalesce(v_horizon, 0);
END
$$;


--
-- Name: FUNCTION horizon(p_tenant text, p_stream text); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.horizon(p_tenant text, p_stream text) IS 'The oldest version of a stream that can be read; 0 if none of its events was pruned.';


--
-- Name: idle_streams_v1(text, text, text, timestamp with time zone, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.idle_streams_v1(p_tenant text, p_after text, p_prefix text, p_since timestamp with time zone, p_limit integer) RETURNS TABLE(o_stream text, o_version bigint, o_idle boolean)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: import_cuts_v1(text, text[], bigint[], bytea[], bigint[], bytea[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.import_cuts_v1(p_tenant text, p_streams text[], p_versions bigint[], p_previous bytea[], p_replaced_by bigint[], p_seals bytea[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION import_cuts_v1(p_tenant text, p_streams text[], p_versions bigint[], p_previous bytea[], p_replaced_by bigint[], p_seals bytea[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.import_cuts_v1(p_tenant text, p_streams text[], p_versions bigint[], p_previous bytea[], p_replaced_by bigint[], p_seals bytea[]) IS 'Stores the cuts of those imported streams that are new to the tenant, and not yet settled.';


--
-- Name: import_horizons_v1(text, text[], bigint[], bigint[], bigint[], timestamp with time zone[], bigint[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.import_horizons_v1(p_tenant text, p_streams text[], p_versions bigint[], p_horizons bigint[], p_events bigint[], p_befores timestamp with time zone[], p_positions bigint[]) RETURNS text
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION import_horizons_v1(p_tenant text, p_streams text[], p_versions bigint[], p_horizons bigint[], p_events bigint[], p_befores timestamp with time zone[], p_positions bigint[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.import_horizons_v1(p_tenant text, p_streams text[], p_versions bigint[], p_horizons bigint[], p_events bigint[], p_befores timestamp with time zone[], p_positions bigint[]) IS 'Takes over what an export says is pruned of its locked streams. Returns a stream that cannot be imported: the tenant has its start, and the export lacks events that follow it.';


--
-- Name: import_runs_v1(text, json, bigint[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.import_runs_v1(p_tenant text, p_runs json, p_known bigint[], p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: index_words_v2(text, text, text, bigint, text, bigint, text[], text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.index_words_v2(p_tenant text, p_token text, p_changes text, p_position bigint, p_next_stream text, p_next_version bigint, p_languages text[], p_next_token text) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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
-- Name: infer_run(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.infer_run(p_tenant text, p_key text) RETURNS eventstore.runs
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: interrupt_v1(text, text, uuid); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.interrupt_v1(p_tenant text, p_stream text, p_id uuid) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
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


--
-- Name: is_alive(text, text, uuid, timestamp with time zone); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.is_alive(p_tenant text, p_stream text, p_turn uuid, p_deadline timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: is_closed(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.is_closed(p_tenant text, p_stream text) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    v_prefix text;
BEGIN
    SELECT prefix INTO v_prefix FROM eventstore.closed_prefixes
    WHERE tenant = p_tenant AND prefix <= p_stream ORDER BY prefix DESC LIMIT 1;
    RETURN FOUND AND starts_with(p_stream, v_prefix);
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


--
-- Name: is_interrupted(text, text, uuid); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.is_interrupted(p_tenant text, p_stream text, p_turn uuid) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_turns uuid[];
BEGIN
    SELECT interrupted INTO v_turns FROM eventstore.leases
    WHERE tenant = p_tenant AND stream = p_stream FOR SHARE;
    RETURN (p_turn = ANY (v_turns)) IS TRUE;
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
-- Name: is_pruned_after(text, text, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.is_pruned_after(p_tenant text, p_stream text, p_version bigint) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM eventstore.cuts
        WHERE tenant = p_tenant AND stream = p_stream AND version > p_version + 1
          AND previous_hash IS NOT NULL
    );
END
$$;


--
-- Name: FUNCTION is_pruned_after(p_tenant text, p_stream text, p_version bigint); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.is_pruned_after(p_tenant text, p_stream text, p_version bigint) IS 'Whether an event after this version is deleted, so that the log cannot tell what has changed.';


--
-- Name: is_recorded(text, uuid); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.is_recorded(p_tenant text, p_turn uuid) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN EXISTS (SELECT FROM eventstore.turns WHERE tenant = p_tenant AND id = p_turn)
        OR EXISTS (SELECT FROM eventstore.calls WHERE tenant = p_tenant AND turn_id = p_turn);
END
$$;


--
-- Name: is_vacant(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.is_vacant(p_tenant text, p_stream text) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: FUNCTION is_vacant(p_tenant text, p_stream text); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.is_vacant(p_tenant text, p_stream text) IS 'Whether a stream was erased or never written, and has no record, call or run.';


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
-- Name: keep_lease(text, text, uuid); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.keep_lease(p_tenant text, p_stream text, p_generation uuid) RETURNS uuid
    LANGUAGE plpgsql
    AS $$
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
-- Name: keep_only_texts(text, eventstore.turns, bytea[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.keep_only_texts(p_tenant text, p_part eventstore.turns, p_texts bytea[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: FUNCTION keep_only_texts(p_tenant text, p_part eventstore.turns, p_texts bytea[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.keep_only_texts(p_tenant text, p_part eventstore.turns, p_texts bytea[]) IS 'Deletes the locked record whose first part is p_part. Later turns may show texts that only it lists, and an erasure finds a text by that list. So for p_texts, it leaves a part -1 that lists them, with the facts of p_part, and holds nothing else.';


--
-- Name: key_origin(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.key_origin(key text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $_$ SELECT CASE WHEN key ~ '^(turn|commit):[0-9a-f-]{36}$' THEN 'own' ELSE 'key' END $_$;


--
-- Name: last_version_before(text, text, bigint, bigint, timestamp with time zone, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.last_version_before(p_tenant text, p_stream text, p_low bigint, p_high bigint, p_before timestamp with time zone, p_position bigint) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: FUNCTION last_version_before(p_tenant text, p_stream text, p_low bigint, p_high bigint, p_before timestamp with time zone, p_position bigint); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.last_version_before(p_tenant text, p_stream text, p_low bigint, p_high bigint, p_before timestamp with time zone, p_position bigint) IS 'The last version from p_low to p_high that is older than a time, and not past a position in the feed. Both rise along a stream.';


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
-- Name: link_turn(text, uuid, text, eventstore.claim_v1[], eventstore.streams[], text[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.link_turn(p_tenant text, p_turn uuid, p_stream text, p_claims eventstore.claim_v1[], p_rows eventstore.streams[], p_only_read text[] DEFAULT NULL::text[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: live_backlog(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.live_backlog(p_tenant text, p_backlog text) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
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
-- Name: lock_run(text, text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.lock_run(p_tenant text, p_key text, p_timeout_ms integer) RETURNS eventstore.runs
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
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
    AS $$
BEGIN
    PERFORM eventstore.lock_v2(p_tenant, p_streams, p_prefixes, true, p_timeout_ms);
END
$$;


--
-- Name: lock_v2(text, text[], text[], boolean, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.lock_v2(p_tenant text, p_streams text[], p_prefixes text[], p_exclusive boolean, p_timeout_ms integer) RETURNS void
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


--
-- Name: match_meaning(text, eventstore.search_within, double precision[], eventstore.search_match[], bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.match_meaning(p_tenant text, p_within eventstore.search_within, p_vector double precision[], p_by_words eventstore.search_match[], p_limit bigint) RETURNS eventstore.search_match[]
    LANGUAGE plpgsql STABLE
    AS $_$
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
$_$;


--
-- Name: match_words(text, eventstore.search_within, tsquery[], text, bigint, bigint, boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.match_words(p_tenant text, p_within eventstore.search_within, p_terms tsquery[], p_language text, p_position bigint, p_limit bigint, p_all boolean) RETURNS eventstore.search_match[]
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: may_be_open(text, uuid, timestamp with time zone); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.may_be_open(p_tenant text, p_turn uuid, p_at timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN p_turn IS NOT NULL AND p_at > statement_timestamp() - interval '1 d' AND NOT EXISTS (
        SELECT FROM eventstore.turns WHERE tenant = p_tenant AND id = p_turn AND outcome <> 'saved'
    );
END
$$;


--
-- Name: FUNCTION may_be_open(p_tenant text, p_turn uuid, p_at timestamp with time zone); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.may_be_open(p_tenant text, p_turn uuid, p_at timestamp with time zone) IS 'No run tells whether a turn is alive if it has no key, or if its run was stopped. One that was there at p_at and has not ended counts as open for a day.';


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
-- Name: next_run(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.next_run(p_tenant text, p_stream text) RETURNS eventstore.runs
    LANGUAGE plpgsql
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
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


--
-- Name: next_streams(text, text, text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.next_streams(p_tenant text, p_after text, p_prefix text, p_limit integer) RETURNS TABLE(o_stream text, o_version bigint, o_updated_at timestamp with time zone)
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: FUNCTION next_streams(p_tenant text, p_after text, p_prefix text, p_limit integer); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.next_streams(p_tenant text, p_after text, p_prefix text, p_limit integer) IS 'The next p_limit streams under a prefix that have a row, a turn, a call or a run.';


--
-- Name: note_cut(text, text, bigint, bytea, bigint, bytea); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.note_cut(p_tenant text, p_stream text, p_version bigint, p_previous bytea, p_replaced_by bigint, p_seal bytea) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO eventstore.cuts
    VALUES (p_tenant, p_stream, p_version, p_previous, p_replaced_by, p_seal)
    ON CONFLICT (tenant, stream, version) DO UPDATE
    SET previous_hash = p_previous, replaced_by = p_replaced_by, cut_seal = p_seal;
END
$$;


--
-- Name: note_pruning(text, text, bigint, bigint, timestamp with time zone, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.note_pruning(p_tenant text, p_stream text, p_horizon bigint, p_events bigint, p_before timestamp with time zone, p_position bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: FUNCTION note_pruning(p_tenant text, p_stream text, p_horizon bigint, p_events bigint, p_before timestamp with time zone, p_position bigint); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.note_pruning(p_tenant text, p_stream text, p_horizon bigint, p_events bigint, p_before timestamp with time zone, p_position bigint) IS 'Locks a stream, and records at its horizon that p_events more are deleted. The horizon, the time and the position only rise, so NULL leaves one as it is.';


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
-- Name: old_streams_v1(text, text, text, timestamp with time zone, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.old_streams_v1(p_tenant text, p_after text, p_prefix text, p_before timestamp with time zone, p_limit integer) RETURNS TABLE(o_stream text, o_version bigint, o_records boolean, o_events boolean)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION old_streams_v1(p_tenant text, p_after text, p_prefix text, p_before timestamp with time zone, p_limit integer); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.old_streams_v1(p_tenant text, p_after text, p_prefix text, p_before timestamp with time zone, p_limit integer) IS 'Of the next p_limit streams, whether each has old records, and events that might go.';


--
-- Name: open_turns(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.open_turns(p_tenant text) RETURNS TABLE(o_stream text, o_since timestamp with time zone)
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: FUNCTION open_turns(p_tenant text); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.open_turns(p_tenant text) IS 'The turns that hold a lease or whose run is alive, each with a time before it read anything.';


--
-- Name: open_v2(text, uuid, text, uuid, text, text, eventstore.lease_v1, integer, text[], bigint[], bytea[], text[], bigint, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.open_v2(p_tenant text, p_turn uuid, p_key text, p_commit uuid, p_work text, p_own text, p_lease eventstore.lease_v1, p_timeout_ms integer, p_streams text[], p_versions bigint[], p_heads bytea[], p_prefixes text[], p_window_bytes bigint, p_window_fragments bigint) RETURNS SETOF eventstore.open_row_v2
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: open_v3(text, uuid, text, uuid, text, text, eventstore.lease_v1, eventstore.attempt_v1, integer, text[], bigint[], bytea[], text[], bigint, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.open_v3(p_tenant text, p_turn uuid, p_key text, p_commit uuid, p_work text, p_own text, p_lease eventstore.lease_v1, p_attempt eventstore.attempt_v1, p_timeout_ms integer, p_streams text[], p_versions bigint[], p_heads bytea[], p_prefixes text[], p_window_bytes bigint, p_window_fragments bigint) RETURNS SETOF eventstore.open_row_v2
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: plan_cut_v1(text, text, text, timestamp with time zone, bigint, boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.plan_cut_v1(p_tenant text, p_stream text, p_prefix text, p_before timestamp with time zone, p_feed_end bigint, p_dry boolean, OUT o_horizon bigint, OUT o_head bytea, OUT o_floors text, OUT o_held text) RETURNS record
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION plan_cut_v1(p_tenant text, p_stream text, p_prefix text, p_before timestamp with time zone, p_feed_end bigint, p_dry boolean, OUT o_horizon bigint, OUT o_head bytea, OUT o_floors text, OUT o_held text); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.plan_cut_v1(p_tenant text, p_stream text, p_prefix text, p_before timestamp with time zone, p_feed_end bigint, p_dry boolean, OUT o_horizon bigint, OUT o_head bytea, OUT o_floors text, OUT o_held text) IS 'The horizon up to which a stream can be pruned, the hash there, and what keeps it from being later. o_floors is a JSON object that says how far "erase ", "clear SECTION" and "compact SECTION" reach.';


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
-- Name: poll_subscriptions_v1(text, text[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.poll_subscriptions_v1(p_tenant text, p_names text[]) RETURNS TABLE(o_name text, o_holder text, o_leased boolean)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY
    SELECT name, holder::text, (expires_at > statement_timestamp()) IS TRUE
    FROM eventstore.subscriptions WHERE tenant = p_tenant AND name = ANY (p_names);
END
$$;


--
-- Name: FUNCTION poll_subscriptions_v1(p_tenant text, p_names text[]); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.poll_subscriptions_v1(p_tenant text, p_names text[]) IS 'The last consumer of each of these subscriptions, and whether its lease still runs.';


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
-- Name: prune_calls_v1(text, text, timestamp with time zone, timestamp with time zone, integer, boolean, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.prune_calls_v1(p_tenant text, p_stream text, p_before timestamp with time zone, p_after timestamp with time zone, p_limit integer, p_dry boolean, p_timeout_ms integer, OUT o_after timestamp with time zone, OUT o_count bigint, OUT o_held text) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION prune_calls_v1(p_tenant text, p_stream text, p_before timestamp with time zone, p_after timestamp with time zone, p_limit integer, p_dry boolean, p_timeout_ms integer, OUT o_after timestamp with time zone, OUT o_count bigint, OUT o_held text); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.prune_calls_v1(p_tenant text, p_stream text, p_before timestamp with time zone, p_after timestamp with time zone, p_limit integer, p_dry boolean, p_timeout_ms integer, OUT o_after timestamp with time zone, OUT o_count bigint, OUT o_held text) IS 'Deletes a stream''s old calls, by whole keys.';


--
-- Name: prune_commits_v1(text, text[], timestamp with time zone, bigint, timestamp with time zone, integer, boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.prune_commits_v1(p_tenant text, p_prefixes text[], p_before timestamp with time zone, p_after_position bigint, p_after_time timestamp with time zone, p_limit integer, p_dry boolean, OUT o_position bigint, OUT o_time timestamp with time zone, OUT o_seen bigint, OUT o_keys bigint) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION prune_commits_v1(p_tenant text, p_prefixes text[], p_before timestamp with time zone, p_after_position bigint, p_after_time timestamp with time zone, p_limit integer, p_dry boolean, OUT o_position bigint, OUT o_time timestamp with time zone, OUT o_seen bigint, OUT o_keys bigint); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.prune_commits_v1(p_tenant text, p_prefixes text[], p_before timestamp with time zone, p_after_position bigint, p_after_time timestamp with time zone, p_limit integer, p_dry boolean, OUT o_position bigint, OUT o_time timestamp with time zone, OUT o_seen bigint, OUT o_keys bigint) IS 'Deletes old commits. One that still has events stays in the feed, and loses only its key. Without p_after_position it counts those that have no position, as a dry run must.';


--
-- Name: prune_events_v1(text, text, bigint, bytea, text, boolean, boolean, bigint, integer, boolean, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.prune_events_v1(p_tenant text, p_stream text, p_horizon bigint, p_head bytea, p_floors text, p_originals boolean, p_begun boolean, p_after bigint, p_limit integer, p_dry boolean, p_timeout_ms integer, OUT o_after bigint, OUT o_count bigint, OUT o_held text) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION prune_events_v1(p_tenant text, p_stream text, p_horizon bigint, p_head bytea, p_floors text, p_originals boolean, p_begun boolean, p_after bigint, p_limit integer, p_dry boolean, p_timeout_ms integer, OUT o_after bigint, OUT o_count bigint, OUT o_held text); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.prune_events_v1(p_tenant text, p_stream text, p_horizon bigint, p_head bytea, p_floors text, p_originals boolean, p_begun boolean, p_after bigint, p_limit integer, p_dry boolean, p_timeout_ms integer, OUT o_after bigint, OUT o_count bigint, OUT o_held text) IS 'Deletes the dead ones among a stream''s next events, as plan_cut_v1 has planned. p_begun says that an earlier step of this plan has deleted some.';


--
-- Name: prune_leases_v1(text, text, timestamp with time zone, text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.prune_leases_v1(p_tenant text, p_prefix text, p_before timestamp with time zone, p_after text, p_limit integer) RETURNS text
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION prune_leases_v1(p_tenant text, p_prefix text, p_before timestamp with time zone, p_after text, p_limit integer); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.prune_leases_v1(p_tenant text, p_prefix text, p_before timestamp with time zone, p_after text, p_limit integer) IS 'Deletes the idle leases of vacant streams. A stream in use keeps its lease, whose generation an open optimistic turn would miss. Returns the last one looked at.';


--
-- Name: prune_links_v1(text, text, uuid, integer, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.prune_links_v1(p_tenant text, p_after_stream text, p_after_turn uuid, p_limit integer, p_timeout_ms integer, OUT o_stream text, OUT o_turn uuid, OUT o_held boolean) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION prune_links_v1(p_tenant text, p_after_stream text, p_after_turn uuid, p_limit integer, p_timeout_ms integer, OUT o_stream text, OUT o_turn uuid, OUT o_held boolean); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.prune_links_v1(p_tenant text, p_after_stream text, p_after_turn uuid, p_limit integer, p_timeout_ms integer, OUT o_stream text, OUT o_turn uuid, OUT o_held boolean) IS 'Deletes the links of pruned turns. Until then, a link accounts for the events that its turn wrote to that stream; afterwards its horizon does. o_held says that it was in use.';


--
-- Name: prune_runs_v1(text, text, timestamp with time zone, timestamp with time zone, integer, boolean, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.prune_runs_v1(p_tenant text, p_stream text, p_before timestamp with time zone, p_after timestamp with time zone, p_limit integer, p_dry boolean, p_timeout_ms integer, OUT o_after timestamp with time zone, OUT o_count bigint, OUT o_held text) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION prune_runs_v1(p_tenant text, p_stream text, p_before timestamp with time zone, p_after timestamp with time zone, p_limit integer, p_dry boolean, p_timeout_ms integer, OUT o_after timestamp with time zone, OUT o_count bigint, OUT o_held text); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.prune_runs_v1(p_tenant text, p_stream text, p_before timestamp with time zone, p_after timestamp with time zone, p_limit integer, p_dry boolean, p_timeout_ms integer, OUT o_after timestamp with time zone, OUT o_count bigint, OUT o_held text) IS 'Deletes a stream''s runs that have ended. They go first, since a row counts its run''s saves.';


--
-- Name: prune_seal(text, bigint, bigint, timestamp with time zone); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.prune_seal(stream text, horizon bigint, pruned_events bigint, pruned_before timestamp with time zone) RETURNS bytea
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$ SELECT sha256(record_send(ROW(stream, horizon, pruned_events, pruned_before))) $$;


--
-- Name: prune_streams_v1(text, text, timestamp with time zone, text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.prune_streams_v1(p_tenant text, p_prefix text, p_before timestamp with time zone, p_after text, p_limit integer) RETURNS text
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION prune_streams_v1(p_tenant text, p_prefix text, p_before timestamp with time zone, p_after text, p_limit integer); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.prune_streams_v1(p_tenant text, p_prefix text, p_before timestamp with time zone, p_after text, p_limit integer) IS 'Deletes the rows of streams that were locked and never written; give_row makes one again. Returns the last one looked at.';


--
-- Name: prune_texts_v1(text, text, timestamp with time zone, timestamp with time zone, integer, boolean, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.prune_texts_v1(p_tenant text, p_stream text, p_before timestamp with time zone, p_after timestamp with time zone, p_limit integer, p_dry boolean, p_timeout_ms integer, OUT o_after timestamp with time zone, OUT o_count bigint, OUT o_held text) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION prune_texts_v1(p_tenant text, p_stream text, p_before timestamp with time zone, p_after timestamp with time zone, p_limit integer, p_dry boolean, p_timeout_ms integer, OUT o_after timestamp with time zone, OUT o_count bigint, OUT o_held text); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.prune_texts_v1(p_tenant text, p_stream text, p_before timestamp with time zone, p_after timestamp with time zone, p_limit integer, p_dry boolean, p_timeout_ms integer, OUT o_after timestamp with time zone, OUT o_count bigint, OUT o_held text) IS 'Deletes the texts that keep_only_texts has kept, once no remaining turn borrows them.';


--
-- Name: prune_turns_v1(text, text, timestamp with time zone, timestamp with time zone, integer, boolean, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.prune_turns_v1(p_tenant text, p_stream text, p_before timestamp with time zone, p_after timestamp with time zone, p_limit integer, p_dry boolean, p_timeout_ms integer, OUT o_after timestamp with time zone, OUT o_count bigint, OUT o_held text) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION prune_turns_v1(p_tenant text, p_stream text, p_before timestamp with time zone, p_after timestamp with time zone, p_limit integer, p_dry boolean, p_timeout_ms integer, OUT o_after timestamp with time zone, OUT o_count bigint, OUT o_held text); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.prune_turns_v1(p_tenant text, p_stream text, p_before timestamp with time zone, p_after timestamp with time zone, p_limit integer, p_dry boolean, p_timeout_ms integer, OUT o_after timestamp with time zone, OUT o_count bigint, OUT o_held text) IS 'Deletes the records of a stream''s old turns, and their texts unless others may need them.';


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
    AS $$
BEGIN
    p_backlog := eventstore.live_backlog(p_tenant, p_backlog);
    RETURN QUERY SELECT * FROM eventstore.rank_v2(
        p_tenant, p_prefix, p_prefix_end, p_section, false, NULL, NULL, 'english', p_vector, false,
        p_indexed, p_backlog, p_limit
    );
END
$$;


--
-- Name: rank_by_words_v1(text, text, text, text[], bigint, text, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.rank_by_words_v1(p_tenant text, p_prefix text, p_section text, p_terms text[], p_indexed bigint, p_backlog text, p_limit bigint) RETURNS TABLE(o_stream text, o_version bigint, o_recorded_at timestamp with time zone, o_score double precision)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: rank_v2(text, text, text, text, boolean, text[], text[], text, double precision[], boolean, bigint, text, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.rank_v2(p_tenant text, p_prefix text, p_prefix_end text, p_section text, p_originals boolean, p_terms text[], p_spellings text[], p_language text, p_vector double precision[], p_neighbours boolean, p_indexed bigint, p_backlog text, p_limit bigint) RETURNS TABLE(o_stream text, o_version bigint, o_recorded_at timestamp with time zone, o_score double precision)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: read_chunks_v1(text, text[], bigint[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.read_chunks_v1(p_tenant text, p_keys text[], p_afters bigint[], p_bytes integer) RETURNS TABLE(o_key text, o_after bigint, o_position bigint, o_kind text, o_data text)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: record_call_v1(text, eventstore.call_v1, eventstore.claim_v1[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.record_call_v1(p_tenant text, p_call eventstore.call_v1, p_claims eventstore.claim_v1[], p_timeout_ms integer) RETURNS TABLE(o_turn uuid, o_number integer, o_stage text, o_body text)
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN QUERY
    SELECT c.o_turn, c.o_number, c.o_stage, c.o_body
    FROM eventstore.record_call_v2(p_tenant, p_call, p_claims, NULL, p_timeout_ms) AS c
    WHERE c.o_turn IS NOT NULL;
END
$$;


--
-- Name: record_call_v2(text, eventstore.call_v1, eventstore.claim_v1[], text[], integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.record_call_v2(p_tenant text, p_call eventstore.call_v1, p_claims eventstore.claim_v1[], p_only_read text[], p_timeout_ms integer, OUT o_turn uuid, OUT o_number integer, OUT o_stage text, OUT o_body text, OUT o_refusal text) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: record_erasure(text, uuid, text, eventstore.change_v1, text, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.record_erasure(p_tenant text, p_id uuid, p_stream text, p_change eventstore.change_v1, p_actor text, p_timeout_ms integer) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN (eventstore.commit_v3(
        p_tenant, p_id, false, NULL, NULL, p_actor, NULL,
        ARRAY[(p_stream, NULL, NULL, false, 1)::eventstore.claim_v1], NULL, NULL, ARRAY[p_change],
        NULL, NULL, NULL, false, p_timeout_ms
    )).o_versions[1];
END
$$;


--
-- Name: record_turn(text, eventstore.turn_v2, text, timestamp with time zone, eventstore.claim_v1[], eventstore.streams[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.record_turn(p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_at timestamp with time zone, p_claims eventstore.claim_v1[], p_rows eventstore.streams[]) RETURNS bytea
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_gate record := eventstore.gate(
        p_tenant, (p_turn.id, p_turn.stream, NULL, 'held', NULL, true, NULL)::eventstore.writer,
        p_claims, NULL, NULL
    );
BEGIN
    RETURN eventstore.store_turn(p_tenant, p_turn, p_actor, p_at, v_gate.o_erased);
END
$$;


--
-- Name: refuse(text, text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.refuse(p_tenant text, p_refusal text, p_stream text) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: release_run_v1(text, text, text, uuid, text, text, text, uuid[], integer, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.release_run_v1(p_tenant text, p_key text, p_stream text, p_worker uuid, p_outcome text, p_error text, p_content text, p_turns uuid[], p_attempts integer, p_timeout_ms integer) RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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
-- Name: release_v3(text, text[], uuid, uuid, text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.release_v3(p_tenant text, p_streams text[], p_turn uuid, p_poller uuid, p_key text, p_error text) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    PERFORM eventstore.fail_attempt(p_tenant, p_key, p_turn, p_error, NULL, false);
    PERFORM eventstore.release_v2(p_tenant, p_streams, p_turn, p_poller);
END
$$;


--
-- Name: renew_claims_v1(text, text[], uuid[], interval[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.renew_claims_v1(p_tenant text, p_keys text[], p_workers uuid[], p_ttls interval[]) RETURNS TABLE(o_key text, o_worker uuid, o_outcome text)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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
-- Name: renew_v3(text, text[], uuid[], interval[], text[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.renew_v3(p_tenant text, p_streams text[], p_turns uuid[], p_ttls interval[], p_keys text[]) RETURNS TABLE(o_turn uuid)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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
-- Name: replacement_id(text, text, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.replacement_id(p_tenant text, p_stream text, p_version bigint) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    SELECT replaced_by INTO p_version FROM eventstore.cuts
    WHERE tenant = p_tenant AND stream = p_stream AND version = p_version;
    RETURN (
        SELECT name FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = p_version AND kind = 'replace'
    );
END
$$;


--
-- Name: FUNCTION replacement_id(p_tenant text, p_stream text, p_version bigint); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.replacement_id(p_tenant text, p_stream text, p_version bigint) IS 'The id of the fragment that an event added, if its content was pruned and its replacement has been neither removed nor destroyed.';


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
-- Name: retry_pause(integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.retry_pause(failures integer) RETURNS interval
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT least(interval '0.25 s' * 2 ^ least(failures, 16), interval '5 min') $$;


--
-- Name: retry_run_v1(text, text, uuid, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.retry_run_v1(p_tenant text, p_key text, p_id uuid, p_timeout_ms integer) RETURNS text
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: run_status(text, text, uuid, timestamp with time zone, timestamp with time zone, uuid, timestamp with time zone, timestamp with time zone); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.run_status(status text, origin text, turn_id uuid, deadline timestamp with time zone, worker_until timestamp with time zone, holder uuid, expires_at timestamp with time zone, at timestamp with time zone) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
    SELECT CASE
        WHEN status NOT IN ('queued', 'running') THEN status
        WHEN worker_until > at THEN 'running'
        WHEN deadline > at OR status = 'queued' AND origin = 'submit' THEN status
        WHEN holder = turn_id AND expires_at > at THEN status
        ELSE 'stalled'
    END
$$;


--
-- Name: saved_position(eventstore.outputs, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.saved_position(output eventstore.outputs, saves bigint) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT CASE WHEN saves >= output.saving_as THEN output.saving ELSE output.saved END $$;


--
-- Name: saved_position_v1(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.saved_position_v1(p_tenant text, p_key text) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: seal_cut(text, text, bigint, bytea, bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.seal_cut(p_tenant text, p_stream text, p_version bigint, p_previous bytea, p_replaced_by bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: FUNCTION seal_cut(p_tenant text, p_stream text, p_version bigint, p_previous bytea, p_replaced_by bigint); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.seal_cut(p_tenant text, p_stream text, p_version bigint, p_previous bytea, p_replaced_by bigint) IS 'Seals the first remaining event from p_version on, with what is now missing before or in it.';


--
-- Name: search_changes(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.search_changes(changes text) RETURNS SETOF eventstore.search_change_v1
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$ SELECT * FROM json_populate_recordset(NULL::eventstore.search_change_v1, changes::json) $$;


--
-- Name: search_format(); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.search_format() RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$ SELECT 'format 2, PostgreSQL ' || current_setting('server_version_num')::integer / 10000 $$;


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
-- Name: search_progress_v1(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.search_progress_v1(p_tenant text, p_language text, OUT o_position bigint, OUT o_position_v2 bigint, OUT o_next_stream text, OUT o_next_version bigint, OUT o_languages text[], OUT o_token text, OUT o_outdated boolean, OUT o_behind boolean) RETURNS record
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $_$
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
$_$;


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
-- Name: search_segment(bigint); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.search_segment(feed_position bigint) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT feed_position / 4096 $$;


--
-- Name: search_stem(text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.search_stem(word text) RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$ SELECT coalesce((ts_lexize('pg_catalog.english_stem', word))[1], word) $$;


--
-- Name: search_terms(text[], text[], text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.search_terms(p_terms text[], p_spellings text[], p_language text) RETURNS tsquery[]
    LANGUAGE plpgsql STABLE
    AS $$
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


--
-- Name: settle_output(text, text, eventstore.turn_v2, bigint, boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.settle_output(p_tenant text, p_key text, p_turn eventstore.turn_v2, p_saves bigint, p_has_output boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: slowest_subscription(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.slowest_subscription(p_tenant text, p_stream text, OUT o_name text, OUT o_position bigint) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    SELECT name, position INTO o_name, o_position FROM eventstore.subscriptions
    WHERE tenant = p_tenant AND starts_with(p_stream, prefix) ORDER BY position, name LIMIT 1;
END
$$;


--
-- Name: status_now(text, eventstore.runs); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.status_now(p_tenant text, p_run eventstore.runs) RETURNS text
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: stem_in(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.stem_in(language text, word text) RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$
    SELECT nullif(regexp_replace(
        normalize((ts_lexize(('pg_catalog.' || language || '_stem')::regdictionary, word))[1], NFD),
        '[\u0300-\u036f]', '', 'g'
    ), '')
$$;


--
-- Name: store_batch(text, eventstore.chunk_batch_v1); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.store_batch(p_tenant text, p_batch eventstore.chunk_batch_v1) RETURNS text
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: store_chunks_v1(text, eventstore.chunk_batch_v1[]); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.store_chunks_v1(p_tenant text, p_batches eventstore.chunk_batch_v1[]) RETURNS TABLE(o_turn uuid, o_outcome text)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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
-- Name: store_turn(text, eventstore.turn_v2, text, timestamp with time zone, boolean); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.store_turn(p_tenant text, p_turn eventstore.turn_v2, p_actor text, p_at timestamp with time zone, p_erased boolean) RETURNS bytea
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: submit_v1(text, text, text, text, text, timestamp with time zone, integer); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.submit_v1(p_tenant text, p_key text, p_stream text, p_input text, p_actor text, p_at timestamp with time zone, p_timeout_ms integer) RETURNS SETOF eventstore.run_v1
    LANGUAGE plpgsql
    SET lock_timeout TO '0'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: wake_queue_v1(text, text); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.wake_queue_v1(p_tenant text, p_key text) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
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


--
-- Name: was_read_v1(text, text, timestamp with time zone); Type: FUNCTION; Schema: eventstore; Owner: -
--

CREATE FUNCTION eventstore.was_read_v1(p_tenant text, p_stream text, p_since timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: FUNCTION was_read_v1(p_tenant text, p_stream text, p_since timestamp with time zone); Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON FUNCTION eventstore.was_read_v1(p_tenant text, p_stream text, p_since timestamp with time zone) IS 'Whether a turn on another stream has read this one, and stored a record or a call since a time.';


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
   FROM eventstore.turns
  WHERE (turns.part >= 0);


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
    (parsed.known -> 'conflict'::text) AS conflict,
        CASE
            WHEN (t.outcome <> ALL (ARRAY['committed'::text, 'saved'::text])) THEN (eventstore.audit_json(t.body) ->> 'error_message'::text)
            ELSE NULL::text
        END AS error_message,
    COALESCE((parsed.known -> 'calls'::text), '[]'::jsonb) AS calls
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
-- Name: visible_leases; Type: VIEW; Schema: eventstore; Owner: -
--

CREATE VIEW eventstore.visible_leases WITH (security_invoker='true') AS
 SELECT leases.tenant,
    leases.stream,
    leases.holder,
    leases.held_since,
    leases.expires_at,
    leases.pace,
    leases.reserved,
    leases.first_ticket,
    leases.last_ticket,
    leases.generation,
    leases.interruptible,
    leases.interrupted,
    leases.interrupt_id,
    leases.key
   FROM eventstore.leases;


--
-- Name: visible_runs; Type: VIEW; Schema: eventstore; Owner: -
--

CREATE VIEW eventstore.visible_runs WITH (security_invoker='true') AS
 SELECT runs.tenant,
    runs.key,
    runs.stream,
    runs.origin,
    runs.status,
    runs.attempts,
    runs.saves,
    runs.submitted_at,
    runs.started_at,
    runs.ended_at,
    runs.due_at,
    runs.turn_id,
    runs.deadline,
    runs.displaced,
    runs.worker,
    runs.worker_until,
    runs.last_chunk,
    runs.cancel_id,
    runs.actor,
    runs.error,
    runs.error_message,
    runs.input,
    runs.result,
    runs.retry_at,
    runs.retry_id,
    runs.earlier_attempts
   FROM eventstore.runs;


--
-- Name: audit_runs; Type: VIEW; Schema: eventstore; Owner: -
--

CREATE VIEW eventstore.audit_runs AS
 SELECT r.tenant,
    r.key,
    r.stream,
    r.actor,
    eventstore.run_status(r.status, r.origin, r.turn_id, r.deadline, r.worker_until, l.holder, l.expires_at, statement_timestamp()) AS status,
    (r.origin = 'submit'::text) AS submitted,
    r.attempts,
    r.turn_id,
    r.error,
    r.error_message,
    eventstore.audit_json(r.input) AS input,
    COALESCE(eventstore.audit_json(r.result), (eventstore.audit_json(t.body) -> 'result'::text)) AS result,
    r.submitted_at,
    r.started_at,
    r.ended_at
   FROM ((eventstore.visible_runs r
     LEFT JOIN eventstore.visible_leases l ON (((l.tenant = r.tenant) AND (l.stream = r.stream))))
     LEFT JOIN eventstore.visible_turns t ON (((t.tenant = r.tenant) AND (t.id = r.turn_id) AND (t.outcome = 'committed'::text))))
  WHERE (r.origin <> 'own'::text);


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
    (reply.value ->> 'finish_reason'::text) AS finish_reason,
    COALESCE(((reply.value ->> 'cache_read_tokens'::text))::bigint, (0)::bigint) AS cache_read_tokens,
    COALESCE(((reply.value ->> 'cache_write_tokens'::text))::bigint, (0)::bigint) AS cache_write_tokens,
    COALESCE(((reply.value ->> 'reasoning_tokens'::text))::bigint, (0)::bigint) AS reasoning_tokens
   FROM eventstore.visible_turns t,
    LATERAL jsonb_array_elements((eventstore.audit_json(t.facts) -> 'usage'::text)) reply(value)
  WHERE (NOT (EXISTS ( SELECT
           FROM eventstore.visible_turns later
          WHERE ((later.tenant = t.tenant) AND (later.id = t.id) AND (later.part > t.part) AND (strpos(later.facts, '"incremental":true'::text) = 0)))));


--
-- Name: chunks; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.chunks (
    tenant text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    kind text NOT NULL,
    data text NOT NULL
);


--
-- Name: closed_prefixes; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.closed_prefixes (
    tenant text NOT NULL COLLATE pg_catalog."C",
    prefix text NOT NULL COLLATE pg_catalog."C",
    closed_at timestamp with time zone NOT NULL
);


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
-- Name: cuts; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.cuts (
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    previous_hash bytea,
    replaced_by bigint,
    cut_seal bytea,
    pruned_events bigint,
    pruned_before timestamp with time zone,
    pruned_position bigint,
    prune_seal bytea
);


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
-- Name: prunes; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.prunes (
    tenant text NOT NULL COLLATE pg_catalog."C",
    pruned_before timestamp with time zone,
    steps bigint NOT NULL
)
WITH (fillfactor='50');


--
-- Name: queues; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.queues (
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    look_at timestamp with time zone NOT NULL,
    unfinished boolean NOT NULL,
    key text COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='2000');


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
    words tsvector NOT NULL,
    compacted boolean DEFAULT false NOT NULL
);
ALTER TABLE ONLY eventstore.search_entries ALTER COLUMN words SET STATISTICS 0;


--
-- Name: search_positions; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.search_positions (
    tenant text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    position_v2 bigint,
    next_stream text COLLATE pg_catalog."C",
    next_version bigint,
    languages text[],
    built_with text,
    token uuid
)
WITH (fillfactor='50');


--
-- Name: COLUMN search_positions.next_stream; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.search_positions.next_stream IS 'With next_version, the event at which a build goes on through the log; NULL once it is done.';


--
-- Name: COLUMN search_positions.languages; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.search_positions.languages IS 'Those whose stems the entries have, besides English.';


--
-- Name: COLUMN search_positions.token; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.search_positions.token IS 'Changes at each step, so that an indexer notices that another has overtaken it.';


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
    embedding real[] NOT NULL,
    compacted boolean DEFAULT false NOT NULL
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
    expires_at timestamp with time zone,
    delivery_id uuid,
    skip_id uuid
)
WITH (fillfactor='50');


--
-- Name: COLUMN subscriptions.delivery_id; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.subscriptions.delivery_id IS 'The last request to count an attempt, which may be resent.';


--
-- Name: COLUMN subscriptions.skip_id; Type: COMMENT; Schema: eventstore; Owner: -
--

COMMENT ON COLUMN eventstore.subscriptions.skip_id IS 'The last request that skipped a batch.';


--
-- Name: turn_streams; Type: TABLE; Schema: eventstore; Owner: -
--

CREATE TABLE eventstore.turn_streams (
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    turn_id uuid NOT NULL,
    seen bigint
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

INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca8f-8764-7eeb-8379-24f123fa0d95', 0, '2026-12-31 05:25:33.709103+00', '53a83b84-594d-47d4-8400-f77b1bab682c', 'work/failed', 'failed', 'refund', 'returned', '\xa8fcd6a4fd4fd96bdcef7eb12b960940', '\x7621ec385d2ae7a59005810e21893dd6310be1c32fae191543cfbcb0768ea6fe', NULL, '{"inputs":[{"cents":20}],"result":"paid"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca8f-8761-7b78-b436-da78274c1bc2', 0, '2026-12-31 05:25:33.712072+00', '712e69e0-13a2-41b3-b018-c5fea43412d0', 'work/done', 'done', 'refund', 'returned', '\xa8fcd6a4fd4fd96bdcef7eb12b960940', '\x462678591afc405f770562211fe919bb4f2ce348be7041b83374e275c2c99b39', NULL, '{"inputs":[{"cents":20}],"result":"paid"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca8f-8764-7eeb-8379-24f123fa0d95', 1, '2026-12-31 05:25:33.719809+00', '810957c0-ce5c-4afd-932c-45a7a75e539d', 'work/failed', 'failed', 'ask', 'returned', '\x26b88b3a2f93c5995d5755dd753b3cff', '\xfe1be1b99c4eb24033100485fa362fc320a8d0a3423f329b29c647079b8ba9e1', NULL, '{"inputs":[1],"result":"asked"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca8f-88fc-7f54-8a55-461c80ce1d66', 0, '2026-12-31 05:25:34.080649+00', 'a6049b41-4ba2-42e4-8277-ee1ceaae744e', 'requests', 'request-0', 'model', 'returned', '\x1215d76e4f54801c67abdcb6b0619fe7', '\x286c33a81e5e09183028e2e344004d3b05718ff9d14fd98eb988cdf0ab432925', NULL, '{"sources":{"results":[["weather","\"rain\"",null]],"claims":[["requests",0,null]],"stale":[],"uses":[["requests","value",null,null,null],["requests","counter",null,null,null],["requests","fragment",null,null,null]],"drafts":"e68d31b7d5b6ba253899223e8722e3e9"},"inputs":[{"context":"dd86bd091fa323148d111131b1831204aaec7d1a5f9ad39448ae63c2551c8d9b","request":"96a2c36a7f2eb5f4ac2249afac757481e016fddf1b0088841067cec66c97f320"}],"result":"Trail shoes. \u0000"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca8f-8906-705d-bc20-0ade171228cc', 0, '2026-12-31 05:25:34.094828+00', '6d605b56-3a4a-42c0-8ea1-d663e4163f7c', 'requests', 'request-1', 'model', 'returned', '\xe1d7ba3b4f1cd03a4675c7b67a2de6ec', '\x2c1b91e1d80a07da728f752fe04b8121da1189497d996ac52876f8d1325f5085', NULL, '{"sources":{"results":[["weather","\"rain\"",null]],"claims":[["requests",2,"de8d328d99d16140e322e38e7dd8b8bbb72f4b45dbdba563731cfac0a7b428c4"]],"stale":[],"uses":[["requests","value",null,null,null],["requests","counter",null,null,null],["requests","fragment",null,null,null]],"drafts":"f760a0602c3046731ee72efe7979f262"},"inputs":[{"context":"c4734bfc4c2a866e1d44cc29078c82fe904ae75c6068d2d8f4ad364c21a16ef9","request":"96a2c36a7f2eb5f4ac2249afac757481e016fddf1b0088841067cec66c97f320"}],"result":"Trail shoes. \u0000"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca8f-8913-7653-8ae6-0632d5e38eb6', 0, '2026-12-31 05:25:34.103648+00', 'f1011d44-9428-4c79-b2ae-4466da913ecb', 'requests', 'request-2', 'model', 'returned', '\x37519d3b8af5eef3b69363efdc8676d0', '\x61cc5482b74802b5f6da9b863878e964003bf46590606bc94104f7b96922e334', NULL, '{"sources":{"results":[["weather","\"sun\"",null]],"claims":[["requests",4,"d01b9760dfb58186d1cc3864535864fbb77cb2ca2d127a9c8d82c99ba1fd9e32"]],"stale":[],"uses":[["requests","value",null,null,null],["requests","counter",null,null,null],["requests","fragment",null,null,null]],"drafts":"8ff6a0937d09a8c347cdd8160d0771a6"},"inputs":[{"context":"1750afc730c765e22171e670cec501fc67c89b8718aafc1fe5efdd344bbeacaa","request":"96a2c36a7f2eb5f4ac2249afac757481e016fddf1b0088841067cec66c97f320"}],"result":"Trail shoes. \u0000"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca8f-8929-772e-a77e-534fe27ebc62', 0, '2026-12-31 05:25:34.126037+00', 'ca941698-5a52-4e68-bc53-5f8faf4d55b7', 'unfinished', 'unfinished', 'charge', 'returned', '\xaf0903da034b596ea27fd5de83a6457f', '\x3200d4186e7bac8baa7a41584906cd0c220ebec93fc729a419f4f50972da3391', NULL, '{"inputs":[{"cents":950}],"result":{"paid":950}}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca8f-8929-772e-a77e-534fe27ebc62', 1, '2026-12-31 05:25:34.128921+00', '86738698-ae55-4a4f-a64b-bf6a6b0a4ebb', 'unfinished', 'unfinished', 'email', 'began', '\x6e757f182515100df897b5d97c71df28', '\x913fb551e28a7d53f93aed9225545383e4655016745e44f449376a36db25b476', NULL, '{"inputs":["ann@example.com"]}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca8f-8936-7cfd-a768-98e5399d154e', 0, '2026-12-31 05:25:34.143114+00', NULL, 'erased-calls', 'erased-calls', 'charge', 'returned', NULL, '\xbc842cfb4e2bbb8e95607903243c08c53e029669bd46c95299e42cabb1a40a4e', '\xa9daff8158d0cbcf0d5fe029250380327d152013f2b852f92ba235fccd75d2c5', NULL);
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca8f-8936-7cfd-a768-98e5399d154e', 1, '2026-12-31 05:25:34.144682+00', NULL, 'erased-calls', 'erased-calls', 'email', 'began', NULL, '\xf26759ac72e0ad3c9c16ca638754777c483a770fd3d7efd1dfd363098efc24c2', '\xa2774c16c6e22e783ead9875d2f714d45adce3f796ddb7f9b5836eb154f5762e', NULL);


--
-- Data for Name: chunks; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.chunks (tenant, key, "position", kind, data) VALUES ('default', 'failed', 1, 'tool_call', '{"id":"a","name":"refund","arguments":"{\"cents\": 20}"}');
INSERT INTO eventstore.chunks (tenant, key, "position", kind, data) VALUES ('default', 'failed', 2, 'tool_result', '{"id":"a","name":"refund","result":"paid"}');
INSERT INTO eventstore.chunks (tenant, key, "position", kind, data) VALUES ('default', 'done', 1, 'tool_call', '{"id":"a","name":"refund","arguments":"{\"cents\": 20}"}');
INSERT INTO eventstore.chunks (tenant, key, "position", kind, data) VALUES ('default', 'done', 2, 'tool_result', '{"id":"a","name":"refund","result":"paid"}');


--
-- Data for Name: closed_prefixes; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.closed_prefixes (tenant, prefix, closed_at) VALUES ('default', 'account/8/', '2026-12-31 05:25:33.825454+00');
INSERT INTO eventstore.closed_prefixes (tenant, prefix, closed_at) VALUES ('default', 'eventstore.files/account/8/', '2026-12-31 05:25:33.827724+00');


--
-- Data for Name: commits; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-86a1-7afa-81bd-44db1b0814d2', '2026-12-31 05:25:33.474952+00', 3, '01a2ca8f-86a1-7afa-81bd-44db1b0814d2', NULL, NULL, '{old/sizes}', '{3}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-86a7-77d1-b3fd-15227556fef7', '2026-12-31 05:25:33.480301+00', 8, NULL, NULL, '\xe8cc5281e6688763bf94d765d8a26bca', '{old/chat}', '{5}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-86a4-7a31-80e2-7074b1523716', '2026-12-31 05:25:33.477093+00', 6, NULL, NULL, NULL, '{old/chat}', '{3}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8750-710a-9470-45ae9b3b6001', '2026-12-31 05:25:33.652441+00', 0, '01a2ca8f-8750-710a-9470-45ae9b3b6001', NULL, NULL, '{}', '{}', '{}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8761-7b78-b436-da78274c1bc2', '2026-12-31 05:25:33.755338+00', 0, '01a2ca8f-8761-7b78-b436-da78274c1bc2', 'done', NULL, '{}', '{}', '{}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-891c-7c75-b2d4-3b09725f5e2d', '2026-12-31 05:25:34.114266+00', 0, '01a2ca8f-891c-7c75-b2d4-3b09725f5e2d', NULL, NULL, '{}', '{}', '{}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8923-7bdb-a154-c05cf58ac4ba', '2026-12-31 05:25:34.119452+00', 0, '01a2ca8f-8923-7bdb-a154-c05cf58ac4ba', NULL, NULL, '{}', '{}', '{}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-876e-7f60-ae28-2003f83c7d75', '2026-12-31 05:25:33.680013+00', 13, '01a2ca8f-8761-7b78-b436-da78274c1bc2', NULL, NULL, '{work/done}', '{3}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-877f-74cf-bfd9-201c8b63bb0e', '2026-12-31 05:25:33.701876+00', 16, '01a2ca8f-8764-7eeb-8379-24f123fa0d95', NULL, NULL, '{work/failed}', '{3}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8795-7d0c-b60b-319049de554a', '2026-12-31 05:25:33.717693+00', 17, '01a2ca8f-8764-7eeb-8379-24f123fa0d95', NULL, NULL, '{work/failed}', '{4}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-87b8-7bf3-9d8b-a71084311b95', '2026-12-31 05:25:33.75345+00', 18, '01a2ca8f-8761-7b78-b436-da78274c1bc2', NULL, NULL, '{work/done}', '{4}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-87d4-7e17-a391-f06db9cfe890', '2026-12-31 05:25:33.780767+00', 19, NULL, NULL, NULL, '{eventstore.files/album}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-87d7-7b67-a2b4-5e35d5a251d3', '2026-12-31 05:25:33.784401+00', 20, NULL, NULL, NULL, '{eventstore.files/drafts}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-87e1-7ab4-9960-5634506a82c3', '2026-12-31 05:25:33.800379+00', 21, NULL, NULL, NULL, '{eventstore.files/drafts}', '{2}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-87ec-798b-937e-c65e87cb52dc', '2026-12-31 05:25:33.816403+00', 23, '01a2ca8f-87ec-798b-937e-c65e87cb52dc', NULL, NULL, '{album}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8808-7301-90f9-95bec70cff82', '2026-12-31 05:25:33.83598+00', 24, NULL, NULL, NULL, '{account/8/chat}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8810-7074-974e-985d6ae45468', '2026-12-31 05:25:33.840783+00', 25, NULL, 'keyed', '\x4268486f0c4e3fa91c142e8a60a0b697', '{user/7}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8811-7aaa-a58e-e25b3191c6d8', '2026-12-31 05:25:33.842341+00', 28, NULL, NULL, '\x72405093233e8137689f81d2f3efa3de', '{notes}', '{3}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8815-76b5-b6e7-539977e1070e', '2026-12-31 05:25:33.84531+00', 32, NULL, NULL, '\xe8f62381b0fe60308e39a9f3d8363e21', '{notes}', '{7}', '{4}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8816-72e5-8f1e-680447f21706', '2026-12-31 05:25:33.84671+00', 35, NULL, NULL, '\xfa00f09cdcbb7cf024869b2b09cdcabc', '{notes}', '{10}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-881c-7a16-b24a-ff1f3dd2c167', '2026-12-31 05:25:33.853917+00', 37, NULL, NULL, '\x588b21e96365935ba57e1d180d503f17', '{sku/1,sku/2}', '{1,1}', '{1,1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-882f-7729-8302-9cbbc06af5a4', '2026-12-31 05:25:33.873169+00', 39, '01a2ca8f-8822-7213-a583-64f24939742c', NULL, NULL, '{chat}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8822-7213-a583-64f24939742c', '2026-12-31 05:25:33.87962+00', 42, '01a2ca8f-8822-7213-a583-64f24939742c', 'run', NULL, '{chat}', '{5}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-883b-7c62-b5e7-911ee22cd6ec', '2026-12-31 05:25:33.884712+00', 44, '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', NULL, NULL, '{chat}', '{7}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', '2026-12-31 05:25:33.889255+00', 47, '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', 'turn:01a2ca8f-8838-76f3-a1d0-43b98e2dde76', NULL, '{chat}', '{10}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8847-7835-a0ae-0e71aa046d14', '2026-12-31 05:25:33.895989+00', 48, NULL, NULL, '\x1eb3bab3149c258fdcb7d7c5a1c219d0', '{chat}', '{11}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8855-7211-91c4-c8a7794d4927', '2026-12-31 05:25:33.911103+00', 52, NULL, NULL, NULL, '{notes-fork}', '{4}', '{4}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-885a-7a47-9c70-90fcfcd28e56', '2026-12-31 05:25:33.91486+00', 54, NULL, NULL, NULL, '{private}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-885c-782a-a9af-429618f580eb', '2026-12-31 05:25:33.917761+00', 55, NULL, NULL, NULL, '{private}', '{3}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-885e-79d8-b0ef-4353bee6c978', '2026-12-31 05:25:33.921061+00', 56, '01a2ca8f-885e-79d8-b0ef-4353bee6c978', NULL, NULL, '{gone}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8863-7493-9355-7834e834ebc6', '2026-12-31 05:25:33.925437+00', 57, NULL, NULL, NULL, '{gone}', '{2}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-887e-791b-8069-7016ac252a38', '2026-12-31 05:25:33.952868+00', 59, NULL, NULL, '\x41288cc24a24078405321af4bd8d10c4', '{langgraph/1}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8884-78ce-a000-92283ad8c16d', '2026-12-31 05:25:33.958437+00', 61, NULL, NULL, '\x669f6b23174e3d3a096b626c9844e521', '{langgraph/1}', '{4}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-888a-75b3-9c87-147f3523d2fe', '2026-12-31 05:25:33.962797+00', 64, NULL, NULL, '\xb3d338ef93a034e555f8f0dcb6e4faec', '{langgraph/1}', '{7}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8892-796d-b0f8-6efdc638e86e', '2026-12-31 05:25:33.971632+00', 66, NULL, NULL, '\xa1ac90bd323a01f44b4e94b7b73ede9e', '{openai-agents/1}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8899-717e-83d8-76ad2813ad9e', '2026-12-31 05:25:33.978211+00', 67, NULL, NULL, '\x07a692bfcc33ea3d384c51ddb3f6ea50', '{openai-agents/1}', '{3}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-88fa-7475-8c8a-ab0dafb53b1a', '2026-12-31 05:25:34.074896+00', 71, NULL, NULL, '\x1b787a0c8929bc2d8827ba516c31a9c1', '{pydantic-ai/conversations/1}', '{4}', '{4}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-88fc-7f54-8a55-461c80ce1d66', '2026-12-31 05:25:34.08217+00', 73, '01a2ca8f-88fc-7f54-8a55-461c80ce1d66', 'request-0', NULL, '{requests}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8906-705d-bc20-0ade171228cc', '2026-12-31 05:25:34.098369+00', 75, '01a2ca8f-8906-705d-bc20-0ade171228cc', 'request-1', NULL, '{requests}', '{4}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8913-7653-8ae6-0632d5e38eb6', '2026-12-31 05:25:34.104716+00', 77, '01a2ca8f-8913-7653-8ae6-0632d5e38eb6', 'request-2', NULL, '{requests}', '{6}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8943-70fd-98d3-58a3c7067035', '2026-12-31 05:25:34.150136+00', 78, NULL, NULL, NULL, '{erased-calls}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-894c-7b98-bdda-6a936e38988e', '2026-12-31 05:25:34.157243+00', 79, NULL, NULL, '\xc49bc3707637815fc1e2eddf5334178b', '{memory/users/7/items}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8951-7d22-ad6e-2a9e857d86d6', '2026-12-31 05:25:34.162749+00', 82, NULL, NULL, '\xbeec4e0c88f7af1b39926b3e8cb457cf', '{google-adk/shop/app,google-adk/shop/sessions/7/1}', '{1,2}', '{1,2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca8f-8961-79b9-86b3-820b4d9a7ccc', '2026-12-31 05:25:34.178166+00', 84, NULL, NULL, '\xe4b262fa28d4468ef4931e31ad782a4d', '{google-adk/shop/sessions/7/1,google-adk/shop/users/7}', '{3,1}', '{1,1}');


--
-- Data for Name: counters; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.counters (tenant, stream, name, count) VALUES ('default', 'sku/1', 'stock', 300);
INSERT INTO eventstore.counters (tenant, stream, name, count) VALUES ('default', 'sku/2', 'stock', 5);


--
-- Data for Name: cuts; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.cuts (tenant, stream, version, previous_hash, replaced_by, cut_seal, pruned_events, pruned_before, pruned_position, prune_seal) VALUES ('default', 'old/chat', 3, '\x365d85ee1b7d5534458d1e2cc968fdec49d7c474da711fd7e847c47480578dec', NULL, '\x43bc2a6fb6355c38464ddf5118b56531596920cacb76ed0eae32510fae650abe', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.cuts (tenant, stream, version, previous_hash, replaced_by, cut_seal, pruned_events, pruned_before, pruned_position, prune_seal) VALUES ('default', 'old/chat', 1, NULL, 4, '\x29e283f8b3181f1830ab95efcd48bf6d1464c8575cb1218082cc3c094a9a9d8f', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.cuts (tenant, stream, version, previous_hash, replaced_by, cut_seal, pruned_events, pruned_before, pruned_position, prune_seal) VALUES ('default', 'old/chat', 5, NULL, NULL, NULL, 1, NULL, 8, '\xb477db014c52922ff2e3dc258b6a8a3789fd9eba089e6259f5da783d0e9d996c');
INSERT INTO eventstore.cuts (tenant, stream, version, previous_hash, replaced_by, cut_seal, pruned_events, pruned_before, pruned_position, prune_seal) VALUES ('default', 'old/erased', 2, '\xf5b8e63ddc29012c33ba49c23b835a3969660aafa94b5ee7d2f7fe2bdfce1e01', NULL, '\xd63b64cc6f1272b715ef55d1c724f7e9ed92a25abcac0893ee701e155551284e', 1, NULL, 10, '\xf3f8ef37efd4c2c774323c66592529731d2ec5653481373e9821be1203dfbcc4');
INSERT INTO eventstore.cuts (tenant, stream, version, previous_hash, replaced_by, cut_seal, pruned_events, pruned_before, pruned_position, prune_seal) VALUES ('default', 'old/sizes', 3, '\x1f4bc6c77854ab42f96da8521fb2dcfdffb898ffc4de273c7988b9c7e794bb3f', NULL, '\xcefc8fb27100a470b7cdbfd4a5b2b30dcb95629d9cc182caa871562c5699564a', 2, '2026-12-31 05:25:33.583557+00', 3, '\x0de1b9015eff83b2749844ef08c4e6f3e09bb4236664419a7a3e43858bac1621');


--
-- Data for Name: events; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'old/sizes', 3, '2026-12-31 05:25:33.474952+00', NULL, '01a2ca8f-86a1-7afa-81bd-44db1b0814d2', '01a2ca8f-86a1-7afa-81bd-44db1b0814d2', 'c40af128-a809-4b07-8600-d098d60304bf', 'put', NULL, 'size', NULL, '\x6df920734ca07d627d7cff7647da20a4e13b132334dfe904e14ba74a543f1edc', '\xb974801501933bdea6bb006aca195aaefa02f566c9b9529babe977f09e3a1ac7', NULL, NULL, '43');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'old/chat', 3, '2026-12-31 05:25:33.477093+00', NULL, '01a2ca8f-86a4-7a31-80e2-7074b1523716', NULL, 'ab82eeeb-6aa7-4147-81be-890841cc4c2d', 'add', 'history', NULL, NULL, '\x6a8a7d27ec1aa7fc5253e43ccc464e156d1b02083faf669691570425589d8de9', NULL, NULL, NULL, '"kept"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'old/chat', 4, '2026-12-31 05:25:33.480301+00', 1, '01a2ca8f-86a7-77d1-b3fd-15227556fef7', NULL, '3e4e6f15-8f66-4013-9edd-187b847d296c', 'replace', 'history', 'a', NULL, '\x5d25fe411d70a5384373a48169cf60f3c7dae6b86cf4db08f04175920bee3558', NULL, NULL, NULL, '"edited"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'old/chat', 5, '2026-12-31 05:25:33.480301+00', 2, '01a2ca8f-86a7-77d1-b3fd-15227556fef7', NULL, 'f4aa352d-676c-453b-9140-c7e6575c551b', 'remove', 'history', 'b', NULL, '\x069f529d6d26c8eb1c51820f589537e664f42688029f98f42221af8c572e978a', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'old/erased', 2, '2026-12-31 05:25:33.581381+00', NULL, '01a2ca8f-8705-7fed-ba72-ba1cb97c5dc4', NULL, '6bf0ef8c-ee96-4281-9470-d3431fea6eaf', 'erase', NULL, NULL, NULL, '\x59767152c6669177f915a51b9226fc055b60302eb8e4a1e8099c81497442e96e', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'old/chat', 1, '2026-12-31 05:25:33.477093+00', NULL, '01a2ca8f-86a4-7a31-80e2-7074b1523716', NULL, NULL, 'add', 'history', NULL, NULL, '\xd7af92efe68cdc2cc482a655e8dc0550f50e599b4c922ed9e12b9b5371b9da2d', NULL, '\xa314720787f4a59fd1d394c539a533aa11568a70f788306364d2fbda7eeae15b', NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/done', 1, '2026-12-31 05:25:33.680013+00', NULL, '01a2ca8f-876e-7f60-ae28-2003f83c7d75', '01a2ca8f-8761-7b78-b436-da78274c1bc2', '4cbaf31b-d649-4b11-b1bd-a7602862787a', 'add', 'history', 'done', 'ann', '\x8560ef0395327a282dd9951768be1e4afa91fd3b2c3f16e6b74367106f1d0f85', '\x8677f7f0bbe35c1b59f2482c887ee9f637b2204a30f18a287fdadf4461a56b1c', NULL, NULL, '{"role":"user","content":"Refund \u0000 twice."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/done', 2, '2026-12-31 05:25:33.680013+00', NULL, '01a2ca8f-876e-7f60-ae28-2003f83c7d75', '01a2ca8f-8761-7b78-b436-da78274c1bc2', 'cb411861-3c88-4745-9ddc-8890d1278aba', 'add', 'history', '01a2ca8f-876b-70a7-8e69-7be8fece8927', 'ann', '\xd6a1cf4f0fb0000142380c1cad6061f2438993e45b779cd1b61586c031211ba6', '\x8677f7f0bbe35c1b59f2482c887ee9f637b2204a30f18a287fdadf4461a56b1c', NULL, NULL, '{"role":"user","content":"A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. "}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/done', 3, '2026-12-31 05:25:33.680013+00', NULL, '01a2ca8f-876e-7f60-ae28-2003f83c7d75', '01a2ca8f-8761-7b78-b436-da78274c1bc2', '4f28bae5-c17d-4bc5-8c68-bc52c0b0839a', 'add', 'history', '01a2ca8f-876e-739b-994f-bd189fd0db1e', 'ann', '\xffbf0db6cb35dc23957c35b2ea01f546d891d6101770756587eb7bac3e828a9b', '\x8677f7f0bbe35c1b59f2482c887ee9f637b2204a30f18a287fdadf4461a56b1c', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"refund","arguments":"{\"cents\": 20}"}},{"id":"b","type":"function","function":{"name":"refund","arguments":"{\"cents\": 20}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/failed', 1, '2026-12-31 05:25:33.701876+00', NULL, '01a2ca8f-877f-74cf-bfd9-201c8b63bb0e', '01a2ca8f-8764-7eeb-8379-24f123fa0d95', 'a9f815ac-2928-436a-89f5-e66e0f753393', 'add', 'history', 'failed', 'ann', '\x225786158534ef0ade2a85d790454bf987762a1ce7a812cc9abea7c06819469c', '\x2059db7d7426ffa336be110391b119fd4b7c38d505767706117ad5e6252d67e2', NULL, NULL, '{"role":"user","content":"Refund \u0000 twice."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/failed', 2, '2026-12-31 05:25:33.701876+00', NULL, '01a2ca8f-877f-74cf-bfd9-201c8b63bb0e', '01a2ca8f-8764-7eeb-8379-24f123fa0d95', '8c85af1b-b583-47ab-99ba-116898cf1267', 'add', 'history', '01a2ca8f-877f-7836-be37-2946a0fa10ca', 'ann', '\xefdf87f90237094a45d4789f5c6f23ec7b9aa49f1429db4d3a5d14b9a8d8be14', '\x2059db7d7426ffa336be110391b119fd4b7c38d505767706117ad5e6252d67e2', NULL, NULL, '{"role":"user","content":"A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. "}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/failed', 3, '2026-12-31 05:25:33.701876+00', NULL, '01a2ca8f-877f-74cf-bfd9-201c8b63bb0e', '01a2ca8f-8764-7eeb-8379-24f123fa0d95', '28b4bfa5-d6ce-4f6d-8134-5529a230f33b', 'add', 'history', '01a2ca8f-877f-7a22-af8c-cd29fb640107', 'ann', '\x060ce0ae443ba3987560d236c87187fdd5307b42ca42358649df4b523eefbedd', '\x2059db7d7426ffa336be110391b119fd4b7c38d505767706117ad5e6252d67e2', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"refund","arguments":"{\"cents\": 20}"}},{"id":"b","type":"function","function":{"name":"refund","arguments":"{\"cents\": 20}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/failed', 4, '2026-12-31 05:25:33.717693+00', NULL, '01a2ca8f-8795-7d0c-b60b-319049de554a', '01a2ca8f-8764-7eeb-8379-24f123fa0d95', 'b7c0d098-1203-44b7-96c5-7d6e7042e959', 'add', 'history', '01a2ca8f-878e-709c-b486-99a35712a1e9', 'ann', '\xdd4cba6a306bee0e7d67811479a5059d263bf7e10ed60db810d7126660d047e1', '\xfa117cdd5306c4136bb0e19949bc74fdf31d7f650dae6a5a4a0e3c494d241220', NULL, NULL, '{"role":"tool","tool_call_id":"a","content":"paid"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/done', 4, '2026-12-31 05:25:33.75345+00', NULL, '01a2ca8f-87b8-7bf3-9d8b-a71084311b95', '01a2ca8f-8761-7b78-b436-da78274c1bc2', '06a8e210-7b50-45f7-adfc-fc1b91bd3946', 'add', 'history', '01a2ca8f-8794-7ab9-959e-dc21c196d260', 'ann', '\x167c13630176946d027c794b0e3aa1770f12a054100147401819fd35ba15a050', '\xd02ef14e827f550cd2b41b4e47da253885d946b29b56f6cf49713e31e41d1668', NULL, NULL, '{"role":"tool","tool_call_id":"a","content":"paid"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'eventstore.files/album', 1, '2026-12-31 05:25:33.780767+00', NULL, '01a2ca8f-87d4-7e17-a391-f06db9cfe890', NULL, '22083091-d0e0-4240-8645-621eefcb9307', 'add', 'eventstore.files', 'file_b5f64a6ea23ff81e71884016543a4518', NULL, '\x494a6961f887c85946b80b3f0d297c26f4b681100ccff771727eedf4d976d83e', NULL, NULL, NULL, '{"sha256":"9d0c38e7aafe062c3a6dfc561e42771ec997d9359bb3d417ac4775a303292964","data":"iVBORw0KGgoAAQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0eHyAhIiMkJSYnKCkqKywtLi8wMTIzNDU2Nzg5Ojs8PT4/QEFCQ0RFRkdISUpLTE1OT1BRUlNUVVZXWFlaW1xdXl9gYWJjZGVmZ2hpamtsbW5vcHFyc3R1dnd4eXp7fH1+f4CBgoOEhYaHiImKi4yNjo+QkZKTlJWWl5iZmpucnZ6foKGio6SlpqeoqaqrrK2ur7CxsrO0tba3uLm6u7y9vr/AwcLDxMXGx8jJysvMzc7P0NHS09TV1tfY2drb3N3e3+Dh4uPk5ebn6Onq6+zt7u/w8fLz9PX29/j5+vv8/f7/"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'eventstore.files/drafts', 1, '2026-12-31 05:25:33.784401+00', NULL, '01a2ca8f-87d7-7b67-a2b4-5e35d5a251d3', NULL, NULL, 'add', 'eventstore.files', NULL, NULL, '\xbcab0cbd2fdd4dc265f883a878190041724b749bf117e0499e50a2ac56a154de', NULL, '\xc0a0942bd01c055d012b170c4c517194639505f3d8bbbc9d9fc7d8c351868dd6', NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'eventstore.files/drafts', 2, '2026-12-31 05:25:33.800379+00', 1, '01a2ca8f-87e1-7ab4-9960-5634506a82c3', NULL, '38e682a5-d68a-4f4f-851d-0706692e04a8', 'redact', 'eventstore.files', 'file_1cbd5aa4b0658370e1969df8732c32d3', NULL, '\x6f5a42c321578a03d4554ddf874a92e3a035b974b3907231bce6467da0eb1e80', NULL, NULL, NULL, '[1]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'album', 1, '2026-12-31 05:25:33.816403+00', NULL, '01a2ca8f-87ec-798b-937e-c65e87cb52dc', '01a2ca8f-87ec-798b-937e-c65e87cb52dc', '58c417ac-4624-465e-a1b7-08ca37ec29dd', 'add', 'history', NULL, NULL, '\x3a9272b11ebd234d48df833e992edf80190d5ffc6d14cd07cf002c803cbb045d', '\xe19136b737d7bf826f592951a6d703eb56f36cd4ab2086e3cd7bca889a0e2199', NULL, NULL, '{"role":"user","content":[{"type":"stored_file","stream":"album","id":"file_b5f64a6ea23ff81e71884016543a4518","media_type":"image/png","name":"sole.png","size":264,"tokens":1600},{"type":"stored_file","stream":"drafts","id":"file_1cbd5aa4b0658370e1969df8732c32d3","media_type":"text/plain","name":"draft.txt","size":8,"tokens":16}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'album', 2, '2026-12-31 05:25:33.816403+00', NULL, '01a2ca8f-87ec-798b-937e-c65e87cb52dc', '01a2ca8f-87ec-798b-937e-c65e87cb52dc', '9348dd7e-b7d4-4e95-9818-b6f1d6bafd2c', 'put', NULL, 'photo', NULL, '\xf90c42feead9ae83e2efd59fe4c47f0c5ad2bff785f0e40bfa4bdee7d0104029', '\xe19136b737d7bf826f592951a6d703eb56f36cd4ab2086e3cd7bca889a0e2199', NULL, NULL, '"file_b5f64a6ea23ff81e71884016543a4518"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'account/8/chat', 1, '2026-12-31 05:25:33.83598+00', NULL, '01a2ca8f-8808-7301-90f9-95bec70cff82', NULL, 'e5ecba05-ea37-437e-82f5-12c6a268e495', 'erase', NULL, NULL, NULL, '\x2dc8fa8a76a018084d1929b0cc9eac7f53a65e23cfe6b7083544249f5c2158e1', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'user/7', 1, '2026-12-31 05:25:33.840783+00', NULL, '01a2ca8f-8810-7074-974e-985d6ae45468', NULL, '782f0b20-89bf-47c3-b13a-0d3e59359ab8', 'put', NULL, 'zeta', 'app', '\x2f4fe15600c21b8223dc93a000e0fc86622840552d56f4207cd071c0bac696a7', NULL, NULL, '{"note":"\u0000"}', '{"zeta":1e+22,"alpha":18446744073709551616,"odd":"\u0000 \ud83d\ude00 \ud800 é😀"} ');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 1, '2026-12-31 05:25:33.842341+00', NULL, '01a2ca8f-8811-7aaa-a58e-e25b3191c6d8', NULL, '8bf93ad7-a253-4391-b1ea-b362c915ee72', 'add', 'facts', 'a', NULL, '\x31a35eb013da7d66a505322e15b17e94534dc9968b1cf6b4d311b91e036560ca', NULL, NULL, NULL, '"a"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 2, '2026-12-31 05:25:33.842341+00', NULL, '01a2ca8f-8811-7aaa-a58e-e25b3191c6d8', NULL, '0183f8d9-2dc9-42db-b6f6-2e051808c7a8', 'add', 'facts', NULL, NULL, '\xc389fdee6bed6aa40a278b023c4f345222cdc20cf64135d5773b6a33d9359e23', NULL, NULL, NULL, '"b"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 3, '2026-12-31 05:25:33.842341+00', NULL, '01a2ca8f-8811-7aaa-a58e-e25b3191c6d8', NULL, '441bf2cb-65a6-4b32-938a-85c410665159', 'add', 'scratch', NULL, NULL, '\x30a2388a36fb2cccf64705a6efafe0c9762c1dd09acb8e649a78a3880123ed3c', NULL, NULL, NULL, '"c"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 4, '2026-12-31 05:25:33.84531+00', 1, '01a2ca8f-8815-76b5-b6e7-539977e1070e', NULL, 'fcc8204e-494a-44db-beed-722396e71abc', 'replace', 'facts', 'a', NULL, '\x698ad4ca645600a6fad607724444c1955fc45cf371b8b253923d0f29c12396a5', NULL, NULL, NULL, '"A"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 5, '2026-12-31 05:25:33.84531+00', NULL, '01a2ca8f-8815-76b5-b6e7-539977e1070e', NULL, 'a2fcafdc-76ff-4706-9991-5af0e1e918b2', 'clear', 'scratch', NULL, NULL, '\x4fd5974ead871eaa5329cc8eff0dc61e77b22654e4cf507793dfad80246ffae2', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 6, '2026-12-31 05:25:33.84531+00', NULL, '01a2ca8f-8815-76b5-b6e7-539977e1070e', NULL, 'a3b99ddc-de5c-4d5e-a674-c540e3e44996', 'put', NULL, 'x', NULL, '\x78961ea9f7ebe5646ccd7a519cb702404e862913c372dfa2ae200429b28cb03e', NULL, NULL, NULL, '1');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 7, '2026-12-31 05:25:33.84531+00', NULL, '01a2ca8f-8815-76b5-b6e7-539977e1070e', NULL, '3e6ff889-900b-4710-9432-6981b45f09ae', 'unset', NULL, 'x', NULL, '\x663fe07de530c96b13cdd9d8e3d76e79b0a56bbfe909ee5b905bb2063b490eb6', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 8, '2026-12-31 05:25:33.84671+00', NULL, '01a2ca8f-8816-72e5-8f1e-680447f21706', NULL, '631c8c8f-7320-4d2f-bf26-ae679c670cf4', 'add', 'facts', 'd', NULL, '\xd4167a7a315dae8037df03a4f6f1e371028a7d8b71850b02c9326960ee253ffe', NULL, NULL, NULL, '"d"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 9, '2026-12-31 05:25:33.84671+00', 8, '01a2ca8f-8816-72e5-8f1e-680447f21706', NULL, '6619c407-a1d1-4a21-8934-179985d9220d', 'remove', 'facts', 'd', NULL, '\xfb46d3317ad9f8a640ffb825543c01ce28495e9366a0d60add8fc9f4f8c1452a', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 10, '2026-12-31 05:25:33.84671+00', 2, '01a2ca8f-8816-72e5-8f1e-680447f21706', NULL, '4f9f45b7-3a18-4fc4-809c-b6586778b9a1', 'compact', 'facts', NULL, NULL, '\xb8db611e6f0664ae64b9659836fed6edc3ea52c6c204b4b9a947923e1ed55fed', NULL, NULL, NULL, '"ab"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'sku/1', 1, '2026-12-31 05:25:33.853917+00', NULL, '01a2ca8f-881c-7a16-b24a-ff1f3dd2c167', NULL, '4a15c1c7-3cab-4cdc-ac7b-a803d6430ab6', 'adjust', NULL, 'stock', NULL, '\xd29c481ec7e1c21a58e8925ac209c643a788a272666644f57846631445c1891a', NULL, NULL, NULL, '{"by":300,"count":300}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'sku/2', 1, '2026-12-31 05:25:33.853917+00', NULL, '01a2ca8f-881c-7a16-b24a-ff1f3dd2c167', NULL, 'b4b51b37-6dba-4b5b-9153-c6ebc9a759e8', 'adjust', NULL, 'stock', NULL, '\xdd03eb4b992a15ec0cefbf49ac864f0dc13830cc3f28eb83d74fefff6a188665', NULL, NULL, NULL, '{"by":5,"minimum":0,"maximum":9,"count":5}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 1, '2026-12-31 05:25:33.873169+00', NULL, '01a2ca8f-882f-7729-8302-9cbbc06af5a4', '01a2ca8f-8822-7213-a583-64f24939742c', 'c6e622c4-0eb8-48fe-bce3-0d0147420dd7', 'add', 'history', NULL, 'agent', '\xaa158aed9e10caef608a9980e92e6e8e6c35eb38540f00b001b2b4403a38d910', '\xa3562c9ba5948524ce24b3534563b9252e78aa4de691969fac6936c7ee144b52', NULL, NULL, '{"role":"user","content":"Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? "}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 2, '2026-12-31 05:25:33.873169+00', NULL, '01a2ca8f-882f-7729-8302-9cbbc06af5a4', '01a2ca8f-8822-7213-a583-64f24939742c', 'e1807684-ac6a-4caa-84bb-a98717c81f7d', 'add', 'history', NULL, 'agent', '\x5d0db5051d6a9bb8c181bf7baadc6885af2a7c9f9034ebe819648b8bdeaab60a', '\xa3562c9ba5948524ce24b3534563b9252e78aa4de691969fac6936c7ee144b52', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 3, '2026-12-31 05:25:33.87962+00', NULL, '01a2ca8f-8822-7213-a583-64f24939742c', '01a2ca8f-8822-7213-a583-64f24939742c', '8e37bb8d-d676-4f26-b794-96a203ee652c', 'add', 'history', NULL, 'agent', '\x70e1b988b4df71ae26d171061353a779ed0be80af68ee10aae6c333a2533d763', '\x903c6eec5a70e2b873b0e0d9974d55dbdf7a1a088cda0b276db17ba29aee6625', NULL, NULL, '{"role":"tool","content":"Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. ","tool_call_id":"1"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 4, '2026-12-31 05:25:33.87962+00', NULL, '01a2ca8f-8822-7213-a583-64f24939742c', '01a2ca8f-8822-7213-a583-64f24939742c', 'f084dd4a-e761-4f0d-ac52-c25cda6c70f4', 'add', 'facts', NULL, 'agent', '\x177a5a4718759ad61cdb2a596c7f38106936200a78660f7f9b8f19401f0897a4', '\x903c6eec5a70e2b873b0e0d9974d55dbdf7a1a088cda0b276db17ba29aee6625', NULL, NULL, '"Likes trails."');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 5, '2026-12-31 05:25:33.87962+00', NULL, '01a2ca8f-8822-7213-a583-64f24939742c', '01a2ca8f-8822-7213-a583-64f24939742c', 'ca7dc5b5-7588-45ea-a747-e209ef4edbf8', 'add', 'history', NULL, 'agent', '\xfd9b523780f119e8b5543a28728a0c0dc6ddabfec574b7aeb712e6f97b4cdfae', '\x903c6eec5a70e2b873b0e0d9974d55dbdf7a1a088cda0b276db17ba29aee6625', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 6, '2026-12-31 05:25:33.884712+00', NULL, '01a2ca8f-883b-7c62-b5e7-911ee22cd6ec', '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', 'd20ca56c-e4a2-4fa3-8cce-2ea272455590', 'add', 'history', '01a2ca8f-8839-7f2b-a30f-8ce1ae5a35fa', 'agent', '\x5ee0d4327f9525db465d60b8bbfbee1ce79161afea40aae7d8c0ea396e5b90f8', '\xfd8e171c807b80591480ee256864e39b4b4180cdad830ed125d25177d70cc2df', NULL, NULL, '{"role":"user","content":"Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? "}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 7, '2026-12-31 05:25:33.884712+00', NULL, '01a2ca8f-883b-7c62-b5e7-911ee22cd6ec', '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', 'b1f6e0dc-71ea-4e17-8f6b-780747f97756', 'add', 'history', '01a2ca8f-883b-7611-8d9a-fc3ed00bc169', 'agent', '\x4413c696c9377256d1804c7d07aff7fac9349738f38a603e4cecdd45f53ac543', '\xfd8e171c807b80591480ee256864e39b4b4180cdad830ed125d25177d70cc2df', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 8, '2026-12-31 05:25:33.889255+00', NULL, '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', '397c1e57-d722-4c13-aa91-c960546b6b69', 'add', 'history', '01a2ca8f-883f-71ff-9d25-29d242413ad4', 'agent', '\xf29f85c214a84537e1941b5ab7d4f75d6dbe5813e4e6ae28a64c02e61a894bf2', '\xb6e860550b7b2572b189f012f74f7e245345fc60c06753efdd00d4cd2cad8635', NULL, NULL, '{"role":"tool","content":"Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. ","tool_call_id":"1"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 9, '2026-12-31 05:25:33.889255+00', NULL, '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', 'c9140e93-30cb-4bfb-ab88-6953f276db78', 'add', 'facts', '01a2ca8f-883f-7f04-aa03-476ce28fc2bd', 'agent', '\x37024335953cac196421d52ca5c727add63f396749563f0209b681922e71f287', '\xb6e860550b7b2572b189f012f74f7e245345fc60c06753efdd00d4cd2cad8635', NULL, NULL, '"Likes trails."');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 10, '2026-12-31 05:25:33.889255+00', NULL, '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', 'bba53c1a-2f1d-4fe7-b196-b748d9db6c2a', 'add', 'history', '01a2ca8f-883f-76ce-af45-759f0fd0d1a0', 'agent', '\x746c6e261bb85b9ed7f6655dc43e0d16e5dd27a9d107f69d961dc30a4faea971', '\xb6e860550b7b2572b189f012f74f7e245345fc60c06753efdd00d4cd2cad8635', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 11, '2026-12-31 05:25:33.895989+00', NULL, '01a2ca8f-8847-7835-a0ae-0e71aa046d14', NULL, '8a7b41cc-1876-4e7f-a445-4cfc0958a00f', 'add', 'history', NULL, 'rival', '\x52ba154bdf06e4b0543203467f9bcf6a9939a9c2107df381ef755e8b3157ec69', NULL, NULL, NULL, '{"role":"user","content":"Won."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 1, '2026-12-31 05:25:33.911103+00', NULL, '01a2ca8f-8855-7211-91c4-c8a7794d4927', NULL, 'd6e3c732-d461-4ffc-9ebf-53fd78d2338f', 'add', 'facts', 'a', NULL, '\x96ace88fe97a877b123cf9acf3651fb04bf9f3bf6007347ce2eb6659acc656a0', NULL, NULL, NULL, '"a"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 2, '2026-12-31 05:25:33.911103+00', NULL, '01a2ca8f-8855-7211-91c4-c8a7794d4927', NULL, '59fc6c3a-6e46-447b-8987-9c5dfd61e8b8', 'add', 'facts', '2@ab5aa970', NULL, '\x568da9048b2d80226914eca4295a744cb9d24ab0bcddfa33a18412c8390a4934', NULL, NULL, NULL, '"b"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 3, '2026-12-31 05:25:33.911103+00', NULL, '01a2ca8f-8855-7211-91c4-c8a7794d4927', NULL, 'b9817a98-eea4-4080-b250-bebf4cd53cad', 'add', 'scratch', '3@ab5aa970', NULL, '\xc17a8e2be424c29df86dec6f01360bf62be106b021819e0fa544ebf47bd58745', NULL, NULL, NULL, '"c"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 4, '2026-12-31 05:25:33.911103+00', 1, '01a2ca8f-8855-7211-91c4-c8a7794d4927', NULL, '6a10d451-6102-48cb-9c44-dee1ccf60ba1', 'replace', 'facts', 'a', NULL, '\x5a22e0b8c68307c9da438111be6f0a0aeb73c6228c5da4a195be6f324b48172c', NULL, NULL, NULL, '"A"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'private', 2, '2026-12-31 05:25:33.91486+00', NULL, '01a2ca8f-885a-7a47-9c70-90fcfcd28e56', NULL, '94491de8-f9c0-4615-abd5-a6a985928322', 'add', 'history', NULL, NULL, '\x1dfbdd4909577482a192479fc5811211a484894aeb41db915227725141bd9da1', NULL, NULL, NULL, '{"role":"user","content":"Kept."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'private', 1, '2026-12-31 05:25:33.91486+00', NULL, '01a2ca8f-885a-7a47-9c70-90fcfcd28e56', NULL, NULL, 'add', 'history', NULL, NULL, '\x5d6738a37e5000565745d801fac4eecf37a53563c03f7b373453c0f39a3f610d', NULL, '\x0b2657366416ee668372d8f20e145ced7893ae8a3388decbc6967c5382591825', NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'private', 3, '2026-12-31 05:25:33.917761+00', 1, '01a2ca8f-885c-782a-a9af-429618f580eb', NULL, '30c0591b-6659-4caf-afc6-a94f661177db', 'redact', 'history', 'secret', NULL, '\xed2866fb8b9a511aa6e74f64f9f5d9a08c1caecea4778e071233b124635dcdac', NULL, NULL, NULL, '[1]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'gone', 1, '2026-12-31 05:25:33.921061+00', NULL, '01a2ca8f-885e-79d8-b0ef-4353bee6c978', '01a2ca8f-885e-79d8-b0ef-4353bee6c978', NULL, 'add', 'history', NULL, NULL, '\xaba097d66a2f383788f2c85b3d433a5cf458dd4935236cce61311f5316cb4d9c', '\x129079d1662768df30609150c59741a9e8f5e6ca74aa95872b652356855aa782', '\x8b93b5233dafe08903a659cb18f34c3d5bf7f3b31c96c9db05e455f0dc6f29bc', NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'gone', 2, '2026-12-31 05:25:33.925437+00', NULL, '01a2ca8f-8863-7493-9355-7834e834ebc6', NULL, '9fdaf671-fef8-4235-9109-7e72da983920', 'erase', NULL, NULL, NULL, '\x5b75d75ceb973685598dfb3d83d6fbe9e262c9686c9c451d33861af96d641627', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 1, '2026-12-31 05:25:33.952868+00', NULL, '01a2ca8f-887e-791b-8069-7016ac252a38', NULL, 'f42a9a9f-a7fb-4115-a872-998428bec8fe', 'add', 'messages', NULL, NULL, '\xb1bb517847d91a519c73fe81b5521c3d0fca3db0e82c4aac7389ac3c916f0b9d', NULL, NULL, NULL, '{"content":"Hello.","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"c647ffdf-2ff6-442f-801b-319c31dc911b"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 2, '2026-12-31 05:25:33.952868+00', NULL, '01a2ca8f-887e-791b-8069-7016ac252a38', NULL, '7f100aca-902d-48dc-84f3-4d02f9195136', 'add', 'checkpoints', NULL, NULL, '\xac277b938bfcba43c34f7a237c3fde1f478d3fc7d304b7edaa4942627429a567', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f204da9-a44b-61d0-bfff-3b6a2974ba11","run":null,"since":2,"parent":null,"metadata":{"source":"input","step":-1,"parents":{}},"header":{"v":4,"ts":"2026-12-31T05:25:33.948121+00:00","channel_versions":{"__start__":1},"versions_seen":{"__input__":{}},"updated_channels":["__start__"]},"values":[["__start__",{"messages":[{"@":1}]}]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 3, '2026-12-31 05:25:33.958437+00', NULL, '01a2ca8f-8884-78ce-a000-92283ad8c16d', NULL, '9c6e3860-b87b-4676-96db-5e21db4efc78', 'add', 'writes', NULL, NULL, '\xcf16b6e57fc7a4dc949fab84815a74fc4d22bd2a62153b8c595810c30cc82766', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f204da9-a44b-61d0-bfff-3b6a2974ba11","run":null,"since":2,"task":"f52a5b27-de5e-c59d-4410-b3a5de8b5173","path":"~__pregel_pull, __start__","writes":[[0,"messages",[{"@":1}]],[1,"branch:to:model",null]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 4, '2026-12-31 05:25:33.958437+00', NULL, '01a2ca8f-8884-78ce-a000-92283ad8c16d', NULL, 'ed151fb7-eeb1-4a12-8c4b-91909a427eb1', 'add', 'checkpoints', NULL, NULL, '\x78cacc54607d7c6fcb730598a92daa6f70caf8e5f754bca7e02afcbc86ac55e6', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f204da9-a458-6a39-8000-30e1da990e81","run":null,"since":4,"parent":"1f204da9-a44b-61d0-bfff-3b6a2974ba11","metadata":{"source":"loop","step":0,"parents":{}},"header":{"v":4,"ts":"2026-12-31T05:25:33.953659+00:00","channel_versions":{"__start__":2,"messages":2,"branch:to:model":2},"versions_seen":{"__input__":{},"__start__":{"__start__":1}},"updated_channels":["branch:to:model","messages"]},"values":[["messages",[{"@":1}]],["branch:to:model",null]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 5, '2026-12-31 05:25:33.962797+00', NULL, '01a2ca8f-888a-75b3-9c87-147f3523d2fe', NULL, '9bcb805a-70b8-4bf1-bf04-f969e04cb2c5', 'add', 'messages', NULL, NULL, '\x0c6ff9b8242ef403dbef0c2285ac3d9a531e269afed07b323fc13c896a1bab58', NULL, NULL, NULL, '{"content":"Hi.","additional_kwargs":{},"response_metadata":{},"type":"ai","name":null,"id":"80f7f0c9-370b-469b-868f-c0cfc4edeca9","tool_calls":[],"invalid_tool_calls":[],"usage_metadata":null}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 6, '2026-12-31 05:25:33.962797+00', NULL, '01a2ca8f-888a-75b3-9c87-147f3523d2fe', NULL, '66961212-f69d-4f6d-a4af-b1fd9916e8b5', 'add', 'writes', NULL, NULL, '\x9b8fdc47120a0e8078cf6897769e7be42df9595a9d155f21e441a99b013a9655', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f204da9-a458-6a39-8000-30e1da990e81","run":null,"since":4,"task":"663c0dc7-d2de-5d8c-3f05-cc5d3946fc58","path":"~__pregel_pull, model","writes":[[0,"messages",[{"@":5}]]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 7, '2026-12-31 05:25:33.962797+00', NULL, '01a2ca8f-888a-75b3-9c87-147f3523d2fe', NULL, 'f2dfd51c-3215-4b19-82d2-feb3d0bb263e', 'add', 'checkpoints', NULL, NULL, '\x3f3e135aaddbf5e1732fb5e4252f09cef630209cabf860cf378736de1138e0f4', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f204da9-a467-6c69-8001-34de33069612","run":null,"since":7,"parent":"1f204da9-a458-6a39-8000-30e1da990e81","metadata":{"source":"loop","step":1,"parents":{}},"header":{"v":4,"ts":"2026-12-31T05:25:33.958267+00:00","channel_versions":{"__start__":2,"messages":3,"branch:to:model":3},"versions_seen":{"__input__":{},"__start__":{"__start__":1},"model":{"branch:to:model":2}},"updated_channels":["messages"]},"values":[["messages",[{"@":1},{"@":5}]]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'openai-agents/1', 1, '2026-12-31 05:25:33.971632+00', NULL, '01a2ca8f-8892-796d-b0f8-6efdc638e86e', NULL, 'ffb1d404-c1d4-4083-b170-453dd5188a53', 'add', 'history', NULL, NULL, '\x7fdce8b684d36ad4afcab1c8c7ed00f16d94f9c2f457662882d26446138987ab', NULL, NULL, NULL, '{"role":"user","content":"One."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'openai-agents/1', 2, '2026-12-31 05:25:33.971632+00', NULL, '01a2ca8f-8892-796d-b0f8-6efdc638e86e', NULL, 'c9b74344-8e6c-470c-84d2-a852c5db0fc0', 'add', 'history', NULL, NULL, '\xaf60e4fd46cc6d5229a8d40ad9e762f30a994a6da9a6dd1c7904d23ab546d14b', NULL, NULL, NULL, '{"role":"user","content":"Two."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'openai-agents/1', 3, '2026-12-31 05:25:33.978211+00', 2, '01a2ca8f-8899-717e-83d8-76ad2813ad9e', NULL, '8632384a-5412-4278-9a41-a4e6c16165a4', 'remove', 'history', '2@5bca6cc0', NULL, '\xf425a2f8d1e49309683136794887c10280ee81a9a844b9630962ffe3c256fca6', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 1, '2026-12-31 05:25:34.074896+00', NULL, '01a2ca8f-88fa-7475-8c8a-ab0dafb53b1a', NULL, '7f12d4c7-85dc-400e-ba91-644cde2385bb', 'add', 'history', '01a2ca8f-889c-74d0-9e26-38b3e6e55a2b', NULL, '\x18bb278c85bf913840da0d15bfa0060ef78032c206f360996acccdeb58a68bed', NULL, NULL, NULL, '{"parts":[{"content":"Hello.","timestamp":"2026-12-31T05:25:33.979491Z","part_kind":"user-prompt"}],"timestamp":null,"instructions":null,"kind":"request","run_id":null,"conversation_id":null,"metadata":null,"state":"complete"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 2, '2026-12-31 05:25:34.074896+00', NULL, '01a2ca8f-88fa-7475-8c8a-ab0dafb53b1a', NULL, 'd3b7b428-7378-46c7-9272-67054445c2a6', 'add', 'chains', NULL, NULL, '\xe229958e793ec317992aafdb29be6525c1b6570035793226728211b7753475c4', NULL, NULL, NULL, '[null,"01a2ca8f-889c-74d0-9e26-38b3e6e55a2b"]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 3, '2026-12-31 05:25:34.074896+00', NULL, '01a2ca8f-88fa-7475-8c8a-ab0dafb53b1a', NULL, 'f00c99cd-a7fe-4c6c-8286-5c43b7d6bc17', 'put', NULL, 'record', NULL, '\x23241ade299b20f875ea691ecce966da27a62752cb04a0160b20f07c59c93969', NULL, NULL, NULL, '{"updated_at":"2026-12-31T05:25:33.980139+00:00","conversation_id":"1","head_id":"01a2ca8f-889c-74d0-9e26-38b3e6e55a2b","usage":{"input_tokens":0,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":0,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null,"requests":0,"tool_calls":0},"deferred_tool_requests":null,"scope":null,"forked_from":null,"forked_at":null,"branches":[],"revision":"01a2ca8f-889c-74d0-9e26-38b4b154234c","format_version":1}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 4, '2026-12-31 05:25:34.074896+00', NULL, '01a2ca8f-88fa-7475-8c8a-ab0dafb53b1a', NULL, 'ff83ec29-070e-491e-9dd6-b3c4bd33183d', 'put', NULL, 'details', NULL, '\xe66ddf7936d89af1650eab0311a3a91e7ccb3f49316a39bf8ff5ac4c9dc3350c', NULL, NULL, NULL, '{"title":null,"metadata":null}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 1, '2026-12-31 05:25:34.08217+00', NULL, '01a2ca8f-88fc-7f54-8a55-461c80ce1d66', '01a2ca8f-88fc-7f54-8a55-461c80ce1d66', 'bc8b6280-1cd4-4e0b-95b1-b2771bd600d2', 'add', 'history', NULL, NULL, '\x915a29b5c1a675acc038e379005bb7e5719ec48f4c9acc736974a101052bfcbd', '\x931fe53e120f741372cc72667b5f99ac44b812765b0e1592677919e3ede4585e', NULL, NULL, '{"role":"user","content":"Question 0"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 2, '2026-12-31 05:25:34.08217+00', NULL, '01a2ca8f-88fc-7f54-8a55-461c80ce1d66', '01a2ca8f-88fc-7f54-8a55-461c80ce1d66', '0815b813-b4f8-4b63-8374-2dada4b58ad7', 'add', 'history', NULL, NULL, '\xde8d328d99d16140e322e38e7dd8b8bbb72f4b45dbdba563731cfac0a7b428c4', '\x931fe53e120f741372cc72667b5f99ac44b812765b0e1592677919e3ede4585e', NULL, NULL, '{"role":"assistant","content":"Trail shoes. \u0000"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 3, '2026-12-31 05:25:34.098369+00', NULL, '01a2ca8f-8906-705d-bc20-0ade171228cc', '01a2ca8f-8906-705d-bc20-0ade171228cc', 'b9b44d83-729f-4806-8114-efb92de8d8c6', 'add', 'history', NULL, NULL, '\x58c4f2eaf3c2505c54399d19d1f1144c8d4ab66b3dafff3f7a85a79271cab784', '\xc5e7b8e52f926e7ad9d92b81118ec80b08167ff78f1d3768f177c04fb30ad46c', NULL, NULL, '{"role":"user","content":"Question 1"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 4, '2026-12-31 05:25:34.098369+00', NULL, '01a2ca8f-8906-705d-bc20-0ade171228cc', '01a2ca8f-8906-705d-bc20-0ade171228cc', '8a5d6835-36ce-4127-b08a-3a070eceb93f', 'add', 'history', NULL, NULL, '\xd01b9760dfb58186d1cc3864535864fbb77cb2ca2d127a9c8d82c99ba1fd9e32', '\xc5e7b8e52f926e7ad9d92b81118ec80b08167ff78f1d3768f177c04fb30ad46c', NULL, NULL, '{"role":"assistant","content":"Trail shoes. \u0000"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 5, '2026-12-31 05:25:34.104716+00', NULL, '01a2ca8f-8913-7653-8ae6-0632d5e38eb6', '01a2ca8f-8913-7653-8ae6-0632d5e38eb6', '33883655-7abb-4ef2-8d05-8821d075240f', 'add', 'history', NULL, NULL, '\xd94b7367b04260b27f54df8b65f6870b8f8f98be8adb72829c0fb35589d0b4f7', '\xbb8a6af3a97fbdaa1f0a468fad76f18bdfc19fc060e5bddac00728276423eb27', NULL, NULL, '{"role":"user","content":"Question 2"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 6, '2026-12-31 05:25:34.104716+00', NULL, '01a2ca8f-8913-7653-8ae6-0632d5e38eb6', '01a2ca8f-8913-7653-8ae6-0632d5e38eb6', '2dfebd3d-6dca-41f5-b849-93b458419102', 'add', 'history', NULL, NULL, '\x274f4c819493b945fc34a3fe4e55537ae026e893556bcea58fd8a6cdc98370ff', '\xbb8a6af3a97fbdaa1f0a468fad76f18bdfc19fc060e5bddac00728276423eb27', NULL, NULL, '{"role":"assistant","content":"Trail shoes. \u0000"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'erased-calls', 1, '2026-12-31 05:25:34.150136+00', NULL, '01a2ca8f-8943-70fd-98d3-58a3c7067035', NULL, '6a4454ec-e52b-4abf-a773-28045c90a3f4', 'erase', NULL, NULL, NULL, '\xe7c8a60afbec06e2ecbd0601ef16ebf629640aef4b5e7acf26b2548aa3fc340f', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'memory/users/7/items', 1, '2026-12-31 05:25:34.157243+00', NULL, '01a2ca8f-894c-7b98-bdda-6a936e38988e', NULL, '9e52d082-bb80-4b4e-90a6-01769293a891', 'add', 'memories', 'key:size', NULL, '\x2d27c8acd6ee8dfe838095f679fccdc36084529e8ef658c67324ad5b7304338c', NULL, NULL, NULL, '{"created":1798694734.156388,"updated":1798694734.156388,"ttl":null,"index":null,"texts":1,"@search":{"eu":42,"note":"Wide feet."}}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/app', 1, '2026-12-31 05:25:34.162749+00', NULL, '01a2ca8f-8951-7d22-ad6e-2a9e857d86d6', NULL, '8d41846a-c908-4b93-8af3-ecc7b98b84d3', 'put', NULL, 'state/app:open', NULL, '\xf3bed5dd94839a2a9af9908e6a8e398f967df1215ba5ef6e3e5320e2e24a319f', NULL, NULL, NULL, 'true');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/sessions/7/1', 1, '2026-12-31 05:25:34.162749+00', NULL, '01a2ca8f-8951-7d22-ad6e-2a9e857d86d6', NULL, '0378db00-abd6-46f2-bace-b3ad8459f48a', 'put', NULL, 'state/cart', NULL, '\x6d39fe59b75a1fc770d62ae1c91f0e1490684c1890558b61dc045454bdedd7ee', NULL, NULL, NULL, '[]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/sessions/7/1', 2, '2026-12-31 05:25:34.162749+00', NULL, '01a2ca8f-8951-7d22-ad6e-2a9e857d86d6', NULL, '0fde8b77-3ca5-46a3-9c5c-fce6188489b7', 'put', NULL, 'session', NULL, '\x0761d09ce23ede62757db407528b5c82c3d29a2a1defdc1ca5fffd7bf0b00157', NULL, NULL, NULL, '{"user_id":"7","id":"1","created_at":1798694734.1606724}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/sessions/7/1', 3, '2026-12-31 05:25:34.178166+00', NULL, '01a2ca8f-8961-79b9-86b3-820b4d9a7ccc', NULL, '5641af07-4d15-4539-b143-be84825a4100', 'add', 'history', NULL, NULL, '\x7504ddf68847477cd4f9169405e7e061eb686949461e16bc71e1d037acb04c31', NULL, NULL, NULL, '{"content":{"parts":[{"text":"Hello."}],"role":"user"},"id":"90d5677a-a958-484e-9859-a66bf7fbb118","invocation_id":"","author":"user","actions":{"state_delta":{"user:visits":1},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798694734.1766272}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/users/7', 1, '2026-12-31 05:25:34.178166+00', NULL, '01a2ca8f-8961-79b9-86b3-820b4d9a7ccc', NULL, 'c834168c-0a39-4bee-ba8f-d6e2513a98b0', 'put', NULL, 'state/user:visits', NULL, '\x29808d72046605e959bcea738a858900656941b17fab8134e862852d93b3f18d', NULL, NULL, NULL, '1');


--
-- Data for Name: eventstore_version; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.eventstore_version (version_num, oldest_served, newest_served) VALUES ('0012', '0007', '0012');


--
-- Data for Name: feeds; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.feeds (tenant, "position") VALUES ('default', 84);


--
-- Data for Name: leases; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'old/sizes', NULL, '2026-12-31 05:25:33.474952+00', '2026-12-31 05:25:43.474203+00', '00:00:00.001936', false, 2, 1, '98505df2-0b39-4cf7-a2a9-7f96ad12397f', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'old/chat', NULL, '2026-12-31 05:25:33.652441+00', '2026-12-31 05:25:43.64915+00', '00:00:00.001646', false, 2, 1, '2a6abecc-72f2-482d-bbf7-6f883318e5c8', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'work/failed', NULL, '2026-12-31 05:25:33.723538+00', '2026-12-31 05:25:43.683353+00', '00:00:00.020092', false, 1, 0, 'c8dc449e-5b61-4795-b8c3-26e23179b7cd', true, '{}', NULL, 'failed');
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'work/done', NULL, '2026-12-31 05:25:33.755338+00', '2026-12-31 05:25:43.666035+00', '00:00:00.044652', false, 1, 0, 'aab25c5c-7f20-44a6-b398-f53ee85ec4c5', true, '{}', NULL, 'done');
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'work/stopped', NULL, '2026-12-31 05:25:33.777821+00', '2026-12-31 05:25:43.768093+00', '00:00:00.004864', false, 2, 1, '41bcad86-7134-4e26-857c-b1188d8eb694', true, '{01a2ca8f-87c5-79de-a72d-c907189be14c}', '01a2ca8f-87cb-7846-a1ae-09c415cf8c24', 'interrupted');
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'album', NULL, '2026-12-31 05:25:33.816403+00', '2026-12-31 05:25:43.805854+00', '00:00:00.005274', false, 2, 1, '4c084b05-59ed-4033-b7fe-ff4f5d7d7402', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'chat', NULL, '2026-12-31 05:25:33.889255+00', '2026-12-31 05:25:43.881312+00', '00:00:00.009084', false, 2, 1, '45d5c47d-3571-4ea0-8400-950dccbdc73f', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'sku/1', NULL, '2026-12-31 05:25:33.901471+00', '2026-12-31 05:25:33.901471+00', '00:00:00', false, 1, 0, '4a8d69a2-4118-4e96-9a00-b0ac99d5d7b2', false, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'gone', NULL, '2026-12-31 05:25:33.921061+00', '2026-12-31 05:25:43.919562+00', '00:00:00.00075', false, 2, 1, 'b27c13c7-de3e-4441-b159-c9222370c8cf', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'requests', NULL, '2026-12-31 05:25:34.104716+00', '2026-12-31 05:25:44.100031+00', '00:00:00.005782', false, 2, 1, '2a392e6b-3607-4914-a3d2-ea1690b92fe9', true, '{}', NULL, 'request-2');
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'recorded', NULL, '2026-12-31 05:25:34.119452+00', '2026-12-31 05:25:44.11585+00', '00:00:00.00292', false, 2, 1, '77ca24c7-a950-4af3-ac4c-d3d0f2557e44', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'unfinished', NULL, '2026-12-31 05:25:34.133115+00', '2026-12-31 05:25:44.122503+00', '00:00:00.005306', false, 2, 1, '7cd95d8f-97c0-44b5-b3bc-f339e78926ec', true, '{}', NULL, 'unfinished');
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'erased-calls', NULL, '2026-12-31 05:25:34.146084+00', '2026-12-31 05:25:44.135619+00', '00:00:00.005232', false, 2, 1, '8cc5f13e-9607-4a48-aaa2-eed4d5ee45c0', true, '{}', NULL, 'erased-calls');


--
-- Data for Name: outlines; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Data for Name: outputs; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.outputs (tenant, key, turn_id, base, last, saved, saving, saving_as, destroyed, look_at, touched) VALUES ('default', 'failed', '01a2ca8f-8764-7eeb-8379-24f123fa0d95', 0, 2, 0, 2, 2, false, '2026-12-31 05:35:33.712728+00', '{"work/failed": 9223372036854775807}');
INSERT INTO eventstore.outputs (tenant, key, turn_id, base, last, saved, saving, saving_as, destroyed, look_at, touched) VALUES ('default', 'done', '01a2ca8f-8761-7b78-b436-da78274c1bc2', 0, 2, 0, 2, 2, false, '2026-12-31 05:35:33.751437+00', '{"work/done": 9223372036854775807}');


--
-- Data for Name: pollers; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Data for Name: prunes; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.prunes (tenant, pruned_before, steps) VALUES ('default', '2026-12-31 05:25:33.583557+00', 3);


--
-- Data for Name: queues; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.queues (tenant, stream, look_at, unfinished, key) VALUES ('default', 'work/queued', '2100-01-01 00:00:00+00', false, NULL);
INSERT INTO eventstore.queues (tenant, stream, look_at, unfinished, key) VALUES ('default', 'work/cancelled', '2026-12-31 05:25:33.762454+00', false, NULL);
INSERT INTO eventstore.queues (tenant, stream, look_at, unfinished, key) VALUES ('default', 'account/8/chat', '2026-12-31 05:25:33.822838+00', false, NULL);


--
-- Data for Name: runs; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'failed', 'work/failed', 'submit', 'failed', 1, 2, '2026-12-31 05:25:33.658612+00', '2026-12-31 05:25:33.662511+00', '2026-12-31 05:25:33.727713+00', '2026-12-31 05:25:33.658612+00', NULL, NULL, NULL, NULL, NULL, 1, NULL, 'ann', 'ConnectionError', 'the bank is down', '{"role":"user","content":"Refund \u0000 twice."}', NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'done', 'work/done', 'submit', 'done', 1, 2, '2026-12-31 05:25:33.65618+00', '2026-12-31 05:25:33.662511+00', '2026-12-31 05:25:33.755338+00', '2026-12-31 05:25:33.65618+00', '01a2ca8f-8761-7b78-b436-da78274c1bc2', NULL, NULL, NULL, NULL, 1, NULL, 'ann', NULL, NULL, '{"role":"user","content":"Refund \u0000 twice."}', '{"refunded":20}', NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'queued', 'work/queued', 'submit', 'queued', 0, 0, '2026-12-31 05:25:33.760868+00', NULL, NULL, '2100-01-01 00:00:00+00', NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, '[1]', NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'cancelled', 'work/cancelled', 'submit', 'cancelled', 0, 0, '2026-12-31 05:25:33.762488+00', NULL, '2026-12-31 05:25:33.763654+00', '2026-12-31 05:25:33.762488+00', NULL, NULL, NULL, NULL, NULL, 0, '01a2ca8f-87c3-7bc9-ae9c-5349e2d13a14', NULL, NULL, NULL, 'null', NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'interrupted', 'work/stopped', 'key', 'interrupted', 1, 0, '2026-12-31 05:25:33.77067+00', '2026-12-31 05:25:33.77067+00', '2026-12-31 05:25:33.773565+00', NULL, '01a2ca8f-87c5-79de-a72d-c907189be14c', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'closed', 'account/8/chat', 'submit', 'cancelled', 0, 0, '2026-12-31 05:25:33.822878+00', NULL, '2026-12-31 05:25:33.826776+00', '2026-12-31 05:25:33.822878+00', NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'run', 'chat', 'key', 'done', 1, 1, '2026-12-31 05:25:33.859402+00', '2026-12-31 05:25:33.859402+00', '2026-12-31 05:25:33.87962+00', NULL, '01a2ca8f-8822-7213-a583-64f24939742c', NULL, NULL, NULL, NULL, NULL, NULL, 'agent', NULL, NULL, NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'turn:01a2ca8f-8838-76f3-a1d0-43b98e2dde76', 'chat', 'own', 'done', 1, 1, '2026-12-31 05:25:33.885163+00', '2026-12-31 05:25:33.885163+00', '2026-12-31 05:25:33.889255+00', NULL, '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'request-0', 'requests', 'key', 'done', 1, 0, '2026-12-31 05:25:34.077334+00', '2026-12-31 05:25:34.077334+00', '2026-12-31 05:25:34.08217+00', NULL, '01a2ca8f-88fc-7f54-8a55-461c80ce1d66', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'request-1', 'requests', 'key', 'done', 1, 0, '2026-12-31 05:25:34.087363+00', '2026-12-31 05:25:34.087363+00', '2026-12-31 05:25:34.098369+00', NULL, '01a2ca8f-8906-705d-bc20-0ade171228cc', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'request-2', 'requests', 'key', 'done', 1, 0, '2026-12-31 05:25:34.100265+00', '2026-12-31 05:25:34.100265+00', '2026-12-31 05:25:34.104716+00', NULL, '01a2ca8f-8913-7653-8ae6-0632d5e38eb6', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'unfinished', 'unfinished', 'key', 'failed', 1, 0, '2026-12-31 05:25:34.12269+00', '2026-12-31 05:25:34.12269+00', '2026-12-31 05:25:34.132923+00', NULL, '01a2ca8f-8929-772e-a77e-534fe27ebc62', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'ZeroDivisionError', 'division by zero', NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'erased-calls', 'erased-calls', 'key', 'interrupted', 1, 0, '2026-12-31 05:25:34.135804+00', '2026-12-31 05:25:34.135804+00', '2026-12-31 05:25:34.145895+00', NULL, '01a2ca8f-8936-7cfd-a768-98e5399d154e', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'ZeroDivisionError', NULL, NULL, NULL, NULL, NULL, 0);


--
-- Data for Name: search_entries; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'album', 'history', 1, 1, 0, '2026-12-31 05:25:33.816403+00', '''/9ba669bf310987d7'' ''/@0'' ''16'':10 ''1600'':5 ''264'':4 ''8'':9 ''album'':1 ''draft'':6,7 ''png'':3 ''sole'':2 ''txt'':8', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 1, 1, 0, '2026-12-31 05:25:33.873169+00', '''/9ba669bf310987d7'' ''/@0'' ''pair'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60 ''which'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 2, 2, 0, '2026-12-31 05:25:33.873169+00', '''/9ba669bf310987d7'' ''/@0'' ''1'':3 ''a'':2 ''find'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 3, 3, 0, '2026-12-31 05:25:33.87962+00', '''/9ba669bf310987d7'' ''/@0'' ''shoe'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60,62,64,66,68,70,72,74,76,78,80 ''trail'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59,61,63,65,67,69,71,73,75,77,79', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'facts', 4, 4, 0, '2026-12-31 05:25:33.87962+00', '''/9ba669bf310987d7'' ''/@0'' ''like'':1 ''trail'':2', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 5, 5, 0, '2026-12-31 05:25:33.87962+00', '''/9ba669bf310987d7'' ''/@0'' ''1'':3 ''a'':2 ''find'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 6, 6, 0, '2026-12-31 05:25:33.884712+00', '''/9ba669bf310987d7'' ''/@0'' ''pair'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60 ''which'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 7, 7, 0, '2026-12-31 05:25:33.884712+00', '''/9ba669bf310987d7'' ''/@0'' ''1'':3 ''a'':2 ''find'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 8, 8, 0, '2026-12-31 05:25:33.889255+00', '''/9ba669bf310987d7'' ''/@0'' ''shoe'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60,62,64,66,68,70,72,74,76,78,80 ''trail'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59,61,63,65,67,69,71,73,75,77,79', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'facts', 9, 9, 0, '2026-12-31 05:25:33.889255+00', '''/9ba669bf310987d7'' ''/@0'' ''like'':1 ''trail'':2', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 10, 10, 0, '2026-12-31 05:25:33.889255+00', '''/9ba669bf310987d7'' ''/@0'' ''1'':3 ''a'':2 ''find'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 11, 11, 0, '2026-12-31 05:25:33.895989+00', '''/9ba669bf310987d7'' ''/@0'' ''won'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'google-adk/shop/sessions/7/1', 'history', 3, 3, 0, '2026-12-31 05:25:34.178166+00', '''/3c0998ea66c474a0'' ''/70bab90de18220c1'' ''/98aadfb9785ff974'' ''/9ba669bf310987d7'' ''/@0'' ''/f3137a5fd024337e'' ''1'':8 ''1766272'':10 ''1798694734'':9 ''484e'':4 ''90d5677a'':2 ''90d5677aa958484e9859a66bf7fbb118'':11 ''9859'':5 ''a66bf7fbb118'':6 ''a958'':3 ''hello'':1 ''user'':7', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'langgraph/1', 'messages', 1, 1, 0, '2026-12-31 05:25:33.952868+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''/@0'' ''hello'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'langgraph/1', 'checkpoints', 2, 2, 0, '2026-12-31 05:25:33.952868+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''/@0'' ''00'':17,18 ''1'':1,9,19,22 ''12'':12 ''1f204da9'':2 ''1f204da9a44b61d0bfff3b6a2974ba11'':23 ''2'':7 ''2026'':11 ''20261231t05'':24 ''25'':14 ''31t05'':13 ''33'':15 ''3b6a2974ba11'':6 ''4'':10 ''61d0'':4 ''948121'':16 ''a44b'':3 ''bfff'':5 ''input'':8 ''start'':20,21', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'langgraph/1', 'writes', 3, 3, 0, '2026-12-31 05:25:33.958437+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''/@0'' ''0'':16 ''1'':1,18,19 ''1f204da9'':2 ''1f204da9a44b61d0bfff3b6a2974ba11'':23 ''2'':7 ''3b6a2974ba11'':6 ''4410'':11 ''61d0'':4 ''a44b'':3 ''b3a5de8b5173'':12 ''bfff'':5 ''branch'':20 ''c59d'':10 ''de5e'':9 ''f52a5b27'':8 ''f52a5b27de5ec59d4410b3a5de8b5173'':24 ''messag'':17 ''model'':22 ''pregel'':13 ''pregelpul'':25 ''pull'':14 ''start'':15 ''to'':21', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'langgraph/1', 'checkpoints', 4, 4, 0, '2026-12-31 05:25:33.958437+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''/@0'' ''0'':14 ''00'':22,23 ''1'':1,27,33 ''12'':17 ''1f204da9'':2,8 ''1f204da9a44b61d0bfff3b6a2974ba11'':38 ''1f204da9a4586a39800030e1da990e81'':37 ''2'':24,25,26 ''2026'':16 ''20261231t05'':39 ''25'':19 ''30e1da990e81'':6 ''31t05'':18 ''33'':20 ''3b6a2974ba11'':12 ''4'':7,15 ''61d0'':10 ''6a39'':4 ''8000'':5 ''953659'':21 ''a44b'':9 ''a458'':3 ''bfff'':11 ''branch'':28,34 ''loop'':13 ''messag'':31,32 ''model'':30,36 ''to'':29,35', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'langgraph/1', 'messages', 5, 5, 0, '2026-12-31 05:25:33.962797+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''/@0'' ''hi'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'langgraph/1', 'writes', 6, 6, 0, '2026-12-31 05:25:33.962797+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''/@0'' ''0'':16 ''1'':1 ''1f204da9'':2 ''1f204da9a4586a39800030e1da990e81'':19 ''30e1da990e81'':6 ''3f05'':11 ''4'':7 ''5'':18 ''5d8c'':10 ''663c0dc7'':8 ''663c0dc7d2de5d8c3f05cc5d3946fc58'':20 ''6a39'':4 ''8000'':5 ''a458'':3 ''cc5d3946fc58'':12 ''d2de'':9 ''messag'':17 ''model'':15 ''pregel'':13 ''pregelpul'':21 ''pull'':14', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'langgraph/1', 'checkpoints', 7, 7, 0, '2026-12-31 05:25:33.962797+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''/@0'' ''00'':22,23 ''1'':1,14,27,31 ''12'':17 ''1f204da9'':2,8 ''1f204da9a4586a39800030e1da990e81'':34 ''1f204da9a4676c69800134de33069612'':33 ''2'':24,28 ''2026'':16 ''20261231t05'':35 ''25'':19 ''3'':25,26 ''30e1da990e81'':12 ''31t05'':18 ''33'':20 ''34de33069612'':6 ''4'':15 ''5'':32 ''6a39'':10 ''6c69'':4 ''7'':7 ''8000'':11 ''8001'':5 ''958267'':21 ''a458'':9 ''a467'':3 ''loop'':13 ''messag'':29,30', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'memory/users/7/items', 'memories', 1, 1, 0, '2026-12-31 05:25:34.157243+00', '''/2ac492e1b02c72eb'' ''/83d3c1df8f630eb9'' ''/90ebf276392a7b66'' ''/9ba669bf310987d7'' ''/@0'' ''42'':1 ''feet'':3 ''wide'':2', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'notes', 'facts', 2, 2, 0, '2026-12-31 05:25:33.842341+00', '''/9ba669bf310987d7'' ''/@0'' ''b'':1', true);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'notes', 'facts', 1, 4, 0, '2026-12-31 05:25:33.84531+00', '''/9ba669bf310987d7'' ''/@0'' ''a'':1', true);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'notes', 'facts', 2, 10, 0, '2026-12-31 05:25:33.84671+00', '''/9ba669bf310987d7'' ''/@0'' ''ab'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'notes-fork', 'facts', 2, 2, 0, '2026-12-31 05:25:33.911103+00', '''/9ba669bf310987d7'' ''/@0'' ''b'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'notes-fork', 'scratch', 3, 3, 0, '2026-12-31 05:25:33.911103+00', '''/9ba669bf310987d7'' ''/@0'' ''c'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'notes-fork', 'facts', 1, 4, 0, '2026-12-31 05:25:33.911103+00', '''/9ba669bf310987d7'' ''/@0'' ''a'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'old/chat', 'history', 3, 3, 0, '2026-12-31 05:25:33.477093+00', '''/4d48686047d47e69'' ''/9ba669bf310987d7'' ''/@0'' ''kept'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'old/chat', 'history', 1, 4, 0, '2026-12-31 05:25:33.480301+00', '''/4d48686047d47e69'' ''/9ba669bf310987d7'' ''/@0'' ''edit'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'openai-agents/1', 'history', 1, 1, 0, '2026-12-31 05:25:33.971632+00', '''/9ba669bf310987d7'' ''/@0'' ''/f9cecfaa9fed0834'' ''one'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'private', 'history', 2, 2, 0, '2026-12-31 05:25:33.91486+00', '''/9ba669bf310987d7'' ''/@0'' ''kept'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'pydantic-ai/conversations/1', 'history', 1, 1, 0, '2026-12-31 05:25:34.074896+00', '''/5c04b25c87689ffe'' ''/9ba669bf310987d7'' ''/@0'' ''/df532fd393649b7a'' ''hello'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'pydantic-ai/conversations/1', 'chains', 2, 2, 0, '2026-12-31 05:25:34.074896+00', '''/5c04b25c87689ffe'' ''/9ba669bf310987d7'' ''/@0'' ''/df532fd393649b7a'' ''01a2ca8f'':1 ''01a2ca8f889c74d09e2638b3e6e55a2b'':6 ''38b3e6e55a2b'':5 ''74d0'':3 ''889c'':2 ''9e26'':4', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'requests', 'history', 1, 1, 0, '2026-12-31 05:25:34.08217+00', '''/9ba669bf310987d7'' ''/@0'' ''0'':2 ''question'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'requests', 'history', 2, 2, 0, '2026-12-31 05:25:34.08217+00', '''/9ba669bf310987d7'' ''/@0'' ''shoe'':2 ''trail'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'requests', 'history', 3, 3, 0, '2026-12-31 05:25:34.098369+00', '''/9ba669bf310987d7'' ''/@0'' ''1'':2 ''question'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'requests', 'history', 4, 4, 0, '2026-12-31 05:25:34.098369+00', '''/9ba669bf310987d7'' ''/@0'' ''shoe'':2 ''trail'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'requests', 'history', 5, 5, 0, '2026-12-31 05:25:34.104716+00', '''/9ba669bf310987d7'' ''/@0'' ''2'':2 ''question'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'requests', 'history', 6, 6, 0, '2026-12-31 05:25:34.104716+00', '''/9ba669bf310987d7'' ''/@0'' ''shoe'':2 ''trail'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/done', 'history', 1, 1, 0, '2026-12-31 05:25:33.680013+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''refund'':1 ''twice'':2', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/done', 'history', 2, 2, 0, '2026-12-31 05:25:33.680013+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''a'':1,4,7,10,13,16,19,22,25,28,31,34,37,40,43,46,49,52,55,58,61,64,67,70,73,76,79,82,85,88,91,94,97,100,103,106,109,112,115,118,121,124,127,130,133,136,139,142,145,148,151,154,157,160,163,166,169,172,175,178,181,184,187,190,193,196,199,202,205,208,211,214,217,220,223,226,229,232,235,238,241,244,247,250,253,256,259,262,265,268,271,274,277,280,283,286,289,292,295,298,301,304,307,310,313,316,319,322,325,328,331,334,337,340,343,346,349,352,355,358,361,364,367,370,373,376,379,382,385,388,391,394,397,400,403,406,409,412,415,418,421,424,427,430,433,436,439,442,445,448,451,454,457,460,463,466,469,472,475,478,481,484,487,490,493,496,499,502,505,508,511,514,517,520,523,526,529,532,535,538,541,544,547,550,553,556,559,562,565,568,571,574,577,580,583,586,589,592,595,598,601,604,607,610,613,616,619,622,625,628,631,634,637,640,643,646,649,652,655,658,661,664,667,670,673,676,679,682,685,688,691,694,697,700,703,706,709,712,715,718,721,724,727,730,733,736,739,742,745,748,751,754,757,760,763,766 ''letter'':3,6,9,12,15,18,21,24,27,30,33,36,39,42,45,48,51,54,57,60,63,66,69,72,75,78,81,84,87,90,93,96,99,102,105,108,111,114,117,120,123,126,129,132,135,138,141,144,147,150,153,156,159,162,165,168,171,174,177,180,183,186,189,192,195,198,201,204,207,210,213,216,219,222,225,228,231,234,237,240,243,246,249,252,255,258,261,264,267,270,273,276,279,282,285,288,291,294,297,300,303,306,309,312,315,318,321,324,327,330,333,336,339,342,345,348,351,354,357,360,363,366,369,372,375,378,381,384,387,390,393,396,399,402,405,408,411,414,417,420,423,426,429,432,435,438,441,444,447,450,453,456,459,462,465,468,471,474,477,480,483,486,489,492,495,498,501,504,507,510,513,516,519,522,525,528,531,534,537,540,543,546,549,552,555,558,561,564,567,570,573,576,579,582,585,588,591,594,597,600,603,606,609,612,615,618,621,624,627,630,633,636,639,642,645,648,651,654,657,660,663,666,669,672,675,678,681,684,687,690,693,696,699,702,705,708,711,714,717,720,723,726,729,732,735,738,741,744,747,750,753,756,759,762,765,768 ''long'':2,5,8,11,14,17,20,23,26,29,32,35,38,41,44,47,50,53,56,59,62,65,68,71,74,77,80,83,86,89,92,95,98,101,104,107,110,113,116,119,122,125,128,131,134,137,140,143,146,149,152,155,158,161,164,167,170,173,176,179,182,185,188,191,194,197,200,203,206,209,212,215,218,221,224,227,230,233,236,239,242,245,248,251,254,257,260,263,266,269,272,275,278,281,284,287,290,293,296,299,302,305,308,311,314,317,320,323,326,329,332,335,338,341,344,347,350,353,356,359,362,365,368,371,374,377,380,383,386,389,392,395,398,401,404,407,410,413,416,419,422,425,428,431,434,437,440,443,446,449,452,455,458,461,464,467,470,473,476,479,482,485,488,491,494,497,500,503,506,509,512,515,518,521,524,527,530,533,536,539,542,545,548,551,554,557,560,563,566,569,572,575,578,581,584,587,590,593,596,599,602,605,608,611,614,617,620,623,626,629,632,635,638,641,644,647,650,653,656,659,662,665,668,671,674,677,680,683,686,689,692,695,698,701,704,707,710,713,716,719,722,725,728,731,734,737,740,743,746,749,752,755,758,761,764,767', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/done', 'history', 3, 3, 0, '2026-12-31 05:25:33.680013+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''20'':3,6 ''cent'':2,5 ''refund'':1,4', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/done', 'history', 4, 4, 0, '2026-12-31 05:25:33.75345+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''paid'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/failed', 'history', 1, 1, 0, '2026-12-31 05:25:33.701876+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''refund'':1 ''twice'':2', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/failed', 'history', 2, 2, 0, '2026-12-31 05:25:33.701876+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''a'':1,4,7,10,13,16,19,22,25,28,31,34,37,40,43,46,49,52,55,58,61,64,67,70,73,76,79,82,85,88,91,94,97,100,103,106,109,112,115,118,121,124,127,130,133,136,139,142,145,148,151,154,157,160,163,166,169,172,175,178,181,184,187,190,193,196,199,202,205,208,211,214,217,220,223,226,229,232,235,238,241,244,247,250,253,256,259,262,265,268,271,274,277,280,283,286,289,292,295,298,301,304,307,310,313,316,319,322,325,328,331,334,337,340,343,346,349,352,355,358,361,364,367,370,373,376,379,382,385,388,391,394,397,400,403,406,409,412,415,418,421,424,427,430,433,436,439,442,445,448,451,454,457,460,463,466,469,472,475,478,481,484,487,490,493,496,499,502,505,508,511,514,517,520,523,526,529,532,535,538,541,544,547,550,553,556,559,562,565,568,571,574,577,580,583,586,589,592,595,598,601,604,607,610,613,616,619,622,625,628,631,634,637,640,643,646,649,652,655,658,661,664,667,670,673,676,679,682,685,688,691,694,697,700,703,706,709,712,715,718,721,724,727,730,733,736,739,742,745,748,751,754,757,760,763,766 ''letter'':3,6,9,12,15,18,21,24,27,30,33,36,39,42,45,48,51,54,57,60,63,66,69,72,75,78,81,84,87,90,93,96,99,102,105,108,111,114,117,120,123,126,129,132,135,138,141,144,147,150,153,156,159,162,165,168,171,174,177,180,183,186,189,192,195,198,201,204,207,210,213,216,219,222,225,228,231,234,237,240,243,246,249,252,255,258,261,264,267,270,273,276,279,282,285,288,291,294,297,300,303,306,309,312,315,318,321,324,327,330,333,336,339,342,345,348,351,354,357,360,363,366,369,372,375,378,381,384,387,390,393,396,399,402,405,408,411,414,417,420,423,426,429,432,435,438,441,444,447,450,453,456,459,462,465,468,471,474,477,480,483,486,489,492,495,498,501,504,507,510,513,516,519,522,525,528,531,534,537,540,543,546,549,552,555,558,561,564,567,570,573,576,579,582,585,588,591,594,597,600,603,606,609,612,615,618,621,624,627,630,633,636,639,642,645,648,651,654,657,660,663,666,669,672,675,678,681,684,687,690,693,696,699,702,705,708,711,714,717,720,723,726,729,732,735,738,741,744,747,750,753,756,759,762,765,768 ''long'':2,5,8,11,14,17,20,23,26,29,32,35,38,41,44,47,50,53,56,59,62,65,68,71,74,77,80,83,86,89,92,95,98,101,104,107,110,113,116,119,122,125,128,131,134,137,140,143,146,149,152,155,158,161,164,167,170,173,176,179,182,185,188,191,194,197,200,203,206,209,212,215,218,221,224,227,230,233,236,239,242,245,248,251,254,257,260,263,266,269,272,275,278,281,284,287,290,293,296,299,302,305,308,311,314,317,320,323,326,329,332,335,338,341,344,347,350,353,356,359,362,365,368,371,374,377,380,383,386,389,392,395,398,401,404,407,410,413,416,419,422,425,428,431,434,437,440,443,446,449,452,455,458,461,464,467,470,473,476,479,482,485,488,491,494,497,500,503,506,509,512,515,518,521,524,527,530,533,536,539,542,545,548,551,554,557,560,563,566,569,572,575,578,581,584,587,590,593,596,599,602,605,608,611,614,617,620,623,626,629,632,635,638,641,644,647,650,653,656,659,662,665,668,671,674,677,680,683,686,689,692,695,698,701,704,707,710,713,716,719,722,725,728,731,734,737,740,743,746,749,752,755,758,761,764,767', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/failed', 'history', 3, 3, 0, '2026-12-31 05:25:33.701876+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''20'':3,6 ''cent'':2,5 ''refund'':1,4', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/failed', 'history', 4, 4, 0, '2026-12-31 05:25:33.717693+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''paid'':1', false);


--
-- Data for Name: search_positions; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.search_positions (tenant, "position", position_v2, next_stream, next_version, languages, built_with, token) VALUES ('default', 84, 84, NULL, NULL, '{}', 'format 2, PostgreSQL 15', '01a2ca8f-897a-7ff4-8222-f1a8d5d68edb');


--
-- Data for Name: search_vectors; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Data for Name: snapshots; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Data for Name: streams; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'old/sizes', 3, '\x6df920734ca07d627d7cff7647da20a4e13b132334dfe904e14ba74a543f1edc', '2026-12-31 05:25:33.474952+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'old/chat', 5, '\x069f529d6d26c8eb1c51820f589537e664f42688029f98f42221af8c572e978a', '2026-12-31 05:25:33.480301+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'old/erased', 2, '\x59767152c6669177f915a51b9226fc055b60302eb8e4a1e8099c81497442e96e', '2026-12-31 05:25:33.581381+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'work/failed', 4, '\xdd4cba6a306bee0e7d67811479a5059d263bf7e10ed60db810d7126660d047e1', '2026-12-31 05:25:33.717693+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'work/done', 4, '\x167c13630176946d027c794b0e3aa1770f12a054100147401819fd35ba15a050', '2026-12-31 05:25:33.75345+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'work/queued', 0, NULL, NULL);
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'work/cancelled', 0, NULL, NULL);
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'work/stopped', 0, NULL, NULL);
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'eventstore.files/album', 1, '\x494a6961f887c85946b80b3f0d297c26f4b681100ccff771727eedf4d976d83e', '2026-12-31 05:25:33.780767+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'eventstore.files/drafts', 2, '\x6f5a42c321578a03d4554ddf874a92e3a035b974b3907231bce6467da0eb1e80', '2026-12-31 05:25:33.800379+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'album', 2, '\xf90c42feead9ae83e2efd59fe4c47f0c5ad2bff785f0e40bfa4bdee7d0104029', '2026-12-31 05:25:33.816403+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'account/8/chat', 1, '\x2dc8fa8a76a018084d1929b0cc9eac7f53a65e23cfe6b7083544249f5c2158e1', '2026-12-31 05:25:33.83598+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'user/7', 1, '\x2f4fe15600c21b8223dc93a000e0fc86622840552d56f4207cd071c0bac696a7', '2026-12-31 05:25:33.840783+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'notes', 10, '\xb8db611e6f0664ae64b9659836fed6edc3ea52c6c204b4b9a947923e1ed55fed', '2026-12-31 05:25:33.84671+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'sku/1', 1, '\xd29c481ec7e1c21a58e8925ac209c643a788a272666644f57846631445c1891a', '2026-12-31 05:25:33.853917+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'sku/2', 1, '\xdd03eb4b992a15ec0cefbf49ac864f0dc13830cc3f28eb83d74fefff6a188665', '2026-12-31 05:25:33.853917+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'chat', 11, '\x52ba154bdf06e4b0543203467f9bcf6a9939a9c2107df381ef755e8b3157ec69', '2026-12-31 05:25:33.895989+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'notes-fork', 4, '\x5a22e0b8c68307c9da438111be6f0a0aeb73c6228c5da4a195be6f324b48172c', '2026-12-31 05:25:33.911103+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'private', 3, '\xed2866fb8b9a511aa6e74f64f9f5d9a08c1caecea4778e071233b124635dcdac', '2026-12-31 05:25:33.917761+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'gone', 2, '\x5b75d75ceb973685598dfb3d83d6fbe9e262c9686c9c451d33861af96d641627', '2026-12-31 05:25:33.925437+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'langgraph/1', 7, '\x3f3e135aaddbf5e1732fb5e4252f09cef630209cabf860cf378736de1138e0f4', '2026-12-31 05:25:33.962797+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'openai-agents/1', 3, '\xf425a2f8d1e49309683136794887c10280ee81a9a844b9630962ffe3c256fca6', '2026-12-31 05:25:33.978211+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'pydantic-ai/conversations/1', 4, '\xe66ddf7936d89af1650eab0311a3a91e7ccb3f49316a39bf8ff5ac4c9dc3350c', '2026-12-31 05:25:34.074896+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'requests', 6, '\x274f4c819493b945fc34a3fe4e55537ae026e893556bcea58fd8a6cdc98370ff', '2026-12-31 05:25:34.104716+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'recorded', 0, NULL, NULL);
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'unfinished', 0, NULL, NULL);
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'erased-calls', 1, '\xe7c8a60afbec06e2ecbd0601ef16ebf629640aef4b5e7acf26b2548aa3fc340f', '2026-12-31 05:25:34.150136+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'memory/users/7/items', 1, '\x2d27c8acd6ee8dfe838095f679fccdc36084529e8ef658c67324ad5b7304338c', '2026-12-31 05:25:34.157243+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'google-adk/shop/app', 1, '\xf3bed5dd94839a2a9af9908e6a8e398f967df1215ba5ef6e3e5320e2e24a319f', '2026-12-31 05:25:34.162749+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'google-adk/shop/sessions/7/1', 3, '\x7504ddf68847477cd4f9169405e7e061eb686949461e16bc71e1d037acb04c31', '2026-12-31 05:25:34.178166+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'google-adk/shop/users/7', 1, '\x29808d72046605e959bcea738a858900656941b17fab8134e862852d93b3f18d', '2026-12-31 05:25:34.178166+00');


--
-- Data for Name: subscriptions; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.subscriptions (tenant, name, prefix, "position", batch_end, attempts, holder, expires_at, delivery_id, skip_id) VALUES ('default', 'projection', 'requests', 84, NULL, 0, '01a2ca8f-8964-7e00-a8bb-b2b9c7256984', NULL, '01a2ca8f-896f-7675-82d5-36f3e0b13136', NULL);


--
-- Data for Name: texts; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9', '["nothing"]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46', '{"zeta":{"zeta":1e+22,"alpha":18446744073709551616,"odd":"\u0000 \ud83d\ude00 \ud800 é😀"}} ');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802', '"You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. "');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x1ba13be6c8371877ab654e003420091d1b6a60e398ad29d1e945ad70a49d3278', '[[7,8],{"close":7,"id":"1","form":"tool"},{"background":true},[8,9]]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xa7f98239f5d8746647b34f94efe4f0f051001096d3cc8a398dd3e2f0e591f447', '{"salt":"dd21f85f8d7ba40a939f60560fad5aa2","shown":[["source","weather",["rain"]]]}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xaa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6', '"rain"');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979', '[{"type":"function","function":{"name":"find","description":"Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. "}}]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0', '"Be brief."');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\x45f6450afb522f9512765dba098d4bed840169675eddebb9a6d44b55a1bedcd7', '{"salt":"24c35dbc6f9312d6d05067002224ca76","shown":[["source","weather",["sun"]]]}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xcdcd049da0733f89f53cccb12ce5cba8eb0444ad2f1c8efc7712254b9b8c576a', '"sun"');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\x3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b', '{"role":"user","content":"Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. "}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\x5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73', '{"role":"assistant","content":"Noted."}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979', '[{"type":"function","function":{"name":"find","description":"Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. "}}]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\x33a69f5c50f0673ee9b11320834f620b10337a5f6a41473c022f8926f698f730', '{"role":"user","content":"Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. "}');


--
-- Data for Name: turn_streams; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'eventstore.files/album', '01a2ca8f-87ec-798b-937e-c65e87cb52dc', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'sku/1', '01a2ca8f-8822-7213-a583-64f24939742c', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'sku/2', '01a2ca8f-8822-7213-a583-64f24939742c', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'user/7', '01a2ca8f-8822-7213-a583-64f24939742c', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'sku/1', '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'sku/2', '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'user/7', '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'sku/1', '01a2ca8f-8842-7273-97d5-45a19bd48c71', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'sku/2', '01a2ca8f-8842-7273-97d5-45a19bd48c71', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'user/7', '01a2ca8f-8842-7273-97d5-45a19bd48c71', NULL);


--
-- Data for Name: turns; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8750-710a-9470-45ae9b3b6001', 0, '2026-12-31 05:25:33.649277+00', '2026-12-31 05:25:33.652441+00', 'c8676be6-ad9c-4d21-a2f6-94abbf37168f', 'old/chat', 'committed', 'queue', NULL, NULL, '{"reads":{"old/chat":5},"steps":1}', '\x432d4c6fd60d4e56237fc931126d7b5dd5e12230ef221b4989997d7308582a35', NULL, NULL, '{"steps":[{"version":5,"messages":[[0,2]]}],"estimate":2}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8761-7b78-b436-da78274c1bc2', 0, '2026-12-31 05:25:33.667733+00', '2026-12-31 05:25:33.680013+00', '0de8906a-cbef-4cfe-a264-0d2704e5d288', 'work/done', 'saved', 'queue', 'ann', 'done', '{"reads":{"work/done":0},"stale_ok":[],"steps":1,"incremental":true,"usage":[{"step":0,"model":null,"input_tokens":9,"output_tokens":0,"finish_reason":null,"cache_read_tokens":4,"cache_write_tokens":0,"reasoning_tokens":2}]}', '\x8677f7f0bbe35c1b59f2482c887ee9f637b2204a30f18a287fdadf4461a56b1c', NULL, NULL, '{"steps":[{"version":2,"request":{"model":["small"]},"request_tokens":21,"messages":[[0,2]],"format":2}],"estimate":2,"unstored":[[1,"add","history","done",null,"{\"role\":\"user\",\"content\":\"Refund \\u0000 twice.\"}"],[2,"add","history","01a2ca8f-876b-70a7-8e69-7be8fece8927",null,null]],"logged":[[2,"58734ca0976db995c1dbb1e1b8402fa2aa02cc250e7c9a6b9be003b03b51ed78"]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8764-7eeb-8379-24f123fa0d95', 0, '2026-12-31 05:25:33.689977+00', '2026-12-31 05:25:33.701876+00', '2fa82880-52db-4be4-a9f3-c9a66e3f9355', 'work/failed', 'saved', 'queue', 'ann', 'failed', '{"reads":{"work/failed":0},"stale_ok":[],"steps":1,"incremental":true,"usage":[{"step":0,"model":null,"input_tokens":9,"output_tokens":0,"finish_reason":null,"cache_read_tokens":4,"cache_write_tokens":0,"reasoning_tokens":2}]}', '\x2059db7d7426ffa336be110391b119fd4b7c38d505767706117ad5e6252d67e2', NULL, NULL, '{"steps":[{"version":2,"request":{"model":["small"]},"request_tokens":21,"messages":[[0,2]],"format":2}],"estimate":2,"unstored":[[1,"add","history","failed",null,"{\"role\":\"user\",\"content\":\"Refund \\u0000 twice.\"}"],[2,"add","history","01a2ca8f-877f-7836-be37-2946a0fa10ca",null,null]],"logged":[[2,"58734ca0976db995c1dbb1e1b8402fa2aa02cc250e7c9a6b9be003b03b51ed78"]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8764-7eeb-8379-24f123fa0d95', 1, '2026-12-31 05:25:33.689977+00', '2026-12-31 05:25:33.717693+00', '4e06599b-d0e4-4c4f-ae1b-7429d44f37b5', 'work/failed', 'saved', 'queue', 'ann', 'failed', '{"reads":{"work/failed":0},"stale_ok":[],"steps":1,"incremental":true,"calls":[{"name":"refund","reused":false,"ms":0,"number":0}]}', '\xfa117cdd5306c4136bb0e19949bc74fdf31d7f650dae6a5a4a0e3c494d241220', NULL, NULL, NULL);
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8764-7eeb-8379-24f123fa0d95', 2, '2026-12-31 05:25:33.689977+00', '2026-12-31 05:25:33.722514+00', '294ebdd1-1af2-4721-98dd-8d7e8c280b07', 'work/failed', 'failed', 'queue', 'ann', 'failed', '{"reads":{"work/failed":0},"stale_ok":[],"steps":1,"usage":[{"step":0,"model":null,"input_tokens":9,"output_tokens":0,"finish_reason":null,"cache_read_tokens":4,"cache_write_tokens":0,"reasoning_tokens":2}],"calls":[{"name":"refund","reused":false,"ms":0,"number":0},{"name":"ask","reused":false,"ms":0,"number":1}],"error":"ConnectionError"}', '\xddbebb3bb7b44686f15e84fcbfb3e68aabe1cdd29d1f6b8d65f04f0717d18c89', NULL, NULL, '{"error_message":"the bank is down"}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8761-7b78-b436-da78274c1bc2', 1, '2026-12-31 05:25:33.667733+00', '2026-12-31 05:25:33.75345+00', '15b19860-4eaf-44dd-9c30-e5a38166918c', 'work/done', 'saved', 'queue', 'ann', 'done', '{"reads":{"work/done":0},"stale_ok":[],"steps":1,"incremental":true,"calls":[{"name":"refund","reused":false,"ms":0,"number":0}]}', '\xd02ef14e827f550cd2b41b4e47da253885d946b29b56f6cf49713e31e41d1668', NULL, NULL, NULL);
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8761-7b78-b436-da78274c1bc2', 2, '2026-12-31 05:25:33.667733+00', '2026-12-31 05:25:33.755338+00', 'ecfa8ef8-588b-4ecc-b095-cc8a60841b41', 'work/done', 'committed', 'queue', 'ann', 'done', '{"reads":{"work/done":0},"stale_ok":[],"steps":1,"usage":[{"step":0,"model":null,"input_tokens":9,"output_tokens":0,"finish_reason":null,"cache_read_tokens":4,"cache_write_tokens":0,"reasoning_tokens":2}],"calls":[{"name":"refund","reused":false,"ms":0,"number":0}]}', '\xcbc0eeea68137164b587720eade546994018eb0b83441c76003a45ba7115b5a4', NULL, NULL, NULL);
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-87c5-79de-a72d-c907189be14c', 0, '2026-12-31 05:25:33.770905+00', '2026-12-31 05:25:33.777611+00', 'fd58da03-e000-46c8-b4d0-8aa309ea57ab', 'work/stopped', 'failed', 'queue', NULL, 'interrupted', '{"reads":{"work/stopped":0},"steps":0,"error":"Interrupted"}', '\x236e5b96efd60e01206afb817ef5ee7b0e9bf6e25a647e7e86fb98e1f22e7c7e', NULL, NULL, '{"error_message":"the turn on stream ''work/stopped'' was interrupted"}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-87ec-798b-937e-c65e87cb52dc', 0, '2026-12-31 05:25:33.805985+00', '2026-12-31 05:25:33.816403+00', '820b2d00-b3ea-4c13-ac81-6c656b280fbf', 'album', 'committed', 'queue', NULL, NULL, '{"reads":{"album":0},"steps":1}', '\xe19136b737d7bf826f592951a6d703eb56f36cd4ab2086e3cd7bca889a0e2199', NULL, NULL, '{"steps":[{"version":1,"messages":[[0,1]],"tokens":[1762],"files":1}],"estimate":2}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8822-7213-a583-64f24939742c', 0, '2026-12-31 05:25:33.859508+00', '2026-12-31 05:25:33.873169+00', 'fed33fb6-2ee7-44c6-8943-d7723e2d65a5', 'chat', 'saved', 'queue', 'agent', 'run', '{"reads":{"chat":0,"user/7":1,"sku/1":1,"sku/2":1},"steps":1,"incremental":true}', '\xa3562c9ba5948524ce24b3534563b9252e78aa4de691969fac6936c7ee144b52', NULL, '{"\\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","\\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46","\\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802"}', '{"steps":[{"version":1,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"messages":[{"background":true},[0,1]],"tokens":[68,73,97]}],"estimate":2}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8822-7213-a583-64f24939742c', 1, '2026-12-31 05:25:33.859508+00', '2026-12-31 05:25:33.87962+00', '7d4b7e59-c90f-4043-98de-c3888de20d8f', 'chat', 'committed', 'queue', 'agent', 'run', '{"reads":{"chat":0,"user/7":1,"sku/1":1,"sku/2":1},"stale_ok":[],"steps":2}', '\x903c6eec5a70e2b873b0e0d9974d55dbdf7a1a088cda0b276db17ba29aee6625', NULL, NULL, '{"steps":[{"version":4,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"messages":[{"background":true},[0,2],{"shorten":[2,3],"to":74}],"tokens":[68,86,97,35,40]}],"estimate":2,"first":1,"result":{"sold":1}}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', 0, '2026-12-31 05:25:33.881451+00', '2026-12-31 05:25:33.884712+00', '6cbd4e0e-9a02-468c-8ce0-2e9680fbc9d6', 'chat', 'saved', 'queue', 'agent', 'turn:01a2ca8f-8838-76f3-a1d0-43b98e2dde76', '{"reads":{"chat":5,"user/7":1,"sku/1":1,"sku/2":1},"steps":1,"incremental":true}', '\xfd8e171c807b80591480ee256864e39b4b4180cdad830ed125d25177d70cc2df', NULL, '{"\\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","\\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46","\\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802"}', '{"steps":[{"version":6,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"dropped":[[0,4]],"messages":[{"background":true},[4,5]],"tokens":[68,86,97]}],"estimate":2,"unstored":[[6,"add","history","01a2ca8f-8839-7f2b-a30f-8ce1ae5a35fa",null,"{\"role\":\"user\",\"content\":\"Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? \"}"]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8838-76f3-a1d0-43b98e2dde76', 1, '2026-12-31 05:25:33.881451+00', '2026-12-31 05:25:33.889255+00', '4306d090-b3e6-4959-8a59-4514b094e802', 'chat', 'committed', 'queue', 'agent', NULL, '{"reads":{"chat":5,"user/7":1,"sku/1":1,"sku/2":1},"stale_ok":["chat"],"steps":2}', '\xb6e860550b7b2572b189f012f74f7e245345fc60c06753efdd00d4cd2cad8635', NULL, NULL, '{"steps":[{"version":9,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"dropped":[[0,4]],"messages":[{"background":true},[4,6],{"shorten":[6,7],"to":74}],"tokens":[68,90,97,35,40]}],"estimate":2,"first":1,"unstored":[[7,"add","history","01a2ca8f-883b-7611-8d9a-fc3ed00bc169",null,"{\"role\":\"assistant\",\"content\":null,\"tool_calls\":[{\"id\":\"1\",\"type\":\"function\",\"function\":{\"name\":\"find\",\"arguments\":\"{ \\\"a\\\":1}\"}}]}"],[8,"add","history","01a2ca8f-883f-71ff-9d25-29d242413ad4",null,"{\"role\":\"tool\",\"content\":\"Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. \",\"tool_call_id\":\"1\"}"],[9,"add","facts","01a2ca8f-883f-7f04-aa03-476ce28fc2bd",null,"\"Likes trails.\""]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8842-7273-97d5-45a19bd48c71', 0, '2026-12-31 05:25:33.891664+00', '2026-12-31 05:25:33.899683+00', '85e0f67d-5106-4e6e-b190-c30e524a1dd5', 'chat', 'conflict', 'optimistic', 'agent', NULL, '{"reads":{"chat":10,"user/7":1,"sku/1":1,"sku/2":1},"steps":1,"error":"Conflict","conflict":{"stream":"chat","expected":10,"actual":11,"actor":"rival","turn_id":null}}', '\x2ea27de7f7fa72c2b0475e522dc60afdaa388c98b91b296a0c0ca4c5f2307872', NULL, '{"\\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","\\x1ba13be6c8371877ab654e003420091d1b6a60e398ad29d1e945ad70a49d3278","\\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46","\\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802"}', '{"steps":[{"version":11,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"dropped":[[0,4]],"messages":[[4,6],{"shorten":[6,7],"to":74},"1ba13be6c8371877ab654e003420091d1b6a60e398ad29d1e945ad70a49d3278"],"tokens":[68,97,35,40,35,34,90,9]}],"estimate":2,"unstored":[[11,"add","history",null,null,"{\"role\":\"user\",\"content\":\"Lost.\"}"]],"error_message":"conflict on stream ''chat'': expected version 10, found 11 (written by ''rival'')"}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-884d-742b-b9c0-7354b262154e', 0, '2026-12-31 05:25:33.903429+00', '2026-12-31 05:25:33.907598+00', '7e0d48f9-a79f-42d1-bfe2-4b3526bc362b', 'sku/1', 'refused', 'lock', NULL, NULL, '{"reads":{"sku/1":1},"steps":0,"error":"BoundExceeded"}', '\x1714275e4fc2406d79c3090bf58f1b9beaedf7345cbdb7ceb70d1349c5bd0605', NULL, NULL, '{"bound":{"stream":"sku/1","name":"stock","count":300,"by":-400,"minimum":0,"maximum":null},"error_message":"counter ''stock'' of stream ''sku/1'' is 300; -400 would leave it below the minimum 0"}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-885e-79d8-b0ef-4353bee6c978', 0, '2026-12-31 05:25:33.919653+00', '2026-12-31 05:25:33.921061+00', NULL, 'gone', 'committed', 'queue', NULL, NULL, '{"reads":{"gone":0},"steps":1}', '\x129079d1662768df30609150c59741a9e8f5e6ca74aa95872b652356855aa782', '\xfaf4c2b039fe10ec4e8f9a86f7236a62e3958a5eac53a4e48bda9924a8751282', NULL, NULL);
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-88fc-7f54-8a55-461c80ce1d66', 0, '2026-12-31 05:25:34.077421+00', '2026-12-31 05:25:34.08217+00', '06e72a02-6005-4ecd-baf0-5c93831620d5', 'requests', 'committed', 'queue', NULL, 'request-0', '{"reads":{"requests":0},"steps":1,"usage":[{"step":0,"model":"small","input_tokens":70,"output_tokens":4,"finish_reason":"stop","cache_read_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0}],"calls":[{"name":"model","reused":false,"ms":0,"number":0}]}', '\x931fe53e120f741372cc72667b5f99ac44b812765b0e1592677919e3ede4585e', NULL, '{"\\xa7f98239f5d8746647b34f94efe4f0f051001096d3cc8a398dd3e2f0e591f447","\\xaa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","\\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0"}', '{"steps":[{"version":1,"instructions":"fecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0","sources":[["weather","aa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6"]],"request":{"model":["small"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","temperature":[0.5]},"request_tokens":145,"messages":[{"kept":"a7f98239f5d8746647b34f94efe4f0f051001096d3cc8a398dd3e2f0e591f447"},[0,1]]}],"estimate":2,"notes":[{"kept":"a7f98239f5d8746647b34f94efe4f0f051001096d3cc8a398dd3e2f0e591f447","before":"1@ec72420d"}]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8906-705d-bc20-0ade171228cc', 0, '2026-12-31 05:25:34.087447+00', '2026-12-31 05:25:34.098369+00', '181f037e-8394-4178-a8ff-5bc5c92c260e', 'requests', 'committed', 'queue', NULL, 'request-1', '{"reads":{"requests":2},"steps":1,"usage":[{"step":0,"model":"small","input_tokens":70,"output_tokens":4,"finish_reason":"stop","cache_read_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0}],"calls":[{"name":"model","reused":false,"ms":0,"number":0}]}', '\xc5e7b8e52f926e7ad9d92b81118ec80b08167ff78f1d3768f177c04fb30ad46c', NULL, '{"\\xaa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","\\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0"}', '{"steps":[{"version":3,"instructions":"fecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0","sources":[["weather","aa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6"]],"request":{"model":["small"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","temperature":[0.5]},"request_tokens":145,"messages":[{"kept":"a7f98239f5d8746647b34f94efe4f0f051001096d3cc8a398dd3e2f0e591f447"},[0,3]]}],"estimate":2}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8913-7653-8ae6-0632d5e38eb6', 0, '2026-12-31 05:25:34.100353+00', '2026-12-31 05:25:34.104716+00', '55d1352d-5587-48d5-917c-263a106b63fa', 'requests', 'committed', 'queue', NULL, 'request-2', '{"reads":{"requests":4},"steps":1,"usage":[{"step":0,"model":"small","input_tokens":70,"output_tokens":4,"finish_reason":"stop","cache_read_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0}],"calls":[{"name":"model","reused":false,"ms":0,"number":0}]}', '\xbb8a6af3a97fbdaa1f0a468fad76f18bdfc19fc060e5bddac00728276423eb27', NULL, '{"\\x45f6450afb522f9512765dba098d4bed840169675eddebb9a6d44b55a1bedcd7","\\xcdcd049da0733f89f53cccb12ce5cba8eb0444ad2f1c8efc7712254b9b8c576a","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","\\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0"}', '{"steps":[{"version":5,"instructions":"fecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0","sources":[["weather","cdcd049da0733f89f53cccb12ce5cba8eb0444ad2f1c8efc7712254b9b8c576a"]],"request":{"model":["small"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","temperature":[0.5]},"request_tokens":145,"messages":[{"kept":"a7f98239f5d8746647b34f94efe4f0f051001096d3cc8a398dd3e2f0e591f447"},[0,4],{"kept":"45f6450afb522f9512765dba098d4bed840169675eddebb9a6d44b55a1bedcd7"},[4,5]]}],"estimate":2,"notes":[{"kept":"45f6450afb522f9512765dba098d4bed840169675eddebb9a6d44b55a1bedcd7","before":"5@ec72420d"}]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-891c-7c75-b2d4-3b09725f5e2d', 0, '2026-12-31 05:25:34.109891+00', '2026-12-31 05:25:34.114266+00', '4bbce067-07f4-4b1b-a845-124603ea2e5f', 'recorded', 'committed', 'queue', 'framework', NULL, '{"reads":{"recorded":0},"steps":1,"usage":[{"step":0,"model":"large","input_tokens":9,"output_tokens":0,"finish_reason":null,"cache_read_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0}]}', '\x5b8f91823cfae294d673fb9848ec47cc2111bca30308999665423217b09b6e12', NULL, '{"\\x3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b","\\x5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"}', '{"touched":"94f9937fd10353a3","steps":[{"version":0,"recorded":true,"messages":[{"text":"3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b"}],"request":{"model":["large"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"},"request_tokens":138}],"estimate":2,"replies":[[0,["5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73"]]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8923-7bdb-a154-c05cf58ac4ba', 0, '2026-12-31 05:25:34.115942+00', '2026-12-31 05:25:34.119452+00', '7519ff71-548f-41ab-8082-9e1201ed01ef', 'recorded', 'committed', 'queue', 'framework', NULL, '{"reads":{"recorded":0},"steps":1,"usage":[{"step":0,"model":"large","input_tokens":9,"output_tokens":0,"finish_reason":null,"cache_read_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0}]}', '\xccb57d0986be4176f0ba24d3ae63102b91b160abc5c8482417098177a1be13ae', NULL, '{"\\x33a69f5c50f0673ee9b11320834f620b10337a5f6a41473c022f8926f698f730","\\x5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"}', '{"touched":"94f9937fd10353a3","steps":[{"version":0,"recorded":true,"messages":[{"text":"3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b"},{"text":"33a69f5c50f0673ee9b11320834f620b10337a5f6a41473c022f8926f698f730"}],"request":{"model":["large"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"},"request_tokens":138}],"estimate":2,"replies":[[0,["5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73"]]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8929-772e-a77e-534fe27ebc62', 0, '2026-12-31 05:25:34.122931+00', '2026-12-31 05:25:34.132886+00', '60d01067-c934-4cbe-9cb8-363a77fd7007', 'unfinished', 'failed', 'queue', NULL, 'unfinished', '{"reads":{"unfinished":0},"steps":0,"calls":[{"name":"charge","reused":false,"ms":0,"number":0},{"name":"email","reused":false,"ms":3,"error":"ZeroDivisionError"}],"error":"ZeroDivisionError"}', '\x385cd386a75e6234dced3e06781c86447bd125de86e80a0c711a848c12b2c83d', NULL, NULL, '{"raised":[{"inputs":["ann@example.com"],"key":"572569cf6ec6dff0ca277cc946ddb7a2","message":"division by zero"}],"error_message":"division by zero"}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca8f-8936-7cfd-a768-98e5399d154e', 0, '2026-12-31 05:25:34.135897+00', '2026-12-31 05:25:34.145859+00', NULL, 'erased-calls', 'failed', 'queue', NULL, 'erased-calls', '{"reads":{"erased-calls":0},"steps":0,"calls":[{"name":"charge","reused":false,"ms":0,"number":0},{"name":"email","reused":false,"ms":1,"error":"ZeroDivisionError"}],"error":"ZeroDivisionError"}', '\x73aa09cbff6482e8fd262343489e725792cab609cb3985f61a29224818da0af5', '\xc597f550dbd6ca8e93d6d4cf7a1ff39a739b179cc395114def9b3bc36044ef7e', NULL, NULL);


--
-- Data for Name: waiters; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Name: calls calls_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (tenant, turn_id, number);


--
-- Name: chunks chunks_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.chunks
    ADD CONSTRAINT chunks_pkey PRIMARY KEY (tenant, key, "position");


--
-- Name: closed_prefixes closed_prefixes_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.closed_prefixes
    ADD CONSTRAINT closed_prefixes_pkey PRIMARY KEY (tenant, prefix);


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
-- Name: cuts cuts_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.cuts
    ADD CONSTRAINT cuts_pkey PRIMARY KEY (tenant, stream, version);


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
-- Name: outputs outputs_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.outputs
    ADD CONSTRAINT outputs_pkey PRIMARY KEY (tenant, key);


--
-- Name: pollers pollers_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.pollers
    ADD CONSTRAINT pollers_pkey PRIMARY KEY (tenant, id);


--
-- Name: prunes prunes_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.prunes
    ADD CONSTRAINT prunes_pkey PRIMARY KEY (tenant);


--
-- Name: queues queues_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (tenant, stream);


--
-- Name: runs runs_pkey; Type: CONSTRAINT; Schema: eventstore; Owner: -
--

ALTER TABLE ONLY eventstore.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (tenant, key);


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
-- Name: cuts_in_feed; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX cuts_in_feed ON eventstore.cuts USING btree (tenant, pruned_position) WHERE (pruned_position IS NOT NULL);


--
-- Name: events_cuts; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX events_cuts ON eventstore.events USING btree (tenant, stream, version) WHERE (kind = ANY (ARRAY['compact'::text, 'clear'::text, 'erase'::text, 'redact'::text]));


--
-- Name: events_named; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX events_named ON eventstore.events USING btree (tenant, stream, name, version) WHERE (name IS NOT NULL);


--
-- Name: outputs_expiring; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX outputs_expiring ON eventstore.outputs USING btree (tenant, look_at);


--
-- Name: queues_due; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX queues_due ON eventstore.queues USING btree (tenant, look_at);


--
-- Name: runs_by_stream; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX runs_by_stream ON eventstore.runs USING btree (tenant, stream, submitted_at) WHERE (stream IS NOT NULL);


--
-- Name: runs_by_time; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX runs_by_time ON eventstore.runs USING btree (tenant, submitted_at) WHERE (submitted_at > '-infinity'::timestamp with time zone);


--
-- Name: runs_not_done; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX runs_not_done ON eventstore.runs USING btree (tenant, status, submitted_at) WHERE ((submitted_at > '-infinity'::timestamp with time zone) AND (status <> 'done'::text));


--
-- Name: runs_waiting; Type: INDEX; Schema: eventstore; Owner: -
--

CREATE INDEX runs_waiting ON eventstore.runs USING btree (tenant, stream, due_at, submitted_at) WHERE ((origin = 'submit'::text) AND (status = ANY (ARRAY['queued'::text, 'running'::text])));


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


