"""What a turn's body sees and changes, short of committing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from eventstore._assembly import Context, prepare
from eventstore._log.reading import read_folds, split_streams
from eventstore._log.window import widen
from eventstore._model.changes import HISTORY
from eventstore._model.errors import (
    Conflict,
    InvalidInput,
)
from eventstore._model.fold import Fold
from eventstore._model.names import check_version
from eventstore._model.section import NotLoaded
from eventstore._model.uses import ANY_FRAGMENT, Target
from eventstore._postgres import commits
from eventstore._runtime import telemetry
from eventstore._runtime.effects import Op
from eventstore._turn.options import Streams
from eventstore._turn.state import TurnState


class Viewing(TurnState):
    """Buffers writes, assembles contexts, and reads more."""

    def own(self) -> Fold:
        """The turn's stream with its pending changes; empty if it was not loaded."""
        self.require_opened()
        with self._lock:
            return self._pending.own()

    def record(self, messages: Iterable[Any] | slice, request: Mapping[str, Any]) -> Context:
        self.require_open()
        if isinstance(messages, slice):
            self.read_set.use(self.stream, [Target("section", HISTORY)])
            return self.assembly.record(self.own(), messages, request)
        with self._lock:  # The history only spares it storing the messages that are there.
            fold = self._pending.own_so_far()
        return self.assembly.record(fold, messages, request)

    def loaded(self) -> Fold:
        self.require_opened()
        if self.stream not in self.read_set.folds:
            raise InvalidInput(f"the turn has load=False, so it has not read {self.stream!r}")
        return self.own()

    def write(self, stream: str, changes: Iterable[object]) -> None:
        self.require_open()
        if stream is not self.stream:
            stream = self.scope.stream_name(stream)
            self._refuse_undeclared([stream])
        if not isinstance(changes, tuple):  # A generator may use the turn, so not under the lock.
            changes = list(islice(changes, self.scope.limits.commit_changes + 1))
        with self._lock:
            self.require_open()
            if self.output is None or stream != self.stream:
                self._pending.write(stream, changes)
            else:
                before = self._pending.own_end()
                drafts = self._pending.write(stream, changes)
                self.output.add_replies(drafts, before, self._runs_calls)

    def _refuse_undeclared(self, streams: Iterable[str]) -> None:
        for stream in streams if self.options.mode == "lock" else ():
            if not self.read_set.is_read(stream):
                raise InvalidInput(
                    f"a turn in lock mode touches only what it has locked; name {stream!r} "
                    "in `reads`"
                )

    def assemble(self, view: Callable[[], object], request: Mapping[str, Any]) -> Op[Context]:
        self.require_open()
        if self._drafts_seen is None:
            self._drafts_seen = self._pending.own_drafts.copy()
        if self.calls is not None:
            yield from self.calls.reuse_sources(self.resumed)
        if self.read_set.used is not None:
            names = self.assembly.sections
            shown = [ANY_FRAGMENT] if names is None else [Target("section", n) for n in names]
            self.read_set.use(self.stream, shown)
        while True:
            try:
                if not self._pending.is_exclusive:
                    prepare(self.read_set.base(self.stream))  # The cache may keep only this one.
                context = yield from self.assembly.assemble(self.loaded(), view, request)
            except NotLoaded as missing:
                yield from self._line.serialized(self._widen(missing))
            else:
                self.require_open()
                return context

    def load(self, count: int | None) -> Op[None]:
        self.require_open()
        count = None if count is None else check_version(count, "n")
        while True:
            try:
                history = self.loaded().section(HISTORY)
                history.items(0 if count is None else max(0, len(history) - count))
                return
            except NotLoaded as missing:
                yield from self._line.serialized(self._widen(missing))

    def _widen(self, missing: NotLoaded) -> Op[None]:
        base = self.read_set.base(self.stream)
        base = yield from widen(self.scope, base, missing, self._connection.transaction)
        with self._lock:
            self._pending.widen(base)

    def read(self, streams: Streams) -> Op[None]:
        self.require_open()
        names, prefixes = split_streams(self.scope, streams)
        self._refuse_undeclared((*names, *prefixes))
        if self.options.mode != "lock":
            yield from self._line.serialized(self._read_more(names, prefixes))

    def _read_more(self, names: Sequence[str], prefixes: Sequence[str]) -> Op[None]:
        self.require_open()
        scope, read_set = self.scope, self.read_set
        # A stale read stays stale: it may be older than the rest of the snapshot.
        names = [name for name in names if name not in read_set.folds]
        prefixes = [prefix for prefix in prefixes if prefix not in read_set.prefixes]
        if not names and not prefixes:
            return
        if self.stream not in read_set.folds:
            self._refuse_own_stream(names, prefixes)
        folds = yield from read_folds(scope, names, prefixes)
        # What has not moved by now had not moved when those were read.
        claims, checked_prefixes = read_set.claims({}), commits.or_null(read_set.checked_prefixes)
        uses = read_set.uses(claims)
        try:
            yield from scope.db.execute(
                commits.CHECK_READS(scope.tenant, claims, checked_prefixes, uses, [self.id])
            )
        except Conflict:
            self.late_reads = {*names, *prefixes}
            telemetry.conflict()
            raise
        with self._lock:
            read_set.declare(names, prefixes)
            read_set.add(folds)
            self._pending.name_additions()
