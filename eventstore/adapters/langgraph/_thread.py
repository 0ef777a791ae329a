"""One thread at one version, indexed. A later version extends the indexes of an earlier one."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from langgraph.checkpoint.base import writes_sort_key

from eventstore._model.errors import SchemaMismatch
from eventstore._model.fold import Fold
from eventstore._model.section import Item
from eventstore.adapters.langgraph._layout import (
    CHECKPOINTS,
    FORMAT,
    MESSAGES,
    VALUES,
    WRITES,
    Node,
    Serde,
    digest,
    freeze,
    tag_of,
)

T = TypeVar("T")
Key = tuple[str, str]  # A namespace, and the id of a checkpoint or a transcript.


class Checkpoints(NamedTuple):
    by_key: dict[Key, Item]  # In the log's order.
    heads: dict[str, Item]  # By namespace.
    children: dict[Key, tuple[Item, ...]]
    transcripts: dict[Key, tuple[int, list[Node]]]  # The highest head of each, and its entries.


class Write(NamedTuple):
    path: str
    task: str
    position: int
    channel: str
    node: Node


def key_of(record: Item) -> Key:
    return record.data["ns"], record.data["checkpoint"]


class Thread:
    """What it returns is shared with the store's cache, and must not be changed."""

    def __init__(self, thread_id: str, fold: Fold, serde: Serde) -> None:
        self.id = thread_id
        self.fold = fold
        self.serde = serde

    @cached_property
    def checkpoints(self) -> Checkpoints:
        return self._index(CHECKPOINTS, _with_checkpoints, Checkpoints({}, {}, {}, {}))

    @cached_property
    def write_records(self) -> dict[Key, tuple[Item, ...]]:
        return self._index(WRITES, _with_writes, {})

    @cached_property
    def messages(self) -> dict[int, Item]:
        return self._index(MESSAGES, _with_versions, {})

    @cached_property
    def values(self) -> dict[int, Item]:
        return self._index(VALUES, _with_versions, {})

    def versions_by_digest(self, section: str) -> dict[bytes, int]:
        return self._index(section, _with_digests, {})

    def find(self, ns: str, checkpoint_id: str | None) -> Item | None:
        """The checkpoint with this id; without one, the last that the log received."""
        if checkpoint_id:
            return self.checkpoints.by_key.get((ns, checkpoint_id))
        return self.checkpoints.heads.get(ns)

    def ancestors(self, record: Item) -> Iterator[Item]:
        by_key = self.checkpoints.by_key
        for _ in by_key:  # Bounded, as a caller of `put` can make parents form a ring.
            if (parent := by_key.get((record.data["ns"], record.data["parent"]))) is None:
                return
            yield (record := parent)

    def writes(self, key: Key) -> list[Write]:
        """A task's first write at a position counts; of errors and interrupts, its last."""
        found: dict[tuple[str, int], Write] = {}
        for record in self.write_records.get(key, ()):
            path, task = record.data["path"], record.data["task"]
            for position, channel, node in record.data["writes"]:
                if position < 0 or (task, position) not in found:
                    found[task, position] = Write(path, task, position, channel, node)
        return sorted(found.values(), key=lambda write: writes_sort_key(*write[:3]))

    def elements(self, nodes: Iterable[Node]) -> list[Node]:
        """A list's nodes, with those of its parts in their places."""
        values, found = self.values, []
        for node in nodes:
            piece = values.get(node.get("@", 0)) if type(node) is dict else None
            if piece is not None and tag_of(piece.data) == "@part":
                found += self.elements(piece.data["@part"])
            else:
                found.append(node)
        return found

    def is_redacted(self, node: Node) -> bool:
        if tag_of(node) == "@entry":
            node = node["@entry"][1]
        return tag_of(node) == "@" and not (node["@"] in self.messages or node["@"] in self.values)

    def items(self, section: str, start: int = 0) -> list[Item]:
        items = [self.serde.unseal(item) for item in self.fold.section(section).items(start)]
        if section in (CHECKPOINTS, WRITES):
            for item in items:
                found = item.data.get("format") if type(item.data) is dict else None
                if found != FORMAT:
                    raise SchemaMismatch(
                        f"event {item.written} of stream {self.fold.stream!r} has LangGraph "
                        f"format {found!r}, and this version of eventstore reads format {FORMAT}"
                    )
        return items

    def _index(self, name: str, extended: Callable[[T, list[Item]], T], empty: T) -> T:
        section, cipher = self.fold.section(name), self.serde.cipher
        note = extended, id(cipher)  # The note holds the cipher, so its id is not reused.
        length, index, _ = section.notes.get(note, (0, empty, None))
        if length < len(section):
            index = extended(index, self.items(name, length))
            section.notes[note] = len(section), index, cipher
        return index  # type: ignore[no-any-return]


def _with_checkpoints(earlier: Checkpoints, records: list[Item]) -> Checkpoints:
    index = Checkpoints._make(each.copy() for each in earlier)
    for record in records:
        key = ns, _ = key_of(record)
        if key not in index.by_key:
            parent = ns, record.data["parent"]
            index.children[parent] = (*index.children.get(parent, ()), record)
            index.heads[ns] = record
        elif index.heads[ns] is index.by_key[key]:  # Put again, it keeps its place.
            index.heads[ns] = record
        index.by_key[key] = record
        for _, node in record.data["values"]:
            if tag_of(node) == "@transcript":
                transcript_id, head, entries = node["@transcript"]
                if head >= index.transcripts.get((ns, transcript_id), (0,))[0]:
                    index.transcripts[ns, transcript_id] = head, entries
    return index


def _with_writes(
    earlier: dict[Key, tuple[Item, ...]], records: list[Item]
) -> dict[Key, tuple[Item, ...]]:
    index = earlier.copy()
    for record in records:
        index[key_of(record)] = (*index.get(key_of(record), ()), record)
    return index


def _with_versions(earlier: dict[int, Item], pieces: list[Item]) -> dict[int, Item]:
    return earlier | {piece.origin: piece for piece in pieces}


def _with_digests(earlier: dict[bytes, int], pieces: list[Item]) -> dict[bytes, int]:
    return earlier | {digest(freeze(piece.data)): piece.origin for piece in pieces}


def references(node: Any) -> Iterator[int]:
    """The versions of the pieces that a node or a record names itself."""
    if tag_of(node) == "@":
        yield node["@"]
    elif type(node) in (dict, list):
        for member in node.values() if type(node) is dict else node:
            yield from references(member)
