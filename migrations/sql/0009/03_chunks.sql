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
CREATE OR REPLACE FUNCTION eventstore.destroy_run_output(p_tenant text, p_key text)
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
CREATE OR REPLACE FUNCTION eventstore.exposed_outputs(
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
CREATE OR REPLACE FUNCTION eventstore.delete_tenants_runs(p_tenant text)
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
