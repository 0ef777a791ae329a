"""Finds the tool calls and results that a provider would refuse, and says how to mend them.

Results must follow their calls directly. A call that is still open when something else comes
leaves a gap; a result that answers no open call is a stray. A stray fills the nearest gap with
its id, since a tool that did run must not look as if it had not. Other gaps are closed with a
stock result, and other strays are left out.
"""

from typing import Any, NamedTuple

from eventstore._assembly.plan import Piece
from eventstore._assembly.shapes.traits import Link, Traits, traits_of
from eventstore._model.section import Section

_PLAIN_ROLES = ("user", "assistant")


class Gap(NamedTuple):
    """A missing result. `late` is the index and position of the stray that fills it."""

    call: int
    link: Link
    late: tuple[int, int] | None = None


class Stray(NamedTuple):
    position: int
    link: Link | None  # None for a reasoning item that leads to nothing.
    gap: int | None = None  # The key of the gap that it fills.


class Survey:
    """What is known of the first `length` messages of a history. Never changed once shared.

    `gaps` are keyed by the index of the message after which they lie, and `strays` by their own.
    """

    __slots__ = (
        "_last",
        "_open",
        "_own",
        "_reasoning",
        "_unfilled",
        "gaps",
        "leading",
        "length",
        "newest_user",
        "strays",
        "unfinished",
    )

    def __init__(self, earlier: "Survey | None" = None) -> None:
        self.length: int = earlier.length if earlier else 0
        self.leading: int = earlier.leading if earlier else 0  # System messages at the start.
        self.newest_user: int | None = earlier.newest_user if earlier else None
        self.gaps: dict[int, tuple[Gap, ...]] = earlier.gaps if earlier else {}
        self.strays: dict[int, tuple[Stray, ...]] = earlier.strays if earlier else {}
        self._unfilled: dict[Link, tuple[int, ...]] = earlier._unfilled if earlier else {}
        self.unfinished = False  # Whether the history ends inside a round of tool use.
        self._own = False  # Whether those three dicts are this survey's own.
        self._open: list[Gap] = earlier._open.copy() if earlier else []
        self._last: int = earlier._last if earlier else 0  # The open calls' group ends here.
        self._reasoning: tuple[int, ...] = earlier._reasoning if earlier else ()

    @classmethod
    def of(cls, history: Section) -> "Survey":
        """Survey a whole history, reading only what its notes do not cover yet."""
        survey: Survey = history.notes.get(cls) or cls()
        if survey.length < len(history):
            survey = cls(survey)
            survey._read(history)
            history.notes[cls] = survey
        if survey._open or survey._reasoning:
            survey = cls(survey)  # The note stays open, for the results that may yet come.
            survey._end_group()
            survey.unfinished = True
        return survey

    def faulty(self, index: int) -> bool:
        return index in self.gaps or index in self.strays

    def omissions(self, index: int, start: int) -> list[Piece]:
        """The strays at `index` that have no call in a window that begins at `start`."""
        return [
            {"omit": index, "id": stray.link and stray.link.id}
            for stray in self.strays.get(index, ())
            if stray.gap is None or stray.gap < start
        ]

    def pieces(self, index: int, message: Any) -> list[Piece]:
        """What stands in the context for the faulty message at `index`."""
        strays, gaps = self.strays.get(index, ()), self.gaps.get(index, ())
        pieces: list[Piece] = []
        # Anthropic takes all the results of one message as blocks of the next.
        blocks = [_filling(gap) for gap in gaps if gap.link.form == "tool_result"]
        results = traits_of(message).results
        if results and results[0][1].form == "tool_result" and (strays or blocks):
            gone = {stray.position for stray in strays}
            positions = range(len(message["content"]))
            blocks += [{"keep": index, "block": at} for at in positions if at not in gone]
        elif not strays:
            pieces.append([index, index + 1])
        if blocks:
            pieces.append({"blocks": blocks})
        return pieces + [_filling(gap) for gap in gaps if gap.link.form != "tool_result"]

    def _read(self, history: Section) -> None:
        busy = bool(self._open or self._reasoning)
        for index, item in enumerate(history.items(self.length), self.length):
            message = item.data
            # Most messages are a role and a text, and a cold turn reads them all.
            if (
                not busy
                and type(message) is dict
                and len(message) == 2
                and type(message.get("content")) is str
                and (role := message.get("role")) in _PLAIN_ROLES
            ):
                if role == "user":
                    self.newest_user = index
                continue
            self._take(index, traits_of(message))
            busy = bool(self._open or self._reasoning)
        self.length = len(history)

    def _take(self, index: int, traits: Traits) -> None:
        kind = traits.kind
        if kind == "result":
            self._take_results(index, traits)
        elif kind == "reasoning":
            if not self._may_interleave():
                self._end_calls()
            self._reasoning += (index,)
        elif kind == "model":
            if self._open and not (
                self._may_interleave() and (traits.continues or not traits.calls)
            ):
                self._end_calls()
            self._reasoning = ()
            self._open += [Gap(index, link) for link in traits.calls]
            self._last = index
        else:
            self._end_group()
            if kind == "user":
                self.newest_user = index
            elif kind == "system" and index == self.leading:
                self.leading += 1

    def _may_interleave(self) -> bool:
        """Only the Responses API lets more output come between a call and its result."""
        return bool(self._open) and self._open[0].link.form.endswith("_output")

    def _take_results(self, index: int, traits: Traits) -> None:
        self._end_reasoning()
        answered = False
        for position, link in traits.results:
            for slot in reversed(range(len(self._open))):
                if self._open[slot].link == link:
                    del self._open[slot]
                    answered, self._last = True, index
                    break
            else:
                self._stray(index, Stray(position, link, self._fill(link, index, position)))
        if traits.mixed:
            self._end_calls()
            if not answered:
                self.newest_user = index  # Its results leave it, and the user's words remain.

    def _fill(self, link: Link, index: int, position: int) -> int | None:
        if not self._unfilled.get(link):
            return None
        self._copy_on_write()
        *rest, place = self._unfilled[link]
        self._unfilled[link] = tuple(rest)
        gaps = list(self.gaps[place])
        slot = max(at for at, gap in enumerate(gaps) if gap.link == link and gap.late is None)
        gaps[slot] = gaps[slot]._replace(late=(index, position))
        self.gaps[place] = tuple(gaps)
        return place

    def _end_group(self) -> None:
        self._end_reasoning()
        self._end_calls()

    def _end_reasoning(self) -> None:
        for index in self._reasoning:
            self._stray(index, Stray(0, None))
        self._reasoning = ()

    def _end_calls(self) -> None:
        if self._open:
            self._copy_on_write()
            self.gaps[self._last] = tuple(self._open)
            for gap in self._open:
                self._unfilled[gap.link] = (*self._unfilled.get(gap.link, ()), self._last)
            self._open = []

    def _stray(self, index: int, stray: Stray) -> None:
        self._copy_on_write()
        self.strays[index] = (*self.strays.get(index, ()), stray)

    def _copy_on_write(self) -> None:
        if not self._own:
            self.gaps, self.strays = self.gaps.copy(), self.strays.copy()
            self._unfilled = self._unfilled.copy()
            self._own = True


def _filling(gap: Gap) -> dict[str, Any]:
    if gap.late is None:
        return {"close": gap.call, "id": gap.link.id, "form": gap.link.form}
    index, position = gap.late
    moved = {"move": index, "id": gap.link.id}
    return {**moved, "block": position} if gap.link.form == "tool_result" else moved
