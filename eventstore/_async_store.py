"""`AsyncStore`: the awaiting shell. `Store` documents each method."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, Generic, Self, TypeVar, Unpack, overload

from eventstore._assembly import Context
from eventstore._audit import diffs, replay, verifying
from eventstore._audit.blame import Blame, Revision
from eventstore._audit.diffs import Diff
from eventstore._audit.problems import Verification
from eventstore._base_store import BaseStore, TurnArguments
from eventstore._log import erasure, feed, fork, listing, migration, reading, writing
from eventstore._model.changes import Adjust, Change
from eventstore._model.names import Prefix
from eventstore._model.records import Event, Receipt, StreamInfo, TurnRecord
from eventstore._model.state import Snapshot, State
from eventstore._runtime.effects import Op, arun
from eventstore._turn import compaction
from eventstore._turn.lifecycle import TurnCore, turn_options
from eventstore._turn.retry import run_turn
from eventstore._turn.turn import AsyncTurn

T = TypeVar("T")
S = TypeVar("S", bound="AsyncStore")


class AsyncStore(BaseStore):
    """`Store` for asyncio, with the same names. Nothing in it blocks the event loop."""

    _is_async = True

    @classmethod
    def embedded(
        cls, path: str | os.PathLike[str] | None = None, **options: Any
    ) -> "_Opening[Self]":
        """For `await` or `async with`."""
        return _Opening(cls._open_embedded(path, options))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await arun(self._close())

    def as_async(self) -> Self:
        """This store, so that async code can take either kind."""
        return self

    async def migrate(self, *, citus: bool = False) -> None:
        await arun(migration.migrate_store(self._scope, citus))

    async def append(
        self,
        stream: str,
        *changes: Change,
        expected_version: int | None = None,
        key: str | None = None,
        actor: str | None = None,
        metadata: Any = None,
    ) -> Receipt:
        return await arun(
            writing.append(self._scope, stream, changes, expected_version, key, actor, metadata)
        )

    async def commit(
        self,
        writes: Mapping[str, Iterable[Change]],
        *,
        expect: Mapping[str, int] | None = None,
        key: str | None = None,
        actor: str | None = None,
        metadata: Any = None,
    ) -> Receipt:
        return await arun(writing.commit(self._scope, writes, expect, key, actor, metadata))

    async def adjust(
        self,
        stream: str,
        name: str,
        by: int,
        *,
        minimum: int | None = None,
        maximum: int | None = None,
        expected_version: int | None = None,
        key: str | None = None,
        actor: str | None = None,
        metadata: Any = None,
    ) -> int:
        change = Adjust(name, by, minimum, maximum)
        return await arun(
            writing.adjust(self._scope, stream, change, expected_version, key, actor, metadata)
        )

    async def snapshot(self, *streams: str | Prefix, at: reading.At = None) -> Snapshot:
        return await arun(reading.snapshot(self._scope, streams, at))

    async def wait(self, stream: str, until: Callable[[State], object], *, timeout: float) -> State:
        return await arun(reading.wait(self._scope, stream, until, timeout))

    def read(
        self, stream: str, *, after: int = 0, limit: int | None = None, backwards: bool = False
    ) -> AsyncIterator[Event]:
        return listing.Events(self._scope, stream, after, limit, backwards).aeach()

    def streams(self, prefix: str | Prefix | None = None) -> AsyncIterator[StreamInfo]:
        return listing.Streams(self._scope, prefix).aeach()

    def turn(self, stream: str, **options: Unpack[TurnArguments]) -> AsyncTurn:
        return AsyncTurn(TurnCore(self._scope, stream, turn_options(options)))

    @overload
    async def run(
        self,
        stream: str,
        fn: Callable[[AsyncTurn], Awaitable[T]],
        *,
        attempts: int = 10,
        **options: Unpack[TurnArguments],
    ) -> T: ...

    @overload
    async def run(
        self,
        stream: str,
        fn: Callable[[AsyncTurn], T],
        *,
        attempts: int = 10,
        **options: Unpack[TurnArguments],
    ) -> T: ...

    async def run(
        self,
        stream: str,
        fn: Callable[[AsyncTurn], Any],
        *,
        attempts: int = 10,
        **options: Unpack[TurnArguments],
    ) -> Any:
        """A plain `fn` runs in a thread."""
        return await arun(run_turn(self._scope, stream, fn, attempts, dict(options), AsyncTurn))

    async def compact(
        self,
        stream: str,
        summarise: Callable[[list[Any]], Any],
        *,
        keep: int = 20,
        at_least: int = 2,
        actor: str | None = None,
        wait_timeout: float = 120,
    ) -> Receipt | None:
        """A plain `summarise` runs in a thread."""
        op = compaction.compact(self._scope, stream, summarise, keep, at_least, actor, wait_timeout)
        return await arun(op)

    async def turns(self, stream: str) -> list[TurnRecord]:
        return await arun(listing.collect(listing.Turns(self._scope, stream)))

    async def replay(self, turn_id: str, step: int = -1) -> Context:
        return await arun(replay.replay(self._scope, turn_id, step))

    async def verify(
        self,
        *streams: str,
        heads: Mapping[str, str] | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> Verification:
        return await arun(verifying.verify(self._scope, streams, heads, progress))

    def follow(
        self, after: int = 0, *, prefix: str | Prefix | None = None, wait: bool = True
    ) -> AsyncIterator[Event]:
        return feed.Feed(self._scope, after, prefix, wait).aeach()

    async def diff(self, stream: str, before: int, after: int | None = None) -> Diff:
        return await arun(diffs.diff(self._scope, stream, before, after))

    async def diff_turns(self, turn_a: str, turn_b: str) -> Diff:
        return await arun(diffs.diff_turns(self._scope, turn_a, turn_b))

    def blame(self, stream: str, name: str) -> AsyncIterator[Revision]:
        return Blame(self._scope, stream, name).aeach()

    async def fork(
        self,
        source: str,
        target: str,
        *,
        at: int | datetime | None = None,
        actor: str | None = None,
    ) -> Receipt:
        return await arun(fork.fork(self._scope, source, target, at, actor))

    async def erase(self, stream: str, *, actor: str | None = None) -> Receipt:
        return await arun(erasure.erase(self._scope, stream, actor))

    async def redact(self, stream: str, fragment_id: str, *, actor: str | None = None) -> Receipt:
        return await arun(erasure.redact(self._scope, stream, fragment_id, actor))

    async def erase_idle(
        self, older_than: timedelta, *, prefix: str | Prefix | None = None, actor: str | None = None
    ) -> list[str]:
        return await arun(erasure.erase_idle(self._scope, older_than, prefix, actor))

    async def erase_tenant(self) -> int:
        return await arun(erasure.erase_tenant(self._scope))


class _Opening(Generic[S]):
    def __init__(self, op: Op[S]) -> None:
        self._op = op

    def __await__(self) -> Generator[Any, None, S]:
        return arun(self._op).__await__()

    async def __aenter__(self) -> S:
        self._store = await self
        return self._store

    async def __aexit__(self, *_: object) -> None:
        await self._store.close()
