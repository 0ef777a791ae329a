"""A tool's result as a message, in the shape of the call that it answers."""

from collections.abc import Callable
from typing import Any

from eventstore._assembly.media import stored_file
from eventstore._assembly.providers.neutral import result_of
from eventstore._assembly.shapes import gemini, langchain, pydantic_ai, vercel
from eventstore._assembly.shapes.base import listed
from eventstore._assembly.shapes.registry import shape_of
from eventstore._assembly.shapes.traits import PORTABLE_RESULTS, Link

Message = dict[str, Any]


def result_message(call: Message, link: Link, result: Any) -> Message:
    """`call` is the stored message with the call, and `result` is JSON data."""
    if stored_file(result) and link.form in PORTABLE_RESULTS:
        result = [result]
    return _BY_SHAPE.get(shape_of(call), _native)(call, link, result)


def _native(call: Message, link: Link, result: Any) -> Message:
    content = result_of(result)
    match link.form:
        case "tool":
            named = {"tool_call_id": link.id} if link.id else {"name": link.name}
            return {"role": "tool", **named, "content": content}
        case "function":
            return {"role": "function", "name": link.id, "content": content}
        case "tool_result":
            blocks = (b for b in listed(call.get("content")) if type(b) is dict)
            use = next((block for block in blocks if block.get("id") == link.id), {})
            block = {"type": link.form, "tool_use_id": link.id, "content": content}
            return {"role": "user", "content": [block | _kept(use, "toolset_name")]}
    # A screenshot or a shell's output has a structure of its own, which the tool gives.
    output = content if link.form in PORTABLE_RESULTS else result
    item = {"type": link.form, "call_id": link.id, "output": output} | _kept(call, "caller")
    if link.form == "local_shell_call_output":
        return item | {"id": link.id, "output": content}
    if link.form == "apply_patch_call_output":
        return item | {"status": "completed", "output": content}
    return item


def _kept(call: Message, field: str) -> Message:
    """A field that the API wants back on the result."""
    return {} if call.get(field) is None else {field: call[field]}


def _files_in(result: Any) -> list[Message]:
    return [each for each in listed(result) if stored_file(each)]


def _gemini(call: Message, link: Link, result: Any) -> Message:
    if files := _files_in(result):
        result = [each for each in result if not stored_file(each)]
    response = {
        "name": link.name,
        "response": result if type(result) is dict else {"output": result},
        **({"parts": files} if files else {}),
    }
    is_rest = any(type(p) is dict and "functionCall" in p for p in listed(call.get("parts")))
    part = "functionResponse" if is_rest else "function_response"
    return {"role": "user", "parts": [{part: ({"id": link.id} if link.id else {}) | response}]}


def _langchain(call: Message, link: Link, result: Any) -> Message:
    fields = {"content": result_of(result), "tool_call_id": link.id, "name": link.name}
    if call.get("type") == "constructor":
        path = [*call["id"][:-1], "ToolMessage"]
        return {"lc": 1, "type": "constructor", "id": path, "kwargs": fields}
    return {"type": "tool", "data": fields} if "data" in call else {"type": "tool", **fields}


def _pydantic_ai(_: Message, link: Link, result: Any) -> Message:
    part = {"tool_name": link.name, "content": result, "tool_call_id": link.id}
    return {"kind": "request", "parts": [part | {"part_kind": "tool-return"}]}


def _vercel(_: Message, link: Link, result: Any) -> Message:
    output = {"type": "text" if type(result) is str else "json", "value": result}
    if _files_in(result):
        output = {"type": "content", "value": result_of(result)}
    part = {"type": "tool-result", "toolCallId": link.id, "toolName": link.name, "output": output}
    return {"role": "tool", "content": [part]}


_BY_SHAPE: dict[object, Callable[[Message, Link, Any], Message]] = {
    gemini: _gemini,
    langchain: _langchain,
    pydantic_ai: _pydantic_ai,
    vercel: _vercel,
}
