"""The tool calls in a turn's history: which are its run's own, and which of equal ones each is."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from eventstore._assembly.pending import (
    PENDING,
    OpenCall,
    ToolCall,
    calls_before,
    calls_in,
    open_calls,
)
from eventstore._model.changes import HISTORY
from eventstore._model.errors import InvalidInput
from eventstore._model.fold import Fold
from eventstore._model.section import NotLoaded
from eventstore._model.uses import Target

TOOL_CALL_SECTIONS = Target("section", HISTORY), Target("section", PENDING)


class RunsCalls:
    """The tool calls that one run has added to a history.

    Those are the ones after `read`, the version that its present attempt read, and those in the
    versions that earlier attempts have `saved`.
    """

    def __init__(self, read: int, saved: Sequence[range] = ()) -> None:
        self._read = read
        self._saved = saved
        self.first = saved[0].start if saved else read + 1
        self._scanned = self.first  # The origin from which calls are yet to be noted.
        self._origins: defaultdict[str, list[int]] = defaultdict(list)  # Of each call, by its kind.

    def owns(self, origin: int) -> bool:
        at = bisect_right(self._saved, origin, key=attrgetter("start"))
        return origin > self._read or (at > 0 and origin in self._saved[at - 1])

    def unanswered(self, fold: Fold) -> list[ToolCall]:
        return [each.call for each in open_calls(fold, self.first) if self.owns(each.item.origin)]

    def find(self, fold: Fold, call: ToolCall) -> tuple[OpenCall, list[Any], int]:
        """An unanswered call, what makes another the same, and its place among those."""
        history = fold.section(HISTORY)
        since = history.unloaded.before if history.unloaded else 0
        waiting = open_calls(fold, since)
        found = next((each for each in waiting if _identity(each.call) == _identity(call)), None)
        if found is None and since:
            raise NotLoaded
        if found is None:
            raise InvalidInput(f"the history has no unanswered tool call with the id {call.id!r}")
        kind, origin = _kind(call.name, call.arguments), found.item.origin
        if not self.owns(origin):  # Such as one that waited for approval.
            return found, [kind, origin, call.id], 0

        if self._scanned < since:
            raise NotLoaded
        for item in history.items(history.rank(self._scanned) + len(history.gap)):
            for name, arguments in calls_in(item) if self.owns(item.origin) else ():
                self._origins[_kind(name, arguments)].append(item.origin)
            self._scanned = item.origin + 1
        # The history alone gives the place, since an erasure may have destroyed the calls. Those of
        # one message may be answered in any order.
        beside = sum(_kind(*each) == kind for each in calls_before(found, waiting))
        still_open = sum(
            each.item.origin < origin
            and self.owns(each.item.origin)
            and _kind(each.call.name, each.call.arguments) == kind
            for each in waiting
        )
        return found, [kind], bisect_right(self._origins[kind], origin - 1) - still_open + beside


def parsed(arguments: str) -> Any:
    """A call's arguments as data, or as the text that they are."""
    try:
        return json.loads(arguments, parse_constant=str, parse_float=_finite)
    except (ValueError, RecursionError):
        return arguments


def _finite(number: str) -> float | str:
    return value if abs(value := float(number)) < float("inf") else number


def _kind(name: str, arguments: str) -> str:
    return json.dumps([name, parsed(arguments)], sort_keys=True)


def _identity(call: ToolCall) -> tuple[str, ...]:
    return call.fragment_id, call.id, call.name, call.arguments
