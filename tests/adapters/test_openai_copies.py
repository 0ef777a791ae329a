"""Items move in from the SDK's `SQLAlchemySession`, and out again."""

import pytest
from agents import Runner, RunState, SQLiteSession
from agents.extensions.memory import SQLAlchemySession
from sqlalchemy import make_url
from sqlalchemy.ext.asyncio import create_async_engine

from eventstore import AsyncStore, Conflict, InvalidInput, Limits
from eventstore.adapters.openai_agents import EventStoreSession
from tests.adapters.test_openai_runs import agent_of, answer, function_call, refund_tool, texts
from tests.adapters.test_openai_session import said


@pytest.fixture
async def official(url, new_schema, sql):
    sql(f'CREATE SCHEMA "{(schema := new_schema())}"')
    address = make_url(url).set(drivername="postgresql+psycopg")
    engine = create_async_engine(address, connect_args={"options": f"-csearch_path={schema}"})
    yield SQLAlchemySession("s", engine=engine, create_tables=True)
    await engine.dispose()


@pytest.fixture
def ours(astore):
    return EventStoreSession("s", astore)


@pytest.fixture(params=["in", "out"])
def sides(request, official, ours):
    """A source, a destination, and the call that copies from one to the other."""
    if request.param == "in":
        return official, ours, lambda: ours.copy_from(official)
    return ours, official, lambda: ours.copy_to(official)


async def test_approvals_move_in_run_on_move_out_and_run_on_there(official, ours):
    async def approved(paused):
        state = await RunState.from_json(agent, paused.to_state().to_json())
        state.approve(*state.get_interruptions())
        return state

    calls = []
    one, two = ([function_call("refund", {}, call_id=id)] for id in ("c1", "c2"))
    tools = [refund_tool(calls, needs_approval=True)]
    agent = agent_of(one, answer("sent"), two, answer("sent too"), tools=tools)
    paused = await Runner.run(agent, "one", session=official)
    assert (await ours.copy_from(official), calls) == (2, [])
    await ours.run(agent, await approved(paused), key="approve c1")
    paused = await ours.run(agent, "two")
    assert (await ours.copy_to(official), calls) == (4, [1])
    await Runner.run(agent, await approved(paused), session=official)
    refund = ["function_call", "function_call_output"]
    assert await texts(official) == ["one", *refund, "sent", "two", *refund, "sent too"]
    assert (await ours.copy_from(official), calls) == (2, [1, 1])
    assert await ours.get_items() == await official.get_items()


async def test_a_copy_follows_its_source_whatever_the_settings_limit(sides):
    source, copy, again = sides
    for session in source, copy:
        session.session_settings = type(session.session_settings)(limit=1)
    await source.add_items(said("a", "a", "b"))
    assert [await again(), await again()] == [3, 0]
    await source.add_items(said("c"))
    assert (await again(), await texts(copy)) == (1, [*"aabc"])
    await source.pop_item()
    await source.add_items(said("d"))
    await again()
    assert await texts(copy) == [*"aabd"]
    await source.clear_session()
    assert (await again(), await texts(copy)) == (0, [])


async def test_the_destinations_own_items_are_never_buried(sides):
    source, copy, again = sides
    await source.add_items(said("a"))
    await again()
    await copy.add_items(said("own"))
    assert await again() == 0
    await source.add_items(said("theirs"))
    with pytest.raises(InvalidInput, match="items of its own"):
        await again()
    await source.clear_session()
    assert (await again(), await texts(copy)) == (0, ["a", "own"])


async def test_an_erasure_is_carried_over_and_never_undone(official, astore):
    ours = EventStoreSession("s", astore, erase_on_delete=True)
    await official.add_items(said("secret"))
    await ours.copy_from(official)
    await ours.clear_session()
    assert (await ours.copy_from(official), await texts(ours)) == (0, [])
    await ours.copy_to(official)
    assert await texts(official) == []
    await official.add_items(said("secret too"))
    assert await ours.copy_from(official) == 1
    await official.clear_session()
    await ours.copy_from(official)
    assert "secret" not in repr([event async for event in astore.follow(wait=False)])


async def test_no_source_clears_an_original_and_each_target_is_filled(ours):
    await ours.add_items(said("mine"))
    assert [await ours.copy_to(SQLiteSession(id)) for id in "ab"] == [1, 1]
    assert (await ours.copy_from(SQLiteSession("empty")), await texts(ours)) == (0, ["mine"])
    with pytest.raises(InvalidInput, match="expected a session"):
        await ours.copy_from("postgresql://")


async def test_a_write_during_a_copy_is_not_interleaved_with_it(ours):
    class Slow(SQLiteSession):
        async def get_items(self, limit=None):
            await ours.add_items(said("meanwhile"))
            return said("copied")

    with pytest.raises(Conflict):
        await ours.copy_from(Slow("s"))
    assert await texts(ours) == ["meanwhile"]


async def test_a_history_may_be_larger_than_a_commit(official, options):
    await official.add_items(said(*range(9)))
    async with AsyncStore(**options, limits=Limits(commit_changes=4)) as store:
        assert await (ours := EventStoreSession("s", store)).copy_from(official) == 9
        assert await ours.get_items() == said(*range(9))
