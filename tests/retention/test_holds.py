"""A prune beside turns, runs, subscriptions, reads and erasures."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import psycopg
import pytest

from eventstore import Add, Assembler, Conflict, Interrupted, NotFound, Put, Remove, Store
from eventstore._postgres.database import PooledDatabase
from tests.audit.scenes import dump, held, talk, user, wait_until_blocked
from tests.retention.scenes import NOW, before
from tests.retention.test_prune import record_request


@pytest.mark.parametrize("how", [{}, {"mode": "optimistic", "key": "k"}])
def test_a_prune_passes_no_open_turn(store, how):
    store.append("shared", Put("v", 1), Put("v", 2))
    with store.turn("chat", stale_ok=["shared"], assembler=Assembler(), **how) as turn:
        turn.add(user("hi"))
        turn.assemble()
        turn.once("call", str, 1)
        turn.save()
        store.append("shared", Put("v", 3))
        done = store.prune(NOW)
    assert (done.events, done.turns, done.calls, done.runs) == (1, 0, 0, 0)
    assert "a turn is open" in done.held["chat"]
    assert store.snapshot("shared", at=2)["shared"].value("v") == 2
    assert store.replay(turn.id).messages() == [user("hi")]


def test_a_turn_without_key_or_lease_keeps_its_saves_and_calls(store):
    with store.turn("chat", mode="optimistic", assembler=Assembler()) as turn:
        turn.add(user("hi"))
        turn.assemble()
        turn.once("call", str, 1)
        turn.save()
        done = store.prune(NOW)
    assert (done.turns, done.calls) == (0, 0)
    assert store.replay(turn.id).messages() == [user("hi")]
    assert store.verify().problems == []


@pytest.mark.parametrize("written", [True, False])
def test_an_unseen_turn_commits_unless_what_it_used_has_changed(store, written):
    if written:
        talk(store, "chat", "earlier")
    with store.turn("chat", mode="optimistic") as turn:
        store.prune(NOW)
        turn.add(user("hi"))

    store.append("flags", Put("other", 1))
    with pytest.raises(Conflict, match="pruned"):  # noqa: PT012, SIM117
        with store.turn("flags", mode="optimistic", check="used") as turn:
            assert turn.state.fragment("lock") is None
            store.append("flags", Add(user("x"), id="lock"), Remove("lock"), Put("more", 1))
            store.prune(NOW)
            turn.write("flags", Put("mine", 1))


def test_a_stalled_run_keeps_its_calls_until_it_has_ended(store, sql):
    charges = []

    def pay(turn):
        turn.once("charge", charges.append, 1)
        if len(store.turns()) < 1:
            raise ZeroDivisionError

    with suppress(ZeroDivisionError):
        store.run("chat", pay, key="order")
    stall = "UPDATE eventstore.runs SET status = 'running', ended_at = NULL WHERE tenant = %s"
    sql(stall, store.tenant)
    assert store.runs.get("order").status == "stalled"

    done = store.prune(NOW)
    assert (done.runs, done.calls, done.held) == (0, 0, {"chat": 'run "order" has not ended'})
    store.run("chat", pay, key="order")
    assert charges == [1]
    assert store.prune(NOW).runs == 1


def test_a_cancelled_run_stays_cancelled_while_its_turn_is_open(store):
    def work(turn):
        turn.add(user("hi"))
        assert store.runs.cancel("k")
        assert store.prune(NOW).runs == 0

    with pytest.raises(Interrupted):
        store.run("chat", work, key="k", mode="optimistic")
    assert store.prune(NOW).runs == 1


def test_a_remaining_turn_keeps_what_it_read_of_another_stream(store, sql):
    store.append("memory/7", Add("secret", "notes", "note"))
    with store.turn("chat", reads=["memory/7"]) as turn:
        turn.once("use", str, turn.snapshot["memory/7"].fragment("note").content)
    store.append("memory/7", Remove("note"), Put("v", 1))

    done = store.prune(NOW, prefix="memory/")

    assert done.held == {"memory/7": f"turn {turn.id} remains, and saw version 1"}
    store.redact("memory/7", "note")
    assert "secret" not in dump(sql, store.tenant)


def test_a_prune_passes_no_subscription(store):
    def consume():
        return [e.version for b in store.subscription("s", prefix="a/", wait=False) for e in b]

    def write():
        for stream in "a/1", "b/1":
            store.append(stream, Put("v", 1), Put("v", 2))

    write()
    assert consume() == [1, 2]
    write()
    done = store.prune(NOW)
    assert (done.events, done.held) == (4, {"a/1": 'subscription "s" has yet to read it'})
    assert consume() == [3, 4]
    assert store.prune(NOW).events == 2


def test_a_subscription_that_begins_during_a_prune_stops_it(store, small_steps):
    store.append("s", Add(user("a"), id="a"), *(Put("v", n) for n in range(8)))
    store.append("s", Remove("a"), Put("v", 9))

    def begin(done, total):
        if 0 < store.verify().events < 11 and not store.subscriptions():
            next(store.subscription("late", wait=False))

    assert store.prune(NOW, progress=begin).held == {"s": 'subscription "late" has yet to read it'}
    assert Remove("a") in [event.change for event in store.read("s")]


@pytest.mark.slow
def test_a_stream_that_stays_locked_is_left_for_the_next_prune(store):
    for stream in "a", "b":
        store.append(stream, Put("v", 1), Put("v", 2))
    with held(store) as inside:
        inside.append("a", Put("w", 1))
        done = store.prune(NOW)
    assert (done.events, done.held) == (1, {"a": "it was in use"})
    assert store.prune(NOW).events == 1


def before_statement(monkeypatch, function, number, action):
    """Run `action` before that call of a SQL function."""
    execute, calls = PooledDatabase.execute, []

    def intercept(self, statement, **options):
        if function in statement.sql:
            calls.append(1)
            if len(calls) == number:
                action()
        return execute(self, statement, **options)

    monkeypatch.setattr(PooledDatabase, "execute", intercept)


@pytest.mark.parametrize("moved_on", [False, True])
def test_a_read_in_pieces_starts_again_if_a_prune_comes_between(store, cold, monkeypatch, moved_on):
    store.append("s", Add(user("removed"), id="a"))
    for n in range(6):
        store.append("s", Add(user(str(n) * 900_000)))
    store.append("s", Remove("a"), Put("v", 1))

    def prune():
        if moved_on:
            store.append("s", Put("v", 2))
        assert store.prune(NOW).events >= 2

    before_statement(monkeypatch, "read_v2", 2, prune)
    assert len(cold.snapshot("s")["s"].messages()) == 6


def test_a_window_that_a_prune_has_passed_loads_no_more(store, cold):
    store.append("s", *(Add(user(n), id=str(n)) for n in range(300)))

    def work(turn):
        store.append("s", Remove("100"), Put("v", 1))
        store.prune(NOW)
        turn.assemble()

    with (
        pytest.raises(Conflict, match="pruned"),
        cold.turn("s", mode="optimistic", window=2, assembler=Assembler()) as t,
    ):
        work(t)


def test_an_old_snapshot_or_outline_is_not_used(store, cold, sql):
    store.append("s", Add(user("removed"), id="a"), *(Put("v", n) for n in range(300)))
    cold.snapshot("s", window=1)
    cold.snapshot("s")
    for table in "snapshots", "outlines":
        sql(
            f"CREATE TEMP TABLE {table} AS SELECT * FROM eventstore.{table} WHERE tenant = %s",
            store.tenant,
        )
    store.append("s", Remove("a"), Put("w", 1))
    store.prune(NOW)
    for table in "snapshots", "outlines":  # As a client would that stores them late.
        assert sql(f"INSERT INTO eventstore.{table} TABLE {table} RETURNING version") == [(301,)]

    assert store.verify().problems == []
    assert cold.snapshot("s", window=1)["s"].messages() == []
    assert cold.snapshot("s")["s"].messages() == []


def test_a_snapshot_that_raced_with_a_redaction_raises_no_alarm(store, cold, sql):
    store.append("s", Add(user("redacted"), id="a"), *(Put("v", n) for n in range(300)))
    cold.snapshot("s")
    late = "CREATE TEMP TABLE late AS SELECT * FROM eventstore.snapshots WHERE tenant = %s"
    sql(late, store.tenant)
    cutoff = datetime.now(UTC)
    store.redact("s", "a")
    assert sql("INSERT INTO eventstore.snapshots TABLE late RETURNING version") == [(301,)]

    before(cutoff, store.prune)

    assert store.verify().problems == []


def test_an_erasure_that_waits_for_a_prune_finds_the_texts_that_it_has_kept(store, sql, url):
    store.append("memory", Put("v", 1))
    first = record_request(store, 40, reads=["memory"])
    cutoff = datetime.now(UTC)
    record_request(store, 40, reads=["memory"])
    step = f"SELECT {store.schema}.prune_turns_v1(%s, 'chat', %s, '-infinity', 9, false, 999)"

    with psycopg.connect(url) as pruner, ThreadPoolExecutor() as pool:
        pruner.backend = pruner.info.backend_pid
        for _ in range(2):  # The first step only marks the stream.
            pruner.commit()
            pruner.execute(step, (store.tenant, cutoff))
        erasure = pool.submit(store.erase, "memory")
        wait_until_blocked(sql, pruner, erasure)
        pruner.commit()
        erasure.result()
    with pytest.raises(NotFound):
        store.replay(first)
    assert "secret" not in dump(sql, store.tenant)


def test_texts_stay_while_an_open_turn_may_build_on_them(store, options):
    record_request(store, 40)
    cutoff = datetime.now(UTC)
    with store.turn("chat") as turn, Store(**options) as other:
        turn.record([user(f"secret {n}") for n in range(41)])
        turn.add(user("hi"))
        turn.save()
        before(cutoff, other.prune)
    assert len(store.replay(turn.id).messages()) == 41


def test_two_prunes_may_interleave(store, cold, small_steps):
    store.append("s", *(Add(user(n), id="a") for n in range(9)))
    cutoff = datetime.now(UTC)
    store.append("s", *(Add(user(n), id="a") for n in range(9, 14)), Put("v", 1))
    others = []

    def overtake(done, total):
        if not others and store.verify().pruned:
            others.append(before(datetime.now(UTC), store.prune))

    assert before(cutoff, store.prune, progress=overtake).events + others[0].events == 12
    assert [each.content for each in cold.tail("s", 5)] == [user(13)]
    assert store.verify().problems == []
