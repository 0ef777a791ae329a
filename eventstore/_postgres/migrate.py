"""Runs the Alembic revisions.

Alembic's `op` and `context` are process-wide proxies. A run that used them would break a host
application's revision that calls it, and a second thread that migrates at the same time. So the
revisions are handed a `Target` instead.
"""

import io
import json
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import psycopg
from alembic.runtime.migration import MigrationContext, MigrationStep
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, NullPool, create_engine, text
from sqlalchemy.engine.mock import MockConnection
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from eventstore._model.errors import Hindrance, InvalidInput, Unavailable
from eventstore._postgres import access, tables
from eventstore._postgres.address import Address
from eventstore._postgres.citus import distribution
from eventstore._postgres.schema import REVISIONS, VERSION_ROW, VERSION_TABLE, Schema

# Inside the package in a wheel, beside it in a checkout.
_FOLDER = next(
    folder / "migrations"
    for folder in Path(__file__).parents[1:3]
    if (folder / "migrations" / "env.py").is_file()
)

_PREPARE = """
DO $$
BEGIN
    IF current_setting('server_version_num')::integer < 140000 THEN
        RAISE EXCEPTION 'the store needs PostgreSQL 14 or later';
    ELSIF current_setting('server_encoding') <> 'UTF8' THEN
        RAISE EXCEPTION 'the store needs a database with ENCODING UTF8';
    END IF;
    -- Under Citus, all changes must reach a worker over one connection. Others ignore this.
    PERFORM set_config('citus.multi_shard_modify_mode', 'sequential', true);
    -- Replicas that start together queue here, and the later ones find the work done.
    PERFORM pg_advisory_xact_lock(hashtextextended('migrate {schema}', 0));
    -- IF NOT EXISTS would need the right to create schemas, even where this one is there.
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '{name}') THEN
        CREATE SCHEMA {schema};
    END IF;
    -- Writers queue behind a migration that waits for a table, so it soon gives way. That is
    -- before deadlock_timeout would make one of them the victim.
    PERFORM set_config('migration.lock_timeout', current_setting('lock_timeout'), true);
    PERFORM set_config('lock_timeout', '500ms', true);
END
$$
"""
_FINISH = "SELECT set_config('lock_timeout', current_setting('migration.lock_timeout'), true)"

# A script cannot ask which revision the database is at, so it has the server do that.
_REVISION = f"(SELECT version_num FROM eventstore.{VERSION_TABLE})"
_EXPECT = """
DO $$
BEGIN
    IF {present} IS DISTINCT FROM '{start}' THEN
        RAISE EXCEPTION USING MESSAGE =
            'this script upgrades from revision {start}, but the schema is at ' || {present};
    END IF;
END
$$
"""
_CREATE_VERSION_TABLE = f"""
CREATE TABLE IF NOT EXISTS eventstore.{VERSION_TABLE} (
    version_num varchar(32) NOT NULL,
    CONSTRAINT {VERSION_TABLE}_pkc PRIMARY KEY (version_num)
)
"""
_IF_DUE = """
DO $revision$
BEGIN
    IF coalesce({present}, '') = '{start}' THEN
{statements}    END IF;
END
$revision$
"""
# The store's tables that a name without a schema finds, as Alembic's reflection does.
_IN_SEARCH_PATH = """
    SELECT relname FROM pg_class JOIN pg_namespace AS schema ON schema.oid = relnamespace
    WHERE nspname = :schema AND relkind = 'r' AND pg_table_is_visible(pg_class.oid)
"""

# Up to a semicolon that is not in a comment, a string or dollar quotes.
_STATEMENT = re.compile(r"(?:--[^\n]*|'[^']*'|(\$\w*\$).*?\1|[^;])+", re.DOTALL)

# Replicas of this revision go on during an upgrade, and may leave work that it cannot see.
_BEFORE_RUNS, _ADOPT = "0007", "SELECT eventstore.adopt_unfinished_work()"

_LOCK_NOT_AVAILABLE = "55P03"
_PAUSE_SECONDS = 1.0  # Between tries, for the writers to catch up.
_TRIES = 40


class Target:
    """The schema that a revision changes."""

    def __init__(self, run: Callable[[str], None], schema: Schema) -> None:
        self._run = run
        self._schema = schema

    def execute(self, sql: str) -> None:
        """Run SQL that is written against the schema `eventstore`."""
        # One at a time: Citus sends its workers the whole text that an ALTER TABLE came in.
        for statement in _STATEMENT.finditer(sql.strip()):
            self._run(self._schema.qualify(statement[0].strip()))

    def run_files(self, revision: str) -> None:
        """Run the files of `sql/REVISION`, by name."""
        for sql in _sql_files(revision):
            self.execute(sql)

    def restore_functions(self, revision: str, names: str) -> None:
        """For a downgrade: define these functions as an earlier revision did."""
        source = "".join(_sql_files(revision))
        for name in names.split():
            (definition,) = re.findall(rf"FUNCTION eventstore\.{name}\(.*?\$\$;", source, re.S)
            self.execute(f"CREATE OR REPLACE {definition}")

    def record_served(self, *, oldest: str, newest: str) -> None:
        """Let libraries whose last revision is `oldest` or later run on revision `newest`."""
        served = f"oldest_served = '{oldest}', newest_served = '{newest}'"
        self.execute(f"UPDATE eventstore.{VERSION_TABLE} SET {served}")

    def drop(self, kind: str, names: str) -> None:
        """Drop objects of one kind, whose names are separated by spaces."""
        self.execute(f"DROP {kind} " + ", ".join(f"eventstore.{name}" for name in names.split()))


def upgrade(
    bind: Address | Engine | Connection | MockConnection, schema: Schema, citus: bool = False
) -> None:
    """Bring the schema to the newest revision, in one transaction."""
    if isinstance(bind, MockConnection):  # A host's `alembic upgrade --sql`.
        for sql in _from_any_revision(schema, citus):
            bind.execute(_literal(sql))
        return
    found: list[str] = []

    def steps(current: tuple[str, ...], context: MigrationContext) -> list[MigrationStep]:
        found[:] = current
        return _steps_to_head(current, context)

    options = {**context_options(schema), "fn": steps}
    for tries_left in reversed(range(_TRIES)):
        try:
            with transaction(bind) as connection:
                run_migrations(MigrationContext.configure(connection, opts=options), schema, citus)
                exposed = _in_search_path(connection, schema)
            break
        except _TableInUse as error:
            if not tries_left:
                error.make_public()
                raise
        _pause(bind)
    if found == [_BEFORE_RUNS] and not (isinstance(bind, Connection) and bind.in_transaction()):
        with transaction(bind) as connection:
            connection.exec_driver_sql(schema.qualify(_ADOPT))
    if exposed:
        warnings.warn(
            f"the schema {schema.name!r} is in this role's search_path, as a schema with the "
            "role's own name is by default. Alembic's autogenerate will offer to drop the store's "
            "tables, unless env.py passes include_name=eventstore.alembic_filter(connection)",
            stacklevel=1,
        )


def name_filter(connection: Connection, schema: Schema) -> Callable[..., bool]:
    """Alembic's `include_name` for an application that shares a database with the store."""
    ours = {VERSION_TABLE, *(table.name for table in tables.metadata.tables.values())}

    # Not yet: a query would begin a transaction, which Alembic would then leave uncommitted.
    @cache
    def exposed() -> set[str]:
        return _in_search_path(connection, schema)

    def include_name(name: str | None, kind: str, parents: Mapping[str, str | None]) -> bool:
        if kind != "table" or name not in ours:
            return True
        parent = parents.get("schema_name")
        return name not in exposed() if parent is None else parent != schema.name

    return include_name


def _in_search_path(connection: Connection, schema: Schema) -> set[str]:
    return set(connection.scalars(text(_IN_SEARCH_PATH), {"schema": schema.name}))


def script(schema: Schema, citus: bool = False, start: str | None = None) -> str:
    """The SQL that upgrades the schema from the revision `start`, or builds it, atomically."""
    if start not in (None, *REVISIONS):
        raise InvalidInput(
            f"there is no revision {start!r}, only {REVISIONS[0]} to {REVISIONS[-1]}"
        )
    output = io.StringIO()
    offline = {"fn": _steps_to_head, "as_sql": True, "output_buffer": output, "starting_rev": start}
    context = MigrationContext.configure(
        dialect_name="postgresql",
        dialect_opts={"paramstyle": "named"},  # The default would double each percent sign.
        opts=context_options(schema) | offline,
    )
    if start is not None:
        context.execute(_literal(schema.qualify(_EXPECT.format(present=_REVISION, start=start))))
    run_migrations(context, schema, citus)
    afterwards = f"\n{schema.qualify(_ADOPT)};\n" if start == _BEFORE_RUNS else ""
    return f"BEGIN;\n\n{output.getvalue()}COMMIT;\n{afterwards}"


def _from_any_revision(schema: Schema, citus: bool) -> Iterator[str]:
    """Statements that run those revisions which the database turns out to lack."""
    yield _PREPARE.format(schema=schema.quoted, name=schema.name)
    yield access.remember_existing(schema)
    yield schema.qualify(_CREATE_VERSION_TABLE)
    for revision in reversed(list(_scripts().walk_revisions())):
        statements: list[str] = []
        target = Target(statements.append, schema)
        revision.module.upgrade(target)
        target.execute(
            f"UPDATE eventstore.{VERSION_TABLE} SET version_num = '{revision.revision}'"
            if revision.down_revision
            else f"INSERT INTO eventstore.{VERSION_TABLE} VALUES ('{revision.revision}')"
        )
        yield _IF_DUE.format(
            present=schema.qualify(_REVISION),
            start=revision.down_revision or "",
            statements="".join(f"EXECUTE $statement$\n{sql}\n$statement$;\n" for sql in statements),
        )
    yield access.carry_over(schema)
    yield _FINISH
    yield distribution(schema, required=citus)


class _TableInUse(Hindrance):
    """The migration gave way to a transaction that holds a table."""


def _pause(bind: Address | Engine | Connection) -> None:
    # On the server, since an async engine runs all this on its event loop.
    with transaction(bind) as connection:
        connection.exec_driver_sql(f"SELECT pg_sleep({_PAUSE_SECONDS})")


def context_options(schema: Schema) -> dict[str, Any]:
    """Alembic's options for a store's schema."""
    return {
        "version_table": VERSION_TABLE,
        "version_table_schema": schema.name,
        "target_metadata": tables.declare(schema.name),
        "include_schemas": True,
        "include_name": lambda name, kind, _: kind != "schema" or name == schema.name,
    }


def run_migrations(context: MigrationContext, schema: Schema, citus: bool = False) -> None:
    """Run the context's revisions, and then extend roles and Citus to what they added."""

    def execute(sql: str) -> None:
        context.execute(_literal(sql))

    execute(_PREPARE.format(schema=schema.quoted, name=schema.name))
    if context.as_sql or set(context.get_current_heads()) <= set(REVISIONS):
        execute(access.remember_existing(schema))
        context.run_migrations(target=Target(execute, schema))
        execute(access.carry_over(schema))
    else:  # A newer library has migrated. A replica of this one may still start, if it is served.
        assert context.connection is not None
        version = context.connection.scalar(text(schema.qualify(f"SELECT {VERSION_ROW}::text")))
        schema.check(json.loads(version))
    execute(_FINISH)
    execute(distribution(schema, required=citus))


@contextmanager
def transaction(bind: Address | Engine | Connection) -> Iterator[Connection]:
    """A transaction of its own, or a savepoint in the one that the connection is in."""
    if isinstance(bind, Address):
        options = bind.connect_options(timeout=30)
        bind = create_engine(
            "postgresql+psycopg://",
            creator=lambda: psycopg.connect(**options, prepare_threshold=None),
            poolclass=NullPool,
        )
    if not isinstance(bind, Engine | Connection):
        raise InvalidInput(f"cannot migrate through a {type(bind).__name__}")
    try:
        if isinstance(bind, Engine):
            with bind.connect() as connection, _atomic(connection):
                yield connection
        else:
            with _atomic(bind):
                yield bind
    except SQLAlchemyError as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        if _LOCK_NOT_AVAILABLE in (
            getattr(cause, "sqlstate", None),
            getattr(cause, "pgcode", None),
        ):
            raise _TableInUse(
                "the migration changed nothing, since a long transaction uses the store's tables, "
                "such as a dump, an export or a turn in lock mode; run it again when that has ended"
            ) from cause
        raise Unavailable(f"the migration failed and changed nothing: {cause}") from cause


@contextmanager
def _atomic(connection: Connection) -> Iterator[None]:
    if getattr(connection.connection.dbapi_connection, "autocommit", False):
        began = not connection.in_transaction()
        connection.exec_driver_sql("BEGIN ISOLATION LEVEL READ COMMITTED")
        ending = "ROLLBACK"
        try:
            yield
            ending = "COMMIT"
        finally:
            connection.exec_driver_sql(ending)
            if began:
                connection.commit()
    elif connection.in_transaction():
        with connection.begin_nested():
            yield
    else:
        with connection.begin():
            # A replica that waited for the lock must see what the first one did.
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            yield


def load() -> None:
    """Read every revision and its SQL, so that `upgrade` touches no file."""
    for script in _scripts().walk_revisions():
        _sql_files(script.revision)


@cache
def _scripts() -> ScriptDirectory:
    scripts = ScriptDirectory(str(_FOLDER))
    scripts.get_heads()  # Loads the revisions before other threads can see the object.
    return scripts


@cache
def _sql_files(revision: str) -> list[str]:
    return [path.read_text("utf-8") for path in sorted((_FOLDER / "sql" / revision).glob("*.sql"))]


def _steps_to_head(current: tuple[str, ...], _: MigrationContext) -> list[MigrationStep]:
    scripts = _scripts()
    pending = list(scripts.iterate_revisions("head", current, implicit_base=True))
    return [MigrationStep.upgrade_from_script(scripts.revision_map, s) for s in reversed(pending)]


def _literal(sql: str) -> Any:
    # A colon would start a bind parameter, and an offline script gets its own semicolons.
    return text(sql.rstrip().rstrip(";").replace(":", r"\:"))
