"""Requests for OpenAI's two APIs: Chat Completions and Responses."""

from collections.abc import Iterator
from typing import Any

from eventstore._assembly.providers import neutral
from eventstore._assembly.providers.neutral import Content, Message, ToolCall
from eventstore._assembly.shapes import listed, type_of

_RESPONSE_ONLY = ("created_by", "parsed", "parsed_arguments")
_NULLABLE = ("code", "outputs", "result")  # Required in a request, even if null.


def chat_messages(messages: list[Any]) -> list[dict[str, Any]]:
    out: list[dict[str, Any]] = []
    legacy = False
    for message in neutral.grouped(messages):
        for result in message.results:
            if legacy:
                text = neutral.joined(result.content)
                out.append({"role": "function", "name": result.id, "content": text})
            else:
                content = _tool_content(result.content)
                out.append({"role": "tool", "tool_call_id": result.id, "content": content})
        # A tool message holds only text, so whatever else a tool returned follows it.
        returned = [part for result in message.results for part in neutral.parts_of(result.content)]
        media = [part for part in returned if neutral.text_of(part) is None]
        if media:
            message.content = media + neutral.parts_of(message.content)
        if message.role == "assistant":
            out.append(_chat_assistant(message))
            legacy = "function_call" in out[-1]
        elif message.content or not message.results:
            out.append(_named(message, {"content": _chat_content(message.content)}))
    return out


def _named(message: Message, fields: dict[str, Any]) -> dict[str, Any]:
    name = message.stored.get("name")
    return {"role": message.role, **fields, **({"name": name} if name else {})}


def _tool_content(content: Content) -> Content:
    if isinstance(content, str):
        return content
    return _chat_content([part for part in content if neutral.text_of(part) is not None]) or ""


def _chat_assistant(message: Message) -> dict[str, Any]:
    stored = message.stored
    text = neutral.joined(message.content)
    fields: dict[str, Any] = {"content": text or (None if message.calls else "")}
    if refusal := stored.get("refusal"):
        fields["refusal"] = refusal
    if type(audio := stored.get("audio")) is dict:
        fields["audio"] = {"id": audio.get("id")}
    if type(stored.get("function_call")) is dict and len(message.calls) == 1:
        fields["function_call"] = _chat_call(message.calls[0])["function"]
    elif len(own := listed(stored.get("tool_calls"))) == len(message.calls) > 0:
        # Compatible servers put signatures in a call, and want them back.
        fields["tool_calls"] = [
            {**neutral.for_request(original, ("index",)), **_chat_call(call)}
            if type(original) is dict
            else _chat_call(call)
            for original, call in zip(own, message.calls, strict=True)
        ]
    elif message.calls:
        fields["tool_calls"] = [_chat_call(call) for call in message.calls]
    return _named(message, fields)


def _chat_call(call: ToolCall) -> dict[str, Any]:
    kind, field = ("custom", "input") if call.custom else ("function", "arguments")
    return {"id": call.id, "type": kind, kind: {"name": call.name, field: call.arguments}}


def _chat_content(content: Content) -> Content:
    return content if isinstance(content, str) else [_chat_part(part) for part in content]


def _chat_part(part: dict[str, Any]) -> dict[str, Any]:
    if (text := neutral.text_of(part)) is not None:
        return {"type": "text", "text": text, **_breakpoint(part)}
    if part["type"] in ("image_url", "file") or (media := neutral.media_of(part)) is None:
        return part
    if media.is_image:
        return {"type": "image_url", "image_url": {"url": media.url}}
    if media.inline():
        return {"type": "file", "file": {"file_data": media.url, "filename": media.filename}}
    return part


def _breakpoint(part: dict[str, Any]) -> dict[str, Any]:
    return {key: part[key] for key in ("prompt_cache_breakpoint",) if part.get(key)}


def response_items(messages: list[Any]) -> list[dict[str, Any]]:
    items: list[dict[str, Any]] = []
    custom: dict[str, bool] = {}
    for stored in messages:
        if neutral.is_item(stored) or _is_refusal_item(stored):
            items.append(neutral.for_request(stored, _RESPONSE_ONLY, _NULLABLE))
        elif message := neutral.read(stored):
            items += _items(message, custom)
    return items


def _is_refusal_item(stored: Any) -> bool:
    parts = listed(stored.get("content")) if type_of(stored) == "message" else []
    return any(type_of(part) == "refusal" for part in parts)


def _items(message: Message, custom: dict[str, bool]) -> Iterator[dict[str, Any]]:
    for result in message.results:
        kind = "custom_tool_call_output" if custom.get(result.id) else "function_call_output"
        yield {"type": kind, "call_id": result.id, "output": _input_content(result.content)}
    if message.role != "assistant":
        if message.content or not message.results:
            yield {"role": message.role, "content": _input_content(message.content)}
    elif text := neutral.joined(message.content) or message.stored.get("refusal"):
        phase = message.stored.get("phase")
        yield {"role": "assistant", "content": text, **({"phase": phase} if phase else {})}
    for call in message.calls:
        custom[call.id] = call.custom
        kind, field = (
            ("custom_tool_call", "input") if call.custom else ("function_call", "arguments")
        )
        yield {"type": kind, "call_id": call.id, "name": call.name, field: call.arguments}


def _input_content(content: Content) -> Content:
    return content if isinstance(content, str) else [_input_part(part) for part in content]


def _input_part(part: dict[str, Any]) -> dict[str, Any]:
    if (text := neutral.text_of(part)) is not None:
        return {"type": "input_text", "text": text, **_breakpoint(part)}
    if (media := neutral.media_of(part)) is None:
        return part
    if media.is_image:
        image = part.get("image_url")
        detail = image.get("detail") if type(image) is dict else None
        return {"type": "input_image", "image_url": media.url, "detail": detail or "auto"}
    if media.inline():
        return {"type": "input_file", "file_data": media.url, "filename": media.filename}
    return {"type": "input_file", "file_url": media.url}
