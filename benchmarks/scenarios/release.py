"""A warm turn against the same turn on 0.1.0, which is taken from the repository's history."""

import json
import os
import subprocess
import sys
import uuid
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory

from benchmarks.bench import Bench, Timing, check, interleave, messages

FIRST_RELEASE = "f375337"
ROOT = Path(__file__).parents[2]
TURNS = 12
PROCESSES = 3  # Of each version. Two processes of one version differ by a percent or two.


def _worker(bench: Bench, tree: Path) -> subprocess.Popen[str]:
    script, schema = ROOT / "benchmarks/turn_worker.py", f"release_{uuid.uuid4().hex[:8]}"
    environment = os.environ | {"PYTHONPATH": str(tree)}
    command = [sys.executable, str(script), bench.url, schema]
    return subprocess.Popen(command, env=environment, stdin=PIPE, stdout=PIPE, text=True)


def _block(worker: subprocess.Popen[str], tree: Path, length: int) -> list[float]:
    history, new = messages(length - TURNS), messages(2 * TURNS)
    print(json.dumps([history, new]), file=worker.stdin, flush=True)
    played = json.loads(worker.stdout.readline())
    check(played["prompt"] == [*history, *new[:-1]], "a wrong prompt")
    check(Path(played["library"]).is_relative_to(tree), "a worker imported another version")
    return played["seconds"]


def warm_turns(bench: Bench) -> None:
    with ExitStack() as stack:
        released = Path(stack.enter_context(TemporaryDirectory()))
        archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=released, check=True)
        trees = [ROOT, released] * PROCESSES
        workers = [stack.enter_context(_worker(bench, tree)) for tree in trees]
        for length, rounds in [(24, 150), (1_000, 100)]:
            blocks = {
                str(n): partial(_block, workers[n], tree, length) for n, tree in enumerate(trees)
            }
            pooled = {tree: Timing() for tree in trees}
            for n, timing in interleave(blocks, bench.scaled(rounds)).items():
                pooled[trees[int(n)]].seconds += timing.seconds
            work = f"Warm turn, {length:,} messages"
            bench.slowdown(work, pooled[ROOT], "version 0.1.0", pooled[released], at_most=1.1)
