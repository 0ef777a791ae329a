"""What a history fragment is, in the OpenAI chat, OpenAI Responses and Anthropic shapes.

A history may hold any JSON, so nothing here trusts a field's type.
"""

from typing import Any, Literal, NamedTuple

from eventstore._assembly.shapes.base import listed, type_of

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
    """What a call and its result have in common. `form` is the result's role or type."""

    form: str
    id: str


class Traits(NamedTuple):
    """Each of `results` is a block's position, or 0 for a whole message, and what it answers.

    A message that `continues` belongs with any model output just before it, and one that
    `clings` belongs with whatever is before it. A `mixed` one has other blocks beside results.
    """

    kind: Literal["system", "user", "model", "reasoning", "result", "other"]
    calls: tuple[Link, ...] = ()
    results: tuple[tuple[int, Link], ...] = ()
    continues: bool = False
    clings: bool = False
    mixed: bool = False


SYSTEM = Traits("system")
USER = Traits("user")
MODEL = Traits("model")
OTHER = Traits("other")
REASONING = Traits("reasoning", continues=True)
_OUTPUT_ITEM = Traits("model", continues=True)
_HOSTED_RESULT = Traits("model", continues=True, clings=True)


def traits_of(message: Any) -> Traits:
    if type(message) is not dict:
        return OTHER
    role = message.get("role")
    if role == "user":
        return _user(message.get("content"))
    if role == "assistant":
        return _assistant(message)
    if role == "tool":
        return _result("tool", message.get("tool_call_id"))
    if role == "function":
        return _result("function", message.get("name"))
    if role in ("system", "developer"):
        return SYSTEM
    return _item(message)


def _link(form: str, call_id: object) -> Link:
    return Link(form, call_id if type(call_id) is str else "")


def _result(form: str, call_id: object) -> Traits:
    return Traits("result", (), ((0, _link(form, call_id)),))


def _user(content: Any) -> Traits:
    if type(content) is not list:
        return USER
    results = tuple(
        (position, _link("tool_result", block.get("tool_use_id")))
        for position, block in enumerate(content)
        if type_of(block) == "tool_result"
    )
    return Traits("result", (), results, mixed=len(results) < len(content)) if results else USER


def _assistant(message: dict[str, Any]) -> Traits:
    calls = [
        _link("tool", call.get("id"))
        for call in listed(message.get("tool_calls"))
        if type(call) is dict
    ]
    if type(legacy := message.get("function_call")) is dict:
        calls.append(_link("function", legacy.get("name")))
    for block in listed(message.get("content")):
        if type_of(block) == "tool_use":
            calls.append(_link("tool_result", block.get("id")))
    if calls:
        return Traits("model", tuple(calls))
    return _OUTPUT_ITEM if message.get("type") == "message" and "id" in message else MODEL


def _item(item: dict[str, Any]) -> Traits:
    kind = type_of(item)
    if kind in _CALL_ITEMS:
        call = _link(f"{kind}_output", item.get("call_id"))
        by_program = type_of(item.get("caller")) == "program"
        return Traits("model", (call,), continues=True, clings=by_program)
    if kind in _RESULT_ITEMS:
        return _result(kind, item.get("call_id") or item.get("id"))
    if kind == "reasoning":
        return REASONING
    # Tools that the provider runs itself are kept whole, but there is no standing in for them.
    if kind == "mcp_approval_response" or (kind.endswith("_output") and "call_id" in item):
        return _HOSTED_RESULT
    hosted = kind.endswith("_call") or kind in ("mcp_approval_request", "mcp_list_tools", "program")
    return _OUTPUT_ITEM if hosted and ("id" in item or "call_id" in item) else OTHER
