"""`TranscriptChannel`'s transcripts: lists like any other, which the channel appends to by id."""

from langgraph.checkpoint.base import TranscriptConflictError
from langgraph.checkpoint.serde.types import (
    _Transcript,
    _TranscriptEntry,
    _TranscriptRef,
    _TranscriptWrite,
)

from eventstore import InvalidInput
from eventstore.adapters.langgraph._decoding import decode
from eventstore.adapters.langgraph._encoding import PieceBatch
from eventstore.adapters.langgraph._layout import Node, Record, tag_of
from eventstore.adapters.langgraph._operations import Op
from eventstore.adapters.langgraph._thread import Thread

TranscriptValue = _Transcript | _TranscriptRef | _TranscriptWrite


def read(thread: Thread, ns: str, ref: _TranscriptRef) -> Op[_Transcript]:
    highest, nodes = yield from _stored(thread, ns, ref)
    entries: list[_TranscriptEntry] = []
    for node in nodes:
        if not _is_redacted(thread, node):
            value = decode(thread, node)
            message_id = node["@entry"][0] if tag_of(node) == "@entry" else value.id
            entries.append(_TranscriptEntry(len(entries) + 1, message_id, value))
    # A redaction renumbers the entries, so the channel must go on in a fork.
    return _Transcript(ref.transcript_id, entries, highest > len(entries))


def encode(batch: PieceBatch, ns: str, value: TranscriptValue, earlier: Node) -> Op[Node]:
    """`earlier` is the channel's node in the parent checkpoint, if any."""
    if isinstance(value, _TranscriptRef):
        _, nodes = yield from _stored(batch.thread, ns, value)
    elif isinstance(value, _Transcript):  # From another saver.
        nodes = [_entry(batch, entry) for entry in value.entries]
    else:
        parent_id, parent_head = None, 0
        if tag_of(earlier) == "@transcript":
            parent_id, parent_head, _ = earlier["@transcript"]
        if not value.entries and value.transcript_id == parent_id:
            return earlier
        nodes = yield from _kept(batch.thread, ns, value, parent_id, parent_head)
        nodes += (_entry(batch, entry) for entry in value.entries)
    return {"@transcript": [value.transcript_id, len(nodes), batch.in_parts(nodes)]}


def _kept(
    thread: Thread, ns: str, write: _TranscriptWrite, parent_id: str | None, parent_head: int
) -> Op[list[Node]]:
    """The entries that a write comes after."""
    name = f"transcript {write.transcript_id}"
    seqs = [entry.seq for entry in write.entries]
    if write.head < write.base or seqs != list(range(write.base + 1, write.head + 1)):
        raise InvalidInput(f"{name}: the entries must be {write.base + 1} to {write.head}")
    if stored := thread.transcripts.get((ns, write.transcript_id)):
        if not seqs:
            ref = _TranscriptRef(write.transcript_id, write.head)
            return (yield from _stored(thread, ns, ref))[1]
        if (write.transcript_id, write.base) != (parent_id, parent_head):
            raise InvalidInput(f"{name}: the parent checkpoint does not end at {write.base}")
        if stored[0] > write.base:
            # The fence has let this run through, so it forks on purpose; LangGraph answers
            # this error by forking the transcript too.
            raise TranscriptConflictError(f"{name} already has an entry {write.base + 1}")
    elif write.base != (write.fork_seq or 0):
        raise InvalidInput(f"{name} is new, and must start at its fork or at 0")
    elif write.parent_transcript_id is None and not write.base:
        return []
    elif write.parent_transcript_id != parent_id:
        raise InvalidInput(f"{name} forks a transcript that the parent checkpoint does not hold")
    _, nodes = yield from _stored(thread, ns, _TranscriptRef(parent_id or "", parent_head))
    kept = [node for node in nodes if not _is_redacted(thread, node)][: write.base]
    if len(kept) < write.base:
        raise InvalidInput(f"{name}: the parent checkpoint holds fewer than {write.base} entries")
    return kept


def _stored(thread: Thread, ns: str, ref: _TranscriptRef) -> Op[tuple[int, list[Node]]]:
    """The transcript's highest head, and its nodes up to the one in `ref`."""
    key = ns, ref.transcript_id

    def holder() -> Record | None:
        head, record = thread.transcripts.get(key, (0, None))
        return record if head >= ref.head else None

    record = yield from thread.search(ns, holder)
    highest, _ = thread.transcripts.get(key, (0, None))
    if not 0 <= ref.head <= highest:
        raise InvalidInput(f"transcript {ref.transcript_id} has {highest} entries, not {ref.head}")
    for _, node in record.fields()["values"] if record else ():
        if tag_of(node) == "@transcript" and node["@transcript"][:2] == [key[1], highest]:
            yield from thread.load(node)
            return highest, thread.elements(node["@transcript"][2])[: ref.head]
    return 0, []


def _is_redacted(thread: Thread, node: Node) -> bool:
    if tag_of(node) == "@entry":
        node = node["@entry"][1]
    return tag_of(node) == "@" and thread.pieces[node["@"]] is None


def _entry(batch: PieceBatch, entry: _TranscriptEntry) -> Node:
    if not (isinstance(entry.message_id, str) and entry.message_id):
        raise InvalidInput(f"transcript entry {entry.seq} needs a message id")
    node = batch.element(entry.value)
    if getattr(entry.value, "id", None) == entry.message_id:
        return node
    return {"@entry": [entry.message_id, node]}
