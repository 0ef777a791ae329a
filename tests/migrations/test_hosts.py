"""An application that manages the same database with an Alembic of its own."""

import io
import uuid
import warnings

import psycopg
import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import MetaData, NullPool, create_engine

from eventstore import Add, Store, alembic_filter, migrate
from tests.cli.conftest import run_main
from tests.migrations.test_migrations import HOST_ENV, alembic_config

REVISION = """
from alembic import op

import eventstore

revision, down_revision = {revision!r}, {down!r}

def upgrade():
    eventstore.migrate(op.get_bind(), schema={schema!r})
"""


def searches(url, schema):
    with Store(url, schema=schema, embed=lambda texts: [[1.0]] * len(texts)) as store:
        store.append("s", Add("parcel"))
        return len(store.search("parcel")) == 1


def dropped(url, filtered, **options):
    """The tables that autogenerate would drop, for an application that has none."""
    arguments = conninfo_to_dict(url)
    engine = create_engine("postgresql+psycopg://", connect_args=arguments, poolclass=NullPool)
    with engine.connect() as connection:
        if filtered:
            options["include_name"] = alembic_filter(connection, schema=filtered)
        assert not connection.in_transaction()
        changes = compare_metadata(MigrationContext.configure(connection, opts=options), MetaData())
    return {change[1].fullname for change in changes if change[0] == "remove_table"}


def test_autogenerate_spares_the_store_and_nothing_else(empty_database):
    name = f"role_{uuid.uuid4().hex[:12]}"
    as_namesake = make_conninfo(empty_database, options=f"-c role={name}")
    with psycopg.connect(empty_database, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE {name}; CREATE SCHEMA AUTHORIZATION {name}")
        try:
            with pytest.warns(UserWarning, match="search_path.*alembic_filter"):
                migrate(as_namesake, schema=name)
            with warnings.catch_warnings(action="error"):
                migrate(empty_database, schema=name)
            owner.execute(f"CREATE TABLE public.events (); CREATE TABLE {name}.orders ()")
            assert "streams" in dropped(as_namesake, None)
            assert dropped(as_namesake, name) == {"orders"}
            assert dropped(empty_database, name) == {"events"}
            everywhere = dropped(empty_database, name, include_schemas=True)
            assert everywhere == {"events", f"{name}.orders"}
        finally:
            owner.execute(f"DROP OWNED BY {name} CASCADE; DROP ROLE {name}")


@pytest.mark.slow
@pytest.mark.parametrize(("start", "revisions"), [(None, "head"), ("0007", "a:b")])
def test_the_script_of_a_second_revision_upgrades(url, new_schema, sql, tmp_path, start, revisions):
    schema, host = new_schema(), new_schema()
    sql(f"CREATE SCHEMA {host}")
    (tmp_path / "versions").mkdir()
    (tmp_path / "env.py").write_text(HOST_ENV)
    for revision, down in [("a", None), ("b", "a")]:
        text = REVISION.format(revision=revision, down=down, schema=schema)
        (tmp_path / "versions" / f"{revision}.py").write_text(text)
    if start:
        command.upgrade(alembic_config(url, schema), start)
        sql(f"CREATE TABLE {host}.alembic_version AS SELECT 'a' AS version_num")
    config = Config(output_buffer=io.StringIO(), attributes={"version_table_schema": host})
    config.set_main_option("script_location", str(tmp_path))
    command.upgrade(config, revisions, sql=True)
    sql(config.output_buffer.getvalue())
    assert sql(f"TABLE {host}.alembic_version") == [("b",)]
    assert searches(url, schema)


def test_a_printed_script_starts_at_a_revision_and_at_no_other(url, new_schema):
    schema = new_schema()
    command.upgrade(alembic_config(url, schema), "0007")
    script = run_main("migrate", "--sql", "--from", "0007", "--schema", schema).out
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(script)
        with pytest.raises(psycopg.Error, match="from revision 0007, but the schema is at 00"):
            connection.execute(script)
    assert searches(url, schema)
    for mistake in (["--sql", "--from", "7"], ["--from", "0007"]):
        assert run_main("migrate", *mistake).status == 2
