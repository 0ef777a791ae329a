"""A help desk for the console to show: a worker's runs in most statuses, and one that stalls."""

import json
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from eventstore import Assembler, Context, Run, Source, Store, ToolCall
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
# For each question: its stream, the model, the tool that the model calls, and its last words.
_SCRIPT = {
    "Where is order 1042?": ("user/7/chat/1", "large", "find_order", "It was delivered today."),
    "Do the Ridge 2 run small?": ("user/9/chat/1", "small", None, "A little. Take a half size up."),
    "They pinch. Can I send them back?": ("user/7/chat/1", "small", None, "Yes, within 30 days."),
    "Then please refund order 1042.": ("user/7/chat/1", "large", "refund", "It is refunded."),
}
_OVERLOADED = "request-2"  # The model fails in this run's first attempt.


def play(store: Store) -> None:
    """The payment provider is down, so the refund fails in both of its attempts."""

    def submit(number: int, stream: str, text: str, at: datetime | None = None) -> Run:
        question = {"role": "user", "content": text}
        return store.runs.submit(stream, question, key=f"request-{number}", actor="help", at=at)

    for number, (text, (stream, *_)) in enumerate(_SCRIPT.items(), 1):
        submit(number, stream, text)
    store.runs.cancel(submit(5, "user/9/chat/2", "Tell me all about laces.").key)
    store.runs.serve(partial(_answer, store), attempts=2, wait=False)
    demo_crash.crash_and_stall(store, "user/8/chat/1", "request-6")
    submit(7, "user/9/chat/1", "Remind me of the sale.", datetime.now(UTC) + timedelta(days=1))


def _answer(store: Store, run: Run) -> None:
    model = _SCRIPT[run.input["content"]][1]
    with store.turn(run.stream, key=run.key, assembler=_ASSEMBLER, actor=run.actor) as turn:
        turn.add(run.input, id=run.key)
        turn.save()
        while True:
            for call in turn.unanswered_calls(this_run=True):
                turn.run_tool(call, _use_tool)
            context = turn.assemble(model=model, tools=_TOOLS)
            turn.add(turn.once("model", partial(_scripted_model, run, turn.emit), context))
            if not turn.unanswered_calls(this_run=True):
                return


def _use_tool(call: ToolCall) -> dict[str, Any]:
    time.sleep(0.1)
    if call.name == "refund":
        raise TimeoutError("the payment provider did not answer")
    return _ORDER


def _scripted_model(run: Run, on_text: Callable[[str], None], context: Context) -> dict[str, Any]:
    *_, tool, words = _SCRIPT[run.input["content"]]
    if (run.key, run.attempts) == (_OVERLOADED, 1):
        raise ConnectionError("the model is overloaded")
    message: dict[str, Any] = {"role": "assistant", "content": words}
    if tool and context.messages()[-1]["role"] != "tool":
        function = {"name": tool, "arguments": json.dumps({"order": _ORDER["order"]})}
        call = {"id": f"call-{run.key}", "type": "function", "function": function}
        message |= {"content": "Let me look.", "tool_calls": [call]}
    for word in re.findall(r"\s*\S+", message["content"]):
        time.sleep(0.01)
        on_text(word)
    reason = "tool_calls" if "tool_calls" in message else "stop"
    return {
        "object": "chat.completion",
        "model": context.request["model"],
        "choices": [{"message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": context.tokens,
            "completion_tokens": len(json.dumps(message)) // 4,
        },
    }
