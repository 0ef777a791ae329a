"""A log as steps in one order: a turn's read, a commit, or the end of a turn that lost."""

from bisect import bisect_left
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from eventstore._report.log import Log, StoredEvent
from eventstore._report.turns import StoredTurn


@dataclass(slots=True, eq=False)
class Step:
    """`kind` is "read", "write" for a commit outside any turn, or a turn part's outcome."""

    kind: str
    at: datetime
    actor: str | None
    turn: StoredTurn | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    writes: dict[str, list[StoredEvent]] = field(default_factory=dict)
    index: int = -1


class Timeline:
    def __init__(self, log: Log) -> None:
        self.log = log
        self._writers: dict[str, list[Step]] = {name: [] for name in log.streams}  # From its start.
        self.of_turn = {
            turn: [step for step in _steps_of(turn) if step.at >= log.begins or not turn.aside]
            for turn in log.turns
        }
        self.steps = [step for steps in self.of_turn.values() for step in steps]
        self._add_commits()
        self.steps.sort(key=self._place)
        for index, step in enumerate(self.steps):
            step.index = index

    def writer(self, stream: str, version: int) -> Step | None:
        writers = self._writers.get(stream, ())
        number = version - self.log.starts.get(stream, 0)
        return writers[number - 1] if 0 < number <= len(writers) else None

    def version_before(self, stream: str, step: Step) -> int:
        written = bisect_left(self._writers[stream], step.index, key=lambda writer: writer.index)
        return self.log.starts[stream] + written

    def _add_commits(self) -> None:
        # A turn's part and the events that it commits are recorded at the same instant.
        parts = {
            (step.turn.id, step.at): step
            for step in self.steps
            if step.turn and step.kind in ("saved", "committed")
        }
        commits: dict[tuple[str, datetime], Step] = {}
        for stream, events in self.log.streams.items():
            for event in events[self.log.starts[stream] :]:
                step = parts.get((event.turn_id or "", event.at))
                step = step or commits.get((event.commit_id, event.at))
                if step is None:
                    step = commits[event.commit_id, event.at] = Step("write", event.at, event.actor)
                    self.steps.append(step)
                step.writes.setdefault(stream, []).append(event)
                self._writers[stream].append(step)

    def _place(self, step: Step) -> tuple[datetime, int]:
        """By the database's clock, but a read stands between what it saw and what it missed.

        A commit is stamped a little before it becomes visible, and a turn before it reads.
        """
        if step.turn is None or step.kind != "read":
            return step.at, 1 if step.writes else 2
        place = step.at, 0
        reads = step.facts["reads"]
        for stream, version in reads.items():
            if missed := self.writer(stream, version + 1):
                place = min(place, (missed.at, 0))
        # Other streams may have been read later in the turn, so only its own can delay it.
        if seen := self.writer(step.turn.stream, reads.get(step.turn.stream, 0)):
            place = max(place, (seen.at, 2))
        return min(place, (step.turn.parts[0].at, 0))


def _steps_of(turn: StoredTurn) -> list[Step]:
    steps = [Step("read", turn.opened_at, turn.actor, turn, turn.parts[0].facts)]
    return steps + [
        Step(part.outcome, part.at, turn.actor, turn, part.facts) for part in turn.parts
    ]
