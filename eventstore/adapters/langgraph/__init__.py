"""LangGraph's checkpointer and its long-term memory, on an event log."""

from importlib.util import find_spec

if find_spec("langgraph") is None:
    raise ModuleNotFoundError(
        "this adapter needs LangGraph: install context-eventstore[langgraph]",
        name="langgraph",
    )

from eventstore.adapters.langgraph._memory import EventStoreMemory
from eventstore.adapters.langgraph._saver import EventStoreSaver

__all__ = ["EventStoreMemory", "EventStoreSaver"]
