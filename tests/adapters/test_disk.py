"""Recorded requests take space in proportion to the conversation, not to its square."""

import random

import pytest
from google.adk.agents import LlmAgent

from eventstore.adapters.google_adk import EventStoreSessionService
from eventstore.adapters.openai_agents import EventStoreSession
from eventstore.adapters.pydantic_ai import EventStoreConversations
from tests.adapters import test_adk_runs as adk
from tests.adapters import test_openai_runs as openai
from tests.adapters import test_pydantic_ai_runs as pydantic


def openai_agents(store, text):
    session = EventStoreSession("s", store, record_requests=True)
    return session.run(openai.agent_of(lambda _: openai.answer(text[:8])), text)


def pydantic_ai(store, text):
    return pydantic.plain(EventStoreConversations(store), pydantic.echo(), text)


def google_adk(store, text):
    agent = LlmAgent(name="a", model=adk.Scripted())
    return adk.queued(adk.runner_of(EventStoreSessionService(store), agent), text)


@pytest.mark.parametrize("run", [openai_agents, pydantic_ai, google_adk])
async def test_late_turns_take_no_more_space_than_early_ones(astore, sql, run):
    def stored():
        size = "SELECT sum(length(r::text)) FROM eventstore.{} AS r WHERE tenant = %s"
        return sum(sql(size.format(t), astore.tenant)[0][0] or 0 for t in ("turns", "texts"))

    sizes, texts = [], random.Random(0)
    for _ in range(2):
        for _ in range(12):
            await run(astore, texts.randbytes(1_000).hex())
        sizes.append(stored())
    assert sizes[1] < 2.3 * sizes[0]  # Whole copies would give 3.8.
