import os
from contextlib import ExitStack

import psycopg
import pytest

from eventstore import Add, Store, migrate
from tests.deployment.exercise import MODES, exercise, together
from tests.support.either import done
from tests.support.pgbouncer import PROGRAM, pgbouncer
from tests.support.servers import Cluster
from tests.support.stores import for_each_kind, history_of

pytestmark = pytest.mark.skipif(
    PROGRAM is None and not os.environ.get("CI"), reason="pgbouncer is not installed"
)

SESSIONS = 3
SESSION_STATE = """
    SELECT (SELECT count(*) FROM pg_prepared_statements),
           (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()),
           array(SELECT name FROM pg_settings WHERE source = 'session' EXCEPT VALUES
                 ('application_name'), ('client_encoding'), ('transaction_isolation'))
"""


@pytest.fixture(scope="module")
def server():
    """One of its own: the pooler runs as a user that cannot reach an embedded server's socket."""
    with Cluster({"fsync": "off"}) as cluster:
        migrate(cluster.url)
        yield cluster.url


@pytest.fixture(scope="module")
def pooled(server):
    with pgbouncer(server, SESSIONS) as address:
        yield address


@pytest.fixture
def options(server, request):
    return {"url_or_engine": server, "schema": "eventstore", "tenant": request.node.name}


def state_of_each_session(pooled):
    with ExitStack() as stack:
        sessions = [stack.enter_context(psycopg.connect(pooled)) for _ in range(SESSIONS)]
        return [session.execute(SESSION_STATE).fetchone() for session in sessions]


@for_each_kind
async def test_a_hundred_turns_leave_nothing_in_any_session(kind, options, pooled, store):
    async def converse(number):
        for _ in range(10):
            mode = MODES[number % 3]
            await done(remote.run(f"c/{number}", lambda t: t.add(t.state.version), mode=mode))

    async with kind.open(options, pooled, pool_size=6) as remote:
        await together(remote, 10, converse)
        await exercise(remote.for_tenant(f"{remote.tenant}-2"))
        assert state_of_each_session(pooled) == [(0, 0, [])] * SESSIONS
    assert [history_of(store, f"c/{number}") for number in range(10)] == [list(range(10))] * 10


def test_migrating_through_the_pooler(pooled):
    with Store(pooled, schema="another") as store:
        store.migrate()
        assert store.append("chat", Add("hello")).version == 1
    assert state_of_each_session(pooled) == [(0, 0, [])] * SESSIONS
