"""Attempts that overlap each other, or an erasure that has yet to commit."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

import pytest

from eventstore import Add, Adjust, Conflict, OutcomeUnknown, Put, Store
from tests.audit.scenes import dump, held, wait_until_blocked
from tests.core.helpers import failing_turn, messages, say
from tests.faults.test_network import HASTY


def sold(store):
    return store.snapshot("sku")["sku"].counter("sold")


def sell(turn):
    if not turn.resumed:
        turn.write("sku", Adjust("sold", 1))
        turn.save()


def test_an_attempt_cannot_save_once_its_key_has_committed(store):
    def late(turn):
        store.run("s", lambda rival: rival.write("sku", Adjust("sold", 1)) or "first", key="k")
        sell(turn)

    assert store.run("s", late, key="k", mode="optimistic") == "first"
    assert sold(store) == 1


@pytest.mark.parametrize("saves", [True, False])
def test_an_attempt_resumes_from_a_save_that_lands_after_it_opened(store, saves):
    def work(turn):
        if not turn.resumed:
            failing_turn(store, "s", sell, key="k", mode="optimistic")
            turn.write("sku", Adjust("sold", 1))
        if saves:
            turn.save()

    store.run("s", work, key="k", mode="optimistic")
    assert sold(store) == 1


def test_a_call_at_most_once_meets_the_erasure_of_its_beginning(store, sql):
    charges = []

    def charge(order):
        charges.append(order)
        raise TimeoutError

    def work(turn):
        turn.once("charge", charge, 7, at_most_once=True)

    store.append("user", Put("name", "Ann"))
    with suppress(TimeoutError):
        store.run("job", work, key="k", reads=["user"])
    with ThreadPoolExecutor(1) as pool, held(store) as eraser:
        eraser.erase("user")
        retry = pool.submit(store.run, "job", work, key="k")
        wait_until_blocked(sql, eraser, retry)
    assert charges == [7]
    assert isinstance(retry.exception(), OutcomeUnknown)


def test_a_turn_in_lock_mode_that_waited_for_its_tenants_erasure_calls_once(store, sql):
    charges = []
    failing_turn(store, "s", lambda _: None)  # The lease has a row, and the stream no event.
    with ThreadPoolExecutor(1) as pool, held(store) as eraser:
        eraser.erase_tenant()
        job = pool.submit(
            store.run, "s", lambda turn: turn.once("charge", charges.append, 7), mode="lock"
        )
        wait_until_blocked(sql, eraser, job)
    job.result()
    assert charges == [7]


@pytest.mark.parametrize("window", [None, 5])
def test_a_read_during_its_tenants_erasure_leaves_no_row(store, options, sql, window):
    store.append("s", *[Put("count", n) for n in range(300)], *[Add(say("a"))] * 10)
    with Store(**options) as cold, held(store) as eraser:
        eraser.erase_tenant()
        cold.snapshot("s", window=window)
    assert dump(sql, store.tenant) == ""


def test_a_summary_does_not_outlive_its_tenant(store, sql):
    def summarise(older):
        store.erase_tenant()
        store.append("s", *[Add(say("new"))] * 3)
        return older[0]["content"]

    store.append("s", *[Add(say("secret"))] * 3)
    with pytest.raises(Conflict):
        store.compact("s", summarise, keep=1, at_least=1)
    assert messages(store, "s") == [say("new")] * 3
    assert "secret" not in dump(sql, store.tenant)


def test_a_call_during_a_save_meets_the_erasure_of_what_that_wrote(store, options, proxy, sql):
    saving = Barrier(2, timeout=60)
    with (
        Store(**options | {"url_or_engine": proxy.url}) as remote,
        remote.turn("job") as turn,
        ThreadPoolExecutor(2) as pool,
    ):
        turn.write("user", Add("secret"))
        proxy.lose_reply(b"secret", then=lambda: (saving.wait(), saving.wait()))
        pool.submit(turn.save)
        saving.wait()
        try:
            with held(store) as eraser:
                eraser.erase("user")
                wait_until_blocked(sql, eraser, pool.submit(turn.once, "echo", str, "secret"))
        finally:
            saving.wait()
    assert "secret" not in dump(sql, store.tenant)


@pytest.mark.parametrize("lands", ["before the save", "after it"])
def test_a_repeat_that_saves_meets_an_original_that_did_not(store, options, proxy, lands):
    def repeat(turn):
        steps = [original.deliver, lambda: sell(turn)]
        for step in steps if lands == "before the save" else reversed(steps):
            step()

    with Store(**options | {"url_or_engine": proxy.url} | HASTY) as remote:
        original = proxy.delay_request(b"sold", then=proxy.refuse)
        with pytest.raises(OutcomeUnknown) as unknown, remote.turn("s", mode="optimistic") as turn:
            turn.write("sku", Adjust("sold", 1))
    store.run("s", repeat, key=unknown.value.key)
    store.run("s", lambda _: pytest.fail("the body ran again"), key=unknown.value.key)
    assert sold(store) == 1
