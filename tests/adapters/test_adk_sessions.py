"""The tests that take `service` run on ADK's own session services and on ours."""

import asyncio
from datetime import UTC, datetime

import pytest
from google.adk.errors import StaleSessionError
from google.adk.errors.already_exists_error import AlreadyExistsError
from google.adk.errors.session_not_found_error import SessionNotFoundError
from google.adk.events import Event, EventActions
from google.adk.sessions import (
    BufferedSessionService,
    DatabaseSessionService,
    InMemorySessionService,
    Session,
)
from google.adk.sessions.base_session_service import GetSessionConfig
from google.genai.types import Content, Part
from sqlalchemy import make_url

from eventstore import AsyncStore, InvalidInput
from eventstore.adapters.google_adk import EventStoreSessionService
from tests.adapters.barriers import hold_writes


@pytest.fixture
def ours(astore):
    return EventStoreSessionService(astore)


@pytest.fixture
async def official(url, new_schema, sql):
    sql(f'CREATE SCHEMA "{(schema := new_schema())}"')
    address = make_url(url).set(drivername="postgresql+psycopg").render_as_string(False)
    search_path = {"options": f"-csearch_path={schema}"}
    async with DatabaseSessionService(address, connect_args=search_path) as service:
        yield service


@pytest.fixture
def memory():
    return InMemorySessionService()


@pytest.fixture
def service(request):
    return request.getfixturevalue(request.param)


on_all = pytest.mark.parametrize("service", ["memory", "official", "ours"], indirect=True)
on_databases = pytest.mark.parametrize("service", ["official", "ours"], indirect=True)


def said(text, state=None, **fields):
    content = Content(role="user", parts=[Part(text=text)])
    actions = EventActions(state_delta=state or {})
    return Event(author="user", invocation_id="i", content=content, actions=actions, **fields)


def texts(session):
    return [event.content.parts[0].text for event in session.events if event.content]


async def create(service, id="s", user="u", app="shop", state=None):
    return await service.create_session(app_name=app, user_id=user, session_id=id, state=state)


async def load(service, id="s", user="u", app="shop", **config):
    config = GetSessionConfig(**config) if config else None
    return await service.get_session(app_name=app, user_id=user, session_id=id, config=config)


async def listed(service, app="shop", **options):
    return (await service.list_sessions(app_name=app, **options)).sessions


@on_all
async def test_a_session_is_created_once_and_starts_afresh_after_its_deletion(service):
    assert await load(service) is None
    session = await create(service, state={"a": 1, "user:b": 2, "temp:c": 3})
    assert session.state == (await load(service)).state == {"a": 1, "user:b": 2}
    with pytest.raises(AlreadyExistsError):
        await create(service, state={"user:b": "never"})
    await service.append_event(session, said("old"))
    for _ in range(2):
        await service.delete_session(app_name="shop", user_id="u", session_id="s")
    assert (await load(service), await listed(service)) == (None, [])
    with pytest.raises(SessionNotFoundError):
        await service.append_event(session, said("late"))
    await create(service)
    again = await load(service)
    assert (again.state, again.events) == ({"user:b": 2}, [])
    assert len({(await create(service, id)).id for id in (None, None, "")} - {""}) == 3


@on_all
async def test_events_come_back_whole_and_state_goes_to_its_scope(service):
    session = await create(service)
    event = said("hi", {"k": None, "": 0, "user:k": [1], "app:k": {"a": 2}, "temp:k": 3})
    event.content.parts.append(Part.from_bytes(data=b"\xff\0", mime_type="image/png"))
    event.long_running_tool_ids = {"c1"}
    await service.append_event(session, said("chunk", {"k": "never"}, partial=True))
    assert await service.append_event(session, event) is event
    stored = {"k": None, "": 0, "user:k": [1], "app:k": {"a": 2}}
    assert session.state == stored | {"temp:k": 3}
    loaded = await load(service)
    assert (loaded.state, loaded.events) == (stored, [event]) == (stored, session.events)
    assert loaded.last_update_time == pytest.approx(event.timestamp, abs=1e-5)
    loaded.state["user:k"].append("changed")
    assert (await create(service, "other")).state == {"user:k": [1], "app:k": {"a": 2}}
    assert (await create(service, user="other")).state == {"app:k": {"a": 2}}
    assert (await create(service, app="other")).state == {}
    assert await service.get_user_state(app_name="shop", user_id="u") == {"k": [1]}
    assert await service.get_user_state(app_name="shop", user_id="nobody") == {}


@on_all
async def test_a_part_of_the_events_can_be_loaded_and_appended_to(service):
    session = await create(service, state={"k": 1})
    await service.append_events(session, [said(str(n), timestamp=100.0 + n) for n in range(4)])
    for config, expected in [
        ({"num_recent_events": 9}, "0123"),
        ({"num_recent_events": 2}, "23"),
        ({"after_timestamp": 101.0}, "123"),
        ({"after_timestamp": 102.0, "num_recent_events": 3}, "23"),
        ({"after_timestamp": 101.0, "num_recent_events": 1}, "3"),
        ({"num_recent_events": 0}, ""),
    ]:
        part = await load(service, **config)
        assert (texts(part), part.state, part.last_update_time) == ([*expected], {"k": 1}, 103.0)
    await service.append_event(part, said("4"))
    assert texts(await load(service)) == [*"01234"]


@on_all
async def test_sessions_list_by_their_last_update_and_names_never_mix(service):
    first = await create(service, "c", "a/b", state={"n": 1, "user:x": 1, "app:y": 1})
    await create(service, "b/c", "a", state={"n": 2})
    await create(service, "c", "a%2Fb", state={"n": 3})
    await create(service, "c", "a", app="shop/sessions")
    await service.append_event(first, said("newest"))
    assert [(s.user_id, s.id, s.state, s.events) for s in await listed(service)] == [
        ("a", "b/c", {"n": 2, "app:y": 1}, []),
        ("a%2Fb", "c", {"n": 3, "app:y": 1}, []),
        ("a/b", "c", {"n": 1, "user:x": 1, "app:y": 1}, []),
    ]
    assert [s.state for s in await listed(service, user_id="a")] == [{"n": 2, "app:y": 1}]
    assert await listed(service, user_id="nobody") == await listed(service, app="none") == []


@on_all
async def test_sessions_that_set_different_shared_keys_do_not_meet(service):
    sessions = [await create(service, str(n)) for n in range(4)]
    for value in 1, 2:
        events = [said("x", {f"user:{s.id}": value, f"app:{s.id}": value}) for s in sessions]
        await asyncio.gather(*map(service.append_event, sessions, events))
    expected = {f"{scope}:{n}": 2 for scope in ("user", "app") for n in range(4)}
    assert (await load(service, "0")).state == expected


@on_all
async def test_tasks_may_share_a_session_object(service):
    session = await create(service)
    await asyncio.gather(*(service.append_event(session, said(n, {n: 1})) for n in "abcd"))
    assert sorted(texts(await load(service))) == sorted(session.state) == [*"abcd"]


@on_databases
@pytest.mark.parametrize("through_json", [False, True])
async def test_a_stale_session_is_refused(service, through_json):
    async def copy():
        session = await load(service)
        return Session.model_validate_json(session.model_dump_json()) if through_json else session

    await create(service)
    winner, loser = await copy(), await copy()
    await service.append_event(winner, said("won", {"user:n": 1}))
    with pytest.raises(StaleSessionError, match="modified in storage"):
        await service.append_event(loser, said("lost", {"n": 1}))
    assert (loser.events, loser.state) == ([], {})
    await service.append_event(await copy(), said("again", {"user:n": 2}))
    loaded = await load(service)
    assert (texts(loaded), loaded.state) == (["won", "again"], {"user:n": 2})


@on_databases
async def test_state_is_stored_in_its_json_form(service):
    state = {"at": datetime(2026, 1, 2, tzinfo=UTC), "part": (1, b"\xff"), "fn": len}
    state["model"] = GetSessionConfig(num_recent_events=1)
    session = await create(service, state=state)
    await service.append_event(session, said("x", {f"user:{k}": v for k, v in state.items()}))
    stored = {"at": "2026-01-02T00:00:00Z", "part": [1, "/w=="], "fn": repr(len)}
    stored["model"] = {"num_recent_events": 1, "after_timestamp": None}
    assert (await load(service)).state == stored | {f"user:{k}": v for k, v in stored.items()}


@pytest.mark.parametrize("key", ["n", "user:n", "app:n"])
async def test_of_racing_updates_to_one_key_one_lands(ours, options, monkeypatch, key):
    places = [("s" if key == "n" else f"s{n}", f"u{n}" if "app" in key else "u") for n in range(6)]
    for place in set(places):
        await create(ours, *place)
    sessions = [await load(ours, *place) for place in places]
    hold_writes(monkeypatch, "commit", 6)
    async with AsyncStore(**options) as other:
        services = [ours, EventStoreSessionService(other)] * 3
        appends = (
            service.append_event(session, said(str(n), {key: n}))
            for n, (service, session) in enumerate(zip(services, sessions, strict=True))
        )
        results = await asyncio.gather(*appends, return_exceptions=True)
    (winner,) = [n for n, got in enumerate(results) if not isinstance(got, StaleSessionError)]
    loaded = [await load(ours, *place) for place in set(places)]
    assert all(session.state == {key: winner} for session in loaded)
    assert [text for session in loaded for text in texts(session)] == [str(winner)]


async def test_of_racing_creations_one_lands(ours, monkeypatch):
    hold_writes(monkeypatch, "commit", 3)
    creations = (create(ours, state={f"user:{n}": n}) for n in range(3))
    results = await asyncio.gather(*creations, return_exceptions=True)
    (winner,) = [got for got in results if not isinstance(got, AlreadyExistsError)]
    assert (await load(ours)).state == winner.state


@pytest.mark.parametrize("through_json", [False, True])
async def test_a_missed_key_stays_stale_after_other_writes(ours, through_json):
    mine, other = await create(ours, state={"user:n": 0}), await create(ours, "other")
    if through_json:
        mine = Session.model_validate_json(mine.model_dump_json())
    await ours.append_event(other, said("x", {"user:n": 1}))
    mine.state["user:n"] = 1  # As a tool does, before its event is appended.
    with pytest.raises(StaleSessionError, match="'user:n'"):
        await ours.append_event(mine, said("lost", {"user:n": 1}))
    mine.state["user:n"] = 0
    await ours.append_event(mine, said("fine", {"user:m": 1}))
    with pytest.raises(StaleSessionError, match="'user:n'"):
        await ours.append_events(mine, [said("lost too"), said("lost", {"user:n": 1})])
    assert texts(await load(ours)) == ["fine"]


async def test_adks_buffer_keeps_the_check(ours):
    buffered = BufferedSessionService(ours)
    mine, other = await create(buffered), await create(ours, "other")
    await buffered.append_event(mine, said("kept", {"n": 1}))
    await buffered.flush()
    await ours.append_event(other, said("x", {"user:n": "theirs"}))
    await buffered.append_event(mine, said("lost", {"user:n": "mine"}))
    with pytest.raises(Exception, match="persist") as refusal:
        await buffered.flush()
    assert isinstance(refusal.value.__cause__, StaleSessionError)
    assert (await load(ours)).state == {"n": 1, "user:n": "theirs"}


async def test_erased_state_is_not_written_back(ours, astore):
    session = await create(ours, state={"user:card": "secret"})
    await astore.erase("google-adk/shop/users/u")
    with pytest.raises(StaleSessionError, match="erased"):
        await ours.append_event(session, said("x", {"user:copy": "secret"}))
    await ours.append_event(session, said("secret"))
    await astore.erase(ours.stream(app_name="shop", user_id="u", session_id="s"))
    assert (await load(ours), await listed(ours)) == (None, [])
    with pytest.raises(SessionNotFoundError):
        await ours.append_event(session, said("late"))
    assert "secret" not in repr([event async for event in astore.follow(wait=False)])
    assert (await astore.verify()).ok


async def test_the_log_has_a_permanent_form(ours, astore):
    session = await create(ours, "a/1", state={"k\0%": 1, "user:k": 2, "app:k": 3})
    event = await ours.append_event(session, said("hi"))
    names = [each.name async for each in astore.streams()]
    assert names == [f"google-adk/shop/{end}" for end in ("app", "sessions/u/a%2F1", "users/u")]
    app, own, user = (await astore.snapshot(*names)).values()
    assert (app.values, user.values) == ({"state/app:k": 3}, {"state/user:k": 2})
    assert list(own.values) == ["session", "state/k%00%25"]
    assert own.messages() == [event.model_dump(mode="json", exclude_none=True)]
    assert (await load(ours, "a/1")).state == session.state


async def test_bad_input_is_refused_whole(ours):
    with pytest.raises(InvalidInput, match="user_id must be a str"):
        await create(ours, user=7)
    with pytest.raises(InvalidInput, match="name_bytes"):
        await create(ours, state={"user:fine": 1, "k" * 600: 1})
    with pytest.raises(InvalidInput, match="AsyncStore"):
        EventStoreSessionService("postgresql://")
    assert await ours.get_user_state(app_name="shop", user_id="u") == {}
    session = await create(ours)
    with pytest.raises(InvalidInput, match="avg_logprobs"):
        await ours.append_event(session, said("never", {"n": 1}, avg_logprobs=float("nan")))
    await ours.append_event(session, said("\0\ud800"))
    assert texts(await load(ours)) == ["\0\ud800"]


async def test_a_shared_key_that_has_not_changed_is_no_conflict(ours, monkeypatch):
    await create(ours, "first", state={"app:version": {"a": 1, "b": 2}, "app:on": 1})
    sessions = [await create(ours, user=str(n)) for n in range(8)]
    hold_writes(monkeypatch, "commit", 8)
    same = {"app:version": {"b": 2, "a": 1}}
    await asyncio.gather(*(ours.append_event(each, said("x", same)) for each in sessions))
    await ours.append_event(sessions[0], said("x", {"app:version": 2, "app:on": True}))
    for stale in same, {"app:on": 1}:
        with pytest.raises(StaleSessionError):
            await ours.append_event(sessions[1], said("would undo it", stale))


@pytest.mark.parametrize("keys", [["user:last_reply"], ["user:last_*"], "user:last_reply"])
async def test_the_last_write_wins_only_on_the_keys_that_are_named(astore, monkeypatch, keys):
    service = EventStoreSessionService(astore, last_write_wins=keys)
    sessions = [await create(service, str(n)) for n in range(4)]
    hold_writes(monkeypatch, "commit", 4)
    events = [said(each.id, {"user:last_reply": each.id}) for each in sessions]
    await asyncio.gather(*map(service.append_event, sessions, events))
    assert [texts(await load(service, id)) for id in "0123"] == [[id] for id in "0123"]
    await service.append_event(sessions[0], said("x", {"user:n": 1, "user:last_reply": "last"}))
    with pytest.raises(StaleSessionError, match="under 'user:n' was"):
        await service.append_event(sessions[1], said("x", {"user:n": 1, "user:last_reply": "no"}))
    assert (await load(service, "3")).state == {"user:n": 1, "user:last_reply": "last"}


@pytest.mark.slow
async def test_a_service_sets_up_and_closes_only_a_store_that_it_opened(
    empty_database, ours, monkeypatch
):
    monkeypatch.setenv("EVENTSTORE_URL", empty_database)
    rest = empty_database.partition("://")[2]
    addresses = [{"uri": f"mine://{rest}"}, {"db_url": f"postgresql+asyncpg://{rest}"}]
    for count, address in enumerate([*addresses, {"uri": "eventstore://"}], 1):
        async with EventStoreSessionService(**address) as service:
            await create(service, None)
            assert len(await listed(service)) == count
        with pytest.raises(InvalidInput, match="closed"):
            await load(service)
    async with ours:
        await ours.prepare_tables()
    assert await load(ours) is None
    for bad in {}, {"uri": "sqlite:///sessions.db"}, {"uri": 7}, {"uri": "a://", "db_url": "b://"}:
        with pytest.raises(InvalidInput):
            EventStoreSessionService(**bad)
