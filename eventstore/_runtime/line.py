"""A lock for operations, which threads and tasks can both wait for."""

import threading
from typing import TypeVar

from eventstore._runtime.effects import Op, Sleep

T = TypeVar("T")


class Line:
    """Runs operations one at a time, in the order in which they came."""

    __slots__ = ("_is_async", "_places")

    def __init__(self, is_async: bool) -> None:
        self._is_async = is_async
        self._places: list[object] = []

    def serialized(self, op: Op[T]) -> Op[T]:
        # A thread is never ahead of itself, unless Ctrl-C kept it from leaving the line.
        place = object() if self._is_async else threading.get_ident()
        try:
            self._places.append(place)
            while self._places[0] != place:
                yield Sleep(0.001)
            return (yield from op)
        finally:
            if place in self._places:
                self._places.remove(place)
