"""What people type for LangGraph's own savers and stores works on ours."""

import asyncio
import threading

import orjson
import psycopg
import pytest
import yaml
from langgraph.store.base import GetOp, PutOp

from eventstore import AsyncStore, EventStoreError, InvalidInput, Store, Unavailable
from eventstore.adapters.langgraph import EventStoreMemory, EventStoreSaver
from tests.adapters.langgraph_saver.graphs import THREAD, chain, say, texts
from tests.adapters.langgraph_saver.test_upkeep import copies_of

USER = "users", "7"


@pytest.fixture
def place(options):
    rest = options.copy()
    return {"conn_string": rest.pop("url_or_engine"), **rest}


def test_a_saver_sets_up_and_closes_its_own_store(url, new_schema):
    keywords = psycopg.conninfo.make_conninfo(url, application_name="swapped")
    with EventStoreSaver.from_conn_string(keywords, pipeline=True, schema=new_schema()) as saver:
        saver.setup()
        chain(saver).invoke(say("a"), THREAD)
        assert texts(chain(saver)) == ["a", "re: a"]
    with pytest.raises(EventStoreError, match="closed"):
        saver.get_tuple(THREAD)


async def test_inside_async_with_everything_is_awaited(place):
    async with (
        EventStoreSaver.from_conn_string(**place) as saver,
        EventStoreMemory.from_conn_string(**place, pool_config={"max_size": 2}) as memory,
    ):
        await saver.setup()
        await memory.setup()
        await chain(saver).ainvoke(say("a"), THREAD)
        await memory.aput(USER, "k", {}, ttl=0)
        assert await memory.sweep_ttl() == 1
        assert await (await memory.start_ttl_sweeper()) is None  # It has no `ttl`.
        sweeper = await memory.start_ttl_sweeper(60)
    assert sweeper.done()
    with pytest.raises(EventStoreError, match="closed"):
        await memory.aget(USER, "k")


async def test_a_store_that_was_passed_stays_open(astore):
    for kind in EventStoreSaver, EventStoreMemory:
        await kind(astore).close()
        async with kind(astore):
            pass
    assert await astore.get("stream", "name") is None


class Sweeps:
    """Fails a store's first listing, and tells when it has begun its third."""

    def streams(self, *arguments, **options):
        self.listings = getattr(self, "listings", 0) + 1
        if self.listings == 1:
            raise Unavailable("the first sweep fails")
        if self.listings == 3:
            self.on_swept()
        return super().streams(*arguments, **options)


class SweptStore(Sweeps, Store):
    pass


class SweptAsyncStore(Sweeps, AsyncStore):
    pass


def test_the_sweeper_outlives_a_failure_and_stops(options, caplog):
    with SweptStore(**options) as store:
        store.on_swept = (swept := threading.Event()).set
        memory = EventStoreMemory(store, ttl={"default_ttl": 0, "sweep_interval_minutes": 1e-4})
        memory.put(USER, "k", {})
        sweeper = memory.start_ttl_sweeper()
        assert memory.start_ttl_sweeper() is sweeper
        assert swept.wait(30)
        assert memory.stop_ttl_sweeper()
        assert (sweeper.result(0), memory.sweep_ttl()) == (None, 0)
        assert "first sweep fails" in caplog.text
        memory.start_ttl_sweeper(60).cancel()
        assert memory.stop_ttl_sweeper(30)
        again = memory.start_ttl_sweeper(60)
        memory.close()
        assert again.done()


async def test_the_async_sweeper_outlives_a_failure_and_stops(options):
    async with SweptAsyncStore(**options) as store:
        store.on_swept = (swept := asyncio.Event()).set
        memory = EventStoreMemory(store, ttl={"default_ttl": 0})
        await memory.aput(USER, "k", {})
        sweeper = await memory.start_ttl_sweeper(1e-4)
        await asyncio.wait_for(swept.wait(), 30)
        assert await memory.stop_ttl_sweeper()
        assert (sweeper.done(), await memory.asweep_ttl()) == (True, 0)


def test_a_config_is_dumped_as_plain_values(saver):
    (graph := chain(saver)).invoke(say("a"), THREAD)
    for config in graph.get_state(THREAD).config, next(graph.get_state_history(THREAD)).config:
        for dump in yaml.safe_dump, yaml.dump, orjson.dumps:
            assert yaml.safe_load(dump(config)) == config


def test_keys_are_text_and_any_field_can_be_filtered(store, postgres_store):
    for memory in EventStoreMemory(store), postgres_store:
        memory.put(USER, 2024, {2024: {7: "x", None: (1, 2)}, "$schema": "x"})
        memory.put(USER, "other", {"$schema": "y"})
        assert memory.get(USER, 2024).value == {"2024": {"7": "x", "null": [1, 2]}, "$schema": "x"}
        for wanted in "x", {"$ne": "y"}:
            assert [item.key for item in memory.search(USER, filter={"$schema": wanted})] == [
                "2024"
            ]


@pytest.mark.parametrize("fields", [None, "about"])
def test_the_embedded_text_is_the_items_json_whatever_it_holds(store, fields):
    embedded = set()
    index = {"embed": lambda some: embedded.update(some) or [[1.0]] * len(some), "fields": fields}
    memory = EventStoreMemory(store, index=index)
    for key, path in enumerate(["C:/tea", "C:\\tea"]):
        memory.put(USER, key, {"about": {"path": path}})
    memory.search(USER, query="q")
    around = "%s" if fields else '{"about": %s}'
    assert embedded == {"q", around % '{"path": "C:/tea"}', around % r'{"path": "C:\\tea"}'}


def test_only_cosine_is_accepted(store):
    EventStoreMemory(store, index={"distance_type": "cosine"})
    with pytest.raises(InvalidInput, match="distance_type"):
        EventStoreMemory(store, index={"distance_type": "l2"})


DELETIONS = {
    "delete": lambda memory: memory.delete(USER, "k"),
    "update": lambda memory: memory.update(USER, "k", lambda _: None),
    "then put": lambda memory: memory.batch([PutOp(USER, "k", None), PutOp(USER, "k", {"n": 1})]),
}


@pytest.mark.parametrize("how", DELETIONS)
def test_a_deletion_can_destroy_all_that_an_item_has_held(store, sql, how):
    memory = EventStoreMemory(store, erase_on_delete=True)
    memory.delete(USER, "k")
    memory.put(USER, "k", dict.fromkeys("abc", "secret"), index=[*"abc"])
    memory.put(USER, "k", {"a": "secret"})
    memory.put(USER, "other", {"a": "spared"})
    assert memory.search(USER, query="secret")[0].key == "k"
    DELETIONS[how](memory)
    assert (copies_of("secret", store, sql), copies_of("spared", store, sql)) == (0, 1)
    assert (memory.get(USER, "k") is None) == (how != "then put")
    memory.put(USER, "k", {"a": "anew"})
    assert memory.search(USER, query="anew")[0].value == {"a": "anew"}
    assert store.verify().ok


async def test_gathered_calls_share_a_commit(astore):
    memory, keys = EventStoreMemory(astore), [*map(str, range(50))]
    await asyncio.gather(*(memory.aput(("users", key[0]), key, {"n": [key]}) for key in keys))
    events = [event async for event in astore.read(memory.stream(("users", "1")))]
    assert (len(events), len({event.commit_id for event in events})) == (11, 1)
    items = await asyncio.gather(*(memory.aget(("users", key[0]), key) for key in [*keys, "0"]))
    items.pop().value["n"].clear()
    assert [item.value for item in items] == [{"n": [key]} for key in keys]


async def test_a_bad_or_cancelled_call_affects_no_other(astore):
    memory = EventStoreMemory(astore)
    values = {"cancelled": {}, "a": {}, "bad": {"x": object()}, "b": {}}
    calls = [asyncio.create_task(memory.aput(USER, key, value)) for key, value in values.items()]
    await asyncio.sleep(0)
    calls[0].cancel()
    results = await asyncio.gather(*calls, return_exceptions=True)
    assert [type(each) for each in results[::2]] == [asyncio.CancelledError, InvalidInput]
    found = await memory.abatch([GetOp(USER, key) for key in values])
    assert [item.key for item in found if item] == ["a", "b"]


def test_one_memory_batches_in_each_event_loop(store):
    memory = EventStoreMemory(store)

    async def put_two(name):
        await asyncio.gather(*(memory.aput(USER, name + each, {}) for each in "12"))

    for name in "ab":
        asyncio.run(put_two(name))
    assert len(memory.search(USER)) == 4
