"""Storing checkpoints and tasks' writes."""

from collections.abc import Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    get_checkpoint_metadata,
)

from eventstore import Add, Conflict, InvalidInput
from eventstore.adapters.langgraph import _fence, _transcripts
from eventstore.adapters.langgraph._decoding import decode
from eventstore.adapters.langgraph._encoding import PieceBatch
from eventstore.adapters.langgraph._erasure import watch_of
from eventstore.adapters.langgraph._layout import (
    CHECKPOINTS,
    FORMAT,
    NAMESPACES,
    WRITES,
    Key,
    Node,
    Record,
    namespace_id,
    tag_of,
)
from eventstore.adapters.langgraph._operations import Op
from eventstore.adapters.langgraph._reading import config_of, delta_channels
from eventstore.adapters.langgraph._thread import Thread
from eventstore.adapters.langgraph._threads import Threads, locate


def put(
    threads: Threads,
    config: RunnableConfig,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
    new_versions: ChannelVersions,
) -> Op[RunnableConfig]:
    thread_id, ns, parent_id = locate(config)
    key = ns, checkpoint["id"]
    mark, watch = _fence.mark_of(config, ns), watch_of(config, threads.cache.slot(thread_id))
    header = {k: v for k, v in checkpoint.items() if k not in ("id", "channel_values")}
    metadata = get_checkpoint_metadata(config, metadata)

    def work(thread: Thread) -> Op[None]:
        if watch is not None:
            yield from watch.check_before_write(thread)
        parent = (yield from thread.find(ns, parent_id)) if parent_id else None
        yield from _read_for_writing(thread, config, mark, parent)
        stored = thread.checkpoints.get(key)
        if mark is not None and stored is None:
            reason = _fence.checkpoint_refusal(thread, mark, parent_id, metadata)
            yield from _refuse(thread, mark, reason)
        batch = PieceBatch(thread)
        values = yield from _values(batch, ns, checkpoint, new_versions, parent, stored)
        needed = [stored.since] if stored else []
        for channel in delta_channels(metadata, values):
            ancestors = thread.ancestors(ns, parent_id, channel)
            needed += (thread.first_mention[each.key] for each in ancestors[-1:])
        for node in values.values():
            # A reader must see if another branch has extended a transcript.
            if tag_of(node) == "@transcript":
                transcript_id, head, _ = node["@transcript"]
                if (longest := thread.transcripts.get((ns, transcript_id))) and longest[0] > head:
                    needed.append(longest[1].version)
        fields = {
            "parent": parent_id,
            "metadata": batch.small(metadata),
            "header": batch.small(header),
            "values": [list(pair) for pair in values.items()],  # A channel may have any name.
        }
        yield from _stage(batch, CHECKPOINTS, key, mark, fields, needed)

    yield from threads.write(thread_id, work)
    return config_of(thread_id, *key)


def _values(
    batch: PieceBatch,
    ns: str,
    checkpoint: Checkpoint,
    new_versions: ChannelVersions,
    parent: Record | None,
    stored: Record | None,
) -> Op[dict[str, Node]]:
    """Each channel's node. One that has not changed since the parent is not encoded again."""
    earlier, nodes = {}, {}
    if parent is not None:
        fields = parent.fields()
        earlier = dict(fields["values"])
        versions = checkpoint["channel_versions"]
        if kept := [name for name in versions if name in earlier and name not in new_versions]:
            then = decode(batch.thread, fields["header"])["channel_versions"]
            nodes = {name: earlier[name] for name in kept if then.get(name) == versions[name]}
    again = dict(stored.fields()["values"]) if stored else {}
    for channel, value in checkpoint["channel_values"].items():
        if channel in nodes:
            continue
        if not isinstance(value, _transcripts.TranscriptValue):
            nodes[channel] = batch.node(value)
        elif tag_of(again.get(channel)) == "@transcript":
            nodes[channel] = again[channel]  # Put again: its entries are stored, and never change.
        else:
            nodes[channel] = yield from _transcripts.encode(batch, ns, value, earlier.get(channel))
    return nodes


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
    mark, watch = _fence.mark_of(config, ns), watch_of(config, threads.cache.slot(thread_id))
    numbered = [
        (WRITES_IDX_MAP.get(channel, position), channel, value)
        for position, (channel, value) in enumerate(writes)
    ]

    def work(thread: Thread) -> Op[None]:
        if watch is not None:
            yield from watch.check_before_write(thread)
        # A run's writes may come before their checkpoint, which would be sought in vain.
        checkpoint = None if mark else (yield from thread.find(*key))
        yield from _read_for_writing(thread, config, mark, checkpoint)
        if mark is not None:
            yield from _refuse(thread, mark, _fence.writes_refusal(thread, mark, key))
        needle = task_id.encode(errors="surrogatepass")
        earlier = (each.fields() for each in thread.writes.get(key, ()) if needle in each.frozen)
        taken = {at for f in earlier if f["task"] == task_id for at, _, _ in f["writes"] if at >= 0}
        batch = PieceBatch(thread)
        if new := [[at, name, batch.node(v)] for at, name, v in numbered if at not in taken]:
            fields = {"task": task_id, "path": task_path, "writes": new}
            yield from _stage(batch, WRITES, key, mark, fields)

    return threads.write(thread_id, work, pause=True)  # The step's checkpoint is on its way.


def _read_for_writing(
    thread: Thread, config: RunnableConfig, mark: _fence.Mark | None, base: Record | None
) -> Op[None]:
    """Read all that was stored since the checkpoint that the writer started from.

    Its rivals are among those records, and so is each piece that it could refer to again.
    """
    _, ns, _ = locate(config)
    since = mark.since if mark else base.since if base and "recursion_limit" not in config else 1
    since = max(since, (yield from thread.first_version(ns)))
    yield from thread.find(ns, None)
    outer = (yield from thread.find("", None)) if ns else None  # A subgraph shares its messages.
    yield from thread.load_since(min([since, *(each.since for each in (base, outer) if each)]))


def _stage(
    batch: PieceBatch,
    section: str,
    key: Key,
    mark: _fence.Mark | None,
    fields: dict[str, Node],
    needed: Sequence[int] = (),
) -> Op[None]:
    """Add a record after its pieces. `needed` are versions that its readers must go back to."""
    thread, (ns, checkpoint_id) = batch.thread, key
    unlisted = yield from thread.unlisted(ns)
    batch.added += (Add({"since": v}, NAMESPACES, namespace_id(n)) for n, v in unlisted.items())
    since = min([thread.first_mention.get(key, batch.next_version), *needed])
    record = {"format": FORMAT, "ns": ns, "checkpoint": checkpoint_id, "run": mark and mark.run}
    thread.stage([*batch.added, Add({**record, "since": since, **fields}, section)])
    thread.namespaces.update(unlisted)


def _refuse(thread: Thread, mark: _fence.Mark, reason: str | None) -> Op[None]:
    if reason is not None:
        # The first event since the read may be the run's own; the last is the winner's.
        after = max(thread.version - 1, 0)
        last = yield lambda store: store.read(thread.stream, after=after, limit=1)
        actor = last[0].actor if last else None
        raise Conflict(thread.stream, mark.version, thread.version, actor, reason=reason)
