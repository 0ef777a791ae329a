"""The stored forms that came with format 2: calls, requests, kept background, subscriptions,
LangGraph's memory and ADK's sessions."""

import asyncio
import contextlib
import dataclasses

import pytest
from google.adk.events import Event, EventActions
from google.genai.types import Content, Part

from eventstore import Assembler, Erased, OutcomeUnknown, Source
from eventstore.adapters.google_adk import EventStoreSessionService
from eventstore.adapters.langgraph import EventStoreMemory
from tests.promises.sample import says

STREAMS = ("requests", "recorded", "unfinished", "erased-calls")
SESSION = {"app_name": "shop", "user_id": "7", "session_id": "1"}
TOOLS = [{"type": "function", "function": {"name": "find", "description": "Finds shoes. " * 20}}]


def write(store):
    for number, weather in enumerate(("rain", "rain", "sun")):
        source = Source("weather", lambda _, weather=weather: weather)
        assembler = Assembler("Be brief.", sources=[source], background="kept")
        with store.turn("requests", assembler=assembler, key=f"request-{number}") as turn:
            turn.add(says("user", f"Question {number}"))
            context = turn.assemble(model="small", tools=TOOLS, temperature=0.5)
            turn.add(says("assistant", turn.once("model", lambda _: "Trail shoes. \0", context)))
            turn.record_reply(model="small", input_tokens=70, output_tokens=4, finish_reason="stop")

    for count in (1, 2):
        with store.turn("recorded", actor="framework") as turn:
            messages = [says("user", f"Message {n}. " * 20) for n in range(count)]
            turn.record(messages, model="large", tools=TOOLS)
            turn.record_reply([says("assistant", "Noted.")], model="large", input_tokens=9)

    for stream in ("unfinished", "erased-calls"):
        with contextlib.suppress(ZeroDivisionError), store.turn(stream, key=stream) as turn:
            turn.once("charge", lambda order: {"paid": order["cents"]}, {"cents": 950})
            turn.once("email", lambda _: 1 / 0, "ann@example.com", at_most_once=True)
    store.erase("erased-calls")

    EventStoreMemory(store).put(("users", "7"), "size", {"eu": 42, "note": "Wide feet."})
    asyncio.run(write_session(store))
    list(store.subscription("projection", prefix="requests", wait=False))
    assert store.search("question")


async def write_session(store):
    service = EventStoreSessionService(store)
    session = await service.create_session(**SESSION, state={"cart": [], "app:open": True})
    said = Content(role="user", parts=[Part(text="Hello.")])
    actions = EventActions(state_delta={"user:visits": 1})
    await service.append_event(session, Event(author="user", content=said, actions=actions))


def observe(store):
    """As JSON data."""
    session = asyncio.run(EventStoreSessionService(store).get_session(**SESSION))
    return {
        "memory": [[item.key, item.value] for item in EventStoreMemory(store).search(("users",))],
        "adk": [sorted(session.state.items()), [e.content.parts[0].text for e in session.events]],
        "turns": [observe_turn(store, turn) for name in STREAMS for turn in store.turns(name)],
        "usage": [dataclasses.astuple(total)[:6] for total in store.usage(["actor", "model"])],
        "unfinished": [[work.stream, work.key] for work in store.unfinished()],
        "subscription": store.subscription("projection", prefix="requests").info().position,
        "search": sorted(hit.id for hit in store.search("question")),
    }


def observe_turn(store, record):
    try:
        contexts = [store.replay(record.id, step) for step in range(record.steps)]
        requests = [[context.messages(), context.request] for context in contexts]
    except Erased:
        requests = "erased"
    calls = [[call.name, call.reused] for call in record.calls]
    return [record.id, calls, record.usage.input_tokens, record.usage.output_tokens, requests]


def go_on(store):
    """Work that the release left half done is taken up where it stopped."""
    with store.turn("unfinished", key="unfinished") as turn:
        assert turn.once("charge", pytest.fail, {"cents": 950}) == {"paid": 950}
        with pytest.raises(OutcomeUnknown):
            turn.once("email", pytest.fail, "ann@example.com", at_most_once=True)
    assert list(store.subscription("projection", prefix="requests", wait=False)) == []
