"""The console in a browser: from a list to a conversation, a request and its causes."""

import json
import re
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from eventstore import Add, Adjust, Assembler, BoundExceeded, Compact, Remove, Source
from eventstore._report.console import conversations, runs, turns
from tests.report.served import answer, reply
from tests.report.test_navigation import CONTRASTS, lose
from tests.report.test_page import MARKUP
from tests.report.test_state import user


def test_the_keyboard_leads_from_a_users_prefix_to_a_request_that_can_be_copied(store, console):
    answer(store, "user/70/chat", "Hello", "Hi")
    turn = answer(store, "user/7/chat", "Where is it?", "On its way.", tool=lambda *_, key: key)
    reader = console()
    page = reader.page
    reader.follow(key="2").press("/")
    page.keyboard.type("user/7/")
    assert reader.follow(key="Enter").column("Last message") == ["On its way."]
    reader.press("ArrowDown")
    assert reader.follow(key="Enter").texts(".bubble") == ["Where is it?", "On its way."]

    reader.press("ArrowUp", "ArrowUp")  # The reply that called the tool.
    assert reader.follow(key="Enter").text(".steps [aria-current=true]") == "1"
    reader.follow(".steps >> text=2").follow(key="j")
    context = store.replay(turn, 1)
    shown = reader.texts(".columns > .card > .content > .part > .list .json")
    assert list(map(json.loads, shown)) == context.messages()
    assert reader.text(".totals").endswith(f", {context.tokens:,} tokens")

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    for name, expected in [
        ("OpenAI Chat", context.openai("chat")),
        ("OpenAI Responses", context.openai("responses")),
        ("Anthropic", context.anthropic()),
    ]:
        page.click(f".copy >> text={name}")
        page.wait_for_selector(f"text=Copied for {name}")
        assert json.loads(page.evaluate("navigator.clipboard.readText()")) == expected

    key = json.loads(reader.text(".call .json"))  # The tool returned the key that it was given.
    assert reader.texts(".calls dd")[:2] == [f'[{{"order":{2**64}}}]', key]
    assert re.fullmatch(r"\d+ ms", reader.text(".calls .took dd"))


@pytest.mark.slow
def test_a_reply_that_was_stored_outside_its_turn_leads_to_its_request(store, console):
    with store.turn("chat", load=False) as turn:
        for text in "One", "Two":
            turn.record([user(f"Say {text}")])
            turn.record_reply([{"role": "assistant", "content": text}])
            store.append("chat", Add({"role": "assistant", "content": text, "id": "theirs"}))
    store.append("chat", Add({"role": "assistant", "content": "By hand"}))

    reader = console("conversation?stream=chat")
    reader.page.click(".request >> nth=0")
    expect(reader.page.locator(".steps [aria-current=true]")).to_have_text("1")
    assert turn.id in reader.page.url
    reader.page.go_back()
    reader.page.click(".request >> nth=2")
    expect(reader.page.get_by_text("recorded a request with this reply")).to_be_visible()


@pytest.mark.slow
def test_a_failed_run_leads_to_its_attempts_and_their_difference(store, console):
    def declined(order, key):
        raise TimeoutError("the bank is closed")

    answer(store, "chat", "Hello", "Hi", key="greeting")
    answer(store, "chat", "Refund it", "Done", key="refund", tool=declined, actor="ann")
    reader = console("runs?status=failed")
    assert reader.column("Error") == ["TimeoutError: the bank is closed"]
    assert reader.texts(".statuses .tag") == ["1"]

    answer(store, "chat", "Refund it", "Done", key="refund", tool=lambda *_, key: "", model="large")
    expect(reader.page.locator(".empty")).to_be_visible(timeout=20_000)  # It refreshes itself.
    reader.follow(".statuses >> text=All")
    assert reader.column("Attempts") == ["2", "1"]
    assert reader.follow("td >> text=refund").texts(".call .from") == [
        "raised",
        "made again, after it raised in an earlier attempt",
    ]
    first_key, second_key = reader.texts(".calls .key dd")
    assert first_key == second_key

    reader.follow("text=Attempt 2")
    assert reader.texts(".removed mark, .added mark")[:2] == ['"small"', '"large"']
    reader.follow("text=The turn before")
    assert "Refund it" in reader.texts(".added .prose")
    reader.page.reload()
    assert reader.settled().text("[aria-current=true] >> nth=-1") == "The turn before"


@pytest.mark.slow
def test_a_background_that_only_moved_is_no_difference(store, console):
    def ask(policy):
        assembler = Assembler(sources=[Source("policy", lambda turn: policy)])
        with store.turn("chat", assembler=assembler) as turn:
            turn.add(user("Well?" * turn.state.version or "Hello"))
            turn.add(turn.once("model", lambda _: reply("Hi"), turn.assemble()))
        return console(f"turn?id={turn.id}")

    assert ask("30 days").text(".calls dd") == "the assembled request"
    assert ask("30 days").texts(":is(.added, .removed) .from") == ["+ message"] * 2
    assert ask("14 days").texts(".removed mark, .added mark") == ["30", "14"]


@pytest.mark.slow
def test_a_message_that_was_never_stored_leads_to_its_turn(store, console):
    answer(store, "chat", "Hello", "Hi")
    reader = console(f"turn?id={answer(store, 'chat', 'Lost', 'Never sent', error='late')}")
    assert reader.texts(".message .from a") == ["v1", "v2", "added by this turn"]
    assert "late" in reader.follow("text=added by this turn").text(".chosen")


def test_a_run_without_input_or_reply_gives_its_attempts_the_whole_width(store, console):
    answer(store, "chat", "Hello", "Hi", key="k", tool=lambda *_, key: "long " * 100)
    page = console("run?key=k").page
    summary, attempts = (card.bounding_box() for card in page.locator(".card").all())
    assert attempts["width"] == summary["width"]
    assert page.evaluate("document.documentElement.scrollWidth") == 1280


@pytest.mark.slow
def test_a_reply_is_shown_as_it_is_streamed(store, console):
    with store.turn("chat", key="k") as turn:
        turn.emit("Let me ")
        reader = console("run?key=k")
        live = reader.page.locator(".live")
        expect(live).to_have_text("Let me ", timeout=20_000)
        turn.emit("<b>see</b>")
        expect(live).to_have_text("Let me <b>see</b>", timeout=20_000)
        expect(console("conversation?stream=chat").page.locator(".live")).to_contain_text("see")
        turn.add(reply("Found it."))
    reader.follow("text=Show the new messages")
    assert reader.texts(".bubble") == ["Found it."]
    assert console("run?key=k").text(".live") == "Found it."


@pytest.mark.slow
def test_a_conversation_has_what_its_user_saw_in_any_shape(store, console, monkeypatch):
    monkeypatch.setattr(conversations, "PAGE_ROWS", 4)
    shapes = [
        {"role": "user", "parts": [{"text": "one"}]},
        {"type": "ai", "content": "two"},
        {"role": "user", "content": [{"type": "text", "text": "three"}]},
    ]
    store.append("chat", *map(Add, shapes), Add(user("secret"), id="s"), Add(user("no"), id="no"))
    store.append("chat", Compact(user("summary"), 2), Remove("no"), Add(user("fuor"), id="typo"))
    store.redact("chat", "s")
    answer(store, "chat", "lost", "never sent", error="too slow")
    answer(store, "chat", "five", "six")
    store.append("chat", Add(user("four"), id="typo"))

    reader = console("conversation?stream=chat")
    assert reader.texts(".bubble, .chat > .erased, .ending .error") == [
        *("three", "A message was redacted here.", "four"),
        *("TimeoutError: too slow", "five", "six"),
    ]
    assert reader.follow("text=Earlier").texts(".said.user .bubble, .ending") == ["one"]
    assert reader.texts(".said.assistant .bubble") == ["two"]
    reader = console("conversations?search=three")
    assert reader.texts("td mark") == ["three"]
    assert reader.follow("tbody tr").text(".chosen .bubble") == "three"


@pytest.mark.slow
def test_lists_are_filtered_and_paged_by_their_addresses(store, console, monkeypatch):
    for module in (conversations, runs, turns):
        monkeypatch.setattr(module, "PAGE_ROWS", 2)
    for name in "abc":
        error = "late" if name == "b" else None
        answer(store, f"u/{name}", "Hi", "Hello", key=name, actor=f"by {name}")
        answer(store, f"v/{name}", "Hi", "Hello", error=error)
    for view in ("runs", "conversations", "turns"):
        reader = console(f"{view}?prefix=u/&since=1h")
        assert reader.column("Conversation") == ["u/c", "u/b"]
        assert reader.follow("text=Older").column("Conversation") == ["u/a"]
    for address, expected in [
        ("turns?actor=by b", ["u/b"]),
        ("turns?outcome=not committed", ["v/b"]),
        ("turns?until=1h", []),
        ("conversations?until=1h", []),
        ("conversations?search=hello&prefix=v/c", ["v/c"]),
        ("conversations?search=hello&until=1h", []),
    ]:
        assert console(address).column("Conversation") == expected, address
    assert "Since: expected a time" in console("turns?since=yesterday").text(".problem")
    assert "no stream" in console("timeline?stream=absent").text(".problem")


@pytest.mark.slow
def test_a_collision_leads_to_the_timeline_and_back(store, console):
    lose(store, "chat")
    with suppress(BoundExceeded), store.turn("other") as turn:
        turn.write("stock", Adjust("units", -1, minimum=0))
    reader = console("turns?outcome=conflict").follow("td >> text=Timeline")
    assert reader.texts(".side .turn code") == ["chat/rival", "chat"]
    assert "Lost board to bot" in reader.follow("#step .note a").text(".headline")
    assert "units stood at 0" in console(f"turn?id={turn.id}").follow("text=Timeline").text(
        ".bound"
    )


@pytest.mark.slow
def test_the_chart_has_each_day_and_model_and_holds_nothing_up(store, console, sql):
    earlier = answer(store, "chat", "Hi", "Hello", model="large")
    move = "UPDATE eventstore.turns SET recorded_at = (SELECT recorded_at - interval '48 hours')"
    sql(f"{move} WHERE tenant = %s AND id = %s", store.tenant, earlier)
    for _ in range(2):
        answer(store, "chat", "Hi", "Hello")
    reader = console("usage")
    assert reader.column("Model") == ["small", "large"]
    assert reader.column("Input") == ["200", "100", "200", "100"]
    large, small = (bar.bounding_box() for bar in reader.page.locator(".day span").all())
    assert small["height"] == pytest.approx(2 * large["height"], abs=1)
    assert len(reader.follow(".day >> nth=-3").column("Outcome")) == 1

    reader.page.route("**/api/usage*", lambda route: None)  # It never answers.
    reader.page.click("#tabs >> text=Usage")
    expect(reader.page.locator(".filters input[name=since]")).to_have_value("30d")


@pytest.mark.slow
def test_stored_text_stays_text_and_is_gone_once_erased(store, console):
    secret = f"{MARKUP} Parsnip\u202e\ud800"
    names = {"key": MARKUP, "actor": MARKUP, "model": MARKUP}
    answer(store, MARKUP, secret, secret, tool=lambda *_, key: secret, error=secret, **names)
    answer(store, MARKUP, secret, secret, tool=lambda *_, key: secret, **names)
    reader = console("runs")
    visited = []
    for selector in [
        "td a",
        "text=Attempt 2",
        "text=Timeline",
        "#tabs >> text=Conversations",
        "td a",
    ]:
        text = reader.follow(selector).text("main")
        assert (MARKUP in text, "Parsnip" in text, "\u202e" in text) == (True, True, False)
        assert reader.page.locator("img, script").count() == 2
        visited.append(reader.page.url)
    store.erase(MARKUP)
    for _ in visited:
        reader.page.go_back()
        assert "Parsnip" not in reader.settled().page.content()
    reader.page.goto(visited[-1])
    assert "was erased" in reader.settled().text("main")


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_is_readable_on_a_phone(store, console, scheme):
    name = "support/" + "customer-with-a-long-name-" * 4
    answer(store, name, "x" * 300, "Hello", key=name, error="y" * 300)
    turn = answer(store, name, "x" * 300, "Hello", key=name, tool=lambda *_, key: "z" * 300)
    page = console().page
    page.set_viewport_size({"width": 400, "height": 800})
    page.emulate_media(color_scheme=scheme)
    for address in [
        *("runs", "conversations", "turns", "usage", f"run?key={name}", f"turn?id={turn}"),
        *(f"conversation?stream={name}", f"timeline?stream={name}"),
    ]:
        console(address)
        assert page.evaluate("document.documentElement.scrollWidth") == 400, address
        assert min(page.evaluate(CONTRASTS), default=[21])[0] >= 4.5, address
