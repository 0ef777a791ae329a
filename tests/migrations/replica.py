"""A replica of the version on the path. It runs each line of Python, and answers in JSON."""

import json
import sys

import eventstore


def refund(cents, key):
    effects.append(key)
    return cents


def job(turn, then=lambda: None):
    """Two calls with a save between them."""
    turn.once("refund", refund, 1, key_as="key")
    if not turn.resumed:
        turn.write("stock", eventstore.Adjust("sold", 1))
        turn.save()
    turn.once("refund", refund, 2, key_as="key")
    then()
    return "refunded"


def fail():
    raise ConnectionError


effects = []

if __name__ == "__main__":
    with eventstore.Store(**json.loads(sys.argv[1])) as store:
        for line in sys.stdin:
            try:
                answer = eval(line)
            except Exception as error:
                answer = f"raised {type(error).__name__}"
            print(json.dumps(answer, default=str), flush=True)
