ALTER TABLE eventstore.subscriptions
    ADD COLUMN delivery_id uuid,
    ADD COLUMN skip_id     uuid;

COMMENT ON COLUMN eventstore.subscriptions.delivery_id IS
    'The last request to count an attempt, which may be resent.';
COMMENT ON COLUMN eventstore.subscriptions.skip_id IS 'The last request that skipped a batch.';

CREATE FUNCTION eventstore.poll_subscriptions_v1(p_tenant text, p_names text[])
RETURNS TABLE (o_name text, o_holder text, o_leased boolean) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT name, holder::text, (expires_at > statement_timestamp()) IS TRUE
    FROM eventstore.subscriptions WHERE tenant = p_tenant AND name = ANY (p_names);
END
$$;

COMMENT ON FUNCTION eventstore.poll_subscriptions_v1 IS
    'The last consumer of each of these subscriptions, and whether its lease still runs.';
