"""Many workers on one conversation."""

import multiprocessing
import time
from typing import Any

from benchmarks.bench import Bench, Timing, check, messages
from benchmarks.contenders import Ours
from eventstore import Store

WORKERS = 32
MODEL_SECONDS = 0.020


def _worker(url: str, name: str, turns: int, start_line: Any, results: Any) -> None:
    waits, calls = [], 0
    with Store(url, schema="contention", actor=name) as store:
        # A new session first compiles the functions and plans their statements.
        Ours(store).play(f"warm-up/{name}", [], messages(20))
        start_line.wait()
        began = time.monotonic()
        for _ in range(turns):
            question, reply = messages(2)
            asked = time.monotonic()
            with store.turn("chat") as turn:
                waits.append(time.monotonic() - asked)
                turn.add(question)
                turn.assemble().messages()
                time.sleep(MODEL_SECONDS)
                calls += 1
                turn.add(reply)
        results.put((began, time.monotonic(), calls, waits))
        start_line.wait()  # Ending a process takes time from those still at work.


def one_conversation(bench: Bench) -> None:
    bench.store("contention").close()
    turns = bench.scaled(15)
    context = multiprocessing.get_context("fork")
    start_line, results = context.Barrier(WORKERS), context.Queue()
    workers = [
        context.Process(target=_worker, args=(bench.url, f"w{n}", turns, start_line, results))
        for n in range(WORKERS)
    ]
    for worker in workers:
        worker.start()
    began, ended, calls, waits = zip(*(results.get(timeout=300) for _ in workers), strict=True)
    for worker in workers:
        worker.join()

    total = WORKERS * turns
    with bench.store("contention") as store:
        actors = [event.actor for event in store.read("chat")]
        outcomes = [record.outcome for record in store.turns("chat")]
    check(sum(calls) == total and outcomes == ["committed"] * total, "a model call was wasted")
    check(len(actors) == 2 * total and actors[::2] == actors[1::2], "a reply left its question")

    rate, limit = total / (max(ended) - min(began)), 1 / MODEL_SECONDS
    work = f"{WORKERS} processes on one conversation"
    bench.report(
        work,
        f"{rate:.1f} turns a second",
        "the serial limit",
        f"{limit:.0f}",
        rate / limit,
        at_least=0.8,
    )
    waited = Timing([wait for each in waits for wait in each])
    longest = max(waited.seconds)
    bench.report(
        f"{work}: longest wait",
        f"{longest * 1e3:.0f} ms",
        "the median wait",
        f"{waited.median * 1e3:.0f} ms",
        longest / waited.median,
    )
