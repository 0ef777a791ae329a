import asyncio
import random
import threading
import tracemalloc
from contextlib import ExitStack, suppress
from datetime import timedelta

import psycopg
import pytest

from eventstore import (
    Add,
    AsyncStore,
    EventStoreError,
    Interrupted,
    InvalidInput,
    Limits,
    NotFound,
    Prefix,
    Put,
    Store,
    migrate,
)
from eventstore._runtime.effects import run
from eventstore._turn import output
from tests.audit.scenes import ODD, dump, held
from tests.consumers.test_subscriptions import count_statements
from tests.support.either import entered
from tests.support.proxy import Proxy
from tests.support.stores import for_each_kind
from tests.support.waiting import eventually
from tests.workers.scenes import applied, assistant, pairs, shown, stored, user, watched


@for_each_kind
async def test_what_is_emitted_is_watched_in_order(kind, options):
    async with kind.open(options) as store:
        async with entered(store.turn("chat", key="k")) as turn:
            turn.emit("Hm", "reasoning")
            turn.emit({"step": ODD})
            turn.emit("a string", "data")
            for text in ("Hel", "", "lo ", ODD):
                turn.emit(text)
            turn.add(assistant("Hello " + ODD))
        chunks = await watched(store, "k")
        assert pairs(chunks[:3]) == [
            ("reasoning", "Hm"),
            ("data", {"step": ODD}),
            ("data", "a string"),
        ]
        assert (shown(chunks), pairs(chunks[-1:])) == ("Hello " + ODD, [("end", "done")])
        assert [chunk.position for chunk in chunks] == list(range(1, len(chunks) + 1))
        assert await watched(store, "k", after=2) == chunks[2:]
        assert await watched(store, "k", after=chunks[-1].position) == chunks[-1:]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["queue", "optimistic", "lock"])
def test_a_watcher_elsewhere_sees_chunks_while_the_turn_runs(store, options, mode):
    store.append("chat", Add(user("Hi")))
    with Store(**options) as other:
        with store.turn("chat", key="k", mode=mode) as turn:
            watch = other.runs.watch("k")
            for text in "one", "two":
                turn.emit(text)
                assert next(watch).data == text
            turn.add(assistant("onetwo!"))
        assert pairs(watch) == [("text", "!"), ("end", "done")]


async def test_a_thread_of_an_async_turn_may_emit(astore):
    seen = threading.Event()

    def model(_):
        turn.emit("from a thread")
        assert seen.wait(30)

    async with astore.turn("chat", key="k") as turn:
        call = asyncio.ensure_future(turn.once("model", model, 1))
        assert (await anext(astore.runs.watch("k"))).data == "from a thread"
        seen.set()
        await call


def test_tools_and_approvals_show_in_a_submitted_run(store):
    def handler(run):
        with store.turn(run.stream, key=run.key) as turn:
            turn.add(assistant("Let me see.", "find", "refund"))
            find, refund = turn.unanswered_calls(this_run=True)
            turn.run_tool(find, lambda call: {"order": 7})
            turn.mark_pending(refund.id)

    store.runs.submit("chat", None, key="k")
    store.runs.serve(handler, wait=False)
    refund = {"id": "call-refund", "name": "refund", "arguments": "{}"}
    assert pairs(store.runs.watch("k")) == [
        ("text", "Let me see."),
        ("tool_call", {"id": "call-find", "name": "find", "arguments": "{}"}),
        ("tool_result", {"id": "call-find", "name": "find", "result": {"order": 7}}),
        ("tool_call", refund),
        ("approval", refund),
        ("end", "done"),
    ]


def test_a_turn_that_never_emits_stores_no_chunk(store, sql):
    with store.turn("chat", key="k") as turn:
        turn.add(assistant("Let me see.", "find"))
        turn.run_tool(turn.unanswered_calls()[0], lambda call: 7)
    assert pairs(store.runs.watch("k")) == [("end", "done")]


@pytest.mark.parametrize(
    "reply",
    [
        {"role": "assistant", "content": [{"type": "text", "text": "Hello"}]},
        {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Hello"}],
        },
        {"role": "model", "parts": [{"text": "Hel"}, {"text": "lo"}]},
        {"type": "ai", "content": "Hello"},
        {"kind": "response", "parts": [{"part_kind": "text", "content": "Hello"}]},
    ],
)
def test_the_rest_of_a_reply_in_any_shape_is_sent(store, reply):
    with store.turn("chat", key="k") as turn:
        turn.emit("He")
        turn.add(user("not a reply"))
        turn.add(assistant("a note"), section="notes")
        turn.add(reply)
    assert shown(store.runs.watch("k")) == "Hello"


def test_a_later_attempt_voids_what_was_not_saved_and_says_a_reused_reply(store):
    def attempt(fails):
        def model(text):
            turn.emit(text)
            return assistant(text)

        with store.turn("chat", key="k") as turn:
            turn.add(turn.once("model", model, "One. "), id="first")
            turn.save()
            turn.add(turn.once("model", model, "Two."))
            assert not fails

    with pytest.raises(AssertionError):
        attempt(fails=True)
    failed = list(store.runs.watch("k"))
    assert pairs(failed) == [("text", "One. "), ("text", "Two."), ("restart", 1), ("end", "failed")]
    attempt(fails=False)
    later = list(store.runs.watch("k", after=failed[-1].position))
    assert pairs(later) == [("restart", 1), ("text", "Two."), ("end", "done")]
    assert shown(store.runs.watch("k")) == stored(store.snapshot("chat")) == "One. Two."


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_whatever_is_streamed_and_whatever_fails_the_client_ends_with_the_stored_text(store, seed):
    chance = random.Random(seed)

    def words():
        return "".join(chance.choices("abé\U0001f600", k=chance.randint(1, 4)))

    def step(turn, unadded):
        match chance.choice(["stream", "stream", "add", "add", "junk", "data", "save", "tool"]):
            case "stream":
                unadded.append(words())
                turn.emit(unadded[-1][: chance.choice([1, 9, 9])])
            case "add":
                turn.add(assistant(unadded.pop(0) if unadded else words()))
            case "junk":
                turn.emit(words())
            case "data":
                turn.emit({"n": chance.random()})
            case "save":
                turn.save()
            case "tool":
                turn.add(assistant(None, words()))
                turn.run_tool(turn.unanswered_calls(this_run=True)[-1], lambda call: 1)

    for fails in True, True, False:
        with suppress(ZeroDivisionError), store.turn("chat", key="k") as turn:
            turn.emit(words(), "reasoning")
            unadded = []
            for _ in range(12):
                step(turn, unadded)
            turn.add(assistant(words()))
            if fails:
                raise ZeroDivisionError
        chunks = list(store.runs.watch("k"))
        assert shown(chunks) == stored(store.snapshot("chat"))
    results = [m for m in store.snapshot("chat")["chat"].messages() if m["role"] == "tool"]
    assert sum(chunk.kind == "tool_result" for chunk in applied(chunks)) <= len(results)


def test_text_of_a_call_that_failed_is_void_even_if_the_turn_commits(store):
    def model(_):
        turn.emit("Half a rep")
        raise ConnectionError

    with store.turn("chat", key="k") as turn, suppress(ConnectionError):
        turn.once("model", model, 1)
    assert shown(store.runs.watch("k")) == ""


def test_text_is_void_if_the_handler_catches_its_turns_failure(store):
    def handler(run):
        with suppress(ConnectionError), store.turn(run.stream, key=run.key) as turn:
            turn.add(assistant("Saved."))
            turn.save()
            turn.emit("Half a rep")
            raise ConnectionError

    store.runs.submit("chat", None, key="k")
    store.runs.serve(handler, wait=False)
    chunks = list(store.runs.watch("k"))
    assert (shown(chunks), chunks[-1].data) == ("Saved.", "done")


@pytest.mark.parametrize("window", [False, 2])
def test_the_first_emit_brings_the_runs_earlier_replies(store, options, window):
    store.append("chat", *(Add(each("Old. ")) for each in [user, assistant] * 5))
    with Store(**options) as cold:
        with suppress(ZeroDivisionError), cold.turn("chat", key="k", window=window) as turn:
            turn.add(assistant("One. "))
            turn.save()
            raise ZeroDivisionError
        with suppress(ZeroDivisionError), cold.turn("chat", key="k", window=window) as turn:
            turn.add(assistant("Unsaved. "))
            turn.emit("Two.")
            raise ZeroDivisionError
    chunks = list(store.runs.watch("k"))
    assert (shown(chunks[:-2]), shown(chunks)) == ("One. Unsaved. Two.", "One. ")


def test_a_run_that_is_retried_after_its_chunks_expired_sends_its_replies_again(store, sql):
    def handler(run):
        with store.turn(run.stream, key=run.key) as turn:
            turn.add(assistant(f"Reply {run.attempts}. "))
            turn.save()
            assert turn.resumed

    store.runs.submit("chat", None, key="k")
    store.runs.serve(handler, attempts=1, wait=False)
    chunks = list(store.runs.watch("k"))
    sql("UPDATE eventstore.runs SET ended_at = '2000-01-01' WHERE tenant = %s", store.tenant)
    sql("UPDATE eventstore.outputs SET look_at = now() WHERE tenant = %s", store.tenant)
    store.runs.serve(handler, wait=False)
    assert "Reply 1" not in str(
        sql("SELECT data FROM eventstore.chunks WHERE tenant = %s", store.tenant)
    )
    store.runs.retry("k")
    store.runs.serve(handler, wait=False)
    chunks += store.runs.watch("k", chunks[-1].position)
    assert shown(chunks) == shown(store.runs.watch("k")) == "Reply 1. Reply 2. "


def test_a_call_is_not_recorded_before_the_run_is_known_to_emit(store, sql, monkeypatch):
    monkeypatch.setattr(output, "_FIRST_DELAY", 600)
    with store.turn("chat", key="k") as turn:
        turn.once("model", turn.emit, "Hello")
        assert sql("SELECT last_chunk FROM eventstore.runs WHERE tenant = %s", store.tenant) == [
            (1,)
        ]


def test_a_flood_and_a_slow_watcher_hold_little_memory(options):
    def flood():
        while True:
            turn.emit("token " * 100)

    with Store(**options, limits=Limits(output_bytes=2**20)) as store, ExitStack() as stack:
        with store.turn("chat", key="k") as turn:
            tracemalloc.start()
            stack.callback(tracemalloc.stop)
            with pytest.raises(InvalidInput, match="output_bytes"):
                flood()
            flooded = tracemalloc.get_traced_memory()[0]
        watch = store.runs.watch("k")
        tracemalloc.clear_traces()
        next(watch)
        assert tracemalloc.get_traced_memory()[0] < 2**19 < flooded < 2**21


def test_of_two_attempts_at_once_the_one_that_commits_is_shown(store, options):
    with Store(**options) as other, suppress(ZeroDivisionError):
        first = store.turn("chat", key="k", mode="optimistic").__enter__()
        first.emit("first")
        watch = store.runs.watch("k")
        chunks = [next(watch)]
        with other.turn("chat", key="k", mode="optimistic") as second:
            second.emit("second")
            while chunks[-1].data != "second":
                chunks.append(next(watch))
            first.add(assistant("first!"))
            first.__exit__(None, None, None)
            raise ZeroDivisionError
    assert shown([*chunks, *store.runs.watch("k", chunks[-1].position)]) == "first!"


def test_a_stopped_reply_can_keep_its_text_so_far(store):
    with pytest.raises(Interrupted), store.turn("chat", key="k") as turn:  # noqa: PT012
        turn.emit("Saved. ")
        turn.add(assistant("Saved. "))
        turn.save()
        turn.emit("So f")
        next(store.runs.watch("k", after=1))
        assert store.runs.cancel("k")
        turn.emit("ar, and too late")
    store.append("chat", Add(assistant(store.runs.unsaved_text("k"))))
    chunks = list(store.runs.watch("k"))
    assert shown(chunks) == stored(store.snapshot("chat")) == "Saved. So f"
    assert chunks[-1].data == "cancelled"


def test_a_lost_reply_stores_no_chunk_twice(options, url):
    with Proxy(url) as proxy, Store(**options | {"url_or_engine": proxy.url}) as store:
        with store.turn("chat", key="k") as turn:
            for text in "one", "two":
                trap = proxy.lose_reply(b"store_chunks")
                turn.emit(text)
                assert trap.sprung.wait(30)
        assert pairs(store.runs.watch("k")) == [("text", "one"), ("text", "two"), ("end", "done")]


def test_a_locked_stream_holds_up_no_other_runs_chunks(store):
    store.append("locked", Put("n", 1))
    with store.turn("locked", key="a") as blocked, store.turn("chat", key="b") as turn:
        with held(store) as inside:
            lock = "SELECT FROM eventstore.streams WHERE tenant = $1 AND name = 'locked' FOR UPDATE"
            run(inside._scope.db.query(lock, store.tenant))
            blocked.emit("later")
            turn.emit("now")
            assert next(store.runs.watch("b")).data == "now"
        assert next(store.runs.watch("a")).data == "later"


@pytest.mark.slow
def test_chunks_that_cannot_be_stored_delay_no_lease(url, new_schema, on_citus):
    def handler(run):
        with store.turn(run.stream, key=run.key) as turn, psycopg.connect(url) as blocker:
            blocker.execute(f"LOCK {schema}.chunks")
            turn.emit("token " * 100_000)
            expiry = f"SELECT expires_at FROM {schema}.leases"
            later = blocker.execute(expiry).fetchone()[0] + timedelta(seconds=3)
            eventually(lambda: blocker.execute(expiry).fetchone()[0] > later, 20)

    migrate(url, schema=(schema := new_schema()), citus=on_citus)
    with Store(url, schema=schema, pool_size=2, lease_ttl=3) as store:
        store.runs.submit("chat", None, key="k")
        store.runs.serve(handler, attempts=1, wait=False)
        assert (store.runs.get("k").error, store.runs.get("k").status) == (None, "done")
        assert shown(list(store.runs.watch("k"))) == "token " * 100_000


@pytest.mark.slow
@pytest.mark.parametrize(
    "erase",
    [
        lambda store: store.erase("u/chat"),
        lambda store: store.erase("memory"),
        lambda store: store.redact("u/chat", "question"),
        lambda store: store.erase(Prefix("u/"), close=True),
        lambda store: store.erase_tenant(),
    ],
)
@pytest.mark.parametrize("when", ["before its first chunk", "in mid-reply", "after its end"])
def test_erasure_destroys_chunks(store, sql, erase, when):
    store.append("memory", Put("n", 1))
    store.append("u/chat", Add(user("Hi"), id="question"))
    with suppress(EventStoreError), store.turn("u/chat", key="k", stale_ok=["memory"]) as turn:
        if when == "before its first chunk":
            erase(store)
        turn.emit("SECRET")
        if when == "in mid-reply":
            next(store.runs.watch("k"))
            erase(store)
            assert "SECRET" not in dump(sql, store.tenant)
        turn.emit("SECRET")
    if when == "after its end":
        assert "SECRET" in dump(sql, store.tenant)
        erase(store)
    assert "SECRET" not in dump(sql, store.tenant)


@pytest.mark.parametrize("by", ["a worker", "the next output"])
def test_chunks_go_ten_minutes_after_their_run_has_ended(store, sql, by):
    def age(minutes):
        for table, column in ("runs", "ended_at"), ("outputs", "look_at"):
            change = f"SET {column} = (SELECT {column} - interval '{minutes} min')"
            sql(f"UPDATE eventstore.{table} {change} WHERE tenant = %s", store.tenant)

    def clear_up(key):
        if by == "a worker":
            store.runs.serve(print, wait=False)
        else:
            store.run("other", lambda turn: turn.emit("new"), key=key)

    store.run("chat", lambda turn: turn.emit("OLD"), key="k")
    age(9)
    clear_up("second")
    text, end = store.runs.watch("k")
    age(2)
    assert (text.data, list(store.runs.watch("k"))) == ("OLD", [end])
    clear_up("third")
    assert "OLD" not in dump(sql, store.tenant)
    assert list(store.runs.watch("k")) == [end]


async def test_many_replies_and_watchers_share_their_statements(options, monkeypatch):
    statements, opened = count_statements(monkeypatch), asyncio.Barrier(31)

    async def reply(turn):
        await opened.wait()
        for _ in range(5):
            turn.emit(turn.stream)
            await asyncio.sleep(0.02)

    async with AsyncStore(**options) as store:
        tenants = [store.for_tenant(f"{store.tenant}/{n % 3}") for n in range(30)]
        runs = asyncio.gather(*(t.run(f"{n},", reply, key=f"{n}") for n, t in enumerate(tenants)))
        await opened.wait()
        seen = await asyncio.gather(*(watched(t, f"{n}") for n, t in enumerate(tenants)))
        await runs
    assert list(map(shown, seen)) == [f"{n}," * 5 for n in range(30)]
    assert sum("_chunks" in each for each in statements) < 30


def test_a_long_output_comes_in_small_chunks(store):
    with store.turn("chat", key="k") as turn:
        for _ in range(10):
            turn.emit("é" * 50_000)
        for number in range(3_000):
            turn.emit(number)
    chunks = list(store.runs.watch("k"))
    assert shown(chunks) == "é" * 500_000
    assert max(len(chunk.data) for chunk in chunks if chunk.kind == "text") < 70_000
    assert [chunk.data for chunk in chunks if chunk.kind == "data"] == list(range(3_000))


def test_what_emit_and_watch_refuse(options):
    with Store(**options, limits=Limits(chunk_bytes=500, output_bytes=1_000)) as store:
        with store.turn("chat") as turn, pytest.raises(InvalidInput, match="needs a key"):
            turn.emit("a")
        with store.turn("chat", key="k") as turn:
            for arguments, cause in [
                (("a", "end"), "kind must be"),
                ((1, "text"), "must be a str"),
                (({1},), "of type set"),
                (("a" * 500,), "chunk_bytes"),
            ]:
                with pytest.raises(InvalidInput, match=cause):
                    turn.emit(*arguments)
            turn.emit(["a" * 450])
            with pytest.raises(InvalidInput, match="output_bytes"):
                turn.emit(["b" * 450])
            turn.save()
            turn.emit(["c" * 450])
        with pytest.raises(InvalidInput, match="has finished"):
            turn.emit("a")
        assert [chunk.data[0][0] for chunk in store.runs.watch("k")] == ["a", "c", "d"]
        with pytest.raises(NotFound):
            next(store.runs.watch("none"))
        with pytest.raises(InvalidInput, match="after"):
            store.runs.watch("k", after=-1)
        with held(store) as inside, pytest.raises(InvalidInput, match="transaction"):
            inside.run("chat", lambda turn: turn.emit("a"), key="j", mode="optimistic")
