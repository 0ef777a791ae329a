"""A put that skips its read stores just what one that reads would."""

import random

import pytest

from eventstore import Store
from eventstore.adapters.langgraph import EventStoreMemory

USER = "users", "7"


class Counting(Store):
    reads = appends = 0

    def excerpt(self, *arguments, **options):
        self.reads += 1
        return super().excerpt(*arguments, **options)

    def append(self, *arguments, **options):
        self.appends += 1
        return super().append(*arguments, **options)


@pytest.fixture
def counting(options):
    with Counting(**options) as store:
        yield store


@pytest.mark.parametrize("key", ["old", "new"])
@pytest.mark.parametrize("seen_by", ["get", "search"])
def test_a_put_does_not_read_what_was_just_seen(store, counting, seen_by, key):
    EventStoreMemory(store).put(USER, "old", {"n": 0})
    memory = EventStoreMemory(counting)
    memory.get(USER, key) if seen_by == "get" else memory.search(USER)
    counting.reads = 0
    memory.put(USER, key, {"n": 1})
    memory.put(USER, key, {"n": 2})
    assert counting.reads == 0
    assert memory.get(USER, key).value == {"n": 2}


@pytest.mark.parametrize("meanwhile", ["put", "erase_tenant"])
def test_a_put_notices_another_writer_and_then_reads_first(store, counting, meanwhile):
    memory, other = EventStoreMemory(counting), EventStoreMemory(store)
    memory.put(USER, "x", {"one": "car", "two": "car"}, index=["one", "two"])
    assert memory.get(USER, "k") is None
    if meanwhile == "erase_tenant":  # The namespace then reaches the same version again.
        store.erase_tenant()
    other.put(USER, "k", {"one": "tea", "two": "cat"}, index=["one", "two"])
    created = other.get(USER, "k").created_at
    for _ in range(3):
        memory.put(USER, "k", {"one": "car"})
    assert memory.get(USER, "k").created_at == created
    assert store.search("cat") == []
    assert counting.appends == 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_hints_change_nothing_that_is_stored(store, monkeypatch, seed):
    """Two memories that stay open, against a new one for each call."""
    now, choose = [0.0], random.Random(seed).choice
    clock = type("Clock", (), {"time": lambda: now[0]})
    monkeypatch.setattr("eventstore.adapters.langgraph._items.time", clock)
    monkeypatch.setattr("eventstore.adapters.langgraph._known._SECONDS_AFTER_A_CONFLICT", 0)
    monkeypatch.setattr("eventstore.adapters.langgraph._known._MOST_KEYS", 3)
    hinted = [EventStoreMemory(store, prefix="hinted/") for _ in range(2)]
    for step in range(200):
        now[0] += choose([1, 1, 1, 40])
        key, value = choose("abcde"), {"one": step, "two": "cat", "three": "tea"}
        settings = {
            "index": choose([None, False, ["one", "two", "three"]]),
            "ttl": choose([None, 1]),
        }
        name, arguments, options = choose(
            [
                *[("put", (USER, key, value), settings)] * 4,
                ("get", (USER, key), {}),
                ("search", (USER,), {}),
                ("delete", (USER, key), {}),
                ("sweep_ttl", (), {}),
            ]
        )
        for memory in (hinted[choose([0] * 9 + [1])], EventStoreMemory(store, prefix="plain/")):
            getattr(memory, name)(*arguments, **options)
    hinted_log, plain_log = (
        [event.change for event in store.read(f"{prefix}/users/7/items")]
        for prefix in ("hinted", "plain")
    )
    assert len(plain_log) > 200
    assert hinted_log == plain_log
