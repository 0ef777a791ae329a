"""Users' views of folds. Whatever they return is the caller's own copy."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from eventstore._model.changes import HISTORY
from eventstore._model.errors import NotFound
from eventstore._model.fold import Fold
from eventstore._model.names import check_version
from eventstore._model.section import Item


@dataclass(frozen=True, slots=True)
class Fragment:
    """`version` is where it was first added; for a summary, the `through` it stands for."""

    id: str
    version: int
    content: Any


def fragments_of(stream: str, items: Iterable[Item]) -> list[Fragment]:
    return [Fragment(item.id(stream), item.origin, item.copy()) for item in items]


class _Counts(dict[str, int]):
    def __missing__(self, name: str) -> int:
        return 0


class State:
    """One stream at one version."""

    __slots__ = ("_fold",)

    def __init__(self, fold: Fold) -> None:
        self._fold = fold

    @property
    def stream(self) -> str:
        return self._fold.stream

    @property
    def version(self) -> int:
        return self._fold.version

    @property
    def sections(self) -> list[str]:
        """The names of the sections that hold fragments, sorted."""
        return sorted(name for name, section in self._fold.sections.items() if section)

    @property
    def values(self) -> dict[str, Any]:
        """All values, sorted by name."""
        return {name: item.copy() for name, item in sorted(self._fold.values.items())}

    @property
    def counters(self) -> dict[str, int]:
        """The counters that were ever adjusted, sorted by name. Any other reads as 0."""
        return _Counts((name, c.value) for name, c in sorted(self._fold.counters.items()))

    def messages(self) -> list[Any]:
        """The contents of the history."""
        return self._fold.section(HISTORY).copies()

    def fragments(self, section: str = HISTORY) -> list[Fragment]:
        return fragments_of(self._fold.stream, self._fold.section(section))

    def value(self, name: str, default: Any = None) -> Any:
        """One value, or `default` if it is not set."""
        item = self._fold.values.get(name)
        return default if item is None else item.copy()

    def counter(self, name: str) -> int:
        """One counter; 0 if it was never adjusted."""
        counter = self._fold.counters.get(name)
        return 0 if counter is None else counter.value

    def fragment(self, id: str) -> Fragment | None:
        """The live fragment with this id, in any section, or None."""
        found = self._fold.locate(id)
        return None if found is None else fragments_of(self.stream, [found[1]])[0]

    def tail(self, n: int, section: str = HISTORY) -> list[Fragment]:
        """The last `n` live fragments of a section, oldest first."""
        items = self._fold.section(section)
        return fragments_of(self.stream, items.items(max(0, len(items) - check_version(n, "n"))))

    def _parts(self) -> tuple[object, ...]:
        sections = {name: self.fragments(name) for name in self.sections}
        return self.stream, self.version, sections, self.values, self.counters

    def __eq__(self, other: object) -> bool:
        return self._parts() == other._parts() if isinstance(other, State) else NotImplemented

    def __repr__(self) -> str:
        fold = self._fold
        return (
            f"<State {fold.stream!r} at version {fold.version}: "
            f"{sum(map(len, fold.sections.values()))} fragments, "
            f"{len(fold.values)} values, {len(fold.counters)} counters>"
        )


class _NotRead(NotFound, KeyError):
    """A `KeyError` too, as a mapping's `get` expects."""

    __str__ = Exception.__str__


class Snapshot(Mapping[str, State]):
    """Streams as they were at one instant, by name.

    A stream that was read and never written is empty, at version 0; so is an unlisted name
    under a `Prefix` that was read. Any other name raises, as its state is unknown.
    """

    __slots__ = ("_folds", "_prefixes")

    def __init__(self, folds: Mapping[str, Fold], prefixes: Collection[str] = ()) -> None:
        self._folds = folds
        self._prefixes = tuple(prefixes)

    def __getitem__(self, stream: str) -> State:
        if (fold := self._folds.get(stream)) is not None:
            return State(fold)
        if isinstance(stream, str) and stream.startswith(self._prefixes):
            return State(Fold(stream))
        raise _NotRead(f"stream {stream!r} was not read; name it in `reads`, or call turn.read")

    def __contains__(self, stream: object) -> bool:
        return stream in self._folds

    def __iter__(self) -> Iterator[str]:
        return iter(self._folds)

    def __len__(self) -> int:
        return len(self._folds)

    def __repr__(self) -> str:
        return f"<Snapshot { ({name: fold.version for name, fold in self._folds.items()}) }>"
