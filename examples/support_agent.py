"""A shop's support agent: streamed replies, a tool, and stock that all conversations share.

    pip install ".[embedded]" fastapi uvicorn
    python examples/support_agent.py
    curl -N localhost:8000/chat/42 --json '{"text": "Reserve 2 trail shoes"}'
    curl -X POST localhost:8000/chat/42/stop

It uses EVENTSTORE_URL if that is set, and a local PostgreSQL if not. The model is a script; to
use a real one, pass `create_app` a function that streams from it.
"""

import argparse
import asyncio
import contextlib
import json
import os
import re
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated, Any

import uvicorn
from fastapi import Body, FastAPI, Header, Path
from fastapi.responses import StreamingResponse

from eventstore import (
    Add,
    AlreadyCommitted,
    Assembler,
    AsyncStore,
    AsyncTurn,
    BoundExceeded,
    Interrupted,
    Source,
)

Message = dict[str, Any]
Say = Callable[[str], None]
# Gets Chat Completions arguments, says its text as it comes, and returns the whole message.
Model = Callable[[dict[str, Any], Say], Awaitable[Message]]
ConversationId = Annotated[str, Path(pattern=r"^[\w-]{1,64}$")]

STOCK = "stock"
MAX_ROUNDS = 5
RESERVE = {
    "type": "function",
    "function": {
        "name": "reserve",
        "description": "Set pairs of shoes aside for the customer.",
        "parameters": {
            "type": "object",
            "properties": {"shoe": {"type": "string"}, "pairs": {"type": "integer", "minimum": 1}},
            "required": ["shoe", "pairs"],
        },
    },
}
ASSEMBLER = Assembler(
    instructions="You sell running shoes. Reserve pairs only when the customer asks.",
    sources=[Source("stock", lambda turn: turn.snapshot[STOCK].counters)],
    budget=8_000,
    trim_step=2_000,
)


async def answer(store: AsyncStore, model: Model, chat: str, text: str, key: str, say: Say) -> None:
    """One turn. Requests on one conversation queue, and each sees what the last one wrote."""
    # Stock is stale_ok: a sale in another conversation is no reason to fail this turn.
    async with store.turn(chat, stale_ok=[STOCK], assembler=ASSEMBLER, key=key) as turn:
        if turn.resumed:  # An earlier attempt was cut off, perhaps in the middle of a tool.
            await run_tools(store, turn)
        else:
            turn.add({"role": "user", "content": text})
        for _ in range(MAX_ROUNDS):
            context = await turn.assemble(tools=[RESERVE])
            reply = await model(context.openai("chat"), say)
            turn.add(reply, id=f"{key}/{uuid.uuid4()}")
            if not reply.get("tool_calls"):
                return
            # Saved on both sides of the tools, so that a disconnect cannot hide what they did.
            await turn.save()
            await run_tools(store, turn)
        turn.add({"role": "assistant", "content": (apology := "Sorry, I could not finish that.")})
        say(apology)


async def run_tools(store: AsyncStore, turn: AsyncTurn) -> None:
    """Answer this request's open tool calls. Those of a request that was stopped stay open."""

    async def tool(arguments: str, message_id: str, call_id: str, *, key: str) -> str:
        return await reserve(store, arguments, key)

    for call in turn.unanswered_calls():
        if call.fragment_id.rpartition("/")[0] == turn.key:
            # The ids tell a second, equal order from a retry of the first.
            inputs = call.arguments, call.fragment_id, call.id
            result = await turn.once(call.name, tool, *inputs, key_as="key")
            turn.add({"role": "tool", "tool_call_id": call.id, "content": result})
    await turn.save()


async def reserve(store: AsyncStore, arguments: str, key: str) -> str:
    try:
        order = json.loads(arguments)
    except ValueError:
        order = None
    match order:
        case {"shoe": str(shoe), "pairs": int(pairs)} if shoe.isalpha() and 0 < pairs < 1_000:
            try:
                # The database holds the bound. The key covers a kill before `once` has the result.
                await store.adjust(STOCK, shoe, -pairs, minimum=0, key=key)
            except BoundExceeded as refusal:
                return f"Not reserved: only {refusal.count} left."
            return f"Reserved {pairs} of {shoe}."
    return "Not reserved: name a shoe and a number of pairs."


async def recorded_reply(store: AsyncStore, chat: str, turn_id: str) -> str:
    async for event in store.read(chat, backwards=True):
        if event.turn_id == turn_id and isinstance(event.change, Add):
            return str(event.change.content["content"])
    return ""


def create_app(store: AsyncStore, model: Model) -> FastAPI:
    app = FastAPI()

    @app.post("/chat/{conversation}")
    async def post(
        conversation: ConversationId,
        text: Annotated[str, Body(embed=True, min_length=1, max_length=2_000)],
        idempotency_key: Annotated[str | None, Header(max_length=100)] = None,
    ) -> StreamingResponse:
        chat = f"chat/{conversation}"
        key = f"{chat}/{idempotency_key or uuid.uuid4()}"
        chunks: asyncio.Queue[str | None] = asyncio.Queue()

        async def work() -> None:
            try:
                await answer(store, model, chat, text, key, chunks.put_nowait)
            except AlreadyCommitted as earlier:
                chunks.put_nowait(await recorded_reply(store, chat, earlier.turn_id))
            except Interrupted:
                chunks.put_nowait("[stopped]")
            finally:
                chunks.put_nowait(None)

        async def stream() -> AsyncIterator[str]:
            # In a task of its own, the turn neither waits for a slow client nor outlives one.
            task = asyncio.create_task(work())
            try:
                while (chunk := await chunks.get()) is not None:
                    yield chunk
                await task  # A turn that failed breaks the response off, so the client knows.
            finally:
                task.cancel()

        return StreamingResponse(stream(), media_type="text/plain")

    @app.post("/chat/{conversation}/stop")
    async def stop(conversation: ConversationId) -> dict[str, bool]:
        """The stop button. It reaches the running turn in whichever process has it."""
        return {"stopped": await store.interrupt(f"chat/{conversation}")}

    return app


async def scripted_model(request: dict[str, Any], say: Say) -> Message:
    last = request["messages"][-1]
    if last["role"] == "tool":
        text = f"{last['content']} Anything else?"
    elif order := re.search(r"reserve (\d{1,3}) (\w+)", last["content"].lower()):
        arguments = json.dumps({"shoe": order[2], "pairs": int(order[1])})
        function = {"name": "reserve", "arguments": arguments}
        call = {"id": f"call_{len(request['messages'])}", "type": "function", "function": function}
        return {"role": "assistant", "content": None, "tool_calls": [call]}
    else:
        text = "I can reserve trail or road shoes for you."
    for word in re.findall(r"\S+\s*", text):
        say(word)
        await asyncio.sleep(0.01)
    return {"role": "assistant", "content": text}


async def main(port: int) -> None:
    store = AsyncStore() if os.environ.get("EVENTSTORE_URL") else await AsyncStore.embedded()
    async with store:
        await store.migrate()
        for shoe in "trail", "road":
            await store.adjust(STOCK, shoe, 10, key=f"opening stock/{shoe}")
        await uvicorn.Server(uvicorn.Config(create_app(store, scripted_model), port=port)).serve()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="A shop's support agent.")
    parser.add_argument("--port", type=int, default=8000)
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(main(parser.parse_args().port))
