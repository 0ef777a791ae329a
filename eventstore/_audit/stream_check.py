"""Checks one stream, event by event, against its chain and against all that is derived from it."""

import json
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest

from eventstore._audit.hashes import cut_matches, event_matches
from eventstore._audit.problems import Kind, Problem
from eventstore._model.changes import HISTORY
from eventstore._model.section import may_be_summary
from eventstore._postgres.link import Row


@dataclass(slots=True)
class Derived:
    """What the database holds for a stream besides its events."""

    version: int = 0
    head: bytes | None = None
    updated_at: bytes | None = None
    horizon: int = 0
    pruned_events: int = 0
    counters: dict[str, int] = field(default_factory=dict)
    snapshot: Row | None = None
    outline: Row | None = None


class _Live:
    """Which events still matter. It is the fold without content, so that any stream fits."""

    def __init__(self) -> None:
        self._sections: dict[str, tuple[array[int], array[int]]] = {}  # Places and versions.
        self._named: dict[tuple[bool, str], int] = {}
        self._summaries: set[int] = set()

    def apply(self, event: Row) -> None:
        kind, version = event.kind, event.version
        if event.section is not None:
            if event.section not in self._sections:
                self._sections[event.section] = array("q"), array("q")
            places, versions = self._sections[event.section]
            place = version if event.origin is None else event.origin
            first = 0 if kind in ("compact", "clear") else bisect_left(places, place)
            span = slice(first, bisect_right(places, place))
            holds = event.body is not None and kind != "redact"
            places[span] = array("q", [place] * holds)
            versions[span] = array("q", [version] * holds)
            if holds and may_be_summary(event.body):
                self._summaries.add(version)
        elif kind == "erase":
            self._sections, self._named = {}, {}
        elif event.name is not None and kind in ("put", "unset", "adjust"):
            key = kind == "adjust", event.name
            self._named.pop(key, None)
            if event.body is not None:
                self._named[key] = version

    def history(self) -> tuple[int, int]:
        """How many fragments the history has, and the place of its first."""
        places, _ = self._sections.get(HISTORY, ((), ()))
        return len(places), places[0] if places else 0

    def summaries(self) -> set[int]:
        """The places in the history that may have a provider's compaction item."""
        pairs = zip(*self._sections.get(HISTORY, ((), ())), strict=True)
        return {place for place, version in pairs if version in self._summaries}

    def versions(self, but: str | None = None) -> list[int]:
        live = [
            v for name, (_, versions) in self._sections.items() if name != but for v in versions
        ]
        live += self._named.values()
        live.sort()
        return live


class StreamCheck:
    """Takes a stream's events in order. `saved` is a version and its hash from an earlier run."""

    def __init__(
        self,
        stream: str,
        derived: Derived,
        saved: tuple[int, bytes] | None,
        report: Callable[[Problem], None],
    ) -> None:
        self.stream = stream
        self.version = 0
        self.head: bytes | None = None
        self._derived = derived
        self._saved = saved
        self._report = report
        self._recorded_at: bytes | None = None
        self._commit_id: object = None
        self._counts: dict[str, int] = {}
        self._missing = 0  # Events in cuts.
        self._is_pruned = False
        self._destroyed = array("q")  # Since the last erase.
        self._redacted: set[int] = set()
        self._live = _Live()
        self._live_until = max(
            row.version if row else 0 for row in (derived.snapshot, derived.outline)
        )
        self._wrong_outline: int | None = None
        self._sound = True  # What is derived from a broken chain is not worth a report.

    def take(self, event: Row) -> None:
        version = event.version
        missing = version - self.version - 1
        self._missing += missing
        self._is_pruned |= missing > 0 or (event.replaced_by is not None and event.body is None)
        is_sealed = cut_matches(event, self.head) and (
            event.cut_seal is None or version <= self._derived.horizon
        )
        if missing > 0 and not (is_sealed and event.previous_hash):
            self._sound = False
            state = "missing" if event.cut_seal is None else "missing, and not as a prune left them"
            self._problem("missing_event", *_events(self.version + 1, version - 1, state))
        elif not event_matches(event, event.previous_hash if missing else self.head):
            self._sound = False
            self._problem("edited_event", "the event was edited or moved", version)
        elif not is_sealed:
            self._sound = False
            self._problem("cut", "the event's mark of a prune was edited", version)
        elif event.commit_id != self._commit_id:
            self._check_commit(event)
        self.version, self.head, self._recorded_at = version, event.hash, event.recorded_at

        if self._saved and self._saved[0] == version and self._saved[1] != event.hash:
            self._problem("rewritten", "the history up to here is not the one saved", version)
        if self._sound:
            try:
                self._fold(event)
            except (ValueError, TypeError, LookupError):
                self._sound = False
                self._problem("edited_event", "the store writes no such event", version)

    def _check_commit(self, event: Row) -> None:
        self._commit_id = event.commit_id
        is_pruned_erasure = event.kind == "erase" and event.version <= self._derived.horizon
        if not (event.has_commit or is_pruned_erasure):
            self._problem("missing_commit", "the event's commit is missing", event.version)
        if not event.has_turn:
            message = "the record of the turn that wrote it was removed or sealed anew"
            turn_id = str(event.turn_id)
            self._report(Problem("missing_turn", message, self.stream, event.version, turn_id))

    def _fold(self, event: Row) -> None:
        if event.kind == "erase":
            self._counts, self._destroyed, self._redacted = {}, array("q"), set()
        elif event.kind == "redact" and event.body is not None:
            self._redacted.update(v for v in json.loads(event.body) if v < event.version)
        elif event.kind == "adjust" and event.name is not None and event.body is not None:
            terms = json.loads(event.body)
            is_sum = self._counts.get(event.name, 0) + terms["by"] == terms["count"]
            if not (is_sum or self._may_follow_pruned(event)):
                self._problem("counter", "the count is not the sum so far", event.version)
            self._counts[event.name] = terms["count"]
        if event.salt is None and event.replaced_by is None:
            self._destroyed.append(event.version)
        if event.kind in ("erase", "redact"):
            self._wrong_outline = None  # It may have raced with this, and readers now ignore it.
        if event.version <= self._live_until:
            self._live.apply(event)
            if event.version >= self._derived.horizon:  # Readers ignore an older snapshot.
                self._compare_live(event)

    def _may_follow_pruned(self, event: Row) -> bool:
        """Whether the counter's adjustment before this one may have been pruned."""
        return event.version <= self._derived.horizon and event.name not in self._counts

    def _compare_live(self, event: Row) -> None:
        live, snapshot, outline = self._live, self._derived.snapshot, self._derived.outline
        if (
            snapshot
            and snapshot.version == event.version
            and not (snapshot.head == event.hash and self._lists(snapshot.live, live.versions()))
        ):
            self._problem("snapshot", "the snapshot differs from the fold", event.version)
        if (
            outline
            and outline.version == event.version
            and not (
                (outline.history_length, outline.history_start) == live.history()
                and self._lists(outline.others, live.versions(but=HISTORY))
                and live.summaries() <= set(outline.summaries)
            )
        ):
            self._wrong_outline = event.version

    def _lists(self, ranges: Sequence[Row], live: list[int]) -> bool:
        """A snapshot that raced with an erasure may list destroyed events, which does no harm."""
        if any(span.lower_inf or span.upper_inf for span in ranges):
            return False
        spans = (range(span.lower, span.upper) for span in ranges)
        listed = (v for span in spans for v in span if not self._is_destroyed(v))
        return all(a == b for a, b in zip_longest(listed, live))

    def _is_destroyed(self, version: int) -> bool:
        index = bisect_left(self._destroyed, version)
        return index < len(self._destroyed) and self._destroyed[index] == version

    def finish(self) -> None:
        derived, version = self._derived, self.version
        if derived.version > version:
            self._sound = False
            self._problem("truncated", *_events(version + 1, derived.version, "missing"))
        elif self._saved and self._saved[0] > version:
            message = f"the stream was at version {self._saved[0]} when its head was saved"
            self._problem("truncated", message, version + 1)
        if not self._sound:
            return
        last_event = version, self.head, self._recorded_at
        if (derived.version, derived.head, derived.updated_at) != last_event:
            self._problem("head", "the stream's row does not match its last event", version)
        if self._missing != derived.pruned_events:
            message = f"{self._missing} events are missing, but {derived.pruned_events} were pruned"
            self._problem("cut", message, derived.horizon)
        elif derived.horizon > (version if self._is_pruned else 1):
            message = "the stream's horizon hides versions that no prune has touched"
            self._problem("cut", message, derived.horizon)
        if self._wrong_outline is not None:
            self._problem("snapshot", "the outline differs from the fold", self._wrong_outline)
        for name in sorted(self._counts.keys() | derived.counters.keys()):
            if (stored := derived.counters.get(name)) != (folded := self._counts.get(name)):
                message = f"counter {name!r} is {stored}, but its events give {folded}"
                self._problem("counter", message, version)
        for first, last in _runs(v for v in self._destroyed if v not in self._redacted):
            self._problem("destroyed_event", *_events(first, last, "destroyed without an erasure"))

    def _problem(self, kind: Kind, message: str, version: int) -> None:
        self._report(Problem(kind, message, self.stream, version))


def _events(first: int, last: int, state: str) -> tuple[str, int]:
    subject = "the event is" if first == last else f"events {first} to {last} are"
    return f"{subject} {state}", first


def _runs(versions: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The first and last of each run of consecutive versions."""
    for _, run in groupby(enumerate(versions), lambda pair: pair[1] - pair[0]):
        consecutive = [version for _, version in run]
        yield consecutive[0], consecutive[-1]
