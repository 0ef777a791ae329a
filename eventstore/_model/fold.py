"""The pure fold of a stream's events."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter, itemgetter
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
_kind_section_name = itemgetter(1, 2, 3)
_weight = attrgetter("weight")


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
        # The section and origin of each live fragment whose id does not give them away.
        self._places: dict[str, tuple[str, int]] = parent._places

    def section(self, name: str) -> Section:
        return self.sections.get(name, _NO_FRAGMENTS)

    def locate(self, fragment_id: str) -> tuple[str, Item] | None:
        """The live fragment with this id, and its section."""
        if (place := self._places.get(fragment_id)) is not None:
            places = [place]
        elif (version := assigned_version(self.stream, fragment_id)) is not None:
            places = [(name, version) for name in self.sections]
        else:
            return None
        for name, origin in places:
            item = self.sections[name].find(origin)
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
        # Most events are plain additions, and a run of them is appended at once.
        for (kind, section, name), run in groupby(entries, _kind_section_name):
            if kind == "add" and name is None and section is not None:
                added = list(run)
                fold.version = added[-1][0]
                if items := [Item(v, v, None, body) for v, _, _, _, _, body in added if body]:
                    fold._editable(section, self).extend(items)
                    fold.weight += sum(map(_weight, items))
            else:
                for entry in run:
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
        version, kind, section_name, name, _, body = entry
        self.version = version
        if section_name is not None:
            self._apply_to_section(entry, section_name, parent)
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

    def _apply_to_section(self, entry: Entry, section_name: str, parent: "Fold") -> None:
        version, kind, _, name, origin, body = entry
        place = version if origin is None else origin
        item = None if body is None or kind == "redact" else Item(place, version, name, body)
        section = self._editable(section_name, parent)
        if kind != "add":
            for gone in section.splice(0 if kind in ("compact", "clear") else place, place, item):
                self.weight -= gone.weight
                if gone.name is not None or gone.origin != gone.written:
                    self._note_place(gone.id(self.stream), None, parent)
        elif item is not None:
            section.extend([item])
        if item is not None:
            self.weight += item.weight
            if name is not None or place != version:
                self._note_place(item.id(self.stream), (section_name, place), parent)

    def _editable(self, name: str, parent: "Fold") -> Section:
        section = self.sections.get(name)
        if section is None:
            self.weight += _NAME_WEIGHT + len(name)
        if section is None or section is parent.sections.get(name):
            section = self.sections[name] = Section(section)
        return section

    def _note_place(self, fragment_id: str, place: tuple[str, int] | None, parent: "Fold") -> None:
        if self._places is parent._places:
            self._places = self._places.copy()
        if self._places.pop(fragment_id, None) is not None:
            self.weight -= _NAME_WEIGHT + len(fragment_id)
        if place is not None:
            self._places[fragment_id] = place
            self.weight += _NAME_WEIGHT + len(fragment_id)

    def _empty(self) -> None:
        self.sections, self.values, self.counters, self._places = {}, {}, {}, {}
        self.weight = _EMPTY_WEIGHT
