"""Where two writers met: conflicts and refusals on record, and races that nothing stopped."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Literal, NamedTuple

from eventstore._model.changes import Adjust
from eventstore._model.records import change_of
from eventstore._report.log import StoredEvent
from eventstore._report.timeline import Step, Timeline
from eventstore._report.turns import StoredTurn


class Collision(NamedTuple):
    """The step's turn had `read` one version of `stream`, and met the version `found`."""

    kind: Literal["conflict", "refused", "stale"]
    stream: str | None = None
    read: int | None = None
    found: int | None = None
    rival: Step | None = None  # The commit that came first, if the report has it.
    rival_actor: str | None = None
    bound: list[str | None] | None = None  # The counter's name, count, move, minimum and maximum.


class Collisions:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._adjustments = {
            stream: [event for event in events if event.kind == "adjust"]
            for stream, events in timeline.log.streams.items()
        }

    def by_step(self) -> dict[Step, list[Collision]]:
        found: dict[Step, list[Collision]] = {}
        for turn, steps in self._timeline.of_turn.items():
            # The saves that a turn made before the first step must not count as a rival's writes.
            saved_earlier = len(steps) < len(turn.parts)
            accounted = dict(self._timeline.log.starts) if saved_earlier else {}
            for step in steps:
                if step.kind == "conflict":
                    found[step] = [self._conflict(step)]
                elif step.kind == "refused":
                    found[step] = [self._refusal(step, turn)]
                elif step.writes and (stale := list(self._stale_reads(step, accounted))):
                    found[step] = stale
        return found

    def _conflict(self, step: Step) -> Collision:
        if (facts := step.facts.get("conflict")) is None:
            return Collision("conflict")
        stream, read, found = facts["stream"], facts["expected"], facts["actual"]
        missed = self._timeline.log.streams.get(stream, [])[read:found]
        named = facts["actor"], facts["turn_id"]
        # Usually the first, but a refused summary names the writer of what it would have covered.
        version = next((e.version for e in missed if (e.actor, e.turn_id) == named), 0)
        rival = self._timeline.writer(stream, version)
        return Collision("conflict", stream, read, found, rival, facts["actor"])

    def _refusal(self, step: Step, turn: StoredTurn) -> Collision:
        """The other side is whoever moved the counter last."""
        if (bound := turn.parts[-1].body.get("bound")) is None:
            return Collision("refused")  # The record is erased, or an old one.
        terms = (bound[name] for name in ("name", "count", "by", "minimum", "maximum"))
        collision = self._last_move(step, bound["stream"], bound["name"])
        return collision._replace(bound=[None if term is None else str(term) for term in terms])

    def _last_move(self, step: Step, stream: str, counter: str) -> Collision:
        read = step.facts["reads"].get(stream)
        if (moves := self._adjustments.get(stream)) is None:
            return Collision("refused", stream, read)
        found = self._timeline.version_before(stream, step)
        earlier = reversed(range(bisect_right(moves, found, key=lambda move: move.version)))
        version = next((moves[n].version for n in earlier if moves[n].name == counter), 0)
        rival = self._timeline.writer(stream, version)
        return Collision("refused", stream, read, found, rival, rival.actor if rival else None)

    def _stale_reads(self, step: Step, accounted: dict[str, int]) -> Iterator[Collision]:
        """`accounted` has the versions that the turn's earlier saves have answered for."""
        timeline = self._timeline
        # Without this fact, a checked stream cannot have moved, so all that did were `stale_ok`.
        unchecked = set(step.facts.get("stale_ok", step.facts["reads"]))
        for stream, read in step.facts["reads"].items():
            if stream not in timeline.log.streams or stream not in unchecked:
                continue
            found = timeline.version_before(stream, step)
            written = step.writes.get(stream, [])
            known = max(read, accounted.get(stream, 0))
            accounted[stream] = found + len(written)
            rival = timeline.writer(stream, known + 1)
            if found > known and not _is_bounded(written):
                yield Collision("stale", stream, read, found, rival, rival.actor if rival else None)


def _is_bounded(events: list[StoredEvent]) -> bool:
    """Whether a bound stood guard in place of the version, with nothing overwritten beside it."""
    counters = [change_of(event.entry) for event in events if event.kind == "adjust"]
    return (
        bool(counters)
        and all(event.kind in ("add", "adjust") for event in events)
        and not any(isinstance(c, Adjust) and c.minimum is c.maximum is None for c in counters)
    )
