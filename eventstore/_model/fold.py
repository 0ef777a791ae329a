"""The pure fold of a stream's events."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, repeat
from operator import attrgetter, itemgetter
from typing import NamedTuple, Never

from eventstore._model import codec
from eventstore._model.changes import HISTORY, Kind
from eventstore._model.drafts import Draft
from eventstore._model.errors import SchemaMismatch
from eventstore._model.names import FreshId, assigned_version
from eventstore._model.section import Bundle, Item, NotLoaded, Section, Unloaded

# Estimates of memory, in bytes.
_EMPTY_WEIGHT = 900
_SECTION_WEIGHT = 300
_NAME_WEIGHT = 150

_NO_FRAGMENTS = Section()
_kind_section_name = itemgetter(1, 2, 3)
_weight = attrgetter("weight")


class Entry(NamedTuple):
    """An event as the fold sees it. `body` is None if it has none, or if that was destroyed."""

    version: int
    kind: Kind
    section: str | None
    name: str | None
    origin: int | None  # The place of the fragment that it acts on, or a compaction's `through`.
    body: bytes | None


class Counter(NamedTuple):
    written: int
    value: int


class Outline(NamedTuple):
    """What a window must know of the events that it skips. See the table `outlines`."""

    history_length: int
    history_start: int
    others: list[int]
    summaries: list[int]


def unknown_kind(kind: Never) -> SchemaMismatch:
    """The error for a kind that is not in `Kind`. mypy refuses a call with one that is."""
    return SchemaMismatch(f"the log has a change of the unknown kind {kind!r}; upgrade the library")


class Fold:
    """A stream's state at one version. Whatever changes it returns a new fold.

    `head` is the hash of the event at `version`; None for an empty stream and for a prediction.
    """

    __slots__ = (
        "_places",
        "counters",
        "head",
        "outlined",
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
            self.outlined: int | None = None  # The stored outline's version, if windows read it.
            self._empty()
            return
        self.version = parent.version
        self.skipped = parent.skipped
        self.outlined = parent.outlined
        self.weight: int = parent.weight
        self.sections: dict[str, Section] = parent.sections.copy()
        self.values: dict[str, Item] = parent.values
        self.counters: dict[str, Counter] = parent.counters
        # The section and origin of each live fragment whose id does not give them away.
        self._places: dict[str, tuple[str, int]] = parent._places

    def section(self, name: str) -> Section:
        return self.sections.get(name, _NO_FRAGMENTS)

    @property
    def partial(self) -> bool:
        """Whether it is a window that lacks a part of the history."""
        return bool(self.section(HISTORY).gap)

    def locate(self, fragment_id: str) -> tuple[str, Item] | None:
        """The live fragment with this id, and its section."""
        version = assigned_version(self.stream, fragment_id)
        if (place := self._places.get(fragment_id)) is not None:
            places = [place]
        else:
            places = [] if version is None else [(name, version) for name in self.sections]
        for name, origin in places:
            item = self.sections[name].find(origin)
            if item is not None and item.id(self.stream) == fragment_id:
                return name, item
        unloaded = self.section(HISTORY).unloaded
        if unloaded and fragment_id not in unloaded.absent:
            raise NotLoaded(ids=[fragment_id])
        return None

    def live_count(self) -> int:
        return sum(map(len, self.sections.values())) + len(self.values) + len(self.counters)

    def live_versions(self, but: str | None = None) -> Iterator[int]:
        """The events that still matter: folding only these, in order, gives this state."""
        for name, section in self.sections.items():
            if name != but:
                yield from (item.written for item in section)
        yield from (item.written for item in self.values.values())
        yield from (counter.written for counter in self.counters.values())

    def outline(self) -> Outline:
        history = self.section(HISTORY)
        start = history[0].origin if history else 0
        others = sorted(self.live_versions(but=HISTORY))
        return Outline(len(history), start, others, history.summaries())

    def after(self, entries: Iterable[Entry]) -> "Fold":
        """The fold with these events applied."""
        fold = Fold(self.stream, self)
        # Most events are plain additions, and a run of them is appended at once.
        for (kind, section, name), run in groupby(entries, _kind_section_name):
            if kind == "add" and name is None:
                added = list(run)
                items = [
                    Item(v, v, None, body, codec.decode(body)) for v, *_, body in added if body
                ]
                fold._append(section, items, self)
                fold.version = added[-1][0]
            else:
                for entry in run:
                    fold._apply(entry, self)
        return fold

    def after_bundle(self, first: int, lines: bytes) -> "Fold":
        """The fold with plain additions to the history, one on each line, from version `first`."""
        fold = Fold(self.stream, self)
        bodies, parsed = codec.decode_lines(lines)
        versions = range(first, first + len(bodies))
        if codec.are_flat(parsed):
            bundle = Bundle(first, bodies, parsed)
            fold._editable(HISTORY, self).add_bundle(bundle)
            fold.weight += bundle.weight
        else:
            items = map(Item, versions, versions, repeat(None), bodies, parsed)
            fold._append(HISTORY, list(items), self)
        fold.version = versions[-1]
        return fold

    def with_history(self, items: Sequence[Item], unloaded: Unloaded) -> "Fold":
        """The same state with more of its history loaded: `items`, which are adjacent."""
        fold = Fold(self.stream, self)
        fold.head = self.head
        history = fold._editable(HISTORY, self)
        history.leave_out(None)
        if items:
            fold._splice(HISTORY, items[0].origin, items[-1].origin, items, self)
        history.leave_out(unloaded)
        return fold

    def predict(self, drafts: Sequence[Draft]) -> tuple["Fold", list[Entry]]:
        """The fold and the events that committing `drafts` at this version would give."""
        fold = Fold(self.stream, self)
        entries = []
        try:
            for draft in drafts:
                if entry := fold._decide(draft):
                    fold._apply(entry, self)
                    entries.append(entry)
        except NotLoaded as missing:
            if missing.ids:  # One lookup serves them all.
                missing.ids = [d.name for d in drafts if d.name and d.kind in ("add", "remove")]
            raise
        return fold, entries

    def _decide(self, draft: Draft) -> Entry | None:
        """What the commit function makes of a draft. A property test keeps the two in step."""
        kind, section, name, body, origin, _ = draft
        if type(name) is FreshId:
            name = str(name)
        elif name is not None and kind in ("add", "remove"):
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
        return Entry(self.version + 1, kind, section, name, origin, body)

    def _apply(self, entry: Entry, parent: "Fold") -> None:
        version, kind, section, name, origin, body = entry
        self.version = version
        match kind:
            case "add" | "replace" | "remove" | "compact" | "clear" | "redact":
                place = version if origin is None else origin
                new = []
                if body is not None and kind != "redact":
                    new.append(Item(place, version, name, body, codec.decode(body)))
                if section is None:  # A redaction of a fragment that was not live.
                    return
                if kind != "add":
                    first = 0 if kind in ("compact", "clear") else place
                    self._splice(section, first, place, new, parent)
                elif new:
                    self._editable(section, parent).extend(new)
                    self._admit(section, new[0], parent)
            case "put" | "unset":
                if name is not None:
                    item = None if body is None else Item(version, version, name, body)
                    self._set_value(name, item, parent)
            case "adjust":
                if name is not None and body is not None:
                    self._set_counter(name, Counter(version, codec.decode(body)["count"]), parent)
            case "erase":
                self._empty()
            case _:
                raise unknown_kind(kind)

    def _set_value(self, name: str, item: Item | None, parent: "Fold") -> None:
        if self.values is parent.values:
            self.values = self.values.copy()
        if (old := self.values.pop(name, None)) is not None:
            self.weight -= old.weight + len(name)
        if item is not None:
            self.values[name] = item
            self.weight += item.weight + len(name)

    def _set_counter(self, name: str, counter: Counter, parent: "Fold") -> None:
        if self.counters is parent.counters:
            self.counters = self.counters.copy()
        if name not in self.counters:
            self.weight += _NAME_WEIGHT + 70 + len(name)
        self.counters[name] = counter

    def _append(self, section: str, items: list[Item], parent: "Fold") -> None:
        if items:
            self._editable(section, parent).extend(items)
            self.weight += sum(map(_weight, items))

    def _splice(
        self, section: str, first: int, last: int, new: Sequence[Item], parent: "Fold"
    ) -> None:
        for gone in self._editable(section, parent).splice(first, last, new):
            self.weight -= gone.weight
            if gone.name is not None or gone.origin != gone.written:
                self._note_place(gone.id(self.stream), None, parent)
        for item in new:
            self._admit(section, item, parent)

    def _admit(self, section: str, item: Item, parent: "Fold") -> None:
        self.weight += item.weight
        if item.name is not None or item.origin != item.written:
            self._note_place(item.id(self.stream), (section, item.origin), parent)

    def _editable(self, name: str, parent: "Fold") -> Section:
        section = self.sections.get(name)
        if section is None:
            self.weight += _SECTION_WEIGHT + len(name)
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
