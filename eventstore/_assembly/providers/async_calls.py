"""Calls that stay open while the conversation goes on, for the APIs that have no such thing."""

from typing import Any

from eventstore._assembly.providers import neutral
from eventstore._assembly.providers.neutral import Native
from eventstore._assembly.shapes import listed, type_of
from eventstore._assembly.shapes.traits import Link, find_call, is_async, native_traits

_STILL_RUNNING = "This call is still running. Its result will follow."


def answered(messages: Native) -> Native:
    """Messages in which a stand-in answers each open call, and its result comes as the user's."""
    if not any(is_async(message) for _, message in messages):
        return messages
    out: Native = []
    waiting: list[Link] = []
    stood_in: list[Link] = []
    late: list[Any] = []  # They wait for the end of the round that they came in.

    def end_round(position: int) -> None:
        for link in (link for link in waiting if link.running):
            out.append(
                (position, {"type": link.form, "call_id": link.id, "output": _STILL_RUNNING})
            )
            stood_in.append(link)
        out.extend((position, message) for message in late)
        waiting.clear()
        late.clear()

    is_calling = False
    for position, message in messages:
        traits = native_traits(message)
        goes_on = traits.kind == "model" and not all(link.running for link in waiting)
        if not (traits.kind == "result" or goes_on or (traits.continues and is_calling)):
            end_round(position)
        is_calling = bool(waiting or traits.calls) and traits.kind != "result"
        waiting += traits.calls
        for _, link in traits.results:
            if (slot := find_call(waiting, link)) is not None:
                del waiting[slot]
            elif (slot := find_call(stood_in, link)) is not None:
                result, message = _taken_from(message, call_id := stood_in.pop(slot).id)
                late.append(_as_users(result, call_id))
        if message is not None or not traits.results:
            out.append((position, message))
    end_round(messages[-1][0])
    return out


def _taken_from(message: dict[str, Any], call_id: str) -> tuple[dict[str, Any], Any]:
    """A call's result, and what is left of its message, which for Anthropic may hold more."""
    blocks = listed(message.get("content"))
    if own := [b for b in blocks if type_of(b) == "tool_result" and call_id in b.values()]:
        rest = [block for block in blocks if block is not own[0]]
        return own[0], message | {"content": rest} if rest else None
    return message, None


def _as_users(result: dict[str, Any], call_id: str) -> dict[str, Any]:
    heading = {"type": "text", "text": f"The result of the tool call {call_id}:"}
    returned = neutral.result_of(result.get("output", result.get("content")))
    return {"role": "user", "content": [heading, *neutral.parts_of(returned)]}
