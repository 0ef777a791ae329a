"""Joins the calls that turns' records list with the rows that hold their inputs and results."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from eventstore._model import codec
from eventstore._postgres import queries
from eventstore._postgres.database import Executor
from eventstore._report.turns import Call, StoredTurn
from eventstore._runtime.effects import Op
from eventstore._turn.calls import outside_key


class CallRow(NamedTuple):
    turn_id: str
    number: int
    stream: str
    at: datetime
    work: str
    call: Call


def read_calls(
    db: Executor,
    tenant: str,
    turns: list[StoredTurn],
    streams: list[str] | None = None,
    key: str | None = None,
) -> Op[list[CallRow]]:
    """The stored calls of these turns, of other attempts at their work, and of the run `key`."""
    works = {turn.work for turn in turns} | ({key} if key else set())
    statement = queries.report.CALLS(
        tenant=tenant, streams=streams, ids=[turn.id for turn in turns], works=list(works)
    )
    rows: dict[str, CallRow] = {}
    for row in (yield from db.execute(statement)):
        body, call_key = codec.decode(row.body), outside_key(tenant, row.key, row.fingerprint)
        if row.stage == "returned" or call_key not in rows:
            state: Any = "made" if row.stage == "returned" else "began"
            texts = _text(body, "inputs"), _text(body, "result")
            call = Call(row.name, state, key=call_key, inputs=texts[0], result=texts[1])
            place = row.turn_id, row.number, row.stream, row.recorded_at, row.key
            rows[call_key] = CallRow(*place, call)
    return list(rows.values())


def attach_calls(turns: list[StoredTurn], rows: list[CallRow]) -> None:
    """Give each turn its `calls`. The turns are in the order in which they opened."""
    of_turn, of_work = defaultdict(list), defaultdict(list)
    for row in rows:
        of_turn[row.turn_id].append(row)
        of_work[row.work].append(row)
    raised_in: dict[tuple[str, str], str] = {}
    for turn in turns:
        for call in _calls_of(turn, list(of_turn[turn.id]), of_work[turn.work]):
            same = turn.work, call.key or call.name
            earlier = raised_in.pop(same, None) or raised_in.pop((turn.work, call.name), None)
            turn.calls.append(call if call.state == "reused" else call._replace(earlier=earlier))
            if call.state == "raised":
                raised_in[same] = turn.id


def _calls_of(turn: StoredTurn, own: list[CallRow], of_work: list[CallRow]) -> Iterator[Call]:
    for part in turn.counting_parts():
        raised = iter(part.body.get("raised", ()))
        for entry in part.listed("calls"):
            if "error" in entry:
                call = _raised(entry, next(raised, {}))
                own[:] = (r for r in own if (r.call.state, r.call.key) != ("began", call.key))
            elif entry["reused"]:
                call = _reused(entry, [row for row in of_work if row.turn_id != turn.id])
            elif made := _named_by(entry, own):
                own.remove(made[0])
                call = made[0].call
            else:
                call = Call(entry["name"], "made")
            yield call._replace(seconds=entry["ms"] / 1000 if "ms" in entry else None)
    yield from (row.call for row in own)  # The turn died before a part could list these.


def _raised(entry: dict[str, Any], details: dict[str, Any]) -> Call:
    call = Call(entry["name"], "raised", error=entry["error"], inputs=_text(details, "inputs"))
    return call._replace(message=details.get("message"), key=details.get("key"))


def _reused(entry: dict[str, Any], of_others: list[CallRow]) -> Call:
    match _named_by(entry, [row for row in of_others if entry.get("turn") in (None, row.turn_id)]):
        case [row]:
            return row.call._replace(state="reused", earlier=row.turn_id)
        case _:
            return Call(entry["name"], "reused", entry.get("turn"))


def _named_by(entry: dict[str, Any], rows: list[CallRow]) -> list[CallRow]:
    """The rows that an entry may stand for. One of release 0.2 has no number."""
    named = (row for row in rows if (row.call.name, row.call.state) == (entry["name"], "made"))
    return [row for row in named if entry.get("number") in (None, row.number)]


def _text(body: dict[str, Any], name: str) -> bytes | None:
    return codec.dump(body[name]) if name in body else None
