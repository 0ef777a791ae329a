"""What a turn has read, and which of that must still hold when it commits."""

from collections.abc import Iterable, Mapping, Sequence

from eventstore._model.drafts import Draft
from eventstore._model.fold import Fold
from eventstore._postgres.calls import Claim


class ReadSet:
    __slots__ = (
        "_named",
        "_stale",
        "_stale_prefixes",
        "checked_prefixes",
        "first_read",
        "folds",
        "saved_to",
    )

    def __init__(
        self,
        names: Iterable[str],
        prefixes: Iterable[str],
        stale: Iterable[str],
        stale_prefixes: Iterable[str],
    ) -> None:
        self._stale = frozenset(stale)
        self._stale_prefixes = tuple(stale_prefixes)
        self._named: dict[str, None] = {}
        self.checked_prefixes: tuple[str, ...] = ()
        self.declare(names, prefixes)
        self.folds: dict[str, Fold] = {}  # Replaced, never changed: snapshots share it.
        self.first_read: dict[str, int] = {}
        self.saved_to: set[str] = set()  # Still claimed, so that their erasure finds every part.

    def declare(self, names: Iterable[str], prefixes: Iterable[str]) -> None:
        self._named.update(dict.fromkeys(names))
        for prefix in prefixes:
            if prefix not in self._stale_prefixes and prefix not in self.checked_prefixes:
                self.checked_prefixes += (prefix,)

    @property
    def names(self) -> list[str]:
        return [*self._named, *sorted(self._stale.difference(self._named))]

    @property
    def prefixes(self) -> tuple[str, ...]:
        return self.checked_prefixes + self._stale_prefixes

    def add(self, folds: Mapping[str, Fold]) -> None:
        """Take in streams that were not read before."""
        new = {name: fold for name, fold in folds.items() if name not in self.folds}
        self.folds = self.folds | new
        for name, fold in new.items():
            self.first_read[name] = fold.version

    def is_read(self, stream: str) -> bool:
        return stream in self.folds or stream.startswith(self.prefixes)

    def is_checked(self, stream: str) -> bool:
        """A name outranks a prefix, and a longer prefix a shorter. At equal rank, stale wins."""
        if stream in self._stale:
            return False
        if stream in self._named:
            return True
        above = [prefix for prefix in self.prefixes if stream.startswith(prefix)]
        return bool(above) and max(above, key=len) in self.checked_prefixes

    def checked(self) -> set[str]:
        """The streams and prefixes to queue for after a conflict."""
        streams = filter(self.is_checked, (*self._named, *self.folds))
        return {*streams, *self.checked_prefixes}

    def claims(self, writes: Mapping[str, Sequence[Draft]]) -> list[Claim]:
        claims = []
        for name in sorted(self.saved_to.union(self.folds, writes)):
            if (fold := self.folds.get(name)) is not None:
                claim = Claim(
                    name, fold.version, fold.head, self.is_checked(name), writes.get(name)
                )
            elif name.startswith(self.prefixes):  # It was read, as absent.
                claim = Claim(name, 0, None, self.is_checked(name), writes.get(name))
            else:
                claim = Claim(name, None, None, False, writes.get(name))
            claims.append(claim)
        return claims

    def moved(self, now: Mapping[str, Fold], prefixes: tuple[str, ...]) -> Fold | None:
        """A checked stream that `now` shows changed, or new under one of `prefixes`."""
        for name, fold in now.items():
            then = self.folds.get(name)
            if then is None:
                if fold.version and name.startswith(prefixes) and self.is_checked(name):
                    return fold
            elif (fold.version, fold.head) != (then.version, then.head) and self.is_checked(name):
                return fold
        return None
