"""Nodes, whose pieces are loaded, to fresh values. A list or dict leaves out what was redacted."""

from collections.abc import Iterable
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.serde.types import _DeltaSnapshot, _TranscriptRef
from langgraph.types import Overwrite, Send
from pydantic import ValidationError

from eventstore import SchemaMismatch
from eventstore.adapters.langgraph._encoding import MESSAGE_CLASSES
from eventstore.adapters.langgraph._layout import MESSAGES, Node, tag_of, thaw
from eventstore.adapters.langgraph._thread import Thread

REDACTED: Any = object()

_FIELDS = {cls: cls.model_fields.keys() for cls in MESSAGE_CLASSES.values()}


def decode(thread: Thread, node: Node) -> Any:
    if type(node) is list:
        values = (decode(thread, element) for element in thread.elements(node))
        return [value for value in values if value is not REDACTED]
    if type(node) is not dict:
        return node
    if (tag := tag_of(node)) is None:
        return decode_members(thread, node.items())
    terms = node[tag]
    match tag:
        case "@":
            return _piece(thread, terms)
        case "@dict":
            return decode_members(thread, terms)
        case "@serde":
            return thread.serde.load(*terms)
        case "@transcript":
            return _TranscriptRef(*terms[:2])
    if (inner := decode(thread, terms[-1])) is REDACTED:
        return REDACTED
    match tag:
        case "@send":
            return Send(terms[0], inner)
        case "@overwrite":
            return Overwrite(inner)
        case "@snapshot":
            return _DeltaSnapshot(inner)
        case "@entry":
            return inner
    raise SchemaMismatch(f"stream {thread.stream!r} holds a value of unknown kind {tag!r}")


def decode_members(thread: Thread, members: Iterable[tuple[str, Node]]) -> dict[str, Any]:
    pairs = ((key, decode(thread, node)) for key, node in members)
    return {key: value for key, value in pairs if value is not REDACTED}


def _piece(thread: Thread, version: int) -> Any:
    if (piece := thread.pieces[version]) is None:
        return REDACTED
    content = thaw(piece.frozen)
    if piece.section != MESSAGES:
        return decode(thread, content)
    if "@serde" in content:
        content |= thread.serde.load(*content.pop("@serde"))
    return _message(content)


def _message(fields: dict[str, Any]) -> BaseMessage:
    cls = MESSAGE_CLASSES[fields["type"]]
    if fields.keys() == _FIELDS[cls]:
        # As pickle does: validating a whole history again would take most of a read's time.
        message = cls.__new__(cls)
        message.__setstate__(
            {
                "__dict__": fields,
                "__pydantic_extra__": {},
                "__pydantic_fields_set__": set(fields),
                "__pydantic_private__": None,
            }
        )
        return message
    try:
        return cls(**fields)
    except ValidationError:  # Assignments to a message are not validated, so it was like this.
        return cls.model_construct(**fields)
