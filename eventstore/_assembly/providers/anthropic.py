"""Requests for Anthropic's Messages API."""

import json
import re
from typing import Any

from eventstore._assembly.providers import neutral
from eventstore._assembly.providers.neutral import Content, Message, ToolCall, ToolResult

_NULLABLE = ("document_title", "title")  # Required in a citation, even if null.
_NOT_IN_ID = re.compile(r"[^a-zA-Z0-9_-]")


def request(messages: list[Any]) -> dict[str, Any]:
    system: list[dict[str, Any]] = []
    turns: list[dict[str, Any]] = []
    ids = _Ids()
    for message in neutral.grouped(messages):
        if message.role in ("system", "developer"):
            system += _blocks(message.content)
        elif content := _content(message, ids):  # The API refuses an empty message.
            turns.append({"role": message.role, "content": content})
    if not system:
        return {"messages": turns}
    plain = all(block.keys() == {"type", "text"} for block in system)
    text = "\n\n".join(block["text"] for block in system) if plain else None
    return {"system": text or system, "messages": turns}


class _Ids:
    """The API wants each call's id to be unique in the request, and of a few characters only."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}
        self._open: dict[str, list[str]] = {}

    def of_call(self, stored: str) -> str:
        unique = base = _NOT_IN_ID.sub("_", stored) or "call"
        while unique in self._uses:
            self._uses[base] += 1
            unique = f"{base}_{self._uses[base]}"
        self._uses[unique] = 1
        self._open.setdefault(stored, []).append(unique)
        return unique

    def of_result(self, stored: str) -> str:
        waiting = self._open.get(stored)
        return waiting.pop(0) if waiting else stored


def _content(message: Message, ids: _Ids) -> Content:
    content = message.content or neutral.content_of(message.stored.get("refusal"))
    if isinstance(content, str) and not (message.calls or message.results):
        return content if content.strip() else ""
    blocks = [_result(result, ids) for result in message.results] + _blocks(content)
    blocks += [_tool_use(call) for call in message.calls if call.block is None]
    for block in blocks:
        if block["type"] == "tool_use":
            block["id"] = ids.of_call(block["id"] if type(block.get("id")) is str else "")
    return blocks


def _result(result: ToolResult, ids: _Ids) -> dict[str, Any]:
    given = result.block or {"type": "tool_result"}
    block = {key: value for key, value in given.items() if value is not None}
    block["tool_use_id"] = ids.of_result(result.id)
    if result.content or "content" in block:
        content = result.content
        block["content"] = content if isinstance(content, str) else _blocks(content)
    return block


def _tool_use(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments or "{}", parse_constant=str)
    except (ValueError, RecursionError):
        arguments = None
    if type(arguments) is not dict:  # Free text, or JSON that the model never finished.
        arguments = {"input": call.arguments}
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}


def _blocks(content: Content) -> list[dict[str, Any]]:
    parts = neutral.parts_of(content)
    return [_block(part) for part in parts if not _is_blank(neutral.text_of(part))]


def _is_blank(text: str | None) -> bool:
    return text is not None and not text.strip()


def _block(part: dict[str, Any]) -> dict[str, Any]:
    kind = part["type"]
    if kind in ("thinking", "redacted_thinking"):
        return part  # Signed.
    if (text := neutral.text_of(part)) is not None:
        own = {key: part[key] for key in ("cache_control", "citations") if part.get(key)}
        return {"type": "text", "text": text, **neutral.for_request(own, ("file_id",), _NULLABLE)}
    if kind in ("image", "document") or (media := neutral.media_of(part)) is None:
        return neutral.for_request(part, ())  # type: ignore[no-any-return]
    if inline := media.inline():
        source = {"type": "base64", "media_type": inline[0], "data": inline[1]}
    else:
        source = {"type": "url", "url": media.url}
    return {"type": "image" if media.is_image else "document", "source": source}
