"""Reading a turn's record back: its contexts and its result."""

import uuid
from typing import Any, NamedTuple

from eventstore._assembly import Context, missing_texts, rebuild, reload_files
from eventstore._assembly.plan import Plan
from eventstore._assembly.record import Logged, recorded_steps, seen_by, with_bodies
from eventstore._log.files import Loader
from eventstore._log.reading import Read
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import Erased, InvalidInput, NotFound
from eventstore._model.fold import Entry
from eventstore._model.names import check_integer
from eventstore._postgres import queries
from eventstore._postgres.earlier_turns import EarlierTurns
from eventstore._runtime.effects import Op


class _Record(NamedTuple):
    stream: str
    bodies: list[dict[str, Any]]


def check_turn_id(turn_id: object) -> str:
    try:
        return str(turn_id if isinstance(turn_id, uuid.UUID) else uuid.UUID(str(turn_id)))
    except ValueError:
        raise InvalidInput(f"{str(turn_id)[:60]!r} is not a turn's id, which is a UUID") from None


def _load(scope: Scope, turn_id: str) -> Op[_Record]:
    yield from queries.load()
    statement = queries.listing.TURN_PARTS(tenant=scope.tenant, turn_id=turn_id)
    parts = yield from scope.db.execute(statement)
    if not parts or parts[0].part != 0:  # Then a prune has taken its start.
        raise NotFound(f"there is no record of turn {turn_id}")
    if any(part.erased for part in parts):
        raise Erased(f"the record of turn {turn_id} was erased with content that it had seen")
    return _Record(parts[0].stream, [codec.decode(part.body) for part in parts if part.body])


def _load_texts(scope: Scope, stream: str, plan: Plan) -> Op[dict[bytes, bytes]]:
    """The texts that a plan names, and those that they name in turn."""
    texts: dict[bytes, bytes] = {}
    while missing := list(missing_texts(plan, texts)):
        statement = queries.listing.TEXTS(tenant=scope.tenant, stream=stream, digests=missing)
        found = yield from scope.db.execute(statement)
        if len(found) < len(missing):
            raise Erased("the turn was shown content that has since been erased")
        texts.update(found)
    return texts


def _load_bodies(scope: Scope, stream: str, entries: list[Entry], after: int) -> Op[list[Entry]]:
    """The unstored events, with the large bodies that their record left to the log."""
    wanted = {(e.name or "", bytes(e.body)) for e in entries if isinstance(e.body, Logged)}
    if not wanted:
        return entries
    found = yield from EarlierTurns(scope.db.execute, scope.tenant, stream).bodies(wanted, after)
    if len(found) < len(wanted):
        raise Erased("the turn was shown content that is no longer stored")
    return with_bodies(entries, lambda name, digest: found[name, digest])


def recorded_result(scope: Scope, turn_id: str) -> Op[Any]:
    record = yield from _load(scope, turn_id)
    return record.bodies[-1].get("result") if record.bodies else None


def replay(scope: Scope, turn_id: object, step: int = -1) -> Op[Context]:
    turn_id, step = check_turn_id(turn_id), check_integer(step, "step")
    stream, bodies = yield from _load(scope, turn_id)

    plans, unstored = recorded_steps(bodies)
    if (plan := plans.get(step if step >= 0 else len(plans) + step)) is None:
        raise NotFound(f"turn {turn_id} built {len(plans)} contexts, so it has no step {step}")

    stored, entries = seen_by(plan, unstored)
    try:
        # A context shows no values. It needs all of the history, for `dropped`.
        folds = yield from Read(scope, [stream], (), at={stream: stored}, values=False).fetch()
        texts = yield from _load_texts(scope, stream, plan)
        entries = yield from _load_bodies(scope, stream, entries, stored)
    except (NotFound, Erased):
        yield from _load(scope, turn_id)
        raise
    yield from _load(scope, turn_id)  # An erasure meanwhile would have left gaps in the above.
    context = rebuild(plan, texts, folds[stream].after(entries))
    yield from reload_files(context, Loader(scope.db.execute, scope.tenant))
    return context
