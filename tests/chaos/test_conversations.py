import json

from tests.chaos.conversations import play


def refunds(*amounts):
    """Equal amounts make equal calls, under one id as some models give them."""
    messages = [{"role": "system", "content": "You handle refunds."}]
    for ask in ("Refund my order.", "And the other one?"):
        messages.append({"role": "user", "content": ask})
        for amount in amounts:
            function = {"name": "refund", "arguments": json.dumps({"amount": amount})}
            call = {"id": "call_1", "type": "function", "function": function}
            messages += [
                {"role": "assistant", "content": None, "tool_calls": [call]},
                {"role": "tool", "tool_call_id": "call_1", "content": f"receipt {len(messages)}"},
            ]
        messages.append({"role": "assistant", "content": "That is refunded."})
    return messages


def test_conversations_end_as_written_though_workers_die_and_runs_are_cancelled(options):
    conversations = [refunds(20, 20, 20), refunds(5), refunds(20, 5, 20)[:-1], refunds(1, 1, 2, 1)]
    played = play(options, conversations, seed=1, calls_a_kill=12)
    assert played.problems == []
    assert played.counts["kills"]
    assert played.counts["runs cancelled"]
    assert played.counts["effects"] >= 22
