"""Function tools of a keyed run, which a retry does not repeat once they have finished."""

import copy
import json
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from agents import FunctionTool, ItemHelpers, RunState, UserError
from agents.agent_tool_state import get_agent_tool_state_scope, peek_agent_tool_run_result
from agents.tool_context import ToolContext

from eventstore import AsyncTurn
from eventstore.adapters._json import json_form


@dataclass
class _Call:
    """A tool call that is running."""

    tool: FunctionTool
    failed: bool = False
    inner: list[list[Any]] = field(default_factory=list)  # Finished calls of the runs inside it.


class _Unfinished(Exception):
    """Keeps `once` from recording what the SDK gave in place of a result."""


_running: ContextVar[_Call | None] = ContextVar("eventstore_tool_call", default=None)


def note_failure(tool: FunctionTool) -> None:
    """The SDK is turning the tool's exception into text for the model."""
    if (call := _running.get()) is not None and call.tool.name == tool.name:
        call.failed = True


class ToolCalls:
    """Passes a turn's tool calls through `turn.once`.

    A call is known by its agent, tool and arguments, since a retry's model gives new call ids.
    """

    def __init__(self, turn: AsyncTurn, resumed: RunState[Any] | None) -> None:
        self._turn = turn
        # A RunState keeps the results of a failed attempt, so an equal call after it is a new one.
        self._answered = Counter[tuple[str, str]]() if resumed is None else _answered(resumed)

    async def invoke(
        self,
        sdk_invoke: Callable[..., Awaitable[Any]],
        *,
        function_tool: FunctionTool,
        context: ToolContext[Any],
        arguments: str,
    ) -> Any:
        """What `sdk_invoke` returns, or an earlier attempt's output in the same form."""
        call, outer, result = _Call(_noting_timeouts(function_tool)), _running.get(), None

        async def run(*_: object) -> dict[str, Any]:
            nonlocal result
            token = _running.set(call)
            try:
                result = await sdk_invoke(
                    function_tool=call.tool, context=context, arguments=arguments
                )
            finally:
                _running.reset(token)
            if call.failed or result.is_sdk_generated_error or _awaits_approval(context):
                raise _Unfinished
            return {"output": _recordable(result.output, call.tool, context), "inner": call.inner}

        name, canonical = function_tool.qualified_name, _canonical(arguments)
        agent = context.agent and context.agent.name
        inputs = [agent, canonical, self._answered[function_tool.name, canonical]]
        with suppress(_Unfinished):
            recorded = await self._turn.once(name, run, *inputs)
            if result is None:
                result = SimpleNamespace(output=recorded["output"], is_sdk_generated_error=False)
                call.inner = recorded["inner"]
                # They keep their places, or a later equal call would get the result of one.
                for inner_name, *inner_inputs in call.inner:
                    await self._turn.once(inner_name, _already_made, *inner_inputs)
            call.inner = [*call.inner, [name, *inputs]]
        if outer is not None:
            outer.inner += call.inner
        return result


async def _already_made(*_: object) -> None:
    raise _Unfinished


def _canonical(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments or "{}"), sort_keys=True)
    except ValueError:
        return arguments


def _answered(state: RunState[Any]) -> Counter[tuple[str, str]]:
    """How many calls of each tool and arguments have a result in a paused run."""
    kinds = ("tool_call_item", "tool_call_output_item")
    items: list[Any] = [i.to_input_item() for i in state._generated_items if i.type in kinds]  # noqa: SLF001
    answered = {item["call_id"] for item in items if item.get("type") == "function_call_output"}
    return Counter(
        (item["name"], _canonical(item["arguments"]))
        for item in items
        if item.get("type") == "function_call" and item["call_id"] in answered
    )


def _noting_timeouts(tool: FunctionTool) -> FunctionTool:
    """The SDK passes off the text of a `timeout_error_function` as the tool's result."""
    if (describe := tool.timeout_error_function) is None:
        return tool

    def timed_out(context: Any, error: Exception) -> Any:
        note_failure(tool)
        return describe(context, error)

    noting = copy.copy(tool)
    noting.timeout_error_function = timed_out
    return noting


def _awaits_approval(context: ToolContext[Any]) -> bool:
    """Whether the tool is an agent whose own run has paused."""
    scope = get_agent_tool_state_scope(context)
    paused = context.tool_call and peek_agent_tool_run_result(context.tool_call, scope_id=scope)
    return bool(paused and paused.interruptions)


def _recordable(output: Any, tool: FunctionTool, context: ToolContext[Any]) -> Any:
    """The output's JSON form if the model would be told the same of it; else what it is told."""

    def told(value: Any) -> Any:
        assert context.tool_call is not None
        return ItemHelpers.tool_call_output_item(
            context.tool_call,
            value,
            output_json_schema=tool.output_json_schema,
            output_type_adapter=tool._output_type_adapter,  # noqa: SLF001
        )["output"]

    text = str(output)
    with suppress(UserError, ValueError):  # It has no JSON form, or breaks the tool's schema.
        text = told(output)
        data = json.loads(json.dumps(json_form(output), allow_nan=False))
        if told(data) == text:
            return data
    return text
