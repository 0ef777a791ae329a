"""Keeps a run from storing again what it has in memory, once its thread has been erased.

The fence notices that a checkpoint is gone. But a first run, a subgraph and a recorded model call
build on none, so the run carries a `Watch` in the config that LangGraph hands down to them.

Where LangGraph adjusts a run's config for the saver, as it does to make text of a thread's id, the
saver gets a copy that is not handed down. The watch is then found by the run's `RunControl`.
"""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from langchain_core.runnables import RunnableConfig

from eventstore import Conflict, Erasure, Event
from eventstore.adapters.langgraph._operations import Op
from eventstore.adapters.langgraph._thread import Thread
from eventstore.adapters.langgraph._threads import Slot

_KEY = "__pregel_eventstore_watch"  # LangGraph shows and stores no key with this prefix.
_RUNTIME, _TASK = "__pregel_runtime", "__pregel_task_id"


@dataclass(slots=True, weakref_slot=True)
class Watch:
    """A run's thread was not erased between the run's start and `version`."""

    slot: Slot  # So the run also holds what it has read until it ends, however small the cache.
    stream: str
    version: int

    def check(self) -> Op[None]:
        """Raise `Conflict` if the thread was erased. This reads the events since the last check."""
        seen = self.version
        events: list[Event] = yield lambda store: store.read(self.stream, after=max(seen - 1, 0))
        version = events[-1].version if events else 0  # It falls when the tenant is erased.
        if version < seen or any(e.change == Erasure() and e.version > seen for e in events):
            raise Conflict(self.stream, seen, version, reason="the thread was deleted")
        self.version = version

    def check_before_write(self, thread: Thread) -> Op[None]:
        """`check`, with no read if all the events since the last are this saver's own."""
        if thread.read_at <= self.version <= thread.version:
            self.version = thread.version
        else:
            yield from self.check()


# A control takes no weak reference. A run's stream writer does, and lasts as long as its nodes.
_by_control: WeakValueDictionary[tuple[Slot, object], Watch] = WeakValueDictionary()
_newest: WeakValueDictionary[Slot, Watch] = WeakValueDictionary()
_kept_by_writer: WeakKeyDictionary[object, Watch] = WeakKeyDictionary()


def start_watch(config: RunnableConfig, ns: str, slot: Slot, thread: Thread) -> None:
    """Note the version that a run starts from. A subgraph keeps the watch of the run around it."""
    configurable = config["configurable"]
    runtime: Any = configurable.get(_RUNTIME)
    if getattr(runtime, "control", None) is None:
        return  # Only a run has one, and the config is then the run's own copy.
    is_inside_run = ns or _KEY in configurable or _TASK in configurable
    if not (is_inside_run and (watch := watch_of(config, slot))):
        watch = Watch(slot, thread.stream, thread.version)
        _by_control[slot, runtime.control] = _newest[slot] = watch
    configurable[_KEY] = _kept_by_writer[runtime.stream_writer] = watch


def watch_of(config: RunnableConfig, slot: Slot) -> Watch | None:
    """The watch of the run that a config belongs to, if that is a run of the slot's thread."""
    configurable = config.get("configurable", {})
    watch: Watch | None = configurable.get(_KEY)
    if watch is not None and watch.slot is slot:
        return watch
    return _by_control.get((slot, getattr(configurable.get(_RUNTIME), "control", None)))


def newest_watch(slot: Slot) -> Watch | None:
    """The watch of the thread's latest run, for a caller that cannot tell which run it is in."""
    return _newest.get(slot)
