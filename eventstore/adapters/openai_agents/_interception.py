"""Puts a turn between the SDK's runner and the models and tools that it calls.

The SDK's hooks can neither see a whole request nor answer in a tool's place, and do not reach an
agent that runs as a tool. Copying the agents would change `last_agent` and `RunState`. So, at first
use, three of the SDK's functions are wrapped. Outside `intercepting` they do what they did.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from eventstore import AsyncTurn
from eventstore.adapters.openai_agents._requests import RecordingModel
from eventstore.adapters.openai_agents._tools import ToolCalls, note_failure


@dataclass
class Interception:
    """What a turn does with the calls of a run."""

    records_in: AsyncTurn | None
    tool_calls: ToolCalls | None


_current: ContextVar[Interception | None] = ContextVar("eventstore_interception", default=None)


@contextmanager
def intercepting(interception: Interception) -> Iterator[None]:
    """Apply to the runs that this task starts in the block, and to the runs inside those."""
    if interception.records_in or interception.tool_calls:
        _wrap_sdk()
    outer = _current.get()
    _current.set(interception)
    try:
        yield
    finally:
        interception.records_in = interception.tool_calls = None  # For tasks that outlive it.
        _current.set(outer)  # Not `reset`, which fails where another task closes a generator.


@cache
def _wrap_sdk() -> None:
    run_loop: Any = import_module("agents.run_internal.run_loop")
    execution: Any = import_module("agents.run_internal.tool_execution")
    tool: Any = import_module("agents.tool")
    sdk_get_model = run_loop.get_model
    sdk_invoke = execution._invoke_function_tool_with_metadata  # noqa: SLF001
    sdk_format_failure = tool.maybe_invoke_function_tool_failure_error_function

    def get_model(*arguments: Any) -> Any:
        model, current = sdk_get_model(*arguments), _current.get()
        if current is None or current.records_in is None:
            return model
        return RecordingModel(model, current.records_in)

    async def invoke(**call: Any) -> Any:
        if (current := _current.get()) is None or current.tool_calls is None:
            return await sdk_invoke(**call)
        return await current.tool_calls.invoke(sdk_invoke, **call)

    async def format_failure(**failure: Any) -> Any:
        note_failure(failure["function_tool"])
        return await sdk_format_failure(**failure)

    run_loop.get_model = get_model
    execution._invoke_function_tool_with_metadata = invoke  # noqa: SLF001
    tool.maybe_invoke_function_tool_failure_error_function = format_failure
