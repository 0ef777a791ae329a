"""`Turn` and `AsyncTurn`: shells over one implementation."""

from collections.abc import Iterable
from types import TracebackType
from typing import Any, Self

from pydantic import BaseModel

from eventstore._assembly import Context, added_messages, as_message
from eventstore._model.changes import HISTORY, Add, Change
from eventstore._model.errors import InvalidInput
from eventstore._model.names import Prefix
from eventstore._model.state import Snapshot, State
from eventstore._runtime.effects import arun, run
from eventstore._turn.lifecycle import TurnCore


class TurnView:
    """What a `Source` may see of a turn, as it was when the sources started."""

    __slots__ = ("actor", "id", "resumed", "snapshot", "state", "stream")

    def __init__(self, core: TurnCore) -> None:
        self.id: str = core.id
        self.stream: str = core.stream
        self.actor: str | None = core.actor
        self.resumed: bool = core.resumed
        self.snapshot: Snapshot = core.snapshot()
        self.state: State = State(core.own())

    def __repr__(self) -> str:
        return f"<TurnView {self.id} on {self.stream!r}>"


class _BaseTurn:
    __slots__ = ("_core",)

    def __init__(self, core: TurnCore) -> None:
        self._core = core

    @property
    def id(self) -> str:
        return self._core.id

    @property
    def stream(self) -> str:
        return self._core.stream

    @property
    def actor(self) -> str | None:
        return self._core.actor

    @property
    def resumed(self) -> bool:
        """Whether an earlier attempt under this turn's key had saved."""
        return self._core.resumed

    @property
    def snapshot(self) -> Snapshot:
        """All that the turn has read, with what it has since saved to checked streams."""
        return self._core.snapshot()

    @property
    def state(self) -> State:
        """The turn's own stream, with its pending changes."""
        return State(self._core.own())

    def add(self, content: Any, section: str = HISTORY, id: str | None = None) -> None:
        """Add a fragment to the turn's own stream. A provider SDK's reply can be passed as is."""
        if isinstance(content, BaseModel) and section == HISTORY:
            content = as_message(content)
            if isinstance(content, list) and id is None:
                return self.extend(content)
        self._core.write(self._core.stream, (Add(content, section, id),))

    def extend(self, messages: Iterable[Any], after: Context | None = None) -> None:
        """Add messages to the history: all, or those that follow the context `after`."""
        if isinstance(messages, str | bytes | dict | BaseModel) or not isinstance(
            messages, Iterable
        ):
            raise InvalidInput(f"extend takes a list of messages, not a {type(messages).__name__}")
        if after is not None:
            messages = added_messages(messages, after)
        self._core.write(self._core.stream, (Add(message) for message in messages))

    def write(self, stream: str, *changes: Change) -> None:
        """Add changes to the turn's commit, for any stream."""
        self._core.write(stream, changes)

    def _view(self) -> TurnView:
        return TurnView(self._core)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id} on {self.stream!r}>"


class Turn(_BaseTurn):
    """Reads one snapshot on entry, and commits on exit if what it read still holds."""

    __slots__ = ()

    def __enter__(self) -> Self:
        run(self._core.open())
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        run(self._core.close(error))

    def read(self, *streams: str | Prefix) -> Snapshot:
        """Add streams to the snapshot. `Conflict` if what was read before has moved."""
        return run(self._core.read(streams))

    def assemble(self) -> Context:
        """Build a context from the turn's state and sources, and record it for replay."""
        return run(self._core.assemble(self._view))

    def save(self) -> None:
        """Commit what is pending for good, under the same checks, and go on."""
        run(self._core.save())


class AsyncTurn(_BaseTurn):
    """`Turn`, for `async with`."""

    __slots__ = ()

    async def __aenter__(self) -> Self:
        await arun(self._core.open())
        return self

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await arun(self._core.close(error))

    async def read(self, *streams: str | Prefix) -> Snapshot:
        return await arun(self._core.read(streams))

    async def assemble(self) -> Context:
        return await arun(self._core.assemble(self._view))

    async def save(self) -> None:
        await arun(self._core.save())
