import pytest

from eventstore import Store
from eventstore.adapters.langgraph import EventStoreSaver


@pytest.fixture
def saver(store):
    return EventStoreSaver(store)


@pytest.fixture
def other(options):
    """A saver that shares only the database with `saver`, as another process's would."""
    with Store(**options, actor="other") as opened:
        yield EventStoreSaver(opened)
