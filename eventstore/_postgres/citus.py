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
    END IF;
    IF NOT EXISTS (SELECT FROM pg_dist_partition WHERE logicalrelid = '{streams}'::regclass) THEN
        IF NOT {required} THEN
            RETURN;
        END IF;
        PERFORM create_distributed_table('{streams}', 'tenant', colocate_with => 'none');
    END IF;

    FOR v_object IN
        SELECT oid FROM pg_class
        WHERE relnamespace = '{schema}'::regnamespace AND relkind = 'r' AND relname <> '{versions}'
          AND oid NOT IN (SELECT logicalrelid FROM pg_dist_partition)
    LOOP
        PERFORM create_distributed_table(v_object.oid, 'tenant', colocate_with => '{streams}');
    END LOOP;

    -- A function that clients call runs whole on its tenant's node, also inside a transaction.
    -- That is not only quicker: its advisory locks and its snapshot must be that node's.
    FOR v_object IN
        SELECT oid, proname ~ '_v[0-9]+$' AS is_entry FROM pg_proc
        WHERE pronamespace = '{schema}'::regnamespace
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
    ).rstrip()
