"""Runs one command, and turns whatever ends it into a message and an exit status."""

import os
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from importlib import import_module

from eventstore._cli.console import Console
from eventstore._cli.invocation import Invocation, Status
from eventstore._cli.parser import UsageError, parse
from eventstore._model.errors import Erased, EventStoreError, InvalidInput, NotFound


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, by default the process's, and return its exit status."""
    console = Console()
    try:
        status = _run(sys.argv[1:] if argv is None else argv, console)
        console.flush()
        return status
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return Status.BROKEN_PIPE
    except UsageError as error:
        console.error(str(error), hint=f"See '{error.command} --help'.")
        return Status.BAD_INPUT
    except EventStoreError as error:
        console.error(str(error))
        return _status_of(error)
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        console.error(f"{place}{error.strerror or error}")
        try:
            console.flush()
        except OSError:
            _discard_output()
        return Status.BAD_INPUT


def _run(argv: Sequence[str], console: Console) -> int:
    try:
        arguments = parse(argv)
    except SystemExit:  # --help or --version.
        return Status.OK
    # Imported by name, so that each command loads only what it needs.
    module, _, function = arguments.handler.partition(".")
    handler = getattr(import_module(f"eventstore._cli.{module}"), function)
    with closing(Invocation(arguments, console)) as invocation:
        status: Status | None = handler(invocation)
    return int(status or Status.OK)


def _status_of(error: EventStoreError) -> Status:
    if isinstance(error, InvalidInput):
        return Status.BAD_INPUT
    return Status.NOT_FOUND if isinstance(error, NotFound | Erased) else Status.DATABASE


def _discard_output() -> None:
    """Python flushes standard output as it exits, which would fail again, noisily."""
    with suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
