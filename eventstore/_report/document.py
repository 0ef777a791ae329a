"""The data that the page reads.

Stored content travels as JSON text inside strings, and no name is ever the key of an object:
a browser's parser would round big integers and reorder keys.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple

from eventstore._model.names import assigned_id
from eventstore._report.collisions import Collision, Collisions
from eventstore._report.contexts import Contexts, Texts, entry_row
from eventstore._report.log import Log, StoredEvent
from eventstore._report.timeline import Step, Timeline
from eventstore._report.turns import Call, StoredTurn

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAMES_IN_A_TITLE = 3


class Score(NamedTuple):
    """A card above the timeline. Its bar shows in red by how much `amount` exceeds `limit`."""

    amount: int
    limit: int
    unit: str
    verdict: str


class Scene(NamedTuple):
    """A titled stretch of the timeline: the steps on the streams under `prefix`."""

    prefix: str
    title: str
    score: Score | None = None


def document(log: Log, title: str | None, scenes: Sequence[Scene]) -> dict[str, Any]:
    timeline, texts = Timeline(log), Texts()
    contexts = Contexts(log, texts)
    collisions = Collisions(timeline).by_step()
    turns = {turn: number for number, turn in enumerate(log.turns)}
    return {
        "title": title or _title(log.asked),
        "tenant": log.tenant,
        "scenes": [
            {"prefix": prefix, "title": name, **(score._asdict() if score else {})}
            for prefix, name, score in scenes
        ],
        "streams": [
            {
                "name": name,
                "idSuffix": assigned_id(name, 0).removeprefix("0"),
                "start": log.starts[name],
                "events": _event_rows(events, texts),
                "erased": [event.version for event in events if event.erased],
            }
            for name, events in log.streams.items()
        ],
        "steps": [_step(step, turns, collisions.get(step, []), texts) for step in timeline.steps],
        "turns": [
            _turn(turn, turn.stream in log.streams, texts) | contexts.of_turn.get(turn, {})
            for turn in log.turns
        ],
        "runs": contexts.runs,
        "texts": texts.all(),
    }


def _event_rows(events: list[StoredEvent], texts: Texts) -> list[Any]:
    """A number stands for so many more of the row before it."""
    rows: list[Any] = []
    for row, equal in groupby(entry_row(event.entry, texts) for event in events):
        repeats = sum(1 for _ in equal) - 1
        rows += (row, repeats) if repeats else (row,)
    return rows


def _title(names: list[str]) -> str:
    more = len(names) - _NAMES_IN_A_TITLE
    return ", ".join(names[:_NAMES_IN_A_TITLE]) + (f" and {more:,} more" if more > 0 else "")


def _step(
    step: Step, turns: dict[StoredTurn, int], collisions: list[Collision], texts: Texts
) -> dict[str, Any]:
    metadata = (event.metadata for events in step.writes.values() for event in events)
    return _present(
        kind=step.kind,
        at=(step.at - _EPOCH) // timedelta(microseconds=1),
        actor=step.actor,
        turn=step.turn and turns[step.turn],
        ofOtherTurn=(not step.turn and any(run[0].turn_id for run in step.writes.values())) or None,
        built=step.facts.get("steps"),
        writes=[[name, run[0].version, run[-1].version] for name, run in step.writes.items()],
        metadata=texts.number(next(filter(None, metadata), None)),
        collisions=[
            _present(**collision._asdict() | {"rival": collision.rival and collision.rival.index})
            for collision in collisions
        ],
    )


def _turn(turn: StoredTurn, with_content: bool, texts: Texts) -> dict[str, Any]:
    """A turn on a stream that is not in the report brings none of its content."""
    facts = turn.parts[-1].facts
    return _present(
        id=turn.id,
        stream=turn.stream,
        mode=turn.mode,
        key=turn.key,
        work=turn.work,
        error=facts.get("error"),
        message=turn.error_message if with_content else None,
        erased=turn.erased or None,
        aside=turn.aside or None,
        reads=list(facts["reads"].items()),
        usage=turn.listed("usage"),
        calls=[_call(call, with_content, texts) for call in turn.calls],
    )


def _call(call: Call, with_content: bool, texts: Texts) -> dict[str, Any]:
    if not with_content:
        call = call._replace(message=None, key=None, inputs=None, result=None)
    numbers = {"inputs": texts.number(call.inputs), "result": texts.number(call.result)}
    return _present(**call._asdict() | numbers)


def _present(**members: Any) -> dict[str, Any]:
    return {name: value for name, value in members.items() if value is not None and value != []}
