"""`search` and `subscriptions`."""

from eventstore._cli.console import Styled, counted, fields_of
from eventstore._cli.invocation import Invocation, Status
from eventstore._cli.parser import UsageError
from eventstore._cli.table import Cell
from eventstore._cli.wording import gist
from eventstore._log.subscriptions import SubscriptionInfo


def search(call: Invocation) -> None:
    arguments, query = call.arguments, " ".join(call.arguments.query)
    within = {"prefix": arguments.prefix, "section": arguments.section}
    within |= {"originals": arguments.originals, "neighbours": arguments.neighbours}
    with call.console.waiting("Searching"):  # The first search builds the index.
        hits = call.store.search(query, limit=arguments.limit, **within)
    call.table(
        hits,
        ("STREAM", "FRAGMENT", "TEXT"),
        lambda hit: (hit.stream, Styled(hit.id, "dim"), gist(hit.content)),
        dict,
        empty=f"Nothing matches {query!r}.",
    )


def subscriptions(call: Invocation) -> Status:
    arguments = call.arguments
    if arguments.name is None:
        if arguments.action:
            raise UsageError(f"--{arguments.action} needs a NAME", "eventstore subscriptions")
        found = call.store.subscriptions()
    else:
        found = [call.store.subscription(arguments.name).info()]
        if arguments.action:
            return _change(call, found[0])
    headings = "SUBSCRIPTION", "PREFIX", "POSITION", "LAG", "STATE"
    call.table(found, headings, _cells, empty=f"Tenant {arguments.tenant!r} has no subscriptions.")
    return Status.OK


def _cells(info: SubscriptionInfo) -> tuple[Cell, ...]:
    state = Styled("running", "green") if info.active else Styled("stopped", "yellow")
    if info.attempts > 1:
        state = Styled(f"{state.text}; failing, {counted(info.attempts, 'attempt')}", "red")
    return info.name, info.prefix or None, info.position, info.lag, state


def _change(call: Invocation, info: SubscriptionInfo) -> Status:
    action = call.arguments.action
    subscription = call.store.subscription(info.name, prefix=info.prefix or None)
    if action == "delete":
        subscription.delete()
        call.result({"name": info.name, "deleted": True}, f"Deleted {info.name!r}.")
        return Status.OK
    if action == "reset":
        subscription.reset()
    elif not subscription.skip():
        call.console.note(f"Nothing was skipped: {info.name!r} has no batch that failed.")
        return Status.PROBLEMS
    now = subscription.info()
    behind = counted(now.lag, "event")
    call.result(fields_of(now), f"{now.name!r} is at position {now.position}, {behind} behind.")
    return Status.OK
