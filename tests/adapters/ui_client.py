"""What the AI SDK's client makes of a stream. tests/examples/test_ai_sdk.py uses the real one."""

import copy
import json


def events_of(body):
    lines = [line.removeprefix("data: ") for line in body.split("\n\n") if line]
    assert lines.pop() == "[DONE]"
    return [json.loads(line) for line in lines]


def shown(body, parts=()):
    """The parts of the message after a response, which may continue earlier `parts`."""
    parts, growing = copy.deepcopy([*parts]), {}

    def step_start():
        return max((n + 1 for n, p in enumerate(parts) if p["type"] == "step-start"), default=0)

    def call(event, start=0):
        found = (p for p in reversed(parts[start:]) if p.get("toolCallId") == event["toolCallId"])
        return next(found, None)

    for event in events_of(body):
        match event["type"].split("-"):
            case ["text" | "reasoning" as kind, "start"]:
                parts.append(growing.setdefault(event["id"], {"type": kind, "text": ""}))
            case ["text" | "reasoning", "delta"]:
                growing[event["id"]]["text"] += event["delta"]
            case ["text" | "reasoning", "end"]:
                del growing[event["id"]]
            case ["start", "step"]:
                parts.append({"type": "step-start"})
            case ["reset", "step"]:
                del parts[step_start() :]
                growing.clear()
            case ["tool", "input", "available"]:
                if (part := call(event, step_start())) is None:
                    parts.append(part := {"toolCallId": event["toolCallId"]})
                part.pop("output", None)
                part |= {"type": f"tool-{event['toolName']}", "input": event["input"]}
                part["state"] = "input-available"
            case ["tool", "approval", "request"]:
                call(event).update(state="approval-requested", approval={"id": event["approvalId"]})
            case ["tool", "output", "available"]:
                call(event).update(state="output-available", output=event["output"])
                call(event).pop("approval", None)
            case ["data", *_]:
                parts.append(event)
    assert not growing
    return parts
