"""What comes back from a model's SDK, or from an agent loop, on its way into the history."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic.alias_generators import to_snake

from eventstore._assembly.context import COMPACTED, Context
from eventstore._assembly.providers import neutral
from eventstore._assembly.shapes import Unreadable, listed, translated, type_of
from eventstore._assembly.shapes.traits import native_traits
from eventstore._model import codec
from eventstore._model.changes import Add
from eventstore._model.errors import AssemblyError, InvalidInput
from eventstore._model.limits import Limits
from eventstore._model.names import new_id

_ITEM_LISTS = ("response", "response.compaction")
_REPLY_KEYS = frozenset(
    {"object", "stop_reason", "candidates", "promptFeedback", "prompt_feedback"}
)
_GEMINI_KEYS = frozenset({"usage_metadata", "model_version", "prompt_feedback", "response_id"})

# For each API, the members of its usage that add up to each of a `Reply`'s counts.
_CHAT = {
    "input_tokens": ["prompt_tokens"],
    "output_tokens": ["completion_tokens"],
    "cache_read_tokens": ["prompt_tokens_details.cached_tokens"],
    "cache_write_tokens": ["prompt_tokens_details.cache_write_tokens"],
    "reasoning_tokens": ["completion_tokens_details.reasoning_tokens"],
}
_RESPONSES = {
    "input_tokens": ["input_tokens"],
    "output_tokens": ["output_tokens"],
    "cache_read_tokens": ["input_tokens_details.cached_tokens"],
    "cache_write_tokens": ["input_tokens_details.cache_write_tokens"],
    "reasoning_tokens": ["output_tokens_details.reasoning_tokens"],
}
_ANTHROPIC = {
    "input_tokens": ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"],
    "output_tokens": ["output_tokens"],
    "cache_read_tokens": ["cache_read_input_tokens"],
    "cache_write_tokens": ["cache_creation_input_tokens"],
    "reasoning_tokens": ["output_tokens_details.thinking_tokens"],
}
_GEMINI = {
    "input_tokens": ["prompt_token_count", "tool_use_prompt_token_count"],
    "output_tokens": ["candidates_token_count", "thoughts_token_count"],
    "cache_read_tokens": ["cached_content_token_count"],
    "cache_write_tokens": [],
    "reasoning_tokens": ["thoughts_token_count"],
}


class Reply(NamedTuple):
    """A provider's whole reply: what goes into the history, and what it cost."""

    messages: list[Any]
    model: str | None
    input_tokens: int  # With those that were read from the prompt cache, or written to it.
    output_tokens: int  # With those of reasoning.
    finish_reason: str | None
    cache_read_tokens: int
    cache_write_tokens: int
    reasoning_tokens: int


def read_reply(content: Any) -> Reply | None:
    """A reply of OpenAI, Anthropic or Gemini, as an SDK object or in its JSON form; else None.

    The SDKs are known by their fields, so that none needs to be installed.
    """
    if type(content) is dict and _REPLY_KEYS.isdisjoint(content):
        return None
    fields = _fields(content)
    kind = fields.get("object")
    if kind == "chat.completion" and isinstance(fields.get("choices"), list):
        return _chat_reply(fields)
    if kind in _ITEM_LISTS and isinstance(fields.get("output"), list):
        reason = _fields(fields.get("incomplete_details")).get("reason") or fields.get("status")
        counts = _counts(_RESPONSES, fields.get("usage"))
        return _reply(list(fields["output"]), fields.get("model"), reason, counts)
    if fields.get("type") == "message" and {"role", "content", "stop_reason"} <= fields.keys():
        return _anthropic_reply(fields)
    return None if _REPLY_KEYS.isdisjoint(fields) else _gemini_reply(_snake_case(fields))


def as_message(content: Any) -> Any:
    """The message in a whole reply, or the list of a Responses reply's items; else `content`."""
    if (reply := read_reply(content)) is None:
        return content
    return reply.messages if _fields(content).get("object") in _ITEM_LISTS else reply.messages[0]


def additions(content: Any, reply: Reply, id: str | None) -> list[Add]:
    """The changes that put a whole reply, which was read from `content`, into the history."""
    if _fields(content).get("object") == "response.compaction":
        name = COMPACTED + (id or new_id())
        return [Add(item, id=f"{name}:{at}") for at, item in enumerate(reply.messages)]
    return [Add(each, id=id) for each in (reply.messages if id is None else [as_message(content)])]


def as_summary(returned: Any, limits: Limits) -> Any:
    """The message that stands for what a summariser returned: text, a message or a whole reply."""
    summary = as_message(returned)
    if isinstance(summary, list) and read_reply(returned):  # The items of a Responses reply.
        summary = "".join(map(_words, codec.decode(codec.encode(summary, limits, "summary"))))
    if isinstance(summary, str) and summary.strip():
        # Not a system message: it retells what users and tools said, and must not outrank them.
        return {"role": "user", "content": f"Summary of the conversation so far:\n\n{summary}"}
    if not summary or _says_nothing(codec.decode(codec.encode(summary, limits, "summary"))):
        raise InvalidInput("the summary is empty, so the history was left as it is")
    return summary


def _says_nothing(summary: Any) -> bool:
    """Whether a summary is blank, or a message of nothing but thinking, calls or a refusal."""
    if isinstance(summary, str):
        return True
    try:
        parts = [(part, native_traits(part)) for part in translated(summary)]
    except Unreadable:
        return False
    return not any(t.summary or t.kind == "other" or _words(part).strip() for part, t in parts)


def _words(message: Any) -> str:
    content = message.get("content") if type(message) is dict and "role" in message else None
    if type(content) is list:
        content = [part for part in listed(content) if type_of(part) != "refusal"]
    return neutral.joined(neutral.content_of(content or None))


def _chat_reply(fields: dict[str, Any]) -> Reply:
    choice = _fields(fields["choices"][0]) if fields["choices"] else {}
    if choice.get("message") is None:
        raise InvalidInput("the chat completion has no choices, so there is no message to add")
    counts = _counts(_CHAT, fields.get("usage"))
    return _reply([choice["message"]], fields.get("model"), choice.get("finish_reason"), counts)


def _anthropic_reply(fields: dict[str, Any]) -> Reply:
    """The top level of the usage leaves out compactions and advisors; `iterations` has all."""
    usage = _fields(fields.get("usage"))
    counts = _counts(_ANTHROPIC, usage)
    if isinstance(iterations := usage.get("iterations"), list):
        sums = _counts(_ANTHROPIC, *iterations)
        counts = {name: max(count, sums[name]) for name, count in counts.items()}
    message = {"role": fields["role"], "content": fields["content"]}
    return _reply([message], fields.get("model"), fields["stop_reason"], counts)


def _gemini_reply(fields: dict[str, Any]) -> Reply | None:
    candidates = fields.get("candidates")
    first = _snake_case(candidates[0]) if isinstance(candidates, list) and candidates else {}
    message = first.get("content")
    if _GEMINI_KEYS.isdisjoint(fields) and _fields(message).get("role") != "model":
        return None  # The application's own data, which has "candidates" too.
    reason = first.get("finish_reason")
    if message is None:
        why = reason or _snake_case(fields.get("prompt_feedback")).get("block_reason")
        raise InvalidInput(
            f"the Gemini response has no content ({_text(why) or 'no reason is given'}), "
            "so there is no message to add"
        )
    counts = _counts(_GEMINI, _snake_case(fields.get("usage_metadata")))
    return _reply([message], fields.get("model_version"), reason, counts)


def _reply(messages: list[Any], model: object, reason: object, counts: dict[str, int]) -> Reply:
    return Reply(messages, _text(model), finish_reason=_text(reason), **counts)


def _text(value: object) -> str | None:
    value = value.value if isinstance(value, Enum) else value
    return value if isinstance(value, str) else None


def _fields(value: Any) -> dict[str, Any]:
    return dict(value) if isinstance(value, BaseModel | dict) else {}


def _snake_case(value: Any) -> dict[str, Any]:
    return {to_snake(str(name)): member for name, member in _fields(value).items()}


def _counts(table: dict[str, list[str]], *usages: object) -> dict[str, int]:
    return {
        name: sum(_count(usage, path) for usage in usages for path in paths)
        for name, paths in table.items()
    }


def _count(value: object, path: str) -> int:
    for name in path.split("."):
        value = _fields(value).get(name)
    return value if type(value) is int and value > 0 else 0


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
