"""Anthropic's prompt cache by its documented rules, and a way to play conversations against it."""

import hashlib
import itertools
import json

from eventstore import Assembler, Source

LOOK_BACK = 20  # Blocks, from each breakpoint.
FEWEST_TOKENS = 1_024
PROFILE = {"tier": "gold", "seat": "aisle", "notes": "Flies on Mondays, and packs light. " * 8}


class PromptCache:
    """A request writes at its breakpoints, and reads the longest entry that one of them finds.

    A token is four bytes of JSON, and nothing expires.
    """

    def __init__(self):
        self.written, self.seen = set(), set()
        self.total = self.read = self.shared = 0

    def send(self, body):
        blocks = []
        for message in [{"role": "system", "content": body.get("system", [])}, *body["messages"]]:
            content = message["content"]
            parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
            blocks += [{**part, "role": message["role"]} for part in parts]
        marks = [at for at, block in enumerate(blocks) if block.pop("cache_control", None)]
        marks += [len(blocks) - 1] * ("cache_control" in body)
        assert len(marks) <= 4
        texts = [json.dumps(block).encode() for block in blocks]
        tokens = list(itertools.accumulate(len(text) // 4 for text in texts))
        keys = list(itertools.accumulate(texts, lambda a, b: hashlib.sha256(a + b).digest()))
        found = (at for mark in marks for at in range(max(mark - LOOK_BACK + 1, 0), mark + 1))
        self.read += max((tokens[at] for at in found if keys[at] in self.written), default=0)
        self.shared += max(
            (n for n, k in zip(tokens, keys, strict=True) if k in self.seen), default=0
        )
        self.total += tokens[-1]
        self.written.update(keys[mark] for mark in marks if tokens[mark] >= FEWEST_TOKENS)
        self.seen.update(keys)


def play(store, stream, history, background, cache):
    """One turn for each model call, with a constant source and one that changes at every call."""
    clock = itertools.count()
    sources = [
        Source("profile", lambda turn: PROFILE),
        Source("clock", lambda turn: f"It is {next(clock)} minutes past nine."),
    ]
    assembler, start = Assembler(sources=sources, background=background), 0
    for end, message in enumerate(history):
        if message["role"] == "assistant":
            with store.turn(stream, assembler=assembler) as turn:
                turn.extend(history[start:end])
                cache.send(turn.assemble().anthropic(cache=True))
                turn.add(message)
            start = end + 1
