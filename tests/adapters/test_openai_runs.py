"""A run of the Agents SDK as one queued turn."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from agents import Agent, RunConfig, Runner, RunState, function_tool
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from eventstore import AlreadyCommitted, AsyncStore, Conflict, InvalidInput, Store, WaitTimeout
from eventstore.adapters.openai_agents import EventStoreSession
from tests.adapters.test_openai_session import CALL, RESULT, said

REFUND = [function_call("refund", {}, call_id="c1")]


def answer(text):
    return [assistant_message(text, item_id=text)]


def echo(call):
    return answer(f"re {call.input[-1]['content']}")


def agent_of(*steps, tools=()):
    steps = [ModelStep.respond(step) if callable(step) else step for step in steps]
    return Agent("a", model=ScriptedModel(steps), tools=list(tools))


def refund_tool(calls, **options):
    @function_tool(**options)
    async def refund() -> str:
        calls.append(1)
        return "done"

    return refund


async def texts(session):
    contents = [item.get("content") or item["type"] for item in await session.get_items(10**6)]
    return [each if isinstance(each, str) else each[0]["text"] for each in contents]


async def outcomes(store):
    return [turn.outcome for turn in await store.turns("openai-agents/s")]


async def replayed(store, turn=-1):
    return (await store.replay((await store.turns("openai-agents/s"))[turn].id)).messages()


async def plain(session, agent, input, **options):
    return await session.run(agent, input, **options)


async def streamed(session, agent, input, **options):
    async with session.run_streamed(agent, input, **options) as result:
        async for _ in result.stream_events():
            pass
    return result


@pytest.fixture(params=[plain, streamed])
def run(request):
    return request.param


@pytest.fixture
def session(astore):
    return EventStoreSession("s", astore)


class Gate:
    """A model's step that waits."""

    def __init__(self):
        self.reached, self.opened = asyncio.Event(), asyncio.Event()

    async def __call__(self, call):
        self.reached.set()
        await self.opened.wait()
        return answer("late")


@pytest.mark.slow
async def test_200_concurrent_replies_all_follow_their_question(session, store, options):
    async def writer(number, backend):
        own = EventStoreSession("s", backend, session_settings={"limit": 4})
        for index in range(25):
            await (streamed if index % 5 == 0 else plain)(own, agent_of(echo), f"{number}.{index}")

    async with AsyncStore(**options) as other:
        await asyncio.gather(*(writer(number, (store, other)[number % 2]) for number in range(8)))
    history = await texts(session)
    assert len(set(history[::2])) == 200
    assert history[1::2] == [f"re {question}" for question in history[::2]]


async def test_a_failed_run_leaves_no_question_and_can_be_replayed(session, astore, run):
    await session.add_items(said("before"))
    agent = agent_of(REFUND, RuntimeError("down"), echo, tools=[refund_tool([])])
    with pytest.raises(RuntimeError, match="down"):
        await run(session, agent, "hi")
    await run(session, agent, "hi", wait_timeout=0)
    assert await texts(session) == ["before", "hi", "re hi"]
    assert await outcomes(astore) == ["failed", "committed"]
    assert await replayed(astore, 0) == said("before")


@pytest.mark.parametrize("limit", [None, 0, 3])
async def test_replay_gives_the_history_exactly_as_the_callback_got_it(session, astore, run, limit):
    history = [*said(1), CALL, RESULT, *said(2), CALL | {"call_id": "unanswered"}]
    await session.add_items(history)
    given = []

    def only_the_question(history, new):
        given.extend(history)
        return new

    config = RunConfig(session_input_callback=only_the_question, session_settings={"limit": limit})
    await run(session, agent_of(echo), "hi", run_config=config)
    assert await replayed(astore) == given == {None: history, 0: [], 3: history[2:]}[limit]
    assert (await texts(session))[5:] == ["hi", "re hi"]


async def test_an_approval_resumed_twice_under_one_key_runs_its_tool_once(session, astore, run):
    calls = []
    agent = agent_of(REFUND, answer("sent"), tools=[refund_tool(calls, needs_approval=True)])
    saved = (await run(session, agent, "refund me")).to_state().to_json()
    paused = await session.get_items()
    assert await texts(session) == ["refund me", "function_call"]

    async def resume():
        state = await RunState.from_json(agent, saved)
        state.approve(*state.get_interruptions())
        return await run(session, agent, state, key="approve c1")

    results = await asyncio.gather(resume(), resume(), return_exceptions=True)
    assert [isinstance(result, AlreadyCommitted) for result in results].count(True) == 1
    assert calls == [1]
    assert (await texts(session))[2:] == ["function_call_output", "sent"]
    assert await replayed(astore) == paused


async def test_an_approved_tools_result_outlives_a_failure_of_the_model(session, run):
    calls = []
    tool = refund_tool(calls, needs_approval=True)
    agent = agent_of(REFUND, RuntimeError("down"), answer("sent"), tools=[tool])
    state = (await run(session, agent, "refund me")).to_state()
    state.approve(*state.get_interruptions())
    with pytest.raises(RuntimeError, match="down"):
        await run(session, agent, state)
    await run(session, agent, state)
    assert calls == [1]
    assert await texts(session) == ["refund me", "function_call", "function_call_output", "sent"]


async def test_a_cancelled_caller_writes_nothing_and_frees_the_session(session, astore, run):
    task = asyncio.create_task(run(session, agent_of(gate := Gate()), "hi"))
    await gate.reached.wait()
    with pytest.raises(WaitTimeout):
        await session.run(agent_of(echo), "too soon", wait_timeout=0)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await session.run(agent_of(echo), "next", wait_timeout=0)
    assert await texts(session) == ["next", "re next"]
    assert await outcomes(astore) == ["failed", "committed"]


@pytest.mark.slow
async def test_a_blocking_stores_lease_is_renewed_during_a_run(options):
    with Store(**options, lease_ttl=0.6) as store:
        session = EventStoreSession("s", store)
        task = asyncio.create_task(session.run(agent_of(gate := Gate()), "hi"))
        await gate.reached.wait()
        with pytest.raises(WaitTimeout):
            await session.run(agent_of(echo), "too soon", wait_timeout=0.9)
        gate.opened.set()
        await task


async def test_clearing_during_a_run_wins(session, run):
    await session.add_items(said("old"))
    task = asyncio.create_task(run(session, agent_of(gate := Gate()), "hi"))
    await gate.reached.wait()
    await session.clear_session()
    gate.opened.set()
    with pytest.raises(Conflict):
        await task
    assert await texts(session) == []


@pytest.mark.parametrize("events_read", [0, 1, 3])
async def test_a_consumer_that_stops_reading_still_gets_a_whole_turn(session, events_read):
    agent = agent_of(REFUND, answer("sent"), tools=[refund_tool([])])
    async with session.run_streamed(agent, "hi") as result:
        events = result.stream_events()  # Left open.
        for _ in range(events_read):
            await anext(events)
    assert result.final_output == "sent"
    assert await texts(session) == ["hi", "function_call", "function_call_output", "sent"]


async def test_cancelling_the_result_discards_the_run_quietly(session, astore):
    async with session.run_streamed(agent_of(gate := Gate()), "hi") as result:
        await gate.reached.wait()
        result.cancel()
    assert (await texts(session), await outcomes(astore)) == ([], ["failed"])


async def test_cancelling_after_the_models_turn_keeps_that_much(session):
    agent = agent_of(REFUND, answer("never"), tools=[refund_tool([])])
    async with session.run_streamed(agent, "hi") as result:
        async for event in result.stream_events():
            if event.type == "raw_response_event":
                result.cancel("after_turn")
    assert await texts(session) == ["hi", "function_call", "function_call_output"]


async def test_an_error_in_the_block_stops_the_run(session):
    async def consume():
        async with session.run_streamed(agent_of(gate := Gate()), "hi") as result:
            results.append(result)
            async for _ in result.stream_events():
                await gate.reached.wait()
                raise ConnectionResetError

    results = []
    with pytest.raises(ConnectionResetError):
        await consume()
    assert results[0].run_loop_task.cancelled()
    assert await texts(session) == []


async def test_a_streams_error_is_raised_once_and_always_fails_the_turn(session, astore):
    async with session.run_streamed(agent_of(RuntimeError("down")), "handled") as result:
        with pytest.raises(RuntimeError, match="down"):
            [event async for event in result.stream_events()]
    with pytest.raises(RuntimeError, match="down"):
        async with session.run_streamed(agent_of(RuntimeError("down")), "unread"):
            pass
    assert (await texts(session), await outcomes(astore)) == ([], ["failed", "failed"])


async def test_a_turn_holds_edits_and_a_run_together(session, astore):
    await session.run(agent_of(answer("wrong")), "hi")
    async with session.turn(actor="regenerate") as held:
        await held.pop_item()
        await Runner.run(agent_of(echo), [await held.pop_item(), *said("again")], session=held)
        assert await texts(session) == ["hi", "wrong"]
        with pytest.raises(InvalidInput, match="inside a turn"):
            await held.run(agent_of(echo), "nested")
    assert await texts(session) == ["hi", "again", "re again"]
    assert (await astore.replay(held.current_turn.id)).messages() == []
    with pytest.raises(InvalidInput, match="finished"):
        await held.get_items()


async def test_a_task_that_would_wait_for_itself_is_told_so(store):
    async with EventStoreSession("s", store).turn():
        with pytest.raises(InvalidInput, match="already holds"):
            await EventStoreSession("s", store).run(agent_of(echo), "hi")
        with pytest.raises(InvalidInput, match="inside an event loop"):
            EventStoreSession("s", store).run_sync(agent_of(echo), "hi")


def test_runs_without_an_event_loop_from_several_threads(store):
    session = EventStoreSession("s", store)

    def converse(number):
        session.run_sync(agent_of(echo), f"queued {number}")
        Runner.run_sync(agent_of(echo), "plain", session=EventStoreSession(f"own {number}", store))
        asyncio.get_event_loop().close()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(converse, range(4)))
    history = asyncio.run(texts(session))
    assert history[1::2] == [f"re {question}" for question in history[::2]]
    assert len(history) == 8
    assert store.snapshot("openai-agents/own 3")["openai-agents/own 3"].version == 2
