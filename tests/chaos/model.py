"""The life of one key: a few attempts at it, and what befalls them, interleaved by a seed.

Each actor is a thread, and only one runs at a time. An attempt pauses before each step, inside
each call and while a commit is on its way; an erasure pauses before its transaction commits. The
attempts come from the chaos run's generator, and its checker judges the history.

    python -m tests.chaos.model [--seeds FIRST LAST] [--theme NAME] [--without GUARD]
"""

import argparse
import itertools
import logging
import random
import sys
import uuid
from contextlib import ExitStack, contextmanager
from functools import partial
from time import monotonic
from typing import NamedTuple

import psycopg
from psycopg.conninfo import make_conninfo

from eventstore import Limits, OutcomeUnknown, Store
from tests.chaos.attempt import perform
from tests.chaos.checker import check
from tests.chaos.final import note_the_end, note_what_remains, search_for_texts
from tests.chaos.guards import GUARDS, removed
from tests.chaos.history import Change, History
from tests.chaos.plans import ODDS, draw_adjustment, draw_plan
from tests.chaos.rig import A_WRITE
from tests.chaos.run import throwaway_schema
from tests.chaos.scheduler import Scheduler
from tests.chaos.witness import Witness, mirror_of
from tests.support.either import blocking
from tests.support.proxy import Proxy
from tests.support.servers import database_url
from tests.support.stores import engine_for

ACCOUNT = "account/"
OWN, OTHERS = f"{ACCOUNT}chat", ["user", "stock"]
WORKERS = 3
SMALL = Limits(commit_changes=6)
SLOW_REPLY, LATE_REQUEST = "slow reply", "late request"
OUTAGES = ("lost reply, then outage", "late request, then outage")
KEPT = ("append", "restock", "interrupt", "erase", "redact", "restore", "mirror", "visit")
STOPS = ("cancel", "close", "interrupt", "look", "erase")


class Theme(NamedTuple):
    """What some lives have more of. A bug that needs four features needs them all to be common."""

    odds: dict
    disturbances: tuple = KEPT + STOPS
    workers: tuple = (1, 2, 3)
    faults: tuple = (None,) * 12 + (SLOW_REPLY, LATE_REQUEST, *OUTAGES)
    keys: tuple = ("key", "key", "key", None)
    targets: tuple = (OWN, *OTHERS)


UNCONTESTED = {"lock": 0.05, "optimistic": 0.9, "reads": 0.15, "read": 0.05, "adjust": 0.05}
THEMES = {
    "anything": Theme({}),
    "overlapping attempts": Theme(
        UNCONTESTED | {"save": 0.4, "used": 0.8, "abort": 0.2, "ask": 0.05, "assemble": 0.05},
        workers=(2, 3),
        faults=(None, None, None, SLOW_REPLY, LATE_REQUEST),
        keys=("key",),
    ),
    "outages": Theme(
        UNCONTESTED
        | {"save": 0.35, "save_while_calling": 0, "abort": 0, "used": 0.8, "use": 0}
        | {"call": 0.05, "ask": 0, "tool": 0, "assemble": 0.05},
        ("append", "restock"),
        workers=(1,),
        faults=(None, None, *OUTAGES, OUTAGES[1]),
        keys=(None,),
    ),
    "reused sources": Theme(
        UNCONTESTED
        | {"ask": 0.7, "abort": 0.7, "stale_ok": 0.6, "budget": 0, "write": 0.05, "call": 0}
        | {"save": 0.05, "save_while_calling": 0, "tool": 0},
        ("restore", "mirror", "interrupt"),
        workers=(1, 2),
        faults=(None,),
        keys=("key",),
    ),
    "calls and erasures": Theme(
        UNCONTESTED | {"call": 0.7, "abort": 0.7, "stale_ok": 0.5, "ask": 0, "save": 0.05},
        ("erase", "erase", "redact"),
        faults=(None,),
        keys=("key",),
        targets=tuple(OTHERS),
    ),
    "calls beside saves": Theme(
        UNCONTESTED | {"save_while_calling": 0.9, "write": 0.6, "save": 0, "call": 0, "ask": 0},
        ("erase",),
        workers=(1,),
        faults=(SLOW_REPLY, None),
        targets=tuple(OTHERS),
    ),
    "limits": Theme({"save": 0.8, "adjust": 0.9, "write": 0.8, "lock": 0}, ("restock", "append")),
    "copies": Theme(
        {"save": 0.6, "read": 0.7, "call": 0.5, "reads": 0.1, "stale_ok": 0.1, "lock": 0.1},
        ("visit", "visit", "mirror", "erase", "redact"),
        workers=(1,),
        targets=("user",),
    ),
    "stops": Theme(
        UNCONTESTED | {"optimistic": 0.4, "call": 0.7, "tool": 0.4}, STOPS, keys=("key",)
    ),
    "tools": Theme(
        UNCONTESTED | {"tool": 0.8, "abort": 0.4, "ask": 0, "save_while_calling": 0},
        ("append", "compact", "interrupt", "look"),
        targets=(OWN,),
    ),
    "pruning": Theme(
        {"abort": 0.4, "assemble": 0.4},
        ("prune", "prune", "compact", "erase", "redact", "append", "cancel"),
        faults=(None,),
    ),
    "erased tenant": Theme(
        {"lock": 0.5, "call": 0.5, "assemble": 0.4, "abort": 0.5},
        ("wipe", "append", "summarise", "cold_read"),
    ),
}


class Stage:
    """The connections that all lives share. Each worker has a proxy."""

    def __init__(self, stack, url, schema):
        self._name = name = f"model_{uuid.uuid4().hex[:12]}"
        self._tenants = (f"{name}_{number}_" for number in itertools.count())
        self.monitor = stack.enter_context(psycopg.connect(url, autocommit=True))
        url = make_conninfo(url, application_name=name)

        def store(url, **options):
            return stack.enter_context(Store(url, schema=schema, **options))

        self.store, self.cold = store(url), store(url, cache_bytes=0)
        self.engine = engine_for(url, False)
        stack.callback(self.engine.dispose)
        self.proxies = [stack.enter_context(Proxy(url)) for _ in range(WORKERS)]
        self.patient = [store(proxy.url, limits=SMALL) for proxy in self.proxies]
        # These give up soon, so that an outage ends in OutcomeUnknown.
        hasty = {"limits": SMALL, "timeout": 0.15, "lease_ttl": 0.2}
        self.hasty = [store(proxy.url, **hasty) for proxy in self.proxies]

    def count_blocked(self):
        blocked = """SELECT count(*) FROM pg_stat_activity WHERE application_name = %s
                     AND wait_event_type = 'Lock' AND pg_blocking_pids(pid) <> '{}'"""
        return self.monitor.execute(blocked, [self._name]).fetchone()[0]

    def play(self, theme, seed):
        """One life, in a new tenant."""
        life = Life(self, next(self._tenants), theme, seed)
        life.play()
        return life


class Actor(Witness):
    """A witness that the scheduler holds at each point of interest."""

    def __init__(self, life, name):
        super().__init__(life.store, life.history.note, name, wipeable=life.wipes)
        self.random = random.Random(f"{life.seed}/{name}")
        self.proxy, self.faults = None, []  # One for each of its next commits, or None.
        self._life, self._scheduler = life, life.scheduler
        self._saver = None

    def pause(self):
        self._scheduler.pause(self.name)

    def dawdle(self, least, most):
        for _ in range(self.random.randint(least, most)):
            self.pause()

    @contextmanager
    def meanwhile(self, function):
        self._saver = f"{self.name} saving"
        future = self._scheduler.start(self._saver, function)
        try:
            self.pause()
            yield
        finally:
            while not future.done():
                self.pause()
            self._saver = None
            future.result()

    @contextmanager
    def erasing(self):
        self._life.note_what_is_stored()
        with self._life.stage.engine.begin() as connection:
            yield self.store.using(connection)
            self.dawdle(1, 8)
            self._erased_at = monotonic()

    def erased_at(self):
        return self._erased_at

    def before_commit(self):
        if not (fault := self.faults.pop() if self.faults else None):
            return
        proxy, name = self.proxy, self._saver or self.name

        def spring():
            if fault in OUTAGES:
                proxy.refuse()
            if fault.startswith("late"):
                self._scheduler.start(f"{name}, request {len(self.faults)}", trap.deliver)
            elif fault == SLOW_REPLY:
                self._life.start_disturbance(self.random.choice(self._life.theme.disturbances), 0)
                for _ in range(4):
                    self._scheduler.pause(name)

        trap = (proxy.delay_request if "late" in fault else proxy.lose_reply)(A_WRITE, spring)


class Life:
    """The seed draws the odds that the theme leaves open, the actors and their order."""

    def __init__(self, stage, tenant, theme, seed):
        self.stage, self.tenant, self.seed = stage, tenant, f"{theme} {seed}"
        self.random = draw = random.Random(self.seed)
        self.history, self.store = History(), stage.store.for_tenant(tenant)
        self.scheduler = Scheduler(random.Random(f"{self.seed}/order"), stage.count_blocked)
        self.theme = theme = THEMES[theme]
        self.odds = {feature: draw.choice([0, 0.1, 0.5]) for feature in ODDS}
        self.odds |= {"optimistic": 0.7, "persist": 0.7, "interrupt": 0, "reply": 0} | theme.odds
        self.key = self.work = draw.choice(theme.keys)
        self.wipes = "wipe" in theme.disturbances
        self.script = []  # What each actor set out to do.
        self._futures = []

    def play(self):
        draw, first = self.random, Actor(self, "first")
        blocking(first.append("user", Change("add"), Change("add", name="a"), Change("add")))
        blocking(first.append("stock", Change("add"), Change("adjust", 1, "stock")))
        for seat in range(draw.choice(self.theme.workers)):
            self.start(f"w{seat}", self.work_at, seat)
        kinds = draw.choices(self.theme.disturbances, k=draw.randint(1, 4)) + ["wipe"] * self.wipes
        if (
            self.wipes and "cold_read" in kinds
        ):  # With so many dead events, a reader stores a snapshot.
            blocking(first.append("long", *[Change("put", name="x")] * 300, *[Change("add")] * 9))
        if "visit" in self.theme.disturbances:
            blocking(first.mirror("user", blocking(first.export("user"))))
        for kind in kinds:
            self.start_disturbance(kind, 12)
        self.scheduler.run()
        for future in self._futures:
            future.result()
        if not self.wipes:  # It must find all that the attempts have stored of that stream.
            self.note_what_is_stored()
            blocking(Witness(first.store, first.note, "last").erase(draw.choice(OTHERS)))
        (note_what_remains if self.wipes else note_the_end)(first.store, self.history)
        self.anomalies = check(self.history, has_log=not self.wipes)

    def note_what_is_stored(self):
        """Before an erasure, which might hide what an earlier one has missed."""
        if not self.wipes:
            search_for_texts(self.stage.monitor, self.store, self.history, monotonic())

    def __str__(self):
        found = (f"{kind.upper()}: {detail}" for kind, detail in self.anomalies)
        order = f"In this order: {', '.join(self.scheduler.trace)}"
        return "\n".join([f"Theme and seed: {self.seed}", *self.script, order, *found])

    def work_at(self, actor, seat):
        """Attempts, one after another. Work that has no key gets one from OutcomeUnknown."""
        draw, stage = actor.random, self.stage
        actor.proxy = stage.proxies[seat]
        for _ in range(draw.randint(2, 4)):
            plan = draw_plan(draw, OWN, OTHERS, self.odds)
            commits = 1 + sum(step[0].startswith(("save", "run_tools")) for step in plan.steps)
            actor.faults = draw.choices(self.theme.faults, k=commits)
            has_outage = any(fault in OUTAGES for fault in actor.faults)
            actor.store = (stage.hasty if has_outage else stage.patient)[seat].for_tenant(
                self.tenant
            )
            key, work = self.key, self.work or actor.token()
            wait = 30 if plan.options["mode"] == "lock" else 0  # A queue's waits are not seen.
            said = f"{actor.name}, key {key}: {plan}, faults {actor.faults[::-1]}"
            with actor.noting_ending("turn") as ending:
                try:
                    blocking(perform(actor, plan, key, work, wait_timeout=wait))
                except OutcomeUnknown as error:
                    if self.key is None:
                        self.key, self.work = error.key, work
                    raise
            self.script.append(f"{said}: {ending[0]}")
            actor.proxy.disarm()
            actor.proxy.heal()
            if key == work:
                blocking(Witness(self.store, actor.note, "onlooker").get_run(key))
            actor.pause()

    def start(self, name, act, *arguments):
        actor = Actor(self, name)
        self._futures.append(self.scheduler.start(name, partial(act, actor, *arguments)))

    def start_disturbance(self, kind, longest_delay):
        self.start(f"{kind}{len(self._futures)}", self.disturb, kind, longest_delay)

    def disturb(self, actor, kind, longest_delay):
        actor.dawdle(0, longest_delay)
        stream = actor.random.choice(self.theme.targets)
        with actor.noting_ending(kind) as ending:
            blocking(getattr(self, kind)(actor, stream))
        self.script.append(f"{actor.name}, on {stream}: {ending[0]}")

    async def append(self, actor, stream):
        await actor.append(stream, Change("add"), Change("add"))

    async def restock(self, actor, stream):
        await actor.adjust(actor.token(), stream, draw_adjustment(actor.random))

    async def interrupt(self, actor, _):
        await actor.interrupt(OWN)

    async def cancel(self, actor, _):
        await actor.cancel("key")

    async def close(self, actor, _):
        await actor.close(ACCOUNT)

    async def look(self, actor, _):
        await actor.get_run("key")
        await actor.unfinished()

    async def compact(self, actor, stream):
        state = (await actor.snapshot(stream))[stream]
        if covered := state.tail(2):
            summary = Change("compact", actor.text(), through=covered[0].version)
            await actor.append(stream, summary, seen=state.version)

    async def prune(self, actor, _):
        await actor.prune("", 0, originals=actor.random.random() < 0.7)

    async def erase(self, actor, stream):
        await actor.erase(stream)

    async def redact(self, actor, stream):
        if fragments := (await actor.snapshot(stream))[stream].tail(2):
            actor.pause()
            await actor.erase(stream, actor.random.choice(fragments))

    async def restore(self, actor, stream):
        if lines := await actor.export(stream):
            actor.pause()
            await actor.restore(lines)

    async def mirror(self, actor, stream):
        if lines := await actor.export(stream):
            actor.pause()
            await actor.mirror(stream, lines)

    async def visit(self, actor, _):
        plan = draw_plan(actor.random, actor.name, ["user"], self.odds, writes_others=False)
        await perform(actor.elsewhere(mirror_of(actor.store)), plan)

    async def wipe(self, actor, _):
        await actor.wipe()
        for stream in actor.random.sample(["user", OWN], actor.random.randrange(3)):
            await actor.append(stream, *[Change("add")] * 4)  # Under the same name and versions.

    async def summarise(self, actor, _):
        await actor.summarise("user")

    async def cold_read(self, actor, _):
        cold = self.stage.cold.for_tenant(self.tenant)
        cold.snapshot("long", window=actor.random.choice([None, 5]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", nargs=2, type=int, default=(0, 99), metavar=("FIRST", "LAST"))
    parser.add_argument("--theme", choices=THEMES, help="default: each")
    parser.add_argument("--without", choices=GUARDS, help="remove a guard, to see it fail")
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # Of each lost connection.
    with database_url() as url, throwaway_schema(url) as schema, ExitStack() as stack:
        if options.without:
            stack.enter_context(removed(options.without, url, schema))
        stage = Stage(stack, url, schema)
        first, last = options.seeds
        themes = [options.theme] if options.theme else THEMES
        for seed, theme in itertools.product(range(first, last + 1), themes):
            if (life := stage.play(theme, seed)).anomalies:
                sys.exit(str(life))
    print(f"{(last + 1 - first) * len(themes):,} lives, no anomaly")


if __name__ == "__main__":
    main()
