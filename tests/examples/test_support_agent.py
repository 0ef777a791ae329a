"""The support agent, with the real `openai` client and a scripted server."""

import asyncio
import os
import signal
from contextlib import asynccontextmanager

import httpx
import pytest

from eventstore import AsyncStore, AsyncTurn
from examples.scripted_model import STORY, create_model
from examples.support_agent import Agent
from tests.adapters.ui_client import events_of, shown
from tests.examples.serving import Pause, replica, serving
from tests.support.processes import Child

CHAT = "user/7/chat/1/messages"


@pytest.fixture
def pause():
    return Pause()


@pytest.fixture
async def model_url(pause, astore):
    await astore.adjust("stock", "trail", 3)
    async with serving(create_model(pause)) as url:
        yield url
        pause.move_to(None)


@asynccontextmanager
async def client_of(store, model_url):
    async with (
        replica(store, model_url) as url,
        httpx.AsyncClient(base_url=f"{url}/users/7", trust_env=False, timeout=60) as client,
    ):
        yield client


@pytest.fixture
async def client(astore, model_url):
    async with client_of(astore, model_url) as opened:
        yield opened


def saying(text, id="a", chat="1"):
    message = {"id": id, "role": "user", "parts": [{"type": "text", "text": text}]}
    return {"json": {"id": chat, "messages": [message]}}


def texts(parts):
    return [part["text"] for part in parts if part["type"] == "text"]


async def history(client):
    return (await client.get("/chats/1")).json()


async def stock(store):
    return (await store.snapshot("stock"))["stock"].counter("trail")


async def read_until(lines, wanted):
    body = ""
    while wanted not in body:
        body += await anext(lines)
    return body


async def test_messages_queue_and_a_repeat_adds_nothing(client, astore):
    requests = (client.post("/chats", **saying("Reserve 2 trail", id)) for id in "aba")
    one, two, again = [shown(response.text) for response in await asyncio.gather(*requests)]
    assert one == again
    assert sorted(texts(one + two)[1::2]) == [
        "Not reserved: only 1 left. Anything else?",
        "Reserved 2 of trail. Anything else?",
    ]
    assert [each["parts"] for each in (await history(client))[1::2]] in ([one, two], [two, one])
    second = (await astore.turns(CHAT))[1]
    roles = [message["role"] for message in (await astore.replay(second.id, 0)).messages()]
    assert roles[1:5] == ["user", "assistant", "tool", "assistant"]


async def test_chats_share_the_stock(client, astore):
    orders = (client.post("/chats", **saying("Reserve 1 trail", chat=str(n))) for n in range(6))
    replies = [texts(shown(response.text))[-1] for response in await asyncio.gather(*orders)]
    assert (sum(each.startswith("Reserved") for each in replies), await stock(astore)) == (3, 0)


async def test_a_client_reconnects_in_mid_reply(client, pause):
    assert (await client.get("/chats/1/stream")).status_code == 204
    pause.move_to("Once upon")
    async with client.stream("POST", "/chats", **saying("A story")) as response:
        await read_until(response.aiter_text(), "upon")
    async with client.stream("GET", "/chats/1/stream") as response:
        body = await read_until(lines := response.aiter_text(), "upon")
        pause.move_to(None)
        body += await read_until(lines, "[DONE]")
    _, reply = await history(client)
    assert (events_of(body)[0]["messageId"], shown(body)) == (reply["id"], reply["parts"])
    assert texts(reply["parts"]) == [STORY]


async def test_a_stop_keeps_the_text_so_far_and_a_queued_question(client, pause):
    pause.move_to("Once upon")
    async with client.stream("POST", "/chats", **saying("A story")) as response:
        body = await read_until(lines := response.aiter_text(), "upon")
        async with client.stream("POST", "/chats", **saying("Reserve 1 trail", "b")):
            (await client.post("/chats/1/stop")).raise_for_status()
        body += await read_until(lines, "[DONE]")
    assert texts(shown(body)) == ["Once upon"]
    await client.post("/chats/1/stop")
    await client.post("/chats", **saying("Hello", "c"))
    assert [texts(each["parts"])[0][:9] for each in await history(client)] == [
        *("A story", "Once upon", "Reserve 1", "Hello", "I can res")
    ]


@pytest.mark.slow
@pytest.mark.parametrize("approved", [True, False])
async def test_an_approval_is_answered_after_a_restart_and_counts_once(astore, model_url, approved):
    async with client_of(astore, model_url) as client:
        asked = shown((await client.post("/chats", **saying("Refund order 1042"))).text)
    async with client_of(astore, model_url) as client:
        _, reply = await history(client)
        assert (reply["parts"], asked[-1]["state"]) == (asked, "approval-requested")
        call = reply["parts"][-1]
        call["state"], call["approval"]["approved"] = "approval-responded", approved
        answer = {"id": "1", "messages": [reply]}
        responses = await asyncio.gather(*(client.post("/chats", json=answer) for _ in "12"))
        call["approval"]["approved"] = not approved
        assert (await client.post("/chats", json=answer)).status_code == 409
        stored = (await history(client))[-1]["parts"]
        assert [shown(response.text, asked) for response in responses] == [stored, stored]
        assert shown((await client.get("/chats/1/stream")).text) == stored
    assert texts(stored)[-1].startswith("Refunded" if approved else "The customer declined")
    assert (await astore.snapshot("refunds"))["refunds"].counter("1042") == approved


async def test_deleting_the_account_ends_its_runs_and_leaves_nothing(client, astore, pause):
    pause.move_to("Once upon")
    async with client.stream("POST", "/chats", **saying("A secret story")) as response:
        await read_until(lines := response.aiter_text(), "upon")
        async with client.stream("POST", "/chats", **saying("Another secret", "b")):
            (await client.delete(str(client.base_url).rstrip("/"))).raise_for_status()
        assert "cancelled" in await read_until(lines, "[DONE]")
    assert (await client.post("/chats", **saying("Hello", chat="new"))).status_code == 410
    assert (await history(client), (await client.get("/chats/1/stream")).status_code) == ([], 204)
    left = [event async for event in astore.follow(wait=False)], await astore.runs.list()
    assert "secret" not in repr(left)


async def test_bad_requests_are_refused(client, astore):
    for bad in saying(""), saying("x" * 2_001), saying("Hi", chat="1/2"), saying("Hi", "\0"):
        assert (await client.post("/chats", **bad)).status_code == 422
    assert await astore.runs.list() == []


async def work(options, model_url):
    async with AsyncStore(**options, lease_ttl=1) as store, replica(store, model_url):
        await store.runs.get("k", wait=60)


def die_after(owner, method, options, model_url):
    async def last_step(*arguments, **keywords):
        await step(*arguments, **keywords)
        os.kill(os.getpid(), signal.SIGKILL)

    step = getattr(owner, method)
    setattr(owner, method, last_step)
    asyncio.run(work(options, model_url))


@pytest.mark.slow
@pytest.mark.parametrize(
    "step",
    [(AsyncTurn, "once"), (Agent, "use_tool"), (AsyncTurn, "run_tool")],
    ids=["before the tool", "in the tool", "after the tool"],
)
async def test_another_replica_finishes_the_tool_that_a_kill_cut_off(
    astore, options, model_url, step
):
    await astore.runs.submit(CHAT, {"role": "user", "content": "Reserve 2 trail"}, key="k")
    with Child(die_after, *step, options, model_url) as child:
        await asyncio.to_thread(child.process.join)
    assert child.process.exitcode == -signal.SIGKILL
    async with client_of(astore, model_url) as client:
        parts = shown((await client.get("/chats/1/stream")).text)
        assert parts == (await history(client))[-1]["parts"]
    assert texts(parts) == ["Let me look.", "Reserved 2 of trail. Anything else?"]
    assert await stock(astore) == 1
