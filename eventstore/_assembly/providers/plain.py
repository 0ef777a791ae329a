"""A history in one form for display, whatever shapes it was stored in."""

from collections.abc import Iterable, Iterator
from typing import Any

from eventstore._assembly.providers import neutral
from eventstore._assembly.providers.files import file_of
from eventstore._assembly.shapes import Unreadable, listed, translated, type_of
from eventstore._assembly.wording import as_text
from eventstore._model.errors import AssemblyError, InvalidInput
from eventstore._model.state import Fragment

Part = dict[str, Any]


def plain_messages(fragments: Iterable[Fragment]) -> list[dict[str, Any]]:
    """Each fragment's messages as `{"fragment_id", "role", "parts"}`, with nothing repaired.

    A part's `type` is `text` or `reasoning`, with `text`; `file`, with `media_type`, `name`, and a
    `url` or a stored file's `id`; `tool_call`, with `id`, `name` and `arguments`; or `tool_result`,
    with `id`, `text` and `is_error`. A fragment of no known shape is given as its JSON text.
    """
    ids, plain = neutral.CallIds(str), []
    for fragment in fragments:
        if not isinstance(fragment, Fragment):
            raise InvalidInput(
                f"expected fragments, as `store.tail` gives them, not a {type(fragment).__name__}"
            )
        try:
            messages = [_read(native, ids) for native in translated(fragment.content)]
        except (Unreadable, AssemblyError):
            messages = [("assistant", [{"type": "text", "text": as_text(fragment.content)}])]
        plain += [
            {"fragment_id": fragment.id, "role": role, "parts": parts}
            for role, parts in messages
            if parts
        ]
    return plain


def _read(native: Any, ids: neutral.CallIds) -> tuple[str, list[Part]]:
    reasoning = _said("reasoning", _reasoning(native))
    if (message := neutral.read(0, native, ids)) is None:
        return "assistant", reasoning
    results = [
        {
            "type": "tool_result",
            "id": result.id,
            "text": neutral.joined(result.content),
            "is_error": bool(result.stored.get("is_error")),
        }
        for result in message.results
    ]
    content = [*_content(message.content), *_said("text", message.stored.get("refusal"))]
    calls = [
        {"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.calls
    ]
    role = "tool" if results and not content else message.role
    return role, [*results, *reasoning, *content, *calls]


def _reasoning(native: Any) -> object:
    if type_of(native) == "reasoning":
        blocks = listed(native.get("summary")) or listed(native.get("content"))
        return "\n\n".join(str(block.get("text", "")) for block in blocks if type_of(block))
    if type(native) is dict:
        return native.get("reasoning_content") or native.get("reasoning")
    return None


def _content(content: neutral.Content) -> Iterator[Part]:
    for part in neutral.parts_of(content):
        if part["type"] == "thinking":
            yield from _said("reasoning", part.get("thinking"))
        elif file := file_of(part):
            yield {
                "type": "file",
                "media_type": file.media_type,
                "name": file.filename or None,
                "url": file.address if file.url or file.data else None,
                "id": part.get("id") if part["type"] == "stored_file" else None,
            }
        else:
            yield from _said("text", neutral.text_of(part))


def _said(kind: str, text: object) -> list[Part]:
    return [{"type": kind, "text": text}] if text and isinstance(text, str) else []
