"""Work that every deployment must get right."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from eventstore import Add, Assembler, AsyncStore, BoundExceeded, Conflict, Prefix
from tests.support.either import blocking, done, each, entered

MODES = ("queue", "optimistic", "lock")
QUESTION = {"role": "user", "content": "Grüße"}


async def together(store, count, work):
    """Run `work(number)` in tasks or in threads, as suits the store."""
    if isinstance(store, AsyncStore):
        return await asyncio.gather(*map(work, range(count)))
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(lambda number: blocking(work(number)), range(count)))


async def exercise(store):
    """Every kind of call once, and then a crowd on one stream."""
    await done(store.append("chat", Add(QUESTION), key="key"))
    assert (await done(store.append("chat", Add(QUESTION), key="key"))).duplicate
    with pytest.raises(Conflict):
        await done(store.append("chat", Add(QUESTION), expected_version=0))
    with pytest.raises(BoundExceeded):
        await done(store.adjust("sku", "stock", -1, minimum=0))
    opened = store.turn("chat", reads=[Prefix("order/")], assembler=Assembler("Be brief."))
    async with entered(opened) as turn:
        context = await done(turn.assemble())
    assert (await done(store.replay(turn.id))).messages() == context.messages()

    def count(turn):
        turn.add(turn.state.version)

    async def work(number):
        await done(store.run("crowd", count, mode=MODES[number % 3], attempts=50))
        return await done(store.adjust("sku", "stock", 1))

    assert sorted(await together(store, 6, work)) == [1, 2, 3, 4, 5, 6]
    assert (await done(store.snapshot("crowd")))["crowd"].messages() == [0, 1, 2, 3, 4, 5]
    assert len([event async for event in each(store.follow(wait=False))]) == 13
    assert (await done(store.verify())).ok

    def answer(run):
        return store.run(run.stream, lambda turn: turn.emit(run.input), key=run.key)

    run = await done(store.runs.submit("chat", "Grüße"))
    await done(store.runs.serve(answer, wait=False))
    assert [chunk.data async for chunk in each(store.runs.watch(run.key))] == ["Grüße", "done"]
