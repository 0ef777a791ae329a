"""On random histories, a part that is read by index equals that part of the whole fold."""

import random

import pytest

from eventstore import Add, Adjust, Clear, Compact, Put, Remove, Store, Unset
from eventstore._log import reading, window
from eventstore._log.reading import Read, Window
from eventstore._model.drafts import CommitBudget
from eventstore._model.section import NotLoaded
from eventstore._model.state import State
from eventstore._runtime.effects import run

SECTIONS = ["history"] * 4 + ["notes"]


def random_change(rng, state):
    live = [f.id for section in state.sections for f in state.fragments(section)]
    id_ = rng.choice([*live[-6:], *live[:3], "x", "y"])
    # Above 8,000 bytes, a read looks whether a body is dead.
    content = {"n": rng.random(), "pad": rng.choice(["", "", [], "p" * 9_000])}
    section, name = rng.choice(SECTIONS), rng.choice("xy")
    changes = {
        Add: (12, Add(content, section)),
        "replace": (4, Add(content, section, id_)),
        Remove: (3, Remove(id_)),
        Put: (3, Put(name, content)),
        Unset: (1, Unset(name)),
        Adjust: (1, Adjust(name, 1)),
        Compact: (1, Compact(content, rng.randint(0, state.version), section, state.version)),
        Clear: (0.2, Clear(section)),
    }
    weights, choices = zip(*changes.values(), strict=True)
    return rng.choices(choices, weights)[0]


def states(store, seed, steps):
    """Changes the stream `s` at random, and yields its whole state after each step."""
    rng = random.Random(seed)
    state = store.snapshot("s")["s"]
    for _ in range(steps):
        if rng.random() < 0.03 and state.fragments():
            store.redact("s", rng.choice(state.fragments()).id)
        elif rng.random() < 0.01 and state.version:
            store.erase("s")
        else:
            store.append("s", random_change(rng, state))
        state = store.snapshot("s")["s"]
        yield rng, state


@pytest.fixture
def cold(options):
    with Store(**options, cache_bytes=0) as opened:
        yield opened


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_an_excerpt_equals_that_part_of_the_whole(store, cold, seed):
    ids = {"x", "y"}
    for rng, state in states(store, seed, 90):
        live = {f.id: f for section in state.sections for f in state.fragments(section)}
        ids |= live.keys()
        n, before = rng.randint(0, 9), rng.randint(0, state.version + 9)
        after = rng.choice([None, rng.randint(0, state.version)])
        sections = rng.choice([["history"], ["notes"], ["history", "notes"]])
        run_ = [f for name in sections for f in state.fragments(name) if f.version < before]
        run_ = sorted(f.version for f in run_ if after is None or f.version > after)
        for reader in (store, cold):
            part = reader.excerpt(
                "s",
                values=["x", "y"],
                fragments=ids,
                tail=n,
                section=sections,
                after=after,
                before=before,
            )
            assert (part.version, part.values, part.fragments) == (
                state.version,
                state.values,
                live,
            )
            assert [f.version for f in part.tail] == run_[max(0, len(run_) - n) :]
            assert all(f == live[f.id] for f in part.tail)
        assert cold.snapshot("s")["s"] == state
        by_version = cold.excerpt("s", fragments=range(state.version + 2)).fragments
        assert all(live[f.id] == f and f.version == key for key, f in by_version.items())
        if not any(isinstance(event.change, Compact) for event in cold.read("s")):
            assert len(by_version) == len(live)


def whole(scope, fold, rng):
    """The window, widened at random ends until nothing is missing."""
    while fold.partial:
        fold = run(window.widen(scope, fold, NotLoaded(head=rng.random() < 0.5)))
    return fold


@pytest.mark.parametrize("seed", range(3))
def test_a_window_equals_the_whole_wherever_it_is_loaded(store, cold, options, seed, monkeypatch):
    monkeypatch.setattr(reading, "_EVENTS_WORTH_SKIPPING", 7)
    monkeypatch.setattr(window, "_FEWEST_TO_LOAD", 2)
    partial = 0
    with Store(**options) as warm:
        for rng, state in states(store, seed, 120):
            n = rng.randint(0, 3)
            for scope in (warm._scope, cold._scope):
                fold = run(Read(scope, ["s"], (), window=Window(fragments=n)).fetch())["s"]
                part = State(fold)
                assert (part.values, part.counters) == (state.values, state.counters)
                assert (part.tail(n), part.sections) == (state.tail(n), state.sections)
                assert len(fold.section("history")) == len(state.messages())
                assert State(whole(scope, fold, rng)) == state
                partial += fold.partial

            drafts = CommitBudget(store.limits).take([random_change(rng, state) for _ in range(2)])
            while True:
                try:
                    entries = fold.predict(drafts)[1]
                    break
                except NotLoaded as missing:
                    fold = run(window.widen(scope, fold, missing))
            assert entries == state._fold.predict(drafts)[1]
    assert partial > 30
