"""A section whose items are built on first use behaves like one whose items were all built."""

import random

import pytest

from eventstore._model.codec import dump
from eventstore._model.fold import Entry, Fold


def described(items):
    return [(item.origin, item.written, item.size, item.weight, item.copy()) for item in items]


@pytest.mark.parametrize("seed", range(20))
def test_bundles_give_what_single_events_give_on_every_branch(seed):
    rng = random.Random(seed)
    pairs = [(Fold("s"), Fold("s"))]
    for _ in range(25):
        lazy, eager = rng.choice(pairs[-3:])
        first = eager.version + 1
        contents = [
            {"text": rng.choice("aé😀") * rng.randint(70, 99)} for _ in range(rng.randint(1, 5))
        ]
        contents[0]["more"] = rng.choice([1, None, None, [], "\ud83d"])
        entries = [
            Entry(v, "add", "history", None, None, dump(c)) for v, c in enumerate(contents, first)
        ]
        if (step := rng.random()) < 0.1:
            entries = [Entry(first, "compact", "history", None, first // 3, b"1")]
        if step < 0.4:
            lazy = lazy.after(entries)
        else:
            lazy = lazy.after_bundle(first, b"\n".join(entry.body for entry in entries))
        pairs.append((lazy, eager.after(entries)))

        lazy, eager = rng.choice(pairs)
        assert (lazy.version, lazy.weight) == (eager.version, eager.weight)
        ours, theirs = lazy.section("history"), eager.section("history")
        span = sorted(rng.randint(0, len(theirs) + 1) for _ in range(2))
        for copy in ours.copies(*span):
            if isinstance(copy, dict):
                copy.clear()
        assert ours.copies(*span) == ours.contents(*span) == theirs.copies(*span)
        if rng.random() < 0.3:
            assert described(ours.items(*span)) == described(theirs.items(*span))
        elif theirs and rng.random() < 0.3:
            item = rng.choice(theirs.items())
            assert described([ours.find(item.origin)]) == described([item])
