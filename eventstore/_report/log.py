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
from eventstore._postgres.database import Executor
from eventstore._runtime.effects import Op

# A stream whose only turn lost has no events, but it has a story.
_MEMBERS = """
    SELECT name FROM eventstore.streams
    WHERE tenant = $1 AND name >= $2 AND name < $3 AND version > 0
    UNION
    SELECT stream FROM eventstore.turns WHERE tenant = $1 AND stream >= $2 AND stream < $3
    ORDER BY name
"""

_EVENTS = """
    SELECT stream, version, kind, section, name, origin, convert_to(body, 'UTF8'),
           actor, recorded_at, commit_id::text, turn_id::text, convert_to(metadata, 'UTF8'),
           salt IS NULL
    FROM eventstore.events
    WHERE tenant = $1 AND stream = ANY ($2)
    ORDER BY stream, version
"""

_VISITS = """
    SELECT turn_id::text, stream FROM eventstore.turn_streams
    WHERE tenant = $1 AND stream = ANY ($2)
"""

# The turns on the streams, and those that visited them. Only the former bring their contexts.
_TURN_PARTS = """
    SELECT id::text, stream, actor, mode, key, opened_at, salt IS NULL, outcome, recorded_at,
           convert_to(facts, 'UTF8'), CASE WHEN stream = ANY ($2) THEN convert_to(body, 'UTF8') END
    FROM eventstore.turns
    WHERE tenant = $1 AND (stream = ANY ($2) OR id = ANY ($3::text[]::uuid[]))
    ORDER BY opened_at, id, part
"""

_TEXTS = """
    SELECT digest, convert_to(body, 'UTF8') FROM eventstore.texts
    WHERE tenant = $1 AND stream = ANY ($2)
"""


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
        return self.version, self.kind, self.section, self.name, self.origin, self.body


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
    transaction, _ = yield from scope.db.begin(snapshot=True)
    try:
        return (yield from _read(transaction, scope.tenant, names, prefixes))
    finally:
        yield from transaction.rollback()


def _read(db: Executor, tenant: str, names: list[str], prefixes: list[str]) -> Op[Log]:
    streams: dict[str, list[StoredEvent]] = {name: [] for name in names}
    for prefix in prefixes:
        members = yield from db.query(_MEMBERS, tenant, prefix, prefix_end(prefix))
        if not members:
            raise NotFound(f"there is no stream under {prefix!r}")
        streams.update((name, []) for (name,) in members)

    for stream, *columns in (yield from db.query(_EVENTS, tenant, list(streams))):
        events = streams[stream]
        events.append(StoredEvent(*columns))
        if events[-1].version != len(events):
            raise EventStoreError(f"stream {stream!r} lacks version {len(events)}; run verify")

    turns = yield from _read_turns(db, tenant, list(streams))
    attempted = {name for turn in turns for name in (turn.stream, *turn.visited)}
    for name in names:
        if not streams[name] and name not in attempted:
            raise NotFound(f"there is no stream {name!r}")
    texts = yield from db.query(_TEXTS, tenant, list(streams))
    return Log(tenant, names + prefixes, streams, turns, dict(texts))


def _read_turns(db: Executor, tenant: str, streams: list[str]) -> Op[list[StoredTurn]]:
    visits = defaultdict(list)
    for turn_id, stream in (yield from db.query(_VISITS, tenant, streams)):
        visits[turn_id].append(stream)
    turns: dict[str, StoredTurn] = {}
    for row in (yield from db.query(_TURN_PARTS, tenant, streams, list(visits))):
        *opening, erased, outcome, at, facts, body = row
        if (turn := turns.get(row[0])) is None:
            turn = turns[row[0]] = StoredTurn(*opening)
            turn.visited = visits[turn.id]
        turn.erased |= erased
        turn.parts.append(TurnPart(outcome, at, codec.decode(facts), codec.decode(body or b"{}")))
    return list(turns.values())
