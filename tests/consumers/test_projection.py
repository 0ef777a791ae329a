"""A projection into a user's table, by replicas that are killed and paused."""

import os
import random
import signal
import time
from contextlib import ExitStack, nullcontext, suppress

import pytest
from sqlalchemy import Column, Integer, MetaData, NullPool, Table, Text, delete, insert, select
from sqlalchemy.exc import DBAPIError

from eventstore import Conflict, Put, Store, Unavailable, migrate
from tests.support import pgbouncer
from tests.support.processes import Child
from tests.support.servers import Cluster
from tests.support.stores import engine_for
from tests.support.waiting import eventually

TTL = 0.3
UNPREPARED = {"connect_args": {"prepare_threshold": None}, "pool_pre_ping": True}


def table_of(tenant):
    """It has no key, so an event that was applied twice shows."""
    columns = Column("stream", Text), Column("n", Integer), Column("replica", Integer)
    return Table(tenant, MetaData(), *columns)


def replica(options):
    table, engine = (
        table_of(options["tenant"]),
        engine_for(options["url_or_engine"], False, **UNPREPARED),
    )
    with Store(**options, lease_ttl=TTL, timeout=1) as store:
        while True:
            with suppress(Conflict, Unavailable, DBAPIError):
                for batch in store.subscription("projection", batch_size=2):
                    rows = [(e.stream, e.change.value, os.getpid()) for e in batch]
                    time.sleep(0.01)  # Room for a signal before the ack, and after it.
                    with engine.begin() as connection:
                        batch.ack(connection)
                        connection.execute(insert(table).values(rows))
                        time.sleep(0.01)


@pytest.fixture(scope="module")
def server():
    """One of its own: the pooler runs as a user that cannot reach an embedded server's socket."""
    with Cluster({"fsync": "off"}) as cluster:
        migrate(cluster.url)
        yield cluster.url


@pytest.fixture
def options(server, request):
    return {"url_or_engine": server, "tenant": request.node.name}


@pytest.mark.slow
@pytest.mark.parametrize("pooled", [False, True], ids=["direct", "pgbouncer"])
def test_it_is_exact_and_can_be_rebuilt(store, options, server, pooled):
    if pooled and not pgbouncer.PROGRAM and not os.environ.get("CI"):
        pytest.skip("PgBouncer is not installed")
    engine = engine_for(server, False, poolclass=NullPool)
    table, chance, written = table_of(store.tenant), random.Random(pooled), []
    table.create(engine)
    subscription = store.subscription("projection")

    def write(count):
        for _ in range(count):
            written.append((chance.choice("abc"), len(written)))
            store.append(written[-1][0], Put("n", written[-1][1]))

    def projected():
        with engine.connect() as connection:
            return connection.execute(select(table).order_by(table.c.n)).all()

    with ExitStack() as stack:
        address = stack.enter_context(
            pgbouncer.pgbouncer(server, 6) if pooled else nullcontext(server)
        )

        children = {}

        def start():
            child = stack.enter_context(Child(replica, options | {"url_or_engine": address}))
            children[child.process.pid] = child
            return child.process.pid

        replicas = [start() for _ in range(3)]
        for fault in chance.sample([signal.SIGKILL, signal.SIGSTOP] * 2, 4):
            before = len(projected())
            write(12)
            victim = eventually(lambda: projected()[before:])[-1].replica  # noqa: B023
            if victim not in replicas:  # Its last commit landed after its death.
                continue
            write(6)
            time.sleep(chance.uniform(0, 0.02))
            children[victim].send_signal(fault)
            write(2)
            eventually(lambda: len(projected()) >= len(written))
            if fault == signal.SIGKILL:
                replicas[replicas.index(victim)] = start()
            else:
                children[victim].send_signal(signal.SIGCONT)
        write(2)
        eventually(lambda: subscription.info().lag == 0)
        assert [row[:2] for row in projected()] == written
        assert len({row.replica for row in projected()}) > 1

        with engine.begin() as connection:
            subscription.reset(connection)
            connection.execute(delete(table))
        eventually(lambda: subscription.info().lag == 0)
        assert [row[:2] for row in projected()] == written
