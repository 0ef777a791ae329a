"""A pytest plugin, whose fixtures give each test a tenant on one embedded server.

Installing the library activates it. Where plugins are not loaded automatically, name this module
in `pytest_plugins` or after `-p`.
PYTEST_DONT_REWRITE
"""

from pytest_eventstore import (
    async_store,
    eventstore_options,
    eventstore_store,
    eventstore_url,
    pytest_configure,  # noqa: F401
    store,
)

__all__ = ["async_store", "eventstore_options", "eventstore_store", "eventstore_url", "store"]
