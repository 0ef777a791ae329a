"""LangGraph's values to nodes, storing only the pieces that are new to the run.

LangGraph hands over the whole history at every step. Each message is looked up by its content,
so one that was edited in place is simply a new piece. The list of references would still grow
with the history; it is cut into parts wherever an element's checksum says so, and the list of
parts likewise. Equal stretches then give equal parts wherever they lie, and an append, an edit
or a removal stores a number of references that is logarithmic in the list's length.
"""

import marshal
import math
from contextlib import suppress
from typing import Any
from zlib import crc32

from langchain_core import messages
from langgraph.checkpoint.serde.types import _DeltaSnapshot
from langgraph.types import Overwrite, Send
from pydantic_core import from_json, to_json

from eventstore import Add
from eventstore.adapters.langgraph._layout import MESSAGES, VALUES, Node, Piece, freeze, tag_of
from eventstore.adapters.langgraph._thread import Thread

MESSAGE_CLASSES: dict[str, type[messages.BaseMessage]] = {
    cls.model_fields["type"].default: cls
    for cls in (
        messages.AIMessage,
        messages.AIMessageChunk,
        messages.ChatMessage,
        messages.FunctionMessage,
        messages.HumanMessage,
        messages.SystemMessage,
        messages.ToolMessage,
    )
}
_MESSAGE_TYPES = {cls: name for name, cls in MESSAGE_CLASSES.items()}
_SCALARS = frozenset({str, int, bool, type(None)})

# None of these is part of the format.
_INLINE_BYTES = 1_024  # A larger node becomes a piece.
_INLINE_ELEMENT_BYTES = 128  # The same in a list, whose last elements each checkpoint repeats.
_PART_BYTES = 1_024  # On average, with a reference counted as the largest inline element.
_PART_LENGTH = 256  # At most: a run of equal elements may never meet a cut.
_SHORT_LIST = 8
_SHORT_LIST_BYTES = 512  # About 40 references. Parts would cost more than they save.
_DEPTH = 30  # What lies deeper, or is cyclic, is the serializer's business.


class PieceBatch:
    """The changes for one commit on top of `thread`. Each piece precedes what refers to it."""

    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self.added: list[Add] = []
        self._new: dict[Piece, int] = {}

    @property
    def next_version(self) -> int:
        return self.thread.next_version + len(self.added)

    def piece(self, section: str, content: Node) -> Node:
        piece = Piece(section, freeze(content))
        version = self.thread.versions.get(piece) or self._new.get(piece)
        if version is None:
            version = self._new[piece] = self.next_version
            self.added.append(Add(content, section))
        return {"@": version}

    def node(self, value: Any, depth: int = 0, inline_bytes: int = _INLINE_BYTES) -> Node:
        serde = self.thread.serde
        name = _MESSAGE_TYPES.get(type(value))
        if name and serde.is_standard and value.type == name:
            return self._message(value)
        node = self._structure(value, depth + 1) if depth < _DEPTH else serde.dump(value)
        return node if len(freeze(node)) <= inline_bytes else self.piece(VALUES, node)

    def small(self, value: Any) -> Node:
        """`node`, quicker for a checkpoint's header and metadata: most are small, plain JSON."""
        with suppress(ValueError):
            frozen = marshal.dumps(value, 2)
            if self.thread.serde.is_standard and len(frozen) <= _INLINE_BYTES:
                text = to_json(value)
                node = from_json(text, allow_inf_nan=False)
                if b'"@' not in text and freeze(node) == frozen:
                    return node
        return self.node(value)

    def element(self, value: object, depth: int = 1) -> Node:
        if type(value) is messages.RemoveMessage:  # It is never repeated, so not worth a piece.
            return self.node(value, depth)
        return self.node(value, depth, _INLINE_ELEMENT_BYTES)

    def in_parts(self, nodes: list[Node], short_bytes: int = _SHORT_LIST_BYTES) -> list[Node]:
        if len(nodes) <= _SHORT_LIST or len(freeze(nodes)) <= short_bytes:
            return nodes
        parts: list[Node] = []
        start = 0
        for end, node in enumerate(nodes, 1):
            frozen = freeze(node)
            weight = _INLINE_ELEMENT_BYTES if type(node) is dict else len(frozen)
            length = end - start
            if (crc32(frozen) % _PART_BYTES < weight and length > 1) or length == _PART_LENGTH:
                parts.append(self.piece(VALUES, {"@part": nodes[start:end]}))
                start = end
        return self.in_parts(parts, 0) + nodes[start:]

    def _structure(self, value: Any, depth: int) -> Node:
        kind, serde = type(value), self.thread.serde
        if kind is list or (kind is tuple and serde.is_standard):  # It too makes tuples lists.
            if serde.is_standard and value and all(map(_is_number, value)):
                return list(value)  # A vector, which shares no stretches with others.
            return self.in_parts([self.element(member, depth) for member in tuple(value)])
        if not serde.is_standard:
            return serde.dump(value)
        if kind in _SCALARS or _is_number(value):
            return value
        if kind is dict and all(type(key) is str for key in tuple(value)):
            node = {key: self.node(member, depth) for key, member in value.copy().items()}
            if "@" in node or tag_of(node):
                return {"@dict": [list(pair) for pair in node.items()]}
            return node
        if kind is Send and getattr(value, "timeout", None) is None:
            return {"@send": [value.node, self.node(value.arg, depth)]}
        if kind is Overwrite:
            return {"@overwrite": [self.node(value.value, depth)]}
        if kind is _DeltaSnapshot:
            return {"@snapshot": [self.node(value.value, depth)]}
        return serde.dump(value)

    def _message(self, message: Any) -> Node:
        """One piece that refers to no other, so that redacting it destroys the whole message."""
        fields = message.__dict__
        if extra := message.__pydantic_extra__:
            fields = fields | extra
        try:
            if version := self.thread.versions.get(Piece(MESSAGES, marshal.dumps(fields, 2))):
                return {"@": version}
        except ValueError:
            pass  # Not plain data.
        fields = message.model_dump()
        rest = {k: fields.pop(k) for k in list(fields) if k == "@serde" or not _is_json(fields[k])}
        return self.piece(MESSAGES, fields | self.thread.serde.dump(rest) if rest else fields)


def _is_json(value: Any, depth: int = 0) -> bool:
    if type(value) is dict and depth < _DEPTH:
        return all(type(k) is str and _is_json(v, depth + 1) for k, v in value.items())
    if type(value) is list and depth < _DEPTH:
        return all(_is_json(member, depth + 1) for member in value)
    return type(value) in _SCALARS or _is_number(value)


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))
