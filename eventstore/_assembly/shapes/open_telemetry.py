"""The messages of OpenTelemetry's GenAI conventions, as in a span's `gen_ai.input.messages`."""

from typing import Any

from eventstore._assembly.media import STORED
from eventstore._assembly.shapes import builder
from eventstore._assembly.shapes.base import first_of, listed
from eventstore._assembly.shapes.builder import ChatBuilder, Part

_ROLES = {
    **{role: role for role in ("system", "user", "assistant")},
    **{"developer": "system", "model": "assistant", "tool": "user"},
}
# Each type of part, with a member that the Vercel AI SDK's part of that type lacks.
_OWN_PARTS = {
    **dict.fromkeys(("text", "reasoning", "thinking", "binary"), "content"),
    **dict.fromkeys(("tool_call", "tool_call_response", "blob", "uri"), "type"),
    **dict.fromkeys(("server_tool_call", "server_tool_call_response"), "type"),
    "file": "file_id",
}


def matches(message: dict[str, Any]) -> bool:
    return "role" in message and any(
        type(part) is dict and _OWN_PARTS.get(builder.word(part.get("type"))) in part
        for part in listed(message.get("parts"))
    )


def to_chat(message: dict[str, Any]) -> list[dict[str, Any]]:
    chat = ChatBuilder(builder.role_of(message["role"], _ROLES))
    for part in message["parts"]:
        match builder.word(part.get("type")):
            case "reasoning" | "thinking":
                chat.think(part.get("content"))
            case "tool_call":
                chat.call(part.get("id"), part.get("name"), part.get("arguments"))
            case "tool_call_response":
                result = builder.data(first_of(part, "response", "result"))
                chat.answer(part.get("id"), part.get("name"), [result])
            case "server_tool_call" | "server_tool_call_response":
                pass  # The provider ran it, and the reply's text has the outcome.
            case kind:
                chat.say(_content(kind, part))
    return chat.messages()


def _content(kind: str, part: dict[str, Any]) -> Part:
    is_image = "image" in (part.get("modality"), kind.removesuffix("-url"))
    media_type = first_of(part, "mime_type", "media_type") or ("image/*" if is_image else None)
    if kind == "text":
        return builder.text(part.get("content"))
    if kind == "file":
        return builder.reference(media_type, part["file_id"])
    if kind in ("blob", "binary", "uri") or kind.endswith("-url"):
        return builder.media(first_of(part, "content", "uri", "url"), media_type)
    if kind == STORED:
        return part
    raise builder.unknown_part(part.get("type"))
