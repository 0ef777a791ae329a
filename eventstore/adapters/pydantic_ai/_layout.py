"""How a conversation lies in the log. This form is permanent.

The stream `pydantic-ai/conversations/<id>` has

    history   the messages of all branches in the order written, each under its entry's id
    chains    a section of lists [parent, id, id, ...]: entries that follow one another
    record    a value: the `ConversationRecord` without its details, `updated_at` first
    details   a value: the title and the metadata

The chains stand apart from the messages, so a redacted message leaves its history connected.

The stream `pydantic-ai/scopes/<SHA-256 of the scope>` has a value for each conversation that is
or may be in the scope, named by its stream. The conversation's own record has the last word.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC
from hashlib import sha256
from typing import Any, NamedTuple

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_ai.conversation_store import ConversationEntry, ConversationRecord
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter

from eventstore import Add, Change, Clear, Fragment, InvalidInput, Put, State, Unset

CONVERSATIONS = "pydantic-ai/conversations/"
SCOPES = "pydantic-ai/scopes/"
CHAINS = "chains"
RECORD = "record"
DETAILS = "details"
VALUES = (RECORD, DETAILS)
DETAIL_NAMES = ("title", "metadata")

DELETION: Sequence[Change] = (Clear(), Clear(CHAINS), Unset(RECORD), Unset(DETAILS))

# A list, since a dataclass takes no config from its adapter.
_RECORDS = TypeAdapter(
    list[ConversationRecord], config=ConfigDict(defer_build=True, ser_json_bytes="base64")
)


class StoredEntry(NamedTuple):
    id: str
    parent_id: str | None
    message: Any  # In its JSON form; None if it was redacted.


def scope_stream(scope: str) -> str:
    if not isinstance(scope, str):
        raise InvalidInput(f"scope must be a str, not {type(scope).__name__}")
    return SCOPES + sha256(scope.encode(errors="surrogatepass")).hexdigest()


def revision_of(values: Mapping[str, Any]) -> str | None:
    return values[RECORD]["revision"] if RECORD in values else None


def record_of(values: Mapping[str, Any]) -> ConversationRecord | None:
    if RECORD not in values:
        return None
    return _RECORDS.validate_python([values[RECORD] | values[DETAILS]])[0]


def record_puts(record: ConversationRecord) -> tuple[Put, Put]:
    """The changes that store the record, and its details."""
    (fields,) = _json_form(_RECORDS, [record], "the conversation's record")
    try:
        _RECORDS.validate_python([fields])  # One that cannot be read would break every listing.
    except ValidationError as error:
        problems = (f"{each['loc'][1]}: {each['msg']}" for each in error.errors())
        raise InvalidInput("; ".join(problems)) from None
    details = {name: fields.pop(name) for name in DETAIL_NAMES}
    del fields["updated_at"]
    # At a fixed width, it lets records be sorted as text.
    updated_at = record.updated_at.astimezone(UTC).isoformat(timespec="microseconds")
    return Put(RECORD, {"updated_at": updated_at, **fields}), Put(DETAILS, details)


def messages_json(messages: list[ModelMessage]) -> Any:
    return _json_form(ModelMessagesTypeAdapter, messages, "a message")


def stored_entries(entries: Sequence[ConversationEntry]) -> list[StoredEntry]:
    messages = messages_json([entry.message for entry in entries])
    return [StoredEntry(e.id, e.parent_id, m) for e, m in zip(entries, messages, strict=True)]


def entries_of(stored: Sequence[StoredEntry]) -> list[ConversationEntry]:
    messages = ModelMessagesTypeAdapter.validate_python([entry.message for entry in stored])
    return [
        ConversationEntry(id=entry.id, parent_id=entry.parent_id, message=message)
        for entry, message in zip(stored, messages, strict=True)
    ]


def entry_adds(entries: Iterable[StoredEntry]) -> list[Change]:
    """The changes that store entries, of which each comes after its parent."""
    adds: list[Change] = []
    chains: list[list[str | None]] = []
    for entry_id, parent_id, message in entries:
        if message is not None:
            adds.append(Add(message, id=entry_id))
        if not chains or chains[-1][-1] != parent_id:
            chains.append([parent_id])
        chains[-1].append(entry_id)
    return adds + [Add(chain, CHAINS) for chain in chains]


def has_entry(state: State, entry_id: str) -> bool:
    return state.fragment(entry_id) is not None or any(links(state.fragments(CHAINS), entry_id))


def links(chains: Sequence[Fragment], entry_id: str) -> Iterator[tuple[str, str | None]]:
    """The ids of an entry and its ancestors, each with its parent's, as far as `chains` go."""
    for chain in (fragment.content for fragment in reversed(chains)):
        if entry_id in chain[1:]:
            for index in range(chain.index(entry_id, 1), 0, -1):
                yield chain[index], chain[index - 1]
            if (entry_id := chain[0]) is None:
                return


def lineage(state: State, entry_id: str) -> Iterator[StoredEntry]:
    """The entry and its ancestors, newest first; nothing if the stream does not have it."""
    messages = {fragment.id: fragment.content for fragment in state.fragments()}
    for child, parent in links(state.fragments(CHAINS), entry_id):
        yield StoredEntry(child, parent, messages.get(child))


def _json_form(adapter: TypeAdapter[Any], values: list[Any], what: str) -> Any:
    try:
        return adapter.dump_python(values, mode="json", warnings=False)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"{what} has no JSON form: {error}") from error
