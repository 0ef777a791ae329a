"""A worker's claim on a run: renewed in the background, and known to the handler's turns."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from uuid import UUID

from eventstore._log.poller import Sweep
from eventstore._log.scope import Scope
from eventstore._postgres import workers
from eventstore._runtime.effects import Op

_STOP_CHECK = 0.25
_RETRY = 0.02


class RunClaim:
    """One attempt of a handler at a run. `token` names it to the database."""

    def __init__(
        self, schema: str, tenant: str, key: str, stream: str, actor: str | None, token: UUID
    ) -> None:
        self.schema = schema
        self.tenant = tenant
        self.key = key
        self.stream = stream
        self.actor = actor
        self.token = token
        self.renewed_at = time.monotonic()
        self.task: asyncio.Task[object] | None = None  # While an async handler runs.
        self.turns: dict[UUID, Callable[[], None]] = {}  # How to interrupt each that is open.
        self.opened: list[UUID] = []  # All its turns under the run's key.
        self.calls_in_threads = 0  # No cancellation stops those, and each is yet to be recorded.
        self.is_stopped = False
        self.was_cut_short = False  # A turn or the task has been interrupted.
        self.has_ended = False

    def stop(self, *, cancel: bool = False) -> None:
        """Interrupt the handler's turns. Outside a turn, or with `cancel`, cancel its task."""
        self.is_stopped = True
        interrupts = list(self.turns.values())
        for interrupt in interrupts:
            interrupt()
        # A handler whose turn has raised `Interrupted` is left to clean up.
        if self.task is not None and (cancel or not (interrupts or self.was_cut_short)):
            self.was_cut_short = self.task.cancel()


handled: ContextVar[RunClaim | None] = ContextVar("eventstore.claim", default=None)


def claim_on(scope: Scope, key: str | None) -> RunClaim | None:
    """The claim on this key of the handler that the caller is inside, if any."""
    if (claim := handled.get()) is None or claim.has_ended:
        return None
    is_ours = (claim.schema, claim.tenant, claim.key) == (scope.db.schema.name, scope.tenant, key)
    return claim if is_ours else None


@contextmanager
def keeping_claim() -> Iterator[None]:
    """Around a call in a thread: a worker that stops waits for it, or the next would repeat it."""
    if (claim := handled.get()) is None:
        yield
        return
    claim.calls_in_threads += 1
    try:
        yield
    finally:
        claim.calls_in_threads -= 1


def check_interval(lease_ttl: float) -> float:
    return min(lease_ttl / 3, _STOP_CHECK)


class Renewals(Sweep[RunClaim]):
    """Keeps claims alive, and stops the handler of a run that was stopped or taken over."""

    lane = "leases"

    def visit(self, members: list[RunClaim]) -> Op[None]:
        now, ttl = time.monotonic(), self.poller.lease_ttl
        due = now + check_interval(ttl) - ttl / 3
        asked = [
            (c.tenant, c.key, c.token, timedelta(seconds=ttl) if c.renewed_at <= due else None)
            for c in members
        ]
        claims = {(claim.tenant, claim.key, claim.token): claim for claim in members}
        for tenant, (key, token, outcome) in (yield from self.ask(workers.RENEW_CLAIMS(asked))):
            claim = claims[tenant, key, token]
            if outcome == "renewed":
                claim.renewed_at = now
            else:
                self.members.pop(claim, None)
                claim.stop()

    def interval(self, members: list[RunClaim]) -> float:
        ttl = self.poller.lease_ttl
        skipped = any(time.monotonic() - claim.renewed_at > ttl / 2 for claim in members)
        return _RETRY if skipped else check_interval(ttl)  # Its run was locked just then.
