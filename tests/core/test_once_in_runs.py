"""Recorded calls where they meet saves, locks, redactions and results that do not fit."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from eventstore import (
    Add,
    Assembler,
    InvalidInput,
    Limits,
    OutcomeUnknown,
    Put,
    Source,
    Store,
)
from tests.audit.scenes import dump, held
from tests.core.helpers import Failure, failing_turn, say


def test_unused_calls_are_those_that_no_save_covers(store):
    def first(turn):
        turn.once("refund", str, "saved")
        turn.save()
        turn.once("refund", str, "reused, and then saved")
        turn.once("refund", str, "left")

    def second(turn):
        turn.once("refund", pytest.fail, "reused, and then saved")
        turn.save()

    for body in (first, second):
        failing_turn(store, "s", body, key="k")
    with store.turn("s", key="k") as turn:
        assert [call.inputs for call in turn.unused_calls()] == [["left"]]


async def test_no_call_starts_after_a_save_that_was_cut_off(astore):
    other = astore.as_sync()
    with pytest.raises(OutcomeUnknown) as unknown:  # noqa: PT012
        async with astore.turn("s") as turn:
            turn.add(say("a"))
            holder = held(other)
            inside = await asyncio.to_thread(holder.__enter__)
            await asyncio.to_thread(inside.append, "s", Put("a", 1))
            with suppress(TimeoutError):
                async with asyncio.timeout(0.05):
                    await turn.save()
            await asyncio.to_thread(holder.__exit__, None, None, None)
            await turn.once("effect", pytest.fail, 1)
    assert unknown.value.key == f"turn:{turn.id}"


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        (datetime(2030, 1, 2, tzinfo=UTC), "2030-01-02T00:00:00Z"),
        ({"total": Decimal("1.10"), 7: {1}}, {"total": "1.10", "7": [1]}),
        (b"text", "text"),
    ],
)
def test_a_result_is_stored_in_its_json_form(store, value, stored):
    failing_turn(store, "s", lambda turn: turn.once("n", lambda _: value, 1), key="k")
    assert store.run("s", lambda turn: turn.once("n", pytest.fail, 1), key="k") == stored


@pytest.mark.parametrize(
    "value",
    [b"\xff", float("nan"), "x" * 2000, object(), iter(int, 1), {1: 1, "1": 2}],
    ids=["bytes", "nan", "large", "object", "endless", "keys"],
)
def test_a_result_with_no_json_form_is_an_error_and_is_not_made_again(connect, value):
    store, ran = connect(limits=Limits(fragment_bytes=1000)), []
    for _ in range(2):
        with pytest.raises(InvalidInput, match=r"the result of 'n'.*fn ran"):
            store.run("s", lambda t: t.once("n", lambda _: ran.append(1) or value, 1), key="k")
    assert ran == [1]


@pytest.mark.parametrize("returns", ["no such", "Missing", "1/0", list["Missing"], []])  # noqa: F821
def test_a_bad_type_is_refused_before_the_call(store, returns):
    with store.turn("s") as turn, pytest.raises(InvalidInput, match="returns"):
        turn.once("n", pytest.fail, 1, returns=returns)


def test_a_call_that_raised_is_in_the_record_with_its_time(store):
    failing_turn(store, "s", lambda t: (t.once("a", str, 1), t.once("b", throw, 1)), key="k")
    calls = store.turns("s")[0].calls
    assert [(call.name, call.error) for call in calls] == [("a", None), ("b", "Failure")]
    assert all(0 <= call.seconds < 60 for call in calls)


def throw(_):
    raise Failure


def test_saves_and_resumes_grow_with_the_steps_and_no_faster(options, sql):
    reply = {"object": "chat.completion", "model": "m", "usage": {"prompt_tokens": 1}}
    reply["choices"] = [{"message": say("Ok.", "assistant")}]
    sizes = []
    with Store(**options) as store:
        for steps in (20, 40):
            with suppress(Failure), store.turn(f"s{steps}", key=f"k{steps}") as turn:
                for step in range(steps):
                    turn.add(turn.once("model", lambda _: reply, step))
                    turn.save()
                (record,) = store.turns(turn.stream)
                assert (len(record.calls), record.usage.input_tokens) == (steps, steps)
                assert store.usage(prefix=turn.stream)[0].input_tokens == steps
                raise Failure
            assert store.usage(prefix=turn.stream)[0].input_tokens == steps
            stored = "SELECT sum(length(facts)) FROM eventstore.turns WHERE tenant = %s AND id = %s"
            fetched = (
                "SELECT sum(length(a::text)) FROM eventstore.earlier_attempts_v1(%s, %s, %s) a"
            )
            sizes.append(sql(stored, store.tenant, turn.id)[0][0])
            sizes.append(sql(fetched, store.tenant, turn.key, turn.stream)[0][0])
    assert sizes[2] < 2.1 * sizes[0]
    assert sizes[3] < 2.1 * sizes[1]


def test_a_result_is_recorded_while_a_turn_in_lock_mode_holds_a_stale_stream(options):
    with Store(**options, timeout=2) as store, Store(**options) as rival:
        store.append("board", Put("a", 1))
        with suppress(Failure), store.turn("s", key="k", stale_ok=["board"]) as turn:
            with rival.turn("board", mode="lock"):
                turn.once("charge", str, 1)
            raise Failure
        assert store.run("s", lambda turn: turn.once("charge", pytest.fail, 1), key="k") == "1"


@pytest.mark.parametrize("when", ["during the call", "after it", "after a save"])
def test_the_redaction_of_what_a_turn_never_saw_spares_its_calls(options, when):
    def redact(now):
        if now == when:
            store.append("board", Add("new", "notes", id="new"))
            store.redact("board", "new")

    def body(turn):
        turn.once("charge", redact, "during the call")
        redact("after it")
        turn.save()
        redact("after a save")

    with Store(**options) as store:
        store.append("board", Add("old", "notes"))
        failing_turn(store, "job", body, key="k", stale_ok=["board"])
        store.run("job", lambda turn: turn.once("charge", pytest.fail, "during the call"), key="k")
        assert not any(turn.erased for turn in store.turns("job"))


@pytest.mark.parametrize("how", ["saw it", "meant to write it", "wrote it later", "has a source"])
def test_a_redaction_reaches_a_turn_that_may_hold_the_fragment(options, sql, how):
    def body(turn):
        turn.once("model", lambda _: "SECRET", 1)
        if how == "meant to write it":
            turn.write("board", Add("SECRET", "notes", id="it"))
        turn.add(say("SECRET"))
        turn.assemble()

    def write(turn):
        turn.write("board", Add("SECRET", "notes", id="it"))

    with Store(**options) as store:
        store.append("board", Add("SECRET" if how == "saw it" else "old", "notes", id=how))
        sources = [Source("search", lambda _: "SECRET")] * (how == "has a source")
        assembler = Assembler(sources=sources)
        failing_turn(store, "job", body, key="k", stale_ok=["board"], assembler=assembler)
        if how != "saw it":
            store.run("job", write, key="k" if how == "wrote it later" else None)
        store.redact("board", how if how == "saw it" else "it")
        assert "SECRET" not in dump(sql, store.tenant)
