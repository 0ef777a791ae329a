"""Lost replies, late requests, silence and ended connections."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from psycopg.conninfo import make_conninfo

from eventstore import (
    Add,
    Adjust,
    AlreadyCommitted,
    BoundExceeded,
    OutcomeUnknown,
    Store,
    Unavailable,
)
from tests.support.either import done, entered
from tests.support.proxy import Proxy
from tests.support.stores import KINDS, for_each_kind, history_of, new_tenant
from tests.support.waiting import eventually, once_available

TEXT, MARKER = "marked message", b"marked message"
MODES = ("queue", "optimistic", "lock")
HASTY = {"timeout": 0.3}


async def add_in_turn(store, stream, **options):
    async with entered(store.turn(stream, **options)) as turn:
        turn.add(TEXT)


@pytest.mark.slow
@for_each_kind
async def test_a_commit_whose_reply_is_lost_lands_once(kind, options, proxy, store, leases):
    async with kind.open(options, proxy.url) as remote:
        traps = [proxy.lose_reply(MARKER) for _ in range(2)]
        receipt = await done(remote.append("chat", Add(TEXT), expected_version=0))
        assert (receipt.version, receipt.duplicate) == (1, False)

        traps.append(proxy.lose_reply(b"marked counter"))
        assert await done(remote.adjust("sku", "marked counter", 1, maximum=1)) == 1

        for mode in MODES:
            traps.append(proxy.lose_reply(MARKER))
            await add_in_turn(remote, mode, mode=mode, key=mode)
            assert [turn.outcome for turn in store.turns(mode)] == ["committed"]
    assert all(trap.sprung.is_set() for trap in traps)
    assert [history_of(store, stream) for stream in ("chat", *MODES)] == [[TEXT]] * 4
    assert leases() == []
    eventually(lambda: proxy.connections == 0)


@pytest.mark.slow
@for_each_kind
@pytest.mark.parametrize("fault", ["lose_reply", "delay_request"])
async def test_outcome_unknown_gives_a_key_that_makes_the_retry_safe(
    kind, fault, options, proxy, store
):
    async with kind.open(options, proxy.url, **HASTY) as remote:
        await once_available(lambda: remote.snapshot("chat"))
        trap = getattr(proxy, fault)(MARKER, then=proxy.refuse)
        with pytest.raises(OutcomeUnknown) as unknown:
            await done(remote.append("chat", Add(TEXT)))
        with pytest.raises(Unavailable):
            await done(remote.append("chat", Add("never sent")))
        proxy.heal()
        await once_available(lambda: remote.snapshot("chat"))
        receipt = await done(remote.append("chat", Add(TEXT), key=unknown.value.key))
    trap.deliver()
    assert (receipt.version, receipt.duplicate) == (1, fault == "lose_reply")
    assert history_of(store) == [TEXT]


@pytest.mark.parametrize("mode", MODES)
def test_a_turn_of_unknown_outcome_is_not_done_twice(mode, options, proxy, store):
    with Store(**options | {"url_or_engine": proxy.url} | HASTY) as remote:
        proxy.lose_reply(MARKER, then=proxy.refuse)
        with pytest.raises(OutcomeUnknown) as unknown, remote.turn("chat", mode=mode) as first:
            first.add(TEXT)
    with pytest.raises(AlreadyCommitted) as repeat, store.turn("chat", key=unknown.value.key):
        pytest.fail("the body ran again")
    assert repeat.value.turn_id == first.id
    assert history_of(store) == [TEXT]


def test_a_turn_whose_save_is_of_unknown_outcome_resumes(options, proxy, store):
    def work(turn):
        if not turn.resumed:
            turn.add(TEXT)
            turn.save()
        turn.add("the rest")

    with Store(**options | {"url_or_engine": proxy.url} | HASTY, lease_ttl=0.2) as remote:
        proxy.lose_reply(MARKER, then=proxy.refuse)
        with pytest.raises(OutcomeUnknown) as unknown:
            remote.run("chat", work)
    store.run("chat", work, key=unknown.value.key)
    assert history_of(store) == [TEXT, "the rest"]


@pytest.mark.parametrize("first", ["repeat", "original"])
def test_a_turn_that_saved_resumes_when_its_end_is_of_unknown_outcome(options, proxy, store, first):
    def work(turn):
        if not turn.resumed:
            turn.add("the question")
            turn.save()
        turn.add(TEXT)

    with Store(**options | {"url_or_engine": proxy.url} | HASTY, lease_ttl=0.2) as remote:
        trap = proxy.delay_request(MARKER, then=proxy.refuse)
        with pytest.raises(OutcomeUnknown) as unknown:
            remote.run("chat", work)
    steps = [lambda: store.run("chat", work, key=unknown.value.key), trap.deliver]
    for step in steps if first == "repeat" else reversed(steps):
        step()
    assert history_of(store) == ["the question", TEXT]
    assert {turn.key for turn in store.turns("chat") if turn.outcome == "committed"} == {
        unknown.value.key if first == "repeat" else None
    }
    assert store.verify().ok


def test_a_turn_can_be_repeated_under_an_id_that_was_used_up(options, proxy, store):
    def work(turn):
        turn.add(TEXT)
        turn.write("sku", Adjust("stock", -1, minimum=0))

    with Store(**options | {"url_or_engine": proxy.url} | HASTY, lease_ttl=0.2) as remote:
        original = proxy.delay_request(MARKER)
        using_up = proxy.lose_reply(b"void", then=proxy.refuse)
        with pytest.raises(OutcomeUnknown) as unknown:
            remote.run("chat", work)
    assert using_up.sprung.is_set()
    store.adjust("sku", "stock", 5)
    original.deliver()
    store.run("chat", work, key=unknown.value.key)
    store.run("chat", lambda _: pytest.fail("the body ran again"), key=unknown.value.key)
    assert history_of(store) == [TEXT]
    assert store.verify().ok


@for_each_kind
async def test_an_original_that_arrives_after_its_resend_does_nothing(kind, options, proxy, store):
    async with kind.open(options, proxy.url) as remote:
        traps = [proxy.delay_request(MARKER)]
        assert (await done(remote.append("chat", Add(TEXT)))).version == 1
        for mode in ("queue", "optimistic"):
            traps.append(proxy.delay_request(MARKER))
            await add_in_turn(remote, "chat", mode=mode, stale_ok=["chat"])
    for trap in traps:
        trap.deliver()
    assert history_of(store) == [TEXT] * 3


@for_each_kind
async def test_an_original_cannot_land_once_its_resend_was_refused(kind, options, proxy, store):
    async with kind.open(options, proxy.url) as remote:
        trap = proxy.delay_request(MARKER)
        with pytest.raises(BoundExceeded):
            await done(remote.append("chat", Add(TEXT), Adjust("stock", -1, minimum=0)))
    store.adjust("chat", "stock", 5)
    trap.deliver()
    state = store.snapshot("chat")["chat"]
    assert (state.messages(), state.counters) == ([], {"stock": 5})


def test_a_turn_that_fails_during_an_outage_raises_its_own_error_with_a_note(options, proxy):
    def fail(turn):
        proxy.refuse()
        raise ZeroDivisionError

    remote = Store(**options | {"url_or_engine": proxy.url} | HASTY)
    with remote, pytest.raises(ZeroDivisionError) as error:
        remote.run("chat", fail)
    assert "could not record the end of turn" in error.value.__notes__[0]


def test_a_refused_connection_is_unavailable_and_shows_no_password(options, proxy):
    proxy.refuse()
    url = make_conninfo(proxy.url, password="hunter2")
    with Store(**options | {"url_or_engine": url}) as remote, pytest.raises(Unavailable) as error:
        remote.append("chat", Add(TEXT))
    assert "hunter2" not in str(error.value)


@pytest.mark.slow
def test_every_call_ends_on_a_silent_network(url, options, store):
    calls = {
        "append": (lambda remote: remote.append("chat", Add(TEXT)), OutcomeUnknown),
        "snapshot": (lambda remote: remote.snapshot("chat"), Unavailable),
        "turn": (lambda remote: add_in_turn(remote, "chat", wait_timeout=0), Unavailable),
    }

    async def meet_silence(kind, call, expected):
        tenant = new_tenant(options)
        with Proxy(url) as proxy:
            async with kind.open(tenant, proxy.url, pool_size=1, **HASTY) as remote:
                await once_available(lambda: remote.snapshot("chat"))
                proxy.silence()
                with pytest.raises(expected) as error:
                    await done(call(remote))
                proxy.heal()
                key = getattr(error.value, "key", "first")
                await once_available(lambda: remote.append("chat", Add(TEXT), key=key))
            eventually(lambda: proxy.connections == 0)
        assert history_of(store.for_tenant(tenant["tenant"])) == [TEXT]

    cases = [(kind, *case) for kind in KINDS for case in calls.values()]
    start = time.monotonic()
    with ThreadPoolExecutor(len(cases)) as threads:
        list(threads.map(lambda case: asyncio.run(meet_silence(*case)), cases))
    assert time.monotonic() - start < 60  # TCP alone would wait for ever.


@pytest.fixture
def terminable(url, options, sql):
    """A URL, and a function that ends all sessions opened through it."""
    name = options["tenant"]
    sessions = "FROM pg_stat_activity WHERE application_name = %s"

    def terminate():
        assert sql(f"SELECT pg_terminate_backend(pid) {sessions}", name)
        eventually(lambda: not sql(f"SELECT pid {sessions}", name))

    return make_conninfo(url, application_name=name), terminate


@for_each_kind
async def test_a_write_after_the_server_ended_the_idle_connection(kind, options, terminable, store):
    url, terminate = terminable
    async with kind.open(options, url) as remote:
        await done(remote.append("chat", Add(1)))
        terminate()
        await done(remote.append("chat", Add(2)))
        for mode in MODES:
            async with entered(remote.turn("chat", mode=mode)) as turn:
                terminate()
                turn.add(mode)
    assert history_of(store) == [1, 2, *MODES]


@for_each_kind
async def test_a_commit_terminated_while_it_waits_is_sent_again(
    kind, options, terminable, store, sql
):
    url, _ = terminable
    kill_waiter = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                     WHERE application_name = %s AND wait_event_type = 'Lock'"""

    async def append():
        async with kind.open(options, url) as remote:
            return await done(remote.append("chat", Add("second")))

    with ThreadPoolExecutor() as threads, store.turn("chat", mode="lock") as turn:
        turn.add("first")
        receipt = threads.submit(asyncio.run, append())
        eventually(lambda: sql(kill_waiter, options["tenant"]))
    assert receipt.result().version == 2
    assert history_of(store) == ["first", "second"]
