"""Destroying content: of a fragment, a stream, idle streams or a tenant."""

from datetime import UTC, datetime, timedelta

from eventstore._log import timeouts
from eventstore._log.listing import PAGE_ROWS, check_prefix
from eventstore._log.scope import Scope
from eventstore._model.errors import InvalidInput
from eventstore._model.names import Prefix, check_name, new_id
from eventstore._model.records import Receipt
from eventstore._postgres import audit_queries as queries
from eventstore._postgres.link import Statement
from eventstore._postgres.refusals import LockTimeout
from eventstore._runtime.effects import Op

_LONG_AGO = datetime(1000, 1, 1, tzinfo=UTC)


def erase(scope: Scope, stream: str, actor: str | None = None) -> Op[Receipt]:
    stream = scope.stream_name(stream)
    version = yield from _destroy(scope, queries.ERASE, stream, scope.acting(actor), None, None)
    return Receipt({stream: version})


def redact(scope: Scope, stream: str, fragment_id: str, actor: str | None = None) -> Op[Receipt]:
    stream = scope.stream_name(stream)
    fragment_id = check_name(fragment_id, "a fragment's id", scope.limits)
    version = yield from _destroy(scope, queries.REDACT, stream, fragment_id, scope.acting(actor))
    return Receipt({stream: version})


def _destroy(scope: Scope, sql: str, stream: str, *arguments: object) -> Op[int]:
    """The stream's version afterwards; 0 if it was spared."""
    scope.holds.refuse_held(scope.tenant, [stream], locks_only=True)
    events = yield from timeouts.count_events(scope.db, scope.tenant, [stream])
    commit_id = new_id()
    values = (scope.tenant, commit_id, stream, *arguments, timeouts.lock_wait_ms(scope))
    try:
        (version,) = yield from timeouts.write(scope, Statement(sql, values), events, commit_id)
    finally:
        scope.cache.forget(scope.tenant, stream)
    return version or 0


def erase_tenant(scope: Scope) -> Op[int]:
    events = yield from timeouts.count_events(scope.db, scope.tenant, None)
    statement = Statement(queries.ERASE_TENANT, (scope.tenant, timeouts.lock_wait_ms(scope)))
    try:
        (streams,) = yield from timeouts.write(scope, statement, events, new_id())
    finally:
        scope.cache.forget(scope.tenant)
    return int(streams)


def erase_idle(
    scope: Scope, older_than: timedelta, prefix: str | Prefix | None, actor: str | None = None
) -> Op[list[str]]:
    scope.refuse_in_callers_transaction("erase_idle")
    if not isinstance(older_than, timedelta) or older_than < timedelta(0):
        raise InvalidInput("older_than must be a timedelta that is not negative")
    prefix, actor = check_prefix(scope, prefix), scope.acting(actor)
    ((now,),) = yield from scope.db.query(queries.NOW)
    since = now - min(older_than, now - _LONG_AGO)
    erased, stream = [], ""
    while rows := (
        yield from scope.db.query(
            queries.IDLE_STREAMS, scope.tenant, stream, prefix, since, PAGE_ROWS
        )
    ):
        for stream, version, idle in rows:
            try:
                if idle and (
                    yield from _destroy(scope, queries.ERASE, stream, actor, since, version)
                ):
                    erased.append(stream)
            except LockTimeout:
                continue  # It is in use.
    return erased
