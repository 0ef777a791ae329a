"""An agent in a process of its own is killed after it has charged a card, and is retried."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

from eventstore import Store, Turn

PREFIX = "crash/"
STREAM = f"{PREFIX}checkout"
KEY = "order-7"

_ORDER = {"order": 7, "cents": 8_900}
_LEASE_SECONDS = 1.0


class _Work(NamedTuple):
    stream: str
    key: str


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
    """Play the card's bank for both attempts."""
    work = _Work(STREAM, KEY)
    first_charges, was_alive = crash_and_stall(store, *work)
    was_unfinished = [(work.stream, work.key) for work in store.unfinished()] == [(STREAM, KEY)]

    charges: list[None] = []
    _check_out(store, work, on_charge=lambda: charges.append(None), afterwards=lambda: None)
    retry = store.turns(STREAM)[-1]
    reused = [(call.name, call.reused) for call in retry.calls] == [("charge", True)]
    return Crash(first_charges, was_alive, was_unfinished, len(charges), reused, retry.outcome)


def crash_and_stall(store: Store, stream: str, key: str) -> tuple[int, bool]:
    """Kill an agent after its charge, and wait until its lease has run out.

    Returns how many charges the agent reported, and whether it lived to be killed.
    """
    ending = _crash(store, _Work(stream, key))
    while store.runs.get(key).status == "running":
        time.sleep(_LEASE_SECONDS / 10)
    return ending


def _crash(store: Store, work: _Work) -> tuple[int, bool]:
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:
        assert agent.stdin is not None
        assert agent.stdout is not None
        try:
            # Not as arguments, since `ps` would show a password.
            orders = [store.url, store.schema, store.tenant, work]
            agent.stdin.write(json.dumps(orders).encode() + b"\n")
            agent.stdin.flush()
            charges = 0
            while agent.stdout.readline().strip() == b"charge":
                charges += 1
            return charges, agent.poll() is None
        finally:
            agent.kill()


def _check_out(
    store: Store, work: _Work, on_charge: Callable[[], object], afterwards: Callable[[], object]
) -> None:
    def charge(order: dict[str, int]) -> str:
        on_charge()
        return f"receipt-{order['order']}"

    def attempt(turn: Turn) -> None:
        turn.add({"role": "user", "content": "I'll take the Ridge 2."})
        receipt = turn.once("charge", charge, _ORDER)
        afterwards()
        turn.add({"role": "assistant", "content": f"Paid: {receipt}."})

    store.run(work.stream, attempt, key=work.key, actor="cashier")


def _await_the_kill() -> None:
    print("paid", flush=True)
    sys.stdin.read()
    sys.exit(1)  # The demo itself has died.


if __name__ == "__main__":
    url, schema, tenant, asked = json.loads(sys.stdin.readline())
    with Store(url, schema=schema, tenant=tenant, lease_ttl=_LEASE_SECONDS) as own:
        _check_out(own, _Work(*asked), lambda: print("charge", flush=True), _await_the_kill)
