"""Ctrl-C at each line of the connection layer in turn, and anyio's way of cancelling."""

import asyncio
import itertools
import sys
import time
import traceback
from contextlib import suppress

import anyio
import pytest
from psycopg.conninfo import make_conninfo

from eventstore import Add, AsyncStore, Conflict, Store
from eventstore._postgres import borrowed, database, link, pool
from eventstore._postgres.link import Statement
from eventstore._runtime.effects import run
from tests.support.stores import engine_for
from tests.support.waiting import eventually

FILES = {module.__file__ for module in (borrowed, database, link, pool)}


def interrupt_at(number, work):
    """Returns the interrupt, whose traceback keeps every frame alive, or None if work ended."""
    events = itertools.count()

    def trace(frame, event, _):
        if frame.f_code.co_filename not in FILES or frame.f_code.co_name == "__del__":
            return None
        if event in ("call", "line") and next(events) == number:
            raise KeyboardInterrupt
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    except KeyboardInterrupt as interrupt:
        return interrupt
    finally:
        sys.settrace(previous)
    return None


def append(store):
    store.append("chat", Add("hello"))


def refused(store):
    with suppress(Conflict):
        store.append("chat", Add("hello"), expected_version=10**6)


def reconnect(store):
    store._scope.links.drop_idle()
    store.snapshot("other")


def transaction(store):
    def op():
        begun = store._scope.db.transaction()
        try:
            yield from begun.begin(Statement("SELECT 1"))
            yield from begun.commit(Statement("SELECT 2"))
        finally:
            yield from begun.rollback()

    run(op())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize(
    ("work", "on_engine", "stride"),
    [
        (append, False, 1),
        (refused, False, 1),
        (transaction, False, 1),
        (reconnect, False, 5),
        (transaction, True, 2),
    ],
)
def test_no_slot_is_lost_and_no_transaction_stays_open(
    work, on_engine, stride, options, url, sql, monkeypatch
):
    monkeypatch.setattr(link, "_GRACE_SECONDS", 0.01)
    named = make_conninfo(url, application_name=options["tenant"])
    target = engine_for(named, False, pool_size=1, max_overflow=0) if on_engine else named
    busy = "SELECT 1 FROM pg_stat_activity WHERE application_name = %s AND state <> 'idle'"
    with Store(**options | {"url_or_engine": target}, pool_size=1) as store:
        for number in itertools.count(0, stride):
            store.snapshot("other")
            interrupt = interrupt_at(number, lambda: work(store))
            held = target.pool.checkedout() if on_engine else len(store._scope.links._loans)
            assert held == 0, "".join(traceback.format_exception(interrupt))
            eventually(lambda: not sql(busy, options["tenant"]), 10)
            if interrupt is None:
                break
    if on_engine:
        target.dispose()
    assert number > 50


def test_a_transaction_that_nobody_got_hold_of_frees_its_connection(options):
    with Store(**options, pool_size=1, timeout=5) as store:
        run(store._scope.db.begin(Statement("SELECT 1")))
        assert store.append("chat", Add("hello")).version == 1


async def test_an_anyio_cancellation_waits_idle_on_a_silent_connection(options, proxy, monkeypatch):
    async with AsyncStore(**options | {"url_or_engine": proxy.url}) as store:
        await store.snapshot("chat")
        proxy.silence()
        loop, rounds = asyncio.get_running_loop(), itertools.count()
        once = loop._run_once
        monkeypatch.setattr(loop, "_run_once", lambda: (next(rounds), once()))
        start = time.monotonic()
        with anyio.move_on_after(0.01) as scope:
            await store.snapshot("chat")
        assert scope.cancelled_caught
        assert time.monotonic() - start >= link._GRACE_SECONDS
        assert next(rounds) < 50
