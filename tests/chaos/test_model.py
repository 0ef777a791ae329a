"""The life of one key, under many seeds: sound as it is, and unsound without any one guard."""

from contextlib import ExitStack

import pytest

from tests.chaos.model import Stage


@pytest.fixture(scope="module")
def stage(url, schema):
    with ExitStack() as stack:
        yield Stage(stack, url, schema)


def play(stage, seeds):
    for seed in seeds:
        life = stage.play(seed)
        assert not life.anomalies, str(life)


def test_a_few_lives_of_a_key(stage):
    play(stage, range(15))


@pytest.mark.slow
@pytest.mark.parametrize("first", range(100, 400, 100))
def test_many_lives_of_a_key(stage, first):
    play(stage, range(first, first + 100))
