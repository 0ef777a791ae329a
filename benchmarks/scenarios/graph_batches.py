"""Many tasks put items at once, on LangGraph's async store and on ours."""

import asyncio
import time
import uuid
from contextlib import AsyncExitStack
from functools import partial

from langgraph.store.base import BaseStore
from langgraph.store.postgres.aio import AsyncPostgresStore

from benchmarks.bench import Bench, check, interleave, messages
from eventstore.adapters.langgraph import EventStoreMemory

PUTS = 200
OFFICIAL = "LangGraph AsyncPostgresStore"


def gathered_puts(bench: Bench) -> None:
    """Each round puts new keys with values of 500 bytes, and reads them back untimed."""
    values = [{"text": each["content"]} for each in messages(PUTS)]

    async def put_all(memory: BaseStore, namespaces: int) -> list[float]:
        places = [(("users", str(n % namespaces)), uuid.uuid4().hex) for n in range(PUTS)]
        started = time.perf_counter()
        await asyncio.gather(*(memory.aput(*at, v) for at, v in zip(places, values, strict=True)))
        seconds = time.perf_counter() - started
        items = await asyncio.gather(*(memory.aget(*at) for at in places))
        check([item and item.value for item in items] == values, "a put was lost")
        return [seconds]

    def block(memory: BaseStore, namespaces: int) -> list[float]:
        return bench.loop.run(put_all(memory, namespaces))

    async def open_both(stack: AsyncExitStack) -> list[BaseStore]:
        ours = EventStoreMemory.from_conn_string(bench.url, schema="batches")
        theirs = AsyncPostgresStore.from_conn_string(bench.url)
        memories = [await stack.enter_async_context(each) for each in (ours, theirs)]
        for memory in memories:
            await memory.setup()
        return memories

    stack = AsyncExitStack()
    try:
        memories = dict(zip(("ours", OFFICIAL), bench.loop.run(open_both(stack)), strict=True))
        for namespaces, where in (1, "one namespace"), (PUTS, "a namespace each"):
            blocks = {name: partial(block, each, namespaces) for name, each in memories.items()}
            ours, theirs = interleave(blocks, bench.scaled(30)).values()
            work = f"LangGraph memory: {PUTS} gathered `aput`s, {where}"
            bench.slowdown(work, ours, OFFICIAL, theirs, at_most=3)
    finally:
        bench.loop.run(stack.aclose())
    bench.sql("TRUNCATE store")  # Other scenarios search the same table.
