"""`streams`, `log`, `turns`, `tail` and `stats`."""

from collections.abc import Iterable
from itertools import islice

from eventstore._audit.stats import stats as count_all
from eventstore._cli.console import DIM, GREEN, RED, YELLOW, Styled
from eventstore._cli.invocation import Invocation
from eventstore._cli.table import Cell, Table
from eventstore._cli.wording import clock, describe, event_json
from eventstore._log.feed import feed_end
from eventstore._log.listing import Turns
from eventstore._model.records import Event, TurnRecord
from eventstore._runtime.effects import run

_OUTCOME_STYLES = {"committed": GREEN, "saved": YELLOW}


def streams(call: Invocation) -> None:
    arguments = call.arguments
    found = islice(call.store.streams(arguments.prefix), arguments.limit)
    if arguments.json:
        return _json_lines(call, found)
    under = f" that start with {arguments.prefix!r}" if arguments.prefix else ""
    Table(call.console, "STREAM", "VERSION", "UPDATED (UTC)").print(
        ((each.name, each.version, Styled(clock(each.updated_at), DIM)) for each in found),
        empty=f"Tenant {arguments.tenant!r} has no streams{under}.",
    )


def log(call: Invocation) -> None:
    arguments = call.arguments
    version = call.version_of(arguments.stream)
    events = call.store.read(
        arguments.stream,
        after=arguments.after,
        limit=arguments.limit,
        backwards=arguments.backwards,
    )
    if arguments.json:
        return _json_lines(call, map(event_json, events))
    table = Table(call.console, "VERSION", "TIME (UTC)", "ACTOR", "CHANGE", clip=not arguments.full)
    table.print(
        ((event.version, *_event_cells(event)) for event in events),
        empty=f"No events to list; the stream is at version {version}.",
    )


def turns(call: Invocation) -> None:
    stream = call.arguments.stream
    call.version_of(stream)
    records = Turns(call.store._scope, stream).each()
    if call.arguments.json:
        return _json_lines(call, records)
    table = Table(call.console, "TURN", "ENDED (UTC)", "ACTOR", "READ", "STEPS", "OUTCOME")
    table.print(map(_turn_cells, records), empty=f"No turn has run on {stream!r}.")


def tail(call: Invocation) -> None:
    arguments, console, after = call.arguments, call.console, call.arguments.after
    if after is None and not arguments.no_wait:
        after = run(feed_end(call.store._scope))
        console.note(f"Waiting for events after position {after}. Ctrl-C ends it.")
    feed = call.store.follow(after or 0, prefix=arguments.prefix, wait=not arguments.no_wait)
    events = islice(feed, arguments.limit)
    headings = "POSITION", "STREAM", "VERSION", "TIME (UTC)", "ACTOR", "CHANGE"
    table = Table(console, *headings, clip=not arguments.full)
    if arguments.no_wait and not arguments.json:
        return table.print(map(_feed_cells, events), empty="No events to list.")
    for event in events:
        if arguments.json:
            console.json(event_json(event))
        else:
            table.add(_feed_cells(event))
        console.flush()


def stats(call: Invocation) -> None:
    console = call.console
    found = run(count_all(call.store._scope, call.arguments.prefix))
    if call.arguments.json:
        return console.json(found)
    totals = {
        "Streams": found.streams,
        "Events": found.events,
        "Bytes of content": found.bytes,
        "Turns": sum(found.turns.values()),
        **{f"  {outcome}": number for outcome, number in found.turns.items()},
    }
    digits = len(f"{max(totals.values()):,}")
    for label, number in totals.items():
        console.line(f"{label:<18}{number:>{digits},}")
    if found.conflicts:
        console.line()
        rows = ((number, stream) for stream, number in found.conflicts.items())
        Table(console, "CONFLICTS", "STREAM").print(rows)


def _json_lines(call: Invocation, records: Iterable[object]) -> None:
    for record in records:
        call.console.json(record)


def _event_cells(event: Event) -> tuple[Cell, ...]:
    return Styled(clock(event.recorded_at), DIM), event.actor, describe(event.change)


def _feed_cells(event: Event) -> tuple[Cell, ...]:
    return event.position, event.stream, event.version, *_event_cells(event)


def _turn_cells(turn: TurnRecord) -> tuple[Cell, ...]:
    outcome: str = turn.outcome
    if lost := turn.conflict:
        winner = f" to {lost.actor}" if lost.actor else ""
        outcome += f": lost {lost.stream}{winner}"
    elif turn.error:
        outcome += f": {turn.error}"
    if turn.erased:
        outcome += " (erased)"
    return (
        turn.id,
        Styled(clock(turn.recorded_at), DIM),
        turn.actor,
        turn.reads.get(turn.stream),
        turn.steps,
        Styled(outcome, _OUTCOME_STYLES.get(turn.outcome, RED)),
    )
