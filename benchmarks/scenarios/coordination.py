"""What agents pay to work side by side: for calls, retries, queues, idling and interrupts."""

import asyncio
import itertools
import multiprocessing
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from dbos import DBOS
from sqlalchemy import make_url

from benchmarks.bench import Bench, check, interleave
from eventstore import Add, AsyncStore, Interrupted, Put, Store
from tests.support.proxy import Proxy

SCHEMA = "coordination"
MODEL_SECONDS = 0.3


class StatementCounter(Proxy):
    """A proxy that counts the statements which the server completes."""

    statements = 0

    def _pass_replies(self, server: Any, client: Any, caught: Any) -> None:
        unread = bytearray()

        def sendall(data: bytes) -> None:
            # A lone N is the refusal of TLS, which comes before any message.
            unread.extend(b"" if data == b"N" and not unread else data)
            while len(unread) >= 5 and len(unread) >= (size := 1 + int.from_bytes(unread[1:5])):
                self.statements += unread[0] == ord("C")
                del unread[:size]
            client.sendall(data)

        counted = SimpleNamespace(sendall=sendall, shutdown=client.shutdown)
        super()._pass_replies(server, counted, caught)


def _our_calls(store: Store, counter: Any) -> Callable[[], list[Any]]:
    def body(turn: Any) -> list[Any]:
        return [counter(lambda n=n: turn.once("tool", str, n)) for n in range(20)]

    keys = itertools.count()
    return lambda: store.run("calls", body, key=f"{id(counter)}/{next(keys)}")


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def calls(bench: Bench) -> None:
    measure = SimpleNamespace(of=_seconds)

    @DBOS.step()
    def tool(number: int) -> str:
        return str(number)

    @DBOS.workflow()
    def workflow() -> list[Any]:
        return [measure.of(lambda n=n: tool(n)) for n in range(20)]

    def launch(url: str) -> None:
        address = make_url(url).render_as_string(hide_password=False)
        DBOS(config={"name": "bench", "system_database_url": address, "log_level": "ERROR"})
        DBOS.launch()

    with StatementCounter(bench.url) as proxy, replace(bench, url=proxy.url).store(SCHEMA) as store:

        def counted(work: Callable[[], object]) -> int:
            before = proxy.statements
            work()
            return proxy.statements - before

        launch(proxy.url)
        measure.of = counted
        ours, theirs = (
            statistics.median(_our_calls(store, counted)()),
            statistics.median(workflow()),
        )
        DBOS.destroy()
    work = "Statements for a recorded call"
    bench.report(work, f"{ours:g}", "one", "1", ours, at_most=1)
    bench.report(work, f"{ours:g}", "a DBOS step", f"{theirs:g}", theirs / ours)

    launch(bench.url)
    measure.of = _seconds
    with bench.store(SCHEMA) as store:
        timings = interleave(
            {"ours": _our_calls(store, _seconds), "DBOS": workflow}, bench.scaled(20)
        )
    DBOS.destroy()
    bench.compare("A recorded call", timings["ours"], "a DBOS step", timings["DBOS"])


def _async_store(bench: Bench, url: str | None = None) -> AsyncStore:
    bench.store(SCHEMA).close()
    return AsyncStore(url or bench.url, schema=SCHEMA)


def own_keys(bench: Bench) -> None:
    """Five agents each write their own key of one stream, twice."""

    async def model_calls(store: AsyncStore, board: str) -> int:
        calls = itertools.count()

        async def body(turn: Any) -> None:
            count = turn.snapshot[board].value(turn.stream, 0)
            next(calls)
            await asyncio.sleep(0.05)
            turn.write(board, Put(turn.stream, count + 1))

        async def agent(number: int) -> None:
            for _ in range(2):
                await store.run(f"agent/{number}", body, reads=[board], check=board)

        await asyncio.gather(*map(agent, range(5)))
        return next(calls)

    async def main() -> list[int]:
        async with _async_store(bench) as store:
            return [await model_calls(store, board) for board in ("used", "streams")]

    used, streams = bench.loop.run(main())
    work = 'Model calls of five agents on their own keys, `check="used"`'
    bench.report(work, f"{used}", 'the default, `"streams"`', f"{streams}", streams / used)


def readers(bench: Bench) -> None:
    """64 chats read `config`, and one write to it lands while their models think."""

    async def chats(store: AsyncStore, disturbed: bool) -> float:
        thinking = asyncio.Barrier(65)
        first_attempts = set()

        async def body(turn: Any) -> None:
            if turn.stream not in first_attempts:
                first_attempts.add(turn.stream)
                await thinking.wait()
            await asyncio.sleep(MODEL_SECONDS)
            turn.add("reply")

        async def write() -> None:
            await thinking.wait()
            if disturbed:
                await store.append("config", Put("changed", True))

        started = time.perf_counter()
        runs = (store.run(f"chat/{n}", body, reads=["config"]) for n in range(64))
        await asyncio.gather(write(), *runs)
        return time.perf_counter() - started

    async def main() -> list[list[float]]:
        async with _async_store(bench) as store:
            return [[await chats(store, each) for each in (True, False)] for _ in range(4)][1:]

    slow, base = map(statistics.median, zip(*bench.loop.run(main()), strict=True))
    work = "64 chats, and one write to what they all read"
    bench.report(
        work, f"{slow:.2f} s", "without the write", f"{base:.2f} s", slow / base, at_most=3
    )


def long_queue(bench: Bench) -> None:
    async def cost(store: AsyncStore, stream: str, waiters: int) -> float:
        """Seconds a turn, for joining the queue and being served."""

        async def queued() -> None:
            async with store.turn(stream) as turn:
                turn.add("turn")

        started = time.perf_counter()
        await asyncio.gather(*(queued() for _ in range(waiters)))
        seconds = time.perf_counter() - started
        check((await store.snapshot(stream))[stream].version == waiters, "a turn was lost")
        return seconds / waiters

    async def main(waiters: int) -> tuple[float, float]:
        async with _async_store(bench) as store:
            short = [await cost(store, f"short/{n}", 100) for n in range(4)]
            long = await cost(store, "long", waiters)
            short += [await cost(store, f"short/{n}", 100) for n in range(4, 8)]
            return long, statistics.median(short[1:])

    waiters = bench.scaled(2_000)
    long, short = bench.loop.run(main(waiters))
    work, times = f"A turn among {waiters:,} waiters", [f"{t * 1e3:.2f} ms" for t in (long, short)]
    bench.report(work, times[0], "among 100", times[1], long / short, at_most=2)


def idle(bench: Bench) -> None:
    """Equal shares wait for a condition, follow the feed, and queue for a lease."""

    async def main(url: str, proxy: StatementCounter, each: int) -> tuple[float, list[float]]:
        async with _async_store(bench, url) as pool, _async_store(bench) as writers_pool:
            store, writer = pool.for_tenant("idle"), writers_pool.for_tenant("idle")

            async def woken(waiting: Any) -> float:
                await waiting
                return time.perf_counter()

            async def queued() -> float:
                async with store.turn("held"):
                    return time.perf_counter()

            def started(calls: Any) -> list[asyncio.Task[float]]:
                return [asyncio.create_task(call) for call in calls]

            async with writer.turn("held"):
                waits = started(
                    woken(store.wait(f"s/{n}", lambda state: state.version, timeout=60))
                    for n in range(each)
                )
                follows = started(woken(anext(store.follow())) for _ in range(each))
                queue = started(queued() for _ in range(each))
                await asyncio.sleep(4)
                before = proxy.statements
                await asyncio.sleep(3)
                rate = (proxy.statements - before) / 3

                await writer.append("s/0", Add("news"))
                written = time.perf_counter()
                delays = [await waits[0] - written, max(await asyncio.gather(*follows)) - written]
            released = time.perf_counter()
            delays.append(min(await asyncio.gather(*queue)) - released)
            for task in waits:
                task.cancel()
            await asyncio.gather(*waits, return_exceptions=True)
            return rate, delays

    each = bench.scaled(334)
    with StatementCounter(bench.url) as proxy:
        rate, delays = bench.loop.run(main(proxy.url, proxy, each))
    work = f"{3 * each:,} idle waiters and followers"
    bench.report(work, f"{rate:.0f} statements a second", "the limit", "50", rate / 50, at_most=1)
    woken = ("a `wait`", f"the last of {each} followers", "the next queued turn")
    for who, delay in zip(woken, delays, strict=True):
        bench.report(
            f"Waking {who}", f"{delay:.2f} s", "the limit", "0.3 s", delay / 0.3, at_most=1
        )


def _interrupter(url: str, requests: Any) -> None:
    with Store(url, schema=SCHEMA) as store:
        while (stream := requests.recv()) is not None:
            requests.send(time.monotonic())
            check(store.interrupt(stream), "there was no turn to interrupt")


def interrupts(bench: Bench) -> None:
    context = multiprocessing.get_context("fork")
    requests, theirs = context.Pipe()

    async def delay(store: AsyncStore, age: float) -> float:
        try:
            async with store.turn("interrupted"):
                await asyncio.sleep(age)
                requests.send("interrupted")
                await asyncio.sleep(30)
        except Interrupted:
            return time.monotonic() - requests.recv()
        raise SystemExit("wrong result: the turn was not interrupted")

    async def main() -> float:
        async with _async_store(bench) as store:
            return max([await delay(store, tenths / 10) for tenths in range(bench.scaled(10))])

    process = context.Process(target=_interrupter, args=(bench.url, theirs))
    process.start()
    try:
        slowest = bench.loop.run(main())
    finally:
        requests.send(None)
        process.join()
    work = "`interrupt` from another process, at its slowest"
    bench.report(work, f"{slowest:.2f} s", "the limit", "1 s", slowest, at_most=1)
