"""One migrated schema for each test process, and a tenant of its own for each test."""

import gc
import inspect
import os
import uuid
from pathlib import Path

import psycopg
import pytest
from blockbuster import blockbuster_ctx
from hypothesis import HealthCheck, settings
from sqlalchemy import make_url

from eventstore import AsyncStore, Store, migrate
from tests.support.servers import database_url

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

os.environ.pop("EVENTSTORE_URL", None)  # No test may reach a developer's own database.
os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false")

AIRLINE = Path(__file__).parents[2] / "shared" / "transcripts" / "airline.jsonl"


def pytest_configure():
    """At Python's default threshold, the collector takes a twentieth of the run."""
    gc.set_threshold(50_000)


def pytest_collection_finish():
    """The frameworks' modules are most of the heap, and each full collection would scan them."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def url():
    with database_url() as address:
        yield address


@pytest.fixture(scope="session")
def new_schema(url):
    """Returns a function that names an unused schema, which is dropped in the end."""
    names = []

    def name():
        names.append(f"test_{uuid.uuid4().hex[:12]}")
        return names[-1]

    yield name
    with psycopg.connect(url, autocommit=True) as connection:
        for each in names:
            connection.execute(f'DROP SCHEMA IF EXISTS "{each}" CASCADE')


@pytest.fixture(scope="session")
def on_citus(url):
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT FROM pg_extension WHERE extname = 'citus'").rowcount > 0


@pytest.fixture(scope="session")
def schema(url, new_schema, on_citus):
    name = new_schema()
    migrate(url, schema=name, citus=on_citus)
    return name


@pytest.fixture
def empty_database(url):
    name = f"test_{uuid.uuid4().hex[:12]}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield make_url(url).set(database=name).render_as_string(hide_password=False)
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def options(url, schema):
    """`Store(**options)` opens this test's tenant, also in another process."""
    return {"url_or_engine": url, "schema": schema, "tenant": f"t-{uuid.uuid4().hex[:12]}"}


@pytest.fixture
def store(options):
    with Store(**options) as opened:
        yield opened


@pytest.fixture
async def astore(options):
    async with AsyncStore(**options) as opened:
        yield opened


@pytest.fixture
def sql(url, schema):
    """Runs a statement as the owner, with `eventstore.` standing for the tests' schema."""
    with psycopg.connect(url, autocommit=True) as connection:

        def execute(statement, *values):
            cursor = connection.execute(
                statement.replace("eventstore.", f'"{schema}".'), values or None
            )
            return cursor.fetchall() if cursor.description else None

        yield execute


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Fails an async test in which the library blocks the event loop."""
    if not (item.get_closest_marker("asyncio") or inspect.iscoroutinefunction(item.obj)):
        return (yield)
    with blockbuster_ctx("eventstore"):
        return (yield)
