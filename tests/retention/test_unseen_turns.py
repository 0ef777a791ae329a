"""A prune beside a turn that has neither a lease nor a key, and so cannot be seen."""

from contextlib import suppress
from datetime import UTC, datetime

import pytest

from eventstore import Store
from tests.audit.scenes import user
from tests.retention.scenes import before
from tests.retention.test_holds import before_statement
from tests.retention.test_prune import record_request
from tests.support.stores import engine_for


def test_texts_that_go_just_before_a_commit_are_stored_again(store, options, monkeypatch):
    record_request(store, 40)
    cutoff = datetime.now(UTC)
    with Store(**options) as other:
        before_statement(monkeypatch, "commit_v3", 1, lambda: before(cutoff, other.prune))
        second = record_request(store, 41, mode="optimistic")
    third = record_request(store, 42)
    assert [len(store.replay(turn).messages()) for turn in (second, third)] == [41, 42]
    assert store.verify().problems == []


def test_texts_stay_while_a_record_that_borrows_them_is_being_stored(store, url):
    record_request(store, 40)
    cutoff, engine = datetime.now(UTC), engine_for(url, False)
    with engine.begin() as connection:
        # Under a lock that lets the prune's other steps pass.
        with store.using(connection).turn("chat", mode="optimistic", stale_ok=["chat"]) as turn:
            turn.record([user(f"secret {n}") for n in range(41)])
        before(cutoff, store.prune)
    engine.dispose()
    assert len(store.replay(turn.id).messages()) == 41


@pytest.mark.parametrize("fails", [False, True])
def test_texts_that_go_after_a_save_are_stored_again(store, fails):
    record_request(store, 40)
    cutoff = datetime.now(UTC)
    with suppress(ZeroDivisionError), store.turn("chat", mode="optimistic") as turn:
        turn.record([user("secret 0")])
        turn.add(user("hi"))
        turn.save()
        before(cutoff, store.prune)
        turn.record([user(f"secret {n}") for n in range(41)])
        if fails:
            raise ZeroDivisionError
    assert [len(store.replay(turn.id, step).messages()) for step in (0, 1)] == [1, 41]


def test_its_call_is_recorded_though_its_streams_lease_was_old(store):
    def work(turn):
        before(cutoff, store.prune)
        turn.once("charge", charges.append, 1)

    with suppress(ZeroDivisionError), store.turn("chat"):
        raise ZeroDivisionError
    cutoff, charges = datetime.now(UTC), []
    store.run("chat", work, mode="optimistic")
    assert charges == [1]
