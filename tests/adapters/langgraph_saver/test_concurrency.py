"""Runs that overlap on one thread."""

import asyncio
import copy
import json
import pickle
import random
import string
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from types import NoneType

import pytest
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.types import Command

from eventstore import AlreadyCommitted, Conflict, InvalidInput, Store, WaitTimeout, migrate
from eventstore.adapters.langgraph import EventStoreSaver
from tests.adapters.langgraph_saver.graphs import (
    STATES,
    THREAD,
    Delta,
    approval,
    chain,
    echo,
    say,
    texts,
)


@contextmanager
def after_first(saver, method, action):
    """Runs `action` once, as soon as a call of the saver's method has ended."""
    original, once = getattr(saver, method), threading.Lock()

    def wrapped(*arguments, **options):
        result = original(*arguments, **options)
        if once.acquire(blocking=False):
            action()
        return result

    setattr(saver, method, wrapped)
    yield
    delattr(saver, method)
    assert once.locked()


@pytest.mark.slow
@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("earlier", [[], ["a", "re: a"]], ids=["empty", "started"])
def test_a_run_from_a_stale_head_conflicts(saver, other, earlier, state, durability):
    loser, winner = chain(saver, state=state), chain(other, state=state)
    if earlier:
        loser.invoke(say("a"), THREAD)
    overtake = after_first(saver, "get_tuple", lambda: winner.invoke(say("won"), THREAD))
    with overtake, pytest.raises(Conflict) as caught:
        loser.invoke(say("lost"), THREAD, durability=durability)
    assert (caught.value.stream, caught.value.actor) == ("langgraph/t", "other")
    assert texts(loser) == [*earlier, "won", "re: won"]
    loser.invoke(say("again"), THREAD, durability=durability)
    assert texts(winner) == [*earlier, "won", "re: won", "again", "re: again"]


@pytest.mark.slow
@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("start", ["empty", "head", "fork"])
def test_a_run_overtaken_while_its_model_works_conflicts(saver, other, state, start):
    winner = chain(other, state=state)
    config = THREAD
    if start != "empty":
        winner.invoke(say("a"), THREAD)
    if start == "fork":
        config = winner.get_state(THREAD).config
        winner.invoke(say("abandoned"), THREAD)

    def slow_model(values):
        with ThreadPoolExecutor() as pool:  # A thread, so as not to be this run's subgraph.
            pool.submit(winner.invoke, say("won"), THREAD).result()
        return echo(values)

    with pytest.raises(Conflict):
        chain(saver, slow_model, state=state).invoke(say("lost"), config, durability="sync")
    assert texts(winner)[-3:] == ["lost", "won", "re: won"]


def test_a_run_conflicts_when_a_fork_has_taken_the_head(saver, other):
    graph, forker = chain(saver), chain(other)
    graph.invoke(say("a"), THREAD)
    past = graph.get_state(THREAD).config
    graph.invoke(say("b"), THREAD)
    fork = after_first(saver, "get_tuple", lambda: forker.invoke(say("c"), past))
    with fork, pytest.raises(Conflict):
        graph.invoke(say("lost"), THREAD, durability="exit")
    assert texts(graph) == ["a", "re: a", "c", "re: c"]


def test_two_runs_cannot_both_put_their_writes_on_one_checkpoint(saver, other):
    """On exit, a run stores a DeltaChannel's writes on its parent, and then its checkpoint."""
    first, second = chain(saver, state=Delta), chain(other, state=Delta)
    first.invoke(say("a"), THREAD)
    has_read, has_written = threading.Event(), threading.Event()

    def pause():
        has_read.set()
        assert has_written.wait(30)

    def let_it_finish():
        has_written.set()
        late.exception(30)

    with ThreadPoolExecutor() as pool, after_first(other, "get_tuple", pause):
        late = pool.submit(second.invoke, say("second"), THREAD, durability="exit")
        assert has_read.wait(30)
        with after_first(saver, "put_writes", let_it_finish):
            first.invoke(say("first"), THREAD, durability="exit")
    assert isinstance(late.exception(), Conflict)
    assert texts(second) == ["a", "re: a", "first", "re: first"]


@pytest.mark.parametrize("by_id", [False, True])
def test_a_stale_resume_leaves_no_trace(saver, other, by_id):
    loser, winner = approval(saver, print), approval(other, print)
    loser.invoke(say("a"), THREAD)
    asked = loser.get_state(THREAD).config
    overtake = after_first(saver, "get_tuple", lambda: winner.invoke(Command(resume="yes"), THREAD))
    with overtake, pytest.raises(Conflict):
        loser.invoke(Command(resume="refused"), asked if by_id else THREAD)
    assert texts(loser) == ["a", "paid: yes"]
    assert "refused" not in repr(saver.get_tuple(asked).pending_writes)


@pytest.mark.parametrize("state", STATES)
def test_a_stale_update_state_conflicts(saver, other, state):
    loser, winner = chain(saver, state=state), chain(other, state=state)
    loser.invoke(say("a"), THREAD)
    overtake = after_first(saver, "get_tuple", lambda: winner.invoke(say("won"), THREAD))
    with overtake, pytest.raises(Conflict):
        loser.update_state(THREAD, say("lost"))
    assert texts(loser) == ["a", "re: a", "won", "re: won"]


@pytest.mark.parametrize("state", STATES)
def test_forks_on_purpose_may_overlap(saver, other, state):
    left, right = chain(saver, state=state), chain(other, state=state)
    left.invoke(say("a"), THREAD)
    past = left.get_state(THREAD).config
    left.invoke(say("abandoned"), THREAD)
    with after_first(saver, "put", lambda: right.invoke(say("r"), past)):
        left.invoke(say("l"), past, durability="sync")
    assert texts(right) == ["a", "re: a", "l", "re: l"]


def test_a_late_write_does_not_fail_a_run_that_has_landed(saver, other):
    chain(saver).invoke(say("a"), THREAD)
    start = saver.get_tuple(THREAD)
    saver.put(start.config, {**start.checkpoint, "id": empty_checkpoint()["id"]}, {"step": 2}, {})
    chain(other).invoke(say("b"), THREAD)
    saver.put_writes(start.config, [("messages", [])], "task")
    assert saver.get_tuple(start.config).pending_writes == [("task", "messages", [])]


def test_a_run_does_not_bring_back_a_deleted_thread(saver, other, store):
    graph = chain(saver)
    graph.invoke(say("secret"), THREAD)
    with after_first(saver, "get_tuple", lambda: other.delete_thread("t")), pytest.raises(Conflict):
        graph.invoke(say("more"), THREAD)
    assert store.snapshot("langgraph/t")["langgraph/t"].sections == []


def test_the_head_is_the_last_in_the_log_whatever_the_clocks_say(saver):
    config = THREAD
    for checkpoint_id in ["c", "b", "a"]:
        config = saver.put(config, {**empty_checkpoint(), "id": checkpoint_id}, {}, {})
    assert saver.get_tuple(THREAD).checkpoint["id"] == "a"
    assert [each.checkpoint["id"] for each in saver.list(THREAD)] == ["a", "b", "c"]
    assert [each.checkpoint["id"] for each in saver.list(THREAD, before=config)] == ["b", "c"]


def test_the_mark_does_not_show(saver):
    graph = chain(saver)
    graph.invoke(say("a"), THREAD)
    state = graph.get_state(THREAD)
    assert state == graph.get_state(THREAD) == next(graph.get_state_history(THREAD))
    assert json.loads(json.dumps(state.config)) == copy.deepcopy(state.config) == state.config
    assert b"eventstore" not in pickle.dumps(state.config)


def in_eight_writers(options, turn, model=echo):
    def write(writer):
        with Store(**options) as store:
            saver = EventStoreSaver(store)
            graph = chain(saver, model)
            for number in range(25):
                turn(saver, graph, f"{writer}.{number}")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))


@pytest.mark.slow
def test_without_a_lease_nothing_acknowledged_is_lost(options, saver):
    acknowledged = []

    def turn(_, graph, text):
        with suppress(Conflict):
            graph.invoke(say(text), THREAD)
            acknowledged.append(text)

    in_eight_writers(options, turn)
    kept = texts(chain(saver))
    assert acknowledged
    assert [kept[kept.index(text) + 1] for text in acknowledged] == [
        f"re: {text}" for text in acknowledged
    ]


@pytest.mark.slow
def test_with_the_lease_400_of_400_land_in_15_times_their_payload(options, new_schema, sql):
    options["schema"] = schema = new_schema()
    migrate(options["url_or_engine"], schema=schema)

    def padded(text):
        return text + "".join(random.Random(text).choices(string.ascii_letters, k=500 - len(text)))

    def model(state):
        return {"messages": [("ai", padded(f"re: {state['messages'][-1].content[:9]}"))]}

    def turn(saver, graph, text):
        with saver.lease(THREAD):
            graph.invoke(say(padded(text)), THREAD)

    in_eight_writers(options, turn, model)
    with Store(**options) as store:
        kept = texts(chain(EventStoreSaver(store)))
        assert store.verify().ok
    assert sorted(kept[::2]) == sorted(padded(f"{w}.{n}") for w in range(8) for n in range(25))
    assert kept[1::2] == [padded(f"re: {text[:9]}") for text in kept[::2]]
    [(on_disk,)] = sql(
        "SELECT sum(pg_total_relation_size(oid)) FROM pg_class "
        "WHERE relnamespace = %s::regnamespace AND relkind = 'r'",
        schema,
    )
    assert 1 < on_disk / (400 * 500) <= 15


def test_an_approval_resumed_twice_at_once_runs_its_tool_once(saver, other):
    paid, both_ready = [], threading.Barrier(2)

    def pay(answer):
        paid.append(answer)
        with suppress(threading.BrokenBarrierError):
            both_ready.wait(0.3)  # Without the lease, the other run arrives here.

    def resume(each):
        graph = approval(each, pay)
        both_ready.wait(30)
        with each.lease(THREAD):
            return graph.invoke(Command(resume="yes"), THREAD)["messages"][-1].content

    approval(saver, pay).invoke(say("a"), THREAD)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(resume, [saver, other])) == ["paid: yes"] * 2
    assert paid == ["yes"]


@pytest.mark.parametrize("kind", ["store", "astore"])
async def test_tasks_queue_for_the_lease_on_either_store(kind, store, astore):
    saver = EventStoreSaver(store if kind == "store" else astore)
    graph = chain(saver)

    async def turn(text):
        async with saver.lease(THREAD):
            return [chunk async for chunk in graph.astream(say(text), THREAD)]

    await asyncio.gather(*map(turn, "abcdef"))
    messages = (await graph.aget_state(THREAD)).values["messages"]
    assert sorted(each.content for each in messages[::2]) == list("abcdef")


def test_a_lease_is_freed_by_an_error_and_bounds_its_wait(saver, other):
    with pytest.raises(ZeroDivisionError), saver.lease("t"):
        chain(saver, lambda _: 1 / 0).invoke(say("a"), THREAD)
    with other.lease(THREAD, wait_timeout=1):
        with pytest.raises(WaitTimeout), saver.lease(THREAD, wait_timeout=0.05):
            pass
        with pytest.raises(InvalidInput, match="already holds"), other.lease(THREAD):
            pass


async def test_writers_that_wait_together_share_a_commit_and_fail_alone(astore):
    saver = EventStoreSaver(astore)
    config = await saver.aput(THREAD, empty_checkpoint(), {}, {})

    async def write_all(values):
        calls = (saver.aput_writes(config, [("x", value)], f"{value}") for value in values)
        return await asyncio.gather(*calls, return_exceptions=True)

    assert await write_all("abc") == [None] * 3
    assert len({event.commit_id async for event in astore.read("langgraph/t", after=1)}) == 1
    assert list(map(type, await write_all(["d", object(), "e"]))) == [NoneType, TypeError, NoneType]
    assert [value for *_, value in (await saver.aget_tuple(THREAD)).pending_writes] == list("abcde")


def test_a_keyed_lease_answers_once(saver, other):
    with pytest.raises(ZeroDivisionError), saver.lease(THREAD, key="request"):
        chain(saver, lambda _: 1 / 0).invoke(say("a"), THREAD)
    with saver.lease(THREAD, key="request") as turn:
        chain(saver).invoke(None, THREAD)
    with pytest.raises(AlreadyCommitted) as raised, other.lease(THREAD, key="request"):
        chain(other).invoke(say("a"), THREAD)
    assert (raised.value.turn_id, texts(chain(other))) == (turn.id, ["a", "re: a"])
