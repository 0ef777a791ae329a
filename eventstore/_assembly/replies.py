"""What comes back from a model's SDK, or from an agent loop, on its way into the history."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import BaseModel

from eventstore._assembly.context import Context
from eventstore._model.errors import AssemblyError, InvalidInput

_ITEM_LISTS = ("response", "response.compaction")
_CHAT_INPUT = ("prompt_tokens",)
_INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Reply(NamedTuple):
    """A provider's whole reply: what goes into the history, and what it cost."""

    messages: list[Any]
    model: str | None
    input_tokens: int  # With those that were read from the prompt cache, or written to it.
    output_tokens: int
    finish_reason: str | None


def read_reply(content: Any) -> Reply | None:
    """The reply of one of the three APIs, as an SDK object or in its JSON form; else None.

    The SDKs are known by their fields, so that neither needs to be installed.
    """
    if type(content) is dict and "object" not in content and "stop_reason" not in content:
        return None
    fields = _fields(content)
    usage, kind = _fields(fields.get("usage")), fields.get("object")
    if kind == "chat.completion" and isinstance(fields.get("choices"), list):
        choice = _fields(fields["choices"][0]) if fields["choices"] else {}
        if choice.get("message") is None:
            raise InvalidInput("the chat completion has no choices, so there is no message to add")
        messages, reason = [choice["message"]], choice.get("finish_reason")
    elif kind in _ITEM_LISTS and isinstance(fields.get("output"), list):
        messages = list(fields["output"])
        reason = _fields(fields.get("incomplete_details")).get("reason") or fields.get("status")
    elif fields.get("type") == "message" and {"role", "content", "stop_reason"} <= fields.keys():
        messages = [{"role": fields["role"], "content": fields["content"]}]
        reason = fields["stop_reason"]
    else:
        return None
    model = fields.get("model")
    return Reply(
        messages,
        model if isinstance(model, str) else None,
        _count(usage, _CHAT_INPUT if "prompt_tokens" in usage else _INPUT),
        _count(usage, ("completion_tokens" if "prompt_tokens" in usage else "output_tokens",)),
        reason if isinstance(reason, str) else None,
    )


def as_message(content: Any) -> Any:
    """The message in a whole reply, or the list of a Responses reply's items; else `content`."""
    if (reply := read_reply(content)) is None:
        return content
    return reply.messages if _fields(content).get("object") in _ITEM_LISTS else reply.messages[0]


def _fields(value: Any) -> dict[str, Any]:
    return dict(value) if isinstance(value, BaseModel | dict) else {}


def _count(usage: dict[str, Any], names: tuple[str, ...]) -> int:
    return sum(count for count in map(usage.get, names) if type(count) is int and count > 0)


def added_messages(messages: Iterable[Any], after: Context) -> list[Any]:
    """What follows the context's own messages in `messages`."""
    if not isinstance(after, Context):
        raise InvalidInput(f"after must be a Context, not {type(after).__name__}")
    messages = list(messages)
    agreed = 0
    for form in _forms(after):
        same = 0
        for given, expected in zip(messages, form, strict=False):
            if given != expected and _essence(given) != _essence(expected):
                break
            same += 1
        if same == len(form):
            return messages[same:]
        agreed = max(agreed, same)
    problem = f"message {agreed} differs" if agreed < len(messages) else "it is too short"
    raise InvalidInput(f"the list does not start with the context's messages: {problem}")


def _forms(context: Context) -> Iterator[list[Any]]:
    yield context.messages()
    with suppress(AssemblyError):  # The history may have a form only for Responses, or none.
        yield context.openai("responses")["input"]
        yield context.openai("chat")["messages"]
        yield context.anthropic()["messages"]
        yield context.anthropic(cache=True)["messages"]


def _essence(value: Any) -> Any:
    """Data without the differences that a trip through an SDK's types makes."""
    if isinstance(value, BaseModel):
        value = value.model_dump(mode="json", by_alias=True)
    if isinstance(value, dict):
        return {key: _essence(member) for key, member in value.items() if member is not None}
    return [_essence(member) for member in value] if isinstance(value, list | tuple) else value
