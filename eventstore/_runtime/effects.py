"""One implementation for sync and async callers.

An operation is a generator that yields effects and is sent their results. Each effect knows how
to block and how to be awaited; `run` and `arun` are all that differs between the two stores.
An exception, cancellation too, is thrown into the operation at the effect where it struck.
What leaves `run` or `arun` may reach a user, so a private error becomes a public one there.
"""

import asyncio
import inspect
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Generator, Iterable, Iterator
from contextlib import nullcontext
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

from anyio import CancelScope

from eventstore._model.errors import Hindrance, InvalidInput

T = TypeVar("T")


class Effect(ABC):
    """A step that needs I/O or time. It can be run blocking, or awaited."""

    __slots__ = ()

    @abstractmethod
    def run(self) -> Any: ...

    @abstractmethod
    async def arun(self) -> Any: ...


Op: TypeAlias = Generator[Effect, Any, T]


class Stopped(RuntimeError):
    """Carries a user's `StopIteration`, which neither a generator nor a future can."""

    def __init__(self, stop: StopIteration) -> None:
        super().__init__("the function raised StopIteration")
        self.stop = stop


def run(op: Op[T]) -> T:
    """Run an operation to its end, blocking."""
    error: BaseException | None = None
    while True:
        try:
            effect = next(op) if error is None else op.throw(error)
            while True:
                effect = op.send(effect.run())
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        except BaseException as failure:
            # Unless it came out of the operation, it goes in, even if it struck between effects.
            if op.gi_frame is not None:  # type: ignore[attr-defined]
                error = failure
            elif isinstance(failure, Stopped):
                raise failure.stop from failure.stop.__cause__
            else:
                error = None  # No cycle through this frame.
                if isinstance(failure, Hindrance):
                    failure.make_public()
                raise


async def arun(op: Op[T]) -> T:
    """Run an operation to its end, awaiting."""
    try:
        effect = next(op)
        while True:
            try:
                result = await effect.arun()
            except GeneratorExit:
                raise  # The coroutine is being discarded, and may await nothing more.
            except BaseException as error:
                effect = op.throw(error)
            else:
                effect = op.send(result)
    except StopIteration as stop:
        return stop.value  # type: ignore[no-any-return]
    except Hindrance as failure:
        failure.make_public()
        raise


class Pages(ABC, Generic[T]):
    """A long result, fetched a page at a time with no connection held in between."""

    @abstractmethod
    def next_page(self) -> Op[Iterable[T] | None]:
        """The next page, or None at the end."""

    def each(self) -> Iterator[T]:
        while (page := run(self.next_page())) is not None:
            yield from page

    async def aeach(self) -> AsyncIterator[T]:
        while (page := await arun(self.next_page())) is not None:
            for item in page:
                yield item


class Sleep(Effect):
    __slots__ = ("_seconds",)

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def run(self) -> None:
        time.sleep(self._seconds)

    async def arun(self) -> None:
        await asyncio.sleep(self._seconds)


class Call(Effect):
    """Call a user's function. For an async caller, await it, or run a plain one in a thread."""

    __slots__ = ("_arguments", "_function", "_in_thread")

    def __init__(self, function: Callable[..., Any], *arguments: Any, in_thread: bool = True):
        self._function = function
        self._arguments = arguments
        self._in_thread = in_thread

    def _call(self) -> Any:
        try:
            return self._function(*self._arguments)
        except StopIteration as stop:
            raise Stopped(stop) from stop

    def run(self) -> Any:
        result = self._call()
        if inspect.iscoroutine(result):
            result.close()
            raise InvalidInput(f"{self._function!r} is async; use AsyncStore")
        return result

    async def arun(self) -> Any:
        if self._in_thread and not inspect.iscoroutinefunction(self._function):
            result = await asyncio.to_thread(self._call)
        else:
            result = self._call()
        return await result if inspect.isawaitable(result) else result


class Detached(Effect):
    """Run an operation that goes on to its end if its caller is cancelled, as a thread would."""

    _running: ClassVar[set[asyncio.Future[Any]]] = set()  # A loop holds its tasks only weakly.

    def __init__(self, op: Op[Any]) -> None:
        self._op = op

    def run(self) -> Any:
        return run(self._op)

    async def arun(self) -> Any:
        self._running.add(task := asyncio.ensure_future(arun(self._op)))
        task.add_done_callback(self._running.discard)
        return await asyncio.shield(task)


class Shielded(Effect):
    """Run a short clean-up to its end, however often the caller is cancelled meanwhile."""

    __slots__ = ("_op",)

    def __init__(self, op: Op[Any]) -> None:
        self._op = op

    def run(self) -> Any:
        return run(self._op)

    async def arun(self) -> Any:
        task = asyncio.ensure_future(arun(self._op))
        cancelled = None
        while not task.done():
            try:
                # anyio cancels again at every turn of the loop, until a scope of its own shields.
                with CancelScope(shield=True) if cancelled else nullcontext():
                    await asyncio.wait([task])
            except asyncio.CancelledError as error:
                cancelled = error
        try:
            return task.result()
        finally:
            if cancelled is not None:
                raise cancelled
