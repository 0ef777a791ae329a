"""Changes, commits, counters and keys."""

import json

import pytest
from pydantic import BaseModel

from eventstore import (
    Add,
    Adjust,
    BoundExceeded,
    Clear,
    Compact,
    Conflict,
    InvalidInput,
    KeyReused,
    Put,
    Receipt,
    Remove,
    Unset,
)
from tests.core.helpers import messages, state


def test_an_id_replaces_in_place_and_equal_text_stores_nothing(store):
    store.append("s", Add({"a": 1, "b": 2}, id="x"), Add("yes"), Add("yes"))
    assert store.append("s", Add({"a": 1, "b": 2}, id="x"), Remove("unknown")).version == 3
    assert store.append("s", Add({"b": 2, "a": 1}, id="x")).version == 4
    first, second, third = state(store, "s").fragments()
    assert (first.id, first.version, list(first.content)) == ("x", 1, ["b", "a"])
    store.append("s", Add("no", id=second.id), Remove(third.id), Remove("x"), Add("new", id="x"))
    assert messages(store, "s") == ["no", "new"]


def test_sections_values_and_counters_are_apart(store):
    store.append("s", Add(1), Add([2], "notes"), Put("n", None), Put("m", 1), Adjust("n", 5))
    store.append("s", Clear(), Unset("m"))
    now = state(store, "s")
    assert (now.version, now.messages(), now.values, now.counters) == (7, [], {"n": None}, {"n": 5})
    assert [fragment.content for fragment in now.fragments("notes")] == [[2]]


def test_a_list_cannot_enter_the_history_by_a_replacement(store):
    store.append("s", Add("message", id="x"))
    with pytest.raises(InvalidInput, match="list"):
        store.append("s", Add([1], "notes", id="x"))


def test_messages_written_during_a_summary_stay(store):
    through = store.append("s", Add("a"), Add("b")).version
    store.append("s", Add("c"), Add("d"))
    store.append("s", Compact("ab", through))
    assert messages(store, "s") == ["ab", "c", "d"]


def test_an_id_that_a_summary_covers_is_free_again(store):
    store.append("s", Add("a", id="a"), Add("b", id="b"), Compact("summary", 1))
    store.append("s", Add("a", id="a"), Add("B", id="b"))
    assert messages(store, "s") == ["summary", "B", "a"]


@pytest.mark.parametrize("meanwhile", [Clear(), Remove("a"), Add("A", id="a"), Compact("first", 1)])
def test_a_summary_of_what_has_changed_is_a_conflict(store, meanwhile):
    store.append("s", Add("a", id="a"), Add("b"))
    store.append("s", meanwhile, actor="other")
    before = state(store, "s")
    with pytest.raises(Conflict) as refusal:
        store.append("s", Compact("ab", 2))
    assert (refusal.value.actor, state(store, "s")) == ("other", before)
    store.append("s", Compact("ab", 2, seen=3))
    assert messages(store, "s") == ["ab"]


def test_content_and_metadata_come_back_exactly(store, connect):
    content = {
        "zeta": "\0",
        "alpha": ["\ud83d", "\ud83d" + "\ude00", "😀", "\\ud800", 2**64, 1e22, -0.0, 1.0, True],
        "mid": {"arguments": '{ "a" :1 }', "\0": "'; DROP TABLE events; --"},
    }
    for _ in range(2):  # A repeat looks into the stored events too.
        store.append("s", Put("v", content), Add(content), metadata=content, key="k")
    for reader in (store, connect()):
        now, event = state(reader, "s"), next(reader.read("s"))
        copies = [*now.messages(), now.values["v"], event.change.value, event.metadata]
        assert list(map(ascii, copies)) == [ascii(content)] * 4


def test_a_pydantic_model_is_stored_in_its_json_form(store):
    class Order(BaseModel):
        sizes: tuple[int, ...]
        note: bytes

    order = Order(sizes=(1, 2), note=b"hi")
    store.append("s", Add(order), Put("v", {"nested": order}))
    form, now = json.loads(order.model_dump_json()), state(store, "s")
    assert (now.messages(), now.values) == ([form], {"v": {"nested": form}})


@pytest.mark.parametrize("bad", [{1}, float("nan"), b"bytes", {1: 2}])
def test_what_json_cannot_hold_refuses_the_whole_commit(store, bad):
    with pytest.raises(InvalidInput, match=r"content\['result'\]\[1\]"):
        store.commit({"a": [Add("good")], "b": [Add("good"), Add({"result": [0, bad]})]})
    assert list(store.streams()) == []
    assert store.append("b", Add("next")).version == 1


def test_a_conflict_names_the_winner(store):
    store.append("s", Add(1), expected_version=0)
    with store.turn("s", actor="winner") as turn:
        turn.add(2)
    store.append("s", Add(3), actor="later")
    with pytest.raises(Conflict) as refusal:
        store.append("s", Add(4), expected_version=1)
    facts = {"stream": "s", "expected": 1, "actual": 3, "actor": "winner", "turn_id": turn.id}
    assert vars(refusal.value) == facts


def test_expect_may_name_streams_that_are_not_written(store):
    receipt = store.commit({"z": [Add(1), Add(2)], "a": [Add(3)]}, expect={"absent": 0})
    assert (receipt.versions, receipt.version) == ({"z": 2, "a": 1}, 2)
    for expect in ({"z": 1}, {"z": 3}, {"absent": 1}):
        with pytest.raises(Conflict):
            store.commit({"a": [Add(4)]}, expect=expect)
    assert [(info.name, info.version) for info in store.streams()] == [("a", 1), ("z", 2)]


def test_a_bound_fails_the_whole_commit(store):
    assert store.adjust("sku", "stock", 300, maximum=300) == 300
    assert store.adjust("sku", "stock", -200, minimum=0) == 100
    for past in (Adjust("stock", -101, minimum=0), Adjust("stock", 1, maximum=100)):
        with pytest.raises(BoundExceeded) as refusal:
            store.commit({"order": [Add("sold")], "sku": [Adjust("sales", 1), past]})
        assert (refusal.value.name, refusal.value.count) == ("stock", 100)
    assert (messages(store, "order"), store.adjust("sku", "sales", 0)) == ([], 0)
    assert store.adjust("sku", "stock", -100, minimum=0) == 0


@pytest.mark.parametrize("by", [2**63 - 1, -(2**63)])
def test_a_counter_cannot_overflow(store, by):
    store.adjust("s", "n", by)
    with pytest.raises(InvalidInput, match="overflow"):
        store.adjust("s", "n", by)
    assert state(store, "s").counters == {"n": by}


def test_a_repeat_gets_the_first_receipt_before_versions_and_bounds(store):
    changes = Add("yes"), Adjust("n", 1, maximum=1)
    assert store.append("s", *changes, expected_version=0, key="k") == Receipt({"s": 2}, False)
    store.append("s", Add("yes"), key="another")
    assert store.append("s", *changes, expected_version=0, key="k") == Receipt({"s": 2}, True)
    assert messages(store, "s") == ["yes", "yes"]


def test_a_repeated_adjustment_returns_the_first_count(store):
    assert [store.adjust("s", "n", 5, key=key) for key in "aba"] == [5, 10, 5]


def test_a_key_is_compared_with_the_changes_as_submitted(store):
    store.append("s", Add("old", id="x"))
    assert store.append("s", Add("old", id="x"), key="k").version == 1
    store.append("s", Add("new", id="x"))
    assert store.append("s", Add("old", id="x"), key="k").duplicate
    for stream, change in [
        ("s", Add("other", id="x")),
        ("s", Add("old")),
        ("t", Add("old", id="x")),
    ]:
        with pytest.raises(KeyReused):
            store.append(stream, change, key="k")
    assert (messages(store, "s"), messages(store, "t")) == (["new"], [])


def test_a_refused_commit_does_not_use_up_its_key(store):
    with pytest.raises(Conflict):
        store.append("s", Add(1), expected_version=7, key="k")
    assert not store.append("s", Add(2), key="k").duplicate


@pytest.mark.parametrize("mode", ["queue", "lock"])
def test_tenants_share_no_stream_key_lock_lease_or_record(store, mode):
    other = store.for_tenant(store.tenant + "-other")
    store.append("s", Add("mine"), Adjust("n", 1), key="k")
    with store.turn("s", mode=mode, key="t") as mine:
        assert other.append("s", Add("theirs"), Adjust("n", 2), key="k") == Receipt({"s": 2})
        with other.turn("s", mode=mode, key="t", wait_timeout=10) as theirs:
            assert (theirs.state.messages(), theirs.state.counters) == (["theirs"], {"n": 2})
    assert messages(store, "s") == ["mine"]
    assert [record.id for record in store.turns("s")] == [mine.id]
    with pytest.raises(LookupError):
        other.replay(mine.id)
