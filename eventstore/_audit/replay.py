"""Reads a turn's record back: its contexts and its result."""

import uuid
from typing import Any, NamedTuple

from eventstore._assembly import Context, rebuild
from eventstore._assembly.record import recorded_steps, seen_by
from eventstore._log.reading import read_past
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import Erased, InvalidInput, NotFound
from eventstore._model.names import check_integer
from eventstore._postgres import listing_queries as queries
from eventstore._runtime.effects import Op


class _Record(NamedTuple):
    stream: str
    bodies: list[dict[str, Any]]
    digests: list[bytes]


def check_turn_id(turn_id: object) -> str:
    try:
        return str(turn_id if isinstance(turn_id, uuid.UUID) else uuid.UUID(str(turn_id)))
    except ValueError:
        raise InvalidInput(f"{str(turn_id)[:60]!r} is not a turn's id, which is a UUID") from None


def _load(scope: Scope, turn_id: str) -> Op[_Record]:
    parts = yield from scope.db.query(queries.TURN_PARTS, scope.tenant, turn_id)
    if not parts:
        raise NotFound(f"there is no record of turn {turn_id}")
    if any(erased for _, erased, _, _ in parts):
        raise Erased(f"the record of turn {turn_id} was erased with content that it had seen")
    bodies = [codec.decode(body) for _, _, body, _ in parts if body]
    return _Record(parts[0][0], bodies, [digest for *_, texts in parts for digest in texts or ()])


def recorded_result(scope: Scope, turn_id: str) -> Op[Any]:
    record = yield from _load(scope, turn_id)
    return record.bodies[-1].get("result") if record.bodies else None


def replay(scope: Scope, turn_id: object, step: int = -1) -> Op[Context]:
    turn_id, step = check_turn_id(turn_id), check_integer(step, "step")
    stream, bodies, digests = yield from _load(scope, turn_id)

    plans, unstored = recorded_steps(bodies)
    if (plan := plans.get(step if step >= 0 else len(plans) + step)) is None:
        raise NotFound(f"turn {turn_id} built {len(plans)} contexts, so it has no step {step}")

    stored, entries = seen_by(plan, unstored)
    try:
        folds = yield from read_past(scope, [stream], (), {stream: stored})
        texts = yield from scope.db.query(queries.TEXTS, scope.tenant, stream, digests)
    except NotFound:
        yield from _load(scope, turn_id)
        raise
    yield from _load(scope, turn_id)  # An erasure meanwhile would have left gaps in the above.
    return rebuild(plan, dict(texts), folds[stream].after(entries))
