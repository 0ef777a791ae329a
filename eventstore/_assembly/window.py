"""Which part of a history goes into a context, and in which pieces."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from eventstore._assembly.plan import BACKGROUND, Piece, message_of, messages_of
from eventstore._assembly.repairs import Survey
from eventstore._assembly.shapes.traits import Traits
from eventstore._assembly.tokens import Meter
from eventstore._model.errors import AssemblyError
from eventstore._model.section import Section


class _Cuts(NamedTuple):
    """The note that spares the next turn a walk over the window, until there is a new repair."""

    key: object
    gaps: object
    strays: object
    cuts: list[int]
    sums: list[int]


class Window:
    """The leading system messages, the newest user message, and everything from `start` on."""

    __slots__ = ("_history", "_mended", "_meter", "start", "survey")

    def __init__(self, history: Section, meter: Meter) -> None:
        self._history = history
        self._meter = meter
        self._mended: dict[int, tuple[list[Piece], list[int]]] = {}
        self.survey = Survey.of(history)
        self.start = self.survey.leading

    def fit(self, budget: int, spent: int, step: int | None) -> None:
        """Move `start` so that the history, and the `spent` tokens beside it, fit the budget."""
        survey, user = self.survey, self.survey.newest_user
        spent += sum(sum(self._entry(index)[1]) for index in range(survey.leading))
        asked = 0 if user is None else sum(self._entry(user)[1])
        if spent + asked > budget:
            raise AssemblyError(
                f"the budget is {budget:,} tokens, but what cannot be dropped takes "
                f"{spent + asked:,}: the instructions, system messages, sources, sections and "
                "newest user message"
            )
        room = budget - spent
        cuts, sums = self._cuts_within(room)
        chosen = 0
        if user is not None and cuts[0] > user:
            chosen = bisect_left(sums, asked - room + sums[-1])
        elif step and cuts[0] > survey.leading:
            # A step takes nothing from the exchange that is under way.
            spare = bisect_right(cuts, len(self._history) - 1 if user is None else user)
            chosen = _roundest(cuts[: min(spare, bisect_right(sums, step - room + sums[-1]))])
        self.start = cuts[chosen]

    def cuts(self, floor: int, stop: int, room: float) -> Iterator[tuple[int, int]]:
        """Going back from the cut `stop` to the cut `floor`: each cut, and its tokens to `stop`.

        A cut is a place where the history may start. It parts no call from its result, and no
        model output from its reasoning.
        """
        history, of_item = self._history, self._meter.of_item
        gaps, strays = self.survey.gaps, self.survey.strays
        total = uncalled = 0
        later: Traits | None = None
        for index in reversed(range(floor, stop)):
            _, tokens, _, traits = of_item(history[index])
            kind, calls, results, _, _, _ = traits
            if later is not None and not uncalled and not later.clings:
                leads_on = kind == "reasoning" and index not in strays
                if not (leads_on or (kind == "model" and later.continues and index not in gaps)):
                    yield index + 1, total
            if index in gaps or index in strays:
                tokens = sum(self._entry(index)[1])
                uncalled += len(gaps.get(index, ())) - len(strays.get(index, ()) if results else ())
            if results or calls:
                uncalled += len(results) - len(calls)
            total += tokens
            if total > room:
                return
            later = traits
        if later is not None:
            yield floor, total

    def _cuts_within(self, room: int) -> tuple[list[int], list[int]]:
        """The cuts with at most `room` tokens after them, and the running sum of tokens at each.

        Both ascend, and the last cut is the end of the history.
        """
        history, survey, key = self._history, self.survey, self._meter.key
        cuts: list[int] = [len(history)]
        sums: list[int] = [0]
        note: _Cuts | None = history.notes.get(_Cuts)
        if note and note.key == key and note.gaps is survey.gaps and note.strays is survey.strays:
            newer = [(len(history), 0), *self.cuts(note.cuts[-1], len(history), room)]
            reached, tokens = newer.pop()
            if reached == note.cuts[-1]:
                end = note.sums[-1] + tokens
                first = bisect_left(note.sums, end - room)
                cuts = note.cuts[first:] + [cut for cut, _ in reversed(newer)]
                sums = note.sums[first:] + [end - after for _, after in reversed(newer)]
        older = list(self.cuts(survey.leading, cuts[0], room - (sums[-1] - sums[0])))[::-1]
        cuts[:0] = [cut for cut, _ in older]
        sums[:0] = [sums[0] - tokens for _, tokens in older]
        if len(cuts) > 1:  # The end is no cut for good: the next message may belong to the last.
            history.notes[_Cuts] = _Cuts(key, survey.gaps, survey.strays, cuts[:-1], sums[:-1])
        return cuts, sums

    def dropped(self) -> list[list[int]]:
        leading, user, start = self.survey.leading, self.survey.newest_user, self.start
        if user is None or user >= start:
            return [[leading, start]] if leading < start else []
        return [span for span in ([leading, user], [user + 1, start]) if span[0] < span[1]]

    def lay_out(self, background: int | None) -> tuple[list[Piece], list[int]]:
        """The pieces, and their messages' tokens if the user's counter is at work.

        `background` has the tokens of that message, or is None if there is none.
        """
        survey, start, end = self.survey, self.start, len(self._history)
        user = survey.newest_user
        pieces: list[Piece] = []
        counts: list[int] = []
        self.add(0, survey.leading, pieces, counts)
        if user is not None:
            self.add(start, user, pieces, counts)
        if background is not None:
            pieces.append(BACKGROUND)
            counts.append(background)
        if user is not None:
            if user < start:
                self.add(user, user + 1, pieces, counts)
            else:
                start = user
        self.add(start, end, pieces, counts)
        return pieces, counts

    def add(self, start: int, stop: int, pieces: list[Piece], counts: list[int]) -> None:
        """Append what stands for a range of the history."""
        if start >= stop:
            return
        meter, survey = self._meter, self.survey
        if meter.counter is not None or meter.cap:
            special: range | list[int] = range(start, stop)
        elif stop - start < len(survey.gaps) + len(survey.strays):
            special = [index for index in range(start, stop) if survey.faulty(index)]
        elif survey.gaps or survey.strays:
            special = sorted(i for i in {*survey.gaps, *survey.strays} if start <= i < stop)
        else:
            special = []
        for index in special:
            if not survey.faulty(index):
                _, tokens, length, _ = meter.of_item(self._history[index])
                if length is None:
                    counts.append(tokens)
                    continue
            _extend(pieces, [start, index])
            pieces += survey.omissions(index, self.start)
            own, own_counts = self._entry(index)
            for piece in own:
                _extend(pieces, piece)
            counts += own_counts
            start = index + 1
        _extend(pieces, [start, stop])

    def _entry(self, index: int) -> tuple[list[Piece], list[int]]:
        """What stands for one message of the history, mended and shortened, and its tokens."""
        if (entry := self._mended.get(index)) is not None:
            return entry
        item = self._history[index]
        whole: list[Piece] = [[index, index + 1]]
        pieces: list[Piece] = []
        counts = []
        for piece in self.survey.pieces(index, item.data) if self.survey.faulty(index) else whole:
            if isinstance(piece, list):
                _, tokens, length, _ = self._meter.of_item(item)
            else:
                _, tokens, length, _ = self._meter.measure(message_of(piece, self._history))
            pieces.append(piece if length is None else {"shorten": piece, "to": length})
            counts.append(tokens)
        self._mended[index] = pieces, counts
        return pieces, counts


def older_part(history: Section, keep: int, at_least: int) -> tuple[range, list[Any]]:
    """What a summary may replace if `keep` messages are to stay, and those messages, mended.

    There are none if it would replace fewer than `at_least`.
    """
    window = Window(history, Meter(None, None))
    leading, end = window.survey.leading, len(history)
    latest = end - max(keep, window.survey.unfinished)
    if latest - leading < at_least:
        return range(0), []
    cuts = chain([end], (cut for cut, _ in window.cuts(leading, end, math.inf)))
    span = range(leading, next(cut for cut in cuts if cut <= latest))
    pieces: list[Piece] = []
    if len(span) >= at_least:
        window.add(span.start, span.stop, pieces, [])
    return span, messages_of(pieces, history)


def _extend(pieces: list[Piece], piece: Piece) -> None:
    """Append a piece, joining ranges that touch and skipping empty ones."""
    if isinstance(piece, list):
        if piece[0] == piece[1]:
            return
        if pieces and isinstance(last := pieces[-1], list) and last[1] == piece[0]:
            pieces[-1] = [last[0], piece[1]]
            return
    pieces.append(piece)


def _roundest(cuts: list[int]) -> int:
    """Which of the cuts comes first after the index that is roundest in binary.

    That choice needs no memory of earlier turns, so every process makes it alike, and it stays
    the same while the history grows by a good part of the step.
    """
    if not cuts:
        return 0
    low_bits = ((cuts[0] - 1) ^ cuts[-1]).bit_length() - 1
    return bisect_left(cuts, cuts[-1] >> low_bits << low_bits)
