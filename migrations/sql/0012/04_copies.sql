-- Copies a stream, up to a version or a time, as one commit. Returns the copy's version.
--
-- The source is read in one statement, so it needs no lock. An event that was destroyed is copied
-- as one that never had content: the copy may end before the erasure that accounts for it. The
-- copy of a pruned stream has the same cuts.
CREATE OR REPLACE FUNCTION eventstore.fork_v1(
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
CREATE OR REPLACE FUNCTION eventstore.settle_imports_v2(p_tenant text, p_streams text[], p_timeout_ms integer)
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
