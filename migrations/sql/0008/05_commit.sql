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
CREATE OR REPLACE FUNCTION eventstore.record_erasure(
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

COMMENT ON FUNCTION eventstore.record_erasure IS NULL;
