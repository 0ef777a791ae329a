"""Real servers on loopback, since a test client can neither stream nor disconnect."""

import asyncio
import socket
from contextlib import asynccontextmanager

import uvicorn
from openai import AsyncOpenAI, DefaultAsyncHttpxClient

from examples.support_agent import create_app


@asynccontextmanager
async def serving(app, port=0):
    config = uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", port)) as listener:
        task = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await task


@asynccontextmanager
async def replica(store, model_url, port=0, name="replica"):
    """The support agent. The model gets its name as the API key."""
    direct = DefaultAsyncHttpxClient(trust_env=False)
    async with AsyncOpenAI(base_url=model_url, api_key=name, http_client=direct) as client:
        client.platform_headers(), client.chat.completions
        async with serving(create_app(store, client, "scripted"), port) as url:
            yield url


class Pause:
    """A pace for the scripted model, which stops wherever the text so far is `at`."""

    def __init__(self):
        self.at, self.caller = None, None
        self._over = asyncio.Event()

    async def __call__(self, request, said):
        if said == self.at:
            self.caller = request.headers["authorization"].removeprefix("Bearer ")
            await self._over.wait()

    def move_to(self, at):
        self._over.set()
        self.at, self._over = at, asyncio.Event()
