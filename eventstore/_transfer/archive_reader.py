"""Reads an export in batches, and checks all that can be checked without the database."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple

from pydantic import AwareDatetime, TypeAdapter, ValidationError
from pydantic_core import from_json

from eventstore._audit.hashes import (
    call_matches,
    cut_matches,
    event_matches,
    pruning_matches,
    turn_matches,
)
from eventstore._postgres import queries, stored
from eventstore._transfer.archive_format import FORMAT, VERSION, Broken, parse


class Header(NamedTuple):
    events: int
    position: int
    pruned_before: datetime | None


class RecordBatch(NamedTuple):
    """Records of one type. `is_last` says that no more of that type follow."""

    kind: str
    records: list[Any]
    is_last: bool


class Reader:
    """Raises `Broken` for the `line` that it has reached."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.line = 0
        self._checksum = sha256()
        self._records = self._parse(lines)
        self._last_name = ""
        self._last_event: Any = None
        self._missing = 0  # Of that event's stream, in cuts.
        # The heads that the stream records promise, and those that the events reach.
        self._promised, self._reached = sha256(), sha256()

    def _parse(self, lines: Iterable[str]) -> Iterator[tuple[dict[str, Any], int]]:
        for line in lines:
            self.line += 1
            if not isinstance(line, str):
                raise Broken(f"it is {type(line).__name__}, not text")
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

    def header(self) -> Header:
        header, _ = next(self._records, ({}, 0))
        if header.get("format") != FORMAT:
            raise Broken("it is not the header of an export")
        if header.get("version") not in range(1, VERSION + 1):
            raise Broken(f"this library reads the format up to version {VERSION}; upgrade it")
        events, position = header.get("events"), header.get("position")
        if type(events) is not int or type(position) is not int or min(events, position) < 0:
            raise Broken("the header is malformed")
        try:
            time = TypeAdapter(AwareDatetime | None).validate_python(header.get("pruned_before"))
        except ValidationError:
            raise Broken("the header is malformed") from None
        return Header(events, position, time)

    def batches(self) -> Iterator[RecordBatch]:
        kinds = [*queries.archive.TABLES, "end"]
        current, records, room = kinds[0], list[Any](), stored.BATCH_BYTES
        for members, size in self._records:
            if (kind := members.get("type")) not in kinds[kinds.index(current) :]:
                raise Broken("the record's type is unknown, or out of order")
            if kind != current or len(records) == stored.BATCH_ROWS or (records and size > room):
                yield RecordBatch(current, records, kind != current)
                current, records, room = str(kind), [], stored.BATCH_BYTES
            if kind == "end":
                return self._check_end(members)
            records.append(parse(current, members, self.line))
            members.clear()
            self._check(current, records[-1])
            room -= size
        raise Broken("the file ends here, before its last record, so it was cut short")

    def _check(self, kind: str, record: Any) -> None:
        if kind == "event":
            self._check_event(record)
        elif kind == "stream":
            if record.name <= self._last_name:
                raise Broken("the streams are out of order")
            self._last_name = record.name
            if not pruning_matches(record):
                raise Broken("what the stream says of its pruning does not match its seal")
            self._promised.update(b"%b%d" % (record.head or b"", record.pruned_events or 0))
        elif kind == "commit":
            if not len(record.streams) == len(record.versions) == len(record.sizes):
                raise Broken("the commit's lists differ in length")
        elif kind == "turn" and not turn_matches(record):
            raise Broken("the turn's record does not match its seal")
        elif kind == "call" and not call_matches(record):
            raise Broken("the call does not match its seal")
        elif kind == "run":
            _check_run(record)
        elif kind == "closed" and not record.prefix.endswith("/"):
            raise Broken("the closed prefix does not end in a slash")
        elif kind == "text" and sha256(record.body.encode()).digest() != record.digest:
            raise Broken("the text does not match its digest")

    def _check_event(self, event: Any) -> None:
        last = self._last_event
        if last is not None and last.stream != event.stream:
            if event.stream < last.stream:
                raise Broken("the events are out of order")
            self._end_stream()
            last = None
        expected, remaining = (1, None) if last is None else (last.version + 1, last.hash)
        is_sealed, missing = cut_matches(event, remaining), event.version - expected
        if missing and not (missing > 0 and is_sealed and event.previous_hash):
            raise Broken(f"version {expected} of stream {event.stream!r} is missing")
        if not (is_sealed and event_matches(event, event.previous_hash if missing else remaining)):
            subject = f"version {event.version} of stream {event.stream!r}"
            raise Broken(f"{subject} does not match its hash")
        self._last_event = event
        self._missing += missing

    def _end_stream(self) -> None:
        if self._last_event is not None:
            self._reached.update(b"%b%d" % (self._last_event.hash, self._missing))
        self._missing = 0

    def _check_end(self, record: dict[str, Any]) -> None:
        self._end_stream()
        if record.get("sha256") != self._checksum.hexdigest():
            raise Broken("the checksum differs, so a line above was changed, added or removed")
        if self._reached.digest() != self._promised.digest():
            raise Broken("the events do not end at their streams' heads")
        if next(self._records, None) is not None:
            raise Broken("it follows the end of the export; import one export at a time")


def _check_run(run: Any) -> None:
    """A run has no seal, so only the file's checksum vouches for the rest."""
    is_open = run.status in ("queued", "running")
    has_ended = run.status in ("failed", "interrupted", "cancelled", "done")
    if not (is_open if run.ended_at is None else has_ended):
        raise Broken("the run's status is unknown, or does not go with its end")
    if run.origin not in ("submit", "key", "own") or (run.origin == "submit" and not run.due_at):
        raise Broken("the run's origin is unknown, or it was submitted for no time")
