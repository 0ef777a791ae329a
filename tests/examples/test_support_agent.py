import asyncio
import contextlib
import os
import signal
import socket

import httpx
import pytest
import uvicorn

from eventstore import AsyncStore, AsyncTurn
from examples.support_agent import answer, create_app, scripted_model
from tests.assembly.histories import assert_accepted
from tests.support.processes import Child


@contextlib.asynccontextmanager
async def serving(astore, model=scripted_model):
    """A real server, since a test client can neither stream nor disconnect."""
    await astore.adjust("stock", "trail", 3)
    server = uvicorn.Server(uvicorn.Config(create_app(astore, model), log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/chat"
        task = asyncio.create_task(server.serve([listener]))
        try:
            async with httpx.AsyncClient(base_url=address, trust_env=False, timeout=30) as client:
                yield client
        finally:
            server.should_exit = True
            await task


async def state(astore, stream):
    return (await astore.snapshot(stream))[stream]


async def test_two_requests_race_on_one_conversation(astore):
    both_arrived, prompts = asyncio.Event(), []

    async def model(request, say):
        prompts.append(request["messages"])
        await both_arrived.wait()
        return await scripted_model(request, say)

    order = {"json": {"text": "Reserve 2 trail"}}
    async with (
        serving(astore, model) as client,
        client.stream("POST", "/1", **order) as first,
        client.stream("POST", "/1", **order) as second,
    ):
        both_arrived.set()
        replies = sorted([await first.aread(), await second.aread()])

    assert replies == [
        b"Not reserved: only 1 left. Anything else?",
        b"Reserved 2 of trail. Anything else?",
    ]
    history = (await state(astore, "chat/1")).messages()
    assert [message["role"] for message in history] == [
        "user",
        "assistant",
        "tool",
        "assistant",
    ] * 2
    assert prompts[2][1:5] == history[:4]
    turns = await astore.turns("chat/1")
    assert [turn.outcome for turn in turns] == ["committed"] * 2
    replays = [await astore.replay(turn.id, step) for turn in turns for step in (0, 1)]
    assert [context.openai()["messages"] for context in replays] == prompts


async def test_conversations_share_the_stock(astore):
    async with serving(astore) as client:
        orders = (client.post(f"/{n}", json={"text": "Reserve 1 trail"}) for n in range(8))
        replies = await asyncio.gather(*orders)
    assert sum(reply.text.startswith("Reserved") for reply in replies) == 3
    assert (await state(astore, "stock")).counters == {"trail": 0}


async def test_a_client_disconnects_mid_stream_and_retries(astore):
    stalled = []

    async def model(request, say):
        assert_accepted(request["messages"])
        if request["messages"][-1]["role"] == "tool" and not stalled:
            stalled.append(True)
            say("Reser")
            await asyncio.Event().wait()
        return await scripted_model(request, say)

    order = {"json": {"text": "Reserve 2 trail"}, "headers": {"Idempotency-Key": "k"}}
    async with serving(astore, model) as client:
        async with client.stream("POST", "/1", **order) as response:
            assert await anext(response.aiter_text()) == "Reser"
        # The stalled turn would keep its lease for fifteen minutes, had it not been cancelled.
        retry = await client.post("/1", **order)
        repeat = await client.post("/1", **order)

    assert retry.text == repeat.text == "Reserved 2 of trail. Anything else?"
    history = (await state(astore, "chat/1")).messages()
    assert [message["role"] for message in history] == ["user", "assistant", "tool", "assistant"]
    assert (await state(astore, "stock")).counters == {"trail": 1}
    ends = [(turn.outcome, turn.error) for turn in await astore.turns("chat/1")]
    assert ends == [("failed", "CancelledError"), ("committed", None)]


async def order(options):
    async with AsyncStore(**options, lease_ttl=0.5) as store:
        await answer(store, scripted_model, "chat/1", "Reserve 2 trail", "k", (said := []).append)
    return "".join(said)


def die_after(owner, method, options):
    async def last_step(*arguments, **keywords):
        await step(*arguments, **keywords)
        os.kill(os.getpid(), signal.SIGKILL)

    step = getattr(owner, method)
    setattr(owner, method, last_step)
    asyncio.run(order(options))


@pytest.mark.parametrize(
    "step",
    [(AsyncTurn, "save"), (AsyncStore, "adjust"), (AsyncTurn, "once")],
    ids=["before the tool", "in the tool", "after the tool"],
)
def test_a_retry_finishes_the_tool_that_a_kill_interrupted(store, options, step):
    store.adjust("stock", "trail", 9)
    with Child(die_after, *step, options) as child:
        child.process.join()
    assert child.process.exitcode == -signal.SIGKILL

    assert asyncio.run(order(options)) == "Reserved 2 of trail. Anything else?"
    snapshot = store.snapshot("chat/1", "stock")
    roles = [message["role"] for message in snapshot["chat/1"].messages()]
    assert roles == ["user", "assistant", "tool", "assistant"]
    assert snapshot["stock"].counters == {"trail": 7}


async def test_a_stopped_request_ends_and_the_next_does_not_take_up_its_tool(astore, monkeypatch):
    async def stall(*_):
        monkeypatch.undo()
        in_the_tool.set()
        await asyncio.Event().wait()

    in_the_tool = asyncio.Event()
    monkeypatch.setattr("examples.support_agent.reserve", stall)
    async with serving(astore) as client:
        assert (await client.post("/1/stop")).json() == {"stopped": False}
        async with client.stream("POST", "/1", json={"text": "Reserve 2 trail"}) as response:
            await in_the_tool.wait()
            assert (await client.post("/1/stop")).json() == {"stopped": True}
            assert await response.aread() == b"[stopped]"
        await client.post("/1", json={"text": "Reserve 1 trail"})
    assert (await state(astore, "stock")).counters == {"trail": 2}
