-- Like visible_events, these read with the caller's rights.
DO $do$
BEGIN
    IF current_setting('server_version_num')::integer >= 150000 THEN
        CREATE VIEW eventstore.visible_runs WITH (security_invoker) AS TABLE eventstore.runs;
        CREATE VIEW eventstore.visible_leases WITH (security_invoker) AS TABLE eventstore.leases;
    ELSE
        CREATE FUNCTION eventstore.callers_runs() RETURNS SETOF eventstore.runs
        LANGUAGE sql STABLE PARALLEL SAFE AS 'TABLE eventstore.runs';
        CREATE FUNCTION eventstore.callers_leases() RETURNS SETOF eventstore.leases
        LANGUAGE sql STABLE PARALLEL SAFE AS 'TABLE eventstore.leases';
        CREATE VIEW eventstore.visible_runs AS SELECT * FROM eventstore.callers_runs();
        CREATE VIEW eventstore.visible_leases AS SELECT * FROM eventstore.callers_leases();
    END IF;
END
$do$;

CREATE VIEW eventstore.audit_runs AS
SELECT r.tenant, r.key, r.stream, r.actor,
       eventstore.run_status(
           r.status, r.origin, r.turn_id, r.deadline, r.worker_until, l.holder, l.expires_at,
           statement_timestamp()
       ) AS status,
       r.origin = 'submit' AS submitted, r.attempts, r.turn_id, r.error, r.error_message,
       eventstore.audit_json(r.input) AS input,
       coalesce(eventstore.audit_json(r.result), eventstore.audit_json(t.body) -> 'result') AS result,
       r.submitted_at, r.started_at, r.ended_at
FROM eventstore.visible_runs AS r
LEFT JOIN eventstore.visible_leases AS l ON l.tenant = r.tenant AND l.stream = r.stream
LEFT JOIN eventstore.visible_turns AS t ON t.tenant = r.tenant AND t.id = r.turn_id
    AND t.outcome = 'committed'
WHERE r.origin <> 'own';
