"""Random operations on a few streams, so that they collide often."""

import asyncio
import random
import traceback
from functools import partial
from time import monotonic

from eventstore import NotFound, OutcomeUnknown, Prefix, Unavailable
from tests.chaos.checker import MISHAPS, VERDICTS
from tests.chaos.history import Called, Change
from tests.chaos.witness import BUDGETED, FRAGMENT_IDS, PRIVATE, Abort
from tests.support.either import done

# Short, so that faults outlast them.
STORE_OPTIONS = {"pool_size": 3, "timeout": 1, "lease_ttl": 0.6}
TURN_OPTIONS = {"wait_timeout": 2, "max_duration": 1}

VALUE_NAMES = ("x", "y", "z")

WEIGHTS = {
    "append": 12,
    "checked_commit": 7,
    "multi_commit": 6,
    "repeated_commit": 3,
    "adjust": 9,
    "compact": 4,
    "snapshot": 10,
    "prefix_read": 4,
    "past_read": 1,
    "queue_turn": 5,
    "optimistic_turn": 5,
    "lock_turn": 3,
    "prefix_turn": 4,
    "used_turn": 8,
    "once_turn": 3,
    "window_turn": 2,
    "interrupted_turn": 1,
    "interrupt": 2,
    "private_turn": 2,
    "private_append": 2,
    "erase": 1,
    "side_tenant": 2,
    "fork": 1,
    "replay": 1,
    "follow": 1,
    "subscribe": 1,
}


class Workload:
    """One thread's or task's operations.

    `bookmark` is a file with a follower's position. Only a sync client has an `engine`.
    """

    def __init__(self, witness, seed, bookmark, engine):
        self._witness = witness
        self._random = random.Random(seed)
        self._bookmark = bookmark
        self._engine = engine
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

    def _private_streams(self):
        era = int(monotonic())
        return self._random.sample([f"{PRIVATE}{era}/{n}" for n in range(3)], 2)

    def _put(self):
        return Change("put", self._witness.token(), self._random.choice(VALUE_NAMES))

    def _changes(self, removing=True):
        witness, changes = self._witness, []
        if removing and self._chance(0.1):
            changes.append(Change("remove", name=self._random.choice(FRAGMENT_IDS)))
        if self._chance(0.02):
            changes.append(Change("clear"))
        changes += [witness.add() for _ in range(self._random.randint(1, 2))]
        if self._chance(0.2):
            changes.append(witness.add(id=self._random.choice(FRAGMENT_IDS)))
        if self._chance(0.2):
            changes.append(self._put())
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
            attempt.write(own, *self._changes(removing=not saves))  # Versions must be foreseeable.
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

    async def _turn(self, stream, body, modes=("queue", "optimistic"), **options):
        mode = self._random.choice(modes)
        await self._witness.turn(stream, body, mode=mode, **TURN_OPTIONS, **options)

    async def used_turn(self):
        """Relies on single names: of a stream that it writes, and of one that it does not."""
        own, other = self._streams(2)
        pick = self._random.choice

        async def body(attempt):
            attempt.use(other, "value", pick(VALUE_NAMES))
            uses = [("value", pick(VALUE_NAMES)), ("fragment", pick(FRAGMENT_IDS))]
            attempt.use(own, *pick([*uses, ("counter", "stock"), ("values",), ("tail", 2)]))
            attempt.write(own, *(self._changes() if self._chance(0.3) else ()), self._put())
            if self._chance(0.1):
                await attempt.save()
                attempt.write(own, self._witness.add())

        await self._turn(own, body, reads=[other], check="used", retrying=self._chance(0.3))

    async def once_turn(self):
        """All clients attempt the same work at about the same time, and most attempts fail."""
        moment = int(monotonic() * 2)
        own = f"chat/{moment // 4}/0"

        async def body(attempt):
            await attempt.once("ask", attempt.turn.state.value("x") or "nothing")
            try:
                await attempt.once("charge", moment % 3, at_most_once=True)
            except OutcomeUnknown:
                raise Abort from None
            attempt.write(own, self._witness.add())
            if self._chance(0.7):
                raise Abort

        await self._turn(own, body, key=f"work.{moment}", retrying=self._chance(0.3))

    async def window_turn(self):
        """On a stream that nothing else reads, so that no cache holds all of it."""
        own = f"long/{int(monotonic() / 10)}"

        async def body(attempt):
            await attempt.assemble_window()
            attempt.write(own, *self._changes(), *(self._witness.add() for _ in range(6)))

        await self._turn(own, body, window=True, assembler=BUDGETED)

    async def interrupted_turn(self):
        own = f"stopped/{self._witness.token()}"

        async def body(attempt):
            attempt.write(own, self._witness.add())
            await attempt.interrupt_itself()

        await self._turn(own, body, modes=["queue"])

    async def interrupt(self):
        await self._witness.interrupt(*self._streams(1))

    async def private_turn(self):
        """Copies texts that may be erased at any moment into a call's result and a context."""
        own, other = self._private_streams()

        async def body(attempt):
            attempt.write(own, self._witness.add_private())
            texts = attempt.turn.snapshot[other].messages()
            await done(attempt.turn.once("copy", list, texts))
            await attempt.assemble()

        await self._turn(own, body, reads=[other], stale_ok=[other] if self._chance(0.5) else [])

    async def private_append(self):
        await self._commit({self._private_streams()[0]: [self._witness.add_private()]})

    async def erase(self):
        stream, _ = self._private_streams()
        try:
            await self._witness.erase(stream)
        except NotFound:
            raise Abort from None
        await self._witness.snapshot(stream)

    async def side_tenant(self):
        """Erases a tenant that all clients share for a moment, while turns copy its texts."""
        witness = self._witness
        side = witness.store.for_tenant(f"{witness.store.tenant}-side-{int(monotonic() * 2)}")
        await witness.plant(side)
        wipe = partial(witness.wipe, side) if self._chance(0.3) else None
        mode = self._random.choice(["queue", "optimistic"])
        await witness.quote(side, wipe, mode=mode, **TURN_OPTIONS)

    async def fork(self):
        (source,), target = self._streams(1), f"fork/{self._witness.token()}"
        if version := (await self._witness.snapshot(source))[source].version:
            await self._witness.fork(source, self._random.randint(1, min(version, 20)), target)
            await self._commit({target: [*self._changes(), self._adjustment()]})
            await self._witness.snapshot(target)

    async def subscribe(self):
        engine = self._engine if self._chance(0.7) else None
        name = "exactly once" if engine else "at least once"
        await self._witness.consume(name, "order/", lambda: self._chance(0.9), engine)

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
