"""A stored message of any shape, as the people in its conversation would have read it."""

from typing import Any

from eventstore._assembly.providers import neutral
from eventstore._assembly.shapes import Unreadable, translated
from eventstore._model.errors import AssemblyError


def said(stored: Any) -> list[dict[str, Any]] | None:
    """Who said what, with any tool calls and results. None if it is not a message that we read."""
    try:
        messages = [neutral.read(0, each, neutral.CallIds(str)) for each in translated(stored)]
    except (Unreadable, AssemblyError):
        return None
    read = [each for each in messages if each and (each.stored or each.calls or each.results)]
    return list(map(_described, read)) or None


def _described(message: neutral.Message) -> dict[str, Any]:
    parts = [part for part in neutral.parts_of(message.content) if part["type"] != "tool_use"]
    texts = list(map(neutral.text_of, parts))
    return {
        "role": "tool" if message.results and not parts else message.role,
        "text": "\n\n".join(filter(None, texts)),
        "others": [part["type"] for part, text in zip(parts, texts, strict=True) if text is None],
        "calls": [[call.name, call.arguments] for call in message.calls],
        "results": [neutral.joined(result.content) for result in message.results],
    }
