"""All that a report shows, read at one instant."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from eventstore._log.listing import prefix_end
from eventstore._log.reading import split_streams
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import EventStoreError, InvalidInput, NotFound
from eventstore._model.fold import Entry
from eventstore._model.names import Prefix
from eventstore._postgres import queries
from eventstore._postgres.database import Executor
from eventstore._runtime.effects import Op


class StoredEvent(NamedTuple):
    version: int
    kind: str
    section: str | None
    name: str | None
    origin: int | None
    body: bytes | None
    actor: str | None
    at: datetime
    commit_id: str
    turn_id: str | None
    metadata: bytes | None
    erased: bool

    @property
    def entry(self) -> Entry:
        return Entry(self.version, self.kind, self.section, self.name, self.origin, self.body)


class TurnPart(NamedTuple):
    """A save of a turn, or its end."""

    outcome: str
    at: datetime
    facts: dict[str, Any]
    body: dict[str, Any]


@dataclass(slots=True, eq=False)
class StoredTurn:
    id: str
    stream: str
    actor: str | None
    mode: str
    key: str | None
    opened_at: datetime
    erased: bool = False
    parts: list[TurnPart] = field(default_factory=list)
    visited: list[str] = field(default_factory=list)  # Other streams that it read or wrote.


class Log(NamedTuple):
    tenant: str
    asked: list[str]  # The names and prefixes, as they were given.
    streams: dict[str, list[StoredEvent]]  # The event of version n is at index n - 1.
    turns: list[StoredTurn]
    texts: dict[bytes, bytes]


def load(scope: Scope, streams: Iterable[str | Prefix]) -> Op[Log]:
    names, prefixes = split_streams(scope, streams)
    if not names and not prefixes:
        raise InvalidInput("a report needs at least one stream")
    scope.refuse_in_callers_transaction("a report")
    yield from queries.load()
    transaction, _ = yield from scope.db.begin(snapshot=True)
    try:
        return (yield from _read(transaction, scope.tenant, names, prefixes))
    finally:
        yield from transaction.rollback()


def _read(db: Executor, tenant: str, names: list[str], prefixes: list[str]) -> Op[Log]:
    streams: dict[str, list[StoredEvent]] = {name: [] for name in names}
    for prefix in prefixes:
        members = yield from db.execute(
            queries.report.MEMBERS(tenant=tenant, start=prefix, end=prefix_end(prefix))
        )
        if not members:
            raise NotFound(f"there is no stream under {prefix!r}")
        streams.update((name, []) for (name,) in members)

    chosen = {"tenant": tenant, "streams": list(streams)}
    for stream, *columns in (yield from db.execute(queries.report.EVENTS(**chosen))):
        events = streams[stream]
        events.append(StoredEvent(*columns))
        if events[-1].version != len(events):
            raise EventStoreError(f"stream {stream!r} lacks version {len(events)}; run verify")

    turns = yield from _read_turns(db, chosen)
    attempted = {name for turn in turns for name in (turn.stream, *turn.visited)}
    for name in names:
        if not streams[name] and name not in attempted:
            raise NotFound(f"there is no stream {name!r}")
    texts = yield from db.execute(queries.report.TEXTS(**chosen))
    return Log(tenant, names + prefixes, streams, turns, dict(texts))


def _read_turns(db: Executor, chosen: dict[str, Any]) -> Op[list[StoredTurn]]:
    visits = defaultdict(list)
    for visit in (yield from db.execute(queries.report.VISITS(**chosen))):
        visits[visit.turn_id].append(visit.stream)
    turns: dict[str, StoredTurn] = {}
    for row in (yield from db.execute(queries.report.TURN_PARTS(**chosen, visitors=list(visits)))):
        if (turn := turns.get(row.turn_id)) is None:
            opening = row.stream, row.actor, row.mode, row.key, row.opened_at
            turn = turns[row.turn_id] = StoredTurn(
                row.turn_id, *opening, visited=visits[row.turn_id]
            )
        turn.erased |= row.erased
        facts, body = codec.decode(row.facts), codec.decode(row.body or b"{}")
        turn.parts.append(TurnPart(row.outcome, row.recorded_at, facts, body))
    return list(turns.values())
