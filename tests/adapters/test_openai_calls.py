"""The model calls and tool calls of a run: the first replay, and the second happen once."""

import asyncio
import json
from dataclasses import dataclass
from itertools import count

import pytest
from agents import (
    Agent,
    HostedMCPTool,
    ModelSettings,
    RunConfig,
    Runner,
    RunState,
    ToolOutputImage,
    Usage,
    UserError,
    function_tool,
)
from agents.run import ModelInputData
from agents.testing import ScriptedModel, function_call
from pydantic import BaseModel

from eventstore import AsyncStore, Erased, Interrupted, InvalidInput, NotLoaded
from eventstore.adapters.openai_agents import EventStoreSession
from tests.adapters.test_openai_runs import Gate, agent_of, answer, echo, plain, streamed, texts
from tests.adapters.test_openai_session import said

DOWN = RuntimeError("down")
_ids = count()


@pytest.fixture(params=[plain, streamed])
def run(request):
    return request.param


@pytest.fixture
def session(astore):
    return EventStoreSession("s", astore, record_requests=True)


@pytest.fixture
def charges():
    return []


@pytest.fixture
def charge(charges):
    @function_tool
    async def charge(cents: int, card: str = "visa") -> str:
        """Charges a card."""
        charges.append(cents)
        return f"charge {len(charges)}"

    return charge


def call(name, arguments="{}"):
    """As from a real model, each has a new id."""
    return function_call(name, arguments, call_id=f"c{next(_ids)}")


def pay(*amounts):
    return [call("charge", {"cents": cents, "card": "visa"}) for cents in amounts]


def agent_named(name, *steps, **options):
    return Agent(name, model=ScriptedModel(steps), **options)


async def outputs(session):
    return [item["output"] for item in await session.get_items() if "output" in item]


async def last_turn(store):
    record = (await store.turns("openai-agents/s"))[-1]
    return record, [await store.replay(record.id, step) for step in range(record.steps)]


async def fail_then_retry(run, session, agent, input="pay"):
    with pytest.raises((RuntimeError, UserError), match="down"):
        await run(session, agent, input, key="k")
    return await run(session, agent, input, key="k")


async def test_each_model_call_replays_as_the_model_got_it(session, astore, run, charge):
    def signed(data):
        return ModelInputData(data.model_data.input, f"{data.model_data.instructions} Signed.")

    steps = [[call("transfer_to_billing")], [call("helper", {"input": "sum"})], answer("7")]
    model = ScriptedModel([*steps, pay(7), answer("paid"), answer("again")])
    model.set_default_usage(Usage(requests=1, input_tokens=10, output_tokens=2, total_tokens=12))
    helper = Agent("helper", instructions="Help.", model=model).as_tool("helper", "Sums.")
    billing = Agent("billing", instructions="Bill.", model=model, tools=[helper, charge])
    triage = Agent("triage", instructions=lambda _, __: "Route.", model=model, handoffs=[billing])
    config = RunConfig(call_model_input_filter=signed, model_settings=ModelSettings(top_p=0.5))

    result = await run(session, triage, "hi \ud800", run_config=config)
    record, contexts = await last_turn(astore)
    assert result.last_agent is billing
    assert (record.usage.input_tokens, record.usage.output_tokens) == (50, 10)
    await run(session, triage, "more", run_config=config)
    contexts += (await last_turn(astore))[1]

    assert len(contexts) == 6
    for context, sent in zip(contexts, model.calls, strict=True):
        request = context.request
        assert context.messages() == sent.input
        assert (request["instructions"], request["top_p"]) == (sent.system_instructions, 0.5)
        assert [(tool["name"], tool["parameters"]) for tool in request["tools"]] == [
            *((tool.name, tool.params_json_schema) for tool in sent.tools),
            *((each.tool_name, each.input_json_schema) for each in sent.handoffs),
        ]


async def test_a_request_holds_no_credential_and_goes_with_its_session(session, astore):
    class Answer(BaseModel):
        headers: int

    @function_tool
    def fetch(headers: str): ...

    server = {"type": "mcp", "server_label": "crm", "authorization": "token"}
    settings = ModelSettings(extra_headers={"x": "token"}, extra_args={"api_key": "token"})
    tools = [HostedMCPTool(server), fetch]
    agent = agent_named("a", DOWN, tools=tools, model_settings=settings, output_type=Answer)
    with pytest.raises(RuntimeError):
        await session.run(agent, "secret")
    record, (context,) = await last_turn(astore)
    hosted, function = context.request["tools"]
    assert hosted == {"type": "mcp", "server_label": "crm"}
    assert function["parameters"] == fetch.params_json_schema
    assert list(context.request["text"]["format"]["schema"]["properties"]) == ["headers"]
    assert "token" not in repr(context.request)
    await astore.erase(session.stream)
    with pytest.raises(Erased):
        await astore.replay(record.id)


async def test_only_the_runs_of_a_turn_are_recorded_in_it(session, astore):
    async def later():
        await finished.wait()
        await Runner.run(agent_of(echo), "after the turn")

    finished = asyncio.Event()
    async with session.turn() as held:
        task = asyncio.create_task(later())
        await EventStoreSession("other", astore).run(agent_of(echo), "another session's")
        await Runner.run(agent_of(echo), "mine", session=held)
    finished.set()
    await task
    _, (context,) = await last_turn(astore)
    assert [message["content"] for message in context.messages()] == ["mine"]


async def test_a_retry_under_the_key_does_not_charge_again(astore, run, charge, charges):
    session = EventStoreSession("s", astore)
    respelled = [call("charge", '{ "card": "visa",\n"cents": 5 }')]
    agent = agent_of(pay(5), DOWN, respelled, answer("paid"), pay(5), answer("ok"), tools=[charge])
    await fail_then_retry(run, session, agent)
    assert await texts(session) == ["pay", "function_call", "function_call_output", "paid"]
    assert (charges, await outputs(session)) == ([5], ["charge 1"])
    record, _ = await last_turn(astore)
    assert [(each.name, each.reused) for each in record.calls] == [("charge", True)]
    await run(session, agent, "pay", key="another")
    assert charges == [5, 5]


async def test_equal_calls_each_happen_once_in_any_order(session, run, charge, charges):
    agent = agent_of(pay(5, 7, 5), DOWN, pay(7, 5), pay(5, 5), answer("paid"), tools=[charge])
    await fail_then_retry(run, session, agent)
    assert sorted(charges) == [5, 5, 5, 7]
    assert sorted(await outputs(session)) == [f"charge {n}" for n in range(1, 5)]


async def test_a_tool_that_finished_beside_one_that_failed_the_run_is_kept(session, charges):
    @function_tool
    async def charge(cents: int, card: str) -> str:
        charges.append(cents)
        charged.set()
        return "charged"

    @function_tool(failure_error_function=None)
    async def mail() -> str:
        await charged.wait()
        raise DOWN

    charged = asyncio.Event()
    agent = agent_of([call("mail"), *pay(5)], pay(5), answer("paid"), tools=[charge, mail])
    await fail_then_retry(plain, session, agent)
    assert charges == [5]


@pytest.mark.parametrize(
    "policy",
    [
        {},
        {"failure_error_function": lambda *_: "Try again."},
        {"timeout": 0.05},
        {"timeout": 0.05, "timeout_error_function": lambda *_: "Too slow."},
    ],
    ids=["error", "own error text", "timeout", "own timeout text"],
)
@pytest.mark.parametrize("calls_before_the_failure", [1, 2])
async def test_an_error_told_as_text_is_no_result(session, policy, calls_before_the_failure):
    @function_tool(**policy)
    async def flaky() -> str:
        tries.append(1)
        if len(tries) == 1:
            await asyncio.sleep(60 if "timeout" in policy else 0)
            raise ConnectionError
        return "done"

    tries = []
    first = [[call("flaky")] for _ in range(calls_before_the_failure)]
    agent = agent_of(*first, DOWN, [call("flaky")], answer("ok"), tools=[flaky])
    await fail_then_retry(plain, session, agent)
    assert (len(tries), await outputs(session)) == (2, ["done"])


@dataclass
class Receipt:
    cents: int


@pytest.mark.parametrize(
    "output",
    [{"b": 1, "a": None}, Receipt(5), (1, 2), float("nan"), ToolOutputImage(image_url="data:,")],
    ids=lambda output: type(output).__name__,
)
async def test_the_model_is_told_the_same_of_a_reused_output(session, output):
    @function_tool(name_override="get", custom_data_extractor=lambda got: seen.append(got.output))
    async def get():
        return output

    def fail(request):
        told.append(request.input[-1]["output"])
        raise DOWN

    seen, told = [], []
    agent = agent_of([call("get")], fail, [call("get")], answer("ok"), tools=[get])
    await fail_then_retry(plain, session, agent)
    assert seen[0] is output
    assert json.dumps(await outputs(session)) == json.dumps(told)


async def test_tools_behind_a_handoff_happen_once(session, run, charge, charges):
    billing = agent_named("billing", pay(5), DOWN, pay(5), answer("paid"), tools=[charge])
    transfers = [[call("transfer_to_billing")] for _ in range(2)]
    result = await fail_then_retry(run, session, agent_named("a", *transfers, handoffs=[billing]))
    assert (charges, result.last_agent, billing.tools) == ([5], billing, [charge])


async def test_an_agent_as_a_tool_repeats_neither_itself_nor_its_tools(session, charge, charges):
    def ask(text):
        return [call("billing", {"input": text})]

    # The first request finishes. The second charges, and is cut off until the last attempt.
    steps = pay(5), answer("one"), pay(5), DOWN, pay(5), answer("two"), pay(5), answer("three")
    billing = agent_named("billing", *steps, tools=[charge])
    tool = billing.as_tool("billing", "Bills.", failure_error_function=None)
    retry = ask("a"), ask("b, reworded"), ask("c"), answer("ok")
    await fail_then_retry(plain, session, agent_of(ask("a"), ask("b"), *retry, tools=[tool]))
    assert (charges, await outputs(session)) == ([5, 5, 5], ["one", "two", "three"])
    assert [c.input[-1]["output"] for c in billing.model.calls[5::2]] == ["charge 2", "charge 3"]


async def test_an_agent_that_paused_for_approval_has_not_finished(session, charge):
    async def once():
        async with session.turn(key="k", tools_once=True) as held:
            assert (await Runner.run(agent, "pay", session=held)).interruptions
            raise DOWN

    charge.needs_approval = True
    tool = agent_named("billing", pay(5), pay(5), tools=[charge]).as_tool("billing", "Bills.")
    agent = agent_of(*([call("billing", {"input": "a"})] for _ in range(2)), tools=[tool])
    for _ in range(2):
        with pytest.raises(RuntimeError, match="down"):
            await once()


@pytest.mark.parametrize("same_state", [True, False])
async def test_a_resumed_run_tells_a_new_call_from_a_repeat(
    session, run, charge, charges, same_state
):
    async def approved():
        state = await RunState.from_json(agent, saved)
        state.approve(*state.get_interruptions(), always_approve=True)
        return state

    charge.needs_approval = True
    agent = agent_of(pay(5), DOWN, pay(5), answer("twice"), tools=[charge])
    saved = (await run(session, agent, "pay twice")).to_state().to_json()
    with pytest.raises(RuntimeError, match="down"):
        await run(session, agent, state := await approved(), key="k")
    await run(session, agent, state if same_state else await approved(), key="k")
    assert charges == [5, 5]
    assert await outputs(session) == ["charge 1", "charge 2"]


async def test_tools_are_recorded_only_when_asked_for(session, astore, charge):
    agent = agent_of(*[pay(5), answer("paid")] * 3, tools=[charge])
    await session.run(agent, "pay")
    for key, tools_once in ("a", False), ("b", True):
        async with session.turn(key=key, tools_once=tools_once) as held:
            await Runner.run(agent, "pay", session=held)
    assert [len(record.calls) for record in await astore.turns(session.stream)] == [0, 0, 1]
    with pytest.raises(InvalidInput, match="needs a key"):
        session.turn(tools_once=True)


@pytest.mark.slow
async def test_an_interrupted_run_stores_its_request_and_no_item(session, astore, run):
    task = asyncio.create_task(run(session, agent_of(gate := Gate()), "hi"))
    await gate.reached.wait()
    assert await astore.interrupt(session.stream)
    with pytest.raises(Interrupted):
        await task
    record, _ = await last_turn(astore)
    assert (record.error, record.steps, await texts(session)) == ("Interrupted", 1, [])


@pytest.mark.parametrize("record_requests", [False, True])
async def test_a_cold_run_with_a_limit_loads_only_the_end(
    session, astore, options, monkeypatch, record_requests
):
    await session.add_items(said(*range(500)))
    turns, turn = [], AsyncStore.turn
    monkeypatch.setattr(
        AsyncStore, "turn", lambda *given, **named: turns.append(turn(*given, **named)) or turns[0]
    )
    async with AsyncStore(**options) as cold:
        limited = EventStoreSession(
            "s", cold, session_settings={"limit": 3}, record_requests=record_requests
        )
        await limited.run(agent_of(echo), "hi")
    with pytest.raises(NotLoaded):
        turns[0].state.tail(100)
    _, (context,) = await last_turn(astore)
    assert context.messages()[:3] == said(497, 498, 499)
