"""A console on a port of its own, and conversations for it to show."""

import threading
from contextlib import contextmanager, suppress

from eventstore import Assembler, Source
from eventstore._report.console.server import ConsoleServer
from tests.report.test_state import call, result, user

ASSEMBLER = Assembler("Be brief.", [Source("rag", lambda turn: f"version {turn.state.version}")])


@contextmanager
def serving(store, **options):
    server = ConsoleServer(store, **options)
    thread = threading.Thread(target=server.serve)
    thread.start()
    try:
        yield server.url
    finally:
        server.stop()
        thread.join()


def reply(text, model="small", tokens=100, **more):
    message = text if isinstance(text, dict) else {"role": "assistant", "content": text}
    usage = {"prompt_tokens": tokens, "completion_tokens": 7, **more}
    choices = [{"message": message, "finish_reason": "stop"}]
    return {"object": "chat.completion", "model": model, "choices": choices, "usage": usage}


def answer(store, stream, question, text, *, model="small", tool=None, error=None, **options):
    """A turn with one model call; or with two, and a call of `tool` between them."""
    with suppress(TimeoutError), store.turn(stream, assembler=ASSEMBLER, **options) as turn:
        turn.add(user(question))
        turn.assemble(model=model, max_tokens=50)
        if tool:
            turn.add(reply(call("c1"), model))
            turn.add(result("c1", turn.once("look", tool, {"order": 2**64}, key_as="key")))
            turn.assemble(model=model, max_tokens=50)
        turn.add(reply(text, model))
        if error:
            raise TimeoutError(error)
    return turn.id
