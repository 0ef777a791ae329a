"""A report of streams that were pruned."""

import random
from datetime import UTC, datetime

import pytest

from eventstore import Assembler, NotFound, Put
from tests.report.reader import shown_state, stored_state, turn_id
from tests.report.test_state import any_change, assert_shows, user
from tests.retention.scenes import NOW, before


@pytest.mark.slow
@pytest.mark.parametrize("bounds", [{}, {"last": 1}])
def test_the_steps_begin_at_the_horizon(store, stretch, bounds):
    rng, ids, start = random.Random(5), [], datetime.now(UTC)
    for number in range(8):
        if number == 6:
            cutoff = datetime.now(UTC)
        for _ in range(4):
            store.append("chat", any_change(rng, store.snapshot("chat")["chat"]))
        with store.turn("chat", assembler=Assembler("Be brief.", sections=())) as turn:
            turn.add(user(f"question {number}"))
            if number % 2:
                turn.record([user(f"text {n}") for n in range(20 + number)])
            else:
                turn.assemble()
        ids.append(turn.id)
    assert before(cutoff, store.prune, originals=True).events > 5

    seen = []
    for panels in stretch("chat", **bounds).walk():
        (stream,) = panels["streams"]
        then = store.snapshot("chat", at=int(stream["version"][1:]))
        assert shown_state(stream) == stored_state(then["chat"])
        if found := turn_id(panels):
            assert_shows(panels, store.replay(found))
            seen.append(found)
    assert list(dict.fromkeys(seen)) == ids[-bounds.get("last", 2) :]
    with pytest.raises(NotFound):
        stretch("chat", until=start)


def test_a_stream_that_was_pruned_to_its_end_shows_its_state(store, report):
    store.append("s", Put("a", 1), Put("b", 1), Put("a", 2))
    store.prune(NOW)
    ((stream,),) = (panels["streams"] for panels in report("s").walk())
    assert shown_state(stream) == stored_state(store.snapshot("s")["s"])
