"""The main scenarios with 1 ms added each way, where round trips decide."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from langgraph.store.postgres import PostgresStore

from benchmarks.bench import Bench, interleave, messages, timed
from benchmarks.contenders import (
    Chat,
    EventSourcing,
    LangGraphSaver,
    OpenAISession,
    Ours,
    OursAsync,
    postgres_saver,
)
from benchmarks.network import Network, delayed
from benchmarks.scenarios import applications, graphs, parts
from eventstore import Add, Assembler
from eventstore.adapters.langgraph import EventStoreSaver
from eventstore.adapters.openai_agents import EventStoreSession

Block = Callable[[], list[float]]


def _compare(bench: Bench, network: Network, work: str, blocks: dict[str, Block]) -> None:
    """The first block is ours. A block does nothing but what it times."""
    timings = interleave(blocks, bench.scaled(10))
    cells = {}
    for name, block in blocks.items():
        trips = network.round_trips(block) / (len(timings[name].seconds) / bench.scaled(10))
        cells[name] = f"{timings[name].median * 1e3:.1f} ms, {trips:.3g} round trips"
    ours, *peers = blocks
    for peer in peers:
        ratio = timings[peer].median / timings[ours].median
        bench.report(f"{work}, 1 ms each way", cells[ours], peer, cells[peer], ratio)


def _turns(contenders: list[Any], length: int, play: Any = None) -> dict[str, Block]:
    def whole(contender: Any, chat: Any, history: list[Any]) -> list[float]:
        return contender.play(chat, history, messages(2))

    history = messages(length)
    return {c.name: partial(play or whole, c, c.start(history), list(history)) for c in contenders}


def delayed_network(bench: Bench) -> None:
    with delayed(bench.url) as network, ExitStack() as stack:
        far = replace(bench, url=network.url)
        compare = partial(_compare, bench, network)

        def opened(contender: Any) -> Any:
            return stack.enter_context(closing(contender))

        warm, cold = opened(Ours(far.store("far"))), opened(Ours(far.store("far", cache_bytes=0)))
        session, saver = opened(OpenAISession(far)), opened(LangGraphSaver(far))
        cached, uncached = opened(EventSourcing(far)), opened(EventSourcing(far, cached=False))
        for length in (24, 1_000):
            work = f"Warm turn, {length:,} messages"
            compare(work, _turns([warm, session, saver, cached], length))
        compare("Cold turn, 1,000 messages", _turns([cold, session, saver, uncached], 1_000))

        windowed = Ours(cold.store, Assembler(budget=parts.BUDGET), window=True)
        limited = [windowed, opened(parts.LimitedSession(far))]
        compare("Cold turn with a window, 1,000 messages", _turns(limited, 1_000, parts.last_turns))

        history = messages(1_000)
        asynchronous = opened(OursAsync(far, "far", cache_bytes=0)).store
        ours = EventStoreSession("items", asynchronous)
        bench.loop.run(ours.add_items(history))
        sessions = {"ours": ours, session.name: session.start(history)}
        blocks = {name: partial(parts.get_items, far, s, history) for name, s in sessions.items()}
        compare(f"Cold `get_items({parts.LAST})`, 1,000 items", blocks)

        (message,), versions, chat = messages(1), count(), Chat()

        def append() -> None:
            warm.store.append("appended", Add(message), expected_version=next(versions))

        def save() -> None:
            chat.add(message)
            cached.application.save(chat)

        appends = {"ours": partial(timed, append, 5), cached.name: partial(timed, save, 5)}
        compare("One append", appends)

        official = postgres_saver(far.url)
        stack.enter_context(official.conn)
        savers = {"ours": EventStoreSaver(warm.store), saver.name: official}
        runs = {}
        for name, each in savers.items():
            graph, config = applications.ECHO.compile(each), {"configurable": {"thread_id": "far"}}
            graph.invoke({"messages": messages(19)}, config)
            runs[name] = partial(timed, lambda g=graph, c=config: g.invoke(_question(), c), 1)
        compare("Whole LangGraph run, 20 to 40 messages", runs)

        official_store = stack.enter_context(PostgresStore.from_conn_string(far.url))
        for work, blocks in graphs.memory_calls(bench, warm.store, official_store):
            compare(work, blocks)


def _question() -> dict[str, Any]:
    return {"messages": messages(1)}
