"""A turn's uncommitted changes, and its own stream as they would leave it."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from eventstore._model.changes import HISTORY
from eventstore._model.drafts import CommitBudget, Draft
from eventstore._model.errors import InvalidInput
from eventstore._model.fold import Entry, Fold
from eventstore._model.limits import Limits
from eventstore._model.names import FreshId, new_id
from eventstore._model.section import NotLoaded
from eventstore._model.uses import EVERYTHING, used_by
from eventstore._postgres.commits import Claim
from eventstore._turn.read_set import ReadSet


class TakenChanges(NamedTuple):
    """The changes of one commit, and how many of the own stream's drafts lead up to its end."""

    writes: dict[str, list[Draft]]
    own_count: int


class PendingChanges:
    """The write buffer of a turn. Its lifecycle guards it with a lock."""

    __slots__ = (
        "_base",
        "_budget",
        "_limits",
        "_may_skip",
        "_own",
        "_predicted",
        "_read_set",
        "_saved",
        "is_exclusive",
        "own_drafts",
        "own_entries",
        "writes",
    )

    def __init__(self, base: Fold, read_set: ReadSet, limits: Limits) -> None:
        self._read_set = read_set
        self._limits = limits
        self._budget = CommitBudget(limits)
        self._base = self._own = base
        # Whether any other write to the own stream fails the commit, so that predictions hold.
        self.is_exclusive = read_set.used is None and read_set.is_checked(base.stream)
        self._may_skip = False  # A `Remove` may or may not find its id outside a window.
        self.own_drafts: list[Draft] = []  # All since the base, saved or not.
        self._predicted = 0  # How many of them are in `_own`.
        self._saved = 0  # How many of them were saved beside others' writes.
        self.own_entries: list[Entry] = []  # The events that `own()` has predicted so far.
        self.writes: dict[str, list[Draft]] = {}

    def write(self, stream: str, changes: Iterable[object]) -> list[Draft]:
        read_set = self._read_set
        drafts = self._budget.take(changes)
        is_own = stream == self._base.stream and stream in read_set.folds
        # Where others may append first, the id that a fragment's version would give is not known.
        if is_own:
            if self._own.section(HISTORY).unloaded is not None:
                self._may_skip |= any(draft.kind == "remove" for draft in drafts)
            needs_ids = self._may_skip or not self.is_exclusive
        else:
            needs_ids = read_set.used is not None and read_set.is_checked(stream)
        for index, draft in enumerate(drafts):
            if draft.kind != "add" or needs_ids:
                drafts[index] = self._complete(stream, draft, needs_ids)
        if read_set.used is not None:
            read_set.use(stream, (target for draft in drafts for target in used_by(draft)))
        read_set.note_write(stream)
        self.writes.setdefault(stream, []).extend(drafts)
        if is_own:
            self.own_drafts += drafts
        return drafts

    def _complete(self, stream: str, draft: Draft, needs_id: bool) -> Draft:
        read_set = self._read_set
        if draft.kind in ("put", "unset") and not read_set.is_read(stream):
            raise InvalidInput(
                f"the turn has not read stream {stream!r}, so setting {draft.name!r} there could "
                "lose an update; name it in `reads`, or call turn.read"
            )
        if draft.kind == "compact" and stream in read_set.folds:
            version = read_set.base(stream).version
            if (draft.through or 0) > version:
                if not read_set.is_checked(stream):
                    raise InvalidInput(
                        f"Compact would cover fragments of {stream!r} that the turn has not seen; "
                        f"`through` can be at most {version}"
                    )
                read_set.use(stream, EVERYTHING)  # It relies on versions yet to be given.
            if draft.seen is None:
                draft = draft._replace(seen=version)
        return _named(draft) if needs_id else draft

    def own(self) -> Fold:
        """The turn's stream with all of its changes."""
        if self._predicted < len(self.own_drafts):
            self._own, entries = self._own.predict(self.own_drafts[self._predicted :])
            self._predicted = len(self.own_drafts)
            self.own_entries += entries
        return self._own

    def own_so_far(self) -> Fold:
        """`own`, or the last state that was known, if a change has an id outside the window."""
        with suppress(NotLoaded):
            self.own()
        return self._own

    def own_end(self) -> Fold:
        """`own`, for one who looks only at the end: ids outside a window are taken to be new."""
        try:
            return self.own()
        except NotLoaded:
            drafts = self.own_drafts[self._predicted :]
            unloaded = self._own.section(HISTORY).unloaded
            assert unloaded is not None
            absent = unloaded.absent.union(draft.name for draft in drafts if draft.name)
            return self._own.with_history((), unloaded._replace(absent=absent)).predict(drafts)[0]

    def uncommitted_entries(self) -> list[Entry]:
        return [entry for entry in self.own_entries if entry.version > self._base.version]

    def burdens_cache(self) -> bool:
        """Predicted items share a list with the cached fold, whose weight does not count them."""
        return self._base.version > 0 and self._own.weight > 1.25 * self._base.weight

    def advance(
        self, batch: TakenChanges, claim: Claim, version: int, head: bytes | None
    ) -> Fold | None:
        """Show a stream as a committed batch has left it. Returns the fold, if the log has it."""
        read_set, stream = self._read_set, claim.stream
        if not claim.checked or version == claim.version:
            return None
        before, is_own = read_set.folds.get(stream) or Fold(stream), stream == self._base.stream
        if not is_own:
            fold, _ = before.predict(batch.writes[stream])
        elif batch.own_count == len(self.own_drafts):
            fold = self.own()
        else:
            fold, _ = self._base.predict(self.own_drafts[: batch.own_count])
        # Otherwise others have written in between, and the log has no such state.
        if as_predicted := before.version == claim.version and fold.version == version:
            fold.head = head
            if is_own:
                self._rebase(fold, batch.own_count)
        elif is_own:
            self._saved = batch.own_count
        if fold.version != before.version:
            read_set.advance(fold)
        return fold if as_predicted else None

    def widen(self, base: Fold) -> None:
        """Go on from a wider window on the same version."""
        self._read_set.rebase(base)
        self._rebase(base, 0)
        if self._read_set.folds[base.stream] is not base:
            self._read_set.advance(base.predict(self.own_drafts[: self._saved])[0])

    def name_additions(self) -> None:
        """Give ids to the plain additions to streams that were read only after they were made."""
        for stream, drafts in self.writes.items():
            if self._read_set.used is not None and self._read_set.is_checked(stream):
                drafts[:] = map(_named, drafts)

    def _rebase(self, base: Fold, committed: int) -> None:
        """Go on from a new base, which holds the first `committed` of the own stream's drafts."""
        if self._predicted < committed:
            self.own_entries += self._own.predict(self.own_drafts[self._predicted : committed])[1]
        self._base = self._own = base
        self.own_drafts, self._predicted = self.own_drafts[committed:], 0
        self.own_entries = [entry for entry in self.own_entries if entry[0] <= base.version]

    def take(self) -> TakenChanges:
        taken, self.writes = self.writes, {}
        self._budget = CommitBudget(self._limits)
        return TakenChanges(taken, len(self.own_drafts))

    def restore(self, batch: TakenChanges) -> None:
        """Put back a batch that did not commit, ahead of what was written meanwhile."""
        for stream, drafts in batch.writes.items():
            self.writes[stream] = drafts + self.writes.get(stream, [])
            self._budget.charge(drafts)


def _named(draft: Draft) -> Draft:
    unnamed = draft.name is None and draft.kind in ("add", "compact")
    return draft._replace(name=FreshId(new_id())) if unnamed else draft
