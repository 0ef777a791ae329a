"""A record's messages as they are stored, and the check that assembly can read each."""

import reprlib
from typing import Any

from eventstore._assembly.providers.neutral import is_item
from eventstore._assembly.shapes import (
    Unreadable,
    check_readable,
    listed,
    shape_of,
    sharegpt,
    translated,
)
from eventstore._assembly.shapes.builder import word
from eventstore._model.errors import InvalidInput

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_KEYS = ("role", "content", "from", "value", "parts", "type", "tool_calls", "tool_call_id")
_SHAREGPT_ROLES = {
    "human": "user",
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "model"), "assistant"),
}
_JSON_NAMES = {dict: "an object", list: "an array", str: "a string", type(None): "null"}


def has_speaker(data: Any) -> bool:
    """Whether `data` is surely meant as a message. A record may have a persona's `role`."""
    if not isinstance(data, dict):
        return False
    try:
        check_readable(data := respelled(data, _KEYS))
    except (Unreadable, RecursionError):
        return True
    return data.get("role") in _ROLES or {"role", "content"} <= data.keys() or bool(shape_of(data))


def renamed(messages: list[Any]) -> list[Any]:
    """Messages with ShareGPT's `from` and `value` as `role` and `content`, in their places."""
    return [_from_sharegpt(each) if _is_sharegpt(each) else each for each in messages]


def tidied(messages: list[Any]) -> list[Any]:
    """Messages with their keys in lower case, and ShareGPT's tool use spelt out."""
    originals = [respelled(each, _KEYS) if type(each) is dict else each for each in messages]
    messages = renamed(originals)
    ours = [type(each) is dict and sharegpt.matches(each) for each in originals]
    for at in range(1, len(messages)):
        if ours[at - 1] and ours[at] and _is_tool(messages, at):
            _link(messages[at - 1], messages[at], is_only=not _is_tool(messages, at + 1))
    return messages


def check(message: Any, number: int) -> None:
    """Refuse a message that would reach a model as nothing, or as JSON."""
    if not isinstance(message, dict):
        raise InvalidInput(f"message {number:,} is {kind_of(message)}")
    try:
        check_readable(message)
    except Unreadable as reason:
        raise InvalidInput(f"message {number:,} {reason}") from None
    if not (message.get("role") in _ROLES or shape_of(message) or is_item(message)):
        if "role" in message:
            raise InvalidInput(f"message {number:,} has the unknown role {message['role']!r:.40}")
        keys = reprlib.repr(list(message))
        raise InvalidInput(f"message {number:,} is an object without 'role', only {keys}")


def respelled(data: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    """An object with " Role" as "role", and so for each of `keys` that it lacks."""
    lacking = {key.lower(): key for key in keys if key not in data}
    return {lacking.pop(word(key), key): value for key, value in data.items()}


def kind_of(data: Any) -> str:
    """A JSON value's type, in words."""
    return _JSON_NAMES.get(type(data), "a boolean" if isinstance(data, bool) else "a number")


def _is_sharegpt(message: Any) -> bool:
    return type(message) is dict and sharegpt.is_original(message)


def _from_sharegpt(message: dict[str, Any]) -> dict[str, Any]:
    names = {"from": "role", "value": "content"}
    converted = {names.get(key, key): value for key, value in message.items()}
    converted["role"] = _SHAREGPT_ROLES.get(message["from"].lower(), message["from"])
    return converted


def _is_tool(messages: list[Any], at: int) -> bool:
    message = messages[at] if at < len(messages) else None
    return type(message) is dict and word(message.get("role")) in ("tool", *sharegpt.TOOLS)


def _link(caller: dict[str, Any], answer: dict[str, Any], *, is_only: bool) -> None:
    """Note what only the two together tell: that tags are calls, and how many are answered."""
    said = caller.get("content")
    if word(caller["role"]) == "assistant" and isinstance(said, str) and "<tool_call>" in said:
        caller["role"] = "function_call"
    if word(answer["role"]) == "tool":
        answer["role"] = "observation"
    try:
        calls = sum(len(listed(each.get("tool_calls"))) for each in translated(caller))
    except Unreadable:
        return  # `check` says why.
    if calls > 1 and is_only:
        answer["answers"] = calls
