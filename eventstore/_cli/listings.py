"""`streams`, `log`, `turns`, `unfinished`, `tail`, `stats` and `usage`."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import islice
from typing import Any

from eventstore._audit.stats import UsageTotal
from eventstore._cli.console import Styled, fields_of
from eventstore._cli.invocation import Invocation
from eventstore._cli.table import Cell, Table
from eventstore._cli.wording import clock, describe, event_json
from eventstore._log.feed import feed_end
from eventstore._log.listing import Turns
from eventstore._model.records import Event, StreamInfo, TurnRecord, Usage
from eventstore._runtime.effects import run

_EVENT_HEADINGS = "VERSION", "TIME (UTC)", "ACTOR", "CHANGE"
_PARTS_OF_USAGE = {  # Each has a column only where some row has any.
    "cache_read_tokens": "cache read",
    "cache_write_tokens": "cache write",
    "reasoning_tokens": "reasoning",
}
_OUTCOME_STYLES = {"committed": "green", "saved": "yellow"}


def streams(call: Invocation) -> None:
    arguments = call.arguments
    found = call.store.streams(
        arguments.prefix, order="recent" if arguments.recent else "name", limit=arguments.limit
    )
    under = f" that start with {arguments.prefix!r}" if arguments.prefix else ""
    call.table(
        found,
        ("STREAM", "VERSION", "UPDATED (UTC)"),
        _stream_cells,
        _stream_json,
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
    arguments, scope = call.arguments, call.store._scope
    stream, filters = arguments.stream, turn_filters(arguments) | {"prefix": arguments.prefix}
    headings = "TURN", "ENDED (UTC)", "ACTOR", "READ", "STEPS", "CALLS", "TOKENS", "OUTCOME"
    records: Iterable[TurnRecord]
    if stream is not None:
        call.version_of(stream)
    if arguments.limit is None:
        records = Turns(scope, stream, **filters).each()
    else:
        records = call.store.turns(stream, **filters, limit=arguments.limit)
    empty = "No turn matches."
    if stream is not None and not any(filters.values()):
        empty = f"No turn has run on {stream!r}."
    if stream is None or arguments.fragment is not None:
        headings_with_stream = headings[0], "STREAM", *headings[1:]
        call.table(records, headings_with_stream, _turn_cells_with_stream, empty=empty)
    else:
        call.table(records, headings, _turn_cells, empty=empty)


def turn_filters(arguments: Namespace) -> dict[str, Any]:
    """The options that `turns` and `export --requests` share, as arguments of `store.turns`."""
    names = "actor", "outcome", "since", "until", "fragment"
    return {name: getattr(arguments, name) for name in names}


def unfinished(call: Invocation) -> None:
    call.table(
        call.store.unfinished(),
        ("STREAM", "KEY", "LAST ACTIVE (UTC)"),
        lambda work: (work.stream, work.key, Styled(clock(work.active_at), "dim")),
        empty="No work is unfinished.",
    )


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
    found = call.store.stats(call.arguments.prefix)
    (used,) = call.store.usage(by=(), prefix=call.arguments.prefix)
    tokens = {"input_tokens": used.input_tokens, "output_tokens": used.output_tokens}
    if call.arguments.json:
        return console.json(fields_of(found) | tokens)
    totals = {
        "Streams": found.streams,
        "Events": found.events,
        "Bytes of content": found.bytes,
        "Turns": sum(found.turns.values()),
        **{f"  {outcome}": number for outcome, number in found.turns.items()},
        "Recorded calls": found.calls,
        "Input tokens": used.input_tokens,
        "Output tokens": used.output_tokens,
    }
    digits = len(f"{max(totals.values()):,}")
    for label, number in totals.items():
        console.line(f"{label:<18}{number:>{digits},}")
    if found.conflicts:
        console.line()
        rows = ((number, stream) for stream, number in found.conflicts.items())
        Table(console, "CONFLICTS", "STREAM").print(rows)


def usage(call: Invocation) -> None:
    arguments = call.arguments
    by = tuple(dict.fromkeys(arguments.by))
    totals = call.store.usage(
        by, prefix=arguments.prefix, since=arguments.since, until=arguments.until
    )
    parts = [name for name in _PARTS_OF_USAGE if any(getattr(total, name) for total in totals)]
    sums = "replies", "input_tokens", "output_tokens", *parts

    def cells(total: UsageTotal) -> list[Cell]:
        values = (getattr(total, name) for name in (*by, *sums))
        return [value.isoformat() if isinstance(value, date) else value for value in values]

    headings = [_PARTS_OF_USAGE.get(name, name.replace("_", " ")).upper() for name in (*by, *sums)]
    call.table(totals, headings, cells, empty="No reply's usage is recorded.")


def _stream_cells(stream: StreamInfo) -> tuple[Cell, ...]:
    updated = clock(stream.updated_at) + (" (erased)" if stream.erased else "")
    return stream.name, stream.version, Styled(updated, "dim")


def _stream_json(stream: StreamInfo) -> dict[str, object]:
    fields = {"name": stream.name, "version": stream.version, "updated_at": stream.updated_at}
    return fields | {"erased": True} if stream.erased else fields


def _event_cells(event: Event) -> tuple[Cell, ...]:
    time = Styled(clock(event.recorded_at), "dim")
    return event.version, time, event.actor, describe(event.change)


def _turn_cells_with_stream(turn: TurnRecord) -> tuple[Cell, ...]:
    return turn.id, turn.stream, *_turn_cells(turn)[1:]


def _turn_cells(turn: TurnRecord) -> tuple[Cell, ...]:
    outcome: str = turn.outcome
    if lost := turn.conflict:
        winner = f" to {lost.actor}" if lost.actor else ""
        outcome += f": lost {lost.stream}{winner}"
    elif turn.error:
        outcome = ": ".join(filter(None, (outcome, turn.error, turn.error_message)))
    if turn.erased:
        outcome += " (erased)"
    usage, reused = turn.usage, sum(each.reused for each in turn.calls)
    return (
        turn.id,
        Styled(clock(turn.recorded_at), "dim"),
        turn.actor,
        turn.reads.get(turn.stream),
        turn.steps,
        f"{len(turn.calls)} ({reused} reused)" if reused else len(turn.calls),
        f"{usage.input_tokens}+{usage.output_tokens}" if usage != Usage() else None,
        Styled(outcome, _OUTCOME_STYLES.get(turn.outcome, "red")),
    )
