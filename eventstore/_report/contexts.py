"""Turns' contexts, as references to what the report already holds.

A conversation of n turns has contexts of n² messages in all, so none is built here. The page
gets each plan, and reads its ranges against the history that it folds itself. Only the messages
that assembly mended are written out.
"""

from bisect import insort
from collections.abc import Callable, Iterator
from functools import cache, partial
from hashlib import sha256
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from eventstore._assembly import wording
from eventstore._assembly.plan import (
    BACKGROUND,
    Piece,
    Plan,
    background_of,
    load,
    message_of,
    unpack,
)
from eventstore._assembly.provenance import leaves
from eventstore._assembly.record import recorded_steps, seen_by, with_bodies
from eventstore._assembly.tokens import estimate
from eventstore._model import codec
from eventstore._model.changes import HISTORY
from eventstore._model.errors import Erased, SchemaMismatch
from eventstore._model.fold import Entry, Fold
from eventstore._model.section import Item, Section
from eventstore._report.log import UNREAD, Log, StoredEvent
from eventstore._report.turns import StoredTurn

T = TypeVar("T")

_AS_THEY_ARE = ("sections", "dropped", "recorded", "request_tokens")


class Texts:
    """JSON texts by number, each once."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}

    def number(self, text: bytes | None) -> int | None:
        return None if text is None else self._numbers.setdefault(text, len(self._numbers))

    def all(self) -> list[str]:
        return [text.decode() for text in self._numbers]


def entry_row(entry: Entry, texts: Texts) -> list[Any]:
    """An event for the page. A text of -1 is one that lies before the stretch, and was not read."""
    _, kind, section, name, origin, body = entry
    if body is UNREAD:
        return [kind, section, name, origin, -1, 0]
    row = [kind, section, name, origin, texts.number(body), 0]
    if body and section == HISTORY:
        row[-1] = estimate(codec.decode(body), len(body))
    return row


class Recorded(NamedTuple):
    """A context, as its turn's record has it."""

    turn: StoredTurn
    step: int
    stored: int  # The version up to which the log has what the context saw.
    unstored: list[Entry]
    plan: Plan


def _brings_contexts(turn: StoredTurn, log: Log) -> bool:
    return turn.stream in log.streams and not turn.erased and not turn.aside


def recorded_contexts(log: Log) -> dict[str, list[Recorded]]:
    """The contexts of the turns on each stream."""
    contexts: dict[str, list[Recorded]] = {name: [] for name in log.streams}

    @cache
    def bodies(stream: str) -> dict[bytes, bytes]:
        return {sha256(e.body).digest(): e.body for e in log.streams[stream] if e.name and e.body}

    def body(stream: str, _: str, digest: bytes) -> bytes:
        return bodies(stream).get(digest, UNREAD)

    for turn in log.turns:
        if _brings_contexts(turn, log):
            plans, unstored = recorded_steps(part.body for part in turn.parts)
            unstored = with_bodies(unstored, partial(body, turn.stream))
            for step, plan in sorted(plans.items()):
                if plan.get("format", 1) != wording.FORMAT:
                    raise SchemaMismatch(f"a later version of this library recorded turn {turn.id}")
                contexts[turn.stream].append(Recorded(turn, step, *seen_by(plan, unstored), plan))
    return contexts


def with_histories(
    stream: str, events: list[StoredEvent], contexts: list[Recorded]
) -> Iterator[tuple[Recorded, Section, object]]:
    """Fold the history once, and stop at each context on the way.

    The last of each three is the history's edition, which stays the same while it only grows.
    """
    fold, reached, edition = Fold(stream), 0, object()
    for context in sorted(contexts, key=lambda context: context.stored):
        entries = _of_history([event.entry for event in events[reached : context.stored]])
        fold, reached = fold.after(entries), context.stored
        edition = edition if _only_appends(entries) else object()
        own = _of_history(context.unstored)
        history = (fold.after(own) if own else fold).section(HISTORY)
        yield context, history, edition if _only_appends(own) else object()


class _Run(NamedTuple):
    """Pieces that plans share. They stand while the history has only grown past `last`."""

    number: int
    edition: object
    last_index: int
    last: Item | None


class Contexts:
    """`runs` holds the lists that the rows in `of_turn` refer to as {"run": number}."""

    def __init__(self, log: Log, texts: Texts) -> None:
        self._stored_texts = log.texts
        self._texts = texts
        self._piece_runs: dict[str, _Run] = {}
        self._count_runs: dict[str, int] = {}
        self._made: dict[object, Any] = {}
        self.runs: list[list[Any]] = []
        self.of_turn: dict[StoredTurn, dict[str, Any]] = {
            turn: {"contexts": [], "unstored": []}
            for turn in log.turns
            if _brings_contexts(turn, log)
        }
        for stream, contexts in recorded_contexts(log).items():
            for context, history, edition in with_histories(stream, log.streams[stream], contexts):
                self._add(context, history, edition)

    def _add(self, context: Recorded, history: Section, edition: object) -> None:
        row: dict[str, Any] = {
            "step": context.step,
            "version": context.plan["version"],
            "stored": context.stored,
        }
        try:
            row |= self._describe(context.plan, history, edition)
        except Erased:
            row["erased"] = True
        turn = self.of_turn[context.turn]
        insort(turn["contexts"], row, key=itemgetter("step"))
        new = context.unstored[len(turn["unstored"]) :]
        turn["unstored"] += (entry_row(entry, self._texts) for entry in new)

    def _describe(self, plan: Plan, history: Section, edition: object) -> dict[str, Any]:
        row: dict[str, Any] = {key: plan[key] for key in _AS_THEY_ARE if key in plan}
        row["pieces"] = self._pieces(plan["messages"], history, edition)
        if (text := plan.get("instructions")) is not None:
            row["instructions"] = self._once(
                text, lambda: self._message(wording.instructions(load(text, self._stored_texts)))
            )
        if sources := plan.get("sources"):
            row |= self._once(codec.dump(sources), lambda: self._sources(sources))
        if "tokens" in plan:
            row["tokens"] = [
                self._count_run(n) if isinstance(n, str) else n for n in plan["tokens"]
            ]
        if request := plan.get("request"):
            row["request"] = [[name, self._value(value)] for name, value in request.items()]
        if reply := plan.get("reply"):
            row["reply"] = list(map(self._value, reply))
        return row

    def _value(self, value: str | list[Any]) -> int | None:
        """The number of a text that a plan refers to, or that it holds as [value]."""
        if isinstance(value, list):
            return self._texts.number(codec.dump(value[0]))
        return self._once(("value", value), lambda: self._value([load(value, self._stored_texts)]))

    def _once(self, key: object, make: Callable[[], T]) -> T:
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    def _sources(self, sources: list[list[str]]) -> dict[str, Any]:
        shown = background_of({"sources": sources}, self._stored_texts, {})
        filled = {labelled.name for labelled in shown}
        return {
            "sourceTokens": estimate(wording.background(shown)),
            "sources": [
                {
                    "name": name,
                    "text": self._texts.number(self._stored_texts[bytes.fromhex(text)]),
                    "empty": name not in filled,
                    "degraded": reason[0] if reason else None,
                }
                for name, text, *reason in sources
            ],
        }

    def _message(self, message: Any) -> dict[str, Any]:
        text = codec.dump(message)
        return {"text": self._texts.number(text), "tokens": estimate(message, len(text))}

    def _pieces(self, packed: list[Any], history: Section, edition: object) -> list[Any]:
        return [
            {"run": self._run(piece, history, edition).number}
            if isinstance(piece, str)
            else self._piece(piece, history)
            for piece in packed
        ]

    def _piece(self, piece: Piece, history: Section) -> Any:
        if isinstance(piece, list) or piece == BACKGROUND:
            return piece
        origins = dict.fromkeys((verb, index) for verb, index, _ in leaves([piece]))
        if "omit" in piece:
            return {"origins": list(origins)}
        message = message_of(piece, history, self._stored_texts)
        if "kept" in piece:
            return {"kind": "kept"} | self._message(message)
        if not origins:
            return {"kind": "recorded"} | self._message(message)
        return {"origins": list(origins), "shortened": "shorten" in piece} | self._message(message)

    def _run(self, text: str, history: Section, edition: object) -> _Run:
        run = self._piece_runs.get(text)
        if run and (
            run.last is None or (run.edition is edition and history[run.last_index] is run.last)
        ):
            return run
        packed = load(text, self._stored_texts)
        rows = self._pieces(packed, history, edition)
        index = max(
            (index for _, index, _ in leaves(unpack(packed, self._stored_texts))), default=-1
        )
        last = history[index] if index >= 0 else None
        run = self._piece_runs[text] = _Run(len(self.runs), edition, index, last)
        self.runs.append(rows)
        return run

    def _count_run(self, text: str) -> dict[str, int]:
        if text not in self._count_runs:
            self.runs.append(load(text, self._stored_texts))
            self._count_runs[text] = len(self.runs) - 1
        return {"run": self._count_runs[text]}


def _of_history(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry[2] == HISTORY or entry[1] == "erase"]


def _only_appends(entries: list[Entry]) -> bool:
    return all(entry[1] == "add" for entry in entries)
