"""A turn's record tells the truth, whatever happens at its last moment."""

import asyncio

import pytest

from eventstore import Add, AsyncStore, Erased, InvalidInput, Put
from eventstore._postgres import reads


async def test_a_cancellation_after_the_commit_does_not_make_it_a_failure(options, monkeypatch):
    store_snapshot = reads.store_snapshot

    def cancel_first(*arguments):
        asyncio.current_task().cancel()
        return store_snapshot(*arguments)

    async def overwrite(store):
        async with store.turn("s") as turn:
            turn.write("s", *[Put("n", n) for n in range(250)])

    monkeypatch.setattr(reads, "store_snapshot", cancel_first)
    async with AsyncStore(**options) as store:
        with pytest.raises(asyncio.CancelledError):
            await asyncio.create_task(overwrite(store))
        assert [record.outcome for record in await store.turns("s")] == ["committed"]


async def test_what_was_erased_after_a_save_stays_out_of_the_next_part(astore, sql):
    async def tell(turn):
        turn.write("vault", Add("the secret"))
        await turn.save()
        await astore.erase("vault")
        return "the secret"

    await astore.run("chat", tell, key="k")
    stored = "SELECT body FROM eventstore.turns WHERE tenant = %s"
    assert sql(stored, astore.tenant) == [(None,), (None,)]
    with pytest.raises(Erased):
        await astore.run("chat", tell, key="k")
    assert (await astore.verify()).ok


async def test_run_refuses_a_generator_whose_body_would_miss_the_turn(astore):
    async def streamed(turn):
        yield turn.add("late")

    with pytest.raises(InvalidInput, match="generator"):
        await astore.run("chat", streamed)
    assert [record.outcome for record in await astore.turns("chat")] == ["failed"]


async def test_a_counter_that_never_moved_reads_as_zero(astore):
    counters = (await astore.snapshot("s"))["s"].counters
    assert (counters["stock"], counters) == (0, {})
