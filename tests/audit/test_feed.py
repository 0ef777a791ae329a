import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import psycopg
import pytest

from eventstore import Add, InvalidInput, NotFound, Prefix, Put, Store
from eventstore._log import feed
from eventstore._runtime.effects import run
from tests.audit.scenes import held, talk, user
from tests.support.servers import Cluster


def places(events):
    return [(event.stream, event.version) for event in events]


def test_a_slow_commit_is_not_skipped_and_stalls_nobody(store):
    with held(store) as slow:
        slow.append("a", Put("n", 1))
        store.append("b", Put("n", 1))
        (first,) = store.follow(wait=False)
    assert places([first, *store.follow(first.position, wait=False)]) == [("b", 1), ("a", 1)]


@pytest.mark.parametrize("small", ["PAGE_ROWS", "PAGE_BYTES", "_COMMITS_NUMBERED_AT_ONCE"])
def test_it_resumes_from_any_position(store, monkeypatch, small):
    monkeypatch.setattr(feed, small, 2)
    store.commit({"b/1": [Put("n", n) for n in range(3)], "a": [Put("n", 1)], "none": []})
    store.append("a")
    for stream in ("a", "b/2", "a", "a", "b/1"):
        store.append(stream, Put("n", 1))
    events = list(store.follow(wait=False))
    assert places(events) == [
        *[("a", 1), ("b/1", 1), ("b/1", 2), ("b/1", 3)],
        *[("a", 2), ("b/2", 1), ("a", 3), ("a", 4), ("b/1", 4)],
    ]
    for index, event in enumerate(events, 1):
        assert list(store.follow(event.position, wait=False)) == events[index:]
    chosen = [event for event in events if event.stream.startswith("b/")]
    assert list(store.follow(prefix=Prefix("b/"), wait=False)) == chosen
    assert run(feed.feed_end(store._scope)) == events[-1].position


def test_followers_beside_writers_agree(store):
    start = Barrier(6)

    def write(number):
        start.wait()
        for n in range(25):
            store.commit({"shared": [Put("n", n)], f"own/{number}": [Put("n", n)]})

    def follow():
        start.wait()
        return [event for _, event in zip(range(150), store.follow(), strict=False)]

    with ThreadPoolExecutor(6) as pool:
        followers = [pool.submit(follow) for _ in range(3)]
        list(pool.map(write, range(3)))
    events = list(store.follow(wait=False))
    assert [follower.result() for follower in followers] == [events] * 3
    assert [event.position for event in events] == list(range(1, 151))
    assert [event.version for event in events if event.stream == "shared"] == list(range(1, 76))
    assert [event.commit_id for event in events[::2]] == [e.commit_id for e in events[1::2]]


async def test_an_async_follower_waits_for_the_next_event(astore):
    following = asyncio.ensure_future(anext(astore.follow()))
    await astore.append("a", Put("n", 1))
    assert (await following).change == Put("n", 1)


def test_what_it_refuses(store):
    with pytest.raises(NotFound, match="no position 5"):
        next(store.follow(5))
    with pytest.raises(InvalidInput, match="after"):
        store.follow(-1)
    with held(store) as inside, pytest.raises(InvalidInput, match="follow"):
        inside.follow()


def test_numbering_waits_for_the_disk_where_commits_do_not(store, url, schema, on_citus):
    if on_citus:
        pytest.skip("the setting is the worker's")
    store.append("a", Put("n", 1))
    with psycopg.connect(url) as connection:
        connection.execute("SET synchronous_commit = off")
        connection.execute(f"SELECT {schema}.number_feed_v1(%s, 1, 1000)", (store.tenant,))
        assert connection.execute("SHOW synchronous_commit").fetchone() == ("on",)


@pytest.mark.slow
def test_positions_survive_a_crash_and_a_dump_that_holds_nothing_erased():
    lazy = {"synchronous_commit": "off", "wal_writer_delay": "10s"}
    with Cluster(lazy) as old, Cluster() as new:
        with Store(old.url) as store:
            store.migrate()
            talk(store, "gone", "top-secret", retrieved="top-secret")
            store.erase("gone")
            *_, seen = store.follow(wait=False)
        old.stop("immediate")
        old.start()
        with Store(old.url) as store:
            store.append("chat", Add(user("before the dump")))
        dump = old.run("pg_dump").stdout
        new.run("psql", "--set=ON_ERROR_STOP=1", input=dump)
        with Store(new.url) as store:
            store.append("chat", Add(user("after")))
            assert places(store.follow(seen.position, wait=False)) == [("chat", 1), ("chat", 2)]
            assert store.verify().ok
    assert "before the dump" in dump
    assert "top-secret" not in dump
