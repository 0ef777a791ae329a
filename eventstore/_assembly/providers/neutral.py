"""Messages in terms that the three APIs share."""

import json
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic_core import to_json

from eventstore._assembly.providers.files import file_of
from eventstore._assembly.shapes import Unreadable, listed, translated, type_of
from eventstore._assembly.shapes.base import arguments_in
from eventstore._assembly.shapes.traits import (
    PORTABLE_RESULTS,
    THINKING,
    Link,
    call_fields,
    find_call,
    native_traits,
)
from eventstore._assembly.wording import as_text
from eventstore._model.errors import AssemblyError

_ROLES = ("system", "developer", "user", "assistant")
_ITEM_PARTS = ("input_text", "input_image", "input_file", "input_video_reference", "output_text")
_OTHER_ITEMS = (
    "compaction",
    "compaction_trigger",
    "configuration_update",
    "current_time_reminder",
    "item_reference",
    "reasoning_deadline",
    "tool_search_call",
    "tool_search_output",
)
ANTHROPIC_BLOCKS = ("search_result", "tool_reference", "container_upload", "browser_state")
# Fields whose insides belong to the application.
_OPAQUE = frozenset(
    {"arguments", "attributes", "env", "input", "parameters", "tools"}
    | {"schema", "input_schema", "output_schema"}
)
_PART_HOLDERS = ("content", "output")
_KEYWORDS = {"async_": "async", "from_": "from"}  # As an SDK's objects are dumped without aliases.

Content = str | list[dict[str, Any]]
# Messages in the native shapes, each with the position of the stored one that it came from.
Native = list[tuple[int, Any]]


class Call(NamedTuple):
    """A tool call, with the id to send. `stored` is the call as its message has it."""

    id: str
    name: str
    arguments: str
    custom: bool  # The tool takes free text.
    stored: dict[str, Any]

    def input(self) -> dict[str, Any]:
        """The arguments as an object, also if they are free text, or JSON that was cut off."""
        parsed = _object_in(self.arguments, parse_constant=str, parse_float=_finite)
        return {"input": self.arguments} if parsed is None else parsed

    def json(self) -> str:
        """The same as text, which is the model's own if that is a JSON object."""
        is_sound = self.custom or _object_in(self.arguments, parse_constant=int) is not None
        return self.arguments if is_sound else as_text(self.input())


def _object_in(text: str, **parsers: Any) -> dict[str, Any] | None:
    try:
        parsed = json.loads(text, **parsers)
    except (ValueError, RecursionError):
        return None
    return parsed if type(parsed) is dict else None


def _finite(text: str) -> float | str:
    return number if math.isfinite(number := float(text)) else text


class Result(NamedTuple):
    """A tool's result, with the id to send. An `update` follows one that left its call running."""

    id: str
    content: Content
    update: bool
    stored: dict[str, Any]


@dataclass(slots=True)
class Message:
    """One message. `content` keeps its parts in their own shapes, but for results."""

    role: str
    content: Content
    position: int
    calls: list[Call] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    stored: dict[str, Any] = field(default_factory=dict)


class CallIds:
    """Gives each call an id that the API takes, and each result the id of its call."""

    def __init__(self, acceptable: Callable[[str], str]) -> None:
        self._acceptable = acceptable
        self._count = 0
        self._open: list[tuple[Link, str]] = []
        self._running: dict[str, str] = {}

    def of_call(self, link: Link) -> str:
        self._count += 1
        self._open.append((link, sent := self._acceptable(link.id or f"call_{self._count}")))
        return sent

    def awaits(self, link: Link) -> bool:
        """Whether a result has a call to answer."""
        return find_call([call for call, _ in self._open], link) is not None or (
            link.id in self._running
        )

    def of_result(self, link: Link) -> tuple[str, bool]:
        """The id, and whether the result is an update."""
        slot = find_call([call for call, _ in self._open], link)
        update = slot is None and link.id in self._running
        sent = self._running.get(link.id, link.id) if slot is None else self._open.pop(slot)[1]
        if link.running:
            self._running[link.id] = sent
        return sent, update


def native(
    messages: Iterable[Any],
    stale: Collection[int] = (),
    name_of: Callable[[int], str] = "message {}".format,
) -> Native:
    """Translate stored messages, and leave out the thinking of those at `stale` positions."""
    out: Native = []
    for position, stored in enumerate(messages):
        try:
            parts = translated(stored)
        except Unreadable as problem:
            raise AssemblyError(f"{name_of(position)} {problem}") from problem
        out += ((position, unsigned(part) if position in stale else part) for part in parts)
    return out


def unsigned(message: Any) -> Any:
    """A message without Claude's thinking."""
    if not native_traits(message).signed:
        return message
    kept = {key: value for key, value in message.items() if key != "thinking_blocks"}
    if type(content := kept.get("content")) is list:
        kept["content"] = [block for block in content if type_of(block) not in THINKING]
    return kept


def is_item(message: Any) -> bool:
    """Whether a message is of a kind that only the Responses API has."""
    if kind := type_of(message):
        if "role" not in message:
            return native_traits(message).kind != "other" or kind in _OTHER_ITEMS
        if kind == "additional_tools":
            return True
    parts = listed(message.get("content")) if type(message) is dict else []
    return any(type_of(part) in _ITEM_PARTS for part in parts)


def read(position: int, stored: Any, ids: CallIds) -> Message | None:
    """A native message; None for an item, such as reasoning, that only Responses understands."""
    traits = native_traits(stored)
    for link in (*traits.calls, *(link for _, link in traits.results)):
        if link.form not in PORTABLE_RESULTS:
            kind = stored["type"]
            raise AssemblyError(
                f"the history holds a {kind}, which only the OpenAI Responses API takes"
            )
    if any(link.form != "user" or ids.awaits(link) for _, link in traits.results):
        return _results(position, stored, traits.results, ids)
    calls = [call._replace(id=ids.of_call(link)) for link, call in _calls(stored)]
    if type(stored) is dict and stored.get("role") in _ROLES:
        return Message(stored["role"], _marked_content(stored), position, calls, stored=stored)
    if calls:
        return Message("assistant", "", position, calls)
    return None if is_item(stored) else Message("user", as_text(stored), position)


def grouped(messages: Native, ids: CallIds) -> list[Message]:
    """Each round of tool use as one message with all its calls, and one with all its results."""
    out: list[Message] = []
    caller, answers, awaited = Message("assistant", "", 0), Message("user", "", 0), 0
    for position, stored in messages:
        if (message := read(position, stored, ids)) is None:
            continue
        in_round = bool(out) and out[-1] is answers
        if message.results and awaited > 0:
            awaited -= sum(not result.update for result in message.results)
            answers.results += message.results
            answers.content = parts_of(answers.content) + parts_of(message.content)
            answers.position = position
        elif message.role != "assistant":
            out.append(message)
        elif in_round and (awaited > 0 or not (message.stored or answers.results)):
            if message.content:
                caller.content = parts_of(caller.content) + parts_of(message.content)
            caller.calls += message.calls
            awaited += len(message.calls)
        else:
            caller, answers, awaited = message, Message("user", "", position), len(message.calls)
            out += caller, answers
    return [m for m in out if m.role != "user" or m.content or m.results or m.stored]


def arguments_of(stored: Any, link: Link) -> list[str]:
    """The arguments of a stored message's calls that have this link."""
    calls = (found for part in translated(stored) for found in _calls(part))
    return [call.arguments for own, call in calls if own == link]


def content_of(content: Any) -> Content:
    """Text, or a list of typed parts. Other data becomes its JSON."""
    if type(content) is list:
        if all(map(type_of, content)):
            return content
        parts = [{"type": "text", "text": p} if type(p) is str else p for p in content]
        parts = [part for part in parts if part is not None]
        if parts and all(map(type_of, parts)):
            return parts
        if any(map(_is_part, content)):  # Such as data beside an image.
            return [p if _is_part(p) else {"type": "text", "text": as_text(p)} for p in content]
    return "" if content is None else as_text(content)


def result_of(returned: Any) -> Content:
    """The same for what a tool returned, where a list of objects with a `type` may be just data."""
    is_data = type(returned) is list and returned and not any(map(_is_part, returned))
    return as_text(returned) if is_data else content_of(returned)


def _is_part(value: Any) -> bool:
    if not (kind := type_of(value)):
        return False
    is_known = kind in ANTHROPIC_BLOCKS or kind.startswith("input_") or kind.endswith("_url")
    return is_known or text_of(value) is not None or file_of(value) is not None


def parts_of(content: Content) -> list[dict[str, Any]]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return content


def text_of(part: dict[str, Any]) -> str | None:
    if part["type"] in ("text", "input_text", "output_text", "refusal"):
        text = part.get("refusal" if part["type"] == "refusal" else "text")
        if type(text) is dict and type(text.get("value")) is str:  # The Assistants API's.
            return str(text["value"])
        return as_text(text or "")
    return None


def joined(content: Content) -> str:
    """The text alone, without thinking, tool calls or media."""
    return "".join(filter(None, map(text_of, parts_of(content))))


def picked(fields: dict[str, Any], *names: str) -> dict[str, Any]:
    """Those of the named fields that have a value."""
    return {name: fields[name] for name in names if fields.get(name)}


def for_request(value: Any, without: Collection[str], nullable: Collection[str] = ()) -> Any:
    """Leave out the response-only fields of an item and its parts, and a reply's nulls."""
    if type(value) is list:
        return [for_request(member, without, nullable) for member in value]
    if type(value) is not dict:
        return value
    return {
        _KEYWORDS.get(key, key): member
        if key in _OPAQUE
        else for_request(member, without if key in _PART_HOLDERS else (), nullable)
        for key, member in value.items()
        if key not in without and (member is not None or key in nullable)
    }


def encodable(request: dict[str, Any]) -> dict[str, Any]:
    """A request with U+FFFD for each lone surrogate, which UTF-8 cannot hold."""
    try:
        to_json(request)
    except ValueError:
        units = json.dumps(request, ensure_ascii=False).encode("utf-16", "surrogatepass")
        request = json.loads(units.decode("utf-16", "replace"))
    return request


def _marked_content(message: dict[str, Any]) -> Content:
    """Gateways take a cache mark on a whole message, and mean its last part."""
    content = content_of(message.get("content"))
    if (mark := picked(message, "cache_control")) and (parts := parts_of(content)):
        return [*parts[:-1], parts[-1] | mark]
    return content


def _calls(message: Any) -> Iterator[tuple[Link, Call]]:
    if not (links := native_traits(message).calls):
        return
    stored = [message]
    if message.get("role") == "assistant":
        stored = [call for call in listed(message.get("tool_calls")) if type(call) is dict]
        stored += [call for call in [message.get("function_call")] if type(call) is dict]
        stored += [b for b in listed(message.get("content")) if type_of(b) == "tool_use"]
    for link, call in zip(links, stored, strict=True):
        fields = call_fields(call)
        custom = fields.get("input") is not None and link.form != "tool_result"
        arguments = arguments_in(fields)
        text = as_text(arguments) if arguments or (custom and arguments is not None) else "{}"
        yield link, Call(link.id, link.name, text, custom, call)


def _results(
    position: int, stored: dict[str, Any], links: Iterable[tuple[int, Link]], ids: CallIds
) -> Message:
    message = Message("user", "", position)
    for at, link in links:
        result = stored["content"][at] if link.form == "tool_result" else stored
        returned = result.get("output" if link.form.endswith("_output") else "content")
        # Anthropic's own results hold blocks only, also of types that are newer than this code.
        are_blocks = link.form == "tool_result" and any(map(type_of, listed(returned)))
        content = content_of(returned) if are_blocks else result_of(returned)
        sent, update = ids.of_result(link)
        message.results.append(Result(sent, content, update, result))
    if link.form == "tool_result":
        message.content = content_of([b for b in stored["content"] if type_of(b) != "tool_result"])
    return message
