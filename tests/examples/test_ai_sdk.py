"""Two replicas of the support agent serve the real `ai` package. `make ai-sdk` runs this."""

import asyncio
import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from eventstore import AsyncStore
from examples.scripted_model import STORY, create_model
from tests.examples.serving import Pause, replica, serving
from tests.support.processes import Child, context
from tests.support.servers import free_port

CLIENT = Path(__file__).with_name("ai_sdk")


@pytest.fixture
def node():
    program = shutil.which("node")
    version = program and subprocess.check_output([program, "--version"], text=True)
    is_recent = version and int(version[1:].split(".")[0]) >= 22
    if not (is_recent and (CLIENT / "node_modules").exists()):
        (pytest.fail if os.environ.get("NEEDS_NODE") else pytest.skip)(
            "this needs Node 22 and the package `ai`; run `make ai-sdk`"
        )
    return program


def serve(options, model_url, port, ready):
    async def forever():
        async with (
            AsyncStore(**options, lease_ttl=3) as store,
            replica(store, model_url, port, name=f"http://127.0.0.1:{port}"),
        ):
            ready.release()
            await asyncio.Event().wait()

    asyncio.run(forever())


@pytest.mark.slow
async def test_the_real_client_always_shows_the_stored_history(node, astore, options):
    app, replicas, ready = create_model(pause := Pause()), {}, context.Semaphore(0)

    @app.post("/pause")
    async def move_pause(at: str | None = None):
        pause.move_to(at)

    @app.post("/kill")
    async def kill_the_replica_that_is_answering():
        replicas[pause.caller].process.kill()
        await asyncio.to_thread(replicas[pause.caller].process.join)
        return pause.caller

    await astore.adjust("stock", "trail", 9)
    async with serving(app) as url:
        with ExitStack() as stack:
            for _ in range(2):
                child = stack.enter_context(Child(serve, options, url, port := free_port(), ready))
                replicas[f"http://127.0.0.1:{port}"] = child
                assert await asyncio.to_thread(ready.acquire, timeout=60)
            command = [node, CLIENT / "client.mjs", *replicas, url]
            client = await asyncio.to_thread(
                subprocess.run, command, capture_output=True, text=True, timeout=100
            )
    assert client.returncode == 0, client.stdout + client.stderr
    assert client.stdout.splitlines() == [
        *[f"reconnect: {STORY}"] * 2,
        "stop: Once upon",
        "approve: That needs your approval.",
        *["approve: Refunded order 1042. Anything else?"] * 2,
        *["kill: Reserved 1 of trail. Anything else?"] * 2,
    ]
    snapshot = await astore.snapshot("stock", "refunds")
    assert (snapshot["stock"].counters, snapshot["refunds"].counters) == ({"trail": 6}, {"1042": 1})
    assert (await astore.runs.list("user/7/chat/kill/"))[0].attempts == 2
