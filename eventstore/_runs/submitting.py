"""Queueing a run for a worker: for the first time, or again."""

import json
from datetime import datetime

from eventstore._log.listing import check_time
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import (
    Erased,
    EventStoreError,
    InvalidInput,
    KeyReused,
    NotFound,
    OutcomeUnknown,
)
from eventstore._model.names import check_optional_name, new_id, new_uuid
from eventstore._postgres import workers
from eventstore._postgres.refusals import ReplyLost
from eventstore._runs import lookup
from eventstore._runs.records import Run
from eventstore._runs.worker import wake_workers
from eventstore._runtime.effects import Op


def submit(
    scope: Scope,
    stream: str,
    content: object,
    key: str | None,
    actor: str | None,
    at: datetime | None,
) -> Op[Run]:
    stream, key = scope.stream_name(stream), check_optional_name(key, "key", scope.limits)
    key, text = key or new_id(), codec.encode(content, scope.limits, "input")
    terms = scope.acting(actor), check_time(at, "at"), scope.db.lock_wait_ms
    unanswered: list[ReplyLost] = []
    try:
        statement = workers.SUBMIT(scope.tenant, key, stream, text, *terms)
        rows = yield from scope.db.execute(statement, unanswered_attempts=unanswered)
    except EventStoreError as error:
        if unanswered:
            raise OutcomeUnknown(key, str(unanswered[0])) from error
        raise
    if not rows or rows[0].stream != stream or not _is_same(rows[0].input, text):
        raise KeyReused(key)
    if rows[0].status != "queued":
        return (yield from lookup.get(scope, key))
    wake_workers(scope, stream)
    return lookup.run_of(scope.tenant, rows[0])


def _is_same(stored: str | None, given: bytes) -> bool:
    """Whatever the order of their keys. Input that was erased can be compared with nothing."""
    if stored is None or (text := stored.encode()) == given:
        return True
    first, second = (json.dumps(codec.decode(each), sort_keys=True) for each in (text, given))
    return first == second


def retry(scope: Scope, key: str) -> Op[bool]:
    key = scope.limits.check_name(key, "key")
    statement = workers.RETRY(scope.tenant, key, new_uuid(), scope.db.lock_wait_ms)
    (outcome,) = yield from scope.db.execute(statement)
    match outcome:
        case "missing":
            raise NotFound(f"there is no run with the key {key!r}")
        case "not submitted":
            raise InvalidInput(f"run {key!r} was not submitted; open a turn under its key instead")
        case "erased":
            raise Erased(f"the input of run {key!r} was erased")
    wake_workers(scope)
    return outcome == "retried"
