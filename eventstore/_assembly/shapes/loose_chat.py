"""Chat messages in another spelling: "Human" for "user", or `toolCallId` for `tool_call_id`."""

from typing import Any

from eventstore._assembly.media import STORED, type_by_content
from eventstore._assembly.shapes import builder
from eventstore._assembly.shapes.base import ROLES, listed, type_of

_ROLES = {
    **{role: role for role in ROLES},
    "human": "user",
    **dict.fromkeys(("ai", "bot", "chatbot", "gpt", "model"), "assistant"),
    **dict.fromkeys(("ipython", "observation", "tool_result", "toolresult"), "tool"),
}
_FIELDS = {
    "toolCalls": "tool_calls",
    "functionCall": "function_call",
    "tool_name": "name",
    **dict.fromkeys(("toolCallId", "tool_use_id", "call_id"), "tool_call_id"),
}


def matches(message: dict[str, Any]) -> bool:
    role = message.get("role")
    if type_of(message) == STORED:
        return True
    if role is None:  # A result that has lost its role is still no message from the user.
        if message.get("type") == "function_call_result":
            return "callId" in message and "output" in message
        bare = message.get("type", "tool_result") == "tool_result" and "content" in message
        return bare and not message.keys().isdisjoint(("tool_call_id", "toolCallId", "tool_use_id"))
    if type(role) is not str or (usual := _ROLES.get(role.strip().lower())) is None:
        return False
    return usual != role or not _FIELDS.keys().isdisjoint(message) or bool(_images(message))


def to_chat(message: dict[str, Any]) -> list[dict[str, Any]]:
    if type_of(message) == STORED:
        return [{"role": "user", "content": [message]}]
    if message.get("type") == "function_call_result" and "output" in message:
        output = message["output"]  # The Agents SDK for JavaScript has one part, or a list.
        content = [output] if type_of(output) == "text" else output
        return [{"role": "tool", "tool_call_id": message.get("callId"), "content": content}]
    if message.get("type") in ("function_call", "function_call_output") and "call_id" in message:
        return [
            {key: value for key, value in message.items() if key != "role"}
        ]  # A Responses item.
    chat = {key: value for key, value in message.items() if key not in _FIELDS}
    for spelling, field in _FIELDS.items():
        if message.get(spelling) and not chat.get(field):
            chat[field] = message[spelling]
    chat.pop("type", None)
    if images := _images(message):
        chat["content"] = (
            [builder.data(chat["content"]), *images] if chat.get("content") else images
        )
    return [chat | {"role": _ROLES[(message.get("role") or "tool").strip().lower()]}]


def _images(message: dict[str, Any]) -> list[builder.Part]:
    """Ollama has them in base64, beside the text."""
    found = listed(message.get("images")) if type(message.get("content")) is not list else ()
    return [builder.media(each, None) for each in found if type_by_content(str(each))]
