"""A stand-in for OpenAI's Chat Completions API, so that the support agent runs without a key."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse

STORY = "Once upon a time a shoe ran up a mountain, and liked the view so much that it stayed."

# Awaited before each word, with the request and the text so far.
Pace = Callable[[Request, str], Awaitable[None]]


async def steadily(request: Request, said: str) -> None:
    await asyncio.sleep(0.1)


def reply_to(messages: list[dict[str, Any]]) -> tuple[str, tuple[str, dict[str, Any]] | None]:
    """What the model says, and the tool that it calls."""
    last = messages[-1]
    if last["role"] == "tool":
        return f"{last['content']} Anything else?", None
    asked = last["content"].lower()
    if order := re.search(r"reserve (\d{1,3}) (\w+)", asked):
        return "Let me look.", ("reserve", {"shoe": order[2], "pairs": int(order[1])})
    if order := re.search(r"refund order (\d{1,9})", asked):
        return "That needs your approval.", ("refund", {"order": int(order[1])})
    return STORY if "story" in asked else "I can reserve shoes, or refund an order.", None


def create_model(pace: Pace = steadily) -> FastAPI:
    app = FastAPI()

    @app.post("/chat/completions")
    async def complete(request: Request) -> StreamingResponse:
        body = await request.json()
        text, call = reply_to(body["messages"])

        def event(delta: dict[str, Any], finish_reason: str | None = None) -> str:
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            chunk = {"id": "scripted", "object": "chat.completion.chunk", "created": 0}
            return f"data: {json.dumps(chunk | {'model': body['model'], 'choices': [choice]})}\n\n"

        async def events() -> AsyncIterator[str]:
            yield event({"role": "assistant", "content": ""})
            for word in re.finditer(r"\s*\S+", text):
                await pace(request, text[: word.start()])
                yield event({"content": word[0]})
            if call is not None:
                function = {"name": call[0], "arguments": json.dumps(call[1])}
                named = {"id": f"call_{len(body['messages'])}", "type": "function"}
                yield event({"tool_calls": [{"index": 0, **named, "function": function}]})
            yield event({}, "tool_calls" if call else "stop")
            yield "data: [DONE]\n\n"

        return StreamingResponse(events(), media_type="text/event-stream")

    return app
