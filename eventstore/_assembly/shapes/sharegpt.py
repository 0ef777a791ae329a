"""ShareGPT's messages: `from` and `value`, or the `role` and `content` that import makes them."""

import json
import re
from contextlib import suppress
from typing import Any

from eventstore._assembly.shapes import builder
from eventstore._assembly.shapes.base import Unreadable, arguments_in, listed
from eventstore._assembly.shapes.builder import ChatBuilder

CALLERS = ("function_call", "function-call", "tool_call")
TOOLS = ("observation", "function_response", "function-response", "tool_response")

_CHATBOTS = ("chatgpt", "bing", "bard")
_OWN_SPEAKERS = frozenset(CALLERS + TOOLS + _CHATBOTS)
_ROLES = {
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "model", "assistant", *_CHATBOTS, *CALLERS), "assistant"),
    **dict.fromkeys(("tool", *TOOLS), "tool"),
    "system": "system",
}


def matches(message: dict[str, Any]) -> bool:
    if builder.word(message.get("role")) in _OWN_SPEAKERS or is_original(message):
        return True
    return "role" in message and _has_typed_values(message.get("content"))


def is_original(message: dict[str, Any]) -> bool:
    """Whether a message still has `from` and `value`."""
    return (
        type(message.get("from")) is str
        and "value" in message
        and message.keys().isdisjoint(("role", "content"))
    )


def to_chat(message: dict[str, Any]) -> list[dict[str, Any]]:
    keys = ("from", "value") if is_original(message) else ("role", "content")
    speaker, said = (message[key] for key in keys)
    chat = ChatBuilder(role := builder.role_of(speaker, _ROLES))
    if role == "tool":
        call_id, name = message.get("tool_call_id"), message.get("name")
        values = [part["value"] for part in said] if _has_typed_values(said) else [said]
        for result in _results(values, message.get("answers")):
            chat.answer(call_id, name, [builder.data(result)])
    elif _has_typed_values(said):
        for part in said:
            _add_value(chat, builder.word(part["type"]), part["value"])
    elif builder.word(speaker) in CALLERS:
        _calls(chat, said)
    else:
        chat.say(builder.text(said))
    return chat.messages()


def _has_typed_values(content: Any) -> bool:
    """LLaMA-Factory, which added tools to this format, has gone on to parts with a `value`."""
    parts = listed(content)
    return bool(parts) and all(type(p) is dict and p.keys() == {"type", "value"} for p in parts)


def _add_value(chat: ChatBuilder, kind: str, value: Any) -> None:
    if kind == "text":
        chat.say(builder.text(value))
    elif kind == "reasoning":
        chat.think(value)
    elif kind == "tool_call":
        _calls(chat, value)
    else:
        raise builder.unknown_part(kind)


def _calls(chat: ChatBuilder, said: Any) -> None:
    """One call or a list, as JSON, or each in <tool_call> tags. Reasoning may come first."""
    found = [said]
    if isinstance(said, str):
        if said.lstrip().startswith("<think>"):
            reasoning, _, said = said.lstrip().removeprefix("<think>").partition("</think>")
            chat.think(reasoning.strip())
        texts = [said]
        if not said.lstrip().startswith(("{", "[")) and "<tool_call>" in said:
            pieces = re.split("</?tool_call>", said)
            texts = pieces[1::2]
            chat.say(builder.text("".join(pieces[::2]).strip()))
        try:
            found = [json.loads(text) for text in texts]
        except (ValueError, RecursionError):
            raise Unreadable("is a tool call that is not JSON") from None
    for each in found:
        for call in each if type(each) is list else [each]:
            function = call.get("function") or call
            chat.call(call.get("id"), function.get("name"), arguments_in(function))


def _results(pieces: list[Any], answers: Any) -> list[Any]:
    """One result for each of the calls that the message `answers`, which import has counted."""
    said = pieces[0] if len(pieces) == 1 else None
    if isinstance(said, str) and "</tool_response>" in said:
        pieces = [piece.strip() for piece in re.split("</?tool_response>", said) if piece.strip()]
    if type(answers) is not int or not len(pieces) < answers <= 1_000:
        return pieces
    with suppress(ValueError, RecursionError):
        said = json.loads(said) if isinstance(said, str) else said
    if type(said) is list and len(said) == answers:
        return said
    return pieces + ["See the results above."] * (answers - len(pieces))
