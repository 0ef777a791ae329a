"""A Claude Code transcript, an entry a line, as Anthropic messages."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter
from pydantic.alias_generators import to_camel

from eventstore._assembly.shapes.builder import word
from eventstore._transfer.transcripts.trees import branch

_SPEAKERS = ("user", "assistant")
_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")


class _Entry(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None  # Across a compaction.
    session_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    is_api_error_message: bool | None = None  # The app wrote it, and the model never sees it.
    message: Any = None

    @property
    def is_message(self) -> bool:
        has_role = isinstance(self.message, dict) and "role" in self.message
        return has_role or word(self.type) in _SPEAKERS

    @property
    def stream(self) -> str | None:
        """A subagent's conversation is apart from its session's."""
        if self.is_sidechain:
            return f"{self.session_id}/agent-{self.agent_id or 'sidechain'}"
        return self.session_id

    @property
    def reply_id(self) -> str | None:
        reply_id = self.message.get("id") if isinstance(self.message, dict) else None
        return reply_id if isinstance(reply_id, str) else None

    def ids(self, kind: str, field: str) -> set[str]:
        """The ids in the message's blocks of one kind."""
        content = self.message.get("content") if isinstance(self.message, dict) else None
        blocks = [block for block in _as_blocks(content) if isinstance(block, dict)]
        return {str(block.get(field)) for block in blocks if block.get("type") == kind}


def is_entry(data: Any) -> bool:
    if not isinstance(data, dict) or not isinstance(kind := data.get("type"), str):
        return False
    if word(kind) in _SPEAKERS:
        return isinstance(data.get("message"), dict)
    if "role" in data:
        return False
    return kind in _BOOKKEEPING or "parentUuid" in data or "sessionId" in data


def convert(listed: list[Any]) -> list[dict[str, Any]]:
    """An ordinary record for each session and subagent, with its current branch."""
    entries = TypeAdapter(list[_Entry]).validate_python(listed)
    parents = _parents(entries)
    leaves = {entry.stream: at for at, entry in enumerate(entries) if entry.is_message}
    branches = {name: branch(parents, leaf) for name, leaf in leaves.items()}
    # A resumed session starts with the entries of the one that it continues.
    continued = {at for nodes in branches.values() for at in nodes[:-1]}
    return [
        {"id": name, "messages": _merged(_with_parallel_calls(entries, nodes))}
        for name, nodes in branches.items()
        if nodes[-1] not in continued
    ] or [{"messages": []}]


def _parents(entries: list[_Entry]) -> dict[int, int | None]:
    """Each entry's parent, by position. Where that is not in the file, it is the entry before."""
    is_linked = any(entry.parent_uuid for entry in entries)
    parents: dict[int, int | None] = {}
    places: dict[str | None, int] = {}
    latest: dict[str | None, int] = {}
    for at, entry in enumerate(entries):
        if entry.uuid or entry.is_message:
            parent = entry.parent_uuid or entry.logical_parent_uuid
            is_root = is_linked and not parent and "parent_uuid" in entry.model_fields_set
            parents[at] = None if is_root else places.get(parent or "", latest.get(entry.stream))
            places[entry.uuid] = latest[entry.stream] = at
    return parents


def _with_parallel_calls(entries: list[_Entry], nodes: list[int]) -> Iterator[_Entry]:
    """The branch, and the calls and results that fork off it because they ran side by side."""
    on_branch = set(nodes)
    replies = {entries[at].reply_id for at in nodes} - {None}
    answered = set().union(*(entries[at].ids("tool_result", "tool_use_id") for at in nodes))
    seen = {entries[at].uuid for at in nodes}
    called: set[str] = set()
    for at, entry in enumerate(entries):
        results = entry.ids("tool_result", "tool_use_id")
        belongs = entry.reply_id in replies or (results & called) - answered
        if at in on_branch or (belongs and entry.uuid not in seen):
            seen.add(entry.uuid)
            called |= entry.ids("tool_use", "id")
            answered |= results
            if entry.is_message and not entry.is_api_error_message:
                yield entry


def _merged(entries: Iterator[_Entry]) -> list[Any]:
    """The transcript has an entry for each block of a reply."""
    messages: list[Any] = []
    replies: dict[str | None, dict[str, Any]] = {}
    for entry in entries:
        message = entry.message
        if entry.reply_id and (reply := replies.get(entry.reply_id)):
            content = _as_blocks(reply.get("content")) + _as_blocks(message.get("content"))
            reply.update(message, content=content)
        elif isinstance(message, dict):
            messages.append(replies.setdefault(entry.reply_id, {}) if entry.reply_id else {})
            messages[-1].update({"role": word(entry.type)} | message)
        else:
            messages.append(message)  # To be refused, by its number.
    return messages


def _as_blocks(content: Any) -> list[Any]:
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []
