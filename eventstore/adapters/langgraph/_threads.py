"""One saver's threads: naming them, lining up their users, and keeping them between calls."""

import asyncio
import os
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar
from weakref import WeakSet, WeakValueDictionary

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import TranscriptConflictError

from eventstore import AsyncStore, Conflict, InvalidInput, Store
from eventstore.adapters.langgraph._layout import Serde
from eventstore.adapters.langgraph._operations import Op, arun, either, run, stream_names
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

    def ids(self) -> Op[list[str]]:
        return [name.removeprefix(self.prefix) for name in (yield from stream_names(self.prefix))]

    def open(self, thread_id: str) -> Op[Thread]:
        """The thread as it is now, for the caller alone."""
        thread = Thread(thread_id, self.prefix + thread_id, self.serde)
        yield from thread.refresh()
        return thread

    def use(
        self, thread_id: str, work: Callable[[Thread], Op[T]], *, writes: bool = False
    ) -> Op[T]:
        """Run `work` on the thread, and again whenever the thread has moved under it."""
        slot = self.cache.slot(thread_id)
        op = self._use(slot, thread_id, work, writes)

        def in_line(store: Store) -> T:
            with slot.lock:
                return run(store, op)

        async def ain_line(store: AsyncStore) -> T:
            async with slot.task_locks.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
                return await arun(store, op)

        return (yield either(in_line, ain_line))  # type: ignore[no-any-return]

    def _use(
        self, slot: Slot, thread_id: str, work: Callable[[Thread], Op[T]], writes: bool
    ) -> Op[T]:
        thread = self.cache.take(slot)
        if thread is None or thread.serde.cipher is not self.serde.cipher:
            thread, writes = Thread(thread_id, self.prefix + thread_id, self.serde), False
        thread.serde = self.serde
        # A commit checks the cached thread, so a write is one round trip. Only one that ends
        # without a commit has to be made again on a fresh read.
        is_fresh, committed = not writes, set[int]()
        while True:
            if is_fresh:
                yield from thread.refresh()
            head = thread.head
            try:
                yield from thread.load(*({"@": version} for version in committed))
                result = yield from work(thread)
                if is_fresh or thread.head != head:
                    self.cache.keep(slot, thread)
                    return result
            except Moved as moved:
                committed |= moved.pieces
            except (Conflict, InvalidInput, TranscriptConflictError):  # Refusals of what is stored.
                if is_fresh:
                    raise
            thread, is_fresh = Thread(thread_id, thread.stream, self.serde), True
