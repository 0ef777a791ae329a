"""What the store reports about commits, events, streams and turns."""

import dataclasses
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from pydantic import ConfigDict, SkipValidation
from pydantic.dataclasses import dataclass

from eventstore._model import codec
from eventstore._model.changes import (
    HISTORY,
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
from eventstore._model.fold import Entry, unknown_kind
from eventstore._model.state import Fragment

Mode = Literal["queue", "optimistic", "lock"]
Outcome = Literal["committed", "conflict", "refused", "failed", "saved"]

_LAZY = ConfigDict(defer_build=True)


@dataclasses.dataclass(frozen=True, slots=True)
class Receipt:
    """The versions of the written streams after a commit.

    `duplicate` says that an earlier call under the same key made the commit. `heads` has the hex
    hash of each written stream at its version.
    """

    versions: dict[str, int]
    duplicate: bool = False
    heads: dict[str, str] = dataclasses.field(default_factory=dict, compare=False, repr=False)

    @property
    def version(self) -> int:
        """The version of the only stream written, or of the first one named."""
        return next(iter(self.versions.values()), 0)

    @property
    def head(self) -> str | None:
        """The hash of that stream at `version`."""
        return self.heads.get(next(iter(self.versions), ""))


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


if TYPE_CHECKING:

    class FeedEvent(Event):
        """An `Event` as `follow` gives it, with a position. At run time the two are one class."""

        position: int

else:
    FeedEvent = Event


@dataclasses.dataclass(frozen=True, slots=True)
class Excerpt:
    """Parts of one stream, all read at its `version`.

    `head` is the hex hash at that version, or None if the stream was never written. `values` and
    `fragments` have those that were asked for and are live. `sections` names the section of each
    fragment here, by its id.
    """

    version: int
    head: str | None
    values: dict[str, Any]
    fragments: dict[str | int, Fragment]
    tail: list[Fragment]
    sections: dict[str, str]


@dataclass(frozen=True, slots=True, config=_LAZY)
class StreamInfo:
    """A stream in a listing.

    `values` has those of the values asked for that are set. `erased` says that the stream was
    erased, and that nothing has been written to it since.
    """

    name: str
    version: int
    updated_at: datetime
    values: SkipValidation[dict[str, Any]] = dataclasses.field(default_factory=dict, compare=False)
    erased: bool = dataclasses.field(default=False, compare=False)


@dataclass(frozen=True, slots=True, config=_LAZY)
class Usage:
    """The tokens of a turn's model calls, as their replies reported them.

    The cached tokens are among `input_tokens`, and those of reasoning among `output_tokens`.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0


@dataclass(frozen=True, slots=True, config=_LAZY)
class CallRecord:
    """A call that a turn made with `once` or `run_tool`.

    If `reused`, it got an earlier attempt's result. Otherwise `seconds` is how long it took, and
    `error` is the class of what it raised, if it did.
    """

    name: str
    reused: bool
    error: str | None = None
    seconds: float | None = dataclasses.field(default=None, compare=False)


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
    `error` is the class name of what ended it. `error_message` is its text, which erasure destroys.
    `usage` sums the tokens of its model's replies, and `calls` lists what it called with `once`.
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
    usage: Usage = dataclasses.field(default_factory=Usage)
    calls: list[CallRecord] = dataclasses.field(default_factory=list)
    error_message: str | None = None


def change_of(entry: Entry) -> Change | Erasure | Destroyed:
    """The change that a stored event stands for."""
    _, kind, section, name, origin, body = entry
    section = section or HISTORY
    match kind:
        case "add" | "replace":
            return Add(codec.decode(body), section, name) if body else Destroyed(kind)
        case "compact":
            return Compact(codec.decode(body), origin or 0, section) if body else Destroyed(kind)
        case "put":
            return Put(name, codec.decode(body)) if name and body else Destroyed(kind)
        case "adjust":
            if not (name and body):
                return Destroyed(kind)
            terms = codec.decode(body)
            return Adjust(name, terms["by"], terms.get("minimum"), terms.get("maximum"))
        case "remove":
            return Remove(name) if name else Destroyed(kind)
        case "unset":
            return Unset(name) if name else Destroyed(kind)
        case "redact":
            return Erasure(name) if name else Destroyed(kind)
        case "clear":
            return Clear(section)
        case "erase":
            return Erasure()
        case _:
            raise unknown_kind(kind)
