CREATE FUNCTION eventstore.check_history(
    p_tenant text, p_claim eventstore.claim_v1, p_version bigint
)
RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM FROM eventstore.events
    WHERE tenant = p_tenant AND stream = p_claim.stream AND version = p_claim.version
      AND hash = p_claim.head;
    IF NOT FOUND AND p_claim.version > 0 THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_claim.stream, p_claim.version, p_version, 'its history was replaced'
        );
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.check_history IS
    'Refuses a claim whose head the stream, now at p_version, no longer builds on.';

CREATE FUNCTION eventstore.check_uses(
    p_tenant text, p_claim eventstore.claim_v1, p_version bigint, p_uses eventstore.use_v1[],
    p_own uuid[]
)
RETURNS void LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_event record;
BEGIN
    PERFORM eventstore.check_history(p_tenant, p_claim, p_version);
    p_uses := ARRAY(SELECT used FROM unnest(p_uses) AS used WHERE stream = p_claim.stream);
    SELECT * INTO v_event
    FROM (
        SELECT version, kind, section, origin, name IS NULL AS unnamed,
               coalesce(name, eventstore.assigned_id(p_claim.stream, version)) AS id,
               CASE WHEN section IS NOT NULL THEN 'fragment'
                    WHEN kind = 'adjust' THEN 'counter' ELSE 'value' END AS target
        FROM eventstore.events
        WHERE tenant = p_tenant AND stream = p_claim.stream AND version > p_claim.version
          AND (turn_id = ANY (p_own)) IS NOT TRUE
    ) AS e
    WHERE kind IN ('erase', 'redact')
       OR (target, id) IN (SELECT u.kind, u.name FROM unnest(p_uses) AS u WHERE u.name IS NOT NULL)
       OR target IN (SELECT u.kind FROM unnest(p_uses) AS u WHERE u.name IS NULL)
       OR section IN (SELECT u.name FROM unnest(p_uses) AS u WHERE u.kind = 'section')
       OR kind IN ('compact', 'clear') AND EXISTS (
           SELECT FROM unnest(p_uses) AS u
           WHERE u.section = e.section AND (e.kind = 'clear' OR u.origin <= e.origin)
       )
    ORDER BY version LIMIT 1;

    IF FOUND THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_claim.stream, p_claim.version, p_version,
            CASE WHEN v_event.kind = 'erase' THEN 'it was erased'
                 WHEN v_event.kind = 'redact' THEN 'a fragment was redacted'
                 WHEN v_event.section IS NULL
                     THEN v_event.target || ' ' || to_json(v_event.id) || ' was changed'
                 WHEN v_event.unnamed THEN 'section ' || to_json(v_event.section) || ' was changed'
                 ELSE 'fragment ' || to_json(v_event.id) || ' of section '
                     || to_json(v_event.section) || ' was changed'
            END || ' at version ' || v_event.version,
            v_event.version
        );
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.check_uses IS
    'Refuses a turn if an event since it read a stream has changed what it used there. p_version '
    'is the stream''s version now. Events of the turns p_own, its own saves, do not count.';

CREATE FUNCTION eventstore.check_claim(
    p_tenant text, p_claim eventstore.claim_v1, p_version bigint, p_uses eventstore.use_v1[],
    p_own uuid[]
)
RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF p_uses IS NULL THEN
        PERFORM eventstore.raise_conflict(
            p_tenant, p_claim.stream, p_claim.version, p_version,
            CASE WHEN p_claim.version = p_version THEN 'its history was replaced' END
        );
    END IF;
    PERFORM eventstore.check_uses(p_tenant, p_claim, p_version, p_uses, p_own);
END
$$;

COMMENT ON FUNCTION eventstore.check_claim IS
    'Judges a checked stream that has moved: by what was used of it, or without p_uses, as a whole.';

CREATE FUNCTION eventstore.check_reads_v1(
    p_tenant text, p_claims eventstore.claim_v1[], p_prefixes text[], p_uses eventstore.use_v1[],
    p_own uuid[]
)
RETURNS void LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
DECLARE
    v_claim eventstore.claim_v1;
    v_row   eventstore.streams;
BEGIN
    FOREACH v_claim IN ARRAY p_claims LOOP
        SELECT * INTO v_row FROM eventstore.streams
        WHERE tenant = p_tenant AND name = v_claim.stream;
        IF v_claim.checked AND v_claim.head IS DISTINCT FROM v_row.head THEN
            PERFORM eventstore.check_claim(
                p_tenant, v_claim, coalesce(v_row.version, 0), p_uses, p_own
            );
        END IF;
    END LOOP;
    IF p_prefixes IS NOT NULL THEN
        PERFORM eventstore.check_prefixes(p_tenant, p_prefixes, p_claims);
    END IF;
END
$$;

COMMENT ON FUNCTION eventstore.check_reads_v1 IS
    'Raises the conflict that a commit would meet now. It takes no lock.';
