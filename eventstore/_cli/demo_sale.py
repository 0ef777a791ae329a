"""The flash sale: two agents order from one stock at the same moment, under each control."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier, BrokenBarrierError
from typing import NamedTuple

from eventstore import (
    Add,
    Adjust,
    Assembler,
    BoundExceeded,
    Conflict,
    Put,
    Source,
    State,
    Store,
)
from eventstore._model.records import Mode

STOCK = 300
ORDER = 200
AGENTS = ("agent-a", "agent-b")

PATIENCE = 60  # Seconds at a barrier, after which the other thread must have failed.
_LOCK_HOLD = 0.25


class Control(NamedTuple):
    title: str
    prefix: str
    mode: Mode = "optimistic"
    checks_version: bool = False
    has_bound: bool = False

    @property
    def stream(self) -> str:
        return f"{self.prefix}stock"

    @property
    def guarded(self) -> bool:
        return self.checks_version or self.has_bound


CONTROLS = (
    Control("Read, then write", "unguarded/"),
    Control("Version column", "version/", checks_version=True),
    Control("SELECT FOR UPDATE", "lock/", mode="lock", checks_version=True),
    Control("Conditional UPDATE", "bound/", has_bound=True),
)


class Attempt(NamedTuple):
    agent: str
    saw: int
    bought: int
    outcome: str  # "bought", "declined", or how the database ended the turn.


class Sale(NamedTuple):
    """What the log says of one race."""

    control: Control
    stocked: int
    left: int
    attempts: list[Attempt]

    @property
    def sold(self) -> int:
        return sum(attempt.bought for attempt in self.attempts)

    @property
    def oversold(self) -> int:
        return max(0, self.sold - self.stocked)

    @property
    def as_expected(self) -> bool:
        buyers = sum(attempt.outcome == "bought" for attempt in self.attempts)
        if self.control.guarded:
            return buyers == 1 and self.sold + self.left == self.stocked
        return buyers == len(AGENTS) and self.oversold > 0


def race(store: Store, control: Control) -> Sale:
    stocking = Adjust("stock", STOCK) if control.has_bound else Put("stock", STOCK)
    store.append(control.stream, stocking, actor="shop")
    start, both_have_read = Barrier(len(AGENTS)), Barrier(len(AGENTS))

    def meet() -> None:
        if control.mode != "lock":
            both_have_read.wait(PATIENCE)
            return
        with suppress(BrokenBarrierError):  # The lock keeps the other agent from getting here.
            both_have_read.wait(_LOCK_HOLD)

    def shop(agent: str) -> None:
        start.wait(PATIENCE)
        with suppress(Conflict, BoundExceeded):
            _order(store, control, agent, meet)

    with ThreadPoolExecutor(len(AGENTS)) as pool:
        list(pool.map(shop, AGENTS))
    return _read_back(store, control)


def _order(store: Store, control: Control, agent: str, meet: Callable[[], None]) -> None:
    stream = control.stream
    inventory = Source("inventory", lambda turn: {"stock": _stock(turn.snapshot[stream])})
    with store.turn(
        control.prefix + agent,
        reads=[stream] if control.checks_version else [],
        stale_ok=[] if control.checks_version else [stream],
        mode=control.mode,
        assembler=Assembler("You take orders. Never sell more than is in stock.", [inventory]),
        actor=agent,
    ) as turn:
        stock = _stock(turn.snapshot[stream])
        turn.add({"role": "user", "content": f"I'll take {ORDER} units."})
        turn.assemble()
        meet()
        if stock < ORDER:
            turn.add({"role": "assistant", "content": f"Sorry, only {stock} are left."})
            return
        taking = (
            Adjust("stock", -ORDER, minimum=0) if control.has_bound else Put("stock", stock - ORDER)
        )
        turn.write(stream, taking, Add({"agent": agent, "units": ORDER}, section="orders"))
        turn.add({"role": "assistant", "content": f"Done: {ORDER} units are yours."})


def _stock(state: State) -> int:
    return int((state.values | state.counters)["stock"])


def _read_back(store: Store, control: Control) -> Sale:
    def state(version: int | None) -> State:
        return store.snapshot(control.stream, at=version)[control.stream]

    now = state(None)
    orders = [fragment.content for fragment in now.fragments("orders")]
    attempts = []
    for agent in AGENTS:
        (record,) = store.turns(control.prefix + agent)
        bought = sum(order["units"] for order in orders if order["agent"] == agent)
        outcome: str = record.outcome
        if outcome == "committed":
            outcome = "bought" if bought else "declined"
        attempts.append(
            Attempt(agent, _stock(state(record.reads[control.stream])), bought, outcome)
        )
    return Sale(control, _stock(state(1)), _stock(now), attempts)
