"""Interrupting a turn, and finding work that was left unfinished."""

import asyncio
from dataclasses import dataclass
from datetime import datetime

from eventstore._log.scope import Scope
from eventstore._model.names import new_uuid
from eventstore._postgres import leases, once
from eventstore._runtime.effects import Op

_KEYS_A_STATEMENT = 5_000


@dataclass(frozen=True, slots=True)
class UnfinishedWork:
    """A run that has saved or called, and then failed or stalled.

    `active_at` is when it last saved or called.
    """

    stream: str
    key: str
    active_at: datetime


class Body:
    """The task that runs an async turn's body. An interrupt cancels it, as a timeout would."""

    __slots__ = ("_cancellations", "_cancelled", "_task")

    def __init__(self) -> None:
        self._task = task = asyncio.current_task()
        self._cancellations = task.cancelling() if task else 0
        self._cancelled = False

    def cancel(self) -> None:
        # A task that finds out by itself raises, and would be cancelled only after its turn.
        if self._task is not None and self._task is not asyncio.current_task():
            self._cancelled = self._task.cancel()

    def ended_by_us(self, error: BaseException | None) -> bool:
        """Take back `cancel`, and say whether `error` is that cancellation and no other."""
        if self._task is None or not self._cancelled:
            return False
        only_ours = self._task.uncancel() <= self._cancellations
        return only_ours and isinstance(error, asyncio.CancelledError)


def interrupt(scope: Scope, stream: str) -> Op[bool]:
    scope.refuse_in_callers_transaction("interrupt")
    request = leases.INTERRUPT(scope.tenant, scope.stream_name(stream), new_uuid())
    (found,) = yield from scope.db.execute(request)
    return found


def unfinished(scope: Scope) -> Op[list[UnfinishedWork]]:
    work: list[UnfinishedWork] = []
    after = ""
    while True:
        rows = yield from scope.db.execute(once.UNFINISHED(scope.tenant, after, _KEYS_A_STATEMENT))
        work += (UnfinishedWork(row.stream, row.key, row.active_at) for row in rows)
        if len(rows) < _KEYS_A_STATEMENT:
            return sorted(work, key=lambda each: each.active_at)
        after = rows[-1].key
