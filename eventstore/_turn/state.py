"""What a turn knows and holds, and the phase that it is in."""

import os
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from uuid import UUID

from eventstore._assembly import Assembly
from eventstore._log.files import Loader
from eventstore._log.reading import split_streams
from eventstore._log.scope import Scope
from eventstore._model.drafts import Draft
from eventstore._model.errors import (
    Conflict,
    EventStoreError,
    Interrupted,
    InvalidInput,
    OutcomeUnknown,
)
from eventstore._model.names import check_optional_name, new_uuid
from eventstore._postgres.commits import Claim
from eventstore._postgres.earlier_turns import EarlierTurns
from eventstore._runtime import telemetry
from eventstore._runtime.line import Line
from eventstore._runtime.self_wait import Hold, refuse_held
from eventstore._turn.calls import Calls
from eventstore._turn.control import Body
from eventstore._turn.earlier import EarlierAttempts
from eventstore._turn.leases import Leases
from eventstore._turn.opening import (
    TurnConnection,
)
from eventstore._turn.options import TurnOptions
from eventstore._turn.output import Output
from eventstore._turn.pending import PendingChanges
from eventstore._turn.phase import ENDED, Phase
from eventstore._turn.read_set import ReadSet
from eventstore._turn.record import Identity, Recorder
from eventstore._turn.reservations import Attempt
from eventstore._turn.run_claims import RunClaim
from eventstore._turn.tools import RunsCalls

_ONLY_ATTEMPT = Attempt()
_DOOMED = (Phase.IN_DOUBT, Phase.ALREADY_DONE, Phase.SUPERSEDED)


class TurnState:
    """All of a turn's state. Its subclasses add operations, each using only those before it:
    `Viewing`, `Committing`, `Calling` and `Lifecycle`.

    Tools that run in parallel share their turn. A lock guards the buffer, and the steps that go to
    the database take turns; each looks at the phase once it is its turn.
    """

    _pending: PendingChanges
    _identity: Identity
    _recorder: Recorder | None = None  # Set once the turn has opened.
    _leases: Leases | None = None
    _hold: Hold | None = None
    _span: telemetry.Span | None = None
    _body: Body | None = None
    _drafts_seen: list[Draft] | None = None  # The own stream's, as its sources first saw them.
    _overdue_at = 0.0  # When `max_duration` is up, by `time.monotonic`.
    _earlier = EarlierAttempts()
    calls: Calls | None = None  # Made at the first call, unless earlier attempts have made some.
    output: Output | None = None  # Made at the first `emit`, unless the run has output already.
    _claim: RunClaim | None = None  # That of the worker whose handler has opened the turn.
    phase = Phase.NEW
    resumed = False
    late_reads: Collection[str] = ()  # What a `read` that met a conflict had asked for.
    _enclosing: Sequence[Hold] = ()

    def __init__(
        self, scope: Scope, stream: str, options: TurnOptions, attempt: Attempt = _ONLY_ATTEMPT
    ) -> None:
        self.scope = scope
        self.options = options
        self._attempt = attempt
        self.id = new_uuid()
        self.stream = stream = scope.stream_name(stream)
        self.key = check_optional_name(options.key, "key", scope.limits)
        self.actor = scope.acting(options.actor)
        by_use = (options.check or scope.check) == "used"
        self.read_set = ReadSet([stream] if options.load else [], by_use)
        if options.stale_ok:
            self.read_set.declare_stale(*split_streams(scope, options.stale_ok))
        if options.reads:
            self.read_set.declare(*split_streams(scope, options.reads))
        if not options.load and stream not in self.read_set.names:
            self._refuse_own_stream((), self.read_set.checked_prefixes)
        if options.mode == "queue" or options.queue_on:
            scope.refuse_in_callers_transaction("queue mode, the default,")
        if not options.load:
            scope.refuse_in_callers_transaction("load=False")
        if options.mode == "lock" and (options.queue_on or not options.load):
            raise InvalidInput("a turn in lock mode takes neither `queue_on` nor load=False")
        self._connection = TurnConnection(scope)
        earlier = EarlierTurns(self._connection.execute, scope.tenant, stream)
        files = Loader(self._connection.execute, scope.tenant, self.read_set.touch)
        self.assembly = Assembly(options.assembler, scope.limits, earlier, files)
        self._lock = threading.RLock()
        self._line = Line(scope.is_async)
        self._process = os.getpid()

    @property
    def interrupted(self) -> bool:
        return self.phase in (Phase.INTERRUPTED, Phase.STOPPED)

    def _advance_to(self, phase: Phase) -> None:
        with self._lock:
            if self.phase < phase and self.phase not in ENDED:
                self.phase = phase

    def _interrupt(self) -> None:
        if self.phase in (Phase.OPENING, Phase.OPEN, *_DOOMED):
            self._advance_to(Phase.INTERRUPTED)
            if self._body is not None:
                self._body.cancel()
            elif self._leases is not None:
                self._leases.stop_waiting()

    def require_open(self) -> None:
        if self.phase is not Phase.OPEN:
            raise self._not_open()

    def _not_open(self) -> EventStoreError:
        match self.phase:
            case Phase.INTERRUPTED | Phase.STOPPED:
                return Interrupted(self.stream)
            case Phase.SUPERSEDED | Phase.ALREADY_DONE:
                return Conflict(self.stream, 0, 0, reason="another attempt has taken up its key")
            case Phase.IN_DOUBT:
                return OutcomeUnknown(self.work, "a save was cut off")
        problem = "is not open; use `with`" if self.phase is Phase.NEW else "has finished"
        return InvalidInput(f"the turn on {self.stream!r} {problem}")

    def require_opened(self) -> None:
        if self._recorder is None:
            self.require_open()

    @property
    def work(self) -> str:
        """What all attempts at the same work share, and record their calls under."""
        return self.key or self._attempt.work or f"turn:{self.id}"

    @property
    def has_saved(self) -> bool:
        return self._recorder is not None and self._recorder.stored.content.parts > 0

    @property
    def generation(self) -> UUID | None:
        """What tells the tenant that this work has found from one that was erased since."""
        return self._identity.admission.generation if self._recorder else self._attempt.generation

    @property
    def writes(self) -> Mapping[str, Sequence[Draft]]:
        """What has not been committed."""
        return {} if self._recorder is None else self._pending.writes

    @cached_property
    def _runs_calls(self) -> RunsCalls:
        return RunsCalls(self.read_set.first_read[self.stream], self._earlier.versions)

    def erasure_claims(self) -> tuple[list[Claim], list[str] | None]:
        with self._lock:
            return self.read_set.claims({}, check=False), self._only_read()

    def _only_read(self) -> list[str] | None:
        # A source may have fetched something newer than the snapshot.
        if len(self.read_set.folds) < 2 or (
            self.options.assembler and self.options.assembler.sources
        ):
            return None
        return [name for name in self.read_set.only_read() if name != self.stream]

    def _refuse_own_stream(self, names: Sequence[str], prefixes: Sequence[str]) -> None:
        if self.stream in names or self.stream.startswith(tuple(prefixes)):
            raise InvalidInput(f"the turn has load=False, so it cannot read {self.stream!r}")

    def _refuse_if_forked(self) -> None:
        if os.getpid() != self._process:
            raise InvalidInput("the turn was opened before a fork, and belongs to the parent")

    def _refuse_enclosing_locks(self, streams: Iterable[str]) -> None:
        """The statement would wait for a lock-mode turn that this one is nested in."""
        if self._enclosing and self.options.mode != "lock":
            refuse_held(self._enclosing, list(streams), locks_only=True)
