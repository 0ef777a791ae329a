"""The lines of an export, and how each is read back into a record."""

import json
from functools import cache
from typing import Annotated, Any, NamedTuple
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, create_model

from eventstore._postgres import queries

FORMAT = "eventstore-export"
VERSION = 3

_MEMBER_TYPES: dict[str, Any] = {
    "Text": Annotated[str, Field(strict=True, pattern=r"^[^\x00]*$")],
    "BigInteger": Annotated[int, Field(strict=True, ge=0, lt=2**63)],
    "Integer": Annotated[int, Field(strict=True, ge=0, lt=2**31)],
    "BYTEA": bytes,
    "Uuid": UUID,
    "DateTime": AwareDatetime,
}
_PART = Annotated[int, Field(strict=True, ge=-1, lt=2**31)]  # A prune may leave a part -1.


class Counts(NamedTuple):
    """What an export wrote, or what an import added."""

    streams: int
    events: int
    turns: int


class Broken(Exception):
    """What is wrong with a line."""


def is_archive(first_line: str) -> bool:
    """Whether a file that starts with this line is an export."""
    try:
        header = json.loads(first_line.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return False
    return isinstance(header, dict) and header.get("format") == FORMAT


def parse(kind: str, members: dict[str, Any], line: int) -> Any:
    """A record, with its table's columns and its `line` as attributes."""
    try:
        return _model(kind).model_validate(members | {"line": line})
    except ValidationError as error:
        name = error.errors()[0]["loc"][0]
        raise Broken(f"the {kind}'s {name!r} is missing or malformed") from None


@cache
def _model(kind: str) -> type[BaseModel]:
    fields: dict[str, Any] = {"line": (int, ...)}
    for column in queries.archive.members(kind):
        type_ = _PART if column.name == "part" else _python_type(column.type)
        fields[column.name] = (type_ | None, None) if column.nullable else (type_, ...)
    config = ConfigDict(val_json_bytes="hex", ser_json_bytes="hex")
    return create_model(kind, __config__=config, **fields)


def _python_type(sql_type: Any) -> Any:
    if item_type := getattr(sql_type, "item_type", None):
        return list[_python_type(item_type)]  # type: ignore[misc]
    return _MEMBER_TYPES[type(sql_type).__name__]
