"""Every test here that takes `store` or `connect` runs on `Store` and on `AsyncStore`.

For the second, the whole test runs in a greenlet of one asyncio task, where it can await.
"""

import asyncio
import inspect
from contextlib import ExitStack

import pytest
from blockbuster import blockbuster_ctx
from sqlalchemy.util import await_only, greenlet_spawn

from eventstore import AsyncStore, AsyncTurn, Store


class Awaiting:
    """An `AsyncStore` or an `AsyncTurn`, spelt as its blocking twin."""

    def __init__(self, twin):
        self._twin = twin

    def __getattr__(self, name):
        member = getattr(self._twin, name)
        if not inspect.ismethod(member):
            return Awaiting(member) if name in ("runs", "files") else member
        return lambda *arguments, **options: settled(member(*arguments, **options))

    def __enter__(self):
        return settled(self._twin.__aenter__())

    def __exit__(self, *exc_info):
        return settled(self._twin.__aexit__(*exc_info))

    def run(self, stream, fn, **options):
        async def body(turn):
            return await greenlet_spawn(fn, Awaiting(turn))

        return settled(self._twin.run(stream, body, **options))


def settled(result):
    if inspect.isawaitable(result):
        return settled(await_only(result))
    if inspect.isasyncgen(result):
        return iter(lambda: await_only(anext(result, None)), None)
    return Awaiting(result) if isinstance(result, AsyncStore | AsyncTurn) else result


@pytest.fixture(params=["sync", "async"])
def flavour(request):
    return request.param


@pytest.fixture
def connect(flavour, options):
    """Opens another store on this test's tenant, with a cold cache."""
    with ExitStack() as stack:

        def open_store(**more):
            if flavour == "sync":
                return stack.enter_context(Store(**options | more))
            opened = AsyncStore(**options | more)
            stack.callback(lambda: asyncio.run(opened.close()))
            return Awaiting(opened)

        yield open_store


@pytest.fixture
def store(connect):
    return connect()


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if pyfuncitem.funcargs.get("flavour") != "async":
        return None
    test = pyfuncitem.obj
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}
    with blockbuster_ctx("eventstore"):
        asyncio.run(greenlet_spawn(test, **arguments))
    return True
