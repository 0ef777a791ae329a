-- Durable positions in the feed. Whoever locks one of these rows takes no lock of the log after
-- it, except in a transaction of the caller's.

CREATE TABLE eventstore.subscriptions (
    tenant     text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    prefix     text COLLATE "C" NOT NULL,   -- '' for all streams.
    position   bigint NOT NULL,             -- Every event up to here is done.
    batch_end  bigint,                      -- Where the batch ends that is out and not done.
    attempts   integer NOT NULL DEFAULT 0,  -- How often that batch has been handed out.
    holder     uuid,                        -- The fencing token of the last consumer.
    expires_at timestamptz,                 -- When its lease ends; NULL once it has left.
    PRIMARY KEY (tenant, name)
) WITH (fillfactor = 50);

-- Takes or keeps the lease if it can, and returns the subscription, which it creates if need be.
-- It never waits: a row that is locked is being acknowledged, reset or renewed.
CREATE FUNCTION eventstore.claim_subscription_v1(
    p_tenant text, p_name text, p_prefix text, p_holder uuid, p_ttl interval,
    OUT o_claimed boolean, OUT o_holder text, OUT o_prefix text, OUT o_position bigint,
    OUT o_batch_end bigint
)
LANGUAGE plpgsql AS $$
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

-- Renews these holders' leases. A locked row is left out: nobody can take it over meanwhile, and
-- to wait for it would hold up the others.
CREATE FUNCTION eventstore.renew_subscriptions_v1(
    p_tenant text, p_names text[], p_holders uuid[], p_ttl interval
)
RETURNS void LANGUAGE plpgsql AS $$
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

-- Gives up a lease. It waits for a renewal, but not for long: the row may be locked by the
-- holder's own open transaction, and then the lease is left to expire.
CREATE FUNCTION eventstore.release_subscription_v1(p_tenant text, p_name text, p_holder uuid)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = '500ms'
AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    UPDATE eventstore.subscriptions SET expires_at = NULL
    WHERE tenant = p_tenant AND name = p_name AND holder = p_holder;
END
$$;

-- One subscription, or all, each with its lag: how many events under its prefix are not yet done.
-- It counts commits that have no position too, so that it need not write.
CREATE FUNCTION eventstore.describe_subscriptions_v1(p_tenant text, p_name text)
RETURNS TABLE (
    o_name text, o_prefix text, o_position bigint, o_lag bigint, o_attempts integer,
    o_active boolean
)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off
SET jit = off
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
