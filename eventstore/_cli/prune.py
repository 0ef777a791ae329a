"""`prune`."""

import sys
from datetime import UTC, datetime
from itertools import islice

from eventstore._cli.console import counted
from eventstore._cli.invocation import Invocation, Status
from eventstore._cli.parser import UsageError
from eventstore._cli.wording import clock
from eventstore._log.prune import Pruning

_COMMAND = "eventstore prune"
_EXAMPLES = 5


def prune(call: Invocation) -> Status:
    arguments, console = call.arguments, call.console
    if arguments.prefix == "":  # Most likely a script's unset variable.
        raise UsageError("--prefix is empty; leave it out to mean all streams", _COMMAND)
    if arguments.dry_run:
        found = _run(call, dry_run=True)
        call.result(found, f"This would delete {_amounts(found)}.")
        _show_held(call, found)
        return Status.OK
    if not arguments.yes:
        if sys.stdin is None or not sys.stdin.isatty():
            raise UsageError("there is no terminal to confirm on; add --yes to prune", _COMMAND)
        found = _run(call, dry_run=True)
        _show_held(call, found)
        console.note(f"In tenant {call.store.tenant!r}, this deletes {_amounts(found)} for good.")
        console.note("Their replays and usage go with them, and old keys can be used again.")
        if console.ask("Go on? [y/N]").lower() not in ("y", "yes"):
            console.note("Nothing was deleted.")
            return Status.PROBLEMS
        # What has aged while the question was open was not part of it.
        arguments.older_than = max(arguments.older_than, datetime.now(UTC) - found.before)
    done = _run(call, dry_run=False)
    call.result(done, f"Deleted {_amounts(done)}.")
    _show_held(call, done)
    return Status.OK


def _run(call: Invocation, *, dry_run: bool) -> Pruning:
    arguments = call.arguments
    with call.console.progress("Counting" if dry_run else "Pruning") as show:
        return call.store.prune(
            arguments.older_than,
            prefix=arguments.prefix,
            originals=arguments.originals,
            dry_run=dry_run,
            progress=show,
        )


def _amounts(found: Pruning) -> str:
    counts = found.events, found.turns, found.calls, found.runs, found.keys
    *most, last = map(counted, counts, ("event", "turn record", "call", "run", "key"))
    return f"{', '.join(most)} and {last} from before {clock(found.before)} UTC"


def _show_held(call: Invocation, found: Pruning) -> None:
    for stream, reason in islice(found.held.items(), _EXAMPLES):
        call.console.note(f"Held back in {stream!r}: {reason}.")
    if len(found.held) > _EXAMPLES:
        call.console.note("More streams were held back; --json lists them.")
