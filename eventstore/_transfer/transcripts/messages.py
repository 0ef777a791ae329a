"""A record's messages as they are stored, and the check that assembly can read each."""

import json
import reprlib
from contextlib import suppress
from itertools import groupby
from typing import Any

from eventstore._assembly.providers.neutral import is_item
from eventstore._assembly.shapes import Unreadable, listed, shape_of, sharegpt, translated
from eventstore._assembly.shapes.base import ROLES
from eventstore._assembly.shapes.builder import word
from eventstore._assembly.shapes.traits import PORTABLE_RESULTS, traits_of
from eventstore._model.errors import InvalidInput

_CALLS = ("tool_calls", "toolCalls", "function_call", "functionCall")
_KEYS = ("role", "content", "from", "value", "parts", "type", "tool_call_id", "toolCallId", *_CALLS)
_CALL_KEYS = ("id", "type", "function", "name", "arguments", "args")
_PART_KEYS = (
    "type",
    "text",
    "image_url",
    "source",
    "id",
    "name",
    "input",
    "tool_use_id",
    "content",
)
_PART_TYPES = ("text", "image", "image_url", "input_text", "output_text", "tool_use", "tool_result")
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
        translated(data := _tidy(data))
    except (Unreadable, RecursionError):
        return True
    return _is_known(data) or {"role", "content"} <= data.keys()


def renamed(messages: list[Any]) -> list[Any]:
    """Messages with ShareGPT's `from` and `value` as `role` and `content`, in their places."""
    return [_from_sharegpt(each) if _is_sharegpt(each) else each for each in messages]


def tidied(messages: list[Any]) -> list[Any]:
    """Messages in their usual spelling, with ShareGPT's tool use spelt out."""
    originals = _with_calls_joined([_tidy(each) for each in messages])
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
        translated(message)
    except Unreadable as reason:
        raise InvalidInput(f"message {number:,} {reason}") from None
    if any(call.form in PORTABLE_RESULTS and not call.name for call in traits_of(message).calls):
        raise InvalidInput(f"message {number:,} has a tool call without a name")
    if not _is_known(message):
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


def _is_known(message: dict[str, Any]) -> bool:
    return bool(message.get("role") in ROLES or shape_of(message) or is_item(message))


def _tidy(message: Any) -> Any:
    """Undo what typing or a dump of a table does to a message. What tools exchange is spared."""
    if type(message) is not dict:
        return message
    message = respelled(message, _KEYS)
    if message.get("role") is None:
        message = {
            k: v for k, v in message.items() if v is not None or k not in ("role", "content")
        }
    for key in message.keys() & _CALLS:
        calls = _tidy_call(message[key])
        message[key] = [calls] if calls and type(calls) is dict and key.endswith("s") else calls
    if type(parts := message.get("parts")) is str and parts.startswith("[{"):
        message["parts"] = _parsed(parts)
    is_result = word(message.get("role")) in ("tool", "function")
    if type(message.get("content")) is list and "role" in message and not is_result:
        message["content"] = [_tidy_part(part) for part in message["content"]]
    return message


def _tidy_call(call: Any) -> Any:
    if type(call := _parsed(call)) is list:
        return [_tidy_call(each) for each in call]
    if type(call) is dict and "function" in (call := respelled(call, _CALL_KEYS)):
        call["function"] = _tidy_call(call["function"])
    return call


def _tidy_part(part: Any) -> Any:
    tidy = respelled(part, _PART_KEYS) if type(part) is dict else {}
    return tidy | {"type": kind} if (kind := word(tidy.get("type"))) in _PART_TYPES else part


def _parsed(cell: Any) -> Any:
    """A table's cell holds a list or an object as JSON text."""
    if type(cell) is str and cell.startswith(("[", "{")):
        with suppress(ValueError):
            return json.loads(cell)
    return cell


def _with_calls_joined(messages: list[Any]) -> list[Any]:
    """ShareGPT's calls have no ids, so those in a row must be one message to pair in order."""
    joined: list[Any] = []
    for are_calls, run in groupby(messages, _is_sharegpt_call):
        if len(members := list(run)) > 1 and are_calls:
            calls = [{"type": "tool_call", "value": each["value"]} for each in members]
            members = [members[0] | {"value": calls}]
        joined += members
    return joined


def _is_sharegpt_call(message: Any) -> bool:
    return _is_sharegpt(message) and word(message["from"]) in sharegpt.CALLERS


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
