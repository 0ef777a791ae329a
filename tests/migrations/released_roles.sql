-- The roles of docs/sql.md as 0.1.0 gave them. Databases in use have these, so never edit it.

CREATE ROLE shop_app LOGIN;
GRANT USAGE ON SCHEMA eventstore TO shop_app;
GRANT SELECT ON ALL TABLES IN SCHEMA eventstore TO shop_app;
GRANT INSERT ON eventstore.events, eventstore.commits, eventstore.turns, eventstore.turn_streams,
    eventstore.texts TO shop_app;
GRANT INSERT, UPDATE ON eventstore.streams, eventstore.counters, eventstore.snapshots,
    eventstore.leases, eventstore.feeds TO shop_app;
GRANT UPDATE (position) ON eventstore.commits TO shop_app;  -- To number the feed.
GRANT UPDATE (digest) ON eventstore.texts TO shop_app;      -- A row lock needs some column.

CREATE ROLE acme_auditor LOGIN;
GRANT USAGE ON SCHEMA eventstore TO acme_auditor;
GRANT SELECT ON ALL TABLES IN SCHEMA eventstore TO acme_auditor;

DO $$
DECLARE
    t regclass;
BEGIN
    FOR t IN
        SELECT c.oid FROM pg_class AS c JOIN pg_attribute AS a ON a.attrelid = c.oid
        WHERE c.relnamespace = 'eventstore'::regnamespace AND c.relkind = 'r'
          AND a.attname = 'tenant'
    LOOP
        EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', t);
        EXECUTE format('CREATE POLICY app ON %s TO shop_app USING (true)', t);
        EXECUTE format(
            'CREATE POLICY auditor ON %s FOR SELECT TO acme_auditor USING (tenant = %L)', t, 'acme'
        );
    END LOOP;
END
$$;
