"""The statement that opens a turn: what it reads, and the leases or locks that it waits for."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from uuid import UUID

from eventstore._assembly import first_window
from eventstore._log.reading import Read, Window
from eventstore._log.scope import Scope
from eventstore._model.errors import Unavailable, WaitTimeout
from eventstore._postgres import commits
from eventstore._postgres.database import Transaction
from eventstore._postgres.functions import milliseconds
from eventstore._postgres.leases import NewAttempt
from eventstore._postgres.link import R, Statement
from eventstore._postgres.refusals import LockTimeout
from eventstore._runtime.effects import Op
from eventstore._runtime.line import Line
from eventstore._turn.leases import Opened, Opening, Want, open_statement
from eventstore._turn.options import TurnOptions
from eventstore._turn.read_set import ReadSet

_FOREVER = 100 * 365 * 86_400


def first_read(scope: Scope, read_set: ReadSet, options: TurnOptions) -> Read:
    window = None
    if options.window is True:
        size = first_window(options.assembler)
        window = None if size is None else Window(bytes=size)
    elif options.window is not False:
        window = Window(fragments=options.window)
    return Read(scope, read_set.names, read_set.prefixes, window=window if options.load else None)


def new_attempt(stream: str, actor: str | None, options: TurnOptions, is_retry: bool) -> NewAttempt:
    duration = None if options.mode == "queue" else _interval(options.max_duration)
    return NewAttempt(stream, actor, _interval(options.wait_timeout), duration, is_retry)


def _interval(seconds: float) -> timedelta:
    return timedelta(0, min(seconds, _FOREVER))


def wanted_leases(
    scope: Scope,
    stream: str,
    options: TurnOptions,
    reserves: Mapping[str, bool],
    on_interrupt: Callable[[], None],
) -> dict[str, Want]:
    wanted = {}
    for name, shared in reserves.items():
        wanted[name] = Want(shared, reserved=True)
    for name in options.queue_on:
        wanted[scope.stream_name(name)] = Want(reserved=name in reserves)
    if options.mode == "queue":
        wanted[stream] = Want(False, stream in reserves, on_interrupt)
    return wanted


class TurnConnection:
    """Where a turn reads: in its own `transaction` if it has one, as the pool may have no other."""

    __slots__ = ("_line", "_scope", "transaction")

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._line: Line | None = None
        self.transaction: Transaction | None = None

    def new_transaction(self) -> Transaction:
        self._line = Line(self._scope.is_async)
        self.transaction = self._scope.db.transaction()
        return self.transaction

    def execute(self, statement: Statement[R]) -> Op[list[R]]:
        if self.transaction is None or self._line is None:
            return self._scope.db.execute(statement)
        return self._line.serialized(self.transaction.execute(statement))

    def holds_locks(self) -> Op[bool]:
        """Whether its transaction is still open. Asking restarts the server's limit on idleness."""
        if self.transaction is None:
            return False
        try:
            yield from self.execute(commits.PING)
        except Unavailable:
            return False
        return True


def lock_and_open(
    scope: Scope,
    connection: TurnConnection,
    turn_id: UUID,
    opening: Opening,
    names: list[str],
    options: TurnOptions,
) -> Op[Opened]:
    """Begin the transaction of a turn in lock mode."""
    read = opening.new_read()
    prefixes, wait = commits.or_null(read.prefixes), milliseconds(options.wait_timeout)
    statements = [
        commits.LOCK(scope.tenant, names, prefixes, False, wait),
        open_statement(scope, turn_id, opening._replace(attempt=None), read, None),
    ]
    if not scope.db.in_callers_transaction:
        # The rows of the run and the lease must outlast a rollback. The second tells whether the
        # tenant was erased.
        create_row = open_statement(scope, turn_id, opening, Read(scope, (), ()), wait)
        statements[:0] = create_row, commits.CHAIN, commits.limit_idleness(options.max_duration)
    transaction = connection.new_transaction()
    try:
        timeout = options.wait_timeout + scope.db.timeout
        rows = yield from transaction.begin(*statements, timeout=timeout)
    except LockTimeout:
        raise WaitTimeout(
            f"the streams of the turn on {names[0]!r} stayed locked for more than "
            f"{options.wait_timeout:g} s"
        ) from None
    if scope.db.in_callers_transaction:
        yield from transaction.commit()  # Only a savepoint: the caller keeps the locks.
        connection.transaction = None
    return Opened.of(read, rows)
