"""A help desk for the console to show: runs that are done, one that fails and one that stalls."""

import json
import time
from contextlib import suppress
from functools import partial
from typing import Any

from eventstore import Assembler, Context, Source, Store, Turn
from eventstore._cli import demo_crash

_ASSEMBLER = Assembler(
    instructions="You work at the help desk of a shoe shop. Look an order up before you act on it.",
    sources=[Source("policy", lambda turn: "Unworn shoes can be returned within 30 days.")],
)
_ORDER = {"order": 1042, "item": "Ridge 2, size 42", "cents": 8_900, "status": "delivered"}
_TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "parameters": {"type": "object", "properties": {"order": {"type": "integer"}}},
        },
    }
    for name in ("find_order", "refund")
]
# The stream, the model, what the user says, the tool that the model calls, and its last words.
_EXCHANGES = [
    ("user/7/chat/1", "large", "Where is order 1042?", "find_order", "It was delivered today."),
    ("user/9/chat/1", "small", "Do the Ridge 2 run small?", None, "A little. Take a half size up."),
    ("user/7/chat/1", "small", "They pinch. Can I send them back?", None, "Yes, within 30 days."),
    ("user/7/chat/1", "large", "Then please refund order 1042.", "refund", "It is refunded."),
]


def play(store: Store) -> None:
    """The payment provider is down, so the refund fails in both of its attempts."""
    for number, (stream, *script) in enumerate(_EXCHANGES, 1):
        for _ in range(2):
            with suppress(TimeoutError):
                answer = partial(_answer, *script)
                store.run(
                    stream, answer, key=f"request-{number}", assembler=_ASSEMBLER, actor="help"
                )
                break
    demo_crash.crash_and_stall(store, "user/8/chat/1", "request-5")


def _answer(model: str, question: str, tool: str | None, words: str, turn: Turn) -> None:
    def ask(message: dict[str, Any]) -> None:
        context = turn.assemble(model=model, tools=_TOOLS)
        turn.add(turn.once("model", partial(_scripted_model, message), context))

    turn.add({"role": "user", "content": question}, id=turn.key)
    turn.save()
    if tool and not turn.unanswered_calls(this_run=True):
        function = {"name": tool, "arguments": json.dumps({"order": _ORDER["order"]})}
        call = {"id": f"call-{turn.key}", "type": "function", "function": function}
        ask({"role": "assistant", "content": None, "tool_calls": [call]})
        turn.save()
    for pending in turn.unanswered_calls(this_run=True):
        turn.run_tool(pending, _refund if pending.name == "refund" else lambda call: _ORDER)
    ask({"role": "assistant", "content": words})


def _refund(call: object) -> None:
    time.sleep(0.1)
    raise TimeoutError("the payment provider did not answer")


def _scripted_model(message: dict[str, Any], context: Context) -> dict[str, Any]:
    time.sleep(0.02)
    return {
        "object": "chat.completion",
        "model": context.request["model"],
        "choices": [
            {"message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}
        ],
        "usage": {
            "prompt_tokens": context.tokens,
            "completion_tokens": len(json.dumps(message)) // 4,
        },
    }
