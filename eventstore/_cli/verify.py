"""`verify`."""

import json
from pathlib import Path
from typing import Any

from eventstore._audit.problems import MAX_PROBLEMS
from eventstore._cli.console import Styled, counted
from eventstore._cli.files import atomic_file, check_writable
from eventstore._cli.invocation import Invocation, Status
from eventstore._model.errors import InvalidInput


def verify(call: Invocation) -> Status:
    arguments, console = call.arguments, call.console
    earlier = {} if arguments.heads is None else _load_heads(arguments.heads)
    if arguments.save_heads is not None:
        check_writable(arguments.save_heads)
    with console.progress("Verifying") as show:
        found = call.store.verify(*arguments.streams, heads=earlier, progress=show)
    # Heads saved now would vouch for the damage, perhaps in place of those that showed it.
    saving = found.ok and arguments.save_heads is not None
    if saving:
        with atomic_file(arguments.save_heads) as file:
            file.write(json.dumps(earlier | found.heads, indent=1).encode() + b"\n")

    counts = {"stream": found.streams, "event": found.events, "turn": found.turns}
    if arguments.json:
        totals = {f"{noun}s": number for noun, number in counts.items()}
        pruned = {"pruned": found.pruned} if found.pruned else {}
        console.json({"ok": found.ok, **totals, "problems": found.problems, **pruned})
    else:
        for problem in found.problems:
            console.line(str(problem))
        more = " or more" if len(found.problems) == MAX_PROBLEMS else ""
        failed = Styled(counted(len(found.problems), "problem") + more, "red")
        checked = ", ".join(counted(number, noun) for noun, number in counts.items())
        console.line(Styled("No problems", "green") if found.ok else failed, f" in {checked}.")
        if found.pruned:
            console.line(f"Events were pruned from {counted(len(found.pruned), 'stream')}.")
    if arguments.save_heads is not None:
        console.note(f"Saved the heads in {arguments.save_heads}." if saving else "Saved no heads.")
    return Status.OK if found.ok else Status.PROBLEMS


def _load_heads(name: str) -> dict[str, Any]:
    try:
        heads = json.loads(Path(name).read_bytes())
    except (ValueError, RecursionError):
        heads = None
    if not isinstance(heads, dict):
        raise InvalidInput(f"{name} is not a file that 'verify --save-heads' wrote")
    return heads
