"""The text of a fragment: what a person wrote or would read, without the protocol around it.

This walks any JSON, so a message of a shape that the library does not know is found too.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

SEARCH_KEY = "@search"

_MESSAGE_TYPE = re.compile(
    r"text|message|reasoning|(redacted_)?thinking|compaction|image(_url)?|document|file|audio"
    r"|human|ai|system|tool|function|(input|output|tool)[_-].+|.+_(call|output|use|result)"
)
# Within a message, these hold labels, ids and bookkeeping, whatever their values.
_PROTOCOL = re.compile(
    r"role|from|type|kind|part_kind|status|state|detail|format|index|timestamp|outcome"
    r"|id|.+_id|.+Id|.*[sS]ignature|encrypted_.+|(media|mime)(_t|T)ype|cache_control|logprobs"
    r"|model(_name)?|provider.*|finish_reason|stop_reason|usage.*|response_metadata"
)
_MEDIA = frozenset({"data", "file_data", "b64_json", "base64", "bytes"})
# These hold a tool's own data, in which an `id` or a `status` is worth finding.
_PAYLOADS = frozenset({"input", "args", "arguments", "output", "response", "result"})
_DATA_URL = re.compile(r"\bdata:[\w/+.;=-]{0,200};base64,[\w+/=-]*", re.ASCII)
_MAYBE_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{60,}={0,2}")
_CAPITAL = re.compile("[A-Z]")


def text_of(content: Any) -> str:
    """The content's strings and numbers, one on each line."""
    text = "\n".join(filter(None, _leaves(content, in_message=False)))
    if ";base64," in text:
        text = _DATA_URL.sub("", text)
    return _MAYBE_BASE64.sub(_unless_base64, text).strip()


def _leaves(content: Any, in_message: bool) -> Iterator[str]:
    pending = [(content, in_message)]  # A stack, since content may be deeper than Python recurses.
    while pending:
        value, in_message = pending.pop()
        if isinstance(value, str):
            if (data := _parsed(value)) is None:
                yield value
            else:
                pending.append((data, False))
        elif isinstance(value, list):
            pending += ((member, in_message) for member in reversed(value))
        elif isinstance(value, dict):
            pending += reversed(_members(value, in_message))
        elif type(value) in (int, float):
            yield str(value)


def _members(value: dict[str, Any], in_message: bool) -> list[tuple[Any, bool]]:
    """The members that may hold text, and whether each is still a part of a message."""
    if SEARCH_KEY in value:
        return [(value[SEARCH_KEY], False)]
    if not (in_message or _is_message(value)):
        return [(member, False) for member in value.values()]
    payloads = _payloads(value)
    return [
        (member, key not in payloads)
        for key, member in value.items()
        if key in payloads
        or not (_PROTOCOL.fullmatch(key) or (key in _MEDIA and isinstance(member, str)))
    ]


def _payloads(part: dict[str, Any]) -> frozenset[str]:
    kind = part.get("type")
    if part.get("part_kind") == "tool-return" or kind == "tool":
        return _PAYLOADS | {"content"}
    if kind == "text" or (isinstance(kind, str) and kind.startswith("data-")):
        return _PAYLOADS | {"data"}  # A plain-text document, or an application's own part.
    return _PAYLOADS


def _is_message(value: dict[str, Any]) -> bool:
    if "role" in value:
        return not value.keys().isdisjoint(("content", "parts", "tool_calls", "function_call"))
    kind = value.get("type")
    return (
        ("parts" in value and "kind" in value)
        or ("from" in value and "value" in value and len(value) <= 3)
        or (isinstance(kind, str) and _MESSAGE_TYPE.fullmatch(kind) is not None)
    )


def _parsed(text: str) -> Any:
    """Tools' arguments and results are JSON within a string, where escapes would hide words."""
    if text.startswith(("{", "[")) and "\\" in text:
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return None


def _unless_base64(run: re.Match[str]) -> str:
    """Two in five characters of base64 are capitals; few of a long path or identifier are."""
    sample = run[0][:1_000]
    return "" if len(_CAPITAL.findall(sample)) > len(sample) / 5 else run[0]
