"""A conversation of ChatGPT's `conversations.json`, as OpenAI chat messages."""

import json
import re
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from eventstore._assembly.shapes.builder import word
from eventstore._model.errors import InvalidInput
from eventstore._transfer.transcripts.trees import NO_RESULT, branch

_KEPT_FIELDS = ("title", "create_time")
# Custom instructions and memories, which the export files under the user or the assistant.
_BACKGROUND = {
    "user_editable_context": ("user_profile", "user_instructions"),
    "model_editable_context": ("model_set_context",),
}
_REASONING = ("thoughts", "reasoning_recap")  # Summaries for the screen; no model reads them.


class _Author(BaseModel):
    role: str
    name: str | None = None


class _Message(BaseModel):
    author: _Author
    content: dict[str, Any] | None = None
    recipient: str | None = None
    create_time: float | None = None


class _Node(BaseModel):
    message: _Message | None = None
    parent: str | None = None


class _Conversation(BaseModel):
    mapping: dict[str, _Node]
    current_node: str | None = None


def matches(record: dict[str, Any]) -> bool:
    return isinstance(record.get("mapping"), dict)


def convert(record: dict[str, Any]) -> dict[str, Any]:
    """An ordinary record, with the messages of the current branch."""
    conversation = _Conversation.model_validate(record)
    nodes = conversation.mapping
    parents = {name: node.parent for name, node in nodes.items()}
    messages: list[dict[str, Any]] = []
    for name in branch(parents, conversation.current_node or _newest_leaf(nodes)) if nodes else ():
        if message := nodes[name].message:
            _add(messages, name, message)
    fields = {name: record[name] for name in _KEPT_FIELDS if name in record}
    return {"id": record.get("id") or record.get("conversation_id"), "messages": messages, **fields}


def _newest_leaf(nodes: dict[str, _Node]) -> str | None:
    inner = {node.parent for node in nodes.values()}
    times = {
        name: (node.message and node.message.create_time) or 0
        for name, node in reversed(nodes.items())
        if name not in inner
    }
    return max(times, key=times.__getitem__, default=None)


def _add(messages: list[dict[str, Any]], name: str, message: _Message) -> None:
    role, content = word(message.author.role), message.content or {}
    kind = word(content.get("content_type"))
    if kind in _REASONING:
        return
    if kind in _BACKGROUND:
        role, content = "system", {"parts": [content.get(field) for field in _BACKGROUND[kind]]}
    if (text := _text(content)) is None:
        if role != "tool":
            raise InvalidInput(f"message {name!r} has content of the unknown type {kind!r}")
        text = json.dumps(content, ensure_ascii=False)
    is_call = role == "assistant" and message.recipient not in (None, "all")
    if role == "tool":
        _add_result(messages, name, message.author.name or "tool", text)
    elif is_call or text.strip():
        if messages and "tool_calls" in messages[-1]:
            _add_result(messages, name, "", NO_RESULT)
        said = {"role": role, "content": text}
        messages.append(_call(name, str(message.recipient), text) if is_call else said)


def _add_result(messages: list[dict[str, Any]], name: str, tool: str, text: str) -> None:
    """A tool may answer one call in several messages, or speak uncalled, as for an upload."""
    last = messages[-1] if messages else {}
    if last.get("role") == "tool":
        last["content"] = "\n".join(filter(None, (last["content"], text)))
    elif "tool_calls" in last or text:
        if "tool_calls" not in last:
            messages.append(last := _call(name, tool, "{}"))
        call_id = last["tool_calls"][0]["id"]
        messages.append({"role": "tool", "tool_call_id": call_id, "content": text})


def _call(call_id: str, tool: str, text: str) -> dict[str, Any]:
    arguments = json.dumps({"input": text}, ensure_ascii=False)  # Code, or a query.
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(text), dict):
            arguments = text
    # The APIs refuse names such as "dalle.text2im".
    function = {"name": re.sub(r"[^A-Za-z0-9_-]", "_", tool)[:64], "arguments": arguments}
    call = {"id": call_id, "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def _text(content: Any) -> str | None:
    """None if the content is of no known kind. The file only points to images and sound."""
    match content:
        case str(text) | {"text": str(text)} | {"result": str(text)}:
            return text
        case {"parts": list(parts)}:
            texts = [_text(part) for part in parts]
            return None if None in texts else "\n".join(filter(None, texts))
        case {"content_type": "image_asset_pointer"}:
            return f"[image: {content.get('asset_pointer')}]"
        case {"content_type": str(kind)} if kind == "text" or kind.endswith("_asset_pointer"):
            return ""  # A recording's words are in a part of their own.
    return None if content else ""
