"""A section: fragments in order, shared between the folds of one stream."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter
from sys import getsizeof
from typing import Any, NamedTuple

from eventstore._model.codec import decode, is_flat
from eventstore._model.errors import NotFound
from eventstore._model.names import assigned_id

_origin = attrgetter("origin")
_start = attrgetter("start")
_FLAT_WEIGHT, _MEMBER_WEIGHT, _TEXT_WEIGHT = 330, 60, 300
_NO_GAP = range(0)
_NOT_LOADED = (
    "only a window of this history was loaded; ask for less with `tail`, or read it without "
    "`window`"
)


class NotLoaded(NotFound):
    """What was asked for may lie in the part of a history that a window did not load."""

    def __init__(
        self,
        message: str = _NOT_LOADED,
        *,
        head: bool = False,
        ids: Sequence[str] = (),
        origin: int | None = None,
    ) -> None:
        super().__init__(message)
        self.head = head  # Whether it is the history's start that fell short, not its end.
        self.ids = ids  # The fragments that were sought by id.
        self.origin = origin  # The fragment that was sought by its place.


class Item:
    """A fragment or a value, as the cache holds it.

    A flat dict is kept parsed, since a shallow copy isolates it. Anything else is kept as text,
    which is smaller, and quicker to parse again than to copy deeply.
    """

    __slots__ = ("_flat", "_text", "memo", "name", "origin", "size", "weight", "written")

    def __init__(
        self, origin: int, written: int, name: str | None, body: bytes, parsed: Any = None
    ) -> None:
        self.origin = origin  # Its place: where it was first added, or a summary's `through`.
        self.written = written  # The version of the event that holds this content.
        self.name = name
        self.size = len(body)
        self.memo: Any = None  # For what assembly derives from the content, such as tokens.
        if is_flat(parsed):
            self._flat, self._text = parsed, b""
            # An estimate of its memory.
            self.weight = _FLAT_WEIGHT + _MEMBER_WEIGHT * len(parsed) + _strings_size(body, parsed)
        else:
            self._flat, self._text = None, body
            self.weight = _TEXT_WEIGHT + len(body)

    @property
    def data(self) -> Any:
        """The content, which may be shared with the cache: hand out only `copy()`."""
        return decode(self._text) if self._text else self._flat

    def copy(self) -> Any:
        return decode(self._text) if self._text else self._flat.copy()

    def id(self, stream: str) -> str:
        return self.name or assigned_id(stream, self.written)

    def may_be_summary(self) -> bool:
        return may_be_summary(self._text) if self._text else self._flat.get("type") == "compaction"


def may_be_summary(body: bytes) -> bool:
    """Whether this may be a provider's compaction item. `outline_at` has the same test."""
    return len(body) < 1_000_000 and b'"type":"compaction"' in body


def _strings_size(body: bytes, flat: dict[str, Any]) -> int:
    # One wide character widens a whole string, so only ASCII is as large as its text.
    return len(body) if body.isascii() else sum(map(getsizeof, flat.values()))


class Bundle:
    """Flat messages that were added one after another, from version `first` on.

    A turn copies most of a history and asks nothing else of it, so their items are built only on
    first use. Until then, the bundle stands in for each in its section's list, from `start` on.
    """

    __slots__ = ("_sizes", "_strings_sizes", "first", "flats", "start", "weight")

    def __init__(self, first: int, bodies: Sequence[bytes], flats: list[dict[str, Any]]) -> None:
        self.first = first
        self.flats = flats
        self.start = 0
        self._sizes = self._strings_sizes = array("I", map(len, bodies))
        if not all(map(bytes.isascii, bodies)):
            self._strings_sizes = array("I", map(_strings_size, bodies, flats))
        fixed = _FLAT_WEIGHT * len(flats) + _MEMBER_WEIGHT * sum(map(len, flats))
        self.weight = fixed + sum(self._strings_sizes)

    def items(self) -> list[Item]:
        items = [Item(v, v, None, b"", flat) for v, flat in enumerate(self.flats, self.first)]
        for item, size, strings in zip(items, self._sizes, self._strings_sizes, strict=True):
            item.size = size
            item.weight += strings
        return items


class Unloaded(NamedTuple):
    """The fragments that a window left out: `length` of them, with origins between the bounds."""

    length: int
    after: int
    before: int
    absent: frozenset[str] = frozenset()  # Ids that are known not to be among them.
    summaries: Sequence[int] = ()  # Origins that may have a provider's compaction item.

    def summaries_within(self) -> list[int]:
        return [origin for origin in self.summaries if self.after < origin < self.before]


class Section:
    """Items by ascending `origin`. Once its fold is built, a section never changes.

    A turn must not pay for the length of the history, so a section is a length and a list that
    it shares with its ancestors. Appending extends the shared list, past the end of what they
    see. Any other edit works on a copy.

    A window's history has its true length and indexes, but the items in `gap` are not loaded,
    and whatever touches them raises `NotLoaded`.

    `notes` holds what others have derived from a leading run of the items. Appending passes the
    notes on and any other edit drops them, so each note must be immutable and know its length.
    """

    __slots__ = ("_bundles", "_items", "_length", "_shared", "gap", "notes", "unloaded")

    def __init__(self, parent: "Section | None" = None) -> None:
        self._bundles: tuple[Bundle, ...] = () if parent is None else parent._bundles
        self._items: list[Any] = [] if parent is None else parent._items
        self._length: int = 0 if parent is None else parent._length
        self._shared = parent is not None
        self.gap: range = _NO_GAP if parent is None else parent.gap
        self.unloaded: Unloaded | None = None if parent is None else parent.unloaded
        self.notes: dict[object, Any] = {} if parent is None else parent.notes.copy()

    def __len__(self) -> int:
        return self._length + len(self.gap)

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items())

    def __getitem__(self, index: int) -> Item:
        if self.gap:
            index = self._loaded(index, index + 1).start
        if not 0 <= index < self._length:
            raise IndexError(index)
        if type(self._items[index]) is Bundle:
            self._build(index, index + 1)
        return self._items[index]  # type: ignore[no-any-return]

    def items(self, start: int = 0, stop: int | None = None) -> list[Item]:
        span = self._loaded(start, stop)
        if self._bundles:
            self._build(span.start, span.stop)
        return self._items[span]

    def contents(self, start: int = 0, stop: int | None = None) -> list[Any]:
        """The `data` of each of `items(start, stop)`."""
        contents: list[Any] = []
        for items, flats in self._stretches(self._loaded(start, stop)):
            contents += [decode(item._text) if item._text else item._flat for item in items]
            contents += flats
        return contents

    def copies(self, start: int = 0, stop: int | None = None) -> list[Any]:
        """Independent copies of the contents of `items(start, stop)`."""
        copies: list[Any] = []
        for items, flats in self._stretches(self._loaded(start, stop)):
            copies += [decode(item._text) if item._text else item._flat.copy() for item in items]
            copies += map(dict.copy, flats)
        return copies

    def summaries(self) -> list[int]:
        """The origins that may have a provider's compaction item, loaded or not."""
        loaded = self.items(0, self.gap.start) + self.items(self.gap.stop)
        found = [item.origin for item in loaded if item.may_be_summary()]
        return found + (self.unloaded.summaries_within() if self.unloaded else [])

    def rank(self, origin: int) -> int:
        """How many of the loaded items come before this origin."""
        if self._bundles:
            return bisect_left(range(self._length), origin, key=self._origin_at)
        return bisect_left(self._items, origin, hi=self._length, key=_origin)

    def find(self, origin: int) -> Item | None:
        """The loaded item with this origin."""
        index = self.rank(origin)
        if index == self._length or self._origin_at(index) != origin:
            return None
        return self[index if index < self.gap.start else index + len(self.gap)]

    def _origin_at(self, position: int) -> int:
        item: Item | Bundle = self._items[position]
        return item.first + position - item.start if isinstance(item, Bundle) else item.origin

    def _loaded(self, start: int, stop: int | None) -> slice:
        """Where a range of the section lies in the list of loaded items."""
        if not (gap := self.gap):
            return slice(start, self._length if stop is None or stop > self._length else stop)
        length = self._length + len(gap)
        stop = length if stop is None else min(stop, length)
        if start >= stop:
            return slice(self._length, self._length)
        if start >= gap.stop:
            return slice(start - len(gap), stop - len(gap))
        if stop > gap.start:
            raise NotLoaded(head=stop <= gap.start + 1 < gap.stop)
        return slice(start, stop)

    def _overlapping(self, start: int, stop: int) -> Sequence[Bundle]:
        """The bundles that may hold a part of this range of the list."""
        bundles = self._bundles
        first = max(0, bisect_right(bundles, start, key=_start) - 1)
        return bundles[first : bisect_left(bundles, stop, key=_start)]

    def _build(self, start: int, stop: int) -> None:
        """Two threads may both build an item. Either will do, and neither changes a length."""
        for bundle in self._overlapping(start, stop):
            if self._items[at := bundle.start] is bundle:
                self._items[at : at + len(bundle.flats)] = bundle.items()

    def _stretches(self, span: slice) -> list[tuple[list[Item], list[dict[str, Any]]]]:
        """A range of the list, as pairs of items outside bundles and the messages of a bundle."""
        if not self._bundles:
            return [(self._items[span], [])]
        start, stop, stretches = span.start, span.stop, []
        for bundle in self._overlapping(start, stop) if start < stop else ():
            at = bundle.start
            stretches.append((self._items[start:at], bundle.flats[max(0, start - at) : stop - at]))
            start = max(start, at + len(bundle.flats))
        return [*stretches, (self._items[start:stop], [])]

    # The rest is for the fold that is being built.

    def extend(self, new: Sequence[Item | Bundle]) -> None:
        items, length = self._items, self._length
        if len(items) == length:
            items += new
        # Checking afterwards needs no lock: of two folds that branch here, one owns the slot.
        if items[length] is not new[0]:
            self._items = [*items[:length], *new]
            self._shared = False
        self._length = length + len(new)

    def add_bundle(self, bundle: Bundle) -> None:
        bundle.start = self._length
        self.extend([bundle] * len(bundle.flats))
        self._bundles += (bundle,)

    def splice(self, first: int, last: int, new: Sequence[Item]) -> list[Item]:
        """Put `new` in place of the items with an origin from `first` to `last`; return those."""
        if (unloaded := self.unloaded) and first < unloaded.before and last > unloaded.after:
            if first or last < unloaded.before - 1:  # It is no cut that covers them all.
                raise NotLoaded
            unloaded = None
        self._build(0, self._length)
        self._bundles = ()
        if self._shared:
            self._items = self._items[: self._length]
            self._shared = False
        items = self._items
        span = slice(bisect_left(items, first, key=_origin), bisect_right(items, last, key=_origin))
        removed = items[span]
        items[span] = new
        self._length = len(items)
        self.leave_out(unloaded)
        return removed

    def leave_out(self, unloaded: Unloaded | None) -> None:
        """Say which fragments are not loaded."""
        self.unloaded, self.gap, self.notes = None, _NO_GAP, {}
        if unloaded and unloaded.length:
            start = self.rank(unloaded.before)
            self.unloaded, self.gap = unloaded, range(start, start + unloaded.length)
