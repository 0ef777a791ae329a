"""A worker's process dies at each point of a run of three model calls and three tools."""

import itertools
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from eventstore import Assembler, Store
from eventstore._postgres.database import PooledDatabase
from tests.support.processes import PATIENCE, Child
from tests.support.waiting import eventually
from tests.workers.scenes import applied, assistant, shown, stored, user

REPLIES = [
    assistant("Let me look. ", "find", "check"),
    assistant("I will refund it. ", "refund"),
    assistant("That is done."),
]
POLLS = ("renew", "heartbeat", "eventstore.queues", "eventstore.outputs")


def answer(store, ledger, point, run):
    def ask(context):
        reply = REPLIES[sum(message["role"] == "assistant" for message in context.messages())]
        turn.emit(reply["content"][:6])
        if reply is REPLIES[1]:
            time.sleep(0.15)  # So that half of this reply gets out.
        point()
        turn.emit(reply["content"][6:])
        return reply

    def tool(call, idempotency_key):
        point()
        with ledger.open("a") as file:
            print(run.key, call.name, idempotency_key, file=file)
        return "ok"

    with store.turn(run.stream, key=run.key, assembler=Assembler(), window=True) as turn:
        turn.add(run.input, id=run.key)
        turn.save()
        while True:
            for call in turn.unanswered_calls(this_run=True):
                turn.run_tool(call, tool, key_as="idempotency_key")
            turn.add(turn.once("model", ask, turn.assemble(model="m")))
            if not turn.unanswered_calls(this_run=True):
                return


def serve_and_die(options, ledger, stream, last_point):
    """The points lie before and after each statement but the polls, and inside each call."""
    points = itertools.count()

    def point():
        if next(points) == last_point:
            os.kill(os.getpid(), signal.SIGKILL)

    def execute(db, statement, real=PooledDatabase.execute, **more):
        counts = not any(poll in statement.sql for poll in POLLS)
        counts and point()
        rows = yield from real(db, statement, **more)
        counts and point()
        return rows

    PooledDatabase.execute = execute
    with Store(**options, lease_ttl=1) as store:
        store.runs.serve(partial(answer, store, ledger, point), prefix=stream, wait=False)


def killed_at(store, options, ledger, number):
    """Says whether there was such a point."""
    store.runs.submit(f"{number}/", user("Refund my order."), key=f"{number}")
    with Child(serve_and_die, options, ledger, f"{number}/", number) as child:
        child.process.join(PATIENCE)
        return child.process.exitcode == -signal.SIGKILL


@pytest.mark.slow
def test_another_worker_finishes_a_run_wherever_it_was_killed(store, options, tmp_path):
    ledger, live = tmp_path / "ledger", []
    with ThreadPoolExecutor(100) as pool:
        for number in itertools.count():
            store.runs.submit(f"{number}/", user("Refund my order."), key=f"{number}")
            live.append(pool.submit(list, store.runs.watch(f"{number}")))
            if not killed_at(store, options, ledger, number):
                break
        store.runs.serve(partial(answer, store, ledger, lambda: None), concurrency=20, wait=False)
    assert number > 35
    effects = {tuple(line.split()) for line in ledger.read_text().splitlines()}
    whole = store.snapshot(f"{number}/")[f"{number}/"].messages()
    for key, watcher in ((str(n), each) for n, each in enumerate(live)):
        snapshot = store.snapshot(f"{key}/")
        assert snapshot[f"{key}/"].messages() == whole, key
        assert sorted(tool for run, tool, _ in effects if run == key) == ["check", "find", "refund"]
        for chunks in watcher.result(), list(store.runs.watch(key)):
            assert shown(chunks) == stored(snapshot, f"{key}/"), key
            results = [each.data["name"] for each in applied(chunks) if each.kind == "tool_result"]
            assert (results, chunks[-1].data) == (["find", "check", "refund"], "done"), key
    assert stored(snapshot, f"{key}/") == "Let me look. I will refund it. That is done."


@pytest.mark.slow
def test_a_death_is_an_attempt_and_the_last_fails_the_run(store, options, tmp_path):
    assert killed_at(store, options, tmp_path / "ledger", 1)
    eventually(lambda: store.runs.get("1").status == "stalled")
    store.runs.serve(pytest.fail, attempts=1, wait=False)
    run = store.runs.get("1")
    assert (run.status, run.attempts, "died" in run.error_message) == ("failed", 1, True)
