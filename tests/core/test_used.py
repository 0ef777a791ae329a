"""Conflicts by use: a turn loses only to a change of what it used."""

import copy
import itertools
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventstore import (
    Add,
    Adjust,
    Assembler,
    Clear,
    Compact,
    Conflict,
    InvalidInput,
    Prefix,
    Put,
    Remove,
    Source,
    State,
    Store,
    Unset,
)
from tests.core.helpers import messages, outcomes, say, state
from tests.support.processes import PATIENCE

BOARD = [Add(say("m"), id="m"), Add("n", "notes", "n"), Put("a", 1), Adjust("c", 1)]

# Each later change to BOARD, with what it moves.
CHANGES = {
    "put a": (Put("a", 2), {"value a"}),
    "unset a": (Unset("a"), {"value a"}),
    "put b": (Put("b", 2), {"value b"}),
    "put c": (Put("c", 2), {"value c"}),
    "adjust c": (Adjust("c", 1), {"counter c"}),
    "adjust a": (Adjust("a", 1), {"counter a"}),
    "add": (Add(say("x")), {"section history"}),
    "add z": (Add(say("z"), id="z"), {"section history", "fragment z"}),
    "replace m": (Add(say("M"), id="m"), {"section history", "fragment m"}),
    "remove n": (Remove("n"), {"section notes", "fragment n"}),
    "clear notes": (Clear("notes"), {"section notes", "fragment n"}),
    "compact": (Compact(say("s"), 1), {"section history", "fragment m"}),
    "new section": (Add("x", "other"), {"section other"}),
}
ALL = ("",)
# Each way to use a `State`, with the starts of what it relies on.
READS = {
    "stream": (lambda s: s.stream, ()),
    "value": (lambda s: s.value("a"), ("value a",)),
    "value absent": (lambda s: s.value("b"), ("value b",)),
    "value unstorable": (lambda s: s.value("\0\ud800"), ()),
    "counter": (lambda s: s.counter("c"), ("counter c",)),
    "counter absent": (lambda s: s.counter("a"), ("counter a",)),
    "fragment": (lambda s: s.fragment("m"), ("fragment m",)),
    "fragment in notes": (lambda s: s.fragment("n"), ("fragment n",)),
    "fragment absent": (lambda s: s.fragment("z"), ("fragment z",)),
    "values": (lambda s: s.values, ("value",)),
    "counters": (lambda s: s.counters, ("counter",)),
    "messages": (lambda s: s.messages(), ("section history",)),
    "fragments": (lambda s: s.fragments("notes"), ("section notes",)),
    "fragments absent": (lambda s: s.fragments("other"), ("section other",)),
    "tail": (lambda s: s.tail(1), ("section history",)),
    "version": (lambda s: s.version, ALL),
    "sections": (lambda s: s.sections, ALL),
    "==": (lambda s: s == s, ALL),
    "repr": (repr, ALL),
    "copy": (copy.copy, ALL),
    "pickle": (pickle.dumps, ALL),
}
WRITES = {
    "Put": (Put("a", 9), ("value a",)),
    "Unset": (Unset("b"), ("value b",)),
    "Remove": (Remove("n"), ("fragment n",)),
    "Add with an id": (Add(say("Z"), id="z"), ("fragment z",)),
    "Clear": (Clear("notes"), ("section notes",)),
    "Compact": (Compact(say("S"), 1), ("section history",)),
    "Add": (Add(say("plain")), ()),
    "Adjust": (Adjust("c", 5), ()),
}
_streams = (f"board/{n}" for n in itertools.count())


def conflicts(store, reads, writes, changes, own=False):
    """Whether the turn loses, and whether the table says that it should."""
    stream = next(_streams)
    store.append(stream, *BOARD)
    relied_on = tuple(
        start
        for table, names in ((READS, reads), (WRITES, writes))
        for name in names
        for start in table[name][1]
    )
    expected = any(moved.startswith(relied_on) for name in changes for moved in CHANGES[name][1])
    try:
        with store.turn(stream if own else "agent", reads=[stream], check="used") as turn:
            for name in reads:
                READS[name][0](turn.state if own else turn.snapshot[stream])
            turn.write(stream, *(WRITES[name][0] for name in writes))
            store.append(stream, *(CHANGES[name][0] for name in changes))
    except Conflict:
        return True, expected
    return False, expected


def test_the_table_covers_every_accessor():
    assert {name for name in vars(State) if not name.startswith("_")} <= set(READS)


@pytest.mark.slow
def test_each_use_conflicts_with_exactly_its_changes(options):
    uses = [([name], []) for name in READS] + [([], [name]) for name in WRITES]
    with Store(**options) as store:
        results = {
            (*reads, *writes, change): conflicts(store, reads, writes, [change])
            for reads, writes in uses
            for change in CHANGES
        }
    assert [case for case, (lost, expected) in results.items() if lost != expected] == []


@pytest.mark.slow
def test_any_mix_of_uses_and_changes_follows_the_table(options):
    def some(names, least=0):
        return st.lists(st.sampled_from(sorted(names)), min_size=least, max_size=3, unique=True)

    # A summary of a fragment that was just replaced would be refused for its own reason.
    changes = some(set(CHANGES) - {"compact"}, 1)

    @settings(max_examples=100)
    @given(some(READS), some(WRITES), changes, st.booleans())
    def check(reads, writes, changes, own):
        lost, expected = conflicts(store, reads, writes, changes, own)
        assert lost == expected

    with Store(**options) as store:
        check()


def test_a_title_and_a_running_turn_both_land_and_replay(store, connect):
    store.append("chat", Add(say("hi")))
    with store.turn("chat", check="used") as turn:
        turn.add(say("one"))
        first = turn.assemble().messages()
        store.append("chat", Put("title", "Shoes"))
        turn.save()
        turn.add(say("two"))
        turn.save()
        turn.add(say("edited"), id=turn.state.fragments()[1].id)
        last = turn.assemble().messages()
    assert messages(store, "chat") == last == [say("hi"), say("edited"), say("two")]
    assert state(store, "chat").values == {"title": "Shoes"}
    assert [connect().replay(turn.id, step).messages() for step in (0, 1)] == [first, last]


def test_saves_with_no_rival_replay_and_leave_the_cache_true(store, connect):
    contexts = []
    with store.turn("chat", check="used") as turn:
        for text in "abc":
            turn.add(say(text))
            contexts.append(turn.assemble().messages())
            turn.add(say(text, "assistant"))
            turn.save()
    assert [connect().replay(turn.id, step).messages() for step in range(3)] == contexts
    assert state(store, "chat") == state(connect(), "chat")


def test_a_use_after_a_save_is_checked_from_the_first_read(connect):
    store = connect(check="used")
    with pytest.raises(Conflict, match='value "b"'), store.turn("a", reads=["board"]) as turn:  # noqa: PT012
        turn.write("board", Put("a", 1))
        store.append("board", Put("b", 1))
        turn.save()
        assert turn.snapshot["board"].value("a") == 1
        assert turn.snapshot["board"].value("b") is None


@pytest.mark.parametrize(
    ("sections", "section", "loses"),
    [(None, "new", True), (["notes"], "new", False), (["notes"], "notes", True)],
)
def test_a_context_uses_the_sections_that_it_would_show(store, sections, section, loses):
    def body(turn):
        turn.assemble()
        if not store.turns("chat"):
            store.append("chat", Add("x", section))

    store.run("chat", body, check="used", assembler=Assembler(sections=sections))
    assert outcomes(store, "chat") == ["conflict"] * loses + ["committed"]


def test_what_a_source_reads_is_used_and_the_conflict_names_it(store):
    source = Source("size", lambda turn: turn.snapshot["user"].value("size"))
    options = {"reads": ["user"], "check": "used", "assembler": Assembler(sources=[source])}
    with pytest.raises(Conflict) as lost, store.turn("chat", **options) as turn:  # noqa: PT012
        turn.assemble()
        store.append("user", Put("colour", "red"), actor="bystander")
        store.append("user", Put("size", 42), actor="winner")
    assert (lost.value.reason, lost.value.actor) == (
        'value "size" was changed at version 2',
        "winner",
    )


@pytest.mark.parametrize("event", ["erase", "redact", "new stream", "new stream that we write"])
def test_erasure_and_a_new_stream_under_a_prefix_always_conflict(store, event):
    store.append("p/old", Add("x", id="x"))
    with pytest.raises(Conflict), store.turn("a", reads=[Prefix("p/")], check="used") as turn:  # noqa: PT012
        if event == "erase":
            store.erase("p/old")
        elif event == "redact":
            store.redact("p/old", "x")
        else:
            store.append("p/new", Put("theirs", 1))
        if event.endswith("write"):
            turn.write("p/new", Put("ours", 1))


def test_a_late_read_conflicts_only_over_what_was_used(store):
    with pytest.raises(Conflict), store.turn("a", reads=["board"], check="used") as turn:  # noqa: PT012
        turn.snapshot["board"].value("mine")
        store.append("board", Put("theirs", 1))
        assert turn.read("late")["late"].values == {}
        store.append("board", Put("mine", 1))
        with pytest.raises(Conflict, match="mine"):
            turn.read("later")


def test_check_and_names_are_validated(store, connect):
    for call in (lambda: connect(check="keys"), lambda: store.turn("s", check="keys")):
        with pytest.raises(InvalidInput, match="check"):
            call()
    with pytest.raises(InvalidInput, match="str"):
        state(store, "s").value(7)


def race(options, count, body):
    """Which agents commit, when all have read before any does."""
    read = threading.Barrier(count, timeout=PATIENCE)

    def agent(index):
        try:
            with store.turn(f"agent/{index}", reads=["board"]) as turn:
                turn.write("board", body(index, turn.snapshot["board"]))
                read.wait()
        except Conflict:
            return False
        return True

    with Store(**options, check="used") as store, ThreadPoolExecutor(count) as threads:
        store.append("board", Put("open", True))
        return list(threads.map(agent, range(count)))


def test_32_agents_on_their_own_keys_never_conflict(options):
    assert all(race(options, 32, lambda n, board: Put(f"{n}", board.value(f"{n}", 0) + 1)))


@pytest.mark.parametrize(
    "body",
    [
        lambda n, board: Put("task", n),
        lambda n, board: Put(f"{n}", [board.value(f"{other}") for other in range(8)]),
        lambda n, board: Put(f"{n}", len(board.values)),
    ],
    ids=["the same key", "write skew", "a new key under values"],
)
def test_of_agents_that_use_what_the_others_write_one_wins(options, body):
    assert sum(race(options, 8, body)) == 1
