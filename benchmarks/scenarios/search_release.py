"""Searches against the same ones on 0.2.0, which is taken from the repository's history."""

import json
import os
import random
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.bench import Bench, check, interleave
from benchmarks.scenarios.search import sentences

RELEASE = "d837278"
ROOT = Path(__file__).parents[2]


def _worker(bench: Bench, tree: Path, schema: str) -> subprocess.Popen[str]:
    command = [sys.executable, str(ROOT / "benchmarks/search_worker.py"), bench.url, schema]
    environment = os.environ | {"PYTHONPATH": str(tree)}
    return subprocess.Popen(command, env=environment, stdin=PIPE, stdout=PIPE, text=True)


def _ask(worker: subprocess.Popen[str], tree: Path, *request: Any) -> list[float]:
    print(json.dumps(request), file=worker.stdin, flush=True)
    answer = json.loads(worker.stdout.readline())
    check(Path(answer["library"]).is_relative_to(tree), "a worker imported another version")
    return answer["seconds"]


def searches(bench: Bench) -> None:
    texts, chance = sentences(1_000), random.Random(0)
    halves = [f"{text} parcel" if number % 2 else text for number, text in enumerate(texts)]
    questions = [" ".join(chance.sample(text.split(), 5)) for text in texts[:5]]
    streams = max(3, bench.scaled(40))
    words, mine = {"by": "words"}, {"by": "words", "prefix": "user/0/"}
    tenant = f"among {streams * len(texts):,} messages"
    cases = {  # The texts that are appended first, the queries, and the options.
        "five words, among a user's 1,000 messages": ([], questions, mine),
        "the same with `neighbours`": ([], questions, mine | {"neighbours": True}),
        "the same after two new messages": (texts[:2], questions[:1], mine),
        "by both, without pgvector": ([], questions[:1], {"prefix": "user/1/"}),
        f"five words, {tenant}": ([], questions, words),
        f"a word that half have, {tenant}": ([], ["parcel"], words),
    }
    with ExitStack() as stack:
        released = Path(stack.enter_context(TemporaryDirectory()))
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=released, check=True)
        ours, theirs = (
            partial(_ask, stack.enter_context(_worker(bench, tree, schema)), tree)
            for tree, schema in [(ROOT, "search_now"), (released, "search_released")]
        )
        numbers = {ask: iter(range(streams)) for ask in (ours, theirs)}

        def fill(ask: Any) -> list[float]:
            prefix = f"user/{next(numbers[ask])}/"
            return ask(f"{prefix}chat", halves, ["parcel"], words | {"prefix": prefix})

        def compare(work: str, now: Any, then: Any, rounds: int) -> None:
            timings = interleave({"now": now, "then": then}, rounds)
            bench.slowdown(work, timings["now"], "version 0.2.0", timings["then"], at_most=2)

        work = "Search after 1,000 new messages"
        compare(work, partial(fill, ours), partial(fill, theirs), streams - 1)
        bench.sql("VACUUM ANALYZE")
        for name, (new, queries, options) in cases.items():
            known = {key: value for key, value in options.items() if key != "neighbours"}
            now = partial(ours, "user/0/chat", new, queries, options)
            then = partial(theirs, "user/0/chat", new, queries, known)
            compare(f"Search: {name}", now, then, 15)
