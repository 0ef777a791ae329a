"""Between the library's values and the history's."""

import hashlib
import json

from eventstore import Add, Adjust, Clear, Compact, Destroyed, Erasure, Prefix, Put, Remove
from tests.chaos.history import (
    CALL,
    FRAGMENT_IDS,
    REPLY,
    RESULT,
    TOOL,
    TWO_CALLS,
    Change,
    Stored,
    View,
    Windowed,
)


def message(text):
    if text.startswith(CALL):
        call = {"type": "function", "function": {"name": TOOL, "arguments": "{}"}}
        ids = [text[1:], f"{text[1:]}+"][: 1 + text.startswith(TWO_CALLS)]
        calls = [{"id": id} | call for id in ids]
        return {"role": "assistant", "content": text, "tool_calls": calls}
    return {"role": "assistant" if text.startswith(REPLY) else "user", "content": text}


def text_of(message):
    """What a tool's result will be is not known before it is saved, so its call stands for it."""
    return RESULT + message["tool_call_id"] if message["role"] == "tool" else message["content"]


def to_library(change, seen=None):
    match change.kind:
        case "add":
            return Add(message(change.value), id=change.name)
        case "put":
            return Put(change.name, change.value)
        case "adjust":
            return Adjust(change.name, change.value, change.minimum, change.maximum)
        case "remove":
            return Remove(change.name)
        case "clear":
            return Clear()
    return Compact(message(change.value), change.through, seen=seen)


def from_library(change):
    match change:
        case Add():  # The store may have assigned an id of its own.
            given = change.id if change.id in FRAGMENT_IDS else None
            return Change("add", text_of(change.content), given)
        case Put():
            return Change("put", change.value, change.name)
        case Adjust():
            return Change("adjust", change.by, change.name, None, change.minimum, change.maximum)
        case Remove():
            return Change("remove", name=change.id)
        case Clear():
            return Change("clear")
        case Erasure():
            return Change("redact" if change.fragment_id else "erase")
        case Destroyed():
            return Change("destroyed", name="add" if change.kind == "replace" else change.kind)
    return Change("compact", change.summary["content"], through=change.through)


def stored(event):
    writer, change = event.turn_id or event.actor, from_library(event.change)
    return Stored(event.stream, event.version, writer, event.commit_id, change)


def views_of(snapshot):
    return {
        stream: View(
            state.version,
            tuple(map(text_of, state.messages())),
            tuple(sorted(state.values.items())),
            tuple(sorted(state.counters.items())),
        )
        for stream, state in snapshot.items()
    }


def digest_of(context):
    return hashlib.sha256(json.dumps(context.messages()).encode()).hexdigest()[:16]


def entries_of(events):
    return [(event.position, event.stream, event.version) for event in events]


def window_of(stream, version, context):
    texts = map(text_of, context.messages())
    return Windowed(
        stream, version, tuple(text for text in texts if text.startswith(("~", RESULT)))
    )


def paths_of(streams):
    return tuple(stream.path for stream in streams if isinstance(stream, Prefix))
