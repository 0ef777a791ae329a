"""What a history fragment is: who speaks, and which tool calls it makes or answers.

A history may hold any JSON, so nothing here trusts a field's type.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from eventstore._assembly.shapes.base import Unreadable, listed, type_of
from eventstore._assembly.shapes.registry import shape_of, translated

THINKING = ("thinking", "redacted_thinking")
TOOL_CHANGES = ("tool_addition", "tool_removal")
SERVER_CALLS = ("server_tool_use", "mcp_tool_use")
# The forms of result that every API has an equivalent of.
PORTABLE_RESULTS = frozenset(
    {"tool", "function", "user", "tool_result", "function_call_output", "custom_tool_call_output"}
)
# Where a call's id may be. The last may as well be the message's own.
ID_FIELDS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "callId", "id")
# The Responses items that the application must answer, each with an item of type "…_output".
_CALL_ITEMS = frozenset(
    {
        "apply_patch_call",
        "computer_call",
        "custom_tool_call",
        "function_call",
        "local_shell_call",
        "shell_call",
    }
)
_RESULT_ITEMS = frozenset(f"{kind}_output" for kind in _CALL_ITEMS)


class Link(NamedTuple):
    """What ties a call to its result. `form` is the result's role or type."""

    form: str
    id: str
    name: str = ""  # Of the tool.
    running: bool = False  # A call's result may come at any time; after a result, more may.
    alias: str = ""  # An id from another field. It counts only if the other side has it too.


class Traits(NamedTuple):
    """What trimming and repair need to know of a message."""

    kind: Literal["system", "user", "model", "reasoning", "result", "other"]
    calls: tuple[Link, ...] = ()
    results: tuple[tuple[int, Link], ...] = ()  # Each with its block's or its part's position.
    continues: bool = False  # It belongs with any model output just before it.
    clings: bool = False  # It belongs with whatever is before it.
    mixed: bool = False  # It has more than results.
    signed: bool = False  # It has Claude's thinking.
    paused: bool = False  # It calls a tool of the provider's, whose result is yet to come.
    summary: bool = False  # It is the provider's compaction of what came before.
    in_place: bool = False  # It is a system message that Claude takes among the others only.
    translated: bool = False  # It is in none of the native shapes.
    prompts: tuple[int, ...] = ()  # The positions of system prompts among a user's parts.


SYSTEM = Traits("system")
_IN_PLACE = Traits("system", in_place=True)
USER = Traits("user")
MODEL = Traits("model")
OTHER = Traits("other")
_REASONING = Traits("reasoning", continues=True)
_OUTPUT_ITEM = Traits("model", continues=True)
_HOSTED_RESULT = Traits("model", continues=True, clings=True)


def traits_of(message: Any) -> Traits:
    """The traits of a message in any shape. One that cannot be read has none."""
    if type(message) is dict and len(message) == 2 and type(message.get("content")) is str:
        role = message.get("role")  # Most messages are a role and a text.
        if role == "user" or role == "assistant":
            return USER if role == "user" else MODEL
    if shape_of(message) is None:
        return native_traits(message)
    try:
        return _combined([native_traits(part) for part in translated(message)])
    except Unreadable:
        return OTHER


def native_traits(message: Any) -> Traits:
    if type(message) is not dict:
        return OTHER
    role = message.get("role")
    if role == "user":
        return _user(message)
    if role == "assistant":
        return _assistant(message)
    if role == "tool":
        return _result(_link("tool", message, "tool_call_id", message.get("name")))
    if role == "function":
        return _result(_link("function", message, "name", message.get("name")))
    if role in ("system", "developer"):
        blocks = map(type_of, listed(message.get("content")))
        in_place = message.get("clear_at") or message.get("output_config")
        return _IN_PLACE if in_place or any(kind in TOOL_CHANGES for kind in blocks) else SYSTEM
    return _item(message)


def find_call(calls: Sequence[Link], result: Link) -> int | None:
    """Which of `calls` a result answers, in whatever shapes: by id, or else the first by name."""
    portable = result.form in PORTABLE_RESULTS
    nameless = not result.id or result.form == "function"
    found = None
    for slot, call in enumerate(calls):
        if call.form != result.form and not (portable and call.form in PORTABLE_RESULTS):
            continue
        if (call.id and call.id == result.id) or is_alias(call, result):
            return slot
        if result.form == "user":  # Only an id makes the user's message a result.
            continue
        if found is None and (nameless or not call.id or call.form == "function"):
            unnamed = not (call.name and result.name)
            found = slot if unnamed or call.name == result.name else None
    return found


def is_alias(call: Link, result: Link) -> bool:
    """Whether the two have the same id, though not both in the usual field."""
    if result.alias:
        return result.alias == (call.alias or call.id)
    return bool(call.alias) and call.alias == result.id


def _link(
    form: str, holder: dict[str, Any], field: str, name: object = "", running: bool = False
) -> Link:
    given = holder.get(field)
    call_id = str(given) if type(given) is str or type(given) is int else ""
    alias = ""
    if not call_id or form == "function":
        alias = next((id for id in map(holder.get, ID_FIELDS) if id and type(id) is str), "")
    return Link(form, call_id, name if type(name) is str else "", running, alias)


def _result(link: Link) -> Traits:
    return Traits("result", (), ((0, link),))


def _user(message: dict[str, Any]) -> Traits:
    if type(content := message.get("content")) is list:
        results = tuple(
            (at, _link("tool_result", block, "tool_use_id", "", block.get("status") == "running"))
            for at, block in enumerate(content)
            if type_of(block) == "tool_result"
        )
        if results:
            return Traits("result", (), results, mixed=len(results) < len(content))
    return _result(_link("user", message, "tool_call_id")) if message.get("tool_call_id") else USER


def call_fields(call: dict[str, Any]) -> dict[str, Any]:
    """The name and the arguments of a chat message's tool call, wherever they are."""
    fields = call.get("function") or call.get("custom")
    return fields if type(fields) is dict else call


def _assistant(message: dict[str, Any]) -> Traits:
    calls = [
        _link("tool", call, "id", call_fields(call).get("name"))
        for call in listed(message.get("tool_calls"))
        if type(call) is dict
    ]
    if type(legacy := message.get("function_call")) is dict:
        calls.append(_link("function", legacy, "name", legacy.get("name")))
    signed, summary = bool(message.get("thinking_blocks")), False
    asked, answered = set(), set()
    for block in listed(message.get("content")):
        kind = type_of(block)
        if kind == "tool_use":
            calls.append(_link("tool_result", block, "id", block.get("name")))
        elif kind in SERVER_CALLS:
            asked.add(str(block.get("id")))
        elif kind.endswith("_tool_result"):
            answered.add(str(block.get("tool_use_id")))
        signed |= kind in THINKING
        summary |= kind == "compaction"
    if not (calls or signed or summary or asked or answered):
        return _OUTPUT_ITEM if message.get("type") == "message" and "id" in message else MODEL
    return Traits(
        "model",
        tuple(calls),
        clings=bool(answered - asked),
        signed=signed,
        paused=bool(asked - answered),
        summary=summary and not calls,
    )


def is_async(item: Any) -> bool:
    """Whether a Responses call lets the model go on before it has a result."""
    return type(item) is dict and (item.get("async") or item.get("async_")) is True


def _item(item: dict[str, Any]) -> Traits:
    kind = type_of(item)
    if kind in _CALL_ITEMS:
        call = _link(f"{kind}_output", item, "call_id", item.get("name"), is_async(item))
        by_program = type_of(item.get("caller")) == "program"
        return Traits("model", (call,), continues=True, clings=by_program)
    if kind in _RESULT_ITEMS:
        is_call_id = kind in PORTABLE_RESULTS or item.get("call_id")
        return _result(_link(kind, item, "call_id" if is_call_id else "id"))
    if kind == "reasoning":
        return _REASONING
    if kind == "compaction":
        return Traits("other", summary=True)
    # Tools that the provider runs itself are kept whole, but there is no standing in for them.
    if kind == "mcp_approval_response" or (kind.endswith("_output") and "call_id" in item):
        return _HOSTED_RESULT
    hosted = kind.endswith("_call") or kind in ("mcp_approval_request", "mcp_list_tools", "program")
    return _OUTPUT_ITEM if hosted and ("id" in item or "call_id" in item) else OTHER


def _combined(parts: list[Traits]) -> Traits:
    """The traits of one stored message that stands for several. Pairs inside it cancel out."""
    calls: list[Link] = []
    results: list[tuple[int, Link]] = []
    for position, part in enumerate(parts):
        calls += part.calls
        for _, link in part.results:
            if (slot := find_call(calls, link)) is None:
                results.append((position, link))
            else:
                del calls[slot]
    kinds = {part.kind for part in parts}
    summary = not calls and any(part.summary for part in parts)
    if results:
        return Traits("result", (), tuple(results), mixed=kinds != {"result"}, translated=True)
    if "model" in kinds:
        return Traits(
            "model",
            tuple(calls),
            clings=any(part.clings for part in parts),
            signed=any(part.signed for part in parts),
            paused=any(part.paused for part in parts),
            summary=summary,
            translated=True,
        )
    if "user" in kinds:
        prompts = tuple(at for at, part in enumerate(parts) if part.kind == "system")
        return Traits("user", translated=True, prompts=prompts)
    if "system" in kinds:
        return Traits("system", in_place=any(part.in_place for part in parts), translated=True)
    return Traits("other", summary=summary, translated=True)
