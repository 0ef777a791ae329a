"""Import: one transaction, which takes a batch of checked records at a time."""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from pydantic_core import to_json

from eventstore._audit.verifying import Progress
from eventstore._log import timeouts
from eventstore._log.scope import Scope
from eventstore._model.errors import InvalidInput
from eventstore._postgres import commits, queries
from eventstore._postgres.database import Transaction
from eventstore._postgres.link import Row, Statement
from eventstore._postgres.refusals import ReplyLost
from eventstore._runtime.effects import Call, Op
from eventstore._transfer.archive_format import Broken, Counts
from eventstore._transfer.archive_reader import Header, Reader, RecordBatch

_LONGEST_SILENCE = 600  # Seconds that a slow pipe may keep the locks without sending a batch.


def restore(scope: Scope, lines: Iterable[str], progress: Progress | None) -> Op[Counts]:
    """Add what the tenant lacks of an export, all or nothing, and return how much that was."""
    yield from queries.load()
    reader = Reader(lines)
    try:
        header = yield Call(reader.header)
        first = queries.archive.FIX_PLANS(), commits.limit_idleness(_LONGEST_SILENCE)
        transaction, _ = yield from scope.db.begin(*first)
        try:
            writer, batches = _Writer(scope, transaction, header, progress), reader.batches()
            while batch := (yield Call(next, batches, None)):
                yield from writer.write(batch)
            try:
                yield from transaction.commit()
            except ReplyLost as error:
                raise timeouts.in_doubt("import", error) from error
        finally:
            yield from transaction.rollback()
    except Broken as broken:
        raise _refusal(reader.line, str(broken)) from None
    return Counts(writer.added["stream"], writer.added["event"], writer.added["turn"])


def _refusal(line: int, reason: str) -> InvalidInput:
    return InvalidInput(f"line {line}: {reason}; nothing was imported")


class _Writer:
    """Locks an export's streams, inserts what is new, and then settles the streams' rows."""

    def __init__(
        self, scope: Scope, transaction: Transaction, header: Header, progress: Progress | None
    ) -> None:
        self.added: Counter[str] = Counter()
        self._scope = scope
        self._transaction = transaction
        self._header = header
        self._progress = progress
        self._rows = header.events  # How many rows a statement may have to go through.
        self._many_streams = False
        self._keeps_positions = False
        self._has_cuts = False
        self._unsettled: list[str] = []
        self._events_seen = 0
        self._erasures: dict[str, int] = {}  # The version of each stream's last in the export.
        self._has_new_records = False
        # What the tenant has pruned stays pruned, in the streams of which it has all events.
        self._cutoffs: dict[str, datetime | None] = {}
        self._ahead: set[str] = set()  # Those of which it has more than the export.

    def write(self, batch: RecordBatch) -> Op[None]:
        if batch.kind == "stream":
            return (yield from self._lock(batch))
        if batch.kind in ("run", "turn", "call"):
            # An export has no record of a stream that had no events yet.
            others = {record.stream for record in batch.records} - self._cutoffs.keys()
            yield from self._find_cutoffs(dict.fromkeys(others, 0))
            batch.records[:] = (r for r in batch.records if not self._is_pruned(batch.kind, r))
        if batch.kind == "run":
            return (yield from self._add_runs(batch.records))
        if batch.kind == "closed":
            for closed in batch.records:
                yield from self._ask(queries.erasure.CLOSE_PREFIX, prefix=closed.prefix)
            return None
        if not self._keeps_positions:
            _drop_positions(batch)
        streams = list({text.stream for text in batch.records}) if batch.kind == "text" else None
        values = {"batch": to_json(batch.records).decode(), "streams": streams}
        if batch.kind == "text":
            yield from self._ask(queries.archive.LOCK_TEXTS, **values)
        result = yield from self._ask(queries.archive.ADD[batch.kind], **values)
        for record in batch.records:
            if record.line == result.line:
                raise _refusal(record.line, _clash(batch.kind, record))
        self.added[batch.kind] += result.added
        if batch.kind == "event":
            if cuts := [event for event in batch.records if event.cut_seal is not None]:
                yield from self._send(queries.archive.TAKE_CUTS, cuts)
            yield from self._settle(batch)
        elif batch.kind in ("turn", "call", "link"):
            self._has_new_records |= result.rows > 0
            if self._has_new_records:  # Otherwise the import is a repeat, and changes nothing.
                yield from self._erase_again(batch)

    def _add_runs(self, runs: list[Any]) -> Op[None]:
        known = [self._erasures.get(run.stream, 0) for run in runs]
        yield from self._ask(queries.archive.ADD_RUNS, batch=to_json(runs).decode(), known=known)

    def _is_pruned(self, kind: str, record: Any) -> bool:
        if kind != "run":
            at = record.opened_at if kind == "turn" else record.recorded_at
        elif (at := record.ended_at) is None and record.stream in self._ahead:
            at = record.submitted_at  # If it were still open, the tenant would have it.
        cutoff = self._cutoffs.get(record.stream)
        return bool(at and cutoff and at < cutoff)

    def _find_cutoffs(self, exported: dict[str, int]) -> Op[None]:
        ours = queries.archive.CUTOFFS(tenant=self._scope.tenant, streams=list(exported))
        for row in (yield from self._transaction.execute(ours)):
            has_all = row.version >= exported[row.name]
            self._cutoffs[row.name] = row.pruned_before if has_all else None
            if row.version > exported[row.name]:
                self._ahead.add(row.name)

    def _erase_again(self, batch: RecordBatch) -> Op[None]:
        """What was erased here stays erased, though the export's source has not erased it."""
        turns = [each.id if batch.kind == "turn" else each.turn_id for each in batch.records]
        streams = [each.stream for each in batch.records]
        known = [self._erasures.get(stream, 0) for stream in streams]
        yield from self._ask(
            queries.archive.ERASE, turns=list(map(str, turns)), streams=streams, known=known
        )

    def _lock(self, batch: RecordBatch) -> Op[None]:
        self._many_streams |= not batch.is_last
        if names := [stream.name for stream in batch.records]:
            yield from self._ask(queries.archive.LOCK, streams=names, many=self._many_streams)
            # An erasure among the new events goes through what these streams have now.
            self._rows += yield from timeouts.count_rows(self._scope, self._transaction, names)
            yield from self._take_horizons(batch.records)
        if batch.is_last:
            feed = yield from self._ask(queries.archive.ADOPT_FEED, position=self._header.position)
            self._keeps_positions = feed.adopted
            if self._header.pruned_before is not None:
                yield from self._ask(queries.archive.NOTE_CUTOFF, before=self._header.pruned_before)
            if self._has_cuts and not feed.adopted:
                yield from self._ask(queries.archive.DROP_PRUNED_POSITIONS)

    def _take_horizons(self, streams: list[Any]) -> Op[None]:
        exported = {stream.name: stream for stream in streams}
        yield from self._find_cutoffs({stream.name: stream.version for stream in streams})
        if pruned := [stream for stream in streams if stream.prune_seal is not None]:
            self._has_cuts = True
            for stream in pruned:  # The export's own cutoff must not hide its records.
                self._cutoffs.setdefault(stream.name, None)
            if (name := (yield from self._send(queries.archive.TAKE_HORIZONS, pruned))) is None:
                return
            raise _refusal(
                exported[name].line,
                f"stream {name!r} exists, and the export was pruned past the version that it has "
                "here, so it needs a tenant without that stream",
            )

    def _settle(self, batch: RecordBatch) -> Op[None]:
        self._erasures |= {
            e.stream: e.version for e in batch.records if e.kind in ("erase", "redact")
        }
        begun = list(dict.fromkeys(self._unsettled + [event.stream for event in batch.records]))
        # The last stream may have more events to come.
        whole, self._unsettled = (begun, []) if batch.is_last else (begun[:-1], begun[-1:])
        if whole:
            settled = yield from self._ask(queries.archive.SETTLE, streams=whole)
            self.added["stream"] += settled.grown
        self._events_seen += len(batch.records)
        if self._progress is not None:
            total = max(self._header.events, self._events_seen)
            yield Call(self._progress, self._events_seen, total, in_thread=False)

    def _send(
        self, call: tuple[Callable[..., Statement], list[str]], records: list[Any]
    ) -> Op[Any]:
        query, members = call
        arrays = {name: [getattr(each, name) for each in records] for name in members}
        return (yield from self._ask(query, **arrays)).clash

    def _ask(self, query: Callable[..., Statement], **values: object) -> Op[Row]:
        timeout = timeouts.seconds_for(self._scope, self._rows)
        statement = query(tenant=self._scope.tenant, wait_ms=self._scope.db.lock_wait_ms, **values)
        return (yield from self._transaction.execute(statement, timeout=timeout))[0]


def _drop_positions(batch: RecordBatch) -> None:
    """The export's feed positions mean nothing in a feed that has its own."""
    if batch.kind == "commit":
        for commit in batch.records:
            commit.position = None
    elif batch.kind == "subscription":
        batch.records[:] = (each for each in batch.records if each.position == 0)


def _clash(kind: str, record: Any) -> str:
    if kind == "event":
        return f"stream {record.stream!r} exists, and differs from version {record.version} on"
    if kind == "commit":
        return f"key {record.key!r} is already used by another commit"
    if kind == "link":
        return f"stream {record.stream!r} was erased here, and this turn read another history of it"
    return f"the database has a different record of this {kind}"
