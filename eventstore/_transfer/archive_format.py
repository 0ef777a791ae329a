"""The lines of an export, and how each is read back into a stored row."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

from eventstore._model.limits import INT64
from eventstore._postgres import wire
from eventstore._postgres.archive_queries import TABLES

FORMAT = "eventstore-export"
VERSION = 1

Progress = Callable[[int, int], object]

_LONGEST_HEADER = 10_000
_NULLABLE = {
    "stream": "",
    "commit": "position turn_id key fingerprint",
    "event": "turn_id turn_seal actor section origin salt name metadata body digest",
    "turn": "actor key salt texts body digest",
    "link": "",
    "text": "",
}


class Counts(NamedTuple):
    """What an export wrote, or what an import added."""

    streams: int
    events: int
    turns: int


class Broken(Exception):
    """What is wrong with a line."""


def is_archive(first_line: str) -> bool:
    if len(first_line) > _LONGEST_HEADER:
        return False
    try:
        header = json.loads(first_line.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return False
    return isinstance(header, dict) and header.get("format") == FORMAT


def row_of(kind: str, record: dict[str, Any]) -> list[Any]:
    """A record's columns: integers, lists, and all else in PostgreSQL's binary form."""
    row = []
    for column, parse, nullable in _COLUMNS[kind]:
        value = record.get(column)
        try:
            row.append(None if value is None and nullable else parse(value))
        except (TypeError, ValueError, OverflowError):
            raise Broken(f"the {kind}'s {column!r} is missing or malformed") from None
    return row


def _name(value: str) -> str:
    if type(value) is not str or "\0" in value:
        raise ValueError
    return value


def _text(value: str) -> bytes:
    return _name(value).encode()


def _bigint(value: int) -> int:
    if type(value) is not int or value < 0 or value not in INT64:
        raise ValueError
    return value


def _integer(value: int) -> int:
    if _bigint(value) >> 31:
        raise ValueError
    return value


def _uuid(value: str) -> bytes:
    if len(packed := bytes.fromhex(str.replace(value, "-", ""))) != 16:
        raise ValueError
    return packed


def _time(value: str) -> bytes:
    return wire.timestamp(datetime.fromisoformat(value))


def _list_of(parse: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    return lambda values: [parse(value) for value in list.__iter__(values)]


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "text": _text,
    "bigint": _bigint,
    "integer": _integer,
    "bytea": bytes.fromhex,
    "uuid": _uuid,
    "timestamptz": _time,
    "text[]": _list_of(_name),
    "bigint[]": _list_of(_bigint),
    "integer[]": _list_of(_integer),
    "bytea[]": _list_of(bytes.fromhex),
}
_COLUMNS = {
    kind: [
        (column, _PARSERS[type_], column in _NULLABLE[kind].split())
        for column, type_ in table.columns.items()
    ]
    for kind, table in TABLES.items()
}
