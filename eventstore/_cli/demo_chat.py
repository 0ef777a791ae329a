"""One conversation, and three agents that all want a turn in it at the same moment."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from typing import Any, NamedTuple

from eventstore import Assembler, Put, Source, Store, TurnRecord
from eventstore._cli.demo_sale import PATIENCE

PREFIX = "chat/"
STREAM = f"{PREFIX}main"
PROFILE = f"{PREFIX}profile"

_THINKING = 0.05  # Seconds that the scripted model takes, while the other turns wait.
_QUESTIONS = {
    "agent-a": "Which pair suits trails?",
    "agent-b": "Do you have my size?",
    "agent-c": "When would they arrive?",
}
_ANSWERS = {
    "Which pair suits trails?": "The Ridge 2 has the best grip.",
    "Do you have my size?": "Yes, size 42 is in stock.",
    "When would they arrive?": "In two working days.",
}
_ASSEMBLER = Assembler(
    instructions="You sell running shoes.",
    sources=[Source("profile", lambda turn: turn.snapshot[PROFILE].values)],
)


class Exchange(NamedTuple):
    """What the log says of one turn, and the request that the model got in it."""

    record: TurnRecord
    wrote: list[int]
    question: str
    sent: bytes
    replayed: bytes

    @property
    def read(self) -> int:
        return self.record.reads[STREAM]


class Chat(NamedTuple):
    exchanges: list[Exchange]
    version: int

    @property
    def in_sequence(self) -> bool:
        """Whether every agent committed, each on top of all that the others wrote before."""
        ends = [0, *(max(exchange.wrote, default=0) for exchange in self.exchanges)]
        reads = [exchange.read for exchange in self.exchanges]
        return len(reads) == len(_QUESTIONS) and [*reads, self.version] == ends


def converse(store: Store) -> Chat:
    store.append(PROFILE, Put("size", 42), actor="shop")
    start = Barrier(len(_QUESTIONS))
    requests: dict[str, bytes] = {}

    def take_turn(agent: str) -> None:
        start.wait(PATIENCE)
        with store.turn(STREAM, reads=[PROFILE], assembler=_ASSEMBLER, actor=agent) as turn:
            turn.add({"role": "user", "content": _QUESTIONS[agent]})
            requests[turn.id] = _request(turn.assemble().messages())
            turn.add(_scripted_model(requests[turn.id]))

    with ThreadPoolExecutor(len(_QUESTIONS)) as pool:
        list(pool.map(take_turn, _QUESTIONS))
    # The replay must give what the model saw then, not what the source would give now.
    store.append(PROFILE, Put("size", 43), actor="shop")

    events = list(store.read(STREAM))
    exchanges = []
    for record in store.turns(STREAM):
        wrote = [event.version for event in events if event.turn_id == record.id]
        replayed = store.replay(record.id).messages()
        question = replayed[-1]["content"]
        exchanges.append(Exchange(record, wrote, question, requests[record.id], _request(replayed)))
    return Chat(exchanges, len(events))


def _request(messages: list[Any]) -> bytes:
    return json.dumps(messages, separators=(",", ":")).encode()


def _scripted_model(request: bytes) -> dict[str, str]:
    time.sleep(_THINKING)
    return {"role": "assistant", "content": _ANSWERS[json.loads(request)[-1]["content"]]}
