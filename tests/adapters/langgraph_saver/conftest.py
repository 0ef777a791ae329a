import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.postgres import PostgresStore

from eventstore import Store
from eventstore.adapters.langgraph import EventStoreSaver


@pytest.fixture
def saver(store):
    return EventStoreSaver(store)


@pytest.fixture
def other(options):
    """A saver that shares only the database with `saver`, as another process's would."""
    with Store(**options, actor="other") as opened:
        yield EventStoreSaver(opened)


@pytest.fixture(scope="session")
def official_url(url, new_schema):
    """A schema with the tables of LangGraph's own saver and store."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f'CREATE SCHEMA "{(name := new_schema())}"')
    address = psycopg.conninfo.make_conninfo(url, options=f"-c search_path={name}")
    for kind in PostgresSaver, PostgresStore:
        with kind.from_conn_string(address) as opened:
            opened.setup()
    return address


@pytest.fixture
def postgres_saver(official_url):
    with PostgresSaver.from_conn_string(official_url) as opened:
        opened.delete_thread("t")
        yield opened


@pytest.fixture
def postgres_store(official_url):
    with PostgresStore.from_conn_string(official_url) as opened:
        opened.conn.execute("DELETE FROM store")
        yield opened
