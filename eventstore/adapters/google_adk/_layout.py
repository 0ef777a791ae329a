"""How ADK's sessions and state lie in the log. This form is permanent.

    google-adk/<app>/app                    the `app:` state
    google-adk/<app>/users/<user>           a user's `user:` state
    google-adk/<app>/sessions/<user>/<id>   a session: its events as the history, its own state,
                                            and the value `session`, which says that it exists

A key of the state is the value `state/<key>`. In names, `%`, `/` and NUL are percent-encoded.
Copying adds two values to streams of shared state: `copied`, a digest of each key as it was last
copied, and `restore`, the state that `copy_to` has yet to put back in its target.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

from google.adk.events import Event, EventActions
from google.adk.sessions import State as AdkState

from eventstore import Change, InvalidInput, Prefix, Put, State

HEADER = "session"
COPIED = "copied"
RESTORE = "restore"
_STATE = "state/"
_ESCAPES = str.maketrans({"%": "%25", "/": "%2F", "\0": "%00"})


class Streams(NamedTuple):
    """The three streams whose values make up a session's state."""

    app: str
    user: str
    session: str

    def holding(self, key: str) -> str:
        """The stream that holds a key of the state."""
        if key.startswith(AdkState.APP_PREFIX):
            return self.app
        return self.user if key.startswith(AdkState.USER_PREFIX) else self.session


def streams_of(app_name: str, user_id: str, session_id: str) -> Streams:
    session = sessions_prefix(app_name, user_id).path + _part(session_id, "session_id").strip()
    return Streams(app_stream(app_name), user_stream(app_name, user_id), session)


def app_prefix(app_name: str) -> Prefix:
    return Prefix(f"google-adk/{_part(app_name, 'app_name')}/")


def app_stream(app_name: str) -> str:
    return f"{app_prefix(app_name).path}app"


def users_prefix(app_name: str) -> Prefix:
    return Prefix(f"{app_prefix(app_name).path}users/")


def user_stream(app_name: str, user_id: str) -> str:
    return users_prefix(app_name).path + _part(user_id, "user_id")


def user_of(app_name: str, stream: str) -> str | None:
    """The user whose state a stream holds, if it is such a stream."""
    users = users_prefix(app_name).path
    return unquote(stream.removeprefix(users)) if stream.startswith(users) else None


def sessions_prefix(app_name: str, user_id: str) -> Prefix:
    return Prefix(f"{app_prefix(app_name).path}sessions/{_part(user_id, 'user_id')}/")


def header(user_id: str, session_id: str, created_at: float) -> Put:
    return Put(HEADER, {"user_id": user_id, "id": session_id.strip(), "created_at": created_at})


def event_json(event: Event) -> dict[str, Any]:
    return event.model_dump(mode="json", exclude_none=True)


def json_state(state: Mapping[str, Any]) -> dict[str, Any]:
    """State as it is stored: in ADK's JSON form, and without `temp:` keys."""
    kept = {k: v for k, v in state.items() if not k.startswith(AdkState.TEMP_PREFIX)}
    return kept and EventActions(state_delta=kept).model_dump(mode="json")["state_delta"]


def canonical(value: object) -> str:
    """JSON text by which to compare stored values. To Python, `True` would equal 1."""
    return json.dumps(value, sort_keys=True)


def state_writes(streams: Streams, delta: Mapping[str, Any]) -> dict[str, list[Change]]:
    """The changes that store a state delta, by stream. The session's stream is always named."""
    writes: dict[str, list[Change]] = {streams.session: []}
    for key, value in delta.items():
        writes.setdefault(streams.holding(key), []).append(Put(value_name(key), value))
    return writes


def state_of(states: Iterable[State]) -> dict[str, Any]:
    """ADK's state, merged from the values of some streams."""
    return {
        unquote(name.removeprefix(_STATE)): value
        for state in states
        for name, value in state.values.items()
        if name.startswith(_STATE)
    }


def value_name(key: str) -> str:
    return _STATE + key.translate(_ESCAPES)


def _part(name: object, what: str) -> str:
    if not isinstance(name, str):
        raise InvalidInput(f"{what} must be a str, not {type(name).__name__}")
    return name.translate(_ESCAPES)
