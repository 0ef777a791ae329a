from concurrent.futures import ThreadPoolExecutor

import pytest

from eventstore import Add, Compact, Conflict, NotFound, Prefix, Put, Remove, Store
from tests.audit.scenes import held, talk, user, wait_until_blocked


def test_a_fork_has_nothing_of_the_abandoned_branch(store, options):
    talk(store, "chat", "first", actor="ann")
    talk(store, "chat", "abandoned")
    first, _ = store.read("chat")
    assert store.fork("chat", "retry", at=1).version == 1
    assert store.fork("chat", "by-time", at=first.recorded_at, actor="bob").version == 1
    talk(store, "retry", "second")
    with Store(**options) as fresh:
        assert fresh.snapshot("retry")["retry"].messages() == [user("first"), user("second")]
    assert [next(store.read(name)).actor for name in ("retry", "by-time")] == ["ann", "bob"]
    assert [e.stream for e in store.follow(2, wait=False)] == ["retry", "by-time", "retry"]


def test_a_fork_keeps_ids_and_counters_and_is_independent(store):
    store.append("a", *(Add(user(n)) for n in range(4)), Compact(user("summary"), 2), Put("v", 1))
    summary, third, fourth = (each.id for each in store.snapshot("a")["a"].fragments())
    store.append("a", Add(user("edited"), id=third))
    store.adjust("a", "n", 5)
    store.fork("a", "b")
    a, b = store.snapshot("a", "b").values()
    assert (b.fragments(), b.values, b.counters) == (a.fragments(), a.values, a.counters)

    store.erase("a")
    store.append("b", Remove(fourth))
    store.redact("b", summary)
    assert store.snapshot("b")["b"].messages() == [user("edited")]
    assert store.adjust("b", "n", 1) == 6
    assert store.verify().ok


@pytest.mark.parametrize("at", [2, None])
def test_a_fork_of_redacted_events_verifies(store, at):
    store.append("a", Add(user("secret"), id="x"), Add(user("kept")))
    store.redact("a", "x")
    store.fork("a", "b", at=at)
    assert store.snapshot("b")["b"].messages() == [user("kept")]
    assert store.verify().ok


def test_what_a_fork_refuses(store):
    store.append("a", Put("v", 1))
    with pytest.raises(Conflict, match="exists"):
        store.fork("a", "a")
    with pytest.raises(NotFound, match="no version 2"):
        store.fork("a", "b", at=2)
    with pytest.raises(NotFound, match="typo"):
        store.fork("typo", "b")
    assert store.fork("a", "b", at=0).version == 0
    assert [stream.name for stream in store.streams()] == ["a"]


def test_a_fork_waits_for_whoever_relies_on_its_prefix(store, sql):
    store.append("a", Put("v", 1))
    with ThreadPoolExecutor() as pool, held(store) as checker:
        with checker.turn("order", reads=[Prefix("lines/")], mode="optimistic"):
            pass
        forking = pool.submit(store.fork, "a", "lines/1")
        wait_until_blocked(sql, checker, forking)
    assert forking.result().version == 1
