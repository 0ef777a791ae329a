"""Runs the scenarios on a throwaway PostgreSQL and prints their figures as a Markdown table."""

import argparse
import asyncio
import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path

os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false")

from benchmarks.bench import Bench
from benchmarks.chart import chart
from benchmarks.scenarios import (
    appends,
    applications,
    console,
    contention,
    coordination,
    files,
    graph_batches,
    graph_disk,
    graphs,
    latency,
    parts,
    recall,
    release,
    requests,
    resources,
    retention,
    runs,
    scale,
    search,
    search_release,
    sessions,
    turns,
    upgrade,
    workers,
)
from tests.support.servers import Cluster

SCENARIOS = {
    "warm-long": turns.warm_long,
    "warm-short": turns.warm_short,
    "release": release.warm_turns,
    "engines": turns.engines,
    "cold": turns.cold,
    "cold-ends": parts.cold_ends,
    "newest": parts.newest_conversations,
    "large-prefix": parts.large_prefix,
    "latency": latency.delayed_network,
    "append": appends.single,
    "parallel": appends.parallel,
    "contention": contention.one_conversation,
    "open-runs": runs.open_runs,
    "resuming": runs.resuming,
    "calls": coordination.calls,
    "own-keys": coordination.own_keys,
    "readers": coordination.readers,
    "long-queue": coordination.long_queue,
    "idle": coordination.idle,
    "interrupts": coordination.interrupts,
    "queue": workers.throughput,
    "run-latency": workers.latency,
    "streamed-log": workers.streamed_log,
    "replies": workers.many_replies,
    "idle-worker": workers.idle_worker,
    "backlog": workers.long_backlog,
    "idle-subscribers": workers.idle_subscribers,
    "long-history": scale.long_history,
    "compacted": scale.compacted,
    "disk": scale.disk,
    "langgraph": applications.langgraph_run,
    "langgraph-threads": graphs.long_threads,
    "langgraph-memory": graphs.memory_items,
    "langgraph-batches": graph_batches.gathered_puts,
    "langgraph-disk": graph_disk.one_thread,
    "langgraph-races": graphs.races,
    "adk": sessions.adk,
    "races": sessions.races,
    "transcripts": applications.transcripts,
    "prompt-cache": requests.prompt_cache,
    "recorded-disk": requests.recorded_disk,
    "files": files.one_file,
    "import-time": resources.import_time,
    "cache-bound": resources.cache_bound,
    "cache-weights": resources.cache_weights,
    "dead-values": resources.dead_values,
    "bulk": resources.bulk,
    "prune-cycles": retention.cycles,
    "prune-langgraph": retention.graph_thread,
    "prune-million": retention.million,
    "search": search.rare_word,
    "search-release": search_release.searches,
    "recall": recall.locomo,
    "console": console.large_tenant,
    "large-table": scale.large_table,
    "upgrade": upgrade.from_0_2,
    "upgrade-0.1": upgrade.from_0_1,
}
SETTINGS = {
    "fsync": "on",
    "synchronous_commit": "on",
    "full_page_writes": "on",
    "shared_buffers": "1GB",
    "max_wal_size": "8GB",
    "max_connections": "200",
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--scale", type=float, default=1, help="0.1 gives a quick look")
    parser.add_argument("--transcripts", type=Path, help='JSON Lines of {"messages": [...]}')
    parser.add_argument("--locomo", type=Path, help="LoCoMo's locomo10.json or locomo10.zip")
    parser.add_argument("--chart", type=Path, help="write an SVG chart here")
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - set(SCENARIOS):
        parser.error(f"no scenario {', '.join(sorted(unknown))}")

    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster(SETTINGS))
        loop = stack.enter_context(asyncio.Runner())
        bench = Bench(cluster.url, arguments.scale, arguments.transcripts, loop, arguments.locomo)
        print(f"{bench.sql('SELECT version()')[0][0]}; {os.cpu_count()} cores\n")
        print("| Work | Ours | Against | Theirs | Ratio | Target |\n|---|---|---|---|---|---|")
        for name in arguments.scenarios or SCENARIOS:
            started = time.monotonic()
            SCENARIOS[name](bench)
            bench.sql("CHECKPOINT")  # So that one scenario's writes do not slow the next.
            print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    if arguments.chart:
        arguments.chart.write_text(chart(bench.charted))
    return int(any(figure.met is False for figure in bench.figures))


if __name__ == "__main__":
    raise SystemExit(main())
