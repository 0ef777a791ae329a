"""What all scenarios share: the server, the messages, timing and the figures."""

import asyncio
import base64
import itertools
import random
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psycopg

from eventstore import Store

Message = dict[str, Any]
MESSAGE_BYTES = 500

_random = random.Random(0)


def messages(count: int) -> list[Message]:
    """Questions and replies in turn. Random base 64 is beyond PostgreSQL's compressors."""
    return [
        {
            "role": role,
            "content": base64.b64encode(_random.randbytes(MESSAGE_BYTES * 3 // 4)).decode(),
        }
        for role in itertools.islice(itertools.cycle(("user", "assistant")), count)
    ]


def check(holds: object, what: str) -> None:
    if not holds:
        raise SystemExit(f"wrong result: {what}")


def timed(work: Callable[[], object], times: int) -> list[float]:
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return seconds


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def p99(self) -> float:
        return statistics.quantiles(self.seconds, n=100, method="inclusive")[98]

    def __str__(self) -> str:
        return f"{self.median * 1e3:.2f} ms (p99 {self.p99 * 1e3:.2f})"


def interleave(blocks: dict[str, Callable[[], Iterable[float]]], rounds: int) -> dict[str, Timing]:
    """Run a short block of each contender in turn, in a new order each round."""
    timings = {name: Timing() for name in blocks}
    for round_ in range(-1, rounds):  # The first round only warms up.
        for name in _random.sample(list(blocks), len(blocks)):
            seconds = list(blocks[name]())
            if round_ >= 0:
                timings[name].seconds += seconds
    return timings


@dataclass
class Figure:
    """`ratio` is compared with the target, if there is one."""

    work: str
    ours: str
    against: str = ""
    theirs: str = ""
    ratio: float | None = None
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool | None:
        if self.ratio is None or (self.at_least is None and self.at_most is None):
            return None
        return (self.at_least or 0) <= self.ratio <= (self.at_most or float("inf"))

    def row(self) -> str:
        ratio = "" if self.ratio is None else f"{self.ratio:.2f}"
        target = f"≥ {self.at_least:g}" if self.at_least else f"≤ {self.at_most or 0:g}"
        verdict = {None: "", True: f"{target}, met", False: f"{target}, **missed**"}[self.met]
        return (
            f"| {self.work} | {self.ours} | {self.against} | {self.theirs} | {ratio} | {verdict} |"
        )


@dataclass
class Bench:
    url: str
    scale: float  # Below 1 for a quick look.
    transcripts: Path | None
    loop: asyncio.Runner
    locomo: Path | None = None
    figures: list[Figure] = field(default_factory=list)
    charted: dict[str, dict[str, Timing]] = field(default_factory=dict)

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.scale))

    def report(self, *columns: Any, **target: float | None) -> None:
        self.figures.append(figure := Figure(*columns, **target))
        print(figure.row(), flush=True)

    def compare(
        self, work: str, ours: Timing, against: str, theirs: Timing, at_least: float | None = None
    ) -> None:
        """The ratio is how many times faster ours is."""
        ratio = theirs.median / ours.median
        self.report(work, str(ours), against, str(theirs), ratio, at_least=at_least)

    def slowdown(self, work: str, ours: Timing, against: str, base: Timing, at_most: float) -> None:
        ratio = ours.median / base.median
        self.report(work, str(ours), against, str(base), ratio, at_most=at_most)

    def store(self, schema: str, **options: Any) -> Store:
        store = Store(self.url, schema=schema, **options)
        store.migrate()
        return store

    def sql(self, statement: Any, values: Sequence[Any] | None = None) -> list[Any]:
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement, values)
            return cursor.fetchall() if cursor.description else []
