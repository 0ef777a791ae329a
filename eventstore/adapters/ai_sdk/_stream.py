"""A run's chunks as the AI SDK's UI message stream.

A client can take back only its current step. So a step begins where the run has saved: at the first
text, and at text that follows a tool's result. A tool call that comes before any text gets no step.
It may be an approved one, which the client must find in the step that it has already.
"""

import json
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, overload

from eventstore import Chunk
from eventstore.adapters.ai_sdk._history import Json, decoded

HEADERS: Mapping[str, str] = MappingProxyType(
    {
        "content-type": "text/event-stream",
        "cache-control": "no-cache",
        "x-vercel-ai-ui-message-stream": "v1",
        "x-accel-buffering": "no",
    }
)

_WORDS = ("text", "reasoning")
_DONE = "data: [DONE]\n\n"


@overload
def sse(
    chunks: AsyncIterable[Chunk], *, message_id: str | None = None, history: Iterable[Json] = ()
) -> AsyncIterator[str]: ...


@overload
def sse(
    chunks: Iterable[Chunk], *, message_id: str | None = None, history: Iterable[Json] = ()
) -> Iterator[str]: ...


def sse(
    chunks: AsyncIterable[Chunk] | Iterable[Chunk],
    *,
    message_id: str | None = None,
    history: Iterable[Json] = (),
) -> AsyncIterator[str] | Iterator[str]:
    """The body of a response, from `store.runs.watch(key)` of either kind of store.

    `message_id` names the assistant's message, so that a client which reconnects replaces the one
    that it has. That client starts the message afresh: give it `history`, from `ui_messages`, and
    it also gets what the chunks lack, such as the part of the message before an approval.
    """
    stored: list[Json] = next((each["parts"] for each in history if each["id"] == message_id), [])
    encoder = _Encoder(message_id, stored)
    if isinstance(chunks, AsyncIterable):
        return _async_body(chunks, encoder)
    return _body(chunks, encoder)


class _Encoder:
    """Turns each chunk into the events that bring a client up to date."""

    def __init__(self, message_id: str | None, stored: list[Json]) -> None:
        self.start = _lines([{"type": "start"} | ({"messageId": message_id} if message_id else {})])
        self._stored = stored
        self._has_step = False
        self._step: list[Chunk] = []  # What the client shows since the last step began.
        self._open: tuple[str, str] | None = None  # The type and id of the part that is growing.
        self._earlier: list[tuple[int, str]] = []  # The positions and ids of earlier steps' calls.
        self._coming_again: list[str] = []  # Those of them that a restart has made void.
        self._voided: list[Chunk] = []  # Shown outside any step of ours, and then made void.

    def encode(self, chunk: Chunk) -> str:
        if chunk.kind == "restart":
            return _lines(self._restart(chunk.data))
        return _lines([*self._catch_up(chunk), *self._take_back(chunk), *self._next(chunk)])

    def _catch_up(self, first: Chunk) -> Iterator[Json]:
        """What the stored message has from before the run; or all of it, if the chunks are gone."""
        parts, self._stored = self._stored, []
        if first.kind != "end":
            ids = [part.get("toolCallId") for part in parts]
            if first.kind != "tool_call" or first.data["id"] not in ids:
                return
            end = ids.index(first.data["id"])
            while end < len(ids) and ids[end] is not None:
                end += 1
            parts = parts[:end]
        for number, part in enumerate(parts):
            yield from _stored_part(part, f"stored-{number}")

    def _restart(self, after: int) -> Iterator[Json]:
        self._coming_again += [id for position, id in self._earlier if position > after]
        self._earlier = [call for call in self._earlier if call[0] <= after]
        if all(chunk.position <= after for chunk in self._step):
            return
        if self._has_step:
            yield from self._reset([chunk for chunk in self._step if chunk.position <= after])
        else:  # A reset would also take what an earlier run had put there, so it has to wait.
            self._voided += [chunk for chunk in self._step if chunk.position > after]
            self._step = [chunk for chunk in self._step if chunk.position <= after]

    def _take_back(self, chunk: Chunk) -> Iterator[Json]:
        """Void chunks can stay for as long as the new attempt repeats them."""
        if self._voided:
            void = self._voided.pop(0)
            if (void.kind, void.data) != (chunk.kind, chunk.data):
                self._voided = []
                yield from self._reset(self._step)
            elif chunk.kind == "data":
                self._step.append(chunk)

    def _reset(self, kept: list[Chunk]) -> Iterator[Json]:
        self._step, self._open = [], None
        yield {"type": "reset-step"}
        for chunk in kept:
            yield from self._show(chunk)

    def _next(self, chunk: Chunk) -> Iterator[Json]:
        if chunk.kind == "end":
            yield from self._end_step()
            yield from _ending(chunk.data)
            return
        if self._step and self._step[-1] is chunk:  # The client has it from the void attempt.
            return
        if chunk.kind == "tool_call" and chunk.data["id"] in self._coming_again:
            self._coming_again.remove(chunk.data["id"])
            self._earlier.append((chunk.position, chunk.data["id"]))
            return
        if self._needs_step(chunk):
            yield from self._end_step()
            calls = (each for each in self._step if each.kind == "tool_call")
            self._earlier += [(call.position, call.data["id"]) for call in calls]
            self._has_step, self._step = True, []
            yield {"type": "start-step"}
        yield from self._show(chunk)

    def _needs_step(self, chunk: Chunk) -> bool:
        if chunk.kind in _WORDS:
            return self._open is None and (not self._has_step or bool(self._answered()))
        # Some models number each reply's calls from 0, and a step holds one call for an id.
        return chunk.kind == "tool_call" and chunk.data["id"] in self._answered()

    def _answered(self) -> set[str]:
        return {chunk.data["id"] for chunk in self._step if chunk.kind == "tool_result"}

    def _end_step(self) -> Iterator[Json]:
        yield from self._end_part()
        if self._has_step:
            yield {"type": "finish-step"}

    def _end_part(self) -> Iterator[Json]:
        if self._open is not None:
            (kind, id), self._open = self._open, None
            yield {"type": f"{kind}-end", "id": id}

    def _show(self, chunk: Chunk) -> Iterator[Json]:
        kind, data = chunk.kind, chunk.data
        self._step.append(chunk)
        if self._open is not None and kind not in (self._open[0], "data"):
            yield from self._end_part()
        if kind in _WORDS:
            if self._open is None:
                self._open = kind, str(chunk.position)
                yield {"type": f"{kind}-start", "id": self._open[1]}
            yield {"type": f"{kind}-delta", "id": self._open[1], "delta": data}
        elif kind == "tool_call":
            yield _call(data["id"], data["name"], decoded(data["arguments"]))
        elif kind == "tool_result":
            yield _output(data["id"], decoded(data["result"]))
        elif kind == "approval":
            yield _approval(data["id"])
        elif kind == "data":
            yield data if _is_data_part(data) else {"type": "data-chunk", "data": data}


def _body(chunks: Iterable[Chunk], encoder: _Encoder) -> Iterator[str]:
    yield encoder.start
    try:
        yield from filter(None, map(encoder.encode, chunks))
    finally:
        if close := getattr(chunks, "close", None):
            close()
    yield _DONE


async def _async_body(chunks: AsyncIterable[Chunk], encoder: _Encoder) -> AsyncIterator[str]:
    yield encoder.start
    try:
        async for chunk in chunks:
            if lines := encoder.encode(chunk):
                yield lines
    finally:
        if close := getattr(chunks, "aclose", None):
            await close()
    yield _DONE


def _lines(events: Iterable[Json]) -> str:
    return "".join(f"data: {json.dumps(event, separators=(',', ':'))}\n\n" for event in events)


def _ending(status: str) -> Iterator[Json]:
    if status == "done":
        yield {"type": "finish"}
    elif status == "failed":  # The run's own error may say more than its user should see.
        yield {"type": "error", "errorText": "The reply failed."}
    else:  # The reason keeps a client from sending its next request by itself.
        yield {"type": "abort", "reason": status}
        yield {"type": "finish", "finishReason": "interrupted"}


def _stored_part(part: Json, id: str) -> Iterator[Json]:
    if (kind := part["type"]) in _WORDS:
        yield {"type": f"{kind}-start", "id": id}
        yield {"type": f"{kind}-delta", "id": id, "delta": part["text"]}
        yield {"type": f"{kind}-end", "id": id}
    elif kind == "step-start":
        yield {"type": "start-step"}
    elif kind == "file":
        yield {"type": kind, "url": part["url"], "mediaType": part["mediaType"]}
    elif call_id := part.get("toolCallId"):
        yield _call(call_id, part.get("toolName") or kind.removeprefix("tool-"), part.get("input"))
        if part["state"] == "approval-requested":
            yield _approval(call_id)
        elif part["state"] == "output-available":
            yield _output(call_id, part["output"])
        elif error := part.get("errorText"):
            yield {"type": "tool-output-error", "toolCallId": call_id, "errorText": error}


def _call(id: str, name: str, input: Any) -> Json:
    return {"type": "tool-input-available", "toolCallId": id, "toolName": name, "input": input}


def _output(id: str, output: Any) -> Json:
    return {"type": "tool-output-available", "toolCallId": id, "output": output}


def _approval(id: str) -> Json:
    return {"type": "tool-approval-request", "approvalId": id, "toolCallId": id}


def _is_data_part(data: Any) -> bool:
    match data:
        case {"type": str(kind), "data": _}:
            return kind.startswith("data-")
    return False
