"""A conversation store for Pydantic AI."""

try:
    import pydantic_ai.conversation_store  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "this adapter needs Pydantic AI: install context-eventstore[pydantic-ai]",
        name=error.name,
    ) from error

from eventstore.adapters.pydantic_ai._conversations import EventStoreConversations
from eventstore.adapters.pydantic_ai._turn import ConversationTurn

__all__ = ["ConversationTurn", "EventStoreConversations"]
