-- Gives a row to the work that 0.2.0 has left unfinished. It only reads the log, and can be repeated.
CREATE FUNCTION eventstore.adopt_unfinished_work()
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_tenant text;
    v_key    text;
BEGIN
    FOR v_tenant, v_key IN
        SELECT tenant, key FROM eventstore.calls
        UNION
        SELECT tenant, key FROM eventstore.turns WHERE outcome = 'saved' AND key IS NOT NULL
        EXCEPT
        SELECT tenant, key FROM eventstore.commits WHERE key IS NOT NULL
    LOOP
        IF eventstore.key_origin(v_key) = 'key' THEN
            PERFORM eventstore.adopt_run(v_tenant, v_key, NULL, NULL);
        END IF;
    END LOOP;
END
$$;

-- Before all that takes a lock which writers would wait for.
DO $$ BEGIN PERFORM eventstore.adopt_unfinished_work(); END $$;
