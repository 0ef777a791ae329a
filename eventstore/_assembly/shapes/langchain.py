"""LangChain's messages, from `messages_to_dict`, `model_dump`, `dumps` or LangChain.js."""

import json
from contextlib import suppress
from typing import Any

from eventstore._assembly.media import STORED
from eventstore._assembly.shapes import builder
from eventstore._assembly.shapes.base import Unreadable, arguments_in, first_of, listed, type_of
from eventstore._assembly.shapes.builder import ChatBuilder, Part

_ROLES = {
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("ai", "assistant"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_NAMED_BY_ROLE = ("chat", "generic")
_KINDS = frozenset({*_ROLES, *_NAMED_BY_ROLE, "remove"})
_CALLS = ("tool_use", "tool_call", "function_call")  # Blocks that repeat one of `tool_calls`.
# Blocks that a provider's form knows: it sends each to its own API, and converts or omits it else.
_NATIVE = frozenset(
    {"image_url", "input_audio", "input_image", "input_file", "document", "search_result", STORED}
    | {"redacted_thinking", "server_tool_use", "mcp_tool_use", "mcp_tool_listing", "compaction"}
    | {"container_upload", "fallback", "tool_addition", "tool_removal", "tool_reference"}
    | {"browser_state"}
)
# Pieces of a stream, and what a provider's own tools did, whose outcome the reply's text has.
_LEFT_OUT = frozenset(
    {"tool_call_chunk", "server_tool_call_chunk", "invalid_tool_call", "input_json_delta"}
    | {"mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "program"}
    | {"additional_tools", "configuration_update", "current_time_reminder", "reasoning_deadline"}
    | {"executable_code", "code_execution_result", "cache_point", "guard_content"}
)
_LEFT_OUT_ENDINGS = ("_call", "_call_output", "search_output", "program_output")
_GEMINI_SIGNATURES = "__gemini_function_call_thought_signatures__"


def matches(message: dict[str, Any]) -> bool:
    kind, fields = _unwrapped(message)
    if "role" in message and kind not in _NAMED_BY_ROLE and kind != "ai":
        calls = listed(message.get("tool_calls"))
        return any(type(call) is dict and "args" in call for call in calls)
    # Applications have data of the types "user" and "system" too.
    has_words = "content" in fields or "tool_calls" in fields
    return kind in _KINDS and (has_words or (kind in ("human", "ai") and "text" in fields))


def to_chat(message: dict[str, Any]) -> list[dict[str, Any]]:
    kind, fields = _unwrapped(message)
    if kind == "remove":
        raise Unreadable("is LangGraph's order to remove another, which was never carried out")
    role = builder.role_of(kind if kind in _ROLES else fields.get("role"), _ROLES)
    content = first_of(fields, "content", "text")
    blocks = content if type(content) is list else [] if content is None else [content]
    chat = ChatBuilder(role)
    if role == "tool":
        failed = builder.word(fields.get("status")) == "error"
        parts = [_result_part(block) for block in blocks]
        chat.answer(fields.get("tool_call_id"), fields.get("name"), parts, failed)
        has_only_id = fields.get("id") and not fields.get("tool_call_id")  # It may be the call's.
        return [each | {"id": fields["id"]} if has_only_id else each for each in chat.messages()]
    extra = fields.get("additional_kwargs") or {}
    calls = [*listed(fields.get("tool_calls")), *listed(fields.get("invalid_tool_calls"))]
    chat.think(extra.get("reasoning_content"))
    chat.say(builder.data(extra.get("refusal")))
    by_claude = _may_be_claudes(fields.get("response_metadata") or {}, extra)
    for block in blocks:
        if not (calls and type_of(block) in _CALLS):
            _add(chat, block, by_claude)
    # Before `tool_calls`, the provider's own form was kept in `additional_kwargs`.
    legacy = [extra["function_call"]] if extra.get("function_call") else []
    for call in calls or extra.get("tool_calls") or legacy:
        function = call.get("function") or call
        signed = builder.thought_signature(extra.get(_GEMINI_SIGNATURES, {}).get(call.get("id")))
        chat.call(call.get("id"), function.get("name"), arguments_in(function), **signed)
    messages = chat.messages()
    if messages and fields.get("name") and "role" in messages[0]:
        messages[0]["name"] = fields["name"]
    return messages


def _unwrapped(message: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The kind, such as "ai" for an `AIMessageChunk`, and the fields."""
    kind, fields = message.get("type"), message.get("data")
    if kind == "constructor" and (path := listed(message.get("id"))):
        kind, fields = path[-1], message.get("kwargs")
    kind = builder.word(kind).removesuffix("chunk").removesuffix("message")
    return kind, fields if type(fields) is dict else message


def _may_be_claudes(about: dict[str, Any], extra: dict[str, Any]) -> bool:
    """LangChain puts every provider's signature in one field, and Claude takes only its own."""
    model = builder.word(first_of(about, "model_name", "model", "model_id"))
    provider = builder.word(about.get("model_provider"))
    if "claude" in model or "anthropic" in provider:
        return True
    by_gemini = "gemini" in model or "safety_ratings" in about or _GEMINI_SIGNATURES in extra
    return not by_gemini and (not provider or provider.startswith("bedrock"))


def _add(chat: ChatBuilder, block: Any, by_claude: bool) -> None:
    match kind := type_of(block):
        case "thinking":
            chat.think(block.get("thinking"), by_claude and block.get("signature"))
        case "reasoning":
            summary = "".join(part["text"] for part in listed(block.get("summary")))
            signature = (block.get("extras") or {}).get("signature")
            chat.think(block.get("reasoning", summary), by_claude and signature)
        case "reasoning_content":  # Bedrock's.
            chat.think(block[kind].get("text", ""), by_claude and block[kind].get("signature"))
        case "compaction" if "content" not in block:  # OpenAI's, which is sealed.
            chat.item(_native(block))
        case "tool_use" | "tool_call" | "function_call" | "server_tool_call":
            chat.call(first_of(block, "call_id", "id"), block.get("name"), arguments_in(block))
        case "server_tool_result":
            failed = block.get("status") == "error"
            chat.answer(block["tool_call_id"], None, [builder.data(block.get("output"))], failed)
        case "tool_result":
            content = block.get("content")
            parts = [_result_part(each) for each in listed(content) or [content]]
            chat.answer(block["tool_use_id"], None, parts, bool(block.get("is_error")))
        case "non_standard":
            _add(chat, block["value"], by_claude)
        case _ if kind in _LEFT_OUT or kind.endswith(_LEFT_OUT_ENDINGS):
            pass
        case _:
            if (part := _content(block)) is None:
                raise builder.unknown_part(kind or block)
            chat.say(part)


def _result_part(block: Any) -> Part:
    """A tool may return any data."""
    return _content(block) or builder.data(block)


def _content(block: Any) -> Part | None:
    kind = type_of(block)
    match block:
        case str(text) | {"type": "refusal", "refusal": str(text)}:
            return builder.text(text)
        case {"type": "text", "text": str(text), "cache_control": mark}:
            return builder.text(text) | {"cache_control": mark}
        case {"type": "text" | "text-plain" | "input_text" | "output_text" | "file", "text": text}:
            return builder.text(text)
        case {"type": "image_url", "image_url": str(url)}:
            return builder.media(url, "image/*")
        case {"type": "image", "source": _} | {"type": "file", "file": _}:
            return dict(block)
        case {"type": "image" | "audio" | "video" | "file" | "media" | "text-plain" | "file_data"}:
            source = block.get("url") or block.get("base64") or block.get("data")
            if source is None:
                where = block.get("file_id") or block.get("file_uri") or block["id"]
                return builder.reference(kind, where)
            untyped = "image/*" if kind == "image" else None
            media_type = block.get("mime_type") or block.get("mimeType") or untyped
            about = block.get("extras") or block.get("metadata") or block
            return builder.media(source, media_type, about.get("filename"))
    return _native(block) if kind in _NATIVE or kind.endswith("_tool_result") else None


def _native(block: dict[str, Any]) -> Part:
    """A provider's block, without what streaming added to it."""
    native = {key: value for key, value in block.items() if key not in ("index", "partial_json")}
    if block.get("partial_json") and not block.get("input"):
        with suppress(ValueError):
            native["input"] = json.loads(block["partial_json"])
    return native
