"""Gemini's `Content`, as the REST API spells it (`functionCall`) or the SDK (`function_call`)."""

from typing import Any

from pydantic.alias_generators import to_snake

from eventstore._assembly.media import STORED
from eventstore._assembly.shapes import builder
from eventstore._assembly.shapes.base import arguments_in, listed, type_of
from eventstore._assembly.shapes.builder import ChatBuilder, Part

_ROLES = {
    **dict.fromkeys(("user", "function", "tool"), "user"),
    **dict.fromkeys(("model", "assistant"), "assistant"),
    "system": "system",
}
_PAYLOADS = ("text", "function_call", "function_response", "inline_data", "file_data")
# Members that only Gemini can use: its own tools' calls, and what describes a part's payload.
_LEFT_OUT = frozenset(
    {"thought", "thought_signature", "tool_call", "tool_response"}
    | {"media_resolution", "media_processing"}
    | {f"{of}_metadata" for of in ("part", "video", "speech", "audio", "image", "document")}
    | {"spreadsheet_metadata"}
)
_FILES_API = "https://generativelanguage.googleapis.com/"


def matches(message: dict[str, Any]) -> bool:
    content = _unwrapped(message)
    if "parts" not in content or content.get("content") or content.get("tool_calls"):
        return False
    parts = [part for part in _parts(content) if type(part) is dict and type_of(part) != STORED]
    if any("type" in part or "part_kind" in part for part in parts):
        return False
    # Without a role it is the user's, but only if it cannot be the application's own data.
    return "role" in content or any(_fields(part).keys() & _PAYLOADS for part in parts)


def to_chat(message: dict[str, Any]) -> list[dict[str, Any]]:
    content = _unwrapped(message)
    parts = [_fields({"text": part} if type(part) is str else part) for part in _parts(content)]
    unnamed = "model" if any("function_call" in part for part in parts) else "user"
    chat = ChatBuilder(builder.role_of(content.get("role") or unnamed, _ROLES))
    for part in parts:
        match _with_fields(part):
            case {"text": text, "thought": True}:
                chat.think(text)
            case {"function_call": call}:
                signature = part.get("thought_signature", "").replace("-", "+").replace("_", "/")
                extra = builder.thought_signature(signature)
                chat.call(call.get("id"), call.get("name"), arguments_in(call), **extra)
            case {"function_response": result}:
                response = result.get("response")
                files = [_content(_fields(each)) for each in listed(result.get("parts"))]
                failed = type(response) is dict and response.keys() == {"error"}
                said = [builder.data(response), *files]
                chat.answer(result.get("id"), result.get("name"), said, failed)
            case _ if part.keys() - _LEFT_OUT:
                chat.say(_content(part))
    return chat.messages()


def _content(part: dict[str, Any]) -> Part:
    match _with_fields(part):
        case {"text": text}:
            return builder.text(text)
        case {"type": "stored_file"}:
            return part
        case {"inline_data": blob}:
            return builder.media(blob.get("data"), blob.get("mime_type"), blob.get("display_name"))
        case {"file_data": {"file_uri": str(uri)} as file}:
            if uri.startswith(_FILES_API):
                return builder.reference(file.get("mime_type"), uri)
            return builder.media(uri, file.get("mime_type"))
        case {"executable_code": code}:
            return builder.text(f"```{builder.word(code.get('language'))}\n{code['code']}\n```\n")
        case {"code_execution_result": result}:
            return builder.text(f"```\n{result.get('output') or result.get('outcome')}\n```\n")
        case {"audio_transcription": heard}:
            return builder.text(heard.get("text", ""))
    raise builder.unknown_part(", ".join(part))


def _unwrapped(message: dict[str, Any]) -> dict[str, Any]:
    """A reply's candidate, and an event of Google's ADK, hold theirs under `content`."""
    inner = message.get("content")
    return inner if type(inner) is dict and "role" in inner and "parts" in inner else message


def _parts(content: dict[str, Any]) -> list[Any]:
    parts = content["parts"]
    return parts if type(parts) is list else [parts] if parts else []


def _with_fields(part: dict[str, Any]) -> dict[str, Any]:
    return {name: _fields(value) if type(value) is dict else value for name, value in part.items()}


def _fields(value: dict[str, Any]) -> dict[str, Any]:
    """An object's members in the SDK's spelling, without the blanks that dumps have."""
    return {to_snake(key.strip()): each for key, each in value.items() if each not in (None, "")}
