"""What requests cost: at the provider's prompt cache, and on disk."""

import json

from benchmarks.bench import Bench, check, messages
from tests.assembly.prompt_cache import PromptCache, play


def prompt_cache(bench: Bench) -> None:
    """The share of input tokens read from the cache. Each conversation starts with it empty."""
    if bench.transcripts is None:
        return
    lines = bench.transcripts.read_text("utf-8").splitlines()[: bench.scaled(100)]
    with bench.store("prompt_cache") as store:
        for background, target in ("kept", 0.85), ("latest", 0.65):
            caches = [PromptCache() for _ in lines]
            for number, (line, cache) in enumerate(zip(lines, caches, strict=True)):
                play(
                    store, f"{background}/{number}", json.loads(line)["messages"], background, cache
                )
            total = sum(cache.total for cache in caches)
            read = sum(cache.read for cache in caches) / total
            bench.report(
                f'Input tokens read from the prompt cache, with `background="{background}"`',
                f"{read:.1%}",
                "the longest shared prefixes",
                f"{sum(cache.shared for cache in caches) / total:.1%}",
                read,
                at_least=target,
            )


def recorded_disk(bench: Bench) -> None:
    """Each turn records a conversation that the stream's history does not hold."""
    size = """
        SELECT (SELECT sum(pg_column_size(turns)) FROM recorded.turns)
             + (SELECT sum(pg_column_size(texts)) FROM recorded.texts)
    """
    turns, conversation, sizes = bench.scaled(1_000), [], []
    with bench.store("recorded") as store:
        for _ in range(2):
            for _ in range(turns):
                question, reply = messages(2)
                with store.turn("chat") as turn:
                    turn.record([*conversation, question], model="m")
                    turn.record_reply([reply])
                conversation += question, reply
            sizes.append(bench.sql(size)[0][0])
        check(store.replay(turn.id).messages() == conversation[:-1], "the replay differs")
    bench.report(
        f"Rows of {2 * turns:,} turns that each record the whole conversation",
        f"{sizes[1] / 1e6:.1f} MB",
        f"{turns:,} turns",
        f"{sizes[0] / 1e6:.1f} MB",
        sizes[1] / sizes[0],
        at_most=2.3,
    )
