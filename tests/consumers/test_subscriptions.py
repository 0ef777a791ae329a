import asyncio
import itertools
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import pytest
from sqlalchemy import NullPool, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from eventstore import (
    AsyncStore,
    Conflict,
    InvalidInput,
    NotFound,
    Put,
    Store,
    SubscriptionInfo,
    Unavailable,
)
from eventstore._log import feed
from eventstore._log.single_flight import single_flight
from eventstore._postgres.database import PooledDatabase
from eventstore._runtime.effects import Sleep, arun, run
from tests.audit.scenes import dump, held, wait_until_blocked
from tests.support.either import done, each, entered
from tests.support.proxy import Proxy
from tests.support.stores import engine_for, for_each_kind
from tests.support.waiting import eventually


def puts(*numbers):
    return [Put("n", number) for number in numbers]


def numbers(batch):
    return [event.change.value for event in batch]


def drain(store, name="s", **options):
    return [numbers(batch) for batch in store.subscription(name, wait=False, **options)]


async def step(subscription):
    return await anext(subscription) if hasattr(subscription, "__anext__") else next(subscription)


@asynccontextmanager
async def engine_of(kind, url):
    engine = engine_for(url, kind.is_async)
    yield engine
    await done(engine.dispose())


@pytest.fixture
def engine(url):
    return engine_for(url, False, poolclass=NullPool)


def expire(sql, store):
    sql("UPDATE eventstore.subscriptions SET expires_at = now() WHERE tenant = %s", store.tenant)


@for_each_kind
async def test_a_batch_is_done_when_the_next_is_asked_for(kind, options):
    async with kind.open(options) as store:
        await done(store.append("a", *puts(1, 2, 3)))
        subscription = store.subscription("s", wait=False, batch_size=2)
        async with entered(subscription):
            assert numbers(await step(subscription)) == [1, 2]
            assert numbers(await step(subscription)) == [3]
        await done(store.append("a", *puts(4)))
        batches = [batch async for batch in each(subscription)]
        assert [(numbers(b), b.attempt, b.position) for b in batches] == [([3], 2, 3), ([4], 1, 4)]
        assert [batch async for batch in each(subscription)] == []
        assert await done(store.subscriptions()) == [SubscriptionInfo("s", "", 4, 0, 0, False)]
        await done(subscription.reset())
        assert [numbers(batch) async for batch in each(subscription)] == [[1, 2], [3, 4]]
        await done(subscription.delete())
        assert await done(store.subscriptions()) == []


@for_each_kind
async def test_an_ack_counts_only_if_its_transaction_commits(kind, options, url):
    async with kind.open(options) as store, engine_of(kind, url) as engine:
        await done(store.append("a", *puts(1, 2)))
        seen = []
        async for batch in each(store.subscription("s", wait=False, batch_size=1)):
            seen += numbers(batch)
            async with entered(engine.connect()) as connection:
                await done(batch.ack(connection))
                await done(connection.rollback() if len(seen) == 1 else connection.commit())
                if len(seen) > 1:
                    with pytest.raises(Conflict, match="done already"):
                        await done(batch.ack(connection))
        assert seen == [1, 1, 2]


@pytest.mark.slow
def test_a_consumer_that_was_succeeded_is_refused(store, sql, engine):
    store.append("a", *puts(1, 2))
    with store.subscription("s", batch_size=1) as old, store.subscription("s") as new:
        stale = next(old)
        assert drain(store) == []
        expire(sql, store)
        fresh = next(new)
        assert (numbers(fresh), fresh.attempt) == ([1], 2)
        with pytest.raises(Conflict, match="taken over"), engine.begin() as connection:
            stale.ack(connection)
        with Session(engine) as session, session.begin():
            fresh.ack(session)
    assert drain(store) == [[2]]


@pytest.mark.slow
def test_nobody_takes_over_during_an_ack(store, sql, engine):
    store.append("a", *puts(1))
    with store.subscription("s") as subscription, engine.begin() as connection:
        batch = next(subscription)
        expire(sql, store)
        batch.ack(connection)
        assert drain(store) == []
        with pytest.raises(InvalidInput, match="end the transaction"):
            next(subscription)
    assert store.subscription("s").info().position == 1


def test_the_server_ends_a_transaction_that_froze_after_its_ack(store, options, engine):
    store.append("a", *puts(1))
    with Store(**options, timeout=0.5) as frozen, engine.connect() as connection:
        next(iter(frozen.subscription("s"))).ack(connection)
        assert numbers(next(iter(store.subscription("s")))) == [1]
        with pytest.raises(DBAPIError):
            connection.execute(text("SELECT"))


def test_the_lease_is_renewed_while_a_batch_takes_long(options, sql):
    def expiry():
        return sql(
            "SELECT expires_at FROM eventstore.subscriptions WHERE tenant = %s", store.tenant
        )

    with Store(**options, lease_ttl=0.3) as store, store.subscription("s") as subscription:
        store.append("a", *puts(1))
        next(subscription)
        first = expiry()
        eventually(lambda: expiry() > first)


def test_a_loop_that_ends_during_a_renewal_gives_up_its_lease(store, sql):
    store.append("a", *puts(1))
    subscription = store.subscription("s")
    next(subscription)
    with ThreadPoolExecutor(1) as pool, held(store) as renewer:
        lock = "SELECT name FROM eventstore.subscriptions WHERE tenant = $1 FOR NO KEY UPDATE"
        run(renewer._scope.db.query(lock, store.tenant))
        closed = pool.submit(subscription.close)
        wait_until_blocked(sql, renewer, closed)
    assert drain(store) == [[1]]


def test_a_loop_ends_inside_the_transaction_of_its_ack(store, engine):
    store.append("a", *puts(1, 2))
    with engine.begin() as connection:
        loop = iter(store.subscription("s", batch_size=1))
        next(loop).ack(connection)
        loop.close()
    assert store.subscription("s").info().position == 1


def test_a_failed_batch_comes_again_whole_after_other_streams_events(store, monkeypatch):
    monkeypatch.setattr(feed, "PAGE_ROWS", 2)
    statements = count_statements(monkeypatch)
    store.append("b", *puts(0))
    with ThreadPoolExecutor(1) as pool, store.subscription("s", prefix="a/") as subscription:
        with held(store) as writer:
            first = pool.submit(next, subscription)
            eventually(lambda: any("poll_feed" in sql for sql in statements))
            for number in (1, 2):
                writer.append("a/1", *puts(number))
        assert numbers(first.result()) == [1, 2]
    assert drain(store, prefix="a/") == [[1, 2]]


def test_a_failing_batch_is_visible_and_can_be_skipped(store):
    store.append("a", *puts(1, 0, 3))
    subscription = store.subscription("s", wait=False, batch_size=1)

    def consume():
        for batch in subscription:
            assert not (batch.attempt == 1 and subscription.skip())
            1 / numbers(batch)[0]

    for attempts in (1, 2, 3):
        with pytest.raises(ZeroDivisionError):
            consume()
        assert subscription.info() == SubscriptionInfo("s", "", 1, 2, attempts, False)
    assert subscription.skip()
    assert not subscription.skip()
    assert drain(store) == [[3]]


def test_batches_keep_commits_whole_and_lag_counts_the_prefix(store):
    store.commit({"a/1": puts(1, 2), "b": puts(0), "a/2": puts(3)})
    store.append("a/1", *puts(4, 5))
    store.append("a/1", *puts(6, 7, 8, 9, 10))
    store.append("b", *puts(0))
    with store.subscription("s", prefix="a/", batch_size=4) as subscription:
        lags = [(numbers(next(subscription)), subscription.info().lag) for _ in range(4)]
        assert lags == [([1, 2, 3], 10), ([4, 5], 7), ([6, 7, 8, 9], 5), ([10], 1)]
        store.append("a/9", *puts(11, 12))
        assert subscription.info().lag == 3
        assert subscription.info().active
    assert drain(store, prefix="a/") == [[10], [11, 12]]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_no_event_is_lost_whatever_the_sizes_and_failures(store, monkeypatch, seed):
    chance, counter = random.Random(seed), itertools.count()
    monkeypatch.setattr(feed, "PAGE_ROWS", chance.choice([2, 1_000]))
    monkeypatch.setattr(feed, "PAGE_BYTES", chance.choice([3, 1_000]))
    for _ in range(12):
        streams = chance.sample(["a/1", "a/2", "b"], chance.randint(1, 3))
        store.commit({s: puts(*itertools.islice(counter, chance.randint(0, 3))) for s in streams})
    prefix, handled = ["a/", None][seed % 2], []
    expected = [e for e in store.follow(wait=False) if e.stream.startswith(prefix or "")]
    for _ in range(200):
        size = chance.randint(1, 5)
        for batch in store.subscription("s", prefix=prefix, wait=False, batch_size=size):
            assert 0 < len(batch) <= size
            if chance.random() < 0.4:
                break
            handled += batch
        else:
            break
    assert handled == expected


def test_a_slow_commit_is_not_skipped(store):
    with held(store) as slow:
        slow.append("a", *puts(1))
        store.append("b", *puts(2))
        assert drain(store) == [[2]]
    assert drain(store) == [[1]]


def test_a_waiting_consumer_sees_events_a_reset_and_its_close(store):
    subscription = store.subscription("s")
    with ThreadPoolExecutor(1) as pool, subscription:
        first = pool.submit(next, subscription)
        store.append("a", *puts(1))
        assert numbers(first.result()) == [1]
        again = pool.submit(next, subscription)
        eventually(lambda: subscription.info().position == 1)
        subscription.reset()
        assert numbers(again.result()) == [1]
        ended = pool.submit(next, subscription, None)
        eventually(lambda: subscription.info().position == 1)
    assert ended.result() is None
    assert not subscription.info().active


async def test_a_standby_takes_over_from_a_cancelled_consumer(astore):
    seen = asyncio.Queue()

    async def consume(who):
        async for batch in astore.subscription("s"):
            seen.put_nowait((who, numbers(batch)))

    await astore.append("a", *puts(1))
    first = asyncio.create_task(consume("first"))
    assert await seen.get() == ("first", [1])
    second = asyncio.create_task(consume("second"))
    await astore.append("a", *puts(2))
    assert await seen.get() == ("first", [2])
    while (await astore.subscription("s").info()).lag:
        await asyncio.sleep(0.01)
    first.cancel()
    await astore.append("a", *puts(3))
    assert await seen.get() == ("second", [3])
    second.cancel()
    await asyncio.wait([first, second])


def count_statements(monkeypatch):
    statements = []
    execute = PooledDatabase.execute

    def counting(self, statement, **more):
        statements.append(statement.sql)
        return (yield from execute(self, statement, **more))

    monkeypatch.setattr(PooledDatabase, "execute", counting)
    return statements


@pytest.mark.slow
async def test_idle_followers_and_subscribers_share_their_statements(options, monkeypatch):
    statements = count_statements(monkeypatch)
    async with AsyncStore(**options, lease_ttl=3) as store:
        waiting = [anext(store.follow()) for _ in range(100)]
        waiting += [anext(aiter(store.subscription(f"s{n // 2}"))) for n in range(200)]
        tasks = list(map(asyncio.ensure_future, waiting))
        while sum("number_feed" in sql for sql in statements) < 200:
            await asyncio.sleep(0.05)
        statements.clear()
        while sum("renew_subscriptions" in sql for sql in statements) < 2:
            await asyncio.sleep(0.05)
        assert len(statements) < 100
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def test_followers_that_wake_together_share_their_reads(astore, monkeypatch):
    statements = count_statements(monkeypatch)
    prefixes = ["a/", "a/1", None, "b/"] * 25
    tasks = [asyncio.ensure_future(anext(astore.follow(prefix=prefix))) for prefix in prefixes]
    while sum("poll_feed" in sql for sql in statements) < 2 or len(statements) < 102:
        await asyncio.sleep(0.01)
    await astore.commit({"a/1": [Put("n", ["a"])], "b/1": [Put("n", ["b"])]})
    statements.clear()
    events = await asyncio.gather(*tasks)
    assert [event.change.value for event in events] == [["a"], ["a"], ["a"], ["b"]] * 25
    assert len({id(event.change.value) for event in events}) == 100
    assert len(statements) < 30


async def test_a_shared_read_outlives_the_caller_who_began_it(astore):
    def read(seconds):
        yield Sleep(seconds)
        return seconds

    leader, other = (
        asyncio.create_task(arun(single_flight(astore._scope, "key", read(seconds))))
        for seconds in (60, 0)
    )
    await asyncio.sleep(0.01)
    assert not other.done()
    leader.cancel()
    assert await other == 0


async def test_other_streams_cost_a_waiting_subscriber_no_write(astore, monkeypatch):
    statements = count_statements(monkeypatch)
    async with astore.subscription("s", prefix="a/") as subscription:
        waiting = asyncio.ensure_future(anext(subscription))
        await astore.append("b", *puts(0))
        while not any(".commits" in sql for sql in statements):
            await asyncio.sleep(0.01)
        await astore.append("a/1", *puts(1))
        assert numbers(await waiting) == [1]
        assert sum(sql.startswith("UPDATE") for sql in statements) == 1  # That of the batch.
    assert [numbers(b) async for b in astore.subscription("s", prefix="a/", wait=False)] == [[1]]


def test_erasing_the_tenant_takes_its_subscriptions(store):
    store.append("a", *puts(1))
    assert drain(store) == [[1]]
    assert store.for_tenant("other").subscriptions() == []
    store.erase_tenant()
    assert store.subscriptions() == []
    store.append("a", *puts(2))
    assert drain(store) == [[2]]


def test_a_consumer_may_write_after_its_ack_while_the_tenant_is_erased(store, sql):
    store.append("a", *puts(1))
    with ThreadPoolExecutor(1) as pool, store.subscription("s") as subscription:
        batch = next(subscription)
        with held(store) as inside:
            batch.ack(inside._scope.db._bind)
            erased = pool.submit(store.erase_tenant)
            wait_until_blocked(sql, inside, erased)
            lock = "SELECT 1 FROM eventstore.streams WHERE tenant = %s FOR UPDATE NOWAIT"
            assert sql(lock, store.tenant)  # So the write below cannot deadlock.
            inside.append("a", *puts(2))
        assert erased.result() == 1
    assert dump(sql, store.tenant) == ""


def lose_the_commits_after(sql, store, position):
    """As a failover does, to a standby that lagged. Only the feed is cut, which is all it reads."""
    values = store.tenant, position
    sql("DELETE FROM eventstore.commits WHERE tenant = %s AND position > %s", *values)
    sql("UPDATE eventstore.feeds SET position = %s WHERE tenant = %s", position, store.tenant)


def test_a_waiting_consumer_misses_no_position_that_is_used_again(store, sql, monkeypatch):
    def asked(function):
        eventually(lambda: any(function in sql for sql in statements))
        statements.clear()

    statements = count_statements(monkeypatch)
    store.append("b", *puts(0, 0, 0))
    with ThreadPoolExecutor(1) as pool, store.subscription("s", prefix="a/") as subscription:
        first = pool.submit(next, subscription)
        asked("poll_feed")
        lose_the_commits_after(sql, store, 0)
        asked("number_feed")
        asked("poll_feed")
        store.append("a/1", *puts(1))
        store.append("a/1", *puts(2, 3, 4))
        assert numbers(first.result())[0] == 1


def test_a_consumer_whose_position_was_taken_back_forgets_the_feeds_end(store, sql):
    for number in range(3):
        store.append("a", *puts(number))
    with store.subscription("s", wait=False, batch_size=1) as subscription:
        assert [numbers(next(subscription)) for _ in range(2)] == [[0], [1]]
        lose_the_commits_after(sql, store, 0)
        sql(
            "UPDATE eventstore.subscriptions SET position = 0, batch_end = NULL WHERE tenant = %s",
            store.tenant,
        )
        store.append("a", *puts(3))
        assert numbers(next(subscription)) == [3]


def test_a_position_past_the_feeds_end_is_an_error(store, sql):
    store.append("a", *puts(1, 2))
    assert drain(store) == [[1, 2]]
    lose_the_commits_after(sql, store, 0)
    with pytest.raises(NotFound, match=r"reset\(\)"):
        drain(store)


def test_what_it_refuses(store, url):
    store.append("a/1", *puts(1))
    for bad in ({"name": ""}, {"wait": 1}, {"batch_size": 0}, {"prefix": 7}):
        with pytest.raises(InvalidInput, match=next(iter(bad))):
            store.subscription(**{"name": "s"} | bad)
    with pytest.raises(NotFound, match="no subscription 's'"):
        store.subscription("s").info()
    with held(store) as inside, pytest.raises(InvalidInput, match="subscription"):
        inside.subscription("s")
    assert drain(store, prefix="b/") == []
    with pytest.raises(InvalidInput, match="has the prefix 'b/'"):
        drain(store, prefix="a/")
    store.subscription("s", prefix="a/").reset()
    batch = next(iter(store.subscription("s", prefix="a/")))
    autocommit = engine_for(url, False, poolclass=NullPool, isolation_level="AUTOCOMMIT")
    with autocommit.connect() as connection, pytest.raises(InvalidInput, match="transaction"):
        batch.ack(connection)


def test_a_write_before_the_ack_loses_to_an_erasure_with_a_public_error(store, sql, on_citus):
    if on_citus:
        pytest.skip("there the younger transaction loses a deadlock")
    store.append("a", *puts(1))
    with ThreadPoolExecutor(1) as pool, store.subscription("s") as subscription:
        batch = next(subscription)
        with held(store) as inside:
            run(
                inside._scope.db.query("SET LOCAL deadlock_timeout = '10ms'")
            )  # So it is the victim.
            inside.append("a", *puts(2))
            erased = pool.submit(store.erase_tenant)
            wait_until_blocked(sql, inside, erased)
            with pytest.raises(Unavailable, match="call ack before any write") as caught:
                batch.ack(inside._scope.db._bind)
        assert caught.type is Unavailable
        assert erased.result() == 1


def test_a_lost_reply_counts_no_attempt_and_hides_no_skip(options, url):
    with Proxy(url) as proxy, Store(**options | {"url_or_engine": proxy.url}) as store:
        store.append("a", *puts(1, 2))
        subscription = store.subscription("s", wait=False, batch_size=1)
        for attempt in (1, 2):
            trap = proxy.lose_reply(b"delivery_id")
            with subscription:
                assert next(subscription).attempt == attempt
            assert trap.sprung.is_set()
        taken_over = []
        proxy.lose_reply(b"skip_id", then=lambda: taken_over.extend(drain(store)))
        assert subscription.skip()
        assert not subscription.skip()
        assert taken_over + drain(store) == [[2]]


def test_a_part_of_a_failed_batch_has_its_own_attempts(store):
    def first_batch(size):
        with store.subscription("s", wait=False, batch_size=size) as subscription:
            batch = next(subscription)
            return numbers(batch), batch.attempt

    store.append("a", *puts(1, 2, 3))
    assert [first_batch(size) for size in (3, 3, 5, 1, 1)] == [
        ([1, 2, 3], 1),
        ([1, 2, 3], 2),
        ([1, 2, 3], 3),
        ([1], 1),
        ([1], 2),
    ]
