"""One turn's assembly: its sources' results, and the plan of each context that it built."""

import time
from collections.abc import Callable, Sequence
from functools import cache

from eventstore._assembly import wording
from eventstore._assembly.assembler import Assembler
from eventstore._assembly.barrier import Barrier, Result
from eventstore._assembly.context import Context
from eventstore._assembly.plan import Plan, background_of, load, pack_counts, pack_pieces
from eventstore._assembly.repairs import Survey
from eventstore._assembly.window import Window
from eventstore._model.changes import HISTORY
from eventstore._model.errors import AssemblyError, InvalidInput
from eventstore._model.fold import Fold
from eventstore._model.limits import Limits
from eventstore._runtime import telemetry
from eventstore._runtime.effects import Call, Op

_EMPTY_TEXTS = (b"null", b'""', b"[]", b"{}")

_default = cache(Assembler)


class Assembly:
    """`steps` and `texts` are all that `rebuild` needs, beside the log."""

    __slots__ = ("_assembler", "_barrier", "steps", "texts")

    def __init__(self, assembler: Assembler | None, limits: Limits) -> None:
        self._assembler = assembler = assembler or _default()
        self._barrier = None
        if assembler.sources:
            self._barrier = Barrier(assembler.sources, assembler.sequential, limits)
        self.steps: list[Plan] = []
        self.texts: dict[bytes, bytes] = {}

    def assemble(self, fold: Fold, view: Callable[[], object]) -> Op[Context]:
        assembler = self._assembler
        started = time.perf_counter()
        texts: dict[bytes, bytes] = {}
        try:
            results = (yield from self._barrier.gather(view)) if self._barrier else ()
            if assembler.require:
                _check_required(assembler.require, results, fold)
            if assembler.count_tokens is None:
                plan = _plan(assembler, fold, results, texts)
            else:  # A tokenizer takes time, and some ask a server.
                plan = yield Call(_plan, assembler, fold, results, texts)
            context = Context(plan, texts, fold)
            if assembler.validate is not None:
                yield from _validate(assembler.validate, context)
        except Exception as error:
            telemetry.assembly_failed(time.perf_counter() - started, error)
            raise
        self.texts.update(texts)
        self.steps.append(plan)
        if telemetry.measuring():
            seconds = time.perf_counter() - started
            telemetry.assembled(seconds, context.tokens, bool(context.degraded))
        return context


def prepare(fold: Fold) -> None:
    """Read a fold's history now, so that the folds which descend from it need not."""
    Survey.of(fold.section(HISTORY))


def _check_required(names: Sequence[str], results: Sequence[Result], fold: Fold) -> None:
    fetched = {result.name: result for result in results}
    for name in names:
        if (result := fetched.get(name)) is None:
            if not fold.section(name):
                raise AssemblyError(
                    f"{name!r} is required, but is neither a source nor a section with fragments",
                    name,
                )
        elif result.text.json in _EMPTY_TEXTS:
            why = f" (its fallback, after {result.degraded})" if result.degraded else ""
            raise AssemblyError(f"source {name!r} is required, but its result is empty{why}", name)


def _validate(validate: Callable[[Context], object], context: Context) -> Op[None]:
    try:
        verdict = yield Call(validate, context)
    except (AssemblyError, InvalidInput):
        raise
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
        raise AssemblyError(f"validate rejected the context: {problem}") from error
    if verdict is False:
        raise AssemblyError("validate rejected the context")


def _plan(
    assembler: Assembler, fold: Fold, results: Sequence[Result], texts: dict[bytes, bytes]
) -> Plan:
    plan: Plan = {"version": fold.version}
    if assembler._instructions is not None:
        plan["instructions"] = assembler._instructions.keep(texts)
    if results:
        plan["sources"] = [
            [name, text.keep(texts), *([degraded] if degraded else [])]
            for name, text, degraded in results
        ]
    names = sorted(fold.sections) if assembler.sections is None else assembler.sections
    if sections := [name for name in names if name != HISTORY and fold.section(name)]:
        plan["sections"] = sections

    meter, budget = assembler._meter, assembler.budget
    counting = budget is not None or meter.counter is not None
    opening: list[int] = []
    if counting and "instructions" in plan:
        opening.append(meter.count(wording.instructions(load(plan["instructions"], texts))))
    background = None
    if sections or (results and any(text.json not in _EMPTY_TEXTS for _, text, _ in results)):
        background = 0
        if counting:
            background = meter.count(wording.background(background_of(plan, texts, fold.sections)))

    window = Window(fold.section(HISTORY), meter)
    if budget is not None:
        window.fit(budget, sum(opening) + (background or 0), assembler.trim_step)
        if dropped := window.dropped():
            plan["dropped"] = dropped
    pieces, counts = window.lay_out(background)
    plan["messages"] = pack_pieces(pieces, window.start, texts)
    if meter.counter is not None:
        plan["tokens"] = opening + pack_counts(counts, pieces, window.start, texts)
    return plan
