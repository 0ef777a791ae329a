"""Checkpoint tuples, histories and listings."""

from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple, DeltaChannelHistory, PendingWrite
from langgraph.checkpoint.serde.types import _Transcript, _TranscriptRef

from eventstore._model.section import Item
from eventstore._runtime.effects import Op, Pages
from eventstore.adapters.langgraph import _transcripts
from eventstore.adapters.langgraph._decoding import REDACTED, decode, decode_members
from eventstore.adapters.langgraph._fence import marked_id
from eventstore.adapters.langgraph._thread import Thread, key_of
from eventstore.adapters.langgraph._threads import ThreadIds, Threads, locate


def config_of(thread_id: str, ns: str, checkpoint_id: str) -> RunnableConfig:
    return {
        "configurable": {
            "thread_id": thread_id,
            "checkpoint_ns": ns,
            "checkpoint_id": checkpoint_id,
        }
    }


def metadata_of(thread: Thread, record: Item) -> Any:
    metadata = decode(thread, record.data["metadata"])
    return {} if metadata is REDACTED else metadata


def get_tuple(threads: Threads, config: RunnableConfig) -> Op[CheckpointTuple | None]:
    thread_id, ns, checkpoint_id = locate(config)
    thread = yield from threads.read(thread_id)
    record = thread.find(ns, checkpoint_id)
    return None if record is None else _tuple(thread, record, by_id=checkpoint_id is not None)


def _tuple(thread: Thread, record: Item, *, by_id: bool) -> CheckpointTuple:
    (ns, checkpoint_id), parent_id = key_of(record), record.data["parent"]
    checkpoint = decode(thread, record.data["header"])
    checkpoint.update(
        id=checkpoint_id, channel_values=decode_members(thread, record.data["values"])
    )
    return CheckpointTuple(
        config_of(marked_id(thread, record, by_id=by_id), ns, checkpoint_id),
        checkpoint,
        metadata_of(thread, record),
        config_of(thread.id, ns, parent_id) if parent_id else None,
        _pending_writes(thread, record),
    )


def _pending_writes(thread: Thread, record: Item, channel: str | None = None) -> list[PendingWrite]:
    writes = (
        (write.task, write.channel, decode(thread, write.node))
        for write in thread.writes(key_of(record))
        if channel in (None, write.channel)
    )
    return [write for write in writes if write[2] is not REDACTED]


def get_transcript(
    threads: Threads, config: RunnableConfig, ref: _TranscriptRef
) -> Op[_Transcript]:
    thread_id, ns, _ = locate(config)
    return _transcripts.read((yield from threads.read(thread_id)), ns, ref)


def delta_histories(
    threads: Threads, config: RunnableConfig, channels: Sequence[str]
) -> Op[dict[str, DeltaChannelHistory]]:
    thread_id, ns, checkpoint_id = locate(config)
    thread = yield from threads.read(thread_id)
    record = thread.find(ns, checkpoint_id)
    return {channel: _delta_history(thread, record, channel) for channel in channels}


def _delta_history(thread: Thread, record: Item | None, channel: str) -> DeltaChannelHistory:
    history: DeltaChannelHistory = {"writes": []}
    ancestors = [] if record is None else delta_ancestors(thread, record, channel)
    for ancestor in reversed(ancestors):
        history["writes"] += _pending_writes(thread, ancestor, channel)
    if ancestors and channel in (nodes := dict(ancestors[-1].data["values"])):
        seed = decode(thread, nodes[channel])
        if seed is not REDACTED:
            history["seed"] = seed
    return history


def delta_ancestors(thread: Thread, record: Item, channel: str) -> list[Item]:
    """Those that a `DeltaChannel` is rebuilt from: back to the first that holds its value."""
    found = []
    for ancestor in thread.ancestors(record):
        found.append(ancestor)
        if channel in dict(ancestor.data["values"]):
            break
    return found


class Listing(Pages[CheckpointTuple]):
    """A thread at a time, each newest first. A tuple is built only when it is asked for."""

    def __init__(
        self,
        threads: Threads,
        config: RunnableConfig | None,
        wanted: dict[str, Any] | None,
        before: RunnableConfig | None,
        limit: int | None,
    ) -> None:
        configurable = (config or {}).get("configurable", {})
        self._threads = threads
        self._ns = configurable.get("checkpoint_ns")
        self._checkpoint_id = configurable.get("checkpoint_id")
        self._wanted = wanted or {}
        self._before = (before or {}).get("configurable", {}).get("checkpoint_id")
        self._left = float("inf") if limit is None else limit
        is_one = config is not None and "thread_id" in configurable
        self._ids: Iterator[str] = iter([locate(config)[0]] if config and is_one else ())
        self._more_ids = None if is_one else ThreadIds(threads)

    def next_page(self) -> Op[Iterator[CheckpointTuple] | None]:
        while self._left > 0:
            if (thread_id := next(self._ids, None)) is not None:
                return self._tuples((yield from self._threads.read(thread_id)))
            if self._more_ids is None or (page := (yield from self._more_ids.next_page())) is None:
                break
            self._ids = iter(page)
        return None

    def _tuples(self, thread: Thread) -> Iterator[CheckpointTuple]:
        by_key = thread.checkpoints.by_key
        places = {key: place for place, key in enumerate(by_key)} if self._before else {}
        bound = next((key for key in places if key[1] == self._before), None)
        for key, record in reversed(by_key.items()):
            if self._left <= 0:
                return
            ns, checkpoint_id = key
            if (
                self._ns not in (None, ns)
                or (self._checkpoint_id or checkpoint_id) != checkpoint_id
            ):
                continue
            metadata = metadata_of(thread, record)
            if bound is not None:
                # A subgraph can save before the parent's checkpoint that it runs under has
                # landed, so its place is that checkpoint's.
                under = bound[0], (metadata.get("parents") or {}).get(bound[0], "")
                if places.get(under, places[key]) >= places[bound]:
                    continue
            elif self._before and checkpoint_id >= self._before:  # Not in the log: only ids tell.
                continue
            if all(metadata.get(name) == value for name, value in self._wanted.items()):
                self._left -= 1
                yield _tuple(thread, record, by_id=True)
