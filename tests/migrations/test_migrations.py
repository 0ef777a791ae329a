"""Every way to migrate, each into a schema of its own."""

import io
import threading
import uuid
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import create_engine, inspect

from eventstore import Add, AsyncStore, InvalidInput, SchemaMismatch, Store, Unavailable, migrate
from tests.support.processes import together

ROOT = Path(__file__).parents[2]

HOST_ENV = """
from alembic import context

options = context.config.attributes
context.configure(dialect_name="postgresql", **options)
with context.begin_transaction():
    context.run_migrations()
"""
HOST_REVISION = """
import sqlalchemy as sa
from alembic import op

import eventstore

revision, down_revision = "host1", None

def upgrade():
    eventstore.migrate(op.get_bind(), schema={schema!r})
    op.create_table("orders", sa.Column("id", sa.Integer), schema={host!r})
"""


@pytest.fixture
def fresh(new_schema):
    return new_schema()


@pytest.fixture
def engine(url):
    created = create_engine("postgresql+psycopg://", connect_args=conninfo_to_dict(url))
    yield created
    created.dispose()


def alembic_config(url, schema):
    arguments = Namespace(x=[f"url={url}", f"schema={schema}"])
    config = Config(ROOT / "alembic.ini", cmd_opts=arguments, output_buffer=io.StringIO())
    config.set_main_option("prepend_sys_path", "")
    return config


def works(url, schema):
    with Store(url, schema=schema, tenant=uuid.uuid4().hex) as store:
        store.append("s", Add(1, id="x"))
        store.run("s", lambda turn: turn.add(2))
        return store.snapshot("s")["s"].messages() == [1, 2]


def objects(sql, schema):
    """Everything in the schema but the version table."""
    return sql(
        """
        SELECT name FROM (
            SELECT relname, relnamespace FROM pg_class
            UNION SELECT proname, pronamespace FROM pg_proc
            UNION SELECT typname, typnamespace FROM pg_type
        ) AS o (name, namespace) JOIN pg_namespace AS n ON n.oid = namespace
        WHERE nspname = %s AND name !~ 'eventstore_version' ORDER BY 1
        """,
        schema,
    )


@pytest.mark.slow
def test_up_down_up_without_drift(url, fresh, schema, sql):
    config = alembic_config(url, fresh)
    command.upgrade(config, "head")
    assert works(url, fresh)
    command.downgrade(config, "base")
    assert objects(sql, fresh) == []
    for script in reversed(list(ScriptDirectory.from_config(config).walk_revisions())):
        with pytest.raises(SchemaMismatch, match="migrate"):
            works(url, fresh)
        command.upgrade(config, script.revision)
    assert works(url, fresh)
    assert objects(sql, fresh) == objects(sql, schema)
    command.check(config)
    sql(f"ALTER TABLE {fresh}.events ADD COLUMN drift integer")
    with pytest.raises(Exception, match="drift"):
        command.check(config)


def test_the_offline_script(url, fresh, sql):
    config = alembic_config("", fresh)
    command.upgrade(config, "head", sql=True)
    sql(config.output_buffer.getvalue())
    assert works(url, fresh)
    migrate(url, schema=fresh)  # It finds nothing to do.


@pytest.mark.slow
@pytest.mark.parametrize("offline", [False, True])
def test_a_hosts_revision_goes_on_using_op(url, engine, new_schema, sql, tmp_path, offline):
    schema, host = new_schema(), new_schema()
    sql(f"CREATE SCHEMA {host}")
    (tmp_path / "versions").mkdir()
    (tmp_path / "env.py").write_text(HOST_ENV)
    (tmp_path / "versions" / "1.py").write_text(HOST_REVISION.format(schema=schema, host=host))
    config = Config(output_buffer=io.StringIO(), attributes={"version_table_schema": host})
    config.set_main_option("script_location", str(tmp_path))
    if offline:
        command.upgrade(config, "head", sql=True)
        assert config.output_buffer.getvalue().count("COMMIT;") == 1
        sql(config.output_buffer.getvalue())
    else:
        with engine.connect() as config.attributes["connection"]:
            command.upgrade(config, "head")
    assert works(url, schema)
    assert sql(f"SELECT * FROM {host}.alembic_version") == [("host1",)]
    assert sorted(inspect(engine).get_table_names(host)) == ["alembic_version", "orders"]


def replica(index, meet, url, schema):
    with Store(url, schema=schema) as store:
        meet()
        store.migrate()
        return store.append("s", Add(index)).version


@pytest.mark.slow
def test_eight_processes_at_once(url, fresh):
    assert sorted(together(8, replica, url, fresh)) == list(range(1, 9))


@pytest.mark.slow
def test_eight_threads_at_once(url, fresh):
    meet = threading.Barrier(8).wait
    with ThreadPoolExecutor(8) as threads:
        versions = threads.map(lambda index: replica(index, meet, url, fresh), range(8))
        assert sorted(versions) == list(range(1, 9))


async def test_an_async_store_migrates(url, fresh):
    async with AsyncStore(url, schema=fresh) as store:
        with pytest.raises(SchemaMismatch, match=r"store\.migrate\(\)"):
            await store.append("s", Add(1))
        await store.migrate()
        assert (await store.append("s", Add(1))).version == 1


@pytest.mark.slow
def test_a_connections_transaction_is_joined(url, engine, fresh):
    with engine.connect() as connection:
        connection.begin()
        migrate(connection, schema=fresh)
        connection.rollback()
        assert not inspect(engine).has_schema(fresh)
        migrate(connection, schema=fresh)  # With none open, it commits its own.
        assert works(url, fresh)


@pytest.mark.parametrize("level", ["AUTOCOMMIT", "READ COMMITTED", "SERIALIZABLE"])
def test_a_failed_migration_changes_nothing(engine, fresh, sql, level):
    sql(f"CREATE SCHEMA {fresh}; CREATE TYPE {fresh}.turn_v1 AS ENUM ()")
    before = objects(sql, fresh)
    with pytest.raises(Unavailable, match="turn_v1"):
        migrate(engine.execution_options(isolation_level=level), schema=fresh)
    assert objects(sql, fresh) == before


def test_an_ordinary_role_in_a_schema_with_an_awkward_name(url, sql):
    role = f"test_{uuid.uuid4().hex[:12]}"
    schema = f"My é-{role}"
    sql(f'CREATE ROLE {role} LOGIN; CREATE SCHEMA "{schema}" AUTHORIZATION {role}')
    try:
        as_role = make_conninfo(url, options=f"-c role={role} -c search_path=")
        with psycopg.connect(as_role) as connection:
            assert connection.execute("SHOW is_superuser").fetchone() == ("off",)
        migrate(as_role, schema=schema)
        assert works(as_role, schema)
    finally:
        sql(f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}")


def test_a_newer_schema_asks_for_a_newer_library(url, fresh, sql):
    migrate(url, schema=fresh)
    sql(f"UPDATE {fresh}.eventstore_version SET version_num = '9999'")
    for call in (works, lambda url, schema: migrate(url, schema=schema)):
        with pytest.raises(SchemaMismatch, match="upgrade context-eventstore"):
            call(url, fresh)


@pytest.mark.parametrize("name", ["", 'a"b', "a'b", "a$$b", "pg_x", "x" * 64, None])
def test_a_schemas_name_is_never_sql(url, name):
    with pytest.raises(InvalidInput, match="schema"):
        migrate(url, schema=name)
