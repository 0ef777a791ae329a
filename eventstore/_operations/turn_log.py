"""A turn's record: how it is written, part by part, and how a context is read back from it.

The body of a part is JSON, with each member left out when it is empty:

    steps     the plans of the contexts that were built since the last part
    first     the index of the first of them
    unstored  events that those contexts saw, and that are not in the log under the same versions
    result    what a keyed `run` returned
"""

import uuid
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from eventstore._assembly import Assembly, Context, rebuild
from eventstore._assembly.plan import Plan
from eventstore._model import codec
from eventstore._model.effects import Op
from eventstore._model.errors import Conflict, Erased, InvalidInput, NotFound
from eventstore._model.fold import Entry
from eventstore._model.names import check_integer
from eventstore._operations.reading import read_past
from eventstore._operations.scope import Scope
from eventstore._postgres import queries


class Progress(NamedTuple):
    """How much of a turn its stored parts hold."""

    parts: int = 0
    steps: int = 0
    texts: int = 0
    version: int = 0  # Of the last unstored event.


class Content(NamedTuple):
    body: bytes | None
    texts: dict[bytes, bytes]
    progress: Progress  # Once this part is stored.


def next_content(
    progress: Progress,
    assembly: Assembly,
    step_count: int,
    unstored: Sequence[Entry],
    result: bytes | None,
) -> Content:
    body: dict[str, Any] = {}
    texts = {}
    version = progress.version
    if steps := assembly.steps[progress.steps : step_count]:
        body["steps"] = steps
        if progress.steps:
            body["first"] = progress.steps
        if assembly.texts:
            texts = dict(list(assembly.texts.items())[progress.texts :])
        if unstored:
            newest = max(step["version"] for step in steps)
            if seen := [entry for entry in unstored if version < entry[0] <= newest]:
                body["unstored"] = [(*rest, text and text.decode()) for *rest, text in seen]
                version = newest
    if result is not None:
        body["result"] = codec.decode(result)
    dump = codec.dump_simple if result is None else codec.dump
    after = Progress(
        progress.parts + 1, progress.steps + len(steps), progress.texts + len(texts), version
    )
    return Content(dump(body) if body else None, texts, after)


def facts(reads: dict[str, int], steps: int, error: BaseException | None = None) -> bytes:
    """What outlives erasure. Of an error that is only the class: its message may quote content."""
    known: dict[str, Any] = {"reads": reads, "steps": steps}
    if error is not None:
        known["error"] = type(error).__name__
    if isinstance(error, Conflict):
        members = ("stream", "expected", "actual", "actor", "turn_id")
        known["conflict"] = {name: getattr(error, name) for name in members}
    return codec.dump_simple(known)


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


def recorded_steps(bodies: Iterable[dict[str, Any]]) -> tuple[dict[int, Plan], list[Entry]]:
    """A turn's plans by step, and its unstored events in order."""
    # Parts overlap where a client did not learn that its save had landed.
    plans: dict[int, Plan] = {}
    unstored: dict[int, Entry] = {}
    for body in bodies:
        plans.update(enumerate(body.get("steps", ()), body.get("first", 0)))
        for version, kind, section, name, origin, text in body.get("unstored", ()):
            unstored[version] = version, kind, section, name, origin, text and text.encode()
    return plans, [unstored[version] for version in sorted(unstored)]


def seen_by(plan: Plan, unstored: Sequence[Entry]) -> tuple[int, list[Entry]]:
    """The version up to which the log has what a context saw, and the events that it saw after."""
    entries = [entry for entry in unstored if entry[0] <= plan["version"]]
    return entries[0][0] - 1 if entries else plan["version"], entries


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
