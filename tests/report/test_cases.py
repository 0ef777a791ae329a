"""What an engineer looks for in a report of something that went wrong."""

from contextlib import ExitStack, suppress

import pytest
from playwright.sync_api import expect

from eventstore import Add, Adjust, Assembler, BoundExceeded, Interrupted, Prefix, Put, Source
from tests.report.test_navigation import lose
from tests.report.test_state import call, result, user

BROKEN = Assembler(sources=[Source("rag", lambda turn: 1 / 0, fallback="nothing found")])


def take(store, actor, counter):
    with suppress(BoundExceeded), store.turn(f"chat/{actor}", actor=actor) as turn:
        turn.write("flight", Adjust(counter, -1, minimum=0))


def found(reader, query):
    reader.page.fill("#search", query)
    return reader.page.locator("#finder .entry")


@pytest.mark.slow
def test_a_refusal_whose_record_was_erased_blames_nobody(store, report):
    store.append("flight", Adjust("seats", 1), Adjust("meals", 5))
    store.append("chat/C", Add(user("my passport"), id="old"))
    for actor, counter in [("A", "seats"), ("B", "meals"), ("C", "seats")]:
        take(store, actor, counter)
    assert report("flight", Prefix("chat/")).texts(".side .actor") == ["A", "C"]
    store.redact("chat/C", "old")
    reader = report("flight", Prefix("chat/"))
    assert "unknown" in reader.text(".collision.refused")
    assert reader.texts(".side .actor") == []


@pytest.mark.slow
@pytest.mark.parametrize("by", ["last", "since"])
def test_a_stretch_has_every_collision_among_its_steps(store, stretch, by):
    store.append("flight", Adjust("seats", 1))
    take(store, "before", "meals")
    with ExitStack() as opened_first:
        late = opened_first.enter_context(
            store.turn("chat/late", stale_ok=["flight"], actor="late")
        )
        store.append("flight", Put("gate", 1))
        with store.turn("chat/slow", actor="slow"):
            for actor in "ABC":
                take(store, actor, "seats")
            late.add(user("No gate yet"))
            opened_first.close()
    since = store.turns("chat/slow")[0].recorded_at
    reader = stretch("flight", Prefix("chat/"), **{by: 1 if by == "last" else since})
    assert "1 turn · 3 collisions, 1 unguarded · 4 other turns" in reader.text("#summary")
    reader.page.click("#collisions")
    assert reader.texts("#finder .actor") == ["B", "C", "late"]
    reader.page.click("#finder .entry >> nth=2")
    assert reader.texts(".side .gist") == ["before this report's stretch"]


@pytest.mark.slow
def test_failures_are_found_listed_and_counted(store, report):
    store.append("chat", Put("n", 1), actor="importer", metadata={"ticket": "ZD-77"})
    with store.turn("chat", assembler=BROKEN, actor="helper") as turn:
        for number in range(40):
            turn.extend([call(f"c{number}"), result(f"c{number}")])
        turn.assemble()
    with suppress(Interrupted), store.turn("chat", actor="stopped") as turn:
        store.interrupt("chat")
        turn.add(user("Hello"))
    reader = report("chat")
    assert "1 fallback · 1 failed turn" in reader.text("#summary")
    reader.page.click("#failures")
    assert reader.texts("#finder .tag") == ["fallback", "failed turn"]

    for query, position, shown in [
        ("importer", 1, "importer writes"),
        ("zd-77", 1, "ZD-77"),
        ("interrupted", 5, "fails with Interrupted"),
        ("helper", 3, "helper commits"),
        ("fallback", 3, "fallback: ZeroDivisionError"),
    ]:
        found(reader, query).click()  # There is exactly one.
        assert reader.position == position
        assert shown in reader.text("#step")
    expect(reader.page.locator("#context .summary >> text=fallback")).to_be_in_viewport()


@pytest.mark.slow
def test_a_search_shows_its_word_and_lists_a_repeated_text_once(store, report):
    store.append("chat", Add(user("x " * 40_000 + "Parsnip" + " y" * 900)), *[Add(user("so"))] * 40)
    for number in range(5):
        with store.turn("chat", assembler=Assembler("Be brief. " * 200 + "No refunds.")) as turn:
            turn.add(user(f"question {number}"))
            turn.assemble()
    reader = report("chat")
    page = reader.page
    for query, panel in [("parsnip", "#step"), ("refunds", "#context")]:
        found(reader, query).click()
        expect(page.locator(f"{panel} mark")).to_be_in_viewport()
        page.reload()
        expect(page.locator(f"{panel} mark")).to_be_in_viewport()
        assert reader.text(f"{panel} mark").lower() == query
    found(reader, "refunds")
    page.click("#finder >> text=4 more places")
    page.click("#finder .places .entry >> nth=-1")
    assert reader.position == 11


@pytest.mark.slow
def test_a_redacted_message_leaves_a_mark_in_its_place(store, stretch):
    store.append("chat", *(Add(user(word), id=word) for word in ("first", "secret", "third")))
    store.redact("chat", "secret")
    with store.turn("chat") as turn:
        turn.add(user("fourth"))
    for options in ({}, {"last": 1}):
        reader = stretch("chat", **options)
        for key in ("Home", "End"):
            reader.press(key)
            first, mark, third, *_ = reader.texts("#state .prose, #state .redacted")
            assert (first, mark[:8], third) == ("first", "Redacted", "third")


@pytest.mark.slow
def test_reload_and_back_restore_the_stream_and_the_call(store, report):
    store.append("a&b=#", Put("n", 1))
    with store.turn("chat") as turn:
        for number in range(3):
            turn.add(user(f"question {number}"))
            turn.assemble()
    reader = report("a&b=#", "chat")
    page = reader.page
    reader.press("End", "j")
    page.select_option("#stream", "a&b=#")
    page.select_option("#calls select", index=1)
    chosen = reader.panels()
    assert (chosen["streams"][0]["name"], len(chosen["context"])) == ("a&b=#", 2)
    page.reload()
    assert reader.panels() == chosen
    page.click("#streams")
    page.click("#finder .entry >> nth=1")
    assert reader.text("#state h3 code") == "chat"
    page.go_back()
    expect(page.locator("#stream")).to_have_value("a&b=#")
    assert reader.panels() == chosen


def test_a_stream_counts_the_collisions_that_its_turns_lost(store, report):
    for _ in range(2):
        lose(store, "chat")
    reader = report("chat", "board")
    reader.page.click("#streams")
    assert [text.split(" · ")[-1] for text in reader.texts("#finder .from")] == ["2 collisions"] * 2


@pytest.mark.slow
def test_a_call_that_raised_is_linked_to_the_retry_that_made_it_again(store, report):
    outcomes = iter([TimeoutError("no answer"), "paid"])

    def charge(amount):
        if isinstance(outcome := next(outcomes), Exception):
            raise outcome
        return outcome

    for _ in range(2):
        with suppress(TimeoutError), store.turn("chat", key="order") as turn:
            turn.once("charge", charge, 5)
    reader = report("chat")
    assert "1 failed call · 1 failed turn" in reader.text("#summary")
    reader.press("End")
    assert reader.text(".call .from") == "made again, after it raised in an earlier attempt"
    reader.page.click(".call .link")
    assert (reader.position, reader.text(".call")) == (2, "callchargeraisedTimeoutError: no answer")
    reader.page.click(".attempts >> text=2 (committed)")
    assert reader.position == 4
