"""Waiting until a stream meets a condition."""

import time
from collections.abc import Callable
from typing import Any

from eventstore._log.reading import read_folds
from eventstore._log.scope import Scope
from eventstore._model.errors import WaitTimeout
from eventstore._model.fold import Fold
from eventstore._model.options import Options, Seconds
from eventstore._model.state import State
from eventstore._runtime.effects import Call, Op


class _WaitOptions(Options):
    until: Callable[..., Any]
    timeout: Seconds


def wait(scope: Scope, stream: str, until: Callable[[State], Any], timeout: float) -> Op[State]:
    scope.refuse_in_callers_transaction("wait")
    stream = scope.stream_name(stream)
    _WaitOptions(until=until, timeout=timeout)
    started = time.monotonic()
    known: dict[str, Fold] = {}
    while True:
        folds = yield from read_folds(scope, [stream], (), known)
        fold = folds[stream]
        moved = not known or fold.head != known[stream].head
        if moved and (yield Call(until, State(fold), in_thread=False)):
            return State(fold)
        known = folds
        if (left := started + timeout - time.monotonic()) <= 0:
            raise WaitTimeout(
                f"stream {stream!r}, at version {fold.version}, did not meet the condition "
                f"within {timeout:g} s"
            )
        yield from scope.poller.stream_moved(stream, fold.head, left, started)
