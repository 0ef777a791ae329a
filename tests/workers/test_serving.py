import asyncio
import os
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from eventstore import AsyncStore, Interrupted, InvalidInput, Store, migrate
from eventstore._runs import worker
from tests.audit.scenes import dump, held
from tests.support.processes import Child
from tests.support.proxy import Proxy
from tests.support.stores import history_of
from tests.support.waiting import eventually
from tests.workers.scenes import serve_in_thread, serving, skip_pauses, user

PATIENCE = 30


def test_each_streams_runs_go_one_at_a_time_in_order_whoever_serves_them(store, options):
    running, most = Counter(), Counter()

    def handler(run):
        running[run.stream] += 1
        most[run.stream] = max(most[run.stream], running[run.stream])
        store.run(run.stream, lambda turn: turn.add(run.input), key=run.key)
        time.sleep(0.005)  # The run is done, and its handler is not.
        running[run.stream] -= 1

    for number in range(8):
        for stream in "abc":
            store.runs.submit(stream, number)
    with Store(**options) as other, ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda each: each.runs.serve(handler, wait=False), (store, other)))
    assert [history_of(store, stream) for stream in "abc"] == [list(range(8))] * 3
    assert set(most.values()) == {1}
    assert {(run.status, run.attempts) for run in store.runs.list()} == {("done", 1)}


def test_concurrency_is_used_and_not_exceeded(store):
    together, seen = threading.Barrier(3, timeout=PATIENCE), []

    def handler(run):
        together.wait()
        seen.append(len(list(store.runs.list(status="running"))))
        together.wait()

    for number in range(6):
        store.runs.submit(f"chat/{number}", None)
    store.runs.serve(handler, concurrency=3, wait=False)
    assert seen == [3] * 6


def test_a_long_queue_does_not_go_ahead_of_another_stream(store):
    order = []
    for _ in range(10):
        store.runs.submit("busy", None)
    store.runs.submit("quiet", None)
    store.runs.serve(lambda run: order.append(run.stream), concurrency=1, wait=False)
    assert order.index("quiet") == 1


@pytest.mark.slow
def test_a_run_that_is_not_due_holds_up_none(store):
    order, now = [], datetime.now(UTC)
    store.runs.submit("chat", "tomorrow", key="tomorrow", at=now + timedelta(days=1))
    soon = store.runs.submit("chat", "soon", at=(due := now + timedelta(seconds=1)))
    store.runs.submit("chat", "now")
    store.runs.serve(lambda run: order.append(run.input), wait=False)
    assert order[0] == "now"
    serve_in_thread(store, lambda run: None)
    assert store.runs.get(soon.key, wait=PATIENCE).started_at >= due
    assert store.runs.get("tomorrow").status == "queued"


def test_a_failing_run_waits_longer_each_time_and_keeps_its_place(store, sql):
    pause = "SELECT retry_at - now() FROM eventstore.runs WHERE tenant = %s AND retry_at > now()"
    order, pauses = [], []
    store.runs.submit("chat", 0, key="bad")
    store.runs.submit("chat", 1, key="good")
    serve_in_thread(store, lambda run: order.append(run.key) or 1 / run.input)
    for attempts in 1, 2:
        pauses += eventually(lambda n=attempts: len(order) == n and sql(pause, store.tenant))[0]
        skip_pauses(sql, store)
    assert store.runs.get("good", wait=PATIENCE).result == 1
    assert order == ["bad"] * 3 + ["good"]
    assert pauses[0] <= timedelta(seconds=0.5) < pauses[1]
    bad = store.runs.get("bad")
    assert (bad.status, bad.attempts, "ZeroDivisionError" in bad.error) == ("failed", 3, True)


@pytest.mark.parametrize(("named", "expected"), [(None, "user-7"), ("bot", "bot")])
def test_a_runs_actor_is_the_default_of_its_turn(store, named, expected):
    def handler(run):
        with store.turn(run.stream, key=run.key, actor=named) as turn:
            turn.add(user("hi"))

    store.runs.submit("chat", None, actor="user-7")
    store.runs.serve(handler, wait=False)
    assert [each.actor for each in (*store.turns(), *store.read("chat"))] == [expected] * 2


def test_cancelling_a_run_in_its_pause_frees_its_stream(options, sql, request):
    store = Store(**options | {"lease_ttl": 600})
    request.addfinalizer(store.close)
    store.runs.submit("chat", 0, key="bad")
    store.runs.submit("chat", 1, key="good")
    sql(
        "UPDATE eventstore.runs SET retry_at = 'infinity' WHERE key = 'bad' AND tenant = %s",
        store.tenant,
    )
    serve_in_thread(store, lambda run: None)
    paused = "SELECT 1 FROM eventstore.queues WHERE tenant = %s AND look_at > now()"
    eventually(lambda: sql(paused, store.tenant))
    assert store.runs.cancel("bad")
    assert store.runs.get("good", wait=PATIENCE).status == "done"


def test_a_worker_keeps_to_its_prefix_and_tenant_unless_told(url, new_schema, on_citus):
    migrate(url, schema=(schema := new_schema()), citus=on_citus)
    with Store(url, schema=schema, tenant="a") as store:
        for tenant, stream in ("a", "x/1"), ("a", "y/1"), ("b", "x/1"), ("c", "x/1"):
            store.for_tenant(tenant).runs.submit(stream, None, key=stream)

        def served(**options):
            runs = []
            store.runs.serve(runs.append, wait=False, **options)
            return sorted((run.tenant, run.stream) for run in runs)

        assert served(prefix="x/") == [("a", "x/1")]
        assert served(prefix="x/", all_tenants=True) == [("b", "x/1"), ("c", "x/1")]
        assert served(all_tenants=True) == [("a", "y/1")]


async def test_a_submit_in_the_same_process_needs_no_poll(astore, store, monkeypatch):
    monkeypatch.setattr(worker, "_IDLE_POLL", 600)
    async with serving(astore, lambda run: run.input):
        for number in range(2):
            run = await asyncio.to_thread(store.runs.submit, "chat", number)
            assert (await astore.runs.get(run.key, wait=PATIENCE)).result == number


async def test_a_handlers_result_is_there_when_the_wait_ends(astore):
    async def handler(run):
        await astore.run(run.stream, lambda turn: turn.add(1), key=run.key)
        await asyncio.sleep(0.25)
        return "after the commit"

    await astore.runs.submit("chat", None, key="k")
    async with serving(astore, handler):
        assert (await astore.runs.get("k", wait=PATIENCE)).result == "after the commit"


def test_a_result_that_is_no_json_does_not_repeat_the_work(store, caplog):
    store.runs.submit("chat", None, key="k")
    store.runs.serve(lambda run: object(), wait=False)
    run = store.runs.get("k")
    assert (run.status, run.attempts, run.result) == ("done", 1, None)
    assert "no result stored" in caplog.text


def test_a_long_handler_keeps_its_run(options, sql):
    until = "SELECT worker_until FROM eventstore.runs WHERE tenant = %s"

    def handler(run):
        first = sql(until, run.tenant)
        eventually(lambda: sql(until, run.tenant) > first, PATIENCE)

    with Store(**options, lease_ttl=0.6) as store:
        store.runs.submit("chat", None, key="k")
        store.runs.serve(handler, attempts=1, wait=False)
        assert store.runs.get("k").status == "done"


@pytest.mark.parametrize("in_turn", [False, True])
async def test_a_cancelled_worker_hands_its_runs_back_uncounted(astore, in_turn):
    started = asyncio.Event()

    async def hang(_):
        started.set()
        await asyncio.sleep(600)

    async def handler(run):
        await (astore.run(run.stream, hang, key=run.key) if in_turn else hang(run))

    await astore.runs.submit("chat", None, key="k")
    async with serving(astore, handler, attempts=1):
        await started.wait()
    run = await astore.runs.get("k")
    assert (run.status, run.attempts, run.error) == ("queued", 0, None)
    await astore.runs.serve(
        lambda run: astore.run("chat", lambda turn: 1, key=run.key, wait_timeout=0), wait=False
    )
    assert (await astore.runs.get("k")).attempts == 1


def test_closing_a_store_stops_its_worker_also_if_the_handler_catches_that(store, options):
    started = threading.Event()

    def handler(run):
        with suppress(Interrupted), served.turn(run.stream, key=run.key) as turn:
            turn.add(user("unsaved"))
            started.set()
            eventually(lambda: turn.interrupted)

    store.runs.submit("chat", None, key="k")
    with Store(**options) as served:
        thread = serve_in_thread(served, handler)
        assert started.wait(PATIENCE)
    thread.join()
    run = store.runs.get("k")
    assert (run.status, run.attempts, history_of(store)) == ("queued", 0, [])


def serve_until_signalled(options, number):
    def handler(run):
        with store.turn(run.stream, key=run.key) as turn:
            os.kill(os.getpid(), number)
            eventually(lambda: turn.interrupted)

    with Store(**options) as store, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, lambda *_: store.close())
        store.runs.serve(handler)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_blocking_worker(store, options, number):
    store.runs.submit("chat", None, key="k")
    with Child(serve_until_signalled, options, number) as child:
        child.result()
    run = store.runs.get("k")
    assert (run.status, run.attempts) == ("queued", 0)


def test_a_handler_that_will_not_leave_is_left_behind(store, options, monkeypatch):
    monkeypatch.setattr(worker, "_GRACE_SECONDS", 0.05)
    started, go_on, outcome = threading.Event(), threading.Event(), []

    def handler(run):
        started.set()
        go_on.wait()
        with pytest.raises(Interrupted):
            store.run(run.stream, lambda turn: turn.add("late"), key=run.key)
        outcome.append("refused")

    store.runs.submit("chat", None, key="k")
    with Store(**options) as served:
        serve_in_thread(served, handler)
        assert started.wait(PATIENCE)
    go_on.set()
    eventually(lambda: outcome, PATIENCE)
    assert store.runs.get("k").status == "queued"


@pytest.mark.slow
@pytest.mark.parametrize("in_turn", [False, True])
async def test_cancel_stops_a_handler_and_lets_it_clean_up(astore, options, in_turn):
    started, ended = asyncio.Event(), asyncio.Future()

    async def hang(_):
        started.set()
        await asyncio.sleep(600)

    async def handler(run):
        try:
            await (astore.run(run.stream, hang, key=run.key) if in_turn else hang(run))
        except BaseException as error:
            await asyncio.sleep(0.3)
            ended.set_result(type(error))
            raise

    await astore.runs.submit("chat", None, key="k")
    async with serving(astore, handler), AsyncStore(**options) as other:
        await started.wait()
        assert await other.runs.cancel("k")
        expected = Interrupted if in_turn else asyncio.CancelledError
        assert await asyncio.wait_for(ended, PATIENCE) is expected
    assert (await astore.runs.get("k")).status == "cancelled"


def test_an_interrupted_run_stays_stopped_until_it_is_retried(store):
    def handler(run):
        with store.turn(run.stream, key=run.key) as turn:
            turn.add(run.attempts)
            if run.attempts == 1:
                store.interrupt(run.stream)

    store.runs.submit("chat", None, key="k")
    store.runs.serve(handler, wait=False)
    assert (store.runs.get("k").status, history_of(store)) == ("interrupted", [])
    assert store.runs.retry("k")
    store.runs.serve(handler, wait=False)
    assert (store.runs.get("k").status, history_of(store)) == ("done", [2])


def test_input_that_is_erased_after_the_claim_does_not_come_back(store):
    def handler(run):
        store.erase(run.stream)
        with suppress(Interrupted):
            store.run(run.stream, lambda turn: turn.add(run.input), key=run.key)
        return run.input

    store.runs.submit("chat", "secret", key="k")
    store.runs.serve(handler, wait=False)
    run = store.runs.get("k")
    assert (run.status, run.input, run.result) == ("interrupted", None, None)
    assert history_of(store) == []


def test_a_handler_opens_no_turn_once_its_tenant_is_erased(store, sql):
    def handler(run):
        store.erase_tenant()
        store.run(run.stream, lambda turn: turn.add(run.input), key=run.key)

    store.runs.submit("chat", "secret", key="k")
    store.runs.serve(handler, wait=False)
    assert dump(sql, store.tenant) == ""


def test_a_late_handler_keeps_a_run_that_nobody_has_taken_over(store, sql):
    def handler(run):
        sql("UPDATE eventstore.runs SET worker_until = now() WHERE tenant = %s", run.tenant)
        return store.run(run.stream, lambda turn: None, key=run.key) or "kept"

    store.runs.submit("chat", None, key="k")
    store.runs.serve(handler, concurrency=1, wait=False)
    run = store.runs.get("k")
    assert (run.attempts, run.result) == (1, "kept")


def test_a_lost_reply_to_a_claim_counts_one_attempt(options, url):
    with Proxy(url) as proxy, Store(**options | {"url_or_engine": proxy.url}) as store:
        store.runs.submit("chat", None, key="k")
        traps = proxy.lose_reply(b"claim_runs"), proxy.lose_reply(b"release_run")
        store.runs.serve(lambda run: run.attempts, wait=False)
        assert all(trap.sprung.is_set() for trap in traps)
        assert store.runs.get("k").result == 1


def test_a_worker_outlives_an_outage(store, options, url, caplog):
    with Proxy(url) as proxy, Store(**options | {"url_or_engine": proxy.url}, timeout=1) as cut:
        proxy.refuse()
        serve_in_thread(cut, lambda run: None)
        eventually(lambda: "cannot look for runs" in caplog.text)
        proxy.heal()
        assert store.runs.get(store.runs.submit("chat", None).key, wait=PATIENCE).status == "done"


def test_what_serve_refuses(store):
    async def handler(run): ...

    for bad in {"handler": 7}, {"concurrency": 0}, {"attempts": 0}, {"wait": 1}, {"prefix": 7}:
        with pytest.raises(InvalidInput, match=next(iter(bad))):
            store.runs.serve(**{"handler": print} | bad)
    with pytest.raises(InvalidInput, match="use AsyncStore"):
        store.runs.serve(handler)
    with held(store) as inside, pytest.raises(InvalidInput, match="serve"):
        inside.runs.serve(print)
