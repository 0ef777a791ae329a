"""Search in a large tenant, and the cost of building its index."""

import random
import string
import time
from functools import partial

from benchmarks.bench import Bench, check, interleave
from eventstore import Add, Store

_STREAM_LENGTH = 1_000
_RARE = "xylophone"

# Copies of one indexed stream under other names. Their hashes are wrong, and no commit lists them.
_COPIES = """
    INSERT INTO {schema}.events (tenant, stream, version, recorded_at, commit_id, salt, kind,
                                 section, hash, body)
    SELECT tenant, 'chat/' || n, version, recorded_at, commit_id, salt, kind, section, hash, body
    FROM generate_series(1, {copies}) AS n, {schema}.events;

    DROP INDEX {schema}.search_words;
    INSERT INTO {schema}.search_entries
    SELECT tenant, 'chat/' || n, section, place, version, part, recorded_at, words
    FROM generate_series(1, {copies}) AS n, {schema}.search_entries;
    SET maintenance_work_mem = '512MB';
    {index};
"""


def sentences(count: int) -> list[str]:
    """Twenty words each, from a vocabulary with the skew of a language."""
    chance = random.Random(0)
    vocabulary = ["".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(5_000)]
    weights = [1 / rank for rank in range(1, len(vocabulary) + 1)]
    words = chance.choices(vocabulary, weights, k=20 * count)
    return [" ".join(words[start : start + 20]) for start in range(0, len(words), 20)]


def _messages(count: int) -> list[Add]:
    return [Add({"role": "user", "content": text}) for text in sentences(count)]


def _fill(bench: Bench, store: Store, fragments: int) -> None:
    store.append("chat/0", *_messages(_STREAM_LENGTH))
    store.update_search_index()
    ((index,),) = bench.sql(f"SELECT pg_get_indexdef('{store.schema}.search_words'::regclass)")
    copies = fragments // _STREAM_LENGTH - 1
    bench.sql(_COPIES.format(schema=store.schema, copies=copies, index=index))
    for number in range(5):
        store.append(f"chat/rare/{number}", Add(f"Where is my {_RARE}?"))
    bench.sql(f"ANALYZE {store.schema}.search_entries, {store.schema}.events")


def _searches(store: Store) -> list[float]:
    seconds = []
    for _ in range(20):
        started = time.perf_counter()
        hits = store.search(_RARE)
        seconds.append(time.perf_counter() - started)
        check(len(hits) == 5, "a search missed a rare word")
    return seconds


def rare_word(bench: Bench) -> None:
    fragments = max(20, bench.scaled(1_000)) * _STREAM_LENGTH
    with bench.store("search_large") as large, bench.store("search_small") as small:
        _fill(bench, large, fragments)
        _fill(bench, small, 10_000)
        blocks = {"large": partial(_searches, large), "small": partial(_searches, small)}
        timings = interleave(blocks, 20)

        new = bench.scaled(20) * _STREAM_LENGTH
        for number in range(new // _STREAM_LENGTH):
            small.append(f"new/{number}", *_messages(_STREAM_LENGTH))
        started = time.perf_counter()
        small.update_search_index()
        rate = new / (time.perf_counter() - started)
    bench.sql("DROP SCHEMA search_large CASCADE")
    work = f"Search for a rare word, {fragments:,} fragments"
    bench.slowdown(work, timings["large"], "10,000 fragments", timings["small"], at_most=3)
    bench.report("Indexing messages of 20 words", f"{rate:,.0f} a second")
