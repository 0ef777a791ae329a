"""Many turns on few connections, and many event loops on one store."""

import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from psycopg.conninfo import make_conninfo

from eventstore import Add, AsyncStore, InvalidInput, Store, Unavailable
from tests.deployment.exercise import together
from tests.support.either import done, entered
from tests.support.stores import KINDS, for_each_kind, history_of, scenario


def barrier_for(kind, parties):
    return asyncio.Barrier(parties) if kind.is_async else threading.Barrier(parties, timeout=60)


@pytest.mark.slow
@for_each_kind
async def test_fifty_conversations_are_open_at_once_on_two_connections(kind, options, url, sql):
    all_inside = barrier_for(kind, 50)
    sessions = "SELECT count(*) FROM pg_stat_activity WHERE application_name = %s"

    async def converse(number):
        async with entered(store.turn(f"chat/{number}")) as turn:
            await done(all_inside.wait())
            turn.add(number)
        return (await done(store.snapshot(turn.stream)))[turn.stream].messages()

    named = make_conninfo(url, application_name=options["tenant"])
    async with kind.open(options, named, pool_size=2) as store:
        assert await together(store, 50, converse) == [[number] for number in range(50)]
        assert sql(sessions, options["tenant"]) <= [(2,)]


@for_each_kind
async def test_turns_in_lock_mode_run_in_parallel_up_to_the_pools_size(kind, options):
    full = barrier_for(kind, 4)
    inside, crowds = set(), []

    async def work(number):
        async with entered(store.turn(f"chat/{number}", mode="lock")):
            inside.add(number)
            crowds.append(len(inside))
            await done(full.wait())
            inside.remove(number)

    async with kind.open(options, pool_size=4) as store:
        await together(store, 12, work)
    assert max(crowds) == 4


@for_each_kind
async def test_turns_that_queue_do_not_starve_the_holder_of_a_connection(kind, options, store):
    async def work(_):
        await done(crowded.run("chat", lambda turn: turn.add(turn.state.version), attempts=1))

    async with kind.open(options, pool_size=1) as crowded:
        await together(crowded, 12, work)
    assert history_of(store) == list(range(12))


def test_a_full_pool_says_what_to_change(options):
    with Store(**options, pool_size=1, timeout=0.3) as store, store.turn("chat", mode="lock"):  # noqa: SIM117
        with pytest.raises(Unavailable, match="raise pool_size"):
            store.snapshot("other")


def test_one_async_store_serves_loops_one_after_another_and_side_by_side(options):
    store = AsyncStore(**options, pool_size=2)

    def in_a_new_loop(_):
        asyncio.run(store.run("chat", lambda turn: turn.add(turn.state.version)))

    for number in range(2):
        in_a_new_loop(number)
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(in_a_new_loop, range(6)))
    assert asyncio.run(store.snapshot("chat"))["chat"].messages() == list(range(8))
    asyncio.run(store.close())


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind.is_async], ids=str)
@scenario
async def test_windows_default_loop_is_refused_with_advice(kind, options, monkeypatch):
    """Outside Windows, the running loop is passed off as a Proactor loop."""
    async with kind.open(options) as store:
        with monkeypatch.context() as patch:
            if sys.platform != "win32":
                windows = SimpleNamespace(**vars(sys) | {"platform": "win32"})
                patch.setattr("eventstore._postgres.pool.sys", windows)
                patch.setattr(asyncio, "ProactorEventLoop", asyncio.BaseEventLoop, raising=False)
            with pytest.raises(InvalidInput, match="SelectorEventLoop"):
                await store.append("chat", Add("hello"))


def test_a_statement_timeout_that_ends_a_wait_for_a_lock_is_named(store, options, url):
    hasty = make_conninfo(url, options="-c statement_timeout=200")
    with (
        Store(**options | {"url_or_engine": hasty}) as waiter,
        store.turn("s", mode="lock"),
        pytest.raises(Unavailable, match=r"statement_timeout.*wait_timeout"),
    ):
        waiter.run("s", lambda turn: None, mode="lock", wait_timeout=30)
