"""Conversations in OpenAI's chat format: recorded ones if they are at hand, else made-up ones."""

import json
import os
from pathlib import Path

AIRLINE = Path(__file__).parents[3] / "shared" / "transcripts" / "airline.jsonl"


def transcripts():
    """A hundred lists of messages, unless EVENTSTORE_TEST_TRANSCRIPTS names a file with others."""
    chosen = os.environ.get("EVENTSTORE_TEST_TRANSCRIPTS")
    if not (chosen or AIRLINE.exists()):
        return [_made_up(number) for number in range(100)]
    lines = Path(chosen or AIRLINE).read_text("utf-8").splitlines()
    assert lines, "the file of transcripts is empty"
    return [json.loads(line)["messages"] for line in lines]


def _made_up(number):
    """With the quirks of recorded ones: ids and messages repeat, and content is null or empty."""
    messages = [{"role": "system", "content": "Follow the policy \u2014 always.\n" * 200}]
    for step in range(2 + number % 9):
        id = f"call_{step % 2}"
        function = {"name": "find_trip", "arguments": f'{{"trip" :{number}}}'}
        call = {"id": id, "type": "function", "function": function}
        messages += [
            {"role": "user", "content": "Yes, please."},
            {"content": None, "role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": id, "name": "find_trip", "content": "seat " * step},
            {"role": "assistant", "content": f"I found {step} seats. Shall I go on?"},
        ]
    return messages[:-1] if number % 3 == 0 else messages  # Some end on a tool's result.
