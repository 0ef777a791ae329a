"""`EventStorePlugin`, under a plain `Runner` and under `adk api_server`."""

import asyncio
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.tools import AgentTool
from google.genai import types

from eventstore import Interrupted, InvalidInput, Store
from eventstore.adapters.google_adk import EventStorePlugin, EventStoreSessionService
from tests.adapters.test_adk_runs import Scripted, counting, queued, run
from tests.adapters.test_adk_sessions import load, texts
from tests.support.servers import free_port
from tests.support.waiting import eventually

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # ADK's, of its own.

STREAM = "google-adk/shop/sessions/u/s"


@pytest.fixture
def service(astore):
    return EventStoreSessionService(astore)


def runner_of(service, agent, **options):
    app = App(name="shop", root_agent=agent, plugins=[EventStorePlugin(**options)])
    return Runner(app=app, session_service=service, auto_create_session=True)


async def records(store):
    return [(turn.outcome, turn.steps) for turn in await store.turns(STREAM)]


async def test_runs_queue_and_are_recorded_without_a_call_to_wrap(service, astore):
    runner = runner_of(service, counting("user:n"))
    await asyncio.gather(*(run(runner, str(n), "st"[n % 2]) for n in range(6)))
    session = await load(service)
    assert session.state == {"user:n": 6}
    assert texts(session)[1::2] == [f"re {question}" for question in texts(session)[::2]]
    assert await records(astore) == [("committed", 1)] * 3


async def test_a_run_inside_a_turn_stays_a_part_of_it(service, astore):
    helper = AgentTool(LlmAgent(name="helper", model=Scripted()))
    model = Scripted(calls=("helper", {"request": "help"}))
    runner = runner_of(service, LlmAgent(name="a", model=model, tools=[helper]), wait_timeout=0)
    await run(runner, "by the plugin")
    await queued(runner, "by hand")
    assert await records(astore) == [("committed", 3)] * 2


async def test_a_caller_that_stops_reading_ends_the_run_and_frees_the_session(service, astore):
    runner = runner_of(service, counting("n"), wait_timeout=30)
    async for _ in runner.run_async(
        user_id="u", session_id="s", new_message=types.UserContent("one")
    ):
        break
    await run(runner, "two")
    assert (await load(service)).state == {"n": 1}
    assert await records(astore) == [("committed", 1)] * 2


@pytest.mark.parametrize("error", [Interrupted, asyncio.CancelledError, ConnectionError])
async def test_a_run_that_is_cut_off_frees_the_session(service, astore, error):
    async def stall(_):
        asked.set()
        if error is ConnectionError:
            raise error
        await asyncio.Event().wait()

    asked = asyncio.Event()
    task = asyncio.create_task(run(runner_of(service, counting("n", wait=stall)), "one"))
    await asked.wait()
    if error is not ConnectionError:
        assert await astore.interrupt(STREAM) if error is Interrupted else task.cancel()
    with pytest.raises(error):
        await task
    await run(runner_of(service, counting("n"), wait_timeout=0), "two")
    assert [turn.error for turn in await astore.turns(STREAM)] == [error.__name__, None]


async def test_a_plugin_that_is_set_up_wrongly_says_so():
    with pytest.raises(InvalidInput, match="hold"):
        EventStorePlugin(hold="users")
    with pytest.warns(RuntimeWarning, match="InMemorySessionService"):
        assert await run(runner_of(InMemorySessionService(), counting("n")), "hi")


AGENT = """
import asyncio

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmResponse
from google.genai.types import ModelContent


class Echo(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        await asyncio.sleep(0.05)
        yield LlmResponse(content=ModelContent("re " + llm_request.contents[-1].parts[0].text))


root_agent = LlmAgent(name="shop", model=Echo(model="echo"))
"""


@pytest.mark.slow
def test_the_manuals_recipe_for_adks_server(empty_database, tmp_path):
    page = (Path(__file__).parents[2] / "docs/google-adk.md").read_text("utf-8")
    blocks = dict(re.findall(r"^```(yaml|sh)\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    (tmp_path / "agents/shop").mkdir(parents=True)
    (tmp_path / "agents/shop/agent.py").write_text(AGENT)
    (tmp_path / "agents/services.yaml").write_text(blocks["yaml"])
    _, *arguments = shlex.split(blocks["sh"].replace("\\\n", ""))
    port = free_port()
    command = [sys.executable, "-m", "google.adk.cli", *arguments, "--no-reload"]
    command += ["--host=127.0.0.1", f"--port={port}"]
    # In an empty home, ADK finds no consent to telemetry.
    environment = os.environ | {"EVENTSTORE_URL": empty_database, "HOME": str(tmp_path)}
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)

    def is_up():
        assert server.poll() is None
        with suppress(httpx.TransportError):
            return client.get("/list-apps").is_success

    def ask(number):
        message = {"role": "user", "parts": [{"text": str(number)}]}
        body = {"app_name": "shop", "user_id": "u", "session_id": "s", "new_message": message}
        return client.post(("/run", "/run_sse")[number % 2], json=body).raise_for_status().text

    popen = subprocess.Popen(command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL)
    with client, popen as server:
        try:
            eventually(is_up, 100)
            client.post("/apps/shop/users/u/sessions", json={"session_id": "s"}).raise_for_status()
            with ThreadPoolExecutor(6) as requests:
                assert all(f"re {n}" in got for n, got in enumerate(requests.map(ask, range(6))))
        finally:
            server.kill()
    with Store(empty_database) as store:
        contexts = [store.replay(turn.id) for turn in store.turns(STREAM)]
        assert [len(context.messages()) for context in contexts] == [1, 3, 5, 7, 9, 11]
