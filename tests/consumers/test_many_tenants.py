"""Waiters of many tenants share statements, and none of them holds up a lease."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from eventstore import AsyncStore, Put, Store, Unavailable
from eventstore._log import poller
from eventstore._postgres.link import Statement
from eventstore._runtime.effects import arun
from tests.audit.scenes import held
from tests.consumers.test_subscriptions import count_statements
from tests.support.waiting import eventually


@pytest.mark.slow
@pytest.mark.parametrize("slice_size", [7, 1_000])
async def test_idle_tenants_share_their_polls_and_each_is_woken(
    options, sql, monkeypatch, slice_size
):
    monkeypatch.setattr(poller, "_TENANTS_A_STATEMENT", slice_size)
    monkeypatch.setattr(poller, "_NEWEST_MEMBERS", 1)
    statements = count_statements(monkeypatch)
    names = [f"{options['tenant']}/{number}" for number in range(30)]
    expiry = "SELECT min(expires_at) FROM eventstore.subscriptions WHERE tenant = ANY (%s)"
    async with AsyncStore(**options, lease_ttl=0.9) as store:
        tenants = [store.for_tenant(name) for name in names]
        subscriptions = [tenant.subscription("s") for tenant in tenants]
        batches = asyncio.gather(*map(anext, subscriptions))
        states = asyncio.gather(*(t.wait("a", lambda s: s.version, timeout=60) for t in tenants))
        while sum("number_feed" in each for each in statements) < 30:
            await asyncio.sleep(0.01)
        before = sql(expiry, names)
        statements.clear()
        while sql(expiry, names) == before:
            await asyncio.sleep(0.01)
        assert sum("renew_subscriptions" in each for each in statements) < 15
        for tenant in tenants:
            await tenant.append("a", Put("tenant", tenant.tenant))
        assert [batch[0].change.value for batch in await batches] == names
        assert [state.values["tenant"] for state in await states] == names
        for subscription in subscriptions:
            await subscription.close()


def lease_expiry(sql, store):
    return sql("SELECT expires_at FROM eventstore.leases WHERE tenant = %s", store.tenant)


def test_a_poll_that_hangs_delays_no_renewal(options, sql, monkeypatch):
    polling, go_on = threading.Event(), threading.Event()

    def visit(*arguments, real=poller._Streams.visit):
        polling.set()
        go_on.wait()
        return real(*arguments)

    monkeypatch.setattr(poller._Streams, "visit", visit)
    with Store(**options, lease_ttl=0.3) as store, ThreadPoolExecutor(1) as pool:
        pool.submit(store.wait, "chat", lambda state: state.version, timeout=60)
        with store.turn("chat") as turn, ExitStack() as stack:
            stack.callback(go_on.set)
            assert polling.wait(60)
            first = lease_expiry(sql, store)
            eventually(lambda: lease_expiry(sql, store) > first, seconds=10)
            turn.add(1)


async def test_a_renewal_goes_ahead_of_those_who_wait_for_a_connection(options):
    async with AsyncStore(**options, pool_size=1) as store:
        db, order = store._scope.db, []

        async def ask(name, **more):
            await arun(db.execute(Statement("SELECT"), **more))
            order.append(name)

        await asyncio.gather(ask("first"), ask("second"), ask("renewal", urgent=True))
    assert order == ["first", "renewal", "second"]


def test_a_lock_that_is_held_too_long_is_a_public_error(options):
    with Store(**options, timeout=0.1) as store:
        store.append("a", Put("n", 1))
        with held(store) as inside:
            inside.append("a", Put("n", 2))
            for call in (store.erase_tenant, lambda: store.erase("a")):
                with pytest.raises(Unavailable) as caught:
                    call()
                assert caught.type is Unavailable
