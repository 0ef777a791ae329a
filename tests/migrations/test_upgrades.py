"""Upgrades of a database in use: old replicas, existing roles and busy tables."""

import re
import uuid
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from alembic import command
from psycopg.conninfo import make_conninfo

from eventstore import Add, AsyncStore, SchemaMismatch, Store, Unavailable, migrate
from eventstore._model import codec
from eventstore._postgres import access
from eventstore._postgres import migrate as runner
from eventstore._postgres.schema import REVISIONS
from tests.audit.roles import use_the_later_features
from tests.migrations.released import FIXTURES, released_database
from tests.migrations.test_migrations import alembic_config, works
from tests.migrations.test_present_schema import DEFINITIONS
from tests.promises import sample
from tests.support.waiting import eventually

RELATIONS = """
    SELECT relname FROM pg_class WHERE relnamespace = %s::regnamespace AND relkind IN ('r', 'v')
"""


@pytest.fixture
def released(url, new_schema):
    """A schema as 0.1.0 left it."""
    schema = new_schema()
    command.upgrade(alembic_config(url, schema), "0002")
    return schema


@pytest.fixture
def role(sql):
    name = f"test_{uuid.uuid4().hex[:12]} É"
    sql(f'CREATE ROLE "{name}" LOGIN')
    yield f'"{name}"'
    sql(f'DROP OWNED BY "{name}" CASCADE; DROP ROLE "{name}"')


async def test_a_newer_schema_serves_the_libraries_that_it_names(url, new_schema, sql):
    schema = new_schema()
    async with AsyncStore(url, schema=schema) as store:
        await store.migrate()
    version = f"{schema}.eventstore_version"
    assert sql(f"SELECT newest_served FROM {version}") == [(REVISIONS[-1],)]
    sql(f"UPDATE {version} SET version_num = '0100', newest_served = '0100'")
    async with AsyncStore(url, schema=schema) as store:
        await store.migrate()  # As a replica does when it restarts.
        assert (await store.append("s", Add(1))).version == 1
    assert sql(f"SELECT version_num FROM {version}") == [("0100",)]

    sql(f"UPDATE {version} SET oldest_served = '0099'")
    async with AsyncStore(url, schema=schema) as store:
        for call in (store.migrate, lambda: store.append("s", Add(2))):
            with pytest.raises(SchemaMismatch, match="upgrade context-eventstore"):
                await call()


def test_every_later_table_and_view_has_a_model(released, schema, sql):
    old, new = ({name for (name,) in sql(RELATIONS, each)} for each in (released, schema))
    assert new - old == set(access.MODELS)
    assert {model.name for model in access.MODELS.values()} <= old


def test_roles_gain_what_they_had_on_the_model_and_no_more(url, released, role, sql):
    sql(f"""
        GRANT USAGE ON SCHEMA {released} TO {role};
        GRANT SELECT (tenant, stream, facts) ON {released}.turns TO {role};
        GRANT SELECT ON {released}.audit_turns TO {role} WITH GRANT OPTION;
        GRANT SELECT, UPDATE ON {released}.feeds TO {role};
        REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA {released} FROM PUBLIC;
        GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA {released} TO {role}
    """)
    migrate(url, schema=released)

    def may(kind, target, *rest, who=None):
        values = (who or role.strip('"'), f"{released}.{target}", *rest)
        slots = ", ".join(["%s"] * len(values))
        return sql(f"SELECT has_{kind}_privilege({slots})", *values) == [(True,)]

    assert may("column", "calls", "stream", "SELECT")
    assert not may("column", "calls", "body", "SELECT")
    assert may("table", "audit_usage", "SELECT WITH GRANT OPTION")
    assert not may("table", "audit_requests", "SELECT")
    assert may("table", "subscriptions", "DELETE")
    assert not may("table", "search_entries", "SELECT, INSERT, UPDATE, DELETE")
    assert may("function", "clear_search_v1(text)", "EXECUTE")
    assert not may("function", "clear_search_v1(text)", "EXECUTE", who="public")


def test_policies_hold_on_new_tables_or_admit_nothing(url, released, role, sql):
    sql(f"""
        CREATE TABLE {released}.members AS SELECT 'acme' AS tenant;
        GRANT USAGE ON SCHEMA {released} TO {role};
        GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA {released} TO {role};
        ALTER TABLE {released}.feeds ENABLE ROW LEVEL SECURITY;
        CREATE POLICY reads ON {released}.feeds FOR SELECT
            USING (EXISTS (SELECT FROM {released}.members AS m WHERE m.tenant = feeds.tenant));
        CREATE POLICY writes ON {released}.feeds FOR INSERT TO {role} WITH CHECK (tenant = 'acme');
        ALTER TABLE {released}.events ENABLE ROW LEVEL SECURITY;
        CREATE POLICY everything ON {released}.events USING (true);
        CREATE POLICY own ON {released}.events AS RESTRICTIVE USING (actor = 'ann')
    """)
    migrate(url, schema=released)
    sql(f"INSERT INTO {released}.search_positions VALUES ('acme', 1), ('rival', 1)")
    sql(f"INSERT INTO {released}.search_vectors VALUES ('acme', 's', 'h', 1, 1, now(), '{{1}}')")
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"SET ROLE {role}; SET search_path = {released}")
        assert connection.execute("SELECT tenant FROM search_positions").fetchall() == [("acme",)]
        assert connection.execute("DELETE FROM search_positions").rowcount == 1
        assert connection.execute("SELECT FROM search_vectors").rowcount == 0
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute("INSERT INTO search_positions VALUES ('other', 1)")


def test_the_owner_owns_what_a_superuser_adds(url, new_schema, role, sql):
    schema = new_schema()
    sql(f"CREATE SCHEMA {schema} AUTHORIZATION {role}")
    as_owner = make_conninfo(url, options="-c role=" + re.sub(" ", r"\\ ", role.strip('"')))
    command.upgrade(alembic_config(as_owner, schema), "0002")
    migrate(url, schema=schema)
    assert sql("SELECT DISTINCT tableowner FROM pg_tables WHERE schemaname = %s", schema) == [
        (role.strip('"'),)
    ]
    assert works(as_owner, schema)


@pytest.mark.slow
def test_a_migration_gives_way_to_writers_while_a_reader_holds_a_table(
    url, released, sql, monkeypatch
):
    leases = f"'{released}.leases'::regclass"
    waiting = f"SELECT 1 FROM pg_locks WHERE NOT granted AND relation = {leases}"
    with ThreadPoolExecutor() as pool, psycopg.connect(url) as reader:
        reader.execute(f"SELECT FROM {released}.leases")
        with monkeypatch.context() as patch:
            patch.setattr(runner, "_TRIES", 1)
            with pytest.raises(Unavailable, match="long transaction"):
                migrate(url, schema=released)
        migrating = pool.submit(migrate, url, schema=released)
        eventually(lambda: sql(waiting))
        sql(f"DELETE FROM {released}.leases")  # It would wait for the reader, behind the migration.
        assert not migrating.done()
    migrating.result()
    with Store(url, schema=released) as store:
        assert store.verify().ok


def test_a_migration_neither_rewrites_nor_locks_a_table_of_the_log(url, released):
    touched = f"""
        SELECT DISTINCT relname FROM pg_locks JOIN pg_class ON oid = relation
        WHERE pid = pg_backend_pid() AND relnamespace = '{released}'::regnamespace
          AND mode <> 'AccessShareLock'
    """
    files = f"""
        SELECT relname, relfilenode FROM pg_class
        WHERE relnamespace = '{released}'::regnamespace AND relkind IN ('r', 'i')
    """
    with runner.transaction(runner.Address(url)) as connection:
        before = dict(connection.exec_driver_sql(files).all())
        migrate(connection, schema=released)
        assert before.items() <= dict(connection.exec_driver_sql(files).all()).items()
        locked = set(connection.exec_driver_sql(touched).scalars()) & before.keys()
    assert {name.removesuffix("_pkey").removesuffix("_pkc") for name in locked} == {
        "leases",
        "turn_streams",  # It gains a column.
        "eventstore_version",
    }


@pytest.mark.slow
def test_each_downgrade_restores_the_revision_before(url, released, sql):
    config = alembic_config(url, released)
    uncommented = re.sub(r"\w+_description\(.*?\)", "''", DEFINITIONS)
    definitions = uncommented.replace("'eventstore'", f"'{released}'")
    had = {}
    for revision in REVISIONS[1:]:
        command.upgrade(config, revision)
        had[revision] = {name: rest for name, *rest in sql(definitions)}
    kept = {"audit_turns": had[REVISIONS[-1]]["audit_turns"]}  # Dropping it would drop its grants.
    for revision in reversed(REVISIONS[1:-1]):
        command.downgrade(config, revision)
        has = {name: rest for name, *rest in sql(definitions)}
        assert has == had[revision] | kept


def test_a_hosts_lock_timeout_is_its_own_again_afterwards(url, new_schema):
    with runner.transaction(runner.Address(url)) as connection:
        connection.exec_driver_sql("SET LOCAL lock_timeout = '7s'")
        migrate(connection, schema=new_schema())
        assert connection.exec_driver_sql("SHOW lock_timeout").scalar() == "7s"


@pytest.mark.slow
@pytest.mark.parametrize("release", FIXTURES)
def test_a_database_of_a_release_works_under_its_roles(release, empty_database, sql):
    if sql("SELECT current_setting('server_version_num')::integer < 150000") == [(True,)]:
        pytest.skip("the dump is of PostgreSQL 15")
    expected = (FIXTURES[release] / "expected.json").read_bytes()
    with released_database(empty_database, release, audited_tenant="default") as logins:
        migrate(empty_database)
        for login in logins:  # The application's turn comes first, since it numbers the feed.
            with Store(login) as store:
                store.migrate()  # A replica that starts finds nothing to do, and needs no rights.
                assert codec.dump(sample.observe(store)) == expected
                assert store.verify().ok
        use_the_later_features(logins.app, logins.auditor, "eventstore", "default")
