"""A run's row: its statuses, and stops that stay stops."""

import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from eventstore import (
    Add,
    Conflict,
    Erased,
    Interrupted,
    InvalidInput,
    KeyReused,
    NotFound,
    Prefix,
    Put,
    Store,
)
from eventstore._turn import retry
from tests.audit.scenes import dump
from tests.core.helpers import MODES, Failure, failing_turn, messages, say
from tests.support.waiting import eventually


def status(store, key="k"):
    return store.runs.get(key).status


def recover(store, body):
    for work in store.unfinished():
        store.run(work.stream, body, key=work.key)


@pytest.mark.parametrize("mode", MODES)
def test_a_run_shows_each_attempt_and_then_its_result(store, mode):
    def fail(turn):
        assert (status(store), store.runs.get("k").ended_at) == ("running", None)
        raise Failure("no\0 stock")

    for attempts in (1, 2):
        with pytest.raises(Failure):
            store.run("s", fail, key="k", mode=mode, actor="ann")
        run = store.runs.get("k")
        assert (run.status, run.attempts, run.error) == ("failed", attempts, "Failure")
        assert run.error_message == store.turns("s")[-1].error_message == "no\ufffd stock"

    store.run("s", lambda _: {"sold": 1}, key="k", mode=mode)
    run = store.runs.get("k")
    assert (run.status, run.attempts, run.error, run.result) == ("done", 3, None, {"sold": 1})
    assert (run.key, run.stream, run.tenant, run.actor) == ("k", "s", store.tenant, "ann")
    assert run.submitted_at <= run.started_at < run.ended_at
    assert (run.input, run.turn_id) == (None, store.turns("s")[-1].id)
    assert not store.runs.cancel("k")


def test_only_a_keyed_turn_has_a_run(store):
    store.append("s", Add("a"), key="write")
    with pytest.raises(KeyReused):
        store.run("s", lambda _: None, key="write")
    failing_turn(store, "s", lambda turn: (turn.once("n", str, 1), turn.save()))
    assert store.runs.list() == []
    assert not store.runs.cancel("write")
    with pytest.raises(NotFound, match="'write'"):
        store.runs.get("write")


def test_a_run_does_not_end_between_the_attempts_of_one_call(options, monkeypatch):
    between, reserve = [], retry._reservations

    def look(*arguments):
        between.append(status(store))
        return reserve(*arguments)

    monkeypatch.setattr(retry, "_reservations", look)
    with Store(**options) as store:
        store.run("s", lambda _: between or store.append("s", Put("a", 1)).version, key="k")
        assert (between, store.runs.get("k").attempts) == (["running"], 2)


def test_runs_are_listed_newest_first_by_any_filter(store):
    for number in range(4):
        store.run(f"u/{number % 2}/c", lambda _: None, key=f"k{number}", actor=f"a{number // 2}")
    failing_turn(store, "u/0/c", lambda _: None, key="k4")

    def keys(*prefix, **filters):
        return "".join(run.key[1] for run in store.runs.list(*prefix, **filters))

    first = store.runs.list(limit=2)
    assert (keys(), keys(limit=2), keys(after=first[-1]), keys(limit=0)) == (
        "43210",
        "43",
        "210",
        "",
    )
    assert (keys("u/1/"), keys(Prefix("u/0/")), keys(actor="a1")) == ("31", "420", "32")
    assert (keys(status="failed"), keys(status=["done", "stalled"])) == ("4", "3210")
    assert keys(since=first[-1].submitted_at) == "43"
    assert keys(since=datetime.now(UTC) + timedelta(1)) == ""
    assert store.for_tenant(f"{store.tenant}-other").runs.list() == []


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda runs: runs.list(status="ended"), "status must be one of"),
        (lambda runs: runs.list(since=datetime(2030, 1, 1)), "time zone"),
        (lambda runs: runs.list(after="k"), "after"),
        (lambda runs: runs.list(limit=-1), "limit"),
        (lambda runs: runs.get("k", wait=-1), "wait"),
        (lambda runs: runs.get(""), "key"),
        (lambda runs: runs.cancel(7), "key"),
    ],
)
def test_a_bad_argument_is_named(store, call, cause):
    with pytest.raises(InvalidInput, match=cause):
        call(store.runs)


def test_get_waits_for_the_end_and_no_longer_than_asked(options):
    with Store(**options) as store, suppress(Interrupted), store.turn("s", key="k"):
        assert store.runs.get("k", wait=0.01).status == "running"
        threading.Timer(0.02, store.runs.cancel, ["k"]).start()
        assert store.runs.get("k", wait=60).status == "cancelled"


@pytest.mark.parametrize("mode", MODES)
def test_a_cancelled_run_starts_at_most_one_more_call_and_commits_nothing(store, mode):
    effects = []

    def body(turn):
        turn.add(say("late"))
        assert store.runs.cancel("k")
        assert not store.runs.cancel("k")
        for number in range(5):
            turn.once("effect", effects.append, number)

    with pytest.raises(Interrupted):
        store.run("s", body, key="k", mode=mode)
    assert (len(effects) <= 1, status(store), store.unfinished()) == (True, "cancelled", [])
    for write in (
        lambda: store.run("s", pytest.fail, key="k", mode=mode),
        lambda: store.append("s", Add("x"), key="k"),
    ):
        with pytest.raises(Interrupted):
            write()
    assert messages(store, "s") == []


def test_calls_that_raise_do_not_keep_a_cancelled_run_going(store, options):
    tries = []

    def flaky(_):
        tries.append(1)
        with Store(**options) as other:
            other.runs.cancel("k")
        raise Failure

    def body(turn):
        for _ in range(5):
            with suppress(Failure):
                turn.once("flaky", flaky, 1)

    with pytest.raises(Interrupted):
        store.run("s", body, key="k")
    assert len(tries) == 1


def test_work_that_always_fails_can_be_cancelled(store):
    def body(turn):
        turn.once("n", str, 1)
        raise Failure

    failing_turn(store, "s", body, key="k")
    with pytest.raises(Failure):
        recover(store, body)
    assert store.runs.get("k").attempts == 2
    assert store.runs.cancel("k")
    recover(store, pytest.fail)


def test_an_interrupted_run_stays_stopped_until_somebody_asks_again(store):
    def body(turn):
        turn.once("model", str, 1)
        assert store.interrupt("s")
        assert status(store) == "interrupted"  # Also if its process dies here.

    with pytest.raises(Interrupted):
        store.run("s", body, key="k")
    recover(store, pytest.fail)
    assert status(store) == "interrupted"
    assert store.run("s", lambda turn: turn.once("model", pytest.fail, 1), key="k") == "1"


@pytest.mark.parametrize("options_", [{}, {"mode": "optimistic"}, {"stale_ok": ["chat"]}])
def test_an_erasure_of_its_stream_stops_a_run(store, options, sql, options_):
    charges = []

    def charge(text):
        charges.append(text)
        with Store(**options) as other:
            other.erase("chat")
        return text

    def body(turn):
        turn.add(say(turn.once("charge", charge, "SECRET")))

    with pytest.raises(Interrupted):
        store.run("chat", body, key="k", **options_)
    recover(store, body)
    assert (charges, status(store)) == (["SECRET"], "interrupted")
    assert "SECRET" not in dump(sql, store.tenant)


def test_an_erasure_takes_the_message_of_an_error_and_the_result(store, sql):
    def fail(turn):
        raise Failure(turn.snapshot["user"].value("name"))

    store.append("user", Put("name", "SECRET"))
    failing_turn(store, "s", fail, key="failed", reads=["user"])
    store.run("s", lambda turn: turn.snapshot["user"].value("name"), key="done", reads=["user"])
    assert [(r.result, r.error_message) for r in store.runs.list()] == [
        ("SECRET", None),
        (None, "SECRET"),
    ]
    store.erase("user")
    assert [(run.status, run.result, run.error_message) for run in store.runs.list()] == [
        ("done", None, None),
        ("failed", None, None),
    ]
    assert "SECRET" not in dump(sql, store.tenant)


@pytest.mark.parametrize("mode", ["queue", "optimistic"])
def test_an_attempt_that_was_taken_for_dead_starts_no_further_call(options, mode):
    tools = []

    def first(turn):
        turn.once("tool", tools.append, 0)
        with Store(**options) as other:
            eventually(other.unfinished)
            assert status(other) == "stalled"
            failing_turn(other, "s", lambda _: None, key="k", mode=mode)
        turn.once("tool", tools.append, 1)

    with Store(**options) as store:
        with pytest.raises(Conflict, match="taken up"):
            store.run("s", first, key="k", mode=mode, max_duration=0.05, attempts=1)
        assert (tools, status(store)) == ([0], "failed")


def test_an_overdue_attempt_that_nobody_has_replaced_goes_on(store):
    with store.turn("s", key="k", mode="optimistic", max_duration=0.01) as turn:
        eventually(lambda: status(store) == "stalled")
        turn.add(say(turn.once("tool", str, 1)))
    assert (messages(store, "s"), status(store)) == ([say("1")], "done")


def test_a_live_attempt_without_a_lease_is_not_unfinished(store):
    with store.turn("s", key="k", mode="optimistic") as turn:
        turn.once("n", str, 1)
        assert store.unfinished() == []


def test_a_closed_prefix_refuses_every_kind_of_write(store, sql):
    store.append("user/7/chat", Add(say("SECRET")))
    store.append("user/70/chat", Add(say("kept")))
    failing_turn(store, "user/7/new", lambda turn: turn.once("n", str, "SECRET"), key="k")
    store.erase(Prefix("user/7/a/"), close=True)
    for _ in range(2):
        store.erase(Prefix("user/7/"), close=True)
    store.erase(Prefix("user/7/a/"), close=True)

    assert status(store) == "cancelled"
    for stream in ("user/7/chat", "user/7/never", "user/7/b/c"):
        for write in (
            lambda s=stream: store.append(s, Add("SECRET")),
            lambda s=stream: store.run(s, pytest.fail),
            lambda s=stream: store.run(s, pytest.fail, mode="lock", key="new"),
            lambda s=stream: store.run("job", lambda turn: turn.write(s, Add("SECRET"))),
        ):
            with pytest.raises(Erased, match="closed"):
                write()
    with pytest.raises(Erased):
        store.fork("user/70/chat", "user/7/copy")
    store.run("user/70/chat", lambda turn: turn.add(say("more")), reads=["user/7/chat"])
    assert "SECRET" not in dump(sql, store.tenant)
    assert store.verify().ok
    with pytest.raises(InvalidInput, match="Prefix"):
        store.erase("user/70/chat", close=True)


@pytest.mark.parametrize("key", [None, "k"])
def test_closing_reaches_the_first_turn_of_a_new_chat(store, options, sql, key):
    def body(turn):
        turn.add(say("SECRET"))
        context = turn.assemble()
        with Store(**options) as other:
            other.erase(Prefix("user/7/"), close=True)
        turn.once("model", lambda _: "SECRET", context)

    with pytest.raises((Erased, Interrupted)):
        store.run("user/7/new", body, key=key)
    assert "SECRET" not in dump(sql, store.tenant)
    assert [run.status for run in store.runs.list()] == ["cancelled"] * bool(key)


def test_the_view_agrees_with_the_rows(store, sql):
    store.run("a", lambda _: [1], key="done")
    failing_turn(store, "b", lambda _: None, key="failed")
    with store.turn("c", key="running"):
        columns = "key, status, attempts, error, result"
        rows = sql(f"SELECT {columns} FROM eventstore.audit_runs WHERE tenant = %s", store.tenant)
    assert sorted(rows) == [
        ("done", "done", 1, None, [1]),
        ("failed", "failed", 1, "Failure", None),
        ("running", "running", 1, None, None),
    ]
