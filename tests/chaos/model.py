"""The life of one key: a few attempts at it, and what befalls them, interleaved by a seed.

Each actor is a thread, and only one runs at a time. An attempt pauses before each step, inside
each call and while a commit is on its way; an erasure pauses before its transaction commits. The
attempts come from the chaos run's generator, and its checker judges the history.

    python -m tests.chaos.model [--seeds FIRST LAST] [--without GUARD]
"""

import argparse
import itertools
import logging
import random
import sys
import uuid
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from time import monotonic

import psycopg
from psycopg.conninfo import make_conninfo

from eventstore import Limits, OutcomeUnknown, Store, migrate
from tests.chaos.attempt import perform
from tests.chaos.checker import check
from tests.chaos.final import note_the_end, note_what_remains
from tests.chaos.guards import GUARDS, removed
from tests.chaos.history import Change, History
from tests.chaos.plans import ODDS, draw_adjustment, draw_plan
from tests.chaos.rig import A_WRITE
from tests.chaos.scheduler import Scheduler
from tests.chaos.witness import Witness, mirror_of
from tests.chaos.workload import noting_ending
from tests.support.either import blocking
from tests.support.proxy import Proxy
from tests.support.servers import database_url
from tests.support.stores import engine_for

OWN, OTHERS = "chat", ["user", "stock"]
WORKERS = 3
SMALL = Limits(commit_changes=6)
FAULTS = ("slow reply", "late request", "lost reply, then outage", "late request, then outage")
KEPT = ("append", "restock", "interrupt", "erase", "redact", "restore", "mirror", "visit")
WIPED = ("wipe", "append", "erase", "summarise", "cold_read")


class Stage:
    """The connections that all lives share. Each worker has a proxy."""

    def __init__(self, stack, url, schema):
        self._name = name = f"model_{uuid.uuid4().hex[:12]}"
        self._tenants = (f"{name}_{number}_" for number in itertools.count())
        self._monitor = stack.enter_context(psycopg.connect(url, autocommit=True))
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
        return self._monitor.execute(blocked, [self._name]).fetchone()[0]

    def play(self, seed):
        """One life, in a new tenant."""
        life = Life(self, next(self._tenants), seed)
        life.play()
        return life


class Actor(Witness):
    """A witness that the scheduler holds at each point of interest."""

    def __init__(self, life, name):
        store = life.stage.store.for_tenant(life.tenant)
        super().__init__(store, life.history.note, name, wipeable=life.wipes)
        self.random = random.Random(f"{life.seed}/{name}")
        self.proxy, self.faults = None, []  # One for each of its next commits, or None.
        self._life, self._scheduler = life, life.scheduler
        self._saver = None

    def pause(self):
        self._scheduler.pause(self.name)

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
        with self._life.stage.engine.begin() as connection:
            yield self.store.using(connection)
            self.pause()
            self._erased_at = monotonic()

    def erased_at(self):
        return self._erased_at

    def before_commit(self):
        if not (fault := self.faults.pop() if self.faults else None):
            return
        proxy, name = self.proxy, self._saver or self.name

        def spring():
            if fault.endswith("outage"):
                proxy.refuse()
            if fault.startswith("late"):
                self._scheduler.start(f"{name}, request {len(self.faults)}", trap.deliver)
            elif fault == "slow reply":
                self._scheduler.pause(name)

        trap = (proxy.delay_request if "late" in fault else proxy.lose_reply)(A_WRITE, spring)


class Life:
    """Each life has odds of its own: a bug that needs four features needs them all to be common."""

    def __init__(self, stage, tenant, seed):
        self.stage, self.tenant, self.seed = stage, tenant, seed
        self.random = draw = random.Random(seed)
        self.history = History()
        self.scheduler = Scheduler(random.Random(f"{seed}/order"), stage.count_blocked)
        self.odds = {feature: draw.choice([0, 0, 0.4, 0.8]) for feature in ODDS}
        self.odds |= {"optimistic": 0.7, "persist": 0.5, "interrupt": 0, "use": 0.1}
        self.odds |= {"reads": 0.4, "stale_ok": draw.choice([0.1, 0.5])}
        self.fault_odds = draw.choice([0, 0, 0.5])
        self.key = self.work = "key" if draw.random() < 0.8 - self.fault_odds else None
        self.wipes = draw.random() < 0.25
        self.script = []  # What each actor set out to do.

    def play(self):
        draw, first = self.random, Actor(self, "first")
        blocking(first.append("user", Change("add"), Change("add", name="a"), Change("add")))
        blocking(first.append("stock", Change("add"), Change("adjust", 3, "stock")))
        actors = {f"w{n}": partial(self.work_at, seat=n) for n in range(draw.randint(1, WORKERS))}
        kinds = draw.sample(WIPED if self.wipes else KEPT, 3)
        kinds = [*draw.choices(kinds, k=draw.randint(1, 3)), "wipe" if self.wipes else "erase"]
        if "cold_read" in kinds:  # With so many dead events, a reader stores a snapshot.
            blocking(first.append("long", *[Change("put", name="x")] * 300, *[Change("add")] * 9))
        if "visit" in kinds:
            blocking(first.mirror("user", blocking(first.export("user"))))
        for number, kind in enumerate(kinds):
            actors[f"{kind}{number}"] = partial(self.disturb, kind=kind)
        futures = [
            self.scheduler.start(name, partial(act, Actor(self, name)))
            for name, act in actors.items()
        ]
        self.scheduler.run()
        for future in futures:
            future.result()
        (note_what_remains if self.wipes else note_the_end)(first.store, self.history)
        self.anomalies = check(self.history, has_log=not self.wipes)

    def __str__(self):
        found = (f"{kind.upper()}: {detail}" for kind, detail in self.anomalies)
        order = f"In this order: {', '.join(self.scheduler.trace)}"
        return "\n".join([f"Seed {self.seed}", *self.script, order, *found])

    def work_at(self, actor, seat):
        """Attempts, one after another. Work that has no key gets one from OutcomeUnknown."""
        draw, stage = actor.random, self.stage
        actor.proxy = stage.proxies[seat]
        for _ in range(draw.randint(1, 3)):
            plan = draw_plan(draw, OWN, OTHERS, self.odds)
            commits = 1 + sum(step[0].startswith("save") for step in plan.steps)
            faults = [draw.choice(FAULTS) for _ in range(commits)]
            actor.faults = [each if draw.random() < self.fault_odds else None for each in faults]
            has_outage = "outage" in str(actor.faults)
            actor.store = (stage.hasty if has_outage else stage.patient)[seat].for_tenant(
                self.tenant
            )
            key, work = self.key, self.work or actor.token()
            wait = 30 if plan.options["mode"] == "lock" else 0  # A queue's waits are not seen.
            said = f"{actor.name}, key {key}: {plan}, faults {actor.faults[::-1]}"
            with noting_ending(actor, "turn") as ending:
                try:
                    blocking(perform(actor, plan, key, work, wait_timeout=wait))
                except OutcomeUnknown as error:
                    if self.key is None:
                        self.key, self.work = error.key, work
                    raise
            self.script.append(f"{said}: {ending[0]}")
            actor.proxy.disarm()
            actor.proxy.heal()
            actor.pause()

    def disturb(self, actor, kind):
        for _ in range(actor.random.randrange(8)):
            actor.pause()
        stream = actor.random.choice([OWN, "user", *OTHERS])
        with noting_ending(actor, kind) as ending:
            blocking(getattr(self, kind)(actor, stream))
        self.script.append(f"{actor.name}, on {stream}: {ending[0]}")

    async def append(self, actor, stream):
        await actor.append(stream, Change("add"), Change("add"))

    async def restock(self, actor, stream):
        await actor.adjust(actor.token(), stream, draw_adjustment(actor.random))

    async def interrupt(self, actor, _):
        await actor.interrupt(OWN)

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
    parser.add_argument("--seeds", nargs=2, type=int, default=(0, 999), metavar=("FIRST", "LAST"))
    parser.add_argument("--without", choices=GUARDS, help="remove a guard, to see it fail")
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # Of each lost connection.
    with ExitStack() as stack:
        url, schema = stack.enter_context(database_url()), f"model_{uuid.uuid4().hex[:12]}"
        migrate(url, schema=schema)
        owner = stack.enter_context(psycopg.connect(url, autocommit=True))
        stack.callback(owner.execute, f"DROP SCHEMA {schema} CASCADE")
        stack.enter_context(
            removed(options.without, url, schema) if options.without else nullcontext()
        )
        stage = Stage(stack, url, schema)
        first, last = options.seeds
        for seed in range(first, last + 1):
            if (life := stage.play(seed)).anomalies:
                sys.exit(str(life))
    print(f"{last + 1 - first:,} lives, no anomaly")


if __name__ == "__main__":
    main()
