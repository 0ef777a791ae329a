"""Which part of a history goes into a context, and in which pieces."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Mapping
from itertools import accumulate, chain
from typing import Any, NamedTuple

from eventstore._assembly.plan import Piece, Text, message_of, messages_of
from eventstore._assembly.repairs import Survey
from eventstore._assembly.shapes import translated
from eventstore._assembly.shapes.traits import Traits
from eventstore._assembly.tokens import SPLIT, Meter
from eventstore._model import codec
from eventstore._model.errors import AssemblyError
from eventstore._model.section import NotLoaded, Section

_EMPTY: Mapping[int, Any] = {}
_MAY_COME_LATE = ("tool_result", "user", "function_call_output", "custom_tool_call_output")


class Run(NamedTuple):
    """Pieces in order, and the tokens of their messages where those were counted."""

    pieces: list[Piece]
    counts: list[int]


class Budget(NamedTuple):
    """A limit on a context, of which `step` may go unused to keep the history's start still."""

    limit: int
    unit: str
    step: int | None = None


class _Cuts(NamedTuple):
    """The note that spares the next turn a walk over the window, until there is a new repair."""

    key: object
    faults: object
    cuts: list[int]
    sums: list[int]


class Window:
    """The leading system messages, the pinned messages, and everything from `start` on.

    Pinned are the newest user message and a provider's newest compaction. `pending` has the calls
    that await approval, each as its message's index and its id.
    """

    __slots__ = ("_entries", "_history", "_pending", "_texts", "meter", "start", "survey")

    def __init__(
        self,
        history: Section,
        meter: Meter,
        texts: dict[bytes, bytes],
        pending: Collection[tuple[int, str]] = (),
    ) -> None:
        self._history = history
        self.meter = meter
        self._texts = texts
        self._pending = pending
        self._entries: dict[int, Run] = {}
        self.survey = Survey.of(history)
        self.start = self.survey.leading
        unseen = history.unloaded and history.unloaded.summaries_within()
        if unseen and (self.survey.newest_summary or 0) < history.gap.stop:
            raise NotLoaded(origin=max(unseen))

    @property
    def stores_counts(self) -> bool:
        """Whether replay could not work out the tokens by itself."""
        return self.meter.counter is not None or self.survey.has_media

    def fit(self, budget: Budget, spent: int, inserted: Mapping[int, int], floor: int = 0) -> None:
        """Move `start` so that the history, and the `spent` tokens beside it, fit the budget.

        `inserted` has the tokens of what goes before an index, and is dropped with that message.
        `floor` is where the history starts under another budget.
        """
        survey, end, step = self.survey, len(self._history), budget.step
        spent += sum(sum(self._entry(index).counts) for index in range(survey.leading))
        pinned = [(index, sum(self._entry(index).counts)) for index in self._pinned()]
        if prompt := self._embedded_prompt():
            pinned.append((survey.leading, sum(prompt.counts)))
        if (least := spent + sum(tokens for _, tokens in pinned)) > budget.limit:
            raise AssemblyError(
                f"the budget is {budget.limit:,} {budget.unit}, but what cannot be dropped takes "
                f"{least:,}: the instructions, request, system messages, sources, sections and "
                "newest user message"
            )
        room = budget.limit - spent
        cuts, sums = self._cuts_within(room, floor)
        if cuts[0] == survey.leading and not inserted:
            self.start = survey.leading
            return
        places = sorted(inserted)
        after = [*accumulate((inserted[place] for place in reversed(places)), initial=0)][::-1]

        def spare(at: int) -> int:
            cut = cuts[at]
            used = sums[-1] - sums[at] + (after[bisect_left(places, cut)] if cut < end else 0)
            return room - used - sum(tokens for index, tokens in pinned if index < cut)

        first = 0
        if spare(0) < 0:
            first = bisect_left(range(len(cuts)), 0, key=spare)
        self.start = cuts[first]
        user = survey.newest_user
        if self.start == survey.leading or (user is not None and user < self.start):
            return
        # Gemini and Bedrock want a user message first. A step takes nothing from the exchange
        # that is under way.
        stop = bisect_right(cuts, end - 1 if user is None else user)
        openings = (at for at in range(first, stop) if user is None or self._opens(cuts[at]))
        if (opening := next(openings, None)) is None:
            self.start = cuts[stop]  # The user message is pinned.
        elif step and (reach := bisect_right(range(stop), step, first, key=spare)) > opening:
            self.start = _roundest([cuts[opening], *(cuts[at] for at in openings if at < reach)])
        else:
            self.start = cuts[opening]

    def cuts(self, floor: int, stop: int, room: float) -> Iterator[tuple[int, int]]:
        """Going back from the cut `stop` to the cut `floor`: each cut, and its tokens to `stop`.

        A cut is a place where the history may start. It parts no call from its result, and no
        model output from its reasoning.
        """
        history, of_item, faults = self._history, self.meter.of_item, self.survey.faults
        gaps, strays, updates = faults.gaps, faults.strays, faults.updates
        total = uncalled = 0
        updated = stop  # The oldest call that has an update among the messages passed.
        later: Traits | None = None
        for index in reversed(range(floor, stop)):
            _, tokens, length, traits = of_item(history[index])
            kind, calls, results = traits[:3]
            if later is not None and not uncalled and not later.clings and index < updated:
                leads_on = kind == "reasoning" and index not in strays
                if not (leads_on or (kind == "model" and later.continues and index not in gaps)):
                    yield index + 1, total
            if index in gaps or index in strays or length == SPLIT:
                tokens = sum(self._entry(index).counts)
                uncalled += len(gaps.get(index, ())) - len(strays.get(index, ()) if results else ())
            if results or calls:
                uncalled += len(results) - len(calls)
                if index in updates:
                    uncalled -= len(updates[index])
                    updated = min(updated, *updates[index])
            total += tokens
            if total > room:
                return
            later = traits
        if later is not None:
            yield floor, total

    def earliest(self, budget: int) -> int:
        """An index before which no context within the budget starts."""
        return self._cuts_within(budget)[0][0]

    def _cuts_within(self, room: int, start: int = 0) -> tuple[list[int], list[int]]:
        """The cuts with at most `room` tokens after them, and the running sum of tokens at each.

        Both ascend, and the last cut is the end of the history. None is before the cut `start`.
        """
        history, survey = self._history, self.survey
        key = (self.meter.key, self._pending)
        cuts: list[int] = [len(history)]
        sums: list[int] = [0]
        note: _Cuts | None = history.notes.get((_Cuts, type(self.meter)))
        if note and note.key == key and note.faults is survey.faults and note.cuts[-1] >= start:
            newer = [(len(history), 0), *self.cuts(note.cuts[-1], len(history), room)]
            reached, tokens = newer.pop()
            if reached == note.cuts[-1]:
                end = note.sums[-1] + tokens
                first = max(bisect_left(note.sums, end - room), bisect_left(note.cuts, start))
                cuts = note.cuts[first:] + [cut for cut, _ in reversed(newer)]
                sums = note.sums[first:] + [end - after for _, after in reversed(newer)]
        floor = survey.floor or survey.leading
        older = list(self.cuts(max(floor, start), cuts[0], room - (sums[-1] - sums[0])))[::-1]
        cuts[:0] = [cut for cut, _ in older]
        sums[:0] = [sums[0] - tokens for _, tokens in older]
        if history.gap and not start and (cuts[0] == floor or self._may_hold_updates(cuts[0])):
            raise NotLoaded
        if len(cuts) > 1:  # The end is no cut for good: the next message may belong to the last.
            history.notes[_Cuts, type(self.meter)] = _Cuts(key, survey.faults, cuts[:-1], sums[:-1])
        return cuts, sums

    def _may_hold_updates(self, start: int) -> bool:
        """Whether a result from `start` on may be for a call that is not loaded."""
        return any(
            stray.gap is None and stray.link and stray.link.form in _MAY_COME_LATE
            for index, strays in self.survey.faults.strays.items()
            for stray in strays
            if index >= start
        )

    def _opens(self, index: int) -> bool:
        """Whether the message at `index` reaches a provider as the user's."""
        traits = self.meter.of_item(self._history[index]).traits
        if traits.kind == "user" or traits.summary or index == self.survey.newest_user:
            return True
        return any(stray.stays for stray in self.survey.faults.strays.get(index, ()))

    def _pinned(self) -> list[int]:
        user, summary = self.survey.newest_user, self.survey.newest_summary
        if summary is None:
            return [] if user is None else [user]
        return [summary] if user is None else sorted((user, summary))

    def _embedded_prompt(self) -> Run | None:
        """The system prompt inside the first user message, for when that is dropped."""
        survey = self.survey
        if not survey.prompts or survey.leading == survey.newest_user:
            return None
        return self._measure([{"keep": survey.leading, "part": at} for at in survey.prompts])

    def dropped(self) -> list[list[int]]:
        """The ranges of the history that are left out."""
        kept = [index for index in self._pinned() if index < self.start]
        starts = [self.survey.leading, *(index + 1 for index in kept)]
        return [[a, b] for a, b in zip(starts, [*kept, self.start], strict=True) if a < b]

    def lay_out(self, inserted: Mapping[int, Run] = _EMPTY) -> Run:
        """The window's pieces, with those that are `inserted` before an index."""
        leading, start = self.survey.leading, self.start
        run = Run([], [])
        self.add(0, leading, run)
        if start > leading:
            if prompt := self._embedded_prompt():
                _append(run, prompt)
            pinned = [index for index in self._pinned() if index < start]
            for index in sorted({*pinned, *(place for place in inserted if place < start)}):
                if index in inserted:
                    _append(run, inserted[index])
                if index in pinned:
                    self.add(index, index + 1, run)
        for place in sorted(inserted) if inserted else ():
            if place >= start:
                self.add(start, place, run)
                _append(run, inserted[place])
                start = place
        self.add(start, len(self._history), run)
        return run

    def add(self, start: int, stop: int, run: Run) -> None:
        """Append what stands for a range of the history."""
        if start >= stop:
            return
        meter, survey = self.meter, self.survey
        gaps, strays = survey.faults.gaps, survey.faults.strays
        if meter.cap or self.stores_counts:
            special: range | list[int] = range(start, stop)
        elif stop - start < len(gaps) + len(strays):
            special = [index for index in range(start, stop) if survey.is_faulty(index)]
        elif gaps or strays:
            special = sorted(index for index in {*gaps, *strays} if start <= index < stop)
        else:
            special = []
        for index in special:
            if not survey.is_faulty(index):
                _, tokens, length, _ = meter.of_item(self._history[index])
                if length is None:
                    run.counts.append(tokens)
                    continue
            extend(run.pieces, [start, index])
            run.pieces.extend(survey.omissions(index, self.start))
            _append(run, self._entry(index))
            start = index + 1
        extend(run.pieces, [start, stop])

    def _entry(self, index: int) -> Run:
        """What stands for one message of the history, repaired and shortened."""
        if index not in self._entries:
            item = self._history[index]
            split = self.meter.of_item(item).length == SPLIT
            pieces: list[Piece] = [[index, index + 1]]
            if split or self.survey.is_faulty(index):
                pieces = self.survey.pieces(index, item.data, split)
            self._entries[index] = self._measure(pieces)
        return self._entries[index]

    def _measure(self, pieces: list[Piece]) -> Run:
        run = Run([], [])
        for piece in pieces:
            if isinstance(piece, list):
                _, tokens, length, _ = self.meter.of_item(self._history[piece[0]])
            else:
                self._complete(piece)
                message = message_of(piece, self._history, self._texts)
                _, tokens, length, _ = self.meter.measure(message)
            run.pieces.append(piece if length is None else {"shorten": piece, "to": length})
            run.counts.append(tokens)
        return run

    def _complete(self, piece: dict[str, Any]) -> None:
        """Put into a piece what replay could not take from the history."""
        for block in piece.get("blocks", ()):
            self._complete(block)
        if "close" in piece and (piece["close"], piece["id"]) in self._pending:
            piece["pending"] = True
        elif "part" in piece:  # A translation may be corrected later, and a replay may not.
            parts = translated(self._history[piece["keep" if "keep" in piece else "move"]].data)
            piece["text"] = Text.of(codec.dump(parts[piece.pop("part")])).keep(self._texts)


def older_part(history: Section, keep: int, at_least: int) -> tuple[range, list[Any]]:
    """What a summary may replace if `keep` messages are to stay, and those messages, repaired.

    There are none if it would replace fewer than `at_least`.
    """
    texts: dict[bytes, bytes] = {}
    window = Window(history, Meter(None, None), texts)
    leading, end = window.survey.leading + bool(window.survey.prompts), len(history)
    latest = end - max(keep, window.survey.unfinished)
    if latest - leading < at_least:
        return range(0), []
    cuts = chain([end], (cut for cut, _ in window.cuts(leading, end, math.inf)))
    span = range(leading, next(cut for cut in cuts if cut <= latest))
    run = Run([], [])
    if len(span) >= at_least:
        window.add(span.start, span.stop, run)
    return span, messages_of(run.pieces, history, texts)


def _append(run: Run, more: Run) -> None:
    for piece in more.pieces:
        extend(run.pieces, piece)
    run.counts.extend(more.counts)


def extend(pieces: list[Piece], piece: Piece) -> None:
    """Append a piece, joining ranges that touch and skipping empty ones."""
    if isinstance(piece, list):
        if piece[0] == piece[1]:
            return
        if pieces and isinstance(last := pieces[-1], list) and last[1] == piece[0]:
            pieces[-1] = [last[0], piece[1]]
            return
    pieces.append(piece)


def _roundest(cuts: list[int]) -> int:
    """The cut that comes first after the index that is roundest in binary.

    That choice needs no memory of earlier turns, so every process makes it alike, and it stays
    the same while the history grows by a good part of the step.
    """
    low_bits = ((cuts[0] - 1) ^ cuts[-1]).bit_length() - 1
    return cuts[bisect_left(cuts, cuts[-1] >> low_bits << low_bits)]
