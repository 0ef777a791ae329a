import pytest

from eventstore import Store


@pytest.fixture
def cold(options):
    """The same tenant through a store that caches nothing."""
    with Store(**options, cache_bytes=0) as opened:
        yield opened


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr("eventstore._log.prune.STEP_ROWS", 3)
