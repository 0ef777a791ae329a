import io
import json
import re

import pytest

from eventstore import Add, Assembler, Conflict, Prefix, Put, Source
from eventstore._cli.demo import run_demo
from tests.report.reader import shown_state, stored_state

MARKUP = "</script><!--<script>document.title='hit'</script><img src=x onerror=alert(1)>$data"


@pytest.fixture
def demo(store, browse, tmp_path):
    assert run_demo(store, io.StringIO(), tmp_path / "demo.html")
    return browse(tmp_path / "demo.html")


def test_the_demo_shows_the_sale_and_who_won(demo):
    assert demo.texts(".scene .figure") == ["400 sold of 300", *["200 sold of 300"] * 3]
    assert demo.texts(".scene.over .verdict") == ["100 units oversold"]
    assert demo.texts("#lanes .lane title") == ["agent-a", "agent-b", "agent-c", "shop"]

    for kind, winner, loser in [
        ("stale", "first: v3", "committed too"),
        ("conflict", "won: v3", "wrote nothing"),
        ("refused", "won: v3", "wrote nothing"),
    ]:
        assert demo.page.locator(f"#lanes .mark.{kind}").count() == 1
        assert demo.texts(f".collision.{kind} .gist") == ["stock = 300"] * 2
        assert demo.texts(".side .head > :last-child") == [winner, loser]
        assert sorted(demo.texts(".side .actor")) == ["agent-a", "agent-b"]
        assert demo.texts(".side .actor")[1] == demo.text(".headline .actor")
        assert '{"stock": 300}' in demo.texts("#context .json")
        demo.press("n")
    assert demo.page.is_disabled("#next-collision")

    demo.page.click(".scene.over")
    assert demo.position == 5

    def background(scheme):
        demo.page.emulate_media(color_scheme=scheme)
        return demo.page.evaluate("getComputedStyle(document.body).backgroundColor")

    dark, light = background("dark"), background("light")
    demo.page.click("#theme")
    assert light != dark == background("light")


@pytest.mark.slow
def test_every_control_moves_through_the_steps(store, report):
    for number in range(40):
        store.append("s", Put("n", number), actor=f"agent {number % 3}")
    reader = report("s")
    page = reader.page

    def at(position):
        return reader.position == position and reader.text("#state .json") == str(position - 1)

    assert at(1)
    assert page.is_disabled("#back")
    for key, position in [("End", 40), ("ArrowRight", 40), ("ArrowLeft", 39), ("PageUp", 14)]:
        reader.press(key)
        assert at(position)
    page.click("#next")
    assert at(15)
    page.click("#back")
    assert at(14)
    page.fill("#scrubber", "3")
    assert at(3)
    page.locator("#lanes .mark").nth(6).click(force=True)
    assert at(7)
    page.wait_for_url("**#7")
    page.reload()
    assert at(7)

    page.clock.install()
    page.clock.pause_at(2**32)
    page.click("#play")
    page.clock.run_for(1500)
    assert at(9)
    reader.press("Space")
    page.clock.run_for(1500)
    assert at(9)
    reader.press("End", "ArrowLeft", "Space")
    page.clock.run_for(1500)
    assert at(40)
    assert reader.text("#play") == "Play"
    page.clock.resume()


@pytest.mark.slow
def test_stored_text_stays_text(store, report):
    odd = "a\u2028b\0c\ud800d\u202ee\r"
    numbers = {"__proto__": {"2": 2**64 + 1, "1": 1e22}, "constructor": [-0.0, None]}
    assembler = Assembler(MARKUP, [Source(MARKUP, lambda turn: MARKUP)])
    store.append("__proto__", Put("__proto__", numbers), actor="__proto__", metadata={"m": MARKUP})
    store.adjust("__proto__", "constructor", 2**63 - 1, actor="constructor")
    with store.turn(
        MARKUP, reads=["__proto__"], assembler=assembler, actor=MARKUP, key=MARKUP
    ) as t:
        t.add({"role": MARKUP, "content": odd}, id=MARKUP)
        t.add(MARKUP, section="__proto__")
        t.assemble()

    reader = report(MARKUP, "__proto__")
    reader.press("End")
    assert reader.page.title() == f"{MARKUP}, __proto__ · eventstore"
    assert reader.page.locator("img, script").count() == 2
    assert reader.text(".headline .actor") == MARKUP
    assert reader.texts("#state .prose") == [MARKUP, r"a\u2028b\u0000c\ud800d\u202ee\u000d"]
    assert reader.texts("#context .prose")[:3] == [MARKUP] * 3
    assert [re.sub(r"\s", "", text) for text in reader.texts("#state .row .json")] == [
        "9223372036854775807",
        json.dumps(numbers, separators=(",", ":")),
    ]
    reader.press("j")
    now = store.snapshot(MARKUP, "__proto__")
    assert {s["name"]: shown_state(s) for s in reader.panels()["streams"]} == {
        name: stored_state(state) for name, state in now.items()
    }


def test_the_policy_allows_no_other_content(store, report):
    store.append("s", Put("n", 1))
    reader = report("s")
    blocked = reader.page.evaluate(
        """async () => [
          await fetch("data:,x").then(() => false, () => true),
          await (async () => (document.body.innerHTML = "<b>"))().then(() => false, () => true),
        ]"""
    )
    assert blocked == [True, True]
    reader.troubles.clear()


def test_a_winner_outside_the_report_is_named(store, report):
    def lose():
        with store.turn("chat", reads=["other"], actor="loser"):
            store.append("other", Put("x", "private"), actor="winner")

    with pytest.raises(Conflict):
        lose()
    reader = report("chat")
    assert reader.texts(".side .actor") == ["winner", "loser"]
    assert "other had moved from v0 to v1" in reader.text(".collision")


@pytest.mark.slow
def test_ten_thousand_events_are_drawn_a_window_at_a_time(store, report):
    for batch in range(100):
        messages = (Add({"role": "user", "content": f"m{batch * 100 + n}"}) for n in range(100))
        store.append("big/chat", *messages, actor=f"agent {batch}")
    with store.turn("big/chat", actor="reader") as turn:
        turn.add({"role": "user", "content": "long " * 100_000})
        turn.assemble()

    reader = report(Prefix("big/"))
    reader.press("End")
    assert reader.page.locator("*").count() < 1_500
    assert reader.page.locator("#lanes .mark").count() < 40
    assert len(reader.text("main")) < 15_000
    assert reader.page.locator("#lanes .halo").is_visible()
    assert reader.text("#context .totals").startswith("10,001 messages")
    assert reader.texts("#state .prose")[-2] == "m9999"
    reader.page.click("#state .pager >> text=First")
    reader.page.click("#state .pager >> text=Later")
    assert reader.texts("#state .prose")[0] == "m30"
    reader.page.click("#context .more")
    assert len(reader.texts("#context .prose")[-1]) > 50_000
