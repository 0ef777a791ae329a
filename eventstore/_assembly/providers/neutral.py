"""Messages in terms that the three APIs share."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from eventstore._assembly.shapes import listed, type_of
from eventstore._assembly.shapes.traits import Link, traits_of
from eventstore._assembly.wording import as_text
from eventstore._model.errors import AssemblyError

_ROLES = ("system", "developer", "user", "assistant")
_PORTABLE_CALLS = ("function_call", "custom_tool_call")
_PORTABLE_RESULTS = ("tool", "function", "function_call_output", "custom_tool_call_output")
_DATA_URL = re.compile(r"data:([^;,]+)[^,]*;base64,")
# Fields whose insides belong to the application.
_OPAQUE = frozenset({"arguments", "input", "input_schema", "parameters", "tools"})

Content = str | list[dict[str, Any]]


class ToolCall(NamedTuple):
    """`block` is the original, if that is an Anthropic one. A `custom` tool takes free text."""

    id: str
    name: str
    arguments: str
    custom: bool = False
    block: dict[str, Any] | None = None


class ToolResult(NamedTuple):
    id: str
    content: Content
    block: dict[str, Any] | None = None


class Media(NamedTuple):
    """An image or a file, by URL. Inline data is a `data:` URL."""

    is_image: bool
    url: str
    filename: str = "document.pdf"

    def inline(self) -> tuple[str, str] | None:
        """The media type and the base64 data."""
        match = _DATA_URL.match(self.url)
        return (match[1], self.url[match.end() :]) if match else None


@dataclass(slots=True)
class Message:
    """`content` keeps its parts in their own shapes, tool calls among them, but no results."""

    role: str
    content: Content
    calls: list[ToolCall] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    stored: dict[str, Any] = field(default_factory=dict)


def is_item(message: Any) -> bool:
    """Whether a message is of a kind that only the Responses API has."""
    if kind := type_of(message):
        if "role" not in message:
            return traits_of(message).kind != "other" or kind in _OTHER_ITEMS
        if kind == "additional_tools":
            return True
    parts = listed(message.get("content")) if type(message) is dict else []
    return any(type_of(part) in _ITEM_PARTS for part in parts)


_OTHER_ITEMS = (
    "compaction",
    "compaction_trigger",
    "configuration_update",
    "current_time_reminder",
    "item_reference",
    "reasoning_deadline",
)
_ITEM_PARTS = ("input_text", "input_image", "input_file", "output_text")


def read(stored: Any) -> Message | None:
    """None for an item, such as reasoning, that means something only to the Responses API."""
    traits = traits_of(stored)
    if traits.results:
        return _results(stored, [link.id for _, link in traits.results], traits.results[0][1].form)
    role = stored.get("role") if type(stored) is dict else None
    if role in _ROLES:
        calls = list(_calls(stored)) if traits.calls else []
        return Message(role, content_of(stored.get("content")), calls, stored=stored)
    if traits.calls:
        if stored["type"] not in _PORTABLE_CALLS:
            raise _unportable(stored["type"])
        return Message("assistant", "", [_call(traits.calls[0].id, stored)])
    return None if is_item(stored) else Message("user", as_text(stored))


def grouped(messages: list[Any]) -> list[Message]:
    """Each round of tool use as one message with all its calls, and one with all its results."""
    out: list[Message] = []
    caller, answers, awaited = Message("assistant", ""), None, 0
    for message in filter(None, map(read, messages)):
        if message.results:
            awaited -= len(message.results)
            if answers is None:
                out.append(answers := message)
            else:
                answers.results += message.results
                answers.content = parts_of(answers.content) + parts_of(message.content)
        elif awaited > 0 or (message.calls and not message.stored and out and out[-1] is caller):
            if message.content:
                caller.content = parts_of(caller.content) + parts_of(message.content)
            caller.calls += message.calls
            awaited += len(message.calls)
        else:
            out.append(message)
            if message.role == "assistant":
                caller, answers, awaited = message, None, len(message.calls)
    return out


def arguments_of(stored: Any, link: Link) -> str:
    return ""


def content_of(content: Any) -> Content:
    if type(content) is list and all(map(type_of, content)):
        return content
    return "" if content is None else as_text(content)


def parts_of(content: Content) -> list[dict[str, Any]]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return content


def text_of(part: dict[str, Any]) -> str | None:
    if part["type"] in ("text", "input_text", "output_text", "refusal"):
        return as_text(part.get("refusal" if part["type"] == "refusal" else "text") or "")
    return None


def joined(content: Content) -> str:
    """The text alone, without thinking, tool calls or media."""
    return "".join(filter(None, map(text_of, parts_of(content))))


def media_of(part: dict[str, Any]) -> Media | None:
    match part:
        case {"type": "image_url", "image_url": {"url": str(url)}}:
            return Media(True, url)
        case {"type": "image_url" | "input_image", "image_url": str(url)}:
            return Media(True, url)
        case {"type": "file", "file": {"file_data": str(url)} as file}:
            return Media(False, url, file.get("filename") or "document.pdf")
        case {"type": "input_file"} if isinstance(
            address := part.get("file_data") or part.get("file_url"), str
        ):
            return Media(False, address, part.get("filename") or "document.pdf")
        case {"type": "image" | "document", "source": {"type": "url", "url": str(url)}}:
            return Media(part["type"] == "image", url)
        case {"type": "image" | "document", "source": {"type": "base64"} as source}:
            url = f"data:{source.get('media_type')};base64,{source.get('data')}"
            return Media(part["type"] == "image", url)
    return None


def for_request(value: Any, without: Collection[str], nullable: Collection[str] = ()) -> Any:
    """Leave out response-only fields, and the nulls that a reply has for fields it lacks."""
    if type(value) is list:
        return [for_request(member, without, nullable) for member in value]
    if type(value) is not dict:
        return value
    return {
        key: member if key in _OPAQUE else for_request(member, without, nullable)
        for key, member in value.items()
        if key not in without and (member is not None or key in nullable)
    }


def _call(call_id: object, fields: Any, block: dict[str, Any] | None = None) -> ToolCall:
    fields = fields if type(fields) is dict else {}
    custom = block is None and "input" in fields
    arguments = fields.get("input" if "input" in fields else "arguments", "")
    name = as_text(fields.get("name", ""))
    return ToolCall(
        call_id if type(call_id) is str else "", name, as_text(arguments), custom, block
    )


def _calls(message: dict[str, Any]) -> Iterator[ToolCall]:
    for call in listed(message.get("tool_calls")):
        if type(call) is dict:
            yield _call(call.get("id"), call.get("function") or call.get("custom"))
    if type(legacy := message.get("function_call")) is dict:
        yield _call(legacy.get("name"), legacy)
    for block in listed(message.get("content")):
        if type_of(block) == "tool_use":
            yield _call(block.get("id"), block, block)


def _results(stored: dict[str, Any], ids: list[str], form: str) -> Message:
    if form == "tool_result":
        blocks = [block for block in stored["content"] if type_of(block) == form]
        rest = content_of([block for block in stored["content"] if type_of(block) != form])
        results = [
            ToolResult(call_id, content_of(block.get("content")), block)
            for call_id, block in zip(ids, blocks, strict=True)
        ]
        return Message("user", rest, results=results)
    if form not in _PORTABLE_RESULTS:
        raise _unportable(form)
    content = content_of(stored.get("content" if "role" in stored else "output"))
    return Message("user", "", results=[ToolResult(ids[0], content)])


def _unportable(kind: str) -> AssemblyError:
    return AssemblyError(f"the history holds a {kind}, which only the OpenAI Responses API takes")
