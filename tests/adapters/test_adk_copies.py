"""Sessions move in from ADK's own services, and out again."""

import pytest
from google.adk.agents import LlmAgent
from google.adk.tools import FunctionTool
from google.genai import types

from eventstore import AsyncStore, InvalidInput, Limits
from eventstore.adapters.google_adk import EventStoreSessionService
from tests.adapters import test_adk_sessions as services
from tests.adapters.test_adk_runs import Scripted, run, runner_of
from tests.adapters.test_adk_sessions import create, listed, load, said, texts

pytestmark = [
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),  # ADK's, of its own.
    pytest.mark.filterwarnings("ignore:.*EXPERIMENTAL"),
]

ours, official, memory = services.ours, services.official, services.memory


@pytest.fixture(params=["official in", "official out", "memory in", "memory out"])
def sides(request):
    """A source, a destination, and the call that copies from one to the other."""
    kind, direction = request.param.split()
    other, service = request.getfixturevalue(kind), request.getfixturevalue("ours")
    if direction == "in":
        return other, service, lambda **only: service.copy_from(other, app_name="shop", **only)
    return service, other, lambda **only: service.copy_to(other, app_name="shop", **only)


async def say(service, text, state=None, id="s", user="u"):
    session = await load(service, id, user) or await create(service, id, user)
    await service.append_event(session, said(text, state))


async def delete(service, id="s"):
    await service.delete_session(app_name="shop", user_id="u", session_id=id)


async def everything(service):
    sessions = [await load(service, each.id, each.user_id) for each in await listed(service)]
    for session in sessions:  # The order in which `DatabaseSessionService` gives them.
        session.events.sort(key=lambda event: event.timestamp)
    return [
        (s.user_id, s.id, s.state, [e.id for e in s.events], texts(s), round(s.last_update_time, 2))
        for s in sessions
    ]


async def test_approvals_move_in_run_on_move_out_and_run_on_there(official, ours):
    async def refund(cents: int, tool_context):
        """Refunds."""
        refunds.append(cents)
        tool_context.state["user:refunds"] = tool_context.state.get("user:refunds", 0) + 1

    def runner(service):
        tools = [FunctionTool(refund, require_confirmation=True)]
        model = Scripted(calls=("refund", {"cents": 900}))
        return runner_of(service, LlmAgent(name="a", model=model, tools=tools))

    async def approve(service):
        calls = [call for e in (await load(service)).events for call in e.get_function_calls()]
        assert calls[-1].name == "adk_request_confirmation"
        yes = types.FunctionResponse(
            id=calls[-1].id, name=calls[-1].name, response={"confirmed": True}
        )
        await run(runner(service), types.Part(function_response=yes))

    refunds, theirs, service = [], official, ours
    await run(runner(theirs), "Refund one.")
    await service.copy_from(theirs, app_name="shop")
    assert (await load(service)).events == (await load(theirs)).events
    assert refunds == []
    await approve(service)
    await run(runner(service), "Refund another.")
    assert refunds == [900]
    await service.copy_to(theirs, app_name="shop")
    assert await everything(theirs) == await everything(service)
    await approve(theirs)
    assert (refunds, (await load(theirs)).state) == ([900, 900], {"user:refunds": 2})
    await service.copy_from(theirs, app_name="shop")
    assert await everything(theirs) == await everything(service)


@pytest.mark.slow
async def test_a_copy_keeps_state_and_times_and_catches_up(sides):
    source, copy, again = sides
    await create(source, "empty", "a/b", state={"n": 0, "user:n": True})
    await say(source, "first", {"user:plan": "free", "app:v": 1, "n": 1}, id="z")
    await say(source, "upgrade", {"user:plan": "pro", "app:v": 2}, id="a")
    await create(source, app="other")
    assert [await again(), await again()] == [2, 0]
    assert await everything(copy) == await everything(source)
    assert (await load(copy, "z")).state == {"user:plan": "pro", "app:v": 2, "n": 1}
    assert await listed(copy, "other") == []
    await say(source, "more", {"user:plan": "team", "n": 2}, id="z")
    await say(source, "new", user="v")
    assert [await again(user_id="u"), await again(), await again()] == [1, 1, 0]
    assert await everything(copy) == await everything(source)


@pytest.mark.slow
async def test_deletions_are_carried_over_where_nothing_else_has_written(sides):
    source, copy, again = sides
    for id in "gone", "reborn", "used":
        await say(source, "old", {"n": 1}, id=id)
    await create(source, "blank", state={"n": 1})
    await again()
    await say(copy, "own", id="used")
    await say(copy, "own", id="only here")
    for id in "gone", "reborn", "used", "blank":
        await delete(source, id)
    await say(source, "new", id="reborn")
    await create(source, "blank", state={"m": 2})
    assert await again() == 1
    assert {id: (said, state) for _, id, state, _, said, _ in await everything(copy)} == {
        "reborn": (["new"], {}),
        "used": (["old", "own"], {"n": 1}),
        "only here": (["own"], {}),
        "blank": ([], {"m": 2}),
    }


@pytest.mark.slow
async def test_the_destinations_own_work_is_never_buried(sides):
    source, copy, again = sides
    await say(source, "one", {"user:kept": 1, "user:both": 1})
    await again()
    await say(copy, "own", {"user:kept": 2})
    assert await again() == 0
    await say(source, "old delta", {"user:kept": 1}, id="second")
    assert await again() == 1
    await say(copy, "own", {"user:both": 2})
    await say(source, "theirs", {"user:both": 3})
    await say(source, "fine", id="third")
    with pytest.raises(InvalidInput, match="key 'user:both' of user 'u', session 's' of user 'u';"):
        await again()
    assert texts(await load(copy)) == ["one", "own", "own"]
    third = await load(copy, "third")
    assert (texts(third), third.state) == (["fine"], {"user:kept": 2, "user:both": 2})


async def test_no_source_deletes_an_original_or_revives_what_was_erased(astore, memory):
    other = memory
    service = EventStoreSessionService(astore, erase_on_delete=True)
    await say(service, "mine", id="original")
    await service.copy_to(type(other)(), app_name="shop")
    for id in "here", "there":
        await say(other, "secret", id=id)
    await service.copy_from(other, app_name="shop")
    await delete(service, "here")
    await delete(service, "never made")
    await delete(other, "there")
    assert await service.copy_from(other, app_name="shop") == 0
    assert [each.id for each in await listed(service)] == ["original"]
    assert "secret" not in repr([event async for event in astore.follow(wait=False)])


async def test_a_copy_out_that_is_cut_off_is_mended_by_the_next(ours, memory, monkeypatch):
    async def down(**_):
        raise ConnectionError

    async def append_and_go_down(session, events):
        await target.append_event(session, events[0])
        monkeypatch.setattr(target, "create_session", down)
        await down()

    service, target = ours, memory
    await say(service, "first", {"user:plan": "free"})
    await say(service, "second")
    await create(service, "later", state={"user:plan": "pro"})
    await delete(service, "later")
    monkeypatch.setattr(target, "append_events", append_and_go_down)
    with pytest.raises(ConnectionError):
        await service.copy_to(target, app_name="shop")
    monkeypatch.undo()
    assert (await load(target)).state == {"user:plan": "free"}
    assert await service.copy_to(target, app_name="shop") == 1
    assert await everything(target) == await everything(service)


async def test_a_session_may_be_larger_than_a_commit(options, memory):
    source = memory
    for n in range(12):
        await say(source, str(n) * 300, {"n": n})
    for limits in Limits(commit_changes=6), Limits(commit_bytes=3000):
        async with AsyncStore(**options, limits=limits) as store:
            await store.erase_tenant()
            service = EventStoreSessionService(store)
            assert await service.copy_from(source, app_name="shop") == 12
            assert await everything(service) == await everything(source)
            with pytest.raises(InvalidInput, match="session service"):
                await service.copy_from("postgresql://", app_name="shop")
