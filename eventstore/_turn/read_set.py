"""What a turn has read and used, and which of that must still hold when it commits."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from eventstore._model.drafts import Draft
from eventstore._model.fold import Fold
from eventstore._model.names import is_storable
from eventstore._model.section import NotLoaded
from eventstore._model.state import Snapshot, State
from eventstore._model.uses import EVERYTHING, Target
from eventstore._postgres.commits import Claim, Use


class ReadSet:
    """The streams and prefixes that a turn has read.

    `folds` is what the turn sees. That is what it read, and then what it has saved to checked
    streams. Under `check="used"` others may have written in between; `base` is then the older
    fold, which the log does hold. `used` has each stream's uses; None if versions are checked.

    `touched` has every stream that the turn has read or written, and only grows. Whatever the turn
    stores claims them all, so that the erasure of any finds it.
    """

    __slots__ = (
        "_bases",
        "_checked",
        "_written",
        "checked_prefixes",
        "first_read",
        "folds",
        "names",
        "prefixes",
        "touched",
        "used",
    )

    def __init__(self, names: list[str], by_use: bool) -> None:
        self.names = names  # Those read by name: the turn's own first.
        self.prefixes: tuple[str, ...] = ()
        self.checked_prefixes: tuple[str, ...] = ()
        self._checked = dict.fromkeys(names, True)
        self._bases: dict[str, Fold] = {}
        self.folds: dict[str, Fold] = {}  # Replaced, never changed: snapshots share it.
        self.first_read: dict[str, int] = {}
        self.touched: dict[str, Claim] = {}  # Each with the claim that serves if it has no fold.
        self._written: set[str] = set()
        self.used: defaultdict[str, set[Target]] | None = defaultdict(set) if by_use else None

    def declare_stale(self, names: Iterable[str], prefixes: Iterable[str]) -> None:
        self._checked.update(dict.fromkeys(names, False))
        self.names, self.prefixes = list(self._checked), tuple(prefixes)

    def declare(self, names: Iterable[str], prefixes: Iterable[str]) -> None:
        """Note streams and prefixes as checked, unless they were declared stale."""
        for name in names:
            self._checked.setdefault(name, True)
        new = tuple(prefix for prefix in prefixes if prefix not in self.prefixes)
        self.names = list(self._checked)
        self.prefixes, self.checked_prefixes = self.prefixes + new, self.checked_prefixes + new

    def add(self, folds: Mapping[str, Fold]) -> None:
        """Take in streams that were not read before."""
        known = self.folds.copy()
        for name, fold in folds.items():
            if known.setdefault(name, fold) is fold:
                self.first_read.setdefault(name, fold.version)
                self.touch(name)
        self.folds = known

    def touch(self, stream: str, version: int | None = None, head: bytes | None = None) -> None:
        """Note a stream. With its `version` and `head`, an erasure since then is noticed too."""
        if stream not in self.touched:
            self.touched[stream] = Claim(stream, version, head)

    def note_write(self, stream: str) -> None:
        self.touch(stream)
        self._written.add(stream)

    def only_read(self) -> list[str]:
        """The streams that were read, and never written."""
        return [name for name in self.folds if name not in self._written]

    def advance(self, fold: Fold) -> None:
        """Show a stream as a save has left it. A fold with no head is not one that the log has."""
        if fold.head is None:
            self._bases.setdefault(fold.stream, self.base(fold.stream))
        self.folds = self.folds | {fold.stream: fold}

    def rebase(self, base: Fold) -> None:
        """Replace a stream's base by a wider window on the same version."""
        if base.stream in self._bases:
            self._bases[base.stream] = base
        else:
            self.advance(base)

    def base(self, stream: str) -> Fold:
        return self._bases.get(stream) or self.folds.get(stream) or Fold(stream)

    def is_read(self, stream: str) -> bool:
        return stream in self.folds or stream.startswith(self.prefixes)

    def is_checked(self, stream: str) -> bool:
        """A name outranks a prefix, and a longer prefix a shorter. At equal rank, stale wins."""
        if (checked := self._checked.get(stream)) is not None:
            return checked
        above = [prefix for prefix in self.prefixes if stream.startswith(prefix)]
        return bool(above) and max(above, key=len) in self.checked_prefixes

    @property
    def stale(self) -> list[str]:
        """The streams that were read and are not checked."""
        return [name for name in self.folds if not self.is_checked(name)]

    def use(self, stream: str, targets: Iterable[Target]) -> None:
        if self.used is not None:
            self.used[stream].update(targets)

    def state(self, fold: Fold) -> State:
        return State(fold, None if self.used is None else self.used[fold.stream])

    def snapshot(self) -> Snapshot:
        return Snapshot(self.folds, self.prefixes, self.used)

    def claims(self, writes: Mapping[str, Sequence[Draft]], *, check: bool = True) -> list[Claim]:
        """The streams to lock, by name. Without `check`, only their erasure is held off."""
        claims = []
        for name in sorted(self.touched):
            changes = len(writes[name]) if check and name in writes else None
            if self.is_read(name):
                base, checked = self.base(name), check and self.is_checked(name)
                claims.append(Claim(name, base.version, base.head, checked, changes))
            else:
                claims.append(self.touched[name]._replace(changes=changes))
        return claims

    def uses(self, claims: Sequence[Claim]) -> list[Use] | None:
        """What the database is to check of the claimed streams, unless that is their versions."""
        if self.used is None:
            return None
        return [
            self.located(claim.stream, target)
            for claim in claims
            if claim.checked
            for target in self.targets(claim)
            if target.name is None or is_storable(target.name)  # Else it can never change.
        ]

    def targets(self, claim: Claim) -> Sequence[Target]:
        # Whoever creates a stream under a checked prefix changes its set of streams.
        if self.used is None or (
            not claim.version and claim.stream.startswith(self.checked_prefixes)
        ):
            return EVERYTHING
        return list(self.used.get(claim.stream, ()))

    def located(self, stream: str, target: Target) -> Use:
        """A use, with the section and place of the fragment that it names."""
        if target.kind != "fragment" or target.name is None or stream not in self.folds:
            return Use(stream, *target)
        with suppress(NotLoaded):
            if found := self.folds[stream].locate(target.name):
                return Use(stream, *target, found[0], found[1].origin)
            return Use(stream, *target)
        return Use(stream, *target, "history", 0)  # It may be anywhere in what was not loaded.
