"""The fixtures of `eventstore.testing`, where pytest finds them without importing the library.

pytest loads every installed plugin at each start, also for runs that use none of its fixtures.
PYTEST_DONT_REWRITE
"""

import tempfile
import uuid
from collections.abc import Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from eventstore import AsyncStore, Store

_FIXTURES = {"async_store", "eventstore_options", "eventstore_store", "eventstore_url", "store"}


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    """Let the fixtures of plugins that were loaded earlier, as with `-p`, override these.

    Of the fixtures of one name pytest takes the last, so theirs are registered once more.
    """
    plugins = config.pluginmanager.list_name_plugin()
    while plugins and getattr(plugins[-1][1], "store", None) is not store:
        plugins.pop()
    for name, plugin in plugins:
        again = ModuleType(f"eventstore-yields-to-{name}")
        if name.endswith("conftest.py") or config.pluginmanager.has_plugin(again.__name__):
            continue
        if theirs := _namesakes(plugin):
            vars(again).update(theirs)
            config.pluginmanager.register(again)


def _namesakes(plugin: object) -> dict[str, object]:
    """A plugin's own fixtures that have one of these names, by their attributes."""
    members = {name: getattr(plugin, name, None) for name in _FIXTURES}
    if isinstance(plugin, ModuleType):  # It may use `fixture(name=...)`.
        members |= vars(plugin)
    return {
        attribute: member
        for attribute, member in members.items()
        if type(member) is type(store)
        and getattr(member, "name", attribute) in _FIXTURES
        and member is not globals().get(attribute)
    }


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
