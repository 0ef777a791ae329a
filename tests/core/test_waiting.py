"""Queues, readers that retry side by side, interrupts, and waiting in one statement."""

import asyncio
import signal
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from eventstore import (
    Add,
    AsyncStore,
    Conflict,
    Interrupted,
    Put,
    Remove,
    Store,
    WaitTimeout,
)
from eventstore._log.poller import Poll
from eventstore._postgres import leases
from eventstore._runtime.effects import run
from tests.core.helpers import messages, outcomes, state
from tests.support.processes import PATIENCE, Child
from tests.support.waiting import eventually


@pytest.fixture
def store(options):
    with Store(**options) as opened:
        yield opened


@pytest.fixture
def waiting(sql, options):
    """Waits until so many turns are in the tenant's queues."""
    count = "SELECT count(*) FROM eventstore.waiters WHERE tenant = %s"
    return lambda n: eventually(lambda: sql(count, options["tenant"]) == [(n,)])


def test_waiters_of_several_stores_are_served_in_order(store, options, waiting):
    with Store(**options) as a, Store(**options) as b, ThreadPoolExecutor(6) as threads:
        with store.turn("s"):
            for n, each in enumerate([a, a, b, store, a, b]):
                threads.submit(each.run, "s", lambda turn, n=n: turn.add(n))
                waiting(n + 1)
        threads.shutdown()
    assert messages(store, "s") == list(range(6))
    waiting(0)


def wait_for_ever(options):
    with Store(**options) as store:
        store.run("s", print)


@pytest.mark.slow
def test_a_dead_waiter_loses_its_place_and_a_live_one_keeps_it(store, options, waiting, sql):
    old = (
        "SELECT 1 FROM eventstore.waiters WHERE tenant = %s AND joined_at > now() - interval '2 s'"
    )
    with Store(**options) as patient, ThreadPoolExecutor(2) as threads:
        with store.turn("s"):
            with Child(wait_for_ever, options) as child:
                waiting(1)
                child.send_signal(signal.SIGKILL)
            threads.submit(patient.run, "s", lambda turn: turn.add("first"))
            waiting(2)
            eventually(lambda: not sql(old, store.tenant))
            threads.submit(store.run, "s", lambda turn: turn.add("second"))
            waiting(3)
        threads.shutdown()
    assert messages(store, "s") == ["first", "second"]


def test_readers_retry_side_by_side_and_hold_off_a_writing_run(store, options):
    count = 16

    def change_config():
        store.append("config", Put("a", 1))

    def write(turn):
        turn.write("config", Put("a", 2))

    def try_to_write():
        with Store(**options) as other, pytest.raises(WaitTimeout):
            other.run("admin", write, reads=["config"], wait_timeout=0)

    first = threading.Barrier(count, action=change_config, timeout=PATIENCE)
    second = threading.Barrier(count, action=try_to_write, timeout=20)

    def chat(turn):
        (second if turn.snapshot["config"].version else first).wait()

    with ThreadPoolExecutor(count) as threads:
        list(threads.map(lambda n: store.run(f"chat/{n}", chat, reads=["config"]), range(count)))
    assert outcomes(store, "chat/0") == ["conflict", "committed"]


@pytest.mark.slow
@pytest.mark.parametrize("checks", [["used"], ["used", "streams"]], ids=["used", "mixed"])
@pytest.mark.parametrize("late", [False, True], ids=["declared", "read late"])
def test_a_crowd_of_writers_all_finish(store, checks, late):
    def increment(turn):
        count = turn.snapshot["board"].value("n", 0)
        if late:
            turn.read("other")
        turn.write("board", Put("n", count + 1))

    def agent(n):
        for _ in range(5):
            store.run(f"agent/{n}", increment, reads=["board"], check=checks[n % len(checks)])

    with ThreadPoolExecutor(16) as threads:
        list(threads.map(agent, range(16)))
    assert state(store, "board").value("n") == 80


def test_a_retry_under_check_used_leaves_other_names_free(store, options):
    def mine(turn):
        turn.write("board", Put("mine", 1))
        if not store.turns("a"):
            store.append("board", Put("mine", 0))
            return
        with Store(**options, check="used") as other:
            arguments = {"reads": ["board"], "wait_timeout": 0}
            other.run("b", lambda t: t.write("board", Put("theirs", 1)), **arguments)
            with pytest.raises(WaitTimeout):
                other.run("c", lambda t: t.write("board", Put("mine", 2)), **arguments)

    store.run("a", mine, reads=["board"], check="used")
    assert outcomes(store, "b") == ["committed"]


@pytest.mark.parametrize(
    "take", [Remove, lambda id: Add("taken", id=id)], ids=["remove", "replace"]
)
def test_a_retry_holds_the_section_in_which_it_edits_by_id(store, options, take):
    def take_last(turn):
        turn.write("board", take(turn.snapshot["board"].fragments("jobs")[-1].id))

    def mine(turn):
        take_last(turn)
        if not store.turns("a"):
            store.append("board", Add("newer", "jobs"))
            return
        with Store(**options, check="used") as other, pytest.raises(WaitTimeout):
            other.run("b", take_last, reads=["board"], wait_timeout=0)

    store.append("board", Add("older", "jobs"))
    store.run("a", mine, reads=["board"], check="used", attempts=2)


def test_queue_on_takes_more_leases_and_load_false_reads_nothing(store, options):
    store.append("s", Add("old"))
    with Store(**options) as other, store.turn("s", queue_on=["user"], load=False) as turn:
        for name in ("s", "user"):
            with pytest.raises(WaitTimeout), other.turn(name, wait_timeout=0):
                pass
        assert list(turn.snapshot) == []
        other.append("s", Add("theirs"))
        turn.add("ours")
    assert messages(store, "s") == ["old", "theirs", "ours"]
    assert store.turns("s")[0].reads == {"s": 1}


async def test_idle_waiters_share_their_statements(options, monkeypatch):
    asked, polled_all = [], asyncio.Event()

    def ask(poll, statement, real=Poll.ask):
        asked.append(len(poll.members))
        if asked.count(100) >= 2:
            polled_all.set()
        return real(poll, statement)

    monkeypatch.setattr(Poll, "ask", ask)
    async with AsyncStore(**options) as store, AsyncStore(**options) as writer:
        waits = [store.wait(f"s/{n}", lambda s: s.version, timeout=PATIENCE) for n in range(100)]
        tasks = [asyncio.create_task(wait) for wait in waits]
        await polled_all.wait()
        await writer.append("s/7", Add(1))
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        assert [task.result().stream for task in done] == ["s/7"]
        await writer.commit({f"s/{n}": [Add(1)] for n in range(100)})
        assert len(await asyncio.gather(*pending)) == 99


@pytest.mark.parametrize("ending", ["exit", "save"])
def test_an_interrupted_turn_commits_nothing_more_even_if_it_has_not_noticed(
    store, options, ending
):
    with Store(**options) as other:
        assert not other.interrupt("s")
        with pytest.raises(Interrupted), store.turn("s") as turn:  # noqa: PT012
            turn.add("saved")
            turn.save()
            turn.add("lost")
            assert other.interrupt("s")
            if ending == "save":
                turn.save()
        store.run("s", lambda turn: turn.add("next"), wait_timeout=0)
    assert messages(store, "s") == ["saved", "next"]
    assert [record.error for record in store.turns("s")] == ["Interrupted", None]


def test_a_blocking_turn_sees_its_interrupt_and_keeps_the_call_in_flight(store):
    def charge(_):
        assert store.interrupt("s")
        eventually(lambda: turns[0].interrupted)
        return "charged"

    def body(turn):
        turns.append(turn)
        assert turn.once("charge", charge, 1) == "charged"
        if turn.interrupted:
            for call in (turn.assemble, turn.save, lambda: turn.add(1), lambda: turn.read("t")):
                with pytest.raises(Interrupted):
                    call()

    turns = []
    with pytest.raises(Interrupted):
        store.run("s", body, key="k")
    store.run("s", body, key="k")
    assert [call.reused for record in store.turns("s") for call in record.calls] == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize("reaction", ["none", "swallows it", "is also cancelled"])
async def test_an_async_body_is_cancelled(astore, reaction):
    inside = asyncio.Event()

    async def body(turn):
        turn.add("lost")
        inside.set()
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            if reaction == "is also cancelled":
                task.cancel()
                await asyncio.sleep(0)
            if reaction == "none":
                raise

    task = asyncio.create_task(astore.run("s", body))
    await inside.wait()
    assert await astore.interrupt("s")
    with pytest.raises(asyncio.CancelledError if "cancelled" in reaction else Interrupted):
        await task
    assert task.cancelling() == ("cancelled" in reaction)
    assert (await astore.snapshot("s"))["s"].version == 0


def test_an_interrupt_that_is_sent_twice_spares_the_next_turn(store):
    request = leases.INTERRUPT(store.tenant, "s", uuid.uuid4())
    with suppress(Interrupted), store.turn("s"):
        assert run(store._scope.db.execute(request)) == [True]
    with store.turn("s"):
        assert run(store._scope.db.execute(request)) == [True]
    assert outcomes(store, "s") == ["failed", "committed"]


def test_only_a_queued_turn_on_the_stream_is_interrupted(store):
    with store.turn("s", mode="optimistic"), store.turn("t", queue_on=["u"]):
        assert not store.interrupt("s")
        assert not store.interrupt("u")
        assert not store.for_tenant(f"{store.tenant}-other").interrupt("t")


@pytest.mark.parametrize("mode", ["queue", "optimistic"])
@pytest.mark.parametrize("case", ["first turn", "after a save", "stale", "after a call"])
def test_a_turn_that_outlives_its_tenant_is_refused_and_leaves_no_row(store, sql, mode, case):
    options = {"mode": mode, "stale_ok": ["chat"] * (case == "stale")}
    with pytest.raises(Conflict), store.turn("chat", **options) as turn:  # noqa: PT012
        turn.add("what it knew")
        if case == "after a save":
            turn.save()
        elif case == "after a call":
            turn.once("n", str, "what it knew")
        store.erase_tenant()
    tables = "streams events commits turns turn_streams texts calls leases waiters"
    for table in tables.split():
        assert not sql(f"SELECT 1 FROM eventstore.{table} WHERE tenant = %s", store.tenant), table
    assert store.verify().ok
