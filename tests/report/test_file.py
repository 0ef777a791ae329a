"""The file and its data, without a browser."""

import json
import os
import re
from contextlib import suppress

import pytest

from eventstore import (
    Add,
    Adjust,
    Assembler,
    BoundExceeded,
    EventStoreError,
    InvalidInput,
    NotFound,
    Prefix,
    Put,
)
from eventstore._report import log, write_report


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def data(store, path):
    def read(*streams):
        write_report(store, streams, path)
        return json.loads(re.search('application/json">(.*?)</script>', path.read_text())[1])

    return read


def collisions(document):
    steps = document["steps"]
    return [
        (
            step["actor"],
            c["kind"],
            c["stream"],
            c.get("read"),
            c["found"],
            steps[c["rival"]]["actor"],
        )
        for step in steps
        for c in step.get("collisions", ())
    ]


@pytest.mark.parametrize("missing", ["nothing", Prefix("nothing/")])
def test_a_missing_stream_leaves_the_old_file(store, path, missing):
    store.append("s", Put("n", 1))
    store.for_tenant(f"{store.tenant}-2").commit({"nothing": [Add(1)], "nothing/a": [Add(1)]})
    path.write_text("old")
    with pytest.raises(NotFound, match="nothing"):
        write_report(store, ["s", missing], path)
    assert path.read_text() == "old"


def test_a_failed_write_leaves_the_old_file_and_no_other(store, path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    store.append("s", Put("n", 1))
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InvalidInput, match=r"report\.html.*No space left"):
        write_report(store, ["s"], path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_replaced_file_keeps_its_mode_and_its_link(store, path):
    store.append("s", Put("n", 1))
    path.touch(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    write_report(store, ["s"], link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert path.read_text().startswith("<!doctype html>")


def test_a_log_with_a_hole_is_refused(store, sql, path):
    store.append("s", Add(1), Add(2), Add(3))
    sql("DELETE FROM eventstore.events WHERE tenant = %s AND version = 2", store.tenant)
    with pytest.raises(EventStoreError, match="lacks version 2"):
        write_report(store, ["s"], path)


def test_events_and_turns_are_read_at_one_instant(store, data, monkeypatch):
    def after_a_turn(*arguments):
        with store.turn("chat") as turn:
            turn.add("late")
        return read_turns(*arguments)

    read_turns = log.read_turns
    store.append("chat", Add("early"))
    monkeypatch.setattr(log, "read_turns", after_a_turn)
    assert [step["kind"] for step in data("chat")["steps"]] == ["write"]


def test_a_visiting_turn_does_not_bring_its_context(store, data, path):
    with store.turn("chat", assembler=Assembler("private"), actor="a") as turn:
        turn.add({"role": "user", "content": "private"})
        turn.assemble()
        turn.write("stock", Adjust("n", 1))
    assert [step["kind"] for step in data("stock")["steps"]] == ["read", "committed"]
    assert "private" not in path.read_text()


@pytest.mark.parametrize(
    ("stream", "changes", "marked"),
    [
        ("stock", [Put("n", 1)], True),
        ("stock", [Adjust("n", -1)], True),
        ("chat", [Add("there are five")], True),
        ("stock", [Adjust("n", -1, minimum=0), Put("left", 4)], True),
        ("stock", [Adjust("n", -1, minimum=0), Add("order")], False),
        ("stock", [], False),
    ],
)
def test_a_write_on_a_stale_read_is_marked_unless_a_bound_guards_it(
    store, data, stream, changes, marked
):
    store.adjust("stock", "n", 5)
    with store.turn("chat", stale_ok=["stock"], actor="late") as turn:
        store.adjust("stock", "n", -1, actor="early")
        store.adjust("stock", "n", -1, actor="another")
        turn.write(stream, *changes)
    expected = [("late", "stale", "stock", 1, 3, "early")]
    assert collisions(data("chat", "stock")) == (expected if marked else [])


@pytest.mark.parametrize(("declared", "marked"), [("reads", False), ("stale_ok", True)])
def test_a_write_that_was_checked_by_use_is_not_unguarded(store, data, declared, marked):
    with store.turn("chat", check="used", actor="late", **{declared: ["board"]}) as turn:
        store.append("board", Put("theirs", 1), actor="early")
        turn.write("board", Put("mine", 1))
    assert collisions(data("board")) == [("late", "stale", "board", 0, 1, "early")] * marked


def test_a_turn_that_loaded_nothing_has_no_stale_read(store, data):
    with store.turn("chat", load=False) as turn:
        store.append("chat", Put("theirs", 1))
        turn.write("chat", Add("mine"))
    assert collisions(data("chat")) == []


def test_a_turn_does_not_collide_with_its_own_saves(store, data):
    with store.turn("chat", stale_ok=["chat"], actor="saver") as turn:
        for number in range(4):
            if number == 2:
                store.append("chat", Add("between"), actor="other")
            turn.add(number)
            turn.save()
    store.append("chat", Add("later"), actor="other")
    assert collisions(data("chat")) == [("saver", "stale", "chat", 0, 3, "other")]


def test_a_blind_refusal_names_who_moved_the_counter_last(store, data):
    store.adjust("stock", "n", 1, actor="shop")
    store.adjust("stock", "n", -1, actor="first")
    with suppress(BoundExceeded), store.turn("chat", actor="second") as turn:
        turn.write("stock", Adjust("n", -1, minimum=0))
    store.adjust("stock", "n", 1, actor="shop")
    assert collisions(data("stock")) == [("second", "refused", "stock", None, 2, "first")]


@pytest.mark.parametrize("shift", ["1 hour", "-1 hour"])
def test_a_read_stands_between_what_it_saw_and_what_it_missed(store, sql, data, shift):
    store.append("chat", Add(1), actor="seen")
    with store.turn("chat", stale_ok=["chat"], actor="reader"):
        store.append("chat", Add(2), actor="missed")
    move = "UPDATE eventstore.turns SET opened_at = (SELECT opened_at + %s::interval)"
    sql(f"{move} WHERE tenant = %s", shift, store.tenant)
    actors = [step["actor"] for step in data("chat")["steps"]]
    assert actors == ["seen", "reader", "missed", "reader"]


@pytest.mark.slow
def test_the_file_grows_with_the_log_and_not_with_its_contexts(store, data):
    assembler = Assembler("Be brief. " * 100, count_tokens=lambda message: 10)
    sizes = []
    for _ in range(2):
        for number in range(80):
            with store.turn("chat", assembler=assembler) as turn:
                turn.add({"role": "user", "content": f"{turn.id} " * 5})
                turn.add(f"note {number}", section="notes")
                turn.assemble()
                turn.add({"role": "assistant", "tool_calls": [{"id": turn.id}]})  # Unanswered.
        sizes.append(len(json.dumps(data("chat"))))
    assert sizes[1] < 2.3 * sizes[0]
