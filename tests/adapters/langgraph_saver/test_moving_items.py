"""Items move in from LangGraph's own stores, and out again."""

import pytest
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore
from langgraph.store.postgres.aio import AsyncPostgresStore

from eventstore import InvalidInput
from eventstore.adapters.langgraph import EventStoreMemory
from tests.adapters.langgraph_saver.test_upkeep import copies_of

USER = "users", "7"


@pytest.fixture
def memory(store):
    return EventStoreMemory(store, erase_on_delete=True)


@pytest.fixture(params=["postgres", "in memory"])
def theirs(request):
    is_postgres = request.param == "postgres"
    return request.getfixturevalue("postgres_store") if is_postgres else InMemoryStore()


@pytest.fixture(params=["in", "out"])
def sides(request, memory, theirs):
    """A source, a destination, and the call that copies from one to the other."""
    if request.param == "in":
        return theirs, memory, lambda *prefix: memory.copy_from(theirs, *prefix)
    return memory, theirs, lambda *prefix: memory.copy_to(theirs, *prefix)


def values(any_store):
    return {(*item.namespace, item.key): item.value for item in any_store.search((), limit=9_999)}


def test_in_and_out_again(memory, postgres_store):
    for key in ("kept", "changed", "deleted", "kept"):
        postgres_store.put(USER, key, {"text": key})
    postgres_store.put((*USER, "a/b%"), "below", {})
    assert memory.copy_from(postgres_store) == 4
    assert memory.search(()) == postgres_store.search(())  # With their times, and in that order.

    memory.update(USER, "changed", lambda value: value | {"n": 1})
    memory.delete(USER, "deleted")
    memory.put(("new",), "new", {"n": 2})
    assert (memory.copy_to(postgres_store), memory.copy_to(postgres_store)) == (2, 0)
    assert values(postgres_store) == values(memory)
    assert postgres_store.get(USER, "kept") == memory.get(USER, "kept")

    postgres_store.put(USER, "changed", {"n": 3})
    assert (memory.copy_from(postgres_store), values(memory)) == (1, values(postgres_store))


def test_a_repeat_catches_up_and_follows_deletions(sides, store, sql):
    source, destination, copy = sides
    source.put(USER, "changed", {"n": 1})
    for namespace in USER, ("users",), ("emptied",):
        source.put(namespace, "deleted", {"text": "secret"})
    assert (copy(), copy()) == (4, 0)
    source.put(USER, "changed", {"n": True})
    for namespace in USER, ("users",), ("emptied",):
        source.delete(namespace, "deleted")
    assert (copy(), copy()) == (1, 0)
    assert repr(values(destination)) == repr({(*USER, "changed"): {"n": True}})
    assert copies_of("secret", store, sql) == 0


def test_an_erased_namespace_is_deleted_in_the_target(memory, theirs, store):
    memory.put(USER, "k", {"n": 1})
    memory.copy_to(theirs)
    store.erase(memory.stream(USER))
    assert (memory.copy_to(theirs), values(theirs)) == (0, {})


def test_what_the_destination_wrote_is_never_buried(sides):
    source, destination, copy = sides
    for key in ("ahead", "deleted", "both"):
        source.put(USER, key, {"by": "source"})
    copy()
    for key in ("ahead", "deleted", "both", "own"):
        destination.put(USER, key, {"by": "destination"})
    source.delete(USER, "deleted")
    for key in ("both", "new"):
        source.put(USER, key, {"by": "source again"})
    with pytest.raises(InvalidInput, match=r"has 1 item.*'both'.*other 1 were copied"):
        copy()
    buried = [place for place, value in values(destination).items() if value["by"] != "destination"]
    assert (len(values(destination)), buried) == (5, [(*USER, "new")])
    destination.delete(USER, "both")
    assert copy() == 1


def test_a_copy_to_a_third_store_does_not_make_items_copies(memory, theirs):
    theirs.put(USER, "changed", {"n": 1})
    memory.copy_from(theirs)
    for key in ("changed", "own"):
        memory.put(USER, key, {"n": 2})
    memory.copy_to(InMemoryStore())
    with pytest.raises(InvalidInput, match="'changed'"):
        memory.copy_from(theirs)
    assert list(values(memory).values()) == [{"n": 2}] * 2


def test_a_prefix_bounds_both_copying_and_deleting(sides):
    source, destination, copy = sides
    for namespace in USER, ("users", "70"), ("users", "*"):
        source.put(namespace, "k", {})
    assert (copy(("users", "*")), copy(USER)) == (1, 1)
    source.delete(USER, "k")
    assert (copy(("users", "70")), len(values(destination))) == (1, 3)


def test_pages_lose_no_item_of_a_batch(memory, postgres_store, monkeypatch):
    """The items of one batch have one time, and PostgreSQL orders them anew for each page."""
    monkeypatch.setattr("eventstore.adapters.langgraph._item_transfer._ITEMS_PER_PAGE", 20)
    monkeypatch.setattr("eventstore.adapters.langgraph._item_transfer._NAMESPACES_PER_PAGE", 2)
    for batch, size in enumerate([7, 150, 30, 1, 45]):
        postgres_store.batch([PutOp(USER, f"{batch}.{n}", {"n": n}) for n in range(size)])
        postgres_store.put((str(batch),), "k", {})
    assert (memory.copy_from(postgres_store), values(memory)) == (238, values(postgres_store))


def test_an_old_item_gets_a_whole_life_and_takes_its_ttl_along(store, postgres_store):
    postgres_store.put(USER, "k", {"n": 1})
    postgres_store.conn.execute("UPDATE store SET updated_at = updated_at - interval '1 year'")
    memory = EventStoreMemory(store, ttl={"default_ttl": 10})
    memory.copy_from(postgres_store)
    assert memory.get(USER, "k") == postgres_store.get(USER, "k")
    postgres_store.delete(USER, "k")
    memory.copy_to(postgres_store)
    assert postgres_store.conn.execute("SELECT ttl_minutes FROM store").fetchall() == [
        {"ttl_minutes": 10}
    ]


async def test_copies_can_be_awaited(astore, official_url, postgres_store):
    memory = EventStoreMemory(astore)
    async with AsyncPostgresStore.from_conn_string(official_url) as official:
        await official.aput(USER, "k", {"n": 1})
        assert await memory.acopy_from(official) == 1
        await memory.aput(USER, "k", {"n": 2})
        assert await memory.acopy_to(postgres_store) == 1
        assert (await official.aget(USER, "k")).value == {"n": 2}


def test_bad_input_is_named(memory):
    with pytest.raises(InvalidInput, match="LangGraph store"):
        memory.copy_to("postgresql://")
    with pytest.raises(InvalidInput, match="tuple of labels"):
        memory.copy_from(InMemoryStore(), "users")
