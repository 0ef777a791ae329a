"""`EventStoreMemory`, under the same tests as LangGraph's own stores, and where it does more."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.graph import START, StateGraph
from langgraph.store.base import GetOp, InvalidNamespaceError, ListNamespacesOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore
from langgraph.store.postgres import PostgresStore

from eventstore import AlreadyCommitted, InvalidInput, Store, WaitTimeout
from eventstore.adapters.langgraph import EventStoreMemory
from tests.adapters.langgraph_saver.graphs import Plain, say

USER = "users", "7"
TOPICS = [("cat", "kitten"), ("car", "engine"), ("tea", "drink")]


def embed(texts):
    return [[0.1 + sum(map(text.count, words)) for words in TOPICS] for text in texts]


@pytest.fixture
def memory(store):
    return EventStoreMemory(store)


@pytest.fixture(params=["ours", "in memory", "postgres"])
def any_store(request):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_store")
    return request.getfixturevalue("memory") if request.param == "ours" else InMemoryStore()


@pytest.fixture(params=["ours", "in memory"])
def indexed(request, store):
    index = {"dims": 3, "embed": embed, "fields": ["text"]}
    ours = request.param == "ours"
    return EventStoreMemory(store, index=index) if ours else InMemoryStore(index=index)


@pytest.fixture
def minutes_pass(monkeypatch):
    now = [time.time()]
    clock = type("Clock", (), {"time": lambda: now[0]})
    monkeypatch.setattr("eventstore.adapters.langgraph._items.time", clock)
    return lambda minutes: now.__setitem__(0, now[0] + 60 * minutes)


def keys(items):
    return [item.key for item in items]


def test_an_item_is_put_replaced_and_deleted(any_store):
    assert any_store.get(USER, "a") is None
    any_store.put(USER, "a", {"n": 1})
    first = any_store.get(USER, "a")
    any_store.put(USER, "a", {"nested": {"list": [1, None, "é"]}})
    item = any_store.get(USER, "a")
    assert (item.namespace, item.key) == (USER, "a")
    assert (first.value, item.value) == ({"n": 1}, {"nested": {"list": [1, None, "é"]}})
    assert first.created_at == pytest.approx(
        first.updated_at, abs=first.updated_at.resolution * 999
    )
    assert item.updated_at > first.updated_at
    assert isinstance(any_store, InMemoryStore) or item.created_at == first.created_at
    for _ in range(2):
        any_store.delete(USER, "a")
    assert (any_store.get(USER, "a"), any_store.search(USER)) == (None, [])


def test_any_label_key_and_value_stay_apart(any_store):
    namespaces = [
        ("a",),
        ("a", "b"),
        ("a/b",),
        ("a%2Fb",),
        ("a", "items"),
        ("ab",),
        ("a_",),
        ("é'",),
    ]
    names = ["", "k", "key:k", "1@00000000", "text1:k"]
    for namespace in namespaces:
        for key in names:
            any_store.put(namespace, key, {"at": [*namespace, key], "@search": 1, "value": 2})
    any_store.put(("empty",), "k", {})
    assert any_store.get(("empty",), "k").value == {}
    for namespace in namespaces:
        assert [any_store.get(namespace, k).value["at"] for k in names] == [
            [*namespace, key] for key in names
        ]
    assert {item.namespace for item in any_store.search(("a",), limit=99)} == {
        each for each in namespaces if each[0] == "a"
    }
    assert set(any_store.list_namespaces()) == {*namespaces, ("empty",)}


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({"kind": "fruit"}, "ab"),
        ({"kind": "fruit", "n": 2}, "b"),
        ({"n": {"$gt": 1}}, "bc"),
        ({"n": {"$gte": 2, "$lt": 3}}, "b"),
        ({"n": {"$lte": 1}}, "a"),
        ({"kind": {"$ne": "fruit"}}, "c"),
        ({"about": {"$eq": {"size": 1}}}, "a"),
        ({"tags": ["x", "y"]}, "b"),
        ({"absent": 1}, ""),
        ({}, "abc"),
    ],
)
def test_filters(any_store, wanted, expected):
    any_store.put(USER, "a", {"kind": "fruit", "n": 1, "about": {"size": 1}})
    any_store.put(USER, "b", {"kind": "fruit", "n": 2, "tags": ["x", "y"]})
    any_store.put((*USER, "more"), "c", {"kind": "tool", "n": 3, "tags": ["x"]})
    assert "".join(sorted(keys(any_store.search(USER, filter=wanted)))) == expected
    with pytest.raises(ValueError, match="Unsupported operator"):
        any_store.search(USER, filter={"n": {"$near": 1}})


def test_pages_cover_every_item_once(any_store):
    any_store.batch([PutOp((*USER, str(n % 2)), str(n), {"n": n}) for n in range(50)])
    pages = [keys(any_store.search(USER, limit=20, offset=start)) for start in (0, 20, 40, 60)]
    assert list(map(len, pages)) == [20, 20, 10, 0]
    assert len(keys(any_store.search((), limit=99))) == 50
    if not isinstance(any_store, PostgresStore):  # It orders the puts of one batch at random.
        assert sorted(int(key) for page in pages for key in page) == list(range(50))


def test_namespaces_are_listed(any_store):
    every = [("a", "b", "c"), ("a", "b", "d", "e"), ("a", "c"), ("b", "b", "c"), ("b", "f")]
    for namespace in reversed(every):
        any_store.put(namespace, "k", {"n": 1})
    assert any_store.list_namespaces() == every
    assert any_store.list_namespaces(prefix=("a", "b")) == every[:2]
    assert any_store.list_namespaces(prefix=("*", "b"), suffix=("c",)) == [every[0], every[3]]
    assert any_store.list_namespaces(suffix=("b", "*")) == [every[0], *every[3:]]
    assert any_store.list_namespaces(max_depth=1) == [("a",), ("b",)]
    assert any_store.list_namespaces(max_depth=2, limit=2, offset=1) == [("a", "c"), ("b", "b")]
    any_store.delete(every[0], "k")
    assert isinstance(any_store, InMemoryStore) or any_store.list_namespaces() == every[1:]


def test_a_batch_reads_first_and_its_last_put_counts(any_store):
    any_store.put(USER, "a", {"n": 0})
    puts = [PutOp(USER, "a", {"n": n}) for n in (1, 2)]
    *_, item, found, listed = any_store.batch(
        [*puts, GetOp(USER, "a"), SearchOp(USER), ListNamespacesOp()]
    )
    assert (item.value, found[0].value, listed) == ({"n": 0}, {"n": 0}, [USER])
    assert any_store.get(USER, "a").value == {"n": 2}


@pytest.mark.parametrize("namespace", [(), ("a.b",), ("",), ("langgraph",), (7,)])
def test_a_bad_namespace_is_refused(any_store, namespace):
    with pytest.raises(InvalidNamespaceError):
        any_store.put(namespace, "k", {})


def test_search_by_meaning(indexed):
    indexed.put(USER, "cat", {"text": "my cat", "n": 1, "other": "car"})
    indexed.put(USER, "car", {"text": "a car", "n": 2})
    indexed.put(USER, "both", {"one": "tea", "two": "cat tea"}, index=["one", "two"])
    indexed.put(USER, "hidden", {"text": "kitten"}, index=False)
    indexed.put(("users", "8"), "theirs", {"text": "kitten"})
    found = indexed.search(USER, query="kitten")
    assert keys(found) == ["cat", "both", "car", "hidden"]
    assert [item.score and round(item.score, 2) for item in found] == [1, 0.77, 0.19, None]
    assert keys(indexed.search(USER, query="kitten", limit=1, offset=1)) == ["both"]
    assert keys(indexed.search(USER, query="kitten", limit=1, filter={"n": 2})) == ["car"]
    indexed.put(USER, "cat", {"text": "an engine"})
    indexed.delete(USER, "both")
    assert indexed.search(USER, query="kitten")[0].score < 0.2


def test_the_newest_item_comes_first_and_comparisons_never_raise(memory):
    for key, value in [("a", 10), ("b", "2030-01-01"), ("c", None), ("d", 9), ("a", 10)]:
        memory.put((*USER, "ab" if key in "ab" else "cd"), key, {"v": value, "in": {"v": value}})
    assert keys(memory.search(USER)) == ["a", "d", "c", "b"]
    assert keys(memory.search(USER, filter={"v": {"$gt": 9}})) == ["a"]
    assert keys(memory.search(USER, filter={"in": {"v": {"$gt": "2029-12"}}})) == ["b"]


def test_a_query_uses_the_stores_embedder_or_else_its_words(options, memory):
    for key in ("the cat sleeps", "green tea", "a car"):
        memory.put(USER, key, {"text": key})
    found = memory.search(USER, query="Tea")
    assert keys(found) == ["green tea", "a car", "the cat sleeps"]
    assert [item.score is None for item in found] == [False, True, True]
    with Store(**options, embed=embed) as store:
        (best,) = EventStoreMemory(store).search(USER, query="kitten", limit=1)
    assert (best.key, best.score) == ("the cat sleeps", pytest.approx(1))


def test_the_further_texts_of_a_put_that_was_overtaken_are_not_found(options, memory):
    class Overtaken(Store):
        def commit(self, *arguments, **options):
            memory.put(USER, "k", {"one": "tea", "two": "cat"}, index=["one", "two"])
            return super().commit(*arguments, **options)

    with Overtaken(**options) as store:
        EventStoreMemory(store).put(USER, "k", {"one": "car"})
    (item,) = memory.search(USER, query="cat")
    assert (item.value, item.score) == ({"one": "car"}, None)


def test_an_item_expires_unless_it_is_read(store, minutes_pass):
    memory = EventStoreMemory(store, ttl={"default_ttl": 10})
    for key in ("got", "searched", "peeked"):
        memory.put((key,), key, {"text": "tea"})
    memory.put(("kept",), "kept", {"text": "tea"}, ttl=None)
    written = memory.get(("got",), "got")
    minutes_pass(6)
    assert memory.get(("got",), "got") == written
    assert memory.search(("searched",))
    assert memory.get(("peeked",), "peeked", refresh_ttl=False)
    minutes_pass(6)
    assert memory.get(("peeked",), "peeked") is None
    for query in (None, "tea"):
        found = memory.search((), query=query, refresh_ttl=False)
        assert sorted(keys(found)) == ["got", "kept", "searched"]
    assert memory.list_namespaces() == [("got",), ("kept",), ("searched",)]
    minutes_pass(6)
    assert (memory.sweep_ttl(), memory.sweep_ttl()) == (3, 0)
    state = store.snapshot(stream := memory.stream(("got",)))[stream]
    assert (state.sections, state.values, keys(memory.search(()))) == ([], {}, ["kept"])


def test_a_large_batch_sees_which_items_were_prolonged(memory, minutes_pass):
    memory.batch([PutOp(USER, str(n), {}, ttl=10) for n in range(30)])
    minutes_pass(6)
    memory.get(USER, "7")
    minutes_pass(6)
    assert keys(filter(None, memory.batch([GetOp(USER, str(n)) for n in range(30)]))) == ["7"]


def add_one(value):
    return {"n": value["n"] + 1 if value else 1}


def counting_graph(memory):
    def count(_, *, store):
        item = store.get(USER, "count")
        store.put(USER, "count", add_one(item and item.value))

    return StateGraph(Plain).add_node(count).add_edge(START, "count").compile(store=memory)


@pytest.mark.slow
def test_8_writers_keep_200_of_200_by_leases_and_updates(options, memory):
    start = threading.Barrier(8)

    def write(writer):
        with Store(**options) as store:
            graph = counting_graph(own := EventStoreMemory(store))
            start.wait(30)
            for _ in range(25):
                if writer % 2:
                    own.update(USER, "count", add_one)
                else:
                    with own.lease(USER):
                        graph.invoke(say("a"))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    assert memory.get(USER, "count").value == {"n": 200}


@pytest.mark.parametrize(("key", "seen", "result"), [("k", [1, 10], 11), ("another", [1], 2)])
def test_an_update_runs_again_only_if_its_item_was_put_meanwhile(memory, key, seen, result):
    calls = []

    def overtaken(value):
        if not calls:
            memory.put(USER, key, {"n": 10})
        calls.append(value["n"])
        return add_one(value)

    memory.put(USER, "k", {"n": 1})
    assert memory.update(USER, "k", overtaken) == memory.get(USER, "k").value == {"n": result}
    assert calls == seen


def test_an_update_keeps_settings_deletes_and_lets_errors_through(memory, minutes_pass):
    memory.put(USER, "k", {"text": "tea"}, index=False, ttl=1)
    with pytest.raises(ZeroDivisionError):
        memory.update(USER, "k", lambda _: 1 / 0)
    memory.update(USER, "k", lambda value: value | {"n": 1})
    assert memory.search(USER, query="tea")[0].score is None
    minutes_pass(2)
    assert memory.update(USER, "k", add_one) == {"n": 1}
    assert memory.update(USER, "k", lambda _: None) is memory.get(USER, "k") is None


def test_a_keyed_lease_is_taken_once(memory):
    with memory.lease(USER, key="request"):
        memory.update(USER, "count", add_one)
    with pytest.raises(AlreadyCommitted), memory.lease(USER, key="request"):
        memory.update(USER, "count", add_one)
    assert memory.get(USER, "count").value == {"n": 1}


def test_the_nodes_of_a_leased_run_may_update_while_others_wait(memory, options):
    def count(_, *, store):
        store.update(USER, "count", add_one)

    builder = StateGraph(Plain)
    for name in "abc":
        builder.add_node(name, count).add_edge(START, name)
    with memory.lease(USER), Store(**options) as store:
        builder.compile(store=memory).invoke(say("a"))
        with pytest.raises(WaitTimeout), EventStoreMemory(store).lease(USER, wait_timeout=0.05):
            pass
    assert memory.get(USER, "count").value == {"n": 3}


@pytest.mark.parametrize("kind", ["store", "astore"])
async def test_every_call_can_be_awaited(kind, store, astore):
    async def aembed(texts):
        return embed(texts)

    async def aadd_one(value):
        return add_one(value)

    async def leased():
        async with memory.lease(USER):
            item = await memory.aget(USER, "count")
            await memory.aput(USER, "count", add_one(item and item.value))

    memory = EventStoreMemory(store if kind == "store" else astore, index={"embed": aembed})
    await asyncio.gather(
        *(each for _ in range(4) for each in (leased(), memory.aupdate(USER, "count", aadd_one)))
    )
    await memory.aput(USER, "pet", {"text": "cat"})
    found = await memory.asearch(USER, query="kitten")
    assert [item.value for item in found] == [{"text": "cat"}, {"n": 8}]
    await memory.adelete(USER, "pet")
    assert (await memory.alist_namespaces(), await memory.asweep_ttl()) == ([USER], 0)


def test_erasing_a_namespace_leaves_nothing(memory, store, sql):
    memory.put(USER, "secret", {"text": "secret"})
    assert memory.search(USER, query="secret")[0].score
    store.erase(memory.stream(USER))
    assert (memory.search(USER, query="secret"), memory.list_namespaces()) == ([], [])
    statement = "SELECT FROM eventstore.events AS e WHERE tenant = %s AND e::text LIKE '%%secret%%'"
    assert not sql(statement, store.tenant)
    assert store.verify().ok


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda memory: EventStoreMemory("postgresql://"), "Store"),
        (lambda memory: memory.put("users", "k", {}), "tuple of labels"),
        (lambda memory: memory.put(USER, "k", "text"), "is a dict"),
        (lambda memory: memory.put(USER, "k", {"a": object()}), "object"),
        (lambda memory: memory.put(USER, "k", {}, index="text"), "list of fields"),
        (lambda memory: memory.put(USER, "k", {}, index=[3]), "list of fields"),
        (lambda memory: memory.put(USER, "k", {}, ttl="1h"), "minutes"),
        (lambda memory: memory.search(USER, limit=-1), "limit"),
        (lambda memory: memory.search(USER, filter="kind"), "filter"),
    ],
)
def test_bad_input_is_named_and_loses_nothing(memory, call, message):
    memory.put(USER, "k", {"n": 1})
    with pytest.raises(InvalidInput, match=message):
        call(memory)
    assert memory.get(USER, "k").value == {"n": 1}
