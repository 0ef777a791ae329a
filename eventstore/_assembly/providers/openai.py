"""Requests for OpenAI's two APIs: Chat Completions and Responses."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from hashlib import sha256
from typing import Any

from eventstore._assembly.media import PDF, FileKey
from eventstore._assembly.providers import async_calls, cache_marks, limits, neutral, slots
from eventstore._assembly.providers.files import file_of
from eventstore._assembly.providers.neutral import Call, CallIds, Content, Message, Native, Result
from eventstore._assembly.shapes import listed, type_of
from eventstore._assembly.shapes.traits import (
    ID_FIELDS,
    SERVER_CALLS,
    THINKING,
    TOOL_CHANGES,
    Link,
    native_traits,
)
from eventstore._assembly.wording import as_text
from eventstore._model import codec

_RESPONSE_ONLY = ("cache_control", "created_by", "parsed", "parsed_arguments", "provider_data")
_NULLABLE = ("code", "outputs", "result")  # Required in a request, even if null.
# Compatible servers want a call's reasoning back, each in a field of its own.
_REASONING = ("reasoning", "reasoning_content", "reasoning_details", "thinking_blocks")
# Parts of a reply that are not its words: calls, reasoning, and Anthropic's bookkeeping.
_UNSPOKEN = frozenset(
    {"tool_use", *SERVER_CALLS, *THINKING, "reasoning", "reasoning_text"}
    | {"compaction", "container_upload", "fallback", "mcp_tool_listing"}
)
_NO_VIDEO = "The call was interrupted."
_CLIENT_OUTPUTS: dict[str, dict[str, Any]] = {
    "tool_search_call": {"type": "tool_search_output", "tools": []},
    "video_metadata_call": {"type": "video_metadata_call_output", "output": _NO_VIDEO},
    "video_read_call": {
        "type": "video_read_call_output",
        "output": _NO_VIDEO,
        "status": "completed",
    },
}
_CHAT_ID_LENGTH = 40
_ITEM_ID_LENGTH = 64
_ID_PREFIXES = {"function_call": "fc", "custom_tool_call": "ctc", "message": "msg"}
_PLACEHOLDER_ID = "__fake_id__"  # The Agents SDK's, for items that another API produced.
_NOT_IN_TOOL_NAME = re.compile(r"[^a-zA-Z0-9_-]")
_NOT_IN_SPEAKER = re.compile(r"[\s<|\\/>]")
Part = dict[str, Any]


def chat_messages(
    messages: Iterable[Any], files: Mapping[FileKey, str] = {}
) -> list[dict[str, Any]]:
    """Stored messages of any shape as Chat Completions messages, with the `files` they refer to."""
    native = neutral.native(codec.copier(list(messages))())
    for _, message in native:
        slots.fill(message, files)
    return list(neutral.encodable(chat_request(native, {}))["messages"])


def chat_request(messages: Native, given: Mapping[str, Any]) -> dict[str, Any]:
    """The `given` arguments, with `messages`."""
    out: list[dict[str, Any]] = []
    legacy = None
    messages = async_calls.answered(_for_openai(messages))
    for message in neutral.grouped(messages, CallIds(partial(_within, _CHAT_ID_LENGTH))):
        # A tool message holds only text, so whatever else a tool returned follows it.
        following: list[Part] = []
        for result in message.results:
            parts = neutral.parts_of(result.content)
            if result.update:
                following += _update(result)
                continue
            following += [part for part in parts if neutral.text_of(part) is None]
            if legacy:
                text = neutral.joined(parts)
                out.append({"role": "function", "name": legacy["name"], "content": text})
            else:
                out.append({"role": "tool", "tool_call_id": result.id, "content": _said(result)})
        content = following + neutral.parts_of(message.content) if following else message.content
        if message.role == "assistant":
            reply = _chat_assistant(message)
            legacy = reply.get("function_call")
            # Of one that held only reasoning or another API's parts, nothing is left to send.
            was_empty = not (content or neutral.picked(message.stored, *_REASONING))
            if was_empty or reply["content"] or reply.keys() - {"role", "content", "name"}:
                out.append(reply)
        elif content or not message.results:
            out.append(_named(message, {"content": _chat_content(content, message.role) or ""}))
    system = [p for m in out if m["role"] in ("system", "developer") for p in listed(m["content"])]
    others = [m for m in out if m["role"] not in ("system", "developer")]
    cache_marks.limit(given, system, [part for m in others for part in listed(m["content"])])
    return {**given, "messages": out}


def _for_openai(messages: Native) -> Native:
    """Messages within the limits on media, and without the system messages that only Claude takes.

    The text of one that Claude would still show stays.
    """
    limits.apply(messages, limits.OPENAI)
    out: Native = []
    user_follows = False
    for position, message in reversed(messages):
        traits = native_traits(message)
        user_follows |= traits.kind in ("user", "result")
        if traits.in_place:
            parts = neutral.parts_of(neutral.content_of(message.get("content")))
            parts = [part for part in parts if part["type"] not in TOOL_CHANGES]
            if not parts or (user_follows and message.get("clear_at") == "next_user_message"):
                continue
            message = {"role": message["role"], "content": parts}
        out.append((position, message))
    return out[::-1]


def _within(length: int, call_id: str) -> str:
    if len(call_id) <= length:
        return call_id
    return f"call_{sha256(codec.dump(call_id)).hexdigest()[:32]}"


def _update(result: Result) -> list[Part]:
    """OpenAI takes one result for a call, so a later one comes as the user's."""
    heading = {"type": "text", "text": f"A further result of the tool call {result.id}:"}
    return [heading, *neutral.parts_of(result.content)]


def _named(message: Message, fields: dict[str, Any]) -> dict[str, Any]:
    if name := message.stored.get("name"):
        fields["name"] = _NOT_IN_SPEAKER.sub("_", as_text(name))
    return {"role": message.role, **fields}


def _said(result: Result) -> Content:
    mark = neutral.picked(result.stored, "cache_control")
    if isinstance(result.content, str) and not mark:
        return result.content
    texts = (part for part in neutral.parts_of(result.content) if neutral.text_of(part) is not None)
    parts = [_chat_part(part, "tool") for part in texts]
    return [*parts[:-1], parts[-1] | mark] if parts else ""


def _reply_parts(content: Content) -> list[Part]:
    """An assistant's text, with a note in place of each image, file or unknown part."""
    parts = []
    for part in neutral.parts_of(content):
        if neutral.text_of(part) is not None or file_of(part):
            parts.append(_chat_part(part, "assistant"))
        elif (kind := part["type"]) not in _UNSPOKEN and not kind.endswith("_tool_result"):
            words = part.get("text")
            rest = f"says: {words}" if words and type(words) is str else "is left out."
            parts.append({"type": "text", "text": f"[A part of the type {kind!r} {rest}]"})
    return parts


def _chat_assistant(message: Message) -> dict[str, Any]:
    stored, parts = message.stored, _reply_parts(message.content)
    marked = any(len(part) > 2 for part in parts)
    content = parts if marked else neutral.joined(parts) or (None if message.calls else "")
    fields: dict[str, Any] = {"content": content, **neutral.picked(stored, "refusal")}
    if type(audio := stored.get("audio")) is dict:
        fields["audio"] = {"id": audio.get("id")}
    if message.calls:
        fields |= {name: stored[name] for name in _REASONING if stored.get(name) is not None}
    first = message.calls[0] if len(message.calls) == 1 else None
    if first and not first.custom and first.stored is stored.get("function_call"):
        fields["function_call"] = _chat_call(first)["function"]
    elif message.calls:
        fields["tool_calls"] = [_chat_call(call) for call in message.calls]
    return _named(message, fields)


def _chat_call(call: Call) -> dict[str, Any]:
    kind, field = ("custom", "input") if call.custom else ("function", "arguments")
    # Compatible servers put signatures in a call, and want them back.
    stored = call.stored if kind in call.stored else {}
    own = {key: value for key, value in stored.items() if key == "id" or key not in ID_FIELDS}
    sent = {"id": call.id, "type": kind, kind: {"name": _tool_name(call), field: call.json()}}
    return {**neutral.for_request(own, ("index", "cache_control")), **sent}


def _tool_name(call: Call | Link) -> str:
    return _NOT_IN_TOOL_NAME.sub("_", call.name.strip()) or "unknown"


def _chat_content(content: Content, role: str) -> Content:
    return content if isinstance(content, str) else [_chat_part(part, role) for part in content]


def _chat_part(part: Part, role: str) -> Part:
    marks = neutral.picked(part, "prompt_cache_breakpoint", "cache_control")
    if (text := neutral.text_of(part)) is not None:
        return {"type": "text", "text": text, **marks}
    if (file := file_of(part)) is None:
        return _unknown(part, "text")
    if role == "user" and file.is_image:
        image = {"url": file.address, **_detail(part)}
        return {"type": "image_url", "image_url": image, **marks}
    if role == "user" and file.media_type == PDF and file.data:
        fields = {"file_data": file.address, "filename": file.filename or "document.pdf"}
        return {"type": "file", "file": fields, **marks}
    if role == "user" and not (file.data or file.url) and part["type"] in ("file", "input_file"):
        return {"type": "file", "file": part.get("file") or neutral.picked(part, "file_id")}
    if role == "user" and "input_audio" in part:
        return part
    return {"type": "text", "text": file.as_text(), **marks}


def _detail(part: Part) -> dict[str, Any]:
    image = part.get("image_url")
    if type(image) is dict:
        return neutral.picked(image, "detail")
    return {} if part.get("detail") == "auto" else neutral.picked(part, "detail")


def _unknown(part: Part, text_type: str) -> Part:
    """Anthropic's own blocks go as their JSON. Any other may be a compatible server's."""
    if part["type"] in neutral.ANTHROPIC_BLOCKS:
        return {"type": text_type, "text": as_text(neutral.for_request(part, ("cache_control",)))}
    return part


def responses_request(messages: Native, given: Mapping[str, Any]) -> dict[str, Any]:
    """The `given` arguments, with `input`."""
    items: list[dict[str, Any]] = []
    ids = CallIds(partial(_within, _ITEM_ID_LENGTH))
    custom: set[str] = set()
    for position, stored in _with_usable_ids(_for_openai(messages), given.get("store") is False):
        if _is_own_item(stored):
            items.append(_own_item(stored, ids, custom))
        elif message := neutral.read(position, stored, ids):
            items += _items(message, custom)
    return {**given, "input": list(_with_client_calls_closed(items))}


def _with_client_calls_closed(items: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """A stand-in follows each hosted tool's call that the application was to run, and did not."""
    present = {(type_of(item), str(item.get("call_id"))) for item in items}
    for item in items:
        yield item
        output = _CLIENT_OUTPUTS.get(type_of(item)) if item.get("execution") == "client" else None
        if output and (output["type"], str(item.get("call_id"))) not in present:
            yield codec.copier(output)() | {"call_id": item.get("call_id"), "execution": "client"}


def _with_usable_ids(messages: Native, stateless: bool) -> Iterator[tuple[int, Any]]:
    """Leave out the item ids that the API would refuse, and the reasoning that it cannot find."""
    earlier: set[str] = set()  # The ids before the model's present output.
    recent: set[str] = set()
    orphaned = False  # An id is refused without the reasoning that came before it.
    for position, item in messages:
        traits = native_traits(item)
        if traits.kind not in ("model", "reasoning"):
            earlier |= recent
            recent, orphaned = set(), False
        kind = type_of(item)
        if kind and type(item_id := item.get("id")) is str and kind != "item_reference":
            usable = item_id != _PLACEHOLDER_ID and len(item_id) <= _ITEM_ID_LENGTH
            usable &= item_id not in earlier and item_id.startswith(_ID_PREFIXES.get(kind, ""))
            recent.add(item_id)
            if kind == "reasoning":
                lost = stateless and not item.get("encrypted_content")
                if orphaned := lost or not usable or bool(item.get("provider_data")):
                    continue
            elif not usable or (orphaned and kind in _ID_PREFIXES):
                item = {key: value for key, value in item.items() if key != "id"}
        yield position, item


def _is_own_item(stored: Any) -> bool:
    """Whether the Responses API takes a stored message as it is."""
    if type(stored) is not dict or stored.get("role") not in ("user", "assistant", "system"):
        return neutral.is_item(stored) and stored.get("role") not in ("tool", "function")
    if stored.get("tool_call_id"):
        return False
    kinds = {type_of(part) for part in listed(stored.get("content"))}
    if stored["role"] == "assistant":
        return "id" in stored and bool(kinds) and kinds <= {"output_text", "refusal"}
    return bool(kinds) and all(
        kind.startswith("input_") and kind != "input_audio" for kind in kinds
    )


def _own_item(stored: dict[str, Any], ids: CallIds, custom: set[str]) -> dict[str, Any]:
    item: dict[str, Any] = neutral.for_request(stored, _RESPONSE_ONLY, _NULLABLE)
    traits, kind = native_traits(stored), type_of(stored)
    for link in traits.calls:
        item["call_id"] = ids.of_call(link)
        if kind in ("function_call", "custom_tool_call"):
            item["name"] = _tool_name(link)
        (custom.add if kind == "custom_tool_call" else custom.discard)(item["call_id"])
    for _, link in traits.results:
        item["call_id"] = ids.of_result(link)[0]
        if kind in ("function_call_output", "custom_tool_call_output"):
            item["output"] = _input_content(neutral.result_of(stored.get("output")), "user")
    if any(link.alias for link in (*traits.calls, *(link for _, link in traits.results))):
        own = ("call_id", "id") if traits.calls else ("call_id",)
        item = {key: value for key, value in item.items() if key in own or key not in ID_FIELDS}
    if kind == "function_call":
        arguments = as_text(stored.get("arguments") or "{}")
        item["arguments"] = Call("", "", arguments, False, stored).json()
    return item


def _items(message: Message, custom: set[str]) -> Iterator[dict[str, Any]]:
    updates: list[Part] = []
    for result in message.results:
        if result.update:
            updates += _update(result)
            continue
        kind = "custom_tool_call_output" if result.id in custom else "function_call_output"
        yield {"type": kind, "call_id": result.id, "output": _input_content(result.content, "user")}
    content = updates + neutral.parts_of(message.content) if updates else message.content
    if message.role != "assistant":
        if content or not message.results:
            yield {"role": message.role, "content": _input_content(content, message.role) or ""}
    elif text := neutral.joined(_reply_parts(content)) or message.stored.get("refusal"):
        yield {"role": "assistant", "content": text, **neutral.picked(message.stored, "phase")}
    for call in message.calls:
        (custom.add if call.custom else custom.discard)(call.id)
        kind = "custom_tool_call" if call.custom else "function_call"
        field = "input" if call.custom else "arguments"
        yield {"type": kind, "call_id": call.id, "name": _tool_name(call), field: call.json()}


def _input_content(content: Content, role: str) -> Content:
    return content if isinstance(content, str) else [_input_part(part, role) for part in content]


def _input_part(part: Part, role: str) -> Part:
    if (text := neutral.text_of(part)) is not None:
        marks = neutral.picked(part, "prompt_cache_breakpoint")
        return {"type": "input_text", "text": text, **marks}
    if part["type"].startswith("input_") and "input_audio" not in part:
        return dict(neutral.for_request(part, _RESPONSE_ONLY))
    if (file := file_of(part)) is None:
        return _unknown(part, "input_text")
    if role == "user" and file.is_image:
        return {"type": "input_image", "image_url": file.address, "detail": "auto", **_detail(part)}
    if role == "user" and file.media_type == PDF and file.url:
        return {"type": "input_file", "file_url": file.url}
    if role == "user" and file.data and file.media_type.startswith("application/"):
        name = file.filename or ("document.pdf" if file.media_type == PDF else "")
        if name and not file.is_text:
            return {"type": "input_file", "file_data": file.address, "filename": name}
    if role == "user" and type(fields := part.get("file")) is dict and fields.get("file_id"):
        return {"type": "input_file", "file_id": fields["file_id"]}
    return {"type": "input_text", "text": file.as_text()}
