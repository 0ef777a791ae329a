"""What can be written to a stream. Changes are checked when they are submitted."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

HISTORY = "history"

# What an event can be. An `Add` whose id is live is stored as "replace".
Kind: TypeAlias = Literal[
    "add", "replace", "remove", "compact", "clear", "put", "unset", "adjust", "erase", "redact"
]


@dataclass(frozen=True, slots=True)
class Add:
    """Append a fragment, or replace in place the live fragment that has this `id`."""

    content: Any
    section: str = HISTORY
    id: str | None = None


@dataclass(frozen=True, slots=True)
class Remove:
    """Take a fragment out of the state. Stores nothing if it is not there."""

    id: str


@dataclass(frozen=True, slots=True)
class Compact:
    """Put `summary` in place of the section's fragments first added up to version `through`.

    It is a `Conflict` if one of them was changed after version `seen`, which defaults to the
    turn's snapshot, else to `through`.
    """

    summary: Any
    through: int
    section: str = HISTORY
    seen: int | None = None


@dataclass(frozen=True, slots=True)
class Clear:
    """Empty a section."""

    section: str = HISTORY


@dataclass(frozen=True, slots=True)
class Put:
    """Set a value."""

    name: str
    value: Any


@dataclass(frozen=True, slots=True)
class Unset:
    """Drop a value."""

    name: str


@dataclass(frozen=True, slots=True)
class Adjust:
    """Move a counter, unless that would leave it outside the bounds."""

    name: str
    by: int
    minimum: int | None = None
    maximum: int | None = None


Change = Add | Remove | Compact | Clear | Put | Unset | Adjust


@dataclass(frozen=True, slots=True)
class Erasure:
    """The log's mark of an `erase`, or of a `redact` if it has a `fragment_id`."""

    fragment_id: str | None = None


@dataclass(frozen=True, slots=True)
class Destroyed:
    """What the log keeps of a change whose content a later `Erasure` destroyed."""

    kind: Kind
