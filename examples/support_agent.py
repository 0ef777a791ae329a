"""A shop's support agent behind the AI SDK's `useChat`. Start as many replicas as you like.

    pip install ".[embedded]" fastapi openai uvicorn
    python -m examples.support_agent
    curl -N localhost:8000/users/7/chats --json '{"id": "1", "messages": [
        {"id": "a", "role": "user", "parts": [{"type": "text", "text": "Reserve 2 trail shoes"}]}]}'
    curl localhost:8000/users/7/chats/1

It uses EVENTSTORE_URL if that is set, and a local PostgreSQL if not. The model is a script, unless
`--model` names one of OpenAI's. It trusts the user's id in the path: put your sign-in before it.
"""

import argparse
import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Annotated, Any, Literal

import uvicorn
from fastapi import FastAPI, HTTPException, Path, Response
from fastapi.responses import StreamingResponse
from openai import AsyncOpenAI, pydantic_function_tool
from pydantic import BaseModel, Field, ValidationError

from eventstore import (
    Add,
    Assembler,
    AsyncStore,
    AsyncTurn,
    BoundExceeded,
    Context,
    Erased,
    KeyReused,
    Prefix,
    Run,
    Source,
    ToolCall,
)
from eventstore.adapters import ai_sdk
from examples.scripted_model import create_model

Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
PathId = Annotated[str, Path(pattern=r"^[A-Za-z0-9_-]{1,64}$")]

STOCK = "stock"
MAX_ROUNDS = 5
OPEN = ("queued", "running", "stalled")
ASSEMBLER = Assembler(
    instructions="You sell running shoes. Reserve or refund only when the customer asks.",
    sources=[Source("stock", lambda turn: turn.snapshot[STOCK].counters)],
    budget=8_000,
    trim_step=2_000,
)


class Reserve(BaseModel):
    """Set pairs of shoes aside for the customer."""

    shoe: Literal["trail", "road"]
    pairs: int = Field(ge=1, le=999)


class Refund(BaseModel):
    """Pay an order back. The customer has to approve it first."""

    order: int = Field(ge=1, le=10**9)


TOOLS: dict[str, type[BaseModel]] = {"reserve": Reserve, "refund": Refund}
SCHEMAS = [pydantic_function_tool(tool, name=name) for name, tool in TOOLS.items()]


class Agent:
    """The handler of submitted runs. Any replica may call it, and calls it again after a crash."""

    def __init__(self, store: AsyncStore, client: AsyncOpenAI, model: str) -> None:
        self.store, self.client, self.model = store, client, model

    async def answer(self, run: Run) -> None:
        # Stock is stale_ok: a sale in another chat is no reason to fail this turn.
        async with self.store.turn(
            run.stream, key=run.key, assembler=ASSEMBLER, stale_ok=[STOCK], window=True
        ) as turn:
            if "approved" not in run.input:
                turn.add(run.input, id=run.key)
            elif not await self.settle(turn, run.input["approved"]):
                return
            await turn.save()
            for _ in range(MAX_ROUNDS):
                for call in turn.unanswered_calls(this_run=True):
                    if call.name == "refund":
                        turn.mark_pending(call.id)
                    else:
                        await turn.run_tool(call, self.use_tool, key_as="key")
                if turn.unanswered_calls(this_run=True):
                    return  # Nothing waits for the approval: its answer is a run of its own.
                context = await turn.assemble(model=self.model, tools=SCHEMAS)
                turn.add(await turn.once("model", partial(self.ask, on_text=turn.emit), context))
                if not turn.unanswered_calls(this_run=True):
                    return
            turn.add({"role": "assistant", "content": "Sorry, I could not finish that."})

    async def settle(self, turn: AsyncTurn, approved: dict[str, bool]) -> bool:
        """Answer the calls that the customer has decided on. False if there are none."""
        await turn.load()  # They may be older than the window.
        decided = [call for call in turn.unanswered_calls() if call.pending and call.id in approved]
        for call in decided:
            await turn.run_tool(call, self.use_tool if approved[call.id] else decline, key_as="key")
        return bool(decided) or turn.resumed

    async def ask(self, context: Context, on_text: Callable[[str], None]) -> Any:
        async with self.client.chat.completions.stream(**context.openai("chat")) as stream:
            async for event in stream:
                if event.type == "content.delta":
                    on_text(event.delta)
            return await stream.get_final_completion()

    async def use_tool(self, call: ToolCall, key: str) -> str:
        """`key` is the same in every attempt, which covers a kill before the result is recorded."""
        try:
            match TOOLS[call.name].model_validate_json(call.arguments):
                case Reserve(shoe=shoe, pairs=pairs):
                    await self.store.adjust(STOCK, shoe, -pairs, minimum=0, key=key)
                    return f"Reserved {pairs} of {shoe}."
                case Refund(order=order):  # In place of your payment service.
                    await self.store.adjust("refunds", str(order), 1, key=key)
                    return f"Refunded order {order}."
        except BoundExceeded as refusal:
            return f"Not reserved: only {refusal.count} left."
        except (KeyError, ValidationError):
            pass
        return "There is no such tool, or its arguments are wrong."


async def decline(call: ToolCall, key: str) -> str:
    return "The customer declined."


class Approval(BaseModel):
    id: Id
    approved: bool = False


class Part(BaseModel):
    type: str
    text: str = ""
    state: str = ""
    approval: Approval | None = None


class Message(BaseModel):
    id: str = Field(pattern=r"^[\w/-]+$", max_length=300)
    role: str
    parts: list[Part]


class ChatRequest(BaseModel):
    """What `useChat` posts. Of its messages only the last counts: the store has the history."""

    id: Id
    messages: list[Message] = Field(min_length=1)
    trigger: Literal["submit-message"] = "submit-message"


def chat_of(user: str, chat: str) -> str:
    return f"user/{user}/chat/{chat}/messages"  # As a prefix, it matches no other chat.


def work_for(chat: str, message: Message) -> tuple[str, dict[str, Any]]:
    """The key and the input of the run that a message asks for. A repeat gives the same."""
    answers = [p.approval for p in message.parts if p.approval and p.state == "approval-responded"]
    if answers:
        approved = {answer.id: answer.approved for answer in answers}
        return f"{chat}/approval/{min(approved)}", {"approved": approved, "reply": message.id}
    text = "".join(part.text for part in message.parts if part.type == "text")
    if message.role != "user" or not 0 < len(text) <= 2_000:
        raise HTTPException(422, "Send an approval, or a text of up to 2,000 characters.")
    return f"{chat}/message/{message.id}", {"role": "user", "content": text}


def create_app(store: AsyncStore, client: AsyncOpenAI, model: str) -> FastAPI:
    @contextlib.asynccontextmanager
    async def working(_: FastAPI) -> AsyncIterator[None]:
        serve = store.runs.serve(Agent(store, client, model).answer, prefix="user/")
        worker = asyncio.create_task(serve)
        yield
        worker.cancel()  # It hands its runs to the other replicas.
        await asyncio.wait([worker])

    app = FastAPI(lifespan=working)

    def follow(run: Run, history: list[dict[str, Any]]) -> Response:
        message_id = run.input.get("reply", f"{run.key}/reply")
        body = ai_sdk.sse(store.runs.watch(run.key), message_id=message_id, history=history)
        return StreamingResponse(body, headers=ai_sdk.HEADERS)

    async def runs_of(stream: str, **filters: Any) -> list[Run]:
        runs = await store.runs.list(stream, **filters)
        return [run for run in reversed(runs) if run.input]  # An erased run has none.

    @app.post("/users/{user}/chats")
    async def send(user: PathId, request: ChatRequest) -> Response:
        stream = chat_of(user, request.id)
        key, work = work_for(stream, request.messages[-1])
        try:
            return follow(await store.runs.submit(stream, work, key=key), [])
        except KeyReused:
            raise HTTPException(409, "That message or approval was sent before.") from None
        except Erased:
            raise HTTPException(410, "The account was deleted.") from None

    @app.get("/users/{user}/chats/{chat}")
    async def history(user: PathId, chat: PathId) -> list[dict[str, Any]]:
        stream = chat_of(user, chat)
        fragments = await store.tail(stream, 200, originals=True)
        marks = await store.tail(stream, 200, section="eventstore.pending")
        return ai_sdk.ui_messages(fragments, pending=[mark.content["call_id"] for mark in marks])

    @app.get("/users/{user}/chats/{chat}/stream")
    async def reconnect(user: PathId, chat: PathId) -> Response:
        """Follow the reply that is under way, or else the last, whose end the client may lack."""
        stream = chat_of(user, chat)
        runs = await runs_of(stream, status=OPEN) or await runs_of(stream, limit=1)
        return follow(runs[0], await history(user, chat)) if runs else Response(status_code=204)

    @app.post("/users/{user}/chats/{chat}/stop", status_code=204)
    async def stop(user: PathId, chat: PathId) -> None:
        """Stop the chat's runs on whichever replica has them, and keep what the customer saw."""
        stream = chat_of(user, chat)
        runs = await runs_of(stream, status=OPEN)
        # The newest first, so that none starts as the one before it ends.
        stopped = [run for run in reversed(runs) if await store.runs.cancel(run.key)]
        for run in reversed(stopped):
            kept = [] if "approved" in run.input else [Add(run.input, id=run.key)]
            if text := await store.runs.unsaved_text(run.key):
                kept.append(Add({"role": "assistant", "content": text}))
            if kept:
                await store.append(stream, *kept)

    @app.delete("/users/{user}", status_code=204)
    async def delete_account(user: PathId) -> None:
        await store.erase(Prefix(f"user/{user}/"), close=True)

    return app


async def main(port: int, model: str | None) -> None:
    store = AsyncStore() if os.environ.get("EVENTSTORE_URL") else await AsyncStore.embedded()
    scripted = {"base_url": f"http://127.0.0.1:{port}/scripted", "api_key": "none"}
    async with store, AsyncOpenAI(**{} if model else scripted) as client:
        await store.migrate()
        for shoe in "trail", "road":
            await store.adjust(STOCK, shoe, 10, key=f"opening stock/{shoe}")
        app = create_app(store, client, model or "scripted")
        app.mount("/scripted", create_model())
        await uvicorn.Server(uvicorn.Config(app, port=port)).serve()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="A shop's support agent.")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--model", help="one of OpenAI's; it needs OPENAI_API_KEY")
    arguments = parser.parse_args()
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(main(arguments.port, arguments.model))
