-- Whatever stores content passes the gate first. With runs, the order of locks is:
--
--   1. prefixes (advisory), by name    4. runs, by key, each before its calls
--   2. streams, by name                5. texts, by digest, and the commit's key
--   3. turns' records, by id           6. leases, by name, each before its waiters

-- The version that the turn had read, if it knew the stream through that read alone. A redaction
-- of something newer spares the turn.
ALTER TABLE eventstore.turn_streams
    ADD COLUMN seen bigint;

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

DROP FUNCTION eventstore.link_turn;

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
CREATE OR REPLACE FUNCTION eventstore.lock_v1(
    p_tenant text, p_streams text[], p_prefixes text[], p_timeout_ms integer
)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM eventstore.lock_v2(p_tenant, p_streams, p_prefixes, true, p_timeout_ms);
END
$$;
