"""Checkpoint tuples, histories and listings."""

import math
from collections.abc import Container, Sequence
from contextlib import suppress
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    CheckpointTuple,
    DeltaChannelHistory,
    PendingWrite,
    writes_sort_key,
)
from langgraph.checkpoint.serde.types import _Transcript, _TranscriptRef

from eventstore.adapters.langgraph import _transcripts
from eventstore.adapters.langgraph._decoding import REDACTED, decode, decode_members
from eventstore.adapters.langgraph._erasure import start_watch
from eventstore.adapters.langgraph._fence import marked_id
from eventstore.adapters.langgraph._layout import Key, Node, Record
from eventstore.adapters.langgraph._operations import Items, Op
from eventstore.adapters.langgraph._thread import Moved, Thread
from eventstore.adapters.langgraph._threads import Threads, locate


def config_of(thread_id: str, ns: str, checkpoint_id: str) -> RunnableConfig:
    place = {"thread_id": thread_id, "checkpoint_ns": ns, "checkpoint_id": checkpoint_id}
    return {"configurable": place}


def metadata_of(thread: Thread, record: Record) -> Any:
    metadata = decode(thread, record.fields()["metadata"])
    return {} if metadata is REDACTED else metadata


def delta_channels(metadata: Any, held: Container[str]) -> list[str]:
    """The channels of a checkpoint that must be rebuilt from its ancestors."""
    counted = metadata.get("counters_since_delta_snapshot") or ()
    return [channel for channel in counted if channel not in held]


def get_tuple(threads: Threads, config: RunnableConfig) -> Op[CheckpointTuple | None]:
    thread_id, ns, checkpoint_id = locate(config)
    slot = threads.cache.slot(thread_id)

    def work(thread: Thread) -> Op[CheckpointTuple | None]:
        start_watch(config, ns, slot, thread)
        if not ns:
            thread.trim()
        record = yield from thread.find(ns, None)
        if checkpoint_id:
            record = yield from thread.find(ns, checkpoint_id)
        return record and (yield from tuple_of(thread, record, by_id=bool(checkpoint_id)))

    return threads.use(thread_id, work)


def tuple_of(thread: Thread, record: Record, *, by_id: bool) -> Op[CheckpointTuple]:
    fields, writes = record.fields(), writes_of(thread, record)
    yield from thread.load(fields, writes)
    checkpoint = decode(thread, fields["header"])
    checkpoint["id"] = record.checkpoint_id
    checkpoint["channel_values"] = decode_members(thread, fields["values"])
    return CheckpointTuple(
        config_of(marked_id(thread, record, by_id=by_id), *record.key),
        checkpoint,
        metadata_of(thread, record),
        config_of(thread.id, record.ns, record.parent_id) if record.parent_id else None,
        decode_writes(thread, writes),
    )


def writes_of(thread: Thread, checkpoint: Record) -> list[list[Node]]:
    """[task, channel, node]: a task's first write at a position; of interrupts, its last."""
    found: dict[tuple[str, int], tuple[Any, list[Node]]] = {}
    for fields in map(Record.fields, thread.writes.get(checkpoint.key, ())):
        task = fields["task"]
        for position, channel, node in fields["writes"]:
            if position < 0 or (task, position) not in found:
                order = writes_sort_key(fields["path"], task, position)
                found[task, position] = order, [task, channel, node]
    return [write for _, write in sorted(found.values(), key=lambda pair: pair[0])]


def decode_writes(thread: Thread, writes: list[list[Node]]) -> list[PendingWrite]:
    decoded = ((task, channel, decode(thread, node)) for task, channel, node in writes)
    return [write for write in decoded if write[2] is not REDACTED]


def get_transcript(
    threads: Threads, config: RunnableConfig, ref: _TranscriptRef
) -> Op[_Transcript]:
    thread_id, ns, _ = locate(config)
    return threads.use(thread_id, lambda thread: _transcripts.read(thread, ns, ref))


def delta_histories(
    threads: Threads, config: RunnableConfig, channels: Sequence[str]
) -> Op[dict[str, DeltaChannelHistory]]:
    thread_id, ns, checkpoint_id = locate(config)

    def work(thread: Thread) -> Op[dict[str, DeltaChannelHistory]]:
        histories: dict[str, DeltaChannelHistory] = {name: {"writes": []} for name in channels}
        if record := (yield from thread.find(ns, checkpoint_id)):
            for channel in channels:
                histories[channel] = yield from _delta_history(thread, record, channel)
        return histories

    return threads.use(thread_id, work)


def _delta_history(thread: Thread, record: Record, channel: str) -> Op[DeltaChannelHistory]:
    def oldest() -> Record | None:
        last = [record, *thread.ancestors(record.ns, record.parent_id, channel)][-1]
        return last if not last.parent_id or (last != record and channel in last.channels) else None

    yield from thread.search(record.ns, oldest)
    ancestors = thread.ancestors(record.ns, record.parent_id, channel)[::-1]
    yield from thread.read_back(min(each.since for each in [record, *ancestors]))
    writes = [
        write for each in ancestors for write in writes_of(thread, each) if write[1] == channel
    ]
    seeds = [
        node for each in ancestors[:1] for name, node in each.fields()["values"] if name == channel
    ]
    yield from thread.load(writes, seeds)
    history: DeltaChannelHistory = {"writes": decode_writes(thread, writes)}
    if seeds and (seed := decode(thread, seeds[0])) is not REDACTED:
        history["seed"] = seed
    return history


def listing(
    threads: Threads,
    config: RunnableConfig | None,
    wanted: dict[str, Any] | None,
    before: RunnableConfig | None,
    limit: int | None,
) -> Items[CheckpointTuple]:
    """The tuples that `list` asks for: a thread at a time, each newest first, read on demand."""
    configurable = (config or {}).get("configurable", {})
    ns, only_id = configurable.get("checkpoint_ns"), configurable.get("checkpoint_id") or None
    before_id = (before or {}).get("configurable", {}).get("checkpoint_id")
    left = math.inf if limit is None else limit

    def tuples(thread: Thread) -> Items[CheckpointTuple]:
        nonlocal left
        bound = None
        if before_id:
            bound = yield from thread.search("", lambda: _named(thread, before_id))
        seen, has_more = set[Key](), True
        while has_more:
            has_more = yield from thread.read_more(ns or "")
            for record in [r for r in reversed(thread.checkpoints.values()) if r.key not in seen]:
                if has_more and record.since < thread.start:
                    break  # Its place and its writes are not yet known.
                seen.add(record.key)
                if ns not in (None, record.ns) or only_id not in (None, record.checkpoint_id):
                    continue
                yield from thread.load(record.fields()["metadata"])
                metadata = metadata_of(thread, record)
                if before_id and not (yield from _is_before(thread, record, bound, before_id)):
                    continue
                if all(metadata.get(name) == value for name, value in (wanted or {}).items()):
                    yield (yield from tuple_of(thread, record, by_id=True))
                    left -= 1
                    if left <= 0 or (only_id and ns is not None):
                        return

    is_one = config is not None and "thread_id" in configurable
    page = [locate(config)[0]] if config and is_one else (yield from threads.ids(after=None))
    while page:
        for thread_id in page:
            if left <= 0:
                return
            with suppress(Moved):  # The thread was erased meanwhile.
                yield from tuples((yield from threads.open(thread_id)))
        page = [] if is_one else (yield from threads.ids(after=page[-1]))


def _named(thread: Thread, checkpoint_id: str) -> Record | None:
    return next((r for r in thread.checkpoints.values() if r.checkpoint_id == checkpoint_id), None)


def _is_before(thread: Thread, record: Record, bound: Record | None, bound_id: str) -> Op[bool]:
    if bound is None:  # It is not in the log, so only the ids tell.
        return record.checkpoint_id < bound_id
    # A subgraph can save before the parent's checkpoint that it runs under has landed, so its
    # place is that checkpoint's.
    if outer_id := (metadata_of(thread, record).get("parents") or {}).get(bound.ns):
        record = (yield from thread.find(bound.ns, outer_id)) or record
    return thread.places[record.key] < thread.places[bound.key]
