from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from eventstore import (
    Add,
    Assembler,
    Compact,
    Conflict,
    Destroyed,
    Erased,
    Erasure,
    InvalidInput,
    NotFound,
    OutcomeUnknown,
    Put,
    Remove,
    Store,
    Unavailable,
)
from eventstore._postgres.database import _PooledTransaction
from eventstore._postgres.refusals import ReplyLost
from tests.audit.scenes import busy, dump, fail, held, talk, user, wait_until_blocked


def texts(store, stream):
    return [message["content"] for message in store.snapshot(stream)[stream].messages()]


def test_erase_leaves_the_content_in_no_table(store, options, sql):
    store.append("user", Put("secret-name", "secret"), metadata={"m": "secret"}, key="k")
    store.adjust("user", "secret-counter", 1)
    own = talk(store, "user", "secret", retrieved="secret")
    reader = talk(store, "chat", "hello", retrieved="secret", reads=["user"])
    unrelated = talk(store, "chat", "again")
    with Store(**options) as elsewhere:
        assert texts(elsewhere, "user") == ["secret"]
        assert store.erase("user", actor="dpo").version == 4
        state = elsewhere.snapshot("user")["user"]

    assert (state.version, state.messages(), state.values, state.counters) == (4, [], {}, {})
    assert "secret" not in dump(sql, store.tenant)
    keyed = "SELECT fingerprint FROM eventstore.commits WHERE tenant = %s AND key = 'k'"
    assert sql(keyed, store.tenant) == [(None,)]
    for turn in (own, reader):
        with pytest.raises(Erased):
            store.replay(turn)
    assert store.replay(unrelated).messages()[0]["content"] == "Be brief."
    *gone, last = store.read("user")
    assert [event.change for event in gone] == [*map(Destroyed, ("put", "adjust", "add"))]
    assert (last.change, last.actor) == (Erasure(), "dpo")
    assert store.verify().ok
    assert store.adjust("user", "secret-counter", 1) == 1


def test_erase_reaches_a_stream_that_only_a_failed_turn_touched(store, sql):
    fail(store, "chat", "secret")
    store.erase("chat")
    assert "secret" not in dump(sql, store.tenant)
    assert store.verify().ok
    with pytest.raises(NotFound, match="typo"):
        store.erase("typo")
    assert "typo" not in dump(sql, store.tenant)


def test_redact_destroys_every_content_of_one_fragment(store, options, sql):
    failed = fail(store, "chat", "secret 0")
    earlier = talk(store, "chat", "before")
    store.append("chat", Add(user("secret 1"), id="x"), Add(user("secret 2"), id="x"), Remove("x"))
    store.append("chat", Add(user("secret 3"), id="x"))
    later = talk(store, "chat", "after", retrieved="secret 4")
    with Store(**options) as elsewhere:
        assert "secret 3" in texts(elsewhere, "chat")
        assert store.redact("chat", "x").version == 7
        assert texts(elsewhere, "chat") == texts(store, "chat") == ["before", "after"]

    assert "secret" not in dump(sql, store.tenant)
    assert store.replay(earlier).messages()[-1] == user("before")
    for turn in (failed, later):
        with pytest.raises(Erased):
            store.replay(turn)
    assert store.verify().ok


def test_redactions_and_erasures_pile_up(store, sql):
    store.append("chat", Add(user("secret a")), Add(user("secret b")), Add(user("kept")))
    covered, replaced, _ = (f.id for f in store.snapshot("chat")["chat"].fragments())
    store.append("chat", Add(user("secret c"), id=replaced), Compact(user("secret d"), 1))
    summary = store.snapshot("chat")["chat"].fragments()[0].id
    for fragment in (covered, replaced, summary, replaced):
        store.redact("chat", fragment)
        assert store.verify().ok
    assert texts(store, "chat") == ["kept"]
    assert "secret" not in dump(sql, store.tenant)

    store.append("chat", Add(user("secret e"), id=replaced), Put("value", 1))
    store.redact("chat", replaced)
    with pytest.raises(NotFound, match="no fragment"):
        store.redact("chat", "value")
    for _ in range(2):
        store.erase("chat")
        assert store.verify().ok


@pytest.mark.parametrize("stale_ok", [(), ("user",)])
def test_a_turn_in_flight_does_not_bring_the_content_back(store, sql, stale_ok):
    store.append("user", Put("name", "secret"))

    def retrieve_while_erased(turn):
        turn.add(user("hello"))
        store.erase("user")
        turn.assemble()

    assembler = Assembler(instructions="Greet secret.")
    options = {"reads": ["user"], "stale_ok": stale_ok, "assembler": assembler, "attempts": 1}
    if stale_ok:
        store.run("chat", retrieve_while_erased, **options)
    else:
        with pytest.raises(Conflict):
            store.run("chat", retrieve_while_erased, **options)
    assert "secret" not in dump(sql, store.tenant)
    assert store.verify().ok


def test_erase_waits_for_a_record_that_is_being_stored(store, sql):
    store.append("user", Put("name", "secret"))
    with ThreadPoolExecutor() as pool, held(store) as writer:
        talk(writer, "chat", "hi", retrieved="secret", stale_ok=["user"], mode="optimistic")
        erasing = pool.submit(store.erase, "user")
        wait_until_blocked(sql, writer, erasing)
    erasing.result()
    assert "secret" not in dump(sql, store.tenant)


def test_a_text_that_a_writer_is_about_to_need_survives(store, sql):
    store.append("user", Put("a", 1))
    talk(store, "chat", "first", reads=["user"])
    with ThreadPoolExecutor() as pool, held(store) as writer:
        second = talk(writer, "chat", "second", mode="optimistic")
        erasing = pool.submit(store.erase, "user")
        wait_until_blocked(sql, writer, erasing)
    erasing.result()
    assert store.replay(second).messages()[0]["content"] == "Be brief."


@pytest.mark.parametrize("reads", [[("a", "b")], [("a",), ("b",)]], ids=["turn", "text"])
def test_two_erasures_that_share_rows(store, sql, reads):
    store.commit({"a": [Put("a", 1)], "b": [Put("b", 1)]})
    for streams in reads:
        talk(store, "chat", "hi", retrieved="secret", reads=streams)
    with ThreadPoolExecutor() as pool, held(store) as first:
        first.erase("a")
        second = pool.submit(store.erase, "b")
        wait_until_blocked(sql, first, second)
    second.result()
    assert "secret" not in dump(sql, store.tenant)
    assert store.verify().ok


def test_erase_tenant_deletes_every_row_of_that_tenant_only(store, sql):
    neighbour = store.for_tenant(f"{store.tenant}-neighbour")
    busy(store)
    neighbour.append("chat/1", Put("a", 1))
    *_, last = store.follow(wait=False)
    assert store.erase_tenant() == 4
    assert dump(sql, store.tenant) == ""
    assert neighbour.verify().events == 1
    store.append("chat/1", Put("a", 1))
    assert [event.version for event in store.follow(last.position, wait=False)] == [1]


@pytest.mark.parametrize("stream", ["old", "new/one"])
def test_erase_tenant_waits_for_writers_and_creators(store, sql, stream):
    store.append("old", Put("a", 1))
    with ThreadPoolExecutor() as pool, held(store) as writer:
        writer.append(stream, Put("a", 2))
        erasing = pool.submit(store.erase_tenant)
        wait_until_blocked(sql, writer, erasing)
    erasing.result()
    assert dump(sql, store.tenant) == ""


def test_a_turn_that_outlives_its_tenant_keeps_no_content(store, sql):
    store.append("chat", Add(user("secret")))

    def outlive(turn):
        turn.add(user("secret"))
        turn.assemble()
        store.erase_tenant()

    with pytest.raises(Conflict):
        store.run("chat", outlive, assembler=Assembler(), attempts=1)
    assert "secret" not in dump(sql, store.tenant)
    assert store.verify().ok


def test_erase_idle_erases_each_idle_stream_once(store):
    for name in ("chat/a", "chat/busy", "user/1"):
        store.append(name, Put("a", 1))
    fail(store, "chat/failed", "secret", mode="optimistic")
    assert store.erase_idle(timedelta(hours=1)) == store.erase_idle(timedelta.max) == []
    with store.turn("chat/busy"):
        assert store.erase_idle(timedelta(0), prefix="chat/") == ["chat/a", "chat/failed"]
    assert store.erase_idle(timedelta(0)) == ["chat/busy", "user/1"]
    assert store.erase_idle(timedelta(0)) == []
    with pytest.raises(InvalidInput, match="timedelta"):
        store.erase_idle(30)


def test_erase_idle_spares_a_stream_that_is_written_meanwhile(store, sql):
    store.append("chat", Add(user("old")))
    with ThreadPoolExecutor() as pool, held(store) as writer:
        writer.append("chat", Add(user("new")))
        erasing = pool.submit(store.erase_idle, timedelta(0))
        wait_until_blocked(sql, writer, erasing)
    assert erasing.result() == []
    assert texts(store, "chat") == ["old", "new"]


@pytest.mark.parametrize("lost_replies", [1, 3])
@pytest.mark.parametrize(
    ("call", "arguments", "events"),
    [("erase", (), 2), ("redact", ("x",), 2), ("fork", ("copy",), 2)],
)
def test_a_lost_reply_repeats_nothing(store, monkeypatch, call, arguments, events, lost_replies):
    store.append("chat", Add(user("hi"), id="x"))
    commit, losses = _PooledTransaction.commit, [ReplyLost("lost")] * lost_replies

    def commit_and_lose_the_reply(self):
        yield from commit(self)
        if losses:
            raise losses.pop()

    monkeypatch.setattr(_PooledTransaction, "commit", commit_and_lose_the_reply)
    if lost_replies == 1:
        getattr(store, call)("chat", *arguments)
    else:
        with pytest.raises(OutcomeUnknown, match="safe to repeat") as raised:
            getattr(store, call)("chat", *arguments)
        assert not isinstance(raised.value, Unavailable)
    assert store.verify().events == events
