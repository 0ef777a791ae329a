"""A turn's record: one part for each save, and one for its end."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

from eventstore._assembly import Assembly
from eventstore._assembly.record import Progress, next_content
from eventstore._log.writing import outcome_of
from eventstore._model import codec
from eventstore._model.errors import BoundExceeded, Conflict
from eventstore._model.fold import Entry
from eventstore._model.records import Mode
from eventstore._postgres.commits import TurnPart, or_null
from eventstore._postgres.leases import Admission

_NOTHING_STORED = Progress()
_COLLISION = ("stream", "expected", "actual", "actor", "turn_id")
_BOUND = ("stream", "name", "count", "by", "minimum", "maximum")


class Identity(NamedTuple):
    """What every row that an open turn stores says about it."""

    id: UUID
    stream: str
    mode: Mode
    admission: Admission
    poller: UUID


class Ending(NamedTuple):
    """How a part ends: in a save, in the last commit with its `result`, or in an `error`."""

    last: bool
    result: bytes | None = None
    error: BaseException | None = None


class Recorder:
    """Makes the parts of one turn's record. `progress` is how much the stored ones hold."""

    __slots__ = ("_assembly", "_turn", "progress")

    def __init__(self, turn: Identity, assembly: Assembly) -> None:
        self._turn = turn
        self._assembly = assembly
        self.progress = _NOTHING_STORED

    def next_part(
        self,
        ending: Ending,
        key: str | None,
        facts: dict[str, Any],
        steps: int,
        unstored: Sequence[Entry],
        releases: Sequence[str],
        defers_to: Sequence[str] = (),
    ) -> tuple[TurnPart, Progress]:
        """The next part, and the progress once it is stored.

        Its facts outlive erasure, so of an error they have only the class: a message may quote
        content.
        """
        turn, error = self._turn, ending.error
        content = next_content(self.progress, self._assembly, steps, unstored, ending.result)
        facts["steps"] = content.progress.steps
        if self._assembly.usage:
            facts["usage"] = self._assembly.usage
        if error is not None:
            facts["error"] = type(error).__name__
        if isinstance(error, Conflict):
            facts["conflict"] = {name: getattr(error, name) for name in _COLLISION}
        body = content.body
        if isinstance(error, BoundExceeded):  # A counter's name is content.
            bound = {name: getattr(error, name) for name in _BOUND}
            body = codec.dump({**codec.decode(body or b"{}"), "bound": bound})
        digests = sorted(content.texts) or None  # They are locked in this order.
        part = TurnPart(
            turn.id,
            self.progress.parts,
            turn.stream,
            outcome_of(error) if error is not None else "committed" if ending.last else "saved",
            turn.mode,
            key,
            turn.admission.opened_at,
            turn.admission.generation,
            turn.admission.saves or 0,
            codec.dump_simple(facts),
            body,
            digests,
            digests and [content.texts[digest] for digest in digests],
            turn.poller,
            or_null(releases) if ending.last else None,
            or_null(defers_to),
        )
        return part, content.progress
