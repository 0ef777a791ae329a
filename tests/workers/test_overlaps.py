"""Stops, hand-overs and attempts that meet one another."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from eventstore import Add, Adjust, EventStoreError, Interrupted, KeyReused, Put, Store
from tests.support.waiting import eventually, is_waited_for
from tests.workers.scenes import (
    assistant,
    holding,
    serve_in_thread,
    serving,
    shown,
    stored,
    user,
)

PATIENCE = 30


def count(sql, store, table, where="true"):
    query = f"SELECT count(*) FROM eventstore.{table} WHERE tenant = %s AND {where}"
    return sql(query, store.tenant)[0][0]


@pytest.mark.parametrize("key", [None, "k/step-1"])
def test_a_worker_does_not_resume_an_interrupted_turn_under_another_key(store, key):
    def handler(run):
        with store.turn(run.stream, key=key) as turn:
            turn.add(assistant("stopped reply"))
            assert run.attempts > 1 or store.interrupt(run.stream)

    store.runs.submit("chat", "hi", key="k")
    store.runs.serve(handler, wait=False)
    assert (store.runs.get("k").status, stored(store.snapshot("chat"))) == ("interrupted", "")


@pytest.mark.parametrize("stop", ["interrupt", "erase"])
def test_a_stop_also_ends_an_attempt_that_was_waiting(store, options, sql, stop):
    with ThreadPoolExecutor() as pool, Store(**options) as other:
        with suppress(EventStoreError), store.turn("chat", key="k"):
            second = pool.submit(other.run, "chat", lambda turn: turn.add(assistant("x")), key="k")
            eventually(lambda: count(sql, store, "waiters"))
            assert getattr(store, stop)("chat")
        assert isinstance(second.exception(), Interrupted)
    assert (store.runs.get("k").status, stored(store.snapshot("chat"))) == ("interrupted", "")


@pytest.mark.parametrize("mode", ["queue", "optimistic"])
def test_a_silent_attempt_cannot_commit_once_its_run_has_failed(store, sql, mode):
    def handler(run):
        with store.turn("chat", key="k", mode=mode) as turn:
            turn.add(user("late"))
            sql(  # As another worker does, before it starts the stream's next run.
                "UPDATE eventstore.runs SET status = 'failed', error = 'Stalled', ended_at = now(),"
                " worker = NULL, worker_until = NULL WHERE tenant = %s",
                store.tenant,
            )

    store.runs.submit("chat", None, key="k")
    store.runs.serve(handler, attempts=1, wait=False)
    assert (store.runs.get("k").status, store.runs.get("k").error) == ("failed", "Stalled")
    assert store.tail("chat", 1) == []


def test_a_retried_run_waits_for_its_stopped_handler(store, sql):
    def handler(run):
        if run.attempts > 1:
            return "second"
        with suppress(Interrupted), store.turn(run.stream, key=run.key):
            store.interrupt(run.stream)
        store.runs.retry(run.key)
        eventually(lambda: count(sql, store, "queues", "look_at > now()"))  # The worker has looked.
        attempts.append(store.runs.get(run.key).attempts)
        return "first"

    attempts = []
    store.runs.submit("chat", 1, key="k")
    store.runs.serve(handler, wait=False)
    assert (attempts, store.runs.get("k").result) == ([1], "second")


@pytest.mark.slow
async def test_a_cancelled_handler_in_a_thread_holds_its_stream(astore, store):
    def handler(run):
        if run.key == "a":
            with suppress(Interrupted), store.turn(run.stream, key=run.key) as turn:
                store.runs.cancel("a")
                eventually(lambda: turn.interrupted)
            seen.append(store.runs.get("b", wait=0.7).status)

    seen = []
    for key in "ab":
        await astore.runs.submit("chat", 1, key=key)
    await astore.runs.serve(handler, wait=False)
    assert (seen, store.runs.get("b").status) == (["queued"], "done")


async def test_a_worker_that_stops_waits_for_a_call_in_its_thread(astore):
    began, left, paid = threading.Event(), threading.Event(), []

    def pay(cents):
        paid.append(cents)
        began.set()
        left.wait(PATIENCE)

    async def handler(run):
        try:
            async with astore.turn(run.stream, key=run.key) as turn:
                await turn.once("pay", pay, 20)
        except BaseException:
            asyncio.get_running_loop().call_later(0.3, left.set)
            raise

    await astore.runs.submit("chat", 1, key="k")
    async with serving(astore, handler):
        await asyncio.to_thread(began.wait, PATIENCE)
    await astore.runs.serve(handler, wait=False)
    assert (paid, (await astore.runs.get("k")).status) == ([20], "done")


def test_the_next_run_starts_though_the_queue_was_locked_at_a_release(store, options, sql):
    with ExitStack() as lock, Store(**options, lease_ttl=600) as worker:

        def handler(run):
            if run.key == "a":
                lock.enter_context(holding(store, "queues", "UPDATE"))

        for key in "ab":
            store.runs.submit("chat", 1, key=key)
        serve_in_thread(worker, handler)
        assert store.runs.get("a", wait=PATIENCE).status == "done"
        lock.close()
        assert store.runs.get("b", wait=PATIENCE).status == "done"


@pytest.mark.parametrize(("ending", "status"), [("failure", "done"), ("erasure", "interrupted")])
def test_a_worker_finds_a_run_whose_outside_attempt_has_died(store, options, ending, status):
    store.runs.submit("chat", 1, key="k")
    store.runs.serve(lambda run: 1 / 0, wait=False, attempts=1)
    if ending == "erasure":
        store.erase("chat")
    with Store(**options) as dying:
        dying.turn("chat", key="k", mode="optimistic", max_duration=0.05).__enter__()
    store.runs.serve(lambda run: None, wait=False)
    assert store.runs.get("k").status == status


def test_a_rival_streams_between_the_winners_flush_and_its_commit(store, options, sql):
    store.append("chat", Put("x", 1))
    with Store(**options) as other, ThreadPoolExecutor() as pool, suppress(ZeroDivisionError):
        first = store.turn("chat", key="k", mode="optimistic").__enter__()
        with other.turn("chat", key="k", mode="optimistic") as second:
            first.emit("first")
            first.add(assistant("first"))
            with holding(store, "streams", "NO KEY UPDATE") as backend:
                commit = pool.submit(first.__exit__, None, None, None)
                eventually(lambda: is_waited_for(sql, backend))
                second.emit("second")
                eventually(lambda: count(sql, store, "chunks", "data = '\"second\"'"))
            commit.result()
            raise ZeroDivisionError
    assert shown(store.runs.watch("k")) == stored(store.snapshot("chat")) == "first"


@pytest.mark.parametrize("reply", ["first", ""], ids=["all saved", "never emitted"])
def test_a_rival_streams_after_the_winners_last_chunk(store, options, sql, reply):
    with Store(**options) as other, suppress(ZeroDivisionError):
        first = store.turn("chat", key="k", mode="optimistic").__enter__()
        if reply:
            first.emit(reply)
            first.add(assistant(reply))
            first.save()
        with other.turn("chat", key="k", mode="optimistic") as second:
            second.emit("second")
            eventually(lambda: count(sql, store, "chunks", "data = '\"second\"'"))
            first.__exit__(None, None, None)
            raise ZeroDivisionError
    assert shown(store.runs.watch("k")) == stored(store.snapshot("chat")) == reply


def test_a_reply_that_replaces_an_earlier_runs_is_shown_whole(store):
    store.append("chat", Add(assistant("Yes"), id="reply"))
    with store.turn("chat", key="k") as turn:
        turn.emit("Yes, it has left.")
        turn.add(assistant("Yes, it has left."), id="reply")
    assert shown(store.runs.watch("k")) == "Yes, it has left."


@pytest.mark.parametrize("where", ["chat", "elsewhere"])
def test_a_key_that_a_plain_write_took_is_found_before_versions_and_bounds(store, where):
    store.append("chat", Add(user("old")))
    with pytest.raises(KeyReused), store.turn("chat", key="k") as turn:  # noqa: PT012
        turn.write("chat", Adjust("n", -1, minimum=0) if where == "elsewhere" else Put("x", 1))
        store.append(where, Add(user("b")), key="k")


@pytest.mark.parametrize(
    "modes", [("optimistic", "optimistic"), ("lock", "lock"), ("queue", "optimistic")], ids="/".join
)
def test_a_duplicate_that_fails_leaves_the_run_to_the_live_attempt(store, options, modes):
    with (
        Store(**options) as other,
        suppress(ZeroDivisionError),
        store.turn("chat", key="k", mode=modes[0]),
    ):
        for _ in range(2):
            with (
                suppress(ZeroDivisionError, TimeoutError),
                other.turn("chat", key="k", mode=modes[1], wait_timeout=0.05),
            ):
                raise ZeroDivisionError
        meanwhile = store.runs.get("k").status
        raise ZeroDivisionError
    assert (meanwhile, store.runs.get("k").status) == ("running", "failed")
