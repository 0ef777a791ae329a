"""Where a record keeps its messages, its system prompt and its id."""

import re
import reprlib
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import ValidationError

from eventstore._assembly.shapes.builder import word
from eventstore._model.errors import InvalidInput
from eventstore._model.options import invalid_input
from eventstore._transfer.transcripts import chatgpt, claude_ai, claude_code
from eventstore._transfer.transcripts.foreign import advice_on
from eventstore._transfer.transcripts.messages import (
    has_speaker,
    kind_of,
    renamed,
    respelled,
    tidied,
)
from eventstore._transfer.transcripts.tables import as_message, id_columns, is_row

_MESSAGE_FIELDS = ("messages", "conversations", "conversation", "contents")
_GEMINI_SYSTEM = ("systemInstruction", "system_instruction")
_SYSTEM_PROMPTS = ("systemprompt", "systemmessage")  # Without what is between the words.

Path = tuple[str, ...]


class NoConversation(InvalidInput):
    """The record is sound JSON of another kind."""


class Conversation(NamedTuple):
    """What a record holds. `fields` are its other members, such as `model` and `tools`."""

    id: Any
    messages: list[Any]
    fields: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Layout:
    """Where a record keeps what, and what its stream is called. Dots in a field go deeper."""

    prefix: str = ""
    messages_field: str | None = None
    id_field: str | None = None

    def is_message(self, data: Any) -> bool:
        """Whether `data` is a part of a conversation, rather than a record that holds one."""
        if not isinstance(data, dict) or self._find(data):
            return False
        return claude_code.is_entry(data) or has_speaker(data) or is_row(data)

    def stream_of(self, conversation: Conversation, number: int) -> str:
        if (name := conversation.id) is None or name == "":
            if self.id_field:
                raise InvalidInput(f"the record has no {self.id_field!r}")
            name = number
        return self.prefix + id_text(name)

    def readings_of(self, record: Any) -> list[Conversation]:
        """The record's conversation, then the plainer one that release 0.1 stored, if another."""
        try:
            if isinstance(record, Conversation):  # Rows that were grouped.
                return [record._replace(messages=tidied(record.messages))]
            full, plain = self._read(record) if isinstance(record, dict) else _read_list(record)
            return [full] if full == plain else [full, plain]
        except ValidationError as error:
            raise invalid_input(error) from None
        except RecursionError:
            raise InvalidInput("the record is nested too deeply") from None

    def _read(self, record: dict[str, Any]) -> tuple[Conversation, Conversation]:
        original, path = record, self._find(record)
        app = next((app for app in (chatgpt, claude_ai) if app.matches(record)), None)
        if app and path in (None, ("mapping",), ("chat_messages",)):
            record, path = app.convert(record), ("messages",)
        if path is None:
            record = respelled(record, (*_MESSAGE_FIELDS, *_GEMINI_SYSTEM, "system", "id"))
            path = self._find(record)
        if path is None:
            raise NoConversation(
                f"the record has no {self.messages_field or 'messages'!r}, only "
                f"{reprlib.repr(list(record))}; {advice_on(record)}"
            )
        if not isinstance(listed := _at(record, path), list):
            raise InvalidInput(f"{'.'.join(path)!r} is {kind_of(listed)}, not an array of messages")
        name = _at(original, _path(original, self.id_field)) if self.id_field else record.get("id")
        fields = _without(_without(record, path), (self.id_field or "id",))
        # Anthropic, Gemini and some ShareGPT records have the system prompt beside the messages.
        leading = []
        if (system := _at(record, place := (*path[:-1], "system"))) and type(system) in (str, list):
            leading, fields = [{"role": "system", "content": system}], _without(fields, place)
        plain = Conversation(name, leading + renamed(listed), fields)
        messages = _with_instructions(tidied(listed))
        for key, prompt in (_at(fields, path[:-1]) or {}).items():
            is_prompt = word(key) == "system" or (key, path[-1]) == ("instructions", "input")
            if is_prompt and prompt and type(prompt) in (str, list):  # " System", or Responses'.
                leading.append({"role": "system", "content": prompt})
                fields = _without(fields, (*path[:-1], key))
            elif re.sub("[-_ ]", "", word(key)) in _SYSTEM_PROMPTS and prompt:
                said = prompt.get("content", prompt) if type(prompt) is dict else prompt
                # Datasets often have it both here and among the messages.
                if type(said) in (str, list) and not _has_prompt(leading + messages[:1], said):
                    leading.append({"role": "system", "content": said})
                    fields = _without(fields, (*path[:-1], key))
        for place in [(*path[:-1], *at, key) for at in ((), ("config",)) for key in _GEMINI_SYSTEM]:
            if system := _at(record, place):
                parts = system.get("parts", system) if type(system) is dict else system
                leading.append({"role": "system", "parts": parts})
                fields = _without(fields, place)
        return Conversation(name, leading + messages, fields), plain

    def _find(self, record: dict[str, Any]) -> Path | None:
        if self.messages_field is not None:
            path = _path(record, self.messages_field)
            return None if _at(record, path) is None else path
        present = [name for name in _MESSAGE_FIELDS if record.get(name) is not None]
        arrays = [name for name in present if isinstance(record[name], list)]
        # A message may have a `conversation` too: the id of the one that it is in.
        return tuple((arrays or ([] if has_speaker(record) else present))[:1]) or None


def id_text(name: object) -> str:
    """A conversation's id as text. pandas writes 12 as 12.0, and rounds ids from 2**53."""
    if type(name) is float and name.is_integer() and abs(name) < 2**53:
        name = int(name)
    if type(name) not in (str, int):
        raise InvalidInput(f"the id {reprlib.repr(name)} is not a name or an exact whole number")
    return str(name)


def _read_list(record: Any) -> tuple[Conversation, Conversation]:
    if not isinstance(record, list):
        raise NoConversation(f"expected a record, not {kind_of(record)}")
    _check_is_one_conversation(record)
    full = _with_instructions(tidied([as_message(m) if _is_bare_row(m) else m for m in record]))
    return Conversation(None, full, {}), Conversation(None, renamed(record), {})


def _is_bare_row(data: Any) -> bool:
    """Whether it has a text that is not where any shape of message has it."""
    return is_row(data) and data.keys().isdisjoint(("content", "parts", "value", "type"))


def _has_prompt(messages: list[Any], prompt: Any) -> bool:
    systems = (m for m in messages if type(m) is dict and word(m.get("role")) == "system")
    return any(message.get("content") == prompt for message in systems)


def _with_instructions(messages: list[Any]) -> list[Any]:
    """Pydantic AI repeats an agent's instructions beside each request; the first's lead."""
    match messages[:1]:
        case [{"kind": "request", "instructions": str(instructions)}] if instructions:
            prompt = {"part_kind": "system-prompt", "content": instructions}
            return [{"kind": "request", "parts": [prompt]}, *messages]
    return messages


def _check_is_one_conversation(messages: list[Any]) -> None:
    """A dump of a table of messages looks like one conversation, and holds many."""
    rows = [each for each in messages if type(each) is dict]
    for key in id_columns(list(dict.fromkeys(key for row in rows for key in row))):
        ids = [row[key] for row in rows if row.get(key) is not None]
        if any(each != ids[0] for each in ids):
            raise InvalidInput(f"the messages differ in {key!r}; name that with --id-field")


def take(record: dict[str, Any], field: str) -> tuple[Any, dict[str, Any]]:
    """A field's value, and the record without it."""
    value = _at(record, path := _path(record, field))
    return value, record if value is None else _without(record, path)


def _path(record: dict[str, Any], field: str) -> Path:
    return (field,) if field in record else tuple(field.split("."))


def _at(record: Any, path: Path) -> Any:
    for key in path:
        record = record.get(key) if isinstance(record, dict) else None
    return record


def _without(record: dict[str, Any], path: Path) -> dict[str, Any]:
    rest = dict(record)
    if len(path) > 1 and (inner := _without(record.get(path[0], {}), path[1:])):
        rest[path[0]] = inner
    else:
        rest.pop(path[0], None)
    return rest
