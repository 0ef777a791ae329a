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
CREATE OR REPLACE FUNCTION eventstore.delete_tenants_summaries(p_tenant text)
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
