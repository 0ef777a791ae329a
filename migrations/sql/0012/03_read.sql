-- Reads many streams at one instant: the function is STABLE, so all its statements share a
-- snapshot. For each stream it returns the events that the client lacks, and then its last row.
--
-- p_streams, p_versions, p_heads, p_upto and p_listed run in step:
--
--   p_versions, p_heads  What the client has folded. A version without a head goes on with a read.
--   p_upto, p_at         Read the stream as it was at this version, or all at this time.
--   p_listed             The `listed` of the piece that this read goes on from.
--   p_window_*           Of the history, send only the first two fragments, and so many of the
--                        last. That holds for the first stream, or with p_window_all for each.
--   p_values             Whether to send values and counters.
--
-- Once about 4 MB are sent, the other streams get only their last row. That pins their versions,
-- and the client asks for the rest at those.
CREATE OR REPLACE FUNCTION eventstore.read_v2(
    p_tenant text, p_streams text[], p_versions bigint[], p_heads bytea[], p_prefixes text[],
    p_window_bytes bigint, p_window_fragments bigint, p_window_all boolean DEFAULT false,
    p_upto bigint[] DEFAULT NULL, p_listed bigint[] DEFAULT NULL, p_at timestamptz DEFAULT NULL,
    p_values boolean DEFAULT true
)
RETURNS SETOF eventstore.read_row_v2 LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off
SET enable_sort = off
SET jit = off
AS $$
DECLARE
    c_row_bytes constant integer := 400;    -- What a row costs the client, beside its body.
    v_room      bigint := 4000000;
    v_named     integer := cardinality(p_streams);
    v_prefix    text;
    v_stream    text;
    v_horizon   bigint;
    v_last      eventstore.read_row_v2;
    v_row       eventstore.read_row_v2;
    v_bundle    eventstore.read_row_v2;
    v_snapshot  eventstore.snapshots;
    v_outline   eventstore.outlines;
    v_windowed  boolean;
    v_unsent    int8multirange;
    v_chunk     int8multirange;
    v_span      int8range;
    v_misses    integer;
    v_after     bigint;
    v_event     record;
BEGIN
    FOREACH v_prefix IN ARRAY coalesce(p_prefixes, '{}') LOOP
        p_streams := p_streams || ARRAY(
            SELECT name FROM eventstore.streams
            WHERE tenant = p_tenant AND version > 0
              AND name >= v_prefix AND name < eventstore.prefix_end(v_prefix)
            EXCEPT
            SELECT unnest(p_streams)
        );
    END LOOP;

    FOR i IN 1 .. cardinality(p_streams) LOOP
        v_stream := p_streams[i];
        v_last := eventstore.stream_row(p_tenant, v_stream, CASE
            WHEN p_at IS NULL THEN p_upto[i] ELSE eventstore.version_at(p_tenant, v_stream, p_at)
        END);
        IF v_last.stream_version = 0 OR v_last.head = p_heads[i] THEN
            v_last.base := v_last.stream_version;
            v_last.reached := v_last.stream_version;
        END IF;
        -- The client does not say what it has of a large prefix; it compares the heads itself.
        IF v_last.reached IS NOT NULL OR v_room <= 0
            OR i > v_named AND cardinality(p_streams) - v_named > 1000
        THEN
            RETURN NEXT v_last;
            CONTINUE;
        END IF;

        -- A restore or a failover may have removed the history that the client has cached, and a
        -- prune the events that ended some of it.
        v_horizon := coalesce(v_last.version, 0);
        v_last.base := coalesce(p_versions[i], 0);
        IF p_heads[i] IS NOT NULL THEN
            PERFORM FROM eventstore.events
            WHERE tenant = p_tenant AND stream = v_stream AND version = v_last.base
              AND hash = p_heads[i] AND v_last.base BETWEEN v_horizon AND v_last.stream_version;
            IF NOT FOUND THEN
                v_last.base := 0;
            END IF;
        END IF;
        v_unsent := int8multirange(int8range(v_last.base + 1, v_last.stream_version + 1));

        v_windowed := p_window_bytes IS NOT NULL AND (i = 1 OR p_window_all)
            AND (v_last.base = 0 OR v_last.stream_version - v_last.base > 200);
        IF v_windowed THEN
            v_outline := eventstore.outline_at(p_tenant, v_stream, v_last.stream_version);
            v_last.base := 0;
            v_last.listed := v_outline.version;
            v_last.history_length := v_outline.history_length;
            v_last.summaries := v_outline.summaries;
            v_unsent := v_outline.others;
        ELSIF v_last.stream_version - v_last.base > 100 THEN
            SELECT * INTO v_snapshot FROM eventstore.snapshots AS s
            WHERE tenant = p_tenant AND stream = v_stream
              AND version BETWEEN v_horizon AND v_last.stream_version
              AND coalesce(version = p_listed[i], size < version - v_last.base)
              AND head = (
                  SELECT hash FROM eventstore.events AS e
                  WHERE e.tenant = p_tenant AND e.stream = s.stream AND e.version = s.version
              );
            IF FOUND THEN
                v_last.base := CASE WHEN p_listed[i] IS NULL THEN 0 ELSE v_last.base END;
                v_last.listed := v_snapshot.version;
                v_unsent := (v_snapshot.live + int8multirange(
                    int8range(v_snapshot.version + 1, v_last.stream_version + 1)
                )) * int8multirange(int8range(v_last.base + 1, NULL));
            END IF;
        END IF;

        -- Plain messages travel in bundles, until two stretches in a row hold anything else.
        v_misses := CASE
            WHEN v_windowed OR upper(v_unsent) - lower(v_unsent) <= 30 THEN 2 ELSE 0
        END;
        WHILE NOT isempty(v_unsent) AND (v_room > 0 OR v_windowed) LOOP
            v_chunk := v_unsent;
            IF v_misses < 2 THEN
                v_bundle.version := lower(v_unsent);
                v_chunk := v_unsent
                    * int8multirange(int8range(v_bundle.version, v_bundle.version + 200));
                v_bundle.bundle := CASE WHEN range_merge(v_chunk) <@ v_chunk THEN
                    eventstore.bundle(p_tenant, v_stream, lower(v_chunk), upper(v_chunk) - 1)
                END;
                IF v_bundle.bundle IS NOT NULL THEN
                    RETURN NEXT v_bundle;
                    v_room := v_room - octet_length(v_bundle.bundle) - 200 * c_row_bytes / 4;
                    v_unsent := v_unsent - v_chunk;
                    v_misses := 0;
                    CONTINUE;
                END IF;
                v_misses := v_misses + 1;
            END IF;

            <<spans>>
            FOREACH v_span IN ARRAY eventstore.ranges_to_scan(v_chunk) LOOP
                FOR v_event IN
                    SELECT version, kind, section, name, origin, body FROM eventstore.events
                    WHERE tenant = p_tenant AND stream = v_stream
                      AND version >= lower(v_span) AND version < upper(v_span)
                      AND version <@ v_chunk
                      AND (p_values OR kind NOT IN ('put', 'unset', 'adjust'))
                    ORDER BY version
                LOOP
                    v_row.version := v_event.version;
                    v_row.kind := v_event.kind;
                    v_row.section := v_event.section;
                    v_row.name := v_event.name;
                    v_row.origin := v_event.origin;
                    -- A large body is worth a lookup, and is left out if it is dead.
                    v_row.body := CASE
                        WHEN octet_length(v_event.body) < 8000 THEN textsend(v_event.body)
                        WHEN v_event.body IS NOT NULL AND eventstore.is_live(
                            p_tenant, v_stream, v_row, v_last.stream_version
                        ) THEN textsend(v_event.body)
                    END;
                    RETURN NEXT v_row;
                    v_room := v_room - coalesce(octet_length(v_row.body), 0) - c_row_bytes;
                    IF v_room <= 0 AND NOT v_windowed THEN
                        v_chunk := int8multirange(int8range(NULL, v_row.version + 1));
                        EXIT spans;
                    END IF;
                END LOOP;
            END LOOP;
            v_unsent := v_unsent - v_chunk;
        END LOOP;

        IF v_last.history_length > 0 THEN
            FOR v_row IN SELECT * FROM eventstore.live_fragments(
                p_tenant, v_stream, 'history', v_last.stream_version, false,
                v_outline.history_start - 1, v_last.stream_version + 1, false, 2, 0
            ) LOOP
                RETURN NEXT v_row;
                v_after := v_row.origin;
            END LOOP;
            IF v_last.history_length > 2 THEN
                RETURN QUERY SELECT * FROM eventstore.live_fragments(
                    p_tenant, v_stream, 'history', v_last.stream_version, false,
                    v_after, v_last.stream_version + 1, true, p_window_fragments, p_window_bytes
                );
            END IF;
            v_room := v_room - p_window_bytes
                - (least(p_window_fragments, v_last.history_length) + 2) * 2 * c_row_bytes;
        END IF;
        v_last.reached := coalesce(lower(v_unsent) - 1, v_last.stream_version);
        RETURN NEXT v_last;
    END LOOP;
END
$$;
