"""The fixtures of `eventstore.testing`, where pytest finds them without importing the library.

pytest loads every installed plugin at each start, also for runs that use none of its fixtures.
"""

import tempfile
import uuid
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from eventstore import AsyncStore, Store


@pytest.fixture(scope="session")
def eventstore_url() -> Iterator[str]:
    """The URL of a migrated, embedded server that lasts for the run. Override it to use another."""
    from eventstore import Store

    with (
        tempfile.TemporaryDirectory(prefix="eventstore-tests-") as folder,
        Store.embedded(folder) as server,
    ):
        yield server.url


@pytest.fixture
def eventstore_options() -> dict[str, Any]:
    """More arguments for this test's stores. Override it to give some, such as `embed`."""
    return {}


@pytest.fixture
def eventstore_store(eventstore_url: str, eventstore_options: dict[str, Any]) -> "Iterator[Store]":
    """`store`, under a name that no fixture of your own hides."""
    from eventstore import Store

    options = {"tenant": f"test-{uuid.uuid4().hex}", **eventstore_options}
    with Store(eventstore_url, **options) as opened:
        yield opened


@pytest.fixture
def store(eventstore_store: "Store") -> "Store":
    """A `Store` on an empty tenant that is this test's alone."""
    return eventstore_store


@pytest.fixture
def async_store(eventstore_store: "Store") -> "AsyncStore":
    """An `AsyncStore` on the same tenant as `store`. It works in any asyncio event loop."""
    return eventstore_store.as_async()
