"""A turn's uncommitted changes, and its own stream as they would leave it."""

import threading
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from eventstore._model.drafts import CommitBudget, Draft
from eventstore._model.errors import InvalidInput
from eventstore._model.fold import Entry, Fold
from eventstore._model.limits import Limits
from eventstore._model.names import new_id
from eventstore._turn.read_set import ReadSet


class Batch(NamedTuple):
    writes: dict[str, list[Draft]]
    own: Fold  # The turn's stream after them.


class Pending:
    """Safe between threads, since tools that run in parallel share their turn."""

    __slots__ = (
        "_allowance",
        "_closed",
        "_footprint",
        "_limits",
        "_lock",
        "_own",
        "_unfolded",
        "_writes",
        "own_entries",
    )

    def __init__(self, own: Fold, footprint: ReadSet, limits: Limits) -> None:
        self._footprint = footprint
        self._limits = limits
        self._lock = threading.Lock()
        self._closed = False
        self._allowance = CommitBudget(limits)
        self._writes: dict[str, list[Draft]] = {}
        self._own = own
        self._unfolded: list[Draft] = []
        self.own_entries: list[Entry] = []  # The events that `own()` has predicted so far.

    def write(self, stream: str, changes: Iterable[object]) -> None:
        # A caller's generator may use the turn, so it must not run under the lock.
        changes = list(islice(changes, self._limits.commit_changes + 1))
        with self._lock:
            if self._closed:
                raise InvalidInput(f"the turn on {self._own.stream!r} has finished")
            drafts = self._allowance.take(changes)
            own = stream == self._own.stream
            needs_ids = own and not self._footprint.is_checked(stream)
            for index, draft in enumerate(drafts):
                if draft.kind != "add" or needs_ids:
                    drafts[index] = self._complete(stream, draft, needs_ids)
            self._writes.setdefault(stream, []).extend(drafts)
            if own:
                self._unfolded += drafts

    def _complete(self, stream: str, draft: Draft, needs_id: bool) -> Draft:
        footprint = self._footprint
        if draft.kind in ("put", "unset") and not footprint.is_read(stream):
            raise InvalidInput(
                f"the turn has not read stream {stream!r}, so setting {draft.name!r} there could "
                "lose an update; name it in `reads`, or call turn.read"
            )
        if draft.kind == "compact" and (fold := footprint.folds.get(stream)) is not None:
            if (draft.through or 0) > fold.version and not footprint.is_checked(stream):
                raise InvalidInput(
                    f"Compact would cover fragments of {stream!r} that the turn has not seen; "
                    f"`through` can be at most {fold.version}"
                )
            if draft.seen is None:
                draft = draft._replace(seen=fold.version)
        if needs_id and draft.name is None and draft.kind in ("add", "compact"):
            # Others may append first, so the id that its version would give is not known yet.
            draft = draft._replace(name=new_id())
        return draft

    def own(self) -> Fold:
        with self._lock:
            return self._fold()

    def _fold(self) -> Fold:
        if self._unfolded:
            self._own, entries = self._own.predict(self._unfolded)
            self.own_entries += entries
            self._unfolded = []
        return self._own

    def take(self, *, last: bool) -> Batch:
        with self._lock:
            self._closed = last
            writes, self._writes = self._writes, {}
            self._allowance = CommitBudget(self._limits)
            return Batch(writes, self._fold())

    def restore(self, batch: Batch) -> None:
        """Put back a batch that did not commit, ahead of what was written meanwhile."""
        with self._lock:
            for stream, drafts in batch.writes.items():
                self._writes[stream] = drafts + self._writes.get(stream, [])
