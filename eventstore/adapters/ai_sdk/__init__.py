"""Runs and histories for the Vercel AI SDK's `useChat`. It needs no extra, and no web framework."""

from eventstore.adapters.ai_sdk._history import ui_messages
from eventstore.adapters.ai_sdk._stream import HEADERS, sse

__all__ = ["HEADERS", "sse", "ui_messages"]
