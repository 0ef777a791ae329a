"""Copying a thread, from the same saver or from another."""

from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import WRITES_IDX_MAP, BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.types import _TranscriptRef

from eventstore._model.changes import Add
from eventstore._model.errors import InvalidInput
from eventstore._runtime.effects import Effect, Op
from eventstore.adapters.langgraph import _writing
from eventstore.adapters.langgraph._encoding import Batch
from eventstore.adapters.langgraph._layout import (
    CHECKPOINTS,
    MESSAGES,
    VALUES,
    WRITES,
    Node,
    tag_of,
)
from eventstore.adapters.langgraph._reading import config_of
from eventstore.adapters.langgraph._thread import Key, Thread, key_of
from eventstore.adapters.langgraph._threads import Threads, check_thread_id, locate

_NO_TASK = "00000000-0000-0000-0000-000000000000"  # LangGraph's id for a `Command`'s writes.


def copy_thread(threads: Threads, source_id: object, target_id: object) -> Op[None]:
    target_id = check_thread_id(target_id)
    source = yield from threads.read(check_thread_id(source_id))

    def plan(target: Thread) -> list[Add]:
        batch = Batch(target, threads.scope.limits)
        moved: dict[int, Node] = {}
        for version, piece in sorted((source.messages | source.values).items()):
            if version in source.values:
                moved[version] = batch.piece(VALUES, _renumbered(piece.data, moved))
            else:
                moved[version] = batch.piece(MESSAGES, piece.data)
        for section in (WRITES, CHECKPOINTS):
            records, done = source.items(section), target.items(section)
            if list(map(key_of, done)) != list(map(key_of, records[: len(done)])):
                raise _occupied(target.id)
            for record in records[len(done) :]:
                batch.add(section, _renumbered(record.data, moved))
        return batch.added

    if source.checkpoints.by_key:
        yield from threads.change(target_id, plan)


def _renumbered(node: Node, moved: dict[int, Node]) -> Node:
    if tag_of(node) == "@":
        return moved.get(node["@"], {"@": 0})  # No piece has version 0, so it stays redacted.
    if type(node) is dict:
        return {key: _renumbered(member, moved) for key, member in node.items()}
    return [_renumbered(member, moved) for member in node] if type(node) is list else node


def _occupied(thread_id: str) -> InvalidInput:
    return InvalidInput(
        f"thread {thread_id!r} has checkpoints of its own, which a copy would bury; delete it first"
    )


def copy_from(threads: Threads, source: BaseCheckpointSaver[Any], thread_id: object) -> Op[int]:
    if not isinstance(source, BaseCheckpointSaver):
        raise InvalidInput(f"the source must be a checkpoint saver, not {type(source).__name__}")
    thread_id = check_thread_id(thread_id)
    keys: list[Key] = yield _ListKeys(source, {"configurable": {"thread_id": thread_id}})
    done = (yield from threads.read(thread_id)).checkpoints.by_key.keys()
    if keys and not done <= set(keys):
        raise _occupied(thread_id)
    # What was the newest at an earlier copy may have gained writes since.
    heads = set(dict(done).items())
    copied = 0
    for key in reversed(keys):
        if key in done and key not in heads:
            continue
        config = config_of(thread_id, *key)
        if (found := (yield _Fetch(source, config))) is None:
            continue
        yield from _copy_writes(threads, config, found)
        if key not in done:
            parent_id = locate(found.parent_config)[2] if found.parent_config else None
            parent = config_of(thread_id, key[0], parent_id or "")
            versions = found.checkpoint["channel_versions"]
            yield from _writing.put(threads, parent, found.checkpoint, found.metadata, versions)
            copied += 1
    return copied


def _copy_writes(threads: Threads, config: RunnableConfig, found: CheckpointTuple) -> Op[None]:
    by_task: dict[str, list[tuple[str, Any]]] = {}
    for task_id, channel, value in found.pending_writes or ():
        by_task.setdefault(task_id, []).append((channel, value))
    for place, (task_id, writes) in enumerate(by_task.items()):
        writes.sort(key=lambda write: write[0] in WRITES_IDX_MAP)  # These take no position.
        # A tuple does not tell the tasks' paths, only the order that they give.
        path = "" if task_id == _NO_TASK else f"{place:08}"
        yield from _writing.put_writes(threads, config, writes, task_id, path)


@dataclass(slots=True)
class _ListKeys(Effect):
    """Only the keys: all of a thread's tuples together are quadratic in its length."""

    source: BaseCheckpointSaver[Any]
    config: RunnableConfig

    def run(self) -> list[Key]:
        return [_key(found) for found in self.source.list(self.config)]

    async def arun(self) -> list[Key]:
        return [_key(found) async for found in self.source.alist(self.config)]


@dataclass(slots=True)
class _Fetch(Effect):
    """A tuple, with transcripts in place of the pointers to them."""

    source: BaseCheckpointSaver[Any]
    config: RunnableConfig

    def run(self) -> CheckpointTuple | None:
        found = self.source.get_tuple(self.config)
        for values, channel in _pointers(found):
            values[channel] = self.source.get_transcript(config=self.config, ref=values[channel])
        return found

    async def arun(self) -> CheckpointTuple | None:
        found = await self.source.aget_tuple(self.config)
        for values, channel in _pointers(found):
            ref = values[channel]
            values[channel] = await self.source.aget_transcript(config=self.config, ref=ref)
        return found


def _key(found: CheckpointTuple) -> Key:
    return locate(found.config)[1], found.checkpoint["id"]


def _pointers(found: CheckpointTuple | None) -> list[tuple[dict[str, Any], str]]:
    values = {} if found is None else found.checkpoint["channel_values"]
    return [(values, name) for name, value in values.items() if isinstance(value, _TranscriptRef)]
