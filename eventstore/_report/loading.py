"""Reads a report's log at one instant, and of what precedes its stretch only what it shows."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

from eventstore._assembly.plan import Plan, missing_texts, unpack
from eventstore._assembly.provenance import leaves
from eventstore._log.reading import split_streams
from eventstore._log.scope import Scope
from eventstore._model.changes import HISTORY
from eventstore._model.errors import Erased, InvalidInput
from eventstore._model.fold import Fold
from eventstore._model.names import Prefix
from eventstore._postgres import queries
from eventstore._postgres.database import Executor
from eventstore._report.calls import attach_calls, read_calls
from eventstore._report.contexts import Recorded, recorded_contexts, with_histories
from eventstore._report.log import (
    DEAD,
    EARLIEST,
    LATEST,
    Log,
    StoredEvent,
    Stretch,
    read_log,
    stored_event,
)
from eventstore._runtime.effects import Op

_MESSAGES_KEPT = 30  # Of those just before the stretch, and of those that a budget dropped last.


def load(scope: Scope, streams: Iterable[str | Prefix], stretch: Stretch) -> Op[Log]:
    names, prefixes = split_streams(scope, streams)
    if not names and not prefixes:
        raise InvalidInput("a report needs at least one stream")
    scope.refuse_in_callers_transaction("a report")
    yield from queries.load()
    db, _ = yield from scope.db.begin(snapshot=True)
    try:
        log = yield from read_log(db, scope.tenant, names, prefixes, stretch)
        calls = yield from read_calls(db, log.tenant, log.turns, list(log.streams))
        attach_calls(log.turns, calls)
        if stretch.since or stretch.until or stretch.last:
            yield from _complete(db, log)
        else:
            texts = queries.report.TEXTS(tenant=log.tenant, streams=list(log.streams))
            log.texts.update((yield from db.execute(texts)))
        return log
    finally:
        yield from db.rollback()


def _complete(db: Executor, log: Log) -> Op[None]:
    """Read the texts and the earlier events that the stretch's steps show."""
    contexts = recorded_contexts(log)
    yield from _read_texts(db, log, [each.plan for some in contexts.values() for each in some])
    starts = dict(log.starts)
    for turn in log.turns:  # The steps begin early enough to show what each turn read.
        for stream, version in turn.parts[-1].facts["reads"].items():
            if stream in log.starts and not turn.aside:
                earliest = max(version, log.horizons.get(stream, 0))
                log.starts[stream] = min(log.starts[stream], earliest)
    for stream, events in log.streams.items():
        start = log.starts[stream]
        wanted = _abridge(log, stream, contexts[stream]) if start else []
        if wanted := [*wanted, *range(start + 1, starts[stream] + 1)]:
            statement = queries.report.SOME_EVENTS(
                tenant=log.tenant, streams=[stream], since=EARLIEST, until=LATEST, versions=wanted
            )
            for row in (yield from db.execute(statement)):
                events[row.version - 1] = stored_event(row)


def _read_texts(db: Executor, log: Log, plans: list[Plan]) -> Op[None]:
    asked: set[bytes] = set()
    while digests := {text for plan in plans for text in missing_texts(plan, log.texts)} - asked:
        asked |= digests
        statement = queries.report.SOME_TEXTS(
            tenant=log.tenant, streams=list(log.streams), digests=list(digests)
        )
        log.texts.update((yield from db.execute(statement)))


def _abridge(log: Log, stream: str, contexts: list[Recorded]) -> list[int]:
    """Blank the dead events before the steps, and return the versions of those to be shown.

    Those are the live ones, but for the older messages that no context holds.
    """
    events, start = log.streams[stream], log.starts[stream]
    fold = Fold(stream).after(event.entry for event in events[:start])
    live = set(fold.live_versions())
    events[:start] = (
        event if event.version in live or _places_a_mark(event) else DEAD
        for event in events[:start]
    )

    shown = sorted(_places_shown(log, stream, contexts))
    firsts, reach = (
        [first for first, _ in shown],
        list(accumulate((last for _, last in shown), max)),
    )
    history = fold.section(HISTORY)
    for item in history.items(0, max(0, len(history) - _MESSAGES_KEPT)):
        spans_before = bisect_right(firsts, item.origin)
        if not spans_before or reach[spans_before - 1] < item.origin:
            live.remove(item.written)
    return sorted(live)


def _places_a_mark(event: StoredEvent) -> bool:
    """Whether an event without content says where a redacted message stood, or until when."""
    return event.body is None and (event.erased or event.kind in ("redact", "erase", "clear"))


def _places_shown(log: Log, stream: str, contexts: list[Recorded]) -> Iterator[tuple[int, int]]:
    """The first and last place of each run of the history that a context shows."""
    for context, history, _ in with_histories(stream, log.streams[stream], contexts):
        try:
            pieces = unpack(context.plan["messages"], log.texts)
        except Erased:
            continue
        spans = [piece for piece in pieces if isinstance(piece, list)]
        spans += ([index, index + 1] for _, index, _ in leaves(pieces))
        dropped = context.plan.get("dropped", ())
        spans += ([max(first, stop - _MESSAGES_KEPT), stop] for first, stop in dropped)
        yield from ((history[first].origin, history[stop - 1].origin) for first, stop in spans)
