"""Histories in the three shapes, and the providers' rules, written apart from the library's."""

import itertools
import json

SHAPES = ("chat", "responses", "anthropic")


def system(text):
    return {"role": "system", "content": text}


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def calls(shape, *ids):
    arguments = '{"zeta": 1,  "alpha":2}'
    if shape == "chat":
        function = {"name": "look", "arguments": arguments}
        wanted = [{"id": id, "type": "function", "function": function} for id in ids]
        return [{"role": "assistant", "content": None, "tool_calls": wanted}]
    if shape == "responses":
        call = {"type": "function_call", "name": "look", "arguments": arguments}
        return [{**call, "call_id": id} for id in ids]
    use = {"type": "tool_use", "name": "look", "input": json.loads(arguments)}
    return [assistant([{**use, "id": id} for id in ids])]


def results(shape, *ids, text="found"):
    if shape == "chat":
        return [{"role": "tool", "tool_call_id": id, "content": text} for id in ids]
    if shape == "responses":
        return [{"type": "function_call_output", "call_id": id, "output": text} for id in ids]
    return [user([{"type": "tool_result", "tool_use_id": id, "content": text} for id in ids])]


def reasoning(id):
    return {"type": "reasoning", "id": id, "summary": [], "encrypted_content": "sealed"}


def output_message(id, text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {**assistant(content), "type": "message", "id": id, "status": "completed"}


def generate(rng, shape):
    """A sound history, with parallel calls and repeated ids. Reasoning `rs_N` owns `…_N`."""
    numbers = itertools.count()

    def text():
        return f"text {next(numbers)} " + "é" * rng.randrange(60)

    history = [system(text()) for _ in range(rng.randrange(3))]
    for _ in range(rng.randint(1, 4)):
        history.append(user(text()))
        for _ in range(rng.randrange(3)):
            ids = rng.choices("abc", k=rng.randint(1, 3))
            asked = calls(shape, *ids)
            if shape == "responses" and rng.random() < 0.6:
                n = next(numbers)
                preamble = [output_message(f"msg_{n}", text())] * rng.randrange(2)
                asked = [reasoning(f"rs_{n}"), *preamble, *({**c, "id": f"fc_{n}"} for c in asked)]
            elif shape == "anthropic" and rng.random() < 0.6:
                thought = {"type": "thinking", "thinking": text(), "signature": "signed"}
                asked[0]["content"].insert(0, thought)
            rng.shuffle(ids)
            answers = results(shape, *ids, text=text() * rng.choice([1, 1, 12]))
            if shape == "anthropic" and rng.random() < 0.3:
                answers[0]["content"].append({"type": "text", "text": text()})
            history += asked + answers
        if shape == "responses" and rng.random() < 0.5:
            n = next(numbers)
            history += [reasoning(f"rs_{n}"), output_message(f"msg_{n}", text())]
        elif rng.random() < 0.8:
            history.append(assistant(text()))
    return history


def damage(rng, history):
    """Lose, repeat and delay some messages, as crashes and interruptions do."""
    history = list(history)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(history))
        match rng.randrange(4):
            case 0 if len(history) > 1:
                del history[at]
            case 1:
                history.insert(at, history[at])
            case 2:
                history.insert(rng.randint(at, len(history) - 1), history.pop(at))
            case _:
                history.insert(at, user("wait"))
    return history


def _blocks(message, kind):
    content = message.get("content")
    return [b for b in content if b["type"] == kind] if isinstance(content, list) else []


def asked_in(message):
    if message.get("type") == "function_call":
        return [message["call_id"]]
    return [call["id"] for call in message.get("tool_calls") or _blocks(message, "tool_use")]


def answered_in(message):
    if message.get("type") == "function_call_output":
        return [message["call_id"]]
    if message.get("role") == "tool":
        return [message["tool_call_id"]]
    return [block["tool_use_id"] for block in _blocks(message, "tool_result")]


def assert_accepted(messages):
    """Every call is answered at once, every result has its call, and reasoning leads somewhere."""
    waiting, interleaves = [], False
    for message, following in itertools.zip_longest(messages, messages[1:], fillvalue={}):
        if answered := answered_in(message):
            for id in answered:
                assert id in waiting, f"result {id} has no call"
                waiting.remove(id)
            if message.get("role") == "user":
                kinds = [block["type"] for block in message["content"]]
                assert kinds[: len(answered)] == ["tool_result"] * len(answered)
                assert not waiting or len(kinds) == len(answered)
            continue
        from_model = message.get("role", "assistant") == "assistant"
        assert not waiting or (interleaves and from_model), f"calls {waiting} have no result"
        if asked := asked_in(message):
            waiting += asked
            interleaves = "call_id" in message
        if message.get("type") == "reasoning":
            kind = following.get("role") or following.get("type")
            assert kind in ("assistant", "reasoning", "function_call"), "reasoning leads nowhere"
    assert not waiting, f"calls {waiting} have no result"
