"""A turn's request to its model: as it was, as a provider takes it, and beside another."""

import json
from collections.abc import Callable, Iterator
from hashlib import sha256
from itertools import groupby
from operator import attrgetter
from typing import Any

from eventstore._assembly import Context
from eventstore._assembly.record import recorded_steps
from eventstore._audit.diffs import diff_contexts
from eventstore._audit.replay import replay
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import InvalidInput
from eventstore._postgres import queries
from eventstore._report.console.parameters import Parameters
from eventstore._report.console.turns import stored_turn
from eventstore._report.turns import StoredTurn
from eventstore._runtime.effects import Call, Op

_FORMS: dict[str, Callable[[Context], dict[str, Any]]] = {
    "chat": lambda context: context.openai("chat"),
    "responses": lambda context: context.openai("responses"),
    "anthropic": lambda context: context.anthropic(),
}


def _chosen(scope: Scope, asked: Parameters) -> Op[tuple[StoredTurn, int, Context]]:
    """The request `step`, or the one behind the message at `version`, or else the last."""
    stored = yield from stored_turn(scope, asked.turn_id("id"))
    step, version = asked.number("step"), asked.number("version")
    if step is None and version is not None:
        step = yield from _step_behind(scope, stored, version)
    if step is None:
        step = stored.parts[-1].facts["steps"] - 1
    return stored, step, (yield from replay(scope, stored.id, step))


def _step_behind(scope: Scope, stored: StoredTurn, version: int) -> Op[int | None]:
    """The step that recorded a message as its reply; or else the last one before the message."""
    read = stored.parts[0].facts["reads"].get(stored.stream, 0)
    statement = queries.console.OWN_EVENTS(
        tenant=scope.tenant, stream=stored.stream, turn_id=stored.id, read=read, version=version
    )
    events = yield from scope.db.execute(statement)
    if not events or events[-1].version != version or (body := events[-1].body) is None:
        return None
    plans, _ = recorded_steps(part.body for part in stored.parts)
    before = [step for step in sorted(plans) if plans[step]["version"] - read < len(events)]
    forms = sha256(body).hexdigest(), [codec.decode(body)]  # As a plan refers to a text.
    replied = [s for s in before if any(form in plans[s].get("reply", ()) for form in forms)]
    return (replied or before or [0])[-1]


def request(scope: Scope, asked: Parameters) -> Op[dict[str, Any]]:
    _, step, context = yield from _chosen(scope, asked)
    described: dict[str, Any] = yield Call(_described, context)
    return described | {"step": step}


def _described(context: Context) -> dict[str, Any]:
    parts, messages = context.parts, context.messages()
    shortened = {fragment.id for fragment in context.shortened}
    in_messages = (part for part in parts if part.message is not None)
    origins = [list(group) for _, group in groupby(in_messages, attrgetter("message"))]
    return {
        "rows": [
            {
                "body": codec.dump(message),
                "parts": own,
                "shortened": any(part.fragment_id in shortened for part in own),
            }
            for message, own in zip(messages, origins, strict=True)
        ],
        "sources": [
            {"name": part.name, "degraded": part.degraded, "empty": part.message is None}
            for part in parts
            if part.kind == "source"
        ],
        "dropped": [{"id": each.id, "body": codec.dump(each.content)} for each in context.dropped],
        "parameters": [[name, codec.dump(value)] for name, value in context.request.items()]
        or None,
        "parameterTokens": sum(part.tokens for part in parts if part.kind == "request"),
        "reply": list(map(codec.dump, context.reply or ())),
    }


def provider_form(scope: Scope, asked: Parameters) -> Op[dict[str, Any]]:
    """The request's arguments as JSON text, which a browser could not write without rounding."""
    if (form := _FORMS.get(asked.required("form"))) is None:
        raise InvalidInput(f"form must be one of {', '.join(_FORMS)}")
    _, _, context = yield from _chosen(scope, asked)
    return {"text": (yield Call(lambda: json.dumps(form(context), indent=2, ensure_ascii=False)))}


def difference(scope: Scope, asked: Parameters) -> Op[dict[str, Any]]:
    """From the last request of the turn `against`, or from the same step of another attempt."""
    stored, step, new = yield from _chosen(scope, asked)
    other = yield from stored_turn(scope, asked.turn_id("against"))
    last = other.parts[-1].facts["steps"] - 1
    old = yield from replay(scope, other.id, min(step, last) if other.work == stored.work else last)
    return {"rows": (yield Call(lambda: list(_differences(old, new))))}


def _differences(old: Context, new: Context) -> Iterator[dict[str, Any]]:
    """What each difference is in, and its JSON `before` and `after`, where a side has it."""
    before, after = ({k: codec.dump(v) for k, v in side.request.items()} for side in (old, new))
    for name in before | after:
        if before.get(name) != after.get(name):
            yield {"what": name, "before": before.get(name), "after": after.get(name)}
    for each in diff_contexts(old, new):
        yield {
            "what": "background" if each.name == "background" else "message",
            "before": None if each.change == "added" else codec.dump(each.before),
            "after": None if each.change == "removed" else codec.dump(each.after),
        }
