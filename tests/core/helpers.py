from contextlib import suppress

MODES = ["queue", "optimistic", "lock"]


class Failure(Exception):
    """What a turn's body raises."""


def state(store, stream, **options):
    return store.snapshot(stream, **options)[stream]


def messages(store, stream):
    return state(store, stream).messages()


def outcomes(store, stream):
    return [record.outcome for record in store.turns(stream)]


def say(text, role="user"):
    return {"role": role, "content": text}


def failing_turn(store, stream, body, **options):
    with suppress(Failure), store.turn(stream, **options) as turn:
        body(turn)
        raise Failure
    return turn
