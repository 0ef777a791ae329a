"""`show` and `replay`."""

from collections import defaultdict
from typing import Any

from eventstore._assembly import Context, Part
from eventstore._assembly.shapes import listed
from eventstore._cli.console import Console, Styled, counted
from eventstore._cli.invocation import Invocation
from eventstore._cli.wording import as_json, lines_of, speech
from eventstore._model.state import State


def show(call: Invocation) -> None:
    stream, console = call.arguments.stream, call.console
    latest = call.version_of(stream)
    state = call.store.snapshot(stream, at=call.arguments.at)[stream]
    if call.arguments.json:
        return console.json(_state_json(state))

    of_latest = f" of {latest}" if state.version < latest else ""
    console.line(Styled(stream, "bold"), f" at version {state.version}{of_latest}")
    for title, named in (("Counters", state.counters), ("Values", state.values)):
        if named:
            console.line()
            console.line(Styled(title, "bold"))
        for name, value in named.items():
            console.line(f"  {name} = {as_json(value)}")
    for section in state.sections:
        fragments = state.fragments(section)
        console.line()
        console.line(
            Styled(f"Section {section}", "bold"), f", {counted(len(fragments), 'fragment')}"
        )
        for fragment in fragments:
            _print_message(console, fragment.content, f"id {fragment.id}")
    if not (state.counters or state.values or state.sections):
        console.line("It is empty.")


def _state_json(state: State) -> dict[str, Any]:
    return {
        "stream": state.stream,
        "version": state.version,
        "sections": {section: state.fragments(section) for section in state.sections},
        "values": state.values,
        "counters": state.counters,
    }


def replay(call: Invocation) -> None:
    console = call.console
    context = call.store.replay(call.arguments.turn, call.arguments.step)
    if call.arguments.json:
        return console.json(_context_json(context))

    messages = context.messages()
    console.line(
        Styled(context.stream, "bold"),
        f" at version {context.version}: {counted(len(messages), 'message')}, ",
        counted(context.tokens, "token"),
    )
    console.line(Styled(f"sha256 {context.digest}", "dim"))
    for name, value in context.request.items():
        console.line(f"{name} = ", _tool_names(value) if name == "tools" else as_json(value))
    for caveat in _caveats(context):
        console.line(Styled(caveat, "yellow"))
    origins: dict[int | None, list[str]] = defaultdict(list)
    for part in context.parts:
        origins[part.message].append(_origin(part))
    for index, message in enumerate(messages):
        _print_message(console, message, ", ".join(origins[index]))
    for message in context.reply or ():
        _print_message(console, message, "the reply")


def _context_json(context: Context) -> dict[str, Any]:
    return {
        "stream": context.stream,
        "version": context.version,
        "digest": context.digest,
        "tokens": context.tokens,
        "messages": context.messages(),
        "parts": context.parts,
        "degraded": context.degraded,
        "dropped": [fragment.id for fragment in context.dropped],
        "shortened": [fragment.id for fragment in context.shortened],
        "repaired": context.repaired,
        "request": context.request,
        "reply": context.reply,
    }


def _tool_names(tools: Any) -> str:
    """Their schemas would fill the screen; `--json` has them."""
    names = []
    for tool in listed(tools) or [tools]:
        match tool:
            case {"name": str(name)} | {"function": {"name": str(name)}}:
                names.append(name)
            case _:
                names.append(as_json(tool))
    return ", ".join(names)


def _caveats(context: Context) -> list[str]:
    caveats = [f"Source {name} fell back." for name in context.degraded]
    if dropped := context.dropped:
        caveats.append(f"The budget dropped {counted(len(dropped), 'message')}.")
    if shortened := context.shortened:
        caveats.append(f"Shortened {counted(len(shortened), 'tool result')}.")
    return caveats + [
        f"Repaired version {repair.version}: {repair.action} {repair.call_id or 'reasoning'}."
        for repair in context.repaired
    ]


def _origin(part: Part) -> str:
    if part.kind in ("instructions", "request", "recorded"):
        return part.kind
    if part.kind == "source":
        return f"source {part.name}"
    where = f"section {part.name}" if part.kind == "section" else part.kind
    return f"{where} at version {part.version}"


def _print_message(console: Console, content: Any, origin: str) -> None:
    """Stored lines are marked and wrapped, so that none can pass for another message."""
    role, paragraphs = speech(content)
    console.line()
    console.line(Styled(f"{role}  " if role else "", "cyan"), Styled(origin, "dim"))
    for line in lines_of(paragraphs):
        for row in console.out.wrapped(line, margin=4):
            console.line(Styled("  | " if row else "  |", "dim"), row)
