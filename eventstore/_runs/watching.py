"""Reading a run's chunks, with one statement for all of a store's watchers."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from eventstore._log.poller import Sweep
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import NotFound
from eventstore._model.names import check_version
from eventstore._postgres import workers
from eventstore._postgres.workers import ChunkRow
from eventstore._runtime.effects import Op, Pages
from eventstore._runtime.scheduler import Wakeup

_INTERVAL, _FIRST_DELAY = 0.1, 0.02
_PAGE_BYTES = 128 * 1024  # All that a watcher holds, however far behind it is.


@dataclass(frozen=True, slots=True)
class Chunk:
    """A piece of a run's live output. To reconnect, give `watch` its `position` as `after`.

    The `data` of each `kind`:

    - `text`, `reasoning`: text to append.
    - `data`: the JSON that was emitted.
    - `tool_call`, `approval`: the call's `id`, `name` and `arguments`.
    - `tool_result`: its `id`, `name` and `result`.
    - `restart`: a position. The earlier chunks after it are void.
    - `end`: the run's status.
    """

    position: int
    kind: str
    data: Any


@dataclass(eq=False, slots=True)
class _Watcher:
    tenant: str
    key: str
    after: int | None  # None waits only for the end.
    wakeup: Wakeup
    rows: list[ChunkRow] | None = None


class Watch(Pages[Chunk]):
    """A run's chunks after a position, as `watch` gives them."""

    def __init__(self, scope: Scope, key: str, after: int) -> None:
        scope.refuse_in_callers_transaction("watch")
        self._scope = scope
        self._key = scope.limits.check_name(key, "key")
        self._after = check_version(after, "after")
        self._delay = 0.0
        self._is_behind = self._has_ended = False

    def next_page(self) -> Op[Iterable[Chunk] | None]:
        if self._has_ended:
            return None
        scope, rows = self._scope, None
        while not rows:
            if not self._is_behind:
                rows = yield from _poll(scope, self._key, self._after, self._delay, math.inf)
            rows = rows or (yield from _read(scope, self._key, self._after))
            self._delay, self._is_behind = _INTERVAL, False
        chunks = _chunks(rows)
        self._after, self._has_ended = chunks[-1].position, chunks[-1].kind == "end"
        self._is_behind = sum(len(row.data) + 100 for row in rows) >= _PAGE_BYTES / 4
        return chunks


def read_chunks(scope: Scope, key: str, after: int) -> Op[list[Chunk]]:
    """The next page of a run's chunks, as they are now. It neither waits nor writes."""
    return _chunks((yield from _read(scope, key, after)))


def wait_for_end(scope: Scope, key: str, until: float) -> Op[None]:
    """Wait until a run has ended and its handler's result is stored, or until `time.monotonic`."""
    scope.refuse_in_callers_transaction("get with wait")
    while not (yield from _read(scope, key, None)) and (left := until - time.monotonic()) > 0:
        if (yield from _poll(scope, key, None, _FIRST_DELAY, left)):
            return


def unsaved_text(scope: Scope, key: str) -> Op[str]:
    key = scope.limits.check_name(key, "key")
    (after,) = yield from scope.db.execute(workers.SAVED_POSITION(scope.tenant, key))
    texts: list[Chunk] = []
    while chunks := (yield from read_chunks(scope, key, after)):
        for chunk in chunks:
            if chunk.kind == "restart":
                texts = [each for each in texts if each.position <= chunk.data]
            elif chunk.kind == "text":
                texts.append(chunk)
        if chunks[-1].kind == "end":
            break
        after = chunks[-1].position
    return "".join(chunk.data for chunk in texts)


def _read(scope: Scope, key: str, after: int | None) -> Op[list[ChunkRow]]:
    statement = workers.READ_CHUNKS([(scope.tenant, key, after)], _PAGE_BYTES)
    return [row for _, row in (yield from scope.db.execute(statement))]


def _chunks(rows: list[ChunkRow]) -> list[Chunk]:
    if rows and rows[0].kind == "missing":
        raise NotFound(f"there is no run with the key {rows[0].key!r}")
    return [Chunk(row.position, row.kind, codec.decode(row.data.encode())) for row in rows]


def _poll(
    scope: Scope, key: str, after: int | None, delay: float, timeout: float
) -> Op[list[ChunkRow] | None]:
    """The next rows; None if the time was up, or the poll has given up."""
    poller, watcher = scope.poller, _Watcher(scope.tenant, key, after, Wakeup(scope.is_async))
    try:
        poller.join(_Watchers, watcher, delay)
        yield from watcher.wakeup.wait(timeout)
    finally:
        poller.leave(_Watchers, watcher)
    return watcher.rows


class _Watchers(Sweep[_Watcher]):
    shortest_rest = 0.05

    def visit(self, members: list[_Watcher]) -> Op[None]:
        wanted = {(each.tenant, each.key, each.after) for each in members}
        pages: defaultdict[object, list[ChunkRow]] = defaultdict(list)
        for tenant, row in (yield from self.ask(workers.READ_CHUNKS(wanted, _PAGE_BYTES))):
            pages[tenant, row.key, row.after].append(row)
        for watcher in members:
            if rows := pages.get((watcher.tenant, watcher.key, watcher.after)):
                watcher.rows = rows
                watcher.wakeup.set()

    def interval(self, members: list[_Watcher]) -> float:
        return _INTERVAL

    def wake_members(self) -> None:
        for watcher in list(self.members):
            watcher.wakeup.set()
