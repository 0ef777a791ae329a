"""Events and messages in words, and in the JSON that scripts rely on."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from eventstore._assembly.shapes import Unreadable, listed, translated
from eventstore._cli.console import fields_of
from eventstore._model.changes import (
    HISTORY,
    Add,
    Adjust,
    Clear,
    Compact,
    Destroyed,
    Erasure,
    Put,
    Remove,
    Unset,
)
from eventstore._model.records import Event


def clock(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}"


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def kind_of(change: object) -> str:
    if isinstance(change, Erasure):
        return "erase" if change.fragment_id is None else "redact"
    return type(change).__name__.lower()


def change_json(change: Any) -> dict[str, Any]:
    fields = fields_of(change)
    fields.pop("seen", None)  # A condition of the write, which the log does not keep.
    return {"type": kind_of(change), **fields}


def event_json(event: Event) -> dict[str, Any]:
    return {
        **({} if event.position is None else {"position": event.position}),
        "stream": event.stream,
        "version": event.version,
        "change": change_json(event.change),
        "actor": event.actor,
        "recorded_at": event.recorded_at,
        "turn_id": event.turn_id,
        "commit_id": event.commit_id,
        "metadata": event.metadata,
    }


def describe(change: object) -> str:
    """A change on one line."""
    match change:
        case Add(content, section, name):
            place = [part for part in (None if section == HISTORY else section, name) if part]
            detail = (f"[{' '.join(place)}] " if place else "") + gist(content)
        case Put(name, value):
            detail = f"{name} = {as_json(value)}"
        case Adjust(name, by, minimum, maximum):
            bounds = {"min": minimum, "max": maximum}
            detail = f"{name} {by:+}" + "".join(
                f", {word} {bound}" for word, bound in bounds.items() if bound is not None
            )
        case Compact(summary, through, section):
            detail = f"{section} through {through}: {gist(summary)}"
        case Remove(name) | Unset(name) | Clear(name) | Erasure(str(name)):
            detail = name
        case Destroyed(kind):
            return f"{kind} (erased)"
        case _:
            detail = ""
    return f"{kind_of(change)} {detail}".rstrip()


def gist(content: Any) -> str:
    role, paragraphs = speech(content)
    text = " ".join(" ".join(paragraphs).split("\n"))
    return f"{role}: {text}" if role else text


def speech(content: Any) -> tuple[str | None, list[str]]:
    """Who speaks and what they say. Whatever has no known shape is given as JSON."""
    try:
        messages = translated(content)
    except Unreadable:
        messages = []
    said: list[str] = []
    for message in messages:
        if isinstance(message, dict) and "role" in message:
            words = list(_paragraphs(message.get("content")))
            said += ["<- " + "\n".join(words)] if said and message["role"] == "tool" else words
            said += map(_call, listed(message.get("tool_calls")))
            if not said and message.get("content") == "":
                return str(message["role"]), []
    if said:
        return str(messages[0]["role"]), said
    return None, [content if isinstance(content, str) else as_json(content)]


def lines_of(paragraphs: list[str]) -> list[str]:
    texts = (paragraph.replace("\r\n", "\n").expandtabs(4) for paragraph in paragraphs)
    return [line for text in texts for line in text.split("\n")]


def _paragraphs(content: Any) -> Iterator[str]:
    for block in content if isinstance(content, list) else [content]:
        match block:
            case None | "":
                pass
            case str(text) | {"type": "text" | "input_text" | "output_text", "text": str(text)}:
                yield text
            case {"type": "tool_use", "name": str(name), "input": arguments}:
                yield f"-> {name}({as_json(arguments)})"
            case {"type": "tool_result", "content": result}:
                yield "<- " + "\n".join(_paragraphs(result))
            case _:
                yield as_json(block)


def _call(call: Any) -> str:
    match call:
        case {"function": {"name": str(name), "arguments": str(arguments)}}:
            return f"-> {name}({arguments})"
    return f"-> {as_json(call)}"
