"""The request behind a reply that a framework has stored outside the turn that recorded it."""

from typing import Any

from eventstore._audit.replay import replay
from eventstore._log.listing import Turns, collect
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import NotFound
from eventstore._postgres import queries
from eventstore._report.console.messages import said
from eventstore._report.console.parameters import Parameters
from eventstore._runtime.effects import Op

_TURNS_EACH_WAY = 30


def origin(scope: Scope, asked: Parameters) -> Op[dict[str, Any]]:
    """The latest request before a stored message whose recorded reply says the same."""
    stream, version = scope.stream_name(asked.required("stream")), asked.number("version")
    statement = queries.console.EVENT_AT(tenant=scope.tenant, stream=stream, version=version)
    for at, body in (yield from scope.db.execute(statement)):
        wanted = _gist([codec.decode(body or b"null")])
        # A turn that was still open is listed by when it ended.
        later = Turns(scope, stream, since=at, limit=_TURNS_EACH_WAY)
        earlier = Turns(scope, stream, until=at, limit=_TURNS_EACH_WAY, backwards=True)
        for turn in [*(yield from collect(later)), *(yield from collect(earlier))]:
            if turn.erased or turn.opened_at > at:
                continue
            for step in reversed(range(turn.steps)):
                context = yield from replay(scope, turn.id, step)
                if wanted and wanted <= _gist(context.reply or []):
                    return {"id": turn.id, "step": step}
    raise NotFound("no turn has recorded a request with this reply")


def _gist(messages: list[Any]) -> set[bytes]:
    """Texts and calls, without the ids and times that a framework adds as it stores them."""
    utterances = (each for message in messages for each in said(message) or ())
    return {codec.dump([each["text"], each["calls"]]) for each in utterances}
