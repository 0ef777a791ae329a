"""Servers that crash, fail over, or are put back to a backup."""

from contextlib import AsyncExitStack

import pytest

from eventstore import Add, Conflict, Prefix, Store, Unavailable, migrate
from tests.support.either import done, each, entered
from tests.support.replication import make_synchronous
from tests.support.servers import Cluster
from tests.support.stores import KINDS, history_of, scenario


@pytest.fixture(scope="module")
def cluster():
    with Cluster({"fsync": "off", "wal_writer_delay": "10s"}) as started:
        yield started


@pytest.fixture
def database(cluster, request):
    """Options for a schema of this test's own, on the module's server."""
    if not (cluster.data / "postmaster.pid").exists():  # An earlier test has failed it over.
        (cluster.data / "postgresql.auto.conf").write_text("")
        cluster.start()
    schema = request.node.name[:60]
    migrate(cluster.url, schema=schema)
    return {"url_or_engine": cluster.url, "schema": schema}


async def one_of_each_kind(stack, options, url=None, **settings):
    return [
        await stack.enter_async_context(kind.open(options, url, tenant=str(kind), **settings))
        for kind in KINDS
    ]


async def messages(store):
    return (await done(store.snapshot("chats/1")))["chats/1"].messages()


@scenario
async def test_a_crash_keeps_what_was_acknowledged_and_open_turns_go_on(cluster, database):
    async with AsyncExitStack() as stack:
        stores = await one_of_each_kind(stack, database)
        async with AsyncExitStack() as turns:
            for store in stores:
                turn = await turns.enter_async_context(entered(store.turn("chats/1")))
                turn.add("saved")
                await done(turn.save())
                turn.add("after the crash")
            for store in stores:
                await done(store.append("last", Add("acknowledged")))
            positions = [await feed(store) for store in stores]
            cluster.stop("immediate")
            for store in stores:
                with pytest.raises(Unavailable):
                    await done(store.append("chats/1", Add("while it is down")))
            cluster.start()
        for store, before in zip(stores, positions, strict=True):
            assert await messages(store) == ["saved", "after the crash"]
            assert await feed(store) == [*before, (3, "after the crash")]


async def feed(store):
    return [(e.position, e.change.content) async for e in each(store.follow(wait=False))]


@pytest.mark.slow
@scenario
async def test_a_restore_leaves_nothing_of_the_removed_history(cluster, database):
    async with AsyncExitStack() as stack:
        stores = await one_of_each_kind(stack, database)
        for store in stores:
            await done(store.append("chats/1", Add("kept")))
        cluster.run("pg_dump", f"--schema={database['schema']}", "--format=custom", "--file=dump")
        turns = []
        for store in stores:
            await done(store.commit({"chats/1": [Add("removed")], "chats/2": [Add("removed")]}))
            assert len(await done(store.snapshot(Prefix("chats/")))) == 2
            turns.append(turn := AsyncExitStack())
            (await turn.enter_async_context(entered(store.turn("chats/1")))).add("stale")

        replacing = ("--clean", "--if-exists", "--single-transaction")
        cluster.run("pg_restore", *replacing, f"--dbname={cluster.url}", "dump")

        for store, turn in zip(stores, turns, strict=True):
            with Store(**database, tenant=store.tenant) as other:
                other.append("chats/1", Add("namesake"))  # The same version, with other content.
            with pytest.raises(Conflict, match=r"history (was )?replaced"):
                await turn.aclose()
            assert await messages(store) == ["kept", "namesake"]
            assert list(await done(store.snapshot(Prefix("chats/")))) == ["chats/1"]


@pytest.mark.slow
@scenario
async def test_failovers_through_one_url_with_several_hosts(cluster, database):
    """First to a synchronous standby, which loses nothing; then to one that has fallen behind."""
    async with AsyncExitStack() as stack:
        behind = stack.enter_context(Cluster(cluster.settings, standby_of=cluster))
        behind.stop()
        standby = stack.enter_context(Cluster(cluster.settings, standby_of=cluster))
        make_synchronous(cluster)
        hosts = ",".join(f"127.0.0.1:{each.port}" for each in (standby, cluster, behind))
        url = f"postgresql://postgres@{hosts}/postgres?target_session_attrs=read-write"
        stores = await one_of_each_kind(stack, database, url)

        async with AsyncExitStack() as turns:
            for store in stores:
                await done(store.append("chats/1", Add("acknowledged")))
                (await turns.enter_async_context(entered(store.turn("chats/1")))).add("carried")
            cluster.stop("immediate")
            standby.promote()
        for store in stores:
            assert await messages(store) == ["acknowledged", "carried"]

        standby.stop("immediate")
        behind.start()
        with Store(**database | {"url_or_engine": behind.url}) as reader:
            assert history_of(reader) == []
            with pytest.raises(Unavailable, match="read-only"):
                reader.append("chat", Add("on a standby"))
        behind.promote()
        for store in stores:
            with Store(**database | {"url_or_engine": url}, tenant=store.tenant) as other:
                other.append("chats/1", Add(1), Add(2), Add(3))
            assert await messages(store) == [1, 2, 3]
