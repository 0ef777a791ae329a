-- A turn's last part tells how it ended. Its error's message is content, so that is in the body.
CREATE OR REPLACE VIEW eventstore.audit_turns AS
SELECT tenant, id, stream, actor, outcome, mode, key, opened_at, recorded_at,
       known -> 'reads' AS reads, (known -> 'steps')::integer AS steps,
       known ->> 'error' AS error, salt IS NULL AS erased, known -> 'conflict' AS conflict,
       CASE WHEN outcome NOT IN ('committed', 'saved')
            THEN eventstore.audit_json(body) ->> 'error_message' END AS error_message,
       coalesce(known -> 'calls', '[]') AS calls
FROM eventstore.visible_turns AS t, LATERAL (SELECT facts::jsonb AS known) AS parsed
WHERE NOT EXISTS (
    SELECT FROM eventstore.visible_turns AS later
    WHERE later.tenant = t.tenant AND later.id = t.id AND later.part > t.part
);

-- One row for each reply of a model. It outlives erasure. A turn's end lists all of its replies,
-- and an incremental save only those since the save before. Release 0.2 did not tell cached and
-- reasoning tokens apart, so its replies have 0 of each.
CREATE OR REPLACE VIEW eventstore.audit_usage AS
SELECT tenant, id AS turn_id, (reply ->> 'step')::integer AS step, stream, actor, outcome,
       recorded_at, reply ->> 'model' AS model,
       (reply ->> 'input_tokens')::bigint AS input_tokens,
       (reply ->> 'output_tokens')::bigint AS output_tokens,
       reply ->> 'finish_reason' AS finish_reason,
       coalesce((reply ->> 'cache_read_tokens')::bigint, 0) AS cache_read_tokens,
       coalesce((reply ->> 'cache_write_tokens')::bigint, 0) AS cache_write_tokens,
       coalesce((reply ->> 'reasoning_tokens')::bigint, 0) AS reasoning_tokens
FROM eventstore.visible_turns AS t,
     jsonb_array_elements(eventstore.audit_json(facts) -> 'usage') AS reply
WHERE NOT EXISTS (
    SELECT FROM eventstore.visible_turns AS later
    WHERE later.tenant = t.tenant AND later.id = t.id AND later.part > t.part
      AND strpos(later.facts, '"incremental":true') = 0
);
