"""Random histories, on the real store and on a plain model of it."""

import uuid
from contextlib import suppress

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from eventstore import (
    Add,
    Adjust,
    BoundExceeded,
    Clear,
    Compact,
    Conflict,
    Put,
    Remove,
    Store,
    Unset,
)
from tests.model.reference import Refused, Stream, view

STREAMS = ["a", "b"]
streams = st.sampled_from(STREAMS)
sections = st.sampled_from(["history", "history", "notes"])
names = st.sampled_from(["x", "y"])
contents = st.sampled_from(
    [
        {"role": "user", "content": "yes"},
        {"content": "yes", "role": "user"},
        {"role": "assistant", "content": "\0\ud800", "n": [1]},
        {"role": "assistant", "content": "\0\ud800", "n": [1.0]},
    ]
)


class Abandoned(Exception):
    pass


def changes_for(history):
    """Up to four changes, which may name any id that the stream has ever had."""
    old_ids = sorted({fragment[1] for stream in history for fragment in stream.fragments})
    ids = st.sampled_from([*old_ids, "x", "y"])
    versions = st.integers(0, history[-1].version)
    change = st.one_of(
        st.builds(Add, contents, sections),
        st.builds(Add, contents, sections, ids),
        st.builds(Add, contents, sections, ids | st.none()),
        st.builds(Remove, ids),
        st.builds(Compact, contents, versions, sections, st.none() | versions),
        st.builds(Put, names, contents) | st.builds(Unset, names) | st.builds(Clear, sections),
        st.builds(Adjust, names, st.integers(-2, 2), st.sampled_from([None, -1]), st.just(3)),
    )
    return st.lists(change, min_size=1, max_size=4)


def refusal_of(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except (Conflict, BoundExceeded) as error:
        return type(error).__name__
    except Refused as error:
        return error.args[0]
    return None


class Machine(RuleBasedStateMachine):
    def __init__(self, warm, cold):
        super().__init__()
        tenant = uuid.uuid4().hex
        self.warm, self.cold = warm.for_tenant(tenant), cold.for_tenant(tenant)
        self.histories = {name: [Stream(name)] for name in STREAMS}  # Indexed by version.
        self.contexts = []

    @rule(data=st.data(), written=st.sets(streams, min_size=1))
    def commit(self, data, written):
        writes = {name: data.draw(changes_for(self.histories[name])) for name in sorted(written)}
        added = {}
        expected = refusal_of(
            lambda: added.update({n: self.histories[n][-1].after(c) for n, c in writes.items()})
        )
        assert refusal_of(self.cold.commit, writes) == expected
        for name, states in added.items():
            self.histories[name] += states

    @rule(data=st.data(), mode=st.sampled_from(["queue", "optimistic", "lock"]), stream=streams)
    def turn(self, data, mode, stream):
        """What a turn commits enters the warm cache as predicted, and is never read back."""
        endings = ["commit", "fail"] if mode == "lock" else ["commit", "save", "fail", "lose"]
        self.expected = None

        def play():
            with suppress(Abandoned), self.warm.turn(stream, reads=STREAMS, mode=mode) as turn:
                for step in range(3):
                    ending = data.draw(st.sampled_from(endings)) if step < 2 else "commit"
                    self.play_step(data, turn, step, ending)
                    if ending != "save" or self.expected:
                        break
                    turn.save()

        assert refusal_of(play) == self.expected

    def play_step(self, data, turn, step, ending):
        target = data.draw(st.sampled_from([turn.stream, *STREAMS]))
        history, added = self.histories[target], []
        changes = data.draw(changes_for(history))
        turn.write(target, *changes)
        refusal = refusal_of(lambda: added.extend(history[-1].after(changes, history[-1].version)))
        if not refusal:
            own = self.histories[turn.stream] + (added if target == turn.stream else [])
            assert view(turn.state) == own[-1].view()
        self.contexts.append((turn.id, step, ascii(turn.assemble().messages())))
        if ending == "fail":
            raise Abandoned
        if ending == "lose":
            self.cold.append("a", Add("rival"))
            self.histories["a"] += self.histories["a"][-1].after([Add("rival")])
            refusal = "Conflict"
        if not refusal:
            history += added
        self.expected = refusal

    @rule(data=st.data(), stream=streams)
    def look_back(self, data, stream):
        past = data.draw(st.sampled_from(self.histories[stream]))
        assert view(self.warm.snapshot(stream, at=past.version)[stream]) == past.view()

    @rule()
    def catch_up(self):
        self.check(self.warm)

    @invariant()
    def the_database_agrees(self):
        self.check(self.cold)

    def check(self, store):
        for name, state in store.snapshot(*STREAMS).items():
            assert view(state) == self.histories[name][-1].view()

    def teardown(self):
        self.check(self.warm)
        for turn_id, step, seen in self.contexts:
            assert ascii(self.cold.replay(turn_id, step).messages()) == seen


@pytest.mark.slow
def test_the_store_agrees_with_the_model(options):
    # Shrinking a failure would outlast the test's timeout, and so hide it.
    quick = settings(max_examples=40, stateful_step_count=15, phases=[Phase.generate])
    with Store(**options) as warm, Store(**options, cache_bytes=0) as cold:
        run_state_machine_as_test(lambda: Machine(warm, cold), settings=quick)
