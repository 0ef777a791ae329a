"""Times searches on whichever version of the library is on the path, a line of JSON at a time."""

import json
import random
import sys
import time
from typing import Any

import eventstore
from eventstore import Add, Store


def embed(texts: list[str]) -> list[list[float]]:
    return [[chance.gauss() for _ in range(384)] for chance in map(random.Random, texts)]


def play(store: Store, stream: str, texts: list[str], queries: list[str], options: Any) -> object:
    """Append the texts, and then time each query. The first indexes those texts."""
    if texts:
        store.append(stream, *(Add({"role": "user", "content": text}) for text in texts))
    seconds = []
    for query in queries:
        started = time.perf_counter()
        hits = store.search(query, **options)
        seconds.append(time.perf_counter() - started)
        assert hits, query
    return {"seconds": seconds, "library": eventstore.__file__}


if __name__ == "__main__":
    with Store(sys.argv[1], schema=sys.argv[2], embed=embed) as opened:
        opened.migrate()
        for line in sys.stdin:
            print(json.dumps(play(opened, *json.loads(line))), flush=True)
