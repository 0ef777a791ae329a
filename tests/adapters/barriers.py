"""Forces a race between writers that each read first."""

import asyncio

from eventstore import AsyncStore


def hold_writes(monkeypatch, method, count):
    """The next `count` calls of an `AsyncStore` method wait for each other."""
    write, barrier = getattr(AsyncStore, method), asyncio.Barrier(count)

    async def held(*arguments, **options):
        await barrier.wait()
        monkeypatch.setattr(AsyncStore, method, write)
        return await write(*arguments, **options)

    monkeypatch.setattr(AsyncStore, method, held)
