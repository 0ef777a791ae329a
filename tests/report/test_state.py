"""The page folds the log itself, so its states and contexts are held against the store's."""

import json
import random
import re
from contextlib import suppress

import pytest

from eventstore import (
    Add,
    Adjust,
    Assembler,
    Clear,
    Compact,
    Conflict,
    Prefix,
    Put,
    Remove,
    Source,
    Unset,
)
from tests.report.reader import exact, instant, shown_state, stored_state, turn_id


def user(text):
    return {"role": "user", "content": text}


def call(name):
    function = {"name": "look", "arguments": "{}"}
    return {
        "role": "assistant",
        "tool_calls": [{"id": name, "type": "function", "function": function}],
    }


def result(name, text="found"):
    return {"role": "tool", "tool_call_id": name, "content": text}


def any_change(rng, state):
    section, name = rng.choice(["history", "notes"]), rng.choice("abc")
    live = [fragment.id for fragment in state.fragments(section)]
    return rng.choice(
        [
            *[Add(user(str(rng.random())), section)] * 4,
            Add(user(str(rng.random())), section, rng.choice([name, *live])),
            Remove(rng.choice([name, *live])),
            Compact(user("summary"), max(1, state.version - 6), section, seen=state.version)
            if state.version
            else Put(name, 0),
            Clear(section) if rng.random() < 0.3 else Unset(name),
            Put(name, {"2": rng.random(), "1": [2**70, 1e22]}),
            Adjust(name, rng.randint(-(2**58), 2**58)),
        ]
    )


@pytest.mark.slow
def test_the_state_at_each_step_is_the_snapshot_at_that_time(store, report):
    rng = random.Random(4)
    for _ in range(70):
        now = store.snapshot("s/a", "s/b")
        names = rng.sample(["s/a", "s/b"], rng.randint(1, 2))
        store.commit(
            {name: [any_change(rng, now[name])] for name in names}, actor=rng.choice("xyz")
        )

    reached = {}
    for panels in report(Prefix("s/")).walk():
        then = store.snapshot("s/a", "s/b", at=instant(panels))
        for stream in panels["streams"]:
            assert shown_state(stream) == stored_state(then[stream["name"]])
            reached[stream["name"]] = stream["version"]
    assert reached == {info.name: f"v{info.version}" for info in store.streams()}


def test_a_fork_is_shown_beside_its_source(store, report):
    with store.turn("source") as turn:
        turn.extend([user("one"), user("two")])
    store.append("source", Remove(turn.state.fragments()[0].id))
    store.fork("source", "copy")
    store.append("copy", Add(user("three")))
    shown = [stream for panels in report("source", "copy").walk() for stream in panels["streams"]]
    for stream in shown:
        then = store.snapshot(stream["name"], at=int(stream["version"][1:]))
        assert shown_state(stream) == stored_state(then[stream["name"]])
    assert (shown[-1]["name"], shown[-1]["version"]) == ("copy", "v4")


@pytest.mark.slow
def test_a_chosen_stream_is_shown_at_steps_that_do_not_touch_it(store, report):
    store.append("a", Put("x", 1))
    store.append("b", Put("y", 1))
    store.append("a", Put("x", 2))
    reader = report("a", "b")
    reader.page.select_option("#stream", "b")
    reader.page.locator("#stream").blur()
    assert [[shown_state(s) for s in panels["streams"]] for panels in reader.walk()] == [
        [stored_state(store.snapshot("b", at=version)["b"])] for version in (0, 1, 1)
    ]


def assert_shows(panels, context):
    messages = context.messages()
    parts = [part for part in context.parts if part.message is not None]
    background = {part.message for part in parts if part.kind in ("source", "section")}
    assert {int(row["message"]) - 1 for row in panels["context"]} == set(range(len(messages)))
    for index, message in enumerate(messages):
        rows = [row for row in panels["context"] if int(row["message"]) - 1 == index]
        origins = [part for part in parts if part.message == index]
        if index in background:
            for row, part in zip(rows, origins, strict=True):
                assert row["from"].startswith(f"{part.kind} {part.name}")
                assert row["json"].strip('"') in message["content"]
            continue
        (row,) = rows
        assert exact(json.loads(row["json"])) == exact(message)
        assert row["from"].endswith(f"{sum(part.tokens for part in origins):,} tokens")
        if "not in the log" not in row["from"]:
            versions = [str(part.version) for part in origins if part.version]
            assert re.findall(r"v(\d+)", row["from"]) == versions
    if "besides" not in panels["totals"]:
        assert panels["totals"].endswith(f", {context.tokens:,} tokens")


@pytest.mark.slow
def test_each_context_is_the_replay(store, report):
    sources = [Source("rag", lambda turn: {"at": turn.state.version}), Source("none", lambda _: [])]
    assemblers = [
        None,
        Assembler("Be brief.", sources, sections=()),
        Assembler("Be brief.", sources, count_tokens=lambda message: len(str(message))),
        Assembler("Be brief.", budget=300, max_tool_result=80),
    ]
    store.append("chat", Add("a note", "notes"), Add(user("first"), id="first"))
    store.append("chat", Add(call("long")), Add(result("long", "x" * 600)), Add(result("orphan")))
    for number in range(4):  # Enough repairs for plans to share runs of them.
        store.append("chat", Add(call(f"late{number}")), Add(user("so?")))
        store.append("chat", Add(result(f"late{number}"), id=f"late{number}"))

    for number, assembler in enumerate(assemblers * 2):
        if number == 5:
            store.append("chat", Add(result("late1", "changed"), id="late1"))
        stale_ok = ["chat"] if number in (1, 6) else []
        with (
            suppress(Conflict, KeyError),
            store.turn("chat", assembler=assembler, stale_ok=stale_ok) as turn,
        ):
            turn.add(user(f"question {number}"))
            if number == 2:
                turn.add(result("late2", "changed by a loser"), id="late2")
            turn.assemble()
            if number in (1, 2):
                store.append("chat", Add(call(f"never answered {number}")))
            if number == 3:
                raise KeyError

    seen = set()
    for panels in report("chat").walk():
        if found := turn_id(panels):
            assert_shows(panels, store.replay(found))
            seen.add(found)
    records = store.turns("chat")
    assert seen == {record.id for record in records}
    assert {record.outcome for record in records} == {"committed", "conflict", "failed"}


@pytest.mark.slow
def test_each_call_of_a_turn_can_be_chosen(store, report):
    broken = Source("rag", lambda turn: 1 / 0, fallback="nothing found")
    with store.turn("chat", assembler=Assembler(sources=[broken])) as turn:
        for number in range(3):
            turn.add(user(f"question {number}"))
            turn.assemble()
            turn.save()
    reader = report("chat")
    for panels, step in zip(reader.walk(), [0, 0, 1, 2, 2], strict=True):
        assert_shows(panels, store.replay(turn.id, step))
    reader.page.select_option("#calls select", index=1)
    assert_shows(reader.panels(), store.replay(turn.id, 1))
    assert "fallback: ZeroDivisionError" in reader.text("#context")


@pytest.mark.slow
def test_erased_content_is_gone_and_is_shown_as_erased(store, report, tmp_path):
    store.append("notes", Add(user("secret one"), id="x"), Add(user("kept")))
    with store.turn("chat", assembler=Assembler("secret two")) as turn:
        turn.add(user("secret three"))
        turn.write("chat", Put("secret four", 1), Adjust("secret five", 1))
        turn.assemble()
    store.erase("chat")
    store.redact("notes", "x")
    store.append("chat", Add(user("afterwards")))

    reader = report("chat", "notes")
    assert "secret" not in (tmp_path / "report.html").read_text()
    for panels in reader.walk():
        for stream in panels["streams"]:
            then = store.snapshot(stream["name"], at=int(stream["version"][1:]))
            assert shown_state(stream) == stored_state(then[stream["name"]])
    assert "afterwards" in reader.text("#state")
    reader.press("Home", "ArrowRight", "ArrowRight")
    assert reader.texts("#step .erased") == ["erased"] * 3
    assert reader.texts("#state .erased") == ["The content of 3 events was erased."]
    assert reader.text("#context") == "This turn's context was erased."
