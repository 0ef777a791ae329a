"""A section: fragments in order, shared between the folds of one stream."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter
from typing import Any

from eventstore._model.codec import decode, is_flat
from eventstore._model.names import assigned_id

_origin = attrgetter("origin")


class Item:
    """A decoded fragment or value. `data` is shared with the cache: hand out only `copy()`."""

    __slots__ = ("_text", "data", "memo", "name", "origin", "size", "weight", "written")

    def __init__(self, origin: int, written: int, name: str | None, body: bytes) -> None:
        self.origin = origin  # Its place: where it was first added, or a summary's `through`.
        self.written = written  # The version of the event that holds this content.
        self.name = name
        self.size = size = len(body)
        self.data = data = decode(body)
        self.memo: Any = None  # For what assembly derives from the content, such as tokens.
        # An estimate, from above, of its memory. One wide character widens a whole string.
        weight = 500 + (size if body.isascii() else 4 * size)
        if is_flat(data):
            self._text = None
            self.weight = weight + 120 * len(data)
        else:
            self._text = body  # Parsing it again is quicker than a deep copy.
            containers = body.count(b"{") + body.count(b"[")
            self.weight = weight + size + 300 * containers + 120 * body.count(b",")

    def copy(self) -> Any:
        return self.data.copy() if self._text is None else decode(self._text)

    def id(self, stream: str) -> str:
        return self.name or assigned_id(stream, self.written)


class Section:
    """Items by ascending `origin`. Once its fold is built, a section never changes.

    A turn must not pay for the length of the history, so a section is a length and a list that
    it shares with its ancestors. Appending extends the shared list, past the end of what they
    see. Any other edit works on a copy.

    `notes` holds what others have derived from a leading run of the items. Appending passes the
    notes on and any other edit drops them, so each note must be immutable and know its length.
    """

    __slots__ = ("_items", "_length", "_shared", "notes")

    def __init__(self, parent: "Section | None" = None) -> None:
        self._items: list[Item] = [] if parent is None else parent._items
        self._length: int = 0 if parent is None else parent._length
        self._shared = parent is not None
        self.notes: dict[object, Any] = {} if parent is None else parent.notes.copy()

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Item]:
        return islice(self._items, self._length)

    def __getitem__(self, index: int) -> Item:
        if not 0 <= index < self._length:
            raise IndexError(index)
        return self._items[index]

    def items(self, start: int = 0, stop: int | None = None) -> list[Item]:
        return self._items[start : self._length if stop is None else min(stop, self._length)]

    def copies(self, start: int = 0, stop: int | None = None) -> list[Any]:
        """Independent copies of the contents of `items(start, stop)`."""
        return [  # `Item.copy`, without a call for each.
            item.data.copy() if item._text is None else decode(item._text)
            for item in self.items(start, stop)
        ]

    def find(self, origin: int) -> Item | None:
        index = bisect_left(self._items, origin, hi=self._length, key=_origin)
        found = index < self._length and self._items[index].origin == origin
        return self._items[index] if found else None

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

    def splice(self, first: int, last: int, item: Item | None) -> list[Item]:
        """Put `item` in place of those with an origin from `first` to `last`, and return them."""
        if self._shared:
            self._items = self._items[: self._length]
            self._shared = False
        items = self._items
        span = slice(bisect_left(items, first, key=_origin), bisect_right(items, last, key=_origin))
        removed = items[span]
        items[span] = () if item is None else (item,)
        self._length = len(items)
        self.notes = {}
        return removed
