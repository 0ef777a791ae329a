CREATE TYPE eventstore.open_row_v2 AS (
    status       text,
    ticket       bigint,
    place        bigint,
    sleep        interval,
    earlier_turn text,
    opened_at    timestamptz,
    generation   uuid,
    saves        bigint,
    has_calls    boolean,
    own_version  bigint,
    own_head     bytea,
    version        bigint,
    kind           text,
    section        text,
    name           text,
    origin         bigint,
    body           bytea,
    bundle         bytea,
    stream         text,
    stream_version bigint,
    head           bytea,
    base           bigint,
    reached        bigint,
    erased         bigint,
    history_length bigint,
    listed         bigint,
    summaries      bigint[]
);

COMMENT ON TYPE eventstore.open_row_v2 IS
    'The first row has a status: wait, with a ticket, a place and a time to sleep; committed, if '
    'the key is used up; or opened, with the number of earlier attempts'' saves. The other rows are '
    'read_v2''s, in the columns from version on.';

CREATE FUNCTION eventstore.open_v2(
    p_tenant text, p_turn uuid, p_key text, p_commit uuid, p_work text, p_own text,
    p_lease eventstore.lease_v1, p_timeout_ms integer,
    p_streams text[], p_versions bigint[], p_heads bytea[], p_prefixes text[],
    p_window_bytes bigint, p_window_fragments bigint
)
RETURNS SETOF eventstore.open_row_v2 LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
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

COMMENT ON FUNCTION eventstore.open_v2 IS
    'Opens a turn: takes a lease if one is asked for, looks up the key and the calls of p_work, '
    'and reads. It returns the generation of the lease on p_own, the turn''s stream, and '
    'that stream''s version if it is not among those to read. Without p_timeout_ms it creates '
    'no row for a lease, since it follows lock_v1 in a transaction that stays open.';
