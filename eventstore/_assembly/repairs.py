"""Finds the tool calls and results that a provider would refuse, and says how to repair them.

Results must follow their calls directly. A call that is still open when something else comes
leaves a gap; a result that answers no open call is a stray. A stray fills the nearest gap with
its id, since a tool that did run must not look as if it had not. Other gaps are closed with a
stock result, and other strays are left out, unless they are the user's.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from types import MappingProxyType
from typing import Any, NamedTuple

from eventstore._assembly import media
from eventstore._assembly.plan import Piece
from eventstore._assembly.shapes import translated
from eventstore._assembly.shapes.traits import Link, Traits, find_call, is_alias, traits_of
from eventstore._model.section import Item, NotLoaded, Section

_PLAIN_ROLES = ("user", "assistant")


class Gap(NamedTuple):
    """A missing result, for the call at index `call`. `late` is the piece that fills it.

    An async call's gap needs no filling: it stays open, and its result stays where it came.
    """

    call: int
    link: Link
    late: dict[str, Any] | None = None


class Stray(NamedTuple):
    """A result that is not where it belongs, at a `position` in its message."""

    position: int
    link: Link | None  # None for a reasoning item that leads to nothing.
    gap: int | None = None  # The key of the gap that it fills.

    @property
    def stays(self) -> bool:
        """A user message that answers no call is the user's words after all."""
        return self.gap is None and self.link is not None and self.link.form == "user"


@dataclass(slots=True)
class Faults:
    """What is out of order in a history, by index.

    `gaps` lie after their message. `updates` are later results for calls that were left
    running; each is given as the index of its call.
    """

    gaps: dict[int, tuple[Gap, ...]] = field(default_factory=dict)
    strays: dict[int, tuple[Stray, ...]] = field(default_factory=dict)
    updates: dict[int, tuple[int, ...]] = field(default_factory=dict)


NO_FAULTS = Faults()


class Survey:
    """What is known of the first `length` messages of a history. Never changed once shared."""

    length = 0
    leading = 0  # System messages at the start.
    floor = 0  # Where a partly loaded one resumes.
    newest_user: int | None = None
    newest_summary: int | None = None
    newest_signed = -1
    prompts: tuple[int, ...] = ()  # Pydantic AI puts the system prompt in the first user message.
    has_media = False
    has_files = False  # Whether it may refer to files in the store.
    faults = NO_FAULTS
    unfinished = False  # Whether the history ends inside a round of tool use.
    _round_end = 0
    _run = range(0)  # The latest model messages in a row.
    _asked: tuple[Link, ...] = ()  # Their calls.
    _held: tuple[tuple[int, Traits], ...] = ()  # Their results, until it is known how many come.
    _reasoning: tuple[int, ...] = ()
    _running: Mapping[str, int] = MappingProxyType({})

    def __init__(self, earlier: "Survey | None" = None) -> None:
        if earlier is not None:
            self.__dict__ = earlier.__dict__.copy()
        self._open: list[Gap] = earlier._open.copy() if earlier else []
        self._owns_faults = False

    @classmethod
    def of(cls, history: Section) -> "Survey":
        """Survey a history, reading only what its notes do not cover yet."""
        survey: Survey = history.notes.get(cls) or cls()
        if survey.length < len(history):
            survey = cls(survey)
            if history.gap and not survey.length:
                survey._skip_gap(history)
            survey._read(history)
            history.notes[cls] = survey
        if survey._held:
            survey = cls(survey)
            survey._release()
        if survey._open or survey._reasoning:
            survey = cls(survey)  # The note stays open, for the results that may yet come.
            survey._end_round()
            survey.unfinished = True
        return survey

    def is_faulty(self, index: int) -> bool:
        return index in self.faults.gaps or index in self.faults.strays

    def unanswered(self) -> list[Gap]:
        """The calls that have no result anywhere, oldest first."""
        return [gap for gaps in self.faults.gaps.values() for gap in gaps if gap.late is None]

    def omissions(self, index: int, start: int) -> list[Piece]:
        """The strays at `index` that have no call in a window that begins at `start`."""
        return [
            {"omit": index, "id": stray.link and stray.link.id}
            for stray in self.faults.strays.get(index, ())
            if not stray.stays and (stray.gap is None or stray.gap < start)
        ]

    def pieces(self, index: int, message: Any, split: bool) -> list[Piece]:
        """What stands in the context for the message at `index`.

        A message that needs translating comes as its parts if it has strays, or is to be `split`.
        """
        traits = traits_of(message)
        gone = {stray.position for stray in self.faults.strays.get(index, ()) if not stray.stays}
        gaps = self.faults.gaps.get(index, ())
        fillings = [_filling(gap) for gap in gaps if not gap.link.running]
        # Anthropic takes all the results of one message as blocks of the next.
        blocks = [piece for piece in fillings if _is_block(piece)]
        pieces: list[Piece] = []
        if traits.translated and (gone or split):
            parts = range(len(translated(message)))
            pieces += [{"keep": index, "part": at} for at in parts if at not in gone]
        elif _has_result_blocks(traits) and (gone or blocks):
            positions = range(len(message["content"]))
            blocks += [{"keep": index, "block": at} for at in positions if at not in gone]
        elif not gone:
            pieces.append([index, index + 1])
        if blocks:
            pieces.append({"blocks": blocks})
        return pieces + [piece for piece in fillings if not _is_block(piece)]

    def _skip_gap(self, history: Section) -> None:
        """Count the leading system messages, and go on at the first user message after the gap."""
        gap = history.gap
        head = (traits_of(item.data).kind for item in history.items(0, gap.start))
        leading = next((at for at, kind in enumerate(head) if kind != "system"), None)
        if leading is None:
            raise NotLoaded(head=True)
        tail = (traits_of(item.data).kind for item in history.items(gap.stop))
        floor = next((at for at, kind in enumerate(tail, gap.stop) if kind == "user"), None)
        if floor is None:
            raise NotLoaded
        self.leading, self.floor, self.length = leading, floor, floor
        self.prompts = traits_of(history[leading].data).prompts
        for index in (*range(gap.start), *range(gap.stop, floor)):
            if history[index].may_be_summary() and traits_of(history[index].data).summary:
                self.newest_summary = index
        for item in history.items(0, leading):
            self._find_media(item, item.data)

    def _read(self, history: Section) -> None:
        busy = bool(self._open or self._reasoning or self._held)
        for index, message in enumerate(history.contents(self.length), self.length):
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
            busy = bool(self._open or self._reasoning or self._held)
            if not self.has_files:
                self._find_media(history[index], message)
        self.length = len(history)

    def _find_media(self, item: Item, message: Any) -> None:
        if media.may_refer_to_files(item):
            self.has_files = self.has_media = True
        elif not self.has_media and item.size > media.SMALLEST:
            self.has_media = any(media.payloads(message))

    def _take(self, index: int, traits: Traits) -> None:
        kind = traits.kind
        if traits.summary:
            self.newest_summary = index
        if self._held and kind != "result":
            self._release()
        if kind == "result":
            if self._held or next(reversed(self.faults.gaps), -1) in self._run:
                self._held += ((index, traits),)
            else:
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
            if index != self._run.stop:
                self._run, self._asked = range(index, index), ()
            self._run, self._asked = range(self._run.start, index + 1), self._asked + traits.calls
            self._round_end = index
            if traits.signed:
                self.newest_signed = index
        else:
            self._end_round()
            if kind == "user":
                self.newest_user = index
                if index == self.leading:
                    self.prompts = traits.prompts
            elif kind == "system" and index == self.leading:
                self.leading += 1

    def _may_interleave(self) -> bool:
        """Only the Responses API lets more output come between a call and its result."""
        return bool(self._open) and self._open[0].link.form.endswith("_output")

    def _release(self) -> None:
        """Pair results in order with the calls of as many of the last messages as they need.

        A call before those was interrupted, and the model went on without it.
        """
        held, self._held = self._held, ()
        calls = self._waiting(takewhile(self._run.start.__le__, reversed(self.faults.gaps)))[::-1]
        places = set()
        for _, traits in reversed(held):
            for _, link in reversed(traits.results):
                if (slot := find_call([call for _, call in calls], link)) is not None:
                    places.add(calls.pop(slot)[0])
        for index, traits in held:
            self._take_results(index, traits, [place for place in places if place is not None])

    def _waiting(self, places: Iterable[int]) -> list[tuple[int | None, Link]]:
        """The unanswered calls of some gaps, each with its gap's key, and then the open ones."""
        gaps = [(place, gap) for place in sorted(places) for gap in self.faults.gaps[place]]
        found = [*gaps, *((None, gap) for gap in self._open)]
        return [(place, gap.link) for place, gap in found if gap.late is None]

    def _resolved(self, link: Link) -> Link:
        """A result whose alias names a call must not go to another by order."""
        calls = (*self._asked, *(gap.link for gap in self.unanswered()))
        if any(is_alias(call, link) for call in calls):
            return link._replace(
                id=link.alias, form="tool" if link.form == "function" else link.form
            )
        return link

    def _take_results(self, index: int, traits: Traits, places: Sequence[int] = ()) -> None:
        """`places` are the gaps that come before the open calls in their claim to a result."""
        self._end_reasoning()
        answered = False
        for position, stored in traits.results:
            link = self._resolved(stored) if stored.alias else stored
            calls = self._waiting(places) if places else [(None, gap.link) for gap in self._open]
            slot = find_call([call for _, call in calls], link)
            place = None if slot is None else calls[slot][0]
            if slot is not None and place is None:
                slot -= len(calls) - len(self._open)
                call = self._open.pop(slot).call
                answered = True
            elif slot is None and link.id in self._running:
                call, answered = self._running[link.id], True
                self._update(index, call)
            else:
                late: dict[str, Any] = {"move": index}
                if traits.translated or _has_result_blocks(traits):
                    late["part" if traits.translated else "block"] = position
                among = reversed(self.faults.gaps) if place is None else (place,)
                place, gap = self._fill(link, late, among)
                if gap is None or not gap.link.running:
                    self._stray(index, stray := Stray(position, link, place))
                    if stray.stays:
                        self._end_calls()
                        self.newest_user = index
                    continue
                call, answered = gap.call, True
                self._update(index, call)
            self._round_end = index
            if link.running or link.id in self._running:
                others = {id: at for id, at in self._running.items() if id != link.id}
                self._running = others | {link.id: call} if link.running else others
        if traits.mixed:
            self._end_calls()
            if not answered:
                self.newest_user = index  # Its results leave it, and the user's words remain.

    def _update(self, index: int, call: int) -> None:
        updates = self._edit().updates
        updates[index] = (*updates.get(index, ()), call)

    def _fill(
        self, link: Link, late: dict[str, Any], places: Iterable[int]
    ) -> tuple[int | None, Gap | None]:
        """Put a late result in the first of these gaps that it fits. Returns its key, and it."""
        for place in places:
            gaps = self.faults.gaps[place]
            empty = [slot for slot, gap in enumerate(gaps) if gap.late is None]
            if (found := find_call([gaps[slot].link for slot in empty], link)) is not None:
                slot = empty[found]
                filled = gaps[slot]._replace(late=late)
                self._edit().gaps[place] = (*gaps[:slot], filled, *gaps[slot + 1 :])
                if link.running:
                    self._running = {**self._running, link.id: filled.call}
                return place, filled
        return None, None

    def _end_round(self) -> None:
        self._end_reasoning()
        self._end_calls()

    def _end_reasoning(self) -> None:
        for index in self._reasoning:
            self._stray(index, Stray(0, None))
        self._reasoning = ()

    def _end_calls(self) -> None:
        if self._open:
            self._edit().gaps[self._round_end] = tuple(self._open)
            self._open = []

    def _stray(self, index: int, stray: Stray) -> None:
        strays = self._edit().strays
        strays[index] = (*strays.get(index, ()), stray)

    def _edit(self) -> Faults:
        """The faults, copied before their first change."""
        if not self._owns_faults:
            shared = self.faults
            self.faults = Faults(shared.gaps.copy(), shared.strays.copy(), shared.updates.copy())
            self._owns_faults = True
        return self.faults


def _filling(gap: Gap) -> dict[str, Any]:
    if gap.late is None:
        return {"close": gap.call, "id": gap.link.id, "form": gap.link.form}
    return {**gap.late, "id": gap.link.id}


def _is_block(filling: dict[str, Any]) -> bool:
    return "block" in filling or filling.get("form") == "tool_result"


def _has_result_blocks(traits: Traits) -> bool:
    return bool(traits.results) and traits.results[0][1].form == "tool_result"
