"""Google ADK's session services, and what each framework's store keeps when runs race."""

import asyncio
import time
import uuid
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import nullcontext
from functools import partial
from itertools import pairwise
from typing import Any

import agents
from agents.extensions.memory.sqlalchemy_session import SQLAlchemySession
from agents.testing import ModelStep, ScriptedModel, assistant_message
from google.adk.agents import LlmAgent, RunConfig
from google.adk.errors import StaleSessionError
from google.adk.events import Event, EventActions
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import BaseSessionService, DatabaseSessionService
from google.adk.sessions.base_session_service import GetSessionConfig
from google.genai import types
from sqlalchemy import make_url
from sqlalchemy.ext.asyncio import create_async_engine

from benchmarks.bench import Bench, check, interleave, messages
from eventstore import AsyncStore, migrate
from eventstore.adapters.google_adk import EventStoreSessionService
from eventstore.adapters.openai_agents import EventStoreSession

SCHEMA = "sessions"
ADK = "ADK DatabaseSessionService"
WRITERS = 8
MODEL_SECONDS = 0.005
USER = {"app_name": "shop", "user_id": "u"}


def _asyncpg(bench: Bench) -> str:
    """The driver that both frameworks document."""
    return make_url(bench.url).set(drivername="postgresql+asyncpg").render_as_string(False)


def _event(text: str, author: str = "user") -> Event:
    content = types.UserContent(text) if author == "user" else types.ModelContent(text)
    actions = EventActions(state_delta={"last": author})
    return Event(author=author, invocation_id="i", content=content, actions=actions)


async def _turns(
    service: BaseSessionService, id: str, config: GetSessionConfig | None
) -> list[float]:
    """What ADK's runner asks of a service: load the session, then append question and reply."""
    seconds = []
    for _ in range(3):
        events = [_event(message["content"], message["role"]) for message in messages(2)]
        started = time.perf_counter()
        session = await service.get_session(**USER, session_id=id, config=config)
        assert session is not None
        for event in events:
            await service.append_event(session, event)
        seconds.append(time.perf_counter() - started)
    return seconds


async def _filled(service: BaseSessionService, count: int) -> str:
    session = await service.create_session(**USER, state={"user:size": 42, "app:open": True})
    await service.append_events(session, [_event(m["content"], m["role"]) for m in messages(count)])
    return session.id


def adk(bench: Bench) -> None:
    migrate(bench.url, schema=SCHEMA)
    run = bench.loop.run
    warm, cold = (AsyncStore(bench.url, schema=SCHEMA, cache_bytes=n) for n in (2**28, 0))
    official = DatabaseSessionService(_asyncpg(bench))
    services: dict[str, BaseSessionService] = {
        "warm": EventStoreSessionService(warm),
        "cold": EventStoreSessionService(cold),
        ADK: official,
    }

    def block(name: str, id: str | None, config: GetSessionConfig | None) -> list[float]:
        return run(_turns(services[name], id or run(_filled(services[name], 20)), config))

    long = {name: run(_filled(service, 1_000)) for name, service in services.items()}
    for work, ids, config in [
        ("24 events", {}, None),
        ("1,000 events", long, None),
        ("the last 40 of 1,000 events", long, GetSessionConfig(num_recent_events=40)),
    ]:
        timings = interleave(
            {name: partial(block, name, ids.get(name), config) for name in services},
            bench.scaled(8),
        )
        for cache in "warm", "cold":
            bench.compare(f"ADK turn on {work}, {cache}", timings[cache], ADK, timings[ADK], 1)
    for each in warm, cold, official:
        run(each.close())


async def _race(turns: int, run: Callable[[int, str], Awaitable[object]]) -> int:
    """Let the writers make their turns side by side, and count those that were refused."""
    refused = 0

    async def writer(number: int) -> None:
        nonlocal refused
        for index in range(turns):
            try:
                await run(number, f"{number}.{index}")
            except StaleSessionError:
                refused += 1

    await asyncio.gather(*map(writer, range(WRITERS)))
    return refused


def _pairs(texts: list[str]) -> int:
    return sum(reply == f"re {question}" for question, reply in pairwise(texts))


class _Echo(BaseLlm):
    model: str = "echo"

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        await asyncio.sleep(MODEL_SECONDS)
        question: Any = llm_request.contents[-1].parts
        usage = types.GenerateContentResponseUsageMetadata(prompt_token_count=1)  # Or ADK warns.
        yield LlmResponse(
            content=types.ModelContent(f"re {question[0].text}"), usage_metadata=usage
        )


async def _count(callback_context: Any) -> None:
    callback_context.state["user:n"] = callback_context.state.get("user:n", 0) + 1


async def _adk_race(service: BaseSessionService, turns: int, sessions: int) -> tuple[int, int]:
    """The count that the turns left in the user's state, and how many were refused."""
    agent = LlmAgent(name="shop", model=_Echo(), after_agent_callback=_count)
    runner = Runner(app_name="shop", agent=agent, session_service=service)
    config = RunConfig(get_session_config=GetSessionConfig(num_recent_events=3))
    user = uuid.uuid4().hex
    ids = [
        (await service.create_session(app_name="shop", user_id=user)).id for _ in range(sessions)
    ]

    async def run(writer: int, text: str) -> None:
        place: Any = {"user_id": user, "session_id": ids[writer % sessions]}
        ours = service if isinstance(service, EventStoreSessionService) else None
        async with ours.turn(runner, **place) if ours else nullcontext():
            message = types.UserContent(text)
            async for _ in runner.run_async(**place, new_message=message, run_config=config):
                pass

    refused = await _race(turns, run)
    return (await service.get_user_state(app_name="shop", user_id=user)).get("n", 0), refused


async def _openai_race(session: Any, turns: int) -> int:
    """How many replies stand right after their question."""

    async def echo(call: Any) -> Any:
        await asyncio.sleep(MODEL_SECONDS)
        return [assistant_message(text := f"re {call.input[-1]['content']}", item_id=text)]

    async def run(_: int, text: str) -> None:
        agent = agents.Agent("shop", model=ScriptedModel([ModelStep.respond(echo)]))
        queues = isinstance(session, EventStoreSession)
        await (session.run if queues else partial(agents.Runner.run, session=session))(agent, text)

    await _race(turns, run)
    contents = [item["content"] for item in await session.get_items(2 * WRITERS * turns)]
    return _pairs([each if isinstance(each, str) else each[0]["text"] for each in contents])


async def _races(bench: Bench) -> None:
    turns = bench.scaled(25)
    total, runs = WRITERS * turns, f"{WRITERS} writers, {turns} runs each"
    engine = create_async_engine(_asyncpg(bench))
    async with (
        AsyncStore(bench.url, schema=SCHEMA) as store,
        DatabaseSessionService(_asyncpg(bench)) as official,
    ):
        id, settings = uuid.uuid4().hex, agents.SessionSettings(limit=4)
        ours = await _openai_race(EventStoreSession(id, store, session_settings=settings), turns)
        theirs = await _openai_race(
            SQLAlchemySession(id, engine=engine, create_tables=True, session_settings=settings),
            turns,
        )
        check(ours == total, "a reply left its question")
        work = f"One OpenAI Agents session, {runs}: replies next to their question"
        bench.report(work, f"{ours} of {total}", "SQLAlchemySession", f"{theirs} of {total}")

        for sessions, work in [(1, "One ADK session"), (WRITERS, f"{WRITERS} ADK sessions")]:
            results = [
                await _adk_race(service, turns, sessions)
                for service in (EventStoreSessionService(store), official)
            ]
            check(results[0] == (total, 0), "a turn was lost or refused")
            kept = [f"{n} of {total}; {no} refused, {total - n - no} lost" for n, no in results]
            bench.report(f"{work}, {runs}: a `user:` counter", kept[0], ADK, kept[1])
    await engine.dispose()


def races(bench: Bench) -> None:
    migrate(bench.url, schema=SCHEMA)
    bench.loop.run(_races(bench))
