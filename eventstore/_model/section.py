"""A section: fragments in order, shared between the folds of one stream."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from gc import is_tracked
from itertools import islice
from operator import attrgetter
from sys import getsizeof
from typing import Any, NamedTuple

from eventstore._model.codec import decode, is_flat
from eventstore._model.errors import NotFound
from eventstore._model.names import assigned_id

_origin = attrgetter("origin")
_NO_GAP = range(0)
_NOT_LOADED = (
    "only a window of this history was loaded; ask for less with `tail`, or read it without "
    "`window`"
)


class NotLoaded(NotFound):
    """What was asked for may lie in the part of a history that a window did not load."""

    def __init__(
        self, message: str = _NOT_LOADED, *, head: bool = False, ids: Sequence[str] = ()
    ) -> None:
        super().__init__(message)
        self.head = head  # Whether it is the history's start that fell short, not its end.
        self.ids = ids  # The fragments that were sought by id.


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
        self.size = size = len(body)
        self.memo: Any = None  # For what assembly derives from the content, such as tokens.
        if (type(parsed) is dict and not is_tracked(parsed)) or is_flat(parsed):  # Saves a call.
            self._flat, self._text = parsed, b""
            if not body.isascii():  # One wide character widens a whole string.
                size = sum(map(getsizeof, parsed.values()))
            self.weight: int = 400 + size + 90 * len(parsed)  # An estimate of its memory.
        else:
            self._flat, self._text = None, body
            self.weight = 300 + size

    @property
    def data(self) -> Any:
        """The content, which may be shared with the cache: hand out only `copy()`."""
        return decode(self._text) if self._text else self._flat

    def copy(self) -> Any:
        return decode(self._text) if self._text else self._flat.copy()

    def id(self, stream: str) -> str:
        return self.name or assigned_id(stream, self.written)


class Unloaded(NamedTuple):
    """The fragments that a window left out: `length` of them, with origins between the bounds."""

    length: int
    after: int
    before: int
    absent: frozenset[str] = frozenset()  # Ids that are known not to be among them.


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

    __slots__ = ("_items", "_length", "_shared", "gap", "notes", "unloaded")

    def __init__(self, parent: "Section | None" = None) -> None:
        self._items: list[Item] = [] if parent is None else parent._items
        self._length: int = 0 if parent is None else parent._length
        self._shared = parent is not None
        self.gap: range = _NO_GAP if parent is None else parent.gap
        self.unloaded: Unloaded | None = None if parent is None else parent.unloaded
        self.notes: dict[object, Any] = {} if parent is None else parent.notes.copy()

    def __len__(self) -> int:
        return self._length + len(self.gap)

    def __iter__(self) -> Iterator[Item]:
        if self.gap:
            raise NotLoaded
        return islice(self._items, self._length)

    def __getitem__(self, index: int) -> Item:
        if self.gap:
            index = self._loaded(index, index + 1).start
        if not 0 <= index < self._length:
            raise IndexError(index)
        return self._items[index]

    def items(self, start: int = 0, stop: int | None = None) -> list[Item]:
        stop = len(self) if stop is None else min(stop, len(self))
        return self._items[self._loaded(start, stop)] if start < stop else []

    def copies(self, start: int = 0, stop: int | None = None) -> list[Any]:
        """Independent copies of the contents of `items(start, stop)`."""
        return [  # `Item.copy`, without a call for each.
            decode(item._text) if item._text else item._flat.copy()
            for item in self.items(start, stop)
        ]

    def contents(self, start: int = 0, stop: int | None = None) -> list[Any]:
        """The `data` of each of `items(start, stop)`."""
        return [decode(i._text) if i._text else i._flat for i in self.items(start, stop)]

    def rank(self, origin: int) -> int:
        """How many of the loaded items come before this origin."""
        return bisect_left(self._items, origin, hi=self._length, key=_origin)

    def find(self, origin: int) -> Item | None:
        """The loaded item with this origin."""
        index = self.rank(origin)
        found = index < self._length and self._items[index].origin == origin
        return self._items[index] if found else None

    def _loaded(self, start: int, stop: int) -> slice:
        """Where a range of the section lies in the list of loaded items."""
        gap = self.gap
        if start >= gap.stop:
            return slice(start - len(gap), stop - len(gap))
        if stop > gap.start:
            raise NotLoaded(head=stop <= gap.start + 1 < gap.stop)
        return slice(start, stop)

    # The rest is for the fold that is being built.

    def extend(self, new: list[Item]) -> None:
        items, length = self._items, self._length
        if len(items) == length:
            items += new
        # Checking afterwards needs no lock: of two folds that branch here, one owns the slot.
        if items[length] is not new[0]:
            self._items = items[:length] + new
            self._shared = False
        self._length = length + len(new)

    def splice(self, first: int, last: int, new: Sequence[Item]) -> list[Item]:
        """Put `new` in place of the items with an origin from `first` to `last`; return those."""
        if (unloaded := self.unloaded) and first < unloaded.before and last > unloaded.after:
            if first or last < unloaded.before - 1:  # It is no cut that covers them all.
                raise NotLoaded
            unloaded = None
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
