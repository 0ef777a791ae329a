"""A turn's record: one part for each save, and one for its end."""

import re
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

_LONGEST_MESSAGE = 2_000
_COLLISION = ("stream", "expected", "actual", "actor", "turn_id")
_BOUND = ("stream", "name", "count", "by", "minimum", "maximum")


class Identity(NamedTuple):
    """What every row that an open turn stores says about it."""

    id: UUID
    stream: str
    mode: Mode
    admission: Admission
    poller: UUID
    wait_timeout: float


class Ending(NamedTuple):
    """How a part ends: in a save, in the last commit with its `result`, or in an `error`."""

    last: bool
    result: bytes | None = None
    error: BaseException | None = None


class CallEntry(NamedTuple):
    """A call as its turn's record lists it. `raised` is the content of one that has no result."""

    facts: dict[str, Any]
    raised: dict[str, Any] | None = None


def message_of(error: BaseException) -> str | None:
    """An exception's text, cut short, and with only what PostgreSQL's `text` can hold."""
    try:
        message = str(error)
    except Exception:
        return None
    if len(message) > _LONGEST_MESSAGE:
        message = message[: _LONGEST_MESSAGE - 3] + "..."
    return re.sub(r"[\0\ud800-\udfff]", "\ufffd", message) or None


class Stored(NamedTuple):
    """How much of a turn its stored parts hold."""

    content: Progress = Progress()
    calls: int = 0
    usage: int = 0


_NOTHING_STORED = Stored()


class Recorder:
    """Makes the parts of one turn's record.

    A save lists only the calls and the usage since the save before, and the end lists them all.
    """

    __slots__ = ("_assembly", "_turn", "stored")

    def __init__(self, turn: Identity, assembly: Assembly) -> None:
        self._turn = turn
        self._assembly = assembly
        self.stored = _NOTHING_STORED

    def stop_borrowing(self) -> None:
        """Have the next part store all of the turn's texts, and leave none to an earlier turn."""
        self._assembly.stored, self._assembly.lender = (), None
        self.stored = self.stored._replace(content=self.stored.content._replace(texts=0))

    def next_part(
        self,
        ending: Ending,
        key: str | None,
        facts: dict[str, Any],
        steps: int,
        calls: Sequence[CallEntry],
        unstored: Sequence[Entry],
        releases: Sequence[str],
        defers_to: Sequence[str] = (),
    ) -> tuple[TurnPart, Stored]:
        """The next part, and what is stored with it.

        Its facts outlive erasure, so of an error they have only the class: a message may quote
        content.
        """
        turn, error, usage = self._turn, ending.error, self._assembly.usage
        content = next_content(
            self.stored.content, self._assembly, steps, unstored, ending.result, error is None
        )
        stored = Stored(content.progress, len(calls), len(usage))
        facts["steps"] = content.progress.steps
        if not ending.last:
            facts["incremental"] = True
            calls, usage = calls[self.stored.calls :], usage[self.stored.usage : stored.usage]
        if usage:
            facts["usage"] = usage
        more: dict[str, Any] = {}
        if calls:
            facts["calls"] = [call.facts for call in calls]
            if raised := [call.raised for call in calls if call.raised]:
                more["raised"] = raised
        if error is not None:
            facts["error"] = type(error).__name__
        if isinstance(error, Conflict):
            facts["conflict"] = {name: getattr(error, name) for name in _COLLISION}
        if isinstance(error, BoundExceeded):  # A counter's name is content.
            more["bound"] = {name: getattr(error, name) for name in _BOUND}
        if error is not None and (message := message_of(error)):
            more["error_message"] = message  # Last, where a listing finds it without a parse.
        body = codec.dump(codec.decode(content.body or b"{}") | more) if more else content.body
        digests = sorted(content.texts) or None  # They are locked in this order.
        part = TurnPart(
            turn.id,
            self.stored.content.parts,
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
        return part, stored
