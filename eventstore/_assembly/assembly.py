"""One turn's assembly: its sources' results, its requests, and the replies to them."""

import re
import time
from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from typing import Annotated, Any
from uuid import UUID

from pydantic import BaseModel, Field, field_validator

from eventstore._assembly import kept, recorded, thinking
from eventstore._assembly.assembler import Assembler
from eventstore._assembly.barrier import Barrier, Result
from eventstore._assembly.context import Context, FileLoader
from eventstore._assembly.earlier import EarlierTurns
from eventstore._assembly.pending import PENDING
from eventstore._assembly.plan import Plan, Text, request_of
from eventstore._assembly.planning import (
    EMPTY_TEXTS,
    Planner,
    add_request,
    count_request,
    whole_history,
)
from eventstore._assembly.repairs import Survey
from eventstore._assembly.shapes.traits import traits_of
from eventstore._model import codec
from eventstore._model.changes import HISTORY
from eventstore._model.errors import AssemblyError, InvalidInput
from eventstore._model.fold import Fold
from eventstore._model.limits import Limits
from eventstore._model.options import Options
from eventstore._model.section import NotLoaded
from eventstore._runtime import telemetry
from eventstore._runtime.effects import Call, Op

_default = cache(Assembler)
_MOST_NAMES = 64  # More touched streams than this are noted as one hash.
_Count = Annotated[int, Field(ge=0, lt=2**53)]


class _Usage(Options):
    model: str | None
    input_tokens: _Count
    output_tokens: _Count
    finish_reason: str | None
    cache_read_tokens: _Count
    cache_write_tokens: _Count
    reasoning_tokens: _Count

    @field_validator("model", "finish_reason")
    @classmethod
    def _as_sql_text(cls, text: str | None) -> str | None:
        """The SQL views read these as `jsonb`, which has no NUL and no half of a character."""
        return text and re.sub(r"[\0\ud800-\udfff]", "\ufffd", text)


class Assembly:
    """Builds and records a turn's contexts. `record.next_content` stores its public lists."""

    def __init__(
        self,
        assembler: Assembler | None,
        limits: Limits,
        earlier: EarlierTurns | None = None,
        files: FileLoader | None = None,
    ) -> None:
        self._assembler = assembler = assembler or _default()
        self._limits = limits
        self._earlier = earlier
        self._files = files
        self._barrier = None
        if assembler.sources:
            self._barrier = Barrier(assembler.sources, assembler.sequential, limits)
        self._earlier_notes: list[dict[str, Any]] = []
        self._earlier_texts: dict[bytes, bytes] = {}
        self._noted_since: int | None = None
        self._last_context: Context | None = None  # Unless a recorded request came later.
        self.measuring = telemetry.measuring()
        self.results: Sequence[Result] | None = None
        self.steps: list[Plan] = []
        self.texts: dict[bytes, bytes] = {}
        self.stored: Collection[bytes] = ()  # The texts that earlier turns hold for this one.
        self.lender: UUID | None = None  # The turn whose record shows them all.
        self.touched: list[str] | None = None
        self.replies: list[tuple[int, list[str]]] = []
        self.notes: list[dict[str, str]] = []
        self.usage: list[dict[str, Any]] = []

    @property
    def last_request(self) -> dict[str, Any]:
        """The model, tools and parameters of the latest step."""
        return request_of(self.steps[-1], self.texts) if self.steps else {}

    @property
    def sections(self) -> tuple[str, ...] | None:
        """The sections that a context depends on; None for all, and for any new one."""
        assembler = self._assembler
        if assembler.sections is None:
            return None
        return (HISTORY, PENDING, *assembler.sections, *assembler.require)

    def source_results(self) -> list[list[Any]] | None:
        """The sources' results as JSON data; None until they have been fetched."""
        if not self.results:
            return None
        return [[name, text.json.decode(), degraded] for name, text, degraded in self.results]

    def preset_sources(self, results: Iterable[Sequence[Any]]) -> None:
        """Use an earlier attempt's `source_results`, if they are of the same sources."""
        preset = [Result(name, Text.of(text.encode()), why) for name, text, why in results]
        names = [source.name for source in self._assembler.sources]
        if self.results is None and [result.name for result in preset] == names:
            self.results = preset

    def assemble(
        self, fold: Fold, view: Callable[[], object], request: Mapping[str, Any] | None = None
    ) -> Op[Context]:
        """Build a context, and add it to the steps."""
        assembler = self._assembler
        started = time.perf_counter()
        notes: Sequence[dict[str, str]] = ()
        try:
            if self._last_context is not None:
                self._note_thinking(fold)
            if not request and (plan := whole_history(assembler, fold, self.texts)):
                context = Context(plan, self.texts, fold)
            else:
                planner, context = yield from self._plan(fold, view, request)
                self.texts.update(planner.texts)
                plan, notes = planner.plan, planner.notes
        except NotLoaded:
            raise  # No failure: the turn loads more of its window, and asks again.
        except Exception as error:
            telemetry.assembly_failed(time.perf_counter() - started, error)
            raise
        self.notes += notes
        self.steps.append(plan)
        self._last_context = context
        if self.measuring:
            seconds = time.perf_counter() - started
            telemetry.assembled(seconds, context.tokens, bool(context.degraded))
        return context

    def record(
        self, fold: Fold, messages: Iterable[Any] | slice, request: Mapping[str, Any]
    ) -> Context:
        """Add a request that something else built to the steps. A slice is one of the history."""
        texts: dict[bytes, bytes] = {}
        history = fold.section(HISTORY)
        plan: Plan = {"version": fold.version, "recorded": True}
        if isinstance(messages, slice):
            plan |= recorded.part_of(history, messages)
        else:
            pieces = recorded.pieces_of(_listed(messages), history, self._limits, texts)
            plan["messages"] = recorded.pack(pieces, texts)
        if request:
            add_request(plan, request, self._limits, texts)
            count_request(plan, texts, _default()._meter)
        self._note_thinking(fold)
        self._last_context = None
        self.texts.update(texts)
        self.steps.append(plan)
        return Context(plan, self.texts, fold)

    def record_reply(
        self,
        messages: Iterable[Any] = (),
        model: str | None = None,
        input_tokens: int = 0,
        output_tokens: int = 0,
        finish_reason: str | None = None,
        cache_read_tokens: int = 0,
        cache_write_tokens: int = 0,
        reasoning_tokens: int = 0,
        *,
        to: Context | None = None,
        counted: bool = True,
    ) -> dict[str, Any]:
        """Record the reply to a step, by default the latest, and return its entry in `usage`."""
        usage = _Usage(
            model=model,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            finish_reason=finish_reason,
            cache_read_tokens=cache_read_tokens,
            cache_write_tokens=cache_write_tokens,
            reasoning_tokens=reasoning_tokens,
        )
        steps = reversed(range(len(self.steps)))
        step = next((at for at in steps if to is None or self.steps[at] is _plan_of(to)), None)
        if step is None and to is not None:
            raise InvalidInput("`to` must be a context that this turn assembled or recorded")
        texts = [Text.of(codec.encode(each, self._limits, "reply")) for each in _listed(messages)]
        if step is not None and texts:
            self.replies.append((step, [text.keep(self.texts) for text in texts]))
            if context := to or self._last_context:
                context._reply = [text.json for text in texts]
        entry = {"step": step, **dict(usage)}
        if counted:
            self.usage.append(entry)
        return entry

    def settle(self, fold: Fold, touched: Callable[[], Iterable[str]]) -> Op[None]:
        """Get ready to store a part of the turn, which has `touched` these streams so far.

        A turn leaves a text to an earlier one only if that touched no other streams. Whatever
        erasure destroys that record, and its texts, then destroys this one too.
        """
        self._note_thinking(fold)
        if not self.texts or self._earlier is None:
            return
        if not any(map(recorded.has_texts, self.steps)):
            return
        names = sorted({fold.stream, *touched()})
        groups = [names] if len(names) > _MOST_NAMES else names
        names = [sha256(codec.dump(group)).hexdigest()[:16] for group in groups]
        if self.touched is None:
            self.lender, bodies = yield from self._earlier.last_recorded(names)
            packed = recorded.last_requests(bodies)
            self.stored = yield from recorded.already_stored(packed, self.texts, self._earlier)
        self.touched = names

    def _plan(
        self, fold: Fold, view: Callable[[], object], request: Mapping[str, Any] | None
    ) -> Op[tuple[Planner, Context]]:
        assembler = self._assembler
        if self._barrier and self.results is None:
            self.results = yield from self._barrier.gather(view)
        if assembler.require:
            _check_required(assembler.require, self.results or (), fold)
        planner = Planner(assembler, fold, self.results or ())
        if request:
            add_request(planner.plan, request, self._limits, planner.texts)
        texts: Mapping[bytes, bytes] = planner.texts
        earlier = None
        if assembler.background == "kept" and fold.section(HISTORY):
            earlier = yield from self._find_kept(planner, fold)
            texts = ChainMap(planner.texts, self.texts, self._earlier_texts)
        if assembler.count_tokens is None:
            planner.finish(earlier)
        else:  # A tokenizer takes time, and some ask a server.
            yield Call(planner.finish, earlier)
        context = Context(planner.plan, texts, fold)
        may_show_files = self._files if planner.window.survey.has_files else None
        if may_show_files and (yield from context._load_files(may_show_files)):
            planner.plan["files"] = len(context._files)
        if planner.window.survey.newest_signed >= planner.window.start:
            yield from self._mark_stale_thinking(planner, context, fold)
        if assembler.validate is not None:
            yield from _validate(assembler.validate, context)
        return planner, context

    def _find_kept(self, planner: Planner, fold: Fold) -> Op[list[kept.Kept]]:
        if self._assembler.count_tokens is None:
            start = planner.earliest()
        else:
            start = yield Call(planner.earliest)
        notes = yield from self._notes(fold, start)
        return kept.locate(notes, ChainMap(self.texts, self._earlier_texts), fold, start)

    def _mark_stale_thinking(self, planner: Planner, context: Context, fold: Fold) -> Op[None]:
        window = planner.window
        notes = yield from self._notes(fold, window.start)
        moved_before = (window.survey.newest_user or 0) if planner.has_background else 0
        if stale := thinking.stale_ranges(context, notes, moved_before):
            planner.plan["stale"] = stale

    def _notes(self, fold: Fold, start: int) -> Op[list[dict[str, Any]]]:
        """The notes, of earlier turns and of this one, about the history from `start` on."""
        version = fold.section(HISTORY)[max(start - 1, 0)].origin
        if self._earlier and (self._noted_since is None or version < self._noted_since):
            notes = yield from self._earlier.notes(version)
            if digests := {bytes.fromhex(note["kept"]) for note in notes if "kept" in note}:
                self._earlier_texts.update((yield from self._earlier.texts(digests)))
            self._earlier_notes, self._noted_since = notes, version
        return self._earlier_notes + self.notes

    def _note_thinking(self, fold: Fold) -> None:
        """Note what the thinking that was added since the last context is bound to."""
        context = self._last_context
        if context is None or fold.version <= context.version:
            return
        history = fold.section(HISTORY)
        added = history.items(history.rank(context.version + 1) + len(history.gap))
        if any(traits_of(item.data).signed for item in added):
            self.notes += [n for n in thinking.notes_for(context, added) if n not in self.notes]


def prepare(fold: Fold) -> None:
    """Survey a fold's history now, so that the folds which descend from it need not."""
    with suppress(NotLoaded):
        Survey.of(fold.section(HISTORY))


def first_window(assembler: Assembler | None) -> int | None:
    """A guess at the bytes of history that fill an assembler's budget; None if it has none."""
    if assembler is None or assembler.budget is None:
        return None
    return assembler.budget * (4 if assembler.count_tokens is None else 6)


def _plan_of(context: object) -> Plan | None:
    return context._plan if isinstance(context, Context) else None


def _listed(messages: object) -> list[Any]:
    if isinstance(messages, str | bytes | dict | BaseModel) or not isinstance(messages, Iterable):
        raise InvalidInput(f"messages must be a list, not {type(messages).__name__}")
    return list(messages)


def _check_required(names: Sequence[str], results: Sequence[Result], fold: Fold) -> None:
    fetched = {result.name: result for result in results}
    for name in names:
        if (result := fetched.get(name)) is None:
            if not fold.section(name):
                raise AssemblyError(
                    f"{name!r} is required, but is neither a source nor a section with fragments",
                    name,
                )
        elif result.text.json in EMPTY_TEXTS:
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
