"""Random operations on a few streams, so that they collide often."""

import random
from collections import deque
from contextlib import suppress

from eventstore import Conflict, Erased, Interrupted, NotFound, OutcomeUnknown, Prefix, Unavailable
from tests.chaos import jobs
from tests.chaos.attempt import TURN_OPTIONS, perform
from tests.chaos.checker import VERDICTS
from tests.chaos.history import JOB, SOLO, Change
from tests.chaos.plans import KEYED_ODDS, ODDS, draw_adjustment, draw_changes, draw_plan
from tests.chaos.witness import Abort, mirror_of

# Short, so that faults outlast them.
STORE_OPTIONS = {"pool_size": 3, "timeout": 1, "lease_ttl": 0.6}

# For how many operations of all clients a name is in use. So streams and keys are ever created,
# and they are as contended on a slow machine as on a fast one.
ERA = 400  # Of the streams that all operations share.
MOMENT = 50  # Of a key, or a prefix.
AGE = 5_000  # Of a long stream.

PRUNED = "pruned/"  # Only these streams are pruned, since the others' keys and records are checked.
RETENTION = 6  # Seconds: longer than any client takes to send a commit again.

WEIGHTS = {
    "turn": 26,
    "append": 20,
    "checked_commit": 5,
    "multi_commit": 5,
    "repeated_commit": 3,
    "adjust": 10,
    "compact": 4,
    "snapshot": 14,
    "prefix_read": 4,
    "past_read": 1,
    "interrupt": 2,
    "cancel": 0.6,
    "look_at_runs": 1,
    "submit": 1.2,
    "watch": 0.3,
    "retry": 0.3,
    "prune": 0.3,
    "close": 0.2,
    "erase": 0.5,
    "redact": 0.8,
    "export_and_import": 0.3,
    "turn_in_mirror": 0.5,
    "side_tenant": 1,
    "fork": 0.5,
    "replay": 0.5,
    "follow": 0.5,
    "subscribe": 0.5,
}
PLACES = {"chat": 52, "shared": 20, "order": 12, "account": 8, "long": 5, "solo": 3}


class Workload:
    """One thread's or task's operations.

    `bookmark` is a file with a follower's position. Only a sync client has an `engine`. `clock`
    counts the operations of all clients.
    """

    def __init__(self, witness, seed, bookmark, engine, clock):
        self._witness = witness
        self._random = random.Random(seed)
        self._bookmark = bookmark
        self._engine = engine
        self._clock = clock
        self._export = None
        self._keys = deque(["none"], maxlen=3)
        self._jobs = deque(maxlen=2)

    async def step(self):
        """Do one operation, and return whether the store gave it a verdict."""
        (kind,) = self._random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        now = self._clock()
        self._moment, self._age = now // MOMENT, now // AGE
        self._chats = [f"chat/{now // ERA}/{n}" for n in range(7)]
        self._now, self._pruned = now, f"{PRUNED}{now // AGE}"
        self._account = f"account/{now // ERA}/"  # In about half of all eras it gets closed.
        with self._witness.noting_ending(kind) as ending:
            await getattr(self, kind)()
        return ending[0] in VERDICTS

    def _chance(self, probability):
        return self._random.random() < probability

    def _streams(self, count):
        return self._random.sample([f"lasting/{self._age}", self._pruned, *self._chats], count)

    def _erasable(self):
        """The other streams keep their turns' records, and so whatever an erasure has missed."""
        return self._pruned if self._chance(0.08) else self._random.choice(self._chats[:3])

    def _prefix(self):
        return Prefix(f"order/{self._moment}/")

    def _changes(self):
        return self._witness.with_texts(draw_changes(self._random))

    async def _insisting(self, call):
        """After OutcomeUnknown, do as it says."""
        key = self._witness.token() if self._chance(0.3) else None
        try:
            return await call(key)
        except OutcomeUnknown as error:
            key = error.key
        await call(key)

    async def _commit(self, writes, **options):
        name = self._witness.token()
        await self._insisting(lambda key: self._witness.commit(name, writes, key=key, **options))

    async def turn(self):
        """A turn, and its repeats. Each has a plan of its own, and all have one stream and key."""
        witness, random = self._witness, self._random
        own, *others = self._streams(4)
        key, prefix, fixed = None, None, {}
        (place,) = random.choices(list(PLACES), list(PLACES.values()))
        if place == "shared":  # All clients attempt the same work at about the same time.
            key, own = f"work.{self._moment}", self._chats[self._moment % 7]
        elif place == "order":  # To create a stream under a prefix that is read invites phantoms.
            prefix = self._prefix()
            own = f"{prefix.path}{witness.token()}"
        elif place == "account":  # A closing erasure also covers streams that do not exist yet.
            own, others[0] = (f"{self._account}{random.randrange(n)}" for n in (12, 2))
            key = witness.token() if self._chance(0.5) else None
        elif place == "long":  # Nothing else reads it, so no cache holds all of it.
            own, fixed = f"long/{self._age}", {"window": 1, "budget": 1, "assemble": 0.4, "tool": 0}
        elif place == "solo":
            own, fixed = f"{SOLO}{witness.token()}", {"interrupt": 0.7}
        if key is None and self._chance(0.15):
            key = witness.token()
        work = key or witness.token()
        self._keys.append(key or f"work.{self._moment}")
        for repeats_left in range(0 if place == "solo" else 2, -1, -1):
            odds = (KEYED_ODDS if key else ODDS) | fixed
            plan = draw_plan(random, own, others, odds, prefix=prefix)
            if key == work and self._chance(0.05):
                cancel = ("run", lambda _: witness.cancel(work))
                plan.steps.insert(random.randint(0, len(plan.steps)), cancel)
            try:
                return await perform(witness, plan, key, work, **TURN_OPTIONS)
            except OutcomeUnknown as error:
                if not repeats_left:
                    raise
                key = error.key
            except (Abort, Conflict, Interrupted, Unavailable):
                if not (repeats_left and key and self._chance(0.5)):
                    raise

    async def append(self):
        (stream,) = self._streams(1)
        if self._chance(0.15):
            stream = f"{self._prefix().path}{self._random.randrange(6)}"
        elif self._chance(0.05):
            stream = f"{self._account}{self._random.randrange(12)}"
        await self._commit({stream: self._changes()})

    async def multi_commit(self):
        writes = {stream: self._changes() for stream in self._streams(self._random.randint(2, 3))}
        if self._chance(0.4):
            writes[self._random.choice(list(writes))].append(draw_adjustment(self._random))
        await self._commit(writes)

    async def checked_commit(self):
        streams = self._streams(self._random.randint(1, 2))
        snapshot = await self._witness.snapshot(*streams)
        expect = {stream: state.version for stream, state in snapshot.items()}
        await self._commit({streams[0]: self._changes()}, expect=expect)

    async def repeated_commit(self):
        """All clients send the same commit at about the same time, under one key."""
        name = f"shared.{self._moment}"
        writes = {self._chats[n]: [Change("add", f"~{name}.{n}")] for n in (0, 4)}
        await self._witness.commit(name, writes, key=name)

    async def adjust(self):
        name, (stream,) = self._witness.token(), self._streams(1)
        change = draw_adjustment(self._random)
        await self._insisting(lambda key: self._witness.adjust(name, stream, change, key=key))

    async def compact(self):
        (stream,) = self._streams(1)
        state = (await self._witness.snapshot(stream))[stream]
        if covered := state.fragments()[:-2]:
            summary = Change("compact", self._witness.text(), through=covered[-1].version)
            await self._commit({stream: [summary]}, seen=state.version)

    async def snapshot(self):
        await self._witness.snapshot(*self._streams(self._random.randint(1, 3)))

    async def prefix_read(self):
        chats = Prefix(self._chats[0][:-1])
        await self._witness.snapshot(self._prefix(), *([chats] if self._chance(0.2) else []))

    async def past_read(self):
        (stream,) = self._streams(1)
        version = (await self._witness.snapshot(stream))[stream].version
        with suppress(Erased, NotFound):
            await self._witness.snapshot(stream, at=max(0, version - self._random.randrange(50)))

    async def interrupt(self):
        await self._witness.interrupt(*self._streams(1))

    async def cancel(self):
        await self._witness.cancel(self._random.choice(self._keys))

    async def look_at_runs(self):
        if self._chance(0.2):
            await self._witness.list_runs(self._chats[0][:-1], limit=5)
        else:
            await self._witness.get_run(self._random.choice(self._keys))

    async def submit(self):
        """Now and then all clients submit the same, and a queue grows on one stream."""
        witness, name = self._witness, self._witness.token()
        stream = self._random.choice([*self._chats[1:5], f"{self._account}0"])
        if self._chance(0.1):
            stream, name = self._chats[3], f"shared.{self._moment}"
        await jobs.submit(witness, stream, key := JOB + name)
        self._keys.append(key)
        self._jobs.append((stream, key))

    async def watch(self):
        await self.submit()
        await jobs.watch(self._witness, self._jobs[-1][1], reconnects=self._chance(0.5))

    async def retry(self):
        for stream, key in self._jobs:
            await jobs.retry(self._witness, stream, key)

    async def prune(self):
        """Ever more seldom, since each prune walks all of the tenant's commits."""
        if not self._chance(AGE / (AGE + self._now)):
            return await self.snapshot()
        await self._witness.prune(PRUNED, RETENTION, originals=self._chance(0.5))

    async def close(self):
        await self._witness.close(self._account)

    async def erase(self):
        await self._witness.erase(self._erasable())

    async def redact(self):
        stream = self._erasable()
        if fragments := (await self._witness.snapshot(stream))[stream].tail(3):
            await self._witness.erase(stream, self._random.choice(fragments))

    async def export_and_import(self):
        """Into the stream's own tenant or the mirror, and now and then of an older export."""
        stream = self._chats[0]
        if not (self._export and self._export[0] == stream and self._chance(0.5)):
            if not (lines := await self._witness.export(stream)):
                return
            self._export = stream, lines
        if self._chance(0.25):
            await self._witness.restore(self._export[1])
        else:
            await self._witness.mirror(*self._export)

    async def turn_in_mirror(self):
        """Quotes an imported stream, whose erasure may come with the next import."""
        witness = self._witness.elsewhere(mirror_of(self._witness.store))
        own, odds = f"visit/{witness.token()}", KEYED_ODDS | {"read": 0.4}
        plan = draw_plan(self._random, own, self._chats[:1], odds, writes_others=False)
        await perform(witness, plan, **TURN_OPTIONS)

    async def side_tenant(self):
        """Works in a tenant that all clients share for an era, and that any of them may erase."""
        store, random = self._witness.store, self._random
        side = store.for_tenant(f"{store.tenant}-side-{self._chats[0].split('/')[1]}")
        witness = self._witness.elsewhere(side, wipeable=True)
        await witness.append("user", Change("add"), Change("add"))
        if self._chance(0.15):
            return await witness.summarise("user")
        plan = draw_plan(random, random.choice(["chat", "user"]), ["user"], KEYED_ODDS)
        if self._chance(0.3) and plan.options["mode"] != "lock":
            plan.steps.insert(random.randint(0, len(plan.steps)), ("run", lambda _: witness.wipe()))
        await perform(witness, plan._replace(retrying=False), **TURN_OPTIONS)

    async def fork(self):
        source, target = self._random.choice(self._chats), f"fork/{self._witness.token()}"
        if version := (await self._witness.snapshot(source))[source].version:
            await self._witness.fork(source, self._random.randint(1, min(version, 20)), target)
            await self._commit({target: [*self._changes(), draw_adjustment(self._random)]})
            await self._witness.snapshot(target)

    async def subscribe(self):
        engine = self._engine if self._chance(0.7) else None
        name = "exactly once" if engine else "at least once"
        await self._witness.consume(name, "order/", lambda: self._chance(0.9), engine)

    async def replay(self):
        if not self._witness.replayable:
            return await self.snapshot()
        await self._witness.replay(*self._random.choice(self._witness.replayable))

    async def follow(self):
        after = int(self._bookmark.read_text() or 0)
        if self._chance(0.3):
            with suppress(NotFound):  # It would have missed what was pruned.
                await self._witness.follow(after, self._random.choice(["order/", PRUNED]))
        else:
            position = await self._witness.follow(after, "chat/")
            with self._bookmark.open("r+") as file:  # One write, in place: readers see it whole.
                file.write(f"{position:20}")
