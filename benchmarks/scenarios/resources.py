"""Memory and start-up time, each measured in a process of its own."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.bench import Bench, check, messages
from eventstore import Add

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


def import_time(bench: Bench) -> None:
    programs = ("import eventstore", "import psycopg, pydantic.main")
    rounds = [[_python(program)[1] for program in programs] for _ in range(bench.scaled(15))]
    ours, base = (statistics.median(each) for each in zip(*rounds, strict=True))
    against = "Python with psycopg and pydantic"
    bench.report(f"`{programs[0]}`", f"{ours:.2f} s", against, f"{base:.2f} s", ours / base)
