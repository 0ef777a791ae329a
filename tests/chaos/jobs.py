"""Submitted runs: a client's calls, and its worker's handler."""

import random
from time import monotonic

from eventstore import Erased
from tests.chaos import history
from tests.chaos.attempt import TURN_OPTIONS, perform, quote
from tests.chaos.plans import KEYED_ODDS, draw_plan
from tests.chaos.witness import Abort
from tests.support.either import blocking, done, each

ODDS = KEYED_ODDS | {"reply": 0.6, "think": 0.3, "abort": 0.1}
ODDS |= {"lock": 0.05, "optimistic": 0.2, "adjust": 0.05}


async def submit(witness, stream, key):
    text = f"~input.{key}"
    witness.note(history.Trying(key, stream, start := monotonic()))
    try:
        await done(witness.store.runs.submit(stream, text, key=key))
    except Erased:
        witness.note(history.Barred(None, frozenset([stream]), monotonic()))
        raise Abort from None
    witness.note(history.Submitted(key, stream, text, start, monotonic()))


async def retry(witness, stream, key):
    witness.note(history.Retrying(key, monotonic()))
    try:
        await done(witness.store.runs.retry(key))
    except Erased:  # Its input is gone.
        witness.note(history.Barred(key, frozenset([stream]), monotonic()))
        raise Abort from None


async def watch(witness, key, *, reconnects):
    """To the end. One that `reconnects` does so after each chunk."""
    chunks, start = [], monotonic()
    while not chunks or chunks[-1][1] != "end":
        async for chunk in each(witness.store.runs.watch(key, chunks[-1][0] if chunks else 0)):
            chunks.append((chunk.position, chunk.kind, chunk.data))
            if reconnects and chunk.kind != "end":
                break
    witness.note(history.Watched(key, chunks, monotonic()))
    witness.note(history.Status(key, chunks[-1][2], start, monotonic()))


async def answer(witness, run, plan, key, **options):
    """A handler. If its turn is under the run's key, it returns what that has read."""
    start, quotes = monotonic(), [None]
    if key == run.key:
        plan.steps.insert(0, ("run", lambda attempt: quotes.append(quote(attempt.turn))))
    try:
        with witness.noting_ending("handler", raises=True) as ending:
            try:
                await perform(witness, plan, key, **options)
            finally:
                witness.pause()
    finally:
        witness.note(history.Handling(run.key, start, monotonic(), ending[0]))
    return quotes[-1]


def serve(witness, seed, *, wait=True):
    """Each attempt at a run is a turn with a plan of its own."""

    async def handle(run):
        draw = random.Random(f"{seed}/{run.key}/{run.attempts}")
        others = [f"{run.stream.rpartition('/')[0]}/{n}" for n in draw.sample(range(7), 2)]
        plan = draw_plan(draw, run.stream, others, ODDS)
        return await answer(witness, run, plan, run.key, **TURN_OPTIONS)

    handler = handle if witness.is_async else lambda run: blocking(handle(run))
    return witness.store.runs.serve(handler, concurrency=2, attempts=2, wait=wait)
