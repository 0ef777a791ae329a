"""Carries existing roles' access over to what a migration adds.

Each new table or view gets the owner, grants and row-level policies of a model: an older one that
holds the same kind of data. Each new function gets the owner and grants of `event_hash`.
"""

from typing import NamedTuple

from eventstore._postgres.schema import Schema


class Model(NamedTuple):
    """With `transient`, whoever may insert or update in the model may write in every way."""

    name: str
    transient: bool = False


MODELS = {
    "outlines": Model("snapshots"),
    "calls": Model("turns"),
    "waiters": Model("leases", transient=True),
    "pollers": Model("leases", transient=True),
    "subscriptions": Model("feeds", transient=True),
    "search_positions": Model("feeds", transient=True),
    # These hold content, so only those who may read events may read them.
    "search_entries": Model("events", transient=True),
    "search_vectors": Model("events", transient=True),
    "runs": Model("events", transient=True),
    "queues": Model("events", transient=True),
    "outputs": Model("events", transient=True),
    "chunks": Model("events", transient=True),
    "closed_prefixes": Model("events"),
    "visible_runs": Model("visible_turns"),
    "visible_leases": Model("visible_turns"),
    "audit_runs": Model("audit_events"),
    "cuts": Model("events"),
    "prunes": Model("events"),
    "visible_calls": Model("visible_turns"),
    "visible_texts": Model("visible_turns"),
    "audit_calls": Model("audit_events"),
    "audit_requests": Model("audit_events"),
    "audit_usage": Model("audit_turns"),
}

_OBJECTS = """
    SELECT oid FROM pg_class WHERE relnamespace = '{schema}'::regnamespace
    UNION ALL
    SELECT oid FROM pg_proc WHERE pronamespace = '{schema}'::regnamespace
"""
_REMEMBER = f"SELECT set_config('migration.existing', ARRAY({_OBJECTS})::text, true)"

# An offline script would double a percent sign, so there is no format() here.
_CARRY_OVER = r"""
DO $$
DECLARE
    c_existing constant oid[] := current_setting('migration.existing');
    v_new    record;
    v_each   record;
    v_create text;
BEGIN
    FOR v_new IN
        SELECT new.oid::regclass AS name, new.relname, new.relowner, transient,
               model.oid AS model, model.relname AS model_name, model.relowner AS owner,
               coalesce(model.relacl, acldefault('r', model.relowner)) AS acl,
               model.relrowsecurity, model.relforcerowsecurity
        FROM (VALUES {models}) AS pair (new_name, model_name, transient)
        JOIN pg_class AS new ON new.oid = to_regclass('{schema}.' || new_name)
        JOIN pg_class AS model ON model.oid = to_regclass('{schema}.' || model_name)
        WHERE new.oid <> ALL (c_existing) AND model.oid = ANY (c_existing)
    LOOP
        IF v_new.relowner <> v_new.owner THEN
            EXECUTE 'ALTER TABLE ' || v_new.name || ' OWNER TO ' || v_new.owner::regrole;
        END IF;

        FOR v_each IN
            SELECT CASE WHEN v_new.transient AND privilege_type IN ('INSERT', 'UPDATE')
                        THEN 'INSERT, UPDATE, DELETE' ELSE privilege_type END AS rights,
                   grantee, is_grantable
            FROM aclexplode(v_new.acl)
            UNION
            SELECT privilege_type || ' (' || quote_ident(attname) || ')', grantee, is_grantable
            FROM pg_attribute, aclexplode(attacl)
            WHERE attrelid = v_new.model AND NOT attisdropped
              AND attname IN (SELECT attname FROM pg_attribute WHERE attrelid = v_new.name)
        LOOP
            EXECUTE 'GRANT ' || v_each.rights || ' ON ' || v_new.name || ' TO '
                || CASE v_each.grantee WHEN 0 THEN 'PUBLIC' ELSE v_each.grantee::regrole::text END
                || CASE WHEN v_each.is_grantable THEN ' WITH GRANT OPTION' ELSE '' END;
        END LOOP;

        IF v_new.relrowsecurity THEN
            EXECUTE 'ALTER TABLE ' || v_new.name || ' ENABLE ROW LEVEL SECURITY';
        END IF;
        IF v_new.relforcerowsecurity THEN
            EXECUTE 'ALTER TABLE ' || v_new.name || ' FORCE ROW LEVEL SECURITY';
        END IF;

        FOR v_each IN
            SELECT CASE command WHEN cmd THEN policyname::text
                        ELSE left(policyname, 12) || '_' || left(md5(policyname), 6) || '_'
                            || lower(command) END AS name,
                   permissive, command,
                   (SELECT string_agg(quote_ident(role), ', ') FROM unnest(roles) AS role) AS roles,
                   CASE command WHEN 'INSERT' THEN NULL WHEN cmd THEN qual
                        ELSE coalesce(qual, with_check) END AS visible,
                   CASE WHEN command IN ('ALL', 'INSERT', 'UPDATE')
                        THEN coalesce(with_check, qual) END AS allowed
            FROM pg_policies, unnest(
                CASE WHEN v_new.transient AND cmd IN ('INSERT', 'UPDATE')
                     THEN ARRAY['INSERT', 'UPDATE', 'DELETE'] ELSE ARRAY[cmd] END
            ) AS command
            WHERE schemaname = '{name}' AND tablename = v_new.model_name
        LOOP
            v_create := 'CREATE POLICY ' || quote_ident(v_each.name) || ' ON ' || v_new.name
                || ' AS ' || v_each.permissive || ' FOR ' || v_each.command
                || ' TO ' || v_each.roles;
            BEGIN
                -- Inside a subquery, the table's own columns are qualified by its name.
                EXECUTE v_create || regexp_replace(
                    concat(' USING (' || v_each.visible || ')',
                           ' WITH CHECK (' || v_each.allowed || ')'),
                    '(^|[ ([])' || v_new.model_name || '[.]', '\1' || v_new.relname || '.', 'g'
                );
            EXCEPTION WHEN syntax_error_or_access_rule_violation THEN
                -- It names a column that the new table lacks, so it admits no row there.
                RAISE WARNING USING MESSAGE = 'rewrite the policy ' || quote_ident(v_each.name)
                    || ' on ' || v_new.name || ', which now admits no row: ' || SQLERRM;
                EXECUTE v_create
                    || CASE v_each.command WHEN 'INSERT' THEN ' WITH CHECK' ELSE ' USING' END
                    || ' (false)';
            END;
        END LOOP;
    END LOOP;

    FOR v_new IN
        SELECT new.oid::regprocedure AS name, new.proowner, model.proowner AS owner, model.proacl
        FROM pg_proc AS new JOIN pg_proc AS model USING (pronamespace)
        WHERE pronamespace = '{schema}'::regnamespace AND model.proname = 'event_hash'
          AND new.oid <> ALL (c_existing) AND model.oid = ANY (c_existing)
    LOOP
        IF v_new.proowner <> v_new.owner THEN
            EXECUTE 'ALTER FUNCTION ' || v_new.name || ' OWNER TO ' || v_new.owner::regrole;
        END IF;
        CONTINUE WHEN v_new.proacl IS NULL;
        EXECUTE 'REVOKE ALL ON FUNCTION ' || v_new.name || ' FROM PUBLIC';
        FOR v_each IN SELECT grantee FROM aclexplode(v_new.proacl) LOOP
            EXECUTE 'GRANT EXECUTE ON FUNCTION ' || v_new.name || ' TO '
                || CASE v_each.grantee WHEN 0 THEN 'PUBLIC' ELSE v_each.grantee::regrole::text END;
        END LOOP;
    END LOOP;
END
$$
"""


def remember_existing(schema: Schema) -> str:
    """The statement to run before the revisions, in their transaction."""
    return _REMEMBER.format(schema=schema.quoted)


def carry_over(schema: Schema) -> str:
    """The statement to run after them."""
    models = ", ".join(f"('{new}', '{old.name}', {old.transient})" for new, old in MODELS.items())
    return _CARRY_OVER.format(schema=schema.quoted, name=schema.name, models=models)
