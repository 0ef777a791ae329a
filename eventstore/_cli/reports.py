"""`report` and `demo`."""

from pathlib import Path

from eventstore._cli.demo import run_demo
from eventstore._cli.files import check_writable
from eventstore._cli.invocation import Invocation, Status
from eventstore._cli.parser import UsageError
from eventstore._model.errors import SchemaMismatch
from eventstore._report import write_report


def report(call: Invocation) -> None:
    arguments = call.arguments
    if not arguments.streams and arguments.prefix is None:
        raise UsageError("name the streams, or give --prefix", "eventstore report")
    check_writable(arguments.output)
    streams = call.chosen_streams()
    stretch = {"since": arguments.since, "until": arguments.until, "last": arguments.last}
    write_report(call.store, streams, Path(arguments.output), **stretch)
    call.result({"file": arguments.output, "streams": streams}, f"Wrote {arguments.output}.")


def demo(call: Invocation) -> Status:
    arguments, console = call.arguments, call.console
    if arguments.report is not None:
        check_writable(arguments.report)
    try:
        next(call.store.streams(), None)
    except SchemaMismatch:  # Only then: the role may have no right to migrate.
        call.store.migrate()
    story = console.err if arguments.json else console.out
    path = None if arguments.report is None else Path(arguments.report)
    passed = run_demo(call.store, story.file, path)
    if arguments.json:
        console.json({"ok": passed, "report": arguments.report})
    return Status.OK if passed else Status.PROBLEMS
