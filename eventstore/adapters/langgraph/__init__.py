"""A LangGraph checkpointer that keeps each thread in one stream."""

from importlib.util import find_spec

if find_spec("langgraph") is None:
    raise ModuleNotFoundError(
        "this adapter needs LangGraph: install context-eventstore[langgraph]",
        name="langgraph",
    )

from eventstore.adapters.langgraph._saver import EventStoreSaver

__all__ = ["EventStoreSaver"]
