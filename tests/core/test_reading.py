"""Snapshots, the past, listings and the cache."""

import gc
import time
import tracemalloc
from datetime import timedelta

import pytest

from eventstore import (
    Add,
    Adjust,
    Clear,
    Compact,
    NotFound,
    Prefix,
    Put,
    Remove,
    Store,
    Unset,
    WaitTimeout,
)
from tests.core.helpers import failing_turn, messages, state


def test_a_prefix_is_literal(store):
    names = ["a_%/1", "a_%/2/deep", "a_%/😀", "ab%/1", "a_%", "a_%0", "A_%/1"]
    store.commit({name: [Add(name)] for name in names}, expect={"a_%/only-checked": 0})
    snapshot = store.snapshot(Prefix("a_%/"))
    assert list(snapshot) == [info.name for info in store.streams("a_%/")] == names[:3]
    assert snapshot["a_%/absent"].version == 0
    with pytest.raises(NotFound, match="not read"):
        snapshot["ab%/1"]
    store.append("a_%/0", Add("new"))
    assert len(store.snapshot(Prefix("a_%/"))) == 4


def test_at_a_version_or_a_time(store):
    store.commit({"p/a": [Add(1), Add(2)], "p/b": [Add(1)]})
    store.commit({"p/a": [Clear()], "p/c": [Add(1)]})
    first, _, second = (event.recorded_at for event in store.read("p/a"))
    tick = timedelta(microseconds=1)

    def versions(at):
        return {name: s.version for name, s in store.snapshot(Prefix("p/"), at=at).items()}

    assert [state(store, "p/a", at=v).messages() for v in range(4)] == [[], [1], [1, 2], []]
    assert versions({"p/a": 1}) == {"p/a": 1, "p/b": 1, "p/c": 1}
    assert versions(first - tick) == {}
    assert versions(first) == versions(second - tick) == {"p/a": 2, "p/b": 1}
    assert versions(second) == versions(None) == {"p/a": 3, "p/b": 1, "p/c": 1}
    with pytest.raises(NotFound, match="no version 4"):
        store.snapshot("p/a", at=4)


def test_events_say_what_who_and_when(connect):
    store = connect(actor="default")
    changes = [Add(1, "notes", "x"), Put("v", 1), Unset("v"), Adjust("n", 1, 0, 5), Remove("x")]
    changes += [Compact("summary", 1), Clear("notes")]
    store.append("s", *changes, metadata={"why": 1})
    with store.turn("s", actor="agent") as turn:
        turn.add(2)
    *plain, last = store.read("s")
    assert [(event.version, event.change) for event in plain] == list(enumerate(changes, 1))
    assert (plain[0].actor, plain[0].turn_id, plain[0].metadata) == ("default", None, {"why": 1})
    assert (last.stream, last.actor, last.turn_id) == ("s", "agent", turn.id)
    assert last.recorded_at > plain[0].recorded_at


def test_listings_go_on_across_pages(store):
    store.commit({"s": map(Add, range(1_100))} | {f"p/{n:04}": [Add(n)] for n in range(1_001)})

    def versions(**options):
        return [event.version for event in store.read("s", **options)]

    assert versions() == list(range(1, 1_101))
    assert versions(after=50, limit=1_001) == list(range(51, 1_052))
    assert versions(after=50, backwards=True) == list(range(1_100, 50, -1))
    assert versions(limit=0) == versions(after=1_100) == []
    assert [info.name for info in store.streams("p/")] == [f"p/{n:04}" for n in range(1_001)]


def test_order_does_not_come_from_the_clients_clock(store, monkeypatch):
    store.append("s", Add("reasoning"), Add("message"))
    slow = time.time_ns() - 60 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: slow)
    store.append("s", Add("late"))
    times = [event.recorded_at for event in store.read("s")]
    assert (messages(store, "s"), times) == (["reasoning", "message", "late"], sorted(times))


def test_nothing_aliases_the_cache_or_the_input(store):
    def fresh():
        return [{"role": "user", "content": "flat"}, {"role": "user", "content": [{"text": "x"}]}]

    def spoil(flat, nested):
        flat["content"] = nested["content"][0]["text"] = "spoilt"

    with store.turn("s") as turn:
        turn.extend(given := fresh())
        turn.write("s", Put("v", given))
        spoil(*given)
        spoil(*turn.state.messages())
        spoil(*(context := turn.assemble()).messages())
    now = state(store, "s")
    spoil(*now.messages())
    spoil(*(fragment.content for fragment in now.fragments()))
    spoil(*now.values["v"])
    now.counters["n"] = 1
    for seen in (now, turn.state, state(store, "s")):
        assert (seen.messages(), seen.values, seen.counters) == (fresh(), {"v": fresh()}, {})
    assert context.messages() == fresh()


def test_a_state_stays_as_it_was_when_its_stream_branches(store):
    store.append("s", Add(1, id="x"))
    before = state(store, "s")
    lost = failing_turn(store, "s", lambda turn: turn.add("lost", id="y"))
    store.append("s", Add(2), Add(3, id="y"))
    after = state(store, "s")
    store.append("s", Remove("x"))
    assert messages(store, "s") == [2, 3]
    assert [s.messages() for s in (before, lost.state, after)] == [[1], [1, "lost"], [1, 2, 3]]


def test_a_cached_fold_is_checked_by_its_hash(store, sql):
    store.append("s", Add("old"))
    assert messages(store, "s") == ["old"]
    for history in (["same version"], ["further", "on"], []):
        for table in ("events", "streams"):  # As a restore would.
            sql(f"DELETE FROM eventstore.{table} WHERE tenant = %s", store.tenant)
        store.append("s", *map(Add, history))
        assert messages(store, "s") == history


def test_stored_snapshots_are_disposable(store, connect, sql):
    store.append("s", Add("a"), Add("b", id="b"), Add("c"), Compact("A", 1), Add("B", id="b"))
    store.append("s", *(change for n in range(150) for change in (Put("v", n), Adjust("n", 1))))
    expected = state(store, "s")
    assert expected.messages() == ["A", "B", "c"]
    mine = "FROM eventstore.snapshots WHERE tenant = %s"
    assert sql(f"SELECT version {mine}", store.tenant) == [(305,)]
    assert state(connect(), "s") == expected
    assert state(connect(), "s", at=205).counters == {"n": 100}
    sql(f"DELETE {mine}", store.tenant)
    assert state(connect(), "s") == expected


@pytest.mark.parametrize("ending", ["committed", "failed"])
def test_the_cache_is_bounded_in_bytes(connect, ending):
    store, text = connect(cache_bytes=2**20), "x" * 2**19
    store.commit({f"s{n}": [Add("first")] for n in range(12)})
    tracemalloc.start()
    try:
        for stream in (f"s{n}" for n in range(12)):
            if ending == "failed":
                failing_turn(store, stream, lambda turn: turn.add(text))
            else:
                store.run(stream, lambda turn: turn.add(text))
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 3 * 2**20


def test_wait_returns_the_state_that_meets_the_condition(connect):
    store = connect()
    store.append("s", Add(1))
    assert store.wait("s", lambda state: state.messages(), timeout=0).version == 1
    with pytest.raises(WaitTimeout, match="at version 1"):
        store.wait("s", lambda state: state.version > 1, timeout=0.01)


def test_disk_grows_linearly_with_the_steps(options, sql):
    tables = ("events", "turns", "commits", "texts", "snapshots")
    sizes = []
    with Store(**options) as store:
        for _ in range(2):
            for _ in range(150):
                with store.turn("s") as turn:
                    turn.add({"role": "user", "content": "one more message"})
                    turn.assemble()
            query = "SELECT sum(length(t::text)) FROM eventstore.{} AS t WHERE tenant = %s"
            sizes.append(sum(sql(query.format(t), store.tenant)[0][0] or 0 for t in tables))
    assert sizes[1] < 2.1 * sizes[0]


@pytest.mark.slow
@pytest.mark.parametrize("odd_one", [None, 0, 30, 199, 200, 449])
def test_a_long_read_is_the_same_whatever_interrupts_its_plain_messages(connect, odd_one):
    """The database sends runs of plain messages in bundles of lines."""
    contents = [{"n": n, "text": "two\nlines \ud800" if n % 7 else ""} for n in range(450)]
    changes = [Add(c, id="odd" if n == odd_one else None) for n, c in enumerate(contents)]
    writer, reader = connect(), connect()
    writer.append("s", *changes[:5])
    reader.snapshot("s")
    writer.append("s", *changes[5:])
    for store in (writer, reader):
        fragments = store.snapshot("s")["s"].fragments()
        assert [(f.version, f.content) for f in fragments] == list(enumerate(contents, 1))
    assert writer.snapshot("s", at=333)["s"].messages() == contents[:333]
