-- The feed is numbered after commit, by its followers, so writers pay nothing for it and a slow
-- commit simply gets a later position.
--
-- This revision's locks extend the global order:
--
--   prefixes, streams, the feed, turns by id, texts by stream and digest,
--   commits by recorded_at and id, leases

-- The last position handed out, and the row that numbering locks. It outlives the erasure of its
-- tenant: a position that was used twice would make a follower skip events.
CREATE TABLE eventstore.feeds (
    tenant   text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL
) WITH (fillfactor = 50);

-- Returns the last position.
CREATE FUNCTION eventstore.lock_feed(p_tenant text)
RETURNS bigint LANGUAGE plpgsql AS $$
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

-- Numbers up to p_limit commits. Returns the last position, and whether more may be waiting.
--
-- Whoever sees a commit sees all earlier ones of its streams, and recorded_at rises along each
-- stream. So any leading run in that order keeps every stream's order.
CREATE FUNCTION eventstore.number_feed_v1(
    p_tenant text, p_limit integer, p_timeout_ms integer, OUT o_end bigint, OUT o_more boolean
)
LANGUAGE plpgsql
SET lock_timeout = 0
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off  -- Only a plain scan marks the entries of numbered commits as dead.
SET jit = off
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
