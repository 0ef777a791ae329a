-- What is live at a version, found by index instead of by folding the stream.
--
-- A name's newest event is sought with `name BETWEEN x AND x ORDER BY name DESC, version DESC`.
-- With `name = x` the primary key would give that order too, and on poor statistics the planner
-- would walk the whole stream backwards.

-- A row of a read: an event, a bundle of them, or the end of a stream's rows.
CREATE TYPE eventstore.read_row_v2 AS (
    version        bigint,  -- These six are an event, as in the table `events`.
    kind           text,
    section        text,
    name           text,
    origin         bigint,
    body           bytea,
    bundle         bytea,   -- Plain additions to the history from `version` on, one on each line.
    stream         text,    -- Set on the last row of each stream, with the columns below.
    stream_version bigint,  -- The version that was read.
    head           bytea,   -- The hash at that version.
    base           bigint,  -- The version to fold the events onto: the client's, or 0.
    reached        bigint,  -- The version up to which events were sent; NULL if not begun.
    erased         bigint,  -- The newest erasure or redaction after `stream_version`.
    history_length bigint,  -- Set if only the history's first and last fragments were sent.
    listed         bigint,  -- The version of the snapshot or outline that listed the events.
    summaries      bigint[] -- With `history_length`, as in the table `outlines`.
);

-- A stream's last row, with its version and head as of p_upto, or of now.
CREATE FUNCTION eventstore.stream_row(p_tenant text, p_stream text, p_upto bigint)
RETURNS eventstore.read_row_v2 LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_row eventstore.read_row_v2;
BEGIN
    SELECT version, head INTO v_row.stream_version, v_row.head FROM eventstore.streams
    WHERE tenant = p_tenant AND name = p_stream;
    v_row.stream := p_stream;
    v_row.stream_version := coalesce(v_row.stream_version, 0);
    IF p_upto < v_row.stream_version THEN
        v_row.stream_version := p_upto;
        SELECT hash INTO v_row.head FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = p_upto;
        SELECT max(version) INTO v_row.erased FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version > p_upto
          AND kind IN ('erase', 'redact');
    END IF;
    RETURN v_row;
END
$$;

-- The last put or unset of a value up to a version; NULL if there is none.
CREATE FUNCTION eventstore.value_at(p_tenant text, p_stream text, p_name text, p_upto bigint)
RETURNS eventstore.events LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_event eventstore.events;
BEGIN
    SELECT * INTO v_event FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND name BETWEEN p_name AND p_name
      AND version <= p_upto AND kind IN ('put', 'unset')
    ORDER BY name DESC, version DESC LIMIT 1;
    RETURN v_event;
END
$$;

-- The event that holds a fragment's content at a version, with `origin` filled in; else NULL.
CREATE FUNCTION eventstore.fragment_at(p_tenant text, p_stream text, p_id text, p_upto bigint)
RETURNS eventstore.events LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_event    eventstore.events;
    v_assigned bigint;
BEGIN
    SELECT * INTO v_event FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream AND name BETWEEN p_id AND p_id
      AND version <= p_upto AND section IS NOT NULL
    ORDER BY name DESC, version DESC LIMIT 1;
    IF NOT FOUND THEN
        v_assigned := eventstore.assigned_version(p_stream, p_id);
        SELECT * INTO v_event FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version = v_assigned
          AND v_assigned <= p_upto AND name IS NULL;
    END IF;
    IF v_event.body IS NULL OR v_event.kind NOT IN ('add', 'replace', 'compact') THEN
        RETURN NULL;
    END IF;

    v_event.origin := coalesce(v_event.origin, v_event.version);
    PERFORM FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_stream
      AND version > v_event.version AND version <= p_upto
      AND kind IN ('compact', 'clear') AND section = v_event.section
      AND (kind = 'clear' OR origin >= v_event.origin)
    LIMIT 1;
    IF FOUND THEN
        RETURN NULL;
    END IF;
    RETURN v_event;
END
$$;

-- What compacting, clearing and erasing have left of a section: the additions after o_floor, and
-- before them the compactions o_summaries, in the section's order.
CREATE FUNCTION eventstore.section_cuts(
    p_tenant text, p_stream text, p_section text, p_upto bigint, p_originals boolean,
    OUT o_floor bigint, OUT o_summaries bigint[]
)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_cut record;
BEGIN
    o_floor := -1;
    o_summaries := '{}';
    FOR v_cut IN
        SELECT version, kind, origin FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_stream AND version <= p_upto
          AND kind IN ('compact', 'clear', 'erase')
          AND (kind = 'erase' OR section = p_section) AND NOT (kind = 'compact' AND p_originals)
        ORDER BY version DESC
    LOOP
        EXIT WHEN v_cut.version <= o_floor;  -- A cut covers nothing later than itself.
        IF v_cut.kind <> 'compact' THEN
            o_floor := v_cut.version;
        ELSIF v_cut.origin > o_floor THEN
            o_floor := v_cut.origin;
            o_summaries := o_summaries || v_cut.version;
        END IF;
    END LOOP;
END
$$;

-- The fragments that the events p_added made, in that order, as replacements and removals up to
-- p_upto have left them. Each row is the event that holds the content, with `origin` filled in.
CREATE FUNCTION eventstore.edited_fragments(
    p_tenant text, p_stream text, p_added bigint[], p_upto bigint
)
RETURNS SETOF eventstore.read_row_v2 LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_suffix text := substr(eventstore.assigned_id(p_stream, 0), 2);
    v_row    eventstore.read_row_v2;
BEGIN
    FOR v_row.version, v_row.kind, v_row.section, v_row.name, v_row.origin, v_row.body IN
        SELECT coalesce(edit.version, added.version), coalesce(edit.kind, added.kind),
               added.section, coalesce(edit.name, added.name), added.origin,
               textsend(coalesce(edit.body, added.body))
        FROM unnest(p_added) WITH ORDINALITY AS wanted (version, place)
        CROSS JOIN LATERAL (
            SELECT version, kind, section, name, body, coalesce(origin, version) AS origin,
                   coalesce(name, version::text || v_suffix) AS id
            FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND version = wanted.version
            LIMIT 1
        ) AS added
        LEFT JOIN LATERAL (
            SELECT version, kind, name, body FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND name BETWEEN added.id AND added.id
              AND version > added.version AND version <= p_upto
              AND kind IN ('replace', 'remove') AND origin = added.origin
              AND section = added.section
            ORDER BY name DESC, version DESC LIMIT 1
        ) AS edit ON true
        WHERE added.kind IN ('add', 'compact') AND added.version <= p_upto
          AND added.body IS NOT NULL AND edit.kind IS DISTINCT FROM 'remove'
        ORDER BY wanted.place
    LOOP
        RETURN NEXT v_row;
    END LOOP;
END
$$;

-- The events from p_first to p_last as a bundle, if all are small, plain additions to the history;
-- else NULL. A row costs more than the message in it.
CREATE FUNCTION eventstore.bundle(p_tenant text, p_stream text, p_first bigint, p_last bigint)
RETURNS bytea LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT textsend(string_agg(body, E'\n'))
        FROM (
            SELECT body FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND version BETWEEN p_first AND p_last
              AND kind = 'add' AND section = 'history' AND name IS NULL
              AND octet_length(body) < 20000
            ORDER BY version
        ) AS plain
        HAVING count(*) = p_last - p_first + 1
    );
END
$$;

-- A section's live fragments with an origin between p_after and p_before, from the first or from
-- the last, until there are p_count of them and they have p_bytes. With p_originals, they
-- are what the section would hold had it never been compacted. The last may come in bundles, and
-- then have more than p_bytes.
CREATE FUNCTION eventstore.live_fragments(
    p_tenant text, p_stream text, p_section text, p_upto bigint, p_originals boolean,
    p_after bigint, p_before bigint, p_backwards boolean, p_count bigint, p_bytes bigint
)
RETURNS SETOF eventstore.read_row_v2 LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_cuts   record := eventstore.section_cuts(p_tenant, p_stream, p_section, p_upto, p_originals);
    v_low    bigint := greatest(p_after, v_cuts.o_floor);
    v_high   bigint := least(p_before, p_upto + 1);
    v_at_end boolean;
    v_size   bigint;
    v_batch  bigint[];  -- The versions of the events that first added the next fragments.
    v_row    eventstore.read_row_v2;
    v_body   text;
    v_bundle eventstore.read_row_v2;
BEGIN
    -- An edit follows what it edits, so the additions after the newest edit need no lookup.
    v_at_end := p_backwards AND v_high > p_upto;
    v_size := greatest(p_count, least(p_bytes, 10));
    WHILE v_at_end AND p_section = 'history' AND v_size > 0 LOOP
        v_size := least(v_size, 200, v_high - greatest(v_low, 0) - 1);
        v_bundle.version := v_high - v_size;
        v_bundle.bundle := eventstore.bundle(p_tenant, p_stream, v_bundle.version, v_high - 1);
        EXIT WHEN v_bundle.bundle IS NULL;
        RETURN NEXT v_bundle;
        v_high := v_bundle.version;
        p_count := p_count - v_size;
        p_bytes := p_bytes - octet_length(v_bundle.bundle);
        v_size := greatest(p_count, ceil(1.0 * p_bytes * v_size / octet_length(v_bundle.bundle)));
    END LOOP;
    v_size := NULL;

    IF v_at_end AND (p_count > 0 OR p_bytes > 0) THEN
        FOR v_row.version, v_row.kind, v_row.section, v_row.name, v_row.origin, v_body IN
            SELECT version, kind, section, name, version, body FROM eventstore.events
            WHERE tenant = p_tenant AND stream = p_stream AND version > v_low AND version < v_high
              AND kind IN ('add', 'replace', 'remove') AND section = p_section
            ORDER BY version DESC LIMIT CASE WHEN p_bytes > 0 THEN 1000 ELSE p_count END
        LOOP
            EXIT WHEN v_row.kind <> 'add' OR v_body IS NULL;
            v_row.body := textsend(v_body);
            RETURN NEXT v_row;
            v_high := v_row.version;
            p_count := p_count - 1;
            p_bytes := p_bytes - octet_length(v_body);
            EXIT WHEN p_count <= 0 AND p_bytes <= 0;
        END LOOP;
    END IF;

    WHILE p_count > 0 OR p_bytes > 0 LOOP
        -- As many as are missing if they are like the last, and more after each shortfall.
        v_size := least(1000, greatest(
            1, p_count, p_bytes / octet_length(v_row.body) + 1, 2 * v_size
        ));
        IF p_backwards THEN
            v_batch := ARRAY(
                SELECT version FROM eventstore.events
                WHERE tenant = p_tenant AND stream = p_stream
                  AND version > v_low AND version < v_high AND kind = 'add' AND section = p_section
                ORDER BY version DESC LIMIT v_size
            );
            v_high := coalesce(v_batch[v_size], v_low);
            IF v_batch = '{}' THEN
                v_batch := ARRAY(SELECT unnest(v_cuts.o_summaries) ORDER BY 1);  -- Reversed.
                v_cuts.o_summaries := '{}';
            END IF;
        ELSIF v_cuts.o_summaries <> '{}' THEN
            v_batch := v_cuts.o_summaries;
            v_cuts.o_summaries := '{}';
        ELSE
            v_batch := ARRAY(
                SELECT version FROM eventstore.events
                WHERE tenant = p_tenant AND stream = p_stream
                  AND version > v_low AND version < v_high AND kind = 'add' AND section = p_section
                ORDER BY version LIMIT v_size
            );
            v_low := coalesce(v_batch[v_size], v_high);
        END IF;
        EXIT WHEN v_batch = '{}';

        FOR v_row IN
            SELECT * FROM eventstore.edited_fragments(p_tenant, p_stream, v_batch, p_upto)
            WHERE origin > p_after AND origin < p_before
        LOOP
            RETURN NEXT v_row;
            p_count := p_count - 1;
            p_bytes := p_bytes - octet_length(v_row.body);
            EXIT WHEN p_count <= 0 AND p_bytes <= 0;
        END LOOP;
    END LOOP;
END
$$;
