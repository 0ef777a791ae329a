"""Where a session's items are read and written: straight in its stream, or in an open turn."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from agents.memory import await_session_mutation

from eventstore import Add, AsyncStore, AsyncTurn, Change, Conflict, Fragment, InvalidInput
from eventstore.adapters._stores import erase_if_written

T = TypeVar("T")

# From the history's last fragments to changes and a result. It may be called again with newer ones.
Edit = Callable[[list[Fragment]], tuple[Sequence[Change], T]]


class StreamHistory:
    """Each write is a commit. As the SDK expects, it settles before a cancellation is raised."""

    def __init__(self, store: AsyncStore, stream: str) -> None:
        self._store = store
        self._stream = stream

    async def tail(self, count: int) -> list[Fragment]:
        return await self._store.tail(self._stream, count)

    async def items(self, limit: int | None) -> list[Any]:
        if limit is None:
            return (await self._store.snapshot(self._stream))[self._stream].messages()
        return [fragment.content for fragment in await self.tail(limit)]

    async def write(self, changes: Sequence[Change], version: int | None = None) -> None:
        if changes:
            commit = self._store.append(self._stream, *changes, expected_version=version)
            await await_session_mutation(commit)

    async def erase(self) -> None:
        await await_session_mutation(erase_if_written(self._store, self._stream))

    async def edit(self, count: int, edit: Edit[T]) -> T:
        while True:
            excerpt = await self._store.excerpt(self._stream, tail=count)
            changes, result = edit(excerpt.tail)
            with suppress(Conflict):
                await self.write(changes, excerpt.version)
                return result


class PinnedHistory(StreamHistory):
    """The history at `version`. A write raises `Conflict` if another writer has come between."""

    def __init__(self, store: AsyncStore, stream: str, version: int) -> None:
        super().__init__(store, stream)
        self.version = version

    async def items(self, limit: int | None) -> list[Any]:
        state = (await self._store.snapshot(self._stream, at=self.version))[self._stream]
        return state.messages() if limit is None else [each.content for each in state.tail(limit)]

    async def write(self, changes: Sequence[Change], version: int | None = None) -> None:
        commit = self._store.append(self._stream, *changes, expected_version=self.version)
        self.version = (await commit).version

    async def erase(self) -> None:
        self.version = (await self._store.erase(self._stream)).version


class TurnHistory:
    """Writes wait for the turn's commit if it is `atomic`. The first `recorded` reads replay."""

    def __init__(self, turn: AsyncTurn, *, atomic: bool, recorded: float) -> None:
        self._turn = turn
        self._atomic = atomic
        self._recorded = recorded

    async def tail(self, count: int) -> list[Fragment]:
        await self._turn.load(count)
        return self._turn.state.tail(count)

    async def items(self, limit: int | None) -> list[Any]:
        await self._turn.load(limit)
        if self._recorded > 0:
            self._recorded -= 1
            self._turn.record(slice(0) if limit == 0 else slice(limit and -limit, None))
        state = self._turn.state
        return state.messages() if limit is None else [each.content for each in state.tail(limit)]

    async def write(self, changes: Sequence[Change]) -> None:
        if self._turn.resumed:
            await self._turn.load()
            changes = list(_replacing_results(self._turn.state.fragments(), changes))
        self._turn.write(self._turn.stream, *changes)
        if changes and not self._atomic:
            await await_session_mutation(self._turn.save())

    async def erase(self) -> None:
        raise InvalidInput("with erase_on_delete, clear the session outside a turn")

    async def edit(self, count: int, edit: Edit[T]) -> T:
        changes, result = edit(await self.tail(count))
        await self.write(changes)
        return result


History = StreamHistory | TurnHistory


def _replacing_results(stored: list[Fragment], changes: Sequence[Change]) -> Iterator[Change]:
    """Put a tool's result in place of the one that an earlier attempt saved for the same call.

    A retry from the `RunState` as it was paused does not know of that one.
    """
    newest = {_field(fragment.content, "call_id"): fragment for fragment in stored}
    for change in changes:
        if isinstance(change, Add) and (call_id := _field(change.content, "call_id")):
            kind, earlier = _field(change.content, "type"), newest.pop(call_id, None)
            if earlier and kind.endswith("_output") and _field(earlier.content, "type") == kind:
                change = Add(change.content, id=earlier.id)
        yield change


def _field(item: object, name: str) -> str:
    return str(item.get(name) or "") if isinstance(item, dict) else ""
