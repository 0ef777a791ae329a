"""Tool calls in a run: each takes effect once, through saves, failures and stops."""

import asyncio
import json
from contextlib import suppress

import pytest

from eventstore import (
    Add,
    Compact,
    Interrupted,
    InvalidInput,
    Put,
    Store,
)
from tests.core.helpers import MODES, Failure, failing_turn, messages, say


def asks(*calls):
    """A reply with tool calls, each given as its id and its arguments."""
    listed = [
        {"id": id, "type": "function", "function": {"name": "refund", "arguments": json.dumps(a)}}
        for id, a in calls
    ]
    return {"role": "assistant", "content": None, "tool_calls": listed}


class Payments:
    """A service that honours the idempotency key."""

    def __init__(self):
        self.keys, self.paid = [], {}

    def __call__(self, call, key):
        self.keys.append(key)
        return self.paid.setdefault(key, {"refund": len(self.paid) + 1})


def answer(turn, service):
    return [turn.run_tool(c, service, key_as="key") for c in turn.unanswered_calls(this_run=True)]


def results(store):
    return [m["content"] for m in messages(store, "chat") if m["role"] == "tool"]


@pytest.mark.slow
@pytest.mark.parametrize("between", ["nothing", "a compaction", "an erasure"])
@pytest.mark.parametrize("check", ["streams", "used"])
def test_an_equal_call_after_a_save_is_another_call(store, check, between):
    pay, options = Payments(), {"key": "k", "check": check, "reads": ["user"]}
    store.append("user", Put("name", "Ann"))
    failing_turn(store, "chat", lambda t: (t.add(asks(("a", 20))), answer(t, pay)), **options)
    if between == "a compaction":
        store.append("chat", Compact(say("summary"), 2))
    elif between == "an erasure":
        store.erase("user")
    with store.turn("chat", **options) as turn:
        turn.add(asks(("b", 20)))
        assert answer(turn, pay) == [{"refund": 2}]
    assert len(pay.keys) == 2


@pytest.mark.parametrize("mode", MODES)
def test_a_result_that_was_recorded_and_not_saved_is_added_by_the_next_attempt(store, mode):
    pay = Payments()

    def body(turn, then=None):
        turn.add(asks((turn.id, {"cents": 20, "order": 1})))
        turn.write("stock", Put("a", 1))
        if then is not None:
            then()
        answer(turn, pay)

    options = {"key": "k", "mode": mode, "reads": ["stock"]}
    if mode == "lock":  # It does not save.
        failing_turn(store, "chat", body, **options)
        store.run("chat", body, **options)
    else:  # The first save is refused.
        rivals = [lambda: store.append("stock", Put("a", 0)), None]
        store.run("chat", lambda turn: body(turn, rivals.pop(0)), **options)
    assert (len(pay.keys), results(store)) == (1, ['{"refund":1}'])


async def test_equal_calls_in_one_reply_keep_their_keys_in_any_order(astore):
    pay, second_saved = Payments(), asyncio.Event()

    async def slow(call, key):
        pay(call, key)
        await second_saved.wait()
        raise Failure

    async def second(turn, call):
        await turn.run_tool(call, pay, key_as="key")
        second_saved.set()

    with suppress(Failure):
        async with astore.turn("chat", key="k") as turn:
            turn.add(asks(("a", 20), ("b", 20)))
            a, b = turn.unanswered_calls(this_run=True)
            await asyncio.gather(turn.run_tool(a, slow, key_as="key"), second(turn, b))
    async with astore.turn("chat", key="k") as turn:
        (call,) = turn.unanswered_calls(this_run=True)
        assert await turn.run_tool(call, pay, key_as="key") == {"refund": 1}
    assert len(pay.paid) == 2


@pytest.mark.slow
@pytest.mark.parametrize("window", [False, 0, 2])
def test_a_new_run_sees_what_a_stopped_one_did_and_leaves_the_rest(store, connect, window):
    pay = Payments()
    store.append("chat", *[Add(say(str(n))) for n in range(100)])

    def stopped(turn):
        turn.add(say("Refund both."), id="k")
        turn.add(asks(("a", 1), ("b", 2)))
        first, second = turn.unanswered_calls(this_run=True)
        turn.run_tool(first, pay, key_as="key")
        assert store.interrupt("chat")
        turn.run_tool(second, lambda _: "too late")

    with pytest.raises(Interrupted):
        connect().run("chat", stopped, key="k", window=window)
    with connect().turn("chat", key="next", window=window) as turn:
        turn.add(say("Carry on."), id="next")
        assert turn.unanswered_calls(this_run=True) == []
        turn.save()
        turn.extend(say(str(n)) for n in range(50))
    assert messages(store, "chat")[100]["content"] == "Refund both."
    assert results(store) == ['{"refund":1}']

    with connect().turn("chat", key="k", window=window) as turn:  # Its own, behind another run's.
        assert [call.id for call in turn.unanswered_calls(this_run=True)] == ["b"]


def test_another_run_answers_a_call_that_waited_for_approval(store, connect):
    pay = Payments()
    with store.turn("chat", key="ask") as turn:
        turn.add(asks(("a", 20)))
        turn.mark_pending("a")
        (call,) = turn.unanswered_calls(this_run=True)
        assert call.pending
    store.append("chat", *[Add(say(str(n))) for n in range(100)])
    with connect().turn("chat", key="approve", window=5) as turn:
        assert turn.run_tool(call, pay, key_as="key") == {"refund": 1}
        for wrong, cause in (call, "no unanswered tool call"), ("a", "unanswered_calls"):
            with pytest.raises(InvalidInput, match=cause):
                turn.run_tool(wrong, pay)
    assert len(pay.keys) == 1


CALL = {"name": "find", "args": {"q": 1}}
SHAPES = {
    "chat": (asks(("c", 1)), {"role": "tool", "tool_call_id": "c", "content": '{"ok":1}'}),
    "responses": (
        {"type": "function_call", "call_id": "c", "name": "find", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": '{"ok":1}'},
    ),
    "anthropic": (
        say([{"type": "tool_use", "id": "c", "name": "find", "input": {}}], "assistant"),
        say([{"type": "tool_result", "tool_use_id": "c", "content": '{"ok":1}'}]),
    ),
    "gemini": (
        {"role": "model", "parts": [{"functionCall": CALL}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": {"ok": 1}}}]},
    ),
    "langchain": (
        {"type": "ai", "content": "", "tool_calls": [CALL | {"id": "c"}]},
        {"type": "tool", "content": '{"ok":1}', "tool_call_id": "c", "name": "find"},
    ),
    "pydantic_ai": (
        {
            "kind": "response",
            "parts": [{"part_kind": "tool-call", "tool_name": "find", "tool_call_id": "c"}],
        },
        {
            "kind": "request",
            "parts": [
                {
                    "tool_name": "find",
                    "content": {"ok": 1},
                    "tool_call_id": "c",
                    "part_kind": "tool-return",
                }
            ],
        },
    ),
    "vercel": (
        say([{"type": "tool-call", "toolCallId": "c", "toolName": "find"}], "assistant"),
        say(
            [
                {
                    "type": "tool-result",
                    "toolCallId": "c",
                    "toolName": "find",
                    "output": {"type": "json", "value": {"ok": 1}},
                }
            ],
            "tool",
        ),
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_result_has_the_shape_of_its_call(options, shape):
    call, result = SHAPES[shape]
    with Store(**options) as store, store.turn("chat") as turn:
        turn.extend([say("Find it."), call])
        turn.run_tool(*turn.unanswered_calls(), lambda _: {"ok": 1})
        assert (turn.state.messages()[-1], turn.unanswered_calls()) == (result, [])
        assert "ok" in json.dumps(turn.assemble().anthropic()["messages"][-1])
