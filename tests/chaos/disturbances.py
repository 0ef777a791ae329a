"""What may befall the work under a key in the model test."""

from contextlib import suppress
from time import monotonic

from eventstore import AlreadyCommitted, Erased, Interrupted, Store
from tests.chaos import history, jobs
from tests.chaos.attempt import perform
from tests.chaos.history import Change
from tests.chaos.plans import draw_adjustment, draw_plan
from tests.chaos.themes import ACCOUNT, OWN
from tests.chaos.witness import mirror_of


class Disturbances:
    """A part of `Life`. Each method takes an actor, and one of the theme's targets."""

    async def append(self, actor, stream):
        await actor.append(stream, Change("add"), Change("add"))

    async def restock(self, actor, stream):
        await actor.adjust(actor.token(), stream, draw_adjustment(actor.random))

    async def interrupt(self, actor, _):
        await actor.interrupt(OWN)
        await actor.get_run(self.key or "key")

    async def cancel(self, actor, _):
        await actor.cancel(self.key or "key")

    async def close(self, actor, _):
        await actor.close(ACCOUNT)

    async def look(self, actor, _):
        await actor.get_run(self.key or "key")
        await actor.unfinished()

    async def compact(self, actor, stream):
        state = (await actor.snapshot(stream))[stream]
        if covered := state.tail(2):
            summary = Change("compact", actor.text(), through=covered[0].version)
            await actor.append(stream, summary, seen=state.version)

    async def clear(self, actor, _):
        await actor.append(OWN, Change("clear"), Change("add"))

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

    async def visit_after_erasure(self, actor, stream):
        """The copy still has what was erased, until the last import."""
        await actor.erase("user")
        await self.visit(actor, stream)

    async def wipe(self, actor, _):
        await actor.wipe()
        for stream in actor.random.sample(["user", OWN], actor.random.randrange(3)):
            await actor.append(stream, *[Change("add")] * 4)  # Under the same name and versions.

    async def summarise(self, actor, _):
        await actor.summarise("user")

    async def cold_read(self, actor, _):
        cold = self.stage.cold.for_tenant(self.tenant)
        cold.snapshot("long", window=actor.random.choice([None, 5]))

    async def stop_and_retry(self, actor, stream):
        await self.interrupt(actor, stream)
        await jobs.retry(actor, OWN, self.key)
        await actor.linger()  # The worker may start it at once.

    async def take_up_and_die(self, actor, _):
        self.store.runs.get(self.key, wait=0.2)
        actor.note(history.Trying(self.key, OWN, monotonic()))
        with (
            Store(self.store.url, schema=self.store.schema, tenant=self.tenant) as dying,
            suppress(AlreadyCommitted, Erased, Interrupted),
        ):
            dying.turn(OWN, key=self.key, mode="optimistic", max_duration=0.05).__enter__()

    async def hold_leases(self, actor, _):
        """As a slow statement would. A turn then waits in the middle of its opening."""
        hold = f'SELECT FROM "{self.store.schema}".leases WHERE tenant = %s FOR SHARE'
        with self.stage.engine.begin() as connection:
            connection.exec_driver_sql(hold, (self.tenant,))
            self.start_disturbance(actor.random.choice(self.theme.disturbances), 2)
            actor.dawdle(4, 8)

    async def disconnect(self, actor, _):
        """A turn in lock mode loses its locks."""
        for proxy in self.stage.proxies:
            proxy.refuse()
            proxy.heal()
