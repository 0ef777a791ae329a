"""`report`, `ui` and `demo`."""

import threading
import webbrowser
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from eventstore._cli import demo_support
from eventstore._cli.demo import fresh_tenant, play, run_demo
from eventstore._cli.files import check_writable
from eventstore._cli.invocation import Invocation, Status
from eventstore._cli.parser import UsageError
from eventstore._model.errors import InvalidInput, SchemaMismatch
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


def ui(call: Invocation) -> None:
    _need_the_extra()
    from eventstore._report.console.server import ConsoleServer

    arguments, console = call.arguments, call.console
    call.store.runs.list(limit=1)  # A database that cannot be read is an error now, not in a page.
    server = ConsoleServer(call.store, arguments.host, arguments.port, arguments.allow_host)
    call.result({"url": server.url}, server.url)
    console.note(f"The console of tenant {call.store.tenant!r} only reads. Ctrl-C ends it.")
    if not server.is_local:
        console.note("Other machines can reach it, and its traffic is not encrypted.")
    server.serve()


def _need_the_extra() -> None:
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise InvalidInput("the console needs: pip install 'context-eventstore[ui]'")


def demo(call: Invocation) -> Status:
    arguments, console = call.arguments, call.console
    if arguments.report is not None:
        check_writable(arguments.report)
    if arguments.ui:
        _need_the_extra()
    try:
        next(call.store.streams(), None)
    except SchemaMismatch:  # Only then: the role may have no right to migrate.
        call.store.migrate()
    story = console.err if arguments.json else console.out
    path = None if arguments.report is None else Path(arguments.report)
    if arguments.ui:
        return _demo_in_the_console(call, story.file, path)
    passed = run_demo(call.store, story.file, path)
    if arguments.json:
        console.json({"ok": passed, "report": arguments.report})
    return Status.OK if passed else Status.PROBLEMS


def _demo_in_the_console(call: Invocation, out: IO[str], path: Path | None) -> Status:
    from eventstore._report.console.server import ConsoleServer

    store = fresh_tenant(call.store)
    passed = play(store, out, path, hint=False)
    demo_support.play(store)
    server = ConsoleServer(store)
    result = {"ok": passed, "report": call.arguments.report, "url": server.url}
    call.result(result, server.url)
    call.console.note("That console also has a stalled and a failed run. Ctrl-C ends it.")
    if call.console.out.is_terminal:
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    server.serve()
    return Status.OK if passed else Status.PROBLEMS
