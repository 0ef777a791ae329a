"""Users' views of folds. Whatever they return is the caller's own copy."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from eventstore._model.changes import HISTORY
from eventstore._model.errors import InvalidInput, NotFound
from eventstore._model.fold import Fold
from eventstore._model.names import check_version
from eventstore._model.section import Item
from eventstore._model.uses import ANY_COUNTER, ANY_VALUE, EVERYTHING, Target, TargetKind


@dataclass(frozen=True, slots=True)
class Fragment:
    """One piece of a section. `version` is where it was first added, or a summary's `through`."""

    id: str
    version: int
    content: Any


def fragments_of(stream: str, items: Iterable[Item]) -> list[Fragment]:
    return [Fragment(item.id(stream), item.origin, item.copy()) for item in items]


class _Counts(dict[str, int]):
    def __missing__(self, name: str) -> int:
        return 0


class State:
    """One stream at one version. Under `check="used"`, its turn notes what is asked of it."""

    __slots__ = ("_fold", "_used")

    def __init__(self, fold: Fold, used: set[Target] | None = None) -> None:
        self._fold = fold
        self._used = used

    def _using(self, *targets: Target) -> Fold:
        if self._used is not None:
            self._used.update(targets)
        return self._fold

    def _named(self, kind: TargetKind, name: str) -> Fold:
        if not isinstance(name, str):
            raise InvalidInput(f"a {kind} is named by a str, not by {type(name).__name__}")
        return self._using(Target(kind, name))

    @property
    def stream(self) -> str:
        """The stream's name."""
        return self._fold.stream

    @property
    def version(self) -> int:
        """How many events the stream has."""
        return self._using(*EVERYTHING).version

    @property
    def sections(self) -> list[str]:
        """The names of the sections that hold fragments, sorted."""
        return sorted(name for name, each in self._using(*EVERYTHING).sections.items() if each)

    @property
    def values(self) -> dict[str, Any]:
        """All values, sorted by name."""
        return {name: item.copy() for name, item in sorted(self._using(ANY_VALUE).values.items())}

    @property
    def counters(self) -> dict[str, int]:
        """The counters that were ever adjusted, sorted by name. Any other reads as 0."""
        counters = self._using(ANY_COUNTER).counters
        return _Counts((name, counter.value) for name, counter in sorted(counters.items()))

    def messages(self) -> list[Any]:
        """The contents of the history."""
        return self._named("section", HISTORY).section(HISTORY).copies()

    def fragments(self, section: str = HISTORY) -> list[Fragment]:
        """The live fragments of a section, oldest first."""
        return fragments_of(self.stream, self._named("section", section).section(section))

    def tail(self, n: int, section: str = HISTORY) -> list[Fragment]:
        """The last `n` live fragments of a section, oldest first."""
        items = self._named("section", section).section(section)
        return fragments_of(self.stream, items.items(max(0, len(items) - check_version(n, "n"))))

    def value(self, name: str, default: Any = None) -> Any:
        """One value, or `default` if it is not set."""
        item = self._named("value", name).values.get(name)
        return default if item is None else item.copy()

    def counter(self, name: str) -> int:
        """One counter; 0 if it was never adjusted."""
        counter = self._named("counter", name).counters.get(name)
        return 0 if counter is None else counter.value

    def fragment(self, id: str) -> Fragment | None:
        """The live fragment with this id, in any section, or None."""
        found = self._named("fragment", id).locate(id)
        return None if found is None else fragments_of(self.stream, [found[1]])[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return State, (self._using(*EVERYTHING),)  # A copy could not report its own uses.

    def _parts(self) -> tuple[object, ...]:
        sections = {name: self.fragments(name) for name in self.sections}
        return self.stream, self.version, sections, self.values, self.counters

    def __eq__(self, other: object) -> bool:
        return self._parts() == other._parts() if isinstance(other, State) else NotImplemented

    def __repr__(self) -> str:
        fold = self._using(*EVERYTHING)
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

    __slots__ = ("_folds", "_prefixes", "_used")

    def __init__(
        self,
        folds: Mapping[str, Fold],
        prefixes: Collection[str] = (),
        used: Mapping[str, set[Target]] | None = None,
    ) -> None:
        self._folds = folds
        self._prefixes = tuple(prefixes)
        self._used = used

    def __getitem__(self, stream: str) -> State:
        if (fold := self._folds.get(stream)) is None:
            if not (isinstance(stream, str) and stream.startswith(self._prefixes)):
                raise _NotRead(
                    f"stream {stream!r} was not read; name it in `reads`, or call turn.read"
                )
            fold = Fold(stream)
        return State(fold, None if self._used is None else self._used[stream])

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, ({name: self[name]._using(*EVERYTHING) for name in self}, self._prefixes)

    def __contains__(self, stream: object) -> bool:
        return stream in self._folds

    def __iter__(self) -> Iterator[str]:
        return iter(self._folds)

    def __len__(self) -> int:
        return len(self._folds)

    def __repr__(self) -> str:
        return f"<Snapshot { ({name: state.version for name, state in self.items()}) }>"
