"""Finding runs, and cancelling one."""

import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from operator import itemgetter
from typing import Any, get_args

from eventstore._log.listing import PAGE_ROWS, check_prefix, check_time, prefix_end
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import InvalidInput, NotFound, Unavailable
from eventstore._model.names import Prefix, check_optional_name, check_version, new_uuid
from eventstore._model.options import Options, Seconds
from eventstore._postgres import queries, workers
from eventstore._postgres.functions import Function
from eventstore._postgres.link import Row
from eventstore._postgres.refusals import LockTimeout
from eventstore._runs.records import ENDED, Run, RunStatus
from eventstore._runs.watching import wait_for_end
from eventstore._runtime.effects import Op

_CANCEL: Function[bool] = Function("cancel_run_v1", "text text uuid int4", itemgetter(0))
# A row does not say whether its attempt is alive.
_STORED_AS = {"running": ("queued", "running"), "stalled": ("queued", "running")}


class _Waiting(Options):
    wait: Seconds


def get(scope: Scope, key: str, wait: float = 0) -> Op[Run]:
    key = scope.limits.check_name(key, "key")
    until = time.monotonic() + _Waiting(wait=wait).wait
    yield from queries.load()
    if wait:
        yield from wait_for_end(scope, key, until)
    if not (rows := (yield from scope.db.execute(queries.runs.RUN(tenant=scope.tenant, key=key)))):
        raise NotFound(f"there is no run with the key {key!r}")
    return run_of(scope.tenant, rows[0])


def find(
    scope: Scope,
    prefix: str | Prefix | None = None,
    status: RunStatus | Iterable[RunStatus] | None = None,
    actor: str | None = None,
    since: datetime | None = None,
    limit: int | None = None,
    after: Run | None = None,
    *,
    with_content: bool = True,
) -> Op[list[Run]]:
    """`runs.list`. Without `with_content`, inputs and results stay in the database."""
    if not isinstance(after, Run | None):
        raise InvalidInput(f"after must be a Run from the page before, not {type(after).__name__}")
    prefix, statuses = check_prefix(scope, prefix), _check_statuses(status)
    filters: dict[str, Any] = {
        "tenant": scope.tenant,
        "start": prefix or None,
        "end": prefix_end(prefix),
        "actor": check_optional_name(actor, "actor", scope.limits),
        "since": check_time(since, "since"),
        "statuses": statuses,
        "stored": list({each for name in statuses or () for each in _STORED_AS.get(name, [name])}),
    }
    left = sys.maxsize if limit is None else check_version(limit, "limit")
    yield from queries.load()
    not_done = statuses is not None and "done" not in statuses
    if one_ending := statuses is not None and len(statuses) == 1 and statuses[0] in ENDED:
        (filters["ending"],) = filters["stored"]
    query = queries.runs.page(
        by_status=statuses is not None,
        not_done=not_done,
        one_ending=one_ending,
        with_content=with_content,
    )
    found: list[Run] = []
    while size := min(left - len(found), PAGE_ROWS):
        place = {"after_time": after and after.submitted_at, "after_key": after and after.key}
        rows = yield from scope.db.execute(query(**filters, **place, limit=size))
        found += (run_of(scope.tenant, row) for row in rows)
        if len(rows) < size:
            break
        after = found[-1]
    return found


def _check_statuses(status: object) -> list[str] | None:
    if status is None:
        return None
    is_many = isinstance(status, Iterable) and not isinstance(status, str | bytes)
    statuses: list[Any] = list(status) if is_many else [status]  # type: ignore[call-overload]
    if unknown := [each for each in statuses if each not in get_args(RunStatus)]:
        known = ", ".join(get_args(RunStatus))
        raise InvalidInput(f"status must be one of {known}, not {unknown[0]!r:.40}")
    return statuses


def run_of(tenant: str, row: Row) -> Run:
    if row.result is not None or row.record is None:
        result = row.result and codec.decode(row.result.encode())
    else:
        result = codec.decode(row.record).get("result")
    return Run(
        key=row.key,
        stream=row.stream,
        tenant=tenant,
        actor=row.actor,
        input=row.input and codec.decode(row.input.encode()),
        status=row.status,
        attempts=row.attempts,
        error=row.error,
        result=result,
        submitted_at=row.submitted_at,
        started_at=row.started_at,
        ended_at=row.ended_at,
        error_message=row.error_message,
        turn_id=row.turn_id and str(row.turn_id),
    )


def cancel(scope: Scope, key: str) -> Op[bool]:
    key = scope.limits.check_name(key, "key")
    try:
        (was_open,) = yield from scope.db.execute(
            _CANCEL(scope.tenant, key, new_uuid(), scope.db.lock_wait_ms)
        )
    except LockTimeout:
        raise Unavailable(f"another transaction held the run {key!r} for too long") from None
    if was_open:
        with suppress(Unavailable):  # Then the stream's next run starts later than it could.
            yield from scope.db.execute(workers.WAKE_QUEUE(scope.tenant, key))
    return was_open
