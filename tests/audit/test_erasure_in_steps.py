"""An erasure that is too large for one statement, and what erasure does to calls and requests."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from eventstore import Add, Erased, Put, Store, Unavailable
from eventstore._log import erasure
from eventstore._postgres.database import _PooledTransaction
from eventstore._postgres.refusals import ReplyLost
from tests.audit.scenes import ask_model, dump, held, killed, talk, user
from tests.support.either import done
from tests.support.stores import for_each_kind
from tests.support.waiting import eventually

STEPS = ("destroy_turns_v1", "destroy_calls_v1", "destroy_texts_v1", "destroy_events_v1")


@pytest.fixture
def readers(store, sql, monkeypatch):
    """Five contents of one fragment, and more turns that read them than fit in a step."""
    monkeypatch.setattr(erasure, "STEP_ROWS", 2)
    for n in range(5):
        store.append("user", Add(user(f"secret {n}"), id="x"), key=f"write-{n}")
        talk(store, f"chat/{n % 2}", "hi", retrieved=f"secret {n}", reads=["user"])
        killed(store, sql, "job", f"secret {n}", reads=["user"])
    assert store.search("secret")


def at_step(monkeypatch, function, action):
    """Calls `action` before each statement that calls `function`."""
    execute = _PooledTransaction.execute

    def intercepted(self, statement, **options):
        if function in statement.sql:
            action()
        return execute(self, statement, **options)

    monkeypatch.setattr(_PooledTransaction, "execute", intercepted)


@pytest.mark.usefixtures("readers")
@for_each_kind
async def test_the_steps_leave_nothing(kind, store, options, sql):
    spared = talk(store, "chat/0", "unrelated")
    async with kind.open(options) as eraser:
        call = eraser.redact("user", "x") if kind.on_engine else eraser.erase("user")
        assert (await done(call)).version == 6
    assert "secret" not in dump(sql, store.tenant)
    keyed = "SELECT DISTINCT fingerprint FROM eventstore.commits WHERE tenant = %s AND key > ''"
    assert sql(keyed, store.tenant) == [(None,)]
    assert store.replay(spared).messages()[0]["content"] == "Be brief."
    assert store.verify().ok


@pytest.mark.usefixtures("readers")
def test_the_steps_join_the_callers_transaction(store, sql):
    with held(store) as inside:
        inside.redact("user", "x")
        inside.erase("user")
    assert "secret" not in dump(sql, store.tenant)


@pytest.mark.usefixtures("readers")
@pytest.mark.parametrize("step", STEPS)
def test_a_failure_at_any_step_leaves_no_half_of_an_erasure(store, sql, monkeypatch, step):
    def fail():
        raise ReplyLost("lost")

    before = sorted(dump(sql, store.tenant).split("\n"))
    with monkeypatch.context() as patch:
        at_step(patch, step, fail)
        with pytest.raises(Unavailable, match="did not complete"):
            store.erase("user")
    assert sorted(dump(sql, store.tenant).split("\n")) == before
    store.erase("user")
    assert "secret" not in dump(sql, store.tenant)


@pytest.mark.usefixtures("readers")
def test_no_turn_stores_the_secret_between_two_steps(store, options, sql, monkeypatch, on_citus):
    late = []

    def start_a_turn():
        if not late:
            arguments = {"retrieved": "secret late", "stale_ok": ["user"]}
            late.append(pool.submit(talk, store, "chat/late", "hi", **arguments))
            waits = "citus_lock_waits" if on_citus else "pg_locks WHERE NOT granted"
            blocked = f"SELECT 1 FROM {waits}"
            eventually(lambda: late[0].done() or sql(blocked))

    with ThreadPoolExecutor() as pool, Store(**options) as eraser:
        at_step(monkeypatch, "destroy_events_v1", start_a_turn)
        eraser.erase("user")
    with pytest.raises(Erased):
        store.replay(late[0].result())
    assert "secret" not in dump(sql, store.tenant)
    assert store.verify().ok


@pytest.mark.slow
def test_a_stream_that_many_turns_read_is_erased_within_a_short_timeout(
    store, options, sql, monkeypatch
):
    store.append("config", Put("motto", "secret"))
    talk(store, "chat", "hi", retrieved="secret", reads=["config"])
    sql(
        """
        WITH copies AS (
            INSERT INTO eventstore.turns
            SELECT (jsonb_populate_record(turns, jsonb_build_object('id', md5(n::text)))).*
            FROM eventstore.turns, generate_series(1, 10000) AS n WHERE tenant = %s
            RETURNING tenant, id
        )
        INSERT INTO eventstore.turn_streams SELECT tenant, 'config', id FROM copies
        """,
        store.tenant,
    )
    steps = []
    at_step(monkeypatch, "destroy_turns_v1", lambda: steps.append(1))
    with Store(**options, timeout=1) as impatient:
        impatient.erase("config")
        assert len(steps) > 10_000 / 500  # A fast machine would manage in one, and a busy one not.
        left = "SELECT count(*), count(salt) FROM eventstore.turns WHERE tenant = %s"
        assert sql(left, store.tenant) == [(10_001, 0)]
        assert impatient.erase_tenant() == 2


def test_a_killed_turn_is_erased_though_its_stream_has_no_event(store, sql):
    for stream in ("by-name", "by-age"):
        killed(store, sql, stream, "secret", key=stream)
    assert store.verify("by-name").ok
    store.erase("by-name")
    assert store.erase_idle(timedelta(hours=1)) == []
    assert store.erase_idle(timedelta(0)) == ["by-age"]
    assert store.erase_idle(timedelta(0)) == []
    assert "secret" not in dump(sql, store.tenant)
    assert store.verify().ok


def test_the_calls_of_every_attempt_go_with_one_that_saw_the_content(store, sql):
    store.append("user", Put("name", "secret"))
    killed(store, sql, "job", "secret", key="k")
    with store.turn("job", key="k", reads=["user"]) as turn:
        turn.once("look up", pytest.fail, "secret")
    ask_model(store, "job", "kept")
    store.erase("user")
    assert "secret" not in dump(sql, store.tenant)
    left = "SELECT result FROM eventstore.audit_calls WHERE tenant = %s AND NOT erased"
    assert sql(left, store.tenant) == [("kept",)]
    assert store.verify().ok


def test_a_call_in_flight_does_not_bring_the_content_back(store, sql):
    store.append("user", Put("name", "secret"))
    with store.turn("job", stale_ok=["user"]) as turn:
        turn.once("before", str, "secret")
        turn.once("during", lambda name: store.erase("user") and name, "secret")
    assert "secret" not in dump(sql, store.tenant)
    assert store.verify().ok


def test_redaction_reaches_a_request_that_was_recorded_before_its_message(store, sql):
    earlier = ask_model(store, "chat", "before")
    with store.turn("chat") as turn:
        turn.record([user("secret")], model="small")
    store.append("chat", Add(user("secret"), id="x"))
    store.redact("chat", "x")
    assert "secret" not in dump(sql, store.tenant)
    assert store.replay(earlier).messages() == [user("before")]
    assert store.verify().ok
