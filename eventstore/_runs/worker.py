"""`serve`: claims the submitted runs that are due, and calls a handler for each."""

import asyncio
import contextvars
import inspect
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any, ClassVar, Literal

from eventstore._log.listing import check_prefix
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import EventStoreError, Interrupted, InvalidInput, Unavailable
from eventstore._model.names import Prefix, new_uuid
from eventstore._model.options import Options, PositiveInt
from eventstore._postgres import workers
from eventstore._runs.lookup import run_of
from eventstore._runs.records import Run
from eventstore._runtime import after_fork
from eventstore._runtime.effects import Call, Effect, Op, Shielded, Sleep, arun, run
from eventstore._runtime.scheduler import Wakeup
from eventstore._turn.record import message_of
from eventstore._turn.run_claims import Renewals, RunClaim, check_interval, handled

logger = logging.getLogger("eventstore")

_IDLE_POLL = 0.15
_STREAMS_A_POLL = 200
_GRACE_SECONDS = 5.0  # For handlers to leave, once their worker has been told to stop.
_EXPIRY_SECONDS = 30.0
_EXPIRY_TENANTS, _EXPIRY_RUNS = 10, 50  # For each statement.

_Outcome = Literal["returned", "raised", "interrupted", "stopped"]


class _ServeOptions(Options):
    handler: Callable[..., Any]
    concurrency: PositiveInt
    attempts: PositiveInt
    all_tenants: bool
    wait: bool


class _Serving:
    """The process's workers, so that a `submit` here need not wait for their polls."""

    def __init__(self) -> None:
        self.after_fork()
        after_fork.watch(self)

    def after_fork(self) -> None:
        self.workers: dict[Worker, None] = {}


_serving = _Serving()


def wake_workers(scope: Scope, stream: str | None = None) -> None:
    for worker in list(_serving.workers):
        if worker.serves(scope, stream):
            worker.wake()


def stop_workers(scope: Scope) -> Op[None]:
    """Stop the workers of a store that is closing, and wait while they hand their runs back."""
    ours = [each for each in list(_serving.workers) if each.scope.schedulers is scope.schedulers]
    for worker in ours:
        yield from worker.stop()
    give_up = time.monotonic() + 2 * _GRACE_SECONDS
    while any(each in _serving.workers for each in ours) and time.monotonic() < give_up:
        yield Sleep(0.005)


class Worker:
    def __init__(
        self,
        scope: Scope,
        handler: Callable[[Run], object],
        prefix: str | Prefix | None,
        concurrency: int,
        attempts: int,
        all_tenants: bool,
        wait: bool,
    ) -> None:
        options = _ServeOptions(
            handler=handler,
            concurrency=concurrency,
            attempts=attempts,
            all_tenants=all_tenants,
            wait=wait,
        )
        scope.refuse_in_callers_transaction("serve")
        if not scope.is_async and inspect.iscoroutinefunction(options.handler):
            raise InvalidInput(f"{options.handler!r} is async; use AsyncStore")
        self.scope = scope
        self._options = options
        self._prefix = check_prefix(scope, prefix)
        self._tenant = None if options.all_tenants else scope.tenant
        self._attempts = min(options.attempts, 2**31 - 1)
        self._poller = scope.poller
        self._wakeup = Wakeup(scope.is_async)
        self._claims: dict[RunClaim, None] = {}
        self._due: deque[tuple[str, str]] = deque()  # Queues that the last poll found.
        self._unwoken: deque[RunClaim] = deque()  # Their queues were locked as they were released.
        self._thread = threading.current_thread()
        self._expire_at = 0.0
        self._is_stopping = self._is_failing = False

    def serves(self, scope: Scope, stream: str | None) -> bool:
        return (
            scope.db.schema.name == self.scope.db.schema.name
            and self._tenant in (None, scope.tenant)
            and (stream is None or stream.startswith(self._prefix))
        )

    def wake(self) -> None:
        self._poller.scheduler.call_soon(self._wakeup.set)

    def stop(self) -> Op[None]:
        self._is_stopping = True
        self.wake()
        if not self.scope.is_async and self._thread is threading.current_thread():
            yield from self._hand_back()  # This is a signal handler, and `serve` is waiting for it.

    def serve(self) -> Op[None]:
        try:
            _serving.workers[self] = None
            while not self._is_stopping and (yield from self._step()):
                yield from self._wakeup.wait(_IDLE_POLL)
        except GeneratorExit:
            _serving.workers.pop(self, None)
            raise
        except BaseException:
            yield Shielded(self._hand_back())
            raise
        yield Shielded(self._hand_back())

    def _step(self) -> Op[bool]:
        """Start what can start. Says whether to go on."""
        try:
            yield from self._wake_queues()
            yield from self._fill()
            yield from self._expire_chunks()
            self._is_failing = False
            if self._options.wait or self._claims:
                return True
            query = workers.unfinished_queue(self._tenant, self._prefix)
            return bool((yield from self.scope.db.execute(query)))
        except (Unavailable, InvalidInput) as error:
            if self._is_stopping:  # Its store may have closed.
                return False
            if not self._options.wait or isinstance(error, InvalidInput):
                raise
            if not self._is_failing:
                logger.warning("A worker cannot look for runs; trying again: %s", error)
            self._is_failing = True
            return True

    def _wake_queues(self) -> Op[None]:
        for _ in range(len(self._unwoken)):
            claim = self._unwoken.popleft()
            (woken,) = yield from self.scope.db.execute(workers.WAKE_QUEUE(claim.tenant, claim.key))
            if not woken:
                self._unwoken.append(claim)

    def _fill(self) -> Op[None]:
        found = None
        while (free := self._options.concurrency - len(self._claims)) and not self._is_stopping:
            if not self._due:
                if found is not None and len(found) < _STREAMS_A_POLL:
                    return
                query = workers.due_streams(self._tenant, self._prefix, _STREAMS_A_POLL)
                before, found = found, (yield from self.scope.db.execute(query))
                if not found or found == before:  # Then they are all locked.
                    return
                self._due += found
            queues = [self._due.popleft() for _ in range(min(free, len(self._due)))]
            yield Shielded(self._start(queues))  # A run that is claimed must be handed back.

    def _start(self, queues: list[tuple[str, str]]) -> Op[None]:
        scope, token = self.scope, new_uuid()
        statement = workers.CLAIM(queues, token, timedelta(seconds=scope.lease_ttl), self._attempts)
        for tenant, row in (yield from scope.db.execute(statement)):
            claimed = run_of(tenant, row)
            claim = RunClaim(
                scope.db.schema.name, tenant, claimed.key, claimed.stream, claimed.actor, token
            )
            self._claims[claim] = None
            self._poller.join(Renewals, claim, check_interval(scope.lease_ttl))
            yield _Spawn(self._attempt(claim, claimed))

    def _attempt(self, claim: RunClaim, claimed: Run) -> Op[None]:
        handled.set(claim)
        task = asyncio.current_task() if self.scope.is_async else None
        try:
            result = yield from self._call_handler(claim, claimed, task)
        except GeneratorExit:
            raise
        except BaseException as error:
            claim.task = None
            # An event loop that shuts down cancels the handlers along with their worker.
            cancelled = isinstance(error, asyncio.CancelledError) and task and task.cancelling()
            if claim.is_stopped or cancelled:
                yield Shielded(self._release_stopped(claim))
            elif isinstance(error, Interrupted):  # Its turn need not have been under the run's key.
                yield Shielded(self._release(claim, "interrupted"))
            else:
                logger.exception("The handler of run %r raised", claim.key)
                name, message = type(error).__name__, (message_of(error) or "").encode()
                yield Shielded(self._release(claim, "raised", name, message or None))
        else:
            claim.task = None
            if claim.is_stopped and claim.was_cut_short:  # It has caught the interruption.
                yield Shielded(self._release_stopped(claim))
            else:
                yield Shielded(self._release(claim, "returned", None, self._json(claim, result)))

    def _call_handler(
        self, claim: RunClaim, claimed: Run, task: asyncio.Task[object] | None
    ) -> Op[object]:
        """A stop cancels only an awaitable, since a thread would go on beside the next run."""
        handler = self._options.handler
        if claim.is_stopped:
            raise asyncio.CancelledError
        if task is None or inspect.iscoroutinefunction(handler):
            claim.task = task
            return (yield Call(handler, claimed))
        (result,) = yield Call(lambda: [handler(claimed)])
        if not inspect.isawaitable(result):
            return result
        claim.task = task
        if claim.is_stopped:
            claim.stop(cancel=True)
        return (yield Call(lambda: result, in_thread=False))

    def _release_stopped(self, claim: RunClaim) -> Op[None]:
        give_up = time.monotonic() + _GRACE_SECONDS
        while claim.calls_in_threads and time.monotonic() < give_up:
            yield Sleep(0.01)
        yield from self._release(claim, "stopped")

    def _json(self, claim: RunClaim, result: object) -> bytes | None:
        try:
            return None if result is None else codec.encode(result, self.scope.limits, "its result")
        except InvalidInput as error:  # The work is done, so this must not make it run again.
            logger.warning("Run %r is done, but has no result stored: %s", claim.key, error)
            return None

    def _release(
        self,
        claim: RunClaim,
        outcome: _Outcome,
        error: str | None = None,
        content: bytes | None = None,
    ) -> Op[None]:
        db = self.scope.db
        run_ = claim.tenant, claim.key, claim.stream, claim.token
        claim.has_ended = not claim.is_stopped  # A stopped handler's threads must stay stopped.
        try:
            ending = outcome, error, content, claim.opened, self._attempts, db.lock_wait_ms
            if not (yield from db.execute(workers.RELEASE(*run_, *ending)))[0]:
                self._unwoken.append(claim)
        except EventStoreError as failure:
            if claim in self._claims:
                logger.warning("Run %r is left to stall: %s", claim.key, failure)
        finally:
            self._poller.leave(Renewals, claim)
            self._claims.pop(claim, None)
            self._wakeup.set()

    def _hand_back(self) -> Op[None]:
        try:
            for claim in list(self._claims):
                claim.stop(cancel=True)
            give_up = time.monotonic() + _GRACE_SECONDS
            while self._claims and (left := give_up - time.monotonic()) > 0:
                yield from self._wakeup.wait(left)
            for claim in list(self._claims):
                yield from self._release(claim, "stopped")
            with suppress(EventStoreError):
                yield from self._wake_queues()
        finally:
            _serving.workers.pop(self, None)

    def _expire_chunks(self) -> Op[None]:
        """Delete some chunks that have expired; more at the next step, if there were any."""
        if time.monotonic() < self._expire_at:
            return
        db = self.scope.db
        self._expire_at = time.monotonic() + _EXPIRY_SECONDS
        query = workers.tenants_with_old_chunks(self._tenant, _EXPIRY_TENANTS)
        if tenants := (yield from db.execute(query)):
            yield from db.execute(workers.EXPIRE_CHUNKS(tenants, _EXPIRY_RUNS))
            self._expire_at = time.monotonic() + 1


class _Spawn(Effect):
    """Start an operation in a thread or a task of its own, with a copy of the context."""

    _tasks: ClassVar[set[asyncio.Task[None]]] = set()  # A loop holds its tasks only weakly.

    def __init__(self, op: Op[None]) -> None:
        self._op = op

    def run(self) -> None:
        target = contextvars.copy_context().run
        threading.Thread(None, target, "eventstore-handler", (run, self._op), daemon=True).start()

    async def arun(self) -> None:
        self._tasks.add(task := asyncio.create_task(arun(self._op), name="eventstore-handler"))
        task.add_done_callback(self._tasks.discard)
