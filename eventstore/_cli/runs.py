"""`runs`."""

from eventstore._cli.console import Styled, fields_of
from eventstore._cli.invocation import Invocation, Status
from eventstore._cli.parser import UsageError
from eventstore._cli.table import Cell
from eventstore._cli.wording import clock
from eventstore._runs.records import Run

_COLOURS = {"done": "green", "failed": "red", "stalled": "red", "queued": "", "running": ""}


def runs(call: Invocation) -> Status:
    arguments = call.arguments
    if arguments.key is None:
        if arguments.action:
            raise UsageError(f"--{arguments.action} needs a KEY", "eventstore runs")
        filters = {name: getattr(arguments, name) for name in ("status", "actor", "since", "limit")}
        found = call.store.runs.list(arguments.prefix, **filters)
    else:
        found = [call.store.runs.get(arguments.key)]
        if arguments.action:
            return (_cancel if arguments.action == "cancel" else _retry)(call, found[0])
    headings = "KEY", "STREAM", "STATUS", "ATTEMPTS", "SUBMITTED (UTC)", "ERROR"
    call.table(found, headings, _cells, empty="There are no such runs.")
    return Status.OK


def _cells(run: Run) -> tuple[Cell, ...]:
    status = Styled(run.status, _COLOURS.get(run.status, "yellow"))
    error = ": ".join(filter(None, (run.error, run.error_message))) or None
    return run.key, run.stream, status, run.attempts, clock(run.submitted_at), error


def _cancel(call: Invocation, run: Run) -> Status:
    cancelled, run = call.store.runs.cancel(run.key), call.store.runs.get(run.key)
    if not cancelled:
        call.console.note(f"Nothing was cancelled: run {run.key!r} is already {run.status}.")
        return Status.PROBLEMS
    call.result(fields_of(run), f"Cancelled run {run.key!r}.")
    return Status.OK


def _retry(call: Invocation, run: Run) -> Status:
    queued, run = call.store.runs.retry(run.key), call.store.runs.get(run.key)
    if not queued:
        call.console.note(f"Nothing was retried: run {run.key!r} is {run.status}.")
        return Status.PROBLEMS
    call.result(fields_of(run), f"Queued run {run.key!r} again.")
    return Status.OK
