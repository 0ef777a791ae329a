"""Small graphs around scripted models."""

from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.graph import START, StateGraph, add_messages
from langgraph.types import interrupt

THREAD = {"configurable": {"thread_id": "t"}}


def _add_all(messages, updates):
    for update in updates:
        messages = add_messages(messages, update)
    return messages


class Plain(TypedDict):
    messages: Annotated[list, add_messages]


class Delta(TypedDict):
    messages: Annotated[list, DeltaChannel(_add_all, snapshot_frequency=7)]


class Transcript(TypedDict):
    messages: Annotated[list, TranscriptChannel]


STATES = [Plain, Delta, Transcript]


def echo(state):
    return {"messages": [AIMessage(f"re: {state['messages'][-1].content}")]}


def chain(saver, *nodes, state=Plain):
    builder, last = StateGraph(state), START
    for number, node in enumerate(nodes or [echo]):
        builder.add_node(f"n{number}", node).add_edge(last, last := f"n{number}")
    return builder.compile(checkpointer=saver)


def approval(saver, tool, state=Plain):
    def act(_):
        answer = interrupt("pay?")
        tool(answer)
        return {"messages": [AIMessage(f"paid: {answer}")]}

    return chain(saver, act, state=state)


def say(text):
    return {"messages": [HumanMessage(text)]}


def texts(graph, config=THREAD):
    return [message.content for message in graph.get_state(config).values.get("messages", [])]
