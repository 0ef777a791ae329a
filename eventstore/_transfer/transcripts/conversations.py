"""What a record means, in the OpenAI chat, Anthropic and ShareGPT layouts."""

import reprlib
from dataclasses import dataclass
from typing import Any, NamedTuple

from eventstore._model.errors import InvalidInput

_MESSAGE_FIELDS = ("messages", "conversations", "conversation")
_ROLES = ("system", "developer", "user", "assistant", "model", "tool", "function")
_CONVERSATION_IDS = ("conversation_id", "conversation", "session_id", "thread_id", "chat_id")
_SHAREGPT_ROLES = {
    "human": "user",
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "model"), "assistant"),
}
_JSON_NAMES = {dict: "an object", list: "an array", str: "a string", type(None): "null"}

Path = tuple[str, ...]


class Conversation(NamedTuple):
    """`fields` are the record's other members, such as `model` and `tools`."""

    messages: list[Any]
    fields: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Layout:
    """Where a record keeps what, and what its stream is called. Dots in a field go deeper."""

    prefix: str = ""
    messages_field: str | None = None
    id_field: str | None = None

    def is_message(self, data: Any) -> bool:
        """Whether `data` is a message rather than a record that holds some."""
        if not _is_message(data) or self._find(data):
            return False
        # A record may have a `role` too, as a persona's.
        return (
            data.get("role") in _ROLES or {"role", "content"} <= data.keys() or _is_sharegpt(data)
        )

    def stream_of(self, record: Any, number: int) -> str:
        path = _path(record, self.id_field or "id")
        if path is None or (name := _at(record, path)) is None:
            if self.id_field:
                raise InvalidInput(f"the record has no {self.id_field!r}")
            name = number
        if type(name) not in (str, int) or name == "":
            raise InvalidInput(f"the id {reprlib.repr(name)} is not a name or a whole number")
        return f"{self.prefix}{name}"

    def conversation_of(self, record: Any) -> Conversation:
        if isinstance(record, list):
            return Conversation(_of_one_conversation(_messages(record)), {})
        if not isinstance(record, dict):
            raise InvalidInput(f"expected a record, not {_kind(record)}")
        if (path := self._find(record)) is None:
            wanted = self.messages_field or "messages"
            raise InvalidInput(
                f"the record has no {wanted!r}, only {reprlib.repr(list(record))}; "
                "name the field with --messages-field"
            )
        if not isinstance(listed := _at(record, path), list):
            raise InvalidInput(f"{'.'.join(path)!r} is {_kind(listed)}, not an array of messages")
        messages, taken = _messages(listed), [path]
        # Anthropic's and some ShareGPT records have the system prompt beside the messages.
        system = _at(record, path[:-1]).get("system")
        if system and isinstance(system, str | list):
            messages.insert(0, {"role": "system", "content": system})
            taken.append((*path[:-1], "system"))
        for each in [*taken, (self.id_field or "id",)]:
            record = _without(record, each)
        return Conversation(messages, record)

    def _find(self, record: Any) -> Path | None:
        if self.messages_field is not None:
            return _path(record, self.messages_field)
        present = [name for name in _MESSAGE_FIELDS if record.get(name) is not None]
        arrays = [name for name in present if isinstance(record[name], list)]
        # A message may have a `conversation` too: the id of the one that it is in.
        return tuple((arrays or ([] if _is_message(record) else present))[:1]) or None


def _messages(listed: list[Any]) -> list[Any]:
    for number, message in enumerate(listed, 1):
        if not _is_message(message):
            what = "an object without 'role'" if isinstance(message, dict) else _kind(message)
            raise InvalidInput(f"message {number:,} is {what}")
    return [_from_sharegpt(message) if _is_sharegpt(message) else message for message in listed]


def _of_one_conversation(messages: list[Any]) -> list[Any]:
    """A dump of a table of messages looks like one conversation, and holds many."""
    for key in _CONVERSATION_IDS:
        ids = [message[key] for message in messages if key in message]
        if any(each != ids[0] for each in ids):
            raise InvalidInput(f"the messages differ in {key!r}; group them into records first")
    return messages


def _is_message(data: Any) -> bool:
    """The items of OpenAI's Responses API have a `type` instead of a `role`."""
    return isinstance(data, dict) and (
        isinstance(data.get("role") or data.get("type"), str) or _is_sharegpt(data)
    )


def _is_sharegpt(message: dict[str, Any]) -> bool:
    return (
        isinstance(message.get("from"), str)
        and "value" in message
        and message.keys().isdisjoint(("role", "content"))
    )


def _from_sharegpt(message: dict[str, Any]) -> dict[str, Any]:
    """No provider takes `from` and `value`, so they are renamed. All else stays, in order."""
    renamed = {"from": "role", "value": "content"}
    converted = {renamed.get(key, key): value for key, value in message.items()}
    converted["role"] = _SHAREGPT_ROLES.get(message["from"].lower(), message["from"])
    return converted


def _path(record: Any, field: str) -> Path | None:
    if isinstance(record, dict) and field in record:
        return (field,)
    path = tuple(field.split("."))
    for key in path:
        if not isinstance(record, dict) or key not in record:
            return None
        record = record[key]
    return path


def _at(record: Any, path: Path) -> Any:
    for key in path:
        record = record[key]
    return record


def _without(record: dict[str, Any], path: Path) -> dict[str, Any]:
    rest = dict(record)
    if len(path) > 1 and (inner := _without(record[path[0]], path[1:])):
        rest[path[0]] = inner
    else:
        rest.pop(path[0], None)
    return rest


def _kind(data: Any) -> str:
    return _JSON_NAMES.get(type(data), "a boolean" if isinstance(data, bool) else "a number")
