"""Reading a part: the end of a long history, a page of conversations, and a large prefix."""

import asyncio
import gc
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import psycopg

from benchmarks.bench import Bench, Message, check, interleave, messages, timed
from benchmarks.contenders import OpenAISession, Ours, OursAsync
from eventstore import Add, Assembler, AsyncStore, Prefix, Put
from eventstore.adapters.openai_agents import EventStoreSession

LAST = 40
BUDGET = 8_000


class LimitedSession(OpenAISession):
    """The peer's turn when it loads only the last items."""

    async def turn(self, chat: Any, question: Message, reply: Message) -> list[Any]:
        prompt = [*await chat.get_items(LAST), question]
        await chat.add_items([question, reply])
        return prompt


def get_items(bench: Bench, session: Any, history: list[Message]) -> list[float]:
    async def block() -> list[float]:
        seconds = []
        for _ in range(10):
            started = time.perf_counter()
            items = await session.get_items(LAST)
            seconds.append(time.perf_counter() - started)
            check(items == history[-LAST:], "get_items gave other items")
        return seconds

    return bench.loop.run(block())


def last_turns(contender: Any, chat: Any, history: list[Message]) -> list[float]:
    """Ten turns whose prompts hold only the end of the history."""
    new = messages(20)
    seconds, prompt = contender.time_turns(chat, list(zip(new[::2], new[1::2], strict=True)))
    history += new
    check(20 < len(prompt) < 100 and prompt == history[-len(prompt) - 1 : -1], "a wrong window")
    return seconds


def cold_ends(bench: Bench) -> None:
    """With caches off: the last items of a conversation, and a turn on them."""
    lengths = 1_000, bench.scaled(100_000)
    store = bench.store("ends", cache_bytes=0)
    with (
        closing(Ours(store, Assembler(budget=BUDGET), window=True)) as ours,
        closing(OursAsync(bench, "ends", cache_bytes=0)) as asynchronous,
        closing(LimitedSession(bench)) as peer,
    ):
        reads: dict[Any, Callable[[], list[float]]] = {}
        turns: dict[Any, Callable[[], list[float]]] = {}
        for length in lengths:
            history = messages(length)
            chat, theirs = ours.start(history), peer.start(history)
            session = EventStoreSession(chat, asynchronous.store, prefix="")
            reads["ours", length] = partial(get_items, bench, session, history)
            reads["theirs", length] = partial(get_items, bench, theirs, history)
            turns["ours", length] = partial(last_turns, ours, chat, list(history))
            turns["theirs", length] = partial(last_turns, peer, theirs, list(history))
        bench.sql("ANALYZE")
        read = interleave(reads, bench.scaled(30))
        first, *_ = turns["ours", lengths[1]]()  # It finds no stored outline.
        turn = interleave(turns, bench.scaled(20))

    for n in lengths:
        work = f"Cold `get_items({LAST})`, {n:,} items"
        bench.compare(work, read["ours", n], peer.name, read["theirs", n], at_least=1.5)
    short, long = lengths
    work = f"Cold turn with a window, {long:,} messages"
    bench.compare(work, turn["ours", long], peer.name, turn["theirs", long], at_least=2)
    bench.slowdown(work, turn["ours", long], "1,000 messages", turn["ours", short], at_most=1.5)
    bench.report(f"{work}, the first ever", f"{first * 1e3:.0f} ms")
    bench.charted[work] = {ours.name: turn["ours", long], peer.name: turn["theirs", long]}


def newest_conversations(bench: Bench) -> None:
    count = bench.scaled(100) * 100
    bare = """
        SELECT name FROM listed.streams WHERE tenant = %s AND name >= 'chat/' AND name < 'chat0'
        ORDER BY updated_at DESC LIMIT 20
    """
    with bench.store("listed") as store, psycopg.connect(bench.url, autocommit=True) as connection:
        for first in range(0, count, 100):
            chats = range(first, first + 100)
            store.commit({f"chat/{n}": [Put("title", n), *map(Add, messages(2))] for n in chats})
        bench.sql("VACUUM ANALYZE listed.streams, listed.events")

        def ours() -> None:
            page = list(store.streams("chat/", order="recent", limit=20, values=["title"]))
            titles = [info.values["title"] for info in page]
            check(len(titles) == 20 and min(titles) >= count - 100, "other conversations")

        def names() -> None:
            connection.execute(bare, (store.tenant,)).fetchall()

        blocks = {"ours": partial(timed, ours, 5), "bare": partial(timed, names, 5)}
        timings = interleave(blocks, bench.scaled(40))
    work = f"The newest 20 of {count:,} conversations, with titles"
    bench.slowdown(work, timings["ours"], "a bare sorted SELECT", timings["bare"], at_most=2)


def large_prefix(bench: Bench) -> None:
    count = bench.scaled(30) * 1_000
    with bench.store("prefix") as store:
        for first in range(0, count, 1_000):
            store.commit({f"p/{n}": map(Add, messages(1)) for n in range(first, first + 1_000)})

    async def read(store: AsyncStore) -> tuple[float, float]:
        """How long the read took, and the longest that it kept another task waiting."""
        reading = asyncio.ensure_future(store.snapshot(Prefix("p/")))
        started = last = time.perf_counter()
        longest = 0.0
        while not reading.done():
            await asyncio.sleep(0.001)
            longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
        check(len(reading.result()) == count, "streams are missing")
        return last - started, longest

    # Elsewhere in this process lie the peers' modules, which a collection would walk too.
    gc.collect()
    gc.freeze()
    with closing(OursAsync(bench, "prefix", cache_bytes=2**28)) as ours:
        for cache in ("Cold", "Warm"):
            seconds, stall = bench.loop.run(read(ours.store))
            work = f"{cache} read of {count:,} streams under a prefix: longest stall of the loop"
            bench.report(work, f"{stall * 1e3:.0f} ms", "the read", f"{seconds * 1e3:.0f} ms")
    gc.unfreeze()
