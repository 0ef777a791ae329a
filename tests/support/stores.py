"""The four ways to open a store, for tests that must hold for each."""

import asyncio
import functools
import uuid
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple

import pytest
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import create_engine
from sqlalchemy.ext.asyncio import create_async_engine

from eventstore import AsyncStore, Store
from tests.support.either import done, entered


def engine_for(url, is_async, **options):
    create = create_async_engine if is_async else create_engine
    arguments = conninfo_to_dict(url) | options.pop("connect_args", {})
    return create("postgresql+psycopg://", connect_args=arguments, **options)


class Kind(NamedTuple):
    is_async: bool
    on_engine: bool

    def __str__(self):
        return ("async" if self.is_async else "sync") + ("-engine" if self.on_engine else "")

    @asynccontextmanager
    async def open(self, options, url=None, *, pool_size=2, **settings):
        """The tenant of `options`, reached through `url` if that is given."""
        options = options | settings
        target = url or options["url_or_engine"]
        async with AsyncExitStack() as stack:
            if self.on_engine:
                patience = {"connect_timeout": 2} if "timeout" in settings else {}
                target = engine_for(
                    target,
                    self.is_async,
                    pool_size=pool_size,
                    max_overflow=0,
                    connect_args=patience,
                )
                stack.push_async_callback(lambda: done(target.dispose()))
            else:
                options["pool_size"] = pool_size
            store = (AsyncStore if self.is_async else Store)(**options | {"url_or_engine": target})
            yield await stack.enter_async_context(entered(store))


KINDS = [Kind(is_async, on_engine) for on_engine in (False, True) for is_async in (False, True)]


def scenario(coroutine_function):
    """Run a coroutine as a plain test, in which a `Store` may block the loop."""

    @functools.wraps(coroutine_function)
    def test(**fixtures):
        asyncio.run(coroutine_function(**fixtures))

    return test


def for_each_kind(coroutine_function):
    return pytest.mark.parametrize("kind", KINDS, ids=str)(scenario(coroutine_function))


def new_tenant(options):
    return options | {"tenant": f"t-{uuid.uuid4().hex[:12]}"}


def history_of(store, stream="chat"):
    return store.snapshot(stream)[stream].messages()
