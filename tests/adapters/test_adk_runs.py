"""ADK's real `Runner` on the session service, with scripted models."""

import asyncio
from typing import Any

import pytest
from google.adk.agents import LlmAgent, ParallelAgent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.errors import StaleSessionError
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.sessions.base_session_service import GetSessionConfig
from google.adk.tools import AgentTool
from google.genai import types
from pydantic import BaseModel

from eventstore import AlreadyCommitted, AsyncStore, Erased, Interrupted, InvalidInput, WaitTimeout
from eventstore.adapters.google_adk import EventStoreSessionService
from tests.adapters.test_adk_sessions import create, load, texts

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # ADK's, of its own.

USAGE = types.GenerateContentResponseUsageMetadata(
    prompt_token_count=10, candidates_token_count=2, thoughts_token_count=1
)


class Scripted(BaseLlm):
    """Calls the tool `calls` and then echoes the last text. It keeps a copy of each request."""

    model: str = "scripted"
    calls: Any = None
    requests: Any = None
    wait: Any = None

    async def generate_content_async(self, llm_request, stream=False):
        if self.requests is not None:
            self.requests.append(llm_request.model_copy(deep=True))
        await (self.wait or asyncio.sleep)(0)
        last = llm_request.contents[-1].parts[0]
        part = types.Part(text=f"re {last.text}")
        if self.calls and not last.function_response:
            part = types.Part.from_function_call(name=self.calls[0], args=self.calls[1])
        elif stream:
            yield LlmResponse(content=types.ModelContent("re"), partial=True, usage_metadata=USAGE)
            yield LlmResponse(content=types.ModelContent("Well,"), usage_metadata=USAGE)
        yield LlmResponse(content=types.ModelContent(part), usage_metadata=USAGE)


def runner_of(service, agent):
    return Runner(app_name="shop", agent=agent, session_service=service, auto_create_session=True)


def counting(key, **options):
    async def count(callback_context):
        callback_context.state[key] = callback_context.state.get(key, 0) + 1

    return LlmAgent(name="a", model=Scripted(**options), after_agent_callback=count)


async def run(runner, text, id="s", user="u", **options):
    message = types.UserContent(text)
    events = runner.run_async(user_id=user, session_id=id, new_message=message, **options)
    return [event async for event in events]


async def queued(runner, text, id="s", user="u", run_config=None, **options):
    async with runner.session_service.turn(runner, user_id=user, session_id=id, **options) as turn:
        await run(runner, text, id, user, run_config=run_config)
    return turn


async def replayed(store, turn):
    (record,) = [each for each in await store.turns(turn.stream) if each.id == turn.id]
    contexts = [await store.replay(turn.id, step) for step in range(record.steps)]
    return record, [(context.messages(), context.request) for context in contexts]


def as_recorded(request):
    whole = request.model_dump(mode="json", exclude_none=True)
    return whole["contents"], {"model": whole["model"], **whole["config"]}


@pytest.fixture
def service(astore):
    return EventStoreSessionService(astore)


async def test_runs_give_the_model_what_adks_own_service_gives_it(service):
    async def remember(size: int, tool_context):
        """Remembers a size."""
        tool_context.state["user:size"] = size
        return {"ok": True}

    seen = []
    for each in InMemorySessionService(), service:
        model = Scripted(calls=("remember", {"size": 42}), requests=(requests := []))
        agent = LlmAgent(
            name="a", model=model, instruction="{user:size?}", tools=[remember], output_key="last"
        )
        runner = runner_of(each, agent)
        await run(runner, "one")
        (second, *_) = await run(runner, "two")
        await runner.rewind_async(
            user_id="u", session_id="s", rewind_before_invocation_id=second.invocation_id
        )
        await run(runner, "three")
        seen.append(([*map(as_recorded, requests)], (await load(each)).state))
    assert seen[0] == seen[1]
    assert seen[1][1] == {"user:size": 42, "last": "re None"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "hold", "place", "rounds"),
    [
        ("n", "session", lambda n: ("s", "u"), 25),
        ("user:n", "user", lambda n: (f"s{n}", "u"), 25),
        ("app:n", "app", lambda n: ("s", f"u{n}"), 2),
    ],
    ids=["session", "user", "app"],
)
async def test_eight_writers_lose_no_turn_and_no_count(store, options, key, hold, place, rounds):
    recent = RunConfig(get_session_config=GetSessionConfig(num_recent_events=3))

    async def writer(number, backend):
        runner = runner_of(EventStoreSessionService(backend), counting(key))
        for index in range(rounds):
            await queued(runner, f"{number}.{index}", *place(number), recent, hold=hold)

    async with AsyncStore(**options) as other:
        await asyncio.gather(*(writer(n, (store, other)[n % 2]) for n in range(8)))
    service = EventStoreSessionService(store)
    sessions = [await load(service, *each) for each in set(map(place, range(8)))]
    assert [session.state for session in sessions] == [{key: 8 * rounds}] * len(sessions)
    said = [text for session in sessions for text in texts(session)]
    assert len(set(said[::2])) == 8 * rounds
    assert said[1::2] == [f"re {question}" for question in said[::2]]


async def test_without_the_turn_a_racing_count_is_refused_not_lost(service):
    both = asyncio.Barrier(2)
    runner = runner_of(service, counting("user:n", wait=lambda _: both.wait()))
    results = await asyncio.gather(*(run(runner, "hi", id) for id in "ab"), return_exceptions=True)
    assert sorted(isinstance(result, StaleSessionError) for result in results) == [False, True]
    assert await service.get_user_state(app_name="shop", user_id="u") == {"n": 1}


async def test_a_turn_holds_only_what_it_is_told_to(service):
    runner = runner_of(service, counting("n"))

    def beside(*place, **options):
        return asyncio.create_task(queued(runner, "hi", *place, wait_timeout=0, **options))

    async with service.turn(runner, user_id="u", session_id="s", key="once"):
        await beside("s", "another")
        await beside("another", hold="session")
        with pytest.raises(WaitTimeout):
            await beside("another")
    with pytest.raises(AlreadyCommitted):
        await beside(key="once")
    with pytest.raises(InvalidInput, match="hold"):
        await beside(hold="everything")


@pytest.mark.parametrize("mode", [StreamingMode.NONE, StreamingMode.SSE])
async def test_every_model_call_replays_as_the_model_got_it(service, astore, mode):
    def redact(callback_context, llm_request):
        llm_request.contents[0].parts[0].text = "redacted"

    def model(*calls):
        return Scripted(calls=calls, requests=requests)

    requests = []
    helper = LlmAgent(name="helper", model=model(), instruction="Help.")
    billing = LlmAgent(
        name="billing", model=model("helper", {"request": "sum"}), tools=[AgentTool(helper)]
    )
    triage = LlmAgent(
        name="triage",
        model=model("transfer_to_agent", {"agent_name": "billing"}),
        sub_agents=[billing],
        before_model_callback=redact,
        generate_content_config=types.GenerateContentConfig(temperature=0.5),
    )
    runner = runner_of(service, triage)
    for steps in 4, 3:
        requests.clear()
        turn = await queued(runner, "hi", run_config=RunConfig(streaming_mode=mode))
        record, contexts = await replayed(astore, turn)
        assert contexts == [*map(as_recorded, requests)]
        assert (record.usage.input_tokens, record.usage.output_tokens) == (10 * steps, 3 * steps)
    reply = [content["parts"][0]["text"] for content in (await astore.replay(turn.id)).reply]
    assert reply == ["Well,"] * (mode is StreamingMode.SSE) + ["re None"]
    await run(runner, "outside a turn")


async def test_parallel_agents_and_other_sessions_keep_their_calls_apart(service, astore):
    all_asking = asyncio.Barrier(4)
    model = Scripted(wait=lambda _: all_asking.wait())
    agents = [LlmAgent(name=name, model=model, instruction=name) for name in "ab"]
    runner = runner_of(service, ParallelAgent(name="both", sub_agents=agents))
    for turn in await asyncio.gather(*(queued(runner, user, user=user) for user in "xy")):
        _, contexts = await replayed(astore, turn)
        asked = [(m[0]["parts"][0]["text"], r["system_instruction"][0]) for m, r in contexts]
        assert sorted(asked) == [(turn.stream[-3], name) for name in "ab"]


async def test_a_call_that_failed_replays_and_one_that_a_callback_answered_is_none(service, astore):
    async def down(_):
        raise ConnectionError

    def cached(callback_context, llm_request):
        return LlmResponse(content=types.ModelContent("cached"))

    with pytest.raises(ConnectionError):
        await queued(runner_of(service, counting("n", wait=down)), "failed")
    agent = LlmAgent(name="a", model=Scripted(), before_model_callback=cached)
    turn = await queued(runner_of(service, agent), "hi", wait_timeout=0)
    records = await astore.turns(turn.stream)
    assert [(each.outcome, each.steps) for each in records] == [("failed", 1), ("committed", 0)]
    assert texts(await load(service)) == ["failed", "hi", "cached"]


@pytest.mark.parametrize(("invocation_id", "times"), [("order-1", 1), (None, 2)])
async def test_a_retry_repeats_question_and_tool_unless_it_names_its_invocation(
    service, invocation_id, times
):
    async def charge():
        """Charges."""
        charges.append(1)

    async def fail_second_call(_):
        if len(requests) == 2:
            raise ConnectionError

    async def attempt():
        async with service.turn(runner, user_id="u", session_id="s", key="order-1"):
            await run(runner, "pay", invocation_id=invocation_id)

    charges, requests = [], []
    model = Scripted(calls=("charge", {}), requests=requests, wait=fail_second_call)
    runner = runner_of(service, LlmAgent(name="a", model=model, tools=[charge]))
    with pytest.raises(ConnectionError):
        await attempt()
    await attempt()
    assert (texts(await load(service)).count("pay"), len(charges)) == (times, times)


@pytest.mark.parametrize("stream", ["sessions/u/s", "users/u"])
async def test_requests_hold_no_credential_and_are_erased_with_their_source(
    service, astore, stream
):
    class Answer(BaseModel):
        headers: int

    def add_search(callback_context, llm_request):
        search = types.ToolParallelAiSearch(api_key="token")
        llm_request.config.tools = [types.Tool(parallel_ai_search=search)]

    http = types.HttpOptions(headers={"Authorization": "token"})
    agent = LlmAgent(
        name="a",
        model=Scripted(),
        instruction="{user:card}",
        output_schema=Answer,
        before_model_callback=add_search,
        generate_content_config=types.GenerateContentConfig(http_options=http),
    )
    await create(service, state={"user:card": "secret"})
    turn = await queued(runner_of(service, agent), "hi")
    request = (await astore.replay(turn.id)).request
    assert request["system_instruction"].startswith("secret")
    assert request["response_schema"] == Answer.model_json_schema()
    assert "token" not in repr(request)
    await astore.erase(f"google-adk/shop/{stream}")
    with pytest.raises(Erased):
        await astore.replay(turn.id)


@pytest.mark.parametrize(("error", "steps"), [(Interrupted, 1), (asyncio.CancelledError, 2)])
async def test_a_run_that_is_stopped_keeps_its_usage(service, astore, error, steps):
    async def stall(_):
        if len(requests) == 2:
            asked_again.set()
            await asyncio.Event().wait()

    async def look():
        """Looks."""

    asked_again, requests, stream = asyncio.Event(), [], "google-adk/shop/sessions/u/s"
    agent = counting("n", calls=("look", {}), requests=requests, wait=stall)
    agent.tools = [look]
    task = asyncio.create_task(queued(runner_of(service, agent), "hi"))
    await asked_again.wait()
    assert await astore.interrupt(stream) if error is Interrupted else task.cancel()
    with pytest.raises(error):
        await task
    (record,) = await astore.turns(stream)
    assert (record.error, record.steps, record.usage.input_tokens) == (error.__name__, steps, 10)
    assert (await load(service)).state == {}


@pytest.mark.parametrize("session_id", ["", " "])
async def test_a_turn_needs_the_id_that_its_session_will_have(service, session_id):
    """ADK would make one up, and erasing that session would miss the turn's requests."""
    with pytest.raises(InvalidInput, match="session_id"):
        await queued(runner_of(service, counting("n")), "a", session_id)
