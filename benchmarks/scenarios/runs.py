"""Finding open runs among many that have ended, and resuming a long one."""

import tracemalloc
from contextlib import suppress
from functools import partial

from benchmarks.bench import Bench, check, interleave, timed
from eventstore import Store
from eventstore._postgres.link import Link

_OPEN = ["queued", "running", "stalled"]
_ENDED = """
    INSERT INTO {}.runs (
        tenant, key, stream, origin, status, attempts, saves, submitted_at, started_at, ended_at
    )
    SELECT 'default', 'ended-' || n, 'user/' || n / 100 || '/chat', 'key',
           CASE WHEN n %% 100 = 0 THEN 'cancelled' ELSE 'done' END, 1, 0, at, at, at
    FROM generate_series(1, %s::integer) AS n,
         LATERAL (SELECT now() + n * interval '1 us') AS t (at)
"""


def open_runs(bench: Bench) -> None:
    """The ended runs are newer than the ten open ones, so a walk by time would pass them all."""
    blocks, sizes = {}, (1_000, bench.scaled(1_000_000))
    for size in sizes:
        store = bench.store(f"runs_{size}")
        for number in range(10):
            store.turn(f"open/{number}", key=f"open-{number}", mode="optimistic").__enter__()
        bench.sql(_ENDED.format(store.schema), [size])
        bench.sql(f"VACUUM ANALYZE {store.schema}.runs")
        listing = partial(store.runs.list, status=_OPEN)
        check(len(listing()) == 10, "other runs than the open ones")
        blocks[str(size)] = partial(timed, listing, 10)
    few, many = interleave(blocks, 30).values()
    bench.slowdown(f"List 10 open runs among {sizes[1]:,}", many, f"among {sizes[0]:,}", few, 2)


def _reply(step: int) -> dict[str, object]:
    call = {"id": f"c{step}", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    return {
        "object": "chat.completion",
        "model": "m",
        "choices": [{"message": {"role": "assistant", "tool_calls": [call]}}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10},
    }


def _leave_unfinished(store: Store, key: str, steps: int) -> None:
    with suppress(ConnectionError), store.turn(key, key=key) as turn:
        for step in range(steps):
            turn.add(turn.once("model", _reply, step))
            turn.run_tool(*turn.unanswered_calls(this_run=True), lambda call: call.id * 20)
        raise ConnectionError


def _resume(store: Store, key: str) -> tuple[int, int]:
    """The bytes that a cold store receives, and the most memory that it takes."""
    received, exchange = [], Link.exchange

    def counting(*arguments: object) -> object:
        results = yield from exchange(*arguments)
        for result in results:
            rows, columns = range(result.ntuples), range(result.nfields)
            received.append(sum(len(result.get_value(r, c) or b"") for r in rows for c in columns))
        return results

    with Store(store.url, schema=store.schema) as cold:
        cold.snapshot("connect first")
        Link.exchange = counting
        tracemalloc.start()
        try:
            with cold.turn(key, key=key) as turn:
                check(turn.resumed and not turn.unanswered_calls(this_run=True), "no resume")
                check(not turn.unused_calls(), "a saved call is listed as unused")
                return sum(received), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
            Link.exchange = exchange


def resuming(bench: Bench) -> None:
    """A step is a model call, a tool call and a save."""
    steps, costs = bench.scaled(1_000), []
    with bench.store("resuming") as store:
        for count in (steps, 2 * steps):
            _leave_unfinished(store, f"long-{count}", count)
            costs.append(_resume(store, f"long-{count}"))
    for what, short, long in zip(("Bytes received", "Memory"), *costs, strict=True):
        work, against = f"{what} to resume after {2 * steps:,} steps", f"{steps:,} steps"
        figures = f"{long / 1e6:.2f} MB", against, f"{short / 1e6:.2f} MB"
        bench.report(work, *figures, long / short, at_most=2.3)
