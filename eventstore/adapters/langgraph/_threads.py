"""Reading a thread, and changing it only if it is still as it was read."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

from langchain_core.runnables import RunnableConfig

from eventstore._log import listing, writing
from eventstore._log.reading import read_folds, remember
from eventstore._log.scope import Scope
from eventstore._model.changes import Change
from eventstore._model.drafts import Draft, draft
from eventstore._model.errors import Conflict, InvalidInput
from eventstore._model.fold import Fold
from eventstore._model.limits import Limits
from eventstore._postgres.calls import Claim
from eventstore._runtime import after_fork
from eventstore._runtime.effects import Effect, Op, Pages, arun, run
from eventstore.adapters.langgraph._layout import Serde
from eventstore.adapters.langgraph._thread import Thread

Plan: TypeAlias = Callable[[Thread], Iterable[Change]]


def locate(config: RunnableConfig) -> tuple[str, str, str | None]:
    """The thread, namespace and checkpoint that a config names."""
    configurable = (config.get("configurable") if isinstance(config, dict) else None) or {}
    thread_id = check_thread_id(configurable.get("thread_id"))
    checkpoint_id = configurable.get("checkpoint_id")
    ns = configurable.get("checkpoint_ns") or ""
    return thread_id, str(ns), str(checkpoint_id) if checkpoint_id else None


def check_thread_id(thread_id: object) -> str:
    if thread_id is None or thread_id == "":
        raise InvalidInput('no thread is named; pass {"configurable": {"thread_id": ...}}')
    if isinstance(thread_id, dict | list | tuple | set):
        raise InvalidInput(f"a thread's id is text, not a {type(thread_id).__name__}")
    return str(thread_id)


class Gates:
    """Lines up this process's writers to a stream. It only spares them from retrying."""

    def __init__(self) -> None:
        self.after_fork()
        after_fork.watch(self)

    def after_fork(self) -> None:
        self._guard = threading.Lock()
        self._of_threads: WeakValueDictionary[str, Any] = WeakValueDictionary()
        self._of_tasks: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()

    def for_threads(self, stream: str) -> Any:
        with self._guard:
            return self._of_threads.setdefault(stream, threading.Lock())

    def for_tasks(self, stream: str) -> asyncio.Lock:
        return self._of_tasks.setdefault((asyncio.get_running_loop(), stream), asyncio.Lock())


@dataclass(slots=True)
class _InLine(Effect):
    gates: Gates
    stream: str
    op: Op[None]

    def run(self) -> None:
        with self.gates.for_threads(self.stream):
            run(self.op)

    async def arun(self) -> None:
        async with self.gates.for_tasks(self.stream):
            await arun(self.op)


@dataclass(frozen=True, slots=True)
class Threads:
    """One saver's threads."""

    scope: Scope
    prefix: str
    serde: Serde
    gates: Gates

    def stream(self, thread_id: str) -> str:
        return self.scope.stream_name(self.prefix + thread_id)

    def read(self, thread_id: str) -> Op[Thread]:
        stream = self.stream(thread_id)
        folds = yield from read_folds(self.scope, [stream])
        return Thread(thread_id, folds[stream], self.serde)

    def change(self, thread_id: str, plan: Plan) -> Op[None]:
        """Commit what `plan` makes of the thread; plan again if the thread has moved meanwhile.

        What one commit cannot hold takes several, so a plan must leave out what is done, and
        list its changes such that the thread is sound after each.
        """
        yield _InLine(self.gates, self.stream(thread_id), self._change(thread_id, plan))

    def _change(self, thread_id: str, plan: Plan) -> Op[None]:
        scope = self.scope
        # The commit checks the cached fold, so a write is one round trip. Only a plan that
        # ends without a commit has to be made again on a fresh read.
        cached = scope.cache.fold(scope.tenant, self.stream(thread_id))
        while True:
            if cached is None:
                thread = yield from self.read(thread_id)
            else:
                thread = Thread(thread_id, cached, self.serde)
            is_fresh, cached = cached is None, None
            try:
                drafts, is_all = _first_commit(plan(thread), scope.limits)
            except Exception:
                if is_fresh:
                    raise
                continue
            if drafts:
                try:
                    cached = yield from self._commit(thread.fold, drafts)
                except Conflict:
                    continue
            if is_all and (drafts or is_fresh):
                return

    def _commit(self, fold: Fold, drafts: list[Draft]) -> Op[Fold]:
        scope = self.scope
        claim = Claim(fold.stream, fold.version, fold.head, True, drafts)
        landed = yield from writing.submit(scope, [claim], key=None, actor=scope.actor)
        fold, _ = fold.predict(drafts)
        fold.head = landed.heads[0]
        yield from remember(scope, fold)
        return fold


class ThreadIds(Pages[str]):
    def __init__(self, threads: Threads) -> None:
        self._start = len(threads.prefix)
        self._streams = listing.Streams(threads.scope, threads.prefix)

    def next_page(self) -> Op[list[str] | None]:
        page = yield from self._streams.next_page()
        return None if page is None else [stream.name[self._start :] for stream in page]


def _first_commit(changes: Iterable[Change], limits: Limits) -> tuple[list[Draft], bool]:
    """As many of the changes as one commit holds, and whether those are all."""
    drafts: list[Draft] = []
    room = limits.commit_bytes
    for change in changes:
        drafted = draft(change, limits)
        room -= len(drafted.body or b"")
        if room < 0 and not drafts:
            raise InvalidInput(f"a value is over Limits.commit_bytes, {limits.commit_bytes:,}")
        if room < 0 or len(drafts) == limits.commit_changes:
            return drafts, False
        drafts.append(drafted)
    return drafts, True
