"""Where the parts of a context came from, and what was done to them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Literal

from eventstore._assembly.plan import Piece


@dataclass(frozen=True, slots=True)
class Part:
    """One contribution to `context.messages()[message]`.

    `name` is that of the source or section. What came from the log has the `stream`, the
    `version` of the event that holds it, and its `fragment_id`. A source that fell back has the
    reason in `degraded`: "timeout", or the name of the exception's class. Parts that share a
    message share its tokens, by their length. A "request" part stands for the tools and
    parameters, and a "recorded" one for a message given to `turn.record` that the history lacks.
    """

    kind: Literal["instructions", "history", "repair", "source", "section", "request", "recorded"]
    message: int | None  # None for the request, and for a source whose result is empty.
    tokens: int
    name: str | None = None
    stream: str | None = None
    version: int | None = None
    fragment_id: str | None = None
    degraded: str | None = None


@dataclass(frozen=True, slots=True)
class Repair:
    """A change to a context that keeps tool calls and their results together.

    A call was `closed`, a late result `moved` up to its call, or an orphan `omitted`.
    `call_id` is None for a reasoning item whose output never came.
    """

    action: Literal["closed", "moved", "omitted"]
    call_id: str | None
    fragment_id: str
    version: int


def leaves(pieces: Iterable[Piece]) -> Iterator[tuple[str, int, dict[str, Any]]]:
    """Each repair in `pieces`: its verb, the index of its message in the history, and its piece."""
    for piece in pieces:
        if isinstance(piece, list):
            continue
        if "shorten" in piece:
            inner = piece["shorten"]
            if isinstance(inner, list):
                yield "keep", inner[0], piece
            else:
                yield from leaves([inner])
        elif "blocks" in piece:
            yield from leaves(piece["blocks"])
        else:
            yield from ((verb, piece[verb], piece) for verb in _VERBS if verb in piece)


_VERBS = ("close", "move", "omit", "keep")


def shares(tokens: int, weights: list[int]) -> list[int]:
    """Divide `tokens` in proportion to `weights`, losing none to rounding."""
    total = sum(weights) or 1
    bounds = (tokens * seen // total for seen in accumulate(weights, initial=0))
    return [upper - lower for lower, upper in pairwise(bounds)]
