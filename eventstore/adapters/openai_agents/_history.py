"""Where a session's items are read and written: straight in its stream, or in an open turn."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from agents.memory import await_session_mutation

from eventstore import AsyncStore, AsyncTurn, Change, Conflict, Fragment, State
from eventstore._model.changes import HISTORY
from eventstore._model.state import fragments_of

T = TypeVar("T")

# Gives the changes to make to a state, and a result. It may be called again with a newer state.
Edit = Callable[[State], tuple[Sequence[Change], T]]


def length(state: State) -> int:
    return len(state._fold.section(HISTORY))


def tail(state: State, count: int) -> list[Fragment]:
    """The last `count` fragments, at no cost for the others."""
    return fragments_of(state.stream, state._fold.section(HISTORY).items(_start(state, count)))


def _start(state: State, limit: int | None) -> int:
    return 0 if limit is None else max(length(state) - max(limit, 0), 0)


def _items(state: State, limit: int | None) -> list[Any]:
    return state._fold.section(HISTORY).copies(_start(state, limit))


class History(Protocol):
    async def state(self) -> State: ...

    async def items(self, limit: int | None) -> list[Any]: ...

    async def write(self, changes: Sequence[Change]) -> None: ...

    async def edit(self, edit: Edit[T]) -> T: ...


class StreamHistory:
    """Each write is a commit. As the SDK expects, it settles before a cancellation is raised."""

    def __init__(self, store: AsyncStore, stream: str) -> None:
        self._store = store
        self._stream = stream

    async def state(self) -> State:
        return (await self._store.snapshot(self._stream))[self._stream]

    async def items(self, limit: int | None) -> list[Any]:
        return _items(await self.state(), limit)

    async def write(self, changes: Sequence[Change], version: int | None = None) -> None:
        if changes:
            commit = self._store.append(self._stream, *changes, expected_version=version)
            await await_session_mutation(commit)

    async def edit(self, edit: Edit[T]) -> T:
        while True:
            state = await self.state()
            changes, result = edit(state)
            try:
                await self.write(changes, state.version)
            except Conflict:
                continue
            return result


class TurnHistory:
    """Writes wait for the turn's commit if it is `atomic`. Reads are recorded for replay."""

    def __init__(self, turn: AsyncTurn, *, atomic: bool, first_read_only: bool) -> None:
        self._turn = turn
        self._atomic = atomic
        self._first_read_only = first_read_only

    async def state(self) -> State:
        self._turn._core.require_open()
        return self._turn.state

    async def items(self, limit: int | None) -> list[Any]:
        state = await self.state()
        self.record(state, limit)
        return _items(state, limit)

    def record(self, state: State, limit: int | None) -> None:
        """Add a step for exactly these items. `assemble()` would close the calls that wait for
        approval, and leave out a result that the limit has parted from its call."""
        steps = self._turn._core._assembly.steps
        if steps and self._first_read_only:
            return
        start, stop = _start(state, limit), length(state)
        plan = {"version": state.version, "messages": [[start, stop]] if start < stop else []}
        if start:
            plan["dropped"] = [[0, start]]
        steps.append(plan)

    async def write(self, changes: Sequence[Change]) -> None:
        self._turn.write(self._turn.stream, *changes)
        if changes and not self._atomic:
            await await_session_mutation(self._turn.save())

    async def edit(self, edit: Edit[T]) -> T:
        changes, result = edit(await self.state())
        await self.write(changes)
        return result
