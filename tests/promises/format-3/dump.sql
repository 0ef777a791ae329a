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

INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca59-cc39-73ce-8f47-06f3371ee556', 0, '2026-12-31 04:26:52.409335+00', '43089f87-5103-4623-90e2-7292cbdb5a9a', 'work/done', 'done', 'refund', 'returned', '\xa8fcd6a4fd4fd96bdcef7eb12b960940', '\xea10b8fac9b218b010224ee2eac47fe9417a0b9707f59a48cd2bed9dcc5d0820', NULL, '{"inputs":[{"cents":20}],"result":"paid"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca59-cc3f-7c40-aef1-9c38a19da1b7', 0, '2026-12-31 04:26:52.524019+00', 'd07f3464-9f09-4db1-8783-3a6803bd6870', 'work/failed', 'failed', 'refund', 'returned', '\xa8fcd6a4fd4fd96bdcef7eb12b960940', '\x2dc9a347884f25492b3aa734045bd9e6dd3254d84dfbe5e505b47f0bdade5a56', NULL, '{"inputs":[{"cents":20}],"result":"paid"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca59-cc3f-7c40-aef1-9c38a19da1b7', 1, '2026-12-31 04:26:52.592654+00', '269fa1d4-4568-4a90-b373-44e78d29c061', 'work/failed', 'failed', 'ask', 'returned', '\x26b88b3a2f93c5995d5755dd753b3cff', '\xbf442bbbe7f06ff2983f0bf0cea9335e982c2e65a9d16fedd4fc49a043cfc6db', NULL, '{"inputs":[1],"result":"asked"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca59-d35d-7a1d-879e-64df34a7f511', 0, '2026-12-31 04:26:54.195874+00', '1d5a9ceb-f50e-417c-90d7-132292e5f35c', 'requests', 'request-0', 'model', 'returned', '\x1215d76e4f54801c67abdcb6b0619fe7', '\x9c4a1eb835b4504c1c8af0137a4276e9038452432c56524d08db359c6dba62e5', NULL, '{"sources":{"results":[["weather","\"rain\"",null]],"claims":[["requests",0,null]],"stale":[],"uses":[["requests","value",null,null,null],["requests","counter",null,null,null],["requests","fragment",null,null,null]],"drafts":"e68d31b7d5b6ba253899223e8722e3e9"},"inputs":[{"context":"dd86bd091fa323148d111131b1831204aaec7d1a5f9ad39448ae63c2551c8d9b","request":"96a2c36a7f2eb5f4ac2249afac757481e016fddf1b0088841067cec66c97f320"}],"result":"Trail shoes. \u0000"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca59-d385-798d-b3d7-0ee87adcd160', 0, '2026-12-31 04:26:54.227181+00', '56f119d5-9823-4e8b-bdce-4a89d0a2d6c9', 'requests', 'request-1', 'model', 'returned', '\xe1d7ba3b4f1cd03a4675c7b67a2de6ec', '\xe87251cb172619bf6cf4a60568f0b18b426b922b9a397bf79625c2c7ec8d9742', NULL, '{"sources":{"results":[["weather","\"rain\"",null]],"claims":[["requests",2,"4e54dd2a620fb30ce110dbaa0f8d94c62be2b09498bc07f7dc27109a0c198e20"]],"stale":[],"uses":[["requests","value",null,null,null],["requests","counter",null,null,null],["requests","fragment",null,null,null]],"drafts":"f760a0602c3046731ee72efe7979f262"},"inputs":[{"context":"c4734bfc4c2a866e1d44cc29078c82fe904ae75c6068d2d8f4ad364c21a16ef9","request":"96a2c36a7f2eb5f4ac2249afac757481e016fddf1b0088841067cec66c97f320"}],"result":"Trail shoes. \u0000"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca59-d3a6-7cb2-bda1-8acce3157bc9', 0, '2026-12-31 04:26:54.265589+00', 'a5a5b336-7bb2-4fb7-9999-2ae4baf17d97', 'requests', 'request-2', 'model', 'returned', '\x37519d3b8af5eef3b69363efdc8676d0', '\x35c47a7c99210cd5caec23b660ca6cec25636c77edc39a8b057fc865a6a97ab1', NULL, '{"sources":{"results":[["weather","\"sun\"",null]],"claims":[["requests",4,"f1457bbd8bc3f125199f7cf30b38daa9144f75dcd7ab1f4c227c4478690aa9b3"]],"stale":[],"uses":[["requests","value",null,null,null],["requests","counter",null,null,null],["requests","fragment",null,null,null]],"drafts":"8ff6a0937d09a8c347cdd8160d0771a6"},"inputs":[{"context":"1750afc730c765e22171e670cec501fc67c89b8718aafc1fe5efdd344bbeacaa","request":"96a2c36a7f2eb5f4ac2249afac757481e016fddf1b0088841067cec66c97f320"}],"result":"Trail shoes. \u0000"}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca59-d401-7985-80cd-4f981fdffe91', 0, '2026-12-31 04:26:54.352538+00', '1914950e-7c74-4af1-b19c-c8c171724ab6', 'unfinished', 'unfinished', 'charge', 'returned', '\xaf0903da034b596ea27fd5de83a6457f', '\xe045015a0722763349ba3345bce29a5e5afee3d9d50ad1452c3dec7492fc0bb0', NULL, '{"inputs":[{"cents":950}],"result":{"paid":950}}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca59-d401-7985-80cd-4f981fdffe91', 1, '2026-12-31 04:26:54.371564+00', 'ec820391-94cc-489e-9da9-9fa688bface4', 'unfinished', 'unfinished', 'email', 'began', '\x6e757f182515100df897b5d97c71df28', '\x6eab586240e48f8807089997af9a849b2ecf88344fd065703b595c5340ade650', NULL, '{"inputs":["ann@example.com"]}');
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca59-d474-7a4c-bb29-6fdfff7f0c66', 0, '2026-12-31 04:26:54.459614+00', NULL, 'erased-calls', 'erased-calls', 'charge', 'returned', NULL, '\xca1ddd61e2a50a2a625094d040512df2abd4decc9755c7851f0b65f0fb19c84d', '\x16e9d84774206ddd4071b72c92a5d6ccf2dd1b9f3cc9fecc3640327ae630f999', NULL);
INSERT INTO eventstore.calls (tenant, turn_id, number, recorded_at, salt, stream, key, name, stage, fingerprint, seal, digest, body) VALUES ('default', '01a2ca59-d474-7a4c-bb29-6fdfff7f0c66', 1, '2026-12-31 04:26:54.462208+00', NULL, 'erased-calls', 'erased-calls', 'email', 'began', NULL, '\xffd39734ce523ddfd9e620d4a785f964009e944c69416086fef390aa8bae3825', '\xeed06e5c4f3f2ea23422a6f0d037386bbd97b2b43cdcb91830b1fe4aa146e031', NULL);


--
-- Data for Name: chunks; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.chunks (tenant, key, "position", kind, data) VALUES ('default', 'done', 1, 'tool_call', '{"id":"a","name":"refund","arguments":"{\"cents\": 20}"}');
INSERT INTO eventstore.chunks (tenant, key, "position", kind, data) VALUES ('default', 'done', 2, 'tool_result', '{"id":"a","name":"refund","result":"paid"}');
INSERT INTO eventstore.chunks (tenant, key, "position", kind, data) VALUES ('default', 'failed', 1, 'tool_call', '{"id":"a","name":"refund","arguments":"{\"cents\": 20}"}');
INSERT INTO eventstore.chunks (tenant, key, "position", kind, data) VALUES ('default', 'failed', 2, 'tool_result', '{"id":"a","name":"refund","result":"paid"}');


--
-- Data for Name: closed_prefixes; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.closed_prefixes (tenant, prefix, closed_at) VALUES ('default', 'account/8/', '2026-12-31 04:26:52.803541+00');
INSERT INTO eventstore.closed_prefixes (tenant, prefix, closed_at) VALUES ('default', 'eventstore.files/account/8/', '2026-12-31 04:26:52.814567+00');


--
-- Data for Name: commits; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-c821-73e3-b2c4-4ad85d9a9e6c', '2026-12-31 04:26:51.302723+00', 3, '01a2ca59-c821-73e3-b2c4-4ad85d9a9e6c', NULL, NULL, '{old/sizes}', '{3}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-c840-78f6-b62f-54a47795e71a', '2026-12-31 04:26:51.328899+00', 8, NULL, NULL, '\xe8cc5281e6688763bf94d765d8a26bca', '{old/chat}', '{5}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-c82d-7a42-8c92-23471221a11e', '2026-12-31 04:26:51.310482+00', 6, NULL, NULL, NULL, '{old/chat}', '{3}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cbe6-76a3-a329-3b48337b498f', '2026-12-31 04:26:52.276763+00', 0, '01a2ca59-cbe6-76a3-a329-3b48337b498f', NULL, NULL, '{}', '{}', '{}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cc39-73ce-8f47-06f3371ee556', '2026-12-31 04:26:52.476044+00', 0, '01a2ca59-cc39-73ce-8f47-06f3371ee556', 'done', NULL, '{}', '{}', '{}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-d3ca-71f9-acb3-eaf05230cf65', '2026-12-31 04:26:54.302609+00', 0, '01a2ca59-d3ca-71f9-acb3-eaf05230cf65', NULL, NULL, '{}', '{}', '{}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-d3e8-742e-9147-2cb19f4a8924', '2026-12-31 04:26:54.326092+00', 0, '01a2ca59-d3e8-742e-9147-2cb19f4a8924', NULL, NULL, '{}', '{}', '{}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cc50-7f03-9839-87b6dbde0428', '2026-12-31 04:26:52.3819+00', 13, '01a2ca59-cc39-73ce-8f47-06f3371ee556', NULL, NULL, '{work/done}', '{3}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-ccac-7704-8afe-070646d50a8e', '2026-12-31 04:26:52.461377+00', 14, '01a2ca59-cc39-73ce-8f47-06f3371ee556', NULL, NULL, '{work/done}', '{4}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cc9c-7eeb-99e4-f7ff52dcde7f', '2026-12-31 04:26:52.478942+00', 17, '01a2ca59-cc3f-7c40-aef1-9c38a19da1b7', NULL, NULL, '{work/failed}', '{3}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cd26-77a8-bfea-820364ff66e2', '2026-12-31 04:26:52.587373+00', 18, '01a2ca59-cc3f-7c40-aef1-9c38a19da1b7', NULL, NULL, '{work/failed}', '{4}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cd93-75a4-b0d8-c003e882cda0', '2026-12-31 04:26:52.694559+00', 19, NULL, NULL, NULL, '{eventstore.files/album}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cda3-7fb6-84ce-e498fc6fd5bf', '2026-12-31 04:26:52.712807+00', 20, NULL, NULL, NULL, '{eventstore.files/drafts}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cdc5-7c29-84ef-d8c4a1fb907e', '2026-12-31 04:26:52.751341+00', 21, NULL, NULL, NULL, '{eventstore.files/drafts}', '{2}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cddd-7a07-adbe-9440efd0cb07', '2026-12-31 04:26:52.782937+00', 23, '01a2ca59-cddd-7a07-adbe-9440efd0cb07', NULL, NULL, '{album}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-ce26-7791-9bbf-45d92a84b3fe', '2026-12-31 04:26:52.849249+00', 24, NULL, NULL, NULL, '{account/8/chat}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-ce5f-74f0-a7b0-da9b2a139788', '2026-12-31 04:26:52.896692+00', 25, NULL, 'keyed', '\x4268486f0c4e3fa91c142e8a60a0b697', '{user/7}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-ce63-7d78-bfe4-68092883c517', '2026-12-31 04:26:52.901756+00', 28, NULL, NULL, '\x72405093233e8137689f81d2f3efa3de', '{notes}', '{3}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-ce73-7fd4-b73a-6d937e875f36', '2026-12-31 04:26:52.915928+00', 32, NULL, NULL, '\xe8f62381b0fe60308e39a9f3d8363e21', '{notes}', '{7}', '{4}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-ce83-79dc-9ac1-dd197c19d603', '2026-12-31 04:26:52.931946+00', 35, NULL, NULL, '\xfa00f09cdcbb7cf024869b2b09cdcabc', '{notes}', '{10}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cea6-7158-b0e0-6ad6800863c8', '2026-12-31 04:26:52.969085+00', 37, NULL, NULL, '\x588b21e96365935ba57e1d180d503f17', '{sku/1,sku/2}', '{1,1}', '{1,1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cedc-7bbd-816f-b5ff99d6a794', '2026-12-31 04:26:53.02383+00', 39, '01a2ca59-ceba-7578-bf1e-01ed4043ba27', NULL, NULL, '{chat}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-ceba-7578-bf1e-01ed4043ba27', '2026-12-31 04:26:53.061606+00', 42, '01a2ca59-ceba-7578-bf1e-01ed4043ba27', 'run', NULL, '{chat}', '{5}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cf35-7e2c-bdd2-969fce7731e6', '2026-12-31 04:26:53.111143+00', 44, '01a2ca59-cf18-7158-8956-126824f50bc3', NULL, NULL, '{chat}', '{7}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cf18-7158-8956-126824f50bc3', '2026-12-31 04:26:53.135885+00', 47, '01a2ca59-cf18-7158-8956-126824f50bc3', 'turn:01a2ca59-cf18-7158-8956-126824f50bc3', NULL, '{chat}', '{10}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cf6b-7d8f-a9b3-dd29bf7d9f32', '2026-12-31 04:26:53.164043+00', 48, NULL, NULL, '\x1eb3bab3149c258fdcb7d7c5a1c219d0', '{chat}', '{11}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cfa6-7051-b510-0b6aab81edae', '2026-12-31 04:26:53.227181+00', 52, NULL, NULL, NULL, '{notes-fork}', '{4}', '{4}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cfc0-7005-891a-1f99199646cd', '2026-12-31 04:26:53.249706+00', 54, NULL, NULL, NULL, '{private}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cfc7-7909-81b9-ffc61b6da076', '2026-12-31 04:26:53.258087+00', 55, NULL, NULL, NULL, '{private}', '{3}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cfdc-7fe6-94cc-d2c720bb4350', '2026-12-31 04:26:53.287961+00', 56, '01a2ca59-cfdc-7fe6-94cc-d2c720bb4350', NULL, NULL, '{gone}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-cff7-7e49-80e9-17dadfb4f7ad', '2026-12-31 04:26:53.30525+00', 57, NULL, NULL, NULL, '{gone}', '{2}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-d054-73dd-b924-07365bb02887', '2026-12-31 04:26:53.405232+00', 59, NULL, NULL, '\x1f3cca56c44ecf254a23fa628808aeba', '{langgraph/1}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-d069-7d3e-b15f-1aaabb7722c1', '2026-12-31 04:26:53.423667+00', 61, NULL, NULL, '\x99849270a0c46e44a685d823001930ab', '{langgraph/1}', '{4}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-d087-7532-a515-a17242dc52c8', '2026-12-31 04:26:53.448015+00', 64, NULL, NULL, '\xb158d7ea53bc5b4896dd97ad44d96b8e', '{langgraph/1}', '{7}', '{3}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-d0c3-7bbb-9a19-a2e4bcbef9ba', '2026-12-31 04:26:53.507973+00', 66, NULL, NULL, '\xa1ac90bd323a01f44b4e94b7b73ede9e', '{openai-agents/1}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-d0e0-7403-9a52-a8d122d2366a', '2026-12-31 04:26:53.541935+00', 67, NULL, NULL, '\x07a692bfcc33ea3d384c51ddb3f6ea50', '{openai-agents/1}', '{3}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-d34f-7315-8eab-e1e0d9715b44', '2026-12-31 04:26:54.162692+00', 71, NULL, NULL, '\x61a855b8937ae791981edacfc726537c', '{pydantic-ai/conversations/1}', '{4}', '{4}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-d35d-7a1d-879e-64df34a7f511', '2026-12-31 04:26:54.205572+00', 73, '01a2ca59-d35d-7a1d-879e-64df34a7f511', 'request-0', NULL, '{requests}', '{2}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-d385-798d-b3d7-0ee87adcd160', '2026-12-31 04:26:54.237359+00', 75, '01a2ca59-d385-798d-b3d7-0ee87adcd160', 'request-1', NULL, '{requests}', '{4}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-d3a6-7cb2-bda1-8acce3157bc9', '2026-12-31 04:26:54.278169+00', 77, '01a2ca59-d3a6-7cb2-bda1-8acce3157bc9', 'request-2', NULL, '{requests}', '{6}', '{2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-d48c-7c32-910f-829c2109a2a6', '2026-12-31 04:26:54.484225+00', 78, NULL, NULL, NULL, '{erased-calls}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-d497-738f-b6c2-2843a52573bd', '2026-12-31 04:26:54.488649+00', 79, NULL, NULL, '\x50d810dc16280bb5ecc7d99dd13e1a6e', '{memory/users/7/items}', '{1}', '{1}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-d4a7-74c4-bae6-f03ac71917ba', '2026-12-31 04:26:54.507691+00', 82, NULL, NULL, '\x4a4cb4ba4d4b06cf6d227f2cb8887e3a', '{google-adk/shop/app,google-adk/shop/sessions/7/1}', '{1,2}', '{1,2}');
INSERT INTO eventstore.commits (tenant, id, recorded_at, "position", turn_id, key, fingerprint, streams, versions, sizes) VALUES ('default', '01a2ca59-d4f4-7ae9-bb78-0983d35608fd', '2026-12-31 04:26:54.586125+00', 84, NULL, NULL, '\x5f9fd2e95ed0f17f68af0d9709fefb57', '{google-adk/shop/sessions/7/1,google-adk/shop/users/7}', '{3,1}', '{1,1}');


--
-- Data for Name: counters; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.counters (tenant, stream, name, count) VALUES ('default', 'sku/1', 'stock', 300);
INSERT INTO eventstore.counters (tenant, stream, name, count) VALUES ('default', 'sku/2', 'stock', 5);


--
-- Data for Name: cuts; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.cuts (tenant, stream, version, previous_hash, replaced_by, cut_seal, pruned_events, pruned_before, pruned_position, prune_seal) VALUES ('default', 'old/chat', 3, '\x51b6fc3a5d900af6a934e7ace12f666c5aa32666386cc76cbaab3ade6482ead7', NULL, '\xe853a946ebeea8f0078bdfe3691b94cb5b09ee8560063cdb6e7f41e1b17d93bf', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.cuts (tenant, stream, version, previous_hash, replaced_by, cut_seal, pruned_events, pruned_before, pruned_position, prune_seal) VALUES ('default', 'old/chat', 1, NULL, 4, '\xfee3e2cb4a791c90d5b1a9aa0bf298c69c5b123be199d076484d28b942cc0d7f', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.cuts (tenant, stream, version, previous_hash, replaced_by, cut_seal, pruned_events, pruned_before, pruned_position, prune_seal) VALUES ('default', 'old/chat', 5, NULL, NULL, NULL, 1, NULL, 8, '\xb477db014c52922ff2e3dc258b6a8a3789fd9eba089e6259f5da783d0e9d996c');
INSERT INTO eventstore.cuts (tenant, stream, version, previous_hash, replaced_by, cut_seal, pruned_events, pruned_before, pruned_position, prune_seal) VALUES ('default', 'old/erased', 2, '\x6dea3205d3d1f6d306ff97d08f4874cb4be118da57bdc37c3a36a4919da8386b', NULL, '\x8d3d719b01b39f330bd24ee7b9347004160361cde4aa9898869fc5766c8afc30', 1, NULL, 10, '\xf3f8ef37efd4c2c774323c66592529731d2ec5653481373e9821be1203dfbcc4');
INSERT INTO eventstore.cuts (tenant, stream, version, previous_hash, replaced_by, cut_seal, pruned_events, pruned_before, pruned_position, prune_seal) VALUES ('default', 'old/sizes', 3, '\x5122e4251f52eb2749830948c5b4b61d4a660298eb60f6db760befaec906ed53', NULL, '\x68cf03cc4d83236415fe7d116311d8ceb02ff6c3291c6d96d11da048266f3b18', 2, '2026-12-31 04:26:52.033668+00', 3, '\xfbdcaf3b0164a274515b31be0ea06455596c63ceaaffcde354b2fe5e2393e997');


--
-- Data for Name: events; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'old/sizes', 3, '2026-12-31 04:26:51.302723+00', NULL, '01a2ca59-c821-73e3-b2c4-4ad85d9a9e6c', '01a2ca59-c821-73e3-b2c4-4ad85d9a9e6c', '33b50d6a-6064-4b3d-a272-c2c956a95ba2', 'put', NULL, 'size', NULL, '\x3130d3563f20d7ed3f3d93b8439831d6de21f554c84cf71de6a86133040dbbdf', '\xa6ad3dfdc5e51fbc86de5b244d5b1f2562027fa29d87d9115b9e271cee635447', NULL, NULL, '43');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'old/chat', 3, '2026-12-31 04:26:51.310482+00', NULL, '01a2ca59-c82d-7a42-8c92-23471221a11e', NULL, '82b264b9-c5a1-4f28-882d-00067ae61236', 'add', 'history', NULL, NULL, '\xc509adfa487d6358fe8cc78918072d33481f3d9bdb6e334dde5d869a65b14bdb', NULL, NULL, NULL, '"kept"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'old/chat', 4, '2026-12-31 04:26:51.328899+00', 1, '01a2ca59-c840-78f6-b62f-54a47795e71a', NULL, '1ae9b9a8-4e09-4aed-94f7-72e857e76e16', 'replace', 'history', 'a', NULL, '\xfc777d4a32536f33d696aea8b2e0d1ae179436cde9378575f16c2e6893f2c3eb', NULL, NULL, NULL, '"edited"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'old/chat', 5, '2026-12-31 04:26:51.328899+00', 2, '01a2ca59-c840-78f6-b62f-54a47795e71a', NULL, '7bbab4ab-450c-4724-b1e9-aa64457fbc47', 'remove', 'history', 'b', NULL, '\x9d68a636e89e19da772001259df623f5d8732aa1c9f9ddcecca90212389114c1', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'old/erased', 2, '2026-12-31 04:26:52.01852+00', NULL, '01a2ca59-ca9a-72ba-91f6-245e2924d1a5', NULL, 'fb42f525-0344-4ae7-b06d-c16c2d41b324', 'erase', NULL, NULL, NULL, '\xb9d7a89418c68bad5554a6106a5ba8699a56838051be500485537fabab2e7e92', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'old/chat', 1, '2026-12-31 04:26:51.310482+00', NULL, '01a2ca59-c82d-7a42-8c92-23471221a11e', NULL, NULL, 'add', 'history', NULL, NULL, '\x2bd16b907029a4cec12dce69a8370cd9c9f7bb02871723153706e9af48f80555', NULL, '\xfd854a7b267f2e98f797753b32050a10cd9a42a7459146b8bb64ee255e01a080', NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/done', 1, '2026-12-31 04:26:52.3819+00', NULL, '01a2ca59-cc50-7f03-9839-87b6dbde0428', '01a2ca59-cc39-73ce-8f47-06f3371ee556', '4820095a-403d-4b7d-b477-43573f51deee', 'add', 'history', 'done', 'ann', '\x4cb71b5e01da000b7755b8e04f48724d7ed1f12aa965cc87fa6fab3bed9bce7b', '\x40bc90332966cb315e282e7c9c5f21378ae55b724b057178a312d760afefbc03', NULL, NULL, '{"role":"user","content":"Refund \u0000 twice."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/done', 2, '2026-12-31 04:26:52.3819+00', NULL, '01a2ca59-cc50-7f03-9839-87b6dbde0428', '01a2ca59-cc39-73ce-8f47-06f3371ee556', '1611ca1e-f798-4423-a43d-0fb6e22fd0db', 'add', 'history', '01a2ca59-cc4f-77e5-80a6-dfb1d66fcd2a', 'ann', '\x176c6b190f564bb596484adfe79f3f4b8a87bbdc09b15b11e9bacbe2b89daffe', '\x40bc90332966cb315e282e7c9c5f21378ae55b724b057178a312d760afefbc03', NULL, NULL, '{"role":"user","content":"A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. "}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/done', 3, '2026-12-31 04:26:52.3819+00', NULL, '01a2ca59-cc50-7f03-9839-87b6dbde0428', '01a2ca59-cc39-73ce-8f47-06f3371ee556', '8ce7df01-6e59-4f49-9d28-e6ec39b1c5bb', 'add', 'history', '01a2ca59-cc50-7762-af69-9ec0a291fb06', 'ann', '\x6e34ab268726051930b3964c665ba53b6ae89c8fdcc0df67da579f9b82558a4a', '\x40bc90332966cb315e282e7c9c5f21378ae55b724b057178a312d760afefbc03', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"refund","arguments":"{\"cents\": 20}"}},{"id":"b","type":"function","function":{"name":"refund","arguments":"{\"cents\": 20}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/done', 4, '2026-12-31 04:26:52.461377+00', NULL, '01a2ca59-ccac-7704-8afe-070646d50a8e', '01a2ca59-cc39-73ce-8f47-06f3371ee556', 'd9fd989b-c5fb-4ad7-a0bb-701bc4d360c7', 'add', 'history', '01a2ca59-cc91-72de-a1e5-07ce910b83ce', 'ann', '\xee8185e42b4d483339445330825c7e57bd6fee736601bde71aa021b1fb6f470f', '\x6974af9cc9941a3611b0ea063e13385e6aeddad63289f7102fb11e68ba549a4d', NULL, NULL, '{"role":"tool","tool_call_id":"a","content":"paid"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/failed', 1, '2026-12-31 04:26:52.478942+00', NULL, '01a2ca59-cc9c-7eeb-99e4-f7ff52dcde7f', '01a2ca59-cc3f-7c40-aef1-9c38a19da1b7', '9b6a27cd-c683-4eca-ac44-4ab086b4a49e', 'add', 'history', 'failed', 'ann', '\x23dcbd8a520634736b60f1b8b2fe9c1947452b409f8c1b5eca6f6ce34fe306e3', '\xbfa084188116a12ba4f27859f42179e2522643c0e0ecf15a7aedc4d518f0de42', NULL, NULL, '{"role":"user","content":"Refund \u0000 twice."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/failed', 2, '2026-12-31 04:26:52.478942+00', NULL, '01a2ca59-cc9c-7eeb-99e4-f7ff52dcde7f', '01a2ca59-cc3f-7c40-aef1-9c38a19da1b7', '9af0e5a7-3be6-4573-999d-c3f25b6c76f5', 'add', 'history', '01a2ca59-cc9b-788d-8bf8-c5657ff77c47', 'ann', '\x1fac6a71c0fd5457677bb7c45918b6e12f9af3f15ef4b035c04486447cce9ce7', '\xbfa084188116a12ba4f27859f42179e2522643c0e0ecf15a7aedc4d518f0de42', NULL, NULL, '{"role":"user","content":"A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. A long letter. "}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/failed', 3, '2026-12-31 04:26:52.478942+00', NULL, '01a2ca59-cc9c-7eeb-99e4-f7ff52dcde7f', '01a2ca59-cc3f-7c40-aef1-9c38a19da1b7', 'b3fd0207-01c5-4be2-8132-a2a777862681', 'add', 'history', '01a2ca59-cc9b-74db-a633-daeb2cd4908b', 'ann', '\x802023cda4629fc7cd5f82a7128521927acb2b8c1445095d486208c006a1fafd', '\xbfa084188116a12ba4f27859f42179e2522643c0e0ecf15a7aedc4d518f0de42', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"refund","arguments":"{\"cents\": 20}"}},{"id":"b","type":"function","function":{"name":"refund","arguments":"{\"cents\": 20}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'work/failed', 4, '2026-12-31 04:26:52.587373+00', NULL, '01a2ca59-cd26-77a8-bfea-820364ff66e2', '01a2ca59-cc3f-7c40-aef1-9c38a19da1b7', 'ecc9e10b-f78d-4b16-9d69-3c397e6db71f', 'add', 'history', '01a2ca59-ccfa-70b6-93b1-68df55e02ca2', 'ann', '\xa76177b0ff978f9b06c4c468c136434132dc729c08c0e62439e150c4e9997090', '\x11956c2f08fe59a1e28d293f0e151f72033736cbb64f6fc3fb6de2029fcf67d4', NULL, NULL, '{"role":"tool","tool_call_id":"a","content":"paid"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'eventstore.files/album', 1, '2026-12-31 04:26:52.694559+00', NULL, '01a2ca59-cd93-75a4-b0d8-c003e882cda0', NULL, '328751bd-6917-4feb-8eb6-d931db2a3b2c', 'add', 'eventstore.files', 'file_73e9ffda31f0f0c9ba0b45e5ffdfeeba', NULL, '\xbc9fdf713174629e00449f8b21b7a6ec425a53c934b631c444f350820cc69c15', NULL, NULL, NULL, '{"sha256":"9d0c38e7aafe062c3a6dfc561e42771ec997d9359bb3d417ac4775a303292964","data":"iVBORw0KGgoAAQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0eHyAhIiMkJSYnKCkqKywtLi8wMTIzNDU2Nzg5Ojs8PT4/QEFCQ0RFRkdISUpLTE1OT1BRUlNUVVZXWFlaW1xdXl9gYWJjZGVmZ2hpamtsbW5vcHFyc3R1dnd4eXp7fH1+f4CBgoOEhYaHiImKi4yNjo+QkZKTlJWWl5iZmpucnZ6foKGio6SlpqeoqaqrrK2ur7CxsrO0tba3uLm6u7y9vr/AwcLDxMXGx8jJysvMzc7P0NHS09TV1tfY2drb3N3e3+Dh4uPk5ebn6Onq6+zt7u/w8fLz9PX29/j5+vv8/f7/"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'eventstore.files/drafts', 1, '2026-12-31 04:26:52.712807+00', NULL, '01a2ca59-cda3-7fb6-84ce-e498fc6fd5bf', NULL, NULL, 'add', 'eventstore.files', NULL, NULL, '\x2dc782b7de0e2f32df33c4b48ff82f3452d00ffe4000329a16ffe496e398a010', NULL, '\x1507c21fa2e7a67a0506f7ff2ae974127e61387061b2bdfe5014906c6fbb8c80', NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'eventstore.files/drafts', 2, '2026-12-31 04:26:52.751341+00', 1, '01a2ca59-cdc5-7c29-84ef-d8c4a1fb907e', NULL, '89f252e7-0f3e-4bf6-bce7-4f0b8641b4b4', 'redact', 'eventstore.files', 'file_bc8e5b3f5384521706676932bfafe49d', NULL, '\xf3ed4f25443793a273ab947c28559c3d40f356bf9c8911912e27e72a96b9038b', NULL, NULL, NULL, '[1]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'album', 1, '2026-12-31 04:26:52.782937+00', NULL, '01a2ca59-cddd-7a07-adbe-9440efd0cb07', '01a2ca59-cddd-7a07-adbe-9440efd0cb07', '6d993f0a-2919-43bd-99bf-e42cf3ae851f', 'add', 'history', NULL, NULL, '\x4cdfcf11d46ff057af7ac79cd8e98a485d6f3cf1e64177d2e28fc010cee3c535', '\x49b758916980281333975c35219345c97c5420379a01042ff18e5e1d6d90fd0a', NULL, NULL, '{"role":"user","content":[{"type":"stored_file","stream":"album","id":"file_73e9ffda31f0f0c9ba0b45e5ffdfeeba","media_type":"image/png","name":"sole.png","size":264,"tokens":1600},{"type":"stored_file","stream":"drafts","id":"file_bc8e5b3f5384521706676932bfafe49d","media_type":"text/plain","name":"draft.txt","size":8,"tokens":16}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'album', 2, '2026-12-31 04:26:52.782937+00', NULL, '01a2ca59-cddd-7a07-adbe-9440efd0cb07', '01a2ca59-cddd-7a07-adbe-9440efd0cb07', '23c638c0-8739-44c2-8bf5-eedc0069c12b', 'put', NULL, 'photo', NULL, '\x160fa9fb882a04e0e34c0d94f22675a558622adf34f19cf07e112234f41e9a41', '\x49b758916980281333975c35219345c97c5420379a01042ff18e5e1d6d90fd0a', NULL, NULL, '"file_73e9ffda31f0f0c9ba0b45e5ffdfeeba"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'account/8/chat', 1, '2026-12-31 04:26:52.849249+00', NULL, '01a2ca59-ce26-7791-9bbf-45d92a84b3fe', NULL, 'cc27ebba-19dc-4b1e-b09c-10fe79a898aa', 'erase', NULL, NULL, NULL, '\x96c889994c5d33bd7761bad2a55782f9a59e45a8dd481a8b8d3918ea18963ef1', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'user/7', 1, '2026-12-31 04:26:52.896692+00', NULL, '01a2ca59-ce5f-74f0-a7b0-da9b2a139788', NULL, '12782138-665f-48d5-b7dd-0fcf1769b773', 'put', NULL, 'zeta', 'app', '\xd37fe6760d29f4fd3b9e837bb0fea9c231041fea4453b7b317725b817b7e6bec', NULL, NULL, '{"note":"\u0000"}', '{"zeta":1e+22,"alpha":18446744073709551616,"odd":"\u0000 \ud83d\ude00 \ud800 é😀"} ');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 1, '2026-12-31 04:26:52.901756+00', NULL, '01a2ca59-ce63-7d78-bfe4-68092883c517', NULL, '7e8df34c-667f-47ab-b732-0eb9a93d10ab', 'add', 'facts', 'a', NULL, '\x05cf560ea34968e3074aa4484fc77c63070e7587731b9062df47a15d6dec5b9c', NULL, NULL, NULL, '"a"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 2, '2026-12-31 04:26:52.901756+00', NULL, '01a2ca59-ce63-7d78-bfe4-68092883c517', NULL, 'e9caf297-3976-4038-9d10-fd5aecac5616', 'add', 'facts', NULL, NULL, '\xc69c939f7bc5fd99ebcf8678b747999bb2a7d7a5d27c5faf9522169a0ee52a01', NULL, NULL, NULL, '"b"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 3, '2026-12-31 04:26:52.901756+00', NULL, '01a2ca59-ce63-7d78-bfe4-68092883c517', NULL, 'd21a500f-9831-4e74-8a5f-7dbc563ecdaa', 'add', 'scratch', NULL, NULL, '\xa88ec710092cd75324672e48e199d72d91602d0320f156aea6f7be17e31ca92f', NULL, NULL, NULL, '"c"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 4, '2026-12-31 04:26:52.915928+00', 1, '01a2ca59-ce73-7fd4-b73a-6d937e875f36', NULL, '5342cd33-d0fb-4139-8c96-3e79672c6465', 'replace', 'facts', 'a', NULL, '\x064006587a721a9287c8be3875fb6b67d655dc08618659c6c08e0ea21cfc4830', NULL, NULL, NULL, '"A"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 5, '2026-12-31 04:26:52.915928+00', NULL, '01a2ca59-ce73-7fd4-b73a-6d937e875f36', NULL, '710c0c37-8d3d-4d9b-989c-ce1c76a16af5', 'clear', 'scratch', NULL, NULL, '\x64645738fd64a6093fbb30381898d40c536fff02b3bca9954d0dcf63d4c7f449', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 6, '2026-12-31 04:26:52.915928+00', NULL, '01a2ca59-ce73-7fd4-b73a-6d937e875f36', NULL, 'f879b77a-bcf3-4bf3-aae3-e580ee5ff7c3', 'put', NULL, 'x', NULL, '\x30dc2dfa775b5f1b1b6aadecdd185000b6e44042e13b29236cbb20704b8268d7', NULL, NULL, NULL, '1');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 7, '2026-12-31 04:26:52.915928+00', NULL, '01a2ca59-ce73-7fd4-b73a-6d937e875f36', NULL, '44b1ed95-1b76-4b11-af41-59e2234ea811', 'unset', NULL, 'x', NULL, '\x3e8ae58df422ad1f4b869b972c41640df38ba830139628ea36f79071c856b1b4', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 8, '2026-12-31 04:26:52.931946+00', NULL, '01a2ca59-ce83-79dc-9ac1-dd197c19d603', NULL, '5eefe0ec-b90a-4475-85fe-34b801daec62', 'add', 'facts', 'd', NULL, '\xaa3763884ea52b0c2cc1804e61e3592c335acb40ab7201069cf79050c7d20395', NULL, NULL, NULL, '"d"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 9, '2026-12-31 04:26:52.931946+00', 8, '01a2ca59-ce83-79dc-9ac1-dd197c19d603', NULL, 'b677bc37-f0c0-47f2-9774-307c488ac6d2', 'remove', 'facts', 'd', NULL, '\xe9e2cf35c7f89c3a7e53327a57724aeec0c5767bafcfa3c6be31e4b0f772d87f', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes', 10, '2026-12-31 04:26:52.931946+00', 2, '01a2ca59-ce83-79dc-9ac1-dd197c19d603', NULL, '58d70990-6e2d-4a23-a00c-584814d527be', 'compact', 'facts', NULL, NULL, '\x3b111a0e5d8e34064349b633dbea3c0a88e3a0c88d601fef5ef5cb4911f95e34', NULL, NULL, NULL, '"ab"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'sku/1', 1, '2026-12-31 04:26:52.969085+00', NULL, '01a2ca59-cea6-7158-b0e0-6ad6800863c8', NULL, 'acbcc700-edd6-4206-acb8-8a47e07882b9', 'adjust', NULL, 'stock', NULL, '\x2ad34a44ec267f252a1a4b1d70267768d43a2a0f12fc501cfb523c3ad7c050d8', NULL, NULL, NULL, '{"by":300,"count":300}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'sku/2', 1, '2026-12-31 04:26:52.969085+00', NULL, '01a2ca59-cea6-7158-b0e0-6ad6800863c8', NULL, '0b90ed49-8fc3-4b7a-bb5f-3aa6ca930c93', 'adjust', NULL, 'stock', NULL, '\x3be598f9097f026bd670dbc1a9ef742a7d9b7ee1b216473d5b97ef9ca43b6b65', NULL, NULL, NULL, '{"by":5,"minimum":0,"maximum":9,"count":5}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 1, '2026-12-31 04:26:53.02383+00', NULL, '01a2ca59-cedc-7bbd-816f-b5ff99d6a794', '01a2ca59-ceba-7578-bf1e-01ed4043ba27', 'af3efcb2-1152-4f98-bd9a-6aa4218ab6d7', 'add', 'history', NULL, 'agent', '\x37951f445c62171c4de57697ac7cb6d9380e10862bd3e9cb86b8f31b300f5791', '\x48c8f206283b3e1a10d3f81a0bf7f77709ff3ff32ebff6ae1b57d720e3560a16', NULL, NULL, '{"role":"user","content":"Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? "}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 2, '2026-12-31 04:26:53.02383+00', NULL, '01a2ca59-cedc-7bbd-816f-b5ff99d6a794', '01a2ca59-ceba-7578-bf1e-01ed4043ba27', 'b3c510b8-3de2-4e46-b03b-a3e16b5adcff', 'add', 'history', NULL, 'agent', '\xb2932586c917737587f584aea49cbe24a867b241f8245eb0addb4eeebea9cf00', '\x48c8f206283b3e1a10d3f81a0bf7f77709ff3ff32ebff6ae1b57d720e3560a16', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 3, '2026-12-31 04:26:53.061606+00', NULL, '01a2ca59-ceba-7578-bf1e-01ed4043ba27', '01a2ca59-ceba-7578-bf1e-01ed4043ba27', 'cd313dfe-928e-4e99-9e4c-2e6095066860', 'add', 'history', NULL, 'agent', '\x056217f7015eb68746aa5bee2724c2b51da0c99d55ab63c4461dcad3f1c970f7', '\x782e7adec0e925c115003301b311c69d3218f80d162f88979c00907a92e25d68', NULL, NULL, '{"role":"tool","content":"Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. ","tool_call_id":"1"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 4, '2026-12-31 04:26:53.061606+00', NULL, '01a2ca59-ceba-7578-bf1e-01ed4043ba27', '01a2ca59-ceba-7578-bf1e-01ed4043ba27', '158aff4f-2430-4266-9d1b-48b261ce857c', 'add', 'facts', NULL, 'agent', '\x99961082174efe32112cac9f13fc01449795cd1f1ff26e96e27f8e582032662d', '\x782e7adec0e925c115003301b311c69d3218f80d162f88979c00907a92e25d68', NULL, NULL, '"Likes trails."');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 5, '2026-12-31 04:26:53.061606+00', NULL, '01a2ca59-ceba-7578-bf1e-01ed4043ba27', '01a2ca59-ceba-7578-bf1e-01ed4043ba27', '07367ce3-99a7-41cb-98ef-c886d773d0ce', 'add', 'history', NULL, 'agent', '\x880e5b888592e982ab59429f7514a374fba50a19bc43d072933e6d361058317b', '\x782e7adec0e925c115003301b311c69d3218f80d162f88979c00907a92e25d68', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 6, '2026-12-31 04:26:53.111143+00', NULL, '01a2ca59-cf35-7e2c-bdd2-969fce7731e6', '01a2ca59-cf18-7158-8956-126824f50bc3', '60fc0ec4-0d11-4ab2-8a97-da0c45601e9d', 'add', 'history', '01a2ca59-cf1f-73ce-9cb7-f08158b605c0', 'agent', '\x72c974ab043db3edc7e9702806d2346ef23739c61d81bb0204b1bc052ef7ed64', '\xd8279819698889c136d9fb5c3658f89410935cd837164414893c6028a8c977de', NULL, NULL, '{"role":"user","content":"Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? "}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 7, '2026-12-31 04:26:53.111143+00', NULL, '01a2ca59-cf35-7e2c-bdd2-969fce7731e6', '01a2ca59-cf18-7158-8956-126824f50bc3', '5da203b1-52d9-4c53-8a7a-0638a37716d1', 'add', 'history', '01a2ca59-cf35-75de-9e76-34f76d80cb83', 'agent', '\x3bb096511ca651d49b80e077ddbc5354142b8dcd40f10974b9355eec73a7f831', '\xd8279819698889c136d9fb5c3658f89410935cd837164414893c6028a8c977de', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 8, '2026-12-31 04:26:53.135885+00', NULL, '01a2ca59-cf18-7158-8956-126824f50bc3', '01a2ca59-cf18-7158-8956-126824f50bc3', 'a96f4335-b2f5-4734-bc1d-d625771b3f03', 'add', 'history', '01a2ca59-cf4c-7fc8-b062-26d6dad62ddf', 'agent', '\xb73aea12c687f1d9903f8d0552c9fefa632bf52ab1887172fba6f593f93dfb96', '\x749439bc7739631eeedada881f82b732b472956248baa27f42c63923a0c83e75', NULL, NULL, '{"role":"tool","content":"Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. ","tool_call_id":"1"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 9, '2026-12-31 04:26:53.135885+00', NULL, '01a2ca59-cf18-7158-8956-126824f50bc3', '01a2ca59-cf18-7158-8956-126824f50bc3', '217468ea-c176-4294-afd8-fcd9321a5d64', 'add', 'facts', '01a2ca59-cf4c-7ff5-896e-0be668520715', 'agent', '\xdfb4379e5fcf3f9625c99f156b2df3a3578523a8b49b0ff80156aedd7329ee21', '\x749439bc7739631eeedada881f82b732b472956248baa27f42c63923a0c83e75', NULL, NULL, '"Likes trails."');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 10, '2026-12-31 04:26:53.135885+00', NULL, '01a2ca59-cf18-7158-8956-126824f50bc3', '01a2ca59-cf18-7158-8956-126824f50bc3', '9e01a40c-51d5-4b46-80c9-ab834d2151b1', 'add', 'history', '01a2ca59-cf4d-72c4-80e0-d684ef3c28b5', 'agent', '\x5b007e6ecbaf993dd8d8a602f47aacfdfd5ebf250eeed1dcc7961babc1e9992d', '\x749439bc7739631eeedada881f82b732b472956248baa27f42c63923a0c83e75', NULL, NULL, '{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"find","arguments":"{ \"a\":1}"}}]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'chat', 11, '2026-12-31 04:26:53.164043+00', NULL, '01a2ca59-cf6b-7d8f-a9b3-dd29bf7d9f32', NULL, '32c26cb5-0c8f-4207-8d53-cfb92fa30749', 'add', 'history', NULL, 'rival', '\xfaa97a20440562ddebfc5cbbdf18531ec61a05f924db563fbea7d92ac5491ccf', NULL, NULL, NULL, '{"role":"user","content":"Won."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 1, '2026-12-31 04:26:53.227181+00', NULL, '01a2ca59-cfa6-7051-b510-0b6aab81edae', NULL, 'ca6b51f1-48a2-4dc6-a60f-064be8cec034', 'add', 'facts', 'a', NULL, '\xa0d9ca433a79baecf945372eec81c00fb3820ceebab2157284ba5a4081faa2a1', NULL, NULL, NULL, '"a"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 2, '2026-12-31 04:26:53.227181+00', NULL, '01a2ca59-cfa6-7051-b510-0b6aab81edae', NULL, '6c3e64dc-d89c-4762-bf2c-8782522425d2', 'add', 'facts', '2@ab5aa970', NULL, '\xe48b9d8dee50eb1d1a364a65920d9655057f40d14d594f93876634aa70798c3f', NULL, NULL, NULL, '"b"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 3, '2026-12-31 04:26:53.227181+00', NULL, '01a2ca59-cfa6-7051-b510-0b6aab81edae', NULL, '9eb8914a-499d-4d2e-a58e-d0e545277296', 'add', 'scratch', '3@ab5aa970', NULL, '\x6fd92191b65c200c8a1bfc403c0a877d1c7d16116e56c0b7056dcd4c239a6244', NULL, NULL, NULL, '"c"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'notes-fork', 4, '2026-12-31 04:26:53.227181+00', 1, '01a2ca59-cfa6-7051-b510-0b6aab81edae', NULL, '0a7b89d7-0ea0-44c9-90e4-c651fb856c69', 'replace', 'facts', 'a', NULL, '\xee9d9e82ebf769e1a40e37de80c89b130493b354fa03b5d33f34ae990a472acf', NULL, NULL, NULL, '"A"');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'private', 2, '2026-12-31 04:26:53.249706+00', NULL, '01a2ca59-cfc0-7005-891a-1f99199646cd', NULL, 'bf094b08-690a-43fe-b12d-45ccea20db4e', 'add', 'history', NULL, NULL, '\x0446b8100b8dd711157b1636b8533b95e1828cddef0252143a3760f0a236d14b', NULL, NULL, NULL, '{"role":"user","content":"Kept."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'private', 1, '2026-12-31 04:26:53.249706+00', NULL, '01a2ca59-cfc0-7005-891a-1f99199646cd', NULL, NULL, 'add', 'history', NULL, NULL, '\xb63f855cf34beb7d391d3ea44943badaf17236a26e78c9e1369f9139c1de87e0', NULL, '\xa2e082df9474f1d6b1d94ac7b3450f1a7f0effe978ae09efaeacaf05aaaf14ce', NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'private', 3, '2026-12-31 04:26:53.258087+00', 1, '01a2ca59-cfc7-7909-81b9-ffc61b6da076', NULL, 'ea283ce2-d6d8-4da9-a418-625d5b785098', 'redact', 'history', 'secret', NULL, '\xbe703f5dc5f1a65af6b2c0c80ff9bde96ba547d2c632a44ea01bfdc29c34ca78', NULL, NULL, NULL, '[1]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'gone', 1, '2026-12-31 04:26:53.287961+00', NULL, '01a2ca59-cfdc-7fe6-94cc-d2c720bb4350', '01a2ca59-cfdc-7fe6-94cc-d2c720bb4350', NULL, 'add', 'history', NULL, NULL, '\xe36ff0f4b7511c7a305dd4ffc4154917a5bf6a5c8ed970534c2a92377c770267', '\xe2c453249d372b30217aa28346403e7f89286e131d80f738d92c0cae7ea4278d', '\x622342557a2771ee4cb24513522b524f632dd3a4596fcc05a46045da12d87ae2', NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'gone', 2, '2026-12-31 04:26:53.30525+00', NULL, '01a2ca59-cff7-7e49-80e9-17dadfb4f7ad', NULL, 'ca6595cb-6cbd-4b0f-91bd-66ea6f0bf41a', 'erase', NULL, NULL, NULL, '\x769b9682529b98601eafe4b3c67b0bc7d9643c6f676afcc179e0c911c768620c', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 1, '2026-12-31 04:26:53.405232+00', NULL, '01a2ca59-d054-73dd-b924-07365bb02887', NULL, 'f8ed43e4-2123-4ae0-8a90-77af97675e75', 'add', 'messages', NULL, NULL, '\x9e020373635836df1ab7bcf32fe1805000af052d757276b752691060159578d8', NULL, NULL, NULL, '{"content":"Hello.","additional_kwargs":{},"response_metadata":{},"type":"human","name":null,"id":"3dae8c47-1a51-4b2f-82fe-b00ba96aa57d"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 2, '2026-12-31 04:26:53.405232+00', NULL, '01a2ca59-d054-73dd-b924-07365bb02887', NULL, '6ac47c30-7f10-4115-b25b-1366e2acf7cb', 'add', 'checkpoints', NULL, NULL, '\x622bc01330f530e114a638dfe87fc1058cf5c3442c8a906a5d42ff7f1db7454c', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f204d26-7d8e-60d1-bfff-8f2970c84de4","run":null,"since":2,"parent":null,"metadata":{"source":"input","step":-1,"parents":{}},"header":{"v":4,"ts":"2026-12-31T04:26:53.381621+00:00","channel_versions":{"__start__":1},"versions_seen":{"__input__":{}},"updated_channels":["__start__"]},"values":[["__start__",{"messages":[{"@":1}]}]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 3, '2026-12-31 04:26:53.423667+00', NULL, '01a2ca59-d069-7d3e-b15f-1aaabb7722c1', NULL, 'e1faa00f-639e-493f-8548-374acf1d7ad4', 'add', 'checkpoints', NULL, NULL, '\x4b09dd69e0965d07699349369e191c96c8f6710b2af93c52f2bdbb1142f4915d', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f204d26-7ddc-6b42-8000-da715ab9f7a7","run":null,"since":3,"parent":"1f204d26-7d8e-60d1-bfff-8f2970c84de4","metadata":{"source":"loop","step":0,"parents":{}},"header":{"v":4,"ts":"2026-12-31T04:26:53.413735+00:00","channel_versions":{"__start__":2,"messages":2,"branch:to:model":2},"versions_seen":{"__input__":{},"__start__":{"__start__":1}},"updated_channels":["branch:to:model","messages"]},"values":[["messages",[{"@":1}]],["branch:to:model",null]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 4, '2026-12-31 04:26:53.423667+00', NULL, '01a2ca59-d069-7d3e-b15f-1aaabb7722c1', NULL, '2c80705b-a3a9-4e00-9bb0-9021e15786f5', 'add', 'writes', NULL, NULL, '\xd00e17075eddbc9e27e8aed584ed98c3dbbe25b89a311566e0c4cc15dc180965', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f204d26-7d8e-60d1-bfff-8f2970c84de4","run":null,"since":2,"task":"21923ed4-3795-797e-899d-370bb79f6c73","path":"~__pregel_pull, __start__","writes":[[0,"messages",[{"@":1}]],[1,"branch:to:model",null]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 5, '2026-12-31 04:26:53.448015+00', NULL, '01a2ca59-d087-7532-a515-a17242dc52c8', NULL, '22123548-b016-41f4-b8b4-16e9d122daa8', 'add', 'messages', NULL, NULL, '\x7ef6ebb244e10d27cc4a87d9c1bf4432001f1c13eed3ab88a1bd8ba52d89a8c1', NULL, NULL, NULL, '{"content":"Hi.","additional_kwargs":{},"response_metadata":{},"type":"ai","name":null,"id":"daa816a3-16b4-4380-ab0c-241226124af0","tool_calls":[],"invalid_tool_calls":[],"usage_metadata":null}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 6, '2026-12-31 04:26:53.448015+00', NULL, '01a2ca59-d087-7532-a515-a17242dc52c8', NULL, '322ee5e3-a789-4b74-8cb1-79f1db93d756', 'add', 'writes', NULL, NULL, '\xde9df2e53ea9282982751b8b88fa3b1324d7d67a77601b6ddc939d5ccd00ae6f', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f204d26-7ddc-6b42-8000-da715ab9f7a7","run":null,"since":3,"task":"c5906582-8db4-6557-e6e5-fdd27ec809be","path":"~__pregel_pull, model","writes":[[0,"messages",[{"@":5}]]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'langgraph/1', 7, '2026-12-31 04:26:53.448015+00', NULL, '01a2ca59-d087-7532-a515-a17242dc52c8', NULL, '5b761f8b-40d5-476a-a5db-07c11d6bd571', 'add', 'checkpoints', NULL, NULL, '\xaa0174b0c217844077b8be1b97d414f72f994323a93f0c9fdcc991fd81b254de', NULL, NULL, NULL, '{"format":1,"ns":"","checkpoint":"1f204d26-7dfa-6281-8001-4f332800f48c","run":null,"since":7,"parent":"1f204d26-7ddc-6b42-8000-da715ab9f7a7","metadata":{"source":"loop","step":1,"parents":{}},"header":{"v":4,"ts":"2026-12-31T04:26:53.425909+00:00","channel_versions":{"__start__":2,"messages":3,"branch:to:model":3},"versions_seen":{"__input__":{},"__start__":{"__start__":1},"model":{"branch:to:model":2}},"updated_channels":["messages"]},"values":[["messages",[{"@":1},{"@":5}]]]}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'openai-agents/1', 1, '2026-12-31 04:26:53.507973+00', NULL, '01a2ca59-d0c3-7bbb-9a19-a2e4bcbef9ba', NULL, '24a4623f-5475-4df3-87f6-aca11fe0064c', 'add', 'history', NULL, NULL, '\x49279d33382c4824771d2c6a8ae3a3fa2bc9561afcfc5494f8238e325a656ee5', NULL, NULL, NULL, '{"role":"user","content":"One."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'openai-agents/1', 2, '2026-12-31 04:26:53.507973+00', NULL, '01a2ca59-d0c3-7bbb-9a19-a2e4bcbef9ba', NULL, '676370bd-a88e-445d-ad76-9bf388402048', 'add', 'history', NULL, NULL, '\xe77da352313a477be183e29514406d0bf3b451a193a5028c777922a315abfdf9', NULL, NULL, NULL, '{"role":"user","content":"Two."}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'openai-agents/1', 3, '2026-12-31 04:26:53.541935+00', 2, '01a2ca59-d0e0-7403-9a52-a8d122d2366a', NULL, '8529431c-1268-4de9-8f7a-99829ad46e66', 'remove', 'history', '2@5bca6cc0', NULL, '\x85bb7cd5a59fdfacfda26c7f5f4a333c3783dd2f9b22796afef69acfeed074b7', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 1, '2026-12-31 04:26:54.162692+00', NULL, '01a2ca59-d34f-7315-8eab-e1e0d9715b44', NULL, 'fa046721-fbef-4d7d-9d22-fa14cc30ae49', 'add', 'history', '01a2ca59-d0f0-7345-af11-e25bcce35cee', NULL, '\x93e64511127cb09af661a6bdf17070a144a29d758c4fff2d35a6f87a276fced5', NULL, NULL, NULL, '{"parts":[{"content":"Hello.","timestamp":"2026-12-31T04:26:53.547606Z","part_kind":"user-prompt"}],"timestamp":null,"instructions":null,"kind":"request","run_id":null,"conversation_id":null,"metadata":null,"state":"complete"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 2, '2026-12-31 04:26:54.162692+00', NULL, '01a2ca59-d34f-7315-8eab-e1e0d9715b44', NULL, '39332ab0-033f-4e4a-b25a-eea2a87123ea', 'add', 'chains', NULL, NULL, '\x14cb1b4f7555430a1feb44d1fd674c75e58ad52c837d859f34272946a0eb0600', NULL, NULL, NULL, '[null,"01a2ca59-d0f0-7345-af11-e25bcce35cee"]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 3, '2026-12-31 04:26:54.162692+00', NULL, '01a2ca59-d34f-7315-8eab-e1e0d9715b44', NULL, 'a896f561-36c6-4ab2-bbea-7c832849f491', 'put', NULL, 'record', NULL, '\xf82a23b8e28664f8187052a9733924e168be395a07bcf4663b7c70a29dc8027c', NULL, NULL, NULL, '{"updated_at":"2026-12-31T04:26:53.552784+00:00","conversation_id":"1","head_id":"01a2ca59-d0f0-7345-af11-e25bcce35cee","usage":{"input_tokens":0,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":0,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null,"requests":0,"tool_calls":0},"deferred_tool_requests":null,"scope":null,"forked_from":null,"forked_at":null,"branches":[],"revision":"01a2ca59-d0f0-7345-af11-e25c68edb3fc","format_version":1}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'pydantic-ai/conversations/1', 4, '2026-12-31 04:26:54.162692+00', NULL, '01a2ca59-d34f-7315-8eab-e1e0d9715b44', NULL, '517f9ae4-82f4-49f9-8639-f9dc248e0ad8', 'put', NULL, 'details', NULL, '\x29a517178fb0223d5eaa23a2dae3a68322b46b9d54ce9a2a4120d9a6d3a6a029', NULL, NULL, NULL, '{"title":null,"metadata":null}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 1, '2026-12-31 04:26:54.205572+00', NULL, '01a2ca59-d35d-7a1d-879e-64df34a7f511', '01a2ca59-d35d-7a1d-879e-64df34a7f511', '14abeeec-55ff-4db6-b084-475152040ef9', 'add', 'history', NULL, NULL, '\xe056e293d254655c67ddc88ec5ab7e2e2896a93994fde8ffbd66765314bdf4df', '\x3d2148d0dd149aca340d66301cdc1b0b9c3557d2b22f651b96c7ade32a4482ae', NULL, NULL, '{"role":"user","content":"Question 0"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 2, '2026-12-31 04:26:54.205572+00', NULL, '01a2ca59-d35d-7a1d-879e-64df34a7f511', '01a2ca59-d35d-7a1d-879e-64df34a7f511', 'eb6ac58b-45e8-4a57-a4aa-fd771c7bf33b', 'add', 'history', NULL, NULL, '\x4e54dd2a620fb30ce110dbaa0f8d94c62be2b09498bc07f7dc27109a0c198e20', '\x3d2148d0dd149aca340d66301cdc1b0b9c3557d2b22f651b96c7ade32a4482ae', NULL, NULL, '{"role":"assistant","content":"Trail shoes. \u0000"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 3, '2026-12-31 04:26:54.237359+00', NULL, '01a2ca59-d385-798d-b3d7-0ee87adcd160', '01a2ca59-d385-798d-b3d7-0ee87adcd160', 'de545df3-075b-4750-9abd-26ca451d8f04', 'add', 'history', NULL, NULL, '\x2daffcd2ec8c46f4228a9eb4175a141707cb3b884a847c14992ea27a5c213efe', '\x0aac05d705f5b2af89dc0d01e8a041482a8e0c21c1afe3adcd05b53e8f4920a1', NULL, NULL, '{"role":"user","content":"Question 1"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 4, '2026-12-31 04:26:54.237359+00', NULL, '01a2ca59-d385-798d-b3d7-0ee87adcd160', '01a2ca59-d385-798d-b3d7-0ee87adcd160', '1bc44a11-9b78-4617-9f16-efc8299fbe45', 'add', 'history', NULL, NULL, '\xf1457bbd8bc3f125199f7cf30b38daa9144f75dcd7ab1f4c227c4478690aa9b3', '\x0aac05d705f5b2af89dc0d01e8a041482a8e0c21c1afe3adcd05b53e8f4920a1', NULL, NULL, '{"role":"assistant","content":"Trail shoes. \u0000"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 5, '2026-12-31 04:26:54.278169+00', NULL, '01a2ca59-d3a6-7cb2-bda1-8acce3157bc9', '01a2ca59-d3a6-7cb2-bda1-8acce3157bc9', '697c6396-b806-4dfe-8344-99f56eabe24f', 'add', 'history', NULL, NULL, '\x9aaccb383b919b40c69c221d74b3ad6a6fe01b6f0b70455450b630dd28a3e345', '\x7ddf286a4ee1e1ea7550355beb320694cbf3372c715c0cb5594c9b6218097166', NULL, NULL, '{"role":"user","content":"Question 2"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'requests', 6, '2026-12-31 04:26:54.278169+00', NULL, '01a2ca59-d3a6-7cb2-bda1-8acce3157bc9', '01a2ca59-d3a6-7cb2-bda1-8acce3157bc9', 'd5df562a-d5a7-4774-9228-1bafe5f2bb8a', 'add', 'history', NULL, NULL, '\x3c8cc829d9d74d7283e7fb7ef263f211622e28d8753f7e7f8a803638d1ba6cbc', '\x7ddf286a4ee1e1ea7550355beb320694cbf3372c715c0cb5594c9b6218097166', NULL, NULL, '{"role":"assistant","content":"Trail shoes. \u0000"}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'erased-calls', 1, '2026-12-31 04:26:54.484225+00', NULL, '01a2ca59-d48c-7c32-910f-829c2109a2a6', NULL, '68adce93-82aa-4c70-89d2-2169b78d2ed9', 'erase', NULL, NULL, NULL, '\x40561f04202cd4811a03be02972abbce25911e9895b162797d51c859d7296242', NULL, NULL, NULL, NULL);
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'memory/users/7/items', 1, '2026-12-31 04:26:54.488649+00', NULL, '01a2ca59-d497-738f-b6c2-2843a52573bd', NULL, 'bf22e518-0d5c-470b-8f03-566c677ffbb3', 'add', 'memories', 'key:size', NULL, '\x0eeb6ce6a6f659f699f1612141e54e7cad84a79d0178052846039786bc8a9f1d', NULL, NULL, NULL, '{"created":1798691214.487481,"updated":1798691214.487481,"ttl":null,"index":null,"texts":1,"@search":{"eu":42,"note":"Wide feet."}}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/app', 1, '2026-12-31 04:26:54.507691+00', NULL, '01a2ca59-d4a7-74c4-bae6-f03ac71917ba', NULL, 'e85a0f58-bc3e-492b-95c9-00c6e64cf6f8', 'put', NULL, 'state/app:open', NULL, '\x8fe25ee954cf29304c47bb191ec1debc85e7254253d070478824916b16a7dafb', NULL, NULL, NULL, 'true');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/sessions/7/1', 1, '2026-12-31 04:26:54.507691+00', NULL, '01a2ca59-d4a7-74c4-bae6-f03ac71917ba', NULL, 'a446f871-ad2f-4cb9-9f17-a15d671aa54e', 'put', NULL, 'state/cart', NULL, '\x11b2d641c8e475272bc5d084391056e73c3c9f3b9efb24ba8b2d5648f7bf88e2', NULL, NULL, NULL, '[]');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/sessions/7/1', 2, '2026-12-31 04:26:54.507691+00', NULL, '01a2ca59-d4a7-74c4-bae6-f03ac71917ba', NULL, '6b916101-a284-484f-86d0-7b34638338a5', 'put', NULL, 'session', NULL, '\x466864051293acc9ebbcc97876e19a43fa0df97082d3a1c68df56a61b379ae1c', NULL, NULL, NULL, '{"user_id":"7","id":"1","created_at":1798691214.4966633}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/sessions/7/1', 3, '2026-12-31 04:26:54.586125+00', NULL, '01a2ca59-d4f4-7ae9-bb78-0983d35608fd', NULL, '16e5ae30-eda8-45d0-b2f4-6f351b251da0', 'add', 'history', NULL, NULL, '\x0603b001acbedc9b9bd46206255640e997f1b755aebd2ded7b7dbc611fc47e79', NULL, NULL, NULL, '{"content":{"parts":[{"text":"Hello."}],"role":"user"},"id":"c074c99a-a0dd-4444-aa73-4cb4d30f87c1","invocation_id":"","author":"user","actions":{"state_delta":{"user:visits":1},"artifact_delta":{},"requested_auth_configs":{},"requested_tool_confirmations":{}},"node_info":{"path":""},"timestamp":1798691214.5801988}');
INSERT INTO eventstore.events (tenant, stream, version, recorded_at, origin, commit_id, turn_id, salt, kind, section, name, actor, hash, turn_seal, digest, metadata, body) VALUES ('default', 'google-adk/shop/users/7', 1, '2026-12-31 04:26:54.586125+00', NULL, '01a2ca59-d4f4-7ae9-bb78-0983d35608fd', NULL, 'e62370d6-d4bd-4d0f-af16-1ab0022858a1', 'put', NULL, 'state/user:visits', NULL, '\x03031d7e25e9fee2e6c692daea5ce8f738277695630075db3faf5c81c0ed8372', NULL, NULL, NULL, '1');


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

INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'old/sizes', NULL, '2026-12-31 04:26:51.302723+00', '2026-12-31 04:27:01.298537+00', '00:00:00.012273', false, 2, 1, 'b3adeaac-ea93-4a98-8301-b8f934e3f77e', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'old/chat', NULL, '2026-12-31 04:26:52.276763+00', '2026-12-31 04:27:02.265707+00', '00:00:00.005528', false, 2, 1, '4c5ff0cc-065c-4130-9d03-6f21b00717b4', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'work/done', NULL, '2026-12-31 04:26:52.476044+00', '2026-12-31 04:27:02.347629+00', '00:00:00.064208', false, 1, 0, 'f26b2eed-7fa2-4e9c-932b-b16d72dbaf4b', true, '{}', NULL, 'done');
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'work/failed', NULL, '2026-12-31 04:26:52.61117+00', '2026-12-31 04:27:02.390018+00', '00:00:00.110576', false, 1, 0, '4e85c9a3-5e9d-406c-a1c7-a788f506f33d', true, '{}', NULL, 'failed');
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'work/stopped', NULL, '2026-12-31 04:26:52.685037+00', '2026-12-31 04:27:02.65705+00', '00:00:00.013994', false, 2, 1, '1a05b099-c300-4313-90b9-43e371537dc1', true, '{01a2ca59-cd70-7a25-aa39-9b82eda9f26d}', '01a2ca59-cd75-7950-a636-002218919beb', 'interrupted');
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'album', NULL, '2026-12-31 04:26:52.782937+00', '2026-12-31 04:27:02.767756+00', '00:00:00.00759', false, 2, 1, '2f37a6ab-9523-45b3-be03-4378f2fd40ca', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'chat', NULL, '2026-12-31 04:26:53.135885+00', '2026-12-31 04:27:03.080946+00', '00:00:00.045925', false, 2, 1, '53cf5c84-bb4a-4359-a272-d544ecb70267', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'sku/1', NULL, '2026-12-31 04:26:53.193694+00', '2026-12-31 04:26:53.193694+00', '00:00:00', false, 1, 0, '031ff92a-9fbd-4acd-bdd7-27706f8a2fd0', false, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'gone', NULL, '2026-12-31 04:26:53.287961+00', '2026-12-31 04:27:03.276898+00', '00:00:00.005532', false, 2, 1, 'ef74838b-92c8-49ac-82dc-51e7fdecdc50', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'requests', NULL, '2026-12-31 04:26:54.278169+00', '2026-12-31 04:27:04.247037+00', '00:00:00.024886', false, 2, 1, '4200a3e5-ce6f-45d2-906e-010bf42f4bee', true, '{}', NULL, 'request-2');
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'recorded', NULL, '2026-12-31 04:26:54.326092+00', '2026-12-31 04:27:04.316781+00', '00:00:00.008456', false, 2, 1, '8d16add5-8399-44be-8662-9ad0dc490362', true, '{}', NULL, NULL);
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'unfinished', NULL, '2026-12-31 04:26:54.45202+00', '2026-12-31 04:27:04.338745+00', '00:00:00.056638', false, 2, 1, '1ce75a9d-e52a-4712-b7b0-873b06c1eb02', true, '{}', NULL, 'unfinished');
INSERT INTO eventstore.leases (tenant, stream, holder, held_since, expires_at, pace, reserved, first_ticket, last_ticket, generation, interruptible, interrupted, interrupt_id, key) VALUES ('default', 'erased-calls', NULL, '2026-12-31 04:26:54.469763+00', '2026-12-31 04:27:04.453645+00', '00:00:00.008059', false, 2, 1, '740325d9-6bf6-42bb-90f7-7b1b7cd4eae8', true, '{}', NULL, 'erased-calls');


--
-- Data for Name: outlines; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Data for Name: outputs; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.outputs (tenant, key, turn_id, base, last, saved, saving, saving_as, destroyed, look_at, touched) VALUES ('default', 'done', '01a2ca59-cc39-73ce-8f47-06f3371ee556', 0, 2, 0, 2, 2, false, '2026-12-31 04:36:52.445483+00', '{"work/done": 9223372036854775807}');
INSERT INTO eventstore.outputs (tenant, key, turn_id, base, last, saved, saving, saving_as, destroyed, look_at, touched) VALUES ('default', 'failed', '01a2ca59-cc3f-7c40-aef1-9c38a19da1b7', 0, 2, 0, 2, 2, false, '2026-12-31 04:36:52.537405+00', '{"work/failed": 9223372036854775807}');


--
-- Data for Name: pollers; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Data for Name: prunes; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.prunes (tenant, pruned_before, steps) VALUES ('default', '2026-12-31 04:26:52.033668+00', 3);


--
-- Data for Name: queues; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.queues (tenant, stream, look_at, unfinished, key) VALUES ('default', 'work/queued', '2100-01-01 00:00:00+00', false, NULL);
INSERT INTO eventstore.queues (tenant, stream, look_at, unfinished, key) VALUES ('default', 'work/cancelled', '2026-12-31 04:26:52.641926+00', false, NULL);
INSERT INTO eventstore.queues (tenant, stream, look_at, unfinished, key) VALUES ('default', 'account/8/chat', '2026-12-31 04:26:52.79487+00', false, NULL);


--
-- Data for Name: runs; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'done', 'work/done', 'submit', 'done', 1, 2, '2026-12-31 04:26:52.296816+00', '2026-12-31 04:26:52.328568+00', '2026-12-31 04:26:52.476044+00', '2026-12-31 04:26:52.296816+00', '01a2ca59-cc39-73ce-8f47-06f3371ee556', NULL, NULL, NULL, NULL, 1, NULL, 'ann', NULL, NULL, '{"role":"user","content":"Refund \u0000 twice."}', '{"refunded":20}', NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'failed', 'work/failed', 'submit', 'failed', 1, 2, '2026-12-31 04:26:52.309608+00', '2026-12-31 04:26:52.328568+00', '2026-12-31 04:26:52.62088+00', '2026-12-31 04:26:52.309608+00', NULL, NULL, NULL, NULL, NULL, 1, NULL, 'ann', 'ConnectionError', 'the bank is down', '{"role":"user","content":"Refund \u0000 twice."}', NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'queued', 'work/queued', 'submit', 'queued', 0, 0, '2026-12-31 04:26:52.634325+00', NULL, NULL, '2100-01-01 00:00:00+00', NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, '[1]', NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'cancelled', 'work/cancelled', 'submit', 'cancelled', 0, 0, '2026-12-31 04:26:52.641971+00', NULL, '2026-12-31 04:26:52.646584+00', '2026-12-31 04:26:52.641971+00', NULL, NULL, NULL, NULL, NULL, 0, '01a2ca59-cd64-7056-bb5a-bf4e6fd33f72', NULL, NULL, NULL, 'null', NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'interrupted', 'work/stopped', 'key', 'interrupted', 1, 0, '2026-12-31 04:26:52.657253+00', '2026-12-31 04:26:52.657253+00', '2026-12-31 04:26:52.661528+00', NULL, '01a2ca59-cd70-7a25-aa39-9b82eda9f26d', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'closed', 'account/8/chat', 'submit', 'cancelled', 0, 0, '2026-12-31 04:26:52.794914+00', NULL, '2026-12-31 04:26:52.805014+00', '2026-12-31 04:26:52.794914+00', NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'run', 'chat', 'key', 'done', 1, 1, '2026-12-31 04:26:52.988032+00', '2026-12-31 04:26:52.988032+00', '2026-12-31 04:26:53.061606+00', NULL, '01a2ca59-ceba-7578-bf1e-01ed4043ba27', NULL, NULL, NULL, NULL, NULL, NULL, 'agent', NULL, NULL, NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'turn:01a2ca59-cf18-7158-8956-126824f50bc3', 'chat', 'own', 'done', 1, 1, '2026-12-31 04:26:53.111636+00', '2026-12-31 04:26:53.111636+00', '2026-12-31 04:26:53.135885+00', NULL, '01a2ca59-cf18-7158-8956-126824f50bc3', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'request-0', 'requests', 'key', 'done', 1, 0, '2026-12-31 04:26:54.177885+00', '2026-12-31 04:26:54.177885+00', '2026-12-31 04:26:54.205572+00', NULL, '01a2ca59-d35d-7a1d-879e-64df34a7f511', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'request-1', 'requests', 'key', 'done', 1, 0, '2026-12-31 04:26:54.21435+00', '2026-12-31 04:26:54.21435+00', '2026-12-31 04:26:54.237359+00', NULL, '01a2ca59-d385-798d-b3d7-0ee87adcd160', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'request-2', 'requests', 'key', 'done', 1, 0, '2026-12-31 04:26:54.247309+00', '2026-12-31 04:26:54.247309+00', '2026-12-31 04:26:54.278169+00', NULL, '01a2ca59-d3a6-7cb2-bda1-8acce3157bc9', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'unfinished', 'unfinished', 'key', 'failed', 1, 0, '2026-12-31 04:26:54.338944+00', '2026-12-31 04:26:54.338944+00', '2026-12-31 04:26:54.451762+00', NULL, '01a2ca59-d401-7985-80cd-4f981fdffe91', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'ZeroDivisionError', 'division by zero', NULL, NULL, NULL, NULL, 0);
INSERT INTO eventstore.runs (tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at, due_at, turn_id, deadline, displaced, worker, worker_until, last_chunk, cancel_id, actor, error, error_message, input, result, retry_at, retry_id, earlier_attempts) VALUES ('default', 'erased-calls', 'erased-calls', 'key', 'interrupted', 1, 0, '2026-12-31 04:26:54.453838+00', '2026-12-31 04:26:54.453838+00', '2026-12-31 04:26:54.469531+00', NULL, '01a2ca59-d474-7a4c-bb29-6fdfff7f0c66', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'ZeroDivisionError', NULL, NULL, NULL, NULL, NULL, 0);


--
-- Data for Name: search_entries; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'album', 'history', 1, 1, 0, '2026-12-31 04:26:52.782937+00', '''/9ba669bf310987d7'' ''/@0'' ''16'':10 ''1600'':5 ''264'':4 ''8'':9 ''album'':1 ''draft'':6,7 ''png'':3 ''sole'':2 ''txt'':8', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 1, 1, 0, '2026-12-31 04:26:53.02383+00', '''/9ba669bf310987d7'' ''/@0'' ''pair'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60 ''which'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 2, 2, 0, '2026-12-31 04:26:53.02383+00', '''/9ba669bf310987d7'' ''/@0'' ''1'':3 ''a'':2 ''find'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 3, 3, 0, '2026-12-31 04:26:53.061606+00', '''/9ba669bf310987d7'' ''/@0'' ''shoe'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60,62,64,66,68,70,72,74,76,78,80 ''trail'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59,61,63,65,67,69,71,73,75,77,79', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'facts', 4, 4, 0, '2026-12-31 04:26:53.061606+00', '''/9ba669bf310987d7'' ''/@0'' ''like'':1 ''trail'':2', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 5, 5, 0, '2026-12-31 04:26:53.061606+00', '''/9ba669bf310987d7'' ''/@0'' ''1'':3 ''a'':2 ''find'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 6, 6, 0, '2026-12-31 04:26:53.111143+00', '''/9ba669bf310987d7'' ''/@0'' ''pair'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60 ''which'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 7, 7, 0, '2026-12-31 04:26:53.111143+00', '''/9ba669bf310987d7'' ''/@0'' ''1'':3 ''a'':2 ''find'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 8, 8, 0, '2026-12-31 04:26:53.135885+00', '''/9ba669bf310987d7'' ''/@0'' ''shoe'':2,4,6,8,10,12,14,16,18,20,22,24,26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,60,62,64,66,68,70,72,74,76,78,80 ''trail'':1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33,35,37,39,41,43,45,47,49,51,53,55,57,59,61,63,65,67,69,71,73,75,77,79', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'facts', 9, 9, 0, '2026-12-31 04:26:53.135885+00', '''/9ba669bf310987d7'' ''/@0'' ''like'':1 ''trail'':2', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 10, 10, 0, '2026-12-31 04:26:53.135885+00', '''/9ba669bf310987d7'' ''/@0'' ''1'':3 ''a'':2 ''find'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'chat', 'history', 11, 11, 0, '2026-12-31 04:26:53.164043+00', '''/9ba669bf310987d7'' ''/@0'' ''won'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'google-adk/shop/sessions/7/1', 'history', 3, 3, 0, '2026-12-31 04:26:54.586125+00', '''/3c0998ea66c474a0'' ''/70bab90de18220c1'' ''/98aadfb9785ff974'' ''/9ba669bf310987d7'' ''/@0'' ''/f3137a5fd024337e'' ''1'':8 ''1798691214'':9 ''4444'':4 ''4cb4d30f87c1'':6 ''5801988'':10 ''a0dd'':3 ''aa73'':5 ''c074c99a'':2 ''c074c99aa0dd4444aa734cb4d30f87c1'':11 ''hello'':1 ''user'':7', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'langgraph/1', 'messages', 1, 1, 0, '2026-12-31 04:26:53.405232+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''/@0'' ''hello'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'langgraph/1', 'checkpoints', 2, 2, 0, '2026-12-31 04:26:53.405232+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''/@0'' ''00'':17,18 ''1'':1,9,19,22 ''12'':12 ''1f204d26'':2 ''1f204d267d8e60d1bfff8f2970c84de4'':23 ''2'':7 ''2026'':11 ''20261231t04'':24 ''26'':14 ''31t04'':13 ''381621'':16 ''4'':10 ''53'':15 ''60d1'':4 ''7d8e'':3 ''8f2970c84de4'':6 ''bfff'':5 ''input'':8 ''start'':20,21', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'langgraph/1', 'checkpoints', 3, 3, 0, '2026-12-31 04:26:53.423667+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''/@0'' ''0'':14 ''00'':22,23 ''1'':1,27,33 ''12'':17 ''1f204d26'':2,8 ''1f204d267d8e60d1bfff8f2970c84de4'':38 ''1f204d267ddc6b428000da715ab9f7a7'':37 ''2'':24,25,26 ''2026'':16 ''20261231t04'':39 ''26'':19 ''3'':7 ''31t04'':18 ''4'':15 ''413735'':21 ''53'':20 ''60d1'':10 ''6b42'':4 ''7d8e'':9 ''7ddc'':3 ''8000'':5 ''8f2970c84de4'':12 ''bfff'':11 ''branch'':28,34 ''da715ab9f7a7'':6 ''loop'':13 ''messag'':31,32 ''model'':30,36 ''to'':29,35', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'langgraph/1', 'writes', 4, 4, 0, '2026-12-31 04:26:53.423667+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''/@0'' ''0'':16 ''1'':1,18,19 ''1f204d26'':2 ''1f204d267d8e60d1bfff8f2970c84de4'':23 ''2'':7 ''21923ed4'':8 ''21923ed43795797e899d370bb79f6c73'':24 ''370bb79f6c73'':12 ''3795'':9 ''60d1'':4 ''797e'':10 ''7d8e'':3 ''899d'':11 ''8f2970c84de4'':6 ''bfff'':5 ''branch'':20 ''messag'':17 ''model'':22 ''pregel'':13 ''pregelpul'':25 ''pull'':14 ''start'':15 ''to'':21', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'langgraph/1', 'messages', 5, 5, 0, '2026-12-31 04:26:53.448015+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''/@0'' ''hi'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'langgraph/1', 'writes', 6, 6, 0, '2026-12-31 04:26:53.448015+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''/@0'' ''0'':16 ''1'':1 ''1f204d26'':2 ''1f204d267ddc6b428000da715ab9f7a7'':19 ''3'':7 ''5'':18 ''6557'':10 ''6b42'':4 ''7ddc'':3 ''8000'':5 ''8db4'':9 ''c5906582'':8 ''c59065828db46557e6e5fdd27ec809b'':20 ''da715ab9f7a7'':6 ''e6e5'':11 ''fdd27ec809b'':12 ''messag'':17 ''model'':15 ''pregel'':13 ''pregelpul'':21 ''pull'':14', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'langgraph/1', 'checkpoints', 7, 7, 0, '2026-12-31 04:26:53.448015+00', '''/9ba669bf310987d7'' ''/9cc001244f62c937'' ''/@0'' ''00'':22,23 ''1'':1,14,27,31 ''12'':17 ''1f204d26'':2,8 ''1f204d267ddc6b428000da715ab9f7a7'':34 ''1f204d267dfa628180014f332800f48c'':33 ''2'':24,28 ''2026'':16 ''20261231t04'':35 ''26'':19 ''3'':25,26 ''31t04'':18 ''4'':15 ''425909'':21 ''4f332800f48c'':6 ''5'':32 ''53'':20 ''6281'':4 ''6b42'':10 ''7'':7 ''7ddc'':9 ''7dfa'':3 ''8000'':11 ''8001'':5 ''da715ab9f7a7'':12 ''loop'':13 ''messag'':29,30', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'memory/users/7/items', 'memories', 1, 1, 0, '2026-12-31 04:26:54.488649+00', '''/2ac492e1b02c72eb'' ''/83d3c1df8f630eb9'' ''/90ebf276392a7b66'' ''/9ba669bf310987d7'' ''/@0'' ''42'':1 ''feet'':3 ''wide'':2', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'notes', 'facts', 2, 2, 0, '2026-12-31 04:26:52.901756+00', '''/9ba669bf310987d7'' ''/@0'' ''b'':1', true);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'notes', 'facts', 1, 4, 0, '2026-12-31 04:26:52.915928+00', '''/9ba669bf310987d7'' ''/@0'' ''a'':1', true);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'notes', 'facts', 2, 10, 0, '2026-12-31 04:26:52.931946+00', '''/9ba669bf310987d7'' ''/@0'' ''ab'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'notes-fork', 'facts', 2, 2, 0, '2026-12-31 04:26:53.227181+00', '''/9ba669bf310987d7'' ''/@0'' ''b'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'notes-fork', 'scratch', 3, 3, 0, '2026-12-31 04:26:53.227181+00', '''/9ba669bf310987d7'' ''/@0'' ''c'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'notes-fork', 'facts', 1, 4, 0, '2026-12-31 04:26:53.227181+00', '''/9ba669bf310987d7'' ''/@0'' ''a'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'old/chat', 'history', 3, 3, 0, '2026-12-31 04:26:51.310482+00', '''/4d48686047d47e69'' ''/9ba669bf310987d7'' ''/@0'' ''kept'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'old/chat', 'history', 1, 4, 0, '2026-12-31 04:26:51.328899+00', '''/4d48686047d47e69'' ''/9ba669bf310987d7'' ''/@0'' ''edit'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'openai-agents/1', 'history', 1, 1, 0, '2026-12-31 04:26:53.507973+00', '''/9ba669bf310987d7'' ''/@0'' ''/f9cecfaa9fed0834'' ''one'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'private', 'history', 2, 2, 0, '2026-12-31 04:26:53.249706+00', '''/9ba669bf310987d7'' ''/@0'' ''kept'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'pydantic-ai/conversations/1', 'history', 1, 1, 0, '2026-12-31 04:26:54.162692+00', '''/5c04b25c87689ffe'' ''/9ba669bf310987d7'' ''/@0'' ''/df532fd393649b7a'' ''hello'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'pydantic-ai/conversations/1', 'chains', 2, 2, 0, '2026-12-31 04:26:54.162692+00', '''/5c04b25c87689ffe'' ''/9ba669bf310987d7'' ''/@0'' ''/df532fd393649b7a'' ''01a2ca59'':1 ''01a2ca59d0f07345af11e25bcce35ce'':6 ''7345'':3 ''af11'':4 ''d0f0'':2 ''e25bcce35ce'':5', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'requests', 'history', 1, 1, 0, '2026-12-31 04:26:54.205572+00', '''/9ba669bf310987d7'' ''/@0'' ''0'':2 ''question'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'requests', 'history', 2, 2, 0, '2026-12-31 04:26:54.205572+00', '''/9ba669bf310987d7'' ''/@0'' ''shoe'':2 ''trail'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'requests', 'history', 3, 3, 0, '2026-12-31 04:26:54.237359+00', '''/9ba669bf310987d7'' ''/@0'' ''1'':2 ''question'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'requests', 'history', 4, 4, 0, '2026-12-31 04:26:54.237359+00', '''/9ba669bf310987d7'' ''/@0'' ''shoe'':2 ''trail'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'requests', 'history', 5, 5, 0, '2026-12-31 04:26:54.278169+00', '''/9ba669bf310987d7'' ''/@0'' ''2'':2 ''question'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'requests', 'history', 6, 6, 0, '2026-12-31 04:26:54.278169+00', '''/9ba669bf310987d7'' ''/@0'' ''shoe'':2 ''trail'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/done', 'history', 1, 1, 0, '2026-12-31 04:26:52.3819+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''refund'':1 ''twice'':2', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/done', 'history', 2, 2, 0, '2026-12-31 04:26:52.3819+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''a'':1,4,7,10,13,16,19,22,25,28,31,34,37,40,43,46,49,52,55,58,61,64,67,70,73,76,79,82,85,88,91,94,97,100,103,106,109,112,115,118,121,124,127,130,133,136,139,142,145,148,151,154,157,160,163,166,169,172,175,178,181,184,187,190,193,196,199,202,205,208,211,214,217,220,223,226,229,232,235,238,241,244,247,250,253,256,259,262,265,268,271,274,277,280,283,286,289,292,295,298,301,304,307,310,313,316,319,322,325,328,331,334,337,340,343,346,349,352,355,358,361,364,367,370,373,376,379,382,385,388,391,394,397,400,403,406,409,412,415,418,421,424,427,430,433,436,439,442,445,448,451,454,457,460,463,466,469,472,475,478,481,484,487,490,493,496,499,502,505,508,511,514,517,520,523,526,529,532,535,538,541,544,547,550,553,556,559,562,565,568,571,574,577,580,583,586,589,592,595,598,601,604,607,610,613,616,619,622,625,628,631,634,637,640,643,646,649,652,655,658,661,664,667,670,673,676,679,682,685,688,691,694,697,700,703,706,709,712,715,718,721,724,727,730,733,736,739,742,745,748,751,754,757,760,763,766 ''letter'':3,6,9,12,15,18,21,24,27,30,33,36,39,42,45,48,51,54,57,60,63,66,69,72,75,78,81,84,87,90,93,96,99,102,105,108,111,114,117,120,123,126,129,132,135,138,141,144,147,150,153,156,159,162,165,168,171,174,177,180,183,186,189,192,195,198,201,204,207,210,213,216,219,222,225,228,231,234,237,240,243,246,249,252,255,258,261,264,267,270,273,276,279,282,285,288,291,294,297,300,303,306,309,312,315,318,321,324,327,330,333,336,339,342,345,348,351,354,357,360,363,366,369,372,375,378,381,384,387,390,393,396,399,402,405,408,411,414,417,420,423,426,429,432,435,438,441,444,447,450,453,456,459,462,465,468,471,474,477,480,483,486,489,492,495,498,501,504,507,510,513,516,519,522,525,528,531,534,537,540,543,546,549,552,555,558,561,564,567,570,573,576,579,582,585,588,591,594,597,600,603,606,609,612,615,618,621,624,627,630,633,636,639,642,645,648,651,654,657,660,663,666,669,672,675,678,681,684,687,690,693,696,699,702,705,708,711,714,717,720,723,726,729,732,735,738,741,744,747,750,753,756,759,762,765,768 ''long'':2,5,8,11,14,17,20,23,26,29,32,35,38,41,44,47,50,53,56,59,62,65,68,71,74,77,80,83,86,89,92,95,98,101,104,107,110,113,116,119,122,125,128,131,134,137,140,143,146,149,152,155,158,161,164,167,170,173,176,179,182,185,188,191,194,197,200,203,206,209,212,215,218,221,224,227,230,233,236,239,242,245,248,251,254,257,260,263,266,269,272,275,278,281,284,287,290,293,296,299,302,305,308,311,314,317,320,323,326,329,332,335,338,341,344,347,350,353,356,359,362,365,368,371,374,377,380,383,386,389,392,395,398,401,404,407,410,413,416,419,422,425,428,431,434,437,440,443,446,449,452,455,458,461,464,467,470,473,476,479,482,485,488,491,494,497,500,503,506,509,512,515,518,521,524,527,530,533,536,539,542,545,548,551,554,557,560,563,566,569,572,575,578,581,584,587,590,593,596,599,602,605,608,611,614,617,620,623,626,629,632,635,638,641,644,647,650,653,656,659,662,665,668,671,674,677,680,683,686,689,692,695,698,701,704,707,710,713,716,719,722,725,728,731,734,737,740,743,746,749,752,755,758,761,764,767', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/done', 'history', 3, 3, 0, '2026-12-31 04:26:52.3819+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''20'':3,6 ''cent'':2,5 ''refund'':1,4', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/done', 'history', 4, 4, 0, '2026-12-31 04:26:52.461377+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''paid'':1', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/failed', 'history', 1, 1, 0, '2026-12-31 04:26:52.478942+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''refund'':1 ''twice'':2', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/failed', 'history', 2, 2, 0, '2026-12-31 04:26:52.478942+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''a'':1,4,7,10,13,16,19,22,25,28,31,34,37,40,43,46,49,52,55,58,61,64,67,70,73,76,79,82,85,88,91,94,97,100,103,106,109,112,115,118,121,124,127,130,133,136,139,142,145,148,151,154,157,160,163,166,169,172,175,178,181,184,187,190,193,196,199,202,205,208,211,214,217,220,223,226,229,232,235,238,241,244,247,250,253,256,259,262,265,268,271,274,277,280,283,286,289,292,295,298,301,304,307,310,313,316,319,322,325,328,331,334,337,340,343,346,349,352,355,358,361,364,367,370,373,376,379,382,385,388,391,394,397,400,403,406,409,412,415,418,421,424,427,430,433,436,439,442,445,448,451,454,457,460,463,466,469,472,475,478,481,484,487,490,493,496,499,502,505,508,511,514,517,520,523,526,529,532,535,538,541,544,547,550,553,556,559,562,565,568,571,574,577,580,583,586,589,592,595,598,601,604,607,610,613,616,619,622,625,628,631,634,637,640,643,646,649,652,655,658,661,664,667,670,673,676,679,682,685,688,691,694,697,700,703,706,709,712,715,718,721,724,727,730,733,736,739,742,745,748,751,754,757,760,763,766 ''letter'':3,6,9,12,15,18,21,24,27,30,33,36,39,42,45,48,51,54,57,60,63,66,69,72,75,78,81,84,87,90,93,96,99,102,105,108,111,114,117,120,123,126,129,132,135,138,141,144,147,150,153,156,159,162,165,168,171,174,177,180,183,186,189,192,195,198,201,204,207,210,213,216,219,222,225,228,231,234,237,240,243,246,249,252,255,258,261,264,267,270,273,276,279,282,285,288,291,294,297,300,303,306,309,312,315,318,321,324,327,330,333,336,339,342,345,348,351,354,357,360,363,366,369,372,375,378,381,384,387,390,393,396,399,402,405,408,411,414,417,420,423,426,429,432,435,438,441,444,447,450,453,456,459,462,465,468,471,474,477,480,483,486,489,492,495,498,501,504,507,510,513,516,519,522,525,528,531,534,537,540,543,546,549,552,555,558,561,564,567,570,573,576,579,582,585,588,591,594,597,600,603,606,609,612,615,618,621,624,627,630,633,636,639,642,645,648,651,654,657,660,663,666,669,672,675,678,681,684,687,690,693,696,699,702,705,708,711,714,717,720,723,726,729,732,735,738,741,744,747,750,753,756,759,762,765,768 ''long'':2,5,8,11,14,17,20,23,26,29,32,35,38,41,44,47,50,53,56,59,62,65,68,71,74,77,80,83,86,89,92,95,98,101,104,107,110,113,116,119,122,125,128,131,134,137,140,143,146,149,152,155,158,161,164,167,170,173,176,179,182,185,188,191,194,197,200,203,206,209,212,215,218,221,224,227,230,233,236,239,242,245,248,251,254,257,260,263,266,269,272,275,278,281,284,287,290,293,296,299,302,305,308,311,314,317,320,323,326,329,332,335,338,341,344,347,350,353,356,359,362,365,368,371,374,377,380,383,386,389,392,395,398,401,404,407,410,413,416,419,422,425,428,431,434,437,440,443,446,449,452,455,458,461,464,467,470,473,476,479,482,485,488,491,494,497,500,503,506,509,512,515,518,521,524,527,530,533,536,539,542,545,548,551,554,557,560,563,566,569,572,575,578,581,584,587,590,593,596,599,602,605,608,611,614,617,620,623,626,629,632,635,638,641,644,647,650,653,656,659,662,665,668,671,674,677,680,683,686,689,692,695,698,701,704,707,710,713,716,719,722,725,728,731,734,737,740,743,746,749,752,755,758,761,764,767', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/failed', 'history', 3, 3, 0, '2026-12-31 04:26:52.478942+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''20'':3,6 ''cent'':2,5 ''refund'':1,4', false);
INSERT INTO eventstore.search_entries (tenant, stream, section, place, version, part, recorded_at, words, compacted) VALUES ('default', 'work/failed', 'history', 4, 4, 0, '2026-12-31 04:26:52.587373+00', '''/99ef468bc2273ade'' ''/9ba669bf310987d7'' ''/@0'' ''paid'':1', false);


--
-- Data for Name: search_positions; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.search_positions (tenant, "position", position_v2, next_stream, next_version, languages, built_with, token) VALUES ('default', 84, 84, NULL, NULL, '{}', 'format 2, PostgreSQL 15', '01a2ca59-d5ae-78c9-836d-637b322e16a4');


--
-- Data for Name: search_vectors; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Data for Name: snapshots; Type: TABLE DATA; Schema: eventstore; Owner: -
--



--
-- Data for Name: streams; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'old/sizes', 3, '\x3130d3563f20d7ed3f3d93b8439831d6de21f554c84cf71de6a86133040dbbdf', '2026-12-31 04:26:51.302723+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'old/chat', 5, '\x9d68a636e89e19da772001259df623f5d8732aa1c9f9ddcecca90212389114c1', '2026-12-31 04:26:51.328899+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'old/erased', 2, '\xb9d7a89418c68bad5554a6106a5ba8699a56838051be500485537fabab2e7e92', '2026-12-31 04:26:52.01852+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'work/done', 4, '\xee8185e42b4d483339445330825c7e57bd6fee736601bde71aa021b1fb6f470f', '2026-12-31 04:26:52.461377+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'work/failed', 4, '\xa76177b0ff978f9b06c4c468c136434132dc729c08c0e62439e150c4e9997090', '2026-12-31 04:26:52.587373+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'work/queued', 0, NULL, NULL);
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'work/cancelled', 0, NULL, NULL);
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'work/stopped', 0, NULL, NULL);
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'eventstore.files/album', 1, '\xbc9fdf713174629e00449f8b21b7a6ec425a53c934b631c444f350820cc69c15', '2026-12-31 04:26:52.694559+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'eventstore.files/drafts', 2, '\xf3ed4f25443793a273ab947c28559c3d40f356bf9c8911912e27e72a96b9038b', '2026-12-31 04:26:52.751341+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'album', 2, '\x160fa9fb882a04e0e34c0d94f22675a558622adf34f19cf07e112234f41e9a41', '2026-12-31 04:26:52.782937+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'account/8/chat', 1, '\x96c889994c5d33bd7761bad2a55782f9a59e45a8dd481a8b8d3918ea18963ef1', '2026-12-31 04:26:52.849249+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'user/7', 1, '\xd37fe6760d29f4fd3b9e837bb0fea9c231041fea4453b7b317725b817b7e6bec', '2026-12-31 04:26:52.896692+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'notes', 10, '\x3b111a0e5d8e34064349b633dbea3c0a88e3a0c88d601fef5ef5cb4911f95e34', '2026-12-31 04:26:52.931946+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'sku/1', 1, '\x2ad34a44ec267f252a1a4b1d70267768d43a2a0f12fc501cfb523c3ad7c050d8', '2026-12-31 04:26:52.969085+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'sku/2', 1, '\x3be598f9097f026bd670dbc1a9ef742a7d9b7ee1b216473d5b97ef9ca43b6b65', '2026-12-31 04:26:52.969085+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'chat', 11, '\xfaa97a20440562ddebfc5cbbdf18531ec61a05f924db563fbea7d92ac5491ccf', '2026-12-31 04:26:53.164043+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'notes-fork', 4, '\xee9d9e82ebf769e1a40e37de80c89b130493b354fa03b5d33f34ae990a472acf', '2026-12-31 04:26:53.227181+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'private', 3, '\xbe703f5dc5f1a65af6b2c0c80ff9bde96ba547d2c632a44ea01bfdc29c34ca78', '2026-12-31 04:26:53.258087+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'gone', 2, '\x769b9682529b98601eafe4b3c67b0bc7d9643c6f676afcc179e0c911c768620c', '2026-12-31 04:26:53.30525+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'langgraph/1', 7, '\xaa0174b0c217844077b8be1b97d414f72f994323a93f0c9fdcc991fd81b254de', '2026-12-31 04:26:53.448015+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'openai-agents/1', 3, '\x85bb7cd5a59fdfacfda26c7f5f4a333c3783dd2f9b22796afef69acfeed074b7', '2026-12-31 04:26:53.541935+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'pydantic-ai/conversations/1', 4, '\x29a517178fb0223d5eaa23a2dae3a68322b46b9d54ce9a2a4120d9a6d3a6a029', '2026-12-31 04:26:54.162692+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'requests', 6, '\x3c8cc829d9d74d7283e7fb7ef263f211622e28d8753f7e7f8a803638d1ba6cbc', '2026-12-31 04:26:54.278169+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'recorded', 0, NULL, NULL);
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'unfinished', 0, NULL, NULL);
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'erased-calls', 1, '\x40561f04202cd4811a03be02972abbce25911e9895b162797d51c859d7296242', '2026-12-31 04:26:54.484225+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'memory/users/7/items', 1, '\x0eeb6ce6a6f659f699f1612141e54e7cad84a79d0178052846039786bc8a9f1d', '2026-12-31 04:26:54.488649+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'google-adk/shop/app', 1, '\x8fe25ee954cf29304c47bb191ec1debc85e7254253d070478824916b16a7dafb', '2026-12-31 04:26:54.507691+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'google-adk/shop/sessions/7/1', 3, '\x0603b001acbedc9b9bd46206255640e997f1b755aebd2ded7b7dbc611fc47e79', '2026-12-31 04:26:54.586125+00');
INSERT INTO eventstore.streams (tenant, name, version, head, updated_at) VALUES ('default', 'google-adk/shop/users/7', 1, '\x03031d7e25e9fee2e6c692daea5ce8f738277695630075db3faf5c81c0ed8372', '2026-12-31 04:26:54.586125+00');


--
-- Data for Name: subscriptions; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.subscriptions (tenant, name, prefix, "position", batch_end, attempts, holder, expires_at, delivery_id, skip_id) VALUES ('default', 'projection', 'requests', 84, NULL, 0, '01a2ca59-d50b-7aab-8eeb-59e374637661', NULL, '01a2ca59-d566-75ff-9e26-17422e9382b0', NULL);


--
-- Data for Name: texts; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9', '["nothing"]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46', '{"zeta":{"zeta":1e+22,"alpha":18446744073709551616,"odd":"\u0000 \ud83d\ude00 \ud800 é😀"}} ');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802', '"You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. You sell running shoes. "');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'chat', '\x1ba13be6c8371877ab654e003420091d1b6a60e398ad29d1e945ad70a49d3278', '[[7,8],{"close":7,"id":"1","form":"tool"},{"background":true},[8,9]]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\x817818b808f58b735d0c41e69a5f2118cefb0f3f87376d0b1997bea189749286', '{"salt":"389d430ea8c194e74b5cbb2f77f4bcd7","shown":[["source","weather",["rain"]]]}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xaa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6', '"rain"');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979', '[{"type":"function","function":{"name":"find","description":"Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. "}}]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0', '"Be brief."');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xcdcd049da0733f89f53cccb12ce5cba8eb0444ad2f1c8efc7712254b9b8c576a', '"sun"');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'requests', '\xf16c181e02652090f1a9bda93605b92cbe700fd108df1b1f9b915fa91aac49bd', '{"salt":"d2391308be43366cd48ae48bcb48cb3a","shown":[["source","weather",["sun"]]]}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\x3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b', '{"role":"user","content":"Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. Message 0. "}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\x5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73', '{"role":"assistant","content":"Noted."}');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979', '[{"type":"function","function":{"name":"find","description":"Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. Finds shoes. "}}]');
INSERT INTO eventstore.texts (tenant, stream, digest, body) VALUES ('default', 'recorded', '\x33a69f5c50f0673ee9b11320834f620b10337a5f6a41473c022f8926f698f730', '{"role":"user","content":"Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. Message 1. "}');


--
-- Data for Name: turn_streams; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'eventstore.files/album', '01a2ca59-cddd-7a07-adbe-9440efd0cb07', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'sku/1', '01a2ca59-ceba-7578-bf1e-01ed4043ba27', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'sku/2', '01a2ca59-ceba-7578-bf1e-01ed4043ba27', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'user/7', '01a2ca59-ceba-7578-bf1e-01ed4043ba27', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'sku/1', '01a2ca59-cf18-7158-8956-126824f50bc3', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'sku/2', '01a2ca59-cf18-7158-8956-126824f50bc3', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'user/7', '01a2ca59-cf18-7158-8956-126824f50bc3', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'sku/1', '01a2ca59-cf5d-7e29-9308-ec9807188653', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'sku/2', '01a2ca59-cf5d-7e29-9308-ec9807188653', NULL);
INSERT INTO eventstore.turn_streams (tenant, stream, turn_id, seen) VALUES ('default', 'user/7', '01a2ca59-cf5d-7e29-9308-ec9807188653', NULL);


--
-- Data for Name: turns; Type: TABLE DATA; Schema: eventstore; Owner: -
--

INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-cbe6-76a3-a329-3b48337b498f', 0, '2026-12-31 04:26:52.265821+00', '2026-12-31 04:26:52.276763+00', 'e54dee07-73e4-4588-b154-9de657c6dc87', 'old/chat', 'committed', 'queue', NULL, NULL, '{"reads":{"old/chat":5},"steps":1}', '\x994d5b6638d67d62d48cb8851dc71613847ef0f168dc569e265103c5199d51a8', NULL, NULL, '{"steps":[{"version":5,"messages":[[0,2]]}],"estimate":2}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-cc39-73ce-8f47-06f3371ee556', 0, '2026-12-31 04:26:52.349998+00', '2026-12-31 04:26:52.3819+00', '9cfc2427-93c6-4f94-a456-d0536fa574d4', 'work/done', 'saved', 'queue', 'ann', 'done', '{"reads":{"work/done":0},"stale_ok":[],"steps":1,"incremental":true,"usage":[{"step":0,"model":null,"input_tokens":9,"output_tokens":0,"finish_reason":null,"cache_read_tokens":4,"cache_write_tokens":0,"reasoning_tokens":2}]}', '\x40bc90332966cb315e282e7c9c5f21378ae55b724b057178a312d760afefbc03', NULL, NULL, '{"steps":[{"version":2,"request":{"model":["small"]},"request_tokens":21,"messages":[[0,2]],"format":2}],"estimate":2,"unstored":[[1,"add","history","done",null,"{\"role\":\"user\",\"content\":\"Refund \\u0000 twice.\"}"],[2,"add","history","01a2ca59-cc4f-77e5-80a6-dfb1d66fcd2a",null,null]],"logged":[[2,"58734ca0976db995c1dbb1e1b8402fa2aa02cc250e7c9a6b9be003b03b51ed78"]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-cc39-73ce-8f47-06f3371ee556', 1, '2026-12-31 04:26:52.349998+00', '2026-12-31 04:26:52.461377+00', '63acc5c1-c905-4e8f-bdac-920a3bd2a2bc', 'work/done', 'saved', 'queue', 'ann', 'done', '{"reads":{"work/done":0},"stale_ok":[],"steps":1,"incremental":true,"calls":[{"name":"refund","reused":false,"ms":0,"number":0}]}', '\x6974af9cc9941a3611b0ea063e13385e6aeddad63289f7102fb11e68ba549a4d', NULL, NULL, NULL);
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-cc39-73ce-8f47-06f3371ee556', 2, '2026-12-31 04:26:52.349998+00', '2026-12-31 04:26:52.476044+00', '9fa081e6-2b9b-4773-8778-4688ec8e45ec', 'work/done', 'committed', 'queue', 'ann', 'done', '{"reads":{"work/done":0},"stale_ok":[],"steps":1,"usage":[{"step":0,"model":null,"input_tokens":9,"output_tokens":0,"finish_reason":null,"cache_read_tokens":4,"cache_write_tokens":0,"reasoning_tokens":2}],"calls":[{"name":"refund","reused":false,"ms":0,"number":0}]}', '\x1a15b6b84b72261d7ccc0f4cf8ed26e637560bf3c0e5332c3eabad2a60dd20f6', NULL, NULL, NULL);
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-cc3f-7c40-aef1-9c38a19da1b7', 0, '2026-12-31 04:26:52.415002+00', '2026-12-31 04:26:52.478942+00', '66c8d56c-9e44-4b0a-8e37-1439d29dffe2', 'work/failed', 'saved', 'queue', 'ann', 'failed', '{"reads":{"work/failed":0},"stale_ok":[],"steps":1,"incremental":true,"usage":[{"step":0,"model":null,"input_tokens":9,"output_tokens":0,"finish_reason":null,"cache_read_tokens":4,"cache_write_tokens":0,"reasoning_tokens":2}]}', '\xbfa084188116a12ba4f27859f42179e2522643c0e0ecf15a7aedc4d518f0de42', NULL, NULL, '{"steps":[{"version":2,"request":{"model":["small"]},"request_tokens":21,"messages":[[0,2]],"format":2}],"estimate":2,"unstored":[[1,"add","history","failed",null,"{\"role\":\"user\",\"content\":\"Refund \\u0000 twice.\"}"],[2,"add","history","01a2ca59-cc9b-788d-8bf8-c5657ff77c47",null,null]],"logged":[[2,"58734ca0976db995c1dbb1e1b8402fa2aa02cc250e7c9a6b9be003b03b51ed78"]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-cc3f-7c40-aef1-9c38a19da1b7', 1, '2026-12-31 04:26:52.415002+00', '2026-12-31 04:26:52.587373+00', '6273bc53-8982-48b7-8a5d-d0f0cbcab897', 'work/failed', 'saved', 'queue', 'ann', 'failed', '{"reads":{"work/failed":0},"stale_ok":[],"steps":1,"incremental":true,"calls":[{"name":"refund","reused":false,"ms":0,"number":0}]}', '\x11956c2f08fe59a1e28d293f0e151f72033736cbb64f6fc3fb6de2029fcf67d4', NULL, NULL, NULL);
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-cc3f-7c40-aef1-9c38a19da1b7', 2, '2026-12-31 04:26:52.415002+00', '2026-12-31 04:26:52.60451+00', '26103f96-a8dc-457a-948a-0d2ed19a718a', 'work/failed', 'failed', 'queue', 'ann', 'failed', '{"reads":{"work/failed":0},"stale_ok":[],"steps":1,"usage":[{"step":0,"model":null,"input_tokens":9,"output_tokens":0,"finish_reason":null,"cache_read_tokens":4,"cache_write_tokens":0,"reasoning_tokens":2}],"calls":[{"name":"refund","reused":false,"ms":0,"number":0},{"name":"ask","reused":false,"ms":0,"number":1}],"error":"ConnectionError"}', '\x57c06760a2b3af64a03f05b52fc80fabebd31b29923725fb030e6d808337a346', NULL, NULL, '{"error_message":"the bank is down"}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-cd70-7a25-aa39-9b82eda9f26d', 0, '2026-12-31 04:26:52.657525+00', '2026-12-31 04:26:52.684802+00', 'e44f5eeb-2a10-4a6d-9b00-a1545a36d220', 'work/stopped', 'failed', 'queue', NULL, 'interrupted', '{"reads":{"work/stopped":0},"steps":0,"error":"Interrupted"}', '\xda5d86811e979c45c2bc82d825c8a504e72242c7cf4e5b0ba9a34febad3ab77b', NULL, NULL, '{"error_message":"the turn on stream ''work/stopped'' was interrupted"}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-cddd-7a07-adbe-9440efd0cb07', 0, '2026-12-31 04:26:52.767881+00', '2026-12-31 04:26:52.782937+00', '565e3387-240c-468d-a7e1-4121638f4e48', 'album', 'committed', 'queue', NULL, NULL, '{"reads":{"album":0},"steps":1}', '\x49b758916980281333975c35219345c97c5420379a01042ff18e5e1d6d90fd0a', NULL, NULL, '{"steps":[{"version":1,"messages":[[0,1]],"tokens":[1761],"files":1}],"estimate":2}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-ceba-7578-bf1e-01ed4043ba27', 0, '2026-12-31 04:26:52.988145+00', '2026-12-31 04:26:53.02383+00', '84194399-2a80-422e-8cce-242df898ca99', 'chat', 'saved', 'queue', 'agent', 'run', '{"reads":{"chat":0,"user/7":1,"sku/1":1,"sku/2":1},"steps":1,"incremental":true}', '\x48c8f206283b3e1a10d3f81a0bf7f77709ff3ff32ebff6ae1b57d720e3560a16', NULL, '{"\\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","\\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46","\\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802"}', '{"steps":[{"version":1,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"messages":[{"background":true},[0,1]],"tokens":[68,73,97]}],"estimate":2}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-ceba-7578-bf1e-01ed4043ba27', 1, '2026-12-31 04:26:52.988145+00', '2026-12-31 04:26:53.061606+00', '6f72a1f9-c3b3-4428-adc1-1f1dc0298f36', 'chat', 'committed', 'queue', 'agent', 'run', '{"reads":{"chat":0,"user/7":1,"sku/1":1,"sku/2":1},"stale_ok":[],"steps":2}', '\x782e7adec0e925c115003301b311c69d3218f80d162f88979c00907a92e25d68', NULL, NULL, '{"steps":[{"version":4,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"messages":[{"background":true},[0,2],{"shorten":[2,3],"to":74}],"tokens":[68,86,97,35,40]}],"estimate":2,"first":1,"result":{"sold":1}}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-cf18-7158-8956-126824f50bc3', 0, '2026-12-31 04:26:53.081069+00', '2026-12-31 04:26:53.111143+00', '95746643-adbb-40f9-bd3b-086df88ac8eb', 'chat', 'saved', 'queue', 'agent', 'turn:01a2ca59-cf18-7158-8956-126824f50bc3', '{"reads":{"chat":5,"user/7":1,"sku/1":1,"sku/2":1},"steps":1,"incremental":true}', '\xd8279819698889c136d9fb5c3658f89410935cd837164414893c6028a8c977de', NULL, '{"\\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","\\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46","\\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802"}', '{"steps":[{"version":6,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"dropped":[[0,4]],"messages":[{"background":true},[4,5]],"tokens":[68,86,97]}],"estimate":2,"unstored":[[6,"add","history","01a2ca59-cf1f-73ce-9cb7-f08158b605c0",null,"{\"role\":\"user\",\"content\":\"Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? Which pair? \"}"]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-cf18-7158-8956-126824f50bc3', 1, '2026-12-31 04:26:53.081069+00', '2026-12-31 04:26:53.135885+00', '644daaa7-1fe1-4f5d-b8dc-426bda7bb917', 'chat', 'committed', 'queue', 'agent', NULL, '{"reads":{"chat":5,"user/7":1,"sku/1":1,"sku/2":1},"stale_ok":["chat"],"steps":2}', '\x749439bc7739631eeedada881f82b732b472956248baa27f42c63923a0c83e75', NULL, NULL, '{"steps":[{"version":9,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"dropped":[[0,4]],"messages":[{"background":true},[4,6],{"shorten":[6,7],"to":74}],"tokens":[68,90,97,35,40]}],"estimate":2,"first":1,"unstored":[[7,"add","history","01a2ca59-cf35-75de-9e76-34f76d80cb83",null,"{\"role\":\"assistant\",\"content\":null,\"tool_calls\":[{\"id\":\"1\",\"type\":\"function\",\"function\":{\"name\":\"find\",\"arguments\":\"{ \\\"a\\\":1}\"}}]}"],[8,"add","history","01a2ca59-cf4c-7fc8-b062-26d6dad62ddf",null,"{\"role\":\"tool\",\"content\":\"Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. Trail shoes. \",\"tool_call_id\":\"1\"}"],[9,"add","facts","01a2ca59-cf4c-7ff5-896e-0be668520715",null,"\"Likes trails.\""]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-cf5d-7e29-9308-ec9807188653', 0, '2026-12-31 04:26:53.150973+00', '2026-12-31 04:26:53.180108+00', '52d1b077-500f-4dca-a3bb-4f9915554a42', 'chat', 'conflict', 'optimistic', 'agent', NULL, '{"reads":{"chat":10,"user/7":1,"sku/1":1,"sku/2":1},"steps":1,"error":"Conflict","conflict":{"stream":"chat","expected":10,"actual":11,"actor":"rival","turn_id":null}}', '\x44a941869a185914946665567e576c8b3d7ce58b08770fe2afdc509159ad3d4f', NULL, '{"\\x126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","\\x1ba13be6c8371877ab654e003420091d1b6a60e398ad29d1e945ad70a49d3278","\\x2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46","\\x48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802"}', '{"steps":[{"version":11,"instructions":"48adec3c87794b2d2c7b26ca809a1f43e15e16a3c0284c01b0b7b184e0787802","sources":[["profile","2eb2835358affa8594d1d9f04b4ae49cd4fd0c4c183039ea88e58b681c752d46"],["search","126eb89fb174a8f9d57ff921b1f6c22687e98beeca97864fb359eb1f14388ff9","OSError"]],"sections":["facts"],"dropped":[[0,4]],"messages":[[4,6],{"shorten":[6,7],"to":74},"1ba13be6c8371877ab654e003420091d1b6a60e398ad29d1e945ad70a49d3278"],"tokens":[68,97,35,40,35,34,90,9]}],"estimate":2,"unstored":[[11,"add","history",null,null,"{\"role\":\"user\",\"content\":\"Lost.\"}"]],"error_message":"conflict on stream ''chat'': expected version 10, found 11 (written by ''rival'')"}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-cf86-7df0-ab5f-db02b94c1cc9', 0, '2026-12-31 04:26:53.1988+00', '2026-12-31 04:26:53.211674+00', 'd52d7e23-dc63-42cb-affc-b6b4a445e6c3', 'sku/1', 'refused', 'lock', NULL, NULL, '{"reads":{"sku/1":1},"steps":0,"error":"BoundExceeded"}', '\xc7ce9f8a03e5c2fc24e29eaa46f333206080a98085ae7042062f7fae400fd281', NULL, NULL, '{"bound":{"stream":"sku/1","name":"stock","count":300,"by":-400,"minimum":0,"maximum":null},"error_message":"counter ''stock'' of stream ''sku/1'' is 300; -400 would leave it below the minimum 0"}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-cfdc-7fe6-94cc-d2c720bb4350', 0, '2026-12-31 04:26:53.277005+00', '2026-12-31 04:26:53.287961+00', NULL, 'gone', 'committed', 'queue', NULL, NULL, '{"reads":{"gone":0},"steps":1}', '\xe2c453249d372b30217aa28346403e7f89286e131d80f738d92c0cae7ea4278d', '\x04b93e9e0162381faec863d6dacaf92231797f4814b0baa2d5e9da9b10559203', NULL, NULL);
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-d35d-7a1d-879e-64df34a7f511', 0, '2026-12-31 04:26:54.177974+00', '2026-12-31 04:26:54.205572+00', '8d6c55e8-3784-4e1a-8fe2-30711eab8aaf', 'requests', 'committed', 'queue', NULL, 'request-0', '{"reads":{"requests":0},"steps":1,"usage":[{"step":0,"model":"small","input_tokens":70,"output_tokens":4,"finish_reason":"stop","cache_read_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0}],"calls":[{"name":"model","reused":false,"ms":0,"number":0}]}', '\x3d2148d0dd149aca340d66301cdc1b0b9c3557d2b22f651b96c7ade32a4482ae', NULL, '{"\\x817818b808f58b735d0c41e69a5f2118cefb0f3f87376d0b1997bea189749286","\\xaa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","\\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0"}', '{"steps":[{"version":1,"instructions":"fecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0","sources":[["weather","aa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6"]],"request":{"model":["small"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","temperature":[0.5]},"request_tokens":145,"messages":[{"kept":"817818b808f58b735d0c41e69a5f2118cefb0f3f87376d0b1997bea189749286"},[0,1]]}],"estimate":2,"notes":[{"kept":"817818b808f58b735d0c41e69a5f2118cefb0f3f87376d0b1997bea189749286","before":"1@ec72420d"}]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-d385-798d-b3d7-0ee87adcd160', 0, '2026-12-31 04:26:54.214479+00', '2026-12-31 04:26:54.237359+00', '57b5694d-4055-4bd8-91d4-4ca6762dcbe5', 'requests', 'committed', 'queue', NULL, 'request-1', '{"reads":{"requests":2},"steps":1,"usage":[{"step":0,"model":"small","input_tokens":70,"output_tokens":4,"finish_reason":"stop","cache_read_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0}],"calls":[{"name":"model","reused":false,"ms":0,"number":0}]}', '\x0aac05d705f5b2af89dc0d01e8a041482a8e0c21c1afe3adcd05b53e8f4920a1', NULL, '{"\\xaa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","\\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0"}', '{"steps":[{"version":3,"instructions":"fecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0","sources":[["weather","aa5a7d6d14969d3d446733dc3f0bb04bec8bf39929b699868b521e5526871df6"]],"request":{"model":["small"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","temperature":[0.5]},"request_tokens":145,"messages":[{"kept":"817818b808f58b735d0c41e69a5f2118cefb0f3f87376d0b1997bea189749286"},[0,3]]}],"estimate":2}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-d3a6-7cb2-bda1-8acce3157bc9', 0, '2026-12-31 04:26:54.247434+00', '2026-12-31 04:26:54.278169+00', '1122b31b-de6d-4fa8-b31e-7393cd06b542', 'requests', 'committed', 'queue', NULL, 'request-2', '{"reads":{"requests":4},"steps":1,"usage":[{"step":0,"model":"small","input_tokens":70,"output_tokens":4,"finish_reason":"stop","cache_read_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0}],"calls":[{"name":"model","reused":false,"ms":0,"number":0}]}', '\x7ddf286a4ee1e1ea7550355beb320694cbf3372c715c0cb5594c9b6218097166', NULL, '{"\\xcdcd049da0733f89f53cccb12ce5cba8eb0444ad2f1c8efc7712254b9b8c576a","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","\\xf16c181e02652090f1a9bda93605b92cbe700fd108df1b1f9b915fa91aac49bd","\\xfecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0"}', '{"steps":[{"version":5,"instructions":"fecef222d7732bb717f79edfbfe005707890d72608deefc4dd8171a5980dd5d0","sources":[["weather","cdcd049da0733f89f53cccb12ce5cba8eb0444ad2f1c8efc7712254b9b8c576a"]],"request":{"model":["small"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979","temperature":[0.5]},"request_tokens":145,"messages":[{"kept":"817818b808f58b735d0c41e69a5f2118cefb0f3f87376d0b1997bea189749286"},[0,4],{"kept":"f16c181e02652090f1a9bda93605b92cbe700fd108df1b1f9b915fa91aac49bd"},[4,5]]}],"estimate":2,"notes":[{"kept":"f16c181e02652090f1a9bda93605b92cbe700fd108df1b1f9b915fa91aac49bd","before":"5@ec72420d"}]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-d3ca-71f9-acb3-eaf05230cf65', 0, '2026-12-31 04:26:54.287533+00', '2026-12-31 04:26:54.302609+00', '8287109a-0473-48c9-b715-6c37ff0eb18d', 'recorded', 'committed', 'queue', 'framework', NULL, '{"reads":{"recorded":0},"steps":1,"usage":[{"step":0,"model":"large","input_tokens":9,"output_tokens":0,"finish_reason":null,"cache_read_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0}]}', '\x85cf5e703fe7e92d57d1f95dc09dae91c95a9a99485fd7d4a13d1af7b98b6d74', NULL, '{"\\x3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b","\\x5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"}', '{"touched":"94f9937fd10353a3","steps":[{"version":0,"recorded":true,"messages":[{"text":"3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b"}],"request":{"model":["large"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"},"request_tokens":138}],"estimate":2,"replies":[[0,["5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73"]]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-d3e8-742e-9147-2cb19f4a8924', 0, '2026-12-31 04:26:54.316914+00', '2026-12-31 04:26:54.326092+00', '886d8c2c-1d64-44ed-add9-bff52678616b', 'recorded', 'committed', 'queue', 'framework', NULL, '{"reads":{"recorded":0},"steps":1,"usage":[{"step":0,"model":"large","input_tokens":9,"output_tokens":0,"finish_reason":null,"cache_read_tokens":0,"cache_write_tokens":0,"reasoning_tokens":0}]}', '\xa79c6f74f548aa66b2672658be7b8a2812870a9553f47f16b3acbbac8d6118f4', NULL, '{"\\x33a69f5c50f0673ee9b11320834f620b10337a5f6a41473c022f8926f698f730","\\x5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73","\\xe0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"}', '{"touched":"94f9937fd10353a3","steps":[{"version":0,"recorded":true,"messages":[{"text":"3daa5217d8a1d8ad1f6a5fd005d721b0ef87b13d04e8ced75bb2520f47ec720b"},{"text":"33a69f5c50f0673ee9b11320834f620b10337a5f6a41473c022f8926f698f730"}],"request":{"model":["large"],"tools":"e0de58527795b0711f22897314fd5e1612fa76bba808cd503fea2f6e30763979"},"request_tokens":138}],"estimate":2,"replies":[[0,["5ae2c3fa8f84bbcd0ae0a0becc64015d907228e4a7abb70ad8460f54c1dc4f73"]]]}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-d401-7985-80cd-4f981fdffe91', 0, '2026-12-31 04:26:54.339191+00', '2026-12-31 04:26:54.451715+00', 'f6ae0cbc-8508-4a71-b7ec-2fd9aac059dd', 'unfinished', 'failed', 'queue', NULL, 'unfinished', '{"reads":{"unfinished":0},"steps":0,"calls":[{"name":"charge","reused":false,"ms":0,"number":0},{"name":"email","reused":false,"ms":80,"error":"ZeroDivisionError"}],"error":"ZeroDivisionError"}', '\xd57d8581fb2ef3de9928e92d438a2313e21163e26e60ce8f732b4743f0ae3c9a', NULL, NULL, '{"raised":[{"inputs":["ann@example.com"],"key":"572569cf6ec6dff0ca277cc946ddb7a2","message":"division by zero"}],"error_message":"division by zero"}');
INSERT INTO eventstore.turns (tenant, id, part, opened_at, recorded_at, salt, stream, outcome, mode, actor, key, facts, seal, digest, texts, body) VALUES ('default', '01a2ca59-d474-7a4c-bb29-6fdfff7f0c66', 0, '2026-12-31 04:26:54.453923+00', '2026-12-31 04:26:54.469491+00', NULL, 'erased-calls', 'failed', 'queue', NULL, 'erased-calls', '{"reads":{"erased-calls":0},"steps":0,"calls":[{"name":"charge","reused":false,"ms":0,"number":0},{"name":"email","reused":false,"ms":7,"error":"ZeroDivisionError"}],"error":"ZeroDivisionError"}', '\x23ecd2d491180ee0c4b6e85888e131398090be7ff1a34dda5323ffea97b2aebb', '\xa6e41dcec3888aaedbc22d6bc139c8e41606261d612a7a4766fcc14597d5fb14', NULL, NULL);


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


