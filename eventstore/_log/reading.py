"""Reading whole streams, or windows of them, at one instant.

A read is one round trip, which fetches only the events that the cache lacks. A large one comes in
pieces: the first statement pins every stream's version, and the others read at those versions.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from eventstore._log.folding import ROWS_PER_SLICE, damaged_outline, fold_rows
from eventstore._log.scope import Scope
from eventstore._model.changes import HISTORY
from eventstore._model.errors import (
    InvalidInput,
    NotFound,
    Unavailable,
)
from eventstore._model.fold import Fold
from eventstore._model.names import Prefix, check_version
from eventstore._model.section import NotLoaded
from eventstore._model.state import Snapshot
from eventstore._postgres import reads
from eventstore._postgres.database import Executor
from eventstore._postgres.link import Statement
from eventstore._postgres.reads import ReadArguments, ReadRow
from eventstore._runtime.effects import Op, Sleep

At = int | Mapping[str, int] | datetime | None

_STREAMS_PER_PIECE = 1_000  # As in `read_v2`.
_EVENTS_WORTH_SKIPPING = 200  # By a new snapshot or outline.

_stream, _version, _head = map(attrgetter, ("stream", "version", "head"))


class Window(NamedTuple):
    """How much of a history's end to load: at least so many bytes, and so many fragments."""

    bytes: int = 0
    fragments: int = 0
    of_all: bool = False  # Otherwise it holds only for the first stream named.


class _Cursor(NamedTuple):
    """What is folded of a stream so far, and the last row of the piece that brought it there."""

    fold: Fold
    last: ReadRow


class _Rewritten(Exception):
    """An erasure, a prune or a restore came between two pieces of a read."""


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
    """One read: the `arguments` to send to `read_v2`, and then the `folds` that its rows give.

    `known` has folds to start from in place of the cache's. A read of the past, `at` versions or
    an instant, bypasses the cache, and may leave out `values` and counters.
    """

    def __init__(
        self,
        scope: Scope,
        names: Sequence[str],
        prefixes: Sequence[str],
        known: Mapping[str, Fold] | None = None,
        window: Window | None = None,
        *,
        at: Mapping[str, int] | datetime | None = None,
        values: bool = True,
    ) -> None:
        self._scope = scope
        self._names = names
        self._known = known or {}
        self._window = window
        self._at = at
        self._values = values
        self.prefixes = prefixes
        streams = list(names)
        if at is not None and not isinstance(at, datetime):
            streams = list(dict.fromkeys((*names, *at)))
        elif prefixes and at is None:
            members = [name for p in prefixes for name in scope.cache.members(scope.tenant, p)]
            if len(members) <= _STREAMS_PER_PIECE:
                streams = list(dict.fromkeys((*names, *members)))
        self._sent = {name: self._start(name) for name in streams}
        self.arguments = _arguments(self._sent.values(), prefixes, window)

    def fetch(self, db: Executor | None = None) -> Op[dict[str, Fold]]:
        rows = yield from (db or self._scope.db).execute(self._first_statement())
        return (yield from self.folds(rows, db))

    def folds(self, rows: Sequence[ReadRow], db: Executor | None = None) -> Op[dict[str, Fold]]:
        """The named streams as they were given, then the written ones under prefixes, by name.

        No rows mean that all is as it was sent. Further pieces are fetched through `db`.
        """
        if not rows:
            return self._sent
        scope, db = self._scope, db or self._scope.db
        while True:
            try:
                folds = yield from self._fold_pieces(rows, db)
                break
            except _Rewritten:
                rows = yield from db.execute(self._first_statement())
        if isinstance(self._at, Mapping):
            for name, version in self._at.items():
                check_reached(name, version, folds[name].version)
        if not self.prefixes:
            return folds
        ordered = {name: folds[name] for name in self._names}
        names = sorted(folds)
        for start in range(0, len(names), 5 * ROWS_PER_SLICE):
            if start:
                yield Sleep(0)
            some = names[start : start + 5 * ROWS_PER_SLICE]
            ordered |= {name: fold for name in some if (fold := folds[name]).version}
        for prefix in self.prefixes if self._at is None else ():
            members = tuple(name for name in ordered if name.startswith(prefix))
            scope.cache.keep_members(scope.tenant, prefix, members)
        return ordered

    def _first_statement(self) -> Statement[ReadRow]:
        at = self._at
        return reads.read(
            self._scope.tenant,
            self.arguments,
            window_all=bool(self._window and self._window.of_all),
            upto=[at.get(name) for name in self._sent] if isinstance(at, Mapping) else None,
            at=at if isinstance(at, datetime) else None,
            values=self._values,
        )

    def _window_of(self, stream: str) -> Window | None:
        window = self._window
        return window if window and (window.of_all or stream == self._names[0]) else None

    def _start(self, stream: str) -> Fold:
        """The fold that the stream's events are to go onto."""
        window = self._window and self._window_of(stream)
        if (fold := self._known.get(stream)) is None and self._at is None:
            fold = self._scope.cache.fold(self._scope.tenant, stream)
            if fold and not _suffices(fold, window):
                fold = None
        fold = fold or Fold(stream)
        if window and fold.outlined is None:
            fold.outlined = 0
        return fold

    def _fold_pieces(self, rows: Sequence[ReadRow], db: Executor) -> Op[dict[str, Fold]]:
        folds: dict[str, Fold] = {}
        unfinished = yield from self._fold_piece(rows, {}, folds)
        while unfinished:
            # A window for one stream goes with the first of a statement, and comes in one piece.
            window = self._window_of(unfinished[0].fold.stream)
            piece = {cursor.fold.stream: cursor for cursor in unfinished[:_STREAMS_PER_PIECE]}
            statement = reads.read(
                self._scope.tenant,
                _arguments([cursor.fold for cursor in piece.values()], (), window),
                window_all=bool(window and window.of_all),
                upto=[cursor.last.stream_version for cursor in piece.values()],
                listed=[_listed(cursor) for cursor in piece.values()],
                values=self._values,
            )
            try:
                rows = yield from db.execute(statement)
            except NotFound:  # The versions that were pinned have been pruned.
                raise _Rewritten from None
            unfinished[: len(piece)] = yield from self._fold_piece(rows, piece, folds)
        return folds

    def _fold_piece(
        self, rows: Sequence[ReadRow], cursors: Mapping[str, _Cursor], folds: dict[str, Fold]
    ) -> Op[list[_Cursor]]:
        """Put the streams that the rows complete in `folds`, and return the others' cursors."""
        unfinished = []
        start = 0
        for end, last in enumerate(rows):
            if end % ROWS_PER_SLICE == ROWS_PER_SLICE - 1:
                yield Sleep(0)
            if (stream := last.stream) is None:
                continue
            events, start = rows[start:end], end + 1
            if cursor := cursors.get(stream):
                if not _follows(cursor, last):
                    raise _Rewritten
                before = cursor.fold
            else:
                before = self._sent.get(stream) or self._start(stream)
            folds[stream] = fold = before
            if last.reached is None and (before.head is None or before.head != last.head):
                unfinished.append(cursor or _Cursor(before, last))
                continue
            window = self._window_of(stream)
            try:
                if last.reached is not None:
                    fold = yield from fold_rows(before, events, last)
                if window and not _suffices(fold, window):  # Removals have shortened it.
                    raise NotLoaded
            except NotLoaded:
                if last.history_length is not None:
                    raise damaged_outline(stream) from None
                unfinished.append(_Cursor(Fold(stream), last))
                continue
            folds[stream] = fold
            if fold.version < last.stream_version:
                unfinished.append(_Cursor(fold, last))
            elif self._at is None and fold is not before:
                yield from remember(self._scope, fold)
        return unfinished


def _follows(cursor: _Cursor, last: ReadRow) -> bool:
    """Whether the piece that ends in `last` goes on with the history that the cursor is in."""
    if (last.head, last.erased) != (cursor.last.head, cursor.last.erased):
        return False
    # A prune may have deleted a folded event together with the later one that ended it.
    fold, listed = cursor.fold, cursor.last.listed or 0
    is_safe = not fold.version or fold.head or max(fold.version, listed) >= last.horizon
    return bool(is_safe) or last.pruned_events == cursor.last.pruned_events


def _suffices(fold: Fold, window: Window | None) -> bool:
    """Whether the fold has enough of its history. A turn that lacks bytes loads more itself."""
    history = fold.sections.get(HISTORY)
    if history is None or not history.gap:
        return True
    return window is not None and len(history) - history.gap.stop >= window.fragments


def _arguments(
    folds: Collection[Fold], prefixes: Sequence[str], window: Window | None
) -> ReadArguments:
    return ReadArguments(
        list(map(_stream, folds)),
        list(map(_version, folds)),
        list(map(_head, folds)),
        list(prefixes) or None,
        window.bytes if window else None,
        window.fragments if window else None,
    )


def _listed(cursor: _Cursor) -> int | None:
    """Halfway through a stream, only the snapshot that it began with will do; 0 means none."""
    halfway = cursor.fold.version and cursor.fold.head is None
    return cursor.last.listed or 0 if halfway else None


def remember(scope: Scope, fold: Fold) -> Op[None]:
    """Cache a committed fold. Store a snapshot or an outline if it would spare cold reads much."""
    if scope.db.in_callers_transaction:  # What it read may yet be rolled back.
        return
    scope.cache.keep(scope.tenant, fold)
    if fold.head is None or fold.version < _EVENTS_WORTH_SKIPPING:
        return
    live = fold.live_count()
    dead = fold.version - live
    with suppress(Unavailable, NotLoaded):  # A standby or a read-only role can do without.
        if fold.outlined is not None and fold.version - fold.outlined >= _EVENTS_WORTH_SKIPPING:
            fold.outlined = fold.version
            yield from scope.db.execute(reads.store_outline(scope.tenant, fold), timeout=1)
        if dead - fold.skipped >= max(_EVENTS_WORTH_SKIPPING, live // 2) and not fold.partial:
            fold.skipped = dead
            yield from scope.db.execute(reads.store_snapshot(scope.tenant, fold), timeout=1)


def read_folds(
    scope: Scope,
    names: Sequence[str],
    prefixes: Sequence[str] = (),
    known: Mapping[str, Fold] | None = None,
) -> Op[dict[str, Fold]]:
    return Read(scope, names, prefixes, known).fetch()


def snapshot(
    scope: Scope, streams: Sequence[str | Prefix], at: At = None, window: int | None = None
) -> Op[Snapshot]:
    names, prefixes = split_streams(scope, streams)
    read = Read(
        scope,
        names,
        prefixes,
        window=None if window is None else Window(0, check_version(window, "window"), True),
        at=None if at is None else _check_at(scope, at, names, prefixes),
    )
    return Snapshot((yield from read.fetch()), prefixes)


def check_reached(stream: str, wanted: int, found: int) -> None:
    if found != wanted:
        raise NotFound(f"stream {stream!r} has no version {wanted}; it is at {found}")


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
