"""An ADK plugin that records the model calls of a run in the turn around it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event, EventActions
from google.adk.models import LlmRequest, LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.runners import Runner
from google.genai.types import GenerateContentResponseUsageMetadata

from eventstore import AsyncTurn, Context
from eventstore.adapters._json import json_form

_PLUGIN = "eventstore"


@dataclass
class _Call:
    """A model call. All of its callbacks get the same `actions`, which so identify it."""

    actions: EventActions
    request: LlmRequest
    context: Context | None = None
    contents: list[Any] = field(default_factory=list)  # A streamed reply may come in several.
    last_response: LlmResponse | None = None


class _Recorder:
    """The model calls of one turn."""

    def __init__(self, turn: AsyncTurn) -> None:
        self._turn = turn
        self.calls: dict[int, _Call] = {}
        self.is_open = True

    def record_request(self, call: _Call) -> None:
        """Callbacks that follow the plugin's may edit a request in place, or answer it without
        the model. So it is recorded at the first sign that the model was called."""
        if call.context is None:
            request = call.request
            config = request.config.model_copy(update={"http_options": None})  # Credentials.
            call.context = self._turn.record(
                json_form(request.contents), model=request.model, **json_form(config)
            )

    def close(self) -> None:
        """Record the replies, and the requests that a cancellation left without one."""
        self.is_open = False
        for call in self.calls.values():
            self.record_request(call)
            if (response := call.last_response) is not None:
                usage = response.usage_metadata or GenerateContentResponseUsageMetadata()
                self._turn.record_reply(
                    call.contents,
                    to=call.context,
                    model=response.model_version or call.request.model,
                    input_tokens=usage.prompt_token_count or 0,
                    output_tokens=(usage.candidates_token_count or 0)
                    + (usage.thoughts_token_count or 0),
                    finish_reason=json_form(response.finish_reason),
                )


# The plugin is shared by all runs of a runner. Tasks inherit this, so it reaches nested agents.
_recorder: ContextVar[_Recorder | None] = ContextVar("eventstore_adk_recorder", default=None)


@contextmanager
def recording(runner: Runner, turn: AsyncTurn) -> Iterator[None]:
    """Record in `turn` the model calls that `runner` makes for this task."""
    if runner.plugin_manager.get_plugin(_PLUGIN) is None:
        # In front, since a plugin that returns a value hides the callback from later ones.
        runner.plugin_manager.plugins.insert(0, _RecordingPlugin(_PLUGIN))
    outer, recorder = _recorder.get(), _Recorder(turn)
    _recorder.set(recorder)
    try:
        yield
    finally:
        _recorder.set(outer)  # Not `reset`, which fails where another task closes a generator.
        recorder.close()


def _open_recorder() -> _Recorder | None:
    recorder = _recorder.get()
    return recorder if recorder is not None and recorder.is_open else None


def _model_was_called(actions: EventActions) -> _Call | None:
    if (recorder := _open_recorder()) and (call := recorder.calls.get(id(actions))):
        recorder.record_request(call)
        return call
    return None


class _RecordingPlugin(BasePlugin):
    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> None:
        if recorder := _open_recorder():
            actions = callback_context.actions
            recorder.calls[id(actions)] = _Call(actions, llm_request)

    async def after_model_callback(
        self, *, callback_context: CallbackContext, llm_response: LlmResponse
    ) -> None:
        if (call := _model_was_called(callback_context.actions)) and not llm_response.partial:
            call.last_response = llm_response
            if llm_response.content is not None:
                call.contents.append(json_form(llm_response.content))

    async def on_model_error_callback(self, *, callback_context: CallbackContext, **_: Any) -> None:
        _model_was_called(callback_context.actions)

    async def on_event_callback(self, *, event: Event, **_: Any) -> None:
        recorder, key = _open_recorder(), id(event.actions)
        if recorder and key in recorder.calls and recorder.calls[key].context is None:
            del recorder.calls[key]  # A callback answered in the model's place.
