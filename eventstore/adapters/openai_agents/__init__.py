"""Sessions for the OpenAI Agents SDK."""

try:
    import agents.memory  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "this adapter needs the OpenAI Agents SDK: install context-eventstore[openai-agents]",
        name=error.name,
    ) from error

from eventstore.adapters.openai_agents._session import EventStoreSession

__all__ = ["EventStoreSession"]
