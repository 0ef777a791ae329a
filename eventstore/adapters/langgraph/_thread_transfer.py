"""Copying a thread between `EventStoreSaver` and another saver, either way."""

import asyncio
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import Any, TypeAlias

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    Checkpoint,
    CheckpointTuple,
    PendingWrite,
)
from langgraph.checkpoint.serde.types import RESUME, _TranscriptRef

from eventstore import InvalidInput
from eventstore.adapters.langgraph import _ledger, _pruning, _reading, _transcripts, _writing
from eventstore.adapters.langgraph._layout import Key, Node, Record, freeze
from eventstore.adapters.langgraph._ledger import Direction
from eventstore.adapters.langgraph._operations import Op, either
from eventstore.adapters.langgraph._reading import config_of
from eventstore.adapters.langgraph._thread import Moved, Thread
from eventstore.adapters.langgraph._threads import Threads, check_thread_id, locate

Saver: TypeAlias = BaseCheckpointSaver[Any]
Survey: TypeAlias = dict[Key, int]  # A thread's checkpoints, oldest first, with their `_progress`.

_NO_TASK = "00000000-0000-0000-0000-000000000000"  # LangGraph's id for a `Command`'s writes.
_PAGE = 20  # Each tuple holds a whole state.


def copy_from(threads: Threads, source: Saver, thread_id: object) -> Op[int]:
    thread_id = check_thread_id(thread_id)
    slot = threads.cache.slot(thread_id)  # Held, so that the thread is read only once.
    theirs = yield from _survey_there(source, thread_id)
    ours = yield from threads.use(thread_id, _survey_here)
    if (yield from _must_delete(threads, thread_id, "in", theirs, ours)):
        if ours.keys().isdisjoint(theirs):
            yield from _pruning.delete_thread(threads, thread_id)
        else:
            yield from _pruning.remove(threads, thread_id, lambda _, record: record.key in theirs)
    copied = 0
    for key in _behind(theirs, ours):
        config = config_of(thread_id, *key)
        if (found := (yield from _fetch(source, config))) is None:
            continue
        present = (yield from _reading.get_tuple(threads, config)) if key in ours else None
        # A tuple does not tell the tasks' paths, only the order that they give.
        tasks = dict.fromkeys(task for task, _, _ in found.pending_writes or ())
        paths = {task: "" if task == _NO_TASK else f"{at:08}" for at, task in enumerate(tasks)}
        for task, writes in _lacking(found, present):
            yield from _writing.put_writes(threads, config, writes, task, paths[task])
        if present is None:
            parent, versions = _parent(thread_id, found), found.checkpoint["channel_versions"]
            yield from _writing.put(threads, parent, found.checkpoint, found.metadata, versions)
            copied += 1
    del slot
    return copied


def copy_to(threads: Threads, target: Saver, thread_id: object) -> Op[int]:
    while True:
        with suppress(Moved):  # The thread was erased meanwhile, and the target must follow.
            return (yield from _copy_to(threads, target, check_thread_id(thread_id)))


def _copy_to(threads: Threads, target: Saver, thread_id: str) -> Op[int]:
    theirs = yield from _survey_there(target, thread_id)
    thread = yield from threads.open(thread_id)  # It stays at one version while runs go on.
    ours = yield from _survey_here(thread)
    if (yield from _must_delete(threads, thread_id, "out", ours, theirs)):
        yield from _call(target, "delete_thread", thread_id)  # No saver deletes one checkpoint.
        theirs = {}
    is_text = isinstance(target.get_next_version(None, None), str)
    for key in _behind(ours, theirs):
        config, record = config_of(thread_id, *key), thread.checkpoints[key]
        found = yield from _reading.tuple_of(thread, record, by_id=True)
        present = (yield from _call(target, "get_tuple", config)) if key in theirs else None
        if present is None:
            checkpoint = yield from _portable(thread, record, found.checkpoint, is_text)
            parent, versions = _parent(thread_id, found), checkpoint["channel_versions"]
            yield from _call(target, "put", parent, checkpoint, found.metadata, versions)
        paths = {f["task"]: f["path"] for f in map(Record.fields, thread.writes.get(key, ()))}
        for task, writes in _lacking(found, present):
            yield from _call(target, "put_writes", config, writes, task, paths[task])
    if head := thread.heads.get(""):
        root = {"thread_id": thread_id, "checkpoint_ns": ""}
        latest = yield from _call(target, "get_tuple", {"configurable": root})
        if latest and _key(latest) != head.key:
            warnings.warn(
                f"thread {thread_id!r} ends at checkpoint {head.checkpoint_id}, but the target "
                f"takes {latest.checkpoint['id']} for its latest; name the former in the next run",
                stacklevel=1,
            )
    return len(ours.keys() - theirs.keys())


def _must_delete(
    threads: Threads, thread_id: str, direction: Direction, source: Survey, copy: Survey
) -> Op[bool]:
    """Whether the copy has checkpoints that the source has deleted since an earlier copy.

    This refuses a copy that has work of its own. Otherwise it notes what is about to be copied.
    """
    stream = threads.prefix + thread_id
    entries = yield from _ledger.read(stream, (name for _, name in source | copy))
    extra = {name: progress for (ns, name), progress in copy.items() if (ns, name) not in source}
    deleted = [
        name
        for name, (came, progress) in entries.items()
        # What began here may have gone out to a third saver, and never to this one.
        if name in extra and extra[name] <= progress and (direction == "out" or came == "in")
    ]
    is_ahead = any(progress > source.get(key, progress) for key, progress in copy.items())
    if len(deleted) < len(extra) or (deleted and is_ahead):
        if not source and not deleted:
            return False  # The source never had this thread.
        why = "was deleted at the source, but its copy has" if not source else "has"
        raise InvalidInput(
            f"thread {thread_id!r} {why} checkpoints of its own "
            f"{'here' if direction == 'in' else 'in the target'}, which a copy would bury; "
            "delete it first"
        )
    news = {
        name: [entries.get(name, [direction])[0], progress]
        for (_, name), progress in source.items()
        if name not in entries or entries[name][1] < progress
    }
    yield from _ledger.write(stream, news)
    return bool(deleted)


def _progress(writes: Iterable[tuple[str, str, Any]]) -> int:
    """A number that rises whenever a task of the checkpoint writes or is resumed."""
    return sum(
        1 + len(value) if channel == RESUME and task != _NO_TASK and type(value) is list else 1
        for task, channel, value in writes
    )


def _behind(source: Survey, copy: Survey) -> list[Key]:
    return [key for key, progress in source.items() if copy.get(key, -1) < progress]


def _lacking(
    found: CheckpointTuple, present: CheckpointTuple | None
) -> Iterator[tuple[str, list[tuple[str, Any]]]]:
    """The calls of `put_writes` that bring `present` up to `found`.

    A task's results are written once. Its interrupts, resumes and errors replace earlier ones,
    which `PostgresSaver` does only if they come in a call of their own.
    """
    had: list[PendingWrite] = (present.pending_writes if present else None) or []
    finished = {task for task, channel, _ in had if channel not in WRITES_IDX_MAP}
    calls: dict[tuple[str, bool], list[tuple[str, Any]]] = {}
    for task, channel, value in found.pending_writes or ():
        if (replaces := channel in WRITES_IDX_MAP) or task not in finished:
            calls.setdefault((task, replaces), []).append((channel, value))
    return ((task, writes) for (task, _), writes in calls.items())


def _portable(
    thread: Thread, record: Record, checkpoint: Checkpoint, is_text: bool
) -> Op[Checkpoint]:
    """The checkpoint with lists for its transcripts, and with the target's kind of versions."""
    values, current = checkpoint["channel_values"], checkpoint["channel_versions"]
    for channel, value in values.items():
        if isinstance(value, _TranscriptRef):
            transcript = yield from _transcripts.read(thread, record.ns, value)
            values[channel] = [entry.value for entry in transcript.entries]
    nodes: dict[str, Node] = dict(record.fields()["values"])

    def convert(name: str, version: Any) -> Any:
        number, _, rest = str(version).partition(".")
        if not is_text:
            return int(number) if isinstance(version, str) else version
        if rest not in ("", "0"):
            return version  # Another saver made it.
        # Other savers keep one value for each channel and version, and ours count alike on every
        # branch. So the value decides the rest. LangGraph also notes versions as "node:channel".
        channel = name if name in current else re.split("[:|]", name, maxsplit=1)[-1]
        if channel in nodes and current.get(channel) == version:
            rest = str(int(sha256(freeze(nodes[channel])).hexdigest()[:16], 16))
        return f"{int(number):032}.{rest or 0}"

    def converted(versions: dict[str, Any]) -> dict[str, Any]:
        return {name: convert(name, version) for name, version in versions.items()}

    seen = {node: converted(versions) for node, versions in checkpoint["versions_seen"].items()}
    return {**checkpoint, "channel_versions": converted(current), "versions_seen": seen}


def _survey_here(thread: Thread) -> Op[Survey]:
    yield from thread.read_back()
    survey = {}
    for key, record in thread.checkpoints.items():
        writes = _reading.writes_of(thread, record)
        yield from thread.load([write for write in writes if write[1] == RESUME])
        resumes = _reading.decode_writes(thread, [w for w in writes if w[1] == RESUME])
        survey[key] = _progress(resumes) + sum(write[1] != RESUME for write in writes)
    return survey


def _survey_there(saver: Saver, thread_id: str) -> Op[Survey]:
    if not isinstance(saver, BaseCheckpointSaver):
        raise InvalidInput(f"expected a checkpoint saver, not a {type(saver).__name__}")

    def entry(found: CheckpointTuple) -> tuple[Key, int]:
        return _key(found), _progress(found.pending_writes or ())

    def listed(**page: Any) -> list[tuple[Key, int]]:
        return list(map(entry, saver.list(whole, **page)))

    async def alisted(**page: Any) -> list[tuple[Key, int]]:
        if not _is_async(saver):
            return await asyncio.to_thread(listed, **page)
        return [entry(found) async for found in saver.alist(whole, **page)]

    whole: RunnableConfig = {"configurable": {"thread_id": thread_id}}
    # LangGraph's PostgreSQL savers fetch a whole listing at once, which is quadratic in a thread's
    # length. Others cannot be paged, since `list` promises no order across namespaces.
    is_paged = any(c.__module__ == "langgraph.checkpoint.postgres.base" for c in type(saver).mro())
    page: dict[str, Any] = {"limit": _PAGE} if is_paged else {}
    survey: Survey = {}
    while True:
        entries = yield either(lambda _: listed(**page), lambda _: alisted(**page))
        known = len(survey)
        survey.update(entries)
        if not is_paged or len(survey) < known + _PAGE:
            return dict(reversed(survey.items()))
        page["before"] = config_of(thread_id, *entries[-1][0])


def _fetch(source: Saver, config: RunnableConfig) -> Op[CheckpointTuple | None]:
    """A tuple, with transcripts in place of the pointers to them."""
    found: CheckpointTuple | None = yield from _call(source, "get_tuple", config)
    values = found.checkpoint["channel_values"] if found else {}
    for channel, value in values.items():
        if isinstance(value, _TranscriptRef):
            values[channel] = yield from _call(source, "get_transcript", config=config, ref=value)
    return found


def _call(saver: Saver, method: str, *arguments: Any, **named: Any) -> Op[Any]:
    blocking = partial(getattr(saver, method), *arguments, **named)
    awaited = partial(getattr(saver, "a" + method), *arguments, **named)
    return (
        yield either(
            lambda _: blocking(),
            lambda _: awaited() if _is_async(saver) else asyncio.to_thread(blocking),
        )
    )


def _is_async(saver: Saver) -> bool:
    return type(saver).aget_tuple is not BaseCheckpointSaver.aget_tuple


def _key(found: CheckpointTuple) -> Key:
    return locate(found.config)[1], found.checkpoint["id"]


def _parent(thread_id: str, found: CheckpointTuple) -> RunnableConfig:
    """The config under which a checkpoint is put."""
    config = config_of(thread_id, *_key(found))
    config["configurable"]["checkpoint_id"] = found.parent_config and locate(found.parent_config)[2]
    return config
