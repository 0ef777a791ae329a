"""Operations, which are written once for sync and async callers.

An operation is a generator. It yields a function that calls the store, and is sent the result.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from contextvars import ContextVar
from functools import cached_property
from inspect import isawaitable
from typing import Any, TypeAlias, TypeVar

from eventstore import AsyncStore, AsyncTurn, InvalidInput, Store, Turn

T = TypeVar("T")
Call: TypeAlias = Callable[[Store | AsyncStore], Any]
Op: TypeAlias = Generator[Call, Any, T]
Items: TypeAlias = Generator[Call | T, Any, None]  # An operation that also yields its results.

_READS_AT_ONCE = 8  # More would only queue for the pool, ahead of every other caller.

# The leases around the running code. LangGraph hands its context on to the threads of nodes.
_held: ContextVar[frozenset[tuple[str, ...]]] = ContextVar("held", default=frozenset())


def either(blocking: Callable[[Store], object], awaited: Callable[[AsyncStore], object]) -> Call:
    """A call that sync and async callers spell differently."""
    return lambda store: blocking(store) if isinstance(store, Store) else awaited(store)


def run(store: Store, op: Op[T]) -> T:
    resume, result = op.send, None
    while True:
        try:
            call = resume(result)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            resume, result = op.send, call(store)
            if isinstance(result, Iterator):
                result = list(result)
        except BaseException as error:
            resume, result = op.throw, error


async def arun(store: AsyncStore, op: Op[T]) -> T:
    resume, result = op.send, None
    while True:
        try:
            call = resume(result)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            resume, result = op.send, call(store)
            if isawaitable(result):
                result = await result
            elif isinstance(result, AsyncIterator):
                result = [each async for each in result]
        except BaseException as error:
            resume, result = op.throw, error


def together(ops: list[Op[T]]) -> Op[list[T]]:
    """Run operations that only read. For an async caller they run concurrently."""
    if len(ops) == 1:
        return [(yield from ops[0])]
    return (  # type: ignore[no-any-return]
        yield either(
            lambda store: [run(store, op) for op in ops],
            lambda store: _concurrently(store, ops),
        )
    )


async def _concurrently(store: AsyncStore, ops: list[Op[T]]) -> list[T]:
    pending, results = enumerate(ops), dict[int, T]()

    async def work() -> None:
        for place, op in pending:
            results[place] = await arun(store, op)

    await asyncio.gather(*(work() for _ in ops[:_READS_AT_ONCE]))
    return [results[place] for place in range(len(ops))]


def _next(items: Items[T]) -> Op[T | None]:
    step = next(items, None)
    while callable(step):
        try:
            resume, result = items.send, (yield step)
        except BaseException as error:
            resume, result = items.throw, error
        try:
            step = resume(result)
        except StopIteration:
            return None
    return step


class Runner:
    """Runs operations on a store of either kind, for callers of either kind."""

    def __init__(self, store: Store | AsyncStore) -> None:
        if not isinstance(store, Store | AsyncStore):
            raise InvalidInput(f"expected a Store or an AsyncStore, not {type(store).__name__}")
        if store.in_transaction:
            raise InvalidInput(
                "LangGraph calls the store in the background, so it cannot work in your transaction"
            )
        self.store = store

    @cached_property
    def blocking(self) -> Store:
        try:
            return self.store.as_sync()
        except InvalidInput as error:
            raise InvalidInput(f"use ainvoke, not invoke, and likewise: {error}") from None

    @cached_property
    def awaitable(self) -> AsyncStore:
        try:
            return self.store.as_async()
        except InvalidInput as error:
            raise InvalidInput(f"use invoke, not ainvoke, and likewise: {error}") from None

    def run(self, op: Op[T]) -> T:
        return run(self.blocking, op)

    async def arun(self, op: Op[T]) -> T:
        return await arun(self.awaitable, op)

    def each(self, items: Items[T]) -> Iterator[T]:
        while (item := self.run(_next(items))) is not None:
            yield item

    async def aeach(self, items: Items[T]) -> AsyncIterator[T]:
        while (item := await self.arun(_next(items))) is not None:
            yield item


class Lease:
    """A queued turn that reads nothing, for `with` or `async with`, which give the turn."""

    _turn: Any = None  # A `Turn` or an `AsyncTurn`, once the lease is used.

    def __init__(self, runner: Runner, stream: str, **options: Any):
        self._runner = runner
        self._stream = stream
        self._options = options
        self._name = runner.store.schema, runner.store.tenant, stream

    def is_held(self) -> bool:
        """Whether the caller runs inside a lease of the same stream."""
        return self._name in _held.get()

    def __enter__(self) -> Turn:
        turn: Turn = self._new_turn(self._runner.blocking).__enter__()
        _held.set(_held.get() | {self._name})
        return turn

    def __exit__(self, *ending: object) -> None:
        _held.set(_held.get() - {self._name})
        self._turn.__exit__(*ending)

    async def __aenter__(self) -> AsyncTurn:
        turn: AsyncTurn = await self._new_turn(self._runner.awaitable).__aenter__()
        _held.set(_held.get() | {self._name})
        return turn

    async def __aexit__(self, *ending: object) -> None:
        _held.set(_held.get() - {self._name})
        await self._turn.__aexit__(*ending)

    def _new_turn(self, store: Store | AsyncStore) -> Any:
        if self._turn is not None:
            raise InvalidInput("this lease was already used; call `lease` for each run")
        self._turn = store.turn(self._stream, load=False, **self._options)
        return self._turn
