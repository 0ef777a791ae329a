"""The Vercel AI SDK's UI messages (`parts`) and model messages (`content`), from version 4 on."""

from typing import Any

from eventstore._assembly.media import STORED
from eventstore._assembly.shapes import builder
from eventstore._assembly.shapes.base import arguments_in, first_of, listed, type_of
from eventstore._assembly.shapes.builder import ChatBuilder, Part

_ROLES = {**{role: role for role in ("system", "user", "assistant")}, "tool": "user"}
# Parts of a model message, each with a member that no provider's part of that type has.
_OWN_PARTS = {
    "tool-call": "type",
    "tool-result": "type",
    "tool-approval-response": "type",
    "reasoning": "text",
    "image": "image",
    "file": "data",
}
_FOR_THE_SCREEN = ("source", "data-", "tool-approval-", "reasoning-file", "custom")
_DENIED = "The user did not allow this call."


def matches(message: dict[str, Any]) -> bool:
    if "role" not in message:
        return False
    if message.get("toolInvocations") or message.get("experimental_attachments"):
        return True
    if set(map(type_of, listed(message.get("parts")))) - {"", STORED}:
        return True
    return any(
        type(part) is dict and _OWN_PARTS.get(builder.word(part.get("type"))) in part
        for part in listed(message.get("content"))
    )


def to_chat(message: dict[str, Any]) -> list[dict[str, Any]]:
    chat = ChatBuilder(builder.role_of(message["role"], _ROLES))
    content = message.get("content") or []
    parts = message.get("parts") or ([] if type(content) is str else content)
    if type(content) is str and not any(builder.word(type_of(part)) == "text" for part in parts):
        parts = [*parts, builder.text(content)]
    if not any(type_of(part) == "tool-invocation" for part in parts):
        for invocation in listed(message.get("toolInvocations")):
            _invocation(chat, invocation)
    for part in parts:
        _add(chat, part)
    for file in listed(first_of(message, "experimental_attachments", "attachments")):
        chat.say(builder.media(file["url"], file.get("contentType"), file.get("name")))
    return chat.messages()


def _add(chat: ChatBuilder, part: dict[str, Any]) -> None:
    kind = builder.word(part.get("type"))
    call_id, name = part.get("toolCallId"), part.get("toolName")
    if kind == "step-start":
        chat.end_step()
    elif kind in ("reasoning", "redacted-reasoning"):
        _reasoning(chat, part)
    elif kind == "dynamic-tool" or (kind.startswith("tool-") and "state" in part):
        _tool(chat, part)
    elif kind == "tool-invocation":
        _invocation(chat, part["toolInvocation"])
    elif kind == "tool-call":
        chat.call(call_id, name, arguments_in(part), **_signature(part))
    elif kind == "tool-result":
        chat.answer(call_id, name, *_output(part))
    elif kind.startswith(_FOR_THE_SCREEN):
        pass
    elif kind.startswith("tool-"):
        _tool(chat, part)
    else:
        chat.say(_content(part))


def _tool(chat: ChatBuilder, part: dict[str, Any]) -> None:
    """A UI message has one part for a call and its outcome."""
    state = builder.word(part.get("state")) or ("output-available" if "output" in part else "")
    if state == "input-streaming":  # Half a call, which never ran.
        return
    call_id, name = part.get("toolCallId"), part.get("toolName") or part["type"].strip()[5:]
    chat.call(call_id, name, part.get("input") or part.get("rawInput"), **_signature(part))
    approval = part.get("approval") or {}
    if state == "output-available":
        chat.answer(call_id, name, [builder.data(part.get("output"))])
    elif state == "output-error":
        chat.answer(call_id, name, [builder.data(part.get("errorText"))], is_error=True)
    elif state == "output-denied" or approval.get("approved") is False:
        chat.answer(call_id, name, [builder.data(approval.get("reason") or _DENIED)], is_error=True)


def _invocation(chat: ChatBuilder, invocation: dict[str, Any]) -> None:
    """The same in version 4."""
    call_id, name = invocation.get("toolCallId"), invocation.get("toolName")
    if invocation.get("state") != "partial-call":
        chat.call(call_id, name, invocation.get("args"))
    if "result" in invocation:
        chat.answer(call_id, name, [builder.data(invocation["result"])])


def _output(part: dict[str, Any]) -> tuple[list[Part], bool]:
    """A model message's result, and whether it is an error."""
    output: Any = first_of(part, "output", "result")
    match output:
        case {"type": "content", "value": list(parts)}:
            return [_content(each) for each in parts], False
        case {"type": "text" | "json" | "error-text" | "error-json" as kind, "value": value}:
            return [builder.data(value)], kind.startswith("error")
        case {"type": "execution-denied"}:
            return [builder.data(output.get("reason") or _DENIED)], True
        case value:
            return [builder.data(value)], bool(part.get("isError"))


def _reasoning(chat: ChatBuilder, part: dict[str, Any]) -> None:
    anthropic = _provider(part, "anthropic")
    if redacted := anthropic.get("redactedData") or part.get("data"):
        chat.say({"type": "redacted_thinking", "data": redacted})
    else:
        signature = anthropic.get("signature") or part.get("signature")
        chat.think(first_of(part, "text", "reasoning"), signature)


def _signature(part: dict[str, Any]) -> dict[str, Any]:
    return builder.thought_signature(_provider(part, "google").get("thoughtSignature"))


def _provider(part: dict[str, Any], name: str) -> dict[str, Any]:
    for field in ("providerMetadata", "callProviderMetadata", "providerOptions"):
        if found := (part.get(field) or {}).get(name):
            return dict(found)
    return {}


def _content(part: dict[str, Any]) -> Part:
    kind = builder.word(part.get("type"))
    if kind == "text":
        return builder.text(part.get("text"))
    if kind == STORED:
        return part
    if kind.partition("-")[0] not in ("image", "file", "media"):
        raise builder.unknown_part(part.get("type"))
    if "fileId" in part:
        return builder.reference("file", part["fileId"])
    untyped = "image/*" if kind.startswith("image") else None
    media_type = part.get("mediaType") or part.get("mimeType") or untyped
    source = part.get("url") or part.get("image") or part.get("data")
    return builder.media(source, media_type, part.get("filename"))
