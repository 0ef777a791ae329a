"""Chat messages in another spelling: "Human" for "user", or `toolCallId` for `tool_call_id`."""

from typing import Any

_ROLES = {
    **{role: role for role in ("system", "developer", "user", "assistant", "tool", "function")},
    "human": "user",
    **dict.fromkeys(("ai", "bot", "chatbot", "gpt", "model"), "assistant"),
    **dict.fromkeys(("ipython", "observation", "tool_result", "toolresult"), "tool"),
}
_FIELDS = {
    "toolCalls": "tool_calls",
    "functionCall": "function_call",
    **dict.fromkeys(("toolCallId", "tool_use_id", "call_id"), "tool_call_id"),
}


def matches(message: dict[str, Any]) -> bool:
    role = message.get("role")
    if role is None:  # A result that has lost its role is still no message from the user.
        bare = message.get("type", "tool_result") == "tool_result" and "content" in message
        return bare and not message.keys().isdisjoint(("tool_call_id", "toolCallId", "tool_use_id"))
    if type(role) is not str or (usual := _ROLES.get(role.strip().lower())) is None:
        return False
    return usual != role or not _FIELDS.keys().isdisjoint(message)


def to_chat(message: dict[str, Any]) -> list[dict[str, Any]]:
    chat = {key: value for key, value in message.items() if key not in _FIELDS}
    for spelling, field in _FIELDS.items():
        if message.get(spelling) and not chat.get(field):
            chat[field] = message[spelling]
    chat.pop("type", None)
    return [chat | {"role": _ROLES[(message.get("role") or "tool").strip().lower()]}]
