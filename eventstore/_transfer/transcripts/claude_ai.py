"""A conversation of Claude.ai's `conversations.json`, as Anthropic messages."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from eventstore._assembly.shapes.builder import word
from eventstore._model.errors import InvalidInput
from eventstore._transfer.transcripts.trees import NO_RESULT, branch

_KEPT_FIELDS = {"name": "title", "created_at": "created_at"}
# The export's thinking has no signature, so no API takes it back. The others are for the app.
_LEFT_OUT = ("thinking", "token_budget", "flag")


class _Message(BaseModel):
    sender: str
    uuid: str | None = None
    parent_message_uuid: str | None = None
    created_at: str | None = None
    text: Any = None
    content: list[dict[str, Any]] | None = None
    attachments: list[dict[str, Any]] | None = None
    files: list[dict[str, Any]] | None = None


class _Conversation(BaseModel):
    chat_messages: list[_Message]
    current_leaf_message_uuid: str | None = None


def matches(record: dict[str, Any]) -> bool:
    listed = record.get("chat_messages")
    return isinstance(listed, list) and all(type(m) is dict and "role" not in m for m in listed)


def convert(record: dict[str, Any]) -> dict[str, Any]:
    """An ordinary record, with the messages of the current branch."""
    messages = []
    for number, message in enumerate(_current(_Conversation.model_validate(record)), 1):
        sender = word(message.sender)
        # A reply holds its tools' results, which the API wants from the user.
        blocks = _blocks(message, number)
        for are_results, run in groupby(blocks, lambda block: block["type"] == "tool_result"):
            role = "user" if are_results or sender == "human" else sender
            messages.append({"role": role, "content": list(run)})
    fields = {new: record[old] for old, new in _KEPT_FIELDS.items() if old in record}
    return {"id": record.get("uuid"), "messages": messages, **fields}


def _current(conversation: _Conversation) -> list[_Message]:
    """Older exports have no parents, and most do not name the current leaf: it is the newest."""
    messages = conversation.chat_messages
    by_id = {message.uuid: message for message in messages if message.uuid}
    parents = {name: message.parent_message_uuid for name, message in by_id.items()}
    if not any(parent in parents for parent in parents.values()):
        return messages
    newest = max(reversed(messages), key=lambda message: message.created_at or "")
    leaf = conversation.current_leaf_message_uuid or newest.uuid
    return [by_id[name] for name in branch(parents, leaf)]


def _blocks(message: _Message, number: int) -> Iterator[dict[str, Any]]:
    uploads = {str(file.get("file_name")): None for file in message.files or ()}
    for file in message.attachments or ():
        uploads.pop(name := str(file.get("file_name")), None)
        yield _text(f"[file: {name}]\n{file.get('extracted_content') or ''}".rstrip())
    yield from (_text(f"[file: {name}]") for name in uploads)
    content = [block | {"type": word(block.get("type"))} for block in message.content or ()]
    has_results = any(block["type"] == "tool_result" for block in content)
    unanswered: list[str] = []  # Older exports give calls no ids.
    for position, block in enumerate(content or [_text(message.text or "")]):
        match block:
            case {"type": "text" | "voice_note", "text": str(text)}:
                yield from [_text(text)] if text.strip() else ()
            case {"type": "tool_use", "name": str(name)}:
                unanswered.append(call_id := block.get("id") or f"toolu_{number}_{position}")
                arguments = block.get("input") or {}
                yield {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
                if not has_results:
                    yield {"type": "tool_result", "tool_use_id": call_id, "content": NO_RESULT}
            case {"type": "tool_result"}:
                call_id = block.get("tool_use_id") or (unanswered.pop(0) if unanswered else "")
                result = {"tool_use_id": call_id, "content": _result(block.get("content") or "")}
                yield {"type": "tool_result", **result, "is_error": bool(block.get("is_error"))}
            case _ if (kind := block["type"]) not in _LEFT_OUT:
                raise InvalidInput(f"message {number:,} has a block of the unknown type {kind!r}")


def _text(text: Any) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _result(content: Any) -> str:
    match content:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case list():
            return "\n".join(map(_result, content))
    return json.dumps(content, ensure_ascii=False)
