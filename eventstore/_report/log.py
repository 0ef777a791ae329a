"""All that a report shows, read at one instant."""

from datetime import UTC, datetime
from operator import attrgetter
from typing import Annotated, Any, NamedTuple

from pydantic import AwareDatetime, Field

from eventstore._log.listing import prefix_end
from eventstore._model.changes import Kind
from eventstore._model.errors import EventStoreError, NotFound
from eventstore._model.fold import Entry
from eventstore._model.options import Options
from eventstore._postgres import queries
from eventstore._postgres.database import Executor
from eventstore._report.turns import StoredTurn, read_turns
from eventstore._runtime.effects import Op

EARLIEST, LATEST = datetime(1, 1, 2, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)
UNREAD = b'{"count":0}'  # Stands for a body in the fold, also a counter's. Compare with `is`.


class StoredEvent(NamedTuple):
    version: int
    kind: Kind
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


# It takes the place of an event that no longer mattered when the steps begin, and does nothing.
DEAD = StoredEvent(0, "unset", None, None, None, None, None, EARLIEST, "", None, None, False)


class Log(NamedTuple):
    tenant: str
    asked: list[str]  # The names and prefixes, as they were given.
    streams: dict[str, list[StoredEvent]]  # The event of version n is at index n - 1.
    turns: list[StoredTurn]
    texts: dict[bytes, bytes]
    starts: dict[str, int]  # Each stream's version before its first step.
    begins: datetime  # What happened earlier is not drawn.
    horizons: dict[str, int]  # The oldest version of each stream that was pruned.


class Stretch(Options):
    """The part of the log that a report is about."""

    since: AwareDatetime | None
    until: AwareDatetime | None
    last: Annotated[int, Field(gt=0, lt=2**63)] | None


def read_log(
    db: Executor, tenant: str, names: list[str], prefixes: list[str], stretch: Stretch
) -> Op[Log]:
    """Events before the stretch have `UNREAD` for a body, and the texts are still to be read."""
    streams = yield from _members(db, tenant, names, prefixes)
    chosen = {"tenant": tenant, "streams": streams}
    since, until = stretch.since or EARLIEST, stretch.until or LATEST
    ids = yield from _turn_ids(db, chosen, since, until, stretch.last)
    turns = yield from read_turns(db, tenant, ids, streams)
    if turns and (len(turns) == stretch.last or turns[0].opened_at < since):
        # The steps begin as the first turn opens. More turns may have ended since then.
        since = turns[0].opened_at
        others = set((yield from _turn_ids(db, chosen, since, until, None))) - set(ids)
        for turn in (yield from read_turns(db, tenant, list(others), streams)):
            turn.aside = True
            turns.append(turn)
        turns.sort(key=attrgetter("opened_at"))

    horizons = dict((yield from db.execute(queries.report.HORIZONS(**chosen))))
    starts = dict.fromkeys(streams, 0)
    events_of: dict[str, list[StoredEvent]] = {name: [] for name in streams}
    log = Log(tenant, names + prefixes, events_of, turns, {}, starts, since, horizons)
    for row in (yield from db.execute(queries.report.EVENTS(**chosen, since=since, until=until))):
        events = log.streams[row.stream]
        if row.version <= horizons.get(row.stream, 0):
            events += [DEAD] * (row.version - 1 - len(events))
        events.append(stored_event(row))
        if row.version != len(events):
            raise EventStoreError(f"stream {row.stream!r} lacks version {len(events)}; run verify")
        if row.recorded_at is None:
            log.starts[row.stream] = row.version
    _start_at_horizons(log)
    if not turns and all(len(log.streams[name]) == log.starts[name] for name in streams):
        raise NotFound("nothing happened on these streams in that stretch of time")
    return log


def _start_at_horizons(log: Log) -> None:
    """The steps of a pruned stream begin at its oldest version that can be read."""
    for stream, horizon in log.horizons.items():
        if len(log.streams[stream]) < horizon:
            raise NotFound(f"stream {stream!r} was pruned past that stretch of time")
        # The event at the horizon is a step only if the stream would otherwise have none.
        is_last = len(log.streams[stream]) == horizon
        log.starts[stream] = max(log.starts[stream], horizon - is_last)
    for turn in log.turns:  # One that was open during a prune may have seen what is gone.
        read = turn.parts[0].facts["reads"].get(turn.stream, 0)
        turn.erased |= 0 < read < log.horizons.get(turn.stream, 0)


def stored_event(row: Any) -> StoredEvent:
    body = UNREAD if row.has_body and row.body is None else row.body
    change = row.version, row.kind, row.section, row.name, row.origin, body
    commit = row.actor, row.recorded_at, row.commit_id, row.turn_id, row.metadata
    return StoredEvent(*change, *commit, row.erased)


def _members(db: Executor, tenant: str, names: list[str], prefixes: list[str]) -> Op[list[str]]:
    known = yield from db.execute(queries.report.KNOWN(tenant=tenant, streams=names))
    if missing := set(names) - {row.name for row in known}:
        raise NotFound(f"there is no stream {min(missing)!r}")
    streams = dict.fromkeys(names)
    for prefix in prefixes:
        members = queries.audit.ACTIVE_STREAMS(tenant=tenant, prefix=prefix, end=prefix_end(prefix))
        if not (rows := (yield from db.execute(members))):
            raise NotFound(f"there is no stream under {prefix!r}")
        streams |= dict.fromkeys(row.name for row in rows)
    return list(streams)


def _turn_ids(
    db: Executor, chosen: dict[str, Any], since: datetime, until: datetime, last: int | None
) -> Op[list[str]]:
    statement = queries.report.TURN_IDS(**chosen, since=since, until=until, last=last)
    return [row.turn_id for row in (yield from db.execute(statement))]
