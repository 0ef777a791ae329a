import asyncio
import random

import pytest

from eventstore import Add, Clear, Conflict, InvalidInput, Remove, Store, WaitTimeout
from tests.assembly.histories import (
    SHAPES,
    assert_accepted,
    assistant,
    calls,
    generate,
    results,
    system,
    user,
)

CHAT = [user("q1"), assistant("a1"), user("q2"), assistant("a2")]
SUMMARY = user("Summary of the conversation so far:\n\nshort")


def history(store, stream="chat"):
    return store.snapshot(stream)[stream].messages()


def short(messages):
    return "short"


@pytest.fixture
def chat(store):
    store.append("chat", *(Add(message, id=message["content"]) for message in CHAT))


def test_messages_added_meanwhile_stay(store, chat):
    def summarise(messages):
        assert messages == CHAT[:2]
        store.append("chat", Add(user("q3")))
        with store.turn("chat", wait_timeout=0) as turn:  # Nothing is held.
            turn.add(assistant("a3"))
        return "short"

    assert store.compact("chat", summarise, keep=2, actor="janitor").version == 7
    assert history(store) == [SUMMARY, *CHAT[2:], user("q3"), assistant("a3")]
    assert next(store.read("chat", backwards=True)).actor == "janitor"


@pytest.mark.parametrize(
    ("change", "left"),
    [(Clear(), []), (Remove("q1"), CHAT[1:]), (Add(user("x"), id="q1"), [user("x"), *CHAT[1:]])],
)
def test_a_change_to_what_is_summarised_is_a_conflict(store, chat, change, left):
    with pytest.raises(Conflict):
        store.compact("chat", lambda _: store.append("chat", change) and "short", keep=2)
    with store.turn("chat", wait_timeout=0) as turn:
        assert turn.state.messages() == left


def test_of_two_compactions_one_wins(store, chat):
    with pytest.raises(Conflict):
        store.compact("chat", lambda _: store.compact("chat", short, keep=1) and "other", keep=2)
    assert history(store) == [SUMMARY, CHAT[3]]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_cut_is_safe_for_tools(store, shape):
    whole = [m for m in generate(random.Random(5), shape) if m.get("role") != "system"]
    whole += calls(shape, "y", "z") + results(shape, "y", "z")
    for keep in range(len(whole)):
        stream, seen = f"chat/{keep}", []
        store.append(stream, *map(Add, whole))
        store.compact(stream, lambda m, seen=seen: seen.extend(m) or "short", keep=keep, at_least=1)
        summary, *kept = history(store, stream)
        assert (summary, seen + kept) == (SUMMARY, whole)
        assert len(kept) >= keep
        assert_accepted(seen)
        assert_accepted(kept)


def test_a_call_under_way_is_not_summarised(store, chat):
    store.append("chat", *map(Add, calls("chat", "a")))
    store.compact("chat", short, keep=0)
    assert history(store) == [SUMMARY, *calls("chat", "a")]


def test_system_messages_keep_their_places_and_ids(store, options):
    store.append("chat", Add(system("one"), id="rules"), Add(system("two")))
    ids = [fragment.id for fragment in store.snapshot("chat")["chat"].fragments()]
    for _ in range(2):
        store.append("chat", *map(Add, CHAT))
        store.compact("chat", short, keep=1)
        assert history(store) == [system("one"), system("two"), SUMMARY, CHAT[3]]
    store.append("chat", Add(system("new"), id=ids[0]), Remove(ids[1]))
    with Store(**options) as cold:
        assert history(cold) == history(store) == [system("new"), SUMMARY, CHAT[3]]


def test_too_little_to_summarise(store, chat):
    assert store.compact("chat", pytest.fail) is None
    assert store.compact("chat", pytest.fail, keep=1, at_least=4) is None
    assert store.compact("absent", pytest.fail, keep=0) is None


@pytest.mark.parametrize("summary", [None, " ", [user("a")], {"bad": {1}}])
def test_a_useless_summary_changes_nothing(store, chat, summary):
    with pytest.raises(InvalidInput, match="summary"):
        store.compact("chat", lambda _: summary, keep=1)
    assert history(store) == CHAT


def test_compacting_inside_a_turn_on_the_stream_fails_before_the_summary(store, chat):
    with store.turn("chat"), pytest.raises(InvalidInput, match="already holds"):
        store.compact("chat", pytest.fail, keep=1)


async def test_a_turn_under_way_does_not_lose_to_a_compaction(astore, chat):
    async def summarise(messages):
        return assistant("in short")

    async with astore.turn("chat") as turn:
        turn.add(user("q3"))
        with pytest.raises(WaitTimeout):
            await asyncio.create_task(astore.compact("chat", short, keep=1, wait_timeout=0.05))
        compaction = asyncio.create_task(astore.compact("chat", summarise, keep=0))
    await compaction
    messages = (await astore.snapshot("chat"))["chat"].messages()
    assert messages in ([assistant("in short"), user("q3")], [assistant("in short")])
    assert [turn.outcome for turn in await astore.turns("chat")] == ["committed"]
