"""Servers that fork their workers from a process whose store is in use."""

import asyncio
import gc
import os
import traceback
from contextlib import contextmanager, suppress

import pytest
from psycopg.conninfo import make_conninfo

from eventstore import Add, InvalidInput, Store, WaitTimeout
from tests.support.either import done
from tests.support.stores import KINDS, history_of
from tests.support.waiting import eventually

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@contextmanager
def child(work):
    """Runs `work` in a fork while the block runs, and fails if it does."""
    if not (pid := os.fork()):
        try:
            work()
            gc.collect(1)
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    try:
        yield
    finally:
        assert os.waitpid(pid, 0)[1] == 0, "the child failed"


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_workers_and_their_parent_share_no_connection(kind, options, url, store, sql):
    def sessions():
        query = "SELECT pid FROM pg_stat_activity WHERE application_name = %s"
        return sql(query, options["tenant"])

    async def work():
        for _ in range(10):
            await done(shared.run("chat", lambda turn: turn.add(turn.state.version)))

    async def worker():
        await work()
        await done(shared.close())

    manager = kind.open(options, make_conninfo(url, application_name=options["tenant"]))
    with asyncio.Runner() as parent:
        shared = parent.run(manager.__aenter__())
        parent.run(work())
        before = sessions()
        with child(lambda: asyncio.run(worker())), child(lambda: asyncio.run(worker())):
            parent.run(work())
        eventually(lambda: sessions() == before)
        parent.run(manager.__aexit__(None, None, None))
    assert history_of(store) == list(range(40))


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["queue", "lock"])
def test_a_child_queues_behind_its_parents_open_turn(mode, store):
    def work():
        with pytest.raises(WaitTimeout), store.turn("chat", mode=mode, wait_timeout=0.01):
            pass
        store.append("other", Add("child"))
        store.close()

    with store.turn("chat", mode=mode) as turn:
        turn.add("parent")
        with child(work):
            pass
    assert (history_of(store), history_of(store, "other")) == (["parent"], ["child"])


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["queue", "optimistic", "lock"])
@pytest.mark.parametrize("error", [None, SystemExit(0)], ids=["normally", "by sys.exit"])
def test_a_child_that_leaves_the_block_does_not_end_its_parents_turn(mode, error, options):
    def leave():
        with suppress(InvalidInput):
            turn.__exit__(error and type(error), error, None)

    with Store(**options, timeout=5) as store:
        with store.turn("chat", mode=mode) as turn:
            turn.add("before")
            with child(leave):
                pass
            assert store.turns("chat") == []
            turn.add("after")
        assert history_of(store) == ["before", "after"]


def test_a_child_renews_its_own_leases(options, sql):
    query = "SELECT expires_at FROM eventstore.leases WHERE tenant = %s AND stream = 'child'"

    def work():
        with store.turn("child"):
            store.wait("go on", lambda state: state.version, timeout=60)

    with Store(**options, lease_ttl=0.15) as store, store.turn("parent"), child(work):
        try:
            first = eventually(lambda: sql(query, options["tenant"]))
            eventually(lambda: sql(query, options["tenant"]) > first)
        finally:
            store.append("go on", Add("renewed"))
