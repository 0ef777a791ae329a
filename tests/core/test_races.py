"""The guarantees across real processes."""

import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from eventstore import (
    Add,
    Adjust,
    AsyncStore,
    BoundExceeded,
    Conflict,
    KeyReused,
    Prefix,
    Put,
    Store,
    WaitTimeout,
)
from eventstore._postgres.database import PooledDatabase
from tests.core.helpers import MODES, messages, outcomes, state
from tests.support.processes import PATIENCE, Child, context, together

ROUNDS = 30


@pytest.fixture
def store(options):
    with Store(**options) as opened:
        yield opened


def increment(turn):
    turn.write(turn.stream, Put("n", turn.state.values.get("n", 0) + 1))


def incrementer(index, meet, options, mode):
    # A queued or locking turn must never lose, so it gets no second attempt.
    how = {"mode": mode, "attempts": 10 if mode == "optimistic" else 1}

    async def with_async_store():
        async with AsyncStore(**options) as store:
            for _ in range(50):
                await store.run("s", increment, **how)

    if index % 2:
        return asyncio.run(with_async_store())
    with Store(**options) as store:
        for _ in range(50):
            store.run("s", increment, **how)


@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
def test_sixteen_workers_count_to_800(store, options, mode):
    together(16, incrementer, options, mode)
    assert [event.change.value for event in store.read("s")] == list(range(1, 801))


def buy(store, control):
    def sell(turn):
        if sold := turn.state.counters["stock"] >= 7:
            turn.write("sku", Adjust("stock", -7))
        return sold

    if control != "bound":
        return store.run("sku", sell, mode=control, attempts=1 if control == "lock" else 10)
    try:
        store.adjust("sku", "stock", -7, minimum=0)
    except BoundExceeded:
        return False
    return True


def eight_buyers(index, meet, options, control):
    start = threading.Barrier(8, action=meet, timeout=PATIENCE)

    def buyer(_):
        start.wait()
        return buy(store, control)

    with Store(**options, pool_size=4) as store, ThreadPoolExecutor(8) as threads:
        return sum(threads.map(buyer, range(8)))


@pytest.mark.slow
@pytest.mark.parametrize("control", ["bound", "optimistic", "lock"])
def test_64_buyers_never_oversell(store, options, control):
    store.adjust("sku", "stock", 300)
    assert sum(together(8, eight_buyers, options, control)) == 42
    assert state(store, "sku").counters == {"stock": 6}


def claimant(index, meet, options, mode, by_prefix):
    """Writes its own stream only if no rival has written theirs."""
    with Store(**options) as store:
        for number in range(ROUNDS):
            rivals = [Prefix(f"{number}/")] if by_prefix else [f"{number}/{1 - index}"]
            meet()
            try:
                with store.turn(f"{number}/{index}", reads=rivals, mode=mode) as turn:
                    if not any(seen.version for seen in turn.snapshot.values()):
                        turn.add("mine")
                    if mode != "lock":
                        meet()
            except Conflict:
                assert mode != "lock"


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["optimistic", "lock"])
@pytest.mark.parametrize("by_prefix", [False, True], ids=["write skew", "phantom"])
def test_of_two_who_saw_nothing_exactly_one_writes(store, options, mode, by_prefix):
    together(2, claimant, options, mode, by_prefix)
    assert sorted(int(info.name.split("/")[0]) for info in store.streams()) == list(range(ROUNDS))


def mover_or_auditor(index, meet, options):
    names = [f"p/{n}" for n in range(8)]
    with Store(**options) as store:
        if index < 2:
            for _ in range(100):
                store.commit({name: [Adjust("n", 1)] for name in names})
            return []
        seen = []
        while not seen or seen[-1] != {200}:
            snapshot = store.snapshot(*names) if index == 2 else store.snapshot(Prefix("p/"))
            seen.append({snapshot[name].counters.get("n", 0) for name in names})
        return seen


@pytest.mark.slow
def test_no_snapshot_is_torn(options):
    seen = [counts for each in together(4, mover_or_auditor, options) for counts in each]
    assert [counts for counts in seen if len(counts) > 1] == []


def crossing_writer(index, meet, options):
    # The store retries a deadlock's victim, which would hide it.
    no_retry = patch.object(PooledDatabase, "_pause", side_effect=AssertionError("it retried"))
    with Store(**options) as store, no_retry:
        for number in range(ROUNDS):
            # Long lists take long enough to lock that two from opposite ends would meet.
            names = ["a", *(f"{number // 2}/{n}" for n in range(40)), "b"][:: (-1) ** index]
            meet()
            if index < 2:
                store.commit({name: [Add(index), Add(index)] for name in names})
                continue
            prefix = [Prefix(f"{number // 2}/")] * (number % 3 == 0)
            with store.turn(names[0], reads=names + prefix, mode="lock") as turn:
                for name in names:
                    turn.write(name, Add(index), Add(index))


@pytest.mark.slow
def test_opposite_stream_orders_never_deadlock(store, options):
    together(4, crossing_writer, options)
    a, b = messages(store, "a"), messages(store, "b")
    assert len(a) == 8 * ROUNDS
    assert a == b
    assert a[::2] == a[1::2]  # A commit's events are adjacent.


def test_threads_that_branch_from_one_cached_fold_keep_every_message(store, options):
    loaded = threading.Barrier(4, timeout=PATIENCE)

    def writer(name):
        def body(turn):
            before = turn.state.messages()
            turn.add(name)
            assert turn.state.messages() == [*before, name]
            if first_attempt:
                first_attempt.clear()
                loaded.wait()

        for _ in range(10):
            first_attempt = [True]
            store.run("s", body, mode="optimistic")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(writer, "abcd"))
    logged = [event.change.content for event in store.read("s")]
    assert (messages(store, "s"), sorted(logged)) == (logged, sorted("abcd" * 10))


def late_writer(options, waiting):
    assert waiting.wait(PATIENCE)
    with Store(**options) as store:
        store.append("s", Add("found", "research"))


def test_wait_is_a_barrier_for_what_another_process_writes(store, options):
    def researched(state):
        waiting.set()
        return state.fragments("research")

    waiting = context.Event()
    with Child(late_writer, options, waiting):
        assert store.wait("s", researched, timeout=PATIENCE).version == 1


def key_racer(index, meet, options):
    with Store(**options) as store:
        firsts = 0
        for number in range(ROUNDS):
            meet()
            try:
                firsts += not store.append(f"s{index // 2}", Add(1), key=f"k{number}").duplicate
            except KeyReused:
                continue
        return firsts


def test_racing_repeats_of_a_key_land_once(store, options):
    assert sum(together(4, key_racer, options)) == ROUNDS
    assert sum(info.version for info in store.streams()) == ROUNDS


def holder(options, inside, go_on):
    with Store(**options, lease_ttl=0.3) as store:
        try:
            with store.turn("s") as turn:
                turn.write("s", Put("owner", "holder"))
                inside.set()
                go_on.recv()
        except Conflict:
            return "conflict"


@pytest.mark.slow
@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "paused"])
def test_a_silent_holder_is_succeeded_and_overwrites_nothing(store, options, fate):
    inside, (go_on, release) = context.Event(), context.Pipe()
    with Child(holder, options, inside, go_on) as child:
        assert inside.wait(PATIENCE)
        child.send_signal(fate)
        with store.turn("s", wait_timeout=30) as turn:
            turn.write("s", Put("owner", "successor"))
        if fate == signal.SIGSTOP:
            child.send_signal(signal.SIGCONT)
            release.send(None)
            assert child.result() == "conflict"
            assert outcomes(store, "s") == ["committed", "conflict"]
    assert state(store, "s").values == {"owner": "successor"}


@pytest.mark.slow
async def test_a_lease_is_renewed_until_max_duration(options):
    def hold_blocking(inside, leave):
        with Store(**options, lease_ttl=1.5) as store, store.turn("sync", max_duration=3):
            inside.set()
            leave.wait()

    async def succeed(stream):
        with pytest.raises(WaitTimeout):
            await rival.run(stream, increment, wait_timeout=1.6)
        await rival.run(stream, increment, wait_timeout=30, stale_ok=[stream])

    async def increment(turn):
        pass

    inside, leave = threading.Event(), threading.Event()
    async with AsyncStore(**options, lease_ttl=1.5) as store, AsyncStore(**options) as rival:
        await asyncio.gather(rival.snapshot("a"), rival.snapshot("b"), store.snapshot("c"))
        thread = asyncio.create_task(asyncio.to_thread(hold_blocking, inside, leave))
        try:
            await asyncio.to_thread(inside.wait)
            async with store.turn("async", max_duration=3):
                await asyncio.gather(succeed("sync"), succeed("async"))
        finally:
            leave.set()
            await thread


def two_agents(index, meet, options):
    """Two agents in each process share a store, and all four call their tools in step."""
    step = threading.Barrier(2, action=meet, timeout=PATIENCE)

    def change_folder(turn, name):
        turn.write(turn.stream, Put("folder", f"{turn.state.values.get('folder', '')}/{name}"))

    def agent(name):
        for _ in range(5):
            with store.turn(f"agent/{name}") as turn:
                step.wait()
                change_folder(turn, name)
                step.wait()
                turn.write(turn.stream, Put("memory", f"{turn.state.values.get('folder')}/memory"))
                step.wait()

    with Store(**options) as store, ThreadPoolExecutor(2) as threads:
        list(threads.map(agent, [f"{index}a", f"{index}b"]))


def test_agents_tool_state_never_crosses(store, options):
    together(2, two_agents, options)
    for name in ("0a", "0b", "1a", "1b"):
        folder = f"/{name}" * 5
        assert state(store, f"agent/{name}").values == {
            "folder": folder,
            "memory": f"{folder}/memory",
        }
