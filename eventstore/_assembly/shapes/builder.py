"""Builds OpenAI chat messages from another shape's parts."""

import base64
import json
import mimetypes
import reprlib
from typing import Any

from eventstore._assembly.media import type_by_content
from eventstore._assembly.shapes.base import Unreadable

Part = dict[str, Any]

_AUDIO_FORMATS = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mpeg": "mp3", "audio/mp3": "mp3"}


class ChatBuilder:
    """Gathers the parts of one stored message, in order, as what `role` says and tools answer."""

    def __init__(self, role: str) -> None:
        self._role = role
        self._done: list[dict[str, Any]] = []
        self._open: dict[str, Any] = {"role": role, "content": []}
        self._results: list[dict[str, Any]] = []

    def say(self, *parts: Part, role: str | None = None) -> None:
        """Add content. What the assistant says after a result is a message of its own."""
        role = role or self._role
        if role != self._open["role"] or (self._results and role == "assistant"):
            self.end_step(role)
        self._open["content"] += [part for part in parts if part.get("text") != ""]

    def think(self, reasoning: Any, signature: Any = None) -> None:
        """Add reasoning. A `signature` must be Anthropic's, which takes it back as a block."""
        if signature:
            self.say({"type": "thinking", "thinking": reasoning, "signature": signature})
        elif reasoning:
            self.say()
            self._open["reasoning_content"] = self._open.get("reasoning_content", "") + reasoning

    def call(self, call_id: Any, name: Any, arguments: Any, **extra: Any) -> None:
        """Add a tool call. Arguments that are text already stay as they are."""
        if not (name and isinstance(name, str)):
            raise Unreadable("has a tool call without a name")
        if self._open["role"] != "assistant":
            raise Unreadable(f"has a tool call from the {self._open['role']}")
        function = {"name": name, "arguments": as_text(arguments or {})}
        call = {"id": str(call_id or ""), "type": "function", "function": function, **extra}
        self._open.setdefault("tool_calls", []).append(call)

    def answer(self, call_id: Any, name: Any, parts: list[Part], is_error: bool = False) -> None:
        """Add a tool's result. It follows the step's calls, and precedes the user's words."""
        result = {"role": "tool", "tool_call_id": str(call_id or ""), "content": _content(parts)}
        if name and not call_id:
            result["name"] = name
        self._results.append(result | {"is_error": True} if is_error else result)

    def item(self, item: dict[str, Any]) -> None:
        """Add an item that only OpenAI's Responses API takes."""
        self.end_step()
        self._done.append(item)

    def end_step(self, role: str | None = None) -> None:
        """End the message under way. One that has only unsigned reasoning says nothing."""
        message = self._open
        said = []
        if message["content"] or "tool_calls" in message:
            said.append(message | {"content": _content(message["content"]) or None})
        is_reply = message["role"] == "assistant"
        self._done += said + self._results if is_reply else self._results + said
        self._open, self._results = {"role": role or self._role, "content": []}, []

    def messages(self) -> list[dict[str, Any]]:
        self.end_step()
        return self._done


def role_of(speaker: Any, roles: dict[str, str]) -> str:
    """The chat role of a speaker, whatever its letter case and the spaces around it."""
    if (role := roles.get(word(speaker))) is None:
        raise Unreadable(f"has the unknown role {reprlib.repr(speaker)}")
    return role


def word(value: Any) -> str:
    """A keyword in lower case and without stray spaces; empty for anything but text."""
    return value.strip().lower() if type(value) is str else ""


def unknown_part(kind: Any) -> Unreadable:
    return Unreadable(f"has a part of the unknown type {reprlib.repr(kind)}")


def as_text(value: Any) -> str:
    """Text as it is, and other data as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def text(value: Any) -> Part:
    if not isinstance(value, str):
        raise Unreadable("has a text part without text")
    return {"type": "text", "text": value}


def data(value: Any) -> Part:
    """What a tool returned, as a text part."""
    return text("" if value is None else as_text(value))


def media(source: Any, media_type: str | None, filename: str | None = None) -> Part:
    """A part for a file, whose `source` is a URL or base64 in either alphabet."""
    if not isinstance(source, str):
        raise Unreadable("has a file without a URL or base64 data")
    media_type = word(media_type)
    if source.startswith("data:"):
        header, _, source = source.partition(",")
        media_type = word(header.removeprefix("data:").partition(";")[0]) or media_type
        if not header.endswith(";base64"):
            raise Unreadable("has a data URL that is not base64")
    elif ":" in source[:16]:
        return _link(source, media_type or mimetypes.guess_type(source)[0] or "")
    encoded = source.replace("-", "+").replace("_", "/") + "=" * (-len(source) % 4)
    if media_type in ("", "image/*"):  # Some SDKs let an image go without its type.
        media_type = type_by_content(encoded) or "application/octet-stream"
    url = f"data:{media_type};base64,{encoded}"
    if media_type.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": url}}
    if media_type.startswith("text/") or media_type == "application/json":
        return text(base64.b64decode(encoded).decode(errors="replace"))
    if sound := _AUDIO_FORMATS.get(media_type):
        return {"type": "input_audio", "input_audio": {"data": encoded, "format": sound}}
    filename = filename or f"document{mimetypes.guess_extension(media_type) or ''}"
    return {"type": "file", "file": {"file_data": url, "filename": filename}}


def thought_signature(signature: Any) -> dict[str, Any]:
    """The members of a tool call that carry Gemini's signature in its chat API."""
    return {"extra_content": {"google": {"thought_signature": signature}}} if signature else {}


def reference(what: Any, where: Any) -> Part:
    """Words for a file that no provider can fetch, such as one uploaded to another."""
    return text(f"[{what or 'file'}: {where}]")


def _link(url: str, media_type: str) -> Part:
    if url.startswith(("http://", "https://")):
        if media_type.startswith("image/"):
            return {"type": "image_url", "image_url": {"url": url}}
        if media_type == "application/pdf":
            return {"type": "document", "source": {"type": "url", "url": url}}
    return reference(media_type, url)


def _content(parts: list[Part]) -> str | list[Part]:
    if len(parts) == 1 and parts[0].keys() == {"type", "text"}:
        return str(parts[0]["text"])
    return parts or ""
