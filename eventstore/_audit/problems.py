"""What verification reports."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal[
    "edited_event",
    "missing_event",
    "destroyed_event",
    "truncated",
    "head",
    "rewritten",
    "cut",
    "missing_commit",
    "counter",
    "snapshot",
    "edited_turn",
    "missing_turn",
    "destroyed_turn",
    "text",
    "edited_call",
    "destroyed_call",
    "search",
    "subscription",
]

MAX_PROBLEMS = 1_000


@dataclass(frozen=True, slots=True)
class Problem:
    """One place where the database is not as the store left it."""

    kind: Kind
    message: str
    stream: str
    version: int | None = None
    turn_id: str | None = None

    def __str__(self) -> str:
        version = "" if self.version is None else f", version {self.version}"
        turn = "" if self.turn_id is None else f", turn {self.turn_id}"
        return f"stream {self.stream!r}{version}{turn}: {self.message}"


@dataclass(slots=True)
class Verification:
    """The first 1,000 problems, and how much was checked. It is true if there are none.

    Keep `heads` outside the database, as JSON, and give it to a later `verify`. `pruned` has the
    oldest remaining version of each stream from which a prune has deleted events.
    """

    problems: list[Problem] = field(default_factory=list)
    streams: int = 0
    events: int = 0
    turns: int = 0
    heads: dict[str, str] = field(default_factory=dict, repr=False)
    pruned: dict[str, int] = field(default_factory=dict, repr=False)

    @property
    def ok(self) -> bool:
        """Whether no problem was found."""
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def _add(self, problem: Problem) -> None:
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(problem)
