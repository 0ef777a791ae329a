"""Storing checkpoints and tasks' writes."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    get_checkpoint_metadata,
)

from eventstore._model.changes import Add
from eventstore._model.errors import Conflict, InvalidInput
from eventstore._model.section import Item
from eventstore._postgres import listing_queries as queries
from eventstore._runtime.effects import Op
from eventstore.adapters.langgraph import _fence, _transcripts
from eventstore.adapters.langgraph._decoding import decode
from eventstore.adapters.langgraph._encoding import Batch
from eventstore.adapters.langgraph._layout import CHECKPOINTS, WRITES, Node, tag_of
from eventstore.adapters.langgraph._reading import config_of
from eventstore.adapters.langgraph._thread import Thread
from eventstore.adapters.langgraph._threads import Plan, Threads, locate


class _Stale(Exception):
    def __init__(self, thread: Thread, mark: _fence.Mark, reason: str) -> None:
        self.fold, self.mark, self.reason = thread.fold, mark, reason


def put(
    threads: Threads,
    config: RunnableConfig,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
    new_versions: ChannelVersions,
) -> Op[RunnableConfig]:
    thread_id, ns, parent_id = locate(config)
    mark = _fence.mark_of(config, ns)
    header = {k: v for k, v in checkpoint.items() if k not in ("id", "channel_values")}
    metadata = get_checkpoint_metadata(config, metadata)

    def plan(thread: Thread) -> list[Add]:
        stored = thread.find(ns, checkpoint["id"])
        if mark is not None and stored is None:
            _refuse(thread, mark, _fence.checkpoint_refusal(thread, mark, parent_id, metadata))
        batch = Batch(thread, threads.scope.limits)
        parent = thread.find(ns, parent_id) if parent_id else None
        batch.record(
            CHECKPOINTS,
            (ns, checkpoint["id"]),
            None if mark is None else mark.run,
            parent=parent_id,
            metadata=batch.node(metadata),
            header=batch.node(header),
            values=_values(batch, ns, checkpoint, new_versions, parent, stored),
        )
        return batch.added

    yield from _fenced(threads, thread_id, plan)
    return config_of(thread_id, ns, checkpoint["id"])


def _values(
    batch: Batch,
    ns: str,
    checkpoint: Checkpoint,
    new_versions: ChannelVersions,
    parent: Item | None,
    stored: Item | None,
) -> Node:
    """Channels' nodes as pairs, since a channel may have any name."""
    earlier: Mapping[str, Node] = {}
    nodes = {}
    if parent is not None:
        earlier = dict(parent.data["values"])
        then = decode(batch.thread, parent.data["header"])["channel_versions"]
        for channel, version in checkpoint["channel_versions"].items():
            if channel in earlier and channel not in new_versions and then.get(channel) == version:
                nodes[channel] = earlier[channel]
    for channel, value in checkpoint["channel_values"].items():
        if channel in nodes:
            continue
        if not isinstance(value, _transcripts.TranscriptValue):
            nodes[channel] = batch.node(value)
        elif stored and tag_of(node := dict(stored.data["values"]).get(channel)) == "@transcript":
            nodes[channel] = node  # Put again: its entries are stored, and never change.
        else:
            nodes[channel] = _transcripts.encode(batch, ns, value, earlier.get(channel))
    return [list(pair) for pair in nodes.items()]


def put_writes(
    threads: Threads,
    config: RunnableConfig,
    writes: Sequence[tuple[str, Any]],
    task_id: str,
    task_path: str,
) -> Op[None]:
    thread_id, ns, checkpoint_id = locate(config)
    if checkpoint_id is None:
        raise InvalidInput("writes belong to a checkpoint, and the config has no checkpoint_id")
    key, task_id = (ns, checkpoint_id), str(task_id)
    mark = _fence.mark_of(config, ns)
    numbered = [
        (WRITES_IDX_MAP.get(channel, position), channel, value)
        for position, (channel, value) in enumerate(writes)
    ]

    def plan(thread: Thread) -> list[Add]:
        if mark is not None:
            _refuse(thread, mark, _fence.writes_refusal(thread, mark, key))
        taken = {
            position
            for record in thread.write_records.get(key, ())
            if record.data["task"] == task_id
            for position, _, _ in record.data["writes"]
            if position >= 0
        }
        batch = Batch(thread, threads.scope.limits)
        if new := [[at, name, batch.node(v)] for at, name, v in numbered if at not in taken]:
            run = None if mark is None else mark.run
            batch.record(WRITES, key, run, task=task_id, path=task_path, writes=new)
        return batch.added

    yield from _fenced(threads, thread_id, plan)


def _refuse(thread: Thread, mark: _fence.Mark, reason: str | None) -> None:
    if reason is not None:
        raise _Stale(thread, mark, reason)


def _fenced(threads: Threads, thread_id: str, plan: Plan) -> Op[None]:
    try:
        yield from threads.change(thread_id, plan)
    except _Stale as stale:
        scope, fold = threads.scope, stale.fold
        # The first event since the read may be the run's own; the last is the winner's.
        rows = yield from scope.db.query(queries.WRITER, scope.tenant, fold.stream, fold.version)
        actor = rows[0][0] if rows else None
        raise Conflict(
            fold.stream, stale.mark.version, fold.version, actor, reason=stale.reason
        ) from None
