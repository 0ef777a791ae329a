"""One saver's threads: naming them, lining up their users, and keeping them between calls."""

import asyncio
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakSet, WeakValueDictionary

from langchain_core.runnables import RunnableConfig

from eventstore import AsyncStore, InvalidInput, OutcomeUnknown, Store, Unavailable
from eventstore.adapters.langgraph._layout import Serde
from eventstore.adapters.langgraph._operations import Op, arun, either, run
from eventstore.adapters.langgraph._thread import Moved, Thread

T = TypeVar("T")


def locate(config: RunnableConfig) -> tuple[str, str, str | None]:
    """The thread, namespace and checkpoint that a config names."""
    configurable = (config.get("configurable") if isinstance(config, dict) else None) or {}
    thread_id = check_thread_id(configurable.get("thread_id"))
    checkpoint_id = configurable.get("checkpoint_id")
    ns = configurable.get("checkpoint_ns") or ""
    return thread_id, str(ns), str(checkpoint_id) if checkpoint_id else None


def check_thread_id(thread_id: object) -> str:
    if thread_id is None or thread_id == "":
        raise InvalidInput('no thread is named; pass {"configurable": {"thread_id": ...}}')
    if isinstance(thread_id, dict | list | tuple | set):
        raise InvalidInput(f"a thread's id is text, not a {type(thread_id).__name__}")
    return str(thread_id)


@dataclass(eq=False)
class Slot:
    """Where a `Thread` lies while no call uses it. Its locks only spare callers from retrying."""

    idle: Thread | None = None
    waiting: dict[Any, "Threads"] = field(default_factory=dict)  # Writes, and whose they are.
    lock: threading.Lock = field(default_factory=threading.Lock)
    task_locks: WeakValueDictionary[object, asyncio.Lock] = field(
        default_factory=WeakValueDictionary
    )


class Cache:
    """The slots of the threads used last, up to `capacity` bytes, and those that runs hold."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self.clear()
        _caches.add(self)

    def clear(self) -> None:
        self.size = 0
        self._lock = threading.Lock()
        self._slots: WeakValueDictionary[str, Slot] = WeakValueDictionary()
        self._recent: OrderedDict[Slot, int] = OrderedDict()

    def slot(self, thread_id: str) -> Slot:
        with self._lock:
            return self._slots.get(thread_id) or self._slots.setdefault(thread_id, Slot())

    def take(self, slot: Slot) -> Thread | None:
        """Take the thread out, so that a call which fails leaves no half-read thread behind."""
        with self._lock:
            self.size -= self._recent.pop(slot, 0)
            thread, slot.idle = slot.idle, None
            return thread

    def keep(self, slot: Slot, thread: Thread) -> None:
        with self._lock:
            slot.idle = thread
            self.size -= self._recent.pop(slot, 0)
            if (size := thread.size()) <= self._capacity:
                self._recent[slot] = size
                self.size += size
            while self.size > self._capacity:
                self.size -= self._recent.popitem(last=False)[1]


def _after_fork() -> None:
    for cache in _caches:  # The parent's threads may have held their locks.
        cache.clear()


_caches: WeakSet[Cache] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@dataclass(frozen=True, slots=True)
class Threads:
    prefix: str
    serde: Serde
    cache: Cache

    def ids(self, after: str | None) -> Op[list[str]]:
        """The next page of the threads' ids."""
        last = None if after is None else self.prefix + after
        page = yield lambda store: store.streams(self.prefix, after=last, limit=1_000)
        return [stream.name.removeprefix(self.prefix) for stream in page]

    def open(self, thread_id: str) -> Op[Thread]:
        """The thread as it is now, for the caller alone."""
        thread = Thread(thread_id, self.prefix + thread_id, self.serde)
        yield from thread.refresh()
        return thread

    def use(self, thread_id: str, work: Callable[[Thread], Op[T]]) -> Op[T]:
        """Run `work` on the thread as it is now, and commit what it stages."""
        slot = self.cache.slot(thread_id)
        return _in_line(slot, self._attempts(slot, thread_id, [work], is_fresh=True))

    def write(
        self, thread_id: str, work: Callable[[Thread], Op[None]], *, pause: bool = False
    ) -> Op[None]:
        """`use` in one round trip: the commit checks the cached thread, so nothing is read first.

        Writers that wait together share a commit. `pause` first lets other threads or tasks run.
        """
        slot = self.cache.slot(thread_id)

        def with_others() -> Op[None]:
            if pause and work in slot.waiting:
                yield either(lambda _: time.sleep(0), lambda _: asyncio.sleep(0))
            waiting = slot.waiting.copy()
            if waiting.pop(work, None):  # Else another writer has stored it.
                others = [each for each, whose in waiting.items() if whose is self]
                yield from self._attempts(slot, thread_id, [work, *others], is_fresh=False)

        slot.waiting[work] = self
        try:
            yield from _in_line(slot, with_others())
        finally:
            slot.waiting.pop(work, None)

    def _attempts(
        self, slot: Slot, thread_id: str, works: list[Callable[[Thread], Op[T]]], is_fresh: bool
    ) -> Op[T]:
        """Try all works together; failing that, the first alone, until the thread holds still."""
        thread, committed = self.cache.take(slot), set[int]()
        while True:
            if thread is None or thread.serde.cipher is not self.serde.cipher:
                thread, is_fresh = Thread(thread_id, self.prefix + thread_id, self.serde), True
            thread.serde = self.serde
            if is_fresh:
                yield from thread.refresh()
            try:
                yield from thread.load(*({"@": version} for version in committed))
                for work in works:
                    result = yield from work(thread)
                if is_fresh or thread.staged:
                    yield from thread.commit()
                    self.cache.keep(slot, thread)
                    for work in works:
                        slot.waiting.pop(work, None)
                    return result
            except Moved as moved:
                committed |= moved.pieces
            except Exception as error:
                # The cause may be a stale cache, or one of the other works.
                if isinstance(error, Unavailable | OutcomeUnknown) or (is_fresh and not works[1:]):
                    raise
            thread, works = None, works[:1]


def _in_line(slot: Slot, op: Op[T]) -> Op[T]:
    def blocking(store: Store) -> T:
        with slot.lock:
            return run(store, op)

    async def awaited(store: AsyncStore) -> T:
        async with slot.task_locks.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            return await arun(store, op)

    return (yield either(blocking, awaited))  # type: ignore[no-any-return]
