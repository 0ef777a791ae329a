"""Memory and start-up time, each measured in a process of its own."""

import gc
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from benchmarks.bench import Bench, check, messages
from eventstore import Add, Put, Store

_MB = 1_000_000
_CACHE_BYTES = 32 * _MB

# Prints the peak of this program's own memory. `ru_maxrss` would count its parent's, too.
_MEASURED = """
import atexit, re, sys

def memory(field):
    with open("/proc/self/status") as status:
        return 1024 * int(re.search(field + r":\\s*(\\d+)", status.read())[1])

atexit.register(lambda: print(memory("VmHWM")))
"""
_COMMAND = _MEASURED + "from eventstore._cli import main\nsys.exit(main(sys.argv[1:]))"
_READ_ALL = (
    _MEASURED
    + """
from eventstore import Store

store = Store(sys.argv[1], schema="many", cache_bytes=int(sys.argv[2]))
store.snapshot("chat/0")
next(store.streams())
before = memory("VmRSS")
print(sum(len(store.snapshot(s.name)[s.name].messages()) for s in store.streams()), before)
"""
)
_READ_ONE = (
    _MEASURED
    + """
from eventstore import Store

store = Store(sys.argv[1], schema="dead")
print(len(store.snapshot("state")["state"].value("blob")))
"""
)
_REPLAY = (
    _MEASURED
    + """
from eventstore import Store

print(len(Store(sys.argv[1], schema="dead").replay(sys.argv[2]).messages()))
"""
)


def _python(program: str, *arguments: object) -> tuple[list[str], float]:
    """The words that it printed, and the seconds that it took."""
    started = time.perf_counter()
    command = [sys.executable, "-c", program, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    check(result.returncode == 0, result.stderr)
    return result.stdout.split(), time.perf_counter() - started


def bulk(bench: Bench) -> None:
    events = bench.scaled(1_000) * 1_000
    with bench.store("bulk") as source, bench.store("bulk_copy") as copy:
        for chat in range(events // 1_000):
            source.append(f"chat/{chat}", *map(Add, messages(1_000)))
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "export.jsonl")
            for schema, *command in (
                ("bulk", "export", "-o", file),
                ("bulk_copy", "import", file),
                ("bulk_copy", "verify"),
            ):
                words, seconds = _python(_COMMAND, "--url", bench.url, "--schema", schema, *command)
                peak = int(words[-1]) / _MB
                work, ours = f"`{command[0]}`, {events:,} events", f"{peak:.0f} MB, {seconds:.0f} s"
                bench.report(work, ours, "the limit", "200 MB", peak / 200, at_most=1)
        check(list(copy.streams()) == list(source.streams()), "the copy differs")
    bench.sql("DROP SCHEMA bulk, bulk_copy CASCADE")


def cache_bound(bench: Bench) -> None:
    streams = bench.scaled(100) * 1_000
    with bench.store("many") as store:
        for first in range(0, streams, 1_000):
            store.commit({f"chat/{n}": map(Add, messages(2)) for n in range(first, first + 1_000)})
    words, _ = _python(_READ_ALL, bench.url, _CACHE_BYTES)
    read, before, peak = map(int, words)
    check(read == 2 * streams, "messages are missing")
    bench.report(
        f"Memory gained by reading {streams:,} streams",
        f"{(peak - before) / _MB:.0f} MB",
        "`cache_bytes`",
        f"{_CACHE_BYTES / _MB:.0f} MB",
        (peak - before) / _CACHE_BYTES,
        at_most=1,
    )


def dead_values(bench: Bench) -> None:
    """Values that were overwritten, with no stored snapshot to say so."""
    puts, size, turns = bench.scaled(199), 10 * _MB, bench.scaled(300) * 10
    with bench.store("dead") as store:
        # They compress, which spares the disk; a client would get them at their full size.
        for n in range(puts):
            store.append("state", Put("blob", f"{n:10}" * (size // 10)))
        ids = []
        for n in range(turns):
            with store.turn("chat") as turn:
                turn.extend(messages(2))
                turn.write("chat", Put("state", f"{n:10}" * 10_000))
                turn.assemble()
            ids.append(turn.id)

    (length, peak), _ = _python(_READ_ONE, bench.url)
    check(int(length) == size, "another value")
    work, peak = f"Cold read after {puts} `Put`s of one 10 MB value", int(peak) / _MB
    bench.report(work, f"{peak:.0f} MB", "the limit", "200 MB", peak / 200, at_most=1)

    peaks = []
    for number in (turns, turns // 10):
        (length, peak), _ = _python(_REPLAY, bench.url, ids[number - 1])
        check(int(length) == 2 * number, "another context")
        peaks.append(int(peak) / _MB)
    late, early = peaks
    work = f"`replay` of turn {turns:,}, with a 100 kB `Put` in each turn"
    against = f"turn {turns // 10:,}"
    bench.report(work, f"{late:.0f} MB", against, f"{early:.0f} MB", late / early, at_most=1.5)
    bench.sql("DROP SCHEMA dead CASCADE")


def cache_weights(bench: Bench) -> None:
    """What the cache counts for a stream, against what Python allocated for it."""
    plain = messages(2_000)
    blocks = [
        {"role": m["role"], "content": [{"type": "text", "text": m["content"]}]} for m in plain
    ]
    kinds = {
        "plain messages": map(Add, plain),
        "Chinese messages": (Add({"role": "user", "content": "你好" * 80}) for _ in plain),
        "messages of blocks, with ids": (Add(m, id=f"message-{n}") for n, m in enumerate(blocks)),
        "values": (Put(f"value-{n}", m) for n, m in enumerate(blocks)),
    }
    with bench.store("weights") as writer:
        writer.commit(kinds)
    for kind in kinds:
        with Store(bench.url, schema="weights") as store:
            store.snapshot("absent")
            tracemalloc.start()
            store.snapshot(kind)
            gc.collect()
            real, counted = tracemalloc.get_traced_memory()[0], store._scope.cache.weight
            tracemalloc.stop()
        cells = f"{counted / _MB:.2f} MB", "its real memory", f"{real / _MB:.2f} MB"
        bench.report(f"The cache's count of 2,000 {kind}", *cells, counted / real, at_most=1.5)


def import_time(bench: Bench) -> None:
    programs = ("import eventstore", "import psycopg, pydantic.main")
    rounds = [[_python(program)[1] for program in programs] for _ in range(bench.scaled(15))]
    ours, base = (statistics.median(each) for each in zip(*rounds, strict=True))
    against = "Python with psycopg and pydantic"
    bench.report(f"`{programs[0]}`", f"{ours:.2f} s", against, f"{base:.2f} s", ours / base)
