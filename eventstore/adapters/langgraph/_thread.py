"""The part of a thread that has been read: its newest records, and some of their pieces."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from eventstore import Add, Conflict, Excerpt, Limits, NotFound, Remove, SchemaMismatch
from eventstore.adapters.langgraph._layout import (
    CHECKPOINTS,
    FORMAT,
    MESSAGES,
    VALUES,
    WRITES,
    Key,
    Node,
    Piece,
    Record,
    Serde,
    freeze,
    namespace_id,
    references,
    tag_of,
    thaw,
)
from eventstore.adapters.langgraph._operations import Op

_RECORDS = (CHECKPOINTS, WRITES)
_NEWEST = 3  # Records that usually hold the latest checkpoint and its writes.
_PAGE = 1_000
_WORTH_TRIMMING = 64
# What an entry and its places in the indexes take in memory, besides its frozen bytes.
_THREAD_BYTES, _RECORD_BYTES, _PIECE_BYTES = 2_500, 750, 230


class Moved(Exception):
    """The thread is no longer as it was read. `pieces` were committed before that showed."""

    def __init__(self, pieces: Iterable[int] = ()) -> None:
        self.pieces = set(pieces)


class Thread:
    """A thread at one version. It holds all records from version `start` on, and reads back on
    demand. The indexes speak of those records only; `find` speaks of the whole thread."""

    version: int
    head: str | None
    read_at = 0  # The events after this version are those that `commit` stored.
    staged: list[Add | Remove]
    _is_indexed: bool  # Whether the section `namespaces` lists every subgraph.
    _loaded: int  # The records from this version on have their pieces loaded.

    def __init__(self, thread_id: str, stream: str, serde: Serde) -> None:
        self.id = thread_id
        self.stream = stream
        self.serde = serde
        self._reset(0, None)

    @property
    def next_version(self) -> int:
        return self.version + len(self.staged) + 1

    def refresh(self) -> Op[None]:
        """Move to the present. Nothing is kept if another process has written meanwhile."""
        if self.head and self.head == (yield lambda store: store.excerpt(self.stream)).head:
            return
        found: Excerpt = yield lambda s: s.excerpt(self.stream, tail=_NEWEST, section=_RECORDS)
        self._reset(found.version, found.head)
        self.read_at = found.version
        self._index(self._parse(found))
        self.start = found.tail[0].version if len(found.tail) == _NEWEST else 1
        self._is_indexed = not found.tail or "since" in self.records[-1].fields()

    def trim(self) -> None:
        """Forget what earlier runs have left, so that memory follows the size of the state."""
        if len(self.records) > _WORTH_TRIMMING:
            records, is_indexed = self.records[-_NEWEST:], self._is_indexed
            pieces = {v: self.pieces[v] for v in self.reachable(records) & self.pieces.keys()}
            self._reset(self.version, self.head)
            self._index(records)
            self.start, self._is_indexed = records[0].version, is_indexed
            for version, piece in pieces.items():
                self._add_piece(version, piece)

    def size(self) -> int:
        """About how many bytes of memory this takes."""
        return _THREAD_BYTES + self._record_bytes + self._piece_bytes

    def read_back(self, since: int = 1, count: float = math.inf) -> Op[None]:
        """Read the records from version `since` on, or the `count` newest of those that lack."""
        found: list[Record] = []
        while self.start > since and len(found) < count:
            size = int(min(count - len(found), _PAGE))
            older = yield from self._excerpt(
                tail=size, section=_RECORDS, before=self.start, after=since - 1
            )
            found[:0] = self._parse(older)
            self.start = older.tail[0].version if len(older.tail) == size else since
        if found:
            self._index(found + self.records)

    def read_more(self, ns: str) -> Op[bool]:
        """Read further back, and say whether the namespace could have records there."""
        if self.start == 1 or self.start <= (first := (yield from self.first_version(ns))):
            return False
        yield from self.read_back(first, 3 * len(self.records) + _NEWEST)
        return True

    def find(self, ns: str, checkpoint_id: str | None) -> Op[Record | None]:
        """The checkpoint with this id; without one, the last that the log received."""
        if checkpoint_id:
            return self.search(ns, lambda: self.checkpoints.get((ns, checkpoint_id)))
        return self.search(ns, lambda: self.heads.get(ns))

    def search(self, ns: str, look: Callable[[], Record | None]) -> Op[Record | None]:
        """Read back until `look` finds a record, and then all that bears on that record."""
        while (record := look()) is None or record.since < self.start:
            if record is not None:
                yield from self.read_back(record.since)
            elif not (yield from self.read_more(ns)):
                break
        return record

    def first_version(self, ns: str) -> Op[int]:
        """A version before which the namespace has no records."""
        if not ns or not self._is_indexed:
            return 1
        yield from self._look_up([ns])
        return self.namespaces[ns] or self.version + 1

    def unlisted(self, ns: str) -> Op[dict[str, int]]:
        """The namespaces to list, with their first versions, before a record is added to `ns`."""
        names = {ns}
        if not self._is_indexed:
            yield from self.read_back()
            names.update(record.ns for record in self.records)
        yield from self._look_up(subgraphs := sorted(names - {""}))
        since = self.version + 1 if self._is_indexed else 1
        return {name: since for name in subgraphs if self.namespaces[name] is None}

    def load(self, *nodes: Node) -> Op[None]:
        """Read the pieces that the nodes refer to, directly or through other pieces."""
        while wanted := sorted(references(*nodes) - self.pieces.keys()):
            values = []
            for start in range(0, len(wanted), _PAGE):
                page = wanted[start : start + _PAGE]
                found = yield from self._excerpt(fragments=page)
                for version in page:
                    self.pieces[version] = None
                    fragment = found.fragments.get(version)
                    if fragment and (section := found.sections[fragment.id]) in (MESSAGES, VALUES):
                        content = self.serde.unseal(fragment.content)
                        self._add_piece(version, Piece(section, freeze(content)))
                        if section == VALUES:
                            values.append(content)
            nodes = tuple(values)

    def load_since(self, since: int) -> Op[None]:
        """Read the records from version `since` on, with their pieces."""
        if since < self._loaded:
            yield from self.read_back(since)
            records = (each for each in self.records if since <= each.version < self._loaded)
            yield from self.load(*map(Record.fields, records))
            self._loaded = since

    def stage(self, changes: Iterable[Add | Remove]) -> None:
        """Apply changes ahead of `commit`. That may split them, so each must leave it sound."""
        for change in changes:
            if isinstance(change, Add):
                section, content = change.section, change.content
                if section in _RECORDS:
                    self._add_record(Record.parse(section, self.next_version, content))
                    self._is_indexed = "since" in content
                elif section in (MESSAGES, VALUES):
                    self._add_piece(self.next_version, Piece(section, freeze(content)))
                change = Add(self.serde.seal(content), section, change.id)
            self.staged.append(change)

    def commit(self) -> Op[None]:
        """Store the staged changes on top of this version, or raise `Moved`."""
        began, staged = self.version, self.staged
        self.staged, limits = [], (yield lambda store: store.limits)
        for part in _in_commits(staged, limits):
            try:
                receipt = yield lambda store, part=part: store.append(  # type: ignore[misc]
                    self.stream, *part, expected_version=self.version, expected_head=self.head
                )
            except Conflict:
                raise Moved(v for v in self.pieces if began < v <= self.version) from None
            self.version, self.head = receipt.version, receipt.head
        if staged and isinstance(staged[0], Remove):
            self._reset(0, None)  # The next use reads it anew.

    def value(self, version: int) -> Node:
        """The node in a piece of the section `values`; None for any other piece."""
        piece = self.pieces.get(version)
        return thaw(piece.frozen) if piece and piece.section == VALUES else None

    def elements(self, nodes: Iterable[Node]) -> list[Node]:
        """A list's nodes, with those of its parts in their places."""
        found = []
        for node in nodes:
            if type(node) is dict and tag_of(part := self.value(node.get("@", 0))) == "@part":
                found += self.elements(part["@part"])
            else:
                found.append(node)
        return found

    def reachable(self, records: Iterable[Record]) -> set[int]:
        """The pieces that the records refer to, directly or through loaded pieces."""
        found = new = references(*map(Record.fields, records))
        while new:
            new = references(*map(self.value, new)) - found
            found = found | new
        return found

    def ancestors(self, ns: str, parent_id: str | None, channel: str) -> list[Record]:
        """The checkpoints that a `DeltaChannel` is rebuilt from: back to one with its value."""
        found: list[Record] = []
        # Bounded, as a caller of `put` can make parents form a ring.
        while parent_id and len(found) < len(self.checkpoints):
            if (parent := self.checkpoints.get((ns, parent_id))) is None:
                break
            found.append(parent)
            parent_id = None if channel in parent.channels else parent.parent_id
        return found

    def _reset(self, version: int, head: str | None) -> None:
        self.version, self.head = version, head
        self.start = self._loaded = version + 1
        self.pieces: dict[int, Piece | None] = {0: None}  # None for one that was redacted.
        self.versions: dict[Piece, int] = {}
        self.staged = []
        self.namespaces: dict[str, int | None] = {}
        self._is_indexed = True
        self._piece_bytes = 0
        self._index([])

    def _index(self, records: list[Record]) -> None:
        self.records: list[Record] = []
        self.checkpoints: dict[Key, Record] = {}  # In the order in which they were first put.
        self.places: dict[Key, int] = {}  # The version at which each was first put.
        self.heads: dict[str, Record] = {}
        self.children: dict[tuple[str, str | None], list[Record]] = defaultdict(list)
        self.writes: dict[Key, list[Record]] = defaultdict(list)
        self.transcripts: dict[Key, tuple[int, Record]] = {}  # Each one's highest head.
        self.first_mention: dict[Key, int] = {}
        self._record_bytes = 0
        for record in records:
            self._add_record(record)

    def _add_record(self, record: Record) -> None:
        key, ns = record.key, record.ns
        self.records.append(record)
        self.first_mention.setdefault(key, record.version)
        self._record_bytes += _RECORD_BYTES + len(record.frozen)
        if record.section == WRITES:
            self.writes[key].append(record)
            return
        if key not in self.checkpoints:
            self.places[key] = record.version
            self.children[ns, record.parent_id].append(record)
            self.heads[ns] = record
        elif self.heads[ns].key == key:  # Put again, it keeps its place.
            self.heads[ns] = record
        self.checkpoints[key] = record
        if b"@transcript" in record.frozen:
            for _, node in record.fields()["values"]:
                if tag_of(node) == "@transcript":
                    transcript_id, head, _ = node["@transcript"]
                    if head >= self.transcripts.get((ns, transcript_id), (0,))[0]:
                        self.transcripts[ns, transcript_id] = head, record

    def _add_piece(self, version: int, piece: Piece | None) -> None:
        self.pieces[version] = piece
        if piece is not None:
            self.versions[piece] = version
            self._piece_bytes += _PIECE_BYTES + len(piece.frozen)

    def _parse(self, excerpt: Excerpt) -> list[Record]:
        records = []
        for fragment in excerpt.tail:
            fields = self.serde.unseal(fragment.content)
            if (found := fields.get("format") if type(fields) is dict else None) != FORMAT:
                raise SchemaMismatch(
                    f"event {fragment.version} of stream {self.stream!r} has LangGraph "
                    f"format {found!r}, and this version of eventstore reads format {FORMAT}"
                )
            records.append(Record.parse(excerpt.sections[fragment.id], fragment.version, fields))
        return records

    def _look_up(self, namespaces: Iterable[str]) -> Op[None]:
        if ids := {namespace_id(ns): ns for ns in namespaces if ns not in self.namespaces}:
            found = (yield from self._excerpt(fragments=list(ids))).fragments
            for fragment_id, ns in ids.items():
                listed = found.get(fragment_id)
                self.namespaces[ns] = self.serde.unseal(listed.content)["since"] if listed else None

    def _excerpt(self, fragments: Sequence[str | int] = (), **options: Any) -> Op[Excerpt]:
        """Read more at this version. An erasure shows by the newest record being gone."""
        stored = (each.version for each in reversed(self.records) if each.version <= self.version)
        newest = list(islice(stored, 1))
        try:
            found: Excerpt = yield lambda store: store.excerpt(
                self.stream, fragments=[*fragments, *newest], at=self.version, **options
            )
        except NotFound:  # The database was restored to an earlier time.
            raise Moved from None
        if found.head != self.head or not found.fragments.keys() >= set(newest):
            raise Moved
        return found


def _in_commits(changes: list[Add | Remove], limits: Limits) -> Iterator[list[Add | Remove]]:
    start, room = 0, limits.commit_bytes
    for end, change in enumerate(changes):
        size = 6 * len(freeze(getattr(change, "content", "")))  # JSON is never longer.
        if end > start and (size > room or end - start == limits.commit_changes):
            yield changes[start:end]
            start, room = end, limits.commit_bytes
        room -= size
    if changes:
        yield changes[start:]
