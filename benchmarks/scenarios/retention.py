"""What pruning gives back, and what it costs the writers beside it."""

import threading
import time
from datetime import timedelta
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

from benchmarks.bench import MESSAGE_BYTES, Bench, check, messages
from benchmarks.scenarios.resources import _COMMAND, _python
from eventstore import Assembler, Put, Store
from eventstore.adapters.langgraph import EventStoreSaver

_NOW = timedelta(0)
_MB = 1_000_000
_TABLES = "FROM pg_class WHERE relnamespace = %s::regnamespace AND relkind = 'r'"

# Overwritten values, ten to a commit, in a fraction of the time that writing them would take.
# Their hashes are wrong, and a prune does not check them.
_OVERWRITTEN = """
    WITH sizes AS (SELECT * FROM unnest(%s::text[], %s::int[]) AS sizes (name, size)),
    streams AS (
        INSERT INTO pruned.streams SELECT 'default', name, size, sha256(''), now() FROM sizes
    ), commits AS (
        INSERT INTO pruned.commits (tenant, id, recorded_at, fingerprint, streams, versions, sizes)
        SELECT 'default', gen_random_uuid(), now() - interval '1 h' + last * interval '1 ms',
               sha256(''), ARRAY[name], ARRAY[last], ARRAY[10]
        FROM sizes, generate_series(10, size, 10) AS last
        RETURNING id, recorded_at, streams[1] AS stream, versions[1] AS last
    )
    INSERT INTO pruned.events (
        tenant, stream, version, recorded_at, commit_id, salt, kind, name, hash, body
    )
    SELECT 'default', stream, version, recorded_at, id, id, 'put', 'value-' || mod(version, 10),
           sha256(''), to_json(repeat(md5(id::text), 4))
    FROM commits, generate_series(last - 9, last) AS version
"""


def _vacuumed_size(bench: Bench, schema: str, options: str = "") -> int:
    tables = (name for (name,) in bench.sql(f"SELECT oid::regclass::text {_TABLES}", (schema,)))
    bench.sql(f"VACUUM {options} {', '.join(tables)}")
    return int(bench.sql(f"SELECT sum(pg_total_relation_size(oid)) {_TABLES}", (schema,))[0][0])


def cycles(bench: Bench) -> None:
    """Each cycle writes new chats, and then erases and prunes those of the cycle before."""
    chats, turns, sizes = bench.scaled(40), 20, []
    assembler = Assembler(instructions="You sell running shoes.")
    with bench.store("cycles") as store:
        for cycle in range(10):
            for chat in range(chats):
                for number in range(turns):
                    stream = f"chat/{cycle}-{chat}"
                    with store.turn(stream, assembler=assembler, key=f"{stream}#{number}") as turn:
                        question, reply = messages(2)
                        turn.add(question)
                        turn.assemble()
                        turn.add(reply)
            erased = store.erase_idle(_NOW, prefix=f"chat/{cycle - 1}-")
            check(len(erased) == (chats if cycle else 0), "other chats were idle")
            store.prune(_NOW)
            sizes.append(_vacuumed_size(bench, "cycles"))
        check(store.verify().events == chats * (9 + 2 * turns), "other events remain")
    work = f"Disk after ten cycles of {chats} chats of {turns} turns, `erase_idle` and `prune`"
    last, third = f"{sizes[-1] / _MB:.1f} MB", f"{sizes[2] / _MB:.1f} MB"
    bench.report(work, last, "the third cycle", third, sizes[-1] / sizes[2], at_most=1.3)


def _reply(state: Any) -> Any:
    return {"messages": [AIMessage(messages(1)[0]["content"])]}


def graph_thread(bench: Bench) -> None:
    builder = StateGraph(MessagesState).add_node("model", _reply).add_edge(START, "model")
    config: Any = {"configurable": {"thread_id": "chat"}}
    turns = bench.scaled(1_000)
    with bench.store("pruned_graph") as store:
        graph: Any = builder.compile(saver := EventStoreSaver(store))
        for _ in range(turns):
            state = graph.invoke({"messages": [HumanMessage(messages(1)[0]["content"])]}, config)
        saver.prune(["chat"], strategy="keep_latest")
        store.prune(_NOW)
        cold: Any = builder.compile(EventStoreSaver(store))
        check(cold.get_state(config).values == state, "the thread has changed")
        check(store.verify(), "the log does not verify")
    size, payload = _vacuumed_size(bench, "pruned_graph", "FULL"), 2 * turns * MESSAGE_BYTES
    work = f"Disk of a LangGraph thread of {turns:,} turns, pruned and rewritten"
    cells = f"{size / _MB:.1f} MB", "the payload", f"{payload / _MB:.1f} MB"
    bench.report(work, *cells, size / payload, at_most=3.5)


def _write(store: Store, done: threading.Event, waits: list[float]) -> None:
    while not done.wait(0.01):
        started = time.perf_counter()
        store.append("large", Put("now", len(waits)))
        waits.append(time.perf_counter() - started)


def million(bench: Bench) -> None:
    """Half of the events are in one stream, which a writer appends to all the while."""
    small = bench.scaled(500)
    sizes = {"large": 1_000 * small} | {f"small/{n}": 1_000 for n in range(small)}
    events, done, waits = sum(sizes.values()), threading.Event(), list[float]()
    with bench.store("pruned") as store:
        bench.sql(_OVERWRITTEN, (list(sizes), list(sizes.values())))
        bench.sql("ANALYZE pruned.events, pruned.commits, pruned.streams")
        writer = threading.Thread(target=_write, args=(store, done, waits))
        writer.start()
        try:
            command = "prune", "--older-than", "1min", "--yes"
            words, seconds = _python(_COMMAND, "--url", bench.url, "--schema", "pruned", *command)
        finally:
            done.set()
            writer.join()
        left = store.stats().events - len(waits)
        check(left == 10 * len(sizes), f"{left:,} events remain")
    peak, work = int(words[-1]) / _MB, f"`prune`, {events:,} events"
    ours = f"{peak:.0f} MB, {seconds:.0f} s"
    bench.report(work, ours, "the limit", "200 MB", peak / 200, at_most=1)
    work = f"The slowest of {len(waits):,} appends during it"
    bench.report(work, f"{max(waits):.2f} s", "the limit", "1 s", max(waits), at_most=1)
    bench.sql("DROP SCHEMA pruned CASCADE")
