"""LangGraph's saver and store against ours: runs on long threads, items, and races."""

import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from itertools import count
from typing import Any

from langchain_core.messages import RemoveMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import BaseStore, PutOp
from langgraph.store.postgres import PostgresStore

from benchmarks.bench import Bench, check, interleave, messages, timed
from benchmarks.contenders import LangGraphSaver, postgres_saver
from eventstore import Add, Store
from eventstore.adapters.langgraph import EventStoreMemory, EventStoreSaver

KEPT = 20
BLOCK = 10  # Turns that are really run; a longer thread repeats what they stored.
WRITERS, UPDATES = 8, 25
OFFICIAL_STORE = "LangGraph PostgresStore"


def _reply(state: Any, kept: int) -> Any:
    history = state["messages"]
    dropped = [RemoveMessage(message.id) for message in history[: -(kept - 1)]]
    return {"messages": [*dropped, {"role": "assistant", "content": history[-1].content[::-1]}]}


def _builder(kept: int) -> Any:
    model = partial(_reply, kept=kept)
    return StateGraph(MessagesState).add_node("model", model).add_edge(START, "model")


def _config(thread_id: str) -> Any:
    return {"configurable": {"thread_id": thread_id}}


def _shifted(node: Any, by: int) -> Any:
    if isinstance(node, dict):
        return {k: v + by if k in ("@", "since") else _shifted(v, by) for k, v in node.items()}
    return [_shifted(member, by) for member in node] if isinstance(node, list) else node


def _our_thread(store: Store, turns: int) -> str:
    template: list[Any] = [event.change for event in store.read("langgraph/template")]
    thread_id, changes = uuid.uuid4().hex, list[Add]()
    for blocks_left in reversed(range(turns // BLOCK)):
        block = [Add(_shifted(each.content, len(changes)), each.section) for each in template]
        for added in block if blocks_left else ():
            for name in {"checkpoint", "parent"} & added.content.keys():
                added.content[name] = f"{blocks_left}-{added.content[name]}"
        changes += block
    for start in range(0, len(changes), 5_000):
        store.append(f"langgraph/{thread_id}", *changes[start : start + 5_000])
    return thread_id


def _their_thread(connection: Any, turns: int) -> str:
    thread_id = uuid.uuid4().hex
    older = "CASE n WHEN 1 THEN '' ELSE '0-' || n END"
    for table, rest in {
        "checkpoints": "{} || checkpoint_id, parent_checkpoint_id, type, checkpoint, metadata",
        "checkpoint_blobs": "channel, {} || version, type, blob",
        "checkpoint_writes": "{} || checkpoint_id, task_id, idx, channel, type, blob, task_path",
    }.items():
        connection.execute(
            f"INSERT INTO {table} SELECT %s, checkpoint_ns, {rest.format(older)} "
            f"FROM {table}, generate_series(1, %s::int) AS n WHERE thread_id = 'template'",
            (thread_id, turns // BLOCK),
        )
    return thread_id


def _runs(
    saver: Callable[[], Any], thread: Callable[[], str], *, cold: bool, kept: int = KEPT
) -> Iterator[float]:
    config, builder = _config(thread()), _builder(kept)
    graph = builder.compile(saver())
    graph.get_state(config)
    for question in messages(8)[::2]:
        graph = builder.compile(saver()) if cold else graph
        started = time.perf_counter()
        stored = graph.invoke({"messages": [question]}, config)["messages"]
        yield time.perf_counter() - started
        check(len(stored) == kept and stored[-2].content == question["content"], "a run lost some")


def long_threads(bench: Bench) -> None:
    """A cold run has a new saver, and so an empty cache, on an open connection."""
    official, rounds = postgres_saver(bench.url), bench.scaled(25)
    small = Store(bench.url, schema="threads", cache_bytes=2**16)
    with bench.store("threads") as store, small, official.conn:
        ours, starved = partial(EventStoreSaver, store), partial(EventStoreSaver, small)
        for graph in map(_builder(KEPT).compile, (ours(), official)):
            for question in messages(2 * BLOCK)[::2]:
                graph.invoke({"messages": [question]}, _config("template"))
        for turns, cold in [(10, False), (10, True), (1_000, True), (5_000, True)]:
            # A short thread is made anew for each round, so that it stays short.
            threads = [
                partial(_our_thread, store, turns),
                partial(_their_thread, official.conn, turns),
            ]
            if turns > BLOCK:
                threads = [partial(str, thread()) for thread in threads]
            bench.sql("ANALYZE")
            blocks: dict[str, Any] = {
                "ours": partial(_runs, ours, threads[0], cold=cold),
                "theirs": partial(_runs, lambda: official, threads[1], cold=cold),
            }
            timings = interleave(blocks, rounds)
            work = f"{'Cold' if cold else 'Warm'} LangGraph run, {turns:,} turns, {KEPT} messages"
            bench.compare(work, timings["ours"], LangGraphSaver.name, timings["theirs"], at_least=1)

        _builder(1_000).compile(ours()).invoke({"messages": messages(999)}, _config("large"))
        blocks = {
            name: partial(_runs, saver, lambda: "large", cold=False, kept=1_000)
            for name, saver in {"starved": starved, "cached": ours}.items()
        }
        timings = interleave(blocks, bench.scaled(6))
        work = "LangGraph run, 1,000 messages, `cache_bytes` of 64 kB"
        bench.slowdown(work, timings["starved"], "the default cache", timings["cached"], at_most=2)


def _timed(call: Callable[[BaseStore, int], object], memory: BaseStore) -> list[float]:
    numbers = count()
    return timed(lambda: call(memory, next(numbers)), 20)


def memory_calls(
    bench: Bench, store: Store, official: PostgresStore
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each kind of work, with a block for each side, ours first.

    Namespaces have 200 items of 500 bytes, of which a tenth pass the filter.
    """
    values = [{"text": each["content"], "kind": n % 10} for n, each in enumerate(messages(200))]
    mine = "users", "0"

    def found(items: list[Any]) -> None:
        check(len(items) == 10, "a search came back short")

    calls: dict[str, Callable[[Any, int], object]] = {
        "get": lambda memory, n: check(memory.get(mine, str(n)).value == values[n], "a wrong item"),
        "search": lambda memory, n: found(memory.search(mine)),
        "search with a filter": lambda memory, n: found(memory.search(mine, filter={"kind": 3})),
        "put of a new key": lambda memory, n: memory.put(("new",), uuid.uuid4().hex, values[n]),
        "put over an item": lambda memory, n: memory.put(mine, str(n), values[n]),
    }
    for read in ("get", "search"):
        calls[f"{read}, then put"] = partial(_both, calls[read], calls["put over an item"])
    official.setup()
    memories = {"ours": EventStoreMemory(store), OFFICIAL_STORE: official}
    for memory in memories.values():
        for user in range(10):
            memory.batch([PutOp(("users", str(user)), str(n), v) for n, v in enumerate(values)])
    bench.sql("ANALYZE")
    for work, call in calls.items():
        blocks = {name: partial(_timed, call, memory) for name, memory in memories.items()}
        yield f"LangGraph memory: {work}", blocks


def _both(first: Any, second: Any, *arguments: Any) -> None:
    first(*arguments)
    second(*arguments)


def memory_items(bench: Bench) -> None:
    with bench.store("memory") as store, PostgresStore.from_conn_string(bench.url) as official:
        for work, blocks in memory_calls(bench, store, official):
            ours, theirs = interleave(blocks, bench.scaled(40)).values()
            bench.compare(work, ours, OFFICIAL_STORE, theirs, at_least=1)


def _race(writers: list[Callable[[], object]]) -> None:
    def work(write: Callable[[], object]) -> None:
        for _ in range(UPDATES):
            write()

    with ThreadPoolExecutor(len(writers)) as pool:
        list(pool.map(work, writers))


def _count(memory: BaseStore) -> int:
    item = memory.get(("race",), "count")
    return item.value["n"] if item else 0


def _add_one(memory: BaseStore) -> None:
    if isinstance(memory, EventStoreMemory):
        memory.update(("race",), "count", lambda value: {"n": value["n"] + 1 if value else 1})
    else:
        memory.put(("race",), "count", {"n": _count(memory) + 1})


def _say(graph: Any, lease: Callable[[Any], AbstractContextManager[Any]]) -> None:
    with lease(_config("race")):
        graph.invoke({"messages": [("user", "Hello")]}, _config("race"))


def races(bench: Bench) -> None:
    """Each writer has a connection of its own. No call on either side raises."""
    total, builder = WRITERS * UPDATES, _builder(10**6)
    with ExitStack() as stack:
        stores = [stack.enter_context(bench.store("races")) for _ in range(WRITERS)]
        official = [stack.enter_context(PostgresStore.from_conn_string(bench.url)) for _ in stores]
        official[0].setup()
        counts, kept = [], []
        for memories in (list(map(EventStoreMemory, stores)), official):
            _race([partial(_add_one, memory) for memory in memories])
            counts.append(_count(memories[0]))
        theirs = [postgres_saver(bench.url) for _ in stores]
        for saver in theirs:
            stack.enter_context(saver.conn)
        for savers in (list(map(EventStoreSaver, stores)), theirs):
            graphs = [
                (builder.compile(each), getattr(each, "lease", nullcontext)) for each in savers
            ]
            _race([partial(_say, *each) for each in graphs])
            kept.append(len(graphs[0][0].get_state(_config("race")).values["messages"]))
    check((counts[0], kept[0]) == (total, 2 * total), "a write was lost")
    for work, (ours, other), against, of in [
        ("updates of one LangGraph item", counts, OFFICIAL_STORE, total),
        ("runs on one LangGraph thread", kept, LangGraphSaver.name, 2 * total),
    ]:
        what = "updates" if of == total else "messages"
        work = f"{WRITERS} writers, {UPDATES} {work} each: {what} kept"
        bench.report(work, f"{ours} of {of}", against, f"{other} of {of}")
