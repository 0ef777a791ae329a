"""Copying a thread, from the same saver or from another."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import WRITES_IDX_MAP, BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.types import _TranscriptRef

from eventstore import Add, InvalidInput
from eventstore.adapters.langgraph import _writing
from eventstore.adapters.langgraph._encoding import Batch
from eventstore.adapters.langgraph._layout import VALUES, Key, Node, Piece, Record, tag_of, thaw
from eventstore.adapters.langgraph._operations import Op, either
from eventstore.adapters.langgraph._reading import config_of
from eventstore.adapters.langgraph._thread import Thread
from eventstore.adapters.langgraph._threads import Threads, check_thread_id, locate

_NO_TASK = "00000000-0000-0000-0000-000000000000"  # LangGraph's id for a `Command`'s writes.


def copy_thread(threads: Threads, source_id: object, target_id: object) -> Op[None]:
    def read(source: Thread) -> Op[tuple[list[Record], dict[int, Piece | None]]]:
        yield from source.load_since(1)
        return source.records.copy() if source.checkpoints else [], source.pieces.copy()

    def write(target: Thread) -> Op[None]:
        yield from target.load_since(1)
        done = len(target.records)
        if [each.key for each in target.records] != [each.key for each in records[:done]]:
            raise _occupied(target.id)
        batch, moved = Batch(target), dict[int, Node]()
        for version, piece in sorted(pieces.items()):
            if piece is not None:
                content = thaw(piece.frozen)
                content = _renumbered(content, moved) if piece.section == VALUES else content
                moved[version] = batch.piece(piece.section, content)
        for record in records[done:]:
            fields = _renumbered(record.fields(), moved)
            fields.pop("since", None)  # The copy's first run reads all records, and sets its own.
            batch.added.append(Add(fields, record.section))
        target.stage(batch.added)

    target_id = check_thread_id(target_id)
    records, pieces = yield from threads.use(check_thread_id(source_id), read)
    if records:
        yield from threads.use(target_id, write)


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
    whole: RunnableConfig = {"configurable": {"thread_id": thread_id}}
    # Only the keys: all of a thread's tuples together are quadratic in its length.
    keys: list[Key] = yield either(
        lambda _: map(_key, source.list(whole)),
        lambda _: (_key(found) async for found in source.alist(whole)),
    )
    slot = threads.cache.slot(thread_id)  # Held, so that the thread is read only once.
    done = yield from threads.use(thread_id, _all_keys)
    if keys and not done.keys() <= set(keys):
        raise _occupied(thread_id)
    # What was the newest at an earlier copy may have gained writes since.
    heads = set(dict(done.keys()).items())
    copied = 0
    for key in reversed(keys):
        if key in done and key not in heads:
            continue
        config = config_of(thread_id, *key)
        if (found := (yield from _fetch(source, config))) is None:
            continue
        yield from _copy_writes(threads, config, found)
        if key not in done:
            parent_id = locate(found.parent_config)[2] if found.parent_config else None
            parent = config_of(thread_id, key[0], parent_id or "")
            versions = found.checkpoint["channel_versions"]
            yield from _writing.put(threads, parent, found.checkpoint, found.metadata, versions)
            copied += 1
    del slot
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


def _all_keys(thread: Thread) -> Op[dict[Key, None]]:
    yield from thread.read_back()
    return dict.fromkeys(thread.checkpoints)


def _key(found: CheckpointTuple) -> Key:
    return locate(found.config)[1], found.checkpoint["id"]


def _fetch(source: BaseCheckpointSaver[Any], config: RunnableConfig) -> Op[CheckpointTuple | None]:
    """A tuple, with transcripts in place of the pointers to them."""
    call = either(lambda _: source.get_tuple(config), lambda _: source.aget_tuple(config))
    found: CheckpointTuple | None = yield call
    values = found.checkpoint["channel_values"] if found else {}
    for channel, value in values.items():
        if isinstance(value, _TranscriptRef):
            where: dict[str, Any] = {"config": config, "ref": value}
            values[channel] = yield either(
                lambda _, where=where: source.get_transcript(**where),  # type: ignore[misc]
                lambda _, where=where: source.aget_transcript(**where),  # type: ignore[misc]
            )
    return found
