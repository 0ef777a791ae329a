"""Import: one transaction, which takes a batch of checked lines at a time."""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

from pydantic_core import from_json

from eventstore._audit.hashes import StoredEvent, StoredTurn
from eventstore._log import timeouts
from eventstore._log.scope import Scope
from eventstore._model.errors import InvalidInput
from eventstore._postgres import archive_queries as queries
from eventstore._postgres import calls
from eventstore._postgres.database import Transaction
from eventstore._postgres.link import Row, Statement
from eventstore._postgres.refusals import ReplyLost
from eventstore._postgres.stored import BATCH_BYTES, BATCH_ROWS
from eventstore._runtime.effects import run
from eventstore._transfer.archive_format import FORMAT, VERSION, Broken, Counts, Progress, row_of

_ORDER = {kind: rank for rank, kind in enumerate([*queries.TABLES, "end"])}
_POSITION = list(queries.COMMITS.columns).index("position")
_KEY = list(queries.COMMITS.columns).index("key")
_LONGEST_SILENCE = 600  # Seconds that a slow pipe may keep the locks without sending a batch.


def restore(scope: Scope, lines: Iterable[str], progress: Progress | None = None) -> Counts:
    """Add what the tenant lacks of an export, all or nothing, and return how much that was."""
    scope.refuse_in_callers_transaction("import")
    reader = _Reader(lines)
    try:
        total, feed_end = reader.header()
        transaction, _ = run(
            scope.db.begin(Statement(queries.FIX_PLANS), calls.limit_idleness(_LONGEST_SILENCE))
        )
        try:
            writer = _Writer(scope, transaction, total, feed_end, progress)
            for kind, row, size in reader.rows():
                writer.take(kind, row, size, reader.line)
            counts = writer.finish()
            try:
                run(transaction.commit())
            except ReplyLost as doubt:
                raise timeouts.in_doubt("import", doubt) from doubt
            return counts
        finally:
            run(transaction.rollback())
    except Broken as broken:
        raise _refusal(reader.line, str(broken)) from None


def _refusal(line: int, reason: str) -> InvalidInput:
    return InvalidInput(f"line {line}: {reason}; nothing was imported")


class _Reader:
    """Checks all that can be checked without the database."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.line = 0
        self._checksum = sha256()
        self._records = self._parse(lines)
        self._last_name = b""
        self._last_event: StoredEvent | None = None
        # The heads that the stream records promise, and those that the events reach.
        self._promised, self._reached = sha256(), sha256()

    def _parse(self, lines: Iterable[str]) -> Iterator[tuple[dict[str, Any], int]]:
        for line in lines:
            self.line += 1
            # One wide character makes a str four times as large, and a line may be megabytes.
            text = line.encode(errors="surrogatepass")
            del line
            if not (text := text.removeprefix(BOM_UTF8).strip()):
                continue
            try:
                record = from_json(text, cache_strings="keys")
            except ValueError:
                raise Broken("it is not complete JSON") from None
            if not isinstance(record, dict):
                raise Broken("it is not a JSON object")
            if record.get("type") != "end":
                self._checksum.update(text)
                self._checksum.update(b"\n")
            size = len(text)
            del text
            yield record, size

    def header(self) -> tuple[int, int]:
        header, _ = next(self._records, ({}, 0))
        if header.get("format") != FORMAT:
            raise Broken("it is not the header of an export")
        if header.get("version") != VERSION:
            raise Broken(f"this library reads only version {VERSION} of the format; upgrade it")
        events, position = header.get("events"), header.get("position")
        if type(events) is not int or type(position) is not int or min(events, position) < 0:
            raise Broken("the header is malformed")
        return events, position

    def rows(self) -> Iterator[tuple[str, list[Any], int]]:
        rank = 0
        for record, size in self._records:
            kind = record.get("type")
            if not isinstance(kind, str) or _ORDER.get(kind, -1) < rank:
                raise Broken("the record's type is unknown, or out of order")
            rank = _ORDER[kind]
            if kind == "end":
                self._check_end(record)
                return
            row = row_of(kind, record)
            record.clear()
            self._check(kind, row)
            yield kind, row, size
        raise Broken("the file ends here, before its last record, so it was cut short")

    def _check(self, kind: str, row: list[Any]) -> None:
        if kind == "event":
            self._check_event(StoredEvent._make(row))
        elif kind == "stream":
            if row[0] <= self._last_name:
                raise Broken("the streams are out of order")
            self._last_name = row[0]
            self._promised.update(row[2])
        elif kind == "commit" and len({len(array) for array in row[-3:]}) > 1:
            raise Broken("the commit's lists differ in length")
        elif kind == "turn" and not StoredTurn._make(row).matches_seal():
            raise Broken("the turn's record does not match its seal")
        elif kind == "text" and sha256(row[2]).digest() != row[1]:
            raise Broken("the text does not match its digest")

    def _check_event(self, event: StoredEvent) -> None:
        last = self._last_event
        if last is not None and last.stream != event.stream:
            if event.stream < last.stream:
                raise Broken("the events are out of order")
            self._reached.update(last.hash)
            last = None
        expected = 1 if last is None else last.version + 1
        if event.version != expected or not event.matches_hash(last.hash if last else None):
            fault = "does not match its hash" if event.version == expected else "is missing"
            raise Broken(f"version {expected} of stream {event.stream.decode()!r} {fault}")
        self._last_event = event

    def _check_end(self, record: dict[str, Any]) -> None:
        if self._last_event is not None:
            self._reached.update(self._last_event.hash)
        if record.get("sha256") != self._checksum.hexdigest():
            raise Broken("the checksum differs, so a line above was changed, added or removed")
        if self._reached.digest() != self._promised.digest():
            raise Broken("the events do not end at their streams' heads")
        if next(self._records, None) is not None:
            raise Broken("it follows the end of the export; import one export at a time")


class _Writer:
    def __init__(
        self,
        scope: Scope,
        transaction: Transaction,
        total: int,
        feed_end: int,
        progress: Progress | None,
    ) -> None:
        self._scope = scope
        self._transaction = transaction
        self._total = total
        self._feed_end = feed_end
        self._progress = progress
        self._kind = "stream"
        self._rows: list[list[Any]] = []
        self._lines: list[int] = []
        self._bytes = 0
        self._many_streams = False
        self._keeps_positions = False
        self._unsettled: list[str] = []
        self._events_seen = 0
        self._added: Counter[str] = Counter()

    def take(self, kind: str, row: list[Any], size: int, line: int) -> None:
        if kind != self._kind:
            self._end_section()
            self._kind = kind
        elif len(self._rows) == BATCH_ROWS or self._bytes + size > BATCH_BYTES:
            self._many_streams |= kind == "stream"
            self._flush()
        if kind == "commit" and not self._keeps_positions:
            row[_POSITION] = None
        elif kind == "event" and row[1] == 1:
            self._unsettled.append(row[0].decode())
        self._rows.append(row)
        self._lines.append(line)
        self._bytes += size

    def finish(self) -> Counts:
        self._end_section()
        return Counts(self._added["stream"], self._added["event"], self._added["turn"])

    def _end_section(self) -> None:
        self._flush()
        if self._kind == "stream":
            ((self._keeps_positions,),) = self._query(queries.ADOPT_FEED, self._feed_end)
        elif self._kind == "event":
            self._settle(len(self._unsettled))

    def _flush(self) -> None:
        kind, rows, lines = self._kind, self._rows, self._lines
        self._rows, self._lines, self._bytes = [], [], 0
        if not rows:
            return
        if kind == "stream":
            names = [row[0].decode() for row in rows]
            self._query(queries.LOCK, names, self._many_streams, timeouts.lock_wait_ms(self._scope))
            return
        ((clash, added),) = self._execute(queries.add(self._scope.tenant, kind, rows))
        if clash is not None:
            raise _refusal(lines[clash - 1], _clash(kind, rows[clash - 1]))
        self._added[kind] += added
        if kind == "event":
            self._settle(len(self._unsettled) - 1)  # The last one may have more events to come.
            self._events_seen += len(rows)
            if self._progress is not None:
                self._progress(self._events_seen, max(self._total, self._events_seen))

    def _settle(self, count: int) -> None:
        if names := self._unsettled[:count]:
            del self._unsettled[:count]
            self._added["stream"] += self._query(queries.SETTLE, names)[0][0]

    def _query(self, sql: str, *values: object) -> list[Row]:
        return self._execute(Statement(sql, (self._scope.tenant, *values)))

    def _execute(self, statement: Statement) -> list[Row]:
        timeout = timeouts.seconds_for(self._scope, self._total)
        return run(self._transaction.execute(statement, timeout=timeout))


def _clash(kind: str, row: list[Any]) -> str:
    if kind == "event":
        return f"stream {row[0].decode()!r} exists, and differs from version {row[1]} on"
    if kind == "commit":
        return f"key {row[_KEY].decode()!r} is already used by another commit"
    return "the database has a different record of this turn"
