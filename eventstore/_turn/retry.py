"""`run`: a function in a turn, again after each conflict."""

from collections.abc import Callable
from types import AsyncGeneratorType, GeneratorType
from typing import Any

from eventstore._audit.replay import recorded_result
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import AlreadyCommitted, Conflict, InvalidInput
from eventstore._model.options import Options, PositiveInt
from eventstore._runtime.effects import Call, Op
from eventstore._turn.lifecycle import TurnCore, TurnOptions, as_streams


class _RunOptions(Options):
    fn: Callable[..., Any]
    attempts: PositiveInt


def run_turn(
    scope: Scope,
    stream: str,
    fn: Callable[[Any], Any],
    attempts: int,
    turn_options: dict[str, Any],
    shell: Callable[[TurnCore], object],
) -> Op[Any]:
    """`shell` wraps each attempt as the turn that `fn` gets."""
    _RunOptions(fn=fn, attempts=attempts)
    for name in turn_options.keys() & {"reads", "stale_ok"}:  # They may be iterators.
        turn_options[name] = as_streams(turn_options[name], name)
    options = TurnOptions(**turn_options)
    attempts_left = 1 if scope.db.in_callers_transaction else attempts
    queue_on: set[str] = set()
    may_queue = options.mode != "lock"  # A turn that holds locks neither queues nor gives way.
    defers = may_queue and attempts_left > 1
    while True:
        attempts_left -= 1
        turn = TurnCore(scope, stream, options, queue_on=queue_on, defers=defers)
        try:
            return (yield from _attempt(turn, fn, shell))
        except AlreadyCommitted as error:
            if error.key != turn.key:  # Of some other turn, inside `fn`.
                raise
            return (yield from recorded_result(scope, error.turn_id))
        except Conflict:
            if not attempts_left or turn.has_saved:
                raise
        defers = False
        if may_queue:
            queue_on = {*queue_on, *turn.footprint.checked(), *turn.found_late}
            # An enclosing turn's lease serves this one too.
            queue_on -= scope.holds.held(scope.tenant, queue_on)


def _attempt(
    turn: TurnCore, fn: Callable[[Any], Any], shell: Callable[[TurnCore], object]
) -> Op[Any]:
    yield from turn.open()
    recorded = None
    try:
        result = yield Call(fn, shell(turn))
        if isinstance(result, GeneratorType | AsyncGeneratorType):
            raise InvalidInput("fn gave a generator, which would run after its turn had ended")
        if turn.key is not None:
            recorded = codec.encode(result, turn.scope.limits, "the result of a keyed run")
    except GeneratorExit:
        raise
    except BaseException as error:
        yield from turn.close(error)
        raise
    yield from turn.close(None, recorded)
    return result if recorded is None else codec.decode(recorded)
