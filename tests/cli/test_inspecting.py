"""The commands that only read."""

import pytest

from eventstore import Add, Adjust, Assembler, Clear, Compact, Conflict, Put, Remove, Source, Unset
from tests.cli.test_transcripts import BYE, HELLO, HI

CALL = {
    "role": "assistant",
    "content": None,
    "tool_calls": [{"id": "c", "function": {"name": "find", "arguments": '{"q": 1}'}}],
}


def column(ran, heading):
    """The table's rows, from a column on."""
    top, *rows = ran.out.splitlines()
    return [row[top.index(heading) :] for row in rows]


@pytest.fixture
def turns(store):
    """Two turns that commit, and one that loses to another writer."""
    store.adjust("sku", "stock", 5, actor="warehouse")
    ids = []
    for message, rules in ((HI, "Sell.\nBe kind."), (BYE, "Sell.\nBe brief.")):
        assembler = Assembler(rules, [Source("rag", lambda turn: 1 / 0, fallback="None found.")])
        with store.turn("chat", assembler=assembler, actor="sales") as turn:
            turn.add(message)
            turn.assemble()
            turn.add(HELLO)
            turn.write("sku", Adjust("stock", -2, minimum=0))
        ids.append(turn.id)

    def lose(turn):
        turn.add(HI)
        store.append("chat", Put("mood", "calm"), actor="quick")

    with pytest.raises(Conflict):
        store.run("chat", lose, attempts=1, actor="slow")
    return ids


def test_streams(cli, store):
    assert cli("streams") == (0, "", f"Tenant {store.tenant!r} has no streams.\n")
    store.commit({"a/1": [Add(HI)] * 2, "a/2": [Add(HI)], "b": [Add(HI)]})
    assert [row.split()[:2] for row in column(cli("streams", "--prefix", "a/"), "STREAM")] == [
        ["a/1", "2"],
        ["a/2", "1"],
    ]
    (first,) = cli("streams", "-n", 1, "--json").records
    assert first == {
        "name": "a/1",
        "version": 2,
        "updated_at": next(store.streams()).updated_at.isoformat(),
    }


def test_log_words_every_kind_of_change(cli, store):
    store.append("a", Add(CALL), Add("n", "notes", "x"), Put("v", [1]), Adjust("c", -2, -5))
    store.append("a", Compact("So far.", 1), Remove("x"), Unset("v"), Clear(), metadata={"m": 1})
    assert column(cli("log", "a"), "CHANGE") == [
        'add assistant: -> find({"q": 1})',
        "add [notes x] n",
        "put v = [1]",
        "adjust c -2, min -5",
        "compact history through 1: So far.",
        "remove x",
        "unset v",
        "clear history",
    ]
    events = cli("log", "a", "--json", "--after", 2, "--backwards", "-n", 4).records
    assert [(event["version"], event["metadata"]) for event in events] == [
        (version, {"m": 1}) for version in (8, 7, 6, 5)
    ]
    compaction = {"type": "compact", "summary": "So far.", "through": 1, "section": "history"}
    assert events[-1]["change"] == compaction
    store.erase("a")
    assert column(cli("log", "a"), "CHANGE")[::8] == ["add (erased)", "erase"]


def test_show_now_and_earlier(cli, store):
    store.append("a", Add(HI, id="first"), Put("v", 1))
    then = next(store.read("a")).recorded_at
    store.append("a", Adjust("c", 3), Add(HELLO))
    for text in ("a at version 4", "c = 3", "v = 1", "user  id first\n  | Hi", "| Hello"):
        assert text in cli("show", "a").out
    for at in (2, then.isoformat()):
        assert cli("show", "a", "--at", at, "--json").records == [
            {
                "stream": "a",
                "version": 2,
                "sections": {"history": [{"id": "first", "version": 1, "content": HI}]},
                "values": {"v": 1},
                "counters": {},
            }
        ]
    assert cli("show", "a", "--at", "2001-01-01").out == "a at version 0 of 4\nIt is empty.\n"


def test_turns_name_the_winner(cli, turns):
    outcomes = ["committed", "committed", "conflict: lost chat to quick"]
    assert column(cli("turns", "chat"), "OUTCOME") == outcomes
    records = cli("turns", "chat", "--json").records
    assert [record["id"] for record in records[:2]] == turns
    assert records[2]["conflict"]["actor"] == "quick"


def test_replay(cli, store, turns):
    context = store.replay(turns[1])
    (record,) = cli("replay", turns[1], "--json").records
    assert (record["messages"], record["digest"]) == (context.messages(), context.digest)
    for text in ("Source rag fell back.", "system  instructions", "history at version 3\n  | Bye"):
        assert text in cli("replay", turns[1], "--step", 0).out
    assert cli("replay", turns[1], "--step", 1).status == 3


def test_diff_of_versions(cli, store):
    store.append("a", Add(HI, id="x"), Put("v", 1), Add(HELLO, id="y"))
    then = next(store.read("a")).recorded_at.isoformat()
    store.append("a", Remove("x"), Put("v", 2), Add({**HELLO, "name": "bot"}, id="y"))
    shown = cli("diff", "a", then).out
    assert shown.startswith("a, version 3 to 6\n\nremoved fragment x\n  - user: Hi\n")
    assert '  +  "name": "bot"' in shown
    assert shown.endswith("changed value v\n  - 1\n  + 2\n")
    assert cli("diff", "a", 3, 3).out.endswith("no difference\n")
    (record,) = cli("diff", "a", 0, 1, "--json").records
    assert [(each["change"], each["after"]) for each in record["differences"]] == [("added", HI)]


def test_diff_of_turns(cli, turns):
    shown = cli("diff", "--turns", *turns).out
    assert "    system: Sell.\n  - Be kind.\n  + Be brief.\n" in shown
    assert "  + user: Bye" in shown


def test_blame(cli, turns):
    assert column(cli("blame", "sku", "stock"), "CHANGE") == ["+5 -> 5", "-2 -> 3", "-2 -> 1"]
    last = cli("blame", "sku", "stock", "--json").records[-1]
    assert (last["actor"], last["turn_id"], last["value"]) == ("sales", turns[1], 1)


def test_stats(cli, turns):
    (record,) = cli("stats", "--json").records
    assert (record["streams"], record["events"], record["conflicts"]) == (2, 8, {"chat": 1})
    rows = [line.split() for line in cli("stats", "--prefix", "chat").out.splitlines()]
    assert all(row in rows for row in (["Events", "5"], ["committed", "2"], ["1", "chat"]))


def test_tail_resumes_from_a_position(cli, store):
    for name in ("a", "b", "a"):
        store.append(name, Add(HI))
    first, *rest = cli("tail", "--no-wait", "--json").records
    assert [event["stream"] for event in (first, *rest)] == ["a", "b", "a"]
    assert cli("tail", "--after", first["position"], "-n", 2, "--json").records == rest
    assert column(cli("tail", "--no-wait", "--prefix", "a"), "CHANGE") == ["add user: Hi"] * 2
