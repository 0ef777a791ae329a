"""`EventStorePlugin`: `service.turn` around every run, for servers that call the runner for you.

ADK's hooks cannot do this. The first comes after the session was loaded and an agent was chosen,
and none comes if the run is cancelled. So the first such plugin wraps `Runner.run_async`, which
acts as before for runners without one.
"""

import asyncio
import warnings
from collections.abc import AsyncGenerator
from contextlib import AbstractAsyncContextManager, aclosing
from functools import cache, wraps
from typing import Any, get_args

from google.adk.events import Event
from google.adk.plugins import BasePlugin
from google.adk.runners import Runner

from eventstore import InvalidInput
from eventstore.adapters.google_adk._recording import is_recording
from eventstore.adapters.google_adk._service import EventStoreSessionService, Hold


class EventStorePlugin(BasePlugin):
    """An ADK plugin that makes each run of its app a queued turn, whose model calls replay.

    The options are those of `EventStoreSessionService.turn`. A run that is inside a turn already,
    as that of an `AgentTool` is, stays a part of that one.
    """

    def __init__(
        self,
        name: str = "eventstore_turns",
        *,
        hold: Hold = "user",
        wait_timeout: float = 120,
        max_duration: float = 900,
    ) -> None:
        if hold not in get_args(Hold):
            raise InvalidInput(f"hold must be 'session', 'user' or 'app', not {hold!r}")
        super().__init__(name)
        self.turn_options: dict[str, Any] = {
            "hold": hold,
            "wait_timeout": wait_timeout,
            "max_duration": max_duration,
        }
        _wrap_runner()


@cache
def _wrap_runner() -> None:
    adk_run_async = Runner.run_async

    @wraps(adk_run_async)
    async def run_async(runner: Runner, **arguments: Any) -> AsyncGenerator[Event, None]:
        events = adk_run_async(runner, **arguments)
        if turn := _turn_around(runner, arguments["user_id"], arguments["session_id"]):
            events = _inside(turn, events)
        async with aclosing(events):
            async for event in events:
                yield event

    Runner.run_async = run_async  # type: ignore[method-assign,assignment]


def _turn_around(
    runner: Runner, user_id: str, session_id: str
) -> AbstractAsyncContextManager[object] | None:
    plugins = [each for each in runner.plugin_manager.plugins if isinstance(each, EventStorePlugin)]
    if not plugins or is_recording():
        return None
    if not isinstance(service := runner.session_service, EventStoreSessionService):
        problem = f"EventStorePlugin does nothing for a runner on {type(service).__name__}"
        warnings.warn(problem, RuntimeWarning, stacklevel=3)
        return None
    return service.turn(runner, user_id=user_id, session_id=session_id, **plugins[0].turn_options)


async def _inside(
    turn: AbstractAsyncContextManager[object], events: AsyncGenerator[Event, None]
) -> AsyncGenerator[Event, None]:
    """Yield the events of a run that works in `turn`, and goes on only when the next is asked for.

    The turn has a task of its own. In the caller's, it would still enclose what the caller does
    after a `break`, and an interrupt would cancel the caller.
    """
    ready: asyncio.Queue[Event | None] = asyncio.Queue()
    wants_more: asyncio.Queue[bool] = asyncio.Queue()

    async def run() -> None:
        async with turn, aclosing(events):
            async for event in events:
                ready.put_nowait(event)
                if not await wants_more.get():
                    break

    task = asyncio.create_task(run())
    task.add_done_callback(lambda _: ready.put_nowait(None))
    try:
        while (event := await ready.get()) is not None:
            try:
                yield event
            except GeneratorExit:
                wants_more.put_nowait(False)
                break
            wants_more.put_nowait(True)
        await task
    finally:
        if task.cancel():
            await asyncio.wait([task])
