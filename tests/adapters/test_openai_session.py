"""The `Session` protocol, under the SDK's own runner and wrappers."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from agents import (
    Agent,
    OpenAIResponsesCompactionSession,
    Runner,
    SQLiteSession,
    set_tracing_disabled,
)
from agents.memory import Session
from agents.testing import ScriptedModel, assistant_message
from sqlalchemy import create_engine

from eventstore import Add, AsyncStore, Clear, Erased, InvalidInput, Remove, SchemaMismatch
from eventstore._model.section import Item
from eventstore.adapters.openai_agents import EventStoreSession
from tests.adapters.barriers import hold_writes

# This also builds the SDK's trace provider, which reads files, before any event loop runs.
set_tracing_disabled(True)

CALL = {"type": "function_call", "call_id": "c1", "name": "refund", "arguments": '{ "a" :1}'}
RESULT = {"type": "function_call_output", "call_id": "c1", "output": "done"}


def said(*texts):
    return [{"role": "user", "content": str(text)} for text in texts]


@pytest.fixture
def session(astore):
    return EventStoreSession("s", astore)


async def test_items_come_back_exactly_and_limits_are_exact(session):
    items = [{"zeta": "\0\ud800", "alpha": 2**64}, *said("yes", "yes"), CALL, RESULT]
    await session.add_items(items)
    assert isinstance(session, Session)
    assert json.dumps(await session.get_items()) == json.dumps(items)
    for limit in (1, 2, 5, 2**31):
        assert await session.get_items(limit) == items[-limit:]
    assert await session.get_items(0) == []
    with pytest.raises(InvalidInput, match="negative"):
        await session.get_items(-1)
    (await session.get_items())[1]["content"] = "changed"
    assert await session.get_items() == items


async def test_settings_give_the_default_limit(astore):
    session = EventStoreSession("s", astore, session_settings={"limit": 2})
    await session.add_items(said(1, 2, 3))
    assert await session.get_items() == said(2, 3)
    assert await session.get_items(3) == said(1, 2, 3)


async def test_a_limited_read_copies_only_its_items(session, monkeypatch):
    await session.add_items(said(*range(50)))
    await session.get_items()
    copied, copy = [], Item.copy
    monkeypatch.setattr(Item, "copy", lambda item: copied.append(got := copy(item)) or got)
    assert await session.get_items(2) == copied == said(48, 49)


async def test_popping_and_clearing_are_events(session, astore):
    assert await session.pop_item() is None
    await session.add_items([])
    await session.add_items(said(1, 2))
    assert [await session.pop_item()] == said(2)
    await session.clear_session()
    assert await session.get_items() == []
    changes = [type(event.change) async for event in astore.read("openai-agents/s")]
    assert changes == [Add, Add, Remove, Clear]


async def test_concurrent_pops_each_get_another_item(session, options, monkeypatch):
    await session.add_items(said(*range(8)))
    hold_writes(monkeypatch, "append", 10)
    async with AsyncStore(**options) as other:
        sessions = [session, EventStoreSession("s", other)] * 5
        popped = await asyncio.gather(*(each.pop_item() for each in sessions))
    assert sorted(filter(None, popped), key=str) == said(*range(8))
    assert popped.count(None) == 2


async def test_bad_input_is_refused_whole(session, astore):
    with pytest.raises(InvalidInput, match="set"):
        await session.add_items([*said(1), {"content": {1}}])
    with pytest.raises(InvalidInput, match="list of items"):
        await session.add_items(said(1)[0])
    with pytest.raises(InvalidInput, match="limit"):
        await session.get_items("2")
    with pytest.raises(InvalidInput, match="session_id"):
        EventStoreSession("", astore)
    with pytest.raises(InvalidInput, match="AsyncStore"):
        EventStoreSession("s", "postgresql://")
    assert await session.get_items() == []


def test_a_store_that_would_block_the_loop_is_refused(store):
    with pytest.raises(InvalidInput, match="block the event loop"):
        EventStoreSession("s", type(store)(create_engine("postgresql+psycopg://")))


async def test_tenants_verify_and_erase_apply(session, astore):
    agent = Agent("a", model=ScriptedModel([[assistant_message("hello")]]))
    await session.run(agent, "secret")
    assert await EventStoreSession("s", astore.for_tenant(astore.tenant + "2")).get_items() == []
    await astore.erase(session.stream)
    assert await session.get_items() == []
    assert "secret" not in repr([event async for event in astore.read(session.stream)])
    with pytest.raises(Erased):
        await astore.replay((await astore.turns(session.stream))[0].id)
    assert (await astore.verify()).ok


async def test_the_runner_mends_a_limits_cut_as_it_does_for_its_own_session(astore):
    inputs = []
    for backend in (
        SQLiteSession("s", session_settings={"limit": 2}),
        EventStoreSession("s", astore, session_settings={"limit": 2}),
    ):
        await backend.add_items([*said(1), CALL, RESULT, *said(2)])
        model = ScriptedModel([[assistant_message("ok")]])
        wrapped = compacting(backend, None, trigger=False)
        await Runner.run(Agent("a", model=model), "3", session=wrapped)
        inputs.append(model.last_call.input)
    assert inputs[0] == inputs[1] == said(2, 3)


def compacting(session, compact, trigger=True):
    return OpenAIResponsesCompactionSession(
        "s",
        session,
        client=SimpleNamespace(responses=SimpleNamespace(compact=compact)),
        compaction_mode="input",
        should_trigger_compaction=lambda _: trigger,
    )


@pytest.mark.parametrize("overtaken", [False, True])
async def test_automatic_compaction_never_loses_a_newer_item(session, overtaken):
    async def compact(**_):
        if overtaken:
            await session.add_items(said("meanwhile"))
        return SimpleNamespace(output=said("summary"))

    agent = Agent("a", model=ScriptedModel([[assistant_message("ok")]]))
    await Runner.run(agent, "hi", session=compacting(session, compact))
    items = await session.get_items()
    assert items[::2] == (said("hi", "meanwhile") if overtaken else said("summary"))


async def test_manual_compaction_is_one_commit(session, astore):
    async def compact(**_):
        return SimpleNamespace(output=said("summary"))

    await session.add_items(said(1, 2))
    await compacting(session, compact).run_compaction({"force": True})
    assert await session.get_items() == said("summary")
    assert len({event.commit_id async for event in astore.read(session.stream, after=2)}) == 1


async def test_compacting_a_suffix_keeps_older_items_that_have_not_expired(session):
    await session.add_items(said("expired", "kept", 1, 2))
    snapshot = await session._get_compaction_snapshot(2, prune_prefix=said("expired").__contains__)
    assert (snapshot.items, snapshot.complete) == (said(1, 2), False)
    assert await snapshot.replace_suffix(0, said("summary"))
    assert await session.get_items() == said("kept", "summary")


async def test_erase_on_delete_destroys_what_is_cleared(astore):
    session = EventStoreSession("s", astore, erase_on_delete=True)
    await session.clear_session()
    await session.add_items(said("secret"))
    async with session.turn() as held:
        with pytest.raises(InvalidInput, match="outside a turn"):
            await held.clear_session()
    await session.clear_session()
    await session.add_items(said("afresh"))
    assert await session.get_items() == said("afresh")
    assert "secret" not in repr([event async for event in astore.read(session.stream)])


async def test_a_session_sets_up_and_closes_only_a_store_that_it_opened(empty_database, session):
    async with EventStoreSession.from_url("s", url=empty_database) as own:
        with pytest.raises(SchemaMismatch):
            await own.get_items()
    async with EventStoreSession.from_url("s", url=empty_database, create_tables=True) as own:
        await own.run(Agent("a", model=ScriptedModel([[assistant_message("hello")]])), "hi")
        assert len(await own.get_items()) == 2
    with pytest.raises(InvalidInput, match="closed"):
        await own.get_items()
    await session.close()
    assert await session.get_items() == []
