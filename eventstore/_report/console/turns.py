"""The list of turns, one turn with its attempts and calls, its timeline, and the sums of tokens."""

from datetime import datetime
from operator import attrgetter
from typing import Any

from eventstore._audit import stats
from eventstore._audit.replay import check_turn_id
from eventstore._log.listing import Turns, collect
from eventstore._log.scope import Scope
from eventstore._model.errors import NotFound
from eventstore._model.records import Outcome
from eventstore._postgres import queries
from eventstore._report.calls import attach_calls, read_calls
from eventstore._report.console.parameters import PAGE_ROWS, Parameters, cursor
from eventstore._report.document import document
from eventstore._report.loading import load
from eventstore._report.log import Stretch
from eventstore._report.turns import StoredTurn, read_turns
from eventstore._runtime.effects import Call, Op

_TURNS_IN_A_TIMELINE = 30
_STREAMS_IN_A_TIMELINE = 12
_NOT_COMMITTED: list[Outcome] = ["conflict", "refused", "failed"]


def turns(scope: Scope, asked: Parameters) -> Op[dict[str, Any]]:
    after = asked.after()
    outcome: Any = asked.text("outcome")
    listing = Turns(
        scope,
        asked.text("stream"),
        prefix=asked.text("prefix"),
        actor=asked.text("actor"),
        outcome=_NOT_COMMITTED if outcome == "not committed" else outcome,
        since=asked.time("since"),
        until=asked.time("until"),
        fragment=asked.text("message"),
        limit=PAGE_ROWS + 1,
        backwards=True,
        after=after and (after[0], check_turn_id(after[1])),
    )
    found = yield from collect(listing)
    page = found[:PAGE_ROWS]
    more = cursor(page[-1].recorded_at, page[-1].id) if found[PAGE_ROWS:] else None
    return {"rows": page, "after": more}


def stored_turn(scope: Scope, turn_id: str) -> Op[StoredTurn]:
    for found in (yield from read_turns(scope.db, scope.tenant, [turn_id])):
        return found
    raise NotFound(f"there is no record of turn {turn_id}")


def turn(scope: Scope, asked: Parameters) -> Op[dict[str, Any]]:
    """A turn's record, all attempts at its work, and the turn that ended before it opened."""
    stored = yield from stored_turn(scope, asked.turn_id("id"))
    (record,) = yield from collect(Turns(scope, ids=[stored.id]))
    earlier = Turns(scope, stored.stream, until=stored.opened_at, limit=PAGE_ROWS, backwards=True)
    attempts = yield from attempts_at(scope, stored.stream, stored.work)
    ids = {attempt["id"] for attempt in attempts}
    others = (
        each.id for each in (yield from collect(earlier)) if each.steps and each.id not in ids
    )
    return {
        "record": record,
        "bound": {name: str(term) for name, term in stored.parts[-1].body.get("bound", {}).items()},
        "usage": stored.listed("usage"),
        "attempts": attempts,
        "previous": next(others, None),
    }


def attempts_at(scope: Scope, stream: str, work: str) -> Op[list[dict[str, Any]]]:
    """The turns that tried some work, with their calls. One that was killed has no outcome."""
    statement = queries.console.ATTEMPTS(tenant=scope.tenant, stream=stream, work=work)
    ids = [row.turn_id for row in (yield from scope.db.execute(statement))]
    attempts = {each.id: each for each in (yield from read_turns(scope.db, scope.tenant, ids))}
    rows = yield from read_calls(scope.db, scope.tenant, list(attempts.values()), key=work)
    for row in rows:
        unrecorded = StoredTurn(row.turn_id, row.stream, None, None, row.work, row.at)
        attempts.setdefault(row.turn_id, unrecorded)
    in_order = sorted(attempts.values(), key=attrgetter("opened_at"))
    attach_calls(in_order, rows)
    return list(map(_attempt, in_order))


def _attempt(stored: StoredTurn) -> dict[str, Any]:
    last = stored.parts[-1] if stored.parts else None
    return {
        "id": stored.id,
        "opened_at": stored.opened_at,
        "recorded_at": last and last.at,
        "outcome": last and last.outcome,
        "steps": last and last.facts["steps"],
        "error": last and last.facts.get("error"),
        "error_message": stored.error_message,
        "calls": [call._asdict() for call in stored.calls],
    }


def timeline(scope: Scope, asked: Parameters) -> Op[dict[str, Any]]:
    """The report of a stream's last turns, or of those up to one turn, with all that it touched."""
    until: datetime | None = asked.time("until")
    if asked.text("turn") is None:
        streams = [asked.required("stream")]
    else:
        stored = yield from stored_turn(scope, asked.turn_id("turn"))
        streams, until = (yield from _streams_around(scope, stored)), stored.parts[-1].at
    stretch = Stretch(since=None, until=until, last=asked.number("last") or _TURNS_IN_A_TIMELINE)
    log = yield from load(scope, streams, stretch)
    data: dict[str, Any] = yield Call(document, log, None, ())
    return data


def _streams_around(scope: Scope, stored: StoredTurn) -> Op[list[str]]:
    """A turn's own stream, the contested one and its winner's, and then the others that it read."""
    last = stored.parts[-1]
    lost = last.facts.get("conflict") or last.body.get("bound") or {}
    winners = yield from read_turns(
        scope.db, scope.tenant, list(filter(None, [lost.get("turn_id")]))
    )
    involved = [stored.stream, lost.get("stream"), *(each.stream for each in winners)]
    names: list[str] = list(dict.fromkeys(filter(None, [*involved, *last.facts["reads"]])))
    statement = queries.report.KNOWN(tenant=scope.tenant, streams=names[:_STREAMS_IN_A_TIMELINE])
    known = {row.name for row in (yield from scope.db.execute(statement))}
    return [name for name in names if name in known]


def usage(scope: Scope, asked: Parameters) -> Op[dict[str, Any]]:
    since, until = asked.time("since"), asked.time("until")
    totals = yield from stats.usage(scope, ["day", "model"], asked.text("prefix"), since, until)
    return {"rows": totals}
