"""What `EventStoreMemory` last saw of each namespace, so that a put need not read its item again.

It is only a hint: such a put commits only if the namespace is still at the version that was seen.
A `State` has no head, so a tenant that was erased and written up to the same version passes that
check. The put then does what the later of two overlapping puts does: its value is stored whole.
"""

import time
from collections.abc import Mapping
from typing import NamedTuple

from eventstore import State
from eventstore.adapters.langgraph._items import Stored, item_id, read_name

_MOST_NAMESPACES, _MOST_KEYS = 32, 256
_SECONDS_AFTER_A_CONFLICT = 10


class Known(NamedTuple):
    """A namespace at one version. `items` has None for an absent key; `state` has all others."""

    version: int
    head: str | None
    items: Mapping[str, Stored | None]
    state: State | None = None

    def has(self, key: str) -> bool:
        return key in self.items or self.state is not None

    def item(self, namespace: tuple[str, ...], key: str) -> Stored | None:
        if key in self.items or self.state is None:
            return self.items[key]
        if (fragment := self.state.fragment(item_id(key))) is None:
            return None
        return Stored(namespace, key, fragment.content, self.state.value(read_name(key)))


class KnownNamespaces:
    """The most recently used ones, by stream. Threads may overwrite each other's hints."""

    def __init__(self) -> None:
        self._known: dict[str, Known] = {}
        self._paused_until = 0.0

    def get(self, stream: str, key: str) -> Known | None:
        known = self._known.get(stream)
        return known if known and known.has(key) and time.monotonic() > self._paused_until else None

    def keep(self, stream: str, known: Known, earlier: Known | None = None) -> None:
        """Note what was read, or what a write has changed in `earlier`."""
        last = self._known.pop(stream, None)
        if last and (last.version, last.head or known.head) == (known.version, known.head):
            earlier = last
        items = {key: item and item.without_value() for key, item in known.items.items()}
        state = known.state
        if earlier and state is None and len(earlier.items) < _MOST_KEYS:
            items, state = {**earlier.items, **items}, earlier.state
        self._known[stream] = Known(known.version, known.head, items, state)
        if last is None:
            for oldest in list(self._known)[:-_MOST_NAMESPACES]:
                self.forget(oldest)

    def forget(self, stream: str) -> None:
        self._known.pop(stream, None)

    def pause(self) -> None:
        """Give no hints for a while: beside other writers, they would cost a round trip each."""
        self._paused_until = time.monotonic() + _SECONDS_AFTER_A_CONFLICT
