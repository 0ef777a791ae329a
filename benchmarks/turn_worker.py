"""Times turns on whichever version of the library is on the path. It answers each line of JSON."""

import json
import sys
import time
import uuid

import eventstore
from eventstore import Add, Store


def play(store: Store, history: list[object], new: list[object], keyed: bool) -> dict[str, object]:
    chat, seconds = f"chat/{uuid.uuid4().hex[:8]}", []
    store.append(chat, *map(Add, history))
    for question, reply in zip(new[::2], new[1::2], strict=True):
        key = uuid.uuid4().hex if keyed else None
        started = time.perf_counter()
        with store.turn(chat, key=key) as turn:
            turn.add(question)
            prompt = turn.assemble().messages()
            turn.add(reply)
        seconds.append(time.perf_counter() - started)
    # The first turn is cold.
    return {"seconds": seconds[1:], "prompt": prompt, "library": eventstore.__file__}


if __name__ == "__main__":
    with Store(json.loads(sys.argv[1]), schema=json.loads(sys.argv[2])) as opened:
        opened.migrate()
        for line in sys.stdin:
            print(json.dumps(play(opened, *json.loads(line))), flush=True)
