"""Requests for Anthropic's Messages API."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from eventstore._assembly.media import PDF
from eventstore._assembly.providers import async_calls, cache_marks, limits, neutral
from eventstore._assembly.providers.files import Attachment, file_of
from eventstore._assembly.providers.neutral import Call, CallIds, Content, Message, Native, Result
from eventstore._assembly.shapes import listed, type_of
from eventstore._assembly.shapes.traits import ID_FIELDS, SERVER_CALLS, THINKING, native_traits

_NULLABLE = ("document_title", "title")  # Required in a citation, even if null.
_NOT_IN_ID = re.compile(r"[^a-zA-Z0-9_-]")
_UNMARKABLE = (*THINKING, "fallback", "mcp_tool_listing")
_GO_ON = "Go on."
Block = dict[str, Any]


class _Turn(NamedTuple):
    role: str
    blocks: list[Block]
    position: int
    plain: bool  # Its content was a string.
    settings: Mapping[str, Any] = {}  # Of a system message.


def request(
    messages: Native, given: Mapping[str, Any], cache: bool, background: int | None
) -> dict[str, Any]:
    """The `given` arguments, with `messages` and `system`.

    `background` is the position of a message that the next turn's request will not have there.
    """
    system = _blocks(neutral.content_of(given.get("system")), "system")
    own = len(system)
    if (changed := limits.apply(messages, limits.ANTHROPIC)) is not None:
        # Later thinking is bound to a prefix that had the image.
        messages = [(at, neutral.unsigned(m) if at > changed else m) for at, m in messages]
    turns: list[_Turn] = []
    for message in neutral.grouped(async_calls.answered(messages), CallIds(_UniqueIds())):
        plain = isinstance(message.content, str) and not (message.calls or message.results)
        if message.role not in ("system", "developer"):
            turns.append(_Turn(message.role, _content(message), message.position, plain))
        elif native_traits(message.stored).in_place:
            settings = neutral.picked(message.stored, "clear_at", "output_config")
            blocks = _blocks(message.content, "system")
            turns.append(_Turn("system", blocks, message.position, plain, settings))
        else:
            system += _blocks(message.content, "system")
    has_more_system = len(system) > own
    plain_system = all(block.keys() == {"type", "text"} for block in system)
    if system and plain_system:
        system = [{"type": "text", "text": "\n\n".join(block["text"] for block in system)}]
    _drop_unpaired_server_tools(turns)
    # The API refuses an empty message, and one with nothing but thinking.
    turns = [
        turn
        for turn in turns
        if "output_config" in turn.settings or any(b["type"] not in THINKING for b in turn.blocks)
    ]
    turns = _with_system_placed(turns)
    _name_toolsets(turns)
    if turns and turns[-1].role == "assistant" and turns[-1].blocks[-1]["type"] == "text":
        turns[-1].blocks[-1]["text"] = turns[-1].blocks[-1]["text"].rstrip()

    # Automatic caching marks only the end, which a background that moves makes useless.
    cache = cache or bool(given.get("cache_control") and background is not None)
    markable = _markable(turns)
    blocks = [block for turn in markable for block in turn]
    new = _breakpoints(system, turns, markable, background) if cache else []
    cache_marks.limit(given, system, blocks, new)
    arguments = dict(given)
    if has_more_system or (system and cache):
        arguments["system"] = _shortest(system, plain_system and not cache)
    arguments["messages"] = [
        {"role": turn.role, "content": _shortest(turn.blocks, turn.plain and not cache)}
        | dict(turn.settings)
        for turn in turns
    ]
    return arguments


def _shortest(blocks: list[Block], plain: bool) -> Content:
    return str(blocks[0]["text"]) if plain and len(blocks) == 1 else blocks


def _with_system_placed(turns: list[_Turn]) -> list[_Turn]:
    """A system message with content has to follow the user's, and to precede the model's."""
    placed: list[_Turn] = []
    waiting: list[_Turn] = []
    for turn in [*turns, None]:
        if turn and turn.role == "system" and turn.blocks:
            waiting.append(turn)
            continue
        if waiting and (turn is None or turn.role == "assistant"):
            if not placed or placed[-1].role != "user":
                go_on = [{"type": "text", "text": _GO_ON}]
                placed.append(_Turn("user", go_on, waiting[0].position, True))
            placed, waiting = placed + waiting, []
        if turn:
            placed.append(turn)
    return placed


def _name_toolsets(turns: list[_Turn]) -> None:
    """A result has to repeat its call's `toolset_name`."""
    toolsets: dict[str, Block] = {}
    for block in (block for turn in turns for block in turn.blocks):
        if block["type"] == "tool_use":
            toolsets[block["id"]] = neutral.picked(block, "toolset_name")
        elif block["type"] == "tool_result":
            block |= toolsets.get(block["tool_use_id"], {})


def _markable(turns: list[_Turn]) -> list[list[Block]]:
    """Each turn's blocks that may have a cache mark. The others lose theirs.

    The model never sees a call that its code made, nor that call's result.
    """
    by_code: set[str] = set()
    markable: list[list[Block]] = []
    for turn in turns:
        markable.append([])
        for block in turn.blocks:
            if type_of(block.get("caller")).startswith("code_execution"):
                by_code.add(str(block.get("id", block.get("tool_use_id"))))
            unseen = str(block.get("tool_use_id", block.get("id"))) in by_code
            passing = turn.settings.get("clear_at") == "next_user_message"
            if unseen or passing or block["type"] in _UNMARKABLE:
                block.pop("cache_control", None)
            else:
                markable[-1].append(block)
    return markable


def _breakpoints(
    system: list[Block], turns: list[_Turn], markable: list[list[Block]], background: int | None
) -> list[Block]:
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
        block
        for stop in [*stops, *earlier[-1:]]
        for block in next(filter(None, reversed(markable[:stop])), [])[-1:]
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
        elif turn.role == "user" and any(block["type"] != "tool_result" for block in turn.blocks):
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
    for inner in listed(block.get("content")):  # The API takes a mark only on the result itself.
        if mark := inner.pop("cache_control", None):
            block["cache_control"] = mark
    if "status" in block and block.pop("is_error", False):  # The two cannot be sent together.
        block["status"] = "failed"
    if (block.get("is_error") or block.get("status") == "failed") and not block.get("content"):
        block["content"] = "The call failed."  # An error must have content.
    return block


def _tool_use(call: Call) -> Block:
    name = call.name or "unknown"
    return {"type": "tool_use", "id": call.id, "name": name, "input": call.input()}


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


def _file_block(file: Attachment) -> Block | None:
    if file.is_text:
        source = {"type": "text", "media_type": "text/plain", "data": file.as_text()}
    elif not (file.is_image or file.media_type == PDF) or not (file.data or file.url):
        return None
    elif file.data:
        source = {"type": "base64", "media_type": file.media_type, "data": file.data}
    else:
        source = {"type": "url", "url": file.url}
    return {"type": "image" if file.is_image else "document", "source": source}
