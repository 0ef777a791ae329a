"""A session service for Google's Agent Development Kit (ADK)."""

try:
    import google.adk.sessions  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "this adapter needs Google's ADK: install context-eventstore[google-adk]", name=error.name
    ) from error

from eventstore.adapters.google_adk._plugin import EventStorePlugin
from eventstore.adapters.google_adk._service import EventStoreSessionService

__all__ = ["EventStorePlugin", "EventStoreSessionService"]
