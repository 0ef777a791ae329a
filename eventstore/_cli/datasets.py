"""`export --as openai`: which conversations or requests go into a dataset."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Any

from eventstore._audit.replay import check_turn_id
from eventstore._cli.invocation import Invocation
from eventstore._cli.listings import turn_filters
from eventstore._cli.parser import UsageError
from eventstore._log.listing import Turns
from eventstore._model.errors import NotFound
from eventstore._model.records import Outcome, TurnRecord
from eventstore._transfer import datasets
from eventstore._transfer.datasets import Example

_STORED: tuple[Outcome, ...] = ("committed", "saved")


def filters_given(call: Invocation) -> list[str]:
    """The options on the command line that choose turns. They go only with `--requests`."""
    arguments = call.arguments
    options = turn_filters(arguments) | {"limit": arguments.limit, "turn": arguments.turn}
    given = [name for name, value in options.items() if value is not None]
    if given and not arguments.requests:
        raise UsageError(f"--{given[0]} goes with --as openai --requests", "eventstore export")
    return given


def examples(call: Invocation, show: Callable[[int, int], None]) -> Iterator[Example]:
    arguments, store = call.arguments, call.store
    for name in arguments.streams:
        call.version_of(name)
    chosen = _chosen_turns(call) if filters_given(call) else None
    names = call.chosen_streams() if chosen is None else list(chosen)
    for done, name in enumerate(names):
        show(done, len(names))
        if chosen is not None:
            found = datasets.requests(store._scope, name, chosen[name])
            yield from _or_why_not(chosen[name], found) if arguments.turn else found
        elif arguments.requests:
            turns = Turns(store._scope, name, outcome=_STORED).each()
            yield from datasets.requests(store._scope, name, turns)
        else:
            yield from datasets.conversation(store._scope, store.snapshot(name)[name])


def _chosen_turns(call: Invocation) -> dict[str, list[TurnRecord]]:
    """The turns that pass the filters, by stream. One that is named may have any outcome."""
    arguments, scope = call.arguments, call.store._scope
    filters: dict[str, Any] = turn_filters(arguments)
    filters |= {"limit": arguments.limit, "backwards": True}
    if arguments.turn:
        ids = filters["ids"] = list(map(check_turn_id, arguments.turn))
        if missing := set(ids) - {turn.id for turn in Turns(scope, ids=ids).each()}:
            raise NotFound(f"there is no record of turn {min(missing)}")
    elif arguments.outcome is None:
        filters["outcome"] = _STORED

    listings = [Turns(scope, name, **filters) for name in arguments.streams]
    if arguments.prefix is not None:
        call.streams_under(arguments.prefix)
    if arguments.prefix is not None or not listings:
        listings.append(Turns(scope, prefix=arguments.prefix, **filters))
    found = {turn.id: turn for listing in listings for turn in listing.each()}
    newest_first = sorted(found.values(), key=attrgetter("recorded_at", "id"), reverse=True)
    by_stream = defaultdict(list)
    for turn in reversed(newest_first[: arguments.limit]):
        by_stream[turn.stream].append(turn)
    return by_stream


def _or_why_not(named: list[TurnRecord], found: Iterable[Example]) -> Iterator[Example]:
    """The examples, and then a problem for each turn that was asked for and gave none."""
    without = {turn.id: turn for turn in named}
    for example in found:
        without.pop(example.origin["turn"], None)
        yield example
    for turn in without.values():
        problem = "its record was erased" if turn.erased else "it has no request with a reply"
        yield Example({"stream": turn.stream, "turn": turn.id}, None, problem)
