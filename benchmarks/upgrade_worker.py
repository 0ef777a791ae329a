"""A busy replica of whichever version of the library is on the path. It works until its input ends.

It prints a line once it is busy, and in the end what it did, in JSON.
"""

import contextlib
import itertools
import json
import select
import sys
import time
from collections.abc import Callable, Iterator

import eventstore
from eventstore import Add, Adjust, Store, Turn


class Replica:
    def __init__(self, store: Store, name: str) -> None:
        self.store, self.name = store, name
        self.effects: list[str] = []
        self.jobs = 0

    def pay(self, cents: int, key: str) -> int:
        self.effects.append(key)
        return cents

    def job(self, turn: Turn, fails: bool) -> None:
        turn.once("pay", self.pay, 1, key_as="key")
        if not turn.resumed:
            turn.add({"role": "user", "content": "Sandals"})
            turn.write("sold", Adjust("pairs", 1))
            turn.save()
        turn.once("model", lambda _: "Here.", turn.assemble(model="m"))
        if fails:
            raise ConnectionError

    def attempt(self, key: str, fails: bool, mode: str) -> None:
        with contextlib.suppress(ConnectionError):
            self.store.run(f"chat/{key}", lambda turn: self.job(turn, fails), key=key, mode=mode)

    def calls(self) -> Iterator[Callable[[], object]]:
        """Each key's work fails once and is then resumed, so some of it spans the migration."""
        store = self.store
        for self.jobs in itertools.count(1):
            key = f"{self.name}-{self.jobs}"
            mode = ("queue", "optimistic")[self.jobs % 2]
            yield lambda key=key, mode=mode: self.attempt(key, True, mode)
            yield lambda: store.run("shared", lambda turn: turn.add(self.name), window=5)
            yield lambda: store.run("locked", lambda turn: turn.add(self.name), mode="lock")
            yield lambda: store.append(self.name, Add("note"))
            yield lambda: store.search("sandals", prefix="chat/")
            yield lambda: list(store.subscription(self.name, prefix="shared", wait=False))
            yield store.unfinished
            yield lambda key=key, mode=mode: self.attempt(key, False, mode)


def work(replica: Replica) -> dict[str, object]:
    seconds, failures = [], []
    for call in replica.calls():
        started = time.perf_counter()
        try:
            call()
        except Exception as error:
            failures.append(repr(error))
        seconds.append(time.perf_counter() - started)
        if len(seconds) == 80:
            print("busy", flush=True)
        if len(seconds) % 8 == 0 and select.select([sys.stdin], [], [], 0)[0]:
            break
    return {
        "calls": len(seconds),
        "longest": max(seconds),
        "failures": failures,
        "jobs": replica.jobs,
        "effects": len(replica.effects),
        "library": eventstore.__file__,
    }


if __name__ == "__main__":
    with Store(json.loads(sys.argv[1]), tenant="writers") as opened:
        print(json.dumps(work(Replica(opened, json.loads(sys.argv[2])))), flush=True)
