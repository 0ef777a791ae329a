"""Snapshots: one round trip, which fetches only the events that the cache lacks."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count, repeat
from typing import Any

from eventstore._log.scope import Scope
from eventstore._model.errors import InvalidInput, NotFound, Unavailable, WaitTimeout
from eventstore._model.fold import Entry, Fold
from eventstore._model.names import Prefix, check_version
from eventstore._model.options import Options, Seconds
from eventstore._model.state import Snapshot, State
from eventstore._postgres import reads
from eventstore._postgres.link import Row
from eventstore._postgres.reads import Cursor
from eventstore._runtime.effects import Call, Op, Sleep

At = int | Mapping[str, int] | datetime | None

_EVENTS_PER_SLICE = 2_000  # Between slices of a long fold, an event loop gets to run.
_DEAD_EVENTS_WORTH_A_SNAPSHOT = 200


def split_streams(scope: Scope, streams: Iterable[object]) -> tuple[list[str], list[str]]:
    """The validated names and prefixes among `streams`, each once."""
    names: dict[str, None] = {}
    prefixes: dict[str, None] = {}
    for stream in streams:
        if isinstance(stream, Prefix):
            prefixes[scope.stream_name(stream.path)] = None
        else:
            names[scope.stream_name(stream)] = None
    return list(names), list(prefixes)


class Read:
    """One read of the present: the cursors to send, and then the folds that its rows give."""

    __slots__ = ("_known", "_names", "_scope", "cursors", "prefixes")

    def __init__(
        self,
        scope: Scope,
        names: Sequence[str],
        prefixes: Sequence[str],
        known: Mapping[str, Fold] | None = None,
    ) -> None:
        self._scope = scope
        self._names = names
        self.prefixes = prefixes
        cache, tenant = scope.cache, scope.tenant
        if prefixes:
            members = (name for prefix in prefixes for name in cache.members(tenant, prefix))
            names = list(dict.fromkeys((*names, *members)))
        self._known: dict[str, Fold] = {}
        self.cursors = []
        for name in names:
            fold = (known and known.get(name)) or cache.fold(tenant, name) or Fold(name)
            self._known[name] = fold
            self.cursors.append(Cursor(name, fold.version, fold.head))

    def fetch(self) -> Op[dict[str, Fold]]:
        scope = self._scope
        rows = yield from scope.db.execute(reads.read(scope.tenant, self.cursors, self.prefixes))
        return (yield from self.folds(rows))

    def folds(self, rows: Sequence[Row]) -> Op[dict[str, Fold]]:
        scope = self._scope
        folds = yield from _fold_rows(rows, self._known)
        for name, fold in folds.items():
            if fold is not self._known.get(name):
                yield from remember(scope, fold)
        if not self.prefixes:
            return folds
        folds = _in_order(folds, self._names)
        for prefix in self.prefixes:
            members = tuple(name for name in folds if name.startswith(prefix))
            scope.cache.keep_members(scope.tenant, prefix, members)
        return folds


def _in_order(folds: Mapping[str, Fold], names: Sequence[str]) -> dict[str, Fold]:
    """The named streams as they were given, then the written ones under prefixes, by name."""
    named = {name: folds[name] for name in names}
    return named | {name: folds[name] for name in sorted(folds) if folds[name].version}


def _fold_rows(rows: Sequence[Any], known: Mapping[str, Fold]) -> Op[dict[str, Fold]]:
    folds = {}
    headers = [index for index, row in enumerate(rows) if row[1] == "stream"]
    for header, end in zip(headers, [*headers[1:], len(rows)], strict=False):
        version, _, _, stream, base, head = rows[header]
        fold = known[stream] if base else Fold(stream)
        if version != base:
            entries = _unbundled(rows[header + 1 : end])
            fold = fold.after(entries[:_EVENTS_PER_SLICE])
            for start in range(_EVENTS_PER_SLICE, len(entries), _EVENTS_PER_SLICE):
                yield Sleep(0)
                fold = fold.after(entries[start : start + _EVENTS_PER_SLICE])
            fold.version, fold.head = version, head
            if not base:
                fold.skipped = version - len(entries)
        folds[stream] = fold
    return folds


def _unbundled(rows: Sequence[Any]) -> list[Entry]:
    entries: list[Entry] = []
    for row in rows:
        if row[1] == "bundle":
            _, _, section, _, before, lines = row
            alike = repeat("add"), repeat(section), repeat(None), repeat(None)
            entries += zip(count(before + 1), *alike, lines.split(b"\n"), strict=False)
        else:
            entries.append(row)
    return entries


def remember(scope: Scope, fold: Fold) -> Op[None]:
    """Cache a committed fold. If a cold read would fetch many dead events, store a snapshot."""
    if scope.db.in_callers_transaction:  # What it read may yet be rolled back.
        return
    scope.cache.keep(scope.tenant, fold)
    live = fold.live_count()
    dead = fold.version - live
    if dead - fold.skipped >= max(_DEAD_EVENTS_WORTH_A_SNAPSHOT, live // 2) and fold.head:
        fold.skipped = dead
        versions = sorted(fold.live_versions())
        store = reads.store_snapshot(scope.tenant, fold.stream, fold.version, fold.head, versions)
        with suppress(Unavailable):  # A standby or a read-only role can do without.
            yield from scope.db.execute(store, timeout=1)


def read_folds(
    scope: Scope,
    names: Sequence[str],
    prefixes: Sequence[str] = (),
    known: Mapping[str, Fold] | None = None,
) -> Op[dict[str, Fold]]:
    return Read(scope, names, prefixes, known).fetch()


def read_past(
    scope: Scope, names: Sequence[str], prefixes: Sequence[str], at: Mapping[str, int] | datetime
) -> Op[dict[str, Fold]]:
    """Bypasses the cache, whose folds say nothing of the past."""
    instant, versions = (at, {}) if isinstance(at, datetime) else (None, at)
    cursors = [Cursor(name, upto=versions.get(name)) for name in dict.fromkeys((*names, *versions))]
    rows = yield from scope.db.execute(reads.read(scope.tenant, cursors, prefixes, instant))
    folds = yield from _fold_rows(rows, {})
    for name, version in versions.items():
        if folds[name].version != version:
            raise NotFound(
                f"stream {name!r} has no version {version}; it is at {folds[name].version}"
            )
    return _in_order(folds, names)


def snapshot(scope: Scope, streams: Sequence[str | Prefix], at: At = None) -> Op[Snapshot]:
    names, prefixes = split_streams(scope, streams)
    if at is None:
        folds = yield from read_folds(scope, names, prefixes)
    else:
        folds = yield from read_past(scope, names, prefixes, _check_at(scope, at, names, prefixes))
    return Snapshot(folds, prefixes)


def _check_at(
    scope: Scope, at: object, names: Sequence[str], prefixes: Sequence[str]
) -> Mapping[str, int] | datetime:
    if isinstance(at, datetime):
        return check_instant(at, "at")
    if not isinstance(at, Mapping):
        version = check_version(at, "at (a version, {stream: version} or a datetime)")
        if len(names) != 1 or prefixes:
            raise InvalidInput("a version as `at` needs exactly one stream; pass {stream: version}")
        return {names[0]: version}
    versions = {scope.stream_name(name): check_version(v, "at") for name, v in at.items()}
    for name in versions.keys() - names:
        if not name.startswith(tuple(prefixes)):
            raise InvalidInput(f"`at` names stream {name!r}, which is not being read")
    return versions


def check_instant(instant: object, what: str) -> datetime:
    if not isinstance(instant, datetime) or instant.utcoffset() is None:
        raise InvalidInput(f"{what} must be a datetime with a time zone, as datetime.now(UTC) is")
    return instant


class _WaitOptions(Options):
    until: Callable[..., Any]
    timeout: Seconds


def wait(scope: Scope, stream: str, until: Callable[[State], Any], timeout: float) -> Op[State]:
    scope.refuse_in_callers_transaction("wait")
    stream = scope.stream_name(stream)
    _WaitOptions(until=until, timeout=timeout)
    started = time.monotonic()
    known: dict[str, Fold] = {}
    while True:
        folds = yield from read_folds(scope, [stream], (), known)
        fold = folds[stream]
        moved = not known or fold.head != known[stream].head
        if moved and (yield Call(until, State(fold), in_thread=False)):
            return State(fold)
        known = folds
        waited = time.monotonic() - started
        if waited >= timeout:
            raise WaitTimeout(
                f"stream {stream!r}, at version {fold.version}, did not meet the condition "
                f"within {timeout:g} s"
            )
        yield Sleep(min(max(waited / 10, 0.002), 0.1, timeout - waited))
