"""A partly loaded history gives the context that the whole one gives."""

import itertools
import random

import pytest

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
