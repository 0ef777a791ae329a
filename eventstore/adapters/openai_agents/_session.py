"""`EventStoreSession`. Each item is one fragment of its stream's history, as the SDK gave it."""

import asyncio
import copy
import math
import warnings
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any, Self, TypeVar, Unpack

from agents import (
    Agent,
    RunConfig,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    TResponseInputItem,
)
from agents.memory import (
    Session,
    SessionABC,
    SessionSettings,
    coerce_session_settings,
    resolve_session_limit,
)

from eventstore import (
    Add,
    AsyncStore,
    AsyncTurn,
    Change,
    Clear,
    Fragment,
    InvalidInput,
    Remove,
    Store,
    TurnArguments,
)
from eventstore.adapters._stores import Backend, async_store
from eventstore.adapters.openai_agents._compaction import CompactionSnapshot
from eventstore.adapters.openai_agents._copying import copy_items
from eventstore.adapters.openai_agents._history import History, StreamHistory, TurnHistory
from eventstore.adapters.openai_agents._interception import Interception, intercepting
from eventstore.adapters.openai_agents._streaming import StreamedRun
from eventstore.adapters.openai_agents._tools import ToolCalls

T = TypeVar("T")
Input = str | list[TResponseInputItem] | RunState[Any]

_TURN_OPTIONS = ("key", "actor", "wait_timeout", "max_duration")


class EventStoreSession(SessionABC):
    """An Agents SDK session whose history is the stream `prefix + session_id`.

    Pass it to the SDK's `Runner`, or call `run`, `run_sync` or `run_streamed` to make a run one
    queued turn. With `record_requests`, such a turn's steps for replay are its model calls, whole;
    without, they are the items that the session gave. With `erase_on_delete`, `clear_session`
    destroys the content.
    """

    stream: str
    current_turn: AsyncTurn | None = None  # Set on the session that `turn` yields.

    def __init__(
        self,
        session_id: str,
        store: Store | AsyncStore,
        *,
        session_settings: SessionSettings | dict[str, Any] | None = None,
        prefix: str = "openai-agents/",
        record_requests: bool = False,
        erase_on_delete: bool = False,
    ) -> None:
        self._store = async_store(store)
        if not isinstance(prefix, str):
            raise InvalidInput(f"prefix must be a str, not {type(prefix).__name__}")
        self.session_id = store.limits.check_name(session_id, "session_id")
        self.stream = store.limits.check_name(prefix + session_id, "a stream's name")
        self.session_settings = coerce_session_settings(
            SessionSettings() if session_settings is None else session_settings
        )
        self._record_requests = record_requests
        self._erase_on_delete = erase_on_delete
        self._backend = Backend(self._store)
        self._history: History = StreamHistory(self._store, self.stream)

    @classmethod
    def from_url(
        cls, session_id: str, *, url: str, create_tables: bool = False, **options: Any
    ) -> Self:
        """A session on a store of its own. With `create_tables`, it migrates that at first use.

        Each such session has its own connections, so a server should share one store instead.
        """
        store = AsyncStore(url)
        session = cls(session_id, store, **options)
        session._backend = Backend(store, owned=True, migrates=create_tables)
        return session

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the store, if `from_url` opened it. One that you passed stays open."""
        await self._backend.close()

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """Exactly the last `limit` items, oldest first. The default is the settings' limit."""
        window = self._take_history_window()
        limit = resolve_session_limit(limit, self.session_settings)
        if not isinstance(limit, int | None):
            raise InvalidInput(f"limit must be an int, not {type(limit).__name__}")
        if limit is not None and limit < 0:
            raise InvalidInput(f"limit must not be negative, but is {limit}; None gives all items")
        if window is not None:
            window.limit = limit  # So the runner mends the cut, also from behind a wrapper.
        await self._backend.prepare()
        return await self._history.items(limit)

    _windowed_get_items = get_items

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Append all of the items, next to each other, or none."""
        if not isinstance(items, list | tuple):
            raise InvalidInput(f"add_items takes a list of items, not a {type(items).__name__}")
        await self._backend.prepare()
        await self._history.write([Add(item) for item in items])

    async def pop_item(self) -> TResponseInputItem | None:
        """Take the newest item out of the history. No two callers get the same one."""
        await self._backend.prepare()
        item: TResponseInputItem | None = await self._history.edit(1, _pop)
        return item

    async def clear_session(self) -> None:
        """Empty the history. Without `erase_on_delete`, the log keeps the items."""
        await self._backend.prepare()
        await (self._history.erase() if self._erase_on_delete else self._history.write([Clear()]))

    async def copy_from(self, source: Session) -> int:
        """Copy the items of any other session into this one, and return how many were written.

        A repeat catches up, also with items that the source has dropped. If both sessions have
        changed since the last copy, it raises `InvalidInput` and writes nothing.
        """
        return await self._copy(source, inward=True)

    async def copy_to(self, target: Session) -> int:
        """`copy_from` in the other direction. No run may use `target` meanwhile."""
        return await self._copy(target, inward=False)

    async def _copy(self, other: Session, *, inward: bool) -> int:
        if self.current_turn is not None:
            raise InvalidInput("a session cannot be copied inside a turn")
        await self._backend.prepare()
        return await copy_items(self._store, self.stream, self._through, other, inward=inward)

    def _through(self, history: History) -> Self:
        """A copy of the session that reads and writes `history`."""
        session = copy.copy(self)
        vars(session).update(_history=history)
        return session

    async def run(self, agent: Agent[Any], input: Input, **options: Any) -> RunResult:
        """`Runner.run` as one queued turn.

        `key`, `actor`, `wait_timeout` and `max_duration` go to the turn, and other options to the
        runner. A retry under the same `key` does not repeat the function tools that have finished.
        """
        async with self._turn_for_run(input, options) as session:
            return await Runner.run(agent, input, session=session, **options)

    def run_sync(self, agent: Agent[Any], input: Input, **options: Any) -> RunResult:
        """`run` for code that has no event loop."""
        return _on_default_loop(lambda: self.run(agent, input, **options))

    @asynccontextmanager
    async def run_streamed(
        self, agent: Agent[Any], input: Input, **options: Any
    ) -> AsyncIterator[RunResultStreaming]:
        """`Runner.run_streamed` as one queued turn, for `async with`.

        Leaving the block waits for the run and commits it. An exception, or `result.cancel()`,
        stops the run and discards it. `result.emit` is the turn's `emit`.
        """
        cut_short = None
        try:
            async with self._turn_for_run(input, options) as session:
                run = StreamedRun(Runner.run_streamed(agent, input, session=session, **options))
                assert session.current_turn is not None
                vars(run.result).update(emit=session.current_turn.emit)
                try:
                    yield run.result
                    cut_short = await run.finish()
                finally:
                    await run.stop()
                if cut_short is not None:
                    raise cut_short
        except BaseException as error:
            if error is not cut_short:  # Of that the caller knows; it only had to fail the turn.
                raise

    def turn(
        self, *, atomic: bool = True, tools_once: bool = False, **options: Unpack[TurnArguments]
    ) -> AbstractAsyncContextManager[Self]:
        """A turn on the stream, for `async with`. It yields a session that works inside it.

        Without `atomic`, each write is saved at once. With `tools_once`, which needs a `key`, the
        runs in the block repeat no finished tool, as with `run`.
        """
        if tools_once and options.get("key") is None:
            raise InvalidInput("tools_once needs a key, by which a retry finds the tools' outputs")
        turn = self._store.turn(self.stream, **options)
        history = TurnHistory(
            turn, atomic=atomic, recorded=0 if self._record_requests else math.inf
        )
        return self._inside(turn, history, ToolCalls(turn, None) if tools_once else None)

    @asynccontextmanager
    async def _turn_for_run(self, input: Input, options: dict[str, Any]) -> AsyncIterator[Self]:
        """Takes the turn's options out of `options`."""
        turn_options = {name: options.pop(name) for name in _TURN_OPTIONS if name in options}
        if (limit := self._limit_of_run(options.get("run_config"))) is not None:
            turn_options["window"] = limit
        turn = self._store.turn(self.stream, **turn_options)
        # A RunState remembers which of its items were written, and never sends those again.
        resumed = input if isinstance(input, RunState) else None
        # After its first read, the runner only compares tails.
        history = TurnHistory(turn, atomic=not resumed, recorded=0 if self._record_requests else 1)
        tool_calls = None if turn.key is None else ToolCalls(turn, resumed)
        async with self._inside(turn, history, tool_calls) as session:
            if resumed and not self._record_requests:
                await history.items(None)  # Records the history that the run continues.
            yield session

    @asynccontextmanager
    async def _inside(
        self, turn: AsyncTurn, history: History, tool_calls: ToolCalls | None
    ) -> AsyncIterator[Self]:
        """Open the turn, and yield a copy of the session that works in it."""
        if self.current_turn is not None:
            raise InvalidInput("this session already works inside a turn; pass it to the Runner")
        session = self._through(history)
        session.current_turn = turn
        await self._backend.prepare()
        async with turn:
            with intercepting(Interception(turn if self._record_requests else None, tool_calls)):
                yield session

    def _limit_of_run(self, config: RunConfig | None) -> int | None:
        """How many items the runner is likely to ask for. The turn loads more if it has to."""
        settings = getattr(config, "session_settings", None)
        limit = resolve_session_limit(settings and settings.limit, self.session_settings)
        return limit if isinstance(limit, int) and limit >= 0 else None

    # The SDK's compaction session looks for these two. Without them it clears and then adds.

    async def _get_compaction_snapshot(
        self, limit: int, *, prune_prefix: Callable[[Any], bool] | None = None
    ) -> CompactionSnapshot | None:
        if self._transforms_items():
            return None
        await self._backend.prepare()
        tail = await self._history.tail(limit + 1)
        last = tail[1:] if len(tail) > limit else tail
        items = copy.deepcopy([fragment.content for fragment in last])
        return CompactionSnapshot(self._history, last, items, len(tail) <= limit, prune_prefix)

    async def _atomic_replace_items(self, items: list[TResponseInputItem]) -> bool:
        if self._transforms_items():
            return False
        await self._history.write([Clear(), *map(Add, items)])
        return True

    def _transforms_items(self) -> bool:
        """Whether a subclass has a say in reads or writes, which a shortcut would bypass."""
        own, base = type(self), EventStoreSession
        methods = ("get_items", "add_items", "pop_item", "clear_session")
        return any(getattr(own, name) is not getattr(base, name) for name in methods)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} on {self.stream!r}>"


def _pop(tail: list[Fragment]) -> tuple[list[Change], Any]:
    return ([Remove(tail[0].id)], tail[0].content) if tail else ([], None)


def _on_default_loop(start: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Use the loop that `Runner.run_sync` uses, and leave it open: models' clients bind to it."""
    loop = None
    with suppress(RuntimeError), warnings.catch_warnings(action="ignore"):
        loop = asyncio.get_event_loop()
    if loop is None or loop.is_closed():
        asyncio.set_event_loop(loop := asyncio.new_event_loop())
    if loop.is_running():
        raise InvalidInput("run_sync cannot work inside an event loop; use `await session.run`")
    task = loop.create_task(start())
    try:
        return loop.run_until_complete(task)
    finally:
        if task.cancel():  # After Ctrl-C, so that the turn frees its lease.
            loop.run_until_complete(asyncio.wait([task]))
