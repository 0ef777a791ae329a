-- A window is a stream without the middle of its history. No index finds a stream's other
-- sections or counts its history, so clients keep that in an outline.

-- What a window needs to know of the events up to a version. Like a snapshot, it holds no
-- content, and may be deleted at any time.
CREATE TABLE eventstore.outlines (
    tenant         text COLLATE "C" NOT NULL,
    stream         text COLLATE "C" NOT NULL,
    version        bigint NOT NULL,
    head           bytea NOT NULL,
    history_length bigint NOT NULL,         -- How many live fragments the history has.
    history_start  bigint NOT NULL,         -- The origin of the first; 0 if there is none.
    others         int8multirange NOT NULL, -- The live events outside the history.
    summaries      bigint[] NOT NULL,       -- Origins where a provider's compaction may be.
    PRIMARY KEY (tenant, stream)
);

CREATE FUNCTION eventstore.prefix_lock(p_tenant text, p_path text)
RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT hashtextextended(
        p_path, hashtextextended(p_tenant, 'eventstore.streams'::regclass::oid::bigint)
    )
$$;

COMMENT ON FUNCTION eventstore.prefix_lock IS
    'The key of a prefix''s advisory lock. The empty path is the tenant''s root.';

-- Whether a history is there, and no erasure of its tenant can miss a row that describes it.
CREATE FUNCTION eventstore.hold_history(
    p_tenant text, p_stream text, p_version bigint, p_head bytea
)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF NOT pg_try_advisory_xact_lock_shared(eventstore.prefix_lock(p_tenant, '')) THEN
        RETURN false;
    END IF;
    PERFORM FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND version = p_version AND hash = p_head;
    RETURN FOUND;
END
$$;

-- Stores a snapshot, unless that history is gone.
CREATE OR REPLACE FUNCTION eventstore.store_snapshot_v1(
    p_tenant text, p_stream text, p_version bigint, p_head bytea, p_size bigint,
    p_live int8multirange
)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = '100ms'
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

-- Stores an outline, unless that history is gone.
CREATE FUNCTION eventstore.store_outline_v1(
    p_tenant text, p_stream text, p_version bigint, p_head bytea, p_length bigint, p_start bigint,
    p_others int8multirange, p_summaries bigint[]
)
RETURNS void LANGUAGE plpgsql
SET lock_timeout = '100ms'
SET enable_seqscan = off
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

-- The stored outline, brought up to p_upto from the events after it. Its `others` and `summaries`
-- may now list what is dead, and its `history_start` be too low. Its `version` is that of the
-- stored one, or 0 if the history had to be counted afresh.
CREATE FUNCTION eventstore.outline_at(p_tenant text, p_stream text, p_upto bigint)
RETURNS eventstore.outlines LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_outline eventstore.outlines;
    v_from    bigint;
    v_since   record;
BEGIN
    SELECT * INTO v_outline FROM eventstore.outlines AS o
    WHERE tenant = p_tenant AND stream = p_stream AND version <= p_upto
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

    IF (v_since.removed OR v_since.cut) IS NOT TRUE THEN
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
        WHEN kind = 'add' THEN (body IS NOT NULL)::integer
        WHEN origin <= v_from THEN -(v_outline.version > 0)::integer
        ELSE -(
            SELECT (body IS NOT NULL)::integer FROM eventstore.events AS added
            WHERE added.tenant = p_tenant AND added.stream = p_stream AND added.version = e.origin
        )
    END), 0)
    INTO v_outline.history_length
    FROM eventstore.events AS e
    WHERE tenant = p_tenant AND stream = p_stream AND version > v_from AND version <= p_upto
      AND kind IN ('add', 'remove') AND section = 'history';
    RETURN v_outline;
END
$$;
