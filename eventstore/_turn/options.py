"""The options of a turn, validated."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Annotated, Any

from pydantic import Field, InstanceOf, field_validator

from eventstore._assembly import Assembler
from eventstore._model.names import Prefix
from eventstore._model.options import Check, Options, Seconds
from eventstore._model.records import Mode

Streams = Iterable[str | Prefix]


class TurnOptions(Options):
    """`TurnArguments` with their defaults. Names are checked later, against the store's limits."""

    reads: Sequence[Any] = ()
    stale_ok: Sequence[Any] = ()
    mode: Mode = "queue"
    assembler: InstanceOf[Assembler] | None = None
    key: Any = None
    actor: Any = None
    wait_timeout: Seconds = 120
    max_duration: Annotated[float, Field(gt=0)] = 900
    check: Check | None = None
    window: bool | int = False
    load: bool = True
    queue_on: Sequence[Any] = ()

    @field_validator("reads", "stale_ok", "queue_on", mode="before")
    @classmethod
    def _listed(cls, streams: object) -> tuple[object, ...]:
        if isinstance(streams, str | Prefix):
            return (streams,)
        if not isinstance(streams, Iterable):
            raise ValueError(f"it is a list of names and prefixes, not {type(streams).__name__}")
        return tuple(streams)

    @field_validator("window", mode="before")
    @classmethod
    def _flag_or_count(cls, window: object) -> object:
        if not isinstance(window, int) or not 0 <= window < 2**63:
            raise ValueError("it is True, False or a number of fragments from 0")
        return window


def turn_options(given: Mapping[str, Any]) -> TurnOptions:
    return _defaults() if not given or given == {"assembler": None} else TurnOptions(**given)


@cache
def _defaults() -> TurnOptions:
    return TurnOptions()
