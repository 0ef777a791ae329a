"""The gate that all content passes, and the races that its locks decide."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest

from eventstore import Add, Erased, EventStoreError, Interrupted, Prefix, Store, migrate
from tests.audit.scenes import dump, exported, held, imported, user, wait_until_blocked
from tests.core.helpers import Failure, messages
from tests.support.waiting import eventually

SECRET = "xyzzy"
# The tables that hold what users wrote, other than copies that are derived from events.
CONTENT = (
    r"INSERT INTO \S+\.(events|turns|calls|texts)\b|SET [^;]*\b(input|result|error_message) = [pv]_"
)


def test_nothing_stores_content_without_the_gate(url, new_schema, store):
    def work(turn):
        turn.add(user(SECRET))
        context = turn.assemble()
        for step in (lambda: turn.once("model", lambda _: SECRET, context), turn.save):
            with suppress(EventStoreError):
                step()
        raise Failure(SECRET)

    store.append("source", Add(SECRET))
    with suppress(Failure):
        store.run("no events", lambda turn: turn.once("n", str, SECRET) and work_fails(), key="k")
    schema = new_schema()
    migrate(url, schema=schema)
    with psycopg.connect(url, autocommit=True) as owner, Store(url, schema=schema) as shut:
        shut.for_tenant("source").append("source", Add(SECRET))
        (gate,) = owner.execute(f"SELECT pg_get_functiondef('{schema}.gate'::regproc)").fetchone()
        owner.execute(gate.replace("\nBEGIN\n", "\nBEGIN RAISE 'shut';\n", 1))
        writers = [
            lambda: shut.append("s", Add(SECRET)),
            lambda: shut.run("s", lambda turn: turn.add(user(SECRET)) or SECRET, key="done"),
            *(lambda m=m: shut.run("s", work, key=m, mode=m) for m in ("queue", "optimistic")),
            lambda: shut.run("s", lambda turn: turn.once("n", str, SECRET), mode="lock"),
            lambda: shut.for_tenant("source").fork("source", "copy"),
            lambda: imported(shut, exported(store, "source")),
            lambda: imported(shut, exported(store, "no events")),
        ]
        for write in writers:
            with pytest.raises((EventStoreError, Failure)):
                write()

        def sql(statement, *values):
            return owner.execute(statement.replace("eventstore.", f"{schema}."), values).fetchall()

        assert SECRET not in dump(sql, "default")
        assert dump(sql, "source").count(SECRET) == 1


def work_fails():
    raise Failure


def test_every_function_that_can_store_content_calls_the_gate(sql, schema):
    """So that a writer which is added later is covered too."""
    bodies = dict(
        sql("SELECT proname, prosrc FROM pg_proc WHERE pronamespace = %s::regnamespace", schema)
    )
    callees = {
        name: set(re.findall(r"\.(\w+)\(", body)) & bodies.keys() for name, body in bodies.items()
    }

    def reach(name, seen):
        return {name}.union(*(reach(each, seen | {name}) for each in callees[name] - seen))

    writers = {name for name, body in bodies.items() if re.search(CONTENT, body)}
    entries = {name: reach(name, set()) for name in bodies if re.search(r"_v\d+$", name)}
    storing = {name for name, reached in entries.items() if reached & writers}
    assert {"commit_v3", "record_call_v2", "abandon_v3", "fork_v1", "commit_v2"} <= storing
    # release_v3 passes no message to the function that could store one.
    assert {name for name in storing if "gate" not in entries[name]} == {"release_v3"}


def test_a_commit_that_is_under_way_makes_cancel_wait_and_lose(store, sql):
    with suppress(Failure):
        store.run("s", lambda _: work_fails(), key="k")
    with ThreadPoolExecutor(1) as pool, held(store) as inside:
        inside.run("s", lambda turn: turn.add(user("in time")), key="k", mode="optimistic")
        wait_until_blocked(sql, inside, cancelled := pool.submit(store.runs.cancel, "k"))
    assert (cancelled.result(), store.runs.get("k").status) == (False, "done")


def test_a_cancel_that_is_under_way_makes_a_commit_wait_and_lose(store, sql):
    turn = store.turn("s", key="k", mode="optimistic").__enter__()
    turn.add(user("too late"))
    with ThreadPoolExecutor(1) as pool, held(store) as inside:
        assert inside.runs.cancel("k")
        wait_until_blocked(sql, inside, commit := pool.submit(turn.__exit__, None, None, None))
    assert isinstance(commit.exception(), Interrupted)
    assert (messages(store, "s"), store.runs.get("k").status) == ([], "cancelled")


def test_a_closing_waits_for_a_stream_that_is_being_created_and_erases_it(store, sql):
    with ThreadPoolExecutor(1) as pool, held(store) as inside:
        inside.append("user/7/new", Add(SECRET))
        closing = pool.submit(store.erase, Prefix("user/7/"), close=True)
        wait_until_blocked(sql, inside, closing)
    assert list(closing.result().versions) == ["user/7/new"]
    assert SECRET not in dump(sql, store.tenant)


@pytest.mark.parametrize("what", ["an event", "a call"])
def test_a_new_stream_waits_for_a_closing_and_keeps_nothing(store, sql, what):
    turn = store.turn("user/7/new", mode="optimistic", stale_ok=["user/7/new"]).__enter__()
    with ThreadPoolExecutor(1) as pool, held(store) as inside:
        inside.erase(Prefix("user/7/"), close=True)
        write = (store.append, "user/7/new", Add(SECRET))
        writing = pool.submit(*write if what == "an event" else (turn.once, "n", str, SECRET))
        wait_until_blocked(sql, inside, writing)
    assert isinstance(writing.exception(), Erased) == (what == "an event")
    with pytest.raises((Erased, Interrupted)):
        turn.__exit__(None, None, None)
    assert SECRET not in dump(sql, store.tenant)
    assert store.verify().ok


def test_a_turn_that_waits_for_its_lease_is_queued_and_can_be_cancelled(store):
    def status():
        return {run.key: run.status for run in store.runs.list()}.get("k")

    with ThreadPoolExecutor(1) as pool, store.turn("s"):
        waiting = pool.submit(store.run, "s", pytest.fail, key="k")
        assert eventually(status) == "queued"
        assert store.runs.cancel("k")
        assert isinstance(waiting.exception(60), Interrupted)
    assert (status(), store.runs.get("k").attempts) == ("cancelled", 0)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["queue", "optimistic"])
async def test_a_cancel_cuts_off_a_call_that_is_out(astore, mode):
    async def model(_):
        assert await astore.runs.cancel("k")
        await asyncio.Event().wait()

    with pytest.raises(Interrupted):
        await astore.run("s", lambda turn: turn.once("model", model, 1), key="k", mode=mode)
