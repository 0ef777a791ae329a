"""Finding one's way: the address, the keys, the lanes, the lists and a small screen."""

import io
from contextlib import suppress

import pytest

from eventstore import Add, Assembler, Conflict, Prefix, Put
from eventstore._cli.demo import run_demo
from tests.report.test_state import call, result, user

CONTRASTS = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const luminance = (colours) => {
    for (const colour of colours) Object.assign(canvas, {fillStyle: colour}).fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((n) => n / 255)
      .map((n) => (n <= 0.04045 ? n / 12.92 : ((n + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  return [...document.querySelectorAll(".tag, .actor, .from, .note, .fate, .link")].map((each) => {
    const layers = [];
    for (let e = each; e; e = e.parentElement) layers.unshift(getComputedStyle(e).backgroundColor);
    const [back, ink] = [luminance(layers), luminance([getComputedStyle(each).color])];
    return [Math.max(back / ink, ink / back), each.className];
  });
}"""


def lose(store, stream, actor="bot"):
    options = {"reads": ["board"], "actor": actor}
    with (
        pytest.raises(Conflict),
        store.turn(stream, **options),
        store.turn(f"{stream}/rival", **options) as rival,
    ):
        rival.write("board", Put("owner", stream))


@pytest.mark.slow
def test_back_undoes_a_jump_but_not_each_step(store, report):
    store.append("board", Put("first", 1))
    lose(store, "chat/1")
    lose(store, "chat/2")
    reader = report("board", Prefix("chat/"))
    reader.press("ArrowLeft", "ArrowRight", "n")
    assert reader.position == 9
    reader.page.click("#state .link >> text=v1")
    assert reader.position == 1
    for move, position in [("go_back", 9), ("go_back", 5), ("go_forward", 9)]:
        getattr(reader.page, move)()
        reader.page.wait_for_selector(f"#position >> text={position} / 9")


@pytest.mark.slow
def test_the_address_names_the_step_on_screen(store, report):
    for number in range(5):
        store.append("s", Put("n", number))
    reader = report("s")
    page = reader.page
    page.clock.install()
    page.clock.pause_at(2**32)
    page.click("#play")
    page.clock.run_for(1500)
    assert page.evaluate("location.hash") == f"#{reader.position}" == "#3"
    page.clock.resume()
    for asked, position in [("9999", 5), ("0", 1), ("x", 1)]:
        page.evaluate("asked => location.hash = asked", asked)
        page.wait_for_selector(f"#notice >> text=There is no step {asked}")
        assert page.evaluate("location.hash") == f"#{reader.position}" == f"#{position}"
    reader.press("ArrowRight")
    assert page.is_hidden("#notice")


@pytest.mark.slow
def test_text_streams_and_collisions_can_be_looked_up(store, report):
    for number in range(3):
        text = 'I want a\n"REFUND" now <b>' if number == 1 else "Hello"
        store.append(f"chat/{number}", Add(user(text)))
    lose(store, "chat/2")
    reader = report("board", Prefix("chat/"))
    page = reader.page

    reader.press("/")
    page.keyboard.type('"refund" now')
    assert reader.position == 7  # The N of "now" was typed, not obeyed.
    assert reader.texts("#finder mark") == ['"REFUND"']
    reader.press("Enter")
    assert (reader.position, reader.text("#state h3 code")) == (2, "chat/1")
    page.fill("#search", "no such words")
    assert reader.text("#finder") == "0 results"

    page.click("#streams")
    assert reader.texts("#finder code") == ["board", "chat/0", "chat/1", "chat/2", "chat/2/rival"]
    assert reader.texts("#finder .from")[0] == "1 event · 0 turns · 1 collision"
    page.click("#finder >> text=chat/0")
    assert (reader.position, reader.text("#state h3 code")) == (1, "chat/0")

    page.click("#collisions")
    page.click("#finder .entry")
    assert reader.position == 7
    assert page.is_hidden("#finder")


@pytest.mark.slow
def test_keys_step_after_a_choice_and_scroll_inside_a_long_panel(store, report):
    store.append("a", *(Add(user(f"message {n}")) for n in range(30)))
    store.append("b", Put("n", 1))
    reader = report("a", "b")
    page = reader.page
    page.focus("#stream")
    page.select_option("#stream", "a")
    reader.press("ArrowRight")
    assert (reader.position, reader.text("#state h3 code")) == (2, "a")

    reader.press("ArrowLeft")
    page.click("#step .item >> nth=0")
    page.mouse.move(0, 0)
    reader.press("PageDown")
    assert reader.position == 1
    assert page.evaluate("document.getElementById('step').scrollTop") > 100


def test_turns_that_overlap_have_bars_apart_and_a_click_picks_its_own(store, report):
    with store.turn("first", actor="bot"):
        for number in range(3):
            store.append("noise", Put("n", number), actor="other")
        with store.turn("second", actor="bot"):
            store.append("noise", Put("n", 3), actor="other")
    reader = report("first", "second", "noise")
    first, second = (bar.bounding_box() for bar in reader.page.locator("#lanes .span").all())
    assert first["y"] + first["height"] <= second["y"]
    for bar, along, position in [(first, 0.3, 1), (first, 0.7, 8), (second, 0.6, 7)]:
        reader.page.mouse.click(bar["x"] + along * bar["width"], bar["y"] + bar["height"] / 2)
        assert reader.position == position


@pytest.mark.slow
def test_a_phone_shows_long_chats(store, browse, report, tmp_path):
    name = "support/" + "customer-with-a-long-name-" * 4
    for number in range(20):
        with store.turn(name, actor=f"agent {number % 2}") as turn:
            turn.extend([user("A long question. " * 60)] * 2)
            turn.assemble()
    assert run_demo(store, io.StringIO(), tmp_path / "demo.html")
    for open_it in (lambda: report(name), lambda: browse(tmp_path / "demo.html")):
        reader = open_it()
        reader.page.set_viewport_size({"width": 400, "height": 800})
        reader.walk()  # An error in the console fails the test.
        width, height = reader.page.evaluate(
            "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
        )
        assert width == 400
        assert height < 3_000
        for title in reader.page.locator("h1, h2, .scene .title, .band-title").all():
            box = title.bounding_box()
            assert 0 <= box["x"] < box["x"] + box["width"] <= 400


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_shortened_pending_message_is_in_plain_and_readable_words(store, report, scheme):
    lose(store, "chat")
    store.append("chat", Add("a note", "notes"), Add(user("look")), Add(call("c")))
    with (
        suppress(KeyError),
        store.turn("chat", assembler=Assembler("Hi", max_tool_result=80)) as turn,
    ):
        turn.add(result("c", "x" * 900))
        turn.assemble()
        raise KeyError
    reader = report("chat", "board")
    reader.page.emulate_media(color_scheme=scheme)
    contrasts = reader.page.evaluate(CONTRASTS)
    reader.press("End")
    assert "shortened from a pending change that is not in the log" in reader.text("#context")
    assert min(contrasts + reader.page.evaluate(CONTRASTS))[0] >= 4.5
