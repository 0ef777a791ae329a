"""Submitted runs and live replies: throughput, latency, and what they cost the database."""

import asyncio
import itertools
import multiprocessing
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from dbos import DBOS
from sqlalchemy import make_url

from benchmarks.bench import Bench, Timing, check, interleave
from benchmarks.scenarios.coordination import StatementCounter
from eventstore import Add, AsyncStore, Run, Store

SCHEMA = "workers"
CONCURRENCY = 10


@asynccontextmanager
async def _serving(store: AsyncStore, handler: Any, **options: Any) -> AsyncIterator[None]:
    worker = asyncio.create_task(store.runs.serve(handler, **options))
    try:
        yield
    finally:
        worker.cancel()
        with suppress(asyncio.CancelledError):
            await worker


def throughput(bench: Bench) -> None:
    """Submit runs of one recorded call, one after another, while a worker serves them."""
    count, names = bench.scaled(400), itertools.count()

    @DBOS.step()
    def tool(number: int) -> str:
        return str(number)

    @DBOS.workflow()
    def workflow(number: int) -> str:
        return tool(number)

    address = make_url(bench.url).render_as_string(hide_password=False)
    DBOS(config={"name": "bench", "system_database_url": address, "log_level": "ERROR"})
    DBOS.launch()
    # Its best way: by default it polls once a second. Faster polls, async workflows and a limit
    # on concurrency all slow it.
    queue = DBOS.register_queue("bench", polling_interval_sec=0.1)

    def theirs() -> list[str]:
        handles = [queue.enqueue(workflow, number) for number in range(count)]
        return [handle.get_result(polling_interval_sec=0.02) for handle in handles]

    async def ours() -> list[str]:
        results: dict[int, str] = {}

        async def call(number: int) -> str:
            return str(number)

        async def handler(run: Run) -> None:
            async with store.turn(run.stream, key=run.key) as turn:
                results[run.input] = await turn.once("tool", call, run.input)

        async with _serving(store, handler, concurrency=CONCURRENCY):
            for number in range(count):
                await store.runs.submit(f"chat/{next(names)}", number)
            await store.runs.serve(handler, concurrency=1, wait=False)
        return [results[number] for number in range(count)]

    def timed(work: Callable[[], list[str]]) -> list[float]:
        started = time.perf_counter()
        check(work() == list(map(str, range(count))), "each run has its result")
        return [time.perf_counter() - started]

    bench.store(SCHEMA).close()
    store = AsyncStore(bench.url, schema=SCHEMA, tenant="throughput")
    blocks = {"ours": lambda: timed(lambda: bench.loop.run(ours())), "DBOS": lambda: timed(theirs)}
    rates = {name: count / timing.median for name, timing in interleave(blocks, 7).items()}
    bench.loop.run(store.close())
    DBOS.destroy()
    ours_rate, their_rate = (f"{rates[name]:.0f} a second" for name in ("ours", "DBOS"))
    ratio = rates["ours"] / rates["DBOS"]
    bench.report(
        "Runs of one recorded call", ours_rate, "DBOS's queue", their_rate, ratio, at_least=1
    )


def _emit_times(url: str, tenant: str) -> None:
    """A worker whose runs say when they started, and emit the time at uneven intervals."""

    def handler(run: Run) -> float:
        started = time.time()
        with store.turn(run.stream, key=run.key) as turn:
            for number in range(run.input):
                turn.emit(time.time())
                time.sleep(0.013 + 0.007 * (number % 9))
        return started

    with Store(url, schema=SCHEMA, tenant=tenant) as store:
        store.runs.serve(handler)


def _start_delays(store: Store, count: int) -> Timing:
    delays = []
    for number in range(-1, count):  # The first only warms up.
        time.sleep(0.017 * (number % 9))
        submitted = time.time()
        delays.append(store.runs.get(store.runs.submit("chat", 0).key, wait=60).result - submitted)
    return Timing(delays[1:])


def _report_delay(bench: Bench, work: str, timing: Timing, limit: float) -> None:
    against = f"{limit * 1e3:g} ms"
    bench.report(work, str(timing), "the limit, for p99", against, timing.p99 / limit, at_most=1)


def latency(bench: Bench) -> None:
    async def here() -> Timing:
        started: asyncio.Queue[float] = asyncio.Queue()

        async def handler(_: Run) -> None:
            started.put_nowait(time.perf_counter())

        delays = []
        async with AsyncStore(bench.url, schema=SCHEMA) as store, _serving(store, handler):
            for _ in range(bench.scaled(100) + 1):
                await asyncio.sleep(0.02)
                submitted = time.perf_counter()
                await store.runs.submit("chat", None)
                delays.append(await started.get() - submitted)
        return Timing(delays[1:])

    with bench.store(SCHEMA, tenant="latency") as store:
        _report_delay(
            bench, "From `submit` to the start, in one process", bench.loop.run(here()), 0.02
        )
        spawn = multiprocessing.get_context("spawn")
        (worker := spawn.Process(target=_emit_times, args=(bench.url, store.tenant))).start()
        try:
            delays = _start_delays(store, bench.scaled(30))
            _report_delay(bench, "The same, in another process", delays, 0.3)
            chunks = store.runs.watch(store.runs.submit("chat", bench.scaled(100)).key)
            delays = Timing([time.time() - each.data for each in chunks if each.kind == "data"])
            _report_delay(bench, "From `emit` to a watcher in another process", delays, 0.3)
        finally:
            worker.kill()
            worker.join()


def streamed_log(bench: Bench) -> None:
    """A reply of 109 kB in 20,000 pieces."""
    pieces = [f"{number:x} ".rjust(5 + (number % 20 < 9), "w") for number in range(20_000)]

    def logged(tenant: str, streams: bool) -> int:
        with bench.store(SCHEMA, tenant=tenant) as store, store.turn("chat", key="k") as turn:
            for piece in pieces if streams else ():
                turn.emit(piece)
            turn.add({"role": "assistant", "content": "".join(pieces)})
        size = "SELECT coalesce(sum(octet_length(body)), 0) FROM {}.{} WHERE tenant = %s"
        tables = "events", "turns", "calls", "texts"
        return sum(bench.sql(size.format(SCHEMA, table), [tenant])[0][0] for table in tables)

    streamed, whole = logged("streamed", True), logged("whole", False)
    work = "Bytes of log for a streamed reply"
    bench.report(work, f"{streamed:,}", "not streamed", f"{whole:,}", streamed / whole, at_most=1)


class _ChunkStatements(StatementCounter):
    """Counts the requests that store or read chunks."""

    of_chunks = 0

    def _trap_for(self, request: bytes) -> None:
        self.of_chunks += request.count(b"store_chunks_v1") + request.count(b"read_chunks_v1")


def many_replies(bench: Bench) -> None:
    """200 replies at a time, of two to four seconds each, at 50 tokens a second."""
    count, seconds = bench.scaled(200), 8 * min(1, 2 * bench.scale)

    async def main(proxy: _ChunkStatements) -> float:
        async def handler(run: Run) -> None:
            async with store.turn(run.stream, key=run.key) as turn:
                started = time.monotonic()
                for number in range(run.input):
                    turn.emit("token ")
                    await asyncio.sleep(started + number / 50 - time.monotonic())
                turn.add({"role": "assistant", "content": "token " * run.input})

        async def user(number: int) -> None:
            while time.monotonic() < end:
                run = await store.runs.submit(f"chat/{number}", 100 + number * 100 // count)
                chunks = [each.data async for each in store.runs.watch(run.key)]
                check("".join(chunks) == "token " * run.input + "done", "a watcher has the reply")

        async with (
            AsyncStore(proxy.url, schema=SCHEMA, tenant="replies") as store,
            _serving(store, handler, concurrency=count),
        ):
            end = time.monotonic() + seconds
            users = asyncio.gather(*map(user, range(count)))
            await asyncio.sleep(seconds)
            rate = proxy.of_chunks / seconds
            await users
        return rate

    bench.store(SCHEMA).close()
    with _ChunkStatements(bench.url) as proxy:
        rate = bench.loop.run(main(proxy))
    work = f"Statements a second for the chunks of {count} watched replies"
    bench.report(work, f"{rate:.1f}", "the limit", "50", rate / 50, at_most=1)


def _submit_in_bulk(bench: Bench, schema: str, count: int, tenant: str, at: str) -> None:
    """`tenant` and `at` are SQL, in which `n` is the run's number."""
    submit = f"{schema}.submit_v1({tenant}, 'k' || n, 'long', '0', NULL, {at}, 1000)"
    for start in range(0, count, 500):  # Each new stream takes locks until its transaction ends.
        numbers = f"generate_series({start + 1}, {min(count, start + 500)}) AS n"
        bench.sql(f"SELECT count(*) FROM {numbers}, {submit}")


def idle_worker(bench: Bench) -> None:
    """Each tenant has a run that is due tomorrow."""
    schema, tenants, seconds = f"{SCHEMA}_idle", bench.scaled(10_000), 3

    async def main(proxy: StatementCounter) -> float:
        async with (
            AsyncStore(proxy.url, schema=schema) as store,
            _serving(store, print, all_tenants=True),
        ):
            await asyncio.sleep(0.5)
            before = proxy.statements
            await asyncio.sleep(seconds)
            return (proxy.statements - before) / seconds

    bench.store(schema).close()
    _submit_in_bulk(bench, schema, tenants, "'tenant ' || n", "now() + '1 day'")
    with StatementCounter(bench.url) as proxy:
        rate = bench.loop.run(main(proxy))
    work = f"Statements a second of an idle worker for {tenants:,} tenants"
    bench.report(work, f"{rate:.1f}", "the limit", "10", rate / 10, at_most=1)


def long_backlog(bench: Bench) -> None:
    """How soon a run starts while the worker is busy with another stream's queue."""
    samples = bench.scaled(50)

    async def delay(tenant: str) -> Timing:
        started: asyncio.Queue[float] = asyncio.Queue()

        async def handler(run: Run) -> None:
            if run.stream == "long":
                await asyncio.sleep(0.05)
            else:
                started.put_nowait(time.perf_counter())

        delays = []
        async with (
            AsyncStore(bench.url, schema=SCHEMA, tenant=tenant) as store,
            _serving(store, handler),
        ):
            for number in range(samples + 1):
                await asyncio.sleep(0.02)
                submitted = time.perf_counter()
                await store.runs.submit(f"chat/{number}", None)
                delays.append(await started.get() - submitted)
        return Timing(delays[1:])

    bench.store(SCHEMA).close()
    counts = bench.scaled(10_000), bench.scaled(100)
    for tenant, count in zip(("long", "short"), counts, strict=True):
        _submit_in_bulk(bench, SCHEMA, count, f"'{tenant}'", "NULL")
    long, short = (bench.loop.run(delay(tenant)) for tenant in ("long", "short"))
    work = f"From `submit` to the start, beside a stream with {counts[0]:,} queued runs"
    bench.slowdown(work, long, f"beside {counts[1]}", short, at_most=1.5)


def idle_subscribers(bench: Bench) -> None:
    """They all start at once, and each then needs two statements of its own."""
    tenants, seconds = bench.scaled(10_000), 4

    async def appends(store: AsyncStore) -> Timing:
        timing, end = Timing(), time.monotonic() + seconds
        while time.monotonic() < end:
            started = time.perf_counter()
            await store.append("chat", Add("Hello"))
            timing.seconds.append(time.perf_counter() - started)
            await asyncio.sleep(0.01)
        return timing

    async def main() -> tuple[Timing, float, Timing]:
        active = f"SELECT count(*) FROM {SCHEMA}.subscriptions WHERE expires_at > now()"
        async with AsyncStore(bench.url, schema=SCHEMA, tenant="appends") as store:
            alone = await appends(store)
            subscriptions = [
                store.for_tenant(f"idle {n}").subscription("s") for n in range(tenants)
            ]
            waiting = asyncio.gather(*map(anext, subscriptions), return_exceptions=True)
            starting = (await appends(store)).seconds
            while bench.sql(active)[0][0] < tenants or max(starting[-50:]) > 0.5:
                starting += (await appends(store)).seconds
                check(len(starting) < 5_000, "the subscribers never came to rest")
            beside = await appends(store)
            check(bench.sql(active) == [(tenants,)], "each subscriber still has its lease")
            await store.close()
            await waiting
        return alone, max(starting), beside

    bench.store(SCHEMA).close()
    alone, slowest, beside = bench.loop.run(main())
    work = f"An append beside idle subscribers in {tenants:,} tenants"
    bench.slowdown(work, beside, "alone", alone, at_most=2)
    bench.report("The slowest append while they all start", f"{slowest:.1f} s")
