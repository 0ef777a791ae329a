-- Like visible_events, these read with the caller's rights.
DO $do$
BEGIN
    IF current_setting('server_version_num')::integer >= 150000 THEN
        CREATE VIEW eventstore.visible_calls WITH (security_invoker) AS TABLE eventstore.calls;
        CREATE VIEW eventstore.visible_texts WITH (security_invoker) AS TABLE eventstore.texts;
    ELSE
        CREATE FUNCTION eventstore.callers_calls() RETURNS SETOF eventstore.calls
        LANGUAGE sql STABLE PARALLEL SAFE AS 'TABLE eventstore.calls';
        CREATE FUNCTION eventstore.callers_texts() RETURNS SETOF eventstore.texts
        LANGUAGE sql STABLE PARALLEL SAFE AS 'TABLE eventstore.texts';
        CREATE VIEW eventstore.visible_calls AS SELECT * FROM eventstore.callers_calls();
        CREATE VIEW eventstore.visible_texts AS SELECT * FROM eventstore.callers_texts();
    END IF;
END
$do$;

CREATE VIEW eventstore.audit_calls AS
SELECT tenant, turn_id, number, stream, key, name, stage, recorded_at,
       eventstore.audit_json(body) -> 'inputs' AS inputs,
       eventstore.audit_json(body) -> 'result' AS result, salt IS NULL AS erased
FROM eventstore.visible_calls;

-- One row for each step of a turn. A plan holds a short member of its request as [value], and a
-- long one as the digest of a text.
CREATE VIEW eventstore.audit_requests AS
SELECT tenant, id AS turn_id, step, stream, actor, recorded_at, request ->> 'model' AS model,
       request, erased
FROM (
    SELECT *, generate_series(0, steps - 1) AS step FROM eventstore.audit_turns
) AS steps
LEFT JOIN (
    SELECT p.tenant, p.id, p.stream,
           coalesce((parsed -> 'first')::integer, 0) + number::integer - 1 AS step,
           coalesce(jsonb_object_agg(
               member.key, coalesce(eventstore.audit_json(x.body), member.value -> 0)
           ) FILTER (WHERE member.key IS NOT NULL), '{}') AS request
    FROM eventstore.visible_turns AS p
    CROSS JOIN eventstore.audit_json(p.body) AS parsed
    CROSS JOIN jsonb_array_elements(parsed -> 'steps') WITH ORDINALITY AS plans (plan, number)
    LEFT JOIN jsonb_each(plan -> 'request') AS member ON true
    LEFT JOIN eventstore.visible_texts AS x ON x.tenant = p.tenant AND x.stream = p.stream
        AND x.digest = CASE WHEN jsonb_typeof(member.value) = 'string'
            THEN decode(member.value #>> '{}', 'hex')
        END
    GROUP BY 1, 2, 3, 4
) AS requests USING (tenant, id, stream, step);

-- One row for each reply of a model. A turn's last part lists them all, and outlives erasure.
CREATE VIEW eventstore.audit_usage AS
SELECT tenant, id AS turn_id, (reply ->> 'step')::integer AS step, stream, actor, outcome,
       recorded_at, reply ->> 'model' AS model,
       (reply ->> 'input_tokens')::bigint AS input_tokens,
       (reply ->> 'output_tokens')::bigint AS output_tokens,
       reply ->> 'finish_reason' AS finish_reason
FROM eventstore.visible_turns AS t,
     jsonb_array_elements(eventstore.audit_json(facts) -> 'usage') AS reply
WHERE NOT EXISTS (
    SELECT FROM eventstore.visible_turns AS later
    WHERE later.tenant = t.tenant AND later.id = t.id AND later.part > t.part
);
