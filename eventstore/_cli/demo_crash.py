"""An agent in a process of its own is killed after it has charged a card, and is retried."""

import json
import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple

from eventstore import Store, Turn

PREFIX = "crash/"
STREAM = f"{PREFIX}checkout"
KEY = "order-7"

_ORDER = {"order": 7, "cents": 8_900}


class Crash(NamedTuple):
    """What the card was charged by each attempt, and what the log says of the retry."""

    first_charges: int
    was_killed: bool
    was_unfinished: bool
    retry_charges: int
    reused: bool
    outcome: str

    @property
    def as_expected(self) -> bool:
        return self == Crash(1, True, True, 0, True, "committed")


def crash_and_retry(store: Store) -> Crash:
    """Play the card's bank for both attempts. The first reports its charges on a pipe."""
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:
        assert agent.stdin is not None
        assert agent.stdout is not None
        try:
            # Not as arguments, since `ps` would show a password.
            agent.stdin.write(json.dumps([store.url, store.schema, store.tenant]).encode() + b"\n")
            agent.stdin.flush()
            first_charges = 0
            while agent.stdout.readline().strip() == b"charge":
                first_charges += 1
            was_alive = agent.poll() is None
        finally:
            agent.kill()
    was_unfinished = [(work.stream, work.key) for work in store.unfinished()] == [(STREAM, KEY)]

    charges: list[None] = []
    _check_out(store, on_charge=lambda: charges.append(None), afterwards=lambda: None)
    retry = store.turns(STREAM)[-1]
    reused = [(call.name, call.reused) for call in retry.calls] == [("charge", True)]
    return Crash(first_charges, was_alive, was_unfinished, len(charges), reused, retry.outcome)


def _check_out(
    store: Store, on_charge: Callable[[], object], afterwards: Callable[[], object]
) -> None:
    def charge(order: dict[str, int]) -> str:
        on_charge()
        return f"receipt-{order['order']}"

    def work(turn: Turn) -> None:
        turn.add({"role": "user", "content": "I'll take the Ridge 2."})
        receipt = turn.once("charge", charge, _ORDER)
        afterwards()
        turn.add({"role": "assistant", "content": f"Paid: {receipt}."})

    # A queued turn's lease would have to run out first, which only makes the demo longer.
    store.run(STREAM, work, key=KEY, mode="optimistic", actor="cashier")


def _await_the_kill() -> None:
    print("paid", flush=True)
    sys.stdin.read()
    sys.exit(1)  # The demo itself has died.


if __name__ == "__main__":
    url, schema, tenant = json.loads(sys.stdin.readline())
    with Store(url, schema=schema, tenant=tenant) as own:
        _check_out(own, lambda: print("charge", flush=True), _await_the_kill)
