"""A stored history as UI messages, laid out as a client has them after it followed the stream."""

from collections.abc import Collection, Iterable
from typing import Any

from pydantic_core import from_json

from eventstore import Fragment, plain_messages

Json = dict[str, Any]


def ui_messages(fragments: Iterable[Fragment], *, pending: Collection[str] = ()) -> list[Json]:
    """A history in any shape as `UIMessage`s. `pending` has the ids of calls that await approval.

    All that answers a user's message is one assistant message, whose id is the user's with
    `/reply` after it. A fragment that is a `UIMessage` already stays as it is.
    """
    fragments = list(fragments)
    found: dict[str, list[Json]] = {}
    for message in plain_messages(fragments):
        found.setdefault(message["fragment_id"], []).append(message)
    history = _History(pending)
    for fragment in fragments:
        if _is_ui_message(fragment.content):
            history.begin(fragment.content)
        else:
            for message in found.get(fragment.id, ()):
                history.add(message)
    return history.messages


def decoded(value: Any) -> Any:
    """The data in a tool's arguments or result, if they are JSON text."""
    try:
        return from_json(value, allow_inf_nan=False) if isinstance(value, str) else value
    except (ValueError, TypeError):
        return value


class _History:
    def __init__(self, pending: Collection[str]) -> None:
        self.messages: list[Json] = []
        self._pending = pending
        self._last_fragment_id: str | None = None
        self._reply: Json | None = None
        self._step: list[Json] = []  # The parts of the reply's last step.
        self._has_step = False
        self._unanswered: dict[str, list[Json]] = {}  # By their ids, which may repeat.

    def begin(self, message: Json) -> None:
        self.messages.append(message)
        self._reply, self._step, self._has_step = None, [], False

    def add(self, message: Json) -> None:
        said = [part for part in message["parts"] if part["type"] != "tool_result"]
        for part in message["parts"]:
            if part["type"] == "tool_result":
                self._answer(part)
        if message["role"] == "assistant":
            for part in map(self._ui_part, said):
                self._add_to_reply(message["fragment_id"], part)
        elif said:
            id = message["fragment_id"]
            if id == self._last_fragment_id:  # It holds several messages.
                id = f"{id}/{len(self.messages)}"
            self._last_fragment_id = message["fragment_id"]
            role = "user" if message["role"] == "user" else "system"
            self.begin({"id": id, "role": role, "parts": [*map(self._ui_part, said)]})

    def _ui_part(self, part: Json) -> Json:
        if part["type"] == "file":
            file = {"type": "file", "mediaType": part["media_type"], "url": part["url"]}
            if part["url"]:
                return file | ({"filename": part["name"]} if part["name"] else {})
            # A file part needs a URL, which only the application can give a stored file.
            data = {"id": part["id"], "mediaType": part["media_type"], "filename": part["name"]}
            return {"type": "data-file", "data": data}
        if part["type"] != "tool_call":
            return {"type": part["type"], "text": part["text"]}
        call = {
            "type": f"tool-{part['name']}",
            "toolCallId": part["id"],
            "state": "input-available",
            "input": decoded(part["arguments"]),
        }
        if part["id"] in self._pending:
            call |= {"state": "approval-requested", "approval": {"id": part["id"]}}
        self._unanswered.setdefault(part["id"], []).append(call)
        return call

    def _answer(self, result: Json) -> None:
        if calls := self._unanswered.get(result["id"]):  # Else the call is on an earlier page.
            call = calls.pop()
            call.pop("approval", None)
            if result["is_error"]:
                call |= {"state": "output-error", "errorText": result["text"]}
            else:
                call |= {"state": "output-available", "output": decoded(result["text"])}

    def _add_to_reply(self, fragment_id: str, part: Json) -> None:
        if self._reply is None:
            id = f"{self.messages[-1]['id']}/reply" if self.messages else fragment_id
            self.begin({"id": id, "role": "assistant", "parts": []})
            self._reply = self.messages[-1]
        parts, step = self._reply["parts"], self._step
        answered = [each["toolCallId"] for each in step if each.get("state", "").startswith("out")]
        if "text" in part and step and step[-1]["type"] == part["type"]:
            step[-1]["text"] += part["text"]
            return
        repeats_an_id = part.get("toolCallId") in answered
        if repeats_an_id or ("text" in part and (answered or not self._has_step)):
            self._has_step = True
            parts.append({"type": "step-start"})
            step.clear()
        parts.append(part)
        step.append(part)


def _is_ui_message(content: Any) -> bool:
    match content:
        case {"id": str(), "role": "user" | "assistant" | "system", "parts": list(parts)}:
            return all(isinstance(part, dict) and "type" in part for part in parts)
    return False
