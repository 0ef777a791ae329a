"""Bugs that the checker or the model test has found, each reduced to a few lines."""

import pytest

from eventstore import Assembler, Erased, Interrupted, Prefix


def test_a_tenant_verifies_after_a_close_that_met_a_new_streams_first_turn(store):
    def work(turn):
        turn.add("secret")
        turn.once(
            "model", lambda _: store.erase(Prefix("user/"), close=True) and 0, turn.assemble()
        )

    with pytest.raises((Erased, Interrupted)):
        store.run("user/chat", work, assembler=Assembler())
    assert store.verify().problems == []
