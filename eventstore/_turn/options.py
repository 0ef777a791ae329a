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
    window: bool | Annotated[int, Field(ge=0, lt=2**63)] = False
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


def turn_options(given: Mapping[str, Any]) -> TurnOptions:
    return _defaults() if not given or given == {"assembler": None} else TurnOptions(**given)


@cache
def _defaults() -> TurnOptions:
    return TurnOptions()
