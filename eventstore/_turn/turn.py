"""`Turn` and `AsyncTurn`: the shells over a turn's lifecycle."""

import weakref
from collections.abc import Callable, Iterable
from functools import partial
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, overload

from pydantic import BaseModel

from eventstore._assembly import (
    Context,
    ToolCall,
    added_messages,
    additions,
    mark_pending,
    read_reply,
    unanswered_calls,
)
from eventstore._model.changes import HISTORY, Add, Change
from eventstore._model.errors import InvalidInput
from eventstore._model.fold import Fold
from eventstore._model.names import Prefix
from eventstore._model.section import NotLoaded
from eventstore._model.state import Snapshot, State
from eventstore._runtime.effects import arun, run
from eventstore._turn.calls import CallOptions, RecordedCall
from eventstore._turn.lifecycle import Lifecycle
from eventstore._turn.phase import Phase
from eventstore._turn.tools import TOOL_CALL_SECTIONS

T = TypeVar("T")


class TurnView:
    """What a `Source` may see of a turn, as it was when the sources started."""

    __slots__ = ("actor", "id", "resumed", "snapshot", "state", "stream")

    def __init__(self, turn: "_BaseTurn") -> None:
        self.id: str = turn.id
        self.stream: str = turn.stream
        self.actor: str | None = turn.actor
        self.resumed: bool = turn.resumed
        self.snapshot: Snapshot = turn.snapshot
        self.state: State = turn.state

    def __repr__(self) -> str:
        return f"<TurnView {self.id} on {self.stream!r}>"


class _BaseTurn:
    __slots__ = ("_lifecycle",)

    def __init__(self, lifecycle: Lifecycle) -> None:
        self._lifecycle = lifecycle

    @property
    def id(self) -> str:
        """The turn's UUID, for `replay`."""
        return str(self._lifecycle.id)

    @property
    def stream(self) -> str:
        """The name of the turn's own stream."""
        return self._lifecycle.stream

    @property
    def actor(self) -> str | None:
        """Who the turn's events are credited to."""
        return self._lifecycle.actor

    @property
    def key(self) -> str | None:
        """The turn's idempotency key, if it was given one."""
        return self._lifecycle.key

    @property
    def resumed(self) -> bool:
        """Whether an earlier attempt under this turn's key had saved."""
        return self._lifecycle.resumed

    @property
    def interrupted(self) -> bool:
        """Whether `interrupt`, `cancel` or an erasure has stopped it. Its next call then raises."""
        return self._lifecycle.interrupted

    @property
    def snapshot(self) -> Snapshot:
        """All that the turn has read, with what it has since saved to checked streams."""
        self._lifecycle.require_opened()
        return self._lifecycle.read_set.snapshot()

    @property
    def state(self) -> State:
        """The turn's own stream, with its pending changes."""
        return self._lifecycle.read_set.state(self._lifecycle.loaded())

    def add(self, content: Any, section: str = HISTORY, id: str | None = None) -> None:
        """Add a fragment to the turn's own stream.

        A provider's whole reply can be passed as it is; its model and usage are then recorded.
        """
        lifecycle = self._lifecycle
        if section != HISTORY or (reply := read_reply(content)) is None:
            return lifecycle.write(lifecycle.stream, (Add(content, section, id),))
        lifecycle.write(lifecycle.stream, additions(content, reply, id))
        origin = lifecycle.calls.origin_of(content) if lifecycle.calls else None
        usage = lifecycle.assembly.record_reply(*reply, counted=origin is None or origin.counted)
        if origin is not None:
            usage.update(origin.call)  # So that an attempt which reuses it does not count it.

    def extend(self, messages: Iterable[Any], after: Context | None = None) -> None:
        """Add messages to the history: all, or those that follow the context `after`."""
        if isinstance(messages, str | bytes | dict | BaseModel) or not isinstance(
            messages, Iterable
        ):
            raise InvalidInput(f"extend takes a list of messages, not a {type(messages).__name__}")
        if after is not None:
            messages = added_messages(messages, after)
        self._lifecycle.write(self.stream, (Add(message) for message in messages))

    def write(self, stream: str, *changes: Change) -> None:
        """Add changes to the turn's commit, for any stream."""
        self._lifecycle.write(stream, changes)

    def record(self, messages: Iterable[Any] | slice, /, **request: Any) -> Context:
        """Record a request that something else built, as one more step to replay.

        A slice stands for that part of the turn's history, which spares comparing it.
        """
        return self._lifecycle.record(messages, request)

    def record_reply(
        self,
        messages: Iterable[Any] = (),
        *,
        to: Context | None = None,
        model: str | None = None,
        input_tokens: int = 0,
        output_tokens: int = 0,
        finish_reason: str | None = None,
        cache_read_tokens: int = 0,
        cache_write_tokens: int = 0,
        reasoning_tokens: int = 0,
    ) -> None:
        """Record the reply to a request, by default the latest. It adds nothing to the history."""
        self._lifecycle.require_open()
        self._lifecycle.assembly.record_reply(
            messages,
            model,
            input_tokens,
            output_tokens,
            finish_reason,
            cache_read_tokens=cache_read_tokens,
            cache_write_tokens=cache_write_tokens,
            reasoning_tokens=reasoning_tokens,
            to=to,
        )

    def unanswered_calls(self, *, this_run: bool = False) -> list[ToolCall]:
        """The history's tool calls that have no result, oldest first.

        `this_run` keeps only those that this turn, or an earlier attempt under its key, added. So
        a new run does not carry out what a stopped one left. It needs no more than a window.
        """
        if not this_run:
            return self._on_tool_calls(unanswered_calls)
        self._lifecycle.read_set.use(self.stream, TOOL_CALL_SECTIONS)
        return self._lifecycle.runs_unanswered_calls()

    def mark_pending(self, call_id: str) -> None:
        """Mark a tool call as awaiting approval, so that contexts say so until it has a result."""
        self.write(self.stream, *self._on_tool_calls(lambda fold: mark_pending(fold, call_id)))
        self._lifecycle.emit_approval(call_id)

    def emit(self, data: Any, kind: Literal["text", "reasoning", "data"] | None = None) -> None:
        """Send live output to those who watch the turn's run. It does no I/O, and needs a key.

        A string is `text` unless `kind` says otherwise, and other JSON is `data`.
        """
        self._lifecycle.emit(data, kind)

    def unused_calls(self) -> list[RecordedCall]:
        """The calls of earlier attempts that no save covers and this one has not made, in order."""
        self._lifecycle.require_opened()
        return self._lifecycle.calls.unused() if self._lifecycle.calls else []

    def _on_tool_calls(self, ask: Callable[[Fold], T]) -> T:
        lifecycle = self._lifecycle
        lifecycle.read_set.use(self.stream, TOOL_CALL_SECTIONS)
        try:
            return ask(lifecycle.loaded())
        except NotLoaded:
            if lifecycle.scope.is_async:  # A plain method cannot wait for the rest.
                raise NotLoaded(
                    "tool calls may lie outside this turn's window; `await turn.load()` first"
                ) from None
        run(lifecycle.load(None))
        return ask(lifecycle.loaded())

    def _view(self) -> TurnView:
        return TurnView(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id} on {self.stream!r}>"


class _GuardedExit:
    """A descriptor for `__exit__` that ends the turn even if Ctrl-C strikes as it is called.

    No `try` covers a function's first instruction. But `with` holds the callable that it looked up
    for exactly as long as its block lasts, so a finalizer on that runs however the block ends.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self._function = function

    def __get__(self, turn: "Turn | None", owner: object = None) -> Callable[..., None]:
        if turn is None:
            return self._function
        bound = partial(self._function, turn)
        if turn._lifecycle.phase is Phase.NEW:
            turn._guard = weakref.ref(bound, turn._abandon)
        return bound


class Turn(_BaseTurn):
    """A unit of work: it reads one snapshot, and commits if what it read still holds."""

    __slots__ = ("_guard",)
    _guard: object

    def __enter__(self) -> Self:
        run(self._lifecycle.open())
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        run(self._lifecycle.close(error))
        self._guard = None

    if not TYPE_CHECKING:
        __exit__ = _GuardedExit(__exit__)

    def _abandon(self, _: object) -> None:
        self._guard = None
        run(self._lifecycle.abandon(KeyboardInterrupt()))

    def read(self, *streams: str | Prefix) -> Snapshot:
        """Add streams to the snapshot. `Conflict` if what was read before has moved."""
        run(self._lifecycle.read(streams))
        return self.snapshot

    def load(self, n: int | None = None) -> None:
        """Widen the turn's `window` to its history's last `n` fragments, or to all."""
        run(self._lifecycle.load(n))

    def assemble(self, /, **request: Any) -> Context:
        """Build a context from the turn's state and sources, and record it for replay.

        `request` is the rest of the request: its model, tools and parameters.
        """
        return run(self._lifecycle.assemble(self._view, request))

    @overload
    def once(
        self,
        name: str,
        fn: Callable[..., object],
        *inputs: Any,
        key_as: str | None = None,
        at_most_once: bool = False,
        returns: type[T],
    ) -> T: ...

    @overload
    def once(
        self,
        name: str,
        fn: Callable[..., object],
        *inputs: Any,
        key_as: str | None = None,
        at_most_once: bool = False,
        returns: Any = None,
    ) -> Any: ...

    def once(
        self,
        name: str,
        fn: Callable[..., object],
        *inputs: Any,
        key_as: str | None = None,
        at_most_once: bool = False,
        returns: Any = None,
    ) -> Any:
        """Return `fn(*inputs)`, or its recorded result if an earlier attempt made the same call.

        `fn` must depend on nothing but its inputs: JSON data, pydantic models or a `Context`. The
        result comes in its JSON form, or as the type `returns`. `key_as` names a keyword under
        which `fn` gets an idempotency key. With `at_most_once`, a call that began and has no result
        raises `OutcomeUnknown` instead of running again.
        """
        options = CallOptions(fn=fn, key_as=key_as, at_most_once=at_most_once, returns=returns)
        return run(self._lifecycle.once(name, inputs, options))

    def run_tool(
        self,
        call: ToolCall,
        fn: Callable[..., object],
        *,
        key_as: str | None = None,
        at_most_once: bool = False,
    ) -> Any:
        """Answer a tool call: call `fn(call)` as `once` would, add the result, and save.

        It returns the result in its JSON form. A later attempt gets that result for a call of the
        same tool with the same arguments, after as many equal calls that this run has answered.
        A turn in lock mode does not save.
        """
        options = CallOptions(fn=fn, key_as=key_as, at_most_once=at_most_once, returns=None)
        return run(self._lifecycle.run_tool(call, options))

    def save(self) -> None:
        """Commit what is pending for good, under the same checks, and go on."""
        run(self._lifecycle.save())


class AsyncTurn(_BaseTurn):
    """A `Turn` for `async with`."""

    __slots__ = ()

    async def __aenter__(self) -> Self:
        await arun(self._lifecycle.open())
        return self

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await arun(self._lifecycle.close(error))

    async def read(self, *streams: str | Prefix) -> Snapshot:
        """Add streams to the snapshot. `Conflict` if what was read before has moved."""
        await arun(self._lifecycle.read(streams))
        return self.snapshot

    async def load(self, n: int | None = None) -> None:
        """Widen the turn's `window` to its history's last `n` fragments, or to all."""
        await arun(self._lifecycle.load(n))

    async def assemble(self, /, **request: Any) -> Context:
        """Build a context from the turn's state and sources, and record it for replay."""
        return await arun(self._lifecycle.assemble(self._view, request))

    @overload
    async def once(
        self,
        name: str,
        fn: Callable[..., object],
        *inputs: Any,
        key_as: str | None = None,
        at_most_once: bool = False,
        returns: type[T],
    ) -> T: ...

    @overload
    async def once(
        self,
        name: str,
        fn: Callable[..., object],
        *inputs: Any,
        key_as: str | None = None,
        at_most_once: bool = False,
        returns: Any = None,
    ) -> Any: ...

    async def once(
        self,
        name: str,
        fn: Callable[..., object],
        *inputs: Any,
        key_as: str | None = None,
        at_most_once: bool = False,
        returns: Any = None,
    ) -> Any:
        """Return `fn(*inputs)` or its recorded result. A plain `fn` runs in a thread."""
        options = CallOptions(fn=fn, key_as=key_as, at_most_once=at_most_once, returns=returns)
        return await arun(self._lifecycle.once(name, inputs, options))

    async def run_tool(
        self,
        call: ToolCall,
        fn: Callable[..., object],
        *,
        key_as: str | None = None,
        at_most_once: bool = False,
    ) -> Any:
        """Answer a tool call: call `fn(call)` as `once` would, add the result, and save."""
        options = CallOptions(fn=fn, key_as=key_as, at_most_once=at_most_once, returns=None)
        return await arun(self._lifecycle.run_tool(call, options))

    async def save(self) -> None:
        """Commit what is pending for good, under the same checks, and go on."""
        await arun(self._lifecycle.save())
