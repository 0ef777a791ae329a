"""A partly loaded history gives the context that the whole one gives."""

import itertools
import random

import pytest

from eventstore import Add, Assembler, AsyncStore, Remove, Source, Store
from eventstore._model.fold import Fold
from eventstore._model.section import NotLoaded, Unloaded
from tests.assembly.folds import assemble, fold_of
from tests.assembly.histories import SHAPES, generate, system


def partly(fold, head, tail):
    items = fold.section("history").items()
    unloaded = Unloaded(len(items) - head - tail, items[head - 1].origin, items[-tail].origin)
    window = Fold("chat").with_history(items[:head] + items[-tail:], unloaded)
    window.version = fold.version
    return window


@pytest.mark.parametrize("shape", SHAPES)
def test_a_window_suffices_or_asks_for_more(shape):
    outcomes = set()
    for seed in range(6):
        rng = random.Random(seed)
        talk = [m for _ in range(6) for m in generate(rng, shape) if m.get("role") != "system"]
        fold = fold_of([system("a"), system("b"), *talk])
        options = {"budget": rng.randrange(300, 900), "trim_step": rng.choice([None, 200])}
        whole = assemble(fold, **options)
        for head, tail in itertools.product((2, 3), range(1, len(talk) - 2, 3)):
            try:
                context = assemble(partly(fold, head, tail), **options)
            except NotLoaded as missing:
                outcomes.add("head" if missing.head else "tail")
            else:
                outcomes.add("enough")
                assert context == whole
    assert outcomes == {"head", "tail", "enough"}
    with pytest.raises(NotLoaded):
        assemble(partly(fold, 3, len(talk) - 3))


@pytest.mark.parametrize("background", ["kept", "latest"])
def test_a_cold_turn_with_a_window(store, options, background):
    rng = random.Random(0)
    talk = [m for _ in range(40) for m in generate(rng, "chat") if m["role"] != "system"]
    store.append("chat", *map(Add, [system("a"), system("b"), system("c"), *talk]))
    assembler = Assembler("i", [Source("s", lambda turn: "x")], budget=900, background=background)
    contexts = []
    for window in True, True, False:
        with (
            Store(**options) as cold,
            cold.turn("chat", assembler=assembler, window=window) as turn,
        ):
            contexts.append(turn.assemble())
        assert store.replay(turn.id) == contexts[-1] == contexts[0]
    with pytest.raises(NotLoaded):
        _ = contexts[0].dropped
    assert "dropped" in repr(contexts[0])


def with_two_calls(store):
    old, new = ({"type": "function_call", "call_id": id, "name": "f"} for id in ("old", "new"))
    talk = [{"role": ("user", "assistant")[n % 2], "content": f"m{n}"} for n in range(600)]
    return store.append("chat", *map(Add, [*talk[:300], old, *talk[300:], new]))


def test_a_turn_loads_what_its_tool_calls_need(options):
    windowed = {"assembler": Assembler(budget=300), "window": True}
    with Store(**options, cache_bytes=0) as cold:
        with_two_calls(cold)
        with cold.turn("chat", **windowed) as turn:
            turn.mark_pending("new")
            with pytest.raises(NotLoaded):
                turn.state.messages()
            turn.mark_pending("old")
        with cold.turn("chat", **windowed) as turn:
            calls = [(call.id, call.pending) for call in turn.unanswered_calls()]
    assert calls == [("old", True), ("new", True)]


async def test_an_async_turn_says_how_to_reach_its_tool_calls(options):
    async with AsyncStore(**options, cache_bytes=0) as cold:
        await with_two_calls(cold)
        async with cold.turn("chat", window=5) as turn:
            with pytest.raises(NotLoaded, match=r"await turn\.load"):
                turn.unanswered_calls()
            await turn.load()
            assert [call.id for call in turn.unanswered_calls()] == ["old", "new"]


def summary(shape, text):
    if shape == "openai":
        return {"id": "cmp_1", "encrypted_content": text, "type": "compaction"}
    return {"role": "assistant", "content": [{"content": text, "type": "compaction"}]}


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["openai", "anthropic"])
@pytest.mark.parametrize("place", [0, 1, 3, 150, 450, 570, 597])
@pytest.mark.parametrize("edit", [None, "removed", "replaced", "look-alike"])
def test_a_window_finds_the_providers_newest_compaction(store, options, shape, place, edit):
    talk = [{"role": ("user", "assistant")[n % 2], "content": f"m{n}"} for n in range(600)]
    changes = list(map(Add, talk))
    changes[place] = Add(summary(shape, "wanted"))
    if place > 2:
        changes[2] = Add(summary(shape, "older"))
    if edit == "replaced":
        changes[place] = Add(talk[place], id="x")
        changes.append(Add(summary(shape, "wanted"), id="x"))
    elif edit == "removed":
        changes[place + 1] = Add(summary(shape, "removed"), id="x")
        changes.append(Remove("x"))
    elif edit:
        changes[place + 1] = Add(talk[place + 1] | {"about": {"type": "compaction"}})
    store.append("chat", *changes)
    contexts = []
    for window in True, True, False:  # The second finds the outline that the first stored.
        with (
            Store(**options) as cold,
            cold.turn("chat", assembler=Assembler(budget=300), window=window) as turn,
        ):
            contexts.append(turn.assemble().messages())
            if window:
                with pytest.raises(NotLoaded):
                    turn.state.messages()
        assert store.replay(turn.id).messages() == contexts[-1] == contexts[0]
    assert summary(shape, "wanted") in contexts[0]
    assert store.verify().ok


def test_a_tool_runs_after_a_removal_outside_the_window(store, options):
    store.append("chat", *(Add(f"message {n}", id="old" if n == 15 else None) for n in range(30)))
    call = {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    with Store(**options) as cold, cold.turn("chat", window=2) as turn:
        turn.write("chat", Remove("old"))
        turn.add({"role": "assistant", "tool_calls": [call]})
        (asked,) = turn.unanswered_calls(this_run=True)
        turn.run_tool(asked, lambda _: "found")
    assert store.tail("chat", 2)[0].id == asked.fragment_id


@pytest.mark.parametrize("id", ["old", "new"])
def test_a_request_is_recorded_after_a_change_by_id_in_a_window(store, options, id):
    said = [{"role": "user", "content": f"message {n}"} for n in range(32)]
    store.append("chat", *map(Add, said[:15]), Add(said[15], id="old"), *map(Add, said[16:-1]))
    with Store(**options) as cold, cold.turn("chat", window=2) as turn:
        turn.add(said[-1], id=id)
        turn.record(said[-3:])
    assert store.replay(turn.id).messages() == said[-3:]
