"""Destroying content: of a fragment, a stream, idle streams or a tenant."""

from datetime import UTC, datetime, timedelta

from eventstore._log import timeouts
from eventstore._log.listing import PAGE_ROWS, check_prefix
from eventstore._log.scope import Scope
from eventstore._model.errors import InvalidInput
from eventstore._model.names import Prefix, check_name
from eventstore._model.records import Receipt
from eventstore._postgres import queries
from eventstore._postgres.refusals import LockTimeout
from eventstore._runtime.effects import Op

_LONG_AGO = datetime(1000, 1, 1, tzinfo=UTC)


def erase(scope: Scope, stream: str, actor: str | None = None) -> Op[Receipt]:
    stream = scope.stream_name(stream)
    version = yield from _destroy(
        scope, stream, actor=scope.acting(actor), idle_since=None, idle_version=None
    )
    return Receipt({stream: version})


def redact(scope: Scope, stream: str, fragment_id: str, actor: str | None = None) -> Op[Receipt]:
    stream = scope.stream_name(stream)
    fragment_id = check_name(fragment_id, "a fragment's id", scope.limits)
    version = yield from _destroy(scope, stream, actor=scope.acting(actor), fragment=fragment_id)
    return Receipt({stream: version})


def _destroy(scope: Scope, stream: str, **values: object) -> Op[int]:
    """The stream's version afterwards; 0 if it was spared."""
    scope.holds.refuse_held(scope.tenant, [stream], locks_only=True)
    events = yield from timeouts.count_events(scope.db, scope.tenant, [stream])
    query = queries.audit.REDACT if "fragment" in values else queries.audit.ERASE
    try:
        row = yield from timeouts.write(scope, query, events, stream=stream, **values)
    finally:
        scope.cache.forget(scope.tenant, stream)
    return row.version or 0


def erase_tenant(scope: Scope) -> Op[int]:
    events = yield from timeouts.count_events(scope.db, scope.tenant, None)
    try:
        row = yield from timeouts.write(scope, queries.audit.ERASE_TENANT, events)
    finally:
        scope.cache.forget(scope.tenant)
    return int(row.streams)


def erase_idle(
    scope: Scope, older_than: timedelta, prefix: str | Prefix | None, actor: str | None = None
) -> Op[list[str]]:
    scope.refuse_in_callers_transaction("erase_idle")
    if not isinstance(older_than, timedelta) or older_than < timedelta(0):
        raise InvalidInput("older_than must be a timedelta that is not negative")
    prefix, actor = check_prefix(scope, prefix), scope.acting(actor)
    yield from queries.load()
    ((now,),) = yield from scope.db.execute(queries.audit.NOW())
    since = now - min(older_than, now - _LONG_AGO)
    erased, stream = [], ""
    page = {"tenant": scope.tenant, "prefix": prefix, "since": since, "limit": PAGE_ROWS}
    while rows := (yield from scope.db.execute(queries.audit.IDLE_STREAMS(after=stream, **page))):
        for stream, version, idle in rows:
            try:
                if idle and (
                    yield from _destroy(
                        scope, stream, actor=actor, idle_since=since, idle_version=version
                    )
                ):
                    erased.append(stream)
            except LockTimeout:
                continue  # It is in use.
    return erased
