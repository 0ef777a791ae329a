"""Random operations on a few streams, so that they collide often."""

import asyncio
import random
import traceback
from time import monotonic

from eventstore import OutcomeUnknown, Prefix, Unavailable
from tests.chaos.checker import MISHAPS, VERDICTS
from tests.chaos.history import Called, Change
from tests.chaos.witness import FRAGMENT_IDS, Abort

# Short, so that faults outlast them.
STORE_OPTIONS = {"pool_size": 3, "timeout": 1, "lease_ttl": 0.6}
TURN_OPTIONS = {"wait_timeout": 2, "max_duration": 1}

WEIGHTS = {
    "append": 10,
    "checked_commit": 10,
    "multi_commit": 8,
    "repeated_commit": 4,
    "adjust": 10,
    "compact": 6,
    "snapshot": 10,
    "prefix_read": 5,
    "past_read": 2,
    "queue_turn": 9,
    "optimistic_turn": 9,
    "lock_turn": 6,
    "prefix_turn": 7,
    "replay": 2,
    "follow": 2,
}


class Workload:
    """One thread's or task's operations. `bookmark` is a file with a follower's position."""

    def __init__(self, witness, seed, bookmark):
        self._witness = witness
        self._random = random.Random(seed)
        self._bookmark = bookmark
        self._contexts = []

    async def step(self):
        """Do one operation, and return whether the store gave it a verdict."""
        (kind,) = self._random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        start, ending, detail = monotonic(), "ok", ""
        try:
            await getattr(self, kind)()
        except (Exception, asyncio.CancelledError) as error:
            ending = "Unavailable" if isinstance(error, Unavailable) else type(error).__name__
            if ending not in VERDICTS | MISHAPS:
                detail = traceback.format_exc()
        self._witness.note(Called(kind, monotonic() - start, ending, detail))
        return ending in VERDICTS

    def _chance(self, probability):
        return self._random.random() < probability

    def _streams(self, count):
        """Names change with the clock, which all clients share, so streams are ever created."""
        era = int(monotonic() / 2)
        return self._random.sample(["lasting", *(f"chat/{era}/{n}" for n in range(7))], count)

    def _prefix(self):
        return Prefix(f"order/{int(monotonic() * 4)}/")

    def _adjustment(self):
        amount = self._random.choice([-3, -2, -1, 1, 2, 3])
        return Change("adjust", amount, "stock", minimum=0, maximum=6)

    def _changes(self):
        witness = self._witness
        changes = [witness.add() for _ in range(self._random.randint(1, 2))]
        if self._chance(0.2):
            changes.append(witness.add(id=self._random.choice(FRAGMENT_IDS)))
        if self._chance(0.2):
            changes.append(Change("put", witness.token(), "value"))
        return changes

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

    async def append(self):
        (stream,) = self._streams(1)
        if self._chance(0.2):
            stream = f"{self._prefix().path}{self._random.randrange(6)}"
        await self._commit({stream: self._changes()})

    async def multi_commit(self):
        writes = {stream: self._changes() for stream in self._streams(self._random.randint(2, 3))}
        if self._chance(0.4):
            writes[self._random.choice(list(writes))].append(self._adjustment())
        await self._commit(writes)

    async def checked_commit(self):
        streams = self._streams(self._random.randint(1, 2))
        snapshot = await self._witness.snapshot(*streams)
        expect = {stream: state.version for stream, state in snapshot.items()}
        await self._commit({streams[0]: self._changes()}, expect=expect)

    async def repeated_commit(self):
        """All clients send the same commit at about the same time, under one key."""
        moment = int(monotonic() * 5)
        name = f"shared.{moment}"
        writes = {f"chat/{moment // 10}/{n}": [Change("add", f"~{name}")] for n in (0, 1)}
        await self._witness.commit(name, writes, key=name)

    async def adjust(self):
        name, (stream,), change = self._witness.token(), self._streams(1), self._adjustment()
        await self._insisting(lambda key: self._witness.adjust(name, stream, change, key=key))

    async def compact(self):
        (stream,) = self._streams(1)
        state = (await self._witness.snapshot(stream))[stream]
        if covered := state.fragments()[:-2]:
            summary = Change("compact", f"~{self._witness.token()}", through=covered[-1].version)
            await self._commit({stream: [summary]}, seen=state.version)

    async def snapshot(self):
        await self._witness.snapshot(*self._streams(self._random.randint(1, 4)))

    async def prefix_read(self):
        chats = Prefix(f"chat/{int(monotonic() / 2)}/")
        await self._witness.snapshot(self._prefix(), chats if self._chance(0.3) else "lasting")

    async def past_read(self):
        (stream,) = self._streams(1)
        version = (await self._witness.snapshot(stream))[stream].version
        await self._witness.snapshot(stream, at=max(0, version - self._random.randrange(50)))

    async def queue_turn(self):
        await self._conversation("queue")

    async def optimistic_turn(self):
        await self._conversation("optimistic")

    async def lock_turn(self):
        await self._conversation("lock")

    async def _conversation(self, mode):
        own, read, late, blind = self._streams(4)
        free = mode != "lock"
        reads = [read] if self._chance(0.5) else []
        stale_ok = [self._random.choice([own, blind])] if free and self._chance(0.25) else []
        saves = free and self._chance(0.15)

        async def body(attempt):
            attempt.write(own, *self._changes())
            if free and self._chance(0.15):
                await attempt.read(late)
            if self._chance(0.15):
                await attempt.assemble()
                self._contexts = [*self._contexts[-9:], (attempt, attempt.steps - 1)]
            if saves:
                await attempt.save()
                attempt.write(own, self._witness.add())
                if attempt.steps:
                    await attempt.assemble()
            if self._chance(0.3):
                other = self._random.choice([own, *reads, *([blind] if free else [])])
                attempt.write(other, self._witness.add(), self._adjustment())
            if self._chance(0.05):
                raise Abort

        options = {"mode": mode, "reads": reads, "stale_ok": stale_ok, **TURN_OPTIONS}
        options["retrying"] = self._chance(0.3)
        if saves:  # A save is final, so to repeat such a turn is the application's business.
            await self._witness.turn(own, body, **options)
        elif self._chance(0.1):
            key = f"request.{int(monotonic() * 5)}"
            await self._witness.turn(own, body, key=key, **options)
        else:
            await self._insisting(lambda key: self._witness.turn(own, body, key=key, **options))

    async def prefix_turn(self):
        """Reads all under a prefix and creates a stream there: the makings of a phantom."""
        prefix = self._prefix()
        own = f"{prefix.path}{self._witness.token()}"

        async def body(attempt):
            attempt.write(own, self._witness.add())

        mode = self._random.choice(["queue", "optimistic", "optimistic", "lock"])
        retrying = self._chance(0.2)
        await self._witness.turn(
            own, body, mode=mode, reads=[prefix], retrying=retrying, **TURN_OPTIONS
        )

    async def replay(self):
        if not self._contexts:
            return await self.snapshot()
        attempt, step = self._random.choice(self._contexts)
        await self._witness.replay(attempt.turn.id, step)

    async def follow(self):
        after = int(self._bookmark.read_text() or 0)
        if self._chance(0.2):
            await self._witness.follow(after, prefix="order/")
        else:
            position = await self._witness.follow(after)
            with self._bookmark.open("r+") as file:  # One write, in place: readers see it whole.
                file.write(f"{position:20}")
