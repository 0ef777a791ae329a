"""The stored forms that came with format 3: runs, closed prefixes, files and pruned streams."""

import contextlib
from datetime import UTC, datetime, timedelta

import pytest

from eventstore import Add, Assembler, Erased, Interrupted, NotFound, Prefix, Put, Remove
from tests.promises.sample import says

PHOTO = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
KEYS = ("done", "failed", "cancelled", "interrupted", "queued", "closed")


def refunds(*ids):
    function = {"name": "refund", "arguments": '{"cents": 20}'}
    calls = [{"id": id, "type": "function", "function": function} for id in ids]
    return says("assistant", None, tool_calls=calls)


def write(store):
    write_pruned(store)
    write_runs(store)
    write_files(store)
    store.runs.submit("account/8/chat", says("user", "Forget me."), key="closed")
    store.erase(Prefix("account/8/"), close=True)


def write_pruned(store):
    for size in (41, 42, 43):
        store.run("old/sizes", lambda turn, size=size: turn.write(turn.stream, Put("size", size)))
    store.append("old/chat", Add("first", id="a"), Add("dropped", id="b"), Add("kept"))
    store.append("old/chat", Add("edited", id="a"), Remove("b"))
    store.append("old/erased", Add("secret"))
    store.erase("old/erased")
    assert store.prune(timedelta(0), prefix="old/").events
    store.run("old/chat", lambda turn: turn.assemble().digest)


def write_runs(store):
    def answer(run):
        with store.turn(run.stream, key=run.key, check="used") as turn:
            turn.add(run.input, id=run.key)
            turn.add(says("user", "A long letter. " * 300))
            turn.assemble(model="small")
            turn.record_reply(input_tokens=9, cache_read_tokens=4, reasoning_tokens=2)
            turn.add(refunds("a", "b"))
            turn.save()
            turn.run_tool(turn.unanswered_calls(this_run=True)[0], lambda _: "paid")
            if run.key == "failed":
                turn.once("ask", lambda _: "asked", 1)
                raise ConnectionError("the bank is down")
        return {"refunded": 20}

    for key in ("done", "failed"):
        store.runs.submit(f"work/{key}", says("user", "Refund \0 twice."), key=key, actor="ann")
    store.runs.serve(answer, prefix="work/", attempts=1, wait=False)
    store.runs.submit("work/queued", [1], key="queued", at=datetime(2100, 1, 1, tzinfo=UTC))
    store.runs.submit("work/cancelled", None, key="cancelled")
    store.runs.cancel("cancelled")
    with contextlib.suppress(Interrupted), store.turn("work/stopped", key="interrupted"):
        store.interrupt("work/stopped")


def write_files(store):
    kept = store.files.put("album", PHOTO, name="sole.png")
    gone = store.files.put("drafts", b"A draft.", name="draft.txt")
    store.redact("drafts", gone.id)
    with store.turn("album", assembler=Assembler(max_bytes=10_000)) as turn:
        turn.add(says("user", [kept.part, gone.part]))
        turn.assemble()
        turn.write("album", Put("photo", kept.id))


def observe(store):
    """As JSON data."""
    (shown,), done = store.turns("album"), store.turns("work/done")[-1]
    return {
        "runs": [observe_run(store.runs.get(key)) for key in KEYS],
        "errors": [turn.error_message for turn in store.turns("work/failed")],
        "usage": [done.usage.cache_read_tokens, done.usage.reasoning_tokens],
        "file": store.files.get("album", store.get("album", "photo")).hex(),
        "request": store.replay(shown.id).anthropic(),
        "horizons": sorted(store.verify().pruned.items()),
        "events": [[e.version for e in store.read(info.name)] for info in store.streams("old/")],
    }


def observe_run(run):
    times = [at and at.timestamp() for at in (run.submitted_at, run.started_at, run.ended_at)]
    outcome = [run.status, run.attempts, run.error, run.error_message, run.result, run.turn_id]
    return [run.key, run.stream, run.actor, run.input, *outcome, *times]


def go_on(store):
    """What was stopped stays so, and what had failed resumes without repeating a call."""

    def answer(run):
        with store.turn(run.stream, key=run.key) as turn:
            assert turn.once("ask", pytest.fail, 1) == "asked"
            (call,) = turn.unanswered_calls(this_run=True)
            return turn.run_tool(call, lambda call: f"paid {call.id}")

    assert store.runs.retry("failed")
    store.runs.serve(answer, prefix="work/", attempts=1, wait=False)
    assert store.runs.get("failed").result == "paid b"
    assert store.runs.get("queued").status == "queued"
    with pytest.raises(Interrupted):
        store.run("work/cancelled", pytest.fail, key="cancelled")
    with pytest.raises(Erased):
        store.append("account/8/new", Add("hello"))
    with pytest.raises(NotFound):
        store.snapshot("old/sizes", at=1)
