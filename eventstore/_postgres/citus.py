"""Spreads a schema over a Citus cluster, with each tenant whole on one node."""

from eventstore._postgres.schema import VERSION_TABLE, Schema

# Idempotent, so that it can follow every migration and pick up new tables and functions.
_DISTRIBUTE = """
DO $$
DECLARE
    v_object record;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus') THEN
        IF {required} THEN
            RAISE EXCEPTION 'this database has no Citus; run CREATE EXTENSION citus first';
        END IF;
        RETURN;
    ELSIF to_regclass('{streams}') IS NULL THEN  -- After a downgrade to nothing.
        RETURN;
    ELSIF NOT {required} AND NOT EXISTS (
        SELECT FROM pg_dist_partition WHERE logicalrelid = '{streams}'::regclass
    ) THEN
        RETURN;
    END IF;
    -- Two schemas that are distributed at once would deadlock on Citus's own catalog.
    PERFORM pg_advisory_xact_lock(hashtextextended('distribute a schema', 0));

    FOR v_object IN
        SELECT oid, CASE relname WHEN 'streams' THEN 'none' ELSE '{streams}' END AS beside
        FROM pg_class
        WHERE relnamespace = '{schema}'::regnamespace AND relkind = 'r' AND relname <> '{versions}'
          AND oid NOT IN (SELECT logicalrelid FROM pg_dist_partition)
        ORDER BY relname <> 'streams', oid
    LOOP
        PERFORM create_distributed_table(v_object.oid, 'tenant', colocate_with => v_object.beside);
        -- Citus would leave a copy of the rows on the coordinator, where no erasure reaches.
        PERFORM truncate_local_data_after_distributing_table(v_object.oid);
    END LOOP;

    -- A function that clients call runs whole on its tenant's node, also inside a transaction.
    -- That is not only quicker: its advisory locks and its snapshot must be that node's.
    FOR v_object IN
        SELECT oid, is_entry
        FROM pg_proc LEFT JOIN pg_dist_object ON classid = 'pg_proc'::regclass AND objid = oid,
             LATERAL (SELECT proname ~ '_v[0-9]+$' AS is_entry) AS kind
        WHERE pronamespace = '{schema}'::regnamespace AND (objid IS NULL OR is_entry AND (
            force_delegation IS NOT TRUE OR proconfig::text ~ 'plan_cache_mode'
        ))
        ORDER BY oid
    LOOP
        IF v_object.is_entry THEN
            -- Citus needs the tenant's value to plan all but the simplest statements.
            EXECUTE 'ALTER FUNCTION ' || v_object.oid::regprocedure || ' RESET plan_cache_mode';
            PERFORM create_distributed_function(
                v_object.oid, '$1', colocate_with => '{streams}', force_delegation => true
            );
        ELSE
            PERFORM create_distributed_function(v_object.oid);
        END IF;
    END LOOP;
END
$$
"""


def distribution(schema: Schema, *, required: bool) -> str:
    """Unless `required`, the statement touches only a schema that is distributed already."""
    return _DISTRIBUTE.format(
        required=required,
        schema=schema.quoted,
        streams=f"{schema.quoted}.streams",
        versions=VERSION_TABLE,
    )
