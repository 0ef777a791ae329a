"""Decides what goes into one context, and writes that down as a plan."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from eventstore._assembly import branches, kept, sizing, wording
from eventstore._assembly.assembler import Assembler
from eventstore._assembly.barrier import Result
from eventstore._assembly.pending import PENDING, marked_calls
from eventstore._assembly.plan import (
    BACKGROUND,
    Piece,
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
from eventstore._assembly.window import Budget, Run, Window
from eventstore._model import codec
from eventstore._model.changes import HISTORY
from eventstore._model.errors import InvalidInput
from eventstore._model.fold import Fold
from eventstore._model.limits import Limits
from eventstore._model.section import NotLoaded

EMPTY_TEXTS = (b"null", b'""', b"[]", b"{}")
_LONGEST_INLINE = 64  # Bytes. A reference to a text is no shorter.


class _Limit(NamedTuple):
    """A budget, the window that measures in its unit, and what the prompt and request take."""

    budget: Budget
    window: Window
    spent: int


class _Shown(NamedTuple):
    """A background message before the history's index `place`; None if nothing counts it."""

    place: int
    piece: Piece
    message: dict[str, Any] | None


class Planner:
    """Plans one context. `texts` and `notes` are what the turn has to store beside `plan`."""

    __slots__ = (
        "_assembler",
        "_counts",
        "_fold",
        "_limits",
        "_pending",
        "has_background",
        "notes",
        "plan",
        "texts",
        "window",
    )

    def __init__(self, assembler: Assembler, fold: Fold, results: Sequence[Result]) -> None:
        self._assembler = assembler
        self._fold = fold
        self.texts: dict[bytes, bytes] = {}
        self.notes: list[dict[str, str]] = []
        self._limits: list[_Limit] = []
        self._counts: dict[tuple[object, str], int] = {}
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
        self._pending: Collection[tuple[int, str]] = ()
        if len(fold.sections) > (HISTORY in fold.sections):
            names = _all_sections(fold) if assembler.sections is None else assembler.sections
            if shown := [n for n in names if n not in (HISTORY, PENDING) and fold.section(n)]:
                plan["sections"] = shown
                self.has_background = True
            self._pending = marked_calls(fold)
        self.window = Window(history, assembler._meter, texts, self._pending)

    def earliest(self) -> int:
        """An index of the history before which the context does not start."""
        budget = self._assembler.budget
        return self.window.survey.leading if budget is None else self.window.earliest(budget)

    def finish(self, earlier: list[kept.Kept] | None) -> None:
        """Fit the history and lay it out, with the `earlier` background if that is kept."""
        assembler, plan, window = self._assembler, self.plan, self.window
        meter, history = assembler._meter, self._fold.section(HISTORY)
        opening = []
        if "instructions" in plan and (assembler.budget or window.stores_counts):
            opening = [meter.count(self._instructions())]
        requested = count_request(plan, self.texts, meter) if "request" in plan else 0
        if assembler.budget:
            budget = Budget(assembler.budget, "tokens", assembler.trim_step)
            self._limits.append(_Limit(budget, window, sum(opening) + requested))
        if assembler.max_bytes:
            self._limits.append(self._byte_limit(assembler.max_bytes))
        shown = self._latest_background() if earlier is None else self._kept_background(earlier)
        inserted: dict[int, Run] = {}
        for place, piece, message in shown:
            run = inserted.setdefault(place, Run([], []))
            run.pieces.append(piece)
            run.counts.append(self._count(meter, message) if window.stores_counts else 0)
        if self._limits and (dropped := window.dropped()):
            plan["dropped"] = dropped
        run = window.lay_out(inserted)
        if assembler.max_bytes:
            _, sized, spent = self._limits[-1]
            spent += sum(sized.lay_out().counts)
            spent += sum(self._count(sized.meter, message) for *_, message in shown)
            room = assembler.max_bytes - spent
            run = sizing.with_notes(run, room, history, self.texts, meter.count)
        plan["messages"] = pack_pieces(run.pieces, window.start, self.texts)
        if window.stores_counts:
            plan["tokens"] = opening + pack_counts(run.counts, run.pieces, window.start, self.texts)

    def _instructions(self) -> dict[str, Any]:
        return wording.instructions(load(self.plan["instructions"], self.texts))

    def _byte_limit(self, max_bytes: int) -> _Limit:
        scale = sizing.Scale(self._assembler._meter)
        spent = len(codec.dump(request_of(self.plan, self.texts)))
        if "instructions" in self.plan:
            spent += scale.count(self._instructions())
        window = Window(self._fold.section(HISTORY), scale, {}, self._pending)
        return _Limit(Budget(max_bytes, "bytes"), window, spent)

    def _count(self, meter: Meter, background: dict[str, Any] | None) -> int:
        if background is None:
            return 0
        if (key := (meter.key, background["content"])) not in self._counts:
            self._counts[key] = meter.count(background.copy())
        return self._counts[key]

    def _fit(self, reserved: Sequence[int], earlier: Sequence[_Shown] = ()) -> None:
        """Move the window's start until each limit holds, with so much `reserved` of each."""
        floor = 0
        for (budget, window, spent), more in zip(self._limits, reserved, strict=True):
            by_place: Counter[int] = Counter()
            for place, _, message in earlier:
                by_place[place] += self._count(window.meter, message)
            window.fit(budget, spent + more, by_place, floor)
            floor = self.window.start = window.start

    def _needs(self, background: dict[str, Any] | None) -> list[int]:
        return [self._count(limit.window.meter, background) for limit in self._limits]

    def _latest_background(self) -> list[_Shown]:
        survey = self.window.survey
        is_counted = self.has_background and (self._limits or self.window.stores_counts)
        message = wording.background(self._current()) if is_counted else None
        self._fit(self._needs(message))
        place = survey.leading if survey.newest_user is None else survey.newest_user
        return [_Shown(place, BACKGROUND, message)] if self.has_background else []

    def _kept_background(self, earlier: list[kept.Kept]) -> list[_Shown]:
        window, current, history = self.window, self._current(), self._fold.section(HISTORY)

        def message(shown: list[wording.Labelled]) -> dict[str, Any] | None:
            return wording.background(shown, kept=True) if shown else None

        def placed(all_kept: list[kept.Kept]) -> list[_Shown]:
            return [_Shown(k.place, {"kept": k.text}, message(k.shown)) for k in all_kept]

        visible, changed = earlier, kept.changes(earlier, current)
        # Trimming may drop a part that still holds, which then has to be said again.
        reserved = [-1] * len(self._limits)
        while (needed := list(map(max, reserved, self._needs(message(changed))))) != reserved:
            self._fit(reserved := needed, placed(earlier))
            first = window.start if window.start < len(history) else math.inf
            visible = [each for each in earlier if each.place >= first]
            changed = kept.changes(visible, current)
        place = kept.next_place(history, window.survey.newest_user, visible)
        if changed and place is None and not visible:
            place = window.survey.newest_user or window.survey.leading
        if changed and place is not None:
            new, note = kept.add(changed, place, self._fold, self.texts)
            visible = [*visible, new]
            self.notes.append(note)
        return placed(visible)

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
    """The chains of a branched history are its index, and no background."""
    return sorted(
        fold.sections.keys() - ({branches.CHAINS} if branches.is_branched(fold) else set())
    )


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
