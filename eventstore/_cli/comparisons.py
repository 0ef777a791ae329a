"""`diff` and `blame`."""

import json
from datetime import datetime
from difflib import unified_diff
from itertools import chain, islice
from typing import Any

from eventstore._audit.blame import Revision
from eventstore._audit.diffs import Difference
from eventstore._cli.console import Console, Styled, fields_of
from eventstore._cli.invocation import Invocation
from eventstore._cli.parser import UsageError
from eventstore._cli.table import Cell
from eventstore._cli.wording import as_json, change_json, clock, describe, lines_of, speech
from eventstore._model.changes import HISTORY, Adjust
from eventstore._model.errors import NotFound

_STYLES = {"-": "red", "+": "green"}


def diff(call: Invocation) -> None:
    arguments, console = call.arguments, call.console
    if arguments.turns and arguments.stream is None:
        before, after = arguments.turns
        differences = call.store.diff_turns(before, after)
        title = f"turn {before} to turn {after}"
    elif arguments.before is not None and not arguments.turns:
        latest = call.version_of(arguments.stream)
        before = _version_at(call, arguments.before)
        after = latest if arguments.after is None else _version_at(call, arguments.after)
        differences = call.store.diff(arguments.stream, before, after)
        title = f"{arguments.stream}, version {before} to {after}"
    else:
        raise UsageError("give STREAM BEFORE [AFTER], or else --turns A B", "eventstore diff")

    if arguments.json:
        return console.json({"before": before, "after": after, "differences": differences})
    console.line(Styled(title, "bold"), "" if differences else ": no difference")
    for difference in differences:
        _print_difference(console, difference)


def _version_at(call: Invocation, point: int | datetime) -> int:
    stream = call.arguments.stream
    return (
        point if isinstance(point, int) else call.store.snapshot(stream, at=point)[stream].version
    )


def _print_difference(console: Console, difference: Difference) -> None:
    section = "" if difference.section in (None, HISTORY) else f" in {difference.section}"
    console.line()
    console.line(f"{difference.change} {difference.what} {difference.name}{section}")
    for marked in _marked_lines(difference):
        mark, style = marked[0], _STYLES.get(marked[0], "")
        for row in console.out.wrapped(marked[1:], margin=4):
            console.line(Styled(f"  {mark} {row}".rstrip(), style))


def _marked_lines(difference: Difference) -> list[str]:
    sides = difference.before, difference.after
    is_message = difference.what in ("fragment", "message")
    old, new = (_spoken(side) if is_message else [as_json(side)] for side in sides)
    if difference.change == "added":
        return [f"+{line}" for line in new]
    if difference.change == "removed":
        return [f"-{line}" for line in old]
    if old == new:  # The change is in a field that speech leaves out.
        old, new = (json.dumps(side, ensure_ascii=False, indent=1).split("\n") for side in sides)
    hunks = islice(unified_diff(old, new, lineterm="", n=2), 3, None)  # Without the headings.
    return [" ..." if line.startswith("@") else line for line in hunks]


def _spoken(content: Any) -> list[str]:
    role, paragraphs = speech(content)
    first, *rest = lines_of(paragraphs) or [""]
    return [f"{role}: {first}" if role else first, *rest]


def blame(call: Invocation) -> None:
    arguments = call.arguments
    call.version_of(arguments.stream)
    revisions = call.store.blame(arguments.stream, arguments.name)
    if (first := next(revisions, None)) is None:
        raise NotFound(f"stream {arguments.stream!r} has no value or counter {arguments.name!r}")
    call.table(
        chain([first], revisions),
        ("VERSION", "TIME (UTC)", "ACTOR", "TURN", "CHANGE"),
        _cells,
        lambda revision: fields_of(revision) | {"change": change_json(revision.change)},
    )


def _cells(revision: Revision) -> tuple[Cell, ...]:
    change = revision.change
    said = f"{change.by:+} -> {revision.value}" if isinstance(change, Adjust) else describe(change)
    time = Styled(clock(revision.recorded_at), "dim")
    return revision.version, time, revision.actor, revision.turn_id, said
