"""The pure fold of a stream's events."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from eventstore._model import codec
from eventstore._model.drafts import Draft
from eventstore._model.names import assigned_version
from eventstore._model.section import Item, Section

# An event as the fold sees it: version, kind, section, name, origin, body. An `origin` is the
# place of the fragment that the event acts on, or a compaction's `through`.
Entry = tuple[int, str, str | None, str | None, int | None, bytes | None]

_EMPTY_WEIGHT = 1_500
_NAME_WEIGHT = 400
_NO_FRAGMENTS = Section()


class Counter(NamedTuple):
    written: int
    value: int


class Fold:
    """A stream's state at one version. `after` and `predict` return a new fold.

    `head` is the hash of the event at `version`; None for an empty stream and for a prediction.
    """

    __slots__ = (
        "_places",
        "counters",
        "head",
        "sections",
        "skipped",
        "stream",
        "values",
        "version",
        "weight",
    )

    def __init__(self, stream: str, parent: "Fold | None" = None) -> None:
        self.stream = stream
        self.head: bytes | None = None
        if parent is None:
            self.version = 0
            self.skipped = 0  # How many dead events the stored snapshot spares a cold read.
            self._empty()
            return
        self.version = parent.version
        self.skipped = parent.skipped
        self.weight: int = parent.weight
        self.sections: dict[str, Section] = parent.sections.copy()
        self.values: dict[str, Item] = parent.values
        self.counters: dict[str, Counter] = parent.counters
        # Where each id has ever been. Shared by all descendants, so only a hint for `locate`.
        self._places: dict[str, list[tuple[str, int]]] = parent._places

    def section(self, name: str) -> Section:
        return self.sections.get(name, _NO_FRAGMENTS)

    def locate(self, fragment_id: str) -> tuple[str, Item] | None:
        """The live fragment with this id, and its section."""
        places = self._places.get(fragment_id, [])
        if (version := assigned_version(self.stream, fragment_id)) is not None:
            places = [(name, version) for name in self.sections] + places
        for name, origin in reversed(places):
            item = self.section(name).find(origin)
            if item is not None and item.id(self.stream) == fragment_id:
                return name, item
        return None

    def live_count(self) -> int:
        return sum(map(len, self.sections.values())) + len(self.values) + len(self.counters)

    def live_versions(self) -> Iterator[int]:
        """The events that still matter: folding only these, in order, gives this state."""
        for section in self.sections.values():
            yield from (item.written for item in section)
        yield from (item.written for item in self.values.values())
        yield from (counter.written for counter in self.counters.values())

    def after(self, entries: Iterable[Entry]) -> "Fold":
        fold = Fold(self.stream, self)
        for entry in entries:
            fold._apply(entry, self)
        return fold

    def predict(self, drafts: Iterable[Draft]) -> tuple["Fold", list[Entry]]:
        """The fold and the events that committing `drafts` at this version would give."""
        fold = Fold(self.stream, self)
        entries = []
        for draft in drafts:
            if entry := fold._decide(draft):
                fold._apply(entry, self)
                entries.append(entry)
        return fold, entries

    def _decide(self, draft: Draft) -> Entry | None:
        """What the commit function makes of a draft. A property test keeps the two in step."""
        kind, section, name, body, origin, _ = draft
        if name is not None and kind in ("add", "remove"):
            if live := self.locate(name):
                section, item = live
                if body is not None and body == codec.dump(item.data):
                    return None
                kind, origin = "replace" if kind == "add" else kind, item.origin
            elif kind == "remove":
                return None
        elif kind == "adjust" and name and body:
            terms = codec.decode(body)
            count = self.counters[name].value if name in self.counters else 0
            body = codec.dump({**terms, "count": count + terms["by"]})
        return self.version + 1, kind, section, name, origin, body

    def _apply(self, entry: Entry, parent: "Fold") -> None:
        version, kind, section_name, name, origin, body = entry
        self.version = version
        if section_name is not None:
            item = None
            if body is not None and kind != "redact":
                item = Item(version if origin is None else origin, version, name, body)
                self.weight += item.weight
                if name is not None or kind == "compact":
                    self._remember(item, section_name)
            section = self.sections.get(section_name)
            if section is None or section is parent.sections.get(section_name):
                section = self.sections[section_name] = Section(section)
            if kind == "add":
                if item is not None:
                    section.append(item)
                return
            last = version if origin is None else origin
            first = 0 if kind in ("compact", "clear") else last
            self.weight -= sum(gone.weight for gone in section.splice(first, last, item))
        elif kind == "erase":
            self._empty()
        elif name is not None and kind in ("put", "unset"):
            if self.values is parent.values:
                self.values = self.values.copy()
            if (old := self.values.pop(name, None)) is not None:
                self.weight -= old.weight + len(name)
            if body is not None:
                self.values[name] = item = Item(version, version, name, body)
                self.weight += item.weight + len(name)
        elif name is not None and body is not None and kind == "adjust":
            if self.counters is parent.counters:
                self.counters = self.counters.copy()
            if name not in self.counters:
                self.weight += _NAME_WEIGHT + len(name)
            self.counters[name] = Counter(version, codec.decode(body)["count"])

    def _remember(self, item: Item, section: str) -> None:
        fragment_id = item.id(self.stream)
        places = self._places.setdefault(fragment_id, [])
        if not places or places[-1] != (section, item.origin):
            places.append((section, item.origin))
            self.weight += _NAME_WEIGHT + len(fragment_id)

    def _empty(self) -> None:
        self.sections, self.values, self.counters, self._places = {}, {}, {}, {}
        self.weight = _EMPTY_WEIGHT
