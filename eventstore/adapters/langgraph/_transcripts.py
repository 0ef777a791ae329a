"""`TranscriptChannel`'s transcripts: lists like any other, which the channel appends to by id."""

from langgraph.checkpoint.base import TranscriptConflictError
from langgraph.checkpoint.serde.types import (
    _Transcript,
    _TranscriptEntry,
    _TranscriptRef,
    _TranscriptWrite,
)

from eventstore._model.errors import InvalidInput
from eventstore.adapters.langgraph._decoding import decode
from eventstore.adapters.langgraph._encoding import Batch
from eventstore.adapters.langgraph._layout import Node, tag_of
from eventstore.adapters.langgraph._thread import Thread

TranscriptValue = _Transcript | _TranscriptRef | _TranscriptWrite


def read(thread: Thread, ns: str, ref: _TranscriptRef) -> _Transcript:
    highest, nodes = _stored(thread, ns, ref)
    entries: list[_TranscriptEntry] = []
    for node in nodes:
        if not thread.is_redacted(node):
            value = decode(thread, node)
            message_id = node["@entry"][0] if tag_of(node) == "@entry" else value.id
            entries.append(_TranscriptEntry(len(entries) + 1, message_id, value))
    # A redaction renumbers the entries, so the channel must go on in a fork.
    return _Transcript(ref.transcript_id, entries, highest > len(entries))


def encode(batch: Batch, ns: str, value: TranscriptValue, earlier: Node) -> Node:
    """`earlier` is the channel's node in the parent checkpoint, if any."""
    if isinstance(value, _TranscriptRef):
        nodes = _stored(batch.thread, ns, value)[1]
    elif isinstance(value, _Transcript):  # From another saver.
        nodes = [_entry(batch, entry) for entry in value.entries]
    else:
        parent_id, parent_head = None, 0
        if tag_of(earlier) == "@transcript":
            parent_id, parent_head, _ = earlier["@transcript"]
        if not value.entries and value.transcript_id == parent_id:
            return earlier
        nodes = _kept(batch.thread, ns, value, parent_id, parent_head)
        nodes += (_entry(batch, entry) for entry in value.entries)
    return {"@transcript": [value.transcript_id, len(nodes), batch.in_parts(nodes)]}


def _kept(
    thread: Thread, ns: str, write: _TranscriptWrite, parent_id: str | None, parent_head: int
) -> list[Node]:
    """The entries that a write comes after."""
    name = f"transcript {write.transcript_id}"
    seqs = [entry.seq for entry in write.entries]
    if write.head < write.base or seqs != list(range(write.base + 1, write.head + 1)):
        raise InvalidInput(f"{name}: the entries must be {write.base + 1} to {write.head}")
    if stored := thread.checkpoints.transcripts.get((ns, write.transcript_id)):
        if not seqs:
            return _stored(thread, ns, _TranscriptRef(write.transcript_id, write.head))[1]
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
    nodes = _stored(thread, ns, _TranscriptRef(parent_id or "", parent_head))[1]
    kept = [node for node in nodes if not thread.is_redacted(node)][: write.base]
    if len(kept) < write.base:
        raise InvalidInput(f"{name}: the parent checkpoint holds fewer than {write.base} entries")
    return kept


def _stored(thread: Thread, ns: str, ref: _TranscriptRef) -> tuple[int, list[Node]]:
    """The transcript's highest head, and its nodes up to the one in `ref`."""
    highest, nodes = thread.checkpoints.transcripts.get((ns, ref.transcript_id), (0, []))
    if not 0 <= ref.head <= highest:
        raise InvalidInput(f"transcript {ref.transcript_id} has {highest} entries, not {ref.head}")
    return highest, thread.elements(nodes)[: ref.head]


def _entry(batch: Batch, entry: _TranscriptEntry) -> Node:
    if not (isinstance(entry.message_id, str) and entry.message_id):
        raise InvalidInput(f"transcript entry {entry.seq} needs a message id")
    node = batch.element(entry.value)
    if getattr(entry.value, "id", None) == entry.message_id:
        return node
    return {"@entry": [entry.message_id, node]}
