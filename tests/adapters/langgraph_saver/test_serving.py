"""The manual's handler for submitted runs, under `store.runs.serve`."""

import asyncio
import re
from functools import partial

import pytest
from langchain_core.language_models import FakeListChatModel

from eventstore.adapters.langgraph import EventStoreSaver
from tests.adapters.langgraph_saver.graphs import THREAD, chain, say
from tests.adapters.langgraph_saver.test_server import PAGE
from tests.workers.scenes import serving, shown, watched

manual = {}
exec(re.search(r"(# worker.py.*?)```", PAGE.read_text("utf-8"), re.S)[1], manual)


def speaker(text, calls, **options):
    async def speak(state):
        calls.append(text)
        model = FakeListChatModel(responses=[text], **options if calls.count(text) == 1 else {})
        return {"messages": [await model.ainvoke(state["messages"])]}

    return speak


async def contents(graph):
    return [message.content for message in (await graph.aget_state(THREAD)).values["messages"]]


@pytest.mark.slow
@pytest.mark.parametrize("fails", [False, True])
async def test_a_watcher_ends_with_the_stored_replies(astore, fails):
    saver, calls = EventStoreSaver(astore), []
    second = speaker("Two.", calls, error_on_chunk_number=2 if fails else None)
    graph = chain(saver, speaker("One. ", calls), second).with_config(callbacks=[saver.recorder()])
    run = await astore.runs.submit(saver.stream(THREAD), "Count")
    async with serving(astore, partial(manual["answer"], graph)):
        chunks = await watched(astore, run.key)
    assert (shown(chunks), chunks[-1].data) == ("One. Two.", "done")
    assert await contents(graph) == ["Count", "One. ", "Two."]
    assert calls == ["One. ", "Two.", *["Two."] * fails]


async def test_another_worker_goes_on_and_a_cancel_frees_the_thread(astore):
    saver, calls, waiting = EventStoreSaver(astore), [], asyncio.Semaphore(0)

    async def hang(state):
        if state["messages"][-2].content == "Hang":
            waiting.release()
            await asyncio.Event().wait()

    graph = chain(saver, speaker("One.", calls), hang)
    answer = partial(manual["answer"], graph)
    hung, later = [await astore.runs.submit(saver.stream(THREAD), q) for q in ("Hang", "Next")]
    async with serving(astore, answer):
        await waiting.acquire()
    async with serving(astore, answer):
        await waiting.acquire()
        assert await astore.runs.cancel(hung.key)
        assert shown(await watched(astore, later.key)) == "One."
    assert (await watched(astore, hung.key))[-1].data == "cancelled"
    assert (await contents(graph), len(calls)) == (["Hang", "One.", "Next", "One."], 2)


def test_a_blocking_handler_emits(saver, store):
    def answer(run):
        with saver.lease(THREAD, key=run.key) as turn:
            turn.emit(chain(saver).invoke(say(run.input), THREAD)["messages"][-1].text)

    run = store.runs.submit(saver.stream(THREAD), "a")
    store.runs.serve(answer, wait=False)
    assert [chunk.data for chunk in store.runs.watch(run.key)] == ["re: a", "done"]
