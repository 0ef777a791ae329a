"""What a run holds outside its turns' records, and the erasures that must reach it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest

from eventstore import Add, Erased, Interrupted, Prefix
from tests.audit.scenes import dump
from tests.support.waiting import eventually, is_waited_for
from tests.workers.scenes import assistant, holding, shown, user


@pytest.mark.slow
@pytest.mark.parametrize("how", ["erase", "redact"])
@pytest.mark.parametrize("ending", ["returns", "raises"])
@pytest.mark.parametrize("when", ["in its turn", "after its turn", "after its run"])
def test_a_handlers_result_and_error_go_with_what_it_read(store, sql, how, ending, when):
    def erase(now):
        if now == when:
            store.erase("memory") if how == "erase" else store.redact("memory", "m")

    def handler(run):
        with store.turn(run.stream, key=run.key, stale_ok=["memory"]) as turn:
            secret = turn.snapshot["memory"].messages()[0]["content"]
            erase("in its turn")
            if ending == "raises":
                erase("after its turn")
                raise ValueError(secret)
        erase("after its turn")
        return secret

    store.append("memory", Add(user("secret"), id="m"))
    store.runs.submit("chat", "hi", key="k")
    store.runs.serve(handler, wait=False, attempts=1)
    run = store.runs.get("k")
    assert (run.result or run.error_message) == ("secret" if when == "after its run" else None)
    erase("after its run")
    assert "secret" not in dump(sql, store.tenant)


def test_a_turn_that_reads_a_stream_after_its_save_there_was_erased_verifies(store):
    with store.turn("chat") as turn:
        turn.write("notes", Add(user("secret")))
        turn.save()
        store.erase("notes")
        turn.read("notes")
    assert store.turns("chat")[0].erased
    assert store.verify().problems == []


def test_a_result_goes_with_a_turn_in_the_handlers_own_thread(store):
    def work(run):
        with store.turn(run.stream, key=run.key, stale_ok=["memory"]) as turn:
            secret = turn.snapshot["memory"].messages()[0]["content"]
        store.erase("memory")
        return secret

    store.append("memory", Add(user("secret")))
    store.runs.submit("chat", "hi", key="k")
    with ThreadPoolExecutor(1) as pool:
        store.runs.serve(lambda run: pool.submit(work, run).result(), wait=False)
    assert (store.runs.get("k").status, store.runs.get("k").result) == ("done", None)


def test_a_result_does_not_outlive_the_record_that_leads_to_it(store, sql):
    def handler(run):
        with store.turn("chat/1", key=run.key, reads=["memory"]) as turn:
            return turn.snapshot["memory"].messages()[0]["content"]

    store.append("memory", Add(user("secret")))
    store.runs.submit("jobs/1", "hi", key="k")
    store.runs.serve(handler, wait=False)
    assert store.runs.get("k").result == "secret"
    assert store.prune(timedelta(0), prefix="chat/").turns == 1
    store.erase("memory")
    assert "secret" not in dump(sql, store.tenant)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["erase another", "redact another", "redact own"])
@pytest.mark.parametrize("before", ["nothing", "cancel", "prune"])
def test_chunks_go_though_their_attempt_has_no_record(store, how, before):
    for stream in "memory", "chat":
        store.append(stream, Add(user("secret"), id="m"))
    with (
        suppress(Interrupted, ZeroDivisionError),
        store.turn("chat", key="k", stale_ok=["memory"]) as turn,
    ):
        turn.emit("secret")
        next(store.runs.watch("k"))
        if before == "cancel":
            store.runs.cancel("k")
        elif before == "prune":
            store.prune(timedelta(days=90))
        stream = "chat" if how == "redact own" else "memory"
        store.erase(stream) if how == "erase another" else store.redact(stream, "m")
        left = store.runs.unsaved_text("k")
        raise ZeroDivisionError
    assert (left, shown(store.runs.watch("k"))) == ("", "")


def test_the_chunks_of_an_attempt_that_died_go_after_another_has_begun(store, options, sql):
    store.append("memory", Add(user("secret")))
    with (
        suppress(ZeroDivisionError),
        store.turn("chat", key="k", mode="optimistic", stale_ok=["memory"]) as first,
    ):
        first.emit("secret")
        next(store.runs.watch("k"))
        with store.turn("chat", key="k", mode="optimistic") as second:
            second.add(assistant("second"))
        store.erase("memory")
        left = dump(sql, store.tenant)
        raise ZeroDivisionError
    assert "secret" not in left


def test_a_redaction_spares_the_chunks_of_runs_that_never_saw_the_fragment(store):
    with store.turn("chat", key="k") as turn:
        turn.emit("kept")
        turn.add(assistant("kept"))
    store.append("chat", Add(user("secret"), id="m"))
    store.redact("chat", "m")
    assert shown(store.runs.watch("k")) == "kept"


@pytest.mark.parametrize("how", ["append", "turn on another stream"])
def test_an_input_goes_with_the_fragment_that_its_run_wrote(store, how):
    stream = "chat" if how == "append" else "history"

    def handler(run):
        if how == "append":
            store.append(stream, Add(run.input, id=run.key), key=run.key)
        else:
            with store.turn(stream, key=run.key) as turn:
                turn.add(run.input, id=run.key)

    store.runs.submit("chat", user("secret"), key="k")
    store.runs.serve(handler, wait=False)
    store.redact(stream, "k")
    assert store.runs.get("k").input is None


def test_a_turn_that_opens_across_a_closing_is_refused(store, sql):
    def say(text):
        with store.turn("user/7/chat") as turn:
            turn.add(user(text))

    say("old")
    with ThreadPoolExecutor() as pool:
        with holding(store, "leases", "SHARE") as backend:
            late = pool.submit(say, "secret")
            eventually(lambda: is_waited_for(sql, backend))
            store.erase(Prefix("user/7/"), close=True)
        assert isinstance(late.exception(), Erased)
    assert "secret" not in dump(sql, store.tenant)


def test_a_keyed_run_is_not_tried_again_after_its_tenant_is_erased(store, sql):
    def body(turn):
        turn.add(user("secret"))
        if not erased:
            erased.append(store.erase_tenant())

    erased = []
    with pytest.raises(Interrupted):
        store.run("chat", body, key="k")
    assert "secret" not in dump(sql, store.tenant)
    assert store.runs.list() == []


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("second_id", ["second", "call-refund"])
def test_equal_calls_keep_their_own_keys_after_an_erasure(store, first, second_id):
    def refund(call, key):
        keys.append(key)
        return "ok"

    store.append("memory", Add(user("x"), id="m"))
    reply, keys = assistant(None, "refund", "refund"), []
    reply["tool_calls"][1]["id"] = second_id
    with suppress(ZeroDivisionError), store.turn("chat", key="k", reads=["memory"]) as turn:
        turn.add(reply)
        turn.run_tool(turn.unanswered_calls(this_run=True)[first], refund, key_as="key")
        raise ZeroDivisionError
    store.redact("memory", "m")
    with store.turn("chat", key="k", reads=["memory"]) as turn:
        (call,) = turn.unanswered_calls(this_run=True)
        turn.run_tool(call, refund, key_as="key")
    assert len(set(keys)) == 2
