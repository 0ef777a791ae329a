"""Each adapter on a stream that was pruned."""

from datetime import UTC, datetime

import pytest

from eventstore.adapters.langgraph import EventStoreSaver
from tests.adapters.langgraph_saver.graphs import STATES, THREAD, chain, say, texts
from tests.adapters.test_mishaps import chat, pytestmark, requests_with  # noqa: F401
from tests.retention.scenes import NOW, clock_at


async def test_a_chat_goes_on_and_its_remaining_requests_replay(chat, astore):  # noqa: F811
    cutoff = datetime.now(UTC)
    await chat.ask("two")
    with clock_at(cutoff):
        assert (await astore.prune(NOW, originals=True)).turns >= 1
    assert await requests_with("two", astore, chat.stream) == 1

    await chat.ask("three", lambda: astore.prune(NOW, originals=True))
    assert await requests_with("three", astore, chat.stream) == 1
    await astore.prune(NOW, originals=True)
    assert await type(chat)(astore).texts() == [
        text for word in ("one", "two", "three") for text in (word, f"re {word}")
    ]

    await astore.erase(chat.stream)
    await astore.prune(NOW)
    await chat.ask("anew")
    assert await chat.texts() == ["anew", "re anew"]
    assert (await astore.verify()).problems == []


@pytest.mark.slow
@pytest.mark.parametrize("state", STATES)
def test_a_thread_loses_the_checkpoints_that_keep_latest_took_out(store, state):
    graph = chain(saver := EventStoreSaver(store), state=state)
    for number in range(9):
        graph.invoke(say(str(number)), THREAD)
    messages, events = texts(graph), store.verify().events

    saver.prune(["t"], strategy="keep_latest")
    store.prune(NOW)

    assert store.verify().events < events
    other = chain(EventStoreSaver(store), state=state)
    assert texts(other) == texts(graph) == messages
    other.invoke(say("again"), THREAD)
    assert texts(graph) == [*messages, "again", "re: again"]
    saver.copy_thread("t", "copy")
    assert texts(graph, {"configurable": {"thread_id": "copy"}}) == texts(graph)
    assert store.verify().problems == []
