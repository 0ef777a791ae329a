"""What comes back from a model's SDK, or from an agent loop, on its way into the history."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from eventstore._assembly.context import Context
from eventstore._model.errors import AssemblyError, InvalidInput


def as_message(content: Any) -> Any:
    """The message in a whole SDK reply, or the list of a Responses reply's items.

    The SDKs are known by their fields, so that neither needs to be installed.
    """
    if not isinstance(content, BaseModel):
        return content
    fields = dict(content)
    if fields.get("object") == "chat.completion" and isinstance(fields.get("choices"), list):
        if not fields["choices"]:
            raise InvalidInput("the chat completion has no choices, so there is no message to add")
        return fields["choices"][0].message
    if fields.get("object") == "response" and isinstance(fields.get("output"), list):
        return list(fields["output"])
    if fields.get("type") == "message" and {"role", "content", "stop_reason"} <= fields.keys():
        return {"role": fields["role"], "content": fields["content"]}
    return content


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
    yield context.openai("responses")["input"]
    with suppress(AssemblyError):  # The history has no form in the other two.
        yield context.openai("chat")["messages"]
        yield context.anthropic()["messages"]


def _essence(value: Any) -> Any:
    """Data without the differences that a trip through an SDK's types makes."""
    if isinstance(value, BaseModel):
        value = value.model_dump(mode="json", by_alias=True)
    if isinstance(value, dict):
        return {key: _essence(member) for key, member in value.items() if member is not None}
    return [_essence(member) for member in value] if isinstance(value, list | tuple) else value
