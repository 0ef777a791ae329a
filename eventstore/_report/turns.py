"""Turns' records with all their parts, as the report and the console show them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from eventstore._model import codec
from eventstore._postgres import queries
from eventstore._postgres.database import Executor
from eventstore._runtime.effects import Op


class TurnPart(NamedTuple):
    """A save of a turn, or its end."""

    outcome: str
    at: datetime
    facts: dict[str, Any]
    body: dict[str, Any]

    def listed(self, name: str) -> list[dict[str, Any]]:
        entries: list[dict[str, Any]] = self.facts.get(name, [])
        return entries


class Call(NamedTuple):
    """A call through `once`. `inputs` and `result` are JSON text, and None where none is stored.

    A call that `began` was to be made at most once, and has no result. `earlier` is the attempt
    whose result a call `reused`, or in which the same call had raised before.
    """

    name: str
    state: Literal["made", "reused", "raised", "began"]
    earlier: str | None = None
    seconds: float | None = None
    error: str | None = None
    message: str | None = None
    key: str | None = None  # What `key_as` passes.
    inputs: bytes | None = None
    result: bytes | None = None


@dataclass(slots=True, eq=False)
class StoredTurn:
    """A turn has no parts if it was killed before it saved, and only its calls tell of it."""

    id: str
    stream: str
    actor: str | None
    mode: str | None
    key: str | None
    opened_at: datetime
    erased: bool = False
    aside: bool = False  # It was not asked for, but ended among the steps of those that were.
    parts: list[TurnPart] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)

    @property
    def work(self) -> str:
        """What all attempts at the same work share: their key, or the id of the first."""
        named = self.parts[-1].facts.get("work") if self.parts else None
        return self.key or named or f"turn:{self.id}"

    @property
    def error_message(self) -> str | None:
        return self.parts[-1].body.get("error_message") if self.parts else None

    def counting_parts(self) -> list[TurnPart]:
        """The parts whose calls and usage add up. An end lists them all, as 0.2's saves did too."""
        only_saved = self.parts and self.parts[-1].facts.get("incremental")
        return self.parts if only_saved else self.parts[-1:]

    def listed(self, name: Literal["calls", "usage"]) -> list[dict[str, Any]]:
        return [entry for part in self.counting_parts() for entry in part.listed(name)]


def read_turns(
    db: Executor, tenant: str, ids: list[str], streams: list[str] | None = None
) -> Op[list[StoredTurn]]:
    """These turns, in the order in which they opened. Only those on `streams` bring bodies."""
    turns: dict[str, StoredTurn] = {}
    statement = queries.report.TURN_PARTS(tenant=tenant, streams=streams, ids=ids)
    for row in (yield from db.execute(statement)):
        if (turn := turns.get(row.turn_id)) is None:
            opening = row.turn_id, row.stream, row.actor, row.mode, row.key, row.opened_at
            turn = turns[row.turn_id] = StoredTurn(*opening)
        turn.erased |= row.erased
        facts, body = codec.decode(row.facts), codec.decode(row.body or b"{}")
        turn.parts.append(TurnPart(row.outcome, row.recorded_at, facts, body))
    return list(turns.values())
