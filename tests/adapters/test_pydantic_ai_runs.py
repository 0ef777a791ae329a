"""A run of Pydantic AI as one queued turn."""

import asyncio

import pytest
from pydantic_ai import Agent, DeferredToolRequests
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.conversation import Conversation
from pydantic_ai.conversation_store import ConversationConflict
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from eventstore import AlreadyCommitted, AsyncStore, Erased, InvalidInput, NotLoaded
from eventstore.adapters.pydantic_ai import EventStoreConversations
from tests.adapters.test_pydantic_ai import add, listed, texts


@pytest.fixture
def chats(astore):
    return EventStoreConversations(astore)


def echo(before=None):
    async def model(messages, _):
        await (before() if before else asyncio.sleep(0))
        return ModelResponse(parts=[TextPart(f"re {messages[-1].parts[0].content}")])

    return Agent(FunctionModel(model))


async def plain(chats, agent, prompt, **options):
    return await chats.run(agent, prompt, conversation_id="c", **options)


async def streamed(chats, agent, prompt):
    async with chats.turn("c") as held:
        run = agent.run_stream(prompt, conversation=held.conversation, capabilities=[held.recorder])
        async with run as result:
            await result.get_output()
        await held.save(result.result)
    return result.result


@pytest.mark.slow
async def test_concurrent_runs_all_land_with_their_replies(chats, store, options):
    async def writer(number, backend):
        own = EventStoreConversations(backend)
        for index in range(4):
            await plain(own, echo(), f"{number}.{index}", limit=(None, 4)[index % 2], scope="u")

    async with AsyncStore(**options) as other:
        await asyncio.gather(*(writer(number, (store, other)[number % 2]) for number in range(8)))
    history = await texts(chats, "c")
    assert len(set(history[::2])) == 32
    assert history[1::2] == [f"re {question}" for question in history[::2]]
    assert await listed(chats, scope="u") == ["c"]


@pytest.mark.parametrize("run", [plain, streamed])
async def test_each_model_call_replays_as_the_model_got_it(chats, astore, run):
    async def model(messages, info):
        sent.append((ModelMessagesTypeAdapter.dump_python(messages, mode="json"), info))
        asked = messages[-1].parts[0].part_kind == "user-prompt"
        return ModelResponse(parts=[ToolCallPart("stock", "{}") if asked else TextPart("Yes.")])

    async def stream(messages, info):
        (part,) = (await model(messages, info)).parts
        yield "Yes." if part.part_kind == "text" else {0: DeltaToolCall("stock", "{}")}

    async def stock() -> int:
        """Counts the pairs."""
        return 3

    async def last_three(messages):
        return messages[-3:]

    sent, contexts, usage = [], [], []
    agent = Agent(
        FunctionModel(model, stream_function=stream, model_name="scripted"),
        instructions="Sell shoes.",
        tools=[stock],
        model_settings={"temperature": 0.5, "extra_headers": {"Authorization": "token"}},
        capabilities=[ProcessHistory(last_three)],
    )
    await run(chats, agent, "In stock?")
    result = await run(chats, agent, "Still?")
    for record in await astore.turns(chats.stream("c")):
        contexts += [await astore.replay(record.id, step) for step in range(record.steps)]
        usage.append((record.usage.input_tokens, record.usage.output_tokens))

    assert len(contexts) == 4
    for context, (messages, info) in zip(contexts, sent, strict=True):
        request, (tool,) = context.request, info.function_tools
        assert context.messages() == messages
        assert (request["model"], request["model_settings"]) == ("scripted", {"temperature": 0.5})
        assert [part["content"] for part in request["instruction_parts"]] == [info.instructions]
        assert request["tools"][0]["parameters_json_schema"] == tool.parameters_json_schema
    total = result.conversation.usage
    assert [*map(sum, zip(*usage, strict=True))] == [total.input_tokens, total.output_tokens]
    assert total.input_tokens > 0
    await astore.erase(chats.stream("c"))
    with pytest.raises(Erased):
        await astore.replay(record.id)


async def test_a_failed_run_stores_nothing_and_a_key_is_used_once(chats):
    async def down():
        raise ConnectionError

    with pytest.raises(ConnectionError):
        await plain(chats, echo(down), "hi", key="k", scope="u")
    assert (await chats.load("c"), await listed(chats, scope="u")) == (None, [])
    result = await plain(chats, echo(), "hi", key="k", wait_timeout=0)
    with pytest.raises(AlreadyCommitted):
        await plain(chats, echo(down), "hi", key="k")
    assert await chats.load("c") == result.conversation


async def test_a_cold_run_with_a_limit_loads_only_the_end(chats, options):
    await add(chats, "c", *map(str, range(300)))
    async with AsyncStore(**options) as cold:
        async with EventStoreConversations(cold).turn("c", limit=3) as held:
            given = {"conversation": held.conversation, "capabilities": [held.recorder]}
            await held.save(await echo().run("hi", **given))
        with pytest.raises(NotLoaded):
            held.current_turn.state.tail(100)
        assert "299" in str((await cold.replay(held.current_turn.id)).messages())
    assert len(await texts(chats, "c")) == 302


async def test_a_queued_run_saves_through_a_subclass(astore):
    class Audited(EventStoreConversations):
        async def write_record(self, record, **rest):
            written.append(record.conversation_id)
            await super().write_record(record, **rest)

    written = []
    await plain(Audited(astore), echo(), "hi")
    assert written == ["c"]


async def test_parallel_tools_and_an_approval_go_through_queued_runs(chats, astore):
    async def model(messages, _):
        calls = [ToolCallPart(name, "{}") for name in ("look", "look", "pay")]
        return ModelResponse(parts=calls if len(messages) == 1 else [TextPart("Paid.")])

    agent = Agent(FunctionModel(model), output_type=[str, DeferredToolRequests])
    both, payments = asyncio.Barrier(2), []

    @agent.tool_plain
    async def look() -> int:
        return await both.wait()

    @agent.tool_plain(requires_approval=True)
    async def pay() -> None:
        payments.append(1)

    approved = (await plain(chats, agent, "Pay.")).output.build_results(approve_all=True)
    resumes = (plain(chats, agent, None, deferred_tool_results=approved, key="k") for _ in "ab")
    results = await asyncio.gather(*resumes, return_exceptions=True)
    assert sorted(isinstance(each, AlreadyCommitted) for each in results) == [False, True]
    assert payments == [1]
    last = await astore.replay((await astore.turns(chats.stream("c")))[-1].id)
    stored = ModelMessagesTypeAdapter.dump_python((await chats.load("c")).messages, mode="json")
    assert last.reply[0]["parts"] == stored[-1]["parts"]
    assert str(last.messages()).count("tool-return") == str(stored).count("tool-return") == 3


async def test_a_new_title_and_a_run_both_land(chats):
    await add(chats, "c", "1")
    await plain(chats, echo(lambda: chats.update("c", title="Shoes")), "2")
    assert (await chats.read_record("c")).title == "Shoes"
    assert len(await texts(chats, "c")) == 3


@pytest.mark.parametrize("saved_first", [False, True])
async def test_a_save_that_does_not_queue_wins(chats, saved_first):
    async def run():
        async with chats.turn("c") as held:
            result = await echo().run("lost", conversation=held.conversation)
            if saved_first:
                await held.save(result)
            await add(chats, "c", "meanwhile")
            if not saved_first:
                await held.save(result)

    await add(chats, "c", "1")
    with pytest.raises(ConversationConflict):
        await run()
    assert await texts(chats, "c") == ["1", "meanwhile"]


async def test_another_scopes_conversation_is_refused_before_the_model_is_called(chats):
    await add(chats, "c", "1", scope="owner")
    with pytest.raises(ConversationConflict):
        await plain(chats, echo(pytest.fail), "mine now", scope="stranger")


async def test_a_turn_saves_its_own_conversation_once(chats):
    async with chats.turn("c") as held:
        with pytest.raises(InvalidInput, match="another conversation"):
            await held.save(Conversation(conversation_id="other"))
        await held.save(result := await echo().run("hi", conversation=held.conversation))
        with pytest.raises(InvalidInput, match="once"):
            await held.save(result)
    assert await texts(chats, "c") == ["hi", "re hi"]


async def test_the_id_that_asks_for_a_fresh_one_is_refused_before_the_model_is_called(chats):
    with pytest.raises(InvalidInput, match="id of your own"):
        await chats.run(echo(pytest.fail), "a", conversation_id="new")
