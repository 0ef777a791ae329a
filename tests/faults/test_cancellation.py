"""Cancellation at each await in turn: once, as in asyncio, and over and over, as in anyio."""

import asyncio
import itertools
import types
from contextlib import suppress

import anyio
import pytest
from psycopg.conninfo import make_conninfo

from eventstore import Add, Assembler, Source
from tests.support.stores import KINDS, history_of
from tests.support.waiting import eventually

ASYNC_KINDS = pytest.mark.parametrize("kind", [k for k in KINDS if k.is_async], ids=str)


@types.coroutine
def watched(coroutine, on_await):
    """Awaits `coroutine`, and shows `on_await` each future on which it suspends."""
    step, value = coroutine.send, None
    while True:
        try:
            future = step(value)
        except StopIteration as stop:
            return stop.value
        on_await(future)
        try:
            step, value = coroutine.send, (yield future)
        except BaseException as error:
            step, value = coroutine.throw, error


async def cancel_at(number, how, coroutine):
    """Returns whether the coroutine got as far as that await."""
    awaits, scope, asked = itertools.count(), [], []

    def cancel(*_):
        asked.append(True)
        (scope[0] if how == "anyio" else task).cancel()

    def on_await(future):
        if next(awaits) == number:
            if how == "as it wakes" and future is not None:
                future.add_done_callback(cancel)  # The result is there, and is never taken.
            else:
                cancel()

    async def main():
        with anyio.CancelScope() as entered:
            scope.append(entered)
            await watched(coroutine, on_await)

    task = asyncio.create_task(main())
    with suppress(asyncio.CancelledError):
        await task
    if asked and how != "anyio":
        assert task.cancelled(), f"the cancellation at await {number} was swallowed"
    return bool(asked)


async def fetch(turn):
    await asyncio.sleep(0)
    return "fetched"


ASSEMBLER = Assembler(sources=[Source("source", fetch)])
STEPS = [{"role": "user", "content": str(number)} for number in range(5)]


async def everything(store, stream, acknowledged, opened):
    await store.append(stream, Add(STEPS[0]))
    acknowledged.append(STEPS[0])
    async with store.turn(stream, assembler=ASSEMBLER) as turn:
        opened[turn.id] = STEPS[2]
        await turn.read("other")
        turn.add(STEPS[1])
        await turn.assemble()
        await turn.save()
        acknowledged.append(STEPS[1])
        turn.add(STEPS[2])
    acknowledged.append(STEPS[2])
    async with store.turn(stream, mode="lock") as turn:
        opened[turn.id] = STEPS[3]
        turn.add(STEPS[3])
    acknowledged.append(STEPS[3])

    async def fail_once(turn):
        opened[turn.id] = STEPS[4] if turn.snapshot[f"{stream}/x"].version else None
        if opened[turn.id] is None:
            await store.append(f"{stream}/x", Add("in the way"))
        turn.add(STEPS[4])

    await store.run(stream, fail_once, reads=[f"{stream}/x"])
    acknowledged.append(STEPS[4])


@pytest.fixture
def named_url(url, options):
    return make_conninfo(url, application_name=options["tenant"])


@pytest.fixture
def sessions(sql, options):
    query = "SELECT state FROM pg_stat_activity WHERE application_name = %s"
    return lambda: [state for (state,) in sql(query, options["tenant"])]


@pytest.mark.slow
@ASYNC_KINDS
@pytest.mark.parametrize("how", ["asyncio", "as it wakes", "anyio"])
async def test_at_every_await(kind, how, options, named_url, sessions, leases, monkeypatch):
    # On a busy machine a reply may take longer than a cancelled call waits for it.
    monkeypatch.setattr("eventstore._postgres.link._GRACE_SECONDS", 30)
    async with kind.open(options, named_url, pool_size=1, lease_ttl=600) as store:
        await store.snapshot("warm")
        for number in itertools.count():
            stream, acknowledged, opened = f"chat/{number}", [], {}
            cancelled = await cancel_at(
                number, how, everything(store, stream, acknowledged, opened)
            )

            assert asyncio.all_tasks() == {asyncio.current_task()}
            assert leases() == []
            eventually(lambda: sessions() in ([], ["idle"]))
            stored = (await store.snapshot(stream))[stream].messages()
            assert stored in (acknowledged, STEPS[: len(acknowledged) + 1])
            records = {turn.id: turn.outcome == "committed" for turn in await store.turns(stream)}
            assert records == {turn: last in stored for turn, last in opened.items()}
            if not cancelled:
                break
    assert stored == STEPS
    assert number > 10


@pytest.mark.slow
@ASYNC_KINDS
@pytest.mark.parametrize("how", ["asyncio", "as it wakes", "anyio"])
async def test_at_every_await_of_the_first_call(kind, how, options, named_url, sessions):
    for number in itertools.count():
        async with kind.open(options, named_url, pool_size=1) as store:
            cancelled = await cancel_at(number, how, store.snapshot("chat"))
            await store.snapshot("chat")
        assert asyncio.all_tasks() == {asyncio.current_task()}
        if not cancelled:
            break
    eventually(lambda: sessions() == [])
    assert number > 2


@ASYNC_KINDS
@pytest.mark.parametrize("how", ["asyncio", "as it wakes", "anyio"])
async def test_while_waiting_for_a_connection(kind, how, options):
    async with kind.open(options, pool_size=1) as store:
        async with store.turn("held", mode="lock"):
            waiter = asyncio.create_task(cancel_at(0, how, store.append("chat", Add("cancelled"))))
            for _ in range(5):
                await asyncio.sleep(0)
        assert await waiter
        await store.append("chat", Add("next"))
        assert (await store.snapshot("chat"))["chat"].messages()[-1] == "next"


@pytest.mark.slow
@ASYNC_KINDS
@pytest.mark.parametrize("mode", ["queue", "lock"])
async def test_while_waiting_for_another_turn(kind, mode, options, astore, sql, leases):
    waiting = """SELECT 1 FROM eventstore.waiters WHERE tenant = %s UNION ALL
                 SELECT 1 FROM pg_stat_activity
                 WHERE application_name = %s AND wait_event_type = 'Lock'"""
    tenant = options["tenant"]

    async def add(store, text):
        async with store.turn("chat", mode=mode) as turn:
            turn.add(text)

    url = make_conninfo(options["url_or_engine"], application_name=tenant)
    async with kind.open(options, url, pool_size=1) as store:
        async with astore.turn("chat", mode=mode):
            waiter = asyncio.create_task(add(store, "cancelled"))
            await asyncio.to_thread(eventually, lambda: sql(waiting, tenant, tenant))
            waiter.cancel()
            with pytest.raises(asyncio.CancelledError):
                await waiter
        await add(store, "next")
        assert (await store.snapshot("chat"))["chat"].messages() == ["next"]
    assert leases() == []


def test_an_interrupt_in_a_blocking_turn_frees_its_stream(store, leases):
    def interrupted(turn):
        turn.add("discarded")
        raise KeyboardInterrupt

    for mode in ("queue", "lock"):
        with pytest.raises(KeyboardInterrupt):
            store.run("chat", interrupted, mode=mode)
    assert (history_of(store), leases()) == ([], [])
    assert [turn.error for turn in store.turns("chat")] == ["KeyboardInterrupt"] * 2
