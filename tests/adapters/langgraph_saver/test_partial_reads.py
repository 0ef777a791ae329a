"""A run reads the end of its thread, and finds the rest when it needs it."""

import gc
import tracemalloc
from dataclasses import replace

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from eventstore import Conflict, Store
from eventstore.adapters.langgraph import EventStoreSaver
from tests.adapters.langgraph_saver import test_contract as contract
from tests.adapters.langgraph_saver.graphs import (
    STATES,
    THREAD,
    Transcript,
    approval,
    chain,
    echo,
    say,
    texts,
)
from tests.adapters.langgraph_saver.test_storage import STREAM, logged, put, values_at
from tests.promises import sample
from tests.promises import test_promises as promises


class Counting(Store):
    """Counts the fragments that it reads, and refuses to read a stream whole."""

    fetched = 0

    def excerpt(self, *arguments, **options):
        found = super().excerpt(*arguments, **options)
        self.fetched += len(found.tail) + len(found.fragments)
        return found

    def snapshot(self, *arguments, **options):
        raise AssertionError("a whole stream was read")


class Forgetful(EventStoreSaver):
    """Starts every call with nothing in memory, as if each went to another process."""

    @property
    def _threads(self):
        self._cache.clear()
        return super()._threads


def keeps_four(state):
    dropped = [RemoveMessage(message.id) for message in state["messages"][:-3]]
    return {"messages": [*dropped, *echo(state)["messages"]]}


@pytest.mark.slow
def test_a_cold_run_reads_as_much_after_30_turns_as_after_5(options):
    def fetched_after(turns):
        for _ in range(turns):
            chain(warm, chain(None), keeps_four).invoke(say("a"), THREAD, durability="sync")
        before = store.fetched
        with (cold := EventStoreSaver(store)).lease(THREAD):
            chain(cold, chain(None), keeps_four).invoke(say("b"), THREAD, durability="sync")
        assert len(list(cold.list(THREAD, limit=2))) == 2
        return store.fetched - before

    with Counting(**options) as store:
        warm = EventStoreSaver(store)
        assert 0 < fetched_after(5) == fetched_after(25)


def test_a_run_reads_its_state_once_however_small_the_cache(options):
    with Counting(**options, cache_bytes=0) as store:
        graph = chain(EventStoreSaver(store), echo, echo)
        graph.invoke({"messages": [HumanMessage(str(n)) for n in range(200)]}, THREAD)
        gc.collect()
        store.fetched = 0
        graph.invoke(say("a"), THREAD)
        assert 200 < store.fetched < 300


@pytest.mark.slow
@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize(
    "story",
    [contract.time_travel, contract.edits, contract.subgraphs, contract.subgraph_with_a_memory],
)
def test_a_story_ends_the_same_with_nothing_kept_between_calls(store, story, state):
    assert story(Forgetful(store), state, "async") == story(InMemorySaver(), state, "async")


@pytest.mark.slow
@pytest.mark.parametrize("state", STATES)
def test_each_message_is_stored_once_with_nothing_kept_between_calls(store, state):
    def whole(values):
        return {"messages": [*values["messages"], *echo(values)["messages"]]}

    graph = chain(Forgetful(store), whole, chain(None, whole), state=state)
    for text in "abc":
        graph.invoke(say(text), THREAD, durability="sync")
    assert [fields["content"] for fields in logged(store)] == texts(graph)


def test_a_subgraph_that_ran_long_ago_still_remembers(store):
    remembering = chain(True)

    def ask(outer):
        if outer["messages"][-1].content == "ask":
            return {"messages": [AIMessage(str(len(remembering.invoke(say("?"))["messages"])))]}

    for text in ["ask", *"abcdef", "ask"]:
        result = chain(EventStoreSaver(store), ask).invoke(say(text), THREAD)
    assert result["messages"][-1].content == "4"


def test_writes_long_before_their_checkpoint_are_found(saver, other):
    first = put(saver, n=0)
    early = {"configurable": {**first["configurable"], "checkpoint_id": "later"}}
    saver.put_writes(early, [("x", 1)], "task")
    for number in range(10):
        saver.put_writes(first, [("y", number)], f"task {number}")
    Forgetful(saver._runner.store).put(first, {**empty_checkpoint(), "id": "later"}, {}, {})
    assert other.get_tuple(THREAD).pending_writes == [("task", "x", 1)]


def test_an_old_checkpoint_that_is_put_again_keeps_its_place(saver, store):
    configs = [THREAD]
    for number in range(10):
        configs.append(put(saver, configs[-1], n=number))
    again = saver.get_tuple(configs[2]).checkpoint
    EventStoreSaver(store).put(configs[1], again, {"again": True}, {})
    assert values_at(EventStoreSaver(store)) == {"n": 9}
    listed = list(EventStoreSaver(store).list(THREAD))
    assert [each.config for each in listed] == configs[:0:-1]
    assert listed[-2].metadata == {"again": True}
    assert [each.config for each in saver.list(THREAD, before=configs[6], limit=2)] == configs[
        5:3:-1
    ]


def test_a_copy_of_the_past_does_not_extend_a_transcript_that_has_moved_on(store):
    def graph():
        return chain(EventStoreSaver(store), state=Transcript)

    graph().invoke(say("a"), THREAD)
    past = graph().get_state(THREAD).config
    graph().invoke(say("abandoned"), THREAD)
    abandoned = graph().get_state(THREAD).config
    for _ in range(4):
        past = graph().update_state(past, None)
    graph().invoke(say("b"), THREAD)
    assert texts(graph()) == ["a", "re: a", "b", "re: b"]
    assert texts(graph(), abandoned) == ["a", "re: a", "abandoned", "re: abandoned"]


def test_a_thread_of_the_first_release_goes_on_and_is_then_read_in_part(options, saver, store):
    def build(each):
        return chain(each, echo, approval(None, print))

    for _ in range(6):
        build(saver).invoke(say("a"), {"configurable": {"thread_id": "new"}})
        build(saver).invoke(Command(resume="yes"), {"configurable": {"thread_id": "new"}})
    build(saver).invoke(say("b"), {"configurable": {"thread_id": "new"}})
    for change in [event.change for event in store.read("langgraph/new")]:
        content = {key: value for key, value in change.content.items() if key != "since"}
        section = change.section.replace("namespaces", "unused")  # It had neither.
        store.append(STREAM, replace(change, content=content, section=section, id=None))

    with Counting(**options) as counting:
        build(EventStoreSaver(counting)).invoke(Command(resume="later"), THREAD)
        whole, counting.fetched = counting.fetched, 0
        build(EventStoreSaver(counting)).invoke(say("c"), THREAD)
        assert counting.fetched < whole / 2
    assert texts(build(saver)) == ["a", "re: a", "paid: yes"] * 6 + [
        *("b", "re: b", "paid: later", "c", "re: c")
    ]
    for ns in {each.config["configurable"]["checkpoint_ns"] for each in saver.list(THREAD)}:
        place = {"configurable": {"thread_id": "t", "checkpoint_ns": ns}}
        assert EventStoreSaver(store).get_tuple(place) is not None


def test_the_thread_in_the_first_releases_dump_goes_on(empty_database):
    promises.load_dump(promises.HERE / "format-1", empty_database)
    with Store(empty_database) as store:
        store.migrate()
        sample.graph(store).invoke(say("More."), sample.THREAD)
        assert texts(sample.graph(store), sample.THREAD) == ["Hello.", "Hi.", "More.", "Hi."]
        assert len(list(EventStoreSaver(store).list(sample.THREAD))) == 6


def test_a_replaced_history_of_the_same_length_is_noticed(saver, other, store):
    put(saver, messages=[HumanMessage("old", id="m")])
    start = saver.get_tuple(THREAD)
    store.erase_tenant()
    put(other, messages=[HumanMessage("new", id="m")])
    with pytest.raises(Conflict):
        put(saver, start.config, **start.checkpoint["channel_values"])


def test_an_erasure_between_two_reads_gives_no_half_of_a_checkpoint(options, other):
    class Overtaken(Store):
        def excerpt(self, *arguments, **options):
            if options.get("fragments"):
                other.delete_thread("t")
            return super().excerpt(*arguments, **options)

    put(other, messages=[HumanMessage("a")], n=1)
    with Overtaken(**options) as store:
        assert EventStoreSaver(store).get_tuple(THREAD) is None


@pytest.mark.slow
@pytest.mark.parametrize(("length", "size"), [(1, 10), (200, 10), (200, 500)])
def test_the_cache_counts_what_it_holds_and_keeps_its_bound(options, saver, store, length, size):
    history = [HumanMessage("x" * size) for _ in range(length)]
    chain(saver).invoke({"messages": history}, THREAD)
    for number in range(8):
        store.fork(STREAM, f"{STREAM}{number}")

    def read_all(each):
        for number in range(8):
            each.get_tuple({"configurable": {"thread_id": f"t{number}"}})

    def memory():
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        read_all(fresh := EventStoreSaver(store))
        counted, full = fresh._cache.size, memory()
        fresh._cache.clear()
        assert 1 / 1.5 < counted / (full - memory()) < 1.5
    finally:
        tracemalloc.stop()
    with Store(**options, cache_bytes=counted // 2) as small:
        read_all(bounded := EventStoreSaver(small))
        assert counted / 4 < bounded._cache.size <= counted / 2


def test_a_warm_thread_does_not_grow_in_memory(saver):
    config, sizes = THREAD, []
    for number in range(200):
        config = put(saver, config, messages=[HumanMessage(f"{number:0500}")])
        assert values_at(saver)["messages"][0].content == f"{number:0500}"
        sizes.append(saver._cache.size)
    assert max(sizes[100:]) < 1.1 * max(sizes[:100])
