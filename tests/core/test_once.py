"""Calls that happen once, whatever becomes of the attempt that made them."""

import asyncio
import itertools
import os
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date

import pytest
from pydantic import BaseModel

from eventstore import (
    Add,
    Assembler,
    Conflict,
    InvalidInput,
    OutcomeUnknown,
    Put,
    Source,
    Store,
)
from eventstore._postgres.link import Link
from tests.core.helpers import MODES, Failure, failing_turn, messages, outcomes, say
from tests.support.processes import PATIENCE, Child


class Service:
    """A function that counts its calls, and returns that count."""

    def __init__(self):
        self.calls = []

    def __call__(self, *inputs, **keywords):
        self.calls.append((*inputs, *keywords.values()))
        return len(self.calls)


def refuse(*_, **__):
    raise Failure


def completion(text):
    return {
        "object": "chat.completion",
        "model": "m",
        "choices": [{"message": say(text, "assistant"), "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 7, "completion_tokens": 3},
    }


@pytest.mark.parametrize("mode", MODES)
def test_a_later_attempt_gets_the_result_of_the_same_call_only(store, connect, mode):
    charge = Service()

    def body(turn):
        assert [turn.once("charge", charge, {"a": 1, "b": 2}) for _ in range(2)] == [1, 2]

    failing_turn(store, "s", body, key="k", mode=mode)
    with connect().turn("s", key="k", mode=mode) as turn:
        assert [turn.once("charge", charge, {"b": 2, "a": 1}) for _ in range(3)] == [1, 2, 3]
        assert turn.once("charge", charge, {"a": 2}) == 4
        assert turn.once("refund", charge, {"a": 1, "b": 2}) == 5
    assert store.run("s", lambda turn: turn.once("charge", charge, {"a": 2}), key="other") == 6
    first, second, _ = store.turns("s")
    assert [(call.name, call.reused) for call in first.calls] == [("charge", False)] * 2
    assert [call.reused for call in second.calls] == [True, True, False, False, False]


def test_a_run_without_a_key_reuses_its_calls_and_counts_their_usage_once(store):
    asked = []

    def ask(context):
        asked.append(context)
        return completion("Yes.")

    def body(turn):
        turn.add(say("In stock?"))
        turn.add(turn.once("model", ask, turn.assemble(model="m")))
        if not store.turns("chat"):
            store.append("config", Put("a", 1))

    store.run("chat", body, reads=["config"])
    assert (len(asked), outcomes(store, "chat")) == (1, ["conflict", "committed"])
    assert messages(store, "chat") == [say("In stock?"), say("Yes.", "assistant")]
    assert sum(record.usage.input_tokens for record in store.turns("chat")) == 7
    assert store.unfinished() == []


def test_another_request_with_the_same_messages_is_another_call(store):
    ask = Service()
    failing_turn(store, "s", lambda t: t.once("model", ask, t.assemble(model="a")), key="k")
    assert store.run("s", lambda t: t.once("model", ask, t.assemble(model="b")), key="k") == 2


class Order(BaseModel):
    due: date


def test_results_come_in_their_json_form_or_as_the_type_asked_for(store):
    order = Order(due=date(2030, 1, 2))

    def body(turn):
        assert turn.once("a", lambda order: (order, "\ud800"), order) == [
            {"due": "2030-01-02"},
            "\ud800",
        ]
        assert turn.once("b", lambda order: order, order, returns=Order) == order
        assert turn.once("c", lambda order: order.due, order, returns=date) == order.due
        assert turn.once("d", lambda order: None, order) is None

    for _ in range(2):
        failing_turn(store, "s", body, key="k")
    assert [call.reused for call in store.turns("s")[1].calls] == [True] * 4


@pytest.mark.parametrize(
    ("arguments", "keywords", "cause"),
    [
        (("n", Service()), {}, "at least one input"),
        (("n", Service(), object()), {}, "input 0 of 'n'"),
        (("", Service(), 1), {}, "name"),
        (("n", "no function", 1), {}, "fn"),
        (("n", Service(), 1), {"key_as": 7}, "key_as"),
        (("n", Service(), 1), {"returns": Service}, "returns"),
        (("n", lambda _: object(), 1), {}, "the result of 'n'"),
    ],
)
def test_a_bad_call_names_its_cause(store, arguments, keywords, cause):
    with store.turn("s") as turn, pytest.raises(InvalidInput, match=cause):
        turn.once(*arguments, **keywords)


def test_an_exception_is_no_result_and_a_second_try_keeps_the_key(store):
    keys, charge = [], Service()

    def flaky(amount, key):
        keys.append(key)
        return charge(amount) if len(keys) > 1 else refuse()

    def body(turn):
        with suppress(Failure):
            turn.once("charge", flaky, 5, key_as="key")
        turn.once("charge", flaky, 5, key_as="key")

    failing_turn(store, "s", body, key="k")
    assert store.run("s", lambda turn: turn.once("charge", flaky, 5, key_as="key"), key="k") == 1
    store.run("s", lambda turn: turn.once("charge", flaky, 5, key_as="key"), key="other")
    assert keys[0] == keys[1] != keys[2]


def test_at_most_once_never_runs_again_without_a_result(store):
    email = Service()

    def body(turn):
        assert turn.once("sent", email, 1, at_most_once=True) == 1
        turn.once("email", refuse, 1, at_most_once=True)

    failing_turn(store, "s", body, key="k")
    with store.turn("s", key="k") as turn:
        assert turn.once("sent", email, 1, at_most_once=True) == 1
        assert [(call.name, call.returned) for call in turn.unused_calls()] == [("email", False)]
        with pytest.raises(OutcomeUnknown, match="'email' began") as unknown:
            turn.once("email", email, 1, at_most_once=True)
    assert (unknown.value.call, len(email.calls)) == ("email", 1)


def test_unused_calls_tell_what_to_undo(store):
    charge = Service()

    def body(turn):
        for amount in (5, 6):
            turn.once("charge", charge, amount, key_as="key")

    failing_turn(store, "s", body, key="k")
    with store.turn("s", key="k") as turn:
        turn.once("charge", charge, 6, key_as="key")
        (call,) = turn.unused_calls()
    assert (call.name, call.inputs, call.result, call.key) == ("charge", [5], 1, charge.calls[0][1])


@pytest.mark.slow
@pytest.mark.parametrize("check", ["streams", "used"])
@pytest.mark.parametrize("changed", [None, "size", "colour"])
def test_sources_are_reused_while_the_reads_behind_them_hold(store, check, changed):
    clock, ask = itertools.count(), Service()
    source = Source("now", lambda turn: [next(clock), turn.snapshot["user"].value("size")])
    options = {"reads": ["user"], "check": check, "assembler": Assembler(sources=[source])}

    def body(turn):
        if not turn.resumed:
            turn.add(say("hi"))
        turn.assemble()
        turn.save()
        turn.once("model", ask, turn.assemble())

    failing_turn(store, "s", body, key="k", **options)
    if changed:
        store.append("user", Put(changed, 1))
    with pytest.raises(Conflict), store.turn("s", key="k", **options) as turn:  # noqa: PT012
        body(turn)
        store.append("user", Put("size", 2))  # A reused source has still used it.
    reused = changed is None or (changed, check) == ("colour", "used")
    assert len(ask.calls) == (1 if reused else 2)


def test_unfinished_lists_keyed_work_that_nobody_is_doing(store):
    failing_turn(store, "a", lambda turn: turn.once("n", Service(), 1), key="called")
    failing_turn(store, "b", lambda turn: turn.save(), key="saved")
    failing_turn(store, "c", lambda turn: turn.add(1), key="did nothing")
    failing_turn(store, "d", lambda turn: (turn.once("n", Service(), 1), turn.save()))
    assert [(work.stream, work.key) for work in store.unfinished()] == [
        ("a", "called"),
        ("b", "saved"),
    ]
    with store.turn("a", key="called"):
        assert [work.key for work in store.unfinished()] == ["saved"]
    store.erase("b")
    assert store.unfinished() == []


def test_overlapping_attempts_both_get_the_first_result(options):
    inside = threading.Barrier(2, timeout=PATIENCE)

    def attempt(number):
        def call(_):
            inside.wait()
            return number

        with suppress(Failure), store.turn("s", key="k", mode="optimistic") as turn:
            result = turn.once("n", call, 1)
            raise Failure
        return result

    with Store(**options) as store, ThreadPoolExecutor(2) as threads:
        assert len(set(threads.map(attempt, range(2)))) == 1


def test_of_overlapping_attempts_one_begins_a_call_made_at_most_once(store):
    email = Service()
    with store.turn("s", key="k", mode="optimistic") as first:

        def rival(turn):
            with pytest.raises(OutcomeUnknown):
                turn.once("email", email, 1, at_most_once=True)

        def send(_):
            with Store(store.url, schema=store.schema, tenant=store.tenant) as other:
                failing_turn(other, "s", rival, key="k", mode="optimistic")

        first.once("email", send, 1, at_most_once=True)
    assert email.calls == []


async def test_concurrent_calls_are_each_recorded_even_if_cancelled_as_they_return(astore):
    together, ran = asyncio.Barrier(4), []

    async def tool(number):
        ran.append(number)
        await together.wait()
        asyncio.current_task().cancel()
        return number

    async def body(turn):
        calls = (turn.once("tool", tool, n // 2) for n in range(4))
        return await asyncio.gather(*calls, return_exceptions=True)

    with suppress(Failure):
        async with astore.turn("s", key="k") as turn:
            assert all(isinstance(each, asyncio.CancelledError) for each in await body(turn))
            raise Failure
    assert (await astore.run("s", body, key="k"), len(ran)) == ([0, 0, 1, 1], 4)


def agent(options, job, fatal_point, journal):
    """Three model calls and three tools. It is killed around a statement or inside a call."""
    points = itertools.count()

    def point():
        if next(points) == fatal_point:
            os.kill(os.getpid(), signal.SIGKILL)

    def effect(line, result):
        with open(journal, "a") as file:
            print(line, file=file)
        point()
        return result

    def exchange(*arguments, real=Link.exchange):
        point()
        results = yield from real(*arguments)
        point()
        return results

    def body(turn):
        turn.add(say("Go."))
        for step in range(3):
            context = turn.assemble()
            turn.add(turn.once("model", lambda c: effect(c.digest, completion("Ok.")), context))
            turn.add(say(turn.once("tool", lambda n, key: effect(key, f"{n}"), step, key_as="key")))

    clock = Assembler(sources=[Source("pid", lambda turn: os.getpid())])
    with Store(**options) as store:
        store.snapshot("connect first")
        Link.exchange = exchange
        store.run(job, body, key=job, assembler=clock, mode="optimistic")


@pytest.mark.slow
def test_a_kill_at_any_point_repeats_no_recorded_call(options, tmp_path, sql):
    recorded = "SELECT count(*) FROM eventstore.calls WHERE tenant = %s AND key = %s"
    for fatal_point in itertools.count():
        job, journal = f"job/{fatal_point}", tmp_path / f"{fatal_point}"
        journal.touch()
        with Child(agent, options, job, fatal_point, journal) as child:
            child.process.join(PATIENCE)
            killed = child.process.exitcode == -signal.SIGKILL
        ((done,),), before = sql(recorded, options["tenant"], job), journal.read_text().split()
        with Child(agent, options, job, None, journal) as child:
            child.result()
        effects = journal.read_text().split()
        assert len(effects) - len(before) == 6 - done
        assert all(Counter(effects)[line] == 1 for line in before[:done])
        assert len({line for line in effects if len(line) == 32}) == 3  # The tools' keys.
        with Store(**options) as store:
            assert len(messages(store, job)) == 7
        if not killed:
            break
    assert fatal_point >= 22


def test_a_call_keeps_nothing_that_was_erased_while_it_ran(store, sql):
    store.append("user", Add("the secret"))

    def leak(text):
        with Store(store.url, schema=store.schema, tenant=store.tenant) as other:
            other.erase("user")
        return text

    def body(turn):
        assert turn.once("n", leak, turn.snapshot["user"].messages()[0]) == "the secret"

    failing_turn(store, "s", body, reads=["user"], key="k")
    stored = "SELECT fingerprint, body FROM eventstore.calls WHERE tenant = %s"
    assert sql(stored, store.tenant) == [(None, None)]
