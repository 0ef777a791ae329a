"""`streams`, `log`, `turns`, `tail` and `stats`."""

from collections.abc import Iterator
from itertools import islice

from eventstore._audit.stats import stats as count_all
from eventstore._cli.console import Styled
from eventstore._cli.invocation import Invocation
from eventstore._cli.table import Cell, Table
from eventstore._cli.wording import clock, describe, event_json
from eventstore._log.feed import feed_end
from eventstore._log.listing import Turns
from eventstore._model.records import Event, TurnRecord
from eventstore._runtime.effects import run

_EVENT_HEADINGS = "VERSION", "TIME (UTC)", "ACTOR", "CHANGE"
_OUTCOME_STYLES = {"committed": "green", "saved": "yellow"}


def streams(call: Invocation) -> None:
    arguments = call.arguments
    found = islice(call.store.streams(arguments.prefix), arguments.limit)
    under = f" that start with {arguments.prefix!r}" if arguments.prefix else ""
    call.table(
        found,
        ("STREAM", "VERSION", "UPDATED (UTC)"),
        lambda each: (each.name, each.version, Styled(clock(each.updated_at), "dim")),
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
    empty = f"No events to list; the stream is at version {version}."
    call.table(events, _EVENT_HEADINGS, _event_cells, event_json, empty)


def turns(call: Invocation) -> None:
    stream = call.arguments.stream
    call.version_of(stream)
    records = Turns(call.store._scope, stream).each()
    headings = "TURN", "ENDED (UTC)", "ACTOR", "READ", "STEPS", "OUTCOME"
    call.table(records, headings, _turn_cells, empty=f"No turn has run on {stream!r}.")


def tail(call: Invocation) -> None:
    arguments, console, after = call.arguments, call.console, call.arguments.after
    if after is None and not arguments.no_wait:
        after = run(feed_end(call.store._scope))
        console.note(f"Waiting for events after position {after}. Ctrl-C ends it.")
    feed = call.store.follow(after or 0, prefix=arguments.prefix, wait=not arguments.no_wait)

    def events() -> Iterator[Event]:
        for event in islice(feed, arguments.limit):
            yield event
            console.flush()

    call.table(
        events(),
        ("POSITION", "STREAM", *_EVENT_HEADINGS),
        lambda event: (event.position, event.stream, *_event_cells(event)),
        event_json,
        empty="No events to list.",
        sample=200 if arguments.no_wait else 1,
    )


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


def _event_cells(event: Event) -> tuple[Cell, ...]:
    time = Styled(clock(event.recorded_at), "dim")
    return event.version, time, event.actor, describe(event.change)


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
        Styled(clock(turn.recorded_at), "dim"),
        turn.actor,
        turn.reads.get(turn.stream),
        turn.steps,
        Styled(outcome, _OUTCOME_STYLES.get(turn.outcome, "red")),
    )
