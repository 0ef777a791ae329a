"""The life of one key: a few attempts at it, and what befalls them, interleaved by a seed.

Each actor is a thread, and only one runs at a time. An attempt pauses before each step, inside
each call and while a commit is on its way; an erasure pauses before its transaction commits. The
attempts come from the chaos run's generator, and its checker judges the history.

    python -m tests.chaos.model [--seeds FIRST LAST] [--theme NAME] [--without GUARD]
"""

import argparse
import contextvars
import itertools
import logging
import random
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from threading import Event
from time import monotonic, sleep

import psycopg
from psycopg.conninfo import make_conninfo

from eventstore import Limits, OutcomeUnknown, Store
from tests.chaos import jobs
from tests.chaos.attempt import perform
from tests.chaos.checker import check
from tests.chaos.disturbances import Disturbances
from tests.chaos.final import note_the_end, note_what_remains, search_for_texts
from tests.chaos.guards import GUARDS, removed
from tests.chaos.history import Change, History
from tests.chaos.plans import ODDS, Plan, draw_plan
from tests.chaos.rig import A_WRITE
from tests.chaos.run import throwaway_schema
from tests.chaos.scheduler import PATIENCE, Scheduler
from tests.chaos.themes import OTHERS, OUTAGES, OWN, SLOW_REPLY, SLOW_REQUEST, THEMES
from tests.chaos.witness import CHUNK_DELAY, Witness
from tests.retention.scenes import clock_at
from tests.support.either import blocking
from tests.support.proxy import Proxy
from tests.support.servers import database_url
from tests.support.stores import engine_for

WORKERS = 3
SMALL = Limits(commit_changes=6)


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

    def count_blocked(self, tenant=None):
        """Those that wait for a lock and, with a `tenant`, for one of its leases."""
        blocked = """SELECT count(*) FROM pg_stat_activity WHERE application_name = %s
                     AND wait_event_type = 'Lock' AND pg_blocking_pids(pid) <> '{}'"""
        count = self.monitor.execute(blocked, [self._name]).fetchone()[0]
        if tenant:
            schema = f'"{self.store.schema}"'
            queued = f"""SELECT count(*) FROM {schema}.waiters JOIN {schema}.leases
                         USING (tenant, stream) WHERE tenant = %s AND holder IS NOT NULL"""
            count += self.monitor.execute(queued, [tenant]).fetchone()[0]
        return count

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

    async def linger(self):
        if self.random.random() < 0.7:
            sleep(CHUNK_DELAY)

    def cutoff(self, seconds):
        return self._life.cutoff or super().cutoff(seconds)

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
            elif fault in (SLOW_REPLY, SLOW_REQUEST):
                kind = self.random.choice(self._life.theme.disturbances)
                meanwhile = self._life.start_disturbance(kind, 0)
                for _ in range(4 if fault == SLOW_REPLY else 100):
                    if not meanwhile.done():
                        self._scheduler.pause(name)

        trap = (proxy.delay_request if "request" in fault else proxy.lose_reply)(A_WRITE, spring)
        if fault == SLOW_REQUEST:
            trap.released.set()


class Life(Disturbances):
    """The seed draws the odds that the theme leaves open, the actors and their order."""

    def __init__(self, stage, tenant, theme, seed):
        self.stage, self.tenant, self.seed = stage, tenant, f"{theme} {seed}"
        self.random = draw = random.Random(self.seed)
        self.history, self.store = History(), stage.store.for_tenant(tenant)
        self.theme = theme = THEMES[theme]
        self.scheduler = Scheduler(
            random.Random(f"{self.seed}/order"),
            partial(stage.count_blocked, tenant if theme.queues else None),
            *[3 * CHUNK_DELAY] * bool(theme.handler_keys),  # Chunks wait for no lock.
        )
        self.odds = {feature: draw.choice([0, 0.1, 0.5]) for feature in ODDS}
        self.odds |= {"optimistic": 0.7, "persist": 0.7, "interrupt": 0, "reply": 0, "think": 0}
        self.odds |= theme.odds
        self.key = self.work = draw.choice(theme.keys)
        self.wipes = "wipe" in theme.always
        self.cutoff = None
        self.script = []  # What each actor set out to do.
        self._futures = []

    def play(self):
        draw, theme = self.random, self.theme
        kinds = [*draw.choices(theme.disturbances, k=draw.randint(1, 4)), *theme.always]
        outsider = Witness(self.store, self.history.note, "outsider", wipeable=self.wipes)
        with self._set_scene(outsider, kinds):
            for seat in range(draw.choice(theme.workers)):
                self.start(f"w{seat}", self.work_at, seat)
            for kind in kinds:
                self.start_disturbance(kind, 0 if kind == "hold_leases" else 12)
            if theme.handler_keys:
                self._serve(outsider)
            self.scheduler.run()
        for future in self._futures:
            future.result()
        if not self.wipes:  # It must find all that the attempts have stored of that stream.
            self.note_what_is_stored()
            others = [stream for stream in theme.targets if stream != OWN] or OTHERS
            blocking(outsider.erase(draw.choice(others)))
        (note_what_remains if self.wipes else note_the_end)(self.store, self.history)
        has_faults = any(theme.faults + theme.last_faults)
        self.anomalies = check(self.history, has_log=not self.wipes, has_faults=has_faults)

    def _set_scene(self, witness, kinds):
        """Returns the context in which to play."""
        add = Change("add")
        blocking(witness.append("user", add, Change("add", name="a"), add))
        blocking(witness.append("stock", add, Change("adjust", 1, "stock")))
        if "cold_read" in kinds:  # With so many dead events, a reader stores a snapshot.
            blocking(witness.append("long", *[Change("put", name="x")] * 300, *[add] * 9))
        if any(kind.startswith("visit") for kind in kinds):
            blocking(witness.mirror("user", blocking(witness.export("user"))))
        if self.theme.past is None:
            return nullcontext()
        with witness.noting_ending("turn"):
            blocking(perform(witness, Plan(OWN, self.theme.past)))
        (now,) = self.stage.monitor.execute("SELECT clock_timestamp()").fetchone()
        self.cutoff = monotonic()
        return clock_at(now)

    def _serve(self, witness):
        """The worker runs freely, and its handlers are actors."""
        key, attempts = self.random.choice(self.theme.handler_keys), self.random.choice([1, 2])
        numbers, called = itertools.count(), Event()

        def act(actor, run):
            plan = draw_plan(actor.random, OWN, OTHERS, self.odds)
            self.script.append(f"{actor.name}, key {key}: {plan}")
            return blocking(jobs.answer(actor, run, plan, key))

        def handle(run):
            actor, context = Actor(self, f"handler{next(numbers)}"), contextvars.copy_context()
            future = self.scheduler.start(actor.name, partial(context.run, act, actor, run))
            called.set()
            return future.result()

        blocking(jobs.submit(witness, OWN, self.key))
        with ThreadPoolExecutor(1) as thread:
            for _ in range(2):  # Again for what the last actors have left.
                worker = thread.submit(self.store.runs.serve, handle, attempts=attempts, wait=False)
                assert called.wait(PATIENCE), "no handler was called"
                self.scheduler.run()
                while wait([worker], 0.01).not_done:
                    self.scheduler.run()
                worker.result()
        if self.store.runs.get(self.key).ended_at:
            blocking(jobs.watch(witness, self.key, reconnects=False))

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
            if self.theme.last_faults:
                actor.faults[0] = draw.choice(self.theme.last_faults)
            has_outage = any(fault in OUTAGES for fault in actor.faults)
            actor.store = (stage.hasty if has_outage else stage.patient)[seat].for_tenant(
                self.tenant
            )
            key, work = self.key, self.work or actor.token()
            patience = 30 if plan.options["mode"] == "lock" or self.theme.queues else 0
            said = f"{actor.name}, key {key}: {plan}, faults {actor.faults[::-1]}"
            with actor.noting_ending("turn") as ending:
                try:
                    blocking(perform(actor, plan, key, work, wait_timeout=patience))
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
        return self._futures[-1]

    def start_disturbance(self, kind, longest_delay):
        return self.start(f"{kind}{len(self._futures)}", self.disturb, kind, longest_delay)

    def disturb(self, actor, kind, longest_delay):
        actor.dawdle(0, longest_delay)
        stream = actor.random.choice(self.theme.targets)
        with actor.noting_ending(kind) as ending:
            blocking(getattr(self, kind)(actor, stream))
        self.script.append(f"{actor.name}, on {stream}: {ending[0]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", nargs=2, type=int, default=(0, 99), metavar=("FIRST", "LAST"))
    parser.add_argument("--theme", choices=THEMES, help="default: each")
    parser.add_argument("--without", choices=GUARDS, help="remove a guard, to see it fail")
    options = parser.parse_args()
    logging.disable()  # Of lost connections and failed handlers, which are all intended.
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
