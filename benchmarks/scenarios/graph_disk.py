"""What a LangGraph thread takes on disk."""

from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

from benchmarks.bench import MESSAGE_BYTES, Bench, check, messages
from eventstore.adapters.langgraph import EventStoreSaver

SIZE = """
    SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
    WHERE relnamespace = 'graph_disk'::regnamespace AND relkind = 'r'
"""


def _reply(state: Any) -> Any:
    return {"messages": [AIMessage(messages(1)[0]["content"])]}


def one_thread(bench: Bench) -> None:
    """One chat under `add_messages`, in a schema of its own, with no lease and no recorder."""
    builder = StateGraph(MessagesState).add_node("model", _reply).add_edge(START, "model")
    config: Any = {"configurable": {"thread_id": "chat"}}
    lengths = bench.scaled(200), bench.scaled(1_000)
    with bench.store("graph_disk") as store:
        graph: Any = builder.compile(EventStoreSaver(store))
        for turn in range(1, lengths[-1] + 1):
            state = graph.invoke({"messages": [HumanMessage(messages(1)[0]["content"])]}, config)
            if turn in lengths:
                check(len(state["messages"]) == 2 * turn, "the thread lost messages")
                size, payload = bench.sql(SIZE)[0][0], 2 * turn * MESSAGE_BYTES
                bench.report(
                    f"Disk of a LangGraph thread of {turn:,} turns",
                    f"{size / 1e6:.1f} MB",
                    "the payload",
                    f"{payload / 1e6:.1f} MB",
                    size / payload,
                )
