"""Where interrupts, calls, erasure, saves and windows meet."""

import asyncio
import gc
import json
import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import pydantic
import pytest

from eventstore import (
    Add,
    Adjust,
    Assembler,
    BoundExceeded,
    Compact,
    Conflict,
    Interrupted,
    InvalidInput,
    Prefix,
    Put,
    Source,
    Store,
)
from tests.audit.scenes import dump, exported, held, imported, wait_until_blocked
from tests.core.helpers import failing_turn, messages, say
from tests.support.stores import engine_for
from tests.support.waiting import eventually, is_waited_for

LOCKING = """SELECT count(*) FROM pg_stat_activity
             WHERE state = 'active' AND strpos(query, %s) > 0 AND strpos(query, '.lock_v2') > 0"""


@pytest.mark.parametrize("how", ["commit", "late read"])
def test_a_run_that_is_interrupted_and_loses_a_conflict_does_not_retry(store, how):
    attempts = []

    def work(turn):
        attempts.append(turn.id)
        turn.add(say("answer", "assistant"))
        if len(attempts) == 1:  # The stop button: interrupt, then note it in the chat.
            assert store.interrupt("chat")
            store.append("chat", Add(say("stop")))
        if how == "late read":
            turn.read("other")

    with suppress(Interrupted):
        store.run("chat", work)
    assert messages(store, "chat") == [say("stop")]


def test_an_interrupt_stops_a_turn_that_holds_its_stream_and_waits_for_another(store, sql, options):
    with ThreadPoolExecutor(1) as pool, store.turn("z"):
        waiting = pool.submit(store.run, "a", lambda turn: None, queue_on=["z"])
        eventually(
            lambda: sql("SELECT 1 FROM eventstore.waiters WHERE tenant = %s", options["tenant"])
        )
        assert store.interrupt("a")
        assert wait([waiting], 30).done
    assert isinstance(waiting.exception(), Interrupted)


def test_a_second_interrupt_does_not_pardon_the_first_turn(store, options):
    def outlast_its_lease(turn):
        turn.add(say("late"))
        assert store.interrupt("s")
        with Store(**options) as other, pytest.raises(Interrupted), other.turn("s"):
            assert other.interrupt("s")

    with pytest.raises(Interrupted):
        store.run("s", outlast_its_lease, max_duration=0.3)


def test_a_call_in_lock_mode_is_recorded_while_rivals_wait_for_the_lock(options, sql):
    charges = []
    with Store(**options, pool_size=3, timeout=2) as store, ThreadPoolExecutor(2) as pool:
        with store.turn("s", mode="lock", key="k") as turn:
            for _ in range(2):
                pool.submit(store.run, "s", lambda turn: None, mode="lock")
            eventually(lambda: sql(LOCKING, options["schema"])[0][0] >= 2)
            turn.once("charge", charges.append, 1)
        assert [call.name for call in store.turns("s")[0].calls] == ["charge"]


def secrets(sql, options):
    return sql(
        "SELECT name FROM eventstore.calls WHERE tenant = %s AND body ~ 'SECRET'", options["tenant"]
    )


def test_a_call_keeps_nothing_of_a_stream_that_was_saved_to_and_erased(store, sql, options):
    with store.turn("chat") as turn:
        turn.write("user/7", Add("SECRET", "notes"))
        turn.save()
        store.erase("user/7")
        turn.once("mail", str, "SECRET")
    assert sql("SELECT count(salt) FROM eventstore.turns WHERE tenant = %s", options["tenant"]) == [
        (0,)
    ]
    assert secrets(sql, options) == []


def test_a_call_meets_the_erasure_of_a_stream_that_has_no_row(store, sql, options, url):
    engine = engine_for(url, False)
    with suppress(Conflict), ThreadPoolExecutor(1) as pool, store.turn("new") as turn:
        turn.once("first", str, "SECRET")
        with engine.begin() as connection:  # Stands for the time that an erasure takes.
            store.using(connection).erase("new")
            second = pool.submit(turn.once, "second", str, "SECRET")
            backend = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
            eventually(lambda: second.done() or is_waited_for(sql, backend))
        second.result()
    engine.dispose()
    assert secrets(sql, options) == []


async def test_a_plain_function_that_outlives_an_interrupt_is_recorded(astore):
    started, go, charges = threading.Event(), threading.Event(), []

    def charge(order):
        started.set()
        go.wait(10)
        charges.append(order)

    async def work(turn):
        await turn.once("charge", charge, 7)

    task = asyncio.create_task(astore.run("s", work, key="k"))
    await asyncio.to_thread(started.wait)
    assert await astore.interrupt("s")
    with pytest.raises(Interrupted):
        await task
    go.set()
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)
    await astore.run("s", work, key="k")
    assert charges == [7]


CHILD = """
import json, sys, pydantic, eventstore
class Mail(pydantic.BaseModel):
    to: set[str]
with eventstore.Store(**json.loads(sys.argv[1])) as store, store.turn("s", key="k") as turn:
    turn.once("mail", lambda mail, key: print("sent", key), Mail(to=set("abcdef")), key_as="key")
    raise SystemExit
"""


@pytest.mark.slow
def test_a_model_with_a_set_is_the_same_input_in_another_process(options):
    sent = [
        subprocess.run(
            [sys.executable, "-c", CHILD, json.dumps(options)],
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        for seed in "12"
    ]
    assert [bool(line) for line in sent] == [True, False]


def test_models_that_differ_in_a_hidden_field_are_different_inputs(store):
    class Card(pydantic.BaseModel):
        number: pydantic.SecretStr

    def last(card):
        return card.number.get_secret_value()

    failing_turn(store, "s", lambda turn: turn.once("charge", last, Card(number="1")), key="k")
    with store.turn("s", key="k") as turn:
        assert turn.once("charge", last, Card(number="2")) == "2"


def test_sources_are_not_reused_for_another_pending_question(store):
    assembler = Assembler(
        sources=[Source("found", lambda view: "about " + view.state.messages()[-1]["content"])]
    )

    def ask(question):
        def body(turn):
            turn.add(say(question))
            context = turn.assemble()
            seen.append(json.dumps(context.messages()))
            turn.once("model", lambda _: "reply", context)

        return body

    seen = []
    failing_turn(store, "s", ask("cats"), key="k", assembler=assembler)
    store.run("s", ask("dogs"), key="k", assembler=assembler)
    assert "about dogs" in seen[1]


def test_a_turn_does_not_conflict_with_its_own_saved_change_when_it_compacts(store):
    store.append("s", Add(say("a"), id="a"), Add(say("b")))
    with store.turn("s", check="used") as turn:
        store.append("s", Put("title", "t"))
        turn.write("s", Add(say("a2"), id="a"))
        turn.save()
        turn.write("s", Compact(say("summary"), 2))
    assert messages(store, "s") == [say("summary")]


def test_a_turn_can_compact_what_it_saved_beside_a_title(store):
    store.append("s", Add(say("a")))
    with store.turn("s", check="used") as turn:
        turn.add(say("b"))
        turn.save()
        store.append("s", Put("title", "t"))
        turn.write("s", Compact(say("summary"), turn.state.fragments()[-1].version))
    assert messages(store, "s") == [say("summary")]


def test_ids_of_additions_made_before_a_late_read_are_true(store):
    store.append("b", Put("x", 0))
    with store.turn("s", check="used") as turn:
        turn.write("b", Add("note", "notes"))
        turn.read("b")
        store.append("b", Add("other", "elsewhere"))
        turn.save()
        (note,) = turn.snapshot["b"].fragments("notes")
    assert note.id == store.snapshot("b")["b"].fragments("notes")[0].id


def test_load_widens_the_snapshot_after_a_save_beside_a_rival(store, options):
    store.append("s", *[Add(say(str(n))) for n in range(200)])
    with Store(**options) as cold, cold.turn("s", check="used", window=5) as turn:
        store.append("s", Put("title", "t"))
        turn.add(say("x"))
        turn.save()
        turn.load()
        assert len(turn.state.messages()) == 201
        assert len(turn.snapshot["s"].messages()) == 201


def test_a_turn_cannot_both_skip_its_stream_and_check_a_prefix_above_it(store):
    with pytest.raises(InvalidInput, match="load=False"):
        store.turn("p/new", load=False, reads=[Prefix("p/")])


def test_a_finished_turn_is_freed_without_the_collector(store):
    gc.disable()
    try:
        with store.turn("s") as turn:
            turn.assemble()
        lifecycle = weakref.ref(turn._lifecycle)
        del turn
        assert lifecycle() is None
    finally:
        gc.enable()


def test_erasing_a_prefix_reaches_a_stream_that_only_a_failed_turn_used(store, sql, options):
    def ask(turn):
        turn.add(say("SECRET"))
        turn.once("model", lambda context: "SECRET", turn.assemble())

    store.append("user/7/chat/1", Add(say("SECRET")))
    store.append("user/70/chat/1", Add(say("kept")))
    failing_turn(store, "user/7/chat/2", ask)
    store.run("other", lambda turn: turn.add("x"), reads=["user/7/absent"])

    assert store.erase(Prefix("user/7/")).versions == {"user/7/chat/1": 2, "user/7/chat/2": 1}
    assert "SECRET" not in dump(sql, options["tenant"])
    assert messages(store, "user/70/chat/1") == [say("kept")]
    assert store.erase(Prefix("nobody/")).versions == {}
    assert store.verify().ok


def test_a_call_meets_an_erasure_after_its_turn_has_lost_its_locks(store, sql, options):
    store.append("user", Put("name", "SECRET"))
    called, erasing = threading.Event(), threading.Event()

    def slow(name):
        called.set()
        assert erasing.wait(60)
        return name

    def work(turn):
        turn.once("model", slow, turn.snapshot["user"].value("name"))

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(store.run, "job", work, reads=["user"], mode="lock", max_duration=0.2)
        assert called.wait(60)
        with held(store) as eraser:
            eraser.erase("user")  # It gets the lock once the server has ended the idle turn.
            erasing.set()
            wait_until_blocked(sql, eraser, job)
    job.result()
    assert "SECRET" not in dump(sql, options["tenant"])


@pytest.mark.parametrize("ending", ["raises", "is refused", "loses its locks"])
def test_a_turn_in_lock_mode_leaves_no_row_of_a_tenant_that_was_erased(store, sql, ending):
    def work(turn):
        turn.add("secret")
        turn.assemble()
        backend = turn._lifecycle._connection.transaction._loan.link.pgconn.backend_pid
        erasing.append(pool.submit(store.erase_tenant))
        eventually(lambda: is_waited_for(sql, backend))
        if ending == "raises":
            raise ZeroDivisionError
        if ending == "is refused":
            turn.write("chat", Adjust("stock", -1, minimum=0))
        else:
            sql("SELECT pg_terminate_backend(%s::int)", backend)
            erasing[0].result()

    erasing = []
    with ThreadPoolExecutor(1) as pool, pytest.raises((ZeroDivisionError, BoundExceeded, Conflict)):
        store.run("chat", work, mode="lock", assembler=Assembler(), attempts=1)
    erasing[0].result()
    left = dump(sql, store.tenant).splitlines()
    # A commit that got no answer has its id used up, by a row with nothing else in it.
    assert [row for row in left if b"void".hex() not in row] == []
    assert len(left) == (ending == "loses its locks")


def test_a_prefix_that_is_locked_again_does_not_count_towards_locking_the_tenant(store, options):
    prefixes = [Prefix(f"user-{number}/") for number in range(100)]
    with Store(**options, timeout=2) as impatient, held(store) as creator:
        for number in range(100):
            creator.append(f"chat/{number}", Put("a", 1))
        with impatient.turn("report", mode="lock", reads=prefixes, wait_timeout=2) as turn:
            turn.add("done")


def test_sources_are_not_reused_by_an_attempt_that_erasure_would_miss(store, sql):
    store.append("user", Put("name", "secret"))

    def name(turn):
        return turn.snapshot["user"].value("name") if "user" in turn.snapshot else "nobody"

    def work(turn):
        turn.add("Who am I?")
        turn.once("model", lambda _: "reply", turn.assemble())

    options = {"key": "k", "assembler": Assembler(sources=[Source("name", name)])}
    with suppress(ZeroDivisionError):
        store.run("chat", lambda turn: work(turn) or 1 / 0, stale_ok=["user"], **options)
    store.run("chat", work, **options)
    store.erase("user")
    assert "secret" not in dump(sql, store.tenant)


def test_a_model_name_that_jsonb_refuses_stops_no_retry_and_no_import(store):
    def work(turn):
        turn.once("model", str, 1)
        turn.record_reply(model="small\0")

    store.append("user", Put("name", "Ann"))
    copy = store.for_tenant(f"{store.tenant}-copy")
    imported(copy, exported(store))
    copy.erase("user")
    with suppress(ZeroDivisionError):
        store.run("chat", lambda turn: work(turn) or 1 / 0, key="k", reads=["user"])
    store.run("chat", work, key="k")
    imported(copy, exported(store))
    assert copy.verify().ok
