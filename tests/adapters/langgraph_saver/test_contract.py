"""LangGraph's own conformance suite, and the same stories on our saver and on LangGraph's."""

import operator
from typing import Annotated, TypedDict

import pytest
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, Overwrite, Send, interrupt

from eventstore.adapters.langgraph import EventStoreSaver
from tests.adapters.langgraph_saver.graphs import (
    STATES,
    THREAD,
    Plain,
    approval,
    chain,
    echo,
    say,
    texts,
)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["store", "astore"])
async def test_all_81_conformance_tests_pass(kind, store, astore):
    @checkpointer_test(name="EventStoreSaver")
    async def factory():
        yield EventStoreSaver(store if kind == "store" else astore)

    results = (await validate(factory)).results.values()
    assert [failure for result in results for failure in result.failures] == []
    assert sum(result.tests_passed for result in results) == 81


def history(graph):
    return [
        (
            snapshot.metadata.get("source"),
            snapshot.metadata["step"],
            snapshot.next,
            [each.value for each in snapshot.interrupts],
            [(type(each), each.content) for each in snapshot.values.get("messages", [])],
        )
        for snapshot in graph.get_state_history(THREAD)
    ]


def time_travel(saver, state, durability):
    graph = chain(saver, state=state)
    graph.invoke(say("a"), THREAD, durability=durability)
    first = graph.get_state(THREAD).config
    graph.invoke(say("b"), THREAD, durability=durability)
    abandoned = graph.get_state(THREAD).config
    graph.invoke(say("c"), first, durability=durability)
    graph.invoke(say("d"), THREAD, durability=durability)
    assert texts(graph) == ["a", "re: a", "c", "re: c", "d", "re: d"]
    assert texts(graph, abandoned) == ["a", "re: a", "b", "re: b"]
    graph.invoke(None, list(graph.get_state_history(THREAD))[1].config, durability=durability)
    return history(graph)


def edits(saver, state, durability):
    graph = chain(saver, state=state)
    for text in "ab":
        messages = graph.invoke(say(text), THREAD, durability=durability)["messages"]
    before = graph.get_state(THREAD).config
    graph.update_state(THREAD, {"messages": [HumanMessage("A", id=messages[0].id)]})
    graph.update_state(THREAD, {"messages": [RemoveMessage(messages[1].id)]})
    assert texts(graph) == ["A", "b", "re: b"]
    graph.update_state(THREAD, None, as_node="__copy__")
    graph.update_state(before, say("forked"))
    graph.update_state(THREAD, {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), AIMessage("z")]})
    graph.invoke({"messages": Overwrite([HumanMessage("new", id="n")])}, THREAD)
    oldest = list(graph.get_state_history(THREAD))[-1].config
    graph.update_state(oldest, None, as_node="__copy__")
    return history(graph)


def interrupts(saver, state, durability):
    paid = []
    graph = approval(saver, paid.append, state)
    graph.invoke(say("a"), THREAD, durability=durability)
    asked = graph.get_state(THREAD).config
    graph.invoke(Command(resume="yes"), THREAD, durability=durability)
    graph.invoke(None, asked, durability=durability)
    graph.invoke(Command(resume="again"), graph.get_state(THREAD).config, durability=durability)
    assert paid == ["yes", "again"]
    return history(graph)


def subgraphs(saver, state, durability):
    paid = []
    graph = chain(saver, echo, approval(None, paid.append), state=state)
    graph.invoke(say("a"), THREAD, durability=durability)
    inner = graph.get_state(THREAD, subgraphs=True).tasks[0].state.config
    graph.invoke(Command(resume="yes"), THREAD, durability=durability)
    graph.invoke(None, inner, durability=durability)
    graph.invoke(Command(resume="again"), THREAD, durability=durability)
    return history(graph), paid


def subgraph_with_a_memory(saver, state, durability):
    remembering = chain(True, state=state)

    def ask(outer):
        answer = remembering.invoke(say(outer["messages"][-1].content))
        return {"messages": [AIMessage(str([each.content for each in answer["messages"]]))]}

    graph = chain(saver, ask, state=state)
    for text in "ab":
        graph.invoke(say(text), THREAD, durability=durability)
    for snapshot in [each for each in graph.get_state_history(THREAD) if each.next == ("n0",)]:
        graph.invoke(None, snapshot.config, durability=durability)
    return history(graph)


@pytest.mark.slow
@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize(
    "story", [time_travel, edits, interrupts, subgraphs, subgraph_with_a_memory]
)
def test_a_story_ends_as_on_langgraphs_own_saver(saver, story, state, durability):
    assert story(saver, state, durability) == story(InMemorySaver(), state, durability)


def test_a_tool_calling_agent(saver, other):
    def stock(sku: str) -> int:
        """How many are left."""
        return 7

    call = {"name": "stock", "args": {"sku": "x"}, "id": "call-1"}
    model = GenericFakeChatModel(messages=iter([AIMessage("", tool_calls=[call]), "Seven."]))
    builder = StateGraph(Plain).add_node("tools", ToolNode([stock]))
    builder.add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
    builder.add_edge(START, "model").add_edge("tools", "model")
    builder.add_conditional_edges("model", tools_condition)
    result = builder.compile(saver).invoke(say("How many?"), THREAD)
    assert [each.content for each in result["messages"]] == ["How many?", "", "7", "Seven."]
    assert builder.compile(other).get_state(THREAD).values == result


def test_parallel_subgraphs_of_one_run_are_no_rivals(saver):
    class Sums(TypedDict):
        found: Annotated[list, operator.add]

    inner = chain(None, lambda state: {"found": [-state["found"][0]]}, state=Sums)
    builder = StateGraph(Sums).add_node("inner", inner)
    builder.add_conditional_edges(
        START, lambda _: [Send("inner", {"found": [n]}) for n in range(1, 13)]
    )
    graph = builder.compile(saver)
    graph.invoke({"found": [0]}, THREAD)
    assert sorted(graph.get_state(THREAD).values["found"]) == list(range(-12, 13))


def test_finished_tasks_of_an_entrypoint_do_not_run_again(saver):
    ran = []

    @task
    def double(number):
        ran.append(number)
        return 2 * number

    @entrypoint(checkpointer=saver)
    def flow(number):
        return double(number).result() + interrupt("more?") + interrupt("more?")

    flow.invoke(4, THREAD)
    flow.invoke(Command(resume=1), THREAD)
    assert (flow.invoke(Command(resume=2), THREAD), ran) == (11, [4])
