"""The console's routes: a page for each view, and under api/ the data that the pages ask for."""

import json
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import partial
from typing import Any

from anyio import to_thread

try:
    from starlette.applications import Starlette
    from starlette.requests import Request
    from starlette.responses import Response
    from starlette.routing import Route
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("the console needs: pip install 'context-eventstore[ui]'") from error

from eventstore._async_store import AsyncStore
from eventstore._log.cache import FoldCache
from eventstore._log.scope import Scope
from eventstore._model.errors import AssemblyError, Erased, EventStoreError, InvalidInput, NotFound
from eventstore._postgres import queries
from eventstore._postgres.read_only import ReadOnlyDatabase
from eventstore._report.console import conversations, origins, requests, runs, turns
from eventstore._report.console.parameters import Parameters
from eventstore._report.page import render
from eventstore._runtime.effects import Call, Op, arun, run
from eventstore._store import Store

Reading = Callable[[Scope, Parameters], Op[dict[str, Any]]]

_PAGES = "runs", "run", "conversations", "conversation", "turns", "turn", "usage"
_DATA: dict[str, Reading] = {
    "runs": runs.runs,
    "run": runs.run,
    "run-counts": runs.counts,
    "live-reply": runs.live_reply,
    "conversations": conversations.conversations,
    "conversation": conversations.conversation,
    "turns": turns.turns,
    "turn": turns.turn,
    "origin": origins.origin,
    "request": requests.request,
    "provider-form": requests.provider_form,
    "difference": requests.difference,
    "usage": turns.usage,
}
_STATUSES = {InvalidInput: 400, NotFound: 404, Erased: 410, AssemblyError: 422}
_HEADERS = {
    "Cache-Control": "no-store",  # So that erased content is gone at the next load.
    "Content-Security-Policy": "frame-ancestors 'self'",  # Each page has the rest of its policy.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def app(store: Store | AsyncStore) -> Starlette:
    """The console of a store's tenant, as an ASGI application. It only reads.

    It has no login and checks no `Host`, so mount it behind your own. It shares the store's
    connections, and does not close them.
    """
    if not isinstance(store, Store | AsyncStore):
        raise InvalidInput(f"expected a Store or an AsyncStore, not {type(store).__name__}")
    scope = store._scope
    scope.refuse_in_callers_transaction("the console")
    db = ReadOnlyDatabase(scope.links, scope.db.schema, scope.db.timeout)
    # Without a cache, it pushes none of the application's streams out, and keeps no content.
    scope = replace(scope, db=db, spare=db, cache=FoldCache(0))

    def route(path: str, respond: Callable[[Parameters], Op[Response]]) -> Route:
        async def endpoint(request: Request) -> Response:
            op = respond(Parameters(request.query_params))
            return await (arun(op) if scope.is_async else to_thread.run_sync(run, op))

        return Route(path, endpoint, name=path)

    return Starlette(
        routes=[
            route("/", partial(_page, scope, "runs")),
            *(route(f"/{name}", partial(_page, scope, name)) for name in _PAGES),
            route("/timeline", partial(_timeline, scope)),
            *(route(f"/api/{name}", partial(_data, scope, read)) for name, read in _DATA.items()),
        ]
    )


def _page(scope: Scope, name: str, _: Parameters) -> Op[Response]:
    page = yield Call(render, {"served": True, "tenant": scope.tenant, "page": name}, "console")
    return Response(page, 200, _HEADERS, "text/html")


def _timeline(scope: Scope, asked: Parameters) -> Op[Response]:
    status, data = yield from _read(scope, turns.timeline, asked)
    data |= {"served": True, "tenant": scope.tenant}
    page = yield Call(render, data, "timeline" if status == 200 else "console")
    return Response(page, status, _HEADERS, "text/html")


def _data(scope: Scope, read: Reading, asked: Parameters) -> Op[Response]:
    status, data = yield from _read(scope, read, asked)
    text = yield Call(partial(json.dumps, data, separators=(",", ":"), default=_json_form))
    return Response(text, status, _HEADERS, "application/json")


def _read(scope: Scope, read: Reading, asked: Parameters) -> Op[tuple[int, dict[str, Any]]]:
    yield from queries.load()
    try:
        return 200, (yield from read(scope, asked))
    except EventStoreError as error:
        statuses = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return next(statuses, 503), {"error": str(error)}


def _json_form(value: Any) -> Any:
    """Stored content is bytes here. It travels as text, since a browser would round its numbers."""
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value.decode() if isinstance(value, bytes) else value.isoformat()
