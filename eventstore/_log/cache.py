"""Folds that were read before. They are only hints: the database checks each before it is used."""

import threading
from collections import OrderedDict
from typing import NamedTuple

from eventstore._model.fold import Fold
from eventstore._runtime import after_fork


class Members(NamedTuple):
    """The streams that were under a prefix when it was last read."""

    names: tuple[str, ...]
    weight: int


class FoldCache:
    """Least recently used out first, bounded by an estimate of the memory held."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self.after_fork()
        after_fork.watch(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[tuple[str, str, bool], Fold | Members] = OrderedDict()
        self.weight = 0

    def fold(self, tenant: str, stream: str) -> Fold | None:
        entry = self._get((tenant, stream, False))
        return entry if isinstance(entry, Fold) else None

    def members(self, tenant: str, prefix: str) -> tuple[str, ...]:
        entry = self._get((tenant, prefix, True))
        return entry.names if isinstance(entry, Members) else ()

    def keep(self, tenant: str, fold: Fold) -> None:
        self._put((tenant, fold.stream, False), fold if fold.version else None)

    def keep_members(self, tenant: str, prefix: str, names: tuple[str, ...]) -> None:
        weight = 500 + len(prefix) + sum(60 + len(name) for name in names)
        self._put((tenant, prefix, True), Members(names, weight))

    def forget(self, tenant: str, stream: str | None = None) -> None:
        """Drop one stream's fold, or all that is held for the tenant."""
        if stream is not None:
            self._put((tenant, stream, False), None)
            return
        with self._lock:
            for key in [key for key in self._entries if key[0] == tenant]:
                self.weight -= self._entries.pop(key).weight

    def _get(self, key: tuple[str, str, bool]) -> Fold | Members | None:
        with self._lock:
            if (entry := self._entries.get(key)) is not None:
                self._entries.move_to_end(key)
            return entry

    def _put(self, key: tuple[str, str, bool], entry: Fold | Members | None) -> None:
        with self._lock:
            if (old := self._entries.pop(key, None)) is not None:
                self.weight -= old.weight
            if entry is not None and entry.weight <= self._capacity:
                self._entries[key] = entry
                self.weight += entry.weight
                while self.weight > self._capacity:
                    self.weight -= self._entries.popitem(last=False)[1].weight
