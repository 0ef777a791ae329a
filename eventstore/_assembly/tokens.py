"""Counting tokens, once for each fragment and counter."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from eventstore._assembly import density, media, wording
from eventstore._assembly.providers import slots
from eventstore._assembly.shapes import translated
from eventstore._assembly.shapes.traits import Traits, traits_of
from eventstore._model import codec
from eventstore._model.errors import AssemblyError
from eventstore._model.section import Item

Counter = Callable[[Any], int]

SPLIT = -1  # As a `length`: the message has to be translated before its results can be shortened.
_MEMOS_KEPT = 3
# A memo names its counter by a tag, so that the cache keeps no tokenizer alive.
_tags: WeakKeyDictionary[Counter, object] = WeakKeyDictionary()


def estimate(message: Any, size: int | None = None) -> int:
    """The default count of a message's tokens. `size` is that of its JSON, if it is known."""
    files = sum(file.tokens for file in slots.stored_files(message))
    return media.estimate(message, size) + density.surplus(message) + files


class Measure(NamedTuple):
    """A message's tokens in a context, after it was shortened to `length` if that is set."""

    key: object
    tokens: int
    length: int | None
    traits: Traits


class Meter:
    """A way to count, and the cap on a tool result."""

    __slots__ = ("cap", "counter", "key")

    def __init__(self, counter: Counter | None, cap: int | None) -> None:
        self.counter = counter
        self.cap = cap
        try:
            tag = None if counter is None else _tags.setdefault(counter, object())
        except TypeError:  # It cannot be hashed, or weakly referred to.
            tag = object()
        self.key: object = (tag, cap)

    def count(self, message: Any) -> int:
        """The user's counter gets `message` itself, so it must be a copy."""
        if self.counter is None:
            return estimate(message)
        try:
            tokens = operator.index(self.counter(message))
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
            raise AssemblyError(f"count_tokens gave no int for a message: {problem}") from error
        if tokens < 0:
            raise AssemblyError(f"count_tokens returned {tokens}")
        return tokens

    def of_item(self, item: Item) -> Measure:
        memos: tuple[Measure, ...] = item.memo or ()
        for memo in memos:
            if memo.key == self.key:
                return memo
        measure = self.measure(item.data, item.size)
        item.memo = (measure, *memos[: _MEMOS_KEPT - 1])
        return measure

    def measure(self, message: Any, size: int | None = None) -> Measure:
        traits = traits_of(message)
        if self.counter is None:
            tokens = estimate(message, size)
        else:
            tokens = self.count(codec.copier(message)())
        if self.cap and traits.translated:
            if tokens > self.cap and any(traits_of(part).results for part in translated(message)):
                return Measure(self.key, tokens, SPLIT, traits)
        elif self.cap and traits.results and tokens > (room := self.cap * len(traits.results)):
            length, fewer = self._fit(message, room, size or len(codec.dump(message)))
            if fewer < tokens:
                return Measure(self.key, fewer, length, traits)
        return Measure(self.key, tokens, None, traits)

    def _fit(self, message: Any, room: int, size: int) -> tuple[int, int]:
        """The greatest length that fits, or else 0, and the tokens at that length."""
        copy = codec.copier(message)
        fits, tokens = 0, self.count(wording.shortened(copy(), 0))
        too_long = size
        while tokens <= room and too_long - fits > 1:
            # Grow from below, so that a huge result is never counted at half its size.
            length = min((fits + too_long) // 2, 2 * fits + 4 * room)
            if (counted := self.count(wording.shortened(copy(), length))) <= room:
                fits, tokens = length, counted
            else:
                too_long = length
        return fits, tokens
