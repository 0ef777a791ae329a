"""Imports between tenants of which one or both are pruned."""

from datetime import UTC, datetime

import pytest

from eventstore import Add, InvalidInput, Put, Remove
from tests.audit.scenes import dump, exported, talk, user
from tests.retention.scenes import NOW, before
from tests.retention.test_prune import record_request


@pytest.fixture
def copy(cold):
    return cold.for_tenant(f"{cold.tenant}-copy")


def test_an_import_extends_a_stream_only_from_the_exports_horizon_on(store):
    behind, abreast = (store.for_tenant(f"{store.tenant}-{n}") for n in range(2))
    store.append("s", Add(user("a"), id="a"))
    behind.import_(exported(store))
    store.append("s", Remove("a"), Put("v", 1))
    abreast.import_(exported(store))
    store.prune(NOW)
    talk(store, "s", "later")

    with pytest.raises(InvalidInput, match="line 2: stream 's' exists, and the export was pruned"):
        behind.import_(exported(store))
    assert abreast.import_(exported(store)) == (1, 1, 1)
    assert store.import_(exported(abreast)) == (0, 0, 0)
    for each in store, behind, abreast:
        assert each.verify().problems == []


@pytest.mark.parametrize("is_new", [True, False])
def test_an_old_export_does_not_queue_a_pruned_run_again(store, sql, is_new):
    def answer(run):
        store.run(run.stream, lambda turn: turn.add(run.input, id=run.key), key=run.key)

    if not is_new:
        talk(store, "chat", "hi")
    store.runs.submit("chat", user("secret"), key="k")
    backup = exported(store)
    store.runs.serve(answer, wait=False)
    store.redact("chat", "k")
    store.prune(NOW)

    store.import_(backup)

    assert list(store.runs.list()) == []
    assert "secret" not in dump(sql, store.tenant)


def test_a_pruned_copy_takes_a_run_that_still_waits(store, copy):
    talk(store, "chat", "hi")
    copy.import_(exported(store))
    run = store.runs.submit("chat", None)
    copy.prune(NOW)
    copy.import_(exported(store))
    assert copy.runs.get(run.key).status == "queued"


def test_a_redaction_after_a_prune_leaves_no_revision_in_a_copy(store, copy, sql):
    for text in "first secret", "second secret":
        store.append("s", Add(user(text), id="a"))
    copy.import_(exported(store))
    store.prune(NOW)
    store.redact("s", "a")

    with pytest.raises(InvalidInput, match="prune this tenant as far"):
        copy.import_(exported(store))
    copy.prune(NOW)
    copy.import_(exported(store))

    assert copy.tail("s", 5) == []
    assert "secret" not in dump(sql, copy.tenant)
    assert copy.verify().problems == []


def test_a_copy_follows_a_source_that_prunes_shared_texts_again(store, copy):
    record_request(store, 60)
    for size in 50, 40:
        cutoff = datetime.now(UTC)
        last = record_request(store, size)
        before(cutoff, store.prune)
        copy.import_(exported(store))
    assert len(copy.replay(last).messages()) == 40
    assert copy.verify().problems == []


def test_an_import_that_extends_a_stream_brings_its_records_back(store, copy):
    record_request(store, 40)
    copy.import_(exported(store))
    copy.prune(NOW)
    cutoff = datetime.now(UTC)
    later = record_request(store, 41)

    assert copy.import_(exported(store)).turns == 2
    assert before(cutoff, copy.prune).turns == 1
    assert len(copy.replay(later).messages()) == 41


@pytest.mark.parametrize("prune_between", [False, True])
def test_a_turn_that_is_imported_a_stream_at_a_time_verifies(store, copy, prune_between):
    with store.turn("chat", reads=["stock"]) as turn:
        turn.add(user("hi"))
        turn.write("stock", Put("v", 1))
    copy.import_(exported(store, "chat"))
    if prune_between:
        copy.prune(NOW)
    copy.import_(exported(store))
    assert copy.verify().problems == []

    copy.erase("chat")
    copy.prune(NOW)

    assert copy.verify().problems == []
    assert [event.stream for event in copy.follow(wait=False)] == ["stock"]
    third = copy.for_tenant(f"{store.tenant}-third")
    third.import_(exported(copy, "stock"))
    assert third.verify().problems == []
