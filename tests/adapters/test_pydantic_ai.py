"""The tests that take `chats` run on Pydantic AI's in-memory store and on ours."""

import asyncio
import dataclasses
import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from hashlib import sha256

import pytest
from pydantic_ai import Agent, BinaryContent, DeferredToolRequests
from pydantic_ai.conversation import Conversation
from pydantic_ai.conversation_store import (
    ConversationConflict,
    ConversationEntry,
    ConversationRecord,
    InMemoryConversationStore,
)
from pydantic_ai.exceptions import UserError
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, ToolCallPart, UserPromptPart
from pydantic_ai.models.function import FunctionModel

from eventstore import AsyncStore, InvalidInput
from eventstore.adapters.pydantic_ai import EventStoreConversations
from tests.adapters.barriers import hold_writes


@pytest.fixture
def ours(astore):
    return EventStoreConversations(astore)


@pytest.fixture(params=["memory", "eventstore"])
def chats(request, ours):
    return InMemoryConversationStore() if request.param == "memory" else ours


def said(*texts):
    return [ModelRequest(parts=[UserPromptPart(text)]) for text in texts]


async def add(chats, conversation_id, *texts, scope=None):
    chat = await chats.load(conversation_id) or Conversation(conversation_id=conversation_id)
    chat.messages += said(*texts)
    return await chats.save(chat, scope=scope)


async def texts(chats, conversation_id, **options):
    chat = await chats.load(conversation_id, **options)
    return chat and [message.parts[0].content for message in chat.messages]


async def listed(chats, **options):
    return [record.conversation_id for record in await chats.list_conversations(**options)]


async def test_runs_continue_a_conversation_through_an_approval(chats):
    async def model(messages, _):
        first = len(messages) == 1
        return ModelResponse(parts=[ToolCallPart("refund", "{ }") if first else TextPart("sent")])

    agent = Agent(FunctionModel(model), output_type=[str, DeferredToolRequests])

    @agent.tool_plain(requires_approval=True)
    async def refund() -> dict:
        return {"cents": 2**64}

    prompt = ["a\0b", BinaryContent(b"\xff\x00", media_type="application/pdf")]
    paused = await agent.run(prompt, conversation=Conversation(conversation_id="c"))
    await chats.save(paused)
    chat = await chats.load("c")
    assert chat == paused.conversation
    approvals = chat.deferred_tool_requests.build_results(approve_all=True)
    result = await agent.run(conversation=chat, deferred_tool_results=approvals)
    assert len(await chats.save(result)) == 2
    chat = await chats.load("c")
    assert chat == result.conversation
    assert (chat.usage.requests, chat.deferred_tool_requests) == (2, None)


async def test_a_window_is_saved_onto_the_whole(chats):
    entries = await add(chats, "c", "1", "2") + await add(chats, "c", "2", "3")
    assert await chats.load_entries("c") == entries
    assert await chats.read_entry(entries[1].id) == entries[1]
    assert await texts(chats, "c", limit=0) == []
    window = await chats.load("c", limit=3)
    window.messages += said("4")
    await chats.save(window)
    assert await texts(chats, "c") == ["1", "2", "2", "3", "4"]
    with pytest.raises(KeyError):
        await chats.read_entry("unknown")


async def test_of_concurrent_saves_one_lands_and_the_rest_leave_nothing(chats, monkeypatch):
    await add(chats, "c", "first")
    copies = [await chats.load("c") for _ in range(6)]
    for number, chat in enumerate(copies):
        chat.messages += said(str(number))
    hold_writes(monkeypatch, "commit", 6)
    results = await asyncio.gather(*map(chats.save, copies), return_exceptions=True)
    (winner,) = [n for n, got in enumerate(results) if not isinstance(got, ConversationConflict)]
    assert await texts(chats, "c") == ["first", str(winner)]
    with pytest.raises(ConversationConflict):
        await chats.save(Conversation(conversation_id="c"))


async def test_branches_can_be_left_and_taken_up_again(chats):
    entries = await add(chats, "c", "1", "2", "3")
    await chats.branch("c", at=1, expected_revision=(await chats.load("c")).revision)
    (other,) = await add(chats, "c", "other")
    assert await texts(chats, "c") == ["1", "other"]
    revision = (await chats.load("c")).revision
    chat = await chats.branch("c", from_entry=entries[2].id, expected_revision=revision)
    assert await texts(chats, "c") == ["1", "2", "3"]
    with pytest.raises(ConversationConflict):
        await chats.branch("c", at=0, expected_revision=revision)
    chat.messages[0] = said("rewritten")[0]
    await chats.save(chat)
    assert await texts(chats, "c") == ["rewritten", "2", "3"]
    assert (await chats.read_record("c")).branches == [other.id, entries[2].id]


async def test_a_fork_keeps_its_entries_when_the_source_goes(chats):
    entries = await add(chats, "c", "1", "2") + await add(chats, "c", "3")
    await chats.fork("c", at=2, new_conversation_id="fork")
    with pytest.raises(ConversationConflict):
        await chats.fork("c", new_conversation_id="fork")
    await add(chats, "fork", "own")
    assert await texts(chats, "c") == ["1", "2", "3"]
    await chats.delete("c")
    assert await texts(chats, "fork") == ["1", "2", "own"]
    assert await chats.read_history(entries[1].id) == entries[:2]
    record = await chats.read_record("fork")
    assert (record.forked_from, record.forked_at) == ("c", entries[1].id)
    with pytest.raises(KeyError):
        await chats.read_entry(entries[2].id)
    late = ConversationRecord(conversation_id="late", head_id=entries[2].id)
    with pytest.raises(ConversationConflict):
        await chats.write_record(late, expected_revision=None)


async def test_scopes_keep_conversations_to_their_owners(chats):
    for name, scope in [("a", "u1"), ("b", "u2\0"), ("c", "u1"), ("d", None), ("e", "")]:
        await add(chats, name, name, scope=scope)
    await add(chats, "a", "newest")
    assert await listed(chats) == ["a", "e", "d", "c", "b"]
    assert await listed(chats, limit=2) == ["a", "e"]
    assert await listed(chats, limit=0) == await listed(chats, scope="nobody") == []
    assert await listed(chats, scope="u1") == ["a", "c"]
    assert await listed(chats, scope="u1", limit=1) == ["a"]
    assert await listed(chats, scope="") == ["e"]
    assert await chats.load("b", scope="u1") is None
    with pytest.raises(ConversationConflict):
        await add(chats, "b", "mine now", scope="u1")
    with pytest.raises(UserError):
        await chats.fork("b", scope="u1")
    await chats.delete("b", scope="u1")
    await chats.fork("b", scope="u1", source_scope=None, new_conversation_id="f")
    await chats.delete("a", scope="u1")
    assert await listed(chats, scope="u1") == ["f", "c"]
    assert await listed(chats, scope="u2\0") == ["b"]


async def test_records_list_by_their_own_time_and_may_change_scope(chats):
    noon = datetime(2026, 1, 1, 12, tzinfo=UTC)
    earlier = (noon - timedelta(microseconds=1)).astimezone(timezone(timedelta(hours=9)))
    for name, time in [("noon", noon), ("earlier", earlier)]:
        record = ConversationRecord(conversation_id=name, head_id=None, updated_at=time, scope="1")
        await chats.write_record(record, expected_revision=None)
    moved = dataclasses.replace(record, scope="2")
    await chats.write_record(moved, expected_revision=record.revision)
    assert await listed(chats) == ["noon", "earlier"]
    assert await listed(chats, scope="1") == ["noon"]
    assert await chats.list_conversations(scope="2") == [moved]


async def test_details_and_saves_never_undo_or_refuse_each_other(chats, monkeypatch):
    await add(chats, "c", "1")
    chat = await chats.load("c")
    chat.messages += said("2")
    hold_writes(monkeypatch, "commit", 4)
    *_, first, second = await asyncio.gather(
        chats.save(chat),
        chats.update("c", metadata={"model": "m"}),
        chats.update("c", title="one", expected_title=None),
        chats.update("c", title="two", expected_title=None),
        return_exceptions=True,
    )
    (titled,) = [each for each in (first, second) if not isinstance(each, ConversationConflict)]
    (record,) = await chats.list_conversations()
    assert (record.title, record.metadata) == (titled.title, {"model": "m"})
    assert (record.revision, await texts(chats, "c")) == (chat.revision, ["1", "2"])


async def test_a_deleted_conversation_starts_afresh(chats):
    await add(chats, "c", "old", scope="u1")
    await chats.update("c", title="old")
    stale = await chats.load("c")
    await chats.delete("c")
    assert (await chats.load("c"), await listed(chats)) == (None, [])
    await add(chats, "c", "new")
    with pytest.raises(ConversationConflict):
        await chats.save(stale)
    with pytest.raises(ConversationConflict):
        await chats.delete_record("c", expected_revision=stale.revision)
    assert (await texts(chats, "c"), (await chats.read_record("c")).title) == (["new"], None)


async def test_a_tree_of_entries_can_be_written_at_once(chats):
    root = ConversationEntry(parent_id=None, message=said("root")[0])
    left, right = (ConversationEntry(parent_id=root.id, message=m) for m in said("left", "right"))
    record = ConversationRecord(conversation_id="c", head_id=right.id, branches=[left.id])
    await chats.write_record(record, new_entries=[root, left, right], expected_revision=None)
    assert await chats.load_entries("c") == [root, right]
    assert await chats.read_history(left.id) == [root, left]


OTHER_PROCESS = """
import asyncio, json, sys
from pydantic_ai.conversation_store import ConversationConflict
from pydantic_ai.messages import ModelRequest
from eventstore import AsyncStore, Store
from eventstore.adapters.pydantic_ai import EventStoreConversations

def pause_then_commit(*arguments, commit=AsyncStore.commit, **options):
    print("checked the revision", flush=True)
    input()
    return commit(*arguments, **options)

AsyncStore.commit = pause_then_commit
chats = EventStoreConversations(Store(**json.loads(sys.argv[1])))
chat = asyncio.run(chats.load("c"))
chat.messages.append(ModelRequest.user_text_prompt("stale"))
try:
    asyncio.run(chats.save(chat))
except ConversationConflict:
    print("refused")
"""


@pytest.mark.slow
def test_a_stale_save_from_another_process_is_refused(store, options):
    chats = EventStoreConversations(store)
    asyncio.run(add(chats, "c", "1"))
    command = [sys.executable, "-c", OTHER_PROCESS, json.dumps(options)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as other:
        assert other.stdout.readline() == "checked the revision\n"
        asyncio.run(add(chats, "c", "2"))
        assert other.communicate("\n")[0] == "refused\n"
    assert asyncio.run(texts(chats, "c")) == ["1", "2"]


async def test_the_log_holds_each_message_once_in_a_permanent_form(ours, astore):
    ids = [entry.id for entry in await add(ours, "c", "1", "2") + await add(ours, "c", "3")]
    stream = "pydantic-ai/conversations/c"
    state = (await astore.snapshot(stream))[stream]
    messages = [(each.id, each.content["parts"][0]["content"]) for each in state.fragments()]
    assert messages == list(zip(ids, "123", strict=True))
    assert [each.content for each in state.fragments("chains")] == [[None, *ids[:2]], ids[1:]]
    assert state.values["record"]["head_id"] == ids[2]
    assert state.values["details"] == {"title": None, "metadata": None}
    assert state.version == 8


async def test_only_an_unfamiliar_entry_is_searched_for(ours, astore, monkeypatch):
    (entry,) = await add(ours, "c", "1")
    assert await EventStoreConversations(astore).read_entry(entry.id) == entry
    monkeypatch.delattr(AsyncStore, "streams")
    await EventStoreConversations(astore).fork("c", new_conversation_id="fork")
    assert await texts(EventStoreConversations(astore), "fork") == ["1"]


async def test_tenants_verify_redact_and_erase_apply(ours, astore):
    entries = await add(ours, "c", "1", "card number", "secret", scope="u1")
    await ours.update("c", title="secret")
    stranger = EventStoreConversations(astore.for_tenant(astore.tenant + "2"))
    assert (await stranger.load("c"), await listed(stranger)) == (None, [])
    with pytest.raises(KeyError):
        await stranger.read_entry(entries[0].id)

    await astore.redact(ours.stream("c"), entries[1].id)
    assert await texts(ours, "c") == await texts(ours, "c", limit=2) == ["1", "secret"]
    await ours.fork("c", at=1, new_conversation_id="fork")
    await astore.erase(ours.stream("c"))
    assert "secret" not in repr([event async for event in astore.read(ours.stream("c"))])
    assert (await ours.load("c"), await listed(ours)) == (None, ["fork"])
    await add(ours, "c", "someone else's", scope="u2")
    assert await listed(ours, scope="u1") == ["fork"]
    assert await texts(ours, "fork") == ["1"]
    assert (await astore.verify()).ok


async def test_a_scope_is_never_idle_for_longer_than_its_conversations(ours, astore):
    await add(ours, "c", "1", scope="u1")
    await add(ours, "c", "2")
    await ours.update("c", title="t")
    conversation, scope = [each async for each in astore.streams("pydantic-ai/")]
    assert scope.name == "pydantic-ai/scopes/" + sha256(b"u1").hexdigest()
    assert scope.updated_at >= conversation.updated_at


async def test_what_json_cannot_hold_is_refused_and_the_next_save_works(ours):
    await add(ours, "c", "1")
    chat = await ours.load("c")
    chat.messages += [*said("2"), ModelRequest(parts=[], metadata={"x": object()})]
    with pytest.raises(InvalidInput, match="no JSON form"):
        await ours.save(chat)
    with pytest.raises(InvalidInput, match="title"):
        await ours.update("c", title=7)
    await add(ours, "c", "lone \ud800")
    assert await texts(ours, "c") == ["1", "lone \ud800"]


async def test_a_limited_load_and_its_save_read_only_the_end(ours, astore, monkeypatch):
    for number in range(5):
        await add(ours, "c", f"{number}a", f"{number}b")
    monkeypatch.delattr(AsyncStore, "snapshot")
    chats = EventStoreConversations(astore)
    window = await chats.load("c", limit=3)
    window.messages += said("new")
    await chats.save(window)
    assert await texts(chats, "c", limit=4) == ["3b", "4a", "4b", "new"]
    assert len(await texts(chats, "c", limit=99)) == 11


async def test_a_limited_load_finds_a_branch_that_lies_far_back(chats):
    (_, left) = await add(chats, "c", "1", "2")
    await chats.branch("c", at=1, expected_revision=(await chats.load("c")).revision)
    for text in "abc":
        await add(chats, "c", text)
    assert await texts(chats, "c", limit=5) == ["1", "a", "b", "c"]
    await chats.branch("c", from_entry=left.id, expected_revision=(await chats.load("c")).revision)
    await add(chats, "c", "3")
    assert await texts(chats, "c", limit=2) == ["2", "3"]


async def test_a_write_does_not_trust_the_record_that_was_last_read(ours, astore):
    await add(ours, "c", "1")
    stale = await ours.read_record("c")
    await add(EventStoreConversations(astore), "c", "2")
    with pytest.raises(ConversationConflict):
        await ours.write_record(stale, expected_revision=stale.revision)
    assert await texts(ours, "c") == ["1", "2"]


async def test_erase_on_delete_destroys_a_deleted_conversation(astore):
    chats = EventStoreConversations(astore, erase_on_delete=True)
    await add(chats, "c", "secret", scope="u")
    await chats.delete("c", scope="another")
    assert await texts(chats, "c") == ["secret"]
    await chats.delete("c")
    assert (await chats.load("c"), await listed(chats, scope="u")) == (None, [])
    assert "secret" not in repr([event async for event in astore.follow(wait=False)])
