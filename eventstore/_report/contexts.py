"""Turns' contexts, as references to what the report already holds.

A conversation of n turns has contexts of n² messages in all, so none is built here. The page
gets each plan, and reads its ranges against the history that it folds itself. Only the messages
that assembly mended are written out.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from eventstore._assembly import wording
from eventstore._assembly.plan import BACKGROUND, Piece, Plan, background_of, load, message_of
from eventstore._assembly.provenance import leaves
from eventstore._assembly.record import recorded_steps, seen_by
from eventstore._model import codec
from eventstore._model.changes import HISTORY
from eventstore._model.errors import Erased, SchemaMismatch
from eventstore._model.fold import Entry, Fold
from eventstore._model.section import Item, Section
from eventstore._report.log import Log, StoredEvent, StoredTurn


class Texts:
    """JSON texts by number, each once."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}

    def number(self, text: bytes | None) -> int | None:
        return None if text is None else self._numbers.setdefault(text, len(self._numbers))

    def all(self) -> list[str]:
        return [text.decode() for text in self._numbers]


def entry_row(entry: Entry, texts: Texts) -> list[Any]:
    _, kind, section, name, origin, body = entry
    tokens = wording.estimate(codec.decode(body), len(body)) if body and section == HISTORY else 0
    return [kind, section, name, origin, texts.number(body), tokens]


class _Wanted(NamedTuple):
    stored: int  # The version up to which the log has what the context saw.
    unstored: list[Entry]
    plan: Plan
    row: dict[str, Any]  # To be filled in.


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
        self.of_turn: dict[StoredTurn, dict[str, Any]] = {}
        wanted: dict[str, list[_Wanted]] = {name: [] for name in log.streams}
        for turn in log.turns:
            if turn.stream in wanted and not turn.erased:
                wanted[turn.stream] += self._unpack(turn)
        for stream, contexts in wanted.items():
            self._fill(stream, log.streams[stream], contexts)

    def _unpack(self, turn: StoredTurn) -> Iterator[_Wanted]:
        plans, unstored = recorded_steps(part.body for part in turn.parts)
        rows: list[dict[str, Any]] = []
        self.of_turn[turn] = {
            "contexts": rows,
            "unstored": [entry_row(entry, self._texts) for entry in unstored],
        }
        for _, plan in sorted(plans.items()):
            if plan.get("format", 1) != wording.FORMAT:
                raise SchemaMismatch(f"a later version of this library recorded turn {turn.id}")
            stored, seen = seen_by(plan, unstored)
            rows.append({"version": plan["version"], "stored": stored})
            yield _Wanted(stored, seen, plan, rows[-1])

    def _fill(self, stream: str, events: list[StoredEvent], contexts: list[_Wanted]) -> None:
        """Fold the history once, and stop at each context on the way."""
        fold, reached, edition = Fold(stream), 0, object()
        for stored, unstored, plan, row in sorted(contexts, key=lambda wanted: wanted.stored):
            entries = _of_history([event.entry for event in events[reached:stored]])
            fold, reached = fold.after(entries), stored
            edition = edition if _only_appends(entries) else object()
            own = _of_history(unstored)
            history = (fold.after(own) if own else fold).section(HISTORY)
            try:
                row |= self._describe(plan, history, edition if _only_appends(own) else object())
            except Erased:
                row["erased"] = True

    def _describe(self, plan: Plan, history: Section, edition: object) -> dict[str, Any]:
        row: dict[str, Any] = {key: plan[key] for key in ("sections", "dropped") if key in plan}
        row["pieces"] = [
            self._piece_run(piece, history, edition)
            if isinstance(piece, str)
            else self._piece(piece, history)
            for piece in plan["messages"]
        ]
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
        return row

    def _once(self, key: object, make: Callable[[], Any]) -> Any:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def _sources(self, sources: list[list[str]]) -> dict[str, Any]:
        shown = background_of({"sources": sources}, self._stored_texts, {})
        filled = {labelled.name for labelled in shown}
        return {
            "sourceTokens": wording.estimate(wording.background(shown)),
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
        return {"text": self._texts.number(text), "tokens": wording.estimate(message, len(text))}

    def _piece(self, piece: Piece, history: Section) -> Any:
        if isinstance(piece, list) or piece == BACKGROUND:
            return piece
        origins = dict.fromkeys((verb, index) for verb, index, _ in leaves([piece]))
        row = {"origins": list(origins), "shortened": "shorten" in piece}
        return row if "omit" in piece else row | self._message(message_of(piece, history))

    def _piece_run(self, text: str, history: Section, edition: object) -> dict[str, int]:
        run = self._piece_runs.get(text)
        if (
            not run
            or run.edition is not edition
            or (run.last and history[run.last_index] is not run.last)
        ):
            pieces = load(text, self._stored_texts)
            index = max((index for _, index, _ in leaves(pieces)), default=-1)
            last = history[index] if index >= 0 else None
            run = self._piece_runs[text] = _Run(len(self.runs), edition, index, last)
            self.runs.append([self._piece(piece, history) for piece in pieces])
        return {"run": run.number}

    def _count_run(self, text: str) -> dict[str, int]:
        if text not in self._count_runs:
            self.runs.append(load(text, self._stored_texts))
            self._count_runs[text] = len(self.runs) - 1
        return {"run": self._count_runs[text]}


def _of_history(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry[2] == HISTORY or entry[1] == "erase"]


def _only_appends(entries: list[Entry]) -> bool:
    return all(entry[1] == "add" for entry in entries)
