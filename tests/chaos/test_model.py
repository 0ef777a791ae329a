"""The life of one key, under many seeds: sound as it is, and unsound without any one guard."""

import logging
from contextlib import ExitStack

import pytest

from eventstore import migrate
from tests.chaos.guards import GUARDS, removed
from tests.chaos.model import Stage
from tests.chaos.test_guards import RACES
from tests.chaos.themes import THEMES

LIVES = 150  # At most, for a guard. A few are usually enough.

# For each guard, a theme that misses it, and the anomaly.
NEEDED_IN = {
    "refused-changes": ("limits", "broken limit"),
    "saved-tools": ("cleared tools", "skipped call"),
    "unseen-save": ("overlapping attempts", "repeated work"),
    "late-save": ("overlapping attempts", "repeated work"),
    "saved-key": ("last commits", "wrong resumption"),
    "void-lookup": ("last commits", "unexpected error"),
    "void-key": ("used-up ids", "wrong resumption"),
    "late-original": ("outages", "repeated work"),
    "interrupted-run": ("interrupted runs", "wrong status"),
    "cancel": ("stops", "ignored cancel"),
    "close": ("closing", "survived erasure"),
    "stale-sources": ("reused sources", "survived erasure"),
    "touched-streams": ("calls beside saves", "survived erasure"),
    "erased-beginning": ("charges and erasures", "repeated call"),
    "imported-erasure": ("late reads in a copy", "survived erasure"),
    "lock-generation": ("locks and an erased tenant", "survived erasure"),
    "lock-lease-row": ("locks and an erased tenant", "dropped result"),
    "lost-locks": ("lost locks", "survived erasure"),
    "derived-rows": ("erased tenant", "survived erasure"),
    "summary-history": ("erased tenant", "unexpected error"),
    "retry-generation": ("retries and an erased tenant", "survived erasure"),
    "equal-tools": ("equal tools", "skipped call"),
    "live-attempt": ("duplicates", "wrong status"),
    "displaced-output": ("overlapping replies", "wrong chunks"),
    "taken-up": ("failed handlers", "lost run"),
    "late-close": ("closing", "survived erasure"),
    "waiting-attempt": ("queues", "ignored interrupt"),
    "interrupted-handler": ("stopped handlers", "ignored interrupt"),
    "stopped-handler": ("stopped handlers", "overtaken run"),
    "lender": ("old requests", "replay mismatch"),
    "old-lease": ("old leases", "dropped result"),
    "handler-result": ("handlers and erasures", "survived erasure"),
    "exposed-outputs": ("chunks and erasures", "survived erasure"),
}


@pytest.fixture(scope="module")
def stage(url, new_schema):
    migrate(url, schema=(schema := new_schema()))
    with ExitStack() as stack:
        logging.disable()  # Of lost connections and failed handlers, which are all intended.
        stack.callback(logging.disable, logging.NOTSET)
        yield Stage(stack, url, schema)


def play(stage, theme, seeds):
    for seed in seeds:
        life = stage.play(theme, seed)
        assert not life.anomalies, str(life)


@pytest.mark.parametrize("theme", THEMES)
def test_a_life_of_a_key(stage, theme):
    play(stage, theme, [0])


@pytest.mark.slow
@pytest.mark.parametrize("theme", THEMES)
def test_many_lives_of_a_key(stage, theme):
    play(stage, theme, range(1, 16))


def test_every_guard_is_taken_out_somewhere():
    assert NEEDED_IN.keys() | RACES.keys() == GUARDS.keys()


@pytest.mark.slow
@pytest.mark.parametrize("guard", NEEDED_IN)
def test_the_model_misses_no_guard(stage, url, guard):
    theme, anomaly = NEEDED_IN[guard]
    with removed(guard, url, stage.store.schema):
        lives = (stage.play(theme, seed) for seed in range(LIVES))
        assert any(anomaly in dict(life.anomalies) for life in lives)
