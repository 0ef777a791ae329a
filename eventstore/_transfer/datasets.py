"""Conversations and recorded requests as examples in OpenAI's chat format."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

from pydantic.alias_generators import to_camel

from eventstore._assembly import Assembler, Context, branches
from eventstore._assembly.assembly import Assembly
from eventstore._assembly.providers.openai import chat_messages
from eventstore._assembly.providers.slots import stored_files
from eventstore._assembly.shapes import listed, type_of
from eventstore._audit.replay import replay
from eventstore._log import listing
from eventstore._log.files import Loader
from eventstore._log.scope import Scope
from eventstore._model.changes import HISTORY, Add
from eventstore._model.errors import AssemblyError, Erased
from eventstore._model.records import TurnRecord
from eventstore._model.state import State
from eventstore._runtime.effects import run
from eventstore._transfer.transcripts.trees import branch

# Where the other APIs take the system prompt, and what each calls a tool's schema.
_SYSTEM_FIELDS = ("system", "instructions", "system_instruction")
_SCHEMA_FIELDS = ("parameters", "input_schema", "parameters_json_schema", "parametersJsonSchema")


class Example(NamedTuple):
    """One line of a dataset and where it is from, or the `problem` that left it out."""

    origin: dict[str, Any]
    line: dict[str, Any] | None
    problem: str | None = None


def conversation(scope: Scope, state: State) -> Iterator[Example]:
    """A stream's history, with the tools that its values name. Nothing if it has no history."""
    if not state.tail(1):
        return
    origin = {"stream": state.stream, "version": state.version}
    try:
        is_tree = branches.is_branched(state._fold)
        if messages := _current_branch(state) if is_tree else _repaired(scope, state):
            yield Example(origin, _line(scope, messages, state.values))
    except AssemblyError as error:
        yield Example(origin, None, str(error))


def _repaired(scope: Scope, state: State) -> list[Any]:
    assembly = Assembly(Assembler(sections=()), scope.limits)
    context = run(assembly.assemble(state._fold, lambda: None))
    # A call that awaits its result is a fine end to an example, and needs no stand-in.
    stored = [part.message or 0 for part in context.parts if part.kind != "repair"]
    return context.messages()[: max(stored, default=-1) + 1]


def _current_branch(state: State) -> list[Any]:
    parents, head = branches.tree(state._fold)
    found = map(state.fragment, branch(parents, head) if head else ())
    return [fragment.content for fragment in found if fragment]


def requests(scope: Scope, stream: str, turns: Iterable[TurnRecord]) -> Iterator[Example]:
    """Each request of these turns on a stream that has a reply, followed by that reply."""
    changes: dict[str | None, list[object]] = defaultdict(list)
    for event in listing.Events(scope, stream, 0, None, False).each():
        changes[event.turn_id].append(event.change)
    for turn in turns:
        if not turn.erased:
            with suppress(Erased):
                yield from _steps(scope, turn, changes[turn.id])


def _steps(scope: Scope, turn: TurnRecord, changes: list[object]) -> Iterator[Example]:
    contexts = [run(replay(scope, turn.id, step)) for step in range(turn.steps)]
    starts = [context.version - turn.reads.get(turn.stream, 0) for context in contexts]
    for step, context in enumerate(contexts):
        request = context.request
        origin = {"stream": turn.stream, "turn": turn.id, "step": step, "actor": turn.actor}
        origin["request"] = {
            k: v for k, v in request.items() if k not in ("tools", *_SYSTEM_FIELDS)
        }
        until = starts[step + 1] if step + 1 < len(starts) else None
        try:
            if reply := _reply(context, changes[starts[step] : until]):
                messages = _system(request) + context.messages() + reply
                yield Example(origin, _line(scope, messages, request))
        except AssemblyError as error:
            yield Example(origin, None, str(error))


def _reply(context: Context, changes: list[object]) -> list[Any]:
    """The recorded reply, or else the assistant's messages that the turn added next."""
    added = [each.content for each in changes if isinstance(each, Add) and each.section == HISTORY]
    return context.reply or list(takewhile(_is_assistants, added))


def _is_assistants(message: Any) -> bool:
    return all(each["role"] == "assistant" for each in chat_messages([message])[:1])


def _system(request: dict[str, Any]) -> list[dict[str, Any]]:
    prompts = (request.get(field) for field in _SYSTEM_FIELDS)
    return [{"role": "system", "content": prompt} for prompt in prompts if prompt]


def _line(scope: Scope, messages: list[Any], request: dict[str, Any]) -> dict[str, Any]:
    keys = {file.key for message in messages for file in stored_files(message)}
    files = run(Loader(scope.db.execute, scope.tenant)(keys))
    line: dict[str, Any] = {"messages": chat_messages(messages, files)}
    config = request.get("config")  # Where Gemini's SDK takes them.
    given = request.get("tools") or (type(config) is dict and config.get("tools"))
    if tools := list(_functions(given or request.get("functions"))):
        line["tools"] = tools
        if isinstance(parallel := request.get("parallel_tool_calls"), bool):
            line["parallel_tool_calls"] = parallel
    return line


def _functions(tools: Any) -> Iterator[dict[str, Any]]:
    """Function tools of any API's form. Those that a provider runs have none in the chat API."""
    if isinstance(tools, str):  # As ShareGPT has them.
        with suppress(ValueError):
            tools = json.loads(tools)
    for tool in listed(tools):
        match tool:
            case {"function": dict()}:
                yield {"type": "function", "function": tool["function"]}
            case {"functionDeclarations": inner} | {"function_declarations": inner}:
                yield from _functions(inner)
            case {"name": str()} if tool.get("type") in (None, "function", "custom"):
                kept = ("name", "description", "strict")
                function = {key: tool[key] for key in kept if tool.get(key) is not None}
                if schema := next(filter(None, map(tool.get, _SCHEMA_FIELDS)), None):
                    function["parameters"] = _json_schema(schema)
                yield {"type": "function", "function": function}


def _json_schema(schema: Any) -> Any:
    """Gemini's schemas have types in capitals, and its SDK dumps a null for each unset member."""
    if type(schema) is list:
        return [_json_schema(each) for each in schema]
    if type(schema) is not dict or not (type_of(schema).isupper() or "any_of" in schema):
        return schema
    usual = {to_camel(key): _json_schema(each) for key, each in schema.items() if each is not None}
    if type(properties := usual.get("properties")) is dict:
        usual["properties"] = {name: _json_schema(each) for name, each in properties.items()}
    return usual | ({"type": type_of(schema).lower()} if "type" in usual else {})
