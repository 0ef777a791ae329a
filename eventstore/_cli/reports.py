"""`report` and `demo`."""

from pathlib import Path

from eventstore._cli.files import check_writable
from eventstore._cli.invocation import Invocation, Status
from eventstore._model.errors import SchemaMismatch


def report(call: Invocation) -> None:
    from eventstore._report import write_report

    arguments = call.arguments
    check_writable(arguments.output)
    streams = list(dict.fromkeys(arguments.streams))
    for stream in streams:
        call.version_of(stream)
    write_report(call.store, streams, Path(arguments.output))
    if arguments.json:
        call.console.json({"file": arguments.output, "streams": streams})
    else:
        call.console.line(f"Wrote {arguments.output}.")


def demo(call: Invocation) -> Status:
    from eventstore._cli.demo import run_demo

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
