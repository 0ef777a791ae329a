"""What the store reports about commits, events, streams and turns."""

import dataclasses
from datetime import datetime
from typing import Any, Literal

from pydantic import ConfigDict, SkipValidation
from pydantic.dataclasses import dataclass

from eventstore._model import codec
from eventstore._model.changes import (
    Add,
    Adjust,
    Change,
    Clear,
    Compact,
    Destroyed,
    Erasure,
    Put,
    Remove,
    Unset,
)
from eventstore._model.fold import Entry

Mode = Literal["queue", "optimistic", "lock"]
Outcome = Literal["committed", "conflict", "refused", "failed", "saved"]

_LAZY = ConfigDict(defer_build=True)


@dataclasses.dataclass(frozen=True, slots=True)
class Receipt:
    """The versions of the written streams after a commit.

    `duplicate` says that an earlier call under the same key made the commit.
    """

    versions: dict[str, int]
    duplicate: bool = False

    @property
    def version(self) -> int:
        """The version of the only stream written, or of the first one named."""
        return next(iter(self.versions.values()), 0)


@dataclass(frozen=True, slots=True, config=_LAZY)
class Event:
    """One stored change. Only `follow` gives it a `position`."""

    stream: str
    version: int
    change: SkipValidation[Change | Erasure | Destroyed]
    actor: str | None
    recorded_at: datetime
    turn_id: str | None
    metadata: SkipValidation[dict[str, Any] | None]
    commit_id: str
    position: int | None = None


@dataclass(frozen=True, slots=True, config=_LAZY)
class StreamInfo:
    name: str
    version: int
    updated_at: datetime


@dataclass(frozen=True, slots=True, config=_LAZY)
class Collision:
    """The `Conflict` that ended a turn. `actor` and `turn_id` name the winner."""

    stream: str
    expected: int
    actual: int
    actor: str | None
    turn_id: str | None


@dataclass(frozen=True, slots=True, config=_LAZY)
class TurnRecord:
    """What became of one turn. The outcome `saved` means that it has saved and not exited.

    `reads` has the version at which each stream was read, `steps` counts its contexts, and
    `error` is the class name of what ended it.
    """

    id: str
    stream: str
    actor: str | None
    outcome: Outcome
    mode: Mode
    key: str | None
    opened_at: datetime
    recorded_at: datetime
    reads: dict[str, int]
    steps: int
    error: str | None
    conflict: Collision | None
    erased: bool


def change_of(entry: Entry) -> Change | Erasure | Destroyed:
    """The change that a stored event stands for."""
    _, kind, section, name, origin, body = entry
    match kind, section, name, origin, body:
        case "add" | "replace", str(section), _, _, bytes(body):
            return Add(codec.decode(body), section, name)
        case "put", _, str(name), _, bytes(body):
            return Put(name, codec.decode(body))
        case "adjust", _, str(name), _, bytes(body):
            terms = codec.decode(body)
            return Adjust(name, terms["by"], terms.get("minimum"), terms.get("maximum"))
        case "compact", str(section), _, int(through), bytes(body):
            return Compact(codec.decode(body), through, section)
        case "remove", _, str(name), _, _:
            return Remove(name)
        case "unset", _, str(name), _, _:
            return Unset(name)
        case "clear", str(section), _, _, _:
            return Clear(section)
        case ("erase", _, None, _, _) | ("redact", _, str(), _, _):
            return Erasure(name)
    return Destroyed(kind)
