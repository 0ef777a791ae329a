from datetime import timedelta

import pytest

from eventstore import Add, Adjust, Difference, NotFound, Put, Remove, Unset
from eventstore._audit import blame
from eventstore._audit.stats import stats
from eventstore._runtime.effects import run
from tests.audit.scenes import busy, talk, user


def test_a_diff_of_two_versions(store):
    store.append("s", Add(user("a"), id="a"), Add("n", "notes", "n"), Put("v", 1), Put("w", None))
    store.append("s", Add(user("b"), id="a"), Remove("n"), Put("v", True), Adjust("c", 2))
    assert store.diff("s", 4) == [
        Difference("changed", "fragment", "a", user("a"), user("b"), "history"),
        Difference("removed", "fragment", "n", "n", None, "notes"),
        Difference("changed", "value", "v", 1, True),
        Difference("added", "counter", "c", None, 2),
    ]
    assert store.diff("s", 4, 3) == [Difference("removed", "value", "w")]
    with pytest.raises(NotFound):
        store.diff("s", 9)


def test_a_diff_of_two_turns(store):
    store.append("chat", Add(user("old"), id="m"))
    first = talk(store, "chat", "hi")
    store.append("chat", Add(user("new"), id="m"))
    second = talk(store, "chat", "again")
    assert store.diff_turns(first, first) == []
    differences = store.diff_turns(first, second)
    assert differences[0] == Difference("changed", "message", "m", user("old"), user("new"))
    assert (differences[-1].change, differences[-1].after) == ("added", user("again"))


def test_the_background_moves_without_making_a_message_differ(store):
    first, second = talk(store, "chat", "hi"), talk(store, "chat", "again")
    assert [(d.change, d.after) for d in store.diff_turns(first, second)] == [
        ("added", user("again"))
    ]
    background, _ = store.diff_turns(second, talk(store, "chat", "more", retrieved="news"))
    assert (background.change, background.name) == ("changed", "background")


def test_blame_names_actor_and_turn(store, monkeypatch):
    monkeypatch.setattr(blame, "PAGE_ROWS", 1)
    order = busy(store)[2]
    assert [(r.version, r.value, r.actor, r.turn_id) for r in store.blame("sku/1", "stock")] == [
        (1, 5, None, None),
        (2, 3, "bob", order),
    ]
    store.append("user/7", Add(user("not it"), id="size"), Unset("size"))
    assert [(r.change, r.value) for r in store.blame("user/7", "size")] == [
        (Put("size", 42), 42),
        (Unset("size"), None),
    ]


def test_stats(store):
    busy(store)
    chats = run(stats(store._scope, "chat/"))
    assert (chats.streams, chats.events, chats.conflicts) == (1, 4, {"chat/1": 1})
    assert chats.turns == {"committed": 3, "conflict": 1, "failed": 1}
    assert run(stats(store._scope, "sku/")).bytes == len(
        '{"by":5,"count":5}{"by":-2,"minimum":0,"count":3}'
    )


async def test_the_async_store_has_it_all(astore):
    async with astore.turn("a") as turn:
        turn.add(user("hi"), id="x")
        turn.write("a", Put("v", 1))
        await turn.assemble()
    assert await astore.diff_turns(turn.id, turn.id) == []
    assert len(await astore.diff("a", 0)) == 2
    assert [revision.value async for revision in astore.blame("a", "v")] == [1]
    assert (await astore.fork("a", "b")).version == 2
    assert (await astore.redact("a", "x")).version == 3
    assert (await astore.erase("a")).version == 4
    assert await astore.erase_idle(timedelta(0)) == ["b"]
    report = await astore.verify()
    assert (report.ok, report.events) == (True, 7)
    assert await astore.erase_tenant() == 2
