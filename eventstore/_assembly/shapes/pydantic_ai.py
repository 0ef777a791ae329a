"""Pydantic AI's `ModelRequest` and `ModelResponse`, in their JSON form.

A request's `instructions` are left out, as Pydantic AI leaves out those of earlier requests.
"""

from typing import Any

from eventstore._assembly.media import STORED
from eventstore._assembly.shapes import builder
from eventstore._assembly.shapes.base import listed
from eventstore._assembly.shapes.builder import ChatBuilder, Part

_ROLES = {"request": "user", "response": "assistant"}
_FILES = ("image-url", "audio-url", "video-url", "document-url", "binary", "uploaded-file", STORED)
# These record how a run's tools, settings and instructions changed.
_BOOKKEEPING = ("-delta", "instruction-baseline")


def matches(message: dict[str, Any]) -> bool:
    if type(parts := message.get("parts")) is not list:
        return False
    if not parts:
        return builder.word(message.get("kind")) in _ROLES
    return any(type(part) is dict and "part_kind" in part for part in parts)


def to_chat(message: dict[str, Any]) -> list[dict[str, Any]]:
    kinds = [builder.word(part.get("part_kind")) for part in message["parts"]]
    unnamed = "response" if {"text", "tool-call", "thinking"} & set(kinds) else "request"
    chat = ChatBuilder(builder.role_of(message.get("kind") or unnamed, _ROLES))
    for kind, part in zip(kinds, message["parts"], strict=True):
        _add(chat, kind, part)
    return chat.messages()


def _add(chat: ChatBuilder, kind: str, part: dict[str, Any]) -> None:
    content, call_id, tool = part.get("content"), part.get("tool_call_id"), part.get("tool_name")
    match kind:
        case "system-prompt":
            chat.say(builder.text(content), role="system")
        case "text":
            chat.say(builder.text(content))
        case "user-prompt" | "file" | "capability":
            items = content if type(content) is list else [content]
            chat.say(*(_content(item) for item in items if _kind(item) != "cache-point"))
        case "speech":
            chat.say(builder.text(said) if (said := part.get("transcript")) else _audio(part))
        case "thinking":
            signature = part.get("signature") if part.get("provider_name") == "anthropic" else None
            if signature and part.get("id") == "redacted_thinking":
                chat.say({"type": "redacted_thinking", "data": signature})
            else:
                chat.think(content, signature)
        case "tool-call" | "builtin-tool-call":
            chat.call(call_id, tool, _arguments(part.get("args")), **_signature(part))
        case "tool-return" | "builtin-tool-return":
            failed = part.get("outcome") in ("failed", "retried")
            chat.answer(call_id, tool, _returned(content), failed)
        case "retry-prompt" if tool:
            chat.answer(call_id, tool, [builder.data(content)], is_error=True)
        case "retry-prompt" | "retry-feedback":
            chat.say(builder.text(f"The last reply was not accepted: {builder.as_text(content)}"))
        case "compaction":
            if content:
                chat.say(builder.text(content))
            elif sealed := (part.get("provider_details") or {}).get("encrypted_content"):
                chat.item({"type": kind, "id": part.get("id"), "encrypted_content": sealed})
        case _ if not kind.endswith(_BOOKKEEPING):
            raise builder.unknown_part(part.get("part_kind"))


def _arguments(arguments: Any) -> Any:
    match arguments:
        case {"args_json": inner} | {"args_dict": inner} if len(arguments) == 1:  # Before 0.1.
            return inner
    return arguments


def _signature(part: dict[str, Any]) -> dict[str, Any]:
    return builder.thought_signature((part.get("provider_details") or {}).get("thought_signature"))


def _audio(part: dict[str, Any]) -> Part:
    return _content(part.get("audio") or "")


def _returned(content: Any) -> list[Part]:
    """A tool returns any data, or files among it."""
    items = listed(content) or [content]
    if not any(_kind(item) in _FILES for item in items):
        return [builder.data(content)]
    return [_content(item) if _kind(item) in _FILES else builder.data(item) for item in items]


def _kind(item: Any) -> Any:
    return item.get("kind", item.get("type")) if type(item) is dict else None


def _content(item: Any) -> Part:
    match item:
        case str(text) | {"kind": "text-content" | "structured-content", "content": str(text)}:
            return builder.text(text)
        case {"type": "stored_file"}:
            return dict(item)
        case {"kind": "binary"}:
            return builder.media(item.get("data"), item.get("media_type"))
        case {"kind": "uploaded-file"}:
            return builder.reference(item.get("media_type"), item["file_id"])
        case {"kind": str(kind), "url": url} if kind in _FILES:
            untyped = "image/*" if kind == "image-url" else None
            return builder.media(url, item.get("media_type") or untyped)
    raise builder.unknown_part(_kind(item) or item)
