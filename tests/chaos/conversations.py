"""Play recorded conversations through an agent's loop, killing workers and cancelling runs.

    python -m tests.chaos.conversations FILE [--seed N]

FILE is JSON Lines, with one {"messages": [...]} in OpenAI's chat format a line. Each user message
is a submitted run. The model and the tools answer as the file does, and where the file ends before
the model has answered, it says goodbye. Every conversation is played to its end. A third are also
played a second time, in which one run is cancelled and the user then says "Carry on."
"""

import argparse
import asyncio
import json
import random
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from eventstore import Add, Assembler, AsyncStore
from tests.chaos.history import History, Journal
from tests.chaos.run import throwaway_schema
from tests.support.processes import Child
from tests.support.servers import database_url

WORKERS = 2
AT_ONCE = 12
PATIENCE = 100
ASSEMBLER = Assembler(budget=8_000)
CARRY_ON = {"role": "user", "content": "Carry on."}
GOODBYE = {"role": "assistant", "content": "Goodbye."}


class Call(NamedTuple):
    """The model or a tool was called, for the message at `position` of a stream."""

    key: str
    stream: str
    position: int
    time: float
    idempotency_key: str | None  # A tool's.


def work(options, scripts, journal):
    """A worker's process."""
    note = Journal(journal).note

    async def answer(run):
        async def next_message(idempotency_key=None):
            position = turn.state.version
            note(Call(run.key, run.stream, position, monotonic(), idempotency_key))
            await asyncio.sleep(0.005)
            return GOODBYE if run.input == CARRY_ON else scripts[run.stream][position]

        async def ask(context, on_text):
            reply = await next_message()
            on_text(reply.get("content") or "")
            return reply

        async def tool(call, idempotency_key):
            return (await next_message(idempotency_key))["content"]

        async with store.turn(run.stream, key=run.key, assembler=ASSEMBLER, window=True) as turn:
            turn.add(run.input, id=run.key)
            await turn.save()
            while True:
                for call in turn.unanswered_calls(this_run=True):
                    await turn.run_tool(call, tool, key_as="idempotency_key")
                context = await turn.assemble(model="scripted")
                turn.add(await turn.once("model", partial(ask, on_text=turn.emit), context))
                if not turn.unanswered_calls(this_run=True):
                    return

    async def serve():
        async with store:
            await store.runs.serve(answer, concurrency=AT_ONCE // WORKERS, attempts=1_000)

    store = AsyncStore(**options, lease_ttl=1)
    asyncio.run(serve())


def comparable(messages):
    """`run_tool` writes a result in its own way."""
    return [
        (each["tool_call_id"], each["content"]) if each["role"] == "tool" else each
        for each in messages
    ]


class Play:
    """The users' side, and the verdict."""

    def __init__(self, options, conversations, seed, calls_a_kill):
        self.counts, self.problems = Counter(), []
        self._options, self._calls_a_kill = options, calls_a_kill
        self._random = random.Random(seed)
        self._scripts, self._doomed, self._cancelled = {}, {}, {}
        for number, messages in enumerate(conversations, 1):
            is_answered = messages[-1]["role"] == "assistant"
            self._scripts[f"whole/{number}"] = script = messages + [GOODBYE] * (not is_answered)
            if number % 3 == 1:
                self._scripts[f"cancelled/{number}"] = script
                self._doomed[f"cancelled/{number}"] = self._random.randrange(len(script) // 2)
            self.counts["replies of the file"] += sum(m["role"] == "assistant" for m in messages)

    async def run(self):
        with tempfile.TemporaryDirectory(prefix="conversations-") as folder:
            journal, history = Path(folder) / "calls", History()
            journal.touch()
            async with AsyncStore(**self._options) as store, asyncio.TaskGroup() as tasks:
                killing = tasks.create_task(self._keep_killing(journal))
                waiting = iter(self._scripts)
                await asyncio.gather(*(self._talk(store, waiting) for _ in range(AT_ONCE)))
                killing.cancel()
            history.load(journal)
        self._check_calls(history[Call])

    async def _keep_killing(self, journal):
        start = partial(Child, work, self._options, self._scripts, journal)
        with ExitStack() as stack:
            workers = [stack.enter_context(start()) for _ in range(WORKERS)]
            while True:
                due = self._calls(journal) + self._random.randint(1, 2 * self._calls_a_kill)
                while self._calls(journal) < due:
                    await asyncio.sleep(0.01)
                    if dead := [each for each in workers if not each.process.is_alive()]:
                        dead[0].result()
                self._random.shuffle(workers)
                workers.pop().process.kill()
                workers.append(stack.enter_context(start()))
                self.counts["kills"] += 1

    @staticmethod
    def _calls(journal):
        return journal.stat().st_size // 150  # About the size of a note.

    async def _talk(self, store, streams):
        for stream in streams:
            expected = script = self._scripts[stream]
            asks = [at for at, message in enumerate(script) if message["role"] == "user"]
            await store.append(stream, *map(Add, script[: asks[0]]))
            for position in asks:
                key = f"{stream}/{position}"
                await store.runs.submit(stream, script[position], key=key)
                if position >= self._doomed.get(stream, len(script)):
                    await asyncio.sleep(self._random.uniform(0, 0.3))
                    if await store.runs.cancel(key):
                        self._cancelled[key] = monotonic()
                        saved = (await store.snapshot(stream))[stream].version
                        expected = [*script[:saved], CARRY_ON, GOODBYE]
                        await store.runs.submit(stream, CARRY_ON, key=f"{key}/on")
                        await self._expect(store, f"{key}/on", "done")
                        await self._expect(store, key, "cancelled")
                        break
                await self._expect(store, key, "done")
            stored = (await store.snapshot(stream))[stream].messages()
            if comparable(stored) != comparable(expected):
                self.problems.append(f"{stream} does not end as in the file")

    async def _expect(self, store, key, status):
        run = await store.runs.get(key, wait=PATIENCE)
        assert run.status == status, f"expected {status}: {run}"
        self.counts[f"runs {status}"] += 1
        self.counts["runs taken up again"] += run.attempts > 1

    def _check_calls(self, calls):
        """A service that honours keys carries out one effect for each."""
        places, keys, late = defaultdict(set), defaultdict(set), Counter()
        for call in calls:
            late[call.key] += call.time > self._cancelled.get(call.key, call.time)
            if call.idempotency_key:
                places[call.idempotency_key].add((call.stream, call.position))
                keys[call.stream, call.position].add(call.idempotency_key)
                self.counts["calls of tools"] += 1
                if call.key.endswith("/on"):
                    self.problems.append(f"{call.key} ran a tool that a cancelled run had left")
        self.counts["effects"] = len(places)
        self.problems += [f"{at} took effect twice" for at, some in keys.items() if len(some) > 1]
        self.problems += [f"{some} share one effect" for some in places.values() if len(some) > 1]
        self.problems += [f"{key} made {n} calls after cancel" for key, n in late.items() if n > 1]
        for stream in self._scripts.keys() - self._doomed.keys():
            for position, message in enumerate(self._scripts[stream]):
                if message["role"] == "tool" and (stream, position) not in keys:
                    self.problems.append(f"{stream} skipped the effect of message {position}")


def play(options, conversations, seed, calls_a_kill=60):
    played = Play(options, conversations, seed, calls_a_kill)
    asyncio.run(played.run())
    return played


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    arguments = parser.parse_args()
    lines = arguments.file.read_text("utf-8-sig").split("\n")
    conversations = [json.loads(line)["messages"] for line in lines if line.strip()]
    print(f"Seed {arguments.seed}", flush=True)
    with database_url() as url, throwaway_schema(url) as schema:
        played = play({"url_or_engine": url, "schema": schema}, conversations, arguments.seed)
    print(", ".join(f"{count:,} {what}" for what, count in played.counts.items()))
    if played.problems:
        sys.exit("\n".join(played.problems))
    print(f"All {len(conversations):,} conversations ended as in the file, with each effect once.")


if __name__ == "__main__":
    main()
