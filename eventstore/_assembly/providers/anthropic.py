"""Requests for Anthropic's Messages API."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from eventstore._assembly.media import PDF
from eventstore._assembly.providers import cache_marks, neutral
from eventstore._assembly.providers.files import File, file_of
from eventstore._assembly.providers.neutral import Call, CallIds, Content, Message, Native, Result
from eventstore._assembly.shapes import listed, type_of
from eventstore._assembly.shapes.traits import ID_FIELDS, SERVER_CALLS, THINKING

_NULLABLE = ("document_title", "title")  # Required in a citation, even if null.
_NOT_IN_ID = re.compile(r"[^a-zA-Z0-9_-]")
Block = dict[str, Any]


class _Turn(NamedTuple):
    role: str
    blocks: list[Block]
    position: int
    plain: bool  # Its content was a string.


def request(
    messages: Native, given: Mapping[str, Any], cache: bool, background: int | None
) -> dict[str, Any]:
    """The `given` arguments, with `messages` and `system`.

    `background` is the position of a message that the next turn's request will not have there.
    """
    system = _blocks(neutral.content_of(given.get("system")), "system")
    own = len(system)
    turns: list[_Turn] = []
    for message in neutral.grouped(messages, CallIds(_UniqueIds())):
        if message.role in ("system", "developer"):
            system += _blocks(message.content, "system")
        else:
            plain = isinstance(message.content, str) and not (message.calls or message.results)
            turns.append(_Turn(message.role, _content(message), message.position, plain))
    has_more_system = len(system) > own
    plain_system = all(block.keys() == {"type", "text"} for block in system)
    if system and plain_system:
        system = [{"type": "text", "text": "\n\n".join(block["text"] for block in system)}]
    _drop_unpaired_server_tools(turns)
    # The API refuses an empty message, and one with nothing but thinking.
    turns = [turn for turn in turns if any(b["type"] not in THINKING for b in turn.blocks)]
    if turns and turns[-1].role == "assistant" and turns[-1].blocks[-1]["type"] == "text":
        turns[-1].blocks[-1]["text"] = turns[-1].blocks[-1]["text"].rstrip()

    # Automatic caching marks only the end, which a background that moves makes useless.
    cache = cache or bool(given.get("cache_control") and background is not None)
    blocks = [block for turn in turns for block in turn.blocks]
    cache_marks.limit(given, system, blocks, _breakpoints(system, turns, background) * cache)
    arguments = dict(given)
    if has_more_system or (system and cache):
        arguments["system"] = _shortest(system, plain_system and not cache)
    arguments["messages"] = [
        {"role": turn.role, "content": _shortest(turn.blocks, turn.plain and not cache)}
        for turn in turns
    ]
    return arguments


def _shortest(blocks: list[Block], plain: bool) -> Content:
    return str(blocks[0]["text"]) if plain and len(blocks) == 1 else blocks


def _breakpoints(system: list[Block], turns: list[_Turn], background: int | None) -> list[Block]:
    """Where the next request will hit the cache, best first, and where the last one wrote to it.

    The API looks only 20 blocks back from a mark, and a round of tool use may be longer.
    """
    if background is None:
        stops = [len(turns)]
        earlier = [at for at, turn in enumerate(turns) if turn.role == "assistant"]
    else:
        stops = [sum(turn.position < background for turn in turns), len(turns)]
        asked = (at for at, turn in enumerate(turns[: stops[0]]) if turn.role == "user")
        earlier = [at for at in asked if turns[at].blocks[0]["type"] != "tool_result"]
    ends = [
        [block for block in turns[stop - 1].blocks if block["type"] not in THINKING][-1]
        for stop in [*stops, *earlier[-1:]]
        if stop
    ]
    return ends[:1] + system[-1:] + ends[1:]


class _UniqueIds:
    """The API wants each call's id to be unique in the request, and of a few characters only."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def __call__(self, stored: str) -> str:
        unique = base = _NOT_IN_ID.sub("_", stored)
        while unique in self._uses:
            self._uses[base] += 1
            unique = f"{base}_{self._uses[base]}"
        self._uses[unique] = 1
        return unique


def _drop_unpaired_server_tools(turns: list[_Turn]) -> None:
    """A tool that the provider runs has until the next user message to give its result."""
    run: list[_Turn] = []
    for turn in turns:
        if turn.role == "assistant":
            run.append(turn)
        elif any(block["type"] != "tool_result" for block in turn.blocks):
            _drop_unpaired(run, ended=True)
            run = []
    _drop_unpaired(run, ended=False)


def _drop_unpaired(run: list[_Turn], ended: bool) -> None:
    blocks = [block for turn in run for block in turn.blocks]
    calls = {str(block.get("id")) for block in blocks if block["type"] in SERVER_CALLS}
    results = {str(b.get("tool_use_id")) for b in blocks if b["type"].endswith("_tool_result")}
    unpaired = calls ^ results if ended else results - calls
    changed = False
    for turn in run if unpaired else ():
        kept = []
        for block in turn.blocks:
            key = "id" if block["type"] in SERVER_CALLS else "tool_use_id"
            if key in block and str(block[key]) in unpaired:
                changed = True
            elif not (changed and block["type"] in THINKING):  # It is bound to what was dropped.
                caller = block.get("caller")
                if type(caller) is dict and str(caller.get("tool_id")) in unpaired:
                    del block["caller"]
                kept.append(block)
        turn.blocks[:] = kept


def _content(message: Message) -> list[Block]:
    stored = message.stored
    content = message.content or neutral.content_of(stored.get("refusal"))
    thinking = [b for b in listed(stored.get("thinking_blocks")) if type_of(b) in THINKING]
    blocks = [_result(result) for result in message.results]
    calls = {id(call.stored): call for call in message.calls}
    for part in thinking + neutral.parts_of(content):
        if call := calls.pop(id(part), None):
            blocks.append(neutral.for_request(_without_aliases(part, "id"), ()) | _tool_use(call))
        elif part["type"] != "tool_use":
            blocks += _blocks([part], message.role)
    return blocks + [_tool_use(call) for call in calls.values()]


def _without_aliases(block: Block, field: str) -> Block:
    return {key: value for key, value in block.items() if key == field or key not in ID_FIELDS}


def _result(result: Result) -> Block:
    if type_of(result.stored) == "tool_result":
        block = _without_aliases(result.stored, "tool_use_id")
        block = {key: value for key, value in block.items() if value is not None}
    else:
        block = {"type": "tool_result"} | neutral.picked(result.stored, "is_error", "cache_control")
    block["tool_use_id"] = result.id
    if result.content or "content" in block:
        content = result.content
        block["content"] = content if isinstance(content, str) else _blocks(content, "user")
    if "status" in block and block.pop("is_error", False):  # The two cannot be sent together.
        block["status"] = "failed"
    if (block.get("is_error") or block.get("status") == "failed") and not block.get("content"):
        block["content"] = "The call failed."  # An error must have content.
    return block


def _tool_use(call: Call) -> Block:
    try:
        arguments = json.loads(call.arguments or "{}", parse_constant=str, parse_float=_finite)
    except (ValueError, RecursionError):
        arguments = None
    if type(arguments) is not dict:  # Free text, or JSON that the model never finished.
        arguments = {"input": call.arguments}
    return {"type": "tool_use", "id": call.id, "name": call.name or "unknown", "input": arguments}


def _finite(text: str) -> float | str:
    return number if math.isfinite(number := float(text)) else text


def _blocks(content: Content, role: str) -> list[Block]:
    blocks = (_block(part, role) for part in neutral.parts_of(content))
    return [
        block for block in blocks if block and (block["type"] != "text" or block["text"].strip())
    ]


def _block(part: Block, role: str) -> Block | None:
    if part["type"] in THINKING:  # Another model's has no signature, and would be refused.
        signed = part.get("signature") or part.get("data")
        return {k: v for k, v in part.items() if k != "cache_control"} if signed else None
    mark = neutral.for_request(neutral.picked(part, "cache_control"), ())
    if (text := neutral.text_of(part)) is not None:
        cited = neutral.for_request(neutral.picked(part, "citations"), ("file_id",), _NULLABLE)
        return {"type": "text", "text": text, **mark, **cited}
    file = file_of(part)
    if file is None or (role == "user" and _is_own_source(part)):
        return dict(neutral.for_request(part, ()))
    block = _file_block(file) if role == "user" else None
    if block and "source" in part:
        return dict(neutral.for_request(part, ())) | block
    return {**(block or {"type": "text", "text": file.as_text()}), **mark}


def _is_own_source(part: Block) -> bool:
    return type_of(part.get("source")) in ("file", "text", "content")


def _file_block(file: File) -> Block | None:
    if file.is_text:
        source = {"type": "text", "media_type": "text/plain", "data": file.as_text()}
    elif not (file.is_image or file.media_type == PDF) or not (file.data or file.url):
        return None
    elif file.data:
        source = {"type": "base64", "media_type": file.media_type, "data": file.data}
    else:
        source = {"type": "url", "url": file.url}
    return {"type": "image" if file.is_image else "document", "source": source}
