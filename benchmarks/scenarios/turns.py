"""One turn at a time, beside the peers."""

from contextlib import ExitStack, closing
from functools import partial

from sqlalchemy import create_engine, make_url
from sqlalchemy.ext.asyncio import create_async_engine

from benchmarks.bench import Bench, Timing, interleave, messages
from benchmarks.contenders import (
    Contender,
    EventSourcing,
    Floor,
    LangGraphSaver,
    OpenAISession,
    Ours,
    OursAsync,
)
from eventstore import Store


def block(contender: Contender, length: int, turns: int) -> list[float]:
    """A new conversation, one untimed turn, and `turns` timed ones centred on `length`."""
    history = messages(length - turns - 1)
    chat = contender.start(history)
    contender.play(chat, history, messages(2))
    return contender.play(chat, history, messages(2 * turns))


def race(contenders: list[Contender], length: int, turns: int, rounds: int) -> dict[str, Timing]:
    with ExitStack() as stack:
        for contender in contenders:
            stack.enter_context(closing(contender))
        return interleave({c.name: partial(block, c, length, turns) for c in contenders}, rounds)


def report(bench: Bench, work: str, timings: dict[str, Timing], targets: dict[str, float]) -> None:
    bench.charted[work] = timings
    ours = timings[Ours.name]
    for name, timing in timings.items():
        if name not in (Ours.name, OursAsync.name):
            bench.compare(work, ours, name, timing, targets.get(name))
    bench.slowdown(f"{work}, AsyncStore", timings[OursAsync.name], "Store", ours, at_most=1.3)


def _warm_contenders(bench: Bench) -> list[Contender]:
    ours = [Ours(bench.store("turns")), OursAsync(bench, "turns")]
    return [*ours, OpenAISession(bench), LangGraphSaver(bench), EventSourcing(bench), Floor(bench)]


def warm_long(bench: Bench) -> None:
    timings = race(_warm_contenders(bench), 1_000, turns=21, rounds=bench.scaled(25))
    targets = {OpenAISession.name: 6.0, LangGraphSaver.name: 10, EventSourcing.name: 1}
    report(bench, "Warm turn, 1,000 messages", timings, targets)


def warm_short(bench: Bench) -> None:
    timings = race(_warm_contenders(bench), 24, turns=11, rounds=bench.scaled(100))
    targets = {OpenAISession.name: 1.0, LangGraphSaver.name: 1, EventSourcing.name: 1}
    report(bench, "Warm turn, 24 messages", timings, targets)


def engines(bench: Bench) -> None:
    """The store's own pool against a SQLAlchemy engine's."""
    url = make_url(bench.url).set(drivername="postgresql+psycopg")
    blocking, awaited = create_engine(url), create_async_engine(url)
    for own, borrowed in [
        (Ours(bench.store("turns")), Ours(Store(blocking, schema="turns"))),
        (OursAsync(bench, "turns"), OursAsync(bench, "turns", awaited)),
    ]:
        borrowed.name = "on a SQLAlchemy engine"
        timings = race([own, borrowed], 24, turns=11, rounds=bench.scaled(100))
        work = f"Warm turn, 24 messages, {own.name}"
        bench.compare(work, timings[own.name], borrowed.name, timings[borrowed.name])
    blocking.dispose()
    bench.loop.run(awaited.dispose())


def cold(bench: Bench) -> None:
    """With caches off, so that every turn reads the whole conversation."""
    ours = [Ours(bench.store("turns", cache_bytes=0)), OursAsync(bench, "turns", cache_bytes=0)]
    peers = [OpenAISession(bench), LangGraphSaver(bench), EventSourcing(bench, cached=False)]
    timings = race([*ours, *peers], 1_000, turns=11, rounds=bench.scaled(25))
    targets = {OpenAISession.name: 2.0, LangGraphSaver.name: 2}
    report(bench, "Cold turn, 1,000 messages", timings, targets)
