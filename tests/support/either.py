"""Write a scenario once, as a coroutine, and run it on `Store` and on `AsyncStore`."""

import inspect
from contextlib import asynccontextmanager


async def done(result):
    return await result if inspect.isawaitable(result) else result


@asynccontextmanager
async def entered(manager):
    if hasattr(manager, "__aenter__"):
        async with manager as value:
            yield value
    else:
        with manager as value:
            yield value


async def each(iterator):
    if hasattr(iterator, "__aiter__"):
        async for item in iterator:
            yield item
    else:
        for item in iterator:
            yield item


def blocking(coroutine):
    """Run a scenario that uses only a `Store`, and so needs no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    raise AssertionError("a blocking scenario awaited something")
