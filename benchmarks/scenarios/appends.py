"""Appends with an expected version: one at a time, and from eight processes."""

import multiprocessing
import statistics
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any

from benchmarks.bench import Bench, Message, check, interleave, messages
from benchmarks.contenders import (
    Chat,
    EventSourcing,
    Floor,
    OursAsync,
    eventsourcing_application,
)
from eventstore import Add, AsyncStore, Store

PROCESSES = 8


def timed(append: Callable[[int, Message], object], batch: list[Message]) -> list[float]:
    seconds = []
    for version, message in enumerate(batch):
        started = time.perf_counter()
        append(version, message)
        seconds.append(time.perf_counter() - started)
    return seconds


def ours(store: Store, count: int = 50) -> list[float]:
    chat, batch = f"chat/{uuid.uuid4().hex[:8]}", messages(count)
    seconds = timed(lambda n, message: store.append(chat, Add(message), expected_version=n), batch)
    check(store.snapshot(chat)[chat].messages() == batch, "appends were lost")
    return seconds


async def _ours_async(store: AsyncStore) -> list[float]:
    chat, batch, seconds = f"chat/{uuid.uuid4().hex[:8]}", messages(50), []
    for version, message in enumerate(batch):
        started = time.perf_counter()
        await store.append(chat, Add(message), expected_version=version)
        seconds.append(time.perf_counter() - started)
    check((await store.snapshot(chat))[chat].messages() == batch, "appends were lost")
    return seconds


def _save(application: Any, chat: Chat, _: int, message: Message) -> None:
    chat.add(message)
    application.save(chat)


def _theirs(application: Any) -> list[float]:
    chat, batch = Chat(), messages(50)
    application.save(chat)
    seconds = timed(partial(_save, application, chat), batch)
    check(application.repository.get(chat.id).messages == batch, "eventsourcing lost appends")
    return seconds


def _floor(floor: Floor) -> list[float]:
    chat, batch = uuid.uuid4().hex, messages(50)
    seconds = timed(partial(floor.insert, chat), batch)
    floor.cursor.execute("SELECT count(*) FROM floor WHERE chat = %s", (chat,))
    check(floor.cursor.fetchall() == [(len(batch),)], "inserts were lost")
    return seconds


def single(bench: Bench) -> None:
    with (
        bench.store("appends") as store,
        closing(OursAsync(bench, "appends")) as asynchronous,
        closing(EventSourcing(bench)) as peer,
        closing(Floor(bench)) as floor,
    ):
        blocks = {
            "Store": partial(ours, store),
            "AsyncStore": lambda: bench.loop.run(_ours_async(asynchronous.store)),
            "eventsourcing": partial(_theirs, peer.application),
            "bare INSERT": partial(_floor, floor),
        }
        timings = bench.charted["One append"] = interleave(blocks, bench.scaled(60))
    mine = timings["Store"]
    bench.compare("One append", mine, "eventsourcing", timings["eventsourcing"], at_least=1)
    bench.compare("One append", mine, "bare INSERT", timings["bare INSERT"])
    bench.slowdown("One append, AsyncStore", timings["AsyncStore"], "Store", mine, at_most=1.3)


_start_line: Any = None


def _join(barrier: Any) -> None:
    global _start_line
    _start_line = barrier


def _writer(url: str, contender: str, count: int) -> tuple[float, float]:
    """When this process began and ended, by a clock that all processes share."""
    batch = messages(count)
    append: Callable[[int, Message], object]
    if contender == "Store":
        client: Any = Store(url, schema="appends")
        name = f"chat/{uuid.uuid4().hex[:8]}"
        client.snapshot(name)

        def append(version: int, message: Message) -> None:
            client.append(name, Add(message), expected_version=version)
    else:
        client = eventsourcing_application(url, "peer_defaults", CREATE_TABLE="n")
        client.save(chat := Chat())
        append = partial(_save, client, chat)

    with closing(client):
        _start_line.wait()
        began = time.monotonic()
        timed(append, batch)
        ended = time.monotonic()
        _start_line.wait()
        if contender == "Store":
            stored = client.snapshot(name)[name].messages()
        else:
            stored = client.repository.get(chat.id).messages
    check(stored == batch, f"{contender} lost appends")
    return began, ended


def parallel(bench: Bench) -> None:
    bench.store("appends").close()
    eventsourcing_application(bench.url, "peer_defaults").close()
    count = bench.scaled(600)
    rates: dict[str, list[float]] = {"Store": [], "eventsourcing": []}
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(PROCESSES, context, _join, (context.Barrier(PROCESSES),)) as pool:
        for contender in list(rates) * 5:
            jobs = [pool.submit(_writer, bench.url, contender, count) for _ in range(PROCESSES)]
            began, ended = zip(*(job.result() for job in jobs), strict=True)
            rates[contender].append(PROCESSES * count / (max(ended) - min(began)))
    mine, theirs = (statistics.median(each) for each in rates.values())
    bench.report(
        f"Appends from {PROCESSES} processes",
        f"{mine:,.0f} a second",
        "eventsourcing, default settings",
        f"{theirs:,.0f} a second",
        mine / theirs,
        at_least=2,
    )
