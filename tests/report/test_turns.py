"""What the page tells of a turn: its requests, calls and usage, and what stopped it."""

import json
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from eventstore import Add, Adjust, Assembler, BoundExceeded, Prefix, Put, Source
from tests.report.test_navigation import lose
from tests.report.test_state import assert_shows, user

TOOLS = [{"type": "function", "function": {"name": "refund", "description": "Pays back. " * 20}}]


@pytest.mark.slow
def test_a_request_is_shown_with_its_reply_and_usage(store, report):
    with store.turn("chat") as turn:
        turn.add(user("Hello"))
        for tokens in (1_200, 30):
            turn.assemble(model="small", tools=TOOLS, temperature=0.5)
            turn.record_reply(
                [{"role": "assistant", "content": f"Reply to {tokens}"}],
                model="small-1",
                input_tokens=tokens,
                output_tokens=7,
                finish_reason="stop",
            )
    reader = report("chat")
    assert "1,230 tokens in, 14 out" in reader.text("#summary")
    assert reader.text(".reply summary") == "reply small-1 · 1,200 tokens in, 7 out · stop"
    reader.press("End", "j")
    assert_shows(reader.panels(), store.replay(turn.id))
    assert reader.text("#step .usage") == "2 model calls: 1,230 tokens in, 14 out"
    assert reader.text(".request summary").startswith("request small · tools · temperature")
    for part, shown in [("request", '"name":"refund"'), ("reply", "Reply to 30")]:
        reader.page.click(f".{part} summary")
        reader.page.wait_for_selector(f".{part} .json:has-text('{shown}')")


def test_recorded_requests_and_kept_background_are_the_replay(store, report):
    clock = Source("clock", lambda turn: f"version {turn.state.version}")
    for number in range(3):
        with store.turn("chat", assembler=Assembler(sources=[clock], background="kept")) as turn:
            turn.add(user(f"question {number}"))
            turn.assemble()
            turn.record([user(f"framework {n}") for n in range(26)] + turn.state.messages())
    reader = report("chat")
    reader.press("End", "j")
    for step in (0, 1):
        reader.page.select_option("#calls select", index=step)
        context = store.replay(turn.id, step)
        shown = [json.loads(row["json"]) for row in reader.panels()["context"]]
        assert shown == context.messages()
        assert reader.text(".totals").endswith(f", {context.tokens:,} tokens")


@pytest.mark.slow
def test_a_window_that_was_checked_by_use_is_the_replay(store, report):
    store.append("chat", *(Add(user(f"message {n} " + "x" * 200)) for n in range(300)))
    with store.turn("chat", assembler=Assembler(budget=900), window=True, check="used") as turn:
        turn.add(user("first"))
        store.append("chat", Put("title", "Shoes"))
        turn.save()
        turn.add(user("second"))
        turn.assemble()
    reader = report("chat")
    reader.press("End", "j")
    assert_shows(reader.panels(), store.replay(turn.id))


def test_calls_show_their_results_and_their_reuse(store, report):
    for fails in (True, False):
        with suppress(KeyError), store.turn("chat", key="order") as turn:
            turn.once("charge", lambda amount: {"paid": amount}, 5)
            if fails:
                raise KeyError
    reader = report("chat")
    reader.press("ArrowRight")
    assert reader.texts("#step .call") == ['callchargemade{"paid": 5}']
    reader.press("End")
    assert reader.texts("#step .call .from") == ["reused from an earlier attempt"]


@pytest.mark.slow
def test_what_a_budget_dropped_unfolds(store, report):
    store.append("chat", *(Add(user(f"message {n} " + "x" * 200)) for n in range(24)))
    with store.turn("chat", assembler=Assembler(budget=1_500)) as turn:
        dropped = turn.assemble().dropped
    reader = report("chat")
    reader.press("End")
    reader.page.click(f"#context >> text=dropped {len(dropped)} messages")
    expect(reader.page.locator("#context .dropped .prose").first).to_be_in_viewport()
    assert reader.texts("#context .dropped .prose") == [each.content["content"] for each in dropped]


@pytest.mark.slow
def test_a_conflict_shows_both_turns_and_the_winning_write(store, report):
    lose(store, "chat/1")
    reader = report("board", Prefix("chat/"))
    assert reader.texts(".side .turn code") == ["chat/1/rival", "chat/1"]
    assert "two turns of one actor" in reader.text(".collision")
    assert reader.texts(".first-write .what") == ['owner = "chat/1"']


@pytest.mark.slow
def test_a_refusal_shows_the_counter_its_count_and_its_bound(store, report):
    with store.turn("chat/1", actor="first") as turn:
        turn.write("sku", Adjust("stock", 2**60))
    store.adjust("sku", "views", 1, actor="bystander")
    with suppress(BoundExceeded), store.turn("chat/2", actor="second") as turn:
        turn.write("sku", Adjust("stock", 1, maximum=2**60))
    reader = report("sku")
    assert reader.text(".bound") == (
        f"stock stood at {2**60}; +1 would have left it at {2**60 + 1}, "
        f"above its maximum of {2**60}."
    )
    assert reader.texts(".side .actor") == ["first", "second"]
    assert reader.texts(".side .turn code") == ["chat/1", "chat/2"]
    assert reader.texts(".first-write .what") == [f"stock +{2**60} → {2**60}"]
