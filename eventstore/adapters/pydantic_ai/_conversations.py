"""`EventStoreConversations`: Pydantic AI's storage primitives, each write one checked commit."""

import copy
import dataclasses
import sys
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import islice, takewhile
from typing import Any, TypeVar

from pydantic_ai import AgentRunResult
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.conversation import Conversation
from pydantic_ai.conversation_store import (
    ConversationConflict,
    ConversationDetails,
    ConversationEntry,
    ConversationRecord,
    ConversationStore,
)
from pydantic_ai.messages import UserContent

from eventstore import (
    AsyncStore,
    AsyncTurn,
    Change,
    Conflict,
    Excerpt,
    InvalidInput,
    Put,
    State,
    Store,
    Unset,
)
from eventstore.adapters._stores import async_store
from eventstore.adapters.pydantic_ai import _layout as layout
from eventstore.adapters.pydantic_ai._layout import StoredEntry
from eventstore.adapters.pydantic_ai._turn import ConversationTurn

T = TypeVar("T")

_REMEMBERED_ENTRIES = 50_000
_TURN_OPTIONS = ("scope", "limit", "key", "actor", "wait_timeout", "max_duration")


class EventStoreConversations(ConversationStore):
    """A Pydantic AI conversation store that keeps each conversation in one stream.

    A stale save raises `ConversationConflict`; `run` and `turn` make runs wait for each other
    instead. A fork gets a copy of the entries that it keeps. `delete` leaves the messages in the
    log, unless `erase_on_delete` is set.
    """

    # A write reads the revision, and commits if the stream is still at that version.
    # If not, it checks again: a new title moves the version but not the revision.

    _turn: AsyncTurn | None = None  # Set on the copy through which a turn saves.

    def __init__(self, store: Store | AsyncStore, *, erase_on_delete: bool = False) -> None:
        self._store = async_store(store)
        self._erase_on_delete = erase_on_delete
        # Pydantic AI asks for a history by an entry's id alone, just after reading the record
        # that names it. Remembering where ids were seen spares a search; it is only a hint.
        self._seen_in: OrderedDict[str, str] = OrderedDict()
        # A save reads the record just before it writes, and the commit checks that version.
        self._last_read: dict[str, Excerpt] = {}

    def stream(self, conversation_id: str) -> str:
        """The name of the stream that holds all of a conversation's content."""
        if not isinstance(conversation_id, str):
            raise InvalidInput(
                f"conversation_id must be a str, not {type(conversation_id).__name__}"
            )
        return self._store.limits.check_name(
            layout.CONVERSATIONS + conversation_id, "a stream's name"
        )

    async def run(
        self,
        agent: AbstractAgent[Any, T],
        user_prompt: str | Sequence[UserContent] | None = None,
        *,
        conversation_id: str,
        **options: Any,
    ) -> AgentRunResult[T]:
        """Load a conversation, run `agent` on it and save it, as one queued turn that replays.

        The options that `turn` names are its own, and all others those of `agent.run`.
        """
        turn_options = {name: options.pop(name) for name in _TURN_OPTIONS if name in options}
        async with self.turn(conversation_id, **turn_options) as held:
            options["capabilities"] = [*(options.get("capabilities") or ()), held.recorder]
            result: AgentRunResult[T] = await agent.run(
                user_prompt, conversation=held.conversation, **options
            )
            await held.save(result)
        return result

    @asynccontextmanager
    async def turn(
        self,
        conversation_id: str,
        *,
        scope: str | None = None,
        limit: int | None = None,
        key: str | None = None,
        actor: str | None = None,
        wait_timeout: float = 120,
        max_duration: float = 900,
    ) -> AsyncIterator[ConversationTurn]:
        """A queued turn on a conversation, for `async with`: the way to queue a streamed run.

        `scope` and `limit` are those of `load`, and the other options those of `Store.turn`.
        """
        stream = self.stream(conversation_id)
        if conversation_id == "new":
            raise InvalidInput("Pydantic AI replaces the id 'new' in a run; give an id of your own")
        # By use, so that a new title does not cost the run.
        turn = self._store.turn(
            stream,
            check="used",
            window=max(limit, 0) if isinstance(limit, int) else False,
            key=key,
            actor=actor,
            wait_timeout=wait_timeout,
            max_duration=max_duration,
        )
        try:
            async with turn:
                chat = await self.load(conversation_id, limit=limit, scope=scope)
                if chat is None:
                    await self._at_revision(conversation_id, None)  # It may be another scope's.
                    chat = Conversation(conversation_id=conversation_id)
                saving = copy.copy(self)
                vars(saving).update(_turn=turn, _last_read={})
                yield ConversationTurn(turn, chat, partial(saving.save, scope=scope))
        except Conflict as conflict:
            if conflict.stream != stream:
                raise
            raise ConversationConflict(conversation_id) from conflict

    async def read_record(self, conversation_id: str) -> ConversationRecord | None:
        stream = self.stream(conversation_id)
        excerpt = await self._store.excerpt(stream, values=layout.VALUES)
        self._last_read = {stream: excerpt}
        if (record := layout.record_of(excerpt.values)) is not None:
            self._remember_tips(record)
        return record

    async def read_records(
        self, *, scope: str | None = None, limit: int | None = None
    ) -> Sequence[ConversationRecord]:
        names = None if scope is None else (await self._state(layout.scope_stream(scope))).values
        streams = self._store.streams(layout.CONVERSATIONS, names=names, values=layout.VALUES)
        found = [
            each.values
            async for each in streams
            if layout.RECORD in each.values and scope in (None, each.values[layout.RECORD]["scope"])
        ]
        found.sort(key=lambda values: values[layout.RECORD]["updated_at"], reverse=True)
        records = list(filter(None, map(layout.record_of, found[:limit])))
        for record in records:
            self._remember_tips(record)
        return records

    async def read_entry(self, entry_id: str) -> ConversationEntry:
        for entry in await self.read_history(entry_id, limit=1):
            if entry.id == entry_id:
                return entry
        raise KeyError(entry_id)

    async def read_history(
        self, head_id: str | None, *, limit: int | None = None
    ) -> list[ConversationEntry]:
        if head_id is None or (limit is not None and limit <= 0):
            return []
        stream = self._seen_in.get(head_id)
        if not (stream and limit and (stored := await self._newest(stream, head_id, limit))):
            if (state := await self._holder(head_id)) is None:
                raise KeyError(head_id)
            live = (entry for entry in layout.lineage(state, head_id) if entry.message is not None)
            stream, stored = state.stream, list(islice(live, limit))
        if stored:
            self._remember(stream, [stored[-1].parent_id])  # Where reading back goes on.
        return layout.entries_of(stored[::-1])

    async def write_record(
        self,
        record: ConversationRecord,
        *,
        new_entries: Sequence[ConversationEntry] = (),
        expected_revision: str | None,
    ) -> None:
        stream = self.stream(record.conversation_id)
        put_record, put_details = layout.record_puts(record)
        entries = layout.stored_entries(new_entries)
        while True:
            last = self._last_read.pop(stream, None)
            if last and layout.revision_of(last.values) == expected_revision:
                version, stored = last.version, layout.record_of(last.values)
            else:
                version, stored = await self._at_revision(record.conversation_id, expected_revision)
            inherited, versions = await self._inherit(stored, record, entries)
            changes = [*layout.entry_adds([*inherited, *entries]), put_record]
            if stored is None:
                changes.append(put_details)
            writes = {stream: changes} | _scope_writes(stream, stored, record)
            with suppress(Conflict):
                await self._commit(writes, versions | {stream: version})
                return self._remember(stream, (entry.id for entry in entries))

    async def write_details(
        self,
        conversation_id: str,
        details: ConversationDetails,
        *,
        expected_revision: str,
        expected: ConversationDetails | None = None,
    ) -> ConversationRecord:
        stream, required = self.stream(conversation_id), expected or {}
        if unknown := {*details, *required}.difference(layout.DETAIL_NAMES):
            raise NotImplementedError(f"conversations have no details named {sorted(unknown)}")
        while True:
            version, stored = await self._at_revision(conversation_id, expected_revision)
            if stored is None or any(getattr(stored, k) != v for k, v in required.items()):
                raise ConversationConflict(conversation_id)
            _, put = layout.record_puts(dataclasses.replace(stored, **details))
            writes = _scope_writes(stream, stored, stored) | {stream: [put]}
            with suppress(Conflict):
                await self._store.commit(writes, expect={stream: version})
                return dataclasses.replace(stored, **put.value)

    async def delete_record(self, conversation_id: str, *, expected_revision: str) -> None:
        stream = self.stream(conversation_id)
        while True:
            version, stored = await self._at_revision(conversation_id, expected_revision)
            if stored is None:
                raise ConversationConflict(conversation_id)
            if self._erase_on_delete:  # A scope's list may name too much, so it can stay.
                await self._store.erase(stream)
                return
            writes = {stream: layout.DELETION, **_scope_writes(stream, stored, None)}
            with suppress(Conflict):
                await self._store.commit(writes, expect={stream: version})
                return

    async def _commit(self, writes: dict[str, list[Change]], expect: dict[str, int]) -> None:
        """Commit, or leave that to the turn, which checks that the record has not changed."""
        if (turn := self._turn) is None:
            await self._store.commit(writes, expect=expect)
            return
        own = writes.pop(turn.stream)
        if writes:  # A scope's list may name too much, so it goes ahead, unread by the turn.
            await self._store.commit(writes)
        turn.write(turn.stream, *own)

    async def _state(self, stream: str) -> State:
        return (await self._store.snapshot(stream))[stream]

    async def _at_revision(
        self, conversation_id: str, revision: str | None
    ) -> tuple[int, ConversationRecord | None]:
        """The stream's version, and its record, which must have this revision."""
        excerpt = await self._store.excerpt(self.stream(conversation_id), values=layout.VALUES)
        if layout.revision_of(excerpt.values) != revision:
            raise ConversationConflict(conversation_id)
        return excerpt.version, layout.record_of(excerpt.values)

    async def _newest(self, stream: str, head_id: str, limit: int) -> list[StoredEntry]:
        """`limit` entries from `head_id` back, if the end of the stream has them; else none."""
        count = min(2 * limit, sys.maxsize)  # Each chain follows at least one message.
        end = await self._store.excerpt(stream, section=("history", layout.CHAINS), tail=count)
        chains = [each for each in end.tail if end.sections[each.id] == layout.CHAINS]
        live = {each.id: each.content for each in end.tail}
        parents = dict(islice(layout.links(chains, head_id), limit))
        if parents.keys() - live or (len(parents) < limit and None not in parents.values()):
            return []
        return [StoredEntry(id, parent, live[id]) for id, parent in parents.items()]

    async def _inherit(
        self,
        stored: ConversationRecord | None,
        record: ConversationRecord,
        entries: Sequence[StoredEntry],
    ) -> tuple[list[StoredEntry], dict[str, int]]:
        """The entries that a write points at in other streams, and those streams' versions."""
        known: set[str | None] = {None, stored.head_id, *stored.branches} if stored else {None}
        wanted = []
        for entry in entries:
            if entry.parent_id not in known:
                wanted.append(entry.parent_id)
            known.add(entry.id)
        wanted += [tip for tip in (record.head_id, *record.branches) if tip not in known]
        if not wanted:
            return [], {}

        state = await self._state(self.stream(record.conversation_id))
        inherited: dict[str, StoredEntry] = {}
        versions: dict[str, int] = {}

        def is_missing(entry_id: str) -> bool:
            return entry_id not in inherited and not layout.has_entry(state, entry_id)

        for entry_id in wanted:
            if entry_id is not None and is_missing(entry_id):
                if (source := await self._holder(entry_id)) is None:
                    raise ConversationConflict(record.conversation_id)
                line = takewhile(lambda e: is_missing(e.id), layout.lineage(source, entry_id))
                inherited.update((entry.id, entry) for entry in list(line)[::-1])
                # No copy may land after its source's erasure.
                versions.setdefault(source.stream, source.version)
        return list(inherited.values()), versions

    async def _holder(self, entry_id: str) -> State | None:
        """A conversation that has the entry."""
        self._store.limits.check_name(entry_id, "an entry's id")
        hint = self._seen_in.get(entry_id)
        if hint is not None and layout.has_entry(state := await self._state(hint), entry_id):
            return state
        async for each in self._store.streams(layout.CONVERSATIONS, fragment=entry_id):
            if layout.has_entry(state := await self._state(each.name), entry_id):
                return state
        return None

    def _remember_tips(self, record: ConversationRecord) -> None:
        self._remember(self.stream(record.conversation_id), (*record.branches, record.head_id))

    def _remember(self, stream: str, entry_ids: Iterable[str | None]) -> None:
        seen_in = self._seen_in
        for entry_id in filter(None, entry_ids):
            seen_in.pop(entry_id, None)
            seen_in[entry_id] = stream
            if len(seen_in) > _REMEMBERED_ENTRIES:
                seen_in.popitem(last=False)


def _scope_writes(
    stream: str, before: ConversationRecord | None, after: ConversationRecord | None
) -> dict[str, list[Change]]:
    """The changes to scopes' streams. They expect no version, so conversations never conflict.

    Every write renews the conversation's place, or `erase_idle` could take a scope that is in use.
    """
    old, new = (None if record is None else record.scope for record in (before, after))
    writes: dict[str, list[Change]] = {}
    if old != new and old is not None:
        writes[layout.scope_stream(old)] = [Unset(stream)]
    if new is not None:
        writes[layout.scope_stream(new)] = [Put(stream, True)]
    return writes
