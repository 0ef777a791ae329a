"""`Assembler` and `Source`: the settings by which a context is built."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum
from typing import Any, Literal

from pydantic import Field

from eventstore._assembly.context import Context
from eventstore._assembly.plan import Text
from eventstore._assembly.tokens import Meter
from eventstore._model import codec
from eventstore._model.errors import InvalidInput
from eventstore._model.limits import Limits
from eventstore._model.names import check_name
from eventstore._model.options import Options, PositiveInt, PositiveSeconds

_LIMITS = Limits.model_construct()


class _Missing(Enum):
    NO_FALLBACK = 0

    def __repr__(self) -> str:
        return "<none>"


class _SourceOptions(Options):
    fetch: Callable[..., Any]
    timeout: PositiveSeconds


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    """Something fetched for the prompt, once a turn.

    `fetch(turn)` gets a read-only view of the turn, and returns JSON data or a pydantic model.
    If it raises or takes more than `timeout` seconds, `fallback` stands in for its result;
    without one, assembly fails.
    """

    name: str
    fetch: Callable[[Any], Any]
    _: KW_ONLY
    timeout: float = 10
    fallback: Any = field(default=_Missing.NO_FALLBACK, repr=False)
    _fallback: bytes | None = field(init=False, repr=False, default=None)

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", check_name(self.name, "a source's name", _LIMITS))
        _SourceOptions(fetch=self.fetch, timeout=self.timeout)
        if self.fallback is not _Missing.NO_FALLBACK:
            object.__setattr__(self, "_fallback", codec.encode(self.fallback, _LIMITS, "fallback"))


class _AssemblerOptions(Options):
    budget: PositiveInt | None
    count_tokens: Callable[..., Any] | None
    check: Callable[..., Any] | None = Field(alias="validate")
    sequential: bool
    trim_step: PositiveInt | None
    max_tool_result: PositiveInt | None
    background: Literal["latest", "kept"]
    max_bytes: PositiveInt | None


@dataclass(frozen=True, slots=True, eq=False)
class Assembler:
    """A recipe for turns' contexts. It is immutable, so one can serve every turn and thread.

    Args:
        instructions: The system message that opens the context.
        sources: Fetched concurrently, and shown in this order.
        sections: The stream's sections to show beside the history; all by default.
        budget: The most tokens that a context may have. The oldest history goes first.
        count_tokens: Counts one message; by default, a cautious estimate.
        require: Sections and sources that must not be empty.
        validate: Gets each context, and rejects it by raising or by returning False.
        sequential: Start each source only when the one before it has finished.
        trim_step: Tokens of the budget that may go unused, so that the history's first
            message stays the same for several turns and the provider's prompt cache hits.
        max_tool_result: A tool result with more tokens is shortened, in the context only.
        background: With "latest", sources and sections are shown once, before the newest user
            message. With "kept", earlier turns' stay in place and only changes are added, so
            that each request extends the one before.
        max_bytes: The most bytes that a request may have. The oldest images and files become
            notes first; if its text alone is too large, the oldest history goes too.
    """

    instructions: str | None = None
    sources: Sequence[Source] = ()
    sections: Sequence[str] | None = None
    budget: int | None = None
    count_tokens: Callable[[Any], int] | None = None
    require: Sequence[str] = ()
    validate: Callable[[Context], Any] | None = None
    sequential: bool = False
    _: KW_ONLY
    trim_step: int | None = None
    max_tool_result: int | None = None
    background: Literal["latest", "kept"] = "latest"
    max_bytes: int | None = None
    _instructions: Text | None = field(init=False, repr=False, default=None)
    _meter: Meter = field(init=False, repr=False)
    _plain: bool = field(init=False, repr=False)  # It neither adds, counts nor checks anything.

    def __post_init__(self) -> None:
        _AssemblerOptions(
            budget=self.budget,
            count_tokens=self.count_tokens,
            validate=self.validate,
            sequential=self.sequential,
            trim_step=self.trim_step,
            max_tool_result=self.max_tool_result,
            background=self.background,
            max_bytes=self.max_bytes,
        )
        if not isinstance(self.instructions, str | None):
            raise InvalidInput(
                f"instructions must be a str, not {type(self.instructions).__name__}"
            )
        if self.trim_step and self.trim_step >= (self.budget or 0):
            raise InvalidInput("trim_step needs a budget that is larger than it")
        if inspect.iscoroutinefunction(self.count_tokens):
            raise InvalidInput("count_tokens must not be async; AsyncStore runs it in a thread")
        settle = object.__setattr__
        settle(self, "sources", _sources(self.sources))
        settle(self, "require", _names(self.require, "require"))
        if self.sections is not None:
            settle(self, "sections", _names(self.sections, "sections"))
        if self.instructions:
            text = codec.encode(self.instructions, _LIMITS, "instructions")
            settle(self, "_instructions", Text.of(text))
        settle(self, "_meter", Meter(self.count_tokens, self.max_tool_result))
        limits = self.budget or self.max_bytes or self.max_tool_result
        counts = limits or self.count_tokens is not None
        checks = self.require or self.validate is not None
        settle(self, "_plain", not (self.sources or self.background == "kept" or counts or checks))


def _ordered(values: object, what: str) -> Sequence[object]:
    if not isinstance(values, Sequence) or isinstance(values, str | bytes):
        raise InvalidInput(f"{what} must be a list, not {type(values).__name__}")
    return values


def _names(names: object, what: str) -> tuple[str, ...]:
    checked = (check_name(name, f"a name in {what}", _LIMITS) for name in _ordered(names, what))
    return tuple(dict.fromkeys(checked))


def _sources(sources: object) -> tuple[Source, ...]:
    by_name: dict[str, Source] = {}
    for source in _ordered(sources, "sources"):
        if not isinstance(source, Source):
            raise InvalidInput(
                f"sources must hold Source(name, fetch), not {type(source).__name__}"
            )
        if source.name in by_name:
            raise InvalidInput(f"two sources are named {source.name!r}")
        by_name[source.name] = source
    return tuple(by_name.values())
