"""`search`, `subscriptions`, `unfinished`, and the model calls in `turns`, `replay` and `usage`."""

import pytest

from eventstore import Add, Compact
from tests.cli.test_formats import GEMINI
from tests.cli.test_inspecting import column
from tests.cli.test_terminal import NAME, TEXT, is_harmless
from tests.cli.test_transcripts import HELLO, HI


def test_search(cli, store):
    store.commit({"a/1": [Add(GEMINI[3], id="x")], "b": [Add("Four pairs", "notes"), Add(HI)]})
    ran = cli("search", "four", "PAIRS", "--prefix", "a/")
    assert column(ran, "FRAGMENT") == ["x         assistant: Four pairs."]
    (hit,) = cli("search", "pairs", "--section", "notes", "--json").records
    assert (hit["stream"], hit["content"]) == ("b", "Four pairs")
    assert len(cli("search", "pairs", "-n", 1, "--json").records) == 1
    store.append("c", Add("zebra"), Add("stripes"), Compact("animals", through=2))
    assert len(cli("search", "zebra", "--originals", "--neighbours", "--json").records) == 3
    assert cli("search", "refund") == (0, "", "Nothing matches 'refund'.\n")


def test_a_failing_subscription_shows_and_can_be_skipped_reset_and_deleted(cli, store):
    def standing():
        (info,) = cli("subscriptions", "--json").records
        return info["prefix"], info["lag"]

    store.commit({"a/1": [Add(HI)] * 2, "b": [Add(HI)]})
    for _ in range(2):
        with store.subscription("bill", prefix="a/", wait=False) as batches:
            next(batches)
    assert column(cli("subscriptions"), "LAG") == ["  2  stopped; failing, 2 attempts"]
    assert cli("subscriptions", "bill", "--skip").out.endswith("0 events behind.\n")
    assert cli("subscriptions", "bill", "--skip").status == 1
    assert cli("subscriptions", "bill", "--reset").status == 0
    assert standing() == ("a/", 2)
    assert cli("subscriptions", "--reset").status == 2
    assert cli("subscriptions", "bill", "--delete").status == 0
    assert cli("subscriptions", "bill", "--reset").status == 3


def test_unfinished_work_is_listed_until_its_retry_reuses_the_call(cli, store):
    def work(turn, fails):
        turn.once("charge", str, 1)
        if fails:
            raise RuntimeError
        turn.add(HI)

    with pytest.raises(RuntimeError):
        store.run("a", lambda turn: work(turn, True), key="job")
    assert [row.split()[:2] for row in column(cli("unfinished"), "STREAM")] == [["a", "job"]]
    store.run("a", lambda turn: work(turn, False), key="job")
    assert cli("unfinished", "--json") == (0, "", "")
    assert "1 (1 reused)" in cli("turns", "a").out
    reused = {"name": "charge", "reused": True, "error": None, "seconds": None}
    assert cli("turns", "a", "--json").records[1]["calls"] == [reused]


def ask(store, stream, actor, model, tokens):
    with store.turn(stream, actor=actor) as turn:
        turn.add(HI)
        turn.assemble(model=model, tools=[{"name": "stock"}])
        turn.record_reply([HELLO], model=model, input_tokens=tokens, output_tokens=1)
    return turn.id


def test_requests_replies_and_usage_are_shown(cli, store):
    turn = ask(store, "a/1", "ann", "small", 10)
    ask(store, "a/2", "ann", "large", 200)
    ask(store, "b", "bob", "small", 3_000)
    for text in ('model = "small"\ntools = stock\n', "assistant  the reply\n  | Hello"):
        assert text in cli("replay", turn).out
    (replayed,) = cli("replay", turn, "--json").records
    assert (replayed["request"]["model"], replayed["reply"]) == ("small", [HELLO])
    assert "10+1" in cli("turns", "a/1").out

    def sums(*options):
        return [row.split() for row in cli("usage", *options).out.splitlines()[1:]]

    assert sums() == [["small", "2", "3010", "2"], ["large", "1", "200", "1"]]
    assert sums("--by", "actor", "--prefix", "a/") == [["ann", "2", "210", "2"]]
    assert sums("--by", "stream", "model")[0] == ["b", "small", "1", "3000", "1"]
    assert ["Input", "tokens", "3,210"] in [row.split() for row in cli("stats").out.splitlines()]


def test_their_text_cannot_drive_the_terminal(cli, store):
    store.append(NAME, Add(f"word {TEXT}", id=NAME))
    turn = ask(store, NAME, NAME, NAME, 1)
    list(store.subscription(NAME, wait=False))
    for command in (["search", "word"], ["subscriptions"], ["usage"], ["replay", turn]):
        output = cli(*command, terminal=True).out
        assert is_harmless(output), command
        assert "[bold]" in output, command


def test_streams_can_be_listed_newest_first_and_erased_ones_are_marked(cli, store):
    for name in "ab":
        store.append(name, Add(HI))
    store.erase("b")
    listed = cli("streams", "--recent", "--json").records
    assert [(each["name"], each.get("erased")) for each in listed] == [("b", True), ("a", None)]
    assert cli("streams").out.endswith(" (erased)\n")
