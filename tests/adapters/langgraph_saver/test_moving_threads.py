"""Threads move in from LangGraph's own savers, run on, move out, and run on there."""

import operator
import random
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from eventstore import InvalidInput
from eventstore.adapters.langgraph import EventStoreSaver
from tests.adapters.langgraph_saver.graphs import (
    STATES,
    THREAD,
    Delta,
    Plain,
    approval,
    chain,
    echo,
    say,
    texts,
)
from tests.adapters.langgraph_saver.test_upkeep import copies_of, history


@pytest.fixture(params=["in", "out"])
def sides(request, saver, postgres_saver):
    """A source, a destination, and the call that copies from one to the other."""
    if request.param == "in":
        return postgres_saver, saver, lambda: saver.copy_from(postgres_saver, "t")
    return saver, postgres_saver, lambda: saver.copy_to(postgres_saver, "t")


@pytest.mark.slow
@pytest.mark.parametrize("state", [Plain, Delta])
@pytest.mark.parametrize("back_to", ["the old tables", "empty tables"])
def test_in_and_out_with_an_approval_pending(saver, postgres_saver, state, back_to):
    paid = []
    old, new = (
        chain(each, echo, approval(None, paid.append), state=state)
        for each in (postgres_saver, saver)
    )
    old.invoke(say("a"), THREAD)
    assert saver.copy_from(postgres_saver, "t") == len(list(postgres_saver.list(THREAD)))
    assert history(new) == history(old)
    new.invoke(Command(resume="here"), THREAD)
    new.invoke(say("b"), THREAD)

    if back_to == "empty tables":
        postgres_saver.delete_thread("t")
    assert saver.copy_to(postgres_saver, "t") > 0 == saver.copy_to(postgres_saver, "t")
    assert history(old) == history(new)
    old.invoke(Command(resume="there"), THREAD)
    assert texts(old) == ["a", "re: a", "paid: here", "b", "re: b", "paid: there"]
    assert paid == ["here", "there"]

    saver.copy_from(postgres_saver, "t")
    assert history(new) == history(old)


@pytest.mark.slow
@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("began", ["here", "there"])
def test_each_branch_keeps_its_own_state(saver, postgres_saver, state, began):
    ours, theirs = chain(saver, state=state), chain(postgres_saver, state=state)
    if began == "there":  # Its versions are then text.
        chain(source := InMemorySaver(), state=state).invoke(say("a"), THREAD)
        saver.copy_from(source, "t")
    else:
        ours.invoke(say("a"), THREAD)
    fork = ours.get_state(THREAD).config
    for text in ("left", "right"):
        ours.invoke(say(text), fork)
        saver.copy_to(postgres_saver, "t")
    assert history(theirs) == history(ours)
    theirs.invoke(say("b"), THREAD)
    assert texts(theirs) == ["a", "re: a", "right", "re: right", "b", "re: b"]


class Notes(TypedDict):
    notes: Annotated[list, operator.add]


def test_parallel_tasks_and_later_questions_catch_up(sides):
    source, destination, copy = sides
    runs = []
    builder = StateGraph(Notes)
    builder.add_node("quick", lambda _: runs.append("quick") or {"notes": ["quick"]})
    builder.add_node("asks", lambda _: {"notes": [interrupt("one?"), interrupt("two?")]})
    builder.add_edge(START, "quick").add_edge(START, "asks")
    old, new = builder.compile(source), builder.compile(destination)
    old.invoke({"notes": []}, THREAD)
    copy()
    old.invoke(Command(resume="1"), THREAD)
    assert copy() == 0
    assert [each.value for each in new.get_state(THREAD).interrupts] == ["two?"]
    assert new.invoke(Command(resume="2"), THREAD) == {"notes": ["1", "2", "quick"]}
    assert runs == ["quick"]


def test_an_answer_given_to_the_copy_is_not_undone(sides):
    source, destination, copy = sides
    old, new = (
        chain(each, lambda _: say(interrupt("one?") + interrupt("two?")))
        for each in (source, destination)
    )
    old.invoke(say("a"), THREAD)
    copy()
    new.invoke(Command(resume="1"), THREAD)
    copy()
    source.delete_thread("t")
    with pytest.raises(InvalidInput, match="of its own"):
        copy()
    new.invoke(Command(resume="2"), THREAD)
    assert texts(new) == ["a", "12"]


def test_a_breakpoint_stops_once(sides):
    source, destination, copy = sides
    chain(source, echo, echo).invoke(say("a"), THREAD, interrupt_before=["n1"])
    copy()
    chain(destination, echo, echo).invoke(None, THREAD, interrupt_before=["n1"])
    assert texts(chain(destination)) == ["a", "re: a", "re: re: a"]


@pytest.mark.slow
@pytest.mark.parametrize("goes_on", [False, True])
@pytest.mark.parametrize("strategy", ["delete", "keep_latest"])
def test_the_copy_follows_a_deletion(sides, store, sql, strategy, goes_on):
    source, destination, copy = sides
    old, new = chain(source), chain(destination)
    old.invoke(say("secret"), THREAD)
    copy()
    source.prune(["t"], strategy=strategy)
    if goes_on:
        old.invoke(say("b"), THREAD)
    copy()
    assert (history(new), copy()) == (history(old), 0)
    assert bool(copies_of("secret", store, sql)) == (strategy == "keep_latest")


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_copy_that_has_run_on_is_left_alone(sides, is_deleted):
    source, destination, copy = sides
    chain(source).invoke(say("a"), THREAD)
    copy()
    chain(destination).invoke(say("b"), THREAD)
    if is_deleted:
        source.delete_thread("t")
    with pytest.raises(InvalidInput, match="deleted at the source" if is_deleted else "its own"):
        copy()
    assert texts(chain(destination)) == ["a", "re: a", "b", "re: b"]


def test_a_thread_that_the_source_never_had_is_left_alone(sides, saver):
    _, destination, copy = sides
    chain(destination).invoke(say("a"), THREAD)
    saver.copy_to(InMemorySaver(), "t")
    assert (copy(), texts(chain(destination))) == (0, ["a", "re: a"])


def test_the_way_back_deletes_the_original_of_a_deleted_thread(saver, postgres_saver):
    chain(postgres_saver).invoke(say("a"), THREAD)
    saver.copy_from(postgres_saver, "t")
    saver.delete_thread("t")
    saver.copy_to(postgres_saver, "t")
    assert list(postgres_saver.list(THREAD)) == []


def test_the_servers_name_for_deleting_is_known(saver):
    chain(saver).invoke(say("a"), THREAD)
    saver.prune(["t"], strategy="delete_all")
    assert saver.get_tuple(THREAD) is None


def test_a_long_thread_is_listed_in_pages(saver, postgres_saver, monkeypatch):
    for text in "abcd":
        chain(postgres_saver, echo, chain(None)).invoke(say(text), THREAD)
    total, whole, sizes = len(list(postgres_saver.list(THREAD))), postgres_saver.list, []

    def listed(*arguments, **options):
        sizes.append(len(page := list(whole(*arguments, **options))))
        return page

    monkeypatch.setattr(postgres_saver, "list", listed)
    assert saver.copy_from(postgres_saver, "t") == total > max(sizes)


def test_a_head_that_the_target_would_not_pick_is_reported(saver, postgres_saver):
    config = THREAD
    for checkpoint_id in "ba":  # As after a clock was set back.
        config = saver.put(config, {**empty_checkpoint(), "id": checkpoint_id}, {}, {})
    with pytest.warns(UserWarning, match="ends at checkpoint a"):
        saver.copy_to(postgres_saver, "t")


@pytest.mark.parametrize("state", STATES)
def test_a_thread_moves_to_any_saver(saver, store, state):
    approval(saver, print, state).invoke(say("a"), THREAD)
    for target in InMemorySaver(), EventStoreSaver(store, prefix="moved/"):
        saver.copy_to(target, "t")
        (graph := approval(target, print, state)).invoke(Command(resume="yes"), THREAD)
        assert texts(graph) == ["a", "paid: yes"]


async def test_async_copies_take_either_kind_of_saver(astore, official_url, postgres_saver):
    saver = EventStoreSaver(astore)
    async with AsyncPostgresSaver.from_conn_string(official_url) as official:
        old, new = approval(official, print), approval(saver, print)
        await old.ainvoke(say("a"), THREAD)
        assert await saver.acopy_from(official, "t") == 2
        await new.ainvoke(Command(resume="here"), THREAD)
        assert await saver.acopy_to(postgres_saver, "t") == 1
        await new.ainvoke(say("b"), THREAD)
        assert await saver.acopy_to(official, "t") == 2
        result = await old.ainvoke(Command(resume="there"), THREAD)
    assert [each.content for each in result["messages"]] == ["a", "paid: here", "b", "paid: there"]


@pytest.mark.slow
@pytest.mark.parametrize("state", [Plain, Delta])
@pytest.mark.parametrize("seed", range(4))
def test_a_thread_that_keeps_changing_sides_has_one_history(saver, postgres_saver, state, seed):
    chance = random.Random(seed)
    ours, theirs = (
        chain(each, echo, approval(None, print), state=state) for each in (saver, postgres_saver)
    )
    for step in range(14):
        graph = chance.choice([ours, ours, theirs])
        past = [each.config for each in graph.get_state_history(THREAD) if not each.next]
        config = chance.choice(past) if past and chance.random() < 0.4 else THREAD
        durability = chance.choice(["sync", "async", "exit"])
        if config is THREAD and graph.get_state(THREAD).interrupts:
            graph.invoke(Command(resume=str(step)), THREAD, durability=durability)
        elif past and chance.random() < 0.3:
            graph.update_state(config, say(f"edit {step}"), as_node="n1")
        else:
            graph.invoke(say(str(step)), config, durability=durability)
        expected = history(graph)
        (saver.copy_to if graph is ours else saver.copy_from)(postgres_saver, "t")
        assert history(theirs if graph is ours else ours) == expected
