"""What each adapter's queued run leaves behind if it fails, is cancelled, or is erased."""

import asyncio

import pytest
from google.adk.agents import LlmAgent
from google.adk.errors.session_not_found_error import SessionNotFoundError
from langchain_core.messages import HumanMessage
from pydantic_ai.conversation_store import ConversationConflict

from eventstore import Conflict, Interrupted
from eventstore.adapters.google_adk import EventStoreSessionService
from eventstore.adapters.langgraph import EventStoreSaver
from eventstore.adapters.openai_agents import EventStoreSession
from eventstore.adapters.pydantic_ai import EventStoreConversations
from tests.adapters import test_adk_runs as adk
from tests.adapters import test_openai_runs as openai
from tests.adapters import test_pydantic_ai_runs as pydantic
from tests.adapters.langgraph_saver import test_recorder as langgraph

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # ADK's, of its own.


async def nothing():
    pass


# Each `ask` is a run as its page advises for one that may be retried. The model awaits `meanwhile`.


class OpenAIAgents:
    stream, refusal = "openai-agents/s", Interrupted  # Its runs have keys.

    def __init__(self, store):
        self.session = EventStoreSession("s", store, record_requests=True)

    async def ask(self, text, meanwhile=nothing):
        async def model(call):
            await meanwhile()
            return openai.echo(call)

        await self.session.run(openai.agent_of(model), text, key=text, wait_timeout=0)

    async def texts(self):
        return await openai.texts(self.session)


class PydanticAI:
    stream, refusal = "pydantic-ai/conversations/c", ConversationConflict

    def __init__(self, store):
        self.chats = EventStoreConversations(store)

    async def ask(self, text, meanwhile=nothing):
        await pydantic.plain(self.chats, pydantic.echo(meanwhile), text, key=text, wait_timeout=0)

    async def texts(self):
        return await pydantic.texts(self.chats, "c")


class GoogleADK:
    stream, refusal = "google-adk/shop/sessions/u/s", SessionNotFoundError

    def __init__(self, store):
        self.service = EventStoreSessionService(store)

    async def ask(self, text, meanwhile=nothing):
        agent = LlmAgent(name="a", model=adk.Scripted(wait=lambda _: meanwhile()))
        runner, ids = adk.runner_of(self.service, agent), {"user_id": "u", "session_id": "s"}
        async with self.service.turn(runner, **ids, key=text, wait_timeout=0):
            await adk.run(runner, text, invocation_id=text)

    async def texts(self):
        return adk.texts(await adk.load(self.service))


class LangGraph:
    stream, refusal = "langgraph/t", Conflict

    def __init__(self, store):
        self.saver = EventStoreSaver(store)

    async def ask(self, text, meanwhile=nothing):
        class Model(langgraph.Scripted):
            async def _agenerate(self, messages, **_):
                await meanwhile()
                return self._generate(messages)

        async def node(state):
            reply = await Model().ainvoke(state["messages"])
            return {"messages": ("ai", reply.content.replace(":", ""))}

        graph, question = langgraph.recorded(self.saver, node), HumanMessage(text, id=text)
        async with self.saver.lease("t", wait_timeout=0):
            await graph.ainvoke({"messages": question}, langgraph.THREAD, durability="sync")

    async def texts(self):
        found = await self.saver.aget_tuple(langgraph.THREAD)
        return [message.content for message in found.checkpoint["channel_values"]["messages"]]


@pytest.fixture(params=[OpenAIAgents, PydanticAI, GoogleADK, LangGraph])
async def chat(request, astore):
    await (opened := request.param(astore)).ask("one")
    return opened


async def requests_with(text, store, stream):
    records = await store.turns(stream)
    contexts = [await store.replay(each.id, step) for each in records for step in range(each.steps)]
    return sum(text in str(context.messages()) for context in contexts)


async def test_a_retry_after_a_failed_model_call_duplicates_nothing(chat, astore):
    async def down():
        raise ConnectionError

    with pytest.raises(ConnectionError):
        await chat.ask("two", down)
    await chat.ask("two")
    assert await chat.texts() == ["one", "re one", "two", "re two"]
    assert await requests_with("two", astore, chat.stream) == 2


async def test_a_retry_after_a_cancellation_duplicates_nothing(chat, astore):
    async def stall():
        asked.set()
        await asyncio.Event().wait()

    asked = asyncio.Event()
    task = asyncio.create_task(chat.ask("two", stall))
    await asked.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await chat.ask("two")
    assert await chat.texts() == ["one", "re one", "two", "re two"]
    assert await requests_with("two", astore, chat.stream) == 2


async def test_an_erasure_during_a_model_call_leaves_nothing_of_the_run(chat, astore, sql):
    await chat.ask("my secret")
    with pytest.raises(chat.refusal):
        await chat.ask("another secret", lambda: astore.erase(chat.stream))
    for table in "events", "turns", "texts":
        query = f"SELECT body FROM eventstore.{table} WHERE tenant = %s AND body LIKE %s"
        assert sql(query, astore.tenant, "%secret%") == []
    await chat.ask("anew")
    assert await chat.texts() == ["anew", "re anew"]
    assert (await astore.verify()).ok
