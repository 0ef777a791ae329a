"""A warm turn, with a key and without, against the same turn on the last release."""

import json
import subprocess
import uuid
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bench import Bench, Timing, check, interleave, messages
from tests.support.releases import ROOT, start, unpack

RELEASE = "0.2.0"
TURNS = 12
PROCESSES = 3  # Of each version. Two processes of one version differ by a percent or two.


def _worker(bench: Bench, tree: Path) -> subprocess.Popen[str]:
    schema = f"release_{uuid.uuid4().hex[:8]}"
    return start(tree, ROOT / "benchmarks/turn_worker.py", bench.url, schema)


def _block(worker: subprocess.Popen[str], tree: Path, length: int, keyed: bool) -> list[float]:
    history, new = messages(length - TURNS), messages(2 * TURNS)
    print(json.dumps([history, new, keyed]), file=worker.stdin, flush=True)
    played = json.loads(worker.stdout.readline())
    check(played["prompt"] == [*history, *new[:-1]], "a wrong prompt")
    check(Path(played["library"]).is_relative_to(tree), "a worker imported another version")
    return played["seconds"]


def warm_turns(bench: Bench) -> None:
    with ExitStack() as stack:
        released = unpack(RELEASE, stack.enter_context(TemporaryDirectory()))
        trees = [ROOT, released] * PROCESSES
        workers = [stack.enter_context(_worker(bench, tree)) for tree in trees]
        for length, keyed, rounds in [(24, False, 100), (1_000, False, 40), (24, True, 100)]:
            blocks = {
                str(n): partial(_block, workers[n], tree, length, keyed)
                for n, tree in enumerate(trees)
            }
            pooled = {tree: Timing() for tree in trees}
            for n, timing in interleave(blocks, bench.scaled(rounds)).items():
                pooled[trees[int(n)]].seconds += timing.seconds
            work = f"Warm turn{' with a key' * keyed}, {length:,} messages"
            limit = 1.2 if keyed else 1.05
            bench.slowdown(work, pooled[ROOT], f"version {RELEASE}", pooled[released], limit)
