"""A small tenant that uses every stored form, and all that can be observed of it."""

import asyncio
import contextlib
import dataclasses

from langgraph.graph import START, MessagesState, StateGraph
from pydantic_ai.conversation import Conversation
from pydantic_ai.messages import ModelRequest, UserPromptPart

from eventstore import (
    Add,
    Adjust,
    Assembler,
    BoundExceeded,
    Clear,
    Compact,
    Conflict,
    Erased,
    Prefix,
    Put,
    Remove,
    Source,
    Unset,
)
from eventstore.adapters.langgraph import EventStoreSaver
from eventstore.adapters.openai_agents import EventStoreSession
from eventstore.adapters.pydantic_ai import EventStoreConversations

KEYED = (Put("zeta", {"zeta": 1e22, "alpha": 2**64, "odd": "\0 \ud83d\ude00 \ud800 é😀"}),)
THREAD = {"configurable": {"thread_id": "1"}}


def says(role, text, **more):
    return {"role": role, "content": text, **more}


def graph(store):
    builder = StateGraph(MessagesState).add_node("model", lambda _: {"messages": [("ai", "Hi.")]})
    return builder.add_edge(START, "model").compile(EventStoreSaver(store))


def write(store):
    write_changes(store)
    write_turns(store)
    store.fork("notes", "notes-fork", at=4)
    store.append("private", Add(says("user", "A secret."), id="secret"), Add(says("user", "Kept.")))
    store.redact("private", "secret")
    store.run("gone", lambda turn: (turn.add(says("user", "Forget me.")), turn.assemble().digest))
    store.erase("gone")
    graph(store).invoke({"messages": [("user", "Hello.")]}, THREAD)
    asyncio.run(write_sessions(store))


def write_changes(store):
    store.append("user/7", *KEYED, key="keyed", actor="app", metadata={"note": "\0"})
    store.append("notes", Add("a", "facts", "a"), Add("b", "facts"), Add("c", "scratch"))
    store.append("notes", Add("A", "facts", "a"), Clear("scratch"), Put("x", 1), Unset("x"))
    store.append("notes", Add("d", "facts", "d"), Remove("d"), Compact("ab", 2, "facts", seen=7))
    store.commit({"sku/1": [Adjust("stock", 300)], "sku/2": [Adjust("stock", 5, 0, 9)]})


def write_turns(store):
    def broken(_):
        raise OSError

    assembler = Assembler(
        instructions="You sell running shoes. " * 10,
        sources=[
            Source("profile", lambda turn: turn.snapshot["user/7"].values),
            Source("search", broken, fallback=["nothing"]),
        ],
        budget=450,
        count_tokens=lambda message: len(str(message)) // 4,
        max_tool_result=40,
    )
    options = {"reads": ["user/7", Prefix("sku/")], "assembler": assembler, "actor": "agent"}
    call = {"id": "1", "type": "function", "function": {"name": "find", "arguments": '{ "a":1}'}}

    def ask(turn):
        turn.add(says("user", "Which pair? " * 30))
        turn.assemble()
        turn.add(says("assistant", None, tool_calls=[call]))
        turn.save()
        turn.add(says("tool", "Trail shoes. " * 40, tool_call_id="1"))
        turn.add("Likes trails.", "facts")
        turn.assemble()
        turn.add(says("assistant", None, tool_calls=[call]))  # Never answered.
        return {"sold": 1}

    store.run("chat", ask, key="run", **options)
    store.run("chat", ask, stale_ok=["chat"], **options)
    with contextlib.suppress(Conflict), store.turn("chat", mode="optimistic", **options) as turn:
        turn.add(says("user", "Lost."))
        turn.assemble()
        store.append("chat", Add(says("user", "Won.")), actor="rival")
    with contextlib.suppress(BoundExceeded), store.turn("sku/1", mode="lock") as turn:
        turn.write("sku/1", Adjust("stock", -400, minimum=0))


async def write_sessions(store):
    session = EventStoreSession("1", store)
    await session.add_items([says("user", "One."), says("user", "Two.")])
    await session.pop_item()
    request = ModelRequest([UserPromptPart("Hello.")])
    await EventStoreConversations(store).save(Conversation(conversation_id="1", messages=[request]))


async def observe_sessions(store):
    conversation = await EventStoreConversations(store).load("1")
    return {
        "openai-agents": await EventStoreSession("1", store).get_items(),
        "pydantic-ai": [part.content for m in conversation.messages for part in m.parts],
    }


def observe(store):
    """As JSON data."""
    names = [stream.name for stream in store.streams()]
    states = store.snapshot(*names)
    return {
        "heads": store.verify().heads,
        "feed": [[e.position, e.stream, e.version] for e in store.follow(wait=False)],
        "states": {name: observe_state(states[name]) for name in names},
        "turns": {
            name: [observe_turn(store, turn) for turn in store.turns(name)] for name in names
        },
        "langgraph": [m.content for m in graph(store).get_state(THREAD).values["messages"]],
        **asyncio.run(observe_sessions(store)),
    }


def observe_state(state):
    sections = {
        name: [list(dataclasses.astuple(fragment)) for fragment in state.fragments(name)]
        for name in state.sections
    }
    return [state.version, sections, state.values, state.counters]


def observe_turn(store, record):
    try:
        contexts = [store.replay(record.id, step) for step in range(record.steps)]
        replays = [[c.digest, c.tokens, c.degraded, c.messages()] for c in contexts]
    except Erased:
        replays = "erased"
    return [record.id, record.outcome, record.actor, record.reads, replays]
