"""`run`: a function in a turn, again after each conflict."""

from collections.abc import Callable, Mapping
from types import AsyncGeneratorType, GeneratorType
from typing import Any

from eventstore._audit.replay import recorded_result
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import AlreadyCommitted, Conflict, Interrupted, InvalidInput
from eventstore._model.options import Options, PositiveInt
from eventstore._runtime.effects import Call, Op, Stopped
from eventstore._turn.lifecycle import Lifecycle
from eventstore._turn.options import turn_options
from eventstore._turn.phase import Phase
from eventstore._turn.reservations import Attempt, is_whole, to_reserve

Shell = Callable[[Lifecycle], object]


class _RunOptions(Options):
    fn: Callable[..., Any]
    attempts: PositiveInt


def run_turn(
    scope: Scope,
    stream: str,
    fn: Callable[[Any], Any],
    attempts: int,
    arguments: Mapping[str, Any],
    shell: Shell,
) -> Op[Any]:
    """Run `fn` until its turn commits. `shell` wraps each attempt as the turn that `fn` gets."""
    _RunOptions(fn=fn, attempts=attempts)
    options = turn_options(arguments)
    attempts_left = 1 if scope.db.in_callers_transaction else attempts
    may_queue = options.mode != "lock"  # A turn that holds locks neither queues nor gives way.
    attempt = Attempt(defers="always" if may_queue and attempts_left > 1 else "never")
    while True:
        attempts_left -= 1
        turn = Lifecycle(scope, stream, options, attempt._replace(is_last=not attempts_left))
        try:
            return (yield from _attempt(turn, fn, shell))
        except AlreadyCommitted as error:
            if error.key != turn.key:  # Of some other turn, inside `fn`.
                raise
            return (yield from recorded_result(scope, error.turn_id))
        except Conflict as conflict:
            if turn.interrupted:
                raise Interrupted(turn.stream) from conflict
            if turn.phase is not Phase.RETRIED:
                raise
            reserves = _reservations(scope, turn, attempt, conflict) if may_queue else {}
        by_name = attempts_left > 1 and not all(map(is_whole, reserves))
        attempt = Attempt(
            turn.work, reserves, "streams" if by_name else "never", generation=turn.generation
        )


def _reservations(
    scope: Scope, lost: Lifecycle, attempt: Attempt, conflict: Conflict
) -> dict[str, bool]:
    reserves = dict(attempt.reserves)
    # Leases on names did not keep out a rival that checks whole streams.
    to_a_turn = conflict.turn_id is not None or conflict.expected == conflict.actual
    whole = conflict.stream if reserves and to_a_turn else None
    if lost.late_reads and reserves.get(conflict.stream) and to_a_turn:
        reserves[conflict.stream] = False  # It never got to its writes; its fellow readers did.
    wanted = [*to_reserve(lost.read_set, lost.writes, whole), *((n, True) for n in lost.late_reads)]
    for name, shared in wanted:
        reserves[name] = shared and reserves.get(name, True)
    # An enclosing turn's lease serves this one too, and one on a stream serves for its names.
    held = {name for hold in scope.enclosing() for name in hold.names}
    return {
        name: shared
        for name, shared in reserves.items()
        if name not in held and (is_whole(name) or name.partition("\x1f")[0] not in reserves)
    }


def _attempt(turn: Lifecycle, fn: Callable[[Any], Any], shell: Shell) -> Op[Any]:
    recorded = None
    try:
        yield from turn.open()
        try:
            result = yield Call(fn, shell(turn))
            if isinstance(result, GeneratorType | AsyncGeneratorType):
                raise InvalidInput("fn gave a generator, which would run after its turn had ended")
            if turn.key is not None:
                recorded = codec.encode(result, turn.scope.limits, "the result of a keyed run")
        except GeneratorExit:
            raise
        except BaseException as error:
            yield from turn.close(error.stop if isinstance(error, Stopped) else error)
            raise
        yield from turn.close(None, recorded)
    except KeyboardInterrupt as error:  # It can strike between any two lines.
        yield from turn.abandon(error)
        raise
    return result if recorded is None else codec.decode(recorded)
