"""A handler of submitted runs may use any adapter, and emit through its turn."""

import asyncio

import pytest
from google.adk.agents import LlmAgent
from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, MessagesState, StateGraph
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel as FixedModel
from starlette.testclient import TestClient

from eventstore import Store, ui
from eventstore.adapters.google_adk import EventStoreSessionService
from eventstore.adapters.langgraph import EventStoreSaver
from eventstore.adapters.openai_agents import EventStoreSession
from eventstore.adapters.pydantic_ai import EventStoreConversations
from tests.adapters import test_adk_runs as adk
from tests.adapters.test_openai_runs import agent_of, echo

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # ADK's, of its own.


def openai_agents(store):
    async def handle(run):
        async with session.run_streamed(agent_of(echo), run.input, key=run.key) as result:
            async for event in result.stream_events():
                if event.type == "raw_response_event" and event.data.type.endswith("text.delta"):
                    result.emit(event.data.delta)
            result.emit({"by": "the handler"})
            fail_at_first(run)

    session = EventStoreSession("s", store)
    return session.stream, handle


def pydantic_ai(store):
    async def handle(run):
        agent = Agent(FixedModel(custom_output_text=f"re {run.input}"))
        async with chats.turn("c", key=run.key) as held:
            async with agent.run_stream(run.input, conversation=held.conversation) as result:
                async for text in result.stream_text(delta=True):
                    held.current_turn.emit(text)
            held.current_turn.emit({"by": "the handler"})
            fail_at_first(run)
            await held.save(result.result)

    chats = EventStoreConversations(store)
    return chats.stream("c"), handle


def google_adk(store):
    async def handle(run):
        async with service.turn(runner, user_id="u", session_id="s", key=run.key) as turn:
            turn.emit(f"re {run.input}")
            turn.emit({"by": "the handler"})
            fail_at_first(run)
            await adk.run(runner, run.input, invocation_id=run.key)

    service = EventStoreSessionService(store)
    runner = adk.runner_of(service, LlmAgent(name="a", model=adk.Scripted()))
    return service.stream(app_name="shop", user_id="u", session_id="s"), handle


def langgraph(store):
    async def handle(run):
        async with saver.lease(config, key=run.key):
            await graph.ainvoke({"messages": [("user", run.input)]}, config)

    def model(state):
        answer = f"re {state['messages'][-1].content}"
        return {"messages": [FakeListChatModel(responses=[answer]).invoke(state["messages"])]}

    saver = EventStoreSaver(store)
    graph = StateGraph(MessagesState).add_node(model).add_edge(START, "model").compile(saver)
    config = {"configurable": {"thread_id": "1"}, "callbacks": [saver.recorder()]}
    return saver.stream(config), handle


def fail_at_first(run):
    if run.input == "again" and run.attempts == 1:
        raise ConnectionError


@pytest.mark.parametrize("adapter", [openai_agents, pydantic_ai, google_adk])
@pytest.mark.parametrize("question", ["hi", pytest.param("again", marks=pytest.mark.slow)])
async def test_a_watcher_gets_the_reply_once(astore, adapter, question):
    stream, handle = adapter(astore)
    key = (await astore.runs.submit(stream, question)).key
    while (await astore.runs.get(key, wait=0.1)).status == "queued":
        await astore.runs.serve(handle, wait=False)
    chunks = []
    async for chunk in astore.runs.watch(key):
        if chunk.kind == "restart":
            chunks = [each for each in chunks if each.position <= chunk.data]
        else:
            chunks.append(chunk)
    assert "".join(each.data for each in chunks if each.kind == "text") == f"re {question}"
    assert [each.data for each in chunks if each.kind != "text"] == [{"by": "the handler"}, "done"]
    assert (await astore.runs.get(key)).attempts == 1 + (question == "again")
    assert len(await astore.tail(stream, 9)) == 2


@pytest.mark.parametrize("adapter", [langgraph, google_adk])
async def test_the_console_finds_the_request_behind_each_reply(astore, options, adapter):
    def look():
        with Store(**options) as store, TestClient(ui.app(store)) as client:
            (row,) = client.get("api/conversations").json()["rows"]
            assert row["preview"] == "re second"
            page = client.get("api/conversation", params={"stream": stream}).json()
            for question, reply in zip(["first", "second"], page["messages"][1::2], strict=True):
                place = {"stream": stream, "version": reply["version"]}
                found = client.get("api/origin", params=place).json()
                assert question in str(store.replay(found["id"], found["step"]).messages()[-1])

    stream, handle = adapter(astore)
    for question in "first", "second":
        await astore.runs.submit(stream, question)
    await astore.runs.serve(handle, wait=False)
    await asyncio.to_thread(look)
