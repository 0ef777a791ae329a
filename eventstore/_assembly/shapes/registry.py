"""Finds a message's shape, and refuses a message that has none."""

import reprlib
from typing import Any

from eventstore._assembly.shapes import (
    gemini,
    langchain,
    loose_chat,
    open_telemetry,
    pydantic_ai,
    sharegpt,
    vercel,
)
from eventstore._assembly.shapes.base import ROLES, Shape, Unreadable, listed, type_of

# The first that matches reads the message.
SHAPES: tuple[Shape, ...] = (
    pydantic_ai,
    open_telemetry,
    vercel,
    gemini,
    langchain,
    sharegpt,
    loose_chat,
)

_CHAT_FIELDS = frozenset({"role", "content", "name", "tool_calls", "tool_call_id"})
_SPEAKERS = ("role", "from", "speaker", "sender", "author")
_WORDS = ("content", "text", "value", "message", "parts", "body", "utterance", "output", "result")
# Without a role, an object that has these is more likely the application's own data.
_MORE_WORDS = ("contents", "prompt", "question", "response", "answer", "completion")
_INSTEAD_OF_CONTENT = (
    "tool_calls",
    "function_call",
    "refusal",
    "audio",
    "reasoning_content",
    "tools",
)
_UNTYPED_PARTS = frozenset({"text", "parts", "toolUse", "toolResult"})
_ROLE_OF_BLOCK = {"tool_use": "assistant", "tool_result": "user"}
_CALL_BLOCKS = ("tool-call", "tool-result", "tool_call", "toolCall", "function_call")
_RESULT_BLOCKS = ("function_call_output", "function_result", "function_response", "toolResult")


def shape_of(message: Any) -> Shape | None:
    """The module that reads a message; None if it is native, or of no known shape."""
    if type(message) is not dict or _is_simple_chat(message):
        return None
    return next((shape for shape in SHAPES if shape.matches(message)), None)


def _is_simple_chat(message: dict[str, Any]) -> bool:
    """A cold turn asks about every message, and this spares most of them the shapes' tests."""
    simple = message.keys() <= _CHAT_FIELDS and type(message.get("content")) is not list
    return simple and message.get("role") in ROLES


def translated(message: Any) -> list[Any]:
    """A stored message as native ones, which may share its data. It may raise `Unreadable`."""
    if (shape := shape_of(message)) is None:
        messages = [message]
    else:
        try:
            messages = shape.to_chat(message)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise Unreadable(f"has a missing or mistyped field ({error!r})") from error
    for each in messages:
        if type(each) is dict:
            _check_native(each)
    return messages


def _check_native(message: dict[str, Any]) -> None:
    role = message.get("role")
    if role in ROLES:
        _check_content(message)
        return
    if type_of(message) == "function_call_output":
        _check_words(message, "output")
    has_words = not message.keys().isdisjoint(_WORDS)
    for key in _SPEAKERS:
        speaker = message.get(key)
        if has_words and (type(speaker) is str or (type(speaker) is dict and "role" in speaker)):
            if key == "role":
                raise Unreadable(f"has the unknown role {reprlib.repr(speaker)}")
            raise Unreadable(f"has a speaker under {key!r}, but is of no known shape")


def _check_content(message: dict[str, Any]) -> None:
    content = message.get("content")
    if not content:
        _check_calls(message)
        if not any(map(message.get, _INSTEAD_OF_CONTENT)):
            _check_words(message, "content")
    role = message["role"]
    is_data = role in ("tool", "function")  # A tool may return any JSON.
    if (
        type(content) is dict
        and not is_data
        and content.keys() & {*_UNTYPED_PARTS, type_of(content)}
    ):
        raise Unreadable("has an object as its content, and is of no known shape")
    for block in listed(content):
        kind = type_of(block)
        is_foreign = kind in _CALL_BLOCKS or (kind in _RESULT_BLOCKS and not is_data)
        if is_foreign or _ROLE_OF_BLOCK.get(kind, role) != role:
            raise Unreadable(f"has a {kind!r} part, and is of no known shape")
        if kind in ("text", "input_text", "output_text"):
            if "text" not in block:
                raise Unreadable("has a text part without 'text'")
            _check_words(block, "text")
            text = block["text"]
            said = text.get("value", text) if type(text) is dict else text
            if said and type(said) in (dict, list) and not is_data:
                raise Unreadable("has a text part without text")
        elif kind == "tool_result":
            _check_words(block, "content")
        if not (kind or is_data) and type(block) is dict and block.keys() & _UNTYPED_PARTS:
            raise Unreadable("has a part without 'type', and is of no known shape")


def _check_words(holder: dict[str, Any], field: str) -> None:
    if holder.get(field):
        return
    for key in _WORDS if field in holder else _WORDS + _MORE_WORDS:
        if holder.get(key):
            raise Unreadable(f"has {key!r} instead of {field!r}, and is of no known shape")


def _check_calls(message: dict[str, Any]) -> None:
    """Calls that are passed over would leave an empty message, and take their results along."""
    calls, legacy = message.get("tool_calls") or [], message.get("function_call") or {}
    if (calls or legacy) and message["role"] == "user":
        raise Unreadable("has a tool call from the user")
    if type(calls) is not list or type(legacy) is not dict:
        raise Unreadable("has tool calls of no known shape")
    if any(type(call) is not dict or type(call.get("function")) is str for call in calls):
        raise Unreadable("has a tool call of no known shape")
