"""Lets callers that want the same thing at the same time share one read of it."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from eventstore._log.scope import Scope
from eventstore._runtime.effects import Op
from eventstore._runtime.scheduler import Scheduler, Wakeup

T = TypeVar("T")


@dataclass(slots=True)
class _Flight:
    waiters: list[Wakeup] = field(default_factory=list)
    ended: bool = False
    result: Any = None


# A scheduler stands for one store's callers in one process, and on one event loop if any.
_flights: WeakKeyDictionary[Scheduler, dict[Hashable, _Flight]] = WeakKeyDictionary()


def single_flight(scope: Scope, key: Hashable, op: Op[T]) -> Op[T]:
    """The result of `op`, or of an op under the same key that is running already.

    That may have begun before this call, and its result, which is never None, must not be changed.
    If it fails or is cancelled, each of those who waited runs its own.
    """
    flights = _flights.setdefault(scope.poller.scheduler, {})
    key, own = (scope.tenant, key), _Flight()
    try:
        if (flight := flights.setdefault(key, own)) is own:
            own.result = yield from op
        else:
            flight.waiters.append(wakeup := Wakeup(scope.is_async))
            if not flight.ended:
                yield from wakeup.wait(math.inf)
    finally:
        if flights.get(key) is own:
            del flights[key]
            own.ended = True
            for waiter in own.waiters:
                waiter.set()
    result: T = (yield from op) if flight.result is None else flight.result
    return result
