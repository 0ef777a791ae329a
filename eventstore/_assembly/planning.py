"""Decides what goes into one context, and writes that down as a plan."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from eventstore._assembly import kept, wording
from eventstore._assembly.assembler import Assembler
from eventstore._assembly.barrier import Result
from eventstore._assembly.pending import PENDING, marked_calls
from eventstore._assembly.plan import (
    BACKGROUND,
    Plan,
    Text,
    background_of,
    load,
    pack_counts,
    pack_pieces,
    request_of,
)
from eventstore._assembly.repairs import NO_FAULTS, Survey
from eventstore._assembly.tokens import Meter
from eventstore._assembly.window import Run, Window
from eventstore._model import codec
from eventstore._model.changes import HISTORY
from eventstore._model.errors import InvalidInput
from eventstore._model.fold import Fold
from eventstore._model.limits import Limits
from eventstore._model.section import NotLoaded

EMPTY_TEXTS = (b"null", b'""', b"[]", b"{}")
_LONGEST_INLINE = 64  # Bytes. A reference to a text is no shorter.


class Planner:
    """Plans one context. `texts` and `notes` are what the turn has to store beside `plan`."""

    __slots__ = ("_assembler", "_fold", "has_background", "notes", "plan", "texts", "window")

    def __init__(self, assembler: Assembler, fold: Fold, results: Sequence[Result]) -> None:
        self._assembler = assembler
        self._fold = fold
        self.texts: dict[bytes, bytes] = {}
        self.notes: list[dict[str, str]] = []
        self.plan: Plan = {"version": fold.version}
        plan, texts = self.plan, self.texts
        if assembler._instructions is not None:
            plan["instructions"] = assembler._instructions.keep(texts)
        self.has_background = False
        if results:
            plan["sources"] = [
                [name, text.keep(texts), *([degraded] if degraded else [])]
                for name, text, degraded in results
            ]
            self.has_background = any(text.json not in EMPTY_TEXTS for _, text, _ in results)
        history = fold.section(HISTORY)
        if assembler.budget is None and history.gap:
            raise NotLoaded
        pending: Collection[tuple[int, str]] = ()
        if len(fold.sections) > (HISTORY in fold.sections):
            names = _all_sections(fold) if assembler.sections is None else assembler.sections
            if shown := [n for n in names if n not in (HISTORY, PENDING) and fold.section(n)]:
                plan["sections"] = shown
                self.has_background = True
            pending = marked_calls(fold)
        self.window = Window(history, assembler._meter, texts, pending)

    def earliest(self) -> int:
        """An index of the history before which the context does not start."""
        budget = self._assembler.budget
        return self.window.survey.leading if budget is None else self.window.earliest(budget)

    def finish(self, earlier: list[kept.Kept] | None) -> None:
        """Fit the history and lay it out, with the `earlier` background if that is kept."""
        assembler, plan, window = self._assembler, self.plan, self.window
        meter, stores_counts = assembler._meter, window.stores_counts
        counting = assembler.budget is not None or stores_counts
        opening = []
        if counting and "instructions" in plan:
            opening = [meter.count(wording.instructions(load(plan["instructions"], self.texts)))]
        spent = sum(opening)
        if "request" in plan:
            spent += count_request(plan, self.texts, meter)
        inserted: dict[int, Run] = {}
        if earlier is not None:
            inserted = self._kept_background(spent, counting, earlier)
        elif counting or self.has_background:
            inserted = self._latest_background(spent, counting)
        if assembler.budget is not None and (dropped := window.dropped()):
            plan["dropped"] = dropped
        pieces, counts = window.lay_out(inserted)
        plan["messages"] = pack_pieces(pieces, window.start, self.texts)
        if stores_counts:
            plan["tokens"] = opening + pack_counts(counts, pieces, window.start, self.texts)

    def _latest_background(self, spent: int, counting: bool) -> dict[int, Run]:
        assembler, survey = self._assembler, self.window.survey
        tokens = 0
        if self.has_background and counting:
            tokens = assembler._meter.count(wording.background(self._current()))
        if assembler.budget is not None:
            self.window.fit(assembler.budget, spent + tokens, assembler.trim_step)
        place = survey.leading if survey.newest_user is None else survey.newest_user
        return {place: Run([BACKGROUND], [tokens])} if self.has_background else {}

    def _kept_background(
        self, spent: int, counting: bool, earlier: list[kept.Kept]
    ) -> dict[int, Run]:
        assembler, window, current = self._assembler, self.window, self._current()
        history = self._fold.section(HISTORY)

        def count(shown: list[wording.Labelled]) -> int:
            message = wording.background(shown, kept=True)
            return assembler._meter.count(message) if shown and counting else 0

        tokens = {each.text: count(each.shown) for each in earlier}
        by_place: Counter[int] = Counter()
        for each in earlier:
            by_place[each.place] += tokens[each.text]
        visible, changed = earlier, kept.changes(earlier, current)
        # Trimming may drop a part that still holds, which then has to be said again.
        reserved = -1
        while assembler.budget is not None and (needed := count(changed)) > reserved:
            reserved = needed
            window.fit(assembler.budget, spent + reserved, assembler.trim_step, by_place)
            first = window.start if window.start < len(history) else math.inf
            visible = [each for each in earlier if each.place >= first]
            changed = kept.changes(visible, current)
        place = kept.next_place(history, window.survey.newest_user, visible)
        if changed and place is None and not visible:
            place = window.survey.newest_user or window.survey.leading
        if changed and place is not None:
            new, note = kept.add(changed, place, self._fold, self.texts)
            visible, tokens[new.text] = [*visible, new], count(changed)
            self.notes.append(note)
        inserted: dict[int, Run] = {}
        for each in visible:
            run = inserted.setdefault(each.place, Run([], []))
            run.pieces.append({"kept": each.text})
            run.counts.append(tokens[each.text])
        return inserted

    def _current(self) -> list[wording.Labelled]:
        return background_of(self.plan, self.texts, self._fold.sections)


def whole_history(assembler: Assembler, fold: Fold, texts: dict[bytes, bytes]) -> Plan | None:
    """The plan of the usual turn, in which there is nothing to decide; else None."""
    history = fold.sections.get(HISTORY)
    if not assembler._plain or history is None or history.gap or len(fold.sections) > 1:
        return None
    survey = Survey.of(history)
    if survey.faults is not NO_FAULTS or survey.has_media or survey.newest_signed >= 0:
        return None
    plan: Plan = {"version": fold.version}
    if assembler._instructions is not None:
        plan["instructions"] = assembler._instructions.keep(texts)
    plan["messages"] = [[0, survey.length]] if survey.length else []
    return plan


def _all_sections(fold: Fold) -> list[str]:
    """The Pydantic AI adapter's "chains" are its index of the history, and no background."""
    hidden = {"chains"} if fold.stream.startswith("pydantic-ai/conversations/") else set()
    return sorted(fold.sections.keys() - hidden)


def add_request(
    plan: Plan, request: Mapping[str, Any], limits: Limits, texts: dict[bytes, bytes]
) -> None:
    """Put the model, tools and parameters into a plan."""
    plan["request"] = {}
    for name, value in request.items():
        if name in ("messages", "input"):
            raise InvalidInput(f"the request cannot have {name!r}: the context supplies it")
        text = codec.encode(value, limits, name)
        short = len(text) <= _LONGEST_INLINE
        plan["request"][name] = [codec.decode(text)] if short else Text.of(text).keep(texts)


def count_request(plan: Plan, texts: Mapping[bytes, bytes], meter: Meter) -> int:
    """Count a plan's request as a system message that holds its JSON, and note that there."""
    message = wording.instructions(wording.as_text(request_of(plan, texts)))
    plan["request_tokens"] = tokens = meter.count(message)
    return tokens
